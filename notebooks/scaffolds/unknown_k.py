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

Give each block $A$ a cost $c(A)$, and let $V(S)$ be the least total cost of a partition of the set $S$, into any number of blocks. Some block holds the lowest-numbered point of $S$, and the others are a best partition of what it leaves.
So, just as [for a fixed $K$](recurrence),

$$
V(S) = \min_A \, \bigl[ c(A) + V(S \setminus A) \bigr], \qquad V(\emptyset) = 0,
$$

over the subsets $A$ of $S$ that hold that point. On a scaffold, $A$ must also be connected, which is the same as giving the other blocks an infinite cost.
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

Here are our [eight points](introduction) at four prices.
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
If $\mathrm{OPT}(K)$ is the least SSE with $K$ clusters, the least cost is the minimum over $K$ of $\mathrm{OPT}(K) + \lambda K$. That is the lower edge of a family of lines.

**DP-means** {cite:p}`kulis2012` lowers the same cost by local steps.

1. Put all the points in one cluster, and fix a random order of them.
2. Set each centre to its cluster's mean.
3. Visit the points in that order. If a point's squared distance to every centre exceeds $\lambda$, open a cluster with that point as its centre.
   Otherwise move it to the nearest centre, if that is strictly nearer than its own. Of equally near centres, the oldest wins.
4. Stop if no point moved. Otherwise drop the empty clusters and return to step 2.

Every move lowers the cost, measured from the centres, and step 2 cannot raise it. So the method stops.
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
At $\lambda = 200$ DP-means never leaves its first cluster. It opens one only when a single point would save the penalty. It cannot see a clump that would save it together.

## A posterior as the cost

A [Dirichlet-process mixture](split_merge) with concentration $\alpha$ gives a partition the prior weight $\prod_A \alpha\, (|A| - 1)!$. Let $m(A)$ be the marginal likelihood of a block: the joint normal density of its points, with the mean and
covariance integrated out under a normal-inverse-Wishart prior. The posterior is proportional to a product over blocks, so minus its logarithm is a sum, of the *collapsed scores*

$$
c(A) = -\log \alpha - \log (|A| - 1)! - \log m(A).
$$

The same recurrence then finds the posterior mode. **MAP-DP** {cite:p}`raykov2016` is the heuristic. It takes the points in turn, and puts each where the total cost is least: in an existing cluster, or alone.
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
We take $\alpha = 1$, and a prior under which a cluster is expected to have a quarter of each column's standard deviation. Its covariance is inverse-Wishart with 4 degrees of freedom, and a diagonal scale of the columns' variances over 16.
Its mean is normal about the data's mean, with that covariance over 0.05.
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
Here MAP-DP reaches the mode, which under so narrow a prior keeps only the two closest pairs together. How often does it?

## The experiment

**Our design** reuses the [120 planar samples](coverage), with $\lambda = 6$ and the prior above. Each heuristic gets the best of three runs. DP-means takes three orders. MAP-DP starts from random labels on one, two and three clusters.

A method is judged only on its own objective. Its *gap* is its cost less the complete graph's. That is a difference and not a ratio, since the collapsed score has no natural zero. We also give the
[variation of information](coverage) from the true groups, which neither objective knows of.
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
Compare rows within one objective. On the objective where it does worse, the Delaunay scaffold keeps the optimum in {glue:text}`delaunay:.0%` of the samples. The summary has all 120, for both. DP-means finds its optimum in
{glue:text}`dp:.0%`, and MAP-DP in {glue:text}`map:.0%`.

Is the exact mode nearer to the true groups? It is {glue:text}`exact_vi:.2f` bits from them. MAP-DP's distance less that is {glue:text}`further:+.2f` bits, with a 95% interval from {glue:text}`low:+.2f` to {glue:text}`high:+.2f`.
With twelve points, even the mode is not close. The summary likewise finds that a better score need not bring truer groups.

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
