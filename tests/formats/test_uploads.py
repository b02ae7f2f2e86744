"""What is recorded of files as they come in."""

import json
import tempfile

import pandas as pd
import pytest

from core import InputError
from core.formats import read_label_map
from core.handles import intake
from core.handles.intake import LABELS, PREDICTIONS, Upload
from tests.formats.files import NAMES, coco, results


def test_no_record_of_an_upload_names_its_temporary_folder(workspace, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    intake.preview(workspace, Upload("labels.json", json.dumps(coco()).encode()), LABELS, None, {}).keep("d")
    dataset, found = workspace.open_dataset("d"), Upload("found.json", json.dumps(results()).encode())
    label_map = Upload("map.csv", f"from,to\n{NAMES[0]},{NAMES[0]}\n".encode())
    intake.preview(workspace, found, PREDICTIONS, "d", {"label_map": label_map}).keep("d", "r")
    made = workspace.provenance("r")
    assert (made["source"], made["settings"]) == ("an upload of found.json", {"label_map": "map.csv"})
    assert str(scratch) not in json.dumps([made, dataset._stored.meta])
    with pytest.raises(InputError, match=r"^cut\.json"):
        intake.preview(workspace, Upload("cut.json", found.content[:-9]), PREDICTIONS, "d", {})


def test_a_key_that_is_given_twice_is_named(workspace, tmp_path):
    labels, found = tmp_path / "labels.json", tmp_path / "found.json"
    labels.write_text(json.dumps(coco()).replace('"bbox"', '"bbox": [1, 1, 2, 2], "bbox"', 1))
    found.write_text(json.dumps(results()).replace('"score"', '"score": 0.123, "score"', 1))
    assert "one object of labels.json: 'bbox'" in workspace.add_dataset("d", labels)[-1]
    assert "one object of found.json: 'score'" in workspace.import_predictions("d", found, name="r")[-1]
    assert 0.123 not in set(workspace.outcomes("r")["score"])


@pytest.mark.parametrize("sheet", ["", "#Map"])
def test_a_label_map_may_be_a_workbook(tmp_path, sheet):
    pd.DataFrame({"from": ["ips"], "to": ["Ips"]}).to_excel(tmp_path / "map.xlsx", sheet_name="Map", index=False)
    assert read_label_map(tmp_path / f"map.xlsx{sheet}") == {"ips": "Ips"}
