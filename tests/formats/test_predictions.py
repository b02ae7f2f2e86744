"""Predictions in every format, and how they are joined."""

import json
import math

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.formats import coco_results, join_labels, read_label_map, read_predictions, read_truth
from tests.formats import files
from tests.formats.files import BOXES, EXPECTED, FILES, NAMES, SCORES, coco, detections, refusal, results, said, write


def as_full_coco(folder):
    boxes = [(9 - image, 4 - category, box) for image, category, box in BOXES]
    document = coco(boxes, {9 - key: f"C:\\photos\\{name}" for key, name in FILES.items()}, NAMES[::-1])
    for annotation, score in zip(document["annotations"], SCORES, strict=True):
        annotation["score"] = score
    return write(folder / "full.json", document)


def as_parquet(folder):
    pd.read_csv(write(folder / "b.csv", files.table_text(scores=True))).to_parquet(folder / "b.parquet")
    return folder / "b.parquet"


@pytest.mark.parametrize(
    "make",
    [
        lambda folder: write(folder / "a [1]*?.json", results()),
        lambda folder: write(folder / "a.json.gz", results()),
        lambda folder: write(folder / "a.json", json.dumps(results(), indent=1).encode("utf-16")),
        lambda folder: write(folder / "a.jsonl", "\n".join(map(json.dumps, results()))),
        lambda folder: write(folder / "a.json", results(image=float, category=str)),
        lambda folder: write(folder / "predictions.json", results(image="plate_{}".format)),
        lambda folder: write(folder / "run/test_predictions.json", results()).parent,
        lambda folder: write(folder / "md.json", files.megadetector()),
        lambda folder: write(folder / "b.csv", files.table_text(scores=True)),
        lambda folder: files.yolo_files(folder / "last", "{label} {box} {score}"),
        lambda folder: files.yolo_files(folder / "second", "{label}.0 {score} {box}"),
        *(as_full_coco, as_parquet),
    ],
)
def test_every_format_gives_the_same_boxes(folder, truth, make):
    found = read_predictions(make(folder), truth)
    assert detections(found, truth) == EXPECTED
    assert found.boxes["score"].tolist() == pytest.approx(SCORES)
    assert found.images["status"].tolist() == ["processed"] * 4 + ["empty"]
    assert not found.class_agnostic
    assert "12 boxes on 4 of the 5 images of test" in found.notes[0]


def test_a_name_like_a_pattern_reads_only_that_file(folder, read, monkeypatch):
    monkeypatch.delattr(coco_results, "_read_records")
    write(folder / "a1.json", results()[:3])
    assert [len(read(results(), name).boxes) for name in ("a[1].json", "a*.json", "a?.json", "it's.json")] == [12] * 4


def test_numbers_and_order_are_exact_by_both_routes(folder, truth, read):
    length = st.floats(0, 1e9) | st.integers(0, 10**9)
    box = st.tuples(st.floats(-1e9, 1e9), length, length, length)

    @settings(max_examples=20)
    @given(st.lists(st.tuples(st.sampled_from(list(FILES)), box, st.floats(0, 1)), max_size=20))
    def check(rows):
        text = json.dumps([{"image_id": i, "category_id": 1, "bbox": b, "score": s} for i, b, s in rows])
        table = "image_id,x,y,w,h,score\n" + "".join(",".join(map(repr, (i, *b, s))) + "\n" for i, b, s in rows)
        for content, name in ((text, "a.json"), (text.encode("utf-16"), "a.json"), (table, "a.csv")):
            found = read(content, name, box_format="xywh").boxes.drop(columns="label_id")
            assert found.to_numpy().tolist() == [[i - 1, *b, s] for i, b, s in rows]

    check()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"image_id": 1.5}, '"image_id" is 1.5'),
        ({"image_id": None}, '"image_id" is None'),
        ({"category_id": True}, '"category_id" is True'),
        ({"bbox": [1, 2, 3]}, "four numbers"),
        ({"bbox": [1, 2, 3, 4, 5]}, "four numbers"),
        ({"bbox": "1,2,3,4"}, "four numbers"),
        ({"score": "high"}, "\"score\" is 'high'"),
        ({"score": ...}, '"score" is missing'),
    ],
)
def test_a_value_of_the_wrong_type_is_placed_and_never_cast(read, change, cause):
    records = results()
    records[6] = {key: value for key, value in (records[6] | change).items() if value is not ...}
    message = refusal(read, records)
    assert "found.json, record 7" in message
    assert cause in message


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:-1],
        lambda text: text[:-1] + ",",
        lambda text: text[:-20],
        lambda text: text + text,
        lambda text: text + "\n" + text,
    ],
)
def test_a_file_cut_short_or_doubled_is_refused(read, damage):
    assert "not valid JSON" in refusal(read, damage(json.dumps(results())))


def test_no_cut_of_a_file_passes_for_a_whole_one(read):
    text = json.dumps([record | {"parts": [{}]} for record in results()[:2]])
    assert all("not valid JSON" in refusal(read, text[:end]) for end in range(1, len(text)))


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        ({"bbox": [1, 2, math.nan, 4]}, "1 box with a coordinate that is missing, NaN or infinite (record 3)"),
        ({"bbox": [1, None, 3, 4]}, "1 box with a coordinate that is missing, NaN or infinite (record 3)"),
        ({"bbox": [1, 2, -3, 4]}, "1 box with a negative width or height (record 3)"),
        ({"score": 1.5}, "1 box with a score outside 0 to 1, or none (record 3)"),
        ({"score": math.nan}, "1 box with a score outside 0 to 1, or none (record 3)"),
        ({"image_id": 77}, "1 box on 1 unknown image, not in the dataset (id '77')"),
    ],
)
def test_unusable_boxes_are_counted_and_named(read, truth, change, finding):
    records = results()
    records[2] |= change
    found = read(records)
    assert detections(found, truth) == EXPECTED[:2] + EXPECTED[3:]
    assert finding in said(found)


def test_scores_in_percent_are_refused(read):
    assert "12 boxes with a score outside 0 to 1" in refusal(read, [r | {"score": 90} for r in results()])


def test_image_ids_numbered_otherwise_are_refused(truth_of, read):
    boxes = [(image, 1, [30.0 * image, 10.0, 20.0, 20.0]) for image in range(1, 13)]
    truth = truth_of(coco(boxes, {image: f"p{image}.jpg" for image in range(1, 13)}))
    assert "numbered in another way" in refusal(read, results(boxes, image=lambda key: key - 1), on=truth)


@pytest.mark.parametrize(
    ("convert", "name"),
    [
        (files.corners, "xyxy"),
        (files.centred, "cxcywh"),
        (files.shares, "xywh-normalised"),
        (lambda box: files.shares(files.centred(box)), "cxcywh-normalised"),
        (lambda box: files.shares(files.corners(box)), "xyxy-normalised"),
        (lambda box: [files.corners(box)[n] for n in (1, 0, 3, 2)], "yxyx"),
    ],
)
def test_another_box_convention_is_named(read, truth, convert, name):
    assert f"--box-format {name} to read them so" in refusal(read, results(box=convert))
    assert detections(read(results(box=convert), box_format=name), truth) == EXPECTED


def test_one_doubtful_box_gets_a_note(read):
    assert "pass --box-format xyxy" in said(read(results(box=files.corners)[:1]))


def test_a_bad_model_is_not_taken_for_a_misread_file(read):
    found = read(results(box=lambda box: [box[0], 5.0, 20.0, 20.0], category=lambda key: 1 + key // 2))
    assert len(found.boxes) == 12
    assert "only 0 of 12 confident boxes fit" in said(found)


@pytest.mark.parametrize("shift", [-1, 1])
@pytest.mark.parametrize("spare", [0, 1])
def test_category_ids_off_by_one_are_never_shifted_in_silence(truth_of, read, shift, spare):
    """With a spare category at each end, the shifted ids are all valid, and only the boxes tell."""
    boxes = [(image, category + spare, box) for image, category, box in BOXES]
    truth = truth_of(coco(boxes, names=["first", *NAMES, "last"] if spare else NAMES))
    shifted = results(boxes, category=lambda key: key + shift)
    assert f"--category-offset {-shift} " in refusal(read, shifted, on=truth)
    assert detections(read(shifted, on=truth, category_offset=-shift), truth) == EXPECTED
    assert detections(read(shifted, on=truth, category_offset=0), truth) != EXPECTED


def test_unseen_taxa_named_as_their_neighbours_are_no_offset(folder, truth_of, read):
    names = ["A a", "A b", "B a", "B b"]
    taxa = write(folder / "t.csv", "name,genus,trained\nA a,A,yes\nA b,A,no\nB a,B,yes\nB b,B,no\n")
    boxes = [(image, 2 + 2 * (image % 2), box) for image, _, box in BOXES]
    truth = truth_of(coco(boxes, names=names), taxonomy=taxa)
    assert read(results(boxes, category=lambda key: key - 1), on=truth).labels["name"].tolist() == ["A a", "B a"]


def test_another_order_of_classes_asks_for_their_names(folder, truth):
    path = files.yolo_files(folder / "run", "{label} {box} {score}", label=lambda category: 3 - category)
    assert "--classes" in refusal(read_predictions, path, truth)
    names = write(folder / "model.names", "\n".join(NAMES[::-1]))
    assert detections(read_predictions(path, truth, classes=names), truth) == EXPECTED
    names.rename(path / "classes.txt")
    assert detections(read_predictions(path, truth), truth) == EXPECTED


def test_yolo_text_that_cannot_be_told(folder, truth, read):
    assert "plate_1.txt, line 2: cannot tell" in refusal(read, "\n0 0.5 0.4 0.3 0.2 0.1", "plate_1.txt")
    for column, score in (("last", 0.1), ("second", 0.5)):
        assert read("0 0.5 0.4 0.3 0.2 0.1", "plate_1.txt", score_column=column).boxes["score"].tolist() == [score]
    assert "line 1 has no confidence" in refusal(read_predictions, files.yolo_files(folder / "labels"), truth)
    polygon = read("0 0.25 0.5 0.75 0.5 0.5 1 0.9", "plate_1.txt").boxes
    assert polygon[["x", "y", "w", "h", "score"]].to_numpy().tolist() == [[100, 100, 200, 100, 0.9]]


def test_ultralytics_stems_as_integers(truth_of, read):
    truth = truth_of(coco(files={key: f"000{key}0.jpg" for key in FILES}))
    found = read(results(image=lambda key: key * 10), "predictions.json", on=truth)
    assert found.boxes["image_id"].tolist() == [image - 1 for image, _, _ in BOXES]


def test_an_id_that_is_another_images_stem_is_refused(truth_of, read):
    truth = truth_of(coco(files={key: f"{key + 1}.jpg" for key in FILES}))
    by_stem, right = results(image=lambda key: key + 1), [image - 1 for image, _, _ in BOXES]
    assert "is the id of '3.jpg' but the stem of '2.jpg'" in refusal(read, by_stem, "predictions.json", on=truth)
    assert read(by_stem, on=truth, join_by="name").boxes["image_id"].tolist() == right
    assert read(results(), "predictions.json", on=truth, join_by="id").boxes["image_id"].tolist() == right
    named = [record | {"file_name": f"{record['image_id']}.jpg"} for record in by_stem]
    assert read(named, "predictions.json", on=truth).boxes["image_id"].tolist() == right


def test_splits_that_share_ids(folder, read):
    for split in ("val", "test"):
        write(folder / "set" / f"{split}.json", coco())
    truth = read_truth(folder / "set")
    for content in (results(), []):
        assert "--split" in refusal(read, content, on=truth)
    assert read(results(), on=truth, split="test").images["image_id"].tolist() == [5, 6, 7, 8, 9]
    assert read([], "val_predictions.json", on=truth).images["image_id"].tolist() == [0, 1, 2, 3, 4]
    table = "split,file_name,x,y,w,h,score\nval,plate_1.jpg,1,1,9,9,0.5\ntest,plate_1.jpg,1,1,9,9,0.5\n"
    assert read(table, "t.csv", on=truth).boxes["image_id"].tolist() == [0, 5]
    assert read(table, "t.csv", on=truth, split="test").boxes["image_id"].tolist() == [5]
    assert "one of: val, test" in refusal(read, results(), on=truth, split="valid")


def test_megadetector_keeps_failed_empty_and_absent_apart(truth_of, read):
    truth = truth_of(coco(files={key: f"site/{name}" for key, name in FILES.items()}))
    document = files.megadetector()
    document["images"] = [
        document["images"][0] | {"file": "site\\plate_1.jpg", "failure": None},
        {"file": "site/plate_2.jpg", "failure": "Failure image access", "detections": None},
        {"file": "site/plate_3.jpg", "detections": None},
        {"file": "site/plate_4.jpg", "detections": []},
        {"file": "other site/plate_5.jpg", "detections": []},
    ]
    found = read(document, on=truth)
    assert found.images["status"].tolist() == ["processed", "failed", "failed", "empty", "not_reached"]
    assert found.images["detail"][1] == "Failure image access"
    for remark in ("2 images failed (scored as having no boxes)", "1 image absent from the file", "1 unknown image"):
        assert remark in said(found)


def test_megadetector_falls_back_on_its_own_categories(truth_of, read):
    truth = truth_of(coco(names=["animal", "person", "vehicle"]))
    assert read(files.megadetector(), on=truth).labels.to_numpy().tolist() == [["animal", 0]]


def test_shares_of_an_image_need_its_size(truth_of, read):
    truth = truth_of(files.table_text(scores=False), "boxes.csv")
    assert "sizes are needed" in refusal(read, files.megadetector(), on=truth)


def test_namesakes_in_two_folders_are_refused(truth_of, read):
    truth = truth_of(coco([], {1: "a/x.jpg", 2: "b/x.jpg"}))
    assert "could be any of" in refusal(read, "file,x,y,w,h,score\nx.jpg,1,1,9,9,0.5\n", "t.csv", on=truth)


def test_a_full_coco_file_joins_by_id_only_when_asked(read, truth):
    document = coco(files=dict.fromkeys(FILES, "frame.jpg"))
    document["annotations"] = [entry | {"score": 0.5} for entry in document["annotations"]]
    assert "under two ids" in refusal(read, document)
    assert detections(read(document, join_by="id"), truth) == EXPECTED


def test_both_sides_of_an_unmatched_name_are_told(truth):
    notes = "".join(join_labels([*NAMES[:2], "ambrosia beetle"], truth)[2])
    assert "not in the dataset: 'ambrosia beetle'" in notes
    assert "No class is joined to the dataset's 'Xyleborus affinis'" in notes


def test_real_megadetector_output(test_data, truth_of):
    path = test_data / "megadetector/output.json"
    images = json.loads(path.read_text())["images"]
    found = read_predictions(path, truth_of(coco([], {n: image["file"] for n, image in enumerate(images)})))
    expected = [[n, box["bbox"][0] * 400, box["conf"]] for n, image in enumerate(images) for box in image["detections"]]
    assert found.boxes[["image_id", "x", "score"]].to_numpy().tolist() == expected


def test_one_category_is_class_agnostic_unless_it_is_meant(read, truth):
    single = results(category=lambda _: 1)
    assert read(single).class_agnostic
    assert "class-agnostic" in said(read(single))
    assert read(single, category_offset=0).labels.to_numpy().tolist() == [[NAMES[0], 0]]
    assert read(results(), class_agnostic=True).class_agnostic
    assert [join_labels(names, truth)[1] for names in (["insect"], ["bee", "ant"], NAMES[:1])] == [True, True, False]


def test_classes_that_the_dataset_lacks_are_kept_and_named(read):
    found = read(results(category={1: 1, 2: 2, 3: 40}.get))
    assert found.labels["category_id"].tolist() == [0, 1, -1]
    assert len(found.boxes) == 12
    assert "not in the dataset: 'category 40'" in said(found)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("map.csv", "Dataset;Model\nIps typographus;spruce\nxyleborus_affinis;ambrosia\n"),
        ("map.csv", "spruce,Ips typographus\nambrosia,Xyleborus affinis\n"),
        ("map.json", {"spruce": "Ips typographus", "ambrosia": 3}),
        ("map.yaml", "spruce: Ips typographus\nambrosia: Xyleborus affinis\n"),
    ],
)
def test_label_maps(folder, truth, name, content):
    label_map = read_label_map(write(folder / name, content))
    labels, _, _ = join_labels(["Spruce", "ambrosia", NAMES[1], "leaf"], truth, label_map=label_map)
    assert labels["category_id"].tolist() == [0, 2, 1, -1]


def test_a_label_map_that_cannot_be_right(truth):
    assert "'Ips typo'" in refusal(join_labels, ["spruce"], truth, label_map={"spruce": "Ips typo"})
    assert "class first" in refusal(join_labels, ["spruce"], truth, label_map={NAMES[0]: "spruce"})


@pytest.mark.parametrize(
    ("true", "given", "remark"),
    [
        ([1] * 11 + [3], [2] * 11 + [3], "pass --category-offset -1"),  # one class fills the dataset
        ([1, 2, 3, 4, 5, 6] * 2, [2, 3, 4, 5, 1, 2, 3, 5, 6, 1, 2, 3], "pass --category-offset -1"),  # a weak model
        (
            [1, 2, 3, 4, 5, 6] * 2,
            [3, 4, 5, 6, 1, 2, 4, 5, 6, 1, 2, 3],
            "Only 0 of 12 well-placed boxes are named right",
        ),
    ],
)
def test_a_numbering_that_is_only_doubtful_gets_a_note(truth_of, read, true, given, remark):
    def labelled(categories):
        return [(image, category, box) for (image, _, box), category in zip(BOXES, categories, strict=True)]

    truth = truth_of(coco(labelled(true), names=list("abcdef")))
    assert remark in said(read(results(labelled(given)), on=truth))
    assert "named right" not in said(read(results(labelled(true)), on=truth))


def test_a_run_written_twice_or_cut_at_a_high_confidence_is_told(read):
    assert "about 50% of the boxes repeat another" in said(read(results() * 2))
    many = [record | {"score": record["score"] - n / 100} for n in range(5) for record in results()]
    assert "No score is below 0.36." in said(read(many))
    assert len(read([*many, many[0] | {"score": 0.01}]).notes) == len(read(results()).notes)
