"""Launches that are watched: by the runtime's profile or tensor dump, or by torch.profiler."""
import ctypes
import functools
import os
from collections.abc import Callable, Sequence
from ctypes import c_void_p
from typing import Any

import torch
from torch.autograd import profiler
from torch.fx import Node

from static_kernel.library import SkTrace, library
from static_kernel.places import locate, module_of


def is_observed() -> bool:
    """Whether the environment has the runtime watch every launch."""
    return os.environ.get("PROFILING_MODE", "").lower() == "true"


class Tracer:
    """Stands in for sk_graph_launch, and tells the library where the launch is in the model."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self._unplaced = nodes  # whose modules the library has not been told

    def __call__(self, handle: c_void_p, addresses: bytes, error: Any,
                 launch: Callable[..., int] | None = None) -> int:
        """`launch` takes the place of sk_graph_launch_traced."""
        for node in self._unplaced:
            if module := module_of(node):
                library().sk_graph_set_module(handle, node.name.encode(), _encode(module), None)
        self._unplaced = ()

        step, scope = locate()
        trace = SkTrace(step, _encode(scope))
        launch = launch or library().sk_graph_launch_traced
        if not profiler._is_profiler_enabled:
            return int(launch(handle, addresses, trace, error))
        trace.start, trace.end = _range_functions()
        with torch._C._profiler._RecordFunctionFast("static_kernel::graph"):
            return int(launch(handle, addresses, trace, error))


def _encode(path: str) -> bytes:
    return path.encode(errors="backslashreplace")


@functools.cache
def _range_functions() -> tuple[int | None, int | None]:
    """The C functions by which AOTInductor's kernels appear in torch.profiler. Python's would
    need the GIL in the middle of a launch, and so deadlock with a thread that forks."""
    if torch.__version__ < "2.10":  # they are missing, or of another form
        return None, None
    loaded = ctypes.CDLL(torch._C.__file__)
    try:
        start, end = loaded.aoti_record_function_start, loaded.aoti_record_function_end
    except AttributeError:
        return None, None
    return ctypes.cast(start, c_void_p).value, ctypes.cast(end, c_void_p).value
