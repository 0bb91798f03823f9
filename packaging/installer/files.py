"""Files and folders that several users share, and that a kill never leaves half changed."""
from __future__ import annotations

import errno
import os
import stat

from .console import explain, start_thread, warn

# Starts the name of whatever is not yet, or no longer, part of a tree. Any run may remove it.
SCRAP = ".op_compiler-scrap-"
SYNCS_AT_ONCE = 16  # a file system commits concurrent syncs together


def read_file(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.readall()


def read_text(path: str) -> str:
    """Empty if the file cannot be read."""
    try:
        return read_file(path).decode("utf-8-sig", errors="replace").strip()
    except OSError:
        return ""


def read_names(path: str) -> list[str]:
    """Empty if there is no such file."""
    try:
        return os.fsdecode(read_file(path)).split("\0")[:-1]
    except FileNotFoundError:
        return []


def write_names(path: str, names: list[str]) -> None:
    write_file(path, os.fsencode("".join(name + "\0" for name in names)))


def write_file(path: str, content: bytes | memoryview, mode: int = 0o666) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode)
    try:
        done = os.write(descriptor, content) if content else 0
        while done < len(content):
            done += os.write(descriptor, content[done:])
    except OSError as error:
        error.filename = path
        raise
    finally:
        os.close(descriptor)


def _sync_path(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS):  # it has no such thing
            raise OSError(error.errno, error.strerror, path) from None
    finally:
        os.close(descriptor)


def sync_paths(paths: list[str]) -> None:
    """Puts files and folders on the disk. `syncfs` would also wait for every other job's data."""
    rest, errors = iter(paths), []

    def work() -> None:
        try:
            for path in rest:
                _sync_path(path)
        except OSError as error:
            errors.append(error)

    threads = [start_thread(work) for _ in range(min(SYNCS_AT_ONCE, len(paths) // 32))]
    work()
    for thread in filter(None, threads):
        thread.join()
    if errors:
        raise errors[0]


def publish_file(path: str, content: bytes, workplace: str, mode: int = 0o666) -> None:
    """Replaces a file by rename, from a draft in `workplace`, unless it is right already."""
    if os.access(path, os.R_OK) and os.path.getsize(path) == len(content):
        if read_file(path) == content:
            return
    draft = scrap_path(workplace)
    try:
        write_file(draft, content, mode)
        share_with_group(draft)
        _sync_path(draft)
        os.rename(draft, path)
        _sync_path(os.path.dirname(path))
    except OSError as error:
        remove_tree(draft)
        raise OSError(error.errno, error.strerror, path) from None


def names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []


def files_under(folder: str) -> list[str]:
    """Paths relative to `folder`."""
    return [f"{parent}/{name}"[len(folder) + 1:]
            for parent, _, names in os.walk(folder) for name in names]


def follow_permissions(folder: str) -> None:
    """Makes what is created from now on as open as `folder` is, short of writable by all."""
    mode = os.stat(folder).st_mode
    os.umask(~mode & 0o077 | (0o022 if mode & stat.S_ISVTX else 0o002))


def share_with_group(path: str) -> None:
    """Gives a new file or folder to the group that may write its parent, if there is one."""
    parent = os.stat(os.path.dirname(path))
    if parent.st_mode & (stat.S_IWGRP | stat.S_ISGID | stat.S_ISVTX) != stat.S_IWGRP:
        return
    try:
        os.chown(path, -1, parent.st_gid)
        if os.path.isdir(path):  # its contents then inherit the group
            os.chmod(path, os.stat(path).st_mode | stat.S_ISGID)
    except PermissionError:
        pass  # the owner of a root need not be in its group


def make_folder(path: str, parents: bool = True) -> None:
    if parents and not os.path.lexists(os.path.dirname(path)):
        make_folder(os.path.dirname(path))
    try:
        os.mkdir(path)
    except FileExistsError:
        return
    share_with_group(path)


def make_writable(folder: str) -> None:
    """Vendor packages can hold read-only folders."""
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        os.chmod(folder, os.stat(folder).st_mode | stat.S_IRWXU)


def remove_tree(path: str) -> None:
    """Follows no link, and does not mind another process removing the same things."""
    try:
        if stat.S_ISDIR(os.lstat(path).st_mode):
            _empty_folder(path)
            os.rmdir(path)
        else:
            os.unlink(path)
    except FileNotFoundError:
        pass


def _empty_folder(folder: str) -> None:
    make_writable(folder)
    for name in os.listdir(folder):
        try:
            os.unlink(f"{folder}/{name}")
        except OSError:
            remove_tree(f"{folder}/{name}")


def remove_if_empty(folder: str) -> None:
    try:
        os.rmdir(folder)
    except OSError:
        pass


def folders_of(top: str, names: list[str]) -> list[str]:
    """`top`, and then every folder on the way from it to those files, outermost first."""
    found = {""}
    for parent in {name.rpartition("/")[0] for name in names}:
        while parent not in found:
            found.add(parent)
            parent = parent.rpartition("/")[0]
    return [f"{top}/{parent}".rstrip("/") for parent in sorted(found)]


def remove_files(top: str, names: list[str]) -> None:
    """Also the folders below `top` that this leaves empty."""
    for name in names:
        try:
            os.unlink(f"{top}/{name}")
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            pass
    for folder in reversed(folders_of(top, names)[1:]):
        remove_if_empty(folder)


def scrap_path(folder: str) -> str:
    return f"{folder}/{SCRAP}{os.urandom(6).hex()}"


def discard(path: str) -> None:
    """Makes a folder vanish in one step, and then removes it."""
    scrap = scrap_path(os.path.dirname(path))
    os.rename(path, scrap)
    remove_tree(scrap)


def clear_scraps(folder: str) -> None:
    for name in names_in(folder):
        if name.startswith(SCRAP):
            try:
                remove_tree(f"{folder}/{name}")
            except OSError as error:
                warn("cannot remove what an earlier run left: " + explain(error))
