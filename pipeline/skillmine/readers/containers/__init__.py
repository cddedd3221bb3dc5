"""The values in a file, whatever holds them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from skillmine.errors import InputError
from skillmine.readers.containers.json_document import read_json_document
from skillmine.readers.containers.json_lines import is_json_lines, read_json_lines
from skillmine.readers.containers.text import WRONG_ENCODING, open_text
from skillmine.readers.values import BadRecord

_HEAD_CHARS = 2**18


def read_values(path: Path, encoding: str) -> Iterator[tuple[str, Any]]:
    """Places and values. A record that cannot be read has a BadRecord for its value."""
    with open_text(path, encoding) as (stream, _):
        head = stream.read(_HEAD_CHARS)
    if head.count("\0") > len(head) / 4:
        raise InputError(f"it is {WRONG_ENCODING}.")
    with open_text(path, encoding) as (stream, raw):
        yield from read_json_lines(stream) if is_json_lines(head) else read_json_document(stream)
        if raw.damaged:
            yield "end", BadRecord("the gzip data is damaged or cut off here")
