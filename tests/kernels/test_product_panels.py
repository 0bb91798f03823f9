"""Matrix products whose right factor was packed ahead of time, and the packing itself."""
import itertools
import unittest

import numpy as np

from oracle import FLOATS, KernelTest, Tensor
from test_product import operands, product
from test_product_fractals import in_fractals, matrices, stored

WIDTH = 16


def in_panels(tensor):
    """Its padding gets random values like the rest, which a kernel must not use."""
    *batch, depth, columns = tensor.shape
    return tensor.but(format="PANELS_16", origin_format="ND", origin_shape=tensor.shape,
                      shape=[*batch, -(-columns // WIDTH), depth, WIDTH])


def unpacked(values, tensor):
    *batch, panels, depth, _ = tensor.shape
    whole = np.moveaxis(values, -3, -2).reshape(*batch, depth, panels * WIDTH)
    return whole[..., :tensor.origin_shape[-1]]


class Packing(KernelTest):
    def test_from_either_orientation(self):
        cases = itertools.product((*FLOATS, "int8"), ((5, 16), (33, 40)), (False, True))
        for n, (dtype, (depth, columns), transposed) in enumerate(cases):
            x = Tensor(dtype, [depth, columns], stride=[1, depth] if transposed else None)

            def pack(values):
                padded = np.pad(values, ((0, 0), (0, -values.shape[1] % WIDTH)))
                return padded.reshape(len(values), -1, WIDTH).swapaxes(0, 1)
            self.check("TransData", [x], [in_panels(x.but(stride=None))], pack, static=n % 5 == 3)


class Panels(KernelTest):
    def multiply(self, inputs, outputs, attrs, op="MatMulV2", **options):
        left, right, *rest = inputs
        # Sums of whole numbers are exact, however long.
        left, right = (x.but(values=self.random.integers(-9, 10, x.shape))
                       for x in (left, in_panels(right)))

        def reference(a, b, *more, **attrs):
            y = product(matrices(a, left), unpacked(b, right), *more, **attrs)
            return stored(y, outputs[0])
        self.check(op, [left, right, *rest], outputs, reference, attrs, **options)

    def test_sweep(self):
        sizes = ((1, 2, 3, 4, 5, 6, 7, 8, 13, 19, 49, 145, 151),
                 (1, 8, 15, 16, 17, 48, 64, 65, 272), (0, 1, 7, 16, 255, 256, 257, 530))
        for n in range(72):
            size = [int(self.random.choice(choices)) for choices in sizes]
            dtypes = [str(self.random.choice(FLOATS)) if n % 2 else "float" for _ in range(3)]
            self.multiply(*operands(size, (n % 5 == 0, False), dtypes), static=n % 9 == 0)

    def test_every_height_of_tile(self):
        for rows, dtype in zip((1, 2, 3, 7, 8, 49, 197), itertools.cycle(FLOATS)):
            self.multiply(*operands((rows, 80, 300), dtypes=(dtype, dtype, "float")))

    def test_any_choices(self):
        for n, (rows, dtype) in enumerate(itertools.product((1, 11, 301), FLOATS[::2] * 2)):
            inputs, outputs, attrs = operands((rows, 160 + n % 3, 600), (n % 4 == 3, False),
                                              (dtype, dtype, "float"))
            knobs = self.knobs("MatMulV2", [inputs[0], in_panels(inputs[1])], outputs, attrs)
            self.assertIn("fewest_items", knobs)
            choices = {name: self.random.choice(values) for name, values in knobs.items()}
            self.multiply(inputs, outputs, attrs, knobs=choices, static=n % 2 == 0)

    def test_many_rows_through_few_weights(self):
        sizes = ((512, 96, 16), (515, 24, 144), (523, 16, 32), (601, 144, 24), (517, 40, 300))
        for size in sizes:
            self.multiply(*operands(size))
        self.multiply(*operands((131, 72, 20), dtypes=("bfloat16",) * 3), knobs={"resident": 1})

    def test_batches_and_bias(self):
        for batch in ([], [2, 1]):
            inputs = [Tensor("float", [2, 3, 5, 20]), Tensor("float", batch + [20, 19]),
                      Tensor("float", [19])]
            self.multiply(inputs, [Tensor("float", [2, 3, 5, 19])], {}, "BatchMatMulV2")

    def test_rows_in_fractals(self):
        (a, b), (y,), attrs = operands((160, 40, 300), dtypes=("float16",) * 3)
        self.multiply([in_fractals(a), b], [in_fractals(y)], attrs)

    def test_integers(self):
        self.multiply(*operands((5, 40, 33), dtypes=("int8", "int8", "int32")))


if __name__ == "__main__":
    unittest.main()
