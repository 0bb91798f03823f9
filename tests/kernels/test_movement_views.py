"""Strided slices, lattices, repetitions and changes of layout."""
import itertools
import unittest

import numpy as np

from oracle import KernelTest, Tensor, constant

LARGEST = 2 ** 63 - 1


def spell_out(subscript):
    """A Python subscript as bounds and masks."""
    masks = dict.fromkeys(("begin", "end", "ellipsis", "new_axis", "shrink_axis"), 0)
    bounds = []
    for bit, entry in enumerate(subscript):
        if isinstance(entry, slice):
            masks["begin"] |= (entry.start is None) << bit
            masks["end"] |= (entry.stop is None) << bit
            bounds.append((entry.start or 0, entry.stop or 0, entry.step or 1))
        else:
            masks[{None: "new_axis", ...: "ellipsis"}.get(entry, "shrink_axis")] |= 1 << bit
            bounds.append((entry if isinstance(entry, int) else 0, 0, 1))
    return [list(row) for row in zip(*bounds)], {f"{k}_mask": v for k, v in masks.items()}


class Slices(KernelTest):
    def slice(self, x, subscript, **options):
        bounds, masks = spell_out(subscript)
        y = Tensor(x.dtype, np.empty(x.shape)[subscript].shape)
        self.check("StridedSlice", [x, *map(constant, bounds)], [y],
                   lambda a, *_, **__: a[subscript], masks, tolerance=0, **options)

    def test_bounds_and_steps(self):
        ends = (None, -LARGEST - 1, -3, 0, 4, 7)
        for begin, end, step in itertools.product(ends, ends, (2, -1, -3, -LARGEST - 1)):
            self.slice(Tensor("int16", [7]), (slice(begin, end, step),), static=False)

    def test_masks(self):
        s = np.s_
        for subscript in (s[..., ::-1], s[None, -1, ..., None, 3:LARGEST:2], s[1:, 2], s[0, 1, -2],
                          s[::-2, None], s[:, :, :, ...], s[::-1, ::-1, 1::LARGEST]):
            self.slice(Tensor("float", [4, 19, 21]), subscript)
            self.slice(Tensor("uint8", [4, 19, 21], [500, 1, 20], 3), subscript, static=False)

    def test_bounds_as_attributes(self):
        (begin, end, strides), masks = spell_out(np.s_[2, :1:-1])
        self.check("StridedSliceD", [Tensor("float", [3, 9])], [Tensor("float", [7])],
                   lambda a, **_: a[2, :1:-1],
                   {"begin": begin, "end": end, "strides": strides, **masks}, tolerance=0)

    def test_as_strided(self):
        for size, stride, offset in (([9, 20], [1, 9], 20), ([5, 3, 4], [2, 0, 1], 7), ([], [], 3),
                                     ([1, 2], [LARGEST, 1], 0), ([0, 2], [LARGEST, 1], 900)):
            places = offset + np.tensordot(stride, np.indices(size), 1).astype(int)
            lattice = [constant(np.array(values, int)) for values in (size, stride, [offset])]
            for x in (Tensor("float", [10, 20]), Tensor("int8", [10, 20], [40, 2], 5)):
                self.check("AsStrided", [x, *lattice], [Tensor(x.dtype, size)],
                           lambda a, *_: a.ravel()[places], tolerance=0, static=offset == 20)

    def test_tile(self):
        for shape, multiples in (([3, 5], [2, 7]), ([4, 1], [1, 40]), ([5], [3, 2]), ([], [6]),
                                 ([2, 3, 4], [2]), ([3, 2], [0, 2]), ([0], [3])):
            y = Tensor("float16", np.tile(np.empty(shape), multiples).shape)
            self.check("Tile", [Tensor("float16", shape), constant(multiples)], [y], np.tile,
                       tolerance=0, static=len(shape) == 2)

    def test_refusals(self):
        x = Tensor("float", [4, 6])
        for op, values, attrs, saying in (
                ("StridedSlice", ([0], [4], [0]), None, "strides is 0"),
                ("StridedSlice", ([0], [4, 6], [1]), None, "1, 2 and 1"),
                ("StridedSlice", ([0] * 3, [4] * 3, [1] * 3), None, "3 axes"),
                ("StridedSlice", ([4], [5], [1]), {"shrink_axis_mask": 1}, "position 4"),
                ("StridedSlice", ([0, 0], [4, 6], [1, 1]), {"ellipsis_mask": 3}, "more than one"),
                ("StridedSlice", ([1], [4], [1]), None, "shape"),
                ("AsStrided", ([4, 6], [6, 1], [1]), None, "element 24"),
                ("AsStrided", ([4, 6], [LARGEST, 1], [0]), None, "reaches"),
                ("AsStrided", ([4, 6], [6, -1], [5]), None, "negative"),
                ("Tile", ([1, LARGEST],), None, "repeated"),
                ("Tile", ([1, 2],), None, "shape")):
            self.check_refused("invalid", op, [x, *map(constant, values)], [x], attrs, saying)


def split(x, axis, size):
    """Pads an axis with zeros, and makes it two: blocks, and places in a block."""
    axis %= x.ndim
    x = np.pad(x, [(0, -extent % size * (i == axis)) for i, extent in enumerate(x.shape)])
    return x.reshape(*x.shape[:axis], x.shape[axis] // size, size, *x.shape[axis + 1:])


def pack(x, layout, c0):
    if layout == "FRACTAL_NZ":
        return np.moveaxis(split(split(np.atleast_2d(x), -2, 16), -1, c0), -2, -4)
    if layout == "NC1HWC0":
        return np.moveaxis(split(x, 1, c0), 2, -1)
    blocks = split(split(x, 1, c0), 0, 16).transpose(2, 4, 5, 0, 1, 3)
    return blocks.reshape(-1, *blocks.shape[3:])


class Layouts(KernelTest):
    def convert(self, x, y, result, **options):
        self.check("TransData", [x], [y], lambda *_, **__: result,
                   {"src_format": x.format, "dst_format": y.format}, tolerance=0, **options)

    def both_ways(self, dtype, shape, layout, c0, order="ND", stride=None, **options):
        values = self.random.integers(1, 100, shape)
        packed = pack(values, layout, c0)
        if order != "ND":
            values = values.transpose(["NCHW".index(name) for name in order])
        plain = Tensor(dtype, values.shape, values=values, format=order)
        blocked = Tensor(dtype, packed.shape, stride, values=packed, format=layout,
                         origin_shape=values.shape, origin_format=order)
        self.convert(plain, blocked, packed, **options)
        self.convert(blocked, plain, values, **options)

    def test_fractal_nz(self):
        shapes = ([32, 64], [5, 3], [16, 33], [2, 3, 35, 47], [40], [0, 20])
        for (dtype, c0), shape in itertools.product((("bfloat16", 16), ("int8", 32)), shapes):
            self.both_ways(dtype, shape, "FRACTAL_NZ", c0, static=len(shape) == 4)
        self.both_ways("float", [20, 11], "FRACTAL_NZ", 8, stride=[1000, 400, 20, 2])

    def test_images_and_filters(self):
        for layout, order, shape in itertools.product(
                ("NC1HWC0", "FRACTAL_Z"), ("NCHW", "NHWC", "HWCN"),
                ([2, 3, 5, 7], [32, 16, 1, 1], [19, 31, 3, 4])):
            self.both_ways("float", shape, layout, 8, order,
                           static=order == "NCHW" and shape[0] == 19)
            self.both_ways("float16", shape, layout, 16, order, static=False)

    def test_plain_orders(self):
        values = self.random.integers(0, 100, (2, 3, 4, 5))
        self.convert(Tensor("float", values.shape, values=values, format="NCHW"),
                     Tensor("float", [2, 4, 5, 3], format="NHWC"), np.moveaxis(values, 1, -1))

    def test_refusals(self):
        x = Tensor("float16", [16, 16, 1, 1], format="NCHW")
        z = Tensor("float16", [1, 1, 16, 16], format="FRACTAL_Z")
        for kind, source, attrs, saying in (
                ("invalid", x.but(shape=[17, 16, 1, 1]), None, "shape"),
                ("invalid", x, {"dst_format": "NC1HWC0"}, "dst_format"),
                ("unsupported", x, {"groups": 2}, "2 groups"),
                ("unsupported", x.but(shape=[16, 16]), None, "2 dims"),
                ("unsupported", z.but(format="FRACTAL_NZ"), None, "between")):
            self.check_refused(kind, "TransData", [source], [z], attrs, saying)


if __name__ == "__main__":
    unittest.main()
