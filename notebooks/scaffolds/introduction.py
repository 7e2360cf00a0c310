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

k-means asks for the partition with the least sum of squared distances to the cluster means, the
SSE. That is NP-hard {cite:p}`aloise2009`, and the usual algorithms return a local minimum.
{cite:t}`raykov` keep the criterion and shrink the search, by allowing only clusters that hang
together in a graph.

:::{important}
We had a third party's summary of this paper, and not its text, tables or code. The definitions and
findings follow that summary. **Every experimental design in this part is ours**, fixed before we looked
at its results, and some table numbers are inferred from their order. The proofs are sketches of our own.
:::
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
from eesp import ExactKMeans
from eesp._core.geometry import sse
from eesp.book.chapter import Chapter
from eesp.scaffold import graphs
from eesp.scaffold.plot import draw_scaffold
from eesp.studies.datasets import ruspini
from eesp.studies.raykov import baselines

book = Chapter(profile, seed, n_datasets)

# %% tags=["twin"]

points = np.array(
    [[3, 14], [5, 15], [10, 7], [14, 6], [15, 0], [20, 9], [23, 10], [23, 0]],
    dtype=float,
)

# %% [markdown]
r"""
Here is a classic data set of 75 points. We ask for five clusters: from 100 random starts of Lloyd's
algorithm, exactly over all partitions, and exactly on the minimum spanning tree.
"""

# %%
X, rng = ruspini(), book.rng("introduction")
starts = [baselines.kmeans(X, 5, "Lloyd", rng) for _ in range(100)]
free = ExactKMeans(5).fit(X)
on_tree = ExactKMeans(5, scaffold="mst").fit(X)
print(f"{free.inertia_:.1f}", free.verdict())
print(f"{on_tree.inertia_:.1f}", on_tree.verdict())

# %% tags=["hide-input"]
values = np.array([sse(X, labels) for labels in starts])
typical = starts[values.argsort()[50]]
figure, axes = plt.subplots(1, 3)
nothing = graphs.build(X, np.zeros((75, 75)))
for ax, graph, labels, title in zip(
    axes,
    (nothing, nothing, graphs.build(X, "mst")),
    (typical, free.labels_, on_tree.labels_),
    ("A median start", "All partitions", "The spanning tree"),
    strict=True,
):
    draw_scaffold(ax, X, graph, labels, f"{title}\nSSE {sse(X, labels):,.0f}")
book.figure(
    figure,
    "three_fits",
    "Five clusters in Ruspini's data.",
    "Three plots of four clumps of points. Each fit splits one clump in two; the random start "
    "splits a different one from the exact fits.",
)
book.glue(
    hits=np.mean(values <= free.inertia_ * (1 + 1e-9)),
    gap=on_tree.inertia_ / free.inertia_ - 1,
)

# %% [markdown]
r"""
Lloyd's algorithm finds the optimum from {glue:text}`hits:.0%` of its starts. The tree leaves only the choice of
four edges to cut, and here that costs nothing: its best answer is {glue:text}`gap:.1%` above the optimum.

The model for all this is the line. There the best clusters are intervals, so nothing is lost by
allowing only intervals, and a short recurrence finds them. The paper asks how far that carries in higher
dimensions: how much of the search can a graph remove, and still contain an optimum?

## Exercise

How many partitions into five connected clusters does a tree on 75 points admit?

:::{admonition} Solution
:class: dropdown
Each is a choice of 4 of the 74 edges, so $\binom{74}{4}$, a little over a million. Without the tree there
are about $5^{75}/5!$.
:::
"""
