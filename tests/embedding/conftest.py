import pytest

from skillmine.embedding.int8 import Int8Encoder
from tests.vectors import encode_afresh


@pytest.fixture(autouse=True)
def no_shared_vectors(monkeypatch):
    monkeypatch.setattr(Int8Encoder, "encode", encode_afresh)
