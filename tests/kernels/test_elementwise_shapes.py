"""How element-wise kernels walk their tensors, and the calls that they refuse."""
import unittest

import numpy as np

from oracle import FLOATS, KernelTest, Tensor

# Around a vector of each target, a packed span, and a batch of the fallback.
LENGTHS = (1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 63, 64, 65, 255, 256, 257, 511, 513)


class Walks(KernelTest):
    def subtract(self, a, b, y, **options):
        self.check("Sub", [a, b], [y], np.subtract, **options)

    def test_tails(self):
        for dtype in ("float", "bfloat16", "int8", "int64"):
            for n in LENGTHS:
                x = Tensor(dtype, [n])
                self.subtract(x, x, x, static=n in (7, 257))

    def test_rows_of_any_length(self):
        for n in LENGTHS:
            x = Tensor("bfloat16", [11, n])
            self.subtract(x, x.but(shape=[n]), x, static=n in (3, 16, 65))
            self.subtract(x.but(shape=[11, 1]), x, x, static=n in (3, 16, 65))

    def test_broadcasts(self):
        for dtype, a, b in (("float", [], []), ("int64", [], [70]), ("uint8", [70], [1]),
                            ("float16", [5, 1], [64]), ("double", [3, 1, 4, 1], [2, 1, 67]),
                            ("int32", [2, 1] * 6, [1, 2] * 6)):
            y = Tensor(dtype, list(np.broadcast_shapes(a, b)))
            self.subtract(Tensor(dtype, a), Tensor(dtype, b), y)

    def test_a_scalar_may_have_rank_one(self):
        scalar, single = Tensor("float", []), Tensor("float", [1])
        self.subtract(single, scalar, scalar)
        self.subtract(scalar, scalar, single)

    def test_empty(self):
        x = Tensor("float", [3, 0])
        self.subtract(x, Tensor("float", [3, 1]), x)

    def test_views(self):
        for dtype in ("float16", "int64"):
            plain = Tensor(dtype, [9, 70])
            for stride in ([80, 1], [1, 9], [150, 2]):
                view = plain.but(stride=stride, offset=3)
                self.subtract(view, plain, plain, static=dtype == "float16")
                self.subtract(plain, plain, view, static=dtype == "int64")
                self.subtract(view, view, view, static=False)
            self.subtract(plain.but(stride=[0, 1]), plain.but(stride=[0, 0], offset=2), plain)

    def test_transposed_inputs(self):
        for dtype in ("float", "bfloat16"):
            for rows, columns in ((16, 32), (32, 33), (33, 64), (150, 301)):
                plain = Tensor(dtype, [2, rows, columns])
                turned = plain.but(stride=[(rows + 1) * columns, 1, rows + 1], offset=1)
                self.subtract(turned, plain, plain, static=rows > 32)
                self.subtract(turned, turned.but(dtype="float"), plain, static=False)

    def test_short_rows(self):
        for dtype in ("uint8", "bfloat16", "double"):
            for small in ([3], [64], [65], [5, 1], [7, 9]):
                x = Tensor(dtype, [2_001, *small[:-1], max(small[-1], 3)])
                self.subtract(x, x.but(shape=small), x, static=small == [3])
            x = Tensor(dtype, [3, 301, 3])
            self.subtract(x, x.but(shape=[301, 1]), x)

    def test_streaming_stores(self):
        x = Tensor("float", [2 ** 21 + 3])
        self.assertEqual(self.knobs("Sub", [x, x], [x])["streaming_stores"], [0, 1])
        for y in (x, x.but(offset=1)):
            self.subtract(x, x, y, knobs={"streaming_stores": 1})

    def test_in_place(self):
        for x in (Tensor("float", [1003]), Tensor("bfloat16", [7, 67], [140, 2], 1)):
            self.subtract(x, x.but(shape=x.shape[-1:], stride=None), x, in_place={0: 0})

    def test_elements_that_share_a_lane(self):
        for op, reference, dtype in (("Sub", np.subtract, "bfloat16"),
                                     ("LogicalAnd", np.logical_and, "bool")):
            for n in (8, 33, 64, 127):
                x, column = Tensor(dtype, [5, n]), Tensor(dtype, [5, 1])
                for sharing in self.knobs(op, [x, column], [x])["lane_sharing"]:
                    self.check(op, [x, column], [x], reference, knobs={"lane_sharing": sharing})

    def test_blocks_that_end_within_rows(self):
        x, row = Tensor("float", [301, 211]), Tensor("float", [211])
        for size in self.knobs("Sub", [x, row], [x])["block_bytes"]:
            self.subtract(x, row, x, knobs={"block_bytes": size}, in_place={0: 0})
        self.subtract(x.but(stride=[1, 301]), row, x)


def swi_glu(x, dim):
    gate, value = np.split(x, 2, dim)
    return gate * value / (1 + np.exp(-gate))


def rotary(x, cos, sin, mode):
    pairs = x.reshape(*x.shape[:-1], *{0: (1, 2, -1), 1: (-1, 2, 1), 2: (2, 2, -1)}[mode])
    turned = np.stack([-pairs[..., 1, :], pairs[..., 0, :]], -2)
    return x * cos + turned.reshape(x.shape) * sin


class Halves(KernelTest):
    def test_swi_glu(self):
        for dtype in FLOATS:
            for shape, dim in (([1, 1536], -1), ([5, 134], 1), ([6, 5], 0), ([3, 4, 9], -2),
                               ([40, 2], -1), ([0, 4], -1)):
                halved = list(shape)
                halved[dim] //= 2
                x = Tensor(dtype, shape, span=(-12, 12))
                self.check("SwiGlu", [x], [x.but(shape=halved)], swi_glu, {"dim": dim},
                           static=dtype == "bfloat16")

    def check_rotary(self, x, table, mode, **options):
        self.check("RotaryPositionEmbedding", [x, table, table], [x], rotary, {"mode": mode},
                   **options)

    def test_rotary(self):
        for mode in (0, 1, 2):
            for dtype in FLOATS + ("double",):
                for width in (4, 12, 128, 140):
                    x = Tensor(dtype, [5, 1, 3, width])
                    self.check_rotary(x, x.but(shape=[5, 1, 1, width]), mode,
                                      static=dtype == "bfloat16" and width in (12, 128))

    def test_rotary_in_place_and_on_views(self):
        table = Tensor("float", [1, 72])
        for mode in (0, 1, 2):
            self.check_rotary(Tensor("float16", [300, 72], [100, 1], 5), table, mode,
                              in_place={0: 0})
            self.check_rotary(Tensor("float", [7, 72], [1, 7]), table, mode, static=False)
            self.check_rotary(Tensor("float", [7, 72]), Tensor("float", [7, 1]), mode, static=False)


class Refusals(KernelTest):
    def test_shapes(self):
        x = Tensor("float", [4, 6])
        row, odd = x.but(shape=[6]), x.but(shape=[4, 5])
        self.check_refused("invalid", "Add", [x, odd], [x], saying="does not broadcast")
        self.check_refused("invalid", "Add", [row, row], [x], saying=r"\[4,6\], not \[6\]")
        self.check_refused("invalid", "Add", [x], [x], saying="input 1 is missing")
        self.check_refused("invalid", "ZerosLike", [x], [odd], saying="output 0 has the shape")
        self.check_refused("invalid", "Pows", [x, row], [x], saying="6 elements")
        self.check_refused("invalid", "SwiGlu", [odd], [x], saying="multiple of 2")
        self.check_refused("invalid", "SwiGlu", [x], [x], saying=r"not \[4,3\]")
        self.check_refused("invalid", "SwiGlu", [x], [x], {"dim": 2}, "no axis 2")
        self.check_refused("invalid", "RotaryPositionEmbedding", [odd] * 3, [odd], saying="of 2")
        self.check_refused("invalid", "RotaryPositionEmbedding", [row, x, x], [row],
                           saying="does not broadcast")

    def test_dtypes(self):
        x = Tensor("float", [4])
        whole, truth = x.but(dtype="int32"), x.but(dtype="bool")
        self.check_refused("invalid", "Add", [x, whole], [whole], saying="int32, not float")
        self.check_refused("invalid", "Neg", [x], [x.but(dtype="float16")], saying="not float")
        self.check_refused("invalid", "Less", [x, x], [x], saying="not bool")
        self.check_refused("invalid", "LogicalOr", [truth, x], [truth], saying="input 1 is float")
        self.check_refused("unsupported", "Sin", [whole], [whole], saying="not a floating type")
        self.check_refused("unsupported", "Less", [whole, x.but(dtype="uint64")], [truth],
                           saying="uint64")

    def test_attributes(self):
        x = Tensor("float", [4])
        self.check_refused("invalid", "Muls", [x], [x], saying="value is missing")
        self.check_refused("invalid", "Exp", [x], [x], {"base": -2.0}, "base -2")
        self.check_refused("unsupported", "RotaryPositionEmbedding", [x] * 3, [x], {"mode": 9},
                           "mode 9")


if __name__ == "__main__":
    unittest.main()
