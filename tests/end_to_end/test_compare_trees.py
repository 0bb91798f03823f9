"""`compare` on two trees: finding dumps, pairing them, and the report."""
import numpy as np

from harness import ProgramTest
from tensor_dumps import kernel_dump, npy

X = np.arange(1, 9, dtype="f4")
KERNEL_LAYOUTS = (
    "step{step}/2025010100000{run}/{device}",
    "msprobe_ge_dump/2025010100000{run}/{device}/graph_{run}/{run}/{step}",
    "msprobe_ge_dump/worldsize2_global_rank{rank}/2025010100000{run}/{device}/ge_{run}/7/{step}")
FX_LAYOUTS = ("worldsize1_global_rank0/gm_2025010100000{run}_dump/{step}",
              "msprobe_fx_dump/data_dump/{token}/gm_2025010100000{run}_dump",
              "data_dump/{token}/gm_2025010100000{run}_dump")


class Trees(ProgramTest):
    clock = 0

    def launch(self, folder, name, value=X, suffix=""):
        self.clock += 1
        file = f"Op.{name.replace('/', '_')}.{9999 - self.clock}.2.{10 ** 15 + self.clock}{suffix}"
        return self.write(f"{folder}/{file}", kernel_dump([X], [value], name))

    def node(self, folder, slot, value):
        self.clock += 1
        return self.write(f"{folder}/add_1-<built-in function a.b>.{slot}."
                          f"20251017071211{self.clock:06}.npy", npy(value))

    def faults(self, *fields, a="a", b="b"):
        report = self.run_json("compare", a, b, status=1)
        return [tuple(each[name] for name in fields) for each in report["tensors"]
                if each["result"] != "passed"]

    def test_kernel_dumps_pair_across_layouts_and_devices(self):
        for run, layout in enumerate(KERNEL_LAYOUTS):
            for step in (0, 1)[::(-1) ** run]:
                for rank in (0, 1)[::(-1) ** run]:
                    folder = layout.format(run=run, step=step, rank=rank, device=rank + run)
                    for repeat in range(2):
                        self.launch(f"{run}/{folder}", "x", X + 8 * step + 4 * rank + 2 * repeat)
        for a, b in ((0, 1), (1, 2), (2, 0)):
            self.assertEqual(self.run_json("compare", a, b)["counts"]["passed"], 16)

    def test_fx_dumps_pair_across_layouts(self):
        for run, layout in enumerate(FX_LAYOUTS):
            for step in (0, 1)[::(-1) ** run]:
                folder = f"{run}/" + layout.format(run=run, step=step, token=step + 1)
                slots = [("INPUT.0.0", 0), ("INPUT.0.1", 2), ("OUTPUT.0", 4)]
                for slot, shift in slots[::(-1) ** run]:
                    self.node(folder, slot, X + 9 * step + shift)
        for a, b in ((0, 1), (1, 2), (2, 0)):
            report = self.run_json("compare", a, b)
            self.assertEqual(report["counts"]["passed"], 6)
        second = report["tensors"][1]
        self.assertEqual([second[name] for name in ("name", "type", "element", "step")],
                         ["add_1", "<built-in function a.b>", 1, 0])

    def test_none_and_equal_pickled_arguments_are_skipped(self):
        for run in "ab":
            self.node(run, "INPUT.1", {"same": 1})
            self.node(run, "OUTPUT.1", None)
            self.node(run, "OUTPUT.0", X)
        self.assertEqual(self.run_json("compare", "a", "b")["counts"]["skipped"], 2)
        for run in "ab":
            self.node(run, "INPUT.2", {run: 1})
        self.assertEqual(self.faults("result"), [("skipped",), ("skipped",), ("unreadable",)])

    def test_the_first_divergence_leads(self):
        for run, value in (("a", -X), ("b", X)):
            self.launch(f"{run}/step0", "m")
            self.launch(f"{run}/step0", "z/first", value)
            self.launch(f"{run}/step0", "a_later", value)
        lines = self.run_program("compare", "a", "b", status=1).stdout.splitlines()
        self.assertRegex(lines[0], r"^First divergence: z/first \(Op\), output 0")
        self.assertEqual(lines[-1], "6 tensors: 4 passed, 2 failed")
        self.assertEqual(self.faults("name"), [("z/first",), ("a_later",)])

    def test_what_one_run_lacks_shifts_nothing_else(self):
        self.launch("b/step0/0", "x")
        self.launch("b/step1/0", "x", X * 9)
        for run in "ab":
            self.launch(f"{run}/step1/1", "x", -X)
        self.launch("a/step1/1", "x")
        self.assertEqual(set(self.faults("step", "device", "reason")),
                         {(0, 0, "only in B"), (1, 0, "only in B"), (1, 1, "only in A")})

    def test_a_rank_pairs_with_itself_on_any_device(self):
        for run, rank, device in (("a", 0, 0), ("a", 1, 1), ("b", 1, 0)):
            self.launch(f"{run}/worldsize2_global_rank{rank}/20250101000000/{device}/m/1/0", "x")
        self.assertEqual(set(self.faults("rank", "reason")), {(0, "only in A")})

    def test_a_damaged_file_keeps_its_turn(self):
        paths = [self.launch(run, "x", X * scale) for run in "ab" for scale in (1, 9)]
        paths[0].write_bytes(paths[0].read_bytes()[:-1])
        self.assertEqual(self.faults("result"), [("unreadable",)])
        self.assertIn(paths[0].name, self.run_program("compare", "a", "b", status=1).stderr)

    def test_folders_above_the_roots_do_not_count(self):
        self.launch("run/step0/0", "x")
        self.launch("run/step1/0", "x")
        self.run_program("compare", "run/step0/", "run/step1")

    def test_long_names_come_from_the_mapping(self):
        name = "n" * 300
        for run, number in (("a", "123"), ("b", "9" * 32)):
            self.write(f"{run}/0/{number}", kernel_dump([], [X]))
            self.write(f"{run}/0/mapping.csv", f"{number},Op.{name}.1.2.{10 ** 15}\n" * 2)
        self.assertEqual(self.run_json("compare", "a", "b")["tensors"][0]["name"], name)
        (self.work / "a/0/mapping.csv").unlink()
        result = self.run_program("compare", "a", "b", status=1)
        self.assertIn("a/0/123: mapping.csv", result.stderr)

    def test_slices_of_a_task_pair_by_thread(self):
        for run, threads in (("a", (0, 1)), ("b", (1, 0))):
            for thread in threads:
                self.launch(run, "x", X + 5 * thread, f".FFTSPLUS.3.{thread}.0")
        self.assertEqual(self.run_json("compare", "a", "b")["counts"]["passed"], 4)

    def test_other_arrays_pair_and_other_files_are_ignored(self):
        for task, run in enumerate("ab"):
            self.write(f"{run}/logits.npy", npy(X))
            self.write(f"{run}/Op.x.{task}.2.{10 ** 15 + task}.output.0.npy", npy(X))
            for name in ("kernel_config_0.json", f"Opdebug.Node_OpDebug.1.2.{10 ** 15}", "x.txt"):
                self.write(f"{run}/{name}", run)
        self.assertEqual(self.run_json("compare", "a", "b")["counts"]["passed"], 2)

    def test_a_long_report_keeps_to_the_faults(self):
        for run in "ab":
            for number in range(30):
                self.launch(run, f"op{number}", -X if (run, number) == ("a", 20) else X)
        for options, rows in (((), 1), (("--all",), 60)):
            text = self.run_program("compare", "a", "b", *options, status=1).stdout
            self.assertEqual(text.count("float[8]"), rows)

    def test_wrong_calls(self):
        file = self.launch("a", "x")
        self.write("empty/notes.txt", "")
        for operands in (["a"], ["a", "missing"], ["a", file], ["empty", "empty"]):
            self.run_program("compare", *operands, status=2)
        self.run_program("compare", "a", "empty", status=1)
