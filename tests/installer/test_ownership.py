"""Only what a package brought is replaced or removed, and no script claims what it did not do."""
import shutil
from pathlib import Path

from packages import SOC, InstallerCase, key, members_of, snapshot, write_members

RELEASED = Path(__file__).parents[1] / "released/format1.run"
IN_A_PACKAGE = ("notes.txt", "runs/1/metrics.json", "scripts/mine.sh", f"{SOC}/Add/k1.o.bak")
IN_THE_TREE = ("notes.txt", "results/uninstall.sh", "config/mine.ini", f"config/{SOC}/index.bak",
               f"config/{SOC}/shape_info/mine.json")


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*")
            if path.is_file() and path.suffix != ".lock"}


class UsersFiles(InstallerCase):
    def test_they_outlast_reinstalls_and_uninstalls(self):
        mine = {*IN_THE_TREE, *(f"a/{name}" for name in IN_A_PACKAGE)}
        for script in ("a/uninstall.sh", "uninstall.sh"):
            self.install("a", [1, 2])
            write_members(self.core, dict.fromkeys(mine, "mine"))
            self.install("a", [3])
            self.install("b", [4])
            self.uninstall("b")
            self.assertIn("no package brought", self.call(self.core / script))
            self.assertEqual(files_in(self.core), mine)

    def test_they_outlast_a_released_package(self):
        self.install("new", [1])
        self.call(RELEASED)
        self.install("newer", [2])
        self.uninstall("newer")
        mine = {"notes.txt", *(f"format1/{name}" for name in IN_A_PACKAGE)}
        write_members(self.core, dict.fromkeys(mine, "mine"))
        self.call(self.core / "uninstall.sh")
        self.assertEqual(files_in(self.core), mine)

    def test_they_outlast_the_debug_package(self):
        debug = self.root / "debug_kernel"
        write_members(debug, dict.fromkeys(IN_A_PACKAGE, "mine"))
        for kernel in (1, 2):
            self.call(self.pack("debug", members_of("", [kernel]), "debug"))
        self.assertEqual([path.name for path in debug.rglob("*.o")], ["k2.o"])
        self.call(debug / "uninstall.sh")
        self.assertEqual(files_in(debug), set(IN_A_PACKAGE))

    def test_one_that_is_in_the_way_stops_the_install(self):
        package = self.package("a", [1])
        for name in ("a", "a/manifest.json", "a/scripts", "config.ini"):
            write_members(self.core, {name: "mine"})
            self.assertIn(f"{self.core / name} is ", self.call(package, status=1))
            self.assertEqual((self.core / name).read_text(), "mine")
            shutil.rmtree(self.core)

    def test_a_copied_package_is_one_of_them(self):
        self.install("a", [1])
        before = snapshot(shutil.copytree(self.core / "a", self.core / "a.bak"))
        self.install("b", [2])
        self.assertEqual(self.priority(), "load_priority=a,b")
        self.assertIn("is a copy", self.call(self.core / "a.bak/uninstall.sh", status=2))
        self.uninstall("a")
        self.assertEqual(self.owners(), ["b"])
        self.call(self.core / "uninstall.sh")
        self.assertEqual(snapshot(self.core / "a.bak"), before)

    def test_a_package_removed_by_hand_leaves_nothing_behind(self):
        self.install("a", [1])
        self.install("b", [2])
        shutil.rmtree(self.core / "b")
        self.uninstall("a")
        self.assert_nothing_is_installed()


class OneName(InstallerCase):
    def test_each_chip_keeps_its_kernels_and_its_rank(self):
        self.install("a", [1, 2])
        self.install("b", [1])
        self.assertNotIn("replaced", self.install("a", [3], soc="ascend310p"))
        self.assertEqual(self.winners(), {key(1): "b", key(2): "a", key(3): "a"})
        self.assertIn(SOC, (self.core / "a/config" / SOC / "manifest.json").read_text())
        self.install("a", [1])
        self.assertEqual(self.winners(), {key(1): "a", key(3): "a"})
        self.assert_index_is_true()
        self.uninstall("a")
        self.uninstall("b")
        self.assert_nothing_is_installed()

    def test_replacing_is_said(self):
        first, second = self.package("a", [1]), self.package("a", [2])
        self.assertNotIn("replaced", self.call(first))
        self.assertIn("installed already, and is replaced", self.call(first))
        self.assertIn(f"warning: replaced the {SOC} kernels", self.call(second, "--quiet"))


class Scripts(InstallerCase):
    SCRIPTS = ("a/uninstall.sh", "uninstall.sh")

    def test_they_work_through_links_and_by_path(self):
        package = self.package("a", [1])
        (self.folder / "bin/far").symlink_to("../near")
        for script in self.SCRIPTS:
            (self.folder / "near").unlink(missing_ok=True)
            (self.folder / "near").symlink_to(self.core / script)
            for command in (["bin/far"], ["bash", "far"], ["sh", "near"]):
                self.call(package)
                self.call(*command)
                self.assert_nothing_is_installed()

    def test_one_that_cannot_work_fails(self):
        self.install("a", [1])
        for script in self.SCRIPTS:
            self.call("sh", "-c", 'cat "$0" | sh', self.core / script, status=1)
        (self.core / "a/scripts/uninstall.py").unlink()
        for script in self.SCRIPTS:
            self.assertIn("nothing was removed", self.call(self.core / script, status=1))
        self.assertEqual(self.owners(), ["a"])

    def test_they_ignore_the_job_s_python(self):
        write_members(self.folder, {"job/json.py": "raise SystemExit(3)"})
        self.environment.update(PYTHONPATH=f"{self.folder}/job", PYTHONHOME=f"{self.folder}/job")
        for script in self.SCRIPTS:
            self.install("a", [1])
            self.call(self.core / script)
            self.assert_nothing_is_installed()

    def test_a_sound_package_is_never_called_damaged(self):
        package = self.package("a", [1])
        for command in ('cat "$0" | sh', 'cat "$0" | /bin/sh', 'bash <"$0"', 'bash <(cat "$0")'):
            self.assertIn("cannot be piped", self.call("bash", "-c", command, package, status=2))
        self.assertIn("needs sed", self.call("env", "PATH=bin", package, status=2))
        package.rename(self.folder / "bin/a.run")
        self.call("bash", "a.run")
        self.assertEqual(self.owners(), ["a"])
