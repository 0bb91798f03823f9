"""An ATen graph at one set of sizes: its plan, its kernels, and its weights if they are frozen."""
import logging
import operator
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch.fx import GraphModule, Node

from static_kernel import kernels
from static_kernel.options import Options
from static_kernel.plan import Plan
from static_kernel.recording import recordings
from static_kernel.runtime import Lock, count_on_torch, runtime_for
from static_kernel.segment import Graph
from static_kernel.sizes import Sizes
from static_kernel.translate import Translation

log = logging.getLogger("static_kernel")

RESTLESS = 4  # a weight that changes before so many calls in a row is not worth freezing

preparing = Lock()  # held for all that a first call does

_address = torch.Tensor.data_ptr
_version = operator.attrgetter("_version")


@dataclass
class Instance:
    """The graphs for one module's weights. All the modules of a class share a program."""

    graphs: list[Graph]
    identities: list[int]  # of the weights, when they were folded
    versions: list[int]  # likewise
    watchers: list[Any]  # weak references to their storages
    streak: int = 0  # the latest calls in a row that found a weight changed


class Program:
    def __init__(self, module: GraphModule, arguments: Sequence[Any], options: Options,
                 weights: Sequence[Node], guarded: bool,
                 thaw: Callable[[list[Node]], None]) -> None:
        """Translates and builds. `weights` are frozen, and `thaw` is told of restless ones."""
        self._thaw = thaw
        self.module = module  # a call has the name of its node, whose `meta` says where it is from
        self._runtime = runtime_for(options.install_path or kernels.default_root())
        inputs = module.graph.find_nodes(op="placeholder")
        self.plan = Plan(Translation(module, Sizes(inputs, arguments)), set(weights), guarded)

        # The buffers that are frozen, and their places among the arguments.
        places = {node: place for place, node in enumerate(inputs)}
        constants = {number for segment in self.plan.segments for number in segment.constants}
        self._frozen = {number: places[buffer.source]
                        for number, buffer in enumerate(self.plan.buffers)
                        if number in constants and buffer.source in places}
        self._places = list(self._frozen.values())
        self._instances: dict[tuple[int, ...], Instance] = {}  # by the addresses of the weights

        self._graphs = [] if self._frozen else self._prepare([])  # when nothing is frozen
        graphs = self._graphs_for(arguments) if self._frozen else self._graphs
        self._find_kernels(graphs, options)
        if log.isEnabledFor(logging.DEBUG):
            log.debug("%s", "\n".join(graph.text() for graph in graphs))

    def run(self, arguments: Sequence[Any]) -> Any:
        graphs = self._graphs_for(arguments) if self._frozen else self._graphs
        if recordings:
            for recording in recordings.copy():
                recording.add(graphs)
        if self.plan.on_torch:
            count_on_torch(self.plan.on_torch)
        return self.plan.forward(graphs, *arguments)

    def _prepare(self, weights: Sequence[int]) -> list[Graph]:
        buffers = self.plan.buffers
        addresses = {number: buffer.constant.data_ptr() for number, buffer in enumerate(buffers)
                     if buffer.constant is not None}
        addresses.update(zip(self._frozen, weights))
        return [Graph(self._runtime, segment, buffers, addresses) for segment in self.plan.segments]

    def _find_kernels(self, graphs: Sequence[Graph], options: Options) -> None:
        def dump(folder: Path) -> None:
            self._runtime.reload()  # another process may have built them while this one waited
            for graph in graphs:
                graph.dump(folder, hits_too=bool(options.tune))

        if any(graph.misses() for graph in graphs):
            self._runtime.reload()
        if not options.build or not any(options.tune or graph.misses() for graph in graphs):
            return
        try:
            kernels.build(self._runtime.root, dump, options.tune)
        except kernels.BuildError as error:
            self._runtime.warn_once("build", f"the build failed, so the fallback serves: {error}")
        self._runtime.reload()

    def _graphs_for(self, arguments: Sequence[Any]) -> list[Graph]:
        weights = [arguments[place] for place in self._places]
        addresses = tuple(map(_address, weights))
        identities, versions = list(map(id, weights)), list(map(_version, weights))
        instance = self._instances.get(addresses) or self._add_instance(addresses, weights)

        if instance.versions == versions and instance.identities == identities:
            instance.streak = 0
        else:
            self._refresh(instance, identities, versions)
        return instance.graphs

    def _refresh(self, instance: Instance, identities: list[int], versions: list[int]) -> None:
        stamps = zip(zip(identities, versions), zip(instance.identities, instance.versions))
        changed = [number for number, (new, old) in zip(self._frozen, stamps) if new != old]
        for graph in instance.graphs:
            for number in changed:
                graph.mark_changed(number)
        instance.identities, instance.versions = identities, versions

        instance.streak += 1
        if instance.streak == RESTLESS:
            self._thaw([node for number in changed if (node := self.plan.buffers[number].source)])

    def _add_instance(self, addresses: tuple[int, ...], weights: list[torch.Tensor]) -> Instance:
        """It lasts until a weight's memory is freed, since that address may then be reused."""
        program = weakref.ref(self)

        def release(storage: object) -> None:
            if alive := program():
                alive._instances.pop(addresses, None)

        with preparing:
            if instance := self._instances.get(addresses):
                return instance
            identities = list(map(id, weights))
            for old, moved in list(self._instances.items()):
                if moved.identities == identities:
                    self._instances.pop(old, None)

            watchers = [weakref.ref(weight.untyped_storage(), release) for weight in weights]
            instance = Instance(self._prepare(addresses), identities,
                                list(map(_version, weights)), watchers)
            self._instances[addresses] = instance
            return instance
