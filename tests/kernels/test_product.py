"""Matrix products: every method, on sizes around its tiles, passes and items."""
import itertools
import unittest

import numpy as np

from oracle import FLOATS, KernelTest, Tensor

FLAGS = list(itertools.product((False, True), repeat=2))
DTYPE_NUMBERS = {"float": 0, "float16": 1, "int8": 2, "bfloat16": 27}
# Rows, columns and depth that lead to each method, with ragged edges.
SKINNY, WIDE = (3, 77, 70), (29, 83, 37)


def product(a, b, bias=None, *_, **attrs):
    a = a.swapaxes(-1, -2) if attrs.get("transpose_x1") or attrs.get("adj_x1") else a
    b = b.swapaxes(-1, -2) if attrs.get("transpose_x2") or attrs.get("adj_x2") else b
    return a.astype(float) @ b.astype(float) + (0 if bias is None else bias)


def dequantised(a, b, scale, offset, bias, token_scale, **attrs):
    early = bias is not None and bias.dtype.kind == "i"
    y = product(a, b, bias if early else None, **attrs) * scale
    y = y if token_scale is None else y * token_scale.reshape(*y.shape[:-1], 1)
    y = y + (0 if bias is None or early else bias) + (0 if offset is None else offset)
    return np.clip(np.rint(y), -128, 127) if attrs["dtype"] == DTYPE_NUMBERS["int8"] else y


def operands(size, flags=(False, False), dtypes=("float",) * 3):
    """The inputs, outputs and attributes of a plain product."""
    rows, columns, depth = size
    shapes = ([depth, rows] if flags[0] else [rows, depth],
              [columns, depth] if flags[1] else [depth, columns], [rows, columns])
    a, b, y = (Tensor(dtype, shape, span=(-128, 128) if dtype == "int8" else None)
               for dtype, shape in zip(dtypes, shapes))
    return [a, b], [y], {"transpose_x1": flags[0], "transpose_x2": flags[1]}


class ProductTest(KernelTest):
    def multiply(self, size, flags=(False, False), dtypes=("float",) * 3, bias=None, **options):
        inputs, outputs, attrs = operands(size, flags, dtypes)
        inputs.append(bias and Tensor(bias, [size[1]]))
        self.check("MatMulV2", inputs, outputs, product, attrs, **options)


class Sizes(ProductTest):
    def test_sweep(self):
        sizes = ((1, 2, 3, 4, 5, 6, 7, 12, 13, 16, 17, 49), (1, 7, 8, 9, 16, 17, 63, 64, 65, 257),
                 (1, 2, 7, 8, 9, 15, 16, 17, 32, 33, 66, 257))
        kinds = [(dtype,) * 3 for dtype in FLOATS] + [("int8", "int8", "int32")]
        for flags, dtypes, _ in itertools.product(FLAGS, kinds, range(14)):
            self.multiply([self.random.choice(s) for s in sizes], flags, dtypes, static=False)

    def test_ragged_and_whole_tiles(self):
        sizes = (SKINNY, WIDE, (1, 128, 64), (48, 96, 64))
        for flags, size in itertools.product(FLAGS, sizes):
            self.multiply(size, flags, ("bfloat16",) * 3 if size[0] % 3 else ("float",) * 3)

    def test_several_items_and_passes(self):
        self.multiply((1030, 270, 300))
        self.multiply((200, 300, 530), (True, True))
        self.multiply((20, 300, 1100), (False, True), bias="float")
        for flags in FLAGS[:2]:
            self.multiply((2, 1030, 4100), flags, ("float", "float16", "float"))

    def test_few_columns(self):
        for flags, columns in itertools.product(FLAGS, (1, 3)):
            self.multiply((130, columns, 70), flags, bias="float", static=columns == 1)

    def test_no_depth_leaves_the_bias(self):
        self.multiply((5, 70, 0), bias="float")
        self.multiply((2, 9, 0), (False, True), ("int8", "int8", "int32"))

    def test_empty_result(self):
        self.multiply((0, 5, 3))
        self.multiply((5, 0, 3), static=False)

    def test_long_sums_stay_accurate(self):
        for flags, rows in itertools.product(FLAGS[:2], (1, 20)):
            (a, b), outputs, attrs = operands((rows, 64, 40000), flags)
            self.check("MatMul", [a.but(span=(1, 2)), b.but(span=(1, 2))], outputs, product, attrs,
                       static=False)


class Values(ProductTest):
    def test_mixed_dtypes(self):
        for n, dtypes in enumerate(itertools.product(FLOATS, repeat=3)):
            self.multiply((SKINNY, WIDE)[n % 2], FLAGS[n // 2 % 4], dtypes, bias=FLOATS[n % 3],
                          static=n % 5 == 0)

    def test_integers_are_exact(self):
        for flags, size in itertools.product(FLAGS, (SKINNY, WIDE)):
            self.multiply(size, flags, ("int8", "int8", "int32"), bias="int32")

    def test_extreme_integers_do_not_saturate(self):
        for flags, rows in itertools.product(FLAGS[:2], (1, 32)):
            inputs, outputs, attrs = operands((rows, 96, 2048), flags, ("int8", "int8", "int32"))
            self.check("MatMul", [x.but(values=-128) for x in inputs], outputs, product, attrs)

    def test_infinities_and_nans_stay_in_their_lines(self):
        for flags, size in itertools.product(FLAGS, (SKINNY, WIDE)):
            inputs, outputs, attrs = operands(size, flags)
            for x, special in zip(inputs, (np.nan, np.inf)):
                x.values = self.random.uniform(1, 2, x.shape)
                x.values[-1, -1] = special
            self.check("MatMulV3", inputs, outputs, product, attrs, static=False)


class Layouts(ProductTest):
    def test_strided_views(self):
        for n, (size, step, dtypes) in enumerate(itertools.product(
                (SKINNY, WIDE), (1, 2), (("float",) * 3, ("int8", "int8", "int32")))):
            for flags in FLAGS:
                inputs, outputs, attrs = operands(size, flags, dtypes)
                a, b, y = (x.but(stride=[x.shape[1] * step + 3, step], offset=5)
                           for x in inputs + outputs)
                bias = Tensor(dtypes[2], [size[1]], stride=[step], offset=1)
                self.check("MatMul", [a, b, bias], [y], product, attrs,
                           static=flags == FLAGS[n % 4])

    def test_column_major_result_and_repeated_rows(self):
        (a, b), (y,), attrs = operands(WIDE)
        self.check("MatMul", [a.but(stride=[0, 1]), b], [y.but(stride=[1, WIDE[0]])], product,
                   attrs)

    def test_batches_broadcast(self):
        for left, right, rows in (([3], [3], 5), ([2, 1], [3], 7), ([4], [], 1), ([2, 3], [1], 5),
                                  ([], [2, 2], 9), ([5000], [5000], 1)):
            batch = list(np.broadcast_shapes(left, right))
            inputs = [Tensor("float", left + [rows, 18]), Tensor("float16", right + [11, 18]),
                      Tensor("float", [11])]
            self.check("BatchMatMulV2", inputs, [Tensor("float", batch + [rows, 11])], product,
                       {"adj_x1": False, "adj_x2": True})

    def test_a_bias_for_each_matrix(self):
        inputs = [Tensor("float", [3, 6, 4]), Tensor("float", [6, 9]), Tensor("float", [3, 1, 9])]
        self.check("BatchMatMulV2", inputs, [Tensor("float", [3, 4, 9])], product, {"adj_x1": True})


class Quantised(KernelTest):
    def test_terms(self):
        cases = (("bfloat16", None, False, True), ("float16", "int32", False, False),
                 ("float", "bfloat16", True, True), ("int8", "int32", True, True))
        for n, (dtype, bias, offset, token) in enumerate(cases):
            for flags, size in itertools.product(FLAGS, (SKINNY, WIDE, (20, 40, 1030))):
                inputs, outputs, attrs = operands(size, flags, ("int8", "int8", dtype))
                inputs += [Tensor("float", [1 if n == 1 else size[1]], span=(0.001, 0.002)),
                           Tensor("float", [size[1]]) if offset else None,
                           bias and Tensor(bias, [size[1]]),
                           Tensor("float", [size[0]]) if token else None]
                self.check("QuantBatchMatmulV3", inputs, outputs, dequantised,
                           {"dtype": DTYPE_NUMBERS[dtype], **attrs}, static=flags == FLAGS[n],
                           tolerance=1 if dtype == "int8" else None)

    def test_int8_results_round_to_even_and_saturate(self):
        b = Tensor("int8", [1, 8], values=[1, 3, 5, -1, -3, 86, -86, 127])
        inputs = [Tensor("int8", [1, 1], values=3), b, Tensor("float", [1], values=0.5)]
        self.check("QuantBatchMatmulV3", inputs + [None] * 3, [b], dequantised, {"dtype": 2})

    def test_token_scales_of_a_batch(self):
        for shape in ([6], [2, 3]):
            inputs = [Tensor("int8", [2, 3, 8]), Tensor("int8", [2, 8, 5]), Tensor("float", [5]),
                      None, None, Tensor("float", shape)]
            self.check("QuantBatchMatmulV3", inputs, [Tensor("float", [2, 3, 5])], dequantised,
                       {"dtype": 0}, static=False)


class Knobs(ProductTest):
    def test_random_choices(self):
        kinds = (("float",) * 3, ("bfloat16",) * 3, ("int8", "int8", "int32"))
        sizes = ((5, 300, 600), (32, 192, 576), (150, 141, 290))
        for flags, dtypes, size in itertools.product(FLAGS, kinds, sizes):
            knobs = self.knobs("MatMulV2", *operands(size, flags, dtypes))
            for attempt in range(3):
                choices = {name: self.random.choice(values) for name, values in knobs.items()}
                self.multiply(size, flags, dtypes, knobs=choices,
                              static=attempt == 0 and flags[0] == (size[0] == 32))


class Refusals(KernelTest):
    def refuse(self, kind, saying, *tensors, op="BatchMatMulV2", attrs=None):
        tensors = [Tensor("float", x) if isinstance(x, list) else x for x in tensors]
        self.check_refused(kind, op, tensors[:-1], tensors[-1:], attrs, saying)

    def test_shapes(self):
        self.refuse("invalid", "inner dims", [2, 3], [4, 5], [2, 5])
        self.refuse("invalid", "batch dims", [2, 2, 3], [3, 3, 5], [3, 2, 5])
        self.refuse("invalid", "output 0 has the shape", [2, 3], [3, 5], [5, 2])
        self.refuse("invalid", "too few", [3], [3, 5], [5])
        self.refuse("invalid", "input 2 .* broadcast", [2, 3], [3, 5], [4], [2, 5])
        self.refuse("invalid", "input 1 is missing", [2, 3], None, [2, 5])

    def test_dtypes_and_quantisation(self):
        a, b, y = Tensor("int8", [2, 3]), Tensor("int8", [3, 5]), Tensor("int32", [2, 5])
        self.refuse("unsupported", "int8 times float", a, [3, 5], [2, 5])
        self.refuse("invalid", "input 2 is float", a, b, [5], y)
        self.refuse("unsupported", "offset_x", a, b, y, attrs={"offset_x": 1})
        self.refuse("unsupported", "uint64", a, b, Tensor("uint64", [5]), [2, 5],
                    op="QuantBatchMatmulV3", attrs={"dtype": 0})
        self.refuse("invalid", "attribute dtype", a, b, [5], [2, 5],
                    op="QuantBatchMatmulV3", attrs={"dtype": 1})


if __name__ == "__main__":
    unittest.main()
