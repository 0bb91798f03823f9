#!/usr/bin/env python3
"""A cold host build of the decode dumps, against `ninja` compiling the same sources."""
import json
import os
import re
import shlex
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from common import (C_COMPILER, HERE, PROCESSORS, Run, argument_parser, print_table, race, run,
                    time_rows)
from decode_dumps import write_dumps

# Four of the 16, so that several rounds fit in a minute.
BATCH_SIZES = (1, 8, 40, 128)
RANKS = 2
BUILD_GOAL = 1.05
COMPILE_GOAL = 4


class Compilation(NamedTuple):
    """One run of the C compiler, as `record_cc` kept it."""
    folder: Path
    command: list[str]
    source: str

    @property
    def operator(self) -> str:
        return str(re.findall(r"static_kernel_(\w+)_[0-9a-f]+_d0", self.source)[0])


def build_cold(program: Path, dumps: Path, jobs: int, **environment: str) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        return run([program, "-p", dumps, "-v", "host", "-j", jobs, "--strict", "-o", folder],
                   Path(folder), {"OP_COMPILER_CACHE_DIR": f"{folder}/cache", **environment})


def record_build(program: Path, dumps: Path, jobs: int, recording: Path) -> list[Compilation]:
    recording.mkdir()
    build_cold(program, dumps, jobs, CC=" ".join(["record_cc", *C_COMPILER]),
               PATH=os.pathsep.join([str(HERE), *os.get_exec_path()]), RECORDING=str(recording))
    return [Compilation(folder, (folder / "command").read_text().splitlines(),
                        (folder / "kernel.c").read_text())
            for folder in sorted(recording.glob("kernel_*"))]


def write_ninja_file(recording: Path, compilations: Sequence[Compilation]) -> None:
    """No rule makes the file that it names, so each run of ninja compiles everything."""
    lines = ["rule cc", "  command = cd $folder && exec $words"]
    for folder, command, _ in compilations:
        lines += [f"build {folder.name}/always: cc", f"  folder = {folder.name}",
                  f"  words = {shlex.join(command).replace('$', '$$')}"]
    (recording / "build.ninja").write_text("\n".join(lines) + "\n")


def run_ninja(recording: Path, jobs: int) -> Run:
    for product in recording.glob("kernel_*/*"):
        if product.name not in ("kernel.c", "command"):
            product.unlink()
    return run(["ninja", "-j", jobs], recording)


def print_sharing(program: Path, dumps: Path, compilations: Sequence[Compilation]) -> None:
    counts = json.loads(run([program, "-p", dumps, "--count", "--json"]).output)
    sources = len({compilation.source for compilation in compilations})
    print(f"{counts['files']} files hold {counts['distinct']} distinct calls. With their "
          f"deterministic twins they share {sources} sources, and the compiler ran "
          f"{len(compilations)} times.\n")


def print_compile_times(compilations: Sequence[Compilation], empty: Path) -> None:
    """One at a time, each beside an empty file that goes through the same command."""
    empty.mkdir()
    (empty / "kernel.c").touch()
    times: dict[str, list[float]] = {}
    empty_times = []
    for compilation in compilations:
        seconds = run(compilation.command, compilation.folder).cpu_seconds
        times.setdefault(compilation.operator, []).append(seconds)
        empty_times.append(run(compilation.command, empty).cpu_seconds)

    def row(name: str, samples: Sequence[float], goal: str = "") -> list[str]:
        mean = statistics.mean(samples)
        return [name, str(len(samples)), f"{1000 * mean:.0f}",
                f"{mean / statistics.mean(empty_times):.1f}x", goal]
    slowest_first = sorted(times, key=lambda operator: -statistics.mean(times[operator]))
    print_table(["source", "compiled", "mean CPU ms", "against an empty file", "goal"],
                [row("an empty file", empty_times),
                 row("**every kernel**", sum(times.values(), []), f"{COMPILE_GOAL}x"),
                 *(row(operator, times[operator]) for operator in slowest_first)])


def main() -> None:
    parser = argument_parser(__doc__, rounds=3)
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=BATCH_SIZES, metavar="N")
    parser.add_argument("-j", "--jobs", type=int, default=PROCESSORS)
    options = parser.parse_args()
    program, jobs = options.build / "op_compiler", options.jobs
    with tempfile.TemporaryDirectory() as folder:
        dumps, recording = Path(folder, "dumps"), Path(folder, "recording")
        write_dumps(dumps, options.batch_sizes, RANKS)
        compilations = record_build(program, dumps, jobs, recording)
        write_ninja_file(recording, compilations)
        ours, ninja = race([lambda: build_cold(program, dumps, jobs),
                            lambda: run_ninja(recording, jobs)], options.rounds)
        print_sharing(program, dumps, compilations)
        print_table([f"`-j {jobs}`", "dumps to package", "`ninja`", "ratio", "goal"],
                    time_rows(ours, ninja, BUILD_GOAL))
        print()
        print_compile_times(compilations, Path(folder, "empty"))


if __name__ == "__main__":
    main()
