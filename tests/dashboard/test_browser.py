"""The dashboard in Chromium."""

import json
import re
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image

from tests import cases
from tests.dashboard.adding import upload_and_keep

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.browser


def count(tab, key):
    return tab.locator(f".tiles strong[data-key={key}]")


def choose(tab, label, option):
    tab.get_by_role("combobox", name=re.compile(rf"{label}$")).click()
    tab.get_by_role("option", name=option, exact=True).click()


def test_drag_filter_and_open_a_false_alarm(serve, tab, drawn):
    def true(conf, key, **filters):
        return str(drawn.sweep("contrast", [conf], **filters)[key].item())

    tab.goto(f"{serve()}/operating?conf=0.2")
    expect(count(tab, "found")).to_have_text(true(0.2, "found"))
    boxes, marker = tab.locator(".stage g.found[display=inline]"), tab.locator("circle.marker").first
    before = boxes.count(), marker.get_attribute("cx")

    track = tab.locator(".sweep input[type=range]").bounding_box()
    tab.mouse.move(track["x"] + 0.2 * track["width"], track["y"] + track["height"] / 2)
    tab.mouse.down()
    tab.mouse.move(track["x"] + 0.8 * track["width"], track["y"] + track["height"] / 2, steps=8)
    conf = float(tab.locator(".sweep output").inner_text())
    assert 0.75 < conf < 0.85 and "conf=0.2" in tab.url  # the button is still down, and Python has not heard
    assert count(tab, "found").inner_text() == true(conf, "found") != true(0.2, "found")
    assert count(tab, "false_alarms").inner_text() == true(conf, "false_alarms")
    assert boxes.count() < before[0] and marker.get_attribute("cx") != before[1]
    tab.mouse.move(track["x"] + 0.3 * track["width"], track["y"] + track["height"] / 2, steps=4)
    conf = float(tab.locator(".sweep output").inner_text())
    tab.mouse.up()
    expect(tab).to_have_url(re.compile(rf"conf={conf}(&|$)"))

    choose(tab, "Band", "near_genus")
    expect(count(tab, "found")).to_have_text(true(conf, "found", band="near_genus"))
    tab.get_by_role("button", name="Mistakes").first.click()
    tab.get_by_role("menuitem", name="Errors").click()
    expect(
        tab.get_by_role("button", name=f"False alarm {true(conf, 'false_alarms', band='near_genus')}")
    ).to_be_visible()
    tab.locator(".card.false_alarm button.crop").first.click()
    stage = tab.get_by_role("dialog").locator(".stage")
    expect(stage).to_have_attribute("data-overview", "1280x960")
    ring = stage.locator("rect.focus").bounding_box()
    tab.mouse.move(ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2)
    expect(stage.locator(".tip")).to_contain_text("False alarm")

    tab.reload()  # the link holds the whole view
    expect(tab.get_by_role("dialog").locator("rect.focus")).to_be_visible()
    assert all(part in tab.url for part in ("band=near_genus", f"conf={conf}", "run=contrast", "photo="))


def test_a_large_photo_is_sharp_when_zoomed_in(serve, tab, workspace, tmp_path):
    stripes = np.tile(np.arange(4000) % 2 * 255, (3000, 1)).astype(np.uint8)  # grey at any lower resolution
    Image.fromarray(stripes).save(tmp_path / "1.jpg", quality=95)
    boxes = [(1, 1, (190 * (n % 20) + 20, 190 * (n // 20) + 20, 120, 120)) for n in range(300)]
    cases.add(workspace, tmp_path, cases.coco(boxes, size=(4000, 3000)), cases.results([(*box, 0.9) for box in boxes]))
    url = serve()
    tab.goto(f"{url}/specimens")
    tab.locator("tr.link").nth(3).click()
    stage = tab.get_by_role("dialog").locator(".stage")
    expect(stage.locator("g.found")).to_have_count(300)
    contrast = """canvas => {
        const red = canvas.getContext('2d').getImageData(canvas.width / 2, 99, 60, 1).data.filter((_, n) => n % 4 == 0);
        return Math.max(...red) - Math.min(...red);
    }"""
    expect(stage).to_have_attribute("data-overview", "2000x1500")
    assert stage.locator("canvas").evaluate(contrast) < 60
    stage.hover()
    tab.mouse.wheel(0, -1800)
    expect(stage).to_have_attribute("data-detail", "4000x3000")
    tab.evaluate("new Promise(requestAnimationFrame)")
    assert stage.locator("canvas").evaluate(contrast) > 150

    tab.goto(f"{url}/review?queue=Missed&conf=1")  # it opens zoomed in, with just that part at full resolution
    expect(tab.locator(".stage")).to_have_attribute("data-detail", "1200x1200")


def test_two_runs_on_one_photo_move_together(serve, tab, drawn):
    drawn.run("sample", "contrast", name="again", limit=1)
    image = drawn.outcomes("again")["image_id"].iat[0]
    tab.goto(f"{serve()}/compare?run=again&photo={image}")
    expect(tab.locator(".stage[data-overview]")).to_have_count(2)
    first, second = tab.locator(".stage > svg").all()
    expect(first).to_have_attribute("viewBox", re.compile(r"\d"))
    whole = first.get_attribute("viewBox")
    tab.get_by_role("button", name="Zoom in").first.click()
    expect(first).not_to_have_attribute("viewBox", whole)
    expect(second).to_have_attribute("viewBox", first.get_attribute("viewBox"))


def test_it_stays_usable_while_a_run_is_writing(serve, tab, drawn, tmp_path):
    (tmp_path / "slow.py").write_text(
        "import pathlib, time\n"
        "def detect(image):\n"
        f"    time.sleep(0 if pathlib.Path({str(tmp_path / 'go')!r}).exists() else 4)\n"
        "    return {'boxes': [[1, 1, 30, 30]], 'scores': [0.9], 'labels': ['thing']}\n"
        "detect.names = ['thing']\n"
    )
    url = serve()
    command = [sys.executable, "-m", "core.cli", "run", "sample", f"{tmp_path / 'slow.py'}:detect", "--name", "slow"]
    with subprocess.Popen(command) as run:
        try:
            while run.poll() is None and not list(drawn.folder.glob("runs/*.partial")):
                time.sleep(0.1)
            tab.goto(f"{url}/operating?conf=0.3")
            choose(tab, "Split", "iid_test")
            expect(count(tab, "found")).to_have_text(str(drawn.metrics("contrast", 0.3).loc["iid_test", "found"]))
            assert run.poll() is None
        finally:
            (tmp_path / "go").touch()
    tab.goto(f"{url}/leaderboard?split=iid_test")
    expect(tab.get_by_role("cell", name="slow")).to_be_visible()


def test_a_confusion_cell_and_a_lasso_show_their_specimens(serve, tab, bench):
    url = serve()
    tab.goto(f"{url}/taxonomy?run=species&show=Confusions")
    tab.locator(".matrix").get_by_role("button", name="Gamma una named correctly").click()
    expect(tab.get_by_text("Gamma una named correctly: 25")).to_be_visible()
    expect(tab.locator(".card").first).to_be_visible()

    tab.goto(f"{url}/embeddings")
    expect(tab.get_by_text("Mantel r", exact=True)).to_be_visible()
    area = tab.locator(".nsewdrag").bounding_box()
    left, top, right, bottom = (
        area["x"] + 3,
        area["y"] + 30,
        area["x"] + area["width"] - 3,
        area["y"] + area["height"] - 3,
    )
    tab.mouse.move(left, top)
    tab.mouse.down()
    for x, y in ((right, top), (right, bottom), (left, bottom)):
        tab.mouse.move(x, y, steps=5)
    tab.mouse.up()
    expect(tab.get_by_role("heading", name=re.compile(r"\d+ chosen"))).to_be_visible()
    expect(tab.locator(".card")).to_have_count(12)
    expect(tab.locator(".card").first).to_be_in_viewport()


def test_uploads_work_and_hostile_names_stay_literal(serve, tab, workspace):
    name = "![i](http://127.0.0.1:9/i.png) <b>b</b> **c** :smile: :red[d] www.example.org $x$"
    truth = cases.coco([(1, 1, (0, 0, 50, 50)), (1, 2, (100, 0, 50, 50))], categories=(name, "other"))
    boxes = cases.results([(1, 2, (0, 0, 50, 50), 0.9), (1, 1, (100, 0, 50, 50), 0.9)])
    url = serve()
    tab.goto(url)
    for kind, content in (("dataset", truth), ("run", boxes)):
        upload_and_keep(tab, "file.json", json.dumps(content).encode(), kind, name)
    workspace.annotate(name, caveat=name)
    main = tab.get_by_test_id("stMain")
    for page, place in (
        ("", "h1"),
        ("leaderboard", "td"),
        ("errors?outcome=misnamed", ".card"),
        ("taxonomy?show=Confusions", ".matrix .rows div"),
    ):
        tab.goto(f"{url}/{page}")
        expect(main.locator(place).filter(has_text="<b>b</b> **c**").first).to_be_attached()
        expect(main.locator("img, .katex, a[href*=example]")).to_have_count(0)
        assert "😄" not in main.inner_text()
