"""Contests, by network, as Markdown."""
from collections.abc import Mapping
from importlib.metadata import version
from statistics import geometric_mean

import torch

from common import print_table

from .contest import Contest
from .limit import peaks

MIB = 1 << 20

# A heading, the rival, and our form that meets it.
RATIOS = (("eager", "eager", "frozen"),
          ("Inductor", "inductor", "frozen"),
          ("ONNX Runtime", "onnx", "frozen"),
          ("unfrozen : eager", "eager", "unfrozen"),
          ("tuned : untuned", "frozen", "tuned"),
          ("bfloat16 : eager's", "eager bfloat16", "frozen bfloat16"))


def print_speeds(contests: Mapping[str, Contest], threads: int) -> None:
    times = [contest.seconds for contest in contests.values()]
    ratios = [ratio for ratio in RATIOS if ratio[2] in times[0]]
    gains = [[each[theirs] / each[ours] for _, theirs, ours in ratios] for each in times]

    rows = [[name, f"{1e3 * contest.seconds['frozen']:.3g}",
             f"{contest.least_seconds / contest.seconds['frozen']:.0%}",
             *(f"{gain:.2f}x" for gain in row)]
            for (name, contest), row in zip(contests.items(), gains)]
    rows.append(["**geometric mean**", "", "",
                 *(f"**{geometric_mean(column):.2f}x**" for column in zip(*gains))])
    rows.append(["**summed times**", "", "",
                 *(f"**{sum(t[theirs] for t in times) / sum(t[ours] for t in times):.2f}x**"
                   for _, theirs, ours in ratios)])

    arithmetic, memory = peaks(threads)
    print(f"On {threads} thread{'s' * (threads > 1)}, whose limits are "
          f"{arithmetic / 1e9:.0f} GFLOP/s and {memory / 1e9:.0f} GB/s:\n")
    print_table(["network", "ms", "of the limit", *(ratio[0] for ratio in ratios)], rows)
    print()


def print_starts(contests: Mapping[str, Contest]) -> None:
    rows = []
    for name, contest in contests.items():
        ours, inductor, eager = (contest.starts[rival] for rival in ("frozen", "inductor", "eager"))
        rows.append([name, f"{ours.seconds:.1f} s", f"{inductor.seconds / ours.seconds:.1f}x",
                     f"{ours.peak_bytes / MIB:.0f}", f"{contest.weight_bytes / MIB:.0f}",
                     f"{(ours.peak_bytes - contest.weight_bytes) / eager.peak_bytes:.2f}x"])
    print_table(["network", "first result", "sooner than Inductor", "peak MiB", "weights MiB",
                 "peak less weights : eager's peak"], rows)
    print()


def print_versions(tune: float) -> None:
    level = torch.backends.cpu.get_cpu_capability()
    tuning = f" Tuning had {tune:g} s for each network." if tune else ""
    print(f"PyTorch {torch.__version__} ({level}), ONNX Runtime {version('onnxruntime')}.{tuning}")
