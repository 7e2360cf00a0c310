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
# Lines, planes and Delaunay

*Raykov and Little, appendices H and I.*

Can a sparse scaffold be certain to keep the optimum, whatever the data? In two cases it can: for points on a line, and for two clusters in the
plane. Both results come from one fact, that optimal clusters are separated from each other by straight boundaries. We prove that fact first, and then draw the two conclusions.
At the end we show that the second does not extend to three clusters.

**This chapter assumes** that you know [the SSE and Lloyd's algorithm](introduction), [the Delaunay graph and what it means to cover](graphs), and [the recurrence](recurrence). It also uses
*convex* sets: a set is convex if, with any two points, it holds the segment between them.

The summary gives the results and an outline of the argument. The precise statements and the proofs are ours.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import itertools

import matplotlib.pyplot as plt
import pandas as pd
from eesp import ExactKMeans
from eesp.book.chapter import Chapter
from eesp.book.toolbox import COLOURS, DATA
from eesp.scaffold import graphs
from eesp.scaffold.plot import draw_scaffold
from eesp.studies.raykov import designs

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## The algebra of a sum of squares

```{index} ! Ward's cost
```

To learn what an optimum looks like, we will ask how the SSE changes when a point moves from one block to another. Two identities answer such questions. The first says what it costs to measure a block from a centre
other than its mean. The second says what it costs to merge two blocks. As before, $\bar x_A$ is the mean of a block $A$ of the points $x_1, \dots, x_n \in \mathbb R^d$, and $\mathrm{SSE}(A)$ is the sum of squared
distances to that mean.

:::{admonition} The SSE identities (appendix H.2)
:class: result
For any non-empty block $A$ and any $c \in \mathbb R^d$,

$$
\begin{aligned}
\sum_{i \in A} \lVert x_i - c \rVert^2 = {}& \mathrm{SSE}(A) \\ &+ |A|\, \lVert \bar x_A - c \rVert^2 .
\end{aligned}
$$ (scaffolds-geometry-centre)

So the mean is the best centre, and no other centre is as good. For disjoint non-empty blocks $A$ and $B$,

$$
\begin{aligned}
\mathrm{SSE}&(A \cup B) \\ = {}& \mathrm{SSE}(A) + \mathrm{SSE}(B) \\
&+ \frac{|A|\,|B|}{|A| + |B|} \lVert \bar x_A - \bar x_B \rVert^2 .
\end{aligned}
$$ (scaffolds-geometry-merge)
:::

:::{admonition} Proof
:class: dropdown
Write $x_i - c = (x_i - \bar x_A) + (\bar x_A - c)$, expand the square, and sum over $A$. The cross term vanishes, because the deviations
$x_i - \bar x_A$ sum to zero. That proves {eq}`scaffolds-geometry-centre`.

Let $a = |A|$, $b = |B|$ and $\delta = \bar x_A - \bar x_B$. The union has the mean $m = (a \bar x_A + b \bar x_B)/(a + b)$, so

$$
\begin{aligned}
\bar x_A - m &= \frac{b\, \delta}{a + b}, \\ \bar x_B - m &= \frac{-a\, \delta}{a + b}.
\end{aligned}
$$

Apply {eq}`scaffolds-geometry-centre` to $A$ and to $B$, with $c = m$, and add the results. The left side is $\mathrm{SSE}(A \cup B)$. The right side is the two SSEs plus

$$
\frac{a b^2 + b a^2}{(a + b)^2} \lVert \delta \rVert^2 = \frac{ab}{a + b} \lVert \delta \rVert^2 .
$$
:::

The last term of {eq}`scaffolds-geometry-merge` is called *Ward's cost*, because the method of {cite:t}`ward1963` uses it to choose which clusters to merge. It is never negative, so a block's SSE cannot fall when the block
gains points.

The identity also shows that we need only three summaries of a block: its size, its mean and its SSE. From the summaries of two blocks we get those of their union in $O(d)$ steps, without going back to the points. The function `merge` does this,
and `summary` builds a block's summaries by merging its points one at a time.
"""

# %% tags=["twin"]
import functools
import math

import numpy as np
from eesp.book.contents import taught

intro = taught("scaffolds/introduction")
scaffolds = taught("scaffolds/graphs")
sse = intro.sse


def merge(first, second):
    """The size, mean and SSE of a union, from those of its two parts."""
    a, mean_a, sse_a = first
    b, mean_b, sse_b = second
    ward = a * b / (a + b) * np.sum((mean_a - mean_b) ** 2)
    return a + b, (a * mean_a + b * mean_b) / (a + b), sse_a + sse_b + ward


def summary(X):
    return functools.reduce(merge, [(1, x, 0.0) for x in X])


# %%
points = intro.points
size, mean, total = merge(summary(points[:3]), summary(points[3:]))
print(f"SSE of the eight points, by merging two blocks: {total:.2f}")
print(f"and from the definition: {sse(points):.2f}")

# %% tags=["hide-cell"]
assert np.allclose(total, [sse(points), ExactKMeans(1).fit(points).inertia_])

c = np.array([1.0, 2.0])
assert np.isclose(
    ((points - c) ** 2).sum(), total + size * sum((mean - c) ** 2)
)

# %% [markdown]
r"""
## Optimal clusters lie in convex cells

```{index} ! Voronoi cell
```

Given centres $c_1, \dots, c_K$, the *Voronoi cell* of $c_a$ is the part of space that is nearer to $c_a$ than to any other centre. What shape does it have? Expanding the squared distances
shows that $x$ is nearer to $c_a$ than to $c_b$ exactly when

$$
2 (c_b - c_a)^\top x < \lVert c_b \rVert^2 - \lVert c_a \rVert^2 .
$$ (scaffolds-geometry-half-space)

The inequality {eq}`scaffolds-geometry-half-space` is linear in $x$, so it describes a *half-space*: everything on one side of a line, or of a plane in three dimensions. A cell is the intersection of $K - 1$ half-spaces, one for each other centre, and so it is convex.

We expect each block of an optimum to lie in the cell of its own mean. If a point were nearer to another mean, then a step of [Lloyd's algorithm](introduction) would move it and lower the SSE. That argument leaves two loose ends. A point may be equally near to two means, and
a step that moves many points at once may leave a block empty. We avoid both by moving only one point at a time.

:::{admonition} Optima are Voronoi partitions (our sharper form of appendix H.3)
:class: result
Let the $n$ points be distinct, and let $1 \le K \le n$. In any partition into $K$ blocks with the least SSE, every point is strictly nearer to the
mean of its own block than to the mean of any other.
:::

:::{admonition} Proof
:class: dropdown
Let $x$ be a point of the block $A$, and let $B$ be another block. Put $a = |A|$ and $b = |B|$.

First suppose that $x \ne \bar x_A$. Then $a \ge 2$, so moving $x$ to $B$ leaves $K$ non-empty blocks. By {eq}`scaffolds-geometry-merge`, adding $x$ to $B$ raises the SSE by

$$
\frac{b}{b + 1} \lVert x - \bar x_B \rVert^2 .
$$

Let $A'$ be $A$ without $x$. Then $x - \bar x_{A'} = \frac{a}{a - 1} (x - \bar x_A)$. By the same identity, removing $x$ from $A$ lowers the SSE by

$$
\begin{aligned}
\frac{a - 1}{a} & \lVert x - \bar x_{A'} \rVert^2 \\ &= \frac{a}{a - 1} \lVert x - \bar x_A \rVert^2 .
\end{aligned}
$$

The move cannot improve an optimum, so the rise is at least the fall, which is positive. Since $b/(b+1) < 1 < a/(a-1)$, it follows that
$\lVert x - \bar x_B \rVert > \lVert x - \bar x_A \rVert$.

Now suppose that $x = \bar x_A$. We need only show that $\bar x_B \ne \bar x_A$. The set $A \cup B$ has at least two distinct points. If the two means
were equal, one of these points would differ from both and be equally far from both. The first case rules that out.
:::

**The points must be distinct.** The summary's statement is weaker: it says only that Lloyd's two steps do not raise the SSE while no cell is empty. Our strict form needs the extra hypothesis. For example, to divide the values 0, 0 and 1 into three blocks we must separate the two zeros, and each is then
as near to the other's mean as to its own.
"""

# %% tags=["hide-cell"]
optimum = ExactKMeans(3).fit(points).labels_
means = np.array([points[optimum == k].mean(axis=0) for k in range(3)])
squares = ((points[:, None] - means) ** 2).sum(axis=2)
own = squares[np.arange(8), optimum]
assert ((squares <= own[:, None]).sum(axis=1) == 1).all()

# %% [markdown]
r"""
## On a line

On a line, a convex set is an interval. So we sort the values, $x_1 \le \dots \le x_n$, and call a block of consecutive values a *run*. The runs are exactly
the connected sets of the path that joins each value to the next. The result above suggests that we need only look at partitions into runs, and we can find the best of these by deciding where the last run begins.

:::{admonition} On a line (appendix H.1)
:class: result
For any $n$ real numbers and $1 \le K \le n$, some partition into $K$ blocks with the least SSE consists of runs. So the sorted path covers. Let
$F(j, k)$ be the least SSE of the first $j$ values in $k$ runs. Then $F(0, 0) = 0$, $F$ is infinite when just one argument is 0, and otherwise

$$
\begin{aligned}
F(j, k) = \min_{0 \le i < j} \bigl\{ & F(i, k - 1) \\ & + \mathrm{SSE}(\{i + 1, \dots, j\}) \bigr\}.
\end{aligned}
$$ (scaffolds-geometry-line)

The optimum is $F(n, K)$.
:::

:::{admonition} Proof
:class: dropdown
If the values are distinct, each block of an optimum is the set of values in one Voronoi cell. The cell is an interval, so the block is a run.

If some are equal, replace $x_i$ by $x_i + i \epsilon$ with $\epsilon > 0$. These are distinct and in the same order, so the least SSE over partitions
into runs equals the least over all partitions. Each is a minimum of finitely many continuous functions of $\epsilon$. So they are still equal at
$\epsilon = 0$.

In a partition of the first $j$ values into $k$ runs, the last run is $\{i + 1, \dots, j\}$ for one $i$. The others may be any partition of the first $i$
values into $k - 1$ runs. Costs add, so minimising over those and then over $i$ gives the recurrence.
:::

The recurrence {eq}`scaffolds-geometry-line` goes back to {cite:t}`fisher1958`. It is [Theorem 1](scaffolds-theorem-1) with the path as the scaffold, except that it removes the last block and not the first.

How much work is it? There are $O(nK)$ states $(j, k)$, and each tries up to $n$ places for the last run to begin. We get each run's SSE from that of a shorter run by a single merge, so the time is $O(n^2 K)$. On a line, then, k-means is not a hard problem.
"""


# %% tags=["twin"]
def least_sse_on_a_line(values, n_runs):
    values = np.sort(values)
    n = len(values)
    F = np.full((n + 1, n_runs + 1), math.inf)
    F[0, 0] = 0.0
    for j in range(1, n + 1):
        run = (0, 0.0, 0.0)
        for i in reversed(range(j)):  # the last run is values[i:j]
            # Measure from the run's last value, to keep the digits.
            run = merge(run, (1, values[i] - values[j - 1], 0.0))
            F[j, 1:] = np.minimum(F[j, 1:], F[i, :-1] + run[2])  # every k
    return float(F[n, n_runs])


# %% [markdown]
r"""
We try it on the first coordinates of the running example, two of which are equal. For each $K$, the best partition into runs is as good as the best of all partitions.
"""

# %%
least_sse = taught("scaffolds/recurrence").least_sse
for K in (2, 3, 4):
    on_runs = least_sse_on_a_line(points[:, 0], K)
    on_all = least_sse(points[:, :1], K)
    print(f"K = {K}: runs {on_runs:.2f}, all partitions {on_all:.2f}")

# %% tags=["hide-cell"]
for K in range(1, 9):
    on_runs = least_sse_on_a_line(points[:, 0], K)
    assert np.isclose(on_runs, least_sse(points[:, :1], K))

rng = book.rng("geometry")
x = rng.normal(size=(40, 1))
on_path = ExactKMeans(4, scaffold="path", solver="recurrence").fit(x)
free = ExactKMeans(4).fit(x)
assert np.allclose(
    least_sse_on_a_line(x[:, 0], 4), [on_path.inertia_, free.inertia_]
)

# %% [markdown]
r"""
## Two clusters in the plane

With $K = 2$ in the plane, the two cells are the two sides of a line, which we call *half-planes*. We do not know in advance where that line will be. So we want a graph in which the points of *every* half-plane are connected.

Any triangulation has this property. A *triangulation* of a set of points divides their convex hull into triangles, whose corners are exactly the points. Two of its triangles may meet in a
whole edge, in a corner, or not at all. To see why it works, walk straight from one point of the half-plane to another. The walk stays in the half-plane, and each triangle that it crosses has a corner in the half-plane too. So we can follow the walk
along the edges, from one such corner to the next.

:::{admonition} Half-plane connectivity (appendix I.1.1)
:class: result
Take any triangulation of a finite set of points in the plane, and any half-plane, open or closed. The points that lie in the half-plane, if there are
any, are connected in the triangulation.
:::

:::{admonition} Proof
:class: dropdown
Let $u$ and $v$ be two points in the half-plane. The segment between them lies in the half-plane and in the convex hull, since both are convex. Cut it
at places $p_0 = u, p_1, \dots, p_m = v$, so that the piece from $p_{j-1}$ to $p_j$ lies in one closed triangle $T_j$.

Call the corners, the edges and the triangles the *faces* of the triangulation. Each $p_j$ lies in a smallest face, and is a weighted mean of that face's corners. The complement
of the half-plane is convex, so if all those corners were outside, $p_j$ would be too. Choose a corner $w_j$ that is inside. At the ends, $w_0 = u$ and
$w_m = v$.

If a triangle holds $p_j$, then the smallest face that holds $p_j$ is that triangle, or one of its edges or corners. So $w_{j-1}$ and $w_j$ are both corners of $T_j$, and are equal or joined by an
edge. Thus $w_0, \dots, w_m$ is a walk from $u$ to $v$ that stays in the half-plane.
:::

To apply this to the Delaunay graph, we need one classical fact, Delaunay's theorem. Suppose that the points are in *general position*, which means that they are distinct, that they are not all on one line, and that no four are on one
circle. Then the triangles whose [circumcircles are empty](graphs) form a triangulation.

:::{admonition} Theorem 3 (two clusters in the plane)
:class: result
Let $n \ge 3$ points in the plane be distinct, not all on a line, and with no four on a circle. Then their Delaunay graph admits a partition into two
blocks with the least SSE. That is, it covers at $K = 2$.
:::

:::{admonition} Proof
:class: dropdown
Let $\{A, B\}$ be an optimum over all partitions into two blocks. The points are distinct, so each is strictly nearer to its own mean than to the other.
The two means therefore differ, and their perpendicular bisector bounds two open half-planes. The points in one are exactly $A$, and those in the other
are exactly $B$. The Delaunay graph is a triangulation, so by half-plane connectivity both blocks are connected in it.
:::

The summary asks for "general position" without defining it, so the three conditions in the theorem are our reading. It also claims only that the graph admits at least one optimum. Our proof shows that the graph admits every optimum.
"""

# %% tags=["hide-input"]
delaunay = scaffolds.delaunay_graph(points)
grid = np.stack(np.meshgrid(np.linspace(0, 26, 200), np.linspace(-3, 18, 200)))
figure, axes = plt.subplots(1, 2, figsize=(7, 3))
for ax, K in zip(axes, (2, 3), strict=True):
    blocks = intro.blocks_of(ExactKMeans(K).fit(points).labels_)
    assert all(scaffolds.is_connected(delaunay, block) for block in blocks)
    means = np.array([points[block].mean(axis=0) for block in blocks])
    squares = ((grid - means[:, :, None, None]) ** 2).sum(axis=1)
    for k in range(K):
        gap = np.delete(squares, k, axis=0).min(axis=0) - squares[k]
        ax.contourf(*grid, gap, [0, 1e9], colors=[COLOURS[k]], alpha=0.12)
    draw_scaffold(ax, points, delaunay, intro.labels_of(blocks), f"K = {K}")
    ax.scatter(*means.T, marker="+", color="black", s=50)
book.figure(
    figure,
    "voronoi_cells",
    "Optima of the running example on its Delaunay graph, with their means (crosses) and Voronoi cells.",
    "Two copies of a triangulation of eight points. On the left one straight line divides two shaded cells. On "
    "the right there are three cells. Each cluster lies in its own cell, and is connected.",
)

# %% [markdown]
r"""
In the left panel, one straight line divides the two cells, and the points on each side are connected by edges that stay on that side. The right panel has three clusters. They happen to be connected too, but the theorem does not promise it.

The Delaunay graph has a second description, which is often taken as its definition. Make every data point a centre, and draw the Voronoi cells of all $n$ centres. In general position, two
points are joined exactly when their cells share a side. The reason is that the centre of an empty circle through $x_i$ and $x_j$ is equally near to both, and no other point is nearer to it. So that centre lies on the boundary between their cells.

The Delaunay graph is sparse. Its edges do not cross, and any such graph on $n \ge 3$ points in the plane has at most $3n - 6$ edges. But it can still have exponentially many connected sets. If the points form a ring with one more point in the middle, then the middle point is joined
to all the others, and so the graph contains [a star](support).

## Three clusters

Does Theorem 3 extend to $K = 3$? A cell is then the intersection of two half-planes. A straight walk within the cell may cross an edge that has neither end in the cell, because one end lies only in the first half-plane and the other only in the second.
So the proof breaks down. To see whether this matters in practice, we draw samples of 18 normal points, with a random scale for each axis, and ask whether the Delaunay graph admits the certified optimum.
"""


# %%
def admitted(K):
    X = rng.normal(size=(18, 2)) * rng.lognormal(size=2)
    return graphs.admits(
        graphs.build(X, "delaunay"), designs.optimum(X, K).labels
    )


trials = book.runner.count(200)
two = sum(admitted(2) for _ in range(trials))
three = sum(admitted(3) for _ in range(trials))

# %% tags=["hide-input"]
assert two == trials
book.glue(trials=trials, three=three)

# %% [markdown]
r"""
At $K = 2$ the graph covers in all {glue:text}`trials` samples, as it must. At $K = 3$ it covers in {glue:text}`three` of the {glue:text}`trials` samples. One might hope from this that the theorem holds for three clusters too. It does not, as the following
counterexample shows. (The example is ours. The summary claims nothing for $K = 3$.)

Points 0 and 1 are far apart, but they form one cluster of the optimum. The two other clusters lie above and below the space between them. Each of those has one point, 2 or 6, that reaches so far
into the space that every circle through 0 and 1 has point 2 or point 6 inside. So the Delaunay graph has no edge between 0 and 1, and their cluster is not connected.
"""

# %%
X = pd.read_csv(DATA / "delaunay_misses_k3.csv").to_numpy(float)
print(X.T.astype(int))

delaunay = scaffolds.delaunay_graph(X)
search = taught("scaffolds/generator").search
restricted, on_delaunay, *_ = search(X, delaunay, 3)
free = ExactKMeans(3).fit(X)
print("0 and 1 are joined:", delaunay[0, 1])
print(f"least SSE: {free.inertia_:.1f}, and on the graph: {restricted:.1f}")

# %% tags=["hide-input"]
assert [0, 1] in intro.blocks_of(free.labels_)
assert not delaunay[0, 1]
assert delaunay[2, 6]
assert np.isclose(free.inertia_, least_sse(X, 3))
assert np.isclose(
    restricted, ExactKMeans(3, scaffold="delaunay").fit(X).inertia_
)
assert restricted > 1.01 * free.inertia_

figure, axes = plt.subplots(1, 2, figsize=(7, 4.2))
for ax, blocks, title in zip(
    axes,
    (intro.blocks_of(free.labels_), on_delaunay),
    ("All partitions", "Admitted by Delaunay"),
    strict=True,
):
    title += f": SSE {intro.total_sse(X, blocks):,.1f}"
    draw_scaffold(ax, X, delaunay, intro.labels_of(blocks), title)
    for i in (0, 1, 2, 6):
        ax.annotate(i, X[i], xytext=(6, 0), textcoords="offset points")
book.figure(
    figure,
    "delaunay_counterexample",
    "One cluster of the optimum is not connected in the triangulation.",
    "Two copies of a triangulation of ten points. On the left, points 0 and 1 form a cluster but have no edge "
    "between them. On the right every cluster is connected, and the SSE is higher.",
)

# %% [markdown]
r"""
In the left panel, the edge from 2 to 6 runs between points 0 and 1, where their own edge would have to be. The right panel shows the best that the graph admits, which has a higher SSE.

## What this chapter showed

- When the points are distinct, each block of an optimum lies in the Voronoi cell of its mean, and these cells are convex.
- On a line the sorted path always covers, and the recurrence {eq}`scaffolds-geometry-line` finds the optimum in $O(n^2 K)$ steps.
- For points in general position in the plane, the Delaunay graph always covers at $K = 2$. At $K = 3$ it can fail.

## Exercises

**1.** Does the proof of Theorem 3 use the empty-circle property?

:::{admonition} Solution
:class: dropdown
Only to know that the graph is a triangulation. Any other triangulation of the points covers at $K = 2$ as well.
:::

**2.** A line separates the two clusters of an optimum. It can be moved until it passes through two points, without crossing any. Use this to solve
$K = 2$ in the plane in $O(n^3)$ time, when no three points are on a line.
"""

# %% tags=["solution"]
X = rng.normal(size=(14, 2))
least = math.inf
for i, j in itertools.combinations(range(len(X)), 2):
    along = X[j] - X[i]
    side = (X - X[i]) @ [-along[1], along[0]] > 0
    for ends in itertools.product((False, True), repeat=2):
        side[[i, j]] = ends  # the two points on the line may go either way
        if 0 < side.sum() < len(X):
            least = min(least, sse(X[side]) + sse(X[~side]))
print(f"{least:.4f}")
assert np.isclose(least, ExactKMeans(2).fit(X).inertia_)
