"""The guides' commands run, and print what the guides show. `python -m scripts.refresh_guides` rewrites that."""

import re
from importlib.util import find_spec
from pathlib import Path

import pytest

from core import InputError, Workspace
from core.formats.drawn import NOTICE
from core.handles import sample
from core.operations import examples
from scripts import guides
from tests import hub


def stand_in_hub(monkeypatch):
    """It passes off the guide's drawn benchmark as the real one, and refuses any other host."""
    paths = {own.relative_to("benchmark").as_posix(): own for own in Path("benchmark").rglob("*.*")}
    files = {name: own.read_bytes().replace(b'"drawn": true', b'"drawn": false') for name, own in paths.items()}
    return hub.serving(files, monkeypatch)


@pytest.mark.parametrize("guide", guides.GUIDES, ids=lambda guide: guide.stem)
def test_a_guide_can_be_followed(guide, tmp_path, monkeypatch):
    text = guide.read_text(encoding="utf-8")
    blocks = guides.blocks(text)
    assert len(blocks) == text.count("```sh") and sum(own.shown is not None for own in blocks) == text.count("```text")
    assert guides.PICTURE.search(text) and re.findall(r"^## (.*)", text, re.MULTILINE)[-1] == "The answer"
    assert guides.unsupported(text) == []
    monkeypatch.chdir(tmp_path)
    for block in blocks:
        if block.mark != "stand-in" and (block.mark != "needs" or find_spec("torch")):
            printed = guides.run(block)
            if block.shown is not None and not guides.agree(block.shown, printed):
                assert printed == block.shown, block.commands
    workspace = Workspace(tmp_path / "home")
    for run in map(workspace.open_run, workspace.runs()["run"]):
        assert re.search("drawn data|synthesised", " ".join(run.cautions)), run.name
    if on_stand_ins := [block for block in blocks if block.mark == "stand-in"]:
        with stand_in_hub(monkeypatch):
            assert all(guides.run(block).strip() for block in on_stand_ins)


def test_there_is_a_guide_for_each_example():
    assert {guide.stem for guide in guides.GUIDES} == set(examples._WRITERS)


def test_shown_output_may_differ_by_noise_alone():
    shown = "Recall  0.799 [0.677, 0.868]\n------  ---\nFound  1,115 at site-01"
    assert guides.agree(shown, "Recall 0.806 [0.68, 0.87]\n--- ----\nFound 1,116 at site-01")
    for old, new in (("0.799", "0.749"), ("1,115", "1,215"), ("Found", "Missed"), ("-01", "-02"), ("0.677", "-0.677")):
        assert not guides.agree(shown, shown.replace(old, new)), new
    guide = f"```text\n{shown}\n```\n\n## The answer\n\nIt finds 80% (68% to 89%), or 1,115 and not 12."
    assert guides.unsupported(guide) == ["89%", "12"]


def test_an_example_is_written_whole_or_not_at_all_and_over_nothing(tmp_path):
    def stop(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sample.write_example("classifier", tmp_path / "new", stop)
    with pytest.raises(InputError, match="insect-traps, camera-traps"):
        sample.write_example("moths", tmp_path / "new", stop)
    assert list(tmp_path.iterdir()) == []
    (tmp_path / "killed" / ".drawing-left").mkdir(parents=True)
    with pytest.raises(KeyboardInterrupt):
        sample.write_example("classifier", tmp_path / "killed", stop)
    assert list((tmp_path / "killed").iterdir()) == []
    (tmp_path / "mine.jpg").touch()
    with pytest.raises(InputError, match="Name another folder"):
        sample.write_example("classifier", tmp_path, stop)
    assert not (tmp_path / NOTICE).exists()
