"""Verdicts on a dataset, and what they change: reviewed scores, true precision and corrected labels."""

import shutil
import tempfile
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from core import formats
from core.api import cases, metrics
from core.api.outputs import fresh_file
from core.api.scopes import each_split
from core.errors import InputError, WorkspaceError
from core.scoring import operating, precision, review
from core.scoring.matching import match, member
from core.scoring.scope import Scope, select
from core.store import results
from core.store.entries import Dataset, Run
from core.store.journal import VERDICT_COLUMNS
from core.tables import XYWH, Truth


def verdicts(dataset: Dataset) -> pd.DataFrame:
    """Those that were not undone, oldest first."""
    frame = pd.DataFrame(dataset.store.journal.verdicts(dataset.id), columns=list(VERDICT_COLUMNS))
    return frame.astype({"image_id": int} | dict.fromkeys(XYWH, float))


def give(
    run: Run, places: pd.DataFrame, target: str, verdict: str, *, queue: str, label: str | None = None, note: str = ""
) -> str:
    """Record one verdict on each place (image_id, x, y, w, h). Returns an id for `undo`."""
    if verdict not in review.VERDICTS:
        raise InputError(f"'{verdict}' is no verdict. Choose one of: {', '.join(review.VERDICTS)}.")
    shared = {"target": target, "verdict": verdict, "label": label, "note": note, "queue": queue, "run_id": run.id}
    rows = [place | shared for place in places[["image_id", *XYWH]].to_dict("records")]
    return run.store.journal.add_verdicts(run.dataset.id, rows)


def undo(dataset: Dataset, action: str) -> None:
    dataset.store.journal.undo(action)


def with_verdicts(dataset: Dataset, places: pd.DataFrame, target: str) -> pd.DataFrame:
    """`places` with the verdict and note that each carries, whichever run it was given on."""
    given = verdicts(dataset)
    latest = given[["verdict", "note"]].reindex(review.latest_at(given, places, target))
    return places.assign(verdict=latest["verdict"].to_numpy(), note=latest["note"].to_numpy())


def random_queue(run: Run, scope: Scope, conf: float) -> tuple[pd.Series, list[str]]:
    """The false alarms' ids in random order, and the verdicts on its head, as far as it was gone through in order.

    Only verdicts given in this queue count, and only up to the first gap: any others were picked, not drawn.
    """
    ids = cases.unmatched(run, scope, conf)["detection_id"]
    ids = ids.iloc[review.random_order(ids.to_numpy(), int(run.id, 16))].reset_index(drop=True)
    given = verdicts(run.dataset)
    given = given[(given["queue"] == review.RANDOM_QUEUE) & (given["run_id"] == run.id)]
    by_place = {tuple(row[:-1]): row[-1] for row in given[["image_id", *XYWH, "verdict"]].to_numpy()}
    if not by_place:
        return ids, []
    head = cases.boxes(run, ids.to_numpy()[: len(given) + 1])[["image_id", *XYWH]].to_numpy()
    return ids, [by_place[place] for place in takewhile(by_place.__contains__, map(tuple, head))]


def true_precision(run: Run, scope: Scope, conf: float) -> review.PrecisionEstimate | None:
    ids, sample = random_queue(run, scope, conf)
    if not sample:
        return None
    judged = cases.boxes(run, ids.to_numpy()[: len(sample)])
    alarms = results.boxes(run, "image_id", judged["image_id"].to_numpy()).query("outcome == 'false_alarm'")
    sample = np.where(review.shadowed(judged, alarms), review.FALSE_ALARM, sample).tolist()
    return review.true_precision(int(metrics.counts(run, scope, conf)["found"]), len(ids), sample)


def corrected(dataset: Dataset) -> Truth:
    if damage := dataset.store.journal.damage:
        raise WorkspaceError(damage)
    return review.corrected(dataset.truth, verdicts(dataset))


def reviewed_metrics(run: Run, scope: Scope, conf: float) -> pd.DataFrame:
    """Class-agnostic figures on the labels as they are and as corrected: a `raw` and a `reviewed` row a split."""
    truth, images = corrected(run.dataset), results.scored_images(run)
    specimens = truth.specimens[member(truth.specimens["image_id"].to_numpy(int), images)]
    matches = match(specimens, results.evaluation(run).matches.detections, cap=run.dataset.cap, by_class=False)
    rows = {}
    for part in each_split(run, scope):
        chosen = select(truth, part).on(images)
        ranking = precision.rank_boxes(matches, chosen.images, by_class=False, categories=chosen.categories)
        counts = operating.at(operating.Outcomes.of(matches, images).within(chosen.images, chosen.categories), conf)
        rows[part.split, "raw"] = metrics.figures(run, part) | metrics.counts(run, part, conf)
        rows[part.split, "reviewed"] = {f"agnostic_{k}": v for k, v in precision.summary(ranking).items()} | counts
    shown = ["agnostic_ap", "agnostic_ap50", "recall", "precision", "false_alarms_per_image", "found", "missed"]
    table = pd.DataFrame.from_dict(rows, orient="index")[[*shown, "false_alarms"]]
    return table.rename_axis(["split", "labels"])


def corrected_archive(dataset: Dataset) -> bytes:
    """The files of `export_corrected`, zipped."""
    with tempfile.TemporaryDirectory() as folder:
        export_corrected(dataset, Path(folder, "labels"))
        return Path(shutil.make_archive(f"{folder}/archive", "zip", Path(folder, "labels"))).read_bytes()


def export_corrected(dataset: Dataset, folder: Path, *, force: bool = False) -> Sequence[Path]:
    """Write `<split>_corrected.json` in COCO form for each split."""
    truth = corrected(dataset)
    written = []
    for split in truth.splits:
        with fresh_file(folder, f"{split}_corrected.json", force=force) as (draft, target):
            formats.write_coco_truth(truth, split, draft)
        written.append(target)
    return written
