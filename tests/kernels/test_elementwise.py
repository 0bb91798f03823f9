"""What each element-wise operator computes, in each dtype."""
import itertools
import math
import unittest

import numpy as np

from oracle import FLOATS, KernelTest, Tensor

REALS = FLOATS + ("double",)
INTEGERS = ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
SPECIAL = [0.0, -0.0, 1, -1, 0.5, -0.5, 2, -2, 3, -3, 2.5, -2.5, np.inf, -np.inf, np.nan]


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))


def finite_below(x):
    """For a factor of something that vanishes at minus infinity, where the limit is 0."""
    return np.maximum(x, -1e300)


UNARY = {"Neg": np.negative, "Abs": np.abs, "Square": np.square,
         "Relu": lambda x: np.maximum(x, np.zeros_like(x)),
         "ZerosLike": np.zeros_like, "OnesLike": np.ones_like}
REAL = {"Sqrt": np.sqrt, "Rsqrt": lambda x: 1 / np.sqrt(x), "Reciprocal": np.reciprocal,
        "Sin": np.sin, "Cos": np.cos, "Tanh": np.tanh, "Exp": np.exp, "Log": np.log,
        "Sigmoid": sigmoid, "Swish": lambda x: finite_below(x) * sigmoid(x),
        "FastGelu": lambda x: finite_below(x) * sigmoid(1.702 * x),
        "Gelu": lambda x: finite_below(x) / 2 * (
            1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x ** 3)))}
BINARY = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply,
          "Maximum": np.maximum, "Minimum": np.minimum}
REAL_BINARY = {"RealDiv": np.divide, "Div": np.divide, "Pow": np.power}
COMPARISONS = {"Less": np.less, "LessEqual": np.less_equal, "Greater": np.greater,
               "GreaterEqual": np.greater_equal, "Equal": np.equal, "NotEqual": np.not_equal}


def holding(dtype, values):
    return Tensor(dtype, list(np.shape(values)), values=values)


def edges(dtype):
    if dtype not in INTEGERS:
        return np.array(SPECIAL)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    values = [low, low + 1, -7, -2, -1, 0, 1, 2, 3, 7, high // 3, high - 1, high]
    return np.array([value for value in values if value >= low], dtype)


def every_pair(dtype):
    return [holding(dtype, values) for values in np.meshgrid(edges(dtype), edges(dtype))]


def exactly(function, dtype):
    """Applies a function of Python's integers, and wraps its results."""
    def reference(a, b):
        results = [function(int(x), int(y)) % 2 ** 64 for x, y in zip(a.flat, b.flat)]
        return np.array(results, "uint64").astype(dtype)
    return reference


class Operators(KernelTest):
    def cases(self, operators, dtypes):
        """Every combination, of which each operator and each dtype is also compiled once."""
        for (i, op), (j, dtype) in itertools.product(enumerate(operators), enumerate(dtypes)):
            static = j == i % len(dtypes) or i == j % len(operators)
            yield op, operators[op], dtype, static

    def test_unary_on_reals(self):
        values = np.concatenate([SPECIAL, self.random.uniform(-6, 6, 100)])
        for op, reference, dtype, static in self.cases(UNARY | REAL, REALS):
            x = holding(dtype, values)
            self.check(op, [x], [x], reference, static=static)

    def test_unary_on_integers(self):
        for op, reference, dtype, static in self.cases(UNARY, INTEGERS):
            x = holding(dtype, edges(dtype))
            self.check(op, [x], [x], reference, static=static)

    def test_binary_on_reals(self):
        for op, reference, dtype, static in self.cases(BINARY | REAL_BINARY, REALS):
            a, b = every_pair(dtype)
            self.check(op, [a, b], [a], reference, static=static)

    def test_integers_wrap(self):
        for op, reference, dtype, static in self.cases(BINARY, INTEGERS):
            a, b = every_pair(dtype)
            self.check(op, [a, b], [a], reference, static=static)

    def test_integer_quotients_and_powers(self):
        def truncated(a, b):
            return b and abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)

        def power(a, b):
            return pow(a, abs(b), 2 ** 64) if b >= 0 or abs(a) == 1 else 0

        operators = {"Div": lambda a, b: b and a // b, "RealDiv": truncated, "Pow": power}
        for op, function, dtype, static in self.cases(operators, INTEGERS):
            a, b = every_pair(dtype)
            self.check(op, [a, b], [a], exactly(function, dtype), static=static)

    def test_comparisons(self):
        for op, reference, dtype, static in self.cases(COMPARISONS, REALS + INTEGERS):
            a, b = every_pair(dtype)
            self.check(op, [a, b], [a.but(dtype="bool")], reference, static=static)

    def test_logic(self):
        x = Tensor("bool", [77])
        self.check("LogicalNot", [x], [x], np.logical_not)
        self.check("LogicalAnd", [x, x], [x], np.logical_and)
        self.check("LogicalOr", [x, x], [x], np.logical_or)
        self.check("Add", [x, x], [x], np.logical_or)

    def test_mixed_dtypes(self):
        for dtypes in (("float", "bfloat16", "float"), ("float16", "bfloat16", "float"),
                       ("bfloat16", "float", "bfloat16"), ("int8", "uint8", "int16"),
                       ("int32", "int64", "int64"), ("bool", "float16", "float16"),
                       ("int64", "float", "float"), ("float", "double", "double")):
            a, b, y = (Tensor(dtype, [37]) for dtype in dtypes)
            self.check("Mul", [a, b], [y], np.multiply)

    def test_integers_give_reals(self):
        x, y = Tensor("int32", [21], span=(1, 9)), Tensor("float", [21])
        self.check("Log", [x], [y], np.log)
        self.check("RealDiv", [x, x], [y], np.divide)
        self.check("Pow", [y, x], [y], np.power)

    def test_large_integers_compare_exactly_with_floats(self):
        a, b = holding("int32", [2 ** 24, 2 ** 24 + 1]), holding("float", [2.0 ** 24] * 2)
        self.check("Equal", [a, b], [Tensor("bool", [2])], lambda *_: np.array([True, False]))

    def test_attributes(self):
        x = Tensor("float", [45], span=(0.1, 4))
        self.check("Swish", [x], [x], lambda x, scale: x * sigmoid(scale * x), {"scale": -1.5})
        self.check("Adds", [x], [x], lambda x, value: x + value, {"value": 0.25})
        self.check("Muls", [x], [x], lambda x, value: x * value, {"value": -3.5})
        self.check("Pows", [x, Tensor("float", [])], [x], np.power)
        for base, number in ((-1.0, math.e), (2.0, 2), (0.5, 0.5)):
            attrs = {"base": base, "scale": 1.5, "shift": 0.25}
            self.check("Exp", [x], [x], lambda x, **_: number ** (1.5 * x + 0.25), attrs)
            self.check("Log", [x], [x], lambda x, **_: np.log(1.5 * x + 0.25) / math.log(number),
                       attrs)

    def test_values_with_integers(self):
        x = Tensor("int64", [19], span=(2 ** 60, 2 ** 61))
        self.check("Adds", [x], [x], lambda x, **_: x - 3, {"value": -3.0})
        self.check("Muls", [x], [x], lambda x, **_: x * 3, {"value": 3.0})
        x = Tensor("int32", [19])
        self.check("Muls", [x], [x], lambda x, **_: np.trunc(x * 0.5), {"value": 0.5})


class Accuracy(KernelTest):
    """Float results lie within a few units of the last place, wherever the argument is."""

    def any_floats(self, count):
        with np.errstate(invalid="ignore"):
            return self.random.integers(0, 2 ** 32, count, "uint32").view("float32").astype(float)

    def check_close(self, op, reference, units, *arguments):
        with np.errstate(all="ignore"):
            size = np.abs(reference(*(np.float32(values).astype(float) for values in arguments)))
        # A subnormal result has too few bits for a relative bound.
        kept = ~((size < 2.0 ** -126) & (size > 2.0 ** -151))
        inputs = [holding("float", values[kept]) for values in arguments]
        self.check(op, inputs, inputs[:1], reference, tolerance=units * 2.0 ** -23, relative=True)

    def test_whole_range(self):
        values = np.concatenate([self.any_floats(200_000), self.random.uniform(-100, 100, 100_000),
                                 self.random.uniform(-2, 2, 100_000)])
        for op in ("Exp", "Log", "Sin", "Cos", "Tanh", "Sigmoid", "Rsqrt"):
            self.check_close(op, REAL[op], 3, values)

    def test_angles_near_multiples_of_a_right_angle(self):
        turns = np.concatenate([np.arange(50_000), self.random.integers(0, 2 ** 29, 200_000)])
        values = np.append(turns * (math.pi / 2), 16367173 * 2.0 ** 72)
        self.check_close("Sin", np.sin, 2, values)
        self.check_close("Cos", np.cos, 2, values)

    def test_powers(self):
        bases = np.concatenate([self.any_floats(100_000), self.random.uniform(0.99, 1.01, 100_000)])
        with np.errstate(all="ignore"):
            exponents = self.random.uniform(-160, 135, bases.size) / np.log2(np.abs(bases))
        exponents[::2] = np.rint(exponents[::2])
        self.check_close("Pow", np.power, 1, bases, exponents)
        self.check_close("Pow", np.power, 1, self.any_floats(50_000), self.any_floats(50_000))

    def test_exact_powers_are_exact(self):
        a, b = (holding("float", v) for v in np.meshgrid(np.arange(-15, 16), np.arange(7)))
        self.check("Pow", [a, b], [a], np.power, tolerance=0)

    def test_every_bfloat16(self):
        with np.errstate(invalid="ignore"):
            values = (np.arange(2 ** 16, dtype="uint32") << 16).view("float32").astype(float)
        x, shuffled = (holding("bfloat16", v) for v in (values, self.random.permutation(values)))
        for op in ("Add", "Mul"):
            self.check(op, [x, shuffled], [x], BINARY[op], tolerance=0)
        self.check("Pow", [x, shuffled], [x], np.power, relative=True)
        for op in ("Log", "Sin", "Exp"):
            self.check(op, [x], [x], REAL[op], relative=True)

    def test_subnormal_results(self):
        x = holding("float", np.linspace(-104, -88, 50))
        self.check("Exp", [x], [x], np.exp, tolerance=1e-5)


if __name__ == "__main__":
    unittest.main()
