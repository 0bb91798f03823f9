"""Each program that calls op_compiler, step by step as it does."""
import json
import os
import shutil

from harness import PROGRAM, add, call_9, read_index, read_keys, view
from toolkit import CHIP, ToolkitTest


def relu(length):
    return call_9("Relu", [view([length])], [view([length])])


class CallerTest(ToolkitTest):
    def use_toolkit(self, release):
        super().use_toolkit(release)
        # Callers name the tool bare, and a toolkit has its own.
        self.write_script(self.toolkit.bin / "op_compiler", "exit 99")
        ours = self.sandbox / f"bin-{release}"
        ours.mkdir()
        (ours / "op_compiler").symlink_to(PROGRAM)
        self.environment["PATH"] = f"{ours}{os.pathsep}{self.environment['PATH']}"
        self.core = self.toolkit.opp / "static_kernel/ai_core"

    def call_tool(self, *arguments, **options):
        return self.run_program(*arguments, program="op_compiler", **options)

    def compile(self, output, calls, *arguments, dumps="7_opcompile"):
        """The dumps lie inside the output folder. Returns the one thing that this gains."""
        dumps = self.write_dumps(*calls, folder=f"{output}/{dumps}")
        self.call_tool("-p", dumps, "-v", CHIP, *arguments, "-o", dumps.parent)
        (package,) = set(dumps.parent.iterdir()) - {dumps}
        self.assertEqual(package.suffix, ".run")
        return package

    def execute(self, program):
        """With no arguments, and a stdin that stays open and silent."""
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)
        return self.start(program=program, stdin=reader)

    def find_uninstaller(self, stem):
        (path,) = self.toolkit.root.parent.glob(f"*/opp/static_kernel/ai_core/{stem}/uninstall.sh")
        return path

    def assert_served(self, count, root=None):
        root = root or self.toolkit.opp
        entries = [entry for group in read_index(root).values() for entry in group]
        self.assertEqual(len(entries), count)
        for entry in entries:
            kernel = root / "static_kernel/ai_core" / entry["binPath"]
            self.assertTrue(kernel.is_file() and kernel.with_suffix(".json").is_file())


class NpugraphEx(CallerTest):
    def compile_graph(self, number, *calls, more=()):
        output = f"static_kernel_compile_outputs/ts{number:020}_pid7_outputs"
        return self.compile(output, calls, "-j", "192", *more, "-l", "error", "-f", "true")

    def test_two_graphs_are_installed_and_removed_in_turn(self):
        packages = [self.compile_graph(1, relu(1), relu(2)),
                    self.compile_graph(2, relu(2), relu(3), more=(
                        "--enable_super_kernel", "--super_kernel_options", "a=1:b=2,3"))]
        for package, count in zip(packages, (2, 3)):
            self.finish(self.execute(package))
            self.assert_served(count)
        self.finish(self.execute(self.find_uninstaller(packages[0].stem)))
        self.assert_served(2)
        self.finish(self.execute(self.find_uninstaller(packages[1].stem)))
        self.assertFalse(self.core.exists())

    def test_after_a_crash_its_cache_reruns_an_installed_package(self):
        package = self.compile_graph(1, relu(1))
        for _ in range(2):
            self.finish(self.execute(package))
            self.assert_served(1)
        self.finish(self.execute(self.find_uninstaller(package.stem)))
        self.assertFalse(self.core.exists())

    def test_before_9_0_it_decodes_the_output_whatever_opc_prints(self):
        self.use_toolkit("8.5.0")
        self.act("Add_d1=noise:50", "Add_d1=only:.json")
        dumps = self.write_dumps(add(), folder="out/7_opcompile_gathered")
        for level in ((), *(("-l", name) for name in ("debug", "info", "warning", "error"))):
            result = self.call_tool("-p", dumps, "-v", CHIP, "-j", "192", "-o", dumps.parent,
                                    *level, errors="strict")
            self.assert_line(result.stderr, "0.json", "left no kernel")
        self.assertEqual(len(list(dumps.parent.glob("*.run"))), 5)
        self.assertEqual([name for name in self.list_folder()
                          if name.endswith(("_opcompile", "_debug"))], [])


class Others(CallerTest):
    def test_torchair(self):
        self.use_toolkit("8.1.RC1")
        package = self.compile("aclnn_static_shape_kernel_outputs/ts1_pid7_outputs", [add()],
                               "-l", "info", "-j", "4")
        self.finish(self.execute(package))
        self.assert_served(2)
        self.finish(self.execute(self.find_uninstaller(package.stem)))
        self.assertEqual(list(self.toolkit.opp.glob("static_kernel/*")), [])

    def test_torch_npu_ranks_install_and_uninstall_at_once(self):
        packages = [self.compile(f"1_{rank}_kernel_aot_optimization_build_outputs",
                                 [add(100), add(rank + 1)], "-l", "info", "-j", "4",
                                 dumps=f"{rank}_debug") for rank in range(4)]
        for run in [self.execute(package) for package in packages]:
            self.finish(run)
        self.assert_served(10)
        for run in [self.execute(self.find_uninstaller(package.stem)) for package in packages[1:]]:
            self.finish(run)
        self.assert_served(4)

    def test_vllm_ascend_workers_all_remove_everything(self):
        packages = [self.compile(f"out{n}", [relu(n)], "-j", "192", "-f", "true") for n in (1, 2)]
        for package in packages:
            self.finish(self.execute(package))
        (self.core.parent / "uninstall.lock").touch()
        runs = [self.start(self.core / "uninstall.sh", program="bash", start_new_session=True)
                for _ in range(4)]
        runs.append(self.start(self.core / packages[0].stem / "uninstall.sh", program="bash"))
        # One that starts late finds its script gone.
        results = [self.finish(run, status=None) for run in runs]
        self.assertIn(0, [result.returncode for result in results])
        self.assertNotIn("Traceback", "".join(result.stderr for result in results))
        self.assertEqual(os.listdir(self.core.parent), ["uninstall.lock"])

    def test_xllm(self):
        dumps, output, root = self.write_dumps(relu(1)), self.work / "out", self.work / "root"
        output.mkdir()
        root.mkdir()
        self.call_tool("-p", dumps, "-v", CHIP, "-j", "8", "-f", "true", "-o", output,
                       start_new_session=True)
        (package,) = output.rglob("*.run")
        self.run_program(package, f"--install-path={root}", "--quiet", program="bash")
        self.assertFalse(self.core.exists())
        shutil.rmtree(output)
        self.assert_served(1, root)

    def test_the_vllm_plug_in_merges_ranks_without_removing_copies(self):
        for rank in range(4):
            self.write(f"merge/{rank}_Add.json", add(bin_info=f"/rank{rank}/Add.o"))
        cache = self.work / "kernels"
        cache.mkdir()
        self.call_tool("-p", "merge", "-v", CHIP, "-l", "info", "-j", "4", "-o", cache)
        self.assertEqual(len(self.toolkit.starts()), 2)
        (package,) = cache.glob("*.run")
        self.finish(self.execute(package))
        self.assertEqual(len(read_keys(self.toolkit.opp)), 2)
        (uninstaller,) = self.toolkit.root.parent.glob("*/opp/static_kernel/ai_core/uninstall.sh")
        self.finish(self.execute(uninstaller))
        self.assertFalse(self.core.exists())

    def test_users_scripts_match_on_names(self):
        package = self.compile("out", [add()])
        self.finish(self.execute(package))
        self.assertRegex(str(self.find_uninstaller(package.stem)),
                         r"static_kernel_\d+_\d+/uninstall.sh")
        for description in self.core.glob("*/ascend910b/Add/*.json"):
            self.assertRegex(json.loads(description.read_text())["kernelName"], "^static_kernel_")
