"""Linear inequalities that every partition satisfies, and the search for violated ones.

They are written for the matrix Y, which has 1 / M for two points in a cluster of mass M, and 0 for
two points in different clusters.

- Pair: Y_ij ≤ Y_ii.
- Triangle: Y_ij + Y_ik ≤ Y_ii + Y_jk. If i is with j and with k, then j is with k.
- Separator, for clusters that are connected in a graph: Y_ij ≤ Σ min(Y_is, Y_js), over the
  vertices s of a set that meets every path from i to j. A cluster that holds i and j holds such a
  path. Either term of each minimum may be taken, which makes the inequality linear.

A set of cuts is a sparse matrix A with ``A @ Y.ravel() >= 0``, which uses Y's upper triangle alone.

The first two are those of Piccialli, Sudoso and Wiegele (2022), INFORMS Journal on Computing 34.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array

from eesp._core.jit import Floats, Ints, kernel
from eesp.scaffold.graphs import Graph

# Each search for violated cuts is limited to so many. A triangle's *apex* is its point i.
_TRIANGLES_PER_POINT = 15
_MOST_APEXES = 300
_FLOWS_PER_VERTEX = 10
# A separator cut is kept if its right side is below this share of its left.
_VIOLATED = 0.98


def from_terms(cuts: Ints, rows: Ints, columns: Ints, signs: Floats, n: int) -> csr_array:
    """The matrix of some cuts on an (n, n) matrix Y, from a list of their terms.

    Term t adds ``signs[t] * Y[rows[t], columns[t]]`` to the cut numbered ``cuts[t]``.
    """
    entries = np.minimum(rows, columns) * n + np.maximum(rows, columns)
    return csr_array((signs, (cuts, entries)), shape=(cuts.max(initial=-1) + 1, n * n))


@kernel
def _best_thirds(Y: Floats, apexes: Ints) -> tuple[Ints, Floats]:
    """For each apex i and each j: the k of the most violated triangle, and its violation.

    With k = j it stands for the pair cut.
    """
    n = len(Y)
    thirds = np.empty((len(apexes), n), np.int64)
    violations = np.empty((len(apexes), n))
    for place in range(len(apexes)):
        i = apexes[place]
        for j in range(n):
            third = j
            excess = 0.0
            if j != i and Y[i, j] > Y[i, i] / 4:  # in a violated triangle, one of the two is large
                for k in range(n):
                    if Y[i, k] - Y[j, k] > excess and k != i and k != j:
                        third = k
                        excess = Y[i, k] - Y[j, k]
            thirds[place, j] = third
            violations[place, j] = Y[i, j] - Y[i, i] + excess
    return thirds, violations


def violated_triangles(Y: Floats, rng: Generator) -> csr_array:
    """The pair and triangle cuts that ``Y`` violates most, for some apexes."""
    n = len(Y)
    apexes = rng.permutation(n)[:_MOST_APEXES]
    thirds, violations = _best_thirds(Y, apexes)
    count = min(_TRIANGLES_PER_POINT, n - 1)
    places = np.arange(len(apexes)).repeat(count)
    seconds = violations.argpartition(-count)[:, -count:].ravel()
    is_violated = violations[places, seconds] > 0
    i = apexes[places][is_violated]
    j = seconds[is_violated]
    k = thirds[places, seconds][is_violated]
    ones = np.ones(len(i))
    # Each cut is Y_ii - Y_ij + Y_jk - Y_ik ≥ 0, and a pair cut lacks the last two terms.
    is_triangle = np.where(j != k, 1.0, 0.0)
    return from_terms(
        cuts=np.tile(np.arange(len(i)), 4),
        rows=np.concatenate([i, i, j, i]),
        columns=np.concatenate([i, j, k, k]),
        signs=np.concatenate([ones, -ones, is_triangle, -is_triangle]),
        n=n,
    )


class Network(NamedTuple):
    """A graph for maximum flows in which the vertices have the capacities.

    Vertex v becomes an entrance, node v, and an exit, node n + v. The arc from its entrance to its
    exit has its capacity, and the arcs from its exit to its neighbours' entrances have no limit.
    """

    starts: Ints  # the arcs that leave node u are starts[u] to starts[u + 1]
    heads: Ints
    opposites: Ints  # each arc's reverse
    limits: Floats  # infinite along the graph's edges, and otherwise 0
    gates: Ints  # each vertex's own arc


def network_of(graph: Graph) -> Network:
    """The flow network of a graph. The vertices' capacities are set later, for each pair."""
    n = graph.shape[0]
    vertices = np.arange(n)
    sources, targets = graph.nonzero()
    # The vertices' own arcs come first, then the edges', and then the reverses of both.
    tails = np.concatenate([vertices, n + sources, n + vertices, targets])
    heads = np.concatenate([n + vertices, targets, vertices, n + sources])
    half = len(tails) // 2
    limits = np.zeros(len(tails))
    limits[n:half] = np.inf
    order = tails.argsort(kind="stable")
    places = order.argsort()
    return Network(
        starts=tails[order].searchsorted(np.arange(2 * n + 1)),
        heads=heads[order],
        opposites=places[(order + half) % len(tails)],
        limits=limits[order],
        gates=places[:n],
    )


@kernel
def _explore(
    network: Network, room: Floats, source: int, sink: int, via: Ints, queue: Ints
) -> None:
    """Search breadth first along the arcs with room, until the sink is reached.

    ``room`` is each arc's residual capacity. ``via`` gets the arc by which each node was reached,
    or -1 if it was not. ``queue`` is working space.
    """
    for node in range(len(via)):
        via[node] = -1
    via[source] = 0
    queue[0] = source
    done = 0
    waiting = 1
    while done < waiting and via[sink] < 0:
        node = queue[done]
        done += 1
        for arc in range(network.starts[node], network.starts[node + 1]):
            head = network.heads[arc]
            if room[arc] > 0 and via[head] < 0:
                via[head] = arc
                queue[waiting] = head
                waiting += 1


@kernel
def _fill(
    network: Network, room: Floats, source: int, sink: int, wanted: float, via: Ints, queue: Ints
) -> bool:
    """Send flow by Edmonds and Karp's method, and return whether ``wanted`` got through.

    The flow is taken out of ``room``. If it falls short, the nodes that ``via`` marks as reached
    are the source's side of a minimum cut.
    """
    while wanted > 0:
        _explore(network, room, source, sink, via, queue)
        if via[sink] < 0:
            return False
        amount = wanted
        node = sink
        while node != source:
            amount = min(amount, room[via[node]])
            node = network.heads[network.opposites[via[node]]]
        node = sink
        while node != source:
            room[via[node]] -= amount
            room[network.opposites[via[node]]] += amount
            node = network.heads[network.opposites[via[node]]]
        wanted -= amount
    return True


@kernel
def _separators(network: Network, Y: Floats, firsts: Ints, seconds: Ints) -> np.ndarray:
    """For each pair of vertices, a flag for the members of a violated separator.

    If there is one, the pair is flagged too. The lightest separator is a minimum cut, whose weight
    is the maximum flow from one of the pair to the other.
    """
    n = len(Y)
    members = np.zeros((len(firsts), n), np.bool_)
    room = np.empty(len(network.limits))
    via = np.empty(2 * n, np.int64)
    queue = np.empty(2 * n, np.int64)
    for pair in range(len(firsts)):
        i = firsts[pair]
        j = seconds[pair]
        for arc in range(len(room)):
            room[arc] = network.limits[arc]
        for s in range(n):
            room[network.gates[s]] = min(Y[i, s], Y[j, s])
        if _fill(network, room, n + i, j, _VIOLATED * Y[i, j], via, queue):
            continue
        # The cut is where the last search stopped. Only its vertices that j can reach are needed.
        for arc in range(len(room)):
            room[arc] = network.limits[arc]
        for s in range(n):
            members[pair, s] = via[s] >= 0 and via[n + s] < 0
            room[network.gates[s]] = 0.0 if members[pair, s] else 1.0
        _explore(network, room, n + j, i, via, queue)
        for s in range(n):
            members[pair, s] &= via[s] >= 0
        members[pair, i] = True
        members[pair, j] = True
    return members


def violated_separators(Y: Floats, groups: Ints, network: Network, rng: Generator) -> csr_array:
    """Separator cuts that ``Y`` violates, for some pairs. Vertex v has row ``groups[v]`` of it."""
    n = len(groups)
    by_vertex = Y[np.ix_(groups, groups)]
    # Pairs are drawn with chances in proportion to Y, without replacement.
    keys = (by_vertex / rng.exponential(size=(n, n))).ravel()
    keys[:: n + 1] = -np.inf  # no vertex is paired with itself
    count = min(_FLOWS_PER_VERTEX, n - 1) * n
    firsts, seconds = np.divmod(keys.argpartition(-count)[-count:], n)
    pairs, vertices = _separators(network, by_vertex, firsts, seconds).nonzero()
    i = firsts[pairs]
    j = seconds[pairs]
    # The left side, Y_ij, is entered at vertex j.
    is_left = vertices == j
    ends = np.where(is_left | (by_vertex[i, vertices] <= by_vertex[j, vertices]), i, j)
    is_term = vertices != i
    return from_terms(
        cuts=np.unique(pairs, return_inverse=True)[1][is_term],
        rows=groups[ends][is_term],
        columns=groups[vertices][is_term],
        signs=np.where(is_left, -1.0, 1.0)[is_term],
        n=len(Y),
    )
