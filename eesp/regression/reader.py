"""Checks what a user passes, and remembers enough of the fit's inputs to read new rows alike."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from eesp._core import validation
from eesp._core.columns import frames
from eesp._core.jit import Floats
from eesp.regression import checks
from eesp.regression.inputs import Columns

MAX_ROWS = 20_000_000
MAX_COVARIATES = 100
_MOST_CONCOMITANTS = 30


class Given(NamedTuple):
    """The arguments of one of the estimator's methods, as the user passed them."""

    X: Any
    y: Any = None
    groups: Any = None
    offset: Any = None
    trials: Any = None
    concomitant: Any = None


class Concomitants:
    """The covariates for membership alone: their names, their levels and their units."""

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
        """A DataFrame whose unnamed columns are called z0, z1 and so on."""
        frame = pd.DataFrame(given)
        return frame.rename(columns=lambda name: name if isinstance(name, str) else f"z{name}")

    def _values(self, frame: pd.DataFrame, n: int) -> Floats:
        """Finite floats in the user's units, with a column for each term."""
        expected = (n, len(self._names))
        if frame.shape != expected:
            raise ValueError(f"concomitant has shape {frame.shape}; expected {expected}.")
        if set(frame.columns) == set(self._names):
            frame = frame[self._names]
        values = validation.checked_array(frames.encode(frame, self._levels), "concomitant")
        validation.require_finite(values, self.terms)
        return values

    def standardised(self, given: Any, n: int) -> Floats:
        """The design for membership, shape (n, 1 + terms), beginning with a column of ones."""
        values = (self._values(self._frame(given), n) - self._centres) / self._scales
        return np.column_stack([np.ones(n), values])

    @property
    def to_user_units(self) -> Floats:
        """The matrix that turns logits into an intercept and slopes in the user's units."""
        matrix = np.diag(np.append(1, 1 / self._scales))
        matrix[1:, 0] = -self._centres / self._scales
        return matrix


class Reader(NamedTuple):
    """What a fit was given, without any of its rows.

    The methods that take the ``estimator`` do so because scikit-learn keeps the names and the
    number of the columns there.
    """

    family: str
    levels: Any  # of each categorical column of X
    terms: list[str]
    response: str  # its name
    concomitants: Concomitants | None
    has_offset: bool
    has_trials: bool

    def covariates(self, estimator: Any, X: Any) -> Floats:
        """New covariates as finite floats, with a column for each term."""
        if _has_no_columns(X) and not self.terms:
            return np.empty(X.shape)
        array = _encoded(estimator, X, self.levels, reset=False)
        validation.require_finite(array, self.terms)
        return array

    def read(self, estimator: Any, given: Given) -> Columns:
        """New rows, checked against what the fit was given."""
        return self.with_other_columns(self.covariates(estimator, given.X), given)

    def with_other_columns(self, X: Floats, given: Given) -> Columns:
        """Check all that was given beside the covariates, which ``X`` already holds as floats."""
        n = len(X)
        if given.y is not None and given.offset is None and self.has_offset:
            raise ValueError("The model was fitted with offset, so give offset= with y.")
        if given.y is not None and given.trials is None and self.has_trials:
            raise ValueError("The model was fitted with trials, so give trials= with y.")
        if given.concomitant is not None and self.concomitants is None:
            raise ValueError("The model was fitted without concomitant covariates.")
        columns = Columns(
            X,
            y=None if given.y is None else validation.checked_response(given.y, n, self.response),
            offset=_checked_column(given.offset, n, "offset"),
            trials=_checked_column(given.trials, n, "trials"),
            subjects=None if given.groups is None else validation.checked_subjects(given.groups, n),
        )
        if columns.y is not None:
            checks.require_valid_response(columns.y, self.response, self.family, columns.trials)
        if given.concomitant is None or self.concomitants is None:
            return columns
        return columns._replace(concomitant=self.concomitants.standardised(given.concomitant, n))


def read_for_fit(
    estimator: Any, given: Given, sample_weight: Any, counts: Any
) -> tuple[Reader, Columns]:
    """Check the arguments of ``fit``. Returns a reader for later rows, and these rows."""
    levels = frames.find_levels(given.X, MAX_COVARIATES)
    # Subjects, or a response of counts, can show groups without any covariate.
    may_be_empty = given.groups is not None or estimator.family != "gaussian"
    if may_be_empty and _has_no_columns(given.X):
        estimator.n_features_in_ = 0
        X = np.empty(given.X.shape)
        terms: list[str] = []
    else:
        X, terms = _first_covariates(estimator, given.X, levels)
    n = len(X)
    reader = Reader(
        family=estimator.family,
        levels=levels,
        terms=terms,
        response=str(getattr(given.y, "name", None) or "y"),
        concomitants=None if given.concomitant is None else Concomitants(given.concomitant, n),
        has_offset=given.offset is not None,
        has_trials=given.trials is not None,
    )
    checks.require_response(given.y)
    columns = reader.with_other_columns(X, given)
    weights = validation.checked_weights(sample_weight, n)
    return reader, columns._replace(weights=weights, counts=_checked_counts(counts, n))


def _has_no_columns(X: Any) -> bool:
    return getattr(X, "shape", ())[1:] == (0,)


def _first_covariates(estimator: Any, X: Any, levels: Any) -> tuple[Floats, list[str]]:
    """The covariates of a fit as finite floats, and the names of their terms."""
    if levels:  # refuse too many indicator columns before making them
        # A categorical column is replaced by an indicator for each level but the first.
        n_terms = X.shape[1] - len(levels) + sum(len(own) - 1 for own in levels.values())
        validation.require_size((len(X), n_terms), MAX_ROWS, MAX_COVARIATES)
    array = _encoded(estimator, X, levels, reset=True)
    validation.require_size(array.shape, MAX_ROWS, MAX_COVARIATES)
    terms = frames.terms(validation.column_names(estimator), levels)
    validation.require_finite(array, terms)
    return array, terms


def _encoded(estimator: Any, X: Any, levels: Any, reset: bool) -> Floats:
    """``X`` as floats. With ``reset`` its columns are recorded, and without they are compared."""
    is_frame = hasattr(X, "columns")
    if is_frame:  # a frame's names are compared before its cells are read
        validation.check_columns(estimator, X, reset)
    array = validation.checked_array(frames.encode(X, levels), "X", estimator=estimator)
    if not is_frame:
        validation.check_columns(estimator, X, reset)
    return array


def _checked_column(values: Any, n: int, name: str) -> Floats | None:
    """One finite number for each row. A single number stands for all."""
    if values is None:
        return None
    if np.isscalar(values):
        values = np.full(n, values, float)
    array = validation.checked_array(values, name, ensure_2d=False)
    if array.shape not in ((n,), (n, 1)):
        raise ValueError(f"{name} has shape {array.shape}; expected {(n,)}.")
    validation.require_finite(array.reshape(n, 1), [name])
    return array.ravel()


def _checked_counts(given: Any, n: int) -> Floats | None:
    """A whole number for each row, or ``None`` if they are all 1."""
    counts = _checked_column(given, n, "counts")
    if counts is None:
        return None
    checks.require_counts(counts, "counts")
    return None if (counts == 1).all() else counts
