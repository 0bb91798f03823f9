"""`compare --export`: binary dumps as .npy files, which NumPy must load."""
import numpy as np

import tensor_dumps as dumps
from harness import ProgramTest
from tensor_dumps import Stored, kernel_dump, npy

NAME = f"Op.x.1.2.{10 ** 15}"
X = np.linspace(-1, 1, 12, dtype="f4").reshape(3, 4)


class Export(ProgramTest):
    def assert_file(self, name, wanted):
        found = np.load(self.work / name)
        self.assertEqual((found.dtype, found.shape), (wanted.dtype, wanted.shape))
        self.assertTrue(found.tobytes() == wanted.tobytes(), name)

    def assert_exported(self, pairs):
        """Each pair is a stored tensor, and the array that it must become."""
        self.write(NAME, kernel_dump([stored for stored, _ in pairs], []))
        answer = self.run_json("compare", NAME, "--export", "out")
        self.assertEqual(answer["files"], [f"out/{NAME}.input.{i}.npy" for i in range(len(pairs))])
        for name, (_, wanted) in zip(answer["files"], pairs):
            self.assert_file(name, wanted)
        return answer["notes"]

    def test_numpys_own_types_keep_every_bit(self):
        noise = np.random.default_rng(1).bytes(96)
        arrays = [np.frombuffer(noise, dtype).reshape(2, 1, -1) for dtype in dumps.TYPES]
        arrays += [np.array(2.5), X[:0]]
        self.assertEqual(self.assert_exported([(array, array) for array in arrays]), [])

    def test_other_floats_are_widened(self):
        values = np.array([1, -2.5, 448, 2.0 ** -9], "f4")
        self.assert_exported([
            (Stored((values.view("u4") >> 16).astype("u2"), number=27), values),
            (Stored(np.array([0x38, 0xc2, 0x7e, 1], "u1"), number=35), values),
            (Stored(values.astype("f2"), shape=[2], number=32), values.view("c8"))])

    def test_blocked_layouts_are_undone(self):
        random, pairs = np.random.default_rng(2), []
        for form, rank in ((dumps.fractal_nz, 1), (dumps.fractal_nz, 3), (dumps.nc1hwc0, 4),
                           (dumps.fractal_z, 4), (dumps.ndc1hwc0, 5), (dumps.fractal_z_3d, 5)):
            for dtype in ("i1", "f2", "i8"):
                shape = random.integers(1, 36 if rank < 4 else 7, rank)
                array = random.integers(-99, 99, shape).astype(dtype)
                pairs.append((form(array), array))
        for shape in ((2, 530, 601), (9001, 3), (3, 70001)):
            array = random.integers(-99, 99, shape).astype("f4")
            halves = dumps.fractal_nz((array.view("u4") >> 16).astype("u2"))
            halves.number = 27
            pairs += [(dumps.fractal_nz(array), array), (halves, array), (array, array)]
        self.assertEqual(self.assert_exported(pairs), [])

    def test_what_cannot_be_undone_is_noted(self):
        notes = self.assert_exported([(Stored(X, 200), X), (Stored(X, shape=[-1, 4]), X.ravel()),
                                      (Stored(X, number=28, data=b"123456 padding"),
                                       np.frombuffer(b"123456", "u1"))])
        self.assertRegex("".join(notes), "input.0.npy is as stored.*input.2.npy has the stored")

    def test_a_tree_stays_a_tree_of_dumps(self):
        for step in (0, 1):
            self.write(f"a/step{step}/0/{NAME}", kernel_dump([X], [X + step], legacy=bool(step)))
        self.write("a/step1/0/123", kernel_dump([Stored(X, data=b"")], [-X]))
        self.write("a/step1/0/mapping.csv", f"123,Op.{'n' * 300}.1.2.{10 ** 15}\n")
        for folder in ("out", "out", "again"):
            result = self.run_program("compare", "a/", "--export", folder)
        self.assertEqual(result.stdout, "Wrote 5 tensors to again\n")
        self.assertIn("no data was saved for input 0", result.stderr)
        self.assert_file(f"out/step1/0/{NAME}.output.0.npy", X + 1)
        (line,) = (self.work / "out/step1/0/mapping.csv").read_text().splitlines()
        self.assert_file("out/step1/0/" + line.split(",")[0], -X)
        self.assertEqual(self.run_json("compare", "out", "again")["counts"]["passed"], 5)

    def test_two_runs_are_compared_and_both_exported(self):
        for run, value in (("x", X), ("y", -X)):
            self.write(f"{run}/{NAME}", kernel_dump([], [value]))
        self.assertFalse(self.run_json("compare", "x", "y", "--export", "out", status=1)["passed"])
        self.assert_file(f"out/a/{NAME}.output.0.npy", X)
        self.assert_file(f"out/b/{NAME}.output.0.npy", -X)

    def test_an_input_is_never_replaced(self):
        self.write(f"a/{NAME}", kernel_dump([], [X]))
        self.write(f"a/{NAME}.output.0.npy", npy(-X))
        (self.work / "link").symlink_to("a")
        for folder in ("a", "link", "a/../a"):
            result = self.run_program("compare", "a", "--export", folder, status=2)
            self.assertIn("is one of the inputs", result.stderr)
            self.assert_file(f"a/{NAME}.output.0.npy", -X)

    def test_a_bad_dump_costs_only_itself(self):
        wrong_origin = dumps.fractal_nz(X)
        wrong_origin.origin = (40, 4)
        self.write(f"a/0/{NAME}", kernel_dump([], [X])[:-1])
        self.write(f"a/1/{NAME}", kernel_dump([wrong_origin], [X]))
        answer = self.run_json("compare", "a", "--export", "out", status=1)
        self.assertRegex("".join(answer["problems"]), "a/0/.*truncated.*a/1/.*inconsistent")
        self.assertEqual([path.name for path in self.work.glob("out/*/*")],
                         [f"{NAME}.output.0.npy"])

    def test_wrong_calls(self):
        self.write(NAME, kernel_dump([], [X]))
        self.write("x.npy", npy(X))
        for arguments in (["x.npy"], ["missing"], [NAME, "--max-absolute=0"]):
            self.run_program("compare", *arguments, "--export", "out", status=2)
        self.run_program("compare", NAME, "--export", "x.npy", status=1)
