#!/usr/bin/env python3
"""Times float32 products against OpenBLAS and oneDNN, with plain weights and with packed ones."""
import argparse
import ctypes
import math
import os
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Optional

import numpy as np

from common import HERE, argument_parser, print_details
from decode_dumps import Record, call, tensor
from host_kernels import Array, aligned
from launches import (Installation, Rival, add_launch_options, describe_threads, load_source, race,
                      timed)

# Idle threads spin for about a millisecond, so that they are asleep for the next rival's turn.
PEER_ENVIRONMENT = {"OPENBLAS_THREAD_TIMEOUT": "21", "KMP_BLOCKTIME": "1",
                    "GOMP_SPINCOUNT": "30000"}
PANEL = 16  # columns; a graph leaves weights that fill only half a panel as they are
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
    def record(self) -> Record:
        left, right, result = (tensor(name, *dims, dtype="float") for name, dims in
                               zip(("x1", "x2", "y"), [*self.factors, self[:2]]))
        return call("MatMul", [left, right, None], [result], transpose_x1=self.transpose_left,
                    transpose_x2=self.transpose_right)

    @property
    def packs(self) -> bool:
        return self.columns > PANEL // 2

    @property
    def packed_record(self) -> Record:
        """The call that a graph makes of it, if the right factor is a constant."""
        if not self.packs:
            return self.record
        record = self._replace(transpose_right=False).record
        panels = tensor("x2", math.ceil(self.columns / PANEL), self.depth, PANEL, dtype="float")
        record["inputs"][1].update(shape=panels["shape"], stride=panels["stride"],
                                   format="PANELS_16")
        return record

    def pack(self, right: Array) -> Array:
        if not self.packs:
            return right
        padded = np.pad(right.T if self.transpose_right else right,
                        ((0, 0), (0, -self.columns % PANEL)))
        return aligned(padded.reshape(self.depth, -1, PANEL).swapaxes(0, 1))

    @property
    def cells(self) -> list[str]:
        layouts = ("KM" if self.transpose_left else "MK", "NK" if self.transpose_right else "KN")
        return [*map(str, self[:3]), " x ".join(layouts)]


SHAPES = [
    *(Shape(rows, 2048, 2048, False, transposed)
      for rows in (1, 4, 16, 64, 256) for transposed in (False, True)),
    Shape(1, 512, 512), Shape(1, 5120, 768, False, True), Shape(2048, 8, 2048),
    Shape(1024, 256, 128, False, True), Shape(1024, 1024, 1024, True), Shape(333, 777, 555),
    *(Shape(side, side, side) for side in (32, 64, 100, 128, 256, 512, 1024, 2048)),
]


LAYERS = [Shape(128, 3072, 768), Shape(128, 768, 3072)]  # those that are also timed fused
GELU_AND_RESIDUAL = [1, 0, 0, 40, 5 | 2 << 16 | 1 << 24, 255 | 3 << 16]  # y0 = gelu(x0) + x1


def fused_record(shape: Shape) -> Record:
    """The packed product with a bias, GELU and a residual."""
    left, right, _ = shape.packed_record["inputs"]
    residual, result = (tensor(name, *shape[:2], dtype="float") for name in ("residual", "y"))
    record = call("FusedMatMul", [residual, left, right, tensor("bias", shape.columns,
                                                                dtype="float")],
                  [result, result], prologue=[], epilogue=GELU_AND_RESIDUAL)
    record["inputs"][0], record["outputs"][0] = [record["inputs"][0]], []
    return record


class Rates(NamedTuple):
    """In GFLOP/s."""
    ours: float
    packed: float
    openblas: float
    onednn: float
    onednn_packed: float

    @property
    def ratio(self) -> float:
        return self.ours / max(self.openblas, self.onednn)

    @property
    def packed_ratio(self) -> float:
        return self.packed / max(self.openblas, self.onednn)


class Peer:
    """A library behind product_peer.h, with one or more ways to multiply."""

    def __init__(self, library: ctypes.CDLL, *ways: str) -> None:
        library.peer_version.restype = ctypes.c_char_p
        self.library, self.ways, self.version = library, ways, library.peer_version().decode()

    def rivals(self, shape: Shape, arrays: Sequence[Array], threads: int) -> list[Rival]:
        """They last until the next call. The caller keeps the arrays alive."""
        def rival(way: str) -> Rival:
            def repeat(count: int) -> None:
                if self.library.peer_repeat(self.library[way], ctypes.c_int64(count)) != 0:
                    raise SystemExit(f"{way} failed for {shape}")
            return timed(repeat, threads)
        addresses = (ctypes.c_void_p * 3)(*(array.ctypes.data for array in arrays))
        if self.library.peer_start((ctypes.c_int32 * 5)(*shape), addresses, threads) != 0:
            raise SystemExit(f"{self.version} cannot multiply {shape}")
        return [rival(way) for way in self.ways]


def load_peers(folder: Path, prefix: Optional[Path]) -> list[Peer]:
    os.environ.update(PEER_ENVIRONMENT)
    flags = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"] if prefix else []
    flags += [str(HERE / "product_peer.c"), "-Wl,-Bsymbolic"]
    # A private copy of OpenBLAS, since NumPy may have loaded another under the same name.
    openblas = load_source(HERE / "openblas_peer.c", folder, *flags, "-l:libopenblas.a", "-lm",
                           "-pthread", "-Wl,--exclude-libs,ALL")
    onednn = load_source(HERE / "onednn_peer.c", folder, *flags, "-ldnnl")
    return [Peer(openblas, "openblas_product"),
            Peer(onednn, "onednn_sgemm", "onednn_matmul", "onednn_packed")]


def measure(installation: Installation, peers: Sequence[Peer], shape: Shape, threads: int,
            seconds: float) -> Rates:
    """Fails unless the results agree."""
    random = np.random.default_rng(1)
    left, right = (aligned(random.standard_normal(dims, np.float32)) for dims in shape.factors)
    results = [aligned(np.zeros(shape[:2], np.float32)) for _ in range(2 + len(peers))]
    weights = [right, shape.pack(right)]
    rivals = [installation.rival(record, [left.ctypes.data, own.ctypes.data, None,
                                          result.ctypes.data], threads)
              for record, own, result in zip((shape.record, shape.packed_record), weights, results)]
    for peer, result in zip(peers, results[2:]):
        rivals += peer.rivals(shape, [left, right, result], threads)
    ours, packed, openblas, sgemm, matmul, onednn_packed = (
        2e-9 * math.prod(shape[:3]) / time for time in race(rivals, threads, seconds))
    for result in results[1:]:
        np.testing.assert_allclose(results[0], result, atol=1e-4 * shape.depth ** 0.5)
    return Rates(ours, packed, openblas, max(sgemm, matmul), onednn_packed)


def print_fused(installation: Installation, shape: Shape, threads: int, seconds: float) -> None:
    random = np.random.default_rng(1)
    left, right, bias, residual, bare, fused = (
        aligned(random.standard_normal(dims, np.float32))
        for dims in (*shape.factors, (1, shape.columns), *[shape[:2]] * 3))
    weights = shape.pack(right / np.float32(shape.depth ** 0.5))
    factors = [left.ctypes.data, weights.ctypes.data]
    addresses = [residual.ctypes.data, *factors, bias.ctypes.data, fused.ctypes.data]
    rivals = [installation.rival(shape.packed_record, [*factors, None, bare.ctypes.data], threads),
              installation.rival(fused_record(shape), addresses, threads)]
    alone, together = race(rivals, threads, seconds)

    x = bare + bias
    gelu = x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x ** 3)))
    np.testing.assert_allclose(fused, gelu + residual, atol=1e-4)
    print(f"- {'x'.join(shape.cells[:3])} on {describe_threads(threads)}, with a bias, GELU and a "
          f"residual: {together / alone:.2f}x the bare product's time.")


def summary(ratios: Sequence[float]) -> str:
    return f"geometric mean {statistics.geometric_mean(ratios):.2f}x, lowest {min(ratios):.2f}x"


def print_rates(rates: Sequence[Rates], threads: int) -> None:
    ratios = [each.ratio for each in rates]
    ours = [math.prod(shape[:3]) / each.ours for shape, each in zip(SHAPES, rates)]
    summed = sum(time * ratio for time, ratio in zip(ours, ratios)) / sum(ours)
    worst = SHAPES[ratios.index(min(ratios))]
    print(f"- On {describe_threads(threads)}: {summed:.2f}x by summed time, {summary(ratios)} "
          f"({worst.rows}x{worst.columns}x{worst.depth}). "
          f"With packed weights: {summary([each.packed_ratio for each in rates])}; against "
          f"oneDNN's: {summary([each.packed / each.onednn_packed for each in rates])}.")
    print_details(["M", "N", "K", "layouts", "ours, GFLOP/s", "ours, packed", "OpenBLAS", "oneDNN",
                   "oneDNN, packed", "against the better", "packed, against it"],
                  [[*shape.cells, *(f"{rate:.1f}" for rate in each), f"{each.ratio:.2f}",
                    f"{each.packed_ratio:.2f}"] for shape, each in zip(SHAPES, rates)])


def print_scaling(alone: Sequence[Rates], together: Sequence[Rates], threads: int) -> None:
    gains = [many.ours / one.ours for shape, one, many in zip(SHAPES, alone, together)
             if min(shape[:3]) >= COMPUTE_BOUND_SIDE]
    print(f"- {threads} threads against one, for the {len(gains)} products with every dim at "
          f"least {COMPUTE_BOUND_SIDE}: {summary(gains)}.")


def parse_options() -> argparse.Namespace:
    parser = argument_parser(__doc__)
    add_launch_options(parser, seconds=0.6)
    parser.add_argument("--peers", type=lambda text: Path(text).resolve(), metavar="PREFIX",
                        default=os.environ.get("PEER_PREFIX") or None,
                        help="a folder with the libraries in lib/ and include/ "
                        "(default: $PEER_PREFIX, or else the system's)")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    with tempfile.TemporaryDirectory() as folder:
        peers = load_peers(Path(folder), options.peers)
        calls = [record for shape in SHAPES for record in (shape.record, shape.packed_record)]
        calls += [record for shape in LAYERS
                  for record in (shape.packed_record, fused_record(shape))]
        installation = Installation(Path(folder), options.build, calls, options.tune)
        rates = {threads: [measure(installation, peers, shape, threads, options.seconds)
                           for shape in SHAPES] for threads in options.threads}
        for shape in LAYERS:
            print_fused(installation, shape, options.threads[0], options.seconds)
    print(f"- {'Tuned' if options.tune else 'Untuned'} kernels, against "
          f"{' and '.join(peer.version for peer in peers)}.")
    for threads, each in rates.items():
        print_rates(each, threads)
        if threads > 1 and 1 in rates:
            print_scaling(rates[1], each, threads)


if __name__ == "__main__":
    main()
