"""Matrix products. A factor goes in as the view that it is, so that a weight can be packed."""
import torch

from static_kernel.aten import aten, translates
from static_kernel.aten.operands import Number, call, compute, widened
from static_kernel.builder import Builder, Value


def multiply(b: Builder, left: Value, right: Value, bias: Value | None,
             dtype: torch.dtype) -> Value:
    y = b.empty((*left.shape[:-1], right.shape[-1]), dtype)
    if left.ndim == 2:
        b.call("MatMul", [left, right, bias], [y])
    else:
        b.call("BatchMatMulV2", [left, right, bias, None], [y])
    return y


@translates(aten.mm.default, aten.bmm.default)
def mm(b: Builder, left: Value, right: Value) -> Value:
    if left.shape[-1] == 1:  # as a rotary embedding's angles are made; this way it fuses
        return call(b, "Mul", [left, right], b.result.dtype)
    return multiply(b, left, right, None, b.result.dtype)


@translates(aten.addmm.default, aten.baddbmm.default)
def addmm(b: Builder, bias: Value, left: Value, right: Value, *, beta: Number = 1,
          alpha: Number = 1) -> Value:
    dtype = b.result.dtype
    if alpha == 1 and beta in (0, 1):
        return multiply(b, left, right, bias if beta else None, dtype)

    # With a beta of 0, not even the NaNs of the bias count.
    wide = widened(dtype)
    y = compute(b, "Mul", multiply(b, left, right, None, wide), alpha, dtype=wide)
    if beta != 0:
        y = compute(b, "AxpyV2", y, bias, beta, dtype=wide)
    return b.cast(y, dtype)


@translates(aten.mv.default)
def mv(b: Builder, matrix: Value, vector: Value) -> Value:
    """As a row times the transpose, since it is the second factor that is packed."""
    return mm(b, vector.unsqueeze(0), matrix.permute((1, 0))).select(0, 0)


@translates(aten.dot.default, aten.vdot.default)
def dot(b: Builder, x: Value, other: Value) -> Value:
    return mv(b, x.unsqueeze(0), other).select(0, 0)
