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

The recurrence needs only a cost that is a sum over clusters. So it can choose $K$ too, and show how near the usual heuristics come.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
from eesp import ExactKMeans
from eesp.book.chapter import Chapter
from eesp.studies.raykov import planar

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
One such cost is the SSE plus a penalty for each cluster, which DP-means tries to minimise.
"""

# %%
X = planar.sample("separated", 0, seed).X
{
    penalty: ExactKMeans(penalty=penalty).fit(X).n_clusters_
    for penalty in (1, 6, 30, 200)
}

# %% [markdown]
r"""
Another is minus the log posterior of a [Dirichlet-process mixture](split_merge), which MAP-DP lowers one point at a time.

**Our design** reuses the [120 planar samples](coverage), with a penalty of 6, a concentration of 1 and a base measure that expects a cluster to have a quarter of each column's spread. Each
heuristic gets the best of three runs, and is judged only on its own objective.
"""

# %%
runs = planar.unknown_k_results(book.runner)

# %% tags=["hide-input"]
means = runs.groupby(["objective", "method"], sort=False)[
    ["covered", "gap", "clusters", "vi"]
].mean()
book.glue(
    dp=means["covered"]["penalised SSE", "DP-means"],
    map=means["covered"]["collapsed score", "MAP-DP"],
)
book.glue(
    exact_vi=means["vi"]["collapsed score", "complete"],
    map_vi=means["vi"]["collapsed score", "MAP-DP"],
)
book.glue(delaunay=means["covered"].xs("Delaunay", level="method").min())
means["covered"] *= 100
book.table(
    means.set_axis(
        ["optimal (%)", "mean gap", "mean K", "VI (bits)"], axis=1
    ).reset_index(),
    "scaffold_table03",
    "Our design. The gap is in the objective's own units. VI is the distance to the true groups.",
    {"optimal (%)": ".1f", "mean K": ".2f"},
)

# %% [markdown]
r"""
The Delaunay scaffold keeps the optimum in at least {glue:text}`delaunay:.0%` of the samples for either objective. DP-means finds its optimum in
{glue:text}`dp:.0%`, and MAP-DP in {glue:text}`map:.0%`. The exact posterior mode is {glue:text}`exact_vi:.2f` bits from the true groups and MAP-DP's answer {glue:text}`map_vi:.2f`: with twelve
points, neither is close.

## Exercise

DP-means opens a cluster when one point's squared distance exceeds the penalty. What does that miss?

:::{admonition} Solution
:class: dropdown
A clump of points that would save more than the penalty together, though none would alone.
:::
"""
