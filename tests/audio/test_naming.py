"""Lists of labels and scores are taken as written; only free text and the benchmark use the edit distance."""

import json

import pandas as pd
import pytest
from typer.testing import CliRunner

from core import cli
from core.cli.audio import app
from core.errors import InputError
from core.operations.audio.answers import score_audio
from core.operations.audio.running import run_audio
from tests.audio.reading import (
    audio_clips,
    audio_metrics,
    sweeps,
)

LOOKALIKES = [("Rock Wren", "Rock Dove"), ("Gray Jay", "Green Jay"), ("Rook", "None")]


def rows(answer, component="wood", task="detection", pairs=LOOKALIKES):
    return [{"component": component, "task": task, "label": gold, **answer(said)} for said, gold in pairs]


def figures(run):
    return audio_metrics(run, intervals=False).iloc[0]


@pytest.mark.parametrize(
    "answer",
    [
        lambda name: {"prediction": [name]},
        lambda name: {"prediction": {name: 0.8}},
        lambda name: {"prediction": name, "scores": {name: 0.8}},
        lambda name: {"prediction": f"['{name}']"},
    ],
)
def test_a_lookalike_species_is_wrong(store, answers_file, answer):
    run = score_audio(store, answers_file(rows(answer)))
    assert figures(run)[["score", "cleaned", "labels"]].tolist() == [0, 0, 2]
    assert figures(run)["map"] == pytest.approx(1 / 3)
    assert audio_clips(run)["outcome"].tolist() == ["wrong", "wrong", "false alarm"]
    assert "'Gray Jay', 'Rock Wren', 'Rook'" in " ".join(run.meta["notes"])
    assert set(sweeps(run, "wood")["cut_off"]["false_alarms"]) == {3}


def test_only_case_and_spacing_are_forgiven_in_classification(store, answers_file):
    pairs = [("ｒock_dove", "Rock Dove"), ("Rock Wren", "Rock Dove"), ("None", "Rook")]
    run = score_audio(store, answers_file(rows(lambda name: {"prediction": [name]}, "w", "classification", pairs)))
    assert audio_clips(run)["mapped"].fillna("-").tolist() == ["Rock Dove", "Rock Wren", "-"]
    assert figures(run)[["score", "chance"]].tolist() == pytest.approx([1 / 3, 1 / 2])


def test_the_benchmark_keeps_its_rule(store, answers_file):
    path = answers_file(rows(lambda name: {"prediction": [name]}, "enabirds"))
    assert figures(score_audio(store, path, match="exact"))["score"] == 1


def test_free_text_is_mapped_with_a_note_whose_option_works(store, answers_file):
    path = answers_file(rows(lambda name: {"prediction": name}))
    run = score_audio(store, path)
    assert figures(run)["score"] == 1 and "--match exact" in " ".join(run.meta["notes"])
    assert CliRunner().invoke(app, ["score", str(path), "--match", "exact"]).exit_code == 0
    assert figures(store.run("answers-2"))["score"] == 0
    with pytest.raises(InputError, match="exact, nearest"):
        score_audio(store, path, match="close")


@pytest.mark.parametrize(("said", "right"), [(["lowe"], 0), ({"lowe": 0.9}, 0), ("lowe", 4)])
def test_a_function_that_lists_or_scores_names_is_taken_at_its_word(store, tones, said, right):
    run = run_audio(store, tones, lambda samples, rate, prompt: said, name="r")
    assert (audio_clips(run)["outcome"] == "right").sum() == right


def test_names_and_prose_in_one_component(store, answers_file):
    path = answers_file([("w", ["Rock Wren"], "Rock Dove"), ("w", "Rock Wren", "Rock Dove")])
    outcomes = audio_clips(score_audio(store, path, tasks="detection"))["outcome"]
    assert outcomes.equals(pd.Series(["wrong", "right"], dtype=outcomes.dtype))


def test_a_species_that_never_occurs_alone_can_be_named_in_plain_text(store, answers_file):
    pairs = [("owl", "owl, wren"), ("wren", "wren"), ("None", "None")]
    run = score_audio(store, answers_file(rows(lambda name: {"prediction": name}, pairs=pairs)))
    # The owl is always right. The wren is found in one clip of two, with no false alarm.
    assert figures(run)["score"] == pytest.approx((1 + 2 / 3) / 2)
    assert audio_clips(run)["mapped"].tolist() == ["owl", "wren", "None"]


@pytest.mark.parametrize(("component", "answer"), [("yard", "Owl"), ("yard", "BARN OWL"), ("dcase", "Owl")])
def test_the_benchmarks_words_are_kept_for_the_benchmark(workspace, tmp_path, component, answer):
    rows = {"label": ["Barn owl", "Wren", "None", "Wren"], "prediction": [answer, "Wren", "Wren", "None"]}
    pd.DataFrame(rows).assign(dataset_name=component, task="detection").to_csv(tmp_path / "own.csv", index=False)
    commands = (["audio", "score", str(tmp_path / "own.csv"), "--name", "r"], ["report", "r", str(tmp_path / "r.html")])
    said = "".join(CliRunner().invoke(cli.app, words, catch_exceptions=False).output for words in commands).lower()
    said += (tmp_path / "r.html").read_text().lower()
    assert ("official" in said) == ("benchmark's" in said.replace("&#39;", "'")) == (component == "dcase")
    assert ("cleaned score" in said) == (component == "dcase" or answer.isupper())
    keys = json.loads(CliRunner().invoke(cli.app, ["metrics", "r", "--format", "json"]).stdout)[component]
    assert {"score", "cleaned"} <= keys.keys()
