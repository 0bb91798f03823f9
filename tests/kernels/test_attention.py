"""Fused attention, under both of its prototypes."""
import itertools
import os
import unittest

import numpy as np

from oracle import FLOATS, TOLERANCE, KernelTest, Tensor

TRAINING, INFERENCE = "FlashAttentionScore", "FusedInferAttentionScore"
PANELS, ROWS = 0, 1
ALL = 2 ** 31 - 1


def in_layout(shape, layout):
    sizes = dict(zip("BNSD", shape), H=shape[1] * shape[3])
    return [sizes[axis] for axis in layout]


def to_heads(x, layout, shape):
    axes = layout.replace("H", "ND")
    return x.reshape(in_layout(shape, axes)).transpose([axes.index(axis) for axis in "BNSD"])


def from_heads(x, layout):
    return x.transpose(["BNSD".index(axis) for axis in layout.replace("H", "ND")])


def outside_band(queries, keys, mode, has_mask, before, after):
    distance = np.arange(keys) - np.arange(queries)[:, None] - (keys - queries) * (mode >= 3)
    if mode in (2, 3):
        return distance > 0
    return ((distance < -before) | (distance > after)) & (mode == 4 or (mode == 0 and has_mask))


def attend(scores, value):
    """The result, and each row's maximum and total."""
    maximum = scores.max(-1, keepdims=True, initial=-np.inf)
    maximum[maximum == -np.inf] = 0
    weights = np.exp(scores - maximum)
    total = weights.sum(-1, keepdims=True)
    total[total == 0] = 1
    return weights @ value / total, maximum, total


class Attention(KernelTest):
    def attend(self, queries, keys, depth=16, value_depth=None, *, op=INFERENCE, dtype="float",
               batch=1, heads=2, key_heads=None, layout="BNSD", shift=None, mask=None, mode=0,
               band=(ALL, ALL), statistics=True, pse_type=1, view=lambda tensor: tensor, **options):
        key_heads, value_depth = key_heads or heads, value_depth or depth
        shapes = ([batch, heads, queries, depth], [batch, key_heads, keys, depth],
                  [batch, key_heads, keys, value_depth], [batch, heads, queries, value_depth])
        query, key, value, result = (view(Tensor(dtype, in_layout(shape, layout), span=(-2, 2)))
                                     for shape in shapes)
        scale = float(np.float32(depth ** -0.5))

        def reference(*inputs, **_):
            q, k, v = (to_heads(x, layout, shape) for x, shape in zip(
                (x[0] if isinstance(x, list) else x for x in inputs), shapes[:3]))
            k, v = (np.repeat(x, heads // key_heads, 1) for x in (k, v))
            scores = q @ k.swapaxes(2, 3) * scale
            if shift:
                scores += inputs[3] * (scale if op == TRAINING and pse_type else 1)
            if mask and mode < 2:
                hidden = inputs[-1][:, None] if len(mask.shape) == 3 else inputs[-1]
                scores += np.where(hidden, -np.inf, 0)
            scores[..., outside_band(queries, keys, mode, bool(mask), *band)] = -np.inf
            y, maximum, total = attend(scores, v)
            if op == TRAINING:
                return maximum, total, None, from_heads(y, layout)
            return from_heads(y, layout), maximum + np.log(total)

        def statistic(copies):
            return Tensor("float", [batch, heads, queries, copies]) if statistics else None

        tolerance = max(TOLERANCE[dtype], 1e-5)
        attrs = {"input_layout": layout, "sparse_mode": mode}
        if op == TRAINING:
            attrs.update(scale_value=scale, head_num=heads, pre_tockens=band[0],
                         next_tockens=band[1], pse_type=pse_type)
            self.check(op, [query, key, value, shift, None, None, mask],
                       [statistic(8), statistic(8), Tensor(dtype, [0]), result], reference, attrs,
                       tolerance=[1e-5, 1e-5, 0, tolerance], **options)
        else:
            attrs.update(scale=scale, num_heads=heads, num_key_value_heads=key_heads,
                         pre_tokens=band[0], next_tokens=band[1], softmax_lse_flag=statistics)
            self.check(op, [query, [key], [value], shift, mask], [result, statistic(1)], reference,
                       attrs, tolerance=[tolerance, 1e-5], **options)

    def scattered(self, tensor):
        """Any order of axes, with gaps."""
        stride, step = [0] * len(tensor.shape), 1
        for axis in self.random.permutation(len(stride)):
            stride[axis], step = int(step), step * (tensor.shape[axis] + self.random.integers(2))
        return tensor.but(stride=stride, offset=int(self.random.integers(3)))

    def test_sizes_round_each_tile(self):
        for queries, keys in itertools.product((1, 15, 17, 33), (0, 1, 7, 48, 49, 145)):
            self.attend(queries, keys, 9 + keys % 16, 5 + 2 * queries, static=False)
        self.attend(0, 5, static=False)

    def test_the_shapes_of_networks(self):
        padding = Tensor("float", [1, 1, 1, 128], values=np.where(np.arange(128) < 112, 0, -np.inf))
        self.attend(128, 128, 64, layout="BSH", shift=padding, statistics=False)
        self.attend(197, 197, 64, dtype="bfloat16", op=TRAINING, layout="SBH", batch=2)
        self.attend(150, 150, 64, heads=6, key_heads=2, mode=2, statistics=False)
        unwritten = Tensor("bool", [2, 1, 256], values=np.arange(256) > [[[192]], [[7]]])
        for dtype in ("float", "float16"):
            self.attend(1, 256, 64, dtype=dtype, batch=2, heads=6, key_heads=2, mask=unwritten)

    def test_hidden_rows_give_zeros(self):
        values = np.where(self.random.random((20, 100)) < 0.5, -np.inf, 1)
        values[3], values[4, :96], values[5, 1:] = -np.inf, -np.inf, -np.inf
        for method in (PANELS, ROWS):
            for shift in (values, -np.inf):
                self.attend(20, 100, shift=Tensor("float", [20, 100], values=shift), static=False,
                            knobs={"method": method, "block_keys": 48})

    def test_a_nan_or_a_huge_score_stays_in_its_row(self):
        values = np.zeros((9, 60))
        values[1, 3], values[2, 59], values[3, 50], values[4, 0] = np.nan, np.nan, 1e30, np.inf
        values[5, :50] = np.finfo("float32").min
        for method in (PANELS, ROWS):
            self.attend(9, 60, shift=Tensor("float", [9, 60], values=values), statistics=False,
                        knobs={"method": method, "block_keys": 48}, static=False)

    def test_the_fixed_triangle_and_broadcast_heads(self):
        self.attend(5, 9, mask=Tensor("bool", [2048, 2048], [0, 0]), mode=3, static=False)
        self.attend(3, 20, heads=4, static=False, view=lambda tensor: (
            tensor.but(stride=[0, 0, 16, 1]) if tensor.shape[2] == 20 else tensor))

    def test_properties(self):
        first = int(os.environ.get("PROPERTY_SEED", 0))
        for seed in range(first, first + int(os.environ.get("PROPERTY_COUNT", 100))):
            with self.subTest(seed=seed):
                self.random = np.random.default_rng(seed)
                self.attend_at_random(static=seed % 25 == 0)

    def attend_at_random(self, static):
        def pick(*choices):
            return choices[self.random.integers(len(choices))]

        batch, key_heads, group = pick(1, 2), pick(1, 2), pick(1, 1, 3, 4)
        queries, keys = pick(1, 2, 5, 16, 23, 70), pick(1, 8, 30, 96, 101, 250)
        mode = pick(0, 0, 1, 2, 3, 4)

        def bias(dtype, hidden, shown):
            shape = [pick(1, size) for size in (batch, key_heads * group, queries)] + [keys]
            is_hidden = ((self.random.random(shape) < pick(0, 0.3))
                         | (np.arange(keys) >= pick(keys, keys // 2, 8))
                         | (np.arange(keys) < pick(0, 0, 50)))
            tensor = Tensor(dtype, shape, values=np.where(is_hidden, hidden, shown))
            return pick(None, tensor, tensor, self.scattered(tensor))

        self.attend(
            queries, keys, pick(3, 16, 40, 64), pick(None, 1, 16, 80), op=pick(TRAINING, INFERENCE),
            dtype=pick("float", *FLOATS), batch=batch, heads=key_heads * group, key_heads=key_heads,
            layout=pick("BNSD", "BSND", "BSH", "SBH"), mode=mode, pse_type=pick(0, 1),
            shift=bias(pick(*FLOATS), -np.inf, pick(0, self.random.normal(size=keys))),
            mask=bias(pick("bool", "uint8"), 2, 0) if mode < 2 else None,
            band=(pick(ALL, 60, 3, -2), pick(ALL, 0, 9, -4)), statistics=pick(False, True),
            view=pick(Tensor.but, Tensor.but, self.scattered), static=static,
            knobs={"method": pick(PANELS, ROWS), "block_keys": pick(48, 96, 144, 240),
                   "item_rows": pick(32, 256)})

    def test_refusals(self):
        x, flags = Tensor("float", [1, 4, 5, 8]), Tensor("bool", [5, 5])
        three = x.but(shape=[1, 3, 5, 8])
        for kind, inputs, attrs, saying in (
                ("invalid", [x, three, three], {}, "cannot share 3"),
                ("invalid", [x, x, x], {"num_heads": 2}, "4 heads, not 2"),
                ("invalid", [x, x, x], {"num_heads": 0}, "not positive"),
                ("invalid", [x, x, x.but(shape=[1, 4, 6, 8])], {}, r"input 2 .*\[1,4,5,8\]"),
                ("invalid", [x, x, x], {"input_layout": "BSH"}, "4 dims"),
                ("invalid", [x, x, x, None, flags], {"sparse_mode": 2}, "2048"),
                ("invalid", [x, x, x], {"softmax_lse_flag": True}, "output 1 is missing"),
                ("unsupported", [x, x, x], {"input_layout": "TND"}, "input_layout"),
                ("unsupported", [x, x, x], {"sparse_mode": 5}, "sparse_mode"),
                ("unsupported", [x, x, x], {"block_size": 128}, "block_size"),
                ("unsupported", [x, [x, x], [x, x]], {}, "list"),
                ("unsupported", [x, x, x, None, x], {}, "atten_mask is float"),
                ("unsupported", [x, x, x, None, None, Tensor("int64", [1])], {}, "input 5")):
            self.check_refused(kind, INFERENCE, inputs, [x],
                               {"num_heads": 4, "input_layout": "BNSD", **attrs}, saying)
        for weights, attrs, saying in ((None, {"keep_prob": 0.9}, "dropout"),
                                       (None, {"pse_type": 2}, "pse_type"), (x, {}, "softmax_out")):
            self.check_refused("unsupported", TRAINING, [x, x, x], [None, None, weights, x],
                               {"head_num": 4, "input_layout": "BNSD", **attrs}, saying)


if __name__ == "__main__":
    unittest.main()
