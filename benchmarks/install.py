#!/usr/bin/env python3
"""Installing and uninstalling a package, against `tar xzf` of its payload."""
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import argument_parser, print_table

SOC = "ascend910b"
KERNEL_SIZE = 8192
GOAL = 3


def write_members(folder: Path, name: str, kernels: int, machine_code: bytes) -> None:
    """Each kernel is a stretch of real machine code, with a description and a dump."""
    for part in (f"{SOC}/Add", f"config/{SOC}/shape_info"):
        (folder / part).mkdir(parents=True)
    entries = []
    for number in range(kernels):
        stem = f"static_kernel_Add_{hashlib.sha256(b'%d' % number).hexdigest()[:32]}_d0"
        start = number * 997 % (len(machine_code) - KERNEL_SIZE)
        tensor = {"dtype": "float16", "format": "ND", "shape": [number, 4096]}
        dump = json.dumps({"inputs": [tensor] * 2, "outputs": [tensor], "name": stem}, indent=2)
        (folder / SOC / f"Add/{stem}.o").write_bytes(machine_code[start:start + KERNEL_SIZE])
        (folder / SOC / f"Add/{stem}.json").write_text(dump)
        (folder / f"config/{SOC}/shape_info/{stem}.json").write_text(dump)
        key = "Add/d=0,p=0" + f"/1,2,({number:x},1000)" * 3 + "/"
        entries.append({"simplifiedKey": key, "simplifiedKeyWithPlatform": key + "/platform_20_40",
                        "binPath": f"{name}/{SOC}/Add/{stem}.o", "coreType": 2,
                        "binDesc": {"blockDim": 40, "kernelName": stem, "workspace": []}})
    (folder / f"config/{SOC}/binary_info_config.json").write_text(
        json.dumps({"Add": {"simplifiedKeyMode": 0, "staticList": entries}}, indent=2))
    (folder / "manifest.json").write_text('{"format_version": 1, "backend": "cann"}')


def make_package(packer: Path, folder: Path, name: str, kernels: int) -> Path:
    machine_code = Path("/bin/sh").read_bytes()
    write_members(folder / name, name, kernels, machine_code)
    subprocess.run([packer, "static", folder / name, folder / f"{name}.run"], check=True)
    return folder / f"{name}.run"


def cut_payload(package: Path) -> Path:
    content = package.read_bytes()
    offset = int(re.findall(rb"payload_offset=(\d+)", content)[0])
    package.with_suffix(".tgz").write_bytes(content[offset:])
    return package.with_suffix(".tgz")


def measure(packer: Path, folder: Path, kernels: int, rounds: int) -> dict[str, float]:
    """The best wall time of each step, in milliseconds."""
    first, second = (make_package(packer, folder, name, kernels) for name in ("first", "second"))
    (folder / "python3").symlink_to(sys.executable)  # not a version manager's slow shim
    environment = {"PATH": f"{folder}:{os.defpath}", "ASCEND_OPP_PATH": str(folder)}
    core = folder / "static_kernel/ai_core"
    steps: dict[str, list[str | Path]] = {
        "Python": ["python3", "-c", "pass"],
        "tar": ["tar", "xzf", cut_payload(first), "--one-top-level=unpacked"],
        "install": [first],
        "install over a package with the same keys": [second],
        "uninstall, restoring that package": [core / "second/uninstall.sh"],
        "uninstall the last package": [core / "first/uninstall.sh"],
    }
    times: dict[str, list[float]] = {step: [] for step in steps}
    for _ in range(rounds):
        for step, command in steps.items():
            start = time.perf_counter()
            subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
            times[step].append(1000 * (time.perf_counter() - start))
        subprocess.run(["rm", "-r", folder / "unpacked"], check=True)
    return {step: min(each) for step, each in times.items()}


def main() -> None:
    parser = argument_parser(__doc__, rounds=15)
    parser.add_argument("--kernels", type=int, default=1000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        times = measure(options.build / "tests/pack_folder", Path(folder),
                        options.kernels, options.rounds)
    python, tar = times.pop("Python"), times.pop("tar")
    print_table([f"{options.kernels:,} kernels", "ms",
                 f"less Python's start-up ({python:.0f} ms), against `tar xzf` ({tar:.0f} ms)",
                 "goal"],
                [[step, f"{milliseconds:.0f}", f"{(milliseconds - python) / tar:.2f}x", f"{GOAL}x"]
                 for step, milliseconds in times.items()])


if __name__ == "__main__":
    main()
