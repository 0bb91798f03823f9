"""Reductions and row operators that anchor a fusion."""
import os
import unittest

import numpy as np

from oracle import FLOATS, KernelTest, Tensor, constant, rounded
from test_primitives import ADD, CAST, MULTIPLY, OUTPUT, Steps

FIRST_SEED = int(os.environ.get("PROPERTY_SEED", 0))
COUNT = int(os.environ.get("PROPERTY_COUNT", 120))
DIVIDE, LESS, SQRT = 9, 13, 30
RESULT = Tensor("float", [])
SIZES = (1, 2, 7, 8, 9, 15, 16, 17, 31, 32, 33, 70)
DTYPES = (*FLOATS, "double", "int8", "int16", "int32", "int64", "bool")


def softmax(x, axes):
    terms = np.exp(x - x.max(axes, keepdims=True))
    return terms / terms.sum(axes, keepdims=True)


def rms_norm(x, epsilon=1e-3):
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + epsilon)


def layer_norm(x, epsilon=1e-3):
    return rms_norm(x - x.mean(-1, keepdims=True), epsilon)


def reduction(op, function):
    def anchor(shape, axes):
        kept = [1 if axis in axes else size for axis, size in enumerate(shape)]
        return (op, [constant(axes)], {"keep_dims": True}, kept,
                lambda x, _: function(x, axes, keepdims=True))
    return anchor


def lp_norm(p):
    def anchor(shape, axes):
        kept = [size for axis, size in enumerate(shape) if axis not in axes]
        return ("LpNormV2", [], {"p": p, "axes": axes}, kept,
                lambda x: (abs(x) ** p).sum(axes) ** (1 / p))
    return anchor


def rms_anchor(shape, _, epsilon=1e-3):
    return ("RmsNorm", [Tensor("bfloat16", shape[-1:])], {"epsilon": epsilon}, shape,
            lambda x, gamma: rms_norm(x, epsilon) * gamma)


def layer_anchor(shape, _, epsilon=1e-3):
    return ("LayerNormV3", [Tensor("bfloat16", shape[-1:])] * 2,
            {"begin_norm_axis": -1, "epsilon": epsilon}, shape,
            lambda x, gamma, beta: layer_norm(x, epsilon) * gamma + beta)


# Each gives a type, its other inputs, its attributes, the shape of its result, and a reference.
ANCHORS = [
    reduction("ReduceSum", np.sum), reduction("ReduceMean", np.mean),
    reduction("ReduceMax", np.max), reduction("ReduceMin", np.min),
    lp_norm(1.0), lp_norm(2.0), lp_norm(3.0), rms_anchor, layer_anchor,
    lambda shape, axes: ("SoftmaxV2", [], {"axes": axes}, shape, lambda x: softmax(x, axes)),
    lambda shape, axes: ("LogSoftmaxV2", [], {"axes": axes}, shape,
                         lambda x: np.log(softmax(x, axes)))]


def sum_of_inputs(inputs, dtypes):
    """The words of an expression whose outputs are all x0 + x1 + 0.5."""
    steps = Steps(inputs)
    total = steps.add(ADD, steps.add(ADD, steps.add(CAST, 0), steps.add(CAST, 1)), steps.real(0.5))
    for result in [steps.add(CAST, total, dtype=dtype) for dtype in dtypes]:
        steps.add(OUTPUT, result)
    return steps.words


def added(a, b):
    return rounded(rounded(rounded(a, "float") + rounded(b, "float"), "float") + 0.5, "float")


class Fusions(KernelTest):
    def fuse(self, anchor, x, before=None, after=None, **options):
        """`before` and `after` are an addend, and the tensors for the sum. The first of those
        stands for what the anchor reads, or is its first output."""
        op, others, attrs, shape, function = anchor
        stages = [stage for stage in (before, after) if stage]
        attrs = {"prologue": sum_of_inputs([x, before[0]], [y.dtype for y in before[1:]])
                 if before else [],
                 "epilogue": sum_of_inputs([RESULT, after[0]], [y.dtype for y in after[1:]])
                 if after else [], **attrs}

        def reference(addends, x, *others, **_):
            extras = []
            if before:
                x = added(x, addends[0])
                extras += [x] * len(before[2:])
                x = rounded(x, before[1].dtype)
            y = function(x, *others)
            if after:
                y = added(y, addends[-1])
                extras += [y] * len(after[2:])
            return extras, y
        outputs = [[y for stage in stages for y in stage[2:]],
                   after[1] if after else Tensor("float", shape)]
        self.check("Fused" + op, [[stage[0] for stage in stages], x, *others], outputs, reference,
                   attrs, **options)

    def test_random_fusions(self):
        for seed in range(FIRST_SEED, FIRST_SEED + COUNT):
            with self.subTest(seed=seed):
                self.check_seed(seed)

    def check_seed(self, seed):
        random = self.random = np.random.default_rng(seed)

        def tensor(shape, dtypes, broadcasts=False):
            if broadcasts:
                shape = [size if random.random() < 0.6 else 1 for size in shape]
            dtype = "bfloat16" if seed % 4 == 0 else str(random.choice(dtypes))
            stride = np.cumprod([1, *shape])[:-1].tolist() if random.random() < 0.2 else None
            return Tensor(dtype, shape, stride or None, span=(0, 2) if dtype == "bool" else (-3, 4))

        def stage(shape):
            results = [tensor(shape, (*FLOATS, "double")) for _ in range(random.integers(2))]
            return [tensor(shape, DTYPES, True), tensor(shape, FLOATS), *results]

        shape = [int(random.integers(1, 4)), *map(int, random.choice(SIZES, 2))]
        axes = ((2,), (1,), (0, 2), (1, 2), (0, 1, 2), (0,))[random.integers(6)]
        anchor = ANCHORS[seed % len(ANCHORS)](shape, axes)
        before = stage(shape) if seed % 3 != 0 else None
        after = stage(anchor[3]) if seed % 3 != 1 else None
        results = [*(before or [])[2:], *(after or [])[2:], after[1] if after else RESULT]
        tolerance = [2e-5 if y.dtype in ("float", "double") else None for y in results]
        self.fuse(anchor, tensor(shape, DTYPES if before else FLOATS), before, after,
                  static=seed % 7 == 0, tolerance=tolerance)

    def test_rms_norm_as_pytorch_spells_it(self):
        for width in (64, 5000):
            x, y = Tensor("bfloat16", [3, width]), Tensor("float", [3, 1])
            square, root = Steps([x]), Steps([RESULT])
            square.add(OUTPUT, square.add(MULTIPLY, 0, 0))
            deviation = root.add(SQRT, root.add(ADD, 0, root.real(0.25)))
            root.add(OUTPUT, root.add(DIVIDE, root.real(1), deviation))
            self.check("FusedReduceMean", [[], x, constant([-1])], [[], y],
                       lambda _, x, axes, **attrs: ([], ((x * x).mean(-1) + 0.25) ** -0.5),
                       {"prologue": square.words, "epilogue": root.words, "keep_dims": True})

    def test_results_that_are_not_floats(self):
        for anchor in (ANCHORS[2], ANCHORS[9]):
            op, others, attrs, shape, function = anchor([3, 37], (0,))
            steps = Steps([RESULT])
            less = steps.add(LESS, 0, steps.real(0.4))
            for dtype in ("bool", "int64"):
                steps.add(OUTPUT, steps.add(CAST, less, dtype=dtype))
            self.check("Fused" + op, [[], Tensor("float", [3, 37]), *others],
                       [[Tensor("int64", shape)], Tensor("bool", shape)],
                       lambda _, *x, **attrs: ([function(*x) < 0.4], function(*x) < 0.4),
                       {"prologue": [], "epilogue": steps.words, **attrs})

    def test_a_residual_in_place_before_a_norm_of_any_range(self):
        sizes = np.array([[1], [1e25], [1e38], [1e5]])
        values = self.random.uniform(-1, 3, [4, 37]) * sizes + [[0], [0], [0], [1e8]]
        x = Tensor("float", [4, 37], values=values)
        residual = x.but(values=None)
        for anchor in (rms_anchor, layer_anchor):
            self.fuse(anchor(x.shape, None, 0.0), x, [residual, x, x], [residual, x],
                      in_place={0: 2, 1: 1}, tolerance=1e-5)

    def test_an_epilogue_sees_a_sum_that_left_the_range(self):
        values = self.random.uniform(1, 3, [19, 37]) * 1e37
        for n, (anchor, axes) in enumerate((ANCHORS[i], (axis,)) for i in (1, 5, 6)
                                           for axis in (0, 1)):
            x = Tensor(FLOATS[n % 2 * 2], [19, 37], values=values * (1 if n > 1 else 10))
            anchor = anchor(x.shape, axes)
            y = Tensor("float", anchor[3])
            self.fuse(anchor, x, [x.but(values=None), x], [y, y], in_place={0: 1}, static=n < 3,
                      tolerance=1e-5)

    def test_only_floats_are_anchors(self):
        x, y = Tensor("int32", [4, 4]), Tensor("int32", [4])
        attrs = {"prologue": sum_of_inputs([x, x], ["int32"]), "epilogue": []}
        self.check_refused("unsupported", "FusedReduceSum", [[x], x, constant([1])], [[], y], attrs,
                           "the prologue gives int32")


if __name__ == "__main__":
    unittest.main()
