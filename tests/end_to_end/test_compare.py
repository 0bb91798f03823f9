"""`compare` on two files: types, layouts, metrics, the rule, and damaged files."""
import itertools
import pickle

import numpy as np

import tensor_dumps as dumps
from harness import ProgramTest
from tensor_dumps import Stored, field, kernel_dump, npy

RANDOM = np.random.default_rng(7)
X = np.linspace(-1, 1, 12, dtype="f4").reshape(3, 4)


def noise(*shape, dtype="f4"):
    return RANDOM.standard_normal(shape).astype(dtype)


def output(tensor, **options):
    return kernel_dump([], [tensor], **options)


class FileTest(ProgramTest):
    def compare(self, a, b, *options, status=0):
        self.write("a", a)
        self.write("b", b)
        return self.run_json("compare", "a", "b", *options, status=status)["tensors"]

    def assert_metrics(self, stored_a, stored_b, a, b):
        (found,) = self.compare(stored_a, stored_b, status=None)
        np.testing.assert_allclose(
            [found[name] for name in ("cosine", "relative_euclidean_distance",
                                      "max_absolute_error", "max_relative_error")],
            dumps.metrics(a, b), rtol=1e-9)

    def assert_reason(self, a, b, reason, *options, status=1):
        self.assertIn(reason, self.compare(a, b, *options, status=status)[0]["reason"])


class Values(FileTest):
    def test_every_type_in_both_byte_orders(self):
        for dtype in [name for name in dumps.TYPES if "complex" not in name]:
            with self.subTest(dtype):
                a, b = (RANDOM.integers(-3, 4, 50).astype(dtype) for _ in "ab")
                self.assert_metrics(output(a), npy(b.astype(b.dtype.newbyteorder(">"))), a, b)

    def test_complex_numbers_count_as_two_reals(self):
        a, b = noise(6, 2), noise(6, 2)
        self.assert_metrics(output(a.view("c8")), npy(b.view("c8").astype(">c16")), a, b)
        self.assert_reason(npy(a.view("c8")), npy(a[:, :1]), "types differ")

    def test_narrow_floats(self):
        values = np.array([1, -2.5, 448, 2.0 ** -9], "f4")
        for number, bits in ((27, (values.view("u4") >> 16).astype("u2")),
                             (35, np.array([0x38, 0xc2, 0x7e, 1], "u1")),
                             (34, (values.astype("f2").view("u2") >> 8).astype("u1"))):
            self.compare(output(Stored(bits, number=number)), npy(values), "--max-absolute=0")

    def test_large_integers_are_exact(self):
        for a in (np.array([2 ** 63 - 9, -5], "i8"), np.array([2 ** 64 - 9, 5], "u8")):
            (found,) = self.compare(npy(a), npy(a + np.array([3, 0], a.dtype)),
                                    "--max-absolute=2", status=1)
            self.assertEqual(found["max_absolute_error"], 3)

    def test_huge_doubles_do_not_overflow(self):
        (found,) = self.compare(npy([3e200, 4e200]), npy([4e200, 3e200]), status=1)
        self.assertAlmostEqual(found["cosine"], 0.96)

    def test_values_that_are_not_finite_must_agree(self):
        a = np.array([np.nan, np.inf, -np.inf, 1, 2, 3])
        self.compare(npy(a), npy(a))
        (found,) = self.compare(npy(a), npy([0, -np.inf, 5, np.nan, 2, 3.5]), status=1)
        self.assertEqual([found[name] for name in ("nan_mismatches", "infinity_mismatches",
                                                   "max_absolute_error")], [2, 2, 0.5])

    def test_other_types_compare_by_their_bytes(self):
        self.compare(npy("mean"), npy("mean"))
        self.compare(npy(""), npy(""))
        self.assert_reason(npy("mean"), npy("none"), "bytes differ")
        self.assert_reason(output(Stored(X, number=90)), output(Stored(X, number=91)), "types")
        int4 = [output(Stored(X, number=28, data=b"123456" + pad)) for pad in (b"x", b"yz")]
        self.compare(*int4)

    def test_padding_buffers_and_unknown_fields_are_passed_over(self):
        more = field(5, field(3, 2)) + field(8, field(3, 3)) + field(99, b"new")
        padded = kernel_dump([Stored(X, data=X.tobytes() + b"padding")], [-X], more=more)
        self.compare(padded + b"bbwww and more", kernel_dump([X], [-X]), "--max-absolute=0")
        self.compare(padded + b"bbww", kernel_dump([X], [-X]), status=1)

    def test_legacy_dumps(self):
        found = self.compare(kernel_dump([X, X + 1], [-X], legacy=True),
                             kernel_dump([X, X + 1], [X]), status=1)
        self.assertEqual([each["max_absolute_error"] for each in found], [0, 0, 2])

    def test_tensors_without_elements_or_data(self):
        empty, unsaved, unknown = X[:0], Stored(X, data=b""), Stored(X, shape=[-1, 4])
        found = self.compare(kernel_dump([empty, unsaved, unknown, unsaved], []),
                             kernel_dump([empty, unsaved, unknown, X], [X]), status=1)
        self.assertEqual([each["result"] for each in found],
                         ["passed", "skipped", "passed", "unpaired", "unpaired"])
        self.compare(output(unsaved), output(unsaved), status=1)


class Rule(FileTest):
    def test_each_clause_of_the_default(self):
        for a, b, status in (([1e-5, 0], [0, 1e-5], 1), ([1000, 1030], [1000, 1000], 0),
                             ([21, 0], [20, 0], 1), ([20.9, 0], [20, 0], 0), ([0, 0], [0, 0], 0),
                             ([0, 0], [1e-9, 0], 1), ([1e-9, 0], [0, 0], 1), (0.1, -0.1, 1),
                             (5, 0, 1), (0, 5, 1), (0, 0, 0)):
            with self.subTest(a=a, b=b):
                self.compare(npy(a), npy(b), status=status)

    def test_the_default_ignores_units(self):
        for exponent in (-12, -3, 0, 4, 30, 200):
            b = noise(64, dtype="f8") * 10.0 ** exponent
            self.compare(npy(b * (1 + noise(64) / 256)), npy(b))
            self.assert_reason(npy(b * 3), npy(b), "distance")
            self.assert_reason(npy(b[::-1]), npy(b), "cosine")

    def test_none_equals_only_none(self):
        saved = npy(None)
        for protocol in (2, 3, 4, 5):
            other = saved[:saved.index(b"\n") + 1] + pickle.dumps(np.array(None), protocol)
            self.assert_reason(saved, other, "None in both", status=0)
        self.assert_reason(saved, npy(X), "None only in A")
        self.assert_reason(npy({1: None}), saved, "None only in B")
        self.assert_reason(npy({1: None}), npy({1: None}), "pickled")

    def test_thresholds_replace_it(self):
        a, b = npy([100.0, 52]), npy([100.0, 50])
        for options, status in (("--max-absolute=2", 0), ("--max-absolute=1.9", 1),
                                ("--max-relative=0.05", 0), ("--max-relative=0.03", 1),
                                ("--min-cosine=0.999", 0), ("--min-cosine=0.99999", 1),
                                ("--min-cosine=0.9 --max-absolute=1e-3", 1)):
            with self.subTest(options):
                self.compare(a, b, *options.split(), status=status)
        self.run_program("compare", "a", "b", "--min-cosine=99", status=2)


class Layouts(FileTest):
    def assert_all_agree(self, shape, *forms):
        a, b = noise(*shape), noise(*shape)
        forms += (Stored, lambda array: npy(np.asfortranarray(array)))
        for pair in itertools.product(forms, repeat=2):
            stored = [form(array) for form, array in zip(pair, (a, b))]
            with self.subTest(shape=shape, forms=[forms.index(form) for form in pair]):
                self.assert_metrics(*(output(each) if isinstance(each, Stored) else each
                                      for each in stored), a, b)

    def test_fractal_nz(self):
        for shape in ((5,), (1, 1), (16, 16), (17, 1), (2, 3, 17, 33), (2, 530, 601), (9001, 3)):
            self.assert_all_agree(shape, dumps.fractal_nz, lambda x: dumps.fractal_nz(x, 8))

    def test_convolution_layouts(self):
        for shape in ((2, 3, 5, 7), (17, 33, 1, 1), (3, 3, 3, 3), (19, 21, 20, 31)):
            self.assert_all_agree(shape, dumps.nc1hwc0, lambda x: dumps.fractal_z(x, 8))
        self.assert_all_agree((2, 19, 3, 4, 5), dumps.ndc1hwc0, dumps.fractal_z_3d)

    def test_other_orders_of_the_axes(self):
        for x in (noise(2, 19, 4, 5), noise(2, 3, 3, 3)):
            last, filters = x.transpose(0, 2, 3, 1), x.transpose(2, 3, 1, 0)
            for a in (Stored(x, dumps.NCHW), dumps.nc1hwc0(x, origin=last.shape),
                      dumps.fractal_z(x, origin=filters.shape if x.shape[1] > 3 else None)):
                self.compare(output(a), output(Stored(last, dumps.NHWC)), "--max-absolute=0")

    def test_a_missing_logical_shape_is_borrowed(self):
        blocked = dumps.fractal_nz(X)
        blocked.origin = ()
        self.compare(output(blocked), output(X), "--max-absolute=0")
        self.assert_reason(output(blocked), output(blocked), "as stored", status=0)

    def test_unknown_layouts_compare_only_with_themselves(self):
        self.assert_reason(output(Stored(X, 200)), output(Stored(X, 200)), "as stored", status=0)
        self.assert_reason(output(Stored(X, 200)), output(X), "cannot be undone")

    def test_shapes_must_agree_but_for_ones(self):
        self.compare(npy(X), npy(X[None, :, None]))
        self.assert_reason(npy(X), npy(X.reshape(4, 3)), "shapes differ")


class Damage(FileTest):
    def test_npy_versions(self):
        for version in (2, 3):
            self.compare(npy(X, (version, 0)), npy(X, (1, 0)), "--max-absolute=0")

    def test_a_bad_file_is_named(self):
        wrong_origin = dumps.fractal_nz(X)
        wrong_origin.origin = (40, 4)
        for content, cause in (
                (b"", "truncated"), (output(X)[:-1], "truncated"), (npy(X)[:-1], "truncated"),
                (output(X, legacy=True)[:-9], "truncated"), (npy(X) + b"1234", "inconsistent"),
                (output(Stored(X, shape=[4, 4])), "needs 64 bytes"),
                (output(Stored(X, shape=[2 ** 40] * 2)), "too large"),
                (output(Stored(X, shape=[1] * 26)), "rank"), (output(wrong_origin), "inconsistent"),
                (b"ZZZZ" + bytes(40), "nano"), (b"\3" + bytes(7) + b"\xff" * 3, "damaged"),
                (npy(X).replace(b"shape", b"shope"), "damaged"),
                (npy(X).replace(b"\1\0", b"\4\0", 1), "version 4"),
                (npy(np.zeros(2, "f4,i4")), "records"), (npy([None, 1]), "pickled"),
                (npy(np.zeros(2, "M8[s]")), "not supported")):
            with self.subTest(cause):
                self.write("bad", content)
                self.write("good", output(X))
                for operands in (("bad", "good"), ("good", "bad")):
                    result = self.run_program("compare", *operands, status=1)
                    self.assertRegex(result.stderr, f"bad: .*{cause}")
