"""A whole comparison of two runs, as `taxonlens compare` gives it."""

from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from core.api import comparing, glossary
from core.api.rendering import cell
from core.api.scopes import confidence
from core.errors import InputError
from core.scoring.scope import Scope
from core.store.entries import Run


@dataclass(frozen=True)
class Comparison:
    a: Run
    b: Run
    scope: Scope
    confs: tuple[float, float]

    @classmethod
    def of(cls, a: Run, b: Run, scope: Scope, conf: float | None = None, budget: float | None = None) -> Self:
        """Both runs at `conf`, or each at what meets `budget`, or else each at its operating confidence."""
        comparing.check_pair(a, b, scope)
        if budget is None:
            return cls(a, b, scope, (confidence(a, conf), confidence(b, conf)))
        if conf is not None:
            raise InputError("A confidence and a false-alarm budget exclude each other. Give one of them.")
        return cls(a, b, scope, comparing.at_budget(a, b, scope, budget))

    @property
    def _arguments(self) -> tuple[Run, Run, Scope, tuple[float, float]]:
        return self.a, self.b, self.scope, self.confs

    def overall(self) -> pd.DataFrame:
        return comparing.overall(*self._arguments)

    def by_band(self) -> pd.DataFrame:
        return comparing.by_band(*self._arguments)

    def by_taxon(self, rank: int = -1) -> pd.DataFrame:
        return comparing.by_taxon(*self._arguments, rank)

    def disagreements(self, *, named: bool = False) -> pd.DataFrame:
        return comparing.disagreements(*self._arguments, named=named)

    def figures(self) -> pd.DataFrame:
        parts = [self.overall(), *([] if self.scope.band else [self.by_band()]), self.by_taxon()]
        return pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)

    def gains(self) -> dict[str, pd.DataFrame]:
        scopes = comparing.shared_scopes(self.a, self.b, self.scope) if self.a.kind == "detector" else []
        return {str(part.split): comparing.gains_side_by_side(self.a, self.b, part) for part in scopes}

    def as_dict(self) -> dict[str, Any]:
        only = self.disagreements()["only"]
        return {
            "a": {"run": self.a.name, "conf": self.confs[0], "caveat": self.a.edits.get("caveat")},
            "b": {"run": self.b.name, "conf": self.confs[1], "caveat": self.b.edits.get("caveat")},
            "splits": {
                split: rows.set_index("metric")[comparing.COLUMNS[4:]].to_dict("index")
                for split, rows in self.overall().groupby("split", sort=False)
            },
            "bands": self.by_band().drop(columns="taxon").to_dict("records"),
            "taxa": self.by_taxon().to_dict("records"),
            "only_a": int((only == "a").sum()),
            "only_b": int((only == "b").sum()),
            "ap_gains": {split: table.to_dict("index") for split, table in self.gains().items()},
            "settings": comparing.differing_settings(self.a, self.b).to_dict("records"),
        }

    def readable(self) -> dict[str, pd.DataFrame]:
        at = [f" at {conf:g}" if self.a.kind == "detector" else "" for conf in self.confs]
        bands, only = self.by_band(), self.disagreements()["only"]
        bands = bands[
            bands["metric"].isin(["recall", "over_commit"]) & (bands.groupby("split")["band"].transform("nunique") > 1)
        ]
        tables = {
            f"A: {self.a.name}{at[0]}; B: {self.b.name}{at[1]}": readable_differences(self.overall(), "split"),
            "By band": readable_differences(bands, "split", "band"),
            "Specimens that only one run gets": pd.DataFrame({"A": [(only == "a").sum()], "B": [(only == "b").sum()]}),
        }
        for split, gains in self.gains().items():
            named = gains[["ap_a", "ap_b"]].set_axis(["A", "B"], axis=1).rename(index=glossary.label)
            tables[f"AP regained if a cause were fixed, {split}"] = named
        tables["What differs"] = comparing.differing_settings(self.a, self.b).map(lambda value: cell(value)[:48])
        return {title: table for title, table in tables.items() if len(table)}


def readable_differences(rows: pd.DataFrame, *keys: str) -> pd.DataFrame:
    clear = (rows["low"] > 0) | (rows["high"] < 0)
    return rows[list(keys)].assign(
        figure=rows["metric"].map(glossary.label),
        A=rows["a"],
        B=rows["b"],
        difference=rows["difference"],
        interval=[f"[{cell(low)}, {cell(high)}]" for low, high in zip(rows["low"], rows["high"], strict=True)],
        clear=[
            "" if not sure else "yes, but small sample" if small else "yes"
            for sure, small in zip(clear, rows["small_sample"], strict=True)
        ],
    )
