"""One call of an operator, from Values to an SkCall."""
import functools
from collections.abc import Mapping, Sequence
from ctypes import c_int64, string_at
from dataclasses import dataclass
from typing import Any

import torch

from static_kernel.library import (NO_BUFFER, AttributeKind, Role, SkAttribute, SkAttributes,
                                   SkCall, SkIntegers, SkTensor, SkTensors)
from static_kernel.value import Value

# CANN's numbers.
DTYPES = {
    torch.float32: 0, torch.float16: 1, torch.int8: 2, torch.int32: 3, torch.uint8: 4,
    torch.int16: 6, torch.uint16: 7, torch.uint32: 8, torch.int64: 9, torch.uint64: 10,
    torch.float64: 11, torch.bool: 12, torch.bfloat16: 27,
}


class Unsupported(Exception):
    """The node runs on PyTorch, and all that its row added is dropped."""


@dataclass(frozen=True)
class Known:
    """An input whose values are part of the kernel: a list such as axes, or one number."""

    values: Sequence[int] | bool | int | float
    dtype: torch.dtype = torch.int64


Operand = Value | Known | Sequence[Value] | None


class Call:
    def __init__(self, name: str, type: str, inputs: Sequence[Operand], outputs: Sequence[Operand],
                 attributes: Mapping[str, Any]) -> None:
        self.reads: list[int] = []  # the buffer of each input, with lists flattened
        self.writes: list[int] = []  # and of each output
        given = [_attribute(key, value) for key, value in attributes.items() if value is not None]
        self.described = SkCall(
            type.encode(), _tensors(inputs, self.reads), _tensors(outputs, self.writes),
            SkAttributes((SkAttribute * len(given))(*given), len(given)), name.encode())


@functools.lru_cache(maxsize=4096)
def _integers(numbers: tuple[int, ...]) -> SkIntegers:
    return SkIntegers((c_int64 * len(numbers))(*numbers), len(numbers))


def _tensor(value: Value, role: Role) -> SkTensor:
    if value.dtype not in DTYPES:
        raise Unsupported(f"no kernel takes {value.dtype}")
    stride = () if value.is_contiguous() else tuple(value.stride)
    return SkTensor(DTYPES[value.dtype], _integers(tuple(value.shape)), _integers(stride),
                    value.offset, role)


def tensor_of(number: bool | int | float, dtype: torch.dtype) -> torch.Tensor:
    """Converts as a cast does, so an integer wraps."""
    if not isinstance(number, (int, float)) or dtype not in DTYPES:
        raise Unsupported(f"no kernel takes {number} as {dtype}")
    exact = torch.float64
    if isinstance(number, int) and -2**63 <= number < 2**64:
        exact = torch.int64 if number < 2**63 else torch.uint64
    return torch.tensor(number, dtype=exact, device="cpu").to(dtype)


def _known(known: Known) -> SkTensor:
    if isinstance(known.values, Sequence):
        tensor = torch.tensor(known.values, dtype=known.dtype, device="cpu")
    else:
        tensor = tensor_of(known.values, known.dtype)
    return SkTensor(DTYPES[known.dtype], _integers(tuple(tensor.shape)),
                    values=string_at(tensor.data_ptr(), tensor.nbytes))


def _tensors(operands: Sequence[Operand], buffers: list[int]) -> SkTensors:
    tensors = []
    for operand in operands:
        if isinstance(operand, Value):
            tensors.append(_tensor(operand, Role.SINGLE))
            buffers.append(operand.buffer)
        elif isinstance(operand, Known):
            tensors.append(_known(operand))
            buffers.append(NO_BUFFER)
        elif not operand:
            tensors.append(SkTensor(role=Role.ABSENT))
            buffers.append(NO_BUFFER)
        else:
            for place, member in enumerate(operand):
                tensors.append(_tensor(member, Role.LIST_NEXT if place else Role.LIST_FIRST))
                buffers.append(member.buffer)
    return SkTensors((SkTensor * len(tensors))(*tensors), len(tensors))


def _attribute(key: str, value: Any) -> SkAttribute:
    name = key.encode()
    if isinstance(value, bool):
        return SkAttribute(name, AttributeKind.BOOL, integer=value)
    if isinstance(value, int):
        if not -2**63 <= value < 2**63:
            raise Unsupported(f"{key} does not fit in 64 bits")
        return SkAttribute(name, AttributeKind.INTEGER, integer=value)
    if isinstance(value, float):
        return SkAttribute(name, AttributeKind.FLOAT, real=value)
    if isinstance(value, str):
        return SkAttribute(name, AttributeKind.STRING, string=value.encode())
    if isinstance(value, torch.dtype):
        return SkAttribute(name, AttributeKind.INTEGER, integer=DTYPES[value])
    return SkAttribute(name, AttributeKind.INTEGERS, integers=_integers(tuple(value)))
