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

So far a scaffold that excludes the optimum has been a failure. When the groups are not convex it can be the point.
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
from eesp.scaffold import graphs, recurrence
from eesp.scaffold.costs import squared_error
from eesp.scaffold.plot import draw_scaffold
from eesp.studies.measures import agreement
from eesp.studies.raykov import baselines, shapes

book = Chapter(profile, seed, n_datasets)

# %%
X, truth = shapes.moons(noise=0.05, replication=0, seed=seed)
names = {"No scaffold": None, "MST": "mst", "Pruned MST": "pruned-mst"}
fits = {
    title: ExactKMeans(2, scaffold=name).fit(X) for title, name in names.items()
}

assert (
    agreement(fits["Pruned MST"].labels_, baselines.single_linkage(X, 2)) == 1
)

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 3, figsize=(7, 2.1))
for ax, (title, fit) in zip(axes, fits.items(), strict=True):
    graph = graphs.build(X, fit.scaffold or np.zeros((60, 60)))
    draw_scaffold(ax, X, graph, fit.labels_, f"{title}\nSSE {fit.inertia_:.1f}")
book.figure(
    figure,
    "scaffold_figure2",
    "Exact fits to 60 points on two moons.",
    "Without a scaffold the moons are cut by a straight line. On the tree, one moon loses its tip. On the "
    "pruned tree each moon is one cluster.",
)
tree = graphs.build(X, "mst")
book.glue(
    count=recurrence.solve(squared_error(X), tree, 2, count=True).partitions
)

# %% [markdown]
r"""
The tree admits {glue:text}`count:.0f` partitions, one for each edge. The moons may be among them, but SSE need not prefer them.
Pruning the longest edge leaves exactly one partition, and that is single linkage. The criterion then plays no part.
"""

# %%
runs = shapes.moons_results(book.runner)

# %% tags=["hide-input"]
means = runs.pivot_table(["ari", "sse"], "noise", "method", sort=False)
means.columns = [f"{measure.upper()}, {method}" for measure, method in means]
book.table(
    means.reset_index(),
    "scaffold_table05",
    "Our design: means over five samples, with the same noise rescaled for each row. An adjusted Rand index (ARI) of 1 is perfect.",
    ".2f",
)

# %% [markdown]
r"""
Pruning finds the moons as long as the gap between them is the longest edge. Once noise makes some other edge longer,
it cuts off a few stragglers instead.

## Exercise

Can an unrestricted optimum ever be the two moons?

:::{admonition} Solution
:class: dropdown
No. In an optimum each point is nearest to its own mean, so a straight line separates the two clusters, and none
separates interlocking moons.
:::
"""
