"""The packages installed under one root, ours and the vendor's.

A change is first recorded in one atomic step: an unpacked package is renamed to ARRIVAL, or a
package gains the file LEAVING. `settle` then carries out whatever is recorded, by steps that can
be repeated and that each leave the index true. So it also finishes the job of a killed run.

Readers take no lock: the index is replaced by rename, and a kernel is in place and synced before
the index names it, and stays until it no longer does. The dumps are not synced.
"""
from __future__ import annotations

import os

from .console import TYPE_CHECKING, Failure, explain, is_disk_full, warn
from .files import clear_scraps, discard, files_under, follow_permissions, make_folder, names_in
from .files import read_file, read_names, read_text, remove_files, remove_tree, scrap_path
from .files import share_with_group, sync_paths, write_file, write_names
from .index import is_copy
from .lock import CLAIM, Lock
from .members import LEAVING, brought_files, is_dump, is_package, make_removable, move_package
from .members import keep_manifest, prepare_move, remove_package, strip_package
from .records import RECORD, check_format, load_object
from .shared import keep_rank, publish_dumps, publish_indexes, publish_priority, read_priority
from .shared import withdraw_dumps, withdraw_unclaimed_dumps

if TYPE_CHECKING:
    from typing import Callable

CORE = "static_kernel/ai_core"
LOCK = "static_kernel.lock"
ARRIVAL = ".op_compiler-arrival"
STALE = ".stale"  # in ARRIVAL: the files that only the replaced version has
SHARED_FILES = ["uninstall.sh", "version.info", "config.ini"]


def _open_lock(path: str) -> int:
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666)
    except FileExistsError:
        return os.open(path, os.O_RDWR if os.access(path, os.W_OK) else os.O_RDONLY)
    share_with_group(path)
    return descriptor


class Tree:
    def __init__(self, root: str) -> None:
        self.core = f"{root}/{CORE}"
        self.parent = os.path.dirname(self.core)
        self.arrival = f"{self.core}/{ARRIVAL}"
        self.held: Lock | None = None
        clear_scraps(self.parent)  # only dissolved trees, so this needs no lock
        follow_permissions(self.parent if os.path.isdir(self.parent) else root)

    def __enter__(self) -> Tree:
        return self

    def __exit__(self, *_: object) -> None:
        if self.held:
            self.held.release()

    def lock(self, create: bool) -> bool:
        """Takes the vendor's lock. False if there is no tree, and none is to be created."""
        path = f"{self.core}/config/{LOCK}"
        while not self.held and (create or os.path.isdir(self.core)):
            lock = Lock(os.path.dirname(path))
            try:
                make_folder(lock.folder, parents=create)
                lock.take(path, _open_lock(path))
                self.held = lock
            except FileNotFoundError:  # the last package has just been uninstalled, unless...
                for part in (self.parent, self.core, lock.folder, path):
                    if os.path.islink(part) and not os.path.exists(part):
                        raise Failure(f"{part} is a broken link; remove it") from None
        return self.held is not None

    def folders(self) -> list[str]:
        """Those of packages, leaving or not. Any other is a user's."""
        return [name for name in sorted(os.listdir(self.core)) if self._is_package(name)]

    def _is_package(self, name: str) -> bool:
        folder = f"{self.core}/{name}"
        if name == "config" or name.startswith(".op_compiler-") or os.path.islink(folder):
            return False
        if not os.access(folder, os.R_OK | os.X_OK):  # such as lost+found
            return os.path.isdir(folder) and name in read_priority(self.core)
        return is_package(folder) and not is_copy(folder)

    def _has(self, package: str, name: str) -> bool:
        return os.path.exists(f"{self.core}/{package}/{name}")

    def packages(self) -> list[str]:
        """Oldest first, without those that are leaving. src/package/inventory.c has the same rule.

        The vendor's uninstaller garbles the listed names that contain the one it removes. Such a
        package goes before the first that was installed after it.
        """
        folders = [name for name in self.folders() if not self._has(name, LEAVING)]
        order = [name for name in dict.fromkeys(read_priority(self.core)) if name in folders]
        for name in folders:
            if name not in order and self._has(name, "uninstall.sh"):
                installed = self._install_time(name)
                later = (place for place, other in enumerate(order)
                         if self._install_time(other) > installed)
                order.insert(next(later, len(order)), name)
        return order

    def _install_time(self, package: str) -> int:
        """By ctime, since unpacking and copying can keep the mtime of the build."""
        name = "uninstall.sh" if self._has(package, "uninstall.sh") else "."
        return os.stat(f"{self.core}/{package}/{name}").st_ctime_ns

    def _prepare(self) -> None:
        folders = self.folders()
        for name in folders:
            try:
                version = load_object(f"{self.core}/{name}/{RECORD}").get("format_version")
            except (OSError, Failure):
                continue
            check_format(version, f"{self.core}/{name}", "first run that package's uninstall.sh")

        settings = read_text(self.core + "/config.ini")
        if settings and not folders and "load_priority" not in settings:
            raise Failure(f"{self.core}/config.ini is no list of packages; move it")
        clear_scraps(self.core)

    def install(self, unpack: Callable[[str], str]) -> None:
        """`unpack` fills a folder with what the archive has under CORE, and returns its chip."""
        self._prepare()
        if os.path.exists(self.arrival) or any(self._has(n, LEAVING) for n in self.folders()):
            self._settle([])
        staging = scrap_path(self.core)
        try:
            make_folder(staging)
            self._prepare_arrival(staging, unpack(staging))
            os.rename(staging, self.arrival)
        except BaseException:
            remove_tree(staging)
            if not self.folders():
                self._dissolve()
            raise
        sync_paths([self.core])
        self._settle([])

    def _prepare_arrival(self, staging: str, soc: str) -> None:
        """Fails now if the arrival could never be admitted, since it would block every run."""
        package = read_priority(staging)[0]
        source, target = f"{staging}/{package}", f"{self.core}/{package}"
        if os.path.islink(target):
            raise Failure(f"{target} is in the way, and is no package; remove it")

        old = []
        if self._is_package(package):
            old = brought_files(target)
            keep_rank(self.core, self.packages(), package, source)
            keep_manifest(target, source, soc)
        write_names(f"{staging}/{STALE}", prepare_move(source, target, old, soc))
        sync_paths([f"{staging}/{name}" for name in (STALE, "config.ini", "version.info", "")])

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
        folders = self.folders()
        leaving = [name for name in folders
                   if self._has(name, LEAVING) or (name in doomed and self._mark(name))]
        staying = sorted((name for name in self.packages() if name not in leaving),
                         key=lambda name: name in arriving)

        for name in leaving:
            self._make_room(name, staying)
        if set(read_priority(self.core)) - set(folders):  # a package was removed by hand
            withdraw_unclaimed_dumps(self.core, staying)
        publish_indexes(self.core, staying)
        publish_priority(self.core, staying)

        for name in arriving:
            stale = read_names(f"{self.arrival}/{STALE}")
            remove_files(f"{self.core}/{name}", stale)
            withdraw_dumps(self.core, stale, staying)
            discard(self.arrival)
        if staying or not doomed:  # or else they go with the whole tree
            for name in leaving:
                remove_package(f"{self.core}/{name}")
        publish_dumps(self.core, staying)
        return staying

    def _make_room(self, package: str, staying: list[str]) -> None:
        """Removes what no other program needs, so that a new index fits on a full disk."""
        folder = f"{self.core}/{package}"
        dumps = list(filter(is_dump, brought_files(folder)))
        withdraw_dumps(self.core, dumps, staying)
        remove_files(folder, dumps)
        if self._has(package, RECORD):
            remove_tree(folder + "/scripts/install.py")

    def _mark(self, package: str) -> bool:
        """False if this user cannot remove the package. A full disk must not prevent it."""
        folder = f"{self.core}/{package}"
        try:
            make_removable(folder, brought_files(folder))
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
        if not os.path.exists(source):
            return
        if os.path.exists(target) and _changes_a_kernel(source, target):
            # An old entry must never lead to a new kernel.
            publish_indexes(self.core, [name for name in self.packages() if name != package])
        move_package(source, target)

    def _dissolve(self) -> None:
        """Removes a tree whose packages are all leaving, but for what no package brought."""
        leaving = [name for name in self.folders() if self._has(name, LEAVING)]
        bare = [name for name in leaving if strip_package(f"{self.core}/{name}")]
        others = set(names_in(self.core)) - {"config", *SHARED_FILES, *bare}
        others.update("config/" + name for name in names_in(self.core + "/config")
                      if name != LOCK and not name.startswith(CLAIM))
        if others:
            warn(f"{self.core} stays: it holds files that no package brought, "
                 f"at {', '.join(sorted(others))}")
        elif self._vanish():
            return

        remove_files(self.core, SHARED_FILES)
        for name in leaving:
            remove_package(f"{self.core}/{name}")

    def _vanish(self) -> bool:
        """Removes the tree in one step, lock and all, where that can be."""
        if not self.held or os.path.islink(self.core):
            return False
        try:
            os.rename(self.core, scrap_path(self.parent))
        except OSError:
            return False  # a mount point, or in a folder that is not ours
        self.held.release()  # NFS cannot remove a folder that has an open file
        clear_scraps(self.parent)
        return True


def _changes_a_kernel(source: str, target: str) -> bool:
    kernels = [name for name in files_under(source)
               if "/" in name and not name.startswith(("config/", "scripts/"))]
    return any(read_file(f"{target}/{name}") != read_file(f"{source}/{name}")
               for name in kernels if os.path.isfile(f"{target}/{name}"))
