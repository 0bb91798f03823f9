"""--warm-opc imports once, and whatever a fork does, the package is that of fresh processes."""
import hashlib
import json
import shutil
import signal
import sys
import time
from pathlib import Path

from harness import PATIENCE, add, call, tensor
from toolkit import CHIP, ToolkitTest

KERNELS, COMPARED = 6, 3


def digest(result):
    return hashlib.sha256(result.package.read_bytes()).hexdigest()


class WarmTest(ToolkitTest):
    def setUp(self):
        super().setUp()
        self.toolkit.use_python_launcher()
        self.environment["HI_PYTHON"] = f"{sys.executable} -S -B"
        self.write_dumps(*(add(length) for length in range(1, KERNELS)),
                         call("Odd", [tensor([2])], [tensor([2])]))

    def build_warm(self, *options, **keywords):
        self.toolkit.forget()
        return self.build("-f", "true", "--warm-opc", "-j", 4, *options, **keywords)

    def build_fresh(self):
        return digest(self.build("-f", "true", "--no-cache"))

    def imports(self):
        return len(self.toolkit.events("import"))

    def forked_starts(self):
        importers = {event["pid"] for event in self.toolkit.events("import")}
        return [start for start in self.toolkit.starts() if start["pid"] not in importers]

    def assert_told(self, result, reason):
        (line,) = [line for line in result.stderr.splitlines() if "--warm-opc" in line]
        self.assertIn(reason, line)

    def assert_all_end(self, ids):
        def is_running(pid):
            try:
                return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
            except OSError:
                return False
        deadline = time.monotonic() + PATIENCE
        while any(map(is_running, ids)) and time.monotonic() < deadline:
            time.sleep(0.01)
        self.assertEqual(list(filter(is_running, ids)), [])


class Forking(WarmTest):
    def test_imports_are_paid_once_for_the_same_package(self):
        fresh = self.build_fresh()
        result = self.build_warm("--no-cache")
        self.assertEqual((digest(result), self.imports()), (fresh, 1 + COMPARED))
        self.assertNotIn("--warm-opc", result.stderr)
        self.assert_all_end([event["pid"] for event in self.toolkit.events("import")])

    def test_agreement_is_remembered_for_each_toolkit(self):
        self.build_warm()
        self.write_dumps(add(100), folder="more")
        self.build_warm(dumps="more")
        self.assertEqual(self.imports(), 1)
        (self.toolkit.opp / "built-in/new.py").write_text("new")
        self.build_warm(dumps="more")
        self.assertEqual(self.imports(), 2)

    def test_a_fork_has_what_a_fresh_process_has(self):
        scratch = self.sandbox / "with space"
        scratch.mkdir()
        self.environment.update(
            TMPDIR=str(scratch),
            STAND_IN_IMPORT="print('greeting'); copy = os.dup(1); held = os.open(__file__, 0)",
            STAND_IN_FORKED="assert os.getpgrp() == os.getpid() and os.read(held, 1 << 20); "
                            "assert not os.read(0, 1); os.write(copy, b'through a copy')")
        self.act("Odd=fail")
        self.build_warm("--no-cache")
        forked = self.forked_starts()
        self.assertEqual(len({start["folder"] for start in forked}), KERNELS)
        for fresh in (start for start in self.toolkit.starts() if start not in forked):
            (twin,) = [start for start in forked if start["name"] == fresh["name"]]
            for member in ("folder", "found", "flags", "environment"):
                self.assertEqual(twin[member], fresh[member])
        logs = [path.read_text() for path in self.work.glob("out/*_log/*_succ.log")]
        self.assertEqual([log.count("greeting") for log in logs], [1] * (KERNELS - 1))
        self.assertEqual(sum("through a copy" in log for log in logs), KERNELS - 1 - COMPARED)

    def test_the_interpreter_need_not_be_named(self):
        del self.environment["HI_PYTHON"]
        self.assertNotIn("--warm-opc", self.build_warm().stderr)
        self.assertEqual(["HI_PYTHON" in start["environment"] for start in self.forked_starts()],
                         [False] * KERNELS)

    def test_a_forks_memory_is_its_own(self):
        self.build_warm()
        self.write_dumps(add(100), call("Big", [tensor([2])], [tensor([2])]), folder="more")
        self.act("Big=hold:100")
        self.build_warm("--report", "report.json", dumps="more")
        kernels = json.loads((self.work / "report.json").read_text())["kernels"]
        self.assertEqual(self.imports(), 1)
        self.assertEqual(sorted(kernel["peak_memory_bytes"] > 100 << 20 for kernel in kernels),
                         [False, True])

    def test_forks_and_their_children_die_with_us(self):
        self.act("*=child", "*=hang:deaf")
        for number in (signal.SIGKILL, signal.SIGTERM):
            self.toolkit.forget()
            process = self.start("-p", "dumps", "-v", CHIP, "--warm-opc", "-j", 1)
            self.toolkit.wait_for("hang")
            process.send_signal(number)
            self.finish(process, status=-number)
            self.assertEqual(len(self.forked_starts()), 1)
            self.assert_all_end([event.get("child", event["pid"])
                                 for event in self.toolkit.events("import", "child", "hang")])


class Guards(WarmTest):
    def test_a_difference_is_kept_nowhere_and_is_remembered(self):
        self.environment["STAND_IN_FORKED"] = "act('*=set:blockDim:9')"
        fresh, result = self.build_fresh(), self.build_warm()
        self.assert_told(result, "differs between a forked opc and a fresh one")
        self.assertEqual(digest(result), fresh)
        self.assertEqual((digest(self.build_warm()), self.imports()), (fresh, 0))

        self.write_dumps(add(100), folder="more")
        self.assert_told(self.build_warm(dumps="more"), "once built another kernel")
        self.assertEqual(self.forked_starts(), [])

    def test_a_failure_of_forks_alone_stops_forking(self):
        fresh = self.build_fresh()
        for variable, code, reason in [
                ("FORKED", "act('*=fail')", "no_tiling_fits"),
                ("FORKED", "os.kill(os.getpid(), 9)", "signal 9"),
                ("IMPORT", "os.register_at_fork(after_in_child=lambda: os._exit(1))", "survive"),
                ("IMPORT", "os.register_at_fork(before=lambda: os._exit(1))", "survive")]:
            with self.subTest(code):
                result = self.build_warm("--no-cache", "-j", 1, env={f"STAND_IN_{variable}": code})
                self.assert_told(result, reason)
                self.assertEqual(digest(result), fresh)
                self.assertLessEqual(len(self.forked_starts()), 1)

    def test_a_fork_that_hangs_is_timed_out_and_done_afresh(self):
        self.write_dumps(add(), folder="one")
        result = self.build_warm("--timeout", 3, "--strict", dumps="one",
                                 env={"STAND_IN_FORKED": "act('*=hang')"})
        self.assert_told(result, "timed out")

    def test_a_kernel_that_only_a_fork_builds_is_not_kept(self):
        self.act("*=fail")
        result = self.build_warm(env={"STAND_IN_FORKED": "act('')"}, status=1)
        self.assert_told(result, "built only when forked")

    def test_a_refused_kernel_does_not_stop_forking(self):
        self.act("Odd=fail")
        result = self.build_warm()
        self.assertNotIn("--warm-opc", result.stderr)
        self.assert_line(result.stderr, "dumps/5.json", "no_tiling_fits")
        self.assertEqual(len(self.forked_starts()), KERNELS)

    def test_a_fault_of_the_machine_is_still_one(self):
        self.act("Odd=fail:MemoryError")
        self.assert_line(self.build_warm(status=1).stderr, "the machine failed", "memory")


class Refusals(WarmTest):
    def setUp(self):
        super().setUp()
        self.write_dumps(add(), folder="one")

    def assert_refused(self, reason, *options, **keywords):
        result = self.build_warm("--no-cache", "--strict", *options, dumps="one", **keywords)
        self.assert_told(result, reason)
        self.assertEqual(len(self.toolkit.starts()), 1)

    def test_imports_that_cannot_be_shared(self):
        for code, reason in [
                ("import _thread; _thread.start_new_thread(time.sleep, (60,))", "2 threads"),
                ("os.posix_spawnp('sleep', ['sleep', '60'], os.environ)", "start a process"),
                ("import sys; sys.modules['impl.ops_legacy.dynamic'] = os", "the operators"),
                ("import sys; assert sys.argv[1:], 'no arguments'", "no arguments")]:
            with self.subTest(code):
                self.assert_refused(reason, env={"STAND_IN_IMPORT": code})

    def test_launchers_that_cannot_be_copied(self):
        launcher, tool = self.toolkit.bin / "opc", self.toolkit.root / "python/opc_tool"
        text = launcher.read_text()
        shutil.copy(tool / "opc.py", tool / "novel.py")
        for old, new, reason in [("opc.py", "novel.py", "not a known entry script"),
                                 ("${HI_PYTHON:-python3}", "python3", "$HI_PYTHON"),
                                 ("export ", "export RUN=$$ ", "its own 'RUN'"),
                                 ('"$@"', '--log=null "$@"', "changes its arguments")]:
            with self.subTest(new):
                launcher.write_text(text.replace(old, new))
                self.assert_refused(reason)

    def test_a_script_with_no_guard(self):
        script = self.toolkit.root / "python/opc_tool/opc.py"
        script.write_text(script.read_text().replace('__name__ == "__main__"', "True"))
        self.assert_refused("not guarded")

    def test_tuning(self):
        self.assert_refused("aoe", "-m", "tune")
