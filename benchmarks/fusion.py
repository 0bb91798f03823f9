#!/usr/bin/env python3
"""Times fused chains of 8 element-wise operators against one Add, and their compilation against
that of their members."""
import argparse
import functools
import json
import os
import shutil
import struct
import tempfile
from pathlib import Path

from common import HERE, argument_parser, print_table, run
from common import race as race_programs
from decode_dumps import DTYPE_CODES, HIDDEN, Record, call, tensor
from launches import Installation, add_launch_options, describe_threads, positive, race
from streaming import ITEM_SIZES, make_array

RUN_GOAL, COMPILE_GOAL = 1.25, 1.5
INPUT, CONSTANT, CAST, OUTPUT = 0, 1, 2, 255
# Each member's type, its primitive, and what it takes besides the result so far: an input, a
# constant, or nothing.
Chain = list[tuple[str, int, list[object]]]
ARITHMETIC: Chain = [
    ("Add", 5, ["x2"]), ("Muls", 7, [0.5]), ("Neg", 4, []), ("Mul", 7, ["x1"]),
    ("Sub", 6, ["x2"]), ("Abs", 11, []), ("Adds", 5, [1.0]), ("Maximum", 18, ["x1"])]
CHAINS: dict[str, Chain] = {
    "arithmetic": ARITHMETIC,
    "with Sigmoid for Neg": [*ARITHMETIC[:2], ("Sigmoid", 36, []), *ARITHMETIC[3:]]}


def chain_words(chain: Chain, dtype: str) -> list[int]:
    """As a graph fuses the chain: each member rounds its result."""
    def add(*fields: int) -> int:
        words.append(sum(field << 8 * byte for byte, field in enumerate(fields)))
        steps.append(fields[0])
        return len(steps) - 1

    def operand(given: object) -> int:
        if isinstance(given, str):
            return inputs[given]
        step = add(CONSTANT)
        words.extend(struct.unpack("q", struct.pack("d", given)))
        return step
    words = [1]
    steps: list[int] = []
    inputs = {name: add(INPUT, DTYPE_CODES[dtype]) for name in ("x1", "x2")}
    result = inputs["x1"]
    for _, primitive, others in chain:
        result = add(CAST, DTYPE_CODES[dtype], add(primitive, 0, result, *map(operand, others)))
    add(OUTPUT, 0, result)
    return words


def operands(dtype: str, rows: int) -> list[Record]:
    return [tensor(name, rows, HIDDEN, dtype=dtype) for name in ("x1", "x2", "y")]


def fused(chain: Chain, dtype: str, rows: int) -> Record:
    x1, x2, y = operands(dtype, rows)
    record = call("FusedElementwise", [], [], steps=chain_words(chain, dtype))
    return {**record, "inputs": [[{**x1, "index": 0}, {**x2, "index": 0}]],
            "outputs": [[{**y, "index": 0}]]}


def members(chain: Chain, dtype: str, rows: int) -> list[Record]:
    x1, x2, y = operands(dtype, rows)
    return [call(name, [x1], [y], value=others[0]) if others and isinstance(others[0], float)
            else call(name, [x1, x2][:1 + len(others)], [y]) for name, _, others in chain]


def time_runs(folder: Path, rows: dict[str, int], options: argparse.Namespace) -> None:
    pairs = {(dtype, name): [fused(chain, dtype, count), members(chain, dtype, count)[0]]
             for dtype, count in rows.items() for name, chain in CHAINS.items()}
    calls = [record for pair in pairs.values() for record in pair]
    installation = Installation(folder, options.build, calls, options.tune)
    table = []
    for (dtype, name), pair in pairs.items():
        arrays = [make_array(each) for each in operands(dtype, rows[dtype])]
        addresses = [array.ctypes.data for array in arrays]
        for threads in options.threads:
            rivals = [installation.rival(record, addresses, threads) for record in pair]
            chain, add = race(rivals, threads, options.seconds)
            table.append([f"{dtype}, {name}, {describe_threads(threads)}", f"{1e3 * chain:.1f} ms",
                          f"{1e3 * add:.1f} ms", f"**{chain / add:.2f}x**", f"{RUN_GOAL}x"])
    print_table([f"running, {options.size} MiB a tensor", "the chain", "one Add", "ratio", "goal"],
                table)


def record_compile(folder: Path, build: Path, compiler: str, record: Record) -> Path:
    """The folder in which record_cc has kept the kernel's source and command."""
    (folder / "dumps").mkdir(parents=True)
    (folder / "dumps/call.json").write_text(json.dumps(record))
    run([build / "op_compiler", "-p", "dumps", "-v", "host", "-o", "call.run", "--no-cache"],
        folder, {"CC": f"record_cc {compiler}", "RECORDING": str(folder),
                 "PATH": f"{HERE}{os.pathsep}{os.environ['PATH']}"})
    return next(folder.glob("kernel_*"))


def time_compiles(folder: Path, rows: dict[str, int], options: argparse.Namespace) -> None:
    table = []
    for compiler in filter(shutil.which, ("gcc", "clang")):
        for dtype, count in rows.items():
            calls = [fused(ARITHMETIC, dtype, count), *members(ARITHMETIC, dtype, count)]
            places = [record_compile(folder / compiler / dtype / record["op_type"], options.build,
                                     compiler, record) for record in calls]
            rivals = [functools.partial(run, (place / "command").read_text().splitlines(), place)
                      for place in places]
            chain, *others = (min(each.cpu_seconds for each in runs)
                              for runs in race_programs(rivals, options.rounds))
            slowest, name = max(zip(others, (name for name, _, _ in ARITHMETIC)))
            table.append([f"{compiler}, {dtype}", f"{1e3 * chain:.0f} ms",
                          f"{1e3 * slowest:.0f} ms ({name})", f"**{chain / slowest:.2f}x**",
                          f"{COMPILE_GOAL}x"])
    print_table(["compiling the arithmetic chain, CPU time", "the chain", "its largest member",
                 "ratio", "goal"], table)


def main() -> None:
    parser = argument_parser(__doc__, rounds=5)
    parser.add_argument("--size", type=positive, default=128, metavar="MIB",
                        help="of each tensor (default: %(default)s)")
    add_launch_options(parser, seconds=1)
    options = parser.parse_args()
    rows = {dtype: (options.size << 20) // (HIDDEN * size) for dtype, size in ITEM_SIZES.items()}
    print(f"The arithmetic chain is {', '.join(name for name, _, _ in ARITHMETIC)}.\n")
    with tempfile.TemporaryDirectory() as folder:
        time_runs(Path(folder), rows, options)
        print()
        time_compiles(Path(folder), rows, options)


if __name__ == "__main__":
    main()
