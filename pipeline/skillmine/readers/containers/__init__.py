"""The values in a file, whatever holds them."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from skillmine.errors import InputError
from skillmine.readers.containers.json_document import read_json_document
from skillmine.readers.containers.json_lines import is_json_lines, read_json_lines
from skillmine.readers.containers.tables import read_csv, read_parquet
from skillmine.readers.containers.text import WRONG_ENCODING, is_undecoded, open_text
from skillmine.readers.values import BadRecord

_HEAD_CHARS = 2**18
_NUL_AFTER_EACH = re.compile(r"(?:[^\0]\0){8}")
_PARQUET_MAGIC = b"PAR1"
_UNSUPPORTED = {
    b"PK\x03\x04": "a zip archive or an Excel workbook. Unpack it, or save it as CSV in UTF-8",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save it as CSV in UTF-8",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it, or pipe it in: zstd -dc FILE | skillmine ingest -",
    b"\xfd7zXZ": "compressed with xz. Unpack it, or pipe it in: xz -dc FILE | skillmine ingest -",
    b"SQLite format 3": "an SQLite database. Export its table as CSV or JSON",
}


def read_values(path: Path, encoding: str, columns: Collection[str]) -> Iterator[tuple[str, Any]]:
    """Places and values. A record that cannot be read has a BadRecord for its value.

    `columns` are names that mark a table's header. An InputError's message leaves the file for the caller to name.
    """
    try:
        with path.open("rb") as file:
            magic = file.read(16)
        if what := next((what for start, what in _UNSUPPORTED.items() if magic.startswith(start)), None):
            raise InputError(f"it is {what}.")
        yield from read_parquet(path) if magic.startswith(_PARQUET_MAGIC) else _read_text(path, encoding, columns)
    except UnicodeError as error:
        raise InputError(f"it is {WRONG_ENCODING}.") from error
    except (PermissionError, FileNotFoundError) as error:
        raise InputError(f"it cannot be opened: {error.strerror}.") from error


def _read_text(path: Path, encoding: str, columns: Collection[str]) -> Iterator[tuple[str, Any]]:
    with open_text(path, encoding) as (stream, _):
        head = stream.read(_HEAD_CHARS)
    if _is_misdecoded(head):
        raise InputError(f"it is {WRONG_ENCODING}.")
    with open_text(path, encoding) as (stream, raw):
        if is_json_lines(head):
            yield from read_json_lines(stream)
        elif _is_json_document(path, head):
            yield from read_json_document(stream)
        else:
            yield from read_csv(stream, head, columns)
        if raw.damaged:
            yield "end", BadRecord("the gzip data is damaged or cut off here")


def _is_json_document(path: Path, head: str) -> bool:
    """It may stand under a comment or a code fence."""
    text = head.lstrip(" \t\n\0\ufeff")
    if text.startswith(("//", "#", "```")):
        text = text.partition("\n")[2].lstrip()
    return text[:1] in ("{", "[", "") and not {".csv", ".tsv"} & set(path.suffixes)


def _is_misdecoded(head: str) -> bool:
    """As against a few bad bytes, which cost only their own records. UTF-16 read as UTF-8 is half NULs."""
    lines = [line for line in head.split("\n") if line.strip()]
    return 2 * sum(map(is_undecoded, lines)) > len(lines) or _NUL_AFTER_EACH.search(head[:100]) is not None
