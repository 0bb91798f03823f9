"""What an FX node does to memory, by its operator's schema."""
import operator
from typing import Any

import torch
from torch.fx import Node


def _schema(node: Node) -> Any:
    return getattr(node.target, "_schema", None)


def first_operand(node: Node) -> Node:
    operand = node.args[0]
    assert isinstance(operand, Node)
    return operand


def is_view(node: Node) -> bool:
    """Whether in PyTorch it shares the memory of its first argument."""
    if node.target is operator.getitem:
        return is_view(first_operand(node))
    return isinstance(node.target, torch._ops.OpOverload) and node.target.is_view


def base_of(node: Node) -> Node:
    while is_view(node):
        node = first_operand(node)
    return node


def written_by(node: Node) -> list[Node]:
    """The bases of the arguments that it changes."""
    schema = _schema(node)
    if not schema or not schema.is_mutable:
        return []
    written: list[Node] = []
    for place, formal in enumerate(schema.arguments):
        if formal.alias_info and formal.alias_info.is_write:
            given = node.args[place] if place < len(node.args) else node.kwargs.get(formal.name)
            torch.fx.map_arg(given, lambda argument: written.append(base_of(argument)))
    return written


def may_have_effects(node: Node) -> bool:
    """Whether its place in the order may matter, as when it draws random numbers."""
    if node.target is operator.getitem:
        return False
    if not isinstance(node.target, torch._ops.OpOverload) or node.target.namespace != "aten":
        return True
    return bool(torch.Tag.nondeterministic_seeded in node.target.tags or node.is_impure())


def operator_name(node: Node) -> str | None:
    """For counts(). None for what runs no kernel: views, and arithmetic on sizes."""
    if isinstance(node.target, torch._ops.HigherOrderOperator):
        return f"higher_order.{node.target.__name__}"
    if not _schema(node) or is_view(node):
        return None
    name = str(node.target)
    return None if name.startswith(("aten.sym_", "aten._assert_scalar")) else name
