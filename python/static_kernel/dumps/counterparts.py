"""Finds the FX node whose value each output of a launched kernel holds.

Translation says where in which buffer each node's value lies. The passes' trail (graph/trail.h)
says where those places went, and where each kernel writes. A place may hold several values in
turn, as a cache does, and then the names of a kernel's members tell which.
"""
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from torch.fx import Node

from static_kernel.dumps.elements import Axis, Link, join, numbering
from static_kernel.dumps.run import members_of
from static_kernel.translate import Step, Translation
from static_kernel.value import Value

Json = dict[str, Any]
Output = tuple[int, int]  # a kernel's task, and the index of one of its outputs


@dataclass(frozen=True)
class Result:
    """One of a node's results, or a part of it."""

    node: Node
    index: int
    shape: tuple[int, ...]
    width: int  # of an element, in bytes
    link: Link  # to the numbers of its elements: from a buffer, or from a kernel's output
    is_patched: bool  # it is written whole, and then in part


def find_counterparts(translation: Translation, numbers: Mapping[int, int],
                      trail: Json) -> dict[Output, Result]:
    """For one segment. `numbers` has the library's number for each of its buffers."""
    held: dict[int, list[Result]] = defaultdict(list)
    for step in translation.steps.values():
        for buffer, result in _results_of(translation, step):
            if buffer in numbers:
                held[numbers[buffer]].append(result)
    for move in trail["moves"]:
        _follow(move, held)

    nodes = {node.name: node for node in translation.steps}
    writes = Counter(output["place"]["buffer"]
                     for call in trail["calls"] for output in call["outputs"])
    found: dict[Output, Result] = {}
    for task, call in reversed(list(enumerate(trail["calls"]))):
        members = members_of(call["name"], nodes)
        for output in call["outputs"]:
            buffer = output["place"]["buffer"]
            chosen = _choose(output["place"], held[buffer], members, is_reused=writes[buffer] > 1)
            later = [found.get(tuple(other)) for other in output["overwritten_by"]]
            # Only the making of a later node's value may overwrite one that is finished.
            if chosen and all(other and other.node > chosen.node for other in later):
                found[task, output["index"]] = chosen
    return found


def _results_of(translation: Translation, step: Step) -> Iterator[tuple[int, Result]]:
    """Those that the node's own calls write, each with its buffer."""
    node = step.node
    sizes = defaultdict(list)  # of the writes to each buffer
    for call in step.calls:
        for buffer, tensor in zip(call.writes, call.described.outputs.items[:len(call.writes)]):
            sizes[buffer].append(math.prod(tensor.shape.items[:tensor.shape.count]))

    given = translation.values.get(node)
    values = list(enumerate(given if isinstance(given, tuple) else [given]))
    if node in translation.exports:
        values.append((0, translation.buffers[translation.exports[node]].result))
    for index, value in values:
        if isinstance(value, Value) and value.buffer in sizes:
            link = numbering(value.offset, value.shape, value.stride)
            writes = sizes[value.buffer]
            yield value.buffer, Result(node, index, value.shape, value.dtype.itemsize, link,
                                       is_patched=writes[-1] < max(writes) == value.numel())


def _follow(move: Json, held: dict[int, list[Result]]) -> None:
    old, new = move["from"], move["to"]
    way = Link(old["offset"], new["offset"],
               tuple(map(Axis, old["shape"], old["stride"], new["stride"])))
    moved = [replace(result, link=link) for result in held[old["buffer"]]
             if result.width == old["width"] and (link := join(way, result.link))]
    held.pop(move["voided"], None)
    held[new["buffer"]] += moved


def _choose(place: Json, results: list[Result], members: list[Node],
            is_reused: bool) -> Result | None:
    """The latest member's result that lies there. A copy that a pass adds has its reader's name,
    so in a buffer that only ever holds one thing, an earlier node's result will do."""
    written = numbering(place["offset"], place["shape"], place["stride"])
    candidates = [replace(result, link=link) for result in results
                  if result.width == place["width"] and (link := join(written, result.link))]
    own = [result for result in candidates if result.node in members]
    if not own and not is_reused and members:
        own = [result for result in candidates if result.node < max(members)]

    chosen = max(own, key=lambda result: result.node, default=None)
    if chosen and chosen.is_patched and chosen.link.count() == math.prod(chosen.shape):
        return None  # its readers may take the patch from elsewhere, so that none is written
    return chosen
