"""Time the dashboard in Chromium, on simulated runs.

    python -m benchmarks.browsing [CASE] [--release CHECKOUT] [--parts opening filters board] [--workspace FOLDER]

opening  the first visit to each page, with 17 runs of CASE in the workspace
filters  a change of each filter on each page, with the same 17 runs
board    the leaderboard of 200 small runs on a new server, until it is drawn and until its intervals are in

CASE is as for benchmarks.scoring, and is simulated if left out. CHECKOUT is a folder with another version of this
repository, which then gets a server of its own and takes turns at the same actions.

A time runs from the user's action until the page's script has ended and the browser has painted twice. Every change of
filter asks for something that was not shown before. A run is imported once, and its file is copied under other names
and ids, so that nothing worked out for one copy serves another.
"""

import argparse
import contextlib
import itertools
import json
import shutil
import statistics
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path

import duckdb
from playwright.sync_api import Browser, Page

from benchmarks import beetle_case, large_cases
from benchmarks.driving import Server, choose, chromium, go_to, rest, served, slide, until_painted
from benchmarks.processes import TAXONLENS, measure
from core import Workspace
from dashboard.navigation import GROUPS

HERE = Path(__file__).resolve().parent.parent
PARTS = ("opening", "filters", "board")
RUNS, MANY_RUNS = 17, 200
SMALL = large_cases.Shape(800)  # few enough boxes that both versions start with the intervals on
FILTERED = ("overview", "leaderboard", "operating", "operating?show=Curves", "errors", "specimens", "taxonomy")
FOR_CLASSIFIERS = ("abstention", "embeddings")  # the menu hides them for a detector
# For a detector this page is one sentence, so its time is that of Streamlit, the menu and the sidebar alone.
EMPTY = "abstention"
SPLITS, BANDS = ("iid_test", "inat_test", "semantic_ood"), ("far_tribe", "mid_tribe", "near_genus")
# The changes end at the last split and band, within which these genera lie.
GENERA = f"SELECT DISTINCT lineage[-2] g FROM annotations WHERE band = '{BANDS[-1]}' ORDER BY g"
Case = tuple[Sequence[object], Path]  # the arguments that add its labels, and its predictions
Prepare = Callable[[Page], Callable[[], None]]


def filled(checkout: Path, folder: Path, case: Callable[[], Case], runs: int) -> Path:
    """A workspace in the checkout's own format, without anything that an earlier visit left."""
    if not folder.exists():
        own = [*TAXONLENS, "-w", folder]
        labels, predictions = case()
        adding = [*own, "dataset", "add", "case", *labels]
        measure(adding, [*own, "import", "case", predictions, "--name", "run-000"], folder=checkout)
        (first,) = folder.glob("runs/*.duckdb")
        for n in range(1, runs):
            meta = {"name": f"run-{n:03}", "id": uuid.uuid4().hex[:12], "created": datetime.now(UTC).isoformat()}
            copy = shutil.copyfile(first, first.with_name(f"{meta['name']}.{meta['id']}.duckdb"))
            with duckdb.connect(copy) as connection:
                changes = [(json.dumps(value), key) for key, value in meta.items()]
                connection.executemany("UPDATE meta SET value = ? WHERE key = ?", changes)
    shutil.rmtree(folder / "cache", ignore_errors=True)
    return folder


@dataclass(frozen=True)
class Visit:
    server: Server
    page: Page

    def open(self, link: str = "") -> None:
        self.page.goto(f"{self.server.url}/{link}")
        self.page.get_by_role("heading").first.wait_for()
        rest(self.page)

    def timed(self, prepare: Prepare) -> tuple[float, float]:
        """Milliseconds until the page is painted, and until its slow parts are in, on the server's processor."""
        click, before = prepare(self.page), self.server.seconds()
        milliseconds = until_painted(self.page, click)
        rest(self.page)
        assert not self.page.get_by_test_id("stException").count()
        return milliseconds, 1000 * (self.server.seconds() - before)


@contextlib.contextmanager
def visited(browser: Browser, checkout: Path, folder: Path) -> Iterator[Visit]:
    with served(folder, checkout) as server, browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        context.set_default_timeout(180_000)
        yield Visit(server, context.new_page())


def beside(figures: Sequence[float], digits: int = 0) -> str:
    """This version's figure and, if there is one, the release's with their ratio."""
    cells = "".join(f"{own:9.{digits}f}" for own in figures)
    return cells + (f"{figures[0] / figures[1]:7.2f}" if len(figures) > 1 else "")


def open_pages(visit: Visit) -> None:
    started = time.perf_counter()
    visit.page.goto(visit.server.url)
    visit.page.get_by_test_id("stMetric").first.wait_for()
    print(f"First page of a new server and a new browser: {1000 * (time.perf_counter() - started):.0f} ms")
    rest(visit.page)
    for group, pages in GROUPS.items():
        for page in [own for own in pages if group and own.name not in FOR_CLASSIFIERS]:
            painted, used = visit.timed(partial(go_to, group=group, title=page.title))
            print(f"Opening {page.name:12} {painted:6.0f} ms; the server works {used:6.0f} ms in all", flush=True)


def change_filters(visits: Sequence[Visit], genera: list[str], pages: Sequence[str], repeats: int) -> None:
    titles = ("confidence", "split", "band", "taxon", "run", "median", *["release", "ratio"] * (len(visits) > 1))
    print(f"\n{'ms':21}" + "".join(f"{title:>{max(7, len(title) + 1)}}" for title in titles))
    confs, taxa = (0.1 + 0.37 * n % 0.8 for n in itertools.count()), itertools.cycle(genera)
    everything: list[list[float]] = [[] for _ in visits]
    for n, name in enumerate(pages):
        visits = visits[:1] if name == EMPTY else visits  # release 1 has no filters there
        for visit in visits:
            visit.open(f"{name.removeprefix('overview')}{'&' if '?' in name else '?'}run=run-{n:03}")
        runs = [f"run-{len(FILTERED) + 1 + m:03}" for m in range(repeats)]
        actions: list[list[Prepare]] = [[partial(slide, conf=next(confs)) for _ in range(repeats)]]
        for label, options in (
            ("Split", SPLITS[-repeats:]),
            ("Band", BANDS[-repeats:]),
            ("Taxon", taxa),
            ("Run", runs),
        ):
            actions.append([partial(choose, label=label, option=own) for own in itertools.islice(options, repeats)])
        # By filter, then by change, then by version.
        times = [[[visit.timed(own)[0] for visit in visits] for own in changes] for changes in actions]
        each = [list(own) for own in zip(*itertools.chain(*times), strict=True)]
        cells = "".join(f"{statistics.median(own[0] for own in changes):7.0f}" for changes in times)
        title = "(an empty page)" if name == EMPTY else name
        print(f"{title:25}{cells}{beside([statistics.median(own) for own in each])[2:]}", flush=True)
        if name != EMPTY:
            everything = [before + own for before, own in zip(everything, each, strict=True)]
    label = f"Median of all {len(everything[0])} changes"
    print(f"{label:60}{beside([statistics.median(own) for own in everything])[2:]}")


def draw_board(visit: Visit) -> tuple[float, float, float]:
    """The server's processor seconds to start, from then until every row is drawn, and until all is in."""
    started = 0.0
    while started < (started := visit.server.seconds()):  # until it has read ahead
        time.sleep(0.5)
    visit.page.goto(f"{visit.server.url}/leaderboard")
    visit.page.locator("tbody tr").nth(MANY_RUNS - 1).wait_for(state="attached")
    drawn = visit.server.seconds()
    visit.page.locator("tbody tr:has(small)").nth(MANY_RUNS - 1).wait_for(state="attached", timeout=900_000)
    return started, drawn - started, visit.server.seconds() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("case", type=Path, nargs="?")
    parser.add_argument("--release", type=Path, metavar="CHECKOUT")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--pages", nargs="+", choices=FILTERED, default=FILTERED, help="those to change filters on")
    parser.add_argument("--repeats", type=int, choices=(1, 2, 3), default=2, help="changes of each filter")
    parser.add_argument("--workspace", type=Path, help="keep the workspaces in this folder, to use them again")
    options = parser.parse_args()
    if options.release and not (options.release / "core" / "cli").is_dir():
        parser.error(f"{options.release} is no checkout of this repository. Make one with `git worktree add`.")
    checkouts = {"this": HERE} | ({"release": options.release.resolve()} if options.release else {})
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        kept = (options.workspace or scratch).resolve()
        browser = stack.enter_context(chromium())

        @cache
        def large() -> Case:
            folder = options.case.resolve() if options.case else beetle_case.write(scratch / "large")
            return [folder / "benchmark"], folder / "species"

        @cache
        def small() -> Case:
            large_cases.write(SMALL, folder := scratch / "small")
            return [folder / "truth.json", "--taxonomy", folder / "taxonomy.csv"], folder / "a.json"

        if {"opening", "filters"} & set(options.parts):
            folders = {own: filled(own, kept / f"{name}-{RUNS}", large, RUNS) for name, own in checkouts.items()}
            if "opening" in options.parts:
                with visited(browser, HERE, folders[HERE]) as visit:
                    open_pages(visit)
                shutil.rmtree(folders[HERE] / "cache", ignore_errors=True)
            if "filters" in options.parts:
                genera = Workspace(folders[HERE]).sql(GENERA)["g"].tolist()
                with contextlib.ExitStack() as servers:
                    visits = [servers.enter_context(visited(browser, *own)) for own in folders.items()]
                    change_filters(visits, genera, [*options.pages, EMPTY], options.repeats)
        if "board" in options.parts:
            costs = []
            for name, checkout in checkouts.items():
                folder = filled(checkout, kept / f"{name}-{MANY_RUNS}", small, MANY_RUNS)
                with visited(browser, checkout, folder) as visit:
                    costs.append(draw_board(visit))
            print(f"\n{f'{MANY_RUNS} runs, processor s':25}{'this':>9}" + "  release  ratio" * bool(options.release))
            for label, own in zip(("To start", "To draw", "To finish"), zip(*costs, strict=True), strict=True):
                print(f"{label:25}{beside(own, 1)}")


if __name__ == "__main__":
    main()
