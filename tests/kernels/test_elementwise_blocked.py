"""Element-wise operators on blocked layouts."""
import unittest

import numpy as np

from oracle import KernelTest, Tensor, rounded


def split(values, axis, block, filler):
    padding = [(0, 0)] * values.ndim
    padding[axis] = (0, -values.shape[axis] % block)
    padded = np.pad(values, padding, constant_values=filler)
    shape = padded.shape
    return padded.reshape(*shape[:axis], shape[axis] // block, block, *shape[axis + 1:])


def stored(values, layout, block, origin, filler):
    if layout == "ND":
        return values
    if layout == "FRACTAL_NZ":
        values = np.atleast_2d(values)
        last = values.ndim - 1
        return np.moveaxis(split(split(values, last, block, filler), last - 1, 16, filler), -2, -4)
    images = values.transpose([origin.index(letter) for letter in "NCHW"])
    channels = np.moveaxis(split(images, 1, block, filler), 2, -1)
    if layout == "NC1HWC0":
        return channels
    filters = split(np.moveaxis(channels, 0, -2), 3, 16, filler)
    return filters.reshape(-1, *filters.shape[3:])


class Layouts(KernelTest):
    def compute(self, op, function, inputs, output, origin="NCHW", **options):
        """Each input is (dtype, logical shape, layout, C0), and the output lacks the shape."""
        def tensor(values, dtype, layout, block, filler):
            data = stored(values, layout, block, origin, filler)
            return Tensor(dtype, list(data.shape), values=data, format=layout,
                          origin_shape=values.shape,
                          origin_format="ND" if layout in ("ND", "FRACTAL_NZ") else origin)

        values = [rounded(self.random.uniform(1, 3, shape), dtype) for dtype, shape, *_ in inputs]
        # What lies in an input's padding must not matter.
        tensors = [tensor(v, dtype, *rest, 7) for v, (dtype, _, *rest) in zip(values, inputs)]
        y = tensor(function(*values), *output, 0)
        self.check(op, tensors, [y], lambda *_: y.values, **options)

    def test_padding_stays_zero(self):
        for layout, shape in (("FRACTAL_NZ", [32, 48]), ("FRACTAL_NZ", [2, 19, 37]),
                              ("FRACTAL_NZ", [21]), ("FRACTAL_NZ", [0, 21]),
                              ("NC1HWC0", [2, 3, 5, 7]), ("NC1HWC0", [2, 35, 3, 4]),
                              ("FRACTAL_Z", [19, 20, 3, 2]), ("FRACTAL_Z", [32, 3, 1, 1])):
            for dtype, block in (("bfloat16", 16), ("float", 8)):
                x, y, static = (dtype, shape, layout, block), (dtype, layout, block), block == 16
                self.compute("Exp", np.exp, [x], y, static=static)
                self.compute("RealDiv", np.divide, [x, x], y, static=False, in_place={0: 0})
                self.compute("OnesLike", np.ones_like, [x], y, static=False)

    def test_origin_formats(self):
        for layout, origin in (("NC1HWC0", "NHWC"), ("FRACTAL_Z", "HWCN")):
            x = ("float16", [3, 2, 18, 21], layout, 16)
            self.compute("Sub", np.subtract, [x, ("float16", [21], "ND", 0)],
                         ("float16", layout, 16), origin)

    def test_broadcasts_and_mixed_layouts(self):
        x = ("bfloat16", [2, 19, 37], "FRACTAL_NZ", 16)
        for shape, layout in (([], "ND"), ([37], "ND"), ([19, 1], "FRACTAL_NZ"),
                              ([19, 37], "FRACTAL_NZ"), ([2, 19, 37], "ND")):
            for result in ("FRACTAL_NZ", "ND"):
                self.compute("Sub", np.subtract, [x, ("bfloat16", shape, layout, 16)],
                             ("bfloat16", result, 16), static=result == layout)

    def test_blocks_of_two_sizes(self):
        for layout, shape in (("FRACTAL_NZ", [19, 43]), ("NC1HWC0", [2, 11, 3, 3])):
            self.compute("Cast", np.copy, [("float16", shape, layout, 16)], ("float", layout, 8))
            self.compute("Cast", np.copy, [("float", shape, layout, 8)], ("float16", layout, 16))

    def test_refusals(self):
        x = Tensor("float16", [2, 1, 16, 16], format="FRACTAL_NZ", origin_format="ND",
                   origin_shape=[16, 32])
        for kind, changes, saying in (("invalid", {"origin_shape": [17, 32]}, r"not \[2,2,16,16\]"),
                                      ("invalid", {"origin_shape": [2 ** 40] * 2}, "do not suit"),
                                      ("invalid", {"shape": [16, 32]}, "do not suit"),
                                      ("unsupported", {"stride": [512, 256, 16, 1]}, "strided"),
                                      ("unsupported", {"format": "NDC1HWC0"}, "NDC1HWC0")):
            self.check_refused(kind, "Neg", [x.but(**changes)], [x], saying=saying)
        self.check_refused("unsupported", "SwiGlu", [x], [x], saying="FRACTAL_NZ")


if __name__ == "__main__":
    unittest.main()
