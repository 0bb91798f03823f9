"""NormCoefficients."""
import itertools
import unittest

import numpy as np

from oracle import FLOATS, KernelTest, Tensor, rounded

OPERATOR = "NormCoefficients"


def coefficients(x, gamma, beta, num_groups, epsilon, across_batch):
    samples = np.swapaxes(x, 0, 1)[None] if across_batch else x
    groups = samples.reshape(len(samples), num_groups, -1)
    mean, variance = groups.mean(-1), groups.var(-1)
    rstd = 1 / np.sqrt(variance + epsilon)
    means, rstds = (np.repeat(each, x.shape[1] // num_groups, 1) for each in (mean, rstd))
    centre, scale = rounded(means, "float"), rstds * (1 if gamma is None else gamma)
    shift = (0 if beta is None else beta) + (centre - means) * scale
    return centre, scale, shift, mean, variance, rstd


def layouts(shape):
    n, c, h, w = shape
    return None, [c * h * w, 1, w * c, c], [2, 2 * n, 2 * n * c * (w + 1), 2 * n * c]


class Moments(KernelTest):
    def moments(self, x, groups, across_batch=False, affine=True, **options):
        samples, channels = 1 if across_batch else x.shape[0], x.shape[1]
        parameter = Tensor(x.dtype, [channels], [2]) if affine else None
        self.check(OPERATOR, [x, parameter, parameter],
                   [Tensor("float", [samples, channels])] * 3
                   + [Tensor("float", [samples, groups])] * 3, coefficients,
                   {"num_groups": groups, "epsilon": 2 ** -16, "across_batch": across_batch},
                   **options)

    def test_shapes_and_layouts(self):
        sizes = (((1, 1, 1, 1), 1), ((2, 6, 3, 5), 3), ((3, 35, 4, 8), 35), ((1, 320, 5, 7), 32),
                 ((2, 40, 1, 1), 1))
        for n, ((shape, groups), dtype) in enumerate(itertools.product(sizes, FLOATS)):
            for stride in layouts(shape):
                self.moments(Tensor(dtype, list(shape), stride), groups, n % 2 == 0, n % 4 > 0,
                             static=n == 7)
        self.moments(Tensor("float", [50, 19]), 19, True, static=False)

    def test_a_large_mean_or_range_costs_no_accuracy(self):
        shape = [2, 16, 9, 11]
        for span, stride in itertools.product(((1e6, 1e6 + 1), (-1e30, 1e30)), layouts(shape)):
            self.moments(Tensor("float", shape, stride, span=span), 4, static=False)

    def test_nan_stays_in_its_group(self):
        shape = [2, 12, 3, 3]
        values = self.random.normal(size=shape)
        values[1, 4, 2, 2] = np.nan
        for stride in layouts(shape):
            self.moments(Tensor("float", shape, stride, values=values), 4, static=False)

    def test_refusals(self):
        x, result = Tensor("float", [2, 6, 4]), Tensor("float", [2, 6])
        self.check_refused("invalid", OPERATOR, [x], [result], {"num_groups": 4}, "do not divide")
        self.check_refused("invalid", OPERATOR, [x, result], [result], saying="input 1")
        self.check_refused("invalid", OPERATOR, [Tensor("float", [6])], [result], saying="channels")


if __name__ == "__main__":
    unittest.main()
