"""Each figure's name, plain-words meaning, good end and interval, for the command line, the dashboard and the report."""

import math
from dataclasses import replace
from functools import lru_cache, partial

from core.schema.metric import Direction, Method, Metric

AP_INTERVAL = (
    "AP runs high on few specimens, so its interval, which is for a very large test set, reaches further down."
)
HIGHER, LOWER = Direction.HIGHER, Direction.LOWER
_0_TO_1, _FROM_0 = (0.0, 1.0), (0.0, math.inf)
share = partial(Metric, direction=HIGHER, range=_0_TO_1, interval=Method.SHARE)
_jackknifed = partial(share, interval=Method.JACKKNIFE)
_ap = partial(_jackknifed, caution=AP_INTERVAL)

METRICS = {own.key: own for own in (
    _ap("ap", "AP", "Average precision, also called mAP50-95, runs from 0 to 1. It is high when specimens are found with tight boxes, and score above the false alarms. It does not depend on the confidence. If the model gives names, they must be right too."),
    _ap("ap50", "AP50", "Average precision, from 0 to 1, where a loose box is enough: it must overlap its specimen by half (IoU 0.5)."),
    _ap("ap75", "AP75", "Average precision, from 0 to 1, where a box must fit its specimen closely (IoU 0.75)."),
    _jackknifed("ar", "AR", "Average recall is the share of specimens found at any confidence, averaged over overlaps from loose to tight (IoU 0.5 to 0.95)."),
    _ap("agnostic_ap", "Class-agnostic AP", "Average precision for finding specimens, whatever they are named."),
    _ap("agnostic_ap50", "Class-agnostic AP50", "Average precision for finding specimens with a loose box (IoU 0.5), whatever they are named."),
    _ap("agnostic_ap75", "Class-agnostic AP75", "Average precision for finding specimens with a close box (IoU 0.75), whatever they are named."),
    _jackknifed("agnostic_ar", "Class-agnostic AR", "Average recall for finding specimens, whatever they are named."),
    share("max_recall", "Max recall", "The share of specimens found when even the lowest scores count, up to the limit on boxes for each image. No confidence finds more."),
    share("detection_recall", "Detection recall", "The share of specimens that any box finds, however low its score and however many boxes the image has."),
    Metric("conf", "Confidence", "The lowest score that is accepted. Boxes that score less are left out.", range=_0_TO_1),
    share("recall", "Recall", "The share of specimens that are found, whatever they are named."),
    share("precision", "Precision", "The share of the model's boxes that find a specimen. Boxes in a crowd region are left out."),
    share("f1", "F1", "One score for recall and precision together (their harmonic mean). It is high only when both are.", interval=Method.F1),
    share("named_recall", "Recall, right name", "The share of labelled specimens that are given the right name."),
    share("named_precision", "Precision, right name", "The share of the model's names that are right. When you choose a taxon, it counts every use of that name, on any image."),
    share("named_f1", "F1, right name", "One score for recall and precision together (their harmonic mean), where the name must be right.", interval=Method.F1),
    Metric("false_alarms_per_image", "False alarms / image", "False alarms divided by the number of images.", LOWER, _FROM_0, Method.RATE),
    Metric("count_bias", "Count bias", "The model's count divided by the labelled count, minus 1. At 0.25 the model counts a quarter too many, and at -0.5 it counts only half.", range=(-1.0, math.inf), interval=Method.COUNT_RATIO),
    Metric("count_mae", "Count error / image", "How far the model's count of one image is off, on average, in either direction (mean absolute error).", LOWER, _FROM_0, Method.RATE),
    Metric("false_alarms_per_hour", "False alarms / hour", "How many times an hour the model names a taxon in a window of sound that does not hold it.", LOWER, _FROM_0, Method.RATE),
    Metric("found", "Found", "Specimens that a box overlaps by at least half (IoU 0.5).", HIGHER, _FROM_0),
    Metric("missed", "Missed", "Specimens that no box finds at this confidence.", LOWER, _FROM_0),
    Metric("false_alarms", "False alarms", "Boxes that find no specimen (false positives). A second box on a specimen that is already found counts too.", LOWER, _FROM_0),
    Metric("ignored", "Ignored", "Boxes in an area that is labelled as too crowded or unclear to score. They count as neither right nor wrong.", range=_FROM_0),
    share("mean_image_recall", "Mean recall of an image", "Each image's own recall, averaged, so that a crowded image counts no more than a sparse one. The guarantee is about this figure.", interval=None),
    Metric("capped_false_alarms", "Capped false alarms / image", "False alarms per image, where no image counts for more than the bound that you set. The guarantee is about this figure.", LOWER, _FROM_0),
    share("found_and_named", "Found and named", "The share of specimens that are found and given the right name at this confidence."),
    share("best_guess_right", "Best guess right", "The share of specimens whose likeliest species is the true one, whether or not it is reported."),
    Metric("training_images", "Training images", "Images of the training split that show the species.", range=_FROM_0),
    Metric("clearly_better", "Clearly better", "The better run. It is named only if the 95% interval of the difference does not include 0."),
    Metric("score", "Score", "How sure the model is of its box on this specimen. For a classifier, it is the probability of the best guess.", range=_0_TO_1),
    Metric("best_iou", "Best overlap", "How well the closest box fits this specimen: the area that they share, divided by the area that they cover together (IoU).", HIGHER, _0_TO_1),
    Metric("label", "Named as", "The name that the model gives."),
    Metric("images", "Images", "Images that were scored.", range=_FROM_0),
    Metric("specimens", "Specimens", "Labelled specimens that were scored.", range=_FROM_0),
    Metric("max_detections", "Cap", "Only this many of an image's most confident boxes are scored.", range=_FROM_0),
    Metric("mean_depth", "Mean depth", "How many ranks the classifier names before it stops, on average.", range=_FROM_0, interval=Method.SHARE),
    Metric("ideal_depth", "Ideal depth", "How many ranks the classifier could name correctly, on average, given the taxa that it was trained on.", range=_FROM_0, interval=Method.SHARE),
    share("over_commit", "Named too far", "The share of specimens that are named too precisely, such as a new species that gets a trained species' name in place of just its genus.", direction=LOWER),
    share("right_at_depth", "Right as far as named", "The share of specimens whose reported ranks are all correct."),
    share("right_depth_and_taxon", "Right depth and taxon", "The share of specimens named correctly as far down as the classifier's training allows, and no further."),
    share("known_named_correctly", "Named correctly", "The share of specimens of trained species that are reported as that species."),
    _jackknifed("auroc", "AUROC", "The chance that a specimen of a trained taxon looks more familiar than one of a new taxon. Guessing gives 0.5, and 1 is perfect."),
    _jackknifed("fpr_at_95tpr", "FPR@95", "The share of specimens of new taxa that pass as familiar, at the threshold that lets 95% of the trained taxa's specimens pass.", direction=LOWER),
    Metric("n_known", "Specimens of trained taxa", "Specimens whose taxon at this rank the classifier was trained on.", range=_FROM_0),
    Metric("n_unknown", "Specimens of new taxa", "Specimens whose taxon at this rank is new to the classifier.", range=_FROM_0),
    Metric("mantel_r", "Mantel r", "Whether related species look alike to the model. It is the correlation between their distances in the embedding and in the taxonomy.", HIGHER, (-1, 1)),
    Metric("mantel_p", "Mantel p", "How often a correlation this strong arises when the species are shuffled. A small value means that chance is an unlikely cause.", range=_0_TO_1),
    Metric("ari", "ARI", "The adjusted Rand index says how well the clusters in the map agree with the species. Chance gives 0, and 1 is perfect.", HIGHER, (-1, 1)),
    Metric("nmi", "NMI", "Normalised mutual information says how much a specimen's cluster tells you about its species, from 0 to 1.", HIGHER, _0_TO_1),
)}  # fmt: skip
# For a detector that tells taxa apart, whose plain recall and precision could be taken to be about its names.
ANY_NAME = {
    "recall": replace(METRICS["recall"], label="Recall, any name"),
    "precision": replace(METRICS["precision"], label="Precision, any name", meaning="The share of the model's boxes that find a specimen, even if they misname it. Boxes in a crowd region are left out."),
    "f1": replace(METRICS["f1"], label="F1, any name"),
    "found": replace(METRICS["found"], label="Found, any name"),
}  # fmt: skip
# Where only the right name counts: in the species table, and wherever a classifier or an audio model is swept.
BY_NAME = {own.key: own for own in (
    Metric("labelled", "Labelled", "How many times the taxon occurs in your labels.", range=_FROM_0),
    Metric("named", "Named", "How many times the model gives this name.", range=_FROM_0),
    Metric("right", "Right", "How many times the model gives this name correctly.", HIGHER, _FROM_0),
    share("precision", "Precision", "How often the model is right when it gives this name. It is Right divided by Named."),
    share("recall", "Recall", "The share of the taxon's labels that the model recognises. It is Right divided by Labelled."),
    METRICS["f1"],
    _ap("ap", "AP", "Average precision runs from 0 to 1, and is high when the right answers score above the wrong ones. It does not depend on the confidence. Boxes must also fit well (IoU 0.5 to 0.95)."),
    METRICS["count_bias"],
    Metric("taken_for", "Most often taken for", "The wrong name that this taxon gets most often."),
    Metric("found", "Right", "Labels that the model gives the right name.", HIGHER, _FROM_0),
    Metric("missed", "Missed", "Labels that get a wrong name, or none, at this confidence.", LOWER, _FROM_0),
    Metric("false_alarms", "Wrong names", "Names that the model gives wrongly.", LOWER, _FROM_0),
    Metric("false_alarms_per_image", "Wrong names / image", "Wrong names divided by the number of images.", LOWER, _FROM_0, Method.RATE),
)}  # fmt: skip
# Figures that every rank has. The key of one is the rank, an underscore and the key here.
_BY_RANK = {
    "accuracy": share("accuracy", "{} accuracy", "The share of specimens that get the right {}. For a detector, only those that it found count. For a classifier, only those of taxa that it was trained on count."),
    "recall": share("recall", "{} recall", "The share of all specimens that are found, at any confidence, and given the right {}."),
    "ece": _jackknifed("ece", "{} ECE", "Expected calibration error is the mean gap between the probability that the model states for a {} and how often it is right. The best value is 0.", direction=LOWER),
}  # fmt: skip
CAUSES = {
    "background": (
        "Background",
        "The box is on no labelled specimen. It shows debris, or a specimen that nobody labelled.",
    ),
    "duplicate": ("Duplicate", "A second box on a specimen that was already found."),
    "poor_fit": ("Poor fit", "The box and the specimen overlap, but by less than half."),
    "part": ("Part of a specimen", "A small box that lies almost wholly inside a specimen."),
    "several": ("Several in one box", "One box around two or more specimens."),
    "below_conf": ("Below the confidence", "A box finds the specimen, but its score is below the confidence."),
    "beyond_cap": (
        "Beyond the cap",
        "A box fits the specimen, but only an image's best boxes are scored, and too many others score higher.",
    ),
    "never_boxed": ("Never boxed", "No box comes near the specimen, at any confidence."),
    "loose": ("Loose boxes", "The specimen is found, but its box does not fit tightly."),
    "misnamed": ("Misnamed", "The specimen is found, but gets the wrong name."),
}
FAILED_IMAGES = "Failed images have no say in choosing a confidence. In the figures they have no boxes, so their specimens are missed."
RATES = ("recall", "precision", "false_alarms_per_image")
COUNTING = ("count_bias", "count_mae")
HOURLY = "false_alarms_per_hour"
# The headings of the benchmark's tables, without their split, where they are not a figure's own name.
_HEADINGS = {own.key: own for own in (
    share("true detection recall", "true detection recall", "Detection recall counting every box. The protocol's figure first drops boxes that name a species which the split does not list."),
    replace(METRICS["over_commit"], key="over-commit", label="over-commit"),
    _jackknifed("novelty auroc", "novelty auroc", "The chance that a found specimen of a trained species scores higher than one of a new species. Guessing gives 0.5."),
)}  # fmt: skip


def metric(key: str) -> Metric:
    """What a column holds. One that is no figure gets a label, and neither a good end nor an interval."""
    if known := METRICS.get(key) or _HEADINGS.get(key):
        return known
    rank, _, family = key.rpartition("_")
    if rank and (own := _BY_RANK.get(family)):
        return replace(own, key=key, label=own.label.format(rank.capitalize()), meaning=own.meaning.format(rank))
    if key in CAUSES:
        return Metric(key, *CAUSES[key])
    return Metric(key, key if " " in key or not key.islower() else key.replace("_", " ").capitalize())


def by_name(key: str) -> Metric:
    """As `metric`, for figures in which only the right name counts."""
    return BY_NAME.get(key) or metric(key)


def label(key: str) -> str:
    return metric(key).label


def meaning(key: str) -> str:
    return metric(key).meaning


@lru_cache(1024)
def key_of(heading: str) -> str:
    """The key of the figure that a heading such as `iid_test genus accuracy` ends in; else the heading."""
    words = heading.split()
    endings = [" ".join(words[n:]).lower() for n in range(len(words))]
    keys = {own.label.lower(): key for key, own in METRICS.items()}
    for ending in endings:
        if ending in _HEADINGS or ending in keys:
            return keys.get(ending, ending)
        if len(ending.split()) == 2 and ending.split()[1] in _BY_RANK:
            return ending.replace(" ", "_")
    return heading
