"""Builds the kernels that a graph lacks: dumps, op_compiler and its cache, a package, an install.

Nothing here takes a lock. Processes share compiles through the cache, and installers take turns.
"""
from __future__ import annotations

import hashlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import IO

import torch

from . import roots
from .roots import PROGRAM, Package, default_root

__all__ = ["BuildError", "build", "default_root"]

HIT = 0  # the bin_type of a dumped call that had a static kernel

Task = Callable[[], None]


class BuildError(Exception):
    """Some calls were left without a static kernel. The others' kernels are installed."""


def build(root: Path, dump: Callable[[Path], None], tune: bool | float,
          meanwhile: Task | None = None) -> None:
    """Compiles the calls that `dump` writes into a folder, and installs them into `root`.

    `tune` is True or a budget in seconds. To tune, dump every call, since those that hit may have
    untuned kernels; this returns at once if the same calls were tuned before.
    `meanwhile` is called while the compilers run, unless it would disturb their timings.
    """
    try:
        with tempfile.TemporaryDirectory(prefix="static_kernel-") as scratch:
            dumps = Path(scratch, "dumps")
            dumps.mkdir()
            dump(dumps)
            _build_dumps(root.absolute(), dumps, tune, None if tune else meanwhile)
    except OSError as error:
        raise BuildError(str(error)) from error


def _build_dumps(root: Path, dumps: Path, tune: bool | float, meanwhile: Task | None) -> None:
    # The runtime's other folders repeat some of these calls, without saying whether they hit.
    calls = [json.loads(file.read_bytes()) for file in dumps.glob("*_debug/*.json")]
    package = _name_package(calls, tune)
    all_hit = all(call.get("bin_type") == HIT for call in calls)
    if not calls or (all_hit and roots.is_tuned(root, package)):
        return

    earlier = roots.install_time(root, package)
    file = dumps.with_name(package.name + ".run")
    failure = _compile(dumps, file, tune, meanwhile)

    # Processes that start together make the same package, and one install is enough.
    if file.exists() and roots.install_time(root, package) == earlier:
        _install(file, root)
    if failure:
        raise BuildError(failure)


def _name_package(calls: list[dict[str, object]], tune: bool | float) -> Package:
    """The name does not depend on the calls' order, or on which of them hit."""
    distinct = sorted({json.dumps(call | {"bin_type": None, "graph_use": None}, sort_keys=True)
                       for call in calls})
    digest = hashlib.sha256(json.dumps([roots.platform(), _tuning_flags(tune), distinct]).encode())
    return Package(tuned=bool(tune), calls=len(distinct), digest=digest.hexdigest()[:24])


def _tuning_flags(tune: bool | float) -> list[str]:
    if not tune:
        return []
    budget = [] if tune is True else [f"--tune-time={tune}"]
    return ["--compile_mode=tune", f"--run-threads={torch.get_num_threads()}", *budget]


def _compile(dumps: Path, file: Path, tune: bool | float, meanwhile: Task | None) -> str | None:
    """Returns why the package is missing or incomplete, if it is."""
    jobs = len(os.sched_getaffinity(0))
    command = [str(PROGRAM), "-p", str(dumps), "-v", "host", "-o", str(file), f"--job={jobs}",
               "--follow_op_params_jit=true", "--json", *_tuning_flags(tune)]

    terminal = sys.stderr if sys.stderr and sys.stderr.isatty() else None
    done = _run(command, terminal, meanwhile=meanwhile)
    try:
        report = json.loads(done.stdout)
    except ValueError:
        return _complaint("op_compiler", done)

    if report["failed"]:
        reasons = report["unreadable"] + [
            f"{kernel['call']}: {kernel['reason']}" for kernel in report["kernels"]
            if kernel["outcome"] in ("failed", "invalid", "unsupported", "conflict")]
        return f"{len(reasons)} of the kernels could not be built. {reasons[0]}"
    if not file.exists():
        return report["error"] or "op_compiler wrote no package"
    return None


def _install(file: Path, root: Path) -> None:
    is_new = not root.exists()
    # Through sh, since $TMPDIR may forbid running its files.
    done = _run_installer(["/bin/sh", str(file), "--quiet", f"--install-path={root}"])
    if done.returncode != 0:
        raise BuildError(_complaint(f"installing into {root}", done))

    _uninstall(root, roots.excess(root))
    if is_new and root == default_root():
        for abandoned in roots.abandoned():
            _uninstall(abandoned, roots.own_packages(abandoned))
            roots.remove_if_empty(abandoned)


def _uninstall(root: Path, packages: list[Package]) -> None:
    """May fail, as when another process got there first. The next build then tries again."""
    if packages:
        names = [package.name for package in packages]
        _run_installer([str(PROGRAM), "uninstall", f"--install-path={root}", *names])


def _run_installer(command: list[str]) -> subprocess.CompletedProcess[str]:
    # It needs a python3. PATH may have none, or a version manager's, which is slow to start.
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)])
    return _run(command, env=os.environ | {"PATH": path})


def _run(command: list[str], stderr: IO[str] | None = None, env: dict[str, str] | None = None,
         meanwhile: Task | None = None) -> subprocess.CompletedProcess[str]:
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=stderr or subprocess.PIPE, env=env,
                          encoding="utf-8", errors="replace") as process:
        try:
            if meanwhile:
                meanwhile()
            output, errors = process.communicate()
        except BaseException:
            # subprocess.run would kill it, and so leave its scratch files behind.
            process.terminate()
            process.communicate()
            raise
    return subprocess.CompletedProcess(command, process.returncode, output, errors)


def _complaint(subject: str, done: subprocess.CompletedProcess[str]) -> str:
    cause = (done.stderr or "").strip() or f"exit status {done.returncode}"
    return f"{subject} failed: {cause}"
