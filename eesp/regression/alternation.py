"""Alternation: assign, refit, repeat. Keeping only the h nearest units makes it concentration.

Neither step can raise the criterion and partitions are finitely many, so it ends.

Späth (1979), Computing 22; for concentration, Rousseeuw and Van Driessen (2006), Data Mining and
Knowledge Discovery 12.
"""

import numpy as np
from numpy.random import Generator

from eesp._core.jit import Floats, Ints, inlined, inner, kernel, vectorised
from eesp._core.least_squares import NEGLIGIBLE, add_unit, clear, solve
from eesp.regression.groups import Fit, Scratch, assign, make_scratch, nearest, refit

MAX_STEPS = 500
# Units times starts in one call of a kernel: Ctrl-C is heard between calls.
_WORK_PER_CALL = 500_000


@vectorised
def kth_smallest(values: Floats, k: int) -> float:
    """The k-th smallest, counting from 1, of non-negative numbers.

    Such numbers sort as their bit patterns do, and bisection by counting has no branch to
    mispredict.
    """
    bits = values.view(np.int64)
    low, high = bits[0], bits[0]
    for i in range(len(bits)):
        low, high = min(low, bits[i]), max(high, bits[i])
    while low < high:
        middle = low + (high - low) // 2
        count = 0
        for i in range(len(bits)):
            count += bits[i] <= middle
        if count < k:
            low = middle + 1
        else:
            high = middle
            if count == k:
                break
    found = 0
    for i in range(len(bits)):
        found = max(found, bits[i] if bits[i] <= high else 0)
    return np.int64(found).view(np.float64)


@vectorised
def assign_and_trim(data: Floats, theta: Floats, n_kept: int, scratch: Scratch) -> float:
    """Assign, label all but the ``n_kept`` nearest units -1, and return the trimmed criterion."""
    total = assign(data, theta, scratch)
    labels, squares = scratch.labels, scratch.squares
    if n_kept == len(labels):
        return total
    edge = kth_smallest(squares, n_kept)
    total, count = 0.0, 0
    for i in range(len(labels)):
        square, label = squares[i], labels[i]
        total += square if square <= edge else 0.0
        count += square <= edge
        labels[i] = label if square <= edge else -1
    i = len(labels)
    while count > n_kept:
        i -= 1
        if squares[i] == edge:
            labels[i], total, count = -1, total - edge, count - 1
    return total


@inner
def alternate(data: Floats, theta: Floats, n_kept: int, scratch: Scratch) -> float:
    """Improve ``theta`` in place until reassigning gains nothing; return the criterion."""
    fitted = np.inf
    for _ in range(MAX_STEPS):
        assigned = assign_and_trim(data, theta, n_kept, scratch)
        if assigned >= fitted * (1.0 - 1e-13):
            break
        fitted = refit(data, theta, scratch, theta.shape[1])
        if fitted >= assigned * (1.0 - 1e-13):
            break
    return assigned


@inlined
def draw_without_replacement(pool: Ints, count: int, rng: Generator) -> None:
    """Shuffle a uniform sample of ``pool`` to its front."""
    for i in range(count):
        j = i + int(rng.random() * (len(pool) - i))
        pool[i], pool[j] = pool[j], pool[i]


@inner
def try_starts(
    data: Floats,
    n_starts: int,
    n_kept: int,
    rng: Generator,
    pool: Ints,
    trial: Floats,
    best: Floats,
    scratch: Scratch,
) -> float:
    """Alternate from elemental starts; leave the winner in ``best`` and return its criterion."""
    n_groups, d = best.shape
    lowest = np.inf
    for _ in range(n_starts):
        draw_without_replacement(pool, n_groups * d, rng)
        for k in range(n_groups):
            clear(scratch.factor)
            for j in range(d):
                add_unit(scratch.factor, data.T, pool[k * d + j], scratch.row, NEGLIGIBLE)
            solve(scratch.factor, trial[k])
        value = alternate(data, trial, n_kept, scratch)
        if value < lowest:
            lowest = value
            for k in range(n_groups):
                for j in range(d):
                    best[k, j] = trial[k, j]
    return lowest


@kernel
def _best_of_starts(
    data: Floats, n_groups: int, n_starts: int, n_kept: int, rng: Generator
) -> tuple[float, Floats]:
    trial, best = np.empty((n_groups, len(data) - 1)), np.zeros((n_groups, len(data) - 1))
    pool = np.arange(data.shape[1])
    return try_starts(data, n_starts, n_kept, rng, pool, trial, best, make_scratch(data)), best


@kernel
def converge(data: Floats, start: Floats, n_kept: int) -> tuple[Floats, float]:
    """Where alternation from ``start`` ends, and the criterion there."""
    theta = start.copy()
    return theta, alternate(data, theta, n_kept, make_scratch(data))


def settle(data: Floats, theta: Floats, n_kept: int | None = None) -> Fit:
    """Alternate to convergence, then label every unit and flag those that were not kept."""
    n = data.shape[1]
    theta, _ = converge(data, theta, n_kept or n)
    labels, squares = nearest(data, theta)
    if n_kept is None or n_kept == n:
        return Fit(labels, theta)
    return Fit(labels, theta, squares > kth_smallest(squares, n_kept))


def multistart(
    data: Floats, n_groups: int, n_starts: int, rng: Generator, n_kept: int | None = None
) -> Fit:
    """The best of ``n_starts`` alternations, each from exact fits to d random units a group."""
    n = data.shape[1]
    per_call = max(1, _WORK_PER_CALL // n)
    runs = (
        _best_of_starts(data, n_groups, min(per_call, n_starts - done), n_kept or n, rng)
        for done in range(0, n_starts, per_call)
    )
    return settle(data, min(runs, key=lambda run: run[0])[1], n_kept)
