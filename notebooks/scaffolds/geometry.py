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
# Lines, planes and Delaunay

*Raykov and Little, appendices H and I.*

In two cases a sparse scaffold is certain to cover.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from eesp import ExactKMeans
from eesp._core.geometry import sse
from eesp._core.resources import DATA
from eesp.book.chapter import Chapter
from eesp.scaffold import graphs
from eesp.scaffold.plot import draw_scaffold
from eesp.studies.raykov import designs

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
Both rest on two facts. A cluster's mean is the centre that minimises its squared distances. So in an optimum each point is nearest to its own
mean, and the clusters lie in convex cells.

Merging two clusters adds Ward's cost, $\frac{|A||B|}{|A|+|B|}\lVert\bar x_A - \bar x_B\rVert^2$, which is what the solvers use to update an SSE.
"""

# %%
rng = book.rng("geometry")
X, labels = rng.normal(size=(10, 2)), np.repeat([0, 1], [4, 6])
ward = 4 * 6 / 10 * np.sum((X[:4].mean(axis=0) - X[4:].mean(axis=0)) ** 2)
assert np.isclose(sse(X, 0 * labels), sse(X, labels) + ward)

# %% [markdown]
r"""
:::{admonition} On a line (appendix H.1)
:class: result
Convex cells are intervals, so the sorted path covers for every $K$. Its remaining sets are tails of the order, which gives $O(nK)$ states.
:::
"""

# %%
x = rng.normal(size=(40, 1))
on_path = ExactKMeans(4, scaffold="path", solver="recurrence").fit(x)
assert np.isclose(on_path.inertia_, ExactKMeans(4).fit(x).inertia_)

# %% [markdown]
r"""
:::{admonition} Theorem 3 (two clusters in the plane)
:class: result
For points in general position, the Delaunay graph covers at $K = 2$.

*Why.* The two cells are half-planes. Join two points of a half-plane by a segment. Every edge of the triangulation that it crosses has an end in
the half-plane, and successive such ends share a triangle, so they form a path.
:::
"""


# %%
def admitted(K):
    X = rng.normal(size=(18, 2)) * rng.lognormal(size=2)
    return graphs.admits(
        graphs.build(X, "delaunay"), designs.optimum(X, K).labels
    )


trials = book.runner.count(200)
two, three = (sum(admitted(K) for _ in range(trials)) for K in (2, 3))
assert two == trials
book.glue(trials=trials, three=three)

# %% [markdown]
r"""
It covers all {glue:text}`trials` random samples. At $K = 3$ it covers {glue:text}`three`, but there is no theorem, because a cell is then an intersection of half-planes and
the path can leave it. Here is a counterexample.
"""

# %%
X = pd.read_csv(DATA / "delaunay_misses_k3.csv").to_numpy(float)
free = ExactKMeans(3).fit(X)
restricted = ExactKMeans(3, scaffold="delaunay").fit(X)
assert free.inertia_ < restricted.inertia_

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 2)
for ax, fit, title in zip(
    axes,
    (free, restricted),
    ("All partitions", "Admitted by Delaunay"),
    strict=True,
):
    draw_scaffold(
        ax,
        X,
        graphs.build(X, "delaunay"),
        fit.labels_,
        f"{title}: SSE {fit.inertia_:,.1f}",
    )
book.figure(
    figure,
    "delaunay_counterexample",
    "One cluster of the optimum is not connected in the triangulation.",
    "Two copies of a small triangulation. On the left, the points of one cluster have no edge between them.",
)

# %% [markdown]
r"""
## Exercise

Does the argument for Theorem 3 use the empty-circle property?

:::{admonition} Solution
:class: dropdown
No. It holds for any triangulation of the points' convex hull.
:::
"""
