"""Branch and bound over label vectors, plain and repetitive, for a sum of least-squares costs.

A group's residual sum of squares never falls when a unit joins it, so a labelling of the first
units is dropped once it costs as much as the best complete one. The repetitive form first solves
the last unit, then the last two, and so on. Two disjoint sets cost no more apart than together, so
the known optimum of the units still to come may be added to that bound.

A *unit* is a row of ``width`` numbers: ``d`` for the design, and then one or more responses. A
*suffix* is the set of units from some unit to the last. A *wary* search lowers each cost by a bound
on its rounding error, so that its result is a proof even if the design is nearly singular.

Carbonneau, Caporossi and Hansen (2012), Computers & Operations Research 39; Orujov, appendix B.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from eesp._core.jit import Floats, Ints, inlined, kernel, variable
from eesp._core.least_squares import NEGLIGIBLE, add_row, at_least, rise, rounding_error
from eesp._core.search import SEARCH_TOLERANCE

# A kernel returns to Python after about so many operations, so that the search can be stopped.
_WORK_PER_CALL = 10_000_000
# Besides its nodes, a call is counted as so many more: once, and for each unit of the suffix.
_NODES_PER_CALL = 500
_NODES_PER_UNIT = 5
# No column counts as smaller than the root of this, so that nothing that underflows is trusted.
LEAST_NORM = 1e-80
# `minimise` ignores gains below this share of the response's sum of squares: they are rounding.
_PERFECT = 1e-24


class Tree(NamedTuple):
    """The state of a depth-first search in which depth j decides the group of unit j.

    Each depth stores only the one group that grew there, so going back up has nothing to undo.
    Depth 0 holds the empty group.
    """

    factors: Floats  # [j]: the triangular factor of the group that unit j - 1 has just joined
    norms: Floats  # [j]: the sums of squares of that group's columns, in a wary search
    group_costs: Floats  # [j]: that group's residual sum of squares; a lower bound on it if wary
    latest: Ints  # [j, k]: the depth at which group k last grew, as seen from depth j
    costs: Floats  # [j, k]: the total if unit j joins group k; infinite once that has been tried
    labels: Ints  # the choices on the way to the current node
    best_labels: Ints  # the result of `minimise`
    suffixes: Floats  # [j]: a lower bound on what units j, j + 1, ... cost among themselves
    row: Floats  # working space for one unit


@kernel
def make_tree(n_units: int, n_groups: int, d: int, width: int) -> Tree:
    """The arrays for a search of up to ``n_units`` units. They can serve many searches."""
    return Tree(
        factors=np.zeros((n_units + 1, d + 1, width)),
        norms=np.zeros((n_units + 1, d + 1)),
        group_costs=np.zeros(n_units + 1),
        latest=np.zeros((n_units + 1, n_groups), np.int64),
        costs=np.zeros((n_units, n_groups)),
        labels=np.zeros(n_units, np.int64),
        best_labels=np.zeros(n_units, np.int64),
        suffixes=np.zeros(n_units + 1),
        row=np.zeros(width),
    )


@inlined
def _cheapest(costs: Floats) -> tuple[int, float]:
    """The place of the first least cost, and that cost."""
    choice = 0
    least = costs[0]
    for k in range(1, len(costs)):
        if costs[k] < least:
            choice = k
            least = costs[k]
    return choice, least


@inlined
def _grow(
    units: Floats, weights: Floats, tree: Tree, depth: int, k: int, wary: bool, d: int, width: int
) -> float:
    """Add unit ``depth`` to group ``k``, and return the rise in that group's cost.

    The grown group is stored at ``depth + 1`` of the tree, and the old one is left as it was.
    """
    source = tree.latest[depth, k]
    norms = tree.norms
    row = tree.row
    for j in range(width):
        x = units[depth, j]
        row[j] = x
        if wary:
            norms[depth + 1, j] = norms[source, j] + (max(x * x, LEAST_NORM) if x else 0.0)
    grown = tree.factors[depth + 1]
    add_row(tree.factors[source], grown, row, weights[depth], d, width, 0.0 if wary else NEGLIGIBLE)
    cost = grown[d, d]
    if wary:
        error = rounding_error(grown, norms[depth + 1], len(units), d)
        cost = max(at_least(cost, error), tree.group_costs[source])
    tree.group_costs[depth + 1] = cost
    return cost - tree.group_costs[source]


@inlined
def _descend(
    units: Floats,
    weights: Floats,
    tree: Tree,
    depth: int,
    cutoff: float,
    budget: int,
    wary: bool,
    d: int,
    width: int,
) -> tuple[int, float, int]:
    """The loop of `descend`. Each pass visits one node, and moves to its cheapest untried child."""
    latest = tree.latest
    costs = tree.costs
    n = len(units)
    n_groups = costs.shape[1]
    for spent in range(budget):
        so_far = 0.0
        for k in range(n_groups):
            so_far += tree.group_costs[latest[depth, k]]
        # A call that resumes at a complete labelling has no children, and goes on to its siblings.
        n_children = n_groups if depth < n else 0
        for k in range(n_children):
            # Groups open in order, so that each partition is met under one labelling only.
            if k > 0 and latest[depth, k - 1] == 0:
                costs[depth, k] = np.inf
            elif wary:
                costs[depth, k] = so_far + _grow(units, weights, tree, depth, k, wary, d, width)
            else:
                factor = tree.factors[latest[depth, k]]
                added = rise(factor, units, depth, weights[depth], tree.row, d, width)
                costs[depth, k] = so_far + added
        depth = min(depth, n - 1)
        choice, cost = _cheapest(costs[depth])
        # Go back up until some untried child could still lead below the cutoff.
        while cost + tree.suffixes[depth + 1] >= cutoff:
            depth -= 1
            if depth < 0:
                return -1, cost, spent
            choice, cost = _cheapest(costs[depth])
        costs[depth, choice] = np.inf
        tree.labels[depth] = choice
        if depth + 1 == n:
            return n, cost, spent
        _grow(units, weights, tree, depth, choice, wary, d, width)
        for k in range(n_groups):
            latest[depth + 1, k] = depth + 1 if k == choice else latest[depth, k]
        depth += 1
    return depth, 0.0, budget


@kernel
def descend(
    units: Floats, weights: Floats, tree: Tree, depth: int, cutoff: float, budget: int
) -> tuple[int, float, int]:
    """Search from ``depth`` for a labelling of ``units`` that costs less than ``cutoff``.

    It visits at most ``budget`` nodes, and changes ``tree`` in place. It returns the depth to
    resume from, a cost, and the number of nodes spent. That depth is -1 if the search is over. It
    is the number of units if ``tree.labels`` is such a labelling, and the cost is then that
    labelling's.
    """
    d = tree.factors.shape[1] - 1
    width = units.shape[1]
    if d == 2 and width == 3:  # constant sizes unroll the commonest case
        return _descend(
            units, weights, tree, depth, cutoff, budget, False, variable(2), variable(3)
        )
    if d == 1:
        return _descend(units, weights, tree, depth, cutoff, budget, False, variable(1), width)
    return _descend(units, weights, tree, depth, cutoff, budget, False, d, width)


@kernel
def descend_warily(
    units: Floats, weights: Floats, tree: Tree, depth: int, cutoff: float, budget: int
) -> tuple[int, float, int]:
    """`descend` for one response and weights of 1, with each cost lowered by its rounding error."""
    d = units.shape[1] - 1
    if d == 2:
        return _descend(units, weights, tree, depth, cutoff, budget, True, variable(2), variable(3))
    return _descend(units, weights, tree, depth, cutoff, budget, True, d, d + 1)


@kernel
def minimise(units: Floats, weights: Floats, tree: Tree, budget: int) -> int:
    """Find the best labelling by plain branch and bound, and return the number of nodes spent.

    The labelling is left in ``tree.best_labels``. If the search spends its whole ``budget`` of
    nodes, that is only the best one so far.
    """
    slack = 0.0
    for i in range(len(units)):
        slack += _PERFECT * units[i, -1] * units[i, -1]
    depth = variable(0)
    cutoff = np.inf
    nodes = 0
    while depth >= 0 and nodes < budget:
        depth, cost, spent = descend(units, weights, tree, depth, cutoff, budget - nodes)
        nodes += spent
        if depth == len(units):
            cutoff = cost * (1.0 - SEARCH_TOLERANCE) - slack
            for i in range(len(units)):
                tree.best_labels[i] = tree.labels[i]
    return nodes


class Suffix(NamedTuple):
    """A partition of the last ``len(labels)`` units, and its cost."""

    value: float
    labels: Ints


def repetitive(
    units: Floats,
    weights: Floats,
    n_groups: int,
    d: int,
    guess: Callable[[Ints], Suffix],
    offer: Callable[[Ints], float],
    wary: bool = False,
) -> Iterator[float]:
    """Solve longer and longer suffixes, and yield a lower bound after each slice of work.

    The last bound is that of the finished search. ``guess`` is given the best labels of one suffix,
    and returns a partition of the suffix with one more unit. ``offer`` is given each partition of
    all the units that may be the best, and returns the cost to beat.
    """
    n, width = units.shape
    search = descend_warily if wary else descend
    node_cost = n_groups * (d * width + 4)
    budget = 1 + _WORK_PER_CALL // node_cost
    bounds = np.zeros(n + 1)  # [j]: a lower bound for the suffix that starts at unit j
    labels = np.zeros(0, np.int64)
    tree = make_tree(0, n_groups, d, width)
    work = 0
    for first in range(n - 1, -1, -1):
        size = n - first
        is_whole = first == 0
        # The tree grows by doubling, since a search is often stopped long before it needs it all.
        if size > len(tree.labels):
            tree = make_tree(min(2 * size + 64, n), n_groups, d, width)
        tree = tree._replace(suffixes=bounds[first:])
        best, labels = guess(labels)
        if is_whole:
            best = offer(labels)
        depth = 0
        while depth >= 0:
            cutoff = best * (1 - SEARCH_TOLERANCE)
            depth, cost, spent = search(units[first:], weights[first:], tree, depth, cutoff, budget)
            has_improved = depth == size
            if has_improved:
                labels = tree.labels[:size].copy()
                best = offer(labels) if is_whole else cost
            work += (spent + _NODES_PER_UNIT * size + _NODES_PER_CALL) * node_cost
            if work >= _WORK_PER_CALL or (has_improved and is_whole):
                work = 0
                yield bounds[first + 1]
        bounds[first] = best * (1 - SEARCH_TOLERANCE)
    yield bounds[0]
