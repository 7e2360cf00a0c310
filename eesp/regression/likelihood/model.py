"""One fitted mixture, and what it says of rows. It holds no row itself.

Every method is described by one, so that all can classify and score new rows.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from eesp._core.jit import Floats, Ints
from eesp._core.search import Deadline
from eesp.regression.likelihood import coefficients, covariates, em, gaussian, outliers, shares
from eesp.regression.likelihood.families import FAMILIES
from eesp.regression.likelihood.parameters import (
    TINY,
    Parameters,
    Posterior,
    Sums,
    Variant,
    normalise,
)
from eesp.regression.likelihood.reference import Reference
from eesp.regression.likelihood.rows import Rows


class Verdicts(NamedTuple):
    labels: Ints
    outlying: Floats  # each row's probability of being an outlier
    log_likelihood: float  # of the response, given the covariates
    log_certainty: float  # of the units' most probable groups: ICL's addition to BIC


class Model(NamedTuple):
    parameters: Parameters  # with B = 1
    variant: Variant
    reference: Reference
    sums: Sums  # over the rows that it was fitted to
    n_steps: int = 0
    converged: bool = True

    @property
    def theta(self) -> Floats:
        return self.parameters.coefficients[0]

    @property
    def n_groups(self) -> int:
        return len(self.theta)

    @property
    def sizes(self) -> Floats:
        """Each group's expected number of observations."""
        return self.sums["sizes"][0]

    @property
    def unit_sizes(self) -> Floats:
        """Each group's expected number of subjects or, without those, of observations."""
        return self.sums["units"][0]

    @property
    def n_parameters(self) -> int:
        n_groups, d = self.theta.shape
        n_covariates = self.parameters.noise_slopes.shape[1] - 1
        return (
            coefficients.n_parameters(n_groups, d, self.variant)
            + FAMILIES[self.variant.family].n_parameters(n_groups, n_covariates, self.variant)
            + shares.n_parameters(self.parameters)
            + covariates.n_parameters(self.parameters, self.variant)
            + outliers.n_parameters(self.variant)
        )

    @property
    def scales(self) -> Floats:
        """Standard deviations of the residuals as they are, where the noise factor is 1."""
        if self.variant.family != "gaussian":
            return np.ones(self.n_groups)
        squares = self.sums["squares"][0]
        n_groups, d = self.theta.shape
        n_each = coefficients.n_parameters(n_groups, d, self.variant) / n_groups
        freedom = np.maximum(self.sizes - n_each, 1)
        variances = squares / freedom
        if not self.variant.own_scales:
            variances = np.full(self.n_groups, squares.sum() / freedom.sum())
        if self.variant.t_errors:
            variances *= gaussian.FREEDOM / (gaussian.FREEDOM - 2)
        return np.sqrt(variances)

    def reordered(self, order: Ints) -> Self:
        sums: Sums = {
            name: self.sums[name][:, order]
            for name in ("sizes", "units", "squares")
            if name in self.sums
        }
        return self._replace(parameters=self.parameters.reordered(order), sums=sums)

    def prepared(self, rows: Rows) -> Rows:
        """Rows with the reference that this model was fitted under."""
        return replace(rows, reference=self.reference)

    def improved(
        self, rows: Rows, n_steps: int, tolerance: float, clock: Deadline | None = None
    ) -> "Model":
        """By up to ``n_steps`` of EM."""
        run = em.run(rows, self.parameters, self.variant, n_steps, tolerance, clock=clock)
        return from_run(run, 0, self.variant, rows.reference)

    def fitted(self, rows: Rows) -> Floats:
        """Each group's expected response, shape (K, n)."""
        predictors = coefficients.linear_predictors(rows, self.parameters)[0]
        return FAMILIES[self.variant.family].mean(predictors, rows)

    def noise_factors(self, rows: Rows) -> Floats:
        factors = gaussian.noise_factors(rows, self.parameters, self.variant)
        return np.broadcast_to(factors, (1, 1, len(rows)))[0, 0]

    def priors(self, rows: Rows) -> Floats:
        """The groups' probabilities before the response is seen, shape (K, n)."""

        def of_block(block: Rows) -> Floats:
            logs = em.log_priors(block, self.parameters, self.variant).groups
            return block.by_row(normalise(logs)[0][0] * np.ones(block.n_units))

        return _joined(of_block, rows)

    def _memberships(self, rows: Rows, posterior: Posterior) -> Floats:
        """For each unit, supposing that it is no outlier."""
        if rows.subjects is not None:
            return posterior.units[0]
        logs = em.log_priors(rows, self.parameters, self.variant).groups
        return normalise(logs + posterior.response.log_densities)[0][0]

    def memberships(self, rows: Rows) -> Floats:
        """Shape (K, n). Those of a subject's rows are the same."""

        def of_block(block: Rows) -> Floats:
            posterior = em.expect(block, self.parameters, self.variant)
            return block.by_row(self._memberships(block, posterior))

        return _joined(of_block, rows)

    def log_densities(self, rows: Rows) -> Floats:
        """Of each response given its covariates. A subject's is shared equally among its rows."""

        def of_block(block: Rows) -> Floats:
            joint = em.expect(block, self.parameters, self.variant).log_densities
            logs = (joint - log_marginals(block, self.parameters, self.variant))[0]
            lengths = np.diff(block.firsts, append=len(block))
            return block.by_row(logs / lengths)

        return _joined(of_block, rows)

    def classify(self, rows: Rows) -> Verdicts:
        labels = []
        outlying = []
        log_likelihood = 0.0
        log_certainty = 0.0
        for block in rows.blocks():
            posterior = em.expect(block, self.parameters, self.variant)
            memberships = self._memberships(block, posterior)
            largest = memberships.max(axis=0)
            # The first of the groups that tie, so that rounding decides no label.
            labels.append(block.by_row((memberships > largest - 1e-9).argmax(axis=0)))
            outlying.append(posterior.outliers[0].sum(axis=0).clip(max=1))
            logs = (posterior.log_densities - log_marginals(block, self.parameters, self.variant))[
                0
            ]
            log_likelihood += over_units(block, logs)
            log_certainty += over_units(block, posterior.units[0].sum(axis=0) * np.log(largest))
        return Verdicts(
            np.concatenate(labels), np.concatenate(outlying), log_likelihood, log_certainty
        )


def _joined(of_block: Callable[[Rows], Floats], rows: Rows) -> Floats:
    return np.concatenate([of_block(block) for block in rows.blocks()], axis=-1)


def over_units(rows: Rows, values: Floats) -> float:
    """The sum of a value for each unit. A row that is its own unit may count more than once."""
    return float((rows.counted(values) if rows.subjects is None else values).sum())


def log_marginals(rows: Rows, parameters: Parameters, variant: Variant) -> Floats:
    """The log density of each unit's covariates, over that of their common law."""
    if not covariates.is_used(variant):
        return np.zeros((len(parameters.variances), rows.n_units))
    priors = em.log_priors(rows, parameters, variant)
    groups = normalise(priors.groups)[1]
    if rows.subjects is not None or variant.outliers == "none":
        return groups
    outlying = np.log(parameters.outlier_share[:, None] + TINY) + priors.outlier_law[:, 0]
    return np.logaddexp(groups + priors.inlying[:, 0], outlying)


def from_run(run: em.Run, index: int, variant: Variant, reference: Reference) -> Model:
    """One of the models that ran together."""
    one = slice(index, index + 1)
    sums = {name: value[one] for name, value in run.sums.items()}
    return Model(run.parameters.take(one), variant, reference, sums, run.n_steps, run.converged)
