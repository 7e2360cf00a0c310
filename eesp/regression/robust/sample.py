"""The rows as the mixture sees them: in strata, which are parts of the covariates with gaps
between."""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from eesp._core.jit import Floats, Ints
from eesp.regression.robust.mixture import Rows
from eesp.regression.trimming import SMALLEST_SCALE

_ROWS_PER_CELL, _MOST_CELLS = 20, 5
_REACH = 8.0  # in robust scales; a covariate further out is simply far


class Sample(NamedTuple):
    rows: Rows
    strata: Ints | None  # None if there is only one; else 0 is the largest
    flattened: bool = False  # by a fan, so that the design no longer shows where a row lies


class Map(NamedTuple):
    """A row's stratum is that of the nearest centre."""

    centres: Floats
    strata: Ints

    def locate(self, data: Floats) -> Ints | None:
        return self.strata[_cells(_places(data), self.centres)] if self.strata.any() else None


ONE_STRATUM = Map(np.empty((0, 0)), np.zeros(1, np.int64))


def _places(data: Floats) -> Floats:
    return data[:-1].T.clip(-_REACH, _REACH)


def _cells(places: Floats, centres: Floats) -> Ints:
    return cdist(centres, places, "sqeuclidean").argmin(axis=0)


def find_strata(data: Floats) -> Map:
    """A few k-means cells, started far apart, and joined wherever the rows run on between them."""
    places = _places(data)
    centres = places.mean(axis=0, keepdims=True)
    while len(centres) < min(_MOST_CELLS, len(places) // _ROWS_PER_CELL):
        reach = cdist(centres, places, "sqeuclidean").min(axis=0)
        # The sixth farthest, so that a lone stray does not use up a cell.
        centres = np.vstack([centres, places[reach.argpartition(-6)[-6]]])
    for _ in range(4):
        members = _cells(places, centres) == np.arange(len(centres))[:, None]
        members = members[members.any(axis=1)]
        centres = members @ places / members.sum(axis=1, keepdims=True)
    strata, heights = np.arange(len(centres)), centres @ places.T
    for one, other in itertools.combinations(range(len(centres)), 2):
        step, between = centres[other] - centres[one], members[one] | members[other]
        along = ((heights[other] - heights[one])[between] - step @ centres[one]) / (
            step @ step + 1e-12
        )
        near, middle, far = np.bincount(
            np.digitize(along, (-0.17, 0.17, 0.33, 0.67, 0.83, 1.17)), minlength=7
        )[1::2]
        if middle >= 0.3 * min(near, far):
            strata[strata == strata[other]] = strata[one]
    sizes = np.bincount(strata, members.sum(axis=1))
    return Map(centres, (-sizes).argsort(kind="stable").argsort()[strata])


def rounding_scale(y: Floats) -> float:
    """The scale at which a density's peak matches the response's own grid, if it has one."""
    steps = np.diff(np.sort(y))
    steps = steps[steps > SMALLEST_SCALE]
    return max(0.4 * steps.min(), SMALLEST_SCALE) if 1 < len(steps) < len(y) - 1 else SMALLEST_SCALE


def stratified(data: Floats, masses: Floats, layout: Map, floor: float, spread: float) -> Sample:
    if (strata := layout.locate(data)) is None:
        return Sample(Rows(data, masses, np.array([0, len(masses)]), floor, spread), None)
    order = strata.astype(np.int8).argsort(kind="stable")
    starts = np.append(0, np.bincount(strata, minlength=layout.strata.max() + 1).cumsum())
    return Sample(
        Rows(data.take(order, axis=1), masses[order], starts, floor, spread), strata[order]
    )
