"""EM for a Gaussian mixture of regressions, with the emEM strategy for starts."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from eesp._core.jit import Floats, kernel, variable
from eesp._core.least_squares import add_rows, clear, solve
from eesp.regression.groups import Fit, block_residuals, criterion, make_scratch
from eesp.regression.trimming import SMALLEST_SCALE

_SHORT_RUN, _LONG_RUN = 10, 500
_TOLERANCE = 1e-8
_VARIANCE_FLOOR = 1e-6  # of the pooled residual variance


class Run(NamedTuple):
    log_likelihood: float
    theta: Floats
    memberships: Floats  # (K, n)


@kernel
def _iterate(data: Floats, memberships: Floats, floor: float, n_steps: int) -> tuple[float, Floats]:
    """Run EM from ``memberships``, updating them in place."""
    n_groups, n = memberships.shape
    d = len(data) - 1
    scratch, theta = make_scratch(data), np.zeros((n_groups, d))
    previous = current = -np.inf
    for _ in range(n_steps):
        for k in range(n_groups):
            row = memberships[k]
            for i in range(n):
                scratch.roots[i] = math.sqrt(row[i])
            clear(scratch.factor)
            size = max(
                add_rows(scratch.factor, data, scratch.roots, scratch.block, scratch.row), 1e-9
            )
            solve(scratch.factor, theta[k])
            variance = max(scratch.factor[d, d] / size, floor)
            peak = math.log(size / n) - math.log(2 * math.pi * variance) / 2
            block_residuals(data, theta[k], variable(0), row)
            for i in range(n):
                row[i] = peak - row[i] * row[i] / (2 * variance)
        previous, current = current, 0.0
        for i in range(n):
            top, total = -np.inf, 0.0
            for k in range(n_groups):
                top = max(top, memberships[k, i])
            for k in range(n_groups):
                memberships[k, i] = math.exp(max(memberships[k, i] - top, -200.0))
                total += memberships[k, i]
            for k in range(n_groups):
                memberships[k, i] /= total
            current += top + math.log(total)
        if abs(current - previous) < _TOLERANCE * n:
            break
    return current, theta


def em_em(data: Floats, n_groups: int, rng: Generator, n_starts: int = 10) -> Fit:
    """Short runs from random partitions; the best goes on to convergence."""
    n = data.shape[1]
    pooled = criterion(data, np.zeros(n, dtype=np.int64)) / n
    floor = max(_VARIANCE_FLOOR * pooled, SMALLEST_SCALE**2)

    def run(memberships: Floats, n_steps: int) -> Run:
        return Run(*_iterate(data, memberships, floor, n_steps), memberships)

    groups = np.arange(n_groups)[:, None]
    starts = ((rng.integers(n_groups, size=n) == groups).astype(float) for _ in range(n_starts))
    best = max((run(start, _SHORT_RUN) for start in starts), key=lambda run: run.log_likelihood)
    best = run(best.memberships, _LONG_RUN)
    return Fit(best.memberships.argmax(axis=0), best.theta)
