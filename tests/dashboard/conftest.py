"""Two ways to open the dashboard: in Streamlit's test harness, and served to Chromium."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import wait
from pathlib import Path

import pandas as pd
import pytest
from streamlit import config
from streamlit.testing.v1 import AppTest

from core import Workspace
from core.sample import draw_sample

ROOT = Path(__file__).parents[2]
# The first is Chromium without a window's furniture, and takes half the processor time.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")


@pytest.fixture
def open_page(harness):
    """`open_page(name, **query)` runs a page on TAXONLENS_HOME until its slow parts are in. It must not crash."""

    def open_(name, **query):
        app = AppTest.from_file(str(ROOT / "dashboard/app.py"), default_timeout=120)
        app.switch_page(f"views/{name}.py")
        app.query_params.update(query)
        return settled(app.run())

    config.set_option("server.address", "127.0.0.1")
    yield open_
    config.set_option("server.address", None)


def settled(app):
    while not app.exception and (pending := app.session_state["_pending"]):
        wait(pending)
        app.run()
    assert not app.exception, app.exception[0].stack_trace
    return app


@pytest.fixture(name="settled")
def _settled():
    return settled


@pytest.fixture(scope="session")
def _drawn_folder(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("drawn"))
    draw_sample(workspace.folder / "sample", scale=0.15)
    workspace.add_dataset("sample", workspace.folder / "sample")
    workspace.run("sample", "contrast", name="contrast")
    return workspace.folder


@pytest.fixture
def drawn(_drawn_folder, tmp_path):
    """A workspace with a small drawn dataset, `sample`, photos included, and the run `contrast`."""
    return Workspace(shutil.copytree(_drawn_folder, tmp_path / "home"))


@pytest.fixture
def serve(tmp_path):
    """`serve(*options)` starts the dashboard on TAXONLENS_HOME at 127.0.0.1, and returns its URL."""
    with contextlib.ExitStack() as servers:

        def start(*options):
            with socket.create_server(("127.0.0.1", 0)) as probe:
                port = probe.getsockname()[1]
            command = [sys.executable, "-m", "core.cli", "dashboard", "--port", str(port), "--no-browser", *options]
            server = servers.enter_context(subprocess.Popen(command, cwd=ROOT))
            servers.callback(server.terminate)
            while server.poll() is None:
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
                    return f"http://127.0.0.1:{port}"
                time.sleep(0.1)
            raise AssertionError("The dashboard did not start")

        yield start


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    path = os.environ.get("TAXONLENS_CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        pytest.skip("Chromium is not on PATH, and TAXONLENS_CHROMIUM is not set")
    playwright.expect.set_options(timeout=60_000)
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=path) as chromium:
        yield chromium


@pytest.fixture
def tab(browser):
    """A page at laptop size. The test fails if a script on it throws, or it asks another host for anything."""
    page, problems = browser.new_page(viewport={"width": 1366, "height": 900}), []
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("request", lambda r: r.url.startswith(("http://127.0.0.1:", "blob:", "data:")) or problems.append(r.url))
    yield page
    for context in browser.contexts:
        context.close()
    assert problems == []


@pytest.fixture
def shown():
    """`shown(app, kind)` lists the data of a page's components of one kind; for "table", as DataFrames."""

    def data_of(app, kind):
        protos = [node.proto for node in app.get("bidi_component")]
        found = [json.loads(proto.json) for proto in protos if proto.component_name == f"taxonlens_{kind}"]
        if kind != "table":
            return found
        return [pd.DataFrame({column["key"]: column["values"] for column in data["columns"]}) for data in found]

    return data_of
