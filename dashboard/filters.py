"""The global filters, in the sidebar and in the URL.

To add one, name its parameter in `KEYS`, and draw it in `apply`: with `choice`, or as any widget with `link.control`.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from core import Dataset, Run
from core.handles import abilities, browsing
from dashboard import conditions, link, session
from dashboard.navigation import AUDIO, Page
from dashboard.text import md, message

# The parameters that follow the visitor from page to page.
KEYS = ("dataset", "run", "level", "split", "band", "taxon", "where", "by", "conf")
_LEVEL = "What is scored as one: a box, a whole image, a sequence of images, or all those of a site."
_COUNTED = "What is counted: each box, or each taxon once for an image, a sequence of images, or a site."
_OF_SOUND = "What is taken as one: a window of sound, a whole recording, or all those of a site."
_TAXON = "Any rank. False alarms are then counted on the photos that hold this taxon."


def apply(page: Page) -> session.View | None:
    """Draw the filters and set the view. None where the dataset has no run."""
    _carry_over()
    with st.sidebar:
        for problem in browsing.problems(session.workspace()):
            st.warning(message(problem))
        view = _draw(page)
    st.session_state.update(_view=view, _filters={key: st.query_params.get_all(key) for key in KEYS})
    return view


def about_bands(run: Run) -> str:
    """In the names of the run's own ranks."""
    kin = zip(("near", "mid"), reversed(run.ranks[:-1]), strict=False)
    shared = ", and ".join(f"**{band}** if it shares its {md(rank)} with one" for band, rank in kin)
    shared = f" It is {shared}. Otherwise it is **far**." * bool(shared)
    return f"A band says how far a taxon lies from those in the training split.{shared}"


def linked(**changes: link.Value) -> dict[str, Any]:
    """The parameters of a link to another page under the same filters, but for `changes`. None drops one."""
    return {key: own for key, own in (st.session_state["_filters"] | changes).items() if own not in (None, [])}


def opener(page: str) -> Callable[[dict[str, Any]], None]:
    """A callback that opens a page with the parameters that it is given, at the next `follow_opener`."""
    return lambda parameters: st.session_state.update(_opening=(f"views/{page}.py", parameters))


def follow_opener() -> None:
    if opening := st.session_state.pop("_opening", None):
        st.switch_page(opening[0], query_params=opening[1])


def links_to_runs(page: Page, view: session.View) -> list[dict[str, str]]:
    """The filters that show each run which the page takes: the same dataset's first, and the newest first."""
    runs = [run for run in reversed(browsing.runs(session.workspace())) if page.applies_to(run)]
    return [{"dataset": _home(run), "run": run.name} for run in sorted(runs, key=lambda run: run not in view.runs)]


def _home(run: Run) -> str:
    return browsing.dataset_name(run) or AUDIO


def pause() -> None:
    """For a page without filters. What is added to the workspace meanwhile is shown once they are back."""
    st.session_state["_view"] = None
    if "_stored-before" not in st.session_state:
        st.session_state["_stored-before"] = set(_stored())


def _stored() -> dict[str, dict[str, str]]:
    """The filters that show each dataset and run, by its id, oldest first."""
    links: dict[Dataset | Run, dict[str, str]] = {
        dataset: {"dataset": dataset.name} for dataset in browsing.datasets(session.workspace())
    }
    links |= {run: {"dataset": _home(run), "run": run.name} for run in browsing.runs(session.workspace())}
    return {browsing.identity(entry): links[entry] for entry in sorted(links, key=browsing.created)}


def _carry_over() -> None:
    """A link that names no filter, as those of the menu, gets the last ones shown."""
    before = st.session_state.pop("_stored-before", None)
    if not link.retraced() and not any(key in st.query_params for key in KEYS):
        added = [] if before is None else [shown for own, shown in _stored().items() if own not in before]
        for key, value in (added[-1] if added else st.session_state.get("_filters", {})).items():
            link.put(key, value)


def _draw(page: Page) -> session.View | None:
    every = browsing.runs(session.workspace())
    dataset, runs = _choose_dataset(page, every)
    named, known = {run.name: run for run in runs}, [run.name for run in every]
    if not runs:
        if asked := link.opened("run"):
            _name_unused("Run", "run", asked, known, "")
        return None
    first = max(reversed(runs), key=lambda run: (page.applies_to(run), abilities.locates(run)))
    run = named[choice("Run", "run", list(named), first.name, known=known)]
    run = _at_level(run)
    noun, on_photos = browsing.split_noun(run), abilities.on_photos(run)
    about_taxon = _TAXON * (on_photos and not abilities.skips(run))
    view = session.View(
        dataset,
        runs,
        run,
        split=choice(noun.capitalize(), "split", run.splits, None, placeholder=f"All {noun}s"),
        band=choice("Band", "band", browsing.bands(run), None, placeholder="All bands", help=about_bands(run)),
        taxon=choice("Taxon", "taxon", browsing.taxa(run), None, placeholder="All taxa", help=about_taxon),
        where=conditions.where(run),
        by=conditions.group_by(run),
        conf=_confidence(run),
        level=run.level,
    )
    for caution in dataset.cautions if dataset else ():
        st.info(md(caution), icon=":material/brush:")
    return replace(view, run=view.narrowed(run))


def _at_level(run: Run) -> Run:
    """The run's own level is left out of the link, so that another run starts at its own too."""
    asked = st.query_params.get("level") or None
    offered, level = browsing.levels(run, asked), browsing.level_named(run, asked)
    if level is None:
        level = run.level
        _name_unused("Level", "level", str(asked), [str(asked)], f"This scores each {md(level)}.")
    control = link.control("level", level, written=lambda own: None if own == run.level else own)
    if len(offered) > 1:
        meaning = _OF_SOUND if abilities.on_recordings(run) else _LEVEL if abilities.labelled(run) else _COUNTED
        st.selectbox("Level", offered, help=meaning, **control)
    return run.at_level(level)


def _choose_dataset(page: Page, every: list[Run]) -> tuple[Dataset | None, list[Run]]:
    """With its runs. It starts at the linked run's, else at that of the last run that suits, photos before audio."""
    datasets = {dataset.name: dataset for dataset in browsing.datasets(session.workspace())}
    heard = [run for run in every if browsing.dataset_name(run) is None]
    offered = [*datasets, *[AUDIO] * bool(heard)]
    if not offered:
        return None, []
    homes = {run: _home(run) for run in every if _home(run) in offered}
    of_link = next((home for run, home in homes.items() if run.name == st.query_params.get("run")), None)
    if of_link and "dataset" not in st.query_params:
        link.put("dataset", of_link)
    last = max(reversed(homes), key=lambda run: (page.applies_to(run), run not in heard), default=None)
    first = of_link or (homes[last] if last else offered[-1])
    name = choice("Dataset", "dataset", offered, first, format_func=lambda own: "Audio runs" if own == AUDIO else own)
    dataset = datasets.get(name)
    return dataset, browsing.runs(session.workspace(), dataset) if dataset else heard


def choice(
    label: str, key: str, options: Sequence[str], first: str | None, *, known: Sequence[str] = (), **more: Any
) -> Any:
    """A select box kept in the URL. `known` are values that exist, though they may not be on offer here.

    With `first` it always has a value: the link's, else the last one used that is on offer, else that.
    Without, it narrows the view, and is left out where there is nothing to choose between.
    """
    history = st.session_state.setdefault("_history", {}).setdefault(key, [])
    value = asked = st.query_params.get(key) or None
    if asked not in options:
        value = first and next((used for used in reversed(history) if used in options), first)
        # Another dataset brings other runs as a matter of course, but a wider view must never pass for a narrow one.
        if asked and (first is None or asked == link.opened(key)):
            instead = value or more.get("placeholder", "all").lower()
            _name_unused(label, key, asked, [*known, *history], f"This shows {md(instead)}.")
    history[:] = [*(used for used in history if used != value), value]
    if first is None and len(options) < 2:
        link.put(key, value)
        return None
    return st.selectbox(
        label, options, index=options.index(value) if first and value else None, **link.control(key, value), **more
    )


def _name_unused(label: str, key: str, asked: str, known: Sequence[str], instead: str) -> None:
    whose = "The link's" if asked == link.opened(key) else "The"
    why = "does not apply here" if asked in known else "is not here"
    link.unused(key, f"{whose} {label.lower()}, {md(asked)}, {why}. {instead}")


def _confidence(run: Run) -> float:
    """Starts at the run's operating confidence, and follows that from run to run until it is moved.

    A detector's confidence means nothing for a classifier, nor one level's for another, so it is not carried over.
    """
    if not abilities.takes_confidence(run):
        link.put("conf", None)
        return 0.0
    own, asked = run.operating_conf, st.query_params.get("conf")
    try:
        conf = float(asked or own)
    except ValueError:
        conf = math.nan
    if not 0 <= conf <= 1:
        link.unused("conf", f"The link's confidence, {md(asked)}, is no number from 0 to 1. This shows {own:.3g}.")
        conf = own
    conf = round(conf, 3) if abs(conf - round(conf, 3)) < 1e-12 else conf
    last_run, last_conf, follows, last_way = st.session_state.get("_conf", (None, None, False, None))
    untouched = conf == last_conf and link.opened("conf") is None
    way = (abilities.locates(run), run.level)
    if untouched and (last_way != way or (follows and last_run != browsing.identity(run))):
        conf = own
    st.session_state["_conf"] = (browsing.identity(run), conf, conf == own, way)
    meaning = run.metric("conf").meaning
    st.slider("Confidence", 0.0, 1.0, conf, 0.001, "%.3f", help=meaning, **link.control("conf", conf))
    if conf != own:
        label = f"Back to the run's own, {own:.3g}"
        st.button(label, type="tertiary", icon=":material/undo:", on_click=session.set_conf, args=[own])
    return conf
