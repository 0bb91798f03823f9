"""Products with infinite factors and huge scales, and the names of their attributes."""
import itertools
import unittest

import numpy as np

from oracle import KernelTest, Tensor
from test_product import FLAGS, dequantised, operands, product


class Extremes(KernelTest):
    def test_an_infinite_factor_meets_no_padding(self):
        sizes = [(15, 16, 4096), (1, 77, 70), (3, 77, 70),
                 (7, 5, 1101), (29, 83, 1101), (70, 9, 900)]
        for size, flags, side in itertools.product(sizes, FLAGS, (0, 1)):
            dtype = ("float", "bfloat16", "float16")[self.runs % 3]
            inputs, outputs, attrs = operands(size, flags, (dtype, dtype, "float"))
            values = [np.ones(factor.shape) for factor in inputs]
            values[side][-1, -1] = values[side][0, 0] = np.inf
            inputs = [factor.but(values=own) for factor, own in zip(inputs, values)]
            self.check("MatMul", inputs, outputs, product, attrs,
                       static=size == sizes[3] and side == 0)

    def test_tiles_of_any_width_stay_within_the_result(self):
        for columns, width in ((4, 1), (8, 1), (16, 1), (12, 3), (24, 3), (48, 3), (144, 3)):
            inputs, outputs, attrs = operands((12, columns, 6))
            knobs = {"packing": 1, "transpose": 0, "tile_rows": 6 // width, "tile_width": width,
                     "item_columns": 64}
            self.check("MatMul", inputs, outputs, product, attrs, knobs=knobs, static=False)

    def test_scales_that_cancel(self):
        a, b = Tensor("int8", [2, 64], values=100), Tensor("int8", [64, 2], values=100)
        scale = Tensor("float", [2], values=[1e35, 1e-35])
        token_scale = Tensor("float", [2], values=[1e-5, 1e35])
        self.check("QuantBatchMatmulV3", [a, b, scale, None, None, token_scale],
                   [Tensor("float", [2, 2])], dequantised, {"dtype": 0}, relative=True)


class Names(KernelTest):
    x = Tensor("float", [3, 3])

    def refused(self, op, attrs, saying):
        self.check_refused("invalid", op, [self.x, self.x], [self.x], attrs, saying)

    def test_an_unknown_name_is_refused(self):
        self.refused("MatMul", {"transpose_b": True},
                     "transpose_b; it has transpose_x1, transpose_x2")
        self.refused("Add", {"alpha": 2.0}, "alpha; it has none")
        self.refused("Add", {"": 2.0}, "no attribute 0")

    def test_an_attribute_given_twice_is_refused(self):
        self.refused("MatMul", {"": True, "transpose_x1": False}, "set one thing")

    def test_no_name_counts_by_position(self):
        self.check("MatMul", [self.x, self.x], [self.x], lambda a, b, **_: a @ b.T,
                   {"transpose_x1": False, "": True}, static=False)

    def test_a_newer_name_is_known(self):
        self.check("MatMulV3", [self.x, self.x], [self.x], product, {"opImplMode": 64},
                   static=False)


if __name__ == "__main__":
    unittest.main()
