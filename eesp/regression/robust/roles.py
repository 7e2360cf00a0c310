"""Which components of a mixture are groups, and which are outliers that happen to have a shape.

Either role has a price, in units of log likelihood. A group pays for being unlike one: small, wide
and apart, a cloud with no slope, or hard to tell from another. Outliers pay for each row, and
dearly if they look like a group or a piece of one.
"""

from typing import NamedTuple

import numpy as np

from eesp._core.jit import Flags, Floats, Ints
from eesp.regression.robust.mixture import Mixture, densities
from eesp.regression.robust.sample import Sample

MOST_AUTOMATIC_GROUPS = 10
# What a group pays.
_SMALL, _TOO_FEW, _WIDE, _NARROW, _APART, _CLOUD, _CONFUSED, _IN_COMPANY = 2, 20, 2, 1, 8, 3, 40, 10
_CONFUSED_ROW, _HALF_A_GROUP, _CODE = 2.0, 4.0, 6.0
# What outliers pay: for a component, for any row, and for a row that could be a group's.
OUTLYING, _ROW, _GROUP_ROW, _STRICT_ROW = 1.0, 0.03, 1.0, 8.0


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


def _cloudiness(design: Floats, rows: Floats, model: Mixture) -> tuple[Floats, Floats]:
    """1 for a spot in the covariates; and 1 for that, or a component apart that has no slope."""
    means, fitted = rows @ design.T, model.theta @ design
    variances = np.maximum(rows @ (design * design).T - means**2, 1e-12)
    slope = ((fitted - (rows * fitted).sum(axis=1, keepdims=True)) ** 2 * rows).sum(axis=1)
    sizes, spreads = model.sizes[:-1], variances.sum(axis=1)
    pooled = sizes @ variances / sizes.sum()
    distances = ((means[:, None] - means) ** 2 / (pooled + 1e-6)).sum(axis=2) ** 0.5
    remote = _ramp(distances[(distances @ sizes).argmin()], 1.5, 3)
    spot = _ramp(np.sqrt(spreads / _weighted_median(spreads, sizes)), 0.3, 0.1)
    spot *= _ramp(slope / model.scales**2, 6, 2)
    return spot, np.maximum(spot, remote * _ramp(slope / model.scales**2, 1.5, 0.5))


def _touching(design: Floats, rows: Floats, model: Mixture) -> Flags:
    """Which pairs run side by side, as the pieces of a group with skewed or flat errors do."""
    gaps = (model.theta[:, None] - model.theta) @ design
    offsets = np.einsum("kjn,kn->kj", gaps, rows)
    tilts = np.einsum("kjn,kn->kj", np.abs(gaps - offsets[..., None]), rows)
    reach = model.scales + model.scales[:, None]
    narrower = np.minimum(model.scales, model.scales[:, None])
    close = (
        (np.abs(offsets) < 1.7 * reach + narrower)
        & (tilts < 0.5 * reach)
        & (reach < 20 * model.scales)
    )
    return close & close.T


class _Traits(NamedTuple):
    """Of each component. All but the first four run from 0 to 1."""

    sizes: Floats
    relative_size: Floats
    width: Floats  # the log of its scale over the usual one
    touching: Flags
    wide: Floats
    narrow: Floats
    spot: Floats
    cloud: Floats
    isolated: Floats
    confusion: Floats  # with a larger component


def _traits(sample: Sample, model: Mixture, n_groups: int | None) -> _Traits:
    data, sizes, logs = sample.rows.data, model.sizes[:-1] + 1e-9, np.log(model.scales)
    residuals, density = densities(data, sample.strata, model)
    shares = density[:-1] / density.sum(axis=0) + 1e-100
    rows = shares * sample.rows.masses
    rows /= rows.sum(axis=1, keepdims=True)  # each component's distribution over the rows
    usual_size = np.sort(sizes)[-(n_groups or (sizes > 0.5 * sizes.max()).sum()) :].mean()
    width = logs - _weighted_median(logs, sizes**2)
    wide = _ramp(width, 0.3, 1.0)
    enclosed = rows @ (np.abs(residuals) < 2.5 * model.scales[:, None]).T
    np.fill_diagonal(enclosed, 0)
    return _Traits(
        sizes,
        sizes / usual_size,
        width,
        _touching(data[:-1], rows, model),
        wide,
        _ramp(width, -0.5, -1.5),
        *(0 * wide, 0 * wide)
        if sample.flattened
        else _cloudiness(data[:-1].clip(-50, 50), rows, model),
        _ramp((enclosed * (1 - wide)[:, None]).max(axis=0), 0.2, 0),
        (rows @ shares.T * (sizes > sizes[:, None])).max(axis=1),
    )


def _prices(traits: _Traits, d: int, n: float, choosing: bool) -> tuple[Floats, Floats]:
    """What each component would pay as a group, and as outliers."""
    sizes, relative_size, width, touching, wide, narrow, spot, cloud, isolated, confusion = traits
    as_group = (
        _SMALL * np.maximum(-np.log(relative_size), 0)
        + _TOO_FEW * _ramp(sizes, 2 * d + 2, d + 1)
        + _WIDE * wide
        + _NARROW * narrow
        + _APART * isolated * _ramp(width, 0.2, 0.7)
        + _CLOUD * cloud
        + 2 * _ROW * sizes * spot
        + _CONFUSED * np.maximum(confusion - 0.2, 0)
        + _HALF_A_GROUP * _ramp(confusion, 0.12, 0.18) * (touching.sum(axis=1) == 2)
    )
    large = _ramp(np.linalg.matrix_power(touching, 4) @ relative_size, 0.3, 0.8)
    likeness, plain = (1 - wide) * (1 - cloud) * (1 - 0.8 * narrow), _ROW * sizes
    if choosing:
        # With rows enough any misfit earns a component, so a group must also be distinct ...
        ladder = (touching & (np.abs(width - width[:, None]) > 0.5) & (sizes > sizes[:, None])).any(
            axis=1
        )
        as_group += sizes * (_CONFUSED_ROW * np.maximum(confusion - 0.25, 0) + _GROUP_ROW * ladder)
        # ... and one that is as sharp as the rest, or holds a fifth of the rows, is believed.
        large = np.maximum(large, 0.3 * _ramp(width, 0.35, 0.15) * (1 - narrow))
        plain = plain * min(300 / n, 1) + 0.3 * np.maximum(sizes - 0.18 * n, 0) * (1 - cloud)
    return as_group, OUTLYING + plain + _GROUP_ROW * sizes * likeness * large


def cast(sample: Sample, model: Mixture, n_groups: int | None, strict: bool) -> Roles:
    """The cheapest choice of ``n_groups`` groups, or of any number.

    ``strict`` is for data that no few surfaces describe, such as a curve. The groups must then
    cover them roughly, and not a part of them finely.
    """
    stray, n = model.sizes[-1], model.sizes.sum()
    for_strays = (_GROUP_ROW if strict else _ROW) * stray
    if len(model.scales) == 1:
        return Roles(np.zeros(1, np.int64), for_strays)
    traits = _traits(sample, model, n_groups)
    as_group, as_outliers = _prices(traits, model.theta.shape[1], n, n_groups is None)
    # One value in a minority of the rows is most likely a code for "missing".
    tiny = max(1.5 * sample.rows.floor, 1e-6)
    is_code = (model.scales < tiny) & (np.abs(model.theta[:, 1:]) < tiny).all(axis=1)
    for_code = _CODE * (1 + 2 * _ramp(np.abs(model.theta[:, 0]), 5, 10))  # dearer if far out
    as_group += (for_code if n_groups else _GROUP_ROW * traits.sizes) * (
        is_code & (traits.sizes < n / 4)
    )
    order, sizes = (as_group - as_outliers).argsort(), traits.sizes
    count = n_groups or np.clip((as_group < as_outliers).sum(), 1, MOST_AUTOMATIC_GROUPS)
    groups, others = np.split(order, [count])
    # A minor component that resembles some outliers is likely to be more of them.
    minor, alike = minority(model), np.abs(traits.width[:, None] - traits.width[others]) < 0.8
    company = stray * traits.wide + alike @ (minor * sizes)[others]
    as_group += _IN_COMPANY * minor * np.minimum(2 * company / sizes, 1)
    if n_groups is None:
        groups = groups[(as_group < as_outliers)[groups] | (groups == order[0])]
    pieces = traits.touching[:, groups].any(axis=1) * (1 - traits.cloud)
    prices = np.maximum(as_outliers, _GROUP_ROW * sizes * pieces)
    prices += strict * _STRICT_ROW * sizes * (1 - traits.spot) * ~is_code
    prices[groups] = as_group[groups]
    shortfall = max(n / 2 - sizes[groups].sum(), 0)  # groups hold most rows
    total = prices.sum() + for_strays + _GROUP_ROW * shortfall
    return Roles(groups, float(total), float(as_group[groups].sum()))
