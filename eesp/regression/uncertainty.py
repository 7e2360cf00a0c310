"""How sure a fit is: of its coefficients, of each row's group, and of the number of groups.

The coefficients' errors come from a bootstrap that starts each refit at the fitted model. The
stability of a row's group comes from fits from scratch to random halves of the rows. The evidence
for the number of groups is a difference of BIC. Each uses a fixed seed, so it is the same whenever
it is asked for.
"""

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
    """B bootstrap estimates, or their deviations from their mean, in standard units."""

    coefficients: Floats  # (B, K, d)
    logits: Floats  # (B, K, 1 + concomitants), against the first group


class Sureness(NamedTuple):
    """Two means over a group's rows, each for the group where it is lowest."""

    stability: float  # the share of the fits to halves that agree on a row's group
    separation: float  # a row's probability of being in its own group


class Trial(NamedTuple):
    """A model that the search tried, without its rows."""

    model: Model
    n_rows: float
    sample_size: float  # as BIC counts it
    log_likelihood: float
    log_certainty: float
    conditional_bic: float
    joint_bic: float
    refusal: str  # why it could not be chosen; empty if it could


def _trial(candidate: Candidate, must_be_distinct: bool = False) -> Trial:
    """The figures of a candidate. Where K is chosen, its groups must also be distinct."""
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
    """The rows that are kept for resampling: all of them, unless they are many.

    Subjects are kept whole if possible, since the errors depend on how many rows each has.
    """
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
        self._sampled_share = self._rows.sample_size / rows.sample_size
        self._inlying_share = model.sizes.sum() / rows.n_observations

    def __getstate__(self) -> dict[str, Any]:
        names = (
            "_model",
            "deviations",
            "_fits_to_halves",
            "least_sure",
            "evidence",
            "flags_a_group",
            "tried",
            "by_k",
        )
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return {name: getattr(self, name) for name in names}

    def _refitted(self, count: int, rng: Generator) -> Deviations:
        """The estimates from ``count`` resamples.

        A likelihood is refitted by the Bayesian bootstrap, whose weights are never zero, so that no
        group loses all its units. Any other fit is refitted by alternation on rows drawn with
        replacement, trimming as many as it flagged.
        """
        rows = self._rows
        variant = self._model.variant
        parameters = self._model.parameters.take(np.zeros(count, np.int64))  # so many copies
        draws = rng.exponential(size=(count, rows.n_units))
        if self._settings.method not in LIKELIHOOD:
            data = weighted_data(rows)
            n_kept = round(len(rows) * self._inlying_share)
            for theta in parameters.coefficients:
                drawn = data.take(rng.integers(len(rows), size=len(rows)), axis=1)
                theta[:], _ = converge(drawn, theta, n_kept)
            return Deviations(parameters.coefficients, np.full_like(parameters.logits, np.nan))
        parameters = em.run(rows, parameters, variant, _N_STEPS, _TOLERANCE, draws).parameters
        if weighting.are_pending(rows, variant):
            parameters = weighting.weighted(rows, parameters, variant, draws)
        return Deviations(parameters.coefficients, parameters.logits - parameters.logits[:, :1])

    def _about_their_mean(self, batches: list[Floats]) -> Floats:
        """Estimates less their mean, shrunk from the size of the sample to that of all the rows."""
        estimates = np.concatenate(batches)
        return (estimates - estimates.mean(axis=0)) * math.sqrt(self._sampled_share)

    @cached_property
    def deviations(self) -> Deviations:
        """The bootstrap's errors. Each resample groups the rows afresh."""
        rng = np.random.default_rng(0)
        is_small = self._rows.design.size < 3000
        count = _N_BOOTSTRAPS if is_small else _N_BOOTSTRAPS // 3
        numbers_in_each = self._model.theta.size * len(self._rows)
        batch_size = min(max(_NUMBERS_AT_ONCE // numbers_in_each, 1), 50)
        batches = [self._refitted(batch_size, rng) for _ in range(math.ceil(count / batch_size))]
        return Deviations(
            coefficients=self._about_their_mean([batch.coefficients for batch in batches]),
            logits=self._about_their_mean([batch.logits for batch in batches]),
        )

    def _half(self, least: int, rng: Generator) -> Rows:
        """A random half of the units, but no more than a search takes, nor under ``least`` rows."""
        rows = self._rows
        most = fitting.search_size(rows, self._model.n_groups)
        if rows.subjects is not None:
            n_subjects = max(rows.n_units // 2, 2 * self._model.n_groups)
            return rows.sample_subjects(n_subjects, most, rng)
        return rows.sample(max(min(len(rows) // 2, most), least), rng)

    @cached_property
    def _fits_to_halves(self) -> list[Model]:
        """Fits from scratch to random halves, with their groups matched to the fit's own."""
        K, d = self._model.theta.shape
        if K == 1:
            return [self._model]
        rng = np.random.default_rng(0)
        ours = self._model.memberships(self._rows)
        least = max(2 * K * (d + 1), self._settings.subsample_size or 0)
        settings = self._settings
        if settings.method == "exact":  # the same criterion, without the cost of a certificate
            settings = settings._replace(method="alternation")
        is_small = K * d <= 20
        models = []
        for _ in range(_N_HALVES if is_small else _N_HALVES // 4):
            problem = Problem(self._half(least, rng), K, settings, rng)
            model = METHODS[settings.method](problem).model
            overlaps = ours @ model.memberships(model.prepared(self._rows)).T
            _, order = linear_sum_assignment(overlaps, maximize=True)
            models.append(model.reordered(order))
        return models

    def stability(self, rows: Rows) -> Floats:
        """For each row, the share of the fits to halves that give it the same group."""
        labels = self._model.classify(rows).labels
        agreements = [
            model.classify(model.prepared(rows)).labels == labels for model in self._fits_to_halves
        ]
        return np.mean(agreements, axis=0)

    @cached_property
    def least_sure(self) -> Sureness:
        """How sure the least sure group is of its rows, leaving out the outliers."""
        rows = self._rows
        verdicts = self._model.classify(rows)
        # A hard partition makes even one cloud look parted, so the overlap is judged after EM.
        memberships = self._model.improved(rows, _N_STEPS, _TOLERANCE).memberships(rows)
        own = memberships[verdicts.labels, np.arange(len(rows))]
        is_kept = verdicts.outlying <= 0.5
        labels = verdicts.labels[is_kept]
        K = self._model.n_groups
        sizes = np.bincount(labels, minlength=K).clip(1)
        stabilities = np.bincount(labels, self.stability(rows)[is_kept], K) / sizes
        separations = np.bincount(labels, own[is_kept], K) / sizes
        return Sureness(float(stabilities.min()), float(separations.min()))

    @property
    def _flags_many(self) -> bool:
        return 1 - self._inlying_share > _MANY_FLAGGED

    @cached_property
    def _each_number(self) -> list[Candidate]:
        """The default's best model for 1, 2, ... groups, whichever method made the fit."""
        if self._default and self._default.by_k:
            return self._default.by_k
        rng = np.random.default_rng(0)
        K = self._model.n_groups
        rows = fitting.with_reference(self._rows, self._settings.family, rng)
        some = rows.sample(fitting.search_size(rows, K), rng)
        most = K + 1 if self._flags_many else K
        task = default_task(self._settings, rng)
        return [best for _, best in fitting.each_number(some, most, task)]

    @cached_property
    def evidence(self) -> float:
        """By how much the BIC of y given x favours K groups; at most 0 unless they are distinct."""
        K = self._model.n_groups
        if K == 1:
            return math.inf
        if len(self._each_number) < K:
            return 0.0
        ours = self._each_number[K - 1]
        best_of_fewer = fitting.best_number(self._each_number[: K - 1])
        gain = best_of_fewer.conditional_bic - ours.conditional_bic
        return gain if ours.is_distinct and not ours.refusal else min(gain, 0.0)

    @cached_property
    def flags_a_group(self) -> bool:
        """Whether many rows are flagged, and a further group would take most of them."""
        K = self._model.n_groups
        if not self._flags_many:
            return False
        best = fitting.best_number(self._each_number)
        flagged = 1 - best.model.sizes.sum() / best.rows.n_observations
        return best.model.n_groups > K and flagged < (1 - self._inlying_share) / 2

    @cached_property
    def tried(self) -> list[Trial]:
        """The default's best of each variant and number of groups."""
        if self._default is None:
            return []
        return [_trial(candidate) for candidate in self._default.tried]

    @cached_property
    def by_k(self) -> list[Trial]:
        """What the number of groups was chosen from, if it was."""
        if self._default is None:
            return []
        return [_trial(candidate, must_be_distinct=True) for candidate in self._default.by_k]
