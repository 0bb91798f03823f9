"""Text from users' files stays text: it steers no terminal, and breaks no report."""
import json
import os
from xml.etree import ElementTree

import numpy as np

from seeded import helper

harness, archives, evidence = (helper("end_to_end", module)
                               for module in ("harness", "archives", "evidence"))
add, attribute, call, tensor = harness.add, harness.attribute, harness.call, harness.tensor

# Escape, bell, return, an 8-bit escape, characters that XML forbids, markup, and a new line.
ODD = "=odd\x1b[2J\x07\r\x9b\x01\uffff<b>&'\"]]>,;%n\nforged"
ODD_NAME = ODD + os.fsdecode(b"\xff")


class TextTest(evidence.EvidenceTest):
    def assert_stays_text(self, *arguments, **options):
        """As a table, which must show the text, and as JSON."""
        options = {"encoding": None, "status": None, **options}
        shown = self.output_of(*arguments, **options)
        self.assertIn("odd", "".join(shown), arguments)
        self.assertNotRegex("".join(shown), "[\x00-\x09\x0b-\x1f\x7f-\x9f]|\nforged", arguments)
        if "program" not in options:
            json.loads(self.output_of(*arguments, "--json", **options)[0] or "null")

    def output_of(self, *arguments, status, **options):
        """Read as bytes, since text mode would hide a return."""
        process = self.start(*arguments, **options)
        streams = [stream.decode() for stream in process.communicate(timeout=harness.PATIENCE)]
        self.assertIn(process.returncode, (0, 1, 2), streams)
        self.assertNotRegex(streams[1], "Sanitizer|runtime error|Traceback")
        return streams


class Text(TextTest):
    def test_dumps(self):
        relu = call("Relu", [tensor([4], name=ODD)], [tensor([4])])
        for number, record in enumerate((
                add(dtype=ODD), dict(relu, op_type=ODD),
                dict(relu, inputs=[tensor([4], format=ODD)]),
                dict(relu, attrs=[attribute(ODD, ODD, 1)]), dict(relu, op_type="Custom"),
                dict(relu, attrs=[attribute(ODD, "str", ODD)], impl_mode=ODD, bin_info=ODD),
                dict(relu, op_type="GeluV2", attrs=[attribute("approximate", "str", ODD)]))):
            self.write(f"dumps/{ODD_NAME}{number}.json", record)
        build = ["-p", "dumps", "-v", "host", "-l", "debug", "-o", "package.run"]
        self.assert_stays_text("--count", "-p", "dumps")
        for more in (["--dry-run"], ["--report", "report.xml"], ["--report", "report.json"]):
            self.assert_stays_text(*build, *more, program=harness.PROGRAM)
        report = ElementTree.parse(self.work / "report.xml").getroot()
        self.assertIn("odd", ElementTree.tostring(report, "unicode"))
        self.assertEqual(list(report.iter("b")), [])
        self.assertIn("odd", str(json.loads((self.work / "report.json").read_text())))

    def test_a_picture(self):
        record = call("Relu", [tensor([64], name=ODD)], [tensor([64])])
        self.run_program("bench", self.build("--strict", dumps=self.write_dumps(record)).package)
        picture = ElementTree.parse(*self.work.glob("OPPROF_*/roofline.svg")).getroot()
        self.assertEqual(list(picture.iterfind(".//{*}b")), [])
        self.assertIn("Relu", "".join(picture.itertext()))

    def test_profiles(self):
        cell = '"' + ODD.replace('"', '""') + '"'
        header = "Name,Type,Duration(us),Input Shapes,Input Data Types,Input Formats\n"
        for folder, time in ((ODD_NAME, 1), ("after", 2)):
            self.write(f"{folder}/kernel_details.csv",
                       f"{header}{cell},{cell},{time},4,FLOAT,ND\na,Add,{cell},4,FLOAT,ND\n"
                       f"a,Add,{time},{cell},{cell},{cell}\n")
        self.write("op/OpBasicInfo.csv", f"Op Name,Task Duration(us),Pid,\n{cell},1,7,\n")
        for paths in ([ODD_NAME], [ODD_NAME, "after"], ["op"]):
            self.assert_stays_text("profile", *paths)

    def test_arrays(self):
        for folder, value in (("a", 1.0), ("b", 9.0)):
            np.save(self.write(f"{folder}/{ODD_NAME}.npy", ""), [value])
        self.write(f"a/broken{ODD_NAME}.npy", b"\x93NUMPY\x01\x00\x20\x00" + ODD.encode().ljust(32))
        self.assert_stays_text("compare", "a", "b")

    def test_the_names_of_launches(self):
        names = (ODD.encode(), b"../up/\xff", "说".encode() * 200)
        self.steer([f"launch_named {self.write(f'name{n}', name)}" for n, name in enumerate(names)],
                   PROFILING_MODE="true", **self.dumping())
        (job,) = self.work.glob("JOB*")
        shown = [row["Op Name"] for row in evidence.read_rows(job, "op_summary")]
        self.assertRegex(shown[0], r"^'=odd\\x1b.*forged$")
        self.assertEqual(shown[1:], ["../up/\\xff", "说" * 200])
        events = json.loads(next(job.glob("trace_*")).read_text())
        self.assertIn(ODD, [event["name"] for event in events])
        self.assertEqual(len(list(self.work.glob("out/step0/*/0/Relu.*"))), 3)
        self.assert_stays_text("compare", "out", "out", "--all")


class Packages(TextTest, archives.ArchiveTest):
    def test_what_a_package_and_an_installation_say_of_themselves(self):
        root = self.install(self.build_sample())
        path = f"{archives.OWN}/manifest.json"
        manifest = dict(json.loads(self.members[path]), toolkit=ODD)
        self.members.update({path: json.dumps(manifest).encode(),
                             f"{archives.OWN}/ascend910b/Add/{ODD}.o": b""})
        archives.replace_payload(self.package, archives.payload_of(self.members))
        for command in ("inspect", "verify"):
            self.assert_stays_text(command, self.package)
        (record,) = root.rglob("installed.json")
        self.write(record, dict(json.loads(record.read_text()),
                                process={"pid": 1, "name": ODD, "host": ODD}))
        self.write(root / archives.CORE / "config.ini", f"load_priority=package,{ODD}")
        self.write(root / path, manifest)
        self.assert_stays_text("list", env={"ASCEND_OPP_PATH": root})
        for option in ("--info", "--list", f"--install-path={root}"):
            self.assert_stays_text(option, program=self.package)
