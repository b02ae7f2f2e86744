"""What BirdNET, Perch and OpenSoundscape write, joined to recordings; and Raven tables written and read back."""

import gzip
from contextlib import nullcontext, suppress

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from core import Workspace
from core.errors import InputError, TaxonlensError
from core.formats import read_predictions, read_truth
from core.formats.recordings import read_checked_detections, recording_ids, windows
from core.handles import intake
from core.handles.intake import PREDICTIONS, Upload
from tests.formats.files import write
from tests.formats.sound_files import OWL, STAMP, WREN, birdnet, forest, heard_in, lines, raven
from tests.formats.test_any_input import with_bytes_changed

NORTH, SOUTH = (f"{site}/{STAMP}.WAV" for site in ("north", "south"))
HEARD = [
    (f"E:/audio/{NORTH}", 0, 3, OWL, 0.9),
    (f"E:/audio/{NORTH}", 9, 12, WREN, 0.2),
    (f"E:/audio/{SOUTH}", 6, 9, WREN, 0.7),
]
OWN = {
    "csv": ".BirdNET.results.csv",
    "kaleidoscope": ".BirdNET.results.kaleidoscope.csv",
    "table": ".BirdNET.selection.table.txt",
    "old table": ".BirdNET.selection.table.txt",
    "audacity": ".BirdNET.results.txt",
}


@pytest.fixture
def truth(tmp_path):
    return read_truth(forest(tmp_path / "forest"))


def assert_as_heard(found, truth):
    assert [(file, s, e, p) for file, s, e, _, p in heard_in(found, truth)] == [
        (path.removeprefix("E:/audio/"), s, e, p) for path, s, e, _, p in HEARD
    ]
    assert found.labels["category_id"][found.heard["label_id"]].tolist() == [0, 1, 1]
    assert found.window == (3, 3) and found.scores["score"].tolist() == [0.9, 0.2, 0.7]


@pytest.mark.parametrize("kind", ["csv", "r", "kaleidoscope", "table"])
@pytest.mark.parametrize("saved", ["plain", "gzip", "windows"])
def test_a_combined_table_says_that_it_found_nothing_elsewhere(read, truth, kind, saved):
    text = birdnet(kind, HEARD)
    data = {"plain": text, "gzip": gzip.compress(text.encode()), "windows": text.replace("/", "\\").encode("utf-16")}
    assert_as_heard(found := read(data[saved], "all.txt"), truth)
    assert found.images["status"].tolist() == ["processed", "processed", "empty"]
    assert read(text, "all.txt", omitted="not-reached").images["status"].iloc[2] == "not_reached"


@pytest.mark.parametrize("kinds", [*([kind] for kind in OWN), ["csv", "table", "audacity"]])
def test_a_table_for_each_recording_says_which_were_heard(folder, truth, kinds):
    for kind in kinds:
        for name in (NORTH, SOUTH):
            write(folder / (name[:-4] + OWN[kind]), birdnet(kind, [row for row in HEARD if row[0].endswith(name)]))
    write(folder / "BirdNET_CombinedTable.csv", birdnet("csv", HEARD))
    assert_as_heard(found := read_predictions(folder, truth), truth)
    assert found.images["status"].tolist() == ["processed", "processed", "not_reached"]
    nothing = [("E:/audio/south/20230519_040000.WAV", 0, 3, ["nocall"] * 3, 1.0)] * ("table" in kinds[0])
    write(folder / ("south/20230519_040000" + OWN[kinds[0]]), birdnet(kinds[0], nothing))
    assert_as_heard(found := read_predictions(folder, truth), truth)
    assert found.images["status"].iloc[2] == "empty"


def test_a_combined_table_without_rows_found_nothing(read):
    found = read(birdnet("csv", []), "all.csv")
    assert found.heard.empty and set(found.images["status"]) == {"empty"}


def test_detections_in_recordings_are_refused_for_photos(read, truth_of):
    with pytest.raises(InputError, match="the dataset is of photos"):
        read(birdnet("csv", HEARD), "all.csv", on=truth_of("file,label\na.jpg,owl\n", "labels.csv"))


def test_a_namesake_at_another_site_is_another_recording(read, truth):
    with pytest.raises(InputError, match="could be any of"):
        read(birdnet("csv", [(f"{STAMP}.WAV", 0, 3, OWL, 0.5)]), "all.csv")
    with pytest.raises(InputError, match="names none of the dataset's recordings"):
        read(birdnet("csv", [("E:/audio/east/20230519_040000.WAV", 0, 3, OWL, 0.5)]), "all.csv")
    assert_as_heard(read(birdnet("csv", [*HEARD, (f"E:/audio/east/{STAMP}.WAV", 0, 3, OWL, 0.5)]), "all.csv"), truth)


def test_a_comma_in_birdnets_unquoted_path_is_part_of_it(read, truth):
    assert_as_heard(read(birdnet("csv", HEARD).replace("E:/audio", "E:/Smith, J"), "all.csv"), truth)


def test_names_join_exactly_or_by_the_map(read):
    names = ["Strix varia_Barred Owl", "winter wren", "Strix varie", "brdowl"]
    table = lines("file,start,end,label,score", *[(NORTH, 0, 3, name, 0.5) for name in names], between=",")
    assert read(table, "all.csv").labels["category_id"].tolist() == [0, 1, -1, -1]
    assert read(table, "all.csv", label_map={"brdowl": "Barred Owl"}).labels["category_id"].tolist() == [0, 1, -1, 0]


def test_merged_detections_are_parted_into_windows(read, truth):
    found = read(
        birdnet("csv", [(NORTH, 2, 5, OWL, 0.5), (NORTH, 10, 17, OWL, 0.8), (NORTH, 58, 60, OWL, 0.3)]), "a.csv"
    )
    assert found.window == (3, 2)
    assert [row[1:3] for row in heard_in(found, truth)] == [(2, 5), (10, 13), (12, 15), (14, 17), (58, 60)]


def test_a_column_a_species_with_logits(read, truth):
    table = f"file,start_time,end_time,Strix varia,Winter Wren\n{NORTH},0,5,2.0,-3.0\n{NORTH},5,10,-1.0,\n"
    with pytest.raises(InputError, match="--score-scale sigmoid"):
        read(table, "all.csv")
    found = read(table, "all.csv", score_scale="sigmoid")
    assert found.heard["score"].tolist() == pytest.approx(expit([2, -3, -1])) and found.window == (5, 5)
    assert found.images["status"].tolist() == ["processed", "not_reached", "not_reached"]
    assert read(table, "all.csv", score_scale="softmax").heard["score"].tolist() == pytest.approx(expit([5, -5, 99]))


@pytest.mark.parametrize(
    "table",
    [
        f"filename, timestamp_s, label, logit\n{NORTH}, 10.00, Strix varia, 1.50\n",
        f"idx,dataset_name,source_id,offset,label,logits\n7,forest,{NORTH},10.0,Strix varia,1.5\n",
    ],
)
def test_perch_writes_starts_and_logits(read, truth, table):
    assert heard_in(read(table, "all.csv"), truth) == [(NORTH, 10, 15, OWL[0], pytest.approx(expit(1.5)))]


def test_a_file_with_verdicts_gives_its_rows(folder, truth):
    table = birdnet("table", HEARD).splitlines()
    rows = read_checked_detections(write(folder / "a.txt", lines(*zip(table, ["Correct", "1", "", "no"], strict=True))))
    assert rows[["start", "label", "correct"]].T.to_dict("list") == {
        2: [0, OWL[1], "1"], 3: [9, WREN[1], ""], 4: [6, WREN[1], "no"],
    }  # fmt: skip
    assert recording_ids(rows["file"].tolist(), truth, folder).tolist() == [0, 0, 1]
    assert read_checked_detections(write(folder / "b.txt", lines(*table))) is None


@settings(max_examples=60)
@given(
    st.sampled_from([(3, 3), (3, 1.5), (3, 0.1), (5, 5), (5, 2.5), (0.96, 0.48)]),
    st.dictionaries(st.integers(3, 400), st.integers(0, 4), max_size=12),
)
def test_parted_detections_are_the_windows_that_were_merged(window, merged):
    (length, step), runs = window, {0: 0, 1: 0, 500: 0} | merged
    spans = [(0, round(n * step, 2), round((n + more) * step + length, 2)) for n, more in runs.items()]
    rows = pd.DataFrame(spans, columns=["recording", "start", "end"])
    assert windows.window_of(rows, None, by_birdnet=True) == window
    starts = [(n + k) * step for n, more in runs.items() for k in range(more + 1)]
    assert windows.unmerged(rows, window, [])["start"].tolist() == pytest.approx(starts)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["csv", "kaleidoscope", "table", "audacity", "wide", "labels"])
def test_any_damage_gives_sound_rows_or_our_error(read, truth, folder, kind):
    sample = {"wide": f"file,start,end,owl,wren\n{NORTH},0,5,.5,0\n", "labels": raven((1, 2, "owl"), (3, 4, "wren"))}

    @settings(max_examples=25)
    @given(with_bytes_changed((sample.get(kind) or birdnet(kind, HEARD)).encode()))
    def check(data):
        path = write(folder / "20230519_040000.txt", data)
        with suppress(TaxonlensError):
            rows = read_predictions(path, truth).heard
            assert rows["score"].between(0, 1).all() and (rows["start"].between(0, rows["end"])).all()
        with suppress(TaxonlensError):
            calls = read_truth(path).calls
            assert calls is None or calls["start"].between(0, calls["end"]).all()

    check()


@pytest.mark.parametrize("out", ["passing.txt", "tables"])
def test_a_raven_export_reads_back(tmp_path, truth, out):
    workspace = Workspace(tmp_path / "workspace")
    workspace.add_dataset("forest", tmp_path / "forest")
    workspace.import_predictions("forest", write(tmp_path / "all.csv", birdnet("csv", HEARD)), name="net")
    run = workspace.open_run("net")
    with pytest.warns(UserWarning) if out == "tables" else nullcontext():
        run.export(tmp_path / out, "raven", conf=0.5)
    found = read_predictions(tmp_path / out, truth, omitted="not-reached")
    assert heard_in(found, truth) == [(NORTH, 0, 3, OWL[0], 0.9), (SOUTH, 6, 9, WREN[0], 0.7)]
    assert found.images["status"].tolist() == ["processed", "processed", "empty"]
    if out == "passing.txt":
        table = pd.read_csv(tmp_path / out, sep="\t")
        assert table["Begin Time (s)"].tolist() == [0, 66] and table["Selection"].tolist() == [1, 2]
        assert table["Begin Path"].tolist() == [str(tmp_path / "forest" / name) for name in (NORTH, SOUTH)]
    with pytest.raises(InputError, match="already exists"):
        run.export(tmp_path / out, "raven")


def test_an_upload_makes_a_dataset_with_lengths(tmp_path):
    workspace, packed = Workspace(tmp_path), gzip.compress(birdnet("csv", HEARD).encode())
    preview = intake.preview(workspace, Upload("all.csv.gz", packed), PREDICTIONS, None, {"duration": 60})
    preview.keep("forest", "net")
    assert workspace._store.dataset("forest").truth.seconds.tolist() == [60, 60]
    assert "Read BirdNET's output: 3 detections of 2 classes in 2 recordings." in preview.notes
    with pytest.raises(InputError, match="--duration is for a new dataset"):
        workspace.import_predictions("forest", write(tmp_path / "a.csv", packed), name="other", duration=60)


def test_real_files_load_as_they_are(test_data, tmp_path):
    workspace, folder = Workspace(tmp_path), test_data / "birdnet"
    for n, path in enumerate(sorted(folder.glob("*.txt"))):
        assert f"{9 * n} calls" in workspace.add_dataset(f"raven{n}", path)[0]
    for name in ("gui-output.csv", "forest-2023.csv.gz"):
        workspace.import_predictions(name[:3], folder / name, name=name[:3], unlabelled=True)
    rows = pd.read_csv(folder / "forest-2023.csv.gz")
    stored = workspace._store.dataset("for").truth
    found = read_predictions(folder / "forest-2023.csv.gz", stored)
    sites = stored.metadata["site"][found.heard["image_id"]].value_counts().to_dict()
    assert sites == rows["filepath"].str.split("\\").str[3].value_counts().to_dict()
    assert stored.aliases == dict(zip(rows["common_name"], rows["scientific_name"], strict=True))
