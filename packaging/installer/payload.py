"""Reads the archive that src/package/writer.c writes: a gzipped tar of files and folders."""
from __future__ import annotations

import gzip
import tarfile
import zlib

from .console import TYPE_CHECKING, Misuse
from .files import make_folder, write_file

if TYPE_CHECKING:
    from typing import BinaryIO, Iterator


class Payload:
    def __init__(self, file: BinaryIO, offset: int) -> None:
        self.file, self.offset = file, offset

    def members(self) -> Iterator[tuple[str, int, bytes]]:
        """The name, mode and content of each member. A folder's name ends in a slash."""
        self.file.seek(self.offset)
        try:
            with gzip.open(self.file) as stream, tarfile.TarFile(fileobj=stream) as tar:
                for member in tar:
                    yield self._read(tar, member)
                if any(stream.read()):  # tarfile takes a damaged header for the end
                    raise tarfile.ReadError("bad header")
        except (tarfile.TarError, zlib.error, EOFError, OSError) as error:
            if isinstance(error, OSError) and error.errno:  # the system's, not gzip's
                raise
            raise Misuse(f"{self.file.name} is damaged, or changed while it was being read: "
                         f"{error}") from None

    def _read(self, tar: tarfile.TarFile, member: tarfile.TarInfo) -> tuple[str, int, bytes]:
        if member.isdir():
            return member.name + "/", member.mode, b""
        if not member.isfile() or member.issparse():
            raise Misuse(f"{self.file.name} holds {member.name}, which is no plain file or folder")

        content = tar.extractfile(member)
        assert content
        return member.name, member.mode, content.read()

    def find(self, wanted: str) -> bytes:
        for name, _, content in self.members():
            if name == wanted:
                return content
        raise Misuse(f"{self.file.name} has no {wanted}; build it again")

    def unpack(self, folder: str, prefix: str = "") -> None:
        """Takes `prefix`, with which every member starts, off the names.

        tarfile's own extraction would restore modes and times, where these must follow the tree.
        """
        made = set()
        for name, mode, content in self.members():
            if not name.startswith(prefix) or name.startswith("/") or ".." in name.split("/"):
                raise Misuse(f"{self.file.name} holds {name}, which lies outside the package")
            path = f"{folder}/{name[len(prefix):]}"
            parent, _, leaf = path.rpartition("/")
            if parent not in made:
                make_folder(parent)
                made.add(parent)
            if leaf:
                write_file(path, content, 0o777 if mode & 0o100 else 0o666)
