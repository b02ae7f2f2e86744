"""Causes, filters and AP gains, on cases small enough to work out by hand."""

import numpy as np
import pytest

from core.schema.scope import Scope
from tests import cases
from tests.scoring.opening import task

A, B, FAR = (0, 0, 100, 100), (110, 0, 100, 100), (600, 600, 50, 50)


def test_each_false_alarm_and_each_miss_gets_its_cause(workspace, tmp_path):
    truth = cases.coco(
        [(1, 1, A), (1, 1, B), (2, 1, A), (3, 1, A), (3, 1, B), (4, 1, A), (4, 1, (300, 300, 400, 400), 1)], images=4
    )
    boxes = {
        (1, A, 0.9): "found",
        (1, (2, 0, 100, 100), 0.8): "duplicate",
        (1, (0, 0, 210, 110), 0.7): "several",
        (1, (120, 10, 30, 30), 0.6): "part",
        (1, B, 0.55): "beyond_cap",
        (2, (55, 0, 100, 100), 0.9): "poor_fit",
        (3, A, 0.2): "found",
        (3, FAR, 0.9): "background",
        (4, (310, 310, 50, 50), 0.9): "ignored",
    }
    cases.add(workspace, tmp_path, truth, cases.results([(i, 1, box, score) for i, box, score in boxes]), cap=4)
    rows = workspace.outcomes("run")
    stored = {
        (int(r.image), (r.x, r.y, r.w, r.h), r.score): r.cause if r.outcome == "false_alarm" else r.outcome
        for r in rows.itertuples()
    }
    assert stored == boxes
    specimens = workspace.outcomes("run", "specimens", conf=0.5)
    assert specimens["cause"].fillna("found").tolist() == [
        "found",
        "beyond_cap",
        "poor_fit",
        "below_conf",
        "never_boxed",
        "never_boxed",
    ]
    counts = workspace.metrics("run", 0.5).loc[
        "test", ["found", "missed", "false_alarms", "ignored", "false_alarms_per_image"]
    ]
    assert counts.tolist() == [1, 5, 5, 1, 1.25]


def test_a_score_equal_to_the_confidence_counts(workspace, tmp_path):
    cases.add(workspace, tmp_path, cases.coco([(1, 1, A)]), cases.results([(1, 1, A, 0.7), (1, 1, FAR, 0.29)]))
    sweep = workspace.sweep("run").set_index("conf")
    assert sweep.loc[[0.29, 0.291, 0.7, 0.701], ["found", "false_alarms"]].to_numpy().tolist() == [
        [1, 1],
        [1, 0],
        [1, 0],
        [0, 0],
    ]
    assert workspace.sql("SELECT count(*) AS n FROM detections WHERE score >= 0.7")["n"].item() == 1


def test_a_taxon_sets_other_specimens_and_their_boxes_aside(workspace, tmp_path):
    truth = cases.coco([(1, 1, A), (1, 2, B), (2, 2, A)], images=2, categories=("ant", "bee"))
    boxes = [(1, 1, B, 0.95), (2, 1, FAR, 0.93), (1, 1, FAR, 0.9), (1, 1, A, 0.8)]
    cases.add(workspace, tmp_path, truth, cases.results(boxes), class_agnostic=True)
    ant = workspace.metrics("run", taxon="ant").loc["test"]
    assert ant[["images", "specimens", "found", "false_alarms", "ap"]].tolist() == [1, 1, 1, 1, pytest.approx(0.5)]


def test_bands_add_up_and_stored_figures_equal_those_worked_out_later(bench):
    whole = bench.metrics("species", 0.4).loc["semantic_ood"]
    bands = [
        bench.metrics("species", 0.4, band=band).loc["semantic_ood"]
        for band in ("near_genus", "mid_tribe", "far_tribe")
    ]
    assert sum(band["found"] for band in bands) == whole["found"] > 0
    same_as_far = bench.metrics("species", 0.4, taxon="Zeta").loc["semantic_ood"]
    counts = ["count_bias", "count_mae"]  # A taxon that is never named is counted as 0, and its band is not counted.
    assert same_as_far["count_bias"] == -1 and bands[2][counts].isna().all()
    assert same_as_far.drop(counts).dropna().to_dict() == pytest.approx(bands[2].dropna().to_dict())
    per_species = bench.reference("species")["per_split"]["iid_test"]["per_species"]
    genus = bench.metrics("species", taxon="Alpha").loc["iid_test", "ap"]
    assert genus == pytest.approx(np.mean([per_species[key]["AP_50_95"] for key in "12"]))


def test_figures_agree_with_their_resampled_versions(bench):
    for run, band in (("species", None), ("species", "trained"), ("agnostic", "mid_tribe"), ("classifier", None)):
        table = bench.metrics(run, band=band, intervals=True)
        for name in (column.removesuffix("_low") for column in table if column.endswith("_low")):
            rows = table.dropna(subset=[name, f"{name}_low"])
            assert (rows[name].between(rows[f"{name}_low"] - 1e-12, rows[f"{name}_high"] + 1e-12)).all(), name


@pytest.mark.parametrize(
    ("cause", "boxes", "gain"),
    [
        ("background", [(1, FAR, 0.95), (1, A, 0.9), (2, B, 0.8)], 0.25),
        ("duplicate", [(1, A, 0.9), (2, B, 0.8), (2, B, 0.7)], 0.0),
        ("misnamed", [(2, A, 0.7), (2, B, 0.8)], 0.5),
        ("loose", [(1, (0, 0, 100, 72), 0.9), (2, B, 0.8)], 0.25),
        ("poor_fit", [(1, (0, 55, 100, 100), 0.9), (2, B, 0.8)], 0.5),
        ("never_boxed", [(2, B, 0.8), (2, FAR, 0.1), (1, FAR, 0.1)], 0.5),
    ],
)
def test_the_ap_that_one_fault_costs_is_laid_to_its_cause_alone(workspace, tmp_path, cause, boxes, gain):
    truth = cases.coco([(1, 1, A), (1, 2, B)], categories=("ant", "bee"))
    cases.add(workspace, tmp_path, truth, cases.results([(1, *box) for box in boxes]))
    gains = task(workspace, "run").ap_gains(Scope("test"), by_class=True)["ap"]
    assert gains.to_dict() == pytest.approx(dict.fromkeys(gains.index, 0.0) | {cause: gain})
    assert workspace.metrics("run").loc["test", "ap"] + gain == pytest.approx(1)
