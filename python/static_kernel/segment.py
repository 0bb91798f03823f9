"""A run of calls with nothing of PyTorch's between them, and the SkGraph that runs it."""
import os
import struct
import weakref
from collections.abc import Mapping, Sequence
from ctypes import c_int, c_void_p
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch.fx import Node

from static_kernel.builder import Buffer
from static_kernel.call import Call
from static_kernel.launcher import Layout, launcher
from static_kernel.library import (NO_BUFFER, BufferKind, SkError, SkSwitches, SkTensorDump,
                                   SkTrace, Stage, Status, library)
from static_kernel.runtime import Runtime
from static_kernel.tracing import Tracer


class Refused(Exception):
    """The library cannot prepare a graph, although it took each of its calls."""


@dataclass
class Segment:
    """Its lists hold the numbers of buffers."""

    calls: list[Call]
    nodes: list[Node]  # that the calls came from
    given: list[int] = field(default_factory=list)  # to each launch: inputs and states
    made: list[int] = field(default_factory=list)  # by each launch, for PyTorch or later segments
    constants: list[int] = field(default_factory=list)
    temporaries: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class TensorDump:
    """What one launch is to write."""

    folder: Path
    stream: int  # for the files' names
    sides: bytes  # for each call


class Graph:
    """A segment, prepared with one set of constants."""

    def __init__(self, runtime: Runtime, segment: Segment, buffers: Sequence[Buffer],
                 addresses: Mapping[int, int], passes_off: int) -> None:
        """`addresses` has the constants, by buffer. They must be there whenever it is launched."""
        self._handle = c_void_p(library().sk_graph_create(runtime.handle))
        release = weakref.finalize(self, library().sk_graph_release, self._handle)
        release.atexit = False  # type: ignore[misc]
        self._layouts = [_layout(buffers[buffer]) for buffer in segment.made]
        self._tracer = Tracer(segment.nodes)
        self.launch = launcher(self._handle, len(segment.given), self._layouts, self._tracer)
        self._addresses = addresses
        self.numbers = self._describe(segment, buffers)  # the library's, for each of our buffers

        error = SkError()
        library().sk_graph_set_switches(self._handle, SkSwitches(passes_off))
        status = library().sk_graph_prepare(self._handle, error)
        if status:
            raise (MemoryError if status == Status.FAILED else Refused)(str(error))
        runtime.warn_of_kernels(error)

    def _describe(self, segment: Segment, buffers: Sequence[Buffer]) -> dict[int, int]:
        written = {buffer for call in segment.calls for buffer in call.writes}
        kinds = {buffer: BufferKind.EXCLUSIVE_STATE if buffer in written else BufferKind.INPUT
                 for buffer in segment.given}
        kinds |= dict.fromkeys(segment.made, BufferKind.OUTPUT)
        kinds |= dict.fromkeys(segment.temporaries, BufferKind.TEMPORARY)

        numbers = {NO_BUFFER: NO_BUFFER}
        for buffer, kind in kinds.items():
            numbers[buffer] = library().sk_graph_buffer(
                self._handle, kind, buffers[buffer].size, buffers[buffer].name.encode())
        for buffer in segment.constants:
            numbers[buffer] = library().sk_graph_constant(
                self._handle, self._addresses[buffer], buffers[buffer].size,
                buffers[buffer].name.encode())
        for call in segment.calls:
            used = [numbers[buffer] for buffer in call.reads + call.writes]
            library().sk_graph_add(self._handle, call.described, (c_int * len(used))(*used))
        return numbers

    def launch_dumping(self, dumps: Sequence[TensorDump],
                       *given: torch.Tensor) -> list[torch.Tensor]:
        made = [torch.empty_strided(shape, stride, dtype=dtype, device="cpu")
                for shape, stride, dtype in self._layouts]
        addresses = [tensor.data_ptr() for tensor in (*given, *made)]
        described = (SkTensorDump * len(dumps))(
            *(SkTensorDump(os.fsencode(dump.folder), dump.sides, dump.stream) for dump in dumps))

        def launch(handle: c_void_p, packed: bytes, trace: SkTrace, error: SkError) -> int:
            return int(library().sk_graph_launch_dumping(handle, packed, trace, described,
                                                         len(dumps), error))

        error, packed = SkError(), struct.pack(f"{len(addresses)}P", *addresses)
        library().sk_graph_set_threads(self._handle, torch.get_num_threads())
        if self._tracer(self._handle, packed, error, launch):
            raise (IndexError if error.status == Status.BAD_DATA else RuntimeError)(str(error))
        if error.status:
            raise OSError(f"cannot dump tensors: {error}")
        return made

    def calls(self) -> list[tuple[str, str]]:
        """The type and name of each call that a launch runs."""
        return [(library().sk_graph_call_type(self._handle, call).decode(),
                 library().sk_graph_call_name(self._handle, call).decode(errors="replace"))
                for call in range(library().sk_graph_call_count(self._handle))]

    def fold(self) -> None:
        """Computes the constants ahead of the first launch, which would report any fault."""
        library().sk_graph_set_threads(self._handle, torch.get_num_threads())
        library().sk_graph_compute_constants(self._handle, None)

    def mark_changed(self, buffer: int) -> None:
        """Has the next launch fold the constants again, if that is one of them."""
        if buffer in self.numbers:
            library().sk_graph_update_constant(self._handle, self.numbers[buffer],
                                               self._addresses[buffer], None)

    def misses(self) -> int:
        """How many of its calls have no static kernel."""
        return int(library().sk_graph_coverage(self._handle).misses)

    def dump(self, folder: Path, hits_too: bool) -> None:
        write = library().sk_graph_dump_calls if hits_too else library().sk_graph_dump_misses
        error = SkError()
        if write(self._handle, os.fsencode(folder), error):
            raise OSError(str(error))

    def text(self, stage: Stage = Stage.PREPARED) -> str:
        return bytes(library().sk_graph_text(self._handle, stage)).decode(errors="replace")


def _layout(buffer: Buffer) -> Layout:
    if buffer.result:
        return buffer.result.shape, buffer.result.stride, buffer.result.dtype
    return (buffer.size,), (1,), torch.uint8
