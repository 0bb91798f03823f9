"""The rules that the installer shares with C, which tests/unit/test_installed.c tests alike."""
import json
import os
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "packaging"))
from installer.index import key_words  # noqa: E402
from installer.shared import read_priority  # noqa: E402
from installer.tree import CORE, Tree  # noqa: E402

VECTORS = json.loads(Path(__file__).with_name("vectors.json").read_text())


def make_in_order(core, names):
    """Each file has a later ctime than the one before, and an earlier mtime."""
    last = 0
    for place, name in enumerate(names):
        path = core / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("{}")
        while True:
            os.utime(path, (0, 1000 - place))
            if path.stat().st_ctime_ns > last:
                break
        last = path.stat().st_ctime_ns


class Vectors(unittest.TestCase):
    def tree_with(self, settings):
        root = tempfile.TemporaryDirectory()
        self.addCleanup(root.cleanup)
        core = Path(root.name, CORE)
        core.mkdir(parents=True)
        (core / "config.ini").write_bytes(settings.encode())
        return Tree(root.name)

    def test_priorities(self):
        for settings, names in VECTORS["priorities"]:
            found = read_priority(self.tree_with(settings).core)
            self.assertEqual("|".join(found), names, settings)

    def test_keys(self):
        for key, kind, words in VECTORS["keys"]:
            self.assertEqual(key_words(key), (kind, words), key)

    def test_orders(self):
        for settings, files, packages in VECTORS["orders"]:
            tree = self.tree_with(settings)
            make_in_order(Path(tree.core), files.split())
            self.assertEqual("|".join(tree.packages()), packages, files)
