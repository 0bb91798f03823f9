"""Operators that only move elements, which must arrive bit for bit."""
import itertools
import unittest

import numpy as np

from oracle import KernelTest, Tensor, constant

SIZES = ("uint8", "bfloat16", "float", "int64")


def take_in_batches(x, indices, axis, batch_dims):
    if batch_dims == 0:
        return np.take(x, indices, axis)
    return np.stack([take_in_batches(*pair, axis - 1, batch_dims - 1) for pair in zip(x, indices)])


class Copies(KernelTest):
    def move(self, x, y=None, **options):
        self.check("TensorMove", [x], [y or Tensor(x.dtype, x.shape)], lambda a: a, tolerance=0,
                   **options)

    def test_runs_of_every_length(self):
        for size in (1, 2, 3, 4, 7, 8, 9, 16, 17, 31, 32, 33, 63, 64, 65, 2047, 2048, 32769):
            self.move(Tensor("uint8", [3, size], [size + 5, 1], 2), static=size in (3, 33, 32769))

    def test_dtypes(self):
        for dtype in ("bool", "int16", "float16", "uint32", "double"):
            self.move(Tensor(dtype, [5, 7]), static=False)

    def test_views_on_both_sides(self):
        for dtype in SIZES:
            self.move(Tensor(dtype, [4, 5, 6], [100, 2, 13], 3),
                      Tensor(dtype, [4, 5, 6], [3, 80, 12], 1), static=dtype == "float")

    def test_scalar_empty_and_in_place(self):
        self.move(Tensor("float", []), Tensor("float", [1]))
        self.move(Tensor("float", [3, 0]))
        self.move(Tensor("float", [100001]), in_place={0: 0})

    def test_blocked_format(self):
        x = Tensor("float16", [2, 1, 16, 16], format="FRACTAL_NZ", origin_shape=[16, 32])
        self.move(x, x, static=False)
        self.check_refused("invalid", "TensorMove", [x], [x.but(format="ND")], saying="format")

    def test_slices(self):
        x = Tensor("bfloat16", [6, 7, 40])
        for offsets, sizes, shape in (([1, 2, 3], [4, -1, 33], [4, 5, 33]),
                                      ([0, 0, 39], [6, 7, 1], [6, 7, 1]),
                                      ([6, 0, 0], [-1, 7, 40], [0, 7, 40])):
            window = tuple(slice(at, at + size) for at, size in zip(offsets, shape))
            self.check("Slice", [x, constant(offsets), constant(sizes, "int32")],
                       [x.but(shape=shape)], lambda a, *_: a[window], tolerance=0)

    def test_concatenation(self):
        for axis, extents in ((0, (2, 0, 5)), (1, (3, 1)), (-1, (1, 2, 40, 1))):
            def part(extent):
                shape = [3, 4, 5]
                shape[axis] = extent
                return Tensor("float16", shape)
            self.check("ConcatD", [[part(n) for n in extents]], [part(sum(extents))],
                       lambda xs, **_: np.concatenate(xs, axis),
                       {"concat_dim": axis, "N": len(extents)}, tolerance=0)

    def test_broadcasts(self):
        shapes = (([5, 1], [5, 37]), ([5, 1], [2, 5, 3]), ([37], [5, 37]), ([2], [70, 2]),
                  ([3, 1, 5], [2, 3, 4, 5]), ([], [4, 4]))
        for dtype, (source, shape) in itertools.product(SIZES, shapes):
            self.check("BroadcastTo", [Tensor(dtype, source), constant(shape)],
                       [Tensor(dtype, shape)], np.broadcast_to, tolerance=0,
                       static=dtype == "bfloat16")

    def test_fills(self):
        for dtype, size in itertools.product(SIZES, (1, 3, 16, 33, 70001)):
            self.check("Fill", [constant([size]), Tensor(dtype, [])], [Tensor(dtype, [size])],
                       np.full, tolerance=0, static=size == 33)

    def test_refusals(self):
        x, y = Tensor("float", [4, 6]), Tensor("float", [4, 12])
        for op, inputs, output, attrs, saying in (
                ("TensorMove", [x], y, None, "shape"),
                ("TensorMove", [x], x.but(dtype="int32"), None, "int32, not float"),
                ("Slice", [x, constant([1, 0]), constant([4, 6])], x, None, "do not fit axis 0"),
                ("Slice", [x, constant([2 ** 63 - 1, 0]), constant([4, 6])], x, None, "fit"),
                ("Slice", [x, constant([0]), constant([4])], x, None, "1 values"),
                ("Transpose", [x, constant([1, 1])], x, None, "twice"),
                ("Transpose", [x, constant([1, 0])], x, None, "shape"),
                ("ConcatD", [[x]], y, {"concat_dim": 1}, "fill 6 of the 12"),
                ("ConcatD", [[x, x, x]], y, {"concat_dim": 1}, "overfill"),
                ("ConcatD", [[x, x.but(shape=[3, 6])]], y, {"concat_dim": 1}, "shape"),
                ("BroadcastTo", [x, constant([4, 12])], y, None, "broadcast"),
                ("Fill", [constant([4, 6]), x], x, None, "not one"),
                ("Fill", [constant([4, 5]), x.but(shape=[])], x, None, "shape")):
            self.check_refused("invalid", op, inputs, [output], attrs, saying)


class Transposes(KernelTest):
    def transpose(self, dtype, shape, order, **options):
        self.check("Transpose", [Tensor(dtype, shape), constant(order)],
                   [Tensor(dtype, [shape[axis] for axis in order])], np.transpose, tolerance=0,
                   **options)

    def test_edges_of_squares_and_tiles(self):
        shapes = ([3, 500], [500, 3], [15, 17], [16, 16], [63, 65], [64, 128], [131, 83])
        for dtype, shape in itertools.product(SIZES, shapes):
            self.transpose(dtype, shape, [1, 0], static=shape == [131, 83])

    def test_every_order(self):
        for order in itertools.permutations(range(4)):
            self.transpose("bfloat16", [3, 9, 17, 2], order, static=order == (0, 2, 1, 3))
        self.transpose("float", [5, 6, 7], [-1, 0, -2], static=False)

    def test_knobs(self):
        tiles = ((16, 256), (256, 16), (32, 128))
        for dtype, (rows, columns), staged in itertools.product(SIZES, tiles, (0, 1)):
            self.transpose(dtype, [300, 259], [1, 0], static=staged and rows == 32,
                           knobs={"tile_rows": rows, "tile_columns": columns, "staged": staged})


class Gathers(KernelTest):
    def gather(self, x, indices, axis, batch_dims=0, negative=False, **options):
        extent, at = x.shape[axis], axis % len(x.shape)
        shape = x.shape[:at] + indices.shape[batch_dims:] + x.shape[at + 1:]
        self.check("GatherV2",
                   [x, indices.but(span=(-extent * negative, extent)), constant([axis])],
                   [Tensor(x.dtype, shape)],
                   lambda a, i, *_, **__: take_in_batches(a, i, at, batch_dims),
                   {"batch_dims": batch_dims, "negative_index_support": negative}, tolerance=0,
                   **options)

    def test_every_axis(self):
        for dtype, axis, shape in itertools.product(SIZES, (0, 1, -1), ([], [9], [2, 3], [0])):
            self.gather(Tensor(dtype, [4, 5, 21]), Tensor("int64", shape), axis,
                        static=dtype == "float" and shape == [9])

    def test_version_3(self):
        self.check("GatherV3",
                   [Tensor("float", [4, 9]), Tensor("int32", [6], span=(-9, 9)), constant([1])],
                   [Tensor("float", [4, 6])], lambda a, i, *_, **__: a[:, i],
                   {"batch_dims": 0, "negative_index_support": True}, tolerance=0)

    def test_many_blocks(self):
        self.gather(Tensor("float", [3, 50, 600]), Tensor("int32", [70]), 1, negative=True)

    def test_batches(self):
        for axis, batch_dims in ((1, 1), (2, 1), (2, 2), (3, 2)):
            self.gather(Tensor("int16", [2, 3, 4, 5]), Tensor("int32", [2, 3, 6]), axis,
                        batch_dims, static=axis == 3)

    def test_views_and_scalars(self):
        self.gather(Tensor("float", [6, 7], [1, 8], 2), Tensor("int64", [5], [3], 1), 0)
        self.gather(Tensor("float", [6, 7]), Tensor("int64", [5], [0]), 0, static=False)
        self.gather(Tensor("float", [6]), Tensor("int64", []), 0)

    def test_index_out_of_range(self):
        x = Tensor("float", [4, 8])
        for index, negative in ((4, True), (-5, True), (-1, False), (-2 ** 63, True)):
            self.check_bad_data(
                "GatherV2", [x, Tensor("int64", [4], values=[0, 1, index, 2]), constant([0])], [x],
                {"negative_index_support": negative})

    def test_refusals(self):
        x, indices = Tensor("float", [4, 8]), Tensor("int32", [4])
        for picks, axis, batch_dims, saying in ((indices, 2, 0, "no axis 2"),
                                                (indices, 0, 1, "batch_dims 1"),
                                                (indices.but(shape=[3, 8]), 1, 1, "batch axis"),
                                                (indices, 1, 0, "shape"),
                                                (indices.but(dtype="float"), 0, 0, "not int32")):
            self.check_refused("invalid", "GatherV2", [x, picks, constant([axis])], [x],
                               {"batch_dims": batch_dims}, saying)


if __name__ == "__main__":
    unittest.main()
