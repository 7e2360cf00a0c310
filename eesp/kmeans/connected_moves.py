"""Random moves that keep every cluster connected in a graph, for simulated annealing.

A *transfer* takes one vertex to a neighbour's cluster, if its own stays connected. A
*recombination* merges two clusters that touch, and then splits a cluster at the best edge of a
random spanning tree. With a penalty for each cluster, it may also do just one of the two. At the
temperature T, a move that raises the cost by Δ is made with probability exp(-Δ / T).

Transfers are those of Openshaw and Rao's AZP (1995), Environment and Planning A 27.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from eesp._core.jit import Floats, Ints, inlined, kernel
from eesp.scaffold.graphs import Graph

# Recombinations are proposed at this rate for each cluster and sweep. Many more would smooth away
# the thin arms that good clusters have.
_RECOMBINATIONS = 0.007


class Map(NamedTuple):
    """Weighted points and their graph, as arrays that a kernel can take.

    Edge e runs from vertex ``tails[e]`` to ``heads[e]``, and each edge is listed in both
    directions. Those that leave vertex v are numbered from ``starts[v]`` up to ``starts[v + 1]``.
    """

    points: Floats
    weights: Floats
    starts: Ints
    tails: Ints
    heads: Ints


def map_of(points: Floats, weights: Floats, graph: Graph) -> Map:
    """The `Map` of points whose graph is a symmetric sparse matrix."""
    starts = graph.indptr.astype(np.int64)
    tails = np.arange(len(points)).repeat(np.diff(starts))
    return Map(np.ascontiguousarray(points), weights, starts, tails, graph.indices.astype(np.int64))


class _Clusters(NamedTuple):
    """A partition. A label that is not in use has no members."""

    labels: Ints
    counts: Ints
    masses: Floats
    means: Floats


class _Scratch(NamedTuple):
    """Arrays with an entry for each vertex, which the searches of the graph reuse."""

    queue: Ints
    marks: Ints  # -1 between searches
    parents: Ints
    frontier: Ints
    masses: Floats
    means: Floats


@inlined
def _square_distance(left: Floats, i: int, right: Floats, j: int) -> float:
    """The squared distance from row i of ``left`` to row j of ``right``."""
    square = 0.0
    for axis in range(left.shape[1]):
        square += (left[i, axis] - right[j, axis]) ** 2
    return square


@inlined
def _absorb(masses: Floats, means: Floats, k: int, mass: float, source: Floats, i: int) -> None:
    """Update ``masses[k]`` and ``means[k]`` for a new mass, or a negative one, at ``source[i]``."""
    masses[k] += mass
    for axis in range(means.shape[1]):
        means[k, axis] += (source[i, axis] - means[k, axis]) * mass / masses[k]


@kernel
def _move(area: Map, clusters: _Clusters, vertex: int, target: int) -> None:
    """Put a vertex in the cluster ``target``, and update both clusters' counts and means."""
    home = clusters.labels[vertex]
    weight = area.weights[vertex]
    clusters.labels[vertex] = target
    clusters.counts[home] -= 1
    clusters.counts[target] += 1
    _absorb(clusters.masses, clusters.means, target, weight, area.points, vertex)
    if clusters.counts[home]:
        _absorb(clusters.masses, clusters.means, home, -weight, area.points, vertex)
    else:
        clusters.masses[home] = 0.0


@inlined
def _leader(parents: Ints, search: int) -> int:
    """The search that this one has been merged into: the *find* of a union-find structure."""
    leader = parents[search]
    while parents[leader] != leader:
        leader = parents[leader]
    return leader


@kernel
def _stays_connected(area: Map, labels: Ints, vertex: int, scratch: _Scratch) -> bool:
    """Whether a cluster is connected without this vertex.

    A search spreads from each of the vertex's neighbours at once, and two that meet become one. It
    ends when one is left, or when one has nowhere to go, so it seldom visits the whole cluster.
    """
    queue = scratch.queue
    marks = scratch.marks  # the search that reached each vertex
    parents = scratch.parents  # the search that each search was merged into
    frontier = scratch.frontier  # how many vertices each search has waiting in the queue
    n_searches = 0
    for edge in range(area.starts[vertex], area.starts[vertex + 1]):
        neighbour = area.heads[edge]
        if labels[neighbour] == labels[vertex]:
            queue[n_searches] = neighbour
            marks[neighbour] = n_searches
            parents[n_searches] = n_searches
            frontier[n_searches] = 1
            n_searches += 1
    done = 0
    waiting = n_searches
    while n_searches > 1:
        current = queue[done]
        done += 1
        search = _leader(parents, marks[current])
        for edge in range(area.starts[current], area.starts[current + 1]):
            neighbour = area.heads[edge]
            if neighbour == vertex or labels[neighbour] != labels[vertex]:
                continue
            if marks[neighbour] < 0:
                marks[neighbour] = search
                queue[waiting] = neighbour
                waiting += 1
                frontier[search] += 1
            other = _leader(parents, marks[neighbour])
            if other != search:
                parents[other] = search
                frontier[search] += frontier[other]
                n_searches -= 1
        frontier[search] -= 1
        if frontier[search] == 0:
            break
    for place in range(waiting):
        marks[queue[place]] = -1
    return n_searches <= 1


@inlined
def _transfer_cost(area: Map, clusters: _Clusters, vertex: int, target: int) -> float:
    """The change in cost when a vertex moves, as in Hartigan's method."""
    home = clusters.labels[vertex]
    weight = area.weights[vertex]
    masses = clusters.masses
    joining = _square_distance(area.points, vertex, clusters.means, target)
    joining *= masses[target] / (masses[target] + weight)
    leaving = _square_distance(area.points, vertex, clusters.means, home)
    leaving *= masses[home] / (masses[home] - weight)
    return weight * (joining - leaving)


@kernel
def _sweep(
    area: Map, clusters: _Clusters, temperature: float, scratch: _Scratch, rng: Generator
) -> None:
    """Offer each vertex a transfer to the cluster of a random neighbour."""
    labels = clusters.labels
    for vertex in range(len(labels)):
        degree = area.starts[vertex + 1] - area.starts[vertex]
        home = labels[vertex]
        if clusters.counts[home] == 1:
            continue
        target = labels[area.heads[area.starts[vertex] + int(rng.random() * degree)]]
        if target == home:
            continue
        allowance = temperature * rng.standard_exponential()
        is_accepted = _transfer_cost(area, clusters, vertex, target) < allowance
        if is_accepted and _stays_connected(area, labels, vertex, scratch):
            _move(area, clusters, vertex, target)


@kernel
def _grow_tree(
    area: Map, labels: Ints, root: int, first: int, second: int, scratch: _Scratch, rng: Generator
) -> int:
    """Grow a random spanning tree of the clusters ``first`` and ``second``, and return its size.

    The two may be the same. The tree is left in ``scratch.parents``, and its vertices in
    ``scratch.queue``, each after its parent. Each step draws two waiting vertices, and grows from
    the one that is nearer to its parent. That tends to keep similar vertices in one branch.
    """
    queue = scratch.queue
    marks = scratch.marks
    parents = scratch.parents
    queue[0] = root
    parents[root] = root
    marks[root] = root
    size = 1
    done = 0
    while done < size:
        place = done + int(rng.random() * (size - done))
        rival = done + int(rng.random() * (size - done))
        step = _square_distance(area.points, queue[place], area.points, parents[queue[place]])
        if _square_distance(area.points, queue[rival], area.points, parents[queue[rival]]) < step:
            place = rival
        current = queue[place]
        queue[place] = queue[done]
        queue[done] = current
        done += 1
        for edge in range(area.starts[current], area.starts[current + 1]):
            neighbour = area.heads[edge]
            if marks[neighbour] < 0 and (labels[neighbour] == first or labels[neighbour] == second):
                marks[neighbour] = parents[neighbour] = current
                queue[size] = neighbour
                size += 1
    for place in range(size):
        marks[queue[place]] = -1
    return size


@kernel
def _best_cut(area: Map, size: int, scratch: _Scratch) -> tuple[int, float]:
    """The vertex whose branch of the tree it saves most to cut off, and that saving.

    The mass and mean of every branch are first added up from the leaves towards the root.
    """
    queue = scratch.queue
    masses = scratch.masses
    means = scratch.means
    for vertex in queue[:size]:
        masses[vertex] = area.weights[vertex]
        for axis in range(means.shape[1]):
            means[vertex, axis] = area.points[vertex, axis]
    for place in range(size - 1, 0, -1):
        vertex = queue[place]
        _absorb(masses, means, scratch.parents[vertex], masses[vertex], means, vertex)
    root = queue[0]
    best = root
    most = -np.inf
    for vertex in queue[1:size]:
        saving = _square_distance(means, vertex, means, root)
        saving *= masses[vertex] * masses[root] / (masses[root] - masses[vertex])
        if saving > most:
            best = vertex
            most = saving
    return best, most


@kernel
def _merge(area: Map, clusters: _Clusters, kept: int, dissolved: int) -> None:
    """Move every vertex of the cluster ``dissolved`` to the cluster ``kept``."""
    for vertex in range(len(clusters.labels)):
        if clusters.labels[vertex] == dissolved:
            _move(area, clusters, vertex, kept)


@kernel
def _split(area: Map, clusters: _Clusters, size: int, branch: int, scratch: _Scratch) -> None:
    """Give a branch of the tree a label that is not in use."""
    new = 0
    while clusters.counts[new]:
        new += 1
    for vertex in scratch.queue[1:size]:
        if vertex == branch or clusters.labels[scratch.parents[vertex]] == new:
            _move(area, clusters, vertex, new)


@kernel
def _border_edge(area: Map, labels: Ints, rng: Generator) -> int:
    """From a random edge on, the first that joins two clusters; any edge if none does."""
    edge = int(rng.random() * len(area.heads))
    for _ in range(len(area.heads)):
        edge = (edge + 1) % len(area.heads)
        if labels[area.tails[edge]] != labels[area.heads[edge]]:
            break
    return edge


@kernel
def _recombine(
    area: Map,
    clusters: _Clusters,
    penalty: float,
    temperature: float,
    scratch: _Scratch,
    rng: Generator,
) -> None:
    """Propose one recombination, and make it if the Metropolis rule accepts it."""
    labels = clusters.labels
    masses = clusters.masses
    edge = _border_edge(area, labels, rng)
    kept = labels[area.tails[edge]]
    dissolved = labels[area.heads[edge]]
    if penalty > 0 and rng.random() < 1 / 3:  # no merge is proposed
        dissolved = kept
    merging = np.inf
    if kept != dissolved:
        merging = _square_distance(clusters.means, kept, clusters.means, dissolved)
        merging *= masses[kept] * masses[dissolved] / (masses[kept] + masses[dissolved])
    # The cluster to split is the merged one, or that of a random vertex.
    root = area.tails[edge] if rng.random() < 0.5 else int(rng.random() * len(labels))
    is_merged = labels[root] == kept or labels[root] == dissolved
    first = kept if is_merged else labels[root]
    second = dissolved if is_merged else first
    size = _grow_tree(area, labels, root, first, second, scratch, rng)
    branch, saving = _best_cut(area, size, scratch)
    # Of the moves that are allowed, the cheapest is proposed.
    both = merging - saving
    merge_only = merging - penalty if penalty > 0 else np.inf
    split_only = penalty - saving if penalty > 0 and first == second else np.inf
    change = min(both, merge_only, split_only)
    if not change < temperature * rng.standard_exponential():
        return
    does_both = change == both
    if does_both or change == merge_only:
        _merge(area, clusters, kept, dissolved)
    if does_both or change != merge_only:
        _split(area, clusters, size, branch, scratch)


@kernel
def cool(
    area: Map, labels: Ints, penalty: float, temperatures: Floats, n_sweeps: int, rng: Generator
) -> None:
    """Anneal ``labels`` in place, with ``n_sweeps`` sweeps at each of the temperatures in turn.

    Every cluster must be connected at the start, and stays so. Without a ``penalty``, their number
    does not change.
    """
    n, d = area.points.shape
    clusters = _Clusters(labels, np.zeros(n, np.int64), np.zeros(n), np.zeros((n, d)))
    n_clusters = 0
    for vertex in range(n):
        if clusters.counts[labels[vertex]] == 0:
            n_clusters += 1
        clusters.counts[labels[vertex]] += 1
        weight = area.weights[vertex]
        _absorb(clusters.masses, clusters.means, labels[vertex], weight, area.points, vertex)
    scratch = _Scratch(
        queue=np.empty(n, np.int64),
        marks=np.full(n, -1),
        parents=np.empty(n, np.int64),
        frontier=np.empty(n, np.int64),
        masses=np.empty(n),
        means=np.empty((n, d)),
    )
    due = rng.random()  # the recombinations that are owed, of which each sweep adds a fraction
    for temperature in temperatures:
        for _ in range(n_sweeps):
            due += _RECOMBINATIONS * n_clusters if len(area.heads) else 0.0
            while due >= 1:
                _recombine(area, clusters, penalty, temperature, scratch, rng)
                due -= 1
            _sweep(area, clusters, temperature, scratch, rng)
