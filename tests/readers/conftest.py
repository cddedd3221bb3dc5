from itertools import count

import pytest

from tests.readers.support import read
from tests.support import write_log


@pytest.fixture
def log(tmp_path):
    """Writes records to a new JSON Lines file."""
    numbers = count()
    return lambda *records: write_log(tmp_path / f"{next(numbers)}.jsonl", records)


@pytest.fixture
def only(log):
    """The one conversation that these records hold."""

    def conversation(*records, **settings):
        [found] = read(log(*records), **settings)
        return found

    return conversation
