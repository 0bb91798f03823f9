#!/usr/bin/env python3
"""A prepared launch of one block, against a bare call of its kernel through a pointer."""
import json
import tempfile
from pathlib import Path

from common import C_COMPILER, HERE, argument_parser, print_table, run

GOAL = 10
# The type, the length of its two inputs, and its outputs. RmsNorm takes the path with scratch.
CASES = [("Add", 1, 1), ("Add", 64, 1), ("Add", 1024, 1), ("RmsNorm", 64, 2)]


def make_dump(op_type: str, length: int, outputs: int) -> str:
    tensor = {"dtype": "float", "format": "ND", "shape": [length]}
    return json.dumps({"op_type": op_type, "inputs": [tensor] * 2, "attrs": [],
                       "outputs": [tensor] + [None] * (outputs - 1)})


def measure(build: Path, timer: Path, folder: Path, dump: str) -> list[float]:
    """The nanoseconds of a launch, and of a bare call."""
    folder.mkdir()
    (folder / "call.json").write_text(dump)
    run([build / "op_compiler", "-p", "call.json", "-v", "host", "--no-cache", "-o", "one.run"],
        folder)
    run([folder / "one.run", f"--install-path={folder}"])
    core = folder / "static_kernel/ai_core"
    (index,) = core.glob("config/*/binary_info_config.json")
    (group,) = json.loads(index.read_text()).values()
    entry = group["staticList"][0]
    if entry["binDesc"]["blockDim"] != 1:
        raise SystemExit(f"{entry['binPath']} has more than one block")
    timed = run([timer, folder, dump, core / entry["binPath"], entry["binDesc"]["kernelName"]])
    return [float(word) for word in timed.output.split()]


def main() -> None:
    build, rows = argument_parser(__doc__).parse_args().build, []
    with tempfile.TemporaryDirectory() as folder:
        timer = Path(folder, "launch")
        run([*C_COMPILER, "-O2", f"-I{HERE.parent}/include", HERE / "launch.c", "-o", timer,
             f"-L{build}", f"-Wl,-rpath,{build}", "-lstatic_kernel", "-ldl", "-lm"])
        for op_type, length, outputs in CASES:
            name = f"{op_type} [{length}]"
            launched, bare = measure(build, timer, Path(folder, f"{op_type}{length}"),
                                     make_dump(op_type, length, outputs))
            rows.append([name, f"{launched:.1f} ns", f"{bare:.1f} ns", f"{launched / bare:.2f}x",
                         f"{GOAL}x"])
    print_table(["float kernel", "`sk_launch`", "bare call", "ratio", "goal"], rows)


if __name__ == "__main__":
    main()
