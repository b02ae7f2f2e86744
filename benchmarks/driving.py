"""Serving a dashboard, working its controls in Chromium, and timing what follows. Processor times need Linux."""

import contextlib
import os
import shutil
import socket
import subprocess
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from playwright.sync_api import Browser, Error, Page, sync_playwright

from benchmarks.processes import TAXONLENS

# Resolves, after the next click, with the milliseconds until the rerun that it starts is on screen.
_STOPWATCH = """() => { window.stopwatch = new Promise((resolve, reject) => {
  setTimeout(() => reject(new Error('The action started no rerun')), 45000);
  const app = document.querySelector('[data-testid=stApp]'), state = () => app.dataset.testScriptState;
  let acted = null, began = false;
  addEventListener('pointerup', () => (acted = performance.now()), { capture: true, once: true });
  const watcher = new MutationObserver(() => {
    began ||= acted !== null && state() !== 'notRunning';
    if (!began || state() !== 'notRunning') return;
    watcher.disconnect();
    requestAnimationFrame(() => requestAnimationFrame(() => resolve(performance.now() - acted)));
  });
  watcher.observe(app, { attributeFilter: ['data-test-script-state'] });
}); }"""
_REST = """(quiet) => new Promise((resolve) => {
  let timer; const again = () => { clearTimeout(timer); timer = setTimeout(done, quiet); };
  const app = document.querySelector('[data-testid=stApp]'), watcher = new MutationObserver(again);
  const busy = () => app.dataset.testScriptState !== 'notRunning' || document.querySelector('[class*=st-key-later]');
  const done = () => busy() ? again() : (watcher.disconnect(), resolve());
  watcher.observe(app, { attributeFilter: ['data-test-script-state'] }); again(); })"""


class Server(NamedTuple):
    url: str
    process: int

    def seconds(self) -> float:
        """The processor time that it has used, with the process that it started."""
        ticks = 0
        for path in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                fields = path.read_text().rpartition(")")[2].split()
                if self.process in (int(path.parent.name), int(fields[1])):
                    ticks += int(fields[11]) + int(fields[12])
        return ticks / os.sysconf("SC_CLK_TCK")


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    """The one that TAXONLENS_CHROMIUM names, else the one on the path, else Playwright's own."""
    names = ("chromium", "chromium-browser", "google-chrome", "chromium-headless-shell")
    on_path = filter(None, map(shutil.which, names))
    with sync_playwright() as driver:
        try:
            browser = driver.chromium.launch(
                executable_path=os.environ.get("TAXONLENS_CHROMIUM") or next(on_path, None)
            )
        except Error as error:
            cause = error.message.partition("\n")[0]
            raise SystemExit(f"{cause}\nInstall Chromium, or give its path in TAXONLENS_CHROMIUM.") from None
        with browser:
            yield browser


@contextlib.contextmanager
def served(folder: Path, checkout: Path | None = None) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [*TAXONLENS, "dashboard", "-w", str(folder), "--port", str(port), "--no-browser"]
    with subprocess.Popen(command, cwd=checkout, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as own:
        try:
            assert own.stderr is not None
            said = ""
            while "The dashboard is at" not in said:
                if not (line := own.stderr.readline()):
                    raise SystemExit(f"The dashboard did not start:\n{said}")
                said += line
            threading.Thread(target=own.stderr.read, daemon=True).start()  # or a full pipe would stop it
            yield Server(f"http://127.0.0.1:{port}", own.pid)
        finally:
            own.terminate()


def rest(page: Page) -> None:
    """Wait until the page's intervals are in. Release 1 shows that they are not by rerunning twice a second."""
    page.evaluate(_REST, 700)


def until_painted(page: Page, act: Callable[[], None]) -> float:
    """Milliseconds from a click until the page's script has ended and the browser has painted twice."""
    page.evaluate(_STOPWATCH)
    act()
    return float(page.evaluate("window.stopwatch"))


# Each of these prepares an action, and returns the click that completes it.


def choose(page: Page, label: str, option: str) -> Callable[[], None]:
    box = page.get_by_test_id("stSidebar").get_by_role("combobox", name=label)
    box.click()
    box.press_sequentially(option)
    page.wait_for_timeout(200)
    return page.get_by_role("option", name=option, exact=True).click


def slide(page: Page, conf: float) -> Callable[[], None]:
    slider = page.get_by_test_id("stSidebar").get_by_test_id("stSlider")
    slider.scroll_into_view_if_needed()
    track, value = slider.bounding_box(), slider.get_by_test_id("stSliderThumbValue").bounding_box()
    assert track is not None and value is not None
    y = value["y"] + value["height"] + 6  # the thumb stands just under its value
    page.mouse.move(value["x"] + value["width"] / 2, y)
    page.mouse.down()
    page.mouse.move(track["x"] + conf * track["width"], y, steps=3)
    return page.mouse.up


def go_to(page: Page, group: str, title: str) -> Callable[[], None]:
    page.get_by_role("button", name=group, exact=True).click()
    return page.get_by_role("menuitem", name=title, exact=True).click
