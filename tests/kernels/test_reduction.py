"""Sums and arg-maxima, with the lanes along the reduced axes and across the kept ones."""
import itertools
import unittest

import numpy as np

from oracle import FLOATS, KernelTest, Tensor, constant

# Around a step of 8, 16 or 32 lanes, and around a segment or a tile.
LENGTHS = (1, 3, 8, 15, 16, 17, 32, 33, 1025, 4096, 8193)


def reduced_shape(shape, axes, keep_dims=False):
    return list(np.zeros(shape, bool).sum(tuple(axes), keepdims=keep_dims).shape)


class Sums(KernelTest):
    def sum(self, x, axes, keep_dims=False, y=None, **options):
        y = y or Tensor(x.dtype, reduced_shape(x.shape, axes, keep_dims))
        self.check("ReduceSum", [x, constant(axes)], [y], lambda a, *_, **__: a.sum(tuple(axes)),
                   {"keep_dims": keep_dims}, **options)

    def test_lengths(self):
        for dtype, length, axis in itertools.product(FLOATS, LENGTHS, (0, 1)):
            self.sum(Tensor(dtype, [19, length], span=(-1, 3)), [axis],
                     static=length == 8193 or (length == 32 and dtype == "bfloat16"))

    def test_every_set_of_axes(self):
        for count in range(1, 5):
            for axes in itertools.combinations(range(-4, 0), count):
                self.sum(Tensor("float", [3, 10, 4, 21]), axes, count % 2 == 0,
                         static=axes in ((-4, -2), (-3, -1)))

    def test_other_dtypes_wrap_in_their_own_width(self):
        dtypes = ("int8", "uint8", "int16", "int32", "int64", "double", "bool")
        for dtype, axis in itertools.product(dtypes, (0, 1)):
            x = Tensor(dtype, [70, 131])
            if dtype == "bool":
                x.values = self.random.random(x.shape) < 0.01
            self.sum(x, [axis], static=dtype in ("int8", "double"))

    def test_views_and_mixed_dtypes(self):
        for axis, stride in itertools.product((0, 1), ([1, 40], [80, 2], [0, 1], [1, 0])):
            self.sum(Tensor("bfloat16", [37, 37], stride, 3), [axis],
                     y=Tensor("float", [37], [2], 1), static=stride == [80, 2])

    def test_long_sums_stay_accurate(self):
        self.sum(Tensor("float", [4_000_000], values=0.1), [0], tolerance=2e-6)
        self.sum(Tensor("float", [100_000, 40], values=0.1), [0], static=False)

    def test_infinities_and_nan(self):
        values = np.ones((4, 9000))
        values[0, 5], values[1, 7], values[2, :2] = np.inf, np.nan, (np.inf, -np.inf)
        self.sum(Tensor("bfloat16", [4, 9000], values=values), [1], static=False)
        self.sum(Tensor("bfloat16", [9000, 4], values=values.T), [0], static=False)

    def test_empty_and_scalar(self):
        for shape, axes in (([0, 40], [0]), ([0, 40], [1]), ([3, 0, 5, 2], [1, 3]), ([1], [0])):
            self.sum(Tensor("float", shape), axes)

    def test_no_axes(self):
        x, nothing = Tensor("float", [5, 7]), constant(np.zeros(0, int))
        self.check("ReduceSum", [x, nothing], [x], lambda a, *_: a)
        self.check("ReduceSum", [x, nothing], [x.but(shape=[])], lambda a, *_, **__: a.sum(),
                   {"noop_with_empty_axes": False}, static=False)

    def test_axes_as_an_attribute(self):
        self.check("ReduceSumD", [Tensor("float16", [4, 5, 6])], [Tensor("float16", [1, 5, 1])],
                   lambda a, **_: a.sum((0, 2)), {"axes": [2, 0], "keep_dims": True})

    def test_knobs(self):
        for width, steps in ((256, 4), (4096, 32)):
            self.sum(Tensor("float", [70, 4100]), [0], static=False,
                     knobs={"tile_width": width, "segment_steps": steps})

    def test_refusals(self):
        x, y = Tensor("float", [4, 6]), Tensor("float", [4])
        for axes, output, saying in (([2], y, "no axis 2"), ([1, -1], y, "twice"),
                                     ([0], y, "shape"), ([1], y.but(dtype="int32"), "int32")):
            self.check_refused("invalid", "ReduceSum", [x, constant(axes)], [output], None, saying)
        self.check_refused("unsupported", "ReduceSum", [x, Tensor("int64", [1])], [y])


class ArgMaxima(KernelTest):
    def argmax(self, x, axis, index="int32", keep_dims=False, **options):
        shape = reduced_shape(x.shape, [axis], keep_dims)
        self.check("ArgMaxWithValue", [x], [Tensor(index, shape), Tensor(x.dtype, shape)],
                   lambda a, **_: (a.argmax(axis), a.max(axis)),
                   {"dimension": axis, "keep_dims": keep_dims}, tolerance=0, **options)

    def test_lengths(self):
        for dtype, length, axis in itertools.product(("float", "int64"), LENGTHS, (0, 1)):
            self.argmax(Tensor(dtype, [19, length], span=(-90, -1)), axis, static=length == 8193)

    def test_first_of_equals_wins(self):
        values = self.random.integers(0, 12, (5, 45, 37))
        for dtype, axis in itertools.product((*FLOATS, "double", "int32"), (0, 1, -1)):
            self.argmax(Tensor(dtype, values.shape, values=values), axis, "int64", True,
                        static=dtype == "bfloat16")

    def test_first_nan_wins_and_lowest_values_count(self):
        values = np.zeros((37, 37))
        values[0], values[1, [9, 20, 25]], values[1, 3], values[2, 36] = -np.inf, np.nan, np.inf, 1
        for dtype in ("float", "double"):
            self.argmax(Tensor(dtype, [37, 37], values=values), 1, static=False)
            self.argmax(Tensor(dtype, [37, 37], values=values.T), 0, static=False)
        self.argmax(Tensor("int32", [3], values=-2 ** 31), 0)

    def test_views(self):
        for axis in (0, 1):
            self.argmax(Tensor("float16", [20, 35], [2, 50], 7), axis)

    def test_refusals(self):
        x, outputs = Tensor("float", [4, 0]), [Tensor("int32", [4]), Tensor("float", [4])]
        self.check_refused("invalid", "ArgMaxWithValue", [x], outputs, {"dimension": 1}, "empty")
        self.check_refused("invalid", "ArgMaxWithValue", [x], outputs, None, "dimension")
        self.check_refused("invalid", "ArgMaxWithValue", [x], outputs[::-1], {"dimension": 1})


if __name__ == "__main__":
    unittest.main()
