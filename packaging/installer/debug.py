"""The debug package. A root has at most one, and it shares nothing with the static ones."""
from __future__ import annotations

import fcntl
import os

from .console import TYPE_CHECKING
from .files import clear_scraps, discard, follow_permissions, make_folder, scrap_path

if TYPE_CHECKING:
    from typing import Callable

DEBUG = "debug_kernel"


def _lock_root(root: str) -> None:
    """Locks the folder itself, until exit, so that no lock file is left in it."""
    fcntl.flock(os.open(root, os.O_RDONLY), fcntl.LOCK_EX)
    clear_scraps(root)


def install_debug(root: str, unpack: Callable[[str], None]) -> None:
    _lock_root(root)
    follow_permissions(root)
    staging, target = scrap_path(root), f"{root}/{DEBUG}"
    try:
        make_folder(staging)
        unpack(staging)
        if os.path.lexists(target):
            os.rename(target, scrap_path(root))
        os.rename(staging, target)
    finally:
        clear_scraps(root)


def uninstall_debug(root: str) -> None:
    _lock_root(root)
    if os.path.lexists(f"{root}/{DEBUG}"):
        discard(f"{root}/{DEBUG}")
