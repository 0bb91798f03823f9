"""What benchmarks share: where the build is, timing of whole programs, and Markdown."""
import argparse
import contextlib
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Optional

HERE = Path(__file__).resolve().parent
C_COMPILER = shlex.split(os.environ.get("CC") or "cc")
PROCESSORS = len(os.sched_getaffinity(0))


class Run(NamedTuple):
    """What a program cost, its children included, and what it printed."""
    seconds: float
    cpu_seconds: float
    peak_bytes: int  # Linux counts the parent's size at the fork, so never below this script's
    output: str


def argument_parser(description: Optional[str], rounds: Optional[int] = None
                    ) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--build", type=lambda text: Path(text).resolve(),
                        default=os.environ.get("OP_COMPILER_BUILD", str(HERE.parent / "build")),
                        help="CMake's build folder (default: %(default)s)")
    if rounds:
        parser.add_argument("--rounds", type=int, default=rounds,
                            help="runs of each rival (default: %(default)s)")
    return parser


def run(command: Sequence[object], folder: Optional[Path] = None,
        environment: Optional[Mapping[str, str]] = None) -> Run:
    """Ends the benchmark if the program fails. `environment` is added to ours."""
    words = [str(word) for word in command]
    variables = {**os.environ, **(environment or {})}
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        try:
            process = subprocess.Popen(words, cwd=folder, env=variables, stdout=log, stderr=log)
        except OSError as error:
            raise SystemExit(f"cannot start {words[0]}: {error.strerror}") from error
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read()
    if process.returncode != 0:
        raise SystemExit(f"{shlex.join(words)} failed:\n{output}")
    return Run(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, output)


def race(rivals: Sequence[Callable[[], Run]], rounds: int) -> list[list[Run]]:
    """Each rival's runs. They take turns, in alternating order, so that they meet equal noise."""
    runs: list[list[Run]] = [[] for _ in rivals]
    turns = list(zip(rivals, runs))
    for _ in range(rounds):
        for rival, results in turns:
            results.append(rival())
        turns.reverse()
    return runs


def best_seconds(runs: Iterable[Run]) -> float:
    return min(each.seconds for each in runs)


def time_rows(ours: Sequence[Run], peer: Sequence[Run], goal: float) -> list[list[str]]:
    """Table rows of the best times: what, ours, the peer's, the ratio and the goal."""
    def row(field: str, label: str, aim: str) -> list[str]:
        first, second = (min(getattr(each, field) for each in runs) for runs in (ours, peer))
        return [label, f"{first:.2f} s", f"{second:.2f} s", f"{first / second:.2f}x", aim]
    return [row("seconds", f"wall time, best of {len(ours)}", f"{goal:g}x"),
            row("cpu_seconds", f"CPU time, best of {len(ours)}", "")]


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    head, *body = ("| " + " | ".join(row) + " |" for row in (header, *rows))
    print(head, "|---" * len(header) + "|", *body, sep="\n")


def print_details(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Every case, on stderr, so that the page of results keeps to the summary."""
    with contextlib.redirect_stdout(sys.stderr):
        print_table(header, rows)
