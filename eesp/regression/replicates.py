"""The base learner: solve a random subsample, and draw again unless the solution is admissible.

A solution is admissible if every group has more units than coefficients, and full rank.

Orujov, section 2.2.
"""

import math
import warnings

import numpy as np
from scipy.optimize import linear_sum_assignment

from eesp._core.branch_and_bound import make_tree, minimise
from eesp._core.jit import Floats, Ints, inlined, kernel, variable
from eesp._core.least_squares import NEGLIGIBLE, add_unit, clear, has_full_rank, solve
from eesp.regression.alternation import try_starts
from eesp.regression.groups import Scratch, assign, fit_partition, make_scratch
from eesp.regression.stream import Stream

MAX_REDRAWS = 1000
# An exact micro-solve is refused when it is expected to need more nodes than the first of
# these, and abandoned when it does need more than the second.
MAX_EXPECTED_NODES = 1e7
_MAX_NODES = 100_000_000
_NODES_PER_CALL = 2_000_000
_NUMBERS_AT_ONCE = 1_000_000  # in subsamples and their starts
# How much is asked of a replicate. The paper asks for all; a rare dummy makes that impossible.
_ANYTHING, _ENOUGH_UNITS, _FULL_RANK = 0, 1, 2


def expected_nodes(n_groups: int, d: int, m: int) -> float:
    """Roughly how many nodes an exact micro-solve visits.

    Nothing is pruned while every group can be fitted perfectly; after that the tree was seen to
    widen by about √K a unit.
    """
    if n_groups == 1:
        return m
    free = math.lgamma(n_groups * d + 1) - n_groups * math.lgamma(d + 1) - math.lgamma(n_groups + 1)
    return 8 * math.exp(min(free + (m - n_groups * d) * math.log(n_groups) / 2, 700))


def is_affordable(n_groups: int, d: int, m: int) -> bool:
    """Whether a hundred exact micro-solves take no more than a few seconds."""
    return expected_nodes(n_groups, d, m) <= MAX_EXPECTED_NODES / 10


@inlined
def _fit_if_admissible(
    units: Floats, labels: Ints, demand: int, theta: Floats, scratch: Scratch
) -> bool:
    n_groups, d = theta.shape
    for k in range(n_groups):
        clear(scratch.factor)
        size = 0
        for i in range(len(labels)):
            if labels[i] == k:
                add_unit(scratch.factor, units, i, scratch.row, NEGLIGIBLE)
                size += 1
        if demand >= _ENOUGH_UNITS and size <= d:
            return False
        if demand >= _FULL_RANK and not has_full_rank(scratch.factor):
            return False
        solve(scratch.factor, theta[k])
    return True


@inlined
def _extremes_first(sample: Floats, pooled: Floats, misfit: Floats, order: Ints) -> None:
    """Units far from the pooled fit are the dearest to mislabel, so they prune the search most."""
    for i in range(len(order)):
        residual = sample[-1, i]
        for j in range(len(pooled)):
            residual -= pooled[j] * sample[j, i]
        misfit[i], place = abs(residual), i
        while place > 0 and misfit[order[place - 1]] < misfit[i]:
            order[place], place = order[place - 1], place - 1
        order[place] = i


@inlined
def _number_by_appearance(labels: Ints, numbers: Ints) -> None:
    for k in range(len(numbers)):
        numbers[k] = -1
    seen = 0
    for i in range(len(labels)):
        if numbers[labels[i]] < 0:
            numbers[labels[i]], seen = seen, seen + 1
        labels[i] = numbers[labels[i]]


@kernel
def _solve(
    samples: Floats, starts: Floats | None, pooled: Floats, demand: int, out: Floats
) -> tuple[int, int]:
    """Put the admissible solutions in ``out``, until a fixed amount of work is done.

    Returns how many subsamples were solved (-1 if one was abandoned) and how many were admissible.
    """
    count, n_groups, d = out.shape
    m = samples.shape[2]
    tree, scratch = make_tree(m, n_groups, d, d + 1), make_scratch(samples[0])
    units, weights = np.empty((m, d + 1)), np.empty(m)
    order, numbers = np.empty(m, np.int64), np.empty(n_groups, np.int64)
    solved, filled, work = 0, 0, 0
    while solved < len(samples) and filled < count and work < _NODES_PER_CALL:
        sample = samples[solved]
        if starts is not None:  # decided at compile time
            best = try_starts(sample, starts[solved], m, scratch)[1]
            assign(sample, starts[solved, best], scratch)
            work += starts.shape[1] * m * d
        else:
            _extremes_first(sample, pooled, scratch.squares, order)
            for i in range(m):
                weights[i] = 1.0
                for j in range(d + 1):
                    units[i, j] = sample[j, order[i]]
            nodes = minimise(units, weights, tree, variable(_MAX_NODES))
            if nodes >= _MAX_NODES:
                return -1, filled
            for i in range(m):
                scratch.labels[order[i]] = tree.best_labels[i]
            _number_by_appearance(scratch.labels, numbers)
            work += nodes + m
        filled += _fit_if_admissible(sample.T, scratch.labels, demand, out[filled], scratch)
        solved += 1
    return solved, filled


class Replicates:
    """Draws the replicates of Algorithms 1 and 2.

    ``local_starts`` = 0 solves each subsample of ``m`` units exactly. Any other number runs that
    many alternations on it instead. Without ``strict``, every solution is admissible.
    """

    def __init__(
        self,
        data: Floats,
        n_groups: int,
        m: int,
        stream: Stream,
        local_starts: int = 0,
        strict: bool = True,
    ) -> None:
        d, n = len(data) - 1, data.shape[1]
        if strict and m < n_groups * (d + 1):
            raise ValueError(
                f"A subsample of {m} rows is too small: {n_groups} groups with {d} coefficients "
                f"each need at least {n_groups * (d + 1)}."
            )
        if m > n:
            raise ValueError(f"A subsample of {m} rows is larger than the data, with {n} rows.")
        self.data, self.n_groups, self.m, self.stream = data, n_groups, m, stream
        self._local_starts = local_starts
        self._demand = _FULL_RANK if strict else _ANYTHING
        if not local_starts and expected_nodes(n_groups, d, m) > MAX_EXPECTED_NODES:
            raise self._too_large()
        self._pooled = fit_partition(data, np.zeros(n, np.int64), 1).theta[0]

    def _too_large(self) -> ValueError:
        return ValueError(
            f"A subsample of {self.m} rows is too large to solve exactly with {self.n_groups} "
            f"groups and {len(self.data) - 1} coefficients each. Lower subsample_size, or set "
            "micro_solver='local'."
        )

    def draw(self, count: int, pool: Ints | None = None) -> Floats:
        """Coefficients of ``count`` replicates, shape (count, K, d), from the units in ``pool``."""
        pool = pool if pool is not None and len(pool) >= self.m else None
        thetas = np.zeros((count, self.n_groups, len(self.data) - 1))
        each = len(self.data) * (self.m + self._local_starts * self.n_groups)
        done = rejected = 0
        while done < count:  # no more are drawn than may be needed, so none is left over
            size = min(count - done, MAX_REDRAWS, 1 + _NUMBERS_AT_ONCE // each)
            samples, starts = self.stream.subsamples(
                self.data, pool, self.m, size, self.n_groups, self._local_starts
            )
            while len(samples):
                solved, filled = _solve(samples, starts, self._pooled, self._demand, thetas[done:])
                if solved < 0:
                    raise self._too_large()
                samples, starts = samples[solved:], None if starts is None else starts[solved:]
                done, rejected = done + filled, 0 if filled else rejected + solved
            if rejected >= MAX_REDRAWS:
                self._relax()
                rejected = 0
        return thetas

    def _relax(self) -> None:
        if self._demand == _FULL_RANK:
            warnings.warn(
                f"{MAX_REDRAWS} subsamples in a row left a group too few distinct rows to estimate "
                "every coefficient, so such subsamples are now accepted. The data may hold fewer "
                "groups, or a covariate may hardly vary.",
                stacklevel=2,
            )
        self._demand -= 1


def align(thetas: Floats, reference: Floats) -> Floats:
    """Relabel each replicate to lie nearest the reference: equation (7)."""
    distances = ((reference[None, :, None] - thetas[:, None]) ** 2).sum(axis=3)
    orders = distances.argmin(axis=2)  # the best, unless two lines want the same partner
    for b in np.flatnonzero((np.diff(np.sort(orders)) == 0).any(axis=1)):
        orders[b] = linear_sum_assignment(distances[b])[1]
    return thetas[np.arange(len(thetas))[:, None], orders]
