"""Checks the payload, and only then runs its first member, the installer."""
import hashlib
import sys
import tarfile

if sys.hexversion < 0x03070000:
    sys.stderr.write("error: %s needs a python3 of 3.7 or later on the PATH\n" % sys.argv[1])
    sys.exit(2)

path, offset, size, sha256, version, kind, name = sys.argv[1:8]
file, digest = open(path, "rb"), hashlib.sha256()
file.seek(int(offset))
for chunk in iter(lambda: file.read(1 << 18), b""):
    digest.update(chunk)
if digest.hexdigest() != sha256:
    fault = "cut short" if file.tell() < int(offset) + int(size) else "damaged"
    sys.stderr.write("error: %s is %s: wrong SHA-256. Copy or build it again.\n" % (path, fault))
    sys.exit(2)

file.seek(int(offset))
with tarfile.open(fileobj=file, mode="r|gz") as tar:
    first = tar.extractfile(next(iter(tar)))
    assert first
    installer = first.read()
script = {"__name__": "installer", "PACKAGE": (file, int(offset), sha256, int(version), kind, name)}
exec(installer, script)
