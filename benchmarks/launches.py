"""Runs installed kernels as a program would, through libstatic_kernel, and races them."""
import argparse
import ctypes
import json
import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Optional

from common import C_COMPILER, HERE, PROCESSORS, run
from decode_dumps import Record

SAMPLE_SECONDS = 0.001
# Longer than either side's idle threads spin, so that they are asleep for the other's turn.
SETTLE_SECONDS = 0.002

# Does its work the given number of times, and returns the seconds that this took.
Rival = Callable[[int], float]


class Options(ctypes.Structure):
    _fields_ = [("install_path", ctypes.c_char_p), ("threads", ctypes.c_int)]


class Error(ctypes.Structure):
    _fields_ = [("status", ctypes.c_int), ("message", ctypes.c_char * 1024)]


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not positive")
    return int(text)


def add_launch_options(parser: argparse.ArgumentParser, seconds: float) -> None:
    parser.add_argument("--threads", type=positive, nargs="+", metavar="N",
                        default=sorted({1, PROCESSORS}), help="default: one, and all")
    parser.add_argument("--seconds", type=float, default=seconds,
                        help="the length of each race (default: %(default)s)")
    parser.add_argument("--tune", type=positive, nargs="?", const=30, metavar="SECONDS",
                        help="tune the kernels first, for so long (default: %(const)s)")


def describe_threads(threads: int) -> str:
    return "1 thread" if threads == 1 else f"{threads} threads"


def clock_for(threads: int) -> int:
    """A lone thread's own time is disturbed less by other programs than the wall clock's."""
    return time.CLOCK_THREAD_CPUTIME_ID if threads == 1 else time.CLOCK_MONOTONIC


def timed(repeat: Callable[[int], None], threads: int) -> Rival:
    def rival(count: int) -> float:
        start = time.clock_gettime(clock)
        repeat(count)
        return time.clock_gettime(clock) - start
    clock = clock_for(threads)
    return rival


def load_source(source: Path, folder: Path, *flags: object) -> ctypes.CDLL:
    library = folder / f"{source.stem}.so"
    run([*C_COMPILER, "-O2", "-shared", "-fPIC", source, "-o", library, *flags])
    return ctypes.CDLL(str(library))


class Installation:
    """The kernels of some calls, built as one package and installed inside `folder`."""

    def __init__(self, folder: Path, build: Path, calls: Sequence[Record],
                 tune_seconds: Optional[int]) -> None:
        dumps, package, self.root = folder / "dumps", folder / "benchmark.run", folder / "root"
        dumps.mkdir()
        self.root.mkdir()
        for number, record in enumerate(calls):
            (dumps / f"{number}.json").write_text(json.dumps(record))
        tuning = ["-m", "tune", "--tune-time", tune_seconds] if tune_seconds else []
        run([build / "op_compiler", "-p", dumps, "-v", "host", "-o", package, "--strict", *tuning])
        run([package, f"--install-path={self.root}"])
        # What it links with is found through it, so it stands for libstatic_kernel too.
        self.library = load_source(HERE / "launch_loop.c", folder, f"-I{HERE.parent}/include",
                                   build / "libstatic_kernel.so", f"-Wl,-rpath,{build}")
        self.library.sk_open.restype = self.library.sk_prepare_json.restype = ctypes.c_void_p
        self.library.sk_is_static.restype = ctypes.c_bool
        self.runtimes: dict[int, ctypes.c_void_p] = {}

    def runtime(self, threads: int) -> ctypes.c_void_p:
        if threads not in self.runtimes:
            options = ctypes.byref(Options(bytes(self.root), threads))
            self.runtimes[threads] = ctypes.c_void_p(self.library.sk_open(options, None))
        return self.runtimes[threads]

    def rival(self, record: Record, addresses: Sequence[Optional[int]], threads: int) -> Rival:
        """The call's static kernel. The caller keeps the tensors at `addresses` alive."""
        def repeat(count: int) -> None:
            if self.library.launch_repeatedly(kernel, args, ctypes.c_int64(count)) != 0:
                raise SystemExit(f"the kernel of {record['op_type']} failed")
        error, args = Error(), (ctypes.c_void_p * len(addresses))(*addresses)
        kernel = ctypes.c_void_p(self.library.sk_prepare_json(
            self.runtime(threads), json.dumps(record).encode(), ctypes.byref(error)))
        if not kernel or not self.library.sk_is_static(kernel):
            raise SystemExit(f"{record['op_type']} has no static kernel. {error.message.decode()}")
        return timed(repeat, threads)


def race(rivals: Sequence[Rival], threads: int, seconds: float, rounds: int = 3) -> list[float]:
    """Each rival's best time for one call. They take turns for `seconds`, and at least `rounds`."""
    best = [math.inf] * len(rivals)
    deadline = time.monotonic() + seconds
    while rounds > 0 or time.monotonic() < deadline:
        for index, rival in enumerate(rivals):
            if threads > 1:
                time.sleep(SETTLE_SECONDS)
            best[index] = min(best[index], sample(rival, best[index]))
        rounds -= 1
    return best


def sample(rival: Rival, best: float) -> float:
    """The first call wakes the rival's threads and brings its tensors back into the cache."""
    first = max(rival(1), 1e-9)
    if first > 20 * SAMPLE_SECONDS:
        return first
    count = math.ceil(SAMPLE_SECONDS / min(first, best))
    return rival(count) / count
