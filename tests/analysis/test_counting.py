"""Count bias, the error of an image's count, and the goal of an unbiased count, against pandas and scikit-learn."""

import numpy as np
import pytest
from sklearn.metrics import mean_absolute_error
from typer.testing import CliRunner

from core import InputError
from core.cli import app
from tests import cases


@pytest.fixture
def cards(workspace, tmp_path):
    """Crowded images, and a detector with so much clutter that it can count too many."""
    rng = np.random.default_rng(0)
    truth = cases.plates(rng, 30, [1, 2, 3], crowd=0)
    boxes = cases.detect(rng, truth, range(1, 31), [1, 2, 3], clutter=3)
    labels = cases.coco(truth, images=30, categories=list("abc"))
    cases.add(workspace, tmp_path, labels, cases.results(boxes))
    cases.add(workspace, tmp_path, labels, cases.results(boxes), name="unnamed", class_agnostic=True)
    return np.array([row[:2] for row in truth]), np.array([(*row[:2], row[3]) for row in boxes])


@pytest.mark.parametrize(("run", "level"), [("run", None), ("unnamed", None), ("run", "image")])
def test_the_figures_are_those_of_each_images_count(workspace, cards, run, level):
    truth, boxes = cards
    pairs = [truth, boxes[boxes[:, 2] >= 0.4, :2].astype(int)]
    pairs = [np.unique(own, axis=0) for own in pairs] if level else pairs
    labelled, named = (np.bincount(own[:, 0], minlength=31)[1:] for own in pairs)
    (row,) = workspace.open_run(run).at_level(level).metrics(conf=0.4, intervals=True).records()
    assert row["count_bias_low"] < row["count_bias"] == pytest.approx(named.sum() / labelled.sum() - 1)
    assert row["count_mae_high"] > row["count_mae"] == pytest.approx(mean_absolute_error(labelled, named))
    assert row["count_bias"] < row["count_bias_high"] < row["count_bias"] + 0.6


def test_a_taxons_bias_is_that_of_the_species_table(workspace, cards):
    run = workspace.open_run("run")
    table = run.metrics(by="taxon", intervals=True).to_pandas().set_index("taxon")
    (row,) = run.within(taxon="b").metrics(intervals=True).records()
    keys = ["count_bias", "count_bias_low", "count_bias_high"]
    assert [row[key] for key in keys] == pytest.approx(table.loc["b", keys].tolist())
    assert np.isnan(workspace.metrics("unnamed", taxon="b")["count_bias"]).all()


def test_the_unbiased_confidence_counts_nearest_to_the_labels(workspace, cards):
    truth, boxes = cards
    point = workspace.threshold("run", unbiased_count=True, by="taxon", save=True)
    chosen = [(point, [1, 2, 3]), *((point["taxa"][name], [n]) for n, name in enumerate("abc", 1))]
    for own, taxa in chosen:
        scores, labelled = boxes[np.isin(boxes[:, 1], taxa), 2], np.isin(truth[:, 1], taxa).sum()
        named = (scores >= own["conf"]).sum()
        assert abs(named - labelled) == min(abs((scores >= at).sum() - labelled) for at in scores)
        assert own["splits"]["test"]["count_bias"] == pytest.approx(named / labelled - 1)
    assert workspace.metrics("run", by="taxon")["count_bias"].abs().max() <= 0.05
    unnamed = workspace.threshold("unnamed", unbiased_count=True, per_taxon=True, holdout=0.5)
    assert "names no taxa" in unnamed["taxa"]["a"]["reason"] and "count_bias_low" in unnamed["held_out"]
    with pytest.raises(InputError, match="exactly one goal"):
        workspace.threshold("run", unbiased_count=True, best_f1=True)


def test_a_model_that_always_counts_too_few_gets_no_confidence(study):
    rows = study.rows[study.rows["site"] == "S3"]
    point = study.workspace.threshold("boxes", unbiased_count=True, where="site=S3", level="image")
    assert point["conf"] is None and f"counts {rows['boxed'].sum()} where the labels hold 40" in point["reason"]


def test_another_goal_says_what_it_does_to_the_count(workspace, cards):
    truth, boxes = cards
    short = 1 - (boxes[:, 2] >= workspace.threshold("run", max_false_alarms=0.2)["conf"]).sum() / len(truth)
    command = ["threshold", "run", "--max-false-alarms", "0.2", "--workspace", str(workspace.folder)]
    assert f"is {short:.0%} too low" in CliRunner().invoke(app, command).stdout


def test_the_total_takes_no_box_on_a_crowd_and_a_taxon_takes_those_on_anothers(workspace, tmp_path):
    one, crowd = (0, 0, 20, 20), (100, 100, 300, 300)
    labels = cases.coco([(1, 1, one), (2, 2, one), (1, 1, crowd, 1)], images=2, categories=list("ab"))
    within = [(1, taxon, (110 + 40 * n, 110, 20, 20), 0.9) for n, taxon in enumerate((1, 1, 2, 2, 2))]
    cases.add(workspace, tmp_path, labels, cases.results([(1, 1, one, 0.9), (2, 2, one, 0.9), *within]))
    assert workspace.metrics("run")[["count_bias", "count_mae", "ignored"]].to_numpy().tolist() == [[0, 0, 5]]
    assert workspace.metrics("run", by="taxon")["count_bias"].tolist() == [0, 3]
    said = CliRunner().invoke(app, ["metrics", "run", "--workspace", str(workspace.folder)]).stdout
    assert "It counts 2 where the labels hold 2." in " ".join(said.split())


def test_a_band_that_it_finds_and_never_names_has_no_count(bench):
    row = bench.metrics("species", split="semantic_ood", band="near_genus").iloc[0]
    assert row["found"] > 0 and np.isnan(row["count_bias"]) and np.isnan(row["count_mae"])
    assert bench.metrics("species", split="semantic_ood")["count_bias"].notna().all()
