"""An ATen graph at one set of sizes: its plan, its kernels, and its weights if they are frozen."""
import logging
import weakref
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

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

Stamp = tuple[int, ...]  # the address, identity and version of each frozen weight


@dataclass
class Instance:
    """The graphs for one module's weights. All the modules of a class share a program."""

    graphs: list[Graph]
    stamp: Stamp  # of the weights, when they were folded
    watchers: list[Any]  # weak references to their storages
    streak: int = 0  # the latest calls in a row that found a weight changed


class Program:
    def __init__(self, module: GraphModule, arguments: Sequence[Any], options: Options,
                 weights: Sequence[Node], guarded: bool,
                 thaw: Callable[[list[Node]], None]) -> None:
        """Translates and builds. `weights` are frozen, and `thaw` is told of restless ones."""
        self._thaw = thaw
        self._passes_off = options.passes_off
        self.module = module  # a call has the name of its node, whose `meta` says where it is from
        self._runtime = runtime_for(options.install_path or kernels.default_root())
        inputs = module.graph.find_nodes(op="placeholder")
        translation = Translation(module, Sizes(inputs, arguments),
                                  copies_results=options.runs_pass("WriteToDestination"))
        self.plan = Plan(translation, set(weights), guarded)

        # The buffers that are frozen, and their places among the arguments.
        places = {node: place for place, node in enumerate(inputs)}
        constants = {number for segment in self.plan.segments for number in segment.constants}
        self._frozen = {number: places[buffer.source]
                        for number, buffer in enumerate(self.plan.buffers)
                        if number in constants and buffer.source in places}
        self._stamp = _stamper(self._frozen.values())
        self._instances: dict[tuple[int, ...], Instance] = {}  # by the addresses of the weights
        self._latest: Instance | None = None  # of the last call, unless it found a change

        graphs = self._instance_for(self._stamp(arguments), arguments).graphs
        self._find_kernels(graphs, options)
        if log.isEnabledFor(logging.DEBUG):
            log.debug("%s", "\n".join(graph.text() for graph in graphs))

    def run(self, arguments: Sequence[Any], forward: Callable[..., Any] | None = None) -> Any:
        """`forward` takes the place of the plan's."""
        stamp, instance = self._stamp(arguments), self._latest
        if instance is None or instance.stamp != stamp:
            instance = self._instance_for(stamp, arguments)
        graphs = instance.graphs
        if recordings:
            for recording in recordings.copy():
                recording.add(graphs)
        if self.plan.on_torch:
            count_on_torch(self.plan.on_torch)
        return (forward or self.plan.forward)(graphs, *arguments)

    def _prepare(self, weights: Sequence[int]) -> list[Graph]:
        buffers = self.plan.buffers
        addresses = {number: buffer.constant.data_ptr() for number, buffer in enumerate(buffers)
                     if buffer.constant is not None}
        addresses.update(zip(self._frozen, weights))
        return [Graph(self._runtime, segment, buffers, addresses, self._passes_off)
                for segment in self.plan.segments]

    def _find_kernels(self, graphs: Sequence[Graph], options: Options) -> None:
        def dump(folder: Path) -> None:
            self._runtime.reload()  # another process may have built them while this one waited
            for graph in graphs:
                graph.dump(folder, hits_too=bool(options.tune))

        def fold() -> None:
            for graph in graphs:
                graph.fold()

        if any(graph.misses() for graph in graphs):
            self._runtime.reload()
        if not options.build or not any(options.tune or graph.misses() for graph in graphs):
            return
        try:
            kernels.build(self._runtime.root, dump, options.tune, meanwhile=fold)
        except kernels.BuildError as error:
            self._runtime.warn_once("build", f"the build failed, so the fallback serves: {error}")
        self._runtime.reload()

    def _instance_for(self, stamp: Stamp, arguments: Sequence[Any]) -> Instance:
        self._latest = None
        instance = self._instances.get(_addresses(stamp)) or self._add_instance(stamp, arguments)
        if instance.stamp == stamp:
            instance.streak = 0
            self._latest = instance
        else:
            self._refresh(instance, stamp)
        return instance

    def _refresh(self, instance: Instance, stamp: Stamp) -> None:
        pairs = zip(_contents(stamp), _contents(instance.stamp))
        changed = [number for number, (new, old) in zip(self._frozen, pairs) if new != old]
        for graph in instance.graphs:
            for number in changed:
                graph.mark_changed(number)
        instance.stamp = stamp

        instance.streak += 1
        if instance.streak == RESTLESS:
            self._thaw([node for number in changed if (node := self.plan.buffers[number].source)])

    def _add_instance(self, stamp: Stamp, arguments: Sequence[Any]) -> Instance:
        """It lasts until a weight's memory is freed, since that address may then be reused."""
        program, addresses = weakref.ref(self), _addresses(stamp)

        def release(storage: object) -> None:
            if alive := program():
                alive._latest = None
                alive._instances.pop(addresses, None)

        with preparing:
            if instance := self._instances.get(addresses):
                return instance
            for old, moved in list(self._instances.items()):
                if _identities(moved.stamp) == _identities(stamp):
                    self._instances.pop(old, None)

            watchers = [weakref.ref(arguments[place].untyped_storage(), release)
                        for place in self._frozen.values()]
            instance = Instance(self._prepare(addresses), stamp, watchers)
            self._instances[addresses] = instance
            return instance


def _stamper(places: Iterable[int]) -> Callable[[Sequence[Any]], Stamp]:
    """Every call takes a stamp, and one expression for it is twice as quick as loops."""
    fields = "".join(f"(w := a[{place}]).data_ptr(), id(w), w._version, " for place in places)
    return eval(f"lambda a: ({fields})", {})  # type: ignore[no-any-return]


def _addresses(stamp: Stamp) -> tuple[int, ...]:
    return stamp[0::3]


def _identities(stamp: Stamp) -> tuple[int, ...]:
    return stamp[1::3]


def _contents(stamp: Stamp) -> Iterable[tuple[int, int]]:
    return zip(_identities(stamp), stamp[2::3])
