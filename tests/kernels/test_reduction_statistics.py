"""Means, extremes and norms."""
import itertools
import unittest

import numpy as np

from oracle import FLOATS, KernelTest, Tensor, constant

FUNCTIONS = {"ReduceMean": np.mean, "ReduceMax": np.max, "ReduceMin": np.min}


class MeansAndExtremes(KernelTest):
    def reduce(self, op, x, axes, **options):
        y = Tensor(x.dtype, [n for axis, n in enumerate(x.shape) if axis not in axes])
        self.check(op, [x, constant(axes)], [y], lambda a, _: FUNCTIONS[op](a, tuple(axes)),
                   tolerance=None if op == "ReduceMean" else 0, **options)

    def test_lengths(self):
        for op, dtype, length, axis in itertools.product(FUNCTIONS, (*FLOATS, "double"),
                                                         (1, 16, 17, 8193), (0, 1)):
            x = Tensor(dtype, [19, length], span=(-3, -1) if op == "ReduceMax" else (1, 3))
            self.reduce(op, x, [axis], static=length == 8193 and dtype == "bfloat16")

    def test_integers_over_their_whole_range(self):
        dtypes = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")
        for op, dtype in itertools.product(("ReduceMax", "ReduceMin"), dtypes):
            limits = np.iinfo(dtype)
            values = self.random.integers(limits.min, limits.max, (70, 131), dtype, True)
            values[0], values[1] = limits.min, limits.max
            for part, axis in ((values, 1), (values[2:7], 0)):
                self.reduce(op, Tensor(dtype, part.shape, values=part), [axis],
                            static=dtype == "int8")

    def test_bools_views_and_nan(self):
        values = self.random.uniform(-3, 3, (37, 37))
        values[0, 36], values[3, 0], values[5] = np.nan, np.nan, -np.inf
        for op, axis in itertools.product(FUNCTIONS, (0, 1)):
            for dtype in ("bfloat16", "float", "double"):
                self.reduce(op, Tensor(dtype, [37, 37], values=values), [axis], static=False)
            self.reduce(op, Tensor("float", [5, 6, 7], [2, 100, 11], span=(1, 2)), [axis, 2],
                        static=False)
        for op in ("ReduceMax", "ReduceMin"):
            self.reduce(op, Tensor("bool", [70, 3]), [1])

    def test_long_and_empty_means(self):
        self.reduce("ReduceMean", Tensor("float", [5_000_000], span=(0, 1)), [0])
        self.check("ReduceMean", [Tensor("float", [3, 0]), constant([1])], [Tensor("float", [3])],
                   lambda *_: np.nan)

    def test_refusals(self):
        x, y = Tensor("int32", [3, 0]), Tensor("int32", [3])
        self.check_refused("invalid", "ReduceMax", [x, constant([1])], [y], None, "empty")
        self.check_refused("unsupported", "ReduceMean", [x, constant([1])], [y], None, "int32")


class Positions(KernelTest):
    def test_first_peak_of_many_segments(self):
        values = self.random.integers(0, 9, (5, 30001)).astype(float)
        values[0, [9000, 9001, 20000]], values[1, -1], values[2] = 9, 9, -np.inf
        values[3, [5, 17000, 29000]] = np.inf, np.nan, np.nan
        for dtype, axis in itertools.product((*FLOATS, "double"), (-1, 0)):
            self.check("ArgMaxV2", [Tensor(dtype, values.shape, values=values), constant(axis)],
                       [Tensor("int64", values.argmax(axis).shape)], lambda a, _: a.argmax(axis),
                       static=axis < 0)

    def test_refusals(self):
        self.check_refused("invalid", "ArgMaxV2", [Tensor("float", [3, 4]), constant([0, 1])],
                           [Tensor("int32", [])], None, "one axis")

    def test_dtype_agrees_with_the_index(self):
        inputs, int32, int64 = [Tensor("float", [3, 4]), constant(1)], {"dtype": 3}, {"dtype": 9}
        self.check("ArgMaxV2", inputs, [Tensor("int32", [3])], lambda a, _, dtype: a.argmax(1),
                   int32, static=False)
        self.check_refused("invalid", "ArgMaxV2", inputs, [Tensor("int32", [3])], int64, "dtype")


class Norms(KernelTest):
    def norm(self, op, x, p, axes, **options):
        def reference(a, **_):
            where = tuple(axes) or None
            if abs(p) > 1e9:
                return (np.max if p > 0 else np.min)(np.abs(a), where)
            total = np.sum(np.abs(a) ** p if p else a != 0, where)
            return total ** (1 / p) if p and op == "LpNormV2" else total
        shape = [n if axes and axis not in axes else 1 for axis, n in enumerate(x.shape)]
        self.check(op, [x], [Tensor(x.dtype, shape)], reference,
                   {"p": float(p), "axes": axes, "keepdim": True}, **options)

    def test_orders(self):
        values = self.random.uniform(-3, 3, (21, 37))
        values[3, 5] = 0
        for op, p, dtype, axes in itertools.product(
                ("LpNormV2", "LpNormReduceV2"), (0, 1, 2, 3, 0.5, -1), ("float", "bfloat16"),
                ([], [0], [1])):
            self.norm(op, Tensor(dtype, [21, 37], values=values), p, axes,
                      static=op == "LpNormV2" and dtype == "float" and axes == [1])

    def test_limits(self):
        for p, axis in itertools.product((3e38, -3e38), (0, 1)):
            self.norm("LpNormV2", Tensor("float16", [21, 37]), p, [axis], tolerance=0)

    def test_long(self):
        self.norm("LpNormV2", Tensor("float", [6_000_001]), 2, [])
        self.norm("LpNormReduceV2", Tensor("float", [4_000_000], values=0.1), 2, [])

    def test_refusals(self):
        x = Tensor("int32", [3])
        self.check_refused("unsupported", "LpNormV2", [x], [x.but(shape=[])], None, "int32")


if __name__ == "__main__":
    unittest.main()
