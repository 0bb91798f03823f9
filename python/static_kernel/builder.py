"""What a row of the table in aten/ uses to turn one node into calls."""
import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import Node

from static_kernel.call import DTYPES, Call, Known, Operand, Unsupported, tensor_of
from static_kernel.library import SkError, library
from static_kernel.sizes import Sizes
from static_kernel.value import Value, contiguous_strides

__all__ = ["DTYPES", "Buffer", "Builder", "Known", "Unsupported", "Value"]

Scalars = dict[tuple[str, torch.dtype], Value]  # by repr, which tells 0.0 from -0.0


@dataclass
class Buffer:
    name: str
    size: int  # in bytes
    source: Node | None = None  # whose tensor it is, if PyTorch makes it: an input, for one
    constant: torch.Tensor | None = None  # its contents, if they never change
    result: Value | None = None  # the tensor that PyTorch gets, if it is made for one


class Builder:
    """The graph is functional: a row never writes to its inputs, and may return a view of one."""

    def __init__(self, buffers: list[Buffer], scalars: Scalars, node: Node, sizes: Sizes) -> None:
        self.buffers = buffers  # of the whole graph
        self._scalars = scalars  # likewise
        self.node = node
        self.result = sizes.result_of(node)  # what PyTorch would give, without the data
        self._sizes = sizes
        self.calls: list[Call] = []
        self._made = 0  # how many buffers

    def is_read(self, index: int) -> bool:
        """Whether anything uses that one of the node's results. If not, it may be None."""
        return any(user.target is not operator.getitem or (user.args[1] == index and user.users)
                   for user in self.node.users)

    def operand(self, index: int) -> Any:
        """An argument as PyTorch would have it, with its strides but without the data."""
        argument = self.node.args[index]
        return self._sizes.result_of(argument) if isinstance(argument, Node) else argument

    def empty(self, shape: Sequence[int], dtype: torch.dtype) -> Value:
        """A new contiguous temporary."""
        name = f"{self.node.name}.{self._made}" if self._made else self.node.name
        self._made += 1
        self.buffers.append(Buffer(name, math.prod(shape) * dtype.itemsize))
        return Value(len(self.buffers) - 1, dtype, tuple(shape), contiguous_strides(shape))

    def output(self, index: int | None = None) -> Value:
        """A temporary for the node's result, or for one of them."""
        result = self.result if index is None else self.result[index]
        return self.empty(result.shape, result.dtype)

    def constant(self, tensor: torch.Tensor) -> Value:
        """Contents that the row has computed, such as a table."""
        value = self.empty(tensor.shape, tensor.dtype)
        self.buffers[value.buffer].constant = tensor.contiguous()
        return value

    def scalar(self, number: bool | int | float, dtype: torch.dtype) -> Value:
        """A constant of no dims. Unlike a Known, it is no part of the kernel.

        Equal ones share a buffer, so that the graph can see equal calls on them, such as those
        that make the same mask for each layer.
        """
        key = repr(number), dtype
        if key not in self._scalars:
            self._scalars[key] = self.constant(tensor_of(number, dtype))
        return self._scalars[key]

    def copy(self, value: Value) -> Value:
        """A contiguous copy, which the graph's passes remove unless it is needed."""
        copied = self.empty(value.shape, value.dtype)
        self.call("TensorMove", [value], [copied])
        return copied

    def contiguous(self, value: Value) -> Value:
        return value if value.is_contiguous() else self.copy(value)

    def reshape(self, value: Value, shape: Sequence[int]) -> Value:
        """A view if there is one, and else a copy. One size may be -1."""
        if -1 in shape:
            rest = -math.prod(shape)
            shape = [value.numel() // max(rest, 1) if size == -1 else size for size in shape]
        return value.view(shape) or self.copy(value).restride(shape, contiguous_strides(shape))

    def cast(self, value: Value, dtype: torch.dtype) -> Value:
        if value.dtype == dtype:
            return value
        converted = self.empty(value.shape, dtype)
        self.call("Cast", [value], [converted], dst_type=dtype)
        return converted

    def call(self, type: str, inputs: Sequence[Operand], outputs: Sequence[Operand], /,
             **attributes: Any) -> None:
        """Adds a call, or raises Unsupported if the library refuses it.

        An attribute is a bool, int, float, str, dtype or list of ints; None leaves it out.
        """
        if outputs and all(isinstance(y, Value) and 0 in y.shape for y in outputs):
            return
        call = Call(self.node.name, type, inputs, outputs, attributes)
        error = SkError()
        if library().sk_graph_check_call(call.described, error):
            raise Unsupported(f"{type}: {error}")
        self.calls.append(call)
