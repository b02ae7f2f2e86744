"""The pages Taxonomy, Compare, Embeddings and Abstention, for every kind of run."""

import json
import re

import pytest
from sklearn.metrics import precision_recall_fscore_support

from core.handles import abstention, ecology, taxa
from core.operations.audio import score_audio
from core.store.catalogue import Store
from tests import cases

ODD = "<img src=x onerror=alert(1)> ![a](//x.invalid/a.png)"
ROWS = [
    ("hiceas", "Fin whale", "Minke whale"),
    ("hiceas", "Minke whale", "Minke whale"),
    ("hiceas", "MINKE WHALE", "Minke whale"),
    ("hiceas", "Minky whale", "None"),
    ("esc50", "dog", "dog"),
    ("esc50", "dog", "rooster"),
    ("unseen-genus-sci", ODD, ODD),
    ("gibbons", "None", "None"),
    ("captioning", "a wren sings", "a wren calls"),
    (ODD, "a", "a"),
]


@pytest.fixture
def heard(tmp_path):
    """The audio runs `perfect` and `mine`, on the same clips."""
    for name, column in (("perfect", 2), ("mine", 1)):
        rows = [
            {"dataset_name": row[0], "prediction": row[column], "label": row[2], "season": ("dry", "wet")[n % 2]}
            for n, row in enumerate(ROWS)
        ]
        (tmp_path / name).write_text(json.dumps(rows))
        score_audio(Store(), tmp_path / name)


def text_of(app):
    kinds = (app.markdown, app.caption, app.info, app.warning)
    return " ".join(element.value for kind in kinds for element in kind).replace("\\", "")


def clips(app):
    return [element.proto.body for element in app.get("html") if 'class="clip"' in element.proto.body]


def columns(app):
    """Those of the page's first table, by key."""
    proto = next(node.proto for node in app.get("bidi_component") if node.proto.component_name == "taxonlens_table")
    return {column["key"]: column for column in json.loads(proto.json)["columns"]}


def test_the_table_is_scikit_learns_report_of_all_splits_with_intervals(open_page, shown, bench):
    records = bench.outcomes("classifier", "records").query("not crowd")
    true = records["taxon"].str.split().str[0]
    given = [
        answer[-2] if depth >= 3 else "" for answer, depth in zip(records["answer"], records["depth"], strict=True)
    ]
    app = open_page("taxonomy", run="classifier", rank="genus")
    table = shown(app, "table")[0].fillna({"precision": 0, "recall": 0})
    expected = precision_recall_fscore_support(true, given, labels=table["taxon"], zero_division=0)
    for key, values in zip(("precision", "recall", "f1", "labelled"), expected, strict=True):
        assert table[key].tolist() == pytest.approx(values)
    assert any(columns(app)["recall"]["bounds"])
    new = (~table["taxon"].isin({name.split()[0] for name in bench.open_run("classifier")._task.tree.trained})).tolist()
    assert new == sorted(new) and f"The last {sum(new)} of these {len(new)} are in no training split" in text_of(app)


def test_saved_confidences_apply_only_at_the_runs_own(open_page, shown, bench):
    def named(**query):
        app = open_page("taxonomy", run="species", **query)
        return shown(app, "table")[0].set_index("taxon").loc["Alpha una", "named"], text_of(app)

    assert named()[0] > 0
    bench.open_run("species").annotate(taxon_confs={"Alpha una": 1.0})
    count, said = named()
    assert count == 0 and "except for 1 taxon" in said
    count, said = named(conf="0.4")
    assert count > 0 and "apply only at the run's own" in said


def test_recall_of_any_name_is_never_called_recall(open_page, bench):
    labels = {own["label"] for own in columns(open_page("taxonomy", run="agnostic")).values()}
    assert labels == {"Species", "Labelled", "Found, any name", "Recall, any name"}
    for run in ("species", "agnostic"):
        for show in ("Species", "Bands"):
            assert columns(open_page("taxonomy", run=run, show=show))["recall"]["label"] == "Recall, any name"
    app = open_page("taxonomy", run="species", figure="Recall")
    assert app.query_params["show"] == "Tree" and app.selectbox("figure").value == "recall"


def test_confusions_are_ranked_by_their_counts(open_page, shown, bench):
    counts = (
        bench.outcomes("species", "specimens", conf=0.1).query("outcome == 'misnamed'").value_counts(["taxon", "label"])
    )
    listed = shown(open_page("taxonomy", run="species", conf="0.1", show="Confusions"), "table")[0]
    trained = bench.open_run("species")._task.tree.trained
    assert (listed["trained"] == "yes").tolist() == listed["taxon"].isin(trained).tolist()
    assert set(listed["trained"]) == {"yes", "no"}
    assert listed.set_index(["taxon", "taken_for"])["specimens"].to_dict() == counts.to_dict()
    assert listed["specimens"].is_monotonic_decreasing


def test_a_large_matrix_keeps_the_taxa_of_the_commonest_confusion(bench):
    pairs = taxa.Taxa(bench.open_run("species"), 0.1, "species").pairs()
    worst = pairs[~pairs["right"]].dropna().iloc[0]
    kept = taxa.most_confused(pairs, 2)
    assert {*kept["taxon"], *kept["taken_for"].dropna()} == {worst["taxon"], worst["taken_for"]}


def test_the_tree_sums_up_the_species_table(bench):
    run = bench.open_run("species").within(split="iid_test")
    table = run.metrics(by="taxon").to_pandas().query("taxon.str.startswith('Alpha') and labelled > 0")
    labelled, named, right = table[["labelled", "named", "right"]].sum()
    expected = {"named_recall": right / labelled, "named_precision": right / named, "ap": table["ap"].mean()}
    for key, value in (expected | {"named_f1": 2 * right / (labelled + named)}).items():
        totals = taxa.totals(taxa.species(run, None), key)
        assert totals.loc[totals["path"].str[-1] == "Alpha", "value"].item() == pytest.approx(value)


def test_an_audio_runs_labels_and_confusions(open_page, shown, heard):
    (labels,) = shown(open_page("taxonomy", split="esc50"), "table")
    assert labels[["taxon", "labelled", "named", "right"]].to_numpy().tolist() == [
        ["dog", 1, 2, 1],
        ["rooster", 1, 0, 0],
    ]
    assert labels["cleaned_f1"].tolist() == pytest.approx([2 / 3, 0]) and labels["taken_for"][1] == "dog (1)"
    app = open_page("taxonomy", split="esc50", show="Confusions", true="rooster", predicted="dog")
    assert shown(app, "table")[0].to_numpy().tolist() == [["rooster", "dog", 1, 1]] and len(clips(app)) == 1
    (listed,) = shown(open_page("taxonomy", split="hiceas", show="Confusions"), "table")
    assert ["Minke whale", "(no label)", 1] in listed.iloc[:, :3].to_numpy().tolist()


@pytest.mark.parametrize("split", ["", "gibbons", "captioning", ODD])
def test_components_without_labels_or_a_task_break_no_page(open_page, heard, split):
    views = [("taxonomy", own) for own in ("Table", "Confusions")]
    for page, show in [*views, *(("compare", own) for own in ("Overall", "Labels", "Clips"))]:
        assert not open_page(page, show=show, **({"split": split} if split else {})).error


def test_two_audio_runs_with_their_cleaned_scores_and_the_clips_in_dispute(open_page, shown, heard, workspace):
    table = shown(open_page("compare", run="perfect"), "table")[0]
    official, cleaned = table[table["component"].str.startswith("hiceas")].to_dict("records")
    assert [official[key] for key in ("A", "B", "only_b_right")] == pytest.approx([2 / 3, 1, 2])
    assert cleaned["A"] == pytest.approx(workspace.open_run("mine").within(split="hiceas").metrics().rows[0]["cleaned"])
    app = open_page("compare", run="perfect", split="hiceas", show="Clips")
    assert ["MINKE WHALE" in clip for clip in clips(app)] == [True, False]


def test_a_comparison_follows_where_and_group_by(open_page, shown, heard):
    table = shown(open_page("compare", run="perfect", split="esc50", by="season"), "table")[0]
    assert table.iloc[:, :3].to_numpy().tolist() == [["dry", 1, 1], ["wet", 0, 1]]
    table = shown(open_page("compare", run="perfect", split="esc50", where="season=wet"), "table")[0]
    assert table[["A", "B", "clips"]].iloc[0].tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    "query", [{}, {"at": "Same wrong names"}, {"show": "Bands and taxa", "each": "genus"}, {"by": "size"}]
)
def test_a_classifier_does_not_differ_from_its_copy(open_page, shown, bench, bench_files, query):
    bench.import_predictions("bench", bench_files / "records.jsonl", name="copy")
    table = shown(open_page("compare", run="copy", split="iid_test", **query), "table")[0]
    assert len(table) and (table["difference"] == 0).all()


def test_clearing_rank_thresholds_leaves_the_saved_confidence(bench):
    run = bench.open_run("classifier")
    run.annotate(conf=0.3, rank_thresholds=[0.5] * 4)
    assert abstention.saved(run) == (0.5,) * 4
    abstention.save(run, None)
    assert (abstention.saved(run), run.operating_conf) == (None, 0.3)


@pytest.mark.browser
def test_the_table_sorts_and_leads_to_a_confusions_specimens_and_a_lasso_outlasts_a_colour(serve, tab, bench):
    from playwright.sync_api import expect

    url = serve()
    worst = (
        bench.open_run("species").within(split="iid_test").metrics(by="taxon").to_pandas().sort_values("times_taken")
    )
    tab.goto(f"{url}/taxonomy?run=species&split=iid_test")
    expect(tab.locator("td small").first).to_be_visible()
    for _ in range(2):
        tab.get_by_role("button", name="Labelled").click()
    expect(tab.locator("tbody td:nth-child(2)").first).to_have_text(str(worst["labelled"].min()))
    taxon, taken_for, times = worst.iloc[-1][["taxon", "taken_for", "times_taken"]]
    tab.get_by_role("cell", name=taxon, exact=True).click()
    tab.get_by_role("row", name=re.compile(f"^{taxon} {taken_for} ")).click()
    for _ in ("as opened", "as reloaded"):
        expect(tab.get_by_text(f"{taxon} taken for {taken_for}: {times}")).to_be_visible()
        expect(tab.locator(".card")).to_have_count(min(int(times), 12))
        tab.reload()

    tab.goto(f"{url}/embeddings?run=classifier")
    expect(tab.get_by_text("Mantel r", exact=True)).to_be_visible()
    area = tab.locator(".nsewdrag").bounding_box()
    corners = [
        (area["x"] + x * area["width"], area["y"] + y * area["height"])
        for x, y in ((0.01, 0.1), (0.9, 0.1), (0.5, 0.95))
    ]
    tab.mouse.move(*corners[0])
    tab.mouse.down()
    for corner in corners[1:]:
        tab.mouse.move(*corner, steps=5)
    tab.mouse.up()
    heading = tab.get_by_role("heading", name=re.compile(r"\d+ chosen"))
    chosen = heading.inner_text()
    tab.get_by_role("radio", name="outcome").click()
    expect(tab.locator(".legendtext").filter(has_text="Right")).to_be_visible()
    expect(heading).to_have_text(chosen)
    tab.get_by_test_id("stMain").get_by_text("Clear", exact=True).click()
    expect(heading).to_have_count(0)

    tab.set_viewport_size({"width": 390, "height": 800})  # the legend then makes way for the map
    tab.reload()
    expect(tab.locator(".legend")).to_be_visible()
    area, legend = (tab.locator(own).bounding_box() for own in (".nsewdrag", ".legend"))
    assert area["width"] > 300 and legend["y"] >= area["y"] + area["height"] - 1


@pytest.mark.parametrize(
    ("times", "site", "expected"),
    [(("2024-05-01", "2024-05-02"), None, False), (("2024-05-01 06:00", "2024-05-02 21:00"), "fen", True)],
)
def test_sites_and_activity_need_sites_and_times_of_day(workspace, tmp_path, times, site, expected):
    boxes = [(1, 1, (0, 0, 50, 50)), (2, 2, (0, 0, 50, 50))]
    truth = cases.coco(boxes, images=2, categories=("fox", "hare"))
    for image, time in zip(truth["images"], times, strict=True):
        image |= {"datetime": time, "site": site}
    workspace.add_dataset("field", cases.write_json(tmp_path / "truth.json", truth))
    found = cases.write_json(tmp_path / "found.json", cases.results([(*box, 0.9) for box in boxes]))
    workspace.import_predictions("field", found, name="model")
    run = workspace.open_run("model")
    assert (ecology.site_column(run) is not None, ecology.has_hours(run)) == (expected, expected)
