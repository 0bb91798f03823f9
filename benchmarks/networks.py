#!/usr/bin/env python3
"""Races whole networks on the PyTorch backend against eager PyTorch, Inductor and ONNX Runtime.

Run it with a Python that has this project, torchvision, timm, transformers, onnx and onnxruntime.
"""
import argparse
import sys
import tempfile
import warnings
from pathlib import Path

from common import PROCESSORS
from pytorch import contest, models, tables


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", nargs="+", choices=models.MAKERS, default=models.MAKERS)
    parser.add_argument("--threads", nargs="+", type=int, default=sorted({1, PROCESSORS}))
    parser.add_argument("--rounds", type=int, default=4, help="turns of each rival (default: 4)")
    parser.add_argument("--tune", type=float, default=120, metavar="SECONDS",
                        help="for each network, on the first number of threads; 0 for no tuning "
                        "(default: 120)")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    warnings.simplefilter("ignore")  # the exporter has many

    by_threads: dict[int, dict[str, contest.Contest]] = {count: {} for count in options.threads}
    for name in options.networks:
        with tempfile.TemporaryDirectory() as folder:
            for threads, contests in by_threads.items():
                tune = options.tune if threads == options.threads[0] else 0
                held = contest.hold(name, threads, options.rounds, tune, Path(folder))
                contests[name] = held
                times = (f"{rival} {1e3 * seconds:.3g}" for rival, seconds in held.seconds.items())
                print(f"{name} on {threads}, in ms:", ", ".join(times), file=sys.stderr)

    for threads, contests in by_threads.items():
        tables.print_speeds(contests, threads)
    tables.print_starts(by_threads[options.threads[0]])  # the others found the caches full
    tables.print_versions(options.tune)


if __name__ == "__main__":
    main()
