"""Time the photo viewer and the Check page in Chromium, on a drawn 12-megapixel photo with 300 boxes.

    python -m benchmarks.viewer [--pixel-ratio 2]

The input moves once a frame, so a smooth gesture on a 60 Hz screen has frames of 17 ms.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw
from playwright.sync_api import Locator, Page

from benchmarks.driving import chromium, rest, served
from core import Workspace

WIDTH, HEIGHT, BOXES, FRAMES = 4000, 3000, 300, 120
# Plays one step of a gesture a frame, and resolves with the milliseconds between frames.
PLAY = """async (node, [gesture, frames]) => {
  const { x, y, width, height } = node.getBoundingClientRect(), times = [];
  const at = (n) => ({ clientX: x + width / 2 + 200 * Math.sin(n / 10), clientY: y + height / 2 + n });
  const step = {
    move: (n) => node.dispatchEvent(new PointerEvent('pointermove', at(n))),
    zoom: (n) => node.dispatchEvent(new WheelEvent('wheel', { ...at(0), deltaY: n < frames / 2 ? -25 : 25 })),
    slide: (n) => { node.value = (node.max * n) / frames; node.dispatchEvent(new Event('input')); },
  }[gesture];
  for (let n = 0; n <= frames; n++) {
    step(n);
    await new Promise(requestAnimationFrame);
    times.push(performance.now());
  }
  return times.slice(1).map((time, n) => time - times[n]);
}"""
# Presses Enter, and resolves with the milliseconds until the next unit is painted.
CONFIRM = """async (checker) => {
  const last = checker.dataset.unit, started = performance.now();
  document.body.dispatchEvent(new KeyboardEvent('keydown', { key: 'Enter', bubbles: true }));
  do await new Promise(requestAnimationFrame); while ([last, ''].includes(checker.dataset.unit));
  await new Promise((painted) => setTimeout(painted));
  return performance.now() - started;
}"""


def fill(workspace: Workspace, folder: Path) -> None:
    """Dark ovals on a grainy card, whose JPEG is as heavy as a camera's. A box in five lies beside its oval."""
    random = np.random.default_rng(0)
    grain = random.normal((220, 200, 40), 7, (HEIGHT, WIDTH, 3))
    photo = Image.fromarray(grain.clip(0, 255).astype(np.uint8))
    places = np.hstack(
        [random.uniform(0, (WIDTH - 250, HEIGHT - 250), (BOXES, 2)), random.uniform(40, 120, (BOXES, 2))]
    )
    for x, y, w, h in places:
        ImageDraw.Draw(photo).ellipse((x, y, x + w, y + h), fill=(50, 35, 20))
    photo.save(folder / "card.jpg", quality=92)
    labels = pd.DataFrame(places, columns=list("xywh")).assign(file_name="card.jpg", label="insect")
    boxes = labels.assign(x=labels["x"] + 100 * (labels.index % 5 == 0), score=random.uniform(0.05, 1, BOXES))
    labels.to_csv(folder / "labels.csv", index=False)
    boxes.to_csv(folder / "boxes.csv", index=False)
    workspace.add_dataset("card", folder / "labels.csv", images=folder)
    workspace.import_predictions("card", folder / "boxes.csv", name="boxes")


def play(title: str, node: Locator, gesture: str) -> None:
    times = node.evaluate(PLAY, [gesture, FRAMES])
    print(f"{title:28}{statistics.median(times):7.0f}{np.percentile(times, 95):7.0f}{max(times):7.0f}", flush=True)


def shown_after(page: Page, layer: str, started: float) -> str:
    page.locator(f".stage[data-{layer}]").wait_for()
    page.evaluate("new Promise((painted) => requestAnimationFrame(() => requestAnimationFrame(painted)))")
    return f"{1000 * (time.perf_counter() - started):.0f} ms"


def view(page: Page, url: str) -> None:
    page.goto(f"{url}/errors?conf=0.05")
    crop, stage = page.locator("button.crop").first, page.locator(".stage")
    crop.hover()
    rest(page)
    started = time.perf_counter()
    crop.click()
    print(f"From a click on a crop to its photo: {shown_after(page, 'overview', started)}")
    rest(page)
    stage.hover()
    started = time.perf_counter()
    page.mouse.wheel(0, -1000)
    print(f"From zooming in to the full resolution: {shown_after(page, 'detail', started)}")
    rest(page)

    print(f"\n{'Frames, ms':28}{'median':>7}{'95%':>7}{'worst':>7}")
    page.mouse.down()
    play("Panning, zoomed in", stage, "move")
    page.mouse.up()
    page.get_by_role("button", name="Whole photo").click()
    play("Hovering", stage, "move")
    play("Zooming in and out", stage, "zoom")
    page.goto(f"{url}/operating")
    page.locator(".stage[data-overview]").wait_for()
    rest(page)
    play("Dragging the confidence", page.locator(".sweep input[type=range]"), "slide")


def check(page: Page, url: str) -> None:
    page.goto(f"{url}/check")
    page.get_by_role("button", name="Draw").click()
    (checker := page.locator(".checker[aria-busy=false]")).wait_for()
    rest(page)
    times = []
    for _ in range(25):
        times.append(checker.evaluate(CONFIRM))
        page.wait_for_timeout(1000)
    print(
        f"\nFrom Enter to the next patch, at one a second: {statistics.median(times):.0f} ms, at worst {max(times):.0f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--pixel-ratio", type=float, default=1, help="2 for a dense screen.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        workspace = Workspace(Path(scratch, "workspace"))
        fill(workspace, Path(scratch))
        with served(workspace.folder) as server:
            page = browser.new_page(viewport={"width": 1366, "height": 768}, device_scale_factor=options.pixel_ratio)
            view(page, server.url)
            check(page, server.url)


if __name__ == "__main__":
    main()
