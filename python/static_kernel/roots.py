"""Where built kernels are installed, and which of them to drop.

A package that a build installs has a name that says so, and that gives its size. So a root's
config.ini tells all that is needed, and packages with any other name are never touched.
"""
from __future__ import annotations

import contextlib
import functools
import hashlib
import itertools
import os
import re
from pathlib import Path
from typing import NamedTuple

PROGRAM = Path(__file__).parent / "native" / "op_compiler"
CORE = "static_kernel/ai_core"

MOST_CALLS = 4096  # in a root's own packages; every install and every process reads their index
LEAST_CALLS = 16   # what a smaller package counts as, which bounds the number of packages
MOST_ROOTS = 16    # default roots, one for each platform that shares the home


class Package(NamedTuple):
    tuned: bool
    calls: int
    digest: str  # of the calls, the platform and the tuning's budget and threads

    @property
    def name(self) -> str:
        return f"torch_compile-{'tuned' if self.tuned else 'plain'}-{self.calls}-{self.digest}"

    @staticmethod
    def parse(name: str) -> Package | None:
        match = re.fullmatch(r"torch_compile-(tuned|plain)-([1-9][0-9]*)-([0-9a-f]{24})", name)
        return Package(match[1] == "tuned", int(match[2]), match[3]) if match else None


@functools.cache
def platform() -> str:
    """A digest of what kernels are built by and for: this release, the processor and libc."""
    digest = hashlib.sha256(PROGRAM.read_bytes())
    digest.update(str(os.confstr("CS_GNU_LIBC_VERSION")).encode())

    with open("/proc/cpuinfo", "rb") as lines:
        for line in itertools.takewhile(bytes.strip, lines):  # the first processor's
            if line.startswith((b"model name", b"flags", b"CPU part", b"Features")):
                digest.update(line)
    return digest.hexdigest()[:16]


def default_root() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME", ""))
    if not cache.is_absolute():
        cache = Path(os.path.expanduser("~/.cache"))
    return cache / "static_kernel" / platform()


def own_packages(root: Path) -> list[Package]:
    """Those that builds installed, the oldest first."""
    try:
        settings = (root / CORE / "config.ini").read_text(errors="replace")
    except OSError:
        return []
    return [package for word in re.split(r"[=,\s]", settings) if (package := Package.parse(word))]


def install_time(root: Path, package: Package) -> int | None:
    """None until the index has the package."""
    if package not in own_packages(root):
        return None
    try:
        return (root / CORE / package.name / "installed.json").stat().st_mtime_ns
    except OSError:
        return None


def is_tuned(root: Path, package: Package) -> bool:
    """Whether this is an installed, tuned package that no later, untuned one can shadow."""
    return package in itertools.takewhile(lambda each: each.tuned, reversed(own_packages(root)))


def excess(root: Path) -> list[Package]:
    """The oldest of a full root's own packages: a quarter of it, so that few builds pay for this.

    The newest always stays, whatever its size.
    """
    packages = own_packages(root)[::-1]
    totals = list(itertools.accumulate(max(package.calls, LEAST_CALLS) for package in packages))
    if not totals or totals[-1] <= MOST_CALLS:
        return []
    return [package for package, total in zip(packages[1:], totals[1:])
            if total > MOST_CALLS * 3 // 4]


def abandoned() -> list[Path]:
    """The default roots that were last installed into longest ago, if there are too many."""
    changed = {}
    for core in default_root().parent.glob(f"*/{CORE}"):
        with contextlib.suppress(OSError):
            changed[core.parent.parent] = core.stat().st_mtime_ns
    return sorted(changed, key=changed.__getitem__)[:-MOST_ROOTS]


def remove_if_empty(root: Path) -> None:
    for folder in (root / CORE).parent, root:
        with contextlib.suppress(OSError):
            folder.rmdir()
