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
# Does guidance pay?

*Raykov and Little, section 5.4 and appendix E.6.*

On one simulated data set, the paper found that a scaffold gets more split-merge proposals accepted, without a clear gain in
accuracy. We repeat that on twenty, and count the cost.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from eesp import sample_partitions
from eesp._core.style import GREY, look
from eesp.book.chapter import Chapter
from eesp.studies.raykov import posterior

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
**Our design** draws 40 points from three normal groups, 4 standard deviations apart. The priors are a five-component mixture
with $\gamma = 1$, a DP with $\alpha = 1$, and an NGGP with $a = \tau = 1$ and $\sigma = 1/4$. The base measure is narrow: it expects a cluster to have a quarter of each column's spread.
 Each sampler runs two chains of 2,500 sweeps and discards the first 500.
"""

# %%
draws = sample_partitions(
    posterior.sample(0, seed).X, scaffold="knn", random_state=seed
)
draws

# %% tags=["hide-input"]
book.figure(
    draws.plot(),
    "one_posterior",
    "The first data set under the DP prior, with the package's default base measure.",
    "A scatter plot of the estimated clusters, a bar chart of the number of clusters, and four overlapping traces.",
)

# %% [markdown]
r"""
The five samplers are Gibbs alone, and Gibbs with one split-merge proposal a sweep: generic, guided by 2-NN or by 3-NN, or guided by
the 3-NN graph with its vertices shuffled. Accuracy is the root mean square error of the probabilities that two points share a cluster,
against the other four samplers' eight chains.
"""

# %%
runs = posterior.results(book.runner)
runs["speed"] = runs["ess"] / runs["seconds"]

# %% tags=["hide-input"]
first = runs[runs["replication"] == 0]
columns = {
    "target": first["target"],
    "sampler": first["sampler"],
    "accepted (%)": 100 * first["acceptance"],
    "RMSE ×1000": 1000 * first["rmse"],
    "mean K": first["clusters"],
    "R-hat": first["rhat"],
    "ESS": first["ess"],
}
book.table(
    pd.DataFrame(columns),
    "scaffold_table09",
    "Our design: the first data set, after 2,500 sweeps. R-hat and the effective sample size (ESS) are the worse of those for $K$ and the log posterior.",
    {"accepted (%)": ".1f", "RMSE ×1000": ".1f", "mean K": ".2f", "ESS": ".0f"},
)
book.glue(mixed=runs["mixed"].mean())

# %% [markdown]
r"""
Over all the data sets, {glue:text}`mixed:.0%` of the runs have R-hat at most 1.05 and an ESS of at least 100.
"""


# %% tags=["hide-input"]
def draw_ratios(ax, measure, title):
    ratios = posterior.ratios(runs, measure)
    names = [name for name in posterior.SAMPLERS if name != "generic"]
    for k, target in enumerate(posterior.TARGETS):
        part = ratios.loc[target].reindex(names)
        reach = part["ratio"] - part["low"], part["high"] - part["ratio"]
        ax.errorbar(
            part["ratio"],
            np.arange(4) + 0.2 * (k - 1),
            xerr=reach,
            ls="",
            label=target,
            **look(k),
        )
    ax.axvline(1, color=GREY, lw=0.8)
    ax.set(
        title=title,
        xlabel="ratio to generic",
        yticks=range(4),
        yticklabels=names,
        ylim=(3.6, -0.6),
    )
    return ratios["ratio"].unstack()


figure, axes = plt.subplots(1, 3, sharey=True)
titles = {
    "acceptance": "Acceptance",
    "rmse": "Error (lower is better)",
    "ess": "Effective samples",
}
ratios = {
    measure: draw_ratios(ax, measure, titles[measure])
    for ax, measure in zip(axes, titles, strict=True)
}
axes[0].legend(loc="upper left")
book.figure(
    figure,
    "scaffold_figure3",
    "Each sampler against generic split-merge on the same data, with 95% intervals over data sets.",
    "Guided samplers are accepted less often than the generic one, and the permuted one as often. The "
    "intervals for error and for effective samples mostly include one.",
)
book.glue(
    guided=ratios["acceptance"]["3-NN"].mean(),
    permuted=ratios["acceptance"]["permuted"].mean(),
    error=ratios["rmse"]["3-NN"].mean(),
    ess=ratios["ess"]["3-NN"].mean(),
)

# %% [markdown]
r"""
With 3-NN guidance, proposals are accepted {glue:text}`guided:.2f` times as often as generic ones. With the shuffled graph the factor is
{glue:text}`permuted:.2f`. The error changes by a factor of {glue:text}`error:.2f` and the effective sample size by {glue:text}`ess:.2f`.

**This is not what the paper found**: its guided proposals were accepted more often. We do not know its guidance strength or its prior,
so we looked afterwards at both, under the DP prior.
"""

# %% tags=["hide-input"]
sweep = posterior.guidance_results(book.runner)
table = 100 * sweep.pivot_table("acceptance", "base", "setting", sort=False)
table.insert(0, "mean K", sweep.groupby("base")["clusters"].mean())
book.table(
    table.reset_index(),
    "guidance_strength",
    "Proposals accepted (%), by base measure and by the strength of 3-NN guidance.",
    ".1f",
)

# %% [markdown]
r"""
Neither explains it. Acceptance falls as the guidance grows, under both base measures. Our guess is that the deal already follows the likelihood, so
neighbours add a bias that the acceptance ratio has to undo. The paper's rule for choosing seeds differs from ours, and its clusters may be
larger, so we leave the disagreement open.

## Counting the cost

This table depends on the machine.
"""

# %% tags=["hide-input"]
speed = posterior.ratios(runs, "speed")
table = (
    runs.groupby(["target", "sampler"], sort=False)["speed"]
    .median()
    .rename("ESS a second")
    .to_frame()
    .join(speed)
)
book.table(
    table.reset_index(),
    "sampler_speed",
    "Effective samples for each second of one core: the median, and the ratio to generic split-merge with its 95% interval.",
    {"ESS a second": ".0f", "ratio": ".2f", "low": ".2f", "high": ".2f"},
    timed=True,
)
guided = speed.query("sampler in ('2-NN', '3-NN')")
wins = (guided["low"] > 1).sum()
book.glue(
    wins=wins,
    verdict="pays" if wins > 3 else "does not pay",
    gibbs=speed.xs("Gibbs", level="sampler")["ratio"].mean(),
)

# %% [markdown]
r"""
Guidance is clearly faster than the generic move in {glue:text}`wins` of the six comparisons, so on this design it **{glue:text}`verdict`**. Plain Gibbs
gives {glue:text}`gibbs:.2f` times the generic sampler's effective samples a second. With 40 points, moving them one at a time already mixes
well. Split-merge is for clusters too large to be dismantled that way.

## Exercise

Why is the acceptance rate a poor guide to accuracy?

:::{admonition} Solution
:class: dropdown
An accepted move helps only if it goes where the chain would not soon have gone anyway. Splitting off two or three points is
easy to accept, and Gibbs does it as well.
:::
"""
