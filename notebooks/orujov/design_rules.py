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
# Design rules

*Orujov, section 4.7.*

How should we choose the subsample size $m$, the ensemble size $B$ and the rule that combines the replicates? The theory comes down to six pieces of advice. We
work each one out for a case: $n = 300$ units on $K = 2$ lines with $d = 2$ coefficients, a smaller group with a share $\pi_{\min} = 0.3$ of them, and perhaps a share $\varepsilon = 0.1$ of outliers.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import math

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from eesp import ClusterwiseRegression
from eesp._core.style import GREY, look
from eesp.book.chapter import Chapter
from eesp.book.contents import taught
from eesp.regression import rules
from eesp.regression.replicates import expected_nodes, is_affordable
from eesp.studies.designs import contaminated_sample
from eesp.studies.measures import agreement
from scipy.stats import binom

book = Chapter(profile, seed, n_datasets)

# %%
n, K, d, smallest_share, contamination = 300, 2, 2, 0.3, 0.1

# %% [markdown]
r"""
## 1. Put the subsample size in the window

A replicate is admissible only if each group has $d + 1$ units. The smaller group can expect $m\pi_{\min}$, which sets a floor. Outliers set a ceiling: by
[Proposition 4.24](orujov-proposition-4-24), the vote is safe while replicates that are both clean and right have a majority. If a clean one is right with probability $\bar q$, we want

$$
\frac{d + 1}{\pi_{\min}} \le m < \frac{\log(2\bar q)}{-\log(1 - \varepsilon)} .
$$

We do not know $\bar q$, and take a hopeful 0.9.
"""

# %%
floor = math.ceil((d + 1) / smallest_share)
ceiling = math.ceil(math.log(2 * 0.9) / -math.log(1 - contamination)) - 1
print(f"m must be at least {floor} and at most {ceiling}")

assert floor == rules.smallest_subsample(smallest_share)
assert ceiling == rules.largest_subsample(contamination, accuracy=0.9)
assert not rules.subsample_window(smallest_share, contamination, accuracy=0.9)

# %% [markdown]
r"""
The window is empty. The two demands pull against each other, as we see by computing the chance that a subsample meets each. The number of its units in the smaller group is about binomial.
"""

# %%
sizes = np.arange(6, 31)
count = binom(sizes, smallest_share)
enough = count.cdf(sizes - d - 1) - count.cdf(d)  # d + 1 units in each group
clean = (1 - contamination) ** sizes

# %% tags=["hide-input"]
figure, ax = plt.subplots()
ax.plot(sizes, enough, label="three units from each true group", **look(0))
ax.plot(sizes, clean, label="no outlier", **look(1))
ax.axvline(floor, color=GREY, ls=":", label="the floor")
ax.set(xlabel="subsample size m", ylabel="probability", ylim=(0, 1.02))
ax.legend(loc="center right")
book.figure(
    figure,
    "two_demands",
    "What a subsample is likely to hold, when the smaller group is 30% and the outliers are 10%.",
    "As the subsample grows, the chance of enough units from each group rises towards one, and the "
    "chance of no outlier falls towards zero.",
)
book.glue(
    enough=enough[sizes == floor].item(), clean=clean[sizes == floor].item()
)

# %% [markdown]
r"""
Even at the floor, only {glue:text}`enough:.0%` of subsamples have three units from each true group, and only {glue:text}`clean:.0%` are clean. Without outliers we would go somewhat above the floor. With them, rule 6 applies.

## 2. Solve exactly where that is affordable

One run of alternation on a subsample can stop at a local minimum, and then [more units are lost to the vote](replicate_law). But the exact [search](implementation) grows fast with $K$, $d$ and $m$. The package makes a rough estimate of the nodes in one solve,
and calls up to a million affordable. Here it is at the floor, for several problems.
"""

# %%
rows = []
for groups, covariates, share in (
    (2, 1, 0.3),
    (3, 1, 0.2),
    (4, 1, 0.25),
    (3, 4, 0.1),
):
    m = rules.smallest_subsample(share, covariates)
    problem = groups, covariates + 1, m
    solver = "exact" if is_affordable(*problem) else "alternation"
    rows.append(
        (groups, covariates, share, m, expected_nodes(*problem), solver)
    )

# %% tags=["hide-input"]
book.table(
    pd.DataFrame(
        rows,
        columns=[
            "groups",
            "covariates",
            "smallest share",
            "m",
            "nodes",
            "solver",
        ],
    ),
    "affordable_solves",
    "The estimated cost of one exact solve, at the smallest $m$ that rule 1 allows.",
    {"smallest share": ".2f", "nodes": ".0e"},
)

# %% [markdown]
r"""
## 3. Take the ensemble size from the margin

Suppose that a replicate is right at some unit with probability at least $1/2 + \gamma$. The vote is then wrong there with probability at most $e^{-2B\gamma^2}$. To be right at up to $n$ such units at once, except with
probability $\eta$, it is enough that $ne^{-2B\gamma^2} \le \eta$. This is [Corollary 4.5](orujov-corollary-4-5):

$$
B \ge \frac{\log(n/\eta)}{2\gamma^2} .
$$
"""

# %%
for units, margin in (n, 0.1), (1000 * n, 0.1), (n, 0.01):
    B = math.ceil(math.log(units / 0.05) / (2 * margin**2))
    assert rules.ensemble_size(units, margin, risk=0.05) == B
    print(f"n = {units:7,}, margin {margin:4}: B = {B:,}")

# %% [markdown]
r"""
More units cost little, and a finer margin costs a great deal. A few hundred replicates settle the units that are not close calls. No $B$ helps at a unit where most replicates are wrong: only a change of $m$, or of solver, can.

## 4. For the minimum, select and polish

The vote needs most replicates to be right at every unit. [Selection](selection) needs one good replicate, and alternation from it repairs small errors. So select and polish if the aim is a low criterion, and compare with plain multistart
alternation, which [does at least as well for the time](optimisers). Use the vote for its shares, which show the units whose labels are unstable. On the running example:
"""

# %%
example = taught("orujov/introduction")
X, y = example.x[:, None], example.y
fits = {
    goal: ClusterwiseRegression(**rules.recommend(goal, n=40), random_state=0)
    for goal in ("minimum", "stability")
}
fits["exact"] = ClusterwiseRegression(2, method="exact")
for goal, fit in fits.items():
    print(f"{goal:9}  {fit.method:6}  criterion {fit.fit(X, y).criterion_:.2f}")
assert np.isclose(fits["minimum"].criterion_, fits["exact"].criterion_)

# %% [markdown]
r"""
## 5. Prefer the vote or the median to the mean

A misaligned or contaminated replicate is one ballot in a vote. In a mean it counts in proportion to how wrong it is, [without limit](averaging). Take a hundred replicates whose slope is near 1.5, and let five go astray.
"""

# %%
slopes = np.random.default_rng(0).normal(1.5, 0.2, 100)
for stray in (1.5, -1.5, -30.0):
    slopes[:5] = stray
    mean, median = slopes.mean(), np.median(slopes)
    print(f"five at {stray:5}: mean {mean:5.2f}, median {median:.2f}")
assert abs(median - 1.5) < 0.1 < 1 < abs(mean - 1.5)

# %% [markdown]
r"""
## 6. With outliers in unknown number, use Algorithm 2

[Algorithm 2](window) needs no guess at $\varepsilon$, and works where the window has closed. In the paper's experiments, trusting the best replicate alone (a sharpness of $\lambda = \infty$) did as well as the weighted vote.
`recommend` puts the rules together for our case.
"""

# %%
settings = rules.recommend("outliers", n=n, smallest_share=smallest_share)
settings

# %%
sample = contaminated_sample("K2-cross-unequal", contamination, 0, seed)
fit = ClusterwiseRegression(**settings).fit(sample.X, sample.y)
accuracy = agreement(fit.labels_, sample.labels, ~sample.outliers)

# %% tags=["remove-input"]
book.glue(
    accuracy=accuracy,
    flagged=fit.outliers_.mean(),
    planted=sample.outliers.mean(),
)

# %% [markdown]
r"""
On one data set of this kind, {glue:text}`accuracy:.0%` of the clean units get the right label. The fit flags {glue:text}`flagged:.1%` of the units, and {glue:text}`planted:.1%` are outliers.
The rules do not cover outliers that are also far out in $x$. The paper warns that the method fails once those exceed about five per cent.

## Exercises

**1.** Why does `recommend` give up exact solves for three groups with four covariates and a smallest share
of 10%?

:::{admonition} Solution
:class: dropdown
Rule 1 asks for $m = (5 + 1)/0.1 = 60$. The search over labellings grows exponentially in $m$, and
nothing is pruned until some group has more units than coefficients.
:::

**2.** At what share of outliers does the window close in our case? Find a formula, and check it with `rules.subsample_window`.
"""

# %% tags=["solution"]
# The window is open while the floor itself satisfies q (1 - ε)^m > 1/2.
limit = 1 - (2 * 0.9) ** (-1 / floor)
print(f"The window closes at {limit:.1%} of outliers.")
assert rules.subsample_window(smallest_share, limit - 1e-6, accuracy=0.9)
assert not rules.subsample_window(smallest_share, limit + 1e-6, accuracy=0.9)
