#!/usr/bin/env python3
"""`--count` over many ranks' copies of the decode dumps, against a loop that only reads them."""
import json
import os
import tempfile
from pathlib import Path

from common import C_COMPILER, HERE, PROCESSORS, argument_parser, print_table, race, run, time_rows
from decode_dumps import write_dumps

TIME_GOAL = 2
MEMORY_GOAL_MIB = 64


def main() -> None:
    parser = argument_parser(__doc__, rounds=15)
    parser.add_argument("--ranks", type=int, default=250)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        dumps, reader = Path(folder, "dumps"), Path(folder, "read_peer")
        run([*C_COMPILER, "-O2", "-D_GNU_SOURCE", "-pthread", HERE / "read_peer.c", "-o", reader])
        files = write_dumps(dumps, ranks=options.ranks)
        os.sync()  # or the kernel writes them out during the race
        count = [options.build / "op_compiler", "-p", dumps, "--count", "--json", "-j", PROCESSORS]
        ours, peer = race([lambda: run(count), lambda: run([reader, dumps, PROCESSORS])],
                          options.rounds)
    answer = json.loads(ours[0].output)
    counts = (answer["files"], answer["distinct"] * options.ranks, int(peer[0].output))
    if set(counts) != {files}:
        raise SystemExit(f"{files} files were written, but the counts are {counts}")
    peak_mib = max(each.peak_bytes for each in ours) / 2 ** 20
    print_table([f"{files:,} files, {answer['distinct']} distinct calls, {PROCESSORS} threads",
                 "`--count`", "only reading", "ratio", "goal"],
                [*time_rows(ours, peer, TIME_GOAL),
                 ["peak memory", f"{peak_mib:.0f} MiB", "", "", f"{MEMORY_GOAL_MIB} MiB"]])


if __name__ == "__main__":
    main()
