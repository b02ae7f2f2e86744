"""A run's embeddings: their map, and how well they follow the taxonomy."""

import hashlib
from functools import lru_cache

import numpy as np
import pandas as pd

from core.api import cases
from core.boxes import Array
from core.scoring import embeddings
from core.scoring.reference_summary import split_of_role
from core.scoring.scope import Scope
from core.store import results
from core.store.entries import Run
from core.tables import KNOWN

# More points than a browser draws smoothly, or UMAP lays out in a minute, are sampled with a fixed seed.
MOST_POINTS = 20_000


def protocol_split(run: Run) -> str:
    """The split that the published figures use: the first of known taxa."""
    return split_of_role(run.dataset.meta["roles"], run.splits, KNOWN) or run.splits[0]


@lru_cache(4)
def points(run: Run, split: str | None) -> tuple[pd.DataFrame, Array]:
    """Specimens and their vectors: a classifier's crops, crowd too, or the specimens that a pipeline found."""
    if run.kind == "classifier":
        rows = cases.records(run, Scope(split), crowd=True)
    else:
        rows = cases.specimens(run, Scope(split), 0.0)[lambda own: own["detection_id"] >= 0]
    if len(rows) > MOST_POINTS:
        rows = rows.sample(MOST_POINTS, random_state=0).sort_index()
    ids = rows["specimen_id" if run.kind == "classifier" else "detection_id"].to_numpy()
    return rows, results.embeddings(run, ids)


def umap_layout(run: Run, split: str | None, *, compute: bool) -> Array | None:
    """None where it has not been computed yet, or there are too few points."""
    vectors = points(run, split)[1]
    if len(vectors) <= embeddings.NEIGHBOURS:
        return None
    key = "umap-" + hashlib.sha256(repr(split).encode()).hexdigest()[:12]
    return results.cached_array(run, key, (lambda: embeddings.umap_layout(vectors)) if compute else None)


@lru_cache(8)
def principal_layout(run: Run, split: str | None) -> Array:
    return embeddings.principal_layout(points(run, split)[1])


@lru_cache(64)
def _mantel(run: Run, split: str | None) -> tuple[float, float]:
    (rows, vectors), truth = points(run, split), run.dataset.truth
    if rows.empty:
        return np.nan, np.nan
    lineages = [truth.tree.lineage(name) for name in truth.categories["name"].tolist()]
    return embeddings.mantel(*embeddings.distance_matrices(vectors, rows["category_id"].to_numpy(), lineages))


@lru_cache(64)
def _agreement(run: Run, split: str | None) -> dict[str, float]:
    layout = umap_layout(run, split, compute=True)
    assert layout is not None
    return embeddings.cluster_agreement(layout, points(run, split)[0]["category_id"].to_numpy())


def figures(run: Run, split: str | None, *, compute: bool = False) -> dict[str, float]:
    """Mantel r and p; and ARI and NMI, which are NaN without a UMAP layout."""
    clusters = dict.fromkeys(("ari", "nmi", "clustered"), np.nan)
    if umap_layout(run, split, compute=compute) is not None:
        clusters = _agreement(run, split)
    return dict(zip(("mantel_r", "mantel_p"), _mantel(run, split), strict=True)) | clusters
