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
# Inside the solvers

*Orujov, appendix B.*

How are twenty units partitioned exactly without trying a million labellings?
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
from eesp._core.branch_and_bound import make_tree, minimise
from eesp._core.style import look
from eesp.book.chapter import Chapter
from eesp.studies.designs import clean_sample

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## Branch and bound

Label the units one at a time. A unit may join a group that is already open or open the next one, so
each partition is met once. Adding a unit never lowers a group's residual sum of squares, so a partial
labelling that already costs as much as the best complete one can be dropped.
"""


# %%
def nodes(design, K, m, replication):
    units = np.ascontiguousarray(
        clean_sample(design, replication, seed).data.T[:m]
    )
    return minimise(units, np.ones(m), make_tree(m, K, 2, 3), 10**8)


designs = {2: "K2-cross-m8", 3: "K3-cross", 4: "K4-cross"}
sizes = np.arange(8, 25, 4)
visited = {
    K: [np.median([nodes(design, K, m, r) for r in range(21)]) for m in sizes]
    for K, design in designs.items()
}

# %% tags=["hide-input"]
figure, ax = plt.subplots()
for k, (K, counts) in enumerate(visited.items()):
    ax.plot(sizes, counts, label=f"K = {K}", **look(k))
    ax.plot(sizes, float(K) ** sizes, ":", color=look(k)["color"])
ax.set(yscale="log", xlabel="subsample size m", ylabel="nodes", xticks=sizes)
ax.legend()
book.figure(
    figure,
    "nodes",
    "Median nodes visited on crossing lines. The dotted lines count all $K^m$ labellings.",
    "On a log scale, the nodes visited rise in straight lines far below and much flatter than the "
    "numbers of labellings.",
)
book.glue(nodes=visited[2][-1], labellings=2**24)

# %% [markdown]
r"""
For two groups of 24 units the search visits about {glue:text}`nodes:,.0f` nodes in place of {glue:text}`labellings:,`
labellings. It is still exponential.

## Where we differ from the paper

| Part | The paper | Here |
|---|---|---|
| A group's residuals | Sums of squares, updated as units come and go | A triangular factor for each depth, so that nothing is subtracted. A column that adds nothing keeps a zero pivot |
| Two lines | All $O(n^3)$ cuts, after perturbing ties | Branching on boxes of cuts. Units whose side is the same throughout a box bound it, and the last few are branched on singly |
| Rounding | Not discussed | Each bound is lowered by its rounding error, and a partition that survives is costed in rational arithmetic if need be |
| No covariate | Dynamic programming in $O(Kn^2)$ {cite:p}`wang2011` | The same recurrence in $O(Kn\log n)$ |
| Larger problems | Not attempted | Repetitive branch and bound {cite:p}`carbonneau2012`: the optimum of the last units bounds the search over more |
| Redrawing | Without limit | After 1,000 rejections in a row, admissibility is relaxed with a warning |

The test suite compares every exact solver with plain enumeration, on data with ties, and with rational arithmetic on extreme data.

## The competitors

**Alternation** starts from exact fits to $d$ random units for each group. **emEM** runs ten
iterations of EM from each of ten random partitions and continues the best; each group has its own
variance. **Trimmed alternation** refits on the $\lceil(1-\alpha)n\rceil$ nearest units. Its
*reweighting* step flags units beyond 2.5 robust scales of their group and refits on the rest.

## Exercise

Why does the search slow down so sharply as covariates are added?

:::{admonition} Solution
:class: dropdown
A group of $d$ units is fitted perfectly, so every labelling that gives
no group more than $d$ units costs nothing so far. All of those must be extended, and
their number is exponential in $Kd$.
:::
"""
