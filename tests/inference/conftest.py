import sys
from pathlib import Path

import pytest

from core.store.catalogue import Store

# The modules that these tests share are also imported by the commands and Dask workers that they start.
sys.path.insert(0, str(Path(__file__).parent))
import toy_models


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "workspace")


@pytest.fixture
def plates(tmp_path):
    return toy_models.draw_plates(tmp_path / "plates")


@pytest.fixture
def dataset(store, plates):
    return toy_models.add_plates(store, plates)


@pytest.fixture
def environment(store, monkeypatch):
    """Lets the processes that a test starts find its workspace and import the toy models."""
    monkeypatch.setenv("TAXONLENS_HOME", str(store.folder))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))
    return monkeypatch
