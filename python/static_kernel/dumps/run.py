"""One run of an ATen graph, and the names that its nodes and kernels answer to."""
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate

from torch.fx import Node

from static_kernel.places import module_of
from static_kernel.segment import Graph


def members_of(name: str, nodes: Mapping[str, Node]) -> list[Node]:
    """Fusion joins names with `+`, and a call that a pass adds has a suffix, as in `sum.part0`."""
    stems = dict.fromkeys(member.partition(".")[0] for member in name.split("+"))
    return [nodes[stem] for stem in stems if stem in nodes]


@dataclass(frozen=True)
class Kernel:
    names: set[str]  # its own, its type, and those of its members and their modules
    members: list[Node]


@dataclass(frozen=True)
class Run:
    graph: str  # such as graph_0, graph_0_backward or graph_0_repeat1
    nodes: Mapping[str, Node]
    is_backward: bool
    scope: str  # the module whose graph it is

    def modules_of(self, node: Node) -> Iterator[str]:
        """The node's module, and those around it."""
        parts = filter(None, f"{self.scope}.{module_of(node)}".split("."))
        return accumulate(parts, "{}.{}".format)

    def kernels_of(self, graph: Graph) -> list[Kernel]:
        return [self._kernel(type, name) for type, name in graph.calls()]

    def _kernel(self, type: str, name: str) -> Kernel:
        names = {type, type.removeprefix("Fused"), name, *name.split("+")}
        members = members_of(name, self.nodes)
        for node in members:
            names.update([node.name], self.modules_of(node))
        return Kernel(names, members)
