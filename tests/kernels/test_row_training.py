"""Layer normalisation, and the gradient of RMS normalisation."""
import itertools
import unittest

import numpy as np

from oracle import FLOATS, KernelTest, Tensor, constant

LENGTHS = (1, 3, 16, 17, 33, 210, 4096, 8193)


def layer_norm(x, rank, gamma, beta, epsilon=1e-5):
    axes = tuple(range(-rank, 0))
    mean = x.mean(axes, keepdims=True)
    rstd = (np.square(x - mean).mean(axes, keepdims=True) + epsilon) ** -0.5
    y = (x - mean) * rstd * (1 if gamma is None else gamma)
    return y if beta is None else y + beta, mean, rstd


def rms_norm_gradient(dy, x, rstd, gamma):
    rows = x.ndim - gamma.ndim
    normal, weighted = x * rstd, dy * gamma
    slope = (weighted * normal).mean(tuple(range(rows, x.ndim)), keepdims=True)
    return rstd * (weighted - normal * slope), (dy * normal).sum(tuple(range(rows)))


def statistic(x, rank, dtype="float"):
    return Tensor(dtype, x.shape[:-rank] + [1] * rank, span=(0.5, 1.5))


class LayerNorms(KernelTest):
    def norm(self, x, rank, gamma, beta, **options):
        self.check("LayerNormV4", [x, Tensor("int32", [rank]), gamma, beta],
                   [Tensor(x.dtype, x.shape), statistic(x, rank), statistic(x, rank)],
                   lambda a, _, g, b, epsilon: layer_norm(a, rank, g, b, epsilon),
                   {"epsilon": 0.125}, **options)

    def test_lengths(self):
        for dtype, length in itertools.product(FLOATS, LENGTHS):
            gamma = Tensor(dtype, [length])
            self.norm(Tensor(dtype, [11, length], span=(-1, 3)), 1, gamma, gamma,
                      static=length in (16, 8193))

    def test_absent_weights_views_and_several_axes(self):
        x = Tensor("float16", [3, 5, 21], [1, 3, 20], 2, span=(0, 3))
        weight = Tensor("float", [5, 21])
        for gamma, beta in itertools.product((None, weight), repeat=2):
            self.norm(x, 2, gamma, beta)

    def test_long_row_far_from_zero(self):
        self.norm(Tensor("float", [1, 2_000_003], span=(999, 1001)), 1, None, None,
                  tolerance=[2e-4, None, None])

    def test_rows_from_an_axis(self):
        x = Tensor("bfloat16", [4, 3, 40], span=(0, 3))
        for first, weights in ((-1, [40]), (1, [3, 40]), (0, [40])):
            gamma, rank = Tensor("bfloat16", weights), 3 - first % 3
            self.check("LayerNormV3", [x, gamma, gamma], [x] + [statistic(x, rank, "bfloat16")] * 2,
                       lambda a, g, b, **_: layer_norm(a, rank, g, b),
                       {"begin_norm_axis": first, "begin_params_axis": -len(weights)})

    def test_parameter_axis_agrees_with_gamma(self):
        x, gamma = Tensor("float", [4, 3, 40]), Tensor("float", [40])
        self.check("LayerNormV3", [x, gamma, gamma], [x], lambda a, g, b, **_:
                   layer_norm(a, 1, g, b)[0], {"begin_norm_axis": 2, "begin_params_axis": 0},
                   static=False)
        for axis, saying in ((1, "begin_params_axis"), (-2, "begin_params_axis"), (3, "no axis")):
            self.check_refused("invalid", "LayerNormV3", [x, gamma, gamma], [x],
                               {"begin_norm_axis": 1, "begin_params_axis": axis}, saying)

    def test_refusals(self):
        x, gamma = Tensor("float", [4, 6]), Tensor("float", [6])
        for op, inputs, attrs, saying in (
                ("LayerNormV3", [x, gamma, gamma], {"begin_norm_axis": 2}, "no axis 2"),
                ("LayerNormV3", [x, gamma, x], {"begin_norm_axis": 1}, "shape"),
                ("LayerNormV4", [x, Tensor("int32", [3])], None, "3 dims"),
                ("LayerNormV4", [x, constant([5])], None, "shape")):
            self.check_refused("invalid", op, inputs, [x], attrs, saying)


class Gradients(KernelTest):
    def gradient(self, x, gamma, dy=None, **options):
        self.check("RmsNormGrad", [dy or x, x, statistic(x, len(gamma.shape)), gamma],
                   [Tensor(x.dtype, x.shape), Tensor("float", gamma.shape)], rms_norm_gradient,
                   **options)

    def test_lengths(self):
        for dtype, length in itertools.product(FLOATS, LENGTHS):
            self.gradient(Tensor(dtype, [19, 1, length]), Tensor(dtype, [length]),
                          static=length in (16, 8193))

    def test_views_several_axes_and_no_rows(self):
        self.gradient(Tensor("float", [7, 5, 21], [1, 7, 40], 2), Tensor("float16", [5, 21]),
                      Tensor("bfloat16", [7, 5, 21]))
        for shape in ([40], [0, 40]):
            self.gradient(Tensor("float", shape), Tensor("float", [40]))
        self.gradient(Tensor("float", [9, 40]), Tensor("float", [40]), knobs={"hold_rows": 1})

    def test_many_rows(self):
        self.gradient(Tensor("float", [500_000, 4], span=(1, 2)), Tensor("float", [4]))

    def test_refusals(self):
        x, gamma = Tensor("float", [4, 6]), Tensor("float", [6])
        for inputs, dgamma in (([gamma, x, statistic(x, 1), gamma], gamma),
                               ([x, x, gamma, gamma], gamma), ([x, x, statistic(x, 1), gamma], x)):
            self.check_refused("invalid", "RmsNormGrad", inputs, [x, dgamma], None, "shape")


if __name__ == "__main__":
    unittest.main()
