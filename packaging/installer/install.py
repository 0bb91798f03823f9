"""What a package does when it is run. Its header has verified it by then."""
from __future__ import annotations

import json
import os
import sys
import time

from .console import TYPE_CHECKING, Misuse, parse_options, run, say, show, warn
from .debug import DEBUG, install_debug
from .files import names_in, read_text, write_file
from .payload import Payload
from .process import calling_process
from .records import FORMAT_VERSION, MANIFEST, RECORD, check_format, load_object, parse_object
from .records import find_setting, toolkit_root, user_root
from .tree import CORE, Tree

if TYPE_CHECKING:
    from typing import Any, BinaryIO

VERIFIED = "Verifying archive integrity...  100%   SHA256 checksums are OK. All good."

# The machine of each level of src/ops/target.c, and its flags as /proc/cpuinfo spells them.
V2_FLAGS = "sse4_2 popcnt"
V3_FLAGS = V2_FLAGS + " avx2 fma bmi1 bmi2"
LEVELS = {"x86-64-v2": ("x86_64", V2_FLAGS),
          "x86-64-v3": ("x86_64", V3_FLAGS),
          "x86-64-v4": ("x86_64", V3_FLAGS + " avx512f avx512bw avx512dq avx512vl"),
          "armv8-a": ("aarch64", "")}


def _toolkit_version(root: str) -> str | None:
    for folder in filter(None, (root, os.environ.get("ASCEND_OPP_PATH"))):
        version = find_setting(read_text(folder + "/version.info"), "version")
        if version:
            return version
    return None


def _warn_about_processor(level: str) -> None:
    """Only warns, since the tree may be meant for other machines."""
    if level not in LEVELS:
        return
    machine, needed = LEVELS[level]
    stated = [line.partition(":")[2].split() for line in read_text("/proc/cpuinfo").splitlines()
              if line.startswith("flags")]
    lacking = [flag for flag in needed.split() if stated and flag not in stated[0]]
    if machine != os.uname().machine:
        cause = f"is {os.uname().machine}"
    elif lacking:
        cause = "lacks " + ", ".join(lacking)
    else:
        return
    warn(f"this processor {cause}, so it cannot run these {level} kernels; "
         "to use them here, build them again with -v host")


def _warn_about_fit(manifest: dict[str, Any], root: str) -> None:
    if manifest.get("backend") == "host":
        _warn_about_processor(str(manifest.get("soc")))
    if manifest.get("backend") != "cann":
        return
    built, present = manifest.get("toolkit"), _toolkit_version(root)
    if built and present and built != present:
        warn(f"the package was built with toolkit {built}, but this one is {present}; "
             "the runtime does not check, so rebuild the package to be safe")
    if ".o" in root:
        warn(f'CANN\'s runtime cuts paths at the first ".o", so it may miss kernels under {root}')


class Package:
    def __init__(self, file: BinaryIO, offset: int, sha256: str, version: int, kind: str,
                 name: str) -> None:
        self.payload = Payload(file, offset)
        self.sha256, self.version, self.kind, self.name = sha256, version, kind, name
        self.top = DEBUG if kind == "debug" else CORE
        self.folder = DEBUG if kind == "debug" else f"{CORE}/{name}"
        self.label = f"{kind.upper()} KERNEL RUN PACKAGE"
        self.replaced = ""  # the chip for which it was installed already
        self.differs = False  # whether that was from another file

    def manifest(self) -> dict[str, Any]:
        return parse_object(self.payload.find(f"{self.folder}/{MANIFEST}"), MANIFEST)

    def describe(self) -> list[str]:
        manifest = self.manifest()
        facts = {"name": self.name, "format_version": self.version, "sha256": self.sha256}
        facts.update((key, manifest[key]) for key in ("backend", "soc", "device", "toolkit", "mode")
                     if manifest.get(key))
        facts["left_out"] = len(manifest.get("left_out") or [])
        return [self.label] + [f"{key:<16}{value}" for key, value in facts.items()]

    def default_root(self) -> str:
        root = toolkit_root()
        if not root and self.manifest().get("backend") != "host":
            raise Misuse("ASCEND_OPP_PATH is not set; "
                         "source the toolkit's set_env.sh, or give --install-path")
        return root or user_root()

    def extract(self, folder: str) -> None:
        if names_in(folder):
            raise Misuse(f"{folder} is not empty; give --extract a new folder")
        self.payload.unpack(folder)

    def install(self, root: str) -> None:
        if os.path.exists(root) and not os.path.isdir(root):
            raise Misuse(f"{root} is not a folder; give another --install-path")
        os.makedirs(root, exist_ok=True)
        if self.kind == "debug":
            return install_debug(root, lambda staging: self._stage(staging, root))
        with Tree(root) as tree:
            tree.lock(create=True)
            tree.install(lambda staging: self._stage(staging, root))
            others = tree.folders()
        for other in others:
            if other in self.name and not os.path.exists(f"{tree.core}/{other}/{RECORD}"):
                warn(f"the vendor's uninstaller would garble {self.name} when it removes {other}; "
                     f"use {tree.core}/{self.name}/uninstall.sh {other}")

    def _stage(self, staging: str, root: str) -> str:
        """Returns the package's chip."""
        self.payload.unpack(staging, self.top + "/")
        folder = staging + self.folder[len(self.top):]
        if not os.path.exists(f"{folder}/{MANIFEST}"):
            raise Misuse(f"{self.name} has no {MANIFEST}; build it again")
        manifest = load_object(f"{folder}/{MANIFEST}")
        check_format(manifest.get("format_version"), self.name, "build it again")
        _warn_about_fit(manifest, root)
        record = {"format_version": FORMAT_VERSION, "time": int(time.time()),
                  "payload_sha256": self.sha256, "process": calling_process()}
        write_file(f"{folder}/{RECORD}", json.dumps(record).encode() + b"\n")

        soc, target = str(manifest.get("soc")), f"{root}/{self.folder}"
        if soc in names_in(target):
            self.replaced = soc
            self.differs = self.sha256 not in read_text(f"{target}/{RECORD}")
        return soc


def _answer(package: Package, options: dict[str, str]) -> bool:
    """Deals with the options that only ask something. False if there is none."""
    if "--help" in options:
        show(package.payload.find(package.folder + "/scripts/help.info").decode().splitlines())
    elif "--info" in options:
        show(package.describe())
    elif "--list" in options:
        for name, _, content in package.payload.members():
            say(f"{len(content):>10}  {name}", 1)
    elif "--check" in options:
        if "--quiet" not in options:
            say(VERIFIED, 1)
    else:
        return False
    return True


def main() -> None:
    if "PACKAGE" not in globals():  # set by the header
        raise Misuse("this script is part of a .run file; run that to install")
    package = Package(*globals()["PACKAGE"])
    options, words = parse_options(
        sys.argv[8:], "--help --info --list --check --quiet --noexec --nox11",
        "--extract --install-path")
    if words:
        raise Misuse(f"unexpected word {words[0]}; see --help")
    check_format(package.version, package.name, "build it again")
    if _answer(package, options):
        return
    root = None if "--noexec" in options else (
        options.get("--install-path") or package.default_root())
    if "--extract" in options:
        package.extract(options["--extract"])
    if root:
        package.install(root)
    if package.differs:
        warn(f"replaced the {package.replaced} kernels of another build in {root}/{package.folder}")
    elif package.replaced and "--quiet" not in options:
        say(f"{package.name} was installed already, and is replaced")
    if "--quiet" not in options:
        show([VERIFIED, f"Uncompressing {package.label}  100%"])
        if root:
            say(f"====install  success into {root} ====")


run(main)
