"""Conv2D by Winograd's method."""
import unittest

import numpy as np

from oracle import FLOATS, Tensor
from test_convolution import COUNT, HWCN, NCHW, NHWC, Layer, LayerTest

ROUNDING = 2e-5  # of a float result plus the typical one


def attributes(layer):
    return {**layer.attributes(), "winograd": True}


class Winograd(LayerTest):
    def convolve(self, layer, dtype="float", orders=(NHWC, NCHW, NHWC), gap=0, slice=0, **options):
        x, weights, y = layer.tensors(dtype, orders, gap)
        inputs = [x, layer.packed(dtype, slice) if slice else weights, Tensor(dtype, [y.shape[1]])]
        self.check("Conv2D", inputs, [y], layer.convolve, attributes(layer),
                   tolerance=ROUNDING if dtype == "float" else None, **options)

    def knobs_of(self, layer, orders=(NHWC, NCHW, NHWC)):
        x, weights, y = layer.tensors(orders=orders)
        return self.knobs("Conv2D", [x, weights], [y], attributes(layer))

    def test_random_layers(self):
        for n in range(COUNT // 3):
            inputs, slice = self.pick((16, 16), (19, 19), (40, 20), (64, 32), (96, 16))
            layer = Layer(inputs, self.pick(1, 15, 16, 17, 32, 70), images=self.pick(1, 1, 3),
                          groups=self.pick(1, 1, 3),
                          size=[self.pick(3, 4, 5, 7, 14, 33) for _ in range(2)],
                          pads=[self.pick(0, 1, 1, 2, 7) for _ in range(4)])
            orders = [NHWC, self.pick(NCHW, NHWC, HWCN), self.pick(NCHW, NHWC, NHWC)]
            self.convolve(layer, self.pick("float", *FLOATS), orders, self.pick(0, 0, 1),
                          self.pick(0, slice), static=n % 20 == 0)

    def test_a_deep_layer_stays_accurate(self):
        self.convolve(Layer(512, 48, (7, 7)), slice=16)

    def test_few_tiles(self):
        self.convolve(Layer(40, 19, (3, 9), groups=2))

    def test_every_knob(self):
        layer = Layer(32, 50, (30, 33))
        knobs = self.knobs_of(layer)
        self.assertIn("item_tiles", knobs)
        for n in range(max(map(len, knobs.values()))):
            chosen = {name: values[n % len(values)] for name, values in knobs.items()}
            self.convolve(layer, knobs=chosen, static=n == 1)

    def test_other_layers_are_direct(self):
        for layer, order in ((Layer(16, 8, (9, 9)), NCHW), (Layer(15, 8, (9, 9)), NHWC),
                             (Layer(16, 8, (9, 9), taps=(3, 2)), NHWC),
                             (Layer(16, 8, (9, 9), strides=(1, 3)), NHWC),
                             (Layer(16, 8, (9, 9), dilations=(2, 1)), NHWC)):
            self.assertNotIn("item_tiles", self.knobs_of(layer, (order, NCHW, NHWC)))
            self.convolve(layer, orders=(order, NCHW, NHWC), static=False)

    def test_an_epilogue_with_a_residual_in_place(self):
        layer = Layer(16, 20, (9, 10), images=2)
        self.check_residual_in_place(layer, attributes(layer), tolerance=ROUNDING)

    def test_extreme_values_reach_only_their_own_results(self):
        layer = Layer(64, 37, (9, 10), groups=2)
        x, weights, y = layer.tensors()
        for value in (np.inf, -np.inf, np.nan, 3e38):
            pixels, taps = np.ones(x.shape), self.random.integers(1, 8, weights.shape) / 8
            pixels[0, 40, 4, 3] = pixels[0, 70, 8, 9] = value
            self.check("Conv2D", [x.but(values=pixels), weights.but(values=taps)], [y],
                       layer.convolve, attributes(layer), tolerance=ROUNDING, relative=True,
                       static=value == np.inf)

    def test_an_infinite_weight_reaches_only_its_own_output(self):
        layer = Layer(16, 20, (8, 8), pads=(0,) * 4)
        x, weights, y = layer.tensors()
        taps = np.ones(weights.shape)
        taps[17, 3, 1, 2] = np.inf
        self.check("Conv2D", [x.but(values=2), weights.but(values=taps)], [y], layer.convolve,
                   attributes(layer), tolerance=ROUNDING, static=False)


if __name__ == "__main__":
    unittest.main()
