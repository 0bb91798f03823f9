"""Random convolutional networks, written as a framework does: most tensors are dense [N,C,H,W]."""
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from graphs import CONSTANT, FLOATS, INPUT, Graph, Rejected, oracle

CHANNELS = (1, 3, 8, 12, 16, 24)


def convolve(x, filters, stride, pad, groups):
    padded = np.pad(x, [(0, 0), (0, 0), (pad, pad), (pad, pad)])
    windows = sliding_window_view(padded, filters.shape[2:], (2, 3))[:, :, ::stride, ::stride]
    windows = windows.reshape(len(x), groups, -1, *windows.shape[2:])
    y = np.einsum("ngihwkl,goikl->ngohw", windows, filters.reshape(groups, -1, *filters.shape[1:]))
    return y.reshape(len(x), -1, *y.shape[3:])


class ImageGraph(Graph):
    def makers(self):
        return [*[self.convolution] * 6, *[self.batch_norm, self.per_channel, self.unary] * 3,
                self.binary, self.binary, self.concatenate, self.copy, self.reduction, self.norm,
                self.shuffle, self.pointwise, self.pointwise, self.flatten, self.pool, self.pad]

    def subject(self):
        random = self.random
        images = [view for view in self.views if len(view.shape) == 4
                  and view.dtype in FLOATS and view.storage.kind != CONSTANT]
        if not images or random.random() < 0.05:
            shape = [random.randint(1, 2), random.choice(CHANNELS), *random.sample(range(3, 9), 2)]
            return self.fresh(INPUT, random.choice(["float"] * 4 + ["bfloat16"]), shape)
        view = images[-1] if random.random() < 0.75 else random.choice(images[-5:])
        if random.random() < 0.15:
            view = view.seen_as(random.choice([self.sliced, self.sliced, self.transposed])(view))
        return view

    def parameter(self, dtype, shape, change=None):
        """Most often a constant."""
        view = self.fresh(self.random.choice([CONSTANT] * 5 + [INPUT]), dtype, shape)
        if change:
            storage = view.storage
            storage.initial = oracle.encode(change(storage.elements.real), dtype)
            storage.elements[...] = oracle.decode(storage.initial, dtype)
        return view

    def convolution(self, x):
        random, channels = self.random, x.shape[1]
        size, stride = random.choice([1, 3, 3]), random.choice([1, 1, 1, 2])
        groups = random.choice([1, 1, 1, channels])
        width = channels if groups > 1 else random.choice(CHANNELS)
        shape = [width, channels // groups, size, size]
        filters = self.parameter(x.dtype, shape, lambda values: values / np.prod(shape[1:]) ** 0.5)

        geometry = stride, size // 2, groups
        value, inputs = convolve(x.value, filters.value, *geometry), [x, filters]
        slack = convolve(x.slack + 1e-5 * np.abs(x.value), np.abs(filters.value), *geometry)
        if random.random() < 0.5:
            inputs.append(self.parameter(x.dtype, shape[:1]))
            value = value + inputs[-1].value[:, None, None]
        self.add_rounded("Conv2D", inputs, x.dtype, value, slack + 2e-6, {
            "strides": [1, 1, stride, stride], "pads": [size // 2] * 4, "dilations": [1] * 4,
            "groups": groups, "data_format": "NCHW"})

    def batch_norm(self, x):
        parameters = [self.parameter(x.dtype, x.shape[1:2], change)
                      for change in (None, None, None, np.abs)]
        scale, offset, mean, variance = (each.value[:, None, None] for each in parameters)
        factor = scale / np.sqrt(variance + 0.5)
        slack = (x.slack + 2e-6 * (np.abs(x.value) + np.abs(mean))) * np.abs(factor)
        self.add_rounded("BNInfer", [x, *parameters], x.dtype, (x.value - mean) * factor + offset,
                         slack, {"epsilon": 0.5}, in_place=True)

    def per_channel(self, x):
        """Now and then it is along another axis, which must not be folded."""
        shape = self.random.choice([[x.shape[1], 1, 1]] * 3 + [x.shape[3:], [1]])
        inputs = self.random.sample([x, self.parameter(x.dtype, shape)], 2)
        op, function = self.random.choice([("Mul", np.multiply), ("Add", np.add)])
        self.elementwise(op, inputs, x.dtype, function)

    def pool(self, x):
        if min(x.shape[2:]) < 2:
            raise Rejected
        means = sliding_window_view(x.array, (2, 2), (2, 3)).mean((4, 5))
        self.add_rounded("AvgPoolV2", [x], x.dtype, means.real,
                         means.imag + 1e-6 * np.abs(x.value).max(),
                         {"ksize": [1, 1, 2, 2], "strides": [1] * 4})

    def pad(self, x):
        widths = [0, 0, 0, 0, 0, 1, 1, 2]
        padded = np.pad(x.array, np.reshape(widths, (4, 2)))
        self.add("PadV3", [x, oracle.constant(widths)], x.dtype, padded.real, padded.imag)

    def reshaped_copy(self, x, array, shape):
        self.add("TensorMove", [x.seen_as(array)], x.dtype, array.real, array.imag)
        copy = self.views[-1]
        self.views.append(copy.seen_as(copy.array.reshape(shape)))

    def shuffle(self, x):
        if x.shape[1] % 2:
            raise Rejected
        halves = x.array.reshape(x.shape[0], 2, -1, *x.shape[2:])
        self.reshaped_copy(x, halves.swapaxes(1, 2), x.shape)

    def linear(self, rows):
        depth, width = rows.shape[1], self.random.choice(CHANNELS)
        transposed = self.random.random() < 0.5
        weights = self.parameter(rows.dtype, [width, depth] if transposed else [depth, width],
                                 lambda values: values / depth ** 0.5)
        matrix = weights.value.T if transposed else weights.value
        slack = (rows.slack + 4e-6 * np.abs(rows.value)) @ np.abs(matrix)
        self.add_rounded("MatMul", [rows, weights], rows.dtype, rows.value @ matrix, slack,
                         {"transpose_x1": False, "transpose_x2": transposed})

    def pointwise(self, x):
        """A linear layer between two permutations, as in ConvNeXt."""
        self.reshaped_copy(x, x.array.transpose(0, 2, 3, 1), [-1, x.shape[1]])
        self.linear(self.views[-1])
        y = self.views[-1]
        pixels = y.array.reshape(x.shape[0], *x.shape[2:], -1)
        self.views.append(y.seen_as(pixels.transpose(0, 3, 1, 2)))

    def flatten(self, x):
        self.linear(x.seen_as(x.array.reshape(x.shape[0], -1)))
