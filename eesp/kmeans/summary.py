"""The summary of an exact k-means fit."""

from typing import Any

import numpy as np

from eesp._core.text import Report, table
from eesp._core.validation import column_names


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
    return Report(f"{title}\n{criterion}: {fit.verdict()}.\n\n{table(headers, rows)}")


def as_record(fit: Any, centres: Any) -> dict[str, Any]:
    """What ``eesp cluster --json`` prints."""
    clusters = [
        {"size": size, "center": dict(zip(column_names(fit), centre, strict=True))}
        for size, centre in zip(np.bincount(fit.labels_).tolist(), centres.tolist(), strict=True)
    ]
    facts = {"inertia": fit.inertia_, "lower_bound": fit.lower_bound_, "status": fit.status_}
    return facts | {"scaffold": fit.scaffold, "verdict": fit.verdict(), "groups": clusters}
