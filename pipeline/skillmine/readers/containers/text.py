"""A log file as text, gzipped or not."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

MAX_RECORD_BYTES = 64 * 2**20
TOO_LARGE = "larger than 64 MiB"
WRONG_ENCODING = "not text in the expected encoding; name the file's own with --encoding, such as gb18030 or utf-16"

_GZIP_MAGIC = b"\x1f\x8b"
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")


class Bytes(io.RawIOBase):
    """Ends at the damage in a gzip stream instead of raising, so that the buffers above it lose nothing."""

    def __init__(self, file: io.BufferedReader) -> None:
        self._stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_MAGIC) else file
        self.damaged = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return 0 if self.damaged else self._stream.readinto1(buffer)
        except (EOFError, zlib.error, gzip.BadGzipFile):
            self.damaged = True
            return 0


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[tuple[TextIO, Bytes]]:
    """Bytes that don't decode are marked, not fatal: they cost the record that holds them."""
    with path.open("rb") as file:
        raw = Bytes(file)
        yield io.TextIOWrapper(io.BufferedReader(raw, 2**16), encoding, errors="surrogateescape"), raw


def is_undecoded(text: str) -> bool:
    return not text.isascii() and _ESCAPED_BYTE.search(text) is not None


def fault_of(text: str) -> str | None:
    """Why a record's text cannot be read, whatever its syntax."""
    if is_undecoded(text):
        return WRONG_ENCODING
    if len(text) > MAX_RECORD_BYTES // 4 and (len(text) if text.isascii() else len(text.encode())) > MAX_RECORD_BYTES:
        return TOO_LARGE
    return None


def bounded_lines(stream: TextIO) -> Iterator[str | None]:
    """None stands for a line past the size limit, which is never held whole."""
    while line := stream.readline(MAX_RECORD_BYTES + 1):
        if len(line) <= MAX_RECORD_BYTES or line.endswith("\n"):
            yield line
            continue
        while line and not line.endswith("\n"):
            line = stream.readline(2**20)
        yield None
