"""Files of answers, from reading to the stored run and the command's output."""

import json
import os
import subprocess
import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

from core import Run
from core.benchmarks.beans_zero.components import BENCHMARK_TASKS
from core.cli.audio import app
from core.errors import InputError
from core.operations.audio.answers import score_audio
from tests.audio.reading import (
    audio_clips,
    audio_metrics,
    audio_reference,
    clip_sound,
    compare_audio,
    find_clips,
    top_labels,
)

ROWS = [
    ("cbi", " Wren\n", "Wren"),
    ("cbi", " Wren", "Réel, Rail"),
    ("cbi", "NA", "NA"),
    ("hiceas", "None", "None"),
    ("hiceas", "", "Minke whale"),
    ("hiceas", 'Minke "whale"', "Minke whale"),
]
FRAME = pd.DataFrame(ROWS, columns=["dataset_name", "prediction", "label"])


def read(path):
    return pd.read_json(path, lines=True, dtype=False)


@pytest.mark.parametrize(("suffix", "seed"), [("jsonl", "0"), ("csv", "1"), ("parquet", "12345")])
def test_the_official_scorers_results(test_data, tmp_path, suffix, seed):
    case = test_data / "beans-zero-case"
    expected, path = json.loads((case / "expected.json").read_text()), case / "predictions.jsonl"
    if suffix != "jsonl":
        getattr(read(path), f"to_{suffix}")(path := tmp_path / f"answers.{suffix}", index=False)
    command = [sys.executable, "-m", "core.cli", "audio", "score", path, "--format", "reference"]
    done = subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": seed}, capture_output=True, check=True)
    scores = json.loads(done.stdout)
    assert scores.keys() == expected["metrics"].keys()
    for component, official in expected["metrics"].items():
        if "mAP" in official:
            official["mAP"] = expected["depends_on_tie_order"][component]["sklearn_tie_grouped"]
        assert scores[component] == pytest.approx(official, abs=1e-9, rel=0)


@pytest.mark.parametrize(
    "write",
    [
        lambda path: FRAME.to_csv(path),
        lambda path: FRAME.rename(columns=str.title).to_csv(path, sep=";", index=False, encoding="cp1252"),
        lambda path: FRAME.to_csv(path, sep="\t", index=False, encoding="utf-16", lineterminator="\r\n"),
        lambda path: FRAME.to_json(path, orient="records", indent=2),
        lambda path: FRAME.to_json(path, orient="records", lines=True),
        lambda path: FRAME.assign(number=1).to_json(path, orient="records", lines=True),
        lambda path: path.write_text(FRAME.to_json(orient="records", lines=True, force_ascii=False), "cp1252"),
        lambda path: FRAME.astype({"label": "category"}).to_parquet(path),
    ],
)
def test_every_format_keeps_each_cell_as_written(store, tmp_path, write):
    write(tmp_path / "answers")
    clips = audio_clips(score_audio(store, tmp_path / "answers"))
    assert list(clips[["component", "answer", "gold"]].itertuples(index=False)) == ROWS
    assert clips["distance"].tolist() == [2, 1, 0, 0, 4, 2]
    assert clips["none_cell"].tolist() == [False, False, True, True, True, False]


def test_all_22_components_are_scored(store, answers_file):
    rows = [(name, text, text) for name in BENCHMARK_TASKS for text in ("one wren sings here", "a frog calls twice")]
    table = audio_metrics(score_audio(store, answers_file(rows)), intervals=False)
    assert table["component"].tolist() == list(BENCHMARK_TASKS)
    assert table["score"].tolist() == pytest.approx([1] * 22)


def test_naturelm_audios_own_file_imports_and_links_to_its_sound(store, answers_file, shards):
    row = {"prediction": "#0.00s - 10.00s#: Minke whale\n", "label": "Minke whale", "dataset_name": "hiceas"}
    path = answers_file([row | {"id": "hiceas-low-11025", "task": "classification"}, row | {"id": "elsewhere"}])
    run = score_audio(store, path, clips=shards)
    assert audio_metrics(run).iloc[0][["metric", "score", "cleaned"]].tolist() == ["f1", 0, 1]
    assert clip_sound(run, 0).rate == 11025
    assert audio_clips(run)["prompt"][0] == "What is in this hiceas clip?"
    assert "'elsewhere'" in run.meta["notes"][0] and "time prefix" in run.meta["notes"][-1]


def test_an_unknown_component_is_named_then_scored_once_its_task_is_given(store, answers_file):
    path = answers_file([("cbi", "a", "a"), ("frogs", "Toad", "Toad, Frog"), ("frogs", "Toad", "Toad")])
    run = score_audio(store, path)
    assert list(audio_reference(run)) == ["cbi"] and "--task frogs=" in run.meta["notes"][0]
    assert Run(run).within(split="frogs").metrics().records()[0]["quirks"]["unknown_component"] == 2
    for tasks in ({"frogs": "detection"}, "Detection"):
        assert audio_reference(score_audio(store, path, tasks=tasks))["frogs"]["F1"] == 0.5
    assert [run.name for run in store.runs()] == ["answers", "answers-2"]


def test_lists_numbers_nulls_and_scores_as_predictions(store, answers_file):
    rows = [("dcase", ["Wren", "Rail"], "Wren"), ("dcase", {"Wren": 0.2, "Rail": 0.5, "Owl": 0}, "Rail")]
    rows += [("dcase", None, None), ("zf-indiv", 2, 2.0), ("zf-indiv", {"2": 0.1, "3": 0.4}, 3)]
    run = score_audio(store, answers_file(rows))
    assert audio_clips(run)["answer"].tolist() == ["Wren, Rail", "Rail", "", "2", "3"]
    assert audio_clips(run)["outcome"].tolist() == ["false alarm", "right", "right", "right", "right"]
    assert top_labels(run, 1) == ["Rail", "Wren"]
    assert "'Owl'" in " ".join(run.meta["notes"])


@pytest.mark.parametrize("twin", ["barn owl", "Barn Owl.", "Barn_Owl", "Ｂarn Owl"])
def test_gold_labels_spelt_two_ways_stay_two_with_a_warning(store, answers_file, twin):
    run = score_audio(store, answers_file([("cbi", gold, gold) for gold in ("Barn Owl", twin, "Wren")]))
    assert audio_metrics(run, intervals=False)["labels"][0] == 3
    assert repr(twin) in run.meta["notes"][0] and "Wren" not in run.meta["notes"][0]


GOOD = '{"dataset_name": "cbi", "prediction": "a", "label": "a"}\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("[]", "holds no answers"),
        ("dataset_name,prediction,label\n", "holds no answers"),
        ("file,prediction,label\n", "holds no answers"),
        ("dataset_name,label\ncbi,a\n", "no column 'prediction'"),
        (GOOD + GOOD[:20], "line 2.*not valid JSON"),
        ("# a comment\n" + GOOD, "line 1.*not valid JSON"),
        (GOOD + "3", "line 2: expected an object"),
        (GOOD + '{"dataset_name": "hiceas", "prediction": "a"}', 'line 2: "label" is missing'),
        (GOOD + GOOD.replace('"cbi"', "null"), "line 2: dataset_name is empty"),
        (GOOD + GOOD.replace('"a"}', '" "}'), "line 2: the label is empty"),
        (GOOD.replace('"a",', '{"a": NaN},'), "line 1: the scores are"),
        (GOOD.replace('"a",', "[1],"), "line 1: expected text"),
        (GOOD.replace("cbi", "frogs"), "Nothing can be scored.*--task frogs="),
        ("PAR1 cut short", "cannot be read as Parquet"),
    ],
)
def test_bad_files_are_refused_by_place(store, tmp_path, text, message):
    (tmp_path / "bad").write_text(text)
    with pytest.raises(InputError, match=message):
        score_audio(store, tmp_path / "bad")
    assert store.runs() == []


def test_comparison_pairs_clips_by_id(store, answers_file):
    def run(name, numbers, right):
        rows = [
            {"id": n, "dataset_name": "cbi", "label": "ab"[n % 2], "prediction": "ab"[(n + (not right(n))) % 2]}
            for n in numbers
        ]
        return score_audio(store, answers_file(rows, name))

    a, b = run("a", range(210), lambda n: n < 100), run("b", range(199, -1, -1), lambda n: n < 112)
    row = compare_audio(a, b).iloc[0]
    assert row[["clips", "unshared", "only_a_right", "only_b_right", "clear"]].tolist() == [200, 10, 0, 12, True]
    assert row[["a", "b", "difference"]].tolist() == pytest.approx([0.5, 0.56, 0.06])
    # The runs' own intervals overlap; only pairing shows the difference. Both are near the normal approximation.
    assert row["a_high"] - row["a_low"] == pytest.approx(2 * 1.96 * (0.25 / 200) ** 0.5, rel=0.15)
    assert row["difference_high"] - row["difference_low"] == pytest.approx(3.92 * (0.06 * 0.94 / 200) ** 0.5, rel=0.25)
    few = run("few", range(50), lambda n: n < 25)
    verdicts = [compare_audio(first, b).loc[0, ["verdict", "few_clips"]].tolist() for first in (a, few)]
    assert verdicts == [["B is better", False], ["B is better", True]]


def test_a_perfect_score_has_the_binomial_bound_for_the_clips_that_hold_a_label(store, answers_file):
    golds = [("cbi", "a"), ("cbi", "b")] * 20 + [("hiceas", "Minke whale")] * 10 + [("hiceas", "None")] * 90
    run = score_audio(store, answers_file([(component, gold, gold) for component, gold in golds]))
    expected = pytest.approx([0.9119, 0.6915], abs=1e-4)
    assert audio_metrics(run)["score_low"].tolist() == compare_audio(run, run)["a_low"].tolist() == expected


def test_runs_on_other_clips_are_not_compared(store, answers_file):
    a, b = (score_audio(store, answers_file(rows, name)) for name, rows in (("a", ROWS), ("b", ROWS[::-1])))
    with pytest.raises(InputError, match="cannot be paired"):
        compare_audio(a, b)
    with pytest.raises(InputError, match="share no clip"):
        compare_audio(a, score_audio(store, answers_file([("esc50", "a", "a")])))


def test_queries_by_label(store, answers_file):
    odd = "x'; DROP TABLE clips; {run}"
    run = score_audio(store, answers_file([("dcase", *pair) for pair in [(odd, odd), (odd, "Wren"), ("None", "Wren")]]))
    table = Run(run).metrics(by="taxon").to_pandas().set_index("taxon")
    assert table.loc["Wren", ["labelled", "right"]].tolist() == [2, 0] and pd.isna(table["precision"]["Wren"])
    pairs = Run(run)._task.confusions(Run(run)._scope, 0).counts(1).to_numpy().tolist()
    assert pairs == [[("Wren",), (), 1], [("Wren",), (odd,), 1], [(odd,), (odd,), 1]]
    assert find_clips(run, "dcase", missed="Wren", search="drop") == [1]
    assert find_clips(run, "dcase", label=odd) == [0, 1]
    assert find_clips(run, "dcase", false_alarm=odd) == [1]


def test_the_command_prints_scores_and_cautions(answers_file):
    rows = [*ROWS, ("esc50", "dog", "dog"), ("unseen-genus-sci", "a", "a"), ("captioning", "a", "a"), ("own", "a", "a")]
    done = CliRunner().invoke(app, ["score", str(answers_file(rows)), "--name", "mine"])
    assert done.exit_code == 0
    assert next(line for line in done.stdout.splitlines() if line.startswith("cbi")).split()[1:3] == [
        "Accuracy",
        "0.667",
    ]
    assert "It needs SPICE" in done.stdout and "not scored" in done.stdout
    for caution in ("cannot be compared", "unkind to general sounds", "BirdNET and Perch", "groups tied scores"):
        assert caution in done.stderr


def test_an_id_does_not_link_to_another_components_sound(store, answers_file, tones):
    row = {"prediction": "low", "label": "low", "id": "low0.wav"}
    path = answers_file([row | {"dataset_name": "tones"}, row | {"dataset_name": "cbi"}])
    run = score_audio(store, path, tasks="classification", clips=tones)
    assert audio_clips(run)["file"].notna().tolist() == [True, False]
