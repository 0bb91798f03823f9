#!/usr/bin/env python3
"""Host builds of the decode dumps, against `ninja` and `ccache` on the same sources."""
import json
import os
import re
import shlex
import statistics
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from common import (C_COMPILER, HERE, PROCESSORS, Run, argument_parser, best_seconds, print_details,
                    print_table, race, run, time_rows)
from decode_dumps import write_dumps

# Four of the 16, so that several rounds fit in a minute.
BATCH_SIZES = (1, 8, 40, 128)
RANKS = 2
BUILD_GOAL = 1.05
COMPILE_GOAL = 4
LINK_FLAGS = ("-shared", "-nostdlib", "-s", "-lm")


class Compilation(NamedTuple):
    """One run of the C compiler, as `record_cc` kept it."""
    folder: Path
    command: list[str]
    source: str

    @property
    def operator(self) -> str:
        return str(re.findall(r"static_kernel_(\w+)_[0-9a-f]+_d0", self.source)[0])

    def plain(self) -> str:
        return f"exec {shlex.join(self.command)}"

    def cached(self) -> str:
        """ccache caches only `-c`, so it is spared the linking."""
        words = [word for word in self.command[:self.command.index("kernel.c")]
                 if word not in LINK_FLAGS and not word.startswith("-Wl,")]
        return f"exec ccache {shlex.join(words)} -c kernel.c -o compiled.o"


def build(program: Path, dumps: Path, jobs: int, **environment: str) -> Run:
    """Cold, unless `environment` names a cache."""
    with tempfile.TemporaryDirectory() as folder:
        return run([program, "-p", dumps, "-v", "host", "-j", jobs, "--strict", "-o", folder],
                   Path(folder), {"OP_COMPILER_CACHE_DIR": f"{folder}/cache", **environment})


def record_build(program: Path, dumps: Path, jobs: int, recording: Path) -> list[Compilation]:
    recording.mkdir()
    build(program, dumps, jobs, CC=" ".join(["record_cc", *C_COMPILER]),
          PATH=os.pathsep.join([str(HERE), *os.get_exec_path()]), RECORDING=str(recording))
    return [Compilation(folder, (folder / "command").read_text().splitlines(),
                        (folder / "kernel.c").read_text())
            for folder in sorted(recording.glob("kernel_*"))]


def write_ninja_file(path: Path, compilations: Sequence[Compilation],
                     form: Callable[[Compilation], str]) -> None:
    """No rule makes the file that it names, so each run of ninja compiles everything."""
    lines = ["rule cc", "  command = cd $folder && $words"]
    for compilation in compilations:
        name = compilation.folder.name
        lines += [f"build {name}/always: cc", f"  folder = {name}",
                  f"  words = {form(compilation).replace('$', '$$')}"]
    path.write_text("\n".join(lines) + "\n")


def run_ninja(path: Path, jobs: int, **environment: str) -> Run:
    for product in path.parent.glob("kernel_*/*"):
        if product.name not in ("kernel.c", "command"):
            product.unlink()
    return run(["ninja", "-f", path, "-j", jobs], path.parent, environment)


def count_ccache_hits(cache: Path) -> int:
    statistics_text = run(["ccache", "--dir", cache, "--print-stats"]).output
    return sum(map(int, re.findall(r"^\w+_cache_hit\t(\d+)", statistics_text, re.MULTILINE)))


def print_caching(program: Path, dumps: Path, compilations: Sequence[Compilation], jobs: int,
                  rounds: int) -> None:
    """In each round both start with an empty cache, and then build again with none of the files."""
    ninja_file = compilations[0].folder.parent / "ccache.ninja"
    write_ninja_file(ninja_file, compilations, Compilation.cached)
    cold: list[list[Run]] = []
    warm: list[list[Run]] = []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
            for runs in (cold, warm):
                runs.append([build(program, dumps, jobs, OP_COMPILER_CACHE_DIR=ours),
                             run_ninja(ninja_file, jobs, CCACHE_DIR=theirs)])
            if count_ccache_hits(Path(theirs)) != len(compilations):
                raise SystemExit("ccache did not find every kernel in its warm cache")
    times = [[best_seconds(rival) for rival in zip(*runs)] for runs in (cold, warm)]
    print_table([f"`-j {jobs}`, best of {rounds}", "dumps to package", "`ccache` with `ninja`",
                 "ratio"],
                [*([label, f"{first:.3f} s", f"{second:.3f} s", f"{first / second:.2f}x"]
                   for label, (first, second) in zip(("cold", "warm"), times)),
                 ["speed-up", *(f"{slow / fast:.0f}x" for slow, fast in zip(*times)), ""]])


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
    operators = [row(operator, times[operator]) for operator in slowest_first]
    header = ["source", "compiled", "mean CPU ms", "against an empty file", "goal"]
    print_table(header, [row("every kernel", sum(times.values(), []), f"{COMPILE_GOAL}x"),
                         operators[0], operators[-1]])
    print_details(header, operators)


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
        ninja_file = recording / "build.ninja"
        write_ninja_file(ninja_file, compilations, Compilation.plain)
        ours, ninja = race([lambda: build(program, dumps, jobs),
                            lambda: run_ninja(ninja_file, jobs)], options.rounds)
        print_sharing(program, dumps, compilations)
        print_table([f"`-j {jobs}`", "dumps to package", "`ninja`", "ratio", "goal"],
                    time_rows(ours, ninja, BUILD_GOAL))
        print()
        print_caching(program, dumps, compilations, jobs, options.rounds)
        print()
        print_compile_times(compilations, Path(folder, "empty"))


if __name__ == "__main__":
    main()
