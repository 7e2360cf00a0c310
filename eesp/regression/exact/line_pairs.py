"""The enumeration of Proposition 3.4: every partition that two lines can induce.

``units`` has a row (1, t, y) for each unit, times the root of its weight, in order of t.
"""

import numpy as np

from eesp._core.jit import Floats, inner, kernel
from eesp._core.least_squares import add_row, add_unit, solve

# Lines through two units are turned by this angle about the midpoint of the two. At a minimiser no
# unit with a residual lies on the separating line, so the turn settles every tie correctly:
# duplicates stay together, and collinear units go with the nearer of the two.
_TWIST = 1e-13


@inner
def copy_factor(source: Floats, target: Floats) -> None:
    for j in range(3):
        for later in range(j, 3):
            target[j, later] = source[j, later]


@inner
def _merge(first: Floats, second: Floats, merged: Floats, row: Floats) -> float:
    row[0], row[1], row[2] = 1.0, second[0, 1], second[0, 2]
    add_row(first, merged, row, second[0, 0], 2, 3)
    row[0], row[1], row[2] = 0.0, 1.0, second[1, 2]
    add_row(merged, merged, row, second[1, 1], 2, 3)
    return merged[2, 2] + second[2, 2]


@kernel
def enumerate_pairs(units: Floats, settled: Floats, best: float, theta: Floats) -> float:
    """Try every separating line and split of ``units`` on top of two ``settled`` factors.

    Returns the least criterion, and writes its lines to ``theta`` if it is below ``best``.
    Takes O(n³) time.
    """
    n = len(units)
    t, y, above = np.empty(n), np.empty(n), np.empty(n, np.int64)
    for i in range(n):
        t[i], y[i] = units[i, 1] / units[i, 0], units[i, 2] / units[i, 0]
    right, left, merged = np.zeros((n + 1, 2, 3, 3)), np.zeros((2, 3, 3)), np.zeros((2, 3, 3))
    row = np.empty(3)
    for p in range(n):
        for q in range(p, n):  # q = p gives the line that has every unit on one side
            run, rise = t[q] - t[p], y[q] - y[p]
            for twist in (-_TWIST, _TWIST):
                for i in range(n - 1, -1, -1):
                    across = run * (y[i] - y[p]) - rise * (t[i] - t[p])
                    along = run * (t[i] - t[p] - run / 2) + rise * (y[i] - y[p] - rise / 2)
                    above[i] = across + twist * along > 0.0
                    for side in range(2):
                        copy_factor(right[i + 1, side], right[i, side])
                    add_unit(right[i, above[i]], units, i, row)
                # Swapping the groups matters only if some units are settled.
                for swap in range(2 if settled[0, 0, 0] + settled[1, 0, 0] > 0.0 else 1):
                    for k in range(2):
                        copy_factor(settled[k], left[k])
                    for split in range(n):
                        value = 0.0
                        for k in range(2):
                            value += _merge(left[k], right[split, k ^ swap], merged[k], row)
                        if value < best:
                            best = value
                            for k in range(2):
                                solve(merged[k], theta[k])
                        add_unit(left[1 ^ above[split] ^ swap], units, split, row)
    return best
