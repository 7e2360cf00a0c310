"""Exact k-means fits in words and tables."""

from typing import Any

import numpy as np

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
    return facts | {"scaffold": fit.scaffold, "verdict": fit.verdict(), "groups": clusters}


def comparison(fit: Any, X: Any) -> dict[str, Any]:
    """A row of the table by K. The silhouette is that of a sample of the rows, unweighted."""
    from sklearn.metrics import silhouette_score

    rows = np.random.default_rng(0).permutation(len(X))[:_ROWS_FOR_SILHOUETTE]
    points, labels = np.asarray(X)[rows], fit.labels_[rows]
    points = points - np.median(points, axis=0)  # scikit-learn's distances lose digits to an offset
    is_defined = 1 < len(np.unique(labels)) < len(rows)
    silhouette = (
        float(silhouette_score(points / np.abs(points).max(), labels)) if is_defined else None
    )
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
