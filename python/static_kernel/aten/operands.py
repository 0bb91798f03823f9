"""What rows compute with: element-wise calls on tensors and Python numbers."""
import itertools
import math
from typing import Any

import torch

from static_kernel.builder import Builder, Known, Unsupported, Value

Number = bool | int | float
Operand = Value | Number


def widened(dtype: torch.dtype) -> torch.dtype:
    """The dtype that PyTorch computes this one in."""
    return torch.float32 if dtype in (torch.float16, torch.bfloat16) else dtype


def common_dtype(x: Operand, other: Operand) -> torch.dtype:
    """By PyTorch's rules, in which numbers and tensors of no dims count for less."""
    def stand_in(operand: Operand) -> Any:
        if isinstance(operand, Value):
            return torch.empty((1,) * operand.ndim, dtype=operand.dtype, device="meta")
        return operand
    return torch.result_type(stand_in(x), stand_in(other))


def convert(b: Builder, operand: Operand, dtype: torch.dtype) -> Value | Known:
    """A number, or a constant of no dims, becomes a constant of the kernel's expression."""
    value = operand if isinstance(operand, Value) else b.scalar(operand, dtype)
    constant = b.buffers[value.buffer].constant
    if constant is not None and constant.ndim == value.ndim == 0:
        number = constant.to(dtype).item()
        if math.isfinite(number):  # a dump is JSON, which has no infinity or NaN
            return Known(number, widened(dtype))  # and a key has no bfloat16
    return b.cast(value, dtype)


def expect_in_range(operand: Operand | None, dtype: torch.dtype) -> None:
    """For operators whose own kernel raises if a number overflows their dtype."""
    if not isinstance(operand, Number) or dtype == torch.bool:
        return
    if dtype.is_floating_point:
        fits = not math.isfinite(operand) or abs(operand) <= torch.finfo(dtype).max
    else:
        fits = torch.iinfo(dtype).min <= operand <= torch.iinfo(dtype).max
    if not fits:
        raise Unsupported(f"{operand} overflows {dtype}")


def call(b: Builder, type: str, inputs: list[Value | Known], dtype: torch.dtype,
         **attributes: Any) -> Value:
    """An element-wise call on inputs as they are, with a new result of this dtype."""
    if widened(dtype) != dtype and all(x.dtype != dtype for x in inputs):  # all are numbers
        return b.cast(call(b, type, inputs, widened(dtype), **attributes), dtype)

    shapes = [reversed(x.shape) for x in inputs if isinstance(x, Value)]
    columns = itertools.zip_longest(*shapes, fillvalue=1)
    y = b.empty([min(sizes) and max(sizes) for sizes in columns][::-1], dtype)
    b.call(type, inputs, [y], **attributes)
    return y


def compute(b: Builder, type: str, *operands: Operand, dtype: torch.dtype | None = None,
            **attributes: Any) -> Value:
    """An element-wise call in one dtype, which by default is that of the node's result."""
    dtype = dtype or b.result.dtype
    return call(b, type, [convert(b, x, dtype) for x in operands], dtype, **attributes)


def filled(b: Builder, shape: tuple[int, ...], number: Number, dtype: torch.dtype) -> Value:
    """One element, seen at every index."""
    return b.scalar(number, dtype).expand(shape)
