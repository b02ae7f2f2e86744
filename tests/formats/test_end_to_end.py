"""From files to figures, through the public API."""

import csv
import json

import numpy as np
import pytest

from core import Workspace
from tests.formats import files
from tests.formats.files import coco, refusal, write

BOX, ELSEWHERE = [10, 10, 50, 50], [200, 100, 50, 50]


def found(*rows):
    return [{"image_id": image, "category_id": label, "bbox": box, "score": score} for image, label, box, score in rows]


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace")


@pytest.fixture
def score(workspace, folder):
    def score(truth, predictions, conf=0.0, name="found.json", **options):
        workspace.add_dataset("set", write(folder / "truth.json", truth), **options)
        workspace.import_predictions("set", write(folder / name, predictions), name="run")
        return workspace.metrics("run", conf).iloc[0]

    return score


def counts(figures):
    return [figures[name] for name in ("found", "missed", "false_alarms", "ignored")]


def test_annotation_id_zero_without_info_area_or_iscrowd(score):
    truth = coco([(1, 1, BOX)], names=["beetle"])
    truth["annotations"][0]["id"] = 0
    assert score(truth, found((1, 1, BOX, 0.9)))["ap"] == pytest.approx(1)


def test_string_ids_are_exported_unchanged(score, workspace, folder):
    records = found(("007", 1, BOX, 0.9), ("a/b", 2, BOX, 0.8))
    truth = coco([("007", 1, BOX), ("a/b", 2, BOX)], {"007": "x.jpg", "a/b": "y.jpg", "7": "z.jpg"})
    assert score(truth, records)["ap"] == pytest.approx(1)
    (path,) = workspace.export("run", folder / "out.json", "coco")
    assert json.loads(path.read_text()) == records


def test_no_predictions_are_a_valid_run(score):
    figures = score(coco(), [])
    assert (figures["ap"], figures["recall"], figures["missed"]) == (0, 0, 12)
    assert np.isnan(figures["precision"])


def test_another_cap(score):
    """Two of each image's three specimens are within the cap, so precision is 1 up to a recall of 2/3."""
    boxes = [(image, 1, box) for image, _, box in files.BOXES]
    assert score(coco(boxes, names=["beetle"]), files.results(boxes), max_detections=2)["ap"] == pytest.approx(67 / 101)


@pytest.mark.parametrize(("order", "ap"), [((BOX, ELSEWHERE), 1), ((ELSEWHERE, BOX), 0.5)])
def test_ties_go_by_file_order_and_pass_a_threshold_together(score, workspace, order, ap):
    figures = score(coco([(1, 1, BOX)], names=["beetle"]), found(*((1, 1, box, 0.7) for box in order)), 0.7)
    assert (figures["ap"], counts(figures)) == (pytest.approx(ap), [1, 0, 1, 0])
    assert counts(workspace.metrics("run", 0.701).iloc[0]) == [0, 1, 0, 0]


def test_boxes_on_an_empty_image_or_of_an_absent_class_are_false_alarms(score):
    figures = score(coco([(1, 1, BOX)]), found((1, 1, BOX, 0.5), (5, 1, BOX, 0.9), (1, 3, ELSEWHERE, 0.9)))
    assert counts(figures) == [1, 0, 2, 0]


def test_boxes_inside_a_crowd_are_ignored(score):
    truth = coco([(1, 1, BOX), (1, 1, [150, 50, 200, 140])], names=["beetle"])
    truth["annotations"][1]["iscrowd"] = 1
    figures = score(truth, found((1, 1, ELSEWHERE, 0.9), (1, 1, [160, 60, 20, 20], 0.8), (1, 1, BOX, 0.5)))
    assert (figures["ap"], counts(figures)) == (pytest.approx(1), [1, 0, 0, 2])


def test_failed_images_are_missed_and_absent_ones_left_out(score):
    document = files.megadetector()
    document["images"][1:] = [
        {"file": "plate_2.jpg", "failure": "unreadable"},
        {"file": "plate_3.jpg", "detections": []},
    ]
    assert counts(score(coco(), document)) == [3, 6, 0, 0]


def test_odd_names_stay_literal_and_the_export_reads_back(score, workspace, folder):
    names = ["=HYPERLINK(1)", "<b>*it's*</b>; DROP TABLE runs", '../"x"']
    figures = score(coco(names=names), files.results())
    (path,) = workspace.export("run", folder / "out.csv", "csv")
    with path.open(encoding="utf-8-sig", newline="") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert {"'" + names[0], *names[1:]} <= cells
    assert names[0] not in cells
    workspace.import_predictions("set", path, name="again")
    assert workspace.metrics("again").iloc[0]["ap"] == figures["ap"] == pytest.approx(1)


@pytest.mark.parametrize("truth", ["coco_format_v1/instances_default.json", "pascalvoc_format", "yolo_format"])
def test_every_pairing_in_voc_100(workspace, test_data, truth):
    """pycocotools gives 0.610030 for the pair of COCO files, joined by name."""
    voc = test_data / "voc-100"
    workspace.add_dataset("voc", voc / "gts" / truth)
    workspace.import_predictions("voc", voc / "dets/coco_format/coco_dets.json", name="coco")
    workspace.import_predictions("voc", voc / "dets/rel_xywh", name="named", classes=voc / "voc.names")
    if truth == "pascalvoc_format":
        workspace.import_predictions("voc", voc / "dets/rel_xywh", name="bare")
    else:
        assert "--classes" in refusal(workspace.import_predictions, "voc", voc / "dets/rel_xywh", name="bare")
    for run in ("coco", "named", "bare")[: len(workspace.runs())]:
        tolerance = 1e-6 if run == "coco" and truth.endswith(".json") else 0.01
        assert workspace.metrics(run).iloc[0]["ap50"] == pytest.approx(0.610030, abs=tolerance)
