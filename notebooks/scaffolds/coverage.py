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
# Coverage against support

*Raykov and Little, section 5.1.*

This is the paper's central trade. Each scaffold throws away part of the search, and risks throwing away the
optimum. Which give the most for the least?
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
from eesp._core.style import look
from eesp.book.chapter import Chapter
from eesp.scaffold.plot import draw_scaffold
from eesp.studies.raykov import designs, planar

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
**Our design** has 120 samples of 12 points in the plane, 30 from each of four mixtures of three normal groups,
and $K = 3$. The samples are small enough to count every state on the complete graph.
"""

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 4, figsize=(7, 2.1))
for ax, family in zip(axes, designs.FAMILIES, strict=True):
    X, truth = planar.sample(family, 0, seed)
    draw_scaffold(ax, X, designs.scaffold(X, "Gabriel"), truth, family)
book.figure(
    figure,
    "families",
    "A sample from each family, with its true groups and its Gabriel graph.",
    "Four small point sets: well separated, overlapping, unequal in size and spread, and stretched sideways.",
)

# %%
runs = planar.fixed_k_results(book.runner)
means = runs.groupby("method", sort=False).mean(numeric_only=True)

# %% tags=["hide-input"]
scaffolds = means.loc[list(designs.SCAFFOLDS)]
figure, (top, bottom) = plt.subplots(
    2, 1, figsize=(7, 7), height_ratios=(1.15, 1)
)
top.scatter(100 * scaffolds["transitions"], 100 * scaffolds["covered"], s=30)
for name, row in scaffolds.drop("5-NN-MST").iterrows():
    point = 100 * row["transitions"], 100 * row["covered"]
    top.annotate(
        name,
        point,
        xytext=(0, -13 if name in ("2-NN", "3-NN-MST", "radius") else 6),
        textcoords="offset points",
        ha="center",
        size=8,
    )
top.axhline(
    100 * means["covered"]["k-means++ ×20"],
    color="C1",
    ls="--",
    lw=1,
    label="k-means++, 20 starts",
)
top.set(
    xscale="log",
    xlabel="transitions (% of the complete graph's)",
    ylabel="samples covered (%)",
)
top.margins(0.08, 0.12)
top.legend(loc="lower right")
left, right = bottom.get_subplotspec().subgridspec(1, 2).subplots(sharey=True)
bottom.remove()
for ax, values, label in (
    (left, 100 * means["gap"], "mean SSE gap (%)"),
    (right, means["vi"], "mean VI to the true groups (bits)"),
):
    ax.barh(
        means.index,
        values,
        color=[
            look(name not in designs.SCAFFOLDS)["color"] for name in means.index
        ],
    )
    ax.set_xlabel(label)
left.invert_yaxis()
book.figure(
    figure,
    "scaffold_figure1",
    "Above, coverage against work. Below, exact fits on each scaffold and then four heuristics.",
    "Coverage climbs steeply with support and is near complete from Gabriel on. The SSE gaps differ "
    "widely between methods, while their distances to the true groups hardly differ.",
)

# %% tags=["hide-input"]
table = (
    100
    * scaffolds[["covered", "gap", "edges", "blocks", "states", "transitions"]]
)
book.table(
    table.rename_axis("scaffold").reset_index(),
    "scaffold_table01",
    """Our design, in per cent: samples covered, the mean SSE gap, and support relative to the complete graph.
    A graph with too many pieces counts as not covering, and has no gap.""",
    ".2f",
)
for key, name in {
    "tree": "MST",
    "two": "2-NN-MST",
    "gabriel": "Gabriel",
    "delaunay": "Delaunay",
    "restart": "k-means++ ×20",
    "all": "complete",
}.items():
    book.glue(
        **{
            f"{key}_{column}": means[column][name]
            for column in ("covered", "transitions", "vi")
        }
    )

# %% [markdown]
r"""
The tree keeps {glue:text}`tree_transitions:.2%` of the transitions and covers {glue:text}`tree_covered:.0%` of the samples. Adding two
neighbours raises that to {glue:text}`two_covered:.0%`, for {glue:text}`two_transitions:.1%`. The Gabriel graph is the bargain here, with {glue:text}`gabriel_covered:.0%` for {glue:text}`gabriel_transitions:.1%`. Delaunay covers {glue:text}`delaunay_covered:.0%`
with {glue:text}`delaunay_transitions:.0%`. Edges are a poor guide to work: the path and the tree have the same number, and
different numbers of blocks.

Two cautions. Twenty starts of k-means++ reach the optimum in {glue:text}`restart_covered:.0%` of these samples, though
without a certificate. And a lower SSE does not mean truer groups: the optimum is {glue:text}`all_vi:.2f` bits from the truth by
the variation of information, and the tree's fit {glue:text}`tree_vi:.2f`.

## Exercise

You solve exactly on the Gabriel graph. What may you claim?

:::{admonition} Solution
:class: dropdown
That no partition which the graph admits is better. That the fit is an unrestricted optimum is likely, by this
table, and not proved.
:::
"""
