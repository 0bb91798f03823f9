"""The packages installed under one root, ours and the vendor's.

A change is first recorded in one atomic step: an unpacked package is renamed to ARRIVAL, or a
package gains the file LEAVING. `settle` then carries out whatever is recorded, by steps that can
be repeated and that each leave the index true. So it also finishes the job of a killed run.
"""
from __future__ import annotations

import fcntl
import os

from .console import TYPE_CHECKING, Failure, explain, is_disk_full, warn
from .files import clear_scraps, discard, empty_folder, files_under, follow_permissions
from .files import make_folder, make_tree_writable, names_in, publish_file, read_file
from .files import remove_tree, scrap_path, share_with_group, write_file
from .records import RECORD, check_format, load_object
from .shared import publish_dumps, publish_indexes, publish_priority, read_priority

if TYPE_CHECKING:
    from typing import Callable

CORE = "static_kernel/ai_core"
LOCK = "static_kernel.lock"
ARRIVAL = ".op_compiler-arrival"
LEAVING = ".uninstalling"


def _open_lock(path: str) -> int:
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666)
    except FileExistsError:
        return os.open(path, os.O_RDWR if os.access(path, os.W_OK) else os.O_RDONLY)
    share_with_group(path)
    return descriptor


def _take_lock(path: str) -> bool:
    """Holds the lock until exit. False if its last holder removed it while we waited."""
    descriptor = _open_lock(path)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    if os.path.exists(path) and os.path.samestat(os.fstat(descriptor), os.stat(path)):
        return True
    os.close(descriptor)
    return False


class Tree:
    def __init__(self, root: str) -> None:
        self.core = f"{root}/{CORE}"
        self.parent = os.path.dirname(self.core)
        self.arrival = f"{self.core}/{ARRIVAL}"
        self.locked = False
        clear_scraps(self.parent)  # only dissolved trees, so this needs no lock
        follow_permissions(self.parent if os.path.isdir(self.parent) else root)

    def lock(self, create: bool) -> bool:
        """Takes the vendor's lock. False if there is no tree, and none is to be created."""
        path = f"{self.core}/config/{LOCK}"
        while not self.locked and (create or os.path.isdir(self.core)):
            try:
                make_folder(os.path.dirname(path), parents=create)
                self.locked = _take_lock(path)
            except FileNotFoundError:  # the last package has just been uninstalled, unless...
                for part in (self.parent, self.core, os.path.dirname(path), path):
                    if os.path.islink(part) and not os.path.exists(part):
                        raise Failure(f"{part} is a broken link; remove it") from None
        return self.locked

    def folders(self) -> list[str]:
        return [entry.name for entry in os.scandir(self.core) if entry.name != "config"
                and not entry.name.startswith(".op_compiler-")
                and entry.is_dir(follow_symlinks=False)]

    def _has(self, package: str, name: str) -> bool:
        return os.path.exists(f"{self.core}/{package}/{name}")

    def packages(self) -> list[str]:
        """Oldest first, without those that are leaving."""
        folders = [name for name in self.folders() if not self._has(name, LEAVING)]
        listed = [name for name in dict.fromkeys(read_priority(self.core)) if name in folders]
        # The vendor's uninstaller garbles the listed names that contain the one it removes.
        lost = [name for name in folders if name not in listed and self._has(name, "uninstall.sh")]
        if set(lost) <= set(read_priority(self.arrival)):
            return listed + lost
        return sorted(listed + lost, key=self._install_time)

    def _install_time(self, package: str) -> int:
        name = "uninstall.sh" if self._has(package, "uninstall.sh") else "."
        return os.stat(f"{self.core}/{package}/{name}").st_ctime_ns

    def _prepare(self) -> None:
        for name in self.folders():
            try:
                version = load_object(f"{self.core}/{name}/{RECORD}").get("format_version")
            except (OSError, Failure):
                continue
            check_format(version, f"{self.core}/{name}", "first run that package's uninstall.sh")
        clear_scraps(self.core)

    def install(self, unpack: Callable[[str], None]) -> None:
        """`unpack` fills a folder with what the archive has under CORE."""
        self._prepare()
        if os.path.exists(self.arrival) or any(self._has(n, LEAVING) for n in self.folders()):
            self._settle([])
        staging = scrap_path(self.core)
        try:
            make_folder(staging)
            unpack(staging)
            self._check_replaceable(read_priority(staging)[0])
            os.rename(staging, self.arrival)
        except BaseException:
            remove_tree(staging)
            if not self.folders():
                self._dissolve()
            raise
        self._settle([])

    def _check_replaceable(self, package: str) -> None:
        """An arrival that could never be admitted would block every later run."""
        if package in self.folders():
            make_tree_writable(f"{self.core}/{package}")
        elif os.path.lexists(f"{self.core}/{package}"):
            raise Failure(f"{self.core}/{package} is in the way, and is no package; remove it")

    def uninstall(self, names: list[str] | None) -> list[str]:
        """Removes the named packages, or all for None. Returns the names that it did not find."""
        self._prepare()
        known = self.folders() + read_priority(self.arrival)
        wanted = list(dict.fromkeys(known if names is None else names))
        staying = self._settle([name for name in wanted if name in known])
        if not staying:
            self._dissolve()
        refused = [name for name in wanted if name in staying]
        if refused:
            raise Failure(f"cannot uninstall {', '.join(refused)}; ask the owner to")
        return [name for name in wanted if name not in known]

    def _settle(self, doomed: list[str]) -> list[str]:
        """Returns the packages that stay."""
        arriving = read_priority(self.arrival)
        for name in arriving:
            self._admit(name)
        leaving = [name for name in self.folders()
                   if self._has(name, LEAVING) or (name in doomed and self._mark(name))]
        for name in leaving:
            self._make_room(name)
        staying = sorted((name for name in self.packages() if name not in leaving),
                         key=lambda name: name in arriving)
        publish_indexes(self.core, staying)
        publish_priority(self.core, staying)
        for name in arriving:
            self._prune(name)
            discard(self.arrival)
        for name in leaving:
            self._strip(name)
            if staying or not doomed:  # or else the rest goes with the whole tree
                discard(f"{self.core}/{name}")
        publish_dumps(self.core, staying)
        return staying

    def _make_room(self, package: str) -> None:
        """Removes what no other program needs, so that a new index fits on a full disk."""
        for soc in names_in(f"{self.core}/{package}/config"):
            if self._has(package, f"config/{soc}/shape_info"):
                empty_folder(f"{self.core}/{package}/config/{soc}/shape_info")
        if self._has(package, RECORD):
            remove_tree(f"{self.core}/{package}/scripts/install.py")

    def _strip(self, package: str) -> None:
        """Leaves the uninstaller, so that a killed one can be run again."""
        remove_tree(f"{self.core}/{package}/config")
        empty_folder(f"{self.core}/{package}", ("scripts", "uninstall.sh", LEAVING))

    def _mark(self, package: str) -> bool:
        """False if this user cannot remove the package. A full disk must not prevent it."""
        folder = f"{self.core}/{package}"
        try:
            make_tree_writable(folder)
            write_file(f"{folder}/{LEAVING}", b"")
        except OSError as error:
            if not is_disk_full(error):
                warn(explain(error))
                return False
            if self._has(package, "scripts/help.info"):  # a rename takes no space
                os.rename(f"{folder}/scripts/help.info", f"{folder}/{LEAVING}")
        return True

    def _admit(self, package: str) -> None:
        source, target = f"{self.arrival}/{package}", f"{self.core}/{package}"
        if os.path.exists(self.arrival + "/version.info"):
            os.rename(self.arrival + "/version.info", self.core + "/version.info")
        if os.path.exists(source) and os.path.exists(target):
            self._overlay(package, source, target)
        elif os.path.exists(source):
            os.rename(source, target)

    def _overlay(self, package: str, source: str, target: str) -> None:
        """Replaces a package file by file, so that no path that both versions have is missed."""
        files = sorted(files_under(source), key=lambda name: name.startswith("config/"))
        if not os.path.exists(self.arrival + "/.members"):
            publish_file(self.arrival + "/.members", os.fsencode("\0".join(files)), self.core)
        kernels = [name for name in files
                   if "/" in name and not name.startswith(("config/", "scripts/"))]
        if any(os.path.isfile(f"{target}/{name}") and
               read_file(f"{target}/{name}") != read_file(f"{source}/{name}") for name in kernels):
            # An old entry must never lead to a new kernel.
            publish_indexes(self.core, [name for name in self.packages() if name != package])
        for folder in sorted({os.path.dirname(f"{target}/{name}") for name in files}):
            make_folder(folder)
        for name in files:
            os.rename(f"{source}/{name}", f"{target}/{name}")
        for soc in set(names_in(target + "/config")) - set(names_in(source + "/config")):
            remove_tree(f"{target}/config/{soc}")

    def _prune(self, package: str) -> None:
        """Removes what only the replaced version had, now that the index does not name it."""
        if not os.path.exists(self.arrival + "/.members"):
            return
        target = f"{self.core}/{package}"
        members = os.fsdecode(read_file(self.arrival + "/.members")).split("\0")
        for name in set(files_under(target)).difference(members, [LEAVING]):
            os.unlink(f"{target}/{name}")
        for folder, _, _ in os.walk(target, topdown=False):
            if not os.listdir(folder):
                os.rmdir(folder)

    def _dissolve(self) -> None:
        """Removes a tree that has no packages; in one step, lock and all, where that can be."""
        if self.locked and not os.path.islink(self.core):
            try:
                os.rename(self.core, scrap_path(self.parent))
            except OSError:
                pass  # a mount point, or in a folder that is not ours
            else:
                return clear_scraps(self.parent)
        empty_folder(self.core, ("config",))
