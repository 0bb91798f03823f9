"""The process's runtimes, one for each root of kernels, and what they have run."""
import contextlib
import os
import threading
import warnings
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import TypedDict

from static_kernel.library import SkError, SkOptions, library


class Lock:
    """A re-entrant lock that is free in a child of fork, which lacks the thread that held it."""

    def __init__(self) -> None:
        self._renew()
        os.register_at_fork(after_in_child=self._renew)

    def _renew(self) -> None:
        self._lock = threading.RLock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *exception: object) -> None:
        with contextlib.suppress(RuntimeError):  # this thread forked while it held the old one
            self._lock.release()


class Runtime:
    """An SkRuntime. It is never closed, since a thread may be in a launch when Python exits."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._warned: set[str] = set()
        error = SkError()
        self.handle: int = library().sk_open(SkOptions(os.fsencode(root)), error)
        if not self.handle:
            raise MemoryError(str(error))
        library().sk_ignore_dump_config(self.handle)  # dumps/kernel.py reads it
        self.warn_of_kernels(error)

    def reload(self) -> None:
        error = SkError()
        library().sk_reload(self.handle, error)
        self.warn_of_kernels(error)

    def warn_once(self, subject: str, message: str) -> None:
        if subject not in self._warned:
            self._warned.add(subject)
            warnings.warn(f"static_kernel: {message}", RuntimeWarning, stacklevel=2)

    def warn_of_kernels(self, error: SkError) -> None:
        if error.status:
            self.warn_once("load", f"the fallback serves in place of installed kernels: {error}")


class Counts(TypedDict):
    hits: int  # calls that ran a static kernel
    misses: int  # calls that ran the fallback
    torch: dict[str, int]  # calls that ran on PyTorch's own kernels, by operator


_lock = Lock()  # for the rest
_runtimes: dict[Path, Runtime] = {}
_on_torch: Counter[str] = Counter()


def runtime_for(root: Path) -> Runtime:
    with _lock:
        if root not in _runtimes:
            _runtimes[root] = Runtime(root)
        return _runtimes[root]


def count_on_torch(operators: Mapping[str, int]) -> None:
    with _lock:
        _on_torch.update(operators)


def counts() -> Counts:
    """How many calls have run since the process began, and on what."""
    with _lock:
        each = [library().sk_counts(runtime.handle) for runtime in _runtimes.values()]
        return {"hits": sum(one.hits for one in each), "misses": sum(one.misses for one in each),
                "torch": dict(_on_torch)}
