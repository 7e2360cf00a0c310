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
# The ensemble as an optimiser

*Orujov, section 5.3.*

On clean data, is the ensemble a good way to minimise the sum of squared residuals? The paper says that it is not. To check
this we need a target value to reach, some rival methods, and a fair budget for each of them.

**This chapter assumes** [alternation](introduction), [Algorithm 1](estimator) and [the simulated designs](design). It
explains one of its results by [the boundary set](replicate_law).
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
from eesp.book.toolbox import PAPER_SEED, look
from eesp.studies import scoring
from eesp.studies.designs import CLEAN, clean_sample
from eesp.studies.orujov import optimisers
from eesp.studies.orujov.contenders import HEADERS, run_contenders

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## The target

The methods estimate their lines in different ways, but every one returns labels $z$. To put them on one scale, we refit a
line to each group by least squares, and add up the squared residuals:

$$
F(z) = \sum_{k=1}^K \min_{\theta_k} \sum_{i:\, z_i = k} (y_i - x_i^\top \theta_k)^2 .
$$ (orujov-optimisers-criterion)

Here $y_i$ is the response of unit $i$, and $x_i$ holds a 1 and the unit's covariates. We say that a method *attains* a
reference value $F_{\mathrm{ref}}$ when

$$
F(z) \le (1 + 10^{-9})\, F_{\mathrm{ref}} ,
$$

where the tiny tolerance is for rounding error. For two lines in one covariate, $F_{\mathrm{ref}}$ is the
[certified minimum](targets). In the other designs we do not know the minimum, so we take the lowest value found by any of
the methods or by 2,000 starts of alternation. That value may lie above the true minimum, so those designs can flatter every
method.

## The rivals

Six of the nine methods are ensembles of $B = 100$ replicates, from [Algorithm 1](estimator). Most of them end with a
*polish*, which is one run of alternation on all the data. It gives each unit to its nearest line, refits the lines, and
repeats until nothing changes. A polish never raises $F$.

| Method | What it does |
|---|---|
| vote | Gives each unit the label that most of the aligned replicates give it |
| vote + polish | Polishes the partition of the vote |
| mean + polish | Averages the coefficients of the aligned replicates, and polishes |
| selection + polish | Polishes the one replicate whose lines fit all the data best |
| local vote + polish | Solves each subsample by one run of alternation, and not exactly |
| 5-start vote + polish | Solves each subsample by the best of five runs of alternation |
| alternation, 10 starts | Keeps the best of ten runs of alternation on all the data. A start passes each line through as many random units as it has coefficients |
| alternation, equal time | Does the same from 140 to 4,600 starts, about as many as the paper could run in the time of the ensemble |
| EM | Fits a mixture of regressions by maximum likelihood |

The local vote and the 5-start vote do not solve their subsamples exactly, so they tell us whether exact solves are worth
having. Alternation in equal time is the real test of the ensemble.
Almost any random search can win if it may run for longer than its rival, so the budgets must match.

EM is included because it is what most people use. Its model has mixing proportions $\pi_k$ and noise scales $\sigma_k$ as
well as the lines. With $\varphi$ for the standard normal density, EM climbs the log likelihood

$$
\sum_{i=1}^n \log \sum_{k=1}^K \frac{\pi_k}{\sigma_k}\, \varphi\Bigl(\frac{y_i - x_i^\top\theta_k}{\sigma_k}\Bigr).
$$

It runs ten steps from each of ten random partitions, and continues the best of these runs until it converges
{cite:p}`biernacki2003`. Each unit then goes to its most probable group. [A later chapter](implementation) derives the
steps. EM does not try to minimise {eq}`orujov-optimisers-criterion`, so a low score in this chapter is no fault of EM's.

## One race

We begin with the paper's first data set of three parallel lines. The code computes {eq}`orujov-optimisers-criterion` for
five fits, and takes the lowest value as the reference.
"""

# %%
sample = clean_sample("K3-par", 0, PAPER_SEED)
design = np.column_stack([np.ones(len(sample.y)), sample.X])


def criterion(labels):
    total = 0.0
    for k in np.unique(labels):
        rows = design[labels == k]
        y = sample.y[labels == k]
        total += np.sum((y - rows @ np.linalg.lstsq(rows, y)[0]) ** 2)
    return total


def run(**settings):
    model = ClusterwiseRegression(3, random_state=0, **settings)
    return model.fit(sample.X, sample.y)


fits = {
    "vote": run(method="vote"),
    "vote + polish": run(method="vote", polish=True),
    "selection + polish": run(method="select", polish=True),
    "alternation, 400 starts": run(method="alternation", n_starts=400),
    "alternation, 2,000 starts": run(method="alternation", n_starts=2000),
}
values = {name: criterion(fit.labels_) for name, fit in fits.items()}
reference = min(values.values())
for name, value in values.items():
    print(
        f"{name:26} {value:8.3f}  attained: {value <= (1 + 1e-9) * reference}"
    )

# %% tags=["hide-cell"]
for name, value in values.items():
    assert np.isclose(value, fits[name].criterion_)

# %% [markdown]
r"""
## The study

The winner of one race may have been lucky. So the study runs 200 races in each of [18 designs](design), except that it runs
40 in the design with $n = 1{,}000$. The table gives every method, and the figure after it picks out four of them. In the
figure, a mark further to the right is better.
"""

# %% tags=["remove-input"]
book.source(run_contenders, optimisers.run_all, optimisers.clean_dataset)

# %%
runs = optimisers.results(book.runner)

# %% tags=["hide-input"]
book.reproduction(
    optimisers.table2(book.runner),
    """The percentage of data sets in which a method attains the reference criterion. For two groups
    and one covariate that is the certified minimum. Otherwise it is the best found by any method
    or by 2,000 starts. Times are not scored.""",
    HEADERS,
)
attained = runs.pivot_table("attained", "design", "method").loc[list(CLEAN)]
ensembles = attained.filter(like="polish")
book.glue(
    vote=attained["vote"].max(),
    select=(ensembles["select_polish"] >= ensembles.max(axis=1)).sum(),
    alternation=attained["ha_time"].min(),
    ten=attained["ha_10"]["K4-par"],
)

# %% tags=["hide-input"]
printed = scoring.published_table("orujov_table02").set_index("design")
labels = [plan.label for plan in CLEAN.values()]
words = {
    ", par.": " parallel",
    ", cross": " crossing",
    "Delta": "Δ",
    "pi": "π",
    "t3": "heavy tails",
    "p=2": "two covariates",
}
names = labels
for short, long in words.items():
    names = [name.replace(short, long) for name in names]
figure, ax = plt.subplots(figsize=(7, 5.4))
for k, method in enumerate(("vote", "vote_polish", "select_polish", "ha_time")):
    ax.scatter(
        100 * attained[method], names, s=18, label=HEADERS[method], **look(k)
    )
    ax.scatter(
        printed.loc[labels, method].astype(float),
        names,
        s=90,
        facecolors="none",
        edgecolors=look(k)["color"],
        linewidths=0.7,
    )
ax.invert_yaxis()
ax.grid(axis="y", alpha=0.25)
ax.set_xlabel("data sets in which the reference is attained (%)")
figure.legend(loc="outside upper center", ncols=4)
book.figure(
    figure,
    "attainment",
    "Four columns of Table 2. Solid marks are ours, and rings the published values.",
    "A row for each of 18 designs, with our rates as solid marks. The published rates, as rings, put the "
    "plain vote on the left, the polished ensembles in the middle and alternation near 100 per cent.",
)
if book.runner.full_size:
    overall = attained.mean()
    assert attained["vote"].max() < 0.5
    assert overall[ensembles.columns].idxmax() == "select_polish"
    assert overall["ha_time"] > overall["select_polish"] + 0.15
    assert attained["ha_10"]["K4-par"] < 0.25
    assert attained["vote"]["K2-cross-n100"] > attained["vote"]["K2-cross-n500"]

# %% [markdown]
r"""
## Reading the table

Compare the methods along a row, where they share their data sets. A rate near 50% has a standard error of 3.5 points, so a
small difference between two polished ensembles means little in any one row. But three patterns run through the whole
table.

- **The vote alone is not an optimiser.** In its best design it attains the reference in only {glue:text}`vote:.0%` of the
  data sets. It gets [the boundary set](replicate_law) wrong, and that set is seldom empty.
- **Selection makes the best use of the replicates,** on average. It is the best of the ensembles, or tied for best, in
  {glue:text}`select` of the 18 designs.
- **Alternation wins.** In equal time, its success rate never falls below {glue:text}`alternation:.0%`. It does need its
  many starts: on four parallel lines, ten starts succeed only {glue:text}`ten:.0%` of the time.

Why does alternation win? An ensemble spends all its time on finding one good start, and then polishes once. Alternation
uses poor starts, but it polishes every one of them. If each start succeeds with probability $p$, then the best of $s$
independent starts succeeds with probability

$$
1 - (1 - p)^s .
$$ (orujov-optimisers-best-of)

This is near 1 once $s$ is a few times $1/p$, however small $p$ may be.

The last row of the table gives the running times. "Equal time" refers to the paper's times, which are in brackets. We use a
fixed number of starts, so in our code alternation need not take the same time as an ensemble. Our EM is run on many data sets
at once, and its time is the mean for one of them.

Two questions remain for later chapters. One is [how much a miss costs](optimiser_tables). The other is whether alternation
[still wins with the running times of our own code](equal_time).

## What this chapter showed

- On clean data, alternation from many starts finds the least sum of squares more often than any ensemble that is given
  the same time.
- An ensemble needs a polish to have a fair chance of reaching the minimum. On average it does best by polishing its best
  replicate.
- Ten starts of alternation can be far too few.

## Exercises

**1.** Estimate $p$ for the data set of the race, from 400 single starts. By {eq}`orujov-optimisers-best-of`, how many
starts give a 99% chance of attaining the reference?
"""

# %% tags=["solution"]
from eesp.regression.alternation import multistart
from eesp.regression.stream import Stream

stream = Stream(np.random.default_rng(0))
ends = np.array(
    [
        criterion(multistart(sample.data, 3, 1, stream).labels)
        for _ in range(400)
    ]
)
p = np.mean(ends <= (1 + 1e-9) * reference)
needed = np.ceil(np.log(0.01) / np.log(1 - p))
print(f"p is about {p:.3f}, so about {needed:.0f} starts")
assert needed > 10

# %% [markdown]
r"""
**2.** Why does the plain vote get *worse* at hitting the minimum as $n$ grows from 100?

:::{admonition} Solution
:class: dropdown
At a fixed subsample size $m$, the boundary set holds a roughly fixed fraction of the units. The more units there are, the
less likely it is to be empty, and the vote can equal the minimiser only when it is empty.
:::
"""
