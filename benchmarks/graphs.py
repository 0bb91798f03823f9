#!/usr/bin/env python3
"""The example's step against release 1.0's, which launched call by call, and how the time to
prepare a graph grows."""
import functools
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from common import C_COMPILER, HERE, PROCESSORS, Run, argument_parser, print_table, race, run

RELEASE = "a05afc1"
DECODER = "examples/decoder/decoder"
STEP_GOAL, PREPARE_GOAL = 1.15, 12
BATCHES, STEPS = (1, 4), 640
FEW_CALLS, MANY_CALLS = 1000, 10000


def build_release(folder: Path) -> Path:
    """From this checkout's history. The folder is kept, so only the first run takes minutes."""
    if not (folder / "build/CMakeCache.txt").exists():
        folder.mkdir(exist_ok=True)
        run(["git", "archive", "-o", folder / "source.tar", RELEASE], HERE.parent)
        run(["tar", "-xf", "source.tar"], folder)
        run(["cmake", "-B", "build"], folder)
    run(["cmake", "--build", "build", "--parallel", PROCESSORS, "--target", "op_compiler",
         "decoder"], folder)
    return folder / "build"


def install_kernels(build: Path, folder: Path) -> None:
    """For every batch, each build with its own compiler."""
    folder.mkdir()
    for batch in BATCHES:
        run([build / DECODER, "--batch", batch, "--steps", 1, "--install-path", folder], folder,
            {"STATIC_KERNEL_DUMP_ARGS": "dumps"})
    run([build / "op_compiler", "-p", "dumps", "-v", "host", "--strict", "--no-cache", "-o",
         "decoder.run"], folder)
    run([folder / "decoder.run", f"--install-path={folder}"])


def best_step(runs: Sequence[Run]) -> float:
    """In milliseconds."""
    if not all(" 0 misses" in each.output for each in runs):
        raise SystemExit(f"a launch missed its static kernel:\n{runs[0].output}")
    return min(float(re.findall(r"(\S+) ms a step", each.output)[0]) for each in runs)


def step_rows(builds: Sequence[Path], folder: Path, rounds: int) -> list[list[str]]:
    roots = [folder / "ours", folder / "released"]
    for build, root in zip(builds, roots):
        install_kernels(build, root)

    rows = []
    for batch in BATCHES:
        for threads in sorted({1, PROCESSORS}):
            options = ["--batch", batch, "--steps", STEPS, "--threads", threads]
            runs = race([functools.partial(run, [build / DECODER, *options, "--install-path", root])
                         for build, root in zip(builds, roots)], rounds)
            if len({each.output.splitlines()[0] for rival in runs for each in rival}) != 1:
                raise SystemExit(f"the tokens differ:\n{runs[0][0].output}{runs[1][0].output}")
            ours, released = map(best_step, runs)
            rows.append([str(batch), str(threads), f"{ours:.3f} ms", f"{released:.3f} ms",
                         f"{released / ours:.2f}x", f"{STEP_GOAL}x"])
    return rows


def prepare_row(build: Path, folder: Path, rounds: int) -> list[str]:
    timer = folder / "graph_prepare"
    run([*C_COMPILER, "-O2", f"-I{HERE.parent}/include", HERE / "graph_prepare.c", "-o", timer,
         f"-L{build}", f"-Wl,-rpath,{build}", "-lstatic_kernel"])
    runs = race([functools.partial(run, [timer, calls]) for calls in (FEW_CALLS, MANY_CALLS)],
                rounds)
    few, many = (min(float(each.output) for each in rival) for rival in runs)
    return [f"{few * 1e3:.1f} ms", f"{many * 1e3:.1f} ms", f"{many / few:.1f}x",
            f"at most {PREPARE_GOAL}x"]


def main() -> None:
    parser = argument_parser(__doc__, rounds=7)
    parser.add_argument("--released", type=lambda text: Path(text).resolve(),
                        help=f"a build folder of commit {RELEASE} (default: make one)")
    options = parser.parse_args()
    released = options.released or build_release(options.build / "released")

    with tempfile.TemporaryDirectory() as folder:
        print_table(["batch", "threads", "a step of the example", "release 1.0's", "speed", "goal"],
                    step_rows([options.build, released], Path(folder), options.rounds))
        print()
        print_table([f"preparing {FEW_CALLS:,} calls", f"{MANY_CALLS:,} calls", "ratio", "goal"],
                    [prepare_row(options.build, Path(folder), options.rounds)])


if __name__ == "__main__":
    main()
