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
    "The first data set under the package's default, whose prior is learned from the data.",
    "A scatter plot of the estimated clusters, a bar chart of the number of clusters, and four overlapping traces.",
)

# %% [markdown]
r"""
The paper's five samplers are Gibbs alone, and Gibbs with one split-merge proposal a sweep: generic, guided by 2-NN or by 3-NN, or guided by
the 3-NN graph with its vertices shuffled.

**The summary does not say how a guided move chooses its two seeds**, only that they are an "eligible" pair. We first read that as any two points, and
guidance then did not help. Only after that failure did we try seeds that are an edge of the scaffold, which is now [the package's move](split_merge).
So the reading was chosen with the result in view, and we show both: "3-NN, any seeds" is the first. Nothing was tuned towards the summary's numbers.

Accuracy is the root mean square error (RMSE) of the probabilities that two points share a cluster, against the other samplers' ten chains.
"""

# %%
stages = posterior.checkpoint_results(book.runner)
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
    "of them sizeable": first["sizeable"],
    "R-hat": first["rhat"],
    "ESS": first["ess"],
}
book.table(
    pd.DataFrame(columns),
    "scaffold_table09",
    "Our design: the first data set, after 2,500 sweeps. R-hat and the effective sample size (ESS) are the worse of those for $K$ and the log posterior.",
    {
        "accepted (%)": ".1f",
        "RMSE ×1000": ".1f",
        "mean K": ".2f",
        "of them sizeable": ".2f",
        "ESS": ".0f",
    },
)
counts = runs.groupby("target")[["clusters", "sizeable"]].mean()
assert (counts["clusters"] > 3).all()
book.glue(
    dp=counts["clusters"]["DP"],
    nggp=counts["clusters"]["NGGP"],
    sizeable=counts["sizeable"]["DP"],
)

# %% [markdown]
r"""
The data come from three groups, yet on average the DP posterior holds {glue:text}`dp:.1f` clusters and the NGGP's {glue:text}`nggp:.1f`. That is the prior, and no
fault of the samplers: the narrow base expects clusters smaller than the true ones, and so cuts each in pieces. Even counting only clusters of three points or more, the
DP has {glue:text}`sizeable:.1f`. It makes a posterior with many splits and merges to try, and a poor estimate of $K$; the learned default above is for that.

The summary checks its chains at three points, of which it names only the last. The other two are our choice.
"""

# %% tags=["hide-input"]
by_stage = stages.groupby(["sampler", "sweeps"], sort=False)
table = pd.concat(
    {
        "mixed (%)": 100 * by_stage["mixed"].mean().unstack(),
        "RMSE ×1000": 1000 * by_stage["rmse"].mean().unstack(),
    },
    axis=1,
)
table.columns = [f"{measure}, {sweeps:,}" for measure, sweeps in table]
book.table(
    table.reset_index(),
    "sampler_checkpoints",
    "After so many sweeps, over all data sets and priors: the runs with R-hat at most 1.05 and an ESS of at least 100, and the mean error.",
    ".1f",
)


# %% tags=["hide-input"]
def draw_ratios(ax, measure, title):
    ratios = posterior.ratios(runs, measure)
    names = [name for name in posterior.SAMPLERS if name != "generic"]
    for k, target in enumerate(posterior.TARGETS):
        part = ratios.loc[target].reindex(names)
        reach = part["ratio"] - part["low"], part["high"] - part["ratio"]
        ax.errorbar(
            part["ratio"],
            np.arange(len(names)) + 0.2 * (k - 1),
            xerr=reach,
            ls="",
            label=target,
            **look(k),
        )
    ax.axvline(1, color=GREY, lw=0.8)
    ax.set(
        title=title,
        xlabel="ratio to generic",
        yticks=range(len(names)),
        yticklabels=names,
        ylim=(len(names) - 0.4, -0.6),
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
axes[0].legend(loc="upper right")
book.figure(
    figure,
    "scaffold_figure3",
    "Each sampler against generic split-merge on the same data, with 95% intervals over data sets.",
    "With seeds on edges, guided samplers are accepted far more often than the generic one. The permuted "
    "control and the sampler with any seeds are not. Gibbs has the fewest effective samples.",
)
accepted = ratios["acceptance"]
assert (accepted["3-NN"] > 1).all()
book.glue(
    guided=accepted["3-NN"].mean(),
    any_seeds=accepted["3-NN, any seeds"].mean(),
    permuted=accepted["permuted"].mean(),
    error=ratios["rmse"]["3-NN"].mean(),
    ess=ratios["ess"]["3-NN"].mean(),
    gibbs_ess=ratios["ess"]["Gibbs"].mean(),
)

# %% [markdown]
r"""
**With seeds on the scaffold's edges, guidance raises acceptance, as the paper found.** 3-NN proposals are accepted {glue:text}`guided:.2f` times as often as generic ones.
The gain is the seeds' doing: with any two points as seeds the factor is {glue:text}`any_seeds:.2f`. Two neighbours in different clusters are a likely merge, and two points
taken at random seldom are. And it is the geometry's: with the shuffled graph the factor is {glue:text}`permuted:.2f`. In the summary, shuffling lowers acceptance for every prior.

Accuracy does not follow. The error changes by a factor of {glue:text}`error:.2f`, and the effective sample size by {glue:text}`ess:.2f`. Our rates of acceptance are several times the
summary's, on another design, so only their direction can be compared.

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
    losses=(guided["high"] < 1).sum(),
    gibbs=speed.xs("Gibbs", level="sampler")["ratio"].mean(),
)

# %% [markdown]
r"""
Of the six comparisons with the generic move, guidance is clearly faster in {glue:text}`wins` and clearly slower in {glue:text}`losses`. Plain Gibbs has
{glue:text}`gibbs_ess:.2f` times the generic sampler's effective samples for each sweep. Its sweeps are cheaper, so for each second it has {glue:text}`gibbs:.2f` times as many.

## Exercise

Why is the acceptance rate a poor guide to accuracy?

:::{admonition} Solution
:class: dropdown
An accepted move helps only if it goes where the chain would not soon have gone anyway. Splitting off two or three points is
easy to accept, and Gibbs does it as well.
:::
"""
