"""A dataset of recordings that nobody has labelled: from their folder, or from a model's output that names them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from core.errors import InputError
from core.formats.account import brief, counted
from core.formats.doubts import ANY, doubt, worded
from core.formats.imagefiles import is_folder, is_sound, stem, walk
from core.formats.leftovers import files_note
from core.formats.options import Options
from core.formats.recordings import sounds
from core.formats.recordings.datasets import dataset_of
from core.formats.recordings.detections import Detections, read_detections
from core.formats.recordings.matching import candidates
from core.formats.recordings.species import aliases_of
from core.schema.tables import Truth

SOUND_FOLDER = "sound-folder"
_SILENT = "A recording in which the model found nothing is not in such a table, and so not in the dataset."
_ONLY_NAMED = worded(
    f"{_SILENT} To count those too, add the folder of recordings with `taxonlens dataset add --unlabelled`, and import "
    "into that.",
    f"{_SILENT} To count those too, add the folder of recordings first, and then this file.",
)


def lacks_silent_recordings(notes: Sequence[str]) -> bool:
    """By a dataset's account: whether it was made from a table that names only the recordings with a detection."""
    return _ONLY_NAMED in notes


def _summarised(truth: Truth, whence: str) -> Truth:
    summary = (
        f"Read {counted(len(truth.images), 'unlabelled recording')} {whence}, as the split {brief(truth.splits[0])}."
    )
    return replace(truth, notes=[summary, *truth.notes])


def named_by_output(found: Detections, options: Options) -> Truth:
    """The recordings that a model's output names. Its classes are the categories, with common names as aliases."""
    source, names = found.spans.source, sorted(found.spans.recordings)
    # A table without rows is known only by its own name, which lacks the folders that the others' rows give.
    full = [name for name in names if stem(name) != name.rpartition("/")[2]]
    if bare := sorted(set(names) - set(full)) if full else []:
        names = sorted([*full, *(name for name, own in zip(bare, candidates(bare, full), strict=True) if not own)])
    if not names:
        raise InputError(
            doubt(
                f"{source} has no detections, and so names no recording.",
                "Add their folder with --unlabelled.",
                dataset=ANY,
            )
        )
    root, files = sounds.find_sounds(names, source, options.images)
    categories = sorted({own[0] for own in found.classes})
    truth = dataset_of(
        names,
        sounds.paths_of(names, files),
        root,
        replace(options, unlabelled=True),
        format=found.format,
        categories=categories,
        aliases=aliases_of(found.classes),
        sites=found.spans.sites,
    )
    if not found.complete:
        truth.notes.append(_ONLY_NAMED)
    return _summarised(truth, f"that {source.resolve().name} names")


def read_unlabelled(source: Path, options: Options) -> Truth:
    """Every sound file in a folder, or else the recordings that a table names."""
    if not (files := sounds.sounds_in(source) if is_folder(source) else []):
        return named_by_output(read_detections(source, options), options)
    truth = dataset_of(
        files, files, source.resolve(), options, format=SOUND_FOLDER, categories=[], aliases={}, sites={}
    )
    given = options.metadata and options.metadata.resolve()
    truth.notes.extend(
        files_note(source, (own for own in walk(source) if not is_sound(own) and (source / own).resolve() != given))
    )
    return _summarised(truth, f"in {source.resolve().name}")
