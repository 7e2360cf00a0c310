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
# Exact k-means, on a graph

*Raykov and Little, section 1.*

How do we know that a clustering is the best one? The usual k-means algorithms cannot tell us, and there
are too many partitions to try them all. {cite:t}`raykov` keep the k-means criterion, but search among fewer
partitions. They draw a graph on the points, and allow only clusters that are connected in that graph. This chapter
sets out the problem on eight points, which we use again in the chapters that follow.

**This chapter assumes** that you know what a mean and a sum of squares are, and that you can read a little numpy. A
*graph* here is just a set of points with *edges* that join some pairs of them. Nothing from the first part of the
book is needed. The symbols are collected on [the page of notation](../notation).

:::{important}
We had a third party's summary of this paper, and not its text, tables or code. The definitions and findings
follow that summary. **The proofs and every experimental design in this part are ours**, and so are the
hypotheses that the summary leaves out. The proofs have not been refereed.

We made some choices after we had seen results, and agreement with the summary is weaker evidence in those places.
We [standardise the real data](uci) because only then do the summary's values appear. The summary also describes its
sampler so briefly that the description can be read in several ways. Our first reading *reversed* the summary's
finding: guidance by the graph made the sampler accept fewer of its proposals, not more. We tried other readings only after that.
[The chapter on the sampler](posterior) reports every reading, and [the discussion](discussion) plots our effects beside the summary's.
:::
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import itertools
import math

import matplotlib.pyplot as plt
import numpy as np
from eesp import ExactKMeans
from eesp.book.chapter import Chapter
from eesp.book.toolbox import sse as sse_of_labels
from eesp.scaffold import graphs
from eesp.scaffold.plot import draw_scaffold
from eesp.studies.datasets import ruspini
from eesp.studies.raykov import baselines, designs
from scipy.special import stirling2
from sklearn.cluster import KMeans

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## The method at a glance

The next figure shows the whole method on one small data set. The aim is to divide the points into three clusters
with the least *SSE*, which is the sum of squared distances from each point to the mean of its cluster. Read the panels in
order. Each step is explained slowly in this chapter and the next two.
"""

# %% tags=["hide-input"]
sample = designs.blobs(np.random.default_rng(0), 30, gap=4).X
scaffold = graphs.build(sample, "knn-mst", 3)
everyone = np.arange(len(sample))


def solve_on(rows, k):
    """The recurrence's best k connected blocks of these rows, in order."""
    graph = scaffold[rows][:, rows]
    found = designs.optimum_on(sample[rows], graph, k)
    blocks = [rows[found.labels == label] for label in range(k)]
    return sorted(blocks, key=min)


def cost(*blocks):
    return sum(
        sse_of_labels(sample[block], np.zeros(len(block), dtype=int))
        for block in blocks
    )


def addition(block, rest):
    total = cost(block, *rest)
    return f"SSE {cost(block):.1f} + rest {cost(*rest):.1f} = {total:.1f}"


def draw_edges(ax, rows, **style):
    ends = np.column_stack(scaffold[rows][:, rows].nonzero())
    ax.plot(*sample[rows][ends].T, zorder=0, **style)


def draw_stage(ax, title, blocks, n_removed=0):
    """Chosen blocks in colour, removed ones faint, and the rest in grey."""
    rest = np.setdiff1d(everyone, np.concatenate([[], *blocks]))
    draw_edges(ax, everyone, color="0.88", linewidth=0.6)
    draw_edges(ax, rest, color="0.45", linewidth=0.7)
    ax.scatter(*sample[rest].T, s=14, color="0.35")
    for k, block in enumerate(blocks):
        is_removed = k < n_removed
        style = {"color": f"C{k}", "alpha": 0.2 if is_removed else 1}
        ax.scatter(*sample[block].T, s=22, marker="os^"[k], **style)
        if not is_removed:
            draw_edges(ax, block, linewidth=1.2, **style)
    ax.set_title(title)


first, second, third = solve_on(everyone, 3)
# One of the blocks that the recurrence tries: point 0 and its neighbours.
trial = np.union1d([0], scaffold[[0]].nonzero()[1])
after_trial = solve_on(np.setdiff1d(everyone, trial), 2)
on_scaffold = cost(first, second, third)
unrestricted = ExactKMeans(3, time_limit=None).fit(sample)
assert unrestricted.status_ == "optimal"
assert np.isclose(on_scaffold, unrestricted.inertia_)
assert cost(trial, *after_trial) > on_scaffold

figure, axes = plt.subplots(2, 3, figsize=(7, 5.4), sharex=True, sharey=True)
axes = axes.ravel()
axes[0].scatter(*sample.T, s=14, color="0.35")
axes[0].set_title(f"1. The data\n{len(sample)} points, 3 clusters wanted")
title = f"2. Draw a scaffold\n{scaffold.nnz // 2} edges between near points"
draw_stage(axes[1], title, [])
title = "3. Try each connected block\n" + addition(trial, after_trial)
draw_stage(axes[2], title, [trial])
title = "4. Peel off the best\n" + addition(first, [second, third])
draw_stage(axes[3], title, [first])
title = "5. Repeat on the rest\n" + addition(second, [third])
draw_stage(axes[4], title, [first, second], n_removed=1)
title = f"6. The optimum\ntotal SSE {on_scaffold:.1f}"
draw_stage(axes[5], title, [first, second, third])
for ax, block in zip(axes[2:5], (trial, first, second), strict=True):
    ax.scatter(*sample[block.min()], s=110, color="none", edgecolors="black")
for ax in axes:
    ax.set_aspect("equal")
    ax.set_axis_off()
book.figure(
    figure,
    "scaffold_at_a_glance",
    "Raykov and Little's method. A graph, the scaffold, joins near points, and every cluster must be connected in it. "
    "The recurrence tries each connected block that holds the first remaining point (ringed), and adds the block's sum of "
    "squared errors (SSE) to the least SSE of the rest. Here the result is also the best of all partitions.",
    "Six panels of the same thirty points. First the points alone, then a sparse graph on them. A small trial block is "
    "marked, then the best first block, then the best second block. The last panel shows three connected clusters.",
)

# %% [markdown]
r"""
Notice two things. In panels 3 and 4, a block is judged by its own SSE *plus* the least SSE of the points that it leaves.
So the method is not greedy, and its answer is exactly the best that the graph allows. And in panel 6, that answer is also the best of
all partitions, as a separate search has certified. A sparse graph does not always keep the best partition, and much of this part asks when
it does.

## The running example

To follow every step by hand we need a smaller example. In general we have $n$ points $x_1, \dots, x_n$ in $\mathbb R^d$, and
want $K$ clusters. Here $n = 8$, $d = 2$ and $K = 3$. In code and in figures the points are numbered from 0.
"""

# %% tags=["twin"]
import numpy as np

points = np.array(
    [[3, 14], [5, 15], [10, 7], [14, 6], [15, 0], [20, 9], [23, 10], [23, 0]],
    dtype=float,
)

# %% [markdown]
r"""
These points are not typical. We picked them by a search, so that one very sparse graph loses the best partition
and a slightly larger graph keeps it. One small example can then show both outcomes.
[A later chapter](coverage) measures how often each occurs in random samples.

## The criterion

```{index} ! SSE
```

To call one clustering better than another, we need a criterion. The k-means criterion asks that points lie close to
the mean of their cluster.

A *block* $A$ is a non-empty set of points, that is, a possible cluster. We write $|A|$ for its size and $\bar x_A$ for its mean.
The cost of a block is its *sum of squared errors* about that mean:

$$
\begin{aligned}
\bar x_A &= \frac{1}{|A|} \sum_{i \in A} x_i, \\
\mathrm{SSE}(A) &= \sum_{i \in A} \lVert x_i - \bar x_A \rVert^2 .
\end{aligned}
$$ (scaffolds-introduction-sse)

A *partition* $P$ is a set of blocks that holds every point exactly once. Its blocks have no order and no names, so
renumbering the clusters gives the same partition. The k-means problem is to find the partition into $K$ blocks with the least total cost:

$$
\min_{P :\ |P| = K}\ \sum_{A \in P} \mathrm{SSE}(A).
$$ (scaffolds-introduction-kmeans)

We call a partition that attains this minimum an *optimum*.

In code, a block is a list of row numbers, and a partition is a list of blocks. The function `sse` computes
{eq}`scaffolds-introduction-sse`, and `total_sse` adds it up over a partition. Most software gives each point a label
instead, so we also write functions that convert in both directions. Then we compute the SSE of a first guess.
"""


# %% tags=["twin"]
def sse(points):
    # A shift changes nothing, but keeps the digits of far-off points.
    points = np.asarray(points, dtype=float) - points[0]
    return float(((points - points.mean(axis=0)) ** 2).sum())


def total_sse(X, partition):
    return sum(sse(X[list(block)]) for block in partition)


def blocks_of(labels):
    blocks = (np.flatnonzero(labels == k) for k in np.unique(labels))
    return sorted(block.tolist() for block in blocks)


def labels_of(partition):
    labels = np.empty(sum(map(len, partition)), dtype=int)
    for k, block in enumerate(sorted(partition, key=min)):
        labels[list(block)] = k
    return labels


# %%
guess = [[0, 1, 2], [3, 4], [5, 6, 7]]
print("labels:", labels_of(guess))
print(f"SSE: {total_sse(points, guess):.2f}")

# %% tags=["hide-cell"]
assert blocks_of(labels_of(guess)) == guess
assert np.isclose(
    total_sse(points, guess), sse_of_labels(points, labels_of(guess))
)

# %% [markdown]
r"""
## Trying every partition

Is that guess the best? The surest way to solve {eq}`scaffolds-introduction-kmeans` is to try every partition.

To list the partitions of a set, put its first item aside and list the partitions of the other items. In each of those, the
first item can either form a block by itself or join one of the existing blocks. Every partition of the whole set arises exactly once in this way.
"""


# %% tags=["twin"]
def partitions(items):
    """Every partition of a list into unlabelled blocks."""
    if not items:
        yield []
        return
    for rest in partitions(items[1:]):
        yield [[items[0]], *rest]
        for i, block in enumerate(rest):
            yield [*rest[:i], [items[0], *block], *rest[i + 1 :]]


# %%
candidates = [P for P in partitions(list(range(8))) if len(P) == 3]
best = min(candidates, key=lambda P: total_sse(points, P))
least = total_sse(points, best)
print(f"best of {len(candidates)}: {sorted(best)}, SSE {least:.2f}")

# %% tags=["hide-cell"]
fit = ExactKMeans(3).fit(points)
assert blocks_of(fit.labels_) == sorted(best)
assert np.isclose(fit.inertia_, least)

# %% [markdown]
r"""
This answer is optimal, because we have compared it with every other partition. For how many points is that possible?

Let $N(n, K)$ be the number of partitions of $n$ points into $K$ blocks, which is called a Stirling number of the second kind. We can count
them by the same two cases. Either the first point is alone, and the others form $K - 1$ blocks. Or the others form $K$ blocks, and the first
point joins one of those $K$. So

$$
\begin{aligned}
N(n, K) = {}& N(n-1, K-1) \\ &+ K\, N(n-1, K).
\end{aligned}
$$ (scaffolds-introduction-stirling)

The count starts from $N(0, 0) = 1$, with $N = 0$ when just one argument is 0.

To see how fast $N$ grows, give each point one of $K$ labels. There are $K^n$ ways to do so, and at most $K (K-1)^n$ of them leave some label unused.
The other labellings give each partition $K!$ times, once for each way to number its blocks. So

$$
\begin{aligned}
N(n, K) &\le \frac{K^n}{K!}, \\
N(n, K) &\ge \frac{K^n - K (K-1)^n}{K!}.
\end{aligned}
$$ (scaffolds-introduction-growth)

For fixed $K$ and large $n$ the two bounds are close, so each new point multiplies the work by about $K$. The code computes the
exact count from {eq}`scaffolds-introduction-stirling`, and prints it beside the upper bound in {eq}`scaffolds-introduction-growth`.
"""


# %%
def n_partitions(n, K):
    row = [1] + [0] * K  # N(0, 0), ..., N(0, K)
    for _ in range(n):
        row = [0] + [row[k - 1] + k * row[k] for k in range(1, K + 1)]
    return row[K]


for n in (8, 15, 30, 60):
    bound = 3**n / math.factorial(3)
    print(f"n = {n:2}: {n_partitions(n, 3):.3g} partitions, bound {bound:.3g}")

# %% tags=["hide-cell"]
assert n_partitions(8, 3) == len(candidates)
for n in (8, 15, 30, 60):
    assert n_partitions(n, 3) == stirling2(n, 3, exact=True)

# %% [markdown]
r"""
With only 30 points there are already far too many partitions to try. A cleverer method is unlikely to escape this growth altogether,
because the problem is *NP-hard* even for $K = 2$, when the dimension is part of the input {cite:p}`aloise2009`. To see what that means, suppose that some method always solved it in a time polynomial in the size of the input. That method would give polynomial-time methods for a great many other problems, for which none is known.

## Lloyd's algorithm

```{index} ! Lloyd's algorithm
```

So in practice people settle for a good partition, with no promise that it is the best. The algorithm of {cite:t}`lloyd1982`, which is often just
called "k-means", starts from $K$ *initial centres*. It repeats two steps until no label changes.

1. Give each point to its nearest centre. A tie goes to the earlier centre.
2. Move each centre to the mean of its points. A centre with no points stays where it is.

Why does this stop? Consider the sum of squared distances from the points to their centres. The first step cannot raise that sum, since a point
changes its centre only for one that is at least as near. The second step cannot raise it either, since [a block's mean is its best centre](geometry). If a round leaves the
sum unchanged, then no centre moved, and the next round is the last. Every other round lowers the sum, so no labelling comes up twice. There are
finitely many labellings, so the algorithm ends.
"""


# %% tags=["twin"]
def lloyd(X, centres):
    centres = np.array(centres, dtype=float)
    labels = None
    while True:
        nearest = ((X[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
        if np.array_equal(nearest, labels):
            return labels
        labels = nearest
        for k in np.unique(labels):
            centres[k] = X[labels == k].mean(axis=0)


# %% [markdown]
r"""
The algorithm ends, but where it ends depends on the initial centres. To see how much, we start it from every choice of three of
our eight points. (The folded cell checks our function against scikit-learn's, which this part uses as its baseline.)
"""

# %%
ends = [
    blocks_of(lloyd(points, points[list(start)]))
    for start in itertools.combinations(range(8), 3)
]
worst = max(ends, key=lambda P: total_sse(points, P))

# %% tags=["hide-cell"]
cloud = np.random.default_rng(0).normal(size=(50, 2))
reference = KMeans(3, init=cloud[:3], n_init=1, tol=0).fit(cloud)
assert np.array_equal(lloyd(cloud, cloud[:3]), reference.labels_)
assert 0 < ends.count(sorted(best)) < len(ends)

# %% [markdown]
r"""
Of the {glue:text}`n_starts` starts, {glue:text}`n_found` reach the optimum. The others stop at a *local optimum*, a partition that Lloyd's two steps
cannot improve. The worst of these has an SSE of {glue:text}`worst:.2f`. A single run gives no sign of whether it has found the optimum or only a
local one.

## The idea

For points on a line, the problem is easy to solve exactly. There the best clusters are intervals, so we lose nothing by allowing only
intervals, and there are few of those. [A short recurrence](geometry) then finds the best partition into intervals.

In two or more dimensions there are no intervals, but we can describe them in a way that carries over. Join each point on the line to the next one,
so that the points form a path. An interval is then a set that is *connected*: we can walk along edges from any of its points to any other without leaving the set.
That description makes sense for any graph, in any dimension.

So we draw a graph on the points, called a *scaffold*, and allow only blocks that are connected in it. The criterion is still the SSE. Only the list of
candidates is shorter. As a first scaffold we try the *minimum spanning tree*, which is the set of edges of least total length that connects all the points.
"""

# %%
tree = graphs.build(points, "mst")
allowed = [P for P in candidates if graphs.admits(tree, labels_of(P))]
best_allowed = min(allowed, key=lambda P: total_sse(points, P))

# %% tags=["hide-input"]
assert total_sse(points, best_allowed) > least
figure, axes = plt.subplots(1, 3, figsize=(7, 2.3))
no_edges = np.zeros((8, 8))
panels = {
    "The optimum": (no_edges, best),
    "Lloyd's worst start": (no_edges, worst),
    "The best on the tree": (tree, best_allowed),
}
for ax, (title, (graph, P)) in zip(axes, panels.items(), strict=True):
    title += f"\nSSE {total_sse(points, P):.2f}"
    draw_scaffold(ax, points, graph, labels_of(P), title)
    ax.margins(0.12)
    for i, point in enumerate(points):
        ax.annotate(i, point, xytext=(-6, 5), textcoords="offset points")
book.figure(
    figure,
    "scaffold_running_example",
    "The running example, in three clusters.",
    "Three plots of eight numbered points. The optimum groups 0 and 1; 2, 3 and 4; and 5, 6 and 7. "
    "Lloyd's worst start groups them otherwise. On the tree, point 7 moves to the cluster of 2, 3 and 4.",
)
book.glue(
    n_starts=len(ends),
    n_found=ends.count(sorted(best)),
    worst=total_sse(points, worst),
    n_candidates=len(candidates),
    n_allowed=len(allowed),
)

# %% [markdown]
r"""
The tree cuts the search from {glue:text}`n_candidates` partitions to {glue:text}`n_allowed`. But it also loses the optimum. Compare the left and right panels: the
optimum puts point 7 with points 5 and 6, whereas the tree joins point 7 only to point 4. One more edge, from 7 to 5, would bring the optimum back. This is the paper's
question: how much of the search can a graph remove, and still allow an optimum?

Sometimes a graph can remove nearly all of the search. Ruspini's data are a classic set of 75 points, far too many for us to list their partitions. We ask for
five clusters in three ways. First we run Lloyd's algorithm from 100 random starts. Then we search exactly over all partitions, by methods that
[a later chapter](../guide/true_coverage) explains. Last, we search exactly over the partitions that the tree allows.
"""

# %%
X = ruspini()
rng = book.rng("introduction")
starts = [baselines.kmeans(X, 5, "Lloyd", rng) for _ in range(100)]
free = ExactKMeans(5, time_limit=None).fit(X)
on_tree = ExactKMeans(5, scaffold="mst", time_limit=None).fit(X)
print(f"{free.inertia_:.1f}", free.verdict())
print(f"{on_tree.inertia_:.1f}", on_tree.verdict())

# %% tags=["hide-input"]
assert np.isclose(on_tree.inertia_, free.inertia_)
values = np.array([sse_of_labels(X, labels) for labels in starts])
typical = starts[values.argsort()[50]]
figure, axes = plt.subplots(1, 3)
nothing = np.zeros((75, 75))
for ax, graph, labels, title in zip(
    axes,
    (nothing, nothing, graphs.build(X, "mst")),
    (typical, free.labels_, on_tree.labels_),
    ("A median start", "All partitions", "The spanning tree"),
    strict=True,
):
    title += f"\nSSE {sse_of_labels(X, labels):,.0f}"
    draw_scaffold(ax, X, graph, labels_of(blocks_of(labels)), title)
book.figure(
    figure,
    "three_fits",
    "Five clusters in Ruspini's data.",
    "Three plots of four clumps of points, each in five clusters. The two exact fits are the same, "
    "and split one clump in two.",
)
book.glue(hits=np.mean(values <= free.inertia_ * (1 + 1e-9)))

# %% [markdown]
r"""
The left panel shows the start whose SSE is the median of the 100. Lloyd's algorithm finds the optimum from {glue:text}`hits:.0%` of these starts.
The other two panels show the same partition. On a tree, making five connected clusters just means choosing four edges to remove, and
for these data one of those choices is the optimum.

## Related work

**Better initial centres.** The k-means++ rule draws each new centre from the points, with probability proportional to the point's squared distance from
the nearest centre already drawn. Its expected SSE is within a factor $O(\log K)$ of the optimum {cite:p}`arthur2007`. That is a promise about the average run. It gives
no *certificate*, or proof of optimality, for the run in hand.

**Dynamic programming.** This is the technique of solving each smaller problem once and storing its answer. {cite:t}`fisher1958` used it to solve k-means on a line, and
{cite:t}`wang2011` give a modern implementation. {cite:t}`jensen1969` applied it to subsets of the points, in any dimension. His method takes of the order of $3^n$ steps for each
cluster, against about $K^n / K!$ partitions. So it is much faster than listing the partitions when $K$ is large, and no faster when $K \le 3$. [The paper's recurrence](recurrence)
has these two methods as its extremes. It is Fisher's when the scaffold is a path, and Jensen's when the scaffold joins every pair.

**Lower bounds.** One can prove that no partition has an SSE below some value by solving an easier problem, such as the semidefinite relaxation of {cite:t}`peng2007`. A partition whose SSE
equals that lower bound is optimal among all partitions, and no graph is involved.

**Graphs and merges.** Removing the longest edges of the minimum spanning tree gives single-linkage clustering {cite:p}`gower1969`.
There the graph defines the criterion, whereas a scaffold only limits the candidates. The method of {cite:t}`ward1963` does use
the SSE. But it always merges the cheapest pair of clusters and never undoes a merge, so it can miss the optimum.

**An unknown number of clusters.** DP-means {cite:p}`kulis2012` and MAP-DP {cite:p}`raykov2016` are local searches, like Lloyd's,
that add a penalty for each cluster in place of fixing $K$. Split-merge samplers {cite:p}`jain2004,dahl2022` draw partitions from a Bayesian posterior distribution.
A scaffold can be used with a penalty, and it can also guide such a sampler.

## The road ahead

| Question | Chapters |
|---|---|
| Which graphs, and how are they built? | [Scaffolds](graphs) |
| How is the best allowed partition found, and at what cost? | [The recurrence](recurrence), [what a scaffold saves](support) |
| When does a scaffold keep an optimum? | [In theory](coverage_theory), [in samples](coverage) |
| Is the optimum what we wanted? | [Two moons](moons), [real data](uci) |
| Can a scaffold guide a sampler? | [The move](split_merge), [the experiment](posterior) |
| What holds up? | [Discussion](discussion) |
| What is in the appendices? | [Unknown K](unknown_k), [controls](controls), [the block generator](generator), [geometry](geometry) |

## What this chapter showed

- The k-means problem {eq}`scaffolds-introduction-kmeans` asks for the partition with the least SSE. There are about $K^n / K!$ partitions, so we can try them all only for very small $n$.
- Lloyd's algorithm is quick, but its answer depends on the initial centres, and a run cannot tell whether it has found the optimum.
- A scaffold keeps the criterion and allows only connected clusters. It can shorten the search enormously. It can also lose the optimum, as the minimum spanning tree did on our eight points.

## Exercises

**1.** A tree on 75 points has 74 edges. How many partitions into five connected clusters does it allow?

:::{admonition} Solution
:class: dropdown
Removing an edge from a tree always makes one more piece. So each partition is a choice of 4 of the 74 edges, and there are $\binom{74}{4}$ of them, a little over a million.
Without the tree there are about $5^{75}/5!$.
:::

**2.** Call a partition *stable* if Lloyd's algorithm, started at its means, returns it. List the stable
three-block partitions of the running example. Check that the optimum is among them.
"""

# %% tags=["solution"]
stable = []
for P in map(sorted, candidates):
    means = [points[block].mean(axis=0) for block in P]
    if blocks_of(lloyd(points, means)) == P:
        stable.append(P)
for P in sorted(stable, key=lambda P: total_sse(points, P)):
    print(f"{total_sse(points, P):7.2f}", P)
assert sorted(best) in stable
assert len(stable) > 1
