"""The exact minimiser for two groups and one covariate.

Two lines cross once, so a minimiser is fixed by a split of the covariate and a separating line.
Lines are the directions in a cube's three faces, so vertical ones need no special case. The search
branches on boxes of splits and lines. A unit whose group is the same all over a box, beyond
rounding, is settled; the last few, which halving does not part, are branched on one by one.

Orujov, Proposition 3.4, with branch and bound in place of its enumeration.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from eesp._core.branch_and_bound import LEAST_NORM
from eesp._core.jit import Floats, Ints, inlined, inner
from eesp._core.least_squares import add_unit, at_least, rounding_error, solve
from eesp._core.search import ROUNDOFF, SEARCH_TOLERANCE
from eesp.regression.alternation import converge
from eesp.regression.exact.incumbent import Incumbent
from eesp.regression.groups import fit_partition, nearest

_NARROWEST = 2.0**-48
_WORK_PER_CALL = 5_000_000
_FACE, _FIRST_SPLIT, _LAST_SPLIT, _UNDECIDED, _STALLED, _FORCED = range(6)  # columns of ranges
# A unit is (1, t, y) times the root of its weight, and then:
_BLUR, _RANK, _INDEX, _GROUP = range(3, 7)
_SPLIT, _UNIT = 2, 3  # what is branched on, besides the two coordinates of a line
_PAUSED, _IMPROVED, _LEAF = range(3)


class Boxes(NamedTuple):
    """A stack of boxes, each with what was known of its parent."""

    ranges: Ints
    centres: Floats
    radii: Floats
    factors: Floats
    bounds: Floats


def make_boxes(count: int) -> Boxes:
    arrays = np.zeros((count, 2)), np.ones((count, 2)), np.zeros((count, 2, 3, 3)), np.zeros(count)
    return Boxes(np.full((count, 6), -1), *arrays)


@inner
def _settle_units(units: Floats, boxes: Boxes, top: int, row: Floats) -> tuple[int, int]:
    """Accumulate the units whose group is the same all over a box; move the others to the front.

    Returns how many those are, and the axis that leaves most undecided.
    """
    face, first_split, last_split, count, _, forced = boxes.ranges[top]
    first, second = (face + 1) % 3, (face + 2) % 3
    u, v = boxes.centres[top]
    u_radius, v_radius = boxes.radii[top]
    undecided = by_split = by_line = 0
    by_u = by_v = 0.0
    for i in range(count):
        side = units[i, face] + u * units[i, first] + v * units[i, second]
        u_reach, v_reach = u_radius * abs(units[i, first]), v_radius * abs(units[i, second])
        on_line = abs(side) <= u_reach + v_reach + units[i, _BLUR]
        on_split = first_split <= units[i, _RANK] < last_split
        is_forced = forced >= 0 and i == count - 1
        if (on_line or on_split) and not is_forced:
            by_split += on_split
            by_line += on_line
            by_u += u_reach * on_line
            by_v += v_reach * on_line
            for j in range(_GROUP + 1):
                units[i, j], units[undecided, j] = units[undecided, j], units[i, j]
            undecided += 1
        else:
            group = forced if is_forced else int((side > 0.0) != (units[i, _RANK] < first_split))
            units[i, _GROUP] = group
            add_unit(boxes.factors[top, group], units, i, row, 0.0)
    return undecided, _SPLIT if by_split > by_line else int(by_v > by_u)


@inlined
def _square_and_leverage(
    units: Floats, i: int, factor: Floats, line: Floats
) -> tuple[float, float]:
    residual = units[i, 2] - line[0] * units[i, 0] - line[1] * units[i, 1]
    centred = units[i, 1] - factor[0, 1] * units[i, 0]
    return residual * residual, units[i, 0] ** 2 / factor[0, 0] + centred**2 / factor[1, 1]


@inner
def _bracket(
    undecided: Floats, factors: Floats, norms: Floats, n: int, lines: Floats
) -> tuple[float, float]:
    """A lower bound on the criterion in a box, beyond rounding, and what ``lines`` attain.

    If each of U undecided units may move a line against a 1/U share of the settled units'
    resistance, it costs at least r² / (1 + U h) to join that group, where h is its leverage.
    """
    solve(factors[0], lines[0])
    solve(factors[1], lines[1])
    count = len(undecided)
    lower = upper = factors[0, 2, 2] + factors[1, 2, 2]
    for i in range(count):
        square, leverage = _square_and_leverage(undecided, i, factors[0], lines[0])
        other, other_leverage = _square_and_leverage(undecided, i, factors[1], lines[1])
        upper += min(square, other)
        lower += min(square / (1 + count * leverage), other / (1 + count * other_leverage))
    one, two = rounding_error(factors[0], norms, n, 2), rounding_error(factors[1], norms, n, 2)
    apart = at_least(factors[0, 2, 2], one) + at_least(factors[1, 2, 2], two)
    return max(at_least(lower, one + two), apart), upper


@inner
def _halve(boxes: Boxes, top: int, axis: int) -> None:
    ranges, centres, radii, factors, bounds = boxes
    for j in range(_FORCED):
        ranges[top + 1, j] = ranges[top, j]
    ranges[top, _FORCED], ranges[top + 1, _FORCED] = (0, 1) if axis == _UNIT else (-1, -1)
    if axis == _SPLIT:
        ranges[top, _LAST_SPLIT] = (ranges[top, _FIRST_SPLIT] + ranges[top, _LAST_SPLIT]) // 2
        ranges[top + 1, _FIRST_SPLIT] = ranges[top, _LAST_SPLIT] + 1
    for j in range(2):
        step = radii[top, j] / 2 if j == axis else 0.0
        centres[top, j], centres[top + 1, j] = centres[top, j] - step, centres[top, j] + step
        radii[top, j] = radii[top + 1, j] = radii[top, j] - step
        for cell in range(9):
            factors[top + 1, j, cell // 3, cell % 3] = factors[top, j, cell // 3, cell % 3]
    bounds[top + 1] = bounds[top]


@inner
def _advance(
    units: Floats,
    norms: Floats,
    boxes: Boxes,
    top: int,
    cutoff: float,
    record: float,
    lines: Floats,
    row: Floats,
) -> tuple[int, int, float]:
    """Work for a while; or until ``lines`` beat the ``record``, or every unit has a group."""
    ranges, work = boxes.ranges, 0
    while 0 <= top < len(ranges) - 1 and work < _WORK_PER_CALL:
        work += ranges[top, _UNDECIDED] + 10
        count, axis = _settle_units(units, boxes, top, row)
        lower, upper = _bracket(units[:count], boxes.factors[top], norms, len(units), lines)
        lower = max(lower, boxes.bounds[top])
        if lower >= cutoff:
            top -= 1
        elif count == 0:
            return top - 1, _LEAF, record
        else:
            is_stalled = count == ranges[top, _UNDECIDED] or ranges[top, _FORCED] >= 0
            stalled = ranges[top, _STALLED] + 1 if is_stalled else 0
            is_spent = axis < _SPLIT and boxes.radii[top, axis] <= _NARROWEST
            ranges[top, _UNDECIDED], ranges[top, _STALLED], boxes.bounds[top] = (
                count,
                stalled,
                lower,
            )
            _halve(boxes, top, _UNIT if count <= 2 + stalled or is_spent else axis)
            top += 1
        if upper < record:
            return top, _IMPROVED, upper
    return top, _PAUSED, record


def _units(incumbent: Incumbent, roots: Floats) -> tuple[Floats, Floats, Ints, float]:
    """Units for the distinct rows, their columns' norms, each row's unit, and the unit of RSS.

    Their trend is taken out and their columns are of one size, so that the boxes are not slivers.
    """
    *_, x, y = incumbent.source.columns
    points, first, inverse = np.unique(x + 1j * y, return_index=True, return_inverse=True)
    weights = np.zeros(len(first))
    np.hypot.at(weights, inverse, roots)
    data = incumbent.data.take(first, axis=1) * weights
    line = fit_partition(data, np.zeros(len(first), np.int64), 1).theta[0]
    magnitudes = np.abs(data)
    magnitudes[2] += np.abs(line) @ magnitudes[:2]
    data[2] -= line @ data[:2]
    sizes = np.maximum(np.sqrt((data**2).mean(axis=1, keepdims=True)), 1e-20)
    data, magnitudes = data / sizes, magnitudes / sizes
    ranks = np.cumsum(np.append(False, points.real[1:] > points.real[:-1]))
    blur = 16 * ROUNDOFF * magnitudes.sum(axis=0) + 1e-250
    units = np.column_stack([*data, blur, ranks, np.arange(len(first)), 0 * ranks])
    # Removing the trend rounds each magnitude once, where a sum rounds some root-n times.
    norms = 2 * (data**2 + magnitudes**2 / (1 + len(first) / 16)).sum(axis=1) + LEAST_NORM
    return units, norms, inverse, float(sizes[2, 0] ** 2)


def search(incumbent: Incumbent, roots: Floats) -> Iterator[None]:
    """Pauses after each slice of work, and ends when the incumbent is certified."""
    units, norms, inverse, unit = _units(incumbent, roots)
    data, boxes, top = units[:, :3].T.copy(), make_boxes(256), 2
    boxes.ranges[:3, :_FORCED] = [
        [face, 0, int(units[-1, _RANK]), len(units), 0] for face in range(3)
    ]
    lines, row, labels = np.empty((2, 2)), np.empty(3), np.empty(len(units), np.int64)
    record = math.inf
    while top >= 0:
        cutoff = incumbent.value * (1 - SEARCH_TOLERANCE) / unit
        top, outcome, record = _advance(
            units, norms, boxes, top, cutoff, min(record, cutoff), lines, row
        )
        if outcome == _IMPROVED:
            theta, value = converge(data, lines, len(units))
            record = min(record, value)
            incumbent.offer(nearest(data, theta)[0][inverse])
        elif outcome == _LEAF:
            labels[units[:, _INDEX].astype(np.int64)] = units[:, _GROUP]
            incumbent.offer(labels[inverse])
        if top + 1 == len(boxes.bounds):
            boxes = Boxes(*map(np.concatenate, zip(boxes, make_boxes(top), strict=True)))  # type: ignore[arg-type]
        ceiling = incumbent.value * (1 - SEARCH_TOLERANCE)
        incumbent.raise_bound(min(unit * boxes.bounds[: top + 1].min(initial=math.inf), ceiling))
        yield
