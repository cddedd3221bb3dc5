"""The vector cache, by encoder and text. It holds a hash of each text, not the text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow

from skillmine.model.vectors import Vectors
from skillmine.store.database import Connection, offered, texts

_MATCH = "encoder = ? AND text_hash = md5_number_lower(text)"


def missing(connection: Connection, encoder: str, wanted: Sequence[str]) -> list[str]:
    with offered(connection, text=texts(wanted)):
        query = f"SELECT DISTINCT text FROM offered ANTI JOIN vectors ON {_MATCH}"
        return [text for (text,) in connection.execute(query, [encoder]).fetchall()]


def add(connection: Connection, encoder: str, embedded: Sequence[str], vectors: Vectors) -> None:
    with offered(connection, text=texts(embedded), vector=as_lists(vectors)):
        connection.execute("INSERT INTO vectors SELECT ?, md5_number_lower(text), vector FROM offered", [encoder])


def find(connection: Connection, encoder: str, wanted: Sequence[str]) -> tuple[list[int], Vectors]:
    """The positions of the texts that have a vector, in no order, and those vectors."""
    with offered(connection, position=range(len(wanted)), text=texts(wanted)):
        query = f"SELECT position, vector FROM vectors JOIN offered ON {_MATCH}"
        table = connection.sql(query, params=[encoder]).to_arrow_table()
    values = table["vector"].combine_chunks().flatten().to_numpy()
    return table["position"].to_pylist(), values.reshape(len(table), -1 if len(table) else 0)


def as_lists(vectors: Vectors) -> Any:
    return pyarrow.FixedSizeListArray.from_arrays(np.ravel(vectors), vectors.shape[1])
