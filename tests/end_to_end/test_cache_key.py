"""What a compile reads is in the cache key."""
from harness import ProgramTest, add, call_9, view
from toolkit import ToolkitTest


class Changes:
    def outcome(self, **env):
        report = self.run_json("-p", "dumps", "-v", self.SOC, "-f", "true", "--dry-run", env=env)
        return report["kernels"][0]["outcome"]

    def fill_cache(self):
        self.build("-f", "true", soc=self.SOC)
        self.assertEqual(self.outcome(), "cached")

    def assert_each_counts(self, *paths):
        self.write_dumps(add())
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("/* 1 */")
        self.fill_cache()
        for path in paths:
            path.write_text("/* 2 */")
            self.assertEqual(self.outcome(), "planned", path)
            path.write_text("/* 1 */")
        self.assertEqual(self.outcome(), "cached")


class OnAscend(Changes, ToolkitTest):
    SOC = "Ascend910B3"

    def test_a_variable_of_a_family_counts_unless_it_is_known_not_to(self):
        self.write_dumps(add())
        self.fill_cache()
        for name in ("CLOSE_MATMUL_K_SHIFT", "HCCL_BUFFSIZE", "ASCEND_NOVEL_PATH", "SKT_ENABLE"):
            self.assertEqual(self.outcome(**{name: ""}), "planned", name)
        self.assertEqual(self.outcome(**dict.fromkeys(
            ("LOCAL_RANK", "SLURM_PROCID", "HOSTNAME", "ASCEND_LAUNCH_BLOCKING",
             "ASCEND_VLLM_SERVICE_HOST", "WEB_PORT_80_TCP_ADDR", "NOVEL"), "1")), "cached")

    def test_packages_headers_and_libraries(self):
        root, other = self.toolkit.root, self.sandbox / "other"
        self.environment.update(PYTHONPATH=str(other), LD_LIBRARY_PATH=str(other / "lib"),
                                BISHENG_REAL_PATH=str(other / "ccec/bin/bisheng"))
        self.assert_each_counts(
            root / "compiler/version.info", root / "python/site-packages/asc_opc_tool/opc.py",
            root / "lib64/libregister.so", root / "opp_latest/built-in/add.py",
            other / "asc_op_compile_base/x.py", other / "lib/libtvm.so",
            other / "ccec/bin/bisheng", other / "tikcpp/kernel_operator.h")

    def test_flags_survive_a_missing_version_file(self):
        self.write_dumps(call_9("Op", [view([1])], []))
        moved = self.toolkit.root / "share/info/ops_base/version.info"
        moved.parent.mkdir(parents=True)
        (self.toolkit.opp / "version.info").rename(moved)
        self.assertNotIn("warning", self.build("-f", "true").stderr)
        moved.unlink()
        self.assert_line(self.build("-f", "true").stderr, "warning", "version.info")
        self.assertEqual([s["flags"]["aicore_num"] for s in self.toolkit.starts()], ["20", "20"])


class OnHost(Changes, ProgramTest):
    SOC = "host"

    def test_files_that_variables_and_flags_name(self):
        other = self.sandbox / "other"
        self.environment.update(CPATH=str(other / "a"),
                                CC=f"cc -isystem {other}/b -include{other}/c.h")
        self.assert_each_counts(other / "a/sys/x.h", other / "b/x.h", other / "c.h")
