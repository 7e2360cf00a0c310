"""What a fit knows about new rows, whichever method made it."""

from typing import NamedTuple

import numpy as np

from eesp._core.jit import Flags, Floats, Ints
from eesp.regression.groups import Fit
from eesp.regression.robust.fanning import Fan
from eesp.regression.robust.mixture import NORMAL, PEAK_WIDTHS, Mixture, densities
from eesp.regression.robust.sample import ONE_STRATUM, Map
from eesp.regression.trimming import SMALLEST_SCALE

_ROWS_AT_ONCE = 8192
_BEYOND_REACH = 500  # scales; further out the densities are all at their floor


class Model(NamedTuple):
    """A mixture in standard coordinates, of which some components are the groups."""

    mixture: Mixture
    groups: Ints
    layout: Map = ONE_STRATUM
    fan: Fan | None = None

    @property
    def theta(self) -> Floats:
        return self.mixture.theta[self.groups] + (self.fan.trend if self.fan else 0.0)

    @property
    def scales(self) -> Floats:
        """Those of the normal densities with peaks as wide, at the typical row."""
        unit = self.fan.unit if self.fan else 1.0
        return unit * self.mixture.scales[self.groups] / PEAK_WIDTHS[self.mixture.tail]

    @property
    def sizes(self) -> Floats:
        return self.mixture.sizes[self.groups]

    def prior_shares(self, data: Floats) -> Floats:
        """Each group's probability given the covariates alone, shape (n, K) or (1, K)."""
        strata, weights = self.layout.locate(data), self.mixture.weights[:, self.groups] + 1e-300
        weights /= weights.sum(axis=1, keepdims=True)
        return weights if strata is None else weights[strata]

    def _judge(self, data: Floats) -> tuple[Floats, Flags]:
        data = self.fan.flattened(data) if self.fan else data
        residuals, density = densities(data, self.layout.locate(data), self.mixture)
        odds = density[self.groups] + 1e-300
        flagged = 2 * odds.sum(axis=0) < density.sum(axis=0)
        if (rows := np.flatnonzero(flagged)).size:
            sizes = np.abs(residuals[self.groups[:, None], rows])
            lost = (sizes > _BEYOND_REACH * self.mixture.scales[self.groups, None]).all(axis=0)
            odds[:, rows[lost]] = np.arange(len(odds))[:, None] == sizes[:, lost].argmin(axis=0)
        return odds, flagged

    def memberships(self, data: Floats) -> Floats:
        """Each group's probability for each row, were it no outlier: shape (n, K)."""
        firsts = range(0, data.shape[1], _ROWS_AT_ONCE)
        odds = np.hstack([self._judge(data[:, i : i + _ROWS_AT_ONCE].copy())[0] for i in firsts])
        return (odds / odds.sum(axis=0)).T

    def classify(self, data: Floats) -> Fit:
        n = data.shape[1]
        labels, flagged = np.zeros(n, np.int64), np.empty(n, dtype=bool)
        for rows in (slice(i, i + _ROWS_AT_ONCE) for i in range(0, n, _ROWS_AT_ONCE)):
            odds, flagged[rows] = self._judge(data[:, rows].copy())
            for k in range(1, len(odds)):  # far faster than argmax along the short axis
                np.maximum(labels[rows], k * (odds[k] > odds[0]), out=labels[rows])
                np.maximum(odds[0], odds[k], out=odds[0])
        return Fit(labels, self.theta, flagged)


def describe(data: Floats, weights: Floats | None, fit: Fit) -> Model:
    """Normal groups with the sizes and residual scales of a partition."""
    K, d = fit.theta.shape
    codes = fit.labels if fit.flagged is None else np.where(fit.flagged, K, fit.labels)
    squares = (data[-1] - np.einsum("nd,dn->n", fit.theta[fit.labels], data[:-1])) ** 2
    sizes = np.bincount(codes, weights, K + 1).astype(float)
    sums = np.bincount(codes, squares if weights is None else weights * squares, K + 1)[:K]
    scales = np.sqrt(sums / np.maximum(sizes[:K] - d, 1)).clip(SMALLEST_SCALE) * PEAK_WIDTHS[NORMAL]
    shares = (sizes + 1e-3) / sizes.sum()
    return Model(Mixture(fit.theta, scales, shares[None], NORMAL, sizes=sizes), np.arange(K))
