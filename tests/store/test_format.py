"""A workspace of every released format version opens whole."""

import json
import shutil
from pathlib import Path

import pytest

from core import Workspace
from core.store.files import FORMAT_VERSION
from tests import cases
from tests.store.format_fixture import contents


def only_keys_of(stored, now):
    """A later release may add keys and columns."""
    if isinstance(stored, dict) and isinstance(now, dict):
        return {key: only_keys_of(stored[key], now[key]) for key in stored if key in now}
    return now


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_it_reads_back_as_it_was_stored_and_takes_more(tmp_path, version):
    shutil.unpack_archive(Path(__file__).with_name(f"format-{version}.zip"), tmp_path / "old")
    workspace, stored = Workspace(tmp_path / "old"), json.loads((tmp_path / "old/contents.json").read_text())
    assert cases.differences(only_keys_of(stored, contents(workspace)), stored) == []

    workspace.export("species", tmp_path / "boxes", "coco")
    workspace.import_predictions("bench", tmp_path / "boxes", name="again")
    workspace.annotate("again", group="seeds")
    assert (workspace.compare("species", "again", conf=0.3)["difference"].dropna() == 0).all()
    assert workspace.verdicts("bench")["verdict"].tolist() == ["wrong_label"]
