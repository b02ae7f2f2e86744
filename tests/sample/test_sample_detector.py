import json
import pickletools
import zipfile

import numpy as np
import pytest
from PIL import Image

from core.boxes import iou, xywh_to_xyxy
from core.models.base import DetectorSpec
from core.models.loading import load_detector
from core.resources import data_path
from core.sample import draw_sample
from core.sample.species import load_species

WEIGHTS = data_path("sample/detector.pt")


def test_the_checkpoint_is_small_and_holds_no_path():
    assert WEIGHTS.stat().st_size < 6_000_000
    with zipfile.ZipFile(WEIGHTS) as archive:
        operations = pickletools.genops(archive.read("archive/data.pkl"))
    texts = {argument for _, argument, _ in operations if isinstance(argument, str)}
    assert "train_args" in texts
    assert not [text for text in texts if "/" in text or "\\" in text or text == "git"]


@pytest.mark.models
def test_the_detector_finds_and_names_most_specimens_of_fresh_plates(tmp_path):
    """Fails when the drawings change so much that the detector has to be trained again."""
    pytest.importorskip("ultralytics")
    detector = load_detector(DetectorSpec(str(WEIGHTS), conf=0.1))
    assert list(detector.names) == [species.name for species in load_species() if species.trained]

    draw_sample(tmp_path, seed=7, scale=0.2)
    coco = json.loads((tmp_path / "detection/annotations_coco/iid_test.json").read_text())
    names = {category["id"]: category["name"] for category in coco["categories"]}
    found, named = [], []
    for image in coco["images"]:
        with Image.open(tmp_path / "detection/images/iid_test" / image["file_name"]) as picture:
            detections = detector.detect_image(picture)
        for label in coco["annotations"]:
            if label["image_id"] == image["id"] and not label["iscrowd"]:
                hits = detections[iou(xywh_to_xyxy(np.array([label["bbox"]], float)), detections.xyxy)[0] >= 0.5]
                found.append(len(hits) > 0)
                named += [detector.names[best] == names[label["category_id"]] for best in hits.labels[:1]]
    assert np.mean(found) > 0.9
    assert np.mean(named) > 0.7
