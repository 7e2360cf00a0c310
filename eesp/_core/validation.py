"""Checks on what users pass in, with errors that name the cause."""

import numbers
import sys
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from eesp._core.columns import frames
from eesp._core.jit import Floats, Ints


def column_names(estimator: Any) -> list[str]:
    """The names of the columns that an estimator was fitted to."""
    unnamed = [f"x{j}" for j in range(estimator.n_features_in_)]
    return [str(name) for name in getattr(estimator, "feature_names_in_", unnamed)]


def require_finite(X: Floats, names: Sequence[str], largest: float = sys.float_info.max) -> None:
    """Name the first cell that is NaN, or beyond ``largest`` in size."""
    if X.min(initial=0) >= -largest and X.max(initial=0) <= largest:
        return
    row, column = np.argwhere(~(np.abs(X) <= largest))[0]
    value = X[row, column]
    what = "NaN" if np.isnan(value) else "infinity" if np.isinf(value) else f"{value:g}, too large,"
    raise ValueError(
        f"Column {names[column]!r} has {what} in row {row} (counting from 0). "
        "Drop or replace such values first."
    )


def checked_array(X: Any, name: str, **options: Any) -> Floats:
    """As floats, which may not be finite, with dates and times in days. A mask is refused."""
    if np.ma.is_masked(X):
        row = np.argwhere(np.atleast_1d(np.ma.getmaskarray(X)))[0, 0]
        raise ValueError(f"{name} is masked in row {row} (counting from 0). Drop such rows first.")
    X = frames.quantities(X)
    return check_array(X, dtype=np.float64, ensure_all_finite=False, input_name=name, **options)


def check_columns(estimator: Any, X: Any, reset: bool) -> None:
    """With ``reset``, record the columns of ``X``; without, compare them."""
    validate_data(estimator, X, reset=reset, skip_check_array=True)


def checked_matrix(estimator: Any, X: Any, reset: bool = False) -> Floats:
    """``X`` as finite floats, with the columns that the estimator knows."""
    array = checked_array(X, "X", estimator=estimator)
    check_columns(estimator, X, reset)
    require_finite(array, column_names(estimator))
    return array


def checked_response(y: Any, n: int, name: str = "y") -> Floats:
    """``y`` as n finite floats."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    y = checked_array(y, "y", ensure_2d=False)
    y = y if y.ndim == 1 else column_or_1d(y, warn=True)
    if len(y) != n:
        raise ValueError(f"X has {n} rows and y has {len(y)}.")
    require_finite(y[:, None], [name])
    return y


def require_size(shape: tuple[int, ...], most_rows: int, most_columns: int) -> None:
    """Refuse a matrix with too many rows or columns."""
    limits = {"rows": most_rows, "columns": most_columns}
    for count, (what, most) in zip(shape, limits.items(), strict=True):
        if count > most:
            raise ValueError(f"There are {count:,} {what}, and the limit is {most:,}.")


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse a parameter that is not one of these words."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}; got {value!r}.")


def require_count(name: str, value: Any, least: int = 1, most: float = np.inf) -> None:
    """Refuse a parameter that is not a whole number from ``least`` to ``most``."""
    whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not whole or not least <= int(value) <= most:
        span = f"at least {least}" if most == np.inf else f"from {least} to {most:,}"
        raise ValueError(f"{name} must be a whole number, {span}; got {value!r}.")


def require_number(name: str, value: Any, least: float = 0, most: float = np.inf) -> None:
    """Refuse a parameter that is not a number from ``least`` to ``most``, both included."""
    if not isinstance(value, numbers.Real) or not least <= float(value) <= most:
        span = f"at least {least}" if most == np.inf else f"from {least} to {most}"
        raise ValueError(f"{name} must be a number, {span}; got {value!r}.")


def require_between(name: str, value: Any, low: float, high: float) -> None:
    """Refuse a parameter that is not a number strictly between ``low`` and ``high``."""
    if not isinstance(value, numbers.Real) or not low < float(value) < high:
        span = f"above {low}" + (f" and below {high}" if high < np.inf else " and finite")
        raise ValueError(f"{name} must be a number {span}; got {value!r}.")


def checked_weights(weights: Any, n: int) -> Floats | None:
    """Sample weights as an array; ``None`` if they are all 1."""
    if weights is None:
        return None
    weights = np.full(n, weights, float) if np.isscalar(weights) else weights
    array = checked_array(weights, "sample_weight", ensure_2d=False, ensure_min_samples=0)
    if array.shape != (n,):
        raise ValueError(f"sample_weight has shape {array.shape}; expected {(n,)}.")
    if not (np.isfinite(array) & (array >= 0)).all():
        raise ValueError("sample_weight must be finite and not negative.")
    if not array.any():
        raise ValueError("sample_weight must have at least one weight above zero.")
    return None if (array == 1).all() else array


def count_distinct(rows: Floats, enough: int) -> int:
    """How many distinct rows there are, or any number from ``enough`` up."""
    sample = rows[:: 1 + len(rows) // (8 * enough + 1)] + 0.0  # the sum turns -0.0 into 0.0
    in_sample = len({row.tobytes() for row in sample})
    return in_sample if in_sample >= enough else len(np.unique(rows, axis=0))


def generator(random_state: Any) -> np.random.Generator:
    """A generator from any of the things that scikit-learn accepts as ``random_state``."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    return np.random.default_rng(random_state)


def checked_subjects(groups: Any, n: int) -> Ints:
    """A number for each row's subject, from names of any type."""
    if np.shape(groups) != (n,):
        raise ValueError(f"groups has shape {np.shape(groups)}; expected {(n,)}.")
    subjects = pd.factorize(pd.Series(groups))[0].astype(np.int64)
    if subjects.min() < 0:
        raise ValueError(f"groups has no value in row {subjects.argmin()} (counting from 0).")
    return subjects
