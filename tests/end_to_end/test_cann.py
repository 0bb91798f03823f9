"""The CANN backend: finding the toolkit, and what opc and aoe are asked to do."""
import json
import re
import shutil
from pathlib import Path

from harness import add, attribute, call, call_9, constant, tensor, view
from toolkit import CHIP, ToolkitTest, built_from

COMMON_FLAGS = {"input_param", "output", "op_mode", "soc_version", "log", "deterministic"}
SUPER_KERNEL_FLAG = "op_relocatable_kernel_binary"


def relu(**fields):
    return call_9("Relu", [view([4])], [view([4])], **fields)


def settings_of(start):
    return [(setting["key"], setting["value"]) for setting in start["request"]["extra_settings"]]


class CannTest(ToolkitTest):
    def setUp(self):
        super().setUp()
        self.environment["OP_COMPILER_NO_CACHE"] = "1"

    def only_start(self, *arguments, **options):
        """Builds the one dump for its own determinism."""
        self.toolkit.forget()
        self.result = self.build("-f", "true", *arguments, **options)
        (start,) = self.toolkit.starts()
        return start


class FindingTheToolkit(CannTest):
    def setUp(self):
        super().setUp()
        self.write_dumps(add())

    def assert_advice(self, env):
        result = self.build(status=2, env=env)
        self.assert_line(result.stderr, "set_env.sh", "-v host")
        self.assertEqual((result.stdout, self.list_folder(".")), ("", ["dumps"]))

    def test_no_toolkit(self):
        self.assert_advice({"ASCEND_OPP_PATH": None, "ASCEND_HOME_PATH": None})
        self.assert_advice({"ASCEND_OPP_PATH": self.sandbox / "gone"})

    def test_no_opc(self):
        (self.toolkit.bin / "opc").unlink()
        self.assert_advice({"PATH": self.toolkit.bin})

    def test_no_platform_files(self):
        shutil.rmtree(self.toolkit.platforms)
        self.assert_advice({})

    def test_the_root_is_above_the_real_path_of_opp(self):
        (self.sandbox / "link").symlink_to(self.toolkit.opp)
        self.only_start(env={"ASCEND_OPP_PATH": "../link", "ASCEND_HOME_PATH": None})

    def test_a_private_opp_takes_its_chips_from_the_home_path(self):
        shutil.copytree(self.toolkit.opp, self.work / "private/opp")
        start = self.only_start(env={"ASCEND_OPP_PATH": "private/opp"})
        seen = Path(start["folder"], start["environment"]["ASCEND_OPP_PATH"])
        self.assertEqual(seen, self.work / "private/opp")

    def test_chips_come_from_the_platform_files_in_any_case(self):
        (self.toolkit.platforms / "new.ini").write_text(
            "[SoCInfo]\r\nx=1\r\n[version]\r\nsoc_VERSION = Ascend999Z\r\n"
            "short_soc_version=Ascend999\r\n")
        for typed, chip, soc in (("ascend910b3", CHIP, "ascend910b"),
                                 ("Ascend910B", "Ascend910B", "ascend910"),
                                 ("ASCEND999Z", "Ascend999Z", "ascend999")):
            with self.subTest(typed):
                self.assertEqual(self.only_start(soc=typed)["flags"]["soc_version"], chip)
                (entry,) = self.install_entries(self.result.package)
                self.assertTrue(entry["binPath"].startswith(f"package/{soc}/Add/"))

    def test_a_near_miss_gets_a_suggestion_and_a_far_one_the_list(self):
        self.assert_line(self.build(soc="Ascend310P4", status=2).stderr, "mean -v Ascend310P3")
        self.assert_line(self.build(soc="gpu", status=2).stderr, "host", CHIP, "Ascend310P3")


class RunningOpc(CannTest):
    def test_the_call_is_converted(self):
        laid_out = view([1, 1, 16, 16], format="FRACTAL_NZ", origin_shape=[3, 5])
        extra = {"group": {"rank_size": 8}}
        self.write_dumps(call_9(
            "Novel", [laid_out, None, constant([2**63 - 1]), [view([2]), None]], [view([2])],
            [attribute("scale", "float", 0.5)], impl_mode="high_precision", extra_params=extra,
            bin_filename="mine", bin_info="/old.o", unheard_of=1))
        start = self.only_start()
        request = start["request"]
        first, absent, values, members = request["inputs"]
        self.assertEqual(first, {
            "name": "x0", "index": 0, "paramType": "required", "dtype": "float32",
            "shape": [1, 1, 16, 16], "format": "FRACTAL_NZ", "ori_shape": [3, 5],
            "ori_format": "ND", "is_view": True, "stride": [], "offset": 0, "value_depend": False})
        self.assertEqual((absent, members[0]["dtype"], members[1]), (None, "float32", None))
        self.assertEqual(values["const_value"], [2**63 - 1])
        self.assertEqual(request["attrs"], [{**attribute("scale", "float32", 0.5), "index": 0}])
        self.assertEqual((start["op_type"], request["impl_mode"], request["extra_params"]),
                         ("Novel", "high_precision", extra))
        self.assertRegex(request["bin_filename"], r"^static_kernel_Novel_[0-9a-f]+_d0$")
        self.assertFalse({"op_type", "platform_info", "bin_info", "unheard_of"} & set(request))

    def test_each_release_gets_only_its_flags(self):
        self.write_dumps(relu())
        for release, more in (("8.1.RC1", set()), ("8.5.0", set()),
                              ("9.1.0", {"debug_dir", "aicore_num"})):
            with self.subTest(release):
                self.use_toolkit(release)
                flags = self.only_start()["flags"]
                self.assertEqual(set(flags), COMMON_FLAGS | more)
                self.assertEqual((flags["op_mode"], flags["log"]), ("static", "error"))

    def test_the_debug_level_reaches_opc_and_keeps_the_logs(self):
        self.write_dumps(add())
        start = self.only_start("-l", "DEBUG")
        self.assertEqual(start["flags"]["log"], "debug")
        self.assertNotIn("op_debug_config", start["flags"])
        self.assertNotIn("[summary]", self.result.stdout)
        self.assertEqual(self.list_folder("out/package_compile_log"),
                         [start["name"] + "_compile_succ.log", "summary.txt"])

    def test_each_run_has_a_fresh_scratch_folder_that_is_then_removed(self):
        self.use_toolkit("8.1.RC1")
        self.write_dumps(add(1), add(2))
        self.build()
        starts = self.toolkit.starts()
        self.assertEqual(len({start["folder"] for start in starts}), 4)
        for start in starts:
            self.assertIn(self.temporary, Path(start["folder"]).parents)
            self.assertEqual([name for name in start["found"] if name.startswith("kernel_meta")],
                             ["kernel_meta_" + start["name"]])
        self.assertEqual(self.list_folder(self.temporary), [])
        self.assertEqual(self.list_folder("."), ["dumps", "out"])

    def test_paths_reach_opc_without_a_shell(self):
        scratch = self.sandbox / "a b;$x'"
        scratch.mkdir()
        self.write_dumps(add(), folder="my dumps")
        start = self.only_start(dumps="my dumps", output="my out/p.run", env={"TMPDIR": scratch})
        self.assertIn(scratch, Path(start["flags"]["output"]).parents)

    def test_both_twins_unless_f_true(self):
        self.write_dumps(add(1), add(2, deterministic="true"))
        for arguments, expected in (((), {(1, "0"), (1, "1"), (2, "0"), (2, "1")}),
                                    (("-f", "true"), {(1, "0"), (2, "1")})):
            found = set()
            for entry in self.install_entries(self.build(*arguments).package):
                request, twin = built_from(entry["object"]), entry["simplifiedKey"][len("Add/d=")]
                self.assertEqual(request["deterministic"], json.dumps(twin == "1"))
                self.assertTrue(entry["binPath"].endswith(f"_d{twin}.o"))
                found.add((request["inputs"][0]["shape"][0], twin))
            self.assertEqual(found, expected)

    def test_the_vendors_skip_rules(self):
        def of_type(op_type, **fields):
            return call(op_type, [tensor([1])], [tensor([1])], **fields)
        self.write_dumps(of_type("FlashAttentionScore"), of_type("FlashAttentionScoreGrad"),
                         of_type("TuneOnly", tune_mode="tune"), of_type("FlashAttention"),
                         of_type("Static", tune_mode="static_kernel"))
        result = self.build("--strict")
        self.assertEqual({start["op_type"] for start in self.toolkit.starts()},
                         {"FlashAttention", "Static"})
        self.assertIn("[summary] 4/4 ", result.stdout)

    def test_calls_that_ran_static_are_skipped_only_on_request(self):
        self.write_dumps(add(1, bin_type=0), add(2, bin_type=0), add(2), add(3))
        self.assertIn("6/6", self.build("-t", "Mul").stdout)
        self.assertIn("4/4", self.build("--skip-static-bin-type", "true").stdout)

    def test_core_counts(self):
        self.write_dumps(relu(platform_info={"cube_core_cnt": 12, "vector_core_cnt": 24}))
        start = self.only_start()
        self.assertEqual(start["flags"]["aicore_num"], "12")
        self.assertEqual(settings_of(start),
                         [("_op_aicore_num", "12"), ("_op_vectorcore_num", "24")])
        self.write_dumps(relu(platform_info={"cube_core_cnt": 0, "vector_core_cnt": 24}))
        self.assertNotIn("aicore_num", self.only_start()["flags"])
        self.write_dumps(add())
        self.assertEqual(settings_of(self.only_start()), [])

    def test_pcie_through_needs_the_flag_the_chip_and_the_variable(self):
        for flag, chip, variable, expected in ((True, "Ascend950PR_9599", "1", True),
                                               (False, "Ascend950PR_9599", "1", False),
                                               (True, CHIP, "1", False),
                                               (True, "Ascend950PR_9599", "", False)):
            with self.subTest(flag=flag, chip=chip, variable=variable):
                self.write_dumps(relu(platform_info={"cube_core_cnt": 4, "vector_core_cnt": 8,
                                                     "pcie_through_flag": flag}))
                start = self.only_start("--json", soc=chip, env={
                    "OP_PCIE_THROUGH_ACCESS_HOST_MEM_CHECK_ENABLE": variable})
                (kernel,) = json.loads(self.result.stdout)["kernels"]
                self.assertEqual(kernel["key"].startswith("Relu/d=0,p=0,pt=1/"), expected)
                self.assertEqual(("pcie_through_flag", True) in settings_of(start), expected)


class SuperKernels(CannTest):
    def setUp(self):
        super().setUp()
        self.write_dumps(relu())

    def options_passed(self, *arguments):
        start = self.only_start("--enable_super_kernel", *arguments)
        return dict(settings_of(start))["super_kernel_sub_info"]["super_kernel_options"]

    def platform_key(self):
        (entry,) = self.install_entries(self.result.package)
        return entry["simplifiedKeyWithPlatform"]

    def test_the_flag_the_settings_and_the_key(self):
        start = self.only_start("--enable_super_kernel")
        self.assertEqual(start["flags"][SUPER_KERNEL_FLAG], "True")
        self.assertEqual(settings_of(start), [
            ("super_kernel_sub_info", {"enable_super_kernel": True, "super_kernel_options": None,
                                       "super_kernel_sub_loc": "middle"}),
            ("super_kernel_sub_combine", True),
            ("_op_aicore_num", "20"), ("_op_vectorcore_num", "40")])
        self.assertTrue(self.platform_key().endswith("/dl=0/platform_20_40/sk"))

    def test_text_is_passed_unread_and_only_with_the_flag(self):
        text = 'a=1,2:b="x y"'
        self.assertEqual(self.options_passed("--super_kernel_options", text), text)
        self.assertNotIn("super_kernel", str(self.only_start("--super_kernel_options", text)
                                             ["request"]))

    def test_dictionaries_are_flattened_optimize_first(self):
        self.assertEqual(
            self.options_passed("--super_kernel_debug_options", '{"on": true, "none": null}',
                                "--super_kernel_optimize_options",
                                "{'list': [1, 'b'], 'map': {'x': False, 'y': 1e3}, 'q': 'a\\'s',}"),
            "list=1,b:map=x=False,y=1000.0:q=a's:on=True:none=None")

    def test_wrong_combinations(self):
        enable, optimize = "--enable_super_kernel", "--super_kernel_optimize_options"
        for arguments, complaint in (
                ((optimize, "{}"), enable),
                ((enable, optimize, "{}", "--super_kernel_options", "a=1"), "not both"),
                ((enable, optimize, "{'a': 1}", "--super_kernel_debug_options", '{"a": 2}'), '"a"'),
                *(((enable, optimize, text), "takes a dictionary")
                  for text in ("", "[1]", "{'a': }", "{'a': 1} x", "{'a", "{'a':" + "[" * 999))):
            with self.subTest(arguments):
                self.assertIn(complaint, self.build(*arguments, status=2).stderr)

    def test_an_old_toolkit_warns_and_builds_ordinary_kernels(self):
        for release, able in (("8.1.RC1", False), ("8.2.RC1", False), ("8.5.0", True)):
            with self.subTest(release):
                self.use_toolkit(release)
                start = self.only_start("--enable_super_kernel")
                self.assertEqual(SUPER_KERNEL_FLAG in start["flags"], able)
                self.assertEqual("super_kernel_sub_info" in dict(settings_of(start)), able)
                self.assertEqual(self.platform_key().endswith("/sk"), able)
                self.assertEqual("too old for super kernels" in self.result.stderr, not able)


class Tuning(CannTest):
    RELEASE = "8.1.RC1"

    def setUp(self):
        super().setUp()
        self.write_dumps(add())

    def test_aoe_gets_a_dump_and_its_kernel_is_packed(self):
        for mode, aoe_mode in (("tune", "static_kernel"), ("aoe", "fast")):
            start = self.only_start("-m", mode)
            self.assertLessEqual({"op_tune_mode": aoe_mode, "device": "0", "job_type": "2",
                                  "precision_mode": "must_keep_origin_dtype"}.items(),
                                 start["flags"].items())
            self.assertEqual(start["request"]["inputs"], add()["inputs"])
            (entry,) = self.install_entries(self.result.package)
            self.assertEqual(built_from(entry["object"])["tuned"], aoe_mode)

    def test_the_device_has_one_user_within_a_run_and_across_runs(self):
        self.act("*=sleep:0.1")
        self.write_dumps(add(2), folder="other")
        runs = [self.start("-p", dumps, "-v", CHIP, "-m", "tune", "-j", "8", "--strict",
                           "-o", f"out/{dumps}") for dumps in ("dumps", "other")]
        for run in runs:
            self.finish(run)
        self.assertEqual((len(self.toolkit.starts()), self.toolkit.most_at_once()), (4, 1))

    def test_a_failure_costs_one_kernel(self):
        self.act("Add_d1=fail")
        result = self.build("-m", "tune")
        self.assert_line(result.stderr, "dumps/0.json", "aoe", "no_tiling_fits")
        self.assertEqual(len(self.install_entries(result.package)), 1)

    def test_9_0_announces_the_sunset_and_9_1_compiles_instead(self):
        for release, program in (("9.0.0", "aoe"), ("9.1.0", "opc")):
            self.use_toolkit(release)
            self.assertEqual(self.only_start("-m", "tune")["program"], program)
            self.assertRegex(self.result.stdout,
                             re.compile(r"^\[WARNING\] compile_mode=tune is being sunset", re.M))
        self.assert_line(self.result.stderr, "withdrawn")

    def test_without_aoe_it_warns_and_compiles(self):
        (self.toolkit.bin / "aoe").unlink()
        start = self.only_start("-m", "tune", env={"PATH": self.toolkit.bin})
        self.assertEqual(start["program"], "opc")
        self.assert_line(self.result.stderr, "aoe is not on PATH")
