"""Large products by Winograd's inner product, and the data that must not be summed that way."""
import unittest

import numpy as np

from oracle import FLOATS, KernelTest, Tensor
from test_product import operands, product
from test_product_panels import WIDTH, in_panels, unpacked

ROWS, COLUMNS, DEPTH = 66, 132, 208


class Pairs(KernelTest):
    def multiply_either(self, a, b, packs, outputs, attrs, **options):
        b = in_panels(b) if packs else b

        def reference(x, w, bias, **flags):
            return product(x, unpacked(w, b) if packs else w, bias, **flags)
        inputs = [a, b, Tensor("float", [outputs[0].shape[1]])]
        self.check("MatMulV2", inputs, outputs, reference, attrs, **options)

    def test_sweep(self):
        sizes = ((32, 33, 49, 70, 270), (32, 33, 47, 64, 100, 530), (48, 64, 96, 208, 400))
        for n in range(18):
            size = [int(self.random.choice(choices)) for choices in sizes]
            dtypes = [str(self.random.choice(FLOATS)) if n % 2 else "float" for _ in range(2)]
            (a, b), outputs, attrs = operands(size, (n % 5 == 0, n % 3 == 1), (*dtypes, "float"))
            knobs = {"pairs": 1}
            if n % 4 == 0:
                knobs.update(panel_steps=96, tile_rows=6 + n // 4, tile_width=2 + n // 8 % 2)
            self.multiply_either(a, b, n % 3 == 0, outputs, attrs, knobs=knobs,
                                 static=n in (0, 4, 8))

    def test_bfloat16(self):
        sizes = ((32, 33, 70, 270), (32, 47, 64, 100, 528), (64, 96, 416, 800))
        for n in range(12):
            size = [int(self.random.choice(choices)) for choices in sizes]
            (a, b), outputs, attrs = operands(size, (False, n % 3 == 1), ("bfloat16",) * 2
                                              + ("float",))
            self.multiply_either(a, b, n % 3 == 0, outputs, attrs, knobs={"pairs": 1}, static=n < 3)

    def test_subnormal_bfloat16(self):
        a, b = self.random.uniform(0.5, 1, (ROWS, 192)), self.random.uniform(0.5, 1, (192, COLUMNS))
        for factors in ((a * 2e-39, b * 1e30), (a * 1e30, b * 2e-39), (a * 1e-19, b * 1e-19)):
            inputs = [Tensor("bfloat16", list(x.shape), values=x)
                      for x in (factors[0], factors[1].T)]
            self.check("MatMulV2", inputs, [Tensor("float", [ROWS, COLUMNS])], product,
                       {"transpose_x1": False, "transpose_x2": True}, relative=True, static=False)

    def factors(self):
        """Positive, so that every result can be judged by its own size."""
        return (self.random.uniform(0.5, 1, shape) for shape in ((ROWS, DEPTH), (DEPTH, COLUMNS)))

    def multiply(self, a, b, static=False):
        left, right = (Tensor("float", list(x.shape), values=x) for x in (a, b))
        panels = np.pad(b, ((0, 0), (0, -COLUMNS % WIDTH))).reshape(DEPTH, -1, WIDTH).swapaxes(0, 1)
        packed = in_panels(right).but(values=panels)
        self.check("MatMulV2", [left, packed], [Tensor("float", [ROWS, COLUMNS])],
                   lambda x, w: x @ unpacked(w, packed), relative=True, static=static)

    def test_plain_factors_keep_every_result_accurate(self):
        a = self.random.normal(size=(ROWS, DEPTH)) * 10.0 ** self.random.integers(-9, 1, DEPTH)
        picks = np.eye(DEPTH)[:, :COLUMNS]
        a[0] = 1  # so that no column is small throughout
        inputs = [Tensor("float", list(x.shape), values=x) for x in (a, picks)]
        self.check("MatMulV2", inputs, [Tensor("float", [ROWS, COLUMNS])], product, relative=True)

    def test_lines_of_any_size(self):
        a, b = self.factors()
        rows, columns = (10.0 ** self.random.integers(-15, 16, n) for n in (ROWS, COLUMNS))
        rows[3] = columns[5] = 0
        self.multiply(a * rows[:, None], b * columns)
        self.multiply(a * 1e-36, b * 1e36)
        self.multiply(a * 3e38, b * 1e-30)

    def test_large_words_that_meet_small_ones(self):
        a, b = self.factors()
        scales = 10.0 ** self.random.integers(-6, 7, DEPTH)
        self.multiply(a * scales, b / scales[:, None], static=True)

    def test_one_line_that_ignores_the_large_words(self):
        a, b = self.factors()
        a[:, ::2] *= 1e7
        b[::2, COLUMNS - 1] = 0
        self.multiply(a, b)

        a, b = self.factors()
        b[::2] *= 1e7
        a[ROWS - 1, ::2] = 0
        self.multiply(a, b)

    def test_infinities_and_nans_stay_in_their_lines(self):
        for value in (np.inf, -np.inf, np.nan):
            for side in range(2):
                factors = list(self.factors())
                factors[side][7, 9] = value
                self.multiply(*factors)


if __name__ == "__main__":
    unittest.main()
