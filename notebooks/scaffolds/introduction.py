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
are too many partitions to try. {cite:t}`raykov` keep the k-means criterion and shrink the search, by
allowing only clusters that hang together in a graph. This chapter sets out the problem on eight points,
which we carry through the part.

:::{important}
We had a third party's summary of this paper, and not its text, tables or code. The definitions and findings
follow that summary. **The proofs and every experimental design in this part are ours.** So are the
hypotheses that the summary leaves out, and some table numbers are inferred from their order.

Some choices were made after we had seen results. We [standardise the real data](uci) because only then do
the summary's figures appear. We tried [a second reading of the split-merge proposal](posterior) after the
first showed no gain. Agreement with the summary is weaker evidence in those places.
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
from eesp import ExactKMeans
from eesp._core import geometry
from eesp.book.chapter import Chapter
from eesp.scaffold import graphs
from eesp.scaffold.plot import draw_scaffold
from eesp.studies.datasets import ruspini
from eesp.studies.raykov import baselines
from scipy.special import stirling2
from sklearn.cluster import KMeans

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## The running example

We have $n$ points $x_1, \dots, x_n$ in $\mathbb R^d$, and want $K$ clusters. Here $n = 8$, $d = 2$ and $K = 3$.
In code and in figures the points are numbered from 0.
"""

# %% tags=["twin"]
import numpy as np

points = np.array(
    [[3, 14], [5, 15], [10, 7], [14, 6], [15, 0], [20, 9], [23, 10], [23, 0]],
    dtype=float,
)

# %% [markdown]
r"""
These points are not typical. We picked them by a search, so that the minimum spanning tree misses the optimum
and a slightly larger graph keeps it. One small example can then show both outcomes.
[A later chapter](coverage) measures how often each occurs.

## The criterion

```{index} ! SSE
```

A *block* $A$ is a non-empty set of points, and $|A|$ is its size. Its cost is the sum of squared errors about
its mean $\bar x_A$:

$$
\begin{aligned}
\bar x_A &= \frac{1}{|A|} \sum_{i \in A} x_i, \\
\mathrm{SSE}(A) &= \sum_{i \in A} \lVert x_i - \bar x_A \rVert^2 .
\end{aligned}
$$

A *partition* $P$ is a set of blocks that holds every point once. Its blocks have no order and no names. The
k-means problem is

$$
\min_{P :\ |P| = K}\ \sum_{A \in P} \mathrm{SSE}(A).
$$

In code a block is a list of row numbers, and a partition is a list of blocks. Most software gives each
point a label instead, so we convert both ways. Then we price a first guess.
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
assert blocks_of(labels_of(guess)) == guess
assert np.isclose(
    total_sse(points, guess), geometry.sse(points, labels_of(guess))
)
print(f"{total_sse(points, guess):.2f}")

# %% [markdown]
r"""
## Trying every partition

To list the partitions of a set, put its first item aside and partition the others. The item then either
stands alone or joins one of their blocks. Each partition arises once.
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

fit = ExactKMeans(3).fit(points)
assert blocks_of(fit.labels_) == sorted(best)
assert np.isclose(fit.inertia_, least)

# %% [markdown]
r"""
This answer is optimal, since we have seen every rival. How far can that go? Let $N(n, K)$ be the number of
partitions of $n$ points into $K$ blocks, a Stirling number of the second kind. The same two cases count them:

$$
\begin{aligned}
N(n, K) = {}& N(n-1, K-1) \\ &+ K\, N(n-1, K),
\end{aligned}
$$

from $N(0, 0) = 1$, with $N = 0$ when just one argument is 0. For its size, count the $K^n$ ways to label the
points. At most $K (K-1)^n$ of them leave a label unused. The others give each partition $K!$ times. So

$$
\frac{K^n - K (K-1)^n}{K!} \le N(n, K) \le \frac{K^n}{K!},
$$

and for fixed $K$ each new point multiplies the work by about $K$.
"""


# %%
def n_partitions(n, K):
    row = [1] + [0] * K  # N(0, 0), ..., N(0, K)
    for _ in range(n):
        row = [0] + [row[k - 1] + k * row[k] for k in range(1, K + 1)]
    return row[K]


assert n_partitions(8, 3) == len(candidates)
for n in (8, 15, 30, 60):
    count, bound = n_partitions(n, 3), 3**n / math.factorial(3)
    assert count == stirling2(n, 3, exact=True)
    print(f"n = {n:2}: {count:.3g} partitions, at most {bound:.3g}")

# %% [markdown]
r"""
A cleverer method is unlikely to escape this altogether. The problem is NP-hard even for $K = 2$, when the
dimension is part of the input {cite:p}`aloise2009`.

## Lloyd's algorithm

```{index} ! Lloyd's algorithm
```

So in practice we settle for less. The algorithm of {cite:t}`lloyd1982` starts from $K$ centres, and repeats
two steps until no label changes.

1. Give each point to its nearest centre. A tie goes to the earlier centre.
2. Move each centre to the mean of its points. A centre with no points stays put.

Neither step can raise the sum of squared distances from the points to their centres. That is plain for the
first. For the second, [a block's mean is its best centre](geometry). If a round leaves the sum unchanged, then no
centre moved, and the next round stops. There are finitely many labellings, so the algorithm ends.
"""


# %% tags=["twin"]
def lloyd(X, centres):
    centres, labels = np.array(centres, dtype=float), None
    while True:
        nearest = ((X[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
        if np.array_equal(nearest, labels):
            return labels
        labels = nearest
        for k in np.unique(labels):
            centres[k] = X[labels == k].mean(axis=0)


# %% [markdown]
r"""
We check it against scikit-learn's version, which this part uses as its baseline. Then we start it from
every choice of three of our points.
"""

# %%
cloud = np.random.default_rng(0).normal(size=(50, 2))
reference = KMeans(3, init=cloud[:3], n_init=1, tol=0).fit(cloud)
assert np.array_equal(lloyd(cloud, cloud[:3]), reference.labels_)

ends = [
    blocks_of(lloyd(points, points[list(start)]))
    for start in itertools.combinations(range(8), 3)
]
worst = max(ends, key=lambda P: total_sse(points, P))
assert 0 < ends.count(sorted(best)) < len(ends)

# %% [markdown]
r"""
Of the {glue:text}`n_starts` starts, {glue:text}`n_found` reach the optimum. The worst stops at an SSE of
{glue:text}`worst:.2f`. Nothing in a run says which kind it was.

## The idea

On a line the problem is easy. There the best clusters are intervals, so nothing is lost by allowing only
intervals, and a short recurrence finds the best of them. An interval is a set that is connected in the path
through the sorted points. That description still makes sense in any dimension, if we replace the path by
another graph.

So draw a graph on the points, a *scaffold*, and allow only blocks that are connected in it. The SSE stays
as it was. We try the minimum spanning tree, the shortest set of edges that joins all the points.
"""

# %%
tree = graphs.build(points, "mst")
allowed = [P for P in candidates if graphs.admits(tree, labels_of(P))]
best_allowed = min(allowed, key=lambda P: total_sse(points, P))
assert total_sse(points, best_allowed) > least

# %% tags=["hide-input"]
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
The tree cuts the search from {glue:text}`n_candidates` partitions to {glue:text}`n_allowed`. It also loses the optimum, because
it joins point 7 only to point 4. One more edge, from 7 to 5, would mend that. This is the paper's
question: how much of the search can a graph remove, and still contain an optimum?

Often it can remove nearly all. Here is a classic data set of 75 points, far too many to enumerate. We ask for
five clusters: from 100 random starts of Lloyd's algorithm, exactly over all partitions, and exactly on the tree.
"""

# %%
X, rng = ruspini(), book.rng("introduction")
starts = [baselines.kmeans(X, 5, "Lloyd", rng) for _ in range(100)]
free = ExactKMeans(5).fit(X)
on_tree = ExactKMeans(5, scaffold="mst").fit(X)
print(f"{free.inertia_:.1f}", free.verdict())
print(f"{on_tree.inertia_:.1f}", on_tree.verdict())
assert np.isclose(on_tree.inertia_, free.inertia_)

# %% tags=["hide-input"]
values = np.array([geometry.sse(X, labels) for labels in starts])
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
    title += f"\nSSE {geometry.sse(X, labels):,.0f}"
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
Lloyd's algorithm finds the optimum from {glue:text}`hits:.0%` of these starts. The tree leaves only the choice of
four edges to cut, and here that costs nothing.

## Related work

**Better starts.** k-means++ draws each new centre with probability proportional to its squared distance from
those already drawn. Its expected SSE is within a factor $O(\log K)$ of the optimum {cite:p}`arthur2007`. It gives
no certificate for the run in hand.

**Dynamic programming.** {cite:t}`fisher1958` solved the problem on a line, and {cite:t}`wang2011` give a modern
implementation. {cite:t}`jensen1969` applied dynamic programming to subsets, in any dimension. That is much
faster than enumeration, and still exponential. The scaffold recurrence has these two as its extremes: the
path and the complete graph.

**Lower bounds.** A semidefinite relaxation bounds the SSE from below {cite:p}`peng2007`. A partition that meets
the bound is optimal among all partitions, with no graph.

**Graphs and merges.** Cutting the longest edges of the spanning tree gives single linkage {cite:p}`gower1969`.
There the graph sets the criterion, whereas a scaffold only limits the candidates. {cite:t}`ward1963` does use
the SSE, but merges greedily and never undoes a merge.

**An unknown number of clusters.** DP-means {cite:p}`kulis2012` and MAP-DP {cite:p}`raykov2016` are local searches
that charge for each cluster. Split-merge samplers {cite:p}`jain2004,dahl2022` explore a posterior over
partitions. A scaffold can serve both purposes.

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

## Exercises

**1.** How many partitions into five connected clusters does a tree on 75 points admit?

:::{admonition} Solution
:class: dropdown
Each is a choice of 4 of the 74 edges, so $\binom{74}{4}$, a little over a million. Without the tree there
are about $5^{75}/5!$.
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
assert sorted(best) in stable and len(stable) > 1
