"""Turns each node of an ATen graph into a step: calls by its row, or else the node itself."""
import logging
import operator
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg

from static_kernel.aten import ROWS, aten
from static_kernel.builder import Buffer, Builder, Scalars, Unsupported, Value
from static_kernel.call import Call
from static_kernel.nodes import base_of, first_operand, is_view, may_have_effects, written_by
from static_kernel.sizes import OPAQUE, Sizes, is_plain
from static_kernel.value import contiguous_strides

log = logging.getLogger("static_kernel")


@dataclass(eq=False)
class Step:
    node: Node
    after: list["Step"]  # the earlier steps that it must follow
    calls: list[Call] = field(default_factory=list)
    on_torch: bool = False  # PyTorch runs the node


class Translation:
    """Steps that, run in any order that `after` allows, do what the graph does."""

    def __init__(self, module: GraphModule, sizes: Sizes, copies_results: bool = True) -> None:
        """Copying each result out leaves its layout to the graph's passes, which then remove the
        copy. If they will not, `copies_results` is off and only necessary copies are made."""
        self.module = module
        self.buffers: list[Buffer] = []
        self.steps: dict[Node, Step] = {}
        self.values: dict[Node, Any] = {}  # Values and numbers, for the nodes that have them
        self.exports: dict[Node, int] = {}  # the buffers in which results go to PyTorch

        self._sizes = sizes
        self._copies_results = copies_results
        self._scalars: Scalars = {}
        self._mutated = {base for node in module.graph.nodes for base in written_by(node)}
        self._users: dict[Node, list[Step]] = defaultdict(list)  # of each mutated input, so far
        self._writers: dict[Node, Step] = {}  # the latest of each
        self._volatile: set[int] = set()  # the buffers that share memory with one
        self._aliased: set[Node] = set()  # mutated inputs that are in several buffers
        self._latest_effect: list[Step] = []  # such steps keep their order
        for node in module.graph.nodes:
            self._add(node)

    def _add(self, node: Node) -> None:
        step = self.steps[node] = Step(node, [self.steps[each] for each in node.all_input_nodes])
        result = self._sizes.result_of(node)
        if node.op == "output":
            for operand in node.all_input_nodes:
                self._export(operand)
        elif isinstance(result, (int, float)) and (node.op == "placeholder" or _is_size(node)):
            self.values[node] = result
        elif node.op == "placeholder":
            self._import(node, result)
        elif node.op == "get_attr":
            self._add_constant(node)
        elif node.target is operator.getitem and node.args[0] in self.values:
            self.values[node] = self.values[first_operand(node)][node.args[1]]
        else:
            self._order_around_writes(step)
            try:
                self._translate(step)
            except Unsupported as reason:
                log.debug("%s (%s) runs on PyTorch: %s", node.name, node.target, reason)
                self._leave_to_torch(step)

    def _import(self, node: Node, result: Any) -> None:
        """Lets calls read a tensor that PyTorch has."""
        if not isinstance(result, torch.Tensor):
            return
        value = Value(len(self.buffers), result.dtype, tuple(result.shape), result.stride())
        self.buffers.append(Buffer(node.name, value.span(), source=node))
        self.values[node] = value
        if base_of(node) in self._mutated:
            self._volatile.add(value.buffer)
            if is_view(node):
                self._aliased.add(base_of(node))

    def _add_constant(self, node: Node) -> None:
        constant = operator.attrgetter(str(node.target))(self.module)
        if isinstance(constant, torch.Tensor) and is_plain(constant):
            self._import(node, constant)
            self.buffers[-1].constant = constant

    def _order_around_writes(self, step: Step) -> None:
        if not self._mutated:
            return
        for base in self._mutated.intersection(map(base_of, step.node.all_input_nodes)):
            if base in self._writers:
                step.after.append(self._writers[base])
            if base in written_by(step.node):
                step.after += self._users[base]
                self._writers[base] = step
            self._users[base].append(step)

    def _row_for(self, node: Node) -> Callable[..., Any]:
        if node.target is aten.copy_.default and node.args[0] not in self._aliased:
            return _write_back
        if node.target not in ROWS or written_by(node):
            raise Unsupported("it has no row")
        return ROWS[node.target]

    def _translate(self, step: Step) -> None:
        node = step.node
        row = self._row_for(node)
        builder = Builder(self.buffers, self._scalars, node, self._sizes)
        results = builder.result if isinstance(builder.result, tuple) else (builder.result,)
        if any(result is OPAQUE for result in results):
            raise Unsupported("no kernel gives such a result")
        if any(operand not in self.values for operand in node.all_input_nodes):
            raise Unsupported("no kernel takes such an argument")

        value: Any
        if row is not _write_back and _is_empty(builder.result):
            value = builder.output()
        else:
            lookup = self.values.__getitem__
            value = row(builder, *map_arg(node.args, lookup), **map_arg(node.kwargs, lookup))

        if isinstance(value, (tuple, list)):
            value = tuple(self._settle(builder, each, result) if builder.is_read(index) else None
                          for index, (each, result) in enumerate(zip(value, builder.result)))
        elif row is not _write_back:
            value = self._settle(builder, value, builder.result)
        self.values[node] = value
        step.calls = builder.calls

    def _settle(self, builder: Builder, value: Any, result: Any) -> Any:
        """Checks what a row gave, and keeps it from changing with an input unless it should."""
        if not isinstance(result, torch.Tensor):
            return value
        assert value and (value.shape, value.dtype) == (result.shape, result.dtype), (
            f"the row of {builder.node.target} gave {value} for {result}")
        if value.buffer in self._volatile and not is_view(builder.node):
            return builder.copy(value)
        return value

    def _leave_to_torch(self, step: Step) -> None:
        step.on_torch = True
        if may_have_effects(step.node):
            step.after += self._latest_effect
            self._latest_effect = [step]
        for operand in step.node.all_input_nodes:
            self._export(operand)
        if not written_by(step.node):
            self._import(step.node, self._sizes.result_of(step.node))

    def _export(self, node: Node) -> None:
        """Sees to it that PyTorch can have the node's tensor, with the strides that it expects."""
        if node in self.exports or not self._is_ours(node):
            return
        if is_view(node) and not self._is_sole_view(node):
            self._export(first_operand(node))  # PyTorch takes the view again
            return
        value = self.values[node]
        if not isinstance(value, Value):
            return

        builder = Builder(self.buffers, self._scalars, node, self._sizes)
        target = builder.output().restride(value.shape, builder.result.stride())
        if target.may_overlap_itself():
            target = target.restride(value.shape, contiguous_strides(value.shape))
        if not self._copies_results and self._can_give(node, value, target):
            self.buffers[value.buffer].result = value.restride(value.shape, target.stride)
            self.exports[node] = value.buffer
            return
        self.buffers[target.buffer] = Buffer(f"{node.name}.out", target.span(), result=target)
        builder.call("TensorMove", [value], [target])
        self.steps[node].calls += builder.calls
        self.exports[node] = target.buffer

    def _can_give(self, node: Node, value: Value, target: Value) -> bool:
        """Whether the value's own buffer can go to PyTorch, as the tensor `target`."""
        buffer = self.buffers[value.buffer]
        if buffer.result or value.offset or buffer.size != target.span():
            return False
        if any(n > 1 and a != b for n, a, b in zip(value.shape, value.stride, target.stride)):
            return False
        return any(value.buffer in call.writes for call in self.steps[base_of(node)].calls)

    def _is_ours(self, node: Node) -> bool:
        """Whether a row gave its result."""
        return (node.op == "call_function" and not self.steps[node].on_torch
                and not written_by(node))

    def _is_sole_view(self, node: Node) -> bool:
        """Whether it has all the elements of our result, once each, and nothing else sees them."""
        value, base = self.values[node], node
        if not isinstance(value, Value):
            return False
        while is_view(base):
            base = first_operand(base)
            if len(base.users) > 1 or not self._is_ours(base):
                return False
        layout = value.restride(value.shape, self._sizes.result_of(node).stride())
        return not layout.may_overlap_itself() and value.numel() == self.values[base].numel()


def _is_empty(result: Any) -> bool:
    return isinstance(result, torch.Tensor) and 0 in result.shape


def _is_size(node: Node) -> bool:
    """Whether a node that gives a number does so without reading the elements of a tensor."""
    return not isinstance(node.target, torch._ops.OpOverload) or "sym_" in str(node.target)


def _write_back(b: Builder, target: Value, source: Value, non_blocking: bool = False) -> Value:
    """The only mutation in a graph: an input takes its final value."""
    if first_operand(b.node).op != "placeholder" or target.may_overlap_itself():
        raise Unsupported("only an input can be written in place")
    if source.buffer == target.buffer:
        source = b.copy(source)
    b.call("TensorMove", [b.cast(source, target.dtype).expand(target.shape)], [target])
    return target
