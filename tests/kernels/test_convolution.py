"""Conv2D: dense, grouped and depthwise, with plain and packed filters."""
import dataclasses
import math
import os
import unittest

import numpy as np

from oracle import FLOATS, KernelTest, Tensor
from test_primitives import ADD, MULTIPLY, OUTPUT, Steps

NCHW, NHWC, HWCN, SCATTERED = (0, 1, 2, 3), (0, 2, 3, 1), (2, 3, 1, 0), (3, 1, 0, 2)
PANEL = 16
COUNT = int(os.environ.get("PROPERTY_COUNT", 120))


def laid_out(dtype, shape, order, gap=0):
    """`order` lists the axes from the outermost in memory."""
    stride, step = [0] * len(shape), 1
    for axis in reversed(order):
        stride[axis] = step
        step *= shape[axis] + gap
    return Tensor(dtype, list(shape), stride=stride, offset=gap)


@dataclasses.dataclass
class Layer:
    inputs: int  # of a group
    outputs: int
    size: tuple
    taps: tuple = (3, 3)
    strides: tuple = (1, 1)
    pads: tuple = (1, 1, 1, 1)
    dilations: tuple = (1, 1)
    groups: int = 1
    images: int = 1

    def result_size(self):
        return [(self.size[i] + sum(self.pads[2 * i:2 * i + 2])
                 - self.dilations[i] * (self.taps[i] - 1) - 1) // self.strides[i] + 1
                for i in (0, 1)]

    def tensors(self, dtype="float", orders=(NHWC, NCHW, NHWC), gap=0):
        outputs = self.groups * self.outputs
        shapes = ([self.images, self.groups * self.inputs, *self.size],
                  [outputs, self.inputs, *self.taps], [self.images, outputs, *self.result_size()])
        return [laid_out(dtype, shape, order, gap) for shape, order in zip(shapes, orders)]

    def attributes(self):
        return {"strides": [1, 1, *self.strides], "pads": list(self.pads),
                "dilations": [1, 1, *self.dilations], "groups": self.groups, "data_format": "NCHW"}

    def packed(self, dtype, slice):
        """The padding of its panels gets random values like the rest."""
        origin = [self.groups, self.inputs // slice, *self.taps, slice, self.outputs]
        shape = [*origin[:4], math.ceil(self.outputs / PANEL), slice, PANEL]
        return laid_out(dtype, shape, (0, 1, 4, 2, 3, 5, 6)).but(
            format="PANELS_16", origin_format="ND", origin_shape=origin)

    def unpacked(self, panels):
        whole = panels.transpose(0, 4, 6, 1, 5, 2, 3)
        return whole.reshape(self.groups, -1, self.inputs, *self.taps)[:, :self.outputs]

    def convolve(self, x, weights, bias=None, **_):
        weights = self.unpacked(weights) if weights.ndim > 4 else weights
        weights = weights.reshape(self.groups, self.outputs, self.inputs, *self.taps)
        x = np.pad(x, ((0, 0), (0, 0), self.pads[:2], self.pads[2:]))
        x = x.reshape(self.images, self.groups, self.inputs, *x.shape[2:])
        (rows, columns), y = self.result_size(), 0
        for i, j in np.ndindex(*self.taps):
            top, left = i * self.dilations[0], j * self.dilations[1]
            seen = x[..., top::self.strides[0], left::self.strides[1]]
            y = y + weights[..., i, j] @ seen[..., :rows, :columns].reshape(*x.shape[:3], -1)
        y = y.reshape(self.images, -1, rows, columns)
        return y if bias is None else y + bias[:, None, None]


class LayerTest(KernelTest):
    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def check_residual_in_place(self, layer, attributes, **options):
        x, weights, y = layer.tensors()
        scale = Tensor("float", [2, 20, 1, 1])
        steps = Steps([Tensor("float", []), y, scale])
        steps.add(OUTPUT, steps.add(ADD, steps.add(MULTIPLY, 0, 2), 1))

        def reference(extras, *inputs, **_):
            return [], layer.convolve(*inputs) * extras[1] + extras[0]
        self.check("FusedConv2D", [[y, scale], x, weights, Tensor("float", [20])], [[], y],
                   reference, {"prologue": [], "epilogue": steps.words, **attributes},
                   in_place={0: 0}, **options)


class Convolutions(LayerTest):
    def exact(self, tensor):
        """Sums of products of eighths are exact, so only the last rounding is left."""
        return tensor.but(values=self.random.integers(-8, 9, tensor.shape) / 8)

    def convolve(self, layer, dtype="float", orders=(NHWC, NCHW, NHWC), gap=0, slice=0, bias=True,
                 **options):
        x, weights, y = layer.tensors(dtype, orders, gap)
        inputs = [x, layer.packed(dtype, slice) if slice else weights]
        inputs += [Tensor(dtype, [y.shape[1]])] * bias
        self.check("Conv2D", [self.exact(tensor) for tensor in inputs], [y], layer.convolve,
                   layer.attributes(), tolerance=0, **options)

    def random_layer(self, inputs, outputs, groups):
        def some(count, *choices):
            return tuple(self.pick(*choices) for _ in range(count))

        while True:
            layer = Layer(inputs, outputs, size=some(2, 1, 2, 7, 9, 16, 23, 37),
                          taps=some(2, 1, 2, 3, 3, 5, 7), strides=some(2, 1, 1, 1, 2, 3, 9),
                          pads=some(4, 0, 0, 1, 2, 11), dilations=some(2, 1, 1, 1, 2, 10),
                          groups=groups, images=self.pick(1, 1, 2))
            if min(layer.result_size()) > 0:
                return layer

    def convolve_somehow(self, layer, n, slice=0):
        orders = [self.pick(NCHW, NHWC, NHWC, SCATTERED), self.pick(NCHW, NCHW, NHWC, HWCN),
                  self.pick(NCHW, NHWC)]
        self.convolve(layer, self.pick("float", *FLOATS), orders, self.pick(0, 0, 1), slice,
                      self.pick(False, True), static=n % 30 == 0)

    def test_random_dense_and_grouped(self):
        for n in range(COUNT):
            inputs = self.pick(1, 2, 3, 4, 7, 8, 24, 64, 67)
            outputs = self.pick(1, 5, 8, 16, 17, 24, 48, 70)
            layer = self.random_layer(inputs, outputs, self.pick(1, 1, 3))
            self.convolve_somehow(layer, n, self.pick(0, 0, inputs, math.gcd(inputs, 8)))

    def test_random_depthwise(self):
        for n in range(COUNT):
            layer = self.random_layer(1, self.pick(1, 1, 1, 2, 3), self.pick(2, 7, 8, 16, 33, 100))
            self.convolve_somehow(layer, n)

    def test_layers_of_networks(self):
        self.convolve(Layer(3, 32, (40, 300), (7, 7), (2, 2), (3,) * 4), orders=(NCHW, NCHW, NHWC))
        self.convolve(Layer(128, 160, (7, 7)), slice=32)
        self.convolve(Layer(24, 24, (14, 14), groups=5), "bfloat16", slice=24)
        self.convolve(Layer(32, 192, (20, 20), groups=2), slice=16, static=False)
        self.convolve(Layer(1, 1, (70, 30), strides=(2, 2), groups=144))
        self.convolve(Layer(1, 1, (14, 14), (7, 7), pads=(3,) * 4, groups=96))

    def test_every_knob(self):
        for layer in (Layer(40, 50, (20, 19)), Layer(1, 1, (20, 45), groups=70)):
            x, weights, y = layer.tensors()
            knobs = self.knobs("Conv2D", [x, weights], [y], layer.attributes())
            for n in range(max(map(len, knobs.values()))):
                chosen = {name: values[n % len(values)] for name, values in knobs.items()}
                self.convolve(layer, knobs=chosen, static=n == 0)

    def test_channels_last_with_each_order_of_filter(self):
        layer = Layer(5, 9, (6, 8), (2, 3), (2, 1), (0, 1, 2, 0), (1, 2))
        attributes = {"strides": [1, 2, 1, 1], "pads": [0, 1, 2, 0], "dilations": [1, 1, 2, 1]}
        for name, order in (("ND", NHWC), ("NHWC", NHWC), ("NCHW", NCHW), ("HWCN", HWCN)):
            x, weights, y = (Tensor("float", [tensor.shape[axis] for axis in axes])
                             for tensor, axes in zip(layer.tensors(), (NHWC, order, NHWC)))

            def reference(x, weights, bias, **_):
                return layer.convolve(x.transpose(np.argsort(NHWC)),
                                      weights.transpose(np.argsort(order)), bias).transpose(NHWC)
            self.check("Conv2D", [x, weights.but(format=name), Tensor("float", [9])], [y],
                       reference, attributes, static=False)

    def test_an_epilogue_with_a_residual_in_place(self):
        for layer in (Layer(8, 20, (9, 10), images=2), Layer(1, 1, (9, 10), groups=20, images=2)):
            self.check_residual_in_place(layer, layer.attributes())

    def test_an_infinity_reaches_only_its_own_results(self):
        for layer in (Layer(67, 5, (9, 9), groups=2), Layer(1, 1, (9, 9), groups=5)):
            x, weights, y = layer.tensors()
            values = np.ones(x.shape)
            values[0, layer.inputs, 4, 4] = np.inf
            self.check("Conv2D", [x.but(values=values), weights.but(values=0.5)], [y],
                       layer.convolve, layer.attributes(), static=False)

    def test_refusals(self):
        layer = Layer(4, 6, (5, 5))
        x, weights, y = layer.tensors()
        for kind, change, saying in (
                ("invalid", {"groups": 3}, "do not divide"), ("invalid", {"groups": 2}, "takes 4"),
                ("invalid", {"groups": 0}, "do not divide"),
                ("invalid", {"pads": [1]}, "4 entries"),
                ("invalid", {"strides": [1, 1, 0, 1]}, "below 1"),
                ("invalid", {"strides": [1, 2, 1, 1]}, "the channels"),
                ("invalid", {"dilations": [1, 1, 4, 1]}, "spans 9"),
                ("invalid", {"pads": [0] * 4}, "shape"),
                ("invalid", {"data_format": "CHWN"}, "NCHW"),
                ("unsupported", {"pads": [2 ** 62] * 4}, "above"),
                ("unsupported", {"offset_x": 1}, "offset_x")):
            self.check_refused(kind, "Conv2D", [x, weights], [y], {**layer.attributes(), **change},
                               saying)
        self.check_refused("unsupported", "Conv2D", [x, layer.packed("float", 2).but(
            stride=[999, 400, 99, 33, 1, 16, 1])], [y], layer.attributes(), "side by side")


if __name__ == "__main__":
    unittest.main()
