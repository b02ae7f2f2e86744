"""A page of crops, each of which opens its photo."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st

from core.api import cases, pictures, reviewing
from core.scoring.review import BOX, SPECIMEN
from core.store.entries import Run
from dashboard import parts, photo_dialog, session, verdicts
from dashboard.components import captions
from dashboard.components.mounting import mount, picture_url

_SIDE = 300
Describe = Callable[[Run, captions.Row], captions.Lines]


def gallery(
    run: Run,
    rows: pd.DataFrame,
    *,
    key: str,
    describe: Describe | None = None,
    judging: bool = False,
    size: int = 24,
    reveal: bool = False,
) -> None:
    """`rows` are specimens, a classifier's records, or boxes, of which `detection_id` is enough.

    With `judging`, many can be given a verdict at once. With `reveal`, the page scrolls to new rows."""
    above = st.container()
    rows = parts.page_of(rows, size)
    if "x" not in rows:
        rows = cases.boxes(run, rows["detection_id"].to_numpy())
    with above:
        _cards(run, rows, key, describe, judging, reveal)


def _cards(run: Run, rows: pd.DataFrame, key: str, describe: Describe | None, judging: bool, reveal: bool) -> None:
    target = SPECIMEN if "taxon" in rows else BOX
    rows = reviewing.with_verdicts(run.dataset, rows, target)
    links = [f"{target[0]}{n}" for n in rows["specimen_id" if target == SPECIMEN else "detection_id"]]
    ids = [f"{own} {link}" for own, link in zip(rows.get("run", [run.id] * len(rows)), links, strict=True)]
    chosen = [own for own in st.session_state.get(f"_chosen-{key}", ()) if own in ids]
    if judging := judging and session.writable() and len(rows) > 0:
        verdicts.many(run, rows[[own in chosen for own in ids]], target, key, ids)
    describe = describe or (
        captions.box if target == BOX else captions.record if "depth" in rows else captions.specimen
    )
    all_misnamed = "outcome" in rows and (rows["outcome"] == cases.MISNAMED).all()
    cards, crops = [], _pictures(run, rows, key)
    if target == BOX:
        crops = [crop | {"labels": own} for crop, own in zip(crops, cases.labels_under(run.dataset, rows), strict=True)]
    for own, link, row, picture in zip(ids, links, rows.to_dict("records"), crops, strict=True):
        kind = row.get("outcome", "labelled")
        card = {
            "id": own,
            "kind": kind,
            "lines": describe(run, row),
            "verdict": verdicts.labels(target).get(row["verdict"]),
        }
        card |= {
            "link": {"photo": row["image_id"], "box": link} | ({"on": row["run"]} if "run" in row else {}),
            "file": run.dataset.truth.images["file_name"].iat[row["image_id"]],
            "note": row["note"],
        }
        cards.append(card | picture | {"examples": _examples(run, row, f"{key}-{own}") if all_misnamed else []})
    if cards and not any(card.get("url") for card in cards):
        photo_dialog.photos_absent(run.dataset)
    data = {"cards": cards, "choosing": judging, "chosen": chosen, "reveal": reveal}
    mount(
        ("gallery",),
        data,
        key,
        open=photo_dialog.open_photo,
        choose=lambda now: st.session_state.update({f"_chosen-{key}": now}),
    )


def _pictures(run: Run, rows: pd.DataFrame, slot: str, context: float = pictures.CONTEXT) -> list[dict[str, Any]]:
    crops = pictures.crops(run.dataset, rows, _SIDE, context)
    return [
        {"url": picture_url(crop[0], f"{slot}-{n}"), "window": crop[1], "xywh": box} if crop else {}
        for n, (crop, box) in enumerate(zip(crops, rows[["x", "y", "w", "h"]].to_numpy().tolist(), strict=True))
    ]


def _examples(run: Run, row: captions.Row, slot: str) -> list[dict[str, Any]]:
    """Another specimen of the true species, and one of the species that it was taken for."""
    named = row["best_guess"] if "best_guess" in row else cases.label_category(run, row["label_id"])
    found = []
    for title, taxon in (("true", row["taxon"]), ("predicted", named)):
        example = cases.examples(run.dataset, taxon, avoid=row["specimen_id"])
        found.append(
            {"title": title}
            | (_pictures(run, example, f"{slot}-{title}", 1.15)[0] if len(example) else {"absent": "No example"})
        )
    return found
