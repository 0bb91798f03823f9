"""Payloads that the writer never makes, behind a header whose checksums are right."""
import gzip
import hashlib
import io
import re
import tarfile

from packages import InstallerCase

OWN = "static_kernel/ai_core/net"


def set_field(header, name, value):
    return re.sub(rb"(?m)^%s=\w+" % name, b"%s=%s" % (name, value), header, count=1)


def sha256(content):
    return hashlib.sha256(content).hexdigest().encode()


class Payloads(InstallerCase):
    def setUp(self):
        super().setUp()
        self.file = self.package("net", [1])
        whole = self.file.read_bytes()
        offset = int(re.search(rb"payload_offset=(\d+)", whole)[1])
        self.header, self.tar = whole[:offset], gzip.decompress(whole[offset:])
        with tarfile.open(fileobj=io.BytesIO(self.tar)) as tar:
            self.last = tar.getmembers()[-1]
            self.end = tar.offset

    def assert_refused(self, payload, cause):
        header = set_field(self.header, b"payload_size", b"%016d" % len(payload))
        header = set_field(header, b"payload_sha256", sha256(payload))
        rest = re.sub(rb"header_sha256=\w+\n", b"", header, count=1)
        self.file.write_bytes(set_field(header, b"header_sha256", sha256(rest)) + payload)
        self.assertIn(cause, self.call(self.file, status=2))
        self.assert_nothing_is_installed()

    def with_member(self, name, **fields):
        member = tarfile.TarInfo(name)
        for field, value in fields.items():
            setattr(member, field, value)
        return gzip.compress(self.tar[:self.end] + member.tobuf(tarfile.GNU_FORMAT) + bytes(1024))

    def test_names_outside_the_package(self):
        for name in (f"{OWN}/../../stray", f"{self.root}/stray", "stray"):
            self.assert_refused(self.with_member(name), "outside the package")

    def test_links_and_devices(self):
        for kind in (tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.CHRTYPE, tarfile.BLKTYPE,
                     tarfile.FIFOTYPE, tarfile.GNUTYPE_SPARSE):
            self.assert_refused(self.with_member(f"{OWN}/odd", type=kind, linkname="manifest.json"),
                                "odd, which is no plain file")

    def test_damage(self):
        whole, at = gzip.compress(self.tar), self.last.offset
        for payload in (whole[:-4], whole[:-8] + bytes(8), gzip.compress(self.tar[:at + 520]),
                        gzip.compress(self.tar[:at] + b"?" + self.tar[at + 1:]),
                        self.with_member(f"{OWN}/short", size=1 << 20)):
            self.assert_refused(payload, "is damaged")
