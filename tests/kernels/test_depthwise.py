"""The direct method of depthwise convolutions, which only static kernels have."""
import unittest

from oracle import KernelTest, Tensor
from test_convolution import HWCN, NHWC, Layer
from test_primitives import MULTIPLY, OUTPUT, Steps

DIRECT = (NHWC, HWCN, NHWC)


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


if __name__ == "__main__":
    unittest.main()
