"""The vector cache, by encoder and text. It holds a hash of each text, not the text."""

from collections.abc import Sequence

from skillmine.model.vectors import Vectors
from skillmine.store.columns import from_vectors, integers, offered, texts, to_vectors
from skillmine.store.database import Connection

_MATCH = "encoder = ? AND text_hash = md5_number_lower(text)"


def missing(connection: Connection, encoder: str, wanted: Sequence[str]) -> list[str]:
    with offered(connection, text=texts(wanted)):
        query = f"SELECT DISTINCT text FROM offered ANTI JOIN vectors ON {_MATCH}"
        return [text for (text,) in connection.execute(query, [encoder]).fetchall()]


def add(connection: Connection, encoder: str, embedded: Sequence[str], vectors: Vectors) -> None:
    with offered(connection, text=texts(embedded), vector=from_vectors(vectors)):
        connection.execute("INSERT INTO vectors SELECT ?, md5_number_lower(text), vector FROM offered", [encoder])


def find(connection: Connection, encoder: str, wanted: Sequence[str]) -> tuple[list[int], Vectors]:
    """The positions of the texts that have a vector, in no order, and those vectors."""
    with offered(connection, position=integers(range(len(wanted))), text=texts(wanted)):
        query = f"SELECT position, vectors.rowid AS place FROM vectors JOIN offered ON {_MATCH}"
        places = connection.sql(query, params=[encoder]).to_arrow_table()
    # Hashes are in no order, so a join on them reads every stored vector. One on row numbers skips most.
    with offered(connection, position=places["position"], place=places["place"]):
        query = "SELECT position, vector FROM vectors JOIN offered ON place = vectors.rowid"
        table = connection.sql(query).to_arrow_table()
    return table["position"].to_pylist(), to_vectors(table["vector"])
