"""Noise that grows along the covariates, as it does for prices, counts and sizes."""

from typing import NamedTuple

import numpy as np

from eesp._core.jit import Floats
from eesp.regression.groups import fit_partition

_LEAST_RANGE, _FLOOR = 4.0, 0.02


class Fan(NamedTuple):
    """Every group's noise is multiplied by one linear function, which is 1 at the typical row."""

    slopes: Floats
    # So that the background keeps its place: a trend to take off, and a unit for what is left.
    trend: Floats
    unit: float

    def factors(self, data: Floats) -> Floats:
        return np.maximum(self.slopes @ data[:-1], _FLOOR)

    def flattened(self, data: Floats) -> Floats:
        """The same regressions less the trend, with constant noise."""
        flat = data / (self.unit * self.factors(data))
        flat[-1] -= self.trend @ flat[:-1]
        return flat


def _line(data: Floats, roots: Floats) -> Floats:
    return fit_partition(data * roots, np.zeros(len(roots), np.int64), 1).theta[0]


def find_fan(data: Floats) -> Fan | None:
    """A fan, if the scatter about one surface grows severalfold. The groups may be all its
    cause."""
    factors, sizes, n = np.ones(data.shape[1]), data.copy(), data.shape[1]
    relative, slopes = np.abs(data[-1]), np.zeros(len(data) - 1)
    for step in range(8):
        trend = _line(
            data, 1 / factors / np.sqrt(1 + (relative / (np.median(relative) + 1e-9)) ** 2)
        )
        relative = np.abs(data[-1] - trend @ data[:-1]) / factors
        unit = np.median(relative) + 1e-9
        sizes[-1] = np.minimum(relative, 6 * unit) * factors
        slopes = _line(sizes, 1 / factors)
        low, middle, high = np.sort(slopes @ data[:-1])[[n // 10, n // 2, n - 1 - n // 10]]
        if middle <= 0 or (step in (1, 7) and high < (_LEAST_RANGE if step == 7 else 2) * low):
            return None
        relative *= factors
        factors = np.maximum(slopes @ data[:-1] / middle, _FLOOR)
        relative /= factors
    return Fan(slopes / middle, trend, 2 * float(unit))
