"""Convolutions in one and two dimensions, and their transposes."""
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from static_kernel.aten import aten, translates
from static_kernel.aten.movement import flip
from static_kernel.builder import Builder, Unsupported, Value


class _Phases(NamedTuple):
    """Some phases of one axis of a transposed convolution.

    Tap k takes pixel i to i * stride + k * dilation. Taps that are a period apart reach the same
    outputs, and make a phase: an ordinary convolution, whose results are a stride apart.
    """

    first: int
    number: int
    taps: int  # of each
    period: int
    dilation: int  # of that convolution


def _pair(values: Sequence[int], dims: int, neutral: int) -> list[int]:
    """For rows and columns. One value stands for all, and a single dimension is the columns."""
    spread = list(values) * dims if len(values) == 1 else list(values)
    return [neutral] * (2 - dims) + spread


def _image(x: Value) -> Value:
    return x if x.ndim == 4 else x.unsqueeze(2)


def _convolve(b: Builder, x: Value, weight: Value, bias: Value | None, y: Value, stride: list[int],
              pads: list[int], dilation: list[int], groups: int) -> None:
    b.call("Conv2D", [x, weight, bias, None], [y], strides=[1, 1, *stride], pads=pads,
           dilations=[1, 1, *dilation], groups=groups, data_format="NCHW")


def _phases(size: int, stride: int, dilation: int) -> list[_Phases]:
    """A filter whose size is no multiple of the period has one more tap in its first phases."""
    common = math.gcd(stride, dilation)
    period = stride // common
    taps, longer = divmod(size, period)
    both = (0, longer, taps + 1), (longer, period - longer, taps)
    return [_Phases(*each, period, dilation // common) for each in both if all(each[1:])]


def _convolve_phases(b: Builder, x: Value, weight: Value, bias: Value | None, rows: _Phases,
                     columns: _Phases, size: list[int], groups: int) -> Value:
    """One call, with a channel for each output and phase. The weight is [C,O/groups,KH,KW]."""
    inputs, outputs = weight.shape[0] // groups, weight.shape[1]
    by_input, by_output, down, across = weight.stride
    steps = rows.period * down, columns.period * across
    taps = weight.restride(
        (groups, outputs, rows.number, columns.number, inputs, rows.taps, columns.taps),
        (inputs * by_input, by_output, down, across, by_input, *steps),
        rows.first * down + columns.first * across)
    taps = flip(b, b.reshape(taps, (-1, inputs, rows.taps, columns.taps)), [2, 3])

    channels = (groups * outputs, rows.number, columns.number)
    if bias:
        bias = b.reshape(b.reshape(bias, (-1, 1, 1)).expand(channels), [-1])

    y = b.empty((x.shape[0], taps.shape[0], *size), x.dtype)
    pads = [(rows.taps - 1) * rows.dilation, size[0] - x.shape[2],
            (columns.taps - 1) * columns.dilation, size[1] - x.shape[3]]
    _convolve(b, x, taps, bias, y, [1, 1], pads, [rows.dilation, columns.dilation], groups)
    return b.reshape(y, (x.shape[0], *channels, *size))


def _transposed(b: Builder, x: Value, weight: Value, bias: Value | None, size: list[int],
                stride: list[int], padding: list[int], dilation: list[int], groups: int) -> Value:
    """Interleaves the phases, so that no zeros go between the pixels, and cuts the padding off."""
    phases = list(map(_phases, weight.shape[2:], stride, dilation))
    lengths = [max(old, -(-(pad + new) // step))
               for old, new, pad, step in zip(x.shape[2:], size, padding, stride)]
    extents = [length * step + (axis[0].period - 1) * (gap - 1)
               for length, step, gap, axis in zip(lengths, stride, dilation, phases)]
    whole = b.empty((x.shape[0], weight.shape[1] * groups, *extents), x.dtype)
    by_image, by_channel, down, _ = whole.stride

    parts = []
    for rows, columns in itertools.product(*phases):
        y = _convolve_phases(b, x, weight, bias, rows, columns, lengths, groups)
        steps = dilation[0] * down, dilation[1], stride[0] * down, stride[1]
        start = rows.first * steps[0] + columns.first * steps[1]
        parts.append((y, whole.restride(y.shape, (by_image, by_channel, *steps), start)))

    if sum(y.numel() for y, _ in parts) < whole.numel():  # no tap reaches the rest
        rest = b.reshape(bias, (-1, 1, 1)) if bias else b.scalar(0, x.dtype)
        b.call("TensorMove", [rest.expand(whole.shape)], [whole])
    for y, part in parts:
        b.call("TensorMove", [y], [part])
    return whole.narrow(2, padding[0], size[0]).narrow(3, padding[1], size[1])


@translates(aten.convolution.default)
def convolution(b: Builder, x: Value, weight: Value, bias: Value | None, stride: Sequence[int],
                padding: Sequence[int], dilation: Sequence[int], transposed: bool,
                output_padding: Sequence[int], groups: int) -> Value:
    dims = weight.ndim - 2
    if dims > 2 or x.ndim != weight.ndim:
        raise Unsupported("an unbatched or three-dimensional convolution")

    x, weight = _image(x), _image(weight)
    stride, dilation = _pair(stride, dims, 1), _pair(dilation, dims, 1)
    rows, columns = _pair(padding, dims, 0)
    if transposed:
        size = _pair(b.result.shape[2:], dims, 1)
        y = _transposed(b, x, weight, bias, size, stride, [rows, columns], dilation, groups)
        return b.reshape(y, b.result.shape)

    y, pads = b.output(), [rows, rows, columns, columns]
    _convolve(b, x, weight, bias, _image(y), stride, pads, dilation, groups)
    return y
