"""The .run file: its header, its options, and where it installs."""
import hashlib
import json
import os
import re
import subprocess
import time

from packages import PYTHON, InstallerCase, members_of, snapshot


def fields_of(package):
    return dict(line.decode().split("=") for line in package.read_bytes().split(b"\n")[2:9])


class Format(InstallerCase):
    def test_the_header_locates_an_ordinary_tar(self):
        package = self.package("net", [1])
        fields = fields_of(package)
        payload = package.read_bytes()[int(fields["payload_offset"]):]
        self.assertEqual((fields["format_version"], fields["kind"], fields["name"]),
                         ("1", "static", "net"))
        self.assertEqual((int(fields["payload_size"]), fields["payload_sha256"]),
                         (len(payload), hashlib.sha256(payload).hexdigest()))
        (self.folder / "by_tar").mkdir()
        subprocess.run(["tar", "xzf", "-"], input=payload, cwd=self.folder / "by_tar", check=True)
        self.call(package, "--noexec", "--extract", "by_us")
        self.assertEqual(snapshot(self.folder / "by_us"), snapshot(self.folder / "by_tar"))
        self.assert_nothing_is_installed()

    def test_long_names_and_sizes_around_a_block(self):
        name = "n" * 240
        extra = {f"x/{'d' * size}/f": "y" * size for size in (1, 73, 74, 75, 255)}
        extra.update({f"x/{size}": "z" * size for size in (0, 511, 512, 513, 1 << 18, 700_000)})
        self.call(self.pack(name, {**members_of(name, [1]), **extra}))
        self.assertEqual({path: (self.core / name / path).read_text() for path in extra}, extra)

    def test_the_joined_scripts_define_each_name_once(self):
        self.install("net", [1])
        for script in (self.core / "net/scripts").glob("*.py"):
            names = re.findall(r"^(?:def |class |(?=\w+ = ))(\w+)", script.read_text(), re.M)
            self.assertIn("Tree", names)
            self.assertEqual(sorted(names), sorted(set(names)))

    def test_damage_or_truncation_anywhere_installs_nothing(self):
        package = self.package("net", [1])
        whole, offset = package.read_bytes(), int(fields_of(package)["payload_offset"])
        places = [*range(11, offset, 23), offset - 1, offset, offset + 4, len(whole) - 1]
        variants = [whole[:at] for at in places] + [whole + b"\0"]
        variants += [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1:] for at in places]
        for number, variant in enumerate(variants):
            with self.subTest(number):
                package.write_bytes(variant)
                self.call(*["bash"] * (number % 2), package, status=2)
        self.assert_nothing_is_installed()

    def test_a_newer_format_is_refused(self):
        self.assertIn("format version 2",
                      self.call(self.package("net", [1], format_version=2), status=2))
        self.assert_nothing_is_installed()

    def test_a_tree_with_a_newer_package_is_left_alone(self):
        self.install("old", [1])
        self.install("new", [2])
        (self.core / "new/installed.json").write_text('{"format_version": 2}')
        before = snapshot(self.root)
        self.assertIn("format version 2", self.call(self.core / "old/uninstall.sh", status=2))
        self.assertEqual(snapshot(self.root), before)


class Options(InstallerCase):
    def test_questions_install_nothing(self):
        package = self.package("net", [1], device="Ascend910B3")
        for option, answer in (("--help", "--install-path"), ("-h", "--extract"),
                               ("--info", "Ascend910B3"), ("--check", "checksums are OK"),
                               ("--list", "ai_core/net/ascend910b/Add/k1.o\n")):
            self.assertIn(answer, self.call(package, option))
        self.assert_nothing_is_installed()

    def test_wrong_calls_say_what_is_wrong(self):
        package = self.package("net", [1])
        for arguments, cause in ((["--force"], "--force"), (["stray"], "stray"),
                                 (["--no"], "--no"), (["--install=x"], "--install=x"),
                                 (["-"], "unknown"), (["--quiet=1"], "--quiet"),
                                 (["--install-path"], "needs a folder"),
                                 (["--install-path="], "needs a folder"),
                                 (["--extract", "--noexec"], "needs a folder"),
                                 (["--extract=bin"], "not empty"),
                                 (["--install-path", package], "not a folder")):
            self.assertIn(cause, self.call(package, *arguments, status=2))
        self.assert_nothing_is_installed()

    def test_success_is_said_unless_quiet(self):
        package = self.package("net", [1])
        self.assertIn(f"====install  success into {self.root} ====\n", self.call(package))
        self.assertEqual(self.call(package, "--quiet", "--nox11"), "")

    def test_extract_also_installs_under_the_original_name(self):
        self.call(self.package("net", [1]).rename(self.folder / "a b.run"), "--extract=copy")
        self.assertTrue((self.folder / "copy/static_kernel/ai_core/net/manifest.json").exists())
        self.assertEqual(self.priority(), "load_priority=net")

    def test_an_install_path_is_relative_to_the_caller_and_created(self):
        package = self.package("net", [1])
        for arguments, root in ((["--install-path=it's $a/scripts/é"], "it's $a/scripts/é"),
                                (["--install-path", "b"], "b"), (["--install-path=~/c"], "home/c")):
            self.call("bash", package, *arguments)
            core = self.folder / root / "static_kernel/ai_core"
            self.assertTrue((core / "net/ascend910b/Add/k1.o").exists())
            self.call("bash", core / "uninstall.sh")
            self.assertFalse(core.exists())

    def test_only_host_packages_have_a_root_without_a_toolkit(self):
        cann, host = self.package("cann", [1]), self.package("host", [1], backend="host")
        self.environment["ASCEND_OPP_PATH"] = "missing"
        self.assertIn("set_env.sh", self.call(cann, status=2))
        del self.environment["ASCEND_OPP_PATH"]
        self.assertIn("set_env.sh", self.call(cann, status=2))
        self.assertIn(f"{self.folder}/home/.local/share/op_compiler ", self.call(host))
        self.environment["XDG_DATA_HOME"] = f"{self.folder}/data"
        self.call(host)
        self.assertTrue((self.folder / "data/op_compiler/static_kernel/ai_core/host").is_dir())

    def test_another_toolkit_gets_a_warning(self):
        (self.root / "version.info").write_text("Version=9.1.0\nversion_dir=9.1\n")
        self.assertNotIn("warning", self.install("same", [1]))
        self.assertNotIn("warning", self.install("host", [1], backend="host", toolkit="gcc"))
        self.assertRegex(self.install("old", [1], toolkit="8.5.0"), r"warning: .*8\.5\.0.*9\.1\.0")

    def test_the_caller_is_recorded(self):
        start = int(time.time())
        self.install("net", [1])
        record = json.loads((self.core / "net/installed.json").read_text())
        with open("/proc/self/stat") as status:
            ticks = int(status.read().rpartition(")")[2].split()[19])
        self.assertEqual([record["process"][name] for name in ("pid", "start_time", "host")],
                         [os.getpid(), ticks, os.uname().nodename])
        self.assertGreaterEqual(record["time"], start)


class Uninstall(InstallerCase):
    def test_by_name_from_a_copy_outside_any_tree(self):
        for name in "abc":
            self.install(name, [1])
        command = [PYTHON, "-ISc", (self.core / "a/scripts/uninstall.py").read_text()]
        del self.environment["ASCEND_OPP_PATH"]
        self.call(*command, "--install-path=opp", status=2)
        self.assertIn("config, ../ai_core",
                      self.call(*command, "--install-path=opp", "config", "../ai_core", status=1))
        self.call(*command, "--install-path=opp", "c", "a")
        self.assertEqual(self.owners(), ["b"])
        self.call(*command, "--install-path=opp", "--all")
        self.assert_nothing_is_installed()

    def test_options_are_whole_words_wherever_they_stand(self):
        for name in ("a", "b"):
            self.install(name, [1])
        self.environment["POSIXLY_CORRECT"] = "1"
        self.call(self.core / "a/uninstall.sh", "--a", status=2)
        self.assertIn(": --all", self.call(self.core / "a/uninstall.sh", "--", "--all", status=1))
        self.assertEqual(self.call(self.core / "a/uninstall.sh", "b", "-q"), "")
        self.assertEqual(self.owners(), ["a"])

    def test_a_package_folder_that_was_moved_removes_nothing(self):
        self.install("a", [1])
        moved = (self.core / "a").rename(self.folder / "a")
        before = snapshot(self.folder)
        for arguments in ([], ["--all"]):
            self.call(moved / "uninstall.sh", *arguments, status=2)
        self.assertEqual(snapshot(self.folder), before)

    def test_a_debug_package_replaces_the_last_one(self):
        self.install("net", [1])
        before = snapshot(self.root)
        for kernel in (1, 2):
            output = self.call(self.pack(f"debug{kernel}", members_of("", [kernel]), "debug"))
            self.assertIn("DEBUG KERNEL RUN PACKAGE", output)
        debug = self.root / "debug_kernel"
        self.assertEqual([path.name for path in debug.rglob("*.o")], ["k2.o"])
        self.assertEqual((debug / "version.info").read_text(), "version=test\n")
        self.call(debug / "uninstall.sh")
        self.assertEqual(snapshot(self.root), before)
