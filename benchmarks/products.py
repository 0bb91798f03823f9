#!/usr/bin/env python3
"""Times untuned float32 products against OpenBLAS (sgemv for one row), on one thread."""
import argparse
import ctypes
import statistics
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from host_kernels import (DEFAULT_COMPILER, HERE, Kernel, Launch, Workbench, aligned, dump,
                          print_table, tensor)


class Shape(NamedTuple):
    """As openblas_peer.c declares it."""
    rows: int
    columns: int
    depth: int
    transpose_left: bool = False
    transpose_right: bool = False


SHAPES = [
    *(Shape(rows, 2048, 2048, False, transposed)
      for rows in (1, 4, 16, 64, 256) for transposed in (False, True)),
    Shape(1, 512, 512), Shape(1, 5120, 768, False, True), Shape(2048, 8, 2048),
    Shape(1024, 256, 128, False, True), Shape(1024, 1024, 1024, True), Shape(333, 777, 555),
    *(Shape(side, side, side) for side in (32, 64, 100, 128, 256, 512, 1024, 2048)),
]


def measure(bench: Workbench, peer: Kernel, shape: Shape) -> list[float]:
    """Our GFLOP/s and the peer's, once the results are seen to agree."""
    rows, columns, depth, transpose_left, transpose_right = shape
    factors = [(depth, rows) if transpose_left else (rows, depth),
               (columns, depth) if transpose_right else (depth, columns)]
    kernel = bench.install(dump(
        "MatMul", [*(tensor("float", *dims) for dims in factors), None],
        [tensor("float", rows, columns)],
        {"transpose_x1": transpose_left, "transpose_x2": transpose_right}))
    random = np.random.default_rng(1)
    left, right = (aligned(random.standard_normal(dims, np.float32)) for dims in factors)
    ours, theirs = (aligned(np.zeros((rows, columns), np.float32)) for _ in range(2))
    times = bench.race([Launch(kernel, [left, right, None, ours]),
                        Launch(peer, [left, right, theirs, np.array(shape, np.int32)])], 0.6)
    np.testing.assert_allclose(ours, theirs, atol=1e-4 * depth ** 0.5)
    return [2e-9 * rows * columns * depth / time for time in times]


def table_row(shape: Shape, ours: float, theirs: float) -> list[str]:
    layout = ("KM" if shape.transpose_left else "MK", "NK" if shape.transpose_right else "KN")
    return [*map(str, shape[:3]), " x ".join(layout), f"{ours:.1f}", f"{theirs:.1f}",
            f"{ours / theirs:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("compiler", nargs="?", type=Path, default=DEFAULT_COMPILER)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Workbench(Path(folder), options.compiler)
        openblas = bench.load_source(HERE / "openblas_peer.c", "-lopenblas")
        openblas.openblas_set_num_threads(1)
        openblas.openblas_get_config.restype = ctypes.c_char_p
        openblas.openblas_get_corename.restype = ctypes.c_char_p
        peer = Kernel.find(openblas, "openblas_product")
        rates = [measure(bench, peer, shape) for shape in SHAPES]
    print_table(["M", "N", "K", "layouts", "ours, GFLOP/s", "OpenBLAS, GFLOP/s", "ratio"],
                [table_row(shape, *pair) for shape, pair in zip(SHAPES, rates)])
    ratios = [ours / theirs for ours, theirs in rates]
    version = " ".join(openblas.openblas_get_config().decode().split()[:2])
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.2f}, lowest {min(ratios):.2f}, "
          f"against {version} with its {openblas.openblas_get_corename().decode()} kernels.")


if __name__ == "__main__":
    main()
