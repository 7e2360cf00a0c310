"""The exact minimiser for two groups and one covariate.

By Proposition 3.4 a minimiser is fixed by a split of the covariate and a separating line. Lines are
the directions in a cube's three faces, so vertical ones need no special case. The search branches
on boxes of splits and lines, and hands the last few undecided units to the enumeration.

Orujov, Proposition 3.4.
"""

from typing import NamedTuple

import numpy as np

from eesp._core.jit import Floats, Ints, inlined, inner, kernel
from eesp._core.least_squares import add_unit, has_full_rank, solve
from eesp._core.search import ABSOLUTE_TOLERANCE, RELATIVE_TOLERANCE, Deadline, Solution
from eesp.regression.alternation import converge
from eesp.regression.exact.line_pairs import copy_factor, enumerate_pairs
from eesp.regression.groups import criterion, fit_groups, fit_partition, nearest

_MAX_BOXES = 256  # the stack is no deeper than the bits of two floats and an index
_NARROWEST = 2.0**-48
_WORK_PER_CALL = 5_000_000
_MOST_ENUMERATED = 150
# Columns of Boxes.ranges.
_FACE, _FIRST_SPLIT, _LAST_SPLIT, _UNDECIDED, _STALLED = range(5)
_RANK = 3  # column of units: how many distinct covariate values are smaller


class Boxes(NamedTuple):
    """A stack of boxes, each with what was known of its parent."""

    ranges: Ints
    centres: Floats
    radii: Floats
    factors: Floats
    bounds: Floats


@inner
def _settle_units(units: Floats, boxes: Boxes, top: int, row: Floats) -> tuple[int, int]:
    """Accumulate the units whose group is the same all over a box; move the others to the front.

    Returns how many those are, and the axis that leaves most undecided (2 for the split).
    """
    face, first_split, last_split, count, _ = boxes.ranges[top]
    first, second = (face + 1) % 3, (face + 2) % 3
    u, v = boxes.centres[top]
    u_radius, v_radius = boxes.radii[top]
    undecided = by_split = by_line = 0
    by_u = by_v = 0.0
    for i in range(count):
        side = units[i, face] + u * units[i, first] + v * units[i, second]
        u_reach, v_reach = u_radius * abs(units[i, first]), v_radius * abs(units[i, second])
        on_line = abs(side) < u_reach + v_reach
        on_split = first_split <= units[i, _RANK] < last_split
        if on_line or on_split:
            by_split += on_split
            by_line += on_line
            by_u += u_reach * on_line
            by_v += v_reach * on_line
            for j in range(4):
                units[i, j], units[undecided, j] = units[undecided, j], units[i, j]
            undecided += 1
        else:
            group = int((side > 0.0) != (units[i, _RANK] < first_split))
            add_unit(boxes.factors[top, group], units, i, row)
    return undecided, 2 if by_split > by_line else int(by_v > by_u)


@inlined
def _square_and_leverage(
    units: Floats, i: int, factor: Floats, line: Floats
) -> tuple[float, float]:
    residual = units[i, 2] - line[0] * units[i, 0] - line[1] * units[i, 1]
    centred = units[i, 1] - factor[0, 1] * units[i, 0]
    return residual * residual, units[i, 0] ** 2 / factor[0, 0] + centred**2 / factor[1, 1]


@inner
def _bracket(undecided: Floats, factors: Floats, lines: Floats) -> tuple[float, float]:
    """Lower and upper bounds on the criterion in a box; ``lines`` attains the upper one.

    If each of U undecided units may move a line against a 1/U share of the settled units'
    resistance, it costs at least r² / (1 + U h) to join that group, where h is its leverage.
    """
    settled = factors[0, 2, 2] + factors[1, 2, 2]
    solve(factors[0], lines[0])
    solve(factors[1], lines[1])
    count = len(undecided)
    lower = upper = 0.0
    for i in range(count):
        square, leverage = _square_and_leverage(undecided, i, factors[0], lines[0])
        other, other_leverage = _square_and_leverage(undecided, i, factors[1], lines[1])
        upper += min(square, other)
        lower += min(square / (1 + count * leverage), other / (1 + count * other_leverage))
    pinned = has_full_rank(factors[0]) and has_full_rank(factors[1])
    return settled + (lower if pinned else 0.0), settled + upper


@inner
def _halve(boxes: Boxes, top: int, axis: int) -> None:
    ranges, centres, radii, factors, bounds = boxes
    for j in range(5):
        ranges[top + 1, j] = ranges[top, j]
    if axis == 2:
        ranges[top, _LAST_SPLIT] = (ranges[top, _FIRST_SPLIT] + ranges[top, _LAST_SPLIT]) // 2
        ranges[top + 1, _FIRST_SPLIT] = ranges[top, _LAST_SPLIT] + 1
    for j in range(2):
        step = radii[top, j] / 2 if j == axis else 0.0
        centres[top, j], centres[top + 1, j] = centres[top, j] - step, centres[top, j] + step
        radius = radii[top, j] - step
        radii[top, j] = radii[top + 1, j] = radius if radius > _NARROWEST else 0.0
        copy_factor(factors[top, j], factors[top + 1, j])
    bounds[top + 1] = bounds[top]


@inner
def _sort_by_rank(units: Floats) -> None:
    for i in range(1, len(units)):
        while i > 0 and units[i - 1, _RANK] > units[i, _RANK]:
            for j in range(4):
                units[i, j], units[i - 1, j] = units[i - 1, j], units[i, j]
            i -= 1


@kernel
def _search(
    units: Floats, boxes: Boxes, top: int, best: float, slack: float, theta: Floats
) -> tuple[int, float]:
    """Work through the stack for a while; return its new top (-1 when empty) and the best value."""
    row, lines = np.empty(3), np.empty((2, 2))
    ranges, factors = boxes.ranges, boxes.factors
    work = 0
    while top >= 0 and work < _WORK_PER_CALL:
        work += ranges[top, _UNDECIDED] + 10
        count, axis = _settle_units(units, boxes, top, row)
        lower, upper = _bracket(units[:count], factors[top], lines)
        if upper < best:
            best = upper
            theta[0, 0], theta[0, 1] = lines[0]
            theta[1, 0], theta[1, 1] = lines[1]
        stalled = ranges[top, _STALLED] + 1 if count == ranges[top, _UNDECIDED] else 0
        if lower >= best * (1.0 - RELATIVE_TOLERANCE) - slack:
            top -= 1
        elif count <= _MOST_ENUMERATED and count**3 <= 2.0 ** (stalled + 3):
            # Halving does not part units that nearly coincide, so it is given up in time.
            _sort_by_rank(units[:count])
            best = enumerate_pairs(units[:count], factors[top], best, theta)
            work += 10 * count**3
            top -= 1
        else:
            ranges[top, _UNDECIDED], ranges[top, _STALLED] = count, stalled
            boxes.bounds[top] = max(lower, boxes.bounds[top])
            _halve(boxes, top, axis)
            top += 1
    return top, best


def _conditioned(data: Floats) -> tuple[Floats, float]:
    """An equivalent problem whose columns are orthogonal and of one size, and its unit of RSS."""
    whole = np.zeros(data.shape[1], dtype=np.int64)
    mean = fit_partition(data[:2], whole, 1).theta[0, 0]
    centred = np.array([data[0], data[1] - mean * data[0], data[2]])
    line, total = fit_groups(centred, whole, np.zeros((1, 2)))
    centred[2] -= line[0] @ centred[:2]
    sizes = np.sqrt((centred**2).mean(axis=1))
    sizes[sizes == 0] = 1.0
    return centred / sizes[:, None], total / len(whole)


def distinct_units(data: Floats) -> Floats:
    """Rows (1, t, y, rank of t) in order of t; duplicates are merged, as a minimiser allows."""
    points = data[1] / data[0] + 1j * (data[2] / data[0])
    points, inverse = np.unique(points, return_inverse=True)
    roots = np.sqrt(np.bincount(inverse, data[0] ** 2))
    ranks = np.cumsum(np.diff(points.real, prepend=points.real[0]) > 0)
    return np.column_stack([roots, roots * points.real, roots * points.imag, ranks])


def solve_two_lines(data: Floats, start: Ints, deadline: Deadline) -> Solution:
    """The least criterion over two groups. ``start`` is any partition; a good one saves time."""
    scaled, unit = _conditioned(data)
    units, n = distinct_units(scaled), data.shape[1]
    theta, best = converge(scaled, fit_partition(scaled, start, 2).theta, n)
    boxes = Boxes(
        np.zeros((_MAX_BOXES, 5), dtype=np.int64),
        np.zeros((_MAX_BOXES, 2)),
        np.ones((_MAX_BOXES, 2)),
        np.zeros((_MAX_BOXES, 2, 3, 3)),
        np.zeros(_MAX_BOXES),
    )
    boxes.ranges[:3] = [[face, 0, int(units[-1, _RANK]), len(units), 0] for face in range(3)]
    slack = ABSOLUTE_TOLERANCE * float((data[2] ** 2).sum()) / unit if unit else np.inf
    top = 2
    while True:
        top, _ = _search(units, boxes, top, best, slack, theta)
        theta, best = converge(scaled, theta, n)
        if top < 0 or deadline.passed:
            break
    labels = nearest(scaled, theta)[0]
    value = criterion(data, labels)
    bound = value if top < 0 else min(value, unit * boxes.bounds[: top + 1].min())
    return Solution(labels, value, bound, top < 0)
