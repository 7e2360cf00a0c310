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
    """The aligned replicates of all stages, how far each trails the best, and the last flags."""

    thetas: Floats
    excess: Floats
    flagged: Flags


@kernel
def _median_squares(data: Floats, thetas: Floats) -> Floats:
    scratch, values = make_scratch(data), np.empty(len(thetas))
    for b in range(len(thetas)):
        assign(data, thetas[b], scratch)
        values[b] = median(scratch.squares)
    return values


@kernel
def _bounded_losses(data: Floats, thetas: Floats, variance: float) -> Floats:
    """F_b / (n s²) for each replicate."""
    scratch, values = make_scratch(data), np.empty(len(thetas))
    squares, cap = scratch.squares, _LOSS_CUTOFF**2 * variance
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
    thetas, losses, variance = pilots[:0], np.empty(0), np.inf
    flagged = np.zeros(data.shape[1], dtype=bool)
    for stage in np.array_split(np.arange(count), min(n_stages, count)):
        fresh = replicates.draw(len(stage), np.flatnonzero(~flagged) if len(thetas) else None)
        thetas = np.concatenate([thetas, fresh])
        estimate = _median_squares(data, fresh).min() / _MEDIAN_OF_CHI_SQUARE
        if estimate < variance:  # a new scale makes every earlier loss stale
            variance, losses = max(estimate, SMALLEST_SCALE**2), losses[:0]
        losses = np.concatenate([losses, _bounded_losses(data, thetas[len(losses) :], variance)])
        _, flagged = flag(data, thetas[losses.argmin()])
    return Stages(align(thetas, reference), losses - losses.min(), flagged)


def conclude(replicates: Replicates, stages: Stages, sharpness: float) -> Fit:
    """Vote with weights exp(-λ excess), concentrate and reweight. ``sharpness`` is λ."""
    data, (thetas, excess, flagged) = replicates.data, stages
    best = excess.argmin()
    if np.isinf(sharpness):
        weights = (np.arange(len(thetas)) == best).astype(np.float64)
    else:
        weights = np.exp(-sharpness * excess)
    votes = tally(data, thetas, weights)
    theta = refit_unflagged(data, plurality(votes, replicates.stream.rng), flagged, thetas[best])
    theta, _ = converge(data, theta, int((~flagged).sum()))
    return reweight(data, theta, 1)._replace(shares=votes.T / weights.sum())
