"""One test for each known defect of the vendor's tool. Those in keys are in test_cann_keys.py."""
import os

from harness import add, read_keys
from toolkit import CHIP, ToolkitTest, built_from


class VendorDefects(ToolkitTest):
    RELEASE = "8.1.RC1"

    def setUp(self):
        super().setUp()
        self.write_dumps(add())
        self.core = self.work / "opp/static_kernel/ai_core"

    def test_a_failure_to_pack_is_a_failure(self):
        self.act(f"*=wait:{self.sandbox}/go")
        run = self.start("-p", "dumps", "-v", CHIP, "-o", "out/package.run")
        self.toolkit.wait_for("start")
        self.write("out/package.run/in_the_way", "")
        (self.sandbox / "go").touch()
        result = self.finish(run, status=1)
        self.assertNotIn("success", result.stdout)
        self.assert_line(result.stderr, "error", "out/package.run")
        self.assertEqual(self.list_folder(), ["package.run"])

    def test_a_relative_output_with_a_folder_part(self):
        (self.work / "a/b").mkdir(parents=True)
        self.build(output="a/b/net")
        self.assertEqual(len(self.install_entries("a/b/net.run")), 2)

    def test_no_tar_program_matters(self):
        for name in ("bsdtar", "tar"):
            self.write_script(self.toolkit.bin / name, "exit 1")
        self.assertEqual(len(self.install_entries(self.build().package)), 2)

    def test_identical_dumps_are_built_once(self):
        self.write_dumps(add(), add(), add(bin_type=0))
        self.assertIn("[summary] 2/2 ", self.build().stdout)
        self.assertEqual(len(self.toolkit.starts()), 2)

    def test_the_log_level_null(self):
        self.assertTrue(self.build("-l", "null").package.is_file())

    def test_a_quiet_install(self):
        result = self.run_program("--quiet", program=self.build().package)
        self.assertEqual(result.stdout + result.stderr, "")
        self.assertEqual(len(read_keys(self.toolkit.opp)), 2)

    def test_reinstalling_without_stdin(self):
        package = self.build().package
        self.install(package)
        self.run_program("-c", 'exec "$0" --install-path=opp <&-', package, program="sh")
        self.assertEqual(len(read_keys(self.work / "opp")), 2)
        self.assertEqual((self.core / "config.ini").read_text(), "load_priority=package")

    def test_the_d1_twin_is_the_deterministic_kernel(self):
        self.assertEqual({entry["simplifiedKey"][:7]:
                          built_from(entry["object"])["built_deterministic"]
                          for entry in self.install_entries(self.build().package)},
                         {"Add/d=0": False, "Add/d=1": True})

    def test_one_bad_dump_does_not_abort_the_run(self):
        self.write_dumps(add(), "{", add(dtype="novel"))
        result = self.build()
        self.assertEqual(len(self.install_entries(result.package)), 2)
        self.assert_line(result.stderr, "dumps/1.json")
        self.assert_line(result.stderr, "dumps/2.json", "novel")

    def test_the_users_files_in_the_output_folder_survive(self):
        own = [self.write(f"out/{name}", "mine") for name in
               ("delivery/notes", "dumps_extent/notes", "binary_info_config.json")]
        self.build()
        self.assertEqual([path.read_text() for path in own], ["mine"] * 3)

    def test_two_runs_can_share_an_output_folder(self):
        for run in [self.start("-p", "dumps", "-v", CHIP, "-o", "out/") for _ in range(2)]:
            self.finish(run)
        self.assertEqual([len(self.install_entries(f"out/{name}")) for name in self.list_folder()],
                         [2, 2])

    def test_the_shared_index_is_not_rewritten_in_place(self):
        self.install(self.build().package)
        self.write_dumps(add(9))
        with open(self.core / "config/ascend910b/binary_info_config.json", "rb") as reader:
            before = reader.read()
            self.install(self.build(output="out/later.run").package)
            self.assertEqual(os.pread(reader.fileno(), 1 << 20, 0), before)
        self.assertEqual(len(read_keys(self.work / "opp")), 4)

    def test_a_name_inside_another_leaves_config_ini_whole(self):
        for name in ("net_large", "net"):
            self.install(self.build(output=f"out/{name}.run").package)
        self.run_program(program=self.core / "net/uninstall.sh")
        self.assertEqual((self.core / "config.ini").read_text(), "load_priority=net_large")
