"""What benchmarks of host kernels share: from a dump to an installed kernel to a timed launch."""
import ctypes
import json
import math
import os
import shlex
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Optional

import numpy as np
import numpy.typing as npt

HERE = Path(__file__).resolve().parent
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
    """A kernel with its arguments."""

    def __init__(self, kernel: Kernel, arrays: Sequence[Optional[Array]]) -> None:
        self.kernel, self.arrays = kernel, arrays
        self.scratch = aligned(np.zeros(kernel.scratch_size, np.uint8))
        self.args = (ctypes.c_void_p * len(arrays))(
            *(None if array is None else array.ctypes.data for array in arrays))


class Workbench:
    """Builds, installs and times kernels, all inside `folder`."""

    def __init__(self, folder: Path, compiler: Path = DEFAULT_COMPILER) -> None:
        self.folder, self.compiler = folder, compiler
        self.time_launches = self.load_source(HERE / "timing.c").time_launches
        self.time_launches.restype = ctypes.c_double
        self.time_launches.argtypes = [ctypes.c_void_p] * 3 + [ctypes.c_uint32, ctypes.c_int64]

    def load_source(self, source: Path, *flags: str) -> ctypes.CDLL:
        library = self.folder / f"{source.stem}.so"
        subprocess.run([*shlex.split(os.environ.get("CC", "cc")), "-O2", "-shared", "-fPIC",
                        str(source), "-o", str(library), *flags], check=True)
        return ctypes.CDLL(str(library))

    def install(self, record: Record, *options: str) -> Kernel:
        """Each call gets a package and a root of its own, so every entry names its kernel."""
        place = Path(tempfile.mkdtemp(dir=self.folder))
        dumps, package, root = place / "dumps", place / "benchmark.run", place / "root"
        dumps.mkdir()
        root.mkdir()
        (dumps / "call.json").write_text(json.dumps(record))
        run_quietly(self.compiler, "-p", dumps, "-v", "host", "-o", package, "--strict", *options)
        run_quietly(package, f"--install-path={root}")
        core = root / "static_kernel/ai_core"
        (index,) = core.glob("config/*/binary_info_config.json")
        entry = json.loads(index.read_text())[record["op_type"]]["staticList"][0]
        description = entry["binDesc"]
        return Kernel.find(ctypes.CDLL(str(core / entry["binPath"])), description["kernelName"],
                           description["blockDim"], sum(description["workspace"]))

    def run(self, launch: Launch, times: int = 1) -> float:
        """The mean seconds of a launch, on this thread."""
        seconds: float = self.time_launches(launch.kernel.address, launch.args,
                                            launch.scratch.ctypes.data, launch.kernel.blocks, times)
        if seconds < 0:
            raise RuntimeError("a kernel failed")
        return seconds

    def race(self, launches: Sequence[Launch], seconds: float) -> list[float]:
        """Each launch's best time, from interleaved samples that take about `seconds` in all."""
        first = [max(self.run(launch), 1e-7) for launch in launches]
        counts = [math.ceil(SAMPLE_SECONDS / time) for time in first]
        best, spent, rounds = [math.inf] * len(launches), 0.0, 0
        while spent < seconds or rounds < 3:
            sample = [self.run(launch, count) for launch, count in zip(launches, counts)]
            best = [min(pair) for pair in zip(best, sample)]
            spent += sum(time * count for time, count in zip(sample, counts))
            rounds += 1
        return best


def run_quietly(*command: object) -> None:
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if result.returncode != 0:
        raise RuntimeError(f"{command[0]} failed:\n{result.stdout}{result.stderr}")


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """As Markdown."""
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(row) + " |")
