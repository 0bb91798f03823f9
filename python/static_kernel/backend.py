"""The entry point: Dynamo's graph goes through AOTAutograd, and each ATen graph is specialised."""
import contextlib
import functools
import gc
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch._aot_autograd.descriptors import (BufferAOTInput, ParamAOTInput,
                                                        PlainAOTInput, PlainAOTOutput,
                                                        SyntheticBaseAOTInput, ViewBaseAOTInput)
from torch._functorch._aot_autograd.schemas import OutputType
from torch.fx import GraphModule, Node

from static_kernel.aten import decomposition_table, resizing
from static_kernel.dumps.session import Session, Watched
from static_kernel.nodes import operator_name, written_by
from static_kernel.options import Options, parse_options
from static_kernel.overlap import Overlap, OverlapCheck, sharing
from static_kernel.runtime import count_on_torch
from static_kernel.sizes import is_plain
from static_kernel.specialise import Specialiser

_MERGED = (SyntheticBaseAOTInput, ViewBaseAOTInput)

_session = Session()  # of the entry point, which only the environment can ask to dump


def compile_graph(gm: GraphModule, example_inputs: Sequence[Any], *,
                  options: Mapping[str, Any] | None = None,
                  mode: str | None = None) -> Callable[..., Any]:
    parsed = parse_options(options, mode)
    return Compilation(gm, example_inputs, parsed, _session).compile(example_inputs)


class Compilation:
    """One graph of Dynamo's. Nothing is translated or built until it is called."""

    def __init__(self, gm: GraphModule, example_inputs: Sequence[Any], options: Options,
                 session: Session) -> None:
        self._gm = gm
        self._watch = session.watch(gm)
        self._options = options
        inputs = gm.graph.find_nodes(op="placeholder")
        self._weights = {place for place, pair in enumerate(zip(inputs, example_inputs))
                         if _is_weight(*pair)}
        self._input_count = len(inputs)
        self._is_plain_mode = not (torch.is_grad_enabled() or torch._C._is_any_autocast_enabled())
        self._direct: Callable[..., Any] | None = None  # in place of AOTAutograd's wrappers
        self._mutating: Counter[str] | None = None  # the graph's operators, if it mutates inputs
        self._merges_inputs = False  # some that overlap became views of one

    def compile(self, example_inputs: Sequence[Any]) -> Callable[..., Any]:
        trace = aot_autograd(
            fw_compiler=self._compile_forward, bw_compiler=self._compile_backward,
            inference_compiler=functools.partial(self._compile_forward, inference=True),
            decompositions=decomposition_table(), keep_inference_input_mutations=True)
        with resizing.kept_whole(), _collector_paused():
            compiled: Callable[..., Any] = trace(self._gm, example_inputs)

        compiled = self._direct or compiled
        if self._mutating is None:
            return compiled
        shared = sharing(example_inputs) if self._merges_inputs else None
        return _unless_overlapping(compiled, self._gm, self._mutating, shared)

    def _compile_forward(self, module: GraphModule, example_inputs: Sequence[Any],
                         inference: bool = False) -> Callable[..., Any]:
        mutated = {base for node in module.graph.nodes for base in written_by(node)}
        inputs = module.graph.find_nodes(op="placeholder")
        weights = [node for node in inputs if node not in mutated and self._freezes(node)]
        specialiser = self._specialiser(module, weights, is_backward=False)
        self._merges_inputs = any(isinstance(node.meta.get("desc"), _MERGED) for node in inputs)
        is_direct = inference and specialiser.is_static and self._needs_no_wrapper(module, mutated)
        if not mutated and not self._merges_inputs:
            if is_direct:
                self._direct = lambda *arguments: specialiser.run(arguments)
            return _boxed(lambda arguments: specialiser.run(arguments))

        self._mutating = Counter(filter(None, map(operator_name, module.graph.nodes)))
        check = OverlapCheck(inputs, mutated)

        def run(arguments: Sequence[Any]) -> Any:
            check(arguments)
            return specialiser.run(arguments)

        places = [place for place, node in enumerate(inputs) if node in mutated]

        def mark_and_run(*arguments: Any) -> Any:
            torch.autograd.graph.increment_version([arguments[place] for place in places])
            return run(arguments)

        if is_direct:
            self._direct = mark_and_run
        return _boxed(run)

    def _compile_backward(self, module: GraphModule,
                          example_inputs: Sequence[Any]) -> Callable[..., Any]:
        specialiser = self._specialiser(module, [], is_backward=True)
        if any(written_by(node) for node in module.graph.nodes):
            return _boxed(specialiser.run_on_torch)  # nothing vouches for the strides of its target
        return _boxed(lambda arguments: specialiser.run(arguments))

    def _specialiser(self, module: GraphModule, weights: Sequence[Node],
                     is_backward: bool) -> Specialiser | Watched:
        specialiser = Specialiser(module, self._options, weights, guarded=not is_backward)
        return Watched(specialiser, self._watch, is_backward) if self._watch else specialiser

    def _freezes(self, node: Node) -> bool:
        traced, origin = node.meta.get("val"), node.meta.get("desc")
        if not self._options.freeze or not isinstance(traced, torch.Tensor) or not is_plain(traced):
            return False
        if isinstance(origin, PlainAOTInput):
            return origin.idx in self._weights
        return isinstance(origin, (ParamAOTInput, BufferAOTInput))

    def _needs_no_wrapper(self, module: GraphModule, mutated: Collection[Node]) -> bool:
        """Whether the ATen graph takes and gives just what Dynamo's does, and has its effects."""
        context = torch._guards.TracingContext.try_get()
        facts = context and context.fw_metadata
        if not facts or not self._is_plain_mode or facts.grad_enabled_mutation is not None:
            return False
        inputs = module.graph.find_nodes(op="placeholder")
        written = [place for place, node in enumerate(inputs) if node in mutated]
        if (facts.num_mutated_inp_runtime_indices
                or any(each.mutates_metadata for each in facts.input_info)
                or written != list(facts.mutated_graph_handled_indices_seen_by_autograd)):
            return False
        if any(each.output_type != OutputType.non_alias for each in facts.output_info):
            return False

        taken = [node.meta.get("desc") for node in inputs]
        given = list(module.graph.output_node().meta.get("desc", [None]))
        return (taken == [PlainAOTInput(place) for place in range(self._input_count)]
                and given == [PlainAOTOutput(place) for place in range(len(facts.output_info))])


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """A trace makes enough objects to set off searches of the whole heap, which find little."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _is_weight(node: Node, example: Any) -> bool:
    source = getattr(node, "_dynamo_source", None)
    owner = getattr(source, "base", None)
    return isinstance(example, torch.nn.Parameter) or getattr(owner, "member", None) == "_buffers"


def _boxed(run: Callable[[Sequence[Any]], Any]) -> Callable[..., Any]:
    """AOTAutograd then passes the arguments as one list."""
    boxed: Any = functools.partial(run)
    boxed._boxed_call = True
    return boxed  # type: ignore[no-any-return]


def _unless_overlapping(compiled: Callable[..., Any], gm: GraphModule, operators: Counter[str],
                        shared: list[Any] | None) -> Callable[..., Any]:
    """Runs Dynamo's graph on PyTorch when inputs overlap otherwise than they did in the trace."""
    def run(*arguments: Any) -> Any:
        try:
            if shared is None or shared == sharing(arguments):
                return compiled(*arguments)
        except Overlap:
            pass
        count_on_torch(operators)
        return gm.forward(*arguments)
    return run
