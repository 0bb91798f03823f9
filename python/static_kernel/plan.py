"""Cuts a translation into segments, and writes the function that runs them among PyTorch's nodes.

    def forward(graphs, x):
        y = graphs[0].launch(x)[0]
        z = torch.ops.aten._linalg_det.default(y)[0]
        return (graphs[1].launch(conform(z, ...))[0],)
"""
import operator
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg

from static_kernel.library import NO_BUFFER
from static_kernel.nodes import operator_name, written_by
from static_kernel.schedule import schedule
from static_kernel.segment import Segment
from static_kernel.translate import Step, Translation


def conform(tensor: torch.Tensor, shape: tuple[int, ...], stride: tuple[int, ...],
            dtype: torch.dtype, name: str) -> torch.Tensor:
    """PyTorch's kernels do not always give the strides that tracing foretold."""
    if tensor.shape != shape or tensor.dtype != dtype:
        raise RuntimeError(f"{name} was traced as {dtype} {list(shape)}, "
                           f"but is {tensor.dtype} {list(tensor.shape)}")
    actual = tensor.stride()
    if actual == stride or all(n < 2 or a == b for n, a, b in zip(shape, actual, stride)):
        return tensor
    distinct = tuple(slice(None if step else 1) for step in stride)
    copied = torch.empty_strided(shape, stride, dtype=dtype, device="cpu")
    copied[distinct] = tensor[distinct]
    return copied


class Plan:
    def __init__(self, translation: Translation, frozen: Collection[Node], guarded: bool) -> None:
        """`frozen` are the inputs that become constants. Dynamo checks the strides if `guarded`."""
        self.buffers = translation.buffers
        self.segments: list[Segment] = []
        self.on_torch: Counter[str] = Counter()  # the operators that one run leaves to PyTorch

        self.translation = translation
        self._frozen = frozen
        self._guarded = guarded
        self._code = torch.fx.Graph()
        self._graphs = self._code.placeholder("graphs")
        self._copies: dict[Node, Node] = {}  # in the code, of the graph's nodes
        self._tensors: dict[int, Node] = {}  # in the code, of buffers
        self._write_code()
        written = GraphModule(translation.module, self._code)
        self.forward = written.forward
        self.code = written.code  # its source

    def _write_code(self) -> None:
        graph = self.translation.module.graph
        for node in graph.find_nodes(op="placeholder"):
            self._copies[node] = self._code.placeholder(node.name)

        runs = schedule(list(self.translation.steps.values()))
        last_readers = {buffer: place for place, run in enumerate(runs)
                        for step in run for call in step.calls for buffer in call.reads}
        for place, run in enumerate(runs):
            if run[0].on_torch:
                self._add_torch_nodes(run)
            else:
                self._add_segment(run, {b for b, last in last_readers.items() if last > place})
        self._code.output(map_arg(graph.output_node().args[0], self._for_torch))

    def _add_torch_nodes(self, steps: Sequence[Step]) -> None:
        for step in steps:
            self._copy(step.node)
            if name := operator_name(step.node):
                self.on_torch[name] += 1

    def _add_segment(self, steps: Sequence[Step], read_later: set[int]) -> None:
        segment = Segment([call for step in steps for call in step.calls],
                          [step.node for step in steps if step.calls])
        used = {buffer for call in segment.calls for buffer in call.reads + call.writes}
        for number in sorted(used - {NO_BUFFER}):
            buffer = self.buffers[number]
            if buffer.constant is not None or buffer.source in self._frozen:
                segment.constants.append(number)
            elif buffer.source or number in self._tensors:
                segment.given.append(number)
            elif buffer.result or number in read_later:
                segment.made.append(number)
            else:
                segment.temporaries.append(number)

        given = [self._for_segment(number) for number in segment.given]
        graph = self._code.call_function(operator.getitem, (self._graphs, len(self.segments)))
        made = self._code.call_method("launch", (graph, *given))
        for place, number in enumerate(segment.made):
            self._tensors[number] = self._code.call_function(operator.getitem, (made, place))
        self.segments.append(segment)

    def _for_segment(self, number: int) -> Node:
        if number not in self._tensors:
            source = self.buffers[number].source
            assert source
            tensor = self._copies[source]
            if source.op != "placeholder" or not self._guarded:
                value = self.translation.values[source]
                tensor = self._code.call_function(
                    conform, (tensor, value.shape, value.stride, value.dtype, source.name))
            self._tensors[number] = tensor
        return self._tensors[number]

    def _for_torch(self, node: Node) -> Any:
        """What stands for a node in the code. A view is taken when PyTorch first needs it."""
        value = self.translation.values.get(node)
        if isinstance(value, (int, float)):
            return value
        if node in self._copies:
            return self._copies[node]
        if node in self.translation.exports:
            return self._exported(node, self.translation.exports[node])
        if written := written_by(node):
            return self._for_torch(written[0])
        if node in self.translation.values and value is None:
            return None
        return self._copy(node)

    def _exported(self, node: Node, number: int) -> Node:
        if number not in self._tensors:  # it has no elements, so no call writes it
            value = self.buffers[number].result
            assert value and value.numel() == 0
            self._tensors[number] = self._code.call_function(
                torch.empty_strided, (value.shape, value.stride),
                {"dtype": value.dtype, "device": "cpu"})
        return self._tensors[number]

    def _copy(self, node: Node) -> Node:
        self._copies[node] = self._code.node_copy(node, self._for_torch)
        return self._copies[node]
