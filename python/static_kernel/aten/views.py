"""Operators that only describe the same elements anew, and so need no call."""
import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch.fx import Node

from static_kernel.aten import aten, translates
from static_kernel.builder import Builder, Unsupported, Value
from static_kernel.nodes import base_of, first_operand


@translates(aten.alias.default, aten.detach.default, aten.lift_fresh.default,
            aten.lift_fresh_copy.default, aten.clone.default)
def same(b: Builder, x: Value, *, memory_format: Any = None) -> Value:
    return x


@translates(aten.view.default, aten._unsafe_view.default, aten.reshape.default,
            aten._reshape_alias.default, aten.squeeze.default, aten.squeeze.dim, aten.squeeze.dims,
            aten.unsqueeze.default)
def reshape(b: Builder, x: Value, *arguments: Any) -> Value:
    return b.reshape(x, b.result.shape)


@translates(aten.view.dtype)
def reinterpret(b: Builder, x: Value, dtype: torch.dtype) -> Value:
    if dtype != x.dtype:
        raise Unsupported("a buffer has one dtype")
    return x


@translates(aten.permute.default)
def permute(b: Builder, x: Value, dims: Sequence[int]) -> Value:
    return x.permute(dims)


@translates(aten.t.default, aten.transpose.int)
def transpose(b: Builder, x: Value, dim0: int = 0, dim1: int = -1) -> Value:
    return x.transpose(dim0, dim1)


@translates(aten.expand.default)
def expand(b: Builder, x: Value, size: Sequence[int], *, implicit: bool = False) -> Value:
    return x.expand(b.result.shape)


@translates(aten.select.int)
def select(b: Builder, x: Value, dim: int, index: int) -> Value:
    return x.select(dim, index)


@translates(aten.slice.Tensor)
def slice_(b: Builder, x: Value, dim: int = 0, start: int | None = None, end: int | None = None,
           step: int = 1) -> Value:
    chosen = range(x.shape[dim])[start:end:step]
    return x.narrow(dim, chosen.start, len(chosen), step)


@translates(aten.split.Tensor, aten.split_with_sizes.default, aten.unsafe_split.Tensor,
            aten.unsafe_split_with_sizes.default)
def split(b: Builder, x: Value, sizes: Any, dim: int = 0) -> tuple[Value, ...]:
    lengths = [part.shape[dim] for part in b.result]
    starts = itertools.accumulate(lengths, initial=0)
    return tuple(x.narrow(dim, start, length) for start, length in zip(starts, lengths))


@translates(aten.unbind.int)
def unbind(b: Builder, x: Value, dim: int = 0) -> tuple[Value, ...]:
    return tuple(x.select(dim, index) for index in range(x.shape[dim]))


@translates(aten.diagonal.default)
def diagonal(b: Builder, x: Value, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Value:
    others = [x.stride[d] for d in range(x.ndim) if d not in (dim1 % x.ndim, dim2 % x.ndim)]
    skip = offset * x.stride[dim2] if offset >= 0 else -offset * x.stride[dim1]
    return x.restride(b.result.shape, [*others, x.stride[dim1] + x.stride[dim2]], skip)


@translates(aten.unfold.default)
def unfold(b: Builder, x: Value, dimension: int, size: int, step: int) -> Value:
    if x.ndim == 0:
        return x.restride(b.result.shape, [1])
    stride = [*x.stride, x.stride[dimension]]
    stride[dimension % x.ndim] *= step
    return x.restride(b.result.shape, stride)


def _starts_its_storage(node: Node) -> bool:
    """No guard covers an input's offset, so it may be anything."""
    offset = node.meta["val"].storage_offset()
    return base_of(node).op != "placeholder" and isinstance(offset, int) and offset == 0


@translates(aten.as_strided.default)
def as_strided(b: Builder, x: Value, size: Sequence[int], stride: Sequence[int],
               storage_offset: int | None = None) -> Value:
    """Its strides are about PyTorch's memory, so x is first laid out as it would be there."""
    theirs = b.operand(0)
    layout = Value(x.buffer, x.dtype, x.shape, theirs.stride())
    view = layout.restride(size, stride, storage_offset or 0)
    if layout.may_overlap_itself() or layout.span() != x.numel() * x.dtype.itemsize:
        raise Unsupported("x has gaps, which the view may read")
    if view.offset * x.dtype.itemsize + view.span() > layout.span():
        raise Unsupported("the view reaches past x")
    if storage_offset is not None and not _starts_its_storage(first_operand(b.node)):
        raise Unsupported("the offset counts from a storage that x does not start")

    if x.stride != layout.stride:
        copied = b.empty(x.shape, x.dtype).restride(x.shape, layout.stride)
        b.call("TensorMove", [x], [copied])
        x = copied
    return x.restride(size, stride, view.offset)


@translates(aten._assert_tensor_metadata.default)
def checked_by_tracing(b: Builder, *arguments: Any, **options: Any) -> None:
    return None
