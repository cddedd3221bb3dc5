"""Python columns into DuckDB. Through Arrow they load thirty times as fast as row by row.

`pyarrow.array` and `to_numpy` import pandas, which would add a tenth to a quick run, so nothing here calls them.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec
import numpy as np
import pyarrow
import pyarrow.json

from skillmine.model.vectors import Vectors
from skillmine.store.database import Connection

_encode = msgspec.json.Encoder(enc_hook=lambda numbers: numbers.tolist()).encode


@contextmanager
def offered(connection: Connection, **columns: Any) -> Iterator[None]:
    """Make Arrow columns the table `offered`."""
    connection.register("offered", pyarrow.Table.from_arrays(list(columns.values()), list(columns)))
    yield
    connection.unregister("offered")


def insert(connection: Connection, table: str, columns: Mapping[str, Sequence[Any]]) -> None:
    schema = connection.sql(f"FROM {table} LIMIT 0").to_arrow_table().schema
    with offered(connection, **{name: _column(values, schema.field(name).type) for name, values in columns.items()}):
        connection.execute(f"INSERT INTO {table} BY NAME FROM offered")


def texts(values: Sequence[str]) -> Any:
    return _column(values, pyarrow.string())


def integers(values: Sequence[int]) -> Any:
    return _column(list(values), pyarrow.int64())


def from_vectors(vectors: Vectors) -> Any:
    buffer = pyarrow.py_buffer(np.ascontiguousarray(vectors, dtype=np.float32))
    values = pyarrow.Array.from_buffers(pyarrow.float32(), vectors.size, [None, buffer])
    return pyarrow.FixedSizeListArray.from_arrays(values, vectors.shape[1])


def to_vectors(column: Any) -> Vectors:
    if not len(column):
        return np.empty((0, 0), dtype=np.float32)
    return np.concatenate([np.from_dlpack(chunk.flatten()) for chunk in column.chunks]).reshape(len(column), -1)


def _column(values: Sequence[Any], kind: Any) -> Any:
    line = _encode({"values": values})
    table = pyarrow.json.read_json(
        pyarrow.BufferReader(line),
        pyarrow.json.ReadOptions(use_threads=False, block_size=len(line)),
        pyarrow.json.ParseOptions(explicit_schema=pyarrow.schema({"values": pyarrow.list_(kind)})),
    )
    return table["values"].chunk(0).values
