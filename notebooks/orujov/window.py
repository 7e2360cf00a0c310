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
# Outliers and the window

*Orujov, section 4.6.*

Let some units be arbitrary. A subsample that avoids them all does not know that they exist. When
are such subsamples enough to carry the vote?
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
from eesp import ClusterwiseRegression
from eesp.book.chapter import Chapter
from eesp.regression.adaptive import run_stages
from eesp.regression.replicates import Replicates
from eesp.regression.rules import largest_subsample, smallest_subsample
from eesp.regression.stream import Stream
from eesp.studies.designs import contaminated_sample
from scipy.stats import hypergeom, norm

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
With a share $\varepsilon$ of outliers, a subsample is clean with probability
$\pi_c \approx (1-\varepsilon)^m$. Let $Q^c_i$ be the accuracy of a clean replicate at unit $i$.

:::{admonition} Proposition 4.24 (contamination)
:class: result
Whatever the outliers' values:

1. $Q_i \ge \pi_c Q^c_i$, so the vote is right wherever $\pi_c Q^c_i \ge 1/2 + \gamma$, except with
   probability $ne^{-2B\gamma^2}$;
2. for units with $Q^c_i \ge \bar q$, there is such a $\gamma > 0$ when
   $m < \log(2\bar q)/\{-\log(1-\varepsilon)\}$;
3. no replicate at all is clean with probability $(1-\pi_c)^B$.

*Why.* Count every contaminated replicate as a vote against, and apply Theorem 4.4.
:::

So $m$ has a ceiling, as well as the [floor](subsample_size) that the smallest group sets.
"""

# %%
levels = np.arange(1, 21) / 100
ceiling = np.array([largest_subsample(level, accuracy=0.9) for level in levels])
floor = smallest_subsample(smallest_share=0.5)

# At n = 300, the exact chance of a clean subsample crosses the threshold at the stated size.
m = largest_subsample(0.05, accuracy=0.9, n=300)
assert (
    0.9 * hypergeom(300, 15, m).pmf(0)
    > 0.5
    >= 0.9 * hypergeom(300, 15, m + 1).pmf(0)
)
book.glue(
    m=m,
    floor=floor,
    closes=levels[ceiling < floor].min(),
    false=2 * norm.cdf(-2.5),
)

# %% tags=["hide-input"]
figure, ax = plt.subplots()
ax.plot(levels, ceiling, "o-", label="largest m that is mostly clean")
ax.axhline(floor, color="C1", ls="--", label="smallest admissible m")
ax.fill_between(levels, floor, ceiling, where=ceiling >= floor, alpha=0.15)
ax.set(
    xlabel="share of outliers ε",
    ylabel="subsample size m",
    xticks=[0, 0.05, 0.1, 0.15, 0.2],
)
ax.legend()
book.figure(
    figure,
    "guaranteed_window",
    "The guaranteed window for two equal groups, one covariate and $\\bar q = 0.9$.",
    "The ceiling falls steeply with contamination and meets the level floor near ten per cent.",
)

# %% [markdown]
r"""
At 5% of outliers the window runs from {glue:text}`floor` to {glue:text}`m`. At {glue:text}`closes:.0%` it has closed. This is a
worst case: real outliers do not conspire, and the vote [lasts somewhat longer](contamination).

## Algorithm 2

To widen the window, stop drawing the outliers. The $B$ replicates come in ten stages, and after
each stage:

1. Estimate the noise variance $s^2$ from the smallest median squared residual of any replicate.
2. Score each replicate by $F_b = \sum_i \min(r_{bi}^2, 9s^2)$, which no outlier can dominate.
3. Under the best replicate, flag the units beyond 2.5 robust scales of their own group.
4. Draw the next stage from the unflagged units.

At the end the replicates vote with weights $\exp\{-\lambda F_b/(ns^2)\}$, where $\lambda = 3$
(`sharpness`). The result is refined by alternation on as many units as were left unflagged, and
flagged and refitted once more.
"""

# %%
sample = contaminated_sample("K2-cross", 0.2, 0, seed)
flagged = run_stages(
    Replicates(sample.data, 2, 8, Stream(book.rng("window"))), 100
).flagged
fit = ClusterwiseRegression(2, method="adaptive").fit(sample.X, sample.y)
book.glue(
    planted=sample.outliers.mean(),
    before=(1 - sample.outliers.mean()) ** 8,
    after=(1 - sample.outliers[~flagged].mean()) ** 8,
    estimate=fit.outliers_.mean(),
)

# %% [markdown]
r"""
This data set has {glue:text}`planted:.1%` of outliers, so {glue:text}`before:.0%` of the first subsamples are clean.
After the stages, {glue:text}`after:.0%` are. The final fit flags {glue:text}`estimate:.1%` of the units. One expects a
little more than the truth, since {glue:text}`false:.1%` of normal errors exceed 2.5 scales. The stages depend
on each other, so the paper offers no theorem for this algorithm.

## Exercise

At $\varepsilon = 0.3$ and $m = 12$, is the first stage of ten replicates likely to hold a clean one?

:::{admonition} Solution
:class: dropdown
No. $\pi_c = 0.7^{12}$ is about one in seventy, so about one first stage in eight holds a clean
replicate. This is the setting of three groups at 30%, where Algorithm 2 fails.
:::
"""
