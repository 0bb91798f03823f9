#!/usr/bin/env python3
"""--warm-opc against fresh processes, with a stand-in for opc that only burns processor time."""
import platform
import shlex
import sys
import tempfile
from pathlib import Path

from common import HERE, PROCESSORS, Run, argument_parser, best_seconds, print_table, race, run
from decode_dumps import dump_files

CHIP = "Ascend910B3"
IMPORT_SECONDS, COMPILE_SECONDS, GOAL = 0.4, 0.1, 3
STAND_INS = HERE.parent / "tests/stand_ins"


def write_toolkit(root: Path) -> dict[str, str]:
    """Returns its environment."""
    entry = shlex.quote(str(STAND_INS / "python/opc_tool/opc.py"))
    for name, text in {
        "bin/opc": f'#!/bin/sh\n$HI_PYTHON {entry} "$@"\n',
        "opp/version.info": "Version=9.0.0\n",
        f"{platform.machine()}-linux/data/platform_config/{CHIP}.ini":
            f"[version]\nSoC_version={CHIP}\nShort_SoC_version=Ascend910B\n",
    }.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    (root / "bin/opc").chmod(0o755)
    return {"ASCEND_HOME_PATH": str(root), "ASCEND_OPP_PATH": str(root / "opp"),
            "PATH": f"{root}/bin:/usr/bin:/bin", "HI_PYTHON": f"{sys.executable} -B",
            "STAND_INS": str(STAND_INS), "STAND_IN_IMPORT": f"burn({IMPORT_SECONDS})",
            "STAND_IN_ACTIONS": f"*=burn:{COMPILE_SECONDS}"}


def write_dumps(folder: Path, count: int) -> None:
    texts = list(dict.fromkeys(dump_files(list(range(1, count + 1))).values()))
    folder.mkdir()
    for number, text in enumerate(texts[:count]):
        (folder / f"{number}.json").write_text(text)


def write_xargs_inputs(folder: Path, count: int) -> None:
    for number in range(count):
        (folder / f"{number}.json").write_text(
            f'{{"op_type": "Add", "op_list": [{{"bin_filename": "kernel_{number}"}}]}}')
    (folder / "inputs").write_text(
        "".join(f"--input_param={folder}/{number}.json\0" for number in range(count)))


def measure(folder: Path, program: Path, kernels: int, jobs: int, rounds: int) -> list[list[Run]]:
    environment = write_toolkit(folder / "toolkit")
    write_dumps(folder / "dumps", kernels)
    write_xargs_inputs(folder, kernels)

    def warm() -> Run:
        """With an empty cache, so that it pays for compiling both ways too."""
        result = run([program, "-p", "dumps", "-v", CHIP, "-f", "true", "--strict", "--warm-opc",
                      "-j", jobs, "--cache-dir", tempfile.mkdtemp(dir=folder), "-o", "package.run"],
                     folder, environment)
        if f": {kernels} compiled," not in result.output or "--warm-opc" in result.output:
            raise SystemExit(f"{kernels} forked compiles were expected:\n{result.output}")
        return result

    def xargs() -> Run:
        return run(["xargs", "-0", "-a", folder / "inputs", "-n", 1, "-P", jobs, "opc",
                    "--op_mode=static", f"--soc_version={CHIP}", "--output=."],
                   Path(tempfile.mkdtemp(dir=folder)), environment)

    return race([warm, xargs], rounds)


def main() -> None:
    parser = argument_parser(__doc__, rounds=2)
    parser.add_argument("--kernels", type=int, default=100, help="(default: %(default)s)")
    parser.add_argument("-j", "--jobs", type=int, default=PROCESSORS)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        warm, xargs = measure(Path(folder), options.build / "op_compiler", options.kernels,
                              options.jobs, options.rounds)

    title = (f"{options.kernels} kernels, stand-in of {IMPORT_SECONDS * 1000:.0f} ms of imports "
             f"and {COMPILE_SECONDS * 1000:.0f} ms of compiling, `-j {options.jobs}`")
    walls = best_seconds(warm), best_seconds(xargs)
    cpus = min(each.cpu_seconds for each in warm), min(each.cpu_seconds for each in xargs)
    print_table([title, "`--warm-opc`", "`xargs -P`", "speed-up", "goal"],
                [[f"{label}, best of {options.rounds}", f"{ours:.2f} s", f"{peer:.2f} s",
                  f"{peer / ours:.1f}x", goal]
                 for label, (ours, peer), goal in [("wall time", walls, f"at least {GOAL}x"),
                                                   ("CPU time", cpus, "")]])


if __name__ == "__main__":
    main()
