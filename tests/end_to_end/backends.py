"""Lets one test run on both backends. Each compile first logs its pid, and runs a hook of shell."""
import json
import os
import shlex
import time
from pathlib import Path

from harness import PATIENCE, ProgramTest, add
from toolkit import ToolkitTest


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.005)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class Hooked:
    """`compiler` is the script that compiles. Builds make one kernel for each call."""

    def prelude(self):
        self.pids = self.sandbox / "pids"
        self.pids.touch()
        return (f'BOX={shlex.quote(str(self.sandbox))}; echo $$ >>"$BOX/pids"; '
                'TURN=$(grep -nx $$ "$BOX/pids" | tail -1 | cut -d: -f1); eval "${HOOK-}"')

    def hook(self, shell):
        """In it, $BOX is the sandbox, and $TURN counts the compiles from 1."""
        self.environment["HOOK"] = shell

    def hold_from(self, turn):
        """Compiles from this one on wait for release(), or for the end of the test."""
        self.hook(f'while [ $TURN -ge {turn} -a -d "$BOX" -a ! -e "$BOX/go" ]; do sleep 0.05; done')

    def release(self):
        (self.sandbox / "go").touch()

    def compiles(self):
        return [int(pid) for pid in self.pids.read_text().split()]

    def wait_for_compiles(self, count):
        wait_until(lambda: len(self.compiles()) >= count)

    def write_adds(self, count, **options):
        self.write_dumps(*(add(8 + number) for number in range(count)), **options)

    def start_build(self, *arguments, dumps="dumps", output="out/package.run", **options):
        return self.start("-p", dumps, "-v", self.SOC, "-f", "true", "-o", output, *arguments,
                          **options)

    def rebuild(self, *arguments, status=0, output="out/package.run", **options):
        """The result also has `compiled`, a count, and `bytes`, the package's or None."""
        before = len(self.compiles())
        result = self.finish(self.start_build(*arguments, output=output, **options), status)
        result.compiled = len(self.compiles()) - before
        package = self.work / output
        result.bytes = package.read_bytes() if package.exists() else None
        return result

    def plan(self, *arguments, **options):
        """The kernels of a dry run's report."""
        return json.loads(self.rebuild("--dry-run", "--json", *arguments, **options).stdout)[
            "kernels"]

    def entries(self):
        return sorted(self.cache.glob("v1/kernels/*/*"))

    def assert_no_leftovers(self):
        self.assertEqual(os.listdir(self.temporary), [])
        self.assertEqual(list(self.sandbox.rglob(".draft-*")), [])


class OnCann(Hooked, ToolkitTest):
    SOC = "Ascend910B3"

    def setUp(self):
        super().setUp()
        self.compiler = self.toolkit.bin / "opc"
        launcher = self.compiler.read_text()
        self.compiler.write_text(launcher.replace("\n", f"\n{self.prelude()}\n", 1))


class OnHost(Hooked, ProgramTest):
    SOC = "host"

    def setUp(self):
        super().setUp()
        self.compiler = self.write_script(
            "bin/hooked", f'if [ "$1" != -v ]; then {self.prelude()}; fi\nexec cc "$@"')
        self.environment["CC"] = str(self.compiler)
