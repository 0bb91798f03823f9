"""The table of ATen operators that become calls. Every module of this folder adds its rows.

A row never writes to its arguments, and may return a view of one. If it raises Unsupported, or the
runtime refuses one of its calls, the node runs on PyTorch. Operators without a row are decomposed.
"""
import functools
import importlib
import pkgutil
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch._decomp import _core_aten_decompositions_post_autograd

aten: Any = torch.ops.aten

Function = TypeVar("Function", bound=Callable[..., Any])

# A row takes a Builder and ATen's arguments, with Values for tensors, and returns Values.
ROWS: dict[Any, Callable[..., Any]] = {}
# Beyond PyTorch's core set, or in place of them. None keeps an operator whole.
DECOMPOSITIONS: dict[Any, Callable[..., Any] | None] = {}


def _registers(table: dict[Any, Any], operators: tuple[Any, ...]) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        for operator in operators:
            assert isinstance(operator, torch._ops.OpOverload), f"{operator} is not an overload"
            assert operator not in table, f"{operator} is in the table twice"
            table[operator] = function
        return function
    return register


def translates(*operators: Any) -> Callable[[Function], Function]:
    return _registers(ROWS, operators)


def decomposes(*operators: Any) -> Callable[[Function], Function]:
    return _registers(DECOMPOSITIONS, operators)


@functools.cache
def decomposition_table() -> dict[Any, Callable[..., Any]]:
    """An operator with a row stays whole. So does a random one, to draw what eager PyTorch does."""
    # The public table adds the composite operators, which is slow, and tracing splits them anyway.
    theirs: Any = _core_aten_decompositions_post_autograd()
    core = {operator: function for operator, function in theirs.items()
            if torch.Tag.nondeterministic_seeded not in getattr(operator, "tags", ())}
    return {operator: function for operator, function in (core | DECOMPOSITIONS).items()
            if function and operator not in ROWS}


for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
