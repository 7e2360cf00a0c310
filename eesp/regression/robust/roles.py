"""Which components of a mixture are groups, and which are outliers that happen to have a shape.

Either role has a price, in units of log likelihood. A group pays for being unlike one: small, wide
and apart, a cloud with no slope, or hard to tell from another. Outliers pay for each row, and dearly
if they look like a group or a piece of one.
"""

from typing import NamedTuple

import numpy as np

from eesp.jit import Flags, Floats, Ints
from eesp.regression.robust.mixture import Mixture, densities
from eesp.regression.robust.sample import Sample

# What a group pays.
_SMALL, _TOO_FEW, _WIDE, _NARROW, _APART, _CLOUD, _CONFUSED, _IN_COMPANY = 2, 20, 2, 1, 8, 3, 40, 10
# What outliers pay: for a component, for any row, and for a row that could be a group's.
OUTLYING, _ROW, _GROUP_ROW = 1.0, 0.03, 1.0


class Roles(NamedTuple):
    groups: Ints
    price: float
    doubt: float = 0.0  # the part of the price that the groups pay


def _weighted_median(values: Floats, weights: Floats) -> float:
    order = values.argsort()
    running = weights[order].cumsum()
    return float(values[order[running.searchsorted(running[-1] / 2)]])


def _ramp(values: Floats, zero: float, one: float) -> Floats:
    return np.minimum(np.maximum((values - zero) / (one - zero), 0), 1)


def typical_scale(model: Mixture) -> float:
    return _weighted_median(model.scales, model.sizes[:-1])


def minority(model: Mixture) -> Floats:
    """1 for a component whose peak is low beside the tallest. Being very narrow earns nothing."""
    heights = model.sizes[:-1] / np.maximum(model.scales, typical_scale(model))
    return _ramp(heights / heights.max(), 0.4, 0.2)


def _cloudiness(design: Floats, rows: Floats, model: Mixture) -> Floats:
    """1 for a component that is a spot, or that stands apart in the covariates and has no slope."""
    means, fitted = rows @ design.T, model.theta @ design
    variances = np.maximum(rows @ (design * design).T - means**2, 1e-12)
    slope = ((fitted - (rows * fitted).sum(axis=1, keepdims=True)) ** 2 * rows).sum(axis=1)
    sizes, spreads = model.sizes[:-1], variances.sum(axis=1)
    pooled = sizes @ variances / sizes.sum()
    distances = ((means[:, None] - means) ** 2 / (pooled + 1e-6)).sum(axis=2) ** 0.5
    remote = _ramp(distances[(distances @ sizes).argmin()], 1.5, 3)
    spot = _ramp(np.sqrt(spreads / _weighted_median(spreads, sizes)), 0.3, 0.1)
    return np.maximum(spot, remote * _ramp(slope / model.scales**2, 1.5, 0.5))


def _touching(design: Floats, rows: Floats, model: Mixture) -> Flags:
    """Which pairs run side by side, as the pieces of a group with skewed or flat errors do."""
    gaps = (model.theta[:, None] - model.theta) @ design
    offsets = np.einsum("kjn,kn->kj", gaps, rows)
    tilts = np.einsum("kjn,kn->kj", np.abs(gaps - offsets[..., None]), rows)
    reach = model.scales + model.scales[:, None]
    close = (np.abs(offsets) < 2.2 * reach) & (tilts < 0.5 * reach) & (reach < 20 * model.scales)
    return close & close.T


def cast(sample: Sample, model: Mixture, n_groups: int | None) -> Roles:
    """The cheapest choice of ``n_groups`` groups, or of any number."""
    M, sizes, stray = len(model.scales), model.sizes[:-1] + 1e-9, model.sizes[-1]
    if M == 1:
        return Roles(np.zeros(1, np.int64), _ROW * stray)
    data, logs, apart = sample.rows.data, np.log(model.scales), ~np.eye(M, dtype=bool)
    residuals, density = densities(data, sample.strata, model)
    shares = density[:-1] / density.sum(axis=0) + 1e-100
    rows = shares * sample.rows.masses
    rows /= rows.sum(axis=1, keepdims=True)  # each component's distribution over the rows

    usual_size = np.sort(sizes)[-(n_groups or (sizes > 0.5 * sizes.max()).sum()) :].mean()
    width = logs - _weighted_median(logs, sizes**2)
    wide, narrow = _ramp(width, 0.3, 1.0), _ramp(width, -0.5, -1.5)
    cloud, touching = (
        _cloudiness(data[:-1].clip(-50, 50), rows, model),
        _touching(data[:-1], rows, model),
    )
    confusion = (rows @ shares.T * (sizes > sizes[:, None])).max(axis=1)
    enclosed = rows @ (np.abs(residuals) < 2.5 * model.scales[:, None]).T
    isolated = _ramp((enclosed * apart * (1 - wide)[:, None]).max(axis=0), 0.2, 0)
    as_group = (
        _SMALL * np.maximum(np.log(usual_size / sizes), 0)
        + _TOO_FEW * _ramp(sizes, 2 * len(data), len(data))
        + _WIDE * wide
        + _NARROW * narrow
        + _APART * isolated * _ramp(width, 0.2, 0.7)
        + _CLOUD * cloud
        + _CONFUSED * np.maximum(confusion - 0.2, 0)
    )
    family_size = np.linalg.matrix_power(touching | ~apart, 4) @ sizes
    likeness = (
        (1 - wide) * (1 - cloud) * (1 - 0.8 * narrow) * _ramp(family_size / usual_size, 0.3, 0.8)
    )
    as_outliers = OUTLYING + sizes * (_ROW + _GROUP_ROW * likeness)

    order = (as_group - as_outliers).argsort()
    groups, others = np.split(order, [n_groups or max(1, (as_group < as_outliers).sum())])
    # A minor component that resembles some outliers is likely to be more of them.
    minor, alike = minority(model), np.abs(logs[:, None] - logs[others]) < 0.8
    company = stray * wide + alike @ (minor * sizes)[others]
    as_group += _IN_COMPANY * minor * np.minimum(2 * company / sizes, 1)
    if n_groups is None:
        groups = groups[(as_group < as_outliers)[groups] | (groups == order[0])]
    pieces = touching[:, groups].any(axis=1) * (1 - cloud)
    prices = np.maximum(as_outliers, _GROUP_ROW * sizes * pieces)
    prices[groups] = as_group[groups]
    shortfall = max(model.sizes.sum() / 2 - sizes[groups].sum(), 0)  # groups hold most rows
    total = prices.sum() + _ROW * stray + _GROUP_ROW * shortfall
    return Roles(groups, float(total), float(as_group[groups].sum()))
