"""Gives a graph with symbolic sizes the concrete ones of a call, without tracing it again."""
from collections.abc import Sequence
from typing import Any

import torch
from torch.fx import Node

from static_kernel.call import DTYPES

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
HIGHEST_RANK = 25  # of a kernel's operands


class Opaque:
    """What no kernel can take: a size that depends on data, or a complex tensor, for example."""


OPAQUE = Opaque()


def is_plain(tensor: torch.Tensor) -> bool:
    return (tensor.device.type == "cpu" and tensor.layout == torch.strided
            and tensor.dtype in DTYPES and tensor.ndim <= HIGHEST_RANK
            and not tensor.is_nested and not tensor.is_neg())


def is_dynamic(traced: Any) -> bool:
    if isinstance(traced, torch.Tensor):
        return is_plain(traced) and traced._has_symbolic_sizes_strides
    return isinstance(traced, SYMBOLIC)


class Sizes:
    def __init__(self, inputs: Sequence[Node], arguments: Sequence[Any]) -> None:
        self._known: dict[Any, Any] = {}  # numbers, by SymPy's expression
        self._results: dict[Node, Any] = {}
        for node, argument in zip(inputs, arguments):
            traced = node.meta.get("val")
            if isinstance(traced, torch.SymInt):
                self._learn([traced], [argument])
            elif isinstance(traced, torch.Tensor) and is_dynamic(traced):
                self._learn(traced.shape, argument.shape)
                self._learn(traced.stride(), argument.stride())

    def _learn(self, traced: Sequence[Any], actual: Sequence[int]) -> None:
        for symbolic, number in zip(traced, actual):
            if isinstance(symbolic, torch.SymInt) and symbolic.node.expr.is_Symbol:
                self._known.setdefault(symbolic.node.expr, number)

    def result_of(self, node: Node) -> Any:
        """A number, a tensor without data, None, OPAQUE, or a tuple of these."""
        if node not in self._results:
            self._results[node] = self._concrete(node.meta.get("val"))
        return self._results[node]

    def _concrete(self, traced: Any) -> Any:
        if isinstance(traced, torch.Tensor):
            return self._tensor(traced)
        if isinstance(traced, (tuple, list)):
            return tuple(self._concrete(member) for member in traced)
        if isinstance(traced, SYMBOLIC):
            return self._number(traced)
        return traced if traced is None or isinstance(traced, (int, float)) else OPAQUE

    def _tensor(self, traced: torch.Tensor) -> Any:
        if not is_plain(traced):
            return OPAQUE
        if not traced._has_symbolic_sizes_strides:
            return traced
        shape, stride = self._concrete(traced.shape), self._concrete(traced.stride())
        if OPAQUE in shape + stride:
            return OPAQUE
        return torch.empty_strided(shape, stride, dtype=traced.dtype, device="meta")

    def _number(self, traced: Any) -> Any:
        expression = traced.node.expr
        if expression not in self._known:
            if not expression.free_symbols <= self._known.keys():
                return OPAQUE
            numbers = {symbol: self._known[symbol] for symbol in expression.free_symbols}
            self._known[expression] = expression.xreplace(numbers)
        return traced.node.pytype(self._known[expression])
