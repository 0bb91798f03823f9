"""New tensors. The keywords of these operators say only what `b.result` already shows."""
from typing import Any

import torch

from static_kernel.aten import aten, translates
from static_kernel.aten.operands import Number, convert, expect_in_range, filled
from static_kernel.builder import Builder, Value


@translates(aten.scalar_tensor.default)
def constant(b: Builder, number: Number, **_: Any) -> Value:
    expect_in_range(number, b.result.dtype)
    return filled(b, b.result.shape, number, b.result.dtype)


@translates(aten.full.default, aten.full_like.default, aten.fill.Scalar)
def full(b: Builder, model: Any, number: Number, **_: Any) -> Value:
    return constant(b, number)


@translates(aten.new_full.default)
def new_full(b: Builder, model: Value, size: list[int], number: Number, **_: Any) -> Value:
    return constant(b, number)


@translates(aten.ones.default, aten.ones_like.default, aten.new_ones.default)
def ones(b: Builder, *model: Any, **_: Any) -> Value:
    return constant(b, 1)


@translates(aten.zeros.default, aten.zeros_like.default, aten.new_zeros.default, aten.zero.default,
            aten.empty.memory_format, aten.empty_like.default, aten.new_empty.default,
            aten.empty_strided.default, aten.new_empty_strided.default, aten.empty_permuted.default)
def zeros(b: Builder, *model: Any, **_: Any) -> Value:
    return constant(b, 0)


@translates(aten.arange.start, aten.arange.start_step)
def arange(b: Builder, start: Number, end: Number, step: Number = 1, **_: Any) -> Value:
    y = b.output()
    dtype = torch.float64
    if not y.dtype.is_floating_point:
        dtype, start, step = torch.int64, int(start), int(step)
        end = start + y.numel() * step
    b.call("Range", [convert(b, number, dtype) for number in (start, end, step)], [y])
    return y


@translates(aten.arange.default)
def arange_from_zero(b: Builder, end: Number, **_: Any) -> Value:
    return arange(b, 0, end)
