"""Pooling and padding. PyTorch pools in one dimension as in two, with a height of 1."""
from collections.abc import Sequence
from typing import Any

import torch

from static_kernel.aten import aten, translates
from static_kernel.builder import Builder, Known, Value

Sizes = int | Sequence[int]


def _pair(sizes: Sizes) -> list[int]:
    listed = [sizes] if isinstance(sizes, int) else list(sizes)
    return listed * 2 if len(listed) == 1 else listed


def _batched(image: Value) -> Value:
    return image.unsqueeze(0) if image.ndim == 3 else image


def _average(b: Builder, operator: str, x: Value, **attributes: Any) -> Value:
    y = b.output()
    b.call(operator, [_batched(x)], [_batched(y)], **attributes)
    return y


def _maximum(b: Builder, operator: str, x: Value, **attributes: Any) -> tuple[Value, Value | None]:
    y = b.output(0)
    indices = b.output(1) if b.is_read(1) else None
    b.call(operator, [_batched(x)], [_batched(y), indices and _batched(indices)], **attributes)
    return y, indices


@translates(aten.max_pool2d_with_indices.default)
def max_pool(b: Builder, x: Value, kernel_size: Sizes, stride: Sizes = (), padding: Sizes = 0,
             dilation: Sizes = 1, ceil_mode: bool = False) -> tuple[Value, Value | None]:
    return _maximum(b, "MaxPoolWithArgmaxV1", x, ksize=[1, *_pair(kernel_size), 1],
                    strides=[1, *_pair(stride or kernel_size), 1], pads=[1, *_pair(padding), 1],
                    dtype=torch.int64, dilation=[1, *_pair(dilation), 1],
                    ceil_mode=bool(ceil_mode))


@translates(aten.avg_pool2d.default)
def average_pool(b: Builder, x: Value, kernel_size: Sizes, stride: Sizes = (), padding: Sizes = 0,
                 ceil_mode: bool = False, count_include_pad: bool = True,
                 divisor_override: int | None = None) -> Value:
    rows, columns = _pair(padding)
    return _average(b, "AvgPoolV2", x, ksize=[1, 1, *_pair(kernel_size)],
                    strides=[1, 1, *_pair(stride or kernel_size)], padding_mode="CALCULATED",
                    pads=[rows, rows, columns, columns], data_format="NCHW", global_pooling=False,
                    ceil_mode=bool(ceil_mode), exclusive=not count_include_pad,
                    divisor_override=divisor_override or 0)


@translates(aten._adaptive_avg_pool2d.default)
def adaptive_average_pool(b: Builder, x: Value, output_size: Sizes) -> Value:
    return _average(b, "AdaptiveAvgPool2d", x, output_size=_pair(output_size))


@translates(aten.adaptive_max_pool2d.default)
def adaptive_max_pool(b: Builder, x: Value, output_size: Sizes) -> tuple[Value, Value | None]:
    return _maximum(b, "AdaptiveMaxPool2d", x, output_size=_pair(output_size))


def _pad(b: Builder, x: Value, pads: Sequence[int], mode: str, value: Value | None = None) -> Value:
    """PyTorch lists pairs of pads from the last axis backwards."""
    paddings = [0] * (2 * x.ndim - len(pads))
    for first in reversed(range(0, len(pads), 2)):
        paddings += pads[first:first + 2]

    y = b.output()
    b.call("PadV3", [x, Known(paddings), value], [y], mode=mode, paddings_contiguous=True)
    return y


@translates(aten.constant_pad_nd.default)
def constant_pad(b: Builder, x: Value, pad: Sequence[int], value: float = 0) -> Value:
    if not any(pad):
        return x
    return _pad(b, x, pad, "constant", b.scalar(value, x.dtype))


@translates(aten.reflection_pad1d.default, aten.reflection_pad2d.default,
            aten.reflection_pad3d.default)
def reflection_pad(b: Builder, x: Value, padding: Sequence[int]) -> Value:
    return _pad(b, x, padding, "reflect")


@translates(aten.replication_pad1d.default, aten.replication_pad2d.default,
            aten.replication_pad3d.default)
def replication_pad(b: Builder, x: Value, padding: Sequence[int]) -> Value:
    return _pad(b, x, padding, "edge")
