"""Orujov's simulation designs, drawn so as to give the very data sets of the paper."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from eesp._core.jit import Flags, Floats, Ints
from eesp._core.seeds import PAPER_SEED, named_rng
from eesp.regression.groups import stack


class Sample(NamedTuple):
    """A simulated data set, with each row's true group and whether it was made an outlier."""

    X: Floats
    y: Floats
    labels: Ints
    outliers: Flags

    @property
    def data(self) -> Floats:
        """The rows in the layout that the regression kernels take."""
        return stack(self.X, self.y)


@dataclass(frozen=True)
class Design:
    """K parallel or crossing lines, with the subsample size and starts that the paper gives it."""

    label: str  # as in the paper's tables
    crossing: bool
    gap: float
    n_groups: int = 2
    n: int = 200
    m: int = 8
    starts: int = 140  # stands in for equal wall time, which no seed can regenerate
    n_covariates: int = 1
    weights: tuple[float, ...] | None = None
    scales: tuple[float, ...] | None = None
    heavy_tails: bool = False
    leverage: bool = False

    @property
    def theta(self) -> Floats:
        """The true coefficients, with a row for each group: an intercept, then the slopes."""
        offsets = self.gap * (np.arange(self.n_groups) - (self.n_groups - 1) / 2)
        theta = np.ones((self.n_groups, self.n_covariates + 1))
        theta[:, 0] = 0.0 if self.crossing else offsets
        theta[:, 1] = offsets / 3 if self.crossing else 1.0
        return theta

    @property
    def group_weights(self) -> Floats:
        return np.array(self.weights or [1 / self.n_groups] * self.n_groups)

    @property
    def group_scales(self) -> Floats:
        return np.array(self.scales or [1.0] * self.n_groups)

    def draw(self, rng: Generator, contamination: float = 0.0) -> Sample:
        """One data set, in which each row is an outlier with probability ``contamination``.

        The order of the draws is that of the author's archive.
        """
        n = self.n
        X = rng.uniform(-3, 3, (n, self.n_covariates))
        labels = rng.choice(self.n_groups, size=n, p=self.group_weights)
        noise = rng.standard_t(3, n) / np.sqrt(3) if self.heavy_tails else rng.normal(size=n)
        lines = self.theta[labels]
        y = lines[:, 0] + (lines[:, 1:] * X).sum(axis=1) + self.group_scales[labels] * noise
        outliers = rng.random(n) < contamination if contamination else np.zeros(n, dtype=bool)
        count = int(outliers.sum())
        signs = rng.choice([-1.0, 1.0], count)
        y[outliers] += signs * rng.uniform(15, 30, count) * self.group_scales.mean()
        if self.leverage:
            X[outliers] = rng.uniform(6, 9, (count, self.n_covariates))
            y[outliers] = rng.uniform(-3, 3, count)
        return Sample(X, y, labels, outliers)


PARALLEL = Design("parallel", crossing=False, gap=3)
CROSSING = Design("crossing", crossing=True, gap=9)

GEOMETRIES = {"par": PARALLEL, "cross": CROSSING}

CLEAN = {
    "K2-par-m8": replace(PARALLEL, label="2, par., m=8"),
    "K2-par-m16": replace(PARALLEL, label="2, par., m=16", m=16, starts=300),
    "K2-par-d2": replace(PARALLEL, label="2, par., Delta=2", gap=2),
    "K2-par-d4": replace(PARALLEL, label="2, par., Delta=4", gap=4),
    "K2-cross-m8": replace(CROSSING, label="2, cross, m=8"),
    "K2-cross-m16": replace(CROSSING, label="2, cross, m=16", m=16, starts=300),
    "K2-cross-d6": replace(CROSSING, label="2, cross, Delta=6", gap=6),
    "K2-cross-d12": replace(CROSSING, label="2, cross, Delta=12", gap=12),
    "K2-cross-imb": replace(
        CROSSING, label="2, cross, pi=(.8,.2)", weights=(0.8, 0.2), m=16, starts=300
    ),
    "K2-cross-t3": replace(CROSSING, label="2, cross, t3", heavy_tails=True),
    "K2-cross-n100": replace(CROSSING, label="2, cross, n=100", n=100),
    "K2-cross-n500": replace(CROSSING, label="2, cross, n=500", n=500),
    "K2-cross-n1000": replace(CROSSING, label="2, cross, n=1000", n=1000),
    "K2-par-p2": replace(PARALLEL, label="2, par., p=2", n_covariates=2, m=14, starts=375),
    "K3-par": replace(PARALLEL, label="3, par.", n_groups=3, n=300, m=12, starts=400),
    "K3-cross": replace(CROSSING, label="3, cross", n_groups=3, n=300, m=12, starts=400),
    "K4-par": replace(PARALLEL, label="4, par.", n_groups=4, n=400, m=16, starts=3400),
    "K4-cross": replace(CROSSING, label="4, cross", n_groups=4, n=400, m=16, starts=4600),
}

# These start counts were inferred from the published cells of trimming at the true level.
_TWO_LINES = replace(CROSSING, label="K=2, crossing", n=300, starts=150)
CONTAMINATED = {
    "K2-cross": _TWO_LINES,
    "K3-par": replace(CLEAN["K3-par"], label="K=3, parallel", starts=300),
    "K2-cross-unequal": replace(_TWO_LINES, label="K=2, pi=(.7,.3)", weights=(0.7, 0.3), m=10),
    "K2-cross-leverage": replace(_TWO_LINES, label="K=2, leverage", leverage=True),
    "K2-cross-hetero": replace(_TWO_LINES, label="K=2, sigma=(.5,1.5)", scales=(0.5, 1.5)),
}
CONTAMINATION_LEVELS = (0.0, 0.05, 0.1, 0.2, 0.3)


def geometry_sample(geometry: str, replication: int, seed: int = PAPER_SEED) -> Sample:
    """A data set of Table 1."""
    return GEOMETRIES[geometry].draw(named_rng("E1data", geometry, replication, seed=seed))


def clean_sample(design: str, replication: int, seed: int = PAPER_SEED) -> Sample:
    """A data set of Table 2."""
    return CLEAN[design].draw(named_rng("E3data", design, replication, seed=seed))


def contaminated_sample(
    design: str, epsilon: float, replication: int, seed: int = PAPER_SEED
) -> Sample:
    """A data set of Table 3."""
    rng = named_rng("E4data", design, float(epsilon), replication, seed=seed)
    return CONTAMINATED[design].draw(rng, epsilon)
