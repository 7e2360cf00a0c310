"""Alternation: assign, refit, repeat. Keeping only the h nearest units makes it concentration.

Neither step can raise the criterion and partitions are finitely many, so it ends.

Späth (1979), Computing 22; for concentration, Rousseeuw and Van Driessen (2006), Data Mining and
Knowledge Discovery 12.
"""

import numpy as np

from eesp._core.jit import Floats, inner, kernel
from eesp._core.sums import total
from eesp.regression.groups import Fit, Scratch, assign, make_scratch, nearest, refit
from eesp.regression.stream import Stream

MAX_STEPS = 500
# Units times starts in one call of a kernel: Ctrl-C is heard between calls.
_WORK_PER_CALL = 500_000


@inner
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


@inner
def assign_and_trim(data: Floats, theta: Floats, n_kept: int, scratch: Scratch) -> float:
    """Assign, label all but the ``n_kept`` nearest units -1, and return the trimmed criterion."""
    untrimmed = assign(data, theta, scratch)
    labels = scratch.labels
    squares = scratch.squares
    if n_kept == len(labels):
        return untrimmed
    edge = kth_smallest(squares, n_kept)
    kept_squares = scratch.roots
    count = 0
    for i in range(len(labels)):
        square = squares[i]
        label = labels[i]
        kept_squares[i] = square if square <= edge else 0.0
        labels[i] = label if square <= edge else -1
        count += square <= edge
    # Of the units that tie at the edge, the last are trimmed.
    i = len(labels)
    while count > n_kept:
        i -= 1
        if squares[i] == edge:
            labels[i] = -1
            kept_squares[i] = 0.0
            count -= 1
    return total(kept_squares)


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


@inner
def try_starts(data: Floats, starts: Floats, n_kept: int, scratch: Scratch) -> tuple[float, int]:
    """Alternate from each start, in place; return the least criterion and the first to reach it."""
    lowest, best = np.inf, 0
    for s in range(len(starts)):
        value = alternate(data, starts[s], n_kept, scratch)
        if value < lowest:
            lowest, best = value, s
    return lowest, best


@kernel
def best_of(data: Floats, starts: Floats, n_kept: int) -> tuple[Floats, float]:
    """The best end of alternation from any of the starts, which it overwrites."""
    lowest, best = try_starts(data, starts, n_kept, make_scratch(data))
    return starts[best], lowest


def converge(data: Floats, start: Floats, n_kept: int) -> tuple[Floats, float]:
    """Where alternation from ``start`` ends, and the criterion there."""
    return best_of(data, start[None].copy(), n_kept)


def settle(data: Floats, theta: Floats, n_kept: int | None = None) -> Fit:
    """Alternate to convergence, then label every unit and flag those that were not kept."""
    n = data.shape[1]
    theta, _ = converge(data, theta, n_kept or n)
    labels, squares = nearest(data, theta)
    if n_kept is None or n_kept == n:
        return Fit(labels, theta)
    return Fit(labels, theta, squares > kth_smallest(squares, n_kept))


def multistart(
    data: Floats, n_groups: int, n_starts: int, stream: Stream, n_kept: int | None = None
) -> Fit:
    """The best of ``n_starts`` alternations, each from exact fits to d random units a group."""
    n = data.shape[1]
    per_call = max(1, _WORK_PER_CALL // n)
    counts = (min(per_call, n_starts - done) for done in range(0, n_starts, per_call))
    kept = n_kept or n
    runs = (best_of(data, stream.starts(data, n_groups, count, kept), kept) for count in counts)
    return settle(data, min(runs, key=lambda run: run[1])[0], n_kept)
