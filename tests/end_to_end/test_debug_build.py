"""The debug build (-d), against the stand-in for opc."""
import json
import os
import shutil
import signal

from harness import add, call, read_index, tensor
from toolkit import CHIP, ToolkitTest, built_from

SOC = "ascend910b"
START, SUCCESS, FAIL = "debug kernel compile start", "debug compiler success", "debug compiler fail"
ADD, MATMUL = "Add_0a1b_high_performance", "MatMulV2_ND_ND_FP16_9f"


class DebugTest(ToolkitTest):
    def setUp(self):
        super().setUp()
        self.write("debug.cfg", "op_debug_config=ccec_g,oom\n")
        self.built_in = self.toolkit.opp / "built-in/op_impl/ai_core/tbe/kernel"
        self.logs = self.work / "out/debug_compile_log"

    def debug(self, *arguments, soc=CHIP, **options):
        return self.run_program("-d", "debug.cfg", "-v", soc, "-o", "out/debug.run", *arguments,
                                **options)

    def add_dynamic(self, name=ADD, folder="add", soc=SOC, **members):
        """Returns the path of its object."""
        operand = {"name": "x", "dtype": "float16", "format": "ND", "shape": [-2]}
        support = {"implMode": "high_performance", "opMode": "dynamic", "inputs": [operand, None],
                   "outputs": [operand], "deterministic": "ignore",
                   "attrs": [{"name": "limit", "dtype": "int", "value": 2**63 - 1}]}
        self.write(self.built_in / soc / folder / f"{name}.json", {
            "binFileName": name, "kernelName": name, "blockDim": -1, "supportInfo": support,
            **members})
        return self.write(self.built_in / soc / folder / f"{name}.o", "optimised")

    def add_static(self, record):
        """Builds and installs both twins, and returns their index entries."""
        self.write_dumps(record, folder="static")
        self.install(self.build(dumps="static", output="static.run").package, self.toolkit.opp)
        self.toolkit.forget()
        return read_index(self.toolkit.opp)[record["op_type"]]

    def installed(self):
        return self.install("out/debug.run", self.toolkit.opp) / "debug_kernel"

    def config(self, name="binary_info_config.json"):
        return json.loads((self.installed() / "config" / SOC / name).read_text())

    def assert_failed(self, result, *parts):
        self.assertEqual(result.stdout.splitlines(), [START, FAIL])
        self.assert_line(result.stderr, *parts)
        self.assertEqual(list(self.work.glob("out/*.run")), [])


class Usage(DebugTest):
    def assert_refused(self, result, *parts):
        self.assert_line(result.stderr, *parts)
        self.assertEqual((result.stdout, self.toolkit.starts()), ("", []))
        self.assertFalse((self.work / "out").exists())

    def test_kernels_are_named_in_exactly_one_way(self):
        self.assert_refused(self.run_program("-k", ADD, "-v", CHIP, status=2), "-k", "needs -d")
        self.assert_refused(self.debug("-k", ADD, "-p", ".", status=2), "-k and -p")
        self.assert_refused(self.debug(status=2), "-k NAME or -p DIR")
        self.assert_refused(self.run_program("-d", "debug.cfg", "-k", ADD, status=2), "-v")

    def test_options_of_static_builds(self):
        self.assert_refused(self.debug("-k", ADD, "--json", status=2), "--json")
        self.assert_refused(self.debug("-k", ADD, "--shard", "1/2", status=2), "--shard compiles")

    def test_targets_without_a_debug_build(self):
        for soc, part in (("host", "-v host"), ("X86-64-v3", "no debug build"),
                          ("ascend950pr_9599", "Ascend 950")):
            with self.subTest(soc):
                self.assert_refused(self.debug("-k", ADD, soc=soc, status=2), part)

    def test_bad_configurations(self):
        for content, part in (("op_debug_config=oom,ccec_o0", '"ccec_o0"; did you mean ccec_O0'),
                              ("op_debug_config=everything", '"everything"; choose from oom'),
                              ("op_debug_config=\noom", "no debug option"),
                              ("", "no debug option"),
                              ("op_debug_config=ccec_O0,oom", "ccec_O0 cannot")):
            with self.subTest(content):
                self.write("debug.cfg", content)
                self.assert_refused(self.debug("-k", ADD, status=2), "debug.cfg", part)
        os.unlink(self.work / "debug.cfg")
        self.assert_refused(self.debug("-k", ADD, status=2), "debug.cfg", "No such file")

    def test_only_oom_conflicts_with_collection(self):
        self.add_dynamic()
        self.environment["NPU_COLLECT_PATH"] = "collected"
        self.assert_refused(self.debug("-k", ADD, status=2), "debug.cfg", "NPU_COLLECT_PATH")
        self.write("debug.cfg", "op_debug_config=ccec_O0")
        self.debug("-k", ADD)

    def test_only_the_end_of_the_first_line_counts(self):
        self.add_dynamic()
        self.write("debug.cfg", "a=b=dump_cce, check_flag,dump_cce\r\nop_debug_config=wrong\n")
        self.debug("-k", ADD)
        self.assertEqual(self.toolkit.starts()[0]["flags"]["op_debug_config"],
                         "dump_cce,check_flag")

    def test_dry_run_builds_nothing(self):
        self.add_dynamic()
        self.assertEqual(self.debug("-k", ADD, "--dry-run").stdout, f"{ADD} (dynamic)\n")
        self.assertEqual(self.toolkit.starts(), [])
        self.assertFalse((self.work / "out").exists())


class ByName(DebugTest):
    def test_dynamic_kernel(self):
        support = json.loads(self.add_dynamic().with_suffix(".json").read_text())["supportInfo"]
        self.assertEqual(self.debug("-k", ADD).stdout.splitlines(), [START, SUCCESS])
        (start,) = self.toolkit.starts()
        self.assertEqual(start["op_type"], "Add")
        self.assertEqual(start["flags"]["op_mode"], "dynamic")
        self.assertEqual(start["flags"]["op_debug_config"], "ccec_g,oom")
        self.assertEqual(built_from(self.installed() / SOC / "add" / f"{ADD}.o"), {
            **support, "bin_filename": ADD, "impl_mode": "high_performance",
            "built_deterministic": False})

    def test_any_symbol_of_a_dynamic_kernel_finds_it(self):
        self.add_dynamic(MATMUL, "ops_nn/mat_mul", kernelName="unlike_its_file",
                         kernelList=[{"kernelName": f"{MATMUL}_10001"}])
        for name in (MATMUL, f"{MATMUL}_10001", "unlike_its_file"):
            self.debug("-k", name)
        self.assertEqual([(start["op_type"], start["name"]) for start in self.toolkit.starts()],
                         [("MatMul", MATMUL)] * 3)

    def test_unknown_names_and_other_chips(self):
        self.add_dynamic()
        self.add_dynamic(MATMUL, soc="ascend310p")
        for name in ("Add", f"{ADD}_7", MATMUL):
            self.assert_failed(self.debug("-k", name, status=1), f'"{name}"', self.built_in)

    def test_static_kernel_comes_first_and_keeps_its_type_and_keys(self):
        entries = self.add_static(call("MatMulV2", [tensor([8, 8])] * 2, [tensor([8, 8])]))
        (entry,) = (entry for entry in entries if "/d=1" in entry["simplifiedKey"])
        name = entry["binDesc"]["kernelName"]
        self.add_dynamic(name)
        self.act('*=set:workspace:{"size":[8192]}')
        self.debug("-k", name)
        (start,) = self.toolkit.starts()
        self.assertEqual((start["op_type"], start["flags"]["op_mode"]), ("MatMulV2", "static"))
        self.assertEqual(start["flags"]["deterministic"], "true")
        path = f"{SOC}/MatMulV2/{name}.o"
        self.assertEqual(self.config()["MatMulV2"]["staticList"], [
            {**entry, "binPath": path, "binDesc": {**entry["binDesc"], "workspace": [8192]}}])
        self.assertEqual(built_from(self.installed() / path)["bin_filename"], name)

    def test_support_info_made_from_a_dump(self):
        self.act("*=omit:supportInfo")
        name = self.add_static(add())[0]["binDesc"]["kernelName"]
        self.debug("-k", name)
        operand = self.toolkit.starts()[0]["request"]["inputs"][0]
        self.assertEqual((operand["dtype"], operand["paramType"], operand["ori_shape"]),
                         ("float32", "required", [8]))
        self.assertIn("supportInfo",
                      json.loads((self.installed() / SOC / "Add" / f"{name}.json").read_text()))

    def test_built_in_configuration_is_cut_down(self):
        self.add_dynamic()
        ours, other = ({"binPath": f"{SOC}/add/{name}.o"} for name in (ADD, f"{ADD}2"))
        group = {"simplifiedKeyMode": 0, "params": {"inputs": [{"name": "x"}]}}
        listed = {"binInfo": {"jsonFilePath": f"{SOC}/add/{ADD}.json"}}
        for name, content in (("binary_info_config", {
                "Add": {**group, "binaryList": [other, ours]}, "Sub": {"binaryList": [other]}}),
                ("add", {"binList": [listed, other]}), ("sub", {"binList": [other]})):
            self.write(self.built_in / f"config/{SOC}/{name}.json", content)
        self.assertNotIn("no installed index", self.debug("-k", ADD).stderr)
        self.assertEqual(self.config(), {"Add": {**group, "binaryList": [ours]}})
        self.assertEqual(self.config("add.json"), {"binList": [listed]})
        self.assertFalse((self.installed() / f"config/{SOC}/sub.json").exists())

    def test_unlisted_kernel_is_warned_of(self):
        self.add_dynamic()
        self.assert_line(self.debug("-k", ADD).stderr, ADD, "no installed index")


class ByDumps(DebugTest):
    def test_each_kernel_is_built_once(self):
        static = self.add_static(add(4))[0]
        path = self.toolkit.opp / "static_kernel/ai_core" / static["binPath"]
        dynamic = str(self.add_dynamic())
        self.write_dumps(add(4, bin_info=str(path), bin_type=0), add(5, bin_info=dynamic),
                         add(6, bin_info=dynamic))
        self.debug("-p", "dumps")
        self.assertCountEqual(
            [(start["op_type"], start["name"], start["flags"]["op_mode"])
             for start in self.toolkit.starts()],
            [("Add", path.stem, "static"), ("Add", ADD, "dynamic")])
        self.assertEqual(len(list(self.installed().glob(f"{SOC}/*/*.o"))), 2)

    def test_every_unusable_dump_is_named_before_compiling(self):
        bare = str(self.add_dynamic(MATMUL, supportInfo=None))
        self.write_dumps(add(1), add(2, bin_info="/gone/Add_1.o"), add(3, bin_info=bare), "{",
                         add(4, bin_info=str(self.add_dynamic())))
        result = self.debug("-p", "dumps", status=1)
        self.assert_failed(result, "4 dumps")
        for parts in (("0.json", "no bin_info"), ("1.json", "/gone/Add_1.json"),
                      ("2.json", "no supportInfo"), ("3.json",)):
            self.assert_line(result.stderr, *parts)
        self.assertEqual(self.toolkit.starts(), [])

    def test_excluded_types_need_no_kernel(self):
        self.write_dumps(add(bin_info=str(self.add_dynamic())),
                         call("Abs", [tensor([2])], [tensor([2])]))
        self.debug("-p", "dumps", "--exclude", "Abs")
        self.assertEqual([start["name"] for start in self.toolkit.starts()], [ADD])

    def test_one_missing_object_fails_the_run(self):
        self.write_dumps(add(1, bin_info=str(self.add_dynamic())),
                         add(2, bin_info=str(self.add_dynamic(MATMUL))))
        self.use_toolkit("8.1.RC1")
        for action, reason in (("fail:out_of_registers", "out_of_registers"),
                               ("only:.json", "no kernel")):
            self.act(f"MatMul={action}")
            self.assert_failed(self.debug("-p", "dumps", status=1), MATMUL, reason)
            self.assertIn(reason, (self.logs / f"{MATMUL}_compile_error.log").read_text())
            self.assertTrue((self.logs / f"{ADD}_compile_succ.log").exists())


class Files(DebugTest):
    def setUp(self):
        super().setUp()
        self.add_dynamic()

    def test_default_name(self):
        self.run_program("-d", "debug.cfg", "-v", CHIP, "-k", ADD)
        (package,) = self.work.glob("*.run")
        self.assertRegex(package.name, r"^debug_kernel_[0-9_]+\.run$")
        self.assertCountEqual(os.listdir(self.work),
                              ["debug.cfg", package.name, f"{package.stem}_compile_log"])

    def test_installs_and_uninstalls_through_the_environment(self):
        self.debug("-k", ADD)
        self.run_program(program=self.work / "out/debug.run")
        installed = self.toolkit.opp / "debug_kernel"
        self.assertLessEqual({SOC, "config", "scripts", "version.info"}, set(os.listdir(installed)))
        self.run_program(program=installed / "uninstall.sh")
        self.assertFalse(installed.exists())

    def test_what_opc_dumps_is_kept_and_never_stale(self):
        launcher = self.toolkit.bin / "opc"
        plain = shutil.copy(launcher, self.sandbox / "opc")
        self.write_script(launcher, f'mkdir meta; echo source >meta/k.cce; exec "{plain}" "$@"')
        self.debug("-k", ADD)
        dumped = self.logs / "opc" / ADD / "meta/k.cce"
        self.assertEqual(dumped.read_text(), "source\n")
        shutil.copy(plain, launcher)
        self.debug("-k", ADD)
        self.assertFalse(dumped.exists())
        self.assertEqual(len(self.toolkit.starts()), 2, "a debug build is never cached")
        self.assertEqual(os.listdir(self.temporary), [])

    def test_killed_compiler_is_tried_once_more(self):
        self.act("*=signal:KILL")
        self.assert_failed(self.debug("-k", ADD, status=1), ADD)
        self.assertEqual(len(self.toolkit.starts()), 2)
        self.act("*=signal_once:KILL")
        self.debug("-k", ADD)
        self.assertCountEqual(os.listdir(self.logs), ["opc", f"{ADD}_compile_succ.log"])

    def test_a_fault_of_the_machine_is_retried_and_leaves_the_earlier_package(self):
        launcher = self.toolkit.bin / "opc"
        plain = shutil.copy(launcher, self.sandbox / "opc")
        starve = 'touch stale; echo "No space left on device"; exit 1'
        self.write_script(launcher,
                          f'mkdir "{self.sandbox}/once" || exec "{plain}" "$@"; {starve}')
        self.debug("-k", ADD)
        self.assertTrue((self.sandbox / "once").exists())
        self.assertEqual(list(self.logs.rglob("stale")), [])
        earlier = (self.work / "out/debug.run").read_bytes()

        self.write_script(launcher, starve)
        result = self.debug("-k", ADD, status=1)
        self.assertEqual(result.stdout.splitlines(), [START, FAIL])
        self.assert_line(result.stderr, "the machine failed", ADD, "for want of")
        self.assertEqual((self.work / "out/debug.run").read_bytes(), earlier)
        self.assertEqual(os.listdir(self.temporary), [])

    def test_interrupt_leaves_nothing(self):
        self.act("*=hang")
        process = self.start("-d", "debug.cfg", "-v", CHIP, "-k", ADD)
        (hung,) = self.toolkit.wait_for("hang")
        process.terminate()
        self.assertNotIn(SUCCESS, self.finish(process, -signal.SIGTERM).stdout)
        self.assertEqual(os.listdir(self.work), ["debug.cfg"])
        self.assertEqual(os.listdir(self.temporary), [])
        self.assertRaises(ProcessLookupError, os.kill, hung["pid"], 0)
