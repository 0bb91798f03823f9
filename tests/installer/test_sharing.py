"""One tree, with many processes or many users."""
import fcntl
import json
import os
import threading
import time
import unittest
from contextlib import contextmanager
from pathlib import Path

from packages import INDEX, SOC, InstallerCase


class Processes(InstallerCase):
    def together(self, commands):
        for process in [self.start(*command) for command in commands]:
            self.finish(process)

    def read_as_the_runtime(self, faults):
        """A missing file is a fault if the index that names it is still in place afterwards."""
        index = self.core / "config" / SOC / INDEX
        try:
            with index.open() as file:
                paths = [entry["binPath"] for entry in json.load(file)["Add"]["staticList"]]
                missing = [path for path in paths if not (self.core / path).exists()]
                if missing and os.path.samefile(index, file.fileno()):
                    faults.append(missing)
        except FileNotFoundError:
            pass
        except ValueError as error:
            faults.append(error)

    @contextmanager
    def watched(self):
        faults, done = [], threading.Event()

        def watch():
            while not done.wait(0.0005):
                self.read_as_the_runtime(faults)
        reader = threading.Thread(target=watch)
        reader.start()
        try:
            yield
        finally:
            done.set()
            reader.join()
        self.assertEqual(faults, [])

    def test_ranks_install_reinstall_and_uninstall_at_once(self):
        ranks = [self.package(f"rank{n}", range(10 * n, 10 * n + 10)) for n in range(8)]
        rebuilt = self.package("rank0", range(100, 110), build="again")
        with self.watched():
            self.together([package] for package in ranks[:4] * 2)
            self.assertEqual(len(self.entries()), 40)
            self.together([[package] for package in (rebuilt, *ranks[4:])]
                          + [[self.core / f"rank{n}/uninstall.sh"] for n in (1, 2, 3)])
        self.assertEqual(sorted(self.owners()), sorted(f"rank{n}" for n in (0, 4, 5, 6, 7) * 10))
        self.assert_index_is_true()
        # Each shell gets its script as text, since a late one would find the file gone.
        scripts = [self.core / "rank7/uninstall.sh", self.core / "uninstall.sh"] * 4
        self.together([["sh", "-c", script.read_text(), script] for script in scripts])
        self.assert_nothing_is_installed()

    def wait_until_blocked(self, process, lock):
        inode = f":{os.fstat(lock.fileno()).st_ino} "
        while not any("->" in line and inode in line
                      for line in Path("/proc/locks").read_text().splitlines()):
            self.assertIsNone(process.poll(), "it did not wait for the lock")
            time.sleep(0.005)

    def test_a_lock_that_was_removed_meanwhile_is_taken_again(self):
        path = self.core / "config/static_kernel.lock"
        path.parent.mkdir(parents=True)
        with path.open("w") as first:
            fcntl.flock(first, fcntl.LOCK_EX)
            process = self.start(self.package("net", [1]))
            self.wait_until_blocked(process, first)
            path.unlink()
            with path.open("w") as second:
                fcntl.flock(second, fcntl.LOCK_EX)
                first.close()
                self.wait_until_blocked(process, second)
        self.finish(process)
        self.assertEqual(self.owners(), ["net"])


@unittest.skipUnless(os.geteuid() == 0, "only root can act as several users")
class Users(InstallerCase):
    GROUP = 54320

    def setUp(self):
        super().setUp()
        self.folder.chmod(0o755)
        self.environment["PATH"] = f"{self.folder}/bin:{os.defpath}"
        self.core.parent.mkdir()
        os.chown(self.core.parent, 0, self.GROUP)
        self.core.parent.chmod(0o770)

    def call_as(self, user, *command, status=0):
        return self.call(*command, status=status, user=self.GROUP + user, group=self.GROUP + user,
                         extra_groups=[self.GROUP], umask=0o077)

    def test_members_of_the_group_replace_and_remove_each_other_s_packages(self):
        self.call_as(1, self.package("a", [1]))
        self.call_as(2, self.package("b", [2]))
        self.call_as(2, self.package("a", [3]))
        self.call_as(3, self.core / "b/uninstall.sh")
        self.assertEqual(self.owners(), ["a"])
        self.assertEqual([path for path in self.core.rglob("*") if path.stat().st_mode & 7], [])
        self.call_as(3, self.core / "uninstall.sh")
        self.assert_nothing_is_installed()

    def test_a_package_that_only_its_owner_can_change_stays_whole(self):
        self.call_as(1, self.package("a", [1]))
        self.call_as(1, self.package("b", [2]))
        (self.core / "a" / SOC / "Add").chmod(0o750)
        self.call_as(2, self.package("a", [3]), status=1)
        self.assertIn("cannot uninstall a;", self.call_as(2, self.core / "uninstall.sh", status=1))
        self.assertEqual(self.owners(), ["a"])
        self.assert_index_is_true()
