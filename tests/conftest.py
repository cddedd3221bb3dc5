import pytest
from hypothesis import settings

from skillmine.settings import Workspace
from tests.support import SHARED

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture
def workspace(tmp_path):
    return Workspace.open(tmp_path / "workspace")


@pytest.fixture(scope="session")
def shared():
    """The public logs and format samples beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("../shared is absent")
    return SHARED


@pytest.fixture(scope="session")
def encoder():
    """The real default encoder."""
    from skillmine.embedding import load_encoder
    from skillmine.settings.mining import EmbeddingSettings

    return load_encoder(EmbeddingSettings())
