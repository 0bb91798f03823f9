"""Builds that are killed, and then run again, give the bytes of an undisturbed build."""
import os
import random
import shutil
import signal
import time

from backends import OnCann, OnHost, is_running, wait_until

KERNELS = 4
ROUNDS = 8


class FaultTests:
    def wait_for_orphans(self):
        """A killed build cannot stop its compilers, and they may yet write to its scratch."""
        wait_until(lambda: not any(map(is_running, self.compiles())))

    def test_the_next_run_resumes_and_clears_the_leftovers(self):
        self.write_adds(KERNELS)
        self.hold_from(3)
        build = self.start_build("-j", 1)
        self.wait_for_compiles(3)
        build.kill()
        self.finish(build, -signal.SIGKILL)
        self.release()
        self.wait_for_orphans()
        (scratch,) = os.listdir(self.temporary)
        node = scratch.split("-")[2]
        for folder in (self.cache / "v1/drafts", self.work / "out"):
            (folder / f".draft-op_compiler-{node}-1-0").write_text("half")
        self.assertEqual(self.rebuild().compiled, KERNELS - 2)
        self.assert_no_leftovers()

    def kill_at_random(self, chance, package):
        """Counts compiles as well as time, so that on any machine the moments cover a build: from
        before the first compile to the packing. Returns whether the build was cut short."""
        missing = KERNELS - len(self.entries())
        started = len(self.compiles()) + chance.randint(0, missing)
        wait_for_all = chance.random() < 0.25
        build = self.start_build("-j", chance.randint(1, 3))
        wait_until(lambda: build.poll() is not None or (
            len(self.entries()) == KERNELS if wait_for_all else len(self.compiles()) >= started))
        time.sleep(chance.random() ** 3 * 0.05)
        number = chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM])
        build.send_signal(number)
        self.assertIn(self.finish(build, None).returncode, (0, -number))
        for path in self.work.glob("out/*.run"):
            self.assertEqual(path.read_bytes(), package)
        return build.returncode != 0

    def test_kills_at_random_moments(self):
        self.write_adds(KERNELS)
        package = self.rebuild("--no-cache").bytes
        cut_short = 0
        for seed in range(ROUNDS):
            with self.subTest(seed=seed):
                for folder in (self.cache, self.work / "out"):
                    shutil.rmtree(folder, ignore_errors=True)
                chance = random.Random(seed)
                cut_short += sum(self.kill_at_random(chance, package) for _ in range(2))
                self.wait_for_orphans()
                kept = len(self.entries())
                result = self.rebuild()
                self.assertEqual(result.bytes, package)
                self.assertIn(f"{KERNELS - kept} compiled, {kept} from the cache", result.stderr)
                self.assert_no_leftovers()
        self.assertGreater(cut_short, 0)


class HostFaultTest(FaultTests, OnHost):
    pass


class CannFaultTest(FaultTests, OnCann):
    pass
