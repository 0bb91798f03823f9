"""Gathers, scatters and embeddings.

A scatter copies its input and updates the copy. C removes the copy wherever that is safe.
"""
import math
from collections.abc import Sequence
from typing import Any

import torch

from static_kernel.aten import aten, translates
from static_kernel.aten.operands import call, compute, expect_in_range, filled, widened
from static_kernel.builder import Builder, Known, Unsupported, Value

BAG_MODES = ("sum", "mean", "max")
REDUCTIONS = {"add": "add", "sum": "add", "mean": "add", "multiply": "mul", "prod": "mul",
              "amax": "max", "amin": "min"}


def _at_least_1d(x: Value) -> Value:
    return x if x.ndim else x.unsqueeze(0)


def _is_mask(index: Value | None) -> bool:
    return index is not None and index.dtype in (torch.bool, torch.uint8)


def _full(b: Builder, shape: tuple[int, ...], number: float, dtype: torch.dtype) -> Value:
    return b.copy(filled(b, shape, number, dtype))


def _marks(indices: Sequence[Value | None]) -> tuple[Known, list[Value]]:
    """Which axes are indexed, and by what."""
    if any(map(_is_mask, indices)):
        raise Unsupported("the number of elements that a mask picks depends on its data")
    return (Known([int(index is not None) for index in indices]),
            [index for index in indices if index is not None])


def _put(b: Builder, y: Value, indices: Sequence[Value | None], updates: Value,
         reduction: str = "none", counts_from_end: bool = False) -> None:
    b.call("InplaceIndexPut", [y, updates, *_marks(indices)], [], reduction=reduction,
           negative_index_support=counts_from_end)


@translates(aten.embedding.default)
def embedding(b: Builder, weight: Value, indices: Value, padding_idx: int = -1,
              scale_grad_by_freq: bool = False, sparse: bool = False) -> Value:
    y = b.output()
    b.call("GatherV2", [weight, indices, Known([0])], [y])
    return y


@translates(aten.embedding_dense_backward.default)
def embedding_dense_backward(b: Builder, grad_output: Value, indices: Value, num_weights: int,
                             padding_idx: int, scale_grad_by_freq: bool) -> Value:
    dtype = widened(grad_output.dtype)
    sums = _full(b, (num_weights, grad_output.shape[-1]), 0, dtype)
    _put(b, sums, [indices], b.cast(grad_output, dtype), "add")
    if padding_idx >= 0:
        row = sums.select(0, padding_idx)
        b.call("TensorMove", [filled(b, row.shape, 0, dtype)], [row])

    if scale_grad_by_freq:
        counts = _full(b, (num_weights, 1), 0, dtype)
        _put(b, counts, [indices], b.scalar(1, dtype), "add")
        sums = call(b, "RealDiv", [sums, compute(b, "Maximum", counts, 1, dtype=dtype)], dtype)
    return b.cast(sums, grad_output.dtype)


@translates(aten._embedding_bag.default, aten._embedding_bag_forward_only.default)
def embedding_bag(b: Builder, weight: Value, indices: Value, offsets: Value,
                  scale_grad_by_freq: bool = False, mode: int = 0, sparse: bool = False,
                  per_sample_weights: Value | None = None, include_last_offset: bool = False,
                  padding_idx: int = -1) -> tuple[Value | None, ...]:
    if any(b.is_read(index) for index in (1, 2, 3)):
        raise Unsupported("the results for the backward pass are private to PyTorch's kernels")
    y = b.output(0)
    b.call("EmbeddingBag", [weight, indices, offsets, per_sample_weights], [y],
           mode=BAG_MODES[mode], include_last_offset=include_last_offset,
           padding_idx=max(padding_idx, -1))
    return y, None, None, None


@translates(aten.index_select.default)
def index_select(b: Builder, x: Value, dim: int, index: Value) -> Value:
    y = b.output()
    b.call("GatherV2", [_at_least_1d(x), _at_least_1d(index), Known([dim])], [_at_least_1d(y)])
    return y


@translates(aten.take.default)
def take(b: Builder, x: Value, index: Value) -> Value:
    y = b.output()
    b.call("GatherV2", [b.reshape(x, (x.numel(),)), index, Known([0])], [y],
           negative_index_support=True)
    return y


@translates(aten.index.Tensor, aten._unsafe_index.Tensor)
def index_tensor(b: Builder, x: Value, indices: Sequence[Value | None]) -> Value:
    marks, present = _marks(indices)
    y = b.output()
    b.call("Index", [x, marks, None, present], [y])
    return y


@translates(aten.gather.default)
def gather(b: Builder, x: Value, dim: int, index: Value, *, sparse_grad: bool = False) -> Value:
    y = b.output()
    if y.numel():
        b.call("GatherElements", [_at_least_1d(x), _at_least_1d(index)], [_at_least_1d(y)], dim=dim)
    return y


def _put_where(b: Builder, x: Value, first_axis: int, mask: Value, value: Value,
               accumulate: bool) -> Value:
    """`value` is the same for all that the mask picks, so their number does not matter."""
    while first_axis + mask.ndim < x.ndim:
        mask = mask.unsqueeze(mask.ndim)
    if accumulate:
        value = compute(b, "LogicalOr" if x.dtype == torch.bool else "Add", x, value)
    return call(b, "SelectV2", [b.cast(mask, torch.bool), value, x], x.dtype)


@translates(aten.index_put.default, aten._unsafe_index_put.default)
def index_put(b: Builder, x: Value, indices: Sequence[Value | None], values: Value,
              accumulate: bool = False) -> Value:
    if values.dtype != x.dtype:
        raise Unsupported("the dtypes differ")
    present = [(axis, index) for axis, index in enumerate(indices) if index is not None]
    if len(present) == 1 and _is_mask(present[0][1]) and values.numel() == 1:
        return _put_where(b, x, *present[0], b.reshape(values, ()), accumulate)

    y = b.copy(x)
    _put(b, y, indices, values, "add" if accumulate else "none", counts_from_end=True)
    return y


def _put_along(b: Builder, x: Value, dim: int, index: Value, source: Value, reduction: str = "none",
               counts_from_end: bool = False) -> Value:
    y = b.copy(x)
    indices: list[Value | None] = [None] * (dim % max(x.ndim, 1))
    _put(b, _at_least_1d(y), [*indices, _at_least_1d(index)], source, reduction, counts_from_end)
    return y


def _expect_slices(x: Value, dim: int, index: Value, source: Value) -> None:
    """C would broadcast a source that PyTorch refuses."""
    shape = list(_at_least_1d(x).shape)
    shape[dim] = index.numel()
    if list(_at_least_1d(source).shape) != shape:
        raise Unsupported("the source does not have one slice for each index")


@translates(aten.index_copy.default)
def index_copy(b: Builder, x: Value, dim: int, index: Value, source: Value) -> Value:
    _expect_slices(x, dim, index, source)
    return _put_along(b, x, dim, index, source)


@translates(aten.index_add.default)
def index_add(b: Builder, x: Value, dim: int, index: Value, source: Value, *,
              alpha: float = 1) -> Value:
    _expect_slices(x, dim, index, source)
    if alpha != 1:
        source = compute(b, "Mul", source, alpha)
    return _put_along(b, x, dim, index, source, "add")


def _as_value(b: Builder, value: Value | float, dtype: torch.dtype) -> Value:
    expect_in_range(value, dtype)
    return b.cast(value, dtype) if isinstance(value, Value) else b.scalar(value, dtype)


@translates(aten.index_fill.int_Scalar, aten.index_fill.int_Tensor)
def index_fill(b: Builder, x: Value, dim: int, index: Value, value: Value | float) -> Value:
    return _put_along(b, x, dim, index, _as_value(b, value, x.dtype), counts_from_end=True)


def _scatter(b: Builder, y: Value, dim: int, index: Value, source: Value, reduction: str) -> None:
    """A source that is not a scalar may be larger than the index."""
    if index.numel() == 0:
        return
    index = _at_least_1d(index)
    for axis, extent in enumerate(index.shape[:source.ndim]):
        if extent > source.shape[axis]:
            raise Unsupported("the source is smaller than the index")
        source = source.narrow(axis, 0, extent)
    b.call("InplaceScatterElements", [_at_least_1d(y), index, source], [], axis=dim,
           reduction=reduction)


@translates(aten.scatter.src, aten.scatter.reduce)
def scatter(b: Builder, x: Value, dim: int, index: Value, src: Value, *,
            reduce: str | None = None) -> Value:
    y = b.copy(x)
    _scatter(b, y, dim, index, src, REDUCTIONS[reduce] if reduce else "none")
    return y


@translates(aten.scatter.value, aten.scatter.value_reduce)
def scatter_value(b: Builder, x: Value, dim: int, index: Value, value: float,
                  **keywords: Any) -> Value:
    return scatter(b, x, dim, index, _as_value(b, value, x.dtype), **keywords)


def _identity(reduction: str, dtype: torch.dtype) -> float:
    if reduction in ("add", "mul"):
        return int(reduction == "mul")
    if dtype == torch.bool:
        return reduction == "min"
    if dtype.is_floating_point:
        return math.inf if reduction == "min" else -math.inf
    return torch.iinfo(dtype).max if reduction == "min" else torch.iinfo(dtype).min


@translates(aten.scatter_reduce.two)
def scatter_reduce(b: Builder, x: Value, dim: int, index: Value, src: Value, reduce: str, *,
                   include_self: bool = True) -> Value:
    reduction = REDUCTIONS[reduce]
    dtype = widened(x.dtype) if reduction in ("add", "mul") else x.dtype  # so that it rounds once
    y = b.copy(b.cast(x, dtype))
    if not include_self:
        _scatter(b, y, dim, index, b.scalar(_identity(reduction, dtype), dtype), "none")
    _scatter(b, y, dim, index, b.cast(src, dtype), reduction)
    if reduce != "mean":
        return b.cast(y, x.dtype)

    counts = _full(b, x.shape, int(include_self), torch.int64)
    _scatter(b, counts, dim, index, b.scalar(1, torch.int64), "add")
    divisor = compute(b, "Maximum", counts, 1, dtype=torch.int64)
    division = "RealDiv" if dtype.is_floating_point else "FloorDiv"
    return b.cast(compute(b, division, y, divisor, dtype=dtype), x.dtype)


@translates(aten.scatter_add.default)
def scatter_add(b: Builder, x: Value, dim: int, index: Value, src: Value) -> Value:
    return scatter_reduce(b, x, dim, index, src, "sum")


@translates(aten.histc.default)
def histc(b: Builder, x: Value, bins: int = 100, min: float = 0, max: float = 0) -> Value:
    if x.dtype not in (torch.float32, torch.float64) or not -math.inf < min < max < math.inf:
        raise Unsupported("only a stated, finite range of float or double is counted")
    scaled = compute(b, "Mul", compute(b, "Sub", x, min), bins)
    places = compute(b, "RealDiv", scaled, compute(b, "Sub", max, b.scalar(min, x.dtype)))
    places = compute(b, "Minimum", places, bins - 1, dtype=torch.int64)

    # What is out of range, or NaN, goes to one more bin.
    for comparison, bound in ("GreaterEqual", min), ("LessEqual", max):
        is_inside = call(b, comparison, [x, Known(bound, x.dtype)], torch.bool)
        places = call(b, "SelectV2", [is_inside, places, Known(bins, torch.int64)], torch.int64)
    counts = _full(b, (bins + 1,), 0, torch.int64)
    _put(b, counts, [places], b.scalar(1, torch.int64), "add")
    return b.cast(counts.narrow(0, 0, bins), x.dtype)
