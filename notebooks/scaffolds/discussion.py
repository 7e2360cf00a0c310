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
# What scaffolds are for

*Raykov and Little, section 6 and appendix J.*

Do the paper's conclusions hold in our reconstruction?
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import pandas as pd
from eesp.book.chapter import Chapter
from eesp.studies.raykov import planar, posterior, shapes

book = Chapter(profile, seed, n_datasets)

# %%
plane = (
    planar.fixed_k_results(book.runner)
    .groupby("method")
    .mean(numeric_only=True)
)
moons = shapes.moons_results(book.runner).pivot_table("ari", "noise", "method")
runs = posterior.results(book.runner)
accepted, error = (
    posterior.ratios(runs, m).xs("3-NN", level="sampler")
    for m in ("acceptance", "rmse")
)

# %% tags=["hide-input"]
sparse, pruned = plane.loc["2-NN-MST"], moons["pruned MST"]
claims = [
    (
        "A sparse scaffold usually covers, with a small part of the work",
        f"2-NN-MST covers {sparse['covered']:.0%} with {sparse['transitions']:.1%}",
        sparse["covered"] > 0.8 and sparse["transitions"] < 0.1,
    ),
    (
        "Minimising SSE is not recovering the groups",
        f"the optimum's ARI on clean moons is {moons['unrestricted'].iloc[0]:.2f}",
        moons["unrestricted"].iloc[0] < 0.5,
    ),
    (
        "Pruning recovers the moons until noise closes the gap",
        f"ARI falls from {pruned.iloc[0]:.2f} to {pruned.iloc[-1]:.2f}",
        pruned.iloc[0] > 0.9 > pruned.iloc[-1],
    ),
    (
        "Guidance raises acceptance",
        f"clearly, for {(accepted['low'] > 1).sum()} of 3 priors",
        (accepted["low"] > 1).all(),
    ),
    (
        "It does not reliably improve accuracy",
        f"clearly better for {(error['high'] < 1).sum()} of 3",
        not (error["high"] < 1).all(),
    ),
]
rows = [
    (claim, ours, "yes" if holds else "**no**") for claim, ours, holds in claims
]
book.table(
    pd.DataFrame(rows, columns=["claim", "ours", "holds here"]),
    "scaffold_claims",
    "The conclusions, on our designs.",
)

# %% [markdown]
r"""
A fit can fall short of the scientist's groups in four ways. The search can miss the scaffold's best partition. The scaffold can miss the
sample's best. The sample's best differs from the population's. And the population's best partition by SSE need not be its groups. An exact
solver removes the first gap and coverage the second. Nothing in this part touches the other two.

Our own advice is to use a scaffold when connectedness is part of the question, as with regions on a map. If you want the plain k-means
optimum, `ExactKMeans()` without one [certifies it directly](../guide/true_coverage), for far more points than the recurrence can take.

## Exercise

Which of the four gaps can more data close?

:::{admonition} Solution
:class: dropdown
The third. The second too, for a $q$-NN scaffold whose $q$ grows like $\log n$. The first gets harder, and the fourth does not depend on the sample.
:::
"""
