"""A package after its build: as dumps, signed later, installed, listed, verified and retired."""
import json
import os
import platform
import shutil
from xml.etree import ElementTree

from archives import INDEX, OWN, ArchiveTest, members_of, payload_of, replace_payload
from harness import add, call_9, view


class AsDumps(ArchiveTest):
    def test_a_rebuild_gives_the_same_bytes(self):
        self.write_dumps(call_9("Abs", [view([2, 2], stride=[1, 2])], [view([2, 2])]),
                         add(3, tune_mode="tune"), folder="dumps/more")
        before = self.build_sample().read_bytes()
        self.assertEqual(self.build(dumps=self.package).package.read_bytes(), before)

    def test_packages_and_folders_mix_whatever_their_names(self):
        shutil.copy(self.build_sample(), self.work / "download")
        self.write_dumps(add(8), add(9), folder="new")
        count = self.run_json("--count", "-p", "download", "-p", "new", "-p", "./download",
                              "-p", self.makeself("--sha256"))
        self.assertEqual((count["files"], count["by_type"]), (8, {"Add": 3, "Relu": 1}))
        self.assertFalse((self.work / "ran").exists())

    def test_drift_tells_two_packages_apart(self):
        self.build_sample()
        self.write_dumps(add(8), add(9), folder="new")
        self.build(dumps="new", output="new.run")
        result = self.run_json("drift", "-p", "new.run", self.package, status=1)
        self.assertEqual((len(result["covered"]), len(result["missing"])), (1, 1))
        self.assertRegex(result["missing"][0]["dump"], r"^new\.run\(Add_\w+\.json\)$")

    def test_a_broken_dump_costs_itself_and_a_broken_package_everything(self):
        self.build_sample()
        self.members[f"{OWN}/config/ascend910b/shape_info/broken.json"] = b"{"
        count = self.run_json("--count", "-p", self.makeself("--sha256"))
        self.assertEqual(count["distinct"], 3)
        self.assertIn("vendor.run(broken.json)", count["unreadable"][0])

        self.write("cut.run", self.package.read_bytes()[:-1])
        self.assertIn("cut.run", self.build("-p", "cut.run", output="all.run", status=1).stderr)
        self.assertFalse((self.work / "all.run").exists())

    def test_a_debug_package_has_no_calls(self):
        result = self.run_program("--count", "-p", self.build_debug(), status=1)
        self.assertIn("holds no dumps", result.stderr)


class Installing(ArchiveTest):
    def setUp(self):
        super().setUp()
        self.build_sample()
        for name in ("old", "new"):
            self.run_program("genpkey", "-algorithm", "ed25519", "-out", f"{name}.pem",
                             program="openssl")
            self.run_program("pkey", "-in", f"{name}.pem", "-pubout", "-out", f"{name}.pub",
                             program="openssl")

    def put(self, *arguments, **options):
        return self.run_program("install", self.package, "--install-path=root", *arguments,
                                **options)

    def test_signing_later_is_the_same_and_any_named_key_will_do(self):
        self.build("--sign", "old.pem", output="early/package.run")
        self.run_program("sign", self.package, "--key", "old.pem")
        self.assertEqual((self.work / "out/package.run.sig").read_bytes(),
                         (self.work / "early/package.run.sig").read_bytes())
        self.run_program("verify", self.package, "--key", "new.pub", "--key", "old.pub")
        self.run_program("sign", self.package, "--key", "old.pem", "--key", "new.pem", status=2)

        self.assertIn("another key", self.put("--key", "new.pub", status=1).stderr)
        self.put("--key", "old.pub", "--key", "absent.pub", status=2)
        self.assertFalse((self.work / "root").exists())
        self.assertEqual(self.put("--key", "old.pub", "--key", "new.pub").stdout,
                         "installed package\n")
        self.assertIn("not checked", self.put().stderr)
        self.assertEqual(os.listdir(self.temporary), [])

    def test_an_unsound_package_is_neither_signed_nor_installed(self):
        kernel = next(name for name in self.members if name.endswith(".o"))
        replace_payload(self.package, payload_of({**self.members, kernel: b""}))
        self.assert_line(self.put(status=1).stderr, self.package, "is empty")
        self.run_program("sign", self.package, "--key", "old.pem", status=1)
        self.assertEqual(os.listdir(self.work / "out"), ["package.run"])
        self.assertFalse((self.work / "root").exists())

    def test_a_file_that_changes_after_the_check_is_not_what_runs(self):
        self.write_script("bin/sh", f'echo "exit 9" >{self.package}; exec /bin/sh "$@"')
        result = self.put("--json", env={"PATH": f"{self.work}/bin:{self.environment['PATH']}"})
        self.assertEqual(self.package.read_text(), "exit 9\n")
        self.assertEqual(json.loads(result.stdout)["installed"], "package")
        self.run_program("verify", "root")

    def test_a_vendors_package_gets_an_absolute_root_that_exists(self):
        self.makeself("--sha256")
        self.write_script("tree/install.sh", f'echo "$@" >{self.work}/arguments')
        self.run_program("--sha256", "tree", "vendor.run", "label", "./install.sh",
                         program="makeself")
        # The vendor's makeself hands on the options that it does not know.
        self.write_script("bin/bash", 'file=$1; shift; exec /bin/sh "$file" -- "$@"')
        self.run_program("install", "vendor.run", "--install-path=root",
                         env={"PATH": f"{self.work}/bin:{self.environment['PATH']}"})
        self.assertEqual((self.work / "arguments").read_text(),
                         f"--install-path={self.work}/root\n")
        self.assertTrue((self.work / "root").is_dir())

    def test_list_shows_the_chip_the_toolkit_and_who_called(self):
        self.put()
        built = self.run_json("inspect", self.package)
        (listed,) = self.run_json("list", "--install-path=root")["packages"]
        self.assertEqual([listed["socs"], listed["device"], listed["toolkit"]],
                         [["ascend910b"], built["device"], built["toolkit"]])
        self.assertEqual(listed["process"]["pid"], os.getpid())
        self.assert_line(self.run_program("list", "--install-path=root").stdout,
                         built["device"], built["toolkit"])

    def test_the_installer_warns_of_another_processors_kernels(self):
        self.build_sample(soc="host")
        self.assertNotIn("warning", self.put().stderr)

        other = "armv8-a" if platform.machine() == "x86_64" else "x86-64-v2"
        here = self.run_json("inspect", self.package)["soc"]
        replace_payload(self.package, payload_of({
            name.replace(here, other): content.replace(here.encode(), other.encode())
            for name, content in self.members.items()}))
        self.assert_line(self.put().stderr, "warning", "cannot run", other)


class Trees(ArchiveTest):
    def setUp(self):
        super().setUp()
        for length, name in enumerate(("a", "b", "c"), 1):
            self.write_dumps(add(length), add(length + 1), folder=name)
            self.install(self.build(dumps=name, output=f"{name}.run").package, "root")
        self.core = self.work / "root/static_kernel/ai_core"

    def retire(self, *arguments):
        return self.run_json("uninstall", "--install-path=root", *arguments)["removed"]

    def test_keep(self):
        for arguments, removed in ((["--keep=0"], "cba"), (["--keep=4"], ""),
                                   (["--keep=1", "a", "b"], "a"),
                                   (["--keep=1", "--older-than=1d"], "")):
            self.assertEqual(self.retire("--dry-run", *arguments), list(removed))
        self.run_program("uninstall", "--install-path=root", "--keep=-1", "a", status=2)
        self.assertEqual(self.retire("--keep", 1), ["b", "a"])
        self.run_program("verify", "root")

    def test_a_sound_tree_with_one_name_for_two_chips(self):
        self.install(self.build(dumps="a", output="a.run", soc="host").package, "root")
        self.assert_line(self.run_program("verify", "root").stdout, "checked", "16 keys")
        self.run_program("verify", "root", "--key", "any.pub", status=2)
        self.assertIn("nothing is installed", self.run_program("verify", "a", status=1).stderr)

    def test_each_damage_to_a_tree_is_named(self):
        kernel = next(self.core.glob("c/*/Add/*.o"))
        index = self.core / "config/ascend910b/binary_info_config.json"
        for path, content, fault in ((kernel, b"", "is empty"), (kernel, None, "is gone"),
                                     (kernel.with_suffix(".json"), None, "is missing"),
                                     (index, b"{}", "lacks c/"), (index, b"{", str(index)),
                                     (index, None, str(index))):
            with self.subTest(fault):
                before = path.read_bytes()
                path.unlink()
                if content is not None:
                    path.write_bytes(content)
                result = self.run_program("verify", "root", status=None)
                path.write_bytes(before)
                self.assertEqual(result.returncode, 1)
                self.assertIn(fault, result.stderr.replace(" root/", f" {self.work}/root/"))

        (self.core / "c/.uninstalling").touch()
        self.assertIn("half removed", self.run_program("verify", "root", status=1).stderr)
        self.assertEqual(self.retire("--keep=2", "--dry-run"), ["c"])


class Building(ArchiveTest):
    def test_only_the_vendors_keys_may_lack_strides(self):
        self.write_dumps(call_9("Abs", [view([2, 3], stride=[1, 2])], [view([2, 3])]))
        package = self.build().package
        self.members = members_of(package)
        self.assertIn(b",(1,2),0", self.members[INDEX])
        self.members[INDEX] = self.members[INDEX].replace(b",(1,2),0", b"").replace(b",(),0", b"")
        self.run_program("verify", self.makeself("--sha256"))
        replace_payload(package, payload_of(self.members))
        self.assertIn("no dump gives", self.run_program("verify", package, status=1).stderr)

    def test_more_cores_are_refused_and_fewer_get_one_line(self):
        self.write_dumps(*(
            call_9("Abs", [view([length])], [view([length])],
                   platform_info={"cube_core_cnt": cube, "vector_core_cnt": vector})
            for length, (cube, vector) in enumerate(
                [(20, 40), (21, 40), (20, 41), (10, 20), (20, 39)], 1)))
        result = self.build("--json", "-f", "true")
        kernels = json.loads(result.stdout)["kernels"]
        self.assertEqual(sorted(kernel["sources"][0] for kernel in kernels
                                if kernel["outcome"] == "invalid"),
                         ["dumps/1.json", "dumps/2.json"])
        self.assert_line(result.stderr, "dumps/1.json", "21 cube", "has 20 and 40")
        self.assert_line(result.stderr, "fewer cores", "2 calls")
        self.assertEqual(result.stderr.count("fewer cores"), 1)

    def test_a_report_that_cannot_be_written_fails_the_build(self):
        self.write_dumps(add())
        (self.work / "report").symlink_to("absent/report")
        for mode in ("--strict", "--dry-run", "--shard=0/1"):
            self.assertIn("--report", self.build(mode, "--report=report", status=1).stderr)

    def test_a_failed_build_leaves_no_green_report(self):
        self.write_dumps(add())
        report = self.work / "report.xml"
        for arguments in (["-p", "absent"], ["--stict"], ["stray"], ["--sign=absent.pem"]):
            self.build("--report", report)
            self.build(*arguments, "--report", report, status=2)
            self.assertFalse(report.exists(), arguments)

        self.build("--exclude=Add", "--report", report, status=1)
        self.assertEqual(len(list(ElementTree.parse(report).iter("failure"))), 1)
        result = self.build("--exclude=Add", "--dry-run", "--json", status=1)
        self.assertIn("every call", json.loads(result.stdout)["error"])
