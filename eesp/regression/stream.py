"""Where the methods get their randomness: subsamples, and elemental starts.

An elemental start gives each group the surface that passes through d random units.
A study may supply a stream of its own, to repeat the draws of another program.
"""

import numpy as np
from numpy.random import Generator

from eesp._core.jit import Floats, Ints, kernel
from eesp._core.least_squares import NEGLIGIBLE, add_unit, clear, solve


@kernel
def _subsets(pool: Ints, size: int, uniforms: Floats) -> Ints:
    """Samples of ``size`` without replacement, laid end to end, with a unit for each uniform.

    Each is the beginning of a Fisher-Yates shuffle of ``pool``, which is shuffled in place.
    """
    drawn = np.empty(len(uniforms), np.int64)
    for place in range(len(drawn)):
        i = place % size
        j = i + int(uniforms[place] * (len(pool) - i))
        pool[i], pool[j] = pool[j], pool[i]
        drawn[place] = pool[i]
    return drawn


@kernel
def interpolate(data: Floats, units: Ints, surface: Floats, factor: Floats, row: Floats) -> None:
    """Fill ``surface`` with the coefficients that fit these d units exactly."""
    clear(factor)
    for unit in units:
        add_unit(factor, data.T, unit, row, NEGLIGIBLE)
    solve(factor, surface)


@kernel
def _elemental(data: Floats, units: Ints) -> Floats:
    """The surface through each set of d units. Both arrays have shape (count, d)."""
    surfaces = np.empty(units.shape)
    factor = np.empty((len(data), len(data)))
    row = np.empty(len(data))
    for s in range(len(units)):
        interpolate(data, units[s], surfaces[s], factor, row)
    return surfaces


class Stream:
    """Draws subsamples and starts uniformly. The groups of one start share no unit."""

    def __init__(self, rng: Generator) -> None:
        self.rng = rng

    def _subsets(self, pool: Ints, size: int, count: int) -> Ints:
        """Samples without replacement, shape (count, size). It shuffles ``pool`` in place."""
        return _subsets(pool, size, self.rng.random(count * size)).reshape(count, size)

    def starts(self, data: Floats, n_groups: int, count: int, n_kept: int) -> Floats:
        """Elemental starts, shape (count, K, d), for alternations that keep ``n_kept`` units.

        Only a study's own stream needs ``n_kept``.
        """
        d = len(data) - 1
        units = self._subsets(np.arange(data.shape[1]), n_groups * d, count)
        return _elemental(data, units.reshape(-1, d)).reshape(count, n_groups, d)

    def subsamples(
        self, data: Floats, pool: Ints | None, m: int, count: int, n_groups: int, n_starts: int
    ) -> tuple[Floats, Floats | None]:
        """Subsamples of the units in ``pool``, or of all the units, with starts within each.

        The subsamples have shape (count, d + 1, m). The starts have shape (count, n_starts, K, d),
        and are ``None`` if ``n_starts`` is 0.
        """
        d = len(data) - 1
        eligible = np.arange(data.shape[1]) if pool is None else pool.copy()
        units = self._subsets(eligible, m, count)
        samples = np.ascontiguousarray(data[:, units].swapaxes(0, 1))
        if not n_starts:
            return samples, None
        places = self._subsets(np.arange(m), n_groups * d, count * n_starts).reshape(count, -1)
        through = np.take_along_axis(units, places, axis=1).reshape(-1, d)
        return samples, _elemental(data, through).reshape(count, n_starts, n_groups, d)
