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

Which points should be allowed to form a cluster? A graph can decide this, if it joins points that are near each
other. There are several ways to make "near" precise, and each gives a different graph. We build the usual ones, and see
which of them keep the optimum of the running example.

**This chapter assumes** that you have read [the introduction](introduction), which defines blocks, partitions and the SSE, and
gives the eight points of the running example. It needs no graph theory beyond what it defines.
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

A *scaffold* $H$ is a graph on the points $x_1, \dots, x_n$, whose edges have no direction. Its job is to rule out clusters that are
scattered over the data.

For a set $A$ of points, the *induced subgraph* $H[A]$ keeps only those points and the edges between them. We call $A$ *connected* when any two of its points are
joined by a path of edges in $H[A]$. So the path may not pass through a point outside $A$. A set that is not connected falls into several connected pieces
with no edge between them, and these pieces are its *components*.

We say that the scaffold *admits* a partition $P$ when every block of $P$ is connected. With the number of
blocks fixed at $K$, we want the least SSE of any admitted partition:

$$
\mathrm{OPT}(H, K) = \min_{\substack{P \text{ admitted} \\ |P| = K}}\ \sum_{A \in P} \mathrm{SSE}(A).
$$ (scaffolds-graphs-opt)

If the scaffold admits no partition into $K$ blocks, we take this value to be infinite.

Sometimes we do not know how many clusters to ask for. We cannot just leave $K$ free, because the SSE is zero when each point is a block of its own. So we
charge a penalty $\lambda \ge 0$ for each block, and solve

$$
\min_{P \text{ admitted}}\ \sum_{A \in P} \bigl\{ \mathrm{SSE}(A) + \lambda \bigr\}.
$$ (scaffolds-graphs-penalised)

In both {eq}`scaffolds-graphs-opt` and {eq}`scaffolds-graphs-penalised`, the cost of a block does not involve the graph. The graph only says which
partitions may compete. The *complete graph*, which joins every pair of points, admits every partition. So on the complete graph, {eq}`scaffolds-graphs-opt` is the ordinary
k-means problem, and we call its solution the *unrestricted* optimum.

```{index} ! coverage
```

We say that a scaffold *covers* when it admits an unrestricted optimum. In that case $\mathrm{OPT}(H, K)$ equals the value on the complete
graph, and the scaffold has cost us nothing. For random data, the chance that a scaffold covers is its *coverage*. Whether a scaffold covers is one question, and whether it
makes the search quick is another. This chapter looks only at the first.

In code we store a graph as its *adjacency matrix*, an $n \times n$ array whose entry $(i, j)$ is true when an edge joins $i$ and $j$. To find a component, we start from
one point and keep adding neighbours until there are no more.
"""

# %% tags=["twin"]
import itertools

import numpy as np
from eesp.book.contents import taught

intro = taught("scaffolds/introduction")


def components(adjacency, items):
    """The connected pieces of a set, in order of their first points."""
    left = sorted(items)
    pieces = []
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


# %% tags=["hide-cell"]
gabriel = graphs.build(intro.points, "gabriel")
admitted = admitted_partitions(gabriel.toarray(), range(8), 3)
assert len(admitted) == coverage.support(gabriel, 3).partitions
assert all(graphs.admits(gabriel, intro.labels_of(P)) for P in admitted)

# %% [markdown]
r"""
## The minimum spanning tree

```{index} ! minimum spanning tree
```

The fewer edges a scaffold has, the fewer partitions it admits. So we begin with the sparsest graphs that still connect all the points. These are the
*spanning trees*, which have $n - 1$ edges and no cycle. The *minimum spanning tree* (MST) is the one whose edges have the least total length.

We write $D_{ij} = \lVert x_i - x_j \rVert^2$ for the squared distance between two points. Squared distances put the pairs in the same order as distances do, so
we never need to take a square root. For now we suppose that no two points are equal.

*Prim's algorithm* finds the MST by growing it from the first point. At each step it adds the shortest edge that leads from the tree so far to a new point.

Why does this greedy rule give a shortest tree? Suppose that some MST holds all the edges that we have chosen so far, but not the new edge $e$. Adding $e$ to that MST
makes a cycle. The cycle leaves our growing tree by $e$, so it must come back by a second edge. That second edge is no shorter than $e$, or we would have chosen it. So
exchanging the two edges gives an MST that holds $e$ too. Thus after every step, our edges are still part of some MST.

Removing the $K - 1$ longest edges of the MST leaves $K$ pieces. We call the result the *pruned* MST. It admits just one partition into $K$ blocks, namely those pieces.

:::{admonition} How the code breaks ties
:class: dropdown
If several new points are equally near to the tree, the code takes the one with the lowest number. If that point is equally near to several points of the tree, it is joined
to the one that entered the tree first.
:::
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
    D = square_distances(X)
    inside = [0]
    edges = []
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
Here are the edges of the running example's MST, from the shortest to the longest. After each graph in this chapter, a folded cell checks that our plain
code agrees with the package, on the running example and on random points.
"""

# %%
points = intro.points
print(mst_edges(points))

# %% tags=["hide-cell"]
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

A tree has only one path between any two points. If that path leaves a good cluster, then the cluster is not connected, and the tree rules it out. A graph with
more edges offers more paths, and so is safer. The first three graphs below can be made as dense as we like. The fourth is another tree, which imitates the sorted
order of points on a line.

- The **$q$-nearest-neighbour graph**, or $q$-NN graph, joins two points when *either* is among the other's $q$ nearest neighbours. A tie in distance goes to
  the point with the lower number. Each point chooses $q$ edges, so there are at most $nq$. The graph may have several components.
- The **$q$-NN-MST** has all the edges of the $q$-NN graph and all those of the MST, so it is always connected. The summary uses this name without
  defining it, and the union is our reading.
- The **radius graph** joins two points when they are at most a distance $r$ apart, that is, when $D_{ij} \le r^2$. Unless we say otherwise, $r$ is the least radius that
  connects all the points. That radius is the length of the MST's longest edge.
- The **path** sorts the points along their first principal axis, the direction in which they vary most, and joins each point to the next.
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


# %% tags=["hide-cell"]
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

The user must choose $q$ for a nearest-neighbour graph, and $r$ for a radius graph. The next two graphs need no such choice. Each joins a pair of points when no other point lies
between them, and they differ in what "between" means.

The **Gabriel graph** {cite:p}`gabriel1969` looks at the ball that has the segment from $x_i$ to $x_j$ as a diameter. It joins $i$ and $j$ when no point lies strictly inside that ball.
We can test this from distances alone. The ball has its centre at the midpoint $m = (x_i + x_j)/2$, and its squared radius is $D_{ij}/4$. For any point $l$, expanding the squares gives

$$
D_{il} + D_{jl} = 2 \lVert x_l - m \rVert^2 + \tfrac12 D_{ij}.
$$

The point $l$ is strictly inside the ball when $\lVert x_l - m \rVert^2 < D_{ij}/4$, and that happens exactly when

$$
D_{il} + D_{jl} < D_{ij}.
$$ (scaffolds-graphs-gabriel)

```{index} ! Delaunay graph
```

The **Delaunay graph** of points in the plane looks at three points at a time. The circle that passes through the three corners of a triangle is its *circumcircle*. If no
point lies strictly inside that circle, the graph holds all three sides of the triangle.

To test this we need the centre $c$ of the circle through $i$, $j$ and $l$. Put $u = c - x_i$. The centre is equally far from $x_i$ and $x_j$, so
$\lVert u \rVert^2 = \lVert u - (x_j - x_i) \rVert^2$, and the same holds with $l$ in place of $j$. When we expand the squares, $\lVert u \rVert^2$ cancels, and two linear equations for $u$ remain:

$$
\begin{aligned}
2 (x_j - x_i)^\top u &= D_{ij}, \\
2 (x_l - x_i)^\top u &= D_{il}.
\end{aligned}
$$ (scaffolds-graphs-circumcentre)

These have exactly one solution unless the three points lie on a line. We assume that the points are in *general position*, which here means that they are not all on
one line and that no four are on one circle. The triangles with empty circumcircles then fill the *convex hull*, the smallest convex set that holds all the points, without overlapping. In $d$ dimensions the
same definition uses $d + 1$ points and the sphere through them.

The code tests {eq}`scaffolds-graphs-gabriel` for every pair, and solves {eq}`scaffolds-graphs-circumcentre` for every triangle.
"""


# %% tags=["twin"]
def gabriel_graph(X):
    D = square_distances(X)
    pairs = itertools.combinations(range(len(X)), 2)
    edges = [(i, j) for i, j in pairs if (D[i] + D[j] >= D[i, j]).all()]
    return graph_of(edges, len(X))


def delaunay_graph(X):
    """For points in general position."""
    n, d = X.shape
    edges = []
    for corners in itertools.combinations(range(n), d + 1):
        sides = X[list(corners[1:])] - X[corners[0]]
        if np.linalg.matrix_rank(sides) < d:
            continue
        u = np.linalg.solve(2 * sides, (sides**2).sum(axis=1))
        others = np.delete(X, corners, axis=0) - X[corners[0]]
        if (((others - u) ** 2).sum(axis=1) >= u @ u).all():
            edges += itertools.combinations(corners, 2)
    return graph_of(edges, n)


# %% tags=["hide-cell"]
check(gabriel_graph, "gabriel")
check(delaunay_graph, "delaunay")

# %% [markdown]
r"""
Testing every triangle against every point takes $O(n^4)$ steps, which is fine for eight points. The package calls a much faster routine for convex hulls.

The MST, the Gabriel graph and the Delaunay graph are *nested*: each contains the one before. This is useful, because a larger graph admits every partition that a smaller one does. The reason for the first
inclusion is that a point between $i$ and $j$ would offer a shorter way to connect them. The reason for the second is that an empty circle through two points can be enlarged until it touches a third.

:::{admonition} Nested proximity graphs (a classical result)
:class: result
For distinct points, every edge of a minimum spanning tree is a Gabriel edge. For points in the plane in general
position, every Gabriel edge is a Delaunay edge.
:::

:::{admonition} Proof
:class: dropdown
Let $ij$ be an edge of an MST, and suppose that it is not a Gabriel edge. Then {eq}`scaffolds-graphs-gabriel` holds for some point $l$, so the edges $il$ and $jl$ are both
shorter than $ij$. Removing $ij$ splits the tree in two, and $l$ is on one side, say that of $i$. The edge $jl$ joins
the two sides again and makes a shorter spanning tree, which is impossible.

Now let $ij$ be a Gabriel edge, so that the circle with $ij$ as its diameter has no point inside. If a third point is on that circle,
we already have a triangle with an empty circumcircle. If not, take a point that lies off the line through $i$ and $j$. Slide the circle's centre along the
perpendicular bisector of $ij$ towards that point's side, keeping $i$ and $j$ on the circle. On that side the disc grows, and in the end it would take in any
point. On the other side it only shrinks. Stop when the circle first touches a third point. It still has no point inside, so the
three points form a Delaunay triangle.
:::
"""

# %% tags=["hide-cell"]
for X in samples:
    assert (mst_graph(X) <= gabriel_graph(X)).all()
    assert (gabriel_graph(X) <= delaunay_graph(X)).all()

# %% [markdown]
r"""
:::{admonition} How the package treats ties and repeated points
:class: dropdown
Ties would make several of these graphs depend on the order of the rows. So the package first sorts the distinct
points by their coordinates, and builds the graph on those. It joins a repeated point only to its first copy. In the
radius and Gabriel tests it counts a relative difference below $10^{-12}$ as a tie.
:::

## Does the optimum survive?

We now have eight scaffolds. With only eight points, we can list every partition that each scaffold admits, and take the best. We do so for two, three and
four clusters, and print the scaffolds that do not cover.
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
count = {}
best = {}
value = {}
for name, K in itertools.product(scaffolds, (2, 3, 4)):
    admitted = admitted_partitions(scaffolds[name], range(8), K)
    count[name, K] = len(admitted)
    best[name, K] = min(admitted, key=lambda P: intro.total_sse(points, P))
    value[name, K] = intro.total_sse(points, best[name, K])


def misses(K):
    least = value["complete", K]
    return [name for name in scaffolds if value[name, K] > least + 1e-9]


for K in (2, 3, 4):
    print(f"K = {K}: the optimum is lost by {', '.join(misses(K)) or 'none'}")

# %% tags=["hide-input"]
assert misses(2) == []
assert misses(3) == ["path", "MST", "radius"]
assert misses(4) == ["path"]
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
In each panel, the number after the name counts the partitions that the scaffold admits. A scaffold covers if its SSE equals that of the complete graph, in the last panel.
The path, the tree and the radius graph lose the optimum. The Gabriel graph keeps it, although it admits only {glue:text}`on_gabriel` of the
{glue:text}`on_complete` partitions. Whether a graph covers also depends on $K$: the tree that fails at $K = 3$ covers at $K = 2$ and at $K = 4$.

The next figure lets you choose the scaffold and the number of clusters. Its left panel shows the unrestricted optimum on the scaffold, with the edges inside its clusters
drawn thick. The scaffold covers when those thick edges hold each cluster together. With the MST and three clusters, point 7 has no thick edge, so the right panel
has to put it in another cluster.
"""


# %% tags=["hide-input"]
def draw(name, K):
    figure, axes = plt.subplots(1, 2, figsize=(7, 2.9), layout="none")
    figure.subplots_adjust(0.01, 0.01, 0.99, 0.84, wspace=0.08)
    graph = scaffolds[name]
    lost = name in misses(K)
    verdict = "is lost" if lost else "survives"
    titles = [f"The optimum {verdict}", f"The best on this scaffold ({name})"]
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
We could tell which scaffolds cover only because we had already found the optimum. [A later chapter](coverage_theory) asks what
can be promised without knowing it. First we need a better way to search a scaffold than listing its partitions, and that is [the recurrence](recurrence).

## What this chapter showed

- A scaffold admits the partitions whose blocks are all connected, and it covers if an unrestricted optimum is among them.
- The usual scaffolds are the MST, the nearest-neighbour and radius graphs, and the Gabriel and Delaunay graphs. The MST lies within the Gabriel graph, which in the plane lies within the Delaunay graph.
- On the running example, a graph that admits only a small fraction of the partitions still covers. But the sparsest graphs do not, and the answer depends on $K$.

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
