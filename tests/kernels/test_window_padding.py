"""PadV3."""
import itertools
import unittest

import numpy as np

from oracle import KernelTest, Tensor, constant

MODES = {"constant": "constant", "reflect": "reflect", "edge": "edge", "circular": "wrap"}


def pad(x, pads, value, mode, paddings_contiguous):
    pads = pads.reshape(-1, 2) if paddings_contiguous else pads.reshape(2, -1).T
    more = {} if value is None else {"constant_values": value}
    y = np.pad(x, np.maximum(pads, 0), MODES[mode], **more)
    return y[tuple(slice(max(-before, 0), extent - max(-after, 0))
                   for (before, after), extent in zip(pads, y.shape))]


class Padding(KernelTest):
    def test_modes_crops_and_layouts(self):
        shape = [2, 9, 5, 18]
        layouts = (None, [810, 1, 162, 9], [1700, 180, 2, 10])
        dtypes = ("float", "bfloat16", "int64", "uint8")
        for n, (mode, stride, dtype) in enumerate(itertools.product(MODES, layouts, dtypes)):
            pads = self.random.integers(-2, 5, (4, 2))
            pads[0] = [0, mode == "constant"]
            x = Tensor(dtype, shape, stride)
            _, c, h, w = padded = (shape + pads.sum(1)).tolist()
            y = Tensor(dtype, padded, [c * h * w, 1, w * c, c] if n % 3 else None)
            value = Tensor(dtype, []) if mode == "constant" and n % 2 else None
            paired = n % 5 > 0
            self.check("PadV3", [x, constant(np.ravel(pads if paired else pads.T)), value], [y],
                       pad, {"mode": mode, "paddings_contiguous": paired}, static=n in (1, 16))

    def test_refusals(self):
        x = Tensor("float", [3])
        for mode, pads, saying in (("reflect", [3, 0], "do not fit"), ("wrap", [3, 0], "mode"),
                                   ("circular", [4, -1], "do not fit"), ("edge", [3], "1 values"),
                                   ("constant", [-4, 7], "do not fit"), ("edge", [1, 1], "shape")):
            self.check_refused("invalid", "PadV3", [x, constant(pads)], [Tensor("float", [6])],
                               {"mode": mode}, saying)


if __name__ == "__main__":
    unittest.main()
