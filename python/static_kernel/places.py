"""Where a graph runs: in which call of the model, and in which of its modules.

Dynamo cuts a model into graphs and tells the backend nothing of the whole, so this reads the stack.
That takes microseconds, and is done only while launches are watched.
"""
import re
import sys
from collections import OrderedDict, deque
from types import FrameType
from typing import NamedTuple

import torch
from torch.fx import Node

from static_kernel.runtime import Lock

MOST_PENDING = 1 << 14  # forward graphs whose scope is kept for their backward graphs

_MODULE_CALL = torch.nn.Module._wrapped_call_impl.__code__
_MARK = "<static_kernel step>"  # among a frame's locals, which unlike a reference die with the call
_WRAPPERS = {"_modules", "_orig_mod"}
_OWN_NAMES = {"self", "fn"}  # for the module that was compiled


class Place(NamedTuple):
    step: int  # from 0
    scope: str  # the path of the module whose graph this is, within the model


def module_of(node: Node) -> str:
    """The path of the node's module within its graph's scope, such as `layers.0.mlp`."""
    stack = node.meta.get("nn_module_stack") or node.meta.get("fwd_nn_module_stack")
    if not stack:
        return ""
    source = re.sub(r"^(getattr\()*([LG](?=\[))?", "", next(reversed(stack.values()))[0])
    parts = [part for part in re.findall(r"[^][.,'\"() ]+", re.sub(r"\[slice\(.*?\)\]", "", source))
             if part not in _WRAPPERS]
    return ".".join(parts[1:] if parts and parts[0] in _OWN_NAMES else parts)


class _Steps:
    """Each outermost call of a module is a step. A compiled function outside any module, such as a
    loss or an optimiser, starts one only when it comes round again."""

    def __init__(self) -> None:
        self.number = -1
        self._functions: set[int] = set()  # that this step has called

    def enter(self, frame: FrameType) -> None:
        names = frame.f_locals
        if _MARK not in names:
            is_module = frame.f_code is _MODULE_CALL
            function = id(getattr(names.get("fn"), "__code__", names.get("fn")))
            if is_module or function in self._functions or self.number < 0:
                self.number += 1
                self._functions.clear()
            self._functions.add(function)
            names[_MARK] = True


_lock = Lock()  # for the rest
_steps = _Steps()
_scopes: OrderedDict[int, str] = OrderedDict()  # by the number of the autograd node


def locate() -> Place:
    """The place of the graph that this thread is running."""
    backward = torch._C._current_autograd_node()
    modules, outermost = _callers()
    with _lock:
        if backward is not None and not modules:
            return Place(max(_steps.number, 0), _scopes.get(backward._sequence_nr(), ""))
        if outermost and backward is None:
            _steps.enter(outermost)

        scope = _scope(modules)
        latest_node = torch.autograd._get_sequence_nr() - 1  # type: ignore[attr-defined]
        _scopes.setdefault(latest_node, scope)
        if len(_scopes) > MOST_PENDING:
            _scopes.popitem(last=False)
        return Place(max(_steps.number, 0), scope)


def _callers() -> tuple[list[torch.nn.Module], FrameType | None]:
    """The modules that are being called, from the outside in, and the outermost call of a module
    or a compiled function."""
    modules, outermost = [], None
    frame: FrameType | None = sys._getframe(1)
    while frame:
        if frame.f_code is _MODULE_CALL:
            modules.append(frame.f_locals["self"])
            outermost = frame
        elif frame.f_code.co_name == "compile_wrapper":
            outermost = frame
        frame = frame.f_back
    return modules[::-1], outermost


def _scope(modules: list[torch.nn.Module]) -> str:
    """Each module's name within its caller, joined."""
    names = [_name_within(outer, inner) for outer, inner in zip(modules, modules[1:])]
    return ".".join(filter(None, names))


def _name_within(outer: torch.nn.Module, inner: torch.nn.Module) -> str:
    """Searches level by level, since a callee is mostly a child or a member of a list."""
    queue, seen = deque([("", outer)]), {id(outer)}
    while queue:
        path, module = queue.popleft()
        if module is inner:
            return path.lstrip(".")
        for name, child in module._modules.items():
            if child is not None and id(child) not in seen:
                seen.add(id(child))
                queue.append((path if name in _WRAPPERS else f"{path}.{name}", child))
    return ""
