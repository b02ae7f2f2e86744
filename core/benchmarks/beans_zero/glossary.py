"""BEANS-Zero's figures in plain words."""

import math

from core.benchmarks.beans_zero.components import METRIC_NAMES
from core.schema.glossary import HIGHER, LOWER, share
from core.schema.metric import Method, Metric

_COUNT = (0.0, math.inf)
METRICS = {own.key: own for own in (
    Metric("metric", "Metric", "The figure by which this set of clips is scored: accuracy, F1 averaged over labels, or a tenth of CIDEr-D.", value_names=METRIC_NAMES),
    share("score", "Official score", "The headline figure of this set of clips, by the rules of the BEANS-Zero benchmark's own scorer."),
    share("official", "Official score", "The headline figure by the benchmark's own rules, whatever cut-off you have saved.", interval=None),
    share("cleaned", "Cleaned score", "The headline figure after the answers are tidied. Letter case and time prefixes are ignored, and a refusal names nothing."),
    share("tie_low", "Ties, at worst", "The score if every answer that is spelt equally close to two labels were given the wrong one.", interval=None),
    share("tie_high", "Ties, at best", "The score if every answer that is spelt equally close to two labels were given the right one.", interval=None),
    Metric("chance", "Chance", "The score of guessing at random.", range=(0, 1)),
    Metric("fixed_answer", "One fixed answer", "The score of always giving the commonest label or, in detection, every label.", range=(0, 1)),
    share("accuracy", "Accuracy", "The share of clips that get their own label.", interval=None),
    share("top1", "Top-1 accuracy", "The share of clips whose answer is one of the comma-separated parts of their label.", interval=None),
    share("precision", "Mean precision", "How often each name is right when it is given, averaged over the labels. In classification, a label with more clips weighs more.", interval=None),
    share("recall", "Mean recall", "The share of each label's clips that get its name, averaged over the labels. In classification, a label with more clips weighs more.", interval=None),
    share("f1", "Mean F1", "Each label's F1, which joins its recall and precision, averaged over the labels. In classification, a label with more clips weighs more.", interval=None),
    share("map", "mAP", "Mean average precision, where a label scores 1 if the answer names it and 0 if not.", interval=None),
    share("score_map", "mAP of scores", "Mean average precision of the model's own scores.", interval=None),
    Metric("cider_d", "CIDEr-D", "From 0 to 10, how many short phrases a caption shares with the labelled caption. Rare phrases count most.", HIGHER, (0, 10)),
    share("spice", "SPICE", "From 0 to 1, how many objects, attributes and relations a caption shares with the labelled caption.", interval=None),
    share("spider", "SPIDEr", "A caption score from 0 to 1. It is the mean of SPICE and a tenth of CIDEr-D."),
    Metric("spider_unavailable", "Why SPIDEr is unavailable"),
    Metric("gold", "Label", "What the clip is labelled with."),
    Metric("labels", "Labels", "How many different labels this set of clips has.", range=_COUNT),
    Metric("clips", "Clips", "Clips that were scored.", range=_COUNT),
    Metric("failed", "Failed", "Clips that got no answer.", LOWER, _COUNT),
    Metric("false_alarms_per_image", "Wrong names / clip", "Wrong names divided by the number of clips.", LOWER, _COUNT, Method.RATE),
)}  # fmt: skip
# For a user's own clips.
OWN_METRICS = METRICS | {own.key: own for own in (
    share("score", "Score", "The headline figure of this set of clips: accuracy, F1 averaged over labels, or a tenth of CIDEr-D."),
    share("official", "As first scored", "The headline figure without the cut-off that you have saved.", interval=None),
)}  # fmt: skip
