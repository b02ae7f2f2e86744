"""What is left to check, as a CSV file with a folder of pictures and a page that shows them."""

import hashlib
import re
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from core import progress
from core.analysis.survey.detections import detections_of
from core.analysis.survey.frame import RECORDS
from core.analysis.survey.state import is_drawn, state_of
from core.arrays import Array
from core.errors import InputError, NotFoundError
from core.formats import csv_text, workbook
from core.formats.account import counted, quoted
from core.present import survey_pictures
from core.present.outputs import check_fresh, fresh_file
from core.resources import data_path
from core.schema.scope import Scope
from core.schema.tables import XYWH
from core.store.surveys import COUNTS, survey_file
from core.tasks.base import Task
from core.tasks.protocols import Plays, Skips

_OUR_PAGE = b'<meta name="generator" content="Taxonlens sheet">'
_OUR_PICTURE = re.compile(r"\d+_unit\d+(_\d+)?\.(jpg|wav)")


def code_of(task: Task, purpose: str) -> str:
    """Alike for the sheets whose units mean the same. Its first letters keep a spreadsheet from reading a number."""
    plan = state_of(task).frame.plan if purpose == COUNTS else None
    settled = (plan.level, plan.grid, plan.counted) if plan else detections_of(task).level
    return f"{purpose}-{hashlib.sha256(repr((task.stored.origin, settled)).encode()).hexdigest()[:6]}"


def only_taxon(task: Task) -> str | None:
    """That which a sheet for counts need not name, since the run knows no other."""
    names = state_of(task).frame.seen.names
    return names[0] if len(names) == 1 else None


def write_csv(table: pd.DataFrame, out: Path, *, force: bool, for_people: bool = False) -> None:
    """Excel reads accents only after a byte order mark, which some programs take for part of the first heading."""
    text = csv_text(table)
    with fresh_file(out, force=force) as (draft, _):
        draft.write_bytes(text.encode("utf-8-sig" if for_people and not text.isascii() else "utf-8"))


def _members(task: Task, purpose: str, units: pd.DataFrame) -> list[Array]:
    if purpose == COUNTS:
        return list(map(state_of(task).frame.members, units["unit"]))
    judged = detections_of(task).judged
    if not isinstance(judged, Skips):
        return list(units[["image_id"]].to_numpy())
    item = judged.item_of(Scope())
    images, wanted = np.argsort(item, kind="stable"), item[units["image_id"].to_numpy()]
    starts, stops = np.searchsorted(item[images], [wanted, wanted + 1])
    return [images[start:stop] for start, stop in zip(starts, stops, strict=True)]


def _page_of(out: Path) -> Path:
    return out.with_name(f"{out.stem}.html")


def check_writable(out: Path, *, pictures: bool, force: bool) -> None:
    if workbook.named_as_one(out) or out.suffix.lower() == ".html":
        raise InputError(f"A sheet is written as CSV, which any spreadsheet opens. Name it {out.stem}.csv.")
    check_fresh(out, force=force)
    if pictures:
        page = _page_of(out)
        check_fresh(page, force=force or (page.is_file() and _OUR_PAGE in page.read_bytes()[:200]))
        if _folder(out).exists() and not _folder(out).is_dir():
            raise InputError(
                f"{_folder(out)} is a file, where the sheet's pictures would go. Name the sheet otherwise."
            )


def write(task: Task, purpose: str, out: Path, *, pictures: bool, force: bool) -> list[str]:
    check_writable(out, pictures=pictures, force=force)
    if not is_drawn(task, purpose):
        raise NotFoundError(
            f"No sample for {purpose} has been drawn from '{task.name}'. "
            f"Draw one with `taxonlens survey draw --for {purpose}`."
        )
    book, dataset = survey_file(task.stored).book(purpose), task.dataset
    units = book.units[~book.units["unit"].isin(book.standing.index)].reset_index(drop=True)
    if units.empty:
        raise InputError(f"The whole sample of '{task.name}' is checked. Draw more with `taxonlens survey draw`.")
    assert dataset is not None
    files, members = dataset.truth.images["file_name"].to_numpy(), _members(task, purpose, units)
    table = units[["unit"]].assign(file_name=files[units["image_id"].to_numpy()])
    answer = (
        {"taxon": "", "count": ""}
        if purpose == COUNTS
        else {"taxon": units["taxon"], "score": units["score"].round(4), "correct": ""}
    )
    table = table.assign(**answer, **{"note": ""} if purpose == COUNTS else {}, checked_by="")
    if units["x"].notna().any():
        table[XYWH] = units[XYWH].astype(float).round(1)
    if isinstance(task, Plays):
        metadata = dataset.truth.metadata
        table["start"] = [metadata["start"].iloc[own].min() for own in members]
        table["end"] = [metadata["end"].iloc[own].max() for own in members]
    if any(files[own[0]] != files[own[-1]] for own in members):
        table["files"] = [" | ".join(dict.fromkeys(files[own])) for own in members]
    plural = state_of(task).frame.plural if purpose == COUNTS else "detections"
    account = [f"Wrote {out}, with a row for each of the {plural} to check: {len(table):,}."]
    if pictures:
        shown = _views(task, purpose, units, members, out)
        account += _page(task, purpose, table, shown, out, plural)
        if any(own["views"] for own in shown):
            table["picture"] = [own["views"][0][0] if own["views"] else "" for own in shown]
    write_csv(table.assign(survey=code_of(task, purpose)), out, force=force, for_people=True)
    return [*account, "When it is filled in, read it in with `taxonlens survey record`."]


def _folder(out: Path) -> Path:
    return out.with_name(f"{out.stem}_pictures")


def _views(task: Task, purpose: str, units: pd.DataFrame, members: list[Array], out: Path) -> list[dict[str, Any]]:
    """Writes each unit's `views`, which are a picture and perhaps a sound, and names the files that are `lacking`."""
    dataset, folder, shown = task.dataset, _folder(out), []
    assert dataset is not None
    for old in folder.glob("*_unit*"):
        if _OUR_PICTURE.fullmatch(old.name):
            old.unlink()

    def saved(name: str, content: bytes) -> str:
        with fresh_file(folder / name, force=True) as (draft, _):
            draft.write_bytes(content)
        return f"{folder.name}/{name}"

    rows = progress.each(units.to_dict("records"), "Writing the pictures")
    for n, (unit, images) in enumerate(zip(rows, members, strict=True), 1):
        views, lacking = [], []
        for k, image in enumerate(map(int, images), 1):
            name = f"{n:0{len(str(len(units)))}}_unit{unit['unit']}" + f"_{k:0{len(str(len(images)))}}" * (
                len(images) > 1
            )
            box = [unit[side] if image == unit["image_id"] else np.nan for side in XYWH]
            try:
                if isinstance(task, Plays):
                    sound, picture = survey_pictures.clip(task.sound(image))
                else:
                    sound, picture = b"", survey_pictures.photo(dataset, image, box, patch=purpose == COUNTS)
            except InputError:
                lacking.append(dataset.truth.images["file_name"].iat[image])
            else:
                views.append((saved(f"{name}.jpg", picture), sound and saved(f"{name}.wav", sound)))
        shown.append({"views": views, "lacking": list(dict.fromkeys(lacking))})
    return shown


def _page(
    task: Task, purpose: str, table: pd.DataFrame, shown: list[dict[str, Any]], out: Path, plural: str
) -> list[str]:
    """It is written with no pictures too, for its instructions and its list of names."""
    page = _page_of(out)
    lacking, pictured = (
        list(dict.fromkeys(name for own in shown for name in own["lacking"])),
        any(own["views"] for own in shown),
    )
    rows = [
        row | (own if pictured else {"views": []}) for row, own in zip(table.to_dict("records"), shown, strict=True)
    ]
    values = {
        "run": task.name,
        "sheet": out.name,
        "plural": plural,
        "units": rows,
        "several": "files" in table,
        "taxa": [],
    }
    values |= {"judging": purpose != COUNTS, "plays": isinstance(task, Plays), "cautions": task.stored.dataset.cautions}
    if purpose == COUNTS:
        state = state_of(task)
        values |= {"patches": state.frame.patches > 1, "records": state.frame.plan.counted == RECORDS}
        values |= {"only": only_taxon(task), "taxa": sorted(state.names, key=str.casefold)}
    environment = jinja2.Environment(autoescape=True, trim_blocks=True)
    text = environment.from_string(data_path("sheet.html").read_text(encoding="utf-8")).render(values)
    with fresh_file(page, force=True) as (draft, _):
        draft.write_text(text, encoding="utf-8")
    noun = "recording" if isinstance(task, Plays) else "photo"
    if not pictured:
        return [
            f"It has no pictures, since the {noun}s were not found: whoever checks must look them up by file_name. "
            f"{page.name} has the instructions."
        ]
    lost = f"{counted(len(lacking), noun)} could not be read, and so cannot be shown: {quoted(lacking)}."
    return [
        f"{page.name} has the instructions, and shows what is in {_folder(out).name}. Send all three.",
        *[lost] * bool(lacking),
    ]
