"""A CANN toolkit whose opc and aoe are the stand-ins. tests/stand_ins/stand_in.py lists the faults
that `act` can ask of them."""
import json
import os
import platform
import shlex
import shutil
import sys
import tempfile
import time
from pathlib import Path

from harness import PATIENCE, ProgramTest, read_index

STAND_INS = Path(__file__).resolve().parent.parent / "stand_ins"
CHIP = "Ascend910B3"
CHIPS = {CHIP: ("Ascend910B", 20, 40), "Ascend910B1": ("Ascend910B", 24, 48),
         "Ascend910B": ("Ascend910", 30, 0), "Ascend310P3": ("Ascend310P", 8, 7),
         "Ascend950PR_9599": ("Ascend950", 36, 72)}


class Toolkit:
    """`environment` is what set_env.sh would export, but for PATH, which must gain `bin`."""

    def __init__(self, folder, release="9.0.0"):
        self.root = Path(folder) / release
        self.opp, self.bin = self.root / "opp", self.root / "bin"
        self.log = Path(folder) / f"{release}.log"
        self.platforms = self.root / f"{platform.machine()}-linux/data/platform_config"
        for path in (self.opp / "built-in/op_impl/ai_core/tbe", self.bin, self.platforms):
            path.mkdir(parents=True)
        self.log.touch()
        self.environment = {"ASCEND_HOME_PATH": str(self.root), "ASCEND_OPP_PATH": str(self.opp)}
        self._write_version(release)
        for chip, facts in CHIPS.items():
            self._write_platform(chip, *facts)
        for program in ("opc", "aoe"):
            self._write_launcher(program, release)

    def _write_version(self, release):
        # In 8.1, `Version` is the component's own number.
        version = "7.7.0.1.238" if release.startswith("8.1") else release
        (self.opp / "version.info").write_text(
            f"Version={version}\nversion_dir={release}\n"
            f'required_package_toolkit_version="{version[:3]}"\n')

    def _write_platform(self, chip, short_name, cube_cores, vector_cores):
        (self.platforms / f"{chip}.ini").write_text(
            f"[version]\nSoC_version={chip}\nShort_SoC_version={short_name}\n\n"
            f"[SoCInfo]\nai_core_cnt={cube_cores}\nvector_core_cnt={vector_cores}\n")

    def _write_launcher(self, program, release):
        words = shlex.join([sys.executable, "-S", "-B", str(STAND_INS / program)])
        (self.bin / program).write_text(
            f"#!/bin/sh\nexport STAND_IN_RELEASE={release} "
            f'STAND_IN_LOG={shlex.quote(str(self.log))}\nexec {words} "$@"\n')
        (self.bin / program).chmod(0o755)

    def use_python_launcher(self):
        """Has opc start as the real one does: a shell runs $HI_PYTHON on an entry script."""
        shutil.copytree(STAND_INS / "python", self.root / "python")
        entry = shlex.quote(str(self.root / "python/opc_tool/opc.py"))
        (self.bin / "opc").write_text(
            f"#!/bin/sh\nexport STAND_INS={shlex.quote(str(STAND_INS))} "
            f"STAND_IN_LOG={shlex.quote(str(self.log))}\n"
            f'${{HI_PYTHON:-python3}} {entry} "$@"\n')

    def events(self, *kinds):
        """The log's records of these kinds: start, end, hang or child. All have `program`, `pid`,
        `time`, `op_type` and `name`; a start also has `flags`, `request`, `folder`, `found` (in
        that folder) and `environment`."""
        whole_lines = self.log.read_text().split("\n")[:-1]
        return [record for record in map(json.loads, whole_lines) if record["event"] in kinds]

    def starts(self):
        return self.events("start")

    def forget(self):
        self.log.write_text("")

    def wait_for(self, kind, count=1):
        deadline = time.monotonic() + PATIENCE
        while len(self.events(kind)) < count:
            assert time.monotonic() < deadline, f"fewer than {count} of {kind} were logged"
            time.sleep(0.01)
        return self.events(kind)

    def most_at_once(self):
        """Counts only runs that reached their end."""
        ended = {record["pid"] for record in self.events("end")}
        running = most = 0
        for record in self.events("start", "end"):
            if record["pid"] in ended:
                running += 1 if record["event"] == "start" else -1
                most = max(most, running)
        return most


def built_from(object_path):
    """The request that a stand-in made this kernel from."""
    return json.loads(Path(object_path).read_bytes()[64:-64])


class ToolkitTest(ProgramTest):
    """Starts with `toolkit`, of RELEASE, in the environment. `build` defaults to CHIP."""

    RELEASE = "9.0.0"

    def setUp(self):
        super().setUp()
        self._path = self.environment["PATH"]
        self.use_toolkit(self.RELEASE)

    def use_toolkit(self, release):
        self.toolkit = Toolkit(self.sandbox / "Ascend", release)
        self.environment.update(self.toolkit.environment,
                                PATH=f"{self.toolkit.bin}{os.pathsep}{self._path}")
        return self.toolkit

    def act(self, *actions):
        """Scripts the stand-ins for later runs, as in act("Add=fail", "*=sleep:0.1")."""
        Path(f"{self.toolkit.log}.actions").write_text(" ".join(actions), encoding="utf-8")

    def build(self, *arguments, soc=CHIP, **options):
        return super().build(*arguments, soc=soc, **options)

    def install_entries(self, package):
        """Installs into a new root, and returns its index entries. Each gains `object`, a Path."""
        root = self.install(package, tempfile.mkdtemp(dir=self.sandbox))
        return [{**entry, "object": root / "static_kernel/ai_core" / entry["binPath"]}
                for group in read_index(root).values() for entry in group]

    def list_folder(self, folder="out"):
        return sorted(os.listdir(self.work / folder))
