"""The direct method of depthwise convolutions, and ExpandedDepthwise."""
import unittest

import numpy as np

from oracle import KernelTest, Tensor
from test_convolution import HWCN, NHWC, Layer, laid_out
from test_primitives import ADD, MULTIPLY, OUTPUT, Steps

DIRECT = (NHWC, HWCN, NHWC)
EXP = 31  # the primitive


class Direct(KernelTest):
    def operands(self, layer, dtype="float", gap=0):
        """Sums of products of eighths are exact, so only the last rounding is left."""
        x, weights, y = layer.tensors(dtype, DIRECT, gap)
        inputs = [x, weights, Tensor(dtype, [layer.groups])]
        return [each.but(values=self.random.integers(-8, 9, each.shape) / 8) for each in inputs], y

    def convolve(self, layer, dtype="float", gap=0, **options):
        inputs, y = self.operands(layer, dtype, gap)
        self.assertIn("direct", self.knobs("Conv2D", inputs, [y], layer.attributes()))
        self.check("Conv2D", inputs, [y], layer.convolve, layer.attributes(), tolerance=0,
                   **options)

    def test_one_tile_and_several_with_a_short_last_one(self):
        self.convolve(Layer(1, 1, (7, 7), (5, 5), pads=(2,) * 4, groups=16, images=2))
        self.convolve(Layer(1, 1, (31, 28), groups=160))
        self.convolve(Layer(1, 1, (9, 37), strides=(2, 2), pads=(0, 1, 0, 1), groups=32), "float16")

    def test_padding_that_is_wider_than_a_tile(self):
        self.convolve(Layer(1, 1, (3, 5), (2, 3), (3, 1), (7, 4, 11, 12), groups=24), gap=1)

    def test_channels_that_end_within_a_vector(self):
        self.convolve(Layer(1, 1, (8, 14), groups=130), knobs={"window_words": 3072})

    def test_an_epilogue_runs_once_where_vectors_overlap(self):
        layer = Layer(1, 1, (5, 9), groups=19)
        inputs, y = self.operands(layer)
        for extras, in_place in (([], {}), ([y], {0: 0})):
            steps = Steps([Tensor("float", []), *extras])
            steps.add(OUTPUT, steps.add(MULTIPLY, 0, len(extras)))

            def reference(extras, *inputs, **_):
                sums = layer.convolve(*inputs)
                return [], sums * (extras[0] if len(extras) else sums)
            self.check("FusedConv2D", [extras, *inputs], [[], y], reference,
                       {"prologue": [], "epilogue": steps.words, **layer.attributes()},
                       in_place=in_place)


class Expanded(KernelTest):
    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def describe(self, layer, depth, biases=(True, True), gap=0):
        channels = layer.groups
        inputs = [laid_out("float", [layer.images, *layer.size, depth], range(4), gap),
                  laid_out("float", [depth, channels], range(2), gap),
                  Tensor("float", [channels]) if biases[0] else None,
                  laid_out("float", [*layer.taps, channels], range(3), gap),
                  Tensor("float", [channels]) if biases[1] else None]
        y = laid_out("float", [layer.images, *layer.result_size(), channels], range(4), gap)

        # It is not 0 at 0, nor the same if it runs twice.
        steps = Steps([Tensor("float", [])])
        steps.add(OUTPUT, steps.add(ADD, steps.add(EXP, 0), 0))
        return inputs, [y], {"stride": layer.strides[0], "pads": list(layer.pads),
                             "activation": steps.words}

    def expand(self, layer, depth, biases=(True, True), gap=0, squares=False, **options):
        inputs, outputs, attributes = self.describe(layer, depth, biases, gap)
        inputs = [each and each.but(span=(-0.5, 0.5)) for each in inputs]
        if squares:
            steps = Steps([Tensor("float", [])])
            steps.add(OUTPUT, steps.add(MULTIPLY, 0, 0))
            attributes["activation"] = steps.words

        def reference(x, weights, weights_bias, taps, bias, **_):
            wide = x @ weights + (0 if weights_bias is None else weights_bias)
            wide = wide * wide if squares else np.exp(wide) + wide
            y = layer.convolve(wide.transpose(0, 3, 1, 2), taps.transpose(2, 0, 1), bias)
            return y.transpose(NHWC)
        self.check("ExpandedDepthwise", inputs, outputs, reference, attributes, **options)

    def test_random(self):
        for n in range(40):
            taps = self.pick(1, 2, 3, 5, 7), self.pick(1, 2, 3, 5, 7)
            pads = [int(self.random.integers(taps[i // 2])) for i in range(4)]
            size = [max(self.pick(1, 5, 6, 7, 17, 33), taps[i] - pads[2 * i] - pads[2 * i + 1])
                    for i in (0, 1)]
            layer = Layer(1, 1, size, taps, (self.pick(1, 2),) * 2, pads,
                          groups=self.pick(16, 17, 32, 72, 96, 120, 133), images=self.pick(1, 2))
            self.expand(layer, self.pick(1, 3, 24), (n % 3 > 0, n % 5 > 0), n % 2,
                        static=n % 20 == 0, knobs={"band_rows": self.pick(7, 28)})

    def test_an_activation_in_registers(self):
        self.expand(Layer(1, 1, (9, 29), strides=(2, 2), groups=90), 16, squares=True)

    def test_refusals(self):
        inputs, outputs, attributes = self.describe(Layer(1, 1, (5, 5), groups=16), 4)
        doubles = Steps([Tensor("double", [])])
        doubles.add(OUTPUT, 0)
        for kind, change, saying in (("invalid", {"pads": [1]}, "4 pads"),
                                     ("invalid", {"pads": [0] * 4}, "shape"),
                                     ("invalid", {"pads": [-1, 1, 1, 1]}, "negative"),
                                     ("invalid", {"activation": doubles.words}, "one float"),
                                     ("unsupported", {"pads": [3] * 4}, "as wide"),
                                     ("unsupported", {"stride": 3}, "stride")):
            self.check_refused(kind, "ExpandedDepthwise", inputs, outputs,
                               {**attributes, **change}, saying)
        self.check_refused("unsupported", "ExpandedDepthwise",
                           *self.describe(Layer(1, 1, (5, 5), groups=15), 4), "fewer than 16")


if __name__ == "__main__":
    unittest.main()
