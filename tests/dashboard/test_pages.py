"""Each image page, run in Streamlit's test harness."""

import pytest
from streamlit import config

from core import errors
from dashboard.navigation import GROUPS
from dashboard.text import html, md, message
from tests import cases
from tests.dashboard.adding import choose, keep, press

PAGES = [page.name for own in GROUPS.values() for page in own]
VIEWS = [
    *((page, {}) for page in ("overview", "leaderboard", "errors", "specimens", "taxonomy", "compare")),
    *((page, {"by": "size"}) for page in ("overview", "leaderboard", "slices")),
    *(("leaderboard", {"show": show}) for show in ("Benchmark tables", "Provenance")),
    *(("taxonomy", {"show": show}) for show in ("Confusions", "Tree", "Species", "Bands")),
    *(("compare", {"show": show}) for show in ("Bands and taxa", "Specimens", "Where the AP goes", "Settings")),
    *(
        ("audit", {"check": check})
        for check in ("Likely unlabelled", "Never found", "Misnamed alike", "Turned or shifted")
    ),
    *(
        ("review", {"queue": queue})
        for queue in ("Random false alarms", "Surest false alarms", "Likely unlabelled", "Missed", "Misnamed")
    ),
    (
        "operating",
        {
            "show": "Curves",
            "by": "Band",
            "overlay": "agnostic",
            "guarantee": "true",
            "holdout": "true",
            "per_taxon": "true",
        },
    ),
    ("operating", {"holdout": "true"}),
    ("operating", {"show": "Curves", "curve": "Precision against recall", "goal": "Best F1"}),
    ("errors", {"outcome": "misnamed", "photo": "15", "box": "s70"}),
    ("abstention", {"rank": "genus", "crowd": "true"}),
    ("embeddings", {"colour": "outcome"}),
]


def text_of(app):
    kinds = ("title", "subheader", "markdown", "caption", "info", "warning", "error", "success")
    return " ".join(element.value for kind in kinds for element in getattr(app, kind))


@pytest.mark.parametrize("page", PAGES)
def test_an_empty_workspace_gets_a_way_in(open_page, page):
    app = open_page(page)
    assert app.title and not app.error
    if page in ("overview", "errors", "data"):
        assert {"Use this folder", "Draw the sample"} <= {button.label for button in app.button}


@pytest.mark.parametrize(
    "filters",
    [
        {"run": "species"},
        {"run": "classifier", "split": "semantic_ood", "band": "mid_tribe"},
        {"run": "agnostic", "taxon": "Alpha", "conf": "1"},
        {"run": "species", "split": "inat_test", "band": "far_tribe"},
    ],
    ids=["all", "classifier", "no boxes", "no specimens"],
)
def test_every_view_draws_under_any_filters(open_page, bench, bench_files, filters):
    bench.import_predictions("bench", bench_files / "records.jsonl", name="second classifier")
    for page, query in VIEWS:
        app = open_page(page, **filters, **query)
        assert app.title and not app.error, (page, query, text_of(app))


def test_a_run_without_boxes_draws_on_every_page(open_page, workspace, tmp_path):
    for name in ("one", "two"):
        cases.add(workspace, tmp_path, cases.coco([(1, 1, (0, 0, 9, 9))], images=2, categories="ab"), [], name=name)
    for page, query in VIEWS:
        assert not open_page(page, **query).error, (page, query)


def test_one_confidence_gives_the_same_counts_on_every_page(open_page, shown, bench):
    filters = {"run": "species", "split": "semantic_ood", "band": "near_genus", "conf": "0.37"}
    true = bench.metrics("species", 0.37, band="near_genus").loc["semantic_ood"]
    assert true["found"] and true["missed"] and true["false_alarms"]

    (sweep,) = shown(open_page("operating", **filters), "sweep")
    for key in ("found", "missed", "false_alarms", "ignored"):
        assert sweep["current"][key] == sweep["columns"][key][370] == true[key]
    errors = open_page("errors", **filters)
    for outcome, key in (("found", "found"), ("missed", "missed"), ("false_alarm", "false_alarms")):
        assert f"**{true[key]}**" in errors.button(f"outcome-{outcome}").label
    assert (
        shown(open_page("leaderboard", **filters), "table")[0].set_index("run").loc["species", "recall"]
        == true["recall"]
    )
    assert {metric.label: metric.value for metric in open_page("overview", **filters).metric}[
        md("Precision, any name")
    ] == f"{true['precision']:.3f}"
    assert len(shown(open_page("specimens", **filters, outcomes="Missed"), "table")[0]) == true["missed"]
    species = shown(open_page("taxonomy", **filters, show="Species"), "table")[0]
    assert (species["recall"] * species["specimens"]).sum() == pytest.approx(true["found"])
    assert f"of {true['false_alarms']} judged" in open_page("review", **filters).get("progress")[0].proto.text


def test_a_confusion_cell_lists_its_specimens(open_page, shown, bench):
    pair = {"true": "Subfamily A/Tribe A/Alpha", "predicted": "Subfamily A/Tribe A/Beta"}
    app = open_page("taxonomy", run="species", conf="0", show="Confusions", rank="genus", **pair)
    expected = bench.outcomes("species", "specimens", conf=0).query(
        "taxon.str.startswith('Alpha') and label == 'Beta una'"
    )
    assert f"Alpha taken for Beta**: {len(expected)}" in text_of(app)
    assert {card["link"]["box"] for card in shown(app, "gallery")[0]["cards"]} <= {
        f"s{n}" for n in expected["specimen_id"]
    }


def test_a_classifiers_wrong_names_are_graded_by_distance(open_page, shown, bench):
    cards = shown(open_page("errors", run="classifier", outcome="misnamed", cause="1"), "gallery")[0]["cards"]
    assert cards
    for (facts,), (true,), (_, named) in (card["lines"] for card in cards):
        assert facts.endswith("Same genus") and true != named
        assert true["italic"].split()[0] == named["italic"].split()[0]


def test_compare_names_the_better_run_and_says_why_the_other_misses(open_page, shown, workspace, tmp_path):
    labels = [(n, 1, (10, 10, 50, 50)) for n in range(1, 11)]
    truth = cases.coco(labels, images=10)
    cases.add(workspace, tmp_path, truth, cases.results([(*own, 0.9) for own in labels]), name="b")
    worse = [(*own, 0.2) for own in labels] + [(n, 1, (200, 200, 9, 9), 0.9) for n in range(1, 11)]
    cases.add(workspace, tmp_path, truth, cases.results(worse), name="a")
    for run, better in (("b", "B: b"), ("a", "A: b")):
        table = shown(open_page("compare", run=run), "table")[0].set_index("figure")["clearly_better"]
        assert table[["Recall", "False alarms / image", "Max recall"]].tolist() == [better, better, ""]
    card = shown(open_page("compare", run="b", show="Specimens"), "gallery")[0]["cards"][0]
    assert ["".join(line) for line in card["lines"][1:]] == ["A: 0.200 · Below the confidence", "B: 0.900"]


def test_abstention_starts_at_the_classifiers_own_figures(open_page, shown, bench):
    (sweep,) = shown(open_page("abstention"), "sweep")
    assert sweep["current"]["over_commit"] == bench.metrics("classifier").loc["semantic_ood", "over_commit"]
    assert shown(open_page("abstention", thresholds="1,1,1,1"), "sweep")[0]["current"]["over_commit"] == 0


def test_embeddings_give_the_tables_mantel_r(open_page, bench, monkeypatch):
    monkeypatch.setattr("core.analysis.beetle_tables.find_spec", lambda name: None)
    app = open_page("embeddings", split="iid_test")
    assert app.metric[0].value == f"{bench.table('bench', 'embeddings')['Mantel r'][0]:.3f}"


def test_one_click_picks_and_saves_the_confidence_for_a_budget(open_page, settled, bench):
    app = open_page("operating", run="species", split="iid_test", false_alarms="0.5")
    settled(app.button("pick").click().run())
    saved = bench.metrics("species").loc["iid_test"]
    assert app.slider("conf").value == saved["conf"] != 0.5
    assert (
        saved["recall"]
        == bench.threshold("species", split="iid_test", max_false_alarms=0.5)["splits"]["iid_test"]["recall"]
    )


def test_seeds_and_caveats_show_on_the_leaderboard(open_page, shown, bench, bench_files):
    bench.import_predictions("bench", bench_files / "species", name="again")
    bench.annotate("species", group="yolo", caveat="tuned here")
    bench.annotate("again", group="yolo")
    board, seeds = shown(open_page("leaderboard", split="iid_test"), "table")[:2]
    assert board.set_index("run").loc["species", "caveat"] == "tuned here"
    assert seeds.loc[0, ["group", "ap", "runs"]].tolist() == ["yolo", f"{board['ap'][0]:.3f} ± 0.000", 2]


def test_published_rows_are_never_mixed_with_the_drawn_sample(open_page, shown, drawn):
    app = open_page("leaderboard", show="Benchmark tables")
    assert {run for table in shown(app, "table") for run in table["run"]} == {"contrast"}
    assert "drawn data" in text_of(app) and not app.toggle
    assert set(shown(open_page("published"), "table")[0]["source"]) == {"published"}


@pytest.mark.parametrize("part", [slice(0, None), slice(600_000, 1_000_000)], ids=["all", "some blocks"])
def test_one_damaged_run_does_not_take_the_dashboard_down(open_page, shown, bench, part):
    (path,) = bench.folder.glob("runs/species.*")
    data = bytearray(path.read_bytes())
    data[part] = b"\x01" * len(data[part])
    path.write_bytes(data)
    app = open_page("leaderboard", run="agnostic")
    assert "agnostic" in set(shown(app, "table")[0]["run"])
    assert md(path.name) in text_of(app)
    for page in ("overview", "operating", "errors", "compare", "audit", "data"):
        open_page(page, run="species")


def test_a_link_to_a_run_that_is_gone_says_so(open_page, bench):
    assert "gone, is not here" in text_of(open_page("overview", run="gone"))


def test_data_is_added_by_path_and_a_mended_file_is_read_again(open_page, workspace, tmp_path):
    truth = cases.write_json(tmp_path / "t.json", cases.coco([(1, 1, (10, 10, 50, 50))]))
    app = open_page("overview")
    choose(app, truth)
    assert "Added the dataset **cards**" in keep(app, dataset="cards")
    found = cases.write_json(tmp_path / "b.json", cases.results([(1, 1, (0.01, 0.0125, 0.05, 0.0625), 0.9)]))
    assert "as shares of the image" in choose(app, found)
    cases.write_json(found, cases.results([(1, 1, (10, 10, 50, 50), 0.9)]))
    press(app, "Read again")
    keep(app, run="mine")
    assert workspace.metrics("mine").loc["test", "ap"] == 1


def test_beyond_loopback_nothing_takes_a_path(open_page, bench):
    config.set_option("server.address", "0.0.0.0")
    app = open_page("data")
    assert not [field for field in app.text_input if "path" in field.label or "folder" in field.label]
    assert "Use this folder" not in [button.label for button in app.button]
    assert not app.button_group and str(bench.folder) not in text_of(app)


def test_an_upload_cannot_point_at_the_servers_files(open_page, workspace, tmp_path):
    app = open_page("overview")
    choose(app, ("labels.txt", f"path: {tmp_path}\nval: .\nnames: [a]\n"))
    assert "cannot be uploaded" in text_of(app) and workspace.datasets().empty


def test_a_read_only_dashboard_offers_no_change(open_page, bench, monkeypatch):
    monkeypatch.setenv("TAXONLENS_READ_ONLY", "1")
    for page in ("data", "review", "errors", "launch"):
        app = open_page(page)
        assert not app.text_input and not [
            button for button in app.button if button.label in ("Real specimen", "Start")
        ]
    open_page("operating").button("pick").click().run()
    assert not (bench.folder / "reviews.duckdb").exists()


def test_escaping():
    assert md("![a](b) *c*") == r"\!\[a\]\(b\) \*c\*"
    assert html("<a href='x'>%{y}") == "&lt;a href='x'&gt;%&#123;y}"


def test_the_install_command_needs_no_checkout_and_shows_as_code(monkeypatch, tmp_path):
    monkeypatch.setattr(errors, "__file__", str(tmp_path / "core" / "errors.py"))
    monkeypatch.setattr(errors.sys, "executable", "/my env/bin/python")
    assert '`"/my env/bin/python" -m pip install "taxonlens[audio]"`' in message(errors.how_to_install("audio"))
    (tmp_path / "pyproject.toml").touch()
    assert errors.how_to_install("audio") == f'In {tmp_path}, run `"/my env/bin/python" -m pip install -e ".[audio]"`.'
    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    assert '`uv pip install --python "/my env/bin/python" -e ".[audio]"`' in message(errors.how_to_install("audio"))


def test_a_server_without_a_desktops_libraries_is_told_which_opencv_to_install(monkeypatch, tmp_path):
    (tmp_path / "needs_gl.py").write_text("raise ImportError('libGL.so.1: cannot open shared object file')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(errors.MissingExtraError, match="opencv-python-headless"):
        errors.require("needs_gl", "models")


def test_the_live_sweep_says_why_it_has_no_photo(open_page, bench):
    assert "dataset relocate" in text_of(open_page("operating", run="species"))
