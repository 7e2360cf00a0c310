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

How many neighbours does a scaffold really need? Raykov and Little prove that [of the order of $\log n$ neighbours suffice](../scaffolds/coverage_theory) to keep a k-means optimum of $n$ points, with probability tending to one.
The points must be drawn from a ball, with a density bounded above and away from zero. Testing that needs the optimum
itself, and their recurrence gives it for about 15 points. A good local optimum will not do, since a scaffold may keep that and lose the best. Our other solvers certify the optimum for thousands of points.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
from eesp import ExactKMeans
from eesp._core.style import look
from eesp.book.chapter import Chapter
from eesp.book.contents import taught
from eesp.scaffold.coverage import covering_rank
from eesp.studies.raykov import designs, growth
from scipy.optimize import linprog
from scipy.stats import t

book = Chapter(profile, seed, n_datasets)
in_full = profile == "paper" and n_datasets is None

# %% [markdown]
r"""
## Two ways to certify

We divide points $x_1, \dots, x_n$ in $\mathbb R^d$ into $K$ clusters. A cluster $A$ costs $\mathrm{SSE}(A)$, the sum of its points' squared distances from their mean. Any partition gives an upper bound on the least total cost,
and restarted k-means gives a good one, the *incumbent*. A **certificate** is a lower bound that meets it, up to rounding. Here are two ways to get one without listing partitions.

### Prices

```{index} ! column generation
```

Give each point a price $\lambda_i$. Call a cluster's total price less its SSE its *profit*, and let $\mu$ be the greatest profit of any nonempty cluster. A partition $A_1, \dots, A_K$ holds each point once, so

$$
\begin{aligned}
\sum_k \mathrm{SSE}(A_k) &= \sum_i \lambda_i - \sum_k \text{profit}(A_k) \\
&\ge \sum_i \lambda_i - K\mu.
\end{aligned}
$$

This holds for any prices. The best ones solve a linear programme, with a constraint for each cluster. For [the eight points](../scaffolds/introduction) we can write them all down.
"""

# %%
introduction = taught("scaffolds/introduction")
points, best = introduction.points, ExactKMeans(3).fit(introduction.points)

clusters = (np.arange(1, 2**8)[:, None] >> np.arange(8)) % 2 == 1
costs = np.array([introduction.sse(points[A]) for A in clusters])
# Maximise Σ λ - 3 μ, with no cluster's profit above μ.
rows = np.column_stack([clusters, -np.ones(len(clusters))])
prices = linprog([-1] * 8 + [3], rows, costs, bounds=(None, None)).x[:8]

mu = (clusters @ prices - costs).max()
print(f"lower bound {prices.sum() - 3 * mu:.2f}, incumbent {best.inertia_:.2f}")
assert np.isclose(prices.sum() - 3 * mu, best.inertia_)

# %% [markdown]
r"""
With more points there are too many clusters to list, but $\mu$ can still be found. The SSE is the least sum of squares about any centre $y$. And about a given $y$, the best cluster takes just the points that pay their way. So, when $\mu > 0$,

$$
\mu = \max_y \sum_i \max(\lambda_i - \lVert x_i - y \rVert^2,\ 0).
$$

That is a search over one centre, however large $K$ is. **Column generation** alternates two steps. It chooses prices that respect the clusters found so far, and then searches for a cluster that makes too much profit.
Prices that close the gap usually exist. When they do not, a better partition could use only clusters whose profit is within the gap of $\mu$, and the package lists those.

### Boxes

```{index} ! spatial branch and bound
```

The second way searches over all $K$ centres. The least SSE is also the least value of

$$
F(c_1, \dots, c_K) = \sum_i \min_k \lVert x_i - c_k \rVert^2.
$$

Confine each centre $c_k$ to a box $B_k$, and write $\delta(x, B)$ for the distance from a point to a box. A point is *settled* on $k$ if the furthest corner of $B_k$ is no further from it than any other box is. In a tie, choose one such $k$. Then $c_k$ is a nearest centre, wherever
the centres lie. Let $A_k$ hold the points settled on $k$, with mean $\bar x_k$. They cost exactly $\mathrm{SSE}(A_k) + |A_k|\, \lVert \bar x_k - c_k \rVert^2$. Any other point costs at least its squared distance to the nearest box. So throughout the boxes,

$$
\begin{aligned}
F \ge {} & \sum_k \{\mathrm{SSE}(A_k) + |A_k|\, \delta(\bar x_k, B_k)^2\} \\
& + \sum_{i \text{ unsettled}} \min_k \delta(x_i, B_k)^2.
\end{aligned}
$$
"""

# %% tags=["twin"]
import numpy as np


def box_bound(X, lows, highs):
    """No centres in the boxes cost less. Row k of `lows` and `highs` is box k."""
    below, above = lows - X[:, None], X[:, None] - highs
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
As boxes close in on the best centres, the bound rises to the optimum. It gets there while they are still wide, as soon as every point is settled.
"""

# %%
centres = best.cluster_centers_
for reach in (8, 4, 2, 1, 0.1):
    bound = box_bound(points, centres - reach, centres + reach)
    print(f"half-width {reach:3}: bound {bound:6.2f}")
    assert bound <= best.inertia_ + 1e-9
assert np.isclose(bound, best.inertia_)

# %% [markdown]
r"""
**Spatial branch and bound** starts with every box around all the data, and repeats three steps.

1. Take a set of boxes from a stack. Discard it if its bound is no less than the incumbent.
2. If every point is settled, they form a better partition, once clusters are split to fill any empty ones. Make it the incumbent, and discard the boxes.
3. Otherwise halve the widest side of any box, and put both halves on the stack.

When the stack is empty, the incumbent is certified. The package also keeps the centres in order of first coordinate, so as not to search every relabelling, and it settles whole cells of a k-d tree at once.
The work grows exponentially with $Kd$ but gently with $n$. So boxes suit many points in a few planar clusters, and prices suit fewer points in many clusters. `ExactKMeans` chooses between them.

## The covering rank

The $q$-NN graph joins each point to its $q$ nearest neighbours. It *admits* a partition if every cluster is connected in it. The graph only gains edges as $q$ grows, so bisection finds the least $q$ that admits the optimum.
We call that the *covering rank*.
"""

# %%
X = designs.blobs(book.rng("true coverage"), 600, gap=3).X
fit = ExactKMeans(3).fit(X)
fit.status_, covering_rank(X, fit.labels_)

# %% [markdown]
r"""
So this optimum of 600 points is certified, and the second number is its covering rank.

## The growth of q

We draw three normal groups in the plane, with means 3 standard deviations apart, and take $K = 3$. We use them as they are, and cut off at a disc of radius 3.5. The theorem covers only the second, since it needs a density that is bounded below.

For each sample we record the covering rank, and also the $q$ that the proof's argument asks for. That argument takes one radius that connects every cluster, and counts the most neighbours that any point has within it.
Large samples are dear, so we draw fewer of them, and their intervals are wider.
"""

# %% tags=["remove-input"]
book.source(growth.at_size, growth.size_results, covering_rank)

# %%
runs = growth.size_results(book.runner)

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2)
for k, (truncated, part) in enumerate(runs.groupby("truncated")):
    name, sizes = "truncated" if truncated else "untruncated", part.groupby("n")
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
book.glue(
    most=runs["rank"].max(),
    edges=runs.loc[runs["n"] == runs["n"].max(), "edge_share"].mean(),
)

# %% [markdown]
r"""
For each unit of $\log n$, the needed $q$ rises by {glue:text}`truncated:.2f` ± {glue:text}`truncated_error:.2f` with truncation, and by {glue:text}`untruncated:.2f` ± {glue:text}`untruncated_error:.2f`
without. These are least-squares slopes with 95% intervals. They describe this range of sizes, and cannot tell $\log n$ from another slow rate. No sample needed more than {glue:text}`most` neighbours. At $n = 4{,}000$ the first covering graph keeps {glue:text}`edges:.2%` of the edges.

The proof's route is another matter. At the largest size it asks for a median of
{glue:text}`truncated_bound:.0f` neighbours with truncation and {glue:text}`untruncated_bound:.0f` without. One far-flung point sets the radius, and the densest place sets the count. The $q$-NN graph needs no common radius: it reaches
far only where points are sparse. So the argument asks for much more than the conclusion needs.

The theorem says nothing of scaffolds whose mean degree stays bounded. The table gives the share of optima admitted by the minimum spanning tree (MST) and by the Delaunay graph.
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
    "Both mixtures together: the mean covering $q$, and the shares covered by two fixed scaffolds.",
    ".2f",
)

# %% [markdown]
r"""
## Figure 5 again, certified

[Figure 5](../scaffolds/controls) asks whether a scaffold admits a *candidate*: the best of 20 starts of k-means++, on 60 points. A candidate need not be the optimum. Does that matter? We certify the optimum of each sample, and ask both questions.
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
    "True coverage at $n = 60$. The dotted lines are the candidates of Figure 5.",
    "For each of six scaffolds, a solid and a dotted curve of the share admitted against the groups' separation.",
)
book.glue(
    found=sweep["found"].mean(),
    shift=(shares["certified"] - shares["candidate"]).abs().max(axis=None),
)

# %% [markdown]
r"""
The candidate was the optimum in {glue:text}`found:.0%` of the samples, and no point of the figure moves by more than {glue:text}`shift:.1f` percentage points.

## Exercises

**1.** Write the spatial search with `box_bound`, and certify the best two clusters of the eight points. For simplicity, take the incumbent from the middles of the boxes, and discard boxes that cannot improve on it by a relative $10^{-6}$.
"""

# %% tags=["solution"]
stack = [
    (np.tile(points.min(axis=0), (2, 1)), np.tile(points.max(axis=0), (2, 1)))
]
incumbent, n_boxes = np.inf, 0
while stack:
    (lows, highs), n_boxes = stack.pop(), n_boxes + 1
    labels = (
        ((points[:, None] - (lows + highs) / 2) ** 2).sum(axis=2).argmin(axis=1)
    )
    value = sum(introduction.sse(points[labels == k]) for k in set(labels))
    incumbent = min(incumbent, value)
    if box_bound(points, lows, highs) < incumbent * (1 - 1e-6):
        side = np.unravel_index((highs - lows).argmax(), lows.shape)
        raised, lowered = lows.copy(), highs.copy()
        raised[side] = lowered[side] = (lows[side] + highs[side]) / 2
        stack += [(lows, lowered), (raised, highs)]
print(f"SSE {incumbent:.2f}, certified with {n_boxes} sets of boxes")
assert np.isclose(incumbent, ExactKMeans(2).fit(points).inertia_)

# %% [markdown]
r"""
**2.** A bound of order $\log n$ is only an upper bound. Why must $q$ grow at all?

:::{admonition} Solution
:class: dropdown
Among more and more points there will be a clump of $q + 1$ that are one another's nearest neighbours, and nobody else's. It is cut off from its cluster.
:::
"""
