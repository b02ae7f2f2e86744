"""Awkward files on the Data page: each doubt is asked with a control that settles it, and the account shows."""

import pytest
from streamlit import config

from core.operations import importing
from dashboard.adding import drafts
from tests.dashboard.adding import choose, give, keep, press, said
from tests.formats import files
from tests.formats import test_labelling_tools as tools
from tests.formats.files import FILES, NAMES, coco, results, write


@pytest.fixture
def page(open_page, workspace, tmp_path):
    """The Data page, with a dataset of these labels."""

    def page(truth):
        workspace.add_dataset("set", write(tmp_path / "own/files/truth.json", truth))
        return open_page("data")

    return page


SHIFTED_STEMS = coco(files={key: f"{key + 1}.jpg" for key in FILES})
FAULTY = [*results(), *[results()[0] | {"score": 90}] * 11]


@pytest.mark.parametrize(
    ("truth", "found", "button", "file"),
    [
        (coco(), results(box=files.corners), "Corners x1, y1, x2, y2 in pixels", None),
        (coco(), results(category=lambda key: key - 1), "Add 1 to each number", None),
        (SHIFTED_STEMS, results(image=lambda key: key + 1), "By their file names", None),
        (coco(), FAULTY, "Leave them out, and count them", None),
        (coco(), results(category=lambda key: key + 50), "Join them", ("map.yaml", "51: 1\n52: 2\n53: 3\n")),
        (coco(), results(category=lambda key: 4 - key), "Give the names", ("m.names", "\n".join(["-", *NAMES[::-1]]))),
    ],
)
def test_an_upload_is_refused_until_its_question_is_answered(page, workspace, truth, found, button, file):
    app = page(truth)
    assert "Score the run" not in choose(app, ("predictions.json", found))
    assert app.warning[0].value.startswith("predictions")
    press(app, button)
    assert "Read COCO results: 12 boxes on 4 of the 5 images of test" in (choose(app, file) if file else said(app))
    assert workspace.runs().empty
    keep(app, run="run")
    assert workspace.metrics("run").iloc[0]["ap"] == pytest.approx(1)
    assert app.query_params["run"] in ("run", ["run"])


def test_classes_are_joined_by_hand_and_an_answer_can_be_taken_back(page, workspace):
    app = page(coco())
    choose(app, ("predictions.json", results(category=lambda key: key + 50)))
    press(app, "Join them")
    for box in app.selectbox:
        box.select(NAMES[int(box.label) - 51])
    assert "Score the run" in press(app, "Use this")
    assert "Score the run" not in press(app, "Joining of classes: ")


def test_yolo_text_with_the_confidence_second(page, workspace, tmp_path):
    app = page(coco([(1, 1, [140, 50, 120, 60])], names=["beetle"]))
    write(tmp_path / "run/plate_1.txt", "0.0 0.4 0.5 0.4 0.3 0.3\n")
    assert "Where is the model's score?" in choose(app, f'"{tmp_path / "run"}"')
    assert "The confidence is the second number" in press(app, "The second number")
    keep(app, run="run")
    assert workspace.metrics("run").iloc[0]["ap"] == pytest.approx(1)


def test_one_files_answers_never_reach_the_next_and_a_file_is_read_once(page, workspace, tmp_path, monkeypatch):
    app, read, read_run = page(coco()), [], importing.read_run
    choose(app, write(tmp_path / "corners.json", results(box=files.corners)))
    press(app, "Corners x1")
    give(app, "Ignoring classes", "Score its boxes without")
    press(app, "Choose another")
    monkeypatch.setattr(importing, "read_run", lambda *given: read.append(1) or read_run(*given))
    choose(app, ("second.json", results()))
    press(app, "Show others")
    assert "cannot name a run" in keep(app, run="")
    keep(app, run="second")
    assert (len(read), workspace.provenance("second")["settings"]) == (1, {})
    assert workspace.metrics("second").iloc[0]["ap"] == pytest.approx(1)


def test_a_preview_that_is_read_afresh_by_the_last_click_is_shown_before_it_is_stored(open_page, workspace, tmp_path):
    app = open_page("data")
    choose(app, write(tmp_path / "a.json", coco()))
    write(tmp_path / "a.json", coco([(1, 1, [140, 50, 120, 60])]))
    drafts._preview.clear()  # as after half an hour
    assert "Look once more" in keep(app) and workspace.datasets().empty
    keep(app)
    assert workspace.datasets()["specimens"].tolist() == [1]


def test_output_that_is_chosen_before_its_labels_comes_back_after_them(open_page, workspace, tmp_path):
    write(tmp_path / "a/b/c/meadow/truth.json", coco())
    app = open_page("data")
    assert "but not how often it is right" in choose(app, write(tmp_path / "a/b/c/meadow/found.json", results()))
    assert "Choose the labels** against which found.json" in press(app, "Choose the labels")
    press(app, "Go on without labels")
    press(app, "Use meadow/truth.json")
    assert "Score the run" in keep(app)
    keep(app)
    assert workspace.metrics("found").iloc[0]["ap"] == pytest.approx(1)


def test_answers_for_clips_lead_to_their_run(open_page, workspace):
    app = open_page("data")
    choose(app, ("a.csv", "component,answer,label\n*pond*,Barred Owl,Barn Owl\n*pond*,Wren,Wren\n"))
    assert "*pond*: the nearest label was taken" in press(app, "Name the one sound")
    press(app, "Names, to be taken as written")
    keep(app, run="owls")
    assert app.query_params["run"] in ("owls", ["owls"])
    assert workspace.metrics("owls")["score"].iat[0] == 0.5


def test_the_account_keeps_failed_empty_and_absent_images_apart(page, workspace):
    document = files.megadetector()
    document["images"][1:] = [{"file": "plate_2.jpg", "failure": "cut"}, {"file": "plate_3.jpg", "detections": []}]
    account = choose(app := page(coco()), ("md.json", document))
    keep(app)
    kept = " ".join(workspace._store.run("md").meta["notes"])
    for remark in ("1 image with no boxes", "1 image failed", "2 images absent from the file"):
        assert remark in account and remark in kept


def test_voc_by_path_with_its_options(open_page, workspace, tmp_path, shown):
    app = open_page("data")
    choose(app, files.voc_files(tmp_path / "own/files/voc", difficult=(0, 4)))
    press(app, "Leave them out of the scores")
    give(app, "Folder of photos", f' "{files.photos(tmp_path / "photos")}" ')
    give(app, "Taxonomy", ("taxa.csv", "\ufeffBark beetles\r\n\r\n" + files.TAXONOMY.replace("\n", "\r\n")))
    give(app, "Split", "field")
    give(app, "Boxes scored", 2)
    press(app, "Roles of splits")
    app.selectbox[0].select("shifted")
    account = press(app, "Use this")
    for remark in ("'field': 5 images, 10 specimens, 2 crowd", "Found 5 of 5 images", "ranks tribe, genus, species"):
        assert remark in account
    assert all(card["url"] for card in shown(app, "preview")[0]["cards"])
    assert "Added the dataset **voc**" in keep(app, dataset="voc")
    meta = workspace._store.dataset("voc").meta
    assert (meta["max_detections"], meta["roles"]) == (2, {"field": "shifted"})


def test_a_spreadsheets_table_by_upload(open_page):
    app = open_page("data")
    choose(app, ("boxes.csv", "Plates\n\nFile;Label;X;Y;W;H\na.jpg;NA;0,1;0,2;0,3;0,4\n"))
    assert "image sizes are needed" in press(app, "Left, top, width, height as shares")
    assert "1 image, 1 specimen, 1 category" in give(app, "Layout of boxes…", "Left, top, width, height in pixels")


def test_cvat_with_a_table_of_metadata_by_upload_from_another_machine(open_page, tmp_path):
    config.set_option("server.address", "0.0.0.0")  # only the setting: the test harness listens nowhere
    app = open_page("data")
    choose(app, ("annotations.xml", (tools.as_cvat(tmp_path) / "annotations.xml").read_text()))
    assert "folder" not in " ".join(own.label.lower() for own in app.button)
    sites = "file,meadow\n" + "".join(f"{name},m{n % 2}\n" for n, name in FILES.items())
    give(app, "Sites and dates", ("sites.csv", sites))
    account = give(app, "Units of sampling", "meadow")
    for remark in ("Read CVAT XML", "Joined sites.csv to 5 of the 5 images", "the 2 values of 'meadow'"):
        assert remark in account


def test_a_folder_is_browsed_and_what_lies_near_is_offered(open_page, workspace, tmp_path):
    write(tmp_path / "meadow/labels.json", coco())
    write(tmp_path / "meadow/out/predictions.json", results(image=lambda key: FILES[key]))
    app = open_page("data")
    choose(app, tmp_path / "meadow/labels.json")
    for label in ("Choose another", "Up", "meadow", "Use this folder"):
        press(app, label)
    keep(app)
    press(app, "Use out/predictions.json")
    keep(app)
    assert workspace.runs()[["run", "dataset"]].to_numpy().tolist() == [["meadow-model", "meadow"]]


def test_a_link_names_no_file_and_a_draft_of_paths_stays_on_this_machine(open_page, tmp_path):
    app = open_page("data")
    choose(app, write(tmp_path / "labels.json", coco()))
    assert list(app.query_params) == ["draft"] and "labels" not in str(app.query_params)
    assert "Add the dataset" in said(open_page("data", **app.query_params))
    config.set_option("server.address", "0.0.0.0")
    assert "no longer at hand" in said(open_page("data", **app.query_params))
