"""The best partition so far, judged on the user's own rows; and the rows that searches bound.

Searches only rule partitions out, by bounds that allow for rounding. Any that they cannot rule out
is offered here, and is costed in floats if those settle it and in rational arithmetic if not. So
hard data cost time, and never the truth of a certificate.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from eesp._core.branch_and_bound import LEAST_NORM
from eesp._core.jit import Floats, Ints, kernel
from eesp._core.least_squares import BLOCK, NEGLIGIBLE, add_rows, rounding_error, solve
from eesp._core.search import SEARCH_TOLERANCE, SUM_ERROR, Solution, conclusion, rounded

_ROWS_AT_ONCE = 20_000
_FARTHEST = 1e3  # times the other rows: a bound sees no row larger, and loses a millionth by it
_LEAST_VALUE = 1e-200  # a smaller one might underflow; no bound but 0 is so small
_PERFECT = 1e-12  # of each row's own terms


class Source(NamedTuple):
    """The columns that standardised data came from, and what the response was divided by."""

    columns: Sequence[Floats]
    unit: float


def _whole_numbers(values: Floats) -> tuple[Any, Fraction]:
    """Python integers, and the power of two that multiplies them."""
    mantissas, exponents = np.frexp(values)
    least = int(exponents[values != 0].min(initial=1024))
    shifts = np.maximum(exponents - least, 0).astype(object)
    return (mantissas * 2.0**53).astype(np.int64).astype(object) << shifts, Fraction(2) ** (
        least - 53
    )


def fit_rationally(
    columns: Sequence[Floats], weights: Floats, rows: Ints
) -> tuple[list[Fraction], Fraction]:
    """Least squares without rounding: the coefficients, and the residual sum of squares."""
    d = len(columns) - 1
    gram = np.full((d + 1, d + 1), Fraction(0))
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        some = rows[first : first + _ROWS_AT_ONCE]
        (masses, unit), parts = (
            _whole_numbers(weights[some]),
            [_whole_numbers(c[some]) for c in columns],
        )
        whole, units = np.array([part[0] for part in parts]), np.array([part[1] for part in parts])
        gram += (whole * masses) @ whole.T * np.outer(units * unit, units)
    for j in range(d):
        if gram[j, j]:  # otherwise the column follows from those before it
            gram[j] /= gram[j, j]
            others = np.arange(d + 1) != j
            gram[others] -= np.outer(gram[others, j], gram[j])
    return [*gram[:d, d]], gram[d, d]


@kernel
def _fit_in_floats(data: Floats, roots: Floats, coefficients: Floats) -> tuple[float, float]:
    """The residual sum of squares, and the error of its root."""
    d, n = len(coefficients), len(roots)
    factor, norms = np.zeros((d + 1, d + 1)), np.zeros(d + 1)
    add_rows(factor, data, roots, np.empty((d + 1, BLOCK)), np.empty(d + 1))
    solve(factor, coefficients)
    for j in range(d + 1):
        for i in range(n):
            norms[j] += (
                max((roots[i] * data[j, i]) ** 2, LEAST_NORM) if roots[i] and data[j, i] else 0.0
            )
    error = rounding_error(factor, norms, n / BLOCK + BLOCK / 8, d)
    for j in range(d):  # a pivot that is small outright may have lost what was taken for nothing
        error = np.inf if norms[j] and not factor[j, j] > 1e12 * NEGLIGIBLE * n else error
    return factor[d, d], error


class Incumbent:
    """``value`` and every bound are in the units of ``rows``."""

    def __init__(
        self, data: Floats, weights: Floats | None, n_groups: int, source: Source | None
    ) -> None:
        n, self.data, self.n_groups = data.shape[1], data, n_groups
        self.source = source or Source(data, 1.0)  # type: ignore[arg-type]
        self._weights = np.ones(n) if weights is None else weights
        typical = float(np.sort(self._weights)[n // 2])
        self._unit = Fraction(self.source.unit) ** 2 * Fraction(typical)
        self._roots = np.sqrt(self._weights) / math.sqrt(typical)
        self.labels, self.value, self.lower_bound = np.zeros(n, np.int64), math.inf, 0.0
        self._cost: Fraction | None = None

    def roots(self) -> Floats:
        """What multiplies each row in a bound. Less than the root of its weight is safe.

        As many rows as there are coefficients may be far out and still be fitted, and their
        rounding would swamp the rest, so they are scaled down.
        """
        sizes = np.maximum(self.data.max(axis=0), -self.data.min(axis=0)).clip(1e-150)
        roots = np.minimum(self._roots, 1e40 / sizes)
        others = np.sort(roots * sizes)[max(-len(sizes), -self.n_groups * (len(self.data) - 1) - 1)]
        return np.minimum(roots, _FARTHEST * max(others, 1e-30) / sizes)

    def _fit_group(
        self, labels: Ints, k: int, columns: Sequence[Floats]
    ) -> tuple[Floats, Fraction]:
        coefficients = np.empty(len(self.data) - 1)
        rss, error = _fit_in_floats(
            self.data, np.where(labels == k, self._roots, 0.0), coefficients
        )
        if 2 * error < SUM_ERROR * math.sqrt(rss) < math.inf:
            return coefficients, Fraction(rss) * self._unit
        exact, cost = fit_rationally(columns, self._weights, np.flatnonzero(labels == k))
        return np.array([rounded(abs(c)) * (1 if c > 0 else -1) for c in exact]), cost

    def offer(self, labels: Ints) -> float:
        """Returns the value to beat."""
        if self._cost is None or not np.array_equal(labels, self.labels):
            cost = sum(
                (self._fit_group(labels, k, self.source.columns)[1] for k in range(self.n_groups)),
                Fraction(0),
            )
            if self._cost is None or cost < self._cost:
                self.labels, self._cost = labels.copy(), cost
                self.value = max(rounded(cost / self._unit), _LEAST_VALUE) if cost else 0.0
        return self.value

    def theta(self) -> Floats:
        fits = (self._fit_group(self.labels, k, self.data)[0] for k in range(self.n_groups))  # type: ignore[arg-type]
        return np.array([*fits]).clip(-1e150, 1e150)

    def is_perfect(self) -> bool:
        """Whether changing each cell in its thirteenth digit would put every row on its surface."""
        theta, residuals, sizes = self.theta(), self.data[-1].copy(), np.abs(self.data[-1])
        for coefficients, column in zip(theta.T, self.data, strict=False):
            residuals -= (terms := coefficients[self.labels] * column)
            sizes += np.abs(terms)
        return bool((np.abs(residuals) <= _PERFECT * sizes).all())

    def raise_bound(self, bound: float) -> None:
        self.lower_bound = max(self.lower_bound, float(bound))

    @property
    def is_certified(self) -> bool:
        return self.lower_bound >= self.value * (1 - SEARCH_TOLERANCE)

    def solution(self) -> Solution:
        assert self._cost is not None
        bound = Fraction(min(self.lower_bound, 1e300)) * self._unit
        bound = self._cost * (1 - Fraction(SEARCH_TOLERANCE)) if self.is_certified else bound
        return conclusion(self.labels, self._cost, bound)
