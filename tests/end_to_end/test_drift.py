"""The drift command: its baselines, its matching, its explanations and its reports."""
import json
import platform
import shutil
from pathlib import Path
from xml.etree import ElementTree

from archives import ArchiveTest
from harness import ProgramTest, add, attribute, call, call_9, constant, tensor, view


def unary(operand, op_type="Relu", attrs=(), **fields):
    return call(op_type, [operand], [operand], attrs, **fields)


def unary_9(operand, **fields):
    return call_9("Relu", [operand], [operand], **fields)


def cores(cube, vector):
    return unary_9(view([8]), platform_info={"cube_core_cnt": cube, "vector_core_cnt": vector})


class Drifting:
    def drift(self, calls, *arguments, status=0):
        """The JSON report on these calls, which are left in the folder `now`."""
        shutil.rmtree(self.work / "now", ignore_errors=True)
        self.write_dumps(*calls, folder="now")
        return self.run_json("drift", "-p", "now", *arguments, status=status)

    def check(self, calls, *arguments, covered=0, missing=0, unused=0, apart=0):
        report = self.drift(calls, *arguments, status=int(missing > 0))
        self.assertEqual([len(report[name]) for name in ("covered", "missing", "unused", "apart")],
                         [covered, missing, unused, apart], report)
        return report

    def cause(self, calls, *arguments, **counts):
        """That of the one missing call."""
        return self.check(calls, *arguments, missing=1, **counts)["missing"][0]["cause"]

    def package_of(self, calls, *arguments, name="net"):
        """Without twins, unless the arguments say otherwise."""
        self.write_dumps(*calls, folder=name)
        return self.build("-f", "true", *arguments, dumps=name, output=f"{name}.run").package


class Baselines(Drifting, ArchiveTest):
    def test_every_kind_gives_the_same_answer(self):
        root = self.install(self.build_sample("-f", "true"), self.toolkit.opp)
        calls = [add(8), add(24), unary(tensor([4]))]
        for arguments in ([self.package], [self.makeself("--tar-format", "gnu")], ["dumps"], [],
                          [root], [root / "static_kernel"], [root / "static_kernel/ai_core"],
                          ["--install-path", root], ["-v", "ascend910b"],
                          ["-v", "Ascend910B3"], [self.package, "-v", "Ascend910B3"]):
            with self.subTest(arguments):
                (missing,) = self.check(calls, *arguments, covered=2, missing=1,
                                        unused=1)["missing"]
                self.assertEqual((missing["dump"], missing["cause"]),
                                 ("now/1.json", "dim 16 -> 24"))
        self.assertFalse((self.work / "ran").exists())

    def test_a_root_holds_all_of_its_packages(self):
        for length in (8, 9):
            root = self.install(self.package_of([add(length)], name=f"p{length}"))
        self.check([add(8), add(9)], root, covered=2)
        self.check([add(8), add(9)], root, "-v", "ascend310p", missing=2)
        self.run_program("uninstall", "p8", "--install-path", root)
        self.check([add(8), add(9)], root, covered=1, missing=1)

    def test_a_package_for_another_chip_fails(self):
        package = self.package_of([add()])
        result = self.run_program("drift", "-p", "net", package, "-v", "Ascend310P3", status=1)
        self.assert_line(result.stderr, "net.run is for ascend910b")

    def test_with_nothing_installed_every_call_is_missing(self):
        self.check([add()], missing=1)
        self.assert_line(self.run_program("drift", "-p", "now", status=1).stderr,
                         "nothing is installed", self.toolkit.opp)

    def test_a_kernel_without_its_files_serves_nothing(self):
        package = self.package_of([add()])
        for pattern in ("*.o", "static_kernel_*.json"):
            for state in ("empty", "gone"):
                with self.subTest(pattern=pattern, state=state):
                    root = self.install(package, f"{state}{len(pattern)}")
                    path = next(root.glob(f"*/*/net/*/Add/{pattern}"))
                    path.write_bytes(b"") if state == "empty" else path.unlink()
                    self.assertIn(state, self.cause([add()], root))

    def test_another_chip_of_the_family_covers_nothing(self):
        package = self.package_of([add()])
        for baseline in (package, self.install(package)):
            self.assertIn("another chip", self.cause([add()], baseline, "-v", "Ascend910B1"))

    def test_one_chip_does_not_make_up_for_another(self):
        self.install(self.package_of([add(8)]))
        self.write_dumps(add(8), add(9))
        root = self.install(ProgramTest.build(self, "-f", "true").package)
        self.check([add(8)], root, "-v", "Ascend910B3", covered=1)
        self.check([add(8), add(9)], root, "-v", "host", covered=2)
        self.check([add(8), add(9)], root, covered=1, missing=1)
        self.assert_line(self.run_program("drift", "-p", "now", root, status=1).stderr,
                         "several chips", "Ascend910B3", "-v")

    def test_another_toolkit_warns_and_fails_only_on_request(self):
        package = self.package_of([add()])
        root = self.install(package)
        self.drift([add()], package, "--same-toolkit")
        self.drift([add()], "net", "--same-toolkit", status=1)
        self.run_program("drift", "-p", "now", package, "--same-toolkit", status=1,
                         env={"ASCEND_OPP_PATH": None, "ASCEND_HOME_PATH": None})
        for baseline, folder in ((root, root), (package, self.toolkit.opp)):
            (folder / "version.info").write_text("Version=9.7.3\n")
            self.assert_line(self.run_program("drift", "-p", "now", baseline).stderr,
                             "warning", "9.7.3")
            (failure,) = self.drift([add()], baseline, "--same-toolkit", status=1)["failures"]
            self.assertIn("9.7.3", failure)

    def test_a_delta_needs_its_base(self):
        calls = [add(8, bin_type=0), add(9)]
        base = self.package_of([add(8)], name="base")
        delta = self.package_of(calls, "--skip-static-bin-type", "true", name="delta")
        self.assertIn("base package", self.cause(calls, delta, covered=1))
        for below in (base, self.install(base), "base"):
            self.check(calls, below, delta, covered=2)
        self.check([add(9)], base, "base", delta, covered=1, unused=2)

    def test_a_later_package_replaces_one_of_its_name(self):
        self.install(self.package_of([add(7)], name="other"))
        old = self.package_of([add(7), add(8)]).rename(self.work / "old.run")
        shutil.rmtree(self.work / "net")
        new, calls = self.package_of([add(9)]), [add(7), add(8), add(9)]
        self.check(calls, old, new, covered=1, missing=2)
        self.check(calls, new, old, covered=2, missing=1)
        self.check(calls, self.install(old), new, covered=2, missing=1)

    def test_damage_is_an_error_and_no_report(self):
        root = self.install(self.build_sample())
        content = self.package.read_bytes()
        next(root.glob("static_kernel/ai_core/config/*/*.json")).write_text('{"Add": [')
        for baseline in (root, self.write("cut.run", content[:-9]), self.write("empty.run", b""),
                         self.write("altered.run", content[:-1] + bytes([content[-1] ^ 1]))):
            with self.subTest(baseline.name):
                result = self.run_program("drift", "-p", "dumps", baseline, "--min-coverage", 0,
                                          status=1)
                self.assertIn(str(baseline), result.stderr)
                self.assertEqual(result.stdout, "")

    def test_an_index_may_hold_any_text_as_a_key(self):
        root = self.install(self.package_of([add()]))
        path = next(root.glob("static_kernel/ai_core/config/*/*.json"))
        index = json.loads(path.read_text())
        entry = index["Add"]["staticList"][0]
        whole = "Add/d=0,p=0/0,2,(9),(1),0,[1];0,2,(9)/_/0,2,(9)/[1]"
        for key in [whole[:size] for size in range(3, len(whole), 2)] + ["Add//" + "(,f" * 999]:
            with self.subTest(key[:60]):
                entry.update(simplifiedKey=key, simplifiedKeyWithPlatform=key)
                path.write_text(json.dumps(index))
                self.assert_line(self.run_program("drift", "-p", "net", root, status=1).stdout,
                                 "1 missing, 1 kernel unused")

    def test_wrong_calls(self):
        self.assert_line(
            self.run_program("drift", "-p", "dumps", self.build_debug(), status=2).stderr,
            "debug.run", "debug package")
        self.assertIn("absent", self.run_program("drift", "-p", "dumps", "absent", status=2).stderr)
        self.assertIn("-p", self.run_program("drift", "dumps", status=2).stderr)


class Matching(Drifting, ArchiveTest):
    def test_core_counts_must_agree_where_both_are_known(self):
        package = self.package_of([cores(20, 40)])
        self.check([cores(20, 40)], package, covered=1)
        self.check([call("Relu", [view([8])], [view([8])])], package, covered=1)
        for other, cause in ((cores(10, 40), "cube cores 20 -> 10"),
                             (cores(20, 16), "vector cores 40 -> 16")):
            for baseline in (package, "net"):
                report = self.check([other], baseline, missing=1, unused=1)
                self.assertEqual(report["missing"][0]["cause"], cause)

    def test_a_covered_calls_twin_is_not_unused(self):
        self.write_dumps(add(8), add(9))
        package = self.build().package
        for deterministic in ("false", "true"):
            self.check([add(8, deterministic=deterministic)], package, covered=1, unused=2)
            self.check([add(8, deterministic=deterministic)], "dumps", covered=1, unused=1)

    def test_a_twin_alone_serves_nothing(self):
        report = self.check([add(deterministic="true")], self.package_of([add()]),
                            missing=1, unused=1)
        self.assertEqual(report["missing"][0]["cause"], "deterministic false -> true")

    def test_strides_are_tried_and_then_none(self):
        strided, plain = unary_9(view([4, 8], stride=[16, 1])), unary(tensor([4, 8]))
        self.check([strided], self.package_of([plain], name="plain"), covered=1)
        self.check([plain], self.package_of([strided], name="strided"), missing=1, unused=1)
        report = self.check([strided], self.package_of([plain, strided]), covered=1, unused=1)
        self.assertEqual(report["unused"][0]["key"], "Relu/d=0,p=0/0,2,(4,8)/0,2,(4,8)/")

    def test_keys_are_compared_by_their_bytes(self):
        old, new = (call("Odd", [tensor(first)], [tensor(second)])
                    for first, second in (([3, 0, 2], [5]), ([3], [0, 2, 5])))
        self.check([new], self.package_of([old]), covered=1)

    def test_second_keys_are_not_unused(self):
        concat = call("ConcatD", [[tensor([5]), tensor([6])]], [tensor([11])])
        package = self.package_of([concat, add()], "--second-keys")
        self.check([concat, add()], package, covered=2)
        self.check([add()], package, covered=1, unused=1)

    def test_what_the_key_lacks_is_not_drift(self):
        renamed = unary(tensor([8], name="other", origin_shape=[2, 4]))
        self.check([renamed], self.package_of([unary(tensor([8]))]), covered=1)

    def test_only_skipped_and_excluded_calls_are_apart(self):
        self.act("Relu=fail")
        calls = [add(), unary(tensor([4])), unary(tensor([4]), "FlashAttentionScore"),
                 unary(tensor([4]), "Abs"), add(9, tune_mode="none"),
                 unary(constant([1], "float16"), "Neg")]
        package = self.package_of(calls, "--exclude", "Abs")
        for baseline in (package, self.install(package)):
            report = self.check(calls, baseline, covered=1, missing=2, apart=3)
            self.assertEqual(
                {each["op_type"]: (each.get("reason") or each["cause"]).split()[0].strip(":")
                 for each in report["apart"] + report["missing"]},
                {"Relu": "failed", "FlashAttentionScore": "skipped", "Abs": "excluded",
                 "Add": "skipped", "Neg": "unsupported"})
            self.assertAlmostEqual(report["coverage"], 100 / 3)
        changed = [add(), unary(tensor([5])), unary(tensor([5]), "Abs")]
        self.check(changed, package, covered=1, missing=1, apart=1)
        self.check(changed, package, "--exclude", "Relu", covered=1, apart=2)
        self.check(changed, package, "--exclude", "Add", missing=1, apart=2)

    def test_a_cold_call_lowers_coverage_and_fails_only_the_least(self):
        self.write("a.csv", "OP Type,Task Duration(us)\nAdd,99\nRelu,1\n")
        calls = [add(), unary(tensor([4]))]
        package = self.package_of(calls, "--profile", "a.csv", "--hot", 50)
        report = self.drift(calls, package)
        self.assertEqual((report["coverage"], report["missing"][0]["cold"]), (50, True))
        self.drift(calls, package, "--min-coverage", 51, status=1)
        self.drift(calls + [add(9)], package, "--report", "r.xml", status=1)
        self.assertEqual((self.work / "r.xml").read_text().count("<failure"), 1)

    def test_another_packages_kernels_outweigh_an_exclusion(self):
        calls = [add(), unary(tensor([4]))]
        self.install(self.package_of(calls, "--exclude", "Relu", name="old"))
        root = self.install(self.package_of(calls, name="new"))
        self.check(calls, root, covered=2)
        self.check([add(), unary(tensor([5]))], root, covered=1, missing=1, unused=1)

    def test_a_covered_call_that_ran_dynamic_fails_only_on_request(self):
        package = self.package_of([add(8), add(9)])
        report = self.check([add(8, bin_type=0), add(9, bin_type=1)], package, covered=2)
        self.assertEqual([each["ran_dynamic"] for each in report["covered"]], [False, True])
        text = self.run_program("drift", "-p", "now", package).stdout
        self.assert_line(text, "ran dynamic (1 call)")
        self.assertNotIn("now/1.json", text)
        for baseline in (package, "net"):
            self.assertIn("now/1.json", self.run_program("drift", "-p", "now", baseline,
                                                         "--require-hits", status=1).stdout)
        self.assertNotIn("ran dynamic", self.run_program("drift", "-p", "now", "net").stdout)
        self.drift([add(8, bin_type=0)], package, "--require-hits")
        self.write_dumps(add(8, bin_type=None), folder="silent")
        self.assert_line(self.run_program("drift", "-p", "silent", package, "--require-hits",
                                          status=1).stderr, "bin_type")


class HostMatching(Drifting, ProgramTest):
    def test_the_default_root_and_unsupported_calls(self):
        calls = [add(), unary(tensor([4]), "NoSuchOperator")]
        self.run_program(program=self.package_of(calls))
        self.assertEqual(self.cause(calls, covered=1), "unsupported")
        self.drift([add()], "--same-toolkit")
        self.check([add(9)], "-v", "host", missing=1, unused=1)

    def test_attention_is_built_and_counts(self):
        def attention(keys):
            query, key = tensor([1, 2, 16]), tensor([1, keys, 16])
            return call("FlashAttentionScore", [query, key, key], [None, None, None, query],
                        [attribute("head_num", "int", 1), attribute("input_layout", "str", "BSH")])

        package = self.package_of([attention(4)])
        for baseline in ([package], ["net", "-v", "host"]):
            self.check([attention(4), attention(5)], *baseline, covered=1, missing=1)
        self.check([attention(4), attention(5)], "net", apart=2)

    def test_an_installed_level_that_this_processor_cannot_run_covers_nothing(self):
        root = self.install(self.package_of([add()]))
        (level,) = root.glob("static_kernel/ai_core/config/*-*")
        level.rename(level.with_name("armv8-a" if platform.machine() == "x86_64" else "x86-64-v2"))
        self.assertIn("cannot run", self.cause([add()], root))

    def test_only_contiguous_strides_may_be_dropped_and_cores_do_not_count(self):
        package = self.package_of([unary(tensor([4, 8])), cores(20, 40)])
        self.check([unary_9(view([4, 8], stride=[8, 1])), cores(1, 2)], package, covered=2)
        self.check([unary_9(view([4, 8], stride=[16, 1])), cores(1, 2)], package,
                   covered=1, missing=1, unused=1)

    def test_keys_are_compared_as_text(self):
        same_bytes = call("Relu", [tensor([3])], [tensor([0, 2, 3, 0, 2])])
        self.check([same_bytes], self.package_of([unary(tensor([3, 0, 2]))]), missing=1, unused=1)


class Explanations(Drifting, ProgramTest):
    def missing(self, before, after):
        shutil.rmtree(self.work / "dumps", ignore_errors=True)
        return self.drift(after, self.write_dumps(*before), status=1)["missing"]

    def assert_difference(self, before, after, expected):
        with self.subTest(expected):
            self.assertEqual(self.missing([before], [after])[0]["difference"], expected)

    def test_each_difference_of_a_tensor(self):
        for before, after, expected in (
                (tensor([12]), tensor([16]), "x0 shape [12] -> [16]"),
                (tensor([]), tensor([3, 4]), "x0 shape [] -> [3,4]"),
                (tensor([2]), tensor([2], "bfloat16"), "x0 dtype float -> bfloat16"),
                (tensor([2]), tensor([2], format="NCHW"), "x0 format ND -> NCHW"),
                (view([2], stride=[1]), view([2], stride=[20]), "x0 strides [1] -> [20]"),
                (view([2]), view([2], offset=32), "x0 offset 0 -> 32"),
                (constant([1], "int32"), constant([-1], "int32"), "x0 values [1] -> [-1]"),
                (constant([0.5], "float"), constant([2.0], "float"), "x0 values [0.5] -> [2]"),
                (None, tensor([2]), "x0 tensor absent -> given"),
                (tensor([2]), None, "input 0 tensor given -> absent"),
                ([tensor([2])], [tensor([2]), tensor([2])], "x0[1] tensor absent -> given")):
            self.assert_difference(*(call("Op", [each], [view([1])]) for each in (before, after)),
                                   expected)

    def test_each_difference_of_an_attribute_or_mode(self):
        for dtype, before, after, expected in (
                ("int", 1, -1, "1 -> -1"), ("bool", False, True, "false -> true"),
                ("float", 1e-5, 0.25, "1e-05 -> 0.25"), ("list_int", [], [1, 20], "[] -> [1,20]"),
                ("list_list_int", [[1], [2]], [[1], [2, 3]], "[[1],[2]] -> [[1],[2,3]]"),
                ("string", "BSH", "longer than a word", '"BSH" -> "longer than a word"')):
            self.assert_difference(*(unary(tensor([2]), attrs=[attribute("a", dtype, value)])
                                     for value in (before, after)), f"a {expected}")
        self.assert_difference(add(), add(impl_mode="high_precision"),
                               "impl_mode default -> high_precision")
        self.assert_difference(unary_9(view([2])), unary_9(view([2]), deterministic_level=2),
                               "deterministic_level 0 -> 2")

    def test_a_new_type_has_no_nearest_kernel(self):
        (missing,) = self.missing([add()], [unary(tensor([8]))])
        self.assertEqual((missing["nearest"], missing["cause"]), (None, "no kernel of the type"))

    def test_the_nearest_is_found_among_many(self):
        before = [unary(tensor([rows, width], dtype)) for rows in (4, 64)
                  for width in range(100, 200) for dtype in ("float", "float16")]
        (missing,) = self.missing(before, [unary(tensor([6, 150], "float16"))])
        self.assertEqual(missing["difference"],
                         "x0 shape [4,150] -> [6,150], y0 shape [4,150] -> [6,150]")

    def test_a_batch_size_and_its_multiples_are_one_cause(self):
        def network(batch, dtype):
            return [unary(tensor([7], dtype), "Abs"), add(batch), unary(tensor([batch, 512])),
                    unary(tensor([batch * 16, 10]), "Exp"),
                    call("Reshape", [tensor([batch, 32])], [tensor([batch * 32])])]
        causes = [each["cause"] for each in self.missing(network(4, "float"), network(6, "int8"))]
        self.assertEqual(causes, ["dim 4 -> 6"] * 4 + ["dtype float -> int8"])
        text = self.run_program("drift", "-p", "now", "dumps", status=1).stdout
        self.assert_line(text, "missing: dim 4 -> 6 (4 calls)")
        self.assert_line(text, "Relu", "x0 shape [4,512] -> [6,512]", "now/2.json", "nearest")


class Reports(Drifting, ProgramTest):
    HOSTILE = "a|b\n# c\x1b[31m<img src=x>]]>&\"`[d](e)"

    def setUp(self):
        super().setUp()
        self.write_dumps(*map(add, (1, 2, 3, 4)))
        self.calls = [add(1), add(2), add(3), add(5), add(6, tune_mode="none")]

    def test_the_least_coverage_is_inclusive(self):
        for least, status in ((0, 0), (74.9, 0), (75, 0), (75.01, 1), (100, 1)):
            report = self.drift(self.calls, "dumps", "--min-coverage", least, status=status)
            self.assertEqual((report["coverage"], report["passed"]), (75, status == 0))
        self.drift([add(1)], "dumps", "--min-coverage", 100)
        for wrong in (-1, 100.5, "nan", "most", ""):
            self.run_program("drift", "-p", "now", "dumps", f"--min-coverage={wrong}", status=2)

    def test_too_many_unused_kernels_fail(self):
        self.drift([add(1)], "dumps", "--max-unused", 75)
        report = self.drift([add(1)], "dumps", "--max-unused", 74, "--report", "r.xml", status=1)
        self.assertIn("3 of 4 kernels", report["failures"][0])
        self.assertIn("<failure", (self.work / "r.xml").read_text())

    def test_a_check_that_breaks_leaves_only_failed_reports(self):
        (self.work / "r.md").symlink_to("linked.md")
        self.write("file", "")
        reports = ("--report=r.json", "--report=r.xml", "--report=r.md")
        for arguments, status in ((["absent.run"], 2), ([self.write("bad.run", "x")], 1),
                                  (["dumps", "--report=file/r.json"], 1)):
            with self.subTest(arguments):
                self.run_program("drift", "-p", "dumps", "dumps", *reports)
                self.run_program("drift", "-p", "dumps", *reports, *arguments, status=status)
                self.assertFalse(json.loads((self.work / "r.json").read_text())["passed"])
                self.assertIn("<failure", (self.work / "r.xml").read_text())
                self.assertIn("could not be checked", (self.work / "linked.md").read_text())

    def test_markdown_fits_a_comment(self):
        for number in range(150):
            for folder, kind, mode in (("new", "Relu", "all"), ("new", "Neg", "none"),
                                       ("new", "Abs", "all"), ("old", "Abs", "all"),
                                       ("old", "Exp", "all")):
                self.write(f"{folder}/{'&' * 200}/{kind}{number}{'<' * 200}.json",
                           unary(tensor([number + 1]), kind, tune_mode=mode))
            self.write(f"new/{'&' * 200}/{number}.json", add(number + 100))
        text = self.run_program("drift", "-p", "new", "old", "dumps", "--require-hits",
                                "--format=markdown", status=1).stdout
        self.assertLess(len(text.encode()), 65000)
        for part in ("150 of 450 calls", "no kernel of the type (150 calls)", "other causes",
                     "ran dynamic (150 calls)", "not drift (150 calls)", "unused (154", "abridged"):
            self.assertIn(part, text)

    def test_copies_of_a_call_count_once(self):
        self.assertEqual(self.drift([add(1)] * 9 + [add(5)], "dumps", status=1)["coverage"], 50)

    def test_no_dumps_never_pass_and_unreadable_ones_fail_only_strict(self):
        (self.work / "empty").mkdir()
        self.assert_line(self.run_program("drift", "-p", "empty", "dumps", status=1).stderr,
                         "no readable dump", "empty")
        self.assertIn("now/1.json", self.drift([add(1), "{"], "dumps")["unreadable"][0])
        self.assertFalse(self.drift([add(1), "{"], "dumps", "--strict", status=1)["passed"])

    def test_junit_fails_only_if_the_check_does(self):
        for arguments, status, tags in (([], 1, ["failure", "skipped"]),
                                        (["--min-coverage", 50], 0, ["skipped", "skipped"])):
            self.drift(self.calls, "dumps", "--report", "drift.xml", *arguments, status=status)
            cases = list(ElementTree.parse(self.work / "drift.xml").iter("testcase"))
            self.assertEqual(len({case.get("name") for case in cases}), 5)
            self.assertEqual([part.tag for case in cases for part in case
                              if part.tag != "system-out"], tags)

    def test_reports_are_what_each_format_prints(self):
        names = {"json": "r.json", "junit": "r.xml", "markdown": "r.md"}
        self.drift(self.calls, "dumps", *(f"--report={name}" for name in names.values()), status=1)
        for form, name in names.items():
            result = self.run_program("drift", "-p", "now", "dumps", "--format", form, "-j", 1,
                                      status=1)
            self.assertEqual(result.stdout, (self.work / name).read_text())

    def test_hostile_names_stay_data(self):
        for folder, length in (("old", 4), ("new", 6)):
            self.write(f"{folder}/{self.HOSTILE}.json", unary(
                tensor([length], name=self.HOSTILE),
                attrs=[attribute(self.HOSTILE, "string", f"{self.HOSTILE}\u8bf4{length}")]))
        self.write("new/not_utf8_\udcff.json", add())
        printed = {form: self.run_program("drift", "-p", "new", "old", "--format", form,
                                          status=1).stdout
                   for form in ("text", "json", "junit", "markdown")}
        self.assertIn(f"{self.HOSTILE}.json",
                      [Path(each["dump"]).name for each in json.loads(printed["json"])["missing"]])
        self.assertEqual(len(list(ElementTree.fromstring(printed["junit"]).iter("failure"))), 2)
        for form in ("text", "markdown"):
            self.assertNotRegex(printed[form], "\x1b|\n# c")
        self.assertNotRegex(printed["markdown"], r"<img|a\|b|\]\(e|[^\\]`")
