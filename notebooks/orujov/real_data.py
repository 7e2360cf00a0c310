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
# Real data

*Orujov, section 6.*

Do the findings hold on data that nobody simulated? The paper takes three standard examples for two
lines: perceived against played tones {cite:p}`cohen1980`, an engine's nitric oxide against its fuel
mixture {cite:p}`brinkman1981`, and carbon dioxide against income in 28 countries
{cite:p}`hurn2003`. It adds the quarterly growth of US real GNP against its own last value.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from eesp import ClusterwiseRegression
from eesp.book.chapter import Chapter
from eesp.studies import datasets
from eesp.studies.orujov import real_data
from eesp.studies.orujov.contenders import HEADERS

book = Chapter(profile, seed, n_datasets)

# %%
data = {name: datasets.regression(name) for name in datasets.REGRESSIONS}
fits = {
    name: ClusterwiseRegression(2, method="exact").fit(d.X, d.y)
    for name, d in data.items()
}

# %% tags=["hide-input"]
figure, axes = plt.subplots(2, 2, figsize=(7, 5.6))
for ax, (name, d) in zip(axes.flat, data.items(), strict=True):
    fits[name].plot(d.X, d.y, ax=ax).set(
        title=name, xlabel=d.x_label, ylabel=d.y_label
    )
book.figure(
    figure,
    "real_fits",
    "The certified least-squares fit of two lines to each data set.",
    "Tone: a flat and a rising line. NO: an inverted V. CO2: a steep and a flat line. GNP: one "
    "round cloud and a few extreme quarters, cut by a steep and a flat line.",
)

# %% tags=["hide-input"]
rows = [
    (
        name,
        len(fit.labels_),
        fit.criterion_,
        " and ".join(map(str, np.bincount(fit.labels_))),
        fit.status_,
    )
    for name, fit in fits.items()
]
book.table(
    pd.DataFrame(
        rows, columns=["data", "n", "minimum", "group sizes", "status"]
    ),
    "real_minima",
    "The minima, computed on the data as they are, ties included.",
    ".8f",
)
gnp = fits["GNP"]
book.glue(
    offset=196.15429411 - gnp.criterion_,
    jitter=2 * np.sqrt(gnp.criterion_) * 1e-7 * data["GNP"].y.std(),
)

# %% [markdown]
r"""
The author's archive has 196.15429411 for GNP, which is {glue:text}`offset:.1e` more. He perturbs the responses
by $10^{-7}$ standard deviations to break ties, and that moves the minimum by about {glue:text}`jitter:.1e`.

## Finding the minimum

The methods are those of [Table 2](optimisers), with $B = 200$ and 200 starts for alternation in equal
time, a count inferred from the published cells. Like the paper, these runs use the perturbed responses.
"""

# %% tags=["hide-input"]
book.reproduction(
    real_data.table4(book.runner),
    "The percentage of 50 runs that attain the minimum.",
    HEADERS,
)

# %% [markdown]
r"""
As in the simulations, alternation is the reliable optimiser. No polished ensemble is good on all
four data sets.

## A warning from GNP
"""

# %%
boundary = (
    real_data.boundary_runs(book.runner)
    .groupby(["data", "m"])["boundary"]
    .mean()
)
book.glue(
    **real_data.gnp_regimes(),
    gnp=boundary["GNP"].mean(),
    others=boundary.drop("GNP").max(),
)

# %% [markdown]
r"""
One might hope that two lines would find expansions and recessions {cite:p}`hamilton1989`. The
minimiser instead separates {glue:text}`steep_size` quarters with slope {glue:text}`steep_slope:.2f` from {glue:text}`flat_size` with
slope {glue:text}`flat_slope:.2f`. As a sign of recession the steep group has sensitivity {glue:text}`sensitivity:.2f` and
specificity {glue:text}`specificity:.2f`.

The minimum is certified, and says nothing about whether the groups are real. The replicates do: on
{glue:text}`gnp:.0%` of the quarters most of them disagree with it, against at most {glue:text}`others:.0%` in the other
data sets.

## Planted outliers

Fifteen of the 150 tone responses are shifted by between 1 and 2, in 50 random patterns. Robust
methods already disagree with least squares on the original data, so each is compared with itself.
"""

# %%
patterns = real_data.planted_patterns(book.runner)

# %% tags=["hide-input"]
book.reproduction(
    real_data.table5(book.runner),
    """Agreement of each method's fit to the original data with the minimiser; agreement on the clean
    units between its fits with and without outliers; and how often that is below 0.95.""",
    {
        "clean_vs_minimiser": "with the minimiser",
        "contaminated_vs_own_clean": "with itself",
        "runs_below_0.95_pct": "below 0.95 (%)",
    },
)
adaptive = patterns[patterns["method"] == "adaptive"]
book.glue(
    before=adaptive["flagged_before"].iloc[0],
    after=adaptive["flagged_after"].mean(),
    caught=(adaptive["caught"] == real_data.N_PLANTED).mean(),
)

# %% [markdown]
r"""
The adaptive ensemble barely moves. It flags {glue:text}`before:.0%` of the original data and {glue:text}`after:.0%` of the
spoilt data, and catches every planted outlier in {glue:text}`caught:.0%` of the patterns. Trimming a quarter does
as well here, if one knows to choose a quarter.

## Exercise

Exactly 10% of the units are planted outliers. Why does trimming exactly 10% not give a stable answer?

:::{admonition} Solution
:class: dropdown
On the original data it trims the stragglers that were there already. On the spoilt data it must spend
its whole allowance on the planted points, and keep the stragglers. The two fits see different units.
:::
"""
