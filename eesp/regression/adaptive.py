"""Algorithm 2: an ensemble that avoids the units it has flagged, and so finds its own trimming.

A flagged unit is not drawn again, so later subsamples are more often clean. Each replicate votes
with a weight that falls with its bounded loss, and the flags fix how many units are trimmed.

Orujov, Algorithm 2, in section 4.6.
"""

from typing import NamedTuple

import numpy as np

from eesp._core.jit import Flags, Floats, kernel
from eesp._core.sums import total
from eesp.regression.alternation import converge
from eesp.regression.ensemble import N_PILOTS, plurality, tally
from eesp.regression.groups import Fit, assign, make_scratch
from eesp.regression.replicates import Replicates, align
from eesp.regression.trimming import SMALLEST_SCALE, flag, median, refit_unflagged, reweight

N_STAGES = 10
_LOSS_CUTOFF = 3.0
_MEDIAN_OF_CHI_SQUARE = 0.4549


class Stages(NamedTuple):
    """What the stages leave for the vote."""

    thetas: Floats  # (B, K, d), the aligned replicates of all the stages
    excess: Floats  # (B,), how far each one's bounded loss is above the least
    flagged: Flags  # (n,), the units that the best replicate flags


@kernel
def _median_squares(data: Floats, thetas: Floats) -> Floats:
    """For each replicate, the median squared residual of the units from their nearest surface."""
    scratch = make_scratch(data)
    values = np.empty(len(thetas))
    for b in range(len(thetas)):
        assign(data, thetas[b], scratch)
        values[b] = median(scratch.squares)
    return values


@kernel
def _bounded_losses(data: Floats, thetas: Floats, variance: float) -> Floats:
    """For each replicate, the mean squared residual over ``variance``, with each capped at 9.

    This is F_b / (n s²) in the paper.
    """
    scratch = make_scratch(data)
    values = np.empty(len(thetas))
    squares = scratch.squares
    cap = _LOSS_CUTOFF**2 * variance
    for b in range(len(thetas)):
        assign(data, thetas[b], scratch)
        for i in range(len(squares)):
            squares[i] = min(squares[i], cap)
        values[b] = total(squares) / (len(squares) * variance)
    return values


def run_stages(
    replicates: Replicates, count: int, n_stages: int = N_STAGES, n_pilots: int = N_PILOTS
) -> Stages:
    """Draw ``count`` replicates in stages, each from the units that the best so far accepts."""
    data = replicates.data
    pilots = replicates.draw(n_pilots)
    reference = pilots[_median_squares(data, pilots).argmin()]
    thetas = np.empty((0, *reference.shape))
    losses = np.empty(0)
    variance = np.inf
    flagged = np.zeros(data.shape[1], dtype=bool)
    for stage in np.array_split(np.arange(count), min(n_stages, count)):
        pool = np.flatnonzero(~flagged) if len(thetas) else None
        fresh = replicates.draw(len(stage), pool)
        thetas = np.concatenate([thetas, fresh])
        estimate = _median_squares(data, fresh).min() / _MEDIAN_OF_CHI_SQUARE
        if estimate < variance:
            variance = max(estimate, SMALLEST_SCALE**2)
            losses = losses[:0]  # they were measured against the old variance
        unscored = thetas[len(losses) :]
        losses = np.concatenate([losses, _bounded_losses(data, unscored, variance)])
        _, flagged = flag(data, thetas[losses.argmin()])
    return Stages(align(thetas, reference), losses - losses.min(), flagged)


def conclude(replicates: Replicates, stages: Stages, sharpness: float) -> Fit:
    """Vote with weights exp(-λ excess), concentrate and reweight. ``sharpness`` is λ."""
    data = replicates.data
    best = stages.excess.argmin()
    if np.isinf(sharpness):
        weights = np.zeros(len(stages.thetas))
        weights[best] = 1.0
    else:
        weights = np.exp(-sharpness * stages.excess)
    votes = tally(data, stages.thetas, weights)
    labels = plurality(votes, replicates.stream.rng)
    theta = refit_unflagged(data, labels, stages.flagged, stages.thetas[best])
    theta, _ = converge(data, theta, int((~stages.flagged).sum()))
    return reweight(data, theta, 1)._replace(shares=votes.T / weights.sum())


def adaptive_ensemble(
    replicates: Replicates,
    count: int,
    sharpness: float,
    n_stages: int = N_STAGES,
    n_pilots: int = N_PILOTS,
) -> Fit:
    """The whole of Algorithm 2: ``count`` replicates drawn in stages, and their weighted vote."""
    stages = run_stages(replicates, count, n_stages, n_pilots)
    return conclude(replicates, stages, sharpness)
