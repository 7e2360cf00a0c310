"""A clusterwise regression in words and tables."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from eesp._core.jit import Flags, Floats, Ints
from eesp._core.text import Report, printable, table
from eesp.regression.likelihood.model import Model
from eesp.regression.likelihood.parameters import Variant
from eesp.regression.likelihood.rows import Rows
from eesp.regression.methods import LIKELIHOOD, SWITCHES
from eesp.regression.uncertainty import Trial

_STATUS = {
    "optimal": "Least-squares criterion {0:.9g}: optimal, with a certificate.",
    "incomplete": "Least-squares criterion {0:.9g}: incomplete. The minimum is at least {1:.6g}.",
}
_OUTLIERS = {"none": "none", "scattered": "scattered", "bands": "in bands"}
_SMALL_COUNT = 20  # the median below which whole numbers are likelier counts than measurements


class Chosen(NamedTuple):
    """The final model, with its figures on all the rows."""

    model: Model
    n_rows: float
    sample_size: float
    log_likelihood: float
    log_certainty: float


class Facts(NamedTuple):
    """What a summary needs of the rows, which a fit does not keep."""

    n_observations: float
    effective_sizes: Floats  # of each group, in independent units: Kish's, if there are weights
    subjects: Ints | None  # in each group
    looks_like_counts: bool
    most_groups: int  # that "auto" would try

    @classmethod
    def of(cls, rows: Rows, y: Any, labels: Ints, n_groups: int, most_groups: int) -> "Facts":
        weights = np.ones(len(rows)) if rows.weights is None else rows.weights
        unit_labels = rows.of_units(labels)
        totals = rows.counted(weights)
        squares = totals * weights
        subjects = None
        if rows.subjects is not None:
            totals = rows.by_subject(weights) / rows.by_subject(np.ones(len(rows)))
            squares = totals**2
            subjects = np.bincount(unit_labels, minlength=n_groups)
        sums = np.bincount(unit_labels, totals, n_groups)
        sizes = sums**2 / np.bincount(unit_labels, squares, n_groups).clip(1e-300)
        some = y[:: 1 + len(y) // 10_000]
        is_count = (
            (some == some.round()).all() and some.min() >= 0 and np.median(some) < _SMALL_COUNT
        )
        return cls(rows.n_observations, sizes, subjects, bool(is_count), most_groups)

    @property
    def is_one_subject(self) -> Flags:
        return (
            np.zeros(len(self.effective_sizes), bool)
            if self.subjects is None
            else self.subjects < 2
        )


class Notes(NamedTuple):
    by_k: list[dict[str, Any]]
    flags_a_group: bool
    is_separated: Flags
    has_concomitants: bool


def variant_in_words(variant: Variant, design_names: Sequence[str]) -> dict[str, str]:
    words = {
        name: word
        for name, (part, choices) in SWITCHES.items()
        for word, values in choices.items()
        if getattr(variant, part) in values
    }
    words["outliers"] = _OUTLIERS[variant.outliers]
    if variant.outliers_by_x:
        words["outliers"] += " by covariates"
    words["shared"] = " and ".join(design_names[j] for j in variant.shared) or "none"
    words["random_intercept"] = "yes" if variant.random_intercept else "no"
    return words


def figures(fit: Chosen | Trial, unit: float) -> dict[str, Any]:
    """For a model whose response was divided by ``unit``."""
    likelihood = fit.log_likelihood - fit.n_rows * math.log(unit)
    bic = fit.model.n_parameters * math.log(fit.sample_size) - 2 * likelihood
    return {
        "rows": int(fit.n_rows),
        "n_parameters": int(fit.model.n_parameters),
        "log_likelihood": likelihood,
        "bic": bic,
        "icl": bic - 2 * fit.log_certainty,
        "converged": fit.model.converged,
        "n_iter": fit.model.n_steps,
    }


def candidates(chosen: Chosen, tried: list[Trial], unit: float, design_names: Sequence[str]) -> Any:
    def record(fit: Chosen | Trial) -> dict[str, Any]:
        words = variant_in_words(fit.model.variant, design_names)
        return {"n_clusters": fit.model.n_groups, **words, **figures(fit, unit)}

    records = [record(chosen) | {"joint_bic": math.nan, "refusal": ""}]
    for trial in sorted(tried, key=lambda trial: (-trial.n_rows, trial.joint_bic)):
        verdict = {
            "joint_bic": trial.joint_bic + 2 * trial.n_rows * math.log(unit),
            "refusal": trial.refusal,
        }
        is_chosen = (trial.model.n_groups, trial.model.variant) == (
            chosen.model.n_groups,
            chosen.model.variant,
        )
        if is_chosen and trial.n_rows == chosen.n_rows:
            records[0] |= verdict
        else:
            records.append(record(trial) | verdict)
    frame = pd.DataFrame(records)
    return frame.assign(chosen=frame.index == 0)


def by_k(trials: list[Trial], unit: float) -> list[dict[str, Any]]:
    """What the number of groups was chosen from. This BIC has the correction for small samples."""
    return [
        figures(trial, unit)
        | {"k": trial.model.n_groups, "refusal": trial.refusal}
        | {"bic": trial.conditional_bic + 2 * trial.n_rows * math.log(unit)}
        for trial in trials
    ]


def coefficients(terms: Sequence[str], estimates: Floats, errors: Floats, limits: Floats) -> Any:
    index = pd.MultiIndex.from_product([range(len(estimates)), ["intercept", *terms]])
    columns = np.dstack([estimates, errors, limits]).reshape(-1, 4)
    names = ["estimate", "std_error", "lower", "upper"]
    return pd.DataFrame(columns, index.set_names(["group", "term"]), names).reset_index()


def group_sizes(fit: Any) -> list[int]:
    """Without the outliers."""
    return np.bincount(fit.labels_[~fit.outliers_], minlength=fit.n_clusters_).tolist()


def _verdict(diagnosis: dict[str, Any]) -> str:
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
    parts = [f"{name} {choice}" for name, choice in words.items()]
    if fit.family != "gaussian":
        parts = [
            f"{fit.family} family, with a {'log' if fit.family == 'poisson' else 'logit'} link"
        ]
    text = f"Model: {', '.join(parts)}."
    if shared != "none":
        text += f"\nThe groups share the coefficients of {printable(shared)}."
    if fit.variant_["random_intercept"] == "yes":
        text += f"\nEach subject has a random intercept, with the scale {fit.subject_scale_:.4g}."
    return text


def _head(fit: Any, response: str, facts: Facts, notes: Notes) -> str:
    n = len(fit.labels_)
    n_outliers = int(fit.outliers_.sum())
    size = f"{n:,} rows"
    if facts.n_observations > n:
        size += f" for {facts.n_observations:,.0f} observations"
    if facts.subjects is not None:
        size += f" of {facts.subjects.sum():,} subjects"
    groups = f"Groups: {fit.n_clusters_}"
    if notes.by_k:
        is_at_cap = 1 < fit.n_clusters_ == facts.most_groups
        groups += " (chosen, and the most that are tried)" if is_at_cap else " (chosen)"
    lines = [
        f"Clusterwise regression of {printable(response)}: {size}, method {fit.method}",
        f"{groups}. Outliers: {n_outliers:,} (estimated contamination {n_outliers / n:.1%}).",
    ]
    if fit.status_ in _STATUS:
        lines.append(_STATUS[fit.status_].format(fit.criterion_, fit.lower_bound_))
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
            one["k"],
            one["n_parameters"],
            f"{one['log_likelihood']:.1f}",
            f"{one['bic']:.1f}",
            one["refusal"],
        ]
        for one in records
    ]
    body = table(["K", "parameters", "log likelihood", "BIC", "refused because"], rows)
    return f"The choice of K, on {records[0]['rows']:,} rows:\n{body}"


def _coefficient_table(frame: Any, estimable: Any = None) -> str:
    rows: list[list[Any]] = []
    for row in frame.itertuples():
        if estimable is not None and not estimable.get(row.term, True):
            rows.append([row.term, "not estimable", "", ""])
        else:
            limits = ["", ""] if np.isnan(row.lower) else [row.lower, row.upper]
            rows.append([row.term, row.estimate, *limits])
    return table(["", "estimate", "2.5%", "97.5%"], rows)


def summarise(fit: Any, response: str, facts: Facts, notes: Notes) -> Report:
    parts = [_head(fit, response, facts, notes)]
    if notes.by_k:
        parts.append(_table_by_k(notes.by_k))
    frame = fit.coefficients()
    for k, size in enumerate(group_sizes(fit)):
        title = f"Group {k}: {size:,} rows"
        if facts.subjects is not None:
            title += f" of {facts.subjects[k]:,} subject(s)"
        title += f", weight {fit.weights_[k]:.2f}"
        if fit.family == "gaussian":
            title += f", scale {fit.scales_[k]:.4g}"
        estimable = dict(zip(fit.terms_, fit.estimable_[k], strict=True))
        lines = [title, _coefficient_table(frame[frame["group"] == k], estimable)]
        if facts.is_one_subject[k]:
            lines.append(
                "There are no intervals, since one subject shows nothing of how subjects vary."
            )
        if notes.is_separated[k]:
            lines.append("There are no intervals, since separation makes a coefficient infinite.")
        parts.append("\n".join(lines))
    if notes.has_concomitants:
        for k, own in fit.membership_coefficients().groupby("group"):
            parts.append(
                f"Membership: the log odds of group {k} against group 0\n{_coefficient_table(own)}"
            )
    if fit.n_clusters_ > 1:
        parts.append(_verdict(fit.diagnosis()))
    return Report("\n\n".join(parts))


def as_record(fit: Any) -> dict[str, Any]:
    """What ``eesp fit --json`` prints. A coefficient that cannot be estimated has no interval."""
    limits = [
        [None if np.isnan(pair).any() else pair.tolist() for pair in group]
        for group in fit.intervals()
    ]
    groups = [
        {
            "size": size,
            "intercept": fit.intercept_[k],
            "coef": dict(zip(fit.terms_, fit.coef_[k], strict=True)),
            "scale": fit.scales_[k],
            "weight": fit.weights_[k],
            "intercept_interval": limits[k][0],
            "coef_intervals": dict(zip(fit.terms_, limits[k][1:], strict=True)),
        }
        for k, size in enumerate(group_sizes(fit))
    ]
    record = {"n_outliers": int(fit.outliers_.sum()), "groups": groups, "method": fit.method}
    record |= {"family": fit.family, "model": fit.variant_, **fit.diagnosis()}
    for name in (
        "status",
        "criterion",
        "lower_bound",
        "log_likelihood",
        "n_parameters",
        "bic",
        "icl",
        "converged",
        "subject_scale",
    ):
        record[name] = getattr(fit, f"{name}_")
    notes = fit._notes()
    if notes.by_k:
        record["by_k"] = notes.by_k
    if notes.has_concomitants:
        record["membership"] = fit.membership_coefficients().to_dict("records")
    return record
