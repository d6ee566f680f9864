"""Zip files, which `.eval` logs and workbooks are. They are read in memory and never unpacked to disk."""

import copy
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import zstandard

from graphbench.importers.source import UnreadableError
from graphbench.model import limits
from graphbench.model.errors import GraphbenchError

MEMBER_BYTES = 256 * limits.MIB
UNPACKED_BYTES = 8192 * limits.MIB
MARK = b"PK\x03\x04"
_ZSTANDARD = 93
_CHECK = "Check that it is the right file."
_LEADS_OUT = re.compile(r"^[/\\]|^[A-Za-z]:[/\\]|(^|[/\\])\.\.([/\\]|$)")
_DAMAGE = (zipfile.BadZipFile, zlib.error, zstandard.ZstdError, EOFError, RuntimeError, ValueError, OSError)


class Archive:
    def __init__(self, data: bytes) -> None:
        with _naming_damage():
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        # Of two members with one name, the later replaces the earlier.
        self.members = {member.filename: member for member in self._zip.infolist()}
        for name, member in self.members.items():
            if _LEADS_OUT.search(name):
                raise GraphbenchError(f"the archive's entry '{name}' leads out of its folder", remedy=_CHECK)
            _limit(f"the archive's entry '{name}'", member.file_size, MEMBER_BYTES)
        _limit("the archive", sum(member.file_size for member in self.members.values()), UNPACKED_BYTES)

    def read(self, name: str) -> bytes:
        member = self.members[name]
        with _naming_damage():
            if member.compress_type == _ZSTANDARD:
                return self._read_zstandard(member)
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile(f"compression method {member.compress_type} is not supported")
            with self._zip.open(member) as stream:
                return stream.read(member.file_size)  # no more than it declared

    def _read_zstandard(self, member: zipfile.ZipInfo) -> bytes:
        # zipfile knows the method only from Python 3.14, and then stops after the first frame.
        packed = copy.copy(member)
        packed.compress_type, packed.file_size = zipfile.ZIP_STORED, member.compress_size
        del packed.CRC
        with self._zip.open(packed) as stream:
            frames = zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True)
            data = frames.read(member.file_size)
        if zlib.crc32(data) != member.CRC:
            raise zipfile.BadZipFile(f"bad checksum for {member.filename}")
        return data


def _limit(what: str, size: int, limit: int) -> None:
    if size > limit:
        cause = f"{what} unpacks to {size:,} bytes, over the limit of {limit // limits.MIB:,} MiB"
        raise GraphbenchError(cause, remedy=_CHECK)


@contextmanager
def _naming_damage() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise UnreadableError(f"the archive is damaged ({error})", remedy="Copy the file again.") from None
