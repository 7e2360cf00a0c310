"""Exact k-means fits in words and tables."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from eesp._core.jit import Floats, Ints
from eesp._core.text import Report, table
from eesp._core.validation import column_names

_ROWS_FOR_SILHOUETTE = 5000


def gap(fit: Any) -> float:
    """The share by which the optimum may be lower."""
    return 1 - fit.lower_bound_ / fit.objective_ if fit.objective_ else 0.0


def _breaks(centres: Any) -> list[float]:
    return (centres[1:, 0] / 2 + centres[:-1, 0] / 2).tolist() if centres.shape[1] == 1 else []


def summarise(fit: Any, centres: Any = None) -> Report:
    """``centres`` stands in for the fit's own, when those are in other units than the user's."""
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
    facts = {"inertia": fit.inertia_, "lower_bound": fit.lower_bound_, "status": fit.status_}
    facts |= {"explained": fit.explained_, "breaks": _breaks(centres)}
    facts |= {"gap": gap(fit)}
    scaffold = fit.scaffold if isinstance(fit.scaffold, str | None) else "given"
    return facts | {"scaffold": scaffold, "verdict": fit.verdict(), "groups": clusters}


def _silhouette(points: Floats, labels: Ints, weights: Floats) -> float | None:
    """The mean silhouette, in which a row counts as so many copies as its weight.

    Weights below 1 are taken to be in units of the least of them.
    """
    clusters, labels = np.unique(labels, return_inverse=True)
    copies = weights / min(weights.min(), 1)
    members = (labels[:, None] == np.arange(len(clusters))) * copies[:, None]
    sizes = members.sum(axis=0)
    if len(clusters) == 1 or (sizes == 1).all():
        return None
    points = points / np.abs(points).max()
    blocks = np.array_split(points, 1 + len(points) // 500)
    sums = np.vstack([cdist(block, points) @ members for block in blocks])
    own = (np.arange(len(points)), labels)
    within = sums[own] / np.maximum(sizes[labels] - 1, 1e-300)
    sums[own] = np.inf
    between = (sums / sizes).min(axis=1)
    scores = (between - within) / np.maximum(between, within).clip(1e-300)
    return float(np.average(scores * (sizes[labels] > 1), weights=copies))


def comparison(fit: Any, X: Any, weights: Floats | None = None) -> dict[str, Any]:
    """A row of the table by K. For many rows, the silhouette is that of a sample."""
    weights = np.ones(len(X)) if weights is None else weights
    rows = np.random.default_rng(0).permutation(np.flatnonzero(weights))[:_ROWS_FOR_SILHOUETTE]
    silhouette = _silhouette(np.asarray(X)[rows], fit.labels_[rows], weights[rows])
    facts = {"k": fit.n_clusters_, "inertia": fit.inertia_, "explained": fit.explained_}
    return facts | {"silhouette": silhouette, "status": fit.status_, "gap": gap(fit)}


def by_k(comparisons: list[dict[str, Any]]) -> str:
    rows = [
        [
            row["k"],
            f"{row['inertia']:.8g}",
            f"{row['explained']:.1%}",
            "" if row["silhouette"] is None else f"{row['silhouette']:.3f}",
            row["status"] + f", gap {row['gap']:.2%}" * (row["status"] != "optimal"),
        ]
        for row in comparisons
    ]
    return table(["K", "sum of squares", "explained", "silhouette", "status"], rows)
