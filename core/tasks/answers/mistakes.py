"""An audio run's clips, by how their answers were marked."""

from collections.abc import Mapping
from functools import cached_property

import pandas as pd

from core.benchmarks.beans_zero.quirks import CLEANED
from core.tasks.answers.task import Answering
from core.tasks.mistakes import Filter, Listing, Mistakes, Order, Sort, containing, ordered

_LABEL_FILTERS = {
    "label": ("Holds or names", "present or named"),
    "found": ("Label found", "present and named"),
    "missed": ("Label missed", "present and not named"),
    "false_alarm": ("Label wrongly named", "named and not present"),
}
_MEANINGS = {
    "wrong": "Clips whose answer names a label that they do not hold, in place of one that they do.",
    "false alarm": "Clips whose answer names a label that they do not hold.",
    "missed": "Clips whose answer leaves out a label that they hold.",
    "failed": "Clips that the model could not read or answer.",
    "right": "Clips whose answer names their labels, and no other.",
    "captioned": "Captions, each scored against its reference.",
    "unscored": "Clips of a component that has no task.",
}
_SEARCHED = ("clip_id", "gold", "answer")


class ClipMistakes(Mistakes[Answering]):
    @cached_property
    def _clips(self) -> pd.DataFrame:
        """By number."""
        return self.task.read("clips").iloc[self.task.selection(self.scope).images]

    @cached_property
    def _labels(self) -> pd.DataFrame:
        return self.task.within("labels", self.scope)

    @property
    def _has_captions(self) -> bool:
        return bool(self._clips["cider_d"].notna().any())

    @property
    def _orders(self) -> dict[str, Order]:
        orders = {"furthest from a label": ("distance", False)} if len(self._labels) else {}
        captions = {"lowest CIDEr-D": ("cider_d", True), "highest CIDEr-D": ("cider_d", False)}
        return orders | (captions if self._has_captions else {})

    @property
    def _outcomes(self) -> list[str]:
        met = set(self._clips["outcome"].unique())
        return [own for own in _MEANINGS if own in met]

    def filters(self) -> dict[str, Filter]:
        labels = sorted(self._labels["label"].unique())
        return {
            "search": Filter("Search", "Id, answer or label"),
            "quirk": Filter("Misreading", "Any or none", [own for own in self.task.quirks if self._clips[own].any()]),
            "order": Filter("Order", "File order", list(self._orders)),
            **{key: Filter(label, "Any label", labels) for key, (label, _) in _LABEL_FILTERS.items()},
        }

    def sorts(self, conf: float, chosen: Mapping[str, str]) -> dict[str, Sort]:
        rows = containing(self._clips, _SEARCHED, chosen.get("search", ""))
        for key, (_, cell) in _LABEL_FILTERS.items():
            if key in chosen:
                rows = rows[rows["clip"].isin(self._labels[self._labels["label"] == chosen[key]].query(cell)["clip"])]
        if "quirk" in chosen:
            rows = rows[rows[chosen["quirk"]].fillna(False).astype(bool)]
        rows = ordered(rows, self._orders.get(chosen.get("order", "")))
        sorts = {}
        if len(self._labels):
            wrong = rows[rows["task"].notna() & ~rows["outcome"].isin(["right", "captioned"])]
            sorts["any mistake"] = Sort("Any mistake", "Clips whose answer is not wholly right.", wrong)
        for own in self._outcomes:
            sorts[own] = Sort(own.capitalize(), _MEANINGS[own], rows[rows["outcome"] == own])
        return sorts | {"all": Sort("All", "What the model was asked, what it said, and how that was marked.", rows)}

    def listing(self, conf: float) -> Listing:
        own = ["mapped", "distance"] * bool(len(self._labels)) + ["cider_d"] * self._has_captions
        columns = ["gold", "outcome", "answer", *own, "component", "clip_id"]
        outcomes = {own.capitalize(): own for own in self._outcomes}
        orders: dict[str, Order | None] = {"File order": None}
        orders |= {name[0].upper() + name[1:]: order for name, order in self._orders.items()}
        return Listing("clip", self._clips, columns, outcomes, _SEARCHED, orders, ("prompt", "reason"))

    def clip(self, number: int) -> pd.Series:
        """Its row, with its three `top_scores`, its `quirks` in words, and whether its sound is `remote`."""
        from core.audio.parquet import is_remote

        row = self.task.read("clips").iloc[number]
        scores = self.task.read("scores")[lambda every: every["clip"] == number]
        top = scores.sort_values(["score", "label"], ascending=[False, True])[["label", "score"]][:3]
        more = {"top_scores": top.to_numpy().tolist(), "remote": pd.notna(row["file"]) and is_remote(row["file"])}
        return pd.Series({**row, **more, "quirks": [self.task.quirks[own] for own in ("tied", *CLEANED) if row[own]]})
