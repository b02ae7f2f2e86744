import csv
import json
from collections import Counter

import numpy as np
import pytest
from PIL import Image

from core.sample import draw_sample
from core.sample.grounds import PLATE_SIZE
from core.sample.plate import Scene, Site, draw_plate
from core.sample.species import load_species
from core.sample.splits import benchmark_splits, plan_scenes

SPLITS = ("train", "iid_test", "inat_test", "semantic_ood")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drawn")
    draw_sample(folder, scale=0.1)
    return folder


@pytest.fixture(scope="module")
def coco(folder):
    return {split: json.loads((folder / f"detection/annotations_coco/{split}.json").read_text()) for split in SPLITS}


@pytest.fixture(scope="module")
def taxonomy(folder):
    with (folder / "species_taxonomy.csv").open(newline="") as file:
        return {row["scientificName"]: row for row in csv.DictReader(file)}


def intersects(a, b):
    return all(a[axis] < b[axis] + b[axis + 2] and b[axis] < a[axis] + a[axis + 2] for axis in (0, 1))


def test_every_split_is_marked_as_drawn_and_has_its_images(folder, coco):
    for split, content in coco.items():
        assert content["info"]["drawn"] is True
        for image in content["images"]:
            with Image.open(folder / "detection/images" / split / image["file_name"]) as picture:
                assert picture.size == (image["width"], image["height"])
        assert len({image["location"] for image in content["images"]}) > 1


@pytest.mark.parametrize("table", ["images", "annotations"])
def test_ids_are_unique_over_all_splits(coco, table):
    ids = [row["id"] for content in coco.values() for row in content[table]]
    assert len(ids) == len(set(ids))


def test_category_ids_are_global_and_each_split_lists_only_its_own(coco, taxonomy):
    names = list(taxonomy)
    for split, content in coco.items():
        assert {row["id"] for row in content["categories"]} == {row["category_id"] for row in content["annotations"]}
        for category in content["categories"]:
            assert category["name"] == names[category["id"] - 1]
            role = taxonomy[category["name"]]["benchmark_role"]
            assert role == ("semantic_ood" if split == "semantic_ood" else "trainable")
    assert len(coco["inat_test"]["categories"]) < len(coco["iid_test"]["categories"])


def test_bands_follow_from_the_lineage_and_all_three_are_drawn(coco, taxonomy):
    trained = [row for row in taxonomy.values() if row["benchmark_role"] == "trainable"]
    genera, tribes = ({row[rank] for row in trained} for rank in ("genus", "tribe"))
    for row in taxonomy.values():
        band = "near_genus" if row["genus"] in genera else "mid_tribe" if row["tribe"] in tribes else "far_tribe"
        assert row["distance_band_vs_trainable"] == band
    drawn = {taxonomy[row["name"]]["distance_band_vs_trainable"] for row in coco["semantic_ood"]["categories"]}
    assert drawn == {"near_genus", "mid_tribe", "far_tribe"}


def test_boxes_lie_on_their_plates_among_crowds_and_empty_plates(coco):
    for content in coco.values():
        for x, y, width, height in (row["bbox"] for row in content["annotations"]):
            assert 0 <= x < x + width <= PLATE_SIZE[0]
            assert 0 <= y < y + height <= PLATE_SIZE[1]
        assert {row["id"] for row in content["images"]} > {row["image_id"] for row in content["annotations"]}
    assert any(row["iscrowd"] for row in coco["iid_test"]["annotations"])


def test_planted_specimens_are_visible_and_clear_of_every_label(folder, coco):
    planted = json.loads((folder / "planted.json").read_text())
    assert {row["split"] for row in planted} == set(SPLITS) - {"train"}
    for row in planted:
        content = coco[row["split"]]
        labels = [label["bbox"] for label in content["annotations"] if label["image_id"] == row["image_id"]]
        assert not any(intersects(row["bbox"], label) for label in labels)
        name = next(image["file_name"] for image in content["images"] if image["id"] == row["image_id"])
        x, y, width, height = row["bbox"]
        with Image.open(folder / "detection/images" / row["split"] / name) as picture:
            assert np.asarray(picture.convert("L").crop((x, y, x + width, y + height))).std() > 20


def test_a_seed_fixes_every_file_and_progress_counts_the_plates(tmp_path):
    def draw(name, seed):
        calls = []
        draw_sample(tmp_path / name, seed=seed, scale=0.01, progress=lambda *call: calls.append(call))
        files = {path.name: path.read_bytes() for path in (tmp_path / name).rglob("*.*")}
        plates = sum(file_name.endswith(".jpg") for file_name in files)
        assert calls == [(done + 1, plates) for done in range(plates)]
        return files

    first = draw("first", 3)
    assert draw("again", 3) == first
    assert draw("other", 4)["drawn_0001.jpg"] != first["drawn_0001.jpg"]


@pytest.mark.parametrize("scale", [0, -1, float("nan")])
def test_a_scale_that_is_not_positive_is_refused(tmp_path, scale):
    with pytest.raises(ValueError, match="positive"):
        draw_sample(tmp_path, scale=scale)


def test_the_full_plan_has_a_long_tail_and_twenty_unlabelled_specimens():
    rng = np.random.default_rng(0)
    plans = {split.name: plan_scenes(split, 1, rng) for split in benchmark_splits(load_species())}
    counts = Counter(species.name for scene in plans["train"] for species in scene.specimens)
    assert max(counts.values()) >= 10 * min(counts.values())
    assert sum(len(scene.unlabelled) for scenes in plans.values() for scene in scenes) == 20


class WhiteGround:
    def frame(self, kind, rng):
        return Image.new("RGB", PLATE_SIZE, "white")


@pytest.mark.parametrize("species", load_species(), ids=lambda species: species.name)
def test_a_box_fits_its_beetle(species):
    scene = Scene(Site("clean", "paper", light=(1, 1, 1), litter=0), specimens=[species])
    plate = draw_plate(scene, WhiteGround(), np.random.default_rng(species.category_id))
    [(x, y, width, height)] = plate.specimens
    # The tolerance allows for the shadow, and for the faint tips of a blurred specimen.
    rows, columns = np.nonzero(np.asarray(plate.image)[..., 2] < 200)
    seen = (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
    assert seen == pytest.approx((x, y, x + width, y + height), abs=8)
