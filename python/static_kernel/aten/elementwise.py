"""Arithmetic, comparisons, logic and activations.

As in PyTorch, the operands are first converted to their common dtype. The casts fuse away.
"""
import struct
from typing import Any

import torch

from static_kernel.aten import aten, translates
from static_kernel.aten.operands import (Number, Operand, call, common_dtype, compute, convert,
                                         expect_in_range, widened)
from static_kernel.builder import Builder, Known, Unsupported, Value


def direct(type: str, *operators: Any, **attributes: Any) -> None:
    """Operators that are one call on their operands."""
    @translates(*operators)
    def row(b: Builder, *operands: Operand) -> Value:
        return compute(b, type, *operands, **attributes)


direct("Abs", aten.abs.default)
direct("BitwiseAnd", aten.bitwise_and.Tensor, aten.bitwise_and.Scalar, aten.logical_and.default)
direct("BitwiseOr", aten.bitwise_or.Tensor, aten.bitwise_or.Scalar, aten.logical_or.default)
direct("BitwiseXor", aten.bitwise_xor.Tensor, aten.bitwise_xor.Scalar, aten.logical_xor.default)
direct("Cos", aten.cos.default)
direct("Erf", aten.erf.default)
direct("Exp", aten.exp.default)
direct("Exp", aten.exp2.default, base=2.0)
direct("Expm1", aten.expm1.default)
direct("HardSigmoid", aten.hardsigmoid.default)
direct("HardSwish", aten.hardswish.default)
direct("Invert", aten.bitwise_not.default, aten.logical_not.default)
direct("LeftShift", aten.bitwise_left_shift.Tensor, aten.bitwise_left_shift.Tensor_Scalar,
       aten.__lshift__.Tensor, aten.__lshift__.Scalar)
direct("Log", aten.log.default)
direct("Log", aten.log10.default, base=10.0)
direct("Log", aten.log2.default, base=2.0)
direct("Log1p", aten.log1p.default)
direct("Maximum", aten.maximum.default)
direct("Minimum", aten.minimum.default)
direct("Mish", aten.mish.default)
direct("Neg", aten.neg.default)
direct("Pow", aten.pow.Tensor_Tensor, aten.pow.Scalar)
direct("PRelu", aten._prelu_kernel.default)
direct("Reciprocal", aten.reciprocal.default)
direct("Relu", aten.relu.default)
direct("RightShift", aten.bitwise_right_shift.Tensor, aten.bitwise_right_shift.Tensor_Scalar,
       aten.__rshift__.Tensor, aten.__rshift__.Scalar)
direct("Rsqrt", aten.rsqrt.default)
direct("Sigmoid", aten.sigmoid.default)
direct("Sign", aten.sign.default, aten.sgn.default)
direct("Sin", aten.sin.default)
direct("Sqrt", aten.sqrt.default)
direct("Swish", aten.silu.default)
direct("Tanh", aten.tanh.default)


def rounding(type: str, operator: Any) -> None:
    @translates(operator)
    def row(b: Builder, x: Value) -> Value:
        return compute(b, type, x) if x.dtype.is_floating_point else x


rounding("Ceil", aten.ceil.default)
rounding("Floor", aten.floor.default)
rounding("Round", aten.round.default)
rounding("Trunc", aten.trunc.default)


def comparison(type: str, packet: Any) -> None:
    @translates(packet.Tensor, packet.Scalar)
    def row(b: Builder, x: Value, other: Operand) -> Value:
        dtype = common_dtype(x, other)
        return call(b, type, [convert(b, x, dtype), convert(b, other, dtype)], torch.bool)


comparison("Equal", aten.eq)
comparison("Greater", aten.gt)
comparison("GreaterEqual", aten.ge)
comparison("Less", aten.lt)
comparison("LessEqual", aten.le)
comparison("NotEqual", aten.ne)


@translates(aten.isnan.default)
def isnan(b: Builder, x: Value) -> Value:
    return call(b, "IsNan", [x], torch.bool)


@translates(aten.isinf.default)
def isinf(b: Builder, x: Value) -> Value:
    return call(b, "IsInf", [x], torch.bool)


# Arithmetic.

@translates(aten.add.Tensor, aten.add.Scalar)
def add(b: Builder, x: Operand, other: Operand, alpha: Number = 1) -> Value:
    if alpha != 1:
        return compute(b, "AxpyV2", x, other, alpha)
    # The passes recognise a norm's epsilon in this form.
    if b.result.dtype == torch.float32 and isinstance(other, float) and abs(other) < 1:
        return compute(b, "Adds", x, value=other)
    return compute(b, "Add", x, other)


@translates(aten.sub.Tensor, aten.sub.Scalar)
def sub(b: Builder, x: Operand, other: Operand, alpha: Number = 1) -> Value:
    if alpha == 1:
        return compute(b, "Sub", x, other)
    return compute(b, "AxpyV2", x, other, -alpha)


@translates(aten.rsub.Tensor, aten.rsub.Scalar)
def rsub(b: Builder, x: Value, other: Operand, alpha: Number = 1) -> Value:
    return sub(b, other, x, alpha)


def is_single(operand: Operand) -> bool:
    return not isinstance(operand, Value) or operand.numel() == 1


def scale(b: Builder, type: str, x: Operand, other: Operand) -> Value:
    """A lone factor or divisor is not rounded to 16 bits."""
    dtype = b.result.dtype
    factor = convert(b, other, widened(dtype) if is_single(other) else dtype)
    return call(b, type, [convert(b, x, dtype), factor], dtype)


@translates(aten.mul.Tensor, aten.mul.Scalar)
def mul(b: Builder, x: Operand, other: Operand) -> Value:
    return scale(b, "Mul", x, other)


def divisor(b: Builder, other: Operand) -> Operand:
    """Dividing an integer by 0 must raise, where our kernels would give 0."""
    dtype = b.result.dtype
    if dtype.is_floating_point:
        return other
    if not isinstance(other, Value):
        if other % 2 ** (8 * dtype.itemsize) == 0:
            raise Unsupported("it divides an integer by 0")
        return other

    # Each 0 asks for the second element of a list that has only one.
    other = b.cast(other, dtype)
    index = b.cast(call(b, "Equal", [other, convert(b, 0, dtype)], torch.bool), torch.int32)
    ones = b.empty(other.shape, dtype)
    b.call("GatherV2", [b.scalar(1, dtype).unsqueeze(0), index, Known([0])], [ones])
    return compute(b, "Mul", other, ones)


@translates(aten.floor_divide.default)
def floor_divide(b: Builder, x: Operand, other: Operand) -> Value:
    return scale(b, "FloorDiv", x, divisor(b, other))


@translates(aten.div.Tensor, aten.div.Scalar, aten.div.Tensor_mode, aten.div.Scalar_mode)
def div(b: Builder, x: Operand, other: Operand, *, rounding_mode: str | None = None) -> Value:
    dtype = b.result.dtype
    if rounding_mode == "floor":
        return floor_divide(b, x, other)
    if rounding_mode is None or not dtype.is_floating_point:
        return scale(b, "RealDiv", x, divisor(b, other))

    if isinstance(x, Value):
        x = b.cast(x, dtype)
    quotient = compute(b, "RealDiv", x, other, dtype=widened(dtype) if is_single(other) else dtype)
    return b.cast(compute(b, "Trunc", quotient, dtype=quotient.dtype), dtype)


@translates(aten.remainder.Tensor, aten.remainder.Scalar, aten.remainder.Scalar_Tensor)
def remainder(b: Builder, x: Operand, other: Operand) -> Value:
    return compute(b, "FloorMod", x, divisor(b, other))


@translates(aten.fmod.Tensor, aten.fmod.Scalar)
def fmod(b: Builder, x: Value, other: Operand) -> Value:
    return compute(b, "Mod", x, divisor(b, other))


@translates(aten.pow.Tensor_Scalar)
def power(b: Builder, x: Value, exponent: Number) -> Value:
    dtype = b.result.dtype
    if exponent < 0 and not dtype.is_floating_point:
        raise Unsupported("a negative power of an integer raises")
    expect_in_range(exponent, dtype)

    if exponent == 1:
        return b.cast(x, dtype)
    if type := {2: "Square", 0.5: "Sqrt", -0.5: "Rsqrt", -1: "Reciprocal"}.get(exponent):
        return compute(b, type, x)
    if exponent not in (3, -2):
        return compute(b, "Pow", x, exponent)

    x = b.cast(x, dtype)
    square = compute(b, "Square", x, dtype=widened(dtype))
    if exponent == 3:
        return call(b, "Mul", [square, x], dtype)
    return b.cast(compute(b, "Reciprocal", square, dtype=square.dtype), dtype)


@translates(aten.tan.default)
def tan(b: Builder, x: Value) -> Value:
    wide = widened(b.result.dtype)
    sine, cosine = (compute(b, type, x, dtype=wide) for type in ("Sin", "Cos"))
    return b.cast(compute(b, "RealDiv", sine, cosine, dtype=wide), b.result.dtype)


# Choices.

@translates(aten.where.self)
def where(b: Builder, condition: Value, x: Operand, other: Operand) -> Value:
    dtype = b.result.dtype
    return call(b, "SelectV2", [condition, convert(b, x, dtype), convert(b, other, dtype)], dtype)


@translates(aten.masked_fill.Scalar)
def masked_fill(b: Builder, x: Value, mask: Value, value: Number) -> Value:
    expect_in_range(value, x.dtype)
    return where(b, mask, value, x)


@translates(aten.clamp.default, aten.clamp.Tensor, aten.clamp_min.default, aten.clamp_min.Tensor)
def clamp(b: Builder, x: Value, min: Operand | None = None, max: Operand | None = None) -> Value:
    expect_in_range(min, b.result.dtype)
    expect_in_range(max, b.result.dtype)
    if min is not None and max is not None:
        return compute(b, "ClipByValue", x, min, max)
    if min is not None:
        return compute(b, "Maximum", x, min)
    assert max is not None
    return compute(b, "Minimum", x, max)


@translates(aten.clamp_max.default, aten.clamp_max.Tensor)
def clamp_max(b: Builder, x: Value, max: Operand) -> Value:
    return clamp(b, x, None, max)


# Activations with settings.

@translates(aten.hardtanh.default)
def hardtanh(b: Builder, x: Value, min_val: Number = -1, max_val: Number = 1) -> Value:
    return clamp(b, x, min_val, max_val)


@translates(aten.gelu.default)
def gelu(b: Builder, x: Value, *, approximate: str = "none") -> Value:
    return compute(b, "GeluV2", x, approximate=approximate)


@translates(aten.leaky_relu.default)
def leaky_relu(b: Builder, x: Value, negative_slope: Number = 0.01) -> Value:
    return call(b, "PRelu", [x, convert(b, negative_slope, widened(x.dtype))], x.dtype)


def activate(b: Builder, type: str, x: Value, **settings: Number) -> Value:
    """An attribute is a float, which has too few digits for a double."""
    for name, value in settings.items():
        if not abs(value) <= torch.finfo(torch.float32).max:
            raise Unsupported(f"{name} is {value}, which overflows a float")
        if x.dtype == torch.float64 and struct.unpack("f", struct.pack("f", value)) != (value,):
            raise Unsupported(f"{name} is {value}, which a float does not hold")
    attributes: dict[str, Any] = {name: float(value) for name, value in settings.items()}
    return compute(b, type, x, **attributes)


@translates(aten.elu.default)
def elu(b: Builder, x: Value, alpha: Number = 1, scale: Number = 1,
        input_scale: Number = 1) -> Value:
    return activate(b, "Elu", x, alpha=alpha, scale=scale, input_scale=input_scale)


@translates(aten.softplus.default)
def softplus(b: Builder, x: Value, beta: Number = 1, threshold: Number = 20) -> Value:
    return activate(b, "Softplus", x, beta=beta, threshold=threshold)
