"""The summary of a clusterwise regression."""

from typing import Any

import numpy as np

from eesp._core.text import Report, printable, table
from eesp._core.validation import column_names

_STATUS = {
    "heuristic": "",
    "optimal": "Least-squares criterion {0:.9g}: optimal, with a certificate.",
    "incomplete": "Least-squares criterion {0:.9g}: incomplete. The minimum is at least {1:.6g}.",
}


def group_sizes(fit: Any) -> list[int]:
    """Without the outliers."""
    return np.bincount(fit.labels_[~fit.outliers_], minlength=fit.n_clusters_).tolist()


def _verdict(diagnosis: dict[str, Any]) -> str:
    figures = (
        f"In the least sure group, refits to random halves agree on {diagnosis['stability']:.0%} "
        f"of the rows,\nand the mean membership is {diagnosis['separation']:.2f}."
    )
    if diagnosis["stable"]:
        return f"The groups are stable.\n{figures}"
    advice = "There may be fewer groups, or none; do not rely on the intervals."
    return f"The groups are unstable. {advice}\n{figures}"


def summarise(fit: Any, response: str, fans_out: bool) -> Report:
    n, K, outliers = len(fit.labels_), fit.n_clusters_, int(fit.outliers_.sum())
    title = f"Clusterwise regression of {printable(response)}: {n:,} rows, method {fit.method}"
    counts = f"Groups: {K}{' (chosen)' * (fit.n_clusters == 'auto')}. Outliers: {outliers:,}"
    head = [title, f"{counts} (estimated contamination {outliers / n:.1%})."]
    head.append(_STATUS[fit.status_].format(fit.criterion_, fit.lower_bound_))
    head.append("The noise grows along the covariates; scales are for a typical row." * fans_out)
    parts, names = ["\n".join(filter(None, head))], ["intercept", *column_names(fit)]
    values, limits = np.column_stack([fit.intercept_, fit.coef_]), fit.intervals()
    for k, size in enumerate(group_sizes(fit)):
        rows = [
            [name, "not estimable", "", ""] if np.isnan(low) else [name, value, low, high]
            for name, value, (low, high) in zip(names, values[k], limits[k], strict=True)
        ]
        body = table(["", "estimate", "2.5%", "97.5%"], rows[not fit.fit_intercept :])
        share, scale = fit.weights_[k], fit.scales_[k]
        parts.append(f"Group {k}: {size:,} rows, weight {share:.2f}, scale {scale:.4g}\n{body}")
    return Report("\n\n".join(parts + [_verdict(fit.diagnosis())] * (K > 1)))


def as_record(fit: Any) -> dict[str, Any]:
    """What ``eesp fit --json`` prints. A coefficient that cannot be estimated has no interval."""
    names, limits = column_names(fit), fit.intervals()
    pairs = [
        [None if np.isnan(pair).any() else pair.tolist() for pair in group] for group in limits
    ]
    groups = [
        {
            "size": size,
            "intercept": fit.intercept_[k],
            "coef": dict(zip(names, fit.coef_[k], strict=True)),
            "scale": fit.scales_[k],
            "weight": fit.weights_[k],
            "intercept_interval": pairs[k][0],
            "coef_intervals": dict(zip(names, pairs[k][1:], strict=True)),
        }
        for k, size in enumerate(group_sizes(fit))
    ]
    facts = {"method": fit.method, "status": fit.status_, "criterion": fit.criterion_}
    facts |= {"lower_bound": fit.lower_bound_, **fit.diagnosis()}
    return {"n_outliers": int(fit.outliers_.sum()), "groups": groups} | facts
