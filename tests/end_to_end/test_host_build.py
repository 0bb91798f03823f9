"""From dumps to installed kernels, with the system's C compiler."""
import ctypes
import json
import os
import platform
import shlex
import signal
import time
import unittest

from harness import (PATIENCE, ProgramTest, add, attribute, call, call_9, read_index, read_keys,
                     tensor, view)


def floats(values):
    return (ctypes.c_float * len(values))(*values)


class BuildTest(ProgramTest):
    def compiler(self, before):
        """The environment for a $CC that runs some shell before each real compilation."""
        script = self.write_script("wrapped cc", f"""
shared={shlex.quote(str(self.work))}
if [ -f kernel.c ]; then
{before}
fi
exec cc "$@"
""")
        return {"CC": script}

    def outcomes(self, *arguments, **options):
        """{dump: outcome}"""
        report = json.loads(self.build("--json", *arguments, **options).stdout)
        return {os.path.basename(source): kernel["outcome"]
                for kernel in report["kernels"] for source in kernel["sources"]}


class Kernels(BuildTest):
    def launch(self, root, entry, *arrays):
        description = entry["binDesc"]
        library = ctypes.CDLL(str(root / "static_kernel/ai_core" / entry["binPath"]))
        arguments = (ctypes.c_void_p * len(arrays))(*map(ctypes.addressof, arrays))
        scratch = ctypes.create_string_buffer(sum(description["workspace"]) + 64)
        aligned = ctypes.c_void_p(-(-ctypes.addressof(scratch) // 64) * 64)
        for block in reversed(range(description["blockDim"])):
            self.assertEqual(library[description["kernelName"]](arguments, aligned, block), 0)

    def test_an_installed_kernel_computes(self):
        self.write_dumps(call_9("Sub", [view([3, 37]), view([37], stride=[2], offset=1)],
                                [view([3, 37])]))
        root = self.install(self.build().package)
        entries = read_index(root)["Sub"]
        self.assertEqual(sorted(entry["simplifiedKeyWithPlatform"] for entry in entries), [
            f"Sub/d={twin},p=0/0,2,(3,25),(),0/0,2,(25),(2),1/0,2,(3,25),(),0/"
            f"/dl={twin}/platform_20_40" for twin in (0, 1)])
        for entry in entries:
            self.assertRegex(entry["binDesc"]["kernelName"], r"^static_kernel_Sub_[0-9a-f]+_d[01]$")
            result = floats([0] * 111)
            self.launch(root, entry, floats(range(111)), floats(range(74)), result)
            self.assertEqual(list(result), [i - (i % 37 * 2 + 1) for i in range(111)])

    def test_text_from_a_dump_reaches_no_source_or_path(self):
        record = add(impl_mode='*/\n#error MARKER "')
        record["inputs"][0]["name"] = "../MARKER\n#error"
        self.write("dumps/MARKER $(x).json", record)
        package = self.build(env=self.compiler('cp kernel.c "$shared"')).package
        self.assertNotIn("MARKER", (self.work / "kernel.c").read_text())
        self.assertEqual(list(self.install(package).rglob("*MARKER*")), [])

    def test_an_ascend_name_never_falls_back_to_the_host(self):
        self.write_dumps(add())
        self.assertFalse(self.build(soc="Ascend910B3", status=2).package.exists())

    @unittest.skipUnless(platform.machine() == "x86_64", "needs a compiler for x86-64")
    def test_the_level_is_the_packages_soc(self):
        self.write_dumps(add())
        root = self.install(self.build(soc="x86-64-v2").package)
        self.assertEqual([index.parent.name for index in root.glob("*/ai_core/config/*/*.json")],
                         ["x86-64-v2"])


class Reproducibility(BuildTest):
    def test_the_same_calls_give_the_same_bytes(self):
        calls = [add(1), add(2), add(3, "float16")]
        self.write_dumps(*calls)
        self.write_dumps(*({**record, "bin_info": "/x.o", "bin_type": 0} for record in calls[::-1]),
                         json.dumps(calls[0], sort_keys=True), folder="other place/1234_debug")
        first = self.build("-j", 1).package.read_bytes()
        self.assertEqual(self.build("-j", 2).package.read_bytes(), first)
        elsewhere = {"OP_COMPILER_CACHE_DIR": self.sandbox / "cold", "TMPDIR": self.home,
                     "TZ": "Asia/Tokyo"}
        second = self.build("-j", 128, dumps=self.work / "other place", output="b/package.run",
                            env=elsewhere, preexec_fn=lambda: os.umask(0o077))
        self.assertEqual(second.package.read_bytes(), first)


class Omissions(BuildTest):
    def test_each_bad_dump_costs_only_itself(self):
        self.write_dumps(add(), "{", call("Custom", [tensor([1])], []),
                         call("Add", [tensor([2]), tensor([3])], [tensor([3])]))
        result = self.build()
        for number, cause in ((1, "cut short"), (2, "unsupported"), (3, "invalid")):
            self.assert_line(result.stderr, f"dumps/{number}.json", cause)
        self.assert_line(result.stdout, "[summary] 2/", "package_compile_log/summary.txt")
        self.assertTrue((self.work / "out/package_compile_log/summary.txt").is_file())
        self.assertEqual(len(read_keys(self.install(result.package))), 2)

    def test_strict_leaves_no_package(self):
        for bad in ("{", call("Custom", [tensor([1])], [])):
            self.write_dumps(add(), bad)
            result = self.build("--strict", status=1)
            self.assertEqual(result.stdout.splitlines()[-1],
                             "[op_compiler] static kernel compile fail")
            self.assertFalse(result.package.exists())

    def test_calls_that_share_a_key_are_left_out_and_both_named(self):
        reshaped = add(4)
        reshaped["inputs"][0]["origin_shape"] = [2, 2]
        self.write_dumps(add(4), reshaped, add(5), add(5, extra_params={"group": 1}), add(6))
        result = self.build()
        self.assert_line(result.stderr, "dumps/0.json", "dumps/1.json")
        self.assert_line(result.stderr, "dumps/2.json", "dumps/3.json")
        self.assertEqual([key[-4:] for key in read_keys(self.install(result.package))],
                         ["(6)/"] * 2)

    def test_a_dump_of_each_twin_gives_each_key_once(self):
        self.write_dumps(add(), add(deterministic="true"))
        keys = read_keys(self.install(self.build("--strict").package))
        self.assertEqual([key[:7] for key in keys], ["Add/d=0", "Add/d=1"])

    def test_tune_mode_is_merged_over_copies(self):
        self.write_dumps(add(1, tune_mode="tune"), add(1), add(2, tune_mode="tune"))
        self.assertEqual(self.outcomes("--dry-run"),
                         {"0.json": "planned", "1.json": "planned", "2.json": "skipped"})

    def test_a_key_past_the_limit_is_refused(self):
        self.write_dumps(add(), add(attrs=[attribute("a", "list_int", [0] * 1024)]))
        self.assert_line(self.build("--dry-run").stderr, "dumps/1.json", "limit of 8192")


class Compilers(BuildTest):
    def test_a_missing_compiler_is_a_wrong_environment(self):
        self.write_dumps(add())
        self.assert_line(self.build(env={"CC": "absent-cc"}, status=2).stderr, "absent-cc", "CC")

    def test_a_failed_kernel_costs_only_itself(self):
        self.write_dumps(add(), {**add(), "op_type": "Mul"})
        env = self.compiler("grep -q _Mul_ kernel.c && echo 'error: no luck' && exit 3")
        result = self.build(env=env)
        self.assert_line(result.stderr, "dumps/1.json", "status 3", "no luck")
        self.assertNotIn("no luck", result.stdout)
        self.assertEqual(list(read_index(self.install(result.package))), ["Add"])
        strict = self.build("--strict", env=env, output="strict.run", status=1)
        self.assertFalse(strict.package.exists())

    def test_a_failed_build_says_why_and_keeps_the_old_package(self):
        self.write_dumps(add())
        old = self.write("out/package.run", "old")
        for action, cause in (("kill -KILL $$", "signal 9"), ("exit 0", "")):
            result = self.build(env=self.compiler(action), status=1)
            self.assert_line(result.stderr, "dumps/0.json", "failed", cause)
            self.assertEqual((old.read_text(), os.listdir(self.temporary)), ("old", []))

    def test_copies_and_twins_are_compiled_once_and_quietly(self):
        self.write_dumps(add(1), add(1, bin_type=0), add(1, deterministic="true"), add(2))
        result = self.build(env=self.compiler('echo >> "$shared/runs"; echo noise; echo noise >&2'))
        self.assertEqual((self.work / "runs").read_text(), "\n\n")
        self.assertNotIn("noise", result.stdout + result.stderr)
        self.assertEqual(os.listdir(self.temporary), [])
        self.assertEqual(os.listdir(self.work / "out"), ["package.run"])

    def test_j_1_runs_one_compiler_at_a_time(self):
        self.write_dumps(add(1), add(2), add(3))
        env = self.compiler('mkdir "$shared/busy" && cc "$@" && exec rmdir "$shared/busy"; exit 1')
        self.assertEqual(set(self.outcomes("-j", 1, env=env).values()), {"compiled"})

    def test_j_2_runs_two(self):
        if len(os.sched_getaffinity(0)) < 2:
            self.skipTest("needs two processors")
        self.write_dumps(add(1), add(2))
        os.mkfifo(self.work / "meeting")
        env = self.compiler('if mkdir "$shared/first"; then read -r _ < "$shared/meeting"\n'
                            'else echo > "$shared/meeting"; fi')
        self.assertEqual(set(self.outcomes("-j", 2, env=env).values()), {"compiled"})

    def test_an_interrupt_leaves_no_compiler_and_no_file(self):
        self.write_dumps(add())
        env = self.compiler('echo $$ > pid; mv pid "$shared"; exec sleep 600')
        process = self.start("-p", "dumps", "-v", "host", "-o", "out/", env=env)
        deadline = time.monotonic() + PATIENCE
        while not (self.work / "pid").exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        process.terminate()
        self.finish(process, status=-signal.SIGTERM)
        self.assertFalse(os.path.exists(f"/proc/{int((self.work / 'pid').read_text())}"))
        self.assertEqual(os.listdir(self.temporary) + os.listdir(self.work / "out"), [])


if __name__ == "__main__":
    unittest.main()
