"""Open metadata: kept from the labels, joined from a table, found unasked, typed and stored."""

import random
from dataclasses import replace
from datetime import datetime, timedelta

import pandas as pd
import pytest
from PIL import Image

from core.formats import read_truth
from core.formats.columns import RESERVED, safe_names, typed, typed_columns
from core.store.catalogue import Store
from core.store.datasets import save_dataset
from tests.formats import files
from tests.formats.files import FILES, coco, refusal, said, write


def with_fields(fields, names=FILES):
    document = coco(files=names)
    for image in document["images"]:
        image |= fields(image["id"])
    return document


def values(column):
    return [None if pd.isna(value) else value for value in column]


def test_fields_follow_their_images_into_scoring_order_and_the_store(truth_of, tmp_path):
    document = with_fields(
        lambda n: (
            {"location": 10 + n // 3, "datetime": f"2021-06-0{n} 05:30:00+02:00", "frame_num": n}
            | ({"weather": {"wet": n == 2, "degrees": n / 2}, "Split": "a", "a{run}": "b"} if n > 1 else {})
        )
    )
    document["images"].reverse()
    truth = truth_of(document)
    assert {name: values(column) for name, column in truth.metadata.items()} == {
        "location": ["10", "10", "11", "11", "11"],
        "datetime": [datetime(2021, 6, n, 5, 30) for n in FILES],
        "frame_num": [1, 2, 3, 4, 5],
        "weather.wet": [None, True, False, False, False],
        "weather.degrees": [None, 1, 1.5, 2, 2.5],
        "Split_2": [None, *"aaaa"],
        "a_run_": [None, *"bbbb"],
        "sequence": list("12345"),
    }
    assert truth.images["group"].tolist() == truth.metadata["location"].tolist()
    assert "'Split' as 'Split_2'" in said(truth)
    assert "the independent units are the 2 values of 'location'" in said(truth)
    pd.testing.assert_frame_equal(save_dataset(Store(tmp_path / "w"), "d", truth).truth.metadata, truth.metadata)


def test_one_site_is_not_called_the_unit(truth_of):
    told = said(truth_of(with_fields(lambda n: {"location": "marsh"})))
    assert "only one value of 'location'" in told and "independent units" not in told


def test_no_metadata_is_no_column(truth, tmp_path):
    assert truth.metadata.shape == save_dataset(Store(tmp_path / "w"), "d", truth).truth.metadata.shape == (5, 0)


def test_a_dataset_stored_without_metadata_has_its_folders_and_groups(truth_of, tmp_path):
    names = {n: f"photos/{'north' if n < 3 else 'south'}/DCIM/{name}" for n, name in FILES.items()}
    truth = truth_of(with_fields(lambda n: {"location": f"s{n % 2}"}, names))
    dataset = save_dataset(Store(tmp_path / "w"), "d", replace(truth, metadata=pd.DataFrame()))
    del dataset.meta["metadata"]
    assert dataset.truth.metadata.to_dict("list") == {
        "folder": ["north"] * 2 + ["south"] * 3,
        "group": ["s1", "s0", "s1", "s0", "s1"],
    }


def test_the_folders_of_splits_are_no_column(folder):
    for split in ("train", "valid"):
        files.photos(files.yolo_files(folder / split / "images"))
    assert read_truth(folder).metadata.columns.empty


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "NA", "3.0"], [1, None, 3]),
        (["007", "8"], ["007", "8"]),
        (["1,5", "2"], [1.5, 2]),
        (["1,500", "2"], ["1,500", "2"]),
        (["TRUE", ""], [True, None]),
        (["13/02/2024", "01/03/2024"], [datetime(2024, 2, 13), datetime(2024, 3, 1)]),
        (["2/13/2024 12:05 AM", "1/3/2024 1:00 pm"], [datetime(2024, 2, 13, 0, 5), datetime(2024, 1, 3, 13)]),
        (["01/02/2024", "01/03/2024"], ["01/02/2024", "01/03/2024"]),
        (["2024:03:01 06:30:00", "0000:00:00 00:00:00"], [datetime(2024, 3, 1, 6, 30), None]),
        (["3-Mar-2024"], [datetime(2024, 3, 3)]),
        (["2024-02-30"], ["2024-02-30"]),
        (["06:30"], ["06:30"]),
    ],
)
def test_a_column_gets_a_type_only_where_it_is_plain(cells, expected):
    assert values(typed(pd.Series(cells), [])) == expected


@pytest.mark.parametrize("form", ["%Y-%m-%dT%H:%M:%SZ", "%d.%m.%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%d %B %Y %X"])
def test_times_come_back_as_they_were_written(form):
    draw = random.Random(0)
    times = [datetime(2000, 1, 1) + timedelta(seconds=draw.randrange(10**9)) for _ in range(100)]
    assert typed(pd.Series([time.strftime(form) for time in times]), []).tolist() == times


@pytest.mark.parametrize("row", [("1,000", "2.5"), ("1.000", "2,5"), ("1\u00a0000", "2,5"), ("1000", "2.500")])
def test_other_columns_tell_what_a_comma_means(row):
    columns = typed_columns({name: pd.Series([cell]) for name, cell in zip("ab", row, strict=True)}, [])
    assert (columns["a"][0], columns["b"][0]) == (1000, 2.5)


def test_names_never_clash():
    draw = random.Random(0)
    words = ["size", "Size", "SIZE_2", "a", "A", "a_2", "", " ", "a\n", "a=", "a{", "x" * 200, "x" * 201]
    for _ in range(100):
        names = [name.casefold() for name in safe_names(draw.sample(words, 8)).values()]
        assert len(set(names) - {*RESERVED, ""}) == 8


def test_time_is_from_exif_unless_the_labels_have_one(folder, truth_of):
    files.photos(folder)
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = "2019:08:07 21:15:00"
    Image.new("RGB", (files.WIDTH, files.HEIGHT)).save(folder / FILES[2], exif=exif)
    assert values(truth_of(coco()).metadata["time"]) == [None, datetime(2019, 8, 7, 21, 15), None, None, None]
    assert list(truth_of(with_fields(lambda n: {"datetime": "2020-01-01"})).metadata) == ["datetime"]


def test_a_tables_columns_are_kept_where_an_image_has_one_value(truth_of):
    header, *rows = files.table_text(scores=False).splitlines()
    text = "\n".join([f"{header},Station,sex", *(f"{row},{row[6]},{'fm'[n % 2]}" for n, row in enumerate(rows))])
    truth = truth_of(text, "boxes.csv")
    assert truth.metadata.to_dict("list") == {"Station": list("12345")}
    assert truth.images["group"].tolist() == list("12345")
    assert "differ within an image: 'sex'" in said(truth)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_a_table_is_joined_by_file_name(folder, truth_of, suffix):
    names = ["D:\\cards\\PLATE_3.JPG", "plate_1", "plate_1.jpg", "other.jpg"]
    table = pd.DataFrame({"File": names, "depth": [1.5, 2, 2, 9], "day": pd.to_datetime(["2020-01-02"] * 4)})
    folder.mkdir(parents=True)
    path = folder / f"sites.{suffix}"
    getattr(table.assign(who=list("abcd")), f"to_{suffix.replace('xlsx', 'excel')}")(path, index=False)
    truth = truth_of(coco(), metadata=path)
    assert values(truth.metadata["depth"]) == [2, None, 1.5, None, None]
    assert truth.metadata["day"][0] == datetime(2020, 1, 2)
    for remark in ("to 2 of the 5 images", "3 images without a row", "1 row for no image", "within an image: 'who'"):
        assert remark in said(truth)


def test_namesakes_are_joined_by_their_folders_or_not_at_all(folder, truth_of):
    document = coco([], {1: "a/1.jpg", 2: "b/1.jpg", 3: "b/2.jpg"})
    table = write(folder / "m.csv", "RelativePath,File,n\nb,1.jpg,20\na,1.jpg,10\n")
    assert values(truth_of(document, metadata=table).metadata["n"]) == [10, 20, None]
    truth = truth_of(document, metadata=write(table, "File,n\n1.jpg,10\n2.jpg,30\n"))
    assert values(truth.metadata["n"]) == [None, None, 30]
    assert "1 row whose name fits several images" in said(truth)
    assert "names none of" in refusal(truth_of, document, metadata=write(table, "File,n\n9.jpg,1\n"))
    assert "no column of file names" in refusal(truth_of, document, metadata=write(table, "a,n\n9.jpg,1\n"))


def test_groups_are_places_or_else_sequences_or_what_is_chosen(truth_of):
    document = with_fields(lambda n: {"location": "one", "seq_id": n // 2, "plot": n // 4})
    assert truth_of(document).images["group"].tolist() == list("01122")
    assert truth_of(document, group_by="Plot").images["group"].tolist() == list("00011")
    assert truth_of(document, group_by="none").images["group"].isna().all()
    assert "'none', 'location', 'seq_id', 'plot'" in refusal(truth_of, document, group_by="site")
