import csv
import io
import json
import re
import subprocess
import sys

import pandas as pd
import pytest

from core.analysis import beetle_tables as benchmark
from core.store.catalogue import Store
from tests import cases

FIXED_KEYS = {
    "ap",
    "ap50",
    "ar",
    "conf",
    "found",
    "missed",
    "false_alarms",
    "ignored",
    "precision",
    "recall",
    "false_alarms_per_image",
}
HOSTILE = "=cmd() *x* <b>'y\"</b> ../z | 50%_"
BOX = (10, 10, 50, 50)


def test_from_files_to_figures_with_notes_kept_off_stdout(cli, tmp_path):
    truth = cases.write_json(tmp_path / "truth.json", cases.coco([(1, 1, BOX)], images=2))
    assert cli("dataset", "add", "cards", truth).out == ""
    assert cli("import", "cards", cases.write_json(tmp_path / "none.json", []), "--name", "none").out == ""
    row = cli("metrics", "none", "--format", "json").json["test"]
    assert row.keys() >= FIXED_KEYS
    assert [row[key] for key in ("ap", "recall", "precision", "ap_large", "missed", "max_detections")] == [
        0,
        0,
        None,
        None,
        1,
        100,
    ]
    point = cli("threshold", "none", "--split", "test", "--max-false-alarms", 1, "--format", "json").json
    assert point["conf"] is None and "no scored box" in point["reason"] and point["splits"] == {}
    cli("report", "none", tmp_path / "r.html")
    assert "Never boxed" in (tmp_path / "r.html").read_text()
    assert cli("compare", "none", "none", "--format", "json").json["splits"]["test"]["ap"]["difference"] == 0


def test_a_dense_dataset_raises_the_cap_and_says_so(cli, tmp_path):
    truth = cases.write_json(tmp_path / "t.json", cases.coco([(1, 1, (8 * n, 0, 6, 6)) for n in range(101)]))
    assert "cap is 1000" in cli("dataset", "add", "dense", truth).err
    cli("dataset", "add", "capped", truth, "--max-detections", 50)
    assert [row["max_detections"] for row in cli("list", "--format", "json").json["datasets"]] == [1000, 50]


@pytest.mark.parametrize("run", ["species", "agnostic", "classifier"])
def test_every_format_of_metrics_gives_the_same_figures(cli, bench, run):
    key = "mean_depth" if run == "classifier" else "ap"
    value = cli("metrics", run, "--format", "json").json["iid_test"][key]
    assert pd.read_csv(io.StringIO(cli("metrics", run, "--format", "csv").out))[key][0] == pytest.approx(value)
    for style in ("table", "markdown", "latex"):
        assert f"{value:.3f}" in cli("metrics", run, "--format", style).out
    assert cli("metrics", run, "--format", "reference", "--conf", 0.3).json == bench.reference(run, 0.3)


def test_a_split_that_was_partly_held_out_is_not_passed_off_as_the_part_chosen_on(cli, bench):
    told = cli("threshold", "species", "--split", "iid_test", "--best-f1", "--holdout", 0.5).out
    assert "iid_test (both parts)" in told and "see the row 'held out'" in told and "chosen here" not in told


def test_a_saved_threshold_becomes_the_default_confidence(cli, bench):
    point = cli(
        "threshold", "species", "--split", "iid_test", "--max-false-alarms", 0.5, "--save", "--format", "json"
    ).json
    row = cli("metrics", "species", "--format", "json", "--no-intervals").json["inat_test"]
    assert (row["conf"], row["recall"]) == (point["conf"], point["splits"]["inat_test"]["recall"])
    told = cli("threshold", "species", "--split", "iid_test", "--max-false-alarms", 1, "--guarantee", "--per-taxon").out
    assert "On average" in told and "far_tribe" in told and "Alpha una" in told


def test_compare_prints_differences_causes_and_caveats(cli, bench):
    cli("annotate", "species", "--caveat", "tuned on this split")
    told = cli("compare", "agnostic", "species", "--max-false-alarms", 1)
    assert "Class-agnostic AP" in told.out and "Loose boxes" in told.out and "tuned on this split" in told.err
    assert "tuned on this split" in cli("metrics", "species", "--format", "markdown").out
    assert cli("compare", "classifier", "classifier", "--format", "json").json["only_a"] == 0


def test_compare_counts_what_only_one_run_names_rightly(cli, workspace, tmp_path):
    (tmp_path / "labels.csv").write_text("file,label\n1.jpg,fox\n2.jpg,fox\n3.jpg,boar\n")
    workspace.add_dataset("photos", tmp_path / "labels.csv")
    for name, answer in (("good", "fox"), ("poor", "boar")):
        (tmp_path / "answers.csv").write_text(f"file,label\n1.jpg,{answer}\n2.jpg,{answer}\n3.jpg,boar\n")
        workspace.import_predictions("photos", tmp_path / "answers.csv", name=name)
    assert "any name 0 0 the right name 2 0" in " ".join(cli("compare", "good", "poor").out.split())


def test_the_benchmarks_tables_come_from_stored_runs_with_the_published_columns(cli, bench, monkeypatch):
    monkeypatch.setattr(benchmark, "find_spec", lambda name: None)
    tables = cli("tables", "bench", "--format", "json").json
    assert list(tables) == ["species", "agnostic", "classifier", "novelty", "bands", "crowd", "embeddings"]
    for name, rows in tables.items():
        assert set(benchmark.published_table(name)) - {"source", "caveat"} <= set(rows[0]), name
    official = bench.reference("classifier")
    assert tables["bands"][0]["over-commit"] == official["headline"]["semantic_ood.near_genus.over_commit_rate"]
    assert tables["crowd"][0]["n"] > tables["classifier"][0]["n"] == official["per_split"]["iid_test"]["n"]
    assert r"iid\_test AP" in cli("tables", "bench", "--table", "species", "--format", "latex").out
    assert "--table" in cli("tables", "bench", "--format", "csv", code=1).err


def test_published_rows_stand_only_beside_the_real_benchmark(cli, bench, monkeypatch, bench_files):
    assert "not the beetle benchmark" in cli("tables", "bench", "--published", code=1).err
    sizes = bench.metrics("species")["specimens"].to_dict()
    monkeypatch.setitem(benchmark.published_results(), "specimens", sizes)
    benchmark.is_the_benchmark.cache_clear()
    rows = cli("tables", "bench", "--table", "species", "--published", "--format", "json").json["species"]
    assert [row["source"] for row in rows] == ["this workspace"] + ["published"] * 9
    assert (rows[3]["iid_test AP"], "Ultralytics 8.4" in rows[3]["caveat"]) == (0.561, True)


def test_a_fast_run_is_set_against_its_reference_twin(bench, bench_files):
    from core import formats
    from core.tasks.saving import save_detections

    store = Store(bench.folder)
    boxes = formats.read_predictions(bench_files / "species", store.dataset("bench").truth)
    for path, seconds in (("reference", 9), ("fast", 5)):
        save_detections(
            store, store.dataset("bench"), path, boxes, {"model": "m", "settings": {"path": path}, "seconds": seconds}
        )
    row = bench.table("bench", "paths").iloc[0]
    assert row[["run", "against", "change in AP", "reference seconds", "fast seconds"]].tolist() == [
        "fast",
        "reference",
        0,
        9,
        5,
    ]


def test_exports_hold_every_row_and_replace_nothing_unasked(cli, bench, bench_files, tmp_path):
    cli("export", "species", tmp_path / "coco", "--format", "coco")
    given, written = (
        json.loads((f / "iid_test_predictions.json").read_text()) for f in (bench_files / "species", tmp_path / "coco")
    )
    assert written == sorted(given, key=lambda box: (box["image_id"], -box["score"]))
    cli("export", "species", tmp_path / "d.parquet", "--format", "parquet", "--split", "iid_test")
    assert len(pd.read_parquet(tmp_path / "d.parquet")) == len(given)
    cli("export", "classifier", tmp_path / "r.csv", "--format", "csv")
    assert pd.read_csv(tmp_path / "r.csv")["answer"][0].count(" / ") == 3
    before = (tmp_path / "r.csv").read_bytes()
    assert "--force" in cli("export", "species", tmp_path / "r.csv", "--format", "csv", code=1).err
    assert (tmp_path / "r.csv").read_bytes() == before
    cli("export", "species", tmp_path / "r.csv", "--format", "csv", "--table", "specimens", "--force")
    assert len(pd.read_csv(tmp_path / "r.csv")) == bench.metrics("species")["specimens"].sum()


def test_sql_sees_all_runs_and_changes_none(cli, bench):
    rows = cli(
        "sql",
        "SELECT run, count(*) AS n FROM specimens WHERE score >= 0.5 GROUP BY ALL ORDER BY run",
        "--format",
        "json",
    ).json
    assert rows == [{"run": run, "n": bench.metrics(run, 0.5)["found"].sum()} for run in ("agnostic", "species")]
    assert "records" in cli("sql", "SHOW TABLES").out
    assert "The tables are" in cli("sql", "DELETE FROM detections", code=1).err
    assert "nonsense" in cli("sql", "SELECT nonsense FROM runs", code=1).err


def test_a_hostile_name_stays_literal(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    truth = cases.write_json(tmp_path / "t.json", cases.coco([(1, 1, BOX)], categories=(HOSTILE, "other")))
    cli("dataset", "add", HOSTILE, truth, "--split", HOSTILE)
    boxes = cases.write_json(tmp_path / "b.json", cases.results([(1, 2, BOX, 0.9), (1, 1, (200, 200, 9, 9), 0.8)]))
    cli("import", HOSTILE, boxes, "--name", HOSTILE, "--category-offset", 0)
    assert cli("sql", "SELECT run, dataset, split, taxon FROM specimens", "--format", "json").json[0] == dict.fromkeys(
        ("run", "dataset", "split", "taxon"), HOSTILE
    )
    assert (
        next(csv.DictReader(io.StringIO(cli("sql", "FROM specimens", "--format", "csv").out)))["taxon"] == f"'{HOSTILE}"
    )
    assert r"\*x\* \<b\>" in cli("metrics", HOSTILE, "--format", "markdown").out
    assert r"50\%\_" in cli("tables", HOSTILE, "--format", "latex").out
    cli("export", HOSTILE, "out", "--format", "coco")
    cli("report", HOSTILE)
    (report,) = tmp_path.glob("*.html")
    assert "<b>'y" not in report.read_text() and "&lt;b&gt;" in report.read_text()
    assert len(list((tmp_path / "out").iterdir())) == 1
    assert sorted(path.name for path in tmp_path.iterdir() if path != report) == ["b.json", "home", "out", "t.json"]


@pytest.mark.parametrize("run", ["species", "classifier"])
def test_the_report_is_one_file_that_fetches_nothing(cli, bench, tmp_path, run):
    cli("report", run, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert f"{bench.metrics(run).loc['iid_test', 'species_accuracy']:.3f} [" in page
    assert "Provenance" in page and ("<polyline" in page) == (run == "species")
    assert not re.search(r"<script|https?://|src=", page)


def test_removing_asks_first(cli, bench):
    assert "Nothing was removed" in cli("remove", "species", code=1).err
    assert "species, agnostic, classifier" in cli("remove", "bench", typed="n\n", code=1).err
    assert len(bench.runs()) == 3
    cli("remove", "species", typed="y\n")
    assert bench.runs()["run"].tolist() == ["agnostic", "classifier"]
    cli("remove", "bench", "--yes")
    assert bench.runs().empty and bench.datasets().empty


def test_the_bin_is_listed_and_purging_asks_first(cli, bench):
    assert "taxonlens restore species" in cli("remove", "species", "--yes").err
    cli("remove", "agnostic", "--yes")
    assert [row["name"] for row in cli("list", "--format", "json").json["bin"]] == ["species", "agnostic"]
    assert "cannot be undone" in cli("purge", typed="n\n", code=1).err
    cli("purge", "agnostic", typed="y\n")
    assert "Choose one of: 'species'" in cli("restore", "agnostic", code=1).err
    cli("restore", "species")
    assert bench.runs()["run"].tolist() == ["species", "classifier"]
    assert "nothing to purge" in cli("purge").err


def test_a_file_is_replaced_only_by_force_and_too_long_a_name_gets_a_message(cli, bench, tmp_path):
    (path := tmp_path / "r.html").write_text("a report")
    assert "--force" in cli("sql", f"COPY (select 1) TO '{path}'", code=1).err and path.read_text() == "a report"
    cli("sql", f"COPY (select 1 AS n) TO '{path}'", "--force")
    assert path.read_text() == "n\n1\n"
    assert "too long" in cli("report", "classifier", tmp_path / ("x" * 300), code=1).err


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("metrics absent", "'species'"),
        ("metrics species --conf 70", "from 0 to 1"),
        ("metrics species --conf nan", "from 0 to 1"),
        ("metrics species --split val", "iid_test"),
        ("metrics species --band near", "near_genus"),
        ("metrics species --taxon alpha", "letter case"),
        ("threshold classifier --best-f1", "--split"),
        ("threshold species --split iid_test", "exactly one goal"),
        ("threshold species --split iid_test --best-f1 --holdout 1", "--holdout 0.5"),
        ("compare species classifier", "detector"),
        ("export classifier out --format coco", "detector"),
        ("export species out.json --format coco", "--split"),
        ("export species out.csv --format csv --table clips", "specimens"),
        ("import bench absent.json --name new", "absent.json"),
        ("import bench absent.json --name species", "already exists"),
        ("dataset add other absent.json", "absent.json"),
        ("annotate species", "--caveat"),
        ("remove absent", "taxonlens list"),
    ],
)
def test_bad_input_gets_a_sentence_with_the_next_step(cli, bench, command, said):
    result = cli(*command.split(), code=1)
    assert said in result.err and result.out == ""


def test_help_and_stored_reference_figures_import_nothing_heavy(bench):
    code = "import atexit, sys, core.cli as c; atexit.register(lambda: print(*sys.modules, file=sys.stderr)); c.main()"
    for arguments in (["--help"], ["metrics", "species", "--format", "reference"]):
        loaded = subprocess.run(
            [sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True
        ).stderr.split()
        assert "typer" in loaded and not {"pandas", "numba", "torch", "streamlit"} & set(loaded)


def test_sql_keeps_whole_sums_and_lists_and_names_only_tables_that_exist(cli):
    query = "SELECT sum(3) AS total, [0.123456789012::DOUBLE, NULL] AS probs, NULL::INT[] AS nothing"
    assert cli("sql", query, "--format", "csv").out == "total,probs,nothing\n3,0.123456789012 / ,\n"
    assert "The query is empty. The tables are: datasets, runs, verdicts. " in cli("sql", " ", code=1).err


def test_an_option_that_changes_nothing_is_named(cli, bench, tmp_path):
    assert "--crowd is for classifiers" in cli("metrics", "species", "--crowd", "--no-intervals").err
    assert "--conf changes nothing" in cli("metrics", "species", "--conf", 0.7, "--format", "reference").err
    assert "--conf" not in cli("metrics", "agnostic", "--conf", 0.7, "--format", "reference").err
    assert "choose csv" in cli("export", "species", tmp_path, "--format", "coco", "--table", "specimens", code=1).err
    assert "--group" in cli("tables", "bench", "--table", "seeds", code=1).err
