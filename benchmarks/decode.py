#!/usr/bin/env python3
"""Times the operators of a decode step against PyTorch on the CPU.

$TORCH_PYTHON names a Python with PyTorch, if this one has none.
"""
import argparse
import importlib.util
import itertools
import os
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from common import argument_parser, print_table
from decode_dumps import Record, step_calls
from launches import (Installation, Rival, add_launch_options, describe_threads, positive, race,
                      timed)

GOAL = 1.5
CONTENDER_MARGIN = 1.5  # forms that are slower than the fastest by more leave after the heat
LEAST_WORK_SHARE = 0.2  # of PyTorch's time; a smaller remainder is lost in its overhead's noise
# Read when a process starts. Idle OpenMP threads spin for about 1 ms, which spans the gaps between
# calls but ends before our turn, and malloc keeps freed temporaries, which saves their page faults.
PEER_ENVIRONMENT = {"KMP_BLOCKTIME": "1", "GOMP_SPINCOUNT": "30000",
                    "MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(1 << 30)}
NO_TORCH = """This needs PyTorch. One way to get it:
    micromamba create -p ~/torch -c conda-forge pytorch-cpu
    export TORCH_PYTHON=~/torch/bin/python"""


class Result(NamedTuple):
    """In seconds for one call."""
    ours: float
    theirs: float
    overhead: float
    form: str

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def load_peer() -> Any:
    """First restarts this script, in the Python and the environment that PyTorch needs."""
    if not PEER_ENVIRONMENT.items() <= os.environ.items():
        python = os.environ.get("TORCH_PYTHON") or sys.executable
        try:
            os.execvpe(python, [python, *sys.argv], {**os.environ, **PEER_ENVIRONMENT})
        except OSError as error:
            raise SystemExit(f"cannot start {python}: {error.strerror}\n{NO_TORCH}") from error
    if not importlib.util.find_spec("torch"):
        raise SystemExit(NO_TORCH)
    return importlib.import_module("torch_peer")


def describe_call(call: Record) -> str:
    shapes = ["x".join(map(str, each["shape"])) for each in call["inputs"][:2]
              if each and "const_data" not in each]
    if call["op_type"] == "Slice":
        shapes[0] += f" to {call['outputs'][0]['shape'][1]}"
    return f"{call['op_type']} {', '.join(shapes)}"


def peer_rival(form: Any, threads: int) -> Rival:
    def repeat(count: int) -> None:
        for _ in itertools.repeat(None, count):
            form()
    return timed(repeat, threads)


def race_forms(ours: Rival, forms: dict[str, Any], tiny_forms: dict[str, Any], threads: int,
               seconds: float) -> Result:
    """A heat picks the forms worth timing well. The fastest of them in the final counts."""
    heat = race([peer_rival(form, threads) for form in forms.values()], threads, 0, rounds=2)
    names = [name for name, time in zip(forms, heat) if time <= CONTENDER_MARGIN * min(heat)]
    rivals = [peer_rival(each[name], threads) for name in names for each in (forms, tiny_forms)]
    our_time, *times = race([ours, *rivals], threads, seconds)
    return Result(our_time, *min(zip(times[::2], times[1::2], names)))


def with_best_threads(result: Result, with_fewer: Sequence[Result]) -> Result:
    """Where more threads slow PyTorch down, it keeps its better time. We do not."""
    best = min([result, *with_fewer], key=lambda each: each.theirs)
    return best if best is result else best._replace(ours=result.ours,
                                                     form=f"{best.form}, fewer threads")


def measure(peer: Any, installation: Installation, call: Record, options: argparse.Namespace
            ) -> list[Result]:
    """One result for each number of threads, once every form is seen to agree with our kernel."""
    inputs = [each and peer.make_input(each) for each in call["inputs"]]
    forms, tiny_forms, results = peer.forms(call), peer.forms(call, tiny=True), []
    expected = {name: form() for name, form in forms.items()}
    for threads in options.threads:
        peer.torch.set_num_threads(threads)
        outputs = [peer.make_output(each) for each in call["outputs"]]
        addresses = [None if each is None else each.data_ptr() for each in inputs + outputs]
        ours = installation.rival(call, addresses, threads)
        ours(1)
        for name, values in expected.items():
            if not peer.agree(outputs, values):
                raise SystemExit(f"{describe_call(call)} differs from PyTorch's {name}")
        results.append(race_forms(ours, forms, tiny_forms, threads, options.seconds))
    return [with_best_threads(result, results[:index]) for index, result in enumerate(results)]


def mean_ratio(ratios: Sequence[float]) -> str:
    return f"{statistics.geometric_mean(ratios):.2f}x" if ratios else "none"


def summary_row(label: str, results: Sequence[Result]) -> list[str]:
    ratios = [each.ratio for each in results]
    net = [(each.theirs - each.overhead) / each.ours for each in results
           if each.theirs - each.overhead >= LEAST_WORK_SHARE * each.theirs]
    overheads = [1e6 * each.overhead for each in results]
    summed = sum(each.theirs for each in results) / sum(each.ours for each in results)
    return [label, f"**{summed:.2f}x**", mean_ratio(ratios), f"{GOAL}x", f"{min(ratios):.2f}x",
            f"{sum(ratio < 1 for ratio in ratios)} of {len(ratios)}",
            f"{statistics.median(overheads):.1f} ({min(overheads):.1f} to {max(overheads):.1f})",
            f"{mean_ratio(net)} over {len(net)} calls"]


def print_report(calls: Sequence[Record], rows: Sequence[Sequence[Result]],
                 thread_counts: Sequence[int]) -> None:
    def cells(result: Result) -> list[str]:
        times = (f"{1e6 * time:,.2f}" for time in (result.ours, result.theirs, result.overhead))
        return [*times, result.form, f"**{result.ratio:.2f}**"]
    labels = [describe_threads(threads) for threads in thread_counts]
    print_table(["speed against PyTorch", "by summed time", "geometric mean", "goal", "lowest",
                 "losses", "its overhead, median µs", "mean without its overhead"],
                [summary_row(label, column) for label, column in zip(labels, zip(*rows))])
    print()
    print_table(["call", *(title for label in labels for title in (
                    f"{label}: ours, µs", "PyTorch, µs", "of it overhead", "its form", "ratio"))],
                [[describe_call(call), *(cell for result in row for cell in cells(result))]
                 for call, row in zip(calls, rows)])


def parse_options() -> argparse.Namespace:
    parser = argument_parser(__doc__)
    known = sorted({call["op_type"] for call in step_calls(1)})
    parser.add_argument("--operators", nargs="+", choices=known, default=known, metavar="TYPE",
                        help=f"{', '.join(known)} (default: all)")
    parser.add_argument("--batch-sizes", type=positive, nargs="+", default=(1, 16, 128),
                        metavar="N", help="default: 1 16 128")
    add_launch_options(parser, seconds=0.1)
    options = parser.parse_args()
    options.threads.sort()
    return options


def main() -> None:
    options, peer = parse_options(), load_peer()
    calls = [call for same in zip(*map(step_calls, options.batch_sizes)) for call in same
             if call["op_type"] in options.operators]
    with tempfile.TemporaryDirectory() as folder, peer.torch.inference_mode():
        installation = Installation(Path(folder), options.build, calls, options.tune)
        rows = [measure(peer, installation, call, options) for call in calls]
    print_report(calls, rows, options.threads)
    print(f"\n{'Tuned' if options.tune else 'Untuned'} kernels against PyTorch "
          f"{peer.torch.__version__} ({peer.torch.backends.cpu.get_cpu_capability()}).")


if __name__ == "__main__":
    main()
