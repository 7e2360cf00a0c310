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
# When a scaffold keeps the optimum

*Raykov and Little, section 4, appendices B and C.*

An exact search on a scaffold is only as good as the scaffold. Which graphs can be trusted to cover?
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd
from eesp.book.chapter import Chapter
from eesp.scaffold import coverage, graphs
from eesp.scaffold.plot import draw_scaffold
from eesp.studies.raykov import designs, planar

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
Any fit's excess SSE has two parts. The *search gap* is how far it is from the best partition that the scaffold
admits, and an exact solver removes it. The *scaffold gap* is how far that is from the unrestricted optimum, and
coverage removes it.

## The first graph that covers

:::{admonition} The bottleneck threshold (section 4.1 and appendix B.1)
:class: result
In a nested family, give each edge the level at which it enters. A block becomes connected at the highest level in
its lowest spanning tree, and a partition at the highest level of its blocks. The first covering graph is at the
least such level among the optima.

The recurrence finds it by minimising the pair (SSE, level) in dictionary order. *Why.* Sums and maxima both
respect that order.
:::
"""

# %%
X = planar.sample("overlapping", 0, seed).X
first = coverage.first_covering(X, 3, coverage.neighbour_levels(X))
q = int(first.level)

assert graphs.admits(graphs.build(X, "knn", q), first.labels)
assert q == 1 or not graphs.admits(graphs.build(X, "knn", q - 1), first.labels)

# %% tags=["hide-input"]
ranks = range(max(q - 1, 1), max(q - 1, 1) + 3)
figure, axes = plt.subplots(1, 3, figsize=(7, 2.8))
for ax, rank in zip(axes, ranks, strict=True):
    title = f"q = {rank}: " + ("covers" if rank >= q else "does not cover")
    draw_scaffold(ax, X, graphs.build(X, "knn", rank), first.labels, title)
book.figure(
    figure,
    "first_covering",
    "The optimum on three nearest-neighbour graphs.",
    "Twelve points in three clusters. As q rises, edges are added until every cluster is connected.",
)

# %% [markdown]
r"""
## Conditions that can be checked

:::{admonition} Deterministic coverage (appendix B.2)
:class: result
Let $r_A$ be the longest edge in the minimum spanning tree of a block $A$ of an optimum, and $r$ the largest $r_A$.

1. If each $r_A$ is below the distance from $A$ to the other points, every MST covers.
2. The radius graph admits the optimum from $r$ on.
3. If no point has more than $q$ others within $r$, the $q$-NN graph covers.

*Why.* Kruskal's algorithm completes $A$ before it reaches outside. The third claim holds because that $q$-NN graph
contains the radius graph.
:::
"""

# %%
rows = []
for family in designs.FAMILIES:
    for replication in range(book.runner.count(30)):
        X = planar.sample(family, replication, seed, n=20).X
        labels = designs.optimum(X, 3).labels
        sure = coverage.separation(X, labels)
        tree = graphs.admits(graphs.build(X, "mst"), labels)
        rank = coverage.covering_rank(X, labels)
        assert tree >= sure.mst and rank <= sure.n_neighbors
        rows.append((family, sure.mst, tree, sure.n_neighbors, rank))

# %% tags=["hide-input"]
columns = [
    "family",
    "MST condition holds",
    "MST covers",
    "q that suffices",
    "q needed",
]
means = pd.DataFrame(rows, columns=columns).groupby("family", sort=False).mean()
book.table(
    means.reset_index(),
    "sufficient_conditions",
    "Shares and means over samples of 20 points.",
    ".2f",
)

# %% [markdown]
r"""
The conditions are never wrong, and they are far from necessary.

## Logarithmically many neighbours

:::{admonition} Nearest-neighbour coverage (section 4.2 and appendix C)
:class: result
Fix $K$ and the dimension. Let the density be bounded above, and away from zero, on a ball, and vanish outside it.
Then for some constant $c$, the $q$-NN graph with $q = c\log n$ covers with probability tending to one. It keeps a
share $O(\log n/n)$ of all edges.

*Why.* Optimal centres are near population optima, so their cells are convex and not too thin. With high probability
every ball of radius about $(\log n/n)^{1/d}$ within a cell holds a point, uniformly over the cells, so each cluster
is connected at a few times that radius. Such a radius holds $O(\log n)$ points. Apply the third condition above.
:::

Gaussian mixtures cut off at a ball qualify, with any weights and covariances, and $K$ need not be their number of
components. Uncut mixtures are not covered by the proof. And few edges do not make the recurrence polynomial.

## Exercise

Why does the proof need a density bounded away from zero?

:::{admonition} Solution
:class: dropdown
Where it is tiny, points are far apart, so the connecting radius is large. Where it is high, that radius holds
a great many points. The ratio of the two bounds enters the constant.
:::
"""
