"""What is read off the data before any model is fitted: a trend, a spread and the rounding.

A rounded response stands for an interval. Its log density is averaged over that interval, which
adds the interval's variance to its squared residual. So no group can gain by shrinking onto ties.
"""

import math

import numpy as np

from eesp._core.jit import Floats, Ints
from eesp.regression.groups import nearest
from eesp.regression.likelihood import starts
from eesp.regression.likelihood.density import Reference
from eesp.regression.trimming import SMALLEST_SCALE

_HEAPED = 4  # times as many rows as the typical value has
_MOST_HEAPS = 30


def _trend_and_spread(data: Floats) -> tuple[Floats, float]:
    trend = starts.trend(data)
    return trend[0], 2 * math.sqrt(np.sort(nearest(data, trend)[1])[3 * data.shape[1] // 4])


def is_one_row(data: Floats, response: float) -> bool:
    """Whether all the rows with this response are the same."""
    return not np.ptp(data[:, data[-1] == response], axis=1).any()


def _heaps(data: Floats, values: Floats, counts: Ints) -> tuple[Floats, Floats]:
    """The values that many rows share, and how far each reaches.

    A heap has drawn in its neighbours, from as far as it takes to find as many rows again. Where it
    has none, as with a code, it is as wide as the other rows are about their trend. One row that
    is repeated, covariates and all, has not been rounded.
    """
    response, heaps = data[-1], counts.argsort(kind="stable")[-_MOST_HEAPS:]
    heaps = heaps[counts[heaps] >= _HEAPED * np.sort(counts)[(len(counts) - 1) // 2]]
    ranks = counts[heaps] + np.minimum(counts[heaps], (len(response) - counts[heaps]) // 2)
    reach = np.sort(np.abs(response - values[heaps, None]))[np.arange(len(heaps)), ranks]
    if len(heaps):
        others = data.compress(~np.isin(response, values[heaps]), axis=1)
        reach = np.minimum(reach, _trend_and_spread(others)[1])
    return values[heaps], reach * [not is_one_row(data, value) for value in values[heaps]]


def read(data: Floats, d: int) -> Reference:
    """``d`` counts an intercept, whether or not ``data`` has one."""
    centres, (values, counts) = np.zeros((2, d)), np.unique(data[-1], return_counts=True)
    centres[0, 1 - len(data) :], spread = _trend_and_spread(data)
    # The middle few are averaged, so that a fit keeps no row's own value.
    centres[1, 0] = np.sort(data[-1])[max(data.shape[1] // 2 - 2, 0) :][:4].mean()
    rounding = float(np.diff(values).min(initial=np.ptp(values)) ** 2 / 12 + SMALLEST_SCALE**2)
    heaps, reach = _heaps(data, values, counts)
    spread = math.sqrt(spread**2 + 4 * rounding)
    farthest = float(np.abs(values - centres[1, 0]).max() + math.sqrt(3 * rounding))
    return Reference(centres, spread, farthest, rounding, heaps, np.maximum(reach**2 / 3, rounding))
