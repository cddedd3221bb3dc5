"""Which files to read, and which of them together."""

import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from skillmine.errors import InputError
from skillmine.settings.reading import ReadingSettings


@dataclass(frozen=True)
class Source:
    """One file, or the files that must be read together."""

    name: str
    paths: tuple[Path, ...]


@contextmanager
def open_sources(paths: Sequence[Path], settings: ReadingSettings) -> Iterator[list[Source]]:
    with tempfile.TemporaryDirectory(prefix="skillmine-") as scratch:
        sources = []
        for path in paths:
            if str(path) == "-":
                with (Path(scratch) / "stdin").open("wb") as copy:
                    shutil.copyfileobj(sys.stdin.buffer, copy)
                sources.append(Source("stdin", (Path(scratch) / "stdin",)))
            elif path.is_dir():
                sources += [Source(str(file), (file,)) for file in sorted(path.rglob("*.json*"))]
            elif path.exists():
                sources.append(Source(str(path), (path,)))
            else:
                raise InputError(f"{path} does not exist. Give a log file or a folder of logs.")
        yield sources
