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

How should we choose the subsample size $m$, the ensemble size $B$, and the rule that combines the replicates?
The paper sums up its theory in six pieces of advice. We work through them for one case. It has $n = 300$ units
on $K = 2$ lines, with $d = 2$ coefficients each. The smaller group has mixing proportion $\pi_{\min} = 0.3$, and
a share $\varepsilon = 0.1$ of the units may be outliers.

**This chapter assumes** [Algorithm 1](estimator) and [Algorithm 2](window). It quotes the results of the
chapters between them, with links, so you can read it without their proofs.

These are the rules of the paper that this book follows. Orujov [has since replaced that paper](later), and
has narrowed the claim behind rule 6. We say how when we come to it.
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
from eesp.book.chapter import Chapter
from eesp.book.contents import taught
from eesp.book.toolbox import GREY, look
from eesp.regression import rules
from eesp.regression.replicates import expected_nodes, is_affordable
from eesp.studies.designs import contaminated_sample
from eesp.studies.measures import agreement
from scipy.stats import binom

book = Chapter(profile, seed, n_datasets)

# %%
n = 300
K = 2
d = 2
smallest_share = 0.3  # the smaller group's mixing proportion
contamination = 0.1

# %% [markdown]
r"""
## 1. Put the subsample size in the window

A subsample must be neither too small nor too large. A replicate is admissible only if each group has at least $d + 1$
units, and a subsample holds $m\pi_{\min}$ units of the smaller group on average. That sets a lower limit on $m$.
Outliers set an upper limit, because a larger subsample is less likely to be clean. By
[Proposition 4.24](orujov-proposition-4-24), the vote is safe while more than half of the replicates are both
clean and right. If a clean replicate is right with probability $\bar q$, the two limits are

$$
\frac{d + 1}{\pi_{\min}} \le m < \frac{\log(2\bar q)}{-\log(1 - \varepsilon)} .
$$ (orujov-design-rules-window)

We do not know $\bar q$, so we take the optimistic value 0.9.
"""

# %%
lower = math.ceil((d + 1) / smallest_share)
upper = math.ceil(math.log(2 * 0.9) / -math.log(1 - contamination)) - 1
print(f"m must be at least {lower} and at most {upper}")

# %% tags=["hide-cell"]
assert lower == rules.smallest_subsample(smallest_share)
assert upper == rules.largest_subsample(contamination, accuracy=0.9)
assert not rules.subsample_window(smallest_share, contamination, accuracy=0.9)

# %% [markdown]
r"""
No $m$ satisfies {eq}`orujov-design-rules-window`, so the window is empty. To see the conflict, we compute for
each $m$ the chance that a subsample has enough units from both groups, and the chance that it has no outlier.
For the first, we treat the number of units from the smaller group as binomial.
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
ax.axvline(lower, color=GREY, ls=":", label="the lower limit")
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
    enough=enough[sizes == lower].item(), clean=clean[sizes == lower].item()
)

# %% [markdown]
r"""
One chance rises with $m$ while the other falls, and there is no size at which both are high. At the lower
limit, only {glue:text}`enough:.0%` of the subsamples have three units from each true group, and already only
{glue:text}`clean:.0%` are clean. If there were no outliers, we would choose $m$ somewhat above the lower limit. With
this many outliers, we must turn to rule 6.

## 2. Solve exactly where that is affordable

The cheap way to fit a subsample is one run of alternation. But that can stop at a local minimum, and the vote
then [gets more units wrong](replicate_law). So we prefer the exact solve when we can afford it.

The [exact solver](implementation) searches a tree of partial labellings, called *nodes*, and their number grows
fast with $K$, $d$ and $m$. The package makes a rough estimate of the number of nodes in one solve, and regards up
to a million as affordable. Here is that estimate for four problems, each at the lower limit of $m$.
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
            "smallest mixing proportion",
            "m",
            "nodes",
            "solver",
        ],
    ),
    "affordable_solves",
    "The estimated cost of one exact solve, at the smallest $m$ that rule 1 allows.",
    {"smallest mixing proportion": ".2f", "nodes": ".0e"},
)

# %% [markdown]
r"""
The last column shows the solver that the package would choose. A small group is costly, because it forces a
large $m$.

## 3. Take the ensemble size from the margin

The closer the vote at a unit, the more replicates we need to settle it. Suppose that a replicate is right at
some unit with probability at least $1/2 + \gamma$. The vote is then wrong there with probability at most
$e^{-2B\gamma^2}$. We want it to be right at up to $n$ such units at once, except with a small probability
$\eta$. It is enough that $ne^{-2B\gamma^2} \le \eta$, and solving for $B$ gives
[Corollary 4.5](orujov-corollary-4-5):

$$
B \ge \frac{\log(n/\eta)}{2\gamma^2} .
$$

We take $\eta = 0.05$, and vary first $n$ and then $\gamma$.
"""

# %%
needed = {}
for units, gamma in (n, 0.1), (1000 * n, 0.1), (n, 0.01):
    B = math.ceil(math.log(units / 0.05) / (2 * gamma**2))
    needed[units, gamma] = B
    print(f"n = {units:7,}, gamma = {gamma:4}: B = {B:,}")

# %% tags=["hide-cell"]
for (units, gamma), B in needed.items():
    assert rules.ensemble_size(units, gamma, risk=0.05) == B

# %% [markdown]
r"""
A thousand times as many units need less than twice as many replicates, but dividing $\gamma$ by ten multiplies
the number of replicates by a hundred. So a few hundred replicates settle every unit at which the vote is not close. No $B$ helps
at a unit where most replicates are wrong. There we must change $m$, the solver or the reference.

## 4. For the minimum, select and polish

To reach the minimum of the criterion, the vote needs most replicates to be right at every unit.
[Selection](selection) needs only one good replicate, and polishing it by alternation repairs its small errors.
So if the aim is a low criterion, select and polish. Compare the result with that of plain multistart
alternation, which [does at least as well in the same time](optimisers). The vote is useful for another purpose:
its vote shares show which units have unstable labels.

The function `rules.recommend` turns a goal into settings for the estimator. We try its goals `"minimum"` and
`"stability"` on the running example, beside the certified minimum.
"""

# %%
example = taught("orujov/introduction")
X = example.x[:, None]
y = example.y
fits = {
    goal: ClusterwiseRegression(**rules.recommend(goal, n=40), random_state=0)
    for goal in ("minimum", "stability")
}
fits["exact"] = ClusterwiseRegression(2, method="exact")
for goal, fit in fits.items():
    fit.fit(X, y)
    print(f"{goal:9}  {fit.method:6}  criterion {fit.criterion_:.2f}")

# %% tags=["hide-cell"]
assert np.isclose(fits["minimum"].criterion_, fits["exact"].criterion_)

# %% [markdown]
r"""
Selection with a polish reaches the certified minimum here.

## 5. Prefer the vote or the median to the mean

A replicate may be misaligned, or its subsample may hold an outlier. In a vote, such a replicate casts one wrong
ballot, however bad it is. In a [mean](averaging), its effect grows with the size of its error, without limit. To
see the difference, we take a hundred slopes near 1.5, and replace five of them by ever worse values.
"""

# %%
slopes = np.random.default_rng(0).normal(1.5, 0.2, 100)
for stray in (1.5, -1.5, -30.0):
    slopes[:5] = stray
    mean = slopes.mean()
    median = np.median(slopes)
    print(f"five at {stray:5}: mean {mean:5.2f}, median {median:.2f}")

# %% tags=["hide-cell"]
assert abs(median - 1.5) < 0.1 < 1 < abs(mean - 1.5)

# %% [markdown]
r"""
Five bad values in a hundred ruin the mean, and hardly move the median.

## 6. With outliers in unknown number, use Algorithm 2

Methods that trim must be told what share of the units to leave out. [Algorithm 2](window) needs no such guess,
and it can work when the window is empty. So when the contamination is unknown, the paper advises Algorithm 2 in
preference to trimming at a guessed level. In the paper's experiments, trusting the best replicate alone (a
sharpness of $\lambda = \infty$) did as well as the weighted vote.

:::{admonition} Orujov has since narrowed this advice
He still offers a revised Algorithm 2 for data whose contamination is unknown, but he now claims less of an
advantage over trimming at a guessed level. In his later experiments, a trimming method (TCLUST-REG) at a fixed level of 30% was followed
by reweighting and by a new recovery step, which looks for a group that was trimmed away. With up to 20% of outliers,
this was on average as accurate as his method. With
more outliers, higher fixed levels were more accurate than his method. So generous trimming with those two steps
is a reasonable alternative, though this package does not have the recovery step. See [what happened next](later).
:::

For the goal `"outliers"`, `recommend` follows the earlier paper. Here are its settings for our case, which we
then try on one simulated data set.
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
On this data set, {glue:text}`accuracy:.0%` of the clean units get the right label. The fit flags {glue:text}`flagged:.1%` of the
units, and in truth {glue:text}`planted:.1%` are outliers. (The simulation makes each unit an outlier with
probability $\varepsilon$, so their share varies between data sets.) The errors here are normal. If they were not, the share of the
units flagged would not be a reliable estimate of the contamination.

The rules do not cover outliers that are also far out in $x$. The paper warns that the method fails once these
exceed about five per cent of the units. The [later version](later) adds a screen for them.

## What this chapter showed

- The subsample size should lie in the window {eq}`orujov-design-rules-window`. With a small group and 10% of
  outliers, that window can be empty.
- Exact solves are best when they are affordable, and a few hundred replicates settle all but the close votes.
- For a low criterion, select and polish. To see which labels are unstable, vote. Avoid the mean if replicates
  may be misaligned or may hold outliers.
- Algorithm 2 needs no guess at the contamination, but its author has since found that generous trimming, with
  reweighting and recovery, can do as well or better.

## Exercises

**1.** Why does `recommend` give up exact solves for three groups with four covariates, when the smallest mixing
proportion is 0.1?

:::{admonition} Solution
:class: dropdown
With the intercept there are $d = 5$ coefficients, so rule 1 asks for $m = (5 + 1)/0.1 = 60$. The number of
labellings grows exponentially with $m$. And the search cannot rule out a partial labelling until some group has
more units than coefficients, because until then every group is fitted perfectly.
:::

**2.** At what contamination does the window close in our case? Find a formula, and check it with
`rules.subsample_window`.
"""

# %% tags=["solution"]
# The window is open while m = lower satisfies q (1 - ε)^m > 1/2.
limit = 1 - (2 * 0.9) ** (-1 / lower)
print(f"The window closes at {limit:.1%} of outliers.")
for level in (limit - 0.001, limit + 0.001):
    window = rules.subsample_window(smallest_share, level, accuracy=0.9)
    print(f"at {level:.1%} it holds {list(window)}")

# %% tags=["hide-cell"]
assert rules.subsample_window(smallest_share, limit - 1e-6, accuracy=0.9)
assert not rules.subsample_window(smallest_share, limit + 1e-6, accuracy=0.9)
