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
# Searching without a dictionary

*Raykov and Little, appendices E.2 and F.*

A sparse graph can have far too many connected sets to list. Few of them can start a partition. How does the solver visit only those?
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import numpy as np
from eesp.book.chapter import Chapter
from eesp.scaffold import graphs, recurrence
from eesp.scaffold.costs import squared_error
from eesp.studies.raykov import planar

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
:::{admonition} Feasible first blocks (appendix F.2)
:class: result
A connected block leaves room for $k - 1$ more exactly when the rest has at most $k - 1$ components and at least $k - 1$ points.
:::

The generator starts from the first point. It picks a neighbour of the block, and branches: take it, or refuse it for good. Each connected set
has one sequence of such choices, so nothing need be remembered to avoid repeats. A component of the rest that holds a refused point can never
be absorbed. With more than $k - 1$ of those the branch is dead, and with exactly $k - 1$ all other components must join the block.

Solved states and block costs go in a cache of bounded size. Forgetting costs time and changes nothing.
"""

# %%
X = planar.sample("overlapping", 0, seed, n=14).X
cost, graph = squared_error(X), graphs.build(X, "knn-mst", n_neighbors=2)
runs = {
    size: recurrence.solve(cost, graph, 4, count=True, cache_size=size)
    for size in (10**6, 256, 16)
}
for size, found in runs.items():
    print(f"cache {size:>7}: {found.nodes:>7} nodes, SSE {found.value:.6f}")
    assert np.isclose(found.value, runs[16].value)
    assert found.partitions == runs[16].partitions

# %% [markdown]
r"""
The cost can still be exponential. At a limit on time, states or nodes the recurrence stops, and claims nothing.
"""

# %%
recurrence.solve(cost, graph, 4, max_nodes=100)

# %% [markdown]
r"""
## What factorisation saves

**Our design** has one sample of 15 points from each planar family, eight scaffolds, and $K = 4$: 32 pairs of runs.
"""

# %%
pairs = planar.factorisation_results(book.runner)
assert pairs["agree"].all()

# %% tags=["hide-input"]
totals = pairs.drop(columns="replication").groupby("scaffold", sort=False).sum()
totals.columns = [name.replace("_", ", ") for name in totals]
book.table(
    totals.reset_index(),
    "scaffold_table04",
    "Our design: pairs that agree in value and in number of partitions; then blocks inspected and states stored, summed over the samples.",
)
book.glue(
    pairs=len(pairs),
    fewer=(pairs["blocks_factorised"] < pairs["blocks_basic"]).sum(),
    more=(pairs["states_factorised"] > pairs["states_basic"]).sum(),
)

# %% [markdown]
r"""
All {glue:text}`pairs` pairs agree. Factorisation inspects fewer blocks in {glue:text}`fewer` of them, and stores more states in {glue:text}`more`. It asks each component for several
numbers of clusters, and our version also stores the disconnected sets.

## Exercise

Why does factorisation do nothing on the complete graph?

:::{admonition} Solution
:class: dropdown
Every remaining set is connected.
:::
"""
