"""What the estimator reports of a fitted model: the groups' order, labels, shares and scales."""

from typing import Any, NamedTuple

import numpy as np

from eesp._core.jit import Flags, Floats, Ints
from eesp.regression.groups import Fit
from eesp.regression.likelihood.model import Model, Verdicts
from eesp.regression.likelihood.rows import Rows
from eesp.regression.uncertainty import Resampler

_DECIMALS_IN_ORDER = 6  # so that no last bit decides the order of two groups
_ROWS_FOR_MEDIAN = 1000
_ROWS_FOR_COUNTS = 10_000
_SMALL_COUNT = 20  # the median below which whole numbers are likelier counts than measurements
_LEAST_SCALE = 1e-8  # in standard units; a smaller one is rounding error in a perfect fit
# What the least sure group must reach for a fit to be called stable.
_LEAST_STABILITY = 0.75
_LEAST_SEPARATION = 0.7


def order_by_height(theta: Floats, rows: Rows) -> Ints:
    """The groups in order of their height at the median covariates, and then of their slopes."""
    keys = theta.copy()
    # The standard coordinates are centred at the median of the rows, whatever their counts.
    if rows.counts is not None and rows.has_intercept:
        middle = np.quantile(rows.design, 0.5, axis=1, weights=rows.counts, method="inverted_cdf")
        keys[:, 0] = theta @ middle
    return np.lexsort(keys.round(_DECIMALS_IN_ORDER).T[::-1])


class Labelling(NamedTuple):
    """What a fit says of each row."""

    labels: Ints
    outlying: Floats  # the probability of being an outlier
    shares: Floats | None = None  # (n, K), of the replicates' votes

    @property
    def outliers(self) -> Flags:
        return self.outlying > 0.5


def label_rows(verdicts: Verdicts, partition: Fit | None, order: Ints) -> Labelling:
    """The method's own partition, renumbered by ``order``, or else the model's verdicts.

    A partition overwrites the arrays of ``verdicts``, which saves memory on large data.
    """
    labelling = Labelling(verdicts.labels, verdicts.outlying)
    if partition is None:
        return labelling
    order.argsort().take(partition.labels, out=labelling.labels)
    labelling.outlying[:] = False if partition.flagged is None else partition.flagged
    if partition.shares is None:
        return labelling
    return labelling._replace(shares=partition.shares[:, order])


def with_unused_rows(
    fitted: Labelling, used: Ints, classified: Labelling, subjects: Ints | None
) -> Labelling:
    """Label all the user's rows, of which the fit saw only those at the places ``used``.

    A row of weight 0 follows its subject, if the fit saw that. Otherwise it keeps its place in
    ``classified``, which is the model's labelling of all the rows and is overwritten.
    """
    labels = classified.labels
    if subjects is not None:
        by_subject = np.empty(subjects.max() + 1, np.int64)
        by_subject[subjects] = labels
        by_subject[subjects[used]] = fitted.labels
        labels = by_subject[subjects]
    labels[used] = fitted.labels
    classified.outlying[used] = fitted.outlying
    return Labelling(labels, classified.outlying)


def group_weights(model: Model, rows: Rows) -> Floats:
    """The groups' probabilities, or their expected shares if those depend on covariates."""
    if model.variant.mixing == "constant" and rows.concomitant is None:
        shares = np.exp(model.parameters.logits[0, :, 0])  # the intercept of each group's logit
    else:
        shares = model.unit_sizes
    return shares / shares.sum()


def typical_noise(model: Model, rows: Rows) -> float:
    """What multiplies the model's scales at the median covariates: 1, unless the noise grows."""
    some = rows.design[:, :: 1 + len(rows) // _ROWS_FOR_MEDIAN]
    middle = np.median(some, axis=1, keepdims=True)
    return model.noise_factors(Rows(middle, np.zeros(1), rows.reference, rows.has_intercept))[0]


def residual_scales(model: Model, noise: float) -> Floats:
    """The groups' scales times ``noise``, in standard units. That of a perfect fit is 0."""
    scales = model.scales * noise
    return np.where(scales > _LEAST_SCALE, scales, 0.0)


class Facts(NamedTuple):
    """What the intervals and the summary need of the rows, which a fit does not keep."""

    n_observations: float
    effective_sizes: Floats  # of each group, in independent units
    n_subjects: Ints | None  # in each group
    is_separated: Flags  # for each group, whether separation makes a coefficient infinite
    looks_like_counts: bool
    most_groups: int  # that "auto" would try

    @property
    def is_one_subject(self) -> Flags:
        """For each group, whether it has too few subjects to show how subjects vary."""
        if self.n_subjects is None:
            return np.zeros(len(self.effective_sizes), bool)
        return self.n_subjects < 2


def find_facts(rows: Rows, y: Any, labels: Ints, is_separated: Flags, most_groups: int) -> Facts:
    """The facts of the rows that were fitted. ``y`` is their response in the user's units."""
    n_groups = len(is_separated)
    unit_labels = rows.of_units(labels)
    return Facts(
        n_observations=rows.n_observations,
        effective_sizes=_effective_sizes(rows, unit_labels, n_groups),
        n_subjects=None if rows.subjects is None else np.bincount(unit_labels, minlength=n_groups),
        is_separated=is_separated,
        looks_like_counts=_looks_like_counts(y),
        most_groups=most_groups,
    )


def _effective_sizes(rows: Rows, unit_labels: Ints, n_groups: int) -> Floats:
    """Kish's (Σ w)² / Σ w² over each group's units. A subject has the mean weight of its rows."""
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    if rows.subjects is None:
        totals = rows.counted(weights)
        squares = totals * weights
    else:
        totals = rows.by_subject(weights) / rows.by_subject(np.ones(len(rows)))
        squares = totals**2
    sums = np.bincount(unit_labels, totals, n_groups)
    sums_of_squares = np.bincount(unit_labels, squares, n_groups)
    return sums**2 / sums_of_squares.clip(1e-300)  # an empty group has the size 0


def _looks_like_counts(y: Floats) -> bool:
    some = y[:: 1 + len(y) // _ROWS_FOR_COUNTS]
    is_whole = (some == some.round()).all()
    return bool(is_whole and some.min() >= 0 and np.median(some) < _SMALL_COUNT)


def diagnose(resampler: Resampler, n_groups: int) -> dict[str, Any]:
    """The figures that ``ClusterwiseRegression.diagnosis`` describes."""
    if n_groups == 1:
        return {"stable": True, "evidence": None, "stability": 1.0, "separation": 1.0}
    stability, separation = resampler.least_sure
    evidence = float(resampler.evidence)
    is_stable = evidence > 0 and stability >= _LEAST_STABILITY and separation >= _LEAST_SEPARATION
    return {
        "stable": is_stable,
        "evidence": evidence,
        "stability": stability,
        "separation": separation,
    }
