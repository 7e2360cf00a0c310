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

Do the findings hold on data that nobody simulated? There are no true labels now, so accuracy is out of reach. Three
questions remain. Does a method find the minimum? Do the replicates agree with it? And does a fit stay put when we
spoil the data ourselves?

The paper takes three standard examples for two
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
from eesp._core.seeds import PAPER_SEED
from eesp.book.chapter import Chapter
from eesp.studies import datasets
from eesp.studies.orujov import real_data
from eesp.studies.orujov.contenders import HEADERS

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## The minima

With two lines and one covariate the least sum of squared residuals can be [found exactly](targets), even for hundreds of units. So we start from the answer
that the other methods are looking for.
"""

# %%
full_size = profile == "paper" and n_datasets is None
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

The methods are those of [Table 2](optimisers), without EM. They have $B = 200$ replicates, and 200 starts for alternation in equal
time, a count inferred from the published cells. Like the paper, these runs use the perturbed responses.

One thing has changed. The data are fixed, so a replication is a new *run* on other random numbers, and a cell is the chance that a method succeeds on this
one data set. With 50 runs its standard error is at most 7 points. Each data set has two subsample sizes $m$.
"""

# %% tags=["remove-input"]
book.source(real_data.optimiser_run, real_data.boundary_run)

# %% tags=["hide-input"]
book.reproduction(
    real_data.table4(book.runner),
    "The percentage of 50 runs that attain the minimum.",
    HEADERS,
)

# %% [markdown]
r"""
As in the simulations, alternation in equal time is the reliable optimiser. No polished ensemble is good on all four data sets.

Notice how many cells are near 0 or 100. A vote of 200 replicates is nearly the same in every run, so its polish tends to end in the same place,
right or wrong. Running it again is little help.

## A warning from GNP

A minimum always exists, whether or not the data hold two groups. The [boundary set](replicate_law) can tell us more. It holds the units on which most replicates
disagree with the minimiser. We measure its share of the units in five runs at each $m$.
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
One might hope that two lines would find expansions and recessions {cite:p}`hamilton1989`. Call a quarter a recession if at least two of its months were in
one. The *sensitivity* of a group is the share of recession quarters inside it, and its *specificity* the share of the other quarters outside it. A group drawn
at random has the two adding to 1, and a perfect one to 2.

The minimiser separates {glue:text}`steep_size` quarters with slope {glue:text}`steep_slope:.2f` from {glue:text}`flat_size` with
slope {glue:text}`flat_slope:.2f`. As a sign of recession the steep group has sensitivity {glue:text}`sensitivity:.2f` and
specificity {glue:text}`specificity:.2f`.

The minimum is certified, and says nothing about whether the groups are real. The replicates do: on
{glue:text}`gnp:.0%` of the quarters most of them disagree with it, against at most {glue:text}`others:.0%` in the other
data sets.

## Planted outliers

Fifteen of the 150 tone responses are shifted up or down by between 1 and 2. What should a fit to the spoilt data be compared with? Not with the minimiser:
robust methods already disagree with least squares on the original data. So each method is compared with *itself*. If $\tilde z$ and $\tilde z'$ are its labels
before and after, we take their [agreement](design) on the 135 untouched units. Here is one pattern.
"""

# %%
from eesp.book.contents import taught

simulation = taught("orujov/design")
tone, rng = data["Tone"], simulation.generator("E6c|0", PAPER_SEED)
planted = np.isin(np.arange(150), rng.choice(150, 15, replace=False))
spoilt = tone.y.copy()
spoilt[planted] += rng.choice([-1.0, 1.0], 15) * rng.uniform(1, 2, 15)


def stability(**settings):
    before, after = (
        ClusterwiseRegression(2, random_state=0, **settings)
        .fit(tone.X, y)
        .labels_
        for y in (tone.y, spoilt)
    )
    return simulation.accuracy(after[~planted], before[~planted])


plain = stability(method="alternation")
robust = stability(method="adaptive", subsample_size=12, n_replicates=200)
print(f"agreement with itself: alternation {plain:.3f}, adaptive {robust:.3f}")
assert plain < 0.8 and robust > 0.95

# %% [markdown]
r"""
The study draws 50 patterns, and tries [the defences](contamination) of the simulations with $m = 12$, $B = 200$ and 50 starts. Trimming is followed by
reweighting only where the table says so.
"""

# %% tags=["remove-input"]
book.source(
    real_data._robust_fits, real_data._clean_fits, real_data.planted_pattern
)

# %%
patterns = real_data.planted_patterns(book.runner)

# %% tags=["hide-input"]
WORDS = {
    "HA-50": "alternation, 50 starts",
    "emEM": "EM",
    "TA (.25) + reweighting": "trim 25%, reweighted",
    "TA (alpha=.05)": "trim 5%",
    "TA (alpha=.10)": "trim 10%",
    "TA (alpha=.25)": "trim 25%",
    "select-trim (alpha=.10)": "select, trim 10%",
}
book.reproduction(
    real_data.table5(book.runner),
    """Agreement of each method's fit to the original data with the minimiser; agreement on the clean
    units between its fits with and without outliers; and how often that is below 0.95.""",
    WORDS
    | {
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
Read the middle column for stability, and the last for how often it is lost. The first is no score: it says how far a method is from least squares before any
outlier is planted. Stability alone would not be enough either, since a method that ignored the data would have it in full.

The adaptive ensemble barely moves. It flags {glue:text}`before:.0%` of the original data and {glue:text}`after:.0%` of the
spoilt data, and catches every planted outlier in {glue:text}`caught:.0%` of the patterns. Trimming a quarter does
about as well here, if one knows to choose a quarter.
"""

# %% tags=["hide-input"]
if full_size:
    rates = real_data.optimiser_runs(book.runner).pivot_table(
        "attained", ["data", "m"], "method"
    )
    assert rates["ha_time"].min() > 0.9
    assert rates.filter(like="polish").min().max() < 0.8
    assert boundary["GNP"].mean() > 2 * boundary.drop("GNP").max()
    steady = patterns.groupby("method")["contaminated_vs_own_clean"].mean()
    assert (
        steady[["adaptive", "TA (.25) + reweighting"]].min()
        > 0.95
        > steady["TA (alpha=.10)"]
    )

# %% [markdown]
r"""
## Exercises

**1.** Exactly 10% of the units are planted outliers. Why does trimming exactly 10% not give a stable answer? Look at which units it trims.
"""


# %% tags=["solution"]
def trimmed_units(y):
    fit = ClusterwiseRegression(
        2, method="trimmed", trim=0.1, reweight=False, random_state=0
    )
    fit.fit(tone.X, y)
    distances = np.abs(y[:, None] - fit.intercept_ - tone.X @ fit.coef_.T).min(
        axis=1
    )
    return np.argsort(distances)[-15:]


# At first it trims the stragglers that were there already. Then the planted
# points use up its allowance, and it must fit the stragglers after all.
before, after = trimmed_units(tone.y), trimmed_units(spoilt)
print(
    f"untouched units trimmed: {np.sum(~planted[before])} before, {np.sum(~planted[after])} after"
)
assert np.sum(~planted[before]) >= 10 and np.sum(~planted[after]) <= 2
