"""What benchmarks of host kernels share: from a dump to an installed kernel to a timed launch."""
import ctypes
import json
import math
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Optional

import numpy as np
import numpy.typing as npt

from common import C_COMPILER, HERE, print_table, run

__all__ = ["DEFAULT_COMPILER", "HERE", "Array", "Kernel", "Launch", "Record", "Workbench",
           "aligned", "dump", "print_table", "tensor"]

DEFAULT_COMPILER = HERE.parent / "build/op_compiler"
SAMPLE_SECONDS = 0.002

Array = npt.NDArray[Any]
Record = dict[str, Any]


def tensor(dtype: str, *shape: int) -> Record:
    return {"dtype": dtype, "shape": shape, "origin_shape": shape,
            "format": "ND", "origin_format": "ND"}


def dump(op_type: str, inputs: Sequence[Optional[Record]], outputs: Sequence[Record],
         attributes: Mapping[str, object]) -> Record:
    """A call whose attributes are single bools, ints or floats."""
    def slots(tensors: Sequence[Optional[Record]]) -> list[Optional[Record]]:
        return [t and {**t, "index": i, "name": f"t{i}"} for i, t in enumerate(tensors)]
    return {"op_type": op_type, "inputs": slots(inputs), "outputs": slots(outputs),
            "attrs": [{"name": name, "dtype": type(value).__name__, "value": value}
                      for name, value in attributes.items()]}


def aligned(values: Array) -> Array:
    """A copy that starts on a cache line, as frameworks' tensors do."""
    memory = np.empty(values.nbytes + 64, np.uint8)
    start = -memory.ctypes.data % 64
    copy = memory[start:start + values.nbytes].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy


def addresses(arrays: Sequence[Optional[Array]]) -> "ctypes.Array[ctypes.c_void_p]":
    return (ctypes.c_void_p * len(arrays))(
        *(None if array is None else array.ctypes.data for array in arrays))


def wait_until_idle() -> None:
    """A library's threads spin for a while after its work, which would slow the next rival."""
    for _ in range(200):
        start = time.process_time()
        time.sleep(0.005)
        if time.process_time() - start < 0.001:
            return


@dataclass
class Kernel:
    """A function with the host kernel ABI."""
    address: ctypes.c_void_p
    blocks: int = 1
    scratch_size: int = 0

    @staticmethod
    def find(library: ctypes.CDLL, name: str, blocks: int = 1, scratch_size: int = 0) -> "Kernel":
        return Kernel(ctypes.cast(library[name], ctypes.c_void_p), blocks, scratch_size)


class Launch:
    """A kernel with its arguments. Its blocks are shared among `threads` threads."""

    def __init__(self, kernel: Kernel, arrays: Sequence[Optional[Array]], threads: int = 1) -> None:
        self.kernel, self.arrays = kernel, arrays
        self.scratches = [aligned(np.zeros(kernel.scratch_size, np.uint8)) for _ in range(threads)]
        self.scratch = self.scratches[0]
        self.args = addresses(arrays)


class Workbench:
    """Builds, installs and times kernels, all inside `folder`."""

    def __init__(self, folder: Path, compiler: Path = DEFAULT_COMPILER) -> None:
        self.folder, self.compiler = folder, compiler
        self.timing = self.load_source(HERE / "timing.c", "-pthread")
        types = [*[ctypes.c_void_p] * 3, ctypes.c_uint32, ctypes.c_int64]
        self.timing.time_launches.argtypes = types
        self.timing.time_threaded_launches.argtypes = [*types, ctypes.c_int]
        for function in (self.timing.time_launches, self.timing.time_threaded_launches):
            function.restype = ctypes.c_double

    def load_source(self, source: Path, *flags: str) -> ctypes.CDLL:
        library = self.folder / f"{source.stem}.so"
        run([*C_COMPILER, "-O2", "-shared", "-fPIC", source, "-o", library, *flags])
        return ctypes.CDLL(str(library))

    def install(self, record: Record, *options: str) -> Kernel:
        """Each call gets a package and a root of its own, so every entry names its kernel."""
        place = Path(tempfile.mkdtemp(dir=self.folder))
        dumps, package, root = place / "dumps", place / "benchmark.run", place / "root"
        dumps.mkdir()
        root.mkdir()
        (dumps / "call.json").write_text(json.dumps(record))
        run([self.compiler, "-p", dumps, "-v", "host", "-o", package, "--strict", *options], place)
        run([package, f"--install-path={root}"], place)
        core = root / "static_kernel/ai_core"
        (index,) = core.glob("config/*/binary_info_config.json")
        entry = json.loads(index.read_text())[record["op_type"]]["staticList"][0]
        description = entry["binDesc"]
        return Kernel.find(ctypes.CDLL(str(core / entry["binPath"])), description["kernelName"],
                           description["blockDim"], sum(description["workspace"]))

    def memmove(self, size: int) -> Launch:
        """A launch that copies `size` bytes."""
        target, source = (aligned(np.ones(size, np.uint8)) for _ in range(2))
        return Launch(Kernel.find(self.timing, "move_bytes"),
                      [target, source, np.array([size], np.int64)])

    def run(self, launch: Launch, times: int = 1) -> float:
        """The mean seconds of a launch: this thread's own, or with several the wall clock's."""
        kernel, threads = launch.kernel, len(launch.scratches)
        seconds: float
        if threads == 1:
            seconds = self.timing.time_launches(kernel.address, launch.args,
                                                launch.scratch.ctypes.data, kernel.blocks, times)
        else:
            seconds = self.timing.time_threaded_launches(
                kernel.address, launch.args, addresses(launch.scratches), kernel.blocks, times,
                threads)
        if seconds < 0:
            raise RuntimeError("a kernel failed")
        return seconds

    def sample(self, launch: Launch, times: int) -> float:
        """A threaded rival gets the processors to itself, and a first run to wake its threads."""
        if len(launch.scratches) > 1:
            wait_until_idle()
            self.run(launch, times)
        return self.run(launch, times)

    def race(self, launches: Sequence[Launch], seconds: float) -> list[float]:
        """Each launch's best time, from interleaved samples that take about `seconds` in all."""
        best, rounds = [self.sample(launch, 1) for launch in launches], 0
        end = time.monotonic() + seconds
        while time.monotonic() < end or rounds < 3:
            best = [min(last, self.sample(launch, math.ceil(SAMPLE_SECONDS / max(last, 1e-7))))
                    for launch, last in zip(launches, best)]
            rounds += 1
        return best
