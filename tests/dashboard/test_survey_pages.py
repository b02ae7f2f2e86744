"""Check and Counts on the demo's drawn survey. What they show is compared with the drawing's own labels."""

import io
import json
import shutil
import zipfile

import pandas as pd
import pytest

from core import Workspace
from core.handles import survey_files, survey_queues, survey_units
from core.operations import demo_survey
from core.operations.demo_survey import SURVEY
from core.sample import draw_camera_traps, watcher
from dashboard import claims


@pytest.fixture(scope="session")
def _surveyed_folder(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("surveyed"))
    draw_camera_traps(folder := workspace.folder / "drawn", visits=9)
    watcher.write_predictions(folder)
    demo_survey.add_survey(workspace._store, folder, None)
    return workspace.folder


@pytest.fixture
def run(_surveyed_folder, tmp_path):
    return Workspace(shutil.copytree(_surveyed_folder, tmp_path / "home")).open_run(SURVEY)


@pytest.fixture
def truth(_surveyed_folder):
    study = json.loads((_surveyed_folder / "drawn/test.json").read_text())
    taxa = [study["categories"][own["category_id"]]["name"] for own in study["annotations"]]
    return pd.DataFrame(study["images"]).assign(taxon=taxa).query("taxon != 'empty'")


def said(app):
    assert not app.error
    return " ".join(own.value for kind in ("markdown", "caption", "info", "warning") for own in getattr(app, kind))


def button(app, start):
    return next(own for own in app.button if own.label.startswith(start))


def test_the_demos_survey_is_partly_checked_says_it_is_simulated_and_covers_the_truth(run, truth, open_page, shown):
    app = open_page("counts")
    assert all(words in said(app) for words in ("drawn", "simulated", "sample holds 240 of", "200 are checked"))
    rows, true = shown(app, "table")[0].set_index("taxon"), truth["taxon"].value_counts()
    assert ((rows["low"] <= true[rows.index]) & (true[rows.index] <= rows["high"])).all() and len(rows) == len(true)
    assert set(run.survey.checks()["author"].dropna()) == {"simulated"}


@pytest.mark.parametrize(
    ("query", "keys"),
    [
        ({"by": "location", "rank": "Family"}, ["location", "taxon"]),
        ({"tab": "Over time", "rank": "All taxa together"}, ["month", "taxon"]),
        ({"tab": "Over time", "period": "Year", "by": "light"}, ["light", "year", "taxon"]),
    ],
)
def test_the_link_says_how_the_counts_are_cut(run, open_page, shown, query, keys):
    app = open_page("counts", **query)
    (rows,) = shown(app, "table")
    rank = query.get("rank", "species").split()[0].lower()
    wanted = run.survey.counts(by=keys[:-1], rank=rank).to_pandas()
    assert "does not apply" not in said(app) and rows[[*keys, "raw"]].equals(wanted[[*keys, "raw"]])


def test_a_wanted_margin_draws_the_checks_that_it_lacks(run, open_page):
    app = open_page("counts", margin="1")
    more = int(button(app, "Draw").label.split()[1])
    button(app, "Draw").click().run()
    assert run.survey.checks()["unit"].nunique() == 240 + more


def test_thresholds_are_saved_as_they_are_shown(run, open_page, shown):
    app = open_page("counts", tab="Thresholds", precision="0.6")
    rows = shown(app, "table")[0].dropna(subset="conf")
    button(app, "Save").click().run()
    assert len(rows) and run.taxon_confs == dict(zip(rows["taxon"], rows["conf"], strict=True))


def test_a_first_draw_takes_the_choices_on_the_page(run, open_page, shown):
    run.survey.undo(everything=True)
    assert "may be far off" in said(open_page("counts"))
    app = open_page("check", unit="Sequences", count="Animals")
    app.number_input[0].set_value(17)
    (data,) = shown(button(app, "Draw").click().run(), "checker")
    assert (data["total"], data["words"]["noun"], data["words"]["records"]) == (17, "sequence", False)


def test_each_unit_starts_as_the_models_answer_and_the_doubtful_ones_lie_outside_the_sample(run):
    sample, doubtful = (survey_queues.queue_of(run, own) for own in ("sample", "doubtful"))
    assert doubtful.waiting and not {*doubtful.waiting} & {*sample.done, *sample.waiting}
    scores = pd.read_csv(run._stored.store.folder / "drawn/predictions/survey.csv").query("score >= 0.5")
    for unit in (survey_units.unit(run, "sample", own) for own in sample.waiting):
        passing = scores.loc[scores["file_name"] == unit.title, "label"]
        assert sorted(mark["said"] for mark in unit.marks if mark["on"]) == sorted(passing)


def test_the_sheet_goes_out_as_a_zip_and_comes_back_filled_in(run):
    with zipfile.ZipFile(io.BytesIO(survey_files.sheet(run, "counts"))) as archive:
        sheet = pd.read_csv(archive.open("sheet.csv"))
        assert len(sheet) == sum(name.endswith(".jpg") for name in archive.namelist()) == 40
    survey_files.record(run, survey_files.Upload("back.csv", sheet.assign(count=0).to_csv(index=False).encode()), "Bo")
    assert (run.survey.checks()["author"] == "Bo").sum() == 40


def test_a_history_comes_as_a_zip_whose_account_names_no_folder(run):
    name, content, account = survey_files.export(run, "history", "may", occasion="month")
    assert name == "may.zip" and "may.csv" in zipfile.ZipFile(io.BytesIO(content)).namelist()
    assert "Wrote may.csv" in account[0]


def test_a_read_only_dashboard_offers_nothing_that_writes(run, open_page, shown, monkeypatch):
    monkeypatch.setenv("TAXONLENS_READ_ONLY", "1")
    apps = [open_page("check"), open_page("counts", margin="1"), open_page("counts", tab="Thresholds")]
    assert not shown(apps[0], "checker")[0]["writable"]
    assert [own.label for app in apps for own in app.button if not own.disabled] == []


def test_people_who_check_together_hold_different_units(monkeypatch):
    class Everyone:
        is_active_session = staticmethod(lambda visitor: True)

    monkeypatch.setattr(claims, "_held", {})
    monkeypatch.setattr(claims.runtime, "get_instance", Everyone)

    def take(visitor, places):
        monkeypatch.setattr(claims, "_visitor", lambda: visitor)
        return "".join(places[n] for n in claims.take_several(list(places), 2))

    assert [take("Ada", "abcde"), take("Bo", "abcde"), take("Ada", "bcde"), take("Cy", "bcde")] == [
        "ab",
        "cd",
        "be",
        "bc",
    ]
