"""Writes the function that launches a graph. For a small network, loops and objects in it would
cost as much as some of the kernels."""
import ctypes
import struct
import threading
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._C._dynamo.guards import _empty_strided_cpu  # type: ignore[attr-defined]

from static_kernel.library import SkError, Status, library
from static_kernel.tracing import Tracer, is_observed

Layout = tuple[tuple[int, ...], tuple[int, ...], torch.dtype]  # shape, stride and type

_SOURCE = """
def launch({given}):
    global threads
    if get_threads() != threads:
        threads = get_threads()
        set_threads(handle, threads)
    {allocations}
    run = traced if profiler._is_profiler_enabled else usual
    if run(handle, pack({addresses}), answer.pointer):
        raise answer.exception()
    return ({made})
"""


class _Answer(threading.local):
    """Where the library tells a thread why its launch failed."""

    def __init__(self) -> None:
        self._error = SkError()
        self.pointer = ctypes.byref(self._error)

    def exception(self) -> Exception:
        kind = IndexError if self._error.status == Status.BAD_DATA else RuntimeError
        return kind(str(self._error))


_answer = _Answer()


def launcher(handle: ctypes.c_void_p, given_count: int, layouts: Sequence[Layout],
             traced: Tracer) -> Callable[..., tuple[torch.Tensor, ...]]:
    """The function takes the given tensors, and returns a new one for each layout."""
    given = [f"x{place}" for place in range(given_count)]
    made = [f"y{place}" for place in range(len(layouts))]
    source = _SOURCE.format(
        given=", ".join(given),
        allocations="; ".join(f"{name} = empty(*{name}_layout)" for name in made),
        addresses=", ".join(f"{name}.data_ptr()" for name in given + made),
        made="".join(f"{name}, " for name in made))

    plain = library()["sk_graph_launch"]  # without a prototype, so nothing is converted
    names: dict[str, Any] = {f"{name}_layout": layout for name, layout in zip(made, layouts)}
    names.update(
        handle=handle, answer=_answer, empty=_empty_strided_cpu, threads=0,
        get_threads=torch.get_num_threads, set_threads=library().sk_graph_set_threads,
        pack=struct.Struct(f"{len(given) + len(made)}P").pack,
        profiler=torch.autograd.profiler, traced=traced, usual=traced if is_observed() else plain)
    exec(source, names)
    return names["launch"]  # type: ignore[no-any-return]
