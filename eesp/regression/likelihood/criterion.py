"""What makes one model better than another, and when its groups are more than one.

The criterion is BIC, on the penalised likelihood and with the usual correction for small samples.
A likelihood cannot tell a group from an outlier, nor from a skewed tail or the bend of a curve, so
two definitions stand beside it: `Candidate.is_admissible` and `Candidate.n_distinct`.
"""

import math
from functools import cached_property

import numpy as np
from scipy.sparse.csgraph import connected_components

from eesp._core.jit import Floats, Ints
from eesp.regression.likelihood.density import BANDS_ABOUT_TREND, Rows, Work
from eesp.regression.likelihood.em import STRAY
from eesp.regression.likelihood.model import Model
from eesp.regression.likelihood.reference import is_one_row
from eesp.regression.trimming import CUTOFF


def penalised_bic(model: Model, n: int) -> float:
    count = model.n_parameters
    penalty = count * math.log(n) * n / max(n - count - 1, 1)
    return penalty - 2 * (model.log_likelihood + model.log_prior)


class Candidate:
    """A model, with the rows that it was fitted to."""

    def __init__(self, model: Model, rows: Rows) -> None:
        self.model, self._rows, self.n = model, rows, len(rows.masses)
        self.criterion = penalised_bic(model, self.n)

    @cached_property
    def work(self) -> Work:
        return self.model.expectation(self._rows)

    @cached_property
    def labels(self) -> Ints:
        return np.where(self.work.kinds[0] < 0.5, STRAY, self.work.memberships.argmax(axis=0))

    @property
    def _scales(self) -> Floats:
        return np.exp(self.model.parameters[: self.model.n_groups, -1])

    @cached_property
    def _heaped(self) -> Floats:
        """How many rows of each heap each group has."""
        at_heaps = self._rows.data[-1] == self.model.reference.heaps[:, None]
        return at_heaps @ (self.work.memberships * self.work.kinds[0] * self._rows.masses).T

    @cached_property
    def is_admissible(self) -> bool:
        """Groups hold most rows, and outliers mostly lie away from them and from the trend.

        A group has more rows than coefficients, and is not chiefly one row repeated. And a
        tenth of the rows, all on one side, are a group sooner than two halves of one peak are.
        """
        sizes, data = self.model.sizes, self._rows.data
        if not (sizes.sum() > self.n / 2 and sizes.min() > len(data) - 0.5):
            return False
        for j, heap in enumerate(self.model.reference.heaps):
            if (2 * self._heaped[j] > sizes).any() and is_one_row(data, heap):
                return False
        work, flagged = self.work, np.flatnonzero(self.labels == STRAY)
        if not len(flagged):
            return True
        residuals = work.residuals.take(flagged, axis=1)
        if abs(np.sign(sizes @ residuals).sum()) > self.n / 10 and self.n_distinct < len(sizes):
            return False
        distances = np.abs(residuals / self._scales[:, None]).min(axis=0)
        if self.model.variant.outliers == BANDS_ABOUT_TREND:
            distances = np.minimum(distances, np.abs(work.offsets[flagged]) / self._scales.min())
        return 2 * (distances * np.sqrt(work.precision[flagged]) > CUTOFF).sum() >= len(flagged)

    @cached_property
    def n_distinct(self) -> int:
        """How many groups are left when those with no valley between them count as one.

        Two normal densities have a valley when their gap exceeds the sum of their scales, or more
        if one is far heavier. The gap is taken where both groups occur, so two pieces of one curve
        have none. A group of under a third of the rows that all have one response is a code.
        """
        work, K = self.work, self.model.n_groups
        masses, joined = self._rows.masses * work.kinds[0], np.eye(K)
        for j, k in zip(*np.triu_indices(K, 1), strict=True):
            odds = work.priors[[j, k]] / (work.priors[j] + work.priors[k] + 1e-300)
            both = masses * work.priors[j] * odds[1] + 1e-300
            squares = (work.residuals[j] - work.residuals[k]) ** 2 * work.precision / work.portions
            gap = math.sqrt(both @ squares / both.sum()) / self._scales[[j, k]].sum()
            shares = odds @ both + 1e-300
            joined[j, k] = gap < 1 + np.ptp(np.log(shares)) / 4
        heaped = self._heaped.max(axis=0, initial=0)
        codes = (heaped > 0.9 * self.model.sizes) & (3 * heaped < self.n)
        return max(len(set(connected_components(joined, directed=False)[1][~codes])), 1)

    def resembles(self, other: "Candidate") -> bool:
        """Whether the two agree on nine rows in ten."""
        size = self.model.n_groups + 1
        table = np.bincount((self.labels + 1) * size + other.labels + 1, minlength=size * size)
        table = table.reshape(size, size)
        return min(table.max(axis=0).sum(), table.max(axis=1).sum()) >= 0.9 * self.n
