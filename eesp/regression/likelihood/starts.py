"""Partitions from which EM starts, as labels of shape (B, n).

- *Layers* cut the residuals from the trend into bands, and so find parallel surfaces.
- *Elemental* starts choose among surfaces through a few random rows, and so find crossing ones.
- *Crossing* starts do that too, for many covariates, where no few rows are all of one group.
- *Clusters* are k-means of the covariates and the response, for groups that lie apart in both.

Layers and elemental starts leave some rows out as outliers, whom EM takes back if they fit.
"""

import numpy as np
from numpy.random import Generator

from eesp._core.jit import Floats, Ints
from eesp.regression.likelihood.em import OUTLIER
from eesp.regression.likelihood.families import FAMILIES
from eesp.regression.likelihood.parameters import Variant, neutral
from eesp.regression.likelihood.reference import TRIMMED, least_squares, solve_damped
from eesp.regression.likelihood.rows import Rows

_N_SURFACES = 150
_CAPS = (4, 20, 100)  # on a squared residual, in units of a group's least typical one
_N_LLOYD_STEPS = 6
_FARTHEST = 6.0  # typical deviations: k-means sees no row further out


def linear_response(rows: Rows, family: str) -> Floats:
    """The response on the scale of the linear predictor, less any offset."""
    zero = neutral(rows, 1, 1)
    return FAMILIES[family].first_response(rows, zero, Variant(family)).residuals[0, 0]


def _first_least(values: Floats, axis: int) -> Ints:
    """Like argmin, but values that differ only by rounding tie, and the first wins."""
    least = values.min(axis=axis, keepdims=True)
    return (values <= least + 1e-9 * np.abs(least) + 1e-18).argmax(axis=axis)


def _ranks(values: Floats) -> Ints:
    """Rounded first, so that the order of near ties does not rest on a last bit."""
    return values.round(9).argsort(kind="stable").argsort(kind="stable")


def _lloyd(points: Floats, centres: Floats) -> Ints:
    """k-means of points, shape (B, dimensions, n), from centres, shape (B, K, dimensions)."""
    for _ in range(_N_LLOYD_STEPS):
        labels = _first_least((centres**2).sum(axis=2)[..., None] - 2 * centres @ points, axis=1)
        members = (labels[:, None] == np.arange(centres.shape[1])[:, None]).astype(float)
        sizes = members.sum(axis=2, keepdims=True)
        centres = np.where(sizes > 0, members @ points.mT / np.maximum(sizes, 1), centres)
    return labels


def _unit_means(rows: Rows, values: Floats) -> Floats:
    """Each row's value, replaced by the mean of its subject's."""
    if rows.subjects is None:
        return values
    return rows.by_row(rows.by_subject(values) / rows.by_subject(np.ones(len(rows))))


def cut(rows: Rows, residuals: Floats, n_groups: int) -> Ints:
    """Two partitions by height: into layers of equal size, and by k-means."""
    heights = _unit_means(rows, residuals)
    low, high = np.quantile(heights, [0.02, 0.98])
    centres = np.linspace(low, high, n_groups)
    by_means = _lloyd(heights.clip(low, high)[None, None], centres[None, :, None])[0]
    return np.array([_ranks(heights) * n_groups // len(rows), by_means])


def _plain_residuals(rows: Rows, response: Floats) -> Floats:
    return response - least_squares(rows.design, response, np.ones(len(rows))) @ rows.design


def layers(rows: Rows, response: Floats, n_groups: int) -> Ints:
    """Layers about the least-squares surface, and about the trend with and without far rows."""
    residuals = response - rows.reference.trend @ rows.design
    found = [
        *cut(rows, _plain_residuals(rows, response), n_groups),
        *cut(rows, residuals, n_groups),
    ]
    for trimmed in (TRIMMED / 3, TRIMMED):
        is_kept = _ranks(np.abs(residuals)) < (1 - trimmed) * len(rows)
        labels = np.full(len(rows), OUTLIER)
        labels[is_kept] = _ranks(residuals[is_kept]) * n_groups // is_kept.sum()
        found.append(labels)
    return np.array(found)


def crossing(rows: Rows, response: Floats, n_groups: int) -> Ints:
    """Layers of the residual times x'v, for the two directions v in which residuals spread most.

    Surfaces that differ by v leave such residuals, however many covariates there are (Yi,
    Caramanis and Sanghavi, 2014).
    """
    residuals = _plain_residuals(rows, response)
    residuals = residuals.clip(*np.quantile(residuals, [0.02, 0.98]))
    basis = np.linalg.qr(rows.design.T)[0].T
    directions = np.linalg.eigh((basis * np.abs(residuals)) @ basis.T)[1].T[-2:]
    along = directions @ basis
    along *= np.where(along[:, :1] < 0, -1, 1)  # an eigenvector's sign is arbitrary
    return np.array([cut(rows, residuals * side, n_groups)[0] for side in along])


def _cover(costs: Floats, n_groups: int) -> list[int]:
    """Rows of ``costs`` whose least entries have a low sum: chosen greedily, and then again."""
    chosen: list[int] = []
    for _ in range(2 * n_groups):
        chosen = chosen[len(chosen) == n_groups :]
        so_far = costs[chosen].min(axis=0, initial=np.inf)
        chosen.append(int(_first_least(np.minimum(costs, so_far).sum(axis=1), axis=0)))
    return chosen


def elemental(rows: Rows, response: Floats, n_groups: int, rng: Generator) -> Ints:
    """The K surfaces, among many through d random rows each, that leave least capped squares."""
    d, n = rows.design.shape
    drawn = rng.integers(n, size=(max(_N_SURFACES * 4 // max(d, 4), n_groups), d))
    corners = rows.design.T[drawn]
    surfaces = solve_damped(corners.mT @ corners, (corners.mT @ response[drawn][..., None])[..., 0])
    squares = (response - surfaces @ rows.design) ** 2
    # What a good surface leaves on the rows nearest to it gives the scale of a group.
    rank = min(n // (2 * n_groups) + d, n - 1)
    nearest = np.partition(squares, rank, axis=1)[:, rank]
    typical = np.quantile(nearest, 0.05) + rows.reference.least_variance
    found = []
    for cap in typical * np.array(_CAPS):
        own = squares[_cover(np.minimum(squares, cap), n_groups)]
        found.append(np.where(own.min(axis=0) < 2 * cap, _first_least(own, axis=0), OUTLIER))
    return np.array(found)


def clusters(rows: Rows, response: Floats, n_groups: int, n_starts: int, rng: Generator) -> Ints:
    """k-means from random rows, with the response as it is and as a residual."""
    covariates = rows.by_row(rows.transformed)
    found = []
    for heights in (response, _plain_residuals(rows, response)):
        heights = _unit_means(rows, heights)
        heights = (heights - np.median(heights)).clip(-_FARTHEST, _FARTHEST)
        points = np.vstack(
            [covariates, np.sqrt(max(len(covariates), 1)) * heights / (heights.std() + 1e-9)]
        )
        centres = points.T[rng.integers(len(rows), size=(n_starts, n_groups))]
        found.append(_lloyd(points[None], centres))
    return np.concatenate(found)


def at_random(rows: Rows, n_groups: int, n_starts: int, rng: Generator) -> Ints:
    """Each unit in a random group."""
    return rows.by_row(
        np.array([rng.integers(n_groups, size=rows.n_units) for _ in range(n_starts)])
    )
