"""Each primitive of expressions, printed and interpreted, in each of its domains."""
import math
import struct

import numpy as np

from oracle import KernelTest, Tensor, rounded

DTYPES = {"float": 0, "float16": 1, "int8": 2, "int32": 3, "uint8": 4, "int16": 6, "uint16": 7,
          "uint32": 8, "int64": 9, "uint64": 10, "double": 11, "bool": 12, "bfloat16": 27}
INPUT, CONSTANT, CAST, SECOND, NEGATE, ADD, SUBTRACT, MULTIPLY = range(8)
SWI_GLU_GRAD, OUTPUT = 44, 255
POINTS = 300  # more than a batch of the interpreter


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def gelu(x):
    return x * sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x ** 3))


def slope(function, x):
    return function(x + 1e-30j).imag * 1e30


ANY = {4: lambda a: -a, 5: lambda a, b: a + b, 6: lambda a, b: a - b, 7: lambda a, b: a * b,
       8: lambda a, b, c: a * b + c, 46: lambda a, b, c: a * b - c, 11: lambda a: abs(a),
       13: lambda a, b: a < b, 14: lambda a, b: a <= b, 15: lambda a, b: a == b,
       16: lambda a, b: a != b, 17: lambda a, b, c: np.where(c != 0, a, b),
       18: lambda a, b: np.maximum(a, b), 19: lambda a, b: np.minimum(a, b),
       20: lambda a, b: np.where(a < b, b, a), 21: lambda a, b: np.where(a > b, b, a),
       47: lambda a, b: np.where(b > 0, a, np.zeros_like(a))}
INTEGERS = {9: lambda a, b: np.sign(a) * np.sign(b) * (abs(a) // abs(b)), 10: lambda a, b: a // b,
            23: lambda a, b: a & b, 24: lambda a, b: a | b}
EXACT_REALS = {9: lambda a, b: a / b, 10: lambda a, b: a / b, 26: lambda a: np.round(a),
               27: lambda a: np.floor(a), 28: lambda a: np.ceil(a), 29: lambda a: np.trunc(a),
               30: lambda a: np.sqrt(a)}
REALS = {12: lambda a, b: a ** b, 31: lambda a: np.exp(a), 32: lambda a: np.log(a),
         33: lambda a: np.sin(a), 34: lambda a: np.cos(a), 35: lambda a: np.tanh(a), 36: sigmoid,
         37: lambda a: np.vectorize(math.erfc)(-a / math.sqrt(2)) / 2,
         38: lambda a, b, c: np.log(b * a + c), 39: lambda a, b: a * sigmoid(b * a), 40: gelu,
         41: lambda a, b: a * slope(gelu, b), 42: lambda a, b: a * sigmoid(a) * b,
         48: lambda a: 1 / np.sqrt(a)}


class Steps:
    """The words of an expression, whose first steps are its inputs."""

    def __init__(self, inputs):
        self.words, self.count = [1], 0
        for tensor in inputs:
            self.add(INPUT, dtype=tensor.dtype)

    def add(self, primitive, *operands, dtype="float"):
        fields = [primitive, DTYPES[dtype], *operands]
        self.words.append(sum(field << 8 * byte for byte, field in enumerate(fields)))
        self.count += primitive != OUTPUT
        return self.count - 1

    def real(self, value, dtype="float"):
        step = self.add(CONSTANT, dtype=dtype)
        self.words.extend(struct.unpack("q", struct.pack("d", value)))
        return step


class Primitives(KernelTest):
    def run_steps(self, steps, inputs, results, dtypes, reference, **options):
        for result in results:
            steps.add(OUTPUT, result)
        outputs = [Tensor(dtype, [POINTS]) for dtype in dtypes]
        self.check("FusedElementwise", [inputs], [outputs],
                   lambda values, steps: reference(*values), {"steps": steps.words}, **options)

    def check_rows(self, rows, dtype, values, **options):
        inputs = [Tensor(dtype, [POINTS], values=self.random.choice(values, POINTS)) for _ in "abc"]
        rows = [(number, row, row.__code__.co_argcount) for number, row in rows.items()]
        for first in range(0, len(rows), 8):
            some, steps = rows[first:first + 8], Steps(inputs)
            results = [steps.add(number, *range(arity)) for number, _, arity in some]
            self.run_steps(steps, inputs, results, [dtype] * len(some),
                           lambda *x: [row(*x[:arity]) for _, row, arity in some], **options)

    def test_reals(self):
        quarters = np.arange(-12, 13) / 4
        for dtype in ("float", "double"):
            extremes = [*quarters, math.nan, math.inf, -math.inf]
            self.check_rows({**ANY, **EXACT_REALS}, dtype, extremes, tolerance=0)
            self.check_rows(REALS, dtype, quarters)

    def test_integers(self):
        for dtype in ("int32", "int64", "uint64"):
            limits = np.iinfo(dtype)
            values = [*range(-4 if limits.min else 0, 8), limits.max, limits.max // 2 + 1]
            self.check_rows({**ANY, **INTEGERS}, dtype, np.array(values, dtype))

    def test_a_cast_rounds_or_wraps_even_if_nothing_is_stored(self):
        for source, span, dtypes in (
                ("double", (-7e4, 7e4), ["float16", "bfloat16", "float", "int32", "bool"]),
                ("float", (-3, 3), ["float16", "bfloat16", "int8", "int64", "bool"]),
                ("int64", (-2 ** 40, 2 ** 40), ["int8", "uint8", "int16", "uint16", "uint32"]),
                ("int32", (-2 ** 20, 2 ** 20), ["int8", "uint16", "uint32", "bfloat16", "bool"])):
            inputs = [Tensor(source, [POINTS], span=span)]
            steps = Steps(inputs)
            results = [steps.add(CAST, steps.add(CAST, 0, dtype=dtype), dtype="double")
                       for dtype in dtypes]
            self.run_steps(steps, inputs, results, ["double"] * len(dtypes),
                           lambda x: [rounded(x, dtype) for dtype in dtypes], tolerance=0)

    def test_two_steps_are_never_contracted(self):
        inputs = [Tensor("float", [POINTS])] * 3
        steps = Steps(inputs)
        result = steps.add(ADD, steps.add(MULTIPLY, 0, 1), 2)
        self.run_steps(steps, inputs, [result], ["float"],
                       lambda a, b, c: rounded(a * b, "float") + c, tolerance=0)

    def test_either_result_of_two_may_be_unwanted(self):
        inputs = [Tensor("float", [POINTS])] * 3
        steps = Steps(inputs)
        first = steps.add(NEGATE, steps.add(SWI_GLU_GRAD, 0, 1, 2))
        second = steps.add(NEGATE, steps.add(SECOND, steps.add(SWI_GLU_GRAD, 2, 1, 0)))
        self.run_steps(steps, inputs, [first, second], ["float"] * 2,
                       lambda a, b, c: [-a * c * slope(lambda x: x * sigmoid(x), b),
                                        -c * b * sigmoid(b)])

    def test_outputs_may_be_inputs_constants_or_one_step(self):
        inputs = [Tensor("double", [POINTS])]
        steps = Steps(inputs)
        tenth = steps.real(0.1, "double")
        product = steps.add(MULTIPLY, 0, tenth)
        results = [0, tenth, product, product, steps.add(NEGATE, product)]
        self.run_steps(steps, inputs, results, ["double"] * 5,
                       lambda x: [x, 0.1, x * 0.1, x * 0.1, x * -0.1], tolerance=0)

    def test_the_longest_expression_with_half_its_values_alive(self):
        for dtype in ("int32", "int64"):
            inputs = [Tensor(dtype, [POINTS]), Tensor(dtype, [1])]
            steps = Steps(inputs)
            terms = [0]
            for _ in range(63):
                terms.append(steps.add(ADD, terms[-1], 1))
            total = terms.pop()
            for term in terms:
                total = steps.add(SUBTRACT, term, total)
            self.assertEqual(steps.count, 128)

            def reference(x, step):
                total = x + 63 * step
                for n in range(63):
                    total = x + n * step - total
                return total
            self.run_steps(steps, inputs, [total], [dtype], reference)
