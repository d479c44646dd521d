"""Checksums of a graph's file and of the engine's log, kept in the file's first page.

The engine uses only the start of that page, and checks neither file against the other.
"""

import os
import struct
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from graphrec.errors import StoreError

PAGE_BYTES = 4096
_ENGINE_HEADER_BYTES = 64
_FIELDS = struct.Struct("<qQI")
_SEAL_BYTES = _FIELDS.size + 4
_CHUNK_BYTES = 1 << 20
UNKNOWN = -1


class Seal(NamedTuple):
    file_checksum: int = UNKNOWN  # Of all pages but the first. Unknown during a checkpoint.
    log_size: int = 0
    log_checksum: int = 0

    def matches(self, log: bytes) -> bool:
        """Whether this is exactly the log that was written for this version of the file."""
        return (len(log), zlib.crc32(log)) == (self.log_size, self.log_checksum)


def first_page(path: Path) -> bytes:
    with path.open("rb", buffering=0) as file:
        return file.read(PAGE_BYTES)


def read_seal(page: bytes) -> Seal | None:
    """None if graphrec has not sealed the file since the engine last rewrote this page."""
    fields = page[PAGE_BYTES - _SEAL_BYTES : PAGE_BYTES - 4]
    if len(page) < PAGE_BYTES or page[-4:] != _signature(page, fields):
        return None
    return Seal(*_FIELDS.unpack(fields))


def write_seal(path: Path, seal: Seal, *, durable: bool = False) -> None:
    """This also clears the rest of the page, where the engine leaves stray bytes of its memory."""
    with path.open("r+b", buffering=0) as file:
        fields = _FIELDS.pack(*seal)
        sealed = fields + _signature(file.read(_ENGINE_HEADER_BYTES), fields)
        file.write(sealed.rjust(PAGE_BYTES - _ENGINE_HEADER_BYTES, b"\0"))
        if durable:
            os.fsync(file.fileno())


def seal_file(path: Path) -> None:
    """Record the checksum of a file that has just been checkpointed, and so has no log."""
    with path.open("rb", buffering=0) as file:
        checksum = _checksum(file.fileno())
    write_seal(path, Seal(checksum))


def verify(path: Path, address: str, inode: int | None = None) -> None:
    """Raise if the file differs from its checksum. Given an inode, check only that file."""
    with path.open("rb", buffering=0) as file:
        seal = read_seal(file.read(PAGE_BYTES)) or Seal()
        if seal.file_checksum == UNKNOWN or inode not in (None, os.fstat(file.fileno()).st_ino):
            return
        if _checksum(file.fileno()) != seal.file_checksum:
            raise StoreError(
                f"{address} is damaged: it no longer matches its checksum. "
                "Restore it from a copy, or delete it and load the data again."
            )


def _signature(page: bytes, fields: bytes) -> bytes:
    return zlib.crc32(b"graphrec" + page[:_ENGINE_HEADER_BYTES] + fields).to_bytes(4, "little")


def _checksum(descriptor: int) -> int:
    """A CRC of each page's sum, which is several times as fast as a CRC of every byte."""
    chunk, position, checksum = bytearray(_CHUNK_BYTES), PAGE_BYTES, 0
    pages = np.frombuffer(chunk, "<u8").reshape(-1, PAGE_BYTES // 8)
    while size := os.preadv(descriptor, [chunk], position):
        checksum = zlib.crc32(pages[: size // PAGE_BYTES].sum(axis=1).tobytes(), checksum)
        position += size
    return checksum
