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
# The remaining-set recurrence

*Raykov and Little, sections 3.1 and 3.2, appendices A.1 and A.2.*

Whatever clusters have been chosen so far, the best way to finish depends only on which points remain.
That is all that dynamic programming needs.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
from eesp._core.geometry import sse
from eesp.book.chapter import Chapter
from eesp.scaffold import graphs, recurrence
from eesp.scaffold.costs import squared_error
from eesp.scaffold.plot import draw_scaffold

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
Let $V(S, k)$ be the least SSE of a split of $S$ into $k$ connected blocks.

:::{admonition} Theorem 1 (the recurrence)
:class: result
With $V(\emptyset, 0) = 0$, and $V$ infinite where no split exists,

$$
V(S, k) = \min_{A}\ \bigl\{\mathrm{SSE}(A) + V(S \setminus A,\ k - 1)\bigr\},
$$

over the connected $A \subseteq S$ that contain the first point of $S$. For the penalised problem, drop $k$ and
add $\lambda$ to each block.

*Why.* Exactly one block holds the first point, so each partition arises once. The cost is a sum over blocks,
so the rest must be optimal for what remains.
:::

## A walk through six points

We want three clusters. These are all the blocks that hold point 0 and leave room for two more.
"""

# %%
X = np.array([[0, 0], [1, 0.2], [2.6, 0.1], [3.4, 0.9], [3.6, -0.8], [5.2, -1]])
tree = graphs.build(X, "mst")

steps = {}
for code in range(1, 2**6, 2):
    inside = code >> np.arange(6) & 1 == 1
    rest = tree[~inside][:, ~inside]
    connected = graphs.n_components(tree[inside][:, inside]) == 1
    if connected and rest.shape[0] >= 2 and graphs.n_components(rest) <= 2:
        steps[code] = (
            inside,
            recurrence.solve(squared_error(X[~inside]), rest, 2),
        )

# %% tags=["hide-input"]
figure, axes = plt.subplots(2, 3, figsize=(7, 3.6))
totals = []
for ax in axes.flat:
    ax.set_axis_off()
for ax, (inside, rest) in zip(axes.flat, steps.values(), strict=False):
    labels = np.zeros(6, dtype=int)
    labels[~inside] = rest.labels + 1
    totals.append(sse(X, labels))
    title = (
        f"{totals[-1] - rest.value:.2f} + {rest.value:.2f} = {totals[-1]:.2f}"
    )
    draw_scaffold(ax, X, tree, labels, title.replace("-0.00", "0.00"))
    ax.margins(0.1, 0.25)
    for i, point in enumerate(X):
        ax.annotate(i, point, xytext=(3, 4), textcoords="offset points")
book.figure(
    figure,
    "recurrence_walk",
    "Each first block (circles), with its SSE and the best value for the remaining set.",
    "Six copies of a small tree. The first block grows from point 0 alone to four points. The block "
    "of points 0 and 1 gives the lowest total.",
)
whole = recurrence.solve(squared_error(X), tree, 3, factorise=False, count=True)
assert np.isclose(whole.value, min(totals))
book.glue(value=whole.value, choices=len(steps), partitions=whole.partitions)

# %% [markdown]
r"""
The least of the {glue:text}`choices` totals is {glue:text}`value:.2f`, the optimum over the {glue:text}`partitions:.0f` partitions that the
tree admits. In larger problems many paths lead to the same remaining set, and it is solved once. Even so, on
the complete graph there are about $2^n$ such sets and $3^n$ steps.

## When the remaining set falls apart

Taking a block out of a sparse graph often disconnects what is left, as in the panels where point 3 is stranded.

:::{admonition} Proposition 1 (factorisation)
:class: result
If $S$ has components $C_1, \dots, C_c$, then $V(S, k) = \min \sum_j V(C_j, k_j)$ over
$k_1 + \dots + k_c = k$. A split exists exactly when $c \le k \le |S|$.

*Why.* A connected block lies within one component. A component of $m$ points can be cut into any number of
connected blocks from 1 to $m$, by removing edges of a spanning tree.
:::
"""

# %%
factorised = recurrence.solve(
    squared_error(X), tree, 3, factorise=True, count=True
)
assert np.isclose(factorised.value, whole.value)
assert factorised.partitions == whole.partitions

# %% [markdown]
r"""
[The generator chapter](generator) measures what this saves.

## Exercise

Why insist that the block contain the first remaining point?

:::{admonition} Solution
:class: dropdown
Otherwise each partition would be reached once for every order of its blocks. The minimum would be the
same, at far greater cost, and the count would be $K!$ times too large.
:::
"""
