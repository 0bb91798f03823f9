"""The debug package. A root has one folder for it, which shares nothing with the static ones."""
from __future__ import annotations

import os

from .console import TYPE_CHECKING
from .files import clear_scraps, follow_permissions, make_folder, remove_files, scrap_path
from .lock import Lock
from .members import brought_files, is_for_chip, is_package, make_removable, move_package
from .members import prepare_move, remove_package

if TYPE_CHECKING:
    from typing import Callable

DEBUG = "debug_kernel"


def _lock_root(root: str) -> Lock:
    """Locks the folder itself, so that no lock file is left in it."""
    lock = Lock(root)
    lock.take(root, os.open(root, os.O_RDONLY))
    clear_scraps(root)
    return lock


def install_debug(root: str, unpack: Callable[[str], str]) -> None:
    """`unpack` fills a folder with the package, and returns its chip."""
    follow_permissions(root)
    staging, target = scrap_path(root), f"{root}/{DEBUG}"
    lock = _lock_root(root)
    try:
        make_folder(staging)
        soc = unpack(staging)
        old = brought_files(target) if is_package(target) else []
        stale = prepare_move(staging, target, old, soc)
        if old:  # the chip's kernels all go first, so that a kill cannot mix two builds
            remove_files(target, [name for name in old if is_for_chip(name, soc)] + stale)
        move_package(staging, target)
    finally:
        clear_scraps(root)
        lock.release()


def uninstall_debug(root: str) -> None:
    target = f"{root}/{DEBUG}"
    lock = _lock_root(root)
    try:
        if is_package(target):
            make_removable(target, brought_files(target))
            remove_package(target)
    finally:
        lock.release()
