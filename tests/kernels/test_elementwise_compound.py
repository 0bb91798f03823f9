"""Rounding, remainders, bits, composed activations, and scalars whose values the call holds."""
import itertools
import math
import unittest

import numpy as np

from oracle import KernelTest, Tensor, constant, rounded

SPECIAL = [0.0, -0.0, 1, -1, 0.5, -0.5, 2.5, -2.5, 3, -3, 0.1, 1e30, np.inf, -np.inf, np.nan]
INTEGERS = ("int8", "uint8", "int32", "int64", "uint64")


def of(values, dtype="float"):
    return Tensor(dtype, list(np.shape(values)), values=values)


def every_pair(values, dtype):
    return [of(grid, dtype) for grid in np.meshgrid(values, values)]


def edges(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    values = [low, -7, -1, 0, 1, 2, 7, 8, 31, 32, 63, 64, 65, high]
    return np.array([value for value in values if value >= low], dtype)


def softplus(x, beta=1.0, threshold=20.0):
    return np.where(beta * x > threshold, x, np.logaddexp(0, beta * x) / beta)


def elu(x, alpha=1.0, scale=1.0, input_scale=1.0):
    return scale * np.where(x > 0, x, alpha * np.expm1(input_scale * x))


class Compound(KernelTest):
    def test_functions_keep_their_digits_near_zero_and_far_out(self):
        sizes = np.concatenate([np.logspace(-37, 38, 300), np.linspace(0, 6, 999), [88.7, 88.8]])
        values = np.concatenate([sizes, -sizes, SPECIAL])
        functions = {"Erf": np.vectorize(math.erf), "Expm1": np.expm1, "Log1p": np.log1p}
        for op, reference in functions.items():
            x, wide = of(values), of(values, "double")
            self.check(op, [x], [x], reference, relative=True, tolerance=3 * 2 ** -23)
            self.check(op, [wide], [wide], reference, relative=True, static=op == "Erf")

    def test_exact_functions(self):
        functions = {"Floor": np.floor, "Ceil": np.ceil, "Round": np.round, "Trunc": np.trunc,
                     "Sign": lambda x: (x > 0) * 1 - (x < 0)}
        classes = {"IsNan": np.isnan, "IsInf": np.isinf, "IsFinite": np.isfinite}
        for dtype in ("float", "float16", "bfloat16", "double"):
            x = of(SPECIAL, dtype)
            for op, reference in functions.items():
                self.check(op, [x], [x], reference, tolerance=0, static=False)
            for op, reference in classes.items():
                self.check(op, [x], [x.but(dtype="bool")], reference, static=False)

    def test_activations(self):
        cases = [("Elu", {}, elu), ("Elu", {"alpha": 1.5, "scale": 2.0, "input_scale": 0.5}, elu),
                 ("Softplus", {}, softplus),
                 ("Softplus", {"beta": 2.0, "threshold": 3.0}, softplus),
                 ("Mish", {}, lambda x: x * np.tanh(np.logaddexp(0, x))),
                 ("HardSwish", {}, lambda x: x * np.clip(x + 3, 0, 6) / 6),
                 ("LeakyRelu", {"negative_slope": 0.25}, lambda x, **_: np.where(x > 0, x, x / 4))]
        values = np.concatenate([SPECIAL, np.linspace(-40, 40, 333), [1e-20, -1e-20]])
        for (op, attrs, reference), dtype in itertools.product(cases, ("float", "double")):
            x = of(values, dtype)
            self.check(op, [x], [x], reference, attrs, relative=True, static=False)

        x = Tensor("bfloat16", [5, 9], span=(-5, 5))
        self.check("HardSigmoid", [x], [x], lambda x: np.clip(x / 6 + 0.5, 0, 1))
        self.check("PRelu", [x, x.but(shape=[9])], [x], lambda x, w: np.where(x > 0, x, x * w))

    def test_remainders_and_floored_quotients(self):
        functions = {"Mod": np.fmod, "FloorMod": np.mod, "FloorDiv": np.floor_divide}
        for op, function in functions.items():
            for dtype, storage in (("float", "float32"), ("double", "float64")):
                a, b = every_pair(SPECIAL, dtype)
                self.check(op, [a, b], [a], lambda *x: function(*np.array(x, storage)),
                           tolerance=0, static=op == "FloorMod")
            for dtype in INTEGERS:
                a, b = every_pair(edges(dtype)[edges(dtype) != 0], dtype)
                self.check(op, [a, b], [a], function, static=False)

    def test_bits(self):
        functions = {"BitwiseAnd": np.bitwise_and, "BitwiseOr": np.bitwise_or,
                     "BitwiseXor": np.bitwise_xor, "LeftShift": np.left_shift,
                     "RightShift": np.right_shift}
        for dtype in INTEGERS:
            a, b = every_pair(edges(dtype), dtype)
            self.check("Invert", [a], [a], np.invert, static=False)
            for op, reference in functions.items():
                self.check(op, [a, b], [a], reference,
                           static="Shift" in op and dtype == "int64")

        truths, x = Tensor("bool", [77]), Tensor("float", [3])
        self.check("BitwiseXor", [truths, truths], [truths], np.logical_xor)
        self.check("Invert", [truths], [truths], np.logical_not, static=False)
        self.check_refused("invalid", "BitwiseAnd", [x, x], [x], saying="not an integer")
        self.check_refused("invalid", "Invert", [x], [x], saying="not an integer")

    def test_clipping_spreads_nan_from_a_bound(self):
        x = of(SPECIAL)
        for least, most in ((-1.0, 2.5), (3.0, 1.0), (np.nan, 1.0)):
            for bound in (of, lambda value: of(value).but(constant=not math.isnan(value))):
                self.check("ClipByValue", [x, bound(least), bound(most)], [x],
                           lambda x, low, high: np.minimum(np.maximum(x, low), high), static=False)

    def test_upper_triangles(self):
        x = Tensor("float", [2, 5, 19])
        for diagonal in (-2 ** 40, -5, -4, -1, 0, 1, 18, 19, 2 ** 40):
            self.check("Triu", [x], [x], lambda x, diagonal: np.triu(x, np.clip(diagonal, -99, 99)),
                       {"diagonal": diagonal}, tolerance=0, static=diagonal == 1)

    def test_known_scalars_keep_every_digit(self):
        for dtype, value in (("double", 0.1), ("int64", 2 ** 62 + 1), ("uint64", 2 ** 64 - 1),
                             ("int8", -3), ("float", 0.1), ("bfloat16", 0.1)):
            x = Tensor(dtype, [37])
            self.check("Add", [x, constant(value, dtype)], [x],
                       lambda x, value: rounded(x + value, dtype), tolerance=0,
                       static=dtype == "int64")


if __name__ == "__main__":
    unittest.main()
