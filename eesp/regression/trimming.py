"""Flagging and reweighting, and the competitors that are told how much to trim.

A unit is flagged if its residual is more than 2.5 robust scales of its group. A robust scale is
1.4826 times the root of the median squared residual. Reweighting refits the groups without their
flagged units. Trimmed alternation minimises the sum of the smallest squared residuals.

Orujov, sections 4.6 and 5.4; García-Escudero, Gordaliza, Mayo-Iscar and San Martín (2010),
Computational Statistics & Data Analysis 54.
"""

import math

import numpy as np

from eesp._core.jit import Flags, Floats, Ints, kernel
from eesp.regression.alternation import assign_and_trim, kth_smallest, multistart, settle
from eesp.regression.groups import Fit, fit_groups, make_scratch, nearest
from eesp.regression.stream import Stream

CUTOFF = 2.5
MAD_TO_SD = 1.4826
# In a response of order one, smaller residuals are rounding error: noise-free data flag nothing.
SMALLEST_SCALE = 1e-9
_FEWEST_FOR_OWN_SCALE = 10


@kernel
def median(values: Floats) -> float:
    """The median of non-negative numbers."""
    n = len(values)
    return (kth_smallest(values, (n + 1) // 2) + kth_smallest(values, n // 2 + 1)) / 2


@kernel
def flag(data: Floats, theta: Floats) -> tuple[Ints, Flags]:
    """Each unit's nearest surface, and whether it lies beyond 2.5 robust scales of that group.

    A group that is too small to estimate a scale takes that of all the units.
    """
    labels, squares = nearest(data, theta)
    n = len(labels)
    own_squares = np.empty(n)
    flagged = np.empty(n, np.bool_)
    for k in range(len(theta)):
        count = 0
        for i in range(n):
            # Another group's square is overwritten by the next, which saves a branch.
            own_squares[count] = squares[i]
            count += 1 if labels[i] == k else 0
        typical = median(own_squares[:count] if count >= _FEWEST_FOR_OWN_SCALE else squares)
        limit = CUTOFF**2 * max(MAD_TO_SD**2 * typical, SMALLEST_SCALE**2)
        for i in range(n):
            if labels[i] == k:
                flagged[i] = squares[i] > limit
    return labels, flagged


def refit_unflagged(data: Floats, labels: Ints, flagged: Flags, fallback: Floats) -> Floats:
    """Least squares on each group's unflagged units. One with under d keeps its fallback."""
    n_groups, d = fallback.shape
    theta, _ = fit_groups(data, np.where(flagged, -1, labels), fallback)
    sizes = np.bincount(labels[~flagged], minlength=n_groups)
    return np.where(sizes[:, None] >= d, theta, fallback)


def reweight(data: Floats, theta: Floats, n_cycles: int) -> Fit:
    """Flag and refit ``n_cycles`` times, then flag once more."""
    labels, flagged = flag(data, theta)
    for _ in range(n_cycles):
        theta = refit_unflagged(data, labels, flagged, theta)
        labels, flagged = flag(data, theta)
    return Fit(labels, theta, flagged)


def _n_kept(data: Floats, level: float) -> int:
    """How many units are left when the share ``level`` is trimmed."""
    return math.ceil(round((1 - level) * data.shape[1], 9))


def trimmed_alternation(
    data: Floats, n_groups: int, level: float, n_starts: int, stream: Stream, n_cycles: int = 2
) -> Fit:
    """Concentration steps from elemental starts, then ``n_cycles`` of reweighting."""
    fit = multistart(data, n_groups, n_starts, stream, _n_kept(data, level))
    return reweight(data, fit.theta, n_cycles) if n_cycles else fit


@kernel
def _trimmed_criteria(data: Floats, thetas: Floats, n_kept: int) -> Floats:
    """For each replicate, the sum of its ``n_kept`` smallest squared residuals."""
    scratch = make_scratch(data)
    values = np.empty(len(thetas))
    for b in range(len(thetas)):
        values[b] = assign_and_trim(data, thetas[b], n_kept, scratch)
    return values


def trimmed_selection(data: Floats, thetas: Floats, level: float) -> Fit:
    """Concentration steps from the replicate with the least trimmed criterion."""
    n_kept = _n_kept(data, level)
    best = _trimmed_criteria(data, thetas, n_kept).argmin()
    return settle(data, thetas[best], n_kept)
