"""The same table, however it was saved, and the writers."""

import csv
import io
import json
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.formats import csv_text, write_coco_results, write_coco_truth
from core.formats.text import read_table
from tests.formats import files
from tests.formats.files import EXPECTED, TAXONOMY, coco, detections, refusal, write


def separated(text, separator):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator="\n").writerows(csv.reader(io.StringIO(text)))
    return out.getvalue()


SAVINGS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "utf-16": lambda text: separated(text, "\t").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-le"),
    "decimal commas": lambda text: re.sub(r"(\d)\.(\d)", r"\1,\2", separated(text, ";")),
    "sep line": lambda text: "sep=;\n" + separated(text, ";"),
    "title rows": lambda text: "Survey B, 2024,,\nExported,today\n\n" + text,
    "a title like a header": lambda text: "Species\n" + text,
    "blank rows": lambda text: text.replace("\n", "\n,,,\n\n"),
    "header case": lambda text: text.partition("\n")[0].upper().replace("_", " ") + "\n" + text.partition("\n")[2],
    "index column": lambda text: "".join(f"{n or ''},{line}\n" for n, line in enumerate(text.splitlines())),
    "trailing separators": lambda text: text.replace("\n", ",,\n"),
    "repeated header": lambda text: text + text.partition("\n")[0],
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_a_table_saved_otherwise_gives_the_same(saving, folder, truth, truth_of, read):
    assert detections(read(SAVINGS[saving](files.table_text(scores=True)), "boxes.csv"), truth) == EXPECTED
    text = TAXONOMY.replace("Ipini", "Ipïni")
    clean, other = (truth_of(coco(), taxonomy=write(folder / "t.csv", x)) for x in (text, SAVINGS[saving](text)))
    assert other.taxonomy == clean.taxonomy


@pytest.mark.parametrize(
    ("cells", "x", "score"),
    [
        ("1.234,5;0,5", 1234.5, 0.5),
        ("1.234;0,5", 1234, 0.5),
        ("1,234;0.5", 1234, 0.5),
        ("1,234;0,5", 1.234, 0.5),
        ("1 234;50%", 1234, 0.5),
        ("+1E2;.5", 100, 0.5),
    ],
)
def test_separators_are_told_from_the_whole_table(read, cells, x, score):
    found = read(f"file;y;w;h;x;score\nplate_1.jpg;1;20;30;{cells}\n", "t.csv")
    assert found.boxes[["x", "score"]].to_numpy().tolist() == [[x, score]]


@pytest.mark.parametrize("cells", ["1,234;1", "12,5;0.5"])
def test_a_comma_that_could_mean_either_is_refused(read, cells):
    assert "line 2: cannot tell" in refusal(read, f"file;y;w;h;x;score\nplate_1.jpg;1;20;30;{cells}\n", "t.csv")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2\n1,2,3\n", "line 3: 3 cells"),
        ('a,b\n1,"2\n3,4\n', "line 2"),
        ("a,c\n1,2\n", "no column 'b'"),
        ("a,b,B\n1,2,3\n", "more than one column"),
    ],
)
def test_a_faulty_table_is_placed(folder, text, cause):
    assert cause in refusal(read_table, write(folder / "t.csv", text), ["a", "b"])


@pytest.mark.parametrize("cell", ["about 12", "#DIV/0!", "12٣", "1_2", "12%"])
def test_text_that_is_no_number_is_placed(read, cell):
    assert f"line 2: x is {cell!r}" in refusal(read, f"file,x,y,w,h,score\nplate_1.jpg,{cell},1,20,30,1\n", "t.csv")


def test_cells_survive_as_text(folder):
    cell = st.text(st.characters(exclude_characters="\0\r\x1a", exclude_categories=["Cs"])) | st.sampled_from(
        ["NA", " x\n"]
    )

    @given(st.lists(st.tuples(cell, cell), max_size=8), st.sampled_from(",;\t"))
    def check(rows, separator):
        out = io.StringIO()
        csv.writer(out, delimiter=separator).writerows([("id", "A", "b"), *((n, *row) for n, row in enumerate(rows))])
        table = read_table(write(folder / "t.csv", out.getvalue()), ["id", "a", "b"], verbatim=["b"])
        assert table[["a", "b"]].to_numpy().tolist() == [[a.strip(), b] for a, b in rows]

    check()


def test_csv_text_guards_formulas_but_not_numbers():
    frame = pd.DataFrame(
        {"=name": ["=1+1", "+a", "-a", "@a", " =a", "a=b", None], "x": -1.5, "mixed": [-1, "-a"] + [1] * 5}
    )
    frame["kind"] = pd.Categorical(["=a"] * 7)
    rows = list(csv.reader(io.StringIO(csv_text(frame))))
    assert [row[0] for row in rows] == ["'=name", "'=1+1", "'+a", "'-a", "'@a", "' =a", "a=b", ""]
    assert [row[1:] for row in rows[1:3]] == [["-1.5", "-1", "'=a"], ["-1.5", "'-a", "'=a"]]


@pytest.mark.parametrize("key", [int, "00{}".format])
def test_coco_files_come_back_with_the_users_ids(folder, truth_of, read, key):
    document = coco([(key(i), c, box) for i, c, box in files.BOXES], {key(i): name for i, name in files.FILES.items()})
    truth, records = truth_of(document), files.results(image=key)
    found = read(records, on=truth)
    boxes = found.boxes.assign(category_id=found.labels["category_id"].to_numpy()[found.boxes["label_id"]])
    out = folder / "out.json"
    assert write_coco_results(boxes, truth, out) == 12
    assert json.loads(out.read_text()) == records
    write_coco_results(boxes, truth, out, class_agnostic=True)
    assert json.loads(out.read_text()) == [record | {"category_id": 1} for record in records]
    assert write_coco_results(boxes.assign(category_id=-1), truth, out) == 0
    write_coco_truth(truth, "test", out)
    for annotation in document["annotations"]:
        annotation |= {"area": annotation["bbox"][2] * annotation["bbox"][3], "iscrowd": 0}
    assert json.loads(out.read_text()) == document | {"info": {}}
