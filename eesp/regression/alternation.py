"""Alternation: assign each unit to its nearest surface, refit the surfaces, and repeat.

If each refit uses only the ``n_kept`` units with the smallest residuals, these are the
concentration steps of least trimmed squares. Neither step can raise the criterion, and there are
finitely many partitions, so the alternation ends.

Späth (1979), Computing 22; for concentration, Rousseeuw and Van Driessen (2006), Data Mining and
Knowledge Discovery 12.
"""

from collections.abc import Sequence

import numpy as np

from eesp._core.jit import Floats, kernel
from eesp._core.sums import total
from eesp.regression.groups import Fit, Scratch, assign, make_scratch, nearest, refit
from eesp.regression.stream import Stream

MAX_STEPS = 500
_LEAST_GAIN = 1e-13  # a step that lowers the criterion by a smaller share has changed only rounding
# Units times starts in one call of a kernel: Ctrl-C is heard between calls.
_WORK_PER_CALL = 500_000


@kernel
def kth_smallest(values: Floats, k: int) -> float:
    """The k-th smallest, counting from 1, of non-negative numbers.

    Such numbers sort as their bit patterns do, and bisection by counting has no branch to
    mispredict.
    """
    bits = values.view(np.int64)
    low = bits[0]
    high = bits[0]
    for i in range(len(bits)):
        low = min(low, bits[i])
        high = max(high, bits[i])
    while low < high:
        middle = low + (high - low) // 2
        count = 0
        for i in range(len(bits)):
            count += 1 if bits[i] <= middle else 0
        if count < k:
            low = middle + 1
        else:
            high = middle
            if count == k:
                break
    # The answer is the largest value that is not above ``high``.
    found = 0
    for i in range(len(bits)):
        found = max(found, bits[i] if bits[i] <= high else 0)
    return np.int64(found).view(np.float64)


@kernel
def assign_and_trim(data: Floats, theta: Floats, n_kept: int, scratch: Scratch) -> float:
    """Assign, label all but the ``n_kept`` nearest units -1, and return the trimmed criterion."""
    untrimmed = assign(data, theta, scratch)
    labels = scratch.labels
    squares = scratch.squares
    if n_kept == len(labels):
        return untrimmed
    edge = kth_smallest(squares, n_kept)
    kept_squares = scratch.roots  # which is free until the next refit
    count = 0
    for i in range(len(labels)):
        square = squares[i]
        label = labels[i]
        kept_squares[i] = square if square <= edge else 0.0
        labels[i] = label if square <= edge else -1
        count += 1 if square <= edge else 0
    # Of the units that tie at the edge, the last are trimmed.
    i = len(labels)
    while count > n_kept:
        i -= 1
        if squares[i] == edge:
            labels[i] = -1
            kept_squares[i] = 0.0
            count -= 1
    return total(kept_squares)


@kernel
def alternate(data: Floats, theta: Floats, n_kept: int, scratch: Scratch) -> float:
    """Improve ``theta`` in place until reassigning gains nothing; return the criterion."""
    fitted = np.inf
    for _ in range(MAX_STEPS):
        assigned = assign_and_trim(data, theta, n_kept, scratch)
        if assigned >= fitted * (1.0 - _LEAST_GAIN):
            break
        fitted = refit(data, theta, scratch, theta.shape[1])
        if fitted >= assigned * (1.0 - _LEAST_GAIN):
            break
    return assigned


@kernel
def try_starts(data: Floats, starts: Floats, n_kept: int, scratch: Scratch) -> tuple[float, int]:
    """Alternate from each start, in place; return the least criterion and the first to reach it."""
    lowest = np.inf
    best = 0
    for s in range(len(starts)):
        value = alternate(data, starts[s], n_kept, scratch)
        if value < lowest:
            lowest = value
            best = s
    return lowest, best


@kernel
def best_of(data: Floats, starts: Floats, n_kept: int) -> tuple[Floats, float]:
    """Alternate from each start, and return the best surfaces with their criterion.

    ``starts`` has shape (count, K, d), and is overwritten.
    """
    lowest, best = try_starts(data, starts, n_kept, make_scratch(data))
    return starts[best], lowest


def converge(data: Floats, start: Floats, n_kept: int) -> tuple[Floats, float]:
    """Where alternation from ``start`` ends, and the criterion there."""
    return best_of(data, start[None].copy(), n_kept)


def lowest_run(runs: Sequence[tuple[Floats, float]]) -> tuple[Floats, float]:
    """Of some pairs of surfaces and their criterion, the first with the lowest criterion."""
    values = [value for _, value in runs]
    return runs[values.index(min(values))]


def settle(data: Floats, theta: Floats, n_kept: int | None = None) -> Fit:
    """Alternate to convergence, then label every unit and flag those that were not kept."""
    n = data.shape[1]
    theta, _ = converge(data, theta, n_kept or n)
    labels, squares = nearest(data, theta)
    if n_kept is None or n_kept == n:
        return Fit(labels, theta)
    return Fit(labels, theta, flagged=squares > kth_smallest(squares, n_kept))


def multistart(
    data: Floats, n_groups: int, n_starts: int, stream: Stream, n_kept: int | None = None
) -> Fit:
    """The best of ``n_starts`` alternations, each from exact fits to d random units a group."""
    n = data.shape[1]
    per_call = max(1, _WORK_PER_CALL // n)
    n_kept = n_kept or n
    runs = []
    for done in range(0, n_starts, per_call):
        starts = stream.starts(data, n_groups, min(per_call, n_starts - done), n_kept)
        runs.append(best_of(data, starts, n_kept))
    theta, _ = lowest_run(runs)
    return settle(data, theta, n_kept)
