import pytest

from core.formats import read_predictions, read_truth
from tests.formats.files import coco, write


@pytest.fixture
def folder(tmp_path):
    """Deep enough that looking for images beside it never reaches another test's files."""
    return tmp_path / "own" / "files"


@pytest.fixture
def truth_of(folder):
    return lambda content, name="truth.json", **options: read_truth(write(folder / name, content), **options)


@pytest.fixture
def truth(truth_of):
    return truth_of(coco())


@pytest.fixture
def read(folder, truth):
    """Read this content as predictions, for the usual dataset or `on` another."""

    def read(content, name="found.json", on=truth, **options):
        return read_predictions(write(folder / name, content), on, **options)

    return read
