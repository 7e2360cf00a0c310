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

When a fit misses the groups, was the search poor, or did the criterion want something else? With the optimum in hand we can tell. Two constructed examples show one failure each.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
from eesp._core.geometry import sse
from eesp._core.style import look
from eesp.book.chapter import Chapter
from eesp.scaffold import graphs
from eesp.scaffold.plot import draw_scaffold
from eesp.studies.measures import agreement
from eesp.studies.raykov import designs, growth, shapes
from sklearn.cluster import KMeans

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
The summary names the two shapes, and the scaffolds. The coordinates are **our design**, and each gets normal noise with standard deviation 0.05. We use one fact throughout. For $m$ points in a row, $h$ apart, the sum of squared errors is

$$
\mathrm{SSE} = h^2 \sum_{i=1}^m \Bigl(i - \frac{m + 1}{2}\Bigr)^2 = h^2\, \frac{m (m^2 - 1)}{12}.
$$

## The criterion fails: two chains

Take two rows of eight points, 1 apart along a row and 2 between the rows, and $K = 2$. Without noise, the rows cost $2 \times 42 = 84$. Now cut across the middle. Each half has two rows of four, which cost $2 \times 5$, and eight points
that are each 1 above or below its mean. That makes $2 \times (10 + 8) = 36$. The criterion much prefers the wrong answer.

The graph of radius 1.35 joins neighbours in a row, and nothing else. It admits only the rows.
"""

# %%
chains = shapes.control("chains", 0)
radius = graphs.build(chains.X, "radius", radius=1.35)
across = designs.optimum(chains.X, 2)
along = designs.optimum_on(chains.X, radius, 2)
print(f"optimum {across.value:.1f}, on the radius graph {along.value:.1f}")

assert agreement(along.labels, chains.labels) == 1
assert agreement(across.labels, chains.labels) == 0.5

# %% [markdown]
r"""
## The search fails: three columns

Take three columns, 2.5 apart, of five points that are 0.6 apart. Raise the middle one by 1, and let $K = 3$. The columns cost only $3 \times 3.6 = 10.8$.

[Lloyd's algorithm](introduction) {cite:p}`lloyd1982` sends each point to its nearest centre, and moves each centre to the mean of its points. Neither step raises the SSE, and it stops when nothing changes.
Start it with two centres in the same column.
"""

# %%
columns = shapes.control("columns", 0)
start = columns.X[[0, 4, 7]]
stuck = KMeans(3, init=start, tol=0).fit_predict(columns.X)
best = designs.optimum(columns.X, 3)
print(f"optimum {best.value:.1f}, Lloyd {sse(columns.X, stuck):.1f}")

assert agreement(best.labels, columns.labels) == 1
assert sse(columns.X, stuck) > 2 * best.value

# %% [markdown]
r"""
One column is split, and the other two share a centre. No point is nearer to another centre, so the algorithm stays there. This time the optimum *is* the groups.

## Thirty samples of each

We ask two things of every fit. Does it *find the optimum*, with an SSE within a relative $10^{-9}$ of the least? And does it *find the groups*, with every point right? Lloyd's algorithm gets one start, from $K$ of the points drawn at random.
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
    "The chains (above) and the columns (below): the worked samples, and the rates over all samples. The diamonds put the summary's words into numbers.",
    "The optimum cuts both chains across the middle, and the radius scaffold finds the chains. For the columns the "
    "optimum is the groups and every exact fit finds it, while a poor start of Lloyd's algorithm splits one column and merges two.",
)
book.glue(lloyd=rates["covered"]["columns", "Lloyd"])

# %% [markdown]
r"""
For the chains the criterion is at fault, and a better search would not help. The radius graph finds them because it *excludes* the optimum. For the columns the criterion is right, and both scaffolds keep its optimum in every sample.
One start of Lloyd's algorithm reaches it in {glue:text}`lloyd:.0%`.

## Larger samples

At $n = 60$ the recurrence cannot solve the complete graph. The paper instead asks whether each scaffold admits a *candidate*, a good fit from a heuristic. That needs no search: each of its clusters is connected, or is not.
*Candidate coverage* is the share of samples in which all are.

Our candidate is the best of 20 starts of k-means++. We draw three standard normal groups at the corners of an equilateral triangle, 40 times, and move the same points apart through seven separations.
"""

# %% tags=["remove-input"]
book.source(growth.at_separation)

# %%
sweep = growth.separation_results(book.runner)

# %% tags=["hide-input"]
shares = 100 * sweep.pivot_table("candidate", "gap", "scaffold", sort=False)
figure, ax = plt.subplots()
for k, name in enumerate(shares):
    ax.plot(shares[name], label=name, **look(k))
ax.set(
    xlabel="distance between the groups' means (standard deviations)",
    ylabel="candidate admitted (%)",
)
figure.legend(loc="outside right")
book.figure(
    figure,
    "scaffold_figure5",
    "Candidate coverage at $n = 60$, on our design. The summary gives no figures for it.",
    "The tree rarely admits the candidate until the groups are well apart. Denser graphs admit it more often.",
)
steps = shares.diff().dropna()
book.glue(
    near=shares["MST"].iloc[0],
    far=shares["MST"].iloc[-1],
    rises=(steps > 0).sum().sum(),
    falls=(steps < 0).sum().sum(),
    found=sweep["found"].mean(),
)

# %% [markdown]
r"""
The tree admits {glue:text}`near:.0f`% of the candidates when the groups coincide, and {glue:text}`far:.0f`% when they are furthest apart. Over all the curves, {glue:text}`rises:d` steps go up and {glue:text}`falls:d` go down.
The summary also finds that coverage usually rises, but not always.

A candidate is not known to be optimal, so this is evidence and not a certificate. Our other solver can certify these samples, and finds that the candidate was the optimum in {glue:text}`found:.0%` of them.
[We redo the experiment with certified optima](../guide/true_coverage).

## Exercises

**1.** Why need coverage not rise steadily with separation?

:::{admonition} Solution
:class: dropdown
Moving the groups moves the optimal boundaries too. A boundary may come to strand a point whose nearest neighbours all lie on the other side.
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
