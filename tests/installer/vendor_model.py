#!/usr/bin/env python3
"""A model of the steps that the vendor's 8.1 and 9.x scripts take, their faults included.

A copy of this file is the scripts/uninstall.py of each package that it installs.
"""
import fcntl
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

INDEX = "binary_info_config.json"
KEYS = {"8.1": "simplifiedKey", "9.x": "simplifiedKeyWithPlatform"}


def lock(core, release):
    (core / "config").mkdir(parents=True, exist_ok=True)
    file = open(core / "config/static_kernel.lock" if release == "9.x" else "/dev/null", "a")
    if release == "9.x":
        fcntl.flock(file, fcntl.LOCK_EX)
    return file


def merge(core, name, release):
    for source in (core / name / "config").iterdir():
        shared = core / "config" / source.name
        (shared / "shape_info").mkdir(parents=True, exist_ok=True)
        for dump in (source / "shape_info").iterdir():
            shutil.copy(str(dump), str(shared / "shape_info"))
        index = json.loads((shared / INDEX).read_text()) if (shared / INDEX).exists() else {}
        for kind, operator in json.loads((source / INDEX).read_text()).items():
            if kind in index:
                both = index[kind]["staticList"] + operator["staticList"]
                operator["staticList"] = list({e[KEYS[release]]: e for e in both}.values())
            index[kind] = operator
        (shared / INDEX).write_text(json.dumps(index))


def write_script(path, text):
    path.write_text(text)
    path.chmod(0o755)


def install(core, source, release):
    name = source.name
    with lock(core, release):
        if (core / name).exists():
            subprocess.run([core / name / "uninstall.sh"] + ["--nolock"] * (release == "9.x"),
                           check=True, stderr=subprocess.DEVNULL)
        shutil.copytree(source, core / name)
        (core / name / "scripts").mkdir()
        (core / name / "scripts/help.info").write_text(release)
        write_script(core / name / "scripts/uninstall.py", Path(__file__).read_text())
        with open(core / "config.ini", "a") as file:
            file.write(f",{name}" if file.tell() else f"load_priority={name}")
        command = f"#!/bin/sh\n{core}/{name}/scripts/uninstall.py"
        write_script(core / "uninstall.sh", command + " --all\n")
        write_script(core / name / "uninstall.sh", command + ' "$@"\n')
        merge(core, name, release)


def uninstall(core, name, release, everything):
    text = (core / "config.ini").read_text().partition("=")[2].replace(name, "")
    names = [] if everything else [each for each in text.split(",") if each]
    for folder in (core / "config").glob("*/"):
        if folder.is_dir():
            shutil.rmtree(str(folder))
    if not names:
        for path in core.iterdir():
            if path.name != "config":
                shutil.rmtree(str(path)) if path.is_dir() else path.unlink()
        if release == "8.1":
            shutil.rmtree(str(core))
        return
    (core / "config.ini").write_text("load_priority=" + ",".join(names))
    for each in names:
        if (core / each).is_dir():
            merge(core, each, release)
    script = core / "uninstall.sh"
    script.write_text(re.sub("(?<=/)[^/]+(?=/scripts)", names[-1], script.read_text()))
    shutil.rmtree(str(core / name))


if __name__ == "__main__":
    package = Path(__file__).resolve().parents[1]
    version = (package / "scripts/help.info").read_text()
    with lock(package.parent, None if "--nolock" in sys.argv else version):
        uninstall(package.parent, package.name, version, "--all" in sys.argv)
