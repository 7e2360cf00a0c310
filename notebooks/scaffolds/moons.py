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
# Two moons

*Raykov and Little, section 5.2 and appendix E.4.*

So far we have counted it a failure when a scaffold rules out the k-means optimum. But k-means can
only draw straight boundaries, and some groups are curved. Can a scaffold find such groups, precisely
because it rules the optimum out?

**This chapter assumes** that you know what a [scaffold and a minimum spanning tree](graphs) are. It
uses the table of counts from [the chapter on coverage](coverage), and its one proof uses a result on
[deterministic coverage](scaffolds-deterministic-coverage).
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
from eesp import ExactKMeans
from eesp.book.chapter import Chapter
from eesp.book.toolbox import sse
from eesp.scaffold import graphs
from eesp.scaffold.plot import draw_scaffold
from eesp.studies.raykov import baselines, shapes
from sklearn.metrics import adjusted_rand_score

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## The data

The standard example of curved groups is a pair of interlocking half-circles, or *moons*. As in the
paper, we take $n = 60$ points and ask for $K = 2$ clusters. The rest is **our design**. For 30 angles
$t$, evenly spaced from 0 to $\pi$, the two moons have the points

$$
\begin{gathered}
(\cos t, \; \sin t), \\
(1 - \cos t, \; \tfrac12 - \sin t).
\end{gathered}
$$

We then add normal noise with standard deviation $\sigma$ to each coordinate.

```{index} ! adjusted Rand index
```

## Scoring a fit against the groups

We need a number that says how well a fitted partition recovers the true groups. It must not depend
on how the clusters are numbered, so we look at pairs of points. Two partitions are alike if they
keep the same pairs together.

Let $n_{ab}$ be the number of points that lie in block $a$ of the fit and in true group $b$. Write
$n_{a\cdot}$ for the size of block $a$, and $n_{\cdot b}$ for the size of group $b$. Then the fit keeps
$F$ pairs together, the true groups keep $G$ pairs together, and $T$ pairs are together in both, where

$$
\begin{gathered}
F = \sum_a \binom{n_{a\cdot}}{2}, \qquad G = \sum_b \binom{n_{\cdot b}}{2}, \\
T = \sum_{a, b} \binom{n_{ab}}{2}.
\end{gathered}
$$

A large $T$ is good, but even a fit that knows nothing gets some pairs right by luck. Suppose that we
shuffled the fit's labels among the points. Each of the $G$ pairs would then be together in the fit
with probability $F/\binom n2$, so the mean of $T$ would be $E = FG/\binom n2$. At the other extreme,
$T$ can exceed neither $F$ nor $G$, so it is at most $(F + G)/2$. The *adjusted Rand index*
{cite:p}`hubert1985` says where $T$ lies between these two values:

$$
\mathrm{ARI} = \frac{T - E}{(F + G)/2 - E}.
$$ (scaffolds-moons-ari)

The index is 1 when the two partitions are the same, and it is 0 on average for a shuffled fit. The
next function computes {eq}`scaffolds-moons-ari`.
"""

# %% tags=["twin"]
import numpy as np
from eesp.book.contents import taught
from scipy.special import comb


def adjusted_rand_index(labels, others):
    counts = taught("scaffolds/coverage").contingency(labels, others)
    both = comb(counts, 2).sum()
    first, second = (comb(counts.sum(axis=axis), 2).sum() for axis in (1, 0))
    chance = first * second / comb(len(labels), 2)
    return (both - chance) / ((first + second) / 2 - chance)


# %% [markdown]
r"""
## One sample

Our scaffold is the minimum spanning tree (MST). The only way to divide a tree into two connected
blocks is to cut one of its edges. A tree on 60 points has 59 edges, so the MST allows just 59
partitions, as the summary also counts. We can try them all.

We take one fixed sample, with $\sigma = 0.05$. For each cut we record the sum of squared errors (SSE)
and the adjusted Rand index. Two cuts are of special interest: the one with the least SSE, and the
cut of the longest edge.
"""

# %%
X, truth = shapes.moons(noise=0.05, replication=0)
edges, lengths = graphs.spanning_tree(X)  # shortest first

cuts = []
for e in range(len(edges)):
    forest = graphs.from_edges(np.delete(edges, e, axis=0), len(X))
    cuts.append(graphs.pieces(forest, np.zeros(len(X), int)))
values = np.array([sse(X, labels) for labels in cuts])
scores = np.array([adjusted_rand_index(labels, truth) for labels in cuts])

for name, e in (("least SSE", values.argmin()), ("longest edge", -1)):
    print(f"{name:13} SSE {values[e]:.1f}, adjusted Rand index {scores[e]:.2f}")

# %% [markdown]
r"""
The two cuts differ. The longest edge is the one between the moons, but cutting it does not give the
least SSE. So an exact search on the tree will not choose it.

We can force that choice by changing the scaffold. The *pruned* tree is the MST without its longest
edge. Here are the exact fits with no scaffold, on the tree, and on the pruned tree.
"""

# %%
names = {"No scaffold": None, "MST": "mst", "Pruned MST": "pruned-mst"}
fits = {
    title: ExactKMeans(2, scaffold=name).fit(X) for title, name in names.items()
}

# %% tags=["hide-cell"]
assert np.allclose(scores, [adjusted_rand_score(truth, z) for z in cuts])
assert np.isclose(fits["MST"].inertia_, values.min())
assert np.isclose(fits["Pruned MST"].inertia_, values[-1])
assert adjusted_rand_index(cuts[-1], baselines.single_linkage(X, 2)) == 1
assert scores[-1] == 1 > scores[values.argmin()]

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 3, figsize=(7, 2.1))
for ax, (title, fit) in zip(axes, fits.items(), strict=True):
    graph = graphs.build(X, fit.scaffold or np.zeros((60, 60)))
    draw_scaffold(ax, X, graph, fit.labels_, f"{title}\nSSE {fit.inertia_:.1f}")
book.figure(
    figure,
    "moon_fits",
    "Exact fits to 60 points on two moons, on our design.",
    "Without a scaffold the moons are cut by a straight line. On the tree, one moon loses its tip. On the "
    "pruned tree each moon is one cluster.",
)
book.glue(better=(values < values[-1]).sum())

# %% [markdown]
r"""
In the left panel there is no scaffold, and the optimum cuts across both moons in a straight line. In
the middle panel the clusters must be connected in the tree. The two moons are one of the partitions
that the tree allows, but {glue:text}`better:d` other cuts have a lower SSE, so the exact search rejects
the moons. The summary reports the same.

In the right panel each moon is one cluster. The pruned tree is already in two pieces, so it allows
only one partition, and the SSE plays no part in the choice. This method is known as *single
linkage* clustering {cite:p}`gower1969`. Notice that the SSE rises from left to right. It can never
fall, because each scaffold takes away some of the partitions that the one before allowed.

## When pruning works

Pruning worked because the gap between the moons was wider than any gap within a moon. The next
result says that this is just what is needed.

:::{admonition} Recovery by pruning (section 5.2)
:class: result
Let distinct points form two groups. Let $r$ be the least length such that steps of at most $r$
connect each group within itself. Let $\delta$ be the least distance between a point of one group and
a point of the other. If $r < \delta$, cutting the longest edge of any MST leaves the two groups. If
$r > \delta$, it does not.
:::

:::{admonition} Proof
:class: dropdown
First suppose that an MST connects each group within itself. We find the lengths of its edges. A tree
has no cycle, so just one of its edges joins the two groups. That edge has length $\delta$, since
otherwise we could exchange it for a shorter one. For the same reason, the other edges form a minimum
spanning tree of each group. None of those edges is longer than $r$: cutting it would leave its group
in two pieces, which a step of at most $r$ could join again. And one of them is at least $r$ long,
because together they connect each group. So the longest edge within a group has length $r$.

If $r < \delta$, then every MST does connect each group within itself, by the result on
[deterministic coverage](scaffolds-deterministic-coverage). The edge between the groups is then the
longest, and cutting it leaves the groups.

If $r > \delta$, there are two cases. If the MST does not connect each group within itself, no cut
leaves the groups. If it does, its longest edge has length $r$ and lies within a group.
:::

Noise tends to raise $r$, by scattering each moon, and to lower $\delta$, by pushing points into the
gap. At some level of noise the two must cross. To see where, we draw five samples of noise, as the
paper does, and rescale each to five values of $\sigma$.
"""

# %% tags=["remove-input"]
book.source(shapes.moons, shapes.moons_sample, shapes._compare)

# %%
runs = shapes.moons_results(book.runner)
pruned = runs[runs["method"] == "pruned MST"]

# %% tags=["hide-cell"]
separation = taught("scaffolds/coverage_theory").separation
for run in pruned.itertuples():
    points, groups = shapes.moons(run.noise, run.replication, seed)
    assert separation(points, groups)[0] == (run.ari == 1)  # r < δ

# %% tags=["hide-input"]
means = runs.pivot_table(["ari", "sse"], "noise", "method", sort=False)
words = {"ari": "adjusted Rand", "sse": "SSE"}
means.columns = [f"{words[measure]}, {method}" for measure, method in means]
means["moons found by pruning (%)"] = (
    100 * (pruned["ari"] == 1).groupby(pruned["noise"]).mean()
)
book.table(
    means.reset_index(),
    "scaffold_table05",
    "Our design: means over five samples of the adjusted Rand index and the SSE. The summary gives no figures from the paper's table.",
    {**dict.fromkeys(["noise", *means], ".2f"), means.columns[-1]: ".0f"},
)
agreement = runs.pivot_table("ari", "noise", "method")
book.glue(
    clean=agreement["pruned MST"].iloc[0],
    noisy=agreement["pruned MST"].iloc[-1],
    free=agreement["unrestricted"].max(),
)

# %% [markdown]
r"""
Each row of the table is one level of noise. The unrestricted optimum has an adjusted Rand index of at
most {glue:text}`free:.2f` at every level. It misses the moons even when they are clean, so noise is not
the cause of its failure.

The pruned tree has an index of {glue:text}`clean:.2f` at the least noise, and {glue:text}`noisy:.2f` at the
most. It finds the moons in exactly those samples where $r < \delta$, as the folded cell checks. In the
other samples the longest edge lies elsewhere, often at a stray point. The summary too reports that
recovery worsens as noise closes the gap.

## What this chapter showed

- The adjusted Rand index scores a partition against known groups, by counting pairs of points.
- The k-means optimum cuts across interlocking moons. The best partition on the MST misses them too,
  although the MST allows them.
- The pruned MST finds the moons when the gap between them is wider than every step needed within
  them. So a scaffold can supply knowledge that the SSE lacks. But then the scaffold does all the
  clustering, and a single edge decides the result.

## Exercises

**1.** Can an unrestricted optimum ever be the two moons?

:::{admonition} Solution
:class: dropdown
Not while they interlock. In an optimum, each point is at least as near to its own cluster's mean as
to the other mean. So a straight line separates the two clusters, and no straight line separates
interlocking moons.
:::

**2.** Add one stray point at $(3, 2)$ to our sample. What does the pruned tree find? And the whole tree?
"""

# %% tags=["solution"]
spoilt = np.vstack([X, [3, 2]])
sizes = {}
for name in ("pruned-mst", "mst"):
    labels = ExactKMeans(2, scaffold=name).fit(spoilt).labels_
    sizes[name] = sorted(np.bincount(labels).tolist())
print(sizes)  # pruning spends its one cut on the stray point; SSE does not
assert sizes["pruned-mst"] == [1, 60] and sizes["mst"][0] > 10
