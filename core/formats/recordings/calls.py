"""Read labelled recordings: Raven selection tables, Audacity labels, or a table of file, start, end and label."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from core.errors import InputError
from core.formats import label_columns
from core.formats.account import TITLES, brief, counted, quoted, some
from core.formats.doubts import ANY, doubt
from core.formats.imagefiles import stem
from core.formats.label_cells import labels_in
from core.formats.metadata_table import constant_within
from core.formats.names import one_spelling
from core.formats.options import Options
from core.formats.recordings import finding, sounds
from core.formats.recordings.datasets import dataset_of, specimens_of
from core.formats.recordings.layouts import NAME_ROLES, PLAIN, RAVEN
from core.formats.recordings.spans import PLACING, Block, Spans, by_layout, called, columns_notes, read_block
from core.formats.recordings.species import Names, aliases_of, means_silence, names_of
from core.formats.recordings.tables import Table
from core.formats.whole_images import means_unknown
from core.schema.tables import Truth

ANY_CALL = "call"
_UNNAMED: Names = ("", "")
_PER_CALL = ("low", "high", "score", "overlap")


def _chosen(found: finding.Found, source: Path, options: Options) -> list[Table]:
    """A model's output may lie among the labels, since BirdNET writes beside the recordings."""
    if not found.tables:
        raise finding.no_tables(source, of_labels=True)
    own = [table for table in found.tables if not finding.is_output(table)]
    tables = [table for table in own if "score" not in table.layout.roles or table.layout.format == RAVEN]
    if tables or options.label_column:
        return tables or own or found.tables
    raise InputError(
        doubt(
            f"{found.tables[0].path} looks like a model's output.",
            "Import it, with --unlabelled if there are no labels. "
            "If it is the truth, name its column of species with --label-column.",
            label_column=ANY,
        )
    )


def _label_columns(block: Block, others: Sequence[str], wanted: str | None) -> list[str]:
    """The columns of labels, or none in a table that only marks calls."""
    path, own = block.tables[0].path, {name: name for name in others}
    rows = block.cells[list(others)].drop_duplicates().astype("str").apply(lambda column: column.str.strip())
    if block.layout.is_audacity:
        return ["label"] * bool((rows["label"] != "").any())
    if wanted is None:
        worded = [name for name in others if rows[name].str.contains(r"[^\W\d_]{2}").any()]
        if not any(map(label_columns.is_label, others)) or not worded:
            if (code := block.layout.roles.get("code")) or not worded:
                return [code] if code else []
            raise InputError(
                doubt(
                    f"{path} has no column with a name such as Species or Annotation.",
                    f"Give --label-column one of: {quoted(worded, shown=30)}.",
                    label_column=worded,
                )
            )
    return label_columns.label_columns(rows, own, wanted, path)


def _read(tables: list[Table], spans: Spans, options: Options) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each label, with all its `names`; and the columns that may describe whole recordings."""
    layout = tables[0].layout
    roles, others = layout.roles, layout.others(*PLACING, *_PER_CALL)
    block = read_block(tables, [*others, roles.get("selection")], map(roles.get, ("low", "high")), spans.notes)
    rows = spans.of(block).assign(low=block.numbers("low"), high=block.numbers("high"), names=None)
    if rows.empty:
        return rows, pd.DataFrame()
    labels = _label_columns(block, others, options.label_column)
    further = [roles[role] for role in NAME_ROLES if role in roles and role != "label" and roles[role] not in labels]
    further = further if len(labels) == 1 and labels[0] in map(roles.get, NAME_ROLES) else []
    ids, shown = block.distinct([*labels, *further])
    cells = {name: block.text(name, shown) for name in (*labels, *further)}
    lists = labels_in({cell for name in labels for cell in cells[name]}, [])
    names = []
    for n in range(len(shown)):
        listed = [label for name in labels for label in lists[cells[name][n]]]
        aside = [cells[name][n] for name in further] if len(listed) < 2 else []
        names.append([names_of([label, *aside]) for label in listed or [""]] if labels else [_UNNAMED])
    rows["names"] = pd.Series(names, dtype=object).to_numpy()[ids]
    unused = [name for name in others if name not in (*labels, *further)]
    fields = pd.DataFrame()
    if layout.format == PLAIN and "file" in roles and unused:
        text = block.cells[unused].astype("str")
        fields, unused = constant_within(text.mask(text == ""), rows["recording"])
    spans.notes += columns_notes(called(tables), layout, {"label": labels, "other names": further}, unused)
    if "score" in roles:
        spans.notes.append(f"{brief(roles['score'])} is not used. Check that this is the truth, and no model's output.")
    if "selection" in roles:
        again = rows.assign(own=block.cells[roles["selection"]], names=ids)
        if (again := again.duplicated(["table", "own", "start", "end", "names"])).any():
            spans.notes.append(
                f"Counted once: {counted(again.sum(), 'row')} of a selection in another view or channel."
            )
            rows = rows[~again]
    return rows.explode("names"), fields


def _one_for_each_file(names: list[str], paths: list[str]) -> tuple[list[int], list[int]]:
    """Each name's recording, and each recording's first name. Tables may name a file with and without its ending."""
    same = [path or f"{name.rpartition('/')[0]}/{stem(name)}" for name, path in zip(names, paths, strict=True)]
    first: dict[str, int] = {}
    for n in sorted(range(len(names)), key=lambda n: paths[n] or names[n]):
        first.setdefault(same[n], n)
    position = {own: n for n, own in enumerate(first)}
    return [position[own] for own in same], list(first.values())


def _classes(rows: pd.DataFrame, notes: list[str]) -> tuple[pd.Series, dict[str, str]]:
    """Each row's category, and the other names for them."""
    spelled = one_spelling(names[0] for names in rows["names"])
    if slips := [f"{brief(slip)} as {brief(own)}" for slip, own in spelled.items() if slip != own]:
        notes.append(f"Taken as one label: {some(slips)}.")
    classes: set[Names] = {(spelled[names[0]], *names[1:]) for names in rows["names"]}
    return rows["names"].map(lambda names: spelled[names[0]]), aliases_of(sorted(classes))


def _without_doubtful(spans: Spans, rows: pd.DataFrame) -> tuple[pd.DataFrame, set[int]]:
    """The calls of a known taxon, and the recordings that have rows but none of which anything is known."""
    if (unnamed := rows["names"].map(_UNNAMED.__eq__).astype(bool)).any() and unnamed.all():
        spans.notes.append(f"No call has a label, so all are of one class, {brief(ANY_CALL)}.")
        rows = rows.assign(names=[(ANY_CALL,)] * len(rows))
    silent = rows["names"].map(lambda names: bool(names) and means_silence(names[0])).astype(bool)
    unknown = rows["names"].map(lambda names: not names or means_unknown(names[0])).astype(bool)
    if silent.any():
        spans.notes.append(f"Taken to mean silence: {quoted(dict.fromkeys(own[0] for own in rows['names'][silent]))}.")
    if len(vague := rows[unknown]):
        where = some(map(spans.place(vague), range(len(vague))), len(vague))
        spans.notes.append(
            f"Left out: {counted(len(vague), 'call')} with no label, or one such as 'unknown' ({where}). "
            "A detection there counts as a false alarm."
        )
    calls = spans.usable(rows[~silent & ~unknown].reset_index(drop=True), "call")
    return calls, set(rows["recording"][~silent]) - set(calls["recording"])


def _within_lengths(truth: Truth, spans: Spans, calls: pd.DataFrame) -> pd.DataFrame:
    assert truth.seconds is not None
    late = calls["start"].to_numpy() > truth.seconds[calls["recording"].to_numpy()]
    calls = spans.usable(calls, "call", {"a start after the end of the recording": late})
    ends = np.fmin(calls["end"], truth.seconds[calls["recording"].to_numpy()])
    if cut := int((calls["end"] - ends > 0.1).sum()):
        spans.notes.append(f"Cut off at the end of the recording: {counted(cut, 'call')}.")
    return calls.assign(end=ends)


def read_calls(source: Path, options: Options, taxonomy: Path | None = None) -> Truth:
    found = finding.find_tables(source, options.sheet, (options.metadata, taxonomy))
    tables = _chosen(found, source, options)
    spans = Spans(source, [], skip_invalid=options.skip_invalid)
    parts = [_read(group, spans, options) for group in by_layout(tables)]
    rows = pd.concat([own for own, _ in parts], ignore_index=True)
    if not (names := list(spans.recordings)):
        raise InputError(f"{source} names no recording. Check that it is the ground truth.")
    root, files = sounds.find_sounds(names, source, options.images)
    paths = sounds.paths_of(names, files)
    recording, firsts = _one_for_each_file(names, paths)
    renumbered = np.array([*recording, -1])
    calls, doubtful = _without_doubtful(spans, rows.assign(recording=renumbered[rows["recording"]]))
    if doubtful := doubtful - {-1}:
        left = [names[firsts[n]] for n in sorted(doubtful)]
        if len(left) == len(firsts):
            raise InputError(
                doubt(
                    f"{source} gives no call a label that says what it is.", "Check --label-column.", label_column=ANY
                )
            )
        spans.notes.append(
            f"Left out, and not taken for silent: {counted(len(left), 'recording')} with no usable label "
            f"({quoted(left)})."
        )
    kept = pd.Index([n for n in range(len(firsts)) if n not in doubtful])
    labels, aliases = _classes(calls, spans.notes)
    category_ids, categories = pd.factorize(labels, sort=True)
    fields = pd.concat([own for _, own in parts])
    truth = dataset_of(
        [names[firsts[n]] for n in kept],
        [paths[firsts[n]] for n in kept],
        root,
        options,
        format=tables[0].layout.format,
        categories=list(categories),
        aliases=aliases,
        sites=spans.sites,
        fields=fields[~fields.index.duplicated()].reindex([firsts[n] for n in kept]).reset_index(drop=True),
    )
    calls = calls.assign(recording=kept.get_indexer(calls["recording"]), category_id=category_ids)
    calls = _within_lengths(truth, spans, calls).rename(columns={"recording": "image_id"})
    calls = calls.sort_values(["image_id", "start"], kind="stable", ignore_index=True)
    if unheard := sorted(set(files) - set(paths)):
        spans.notes.append(
            f"Left out, and not taken for silent: {counted(len(unheard), 'recording')} without annotations "
            f"({quoted(unheard)}). To mark one as silent, give it an empty table, or a row labelled nocall."
        )
    summary = (
        f"Read {TITLES[truth.format]} for the split {brief(truth.splits[0])}: {counted(len(kept), 'recording')}, "
        f"{len(kept) - calls['image_id'].nunique():,} of them silent, {counted(len(calls), 'call')}, "
        f"{counted(len(categories), 'category', 'categories')}."
    )
    return replace(
        truth,
        labelled=True,
        specimens=specimens_of(calls),
        calls=calls[["image_id", "category_id", "start", "end", "low", "high"]],
        notes=[summary, *spans.notes, *found.unused_note(tables, source), *truth.notes],
    )
