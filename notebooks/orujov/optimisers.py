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

On clean data, is the ensemble a good way to minimise the criterion? The paper says no. To find out we need a
target, some rivals, and a fair budget for each.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
from eesp import ClusterwiseRegression
from eesp._core.seeds import PAPER_SEED
from eesp._core.style import look
from eesp.book.chapter import Chapter
from eesp.studies import scoring
from eesp.studies.designs import CLEAN, clean_sample
from eesp.studies.orujov import optimisers
from eesp.studies.orujov.contenders import HEADERS, run_contenders

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## The target

Every method returns labels $z$. We refit a line to each group and add up the squared residuals:

$$
F(z) = \sum_{k=1}^K \min_{\theta_k} \sum_{i:\, z_i = k} (y_i - x_i^\top \theta_k)^2 .
$$

Here $y_i$ is the response of unit $i$, and $x_i$ holds a 1 and its covariates. Refitting puts all methods on one scale,
whatever lines they had in mind. A method *attains* a reference value $F_{\mathrm{ref}}$ when

$$
F(z) \le (1 + 10^{-9})\, F_{\mathrm{ref}} ,
$$

where the allowance is for rounding. For two lines in one covariate $F_{\mathrm{ref}}$ is the [certified minimum](targets). Otherwise
it is the lowest value found by any method or by 2,000 starts of alternation. That may lie above the minimum, so those rows can
flatter every method.

## The rivals

Six are ensembles of $B = 100$ replicates, from [Algorithm 1](estimator). A *polish* is alternation on all the data: give each unit to its
nearest line, refit the lines, and repeat until nothing changes. It never raises $F$.

| Method | What it does |
|---|---|
| vote | gives each unit the label that most aligned replicates give it |
| vote + polish | polishes that partition |
| mean + polish | averages the aligned replicates' coefficients, and polishes |
| selection + polish | polishes the replicate whose lines fit all the data best |
| local vote + polish | solves each subsample by one alternation, and not exactly |
| 5-start vote + polish | solves it by the best of five alternations |
| alternation, 10 starts | keeps the best of ten alternations on all the data; a start passes each line through as many random units as it has coefficients |
| alternation, equal time | the same, from about as many starts as the ensemble's time bought in the paper: 140 to 4,600 |
| EM | fits a mixture of regressions by likelihood |

The local votes ask whether exact solves are worth having. Alternation in equal time is the real test, since almost any
random search wins if it may run for longer.

EM is there because it is what most people use. With shares $\pi_k$, noise scales $\sigma_k$ and the standard normal
density $\varphi$, it climbs

$$
\sum_{i=1}^n \log \sum_{k=1}^K \frac{\pi_k}{\sigma_k}\, \varphi\Bigl(\frac{y_i - x_i^\top\theta_k}{\sigma_k}\Bigr).
$$

It runs ten steps from each of ten random partitions, and takes the best on to convergence {cite:p}`biernacki2003`. Each unit then goes
to its most probable group. EM is not aiming at $F$, so a low score here is no fault.

## One race

Here is the paper's first data set of three parallel lines.
"""

# %%
sample = clean_sample("K3-par", 0, PAPER_SEED)
design = np.column_stack([np.ones(len(sample.y)), sample.X])


def criterion(labels):
    total = 0.0
    for k in np.unique(labels):
        rows, y = design[labels == k], sample.y[labels == k]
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
    assert np.isclose(value, fits[name].criterion_)
    print(
        f"{name:26} {value:8.3f}  attained: {value <= (1 + 1e-9) * reference}"
    )

# %% [markdown]
r"""
## The study

One race may be luck. The study runs 200 in each of [18 designs](design), or 40 at $n = 1{,}000$.
"""

# %% tags=["remove-input"]
book.source(run_contenders, optimisers.clean_dataset)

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
if profile == "paper" and n_datasets is None:
    overall = attained.mean()
    assert attained["vote"].max() < 0.5
    assert overall[ensembles.columns].idxmax() == "select_polish"
    assert overall["ha_time"] > overall["select_polish"] + 0.15
    assert attained["ha_10"]["K4-par"] < 0.25
    assert attained["vote"]["K2-cross-n100"] > attained["vote"]["K2-cross-n500"]

# %% [markdown]
r"""
## Reading the table

Compare along a row, where the methods share their data sets. A rate near 50% has a standard error of 3.5 points, so
small differences between the polished ensembles mean little in any one row. Three patterns run through the table.

- **The vote alone is no optimiser.** At best it attains the reference in {glue:text}`vote:.0%` of the data sets,
  because [the boundary set](replicate_law) is seldom empty.
- **Selection uses the replicates best,** on average. It leads or ties the ensembles in {glue:text}`select` of the 18 designs.
- **Alternation wins.** In equal time it never falls below {glue:text}`alternation:.0%`. It does need its many starts: ten
  succeed {glue:text}`ten:.0%` of the time on four parallel lines.

The reason is simple. An ensemble spends its time on finding one good start, and polishes once. Alternation polishes every start.
If each succeeds with probability $p$, the best of $s$ succeeds with probability

$$
1 - (1 - p)^s ,
$$

which is near 1 once $s$ is a few times $1/p$.

[Appendix C](optimiser_tables) shows how little most misses cost. Whether alternation still wins with
our code's running times is [a separate question](equal_time).

## Exercises

**1.** Estimate $p$ for the data set of the race, from 400 single starts. How many starts give a 99% chance of attaining the reference?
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
At fixed $m$ the boundary set is a roughly fixed share of the units. With more units it is ever
less likely to be empty.
:::
"""
