"""The exact minimiser for two groups and one covariate.

A unit is nearer to one of two lines or to the other according to its side of their midline, and the
two change places where they cross. So a minimiser is fixed by a separating line and by a *split*
of the covariate's sorted values, at which the line's sides exchange their groups.

A separating line is a + b x + c y = 0. Divided by its largest coefficient, it is a point (u, v) on
one of three faces of a cube, so a vertical line needs no special case. A *box* is a rectangle of
one face together with a range of splits. A unit whose group is the same all over a box, beyond
rounding, is *settled*, and the others are *undecided*. The settled units' least squares give a
lower bound. A box that this does not rule out is halved, depth first. The last few undecided
units, which halving does not part, are branched on one by one.

Orujov, Proposition 3.4, with branch and bound in place of its enumeration.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from eesp._core.branch_and_bound import LEAST_NORM
from eesp._core.jit import Floats, Ints, inlined, kernel
from eesp._core.least_squares import add_unit, at_least, rounding_error, solve
from eesp._core.search import ROUNDOFF, SEARCH_TOLERANCE
from eesp.regression.alternation import converge
from eesp.regression.exact.best_partition import BestPartition
from eesp.regression.groups import fit_pooled, nearest

_NARROWEST = 2.0**-48  # a box's least radius
_WORK_PER_CALL = 5_000_000  # counted in visits to a unit
_WORK_PER_BOX = 10
_FIRST_STACK_SIZE = 256
_N_FACES = 3
_SMALLEST_COLUMN = 1e-20
_LEAST_BLUR = 1e-250

# The columns of the array of units. The first three are (1, x, y) times the root of the weight.
_ONE = 0
_X = 1
_Y = 2
_BLUR = 3  # how far rounding may have moved the unit across a line
_RANK = 4  # of its x among the distinct values
_INDEX = 5  # its place before the search shuffled the units
_GROUP = 6  # once it is settled

# The columns of ``Boxes.ranges``.
_FACE = 0  # which coefficient of the separating line is 1
_FIRST_SPLIT = 1  # the split s puts the ranks below s on one side
_LAST_SPLIT = 2
_UNDECIDED = 3  # how many units the parent left undecided; they are at the front of the array
_STALLED = 4  # how many branchings in a row have settled no unit by their geometry
_FORCED = 5  # the group that the last undecided unit is put in, or _NOT_FORCED
_NOT_FORCED = -1

# What a box is branched on. The first two also index its centre and its radii.
_U = 0
_V = 1
_SPLIT = 2
_UNIT = 3

# Why `_advance` returned.
_PAUSED = 0
_IMPROVED = 1
_LEAF = 2


class Boxes(NamedTuple):
    """A stack of boxes, each with what was known of its parent. The first axis is the box."""

    ranges: Ints  # the six columns that are named above
    centres: Floats  # (u, v)
    radii: Floats  # half the rectangle's sides
    factors: Floats  # for each group, the 3 by 3 triangular factor of its settled units
    bounds: Floats  # no partition in the box has a lower criterion


def make_boxes(count: int) -> Boxes:
    """A stack with room for ``count`` boxes, each the size of a face and with nothing settled."""
    return Boxes(
        ranges=np.full((count, _FORCED + 1), _NOT_FORCED),
        centres=np.zeros((count, 2)),
        radii=np.ones((count, 2)),
        factors=np.zeros((count, 2, 3, 3)),
        bounds=np.zeros(count),
    )


def _with_more_room(boxes: Boxes, count: int) -> Boxes:
    return Boxes._make(np.concatenate(pair) for pair in zip(boxes, make_boxes(count), strict=True))


@kernel
def _settle_units(units: Floats, boxes: Boxes, top: int, row: Floats) -> tuple[int, int]:
    """Add the units that the top box settles to its factors, and move the others to the front.

    Returns how many are still undecided, and the axis whose width does most to keep them so.
    """
    face = boxes.ranges[top, _FACE]
    first_split = boxes.ranges[top, _FIRST_SPLIT]
    last_split = boxes.ranges[top, _LAST_SPLIT]
    count = boxes.ranges[top, _UNDECIDED]
    forced = boxes.ranges[top, _FORCED]
    u_column = (face + 1) % _N_FACES
    v_column = (face + 2) % _N_FACES
    u, v = boxes.centres[top]
    u_radius, v_radius = boxes.radii[top]
    undecided = 0
    n_on_split = 0
    n_on_line = 0
    total_u_reach = 0.0
    total_v_reach = 0.0
    for i in range(count):
        # a + b x + c y at the box's centre, and how much it can change within the box.
        side = units[i, face] + u * units[i, u_column] + v * units[i, v_column]
        u_reach = u_radius * abs(units[i, u_column])
        v_reach = v_radius * abs(units[i, v_column])
        on_line = abs(side) <= u_reach + v_reach + units[i, _BLUR]
        on_split = first_split <= units[i, _RANK] < last_split
        is_forced = forced != _NOT_FORCED and i == count - 1
        if (on_line or on_split) and not is_forced:
            if on_split:
                n_on_split += 1
            if on_line:
                n_on_line += 1
                total_u_reach += u_reach
                total_v_reach += v_reach
            for j in range(_GROUP + 1):
                units[i, j], units[undecided, j] = units[undecided, j], units[i, j]
            undecided += 1
        else:
            is_above = side > 0.0
            is_before_split = units[i, _RANK] < first_split
            group = forced if is_forced else int(is_above != is_before_split)
            units[i, _GROUP] = group
            add_unit(boxes.factors[top, group], units, i, row, 0.0)
    if n_on_split > n_on_line:
        return undecided, _SPLIT
    return undecided, _V if total_v_reach > total_u_reach else _U


@inlined
def _square_and_leverage(
    units: Floats, i: int, factor: Floats, line: Floats
) -> tuple[float, float]:
    """Unit i's squared residual from a group's line, and its leverage against that group."""
    intercept = line[_ONE]
    slope = line[_X]
    residual = units[i, _Y] - intercept * units[i, _ONE] - slope * units[i, _X]
    centred = units[i, _X] - factor[_ONE, _X] * units[i, _ONE]
    leverage = units[i, _ONE] ** 2 / factor[_ONE, _ONE] + centred**2 / factor[_X, _X]
    return residual * residual, leverage


@kernel
def _bracket(
    undecided: Floats, factors: Floats, norms: Floats, n: int, lines: Floats
) -> tuple[float, float]:
    """A lower bound on the criterion in a box, beyond rounding, and a value that is attained.

    ``lines`` is filled with the settled units' two fits, which attain that value. For the bound,
    divide the settled units' sum of squares equally among the U undecided units, and let each of
    those move a line by itself. It then costs at least r² / (1 + U h) to join a group, where r is
    the unit's residual and h its leverage. ``norms`` and ``n`` are for `rounding_error`.
    """
    solve(factors[0], lines[0])
    solve(factors[1], lines[1])
    count = len(undecided)
    rss = factors[0, _Y, _Y]
    other_rss = factors[1, _Y, _Y]
    lower = rss + other_rss
    upper = lower
    for i in range(count):
        square, leverage = _square_and_leverage(undecided, i, factors[0], lines[0])
        other, other_leverage = _square_and_leverage(undecided, i, factors[1], lines[1])
        upper += min(square, other)
        lower += min(square / (1 + count * leverage), other / (1 + count * other_leverage))
    error = rounding_error(factors[0], norms, n, 2)
    other_error = rounding_error(factors[1], norms, n, 2)
    # If one group is ill-conditioned, the other's settled units still give a bound.
    settled_alone = at_least(rss, error) + at_least(other_rss, other_error)
    return max(at_least(lower, error + other_error), settled_alone), upper


@kernel
def _halve(boxes: Boxes, top: int, axis: int) -> None:
    """Replace the top box by its two halves along ``axis``, at ``top`` and ``top + 1``."""
    ranges = boxes.ranges
    for j in range(_FORCED):
        ranges[top + 1, j] = ranges[top, j]
    ranges[top, _FORCED] = 0 if axis == _UNIT else _NOT_FORCED
    ranges[top + 1, _FORCED] = 1 if axis == _UNIT else _NOT_FORCED
    if axis == _SPLIT:
        ranges[top, _LAST_SPLIT] = (ranges[top, _FIRST_SPLIT] + ranges[top, _LAST_SPLIT]) // 2
        ranges[top + 1, _FIRST_SPLIT] = ranges[top, _LAST_SPLIT] + 1
    for j in range(2):
        centre = boxes.centres[top, j]
        radius = boxes.radii[top, j]
        step = radius / 2 if j == axis else 0.0
        boxes.centres[top, j] = centre - step
        boxes.centres[top + 1, j] = centre + step
        boxes.radii[top, j] = radius - step
        boxes.radii[top + 1, j] = radius - step
    for group in range(2):
        for i in range(3):
            for j in range(3):
                boxes.factors[top + 1, group, i, j] = boxes.factors[top, group, i, j]
    boxes.bounds[top + 1] = boxes.bounds[top]


@kernel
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
    """Search depth first, dropping each box whose bound reaches ``cutoff``.

    Returns the new top of the stack, the reason for returning, and the record. The reason is
    ``_IMPROVED`` if ``lines`` have a criterion below ``record``, and ``_LEAF`` if a box has settled
    every unit. It is ``_PAUSED`` after a slice of work, or if the stack is empty or full.
    """
    ranges = boxes.ranges
    work = 0
    while 0 <= top < len(ranges) - 1 and work < _WORK_PER_CALL:
        work += ranges[top, _UNDECIDED] + _WORK_PER_BOX
        count, axis = _settle_units(units, boxes, top, row)
        lower, upper = _bracket(units[:count], boxes.factors[top], norms, len(units), lines)
        lower = max(lower, boxes.bounds[top])
        if lower >= cutoff:
            top -= 1
        elif count == 0:
            return top - 1, _LEAF, record
        else:
            is_stalled = count == ranges[top, _UNDECIDED] or ranges[top, _FORCED] != _NOT_FORCED
            stalled = ranges[top, _STALLED] + 1 if is_stalled else 0
            is_too_narrow = axis < _SPLIT and boxes.radii[top, axis] <= _NARROWEST
            ranges[top, _UNDECIDED] = count
            ranges[top, _STALLED] = stalled
            boxes.bounds[top] = lower
            # A line can pass through any two units, and through more if they are collinear.
            if count <= 2 + stalled or is_too_narrow:
                axis = _UNIT
            _halve(boxes, top, axis)
            top += 1
        if upper < record:
            return top, _IMPROVED, upper
    return top, _PAUSED, record


class _Points(NamedTuple):
    """The distinct rows, as the search takes them."""

    units: Floats  # in order of x, with the seven columns that are named above
    norms: Floats  # at least the sums of squares of the first three columns
    unit_of_row: Ints
    rss_scale: float  # turns a sum of squares of the units into one of the data


def _distinct_points(best: BestPartition, roots: Floats) -> _Points:
    """Merge equal rows, take out their trend, and give the columns one size.

    Otherwise the good separating lines would all lie in a thin sliver of one face.
    """
    *_, x, y = best.source.columns
    # Complex numbers sort by x and then by y.
    points, first, unit_of_row = np.unique(x + 1j * y, return_index=True, return_inverse=True)
    n = len(points)
    merged_roots = np.zeros(n)
    np.hypot.at(merged_roots, unit_of_row, roots)  # the weights of equal rows add
    data = best.data.take(first, axis=1) * merged_roots
    trend = fit_pooled(data)
    magnitudes = np.abs(data)  # of the terms behind each cell, which set its rounding error
    magnitudes[_Y] += np.abs(trend) @ magnitudes[:_Y]
    data[_Y] -= trend @ data[:_Y]
    sizes = np.maximum(np.sqrt((data**2).mean(axis=1)), _SMALLEST_COLUMN)
    data = data / sizes[:, None]
    magnitudes = magnitudes / sizes[:, None]
    ranks = np.cumsum(np.append(False, points.real[1:] > points.real[:-1]))
    blur = 16 * ROUNDOFF * magnitudes.sum(axis=0) + _LEAST_BLUR
    units = np.column_stack([*data, blur, ranks, np.arange(n), np.zeros(n)])
    # Removing the trend rounds each magnitude once, where a sum rounds some root-n times.
    norms = 2 * (data**2 + magnitudes**2 / (1 + n / 16)).sum(axis=1) + LEAST_NORM
    return _Points(units, norms, unit_of_row, float(sizes[_Y] ** 2))


def _first_boxes(units: Floats) -> Boxes:
    """A stack that begins with the three faces, each with every split and every unit undecided."""
    boxes = make_boxes(_FIRST_STACK_SIZE)
    faces = boxes.ranges[:_N_FACES]
    faces[:, _FACE] = np.arange(_N_FACES)
    faces[:, _FIRST_SPLIT] = 0
    faces[:, _LAST_SPLIT] = int(units[-1, _RANK])
    faces[:, _UNDECIDED] = len(units)
    faces[:, _STALLED] = 0
    return boxes


def search(best: BestPartition, roots: Floats) -> Iterator[None]:
    """Improve ``best`` and raise its bound until it is certified, pausing after each slice."""
    points = _distinct_points(best, roots)
    units = points.units
    data = units[:, : _Y + 1].T.copy()
    boxes = _first_boxes(units)
    top = _N_FACES - 1
    lines = np.empty((2, 2))
    row = np.empty(3)
    record = math.inf  # the least criterion that any two lines have attained
    while top >= 0:
        cutoff = best.value * (1 - SEARCH_TOLERANCE) / points.rss_scale
        top, reason, record = _advance(
            units, points.norms, boxes, top, cutoff, min(record, cutoff), lines, row
        )
        if reason == _IMPROVED:
            theta, value = converge(data, lines, len(units))
            record = min(record, value)
            labels, _ = nearest(data, theta)
            best.offer(labels[points.unit_of_row])
        elif reason == _LEAF:
            labels = np.empty(len(units), np.int64)
            labels[units[:, _INDEX].astype(np.int64)] = units[:, _GROUP]
            best.offer(labels[points.unit_of_row])
        if top + 1 == len(boxes.bounds):
            boxes = _with_more_room(boxes, top)
        bound_if_open = points.rss_scale * boxes.bounds[: top + 1].min(initial=math.inf)
        bound_if_dropped = best.value * (1 - SEARCH_TOLERANCE)
        best.raise_bound(min(bound_if_open, bound_if_dropped))
        yield
