"""Where the methods get their randomness: subsamples, and elemental starts.

A study may supply a stream of its own, to repeat the draws of another program.
"""

import numpy as np
from numpy.random import Generator

from eesp._core.jit import Floats, Ints, inner, kernel
from eesp._core.least_squares import NEGLIGIBLE, add_unit, clear, solve


@kernel
def _subsets(pool: Ints, size: int, uniforms: Floats) -> Ints:
    """Samples without replacement, end to end, each by a partial shuffle of ``pool``."""
    drawn = np.empty(len(uniforms), np.int64)
    for place in range(len(drawn)):
        i = place % size
        j = i + int(uniforms[place] * (len(pool) - i))
        pool[i], pool[j] = pool[j], pool[i]
        drawn[place] = pool[i]
    return drawn


@inner
def interpolate(data: Floats, units: Ints, surface: Floats, factor: Floats, row: Floats) -> None:
    """The surface through d units."""
    clear(factor)
    for unit in units:
        add_unit(factor, data.T, unit, row, NEGLIGIBLE)
    solve(factor, surface)


@kernel
def _elemental(data: Floats, units: Ints) -> Floats:
    surfaces = np.empty(units.shape)
    factor, row = np.empty((len(data), len(data))), np.empty(len(data))
    for s in range(len(units)):
        interpolate(data, units[s], surfaces[s], factor, row)
    return surfaces


class Stream:
    """Uniform draws. The groups of one start share no unit."""

    def __init__(self, rng: Generator) -> None:
        self.rng = rng

    def _subsets(self, pool: Ints, size: int, count: int) -> Ints:
        return _subsets(pool, size, self.rng.random(count * size)).reshape(count, size)

    def starts(self, data: Floats, n_groups: int, count: int, n_kept: int) -> Floats:
        """Shape (count, K, d), for alternations that will keep ``n_kept`` units."""
        d = len(data) - 1
        units = self._subsets(np.arange(data.shape[1]), n_groups * d, count)
        return _elemental(data, units.reshape(-1, d)).reshape(count, n_groups, d)

    def subsamples(
        self, data: Floats, pool: Ints | None, m: int, count: int, n_groups: int, n_starts: int
    ) -> tuple[Floats, Floats | None]:
        """The data of subsamples, shape (count, d + 1, m), and ``n_starts`` starts within each."""
        d = len(data) - 1
        units = self._subsets(np.arange(data.shape[1]) if pool is None else pool.copy(), m, count)
        samples = np.ascontiguousarray(data[:, units].swapaxes(0, 1))
        if not n_starts:
            return samples, None
        places = self._subsets(np.arange(m), n_groups * d, count * n_starts).reshape(count, -1)
        through = np.take_along_axis(units, places, axis=1).reshape(-1, d)
        return samples, _elemental(data, through).reshape(count, n_starts, n_groups, d)
