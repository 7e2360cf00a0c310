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
from eesp.regression.groups import Scratch, assign, fit_pooled, make_scratch
from eesp.regression.stream import Stream

MAX_REDRAWS = 1000
# An exact micro-solve is refused when it is expected to need more nodes than the first of
# these, and abandoned when it does need more than the second.
MAX_EXPECTED_NODES = 1e7
_MAX_NODES = 100_000_000
_NODES_PER_CALL = 2_000_000
_NUMBERS_AT_ONCE = 1_000_000  # in subsamples and their starts
# How much is asked of a replicate. The paper asks for all; a rare dummy makes that impossible.
_ANYTHING = 0
_ENOUGH_UNITS = 1
_FULL_RANK = 2
_ABANDONED = -1  # in place of the number of subsamples solved
_LARGEST_EXPONENT = 700  # exp overflows a little above this


def expected_nodes(n_groups: int, d: int, m: int) -> float:
    """Roughly how many nodes an exact micro-solve visits.

    Nothing is pruned while every group can be fitted perfectly; after that the tree was seen to
    widen by about √K a unit.
    """
    if n_groups == 1:
        return m
    # The logarithm of the number of ways to divide K d units into K groups of d.
    log_perfect_fits = (
        math.lgamma(n_groups * d + 1) - n_groups * math.lgamma(d + 1) - math.lgamma(n_groups + 1)
    )
    log_widening = (m - n_groups * d) * math.log(n_groups) / 2
    return 8 * math.exp(min(log_perfect_fits + log_widening, _LARGEST_EXPONENT))


def is_affordable(n_groups: int, d: int, m: int) -> bool:
    """Whether a hundred exact micro-solves take no more than a few seconds."""
    return expected_nodes(n_groups, d, m) <= MAX_EXPECTED_NODES / 10


@inlined
def _fit_if_admissible(
    units: Floats, labels: Ints, demand: int, theta: Floats, scratch: Scratch
) -> bool:
    """Fit the groups of ``units``, shape (m, d + 1), into ``theta``, while they meet ``demand``.

    Returns whether all of them did.
    """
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
    """Fill ``order`` with the units by falling distance from the pooled fit, by insertion sort.

    The farthest units cost most when mislabelled, so taking them first prunes the search most.
    ``misfit`` is working space.
    """
    for i in range(len(order)):
        residual = sample[-1, i]
        for j in range(len(pooled)):
            residual -= pooled[j] * sample[j, i]
        misfit[i] = abs(residual)
        place = i
        while place > 0 and misfit[order[place - 1]] < misfit[i]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = i


@inlined
def _number_by_appearance(labels: Ints, numbers: Ints) -> None:
    """Renumber ``labels`` in place, in order of first appearance. ``numbers`` is working space."""
    for k in range(len(numbers)):
        numbers[k] = -1
    seen = 0
    for i in range(len(labels)):
        if numbers[labels[i]] < 0:
            numbers[labels[i]] = seen
            seen += 1
        labels[i] = numbers[labels[i]]


@kernel
def _solve(
    samples: Floats, starts: Floats | None, pooled: Floats, demand: int, out: Floats
) -> tuple[int, int]:
    """Solve subsamples in turn, until ``out`` is full or a fixed amount of work is done.

    ``samples`` and ``starts`` are those of `Stream.subsamples`. With starts a subsample is solved
    by alternation, and without them by branch and bound. The admissible solutions go in ``out``,
    shape (count, K, d). Returns how many subsamples were solved, or ``_ABANDONED`` if one needed
    too many nodes, and how many were admissible.
    """
    count, n_groups, d = out.shape
    m = samples.shape[2]
    tree = make_tree(m, n_groups, d, d + 1)
    scratch = make_scratch(samples[0])
    units = np.empty((m, d + 1))
    weights = np.empty(m)
    order = np.empty(m, np.int64)
    numbers = np.empty(n_groups, np.int64)
    solved = 0
    filled = 0
    work = 0
    while solved < len(samples) and filled < count and work < _NODES_PER_CALL:
        sample = samples[solved]
        if starts is not None:  # decided at compile time
            _, best = try_starts(sample, starts[solved], m, scratch)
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
                return _ABANDONED, filled
            for i in range(m):
                scratch.labels[order[i]] = tree.best_labels[i]
            _number_by_appearance(scratch.labels, numbers)
            work += nodes + m
        if _fit_if_admissible(sample.T, scratch.labels, demand, out[filled], scratch):
            filled += 1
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
        d = len(data) - 1
        n = data.shape[1]
        if strict and m < n_groups * (d + 1):
            raise ValueError(
                f"A subsample of {m} rows is too small: {n_groups} groups with {d} coefficients "
                f"each need at least {n_groups * (d + 1)}."
            )
        if m > n:
            raise ValueError(f"A subsample of {m} rows is larger than the data, with {n} rows.")
        self.data = data
        self.n_groups = n_groups
        self.m = m
        self.stream = stream
        self._local_starts = local_starts
        self._demand = _FULL_RANK if strict else _ANYTHING
        if not local_starts and expected_nodes(n_groups, d, m) > MAX_EXPECTED_NODES:
            raise self._too_large()
        self._pooled = fit_pooled(data)

    def _too_large(self) -> ValueError:
        return ValueError(
            f"A subsample of {self.m} rows is too large to solve exactly with {self.n_groups} "
            f"groups and {len(self.data) - 1} coefficients each. Lower subsample_size, or set "
            "micro_solver='local'."
        )

    def draw(self, count: int, pool: Ints | None = None) -> Floats:
        """Coefficients of ``count`` replicates, shape (count, K, d), from the units in ``pool``.

        All the units are used if there is no pool, or if it is smaller than a subsample.
        """
        if pool is not None and len(pool) < self.m:
            pool = None
        thetas = np.zeros((count, self.n_groups, len(self.data) - 1))
        numbers_in_each = len(self.data) * (self.m + self._local_starts * self.n_groups)
        done = 0
        rejected = 0  # since the last admissible solution
        while done < count:  # no more are drawn than may be needed, so none is left over
            size = min(count - done, MAX_REDRAWS, 1 + _NUMBERS_AT_ONCE // numbers_in_each)
            samples, starts = self.stream.subsamples(
                self.data, pool, self.m, size, self.n_groups, self._local_starts
            )
            while len(samples):
                solved, filled = _solve(samples, starts, self._pooled, self._demand, thetas[done:])
                if solved == _ABANDONED:
                    raise self._too_large()
                samples = samples[solved:]
                if starts is not None:
                    starts = starts[solved:]
                done += filled
                rejected = 0 if filled else rejected + solved
            if rejected >= MAX_REDRAWS:
                self._relax()
                rejected = 0
        return thetas

    def _relax(self) -> None:
        """Ask less of a solution from now on, since the data seem to have no admissible one."""
        if self._demand == _FULL_RANK:
            warnings.warn(
                f"{MAX_REDRAWS} subsamples in a row left a group too few distinct rows to estimate "
                "every coefficient, so such subsamples are now accepted. The data may hold fewer "
                "groups, or a covariate may hardly vary.",
                stacklevel=2,
            )
        self._demand -= 1


def align(thetas: Floats, reference: Floats) -> Floats:
    """Renumber each replicate's groups to lie nearest the reference: Orujov's equation (7).

    ``thetas`` has shape (B, K, d), and ``reference`` has shape (K, d).
    """
    distances = ((reference[None, :, None] - thetas[:, None]) ** 2).sum(axis=3)
    # Giving each reference surface its nearest is best, unless two have the same nearest.
    orders = distances.argmin(axis=2)
    has_clash = (np.diff(np.sort(orders)) == 0).any(axis=1)
    for b in np.flatnonzero(has_clash):
        _, orders[b] = linear_sum_assignment(distances[b])
    return thetas[np.arange(len(thetas))[:, None], orders]
