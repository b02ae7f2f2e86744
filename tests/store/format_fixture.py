"""Makes the fixture of the current format version: a small simulated workspace, and what it must read back as.

    python -m tests.store.format_fixture

A released version's fixture is never made again.
"""

import json
import shutil
import tempfile
from pathlib import Path

from core import Workspace
from core.api import cases as rows
from core.api import reviewing
from core.api.plain import plain
from core.store.catalogue import Store
from core.store.files import FORMAT_VERSION
from tests import cases

VIEWS = ("annotations", "images", "detections", "specimens", "records", "figures", "clips", "verdicts")


def contents(workspace):
    found = {name: workspace.sql(f"FROM {name}").to_dict("list") for name in VIEWS}
    found["runs"] = workspace.runs().to_dict("list")
    for run in found["runs"]["run"]:
        found[f"metrics of {run}"] = workspace.metrics(run).to_dict()
        found[f"reference of {run}"] = workspace.reference(run)
    found["a taxon"] = workspace.metrics("species", taxon="Alpha").to_dict()
    return plain(found)


def make(folder):
    workspace = Workspace(folder)
    cases.add_benchmark(workspace, cases.benchmark_case(folder / "sources", images=4))
    answers = [
        ("esc50", "dog", "dog"),
        ("esc50", "rain.", "dog"),
        ("esc50", "rain", "rain"),
        ("dcase", "None", "Meerkat"),
    ]
    lines = [json.dumps(dict(zip(("dataset_name", "prediction", "label"), row, strict=True))) for row in answers]
    (folder / "sources/answers.jsonl").write_text("\n".join(lines))
    workspace.score_audio(folder / "sources/answers.jsonl", name="audio")
    workspace.annotate("species", group="seeds", caveat="simulated", conf=0.3)
    run = Store(folder).run("species")
    for specimen, verdict in enumerate(("wrong_label", "unsure")):
        action = reviewing.give(run, rows.annotations(run.dataset)[specimen:][:1], "specimen", verdict, queue="gallery")
    reviewing.undo(run.dataset, action)
    (folder / "contents.json").write_text(json.dumps(contents(workspace)))
    for spare in ("sources", "tmp"):
        shutil.rmtree(folder / spare)


if __name__ == "__main__":
    target = Path(__file__).with_name(f"format-{FORMAT_VERSION}.zip")
    if target.exists():
        raise SystemExit(f"{target} exists. Raise FORMAT_VERSION first.")
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(scratch))
        shutil.make_archive(str(target.with_suffix("")), "zip", scratch)
