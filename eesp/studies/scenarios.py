"""A wide suite of clusterwise regressions, and of ways for them to go wrong."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from eesp._core.jit import Flags, Floats, Ints
from eesp.studies.designs import Sample

_LEAST_SQUARED_GAP = 20  # between two random lines, averaged over the covariates
Draw = Callable[[Any, Any], Floats]  # takes a generator and a shape
COVARIATES: dict[str, Draw] = {
    "uniform": lambda rng, shape: rng.uniform(-3, 3, shape),
    "normal": lambda rng, shape: rng.normal(0, 1.7, shape),
    "skewed": lambda rng, shape: rng.lognormal(0, 0.9, shape),
    "heavy": lambda rng, shape: rng.standard_t(2, shape),
    "levels": lambda rng, shape: rng.integers(-2, 3, shape) * 1.0,
    "dummies": lambda rng, shape: np.column_stack(
        [rng.uniform(-3, 3, shape[0]), rng.random((shape[0], shape[1] - 1)) < 0.3]
    ),
    "factor": lambda rng, shape: np.column_stack(
        [rng.uniform(-3, 3, shape[0]), np.eye(shape[1])[rng.integers(shape[1], size=shape[0]), 1:]]
    ),
    "correlated": lambda rng, shape: (
        0.6 * rng.normal(size=shape) + 1.6 * rng.normal(size=(shape[0], 1))
    ),
}
NOISES: dict[str, Draw] = {
    "normal": lambda rng, n: rng.normal(size=n),
    "t3": lambda rng, n: rng.standard_t(3, n) / 3**0.5,
    "cauchy": lambda rng, n: 0.3 * rng.standard_cauchy(n),
    "laplace": lambda rng, n: rng.laplace(0, 0.5**0.5, n),
    "uniform": lambda rng, n: rng.uniform(-(3**0.5), 3**0.5, n),
    "skewed": lambda rng, n: rng.exponential(size=n) - 1,
}


def _spoil(kind: str, X: Floats, y: Floats, bad: Flags, rng: Generator) -> None:
    """Turn the rows ``bad`` into outliers of a kind, changing ``X`` and ``y`` in place."""
    m = int(bad.sum())
    low = y.min()
    high = y.max()
    spread = y.std()
    far = X.mean(axis=0) + 4.5 * X.std(axis=0)
    if kind in ("cloud", "spot", "wild x"):
        X[bad] = far + X.std(axis=0) * rng.normal(0, 0.05 if kind == "spot" else 0.5, X[bad].shape)
    if kind == "x units":
        X[bad, 0] *= 100
    if kind == "repeated row":
        X[bad] = X[0]
    # Every kind is drawn, in this order, so the data sets change if one is added or moved.
    responses = {
        "bands": y[bad] + rng.choice([-1, 1], m) * rng.uniform(15, 30, m),
        "one band": y[bad] + rng.uniform(15, 30, m),
        "scatter": rng.uniform(low - spread, high + spread, m),
        "inflated": y[bad] + rng.normal(0, 10, m),
        "extreme": rng.standard_cauchy(m) * 1e4,
        "y units": y[bad] * 1000,
        "code": np.full(m, -999.0),
        "zeros": np.zeros(m),
        "shuffled": rng.permutation(y[bad]),
        "cloud": y.mean() + rng.normal(0, 2, m),
        "spot": y.mean() + rng.normal(0, 0.1, m),
        "repeated row": np.full(m, high + spread),
    }
    if kind in responses:
        y[bad] = responses[kind]


def with_background(sample: Sample, share: float, rng: Generator) -> Sample:
    """Some rows replaced by uniform points in the bounding box, widened by 3 each way in y."""
    X = sample.X.copy()
    y = sample.y.copy()
    bad = rng.random(len(y)) < share
    X[bad] = rng.uniform(X.min(axis=0), X.max(axis=0), X[bad].shape)
    y[bad] = rng.uniform(y.min() - 3, y.max() + 3, bad.sum())
    return Sample(X, y, sample.labels, sample.outliers | bad)


class Case(NamedTuple):
    """A data set of a scenario."""

    sample: Sample
    oracle: Ints  # the labels that the true parameters give


def oracle_labels(X: Floats, y: Floats, theta: Floats, scales: Floats, weights: Floats) -> Ints:
    """The most probable group under normal errors."""
    scales = np.maximum(scales, 1e-9)
    residuals = (y[:, None] - theta[:, 0] - X @ theta[:, 1:].T) / scales
    return (np.log(weights / scales) - residuals**2 / 2).argmax(axis=1)


@dataclass(frozen=True)
class Scenario:
    """A recipe for data sets of ``n`` rows and ``p`` covariates, which lie about ``K`` lines."""

    K: int = 2
    n: int = 300
    p: int = 1
    lines: str = "random"  # or "fan", or "parallel"
    weights: tuple[float, ...] | None = None  # the groups' probabilities; equal by default
    scales: tuple[float, ...] | None = None  # of the groups' noise; 1 by default
    covariates: str = "uniform"  # a key of COVARIATES
    noise: str = "normal"  # a key of NOISES
    outliers: str = ""  # their kind
    share: float = 0.0  # the probability that a row is an outlier
    own_range: bool = False  # the last group lives apart in the covariates
    rounded: bool = False
    growing_noise: bool = False  # in proportion to the first covariate
    gap: float = 4.5  # between parallel lines

    def _random_theta(self, rng: Generator) -> Floats:
        """Random lines, drawn again until every two of them are well apart."""
        spreads = np.append(4, np.full(self.p, 2.5 / self.p**0.5))
        mean_squares = np.append(1, np.full(self.p, 3))  # of 1, and of a uniform covariate
        pairs = np.triu_indices(self.K, 1)
        while True:
            theta = rng.normal(size=(self.K, self.p + 1)) * spreads
            squared_gaps = ((theta[:, None] - theta) ** 2 * mean_squares).sum(axis=2)
            if (squared_gaps[pairs] > _LEAST_SQUARED_GAP).all():
                return theta

    def _theta(self, rng: Generator) -> Floats:
        """The true coefficients, with a row for each group: an intercept, then the slopes."""
        if self.lines == "random":
            return self._random_theta(rng)
        offsets = np.arange(self.K) - (self.K - 1) / 2
        theta = np.ones((self.K, self.p + 1))
        if self.lines == "fan":
            theta[:, 1] = 3 * offsets
        elif self.lines == "parallel":
            theta[:, 0] = self.gap * offsets
        return theta

    def draw(self, rng: Generator) -> Case:
        """One data set."""
        weights = np.array(self.weights or [1 / self.K] * self.K)
        scales = np.array(self.scales or [1.0] * self.K)
        theta = self._theta(rng)
        labels = rng.choice(self.K, self.n, p=weights)
        X = COVARIATES[self.covariates](rng, (self.n, self.p))
        if self.own_range:
            in_last = labels == self.K - 1
            X[in_last] = 7.5 + X[in_last] / 2
        y = theta[labels, 0] + (theta[labels, 1:] * X).sum(axis=1)
        growth = X[:, :1] if self.growing_noise else 1.0
        y += (growth * scales[labels, None])[:, 0] * NOISES[self.noise](rng, self.n)
        if self.rounded:
            y = y.round()
        bad = rng.random(self.n) < self.share
        _spoil(self.outliers, X, y, bad, rng)
        oracle = oracle_labels(X, y, theta, growth * scales, weights)
        return Case(Sample(X, y, labels, bad), oracle)


_KINDS = (
    "bands",
    "one band",
    "scatter",
    "inflated",
    "extreme",
    "y units",
    "x units",
    "code",
    "zeros",
    "shuffled",
    "cloud",
    "spot",
    "wild x",
    "repeated row",
)
SUITE: dict[str, dict[str, Scenario]] = {
    "groups": {
        "one line, 20% scatter": Scenario(1, outliers="scatter", share=0.2),
        **{f"K = {K}, random": Scenario(K, 120 * K) for K in range(2, 7)},
        **{f"K = 5, {lines}": Scenario(5, 600, lines=lines) for lines in ("fan", "parallel")},
        "K = 4, 15% bands": Scenario(4, 600, outliers="bands", share=0.15),
        "K = 6, 10% scatter": Scenario(6, 1200, outliers="scatter", share=0.1),
    },
    "covariates": {
        **{
            f"K = {K}, p = {p}": Scenario(K, n, p)
            for K, p, n in (
                (2, 5, 200),
                (3, 5, 400),
                (5, 3, 800),
                (2, 20, 400),
                (3, 10, 600),
                (4, 20, 3000),
            )
        },
        "a factor of 12 levels": Scenario(3, 600, 12, "fan", covariates="factor"),
        "p = 10, parallel": Scenario(2, 400, 10, "parallel"),
        **{
            f"p = {p}, 20% {kind}": Scenario(2, 600, p, outliers=kind, share=0.2)
            for p in (5, 20)
            for kind in ("bands", "cloud")
        },
        **{
            name: Scenario(3, 400, 3, covariates=name, outliers="bands", share=0.1)
            for name in ("dummies", "correlated")
        },
        **{
            name: Scenario(covariates=name, outliers="bands", share=0.1)
            for name in ("skewed", "heavy", "levels")
        },
    },
    "sizes": {
        "n = 40": Scenario(n=40),
        "n = 40, 10% bands": Scenario(n=40, outliers="bands", share=0.1),
        "n = 60, K = 3": Scenario(3, 60),
        "n = 80, p = 5": Scenario(2, 80, 5),
        "weights 0.9, 0.1": Scenario(weights=(0.9, 0.1)),
        "weights 0.85, 0.15, 20% bands": Scenario(
            weights=(0.85, 0.15), outliers="bands", share=0.2
        ),
        "weights 0.7, 0.2, 0.1": Scenario(
            3, 500, weights=(0.7, 0.2, 0.1), outliers="scatter", share=0.1
        ),
        "weights 0.6, 0.3, 0.1, p = 4": Scenario(3, 900, 4, weights=(0.6, 0.3, 0.1)),
        "weights 0.6, 0.3, 0.1, 15% code": Scenario(
            3, 400, 2, weights=(0.6, 0.3, 0.1), outliers="code", share=0.15
        ),
        "weights 0.98, 0.02": Scenario(n=10_000, weights=(0.98, 0.02)),
        "own range": Scenario(weights=(0.85, 0.15), own_range=True),
        "own range, K = 3, 10% bands": Scenario(
            3, 400, weights=(0.45, 0.4, 0.15), own_range=True, outliers="bands", share=0.1
        ),
        "n = 20,000, 20% cloud": Scenario(3, 20_000, 2, outliers="cloud", share=0.2),
    },
    "noise": {
        **{name: Scenario(n=600, weights=(0.7, 0.3), noise=name) for name in NOISES},
        "noise-free": Scenario(3, scales=(0, 0, 0), outliers="scatter", share=0.1),
        "one group noise-free": Scenario(scales=(0, 1)),
        "scales 0.2, 2": Scenario(scales=(0.2, 2), outliers="bands", share=0.1),
        "a small, noisy group": Scenario(weights=(0.75, 0.25), scales=(0.7, 2.5)),
        "scales 0.3, 1, 2": Scenario(3, 450, scales=(0.3, 1, 2)),
        **{
            f"growing noise, K = {K}": Scenario(
                K, 500, lines="fan", scales=(0.7,) * K, covariates="skewed", growing_noise=True
            )
            for K in (2, 3)
        },
        "rounded": Scenario(scales=(0.5, 0.5), covariates="levels", rounded=True),
    },
    "outliers": {
        f"15% {kind}, {lines}": Scenario(K, lines=lines, outliers=kind, share=0.15)
        for kind in _KINDS
        for K, lines in ((2, "random"), (3, "parallel"))
    },
}
