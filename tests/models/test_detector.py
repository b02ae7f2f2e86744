"""Reading files, the frame that boxes come in, users' own functions and the `contrast` baseline."""

import json
import pickle
import threading

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw

from core.boxes import Detections, iou
from core.errors import InputError, ModelError
from core.images import ImageError
from core.models.base import PATHS, DetectorSpec
from core.models.loading import load_detector
from core.models.reading import ahead

BEETLE, SEED, TWIG = (900, 500, 1200, 700), (200, 150, 230, 180), (150, 700, 700, 716)
BLANK = Image.new("RGB", (80, 60), "white")


@pytest.fixture(scope="module")
def plate():
    """Lit from one side, with a beetle, a seed and a twig."""
    light = np.linspace(140, 250, 1600).astype(np.uint8)
    image = Image.fromarray(np.broadcast_to(light[None, :, None], (900, 1600, 3)).copy())
    for shape in (BEETLE, SEED, TWIG):
        ImageDraw.Draw(image).ellipse(shape, fill=(40, 25, 15))
    return image


def test_contrast_ranks_a_specimen_above_debris(plate):
    detector = load_detector(DetectorSpec("contrast"))
    found = detector.detect_image(plate)
    assert len(found) == 3
    assert iou(found.xyxy[:1], np.array([BEETLE]))[0, 0] > 0.95
    assert 1 > found.scores[0] > detector.operating_conf > found.scores[1]


@pytest.mark.parametrize("size", [(1, 1), (3, 5000), (300, 200)])
@pytest.mark.parametrize("colour", ["black", "white"])
def test_contrast_finds_nothing_on_a_blank_image(size, colour):
    assert len(load_detector(DetectorSpec("contrast")).detect_image(Image.new("RGB", size, colour))) == 0


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize(
    ("size", "expected"),
    [
        (None, BEETLE),
        ((0, 0), BEETLE),
        ((1600, 900), BEETLE),
        ((800, 450), np.divide(BEETLE, 2)),
        ((900, 1600), (500, 400, 700, 700)),
    ],
    ids=["no size", "unknown size", "rotated", "annotated at half size", "annotated as stored"],
)
def test_boxes_come_in_the_annotated_frame(plate, tmp_path, path, size, expected):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    plate.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "plate.jpg", exif=exif)
    (found,) = load_detector(DetectorSpec("contrast", path=path)).detect_files([(tmp_path / "plate.jpg", size)])
    np.testing.assert_allclose(found.xyxy[0], expected, atol=4)


@pytest.mark.parametrize("path", PATHS)
def test_a_bad_file_fails_alone_and_in_its_place(plate, tmp_path, path):
    plate.save(tmp_path / "good.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "good.jpg").read_bytes()[:4000])
    files = [(tmp_path / name, None) for name in ("cut.jpg", "good.jpg", "absent.jpg", "good.jpg")]
    results = list(load_detector(DetectorSpec("contrast", path=path)).detect_files(files))
    assert [type(result) for result in results] == [ImageError, Detections] * 2
    assert "cut.jpg" in str(results[0])


def test_reading_ahead_is_bounded_and_leaves_no_thread():
    started = []
    results = ahead(lambda n: started.append(n) or n, range(100))
    assert [next(results), next(results)] == [0, 1]
    results.close()
    assert len(started) <= 3
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("taxonlens-ahead")]


def test_boxes_are_clipped_filtered_sorted_and_capped():
    def function(image):
        return [(-5, -5, 10, 10), (0, 0, 1, 1), (70, 50, 99, 99), (2, 2, 3, 3)], [0.5, 0.1, 0.9, 0.3]

    found = load_detector(DetectorSpec(function, conf=0.3)).detect_image(BLANK)
    assert found.scores.tolist() == [0.9, 0.5, 0.3]
    found = load_detector(DetectorSpec(function, max_detections=2)).detect_image(BLANK)
    assert found.xyxy.tolist() == [[70, 50, 80, 60], [0, 0, 10, 10]]


OWN_MODEL = """
class Model:
    names = ["ant", "bee"]

    def __call__(self, image):
        print("chatter")
        return {"boxes": [[1, 2, 30, 40]], "scores": [0.75], "labels": ["bee"]}

model = Model()
"""


@pytest.mark.parametrize("target", ["{folder}/own_model.py:Model", "{folder}/own_model.py:model", "own_model:model"])
def test_a_model_is_found_by_its_import_path(tmp_path, monkeypatch, capsys, target):
    (tmp_path / "own_model.py").write_text(OWN_MODEL)
    monkeypatch.syspath_prepend(tmp_path)
    detector = load_detector(DetectorSpec(target.format(folder=tmp_path)))
    found = detector.detect_image(BLANK)
    assert (found.xyxy.tolist(), detector.names[found.labels[0]]) == ([[1, 2, 30, 40]], "bee")
    assert capsys.readouterr().out == ""


def test_editing_a_function_changes_its_fingerprint(tmp_path):
    hashes = []
    for text in (OWN_MODEL, OWN_MODEL, OWN_MODEL.replace("0.75", "0.5")):
        (tmp_path / "own.py").write_text(text)
        hashes.append(load_detector(DetectorSpec(f"{tmp_path}/own.py:Model")).provenance["weights_sha256"])
    assert hashes[0] == hashes[1] != hashes[2]


@pytest.mark.parametrize("result", [([], []), {"boxes": [], "scores": [], "labels": []}, Detections.empty()])
def test_a_function_may_find_nothing(result):
    assert len(load_detector(DetectorSpec(lambda image: result)).detect_image(BLANK)) == 0


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (None, "of type NoneType"),
        ({"xyxy": []}, "boxes"),
        (([[0, 0, 5]], [0.5]), r"shape \(n, 4\)"),
        (([[0, 0, 5, 5]], [0.5, 0.5]), "one a box"),
        (([[20, 20, 5, 5]], [0.5]), "x1, y1, x2, y2"),
        (([[0, 0, 5, 5]], [87]), "score 87"),
        (([[0, 0, 5, np.nan]], [0.5]), "NaN"),
        (([[0, 0, 5, 5]], [0.5], ["ant"]), "'ant'.*`names`"),
        (([[0, 0, 5, 5]], [0.5], [-1]), "label -1"),
    ],
)
def test_a_bad_answer_is_named(result, message):
    with pytest.raises(ModelError, match=message):
        load_detector(DetectorSpec(lambda image: result)).detect_image(BLANK)


def test_an_error_in_a_function_is_named_with_its_image(tmp_path):
    BLANK.save(tmp_path / "blank.png")
    with pytest.raises(ModelError, match=r"blank\.png: .* failed \(ZeroDivisionError"):
        list(load_detector(DetectorSpec(lambda image: 1 / 0)).detect_files([(tmp_path / "blank.png", None)]))


def test_a_spec_survives_json_and_pickle(tmp_path):
    spec = DetectorSpec(tmp_path / "model.pt", tile=320, prompts=["ant", " bee", "ant"], weights=tmp_path)
    assert spec.prompts == ("ant", "bee")
    assert DetectorSpec(**json.loads(json.dumps(spec.as_dict()))) == spec == pickle.loads(pickle.dumps(spec))


@pytest.mark.parametrize(
    "option",
    [{"tile": 8}, {"tile": -1}, {"overlap": 20}, {"conf": np.nan}, {"imgsz": 0}, {"path": "slow"}, {"prompts": [" "]}],
)
def test_an_impossible_option_is_refused(option):
    with pytest.raises(InputError, match=f"{next(iter(option))} cannot be"):
        DetectorSpec("contrast", **option)


@pytest.mark.parametrize("names", [{1: "ant", 2: "bee"}, {"0": "fly", "1": "ant", "2": "bee"}])
def test_a_functions_names_may_be_numbered_from_one_or_in_text(names):
    def detect(image):
        return [[0, 0, 5, 5]], [0.5], [2]

    detect.names = names
    detector = load_detector(DetectorSpec(detect))
    assert detector.names[detector.detect_image(Image.new("RGB", (9, 9))).labels[0]] == "bee"
