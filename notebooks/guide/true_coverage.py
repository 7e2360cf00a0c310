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

Raykov and Little prove that [about $\log n$ neighbours suffice](../scaffolds/coverage_theory) to keep a k-means optimum. Testing that needs the optimum
itself, and their recurrence gives it for about 15 points. Our other solvers certify it for thousands.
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
from eesp.scaffold.coverage import covering_rank
from eesp.studies.raykov import designs, growth
from scipy.stats import linregress

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## Two ways to certify

**Column generation.** Give each point a price, its dual value, and call a cluster's total price less its SSE its *profit*. If no cluster at all makes more than $\mu$, then no partition
into $K$ clusters costs less than the total price minus $K\mu$. Prices that make this bound meet a known partition usually exist. Finding the most profitable
cluster is a search over one centre, however large $K$ is.

**Spatial branch and bound.** Put a box around each of the $K$ centres. Most points then have a known nearest centre, and their cost bounds the whole. Halve the boxes until each set
of boxes is ruled out. This suits many points and few clusters.
"""

# %%
X = designs.blobs(book.rng("true coverage"), 500, gap=3).X
fit = ExactKMeans(3).fit(X)
fit.status_, covering_rank(X, fit.labels_)

# %% [markdown]
r"""
The second number is the least $q$ whose $q$-NN graph admits this optimum.

## The growth of q

We draw three overlapping normal groups, as they are and cut off at a disc of radius 3.5. The theorem covers only the second.
"""

# %%
runs = growth.size_results(book.runner)

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2)
for k, (truncated, part) in enumerate(runs.groupby("truncated")):
    name, sizes = "truncated" if truncated else "untruncated", part.groupby("n")
    ranks = sizes["rank"].agg(["mean", "sem"])
    left.errorbar(
        ranks.index, ranks["mean"], 1.96 * ranks["sem"], label=name, **look(k)
    )
    right.plot(sizes["sufficient"].mean(), label=name, **look(k))
    line = linregress(np.log(part["n"]), part["rank"])
    book.glue(
        **{
            name: line.slope,
            f"{name}_error": line.stderr,
            f"{name}_bound": sizes["sufficient"].mean().iloc[-1],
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
    "Means over certified optima, with 95% intervals on the left.",
    "Left: the needed q rises slowly and about linearly in log n for both mixtures. Right: the sufficient q is far larger, "
    "and grows faster without truncation.",
)
book.glue(
    most=runs["rank"].max(),
    edges=runs.loc[runs["n"] == runs["n"].max(), "edge_share"].mean(),
)

# %% [markdown]
r"""
For each unit of $\log n$, the needed $q$ rises by {glue:text}`truncated:.2f` ± {glue:text}`truncated_error:.2f` with truncation, and by {glue:text}`untruncated:.2f` ± {glue:text}`untruncated_error:.2f`
without. No sample needed more than {glue:text}`most` neighbours. At $n = 4{,}000$ the first covering graph keeps {glue:text}`edges:.2%` of the edges.

The proof's route is another matter. It takes one radius that connects every cluster, and counts the neighbours within it. At the largest size that asks for
{glue:text}`truncated_bound:.0f` neighbours with truncation and {glue:text}`untruncated_bound:.0f` without, because one far-flung point sets the radius. So the tails trouble the argument
much more than they trouble the conclusion.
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
"""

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
    "The solid and dotted curves nearly coincide for every scaffold.",
)
book.glue(
    found=sweep["found"].mean(),
    shift=(shares["certified"] - shares["candidate"]).abs().max(axis=None),
)

# %% [markdown]
r"""
The candidate was the optimum in {glue:text}`found:.0%` of the samples, and no point of the figure moves by more than {glue:text}`shift:.1f` percentage points.

## Exercise

A bound of order $\log n$ is only an upper bound. Why must $q$ grow at all?

:::{admonition} Solution
:class: dropdown
Among more and more points there will be a clump of $q + 1$ that are one another's nearest neighbours, and nobody else's. It is cut off from its cluster.
:::
"""
