"""Exact k-means fits in words and tables."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from eesp._core.jit import Floats, Ints
from eesp._core.text import Report, table
from eesp._core.validation import column_names

_ROWS_FOR_SILHOUETTE = 5000
_ROWS_AT_ONCE = 500  # whose distances to all the others are held in memory
_TINY = 1e-300  # keeps a divisor from being zero


def gap(fit: Any) -> float:
    """The share of a fit's objective by which the optimum may be lower."""
    return 1 - fit.lower_bound_ / fit.objective_ if fit.objective_ else 0.0


def midpoints(centres: Floats) -> Floats:
    """The boundaries between sorted centres of shape (K, 1). Halving first avoids overflow."""
    return centres[1:, 0] / 2 + centres[:-1, 0] / 2


def _breaks(centres: Floats) -> list[float]:
    """The class boundaries for data of one column, and none for more."""
    return midpoints(centres).tolist() if centres.shape[1] == 1 else []


def summarise(fit: Any, centres: Any = None) -> Report:
    """The text of `ExactKMeans.summary`.

    Give ``centres`` if the fit's own are not in the user's units, as after standardising.
    """
    centres = fit.cluster_centers_ if centres is None else centres
    criterion = f"Sum of squares {fit.inertia_:.8g}"
    if fit.penalty:
        criterion += f", or {fit.objective_:.8g} with the penalty"
    rows = [["rows", *np.bincount(fit.labels_)]]
    rows += [[name, *column] for name, column in zip(column_names(fit), centres.T, strict=True)]
    headers = ["", *(f"cluster {k}" for k in range(fit.n_clusters_))]
    title = f"k-means: {fit.n_clusters_} clusters of {len(fit.labels_):,} rows"
    lines = [title, f"{criterion}: {fit.verdict()}.", f"Variance explained: {fit.explained_:.1%}."]
    if breaks := _breaks(centres):
        lines.append(f"Class breaks: {', '.join(f'{value:.8g}' for value in breaks)}.")
    return Report("\n".join([*lines, "", table(headers, rows)]))


def as_record(fit: Any, centres: Any) -> dict[str, Any]:
    """What ``eesp cluster --json`` prints."""
    clusters = [
        {"size": size, "center": dict(zip(column_names(fit), centre, strict=True))}
        for size, centre in zip(np.bincount(fit.labels_).tolist(), centres.tolist(), strict=True)
    ]
    return {
        "inertia": fit.inertia_,
        "lower_bound": fit.lower_bound_,
        "status": fit.status_,
        "explained": fit.explained_,
        "breaks": _breaks(centres),
        "gap": gap(fit),
        "scaffold": fit.scaffold if isinstance(fit.scaffold, str | None) else "given",
        "verdict": fit.verdict(),
        "groups": clusters,
    }


def _silhouette(points: Floats, labels: Ints, weights: Floats) -> float | None:
    """The mean silhouette, in which a row counts as so many copies as its weight.

    If any weight is below 1, the least weight counts as one copy. A row that is alone in its
    cluster scores 0. The result is None if there is only one cluster, or if every row is alone.
    """
    clusters, labels = np.unique(labels, return_inverse=True)
    copies = weights / min(weights.min(), 1)
    members = np.where(labels[:, None] == np.arange(len(clusters)), copies[:, None], 0.0)
    sizes = members.sum(axis=0)
    if len(clusters) == 1 or (sizes == 1).all():
        return None
    points = points / np.abs(points).max()
    blocks = np.array_split(points, 1 + len(points) // _ROWS_AT_ONCE)
    # Entry [i, k] is the sum of the distances from row i to the members of cluster k.
    sums = np.vstack([cdist(block, points) @ members for block in blocks])
    own = (np.arange(len(points)), labels)
    within = sums[own] / np.maximum(sizes[labels] - 1, _TINY)
    sums[own] = np.inf
    between = (sums / sizes).min(axis=1)
    scores = (between - within) / np.maximum(between, within).clip(_TINY)
    return float(np.average(np.where(sizes[labels] > 1, scores, 0.0), weights=copies))


def comparison(fit: Any, X: Any, weights: Floats | None = None) -> dict[str, Any]:
    """A row of the table by K. For many rows, the silhouette is that of a sample."""
    weights = np.ones(len(X)) if weights is None else weights
    rows = np.random.default_rng(0).permutation(np.flatnonzero(weights))[:_ROWS_FOR_SILHOUETTE]
    silhouette = _silhouette(np.asarray(X)[rows], fit.labels_[rows], weights[rows])
    return {
        "k": fit.n_clusters_,
        "inertia": fit.inertia_,
        "explained": fit.explained_,
        "silhouette": silhouette,
        "status": fit.status_,
        "gap": gap(fit),
    }


def by_k(comparisons: list[dict[str, Any]]) -> str:
    """The table that compares numbers of clusters, from the rows that `comparison` gives."""
    rows = [
        [
            row["k"],
            f"{row['inertia']:.8g}",
            f"{row['explained']:.1%}",
            "" if row["silhouette"] is None else f"{row['silhouette']:.3f}",
            "optimal" if row["status"] == "optimal" else f"{row['status']}, gap {row['gap']:.2%}",
        ]
        for row in comparisons
    ]
    return table(["K", "sum of squares", "explained", "silhouette", "status"], rows)
