"""Removes installed packages, ours or the vendor's."""
from __future__ import annotations

import os
import sys

from .console import Failure, Misuse, parse_options, run, say, show
from .debug import DEBUG, uninstall_debug
from .index import is_copy
from .records import toolkit_root, user_root
from .tree import CORE, Tree

USAGE = """usage: uninstall.py [options] [NAME...]

Removes the named packages, or else the one that this script is in.

  --all               remove every static package
  --install-path DIR  the root to remove them from; by default the one that this script is in,
                      or else $ASCEND_OPP_PATH, or else $XDG_DATA_HOME/op_compiler
  --nolock            the caller holds the lock
  -q, --quiet         print only warnings and errors
  -h, --help          print this text, and exit"""


def _own_folder() -> str:
    """The package that this script is in; empty for the copy that op_compiler runs."""
    script = str(globals().get("__file__", "/"))
    real, given = os.path.realpath(script), os.path.abspath(script)
    # The path as given comes first, since a link may lead out of the root.
    folders = [os.path.dirname(os.path.dirname(path)) for path in (given, real)
               if path.endswith("/scripts/uninstall.py") and os.path.realpath(path) == real]
    for folder in folders:
        if os.path.dirname(folder).endswith("/" + CORE) or folder.endswith("/" + DEBUG):
            return folder
    return folders[0] if folders else ""


def _remove(root: str, names: list[str] | None, options: dict[str, str]) -> list[str]:
    """Returns the names that are not installed."""
    if not os.path.isdir(root):
        return names or []
    with Tree(root) as tree:
        if os.path.isdir(tree.core) and ("--nolock" in options or tree.lock(create=False)):
            return tree.uninstall(names)
    return names or []


def main() -> None:
    options, names = parse_options(sys.argv[1:], "--help --all --nolock --quiet", "--install-path")
    if "--help" in options:
        return show(USAGE.splitlines())
    if names and "--all" in options:
        raise Misuse("give either names or --all")
    parent, own = os.path.split(_own_folder())
    home = (parent[:-len(CORE) - 1] or "/") if parent.endswith("/" + CORE) else None
    root = options.get("--install-path") or home
    if own == DEBUG and not home and not names:
        root = root or parent
        uninstall_debug(root)
    elif not names and not home and ("--all" not in options or (own and not root)):
        raise Misuse("this script is not in an installed package; name the packages to remove")
    else:
        root = root or toolkit_root() or user_root()
        missing = _remove(root, None if "--all" in options else names or [own], options)
        if names and missing:
            raise Failure(f"not installed under {root}: {', '.join(missing)}")
        if missing and is_copy(f"{parent}/{own}"):
            raise Misuse(f"{parent}/{own} is a copy, not an installed package; nothing was removed")
        if missing and os.path.realpath(root) != os.path.realpath(home or root):
            raise Failure(f"not installed under {root}: {own}")
    if "--quiet" not in options:
        say(f"====uninstall  success from {root} ====")


run(main)
