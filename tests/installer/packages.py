"""Makes small packages with the real writer, runs them, and reads a tree as the runtime does."""
import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ.get("OP_COMPILER_BUILD", Path(__file__).parents[2] / "build")).resolve()
# The Python that runs the installer. Name a 3.7 here to test the oldest that it supports.
PYTHON = os.environ.get("OP_COMPILER_INSTALLER_PYTHON", sys.executable)
SOC = "ascend910b"
INDEX = "binary_info_config.json"


def key(number):
    return f"Add/d=0,p=0/1,2,({number:x})/"


def members_of(name, kernels, soc=SOC, suffix="/platform_20_40", build="", **manifest):
    """A kernel is a number or a key. Its file and its entry both tell which `build` it is from."""
    members, entries = {}, []
    for place, kernel in enumerate(kernels):
        stem, text = (f"k{kernel}", key(kernel)) if isinstance(kernel, int) else (place, kernel)
        members[f"{soc}/Add/{stem}.o"] = members[f"{soc}/Add/{stem}.json"] = f"{stem}{build}"
        members[f"config/{soc}/shape_info/{stem}.json"] = json.dumps(text)
        entries.append({"simplifiedKey": text, "simplifiedKeyWithPlatform": text + suffix,
                        "binPath": f"{name}/{soc}/Add/{stem}.o", "coreType": 2,
                        "binDesc": {"blockDim": 1, "kernelName": f"{stem}{build}"}})
    members[f"config/{soc}/{INDEX}"] = json.dumps({"Add": {"staticList": entries}})
    members["manifest.json"] = json.dumps(
        {"format_version": 1, "backend": "cann", "soc": soc, "toolkit": "9.1.0", **manifest})
    return members


def write_members(folder, members):
    for name, content in members.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)


def snapshot(folder):
    """Every path and its content, apart from the records of when and by whom."""
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes()
            for path in folder.rglob("*") if path.name != "installed.json"}


class InstallerCase(unittest.TestCase):
    maxDiff = 2000
    parent = None  # of each test's folder; by default the temporary one

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="installer_", dir=self.parent)).resolve()
        self.addCleanup(shutil.rmtree, self.folder)
        self.root = self.folder / "opp"
        self.core = self.root / "static_kernel/ai_core"
        self.root.mkdir()
        (self.folder / "bin").mkdir()
        (self.folder / "bin/python3").symlink_to(PYTHON)
        self.environment = {"PATH": f"{self.folder}/bin:{os.environ['PATH']}",
                            "HOME": f"{self.folder}/home", "ASCEND_OPP_PATH": str(self.root)}

    def pack(self, name, members, kind="static"):
        place = Path(tempfile.mkdtemp(dir=self.folder))
        place.chmod(0o755)
        write_members(place / "members", members)
        subprocess.run([BUILD / "tests/pack_folder", kind, place / "members",
                        place / f"{name}.run"], check=True)
        return place / f"{name}.run"

    def package(self, name, kernels, **options):
        return self.pack(name, members_of(name, kernels, **options))

    def start(self, *command, **options):
        return subprocess.Popen(command, cwd=self.folder, env=self.environment, text=True,
                                stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                stderr=subprocess.PIPE, errors="replace", **options)

    def finish(self, process, status=0):
        """Returns stdout and stderr together."""
        output = "".join(process.communicate(timeout=120))
        self.assertEqual(process.returncode, status, output)
        self.assertNotIn("Traceback", output)
        return output

    def call(self, *command, status=0, **options):
        return self.finish(self.start(*command, **options), status)

    def install(self, name, kernels, **options):
        return self.call(self.package(name, kernels, **options))

    def uninstall(self, name):
        return self.call(self.core / name / "uninstall.sh")

    def entries(self):
        return [entry for index in sorted(self.core.glob(f"config/*/{INDEX}"))
                for operator in json.loads(index.read_text()).values()
                for entry in operator["staticList"]]

    def owners(self):
        """The package of each entry, in the index's order."""
        return [entry["binPath"].split("/")[0] for entry in self.entries()]

    def winners(self):
        """The package whose kernel runs for each key: the first that has it."""
        return {entry["simplifiedKey"]: entry["binPath"].split("/")[0]
                for entry in reversed(self.entries())}

    def priority(self):
        return (self.core / "config.ini").read_text()

    def assert_index_is_true(self):
        for entry in self.entries():
            kernel = self.core / entry["binPath"]
            for path in (kernel, kernel.with_suffix(".json")):
                self.assertEqual(path.read_text(), entry["binDesc"]["kernelName"])

    def assert_nothing_is_installed(self):
        self.assertEqual([path for path in self.root.rglob("*") if path != self.core.parent], [])
