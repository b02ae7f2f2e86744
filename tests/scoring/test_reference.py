"""`metrics --format reference` against the official scorer: its stored results, and the ibbi package itself."""

import hashlib
import importlib
import importlib.util
import json
import subprocess
import sys
import types
from pathlib import Path

import pandas as pd
import pytest

from tests import cases

SPLITS = ("iid_test", "inat_test", "semantic_ood")


@pytest.fixture
def ibbi(monkeypatch):
    """ibbi's scoring modules, without the package's own start-up, which loads every model family."""
    spec = importlib.util.find_spec("ibbi") or pytest.skip("the ibbi package is not installed")
    package = types.ModuleType("official")
    package.__path__ = [str(Path(spec.origin).parent)]
    scoring = types.ModuleType("official.evaluate")
    scoring.__path__ = [str(Path(spec.origin).parent / "evaluate")]
    data = types.SimpleNamespace(TAXONOMY_LEVELS=("subfamily", "tribe", "genus", "species"), get_taxonomy=None)
    for name, module in (("official", package), ("official.evaluate", scoring), ("official.utils.data", data)):
        monkeypatch.setitem(sys.modules, name, module)
    return types.SimpleNamespace(
        **{n: importlib.import_module(f"official.evaluate.{n}") for n in ("benchmark", "hierarchical")}
    )


def as_json(value):
    return json.loads(json.dumps(value, default=float), parse_constant=lambda _: None)


def boxes_of(folder):
    return {split: json.loads((folder / f"{split}_predictions.json").read_text()) for split in SPLITS}


def test_all_three_blocks_of_the_stored_case(workspace, test_data):
    folder = test_data / "scoring-case"
    cases.add_benchmark(workspace, folder)
    ours = {name: workspace.reference(name, 0.7) for name in ("species", "agnostic", "classifier")}
    assert cases.differences(ours, json.loads((folder / "expected.json").read_text())) == []


@pytest.mark.parametrize("seed", [11, 12, 13])
def test_equals_the_ibbi_package_on_images_of_mixed_bands(workspace, tmp_path, ibbi, monkeypatch, seed):
    folder = cases.benchmark_case(tmp_path / "case", seed)
    root = folder / "benchmark"
    cases.add_benchmark(workspace, folder)

    taxonomy = pd.read_csv(root / "species_taxonomy.csv")
    monkeypatch.setattr(ibbi.hierarchical, "get_taxonomy", lambda: taxonomy)
    files = [json.loads((root / f"detection/annotations_coco/{split}.json").read_text()) for split in SPLITS]
    scored = {
        a["id"]: list(cases.SPECIES)[a["category_id"] - 1] for f in files for a in f["annotations"] if not a["iscrowd"]
    }
    records = [
        r for r in map(json.loads, (folder / "records.jsonl").read_text().splitlines()) if r["annotation_id"] in scored
    ]
    truths = [{"split": r["split"], "species": scored[r["annotation_id"]]} for r in records]
    classifier = ibbi.hierarchical.evaluate_hierarchical_records(records, truths, taxonomy[:5])
    del classifier["rows"]
    theirs = {
        "species": ibbi.benchmark.evaluate_predictions(boxes_of(folder / "species"), root),
        "agnostic": ibbi.benchmark.evaluate_class_agnostic(boxes_of(folder / "agnostic"), root, operating_conf=0.55),
        "classifier": classifier,
    }
    assert (
        cases.differences({name: workspace.reference(name, 0.55) for name in theirs}, as_json(theirs), "", 1e-9) == []
    )


def test_the_official_scorer_takes_our_export_and_gets_our_numbers(bench, bench_files, tmp_path, ibbi):
    bench.export("species", tmp_path / "out", "coco")
    theirs = ibbi.benchmark.evaluate_predictions(boxes_of(tmp_path / "out"), bench_files / "benchmark")
    assert cases.differences(bench.reference("species"), as_json(theirs)) == []


def test_a_split_without_boxes_gets_the_scorers_zeros(workspace, tmp_path, ibbi):
    folder = cases.benchmark_case(tmp_path / "case")
    for split in ("inat_test", "semantic_ood"):
        cases.write_json(folder / "species" / f"{split}_predictions.json", [])
    cases.add_benchmark(workspace, folder)
    theirs = ibbi.benchmark.evaluate_predictions(boxes_of(folder / "species"), folder / "benchmark")
    assert cases.differences(workspace.reference("species"), as_json(theirs)) == []


def test_true_detection_recall_stands_beside_the_protocols(bench):
    row = bench.table("bench", "species").iloc[0]
    assert row["inat_test detection recall"] == bench.reference("species")["headline"]["inat_test.detection_recall"]
    assert row["inat_test true detection recall"] == bench.metrics("species").loc["inat_test", "detection_recall"]
    assert row["inat_test true detection recall"] > row["inat_test detection recall"]
    assert row["iid_test true detection recall"] == row["iid_test detection recall"]


def test_all_three_blocks_at_full_size(workspace, test_data, tmp_path):
    maker = test_data.parent / "tools/make_scoring_case.py"
    if not maker.exists():
        pytest.skip("the test data came without its case generator")
    subprocess.run([sys.executable, maker, tmp_path / "case"], check=True, capture_output=True)
    if (
        not hashlib.sha256((tmp_path / "case/species/semantic_ood_predictions.json").read_bytes())
        .hexdigest()
        .startswith("533d8201")
    ):
        pytest.skip("this NumPy draws another case than the one that was scored")
    cases.add_benchmark(workspace, tmp_path / "case")
    ours = {name: workspace.reference(name, 0.7) for name in ("species", "agnostic", "classifier")}
    assert cases.differences(ours, json.loads((test_data / "scoring-case/expected-full-size.json").read_text())) == []
