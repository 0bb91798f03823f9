"""Index, GatherElements, the scatters and EmbeddingBag."""
import itertools

import numpy as np

from oracle import FLOATS, KernelTest, Tensor, constant

COMBINE = {"none": lambda old, new: new, "add": np.add, "mul": np.multiply, "max": np.maximum,
           "min": np.minimum}
# The shape of x, and for its first axes the shape of an index tensor or None.
PATTERNS = [([7], [[5]]), ([7], [[]]), ([6, 37], [[2, 5]]), ([3, 5, 5], [None, [9], [9]]),
            ([4, 3, 5], [[2, 1], None, [3]]), ([2, 4, 3, 5, 2], [None, [3], None, [3]]),
            ([2, 3, 9, 8], [None, None, [1]]), ([2] * 6, [[3]] * 6), ([4, 3], [[0]]),
            ([5, 600], [[8]])]


def positions(extent, shape, lowest=0, dtype="int64"):
    return Tensor(dtype, list(shape), span=(lowest, extent))


def reversed_strides(tensor):
    strides = np.cumprod([2] + [max(extent, 1) for extent in tensor.shape])[:-1]
    return tensor.but(stride=strides.tolist(), offset=3)


def key_of(marks, indices):
    indices = iter(indices)
    return tuple(next(indices) if mark else slice(None) for mark in marks)


def advanced(shape, pattern):
    """The marks, the indices, and the shape of what they pick."""
    marks = [int(index is not None) for index in pattern]
    indices = [positions(shape[axis], index, -shape[axis], ("int64", "int32")[axis % 2])
               for axis, index in enumerate(pattern) if index is not None]
    picked = np.empty(shape)[key_of(marks, [np.zeros(index.shape, int) for index in indices])]
    return constant(marks), indices, list(picked.shape)


def update(x, key, updates, reduction):
    places = np.arange(x.size).reshape(x.shape)[key]
    flat = x.flatten()
    for place, new in zip(np.ravel(places), np.broadcast_to(updates, np.shape(places)).ravel()):
        flat[place] = COMBINE[reduction](flat[place], new)
    return flat.reshape(x.shape)


def index_put(x, updates, marks, indices, reduction="none"):
    return update(x, key_of(marks, indices), updates, reduction)


def elements_key(index, axis):
    key = list(np.indices(index.shape))
    key[axis] = index
    return tuple(key)


class Gathers(KernelTest):
    def test_advanced_indexing(self):
        dtypes = itertools.cycle(["float", "int8", "double", "bfloat16"])
        for (shape, pattern), strided in itertools.product(PATTERNS, (False, True)):
            marks, indices, picked = advanced(shape, pattern)
            x = Tensor(dtype := next(dtypes), shape)
            if strided:
                x, indices = reversed_strides(x), [reversed_strides(index) for index in indices]
            self.check("Index", [x, marks, None, indices], [Tensor(dtype, picked)],
                       lambda x, marks, _, indices: x[key_of(marks, indices)],
                       static=shape == [3, 5, 5] and not strided)

    def test_elements(self):
        for dim, shape in (0, [9, 3, 5]), (1, [2, 1, 4]), (-1, [4, 3, 11]):
            x = Tensor("float16", [4, 3, 5])
            self.check("GatherElements", [x, positions(x.shape[dim], shape)], [x.but(shape=shape)],
                       lambda x, index, dim: x[elements_key(index, dim)], {"dim": dim},
                       static=False)

    def test_bad_indices(self):
        x, y = Tensor("float", [4, 3]), Tensor("float", [1, 1])
        self.check_bad_data("GatherElements", [x, Tensor("int64", [1, 1], values=-1)], [y])
        # The place is inside x, but the second index is outside its axis.
        indices = [Tensor("int64", [1, 1], values=value) for value in (2, -4)]
        self.check_bad_data("Index", [x, constant([1, 1]), None, indices], [y])

    def test_refusals(self):
        x, index = Tensor("float", [4, 3]), positions(3, [2])
        for marks, indices, saying in [
                ([1, 1], [index], "2 axes are marked"), ([0], [index], "no axis"),
                ([2], [index], "not 0 or 1"), ([1, 0, 0], [index], "3 values"),
                ([1, 1], [index, positions(3, [3])], "broadcast"), ([1], [x], "not int32"),
                ([1], [index], "output 0 has the shape")]:
            self.check_refused("invalid", "Index", [x, constant(marks), None, indices], [x],
                               saying=saying)
        self.check_refused("unsupported", "Index", [x, constant([1]), None, [index] * 7], [x])
        self.check_refused("invalid", "GatherElements", [x, positions(4, [4, 4])], [x],
                           saying="longer")


class Scatters(KernelTest):
    def test_picks_are_made_in_order(self):
        reductions = itertools.cycle(COMBINE)
        for (shape, pattern), strided in itertools.product(PATTERNS, (False, True)):
            marks, indices, picked = advanced(shape, pattern)
            x = reversed_strides(Tensor("float", shape)) if strided else Tensor("float", shape)
            for reduction in {"none", next(reductions)}:
                self.check("InplaceIndexPut", [x, Tensor("float", picked), marks, indices], [],
                           index_put, {"reduction": reduction}, updated=[0], static=False)

    def test_dtypes(self):
        dtypes = "float16", "bfloat16", "double", "int8", "uint16", "int32", "uint64", "bool"
        for dtype, reduction in itertools.product(dtypes, ("add", "mul", "max", "min")):
            x, index = Tensor(dtype, [3, 19]), Tensor("int64", [3], values=[2, 0, 2])
            self.check("InplaceIndexPut", [x, x, constant([1]), [index]], [], index_put,
                       {"reduction": reduction}, updated=[0],
                       static=(dtype, reduction) == ("bfloat16", "add"))

    def test_an_extreme_keeps_nan(self):
        x = Tensor("float", [1, 18], values=[np.nan, 1] * 9)
        updates = Tensor("float", [1, 18], values=[0, 0, np.nan] * 6)
        for reduction in "max", "min":
            self.check("InplaceIndexPut", [x, updates, constant([1]), [positions(1, [1])]], [],
                       index_put, {"reduction": reduction}, updated=[0], static=False)

    def test_many_blocks_and_a_broadcast_update(self):
        inputs = [Tensor("int32", [2, 5, 300]), Tensor("int32", [300]), constant([0, 1]),
                  [positions(5, [40])]]
        self.check("InplaceIndexPut", inputs, [], index_put, {"reduction": "add"}, updated=[0],
                   knobs={"block_bytes": 1 << 15, "tile_bytes": 256})

    def test_elements(self):
        def reference(x, index, updates, axis, reduction):
            return update(x, elements_key(index, axis), updates, reduction)

        x = Tensor("float", [4, 3, 5])
        for (axis, shape), reduction in itertools.product([(0, [9, 3, 5]), (1, [2, 1, 4]),
                                                           (-1, [4, 3, 11])],
                                                          ("none", "add")):
            self.check("InplaceScatterElements",
                       [x, positions(x.shape[axis], shape), x.but(shape=shape)], [], reference,
                       {"axis": axis, "reduction": reduction}, updated=[0], static=False)

    def test_bad_input(self):
        x, row = Tensor("float", [4, 3]), Tensor("float", [3])
        inputs = [x, row, constant([1]), [Tensor("int64", [1], values=-1)]]
        self.check_bad_data("InplaceIndexPut", inputs, [], {"negative_index_support": False})
        self.check_bad_data("InplaceScatterElements", [x, Tensor("int32", [1, 3], values=4), row],
                            [])
        self.check_refused("invalid", "InplaceIndexPut", inputs, [x], saying="no outputs")
        self.check_refused("invalid", "InplaceIndexPut", inputs, [], {"reduction": "or"},
                           "reduction")
        self.check_refused("invalid", "InplaceIndexPut", [x.but(stride=[1, 0]), *inputs[1:]], [],
                           saying="overlap")


def bags(table, indices, offsets, weights, mode, include_last_offset=False, padding_idx=-1):
    rows = table[indices] * (1 if weights is None else weights[:, None])
    ends = offsets[1:] if include_last_offset else [*offsets[1:], len(indices)]
    kept = [rows[first:end][indices[first:end] != padding_idx] for first, end in zip(offsets, ends)]
    return np.array([getattr(bag,
                             mode)(0) if len(bag) else np.zeros(table.shape[1]) for bag in kept])


class Bags(KernelTest):
    indices, offsets = positions(6, [20]), Tensor("int32", [5], values=[0, 3, 3, 4, 17])

    def test_modes_and_widths(self):
        dtypes = itertools.cycle(FLOATS)
        for mode, width in itertools.product(("sum", "mean", "max"), (1, 8, 32, 107)):
            table, last = Tensor(next(dtypes), [6, width]), width == 8
            self.check("EmbeddingBag", [table, self.indices, self.offsets, None],
                       [table.but(shape=[5 - last, width])], bags,
                       {"mode": mode, "include_last_offset": last,
                        "padding_idx": 2 if width > 8 else -1},
                       static=(mode, width) == ("mean", 107))

    def test_weights_and_views(self):
        inputs = [Tensor("float", [6, 11]), self.indices, self.offsets, Tensor("float", [20])]
        self.check("EmbeddingBag", [*map(reversed_strides, inputs)],
                   [reversed_strides(Tensor("float", [5, 11]))], bags, {"mode": "sum"},
                   static=False)

    def test_bad_input(self):
        table, y = Tensor("float", [6, 8]), Tensor("float", [5, 8])
        self.check_bad_data("EmbeddingBag", [table, self.indices.but(values=-1), self.offsets], [y])
        for offsets in [0, 3, 2, 4, 5], [0, 1, 2, 3, 21], [1, 1, 2, 3, 4]:
            self.check_bad_data("EmbeddingBag",
                                [table, self.indices, self.offsets.but(values=offsets)], [y])
        inputs = [table, self.indices, self.offsets]
        self.check_refused("invalid", "EmbeddingBag", inputs, [y], {"padding_idx": 6},
                           "padding_idx")
        self.check_refused("invalid", "EmbeddingBag", [*inputs, Tensor("float", [20])], [y],
                           saying="not sum")
