"""The router of a mixture of experts."""
import itertools
import unittest

import numpy as np

from oracle import FLOATS, KernelTest, Tensor

OPERATOR = "MoeGatingTopKSoftmaxV2"


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def route(x, finished, k, renorm, output_softmax_result_flag):
    order = np.lexsort((-x, ~np.isnan(x)))[..., :k]
    y = softmax(np.take_along_axis(x, order, -1)) if renorm else np.take_along_axis(
        softmax(x), order, -1)
    choices = order if finished is None else np.where(finished[..., None], x.shape[-1], order)
    return y, choices, softmax(x) if output_softmax_result_flag and not renorm else None


class Gating(KernelTest):
    def route(self, x, k, renorm=0, flag=False, finished=None, stride=None, **options):
        y = Tensor(x.dtype, x.shape[:-1] + [k], stride)
        whole = Tensor("float", x.shape if flag and not renorm else [0])
        self.check(OPERATOR, [x, finished], [y, y.but(dtype="int32"), whole], route,
                   {"k": k, "renorm": renorm, "output_softmax_result_flag": flag}, **options)

    def test_sizes(self):
        sizes = ((1, 1), (7, 7), (16, 2), (33, 9), (128, 8), (2049, 1024))
        for dtype, (experts, k), radix in itertools.product(FLOATS, sizes, (0, 1)):
            for renorm in (0, 1):
                self.route(Tensor(dtype, [5, experts]), k, renorm, True,
                           knobs={"radix_sort": radix},
                           static=experts in (33, 128) and renorm == (dtype == "float"))

    def test_ties_masks_and_nan(self):
        values = self.random.choice([-np.inf, -1, -0.0, 0.0, 1e-7, 2], (6, 21))
        values[0, [4, 17]], values[1] = np.nan, -np.inf
        for dtype, radix in itertools.product(FLOATS, (0, 1)):
            self.route(Tensor(dtype, [6, 21], values=values), 20, knobs={"radix_sort": radix},
                       static=False)

    def test_finished_rows_views_and_blocks(self):
        self.route(Tensor("float16", [30, 20, 19], [1, 600, 30], 3), 4, stride=[200, 9, 2],
                   finished=Tensor("bool", [30, 20], [1, 30]))
        self.route(Tensor("float", [0, 8]), 2)

    def test_refusals(self):
        x, y = Tensor("float", [4, 6]), Tensor("float", [4, 2])
        for finished, attrs, saying in ((None, {"k": 7}, "6 experts"), (None, {"k": 3}, "shape"),
                                        (None, {"k": 2, "renorm": 2}, "renorm"),
                                        (Tensor("bool", [6]), {"k": 2}, "shape")):
            self.check_refused("invalid", OPERATOR, [x, finished], [y, y.but(dtype="int32")], attrs,
                               saying)


if __name__ == "__main__":
    unittest.main()
