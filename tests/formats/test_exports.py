"""Datasets laid out as annotation tools export them, and tables as people type them."""

import pytest

from core.formats import read_predictions, read_truth
from tests.formats import files
from tests.formats.files import EXPECTED, FILES, NAMES, coco, detections, photos, refusal, said, specimens, write

SUBSETS = ("Train", "Validation")


def listing(folder):
    return "".join(f"{folder}/{name}\n" for name in FILES.values())


def cvat_coco(top, subset):
    write(top / f"annotations/instances_{subset}.json", coco())
    photos(top / "images" / subset)


def cvat_darknet(top, subset):
    write(top / "obj.names", "\n".join(NAMES))
    photos(files.yolo_files(top / f"obj_{subset}_data"))
    write(top / f"{subset}.txt", listing(f"data/obj_{subset}_data"))


def cvat_ultralytics(top, subset):
    write(top / "data.yaml", f"Train: Train.txt\nValidation:\u00a0Validation.txt\npath: .\nnames: {NAMES}\n")
    photos(top / "images" / subset)
    files.yolo_files(top / "labels" / subset)
    write(top / f"{subset}.txt", listing(f"data/images/{subset}"))


def cvat_voc(top, subset):
    files.voc_files(top / "Annotations" / subset)
    photos(top / "JPEGImages" / subset)
    write(top / f"ImageSets/Main/{subset}.txt", listing(subset).replace(".jpg", ""))


@pytest.mark.parametrize("make", [cvat_coco, cvat_darknet, cvat_ultralytics, cvat_voc])
def test_subsets_with_the_same_frame_names_stay_apart(folder, make):
    for subset in SUBSETS:
        make(folder, subset)
    truth = read_truth(folder)
    assert (truth.splits, truth.roles) == (["train", "validation"], {"train": "train"})
    assert specimens(truth) == EXPECTED * 2
    assert "Found 10 of 10 images" in said(truth)
    assert ["Train" in path for path in truth.images["path"]] == [True] * 5 + [False] * 5


def test_a_listed_image_is_not_its_namesake_in_another_split(folder):
    cvat_ultralytics(folder, "Validation")
    write(folder / "Train.txt", listing("/content/images/Train"))
    assert read_truth(folder).splits == ["validation"]


def test_vocs_lists_are_splits(folder):
    files.voc_files(folder / "Annotations")
    for name, images in {"train": (1, 2), "val": (3, 5, 6), "trainval": (1, 2, 3, 5), "cat_val": (4,)}.items():
        write(folder / f"ImageSets/Main/{name}.txt", "".join(f"plate_{n}\r\n" for n in images))
    truth = read_truth(folder)
    assert truth.images["split"].tolist() == ["train", "train", "val", "val"]
    assert "val.txt lists 2 of the 5 XML files" in said(truth)
    assert "1 listed image without an XML file ('plate_6')" in said(truth)
    assert read_truth(folder, split="trainval").images["split"].tolist() == ["trainval"] * 4


def test_keypoints_that_pass_for_polygons_are_told(folder, truth):
    points = "{label} {box} 0.5 0.5 0.9 0.6 0.6 0.9"
    assert "kpt_shape" in said(read_truth(photos(files.yolo_files(folder / "labels", points))))
    assert "keypoints" in said(read_predictions(files.yolo_files(folder / "run", points + " {score}"), truth))


@pytest.mark.parametrize("slip", ["TEST", "test.", "ｔｅｓｔ"])
def test_a_slip_in_a_split_or_a_site_starts_no_other(truth_of, read, truth, slip):
    def table(scores):
        header, first, *rows = files.table_text(scores=scores).splitlines()
        return "\n".join([f"{header},split,site", f"{first},{slip},{slip}", *(f"{row},test,test" for row in rows)])

    typed = truth_of(table(False), "boxes.csv")
    assert (typed.splits, set(typed.images["group"]), specimens(typed)) == (["test"], {"test"}, EXPECTED)
    assert f"Taken as one split: {slip!r} as 'test'" in said(typed)
    assert detections(read(table(True), "found.csv"), truth) == EXPECTED


def test_category_ids_typed_as_text_keep_their_order(truth_of):
    document = coco()
    document["categories"] = [row | {"id": str(row["id"])} for row in reversed(document["categories"])]
    assert truth_of(document).categories["name"].tolist() == NAMES


def test_a_taxonomy_without_its_column_of_names(folder, truth_of):
    taxa = write(folder / "taxa.csv", "tribe,genus,trained\nIpini,Ips,yes\nIpini,Ips,no\n")
    assert "names none of the dataset's categories" in refusal(truth_of, coco(), taxonomy=taxa)


def test_a_column_of_labels_under_another_name(truth_of):
    for name in ("LabelName", "common name"):
        assert specimens(truth_of(files.table_text(scores=False).replace("label", name), "boxes.csv")) == EXPECTED


def test_repeated_boxes_and_areas_of_zero_are_kept_and_told(truth_of):
    document = coco([*files.BOXES, files.BOXES[3]])
    document["annotations"][1]["area"] = 0
    truth = truth_of(document)
    assert len(truth.specimens) == 13
    assert "1 box given twice, and so to be found twice (first at annotation 13)" in said(truth)
    assert "1 box with an area of 0, and so counted as small (first at annotation 2)" in said(truth)
