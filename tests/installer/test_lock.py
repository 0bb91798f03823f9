"""The lock, on a file system that refuses `flock`."""
import errno
import os
import signal
import sys
import threading
import time
from pathlib import Path
from unittest import mock

from packages import InstallerCase

sys.dont_write_bytecode = True
sys.path.append(str(Path(__file__).parents[2] / "packaging"))
from installer import lock  # noqa: E402


class WithoutFlock(InstallerCase):
    def setUp(self):
        super().setUp()
        refusal = mock.patch("fcntl.flock", side_effect=OSError(errno.ENOLCK, "no locks"))
        refusal.start()
        self.addCleanup(refusal.stop)

    def take(self, folder=None):
        taken = lock.Lock(str(folder or self.root))
        taken.take(taken.folder, os.open(taken.folder, os.O_RDONLY))
        return taken

    def fork(self, work):
        child = os.fork()
        if child == 0:
            try:
                work()
                os._exit(0)
            finally:
                os._exit(1)
        return child

    def test_holders_take_turns(self):
        counter = self.folder / "counter"
        counter.write_text("0")

        def count():
            for _ in range(5):
                held = self.take()
                value = int(counter.read_text())
                time.sleep(0.002)
                counter.write_text(str(value + 1))
                held.release()
        for child in [self.fork(count) for _ in range(8)]:
            self.assertEqual(os.waitpid(child, 0)[1], 0)
        self.assertEqual((counter.read_text(), os.listdir(self.root)), ("40", []))

    def test_a_killed_holder_needs_no_lease_even_unreaped(self):
        child = self.fork(lambda: (self.take(), os.kill(os.getpid(), signal.SIGKILL)))
        os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
        self.assertEqual(len(os.listdir(self.root)), 1)
        with mock.patch.object(lock.Lock, "_has_lapsed", side_effect=AssertionError):
            self.take().release()
        os.waitpid(child, 0)
        self.assertEqual(os.listdir(self.root), [])

    def test_another_node_s_claim_lasts_as_long_as_it_beats(self):
        claim = self.root / f"{lock.CLAIM}elsewhere_1_1_1_1_0"
        claim.touch()
        clock = [0]

        def sleep(_):
            clock[0] += lock.BEAT
            if clock[0] <= 3 * lock.LEASE:
                os.utime(claim, (clock[0], clock[0]))
        with mock.patch.object(lock, "time", mock.Mock(sleep=sleep, monotonic=lambda: clock[0])):
            self.take().release()
        self.assertEqual((clock[0], os.listdir(self.root)), (4 * lock.LEASE + lock.BEAT, []))

    def test_a_holder_that_lost_its_claim_stops(self):
        def lose():
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            lock.BEAT = 0.01
            (self.root / self.take().claim).unlink()
            threading.Event().wait(60)
        self.assertEqual(os.waitstatus_to_exitcode(os.waitpid(self.fork(lose), 0)[1]), 1)

    def test_an_installer_that_has_flock_still_waits(self):
        (self.core / "config").mkdir(parents=True)
        held = self.take(self.core / "config")
        process = self.start(self.package("a", [1]))
        while not (self.core / "config/static_kernel.lock").exists():
            self.assertIsNone(process.poll())
            time.sleep(0.005)
        time.sleep(0.2)
        self.assertEqual(os.listdir(self.core), ["config"])
        held.release()
        self.finish(process)
        self.assertEqual(self.owners(), ["a"])
