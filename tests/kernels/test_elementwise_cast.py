"""Cast, between every two dtypes."""
import itertools
import math
import unittest

import numpy as np

from oracle import TOLERANCE as REALS
from oracle import KernelTest, Tensor

NUMBERS = {"float": 0, "float16": 1, "int8": 2, "int32": 3, "uint8": 4, "int16": 6, "uint16": 7,
           "uint32": 8, "int64": 9, "uint64": 10, "double": 11, "bool": 12, "bfloat16": 27}
POWERS = [2 ** n + step for n in (7, 8, 11, 15, 16, 24, 31, 32, 53, 62, 63, 64)
          for step in (-1, 0, 1, 3)]
# Rounded twice, these would go down to a tie and from there to even.
NEAR_TIES = [2 ** 60 + 2 ** 36 + 1, 1 + 2 ** -11 + 2 ** -40, 2 ** -25 + 2 ** -60]


def samples(dtype):
    sizes = [0, 1, 2, 100, 300, *POWERS, *NEAR_TIES]
    if dtype in REALS:
        sizes += [0.0, 0.5, 0.99, 1.5, 2.5, 1 + 2 ** -8, 1 + 3 * 2 ** -8, 65519, 65520, 1e-6, 1e-40,
                  1e-300, 3.4e38, 1e300, math.inf, math.nan]
        return np.array(sizes + [-size for size in sizes], float)
    bits = np.array([sign * int(size) % 2 ** 64 for size in sizes for sign in (1, -1)], "uint64")
    return bits.astype(dtype)


def truncated(values, source, target):
    """Saturates to a range that depends on the target, and then wraps."""
    ranges = {"int64": "int64", "uint32": "int64", "uint64": "uint64"}
    limits = np.iinfo("int16" if (source, target) == ("float16", "int16")
                      else ranges.get(target, "int32"))
    whole = [0 if math.isnan(x) else int(min(max(x, limits.min), limits.max))
             for x in values.tolist()]
    return np.array([x % 2 ** 64 for x in whole], "uint64").astype(target)


class Cast(KernelTest):
    def check_cast(self, source, target, values, static=True):
        def reference(x, dst_type):
            if source in REALS and target not in REALS and target != "bool":
                return truncated(x, source, target)
            return x

        x = Tensor(source, [len(values)], values=values)
        self.check("Cast", [x], [x.but(dtype=target)], reference, {"dst_type": NUMBERS[target]},
                   tolerance=0, static=static)

    def test_every_pair(self):
        for n, (source, target) in enumerate(itertools.product(NUMBERS, NUMBERS)):
            self.check_cast(source, target, samples(source), static=n % 4 == 0)

    def test_every_float16_and_the_ties_between_them(self):
        with np.errstate(invalid="ignore"):
            halves = np.arange(2 ** 16, dtype="uint16").view("float16").astype(float)
            ties = (halves[1:] + halves[:-1]) / 2
        self.check_cast("float16", "float", halves)
        self.check_cast("float", "float16", ties)
        self.check_cast("float", "bfloat16", halves)

    def test_refusals(self):
        x = Tensor("float", [4])
        self.check_refused("invalid", "Cast", [x], [x], {"dst_type": 1}, "dst_type is 1")
        self.check_refused("invalid", "Cast", [x], [x.but(shape=[5])], {"dst_type": 0}, "shape")
        self.check_refused("unsupported", "Cast", [x], [x.but(dtype="complex64")],
                           {"dst_type": 16}, "complex64")


if __name__ == "__main__":
    unittest.main()
