"""Builds random graphs, and computes them with NumPy as it goes.

Beside its value, each element has a slack: how far a right implementation may be from it. The slack
grows through each call, so long chains and comparisons need no tolerance that is guessed.
"""
import itertools
import json
import math

import numpy as np

from seeded import helper

oracle = helper("kernels", "oracle")
FLOATS = oracle.FLOATS

INPUT, OUTPUT, STATE, TEMPORARY, CONSTANT = "input output state temporary constant".split()
DTYPE_NUMBERS = {"float": 0, "float16": 1, "int32": 3, "int64": 9, "double": 11, "bool": 12,
                 "bfloat16": 27}
LARGEST_VALUE, MOST_ELEMENTS = 2000, 300000
EXTENTS = (1, 2, 2, 3, 4, 4, 6, 8, 12, 16, 17, 32, 48, 65)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def gelu(x):
    return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x ** 3)))


UNARY = {"Neg": np.negative, "Abs": np.abs, "Square": np.square}
UNARY_FLOAT = {"Relu": lambda x: np.maximum(x, 0), "Tanh": np.tanh, "Sigmoid": sigmoid,
               "Exp": np.exp, "Gelu": gelu}
BINARY = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Maximum": np.maximum}
COMPARISONS = {"Less": np.less, "GreaterEqual": np.greater_equal}
REDUCTIONS = {"ReduceSum": np.sum, "ReduceMean": np.mean, "ReduceMax": np.max}


class Rejected(Exception):
    """The call that was drawn does not suit its operands."""


class Storage:
    """The memory under a buffer, or under several STATE buffers. An element is value + slack * i,
    so that one NumPy view holds both."""

    def __init__(self, number, kind, dtype, values):
        self.number, self.kind, self.dtype = number, kind, dtype
        self.initial = oracle.encode(values, dtype)
        self.elements = oracle.decode(self.initial, dtype).astype(complex)


class View:
    def __init__(self, storage, buffer, start, array):
        self.storage, self.buffer, self.start, self.array = storage, buffer, start, array
        self.dtype, self.shape = storage.dtype, list(array.shape)
        self.value, self.slack = array.real, array.imag

    def seen_as(self, array):
        if not np.may_share_memory(array, self.array):
            raise Rejected
        return View(self.storage, self.buffer, self.start, array)

    def is_writable(self):
        return self.storage.kind not in (INPUT, CONSTANT) and self.array.flags.writeable

    def tensor(self):
        distance = self.array.ctypes.data - self.storage.elements.ctypes.data
        stride = [step // self.array.itemsize for step in self.array.strides]
        return oracle.Tensor(self.dtype, self.shape, stride,
                             distance // self.array.itemsize - self.start)


class Graph:
    def __init__(self, random, only_elementwise=False):
        self.random, self.numbers = random, np.random.default_rng(random.getrandbits(32))
        self.storages, self.buffers, self.calls = [], [], []
        self.views = []  # all of whose elements are defined
        self.unread = []
        makers = self.elementwise_makers() if only_elementwise else self.makers()

        length = random.choice([3, 6, 12, 25, 50])
        while len(self.calls) < length:
            try:
                with np.errstate(all="ignore"):
                    random.choice(makers)(self.subject())
            except Rejected:
                pass
        for view in [view for view in self.unread if random.random() < 0.9]:
            self.add("TensorMove", [view], view.dtype, view.value, view.slack, kind=OUTPUT)

    def elementwise_makers(self):
        return [self.unary] * 4 + [self.binary] * 6 + [self.cast, self.cast, self.select,
                                                       self.gate, self.copy, self.concatenate]

    def makers(self):
        return self.elementwise_makers() + [self.product] * 3 + [self.reduction, self.norm] * 2

    def description(self):
        """For graph_tool."""
        return json.dumps({"buffers": self.buffers, "calls": self.calls})

    # Buffers and views.

    def buffer(self, storage, start=0, **place):
        size = storage.initial[start:].nbytes
        self.buffers.append({"kind": storage.kind, "bytes": size, **place})
        return len(self.buffers) - 1

    def fresh(self, kind, dtype, shape):
        """Dense, or with its axes in any order and with margins."""
        if math.prod(shape) > MOST_ELEMENTS:
            raise Rejected
        random, order, margins = self.random, list(range(len(shape))), [0] * len(shape)
        if random.random() < 0.15:
            random.shuffle(order)
        if random.random() < 0.15:
            margins = [min(extent, random.choice([0, 0, 1, 3])) for extent in shape]
        whole = [shape[axis] + margins[axis] for axis in order]

        values = self.numbers.uniform(-2, 2, math.prod(whole))
        if dtype not in oracle.TOLERANCE:
            values = values > 0 if dtype == "bool" else np.round(values * 3)
        storage = Storage(len(self.buffers), kind, dtype, values)
        self.storages.append(storage)
        array = storage.elements.reshape(whole).transpose(np.argsort(order))
        place = {} if kind == TEMPORARY else {"file": str(storage.number)}
        return View(storage, self.buffer(storage, **place), 0,
                    array[tuple(slice(margin, None) for margin in margins)])

    def source(self, dtype, shape):
        view = self.fresh(self.random.choice([INPUT, INPUT, CONSTANT, STATE]), dtype, shape)
        self.views.append(view)
        if view.storage.kind == STATE:
            start = self.random.randint(0, view.tensor().offset)
            alias = self.buffer(view.storage, start, inside=view.buffer,
                                at=start * view.storage.initial.itemsize)
            self.views.append(View(view.storage, alias, start, view.array))
        return view

    def random_shape(self):
        shape = [self.random.choice(EXTENTS) for _ in range(self.random.randint(1, 3))]
        if self.random.random() < 0.15:  # enough for several threads
            shape = [self.random.choice([1, 3, 64, 130]), self.random.choice([384, 1030])]
        return shape

    def reshaped(self, view):
        random, shape, left = self.random, [], view.array.size
        for _ in range(random.randint(0, 3)):
            shape.append(random.choice([n for n in EXTENTS if left % n == 0]))
            left //= shape[-1]
        return view.array.reshape([*shape, left])

    def sliced(self, view):
        axis = self.random.randrange(len(view.shape))
        half = view.shape[axis] // 2
        parts = slice(half), slice(half, None), slice(1, None), slice(0, None, 2)
        return view.array[(slice(None),) * axis + (self.random.choice(parts),)]

    def transposed(self, view):
        return view.array.transpose(self.random.sample(range(len(view.shape)), len(view.shape)))

    def stretched(self, view):
        shape = [self.random.choice(EXTENTS) if extent == 1 else extent
                 for extent in [1, *view.shape][-4:]]
        return np.broadcast_to(view.array, shape)

    def subject(self):
        """What the next call works on: most often the latest result."""
        random = self.random
        if not self.views or random.random() < 0.08:
            return self.source(random.choice([*FLOATS, "float", "float", "int32"]),
                               self.random_shape())
        view = self.views[-1] if random.random() < 0.6 else random.choice(self.views[-8:])
        while random.random() < 0.3:
            change = random.choice([self.reshaped, self.reshaped, self.sliced, self.transposed,
                                    self.stretched])
            view = view.seen_as(change(view))
        if view.array.size > MOST_ELEMENTS:
            raise Rejected
        return view

    def known(self, dtype, shape):
        """Earlier views that can take this shape."""
        for view in self.views:
            if view.dtype != dtype:
                continue
            if view.array.size == math.prod(shape):
                array = view.array.T if view.shape[::-1] == shape else view.array.reshape(shape)
            elif len(view.shape) == len(shape) and all(np.greater_equal(view.shape, shape)):
                array = view.array[tuple(slice(-extent, None) for extent in shape)]
            else:
                continue
            if np.may_share_memory(array, view.array):
                yield view.seen_as(array)

    def operand(self, dtype, shape, broadcasts=False):
        if broadcasts and self.random.random() < 0.4:
            shape = [self.random.choice([extent, 1]) for extent in shape]
            shape = shape[self.random.randrange(len(shape)):]
        known = list(self.known(dtype, list(shape)))
        if known and self.random.random() < 0.7:
            return self.random.choice(known[-4:])
        return self.source(dtype, shape)

    def destination(self, dtype, shape, inputs, in_place):
        def is_safe(view):
            return all(not np.may_share_memory(view.array, other.array)
                       or in_place and other.buffer == view.buffer
                       and other.tensor() == view.tensor() for other in inputs)

        if self.random.random() < 0.25:
            earlier = [view for view in [*self.known(dtype, shape), *inputs]
                       if (view.dtype, view.shape) == (dtype, shape) and view.is_writable()
                       and is_safe(view)]
            if earlier:
                return self.random.choice(earlier[-3:])
        return self.fresh(self.random.choice([TEMPORARY] * 8 + [OUTPUT, STATE]), dtype, shape)

    # Calls.

    def add(self, op, inputs, dtype, value, slack, attrs=None, *, in_place=False, kind=None,
            more_outputs=()):
        """An input is a View, a list of them, or a constant of the oracle."""
        if not np.all(np.abs(value) + slack < LARGEST_VALUE):
            raise Rejected
        views = [view for view in oracle.flatten(inputs) if isinstance(view, View)]
        shape = list(np.shape(value))
        if kind:
            result = self.fresh(kind, dtype, shape)
        else:
            result = self.destination(dtype, shape, views, in_place)
        result.array[...] = oracle.rounded(value, dtype) + 1j * slack

        def record(item, index):
            return (item.tensor() if isinstance(item, View) else item).record(index)

        outputs = [result, *more_outputs]
        buffers = [getattr(item, "buffer", -1) for item in oracle.flatten(inputs) + outputs]
        self.calls.append({"buffers": buffers, "json": json.dumps({
            "op_type": op, "inputs": oracle.for_each(inputs, record),
            "outputs": oracle.for_each(outputs, record),
            "attrs": [oracle.attribute_record(*item) for item in (attrs or {}).items()]})})

        self.views.append(result)
        self.unread = [view for view in self.unread
                       if all(view.storage is not other.storage for other in views)]
        if result.storage.kind == TEMPORARY:
            self.unread.append(result)

    def add_rounded(self, op, inputs, dtype, value, slack, attrs=None, **options):
        if dtype in oracle.TOLERANCE:
            slack = slack + oracle.TOLERANCE[dtype] * (np.abs(value) + slack) + 1e-6
        self.add(op, inputs, dtype, value, slack, attrs, **options)

    def elementwise(self, op, inputs, dtype, function, attrs=None, operands=None):
        """The slack is the furthest that the function goes at the ends of its operands' slacks."""
        operands = operands or inputs
        value, slack = 1.0 * function(*(view.value for view in operands)), 0
        for signs in itertools.product((-1, 1), repeat=len(operands)):
            ends = [view.value + sign * view.slack for view, sign in zip(operands, signs)]
            ends = [np.clip(end, 0, 1) if view.dtype == "bool" else end
                    for view, end in zip(operands, ends)]
            slack = np.maximum(slack, np.abs(function(*ends) - value))
        self.add_rounded(op, inputs, dtype, value, slack, attrs, in_place=operands is inputs)

    def unary(self, x):
        table = {**UNARY, **UNARY_FLOAT} if x.dtype in FLOATS else UNARY
        if x.dtype == "bool":
            table = {"LogicalNot": lambda x: 1 - x}
        op = self.random.choice(list(table))
        self.elementwise(op, [x], x.dtype, table[op])

    def binary(self, x):
        table = BINARY if self.random.random() < 0.85 else COMPARISONS
        if x.dtype == "bool":
            table = {"LogicalAnd": np.minimum, "LogicalOr": np.maximum}
        op = self.random.choice(list(table))
        inputs = self.random.sample([x, self.operand(x.dtype, x.shape, True)], 2)
        self.elementwise(op, inputs, "bool" if op in COMPARISONS else x.dtype, table[op])

    def cast(self, x):
        dtype = self.random.choice([*FLOATS, *FLOATS, "int32", "int64", "double"])
        function = np.positive if dtype in oracle.TOLERANCE else np.trunc
        self.elementwise("Cast", [x], dtype, function, {"dst_type": DTYPE_NUMBERS[dtype]})

    def select(self, x):
        if x.dtype == "bool":
            inputs = [x, *(self.operand("float", x.shape, True) for _ in "ab")]
        else:
            inputs = [self.operand("bool", x.shape, True), x, self.operand(x.dtype, x.shape, True)]
        self.elementwise("SelectV2", inputs, inputs[1].dtype, np.where)

    def gate(self, x):
        if x.dtype not in FLOATS or x.shape[-1] % 2:
            raise Rejected
        halves = [x.seen_as(half) for half in np.split(x.array, 2, -1)]
        self.elementwise("SwiGlu", [x], x.dtype, lambda a, b: a * sigmoid(a) * b, {"dim": -1},
                         halves)

    def copy(self, x):
        if self.random.random() < 0.5:
            self.add("TensorMove", [x], x.dtype, x.value, x.slack)
            return
        order = self.random.sample(range(len(x.shape)), len(x.shape))
        self.add("Transpose", [x, oracle.constant(order)], x.dtype, x.value.transpose(order),
                 x.slack.transpose(order))

    def concatenate(self, x):
        axis = self.random.randrange(len(x.shape))
        parts = [x, *(self.operand(x.dtype, x.shape) for _ in range(self.random.randint(1, 2)))]
        self.random.shuffle(parts)
        whole = np.concatenate([part.array for part in parts], axis)
        self.add("ConcatD", [parts], x.dtype, whole.real, whole.imag,
                 {"concat_dim": axis, "N": len(parts)})

    def product(self, a):
        if a.dtype not in FLOATS or len(a.shape) < 2:
            raise Rejected
        batch = a.shape[:-2] if self.random.random() < 0.5 else []
        b = self.operand(a.dtype, [*batch, a.shape[-1], self.random.choice(EXTENTS)])
        size_a, size_b = np.abs(a.value), np.abs(b.value)
        slack = (size_a + a.slack) @ b.slack + (a.slack + 4e-6 * size_a) @ size_b
        self.add_rounded("MatMulV2" if len(a.shape) == 2 else "BatchMatMulV2", [a, b], a.dtype,
                         a.value @ b.value, slack)

    def reduction(self, x):
        if x.dtype == "bool":
            raise Rejected
        op = self.random.choice(list(REDUCTIONS) if x.dtype in FLOATS else ["ReduceMax"])
        rank = len(x.shape)
        axes = self.random.choice([[rank - 1], self.random.sample(range(rank), (rank + 1) // 2)])
        keep = len(axes) == rank or self.random.random() < 0.6
        slack = x.slack + (4e-6 * np.abs(x.value) if x.dtype in FLOATS else 0)
        value, slack = (REDUCTIONS[op](each, tuple(axes), keepdims=keep)
                        for each in (x.value, slack))
        self.add_rounded(op, [x, oracle.constant(axes)], x.dtype, value, slack, {"keep_dims": keep})

    def norm(self, x):
        if x.dtype not in FLOATS:
            raise Rejected
        worst = (x.slack + 2e-6 * np.abs(x.value)).max(-1, keepdims=True)
        op = self.random.choice(["SoftmaxV2", "RmsNorm", "LayerNormV3"])
        if op == "SoftmaxV2":
            powers = np.exp(x.value - x.value.max(-1, keepdims=True))
            value = powers / powers.sum(-1, keepdims=True)
            self.add_rounded(op, [x], x.dtype, value, value * np.expm1(2 * worst), {"axes": [-1]})
            return

        centred = x.value - (x.value.mean(-1, keepdims=True) if op == "LayerNormV3" else 0)
        size = np.sqrt(np.mean(centred ** 2, -1, keepdims=True) + 2 ** -6)
        if np.any(worst > size / 8):
            raise Rejected
        normal, gamma = centred / size, self.operand(x.dtype, x.shape[-1:])
        slack = 3 * worst / size * (1 + np.abs(normal))
        slack = slack * (np.abs(gamma.value) + gamma.slack) + np.abs(normal) * gamma.slack
        value, inputs, attrs = normal * gamma.value, [x, gamma], {"epsilon": 2 ** -6}
        if op == "LayerNormV3":
            beta = self.operand(x.dtype, x.shape[-1:])
            slack = slack + beta.slack + 2e-6 * np.abs(value)
            value, inputs = value + beta.value, [*inputs, beta]
            attrs = {"begin_norm_axis": -1, "begin_params_axis": -1, **attrs}
        statistics = [self.fresh(TEMPORARY, "float", [*x.shape[:-1], 1]) for _ in inputs[1:]]
        self.add_rounded(op, inputs, x.dtype, value, slack, attrs, more_outputs=statistics)
