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
# Averaging the coefficients

*Orujov, section 4.5.*

Why vote on labels, when one could average the lines?
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from eesp.book.chapter import Chapter
from eesp.regression.ensemble import aligned_replicates, combine
from eesp.regression.replicates import Replicates
from eesp.regression.stream import Stream
from eesp.studies.designs import geometry_sample
from eesp.studies.measures import agreement
from eesp.studies.orujov import location
from scipy.stats import foldnorm

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
:::{admonition} Proposition 4.20 (variance of the average)
:class: result
If aligned coefficients have variance $\sigma_\theta^2$ and correlation $\varrho$, their average has
variance $\sigma_\theta^2\{\varrho + (1-\varrho)/B\}$. The correlation is the share of the variance
that comes from the data, and has nothing to do with overlap.

*Why.* Given the data the replicates are independent, so only their common mean covaries.
:::

:::{admonition} Theorem 4.21 (limit of the average)
:class: result
If a replicate has a finite mean, the average converges to that mean given the data. On average it
is no further from $\theta^\star$ than one replicate is.

*Why.* The strong law of large numbers, and then Jensen's inequality.
:::

The limit is the mean of a fit to $m$ points, and that is biased.

**Example 4.22.** Take two equal normal groups at $\pm 2$ with unit noise. The upper centre of the
quantizer is $\mathbb{E}|N(2, 1)|$. With $m = 2$ the upper fitted mean is the larger of two draws,
whose mean is half their expected distance. Larger $m$ needs simulation.
"""

# %%
population = foldnorm(2).mean()
spread = np.sqrt(2)
two_points = (
    foldnorm(0, scale=spread).mean() + foldnorm(4 / spread, scale=spread).mean()
) / 4
simulated = (
    location.example_means(book.runner)
    .groupby("m")["upper_mean"]
    .agg(["mean", "sem"])
)

# %% tags=["hide-input"]
book.glue(population=population, two_points=two_points)
book.table(
    simulated.reset_index().set_axis(
        ["m", "upper fitted mean", "standard error"], axis=1
    ),
    "small_sample_bias",
    "Example 4.22. The published values for $m = 4, 6, 8$ are 1.88, 1.99 and 2.01.",
)

# %% [markdown]
r"""
The two formulas give {glue:text}`population:.3f` and {glue:text}`two_points:.3f` (published: 2.017 and 1.283). By
$m = 8$ the bias has all but gone.

:::{admonition} Proposition 4.23 (misalignment)
:class: result
Let a share $\alpha$ of the replicates be misaligned. The average moves by up to $\alpha$ times the
diameter of the parameter space, whatever $B$. The vote keeps $Q_i \ge (1-\alpha)\bar q$, where
$\bar q$ is the accuracy of an aligned replicate, and so stays right while $\alpha < \bar q - 1/2$.

*Why.* Condition on whether the replicate is aligned. To the average a misaligned one is a distant
vector; to the vote it is one ballot.
:::

We swap the labels of some replicates on purpose.
"""

# %%
sample, rng = geometry_sample("cross", 0, seed), book.rng("averaging")
thetas = aligned_replicates(Replicates(sample.data, 2, 12, Stream(rng)), 1000)
rows = []
for alpha in np.arange(0, 0.46, 0.05):
    spoilt, count = thetas.copy(), round(alpha * len(thetas))
    spoilt[:count] = thetas[:count, ::-1]
    vote = combine(sample.data, spoilt, "vote", rng)
    centres = spoilt.mean(axis=0), np.median(spoilt, axis=0)
    gaps = [np.ptp(centre[:, 1]) for centre in centres]
    rows.append((alpha, *gaps, agreement(vote.labels, sample.labels)))

# %% tags=["hide-input"]
table = pd.DataFrame(rows, columns=["alpha", "mean", "median", "vote"])
figure, (left, right) = plt.subplots(1, 2)
left.plot("alpha", "mean", "o-", data=table)
left.plot("alpha", "median", "s--", data=table)
left.set(
    xlabel="share misaligned",
    ylabel="difference of the slopes (truth: 3)",
    ylim=(0, None),
)
left.legend()
right.plot("alpha", "vote", "^-", data=table, color="C2")
right.set(
    xlabel="share misaligned", ylabel="accuracy of the vote", ylim=(0.5, 1)
)
book.figure(
    figure,
    "misalignment",
    "Misalignment pulls the averaged lines together. It hardly touches the vote.",
    "Left: the gap between the mean slopes falls in a straight line, and the gap between the "
    "medians more slowly. Right: the accuracy of the vote stays level.",
)

# %% [markdown]
r"""
## Exercise

With two groups and a share $\alpha$ swapped, by what factor does the difference between the averaged
lines shrink?

:::{admonition} Solution
:class: dropdown
By $1 - 2\alpha$, as in the figure. Their average and their crossing point stay put, so by
Proposition 3.4 the *partition* does not change. With three or more groups no such symmetry helps.
:::
"""
