"""Algorithm 1: combine replicates by vote, mean, median or selection.

Given the data, replicates are independent, so a vote tends to the label that a replicate most often
gives each unit. Selection keeps the replicate whose partition has the least criterion.

Orujov, Algorithm 1, in section 2.3; sections 4.1 and 4.2 analyse it.
"""

import numpy as np
from numpy.random import Generator

from eesp._core.jit import Floats, Ints, kernel, variable
from eesp.regression.alternation import settle
from eesp.regression.groups import (
    Fit,
    assign,
    criterion,
    fit_groups,
    make_scratch,
    nearest,
    refit,
)
from eesp.regression.replicates import Replicates, align

RULES = ("vote", "mean", "median", "select")
N_PILOTS = 10


@kernel
def plug_in_criteria(data: Floats, thetas: Floats) -> Floats:
    """For each replicate, the criterion of the partition that it gives all the units."""
    scratch = make_scratch(data)
    refitted = np.empty(thetas.shape[1:])
    values = np.empty(len(thetas))
    for b in range(len(thetas)):
        assign(data, thetas[b], scratch)
        values[b] = refit(data, refitted, scratch, variable(1))
    return values


@kernel
def tally(data: Floats, thetas: Floats, weights: Floats) -> Floats:
    """The weighted votes, shape (K, n), that aligned replicates cast."""
    scratch = make_scratch(data)
    labels = scratch.labels
    votes = np.zeros((thetas.shape[1], data.shape[1]))
    for b in range(len(thetas)):
        assign(data, thetas[b], scratch)
        weight = weights[b]
        for k in range(len(votes)):
            for i in range(len(labels)):
                votes[k, i] += weight if labels[i] == k else 0.0
    return votes


def plurality(votes: Floats, rng: Generator) -> Ints:
    """The label with most votes at each unit, ties at random."""
    leading = (votes == votes.max(axis=0)).T
    return np.where(leading, rng.random(leading.shape), -1.0).argmax(axis=1)


def select(data: Floats, thetas: Floats) -> Floats:
    """The replicate whose partition of all the units has the least criterion."""
    return thetas[plug_in_criteria(data, thetas).argmin()]


def pilot(replicates: Replicates, n_pilots: int = N_PILOTS) -> Floats:
    """A reference for alignment: the best of a few replicates that take no further part."""
    return select(replicates.data, replicates.draw(n_pilots))


def aligned_replicates(replicates: Replicates, count: int, n_pilots: int = N_PILOTS) -> Floats:
    """``count`` replicates, shape (count, K, d), with their groups numbered as a pilot's are."""
    reference = pilot(replicates, n_pilots)
    return align(replicates.draw(count), reference)


def combine(data: Floats, thetas: Floats, rule: str, rng: Generator) -> Fit:
    """The partition that a rule makes of aligned replicates, refitted, with the vote shares."""
    votes = tally(data, thetas, np.ones(len(thetas)))
    if rule == "select":
        centre = select(data, thetas)
    elif rule == "median":
        centre = np.median(thetas, axis=0)
    else:  # the vote needs a centre only for a group that wins no unit
        centre = thetas.mean(axis=0)
    if rule == "vote":
        labels = plurality(votes, rng)
    else:
        labels, _ = nearest(data, centre)
    theta, _ = fit_groups(data, labels, centre)
    return Fit(labels, theta, shares=votes.T / len(thetas))


def polish(data: Floats, fit: Fit) -> Fit:
    """Alternation from a fit, which cannot raise its criterion."""
    return settle(data, fit.theta)._replace(shares=fit.shares)


def ensemble(
    replicates: Replicates, count: int, rule: str, n_pilots: int = N_PILOTS, max_passes: int = 1
) -> Fit:
    """Algorithm 1 without the polish.

    Each further pass aligns to the last one's fit, and is kept only if it lowers the criterion
    (Remark 2.4).
    """
    data = replicates.data
    rng = replicates.stream.rng
    fit = combine(data, aligned_replicates(replicates, count, n_pilots), rule, rng)
    for _ in range(max_passes - 1):
        following = combine(data, align(replicates.draw(count), fit.theta), rule, rng)
        if criterion(data, following.labels) >= criterion(data, fit.labels):
            break
        fit = following
    return fit
