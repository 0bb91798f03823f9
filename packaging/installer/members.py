"""One package's folder: which of its files the package brought. No other is replaced or removed."""
from __future__ import annotations

import os
import re

from .console import Failure
from .files import discard, files_under, folders_of, make_folder, make_writable, names_in
from .files import read_file, read_names, remove_files, sync_paths, write_file, write_names
from .records import INDEX, MANIFEST, RECORD, load_object

FILE_LIST = ".installed_files"  # the paths that the package brought, each ended by a zero byte
LEAVING = ".uninstalling"
# These go last, so that a killed uninstaller can be run again. uninstall.sh goes before its script.
LAST_FILES = ("uninstall.sh", "scripts/uninstall.py", FILE_LIST, LEAVING)
# What a package with no FILE_LIST, such as the vendor's, is known to bring.
COMMON_FILES = (RECORD, MANIFEST, "version.info", "scripts/install.py", "scripts/help.info",
                "scripts/uninstall.sh", "scripts/uninstall.py", "uninstall.sh")
CHIP_FILES = r"{0}/.+\.(o|json)|config/{0}/(.+\.json|shape_info/[^/]+)"


def chips_of(folder: str) -> list[str]:
    """Those that the package has an index for."""
    return [soc for soc in names_in(folder + "/config")
            if INDEX in names_in(f"{folder}/config/{soc}")]


def _latest_chip(folder: str) -> str | None:
    """The one in the manifest, if there is one."""
    try:
        return str(load_object(f"{folder}/{MANIFEST}").get("soc"))
    except (OSError, Failure):
        return None


def keep_manifest(folder: str, successor: str, soc: str) -> None:
    """If `successor` is for another chip, gives it a copy, beside the earlier chip's index."""
    earlier = _latest_chip(folder)
    if earlier != soc and earlier in chips_of(folder):
        make_folder(f"{successor}/config/{earlier}")
        write_file(f"{successor}/config/{earlier}/{MANIFEST}", read_file(f"{folder}/{MANIFEST}"))


def is_package(folder: str) -> bool:
    if any(os.path.exists(f"{folder}/{name}") for name in LAST_FILES[1:]):
        return True
    return bool(chips_of(folder))


def is_for_chip(name: str, soc: str) -> bool:
    return name.startswith((f"{soc}/", f"config/{soc}/"))


def is_dump(name: str) -> bool:
    return name.startswith("config/") and "/shape_info/" in name


def brought_files(folder: str) -> list[str]:
    """Relative paths, of which some may be gone. Those that name the chips come last."""
    names = read_names(f"{folder}/{FILE_LIST}")
    if not names:
        names = list(COMMON_FILES)
        present = files_under(folder)
        for soc in filter(None, {_latest_chip(folder), *names_in(folder + "/config")}):
            names += filter(re.compile(CHIP_FILES.format(re.escape(soc))).fullmatch, present)
    return sorted(names, key=lambda name: name.startswith(("config/", MANIFEST)))


def make_removable(folder: str, names: list[str]) -> None:
    """Fails if some of the files are not this user's to remove."""
    for path in filter(os.path.isdir, folders_of(folder, names)):
        make_writable(path)


def _check_room(target: str, names: list[str], replaceable: set[str]) -> None:
    obstacles = [path for path in folders_of(target, names) if not os.path.isdir(path)]
    obstacles += [f"{target}/{name}" for name in names
                  if name not in replaceable or os.path.isdir(f"{target}/{name}")]
    for path in filter(os.path.lexists, obstacles):
        raise Failure(f"{path} is in the way, and no package brought it; move it")


def prepare_move(source: str, target: str, old: list[str], soc: str) -> list[str]:
    """Readies the package in `source` to replace the files `old`, but for other chips' kernels.

    Returns the old files that it does not overwrite, and that are to go.
    """
    new = files_under(source) + [FILE_LIST]
    if os.path.lexists(target):
        _check_room(target, new, set(old))
        make_removable(target, old + new)

    others = {name.partition("/")[0] for name in old if "/" in name} - {"config", "scripts"}
    others = others.union(names_in(target + "/config")) - {soc}
    final = set(new).union(name for chip in others for name in old if is_for_chip(name, chip))
    write_names(f"{source}/{FILE_LIST}", sorted(final))
    sync_paths([f"{source}/{name}" for name in new if not is_dump(name)] + folders_of(source, new))
    return [name for name in old if name not in final]


def move_package(source: str, target: str) -> None:
    """Into a folder that exists, file by file: no path that both versions have is ever missed."""
    if not os.path.exists(target):
        os.rename(source, target)
        return sync_paths([os.path.dirname(target)])

    names = sorted(files_under(source),
                   key=lambda name: (name != FILE_LIST, name.startswith("config/")))
    folders = folders_of(target, names)
    for folder in folders:
        make_folder(folder)
    for name in names:
        os.rename(f"{source}/{name}", f"{target}/{name}")
    sync_paths(folders)


def strip_package(folder: str) -> bool:
    """Removes all but LAST_FILES. False if more is left: what the package did not bring."""
    remove_files(folder, [name for name in brought_files(folder) if name not in LAST_FILES])
    left = names_in(folder) + ["scripts/" + name for name in names_in(folder + "/scripts")]
    return set(left) <= {"scripts", *LAST_FILES}


def remove_package(folder: str) -> None:
    if strip_package(folder) and not os.path.islink(folder):
        return discard(folder)
    remove_files(folder, list(LAST_FILES))
