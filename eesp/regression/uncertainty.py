"""How sure a fit is: of its coefficients, and of each row's group."""

from functools import cached_property

import numpy as np
from scipy.optimize import linear_sum_assignment

from eesp._core.jit import Floats
from eesp.regression.alternation import converge
from eesp.regression.methods import Settings, fit_model
from eesp.regression.model import Model
from eesp.regression.robust.fitting import refit

_MOST_ROWS, _N_BOOTSTRAPS, _N_HALVES = 5000, 200, 20


class Resampler:
    """Keeps a sample of the rows, and refits it when first asked."""

    def __init__(
        self, data: Floats, weights: Floats | None, model: Model, settings: Settings
    ) -> None:
        n, self._model, self._settings = data.shape[1], model, settings
        rows = np.arange(n)
        if n > (most := max(_MOST_ROWS, 50 * model.theta.size)):
            rows = np.random.default_rng(0).choice(n, most, replace=False, shuffle=False)
        self.data, self._share = data.take(rows, axis=1), len(rows) / n
        self._masses = np.ones(len(rows)) if weights is None else weights[rows]

    def _bootstrap(self, rng: np.random.Generator) -> Floats:
        n, model = len(self._masses), self._model
        drawn = rng.integers(n, size=n)
        if self._settings.method in ("auto", "em"):
            return refit(self.data, self._masses * np.bincount(drawn, minlength=n), model).theta
        kept = round(n * model.sizes.sum() / model.mixture.sizes.sum())
        return converge((self.data * np.sqrt(self._masses)).take(drawn, axis=1), model.theta, kept)[
            0
        ]

    @cached_property
    def deviations(self) -> Floats:
        """Bootstrap errors of theta, shape (B, K, d). Each replicate regroups the rows afresh."""
        rng = np.random.default_rng(0)
        count = _N_BOOTSTRAPS if self.data.size < 5000 else _N_BOOTSTRAPS // 4
        thetas = np.array([self._bootstrap(rng) for _ in range(count)])
        return (thetas - thetas.mean(axis=0)) * np.sqrt(self._share)

    @cached_property
    def _rivals(self) -> list[Model]:
        """Fits from scratch to random halves, with their groups matched to the fit's own."""
        (K, d), n, rng = self._model.theta.shape, len(self._masses), np.random.default_rng(0)
        size, ours = max(n // 2, min(n, 2 * K * (d + 1))), self._model.memberships(self.data)
        method = "alternation" if self._settings.method == "exact" else self._settings.method
        settings, rivals = self._settings._replace(method=method), []
        if settings.subsample_size:
            size = max(size, settings.subsample_size)
        for _ in range(_N_HALVES if K * d <= 20 else _N_HALVES // 4):
            rows = rng.choice(n, size, replace=False)
            masses = self._masses[rows] / self._masses[rows].mean()
            weights = masses if np.ptp(masses) else None
            rival = fit_model(self.data.take(rows, axis=1), weights, K, settings, rng)[1]
            order = linear_sum_assignment(ours.T @ rival.memberships(self.data), maximize=True)[1]
            rivals.append(rival._replace(groups=rival.groups[order]))
        return rivals

    def stability(self, data: Floats) -> Floats:
        """For each row, the share of those fits that give it the same group."""
        labels = self._model.classify(data).labels
        return np.mean([rival.classify(data).labels == labels for rival in self._rivals], axis=0)

    @cached_property
    def overall(self) -> tuple[float, float]:
        """For the least sure group: the mean stability of its rows, and their mean membership."""
        labels, _, flagged, _ = self._model.classify(self.data)
        kept = np.ones(len(labels), dtype=bool) if flagged is None else ~flagged
        # A hard partition makes even one cloud look parted, so the overlap is judged after EM.
        memberships = refit(self.data, self._masses, self._model).memberships(self.data)
        measures = self.stability(self.data), memberships[np.arange(len(labels)), labels]
        K, labels = len(self._model.groups), labels[kept]
        sizes = np.bincount(labels, minlength=K).clip(1)
        stable, sure = ((np.bincount(labels, m[kept], K) / sizes).min() for m in measures)
        return float(stable), float(sure)
