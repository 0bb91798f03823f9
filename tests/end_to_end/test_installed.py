"""The list and uninstall commands."""
import json
import os
import shutil
import sys
import time
from pathlib import Path

from harness import ProgramTest, add, read_keys

sys.path.append(str(Path(__file__).parent.parent / "installer"))
import vendor_model  # noqa: E402

DAY = 86400


class InstalledTest(ProgramTest):
    """`old` has the lengths 8 and 9, and `new`, installed after it, has 9 and 10."""

    def setUp(self):
        super().setUp()
        for name, lengths in (("old", (8, 9)), ("new", (9, 10))):
            self.write_dumps(*map(add, lengths), folder=name)
            self.root = self.install(
                self.build("-f", "true", dumps=name, output=f"{name}.run").package)
        self.core = self.root / "static_kernel/ai_core"
        self.environment["ASCEND_OPP_PATH"] = str(self.root)

    def packages(self, *arguments, **options):
        return {package["name"]: package
                for package in self.run_json("list", *arguments, **options)["packages"]}

    def edit_record(self, name, process=(), **fields):
        path = self.core / name / "installed.json"
        record = json.loads(path.read_text())
        record["process"].update(process)
        path.write_text(json.dumps({**record, **fields}))

    def reinstall_as_the_vendor(self, name):
        source = self.work / "vendor" / name
        shutil.copytree(self.core / name, source, ignore=shutil.ignore_patterns(
            "scripts", "uninstall.sh", "installed.json", "manifest.json"))
        self.run_program("uninstall", name)
        vendor_model.install(self.core, source, "9.x")


class List(InstalledTest):
    def counts(self):
        return [(name, each["kernels"], each["shadowed"]) for name, each in self.packages().items()]

    def test_the_winner_comes_first(self):
        self.assertEqual(self.counts(), [("new", 2, 0), ("old", 2, 1)])
        self.install("old.run")
        self.assertEqual(self.counts(), [("old", 2, 0), ("new", 2, 1)])

    def test_the_table(self):
        self.edit_record("old", time=time.time() - 3 * DAY)
        self.assert_line(self.run_program("list").stdout, "old", "3.0 days", os.getpid(), "running")

    def test_whether_the_installer_lives(self):
        for change, state in (({}, "running"), ({"start_time": 1}, "gone"),
                              ({"pid": 2**31 - 1}, "gone"), ({"pid_namespace": 1}, "unknown"),
                              ({"boot_id": "earlier"}, "gone"), ({"host": "other"}, "unknown")):
            self.edit_record("old", change)
            self.assertEqual(self.packages()["old"]["process"]["state"], state, change)

    def test_a_vendor_package_is_as_old_as_its_folder(self):
        self.reinstall_as_the_vendor("old")
        os.utime(self.core / "old", (0, time.time() - 5 * DAY))
        self.assertEqual(self.counts(), [("old", 2, 0), ("new", 2, 1)])
        package = self.packages()["old"]
        self.assertEqual((round(package["age_seconds"] / DAY), package["process"]), (5, None))
        self.assertEqual(self.run_json("uninstall", "--older-than=4d")["removed"], ["old"])
        self.assertEqual(self.counts(), [("new", 2, 0)])

    def test_a_garbled_priority_loses_no_package_and_invents_none(self):
        (self.core / "config.ini").write_text("load_priority=ol,..,config,new,new")
        (self.core / "stray").mkdir()
        self.assertEqual(list(self.packages()), ["new", "old"])

    def test_damage_is_named(self):
        (self.core / "old/installed.json").write_text("{")
        self.edit_record("new", format_version=2)
        result = self.run_program("list")
        for name in ("old", "new"):
            self.assert_line(result.stderr, f"{name}/installed.json")
        (index,) = self.core.glob("old/config/*/*.json")
        index.write_text("[]")
        result = self.run_program("list", status=1)
        self.assert_line(result.stderr, index)
        self.assert_line(result.stdout, "new")

    def test_the_root(self):
        unset = {"ASCEND_OPP_PATH": None}
        self.assertEqual(self.packages(env=unset), {})
        self.assertEqual(len(self.packages("--install-path", "opp", env=unset)), 2)
        for path in ("missing", ""):
            self.run_program("list", f"--install-path={path}", status=2)


class Uninstall(InstalledTest):
    def test_shadowed_kernels_come_back(self):
        result = self.run_program("uninstall", "new", "--install-path=opp",
                                  env={"ASCEND_OPP_PATH": None})
        self.assertEqual(result.stdout, "removed new\n")
        self.assertEqual(read_keys(self.root), read_keys(self.install("old.run", "alone")))
        self.run_program("uninstall", "old")
        self.assertFalse(self.core.exists())

    def test_the_name_of_a_file_gets_a_suggestion(self):
        result = self.run_program("uninstall", "out/new.run", status=1)
        self.assert_line(result.stderr, "nothing was removed", "did you mean new?")

    def test_by_age_and_a_dry_run(self):
        self.edit_record("old", time=time.time() - 3 * DAY)
        for arguments in (["--older-than=4d"], ["--older-than=2d", "new"]):
            self.assertEqual(self.run_json("uninstall", *arguments)["removed"], [])
        self.assertEqual(self.run_program("uninstall", "--older-than=2d", "--dry-run").stdout,
                         "would remove old\n")
        self.assertEqual(list(self.packages()), ["new", "old"])
        self.assertEqual(self.run_json("uninstall", "--older-than=2d")["removed"], ["old"])
        self.assertEqual(list(self.packages()), ["new"])

    def test_a_wrong_call_removes_nothing(self):
        self.run_program("uninstall", status=2)
        self.run_program("uninstall", "--older-than=soon", status=2)
        self.assert_line(self.run_program("uninstall", "old", env={"PATH": self.home},
                                          status=2).stderr, "python3")
        for name in ("missing", "config", ".."):
            self.assert_line(self.run_program("uninstall", "old", name, status=1).stderr, name)
        self.assertEqual(list(self.packages()), ["new", "old"])

    def test_a_refusal_of_the_script_is_passed_on(self):
        self.edit_record("new", format_version=2)
        result = self.run_program("uninstall", "old", status=2)
        self.assertEqual(result.stdout, "")
        self.assert_line(result.stderr, "format version 2")

    def test_a_killed_uninstall_is_finished(self):
        (self.core / "old/.uninstalling").touch()
        self.assertTrue(self.packages()["old"]["half_removed"])
        self.run_program("uninstall", "old")
        self.assertEqual(list(self.packages()), ["new"])
