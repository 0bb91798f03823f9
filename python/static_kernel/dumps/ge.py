"""The dump that `set_ge_dump_config` asks for: kernels as they are launched.

    msprobe_ge_dump/dynamo_{original,optimized}_<graph>_rank_<R>_pid_<pid>_ts_<time>.txt
    msprobe_ge_dump/worldsize<N>_global_rank<R>/<time>/<device>/<graph>/<model id>/<token>/

A graph has a model id, from 1, for each of its programs and each module that runs it.
"""
import os
import warnings
import weakref
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from static_kernel.dumps import tree
from static_kernel.dumps.fx_map import write_fx_map
from static_kernel.dumps.run import Run
from static_kernel.dumps.settings import GeSettings, Names, Numbers
from static_kernel.library import Stage
from static_kernel.program import Program
from static_kernel.segment import Graph, TensorDump

Folders = dict[tuple[str, str], Path]  # of one program, by the graph and scope of its runs


class GeDump:
    def __init__(self, settings: GeSettings) -> None:
        self._root = settings.folder / "msprobe_ge_dump"
        self._sides = settings.sides
        self._tokens = Numbers("dump_token", settings.tokens)
        self._layers = Names("dump_layer", settings.layers)
        self._saw_token = False
        self._pid = 0  # whose folders the rest are: a child of fork makes its own
        self._device_folder = Path()
        self._models: weakref.WeakKeyDictionary[Program, Folders] = weakref.WeakKeyDictionary()
        self._model_counts: Counter[str] = Counter()  # by graph

    def choose(self, run: Run, token: int, program: Program | None,
               graphs: Sequence[Graph]) -> list[TensorDump]:
        """What each segment is to write, or nothing. With no program, PyTorch runs the graph."""
        folder = program and self._model_folder(run, program, graphs)
        if not self._tokens.picks(token):
            return []
        self._saw_token = True
        if not folder:
            warnings.warn(f"static_kernel: all of {run.graph} runs on PyTorch in call {token}, "
                          "so it has no kernels to dump", RuntimeWarning)
            return []
        return [TensorDump(folder / str(token), stream, self._sides_for(run, graph))
                for stream, graph in enumerate(graphs)]

    def complaints(self) -> list[str]:
        return self._tokens.complaints() + (self._layers.complaints() if self._saw_token else [])

    def _sides_for(self, run: Run, graph: Graph) -> bytes:
        return bytes(self._sides * self._layers.picks(kernel.names)
                     for kernel in run.kernels_of(graph))

    def _model_folder(self, run: Run, program: Program, graphs: Sequence[Graph]) -> Path:
        if self._pid != os.getpid():
            self._device_folder = tree.claim_device_folder(self._root / tree.rank_folder())
            self._pid = os.getpid()
            self._models.clear()
            self._model_counts.clear()

        folders, key = self._models.setdefault(program, {}), (run.graph, run.scope)
        if key not in folders:
            self._model_counts[run.graph] += 1
            folder = self._device_folder / run.graph / str(self._model_counts[run.graph])
            folder.mkdir(parents=True, exist_ok=True)
            write_fx_map(folder, run, program.plan.translation, graphs)
            if not folders:
                self._describe(run, program, graphs, folder)
            folders[key] = folder
        return folders[key]

    def _describe(self, run: Run, program: Program, graphs: Sequence[Graph], folder: Path) -> None:
        ending = f"{run.graph}_rank_{tree.rank()}_pid_{os.getpid()}_ts_{tree.microsecond()}.txt"
        for word, stage in ("original", Stage.DESCRIBED), ("optimized", Stage.PREPARED):
            parts = [f"# {folder.relative_to(self._root)}\n{program.plan.code.strip()}\n"]
            parts += [f"# graphs[{stream}]\n{graph.text(stage)}"
                      for stream, graph in enumerate(graphs)]
            (self._root / f"dynamo_{word}_{ending}").write_text("\n".join(parts), "utf-8")
