"""From what a user passes to rows in standard coordinates, for fitting and for new data alike."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from eesp._core import validation
from eesp._core.columns import frames
from eesp._core.jit import Floats, Ints
from eesp.regression import checks
from eesp.regression.likelihood.rows import Rows, from_data
from eesp.regression.scaling import Scaling, standardise

_MOST_CONCOMITANTS = 30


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
        taken: list[Any] = [None if column is None else column[index] for column in self]
        return Columns(*taken)

    def arrangement(self) -> Any:
        """An index of the rows that count, which puts each subject's rows together."""
        is_used = np.ones(len(self.X), bool)
        for column in (self.weights, self.counts):
            if column is not None:
                is_used &= column > 0
        if self.subjects is None:
            return slice(None) if is_used.all() else np.flatnonzero(is_used)
        used = np.flatnonzero(is_used)
        return used[self.subjects[used].argsort(kind="stable")]


def checked_column(values: Any, n: int, name: str) -> Floats | None:
    """One finite number for each row. A single number stands for all."""
    if values is None:
        return None
    values = np.full(n, values, float) if np.isscalar(values) else values
    array = validation.checked_array(values, name, ensure_2d=False)
    if array.shape not in ((n,), (n, 1)):
        raise ValueError(f"{name} has shape {array.shape}; expected {(n,)}.")
    validation.require_finite(array.reshape(n, 1), [name])
    return array.ravel()


class Concomitants:
    """The covariates for membership alone: their names, their factors' levels and their units."""

    def __init__(self, given: Any, n: int) -> None:
        frame = self._frame(given)
        self._names = list(frame.columns)
        self._levels = frames.find_levels(frame, _MOST_CONCOMITANTS)
        self.terms = frames.terms([str(name) for name in self._names], self._levels)
        values = self._values(frame, n)
        validation.require_size(values.shape, n, _MOST_CONCOMITANTS)
        self._centres = values.mean(axis=0)
        self._scales = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 1.0)
        if np.linalg.matrix_rank(self.standardised(frame, n)) <= len(self.terms):
            raise ValueError("A concomitant covariate is constant, or follows from the others.")

    @staticmethod
    def _frame(given: Any) -> pd.DataFrame:
        frame = pd.DataFrame(given)
        return frame.rename(columns=lambda name: name if isinstance(name, str) else f"z{name}")

    def _values(self, frame: pd.DataFrame, n: int) -> Floats:
        if frame.shape != (n, len(self._names)):
            raise ValueError(
                f"concomitant has shape {frame.shape}; expected {(n, len(self._names))}."
            )
        if set(frame.columns) == set(self._names):
            frame = frame[self._names]
        values = validation.checked_array(frames.encode(frame, self._levels), "concomitant")
        validation.require_finite(values, self.terms)
        return values

    def standardised(self, given: Any, n: int) -> Floats:
        """Shape (n, 1 + terms), beginning with a column of ones."""
        values = (self._values(self._frame(given), n) - self._centres) / self._scales
        return np.column_stack([np.ones(n), values])

    @property
    def to_user_units(self) -> Floats:
        """The matrix that turns logits into an intercept and slopes in the user's units."""
        matrix = np.diag(np.append(1, 1 / self._scales))
        matrix[1:, 0] = -self._centres / self._scales
        return matrix


def linear_part(columns: Columns, family: str) -> Any:
    """The response. A Gaussian one is taken less its offset."""
    if columns.y is None or columns.offset is None or family != "gaussian":
        return columns.y
    return columns.y - columns.offset


def standard_data(
    columns: Columns, n_groups: int, has_intercept: bool, family: str, names: list[str]
) -> tuple[Scaling, Floats]:
    """The scaling and the kernels' data, if there are enough rows. ``names`` ends in y's."""
    y = linear_part(columns, family)
    d = columns.X.shape[1] + has_intercept
    n = len(y) if columns.counts is None else int(columns.counts.sum())
    if n < n_groups * (d + 1):
        raise ValueError(
            f"{n_groups} group(s) with {d} coefficient(s) each need at least {n_groups * (d + 1)} "
            f"rows; got n_samples={n}."
        )
    scaling, data = standardise(columns.X, y, has_intercept, names, family == "gaussian")
    if len(data) == 1:
        raise ValueError("Every covariate is zero and there is no intercept: nothing to fit.")
    if family == "gaussian":
        checks.warn_if_binary(columns.y, names[-1])
        needed = n_groups * (len(data) - 1) + (n_groups > 1)
        distinct = validation.count_distinct(data.T, needed)
        if distinct < needed:
            raise ValueError(
                f"Too few distinct points: {distinct}, where {n_groups} groups need {needed}."
            )
    for name in np.array(names[:-1], dtype=object)[~scaling.kept]:
        reason = "it is constant, or follows from the columns before it"
        warnings.warn(f"Column {name!r} is redundant and was left out: {reason}.", stacklevel=3)
    return scaling, data


def as_rows(data: Floats, columns: Columns, has_intercept: bool, family: str) -> Rows:
    """``columns`` must keep each subject's rows together."""
    weights = columns.weights
    if weights is not None:
        weights = weights / weights.max()
        weights = weights / np.average(weights, weights=columns.counts) if np.ptp(weights) else None
    subjects = columns.subjects
    if subjects is not None:
        subjects = np.cumsum(np.diff(subjects, prepend=-1) != 0) - 1
    return from_data(
        data,
        has_intercept,
        counts=columns.counts,
        weights=weights,
        offset=None if family == "gaussian" else columns.offset,
        trials=columns.trials,
        concomitant=None if columns.concomitant is None else columns.concomitant.T.copy(),
        subjects=subjects,
    )
