"""The one EM loop. It asks each part for its log density, its sums and its M step.

Dempster, Laird and Rubin (1977), Journal of the Royal Statistical Society B 39.
"""

from typing import NamedTuple

import numpy as np

from eesp._core.jit import Floats, Ints
from eesp._core.search import Deadline
from eesp.regression.likelihood import covariates, outliers, shares
from eesp.regression.likelihood.families import FAMILIES
from eesp.regression.likelihood.parameters import (
    Parameters,
    Posterior,
    Sums,
    Variant,
    neutral,
    normalise,
)
from eesp.regression.likelihood.rows import Rows

OUTLIER = -1  # its label in a partition


class Priors(NamedTuple):
    """Log weights before the response is seen. The arrays broadcast over the units."""

    groups: Floats  # log πₖ gₖ(x), with the shape (B, K, units)
    inlying: Floats  # log(1 - ε)
    outlier_law: Floats  # log g₀(x)


def log_priors(rows: Rows, parameters: Parameters, variant: Variant) -> Priors:
    groups = shares.log_shares(rows, parameters)
    zero = np.zeros((len(groups), 1, 1))
    inlying = (
        zero if variant.outliers == "none" else np.log1p(-parameters.outlier_share)[:, None, None]
    )
    if not covariates.is_used(variant):
        return Priors(groups, inlying, zero)
    laws = covariates.log_densities(rows, parameters)
    return Priors(groups + laws[:, :-1], inlying, laws[:, -1:])


def expect(rows: Rows, parameters: Parameters, variant: Variant) -> Posterior:
    """The E step. The rows of a subject share a group, and each may be an outlier by itself."""
    response = FAMILIES[variant.family].response(rows, parameters, variant)
    priors = log_priors(rows, parameters, variant)
    outlying = outliers.log_densities(rows, parameters, variant)
    n_groups = parameters.variances.shape[1]
    if rows.subjects is None:
        inlying = response.log_densities + (priors.groups + priors.inlying)
        everything = np.concatenate([inlying, outlying + priors.outlier_law], axis=1)
        probabilities, log_densities = normalise(everything)
        groups = probabilities[:, :n_groups]
        return Posterior(response, groups, groups, probabilities[:, n_groups:], log_densities)
    inlying = response.log_densities + priors.inlying
    if variant.outliers == "none":
        units, log_densities = normalise(priors.groups + rows.by_subject(inlying))
        return Posterior(response, units, rows.by_row(units), outlying, log_densities)
    kinds, any_kind = normalise(outlying)
    either = np.logaddexp(inlying, any_kind[:, None])
    units, log_densities = normalise(priors.groups + rows.by_subject(either))
    groups = rows.by_row(units) * np.exp(inlying - either)
    is_outlier = (rows.by_row(units) * np.exp(any_kind[:, None] - either)).sum(
        axis=1, keepdims=True
    )
    return Posterior(response, units, groups, is_outlier * kinds, log_densities)


def repeated(rows: Rows, posterior: Posterior, draws: Floats | None) -> Posterior:
    """With each row's count, and the number of times that a bootstrap has drawn each unit."""
    if rows.counts is not None:
        posterior = posterior._replace(
            rows=posterior.rows * rows.counts, outliers=posterior.outliers * rows.counts
        )
        if rows.subjects is None:
            log_densities = posterior.log_densities * rows.counts
            posterior = posterior._replace(units=posterior.rows, log_densities=log_densities)
    if draws is None:
        return posterior
    return posterior._replace(
        units=posterior.units * draws[:, None],
        rows=posterior.rows * rows.by_row(draws)[:, None],
        outliers=posterior.outliers * rows.by_row(draws)[:, None],
        log_densities=posterior.log_densities * draws,
    )


def sums(rows: Rows, parameters: Parameters, variant: Variant, posterior: Posterior) -> Sums:
    sizes = posterior.rows.sum(axis=2)
    return {
        "log_likelihood": posterior.log_densities.sum(axis=1),
        "sizes": sizes,
        "units": sizes if rows.subjects is None else posterior.units.sum(axis=2),
        **FAMILIES[variant.family].sums(rows, parameters, variant, posterior),
        **shares.sums(rows, parameters, posterior),
        **covariates.sums(rows, variant, posterior),
        **outliers.sums(rows, parameters, variant, posterior),
    }


def expected_sums(
    rows: Rows, parameters: Parameters, variant: Variant, draws: Floats | None = None
) -> Sums:
    """The E step and the parts' sums, over one block of rows after another."""
    total: Sums = {}
    done = 0
    for block in rows.blocks():
        own_draws = None if draws is None else draws[:, done : done + block.n_units]
        posterior = repeated(block, expect(block, parameters, variant), own_draws)
        found = sums(block, parameters, variant, posterior)
        total = {name: total[name] + found[name] for name in found} if total else found
        done += block.n_units
    return total


def maximise(found: Sums, rows: Rows, parameters: Parameters, variant: Variant) -> Parameters:
    """The M step."""
    parameters = FAMILIES[variant.family].maximise(found, rows, parameters, variant)
    parameters = shares.maximise(found, rows, parameters)
    parameters = covariates.maximise(found, parameters, variant)
    return outliers.maximise(found, rows, parameters, variant)


def fit_partitions(rows: Rows, labels: Ints, n_groups: int, variant: Variant) -> Parameters:
    """An M step from each of some partitions of the rows, given as labels of shape (B, n)."""
    parameters = neutral(rows, len(labels), n_groups)
    plain = variant._replace(noise="constant", random_intercept=False)
    if variant.outliers == "bands":
        plain = plain._replace(outliers="scattered")
    groups = (labels[:, None] == np.arange(n_groups)[:, None]).astype(float)
    outlying = (labels[:, None] == OUTLIER).astype(float)
    units = groups
    if rows.subjects is not None:  # a subject goes where most of its rows are
        votes = rows.by_subject(groups).argmax(axis=1)
        units = (votes[:, None] == np.arange(n_groups)[:, None]).astype(float)
        groups = rows.by_row(units) * (1 - outlying)
    response = FAMILIES[variant.family].first_response(rows, parameters, plain)
    posterior = Posterior(response, units, groups, outlying, np.zeros((len(labels), rows.n_units)))
    found = sums(rows, parameters, plain, repeated(rows, posterior, None))
    return maximise(found, rows, parameters, plain)


class Run(NamedTuple):
    """Where EM ended for B models."""

    parameters: Parameters
    sums: Sums  # at those parameters
    n_steps: int
    converged: bool


def run(
    rows: Rows,
    parameters: Parameters,
    variant: Variant,
    n_steps: int,
    tolerance: float = 0.0,
    draws: Floats | None = None,
    clock: Deadline | None = None,
) -> Run:
    """Up to ``n_steps`` of EM, until no model's log likelihood changes by ``tolerance``."""
    found = expected_sums(rows, parameters, variant, draws)
    for step in range(1, n_steps + 1):
        before = found["log_likelihood"]
        parameters = maximise(found, rows, parameters, variant)
        found = expected_sums(rows, parameters, variant, draws)
        # The first step may only have brought the parameters into this variant.
        if step > 1 and np.abs(found["log_likelihood"] - before).max() < tolerance:
            return Run(parameters, found, step, True)
        if clock:
            clock.report(f"{step} steps of EM on {len(rows):,} rows")
    return Run(parameters, found, n_steps, False)
