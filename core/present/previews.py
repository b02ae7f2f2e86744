"""What was read, in counts and small tables, before any of it is stored."""

import numpy as np
import pandas as pd

from core.formats.account import TITLES
from core.schema.tables import NOT_REACHED, Identifications, Predictions, Scores, Truth
from core.tasks.presence.listening import clock
from core.tasks.saving import Output

CLASS = "The model's class"
_ROWS = 5


def title(truth: Truth, output: Output | None) -> str:
    """The format in words."""
    return (
        "classifier records"
        if isinstance(output, Identifications)
        else TITLES.get(own := (output or truth).format, own)
    )


def labels_of(truth: Truth) -> pd.DataFrame:
    """Boxes, calls or the taxa of whole photos, each with its image_id and category_id."""
    return truth.specimens if truth.calls is None else truth.calls


def _counted_labels(truth: Truth, output: Output | None) -> pd.DataFrame:
    """Those that scores are over: no crowd regions, and none on the images that a model did not reach."""
    labels = labels_of(truth)
    labels = labels[~labels["crowd"].astype(bool)] if "crowd" in labels else labels
    return labels[np.isin(labels["image_id"], covered(truth, output))]


def answers_of(output: Output) -> pd.DataFrame:
    """The finest that a model gave, each with its image_id, label_id and score. Classifier records give none."""
    if isinstance(output, Predictions):
        return output.boxes
    if isinstance(output, Scores):
        return next(own for own in (output.heard, output.boxes, output.scores) if own is not None)
    return pd.DataFrame({"image_id": [], "label_id": [], "score": []}).astype(int)


def counts(truth: Truth, output: Output | None) -> dict[str, str]:
    """By their headings."""
    items = "Photos" if truth.seconds is None else "Recordings"
    if output is not None:
        covered, total = int((output.images["status"] != NOT_REACHED).sum()), len(truth.images)
        found = {items: f"{covered:,}" + f" of {total:,}" * (covered < total)}
        if isinstance(output, Identifications):
            return found | {"Specimens named": f"{len(output.records):,}"}
        answers = answers_of(output)
        found |= {"Predictions": f"{len(answers):,}", "The model's classes": f"{answers['label_id'].nunique():,}"}
        scores = answers["score"]
        return found | ({"Scores": f"{scores.min():.2f} to {scores.max():.2f}"} if len(scores) else {})
    found = {items: f"{len(truth.images):,}"}
    if truth.seconds is not None and (seconds := float(np.nansum(truth.seconds))):
        found |= {"Hours": f"{seconds / 3600:,.1f}"} if seconds >= 3600 else {"Minutes": f"{seconds / 60:.1f}"}
    if truth.labelled:
        labels = _counted_labels(truth, output)
        found |= {"Labels": f"{len(labels):,}", "Taxa": f"{labels['category_id'].nunique():,}"}
        found |= {"Splits": f"{len(truth.splits):,}"} if len(truth.splits) > 1 else {}
    return found


def taxa(truth: Truth, output: Output | None) -> pd.DataFrame:
    """The commonest first: each taxon with its labels, or each of a model's classes with the taxon that it is."""
    names = truth.categories["name"].to_numpy(object)
    labelled = np.bincount(_counted_labels(truth, output)["category_id"].to_numpy(int), minlength=len(names))
    if output is None or isinstance(output, Identifications):
        rows = pd.DataFrame({"Taxon": names, "Labels": labelled})[: len(names) * truth.labelled]
        return rows.sort_values("Labels", ascending=False, kind="stable")
    given = np.bincount(answers_of(output)["label_id"].to_numpy(int), minlength=len(output.labels))
    rows = pd.DataFrame({CLASS: output.labels["name"].to_numpy(), "Predictions": given})
    if truth.labelled:
        ids = output.labels["category_id"].to_numpy(int)
        rows = rows.assign(**{"Scored as": np.append(names, "no taxon")[ids], "Labels": np.append(labelled, 0)[ids]})
    return rows.sort_values("Predictions", ascending=False, kind="stable")


def named(truth: Truth, output: Output | None, image_id: int) -> tuple[list[str], list[str]]:
    """The taxa that an image is labelled with, and the model's best answers for it."""
    labels = labels_of(truth)
    own = labels["category_id"][labels["image_id"].to_numpy() == image_id].unique()
    said = []
    if isinstance(output, Identifications):
        rows = np.flatnonzero(truth.specimens["image_id"].to_numpy()[output.specimen_ids] == image_id)[:3]
        said = [output.records.taxon[n][depth - 1] if (depth := output.records.depth[n]) else "no answer" for n in rows]
    elif output is not None:
        answers = answers_of(output)
        best = answers[answers["image_id"].to_numpy() == image_id].groupby("label_id")["score"].max().nlargest(3)
        said = [f"{output.labels['name'].iat[int(str(label))]} {score:.2f}" for label, score in best.items()]
    return truth.categories["name"].iloc[own].tolist(), said


def telling_images(truth: Truth, output: Output | None, among: np.ndarray, most: int) -> list[int]:
    """A few of `among`: one for each of the commonest taxa or classes, and then others that hold something."""
    rows, kind = (labels_of(truth), "category_id")
    if output is not None and len(answers := answers_of(output)):
        rows, kind = answers, "label_id"
    rows = rows[np.isin(rows["image_id"].to_numpy(), among)]
    best = (
        rows.groupby(kind)["score"].idxmax() if "score" in rows else rows.index.to_series().groupby(rows[kind]).first()
    )
    commonest = rows[kind].value_counts().index[: 3 * most]
    holding = np.unique(rows["image_id"])
    spread = [n for own in (holding, among) for n in own[:: max(len(own) // most, 1)]]
    return list(dict.fromkeys(map(int, (*rows["image_id"][best[commonest]], *spread))))[:most]


def covered(truth: Truth, output: Output | None) -> np.ndarray:
    if output is None:
        return np.arange(len(truth.images))
    return output.images["image_id"][output.images["status"] != NOT_REACHED].to_numpy(int)


def examples(truth: Truth, output: Output | None) -> pd.DataFrame:
    """A few rows of what was read, for data that has nothing to be drawn on."""
    ids = telling_images(truth, output, covered(truth, output), _ROWS)
    rows = pd.DataFrame({"File": truth.images["file_name"].iloc[ids].to_numpy()})
    names = [named(truth, output, image) for image in ids]
    if truth.labelled:
        rows["Labelled"] = [", ".join(own[:4]) + ", …" * (len(own) > 4) or "empty" for own, _ in names]
    if output is not None:
        rows["The model says"] = [", ".join(said) or "nothing" for _, said in names]
    if truth.seconds is not None and len(spans := labels_of(truth) if output is None else answers_of(output)):
        first = spans[spans["image_id"].isin(ids)].sort_values("start").groupby("image_id").first()
        times = {n: f"{clock(own['start'])} to {clock(own['end'])}" for n, own in first.iterrows()}
        rows["First call"] = [times.get(image, "") for image in ids]
    known = truth.metadata.iloc[ids, :3].astype("string").fillna("").reset_index(drop=True)
    return rows.join(known.drop(columns=rows.columns, errors="ignore"))
