"""Gives each rival a process, so that none sees another's caches, threads or memory."""
import multiprocessing
import os
import resource
import time
import timeit
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import torch

import static_kernel

from .rivals import Runner

TURN_SECONDS = 0.15


class Start(NamedTuple):
    """What a rival's first call gave and cost."""
    result: Any  # as float32, in NumPy
    seconds: float
    peak_bytes: int
    is_static: bool  # none of our calls ran on the fallback or on PyTorch


class Worker:
    def __init__(self, prepare: Callable[[], Runner], threads: int, cache: Path) -> None:
        """It forks, so this process must have started no threads of PyTorch's."""
        self._pipe, far_end = multiprocessing.Pipe()
        self._process = multiprocessing.get_context("fork").Process(
            target=_work, args=(far_end, prepare, threads, cache))
        self._process.start()
        far_end.close()
        self.start: Start = self._pipe.recv()

    def take_turn(self) -> float:
        """The least time of one call."""
        self._pipe.send("run")
        return float(self._pipe.recv())

    def close(self) -> None:
        self._pipe.send("stop")
        self._process.join()


def _work(pipe: Connection, prepare: Callable[[], Runner], threads: int, cache: Path) -> None:
    os.environ["XDG_CACHE_HOME"] = os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(cache)
    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)

    began = time.perf_counter()
    run = prepare()
    result = torch.as_tensor(run()).float().numpy()
    seconds = time.perf_counter() - began

    counts = static_kernel.counts()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    pipe.send(Start(result, seconds, peak, not counts["misses"] and not counts["torch"]))

    timer = timeit.Timer(run)
    while pipe.recv() == "run":
        calls = max(2, round(TURN_SECONDS / timer.timeit(1)))
        pipe.send(min(timer.repeat(calls, number=1)))
