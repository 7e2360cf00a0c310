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
# What a scaffold saves

*Raykov and Little, section 3.3 and appendix A.3.*

Fewer edges mean less work. How much less cannot be read from the number of edges.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from eesp.book.chapter import Chapter
from eesp.scaffold import coverage, graphs
from eesp.studies.raykov import designs, planar

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
The *support* of the recurrence is its connected blocks, the states $(S, k)$ that it can reach, and the
transitions between them. We count states with $k \ge 2$, since the others need no search.

:::{admonition} Proposition 2 (monotonicity)
:class: result
Adding edges never removes a block, a state, a transition or a partition, and never raises the optimum. If a
scaffold covers, so does every larger one.

*Why.* A set that is connected stays connected.
:::

So in a nested family, the first graph that covers is also the cheapest that does.
"""

# %%
X = planar.sample("overlapping", 1, seed).X
rows = {}
for q in (1, 2, 3, 5, 8, 11):
    graph = graphs.build(X, "knn-mst", n_neighbors=q)
    rows[q] = coverage.support(graph, 3)._asdict()
    rows[q]["optimum"] = designs.optimum_on(X, graph, 3).value
nested = pd.DataFrame.from_dict(rows, orient="index")

steps = nested.diff().dropna()
assert (steps.drop(columns="optimum") >= 0).all(axis=None)
assert (steps["optimum"] <= 1e-9).all()

# %% tags=["hide-input"]
book.table(
    nested.rename_axis("q").reset_index(),
    "nested_support",
    "The $q$-NN-MST family on twelve points, with $K = 3$.",
)

# %% [markdown]
r"""
## The path and the star

Both have $n - 1$ edges. The path's connected sets are its $n(n+1)/2$ intervals, and it reaches at most
$(n+1)(K+1)$ states. The star's are the hub with any set of leaves, or one leaf: $2^{n-1} + n - 1$.
"""

# %%
n, rows = 16, {}
hubs = {"path": np.arange(n - 1), "star": np.zeros(n - 1, dtype=int)}
for name, parents in hubs.items():
    graph = graphs.from_edges(np.column_stack([parents, np.arange(1, n)]), n)
    rows[name] = coverage.support(graph, 3)

assert rows["path"].blocks == n * (n + 1) // 2
assert rows["path"].states <= (n + 1) * 4
assert rows["star"].blocks == 2 ** (n - 1) + n - 1

# %% tags=["hide-input"]
book.table(
    pd.DataFrame(rows.values(), list(rows)).rename_axis("graph").reset_index(),
    "path_and_star",
    "Two trees on sixteen points, with $K = 3$.",
)

# %% [markdown]
r"""
## Exercise

The star has far more connected sets than the path. Why does it admit no more partitions?

:::{admonition} Solution
:class: dropdown
In any tree a partition into $K$ connected blocks is a choice of $K - 1$ edges. Most of the star's connected
sets leave too many stray leaves to be part of one.
:::
"""
