"""Reads the archive that src/package/writer.c writes: a gzipped GNU tar of files and folders.

The tarfile module takes several times as long as tar itself, mostly over what is never used here.
"""
from __future__ import annotations

import os
import zlib

from .console import TYPE_CHECKING, Misuse
from .files import make_folder, write_file

if TYPE_CHECKING:
    from typing import BinaryIO, Iterator

BLOCK = 512


class Payload:
    def __init__(self, file: BinaryIO, offset: int) -> None:
        self.file, self.offset = file, offset

    def _chunks(self) -> Iterator[bytes]:
        self.file.seek(self.offset)
        inflater = zlib.decompressobj(zlib.MAX_WBITS | 16)
        while not inflater.eof:
            packed = inflater.unconsumed_tail or self.file.read(1 << 15)
            try:
                chunk = inflater.decompress(packed, 1 << 18)
            except zlib.error:
                break
            if not packed and not chunk:
                break
            yield chunk
        raise Misuse(f"{self.file.name} changed while it was being read; run it again")

    def members(self) -> Iterator[tuple[str, int, bytes]]:
        """The name, mode and content of each member. A folder's name ends in a slash."""
        chunks, tar, at, long_name = self._chunks(), b"", 0, b""
        while True:
            if at + BLOCK > len(tar):
                tar, at = _refill(tar[at:], BLOCK, chunks), 0
            if not tar[at]:
                return
            size = int(tar[at + 124:at + 135], 8)
            length = BLOCK + size + -size % BLOCK
            if at + length > len(tar):
                tar, at = _refill(tar[at:], length, chunks), 0
            content = tar[at + BLOCK:at + BLOCK + size]
            if tar[at + 156] == ord("L"):
                long_name = content
            else:
                name = os.fsdecode((long_name or tar[at:at + 100]).rstrip(b"\0"))
                yield name, int(tar[at + 100:at + 107], 8), content
                long_name = b""
            at += length

    def find(self, wanted: str) -> bytes:
        for name, _, content in self.members():
            if name == wanted:
                return content
        raise Misuse(f"{self.file.name} has no {wanted}; build it again")

    def unpack(self, folder: str, prefix: str = "") -> None:
        """Takes `prefix`, with which every member starts, off the names."""
        made = set()
        for name, mode, content in self.members():
            if not name.startswith(prefix) or "/../" in f"/{name}/":
                raise Misuse(f"{self.file.name} holds {name}, which lies outside the package")
            path = f"{folder}/{name[len(prefix):]}"
            parent, _, leaf = path.rpartition("/")
            if parent not in made:
                make_folder(parent)
                made.add(parent)
            if leaf:
                write_file(path, content, 0o777 if mode & 0o100 else 0o666)


def _refill(rest: bytes, wanted: int, chunks: Iterator[bytes]) -> bytes:
    parts, size = [rest], len(rest)
    while size < wanted:
        parts.append(next(chunks))
        size += len(parts[-1])
    return b"".join(parts)
