"""What a preview shows is what is then stored, and what it doubts has a control."""

import json
import tempfile

import numpy as np
import pytest
from scipy.io import wavfile

from core import InputError, TaxonlensError
from core.handles import intake
from core.handles.intake import ANSWERS, LABELS, PREDICTIONS, Doubt, Upload
from tests.formats import files
from tests.formats.files import FILES, NAMES, coco, write

BIRDS = "id,component,answer,label\n" + "".join(
    f"{n},pond,{said},{gold}\n"
    for n, (said, gold) in enumerate([("Barn Owl", "Barn Owl"), ("Barred Owl", "Barn Owl"), ("Wren", "Wren")])
)
TASKS = {"tasks": {"pond": "classification"}}


def doubts(notes):
    return {name: values for note in notes if isinstance(note, Doubt) for name, values in note.options.items()}


def test_the_preview_draws_the_files_own_boxes_and_stores_what_the_command_would(workspace, tmp_path):
    photos, labels = files.photos(tmp_path / "photos"), write(tmp_path / "meadow.json", truth := coco())
    preview = intake.preview(workspace, labels, LABELS, None, {"images": photos})
    assert preview.counts == {"Photos": "5", "Labels": "12", "Taxa": "3"}
    for card in (*preview.cards(), *preview.cards(1), *preview.cards(5)):
        own = [x for x in truth["annotations"] if FILES[x["image_id"]] == card.caption]
        assert [(x["xywh"], x["name"]) for x in card.marks] == [(x["bbox"], NAMES[x["category_id"] - 1]) for x in own]
        assert card.jpeg
    assert workspace.datasets().empty and preview.names()[0] == "meadow"
    for _ in range(2):
        preview.keep("meadow")
    assert workspace.open_dataset("meadow").notes == workspace.add_dataset("same", labels, images=photos)
    assert preview.names()[0] == "meadow-2"


def test_labels_are_counted_as_they_are_scored(workspace, tmp_path):
    truth = coco()
    truth["annotations"][0]["iscrowd"] = 1
    preview = intake.preview(workspace, write(tmp_path / "a.json", truth), LABELS, None, {})
    preview.keep("d")
    assert preview.counts["Labels"] == "11" and workspace.datasets()["specimens"].tolist() == [11]
    found = files.megadetector()
    found["images"] = [own for own in found["images"] if own["file"] == FILES[2]]
    run = intake.preview(workspace, write(tmp_path / "b.json", found), PREDICTIONS, "d", {"omitted": "not-reached"})
    assert run.breakdown["Labels"].sum() == sum(own["image_id"] == 2 for own in truth["annotations"])


@pytest.mark.parametrize("changed", ["voc/plate_1.xml", "voc/new.xml", "sites.csv"])
def test_a_file_that_changed_since_its_preview_is_not_stored(workspace, tmp_path, changed):
    folder = files.voc_files(tmp_path / "study/voc")
    sites = write(tmp_path / "study/sites.csv", "file,site\n" + "".join(f"{own},A\n" for own in FILES.values()))
    preview = intake.preview(workspace, folder, LABELS, None, {"metadata": sites})
    with (tmp_path / "study" / changed).open("a") as file:
        file.write("\n")
    with pytest.raises(InputError, match=f"{changed.split('/')[0]} has changed since it was read"):
        preview.keep("d")
    assert workspace.datasets().empty


def test_a_workspace_inside_the_chosen_folder_is_no_change_to_it(workspace):
    write(workspace.folder.parent / "labels.json", coco())
    preview = intake.preview(workspace, workspace.folder.parent, LABELS, None, {})
    for name in ("a", "b"):
        preview.keep(name)
    assert preview.kept_as() == "b"


def test_other_answers_under_the_same_name_are_not_taken_for_a_double_click(workspace, tmp_path):
    preview = intake.preview(workspace, write(tmp_path / "a.json", coco()), LABELS, None, {})
    preview.keep("d")
    with pytest.raises(TaxonlensError, match="already exists"):
        preview.keep("d", max_detections=2)


def test_the_gap_between_sequences_is_a_doubt(workspace, tmp_path):
    rows = "".join(f"{n}.jpg,fox,A,2024-03-01 05:{minute}:00\n" for n, minute in enumerate([10, 11, 30]))
    labels = write(tmp_path / "a.csv", f"file,species,site,time\n{rows}")
    for options, count in (({}, "2 sequences"), ({"sequence_gap": 1800.0}, "1 sequence")):
        (note,) = (own for own in intake.preview(workspace, labels, LABELS, None, options).notes if "joins" in own)
        assert note.options == {"sequence_gap": ()} and note.finding.endswith(f"which gives {count}.")


def test_answers_for_clips_are_asked_about_and_stored_as_the_command_would(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(scratch := tmp_path / "scratch"))
    scratch.mkdir()
    upload = Upload("pond.csv", BIRDS.encode())
    with pytest.raises(InputError) as refusal:
        intake.preview(workspace, upload, ANSWERS, None, {})
    assert doubts(refusal.value.args) == {"tasks": ("pond",)}
    nearest = intake.preview(workspace, upload, ANSWERS, None, TASKS)
    assert doubts(nearest.notes) == {"match": ("exact", "nearest"), "clips": ()}
    exact = intake.preview(workspace, upload, ANSWERS, None, TASKS | {"match": "exact"})
    assert exact.counts == {"Clips": "3"} and workspace.runs().empty
    assert [own.examples["Scored as"].iat[-1] for own in (nearest, exact)] == ["Barn Owl", "Barred Owl"]
    exact.keep(*exact.names())
    workspace.score_audio(write(tmp_path / "pond.csv", BIRDS), name="same", match="exact", **TASKS)
    assert workspace.metrics("pond").equals(workspace.metrics("same"))
    assert workspace.metrics("pond")["score"].iat[0] == pytest.approx(2 / 3)
    meta = workspace._store.run("pond").meta
    assert meta["provenance"]["file"] == "an upload of pond.csv"
    assert str(scratch) not in json.dumps(meta) and not any(scratch.iterdir())


def test_answers_are_shown_on_the_sound_of_their_own_clips(workspace, tmp_path):
    for n in range(3):
        wavfile.write(tmp_path / f"{n}.wav", 16000, (9000 * np.sin(np.arange(8000) * (n + 1) / 2)).astype(np.int16))
    clips = write(tmp_path / "clips.csv", "id,path,label\n2,2.wav,Wren\n1,1.wav,Barn Owl\n")
    preview = intake.preview(workspace, write(tmp_path / "a.csv", BIRDS), ANSWERS, None, TASKS | {"clips": clips})
    assert [(own.caption, own.labelled, own.said) for own in preview.cards()] == [
        ("pond: 1", ["Barn Owl"], ["Barred Owl"]),
        ("pond: 2", ["Wren"], ["Wren"]),
    ]
    assert len({own.jpeg for own in preview.cards()}) == 2 and "clips" not in doubts(preview.notes)


def test_a_table_of_sound_files_is_no_dataset_of_photos_and_with_answers_is_a_run(workspace, tmp_path):
    wavfile.write(tmp_path / "a.wav", 16000, (9000 * np.sin(np.arange(8000))).astype(np.int16))
    for role, table in ((LABELS, "file,label\na.wav,Wren\n"), (PREDICTIONS, "file,label,score\na.wav,Wren,0.9\n")):
        with pytest.raises(InputError, match=r"names sound files.*the columns file, label and prediction"):
            intake.preview(workspace, write(tmp_path / "a.csv", table), role, None, {})
    assert "not used: 'a.csv'" in " ".join(intake.preview(workspace, tmp_path, intake.UNLABELLED, None, {}).notes)
    path = write(tmp_path / "a.csv", "file,label,prediction\na.wav,Wren,Rail\ngone.wav,Rail,Rail\n")
    assert intake.Chosen.of(path).role() == ANSWERS
    preview = intake.preview(workspace, path, ANSWERS, None, {"tasks": {"clips": "classification"}})
    assert [(own.caption, own.labelled, own.said) for own in preview.cards()] == [("clips: a.wav", ["Wren"], ["Rail"])]
    preview.keep("", "r")
    assert workspace.metrics("r")["score"].tolist() == [0.5]
    with pytest.raises(InputError, match="no column 'dataset_name'"):
        workspace.score_audio(write(path, "label,prediction\nWren,Rail\n"))
