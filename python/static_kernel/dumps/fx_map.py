"""Writes fx_map.json, by which `op_compiler compare` pairs a GE dump with an FX dump.

Its format is in src/formats/tensor/fx_map.h.
"""
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from torch.fx import Node

from static_kernel.dumps.counterparts import Json, Result, find_counterparts
from static_kernel.dumps.run import Run, members_of
from static_kernel.library import Stage
from static_kernel.segment import Graph
from static_kernel.translate import Translation

VERSION = 1

_FRAME = re.compile(r'^\s*File "(.*)", line (\d+)', re.MULTILINE)
_TORCH = os.path.dirname(torch.__file__) + os.sep


def write_fx_map(folder: Path, run: Run, translation: Translation,
                 graphs: Sequence[Graph]) -> None:
    """`graphs` are the segments of the translation."""
    places = {node: place for place, node in enumerate(translation.steps)}
    kernels = [{"stream": stream} | kernel for stream, graph in enumerate(graphs)
               for kernel in _kernels(translation, graph, places)]
    content = {"version": VERSION, "graph": run.graph,
               "nodes": [_origin(run, node) for node in places], "kernels": kernels}
    (folder / "fx_map.json").write_text(json.dumps(content))


def _origin(run: Run, node: Node) -> Json:
    """The innermost line that is not PyTorch's own, if there is one."""
    origin: Json = {"name": node.name}
    if modules := list(run.modules_of(node)):
        origin["module"] = modules[-1]

    frames = _FRAME.findall(node.meta.get("stack_trace") or "")
    frames = [frame for frame in frames if not frame[0].startswith(_TORCH)] or frames
    if frames:
        origin["file"], origin["line"] = frames[-1][0], int(frames[-1][1])
    return origin


def _kernels(translation: Translation, graph: Graph, places: dict[Node, int]) -> Iterator[Json]:
    trail = json.loads(graph.text(Stage.WRITES))
    found = find_counterparts(translation, graph.numbers, trail)
    nodes = {node.name: node for node in places}

    # For each buffer, the kernels that had a hand in it since anything was last checked.
    suspects: dict[int, list[str]] = defaultdict(list)
    for task, call in enumerate(trail["calls"]):
        unchecked = list(dict.fromkeys(name for read in call["reads"] for name in suspects[read]))
        outputs = []
        for output in call["outputs"]:
            result, buffer = found.get((task, output["index"])), output["place"]["buffer"]
            pairing = _pairing(result, places) if result else {}
            outputs.append({"index": output["index"]} | pairing)
            if not result:
                suspects[buffer] += [*unchecked, call["name"]]
            elif buffer in call["reads"]:
                suspects[buffer] = []

        yield {"task": task, "name": call["name"], "unchecked": unchecked, "outputs": outputs,
               "members": [places[node] for node in members_of(call["name"], nodes)]}


def _pairing(result: Result, places: dict[Node, int]) -> Json:
    link = result.link
    return {"node": places[result.node], "result": result.index, "shape": result.shape,
            "extents": [axis.extent for axis in link.axes],
            "kernel": {"offset": link.source, "strides": [axis.source for axis in link.axes]},
            "fx": {"offset": link.target, "strides": [axis.target for axis in link.axes]}}
