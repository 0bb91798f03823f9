"""Pooling and resizing. An axis's windows are lists of (position, weight)."""
import itertools
import os
import unittest

import numpy as np

from oracle import FLOATS, KernelTest, Tensor

COUNT = int(os.environ.get("PROPERTY_COUNT", 40))
LAYOUTS = ("planes", "pixels", "gaps")


def image(dtype, shape, layout, **more):
    _, c, h, w = shape
    stride = {"planes": None, "pixels": [h * w * c, 1, w * c, c],
              "gaps": [2 * c * h * (w + 1), 2 * h * (w + 1), 2, 2 * h]}[layout]
    return Tensor(dtype, list(shape), stride, offset=3 * (layout == "gaps"), **more)


def sliding(extent, size, stride, pad, dilation=1, ceil=False, divisor=None):
    room = extent + 2 * pad - (size - 1) * dilation - 1
    count = (room + ceil * (stride - 1)) // stride + 1
    count -= ceil and (count - 1) * stride >= extent + pad
    windows = []
    for start in range(-pad, count * stride - pad, stride):
        taps = range(start, start + size * dilation, dilation)
        inside = [tap for tap in taps if 0 <= tap < extent]
        share = {"padded": sum(tap < extent + pad for tap in taps), "inside": len(inside), None: 1}
        windows.append([(tap, 1 / share[divisor]) for tap in inside])
    return windows


def adaptive(extent, count):
    spans = [range(i * extent // count, -(-(i + 1) * extent // count)) for i in range(count)]
    return [[(tap, 1 / len(span)) for tap in span] for span in spans]


def nearest(extent, count, step, exact):
    step = np.float32(step or np.float32(extent) / np.float32(count))
    return [[(min(int(step * np.float32(i + exact / 2)), extent - 1), 1)] for i in range(count)]


def linear(extent, count, step, corners):
    step = np.float32(step or np.float32(extent) / np.float32(count))
    if corners or extent == count:
        step = np.float32(extent - 1) / np.float32(max(count - 1, 1))
    half = 0 if corners else 0.5
    places = [max(float(np.float32(float(step) * (i + half) - half)), 0) for i in range(count)]
    return [[(min(int(at), extent - 1), 1 - at % 1), (min(int(at) + 1, extent - 1), at % 1)]
            for at in places]


def weighted(x, rows, columns):
    x = np.stack([sum(x[:, :, tap] * weight for tap, weight in taps) for taps in rows], 2)
    return np.stack([sum(x[..., tap] * weight for tap, weight in taps) for taps in columns], 3)


def largest(x, rows, columns):
    y = np.empty((*x.shape[:2], len(rows), len(columns)))
    argmax = np.empty(y.shape, int)
    for (i, down), (j, across) in itertools.product(enumerate(rows), enumerate(columns)):
        places = np.array([row * x.shape[3] + column for row, _ in down for column, _ in across])
        taps = x.reshape(*x.shape[:2], -1)[..., places]
        y[..., i, j] = taps.max(-1)
        last_nan = len(places) - 1 - np.isnan(taps)[..., ::-1].argmax(-1)
        argmax[..., i, j] = places[np.where(np.isnan(y[..., i, j]), last_nan, taps.argmax(-1))]
    return y, argmax


class Windows(KernelTest):
    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def pair(self, least, most):
        return self.random.integers(least, most + 1, 2).tolist()

    def cases(self, least=1):
        """Tensors of all layouts, with channels and columns below, at and above a vector."""
        for n in range(COUNT):
            shape = (self.pick(1, 2), self.pick(1, 3, 8, 17, 32, 75), self.pick(least, 7, 10),
                     self.pick(least, 7, 8, 19, 45))
            layout = LAYOUTS[n % 3]
            yield image(self.pick(*FLOATS), shape, layout), {
                "layout": self.pick(layout, layout, *LAYOUTS), "static": n < 2,
                "knobs": self.pick({}, {}, {"window_way": 1}, {"window_way": 2})}

    def weigh(self, op, x, axes, attrs, layout, factor=1, **options):
        y = image(x.dtype, x.shape[:2] + [len(axis) for axis in axes], layout)
        self.check(op, [x], [y], lambda x, **_: factor * weighted(x, *axes), attrs, **options)

    def maximise(self, op, x, axes, attrs, index, layout, **options):
        values = self.random.integers(-9, 9, x.shape).astype(float)
        values[values == 8] = self.pick(8, np.nan, np.inf)
        values[values < self.pick(-9, 6)] = -np.inf
        y = image(x.dtype, x.shape[:2] + [len(axis) for axis in axes], layout)
        self.check(op, [x.but(values=values)], [y, index and y.but(dtype=index)],
                   lambda x, **_: largest(x, *axes), attrs, tolerance=0, **options)

    def test_max_pool(self):
        for x, options in self.cases(least=7):
            sizes, strides, dilations = self.pair(1, 4), self.pair(1, 4), self.pair(1, 2)
            pads, ceil = [self.pick(0, size // 2) for size in sizes], self.pick(False, True)
            axes = [sliding(*axis, ceil)
                    for axis in zip(x.shape[2:], sizes, strides, pads, dilations)]
            attrs = {"ksize": [1, *sizes, 1], "strides": [1, *strides, 1], "pads": [1, *pads, 1],
                     "dilation": [1, *dilations, 1], "ceil_mode": ceil}
            self.maximise("MaxPoolWithArgmaxV1", x, axes, attrs,
                          self.pick(None, None, "int32", "int64"), **options)

    def test_average_pool(self):
        for x, options in self.cases(least=5):
            sizes, strides, ceil = self.pair(1, 5), self.pair(1, 4), self.pick(False, True)
            pads = [self.pick(0, size // 2) for size in sizes]
            divisor = self.pick("padded", "inside", None)
            axes = [sliding(*axis, 1, ceil, divisor)
                    for axis in zip(x.shape[2:], sizes, strides, pads)]
            attrs = {"ksize": [1, 1, *sizes], "strides": [1, 1, *strides],
                     "pads": np.repeat(pads, 2).tolist(), "ceil_mode": ceil,
                     "exclusive": divisor == "inside", "divisor_override": 0 if divisor else -3}
            self.weigh("AvgPoolV2", x, axes, attrs, factor=1 if divisor else -1 / 3, **options)

    def test_global_pool(self):
        attrs = {"ksize": [1] * 4, "strides": [1] * 4, "global_pooling": True}
        for layout in LAYOUTS:
            self.weigh("AvgPoolV2", image("float", (2, 40, 50, 60), layout, span=(1, 2)),
                       [adaptive(50, 1), adaptive(60, 1)], attrs, layout, static=False)

    def test_adaptive_pools(self):
        for n, (x, options) in enumerate(self.cases()):
            size = self.pair(1, 20)
            axes, attrs = list(map(adaptive, x.shape[2:], size)), {"output_size": size}
            if n % 2:
                self.weigh("AdaptiveAvgPool2d", x, axes, attrs, **options)
            else:
                self.maximise("AdaptiveMaxPool2d", x, axes, attrs, self.pick(None, "int64"),
                              **options)

    def test_resizing(self):
        for op, flag, place in (("UpsampleNearest2d", "exact", nearest),
                                ("UpsampleBilinear2d", "align_corners", linear)):
            for x, options in self.cases():
                size, is_set = self.pair(1, 40), self.pick(False, True)
                steps = [self.pick(0.0, extent / (count + 0.7))
                         for extent, count in zip(x.shape[2:], size)]
                axes = [place(*axis, is_set) for axis in zip(x.shape[2:], size, steps)]
                self.weigh(op, x, axes, {"step_h": steps[0], "step_w": steps[1], flag: is_set},
                           **options)

    def test_refusals(self):
        x, y = Tensor("float", [1, 2, 6, 6]), Tensor("float", [1, 2, 3, 3])
        good = {"ksize": [1, 2, 2, 1], "strides": [1, 2, 2, 1], "pads": [0] * 4}
        for kind, change, saying in (("invalid", {"strides": [1, 0, 2, 1]}, "strides holds 0"),
                                     ("invalid", {"ksize": [2, 2]}, "2 values"),
                                     ("invalid", {"ksize": [1, 9, 2, 1]}, "spans 9"),
                                     ("invalid", {"pads": [0, 2, 0, 0]}, "whole window"),
                                     ("invalid", {"strides": [1] * 4}, "has the shape"),
                                     ("unsupported", {"ksize": [1, 2, 2, 2]}, "channels")):
            self.check_refused(kind, "MaxPoolWithArgmaxV1", [x], [y], {**good, **change}, saying)
        self.check_refused("invalid", "AdaptiveAvgPool2d", [x], [y.but(shape=[1, 3, 3, 3])])
        self.check_refused("invalid", "AdaptiveAvgPool2d", [x.but(shape=[1, 2, 0, 6])], [y])
        self.check_refused("invalid", "UpsampleNearest2d", [x], [y], {"step_h": -1.0}, "step_h")


if __name__ == "__main__":
    unittest.main()
