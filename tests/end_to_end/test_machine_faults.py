"""A fault of the machine gives the undisturbed package, or status 1 and the earlier one."""
import os
import random
import resource
import shutil
import signal
import unittest

from backends import OnCann, OnHost
from harness import SANITIZED, add

EARLIER = b"the earlier package"
# For each kind of call. Raise it to search further.
ROUNDS = int(os.environ.get("OP_COMPILER_FAULT_ROUNDS", 5))
COMPLAINTS = ("as: No space left on device", "sh: 1: Cannot fork", "MemoryError",
              "cc1: out of memory allocating 8 bytes", "[Errno 24] Too many open files")


def limit(kind, amount):
    return lambda: resource.setrlimit(kind, (amount, amount))


class MachineTests:
    def setUp(self):
        super().setUp()
        self.write_dumps(add(8))
        self.write("dumps/rank/1.json", add(9))

    def disturbed(self, *arguments, **options):
        self.write("out/package.run", EARLIER)
        return self.rebuild(*arguments, **options)

    def assert_all_or_nothing(self, result, whole):
        self.assertIn(result.returncode, (0, 1), result.stderr)
        self.assertTrue(result.bytes == (EARLIER if result.returncode else whole), result.stderr)

    def fail_calls(self, kind, first, last):
        shutil.rmtree(self.cache, ignore_errors=True)
        return self.disturbed(status=None, env={
            "LD_PRELOAD": os.path.join(os.environ["OP_COMPILER_BUILD"], "tests/libfail_nth.so"),
            "FAULT_KIND": kind, "FAULT_FIRST": first, "FAULT_LAST": last,
            "FAULT_TALLY": self.sandbox / "tally"})

    @unittest.skipIf(SANITIZED, "a sanitizer must be the first to intercept calls")
    def test_the_nth_call_fails(self):
        whole = self.rebuild().bytes
        statuses = set()
        for kind in ("write", "read", "open", "rename", "fork", "allocation"):
            self.assertEqual(self.fail_calls(kind, 0, 0).bytes, whole)
            calls = int((self.sandbox / "tally").read_text())
            self.assertGreater(calls, 0, kind)
            chance = random.Random(kind)
            for first in chance.sample(range(1, calls + 1), min(ROUNDS, calls)):
                last = first + chance.choice((0, 0, 2, 1 << 30))
                with self.subTest(kind=kind, first=first, last=last):
                    result = self.fail_calls(kind, first, last)
                    self.assert_all_or_nothing(result, whole)
                    statuses.add(result.returncode)
        self.assertIn(1, statuses)
        self.assertEqual(self.rebuild().bytes, whole)
        self.assert_no_leftovers()

    def test_a_shortage_that_passes_costs_nothing(self):
        whole = self.rebuild("--no-cache").bytes
        self.hook(f'[ $TURN -gt 4 ] || {{ echo "{COMPLAINTS[0]}"; exit 1; }}')
        result = self.disturbed()
        self.assertEqual((result.compiled, result.bytes), (4, whole))
        self.assert_no_leftovers()

    def test_a_lasting_shortage_fails_the_build(self):
        self.rebuild(dumps="dumps/rank")
        for hook in (*(f'echo "{text}"; exit 1' for text in COMPLAINTS), "kill -KILL $$"):
            with self.subTest(hook):
                result = self.disturbed(env={"HOOK": hook}, status=1)
                self.assertEqual(result.bytes, EARLIER)
                self.assert_line(result.stderr, "the machine failed", "for want of")
                self.assert_no_leftovers()

    @unittest.skipIf(SANITIZED, "a sanitizer needs terabytes of address space")
    def test_limits_never_cost_a_kernel(self):
        whole = self.rebuild("--no-cache").bytes
        for kind, amounts in ((resource.RLIMIT_FSIZE, (512, 4096)),
                              (resource.RLIMIT_NOFILE, (7, 9, 12)),
                              (resource.RLIMIT_AS, (100 << 20, 400 << 20))):
            for amount in amounts:
                with self.subTest(kind=kind, amount=amount):
                    self.assert_all_or_nothing(self.disturbed(
                        "--no-cache", status=None, preexec_fn=limit(kind, amount)), whole)

    def test_a_compiler_that_is_replaced_poisons_nothing(self):
        original = self.compiler.read_text()
        self.hook(f'[ $((TURN % 2)) = 1 ] || echo "# newer" >>"{self.compiler}"')
        for arguments in (("--no-cache",), ()):
            result = self.disturbed("-j", 1, *arguments, status=1)
            self.assertEqual(result.bytes, EARLIER)
            self.assertIn("changed during the build", result.stderr)
            self.compiler.write_text(original)
        self.assertEqual(len(self.entries()), 1)


class HostMachineTest(MachineTests, OnHost):
    def test_only_our_own_leftovers_of_dead_runs_are_cleared(self):
        self.hold_from(1)
        build = self.start_build()
        self.wait_for_compiles(1)
        build.kill()
        self.finish(build, -signal.SIGKILL)
        self.release()
        (ours,) = self.temporary.iterdir()
        # Another node's lock may not show here, so only age tells that its run is over.
        live, dead = (shutil.copytree(ours, self.temporary / f"op_compiler-work-0123abcd-{name}")
                      for name in ("live", "dead"))
        os.utime(dead / "lock", (1, 1))
        (folder := self.temporary / "op_compiler-work-notes").mkdir()
        kept = [self.write(f"out/.draft-{name}", "text") for name in
                ("notes.md", "2024-1", "op_compiler-notes", "op_compiler-0123abcd-1-0")]
        self.rebuild()
        self.assertCountEqual(self.temporary.iterdir(), [live, folder])
        self.assertCountEqual(self.work.glob("out/.draft-*"), kept)


class CannMachineTest(MachineTests, OnCann):
    pass
