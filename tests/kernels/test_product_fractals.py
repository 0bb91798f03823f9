"""Matrix products whose factors or result are in FRACTAL_NZ."""
import itertools
import unittest

import numpy as np

from oracle import KernelTest, Tensor
from test_product import FLAGS, dequantised, operands, product

USUAL_WIDTH = {"float": 8, "float16": 16, "bfloat16": 16, "int8": 32, "int32": 16}
KINDS = (("float",) * 3, ("bfloat16",) * 3, ("float16", "float16", "float"),
         ("int8", "int8", "int32"))
# Which of the two factors and the result are in fractals.
MIXES = [mix for mix in itertools.product((False, True), repeat=3) if any(mix)]


def in_fractals(tensor, width=None):
    """Its padding gets random values like the rest, which a kernel must not use."""
    *batch, rows, columns = tensor.shape
    width = width or USUAL_WIDTH[tensor.dtype]
    return tensor.but(format="FRACTAL_NZ", origin_format="ND", origin_shape=tensor.shape,
                      shape=[*batch, -(-columns // width), -(-rows // 16), 16, width])


def matrices(values, tensor):
    if tensor is None or tensor.format != "FRACTAL_NZ":
        return values
    *batch, strips, fractals, _, width = tensor.shape
    whole = np.moveaxis(values, -4, -2).reshape(*batch, fractals * 16, strips * width)
    return whole[..., :tensor.origin_shape[-2], :tensor.origin_shape[-1]]


def stored(values, tensor):
    if tensor.format != "FRACTAL_NZ":
        return values
    *batch, strips, fractals, _, width = tensor.shape
    whole = np.zeros((*batch, fractals * 16, strips * width))
    whole[..., :values.shape[-2], :values.shape[-1]] = values
    return np.moveaxis(whole.reshape(*batch, fractals, 16, strips, width), -2, -4)


class Fractals(KernelTest):
    def multiply(self, inputs, outputs, attrs, mix, op="MatMulV2", reference=product, width=None,
                 **options):
        a, b, y = (in_fractals(tensor, width) if blocked else tensor
                   for tensor, blocked in zip([*inputs[:2], *outputs], mix))
        # Sums of whole numbers are exact, however much of the result is padding.
        inputs = [x if x.span else x.but(values=self.random.integers(-9, 10, x.shape))
                  for x in (a, b)] + inputs[2:]

        def blocked_reference(*values, **attrs):
            return stored(reference(*map(matrices, values, inputs), **attrs), y)
        self.check(op, inputs, [y], blocked_reference, attrs, **options)

    def test_sweep(self):
        sizes = ((1, 3, 16, 17, 50), (1, 8, 31, 32, 70, 300), (0, 1, 16, 33, 64, 600))
        for n, (flags, dtypes, mix) in enumerate(itertools.product(FLAGS, KINDS, MIXES)):
            for attempt in range(2):
                size = [int(self.random.choice(choices)) for choices in sizes]
                self.multiply(*operands(size, flags, dtypes), mix, static=n % 9 == attempt == 0)

    def test_whole_fractals(self):
        for flags, dtypes in zip(FLAGS, KINDS):
            self.multiply(*operands((96, 192, 64), flags, dtypes), (True,) * 3)

    def test_any_width_and_choices(self):
        for n, (flags, width) in enumerate(itertools.product(FLAGS, (1, 4, 12, 16, 64))):
            inputs, outputs, attrs = operands((270, 150, 330), flags, KINDS[n % 4])
            knobs = self.knobs("MatMulV2", inputs, outputs, attrs)
            choices = {name: self.random.choice(values) for name, values in knobs.items()}
            self.multiply(inputs, outputs, attrs, (True, True, n % 2), width=width, knobs=choices,
                          static=n % 4 == 0)

    def test_batches_and_bias(self):
        for n, (mix, rows, batch) in enumerate(itertools.product(MIXES, (1, 16), ([], [2, 1]))):
            inputs = [Tensor("float16", [2, 3, rows, 16]), Tensor("float16", batch + [16, 11]),
                      Tensor("float", [11])]
            self.multiply(inputs, [Tensor("float16", [2, 3, rows, 11])], {}, mix, "BatchMatMulV2",
                          static=n % 9 == 0)

    def test_quantised(self):
        for flags, (dtype, number) in zip(FLAGS, itertools.cycle((("int8", 2), ("bfloat16", 27)))):
            inputs, outputs, attrs = operands((5, 77, 70), flags, ("int8", "int8", dtype))
            inputs += [Tensor("float", [77], span=(0.001, 0.002)), None, Tensor("int32", [77]),
                       Tensor("float", [5])]
            self.multiply(inputs, outputs, {"dtype": number, **attrs}, (False, True, flags[0]),
                          "QuantBatchMatmulV3", dequantised, tolerance=1 if number == 2 else None)

    def test_refusals(self):
        (a, b), outputs, _ = operands((4, 40, 20))
        b = in_fractals(b)
        for kind, saying, wrong in (
                ("invalid", r"not \[6,2,16,8\]", b.but(origin_shape=[20, 41])),
                ("invalid", "do not suit", b.but(shape=[20, 40])),
                ("invalid", "do not suit", b.but(shape=[5, 2, 16, 0])),
                ("unsupported", "strided", b.but(stride=[512, 256, 16, 2])),
                ("unsupported", "wider", b.but(shape=[1, 2, 16, 128])),
                ("unsupported", "FRACTAL_Z", b.but(format="FRACTAL_Z"))):
            self.check_refused(kind, "MatMul", [a, wrong], outputs, saying=saying)


if __name__ == "__main__":
    unittest.main()
