"""Every page on whole photos and sequences. Counts are checked against the drawn set's own files."""

import json
import shutil

import pandas as pd
import pytest

from core import Workspace
from core.handles import review
from core.sample import draw_camera_traps, watcher
from tests.dashboard.adding import choose, give, keep, press
from tests.presence.test_scoring import simulate

PAGES = ["overview", "leaderboard", "taxonomy", "slices", "errors", "specimens", "operating", "compare"]


@pytest.fixture(scope="session")
def _traps_folder(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("traps"))
    folder = workspace.folder / "drawn"
    draw_camera_traps(folder, visits=4)
    workspace.add_dataset("traps", folder, taxonomy=folder / "taxonomy.csv")
    for name, path in zip("ab", watcher.write_predictions(folder).values(), strict=True):
        workspace.import_predictions("traps", path, name=name, split="test")
    return workspace.folder


@pytest.fixture
def traps(_traps_folder, tmp_path):
    return Workspace(shutil.copytree(_traps_folder, tmp_path / "home"))


def problems(app):
    return [own.value for own in (*app.error, *app.warning)]


def counts(app):
    buttons = {own.key: own.label for own in app.button if (own.key or "").startswith("outcome-")}
    return {key.removeprefix("outcome-"): int(label.split("**")[1]) for key, label in buttons.items()}


@pytest.mark.parametrize("page", PAGES)
def test_each_page_opens_by_sequence(traps, open_page, page):
    app = open_page(page, run="b", level="sequence")
    assert problems(app) == [] and app.selectbox(key="level").value == "sequence"


@pytest.mark.parametrize(
    ("page", "show"),
    [("taxonomy", own) for own in ("Confusions", "Sites", "Activity", "Calibration", "Tree", "Training counts")]
    + [("compare", "Bands and taxa"), ("compare", "Specimens"), ("operating", "Curves")],
)
def test_each_view_has_something_to_show(traps, open_page, shown, page, show):
    app = open_page(page, run="b", show=show)
    kinds = ("table", "matrix") if show == "Confusions" else ("chart", "gallery")
    assert problems(app) == [] and (app.get("plotly_chart") or any(shown(app, kind) for kind in kinds))


@pytest.mark.parametrize("level", ["image", "sequence"])
def test_errors_and_the_sweep_count_what_the_tables_hold(workspace, tmp_path, open_page, shown, level):
    by = "file_name" if level == "image" else level
    held, scores = (own.groupby(by).max() for own in simulate(workspace, tmp_path, 0))
    animal, kept = held.any(axis=1), scores.max(axis=1) >= 0.8
    hit = pd.Series([held.at[item, taxon] for item, taxon in scores.idxmax(axis=1).items()], held.index)
    expected = {"missed": animal & ~kept, "misnamed": animal & kept & ~hit, "right": kept & hit}
    expected |= {"false_alarm": ~animal & kept, "skipped": ~animal & ~kept}
    app = open_page("errors", level=level, conf="0.8")
    assert counts(app) == {key: own.sum() for key, own in expected.items()}
    assert "were not found" in app.info[0].value
    named = scores >= 0.8
    missed, extra = (held & ~named).sum(axis=1), (named & ~held).sum(axis=1)
    listed = {own.key: own.label for own in open_page("taxonomy", level=level, conf="0.8", show="Confusions").button}
    assert f"**{missed[extra == 0].sum()}**" in listed["pairs-none"]
    assert f"**{extra[missed == 0].sum()}**" in listed["pairs-extra"]
    (sweep,) = shown(open_page("operating", level=level, conf="0.8"), "sweep")
    assert sweep["current"]["empties_skipped"] == sweep["columns"]["empties_skipped"][800] == expected["skipped"].sum()
    for own in sweep["losses"]["taxa"]:
        dragged = sum(count for step, count in zip(own["steps"], own["counts"], strict=True) if step <= 800)
        assert own["lost"] == dragged == (held[own["taxon"]] & ~kept).sum()


def test_the_confidence_follows_the_level_and_is_saved_for_it(traps, open_page, settled):
    run = traps.open_run("b")
    run.annotate(conf=0.3)
    run.at_level("sequence").annotate(conf=0.7)
    app = open_page("operating", run="b", conf="0.1")
    settled(app.selectbox(key="level").select("sequence").run())
    assert app.slider(key="conf").value == 0.7
    settled(app.button(key="pick").click().run())
    chosen = run.at_level("sequence").operating_conf
    assert chosen == app.slider(key="conf").value != 0.7 and run.operating_conf == 0.3


def test_a_level_that_the_run_lacks_is_named(traps, open_page):
    app = open_page("overview", run="b", level="box")
    assert "does not apply" in app.warning[0].value and app.selectbox(key="level").value == "image"


def test_a_sequence_is_a_strip_and_its_photo_opens_with_the_scores(traps, open_page, shown):
    cards = shown(open_page("errors", run="b", level="sequence", outcome="right"), "gallery")[0]["cards"]
    frames = max((card["frames"] for card in cards), key=len)
    names = [own["file"] for own in frames]
    assert len(names) > 1 and names == sorted(names) and len({name.rpartition("_")[0] for name in names}) == 1
    app = open_page("specimens", run="b", level="sequence", photo=str(frames[1]["link"]["photo"]))
    (strip,) = shown(app, "gallery")[0]["cards"]
    assert [own["file"] for own in strip["frames"] if own["current"]] == names[1:2]
    scores = shown(app, "table")[-1].set_index("taxon")
    assert scores.at["animal", "fits"] == "yes" and (scores["fits"] == "yes").sum() > 1


def test_photos_take_verdicts_in_the_gallery_and_sequences_do_not(traps, open_page, settled, shown):
    app = open_page("errors", run="b", outcome="skipped")
    settled(app.button(key="errors-all").click().run())
    settled(next(own for own in app.button if own.label.startswith("Right label")).click().run())
    cards = shown(app, "gallery")[0]["cards"]
    assert all(own["verdict"] for own in cards) and len(review.verdicts(traps.open_run("b"))) == len(cards)
    assert not shown(open_page("errors", run="b", outcome="skipped", level="sequence"), "gallery")[0]["choosing"]


def test_a_cell_of_the_confusions_opens_its_sequences(traps, open_page, shown):
    query = {"run": "a", "level": "sequence", "show": "Confusions"}
    (table,) = shown(app := open_page("taxonomy", **query), "table")
    true, predicted = json.loads(app.get("bidi_component")[0].proto.json)["links"][0]
    (gallery,) = shown(open_page("taxonomy", true=true, predicted=predicted, **query), "gallery")
    assert len(gallery["cards"]) == table["specimens"][0]


def test_the_curves_mark_the_share_of_empties_that_is_skipped(traps, open_page, shown):
    app = open_page("operating", run="a", conf="0.3", show="Curves", curve="Recall against empties kept")
    spec, (row,) = json.loads(shown(app, "chart")[0]["spec"]), traps.open_run("a").metrics(0.3).rows
    (marker,) = (trace for trace in spec["data"] if trace["mode"] == "markers")
    assert spec["layout"]["xaxis"]["title"]["text"] == "Share of empties skipped" and not app.main.warning
    assert [*marker["x"], *marker["y"]] == pytest.approx([row["empties_skipped"] / row["empties"], row["recall"]])


def test_a_detector_meets_a_whole_photo_model_by_image(drawn, tmp_path, open_page, shown):
    rows = drawn.open_run("contrast").outcomes("specimens").drop_duplicates(["file_name", "taxon"])
    rows[["file_name"]].assign(label=rows["taxon"], score=0.9).to_csv(tmp_path / "whole.csv", index=False)
    drawn.import_predictions("sample", tmp_path / "whole.csv", name="whole")
    for show in ("Overall", "Specimens"):
        app = open_page("compare", run="contrast", show=show)
        assert not app.error and any("Both are scored by image" in own.value for own in app.caption)
    boards = shown(open_page("leaderboard", run="whole", intervals="false"), "table")
    assert {"contrast", "whole"} in [set(own["run"]) for own in boards]
    app = open_page("errors", run="contrast", level="image", outcome="unanswered")
    assert shown(app, "gallery")[0]["cards"][0]["frames"][0]["boxes"]


def test_the_form_takes_the_column_of_labels_and_the_gap_between_sequences(workspace, tmp_path, open_page):
    times = [f"2024-05-01 10:0{minute}:00" for minute in (0, 2, 9)]
    rows = {"file_name": ["a.jpg", "b.jpg", "c.jpg"], "verdict": ["fox", "fox", "empty"], "site": "A", "time": times}
    pd.DataFrame(rows).to_csv(tmp_path / "labels.csv", index=False)
    pd.DataFrame({"file_name": ["a.jpg"], "label": "fox", "score": 90}).to_csv(tmp_path / "scores.csv", index=False)

    app = open_page("data")
    assert "Where should the labels be taken from?" in choose(app, tmp_path / "labels.csv")
    press(app, "Use “verdict”")
    give(app, "Gap between sequences", 180.0)
    keep(app, dataset="d")
    choose(app, tmp_path / "scores.csv")
    press(app, "Percentages")
    press(app, "The model found nothing there")
    keep(app, run="r")
    assert workspace.open_run("r").at_level("sequence").outcomes("items")["score"].tolist() == [0.9, 0]


def test_the_report_has_sites_activity_calibration_and_strips(traps, tmp_path):
    text = traps.open_run("a").at_level("sequence").report(tmp_path / "r.html", conf=0.9).read_text()
    for part in (
        "lost or falsely present",
        "hour by hour",
        "<h2>Calibration",
        'class="frames"',
        "image/jpeg",
    ):
        assert part in text


@pytest.mark.browser
def test_the_level_is_in_the_link_and_back_returns_from_it(traps, serve, tab):
    from playwright.sync_api import expect

    url = serve()
    tab.goto(f"{url}/errors?run=b&outcome=right")
    expect(tab.locator(".gallery.whole:not(.strips) img").first).to_be_visible()
    tab.get_by_role("combobox", name="Level").click()
    tab.get_by_role("option", name="sequence").click()
    second = tab.locator(".gallery.strips .pictures > button:nth-child(2)").first
    name = second.get_attribute("title")
    assert "level=sequence" in tab.url
    second.click()
    expect(tab.get_by_role("dialog").locator("button[aria-current]")).to_have_attribute("title", name)
    tab.go_back()
    expect(tab.get_by_role("dialog")).to_have_count(0)
    tab.go_back()
    expect(tab.locator(".gallery.whole:not(.strips) img").first).to_be_visible()
    assert "level=" not in tab.url

    tab.goto(f"{url}/operating?run=b&conf=0")
    track = tab.locator(".sweep input").bounding_box()
    tab.mouse.move(track["x"] + 0.97 * track["width"], track["y"] + 14)
    tab.mouse.down()
    expect(tab.locator("strong[data-key=missed]")).not_to_have_text("0")
    lost = [int(text.split()[0]) for text in tab.locator(".bars > :nth-child(3n)").all_inner_texts()]
    assert sum(lost) == int(tab.locator("strong[data-key=missed]").inner_text()) > 0
