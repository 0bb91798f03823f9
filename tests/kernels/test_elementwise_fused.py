"""FusedElementwise: random expressions, every way of walking them, and malformed fusions."""
import os

import numpy as np

from oracle import KernelTest, Tensor, rounded
from test_primitives import ADD, ANY, CAST, CONSTANT, DTYPES, MULTIPLY, OUTPUT, Steps

FIRST_SEED = int(os.environ.get("PROPERTY_SEED", 0))
COUNT = int(os.environ.get("PROPERTY_COUNT", 60))
NOT, AND, OR = 22, 23, 24
# Those that are rounded once, and so can be compared bit for bit.
EXACT = [4, 5, 6, 7, 11, 13, 14, 15, 16, 17, 18, 19, 20, 21]
DOMAINS = {"float": "float", "float16": "float", "bfloat16": "float", "double": "double",
           "int64": "int64", "uint32": "int64", "uint64": "uint64"}
ARRAYS = {"float": "float32", "double": "float64"}


def domain(dtype):
    return DOMAINS.get(dtype, "int32")


def held(values, dtype):
    return np.asarray(values).astype(ARRAYS.get(domain(dtype), domain(dtype)))


def truncate(values, dtype):
    limits = np.iinfo(dtype)
    wholes = [0 if x != x else int(min(max(x, limits.min), limits.max))
              for x in values.ravel().tolist()]
    return np.array(wholes, dtype).reshape(values.shape)


def cast(values, dtype):
    if dtype != "bool" and domain(dtype) not in ARRAYS and values.dtype.kind == "f":
        values = truncate(values, domain(dtype))
    elif domain(dtype) == "float" and values.dtype.kind != "f":
        values = held(values, dtype)
    return held(rounded(values, dtype), dtype)


class Formula:
    """An expression, and how NumPy computes each of its steps."""

    def __init__(self, inputs):
        self.steps, self.inputs, self.outputs = Steps(inputs), inputs, []
        self.dtypes, self.rules = [tensor.dtype for tensor in inputs], []

    def note(self, step, dtype, rule):
        self.dtypes.append(dtype)
        self.rules.append(rule)
        return step

    def cast(self, step, dtype):
        return self.note(self.steps.add(CAST, step, dtype=dtype), dtype,
                         lambda values: cast(values[step], dtype))

    def constant(self, value, dtype):
        if dtype in ARRAYS:
            step = self.steps.real(value, dtype)
        else:
            step = self.steps.add(CONSTANT, dtype=dtype)
            self.steps.words.append(value)
        return self.note(step, dtype, lambda values: held(value, dtype))

    def apply(self, primitive, *operands):
        dtype = domain(self.dtypes[operands[0]])
        operands = [step if domain(self.dtypes[step]) == dtype else self.cast(step, dtype)
                    for step in operands]
        return self.note(self.steps.add(primitive, *operands), dtype, lambda values: held(
            ANY[primitive](*(values[step] for step in operands)), dtype))

    def give(self, step, tensor):
        step = self.cast(step, tensor.dtype)
        self.steps.add(OUTPUT, step)
        self.outputs.append((step, tensor))

    def reference(self, arrays, steps):
        values = [held(array, tensor.dtype) for array, tensor in zip(arrays, self.inputs)]
        for rule in self.rules:
            values.append(rule(values))
        return [values[step] for step, _ in self.outputs]


class Fused(KernelTest):
    def run_formula(self, formula, **options):
        outputs = [tensor for _, tensor in formula.outputs]
        self.check("FusedElementwise", [formula.inputs], [outputs], formula.reference,
                   {"steps": formula.steps.words}, tolerance=0, **options)

    def pick(self, items):
        return items[self.random.integers(len(items))]

    def random_tensor(self, dtypes, shape, broadcasts):
        if broadcasts and self.random.random() < 0.5:
            shape = [self.pick([1, dim]) for dim in shape][self.random.integers(len(shape) + 1):]
        if self.random.random() < 0.6:
            return Tensor(self.pick(dtypes), shape)
        stride, step = [0] * len(shape), self.pick([1, 1, 2])
        for axis in self.random.permutation(len(shape)):
            stride[axis] = step
            step *= shape[axis] + self.pick([0, 0, 3])
        return Tensor(self.pick(dtypes), shape, stride, self.pick([0, 5]))

    def random_formula(self):
        dtypes = self.pick([list(DTYPES), list(DTYPES), ["bfloat16"], ["bfloat16", "float"]])
        shape = [self.pick([1, 2, 3, 33]), self.pick([1, 4, 7]), self.pick([1, 5, 16, 40, 67])]
        formula = Formula([self.random_tensor(dtypes, shape, True)
                           for _ in range(self.pick([1, 2, 3, 5, 16]))])
        for _ in range(self.random.integers(1, 25)):
            count = len(formula.dtypes)
            operands = [self.pick([count - 1, int(self.random.integers(count))]) for _ in "abc"]
            kind, primitive = self.random.random(), self.pick(EXACT)
            if kind < 0.2:
                formula.cast(operands[0], self.pick(dtypes))
            elif kind < 0.3:
                formula.constant(self.pick([0, 1, 3]), domain(self.pick(dtypes)))
            else:
                formula.apply(primitive, *operands[:ANY[primitive].__code__.co_argcount])
        last = len(formula.dtypes) - 1
        for back in range(self.pick([1, 1, 2, 8])):
            formula.give(max(last - 2 * back, 0), self.random_tensor(dtypes, shape, False))
        return formula

    def test_properties_of_random_expressions(self):
        for seed in range(FIRST_SEED, FIRST_SEED + COUNT):
            with self.subTest(seed=seed):
                self.random = np.random.default_rng(seed)
                self.run_formula(self.random_formula(), static=seed % 5 == 0)

    def test_the_most_operands(self):
        formula = Formula([Tensor(dtype, [3, 50]) for dtype in [*DTYPES, *DTYPES][:16]])
        for n, dtype in enumerate(list(DTYPES)[:8]):
            formula.give(formula.apply(ADD, n, 15 - n), Tensor(dtype, [3, 50]))
        self.run_formula(formula)

    def test_several_outputs_in_pairs_in_place_and_streamed(self):
        for dtype, points, knobs in (("bfloat16", 1000, {"lane_sharing": 2}),
                                     ("float", 2 ** 21, {"streaming_stores": 1})):
            x = Tensor(dtype, [points])
            formula = Formula([x, x, Tensor(dtype, [])])
            product = formula.cast(formula.apply(MULTIPLY, 0, 2), dtype)
            formula.give(formula.apply(ADD, product, 1), x)
            formula.give(product, x)
            self.run_formula(formula, knobs=knobs, in_place={0: 0, 1: 1})
            self.assertLessEqual(set(knobs), set(self.lower("describe", "")["knobs"]))

    def test_prefetching_past_the_end(self):
        x = Tensor("float", [2 ** 19 + 3])
        formula, step = Formula([x, x]), 0
        for primitive in (ADD, MULTIPLY) * 2:
            step = formula.apply(primitive, step, 1)
        formula.give(step, x)
        self.run_formula(formula)
        self.assertIn("prefetch_bytes", self.lower("describe", "")["knobs"])

    def test_a_nan_with_a_payload_stays_nan_in_bfloat16(self):
        x = Tensor("bfloat16", [64])
        steps = Steps([x])
        nan = steps.add(CONSTANT)
        steps.words.append(2 ** 63 - 1)
        steps.add(OUTPUT, steps.add(CAST, steps.add(ADD, 0, nan), dtype="bfloat16"))
        self.check("FusedElementwise", [[x]], [[x]], lambda x, steps: x[0] * np.nan,
                   {"steps": steps.words})

    def test_logic_takes_four_bools_to_a_lane(self):
        x = Tensor("bool", [3, 100])
        inputs = [x, x, Tensor("bool", [3, 1])]
        steps = Steps(inputs)
        both = steps.add(AND, 0, steps.add(NOT, 1))
        steps.add(OUTPUT, both)
        steps.add(OUTPUT, steps.add(OR, both, steps.add(NOT, 2)))
        self.check("FusedElementwise", [inputs], [[x, x]],
                   lambda v, steps: [v[0] & ~v[1], v[0] & ~v[1] | ~v[2]], {"steps": steps.words})
        self.assertEqual(self.lower("describe", "")["knobs"]["lane_sharing"], [1, 4])

    def test_no_input(self):
        formula = Formula([])
        formula.give(formula.constant(3, "float"), Tensor("float16", [5, 9]))
        self.run_formula(formula)

    def test_malformed_fusions(self):
        def refused(saying, inputs, outputs, kind="invalid", **attrs):
            self.check_refused(kind, "FusedElementwise", inputs, outputs, attrs, saying)
        x = Tensor("float", [4, 8])
        steps = Steps([x, x])
        steps.add(OUTPUT, steps.add(ADD, 0, 1))
        good = steps.words
        refused("steps is missing", [[x, x]], [[x]])
        refused("not a list of integers", [[x, x]], [[x]], steps="x0 + x1")
        refused("steps: .*no output", [[x, x]], [[x]], steps=good[:-1])
        refused("version 2", [[x, x]], [[x]], "unsupported", steps=[2, *good[1:]])
        refused("one list", [x, x], [[x]], steps=good)
        refused("none for input x1", [[x]], [[x]], steps=good)
        refused("inputs has 3 tensors", [[x, x, x]], [[x]], steps=good)
        refused("outputs has 2 tensors", [[x, x]], [[x, x]], steps=good)
        refused("x1 is int32, not float", [[x, x.but(dtype="int32")]], [[x]], steps=good)
        refused("y0 is bool, not float", [[x, x]], [[x.but(dtype="bool")]], steps=good)
        refused("x1 .* does not broadcast", [[x, x.but(shape=[5])]], [[x]], steps=good)
        refused("y0: .*overlap", [[x, x]], [[x.but(stride=[0, 1])]], steps=good)
        refused("y1 has the shape", [[x, x]], [[x, x.but(shape=[8])]], steps=[*good, good[-1]])

    def test_malformed_fusions_with_an_anchor(self):
        def refused(saying, extras, **attrs):
            self.check_refused("invalid", "FusedMatMulV2", [extras, x, x], [[], x], attrs, saying)
        x = Tensor("float", [8, 8])
        steps = Steps([x, x])
        steps.add(OUTPUT, steps.add(ADD, 0, 1))
        good = steps.words
        refused("not prologue and epilogue", [x], epilogue=good)
        refused("not prologue and epilogue", [x], epilogue=good, prologue=[])
        refused("epilogue is not a list", [x], prologue=[], epilogue=1)
        refused("none for the epilogue's x1", [], prologue=[], epilogue=good)
        refused("inputs has 1 tensors", [x], prologue=[], epilogue=[])
        refused("x1 .* does not broadcast", [x.but(shape=[3])], prologue=[], epilogue=good)
        refused("no attribute axis", [x], prologue=[], epilogue=good, axis=1)
        self.check_refused("unsupported", "FusedAdd", [[], x, x], [[], x], saying="no kernel")
