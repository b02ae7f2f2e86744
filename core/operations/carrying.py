"""Takes the thresholds that were chosen for one run over to another, and keeps watch on whether they still suit."""

import json
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from core.analysis import shift
from core.errors import InputError, ModelError
from core.formats.account import counted, quoted
from core.formats.names import NameIndex
from core.models.classifiers.fitted import CONFIG
from core.models.weights import sha256
from core.store.catalogue import Store
from core.store.entries import StoredRun
from core.store.identity import differences, model_identity
from core.tasks import task_of
from core.tasks.base import Task
from core.tasks.protocols import Abstains, Counts
from core.tasks.settings import CARRIED, CARRIED_CAUTIONS

THRESHOLDS, VERSION = "thresholds.json", 1
# Settings that do not change what a score means.
_IMMATERIAL = ("max_detections", "max_det", "conf", "path", "label_map", "crop", "backbone", "rank_thresholds")


@dataclass(frozen=True)
class Tuning:
    """All that is taken from a run. It is JSON-able, and holds no path.

    model      the weights' hash and the settings that bear on scores; empty for imported predictions
    boxed      whether the scores are those of a detector's boxes
    confs      by level, finest first: the general "conf" or None, and those of single "taxa"
    names      the model's own name for a class -> the taxon as the run spells it
    classifier the hash of its hierarchical classifier, if it has one, with `ranks` and `point` to say when that stops
    """

    source: str
    model: dict[str, Any]
    boxed: bool
    confs: dict[str, dict[str, Any]]
    names: dict[str, str]
    scores: shift.Summary
    classifier: str | None
    ranks: list[float] | None
    point: str | None

    @property
    def has_confs(self) -> bool:
        return any(own["conf"] is not None or own["taxa"] for own in self.confs.values())


def _model(run: StoredRun) -> dict[str, Any]:
    def material(values: Mapping[str, Any]) -> dict[str, Any]:
        kept = {key: own for key, own in values.items() if key not in (*_IMMATERIAL, "operating_point")}
        return {key: material(own) if isinstance(own, dict) else own for key, own in kept.items()}

    return material(model_identity(run.provenance)) if "weights_sha256" in run.provenance else {}


def _confs(task: Task) -> dict[str, dict[str, Any]]:
    edits = task.stored.edits
    saved = (key.partition("@") for key in edits)
    levels = [level for field, _, level in saved if field in ("operating_conf", "taxon_confs") and level]
    suffixes = {task.level: ""} | {level: f"@{level}" for level in levels}
    return {
        level: {"conf": edits.get(f"operating_conf{suffix}"), "taxa": edits.get(f"taxon_confs{suffix}", {})}
        for level, suffix in suffixes.items()
    }


def _names(task: Task) -> dict[str, str]:
    if isinstance(task, Abstains):
        return {lineage[-1]: lineage[-1] for lineage in task.stored.meta["card"]["lineages"]}
    labels = task.stored.query("SELECT name, category_id FROM {run}.labels").to_numpy()
    return {name: task.categories[category] if category >= 0 else name for name, category in labels}


def _task(run: StoredRun) -> Task:
    if not isinstance(task := task_of(run), Counts | Abstains):
        raise InputError(f"'{run.name}' is not a run on photos or recordings, so no thresholds carry over.")
    return task


def tuning_of(run: StoredRun) -> Tuning:
    task, made = _task(run), run.provenance
    settings = made.get("settings", {})
    own = settings.get("classifier", settings | {"weights_sha256": made.get("weights_sha256")})
    # A pipeline that names every box down to the last rank has no operating point to pass on.
    stops = "classifier" not in settings or made.get("abstains")
    ranks = task.reading if isinstance(task, Abstains) and task.reading else own.get("rank_thresholds")
    classifies = isinstance(task, Abstains) or "classifier" in settings or "crop" in settings
    return Tuning(
        source=run.name,
        model=_model(run),
        boxed=shift.is_boxed(task),
        confs=_confs(task),
        names=_names(task),
        scores=shift.summary(shift.scores(task)),
        classifier=(own.get("weights_sha256") or "") if classifies else None,
        ranks=list(ranks) if ranks else None,
        point=own.get("operating_point") if stops and not ranks else None,
    )


def saved_tuning(store: Store, name: str) -> Tuning:
    """That of the run which --thresholds-from names."""
    tuning = tuning_of(store.run(name))
    if not (tuning.has_confs or tuning.ranks or tuning.point):
        raise InputError(
            f"'{name}' has no saved thresholds. Choose them first, with `taxonlens threshold {shlex.quote(name)} "
            "... --save`, or leave --thresholds-from out."
        )
    return tuning


def bundled_tuning(model: object) -> Tuning | None:
    """That which came in a classifier's folder, unless the classifier has been fitted again since."""
    if not isinstance(model, str) or not all((Path(model) / name).is_file() for name in (THRESHOLDS, CONFIG)):
        return None
    file = Path(model) / THRESHOLDS
    try:
        values = json.loads(file.read_bytes())
        if values.pop("format_version") > VERSION:
            raise ModelError(f"{file} was written by a newer Taxonlens. Upgrade Taxonlens.")
        tuning = Tuning(**values)
    except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise ModelError(f"{file} cannot be read ({error}). Get a whole copy, or delete it to run without.") from error
    return tuning if tuning.classifier == sha256(file.with_name(CONFIG)) else None


def carry(tuning: Tuning, run: StoredRun, *, again: bool = True) -> list[str]:
    """Save the thresholds for `run`, and return an account. Without `again`, not those that it was given before."""
    task = _task(run)
    if not again and run.edits.get(CARRIED) == json.loads(json.dumps(asdict(tuning))):
        return []
    values: dict[str, Any] = {CARRIED: asdict(tuning)}
    taken, notes = [], []
    if tuning.ranks:
        if isinstance(task, Abstains):
            values[task.reading_key] = task.checked_reading(tuning.ranks)
        if isinstance(task, Abstains) or tuning_of(run).ranks == tuning.ranks:
            taken.append("a threshold for each rank")
        else:
            notes.append("Thresholds for ranks act while a classifier runs. Give --thresholds-from to a new `run`.")
    if tuning.has_confs and tuning.classifier is not None and tuning.boxed != shift.is_boxed(task):
        notes.append(
            f"The confidences of '{tuning.source}' are not used: a pipeline's score is the detector's times the "
            "classifier's, and so is not that of the classifier alone."
        )
    else:
        source_of = _source_names(tuning, task)
        for level, own, saved in _by_level(tuning, task, notes):
            by_taxon = {name: saved["taxa"][source] for name, source in source_of.items() if source in saved["taxa"]}
            if absent := [name for name in saved["taxa"] if name not in source_of.values()]:
                notes.append(f"'{run.name}' has not named {quoted(absent)}. Their confidences wait until it does.")
            by_taxon |= {name: saved["taxa"][name] for name in absent}
            values[f"operating_conf{own.conf_suffix}"] = saved["conf"]
            values[f"taxon_confs{own.conf_suffix}"] = by_taxon or None
            parts = [] if saved["conf"] is None else [f"the confidence {saved['conf']:g}"]
            parts += [f"{counted(len(by_taxon), 'confidence')} for single taxa"] * bool(by_taxon)
            taken.append(" and ".join(parts) + f", to judge each {level}")
    run.edit(values)
    took = [f"Took over from '{tuning.source}': {'; '.join(taken)}."] * bool(taken)
    return [*took, *dict.fromkeys(notes)]


def _by_level(tuning: Tuning, task: Task, notes: list[str]) -> Iterator[tuple[str, Task, dict[str, Any]]]:
    """Each level's confidences, with the run at that level. The finest ones stand for the run's own finest level."""
    used = set()
    for n, (level, saved) in enumerate(tuning.confs.items()):
        if saved["conf"] is None and not saved["taxa"]:
            continue
        there = level in task.levels or level in task.columns
        own = task.at_level(level) if there else task
        if (there or not n) and own.level not in used:
            used.add(own.level)
            yield level, own, saved
        else:
            notes.append(f"The confidences by {level} are not used, since '{task.name}' has no such level of its own.")


def _source_names(tuning: Tuning, task: Task) -> dict[str, str]:
    """For each of the run's taxa, its name in the tuning. The model's own name for the class joins the two."""
    pairs = {name: name for name in (*tuning.scores, *tuning.names.values()) if name} | tuning.names
    index, targets, found = NameIndex(pairs), list(pairs.values()), {}
    for label, taxon in _names(task).items():
        if rows := [row for row in map(index.find, (label, taxon)) if row >= 0]:
            found[taxon] = targets[rows[0]]
    return found


def watch(run: StoredRun) -> list[str]:
    """Keep, and return, the cautions on the thresholds that the run took over."""
    if not (carried := run.edits.get(CARRIED)):
        return []
    tuning, task, found = Tuning(**carried), task_of(run), []
    if tuning.has_confs and not tuning.ranks and not _has_saved(run):  # they were cleared
        return []
    boxed, model = shift.is_boxed(task), _model(run)
    theirs = tuning.model
    if tuning.classifier is not None and tuning.boxed != boxed:  # only their classifiers can be alike
        theirs = {"weights": tuning.classifier} if theirs else {}
        model = model and {"weights": tuning_of(run).classifier}
    if theirs and model and (other := differences(theirs, model)):
        found.append(
            f"The thresholds of '{run.name}' were chosen for '{tuning.source}', which has another model or other "
            f"settings ({'; '.join(other)}). They may not suit."
        )
    if tuning.boxed == boxed:
        rows, own = shift.scores(task), {source: name for name, source in _source_names(tuning, task).items()}
        before = {own.get(name, name): values for name, values in tuning.scores.items()}
        parts = {f"'{run.name}'": rows}
        # What was added last would be lost among many earlier photos.
        if (first := run.provenance.get("newest_from")) is not None and (newest := rows["image_id"] >= first).any():
            parts[f"what was last added to '{run.name}'"] = rows[newest]
        said = (shift.warning(before, shift.summary(part), what, tuning.source) for what, part in parts.items())
        found += list(filter(None, said))[:1]
    if found != run.edits.get(CARRIED_CAUTIONS, []):
        run.edit({CARRIED_CAUTIONS: found or None})
    return found


def from_the_same_model(run: StoredRun) -> list[str]:
    """Take the confidences of the one labelled run of this model and these settings that has any. Others are named."""
    model = _model(run)
    if not model.get("weights") or CARRIED in run.edits or _has_saved(run):
        return []
    twins = [
        own
        for own in run.store.runs()
        if _model(own) == model and _has_saved(own) and own.dataset.meta.get("labelled", True)
    ]
    if len(twins) == 1 and not (tuning := tuning_of(twins[0])).ranks and tuning.point == tuning_of(run).point:
        undo = f"`taxonlens annotate {shlex.quote(run.name)} --clear-thresholds` drops them."
        return [f"'{tuning.source}' has the same model and settings, and saved thresholds. {undo}", *carry(tuning, run)]
    names = quoted(own.name for own in twins)
    return [f"Thresholds are saved for this model in {names}. --thresholds-from takes them over."] * bool(twins)


def _has_saved(run: StoredRun) -> bool:
    return any(key.partition("@")[0] in ("operating_conf", "taxon_confs", "rank_thresholds") for key in run.edits)


def settled(run: StoredRun, tuning: Tuning | None, *, again: bool = False) -> list[str]:
    """What follows the making or the growing of a run. Returns the account."""
    return [*(carry(tuning, run, again=again) if tuning else ()), *watch(run)]


def for_folder(tuning: Tuning, classifier: str) -> dict[str, Any]:
    """What THRESHOLDS holds beside a classifier of that hash."""
    model = json.loads(json.dumps(tuning.model).replace(str(tuning.classifier), classifier))
    return {"format_version": VERSION, **asdict(replace(tuning, classifier=classifier, model=model))}
