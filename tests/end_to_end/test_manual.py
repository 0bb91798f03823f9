"""The manual page, both completions and the reference agree with what --help prints."""
import os
import pty
import re
import select
import shlex
from pathlib import Path

from harness import PATIENCE, ProgramTest

MANUAL = Path(os.environ["OP_COMPILER_BUILD"]) / "manual"
REFERENCE = Path(__file__).resolve().parents[2] / "docs/command-line.md"
PAGES = (REFERENCE, REFERENCE.with_name("drift.md"))
OPTION = r"(?<![\w-])(?:-[a-z]\b|--[a-z][\w-]*)"
LEVELS = {"host", "x86-64-v2", "x86-64-v3", "x86-64-v4", "armv8-a"}


def listed_options(text, indent):
    """The options that start a line of `text`, as in `-p, --op_params_dir DIR`."""
    pairs = re.findall(rf"^ {{{indent}}}(?:(-\w), )?(--[\w-]+)", text, re.M)
    return {form for pair in pairs for form in pair if form}


class HelpTest(ProgramTest):
    def setUp(self):
        super().setUp()
        text = self.run_program("--help").stdout
        self.commands = re.findall(r"^ +(\w+)", text.split("\ncommands")[1], re.M)
        self.helps = {"": text, **{name: self.run_program(name, "--help").stdout
                                   for name in self.commands}}
        self.options = {name: listed_options(text, "2,6") for name, text in self.helps.items()}
        self.assertIn("verify", self.commands)
        self.assertLess({"-p", "--strict"}, self.options[""])


class PageTest(HelpTest):
    def render(self):
        result = self.run_program("--warnings=w", "--local-file", MANUAL / "op_compiler.1",
                                  program="man", env={"MANWIDTH": 200, "LC_ALL": "C"})
        self.assertEqual(result.stderr, "")
        return result.stdout

    def test_each_command_has_its_options(self):
        commands = re.search(r"^COMMANDS\n(.*?)^\S", self.render(), re.M | re.S)[1]
        parts = re.split(r"^   (\S.*)\n", commands.replace("Building a package", "-"), flags=re.M)
        sections = {name.strip("-"): text for name, text in zip(parts[1::2], parts[2::2])}
        self.assertEqual({name: listed_options(text, 7) for name, text in sections.items()},
                         self.options)

    def test_it_has_the_version_and_the_variables(self):
        page = self.render()
        self.assertIn(self.run_program("--version").stdout.strip(), page)
        starred = re.findall(r"--([\w-]+)(?: \S+)?\s+\* ", "".join(self.helps.values()))
        self.assertEqual(set(re.findall(r"OP_COMPILER_(\w+)", page)),
                         {name.upper().replace("-", "_") for name in starred})


class ReferenceTest(HelpTest):
    def test_it_names_every_command_and_option(self):
        text = "".join(page.read_text() for page in PAGES)
        named = set(re.findall(OPTION, text))
        for command, options in self.options.items():
            with self.subTest(command):
                self.assertTrue(f"op_compiler {command}" in text, f"{REFERENCE} lacks the command")
                self.assertEqual(options - named, set(), f"{REFERENCE} lacks these")

    def test_its_tables_list_only_real_options(self):
        cells = re.findall(r"^\| (`-.*?) \|", "".join(page.read_text() for page in PAGES), re.M)
        listed = set(re.findall(OPTION, " ".join(cells)))
        self.assertIn("--strict", listed)
        self.assertEqual(listed - set().union(*self.options.values()), set())


class Completion:
    """Types at a real shell on a terminal. There, Ctrl-T inserts all that can be completed, and
    op_compiler is a function that prints its arguments."""

    def setUp(self):
        super().setUp()
        for name in ("dumps/0.json", "net.run", "notes.txt", "two words.run"):
            self.write(name, "")
        toolkit = self.sandbox / "toolkit"
        self.write(toolkit / "aarch64-linux/data/platform_config/Ascend910B3.ini", "")
        self.terminal, other_end = pty.openpty()
        self.addCleanup(os.close, self.terminal)
        self.start("--ctty", *self.shell, program="setsid", stdin=other_end, stdout=other_end,
                   stderr=other_end, env={"TERM": "vt100", "ASCEND_HOME_PATH": toolkit})
        os.close(other_end)
        self.type("PS1=$(printf 'ready\\076'); op_compiler() { printf '\\036%s\\037' \"$@\"; }; "
                  + self.start_up)

    def type(self, line):
        """Returns what the terminal shows up to the next prompt."""
        os.write(self.terminal, f"{line}; printf '\\035'\n".encode())
        shown = b""
        while not re.search(b"\035.*ready>", shown, re.S):
            self.assertTrue(select.select([self.terminal], [], [], PATIENCE)[0], shown)
            shown += os.read(self.terminal, 1 << 16)
        self.assertNotRegex(shown, rb"bash: |zsh: |_\w+:(\w+:)?\d+: ")
        return shown.decode()

    def offers(self, line):
        words = re.findall("\036(.*?)\037", self.type(f"op_compiler {line}\x14"))
        return {word.rstrip("=/") for word in words[len(line.split(" ")) - 1:]} - {""}

    def test_commands(self):
        self.assertEqual(self.offers(""), set(self.commands))
        self.assertEqual(self.offers("ver"), {"verify"})

    def test_each_command_has_its_options(self):
        for command, options in self.options.items():
            with self.subTest(command):
                self.assertEqual(self.offers(f"{command} -".lstrip()), options)

    def test_values(self):
        for line, expected in {
            "-v ": LEVELS | {"Ascend910B3"},
            "-p dumps --soc_version x86": {level for level in LEVELS if "x86" in level},
            "-m ": {"opc", "tune", "aoe"},
            "--log=w": {"--log=warning"},
            "-f t": {"true"},
            "drift --format ": {"text", "json", "junit", "markdown"},
            "-j ": set(),
        }.items():
            with self.subTest(line):
                self.assertEqual(self.offers(line), expected)

    def test_paths(self):
        for line, expected in {
            "-p d": {"dumps"},
            "-p n": {"net.run"},
            "install n": {"net.run"},
            "sign net.run --key no": {"notes.txt"},
            "list --install-path=d": {"--install-path=dumps"},
            "--report n": {"net.run", "notes.txt"},
            "inspect n": {"net.run"},
            "inspect --json t": {"two words.run"},
            "verify net.run --key no": {"notes.txt"},
            "drift -p dumps d": {"dumps"},
            "cache n": {"n"},
        }.items():
            with self.subTest(line):
                self.assertEqual(self.offers(line), expected)


class BashTest(Completion, HelpTest):
    shell = ("bash", "--norc", "-i")
    start_up = (f"source {shlex.quote(str(MANUAL / 'op_compiler'))}; "
                "bind '\"\\C-t\": insert-completions'")


class ZshTest(Completion, HelpTest):
    shell = ("zsh", "-f", "-i")
    start_up = (f"fpath=({shlex.quote(str(MANUAL))} $fpath); autoload compinit; compinit -uD; "
                "zle -C all complete-word _generic; bindkey '^T' all; "
                "zstyle ':completion:all:*' completer _all_matches _complete; "
                "zstyle ':completion:all:*' insert true")
