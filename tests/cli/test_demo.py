import contextlib
from pathlib import Path

import numpy as np
import pytest
import typer

from core import InputError, ModelError, WorkspaceError
from core.analysis.survey import calibrating
from core.cli import inference as commands
from core.formats.drawn import is_drawn, mark_drawn
from core.handles import sample
from core.operations import demo
from core.operations import running as inference
from core.sample.species import load_species
from core.sample.splits import benchmark_splits, plan_scenes
from core.stats.design import is_small
from core.store import sample_status
from core.store.catalogue import Store
from core.store.surveys import PURPOSES, survey_file
from tests import cases


def build(workspace, progress=lambda _: contextlib.nullcontext(lambda *_: None), **options):
    notes = []
    demo.build_demo(Store(workspace.folder), progress, notes.append, scale=0.1, **options)
    return " ".join(notes)


def test_without_torch_it_opens_early_stops_resumes_and_says_what_the_extra_would_add(workspace, monkeypatch):
    monkeypatch.setattr(demo, "find_spec", lambda name: None)
    steps, seen = [], []

    @contextlib.contextmanager
    def progress(title):
        steps.append(sample.in_progress(workspace))
        assert steps[-1].title == title
        yield lambda done, total: None

    def stop(*arguments):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), monkeypatch.context() as patch:
        patch.setattr(calibrating, "draw", stop)  # in the third step, whose run is stored by then
        build(workspace, progress, ready=lambda run: seen.append((run, set(workspace.runs()["run"]))))
    assert seen == [(demo.FIRST, {demo.FIRST, "sample-traps-colour"})]
    assert sample.in_progress(workspace) is None and "not finished" in sample.outcome(workspace)

    told = build(workspace, progress, ready=seen.append)
    assert [(own.step, own.steps) for own in steps] == [(n, 8) for n in (1, 2, 3, 3, 4, 5, 6, 7, 8)]
    assert seen[1:] == [demo.FIRST]
    assert "drawn" in told and "Skipped" not in told and ".[models]" in told
    assert sample.outcome(workspace) == "The sample is ready."
    assert workspace.runs("sample")["run"].tolist() == ["sample-contrast", "sample-simple"]
    assert workspace.metrics("sample-contrast").loc["iid_test", "recall"] > 0.5
    assert workspace.metrics("sample-simple").loc["iid_test", "ap50"] > 0.2
    assert "audio" in set(workspace.runs()["kind"])
    survey = survey_file(Store(workspace.folder).run("sample-survey"))
    for book in map(survey.book, PURPOSES):
        assert len(book.draws) == book.checks["action"].nunique() == 1
    assert all(is_drawn(workspace.folder / name) for name in (demo.DATASET, demo.TRAPS, demo.RECORDINGS, demo.CALLS))
    assert build(workspace, progress) == told and len(steps) == 9


def test_a_second_demo_in_one_workspace_is_refused_and_a_killed_one_shows_no_progress(workspace, monkeypatch):
    monkeypatch.setattr(sample_status, "_PATIENCE", 0)
    with sample_status.reporting(workspace.folder) as publish:
        publish(sample_status.Status("Drawing", 1, 8))
        with pytest.raises(WorkspaceError, match="Another command"):
            build(workspace)
        assert sample.in_progress(workspace).title == "Drawing"
    assert sample.in_progress(workspace) is None


def test_at_full_size_two_splits_of_beetles_are_no_small_sample():
    rng = np.random.default_rng(0)
    plans = [(split, plan_scenes(split, 1, rng)) for split in benchmark_splits(load_species())]
    small = {
        split.name: is_small(
            len({own.site.name for own in scenes if own.specimens}),
            sum(len(own.specimens) for own in scenes),
            len(split.species),
        )
        for split, scenes in plans
    }
    assert not small["iid_test"] and not small["semantic_ood"]


@pytest.mark.models
def test_offline_it_skips_the_classifier_and_the_next_try_adds_only_that(workspace, monkeypatch):
    pytest.importorskip("ultralytics")

    def offline(*arguments, **options):
        raise ModelError("The Hub cannot be reached.")

    with monkeypatch.context() as patch:
        patch.setattr(inference, "fit", offline)
        assert "Skipped the classifier and the pipeline. The Hub" in build(workspace)
    first = workspace.runs("sample")
    assert "Skipped" not in build(workspace)
    assert workspace.runs("sample")[:3].equals(first)
    assert workspace.runs("sample")["kind"].tolist() == [
        "class-agnostic detector",
        "detector",
        "detector",
        "classifier",
        "pipeline",
    ]
    assert workspace.metrics("sample-yolo").loc["iid_test", "agnostic_ap50"] > 0.8


def test_it_leaves_a_users_own_sample_alone(workspace, tmp_path):
    workspace.add_dataset("sample", cases.write_json(tmp_path / "t.json", cases.coco([(1, 1, (0, 0, 9, 9))])))
    with pytest.raises(InputError, match="--workspace"):
        build(workspace)


def test_it_writes_nothing_into_a_users_own_folder_of_that_name(workspace):
    (mine := workspace.folder / "sample").mkdir(parents=True)
    (mine / "species_taxonomy.csv").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        build(workspace)
    assert [own.read_text() for own in mine.iterdir()] == ["mine"] and workspace.datasets().empty


def test_a_users_files_are_not_drawn_for_being_named_from_inside_an_example(tmp_path, monkeypatch):
    mark_drawn(tmp_path / "example")
    (tmp_path / "mine").mkdir()
    monkeypatch.chdir(tmp_path / "example")
    assert is_drawn(Path("labelled/data.yaml")) and not is_drawn(Path("../mine"), Path("../labels.csv"))


def test_ctrl_c_during_a_query_is_a_stop_and_no_other_failure_is(capsys):
    with pytest.raises(typer.Exit) as stop, commands.stoppable("Stopped here."):
        raise RuntimeError("Query interrupted")
    assert stop.value.exit_code == 130 and "Stopped here." in capsys.readouterr().err
    with pytest.raises(RuntimeError, match="Something else"), commands.stoppable():
        raise RuntimeError("Something else")
