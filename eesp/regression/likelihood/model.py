"""A fitted mixture in standard coordinates, and what it says of rows. It holds none itself.

Every method is described by one, so that all can classify and score new rows.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from eesp._core.jit import Floats, Ints
from eesp._core.least_squares import BLOCK
from eesp._core.search import Deadline
from eesp.regression.groups import Fit
from eesp.regression.likelihood import em
from eesp.regression.likelihood.density import (
    BACKGROUND,
    FREEDOM,
    NO_OUTLIERS,
    Parameters,
    Reference,
    Rows,
    Variant,
    Work,
    expect,
    make_work,
    unpack,
)
from eesp.regression.trimming import SMALLEST_SCALE

_NONE = np.empty(0, np.int64)
_PLAIN_SPREAD = 3.0  # of the background, in typical deviations of the response
_ROWS_AT_ONCE = 4096
_WORK_PER_CALL = 200_000_000


def as_rows(data: Floats, masses: Floats | None = None, subjects: Ints | None = None) -> Rows:
    """``subjects`` names each row's, and must keep each one's rows together."""
    n = data.shape[1]
    edges = _NONE if subjects is None else np.r_[0, 1 + np.flatnonzero(np.diff(subjects)), n]
    return Rows(data, np.ones(n) if masses is None else masses, edges)


def take(rows: Rows, units: Ints) -> Rows:
    """Some of the subjects or, if there are none, of the rows. They may repeat."""
    edges = rows.subjects
    if len(edges):
        firsts, sizes = edges[units], np.diff(edges)[units]
        edges = np.append(0, sizes.cumsum())
        units = (firsts - edges[:-1]).repeat(sizes) + np.arange(edges[-1])
    return Rows(
        rows.data.take(units, axis=1), rows.masses[units] / rows.masses[units].mean(), edges
    )


def n_units(rows: Rows) -> int:
    return len(rows.subjects) - 1 if len(rows.subjects) else len(rows.masses)


def subsample(rows: Rows, size: int, rng: np.random.Generator) -> Rows:
    """About ``size`` rows, in whole subjects."""
    count = math.ceil(n_units(rows) * size / len(rows.masses))
    if count >= n_units(rows):
        return rows
    return take(rows, rng.choice(n_units(rows), count, replace=False, shuffle=False))


class Verdicts(NamedTuple):
    labels: Ints
    outlying: Floats  # each row's probability of being an outlier
    log_likelihood: float
    log_certainty: float  # of the rows' most probable groups: ICL's addition to BIC


class Model(NamedTuple):
    parameters: Floats  # see density.Parameters
    variant: Variant
    reference: Reference
    prior: em.Prior
    has_intercept: bool
    log_likelihood: float = math.nan
    log_prior: float = 0.0
    n_steps: int = 0
    converged: bool = True
    sums: Floats = np.empty((0, 2))  # each group's size, and its sum of squares

    @property
    def n_groups(self) -> int:
        return (len(self.parameters) - 5) // 2

    @property
    def parts(self) -> Parameters:
        return unpack.py_func(self.parameters)  # type: ignore[attr-defined]

    @property
    def theta(self) -> Floats:
        return self.parameters[: self.n_groups, 1 - self.has_intercept : -1]

    @property
    def sizes(self) -> Floats:
        return self.sums[:, 0]

    @property
    def scales(self) -> Floats:
        """Standard deviations of the residuals as they are, where the noise factor is 1."""
        freedom, squares = np.maximum(self.sizes - self.theta.shape[1], 1), self.sums[:, 1]
        if not self.variant.own_scales:
            freedom, squares = freedom.mean() + 0 * freedom, squares.mean()
        return np.sqrt(
            squares / freedom * (FREEDOM / (FREEDOM - 2) if self.variant.t_errors else 1)
        )

    @property
    def n_parameters(self) -> int:
        """t errors count as one, and so does the reach of a flat background."""
        K, p, variant = self.n_groups, self.parameters.shape[1] - 2, self.variant
        kinds = min(variant.outliers, 2) + variant.flat_background
        count = K * (p + self.has_intercept) + (K if variant.own_scales else 1) + variant.t_errors
        count += (K - 1) * (1 + p * variant.groups_by_x) + p * variant.growing_noise
        return count + kinds + p * variant.outliers_by_x + 2 * (variant.outliers > BACKGROUND)

    def blank(self, n_groups: int, variant: Variant) -> Self:
        parameters = np.zeros((2 * n_groups + 5, self.parameters.shape[1]))
        parameters[-2, 0] = 1.0
        return self._replace(parameters=parameters, variant=variant)

    def recast(self, variant: Variant) -> Self:
        """The nearest model of another variant, from which EM may go on."""
        model = self._replace(parameters=self.parameters.copy(), variant=variant)
        parts = model.parts
        if not variant.own_scales:
            parts.lines[:, -1] = parts.lines[:, -1] @ self.sizes / (self.sizes.sum() + 1e-100)
        parts.logits[:, 1:] *= variant.groups_by_x
        parts.outlier_logits[:, 1:] *= variant.outliers_by_x
        parts.growth[1:] *= variant.growing_noise
        return model

    def reordered(self, order: Ints) -> Self:
        rows = np.r_[order, order + len(order), -5:0]
        return self._replace(parameters=self.parameters[rows], sums=self.sums[order])

    def make_work(self, rows: Rows, size: int = BLOCK) -> Work:
        size = min(size, len(rows.masses))
        size = max(size, np.diff(rows.subjects).max()) if len(rows.subjects) else size
        return make_work(self.n_groups, self.parameters.shape[1] - 1, size)

    def improved(
        self,
        rows: Rows,
        n_steps: int,
        tolerance: float,
        labels: Ints | None = None,
        clock: Deadline | None = None,
        work: Work | None = None,
    ) -> Self:
        """By up to ``n_steps`` of EM, from a partition if one is given."""
        parameters, work, done = self.parameters.copy(), work or self.make_work(rows), 0
        stride = max(8, _WORK_PER_CALL // (rows.data.size * self.parameters.size))
        while True:  # in slices, between which Ctrl-C is heard
            first = _NONE if done or labels is None else labels
            likelihood, log_prior, taken, converged, sums = em.iterate(
                rows, parameters, *self[1:4], first, min(stride, n_steps - done), tolerance, work
            )
            if (done := done + taken) >= n_steps or converged:
                return type(self)(
                    parameters, *self[1:5], likelihood, log_prior, done, converged, sums
                )
            if clock:
                clock.report(f"{done} steps of EM on {len(rows.masses):,} rows")

    def expectation(self, rows: Rows) -> Work:
        """The E step, in one block."""
        work = self.make_work(rows, len(rows.masses))
        expect(rows, *self[:3], 0, 0, work)
        return work

    def blocks(self, rows: Rows) -> Iterator[tuple[slice, slice, Work]]:
        """The E step, a block at a time: its rows, their places in the work, and the work."""
        work, start, subject = self.make_work(rows, _ROWS_AT_ONCE), 0, 0
        while start < len(rows.masses):
            stop, subject = expect(rows, *self[:3], start, subject, work)
            yield slice(start, stop), slice(stop - start), work
            start = stop

    def gather(self, rows: Rows, field: str) -> Floats:
        """One field of the E step's work, with the rows first."""
        return np.hstack([getattr(w, field)[..., at].copy() for _, at, w in self.blocks(rows)]).T

    def memberships(self, rows: Rows) -> Floats:
        """Shape (n, K). Those of a subject's rows are the same."""
        return np.hstack(
            [_memberships(rows, work, at).copy() for _, at, work in self.blocks(rows)]
        ).T

    def classify(self, rows: Rows) -> Verdicts:
        n, likelihood, certainty = len(rows.masses), np.zeros(()), np.zeros(())
        labels, outlying = np.zeros(n, np.int64), np.empty(n)
        for some, at, work in self.blocks(rows):
            top, *others = _memberships(rows, work, at)
            for k, odds in enumerate(others, 1):  # far faster than argmax along the short axis
                np.maximum(labels[some], k * (odds > top), out=labels[some])
                top = np.maximum(top, odds)
            np.add(work.kinds[1, at], work.kinds[2, at], out=outlying[some])
            likelihood += rows.masses[some] @ work.log_densities[at]
            certainty += (rows.masses[some] * work.portions[at] * work.kinds[0, at]) @ np.log(top)
        return Verdicts(
            labels, outlying.clip(max=1, out=outlying), float(likelihood), float(certainty)
        )


def _memberships(rows: Rows, work: Work, at: slice) -> Floats:
    if not len(rows.subjects):
        return work.memberships[:, at]
    return work.expected[:, at] + work.kinds[0, at] * (work.memberships - work.expected)[:, at]


def plain(n_groups: int, data: Floats, has_intercept: bool, least_variance: float) -> Model:
    """Normal errors, own scales, constant shares, no prior and no outliers; not yet fitted."""
    d, none = len(data) - has_intercept, np.empty(0)
    reference = Reference(np.zeros((2, d)), _PLAIN_SPREAD, 1.0, least_variance, none, none)
    model = Model(
        np.zeros((7, d + 1)), Variant(), reference, em.Prior(0.0, 0.0, 1.0), has_intercept
    )
    return model.blank(n_groups, Variant(NO_OUTLIERS, own_scales=True))


def describe(rows: Rows, fit: Fit, has_intercept: bool) -> Model:
    """Normal groups with the surfaces, sizes and residual scales of a partition."""
    K, data = len(fit.theta), rows.data
    codes = fit.labels if fit.flagged is None else np.where(fit.flagged, K, fit.labels)
    squares = data[-1].copy()
    for coefficients, column in zip(fit.theta.T, data, strict=False):
        squares -= coefficients[fit.labels] * column
    squares = squares.clip(-1e140, 1e140, out=squares) ** 2 * rows.masses
    sums = np.array([np.bincount(codes, part, K + 1) for part in (rows.masses, squares)], float).T
    model = plain(K, data, has_intercept, 0.0)._replace(sums=sums[:K])
    parts = model.parts
    model.theta[:], parts.lines[:, -1] = fit.theta, np.log(model.scales.clip(SMALLEST_SCALE))
    parts.logits[:, 0] = np.log(model.sizes + 1e-100)
    # Even with no outlier among these rows, a new one may be one.
    parts.outlier_logits[1, 0] = math.log((sums[K, 0] + 1e-3) / model.sizes.sum())
    return model._replace(variant=model.variant._replace(outliers=BACKGROUND))
