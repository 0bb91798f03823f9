"""Cumsum, Cumprod, Sort and TopKV2."""
import itertools

import numpy as np

from oracle import KernelTest, Tensor, constant

DTYPES = ("float", "float16", "bfloat16", "double", "int8", "uint8", "int32", "int64", "uint64",
          "bool")


def running(function):
    def reference(x, axis, exclusive=False, reverse=False):
        x = np.moveaxis(np.atleast_1d(x), axis, 0)[::-1 if reverse else 1]
        y = function.accumulate(x, 0, x.dtype)
        if exclusive:
            y = np.concatenate([np.full_like(y[:1], function.identity), y[:-1]])
        return np.moveaxis(y[::-1 if reverse else 1], 0, axis)
    return reference


class Scans(KernelTest):
    def test_axes_and_directions(self):
        x = Tensor("float", [3, 5, 71])
        for axis, exclusive, reverse in itertools.product((0, 1, -1), (False, True), (False, True)):
            self.check("Cumsum", [x, constant(axis)], [x], running(np.add),
                       {"exclusive": exclusive, "reverse": reverse}, knobs={"tile_columns": 64},
                       static=(axis, exclusive, reverse) == (1, False, True))

    def test_dtypes_and_views(self):
        for dtype, axis in itertools.product(DTYPES, (0, 1)):
            x = Tensor(dtype, [4, 19])
            self.check("Cumsum", [x, constant(axis)], [x], running(np.add), static=False)
        x = Tensor("int32", [4, 9], stride=[2, 8], offset=1)
        self.check("Cumprod", [x, constant(1)], [x], running(np.multiply))
        for x in Tensor("float", [5, 20]), Tensor("float", []), Tensor("float", [0, 3]):
            self.check("Cumprod", [x, constant(0)], [x], running(np.multiply), static=False)

    def test_a_long_sum_does_not_stall(self):
        x = Tensor("float", [1000], values=[2 ** 24] + [1] * 999)
        self.check("Cumsum", [x, constant(0)], [x], running(np.add), tolerance=0, static=False)


def ordered(x, axis=-1, descending=False):
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    ranks[x != x] = x.size
    places = np.argsort(-ranks if descending else ranks, axis, kind="stable")
    return np.take_along_axis(x, places, axis), places


def top(x, k, dim=-1, largest=True):
    return tuple(np.take(result, range(k), dim) for result in ordered(x, dim, largest))


class Sorts(KernelTest):
    def special(self, dtype, shape):
        values = self.random.normal(size=shape).round(1)
        specials = self.random.choice([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-40], shape)
        return Tensor(dtype, shape,
                      values=np.where(self.random.random(shape) < 0.05, specials, values))

    def test_dtypes_by_both_methods(self):
        for (i, dtype), radix in itertools.product(enumerate(DTYPES), (0, 1)):
            x = self.special(dtype, [3, 90]) if i < 4 else Tensor(dtype, [3, 90])
            self.check("Sort", [x], [x, Tensor("int32", x.shape)], ordered,
                       {"descending": i % 2 == radix}, knobs={"radix_sort": radix}, tolerance=0,
                       static=(dtype, radix) == ("float", 1))

    def test_the_k_first(self):
        for k, dim, largest in itertools.product((0, 1, 7, 40), (0, -1), (False, True)):
            x, shape = self.special("float", [40, 203]), [40, 203]
            shape[dim] = k
            self.check("TopKV2", [x, constant(k)], [Tensor("float", shape), Tensor("int64", shape)],
                       top, {"dim": dim, "largest": largest}, tolerance=0,
                       static=(k, dim, largest) == (7, -1, True))

    def test_the_k_first_by_digits(self):
        for dtype, k in itertools.product(("float", "double", "int64", "bool"), (1, 60)):
            x = self.special(dtype, [3, 700]) if dtype == "float" else Tensor(dtype, [3, 700])
            self.check("TopKV2", [x, constant(k)], [Tensor(dtype, [3, k]), Tensor("int32", [3, k])],
                       top, {"largest": k > 1}, knobs={"radix_sort": 1}, tolerance=0, static=False)

    def test_refusals(self):
        x, places = Tensor("float", [4]), Tensor("int32", [4])
        self.check_refused("invalid", "TopKV2", [x, constant(5)], [x, places], saying="from 0 to 4")
        self.check_refused("invalid", "TopKV2", [x, constant(3)], [x, places], saying="shape")
        self.check_refused("invalid", "Sort", [x], [x, x], saying="not int32")
        self.check_refused("invalid", "Sort", [x], [x, places], {"axis": 1}, "no axis")
        self.check_refused("unsupported", "Sort", [x.but(dtype="complex64")], [x, places])
