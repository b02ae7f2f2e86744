"""The one matching pass. Boxes are taken in descending score, so raising the confidence never changes a match."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd

from core.boxes import Array
from core.scoring.terms import FALSE_ALARM_CAUSES, IOU_THRESHOLDS, OUTCOMES, STORED_MISS_CAUSES
from core.tables import XYWH

BOX_COLUMNS = ["image_id", "label_id", "category_id", *XYWH, "score"]
_BOX = np.dtype(
    [
        *((name, np.int64) for name in ("hit", "skip", "class_hit", "class_skip")),
        *((name, np.int32) for name in ("rank", "class_rank", "specimen_id", "identified")),
        *((name, np.int8) for name in ("outcome", "cause")),
    ],
    align=True,
)
_SPECIMEN = np.dtype(
    [
        ("best_iou", np.float64),
        ("identified_by", np.int32),
        ("class_found_by", np.int32),
        ("found_by", np.int32, len(IOU_THRESHOLDS)),
    ],
    align=True,
)


@dataclass(frozen=True)
class Matches:
    """Outcomes under both matching rules; docs/store.md describes the columns. An absent id is -1.

    detections  every box, most confident first (ties by image, then file order), indexed by detection id
    specimens   the scored specimens, indexed by specimen id
    found_by    for each of those, the detection that found it at each IoU threshold
    source      for each detection, its position among the boxes given
    """

    detections: pd.DataFrame
    specimens: pd.DataFrame
    found_by: Array
    cap: int
    source: Array | None = None


def match(specimens: pd.DataFrame, boxes: pd.DataFrame, *, cap: int, by_class: bool) -> Matches:
    """Match `boxes` (BOX_COLUMNS) to `specimens`, which are in order of image and indexed by their ids."""
    from core.scoring import kernels

    image, truth_image = boxes["image_id"].to_numpy(np.int32), specimens["image_id"].to_numpy(np.int32)
    by_image = np.argsort(image, kind="stable")
    edges = np.arange(max(image.max(initial=-1), truth_image.max(initial=-1)) + 2, dtype=np.int32)
    score = boxes["score"].to_numpy(np.float64)[by_image]
    box_rows, specimen_rows = np.zeros(len(boxes), _BOX), np.zeros(len(specimens), _SPECIMEN)
    specimen_rows["identified_by"] = -1
    crowd = specimens["crowd"].to_numpy(bool, copy=True)
    # NumPy's sorts and gathers, like the kernel, let go of the GIL, so a second thread takes a share of the work.
    with ThreadPoolExecutor(1) as helper:
        ranked = helper.submit(_ranked, boxes, by_image, score)
        kernels.match_images(
            np.searchsorted(image[by_image], edges),
            np.stack([boxes[side].to_numpy(np.float64)[by_image] for side in XYWH]),
            boxes["category_id"].to_numpy(np.int32)[by_image],
            score,
            np.searchsorted(truth_image, edges),
            np.stack([specimens[side].to_numpy(np.float64) for side in XYWH]),
            specimens["category_id"].to_numpy(np.int32, copy=True),
            specimens["area"].to_numpy(np.float64, copy=True),
            crowd,
            cap,
            by_class,
            box_rows,
            specimen_rows,
        )
    ranking, columns = ranked.result()
    box_rows = box_rows.take(ranking)
    columns |= {name: box_rows[name].copy() for name in _BOX.names or ()}
    # The last two entries map -2 and -1 to themselves.
    specimen_ids = np.append(specimens.index.to_numpy(np.int32), np.array([-2, -1], np.int32))
    columns["specimen_id"] = specimen_ids[columns["specimen_id"]]
    columns["identified"] = specimen_ids[columns["identified"]]
    columns["outcome"] = pd.Categorical.from_codes(columns["outcome"], OUTCOMES)
    columns["cause"] = pd.Categorical.from_codes(columns["cause"], FALSE_ALARM_CAUSES)
    detections = pd.DataFrame(columns, copy=False)

    detection_ids = np.full(len(boxes) + 1, -1, np.int32)
    detection_ids[ranking] = np.arange(len(boxes), dtype=np.int32)
    rows = specimen_rows[~crowd]
    found_by, identified_by = detection_ids[rows["found_by"]], detection_ids[rows["identified_by"]]
    scores, labels = np.append(columns["score"], np.nan), np.append(columns["label_id"], -1).astype(np.int32)
    beyond_cap = np.append(columns["rank"], 0)[identified_by] >= cap
    cause = np.select([found_by[:, 0] >= 0, beyond_cap, rows["best_iou"] >= kernels.TOUCHING_IOU], [-1, 1, 0], 2)
    scored = specimens.loc[~crowd, ["image_id", "category_id", "area"]].assign(
        detection_id=found_by[:, 0],
        score=scores[found_by[:, 0]],
        label_id=labels[found_by[:, 0]],
        best_iou=rows["best_iou"],
        miss_cause=pd.Categorical.from_codes(cause, STORED_MISS_CAUSES),
        class_score=scores[detection_ids[rows["class_found_by"]]],
        identified_by=identified_by,
        identified_score=scores[identified_by],
        identified_label=labels[identified_by],
    )
    return Matches(detections, scored, found_by, cap, by_image[ranking])


def _ranked(boxes: pd.DataFrame, by_image: Array, score: Array) -> tuple[Array, dict[str, Array]]:
    """The order of descending score among the boxes taken by image, and their columns in that order."""
    ranking = np.argsort(-score, kind="stable")
    source = by_image[ranking]
    return ranking, {name: boxes[name].to_numpy()[source] for name in BOX_COLUMNS}


def member(ids: Array, chosen: Array) -> Array:
    """`np.isin` for ids from -1 up, by table look-up."""
    table = np.zeros(max(ids.max(initial=0), chosen.max(initial=0)) + 2, bool)
    table[chosen] = True
    return table.take(ids)


def warm_up() -> None:
    """Load the compiled matcher ahead of its first use."""
    nothing = pd.DataFrame({name: np.empty(0, np.int32) for name in (*BOX_COLUMNS, "area", "crowd")})
    match(nothing, nothing, cap=1, by_class=False)
