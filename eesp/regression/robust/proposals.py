"""Starting points for a mixture with one component more, or fewer, or made afresh."""

import itertools
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from eesp._core.jit import Floats, Ints
from eesp.regression.groups import fit_partition, nearest
from eesp.regression.replicates import Replicates, expected_nodes
from eesp.regression.robust.mixture import MODERATE, Mixture, densities
from eesp.regression.robust.roles import minority, typical_scale
from eesp.regression.robust.sample import Sample
from eesp.regression.trimming import MAD_TO_SD

_N_CANDIDATES, _CHEAP_NODES = 24, 4000
_MAJOR_BELOW = 0.25


def _subsamples(data: Floats, n_groups: int, rng: Generator) -> Replicates:
    """Exact solutions with ``n_groups`` groups where those are cheap, and with one elsewhere."""
    d, n = len(data) - 1, data.shape[1]
    m = n_groups * (d + 2)
    if n_groups == 1 or m > n or expected_nodes(n_groups, d, m) > _CHEAP_NODES:
        n_groups, m = 1, min(d + 1, n)
    return Replicates(data, n_groups, m, rng, strict=False)


def _surfaces(subsamples: Replicates, count: int, pool: Ints | None = None) -> Floats:
    return subsamples.draw(count // subsamples.n_groups, pool).reshape(count, -1)


def _best_subsamples(data: Floats, M: int, count: int, rng: Generator) -> Floats:
    """The best few sets of M surfaces, by the smaller two thirds of their residuals."""
    thetas = _surfaces(_subsamples(data, M, rng), M * _N_CANDIDATES).reshape(_N_CANDIDATES, M, -1)
    sizes = np.abs(data[-1] - thetas @ data[:-1]).min(axis=1)
    kept = 1 + 2 * sizes.shape[1] // 3
    return thetas[np.partition(sizes, kept - 1)[:, :kept].sum(axis=1).argsort()[:count]]


def _one_surface(data: Floats) -> Floats:
    return fit_partition(data, np.zeros(data.shape[1], np.int64), 1).theta


def _stacked(data: Floats, count: int) -> Floats:
    """Surfaces through equal layers of the residuals from one."""
    ranks = (data[-1] - _one_surface(data)[0] @ data[:-1]).argsort().argsort()
    return fit_partition(data, ranks * count // len(ranks), count).theta


def _mixture(sample: Sample, theta: Floats, scales: Floats, weights: Floats, tail: int) -> Mixture:
    """``weights``, the background's last, are for each stratum or for all, and need not add to
    1."""
    table = np.empty((len(sample.rows.starts) - 1, len(theta) + 1))
    table[:] = weights / weights.sum(axis=-1, keepdims=True)
    return Mixture(theta, np.maximum(scales, sample.rows.floor), table, max(tail, MODERATE))


def _around(sample: Sample, theta: Floats, data: Floats) -> Mixture:
    """Equal components on some surfaces, with a scale from the median residual of ``data``."""
    squares, M = nearest(data, theta)[1], len(theta)
    scale = MAD_TO_SD * np.sqrt(np.partition(squares, len(squares) // 2)[len(squares) // 2])
    return _mixture(sample, theta, np.full(M, scale), np.array([0.9 / M] * M + [0.1]), MODERATE)


def _with(
    sample: Sample, model: Mixture, theta: Floats, scales: Floats, weights: Floats
) -> Mixture:
    """More components, in front of the model's own."""
    both = np.empty((len(model.weights), len(theta) + model.weights.shape[1]))
    both[:, : len(theta)], both[:, len(theta) :] = weights, model.weights
    theta, scales = np.concatenate([theta, model.theta]), np.concatenate([scales, model.scales])
    return _mixture(sample, theta, scales, both, model.tail)


def pooled(sample: Sample) -> Mixture:
    return _around(sample, _one_surface(sample.rows.data), sample.rows.data)


def afresh(sample: Sample, M: int, count: int, rng: Generator) -> list[Mixture]:
    data = sample.rows.data
    return (
        [_around(sample, t, data) for t in _best_subsamples(data, M, count, rng)] if count else []
    )


def recut(sample: Sample, model: Mixture, count: int, rng: Generator) -> Iterator[list[Mixture]]:
    """Keep the minor components, and divide the rows of the others anew into ``count`` groups.

    This is done again for the largest stratum alone, the others getting surfaces of their own.
    """
    data, minor = sample.rows.data, minority(model) >= _MAJOR_BELOW
    pool = ~np.append(minor, True)[densities(data, sample.strata, model)[1].argmax(axis=0)]
    kept = model.theta[minor], model.scales[minor], model.weights[:, :-1][:, minor]
    variants = [(pool, kept)]
    if sample.strata is not None and (remote := sample.strata > 0).any():
        cloud = data.compress(remote, axis=1)
        shapes = [_one_surface(cloud)]
        if count > 1 and cloud.shape[1] > 2 * count * len(data):
            shapes.append(_best_subsamples(cloud, count, 1, rng)[0])
        for theta in shapes:
            scales = np.append(kept[1], _around(sample, theta, cloud).scales)
            weights = np.full((len(model.weights), len(theta)), remote.mean() / len(theta))
            others = np.vstack([kept[0], theta]), scales, np.hstack([kept[2], weights])
            variants.append((pool & ~remote, others))
    for members, others in variants:
        rows = data.compress(members, axis=1)
        if rows.shape[1] >= count * len(data):
            thetas = _stacked(rows, count), *_best_subsamples(rows, count, 2, rng)
            yield [_with(sample, _around(sample, theta, rows), *others) for theta in thetas]


def without(model: Mixture, k: int) -> Mixture:
    kept = np.arange(len(model.scales) + 1) != k
    weights = model.weights.compress(kept, axis=1)
    weights[:, -1] += 0.1 * model.weights[:, k]
    weights /= weights.sum(axis=1, keepdims=True)
    return Mixture(model.theta[kept[:-1]], model.scales[kept[:-1]], weights, model.tail)


def _splits(
    sample: Sample, model: Mixture, k: int, residuals: Floats, shares: Floats
) -> Iterator[Mixture]:
    """Part a component in two: by a shift, and along the direction in which it fans out most."""
    design, scale, rest = sample.rows.data[:-1], model.scales[k], without(model, k)
    weighted = design * (shares / shares.sum())
    spreads, axes = np.linalg.eigh(weighted @ design.T)
    useful = spreads > 1e-9 * spreads[-1]
    whiten = axes[:, useful] / np.sqrt(spreads[useful])
    shift = whiten.T @ weighted.sum(axis=1)
    directions = [shift / max(np.sqrt(shift @ shift), 1e-9)]
    if len(shift) > 1:
        across = whiten - (whiten @ directions[0])[:, None] * directions[0]
        fanning = (weighted * np.minimum(np.abs(residuals / scale), 2) ** 2) @ design.T
        directions.append(np.linalg.eigh(across.T @ fanning @ across)[1][:, -1])
    half = model.weights[:, k, None] / 2
    rest = rest._replace(weights=rest.weights * (1 - 1.8 * half))
    for direction in directions:
        pair = model.theta[k] + np.array([[0.85], [-0.85]]) * scale * (whiten @ direction)
        yield _with(sample, rest, pair, np.full(2, 0.6 * scale), half)


def _births(sample: Sample, model: Mixture, total: Floats, rng: Generator) -> Iterator[Mixture]:
    """New surfaces from exact subsamples, of all rows and of those that fit worst."""
    (data, masses, _, _, spread), n, worst = sample.rows[:5], len(total), total.argsort()
    pools = None, worst[: n // 4], worst[: max(int(model.sizes[-1]), n // 50, 3 * len(data))]
    subsamples = _subsamples(data, 2, rng)
    lines = np.concatenate([_surfaces(subsamples, _N_CANDIDATES // 2, pool) for pool in pools])
    squares = np.square(np.minimum(np.abs(data[-1] - lines @ data[:-1]), 1e6), dtype=np.float32)
    typical, share = max(typical_scale(model), 0.02 * spread), max(0.008, 2 / n)
    for scale in (0.1 * typical, 0.6 * typical, max(3 * typical, spread / 2)):
        peak = np.minimum(share / scale / total, 1e30).astype(np.float32)
        shape = 1 / (1 + squares * np.float32(1 / (3 * scale**2)))
        gains = np.log(1 + peak * shape * shape) @ masses.astype(np.float32)
        yield _with(sample, model, lines[gains.argmax(), None], np.array([scale]), np.array([0.1]))


def larger(sample: Sample, model: Mixture, n_groups: int, rng: Generator) -> list[Mixture]:
    """Outliers need no fine description, so with components enough only the major ones split."""
    data = sample.rows.data
    residuals, density = densities(data, sample.strata, model)
    total = density.sum(axis=0) + 1e-300
    wanted = (minority(model) < _MAJOR_BELOW) | (len(model.scales) < n_groups)
    starts = [*_births(sample, model, total, rng)]
    for k in np.flatnonzero(wanted & (model.sizes[:-1] >= 2 * len(data))).tolist():
        starts += _splits(
            sample, model, k, residuals[k], density[k] * sample.rows.masses / total + 1e-300
        )
    return starts


def relevelled(sample: Sample, model: Mixture, groups: Ints, j: int) -> Iterator[Mixture]:
    """For the rows of one dummy, two groups may have traded places, or one may have lost its
    own."""
    level = sample.rows.data[:-1].compress(sample.rows.data[j] != 0, axis=1)
    heights = model.theta @ level.mean(axis=1) / level[j].mean()
    trials = [model.theta[:, j] * (np.arange(len(heights)) != k) for k in groups]
    trials += [0 * heights, np.full(len(heights), np.median(model.theta[groups, j]))]
    for pair in map(list, itertools.combinations(groups, 2)):
        trials.append(model.theta[:, j].copy())
        trials[-1][pair] += heights[pair[::-1]] - heights[pair]
    for effects in trials:
        theta = model.theta.copy()
        theta[:, j] = effects
        yield model._replace(theta=theta)
