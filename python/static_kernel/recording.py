"""Dumps the calls that lack a static kernel, for a build at another time or place."""
import contextlib
import os
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from static_kernel.segment import Graph


class Recording:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._seen: weakref.WeakSet[Graph] = weakref.WeakSet()
        folder.mkdir(parents=True, exist_ok=True)

    def add(self, graphs: Iterable["Graph"]) -> None:
        for graph in graphs:
            if graph not in self._seen:
                graph.dump(self._folder, hits_too=False)
                self._seen.add(graph)


recordings: list[Recording] = []  # that are running


@contextlib.contextmanager
def record_op_args(folder: str | os.PathLike[str]) -> Iterator[None]:
    """Dumps the calls that run meanwhile without a static kernel, for `op_compiler -p folder`."""
    recording = Recording(Path(folder).absolute())
    recordings.append(recording)
    try:
        yield
    finally:
        recordings.remove(recording)
