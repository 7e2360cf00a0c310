"""Scaffolds: graphs on the rows, whose connected sets are the clusters that are allowed.

No graph depends on the order of the rows. Each is built on the distinct points in lexicographic
order, a tie goes to the earlier of those, and a copy of a point is joined to its first copy alone.

Raykov and Little, section 2 and appendix I.
"""

import math
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import Delaunay, KDTree, QhullError

from eesp._core.geometry import principal_coordinates
from eesp._core.jit import Flags, Floats, Ints, inlined, kernel
from eesp._core.search import Deadline
from eesp._core.validation import require_between, require_choice, require_count

Graph: TypeAlias = sparse.csr_array
SCAFFOLDS = (
    "mst",
    "pruned-mst",
    "knn",
    "knn-mst",
    "radius",
    "gabriel",
    "delaunay",
    "path",
    "complete",
)
MAX_EDGES = 30_000_000
_MAX_DELAUNAY_DIMENSION = 6
# A triangulation cannot be interrupted. These take a few seconds.
_MOST_FOR_DELAUNAY = {4: 20_000, 5: 3000, 6: 600}
_PAIRS_PER_CALL = 20_000_000
# Distances that differ by less than this share are tied.
TIE = 1e-12
# Points are scaled to just below 2 to this power, where their squared distances are still finite.
_LARGEST_EXPONENT = 480
# Qhull may take a point for a vertex that is within this share of the usual gap between points.
_COPY_GAP = 1e-6


@inlined
def _square_distance(points: Floats, i: int, j: int) -> float:
    total = 0.0
    for axis in range(points.shape[1]):
        total += (points[i, axis] - points[j, axis]) ** 2
    return total


@kernel
def _grow_tree(
    points: Floats, order: Ints, parents: Ints, reach: Floats, low: int, high: int
) -> None:
    """Take steps ``low`` to ``high`` of Prim's algorithm, in place.

    ``order`` starts with the points that have joined the tree. ``parents`` has each point's nearest
    in the tree, and ``reach`` the squared distance to it.
    """
    for step in range(low, high):
        last = order[step - 1]
        nearest = step
        for place in range(step, len(order)):
            i = order[place]
            square = _square_distance(points, i, last)
            if square < reach[i]:
                reach[i] = square
                parents[i] = last
            other = order[nearest]
            if reach[i] < reach[other] or (reach[i] == reach[other] and i < other):
                nearest = place
        order[step], order[nearest] = order[nearest], order[step]


def _slices(count: int, work_each: int, deadline: Deadline | None) -> Iterator[slice]:
    """Cut ``range(count)`` into slices of bounded work, and check the deadline between them.

    Ctrl-C also takes effect between slices. The first second is always allowed.
    """
    step = 1 + _PAIRS_PER_CALL // work_each
    grace = Deadline(1.0)
    for first in range(0, count, step):
        if deadline and deadline.passed and grace.passed:
            raise ValueError("The scaffold could not be built within time_limit. Raise that.")
        yield slice(first, min(first + step, count))


def spanning_tree(points: Floats, deadline: Deadline | None = None) -> tuple[Ints, Floats]:
    """The edges of a minimum spanning tree, shortest first, and their lengths."""
    n = len(points)
    order = np.arange(n)
    parents = np.zeros(n, np.int64)
    reach = np.full(n, np.inf)
    for steps in _slices(n - 1, points.size, deadline):
        _grow_tree(points, order, parents, reach, steps.start + 1, steps.stop + 1)
    children = 1 + reach[1:].argsort(kind="stable")
    return np.column_stack([children, parents[children]]), np.sqrt(reach[children])


def _require_few_edges(count: int) -> None:
    if count > MAX_EDGES:
        raise ValueError(f"That scaffold would have {count:,} edges; the limit is {MAX_EDGES:,}.")


def ranked_neighbours(points: Floats, q: int, deadline: Deadline | None = None) -> Ints:
    """Each point's ``q`` nearest others, nearest first, shape (n, q).

    A tie goes to the earlier point. So where the last point that the k-d tree gave ties with the
    q-th, an earlier one may have been missed, and the tree is asked for twice as many.
    """
    n = len(points)
    q = min(q, n - 1)
    _require_few_edges(n * q)
    tree = KDTree(points)
    found = np.empty((n, q), np.int64)
    rows = np.arange(n)
    n_asked = q + 2  # the point itself, its neighbours, and one more to show a tie
    while len(rows):
        ranks = np.arange(1, min(n_asked, n) + 1)
        slices = _slices(len(rows), points.size, deadline)
        answers = (tree.query(points[rows[some]], ranks) for some in slices)
        distances, others = map(np.vstack, zip(*answers, strict=True))
        ranked = np.take_along_axis(others, np.lexsort((others, distances)), axis=1)
        found[rows] = ranked[:, 1 : q + 1]
        if n_asked >= n:
            break
        rows = rows[distances[:, -1] == distances[:, q]]
        n_asked *= 2
    return found


def _neighbour_edges(points: Floats, q: int, deadline: Deadline | None) -> Ints:
    neighbours = ranked_neighbours(points, q, deadline)
    return np.column_stack([np.arange(len(points)).repeat(neighbours.shape[1]), neighbours.ravel()])


def _radius_edges(points: Floats, radius: float, deadline: Deadline | None) -> Ints:
    tree = KDTree(points)
    radius = radius * (1 + TIE)
    edges: list[Ints] = []
    for some in _slices(len(points), points.size, deadline):
        pairs = KDTree(points[some]).sparse_distance_matrix(tree, radius, output_type="ndarray")
        ends = np.column_stack([pairs["i"] + some.start, pairs["j"]])
        edges.append(ends[ends[:, 0] < ends[:, 1]])
        _require_few_edges(sum(map(len, edges)))
    return np.vstack(edges)


@kernel
def _mark_gabriel(offsets: Floats, squares: Floats, joined: Flags) -> None:
    """Set ``joined[j]`` if no point lies inside the ball whose diameter is offset j.

    ``offsets`` (n, d) lead from one point to all, in order of their squared lengths ``squares``.
    Point k lies inside if the product of offsets j and k exceeds ``squares[k]``, which only a
    nearer point can do.
    """
    for j in range(1, len(offsets)):
        joined[j] = True
        for k in range(1, j):
            product = 0.0
            for axis in range(offsets.shape[1]):
                product += offsets[j, axis] * offsets[k, axis]
            if product > squares[k] * (1 + TIE):
                joined[j] = False
                break


def _gabriel_edges(points: Floats, deadline: Deadline | None) -> Ints:
    edges: list[tuple[int, int]] = []
    for one_point in _slices(len(points), _PAIRS_PER_CALL + 1, deadline):
        i = one_point.start
        offsets = points - points[i]
        joined = np.zeros(len(points), dtype=bool)
        squares = np.einsum("ij,ij->i", offsets, offsets)
        order = squares.argsort()
        _mark_gabriel(offsets[order], squares[order], joined)
        edges.extend((i, j) for j in order[joined])
    return np.array(edges, dtype=np.int64).reshape(-1, 2)


def _path_edges(points: Floats) -> Ints:
    """Join each point to the next along the first principal axis."""
    order = principal_coordinates(points)[:, 0].argsort(kind="stable")
    return np.column_stack([order[:-1], order[1:]])


def _require_small_triangulation(n: int, dimension: int) -> None:
    if dimension > _MAX_DELAUNAY_DIMENSION:
        raise ValueError(
            f"The Delaunay scaffold takes up to {_MAX_DELAUNAY_DIMENSION} dimensions, and these "
            f"points span {dimension}. Use scaffold='gabriel'."
        )
    if n > _MOST_FOR_DELAUNAY.get(dimension, np.inf):
        raise ValueError(
            f"In {dimension} dimensions the Delaunay scaffold takes up to "
            f"{_MOST_FOR_DELAUNAY[dimension]:,} points, and there are {n:,}. Use "
            "scaffold='gabriel'."
        )


def _delaunay_edges(points: Floats) -> Ints:
    """The edges of the Delaunay triangulation, within the subspace that the points span."""
    flat = principal_coordinates(points)
    n, dimension = flat.shape
    if dimension == 1:
        return _path_edges(points)
    _require_small_triangulation(n, dimension)
    beyond_precision = ValueError(
        "The points' distances span too many orders of magnitude for a reliable Delaunay "
        "triangulation. Use scaffold='gabriel'."
    )
    try:
        mesh = Delaunay(flat / np.abs(flat).max())
    except QhullError:
        raise beyond_precision from None
    if mesh.simplices.max() >= n:
        raise beyond_precision
    # Qhull leaves out points that it cannot tell from a vertex. That is right only for copies.
    dropped = mesh.coplanar[:, 0]
    kept = np.setdiff1d(np.arange(n), dropped)
    tree = KDTree(flat[kept])
    gaps, twins = tree.query(flat[dropped])
    if len(dropped):
        usual_gaps, _ = tree.query(flat[kept], [2])
        if gaps.max() > _COPY_GAP * np.median(usual_gaps):
            raise beyond_precision
    corner_pairs = np.column_stack(np.triu_indices(dimension + 1, 1))
    sides = mesh.simplices[:, corner_pairs].reshape(-1, 2)
    return np.vstack([sides, np.column_stack([dropped, kept[twins]])])


def from_edges(edges: Ints, n: int) -> Graph:
    """The graph on ``n`` points with these edges, shape (m, 2). Loops and repeats are dropped."""
    edges = edges[edges[:, 0] != edges[:, 1]]
    one_way = sparse.csr_array((np.ones(len(edges), dtype=bool), edges.T), shape=(n, n))
    return (one_way + one_way.T).tocsr()


def _from_matrix(matrix: Any, n: int) -> Graph:
    """The graph that joins two rows wherever the user's matrix has a nonzero entry."""
    matrix = matrix if sparse.issparse(matrix) else np.asarray(matrix)
    if matrix.shape != (n, n) or matrix.dtype.kind not in "biuf":
        raise ValueError(
            f"scaffold must be one of {', '.join(SCAFFOLDS)}, or a {n} by {n} adjacency matrix of "
            f"numbers; got shape {matrix.shape}."
        )
    matrix = sparse.csr_array(matrix)
    if not (matrix.data >= 0).all():
        raise ValueError("The adjacency matrix has a negative or missing entry.")
    return from_edges(np.column_stack(matrix.nonzero()), n)


def _named_edges(
    points: Floats,
    scaffold: str,
    n_neighbors: int,
    radius: Any,
    n_pieces: int,
    deadline: Deadline | None,
) -> Ints:
    """The edges of a named scaffold on distinct points, shape (m, 2)."""
    # Scaling by a power of two is exact, and changes no graph.
    _, exponent = math.frexp(np.abs(points).max())
    if scaffold == "delaunay":
        return _delaunay_edges(np.ldexp(points, -exponent))
    if scaffold == "path":
        return _path_edges(np.ldexp(points, -exponent))
    # The others compare squared distances. On large points, the small ones do not underflow.
    power = _LARGEST_EXPONENT - exponent
    points = np.ldexp(points, power)
    if scaffold == "radius":
        beyond_all_points = 2.0 ** min(exponent + 10, 1000)  # a larger radius could overflow
        return _radius_edges(points, np.ldexp(min(radius, beyond_all_points), power), deadline)
    if scaffold == "gabriel":
        return _gabriel_edges(points, deadline)
    if scaffold == "knn":
        return _neighbour_edges(points, n_neighbors, deadline)
    if scaffold == "knn-mst":
        neighbours = _neighbour_edges(points, n_neighbors, deadline)
        tree, _ = spanning_tree(points, deadline)
        return np.vstack([neighbours, tree])
    tree, _ = spanning_tree(points, deadline)
    if scaffold == "pruned-mst":
        return tree[: max(len(points) - n_pieces, 0)]
    return tree


def build(
    X: Floats,
    scaffold: Any,
    n_neighbors: int = 5,
    radius: Any = None,
    n_pieces: int = 2,
    deadline: Deadline | None = None,
) -> Graph:
    """The symmetric adjacency matrix of a named scaffold, or of the user's own matrix.

    ``n_pieces`` is how many pieces "pruned-mst" leaves, by dropping its longest edges.
    """
    n = len(X)
    if not isinstance(scaffold, str):
        return _from_matrix(scaffold, n)
    require_choice("scaffold", scaffold, SCAFFOLDS)
    require_count("n_neighbors", n_neighbors)
    if scaffold == "radius":
        require_between("radius", radius, 0, np.inf)
    if scaffold == "complete":
        _require_few_edges(n * (n - 1) // 2)
        return from_edges(np.column_stack(np.triu_indices(n, 1)), n)
    points, first, inverse = np.unique(X, axis=0, return_index=True, return_inverse=True)
    edges = _named_edges(points, scaffold, n_neighbors, radius, n_pieces, deadline)
    copies = np.column_stack([np.arange(n), first[inverse.ravel()]])
    return from_edges(np.vstack([first[edges], copies]), n)


def n_components(graph: Graph) -> int:
    return connected_components(graph, directed=False)[0]


def pieces(graph: Graph, labels: Ints) -> Ints:
    """The partition into the connected pieces of each cluster."""
    edges = np.column_stack(graph.nonzero())
    inside = from_edges(edges[labels[edges[:, 0]] == labels[edges[:, 1]]], len(labels))
    return connected_components(inside, directed=False)[1].astype(np.int64)


def admits(graph: Graph, labels: Ints) -> bool:
    """Whether every cluster is connected in the graph."""
    return bool(pieces(graph, labels).max() + 1 == len(np.unique(labels)))
