"""What the end-to-end tests share: a sandbox, the real program, and builders of dumps."""
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

PROGRAM = os.path.abspath(os.environ["OP_COMPILER"])
INHERITED = ("PATH", "LD_LIBRARY_PATH", "ASAN_OPTIONS", "LSAN_OPTIONS", "TSAN_OPTIONS",
             "UBSAN_OPTIONS", "ASAN_SYMBOLIZER_PATH")
# A sanitizer's own memory makes the program's meaningless.
SANITIZED = any(name in Path(PROGRAM).read_bytes() for name in (b"__asan_", b"__tsan_"))
PATIENCE = 120  # seconds; only a hang takes this long


def tensor(shape, dtype="float", **fields):
    """A tensor as CANN 8.x dumps it. `fields` add to its members or replace them."""
    return {"dtype": dtype, "format": "ND", "shape": list(shape), "origin_format": "ND",
            "origin_shape": list(shape), "param_type": "required", "value_depend": False, **fields}


def view(shape, dtype="float", stride=(), offset=0, **fields):
    """A tensor as CANN 9.x dumps it."""
    return tensor(shape, dtype, **{"is_view": True, "stride": list(stride), "offset": offset,
                                   **fields})


def constant(values, dtype="int64", **fields):
    return tensor([len(values)], dtype, value_depend=True, const_data=list(values), **fields)


def attribute(name, dtype, value):
    return {"name": name, "dtype": dtype, "value": value}


def _numbered(slots, prefix):
    def number(slot, index):
        if isinstance(slot, list):
            return [number(member, index) for member in slot]
        return slot and {"index": index, "name": f"{prefix}{index}", **slot}
    return [number(slot, index) for index, slot in enumerate(slots)]


def call(op_type, inputs, outputs, attrs=(), **fields):
    """A dump in the 8.x form. A slot is a tensor, a list of them, or None."""
    return {"op_type": op_type, "inputs": _numbered(inputs, "x"),
            "outputs": _numbered(outputs, "y"), "attrs": list(attrs), "bin_type": 1,
            "deterministic": "false", "impl_mode": "", "tune_mode": "all", **fields}


def call_9(op_type, inputs, outputs, attrs=(), **fields):
    """A dump in the 9.x form, whose tensors come from view()."""
    platform = {"cube_core_cnt": 20, "vector_core_cnt": 40}
    return call(op_type, inputs, outputs, attrs,
                **{"deterministic_level": 0, "platform_info": platform, **fields})


def add(length=8, dtype="float", **fields):
    """The stock call: each length is another kernel."""
    operand = tensor([length], dtype)
    return call("Add", [operand, operand], [operand], **fields)


def read_index(root):
    """The installed index under an install path: {type: [entry, ...]}."""
    (path,) = Path(root).glob("static_kernel/ai_core/config/*/binary_info_config.json")
    return {name: group["staticList"] for name, group in json.loads(path.read_text()).items()}


def read_keys(root):
    return sorted(entry["simplifiedKey"] for group in read_index(root).values() for entry in group)


class ProgramTest(unittest.TestCase):
    """Each test has its own `home`, `temporary`, `cache` and working folder `work`, all under
    `sandbox`. Relative paths, here and for the program, start at `work`."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="op_compiler_test_")
        self.addCleanup(folder.cleanup)
        self.sandbox = Path(folder.name).resolve()
        self.home, self.temporary, self.work, self.cache = (
            self.sandbox / name for name in ("home", "tmp", "work", "cache"))
        for path in (self.home, self.temporary, self.work):
            path.mkdir()
        self.environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
        self.environment.update(HOME=str(self.home), TMPDIR=str(self.temporary),
                                OP_COMPILER_CACHE_DIR=str(self.cache))

    def write(self, name, content):
        """Writes bytes or text as they are, and anything else as JSON."""
        if not isinstance(content, (bytes, str)):
            content = json.dumps(content, indent=2)
        path = self.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def write_dumps(self, *calls, folder="dumps"):
        """Writes FOLDER/0.json, FOLDER/1.json and so on."""
        for number, record in enumerate(calls):
            self.write(f"{folder}/{number}.json", record)
        return self.work / folder

    def write_script(self, name, body):
        path = self.write(name, f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return path

    def start(self, *arguments, program=PROGRAM, env=None, **options):
        """Returns the Popen. `env` adds variables, or with None removes them."""
        merged = {**self.environment, **(env or {})}
        options = {"cwd": self.work, "stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
                   "stderr": subprocess.PIPE, "encoding": "utf-8", **options}
        process = subprocess.Popen(
            [str(word) for word in (program, *arguments)], **options,
            env={name: str(value) for name, value in merged.items() if value is not None})
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def finish(self, process, status=0):
        """Waits, and asserts the exit status unless that is None."""
        stdout, stderr = process.communicate(timeout=PATIENCE)
        # A sanitizer exits with 1, which many tests expect for another reason.
        self.assertNotRegex(stderr or "", r"Sanitizer|\.[ch]:\d+:\d+: runtime error")
        if status is not None:
            self.assertEqual(process.returncode, status, f"{process.args}\n{stdout}\n{stderr}")
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def run_program(self, *arguments, status=0, **options):
        return self.finish(self.start(*arguments, **options), status)

    def run_json(self, *arguments, **options):
        return json.loads(self.run_program(*arguments, "--json", **options).stdout)

    def build(self, *arguments, dumps="dumps", soc="host", output="out/package.run", **options):
        """The result also has `package`, the path of the .run file."""
        result = self.run_program("-p", dumps, "-v", soc, "-o", output, *arguments, **options)
        result.package = self.work / output
        return result

    def install(self, package, root="opp"):
        """Returns the install path."""
        root = self.work / root
        root.mkdir(parents=True, exist_ok=True)
        self.run_program(f"--install-path={root}", program=self.work / package)
        return root

    def assert_line(self, text, *parts):
        """Some one line of `text` has all the parts."""
        if not any(all(str(part) in line for part in parts) for line in text.splitlines()):
            self.fail(f"no line has all of {parts}:\n{text}")
