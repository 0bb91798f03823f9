#!/usr/bin/env python3
"""Times float32 products against OpenBLAS and oneDNN, and bfloat16 ones against memmove."""
import argparse
import ctypes
import os
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Optional

import numpy as np

from common import HERE, PROCESSORS, print_table
from host_kernels import (DEFAULT_COMPILER, Array, Kernel, Launch, Workbench, aligned, dump,
                          tensor)

RACE_SECONDS = 0.6
COMPUTE_BOUND_SIDE = 512  # a product at least this long in every dim should scale with threads


class Shape(NamedTuple):
    """As product_peer.h declares it."""
    rows: int
    columns: int
    depth: int
    transpose_left: bool = False
    transpose_right: bool = False

    @property
    def factors(self) -> list[tuple[int, int]]:
        return [(self.depth, self.rows) if self.transpose_left else (self.rows, self.depth),
                (self.columns, self.depth) if self.transpose_right else (self.depth, self.columns)]

    @property
    def cells(self) -> list[str]:
        layouts = ("KM" if self.transpose_left else "MK", "NK" if self.transpose_right else "KN")
        return [*map(str, self[:3]), " x ".join(layouts)]


SHAPE_HEADER = ["M", "N", "K", "layouts"]
SHAPES = [
    *(Shape(rows, 2048, 2048, False, transposed)
      for rows in (1, 4, 16, 64, 256) for transposed in (False, True)),
    Shape(1, 512, 512), Shape(1, 5120, 768, False, True), Shape(2048, 8, 2048),
    Shape(1024, 256, 128, False, True), Shape(1024, 1024, 1024, True), Shape(333, 777, 555),
    *(Shape(side, side, side) for side in (32, 64, 100, 128, 256, 512, 1024, 2048)),
]
STREAMED_SHAPES = [Shape(1, 5120, 2048, False, True), Shape(1, 2048, 4096, False, True),
                   Shape(1, 2048, 768, False, True), Shape(1, 128, 2048, False, True),
                   Shape(1, 5120, 2048), Shape(1, 32768, 2048, False, True)]


class Rates(NamedTuple):
    """In GFLOP/s."""
    ours: float
    openblas: float
    onednn: float

    @property
    def ratio(self) -> float:
        return self.ours / max(self.openblas, self.onednn)


class Peer:
    """A library behind product_peer.h, with one or more ways to multiply."""

    def __init__(self, library: ctypes.CDLL, *names: str) -> None:
        library.peer_version.restype = ctypes.c_char_p
        self.library, self.version = library, library.peer_version().decode()
        self.kernels = [Kernel.find(library, name) for name in names]

    def launches(self, shape: Shape, factors: Sequence[Array], result: Array,
                 threads: int) -> list[Launch]:
        arrays = [*factors, result, np.array(shape, np.int32)]
        launches = [Launch(kernel, arrays, threads) for kernel in self.kernels]
        if self.library.peer_prepare(launches[0].args, threads) != 0:
            raise SystemExit(f"{self.version} cannot multiply {shape}")
        return launches


def load_peers(bench: Workbench, prefix: Optional[Path]) -> list[Peer]:
    flags = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"] if prefix else []
    os.environ.setdefault("KMP_BLOCKTIME", "20")  # ms that idle threads spin, and we wait
    # A private copy of OpenBLAS, since NumPy may have loaded another under the same name.
    openblas = bench.load_source(HERE / "openblas_peer.c", *flags, "-l:libopenblas.a", "-lm",
                                 "-pthread", "-Wl,--exclude-libs,ALL")
    onednn = bench.load_source(HERE / "onednn_peer.c", *flags, "-ldnnl")
    return [Peer(openblas, "openblas_product"), Peer(onednn, "onednn_sgemm", "onednn_matmul")]


def install(bench: Workbench, shape: Shape, dtype: str, options: Sequence[str]) -> Kernel:
    return bench.install(dump(
        "MatMul", [*(tensor(dtype, *dims) for dims in shape.factors), None],
        [tensor(dtype, shape.rows, shape.columns)],
        {"transpose_x1": shape.transpose_left, "transpose_x2": shape.transpose_right}), *options)


def random_factors(shape: Shape) -> list[Array]:
    random = np.random.default_rng(1)
    return [aligned(random.standard_normal(dims, np.float32)) for dims in shape.factors]


def measure(bench: Workbench, peers: Sequence[Peer], shape: Shape, kernel: Kernel,
            threads: int) -> Rates:
    """Fails unless the results agree."""
    factors = random_factors(shape)
    ours, *theirs = (aligned(np.zeros(shape[:2], np.float32)) for _ in range(1 + len(peers)))
    launches = [Launch(kernel, [*factors, None, ours], threads)]
    for peer, result in zip(peers, theirs):
        launches += peer.launches(shape, factors, result, threads)
    first, second, *rest = (2e-9 * shape.rows * shape.columns * shape.depth / seconds
                            for seconds in bench.race(launches, RACE_SECONDS))
    for result in theirs:
        np.testing.assert_allclose(ours, result, atol=1e-4 * shape.depth ** 0.5)
    return Rates(first, second, max(rest))


def summary(ratios: Sequence[float]) -> str:
    return f"geometric mean {statistics.geometric_mean(ratios):.2f}x, lowest {min(ratios):.2f}x"


def print_rates(rates: Sequence[Rates], threads: int) -> None:
    print(f"float32 on {threads} thread{'s' * (threads > 1)}, in GFLOP/s: "
          f"{summary([each.ratio for each in rates])}.\n")
    print_table([*SHAPE_HEADER, "ours", "OpenBLAS", "oneDNN", "against the better"],
                [[*shape.cells, *(f"{rate:.1f}" for rate in each), f"{each.ratio:.2f}"]
                 for shape, each in zip(SHAPES, rates)])
    print()


def print_float32(bench: Workbench, peers: Sequence[Peer], threads: int,
                  options: Sequence[str]) -> None:
    kernels = [install(bench, shape, "float", options) for shape in SHAPES]
    rates = {}
    for count in sorted({1, threads}):
        rates[count] = [measure(bench, peers, shape, kernel, count)
                        for shape, kernel in zip(SHAPES, kernels)]
        print_rates(rates[count], count)
    gains = [many.ours / one.ours for shape, one, many in zip(SHAPES, rates[1], rates[threads])
             if min(shape[:3]) >= COMPUTE_BOUND_SIDE]
    if threads > 1:
        print(f"{threads} threads against one, for the {len(gains)} products with every dim at "
              f"least {COMPUTE_BOUND_SIDE}: {summary(gains)}.\n")


def streaming_row(bench: Workbench, shape: Shape, options: Sequence[str]) -> list[str]:
    """memmove touches as many bytes as the product does, so it copies half of them."""
    left, right = (aligned((factor.view(np.uint32) >> 16).astype(np.uint16))
                   for factor in random_factors(shape))
    result = aligned(np.zeros(shape[:2], np.uint16))
    size = left.nbytes + right.nbytes + result.nbytes
    product = Launch(install(bench, shape, "bfloat16", options), [left, right, None, result])
    ours, move = bench.race([product, bench.memmove(size // 2)], RACE_SECONDS)
    return [*shape.cells, f"{size / ours / 1e9:.1f}", f"{size / move / 1e9:.1f}",
            f"{move / ours:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("compiler", nargs="?", type=Path, default=DEFAULT_COMPILER)
    parser.add_argument("--peers", type=Path, default=os.environ.get("PEER_PREFIX"),
                        metavar="PREFIX", help="a folder with the libraries in lib/ and include/ "
                        "(default: $PEER_PREFIX, or else the system's)")
    parser.add_argument("--threads", type=int, default=PROCESSORS)
    parser.add_argument("--tune", type=int, nargs="?", const=5, metavar="SECONDS",
                        help="tune each kernel first, for this long (default: %(const)s)")
    options = parser.parse_args()
    tuning = ["-m", "tune", "--tune-time", str(options.tune)] if options.tune else []
    with tempfile.TemporaryDirectory() as folder:
        bench = Workbench(Path(folder), options.compiler.resolve())
        peers = load_peers(bench, options.peers)
        print(f"{'Tuned' if tuning else 'Untuned'} kernels, against "
              f"{' and '.join(peer.version for peer in peers)}.\n")
        print_float32(bench, peers, options.threads, tuning)
        print("bfloat16 with one row on 1 thread, in GB/s read and written.\n")
        print_table([*SHAPE_HEADER, "ours", "`memmove`", "ratio"],
                    [streaming_row(bench, shape, tuning) for shape in STREAMED_SHAPES])


if __name__ == "__main__":
    main()
