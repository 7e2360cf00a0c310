"""Orujov's random draws, in the order of his archive, so that his tables repeat to the digit.

Two accidents of his arithmetic move the stream, and are copied here and nowhere else. His groups
may share a unit in one start, to which rounding alone then gives a label. And he takes very close
covariates for equal, and fits the line of least norm to them. A start that meets either is handed
over one step on.
"""

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from eesp._core.jit import Floats, Ints, instruction, kernel, variable
from eesp._core.seeds import named_rng
from eesp.regression.alternation import assign_and_trim
from eesp.regression.groups import Scratch, make_scratch, refit
from eesp.regression.stream import Stream, interpolate

_SINGULAR = 1e-10  # a start's determinant
_SAME_VALUE = 2e-5  # times 1 + x²: closer covariates fall under the rank tolerance of his solver


def _fma(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    return a(a, b, c), lambda context, builder, signature, values: builder.fma(*values)


@instruction(_fma)
def _fused_multiply_add(a: float, b: float, c: float) -> float:
    """a b + c, rounded once."""
    return float(Fraction(a) * Fraction(b) + Fraction(c))


@kernel
def _up_to(most: int, rng: Generator) -> int:
    """A uniform whole number from 0 to ``most``."""
    return int(rng.integers(0, most + 1))


@kernel
def _holds(values: Ints, count: int, value: int) -> bool:
    found = False
    for i in range(count):
        found |= values[i] == value
    return found


@kernel
def choose(n: int, out: Ints, rng: Generator) -> None:
    """``rng.choice(n, len(out), replace=False)``: Floyd's algorithm, then a shuffle."""
    for i in range(len(out)):
        last = n - len(out) + i
        value = _up_to(last, rng)
        out[i] = last if _holds(out, i, value) else value
    for i in range(len(out) - 1, 0, -1):
        j = _up_to(i, rng)
        out[i], out[j] = out[j], out[i]


@kernel
def choose_among(pool: Ints, out: Ints, rng: Generator) -> None:
    """``rng.choice`` without replacement, with equal probabilities ``p`` on a sorted pool."""
    found, size = 0, len(pool)
    while found < len(out):
        for _ in range(len(out) - found):
            value = pool[int(rng.random() * size)]
            if not _holds(out, found, value):
                out[found], found = value, found + 1
        if found < len(out):
            whole, pool, size = pool[:size], np.empty(size, np.int64), 0
            for value in whole:
                if not _holds(out, found, value):
                    pool[size], size = value, size + 1


@kernel
def subsets_and_coins(members: NDArray[np.float32], size: int, coins: Ints, rng: Generator) -> None:
    """Row by row, mark ``size`` members, and then toss the coins as ``rng.integers(0, 2)``."""
    drawn = np.empty(size, np.int64)
    for row in range(len(members)):
        choose(members.shape[1], drawn, rng)
        for member in drawn:
            members[row, member] = 1
        for i in range(coins.shape[1]):
            coins[row, i] = _up_to(1, rng)


@kernel
def _is_one_value(low: float, high: float) -> bool:
    return abs(high - low) <= _SAME_VALUE * (1 + low * low)


@kernel
def _first_step(data: Floats, theta: Floats, n_kept: int, scratch: Scratch) -> None:
    x, y, labels = data[1], data[2], scratch.labels
    assign_and_trim(data, theta, n_kept, scratch)
    for i in range(len(y)):
        least = np.inf
        for k in range(len(theta) if labels[i] >= 0 else 0):
            residual = y[i] - (theta[k, 0] + theta[k, 1] * x[i])
            if residual * residual < least:
                least, labels[i] = residual * residual, k
    refit(data, theta, scratch, variable(2))
    for k in range(len(theta)):
        size, low, high, total = 0, np.inf, -np.inf, 0.0
        for i in range(len(y)):
            if labels[i] == k:
                size, low, high, total = size + 1, min(low, x[i]), max(high, x[i]), total + y[i]
        if size >= 2 and _is_one_value(low, high):
            theta[k, 0] = total / size / (1 + low * low)
            theta[k, 1] = theta[k, 0] * low


@kernel
def _start(
    data: Floats, theta: Floats, n_kept: int, units: Ints, rng: Generator, scratch: Scratch
) -> None:
    n_groups, d = theta.shape
    x, y, delicate = data[1], data[d], False
    for k in range(n_groups):
        own, square = units[k * d : (k + 1) * d], 0.0
        while square <= _SINGULAR**2:
            choose(len(y), own, rng)
            interpolate(data, own, theta[k], scratch.factor, scratch.row)
            square = 1.0
            for j in range(d):
                square *= scratch.factor[j, j]
        if d == 2:
            a, b = own[0], own[1]
            theta[k, 1] = (y[b] - y[a]) / (x[b] - x[a])
            theta[k, 0] = _fused_multiply_add(-theta[k, 1], x[a], y[a])
            shared = _holds(units, k * d, a) or _holds(units, k * d, b)
            delicate |= shared or _is_one_value(x[a], x[b])
    if delicate:
        _first_step(data, theta, n_kept, scratch)


@kernel
def _starts(data: Floats, n_kept: int, rng: Generator, out: Floats) -> None:
    units, scratch = np.empty(out[0].size, np.int64), make_scratch(data)
    for s in range(len(out)):
        _start(data, out[s], n_kept, units, rng, scratch)


@kernel
def _subsamples(data: Floats, pool: Ints, rng: Generator, samples: Floats, starts: Floats) -> None:
    count, width, m = samples.shape
    drawn, scratch = np.empty(m, np.int64), make_scratch(samples[0])
    units = np.empty(starts.shape[2] * starts.shape[3], np.int64)
    for b in range(count):
        if len(pool):
            choose_among(pool, drawn, rng)
        else:
            choose(data.shape[1], drawn, rng)
        for j in range(width):
            for i in range(m):
                samples[b, j, i] = data[j, drawn[i]]
        for s in range(starts.shape[1]):
            _start(samples[b], starts[b, s], m, units, rng, scratch)
        x = samples[b, 1]
        for i in range(m if width == 3 else 0):
            for earlier in range(i):
                if _is_one_value(x[i], x[earlier]):
                    x[i] = x[earlier]


class AuthorStream(Stream):
    """The stream with a key such as ``("E3", "K3-par", 0)``."""

    def __init__(self, *key: object, seed: int) -> None:
        super().__init__(named_rng(*key, seed=seed))

    def starts(self, data: Floats, n_groups: int, count: int, n_kept: int) -> Floats:
        starts = np.empty((count, n_groups, len(data) - 1))
        _starts(data, n_kept, self.rng, starts)
        return starts

    def subsamples(
        self, data: Floats, pool: Ints | None, m: int, count: int, n_groups: int, n_starts: int
    ) -> tuple[Floats, Floats | None]:
        samples = np.empty((count, len(data), m))
        starts = np.empty((count, n_starts, n_groups, len(data) - 1))
        _subsamples(
            data, np.empty(0, np.int64) if pool is None else pool, self.rng, samples, starts
        )
        return samples, starts if n_starts else None
