#!/usr/bin/env python3
"""`profile` over a million launches, against Python's csv module doing the same sums."""
import csv
import json
import math
import os
import random
import sys
import tempfile
from pathlib import Path

from common import argument_parser, print_table, race, run, time_rows

TIME_GOAL = 1.0
TENSOR_COLUMNS = [f"{side} {part}" for side in ("Input", "Output")
                  for part in ("Shapes", "Data Types", "Formats")]
UNITS = ["aic_mac", "aic_scalar", "aic_mte1", "aic_mte2", "aic_fixpipe", "aiv_vec", "aiv_scalar",
         "aiv_mte2", "aiv_mte3", "aic", "aiv", "icache"]
HEADER = ["Step Id", "Device_id", "Model ID", "Task ID", "Stream ID", "Name", "Type", "OP State",
          "Accelerator Core", "Start Time(us)", "Duration(us)", "Wait Time(us)", "Block Dim",
          "Mix Block Dim", "HF32 Eligible", *TENSOR_COLUMNS, "Context ID",
          *(f"{unit}_{part}" for unit in UNITS for part in ("time(us)", "ratio"))]
TYPES = {"Cast": 1, "Mul": 2, "Add": 2, "MatMulV3": 2, "RmsNorm": 2, "ApplyRotaryPosEmb": 4}


def write_capture(path: Path, rows: int) -> None:
    """Rows of 300 signatures in random order, as wide as a real kernel_details.csv."""
    chance = random.Random(1)
    kernels = []
    for width in range(128, 128 * 51, 128):
        for name, inputs in TYPES.items():
            tensors = ",".join('"""{}""",{},{}'.format(*(
                ";".join([cell] * count) for cell in (f"4096,{width}", "DT_BF16", "ND")))
                for count in (inputs, 1))
            counters = ",".join(chance.choice(["0.0,0.0", f"{99 * chance.random():.3f},0.052"])
                                for _ in UNITS)
            kernels.append((f"aclnn{name}_{name}AiCore_{name},{name},dynamic,AI_VECTOR_CORE",
                            f"40,0,NO,{tensors},N/A,{counters}"))
    with path.open("w") as file:
        print(",".join(HEADER), file=file)
        for row in range(rows):
            head, tail = chance.choice(kernels)
            start = 1_764_000_000_000_000 + 50 * row
            file.write(f"13,0,4294967295,{row % 65536},2,{head},{start}.640\t,"
                       f"{chance.uniform(1, 200):.3f},{chance.random():.6f},{tail}\n")


def sum_in_python(path: str) -> None:
    sums: dict[tuple[str, ...], list[float]] = {}
    with open(path, newline="") as file:
        rows = csv.reader(file)
        header = next(rows)
        kind, duration, first = map(header.index, ("Type", "Duration(us)", TENSOR_COLUMNS[0]))
        end = first + len(TENSOR_COLUMNS)
        for row in rows:
            key = (row[kind], *row[first:end])
            total = sums.get(key) or sums.setdefault(key, [0, 0])
            total[0] += float(row[duration])
            total[1] += 1
    print(json.dumps(sorted(sums.values(), reverse=True)))


def check_agreement(ours: str, peer: str) -> None:
    signatures, sums = json.loads(ours)["signatures"], json.loads(peer)
    if len(signatures) != len(sums) or not all(
            math.isclose(each["microseconds"], time) and each["calls"] == calls
            for each, (time, calls) in zip(signatures, sums)):
        raise SystemExit("the sums differ")


def main() -> None:
    parser = argument_parser(__doc__, rounds=3)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--peer", metavar="FILE", help="only print Python's sums of this file")
    options = parser.parse_args()
    if options.peer:
        sum_in_python(options.peer)
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernel_details.csv")
        write_capture(path, options.rows)
        os.sync()  # or the kernel writes it out during the race
        size = path.stat().st_size
        ours, peer = race([lambda: run([options.build / "op_compiler", "profile", path, "--json"]),
                           lambda: run([sys.executable, __file__, "--peer", path])], options.rounds)
    check_agreement(ours[0].output, peer[0].output)
    print_table([f"{options.rows:,} rows, {size / 1e6:.0f} MB", "`profile`", "Python's `csv`",
                 "ratio", "goal"], time_rows(ours, peer, TIME_GOAL))


if __name__ == "__main__":
    main()
