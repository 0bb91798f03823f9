#!/usr/bin/env python3
"""The memory and time of `compare` on large dumps in several layouts, against `cmp`."""
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import numpy as np
import numpy.typing as npt

from common import C_COMPILER, HERE, argument_parser, print_table, run

sys.path.append(str(HERE.parent / "tests/end_to_end"))
dumps = import_module("tensor_dumps")

MEMORY_GOAL_MIB = 64
COLUMNS = 16384
Matrix = npt.NDArray[np.float32]


def write_tree(folder: Path, matrix: Matrix) -> None:
    folder.mkdir()
    for task, row in enumerate(matrix):
        name = f"layer_{task}_relu"
        (folder / f"Relu.{name}.{task}.2.{10 ** 15 + task}").write_bytes(
            dumps.kernel_dump(np.split(row[:COLUMNS // 2], 2), [row[COLUMNS // 2:]], name))


def variants(path: Path, matrix: Matrix) -> Iterator[tuple[str, bool]]:
    """Writes each form to `path` in turn. Yields its name, and whether it meets only itself."""
    path.write_bytes(dumps.kernel_dump([], [matrix], legacy=True))
    yield "ND against a legacy dump", False
    path.write_bytes(dumps.kernel_dump([], [dumps.fractal_nz(matrix, 8)]))
    yield "ND against FRACTAL_NZ", False
    path.write_bytes(dumps.npy(np.asfortranarray(matrix)))
    yield "ND against a Fortran-ordered `.npy`", False
    path.unlink()
    write_tree(path, matrix)
    yield f"trees of {len(matrix):,} files, 3 tensors each", True


def main() -> None:
    parser = argument_parser(__doc__, rounds=3)
    parser.add_argument("--mib", type=int, default=1024, help="the size of each dump")
    options = parser.parse_args()
    shape = (options.mib * 2 ** 20 // 4 // COLUMNS, COLUMNS)
    matrix = np.random.default_rng(0).random(shape, np.float32)
    with tempfile.TemporaryDirectory() as folder:
        a, b, meter = (Path(folder, name) for name in ("a", "b", "peak_memory"))
        run([*C_COMPILER, "-O2", HERE / "peak_memory.c", "-o", meter])
        a.write_bytes(dumps.kernel_dump([], [matrix]))
        shutil.copy(a, b)
        peer = min(run(["cmp", a, b]).cpu_seconds for _ in range(options.rounds))

        def measure(name: str, first: Path) -> list[str]:
            program = options.build / "op_compiler"
            command = [meter, program, "compare", "--max-absolute=0", first, b]
            runs = [run(command) for _ in range(options.rounds)]
            peak = max(int(re.findall(r"peak memory: (\d+)", each.output)[0]) for each in runs)
            seconds = min(each.cpu_seconds for each in runs)
            return [name, f"{peak / 1024:.0f} MiB", f"{MEMORY_GOAL_MIB} MiB", f"{seconds:.2f} s",
                    f"{seconds / peer:.1f}x"]
        rows = [measure("ND against ND", a)]
        rows += [measure(name, b if alone else a) for name, alone in variants(b, matrix)]
    print_table([f"{options.mib:,} MiB of float32 a side", "peak memory", "goal",
                 f"CPU time, best of {options.rounds}", f"against `cmp` ({peer:.2f} s)"], rows)


if __name__ == "__main__":
    main()
