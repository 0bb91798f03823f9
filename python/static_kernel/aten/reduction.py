"""Reductions. They keep their axes while they work, and end as a view with the result's shape."""
import math
from typing import Any

import torch

from static_kernel.aten import aten, translates
from static_kernel.aten.operands import Number, compute, filled, widened
from static_kernel.builder import Builder, Known, Value

Dims = list[int] | int | None


def axes_of(x: Value, dims: Dims) -> list[int]:
    """No dims means all of them. A tensor that has none takes 0 and -1 all the same."""
    if isinstance(dims, int):
        dims = [dims]
    if not dims or x.ndim == 0:
        return list(range(x.ndim))
    return sorted(dim % x.ndim for dim in dims)


def kept_shape(x: Value, axes: list[int]) -> tuple[int, ...]:
    return tuple(1 if axis in axes else size for axis, size in enumerate(x.shape))


def reduce(b: Builder, type: str, x: Value, axes: list[int]) -> Value:
    shape = kept_shape(x, axes)
    if shape == x.shape:
        return x
    y = b.empty(shape, x.dtype)
    b.call(type, [x, Known(axes)], [y], keep_dims=True)
    return y


def as_result(b: Builder, y: Value, index: int | None = None) -> Value:
    result = b.result if index is None else b.result[index]
    return b.reshape(b.cast(y, result.dtype), result.shape)


def plain(type: str, *operators: Any) -> None:
    @translates(*operators)
    def row(b: Builder, x: Value, dim: Dims = None, keepdim: bool = False, **_: Any) -> Value:
        return as_result(b, reduce(b, type, b.cast(x, b.result.dtype), axes_of(x, dim)))


plain("ReduceSum", aten.sum.default, aten.sum.dim_IntList)
plain("ReduceMean", aten.mean.default, aten.mean.dim)
plain("ReduceMax", aten.max.default, aten.amax.default)
plain("ReduceMin", aten.min.default, aten.amin.default)


def truth(type: str, of_nothing: bool, packet: Any) -> None:
    @translates(packet.default, packet.dim, packet.dims)
    def row(b: Builder, x: Value, dim: Dims = None, keepdim: bool = False) -> Value:
        if x.numel() == 0:
            return filled(b, b.result.shape, of_nothing, b.result.dtype)
        axes = [] if dim in ([], ()) else axes_of(x, dim)
        return as_result(b, reduce(b, type, b.cast(x, torch.bool), axes))


truth("ReduceMax", False, aten.any)
truth("ReduceMin", True, aten.all)


@translates(aten.prod.default, aten.prod.dim_int)
def prod(b: Builder, x: Value, dim: Dims = None, keepdim: bool = False, **_: Any) -> Value:
    """It is rare, so it has no kernel: one half is multiplied by the other until one is left."""
    dtype = b.result.dtype
    if x.numel() == 0:
        return filled(b, b.result.shape, 1, dtype)
    if dim is None or x.ndim == 0:
        x, dim = b.reshape(x, (x.numel(),)), 0

    x, (axis,), odd_ones = b.cast(x, dtype), axes_of(x, dim), []
    while (size := x.shape[axis]) > 1:
        if size % 2:
            odd_ones.append(x.narrow(axis, size - 1, 1))
        halves = (x.narrow(axis, start, size // 2) for start in (0, size // 2))
        x = compute(b, "Mul", *halves, dtype=widened(dtype))
    for odd_one in odd_ones:
        x = compute(b, "Mul", x, odd_one, dtype=widened(dtype))
    return as_result(b, x)


# Extremes and their places.

def reverse_order(b: Builder, x: Value) -> Value:
    """Its own inverse. NaN stays NaN, and so comes first either way, as in PyTorch."""
    return compute(b, "Neg" if x.dtype.is_floating_point else "Invert", x, dtype=x.dtype)


def searchable(b: Builder, x: Value, dim: int | None, least: bool) -> tuple[Value, int]:
    """A tensor and its axis, whose first maximum is the extreme that is wanted."""
    if dim is None or x.ndim == 0:
        x, dim = b.reshape(x, (x.numel(),)), 0
    if not x.dtype.is_floating_point:
        x = b.cast(x, torch.promote_types(x.dtype, torch.int32))
    return reverse_order(b, x) if least else x, dim % x.ndim


def extremes(with_values: Any, without: Any, least: bool) -> None:
    @translates(without)
    def places(b: Builder, x: Value, dim: int | None = None, keepdim: bool = False) -> Value:
        x, axis = searchable(b, x, dim, least)
        indices = b.empty(x.shape[:axis] + x.shape[axis + 1:], torch.int64)
        b.call("ArgMaxV2", [x, Known([axis])], [indices])
        return as_result(b, indices)

    @translates(with_values)
    def both(b: Builder, x: Value, dim: int, keepdim: bool = False) -> tuple[Value | None, ...]:
        if not b.is_read(1):
            values = reduce(b, "ReduceMin" if least else "ReduceMax", x, axes_of(x, dim))
            return as_result(b, values, 0), None

        x, axis = searchable(b, x, dim, least)
        values, indices = (b.empty(kept_shape(x, [axis]), t) for t in (x.dtype, torch.int64))
        b.call("ArgMaxWithValue", [x], [indices, values], dimension=axis, keep_dims=True)
        if least:
            values = reverse_order(b, values)
        return as_result(b, values, 0), as_result(b, indices, 1)


extremes(aten.max.dim, aten.argmax.default, least=False)
extremes(aten.min.dim, aten.argmin.default, least=True)


# Statistics.

def spread(alone: Any, with_mean: Any, root: bool) -> None:
    @translates(alone, with_mean)
    def row(b: Builder, x: Value, dim: Dims = None, *, correction: Number | None = None,
            keepdim: bool = False) -> Value | tuple[Value, ...]:
        axes, wide = axes_of(x, dim), widened(x.dtype)
        count = math.prod(x.shape[axis] for axis in axes)
        freedom = max(0, count - (1 if correction is None else correction))

        # About the mean, in a second pass, so that nothing cancels.
        mean = reduce(b, "ReduceMean", b.cast(x, wide), axes)
        squares = compute(b, "Square", compute(b, "Sub", x, mean, dtype=wide), dtype=wide)
        y = compute(b, "RealDiv", reduce(b, "ReduceSum", squares, axes), freedom, dtype=wide)
        if root:
            y = compute(b, "Sqrt", y, dtype=wide)

        if isinstance(b.result, torch.Tensor):
            return as_result(b, y)
        return as_result(b, y, 0), as_result(b, mean, 1)


spread(aten.var.correction, aten.var_mean.correction, root=False)
spread(aten.std.correction, aten.std_mean.correction, root=True)


@translates(aten.linalg_vector_norm.default)
def vector_norm(b: Builder, x: Value, ord: Number = 2, dim: Dims = None, keepdim: bool = False,
                **_: Any) -> Value:
    x = b.cast(x if x.ndim else x.unsqueeze(0), b.result.dtype)
    axes = axes_of(x, dim)
    y = b.empty(kept_shape(x, axes), x.dtype)
    # This much counts as infinite, and a dump can hold it.
    b.call("LpNormV2", [x], [y], p=float(max(-2 ** 31, min(ord, 2 ** 31))), axes=axes, keepdim=True)
    return as_result(b, y)
