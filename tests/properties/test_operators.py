"""Random calls of every kernel family agree with NumPy, whatever their strides and knobs."""
import math

import numpy as np

from seeded import cases, helper

oracle = helper("kernels", "oracle")
Tensor, constant, FLOATS = oracle.Tensor, oracle.constant, oracle.FLOATS

INTEGERS = ("int8", "uint8", "int16", "int32", "int64")
NUMBERS = FLOATS + FLOATS + INTEGERS + ("double",)
DTYPE_NUMBERS = {"float": 0, "float16": 1, "int32": 3, "int64": 9, "double": 11, "bool": 12,
                 "bfloat16": 27}
EDGES = (1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 129, 257, 1025)
STATIC_SHARE = 0.02  # of the cases, which also compile their kernel


def random_shape(random, least_rank=0, most_rank=4, elements=20000):
    shape = []
    for _ in range(random.randint(least_rank, most_rank)):
        room = elements // math.prod(shape)
        shape.append(min(room, random.choice([random.choice(EDGES), random.randint(1, 6)])))
    return random.sample(shape, len(shape))


def laid_out(random, dtype, shape, **fields):
    """Contiguous, or with its axes in any order, gaps between them, and an offset."""
    if random.random() < 0.5:
        return Tensor(dtype, list(shape), **fields)
    axes, stride = list(reversed(range(len(shape)))), [0] * len(shape)
    if random.random() < 0.5:
        random.shuffle(axes)
    step = random.choice([1, 1, 1, 2])
    for axis in axes:
        stride[axis], step = step, step * shape[axis] + random.choice([0, 0, 1, 5])
    return Tensor(dtype, list(shape), stride, random.choice([0, 1, 13]), **fields)


def source(random, dtype, shape, **fields):
    """An input, which may also repeat along an axis by a stride of 0."""
    tensor = laid_out(random, dtype, shape, **fields)
    if tensor.stride and random.random() < 0.15:
        tensor.stride[random.randrange(len(shape))] = 0
    return tensor


def broadcasting_to(random, shape):
    return [random.choice([dim, dim, 1]) for dim in shape[random.choice([0, 0, 1, len(shape)]):]]


def random_axes(random, rank):
    return random.sample(range(rank), random.randint(1, rank))


def spelt(random, axis, rank):
    return axis - random.choice([0, rank])


def softmax(x, axes):
    powers = np.exp(x - x.max(tuple(axes), keepdims=True))
    return powers / powers.sum(tuple(axes), keepdims=True)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


class Operators(oracle.KernelTest):
    def agree(self, random, op, inputs, outputs, reference, attrs=None, **options):
        """The reference takes only the inputs."""
        knobs = {name: random.choice(values)
                 for name, values in self.knobs(op, inputs, outputs, attrs).items()
                 if random.random() < 0.5}
        self.random = np.random.default_rng(random.getrandbits(32))
        self.check(op, inputs, outputs, lambda *values, **_: reference(*values), attrs, knobs=knobs,
                   static=random.random() < STATIC_SHARE, **options)

    @cases(40)
    def test_binary(self, random):
        op, reference = random.choice([
            ("Add", np.add), ("Sub", np.subtract), ("Mul", np.multiply), ("Maximum", np.maximum),
            ("Minimum", np.minimum), ("Less", np.less), ("NotEqual", np.not_equal)])
        dtype, shape = random.choice(NUMBERS), random_shape(random, most_rank=5)
        a, b = (source(random, dtype, broadcasting_to(random, shape)) for _ in "ab")
        y = laid_out(random, "bool" if op in ("Less", "NotEqual") else dtype,
                     np.broadcast_shapes(a.shape, b.shape))
        in_place = y.dtype == dtype and random.random() < 0.2
        self.agree(random, op, [y if in_place else a, b], [y], reference,
                   in_place={0: 0} if in_place else None)

    @cases(20)
    def test_unary(self, random):
        op, reference = random.choice([
            ("Neg", np.negative), ("Sqrt", np.sqrt), ("Exp", np.exp), ("Log", np.log),
            ("Tanh", np.tanh), ("Sin", np.sin), ("Sigmoid", sigmoid), ("Square", np.square)])
        dtype, shape = random.choice(FLOATS + ("double",)), random_shape(random)
        self.agree(random, op, [source(random, dtype, shape)], [laid_out(random, dtype, shape)],
                   reference)

    @cases(20)
    def test_cast(self, random):
        dtype, shape = random.choice(list(DTYPE_NUMBERS)), random_shape(random)
        self.agree(random, "Cast", [source(random, random.choice(NUMBERS + ("bool",)), shape)],
                   [laid_out(random, dtype, shape)], lambda x: x,
                   {"dst_type": DTYPE_NUMBERS[dtype]})

    @cases(15)
    def test_select(self, random):
        dtype, shape = random.choice(NUMBERS), random_shape(random)
        inputs = [source(random, each, broadcasting_to(random, shape))
                  for each in ("bool", dtype, dtype)]
        y = laid_out(random, dtype, np.broadcast_shapes(*(each.shape for each in inputs)))
        self.agree(random, "SelectV2", inputs, [y], np.where, tolerance=0)

    @cases(10)
    def test_swi_glu(self, random):
        dtype, shape = random.choice(FLOATS), random_shape(random, 1)
        axis = random.randrange(len(shape))
        x = source(random, dtype, [*shape[:axis], 2 * shape[axis], *shape[axis + 1:]])

        def reference(x):
            gate, up = np.split(x, 2, axis)
            return gate * sigmoid(gate) * up
        self.agree(random, "SwiGlu", [x], [laid_out(random, dtype, shape)], reference,
                   {"dim": spelt(random, axis, len(shape))})

    @cases(25)
    def test_transpose(self, random):
        x = source(random, random.choice(NUMBERS), random_shape(random, 1, 5))
        order = random.sample(range(len(x.shape)), len(x.shape))
        self.agree(random, "Transpose", [x, constant(order)],
                   [laid_out(random, x.dtype, [x.shape[axis] for axis in order])],
                   lambda x, _: x.transpose(order), tolerance=0)

    @cases(15)
    def test_strided_slice(self, random):
        x = source(random, random.choice(NUMBERS), random_shape(random, 1))
        bounds = []
        for dim in x.shape:
            step = random.choice([1, 1, 2, 5, -1, -3])
            ends = sorted(random.randint(-1, dim + 1) for _ in "ab")
            bounds.append((*(ends if step > 0 else reversed(ends)), step))
        window = tuple(slice(*each) for each in bounds)
        self.agree(random, "StridedSlice", [x, *map(constant, zip(*bounds))],
                   [laid_out(random, x.dtype, np.empty(x.shape)[window].shape)],
                   lambda x, *_: x[window], tolerance=0)

    @cases(15)
    def test_concat(self, random):
        dtype, shape = random.choice(NUMBERS), random_shape(random, 1, elements=300)
        axis = random.randrange(len(shape))
        extents = random.sample(EDGES[:12], random.randint(1, 4))
        *parts, y = (laid_out(random, dtype, [*shape[:axis], extent, *shape[axis + 1:]])
                     for extent in (*extents, sum(extents)))
        self.agree(random, "ConcatD", [parts], [y], lambda parts: np.concatenate(parts, axis),
                   {"concat_dim": spelt(random, axis, len(shape)), "N": len(parts)}, tolerance=0)

    @cases(15)
    def test_gather(self, random):
        x = source(random, random.choice(NUMBERS), random_shape(random, 1, elements=2000))
        axis = random.randrange(len(x.shape))
        indices = source(random, random.choice(["int32", "int64"]), random_shape(random, 0, 2, 20),
                         span=(0, x.shape[axis]))
        y = laid_out(random, x.dtype, [*x.shape[:axis], *indices.shape, *x.shape[axis + 1:]])
        self.agree(random, "GatherV2", [x, indices, constant([spelt(random, axis, len(x.shape))])],
                   [y], lambda x, indices, _: x.take(indices, axis), tolerance=0)

    @cases(40)
    def test_reduction(self, random):
        op, reference = random.choice([("ReduceSum", np.sum), ("ReduceMean", np.mean),
                                       ("ReduceMax", np.max), ("ReduceMin", np.min)])
        dtype = random.choice(FLOATS if op == "ReduceMean" else NUMBERS)
        # A sum that cancels has no relative error to be held to.
        span = (0, 2) if reference in (np.sum, np.mean) and dtype not in INTEGERS else None
        x = source(random, dtype, random_shape(random, 1, 5), span=span)
        axes, keep = random_axes(random, len(x.shape)), random.random() < 0.5
        y = laid_out(random, dtype, np.zeros(x.shape).sum(tuple(axes), keepdims=keep).shape)
        self.agree(random, op, [x, constant([spelt(random, axis, len(x.shape)) for axis in axes])],
                   [y], lambda x, _: reference(x, tuple(axes)), {"keep_dims": keep})

    @cases(15)
    def test_argmax(self, random):
        x = source(random, random.choice(FLOATS + ("int32", "int64")), random_shape(random, 1))
        axis = random.randrange(len(x.shape))
        shape = x.shape[:axis] + x.shape[axis + 1:]
        self.agree(random, "ArgMaxWithValue", [x],
                   [laid_out(random, "int32", shape), laid_out(random, x.dtype, shape)],
                   lambda x: (x.argmax(axis), x.max(axis)),
                   {"dimension": spelt(random, axis, len(x.shape)), "keep_dims": False},
                   tolerance=0)

    @cases(25)
    def test_softmax(self, random):
        dtype, shape = random.choice(FLOATS), random_shape(random, 1)
        axes = random.choice([[-1], random_axes(random, len(shape))])
        self.agree(random, "SoftmaxV2", [source(random, dtype, shape)],
                   [laid_out(random, dtype, shape)], lambda x: softmax(x, axes), {"axes": axes})

    @cases(25)
    def test_rms_norm(self, random):
        dtype, shape = random.choice(FLOATS), random_shape(random, 1)
        inputs = [source(random, dtype, shape),
                  source(random, random.choice([dtype, "float"]), shape[-1:])]
        outputs = [laid_out(random, dtype, shape), laid_out(random, "float", shape[:-1] + [1])]

        def reference(x, gamma):
            rstd = (np.mean(x * x, -1, keepdims=True) + 2 ** -10) ** -0.5
            return x * rstd * gamma, rstd
        self.agree(random, "RmsNorm", inputs, outputs, reference, {"epsilon": 2 ** -10})

    @cases(50)
    def test_product(self, random):
        batch = random_shape(random, 0, 2, 4)
        m, n, k = (random.choice(EDGES[:-2] + (4, 5, 6, 12, 13, 49)) for _ in "mnk")
        dtypes = random.choice([[random.choice(FLOATS)] * 3, random.choices(FLOATS, k=3),
                                ["int8", "int8", "int32"]])
        flags = [random.random() < 0.5 for _ in "ab"]
        a, b = (source(random, dtype, broadcasting_to(random, batch) + dims[::-1 if flag else 1])
                for dtype, dims, flag in zip(dtypes, ([m, k], [k, n]), flags))
        # Small whole numbers, whose sums are exact in any order.
        numbers = np.random.default_rng(random.getrandbits(32))
        a.values, b.values = numbers.integers(-9, 9, a.shape), numbers.integers(-9, 9, b.shape)
        bias = random.choice([None, source(random, dtypes[2], [n], values=np.arange(n))])
        y = laid_out(random, dtypes[2], [*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), m, n])

        def reference(a, b, bias):
            a, b = (x.swapaxes(-1, -2) if flag else x for x, flag in zip((a, b), flags))
            return a.astype(float) @ b.astype(float) + (0 if bias is None else bias)
        self.agree(random, "BatchMatMulV2", [a, b, bias], [y], reference,
                   dict(zip(("adj_x1", "adj_x2"), flags)), tolerance=0)
