"""A workspace of each released format opens whole, and answers as its release did, by every public way in."""

import json
import math
import re
import shutil
import zipfile
from pathlib import Path

import pytest

from tests.store.released import asking, make

FIXTURES = {path.stem: path for path in sorted(Path(__file__).parent.glob("format-*.zip"))}
SNAPSHOTS = {name: json.loads(zipfile.Path(path, "snapshot.json").read_text()) for name, path in FIXTURES.items()}
# These keys must be there, but their values may be corrected: interval bounds, small-sample flags, guarantees, prose.
CORRECTABLE = re.compile(
    r"((?!tie_).*_)?(low|high)|small_sample|few_clips|resampled_by|promise|images_needed|reason|notes|warnings"
    r"|description|interval_notes"
)


def differences(now, then, path=""):
    """Where `now` lacks a key of `then`, or has another value. It may have more keys, and rows for more metrics."""
    if isinstance(then, dict) and isinstance(now, dict):
        found = [f"{path}/{key} is gone" for key in then if key not in now]
        fixed = [key for key in then if key in now and not CORRECTABLE.fullmatch(key)]
        return found + [line for key in fixed for line in differences(now[key], then[key], f"{path}/{key}")]
    if isinstance(then, list) and isinstance(now, list):
        for key in ("metric", "name"):
            if len(now) > len(then) > 0 and isinstance(then[0], dict) and key in then[0]:
                now = [row for row in now if row.get(key) in {old[key] for old in then}]
        if len(now) != len(then):
            return [f"{path} has {len(now)} items, and had {len(then)}"]
        return [
            line for n, pair in enumerate(zip(now, then, strict=True)) for line in differences(*pair, f"{path}/{n}")
        ]
    numbers = isinstance(now, int | float) and isinstance(then, int | float)
    same = math.isclose(now, then, rel_tol=0, abs_tol=1e-6) if numbers else now == then
    return [] if same else [f"{path} is {now!r:.80}, and was {then!r:.80}"]


def each(part, name=str):
    """A test for each fixture and each thing in that part of its snapshot."""
    found = [(fixture, key) for fixture, snapshot in SNAPSHOTS.items() for key in snapshot[part]]
    return pytest.mark.parametrize(("fixture", "key"), found, ids=[f"{own} {name(key)}" for own, key in found])


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released").resolve()
    for name, path in FIXTURES.items():
        shutil.unpack_archive(path, folder / name)
    return folder


@pytest.fixture
def snapshot(unpacked, fixture):
    """What the fixture's release answered. The test runs inside its workspace, and must not change it."""
    with make.inside(unpacked / fixture):
        yield SNAPSHOTS[fixture]


@each("reading")
def test_a_question_gets_the_released_answer(snapshot, fixture, key):
    now, then = asking.ask(key), snapshot["reading"][key]
    if fixture == "format-1" and key.startswith("taxonlens compare classifier crops") and key.endswith("json"):
        # Release 1 printed a confidence of 0.5, which it never applied to a classifier.
        then = then | {"answer": then["answer"] | {"confs": {"iid_test": {"a": 0, "b": 0}}}}
    if "guarantee" in key:
        assert now["answer"].keys() >= then["answer"].keys()
    else:
        assert differences(now, then)[:20] == []


@each("changing")
def test_a_change_has_the_released_effect(snapshot, key, tmp_path):
    steps, then = snapshot["changing"][key]
    assert differences(make.after(steps, tmp_path.resolve() / "copy"), then)[:20] == []


@each("parameters")
def test_a_method_takes_its_released_arguments(snapshot, key):
    now, then = asking.parameters(key), snapshot["parameters"][key]
    assert now["in order"][: len(then["in order"])] == then["in order"]
    assert set(now["by name"]) >= set(then["by name"]) and set(now["needed"]) <= set(then["needed"])


@each("flags")
def test_a_command_takes_its_released_flags(snapshot, key):
    flags = snapshot["flags"][key]
    # An unknown flag is refused before --help is acted on.
    said = asking.command(" ".join([key, "--help", *(f"{flag} 1" if value else flag for flag, value in flags.items())]))
    choices = {choice for value in flags.values() if "|" in value for choice in value.split("|")}
    assert choices <= set(re.findall(r"[\w-]+", said))


@each("links", lambda link: f"/{link['path']} {' '.join(link['query'].values())}")
def test_a_link_opens_its_page_on_its_run(snapshot, harness, key):
    assert asking.lacking(asking.open_link(key["path"], key["query"]), key["chosen"], key["shown"]) == []


def test_the_comparison_allows_additions_and_corrections_and_nothing_else():
    then = [{"metric": "ap", "value": 0.5, "ap_low": 0.4, "tie_low": 0.1}]
    assert differences([{"metric": "new"}, then[0] | {"ap_low": None, "more": 1}], then) == []
    for change in ({"value": 0.51}, {"value": None}, {"tie_low": 0.2}):
        assert differences([then[0] | change], then)
    assert differences([{"metric": "ap", "value": 0.5, "tie_low": 0.1}], then) == ["/0/ap_low is gone"]
    assert differences(then * 2, then) and differences([], then)
