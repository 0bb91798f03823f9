"""Puts the dumps that are asked for around a backend's graphs. With none, it adds nothing."""
import atexit
import contextlib
import functools
import itertools
import os
import sys
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any

import torch
from torch.fx import GraphModule

from static_kernel.dumps import apis, kernel
from static_kernel.dumps.fx import FxDump
from static_kernel.dumps.ge import GeDump
from static_kernel.dumps.run import Run
from static_kernel.dumps.settings import FxSettings, GeSettings
from static_kernel.nodes import written_by
from static_kernel.places import locate
from static_kernel.program import Program
from static_kernel.runtime import Lock
from static_kernel.segment import Graph, TensorDump
from static_kernel.specialise import Specialiser

MOST_PENDING = 4096  # forward runs of one graph that wait for their backward ones

_lock = Lock()  # for all that the dumps remember


def _report_at_exit(complaints: Callable[[], list[str]]) -> None:
    """Only then is it known that a setting will never match."""
    def report(pid: int) -> None:
        if pid == os.getpid():
            for complaint in complaints():
                print(f"static_kernel: {complaint}", file=sys.stderr)
    atexit.register(report, os.getpid())


class _Steps:
    """Numbers from 0 the calls of the model that one dump sees."""

    def __init__(self) -> None:
        self.number = -1
        self.api_calls: Counter[str] = Counter()  # so far in this one
        self._runs: Counter[str] = Counter()  # of each graph, so far in this one
        self._latest: int | None = None

    def enter(self, step: int) -> int:
        if step != self._latest:
            self._latest = step
            self.number += 1
            self._runs.clear()
            self.api_calls.clear()
        return self.number

    def name_run(self, graph: str) -> str:
        """Modules of one class share a graph, and `compare` must tell their runs apart."""
        repeat = self._runs[graph]
        self._runs[graph] += 1
        return f"{graph}_repeat{repeat}" if repeat else graph


@functools.cache
def _configured(path: str) -> tuple[kernel.KernelDump, _Steps]:
    """All the backends of a process share it."""
    dump = kernel.load(path)
    _report_at_exit(dump.complaints)
    return dump, _Steps()


class Session:
    """The dumps of one backend."""

    def __init__(self, ge: GeSettings | None = None, fx: FxSettings | None = None) -> None:
        self.ge = ge and GeDump(ge)
        self.fx = fx and FxDump(fx)
        self.steps = _Steps()
        self._graph_numbers = itertools.count()
        if ge or fx:
            _report_at_exit(self.complaints)

    def watch(self, gm: GraphModule) -> "Watch | None":
        path = os.environ.get("STATIC_KERNEL_DUMP_CONFIG")
        if not (self.ge or self.fx or path):
            return None
        return Watch(self, f"graph_{next(self._graph_numbers)}", gm, path)

    def complaints(self) -> list[str]:
        if self.steps.number < 0:
            return ["no graph ran on a backend that was set to dump tensors"]
        return [complaint for dump in (self.ge, self.fx) if dump for complaint in dump.complaints()]


class Watch:
    """What the forward and backward halves of one graph of Dynamo's share."""

    def __init__(self, session: Session, name: str, gm: GraphModule, path: str | None) -> None:
        self.session = session
        self.name = name
        self._configured = _configured(path) if path else None
        self._apis = apis.apis_of(gm) if path else {}
        # The step of each forward run and the API calls before it, by its node in autograd.
        self._forward_runs: OrderedDict[int, tuple[int, Counter[str]]] = OrderedDict()

    def choose_configured(self, run: Run, step: int,
                          graphs: Sequence[Graph]) -> tuple[list[TensorDump], list[str]]:
        if not self._configured:
            return [], []
        dump, steps = self._configured
        step, earlier = self._forward_run(steps) if run.is_backward else self._enter(steps, step)
        if not dump.wants(run, step):
            return [], []
        return dump.choose(run, step, apis.numbered(self._apis, earlier), graphs)

    def _enter(self, steps: _Steps, step: int) -> tuple[int, Counter[str]]:
        entered = steps.enter(step), steps.api_calls.copy()
        steps.api_calls.update(self._apis.values())

        latest_node = torch.autograd._get_sequence_nr() - 1  # type: ignore[attr-defined]
        self._forward_runs[latest_node] = entered
        if len(self._forward_runs) > MOST_PENDING:
            self._forward_runs.popitem(last=False)
        return entered

    def _forward_run(self, steps: _Steps) -> tuple[int, Counter[str]]:
        """The one whose gradient is being computed, since that gives the step and the numbers."""
        node = torch._C._current_autograd_node()
        found = node and self._forward_runs.get(node._sequence_nr())
        return found or (steps.number, Counter())


class Watched:
    """Stands in for a specialiser, and dumps what it runs."""

    def __init__(self, specialiser: Specialiser, watch: Watch, is_backward: bool) -> None:
        self.is_static = specialiser.is_static
        self._specialiser = specialiser
        self._watch = watch
        self._is_backward = is_backward
        self._name = f"{watch.name}_backward" if is_backward else watch.name

        graph = specialiser.module.graph
        self._nodes = {node.name: node for node in graph.nodes}
        mutated = {base for node in graph.nodes for base in written_by(node)}
        self._mutated = [place for place, node in enumerate(graph.find_nodes(op="placeholder"))
                         if node in mutated]

    def run(self, arguments: Sequence[Any]) -> Any:
        session = self._watch.session
        if session.fx and not session.ge:
            return self.run_on_torch(arguments)
        if program := self._specialiser.program_for(arguments):
            return program.run(arguments, functools.partial(self._forward, program))
        return self.run_on_torch(arguments)

    def run_on_torch(self, arguments: Sequence[Any]) -> Any:
        return self._forward(None, [], *arguments)

    def _forward(self, program: Program | None, graphs: Sequence[Graph], *arguments: Any) -> Any:
        session, place = self._watch.session, locate()
        with _lock:
            token = session.steps.enter(place.step)
            name = session.steps.name_run(self._name)
            run = Run(name, self._nodes, self._is_backward, place.scope)
            configured, messages = self._watch.choose_configured(run, place.step, graphs)
            ge = session.ge.choose(run, token, program, graphs) if session.ge else []
            fx = session.fx and session.fx.interpreter(run, token, self._specialiser.module)

        if not program:
            result = self._specialiser.run_on_torch(arguments, fx.run if fx else None)
        else:
            if fx:
                with self._undone(arguments) as aliases:
                    fx.run(*aliases)
            result = program.plan.forward(_dumping(graphs, ge, configured), *arguments)
        for message in messages:
            print(message)
        return result

    @contextlib.contextmanager
    def _undone(self, arguments: Sequence[Any]) -> Iterator[list[Any]]:
        """Arguments for a run that leaves no mark on inputs, their versions or random numbers."""
        aliases = list(arguments)
        for place in self._mutated:
            aliases[place] = arguments[place].data
        before = {place: aliases[place].clone() for place in self._mutated}
        try:
            with torch.random.fork_rng(devices=[]):
                yield aliases
        finally:
            for place, contents in before.items():
                aliases[place].copy_(contents)


def _dumping(graphs: Sequence[Graph], *choices: list[TensorDump]) -> Sequence[Any]:
    """What the plan is to launch. A choice has a dump for each segment, or is empty."""
    made = [choice for choice in choices if choice]
    if not made:
        return graphs
    return [SimpleNamespace(launch=functools.partial(graph.launch_dumping, dumps))
            for graph, *dumps in zip(graphs, *made)]
