"""libstatic_kernel is loaded into other people's programs, so it brings little with it."""
import os
import re
import subprocess
import unittest
from pathlib import Path

LIBRARY = Path(os.environ["OP_COMPILER_BUILD"]) / "libstatic_kernel.so"
SYSTEM = {"libc", "libm", "libdl", "libpthread", "libasan", "libubsan", "libtsan"}


def read_elf(*options):
    return subprocess.check_output(["readelf", "--wide", *options, LIBRARY], text=True)


class Library(unittest.TestCase):
    def test_it_needs_two_small_libraries(self):
        needed = set(re.findall(r"\(NEEDED\).*\[(lib[^.]+)", read_elf("--dynamic")))
        self.assertEqual(needed - SYSTEM, {"libcjson", "libprotobuf-c"})

    def test_it_exports_only_its_own_names(self):
        exported = re.findall(r"FUNC +GLOBAL +DEFAULT +\d+ (\w+)", read_elf("--dyn-syms"))
        self.assertIn("sk_open", exported)
        self.assertEqual([name for name in exported if not name.startswith("sk_")], [])
