"""Runs the commands of docs/release-pipeline.md, as they are written."""
import os
import re
from pathlib import Path
from xml.etree import ElementTree

from harness import PROGRAM, ProgramTest

PAGE = Path(__file__).resolve().parents[2] / "docs/release-pipeline.md"
BUILD = Path(PROGRAM).parent


class ReleasePipeline(ProgramTest):
    def setUp(self):
        super().setUp()
        self.sections = dict(section.split("\n", 1)
                             for section in PAGE.read_text().split("\n## ")[1:])

    def run_section(self, title, status=0):
        """Returns what its commands print."""
        blocks = re.findall(r"```sh\n(.*?)```", self.sections[title], re.DOTALL)
        path = os.pathsep.join(map(str, [BUILD, BUILD / "examples/decoder", os.environ["PATH"]]))
        return self.run_program("-euo", "pipefail", "-c", "".join(blocks), program="bash",
                                env={"PATH": path}, status=status).stdout

    def assert_install_stops_at_an_unsigned_package(self):
        signature = self.work / "net-1.run.sig"
        signature.rename(self.work / "aside")
        self.assertEqual(self.run_section("Install", status=1), "")
        self.assertFalse((self.work / "opp").exists())
        (self.work / "aside").rename(signature)

    def installed(self):
        listing = self.run_json("list", "--install-path", "opp")
        return [package["name"] for package in listing["packages"]]

    def test_from_the_dump_to_the_roll_back(self):
        self.assertIn(" 0 hits", self.run_section("Dump"))
        self.assertEqual(len(list(self.work.glob("dumps-1/*_debug"))), 2)
        self.run_section("Build and sign")
        self.assertEqual((self.work / "net-1.run.sig").stat().st_size, 64)

        self.assertRegex(self.run_section("Gate on drift"), r"(?s)\ndrift: .*\nno drift: ")
        self.assertEqual(re.findall(r"### missing: (.*) \(", (self.work / "drift.md").read_text()),
                         ["dim 3 -> 6"])
        self.assertTrue(list(ElementTree.parse(self.work / "drift.xml").iter("failure")))

        self.assert_install_stops_at_an_unsigned_package()
        printed = self.run_section("Install")
        self.assertEqual(self.installed(), ["net-2", "net-1"])
        self.assertIn(" 0 misses", printed)
        self.assertNotIn("ran dynamic", printed)

        self.assert_line(self.run_section("Roll back"), "no drift", " 0 kernels unused")
        self.assertEqual(self.installed(), ["net-1"])
        self.assertEqual(list(self.sections),
                         ["Dump", "Build and sign", "Gate on drift", "Install", "Roll back"])
