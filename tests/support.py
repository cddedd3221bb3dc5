"""Builders that tests of several packages share."""

import io
import json
import re
import zlib
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from skillmine.cli import main
from skillmine.model.conversation import Role, Status, ToolCall, Turn

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


def skillmine(*arguments):
    """Run the command in this process."""
    out, err, status = io.StringIO(), io.StringIO(), 0
    with redirect_stdout(out), redirect_stderr(err):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code or 0
    return Result(status, out.getvalue(), err.getvalue())


def write_log(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), encoding="utf-8")
    return path


def files_in(folder):
    """Contents by relative path, hidden files too."""
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def user(text, **fields):
    return Turn(Role.USER, text, **fields)


def assistant(text="", *calls, **fields):
    return Turn(Role.ASSISTANT, text, calls, **fields)


def call(tool, result="ok", /, **arguments):
    """A result that starts with "Error" is a failed call."""
    return ToolCall(tool, arguments, result, Status.ERROR if result.startswith("Error") else Status.OK)


class WordEncoder:
    """A small deterministic encoder: texts are close when they share words or Chinese characters."""

    key = "words"

    def encode(self, texts):
        vectors = np.full((len(texts), 256), 1e-4, dtype=np.float32)
        for row, text in zip(vectors, texts, strict=True):
            for word in re.findall(r"[a-z0-9]+|[^\W\x00-\x7f]", text.lower()):
                row[zlib.crc32(word.encode()) % 256] += 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
