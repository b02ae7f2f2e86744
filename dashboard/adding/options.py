"""The options of reading, as an ecologist would be asked about them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from core.handles import intake
from core.handles.intake import ANSWERS, LABELS, PREDICTIONS, UNLABELLED, Doubt, Upload
from core.schema.tables import KNOWN, SHIFTED, TRAIN, UNSEEN

FOLDER, FILE, CHOICE, WORD, NUMBER, SWITCH = "folder", "file", "choice", "word", "number", "switch"
# A choice for each of several things, such as the splits.
EACH = "each"
# Predictions that make their own dataset take some of a dataset's options.
ITEMS = "items"
_DATASETS, _SCORED, _ALL = (LABELS, UNLABELLED), (LABELS, PREDICTIONS), (LABELS, UNLABELLED, PREDICTIONS)


@dataclass(frozen=True)
class Option:
    """`words` says each value in plain words. `sound` is whether it is only for recordings, or only for photos."""

    title: str
    question: str
    control: str
    roles: tuple[str, ...]
    words: Mapping[Any, str] = field(default_factory=dict)
    sound: bool | None = None
    about: str = ""


def _switch(title: str, question: str, yes: str, roles: tuple[str, ...], sound: bool | None = False) -> Option:
    return Option(title, question, SWITCH, roles, {True: yes}, sound)


_OFFSETS = {0: "Take the numbers as they are", 1: "Add 1 to each number", -1: "Take 1 from each number"}
_SCALES = {
    "probability": "Probabilities, from 0 to 1",
    "percent": "Percentages",
    "softmax": "Logits, of classes that exclude each other",
    "sigmoid": "Logits, of classes that may occur together",
}
_SPLIT_ROLES = {
    TRAIN: "The model was trained on it",
    KNOWN: "Trained taxa, photographed alike",
    SHIFTED: "Trained taxa, photographed otherwise",
    UNSEEN: "Taxa that the model never saw",
}
_TASKS = {
    "classification": "Name the one sound in a clip",
    "detection": "Name all that are in a clip, or none",
    "captioning": "Describe a clip in a sentence",
}
_BOXES = {own: (words := intake.describe_boxes(own))[0].upper() + words[1:] for own in intake.BOX_FORMATS}
OPTIONS = {
    "images": Option("Folder of photos or sound", "Where are the {items}?", FOLDER, (*_DATASETS, ITEMS)),
    "taxonomy": Option(
        "Taxonomy", "Which table gives the taxonomy?", FILE, (*_DATASETS, ITEMS),
        about="It has a column for each rank, such as family, genus and species, with the top rank first.",
    ),
    "metadata": Option(
        "Sites and dates", "Which table gives sites, dates and the like?", FILE, (*_DATASETS, ITEMS),
        about="It has a row for each photo or recording, with its file name and any other columns.",
    ),
    "classes": Option(
        "Class names", "Which names do the class numbers stand for?", FILE, _ALL, sound=False,
        about="Give them in the order of their numbers, as in a classes.txt or a data.yaml.",
    ),
    "label_map": Option(
        "Joining of classes", "Which taxon is each of the model's classes?", FILE, (PREDICTIONS,),
        about="A table of two columns does the same: the model's class, and then the dataset's name for it.",
    ),
    "split": Option(
        "Split", "Which split is meant?", WORD, _ALL,
        about="A split is a part of the data, such as val or test. Data that has only one takes this name.",
    ),
    "label_column": Option("Labels taken from", "Where should the labels be taken from?", WORD, _SCORED),
    "score_column": Option(
        "Scores taken from", "Where is the model's score?", WORD, (PREDICTIONS,),
        {"last": "The last number of each line", "second": "The second number of each line"},
    ),
    "score_scale": Option("Kind of scores", "What kind of numbers are the scores?", CHOICE, (PREDICTIONS,), _SCALES),
    "box_format": Option("Layout of boxes", "What are a box's four numbers?", CHOICE, _SCORED, _BOXES, False),
    "category_offset": Option(
        "Numbering of classes", "How do the model's class numbers match?", NUMBER, (PREDICTIONS,), _OFFSETS, False,
        "This number is added to each of the model's.",
    ),
    "join_by": Option(
        "Matching of photos", "How does the file refer to photos?", CHOICE, (PREDICTIONS,),
        {"name": "By their file names, as Ultralytics does", "id": "By the ids in the labels"}, False,
    ),
    "omitted": Option(
        "What the file leaves out", "What about the {items} that the file does not name?", CHOICE, (PREDICTIONS,),
        {"empty": "The model found nothing there", "not-reached": "The model was not run on them"},
    ),
    "answers_from": Option(
        "SpeciesNet's answers", "Which of SpeciesNet's answers are to be scored?", CHOICE, (PREDICTIONS,),
        {"ensemble": "Its final answers", "classifier": "Its classifier's", "detector": "Its detector's"}, False,
    ),
    "sheet": Option("Sheet", "Which sheet of the workbook is meant?", WORD, (*_ALL, ANSWERS)),
    "group_by": Option(
        "Units of sampling", "Which column says what was sampled together?", WORD, _DATASETS, {"none": "None"},
        about="Photos of one site are alike, so intervals count sites, and not photos, as the units.",
    ),
    "sequence_gap": Option(
        "Gap between sequences", "After how many seconds does a camera start a new sequence?", NUMBER, _DATASETS,
        sound=False, about="Photos that follow each other more closely count as one visit. Half an hour is 1800.",
    ),
    "duration": Option(
        "Length of recordings", "How many seconds does each recording last?", NUMBER, (*_DATASETS, ITEMS), sound=True
    ),
    "roles": Option("Roles of splits", "What is each split for?", EACH, (LABELS,), _SPLIT_ROLES),
    "tasks": Option(
        "Tasks", "What was the model asked to do?", EACH, (ANSWERS,), _TASKS,
        about="A component is a set of clips with one task. One without a task is kept, but not scored.",
    ),
    "match": Option(
        "Reading of answers", "What are the model's answers?", CHOICE, (ANSWERS,),
        {"exact": "Names, to be taken as written", "nearest": "Free text, to be moved to the nearest label"},
    ),
    "clips": Option(
        "Sound of the clips", "Where are the clips?", FOLDER, (ANSWERS,),
        about="Choose the table of their files, labels and ids, or the folder that has it or their Parquet files.",
    ),
    "max_detections": Option(
        "Boxes scored on a photo", "How many of a model's boxes are scored on each photo?", NUMBER, (LABELS,),
        sound=False, about="The best 100 are, or 1,000 where photos are crowded.",
    ),
    "whole_images": _switch("Whole photos", "Are the boxes needed?", "Keep only the taxa of each photo", (LABELS,)),
    "ignore_difficult": _switch(
        "Difficult objects", "Should objects marked difficult be left out?", "Leave them out of the scores", (LABELS,)
    ),
    "class_agnostic": _switch(
        "Ignoring classes", "Does the model only find specimens?", "Score its boxes without classes", (PREDICTIONS,)
    ),
    "skip_invalid": _switch(
        "Faulty records", "Go on without the faulty records?", "Leave them out, and count them", _ALL, None
    ),
}  # fmt: skip
_FLAG = re.compile(r"(?<![\w'-])--([a-z-]+)")


def _named(flag: str) -> str:
    return {"sounds": "images", "role": "roles", "task": "tasks"}.get(flag, flag.replace("-", "_"))


def plain(text: str) -> str:
    """A reader's message without its advice for the command line. A flag that remains takes its control's title."""

    def title(flag: re.Match[str]) -> str:
        return f"“{OPTIONS[name].title}”" if (name := _named(flag[1])) in OPTIONS else flag[0]

    return _FLAG.sub(title, text.finding if isinstance(text, Doubt) else text)


def settled_by(text: str) -> Mapping[str, tuple[Any, ...]]:
    """The options that would settle a message, each with the values to offer."""
    if isinstance(text, Doubt):
        return text.options
    named = {name: OPTIONS[name] for flag in _FLAG.findall(text) if (name := _named(flag)) in OPTIONS}
    return {name: () if own.control == EACH else tuple(own.words) for name, own in named.items()}


def in_words(name: str, value: Any) -> str:
    if value is None:
        return "Let Taxonlens decide"
    if isinstance(value, Path | Upload):
        return value.name
    if isinstance(value, Mapping | list):
        parts = [f"{key} as {own}" for key, own in value.items()] if isinstance(value, Mapping) else value
        return ", ".join(parts[:4]) + f" and {len(parts) - 4} more" * (len(parts) > 4)
    return OPTIONS[name].words.get(value, f"{value:g}" if isinstance(value, float) else str(value))
