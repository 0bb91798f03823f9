"""One network on one number of threads: every rival is checked, and then they take turns."""
import contextlib
import math
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch

from . import limit, models, rivals
from .worker import Start, Worker

TOLERANCE = 2e-4  # of eager's largest result
NARROW_TOLERANCE = 2  # times the error that bfloat16 gives eager
OPENMP_SPIN_SECONDS = 0.22


class Contest(NamedTuple):
    seconds: dict[str, float]  # of a call, by rival
    starts: dict[str, Start]
    least_seconds: float
    weight_bytes: int


def entrants(wide: models.Network, narrow: models.Network, tune: float,
             folder: Path) -> dict[str, Callable[[], rivals.Runner]]:
    """Names that differ only after a comma are forms of one rival, whose best time counts."""
    ours = partial(rivals.compiled, backend="static_kernel")
    found: dict[str, Callable[[], rivals.Runner]] = {
        "eager": partial(rivals.eager, wide),
        "eager bfloat16": partial(rivals.eager, narrow),
        "inductor": partial(rivals.inductor, wide),
        "onnx": partial(rivals.onnx_runtime, wide, folder),
        "frozen": partial(ours, wide, freeze=True),
        "unfrozen": partial(ours, wide),
        "frozen bfloat16": partial(ours, narrow, freeze=True),
    }
    if tune:
        found["tuned"] = partial(ours, wide, freeze=True, tune=tune)
    if wide.inputs[0].ndim == 4:
        found["eager, nhwc"] = partial(rivals.eager, wide, torch.channels_last)
        found["eager bfloat16, nhwc"] = partial(rivals.eager, narrow, torch.channels_last)
    return found


def check(name: str, starts: dict[str, Start]) -> None:
    wanted = starts["eager"].result
    errors = {rival: abs(start.result - wanted).max() / abs(wanted).max()
              for rival, start in starts.items()}
    for rival, error in errors.items():
        bound = NARROW_TOLERANCE * errors["eager bfloat16"] if "bfloat16" in rival else TOLERANCE
        if not error <= bound:
            raise SystemExit(f"{name}: {rival} differs from eager by {error:.2g}")
        if not starts[rival].is_static:
            raise SystemExit(f"{name}: {rival} did not run wholly on static kernels")


def hold(name: str, threads: int, rounds: int, tune: float, folder: Path) -> Contest:
    """Each rival keeps what it compiles in `folder`."""
    torch.set_num_threads(1)
    wide, narrow = (models.make(name, dtype) for dtype in (torch.float32, torch.bfloat16))
    seconds: dict[str, float] = {}
    with contextlib.ExitStack() as stack:
        workers = {
            form: stack.enter_context(contextlib.closing(Worker(prepare, threads, folder / form)))
            for form, prepare in entrants(wide, narrow, tune, folder).items()}
        starts = {form: worker.start for form, worker in workers.items()}
        check(name, starts)

        for form, worker in list(workers.items()) * rounds:
            rival = form.partition(",")[0]
            seconds[rival] = min(worker.take_turn(), seconds.get(rival, math.inf))
            if threads > 1:
                time.sleep(OPENMP_SPIN_SECONDS)
    return Contest(seconds, starts, limit.least_seconds(wide, threads), limit.weight_bytes(wide))
