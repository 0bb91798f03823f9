#!/usr/bin/env python3
"""Times kernels that stream through memory against memmove over as many bytes."""
import argparse
import ctypes
import math
import statistics
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from common import HERE, argument_parser, print_details, print_table
from decode_dumps import HIDDEN, Record, call, cast, linear, rms_norm, tensor
from host_kernels import Array, aligned
from launches import (Installation, Rival, add_launch_options, clock_for, describe_threads,
                      load_source, positive, race)

GOAL = 0.7
ITEM_SIZES = {"float": 4, "bfloat16": 2}
POOL_SIZE = 1 << 16


class Case(NamedTuple):
    name: str
    kibibytes: int
    call: Record


def add(dtype: str, rows: int) -> Record:
    x1, x2, y = (tensor(name, rows, HIDDEN, dtype=dtype) for name in ("x1", "x2", "y"))
    return call("Add", [x1, x2], [y])


def row_times_matrix(rows: int) -> Record:
    return call("MatMulV2", [tensor("x1", 1, rows), tensor("x2", rows, HIDDEN), None, None],
                [tensor("y", 1, HIDDEN)], transpose_x1=False, transpose_x2=False, offset_x=0)


# Each makes a call whose large tensors have the given number of rows.
KERNELS: dict[str, Callable[[int], Record]] = {
    "Add float32": lambda rows: add("float", rows),
    "Add bfloat16": lambda rows: add("bfloat16", rows),
    "Cast float32 to bfloat16": lambda rows: cast("float", "bfloat16", rows, HIDDEN),
    "Cast bfloat16 to float32": lambda rows: cast("bfloat16", "float", rows, HIDDEN),
    "RmsNorm bfloat16": lambda rows: rms_norm(rows, HIDDEN),
    "MatMulV2 bfloat16, 1K x NK": lambda rows: linear(1, HIDDEN, rows),
    "MatMulV2 bfloat16, 1K x KN": row_times_matrix,
}


def bytes_moved(record: Record) -> int:
    return sum(math.prod(each["shape"]) * ITEM_SIZES[each["dtype"]]
               for each in record["inputs"] + record["outputs"] if each)


def make_case(name: str, kibibytes: int) -> Case:
    """With as many rows as come nearest to moving so many bytes."""
    make = KERNELS[name]
    row_bytes = bytes_moved(make(2)) - bytes_moved(make(1))
    return Case(name, kibibytes, make(max(1, round(1024 * kibibytes / row_bytes))))


def make_array(record: Record) -> Array:
    pool: Array = np.random.default_rng(1).standard_normal(POOL_SIZE, np.float32)
    if record["dtype"] == "bfloat16":
        pool = pool.view(np.uint16)[1::2].copy()
    return aligned(np.resize(pool, record["shape"]))


def memmove_rival(peer: ctypes.CDLL, size: int, threads: int) -> Rival:
    """Reads half of `size` bytes and writes the other half."""
    def rival(count: int) -> float:
        return float(peer.time_memmove(target.ctypes.data, source.ctypes.data, source.nbytes,
                                       count, threads, clock_for(threads)))
    source, target = (aligned(np.ones(size // 2, np.uint8)) for _ in range(2))
    return rival


def load_peer(folder: Path) -> ctypes.CDLL:
    peer = load_source(HERE / "memmove_peer.c", folder, "-pthread")
    peer.time_memmove.restype = ctypes.c_double
    peer.time_memmove.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t,
                                  ctypes.c_int64, ctypes.c_int, ctypes.c_int]
    return peer


def measure(peer: ctypes.CDLL, installation: Installation, record: Record,
            options: argparse.Namespace) -> list[list[float]]:
    """Our GB/s and memmove's, for each number of threads."""
    arrays = [each and make_array(each) for each in record["inputs"] + record["outputs"]]
    addresses = [None if each is None else each.ctypes.data for each in arrays]
    size, rates = bytes_moved(record), []
    for threads in options.threads:
        rivals = [installation.rival(record, addresses, threads),
                  memmove_rival(peer, size, threads)]
        rates.append([1e-9 * size / time for time in race(rivals, threads, options.seconds)])
    return rates


def describe_size(kibibytes: int) -> str:
    return f"{kibibytes} KiB" if kibibytes % 1024 else f"{kibibytes // 1024} MiB"


def print_report(cases: Sequence[Case], rows: Sequence[list[list[float]]],
                 options: argparse.Namespace) -> None:
    def means(sizes: Sequence[int]) -> list[str]:
        chosen = [row for case, row in zip(cases, rows) if case.kibibytes in sizes]
        ratios = ([ours / theirs for ours, theirs in column] for column in zip(*chosen))
        return [f"{statistics.geometric_mean(each):.2f}x" for each in ratios]
    labels = [describe_threads(threads) for threads in options.threads]
    print_table(["geometric mean against memmove", *labels, "goal"],
                [["**all sizes**", *means(options.sizes), f"{GOAL}x"],
                 *([describe_size(size), *means([size]), ""] for size in options.sizes)])
    print_details(["kernel", "read and written", *(title for label in labels for title in (
                      f"{label}: ours, GB/s", "memmove, GB/s", "ratio"))],
                  [[case.name, describe_size(case.kibibytes),
                    *(f"{figure:.2f}" for pair in row for figure in (*pair, pair[0] / pair[1]))]
                   for case, row in zip(cases, rows)])

    ratio, name, size = min((ours / theirs, case.name, case.kibibytes)
                            for case, row in zip(cases, rows) for ours, theirs in row)
    print(f"\nThe kernels are {'tuned' if options.tune else 'untuned'}. "
          f"The worst is {name} at {describe_size(size)}: {ratio:.2f}x.")


def parse_options() -> argparse.Namespace:
    parser = argument_parser(__doc__)
    known = sorted({name.split()[0] for name in KERNELS})
    parser.add_argument("--operators", nargs="+", choices=known, default=known, metavar="TYPE",
                        help=f"{', '.join(known)} (default: all)")
    parser.add_argument("--sizes", type=positive, nargs="+", default=(256, 4096, 262144),
                        metavar="KIB", help="bytes read and written (default: 256 4096 262144)")
    add_launch_options(parser, seconds=0.3)
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    cases = [make_case(name, size) for name in KERNELS for size in options.sizes
             if name.split()[0] in options.operators]
    with tempfile.TemporaryDirectory() as folder:
        calls = [case.call for case in cases]
        installation = Installation(Path(folder), options.build, calls, options.tune)
        peer = load_peer(Path(folder))
        rows = [measure(peer, installation, record, options) for record in calls]
    print_report(cases, rows, options)


if __name__ == "__main__":
    main()
