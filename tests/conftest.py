import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def test_data():
    """The folder of public test data, which is not in the repository."""
    folder = os.environ.get("TAXONLENS_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("TAXONLENS_TEST_DATA does not name a folder")
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def _own_workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("TAXONLENS_HOME", str(tmp_path / "home"))
