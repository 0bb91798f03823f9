"""Options, their mistakes, and what the program says on each stream."""
import contextlib
import os
import pty
import unittest

from harness import ProgramTest, add, call, read_keys, tensor

BUILD = ("-p", "dumps", "-v", "host")
DEFAULT_NAME = r"^static_kernel_\d{8}_\d{12}\.run$"


class CommandLineTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write_dumps(add())

    def write_other_types(self):
        for name in ("Mul", "Sub"):
            self.write(f"dumps/{name}.json", {**add(), "op_type": name})

    def planned(self, *arguments, **options):
        report = self.run_json(*BUILD, "--dry-run", *arguments, **options)
        return [kernel for kernel in report["kernels"] if kernel["outcome"] == "planned"]

    def planned_types(self, *arguments, **options):
        return {kernel["op_type"] for kernel in self.planned(*arguments, **options)}


class Options(CommandLineTest):
    def test_help_lists_the_options(self):
        result = self.run_program("--help")
        for name in ("op_params_dir soc_version log job output follow_op_params_jit count strict "
                     "exclude dry-run version").split():
            self.assertIn(f"--{name}", result.stdout)
        self.assertEqual(result.stderr, "")
        self.assertEqual(self.run_program("-h").stdout, result.stdout)

    def test_version(self):
        self.assertRegex(self.run_program("--version").stdout, r"^op_compiler \d+\.\d+\.\d+\n$")

    def test_every_spelling_gives_the_same_plan(self):
        expected = self.run_program(*BUILD, "--dry-run").stdout
        for line in ("-pdumps -vhost -j4 -lINFO -ffalse", "--op_p=dumps --soc HOST --job=0",
                     "--op_params_dir dumps --soc_version=host --log null --output x --job -3",
                     "-v armv8-a -p dumps -v host -l Warning --follow_op_params_jit=false"):
            with self.subTest(line):
                self.assertEqual(self.run_program(*line.split(), "--dry-run").stdout, expected)

    def test_a_mistake_gets_one_line_that_says_what_to_type(self):
        for line, advice in {
            "": "-p DIR", "--count": "-p DIR", "-p dumps": "-v host", "-p dumps -v": "-v SOC",
            "-p dumps -v hots": "host", "-p absent -v host": "absent", "--strcit": "--strict",
            "-Z": "--help", "-j many": "whole number", "-l loud": "debug", "--count=2": "no value",
            "-f maybe": "true or false", "--o x": "--output", "-p dumps more -v host": "-p",
        }.items():
            with self.subTest(line):
                result = self.run_program(*line.split(), status=2)
                self.assertEqual((result.stdout, result.stderr.count("\n")), ("", 1))
                self.assertIn(advice, result.stderr)

    def test_f_builds_only_each_dumps_own_determinism(self):
        self.write_dumps(add(1), add(2, deterministic="true"))
        both = [("d=0", "1"), ("d=0", "2"), ("d=1", "1"), ("d=1", "2")]
        own = [("d=0", "1"), ("d=1", "2")]
        for words, expected in (((), both), (("-f", "false"), both), (("-f", "true"), own),
                                (("-f",), own)):
            keys = [kernel["key"] for kernel in self.planned(*words)]
            self.assertEqual(sorted((key[4:7], key[-3]) for key in keys), expected)

    def test_exclude(self):
        self.write_other_types()
        self.assertEqual(self.planned_types("--exclude", "Mul,Sub"), {"Add"})
        self.assertEqual(self.planned_types("--exclude=Add", "--exclude=Sub"), {"Mul"})
        self.assert_line(self.build("--exclude", "mul", "--dry-run").stderr, "did you mean Mul")
        self.assertFalse(self.build("--exclude", "Add,Mul,Sub", status=1).package.exists())

    def test_an_excluded_type_is_no_failure_and_is_not_packed(self):
        self.write("dumps/odd.json", call("Custom", [tensor([1])], []))
        root = self.install(self.build("--strict", "--exclude", "Custom").package)
        self.assertEqual([key[:4] for key in read_keys(root)], ["Add/", "Add/"])

    def test_dry_run_shows_the_plan_and_writes_nothing(self):
        self.write("dumps/odd.json", call("Custom", [tensor([1])], []))
        before = sorted(self.sandbox.rglob("*"))
        result = self.build("--dry-run")
        self.assert_line(result.stdout, "compile", "static_kernel_Add_", "dumps/0.json")
        self.assert_line(result.stdout, "unsupported", "dumps/odd.json")
        self.assertEqual(sorted(self.sandbox.rglob("*")), before)
        self.build("--dry-run", "--strict", status=1)

    def test_added_options_can_come_from_the_environment(self):
        self.write_other_types()
        self.write("dumps/broken.json", "{")
        self.assertEqual(self.planned_types(env={"OP_COMPILER_EXCLUDE": "Add, Mul"}), {"Sub"})
        self.assertFalse(self.build(env={"OP_COMPILER_DRY_RUN": 1}).package.exists())
        for value, status in (("1", 1), ("true", 1), ("0", 0), ("", 0)):
            self.build("--dry-run", env={"OP_COMPILER_STRICT": value}, status=status)
        result = self.build(env={"OP_COMPILER_STRICT": "very"}, status=2)
        self.assert_line(result.stderr, "OP_COMPILER_STRICT", "true or false")

    def test_a_misspelt_variable_is_named(self):
        result = self.build("--dry-run", env={"OP_COMPILER_CACHEDIR": "x", "OP_COMPILER_ROOT": "y"})
        self.assert_line(result.stderr, "OP_COMPILER_CACHEDIR is ignored", "OP_COMPILER_CACHE_DIR?")
        self.assertNotIn("OP_COMPILER_ROOT", result.stderr)


class Output(CommandLineTest):
    def test_a_folder_gets_the_default_name(self):
        (self.work / "existing").mkdir()
        for words, folder in (((), "."), (("-o", "existing"), "existing"),
                              (("-o", "new/deep/"), "new/deep")):
            self.run_program(*BUILD, *words)
            (package,) = (self.work / folder).glob("*.run")
            self.assertRegex(package.name, DEFAULT_NAME)

    def test_anything_else_names_the_package(self):
        for output, path in (("plain", "plain.run"), ("a b/c/net-1.2.run", "a b/c/net-1.2.run")):
            self.build(output=output)
            self.assertTrue(os.access(self.work / path, os.X_OK))

    def test_names_that_would_break_an_installation_are_refused(self):
        for name in ("a.o", "net.old", "config", "config.ini", "version.info", "uninstall.sh",
                     "two words", "a;b", ".run", "...run"):
            with self.subTest(name):
                self.assertIn("name", self.build(output=f"out/{name}", status=2).stderr)
                self.assertFalse((self.work / "out").exists())

    def test_a_folder_that_cannot_be_made_is_refused_before_the_work(self):
        self.write("file", "")
        result = self.build(output="file/inner/", status=2)
        self.assert_line(result.stderr, "-o", "file")
        self.assertEqual(result.stdout, "")


class Streams(CommandLineTest):
    def test_stdout_has_the_vendors_lines_and_a_log_gets_plain_ones(self):
        result = self.build()
        self.assertEqual(result.stdout.splitlines(), [
            "[op_compiler] static kernel compile start",
            "[summary] 2/2 JSON files compiled successfully.",
            "generate run package package.run success",
            "[op_compiler] static kernel compile success"])
        self.assertNotRegex(result.stderr, "[\r\x1b]")
        self.assertIn(len(result.stderr.splitlines()), range(1, 6))

    def test_bad_input_is_reported_at_every_level(self):
        self.write("dumps/broken.json", "{")
        for level in ("null", "error", "warning", "info", "debug"):
            self.assert_line(self.build("-l", level, "--dry-run").stderr, "broken.json", "short")

    def test_a_folder_with_no_dump_fails(self):
        (self.work / "empty").mkdir()
        result = self.build(dumps="empty", status=1)
        self.assert_line(result.stderr, "no .json file", "empty")
        self.assertFalse(result.package.exists())

    def shown_on_terminal(self, kind):
        self.write_dumps(add(1), add(2))
        screen, device = pty.openpty()
        self.addCleanup(os.close, screen)
        process = self.start(*BUILD, stderr=device, env={"TERM": kind})
        os.close(device)
        shown = b""
        with contextlib.suppress(OSError):  # EIO is how a terminal ends
            while chunk := os.read(screen, 4096):
                shown += chunk
        self.assertNotRegex(self.finish(process).stdout, "[#\x1b]")
        return shown.decode()

    def test_a_terminal_gets_a_bar_with_the_time_left(self):
        self.assertRegex(self.shown_on_terminal("xterm"), r"\[#+\.+\] 1/2 .*s left")

    def test_a_dumb_terminal_gets_none(self):
        self.assertNotRegex(self.shown_on_terminal("dumb"), "[#\x1b]")


if __name__ == "__main__":
    unittest.main()
