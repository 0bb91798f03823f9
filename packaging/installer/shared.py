"""The files of a tree that all its packages share. Each follows from the list of packages."""
from __future__ import annotations

import codecs
import os

from .console import explain, warn
from .files import make_folder, names_in, publish_file, read_file, read_names, remove_files
from .files import remove_if_empty, remove_tree, write_file, write_names
from .index import merge_indexes
from .members import FILE_LIST, chips_of, is_dump
from .records import INDEX, RECORD, find_setting

YIELDS = ".yields_to"  # beside a package's index: packages that came later for that chip

# The vendor's uninstaller edits this text: it puts a package's name in place of whatever stands
# between a slash and "/scripts".
UNINSTALL_ALL = """#!/bin/sh
# Removes every package. If one package's uninstaller is removed meanwhile, another's will do.
self=${BASH_SOURCE:-$0}
while [ "${self#/}" != "$self" ] || self=$PWD/$self; link=$(readlink -- "$self"); do
    case $link in /*) self=$link ;; *) self=${self%/*}/$link ;; esac
done
core=${self%/*}
for script in "$core"/@newest@/scripts/uninstall.py "$core"/*/scripts/uninstall.py; do
    [ -f "$script" ] || continue
    python3 -BES -- "$script" --all "$@" && exit
    status=$?
    [ -e "$script" ] && exit "$status"
done
[ "$self" = "$core/uninstall.sh" ] && [ ! -e "$self" ] && exit 0
echo "error: nothing was removed: no package beside this script has its uninstall.py;" \\
    "use op_compiler uninstall" >&2
exit 1
"""


def read_priority(folder: str) -> list[str]:
    """The names in config.ini, oldest first. tests/installer/vectors.json holds C to the same."""
    try:
        content = read_file(folder + "/config.ini").replace(codecs.BOM_UTF8, b"")
    except FileNotFoundError:
        return []

    # The vendor's installer appends ",NAME", even after the newline that an editor has added.
    text = ",".join(part.rstrip() for part in os.fsdecode(content).split(","))
    names = (find_setting(text, "load_priority") or "").split(",")
    return list(filter(None, (name.replace('"', "").strip() for name in names)))


def _packages_by_soc(core: str, packages: list[str]) -> dict[str, list[str]]:
    """Oldest first, by when each was installed for that chip."""
    found: dict[str, list[str]] = {}
    for package in packages:
        for soc in chips_of(f"{core}/{package}"):
            order = found.setdefault(soc, [])
            later = read_names(f"{core}/{package}/config/{soc}/{YIELDS}")
            places = [place for place, name in enumerate(order) if name in later]
            order.insert(min(places, default=len(order)), package)
    return found


def keep_rank(core: str, packages: list[str], package: str, successor: str) -> None:
    """The folder `successor` will make `package` the newest, but only for its own chip."""
    for soc, order in _packages_by_soc(core, packages).items():
        if package not in order:
            continue
        later = [] if soc in chips_of(successor) else order[order.index(package) + 1:]
        if later or os.path.exists(f"{core}/{package}/config/{soc}/{YIELDS}"):
            make_folder(f"{successor}/config/{soc}")
            write_names(f"{successor}/config/{soc}/{YIELDS}", later)


def publish_indexes(core: str, packages: list[str]) -> None:
    by_soc = _packages_by_soc(core, packages)
    for soc in names_in(core + "/config"):
        folder = f"{core}/config/{soc}"
        if soc not in by_soc and os.path.isdir(folder):
            remove_tree(f"{folder}/{INDEX}")
            remove_if_empty(folder + "/shape_info")
            remove_if_empty(folder)
    for soc, members in by_soc.items():
        make_folder(f"{core}/config/{soc}")
        publish_file(f"{core}/config/{soc}/{INDEX}", merge_indexes(core, members, soc), core)


def publish_priority(core: str, packages: list[str]) -> None:
    if not packages:
        remove_tree(core + "/config.ini")
        return

    # Only an uninstaller that comes with a FILE_LIST spares a user's files.
    newest = max(reversed(packages), key=lambda name: [os.path.exists(f"{core}/{name}/{mark}")
                                                       for mark in (FILE_LIST, RECORD)])
    if newest.startswith("scripts") or not all(c.isalnum() or c in "_-." for c in newest):
        newest = "*"
    script = UNINSTALL_ALL.replace("@newest@", newest)
    publish_file(core + "/uninstall.sh", os.fsencode(script), core, 0o777)
    # No newline: the vendor's installer appends to this.
    publish_file(core + "/config.ini", os.fsencode("load_priority=" + ",".join(packages)), core)


def _dumps_in(folder: str) -> list[str]:
    """Relative paths, which are the same in a package and among the shared copies."""
    return [f"config/{soc}/shape_info/{name}" for soc in names_in(folder + "/config")
            for name in names_in(f"{folder}/config/{soc}/shape_info")]


def _dump_owners(core: str, packages: list[str]) -> dict[str, str]:
    return {name: package for package in packages for name in _dumps_in(f"{core}/{package}")}


def withdraw_dumps(core: str, names: list[str], staying: list[str]) -> None:
    """Removes the shared copies of the dumps among `names`, unless they are still needed."""
    dumps = list(filter(is_dump, names))
    needed = _dump_owners(core, staying) if dumps else {}
    try:
        remove_files(core, [name for name in dumps if name not in needed])
    except OSError as error:
        warn("cannot remove the shared copy of a dump: " + explain(error))


def withdraw_unclaimed_dumps(core: str, staying: list[str]) -> None:
    withdraw_dumps(core, [name for name in _dumps_in(core) if name.endswith(".json")], staying)


def publish_dumps(core: str, packages: list[str]) -> None:
    """The runtime never reads these copies, so a failure here fails nothing."""
    owners, present = _dump_owners(core, packages), set(_dumps_in(core))
    try:
        for folder in {name.rpartition("/")[0] for name in owners}:
            make_folder(f"{core}/{folder}")
        for name, package in owners.items():
            source, copy = f"{core}/{package}/{name}", f"{core}/{name}"
            if name in present:
                if os.path.getsize(copy) == os.path.getsize(source):
                    continue
                os.unlink(copy)
            write_file(copy, read_file(source))
    except OSError as error:
        warn("the shared copies of the dumps are incomplete: " + explain(error))
