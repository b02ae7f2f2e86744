"""The line above a run's conclusions: what they rest on, and how far that can be trusted."""

import numpy as np

from core.analysis.conclusions.conclusion import listed, sentences
from core.analysis.conclusions.subject import Subject
from core.analysis.review import judging
from core.formats.account import counted
from core.schema.tables import TRAIN
from core.stats.design import FEW_SPECIMENS, FEW_UNITS
from core.stats.intervals import FEWEST_UNITS
from core.tasks.protocols import Abstains


def in_words(own: Subject) -> str:
    task, scope = own.task, own.scope
    at = f" at confidence {own.conf:.3g}" * (
        "conf" in task.options and bool(own.conf or not isinstance(task, Abstains))
    )
    only = f", with only {listed(scope.in_words())}" if scope.in_words() else ""
    if not task.labelled:
        saved = ", or at a taxon's saved one" * own.takes_taxon_confs
        split = f" in {scope.split}" * bool(scope.split and len(task.splits) > 1)
        return f"What the model reports{split}{at}{saved}{only}. No label says whether it is right."
    items, by_name = counted(len(task.selection(scope).images), own.item), own.judges_names and not own.stops_early
    return sentences(
        f"Judged on {items} of the {task.split_noun} {scope.split}{at}{only}.",
        f"A record is one taxon on one {own.item}." * (own.things == "records" and own.has_labels),
        f"Its wrong names are counted on the other {own.item}s too." * (by_name and own.is_of_some_taxa),
        "The totals take that one confidence, and single taxa their saved ones." * (by_name and own.takes_taxon_confs),
        "The labels are taken as they were before your verdicts." * judging.has_verdicts(task),
        _flattery(own),
        _smallness(own),
    )


def _flattery(own: Subject) -> str:
    task, items = own.task, f"{own.item}s"
    if own.role == TRAIN:
        return f"This is the training split, so a model that learnt from it will do worse on new {items}."
    if not (task.has_saved_conf and own.conf == task.operating_conf):
        return ""
    if task.conf_chosen_on == own.scope.split:
        return f"The confidence was chosen on this split, so expect a little less on new {items}."
    unknown = f"If the saved confidence was chosen on these {items}, expect a little less on new ones."
    return unknown * (task.conf_chosen_on is None)


def is_small(own: Subject) -> bool:
    return own.task.labelled and own.has_labels and bool(own.figures["small_sample"])


def _smallness(own: Subject) -> str:
    if not is_small(own):
        return ""
    labels, units = own.tally["specimens"], own.design.holding(own.outcomes.specimen_image)
    places = counted(units, own.unit)
    if own.unit == "group":
        places = f"{counted(units, 'independent group')} of {own.item}s, such as sites"
    if units < FEWEST_UNITS:
        return f"The labels lie in only {places}: too small a sample to say how far the figures hold."
    if units < FEW_UNITS:
        return f"It is a small sample, since the labels lie in only {places}."
    taxa = len(np.unique(own.outcomes.specimen_category))
    spread = f" for {counted(taxa, *own.taxon_noun)}" * (labels >= FEW_SPECIMENS)
    return f"It is a small sample, with only {counted(labels, 'label')}{spread}."
