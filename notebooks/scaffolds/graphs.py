# ---
# jupyter:
#   jupytext:
#     cell_markers: '"""'
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
r"""
# Scaffolds

*Raykov and Little, section 2.*

Which points should be allowed to share a cluster? A graph can say, if it joins points that are near each
other. There are several ways to make "near" precise. We build each, and see what it does to the running example.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
from eesp.book.chapter import Chapter
from eesp.scaffold import coverage, graphs
from eesp.scaffold.plot import draw_scaffold
from eesp.studies.raykov import designs

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## Connected blocks

```{index} ! scaffold
```

A *scaffold* $H$ is an undirected graph on the points $x_1, \dots, x_n$. For a set $A$ of points, $H[A]$ keeps
only those points and the edges between them. We call $A$ *connected* when $H[A]$ is: any two of its points are
joined by a path that never leaves $A$. The *components* of a set are its connected subsets that lie in no larger one.

The scaffold *admits* a partition $P$ when every block is connected. There are two problems. With the number of
blocks fixed at $K$, we want

$$
\mathrm{OPT}(H, K) = \min_{\substack{P \text{ admitted} \\ |P| = K}}\ \sum_{A \in P} \mathrm{SSE}(A),
$$

which is infinite if there is no such partition. Or we leave the number free, and charge a penalty
$\lambda \ge 0$ for each block:

$$
\min_{P \text{ admitted}}\ \sum_{A \in P} \bigl\{ \mathrm{SSE}(A) + \lambda \bigr\}.
$$

The SSE is untouched: the graph only says which partitions may compete. The complete graph, which joins
every pair, admits them all.

```{index} ! coverage
```

A scaffold *covers* when it admits an unrestricted optimum, so that $\mathrm{OPT}(H, K)$ equals the complete
graph's. That is a different matter from whether its own optimum is quick to find.

We store a graph as an $n \times n$ matrix of truth values, its adjacency matrix. To find a component, start from
one point and add neighbours until there are no more.
"""

# %% tags=["twin"]
import itertools

import numpy as np
from eesp.book.contents import taught

intro = taught("scaffolds/introduction")


def components(adjacency, items):
    """The connected pieces of a set, in order of their first points."""
    left, pieces = sorted(items), []
    while left:
        piece = [left.pop(0)]
        for i in piece:  # the list grows as we walk along it
            piece += [j for j in left if adjacency[i, j]]
            left = [j for j in left if not adjacency[i, j]]
        pieces.append(tuple(sorted(piece)))
    return pieces


def is_connected(adjacency, block):
    return len(components(adjacency, block)) == 1


def admitted_partitions(adjacency, items, k=None):
    """Those with k blocks or, by default, with any number."""
    return [
        partition
        for partition in intro.partitions(list(items))
        if k in (None, len(partition))
        and all(is_connected(adjacency, block) for block in partition)
    ]


# %%
points = intro.points
gabriel = graphs.build(points, "gabriel")
admitted = admitted_partitions(gabriel.toarray(), range(8), 3)
assert len(admitted) == coverage.support(gabriel, 3).partitions
assert all(graphs.admits(gabriel, intro.labels_of(P)) for P in admitted)

# %% [markdown]
r"""
## The minimum spanning tree

```{index} ! minimum spanning tree
```

Write $D_{ij} = \lVert x_i - x_j \rVert^2$. Squares rank the pairs as distances do, and need no roots. For now the
points are distinct.

The sparsest connected graphs are trees, with $n - 1$ edges. The minimum spanning tree (MST) is the one of least
total length. Prim's algorithm grows it from the first point, and always adds the shortest edge that leaves the
tree so far.

Why is that safe? Suppose that some MST holds all our edges so far, but not the new edge $e$. Adding $e$ to it
makes a cycle, which must leave our tree by a second edge. That edge is no shorter than $e$, so exchanging the
two gives an MST that holds $e$ too.

Among equally near points we take the earliest. It is joined to whichever of its nearest tree points entered first.
The *pruned* MST drops the $K - 1$ longest edges, and so admits just one partition into $K$ blocks.
"""


# %% tags=["twin"]
def square_distances(X):
    return ((X[:, None] - X) ** 2).sum(axis=2)


def graph_of(edges, n):
    adjacency = np.zeros((n, n), dtype=bool)
    for i, j in edges:
        adjacency[i, j] = adjacency[j, i] = True
    return adjacency


def mst_edges(X):
    """Shortest first; equal edges in order of the point that they added."""
    D, inside, edges = square_distances(X), [0], []
    outside = list(range(1, len(X)))
    while outside:
        leaving = itertools.product(outside, inside)
        new, old = min(leaving, key=lambda edge: D[edge])
        edges.append((new, old))
        outside.remove(new)
        inside.append(new)
    return sorted(edges, key=lambda edge: (D[edge], edge))


def mst_graph(X, n_pieces=1):
    return graph_of(mst_edges(X)[: len(X) - n_pieces], len(X))


# %% [markdown]
r"""
We hold each graph to the package's, on the running example and on random points.
"""

# %%
rng = book.rng("graphs")
samples = [points, *rng.normal(size=(3, 12, 2))]


def check(ours, name, **options):
    for X in samples:
        theirs = graphs.build(X, name, **options).toarray()
        assert np.array_equal(ours(X), theirs), name


check(mst_graph, "mst")
check(lambda X: mst_graph(X, 3), "pruned-mst", n_pieces=3)

# %% [markdown]
r"""
## Neighbours, a radius and a path

A tree has one route between any two points, so one unlucky edge can part a good cluster. More edges give more routes.

- The **$q$-NN graph** joins two points when *either* is among the other's $q$ nearest neighbours. A tie goes to
  the earlier point. It has at most $nq$ edges, and may fall into pieces.
- The **$q$-NN-MST** is its union with the tree, and so is connected. The summary uses this name without
  defining it; the union is our reading.
- The **radius graph** joins two points when $D_{ij} \le r^2$. Unless we say otherwise, $r$ is the least radius that
  connects the points, which is the length of the MST's longest edge.
- The **path** joins points that are next to each other along the first principal axis, the direction of greatest
  variance. On a line, that is the sorted order.
"""


# %% tags=["twin"]
def knn_graph(X, q):
    # Each point ranks itself first, at distance 0.
    ranked = square_distances(X).argsort(axis=1, kind="stable")
    edges = [(i, j) for i in range(len(X)) for j in ranked[i, 1 : q + 1]]
    return graph_of(edges, len(X))


def knn_mst_graph(X, q):
    return knn_graph(X, q) | mst_graph(X)


def complete_graph(X):
    return ~np.eye(len(X), dtype=bool)


def radius_graph(X, radius=None):
    D = square_distances(X)
    limit = D[mst_edges(X)[-1]] if radius is None else radius**2
    return (limit >= D) & complete_graph(X)


def path_graph(X):
    centred = X - X.mean(axis=0)
    axis = np.linalg.svd(centred, full_matrices=False).Vh[0]
    order = (centred @ axis).argsort(kind="stable")
    return graph_of(itertools.pairwise(order), len(X))


# %%
for q in (1, 2, 5):
    check(lambda X, q=q: knn_graph(X, q), "knn", n_neighbors=q)
    check(lambda X, q=q: knn_mst_graph(X, q), "knn-mst", n_neighbors=q)
check(complete_graph, "complete")
check(lambda X: radius_graph(X, 1.5), "radius", radius=1.5)
check(path_graph, "path")
for X in samples:
    theirs = designs.scaffold(X, "radius").toarray()
    assert np.array_equal(radius_graph(X), theirs)

# %% [markdown]
r"""
## Empty balls and empty circles

```{index} ! Gabriel graph
```

Both $q$ and $r$ must be chosen. Two graphs need no such choice: they join a pair when nothing lies between them.

The **Gabriel graph** {cite:p}`gabriel1969` joins $i$ and $j$ when no point lies strictly inside the ball that has
them as a diameter. With the midpoint $m = (x_i + x_j)/2$, expanding the squares gives, for any point $l$,

$$
D_{il} + D_{jl} = 2 \lVert x_l - m \rVert^2 + \tfrac12 D_{ij}.
$$

The ball's squared radius is $D_{ij}/4$. So $l$ is strictly inside exactly when $D_{il} + D_{jl} < D_{ij}$.

```{index} ! Delaunay graph
```

The **Delaunay graph** of points in the plane holds the three sides of each triangle whose circumcircle has no
point strictly inside. The centre $c$ of the circle through $i$, $j$ and $l$ is equally far from all three. Put
$u = c - x_i$. Then $\lVert u \rVert^2 = \lVert u - (x_j - x_i) \rVert^2$, and likewise for $l$, which leaves two linear equations:

$$
\begin{aligned}
2 (x_j - x_i)^\top u &= D_{ij}, \\
2 (x_l - x_i)^\top u &= D_{il}.
\end{aligned}
$$

They have one solution unless the three points lie on a line. We assume *general position*: the points are not all on
a line, and no four are on a circle. The triangles then tile the convex hull. In $d$ dimensions, use $d + 1$ points
and their sphere.
"""


# %% tags=["twin"]
def gabriel_graph(X):
    D = square_distances(X)
    pairs = itertools.combinations(range(len(X)), 2)
    edges = [(i, j) for i, j in pairs if (D[i] + D[j] >= D[i, j]).all()]
    return graph_of(edges, len(X))


def delaunay_graph(X):
    """For points in general position."""
    (n, d), edges = X.shape, []
    for corners in itertools.combinations(range(n), d + 1):
        sides = X[list(corners[1:])] - X[corners[0]]
        if np.linalg.matrix_rank(sides) < d:
            continue
        u = np.linalg.solve(2 * sides, (sides**2).sum(axis=1))
        others = np.delete(X, corners, axis=0) - X[corners[0]]
        if (((others - u) ** 2).sum(axis=1) >= u @ u).all():
            edges += itertools.combinations(corners, 2)
    return graph_of(edges, n)


# %%
check(gabriel_graph, "gabriel")
check(delaunay_graph, "delaunay")

# %% [markdown]
r"""
Testing every triangle against every point takes $O(n^4)$ steps. The package calls a convex-hull routine instead.
These two graphs and the tree form a chain.

:::{admonition} Nested proximity graphs (a classical result)
:class: result
For distinct points, every edge of a minimum spanning tree is a Gabriel edge. For points in the plane in general
position, every Gabriel edge is a Delaunay edge.
:::

:::{admonition} Proof
:class: dropdown
Let $ij$ be an edge of an MST, and suppose that $D_{il} + D_{jl} < D_{ij}$ for some $l$. Then $il$ and $jl$ are both
shorter than $ij$. Removing $ij$ splits the tree in two, and $l$ is on one side, say that of $i$. The edge $jl$ joins
the sides again and makes a shorter tree, which is impossible.

Now let $ij$ be a Gabriel edge, so that the circle on it as diameter is empty. If a third point is on that circle,
we have our triangle. If not, some point lies off the line through $i$ and $j$. Slide the centre along their
perpendicular bisector towards that point's side, keeping $i$ and $j$ on the circle. The disc grows to take in any
point on that side, and shrinks on the other. Stop when it first touches a third point. It is still empty, so the
three points form a Delaunay triangle.
:::
"""

# %%
for X in samples:
    assert (mst_graph(X) <= gabriel_graph(X)).all()
    assert (gabriel_graph(X) <= delaunay_graph(X)).all()

# %% [markdown]
r"""
:::{note}
Ties would make several of these graphs depend on the order of the rows. So the package first sorts the distinct
points by their coordinates, and builds the graph on those. It joins a repeated point only to its first copy. In the
radius and Gabriel tests it counts a relative difference below $10^{-12}$ as a tie.
:::

## Does the optimum survive?

With eight points we can list what each scaffold admits, and take the best.
"""

# %%
scaffolds = {
    "path": path_graph(points),
    "MST": mst_graph(points),
    "radius": radius_graph(points),
    "Gabriel": gabriel_graph(points),
    "2-NN-MST": knn_mst_graph(points, 2),
    "Delaunay": delaunay_graph(points),
    "5-NN": knn_graph(points, 5),
    "complete": complete_graph(points),
}
count, best, value = {}, {}, {}
for name, K in itertools.product(scaffolds, (2, 3, 4)):
    admitted = admitted_partitions(scaffolds[name], range(8), K)
    count[name, K] = len(admitted)
    best[name, K] = min(admitted, key=lambda P: intro.total_sse(points, P))
    value[name, K] = intro.total_sse(points, best[name, K])


def misses(K):
    least = value["complete", K]
    return [name for name in scaffolds if value[name, K] > least + 1e-9]


assert misses(2) == []
assert misses(3) == ["path", "MST", "radius"]
assert misses(4) == ["path"]

# %% tags=["hide-input"]
figure, axes = plt.subplots(2, 4, figsize=(7, 3.8))
for ax, (name, graph) in zip(axes.flat, scaffolds.items(), strict=True):
    title = f"{name}: {count[name, 3]}\nSSE {value[name, 3]:.2f}"
    draw_scaffold(ax, points, graph, intro.labels_of(best[name, 3]), title)
    ax.margins(0.1)
book.figure(
    figure,
    "scaffold_gallery",
    "Eight scaffolds on the running example, with how many three-cluster partitions each admits, and the best of them.",
    "The same eight points joined by ever more edges, from a path to the complete graph. The counts rise "
    "from 21 to 966. The last five scaffolds share the least SSE.",
)
book.glue(on_gabriel=count["Gabriel", 3], on_complete=count["complete", 3])

# %% [markdown]
r"""
The path, the tree and the radius graph lose the optimum. The Gabriel graph keeps it, among {glue:text}`on_gabriel` partitions
out of {glue:text}`on_complete`. Coverage belongs to a graph and a $K$ together: the same tree covers at $K = 2$ and at $K = 4$.

In the next figure the left panel lays the unrestricted optimum on the scaffold, with the edges inside its clusters
drawn thick. The optimum survives when those edges hold each cluster together.
"""


# %% tags=["hide-input"]
def draw(name, K):
    figure, axes = plt.subplots(1, 2, figsize=(7, 2.9), layout="none")
    figure.subplots_adjust(0.01, 0.01, 0.99, 0.84, wspace=0.08)
    graph, lost = scaffolds[name], name in misses(K)
    verdict = "is lost" if lost else "survives"
    titles = f"The optimum {verdict}", f"The best on this scaffold ({name})"
    for ax, key, title in zip(axes, ("complete", name), titles, strict=True):
        labels = intro.labels_of(best[key, K])
        title += f"\nSSE {value[key, K]:.2f}"
        draw_scaffold(ax, points, graph, labels, title)
        inside = np.argwhere(np.triu(graph) & (labels[:, None] == labels))
        ax.plot(*points[inside].T, color="0.2", linewidth=1.8, zorder=0.5)
        ax.margins(0.1)
        for i, point in enumerate(points):
            ax.annotate(i, point, xytext=(-5, 6), textcoords="offset points")
    sentence = (
        f"The {name} scaffold admits {count[name, K]:,} of the "
        f"{count['complete', K]:,} partitions into {K} clusters. The optimum {verdict}"
    )
    gap = value[name, K] / value["complete", K] - 1
    return figure, sentence + (
        f": the SSE rises by {gap:.1%}." if lost else "."
    )


book.explorer(
    draw,
    {"Scaffold": list(scaffolds), "Clusters": (2, 3, 4)},
    ("MST", 3),
    "scaffold_picker",
    "The unrestricted optimum on a scaffold, and the best partition that the scaffold admits.",
    "Two copies of a scaffold on eight points, with thick edges inside clusters. On the left is the "
    "unrestricted optimum, and on the right the best admitted partition.",
)

# %% [markdown]
r"""
We knew which scaffolds cover only because we had the optimum already. [Coverage in theory](coverage_theory) asks what
can be promised without it. First we need a better search than listing, and that is [the recurrence](recurrence).

## Exercises

**1.** When does a scaffold on $n \ge K$ points admit no partition into $K$ clusters at all?

:::{admonition} Solution
:class: dropdown
When it has more than $K$ components, since no cluster can span two. [Proposition 1](scaffolds-proposition-1) shows that
this is the only obstacle.
:::

**2.** Find every single edge whose addition makes the tree cover the running example at $K = 3$.
"""

# %% tags=["solution"]
mending = []
for edge in itertools.combinations(range(8), 2):
    graph = scaffolds["MST"] | graph_of([edge], 8)
    if all(is_connected(graph, block) for block in best["complete", 3]):
        mending.append(edge)
print(mending)
assert mending == [(5, 7), (6, 7)]
