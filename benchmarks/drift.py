#!/usr/bin/env python3
"""`drift` of many calls, half of them changed, against `--count` of the old dumps and the new."""
import os
import shutil
import tempfile
from pathlib import Path

from common import PROCESSORS, Run, argument_parser, print_table, race, run, time_rows
from rebuild import Bench

TIME_GOAL = 3


def write_dumps(bench: Bench, calls: int) -> tuple[Path, Path]:
    """The old and the new. Of every three calls in a row, one is in both, and one in each."""
    source, old, new = bench.write_dumps(calls // 2 * 3), bench.new_folder(), bench.new_folder()
    for path in source.iterdir():
        for folder in ((old, new), (old,), (new,))[int(path.stem) % 3]:
            shutil.copy(path, folder)
    shutil.rmtree(source)
    return old, new


def main() -> None:
    parser = argument_parser(__doc__, rounds=5)
    parser.add_argument("--calls", type=int, default=40000, help="(default: %(default)s)")
    options = parser.parse_args()
    program, calls = options.build / "op_compiler", options.calls // 2 * 2

    def count_both() -> Run:
        first, second = (run([program, "-p", dumps, "--count", "-j", PROCESSORS])
                         for dumps in (old, new))
        return first._replace(seconds=first.seconds + second.seconds,
                              cpu_seconds=first.cpu_seconds + second.cpu_seconds)

    def drift(baseline: Path) -> Run:
        result = run([program, "drift", "-p", new, baseline, "--min-coverage", 0, "-j", PROCESSORS])
        summary = result.output.partition("\n")[0]
        if f"(50.0%), {calls // 2} missing, {calls // 2} kernels unused" not in summary:
            raise SystemExit(f"half of {calls} calls changed, but drift says: {summary}")
        return result._replace(output="")

    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), program, PROCESSORS, 0)
        old, new = write_dumps(bench, calls)
        bench.build(old, bench.new_folder(), calls)
        os.sync()  # or the kernel writes the files out during the race
        peer, *ours = race([count_both, lambda: drift(bench.folder / "package.run"),
                            lambda: drift(old)], options.rounds)
    print_table([f"{calls:,} calls and kernels, {PROCESSORS} threads", "`drift`",
                 "`--count` of both", "ratio", "goal"],
                [[f"against {name}, {label}", *cells]
                 for name, runs in zip(("a package", "dumps"), ours)
                 for label, *cells in time_rows(runs, peer, TIME_GOAL)])


if __name__ == "__main__":
    main()
