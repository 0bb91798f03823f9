"""Gradients, scaled sums and optimisers."""
import math
import unittest

import numpy as np

from oracle import FLOATS, KernelTest, Tensor
from test_elementwise import REAL, REALS, SPECIAL, finite_below, holding, sigmoid

erfc = np.vectorize(math.erfc)


def gelu_grad(dy, x, _):
    slope = math.sqrt(2 / math.pi)
    t = np.tanh(slope * (x + 0.044715 * x ** 3))
    return dy * (1 + t + x * (1 - t * t) * slope * (1 + 3 * 0.044715 * x * x)) / 2


def swi_glu_grad(dy, x, dim):
    gate, value = np.split(x, 2, dim)
    s = sigmoid(gate)
    return np.concatenate([dy * value * (s + gate * s * (1 - s)), dy * gate * s], dim)


def turn(x, mode):
    pairs = x.reshape(*x.shape[:-1], *{1: (x.shape[-1] // 2, 2, 1), 2: (2, 2, x.shape[-1] // 4)}
                      .get(mode, (1, 2, x.shape[-1] // 2)))
    return np.stack([-pairs[..., 1, :], pairs[..., 0, :]], -2).reshape(x.shape)


def reading_order(width, mode):
    return np.r_[0:width:2, 1:width:2] if mode == 3 else np.arange(width)


def rotary_grad(dy, cos, sin, x, mode):
    order = reading_order(dy.shape[-1], mode)
    dx = (dy * cos - turn(dy * sin, mode))[..., np.argsort(order)]
    if x is None:
        return dx, None, None
    extents = (1,) * (dy.ndim - cos.ndim) + cos.shape
    axes = tuple(axis for axis, extent in enumerate(extents) if extent == 1)
    return dx, (dy * x[..., order]).sum(axes), (dy * turn(x[..., order], mode)).sum(axes)


def adam(state, gradient, largest, powers, rate, decay, betas, epsilon, amsgrad, maximize):
    weight, first, second = state
    first = betas[0] * first + (1 - betas[0]) * (-gradient if maximize else gradient)
    second = betas[1] * second + (1 - betas[1]) * gradient ** 2
    largest = np.maximum(largest, second) if amsgrad else second
    step = first / (1 - powers[0]) / (np.sqrt(largest / (1 - powers[1])) + epsilon)
    return weight * (1 - rate * decay) - rate * step, first, second, largest


class Gradients(KernelTest):
    def test_gelu_v2(self):
        def exact(x, **_):
            return finite_below(x) * erfc(-x / math.sqrt(2)) / 2

        for dtype in REALS:
            x = holding(dtype, np.concatenate([SPECIAL, np.linspace(-9, 9, 999)]))
            self.check("GeluV2", [x], [x], exact, static=dtype in ("float", "double"))
            self.check("GeluV2", [x], [x], lambda x, **_: REAL["Gelu"](x), {"approximate": "tanh"},
                       static=False)
        x = holding("float", np.linspace(-12, 12, 50_000))
        self.check("GeluV2", [x], [x], exact, relative=True, tolerance=1e-5)
        self.check_refused("invalid", "GeluV2", [x], [x], {"approximate": "erf"}, "neither")

    def test_batch_norm(self):
        def batch_norm(x, *parameters, epsilon=1e-5):
            scale, offset, mean, variance = (np.expand_dims(each, tuple(range(1, x.ndim - 1)))
                                             for each in parameters)
            return (x - mean) / np.sqrt(variance + epsilon) * scale + offset

        parameters = [Tensor("float", [19])] * 3 + [Tensor("float", [19], span=(0.1, 2))]
        for dtype in REALS:
            for x in Tensor(dtype, [3, 19]), Tensor(dtype, [2, 19, 3, 5], [285, 1, 95, 19]):
                self.check("BNInfer", [x, *parameters], [x], batch_norm, static=False)
        x = Tensor("bfloat16", [2, 19, 37])
        self.check("BNInfer", [x, *parameters], [x], batch_norm, {"epsilon": 0.5})
        for x in Tensor("float", [19]), Tensor("float", [19, 3]):
            self.check_refused("invalid", "BNInfer", [x, *parameters], [x])

    def test_activations(self):
        for dtype in REALS:
            x, static = Tensor(dtype, [7, 37], span=(-12, 12)), dtype == "bfloat16"
            self.check("GeluGrad", [x, x, x], [x], gelu_grad, static=static, tolerance=(
                1e-5 if dtype == "float" else None))
            special = holding(dtype, np.resize(SPECIAL, 37))
            self.check("ReluGrad", [x, special], [x], lambda dy, x: np.where(x > 0, dy, 0),
                       static=static, tolerance=0)

    def test_swi_glu(self):
        for dtype in FLOATS:
            for shape, halved, dim in (([5, 134], [5, 67], -1), ([6, 5], [3, 5], 0)):
                x = Tensor(dtype, shape)
                self.check("SwiGluGrad", [x.but(shape=halved), x], [x], swi_glu_grad, {"dim": dim},
                           static=dtype == "bfloat16")
        self.check_refused("invalid", "SwiGluGrad", [x, x], [x], {"dim": 0}, r"not \[3,5\]")

    def check_rotary(self, dy, table, mode, **options):
        self.check("RotaryPositionEmbeddingGrad", [dy, table, table, dy], [dy, table, table],
                   rotary_grad, {"mode": mode}, **options)

    def test_rotary(self):
        for mode in range(4):
            for dtype in FLOATS:
                for width in (4, 44, 128):
                    dy = Tensor(dtype, [2, 5, 3, width])
                    self.check_rotary(dy, dy.but(shape=[5, 1, width]), mode,
                                      static=(dtype, width) == ("bfloat16", 44))
            self.check_rotary(dy, dy, mode, static=False)
            self.check_rotary(dy.but(shape=[0, 8]), dy.but(shape=[1, 8]), mode, static=False)
            self.check_rotary(dy.but(shape=[0, 8]), dy.but(shape=[0, 8]), mode, static=False)

    def test_rotary_without_x_leaves_the_placeholders(self):
        dy, table, unused = (Tensor("bfloat16", shape) for shape in ([9, 4, 64], [9, 1, 64], []))
        filler = np.array(0xA5A50000, "uint32").view("float32")
        self.check("RotaryPositionEmbeddingGrad", [dy, table, table, None], [dy, unused, unused],
                   lambda *inputs: (rotary_grad(*inputs, 0)[0], filler, filler))

    def test_long_rotary_sums(self):
        self.check_rotary(Tensor("float", [100_000, 16], span=(1, 1.01)), Tensor("float", [16]), 0)

    def test_interleaved_rotary(self):
        def forward(x, cos, sin, mode):
            x = x[..., reading_order(x.shape[-1], mode)]
            return x * cos + turn(x, mode) * sin

        x = Tensor("float16", [5, 36])
        self.check("RotaryPositionEmbedding", [x, x, x], [x], forward, {"mode": 3})


class Updates(KernelTest):
    def test_scaled_sums(self):
        for dtype in FLOATS + ("int32", "int64"):
            x, row, alpha = Tensor(dtype, [3, 41]), Tensor(dtype, [41]), Tensor(dtype, [1])
            static = dtype in ("bfloat16", "int64")
            self.check("Axpy", [x, row], [x], lambda a, b, alpha: a + int(alpha) * b,
                       {"alpha": -3.0}, static=static)
            self.check("AxpyV2", [x, row, alpha], [x], lambda a, b, c: a + c * b, static=static)
        self.check_refused("invalid", "AxpyV2", [x, x, row], [x], saying="41 elements")

    def test_lists(self):
        def reference(firsts, seconds, alpha):
            return [a + alpha * b for a, b in zip(firsts, seconds)]

        shapes = [[8], [64, 3], [0], [], [70_001], [5, 5], [32]]
        for dtype, alpha, count in (("bfloat16", "bfloat16", 2), ("bfloat16", "bfloat16", 7),
                                    ("float16", "float", 7), ("int32", "int32", 3)):
            xs = [Tensor(dtype, shape) for shape in shapes[:count]]
            self.check("ForeachAddList", [xs, xs, Tensor(alpha, [])], [xs], reference)
        alpha, mixed = Tensor("int32", []), [xs[0], Tensor("float", [4])]
        self.check_refused("invalid", "ForeachAddList", [xs, xs[1:], alpha], [xs], saying="length")
        self.check_refused("unsupported", "ForeachAddList", [mixed, mixed, alpha], [mixed])

    def test_norm_update(self):
        x = holding("float", [0, 1e-30, 0.3, 7, 1e9, np.inf, np.nan])
        for p in (0.0, 1.0, 2.0, 3.0, 0.5):
            self.check("LpNormUpdateV2", [x], [x],
                       lambda x, p, epsilon: np.maximum(x ** (1 / (p or 1)), epsilon),
                       {"p": p, "epsilon": 2.0 ** -20}, relative=True)
        zero = holding("float16", [0])
        self.check("LpNormUpdateV2", [zero], [zero], lambda x: x + 1e-7, tolerance=0)

    def test_adam(self):
        def reference(weight, first, second, power1, power2, rate, decay, beta1, beta2, epsilon,
                      gradient, largest, **flags):
            return adam((weight, first, second), gradient, largest,
                        (power1 * beta1, power2 * beta2), rate, decay, (beta1, beta2), epsilon,
                        **flags)[:3]

        for dtype in FLOATS:
            x, positive = Tensor(dtype, [3, 67]), Tensor(dtype, [3, 67], span=(0, 2))
            settings = [Tensor(dtype, [1], offset=1, span=(0.2, 0.9))] * 7
            for flag in (False, True):
                self.check("ApplyAdamW", [x, x, positive, *settings, x, positive if flag else None],
                           [x] * 3, reference, {"amsgrad": flag, "maximize": flag},
                           in_place={0: 0, 1: 1, 2: 2} if flag else None,
                           static=flag == (dtype == "float"))
        self.check_refused("invalid", "ApplyAdamW", [x, x, x, *settings, x], [x] * 3,
                           {"amsgrad": True}, "input 11 is missing")
        self.check_refused("invalid", "ApplyAdamW", [x, x, x, *settings, x.but(shape=[67])],
                           [x] * 3, saying="input 10 has the shape")

    def test_adam_v2(self):
        def reference(weight, first, second, gradient, step, largest, lr, beta1, beta2,
                      weight_decay, eps, **flags):
            powers = beta1 ** (step + 1.0), beta2 ** (step + 1.0)
            return adam((weight, first, second), gradient, largest, powers, lr, weight_decay,
                        (beta1, beta2), eps, **flags)[:4 if flags["amsgrad"] else 3]

        x, positive = Tensor("float", [40_003]), Tensor("float", [40_003], span=(0, 2))
        for step, amsgrad in ((holding("int64", [0]), False), (holding("float", [13]), True),
                              (holding("int64", [10 ** 12]), False)):
            attrs = {"lr": 0.125, "beta1": 0.875, "beta2": 1 - 2 ** -10, "weight_decay": 0.25,
                     "eps": 2 ** -20, "amsgrad": amsgrad, "maximize": False}
            inputs = [x, x, positive, x.but(dtype="bfloat16"), step, positive]
            self.check("ApplyAdamWV2", inputs, [], reference, attrs,
                       updated=(0, 1, 2, 5) if amsgrad else (0, 1, 2))
        self.check_refused("invalid", "ApplyAdamWV2", [x, x.but(stride=[0]), x, x, step], [],
                           saying="stride of 0")


if __name__ == "__main__":
    unittest.main()
