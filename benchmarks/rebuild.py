#!/usr/bin/env python3
"""Cold, warm and very large Ascend builds, with a stand-in for opc that compiles nothing."""
import os
import platform
import re
import statistics
import tempfile
from pathlib import Path

from common import (C_COMPILER, HERE, PROCESSORS, Run, argument_parser, best_seconds, print_table,
                    race, run, time_rows)
from decode_dumps import dump_files

CHIP = "Ascend910B3"
BURN_MILLISECONDS = 100
GROWTH = 10
TREE_FILES, FILES_PER_FOLDER, LINES_PER_FILE = 8000, 40, 120
SMALL_RUNS, WARM_RUNS = 4, 5
COLD_GOAL, WARM_GOAL, GROWTH_GOAL, MEMORY_GOAL_MIB = 1.05, 100, 12, 256
SCALING_ROWS = (("cold, wall time", "s", f"{GROWTH_GOAL}x"), ("cold, CPU time", "s", ""),
                ("warm, wall time", "s", f"{GROWTH_GOAL}x"), ("warm, CPU time", "s", ""),
                ("peak memory", "MiB", f"{GROWTH_GOAL}x, and {MEMORY_GOAL_MIB} MiB"))


class Bench:
    """A folder with a toolkit, whose opc is the stand-in."""

    def __init__(self, folder: Path, program: Path, jobs: int, burn_milliseconds: int):
        self.folder, self.program, self.jobs = folder, program, jobs
        self.toolkit, self.meter = folder / "toolkit", folder / "peak_memory"
        self.opc = self.toolkit / "bin/opc"
        for name, text in {
            "opp/version.info": "Version=9.0.0\nversion_dir=9.0.0\n",
            "opp/built-in/op_impl/ai_core/tbe/stand_in.py": "",
            f"{platform.machine()}-linux/data/platform_config/{CHIP}.ini":
                f"[version]\nSoC_version={CHIP}\nShort_SoC_version=Ascend910B\n"
                "[SoCInfo]\nai_core_cnt=20\nvector_core_cnt=40\n",
        }.items():
            (self.toolkit / name).parent.mkdir(parents=True, exist_ok=True)
            (self.toolkit / name).write_text(text)
        self.opc.parent.mkdir()
        run([*C_COMPILER, "-O2", f"-DBURN_MILLISECONDS={burn_milliseconds}",
             HERE / "stand_in_opc.c", "-o", self.opc])
        run([*C_COMPILER, "-O2", HERE / "peak_memory.c", "-o", self.meter])

    def add_sources(self, count: int) -> None:
        """Operator sources of about 8 KiB each, every one with names of its own."""
        for number in range(count):
            path = self.toolkit / f"opp/built-in/impl/{number // FILES_PER_FOLDER}/{number}.py"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"import tbe\nLIMIT_{number} = 'operator_{number}'\n" + "".join(
                f"tile_{line} = tbe.split(shape[{line}], factor=BLOCK_SIZE, mode='round_up')\n"
                for line in range(LINES_PER_FILE)))
        os.sync()  # or the kernel writes them out during a build

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    def write_dumps(self, count: int) -> Path:
        """Distinct calls: the decode step at batch sizes 1, 2, 3 and so on."""
        folder, batch_size, seen = self.new_folder(), 0, set[str]()
        while len(seen) < count:
            batch_size += 1
            for text in dump_files([batch_size]).values():
                if len(seen) < count and text not in seen:
                    seen.add(text)
                    (folder / f"{len(seen)}.json").write_text(text)
        return folder

    def build(self, dumps: Path, cache: Path, compiles: int, **environment: str) -> Run:
        """One kernel for each dump. Ends the benchmark unless `compiles` of them were compiled."""
        result = run([self.meter, self.program, "-p", dumps, "-v", CHIP, "-f", "true", "--strict",
                      "-j", self.jobs, "--cache-dir", cache, "-o", "package.run"], self.folder,
                     {"ASCEND_HOME_PATH": str(self.toolkit),
                      "ASCEND_OPP_PATH": str(self.toolkit / "opp"),
                      "PATH": os.pathsep.join([str(self.opc.parent), *os.get_exec_path()]),
                      **environment})
        if f": {compiles} compiled," not in result.output:
            raise SystemExit(f"{compiles} compiles were expected:\n{result.output}")
        kibibytes = re.findall(r"peak memory: (\d+)", result.output)[0]
        return result._replace(peak_bytes=1024 * int(kibibytes))

    def run_xargs(self, recording: Path) -> Run:
        inputs = self.folder / "inputs"
        inputs.write_text("".join(f"--input_param={path}\0" for path in recording.iterdir()))
        return run(["xargs", "-0", "-a", inputs, "-n", 1, "-P", self.jobs,
                    self.opc, f"--output={self.new_folder()}"])


def print_rebuilds(bench: Bench, kernels: int, rounds: int, sources: int) -> None:
    bench.add_sources(sources)
    dumps, cache, recording = bench.write_dumps(kernels), bench.new_folder(), bench.new_folder()
    bench.build(dumps, bench.new_folder(), kernels, RECORDING=str(recording))
    bench.build(dumps, cache, kernels)
    cold, xargs = race([lambda: bench.build(dumps, bench.new_folder(), kernels),
                        lambda: bench.run_xargs(recording)], rounds)
    warm = best_seconds([bench.build(dumps, cache, 0) for _ in range(rounds)])
    title = f"{kernels} kernels, stand-in of {BURN_MILLISECONDS} ms, `-j {bench.jobs}`"
    if sources:
        title += f", toolkit of {sources:,} files"
    print_table([title, "cold", "`xargs -P`", "ratio", "goal"], time_rows(cold, xargs, COLD_GOAL))
    print()
    print_table([title, "cold", "warm", "speed-up", "goal"],
                [[f"wall time, best of {rounds}", f"{best_seconds(cold):.2f} s", f"{warm:.3f} s",
                  f"{best_seconds(cold) / warm:.0f}x", f"at least {WARM_GOAL}x"]])


def measure(bench: Bench, dumps: Path, kernels: int) -> list[float]:
    """A figure for each of SCALING_ROWS."""
    cache = bench.new_folder()
    os.sync()  # or the kernel writes earlier files out during the build
    cold = bench.build(dumps, cache, kernels)
    warm = [bench.build(dumps, cache, 0) for _ in range(WARM_RUNS)]
    return [cold.seconds, cold.cpu_seconds, statistics.fmean(each.seconds for each in warm),
            statistics.fmean(each.cpu_seconds for each in warm),
            max(each.peak_bytes for each in [cold, *warm]) / 2 ** 20]


def print_scaling(bench: Bench, kernels: int) -> None:
    """Short runs can dodge noise that a long one cannot, so their mean counts, not their best."""
    few, many = bench.write_dumps(kernels), bench.write_dumps(GROWTH * kernels)
    samples = [measure(bench, few, kernels) for _ in range(SMALL_RUNS // 2)]
    larges = measure(bench, many, GROWTH * kernels)
    samples += [measure(bench, few, kernels) for _ in range(SMALL_RUNS // 2)]
    smalls = [statistics.fmean(column) for column in zip(*samples)]
    print_table([f"stand-in of 0 ms, `-j {bench.jobs}`", f"{kernels:,} kernels",
                 f"{GROWTH * kernels:,} kernels", "growth", "goal"],
                [[label, f"{small:.2f} {unit}", f"{large:.2f} {unit}", f"{large / small:.1f}x", aim]
                 for (label, unit, aim), small, large in zip(SCALING_ROWS, smalls, larges)])


def main() -> None:
    parser = argument_parser(__doc__, rounds=3)
    parser.add_argument("--kernels", type=int, default=200,
                        help="in the cold and warm builds (default: %(default)s)")
    parser.add_argument("--scale-from", type=int, default=4000, metavar="KERNELS",
                        help=f"compared with {GROWTH} times as many (default: %(default)s)")
    parser.add_argument("-j", "--jobs", type=int, default=PROCESSORS)
    parser.add_argument("--only", choices=("rebuilds", "tree", "scaling"),
                        help=f"one part; tree is rebuilds with a toolkit of {TREE_FILES} files")
    options = parser.parse_args()
    program, jobs = options.build / "op_compiler", options.jobs
    with tempfile.TemporaryDirectory() as folder:
        for part, sources in (("rebuilds", 0), ("tree", TREE_FILES)):
            if options.only in (None, part):
                print_rebuilds(Bench(Path(folder, part), program, jobs, BURN_MILLISECONDS),
                               options.kernels, options.rounds, sources)
                print()
        if options.only in (None, "scaling"):
            print_scaling(Bench(Path(folder, "free"), program, jobs, 0), options.scale_from)


if __name__ == "__main__":
    main()
