"""Where, Group by and the Slices page."""

import json
import re
from urllib.parse import parse_qs, urlsplit

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from core.handles import browsing
from dashboard.text import slice_name
from tests import cases
from tests.dashboard.test_pages import text_of


@pytest.fixture
def sites(workspace, tmp_path):
    """A specimen on each of 90 photos at three sites. `mine` finds them all, but for 24 of the 30 at the marsh."""
    labels = [(n, 1, (10, 10, 50, 50)) for n in range(1, 91)]
    truth = cases.coco(labels, images=90)
    known = pd.DataFrame({"file_name": [image["file_name"] for image in truth["images"]]})
    known.assign(pond=["field", "marsh", "wood"] * 30, depth=range(90)).to_csv(tmp_path / "known.csv", index=False)
    workspace.add_dataset("ponds", cases.write_json(tmp_path / "t.json", truth), metadata=tmp_path / "known.csv")
    for name, found in (("perfect", labels), ("mine", [own for own in labels if own[0] % 3 != 2 or own[0] % 5 == 0])):
        boxes = cases.write_json(tmp_path / "b.json", cases.results([(*own, 0.9) for own in found]))
        workspace.import_predictions("ponds", boxes, name=name)
    return workspace


def recall(app):
    return {metric.label: metric.value for metric in app.metric}["Recall"]


def test_conditions_narrow_the_figures_and_bad_ones_are_named(open_page, sites):
    assert recall(open_page("overview", where=["pond=marsh", "POND=wood"])) == "0.600"
    assert recall(open_page("overview", where=["pond!=wood", "depth=0..3"])) == "0.500"
    app = open_page("overview", where=["pond=sea", "depth=deep", "colour=red", "pond", "pond=marsh"], by="shade")
    assert recall(app) == "0.200" and len(app.warning) == 5 and app.query_params["where"] == "pond=marsh"


def test_group_by_gives_a_row_for_each_slice(open_page, shown, sites):
    for page in ("overview", "slices"):
        rows = next(own for own in shown(open_page(page, by="pond"), "table") if "pond" in own)
        assert rows[["pond", "recall"]].to_numpy().tolist() == [["field", 1], ["marsh", 0.2], ["wood", 1]]
    (board,) = open_page("leaderboard", by="pond").get("bidi_component")
    columns = {own["key"]: own for own in json.loads(board.proto.json)["columns"]}
    marked = zip(columns["pond"]["values"], columns["run"]["values"], columns["recall"]["best"], strict=True)
    assert [(pond, run) for pond, run, best in marked if best] == [("marsh", "perfect")]


def test_ranges_are_put_in_words():
    names = [slice_name("size", own) for own in ("..22", "22..26.5", "46..")]
    assert names == ["< 22 pixels", "22 to 26.5 pixels", "46 pixels or more"]
    assert [slice_name("depth", own) for own in ("-5..0", "a..b", "..")] == ["-5 to 0", "a..b", ".."]


def test_only_the_weak_slice_is_listed(open_page, sites):
    text = text_of(open_page("slices"))
    assert re.findall(r"\*\*(\w+ is .*?)\*\*", text) == ["pond is marsh"] and "16 of its 24 mistakes" in text
    assert "No slice is clearly worse" in text_of(open_page("slices", run="perfect"))


def test_overview_says_why_an_interval_is_absent(open_page, sites):
    assert "No interval" in text_of(open_page("overview", where="depth=..3"))


@settings(max_examples=15, deadline=None, derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(low=st.integers(0, 60), width=st.integers(1, 50), column=st.sampled_from(["depth", "pond"]))
def test_the_link_of_a_slice_takes_in_just_what_its_row_counted(sites, low, width, column):
    whole = sites.open_run("mine")
    run = whole.within(where=[f"depth={low}..{low + width}", "pond=marsh", "pond=wood"])
    for row in run.metrics(by=column).rows:
        (linked,) = whole.within(where=browsing.where_in_slice(run, column, row[column])).metrics().rows
        assert (linked["images"], linked["found"]) == (row["images"], row["found"])


@pytest.mark.browser
def test_conditions_stand_in_the_link_and_a_weak_slice_opens_its_mistakes(serve, tab, sites):
    from playwright.sync_api import expect

    from tests.dashboard.test_browser import choose
    from tests.dashboard.test_links_browser import idle, visit

    def pick(widget, option):
        idle(tab)
        tab.get_by_test_id("stMultiSelect").filter(has_text=widget).locator("input").fill(option)
        tab.get_by_role("option", name=option).last.click()
        tab.keyboard.press("Escape")

    def shows(value, *where, by=None):
        expect(tab.get_by_test_id("stMetric").filter(has_text="Recall")).to_contain_text(value)
        expect(tab.get_by_role("columnheader", name="Pond")).to_have_count(int(bool(by)))
        idle(tab)
        query = parse_qs(urlsplit(tab.evaluate("location.href")).query)
        assert (query.get("where", []), query.get("by", [None])) == (list(where), [by])

    tab.goto(serve())
    pick("Where", "pond")
    pick("pond is", "marsh")
    shows("0.200", "pond=marsh")
    pick("pond is", "wood")
    shows("0.600", "pond=marsh", "pond=wood")
    pick("Where", "depth")
    pick("depth is", "0..3")
    shows("0.500", "pond=marsh", "pond=wood", "depth=0..3")
    choose(tab, "Group by", "pond")
    shows("0.500", "pond=marsh", "pond=wood", "depth=0..3", by="pond")
    tab.reload()
    shows("0.500", "pond=marsh", "pond=wood", "depth=0..3", by="pond")
    tab.get_by_role("cell", name="marsh").click()
    expect(tab.get_by_role("button", name="Missed 1")).to_be_visible()
    tab.go_back()
    shows("0.500", "pond=marsh", "pond=wood", "depth=0..3", by="pond")
    for _ in range(2):
        tab.go_back()
    shows("0.600", "pond=marsh", "pond=wood")
    for _ in range(2):
        tab.go_back()
    shows("0.733")

    visit(tab, "Scores", "Slices")
    tab.get_by_role("link", name="Its mistakes").click()
    expect(tab.get_by_role("button", name="Missed 24")).to_be_visible()
    expect(tab).to_have_url(re.compile("/errors.*where=pond%3Dmarsh"))
