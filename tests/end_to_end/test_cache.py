"""The kernel cache: what hits, what misses, and what it survives."""
import os
import shutil
import signal
import time

from backends import OnCann, OnHost
from harness import ProgramTest, add


def append(path, text="# changed\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write(text)


class CacheTests:
    def test_a_hit_gives_the_bytes_of_a_compile(self):
        self.write_adds(2)
        uncached = self.rebuild("--no-cache")
        self.assertFalse(self.cache.exists())
        cold, warm = self.rebuild(), self.rebuild()
        self.assertEqual((uncached.compiled, cold.compiled, warm.compiled), (2, 2, 0))
        self.assertEqual({cold.bytes, warm.bytes}, {uncached.bytes})
        self.assertEqual(self.rebuild("--no-cache").compiled, 2)

    def test_only_a_new_shape_is_compiled_and_a_dry_run_names_it(self):
        self.write_adds(1)
        self.rebuild()
        self.write("moved/old.json", add(8))
        self.write("moved/new.json", add(9))
        before = {path: path.stat().st_mtime_ns for path in self.cache.rglob("*")}
        shown = self.rebuild("--dry-run", dumps="moved")
        self.assert_line(shown.stdout, "compile ", "new.json")
        self.assert_line(shown.stdout, "cached ", "old.json")
        self.assertEqual(shown.compiled, 0)
        self.assertEqual({path: path.stat().st_mtime_ns for path in self.cache.rglob("*")}, before)
        self.assertEqual(self.rebuild(dumps="moved").compiled, 1)

    def test_the_compiler_counts_by_content(self):
        self.write_adds(1)
        self.rebuild()
        os.utime(self.compiler, (1, 1))
        self.assertEqual(self.rebuild().compiled, 0)
        append(self.compiler)
        self.assertEqual(self.rebuild().compiled, 1)

    def test_options_put_a_variable_in_or_leave_it_out(self):
        self.write_adds(1)
        self.rebuild()
        for options, env, outcome in (
                ([], {"MY_KNOB": 1}, "cached"),
                (["--key-env=A,MY_KNOB"], {"MY_KNOB": 1}, "planned"),
                ([], {"MY_KNOB": 1, "OP_COMPILER_KEY_ENV": "MY_*"}, "planned"),
                (["--key-env=MY_*"], {"MY_TOKEN": 1}, "cached"),
                (["--key-env=MY_TOKEN"], {"MY_TOKEN": 1}, "planned"),
                (["--key-env=MY_KNOB", "--ignore-env=MY_*"], {"MY_KNOB": 1}, "cached"),
                ([], {"LD_RUN_PATH": "/a"}, "planned"),
                (["--ignore-env=LD_RUN_PATH"], {"LD_RUN_PATH": "/a"}, "cached")):
            self.assertEqual(self.plan(*options, env=env)[0]["outcome"], outcome, (options, env))

    def test_a_miss_names_what_changed_but_no_value(self):
        self.environment["OP_COMPILER_KEY_ENV"] = "MY_*"
        self.write_adds(1)
        self.assertNotIn("toolchain", self.rebuild(env={"MY_A": "hush1", "MY_B": 1}).stderr)
        said = self.rebuild(env={"MY_A": "hush2", "MY_C": 1}).stderr
        self.assert_line(said, "MY_A changed, MY_C is new, MY_B is gone")
        self.assertNotIn("hush", said)
        self.write_adds(2)
        self.assertNotIn("toolchain", self.rebuild(env={"MY_A": "hush1", "MY_B": 1}).stderr)

    def test_explanations_differ_only_where_the_keys_do(self):
        command = ("cache", "--explain", "-v", self.SOC, "--key-env", "MY_KNOB")
        one, two = (self.run_program(*command, env={"MY_KNOB": value, "MY_POD": value}).stdout
                    for value in ("hush1", "hush2"))
        differing = set(one.splitlines()) - set(two.splitlines())
        self.assertEqual({line.split()[0] for line in differing}, {"MY_KNOB", "fingerprint"})
        self.assertNotIn("hush", one)
        self.assertFalse(self.cache.exists())
        shown = self.run_json(*command, env={"MY_KNOB": "hush1"})
        self.assertEqual([*map(" ".join, shown["parts"].items()),
                          f"fingerprint {shown['fingerprint']}"], one.splitlines())

    def test_damage_is_a_miss_and_is_mended(self):
        self.write_adds(3)
        sound = self.rebuild().bytes
        cut, flipped, swapped = self.entries()
        content = flipped.read_bytes()
        swapped.write_bytes(content)
        flipped.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
        os.truncate(cut, 100)
        (self.cache / "v1/state").write_bytes(b"\xff" * 300)
        mended = self.rebuild()
        self.assertEqual((mended.compiled, mended.bytes), (3, sound))
        self.assertEqual(self.rebuild().compiled, 0)

    def test_a_cache_that_cannot_be_written_costs_one_warning(self):
        self.write_adds(1)
        self.rebuild()
        # Permissions would not stop root.
        (self.cache / "v1/drafts").rmdir()
        (self.cache / "v1/drafts").touch()
        self.write_adds(3)
        result = self.rebuild()
        self.assertEqual(result.compiled, 2)
        self.assertEqual(result.stderr.count("cannot take new entries"), 1)
        self.assertIn("not all in the cache", self.rebuild("--shard", "0/1", status=1).stderr)

    def test_a_failure_is_not_cached(self):
        self.write_adds(1)
        self.rebuild(env={"HOOK": "exit 1"}, status=1)
        self.assertEqual(self.entries(), [])
        self.assertEqual(self.rebuild().compiled, 1)

    def test_clearing_spares_a_running_build(self):
        self.hold_from(3)
        self.write_adds(1)
        self.rebuild()
        self.write_adds(3)
        build = self.start_build("-j", 1)
        self.wait_for_compiles(3)
        self.run_program("cache", "--clear")
        self.release()
        self.finish(build)
        package = (self.work / "out/package.run").read_bytes()
        again = self.rebuild()
        self.assertEqual((again.compiled, again.bytes), (2, package))

    def test_processes_compile_each_kernel_once_between_them(self):
        self.write_adds(4)
        self.hold_from(1)
        builds = [self.start_build("-j", 1, output=f"{rank}/package.run") for rank in range(3)]
        self.wait_for_compiles(3)
        self.release()
        for build in builds:
            self.finish(build)
        self.assertEqual(len(self.compiles()), 4)
        self.assertEqual(len({path.read_bytes() for path in self.work.glob("?/package.run")}), 1)

    def test_a_killed_process_blocks_nobody(self):
        self.write_adds(2)
        self.hold_from(1)
        first = self.start_build("-j", 1)
        self.wait_for_compiles(1)
        second = self.start_build("-j", 1, env={"HOOK": None})
        self.wait_for_compiles(2)
        first.kill()
        self.assertIn("2/2", self.finish(second).stdout)

    def test_shards_split_evenly_and_a_last_run_makes_up_for_a_lost_one(self):
        self.write_adds(5)
        self.write_dumps(*(add(12 - number) for number in range(5)), folder="reversed")
        shares = [self.rebuild("--shard", "0/3"), self.rebuild("--shard", "2/3", dumps="reversed")]
        self.assertEqual([(share.compiled, share.bytes) for share in shares],
                         [(2, None), (1, None)])
        self.assertEqual(self.rebuild("--shard", "0/3", dumps="reversed").compiled, 0)
        self.assertEqual(self.rebuild("--shard", "8/9").compiled, 0)
        last = self.rebuild()
        self.assertEqual((last.compiled, last.bytes), (2, self.rebuild("--no-cache").bytes))


class HostCacheTest(CacheTests, OnHost):
    def test_the_key_covers_flags_and_the_environment(self):
        self.write_adds(1)
        self.rebuild()
        for change, outcome in (({"CC": f"{self.compiler} -DOTHER"}, "planned"),
                                ({"CPATH": self.home}, "planned"), ({"RANK": 3}, "cached")):
            with self.subTest(change):
                self.assertEqual(self.plan(env=change)[0]["outcome"], outcome)

    def test_the_key_covers_a_cross_linker(self):
        machine, level = (("aarch64", "armv8-a") if os.uname().machine == "x86_64"
                          else ("x86_64", "x86-64-v3"))
        self.write_adds(1)
        linker = self.write_script(f"bin/{machine}-linux-gnu-ld", "")
        # Whatever the target, a native object will do.
        self.compiler.write_text('#!/bin/sh\n[ "$1" = -v ] || cp /bin/true "$(echo "$@" | '
                                 'sed "s/.* -o //; s/ .*//")"\n')
        self.environment["PATH"] = f"{linker.parent}{os.pathsep}{self.environment['PATH']}"
        self.rebuild("-v", level)
        self.assertEqual(self.plan("-v", level)[0]["outcome"], "cached")
        append(linker)
        self.assertEqual(self.plan("-v", level)[0]["outcome"], "planned")


class CannCacheTest(CacheTests, OnCann):
    def outcome(self, *arguments, **options):
        return self.plan(*arguments, **options)[0]["outcome"]

    def test_the_key_covers_options_and_variables(self):
        self.write_adds(1)
        self.rebuild()
        for options in (["-v", "Ascend910B1"], ["--enable_super_kernel"], ["-m", "tune"]):
            self.assertEqual(self.outcome(*options), "planned", options)
        for name in ("HI_PYTHON", "PYTHONHOME", "LD_PRELOAD", "ASCENDC_SUPPORT_X", "TBE_X"):
            self.assertEqual(self.outcome(env={name: "/other"}), "planned", name)
        for name in ("ASCEND_DEVICE_ID", "ASCEND_RT_VISIBLE_DEVICES", "ASCEND_GLOBAL_LOG_LEVEL",
                     "ASCEND_SLOG_PRINT_TO_STDOUT", "RANK"):
            self.assertEqual(self.outcome("-j", 3, env={name: 1}), "cached", name)

    def test_the_key_covers_sources_and_the_bank(self):
        self.write_adds(1)
        self.environment["ASCEND_CUSTOM_OPP_PATH"] = f"{self.home}/first:{self.home}/second"
        opp = self.toolkit.opp
        tbe = opp / "built-in/op_impl/ai_core/tbe"
        self.rebuild()
        for path in (opp / "version.info", tbe / "impl/add.py", opp / "vendors/config.ini",
                     opp / "vendors/mine/add.cpp", self.home / "second/add.py",
                     self.home / "Ascend/latest/data/aoe/custom/op/bank.json"):
            append(path)
            self.assertEqual(self.rebuild().compiled, 1, path)
        for name, file in (("ASCEND_CACHE_PATH", "aoe_data/bank"), ("TUNE_BANK_PATH", "bank")):
            self.environment[name] = self.home / name
            self.rebuild()
            append(self.home / name / file, name)
            self.assertEqual(self.rebuild().compiled, 1, name)
        for path in (tbe / "impl/__pycache__/add.pyc", opp / "static_kernel/config.ini"):
            append(path)
            self.assertEqual(self.rebuild().compiled, 0, path)

    def test_a_variable_counts_if_the_toolkit_spells_it(self):
        self.write_adds(1)
        append(self.toolkit.opp / "built-in/add.py", "environ['my_knob'], 'PWD', 'HUB_TOKEN'")
        append(self.toolkit.root / "lib64/libtiling.so", "\0NO_SPLIT_K\0")
        self.rebuild()
        for name in ("my_knob", "NO_SPLIT_K"):
            self.assertEqual(self.outcome(env={name: 1}), "planned", name)
        others = dict.fromkeys(("MY_JOB_ID", "HOOK", "NO_SPLIT", "PWD", "HUB_TOKEN"), ":")
        self.assertEqual(self.outcome(env=others), "cached")

        append(self.toolkit.opp / "built-in/add.py", "getenv('MY_JOB_ID')")
        self.rebuild()
        self.assertEqual(self.outcome(env=others), "planned")

    def test_a_search_folder_counts_if_the_compiler_loads_from_it(self):
        self.write_adds(1)
        append(self.toolkit.opp / "built-in/add.py", "import os, sympy\n")
        self.rebuild()
        job = self.home / "job-7"
        env = dict.fromkeys(("PYTHONPATH", "LD_LIBRARY_PATH", "TVM_LIBRARY_PATH"), f"{job}:/none")
        append(job / "serve.py")
        self.assertEqual(self.outcome(env=env), "cached")
        for name in ("sympy.py", "libtvm.so"):
            append(job / name)
            self.assertEqual(self.outcome(env=env), "planned", name)
            self.assertEqual(self.outcome("--ignore-env", ",".join(env), env=env), "cached", name)
            (job / name).unlink()

    def test_an_edit_that_keeps_size_and_time_is_seen(self):
        self.write_adds(1)
        source = self.toolkit.opp / "built-in/add.py"
        source.write_text("one")
        os.utime(source, (1, 1))
        time.sleep(0.05)  # the hash of a newer file is not remembered
        self.rebuild()
        source.write_text("two")
        os.utime(source, (1, 1))
        self.assertEqual(self.outcome(), "planned")

    def test_a_link_moved_between_two_versions_is_seen(self):
        self.write_adds(1)
        vendors = self.toolkit.opp / "vendors"
        for version in ("a1", "a2"):
            append(vendors / version / "add.py", version)
        for version, compiled in (("a1", 1), ("a2", 1), ("a1", 0)):
            (vendors / "current").symlink_to(version)
            self.assertEqual(self.rebuild().compiled, compiled, version)
            (vendors / "current").unlink()

    def test_a_copy_of_the_toolkit_elsewhere_hits(self):
        self.write_adds(1)
        append(self.toolkit.opp / "built-in/add.py")
        self.rebuild(env={"PYTHONPATH": self.toolkit.root / "python"})
        copy = shutil.copytree(self.toolkit.root, self.sandbox / "node" / self.RELEASE)
        moved = {name: value.replace(str(self.toolkit.root), str(copy))
                 for name, value in self.environment.items()}
        self.assertEqual(self.outcome(env={**moved, "PYTHONPATH": copy / "python"}), "cached")

    def test_the_cap_evicts_the_least_recently_used(self):
        self.write_adds(3)
        self.rebuild()
        for entry in self.entries():
            os.utime(entry, (1, 1))
        self.write_dumps(add(9), folder="recent")
        cap = self.run_json("cache")["size_bytes"] - self.entries()[0].stat().st_size * 3 // 2
        self.rebuild("--cache-size", cap, dumps="recent")
        self.assertLessEqual(self.run_json("cache")["size_bytes"], cap)
        self.assertEqual([kernel["sources"] for kernel in self.plan()
                          if kernel["outcome"] == "cached"], [["dumps/1.json"]])

    def test_the_command_shows_trims_and_clears(self):
        self.write_adds(2)
        for _ in range(4):
            self.rebuild()
        shown = self.run_json("cache")
        self.assertEqual([shown[name] for name in ("kernels", "hits", "misses", "hit_rate")],
                         [2, 6, 2, 0.75])
        self.assertEqual(shown["size_bytes"],
                         sum(path.stat().st_size for path in self.cache.glob("v1/*/*/*")))
        self.assert_line(self.run_program("cache").stdout, "hit rate", "75.0%")
        cap = ("--cache-size", shown["size_bytes"] - 1)
        self.assertEqual(self.run_json("cache", *cap)["evicted"], 0)
        self.assertEqual(self.run_json("cache", "--trim", *cap)["evicted"], 1)
        append(self.cache / "v1/kernels/mine.txt")
        cleared = self.run_json("cache", "--clear")
        self.assertEqual([cleared[name] for name in ("kernels", "size_bytes", "hits")], [0, 0, 0])
        self.assertTrue((self.cache / "v1/kernels/mine.txt").exists())

    def test_the_default_folder(self):
        self.write_adds(1)
        for base, folder in ((None, self.home / ".cache"), (self.home / "x", self.home / "x")):
            self.rebuild(env={"OP_COMPILER_CACHE_DIR": None, "XDG_CACHE_HOME": base})
            self.assertEqual(len(list(folder.glob("op_compiler/v1/kernels/*/*"))), 1)
        homeless = self.rebuild(env={"OP_COMPILER_CACHE_DIR": None, "HOME": None})
        self.assertIn("nothing is cached", homeless.stderr)

    def test_a_stopped_process_blocks_only_for_the_timeout(self):
        self.write_adds(1)
        self.hold_from(1)
        stopped = self.start_build()
        self.wait_for_compiles(1)
        stopped.send_signal(signal.SIGSTOP)
        self.assertEqual(self.rebuild("--timeout", 0.2, env={"HOOK": "exit 1"}, status=1).compiled,
                         1)


class UsageTest(ProgramTest):
    def test_looking_at_a_missing_cache_creates_nothing(self):
        for options in ([], ["--trim"], ["--clear"]):
            self.assertEqual(self.run_json("cache", *options)["size_bytes"], 0)
        self.assertFalse(self.cache.exists())

    def test_explaining_needs_a_chip_and_removes_nothing(self):
        for options in ("--explain", "-v host", "--explain -v host --clear"):
            self.assertIn("--explain", self.run_program("cache", *options.split(), status=2).stderr)

    def test_wrong_values_are_refused(self):
        self.write_dumps(add())
        for options in ("--shard=2/2", "--shard=0/0", "--shard=-1/2", "--shard=1", "--timeout=-1",
                        "--shard=0/2 --no-cache", "--cache-size=big", "--max-memory=1X"):
            self.assertIn(options.partition("=")[0], self.build(*options.split(), status=2).stderr)
