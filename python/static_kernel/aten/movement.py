"""Copies, casts, and operators that only move elements."""
import itertools
from collections.abc import Callable
from typing import Any

import torch

from static_kernel.aten import aten, translates, views
from static_kernel.aten.operands import compute
from static_kernel.builder import Builder, Known, Unsupported, Value


@translates(aten._to_copy.default)
def to_copy(b: Builder, x: Value, **_: Any) -> Value:
    """Nothing writes to a value, and its strides are ours, so only the dtype needs a call."""
    return b.cast(x, b.result.dtype)


@translates(aten.copy.default, aten.fill.Tensor)
def copy(b: Builder, x: Value, source: Value, non_blocking: bool = False) -> Value:
    return b.cast(source, x.dtype).expand(x.shape)


@translates(aten.cat.default)
def cat(b: Builder, tensors: list[Value], dim: int = 0) -> Value:
    parts = [b.cast(x, b.result.dtype) for x in tensors if x.numel()]
    if len(parts) == 1:
        return parts[0]
    dim %= b.result.ndim
    if all(part == parts[0] for part in parts):  # a copy of a broadcast, which fuses
        x = parts[0]
        repeated = x.unsqueeze(dim).expand((*x.shape[:dim], len(parts), *x.shape[dim:]))
        return b.reshape(repeated, b.result.shape)

    y = b.output()
    b.call("ConcatD", [parts], [y], concat_dim=dim)
    return y


@translates(aten.stack.default)
def stack(b: Builder, tensors: list[Value], dim: int = 0) -> Value:
    dim %= b.result.ndim
    return cat(b, [x.unsqueeze(dim) for x in tensors], dim)


@translates(aten.repeat.default)
def repeat(b: Builder, x: Value, repeats: list[int]) -> Value:
    shape = tuple(b.result.shape)
    if all(old in (1, new) for old, new in zip(reversed(x.shape), reversed(shape))):
        return x.expand(shape)
    y = b.output()
    b.call("Tile", [x, Known(list(repeats))], [y])
    return y


@translates(aten.flip.default)
def flip(b: Builder, x: Value, dims: list[int]) -> Value:
    if x.numel() <= 1:
        return x
    flipped = {dim % x.ndim for dim in dims}
    steps = [-1 if axis in flipped else 1 for axis in range(x.ndim)]
    y, whole = b.empty(x.shape, x.dtype), 2 ** x.ndim - 1
    b.call("StridedSliceD", [x], [y], begin=[0] * x.ndim, end=[0] * x.ndim, strides=steps,
           begin_mask=whole, end_mask=whole)
    return y


@translates(aten.roll.default)
def roll(b: Builder, x: Value, shifts: list[int], dims: list[int] | None = None) -> Value:
    if x.numel() <= 1:
        return x
    if not dims:
        return b.reshape(roll(b, b.reshape(x, (x.numel(),)), shifts, [0]), x.shape)

    totals = [0] * x.ndim
    for shift, dim in zip(shifts, dims, strict=True):
        totals[dim] = (totals[dim] + shift) % x.shape[dim]

    # Each axis that moves has two pieces, as (from, to, length).
    pieces = [[(0, shift, size - shift), (size - shift, 0, shift)][:2 if shift else 1]
              for shift, size in zip(totals, x.shape)]
    y = b.empty(x.shape, x.dtype)
    for box in itertools.product(*pieces):
        source, destination = x, y
        for axis, (start, place, length) in enumerate(box):
            source = source.narrow(axis, start, length)
            destination = destination.narrow(axis, place, length)
        b.call("TensorMove", [source], [destination])
    return y


@translates(aten.tril.default)
def tril(b: Builder, x: Value, diagonal: int = 0) -> Value:
    return compute(b, "Tril", x, diagonal=diagonal)


@translates(aten.triu.default)
def triu(b: Builder, x: Value, diagonal: int = 0) -> Value:
    return compute(b, "Triu", x, diagonal=diagonal)


def overwrite(b: Builder, x: Value, source: Value, part_of: Callable[[Value], Value]) -> Value:
    """A copy of x with a new part. The passes make that a write in place if x is not read again."""
    y = b.output()
    part = part_of(y)
    source = b.cast(source, y.dtype).expand(part.shape)
    b.call("TensorMove", [x], [y])
    b.call("TensorMove", [source], [part])
    return y


@translates(aten.slice_scatter.default)
def slice_scatter(b: Builder, x: Value, source: Value, dim: int = 0, start: int | None = None,
                  end: int | None = None, step: int = 1) -> Value:
    if source.shape == x.shape:
        return copy(b, x, source)
    return overwrite(b, x, source, lambda y: views.slice_(b, y, dim, start, end, step))


@translates(aten.select_scatter.default)
def select_scatter(b: Builder, x: Value, source: Value, dim: int, index: int) -> Value:
    if not -x.shape[dim] <= index < x.shape[dim]:
        raise Unsupported(f"the index {index} is out of range")
    return overwrite(b, x, source, lambda y: y.select(dim, index))


@translates(aten.diagonal_scatter.default)
def diagonal_scatter(b: Builder, x: Value, source: Value, offset: int = 0, dim1: int = 0,
                     dim2: int = 1) -> Value:
    def part_of(y: Value) -> Value:
        part = torch.empty(y.shape, device="meta").diagonal(offset, dim1, dim2)
        return y.restride(part.shape, part.stride(), int(part.storage_offset()))
    return overwrite(b, x, source, part_of)


@translates(aten.as_strided_scatter.default)
def as_strided_scatter(b: Builder, x: Value, source: Value, size: list[int], stride: list[int],
                       storage_offset: int | None = None) -> Value:
    """Its strides are about PyTorch's memory, so the result is laid out as x is there."""
    y = b.output().restride(x.shape, b.operand(0).stride())
    part = views.as_strided(b, y, size, stride, storage_offset)
    if part.may_overlap_itself():
        raise Unsupported("the view overlaps itself")

    b.call("TensorMove", [x], [y])
    b.call("TensorMove", [b.cast(source, y.dtype).expand(size)], [part])
    return y
