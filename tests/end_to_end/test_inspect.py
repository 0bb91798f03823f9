"""inspect, and the reader that it shares with verify and drift."""
import gzip
import os
import re
import tarfile

from archives import (CORE, INDEX, OWN, ArchiveTest, entry, members_of, payload_of,
                      replace_payload)
from harness import add


def counts(facts):
    return [(row["type"], row["kernels"], row["keys"], row["left_out"])
            for row in facts["operators"]]


class Facts(ArchiveTest):
    def test_json_has_the_build_and_the_sizes(self):
        facts = self.run_json("inspect", self.build_sample())
        self.assertEqual(counts(facts), [("Add", 4, 4, 0), ("Relu", 2, 2, 0)])
        objects = [content for name, content in self.members.items() if name.endswith(".o")]
        self.assertEqual(facts, {
            **facts, "name": "package", "kind": "static", "format": "op_compiler",
            "backend": "cann", "soc": "ascend910b", "device": "Ascend910B3", "toolkit": "9.0.0",
            "mode": "compile", "kernels": 6, "keys": 6, "dumps": 3, "left_out": [],
            "size_bytes": self.package.stat().st_size, "kernel_bytes": sum(map(len, objects)),
            "unpacked_bytes": sum(map(len, self.members.values()))})

    def test_calls_left_out_are_shown(self):
        self.act("Relu=fail")
        facts = self.run_json("inspect", self.build_sample("-f", "true"))
        self.assertEqual(counts(facts), [("Add", 2, 2, 0), ("Relu", 0, 0, 1)])
        (left_out,) = facts["left_out"]
        text = self.run_program("inspect", self.package).stdout
        self.assert_line(text, "failed", left_out["key"])
        self.assert_line(text, "chip", "ascend910b")
        self.assertRegex(text, r"\nAdd +2 +2 +0 ")

    def test_host_twins_share_a_kernel(self):
        self.write_dumps(add())
        facts = self.run_json("inspect", self.build(soc="host").package)
        self.assertEqual((facts["backend"], counts(facts)), ("host", [("Add", 1, 2, 0)]))

    def test_a_debug_package(self):
        facts = self.run_json("inspect", self.build_debug())
        self.assertEqual((facts["kind"], facts["soc"], facts["kernels"]),
                         ("debug", "ascend910b", 1))


class Makeself(ArchiveTest):
    def setUp(self):
        super().setUp()
        self.build_sample()

    def assert_read(self, package):
        facts = self.run_json("inspect", package)
        self.assertEqual((facts["name"], facts["soc"], facts["format"], facts["mode"]),
                         ("package", "ascend910b", "makeself", None))
        self.assertEqual(facts["toolkit"], 'required_package_toolkit_version="9.0"')
        self.assertEqual(counts(facts), [("Add", 4, 4, 0), ("Relu", 2, 2, 0)])
        self.assertFalse((self.work / "ran").exists())

    def test_each_checksum_is_verified(self):
        for name, *options in (("SHA-256", "--sha256", "--nomd5"), ("MD5",), ("CRC", "--nomd5")):
            with self.subTest(name):
                package = self.makeself("--tar-format", "gnu", *options)
                self.assert_read(package)
                content = package.read_bytes()
                package.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
                self.assert_line(self.run_program("inspect", package, status=1).stderr,
                                 package, "altered", name)
                package.write_bytes(content[:-1])
                self.assert_line(self.run_program("inspect", package, status=1).stderr, "truncated")

    def test_pax_with_a_name_beyond_ascii(self):
        self.members[f"{OWN}/scripts/\u8bf4\u660e.txt"] = b""
        self.assert_read(self.makeself("--tar-format", "pax"))

    def test_a_header_that_counts_its_lines_in_place(self):
        package = self.makeself("--tar-format", "gnu")
        content = package.read_bytes()
        skip = re.search(rb'skip="(\d+)"', content)
        package.write_bytes(content.replace(skip[0], b"").replace(b'"$skip"', skip[1]))
        self.assert_read(package)


class Refusals(ArchiveTest):
    def setUp(self):
        super().setUp()
        self.build_sample("-f", "true")

    def assert_refused(self, *parts):
        before = sorted(self.sandbox.rglob("*"))
        for command in ("inspect", "verify"):
            result = self.run_program(command, self.package, status=1)
            self.assert_line(result.stderr, self.package, *parts)
        self.assertEqual(sorted(self.sandbox.rglob("*")), before)

    def test_members_that_a_package_may_not_hold(self):
        for extra, cause in (
                (entry("../escaped"), "climbs out"),
                (entry(f"{OWN}/../../../../escaped"), "climbs out"),
                (entry(f"{self.sandbox}/escaped"), "absolute"),
                (entry(f"{OWN}/soft", type=tarfile.SYMTYPE, linkname=".."), "link"),
                (entry(f"{OWN}/hard", type=tarfile.LNKTYPE, linkname=f"{CORE}/config.ini"), "link"),
                (entry(f"{OWN}/device", type=tarfile.CHRTYPE), "device"),
                (entry(f"{OWN}/pipe", type=tarfile.FIFOTYPE), "pipe"),
                (entry(f"{OWN}/{'x' * 1024}"), "1024 bytes"),
                (entry(f"./{CORE}//config.ini"), "twice"),
                (entry(f"{CORE}/other/file"), "two packages"),
                (entry(INDEX.replace("ascend910b", "ascend310p"), b"{}"), "two chips"),
                (entry(f"{OWN}/huge", size=1 << 40), "limit for a member"),
                (entry(f"{OWN}/bomb", size=1 << 30), "too large when unpacked"),
                (entry(f"{OWN}/short", size=1 << 20), "not a whole gzipped tar")):
            with self.subTest(cause):
                replace_payload(self.package, payload_of(self.members, extra))
                self.assert_refused(cause)

    def test_payloads_that_are_no_package(self):
        for payload, cause in (
                (b"plain text" * 100, "gzipped tar"),
                (gzip.compress(payload_of(self.members)), "more than once"),
                (payload_of({"hello": b""}), "not a package of kernels"),
                (payload_of({**self.members, INDEX: b"{"}), INDEX),
                (payload_of({**self.members, f"{OWN}/manifest.json": b'{"format_version": 2}'}),
                 "newer op_compiler")):
            with self.subTest(cause):
                replace_payload(self.package, payload)
                self.assert_refused(cause)

    def test_damaged_files(self):
        whole = self.package.read_bytes()
        for content, cause in (
                (whole[:-1], "truncated"), (whole + b"\0", "too long"), (b"", "not a package"),
                (whole.replace(b"exit 2", b"exit 0", 1), "header has the wrong SHA-256"),
                (whole[:-1] + b"\xff", "payload has the wrong SHA-256"),
                (whole.replace(b"format_version=1", b"format_version=2"), "newer op_compiler")):
            with self.subTest(cause):
                self.package.write_bytes(content)
                self.assert_refused(cause)

    def test_a_pipe_is_not_waited_for(self):
        self.package.unlink()
        os.mkfifo(self.package)
        self.assert_refused("regular file")

    def test_names_are_made_safe_for_a_terminal(self):
        members = {**members_of(self.package), f"{OWN}/ascend910b/\x1b[2J/k.o": b"x"}
        replace_payload(self.package, payload_of(members))
        self.assertIn("\\x1b[2J", self.run_program("inspect", self.package).stdout)
