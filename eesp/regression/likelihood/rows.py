"""The data of a fit, in standard coordinates, and samples of them.

A *unit* is what belongs to one group: a subject with all its rows or, without subjects, a row.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from scipy.special import gammaln

from eesp._core.jit import Floats, Ints
from eesp.regression.likelihood.reference import Reference

_PER_ROW = ("design", "response", "counts", "weights", "offset", "trials", "concomitant")
_FARTHEST = 1e50  # in standard units; beyond it, products of squares would overflow
_NUMBERS_IN_A_BLOCK = 100_000
_ROWS_PER_SUBJECT = 10  # a sample has at least one subject for every so many rows


@dataclass(frozen=True)
class Rows:
    """The last axis of each array is the row. ``None`` stands for a column that was not given.

    For plain EM each model may have data of its own, with a design of shape (B, d, n) and a
    response of shape (B, 1, n).
    """

    design: Floats  # (d, n), which begins with a row of ones if there is an intercept
    response: Floats
    reference: Reference
    has_intercept: bool = True
    counts: Floats | None = None  # how many observations each row stands for
    weights: Floats | None = None  # with a mean of 1
    offset: Floats | None = None
    trials: Floats | None = None
    concomitant: Floats | None = None  # covariates for membership, after a row of ones
    subjects: Ints | None = None  # numbered from 0, with each subject's rows together

    def __len__(self) -> int:
        return self.response.shape[-1]

    @cached_property
    def firsts(self) -> Ints:
        """Each unit's first row."""
        if self.subjects is None:
            return np.arange(len(self))
        return np.flatnonzero(np.diff(self.subjects, prepend=-1))

    @property
    def n_units(self) -> int:
        return len(self) if self.subjects is None else len(self.firsts)

    @cached_property
    def n_observations(self) -> float:
        return len(self) if self.counts is None else float(self.counts.sum())

    @property
    def sample_size(self) -> float:
        """The number of independent observations, as BIC counts them."""
        return self.n_observations if self.subjects is None else self.n_units

    def counted(self, values: Floats) -> Floats:
        """A value for each row, times the row's count."""
        return values if self.counts is None else values * self.counts

    def by_subject(self, values: Floats) -> Floats:
        """The sum over each subject's observations."""
        return np.add.reduceat(self.counted(values), self.firsts, axis=-1)

    def by_row(self, values: Any) -> Any:
        """A value for each unit, repeated for each of its rows."""
        return values if self.subjects is None else values[..., self.subjects]

    def of_units(self, values: Any) -> Any:
        """A value that is the same for all of a unit's rows, once for each unit."""
        return values if self.subjects is None else values[..., self.firsts]

    @cached_property
    def transformed(self) -> Floats:
        """The continuous covariates of each unit, shape (q, units), in near-normal coordinates."""
        return self.reference.transform(self.of_units(self.design))

    @cached_property
    def trend_residuals(self) -> Floats:
        return self.response - self.reference.trend @ self.design

    @cached_property
    def least_variances(self) -> Floats:
        """What the rounding of each response hides."""
        variances = np.ones(len(self)) * self.reference.least_variance
        for value, variance in zip(
            self.reference.heaps, self.reference.heap_variances, strict=True
        ):
            variances[self.response == value] = variance
        return variances

    @cached_property
    def log_factorials(self) -> Floats:
        return gammaln(self.response + 1)

    @cached_property
    def log_combinations(self) -> Floats:
        """Of the successes among the trials."""
        trials = 1.0 if self.trials is None else self.trials
        return gammaln(trials + 1) - gammaln(trials - self.response + 1) - self.log_factorials

    @cached_property
    def noise_design(self) -> Floats:
        """The design, with an intercept whether or not the groups have one."""
        return self.design if self.has_intercept else np.vstack([np.ones(len(self)), self.design])

    def take(self, index: Any) -> Self:
        """Some of the rows, in an order that keeps each subject's together."""
        given = {name: getattr(self, name) for name in _PER_ROW}
        taken = {name: value[..., index] for name, value in given.items() if value is not None}
        if self.subjects is not None:
            taken["subjects"] = np.cumsum(np.diff(self.subjects[index], prepend=-1) != 0) - 1
        taken["design"] = np.ascontiguousarray(taken["design"])
        return replace(self, **taken)

    def blocks(self) -> Iterator[Self]:
        """Runs of whole units, small enough that a pass over the data needs little memory."""
        size = _NUMBERS_IN_A_BLOCK // self.design.shape[-2]
        if len(self) <= size:
            yield self
            return
        starts = np.arange(0, len(self), size)
        if self.subjects is not None:
            starts = np.unique(self.firsts[self.subjects[starts]])
        for start, stop in zip(starts, [*starts[1:], len(self)], strict=True):
            yield self.take(slice(start, stop))

    def _repeated(self, counts: Ints) -> Self:
        """Each row so many times over."""
        return replace(self, counts=None).take(np.arange(len(self)).repeat(counts))

    def sample(self, size: int, rng: Generator) -> Self:
        """About ``size`` observations, or all if there are fewer, each in a row of its own."""
        if self.n_observations <= size:
            return self if self.counts is None else self._repeated(self.counts.astype(np.int64))
        if self.subjects is not None:
            n_whole = round(self.n_units * size / self.n_observations)
            return self.sample_subjects(max(n_whole, size // _ROWS_PER_SUBJECT), 2 * size, rng)
        if self.counts is None:
            return self.take(np.sort(rng.choice(len(self), size, replace=False, shuffle=False)))
        return self._repeated(rng.multinomial(size, self.counts / self.n_observations))

    def sample_subjects(self, n_subjects: int, most_rows: int, rng: Generator) -> Self:
        """Some subjects, with their observations thinned to about ``most_rows`` at most."""
        is_drawn = self.by_row(rng.permutation(self.n_units) < n_subjects)
        counts = self.counted(is_drawn).astype(np.int64)
        return self._repeated(rng.binomial(counts, min(most_rows / counts.sum(), 1)))


def from_data(data: Floats, has_intercept: bool = True, **columns: Any) -> Rows:
    """From the kernels' ``data``, whose last row is the response."""
    if data.max(initial=0) > _FARTHEST or data.min(initial=0) < -_FARTHEST:
        data = data.clip(-_FARTHEST, _FARTHEST)
    columns.setdefault("reference", Reference(trend=np.zeros(len(data) - 1)))
    return Rows(data[:-1], data[-1], has_intercept=has_intercept, **columns)
