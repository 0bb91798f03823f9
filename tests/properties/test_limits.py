"""Input far past a limit is refused in little memory and time."""
import gzip
import json
import os
import resource
import struct
import tarfile

from seeded import helper

harness, archives = helper("end_to_end", "harness"), helper("end_to_end", "archives")
add, attribute, call, tensor = harness.add, harness.attribute, harness.call, harness.tensor

MIB, GIB = 1 << 20, 1 << 30


def cap():
    """Not measures of speed: these stop a program that takes in all of its input."""
    resource.setrlimit(resource.RLIMIT_CPU, (5, 5))
    if not harness.SANITIZED:  # which reserve terabytes
        resource.setrlimit(resource.RLIMIT_DATA, (128 * MIB, 128 * MIB))


class Limits(archives.ArchiveTest):
    def assert_refused(self, arguments, *parts, status=1):
        result = self.run_program(*arguments, status=status, preexec_fn=cap)
        self.assert_line(result.stderr + result.stdout, *parts)

    def write_sparse(self, name, start, size=64 * GIB):
        path = self.write(name, start)
        os.truncate(path, size)
        return path

    def assert_dump_refused(self, *parts):
        self.assert_refused(["--count", "--strict", "-j", 1, "-p", "dumps"], "0.json", *parts)

    def test_the_size_of_a_dump(self):
        self.write_sparse("dumps/0.json", "{")
        self.assert_dump_refused("limit of 16 MiB")

    def test_the_contents_of_a_dump(self):
        def flood(record, item, count):
            return json.dumps(record).replace('"FLOOD"', "[" + f"{item}," * count + f"{item}]")
        shaped = call("Relu", [dict(tensor([]), shape="FLOOD")], [])
        for content, limit in (
                ("[" * 16 * MIB, "limit of 32"),
                (call("A" * 15 * MIB, [], []), "1 to 128"),
                (flood(dict(add(), inputs="FLOOD"), "null", 490_000), "limit of 1024"),
                (flood(dict(add(), attrs="FLOOD"), "{}", 240_000), "limit of 1024"),
                (flood(shaped, "1", 490_000), "limit of 25"),
                (flood(shaped, "1", 8_000_000), "limit of 500000")):
            with self.subTest(limit):
                self.write_dumps(content)
                self.assert_dump_refused(limit)

    def test_a_key(self):
        self.write_dumps(call("Custom", [tensor([1])], [], [attribute("a", "str", "x" * 8 * MIB)]))
        self.assert_refused(["-p", "dumps", "-v", "Ascend910B3", "-j", 1, "--strict"], "8192")

    def test_a_package(self):
        self.build_sample()
        own, whole = archives.OWN, self.package.read_bytes()
        long_name = archives.entry("././@LongLink", type=tarfile.GNUTYPE_LONGNAME, size=4 * GIB)
        zeros = gzip.compress(bytes(16 * MIB), 9)
        for start, parts in (
                (archives.entry(f"{own}/large", size=GIB + 1), ["limit for a member"]),
                (archives.entry(f"{own}/large", size=GIB), ["too large when unpacked"]),
                (long_name, ["package.run"])):
            archives.replace_payload(self.package, gzip.compress(start) + zeros * 64)
            for command in ("inspect", "verify"):
                self.assert_refused([command, self.package], *parts)
        for start in (whole, b"#!/bin/sh\n"):
            self.assert_refused(["inspect", self.write_sparse("huge.run", start)], "huge.run")

    def test_a_debug_configuration(self):
        self.write_sparse("debug.cfg", "op_debug_config=")
        self.assert_refused(["-d", "debug.cfg", "-k", "kernel", "-v", "Ascend910B3"],
                            "debug.cfg", "limit of 1 MiB", status=2)

    def test_an_installed_index(self):
        root = self.install(self.build_sample())
        self.write_sparse(next(root.glob("*/*/config/*/binary_info_config.json")), "{")
        self.assert_refused(["drift", "-p", "dumps", root], "binary_info_config.json", "limit")

    def test_the_headers_of_tensor_files(self):
        for name, start in (("Add.a.1.0.1700000000000000", struct.pack("<Q", 32 * GIB)),
                            ("Add.a.2.0.1700000000000000", struct.pack("<Q", 2 * GIB)),
                            ("a.npy", b"\x93NUMPY\x02\x00" + struct.pack("<I", 4 * GIB - 1))):
            self.write_sparse(name, start)
            self.assert_refused(["compare", name, name], name)

    def test_a_profile_with_no_end_of_line(self):
        for start in ("", "Name,Type,Duration(us)\n", 'Name,Type,Duration(us)\n"'):
            self.write_sparse("kernel_details.csv", start)
            self.assert_refused(["profile", "kernel_details.csv"], "kernel_details.csv")
