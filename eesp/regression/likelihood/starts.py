"""Partitions from which EM starts. A row labelled ``STRAY`` starts as an outlier."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from eesp._core.geometry import nearest_centres
from eesp._core.jit import Floats, Ints
from eesp.regression.alternation import converge, multistart
from eesp.regression.groups import Fit
from eesp.regression.likelihood.density import BACKGROUND, BANDS_ABOUT_MEDIAN, BANDS_ABOUT_TREND
from eesp.regression.likelihood.em import BANDED, STRAY
from eesp.regression.replicates import Replicates, expected_nodes
from eesp.regression.stream import Stream
from eesp.regression.trimming import trimmed_selection

TRIMMED = 0.35  # a start survives this share of outliers; EM then takes back the good rows
FEW_COLUMNS = 6  # with more, an elemental surface is hardly ever clean
FEWEST_IN_BANDS = 4  # one more than they have parameters
_N_REPLICATES, _MOST_NODES, _N_ELEMENTAL = 40, 3000, 5
_NEW_SHARE = 0.04  # a tenth of the rows, times the peak of a normal density
_FAR = 6.0  # typical deviations: a clustering sees no row further out


def _labels(fit: Fit) -> Ints:
    return fit.labels if fit.flagged is None else np.where(fit.flagged, STRAY, fit.labels)


def _alternation(
    data: Floats, K: int, rng: Generator, kept: int | None = None, effort: int = 1
) -> Ints:
    """An elemental start is seldom clean with many coefficients, so fewer are spent on them."""
    return _labels(
        multistart(data, K, max(effort * min(_N_ELEMENTAL, 60 // len(data)), 1), Stream(rng), kept)
    )


def _layers(values: Floats, count: int) -> Ints:
    return values.argsort(kind="stable").argsort() * count // len(values)


def trend(data: Floats) -> Floats:
    """One surface, shape (1, d), by concentration steps from the median."""
    n = data.shape[1]
    kept = max(int((1 - TRIMMED) * n), min(n, len(data)))
    return converge(data, np.zeros((1, len(data) - 1)), kept)[0]


def from_subsamples(data: Floats, K: int, rng: Generator) -> Ints:
    """Trimmed selection among exactly solved subsamples or, if those are dear, elemental ones."""
    d, n = len(data) - 1, data.shape[1]
    m = min(K * (d + 2), n)
    if K == 1 or expected_nodes(K, d, m) > _MOST_NODES:
        return _alternation(data, K, rng, int((1 - TRIMMED) * n))
    thetas = Replicates(data, K, m, Stream(rng), strict=False).draw(_N_REPLICATES)
    return _labels(trimmed_selection(data, thetas, TRIMMED))


def within(data: Floats, kept: Ints, K: int, rng: Generator) -> Iterator[Ints]:
    """Of some rows, the others being outliers: parallel layers, and the best of alternation."""
    some, labels = data.take(kept, axis=1), np.full(data.shape[1], STRAY)
    if len(kept) >= K * len(data):
        labels[kept] = _layers(some[-1] - trend(some)[0] @ some[:-1], K)
        yield labels.copy()
    if len(kept) >= K * len(data) and K > 1:
        labels[kept] = _alternation(some, K, rng)
        yield labels


def central(data: Floats) -> Ints:
    """The rows whose covariates are nearest their own centre: trimming in x."""
    covariates, kept = data[:-1].clip(-1e50, 1e50), int((1 - TRIMMED) * data.shape[1])
    centre = np.sort(covariates)[:, data.shape[1] // 2, None]
    for _ in range(3):
        rows = ((covariates - centre) ** 2).sum(axis=0).argsort(kind="stable")[:kept]
        centre = covariates[:, rows].mean(axis=1, keepdims=True)
    return rows


def clustering(data: Floats, K: int) -> Ints:
    """Lloyd's k-means of the standardised (x, y), from layers along their first principal axis."""
    points = data.T.clip(-_FAR, _FAR)
    points = (points - points.mean(axis=0)) / (points.std(axis=0) + 1e-9)
    labels = _layers(points @ np.linalg.eigh(points.T @ points)[1][:, -1], K)
    for _ in range(5):
        members = labels == np.arange(K)[:, None]
        sizes = np.maximum(members.sum(axis=1, keepdims=True), 1)
        labels = nearest_centres(points, members @ points / sizes)
    return labels


def splits(data: Floats, residuals: Floats, labels: Ints, k: int, new: int) -> Iterator[Ints]:
    """Group ``k`` as two parallel surfaces, and as two that part where its residuals are widest."""
    rows = np.flatnonzero(labels == k)
    if len(rows) < 2 * len(data):
        return
    basis, own = np.linalg.qr(data[:-1, rows].T)[0], residuals[rows]
    widest = np.linalg.eigh((basis.T * np.abs(own)) @ basis)[1][:, -1]
    for side in (own > 0, own * (basis @ widest) > 0):
        split = labels.copy()
        split[rows[side]] = new
        yield split


def recruits(data: Floats, rows: Ints, labels: Ints, new: int, rng: Generator) -> Iterator[Ints]:
    """A further group: all of these rows, and the quarter of them that one surface fits best."""
    if len(rows) > len(data):
        kept = max(len(rows) // 4, len(data))
        best = _alternation(data.take(rows, axis=1), 1, rng, kept, effort=6)
        for some in (rows, rows[best == 0]):
            grown = labels.copy()
            grown[some] = new
            yield grown


def most_gainful(data: Floats, log_densities: Floats, scale: float, rng: Generator) -> Ints:
    """The rows on whichever elemental surface, with this scale, most raises their likelihood."""
    d, n = len(data) - 1, data.shape[1]
    thetas = Replicates(data, 1, d, Stream(rng), strict=False).draw(2 * _N_REPLICATES)[:, 0]
    squares = ((data[-1] - thetas @ data[:-1]).clip(-1e50, 1e50) / scale) ** 2
    log_odds = np.log(_NEW_SHARE / scale) - squares / 2 - log_densities
    return np.arange(n)[log_odds[np.maximum(log_odds, 0).sum(axis=1).argmax()] > 0]


def bands(data: Floats, centres: Floats, labels: Ints) -> tuple[int, Ints]:
    """Which kind of bands suits the strays, and the labels with most of them in those.

    They lie about the trend if they are clear of it, and tighter there than about the median.
    """
    strays = np.flatnonzero(labels == STRAY)
    if len(strays) < FEWEST_IN_BANDS:
        return BACKGROUND, labels
    some = data[:, strays]
    distances = np.abs(
        [some[-1] - centres[0, 1 - len(data) :] @ some[:-1], some[-1] - centres[1, 0]]
    )
    low, middle, high = np.sort(distances)[:, np.arange(1, 4) * len(strays) // 4].T
    widths = high - low
    side = int(min(widths[1], low[0]) <= widths[0])
    labels = labels.copy()
    labels[strays[np.abs(distances[side] - middle[side]) <= 2 * widths[side]]] = BANDED
    return (BANDS_ABOUT_TREND, BANDS_ABOUT_MEDIAN)[side], labels
