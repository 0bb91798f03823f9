"""Lets one process at a time change a folder, whether or not the file system has locks.

`flock` makes waiting cheap and excludes the vendor's scripts, but a file system may refuse it, or
keep it to one node. So a process also makes a claim: an empty file whose name says who it is.
It holds the lock if it then sees no other claim, and otherwise withdraws and tries again.
No name is used twice, so removing a dead process's claim can never remove a living one's.
"""
from __future__ import annotations

import fcntl
import os
import threading
import time

from .console import is_disk_full, say, start_thread
from .files import remove_tree, write_file
from .process import boot_id, has_ended, pid_namespace, start_time

CLAIM = ".op_compiler-claim-"
# Seconds. A holder touches its claim at each beat. If its process cannot be seen from here, it is
# taken for dead once the claim has stood still for a lease, timed by the watcher's own clock.
BEAT, LEASE = 1, 20


class Lock:
    def __init__(self, folder: str) -> None:
        self.folder = folder  # of the claims
        self.descriptor = -1  # what `flock` was tried on
        self.flocked = False  # whether that worked
        self.claim = ""  # this process's, by name
        self.seen: dict[str, tuple[int, float]] = {}  # others' claims: mtime, and since when
        self.released = threading.Event()

    def take(self, path: str, descriptor: int) -> None:
        """Takes over `descriptor`, which is open on `path`.

        Raises FileNotFoundError if the last holder removed `path` or the folder meanwhile.
        """
        self.descriptor = descriptor
        try:
            self._flock()
            if not os.path.samestat(os.fstat(descriptor), os.stat(path)):
                raise FileNotFoundError(path)
            self._stake_claim()
        except BaseException:
            self.release()
            raise

    def release(self) -> None:
        self.released.set()
        if self.claim:
            remove_tree(f"{self.folder}/{self.claim}")
        if self.descriptor >= 0:
            os.close(self.descriptor)
        self.claim, self.descriptor = "", -1

    def _flock(self) -> None:
        try:
            fcntl.flock(self.descriptor, fcntl.LOCK_EX)
        except OSError:
            return  # the claim alone must do
        self.flocked = True

    def _stake_claim(self) -> None:
        pid = os.getpid()
        owner = f"{boot_id()}_{pid_namespace()}_{pid}_{start_time(pid)}_{self.flocked:d}"
        try:
            while not self._try_claim(f"{CLAIM}{owner}_{os.urandom(6).hex()}"):
                time.sleep(0.01 + os.urandom(1)[0] / 2560)  # at random, so that rivals part
        except OSError as error:
            if self.flocked and is_disk_full(error):
                return  # uninstalling is how one makes room
            raise
        start_thread(self._beat)

    def _try_claim(self, claim: str) -> bool:
        if self._living_claims():
            return False

        self.claim = claim
        write_file(f"{self.folder}/{claim}", b"")
        if self._living_claims() == [claim]:
            return True
        remove_tree(f"{self.folder}/{claim}")
        return False

    def _living_claims(self) -> list[str]:
        """Removes the others."""
        living = []
        for claim in [name for name in os.listdir(self.folder) if name.startswith(CLAIM)]:
            if claim == self.claim or not self._is_abandoned(claim):
                living.append(claim)
                continue
            try:
                remove_tree(f"{self.folder}/{claim}")
            except PermissionError:
                pass  # another user's, in a sticky folder
        return living

    def _is_abandoned(self, claim: str) -> bool:
        boot, namespace, pid, start, flocked = (claim[len(CLAIM):].split("_") + [""] * 4)[:5]
        if boot == boot_id():
            if namespace == str(pid_namespace()) and pid.isdigit() and start.isdigit():
                ended = has_ended(int(pid), int(start))
                if ended is not None:
                    return ended
            if self.flocked and flocked == "1":
                return True  # or else it would still hold the lock that we have
        return self._has_lapsed(claim)

    def _has_lapsed(self, claim: str) -> bool:
        try:
            touched = os.stat(f"{self.folder}/{claim}").st_mtime_ns
        except FileNotFoundError:
            return True
        if claim not in self.seen or self.seen[claim][0] != touched:
            self.seen[claim] = touched, time.monotonic()
        return time.monotonic() - self.seen[claim][1] > LEASE

    def _beat(self) -> None:
        path = f"{self.folder}/{self.claim}"
        while not self.released.wait(BEAT):
            try:
                os.utime(path)
            except OSError:
                if not self.released.wait(BEAT):  # the holder may have just removed the folder
                    say(f"error: lost the lock on {self.folder}; run this again")
                    os._exit(1)
