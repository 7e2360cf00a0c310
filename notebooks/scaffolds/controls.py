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
# Two ways to fail

*Raykov and Little, appendix E.3.*

Suppose that k-means misses the true groups. There are two possible reasons. The search may have
stopped short of the optimum, or the optimum itself may differ from the groups. The remedies are
different, so which is it? With an exact solver we can tell. We build one example of each failure.

**This chapter assumes** that you know [k-means and Lloyd's algorithm](introduction), the
[graphs that serve as scaffolds](graphs), and what it means for a scaffold to [cover](coverage) the
optimum.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
from eesp.book.chapter import Chapter
from eesp.book.toolbox import look, sse
from eesp.scaffold import graphs
from eesp.scaffold.plot import draw_scaffold
from eesp.studies.measures import agreement
from eesp.studies.raykov import designs, growth, shapes
from sklearn.cluster import KMeans

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
The summary names the two shapes and the scaffolds, but gives no coordinates, so those are **our
design**. We add normal noise with standard deviation 0.05 to each coordinate.

Both examples are made of evenly spaced points, so we can work out their costs by hand. For $m$ points
in a row, each $h$ from the next, the sum of squared errors (SSE) about their mean is

$$
\begin{aligned}
\mathrm{SSE} &= h^2 \sum_{i=1}^m \Bigl(i - \frac{m + 1}{2}\Bigr)^2 \\
&= h^2\, \frac{m (m^2 - 1)}{12}.
\end{aligned}
$$ (scaffolds-controls-row)

## The criterion fails: two chains

The groups are two horizontal rows of eight points, which we call chains. Neighbours in a row are 1
apart, and the rows are 2 apart. We ask for $K = 2$ clusters, and ignore the noise for a moment.

If each row is a cluster, then by {eq}`scaffolds-controls-row` each costs 42, and the total is 84. Now
suppose instead that we cut both rows in the middle, to make a left cluster and a right cluster. The
left cluster has two rows of four points, and each of those rows costs 5 horizontally. Its eight points
are each 1 above or below the cluster's mean, which costs 8 more. The right cluster is the same, so the
total is $2 \times (10 + 8) = 36$. The criterion much prefers the wrong answer.

A scaffold can forbid that answer. The graph that joins points at most 1.35 apart joins the neighbours
in a row, and nothing else. The two rows are the only partition that it allows.
"""

# %%
chains = shapes.control("chains", 0)
radius = graphs.build(chains.X, "radius", radius=1.35)
across = designs.optimum(chains.X, 2)
along = designs.optimum_on(chains.X, radius, 2)
print(f"optimum {across.value:.1f}, on the radius graph {along.value:.1f}")

# %% tags=["hide-cell"]
assert agreement(along.labels, chains.labels) == 1
assert agreement(across.labels, chains.labels) == 0.5

# %% [markdown]
r"""
With the noise added, the two values are close to the 36 and 84 that we worked out.

## The search fails: three columns

The groups are now three vertical columns, 2.5 apart. Each has five points, 0.6 apart, and the middle
column is raised by 1. We ask for $K = 3$ clusters. By {eq}`scaffolds-controls-row`, the three columns
cost only $3 \times 3.6 = 10.8$.

Recall that [Lloyd's algorithm](introduction) {cite:p}`lloyd1982` alternates two steps. It sends each
point to its nearest centre, and then moves each centre to the mean of its points. Neither step raises
the SSE, and the algorithm stops when nothing changes. Let us give it poor initial centres, two of
which are in the same column.
"""

# %%
columns = shapes.control("columns", 0)
start = columns.X[[0, 4, 7]]
stuck = KMeans(3, init=start, tol=0).fit_predict(columns.X)
best = designs.optimum(columns.X, 3)
print(f"optimum {best.value:.1f}, Lloyd {sse(columns.X, stuck):.1f}")

# %% tags=["hide-cell"]
assert agreement(best.labels, columns.labels) == 1
assert sse(columns.X, stuck) > 2 * best.value

# %% [markdown]
r"""
Lloyd's algorithm ends with one column split between two centres, while the other two columns share
a single centre. Every point is already at its nearest centre, so the algorithm cannot leave this *local
minimum*. This time the optimum is the true groups, and it is the search that has failed.

## Thirty samples of each

One sample could be a fluke, so we draw thirty of each shape, and ask two questions of every fit.

- Does it *find the optimum*? We say so if its SSE is within a relative $10^{-9}$ of the least SSE.
- Does it *find the groups*? We say so if every point is in its true group.

Lloyd's algorithm gets one start, whose initial centres are $K$ of the points, drawn at random.
"""

# %% tags=["remove-input"]
book.source(
    designs.chains, designs.columns, shapes.control_sample, shapes._compare
)

# %%
runs = shapes.control_results(book.runner)
runs["recovered"] = runs["ari"] == 1  # the adjusted Rand index
rates = runs.groupby(["shape", "method"], sort=False)[
    ["covered", "recovered"]
].mean()

# %% tags=["hide-cell"]
assert list(rates.loc["chains", "radius 1.35"]) == [0, 1]
assert rates["recovered"]["chains", "unrestricted"] == 0
assert (rates.loc["columns"].drop("Lloyd") == 1).all(axis=None)

# %% tags=["hide-input"]
published = {
    "chains": {"radius 1.35": (0, 100)},
    "columns": {"3-NN-MST": (100, 100), "Delaunay": (100, 100)},
}
figure, axes = plt.subplot_mosaic(
    "aA;bA;cC;dC", figsize=(7, 6), width_ratios=(1, 1.2)
)
for key, X, graph, labels, title in (
    ("a", chains.X, None, across.labels, "The unrestricted optimum"),
    ("b", chains.X, radius, along.labels, "The best on radius 1.35"),
    ("c", columns.X, None, best.labels, "The unrestricted optimum"),
    ("d", columns.X, None, stuck, "Lloyd, from a poor start"),
):
    graph = (
        graphs.build(X, np.zeros((len(X), len(X)))) if graph is None else graph
    )
    draw_scaffold(
        axes[key], X, graph, labels, f"{title}: SSE {sse(X, labels):.1f}"
    )
    axes[key].margins(0.1)
for ax, shape in ((axes["A"], "chains"), (axes["C"], "columns")):
    part = 100 * rates.loc[shape]
    for j, label in enumerate(["finds the optimum", "finds the groups"]):
        places = np.arange(len(part)) + 0.36 * (j - 0.5)
        bars = ax.barh(places, part.iloc[:, j], 0.36, label=label)
        ax.bar_label(bars, fmt="%.0f", size=7, padding=6)
        ax.scatter(
            [pair[j] for pair in published[shape].values()],
            places[part.index.get_indexer(list(published[shape]))],
            s=18,
            marker="D",
            facecolors="none",
            edgecolors="k",
            clip_on=False,
            zorder=3,
            label=None if j else "published, on another design",
        )
    ax.set_yticks(range(len(part)), part.index)
    ax.set(xlabel="samples (%)", xlim=(0, 115))
    ax.invert_yaxis()
figure.legend(
    *ax.get_legend_handles_labels(), loc="outside upper center", ncols=3
)
book.figure(
    figure,
    "scaffold_figure4",
    "The chains (above) and the columns (below): the worked samples, and the rates over all samples. The diamonds are the summary's findings, which it gives in words and we have turned into percentages.",
    "The optimum cuts both chains across the middle, and the radius scaffold finds the chains. For the columns the "
    "optimum is the groups and every exact fit finds it, while a poor start of Lloyd's algorithm splits one column and merges two.",
)
book.glue(lloyd=rates["covered"]["columns", "Lloyd"])

# %% [markdown]
r"""
In each bar chart, compare the two bars of a method. For the chains, no exact fit finds both the optimum
and the groups, because the two are different partitions. The criterion is at fault, and a better
search would not help. The radius graph finds the chains because it *excludes* the optimum.

For the columns the criterion is right, and both scaffolds keep its optimum in every sample. One start
of Lloyd's algorithm reaches the optimum in {glue:text}`lloyd:.0%` of the samples. Here a better search is
the remedy.

## Larger samples

The examples so far were small enough for the recurrence to find the unrestricted optimum. At $n = 60$
it cannot, so the paper asks an easier question. It takes a *candidate*, which is a good fit from a
heuristic, and asks whether a scaffold allows that fit. No search is needed for this: we only check
that each cluster of the candidate is connected in the scaffold. The paper calls the fraction of
samples that pass this check *candidate coverage*.

Our candidate is the best of 20 starts of k-means++. A sample has three standard normal groups, whose
means are the corners of an equilateral triangle. We draw 40 samples. In each, we move the same three
groups apart in steps, so that the side of the triangle grows from 0 to 6.
"""

# %% tags=["remove-input"]
book.source(growth.at_separation)

# %%
sweep = growth.separation_results(book.runner)

# %% tags=["hide-input"]
allowed = 100 * sweep.pivot_table("candidate", "gap", "scaffold", sort=False)
figure, ax = plt.subplots()
for k, name in enumerate(allowed):
    ax.plot(allowed[name], label=name, **look(k))
ax.set(
    xlabel="distance between the groups' means (standard deviations)",
    ylabel="candidate allowed (%)",
)
figure.legend(loc="outside right")
book.figure(
    figure,
    "scaffold_figure5",
    "Candidate coverage at $n = 60$, on our design. The summary gives no figures for it.",
    "The tree rarely allows the candidate until the groups are well apart. Denser graphs allow it more often.",
)
steps = allowed.diff().dropna()
book.glue(
    near=allowed["MST"].iloc[0],
    far=allowed["MST"].iloc[-1],
    rises=(steps > 0).sum().sum(),
    falls=(steps < 0).sum().sum(),
    found=sweep["found"].mean(),
)

# %% [markdown]
r"""
Each curve is one scaffold. The tree allows {glue:text}`near:.0f`% of the candidates when the groups
coincide, and {glue:text}`far:.0f`% when they are furthest apart. Separation helps because it leaves fewer
points near the boundaries between clusters. It does not help at every step: over all the curves,
{glue:text}`rises:d` steps go up and {glue:text}`falls:d` go down. The summary also finds that candidate
coverage usually rises with separation, but not always.

A candidate is not known to be optimal, so these curves are evidence about coverage and do not certify
it. The package has another solver, which needs no scaffold and can certify samples of this size. It
finds that the candidate was the optimum in {glue:text}`found:.0%` of them. A later chapter
[repeats the experiment with certified optima](../guide/true_coverage).

## What this chapter showed

- A fit can miss the groups because the optimum is not the groups, as with the chains. A scaffold may
  then help by excluding the optimum, but a better search cannot.
- A fit can also miss the groups because the search stopped in a local minimum, as with the columns.
  An exact search on a scaffold that covers the optimum mends that.
- Checking a heuristic's fit against a scaffold is cheap, but it says nothing certain about the optimum.

## Exercises

**1.** Why need coverage not rise steadily with separation?

:::{admonition} Solution
:class: dropdown
Moving the groups also moves the boundaries between the optimal clusters. After a move, a point may
find that all its neighbours in the scaffold lie across a boundary. Its cluster is then not connected.
:::

**2.** How far apart must the two noiseless chains be before the optimum is the chains? Predict it, and check with the exact solver.
"""

# %% tags=["solution"]
# At a distance D the rows cost 84, and the cut across 20 + 4 D². So D = 4,
# unless some slanting cut does better than both.
row, place = np.divmod(np.arange(16), 8)
found = {}
for distance in (3.9, 4.1):
    fit = designs.optimum(np.column_stack([place, distance * row]), 2)
    found[distance] = agreement(fit.labels, row) == 1
    print(f"distance {distance}: SSE {fit.value:.2f}, chains {found[distance]}")
assert found == {3.9: False, 4.1: True}
