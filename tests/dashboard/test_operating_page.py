"""The Operating point page, for classifiers and audio as for detectors."""

import json

import pytest

from core import Workspace
from core.handles import summaries
from core.operations.audio import score_audio
from core.store.catalogue import Store
from tests.dashboard import audio_runs
from tests.dashboard.audio_runs import text_of

scored, sample, _sample_folder = audio_runs.scored, audio_runs.sample, audio_runs._sample_folder


def curves(app):
    (chart,) = (own.proto for own in app.get("bidi_component") if own.proto.component_name == "taxonlens_chart")
    return [trace["name"] for trace in json.loads(json.loads(chart.json)["spec"])["data"] if trace["showlegend"]]


def test_a_classifier_is_swept_on_the_probability_of_its_answer(open_page, shown, bench):
    records = bench.open_run("classifier").within(split="iid_test").outcomes("records").query("not crowd")
    named = records[(records["depth"] == records["prob"].str.len()) & (records["prob"].str[-1] >= 0.6)]
    right = sum(own[-1] for own in named["correct"])
    (sweep,) = shown(open_page("operating", run="classifier", split="iid_test", conf="0.6"), "sweep")
    counts = {tile["label"]: sweep["current"][tile["key"]] for tile in sweep["tiles"]}
    assert (counts["Right"], counts["Wrong names"]) == (right, len(named) - right) and right > 0
    assert counts["Missed"] == len(records) - right and "Ignored" not in counts


def test_each_taxons_confidence_is_saved_shown_and_cleared(open_page, settled, shown, bench):
    run = bench.open_run("classifier")
    run.annotate(rank_thresholds=[0.1] * len(run.ranks))
    app = open_page("operating", run="classifier", split="iid_test", goal="Best F1", per_taxon="true")
    settled(app.button("pick").click().run())
    taxa = run.within(split="iid_test").threshold(best_f1=True, per_taxon=True)["taxa"]
    assert run.taxon_confs == {name: own["conf"] for name, own in taxa.items() if own["conf"] is not None} != {}
    assert dict(shown(app, "table")[0].to_numpy()) == run.taxon_confs and "Saved:" in text_of(app)
    settled(app.button("clear").click().run())
    assert (run.taxon_confs, run.operating_conf, app.slider("conf").value) == ({}, 0, 0)
    assert "Saved:" not in text_of(app) and "read at saved thresholds" in text_of(app)


def test_a_band_that_is_found_is_not_said_to_be_counted_as_none(bench):
    run = bench.open_run("species")
    point = run.within(split="iid_test").threshold(best_f1=True)
    table = next(iter(summaries.operating_point(run, point).tables.values())).set_index("Part")["Count bias"]
    assert table.isna().tolist() == [", " in part for part in table.index] and table.isna().any()


def test_an_unbiased_count_is_a_goal_and_the_others_say_what_they_do_to_the_count(open_page, settled, bench):
    run = bench.open_run("species").within(split="iid_test")
    assert "the count on iid" in text_of(settled(open_page("operating", run="species", split="iid_test")))
    app = open_page("operating", run="species", split="iid_test", goal="Unbiased count")
    settled(app.button("pick").click().run())
    assert abs(run.metrics().records()[0]["count_bias"]) <= 0.05 and "Saved:" in text_of(app)
    assert "cancel out" in text_of(app)


def test_curves_are_separated_by_split_band_or_column(open_page, bench):
    run = bench.open_run("species")
    assert curves(open_page("operating", run="species", show="Curves")) == run.splits
    sizes = run.within(split="iid_test").metrics(by="size").to_pandas()["size"].tolist()
    app = open_page("operating", run="species", split="iid_test", show="Curves", by="size")
    assert [name.replace("&lt;", "<") for name in curves(app)] == sizes
    for by, first in (("Band", "trained"), ("Nothing", "species")):
        app = open_page("operating", run="species", show="Curves", by=by)
        assert curves(app)[0] == first and "not grouped" not in text_of(app)


def test_a_sweep_that_is_flat_says_so(open_page, scored):
    pages = [open_page("operating", run=run, split="hiceas") for run in ("mine", "perfect")]
    assert ["changes nothing" in text_of(page) for page in pages] == [False, True]


def test_a_goal_sets_and_saves_a_components_cut_off(open_page, settled, shown, scored):
    app = open_page("operating", run="mine", split="hiceas", precision="1")
    settled(app.button("pick").click().run())
    (figures,) = scored.open_run("mine").within(split="hiceas").metrics().records()
    (sweep,) = shown(app, "sweep")
    assert (figures["cut_off"], figures["named_precision"]) == (0, 1)
    assert sweep["current"]["at"] == figures["cut_off"]
    assert sweep["current"]["score"] == pytest.approx(figures["score"])
    assert curves(open_page("operating", run="mine", split="hiceas", show="Curves", by="shore")) == ["north", "south"]


def test_a_threshold_between_two_steps_shows_what_saving_it_gives(open_page, settled, shown, sample):
    app = open_page("operating", run="sample-calls-library", split="synthesised-chorus", threshold="0.3456")
    before = shown(app, "sweep")[0]["current"]
    settled(app.button("save-threshold").click().run())
    (figures,) = sample.open_run("sample-calls-library").within(split="synthesised-chorus").metrics().records()
    assert (before["at"], before["score"]) == (figures["threshold"], pytest.approx(figures["score"]))
    assert figures["threshold"] == 0.3456


@pytest.mark.browser
def test_a_cut_off_starts_past_long_answers_stays_with_its_run_and_can_be_saved(serve, tab, tmp_path):
    from playwright.sync_api import expect

    pairs = [("Wren", "Wren"), ("Rail", "Wren"), ("Rail " + "x" * 150, "Rail"), ("Wren " + "x" * 200, "Wren")]
    (tmp_path / "a").write_text(json.dumps([{"component": "cbi", "answer": a, "gold": gold} for a, gold in pairs]))
    for name in ("other", "wordy"):
        score_audio(Store(), tmp_path / "a", name=name)
    score, slider = tab.locator("strong[data-key=score]").first, tab.get_by_role("slider", name="Cut-off")
    save = tab.get_by_role("button", name="Save the cut-off of 0 edits").first

    def visit(group, page):
        tab.get_by_test_id("stTopNavSection").filter(has_text=group).last.click()
        tab.get_by_role("menuitem", name=page).click()
        expect(tab.get_by_role("heading", name=page)).to_be_visible()

    def choose(run):
        tab.get_by_role("combobox", name="Run").click()
        tab.get_by_role("option", name=run).click()

    tab.goto(f"{serve()}/operating")
    expect(score).to_have_text("0.750")
    expect(tab.get_by_text("changes nothing")).to_have_count(0)
    box = slider.bounding_box()
    tab.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    tab.mouse.down()
    tab.mouse.move(box["x"], box["y"] + box["height"] / 2)
    expect(score).to_have_text("0.250")
    assert "cut_off" not in tab.url
    tab.mouse.up()
    expect(save).to_be_visible()
    tab.go_back()
    expect(score).to_have_text("0.750")
    slider.press("Home")
    tab.wait_for_url("**cut_off=0*")
    tab.reload()
    expect(save).to_be_visible()
    choose("other")
    expect(score).to_have_text("0.750")
    choose("wordy")
    expect(score).to_have_text("0.250")
    visit("Mistakes", "Errors")
    visit("Decide", "Operating point")
    expect(score).to_have_text("0.250")
    save.click()
    expect(tab.get_by_text("scored at the saved cut-off of 0 edits")).to_be_visible()
    tab.get_by_role("button", name="Clear what is saved").click()
    expect(score).to_have_text("0.750")
    assert Workspace().open_run("wordy").cautions == []
