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
# True coverage, to thousands of points

:::{note}
This chapter goes beyond the papers.
:::

How many neighbours does a scaffold really need? Raykov and Little prove that [of the order of $\log n$ neighbours suffice](../scaffolds/coverage_theory) to keep a k-means optimum of $n$ points, with a probability that tends to one.
But their theorem gives a rate of growth, and not a number that one could use. So we measure the number, on samples of up to thousands of points.

To see whether a scaffold keeps the optimum, we must know the optimum. A good local optimum will not do, since a scaffold may keep that partition and still lose the best. The paper's recurrence finds the unrestricted optimum only for very small samples, and the summary of that paper from which we worked
reports it for 15 points. So the first half of this chapter explains the other exact searches in the package, and the second half uses them.

**This chapter assumes** that you know [the k-means problem](../scaffolds/introduction), [the nearest-neighbour graph and the other scaffolds](../scaffolds/graphs), and the statement of
[the coverage theorem](../scaffolds/coverage_theory). It helps to have met linear programming, which maximises a linear function subject to linear inequalities.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
from eesp import ExactKMeans
from eesp.book.chapter import Chapter
from eesp.book.contents import taught
from eesp.book.toolbox import look
from eesp.scaffold.coverage import covering_rank
from eesp.studies.raykov import designs, growth
from scipy.optimize import linprog
from scipy.stats import t

book = Chapter(profile, seed, n_datasets)
in_full = book.runner.full_size

# %% [markdown]
r"""
## How to certify an optimum

We divide points $x_1, \dots, x_n$ in $\mathbb R^d$ into $K$ clusters. A cluster $A$ costs $\mathrm{SSE}(A)$, the sum of its points' squared distances from their mean.

Finding a good partition is easy: we run k-means from many starts. The best partition found so far is called the *incumbent*, and its cost is an upper bound on the least total cost. The hard part is to prove that no partition is better. For that we need a
*lower bound*, a number that no partition's cost can fall below. A lower bound that equals the incumbent's cost, up to rounding, is a **certificate** that the incumbent is optimal. Here are two ways to get one without listing the partitions.

### Prices: column generation

```{index} ! column generation
```

Imagine that each point pays a *price* $\lambda_i$ to the cluster that takes it, and that the cluster must pay its own SSE. The cluster's *profit* is then the sum of its points' prices, less its SSE. Let $\mu$ be the greatest profit that any non-empty cluster can make. (In the language of
linear programming, the prices are *dual variables*.)

A partition $A_1, \dots, A_K$ holds each point once, so it collects every price once. None of its $K$ clusters makes more than $\mu$. Therefore

$$
\begin{aligned}
\sum_k \mathrm{SSE}(A_k) &= \sum_i \lambda_i - \sum_k \text{profit}(A_k) \\
&\ge \sum_i \lambda_i - K\mu.
\end{aligned}
$$ (guide-coverage-prices)

The right side of {eq}`guide-coverage-prices` does not depend on the partition, so it is a lower bound, whatever prices we choose. We want the prices that make it as large as possible. Finding them is a linear programme in the prices and $\mu$, with one constraint for each possible cluster: its profit may not exceed $\mu$.
For our earlier example of [eight points](../scaffolds/introduction) there are only 255 possible clusters, so we can write all the constraints down.
"""

# %%
introduction = taught("scaffolds/introduction")
points = introduction.points
best = ExactKMeans(3).fit(points)

# Each row marks the points of one cluster: the binary digits of 1, ..., 255.
clusters = (np.arange(1, 2**8)[:, None] >> np.arange(8)) % 2 == 1
costs = np.array([introduction.sse(points[A]) for A in clusters])
# Maximise Σ λ - 3 μ, with no cluster's profit above μ.
rows = np.column_stack([clusters, -np.ones(len(clusters))])
prices = linprog([-1] * 8 + [3], rows, costs, bounds=(None, None)).x[:8]

mu = (clusters @ prices - costs).max()
print(f"lower bound {prices.sum() - 3 * mu:.2f}, incumbent {best.inertia_:.2f}")

# %% tags=["hide-cell"]
assert np.isclose(prices.sum() - 3 * mu, best.inertia_)

# %% [markdown]
r"""
The lower bound equals the incumbent's SSE, so it is a certificate.

With more points there are too many clusters to list, but we can still find $\mu$. A cluster's SSE is the least sum of squared distances from its points to any centre $y$. So we may choose the centre first and the cluster second. Given $y$, a point adds
$\lambda_i - \lVert x_i - y \rVert^2$ to the profit, and the best cluster takes just the points for which this is positive. So, when $\mu > 0$,

$$
\mu = \max_y \sum_i \max(\lambda_i - \lVert x_i - y \rVert^2,\ 0).
$$ (guide-coverage-pricing)

This is a search over one centre, however large $K$ is.

**Column generation** {cite:p}`dumerle1999` alternates two steps. It chooses prices that satisfy the constraints of the clusters found so far. Then it uses {eq}`guide-coverage-pricing` to look for a cluster that makes too much profit, and adds that cluster to its list. (The name comes from
writing each cluster as a column of a matrix.)

Usually there are prices for which the lower bound reaches the incumbent. When there are not, a gap remains between the two. But {eq}`guide-coverage-prices` shows that a better partition could use only clusters whose profit is within that gap of $\mu$. The package then lists those clusters, and searches among them.

### Boxes: spatial branch and bound

```{index} ! spatial branch and bound
```

The second way searches over the positions of all $K$ centres. The least SSE of any partition is also the least value of

$$
F(c_1, \dots, c_K) = \sum_i \min_k \lVert x_i - c_k \rVert^2.
$$ (guide-coverage-centres)

We cannot try every position, but we can rule out whole regions at a time. Confine each centre $c_k$ to a box $B_k$, and ask how small {eq}`guide-coverage-centres` could be. Write $\delta(x, B)$ for the distance from a point $x$ to the nearest place in a box $B$. There are two kinds of point.

- For some points we already know the nearest centre. We say that a point is *settled* on $k$ if even the furthest corner of $B_k$ is at least as near to it as any other box is. Then $c_k$ is a nearest centre, wherever
  the centres lie in their boxes. (In a tie, we choose one such $k$.) Let $A_k$ hold the points settled on $k$, and let $\bar x_k$ be their mean. By [an identity for sums of squares](../scaffolds/geometry), they cost exactly $\mathrm{SSE}(A_k) + |A_k|\, \lVert \bar x_k - c_k \rVert^2$.
- Any other point costs at least its squared distance to the nearest box.

Adding up the two kinds gives a lower bound that holds wherever the centres lie in their boxes:

$$
\begin{aligned}
F \ge {} & \sum_k \mathrm{SSE}(A_k) \\ & + \sum_k |A_k|\, \delta(\bar x_k, B_k)^2 \\
& + \sum_{i \text{ unsettled}} \min_k \delta(x_i, B_k)^2.
\end{aligned}
$$ (guide-coverage-boxes)
"""

# %% tags=["twin"]
import numpy as np


def box_bound(X, lows, highs):
    """No centres in the boxes cost less. Row k of `lows` and `highs` is box k."""
    below = lows - X[:, None]
    above = X[:, None] - highs
    near = (np.maximum(np.maximum(below, above), 0) ** 2).sum(axis=2)
    far = (np.maximum(-below, -above) ** 2).sum(axis=2)
    owner = near.argmin(axis=1)
    settled = far[np.arange(len(X)), owner] <= np.sort(near, axis=1)[:, 1]
    bound = near[~settled].min(axis=1).sum()
    for k in np.unique(owner[settled]):
        A = X[settled & (owner == k)]
        bound += ((A - A.mean(axis=0).clip(lows[k], highs[k])) ** 2).sum()
    return bound


# %% [markdown]
r"""
We compute {eq}`guide-coverage-boxes` for smaller and smaller boxes around the best three centres of the eight points. The bound rises to the optimum. It gets there before the boxes have shrunk to points, as soon as every data point is settled.
"""

# %%
centres = best.cluster_centers_
bounds = []
for reach in (8, 4, 2, 1, 0.1):
    bounds.append(box_bound(points, centres - reach, centres + reach))
    print(f"half-width {reach:3}: bound {bounds[-1]:6.2f}")

# %% tags=["hide-cell"]
assert max(bounds) <= best.inertia_ + 1e-9
assert np.isclose(bounds[-1], best.inertia_)

# %% [markdown]
r"""
**Spatial branch and bound** turns this bound into a search. It keeps a list of cases that are still open, each of which gives one box to every centre. At first there is one case, in which every box surrounds all the data. The search then repeats three steps.

1. Take a case from the list, and compute its bound. If the bound is no less than the incumbent's SSE, the case holds nothing better, so discard it.
2. Otherwise, if every point is settled, the settled points form a better partition. (If some cluster is empty, split another to fill it, which cannot raise the SSE.) Make that partition the incumbent, and discard the case.
3. Otherwise cut the widest side of any box in half. This makes two cases, and both go on the list.

When the list is empty, every position of the centres has been ruled out, and the incumbent is certified.

The package adds two savings. It keeps the centres in the order of their first coordinates, so that it does not search each numbering of the same centres. And it groups near points in a k-d tree, so that it can settle a whole group at once.

### What the package runs

The work of the spatial search grows exponentially with $Kd$, the number of coordinates of all the centres, but only slowly with $n$. So it suits many points in a few clusters in the plane. Column generation searches for one centre at a time, so it suits fewer points in many clusters.
`ExactKMeans` has two more exact searches, for data that suit neither.

- **Repetitive branch and bound** gives the points their labels one at a time. It bounds a partial labelling by adding its cost to the least cost of clustering the remaining points on their own. If that bound reaches the incumbent's cost, it abandons the labelling. It is quick for few points in any dimension.
- **Branch and cut** uses [the semidefinite bound](../scaffolds/uci), whose cost hardly depends on the dimension. When that bound falls short, the search splits the problem according to whether two points share a cluster. [The chapter on maps](maps) explains it.

It is hard to predict which search will finish first, so in general `ExactKMeans` does not pick one. It runs them in turns, and gives the longest turns to those that suit the numbers of points, columns and clusters. They all share one incumbent and one lower bound, and they stop when the two meet.
There are exceptions at both ends. A very small sample gets only the repetitive search. On a sample of several thousand points, only the spatial search has much hope of a certificate. If it does not finish, the package bounds the SSE by adding up the semidefinite bounds of several parts of the data.

## The covering rank

We now return to the question of how many neighbours are needed. The $q$-NN graph joins each point to its $q$ nearest neighbours, and it *admits* a partition if every cluster is connected in it. We call the least $q$ for which it admits the optimum the *covering rank*. The graph only gains edges as $q$ grows, so once we
have the optimum we can find that $q$ by bisection. Here is an example with 600 points.
"""

# %%
X = designs.blobs(book.rng("true coverage"), 600, gap=3).X
fit = ExactKMeans(3, time_limit=None).fit(X)
print("status:", fit.status_)
print("covering rank:", covering_rank(X, fit.labels_))

# %% tags=["hide-cell"]
assert fit.status_ == "optimal"

# %% [markdown]
r"""
The status says that this partition is certified. So the covering rank belongs to the true optimum, and not just to a good partition.

## The growth of q

We draw points in the plane from a mixture of three normal groups, whose means are 3 standard deviations apart, and we take $K = 3$. We use the mixture in two forms. The *truncated* form keeps only the points within a disc of radius 3.5, and the *untruncated* form keeps them all. The theorem applies only to the truncated form, because it needs a density on a ball that is
bounded away from zero.

For each sample we certify the optimum, and record two numbers of neighbours. One is the covering rank. The other is the $q$ that the theorem's proof would ask for on this sample. The proof takes one radius that is large enough to connect every cluster, and then asks for as many neighbours as any point has within that radius.

We use {glue:text}`n_sizes` sample sizes, from {glue:text}`smallest` to {glue:text}`largest:,d` points, and the table below lists them. Large samples take longer to certify, so we draw fewer of them. At the largest size there are only {glue:text}`fewest` of each form. So this experiment illustrates the theorem, and does not test it: no finite set of sizes could confirm or refute
a statement about the limit, and so few samples say little about a small chance of failure.
"""

# %% tags=["remove-input"]
book.source(growth.at_size, growth.size_results, covering_rank)

# %%
runs = growth.size_results(book.runner)

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2)
for k, (truncated, part) in enumerate(runs.groupby("truncated")):
    name = "truncated" if truncated else "untruncated"
    sizes = part.groupby("n")
    ranks = sizes["rank"].agg(["mean", "sem", "size"])
    reach = ranks["sem"] * t.ppf(0.975, ranks["size"] - 1)
    left.errorbar(ranks.index, ranks["mean"], reach, label=name, **look(k))
    sufficient = sizes["sufficient"].median()
    right.plot(sufficient, label=name, **look(k))
    # Least squares on log n, with a standard error that lets the spread vary with n.
    x = np.log(part["n"]) - np.log(part["n"]).mean()
    slope = x @ part["rank"] / (x @ x)
    residuals = part["rank"] - part["rank"].mean() - slope * x
    residuals /= 1 - 1 / len(x) - x**2 / (x @ x)
    error = np.linalg.norm(x * residuals) / (x @ x) * t.ppf(0.975, len(x) - 2)
    assert not in_full or sufficient.iloc[-1] > 3 * ranks["mean"].iloc[-1]
    book.glue(
        **{
            name: slope,
            f"{name}_error": error,
            f"{name}_bound": sufficient.iloc[-1],
        }
    )
left.set(
    xscale="log",
    xlabel="n",
    ylabel="least covering q",
    ylim=(0, None),
    title="What is needed",
)
right.set(
    xscale="log",
    yscale="log",
    xlabel="n",
    ylabel="q from the radius condition",
    title="What the proof's argument asks",
)
right.legend()
book.figure(
    figure,
    "covering_rank",
    "Over certified optima: means with 95% intervals on the left, and medians on the right.",
    "Two panels against n, with a line for each mixture. Left: the needed q stays small. Right: the sufficient q "
    "is far larger at large n.",
)
largest = runs[runs["n"] == runs["n"].max()]
book.glue(
    most=runs["rank"].max(),
    edges=largest["edge_share"].mean(),
    n_sizes=runs["n"].nunique(),
    smallest=runs["n"].min(),
    largest=runs["n"].max(),
    fewest=largest["truncated"].sum(),
)

# %% [markdown]
r"""
The left panel shows the covering rank, against $n$ on a logarithmic scale. Growth in proportion to $\log n$ would be a straight line there. When $\log n$ rises by one, the covering rank rises on average by {glue:text}`truncated:.2f` ± {glue:text}`truncated_error:.2f` with truncation, and by {glue:text}`untruncated:.2f` ± {glue:text}`untruncated_error:.2f`
without. These are least-squares slopes with 95% intervals. They describe only this range of sizes, and they cannot tell $\log n$ from another slow rate of growth. The practical finding is that no sample needed more than {glue:text}`most` neighbours. At $n$ = {glue:text}`largest:,d`, the smallest $q$-NN graph that admits the optimum has on average only {glue:text}`edges:.2%` of the complete graph's edges.

The right panel shows what the proof asks for, and its vertical scale is logarithmic too. At the largest size the median is
{glue:text}`truncated_bound:.0f` neighbours with truncation, and {glue:text}`untruncated_bound:.0f` without. Why so many? The proof uses one radius everywhere. The most isolated point decides how large that radius must be, and the densest place then decides how many points it holds. The $q$-NN graph itself has no common radius. Its edges are
long only where the points are sparse, and so it connects the clusters with far fewer neighbours.

The theorem says nothing about scaffolds in which the mean number of edges at a point stays bounded as $n$ grows. The minimum spanning tree (MST) and the Delaunay graph are two such scaffolds. The table gives the fraction of the samples in which each *covers*, that is, admits the optimum.
"""

# %% tags=["hide-input"]
table = runs.groupby("n").agg(
    samples=("rank", "size"),
    q=("rank", "mean"),
    MST=("MST", "mean"),
    Delaunay=("Delaunay", "mean"),
)
book.table(
    table.reset_index(),
    "coverage_by_size",
    "Both forms of the mixture together: the number of samples, the mean covering rank $q$, and the fractions of "
    "the samples in which the MST and the Delaunay graph cover.",
    ".2f",
)
book.glue(
    tree_first=table["MST"].iloc[0],
    tree_last=table["MST"].iloc[-1],
    on_delaunay=runs["Delaunay"].sum(),
    n_samples=len(runs),
)

# %% [markdown]
r"""
The MST covers in {glue:text}`tree_first:.0%` of the smallest samples and in {glue:text}`tree_last:.0%` of the largest. It can admit a partition into three clusters only if just two of its edges join different clusters. When the groups overlap, more points lie near the boundaries as $n$ grows, and that becomes very unlikely.
The Delaunay graph covers in {glue:text}`on_delaunay` of all {glue:text}`n_samples` samples, although [it is not certain to cover](../scaffolds/geometry) when $K = 3$.

## Figure 5 again, certified

The paper's Figure 5 varies the distance between the groups, in samples of 60 points. According to the summary, it asks whether a scaffold admits a *candidate*, a fitted partition that need not be the optimum. In [our version of that figure](../scaffolds/controls), the candidate is the best of 20 starts of k-means++.
Does it matter that the candidate is not certified? We certify the optimum of each sample, and ask whether each scaffold admits the candidate and whether it admits the optimum.
"""

# %% tags=["remove-input"]
book.source(growth.at_separation, growth.separation_results)

# %%
sweep = growth.separation_results(book.runner)

# %% tags=["hide-input"]
shares = 100 * sweep.pivot_table(
    ["candidate", "certified"], "gap", "scaffold", sort=False
)
figure, ax = plt.subplots()
for k, name in enumerate(growth.SCAFFOLDS):
    ax.plot(shares["certified"][name], label=name, **look(k))
    ax.plot(shares["candidate"][name], ":", color=look(k)["color"])
ax.set(
    xlabel="distance between the groups' means (standard deviations)",
    ylabel="optimum admitted (%)",
)
figure.legend(loc="outside right")
book.figure(
    figure,
    "certified_separation",
    "True coverage at $n = 60$ (solid lines), and the percentage of samples in which each scaffold admits the "
    "candidate (dotted lines).",
    "For each of six scaffolds, a solid and a dotted curve of the percentage admitted against the groups' separation.",
)
book.glue(
    found=sweep["found"].mean(),
    shift=(shares["certified"] - shares["candidate"]).abs().max(axis=None),
)

# %% [markdown]
r"""
Compare each solid line with the dotted line of the same colour. Where no dotted line can be seen, the two coincide. The candidate was the optimum in {glue:text}`found:.0%` of the samples, and using the optimum in its place moves no point of the figure by more than {glue:text}`shift:.1f` percentage points.

## What this chapter showed

- A certificate is a lower bound that meets the best partition found. Prices on the points give one such bound, {eq}`guide-coverage-prices`, and boxes around the centres give another, {eq}`guide-coverage-boxes`. With three clusters in the plane, the package certifies samples of thousands of points.
- In our samples of up to {glue:text}`largest:,d` points, at most {glue:text}`most` neighbours were enough to keep the optimum. The argument in the theorem's proof asks for many more.
- These measurements come from one mixture, with few samples at the large sizes. They illustrate the theorem, but do not establish its rate.

## Exercises

**1.** Write the spatial search with `box_bound`, and certify the best two clusters of the eight points. For simplicity, get each new incumbent by putting the centres at the middles of the boxes. Discard a case if it cannot improve on the incumbent by a relative $10^{-6}$.
"""

# %% tags=["solution"]
stack = [
    (np.tile(points.min(axis=0), (2, 1)), np.tile(points.max(axis=0), (2, 1)))
]
incumbent = np.inf
n_boxes = 0
while stack:
    lows, highs = stack.pop()
    n_boxes += 1
    labels = (
        ((points[:, None] - (lows + highs) / 2) ** 2).sum(axis=2).argmin(axis=1)
    )
    value = sum(introduction.sse(points[labels == k]) for k in set(labels))
    incumbent = min(incumbent, value)
    if box_bound(points, lows, highs) < incumbent * (1 - 1e-6):
        side = np.unravel_index((highs - lows).argmax(), lows.shape)
        raised = lows.copy()
        lowered = highs.copy()
        raised[side] = lowered[side] = (lows[side] + highs[side]) / 2
        stack += [(lows, lowered), (raised, highs)]
print(f"SSE {incumbent:.2f}, certified with {n_boxes} sets of boxes")
assert np.isclose(incumbent, ExactKMeans(2).fit(points).inertia_)

# %% [markdown]
r"""
**2.** The theorem says only that of the order of $\log n$ neighbours are enough. Explain informally why no fixed number of neighbours should be enough for every $n$.

:::{admonition} Solution
:class: dropdown
Fix $q$. Now and then, $q + 1$ points fall close together with an empty ring around them. They are then one another's nearest neighbours, and they may be among nobody else's. Such a clump has no edge to the rest of its cluster, so the cluster is not connected. The chance of this at any one place is small, but it does not
fall as $n$ grows, and there are more and more places where it can happen.
:::
"""
