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
# When K is unknown

*Raykov and Little, appendix E.1.*

The recurrence needs only a cost that is a sum over clusters. Can it choose the number of clusters too? And how near do the usual heuristics come to its answer?
The answer depends on the cost, so we end by showing how the package sets a prior, and with it a cost, when you give none.

**This chapter assumes** [the recurrence for a fixed $K$](recurrence) and [the planar samples](coverage). It also uses the Dirichlet-process mixture. We state that model briefly here, and
[an earlier chapter](split_merge) derives it.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd
from eesp import ExactKMeans
from eesp.book.chapter import Chapter
from eesp.mixture import DirichletProcess
from eesp.mixture.gibbs import map_dp
from eesp.scaffold import recurrence
from eesp.scaffold.costs import collapsed_score, partition_cost
from eesp.studies.measures import agreement
from eesp.studies.raykov import baselines, designs, directions, planar

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## Any cost, any number of blocks

Give each block $A$ a cost $c(A)$, and let $V(S)$ be the least total cost of a partition of the set $S$, into any number of blocks. In a best partition, one block holds the lowest-numbered point of $S$. The other blocks must form a best partition of the remaining points.
So, just as [for a fixed $K$](recurrence),

$$
V(S) = \min_A \, \bigl[ c(A) + V(S \setminus A) \bigr], \qquad V(\emptyset) = 0,
$$

over the subsets $A$ of $S$ that hold that point. On a scaffold, $A$ must also be connected, which is the same as giving every disconnected block an infinite cost.
"""

# %% tags=["twin"]
from functools import cache
from itertools import combinations

import numpy as np
from eesp.book.contents import taught


def cheapest_partition(cost, n):
    """The least total cost(block) of a partition of 0, ..., n - 1; its blocks."""
    cost = cache(cost)

    @cache
    def least(S):
        options = [(cost(S), [S])]
        for size in range(1, len(S)):
            for rest in combinations(S[1:], size):
                block = tuple(i for i in S if i not in rest)
                value, blocks = least(rest)
                options.append((cost(block) + value, [block, *blocks]))
        return min(options)

    return least(tuple(range(n)))


# %% [markdown]
r"""
## A price for each cluster

The sum of squared errors (SSE) alone would put each point in a cluster of its own. The simplest remedy charges a penalty $\lambda > 0$ for each:

$$
c(A) = \mathrm{SSE}(A) + \lambda.
$$

Here are the best partitions of our [eight points](introduction) for four values of the penalty.
"""

# %%
points = taught("scaffolds/introduction").points


def penalised(penalty):
    return lambda A: len(A) * points[list(A)].var(axis=0).sum() + penalty


for penalty in (30, 80, 200, 500):
    value, blocks = cheapest_partition(penalised(penalty), 8)
    print(f"penalty {penalty:3}: cost {value:6.1f}, blocks {blocks}")

    fit = ExactKMeans(penalty=penalty).fit(points)
    assert np.isclose(value, fit.inertia_ + penalty * fit.n_clusters_)

# %% [markdown]
r"""
If $\mathrm{OPT}(K)$ is the least SSE with $K$ clusters, the least cost is the minimum over $K$ of $\mathrm{OPT}(K) + \lambda K$. For each $K$, that sum is a straight line when plotted against $\lambda$. So the least cost follows whichever line is lowest, as the next figure shows.

**DP-means** {cite:p}`kulis2012` lowers the same cost by local steps.

1. Put all the points in one cluster, and fix a random order of them.
2. Set each centre to its cluster's mean.
3. Visit the points in that order. If a point's squared distance to every centre exceeds $\lambda$, open a cluster with that point as its centre.
   Otherwise move it to the nearest centre, if that is strictly nearer than its own. Of equally near centres, the oldest wins.
4. Stop if no point moved. Otherwise drop the empty clusters and return to step 2.

Consider the sum of squared distances from the points to their current centres, plus the penalties. Every move lowers this cost, and step 2 cannot raise it. So the method stops.
"""


# %% tags=["twin"]
def dp_means(X, penalty, order):
    labels = np.zeros(len(X), int)
    while True:
        centres = [X[labels == k].mean(axis=0) for k in range(labels.max() + 1)]
        before = labels.copy()
        for i in order:
            squares = ((centres - X[i]) ** 2).sum(axis=1)
            if squares.min() > penalty:
                labels[i] = len(centres)
                centres.append(X[i])
            elif squares.min() < squares[labels[i]]:
                labels[i] = squares.argmin()
        if (labels == before).all():
            return labels
        labels = np.unique(labels, return_inverse=True)[1]


def total_cost(cost, labels):
    return sum(cost(np.flatnonzero(labels == k)) for k in np.unique(labels))


# %%
order = np.random.default_rng(0).permutation(8)
penalties, reached = np.arange(10, 451, 10), []
for penalty in penalties:
    labels = dp_means(points, penalty, order)
    reached.append(total_cost(penalised(penalty), labels))

    theirs = baselines.dp_means(points, penalty, np.random.default_rng(0))
    assert (labels == theirs).all()

# %% tags=["hide-input"]
optima = [ExactKMeans(k).fit(points).inertia_ for k in range(1, 9)]
lines = np.array([value + k * penalties for k, value in enumerate(optima, 1)])
assert (reached >= lines.min(axis=0) - 1e-9).all()
assert (
    reached[19] == total_cost(penalised(200), np.zeros(8)) > lines[:, 19].min()
)
figure, ax = plt.subplots(figsize=(7, 3.2))
grey = ax.plot(penalties, lines.T, color="0.8", lw=0.8)
grey[0].set_label("the best for each K, from 1 to 8")
ax.plot(penalties, lines.min(axis=0), lw=2, label="the exact minimum")
ax.plot(penalties, reached, "s", color="C1", ms=3, label="DP-means")
ax.set(
    xlabel="penalty for each cluster",
    ylabel="SSE plus penalties",
    ylim=(0, 1200),
)
ax.legend(loc="lower right")
book.figure(
    figure,
    "penalty_envelope",
    "The penalised cost of the eight points. The slope of each line is its number of clusters.",
    "Eight rising lines and their lower edge. DP-means lies above that edge over a wide middle range of penalties.",
)

# %% [markdown]
r"""
At $\lambda = 200$ DP-means keeps all the points in one cluster. It opens a new cluster only when moving a single point there would save more than the penalty. So it misses a group of points that would save that much only by moving together.

## A posterior as the cost

A [Dirichlet-process mixture](split_merge) with concentration $\alpha$ gives a partition the prior weight $\prod_A \alpha\, (|A| - 1)!$. Let $m(A)$ be the marginal likelihood of a block: the joint normal density of its points, with the mean and
covariance integrated out under a normal-inverse-Wishart prior. The posterior is proportional to a product over blocks, so minus its logarithm is a sum over blocks. We call the terms of that sum the *collapsed scores*:

$$
c(A) = -\log \alpha - \log (|A| - 1)! - \log m(A).
$$

The same recurrence then finds the posterior mode. **MAP-DP** {cite:p}`raykov2016` is a heuristic for the same problem. (MAP stands for maximum a posteriori.) It takes the points in turn, and puts each where the total cost is least: in an existing cluster, or alone.
It stops after a pass in which nothing moves.
"""


# %% tags=["twin"]
def descend(cost, labels):
    """MAP-DP, for any cost. A point stays unless a move is strictly better."""
    labels, moved = labels.copy(), True
    while moved:
        moved = False
        for i in range(len(labels)):
            for k in (*np.unique(labels), labels.max() + 1):
                trial = labels.copy()
                trial[i] = k
                if total_cost(cost, trial) < total_cost(cost, labels) - 1e-9:
                    labels, moved = trial, True
    return labels


# %% [markdown]
r"""
We take $\alpha = 1$, and a prior under which a cluster is expected to have a quarter of each column's standard deviation. A cluster's covariance is inverse-Wishart with 4 degrees of freedom. The scale matrix is diagonal, and holds the columns' variances divided by 16.
A cluster's mean is normal about the data's mean, with a covariance equal to the cluster's covariance divided by 0.05.
"""

# %%
base = designs.narrow_base(points)


def collapsed(A):
    block = points[list(A)]
    score = collapsed_score(block, base.filled_in(points), alpha=1.0)
    return partition_cost(score, np.zeros(len(block), int))


value, blocks = cheapest_partition(collapsed, 8)
together = np.zeros(8, int)
local = descend(collapsed, together)
print(f"exact  {value:.2f}, blocks {blocks}")
print(f"MAP-DP {total_cost(collapsed, local):.2f}, labels {local}")

score = collapsed_score(points, base, alpha=1.0)
exact = recurrence.solve(score, designs.scaffold(points, "complete"))
theirs = map_dp(score.model, DirichletProcess(1.0).factors(8), together)
assert np.isclose(value, exact.value) and agreement(local, theirs) == 1
assert np.isclose(value, total_cost(collapsed, local))

# %% [markdown]
r"""
Here MAP-DP reaches the mode. The prior expects such narrow clusters that the mode keeps only the two closest pairs together. How often does MAP-DP reach the mode on other data?

## The experiment

**Our design** reuses the [120 planar samples](coverage), with $\lambda = 6$ and the prior above. Each heuristic gets the best of three runs. The runs of DP-means visit the points in three random orders. The runs of MAP-DP start from random partitions into one, two and three clusters.

A method is judged only on its own objective. Its *gap* is the cost of its fit minus the least cost on the complete graph. That is a difference and not a ratio, since the collapsed score has no natural zero. We also give the
[variation of information](coverage) between each fit and the true groups. Neither objective uses those groups.
"""

# %% tags=["remove-input"]
book.source(planar.unknown_k)

# %%
runs = planar.unknown_k_results(book.runner)

# %% tags=["hide-input"]
means = runs.groupby(["objective", "method"], sort=False)[
    ["covered", "gap", "clusters", "vi"]
].mean()
book.glue(
    dp=means["covered"]["penalised SSE", "DP-means"],
    map=means["covered"]["collapsed score", "MAP-DP"],
    delaunay=means["covered"].xs("Delaunay", level="method").min(),
    exact_vi=means["vi"]["collapsed score", "complete"],
)
vi = runs[runs["objective"] == "collapsed score"].pivot(
    index=["family", "replication"], columns="method", values="vi"
)
mean, low, high, _ = directions.verdict(vi["MAP-DP"] - vi["complete"]).values()
book.glue(further=mean, low=low, high=high)
columns = {
    "optimal (%)": 100 * means["covered"],
    "published (%)": np.where(
        means.index.get_level_values("method") == "Delaunay", "100", ""
    ),
    "mean gap": means["gap"],
    "mean K": means["clusters"],
    "variation of information (bits)": means["vi"],
}
book.table(
    pd.DataFrame(columns).reset_index(),
    "scaffold_table03",
    "Our design. The gap is in the objective's own units. The summary gives only Delaunay's coverage, which is on another design.",
    {"optimal (%)": ".1f", "mean K": ".2f"},
)

# %% [markdown]
r"""
Compare rows within one objective. The Delaunay scaffold keeps the optimum in {glue:text}`delaunay:.0%` of the samples under one objective, and at least as often under the other. In the summary it does so in all 120 samples, under both objectives. DP-means finds its optimum in
{glue:text}`dp:.0%`, and MAP-DP in {glue:text}`map:.0%`.

Is the exact mode nearer to the true groups than MAP-DP's fit is? On average the mode is {glue:text}`exact_vi:.2f` bits from them. We subtract the mode's distance from MAP-DP's, so a negative difference means that MAP-DP is nearer. The mean difference is {glue:text}`further:+.2f` bits, with a 95% interval from {glue:text}`low:+.2f` to {glue:text}`high:+.2f`.
With twelve points, even the mode is not close. The summary likewise finds that a fit with a better score need not be nearer to the true groups.

## Where the prior comes from

So far we have chosen the prior by hand. What should a program do when it is given only the data? This section is our own, and describes the default of `sample_partitions`.

The prior must say how wide a cluster is expected to be. It is tempting to take a fixed share of the whole data's spread, as we did above. But that spread measures how far apart the clusters are,
and says little about how wide each one is. Here are ten round clusters of twelve points in a row, ten standard deviations apart.
We sample under a prior that gives a cluster half of each column's variance.
"""

# %%
from eesp import sample_partitions
from eesp.mixture import NormalInverseWishart

rng = np.random.default_rng(0)
truth = np.repeat(np.arange(10), 12)
row = rng.normal(size=(120, 2)) + np.outer(truth, [10, 0])

wide = sample_partitions(row, base=NormalInverseWishart(), n_sweeps=1000)
print(f"sizes of the clusters: {np.bincount(wide.labels)}")

# %% [markdown]
r"""
The true sizes are all twelve. Under that prior a cluster as narrow as the true ones is all but impossible, and so the posterior merges neighbouring clusters. We need the spread *within* clusters. But to measure that spread we need a partition, which is what we set out to find.
The way round this difficulty is to try many partitions, which we call *starts*, and let each suggest its own prior.

Suppose that a start divides $n$ points in $d$ dimensions into $K$ clusters. Let $W$ be its pooled covariance: the sum of the outer products of the points' deviations from their clusters' means, divided by $n - K$.
The start suggests the prior

$$
\Sigma \sim \text{inverse-Wishart}(\nu,\, \nu W), \qquad \mu \mid \Sigma \sim N(\bar x,\, \Sigma / \kappa)
$$ (suggested-prior)

for a cluster's covariance $\Sigma$ and mean $\mu$, where $\bar x$ is the mean of all the points. The expectation of $\Sigma^{-1}$ is then $W^{-1}$.

- The degrees of freedom are $\nu = d + 2 + 10 d^2 / n$. With many points this is near $d + 2$, which lets the clusters' shapes differ freely. With few points for each entry of a covariance,
  it is larger, and holds the shapes close to $W$.
- Under {eq}`suggested-prior`, the squared Mahalanobis distance of a mean from $\bar x$ has expectation $d / \kappa$. (This is the squared distance in units of the cluster's own covariance.) We choose $\kappa$ so that this expectation equals the average over the start's means, but we cap $\kappa$ at 0.01.
  A small $\kappa$ makes each further cluster costly, which keeps one cloud from being cut in pieces.

The constants 10 and 0.01 are not derived. We chose them on simulated and real data. Each start is scored by its log marginal posterior under its own prior, which is minus the sum of its collapsed
scores, with $\alpha = 0.3$. Our starts come from Ward's method {cite:p}`ward1963`, which repeatedly merges the two clusters whose union raises the SSE least. It gives one start for each number of clusters.
"""

# %%
from scipy.cluster.hierarchy import fcluster, ward


def suggested_prior(X, labels):
    n, d = X.shape
    means = np.array([X[labels == k].mean(axis=0) for k in np.unique(labels)])
    deviations = X - means[labels]
    W = deviations.T @ deviations / (n - len(means))
    dof = d + 2 + 10 * d**2 / n
    offsets = means - X.mean(axis=0)
    squares = (offsets @ np.linalg.inv(W) * offsets).sum(axis=1)
    kappa = 1 / max(squares.mean() / d, 100)
    return NormalInverseWishart(X.mean(axis=0), kappa, dof, dof * W)


def log_posterior(X, labels):
    score = collapsed_score(X, suggested_prior(X, labels), alpha=0.3)
    return -partition_cost(score, labels)


tree = ward(row)
starts = {K: fcluster(tree, K, "maxclust") - 1 for K in range(1, 21)}
scores = {K: log_posterior(row, start) for K, start in starts.items()}
best = max(scores, key=scores.get)
print(f"the best start has {best} clusters")

# %% tags=["hide-input"]
from eesp.mixture import empirical_bayes

assert np.bincount(wide.labels).max() >= 24
assert best == 10 and scores[1] > scores[2]
ours = suggested_prior(row, starts[best])
packaged = empirical_bayes.suggested_base(row, starts[best], 1.0)
assert np.allclose(ours.scale, packaged.scale)
assert np.isclose(ours.kappa, packaged.kappa)

figure, ax = plt.subplots(figsize=(7, 3))
ax.plot(list(scores), list(scores.values()), "o-")
ax.set(
    xlabel="clusters in the start",
    ylabel="log marginal posterior",
    xticks=range(2, 21, 2),
)
book.figure(
    figure,
    "scores_of_starts",
    "Ward's clusterings of the ten clusters in a row, each scored under the prior that it suggests.",
    "The score falls from one cluster to a trough, jumps to its highest value at ten clusters, and falls again.",
)

# %% [markdown]
r"""
The score falls before it rises. So a search that began with one cluster, and split it only while the score improved, would stop at one cluster. By scoring a whole list of starts, we also see the higher scores beyond the dip.

The package follows this rule with a longer list. It runs Ward's method on several scalings of the columns, and adds the partitions of Gaussian mixtures.
[The reference](../api.md#the-default-prior) gives the list. The prior of the best start is then fixed, and the chains are free to move to any other partition.

One more step comes first. Measurements are often rounded, and points that share a rounded value look like a cluster with no variance at all, to which a normal density gives an enormous likelihood.
So the package replaces each rounded value by a random draw from the interval that rounds to it. We try the default on the row, and on one cloud of whole numbers.
"""

# %%
cloud = rng.normal(size=(300, 2)).round()
found = {}
for name, X in {"row": row, "cloud": cloud}.items():
    found[name] = sample_partitions(X, n_sweeps=1000).labels
    print(f"{name}: sizes of the clusters {np.bincount(found[name])}")

# %% tags=["hide-cell"]
assert agreement(found["row"], truth) == 1 and found["cloud"].max() == 0

# %% [markdown]
r"""
A prior that is set from the data in this way is called *empirical Bayes*. It uses the data twice, and the draws do not carry the uncertainty of the prior itself. So the posterior is somewhat surer than it should be.

## What this chapter showed

- The recurrence minimises any cost that is a sum over clusters, and so can choose their number. A penalised SSE and minus a log posterior are two such costs.
- DP-means and MAP-DP lower those costs one point at a time, and can stop short of the minimum. The exact minimum need not be close to the true groups either.
- A prior that is tied to the whole data's spread can merge clusters that are far apart. The package's default scores many starts, and takes its prior from the spread within the clusters of the best one.

## Exercises

**1.** Show that the number of clusters in an exact fit cannot rise with the penalty.

:::{admonition} Solution
:class: dropdown
Let $K$ be best at $\lambda$, and $K'$ at $\lambda' > \lambda$. Then $\mathrm{OPT}(K) + \lambda K \le \mathrm{OPT}(K') + \lambda K'$, and the reverse holds at $\lambda'$. Add the two: $(\lambda' - \lambda)(K' - K) \le 0$.
:::

**2.** Above which penalty does DP-means leave the eight points in one cluster? Above which is one cluster best?
"""

# %% tags=["solution"]
stuck = ((points - points.mean(axis=0)) ** 2).sum(axis=1).max()
optima = [ExactKMeans(k).fit(points).inertia_ for k in range(1, 9)]
right = max((optima[0] - optima[k]) / k for k in range(1, 8))
print(f"DP-means gives up above {stuck:.1f}; it should above {right:.1f}")

assert dp_means(points, stuck + 0.1, order).max() == 0
assert len(cheapest_partition(penalised(right - 0.1), 8)[1]) > 1
assert len(cheapest_partition(penalised(right + 0.1), 8)[1]) == 1
