"""How sure a fit is: of its coefficients, of each row's group, and of the number of groups."""

import math
import warnings
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.optimize import linear_sum_assignment

from eesp._core.jit import Floats
from eesp.regression.alternation import converge
from eesp.regression.likelihood import em, fitting, weighting
from eesp.regression.likelihood.criterion import Candidate
from eesp.regression.likelihood.model import Model
from eesp.regression.likelihood.rows import Rows
from eesp.regression.methods import (
    LIKELIHOOD,
    METHODS,
    Outcome,
    Problem,
    Settings,
    default_task,
    weighted_data,
)

_MOST_ROWS = 5000
_LEAST_SUBJECTS = 200
_MOST_ROWS_OF_SUBJECTS = 50_000
_N_BOOTSTRAPS = 200
_N_HALVES = 20
_NUMBERS_AT_ONCE = 300_000
_N_STEPS = 100
_TOLERANCE = 0.005
_MANY_FLAGGED = 0.05  # as a share of the rows: enough to ask whether they are a group


class Deviations(NamedTuple):
    """Bootstrap errors, for B replicates."""

    coefficients: Floats  # (B, K, d)
    logits: Floats  # (B, K, 1 + concomitants), against the first group


class Trial(NamedTuple):
    """A model that the search tried, without its rows."""

    model: Model
    n_rows: float
    sample_size: float
    log_likelihood: float
    log_certainty: float
    conditional_bic: float
    joint_bic: float
    refusal: str


def _trial(candidate: Candidate, must_be_distinct: bool = False) -> Trial:
    rows = candidate.rows
    verdicts = candidate.model.classify(rows)
    refusal = candidate.refusal
    if must_be_distinct and not refusal and not candidate.is_distinct:
        refusal = "two groups have no valley between them"
    return Trial(
        model=candidate.model,
        n_rows=rows.n_observations,
        sample_size=rows.sample_size,
        log_likelihood=verdicts.log_likelihood,
        log_certainty=verdicts.log_certainty,
        conditional_bic=candidate.conditional_bic,
        joint_bic=candidate.joint_bic,
        refusal=refusal,
    )


def _kept_sample(rows: Rows, model: Model) -> Rows:
    """Whole subjects as far as may be, since a random intercept's errors follow their lengths."""
    rng = np.random.default_rng(0)
    size = max(_MOST_ROWS, 50 * model.theta.size)
    if rows.subjects is not None:
        n_subjects = max(round(rows.n_units * size / len(rows)), _LEAST_SUBJECTS)
        return rows.sample_subjects(n_subjects, _MOST_ROWS_OF_SUBJECTS, rng)
    return rows.sample(size, rng)


class Resampler:
    """Keeps a sample of the rows, and refits it when first asked.

    A pickle must hold no row, so pickling asks for everything and leaves the sample behind.
    """

    def __init__(self, rows: Rows, model: Model, outcome: Outcome, settings: Settings) -> None:
        self._model = model
        self._settings = settings
        self._default = outcome.default
        self._rows = _kept_sample(rows, model)
        self._share = self._rows.sample_size / rows.sample_size
        self._inlying = model.sizes.sum() / rows.n_observations

    def __getstate__(self) -> dict[str, Any]:
        names = (
            "_model",
            "deviations",
            "_rivals",
            "overall",
            "evidence",
            "flags_a_group",
            "tried",
            "by_k",
        )
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return {name: getattr(self, name) for name in names}

    def _refitted(self, count: int, rng: Generator) -> Deviations:
        """For a likelihood, by the Bayesian bootstrap, in which no group loses all its units."""
        rows = self._rows
        variant = self._model.variant
        parameters = self._model.parameters.take(np.zeros(count, np.int64))
        draws = rng.exponential(size=(count, rows.n_units))
        if self._settings.method not in LIKELIHOOD:
            data = weighted_data(rows)
            n_kept = round(len(rows) * self._inlying)
            for theta in parameters.coefficients:
                drawn = data.take(rng.integers(len(rows), size=len(rows)), axis=1)
                theta[:] = converge(drawn, theta, n_kept)[0]
            return Deviations(parameters.coefficients, np.full_like(parameters.logits, np.nan))
        parameters = em.run(rows, parameters, variant, _N_STEPS, _TOLERANCE, draws).parameters
        if weighting.are_pending(rows, variant):
            parameters = weighting.weighted(rows, parameters, variant, draws)
        return Deviations(parameters.coefficients, parameters.logits - parameters.logits[:, :1])

    @cached_property
    def deviations(self) -> Deviations:
        """Each replicate regroups the rows afresh."""
        rng = np.random.default_rng(0)
        count = _N_BOOTSTRAPS if self._rows.design.size < 3000 else _N_BOOTSTRAPS // 3
        at_once = min(max(_NUMBERS_AT_ONCE // (self._model.theta.size * len(self._rows)), 1), 50)
        batches = [self._refitted(at_once, rng) for _ in range(math.ceil(count / at_once))]
        estimates = (np.concatenate(arrays) for arrays in zip(*batches, strict=True))
        return Deviations(
            *((all_ - all_.mean(axis=0)) * math.sqrt(self._share) for all_ in estimates)
        )

    def _half(self, least: int, rng: Generator) -> Rows:
        rows = self._rows
        if rows.subjects is not None:
            n_subjects = max(rows.n_units // 2, 2 * self._model.n_groups)
            return rows.sample_subjects(
                n_subjects, fitting.search_size(rows, self._model.n_groups), rng
            )
        return rows.sample(
            max(min(len(rows) // 2, fitting.search_size(rows, self._model.n_groups)), least), rng
        )

    @cached_property
    def _rivals(self) -> list[Model]:
        """Fits from scratch to random halves, with their groups matched to the fit's own."""
        K, d = self._model.theta.shape
        if K == 1:
            return [self._model]
        rng = np.random.default_rng(0)
        ours = self._model.memberships(self._rows)
        least = max(2 * K * (d + 1), self._settings.subsample_size or 0)
        method = "alternation" if self._settings.method == "exact" else self._settings.method
        settings = self._settings._replace(method=method)
        rivals = []
        for _ in range(_N_HALVES if K * d <= 20 else _N_HALVES // 4):
            rival = METHODS[method](Problem(self._half(least, rng), K, settings, rng)).model
            overlaps = ours @ rival.memberships(rival.prepared(self._rows)).T
            rivals.append(rival.reordered(linear_sum_assignment(overlaps, maximize=True)[1]))
        return rivals

    def stability(self, rows: Rows) -> Floats:
        """For each row, the share of those fits that give it the same group."""
        labels = self._model.classify(rows).labels
        agreements = [
            rival.classify(rival.prepared(rows)).labels == labels for rival in self._rivals
        ]
        return np.mean(agreements, axis=0)

    @cached_property
    def overall(self) -> tuple[float, float]:
        """For the least sure group: the mean stability of its rows, and their mean membership."""
        rows = self._rows
        verdicts = self._model.classify(rows)
        # A hard partition makes even one cloud look parted, so the overlap is judged after EM.
        memberships = self._model.improved(rows, _N_STEPS, _TOLERANCE).memberships(rows)
        own = memberships[verdicts.labels, np.arange(len(rows))]
        is_kept = verdicts.outlying <= 0.5
        labels = verdicts.labels[is_kept]
        K = self._model.n_groups
        sizes = np.bincount(labels, minlength=K).clip(1)
        stable = np.bincount(labels, self.stability(rows)[is_kept], K) / sizes
        sure = np.bincount(labels, own[is_kept], K) / sizes
        return float(stable.min()), float(sure.min())

    @cached_property
    def _each_number(self) -> list[Candidate]:
        """The default's best for each number of groups, which serves every method."""
        if self._default and self._default.by_k:
            return self._default.by_k
        rng = np.random.default_rng(0)
        K = self._model.n_groups
        rows = fitting.with_reference(self._rows, self._settings.family, rng)
        some = rows.sample(fitting.search_size(rows, K), rng)
        most = K + (1 - self._inlying > _MANY_FLAGGED)
        return [
            best for _, best in fitting.each_number(some, most, default_task(self._settings, rng))
        ]

    @cached_property
    def evidence(self) -> float:
        """By how much the BIC of y given x favours K groups; at most 0 unless they are distinct."""
        K = self._model.n_groups
        if K == 1 or len(self._each_number) < K:
            return math.inf if K == 1 else 0.0
        ours = self._each_number[K - 1]
        gain = (
            fitting.best_number(self._each_number[: K - 1]).conditional_bic - ours.conditional_bic
        )
        return gain if ours.is_distinct and not ours.refusal else min(gain, 0.0)

    @cached_property
    def flags_a_group(self) -> bool:
        """Whether many rows are flagged, and a further group would take most of them."""
        K = self._model.n_groups
        if 1 - self._inlying <= _MANY_FLAGGED:
            return False
        best = fitting.best_number(self._each_number)
        flagged = 1 - best.model.sizes.sum() / best.rows.n_observations
        return best.model.n_groups > K and flagged < (1 - self._inlying) / 2

    @cached_property
    def tried(self) -> list[Trial]:
        """The default's best of each variant and number of groups."""
        return [_trial(candidate) for candidate in self._default.tried] if self._default else []

    @cached_property
    def by_k(self) -> list[Trial]:
        """What the number of groups was chosen from, if it was."""
        return (
            [_trial(one, must_be_distinct=True) for one in self._default.by_k]
            if self._default
            else []
        )
