"""Selections, generated values and quantisation."""
import unittest

import numpy as np

from oracle import FLOATS, KernelTest, Tensor, constant
from test_elementwise import INTEGERS, REALS, edges, holding


class Masks(KernelTest):
    def test_selections(self):
        mask = Tensor("bool", [5, 1, 15])
        for dtype in REALS + INTEGERS + ("bool",):
            x, scalar = holding(dtype, np.resize(edges(dtype), (5, 3, 15))), Tensor(dtype, [])
            options = {"static": dtype in ("bfloat16", "int64"), "tolerance": 0}
            self.check("SelectV2", [mask, x, x.but(shape=[15], values=None)], [x], np.where,
                       **options)
            self.check("MaskedFill", [x, mask, scalar], [x],
                       lambda x, mask, value: np.where(mask, value, x), **options)
        x = Tensor("float16", [5, 3, 15])
        self.check("MaskedFill", [x, mask, holding("float", -np.inf)], [x],
                   lambda x, mask, value: np.where(mask, value, x))
        self.check_refused("invalid", "SelectV2", [x, x, x], [x], saying="not bool")

    def test_drop_out(self):
        def reference(x, mask, keep):
            bits = np.unpackbits(mask, bitorder="little")[:x.size].reshape(x.shape)
            return np.where(bits, x / keep, 0)

        for dtype in FLOATS:
            keep = Tensor(dtype, [], span=(0.5, 0.9))
            for shape, stride in (([1003], None), ([9, 37], [40, 1]), ([9, 37], [1, 9]),
                                  ([0], None), ([], None)):
                x = Tensor(dtype, shape, stride)
                mask = Tensor("uint8", [-(-int(np.prod(shape)) // 128) * 16], None, 3,
                              span=(0, 256))
                self.check("DropOutDoMask", [x, mask, keep], [x], reference,
                           static=dtype == "bfloat16")
        x = Tensor("bfloat16", [129])
        self.check_refused("invalid", "DropOutDoMask", [x, mask, keep], [x], saying="128 bits")

    def test_tril(self):
        def reference(x, diagonal):
            return np.tril(x, max(-1000, min(diagonal, 1000)))

        for dtype in ("bfloat16", "double", "bool", "uint64", "int8"):
            for diagonal in (0, 2, -3, 2 ** 63 - 1, -2 ** 63):
                for x in (Tensor(dtype, [2, 7, 5]), Tensor(dtype, [33, 300]), Tensor(dtype, [1, 1]),
                          Tensor(dtype, [9, 40], [1, 9]), Tensor(dtype, [6, 1])):
                    self.check("Tril", [x], [x], reference, {"diagonal": diagonal}, tolerance=0,
                               static=diagonal == 2 and x.shape[0] == 33)
        x = Tensor("float", [4])
        self.check_refused("invalid", "Tril", [x], [x], saying="no axis -2")


class Ranges(KernelTest):
    def check_range(self, dtype, bounds, wanted, **attrs):
        self.check("Range", [constant(bound, dtype) for bound in bounds],
                   [Tensor(dtype, [len(wanted)])], lambda *_, **__: np.array(wanted), attrs)

    def test_integers(self):
        for dtype, *bounds in (("int32", 3, 1000, 7), ("int64", 5, -70_000, -1), ("int64", 4, 4, 1),
                               ("int64", -2 ** 63, 2 ** 63 - 1, 2 ** 62 + 1), ("int32", 0, 1, 9)):
            self.check_range(dtype, bounds, list(range(*bounds)))
        self.check_range("int32", (0, 6, 2), [0, 2, 4, 6], is_closed=True)

    def test_reals(self):
        self.check_range("float", (-1.5, 100.0, 0.25), np.arange(-1.5, 100, 0.25))
        self.check_range("float", (0.0, 0.3, 0.1), [0, 0.1, 0.2])
        self.check_range("double", (1.0, 0.0, -0.5), [1, 0.5, 0], is_closed=True)

    def test_refusals(self):
        y, one = Tensor("int64", [5]), constant(1)
        self.check_refused("invalid", "Range", [one, constant(5), one], [y], saying="length")
        self.check_refused("invalid", "Range", [one, one, constant(0)], [y], saying="delta is 0")
        self.check_refused("unsupported", "Range", [one, Tensor("int64", []), one], [y])
        self.check_refused("invalid", "Range", [constant(1.0, "float")] * 3, [y], saying="length")


class Quantisation(KernelTest):
    def test_modes(self):
        x = holding("float16", np.arange(-300, 300).reshape(20, 30) / 4)
        y = Tensor("int8", [20, 30])
        roundings = {"round": np.rint, "floor": np.floor, "ceil": np.ceil, "trunc": np.trunc}

        def reference(x, scale, offset, sqrt_mode, round_mode, dst_type, axis):
            along = (-1,) if axis == -1 else (-1, 1)
            scaled = x * scale.reshape(along) ** (1 + sqrt_mode)
            shifted = scaled if offset is None else scaled + offset.reshape(along)
            return np.clip(roundings[round_mode](shifted), -128, 127)

        for mode in roundings:
            for axis, length, squares in ((-1, 30, False), (-2, 20, True), (-1, 1, True)):
                scale = holding("float", self.random.integers(1, 9, length) / 2)
                attrs = {"sqrt_mode": squares, "round_mode": mode, "dst_type": 2, "axis": axis}
                for offset in (scale, None):
                    self.check("AscendQuantV2", [x, scale, offset], [y], reference, attrs,
                               static=length == (30 if offset else 1))
        self.check_refused("invalid", "AscendQuantV2", [x, scale], [y], {"round_mode": "odd"})
        self.check_refused("invalid", "AscendQuantV2", [x, Tensor("float", [7])], [y],
                           saying="does not broadcast")


if __name__ == "__main__":
    unittest.main()
