"""Results that fit their dtype, though a step on the way to them would not."""
import itertools
import math
import unittest
from fractions import Fraction

import numpy as np

from oracle import KernelTest, Tensor, constant

FAR = [-np.inf, -3e38, -1e20, -1e4, -180, -130, -100, -90, -88.5, -86, -30, -12, -10.1, -2, 0.5,
       10.1, 30, 88.5, 1e4, 1e20, 3e38, np.inf, np.nan]
LINEAR = 2 * math.sqrt(2 / math.pi)
CUBIC = 0.044715 * LINEAR


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))


def vanishing(small, large):
    """A product in which a vanishing exponential beats an infinite polynomial."""
    return np.where(small == 0, 0, small * large)


def slope(x, u, du):
    """The derivative of x * sigmoid(u)."""
    return sigmoid(u) + vanishing(sigmoid(u) * sigmoid(-u), x * du)


def of(values, dtype="float"):
    return Tensor(dtype, list(np.shape(values)), values=values)


class FarOut(KernelTest):
    def close(self, op, inputs, output, reference, attrs=None, tolerance=1e-4, **options):
        self.check(op, inputs, [output], reference, attrs, relative=True, tolerance=tolerance,
                   **options)

    def test_activations(self):
        cases = [("Sigmoid", {}, sigmoid), ("Tanh", {}, np.tanh),
                 ("Swish", {}, lambda x: vanishing(sigmoid(x), x)),
                 ("FastGelu", {}, lambda x: vanishing(sigmoid(1.702 * x), x)),
                 ("Gelu", {}, lambda x: vanishing(sigmoid(x * (LINEAR + CUBIC * x * x)), x)),
                 ("GeluV2", {"approximate": "none"},
                  lambda x, **_: vanishing(np.array([math.erfc(-v / 2 ** 0.5) / 2 for v in x]), x))]
        for (op, attrs, reference), dtype in itertools.product(cases, ("float", "double")):
            x = of(FAR + [-712], dtype)
            self.close(op, [x], x, reference, attrs, static=dtype == "float" or op == "Swish")

    def test_swish_with_a_tiny_scale(self):
        x = of(np.array([-1, -80, -100, -150, 100]) * 2.0 ** 100)
        self.close("Swish", [x], x, lambda x, scale: x * sigmoid(scale * x), {"scale": 2.0 ** -100})

    def test_gelu_gradient(self):
        dy, x = of([[1], [1e30]]), of([FAR] * 2)
        self.close("GeluGrad", [dy, x], x, lambda dy, x: dy * slope(
            x, x * (LINEAR + CUBIC * x * x), LINEAR + 3 * CUBIC * x * x))

    def test_gates(self):
        gates = of([FAR + [size] * len(FAR) for size in (0.5, 1e30)])
        y = Tensor("float", [2, len(FAR)])

        def forward(x):
            a, b = np.split(x, 2, -1)
            return vanishing(sigmoid(a), a) * b

        def backward(dy, x):
            a, b = np.split(x, 2, -1)
            return np.concatenate([dy * b * slope(a, a, 1), dy * vanishing(sigmoid(a), a)], -1)

        self.close("SwiGlu", [gates], y, forward)
        self.close("SwiGlu", [gates.but(dtype="bfloat16")], y.but(dtype="bfloat16"), forward,
                   tolerance=2 ** -7)
        for size in (1e-20, 1, 1e20, 1e38):
            self.close("SwiGluGrad", [y.but(values=size), gates], gates, backward, static=size == 1)

    def test_log_of_a_line(self):
        x = of([1e-44, 1e-30, 0, 3, 1e30, 3e38, np.inf, -1e-30, -1e30, np.nan])
        for scale, shift in ((2.0 ** 99, 2.0), (-2.0 ** -99, 0.0), (1.0, 2.0 ** 127), (0.0, 0.0)):
            self.close("Log", [x], x, lambda x, scale, shift: np.log(scale * x + shift),
                       {"scale": scale, "shift": shift}, 1e-6, static=shift == 2)

    def test_squared_quantisation_scales(self):
        x, scale = of([2.0 ** -134, 2.0 ** 127, 3]), of([2.0 ** 70, 2.0 ** -61, 2])
        self.check("AscendQuantV2", [x, scale], [Tensor("int8", [3])], lambda *_, **__: np.array(
            [64, 32, 12]), {"sqrt_mode": True})

    def test_adam_with_a_huge_gradient(self):
        zeros, attrs = of([0.0] * 3), {"lr": 0.5, "beta2": 1 - 2.0 ** -10, "weight_decay": 0.0}
        inputs = [zeros, zeros, zeros, of([1e20, -1e20, 1e10]), of([0.0])]
        self.check(
            "ApplyAdamWV2", inputs, [], lambda *_, **__: (np.array([-0.5, 0.5, -0.5]), None, None),
            attrs, updated=[0, 1, 2])


class LongIntegers(KernelTest):
    def test_whole_attributes(self):
        value = 6364136223846793005
        for dtype in ("int64", "uint64", "int32"):
            x, factor = Tensor(dtype, [9]), np.array(value).astype(dtype)
            self.check("Muls", [x], [x], lambda x, **_: x * factor, {"value": value})
            self.check("Adds", [x], [x], lambda x, **_: x + factor, {"value": value}, static=False)
            self.check("Axpy", [x, x], [x], lambda a, b, **_: a + factor * b, {"alpha": value},
                       static=False)

    def test_fractions(self):
        for dtype, value in itertools.product(("int64", "uint64"), (0.5, -0.375, 2.5, 2.0 ** -100)):
            limits = np.iinfo(dtype)
            x = Tensor(dtype, [19], span=(-2 ** 62 * (dtype == "int64"), 2 ** 63 - 1))

            def exact(a, b):
                sums = (int(int(p) + Fraction(value) * int(q)) for p, q in np.broadcast(a, b))
                return np.array([min(max(n, limits.min), limits.max) for n in sums], dtype)

            self.check("Muls", [x], [x], lambda x, **_: exact(0, x), {"value": value},
                       static=value == 2.5)
            self.check("Adds", [x], [x], lambda x, **_: exact(x, 1), {"value": value}, static=False)
            self.check("Axpy", [x, x], [x], lambda a, b, **_: exact(a, b), {"alpha": value},
                       static=False)

    def test_range_with_a_real_step(self):
        start = 2 ** 60 + 1
        self.check("Range", [constant(start), constant(start + 10), constant(2.0, "float")],
                   [Tensor("int64", [5])], lambda *_: start + 2 * np.arange(5))


if __name__ == "__main__":
    unittest.main()
