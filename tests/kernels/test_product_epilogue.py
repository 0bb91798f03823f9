"""Matrix products that anchor a fusion."""
import itertools
import unittest

from oracle import KernelTest, Tensor, rounded
from test_primitives import ADD, CAST, MULTIPLY, OUTPUT, Steps, gelu
from test_product import FLAGS, SKINNY, WIDE, operands, product
from test_product_fractals import in_fractals
from test_product_panels import in_panels, unpacked

LESS, GELU = 13, 40
SUMS = Tensor("float", [])


def attributes(steps, results, attrs):
    for result in results:
        steps.add(OUTPUT, result)
    return {"prologue": [], "epilogue": steps.words, **attrs}


class Epilogues(KernelTest):
    def fuse(self, inputs, outputs, attrs, epilogue, op="FusedMatMulV2", packs=False, **options):
        """`inputs` and `outputs` start with the fusion's lists."""
        extras, left, right, *bias = inputs
        right = in_panels(right) if packs else right
        # Sums of eighths are exact, however long.
        left, right = (x.but(values=self.random.integers(-4, 5, x.shape) / 8)
                       for x in (left, right))

        def reference(extras, a, b, *bias, **attrs):
            sums = product(a, unpacked(b, right) if packs else b, *bias, **attrs)
            first, *others = epilogue(rounded(sums, "float"), *extras)
            return others, first
        self.check(op, [extras, left, right, *bias], outputs, reference, attrs, **options)

    def test_bias_gelu_and_residual_in_place(self):
        sizes = (SKINNY, WIDE, (48, 96, 64), (300, 3, 70), (60, 70, 600))
        for n, (size, flags) in enumerate(itertools.product(sizes, FLAGS)):
            (a, b), (y,), attrs = operands(size, flags)
            steps = Steps([SUMS, y])
            attrs = attributes(steps, [steps.add(ADD, steps.add(GELU, 0), 1)], attrs)
            self.fuse([[y], a, b, Tensor("float", [size[1]])], [[], y], attrs,
                      lambda x, residual: [gelu(x) + residual], packs=n % 4 == 0,
                      static=n % 3 == 0, in_place={0: 0})

    def test_a_gate_with_several_results_of_any_dtype(self):
        for n, (size, packs) in enumerate(itertools.product((SKINNY, WIDE), (False, True))):
            rows, columns, _ = size
            (a, b), (y,), attrs = operands(size, dtypes=("bfloat16",) * 3)
            gate = Tensor("float16", [rows, columns], stride=[1, rows + 1], offset=3)
            limit = Tensor("int64", [rows, 1], span=(-2, 3))
            steps = Steps([SUMS, gate, limit])
            results = [steps.add(CAST, steps.add(MULTIPLY, 0, 1), dtype="bfloat16"),
                       steps.add(CAST, steps.add(LESS, 0, steps.add(CAST, 2)), dtype="bool"),
                       steps.add(CAST, 0, dtype="double")]
            extras = [Tensor("bool", y.shape), Tensor("double", y.shape, stride=[1, rows])]
            self.fuse([[gate, limit], a, b], [extras, y], attributes(steps, results, attrs),
                      lambda x, gate, limit: [x * gate, x < limit, x], packs=packs,
                      static=n % 3 == 0)

    def test_an_operand_keeps_matrices_from_merging(self):
        a, b, y = (Tensor("float", shape) for shape in ([2, 3, 5, 20], [20, 19], [2, 3, 5, 19]))
        for n, shape in enumerate(([2, 1, 5, 19], [3, 1, 1], [], y.shape)):
            steps = Steps([SUMS, y])
            self.fuse([[Tensor("float", shape)], a, b], [[], y],
                      attributes(steps, [steps.add(ADD, 0, 1)], {}), lambda x, other: [x + other],
                      "FusedBatchMatMulV2", packs=n % 2 == 1, static=n == 0)

    def test_no_depth(self):
        (a, b), (y,), attrs = operands((3, 20, 0))
        steps = Steps([SUMS])
        self.fuse([[], a, b, Tensor("float", [20])], [[], y],
                  attributes(steps, [steps.add(GELU, 0)], attrs), lambda x: [gelu(x)], static=False)

    def test_refusals(self):
        (a, b), (y,), _ = operands((16, 16, 16))
        steps = Steps([SUMS])
        attrs = attributes(steps, [steps.add(GELU, 0)], {})
        self.check_refused("unsupported", "FusedMatMul", [[], a.but(dtype="int8"),
                           b.but(dtype="int8")], [[], y], attrs, "floating factors")
        self.check_refused("unsupported", "FusedMatMul", [[], a, b], [[], in_fractals(y)], attrs)

        steps, total = Steps([SUMS] + [y] * 15), 0
        for n in range(1, 16):
            total = steps.add(ADD, total, n)
        self.check_refused("unsupported", "FusedMatMul", [[y] * 15, a, b, Tensor("float", [16])],
                           [[], y], attributes(steps, [total], {}), "more than 16 inputs")


if __name__ == "__main__":
    unittest.main()
