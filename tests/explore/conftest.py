import shutil

import pytest

from skillmine.sample import write_sample
from tests.support import skillmine


@pytest.fixture(scope="session")
def sample_run(tmp_path_factory):
    """A workspace that has run the sample, and the run's JSON. Tests only read it."""
    root = tmp_path_factory.mktemp("explored")
    return root, skillmine("run", write_sample(root / "sample.jsonl"), "--workspace", root, "--json").json


@pytest.fixture
def own_copy(sample_run, tmp_path):
    return shutil.copytree(sample_run[0], tmp_path / "copy")
