"""The k-means optimum among the partitions that a scaffold admits.

The recurrence always finds it, given time. On a forest it is a choice of edges to cut, and if the
scaffold admits the unrestricted optimum, that is also the restricted one. Otherwise, as on a map,
annealing finds good partitions while branch and cut proves how good they are.

Raykov and Little, section 3.2.
"""

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from eesp._core.jit import Floats
from eesp._core.search import SEARCH_TOLERANCE, Deadline, Solution
from eesp._core.validation import count_distinct
from eesp.kmeans import annealing, branch_and_cut, unrestricted
from eesp.kmeans.annealing import ConnectedIncumbent
from eesp.kmeans.conditioning import Frame, solve_in_frames
from eesp.kmeans.turns import Turn, take_turns
from eesp.scaffold import graphs, recurrence
from eesp.scaffold.blocks import ANY_NUMBER
from eesp.scaffold.costs import squared_error
from eesp.scaffold.graphs import Graph
from eesp.scaffold.trees import solve_forest

SOLVERS = ("auto", "recurrence")
# The recurrence first runs alone for this many nodes, or for fewer on more rows.
_NODES_BEFORE_DETOUR = 2_000_000
_SECONDS_PER_RECURRENCE_SLICE = 0.05
# How many choices of edges to cut are quick to try. Bounds prune most on a tree, but not on a path.
_MOST_CUTS_OF_TREES = 1e12
_MOST_CUTS_OF_PATHS = 1e8
_WIDEST_WEIGHTS = 1e8  # for cuts of a forest, which subtract one mass from another
_ANNEALING_PER_VERTEX = 0.05  # the estimated seconds for which annealing has most of the time
_LONGEST_ANNEALING = 12.0
_ROUNDOFFS = 8  # by which each point may be off in the searches: see `solve_in_frames`


class Effort(NamedTuple):
    """The estimator's parameters that steer or limit the recurrence, under the same names."""

    solver: str
    factorise: bool
    cache_size: int | None
    max_states: int | None
    max_nodes: int | None

    @property
    def is_recurrence_alone(self) -> bool:
        """Whether no other search may be used. A limit on the recurrence's work implies that."""
        return bool(self.solver == "recurrence" or self.max_states or self.max_nodes)


def _has_few_cuts(graph: Graph, k: int, weights: Floats) -> bool:
    """Whether the graph is a forest in which every choice of edges to cut can be tried."""
    n_pieces = graphs.n_components(graph)
    n_edges = graph.nnz // 2
    if k == ANY_NUMBER or n_edges != len(weights) - n_pieces:
        return False
    has_branches = np.diff(graph.indptr).max() > 2
    most = _MOST_CUTS_OF_TREES if has_branches else _MOST_CUTS_OF_PATHS
    is_even = weights.max() < _WIDEST_WEIGHTS * weights.min()
    return is_even and math.comb(n_edges, k - n_pieces) <= most


def _report(incumbent: ConnectedIncumbent, result: recurrence.Result | None) -> None:
    """Pass on the optimum, if the recurrence has reached it."""
    if result is not None and result.labels is not None:
        incumbent.offer(result.labels)
        incumbent.raise_bound(incumbent.value * (1 - SEARCH_TOLERANCE))


def _recurrence_turns(
    incumbent: ConnectedIncumbent, steps: Iterator[recurrence.Result]
) -> Iterator[float]:
    """The recurrence as a search that can take turns with others."""
    for result in steps:
        _report(incumbent, result)
        yield _SECONDS_PER_RECURRENCE_SLICE


def _first_seconds(search: Iterator[float], seconds: float) -> Iterator[float]:
    """Run an endless search until its estimated time adds up to ``seconds``."""
    while seconds > 0:
        spent = next(search)
        seconds -= spent
        yield spent


def _without_the_scaffold(
    incumbent: ConnectedIncumbent, gap: float, rng: Generator, deadline: Deadline
) -> Solution | None:
    """Return the optimum over all partitions if the scaffold admits it, and otherwise None.

    In either case the incumbent gets its bound, which holds for the restricted problem too. Time is
    spent on it only if a first guess at it is admitted, or if the rows are too many for branch and
    cut to give a better bound.
    """
    X = incumbent.points
    k = incumbent.n_clusters
    if k > count_distinct(X, k) or incumbent.is_certified or deadline.passed:
        return None
    solver = functools.partial(unrestricted.solve, X, incumbent.weights, k, rng)
    free = solver(Deadline(0), incumbent.penalty)
    if graphs.admits(incumbent.graph, free.labels):
        free = solver(deadline.part(0.5), incumbent.penalty, gap)
    elif len(X) > branch_and_cut.MOST_POINTS:
        free = solver(Deadline(min(deadline.remaining, 60) / 5), incumbent.penalty)
    incumbent.offer(free.labels)
    incumbent.raise_bound(free.lower_bound)
    is_close = free.complete or free.lower_bound >= free.value * (1 - gap)
    return free if is_close and graphs.admits(incumbent.graph, free.labels) else None


def _turns(
    incumbent: ConnectedIncumbent, steps: Iterator[recurrence.Result], rng: Generator
) -> list[Turn]:
    """The searches and their shares of the time.

    Annealing has most of it at first, and little later. The recurrence is likely to finish only on
    a sparse graph, so on a dense one its share is small.
    """
    n = len(incumbent.points)
    is_sparse = incumbent.graph.nnz < 3 * n
    head_start = min(_ANNEALING_PER_VERTEX * n, _LONGEST_ANNEALING)
    turns = [
        Turn(_first_seconds(annealing.search(incumbent, rng), head_start), share=8),
        Turn(_recurrence_turns(incumbent, steps), share=1 if is_sparse else 0.01),
    ]
    if n <= branch_and_cut.MOST_POINTS:
        turns.append(Turn(branch_and_cut.search(incumbent, rng)))
    return [*turns, Turn(annealing.search(incumbent, rng), share=0.05, delay=head_start / 8)]


def _solve_frame(
    frame: Frame,
    graph: Graph,
    k: int,
    effort: Effort,
    gap: float,
    rng: Generator,
    deadline: Deadline,
) -> Solution:
    """Try the quick ways to the optimum first, and then let the searches take turns."""
    X = frame.points
    incumbent = ConnectedIncumbent(X, frame.weights, k, graph, frame.penalty, gap, deadline)
    steps = recurrence.steps(
        squared_error(X, frame.penalty, frame.weights),
        graph,
        k,
        factorise=effort.factorise,
        cache_size=effort.cache_size,
        max_states=effort.max_states or math.inf,
        max_nodes=effort.max_nodes or math.inf,
    )
    if not effort.is_recurrence_alone and _has_few_cuts(graph, k, frame.weights):
        found = solve_forest(X, frame.weights, graph, k, deadline)
        if found is not None and found.complete:
            return found
        if found is not None:
            incumbent.offer(found.labels)
    incumbent.offer(annealing.ward_partition(X, graph, k, frame.penalty / frame.weights.mean()))
    if effort.is_recurrence_alone:
        _report(incumbent, recurrence.advance(steps, deadline))
    else:
        first_nodes = _NODES_BEFORE_DETOUR // (1 + len(X) // 16)
        _report(incumbent, recurrence.advance(steps, deadline, first_nodes))
        free = _without_the_scaffold(incumbent, gap, rng, deadline)
        if free is not None:
            return free
        take_turns(_turns(incumbent, steps, rng), incumbent, deadline, frame.floor)
    return incumbent.solution()


def solve(
    X: Floats,
    weights: Floats,
    graph: Graph,
    k: int,
    penalty: float,
    effort: Effort,
    rng: Generator,
    deadline: Deadline,
    gap: float = 0.0,
) -> Solution:
    """The best partition of the rows into ``k`` clusters that are each connected in ``graph``.

    With a ``penalty`` for each cluster, ``k`` is ``ANY_NUMBER``, and the value and the bound
    include the penalties.
    """
    solver = functools.partial(
        _solve_frame, graph=graph, k=k, effort=effort, gap=gap, rng=rng, deadline=deadline
    )
    return solve_in_frames(X, weights, k, penalty, solver, _ROUNDOFFS, deadline, gap)
