"""Writes that a crash cannot leave half done."""

import os
from pathlib import Path


def write_atomically(path: Path, content: str | bytes) -> bool:
    """Replace the file whole or not at all. Returns False, touching nothing, when it already holds the content."""
    data = content.encode() if isinstance(content, str) else content
    if path.is_file() and path.read_bytes() == data:
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    # A fixed name, so that the next write takes over what a killed one left. Writers of one file hold a lock.
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return True
