"""What is printed of a fit: a summary for people, and a record for programs.

Throughout, ``fit`` is a fitted ``ClusterwiseRegression``.
"""

from typing import Any, NamedTuple

import numpy as np

from eesp._core.text import Report, printable, table
from eesp.regression.description import Facts
from eesp.regression.methods import LIKELIHOOD

_LINKS = {"poisson": "log", "binomial": "logit"}
# The attributes that a record has under the same names, without their final underscore.
_RECORDED = (
    "status",
    "criterion",
    "lower_bound",
    "log_likelihood",
    "n_parameters",
    "bic",
    "icl",
    "converged",
    "subject_scale",
)


class Notes(NamedTuple):
    """What a summary needs beside the estimator's public attributes."""

    response: str  # its name
    facts: Facts
    by_k: list[dict[str, Any]]  # a record for each number of groups, if that was chosen
    flags_a_group: bool  # whether the outliers would form a further group
    has_concomitants: bool


def group_sizes(fit: Any) -> list[int]:
    """The number of rows in each group, without the outliers."""
    return np.bincount(fit.labels_[~fit.outliers_], minlength=fit.n_clusters_).tolist()


def _diagnosis_in_words(diagnosis: dict[str, Any]) -> str:
    text = (
        f"In the least sure group, refits to random halves agree on {diagnosis['stability']:.0%} "
        f"of the rows,\nand the mean membership is {diagnosis['separation']:.2f}."
    )
    if diagnosis["evidence"] > 0:
        text += f" BIC favours these over fewer groups by {diagnosis['evidence']:.0f}."
    else:
        text += " Nothing shows that there are so many distinct groups."
    if diagnosis["stable"]:
        return f"The groups are stable.\n{text}"
    advice = "There may be fewer groups, or none; do not rely on the intervals."
    return f"The groups are unstable. {advice}\n{text}"


def _model_in_words(fit: Any) -> str:
    words = dict(fit.variant_)
    shared = words.pop("shared")
    del words["random_intercept"]
    if fit.family == "gaussian":
        choices = ", ".join(f"{name} {choice}" for name, choice in words.items())
        text = f"Model: {choices}."
    else:
        text = f"Model: {fit.family} family, with a {_LINKS[fit.family]} link."
    if shared != "none":
        text += f"\nThe groups share the coefficients of {printable(shared)}."
    if fit.variant_["random_intercept"] == "yes":
        text += f"\nEach subject has a random intercept, with the scale {fit.subject_scale_:.4g}."
    return text


def _head(fit: Any, notes: Notes) -> str:
    """The opening lines: the size of the data, the method, the model and any advice."""
    facts = notes.facts
    n = len(fit.labels_)
    n_outliers = int(fit.outliers_.sum())
    size = f"{n:,} rows"
    if facts.n_observations > n:
        size += f" for {facts.n_observations:,.0f} observations"
    if facts.n_subjects is not None:
        size += f" of {facts.n_subjects.sum():,} subjects"
    groups = f"Groups: {fit.n_clusters_}"
    if notes.by_k:
        is_at_cap = fit.n_clusters_ > 1 and fit.n_clusters_ == facts.most_groups
        groups += " (chosen, and the most that are tried)" if is_at_cap else " (chosen)"
    lines = [
        f"Clusterwise regression of {printable(notes.response)}: {size}, method {fit.method}",
        f"{groups}. Outliers: {n_outliers:,} (estimated contamination {n_outliers / n:.1%}).",
    ]
    criterion = f"Least-squares criterion {fit.criterion_:.9g}"
    if fit.status_ == "optimal":
        lines.append(f"{criterion}: optimal, with a certificate.")
    elif fit.status_ == "incomplete":
        lines.append(f"{criterion}: incomplete. The minimum is at least {fit.lower_bound_:.6g}.")
    if fit.method in LIKELIHOOD:
        likelihood = f"Log likelihood {fit.log_likelihood_:.7g}, BIC {fit.bic_:.7g}"
        lines.append(_model_in_words(fit))
        lines.append(f"{likelihood}." if fit.converged_ else f"{likelihood}; EM did not converge.")
    if notes.flags_a_group:
        lines.append(f"The outliers would form a group. Try {fit.n_clusters_ + 1} groups, or auto.")
    if fit.family == "gaussian" and facts.looks_like_counts:
        lines.append(
            "The response has small whole numbers. If they are counts, use the Poisson family."
        )
    return "\n".join(lines)


def _table_by_k(records: list[dict[str, Any]]) -> str:
    rows = [
        [
            record["k"],
            record["n_parameters"],
            f"{record['log_likelihood']:.1f}",
            f"{record['bic']:.1f}",
            record["refusal"],
        ]
        for record in records
    ]
    body = table(["K", "parameters", "log likelihood", "BIC", "refused because"], rows)
    return f"The choice of K, on {records[0]['rows']:,} rows:\n{body}"


def _coefficient_table(frame: Any, estimable: dict[str, bool]) -> str:
    """One group's rows of a table of coefficients. A term is estimable unless it is marked not."""
    rows: list[list[Any]] = []
    for row in frame.itertuples():
        if not estimable.get(row.term, True):
            rows.append([row.term, "not estimable", "", ""])
        elif np.isnan(row.lower):
            rows.append([row.term, row.estimate, "", ""])
        else:
            rows.append([row.term, row.estimate, row.lower, row.upper])
    return table(["", "estimate", "2.5%", "97.5%"], rows)


def _group_in_words(fit: Any, k: int, size: int, coefficients: Any, facts: Facts) -> str:
    """Group k's title, the table of its ``coefficients``, and why any interval is missing."""
    title = f"Group {k}: {size:,} rows"
    if facts.n_subjects is not None:
        title += f" of {facts.n_subjects[k]:,} subject(s)"
    title += f", weight {fit.weights_[k]:.2f}"
    if fit.family == "gaussian":
        title += f", scale {fit.scales_[k]:.4g}"
    estimable = dict(zip(fit.terms_, fit.estimable_[k], strict=True))
    lines = [title, _coefficient_table(coefficients, estimable)]
    if facts.is_one_subject[k]:
        lines.append(
            "There are no intervals, since one subject shows nothing of how subjects vary."
        )
    if facts.is_separated[k]:
        lines.append("There are no intervals, since separation makes a coefficient infinite.")
    return "\n".join(lines)


def summarise(fit: Any, notes: Notes) -> Report:
    """The text of ``ClusterwiseRegression.summary``."""
    parts = [_head(fit, notes)]
    if notes.by_k:
        parts.append(_table_by_k(notes.by_k))
    frame = fit.coefficients()
    for k, size in enumerate(group_sizes(fit)):
        parts.append(_group_in_words(fit, k, size, frame[frame["group"] == k], notes.facts))
    if notes.has_concomitants:
        for k, own in fit.membership_coefficients().groupby("group"):
            title = f"Membership: the log odds of group {k} against group 0"
            parts.append(f"{title}\n{_coefficient_table(own, estimable={})}")
    if fit.n_clusters_ > 1:
        parts.append(_diagnosis_in_words(fit.diagnosis()))
    return Report("\n\n".join(parts))


def _group_records(fit: Any) -> list[dict[str, Any]]:
    records = []
    limits = fit.intervals()
    for k, size in enumerate(group_sizes(fit)):
        intercept, *slopes = [None if np.isnan(pair).any() else pair.tolist() for pair in limits[k]]
        records.append(
            {
                "size": size,
                "intercept": fit.intercept_[k],
                "coef": dict(zip(fit.terms_, fit.coef_[k], strict=True)),
                "scale": fit.scales_[k],
                "weight": fit.weights_[k],
                "intercept_interval": intercept,
                "coef_intervals": dict(zip(fit.terms_, slopes, strict=True)),
            }
        )
    return records


def as_record(fit: Any) -> dict[str, Any]:
    """What ``eesp fit --json`` prints. A coefficient that cannot be estimated has no interval."""
    record = {
        "n_outliers": int(fit.outliers_.sum()),
        "groups": _group_records(fit),
        "method": fit.method,
        "family": fit.family,
        "model": fit.variant_,
        **fit.diagnosis(),
    }
    for name in _RECORDED:
        record[name] = getattr(fit, f"{name}_")
    notes = fit._notes()
    if notes.by_k:
        record["by_k"] = notes.by_k
    if notes.has_concomitants:
        record["membership"] = fit.membership_coefficients().to_dict("records")
    return record
