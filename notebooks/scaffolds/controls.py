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
# Two ways to fail

*Raykov and Little, appendix E.3.*

When a fit misses the groups, either the search was poor or the criterion wanted something else. Two constructed examples tell these apart.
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
from eesp.studies.raykov import designs, growth, shapes

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
**Our designs** are two long chains and three short columns, each jittered 30 times.
"""

# %%
runs = shapes.control_results(book.runner)
runs["recovered"] = runs["ari"] == 1
rates = runs.groupby(["shape", "method"], sort=False)[
    ["covered", "recovered"]
].mean()

# %% tags=["hide-input"]
figure, axes = plt.subplots(2, 2, figsize=(7, 4.6), width_ratios=(1, 1.1))
for (left, right), shape, name in zip(
    axes, ("chains", "columns"), ("radius 1.35", "3-NN-MST"), strict=True
):
    data = shapes.control(shape, 0, seed)
    best = designs.optimum(data.X, data.n_classes).labels
    draw_scaffold(
        left,
        data.X,
        shapes.scaffolds_for(shape, data)[name],
        best,
        f"The optimum, on {name}",
    )
    part = 100 * rates.loc[shape].set_axis(
        ["finds the optimum", "finds the groups"], axis=1
    )
    bars = part.plot.barh(
        ax=right, legend=False, ylabel="", xlabel="samples (%)", xlim=(0, 112)
    )
    for container in bars.containers:
        right.bar_label(container, fmt="%.0f", size=7)
    right.invert_yaxis()
figure.legend(
    *right.get_legend_handles_labels(), loc="outside upper right", ncols=2
)
book.figure(
    figure,
    "scaffold_figure4",
    "The chains (above) and the columns (below).",
    "The optimum cuts both chains across the middle, and only the radius scaffold finds the chains. For the columns the "
    "optimum is the groups; every exact fit finds it and Lloyd's algorithm sometimes does not.",
)
book.glue(lloyd=rates["covered"]["columns", "Lloyd"])

# %% [markdown]
r"""
For the chains the criterion is at fault. The radius graph finds them because it *excludes* the optimum. For the columns the criterion is right, and
one start of Lloyd's algorithm reaches it in {glue:text}`lloyd:.0%` of the samples.

## Larger samples

At $n = 60$ the recurrence cannot solve the complete graph. The paper instead asks whether each scaffold admits a *candidate*, here the best of 20
starts of k-means++. We draw three normal groups at a range of separations, 40 times each.
"""

# %%
sweep = growth.separation_results(book.runner)

# %% tags=["hide-input"]
shares = 100 * sweep.pivot_table("candidate", "gap", "scaffold", sort=False)
figure, ax = plt.subplots()
for k, name in enumerate(shares):
    ax.plot(shares[name], label=name, **look(k))
ax.set(
    xlabel="distance between the groups' means (standard deviations)",
    ylabel="candidate admitted (%)",
)
figure.legend(loc="outside right")
book.figure(
    figure,
    "scaffold_figure5",
    "Candidate coverage at $n = 60$, on our design.",
    "The tree rarely admits the candidate until the groups are well apart. Denser graphs admit it far more often, and Delaunay almost always.",
)

# %% [markdown]
r"""
Coverage mostly rises with separation. But a candidate is not known to be optimal, so this is evidence and not a certificate.
[We redo it with certified optima](../guide/true_coverage).

## Exercise

Why need coverage not rise steadily with separation?

:::{admonition} Solution
:class: dropdown
Moving the groups moves the optimal boundaries too. A boundary may come to strand a point whose nearest neighbours all lie on the other side.
:::
"""
