"""Digests by which a stage sees that nothing has changed since it last ran."""

import hashlib
from pathlib import Path

import msgspec


def digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()


def program_stamp() -> list[int]:
    """Changes when skillmine itself is upgraded or edited."""
    own = sorted(path for path in Path(__file__).parents[1].rglob("*.*") if path.parent.name != "__pycache__")
    return [path.stat().st_mtime_ns for path in own]
