"""How compilers are admitted, ordered, retried and stopped."""
import json
import resource
import signal
import sys

from backends import OnCann, OnHost, is_running, wait_until
from harness import add

EXPLANATION = "fewer than -j"
# Notes any compiler that is still there from an earlier turn.
WATCH = ('sleep 0.05; for p in $(head -$((TURN - 1)) "$BOX/pids"); do '
         '[ -d /proc/$p ] && echo $TURN >>"$BOX/overlaps"; done')
SPAWN_AND_HANG = 'sleep 120 & echo $! >>"$BOX/children"; trap "" INT TERM HUP; wait'


class PoolTests:
    def read_numbers(self, name):
        path = self.sandbox / name
        return [int(word) for word in path.read_text().split()] if path.exists() else []

    def assert_all_ended(self):
        self.assertTrue(self.read_numbers("children"))
        self.assertEqual(list(filter(is_running, self.compiles() + self.read_numbers("children"))),
                         [])

    def test_a_small_budget_runs_one_at_a_time_and_says_why_once(self):
        self.write_adds(3)
        self.hook(WATCH)
        result = self.rebuild("-j", 128, "--max-memory", "1M")
        self.assertEqual((result.compiled, self.read_numbers("overlaps")), (3, []))
        self.assertEqual(result.stderr.count(EXPLANATION), 1)

    def test_a_killed_compiler_is_retried_alone(self):
        self.write_adds(3)
        self.hook(f"[ $TURN = 1 ] && kill -KILL $$; {WATCH}")
        result = self.rebuild("--strict")
        self.assertEqual(result.compiled, 4)
        self.assertNotIn(4, self.read_numbers("overlaps"))
        self.assertIn("tried again, alone", result.stderr)

    def test_only_a_signal_earns_a_retry_and_only_one(self):
        self.write_adds(1)
        for hook, compiles in (("kill -KILL $$", 2), ("exit 137", 2), ("exit 1", 1)):
            self.assertEqual(self.rebuild(env={"HOOK": hook}, status=1).compiled, compiles, hook)

    def test_the_timeout_ends_the_whole_group_and_is_not_retried(self):
        self.write_adds(1)
        self.hook(SPAWN_AND_HANG)
        result = self.rebuild("--timeout", 2, status=1)
        self.assertEqual(result.compiled, 1)
        self.assert_line(result.stderr, "dumps/0.json", "timed out")
        self.assert_all_ended()

    def test_a_signal_leaves_nothing_but_the_finished_kernels(self):
        self.write_adds(4)
        self.hook(f"if [ $((TURN % 2)) = 0 ]; then {SPAWN_AND_HANG}; fi")
        for done, number in enumerate((signal.SIGINT, signal.SIGTERM, signal.SIGHUP), 1):
            # The tests themselves may run with it ignored.
            build = self.start_build("-j", 1,
                                     preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
            wait_until(lambda: len(self.read_numbers("children")) == done)
            build.send_signal(number)
            self.finish(build, -number)
            self.assert_all_ended()
            self.assert_no_leftovers()
            self.assertEqual(list(self.work.glob("out/*")), [])
            self.assertEqual(len(self.entries()), done)
        self.assertEqual(self.rebuild().compiled, 1)


class HostPoolTest(PoolTests, OnHost):
    pass


class CannPoolTest(PoolTests, OnCann):
    def test_j_is_a_ceiling(self):
        self.write_adds(6)
        self.act("*=sleep:0.1")
        self.rebuild("-j", 2)
        self.assertLessEqual(self.toolkit.most_at_once(), 2)

    def test_opc_is_taken_to_need_a_gibibyte_until_one_is_measured(self):
        self.write_adds(3)
        self.act("*=sleep:0.1")
        result = self.rebuild("--max-memory", "1G")
        self.assertEqual([event["event"] for event in self.toolkit.events("start", "end")[:2]],
                         ["start", "end"])
        if "CPU quota" not in result.stderr:
            self.assert_line(result.stderr, EXPLANATION, "may take 1")

    def test_the_measured_peak_limits_later_jobs(self):
        self.write_adds(5)
        self.act("*=hold:100", "*=sleep:0.1")
        report = json.loads(self.rebuild("-j", 128, "--max-memory", "290M", "--json").stdout)
        self.assertLessEqual(self.toolkit.most_at_once(), 2)
        self.assertGreater(min(kernel["peak_memory_bytes"] for kernel in report["kernels"]),
                           100 << 20)

    def test_the_peak_is_that_of_the_whole_process_tree(self):
        self.write_adds(1)
        hold = 'import os, time; b = b"x" * (50 << 20); os.mkdir(f"{os.getpid()}"); time.sleep(60)'
        self.hook(f'(mkdir "$BOX/held"; cd "$BOX/held"; for n in 1 2 3; do '
                  f"{sys.executable} -ISc '{hold}' & done; "
                  'until [ $(ls | wc -l) = 3 ]; do sleep 0.05; done; sleep 1)')
        (kernel,) = json.loads(self.rebuild("--json").stdout)["kernels"]
        self.assertGreater(kernel["peak_memory_bytes"], 150 << 20)

    def test_times_and_peaks_outlive_the_toolkit(self):
        self.write_dumps(*({**add(length), "op_type": name}
                           for name, length in (("A", 1), ("M", 1), ("Z", 1), ("Z", 2))))
        self.act("M=sleep:2", "Z=hold:100")
        self.rebuild()
        self.toolkit.forget()
        self.act("Z=sleep:0.2")
        self.write("dumps/new.json", {**add(), "op_type": "New"})
        self.rebuild("--max-memory", "190M", env={"TBE_OTHER": 1})
        self.assertEqual([start["op_type"] for start in self.toolkit.starts()[:2]], ["New", "M"])
        self.assertEqual(self.toolkit.most_at_once(), 1)

    def test_j_128_fits_a_low_limit_on_open_files(self):
        self.write_adds(40)
        result = self.rebuild("-j", 128, "--strict", preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_NOFILE, (32, 32)))
        self.assertEqual((result.compiled, result.stderr.count(EXPLANATION)), (40, 1))
