"""Rows and reductions whose results fit, though their intermediates would not fit a float."""
import itertools
import unittest

import numpy as np

from oracle import KernelTest, Storage, Tensor, constant
from test_row import add_rms_norm, rms_norm, softmax

SIZES = np.array([1, 1e38, 1e-30, 1e19, 1e-22, 1, 1e-37, 5e17])[:, None]
CASES = list(itertools.product(("float", "bfloat16"), (3, 37, 4128)))


def layer_norm(x, gamma, beta, epsilon, **_):
    mean = x.mean(-1, keepdims=True)
    y, rstd = rms_norm(x - mean, gamma, epsilon)
    return y + beta, mean, rstd


def norm(x, p, axes, **_):
    unit = (np.max if p > 0 else np.min)(np.abs(x), tuple(axes), keepdims=True)
    unit[unit == 0] = 1
    return unit * (np.abs(x / unit) ** p).sum(tuple(axes), keepdims=True) ** (1 / p)


class Range(KernelTest):
    def rows(self, dtype, length, sizes=SIZES):
        values = self.random.uniform(1, 3, (len(sizes), length)) * sizes
        return Tensor(dtype, values.shape, values=values)

    def test_subnormal_shares(self):
        for dtype in ("float", "bfloat16"):
            x = Tensor(dtype, [6], values=[0, -88, -90, -100, -105, -np.inf])
            self.check("SoftmaxV2", [x], [x], softmax, {"axes": [0]}, relative=True)

    def test_rms_norm(self):
        for (dtype, length), epsilon in itertools.product(CASES, (0.0, 2.0 ** -20)):
            x, gamma = self.rows(dtype, length), Tensor(dtype, [length])
            self.check("RmsNorm", [x, gamma], [x, Tensor("float", [8, 1])], rms_norm,
                       {"epsilon": epsilon}, relative=True, in_place={0: 0},
                       static=length == 37)

    def test_add_rms_norm(self):
        for (dtype, length), epsilon in itertools.product(CASES, (0.0, 2.0 ** -20)):
            x, gamma = self.rows(dtype, length, SIZES / 2), Tensor(dtype, [length], span=(1, 2))
            rstd = Tensor("float", [8, 1])
            self.check("AddRmsNormBias", [x, x, gamma, gamma], [x, rstd, x], add_rms_norm,
                       {"epsilon": epsilon}, relative=True, in_place={0: 1, 2: 0},
                       static=length == 37)
            x = self.rows(dtype, length)
            self.check("AddRmsNorm", [x, x, gamma], [x, rstd, None], add_rms_norm,
                       {"epsilon": epsilon}, relative=True, static=False)

    def test_rows_of_several_runs(self):
        x = Tensor("float", [3, 4, 19], [200, 50, 2], span=(1e30, 2e30))
        self.check("AddRmsNorm", [x, x, Tensor("float", [4, 19])],
                   [x, Tensor("float", [3, 1, 1]), x], add_rms_norm, {"epsilon": 0.0},
                   relative=True)

    def test_layer_norm(self):
        for dtype, length in CASES:
            spread = self.random.uniform(-3, 3, length)
            values = [spread, spread + 1e3, spread + 1e6, spread * 1e38, spread * 1e20]
            values += [np.full(length, value) for value in (1000.1, -1.7e12, 1.1e30, 3e38)]
            x, gamma = Tensor(dtype, [9, length], values=values), Tensor(dtype, [length])
            statistic = Tensor("float", [9, 1])
            self.check("LayerNormV3", [x, gamma, gamma], [x, statistic, statistic], layer_norm,
                       {"begin_norm_axis": 1, "epsilon": 1e-5}, static=length == 37)

    def test_rms_norm_gradient(self):
        def gradient(dy, x, rstd, gamma):
            mean = (dy * gamma * x).mean(-1, keepdims=True)
            return dy * gamma * rstd - x * rstd ** 3 * mean, (dy * x * rstd).sum(0)
        for size, dy_size in ((1e20, 1e20), (1e15, 1), (1e-20, 1e-30), (1e-15, 1), (1, 1e37)):
            x = Tensor("float", [3, 37], span=(size, 2 * size))
            dy, gamma = x.but(span=(dy_size, 2 * dy_size)), Tensor("float", [37], span=(1, 3))
            self.check("RmsNormGrad", [dy, x, Tensor("float", [3, 1], values=0.6 / size), gamma],
                       [x, gamma], gradient, static=size == 1)

    def test_quantising(self):
        def quantise(x, smooth=1):
            scale = np.abs(x * smooth).max(-1, keepdims=True) / 127
            return np.rint(x * smooth / scale), scale
        whole = np.append(self.random.integers(-127, 127, 36), 127)
        for dtype, smooth in itertools.product(("float", "bfloat16"), (None, 32, 0.25)):
            x = Tensor(dtype, [4, 37], values=whole * 2.0 ** np.c_[[0, -130, 120, -122]])
            inputs = [x, Tensor(dtype, [37], values=smooth)] if smooth else [x]
            self.check("DynamicQuant", inputs, [Tensor("int8", x.shape), Tensor("float", [4])],
                       quantise, relative=True, static=not smooth)

    def test_quantising_to_nibbles(self):
        x = Tensor("float", [1, 4], values=np.array([7, -7, -2, 3]) * 2.0 ** -135)
        self.write_dump("DynamicQuant", [x], [Tensor("int4", [1, 4]), Tensor("float", [1])], None)
        for form, command in self.commands(None, True):
            y, scale = Storage(Tensor("uint8", [2])), Storage(Tensor("float", [1]))
            _, after = self.launch(command, [Storage(x).fill(None), y, scale])
            self.assertEqual(list(after[y].bytes), [0x97, 0x3E], form)

    def test_norms(self):
        sizes = np.append(SIZES / 10, [[0]], 0)
        for p, axis in itertools.product((2.0, 3.0, 1.5, 50.0, 1e6, -1.0, -2.0, -40.0), (0, 1)):
            values = self.rows("float", 21, sizes).values
            values = values if axis else values.T
            self.check("LpNormV2", [Tensor("float", values.shape, values=values)],
                       [Tensor("float", [9])], norm, {"p": p, "axes": [axis]}, relative=True,
                       tolerance=1e-5, static=p in (2, 3))

    def test_sums_and_means(self):
        sizes = {"float": 2.0 ** 127, "bfloat16": 2.0 ** 127, "double": 2.0 ** 1023}
        for (dtype, size), axis in itertools.product(sizes.items(), (0, 1)):
            values = np.ones((19, 601)) * size
            values[:, 301:], values[3], values[4, 7] = -size, 1, np.inf
            values = values if axis else values.T
            for op, function in (("ReduceSum", np.sum), ("ReduceMean", np.mean)):
                self.check(op, [Tensor(dtype, values.shape, values=values), constant([axis])],
                           [Tensor(dtype, [19])], lambda x, _: function(x / 1024, axis) * 1024,
                           relative=True, static=op == "ReduceMean")

    def test_rotary_sums(self):
        signs = np.c_[[1, 1, 1, -1, -1]]
        dy, table = Tensor("float", [5, 2], values=signs * [2.0 ** 126]), Tensor("float", [2])
        x = dy.but(values=[2, 3])
        self.check("RotaryPositionEmbeddingGrad", [dy, table, table, x], [dy, table, table],
                   lambda *_, mode: (None, np.r_[2, 3] * 2.0 ** 126, np.r_[-3, 2] * 2.0 ** 126),
                   {"mode": 0}, relative=True)


if __name__ == "__main__":
    unittest.main()
