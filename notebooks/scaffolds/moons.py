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

So far a scaffold that excludes the optimum has been a failure. Can it be the point, when the groups are not convex?
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
from eesp import ExactKMeans
from eesp._core.geometry import sse
from eesp.book.chapter import Chapter
from eesp.scaffold import graphs
from eesp.scaffold.plot import draw_scaffold
from eesp.studies.raykov import baselines, shapes
from sklearn.metrics import adjusted_rand_score

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
As in the paper, there are $n = 60$ points and $K = 2$. The rest is **our design**. For 30 angles $t$, evenly spaced from 0 to $\pi$, the two moons are

$$
(\cos t, \; \sin t), \qquad (1 - \cos t, \; \tfrac12 - \sin t).
$$

Each coordinate then gets normal noise with standard deviation $\sigma$.

```{index} ! adjusted Rand index
```

## Scoring a fit against the groups

Count the pairs of points that two partitions both keep together. If $n_{ab}$ points lie in block $a$ of the fit and in group $b$, with margins $n_{a\cdot}$ and $n_{\cdot b}$, let

$$
\begin{gathered}
T = \sum_{a, b} \binom{n_{ab}}{2}, \\
F = \sum_a \binom{n_{a\cdot}}{2}, \qquad G = \sum_b \binom{n_{\cdot b}}{2}.
\end{gathered}
$$

So the fit keeps $F$ pairs together, the groups $G$, and both $T$. If the fit's labels were shuffled, each of the $G$ pairs would stay together with probability $F/\binom n2$, and $T$ would have mean
$E = FG/\binom n2$. And $T$ is at most $(F + G)/2$. The *adjusted Rand index* places $T$ between the two:

$$
\mathrm{ARI} = \frac{T - E}{(F + G)/2 - E}.
$$

It is 1 for the same partition, and 0 on average for a shuffled one.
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

Two connected blocks of a tree are what is left when one edge is cut. So the minimum spanning tree (MST) admits 59 partitions, as the summary also counts, and we can try them all.
We take one fixed sample, with $\sigma = 0.05$, and record the sum of squared errors (SSE) of each cut.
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

# %%
names = {"No scaffold": None, "MST": "mst", "Pruned MST": "pruned-mst"}
fits = {
    title: ExactKMeans(2, scaffold=name).fit(X) for title, name in names.items()
}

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
    "scaffold_figure2",
    "Exact fits to 60 points on two moons, on our design.",
    "Without a scaffold the moons are cut by a straight line. On the tree, one moon loses its tip. On the "
    "pruned tree each moon is one cluster.",
)
book.glue(better=(values < values[-1]).sum())

# %% [markdown]
r"""
The moons are among the tree's partitions, but {glue:text}`better:d` other cuts have a lower SSE. An exact search must reject the moons, and the summary reports the same.

The *pruned* tree drops its longest edge before the search. It has two pieces, so it admits one partition alone. That is single linkage {cite:p}`gower1969`, and the criterion plays no part in it.
From left to right the SSE rises, as it must when partitions are taken away.

## When pruning works

:::{admonition} Recovery by pruning (section 5.2)
:class: result
Let distinct points form two groups. Let $r$ be the least length such that steps of at most $r$ connect each group within itself, and $\delta$ the least distance between the groups.
If $r < \delta$, cutting the longest edge of any MST leaves the two groups. If $r > \delta$, it does not.
:::

:::{admonition} Proof
:class: dropdown
Suppose that an MST connects each group within itself. Then just one of its edges joins the groups. That edge has length $\delta$, or we could exchange it for a shorter one. The other edges form a minimum spanning tree
of each group, for the same reason. None of those is longer than $r$: cutting it would leave its group in two pieces, which a step of at most $r$ joins. And one is at least $r$ long, since they connect the groups. So the longest is $r$.

If $r < \delta$, the supposition holds by [deterministic coverage](scaffolds-deterministic-coverage), and the joining edge is the longest. If $r > \delta$, either it fails, and no cut leaves the groups, or it holds, and the longest
edge lies within a group.
:::

Noise tends to raise $r$ and lower $\delta$. To see when they cross we draw five samples, as the paper does, and rescale the same noise to each of five levels.
"""

# %% tags=["remove-input"]
book.source(shapes.moons, shapes.moons_sample, shapes._compare)

# %%
runs = shapes.moons_results(book.runner)

pruned = runs[runs["method"] == "pruned MST"]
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
Read down the columns. The unrestricted optimum has an index of at most {glue:text}`free:.2f` at any level: noise is not its trouble. Pruning has {glue:text}`clean:.2f` at the least noise and
{glue:text}`noisy:.2f` at the most. It finds the moons in just those samples where $r < \delta$. In the others the longest edge lies elsewhere, often at a stray point. The summary too reports that recovery
worsens as noise closes the gap.

So the scaffold can carry knowledge that the criterion lacks. But then it is the scaffold that does the clustering, and one edge decides.

## Exercises

**1.** Can an unrestricted optimum ever be the two moons?

:::{admonition} Solution
:class: dropdown
Not while they interlock. In an optimum each point is at least as near to its own mean as to the other, so a straight line separates the two clusters. None separates interlocking moons.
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
