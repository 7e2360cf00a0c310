"""How sure a fit is: of its coefficients, of each row's group, and of the number of groups."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from eesp._core.jit import Floats
from eesp.regression.alternation import converge
from eesp.regression.likelihood.density import Rows
from eesp.regression.likelihood.model import Model, n_units, subsample, take
from eesp.regression.methods import Outcome, Settings, fit_model

_MOST_ROWS, _N_BOOTSTRAPS, _N_HALVES = 5000, 200, 20
_N_STEPS, _TOLERANCE = 100, 0.002


class Resampler:
    """Keeps a sample of the rows, and refits it when first asked.

    A pickle must hold no row, so pickling asks for everything and leaves the sample behind.
    """

    def __init__(self, rows: Rows, model: Model, outcome: Outcome, settings: Settings) -> None:
        self._model, self._settings, self._default = model, settings, outcome.default
        size = max(_MOST_ROWS, 50 * model.theta.size)
        self._rows = subsample(rows, size, np.random.default_rng(0))
        self._share = len(self._rows.masses) / len(rows.masses)
        self._kept = model.sizes.sum() / len(rows.masses)

    def __getstate__(self) -> dict[str, Any]:
        names = "_model", "deviations", "_rivals", "overall", "evidence", "tried"
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return {name: getattr(self, name) for name in names}

    def _bootstrap(self, rng: np.random.Generator) -> Floats:
        rows = take(self._rows, rng.integers(n_units(self._rows), size=n_units(self._rows)))
        if self._settings.method in ("auto", "em"):
            return self._model.improved(rows, _N_STEPS, _TOLERANCE).theta
        kept = round(len(rows.masses) * self._kept)
        return converge(rows.data * np.sqrt(rows.masses), self._model.theta.copy(), kept)[0]

    @cached_property
    def deviations(self) -> Floats:
        """Bootstrap errors of theta, shape (B, K, d). Each replicate regroups the rows afresh."""
        rng = np.random.default_rng(0)
        count = _N_BOOTSTRAPS if self._rows.data.size < 5000 else _N_BOOTSTRAPS // 4
        thetas = np.array([self._bootstrap(rng) for _ in range(count)])
        return (thetas - thetas.mean(axis=0)) * np.sqrt(self._share)

    @cached_property
    def _rivals(self) -> list[Model]:
        """Fits from scratch to random halves, with their groups matched to the fit's own."""
        (K, d), n = self._model.theta.shape, len(self._rows.masses)
        if K == 1:
            return [self._model]
        rng, ours, rivals = np.random.default_rng(0), self._model.memberships(self._rows), []
        size = max(n // 2, 2 * K * (d + 1), self._settings.subsample_size or 0)
        method = "alternation" if self._settings.method == "exact" else self._settings.method
        settings = self._settings._replace(method=method)
        for _ in range(_N_HALVES if K * d <= 20 else _N_HALVES // 4):
            rival = fit_model(subsample(self._rows, size, rng), K, settings, rng).model
            order = linear_sum_assignment(ours.T @ rival.memberships(self._rows), maximize=True)[1]
            rivals.append(rival.reordered(order))
        return rivals

    def stability(self, rows: Rows) -> Floats:
        """For each row, the share of those fits that give it the same group."""
        labels = self._model.classify(rows).labels
        return np.mean([rival.classify(rows).labels == labels for rival in self._rivals], axis=0)

    @cached_property
    def overall(self) -> tuple[float, float]:
        """For the least sure group: the mean stability of its rows, and their mean membership."""
        labels, outlying, *_ = self._model.classify(self._rows)
        # A hard partition makes even one cloud look parted, so the overlap is judged after EM.
        memberships = self._model.improved(self._rows, _N_STEPS, _TOLERANCE).memberships(self._rows)
        measures = self.stability(self._rows), memberships[np.arange(len(labels)), labels]
        K, kept = self._model.n_groups, outlying <= 0.5
        sizes = np.bincount(labels[kept], minlength=K).clip(1)
        stable, sure = ((np.bincount(labels[kept], m[kept], K) / sizes).min() for m in measures)
        return float(stable), float(sure)

    @cached_property
    def evidence(self) -> float:
        """Against one group fewer. Every method's is that of the default's likelihood."""
        settings, rng = self._settings._replace(method="auto"), np.random.default_rng(0)
        default = (
            self._default or fit_model(self._rows, self._model.n_groups, settings, rng).default
        )
        assert default
        return default.evidence

    @cached_property
    def tried(self) -> list[tuple[Model, int, float]]:
        """The default's best of each kind: the model, its number of rows, and its log certainty."""
        best = {}
        for model, rows in sorted(
            self._default.tried if self._default else (),
            key=lambda pair: (len(pair[1].masses), pair[0].log_likelihood + pair[0].log_prior),
        ):
            best[model.n_groups, model.variant] = model, rows
        best.pop((self._model.n_groups, self._model.variant), None)
        return [(m, len(rows.masses), m.classify(rows).log_certainty) for m, rows in best.values()]
