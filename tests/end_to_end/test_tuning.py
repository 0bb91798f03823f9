"""-m tune on the host. $CC plants C at the start of kernels, to watch them or to break them."""
import ctypes
import hashlib
import json
import os
import platform
import signal
from pathlib import Path

import numpy as np

from backends import OnHost, is_running, wait_until
from harness import SANITIZED, attribute, call, constant, read_index, tensor

LENGTH = 100_003
TUNE = ("-m", "tune")
IS_CANDIDATE = 'grep -q "tuned from" kernel.c'
# So that any candidate that is admitted is all but sure to win.
DAWDLE = "if (block == 0) for (volatile int i = 0; i < 300000; i++);"
VERSION_1 = b"""{"format_version": 1, "choices": {"block_bytes": 32768, "retired_knob": 7},
    "usual_seconds": 0.003, "tuned_seconds": 0.002, "complete": true, "budget_seconds": 120}"""


def binary(op_type, length=LENGTH):
    """A call with a single knob, whose search is soon complete."""
    return call(op_type, [tensor([length])] * 2, [tensor([length])])


def in_graph(dump, launches, cold_inputs=()):
    return {**dump, "graph_use": {"launches": launches, "cold_inputs": list(cold_inputs)}}


def released_key(level, call_key):
    """Under which the first release stored a result."""
    fields = ("vendor_id", "cpu family", "model", "CPU implementer", "CPU part")
    lines = Path("/proc/cpuinfo").read_text().split("\n\n")[0].splitlines()
    model = "".join(line + "\0" for line in lines if line.startswith(fields))
    return hashlib.sha256(hashlib.sha256(model.encode()).digest()
                          + f"{level}\0{call_key}\0".encode()).digest()


def plant(code):
    return f"sed -i '/^int static_kernel_/a {code}' kernel.c"


class TuningTest(OnHost):
    def setUp(self):
        super().setUp()
        self.write_dumps(binary("Add"))

    def mark(self, name):
        """C that makes a folder in the sandbox."""
        return f'extern int mkdir(const char *, int); mkdir("{self.sandbox / name}", 0777);'

    def results(self):
        return sorted(self.cache.glob("v1/tuning/*/*"))

    def kernel(self, op_type="Add"):
        """Installs the package, and returns the kernel's entry."""
        self.core = self.install("out/package.run") / "static_kernel/ai_core"
        (entry,) = read_index(self.work / "opp")[op_type]
        return entry

    def launch(self, entry, *arrays):
        description = entry["binDesc"]
        kernel = ctypes.CDLL(str(self.core / entry["binPath"]))[description["kernelName"]]
        pointers = [None if array is None else array.ctypes.data for array in arrays]
        scratch = np.empty(sum(description["workspace"]) + 64, np.uint8)
        aligned = ctypes.c_void_p(-(-scratch.ctypes.data // 64) * 64)
        for block in range(description["blockDim"]):
            self.assertEqual(kernel((ctypes.c_void_p * len(arrays))(*pointers), aligned, block), 0)

    def assert_adds(self, entry):
        x, y, result = np.random.default_rng(0).normal(size=(3, LENGTH)).astype(np.float32)
        self.launch(entry, x, y, result)
        np.testing.assert_array_equal(result, x + y)


class Search(TuningTest):
    def test_a_tuned_kernel_is_right_and_a_rebuild_repeats(self):
        self.hook(f"{IS_CANDIDATE} || {plant(DAWDLE)}")
        first = self.rebuild(*TUNE, "--log=info")
        self.assertGreater(first.compiled, 1)
        self.assert_line(first.stderr, "Add(float[100003]", "x with", "=")
        self.assertRegex(first.stderr, r"Add +1 +1 .*\dx")
        self.assertIn("1 compiled, 0 from the cache", first.stderr)
        self.assert_adds(self.kernel())
        again = self.rebuild(*TUNE, "-j1")
        self.assertEqual((again.compiled, again.bytes), (0, first.bytes))
        self.assert_no_leftovers()

    def test_a_tuned_product_is_right(self):
        flags = [attribute(f"transpose_x{side}", "bool", False) for side in (1, 2)]
        self.write_dumps(call("MatMulV2", [tensor([13, 70]), tensor([70, 45]), None, None],
                              [tensor([13, 45])], flags))
        self.hook(f"{IS_CANDIDATE} || {plant(DAWDLE)}")
        self.rebuild(*TUNE, "--tune-time=4")
        random = np.random.default_rng(0)
        x, y, result = (random.integers(-9, 9, shape).astype(np.float32)
                        for shape in ((13, 70), (70, 45), (13, 45)))
        self.launch(self.kernel("MatMulV2"), x, y, None, None, result)
        np.testing.assert_array_equal(result, x @ y)

    def test_a_broken_candidate_never_wins(self):
        (usual,) = self.plan()
        faults = ("if (block == 0) return 0;", "__builtin_trap();", "for (;;);", "not C")
        for number, fault in enumerate(faults):
            with self.subTest(fault):
                self.hook(f"if {IS_CANDIDATE}; then {plant(fault)}; else {plant(DAWDLE)}; fi")
                result = self.rebuild(*TUNE, f"--cache-dir=cache{number}")
                self.assertGreater(result.compiled, 1)
                self.assert_line(result.stderr, "Add", "1.00x")
                entry = self.kernel()
                self.assertEqual(entry["binDesc"]["kernelName"], usual["name"])
                self.assert_adds(entry)

    def test_no_compiler_runs_during_timing(self):
        self.write_dumps(binary("Add"), binary("Sub"))
        watch = (f'{self.mark("raced")} {self.mark("busy")} extern int rmdir(const char *); '
                 f'if (rmdir("{self.sandbox}/busy")) {{ {self.mark("overlap")} }}')
        self.hook(f'mkdir -p "$BOX/busy/$$"; {plant(watch)}; cc "$@"; rmdir "$BOX/busy/$$"; exit')
        self.rebuild(*TUNE, "--run-threads=1")  # two would take each other's mark for a compiler's
        self.assertTrue((self.sandbox / "raced").exists())
        self.assertFalse((self.sandbox / "overlap").exists())

    def test_an_interrupted_run_resumes(self):
        self.write_dumps(in_graph(binary("Add"), 100_000), binary("Sub", LENGTH // 2))
        stall = self.mark("stalled") + " extern int pause(void); pause();"
        self.hook(f"if ! {IS_CANDIDATE}; then {plant(DAWDLE)}; "
                  f"elif grep -q static_kernel_Sub kernel.c; then {plant(stall)}; fi")
        process = self.start_build(*TUNE)
        wait_until((self.sandbox / "stalled").exists)
        racers = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        self.assertEqual(len(racers), 1)
        process.send_signal(signal.SIGINT)
        self.finish(process, -signal.SIGINT)
        self.assertEqual([pid for pid in racers + self.compiles() if is_running(pid)], [])
        self.assert_no_leftovers()
        self.assertEqual(len(self.results()), 1)
        for entry in self.entries():  # the kernel that stalls may be among them
            entry.unlink()
        self.hook("")
        self.assertIn("tuning 1 kernel ", self.rebuild(*TUNE).stderr)

    def test_a_huge_shape_is_sampled(self):
        rows = tensor([1 << 18, 4096])  # 4 GiB
        self.write_dumps(call("SoftmaxV2", [rows], [rows], [attribute("axes", "list_int", [1])]))
        process = self.start_build(*TUNE)
        messages = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
        self.assertEqual(status, 0, messages)
        self.assertRegex(messages, r"SoftmaxV2 +1 +1 ")
        if not SANITIZED:
            self.assertLess(usage.ru_maxrss, 1 << 20)  # KiB

    def test_a_level_that_cannot_run_here_is_refused(self):
        level = "armv8-a" if platform.machine() == "x86_64" else "x86-64-v3"
        self.assert_line(self.build(*TUNE, soc=level, status=2).stderr, "cannot run", level)


class Budget(TuningTest):
    def first_searched(self, hook="true"):
        self.hook(f'{hook}; {IS_CANDIDATE} && grep -o "^int static_kernel_[A-Za-z]*" kernel.c '
                  '>>"$BOX/order" && exit 1')
        self.rebuild(*TUNE, "--no-cache")
        order = self.sandbox / "order"
        first = order.read_text().splitlines()[0]
        order.unlink()
        return first.split("_")[-1]

    def test_only_a_larger_budget_reopens_a_search(self):
        for seconds, searches in ((0.1, True), (0.1, False), (0, False), (60, True), (99, False)):
            result = self.rebuild(*TUNE, f"--tune-time={seconds}")
            self.assertEqual("tuning 1 kernel" in result.stderr, searches, seconds)
            self.assertEqual(result.compiled > 0, searches, seconds)

    def test_a_gather_is_ranked_by_what_it_picks(self):
        self.write_dumps(binary("Add", 2_000_000), call(
            "GatherV2", [tensor([8000, 1024]), tensor([4], "int64"), constant([0])],
            [tensor([4, 1024])]))
        self.assertEqual(self.first_searched(), "Add")

    def test_kernels_are_ranked_by_measured_time_and_launches(self):
        slow_sub = f"grep -q static_kernel_Sub kernel.c && {plant(DAWDLE)}"
        add, sub = binary("Add", 20_000), binary("Sub", 10_000)
        self.write_dumps(add, sub)
        self.assertEqual(self.first_searched(slow_sub), "Sub")
        self.write_dumps(in_graph(add, 1_000_000), sub)
        self.assertEqual(self.first_searched(slow_sub), "Add")

    def test_a_search_gets_the_time_that_others_leave(self):
        """By its worth, the copy's share would be a single batch."""
        turned = call("Transpose", [tensor([300, 300]), constant([1, 0])], [tensor([300, 300])])
        self.write_dumps(in_graph(binary("Add"), 1_000_000_000), turned)
        self.rebuild(*TUNE, "--tune-time=1h")
        results = [json.loads(path.read_bytes()[40:]) for path in self.results()]
        self.assertEqual([result["complete"] for result in results], [True, True])

    def test_processes_with_the_same_calls_search_once(self):
        others = [self.start_build(*TUNE, output=f"{name}.run") for name in "ab"]
        notes = "".join(self.finish(process).stderr for process in others)
        self.assertEqual(notes.count("tuning 1 kernel"), 1)

    def test_a_dry_run_searches_for_nothing(self):
        self.assertEqual([kernel["outcome"] for kernel in self.plan(*TUNE)], ["planned"])
        self.assertEqual((self.compiles(), self.results()), ([], []))

    def test_shards_share_the_searches(self):
        self.write_dumps(binary("Add"), binary("Sub"))
        for shard in (0, 1):
            self.assertIn("tuning 1 kernel ", self.rebuild(*TUNE, f"--shard={shard}/2").stderr)
            self.assertEqual(len(self.results()), shard + 1)
        self.assertEqual(self.rebuild(*TUNE).compiled, 0)


class Faults(TuningTest):
    def test_a_search_that_could_not_run_is_said_and_repeated(self):
        unloadable = plant("extern void nowhere(void); nowhere();")
        for number, (hook, cause) in enumerate(((unloadable, "nowhere"),
                                                (plant("__builtin_trap();"), "crashed"))):
            self.hook(hook)
            result = self.rebuild(*TUNE, f"--cache-dir=cache{number}")
            self.assert_line(result.stderr, "1 kernel", "untuned", "dumps/0.json", cause)
            self.assertEqual(list(self.work.glob("cache*/v1/tuning/*/*")), [])

    def test_a_search_that_lost_candidates_to_the_machine_is_not_stored(self):
        self.hook(f"{IS_CANDIDATE} && echo 'cc1: No space left on device' && exit 1")
        self.assert_line(self.rebuild(*TUNE).stderr, "untuned", "No space left")
        self.assertEqual(self.results(), [])


class StoredResults(TuningTest):
    def store(self, value):
        self.rebuild(*TUNE, "--tune-time=0")
        self.usual = self.kernel()["binDesc"]
        (path,) = self.results()
        self.store_under(bytes.fromhex(path.parent.name + path.name), value)

    def store_under(self, key, value):
        path = self.cache / "v1/tuning" / key[:1].hex() / key[1:].hex()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"opcache1" + hashlib.sha256(key + value).digest() + value)

    def test_version_1_is_read(self):
        self.store(VERSION_1)
        (planned,) = self.plan(*TUNE)
        result = self.rebuild(*TUNE)
        self.assertEqual(result.compiled, 1)
        self.assert_line(result.stderr, "Add", "1.50x")
        entry = self.kernel()
        self.assertEqual(entry["binDesc"]["kernelName"], planned["name"])
        self.assertGreater(entry["binDesc"]["blockDim"], self.usual["blockDim"])
        self.assert_adds(entry)
        self.assertEqual(self.plan()[0]["name"], self.usual["kernelName"])

    def test_a_result_of_the_first_release_serves_calls_outside_graphs(self):
        report = json.loads(self.rebuild("--json").stdout)
        self.store_under(released_key(report["device"], report["kernels"][0]["key"]), VERSION_1)
        self.assert_line(self.rebuild(*TUNE).stderr, "Add", "1.50x")
        self.assertIn("tuning 1 kernel", self.rebuild(*TUNE, "--tune-time=0",
                                                      "--run-threads=999").stderr)
        self.write_dumps(in_graph(binary("Add"), 1))
        self.assertIn("tuning 1 kernel", self.rebuild(*TUNE, "--tune-time=0").stderr)

    def test_a_result_is_for_its_threads_and_its_cold_inputs(self):
        for threads, cold, searches in ((1, [], True), (3, [], True), (1, [1], True),
                                        (1, [], False), (3, [], False), (1, [1], False)):
            self.write_dumps(in_graph(binary("Add"), 2, cold))
            notes = self.rebuild(*TUNE, "--tune-time=0", f"--run-threads={threads}").stderr
            self.assertEqual(f"tuning 1 kernel on {threads} thread" in notes, searches)

    def test_a_malformed_use_is_ignored(self):
        self.store(VERSION_1)
        for use in (7, {"launches": -1, "cold_inputs": [1]},
                    {"launches": 1, "cold_inputs": [1, 64]}):
            self.write_dumps({**binary("Add"), "graph_use": use})
            self.assertEqual(self.plan(*TUNE)[0]["gain"], 1.5)

    def test_the_budget_keeps_its_abbreviation(self):
        self.assertIn("for up to 0", self.rebuild(*TUNE, "--tu=0").stderr)

    def test_a_value_that_is_no_candidate_is_ignored(self):
        self.store(VERSION_1.replace(b"32768", b"-1"))
        self.rebuild(*TUNE)
        self.assertEqual(self.kernel()["binDesc"]["blockDim"], self.usual["blockDim"])

    def test_an_entry_of_a_search_that_may_never_have_run_is_searched_again(self):
        self.store(b"""{"format_version": 1, "choices": {}, "usual_seconds": 0, "tuned_seconds": 0,
            "complete": false, "budget_seconds": 120}""")
        self.assertIn("tuning 1 kernel ", self.rebuild(*TUNE).stderr)

    def test_another_version_is_searched_again(self):
        self.store(json.dumps({**json.loads(VERSION_1), "format_version": 2}).encode())
        self.assertIn("tuning 1 kernel ", self.rebuild(*TUNE).stderr)
