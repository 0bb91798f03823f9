"""The files of a tree that all its packages share. Each follows from the list of packages."""
from __future__ import annotations

import os

from .console import explain, warn
from .files import make_folder, names_in, publish_file, read_file, remove_tree, write_file
from .index import INDEX, merge_indexes
from .records import RECORD

# The vendor's uninstaller edits this text: it puts a package's name in place of whatever stands
# between a slash and "/scripts".
UNINSTALL_ALL = """#!/bin/sh
# Removes every package. If one package's uninstaller is removed meanwhile, another's will do.
core=$(dirname -- "$0")
for script in "$core"/%s/scripts/uninstall.py "$core"/*/scripts/uninstall.py; do
    [ -f "$script" ] || continue
    python3 -B -- "$script" --all "$@" && exit
    status=$?
    [ -e "$script" ] && exit "$status"
done
exit 0
"""


def read_priority(folder: str) -> list[str]:
    """The names in config.ini, oldest first."""
    try:
        text = os.fsdecode(read_file(folder + "/config.ini"))
    except FileNotFoundError:
        return []
    return [name.strip() for name in text.partition("=")[2].split(",")]


def _packages_by_soc(core: str, packages: list[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for package in packages:
        for soc in names_in(f"{core}/{package}/config"):
            if INDEX in names_in(f"{core}/{package}/config/{soc}"):
                found.setdefault(soc, []).append(package)
    return found


def publish_indexes(core: str, packages: list[str]) -> None:
    by_soc = _packages_by_soc(core, packages)
    for soc in names_in(core + "/config"):
        if soc not in by_soc and os.path.isdir(f"{core}/config/{soc}"):
            remove_tree(f"{core}/config/{soc}/{INDEX}")
            remove_tree(f"{core}/config/{soc}")
    for soc, members in by_soc.items():
        make_folder(f"{core}/config/{soc}")
        publish_file(f"{core}/config/{soc}/{INDEX}", merge_indexes(core, members, soc), core)


def publish_priority(core: str, packages: list[str]) -> None:
    if not packages:
        remove_tree(core + "/config.ini")
        return
    ours = [name for name in packages if os.path.exists(f"{core}/{name}/{RECORD}")]
    newest = (ours or packages)[-1]
    if newest.startswith("scripts") or not all(c.isalnum() or c in "_-." for c in newest):
        newest = "*"
    publish_file(core + "/uninstall.sh", os.fsencode(UNINSTALL_ALL % newest), core, 0o777)
    # No newline: the vendor's installer appends to this.
    publish_file(core + "/config.ini", os.fsencode("load_priority=" + ",".join(packages)), core)


def _gather_dumps(folder: str, sources: dict[str, str]) -> None:
    make_folder(folder)
    for name in os.listdir(folder):
        path = f"{folder}/{name}"
        if name in sources and os.path.getsize(path) == os.path.getsize(sources[name]):
            del sources[name]
        else:
            remove_tree(path)
    for name, source in sources.items():
        write_file(f"{folder}/{name}", read_file(source))


def publish_dumps(core: str, packages: list[str]) -> None:
    """The runtime never reads these copies, so a failure here fails nothing."""
    for soc, members in _packages_by_soc(core, packages).items():
        folders = [f"{core}/{package}/config/{soc}/shape_info" for package in members]
        try:
            _gather_dumps(f"{core}/config/{soc}/shape_info",
                          {name: f"{each}/{name}" for each in folders for name in names_in(each)})
        except OSError as error:
            warn("the shared copies of the dumps are incomplete: " + explain(error))
