"""Turn a model's boxes, or its answers for whole photos, into a score for each of its classes on each photo."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from core.formats.account import brief, counted, quoted, some
from core.formats.doubts import doubt
from core.formats.labels import CategoryIndex
from core.formats.lineages import Placer, Taxon
from core.formats.unlabelled_classes import lineages_of
from core.formats.whole_images import means_empty
from core.schema.tables import EMPTY, PROCESSED, Predictions, Scores, Truth
from core.schema.taxonomy import Lineage

_NAMES_SHOWN = 12
_PAIR = ["image_id", "label_id"]
_NOTHING_JOINED = 'No class of the model ({}) is a taxon of the dataset, so the run only answers "anything there?".'
_VAGUE = "Taken to say that something is there, and not what: {}."
_HIGHER = "Answers that stop at a higher rank, and are unanswered below it: {}."
_FINER = "Joined to the category that holds them: {}."
_FOREIGN = "The dataset has no taxon for the model's {}. Such an answer only says that something is there."
_ADVICE = {_NOTHING_JOINED: "To score it by taxon, pass --label-map.", _FOREIGN: "--label-map joins them."}


def _labels(predictions: Predictions, truth: Truth, taxa: Mapping[str, Taxon], notes: list[str]) -> pd.DataFrame:
    """The labels with their lineages, under their old ids, and without those that mean empty."""
    tree, categories = truth.tree, truth.categories["name"].tolist()
    placer, index = Placer(tree), CategoryIndex(truth)
    labels = predictions.labels[["name", "category_id"]]
    labels = labels[(labels["category_id"] >= 0) | ~labels["name"].map(means_empty).astype(bool)]
    if not truth.labelled:
        names = [categories[n] if n >= 0 else name for name, n in labels.itertuples(index=False)]
        return labels.assign(lineage=pd.Series(lineages_of(names, truth, taxa, notes), labels.index, object))
    ids, lineages, remarks = [], list[Lineage](), defaultdict[str, list[str]](list)
    for name, category in zip(labels["name"], labels["category_id"], strict=True):
        taxon = taxa.get(name, Taxon())
        if predictions.class_agnostic:
            lineage: Lineage = ()
        elif category >= 0:
            lineage = tree.lineage(categories[category])
        elif not placer.own_path(name, taxon) and (category := index.holding(taxon)) >= 0:
            lineage = tree.lineage(categories[category])
            remarks[_FINER].append(f"{brief(name)} as {brief(categories[category])}")
        else:
            lineage = placer.lineage(name, taxon)
            remarks[_FOREIGN if len(lineage) == len(tree.ranks) else _HIGHER if lineage else _VAGUE].append(brief(name))
        ids.append(category)
        lineages.append(lineage)
    if _FOREIGN in remarks and max(ids) < 0 and _HIGHER not in remarks:
        lineages, remarks = [()] * len(ids), defaultdict(list, {_NOTHING_JOINED: list(map(brief, labels["name"]))})
    for text, names in remarks.items():
        note, unjoined = text.format(some(names, shown=_NAMES_SHOWN)), labels["name"][np.array(ids) < 0]
        notes.append(doubt(note, _ADVICE[text], label_map=unjoined) if text in _ADVICE else note)
    if _FOREIGN in remarks and (unnamed := [name for n, name in enumerate(categories) if n not in set(ids)]):
        notes.append(f"No class is joined to the dataset's {quoted(unnamed, shown=_NAMES_SHOWN)}.")
    return labels.assign(
        category_id=np.array(ids, dtype=np.int64), lineage=pd.Series(lineages, index=labels.index, dtype=object)
    )


def scores_of(predictions: Predictions, truth: Truth, taxa: Mapping[str, Taxon] | None = None) -> Scores:
    """The best box of each class on each image. `taxa` holds what a file says of the classes, by their names."""
    notes = list(predictions.notes)
    labels = _labels(predictions, truth, taxa or {}, notes)
    renumbered = np.full(len(predictions.labels), -1, dtype=np.int32)
    renumbered[labels.index] = np.arange(len(labels))
    boxes = predictions.boxes.assign(label_id=renumbered[predictions.boxes["label_id"].to_numpy(np.int64)])
    if len(blank := predictions.boxes[boxes["label_id"] < 0]):
        names = dict.fromkeys(predictions.labels["name"][renumbered < 0])
        notes.append(
            f"Left out, as they mean that nothing is there: {counted(len(blank), 'answer')} ({quoted(names)})."
        )
    boxes = boxes[boxes["label_id"] >= 0].reset_index(drop=True)
    scores = boxes[boxes["score"] > 0].groupby(_PAIR, as_index=False)[["score"]].max()
    images = predictions.images
    nothing = (images["status"] == PROCESSED) & ~images["image_id"].isin(scores["image_id"])
    images = images.assign(status=images["status"].mask(nothing, EMPTY))
    return Scores(scores, labels.reset_index(drop=True), images, predictions.format, notes, boxes)


def pooled(result: Scores, truth: Truth, *, exclusive: bool) -> Scores:
    """A classifier's classes that share a category, as one. Probabilities of `exclusive` classes add up."""
    labels = result.labels
    names = np.array([own[-1] if own else "" for own in labels["lineage"]], dtype=object)
    taxa = labels["category_id"] if truth.labelled else pd.Series(pd.factorize(names)[0])
    shared = (taxa >= 0) & taxa.duplicated(keep=False)
    if not shared.any():
        return result
    ids = pd.factorize(np.where(shared, taxa, -1 - np.arange(len(labels))))[0].astype(np.int32)
    labels = labels.assign(name=labels["name"].mask(shared, names))[~pd.Series(ids).duplicated()]
    scores = result.scores.assign(label_id=ids[result.scores["label_id"]])
    scores = scores.groupby(_PAIR, as_index=False)[["score"]].agg("sum" if exclusive else "max")
    how = (
        "are added, since no image's scores add up to more than 1, as with classes that exclude each other"
        if exclusive
        else "are not added, and the best is taken, since some image's scores add up to more than 1"
    )
    note = f"The scores of classes that share a category ({quoted(dict.fromkeys(names[shared]))}) {how}."
    scores = scores.assign(score=scores["score"].clip(upper=1))
    return replace(result, scores=scores, labels=labels.reset_index(drop=True), notes=[*result.notes, note])
