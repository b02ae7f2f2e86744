"""Rewrites the output that the guides show, and takes their pictures and the README's anew.

    python -m scripts.refresh_guides [GUIDE ...] [--no-pictures]

A GUIDE is a name such as `recordings`, or `README`. Pictures need Playwright, and Chromium on the path or in
TAXONLENS_CHROMIUM. The sentences round the output are not rewritten: read the difference, and mend them.
"""

import argparse
import io
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from PIL import Image

from core.operations.demo import build_demo
from core.store.catalogue import Store
from scripts import guides

README = guides.ROOT / "README.md"
_WIDTH, _HEIGHT = 1280, 800
_BUSY = '[data-testid="stStatusWidget"], [data-testid="stSkeleton"], [data-testid="stSpinner"], [data-stale="true"]'


def refresh_output(guide: Path) -> None:
    text, printed = guide.read_text(encoding="utf-8"), []
    for block in guides.blocks(text):
        if block.mark is None:
            printed.append((block, guides.run(block)))
    for block, output in reversed(printed):
        if block.shown is not None:
            text = text[: block.span[0]] + output + text[block.span[1] :]
    guide.write_text(text, encoding="utf-8")
    if stale := guides.unsupported(text):
        print(f"{guide.name}: the answer has numbers that the output no longer shows: {', '.join(stale)}")


def begin_demo(home: Path) -> None:
    """As far as the run that `taxonlens demo` opens on."""

    def stop(run: str) -> None:
        raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        build_demo(Store(home), lambda _: nullcontext(lambda done, total: None), lambda _: None, ready=stop)


@contextmanager
def dashboard() -> Iterator[str]:
    command = [sys.executable, "-m", "core.cli", "dashboard", "--no-browser"]
    with subprocess.Popen(command, cwd=guides.ROOT, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(word for line in server.stderr or () for word in line.split() if word.startswith("http://"))
        finally:
            server.terminate()


def photograph(browser: Any, url: str, height: int, path: Path) -> None:
    """Once the page has stopped changing, since intervals and photos come in after it is drawn."""
    page = browser.new_page(viewport={"width": _WIDTH, "height": height})
    page.set_default_timeout(300_000)
    page.goto(url)
    page.wait_for_selector("h1")
    last, still = b"", 0
    while still < 4:
        page.wait_for_timeout(1000)
        shot = page.screenshot()
        last, still = shot, still + 1 if shot == last and not page.locator(_BUSY).count() else 0
    if page.locator('[data-testid="stException"]').count():
        raise SystemExit(f"{url} shows an exception.")
    page.close()
    Image.open(io.BytesIO(last)).convert("RGB").save(path, quality=80, optimize=True)


def refresh_pictures(pages: list[Path]) -> None:
    from benchmarks.driving import chromium  # needs Playwright, which --no-pictures does without

    with dashboard() as url, chromium() as browser:
        for page in pages:
            for own in guides.PICTURE.finditer(page.read_text(encoding="utf-8")):
                photograph(browser, url + own["page"], int(own["height"] or _HEIGHT), page.parent / own["file"])


def main() -> None:
    known = {page.stem: page for page in (*guides.GUIDES, README)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="GUIDE", help=", ".join(known))
    parser.add_argument("--no-pictures", action="store_true")
    options = parser.parse_args()
    if unknown := set(options.names) - set(known):
        parser.error(f"There is no guide named {', '.join(sorted(unknown))}.")
    pages = [known[name] for name in options.names or known]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TAXONLENS_HOME"] = str(home := Path(scratch, "workspace"))
        for page in pages:
            print(page.name, flush=True)
            if page != README:
                with chdir(scratch):
                    refresh_output(page)
            elif not options.no_pictures:
                begin_demo(home)
        if not options.no_pictures:
            refresh_pictures(pages)


if __name__ == "__main__":
    main()
