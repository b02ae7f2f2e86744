"""Links, Back and Forward, in Chromium. A server is slow to start, so each test walks a long way."""

import re
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.dashboard.test_browser import choose

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.browser


def idle(tab):
    expect(tab.get_by_test_id("stMain").locator("h1")).to_be_visible()
    expect(tab.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def place(tab):
    url = urlsplit(tab.evaluate("location.href"))
    return url.path, dict(parse_qsl(url.query))


def shows(tab, path="/", **wanted):
    """The URL holds exactly `wanted`, and the sidebar agrees with it."""
    for _ in range(600):
        if place(tab) == (path, wanted):
            break
        tab.wait_for_timeout(50)
    assert place(tab) == (path, wanted)
    sidebar = tab.get_by_test_id("stSidebar")
    expect(sidebar.get_by_test_id("stSliderThumbValue")).to_have_text(f"{float(wanted['conf']):.3f}")
    for key in ("run", "split", "band", "taxon"):
        expect(sidebar.locator(f".st-key-{key} input")).to_have_value(wanted.get(key, ""))
    idle(tab)
    assert place(tab) == (path, wanted)


def entries(tab):
    return tab.evaluate("history.length")


def visit(tab, group, title):
    tab.get_by_role("button", name=group).first.click()
    tab.get_by_role("menuitem", name=title).click()
    expect(tab.get_by_role("heading", name=title, level=1)).to_be_visible()


def test_each_change_is_one_entry_and_back_restores_the_whole_view(serve, tab, bench):
    bench.annotate("agnostic", conf=0.317)
    bench.annotate("species", conf=0.6)
    tab.goto(serve())
    views = [("/", {"dataset": "bench", "run": "agnostic", "conf": "0.317"})]

    def then(path=None, **changed):
        views.append((path or views[-1][0], {k: v for k, v in (views[-1][1] | changed).items() if v}))
        shows(tab, views[-1][0], **views[-1][1])
        assert entries(tab) == 1 + len(views)

    shows(tab, **views[0][1])
    assert entries(tab) == 2  # the blank tab, and this
    choose(tab, "Run", "species")
    then(run="species", conf="0.6")
    for label, value in (("Split", "semantic_ood"), ("Band", "near_genus"), ("Taxon", "Alpha")):
        choose(tab, label, value)
        then(**{label.lower(): value})
    tab.get_by_test_id("stSidebar").get_by_role("slider").press("ArrowRight")
    then(conf="0.601")
    visit(tab, "Scores", "Taxonomy")
    then("/taxonomy")
    tab.get_by_role("radio", name="Confusions").click()
    then(show="Confusions")
    visit(tab, "Scores", "Leaderboard")
    then("/leaderboard", show=None)
    tab.get_by_role("radio", name="Provenance").click()
    then(show="Provenance")

    for step, route in (("back", views[-2::-1]), ("forward", views[1:3])):
        for path, view in route:
            tab.evaluate(f"history.{step}()")
            shows(tab, path, **view)
            if path == "/":
                expect(tab.get_by_role("heading", level=1)).to_have_text(view["run"])
                expect(tab.get_by_text(f"confidence {view['conf']} · up to").first).to_be_visible()
            elif "show" in view:
                expect(tab.get_by_role("radio", name=view["show"])).to_be_checked()
    tab.evaluate("history.go(5)")  # straight to another page that has a choice of the same name
    shows(tab, views[7][0], **views[7][1])
    tab.evaluate("history.go(2)")
    shows(tab, views[9][0], **views[9][1])
    expect(tab.get_by_role("radio", name="Provenance")).to_be_checked()
    assert entries(tab) == 1 + len(views)


def test_links_name_what_does_not_apply_and_an_import_is_shown(serve, tab, bench, bench_files):
    url = serve()
    tab.goto(f"{url}/overview?run=species&split=nowhere&conf=abc")
    shows(tab, dataset="bench", run="species", conf="0.5")
    for part in ("split, nowhere, is not here", "confidence, abc, is no number"):
        expect(tab.get_by_text(part)).to_be_visible()
    assert entries(tab) == 2 and not tab.get_by_text("Page not found").count()
    choose(tab, "Split", "iid_test")
    expect(tab.get_by_text("nowhere")).to_have_count(0)

    visit(tab, "Workspace", "Data")
    idle(tab)
    bench.import_predictions("bench", bench_files / "records.jsonl", name="newest")
    tab.get_by_role("link", name="Overview").click()
    shows(tab, dataset="bench", run="newest", conf="0.0")
    tab.go_back()
    tab.go_back()
    shows(tab, dataset="bench", run="species", split="iid_test", conf="0.5")

    before = entries(tab) - 2
    tab.goto(f"{url}/operating?run=gone&show=Nothing&split=iid_test")
    for part in ("run, gone, is not here. This shows agnostic", "show=Nothing does not apply"):
        expect(tab.get_by_text(part)).to_be_visible()
    shows(tab, "/operating", dataset="bench", run="agnostic", split="iid_test", conf="0.5")
    assert entries(tab) == before + 1


def test_a_budget_typed_without_enter_is_the_one_saved(serve, tab, bench):
    tab.goto(f"{serve()}/operating?run=species&split=iid_test")
    use = tab.get_by_role("button", name=re.compile("^Use .* and save it"))
    before = use.inner_text()
    idle(tab)
    tab.get_by_label("At most, per image").fill("0.2")
    use.click()
    expect(tab).not_to_have_url(re.compile(r"conf=0\.5(&|$)"))
    idle(tab)
    saved = bench.metrics("species").loc["iid_test"]
    wanted = bench.threshold("species", split="iid_test", max_false_alarms=0.2)["splits"]["iid_test"]
    assert saved["recall"] == wanted["recall"] and f"Use {saved['conf']:g} " not in before
    shows(
        tab, "/operating", dataset="bench", run="species", split="iid_test", false_alarms="0.2", conf=str(saved["conf"])
    )
    tab.go_back()
    shows(tab, "/operating", dataset="bench", run="species", split="iid_test", conf="0.5")


def test_a_confusion_cell_stands_under_its_headings_and_opens_on_a_phone(serve, tab, bench):
    tab.set_viewport_size({"width": 390, "height": 844})
    tab.goto(f"{serve()}/taxonomy?run=species&show=Confusions&conf=0.5")
    expect(tab.locator(".closed-sidebar")).to_have_text("species · bench · confidence 0.5")
    misnamed = bench.outcomes("species", "specimens", conf=0.5).query("outcome == 'misnamed'")
    (row, column), count = list(misnamed.value_counts(["label", "taxon"]).sort_index().swaplevel().items())[-1]
    cell = tab.locator(".matrix").get_by_role("button", name=f"{row} taken for {column}: {count},")
    idle(tab)
    cell.scroll_into_view_if_needed()
    for part, name, axis in ((".rows", row, "y"), (".columns", column, "x")):
        heading = tab.locator(f".matrix {part}").get_by_title(name, exact=True)
        expect(heading).to_be_in_viewport()
        assert abs(heading.bounding_box()[axis] - cell.bounding_box()[axis]) <= 2
    assert tab.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth")
    cell.click()
    title = tab.get_by_text(f"{row} taken for {column}: {count}", exact=True)
    expect(title).to_be_visible()
    tab.go_back()
    expect(title).to_have_count(0)


def test_a_tuning_stays_with_its_run_and_can_be_saved(serve, tab, bench, bench_files):
    bench.import_predictions("bench", bench_files / "records.jsonl", name="other")
    stored = bench.metrics("classifier").loc["semantic_ood", "over_commit"]
    tile, thresholds = tab.locator(".tiles strong[data-key=over_commit]"), tab.get_by_text("Thresholds now")
    tab.goto(f"{serve()}/abstention?run=classifier&rank=subfamily")
    expect(tile).to_have_text(f"{stored:.3f}")
    tab.locator(".sweep input[type=range]").press("End")
    expect(thresholds).to_contain_text("subfamily 1.000")
    tuned = tile.inner_text()
    assert tuned != f"{stored:.3f}"

    visit(tab, "Mistakes", "Errors")
    visit(tab, "Scores", "Abstention")
    expect(thresholds).to_contain_text("subfamily 1.000")
    choose(tab, "Run", "other")
    expect(tile).to_have_text(f"{stored:.3f}")
    expect(tab).not_to_have_url(re.compile("thresholds"))
    idle(tab)
    tab.go_back()
    expect(tile).to_have_text(tuned)

    tab.get_by_role("button", name="Save these thresholds").first.click()
    expect(tab.get_by_text("classifier is read at saved thresholds")).to_be_visible()
    assert f"{bench.metrics('classifier').loc['semantic_ood', 'over_commit']:.3f}" == tuned
    tab.get_by_role("radio", name="As imported").click()
    expect(tile).to_have_text(f"{stored:.3f}")
    tab.get_by_role("button", name="Clear the saved thresholds").click()
    expect(tab.get_by_text("is read at saved thresholds")).to_have_count(0)
    assert bench.metrics("classifier").loc["semantic_ood", "over_commit"] == stored
