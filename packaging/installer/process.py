"""Tells a process from any other, though ids are reused. None stands for "/proc does not say"."""
from __future__ import annotations

import os

from .files import read_text

STATE, PARENT, START_TIME = 0, 1, 19  # among the fields of /proc/PID/stat that follow the name


def boot_id() -> str | None:
    return read_text("/proc/sys/kernel/random/boot_id") or None


def pid_namespace() -> int | None:
    path = "/proc/self/ns/pid"
    return os.stat(path).st_ino if os.path.exists(path) else None


def _status_fields(pid: int) -> list[str]:
    return read_text(f"/proc/{pid}/stat").rpartition(")")[2].split()


def start_time(pid: int) -> int | None:
    fields = _status_fields(pid)
    return int(fields[START_TIME]) if fields else None


def has_ended(pid: int, started: int) -> bool | None:
    """For a process of this boot and namespace."""
    fields = _status_fields(pid)
    if fields:
        return fields[STATE] in "ZX" or int(fields[START_TIME]) != started
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return True
    except PermissionError:
        pass  # /proc may hide other users' processes
    return None


def calling_process() -> dict[str, object]:
    """The one that ran the package, or that ran `op_compiler install`."""
    pid = os.getppid()
    while read_text(f"/proc/{pid}/comm") == "op_compiler":
        fields = _status_fields(pid)
        if not fields or fields[PARENT] == "0":  # the first process of a container
            break
        pid = int(fields[PARENT])
    return {"pid": pid,
            "start_time": start_time(pid),
            "name": read_text(f"/proc/{pid}/comm") or None,
            "host": os.uname().nodename,
            "boot_id": boot_id(),
            "pid_namespace": pid_namespace()}
