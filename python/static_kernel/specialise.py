"""Runs an ATen graph at whatever sizes it is called with, by a program for each."""
import dataclasses
import warnings
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import torch
from torch.fx import GraphModule, Node

from static_kernel.nodes import operator_name
from static_kernel.options import Options
from static_kernel.program import Program, preparing
from static_kernel.runtime import count_on_torch
from static_kernel.segment import Refused
from static_kernel.sizes import is_dynamic

# For each graph with dynamic sizes.
AT_FIRST_SIGHT = 4  # so many sizes get a program at once
RECURRING = 3  # the rest at this call
MOST_PROGRAMS = 16
MOST_BUILDS = 16  # later programs use the kernels that there are, and the fallback
MOST_PACKED = 1 << 30  # bytes of frozen weights, over all programs but the first
HALF_LIFE = 1024  # the calls after which earlier ones count half

Runner = Callable[[Sequence[Any]], Any]


class Specialiser:
    def __init__(self, module: GraphModule, options: Options, weights: Sequence[Node],
                 guarded: bool) -> None:
        self.module = module
        self._options = options
        self._weights = weights
        self._guarded = guarded
        self._inputs = module.graph.find_nodes(op="placeholder")
        self._dynamic = [place for place, node in enumerate(self._inputs)
                         if is_dynamic(node.meta.get("val"))]
        self._operators = Counter(filter(None, map(operator_name, module.graph.nodes)))

        self._programs: dict[Hashable, Program | None] = {}  # by sizes; None if it was refused
        self._packed: dict[Hashable, int] = {}  # the bytes that each has frozen
        self._calls: dict[Hashable, int] = {}  # lately, by sizes
        self._clock = 0  # calls since those were halved
        self._made = 0  # programs, ever
        self.run: Runner = self._choose_and_run  # or the only runner, so read it at each call

    @property
    def is_static(self) -> bool:
        return not self._dynamic

    def _choose_and_run(self, arguments: Sequence[Any]) -> Any:
        program = self.program_for(arguments)
        return program.run(arguments) if program else self.run_on_torch(arguments)

    def program_for(self, arguments: Sequence[Any]) -> Program | None:
        """Counts a call with these arguments. None if it is to run on PyTorch."""
        sizes = self._note_sizes(arguments) if self._dynamic else ()
        return self._programs.get(sizes) or self._add_program(sizes, arguments)

    def run_on_torch(self, arguments: Sequence[Any],
                     forward: Callable[..., Any] | None = None) -> Any:
        count_on_torch(self._operators)
        return (forward or self.module.forward)(*arguments)

    def _note_sizes(self, arguments: Sequence[Any]) -> Hashable:
        dynamic = [arguments[place] for place in self._dynamic]
        sizes = tuple([(x.shape, x.stride()) if isinstance(x, torch.Tensor) else x
                       for x in dynamic])
        self._clock += 1
        if self._clock >= HALF_LIFE:
            self._clock = 0
            self._calls = {key: n // 2 for key, n in self._calls.copy().items() if n > 1}
        self._calls[sizes] = self._calls.get(sizes, 0) + 1
        return sizes

    def _add_program(self, sizes: Hashable, arguments: Sequence[Any]) -> Program | None:
        """A program costs far more than a call, so sizes that are passing by run on PyTorch."""
        is_passing = self._dynamic and self._calls.get(sizes, 0) < RECURRING
        if is_passing and self._made >= AT_FIRST_SIGHT:
            return None
        with preparing:
            if sizes not in self._programs:
                if not self._make_room(self._calls.get(sizes, 0)):
                    return None
                program = self._programs[sizes] = self._specialise(sizes, arguments)
                self._made += 1
                if self.is_static:
                    self.run = program.run if program else self.run_on_torch
            return self._programs[sizes]

    def _make_room(self, calls: int) -> bool:
        """The margin keeps sizes that take turns from evicting each other."""
        if len(self._programs) < MOST_PROGRAMS:
            return True
        coldest = min(self._programs, key=lambda sizes: self._calls.get(sizes, 0))
        if calls < 2 * self._calls.get(coldest, 0) + 2 * RECURRING:
            return False
        del self._programs[coldest], self._packed[coldest]
        return True

    def _specialise(self, sizes: Hashable, arguments: Sequence[Any]) -> Program | None:
        # An inference tensor has no version, so a change to it could not be seen.
        given = dict(zip(self._inputs, arguments))
        weights = [node for node in self._weights if not given[node].is_inference()]
        if sum(self._packed.values()) > MOST_PACKED:
            weights = []
        self._packed[sizes] = sum(given[node].nbytes for node in weights)

        options = self._options
        if self._made >= MOST_BUILDS:
            options = dataclasses.replace(options, build=False)
        try:
            return Program(self.module, arguments, options, weights, self._guarded, self._thaw)
        except Refused as error:
            warnings.warn(f"static_kernel: a whole graph runs on PyTorch: {error}", RuntimeWarning)
            return None

    def _thaw(self, restless: list[Node]) -> None:
        """Reads these weights in place from now on, since each change folds all the others too."""
        with preparing:
            self._weights = [node for node in self._weights if node not in restless]
            self.run = self._choose_and_run
            self._programs.clear()
            self._packed.clear()
