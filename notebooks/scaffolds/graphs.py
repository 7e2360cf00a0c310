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
# Scaffolds

*Raykov and Little, section 2.*

A *scaffold* is a graph on the observations. It *admits* a partition when every cluster is connected in
it, using only that cluster's own points. The SSE is untouched: the graph only says which partitions may compete.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
from eesp.book.chapter import Chapter
from eesp.scaffold import coverage
from eesp.scaffold.plot import draw_scaffold
from eesp.studies.raykov import designs, planar
from scipy.special import stirling2

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
There are two problems. With $K$ fixed, minimise $\sum_A \mathrm{SSE}(A)$ over partitions into $K$ blocks.
With a penalty $\lambda$, minimise $\sum_A \{\mathrm{SSE}(A) + \lambda\}$ over partitions of any size.
Partitions have no labels, so there are about $K^n/K!$ of the first kind. The complete graph admits them all.
"""

# %%
X = planar.sample("overlapping", 0, seed).X
names = (
    "path",
    "MST",
    "2-NN-MST",
    "radius",
    "Gabriel",
    "Delaunay",
    "5-NN",
    "complete",
)
scaffolds = {name: designs.scaffold(X, name) for name in names}
admitted = {
    name: coverage.support(graph, 3).partitions
    for name, graph in scaffolds.items()
}
assert admitted["complete"] == stirling2(len(X), 3, exact=True)

# %% tags=["hide-input"]
figure, axes = plt.subplots(2, 4, figsize=(7, 4.2))
for ax, (name, graph) in zip(axes.flat, scaffolds.items(), strict=True):
    labels = designs.optimum_on(X, graph, 3).labels
    draw_scaffold(ax, X, graph, labels, f"{name}\n{admitted[name]:,}")
book.figure(
    figure,
    "scaffold_gallery",
    "Eight scaffolds on twelve points, with how many three-cluster partitions each admits, and the best of them.",
    "The same points joined by ever more edges, from a path to the complete graph. The counts rise "
    "from tens to tens of thousands.",
)

# %% [markdown]
r"""
| Scaffold | Two points are joined when |
|---|---|
| Path | they are next to each other along the first principal axis |
| MST | the minimum spanning tree joins them. *Pruned*, it loses its $K - 1$ longest edges |
| $q$-NN | either is among the other's $q$ nearest. $q$-NN-MST adds the tree, and so is connected |
| Radius | they are within $r$. In these chapters $r$ is the least that connects the sample |
| Gabriel | no point lies strictly inside the ball that has them as a diameter |
| Delaunay | the Delaunay triangulation joins them |

Ties would make several of these depend on the order of the rows. So we sort the distinct points by their
coordinates, give each tie to the earlier point, and join a repeated point only to its first copy.

A scaffold *covers* when it admits an unrestricted optimum. That is a different matter from whether its
own optimum is quick to find.

## Exercise

When does a scaffold admit no partition into $K$ clusters at all?

:::{admonition} Solution
:class: dropdown
When it has more than $K$ components, since no cluster can span two. A 2-NN graph often does.
:::
"""
