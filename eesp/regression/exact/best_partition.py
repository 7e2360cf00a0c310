"""The best partition that a search has found, and the lower bound that it has proved.

A search only rules partitions out, by bounds that allow for rounding. Any partition that it cannot
rule out is offered here, and its criterion is computed from the user's own rows: in floats if their
error is provably small, and in rational arithmetic if not. So ill-conditioned data make a search
slower, but cannot make its certificate false.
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
_DIGITS = 53  # binary digits in a float
_LARGEST_EXPONENT = 1024  # of a float
# In a bound, no row is more than this many times the size of the others. That costs the bound about
# a millionth of its value.
_FARTHEST = 1e3
# These keep the squares and ratios of sizes within the range of a float.
_LARGEST_ROW = 1e40
_SMALLEST_TYPICAL_ROW = 1e-30
_SMALLEST_ROW = 1e-150
_LARGEST_COEFFICIENT = 1e150
_LARGEST_BOUND = 1e300
_LEAST_VALUE = 1e-200  # a smaller criterion might underflow; no bound but 0 is so small
_PERFECT = 1e-12  # a residual that is this share of its row's terms is rounding error
_SAFE_PIVOT = 1e12 * NEGLIGIBLE  # for each row

ColumnArrays = Sequence[Floats] | Floats  # the design's columns, and then the response


class Source(NamedTuple):
    """The columns that standardised data came from, and what the response was divided by."""

    columns: ColumnArrays
    unit: float


def _whole_numbers(values: Floats) -> tuple[Any, Fraction]:
    """Write floats exactly as an array of Python integers times one power of two."""
    mantissas, exponents = np.frexp(values)
    least = int(exponents[values != 0].min(initial=_LARGEST_EXPONENT))
    shifts = np.maximum(exponents - least, 0).astype(object)
    integers = (mantissas * 2.0**_DIGITS).astype(np.int64).astype(object)
    return integers << shifts, Fraction(2) ** (least - _DIGITS)


def _cross_products(columns: ColumnArrays, weights: Floats, rows: Ints) -> Any:
    """The weighted cross products of the columns over these rows, as exact fractions."""
    gram = np.full((len(columns), len(columns)), Fraction(0))
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        some = rows[first : first + _ROWS_AT_ONCE]
        whole_weights, weight_power = _whole_numbers(weights[some])
        parts = [_whole_numbers(column[some]) for column in columns]
        whole = np.array([integers for integers, _ in parts])
        powers = np.array([power for _, power in parts])
        gram += (whole * whole_weights) @ whole.T * np.outer(powers * weight_power, powers)
    return gram


def fit_rationally(
    columns: ColumnArrays, weights: Floats, rows: Ints
) -> tuple[list[Fraction], Fraction]:
    """Least squares without rounding: the coefficients, and the residual sum of squares.

    The normal equations are solved by Gauss-Jordan elimination.
    """
    d = len(columns) - 1
    gram = _cross_products(columns, weights, rows)
    for j in range(d):
        if gram[j, j]:  # otherwise the column follows from those before it
            gram[j] /= gram[j, j]
            others = np.arange(d + 1) != j
            gram[others] -= np.outer(gram[others, j], gram[j])
    return [*gram[:d, d]], gram[d, d]


@kernel
def _fit_in_floats(data: Floats, roots: Floats, coefficients: Floats) -> tuple[float, float]:
    """Fill ``coefficients`` by least squares, with the squares of ``roots`` as weights.

    Returns the residual sum of squares, and a bound on the rounding error of its root.
    """
    d = len(coefficients)
    n = len(roots)
    factor = np.zeros((d + 1, d + 1))
    add_rows(factor, data, roots, np.empty((d + 1, BLOCK)), np.empty(d + 1))
    solve(factor, coefficients)
    norms = np.zeros(d + 1)
    for j in range(d + 1):
        for i in range(n):
            if roots[i] and data[j, i]:
                norms[j] += max((roots[i] * data[j, i]) ** 2, LEAST_NORM)
    error = rounding_error(factor, norms, n / BLOCK + BLOCK / 8, d)
    for j in range(d):
        # What `add_rows` drops as negligible could be a large part of so small a pivot.
        if norms[j] and not factor[j, j] > _SAFE_PIVOT * n:
            error = np.inf
    return factor[d, d], error


class BestPartition:
    """The best partition so far, which branch and bound calls the incumbent, and a lower bound.

    ``value`` is the criterion of ``labels``. It and ``lower_bound`` are in the units of ``data``,
    with the weights divided by their median. `solution` gives both in the user's units.
    """

    def __init__(
        self, data: Floats, weights: Floats | None, n_groups: int, source: Source | None
    ) -> None:
        n = data.shape[1]
        self.data = data
        self.n_groups = n_groups
        self.source = source or Source(data, 1.0)
        self._weights = np.ones(n) if weights is None else weights
        median_weight = float(np.sort(self._weights)[n // 2])
        self._to_user_units = Fraction(self.source.unit) ** 2 * Fraction(median_weight)
        self._roots = np.sqrt(self._weights) / math.sqrt(median_weight)
        self.labels = np.zeros(n, np.int64)
        self.value = math.inf
        self.lower_bound = 0.0
        self._cost: Fraction | None = None  # the criterion in the user's units

    def roots(self) -> Floats:
        """What a search multiplies each row by. It is at most the root of the row's weight.

        As many rows as there are coefficients may be far out and still be fitted exactly, and their
        rounding would swamp the rest, so they are scaled down. A lower bound stays true when a
        weight is lowered.
        """
        sizes = np.maximum(self.data.max(axis=0), -self.data.min(axis=0)).clip(_SMALLEST_ROW)
        roots = np.minimum(self._roots, _LARGEST_ROW / sizes)
        n_coefficients = self.n_groups * (len(self.data) - 1)
        place_from_end = min(n_coefficients + 1, len(sizes))
        largest_other = np.sort(roots * sizes)[-place_from_end]
        return np.minimum(roots, _FARTHEST * max(largest_other, _SMALLEST_TYPICAL_ROW) / sizes)

    def _fit_group(self, labels: Ints, k: int, columns: ColumnArrays) -> tuple[Floats, Fraction]:
        """Group k's coefficients and cost. If floats will not do, it is fitted to ``columns``."""
        coefficients = np.empty(len(self.data) - 1)
        roots = np.where(labels == k, self._roots, 0.0)
        rss, error = _fit_in_floats(self.data, roots, coefficients)
        if 2 * error < SUM_ERROR * math.sqrt(rss) < math.inf:
            return coefficients, Fraction(rss) * self._to_user_units
        exact, cost = fit_rationally(columns, self._weights, np.flatnonzero(labels == k))
        return np.array([rounded(c) if c > 0 else -rounded(-c) for c in exact]), cost

    def offer(self, labels: Ints) -> float:
        """Keep this partition if it is the best so far. Returns the value to beat."""
        if self._cost is not None and np.array_equal(labels, self.labels):
            return self.value
        cost = Fraction(0)
        for k in range(self.n_groups):
            _, own_cost = self._fit_group(labels, k, self.source.columns)
            cost += own_cost
        if self._cost is None or cost < self._cost:
            self.labels = labels.copy()
            self._cost = cost
            self.value = max(rounded(cost / self._to_user_units), _LEAST_VALUE) if cost else 0.0
        return self.value

    def theta(self) -> Floats:
        """The least-squares coefficients of the partition, shape (K, d), for ``data``."""
        theta = np.empty((self.n_groups, len(self.data) - 1))
        for k in range(self.n_groups):
            theta[k], _ = self._fit_group(self.labels, k, self.data)
        return theta.clip(-_LARGEST_COEFFICIENT, _LARGEST_COEFFICIENT)

    def is_perfect(self) -> bool:
        """Whether changing each cell in its thirteenth digit would put every row on its surface."""
        residuals = self.data[-1].copy()
        sizes = np.abs(self.data[-1])
        for coefficients, column in zip(self.theta().T, self.data[:-1], strict=True):
            terms = coefficients[self.labels] * column
            residuals -= terms
            sizes += np.abs(terms)
        return bool((np.abs(residuals) <= _PERFECT * sizes).all())

    def raise_bound(self, bound: float) -> None:
        """Record that no partition has a criterion below ``bound``."""
        self.lower_bound = max(self.lower_bound, float(bound))

    @property
    def is_certified(self) -> bool:
        """Whether the bound has met the value, to within the tolerance of a search."""
        return self.lower_bound >= self.value * (1 - SEARCH_TOLERANCE)

    def solution(self) -> Solution:
        """The partition with its criterion and the lower bound, in the user's units."""
        assert self._cost is not None
        if self.is_certified:
            bound = self._cost * (1 - Fraction(SEARCH_TOLERANCE))
        else:
            bound = Fraction(min(self.lower_bound, _LARGEST_BOUND)) * self._to_user_units
        return conclusion(self.labels, self._cost, bound)
