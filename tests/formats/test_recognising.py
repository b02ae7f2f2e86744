"""What a chosen file or folder is taken for, and what its preview shows."""

import gzip
import pickle
from pathlib import Path

import pytest

from core import InputError
from core.formats import looking_around
from core.formats.doubts import Doubt
from core.formats.glancing import Glance, stems_in
from core.handles.intake import ANSWERS, LABELS, PREDICTIONS, UNLABELLED, Chosen, pasted_path, predictions_near
from tests.formats import files
from tests.formats.files import FILES, coco, results, write
from tests.formats.sound_files import OWL, birdnet, raven

SCORED = coco()
SCORED["annotations"] = [own | {"score": 0.5} for own in SCORED["annotations"]]


@pytest.mark.parametrize(
    ("name", "content", "role"),
    [
        ("a.json", coco(), LABELS),
        ("a.json", SCORED, PREDICTIONS),
        ("a.json", results(), PREDICTIONS),
        ("a.json", files.megadetector(), PREDICTIONS),
        ("a.csv", "file,species,site\na.jpg,fox,A\n", LABELS),
        ("a.csv", "file,label,x,y,w,h\na.jpg,fox,0.1,0.2,0.3,0.4\n", LABELS),
        ("a.csv", "file;label;confidence\na.jpg;fox;0,9\n", PREDICTIONS),
        ("a.csv", "file,fox,deer\na.jpg,0.9,0.1\n", PREDICTIONS),
        ("a.csv", "file\na.jpg\n", UNLABELLED),
        ("a.jsonl", '{"dataset_name": "pond", "prediction": "Rail", "label": "Wren"}\n', ANSWERS),
        ("a.json", [{"component": "pond", "answer": {"Rail": 0.9}, "gold": "Wren"}], ANSWERS),
        ("a.csv", "id,Component,Answer,Label\na.wav,pond,Rail,Wren\n", ANSWERS),
        ("a.csv", "file,dataset_name,prediction,label\na.jpg,pond,fox,deer\n", PREDICTIONS),
        ("set/a.txt", "0 0.5 0.5 0.1 0.1\n", LABELS),
        ("set/a.txt", "0 0.5 0.5 0.1 0.1 0.9\n", PREDICTIONS),
        ("a.Table.1.selections.txt", raven((1, 2, OWL[1])), LABELS),
        ("a.csv.gz", gzip.compress(birdnet("csv", [("pond.wav", 0, 3, OWL, 0.9)]).encode()), PREDICTIONS),
    ],
    ids=lambda own: own if isinstance(own, str) and len(own) < 30 else "",
)
def test_a_file_and_its_folder_are_recognised(tmp_path, name, content, role):
    path = write(tmp_path / "study" / name, content)
    assert Chosen.of(path).role() == role
    assert role == UNLABELLED or Chosen.of(tmp_path / "study").role() == role


@pytest.mark.parametrize(("folders", "role"), [(["fox", "deer"], LABELS), (["CAM1", "CAM2"], UNLABELLED)])
def test_photos_in_folders_are_taken_for_taxa_unless_the_folders_are_numbered(tmp_path, folders, role):
    for name in folders:
        files.photos(tmp_path / "all" / name)
    chosen = Chosen.of(tmp_path / "all")
    assert (chosen.role(), chosen.sorted_into) == (role, sorted(folders))
    assert Chosen.of(tmp_path / "all" / folders[0] / FILES[1]).role() == UNLABELLED


def test_predictions_go_to_the_dataset_whose_photos_they_name(workspace, tmp_path):
    workspace.add_dataset("theirs", write(tmp_path / "a.json", coco()))
    workspace.add_dataset("newer", write(tmp_path / "b.json", coco(files={n: f"other_{n}.jpg" for n in FILES})))

    def dataset(found):
        return Chosen.of(write(tmp_path / "found.json", found)).dataset(workspace)

    assert dataset(results(image=FILES.get)) == "theirs"
    assert dataset(results()) == "newer"
    assert dataset(results(image=lambda key: f"unknown_{key}.jpg")) is None
    assert dataset(SCORED | {"images": coco(files={key: f"unknown_{key}.jpg" for key in FILES})["images"]}) is None


def test_after_a_studys_labels_its_folder_means_its_output_and_ids_are_offered_only_from_beside(workspace, tmp_path):
    workspace.add_dataset("d", write(tmp_path / "a/b/c/study/truth.json", coco()))
    write(tmp_path / "a/b/c/other/found.json", results())
    assert predictions_near(workspace, "d") == []
    found = write(tmp_path / "a/b/c/study/found.json", results())
    assert predictions_near(workspace, "d") == [found]
    chosen = Chosen.of(found.parent)
    assert (chosen.role(), chosen.role(output_wanted=True)) == (LABELS, PREDICTIONS)
    assert chosen.read_for(PREDICTIONS) == found


def test_a_benchmark_and_a_file_for_each_of_its_splits_count_as_one_each(tmp_path):
    study = tmp_path / "a/b/c/study"
    for split in ("iid_test", "inat_test"):
        write(study / f"benchmark/detection/annotations_coco/{split}.json", coco())
        write(study / f"yolo/{split}_predictions.json", results())
    assert Chosen.of(study).read_for(LABELS) == study / "benchmark"
    labels = Glance(study / "benchmark", stems=frozenset({"20230501"}))
    write(study / "birds/20230501.BirdNET.results.csv", birdnet("csv", [("20230501.wav", 0, 3, OWL, 0.9)]))
    assert looking_around.predictions_near(labels, ["iid_test", "inat_test"]) == [study / "yolo"]


def test_labels_are_offered_for_the_photos_that_they_share_and_not_for_their_taxa(tmp_path):
    study = tmp_path / "a/b/c/study"
    found = Chosen.of(write(study / "model/found.csv", "file,label,score\nIMG_0001.jpg,fox,0.91234\n"))
    write(study / "other.csv", "file,label,depth\nIMG_0002.jpg,fox,0.91234\n")
    labels = write(study / "ours.csv", "file,label\nIMG_0001.jpg,deer\n")
    assert found.nearby_labels == [labels]


def test_a_path_that_is_cut_off_names_no_photo():
    assert stems_in("E:/Audio/1.wav,0.5,7\nE:/Audio/2") == {"1"}


def test_a_refusal_carries_its_option_and_choices(workspace, tmp_path):
    workspace.add_dataset("d", write(tmp_path / "a.json", coco()))
    with pytest.raises(InputError, match="Pass --box-format xyxy") as refusal:
        workspace.import_predictions("d", write(tmp_path / "b.json", results(box=files.corners)), name="r")
    doubt = pickle.loads(pickle.dumps(refusal.value)).args[0]
    assert isinstance(doubt, Doubt) and doubt.options == {"box_format": ("xyxy", "xywh")}
    assert doubt.startswith(doubt.finding) and "--" not in doubt.finding


def test_a_pasted_path(tmp_path, monkeypatch):
    (folder := tmp_path / "my traps").mkdir()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    forms = [
        f' "{folder}"\n',
        f"& '{folder}'",
        f"“{folder}”",
        "~/my traps",
        folder.as_uri(),
        str(folder).replace("/", "\\"),
    ]
    if Path("/").is_absolute():
        forms += [str(folder).replace(" ", "\\ "), "\\\\wsl$\\Ubuntu" + forms[-1]]
    assert [pasted_path(own) for own in forms] == [folder] * len(forms)
    with pytest.raises(InputError, match=r"right as far as .*my traps\.$"):
        pasted_path(f"{folder}/a/b.json")
    with pytest.raises(InputError, match="holds much besides"):
        Chosen.of(tmp_path)
