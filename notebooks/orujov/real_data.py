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

Do the findings of the simulations hold on real data? Real data have no true labels, so we cannot measure accuracy. But we
can still ask three questions. Does a method find the least sum of squares? Do the replicates agree with the partition that
attains it? And does a fit stay the same when we add outliers ourselves?

**This chapter assumes** [the boundary set](replicate_law), [the rival optimisers](optimisers) and
[the defences against outliers](contamination).

The paper fits two lines to each of four data sets. The first three are standard examples.

- **Tone** sets the tones that a listener perceived against those that were played {cite:p}`cohen1980`.
- **NO** relates the nitric oxide in an engine's exhaust to its fuel mixture {cite:p}`brinkman1981`.
- **CO2** sets carbon dioxide emissions against income in 28 countries {cite:p}`hurn2003`.
- **GNP** sets the quarterly growth of real gross national product in the United States against the growth in the quarter
  before.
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
from eesp.book.toolbox import PAPER_SEED
from eesp.studies import datasets
from eesp.studies.orujov import real_data
from eesp.studies.orujov.contenders import HEADERS

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## The minima

With two lines and one covariate, the least sum of squared residuals can be [found exactly](targets), even for hundreds of
units. So we can start from the answer that the other methods are looking for. In the figure, notice that the GNP data form
one round cloud, with no visible sign of two lines.
"""

# %%
full_size = book.runner.full_size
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
:::{admonition} A difference in the last digits for GNP
:class: dropdown
The author's archive has 196.15429411 for GNP, which is {glue:text}`offset:.1e` more than our minimum. To break ties, he adds
a tiny noise of $10^{-7}$ standard deviations to the responses. Noise of that size moves the minimum by about
{glue:text}`jitter:.1e`, which explains the difference. The studies below add the same noise as he does.
:::

## Finding the minimum

The methods are those of [Table 2](optimisers), without EM. The ensembles have $B = 200$ replicates, and we try two
subsample sizes $m$ on each data set. Alternation in equal time has 200 starts, a count that we inferred from the published
cells.

The meaning of a cell has changed. In the simulations each replication drew a new data set. Here the data are fixed, so a
replication is a new *run* of the method with other random numbers. A cell estimates the chance that a method succeeds on
this one data set. With 50 runs, its standard error is at most 7 percentage points.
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
As in the simulations, alternation in equal time is the reliable optimiser. Each polished ensemble does badly on at least one
of the four data sets.

Notice how many cells are near 0 or near 100. A vote of 200 replicates gives nearly the same partition in every run, so its
polish tends to end in the same place, whether or not that is the minimum. If the vote fails on your data, running it again
will be of little help.

## A warning from GNP

A least-squares partition always exists, whether or not the data hold two groups. The [boundary set](replicate_law) can tell
us more. Recall that it holds the units on which most replicates disagree with the minimiser. If the groups are real, small
subsamples should keep finding them, and the boundary set should be small. We measure its size, as a fraction of the units, in
five runs at each $m$.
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
One might hope that two lines in the GNP data would correspond to expansions and recessions {cite:p}`hamilton1989`. The
minimiser separates {glue:text}`steep_size` quarters with the slope {glue:text}`steep_slope:.2f` from
{glue:text}`flat_size` quarters with the slope {glue:text}`flat_slope:.2f`. Are the quarters of the steep group the recessions?

Call a quarter a recession quarter if at least two of its months were in a recession. The *sensitivity* of a group is the
fraction of the recession quarters that lie inside it. Its *specificity* is the fraction of the other quarters that lie
outside it. The two add to 1 for a group drawn at random, and to 2 for a perfect indicator. The steep group has the
sensitivity {glue:text}`sensitivity:.2f` and the specificity {glue:text}`specificity:.2f`, so it is a poor sign of recession.

Knowing that the fit is the exact minimum gives no warning that its groups may not be real, but the replicates do. The boundary set holds {glue:text}`gnp:.0%`
of the quarters, whereas it holds at most {glue:text}`others:.0%` of the units in the other data sets.

## Planted outliers

To test robustness on real data, we shift 15 of the 150 responses of the tone data up or down, by between 1 and 2. What should
we compare a fit to these spoilt data with? The minimiser would be an unfair standard, because robust methods already
disagree with least squares on the original data. So we compare each method with *itself*. We fit it before and after
planting the outliers, and take the [agreement](design) of the two fits on the 135 untouched units. Here is one pattern of
outliers.
"""

# %%
from eesp.book.contents import taught

simulation = taught("orujov/design")
tone = data["Tone"]
rng = simulation.generator("E6c|0", PAPER_SEED)
planted = np.isin(np.arange(150), rng.choice(150, 15, replace=False))
spoilt = tone.y.copy()
spoilt[planted] += rng.choice([-1.0, 1.0], 15) * rng.uniform(1, 2, 15)


def stability(**settings):
    model = ClusterwiseRegression(2, random_state=0, **settings)
    before = model.fit(tone.X, tone.y).labels_
    after = model.fit(tone.X, spoilt).labels_
    return simulation.accuracy(after[~planted], before[~planted])


plain = stability(method="alternation")
robust = stability(method="adaptive", subsample_size=12, n_replicates=200)
print(f"agreement with itself: alternation {plain:.3f}, adaptive {robust:.3f}")

# %% tags=["hide-cell"]
assert plain < 0.8
assert robust > 0.95

# %% [markdown]
r"""
The outliers change the partition that alternation finds, and leave that of the adaptive ensemble almost as it was. The
study repeats this for 50 patterns of outliers, and for all [the defences](contamination) of the simulations. The ensembles
have $m = 12$ and $B = 200$, and alternation has 50 starts. Trimming is followed by reweighting only where the table says so.
"""

# %% tags=["remove-input"]
book.source(
    real_data.robust_fits, real_data.clean_fits, real_data.planted_pattern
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
The column "with itself" measures stability, and the last column says how often stability is lost. The column "with the
minimiser" is not a score. It only says how far a method is from least squares before any outlier is planted. Bear in mind
that stability is not everything, since a method that ignored the data would be perfectly stable.

The adaptive ensemble barely moves. It flags {glue:text}`before:.0%` of the original units and {glue:text}`after:.0%` of the
units in the spoilt data, and it catches every planted outlier in {glue:text}`caught:.0%` of the patterns. The flags on
the original data do not mean that all those responses are mistakes. The flags assume normal errors, and
[heavier tails are flagged too](later). Trimming 25% with reweighting is about as stable here, so on these data a cautious
fixed level does as well as Algorithm 2.
"""

# %% tags=["hide-cell"]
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
## What this chapter showed

- On four real data sets, as in the simulations, alternation from many starts is the reliable way to find the minimum.
- A certified minimum does not show that the groups are real. A large boundary set, as in the GNP data, warns that they may
  not be.
- Planted outliers hardly change the fit of Algorithm 2, or that of trimming 25% with reweighting. They do change the fits of
  least squares and of trimming at a low level.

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


# In the original data it trims the 15 units that fit worst. In the spoilt data
# the planted outliers take those 15 places, so it must fit those units too.
before = trimmed_units(tone.y)
after = trimmed_units(spoilt)
print(
    f"untouched units trimmed: {np.sum(~planted[before])} before, {np.sum(~planted[after])} after"
)
assert np.sum(~planted[before]) >= 10 and np.sum(~planted[after]) <= 2
