"""The default fit: search on a sample of the rows, then finish on all of them."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from eesp._core.jit import Floats
from eesp.regression.groups import fit_groups
from eesp.regression.model import Model
from eesp.regression.robust.fanning import Fan, find_fan
from eesp.regression.robust.mixture import improve
from eesp.regression.robust.sample import (
    ONE_STRATUM,
    Map,
    Sample,
    find_strata,
    rounding_scale,
    stratified,
)
from eesp.regression.robust.search import Choice, Search, settle
from eesp.regression.trimming import SMALLEST_SCALE

_SEARCH_ROWS, _ROWS_PER_COEFFICIENT, _CLOSER_LOOK = 1000, 40, 6
_MIDDLE_ROWS, _FEWEST_FOR_A_FAN = 12_000, 20
# A choice whose groups pay more than this for their roles may have missed a small group.
_DOUBTFUL = 4.0


def _some_rows(data: Floats, masses: Floats, count: int, rng: Generator) -> tuple[Floats, Floats]:
    if count >= len(masses):
        return data, masses
    rows = rng.choice(len(masses), count, replace=False, shuffle=False)
    return data.take(rows, axis=1), masses[rows] / masses[rows].mean()


class _Found(NamedTuple):
    choice: Choice
    sample: Sample
    layout: Map
    fan: Fan | None = None


def _search(data: Floats, masses: Floats, K: int | None, rng: Generator) -> _Found:
    """With constant noise and, if the scatter fans out, with noise that does too."""
    layout, floor = find_strata(data), rounding_scale(data[-1])
    search = Search(stratified(data, masses, layout, floor, 1.0), K, rng)
    plain = _Found(search.run(), search.sample, layout)
    if len(masses) < _FEWEST_FOR_A_FAN * len(data) or not (fan := find_fan(data)):
        return plain
    floor = max(floor / fan.unit, SMALLEST_SCALE) if floor > SMALLEST_SCALE else floor
    sample = stratified(fan.flattened(data), masses, ONE_STRATUM, floor, 1.0)
    search = Search(sample._replace(flattened=True), K, rng)
    fanned = _Found(search.run(), search.sample, ONE_STRATUM, fan)
    price = masses @ np.log(fan.unit * fan.factors(data)) + len(data) * np.log(len(masses))
    return fanned if fanned.choice.score - price > plain.choice.score else plain


def _release_lone_rows(sample: Sample, model: Model) -> Model:
    """With a rare dummy, any group can fit one row exactly, and so take it from its true group."""
    data, theta = sample.rows.data, model.mixture.theta.copy()
    if np.count_nonzero(data[:-1], axis=1).min() > data.shape[1] / 4:
        return model
    labels, _, flagged, _ = model.classify(data)
    for k, component in enumerate(model.groups):
        rows = np.flatnonzero((labels == k) & (True if flagged is None else ~flagged))
        if len(rows) > len(data):
            basis, spreads, _ = np.linalg.svd(data[:-1, rows].T, full_matrices=False)
            rank = (spreads > 1e-9 * spreads[0]).sum()
            shared = (basis[:, :rank] ** 2).sum(axis=1) < 1 - 1e-9
            if rank < len(spreads) or not shared.all():
                theta[component] = fit_groups(data.take(rows, axis=1), shared - 1, theta[:1])[0][0]
    return model._replace(mixture=improve(sample.rows, model.mixture._replace(theta=theta), 20))


def fit_robustly(
    data: Floats, weights: Floats | None, n_groups: int | None, rng: Generator
) -> Model:
    """``weights`` have mean 1. Without ``n_groups``, it is chosen."""
    n = data.shape[1]
    masses = np.ones(n) if weights is None else weights
    count = max(_SEARCH_ROWS, _ROWS_PER_COEFFICIENT * (n_groups or 3) * len(data))
    count *= 1 if n_groups else _CLOSER_LOOK
    choice, sample, layout, fan = _search(*_some_rows(data, masses, count, rng), n_groups, rng)
    if n_groups and count < n and choice.roles.doubt > _DOUBTFUL:
        count *= _CLOSER_LOOK
        choice, sample, layout, fan = _search(*_some_rows(data, masses, count, rng), n_groups, rng)
    mixture, (floor, spread) = choice.model, sample.rows[3:]
    for size in sorted({min(n, _MIDDLE_ROWS), n}):
        if size > count:
            if not np.ptp(mixture.weights, axis=0).any():  # no stratum has earned its own weights
                layout, mixture = ONE_STRATUM, mixture._replace(weights=mixture.weights[:1])
            rows, some = _some_rows(data, masses, size, rng)
            sample = stratified(fan.flattened(rows) if fan else rows, some, layout, floor, spread)
            mixture = (
                settle(sample, mixture)
                if size <= _MIDDLE_ROWS
                else improve(sample.rows, mixture, 40, 0.1)
            )
    groups = choice.roles.groups
    if floor > SMALLEST_SCALE and mixture.scales[groups].min() < 1.2 * floor:
        # Whole numbers may be rounded, or may lie exactly on a line. If so, the group loses no
        # rows.
        exact = improve(unrounded := sample.rows._replace(floor=SMALLEST_SCALE), mixture, 60)
        if (exact.sizes[groups] > 0.85 * mixture.sizes[groups]).all():
            mixture, sample = exact, sample._replace(rows=unrounded)
    if n <= _MIDDLE_ROWS:
        mixture = improve(sample.rows, mixture, 100, 1e-4)
    return _release_lone_rows(sample, Model(mixture, groups, layout))._replace(fan=fan)


def refit(data: Floats, masses: Floats, model: Model) -> Model:
    """EM on reweighted rows, from a fit."""
    data, scales = model.fan.flattened(data) if model.fan else data, model.mixture.scales
    floor = min(rounding_scale(data[-1]), scales.min())
    sample = stratified(data, masses, model.layout, floor, scales[model.groups].mean())
    return model._replace(mixture=improve(sample.rows, model.mixture, 100, 0.002))
