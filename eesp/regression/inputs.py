"""From a user's checked columns to rows in standard coordinates, for fits and new data alike."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from eesp._core import validation
from eesp._core.jit import Floats, Ints
from eesp.regression import checks
from eesp.regression.likelihood.rows import Rows, from_data
from eesp.regression.scaling import Scaling, standardise


class Columns(NamedTuple):
    """A user's data as finite floats. ``None`` stands for a column that was not given."""

    X: Floats
    y: Floats | None = None
    weights: Floats | None = None
    counts: Floats | None = None
    offset: Floats | None = None
    trials: Floats | None = None
    concomitant: Floats | None = None
    subjects: Ints | None = None

    def take(self, index: Any) -> "Columns":
        """Some of the rows, in the order of ``index``."""
        taken: list[Any] = [None if column is None else column[index] for column in self]
        return Columns(*taken)

    def arrangement(self) -> Any:
        """An index of the rows of positive weight and count, with each subject's rows together.

        It is a slice if no row has to move, so that nothing is copied.
        """
        is_used = np.ones(len(self.X), bool)
        for column in (self.weights, self.counts):
            if column is not None:
                is_used &= column > 0
        if self.subjects is None:
            return slice(None) if is_used.all() else np.flatnonzero(is_used)
        used = np.flatnonzero(is_used)
        return used[self.subjects[used].argsort(kind="stable")]

    @property
    def total_weights(self) -> Floats | None:
        """Each row's weight times its count, or ``None`` if there are neither."""
        if self.weights is None:
            return self.counts
        if self.counts is None:
            return self.weights
        return self.weights * self.counts


def linear_part(columns: Columns, family: str) -> Any:
    """The response that the surfaces are fitted to: for the Gaussian family, y less its offset."""
    if columns.y is None or columns.offset is None or family != "gaussian":
        return columns.y
    return columns.y - columns.offset


def standard_data(
    columns: Columns, n_groups: int, has_intercept: bool, family: str, names: list[str]
) -> tuple[Scaling, Floats]:
    """The scaling and the kernels' data. It refuses too few rows, and warns of a redundant column.

    ``names`` are those of the covariates and then of the response.
    """
    y = linear_part(columns, family)
    d = columns.X.shape[1] + int(has_intercept)
    n = len(y) if columns.counts is None else int(columns.counts.sum())
    if n < n_groups * (d + 1):
        raise ValueError(
            f"{n_groups} group(s) with {d} coefficient(s) each need at least {n_groups * (d + 1)} "
            f"rows; got n_samples={n}."
        )
    scaling, data = standardise(
        columns.X, y, has_intercept, names, scales_response=family == "gaussian"
    )
    if len(data) == 1:
        raise ValueError("Every covariate is zero and there is no intercept: nothing to fit.")
    if family == "gaussian":
        checks.warn_if_binary(columns.y, names[-1])
        _require_distinct_points(data, n_groups)
    for name in np.array(names[:-1], dtype=object)[~scaling.kept]:
        reason = "it is constant, or follows from the columns before it"
        warnings.warn(f"Column {name!r} is redundant and was left out: {reason}.", stacklevel=3)
    return scaling, data


def _require_distinct_points(data: Floats, n_groups: int) -> None:
    needed = n_groups * (len(data) - 1)
    if n_groups > 1:  # with a point for each coefficient, many partitions would fit perfectly
        needed += 1
    distinct = validation.count_distinct(data.T, needed)
    if distinct < needed:
        raise ValueError(
            f"Too few distinct points: {distinct}, where {n_groups} groups need {needed}."
        )


def _relative_weights(columns: Columns) -> Floats | None:
    """The weights with a mean of 1, or ``None`` if they are all equal."""
    if columns.weights is None:
        return None
    weights = columns.weights / columns.weights.max()  # so that their sum cannot overflow
    if np.ptp(weights) == 0:
        return None
    return weights / np.average(weights, weights=columns.counts)


def as_rows(data: Floats, columns: Columns, has_intercept: bool, family: str) -> Rows:
    """The kernels' data with the other columns, which must keep each subject's rows together."""
    subjects = columns.subjects
    if subjects is not None:  # number them from 0, with no gap
        subjects = np.cumsum(np.diff(subjects, prepend=-1) != 0) - 1
    return from_data(
        data,
        has_intercept,
        counts=columns.counts,
        weights=_relative_weights(columns),
        offset=None if family == "gaussian" else columns.offset,
        trials=columns.trials,
        concomitant=None if columns.concomitant is None else columns.concomitant.T.copy(),
        subjects=subjects,
    )
