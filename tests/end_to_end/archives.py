"""Takes packages apart and puts them together again, in our wrapper or in makeself's."""
import gzip
import hashlib
import io
import re
import tarfile

from harness import add, call, tensor
from toolkit import ToolkitTest

CORE = "static_kernel/ai_core"
OWN = f"{CORE}/package"
INDEX = f"{OWN}/config/ascend910b/binary_info_config.json"


def split(package):
    """The header and the payload."""
    content = package.read_bytes()
    offset = int(re.search(rb"payload_offset=(\d+)", content)[1])
    return content[:offset], content[offset:]


def members_of(package):
    """{path: bytes}"""
    with tarfile.open(fileobj=io.BytesIO(split(package)[1])) as archive:
        return {member.name: archive.extractfile(member).read()
                for member in archive if member.isfile()}


def entry(name, content=b"", **fields):
    """One member of a tar. `fields` are TarInfo's."""
    info = tarfile.TarInfo(name)
    for field, value in {"size": len(content), **fields}.items():
        setattr(info, field, value)
    return info.tobuf(tarfile.GNU_FORMAT) + content + bytes(-len(content) % 512)


def payload_of(members, extra=b""):
    entries = b"".join(entry(name, content) for name, content in members.items())
    return gzip.compress(entries + extra + bytes(1024), 1)


def replace_payload(package, payload):
    """Leaves the size and both checksums right."""
    lines = split(package)[0].splitlines(keepends=True)
    lines[7] = b"payload_size=%016d\n" % len(payload)
    lines[8] = b"payload_sha256=%s\n" % hashlib.sha256(payload).hexdigest().encode()
    digest = hashlib.sha256(b"".join(lines[:2] + lines[3:])).hexdigest()
    lines[2] = b"header_sha256=%s\n" % digest.encode()
    package.write_bytes(b"".join(lines) + payload)


class ArchiveTest(ToolkitTest):
    def build_sample(self, *arguments, **options):
        """Four kernels of Add and two of Relu. Sets `package` and `members`."""
        self.write_dumps(add(8), add(16), call("Relu", [tensor([4])], [tensor([4])]))
        self.package = self.build(*arguments, **options).package
        self.members = members_of(self.package)
        return self.package

    def build_debug(self, *arguments):
        """Rebuilds one static kernel of the sample."""
        self.install(self.build_sample(), self.toolkit.opp)
        self.write("debug.cfg", "op_debug_config=ccec_g\n")
        kernel = self.member(".o").rpartition("/")[2][:-len(".o")]
        self.run_program("-d", "debug.cfg", "-k", kernel, "-v", "Ascend910B3", "-o", "debug.run",
                         *arguments)
        return self.work / "debug.run"

    def member(self, suffix, part="/Relu/"):
        return min(name for name in self.members if part in name and name.endswith(suffix))

    def makeself(self, *options):
        """Packs `members` as the vendor would. Running the result would leave the file `ran`."""
        for name, content in self.members.items():
            if not name.endswith("manifest.json"):
                self.write(f"tree/{name}", content)
        self.run_program(*options, "tree", "vendor.run", "STATIC KERNEL RUN PACKAGE",
                         "touch", self.work / "ran", program="makeself")
        return self.work / "vendor.run"
