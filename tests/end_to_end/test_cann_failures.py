"""A kernel that opc did not really build is never packed, and never goes unmentioned."""
import json
from xml.etree import ElementTree

from harness import add, call, tensor
from toolkit import ToolkitTest

FAULTS = [
    (["fail"], "no_tiling_fits"), (["noise:400000", "fail"], "no_tiling_fits"),
    (["status:3"], "status 3"), (["signal:USR1"], "signal 10"),
    (["only:.json"], "no kernel"), (["only:.o"], "no .json"),
    (["damage:empty"], "not ELF"), (["damage:text"], "not ELF"), (["damage:cut"], "cut short"),
    (["damage:cut", "omit:sha256"], "cut short"), (["damage:json"], "broken .json"),
    (["omit:kernelName"], "kernelName"), (["omit:blockDim"], "blockDim"),
    (["set:blockDim:-1"], "blockDim"), (['set:coreType:"Novel"'], "coreType"),
    (['set:workspace:{"size":"large"}'], "workspace")]


def of_type(op_type):
    return call(op_type, [tensor([2])], [tensor([2])])


class Failures(ToolkitTest):
    def test_each_fault_costs_one_kernel_and_is_named(self):
        self.write_dumps(*(of_type(f"Op{number}") for number in range(len(FAULTS))), add())
        for release in ("8.1.RC1", "9.1.0"):
            self.use_toolkit(release)
            self.act(*(f"Op{number}={action}" for number, (actions, _) in enumerate(FAULTS)
                       for action in actions))
            result = self.build("-f", "true")
            (entry,) = self.install_entries(result.package)
            self.assertIn("/Add/", entry["binPath"])
            for number, (actions, reason) in enumerate(FAULTS):
                with self.subTest(release=release, actions=actions):
                    self.assert_line(result.stderr, f"dumps/{number}.json", reason)

    def test_a_whole_object_needs_no_checksum(self):
        self.write_dumps(add())
        self.act("Add_d0=omit:sha256", 'Add_d1=set:sha256:"0"')
        self.assertIn("2/2", self.build("--strict").stdout)

    def test_the_vendors_lines_and_logs(self):
        self.write_dumps(add(), of_type("Bad"))
        self.act("Bad_d1=fail")
        result = self.build()
        self.assertEqual(result.stdout.splitlines(), [
            "[op_compiler] static kernel compile start",
            "[summary] 3/4 JSON files compiled successfully, check "
            "package_compile_log/summary.txt for further details",
            "generate run package package.run success",
            "[op_compiler] static kernel compile success"])
        self.assertEqual(self.list_folder(), ["package.run", "package_compile_log"])
        logs = self.work / "out/package_compile_log"
        (failure,) = logs.glob("static_kernel_Bad_*_d1_compile_error.log")
        self.assertEqual((logs / "summary.txt").read_text().splitlines(), [
            "there are 1/4 JSON files that failed to static compile.", f"1. {failure.name}"])
        self.assertRegex(failure.read_text(), r"(?s)^op_compiler call opc failed, command is : "
                         r".*--deterministic=true.*no_tiling_fits.*dumps/1\.json")
        self.assertEqual([path.read_text().split(" : ")[0] for path in logs.glob("*_succ.log")],
                         ["op_compiler call opc succeeded, command is"] * 3)

    def test_a_clean_run_removes_the_last_runs_logs(self):
        self.write_dumps(add())
        self.act("Add_d1=fail")
        self.build()
        self.act()
        self.assertIn("[summary] 2/2 JSON files compiled successfully.\n", self.build().stdout)
        self.assertEqual(self.list_folder(), ["package.run"])

    def test_a_run_without_a_package_never_says_success(self):
        self.use_toolkit("8.1.RC1")
        self.write_dumps(add())
        for action, arguments in (("*=fail", ()), ("Add_d1=fail", ("--strict",))):
            self.act(action)
            result = self.build(*arguments, status=1)
            self.assertNotIn("success", result.stdout + result.stderr)
            self.assertTrue(result.stdout.endswith("[op_compiler] static kernel compile fail\n"))
            self.assertEqual(self.list_folder(), ["package_compile_log"])


class Report(ToolkitTest):
    def setUp(self):
        super().setUp()
        self.write_dumps(add(), add(), of_type("Bad"), of_type("FlashAttentionScore"), "{")
        self.act("Bad=fail:<&>", "Add=hold:64", "Add=sleep:0.1")

    def test_json_has_outcome_time_memory_and_sources(self):
        self.build("-f", "true", "--report", "report.json")
        report = json.loads((self.work / "report.json").read_text())
        kernels = {kernel["op_type"]: kernel for kernel in report["kernels"]}
        self.assertEqual({name: kernel["outcome"] for name, kernel in kernels.items()},
                         {"Add": "compiled", "Bad": "failed", "FlashAttentionScore": "skipped"})
        self.assertEqual(kernels["Add"]["sources"], ["dumps/0.json", "dumps/1.json"])
        self.assertGreaterEqual(kernels["Add"]["seconds"], 0.1)
        self.assertGreaterEqual(kernels["Add"]["peak_memory_bytes"], 64 << 20)
        self.assertIn("Bad: <&>", kernels["Bad"]["reason"])
        self.assert_line("\n".join(report["unreadable"]), "dumps/4.json")
        self.assertEqual([report[name] for name in ("package", "files", "built", "failed")],
                         ["out/package.run", 5, 1, 2])

    def test_it_is_written_without_a_package_too(self):
        self.build("--strict", status=1, env={"OP_COMPILER_REPORT": "report.json"})
        self.assertIsNone(json.loads((self.work / "report.json").read_text())["package"])

    def test_junit(self):
        self.act("Bad=noise:9", "Bad=fail:<&>")
        self.build("-f", "true", "--report", "report.xml")
        cases = ElementTree.parse(self.work / "report.xml").iter("testcase")
        self.assertEqual(
            {case.get("classname"): {child.tag for child in case} - {"system-out"}
             for case in cases},
            {"Add": set(), "Bad": {"failure"}, "FlashAttentionScore": {"skipped"},
             "unreadable": {"failure"}})
