"""Softmax, RMS normalisation and dynamic quantisation."""
import itertools
import unittest

import numpy as np

from oracle import FLOATS, KernelTest, Storage, Tensor

# Around a step of 8, 16 or 32 lanes, and around a segment.
LENGTHS = (1, 3, 8, 15, 16, 17, 32, 33, 210, 4096, 8193)


def softmax(x, axes):
    powers = np.exp(x - x.max(tuple(axes), keepdims=True, initial=-np.inf))
    return powers / powers.sum(tuple(axes), keepdims=True)


def rms_norm(x, gamma, epsilon):
    squares = np.square(x).sum(tuple(range(-gamma.ndim, 0)), keepdims=True)
    rstd = (squares / gamma.size + epsilon) ** -0.5
    return gamma * rstd * x, rstd


def add_rms_norm(a, b, gamma, beta=None, *, epsilon):
    y, rstd = rms_norm(a + b, gamma, epsilon)
    return y if beta is None else y + beta, rstd, a + b


def quantise(x, smooth=None, largest=127):
    """In float32, step by step, so that every tie falls as it must."""
    row = np.float32(x if smooth is None else x * smooth)
    factor = np.float32(largest) / np.abs(row).max(-1, keepdims=True)
    return np.nan_to_num(np.rint(row * factor)), 1 / factor


class Softmaxes(KernelTest):
    def softmax(self, x, axes, y=None, **options):
        self.check("SoftmaxV2", [x], [y or Tensor(x.dtype, x.shape)], softmax, {"axes": axes},
                   **options)

    def test_lengths(self):
        for dtype, length, axis in itertools.product(FLOATS, LENGTHS, (0, 1)):
            self.softmax(Tensor(dtype, [5, length], span=(-103, -97)), [axis],
                         static=length == 210 or (length == 4096 and dtype == "bfloat16"))

    def test_every_set_of_axes(self):
        for axes in ([0], [1], [-1], [0, 1], [2, 0], [1, 2], [0, 1, 2]):
            self.softmax(Tensor("float", [3, 300, 21], span=(97, 103)), axes, static=0 in axes)

    def test_masks_and_nan(self):
        values = self.random.uniform(-3, 3, (21, 21))
        values[0, 2:], values[1], values[2, 20], values[3, 0] = -np.inf, -np.inf, np.nan, np.inf
        for dtype in FLOATS:
            self.softmax(Tensor(dtype, [21, 21], values=values), [1], static=False)
            self.softmax(Tensor(dtype, [21, 21], values=values.T), [0], static=False)

    def test_views_widening_and_in_place(self):
        x = Tensor("float16", [20, 35], [1, 23], 5)
        for axis in (0, 1):
            self.softmax(x, [axis], Tensor("float", [20, 35], [80, 2], 1))
            self.softmax(x, [axis], x, in_place={0: 0}, static=False)

    def test_logarithm(self):
        def log_softmax(x, axes):
            shifted = x - x.max(tuple(axes), keepdims=True)
            return shifted - np.log(np.exp(shifted).sum(tuple(axes), keepdims=True))
        for dtype, length, axis in itertools.product(FLOATS, (1, 17, 64, 8193), (0, 1)):
            values = self.random.uniform(-200, 100, (9, length))
            values[0, 1:], values[1, 2:3] = -np.inf, np.nan
            x = Tensor(dtype, [9, length], values=values)
            self.check("LogSoftmaxV2", [x], [x], log_softmax, {"axes": [axis]}, static=length == 17)

    def test_empty_and_scalar(self):
        self.softmax(Tensor("float", [3, 0]), [1])
        x = Tensor("float", [])
        self.check("SoftmaxV2", [x], [x], np.ones_like)

    def test_half_to_float_agrees_with_the_tensors(self):
        half, single = Tensor("float16", [4, 6]), Tensor("float", [4, 6])
        for x, y, widens in ((half, single, True), (half, half, False), (single, single, False)):
            self.check("SoftmaxV2", [x], [y], lambda a, **_: softmax(a, [-1]),
                       {"half_to_float": widens}, static=False)
            self.check_refused("invalid", "SoftmaxV2", [x], [y], {"half_to_float": not widens},
                               "half_to_float")

    def test_refusals(self):
        x = Tensor("float", [4, 6])
        self.check_refused("invalid", "SoftmaxV2", [x], [x], {"axes": [2]}, "no axis 2")
        self.check_refused("invalid", "SoftmaxV2", [x], [x], {"axes": []}, "empty")
        self.check_refused("invalid", "SoftmaxV2", [x], [x.but(shape=[6, 4])], None, "shape")
        self.check_refused("unsupported", "SoftmaxV2", [x.but(dtype="int32")], [x], None, "int32")


class Norms(KernelTest):
    def norm(self, x, gamma, **options):
        rank = len(gamma.shape)
        outputs = [Tensor(x.dtype, x.shape), Tensor("float", x.shape[:-rank] + [1] * rank)]
        self.check("RmsNorm", [x, gamma], outputs, rms_norm, {"epsilon": 0.125}, **options)

    def test_lengths(self):
        for dtype, length in itertools.product(FLOATS, LENGTHS):
            self.norm(Tensor(dtype, [19, length]), Tensor(dtype, [length]),
                      static=length in (32, 8193))

    def test_several_axes_views_and_mixed_dtypes(self):
        self.norm(Tensor("bfloat16", [2, 3, 5, 21]), Tensor("float", [5, 21]))
        self.norm(Tensor("float", [3, 5, 21], [1, 3, 20], 2), Tensor("float16", [5, 21], [50, 2]))

    def test_knobs_blocks_and_in_place(self):
        for batch, hold, rows in itertools.product((1, 32, 512), (0, 1), (3, 1001)):
            self.norm(Tensor("bfloat16", [rows, 70]), Tensor("bfloat16", [70]), in_place={0: 0},
                      knobs={"batch_steps": batch, "hold_rows": hold, "hold_weight": hold,
                             "block_bytes": 1 << 15},
                      static=batch == 32 and rows > 3)

    def test_every_bfloat16_sum_rounds_to_nearest_even(self):
        bits = np.arange(1 << 16, dtype="uint32") << 16
        with np.errstate(all="ignore"):
            values = bits.view("float32").astype(float).reshape(-1, 64)
            addends = 2.0 ** (np.floor(np.log2(np.abs(values))) - 9)
        x = Tensor("bfloat16", values.shape, values=values)
        for quarters in (1, 2, 3):
            inputs = [x, x.but(values=quarters * addends), Tensor("bfloat16", [64])]
            self.check("AddRmsNorm", inputs, [x, None, x], lambda a, b, _: (None, None, a + b),
                       tolerance=0, static=quarters == 2)

    def test_empty(self):
        self.norm(Tensor("float", [0, 8]), Tensor("float", [8]), static=False)
        self.norm(Tensor("float", [3, 0]), Tensor("float", [0]))

    def test_addend_and_bias(self):
        for dtype, length in itertools.product(FLOATS, (5, 64, 210)):
            x, gamma = Tensor(dtype, [7, length]), Tensor(dtype, [length])
            for op, bias in (("AddRmsNorm", []), ("AddRmsNormBias", [None]),
                             ("AddRmsNormBias", [gamma])):
                self.check(op, [x, x, gamma, *bias], [x, Tensor("float", [7, 1]), x], add_rms_norm,
                           {"epsilon": 1e-6}, tolerance=[None, None, 0],
                           in_place={0: 0, 2: 1} if length == 210 else None,
                           static=dtype == "bfloat16" and length > 5)

    def test_refusals(self):
        x, gamma, rstd = Tensor("float", [4, 6]), Tensor("float", [6]), Tensor("float", [4, 1])
        for op, inputs, outputs in (("RmsNorm", [x, gamma.but(shape=[4])], [x, rstd]),
                                    ("RmsNorm", [x, gamma.but(shape=[2, 4, 6])], [x, rstd]),
                                    ("RmsNorm", [x, gamma], [x, rstd.but(shape=[3, 1])]),
                                    ("AddRmsNorm", [x, gamma, gamma], [x, rstd, x])):
            self.check_refused("invalid", op, inputs, outputs, None, "shape")


class Quantisation(KernelTest):
    def quantise(self, x, smooth=None, y=None, **options):
        self.check("DynamicQuant", [x, smooth, None],
                   [y or Tensor("int8", x.shape), Tensor("float", x.shape[:-1])],
                   lambda a, b, *_, **__: quantise(a, b), {"dst_type": 2}, tolerance=0, **options)

    def test_lengths(self):
        for dtype, length in itertools.product(FLOATS, LENGTHS):
            x = Tensor(dtype, [2, 3, length])
            self.quantise(x, static=length == 4096)
            self.quantise(x, Tensor(dtype, [length]), static=length == 210)

    def test_ties_zeros_and_nan(self):
        values = [[127, 0.5, 1.5, 2.5, -0.5, -1.5], [0] * 6, [1, np.nan, 2, 3, 4, 5]]
        self.quantise(Tensor("bfloat16", [3, 6], values=values))

    def test_views(self):
        self.quantise(Tensor("bfloat16", [5, 37], [1, 6], 1), Tensor("bfloat16", [37], [2]),
                      Tensor("int8", [5, 37], [120, 3], 2))

    def test_int4_packs_the_low_nibble_first(self):
        for dtype in ("bfloat16", "float16"):
            x, scale = Tensor(dtype, [3, 70]), Tensor("float", [3])
            self.write_dump("DynamicQuant", [x], [x.but(dtype="int4"), scale], {"dst_type": 29})
            source, packed = Storage(x).fill(self.random), Storage(Tensor("uint8", [3, 35]))
            wanted = quantise(source.values(), largest=7)[0].astype(int) & 15
            for form, command in self.commands(None, True):
                status, after = self.launch(command, [source, packed, Storage(scale)])
                self.assertEqual(status, 0, form)
                np.testing.assert_array_equal(after[packed].view,
                                              wanted[:, ::2] | wanted[:, 1::2] << 4, form)

    def test_refusals(self):
        x, y, scale = Tensor("float16", [4, 7]), Tensor("int8", [4, 7]), Tensor("float", [4])
        for kind, inputs, output, dst_type, saying in (
                ("invalid", [x, Tensor("float16", [4])], y, 2, "shape"),
                ("invalid", [x], y, 29, "not int4"),
                ("unsupported", [x], y.but(dtype="int4"), 29, "whole bytes"),
                ("unsupported", [x, None, Tensor("int32", [2])], y, 2, "group_index")):
            self.check_refused(kind, "DynamicQuant", inputs, [output, scale],
                               {"dst_type": dst_type}, saying)


if __name__ == "__main__":
    unittest.main()
