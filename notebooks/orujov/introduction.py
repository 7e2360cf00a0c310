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
# Several lines in one cloud

*Orujov, section 1.*

Suppose that each row of a data set follows one of $K$ linear regressions, and that nobody wrote
down which. {cite:t}`orujov` asks what can be done with many tiny random subsamples, when each one
is solved perfectly. This part of the book rebuilds his answer, section by section.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
from eesp import ClusterwiseRegression
from eesp.book.chapter import Chapter
from eesp.studies.designs import contaminated_sample
from eesp.studies.measures import agreement

book = Chapter(profile, seed, n_datasets)

# %% tags=["twin"]
import numpy as np

rng = np.random.default_rng(0)
x = rng.uniform(-3, 3, 40)
truth = np.arange(40) % 2
y = np.where(truth, 1.5, -1.5) * x + rng.normal(size=40)
design = np.column_stack([np.ones(40), x])

outliers = np.arange(40) % 7 == 3
spoilt = y + outliers * rng.choice([-1, 1], 40) * rng.uniform(15, 30, 40)

# %% [markdown]
r"""
## The problem

Unit $i$ has covariates $x_i \in \mathbb{R}^d$, the first of them a constant, a hidden label
$z^0_i$, and a response $y_i = x_i^\top \theta^0_{z^0_i} + \varepsilon_i$. Clusterwise least
squares {cite:p}`spath1979` looks for the labels and coefficients that minimise

$$
F(z, \theta) = \sum_{i=1}^n \bigl(y_i - x_i^\top \theta_{z_i}\bigr)^2 .
$$

Given the labels, this is $K$ ordinary regressions. Given the coefficients, each unit joins its
nearest line. Repeating those two steps is *alternation*, the usual method. It stops at a local
minimum, so it is restarted many times.

## Why the minimum is not enough

Here are two crossing lines, with about a tenth of the responses thrown far off. We fit them by
minimising $F$ exactly, and by the paper's adaptive ensemble.
"""

# %%
sample = contaminated_sample("K2-cross", 0.1, replication=0, seed=seed)
fits = {
    "The exact minimum of F": ClusterwiseRegression(2, method="exact"),
    "The adaptive ensemble": ClusterwiseRegression(2, method="adaptive"),
}
for fit in fits.values():
    fit.fit(sample.X, sample.y)

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 2, sharey=True)
for ax, (title, fit) in zip(axes, fits.items(), strict=True):
    fit.plot(sample.X, sample.y, ax=ax).set_title(title)
book.figure(
    figure,
    "two_fits",
    "One contaminated data set, fitted twice.",
    "Two scatter plots of the same X-shaped cloud with distant outliers. The exact fit spends a "
    "line on outliers; the ensemble follows both arms of the X and flags the outliers.",
)
exact, adaptive = (
    agreement(fit.labels_, sample.labels, ~sample.outliers)
    for fit in fits.values()
)
book.glue(exact=exact, adaptive=adaptive)

# %% [markdown]
r"""
The certified minimum labels {glue:text}`exact:.0%` of the clean units correctly: it pays to spend a whole
line on outliers. The ensemble labels {glue:text}`adaptive:.0%`, and was not told how many outliers to expect.
Some units lie where the lines cross, and no method can label those.

## The idea

Draw $B$ subsamples of $m$ units, with $m$ around ten. So few units can be partitioned exactly in
microseconds, and they often contain no outlier. Extend each solution to all $n$ units, match up
the labels, and vote. Keeping the best subsample is an old idea {cite:p}`rousseeuw1984`, and so is
voting over resampled clusterings {cite:p}`dudoit2003`. Solving each subsample *exactly* is what
makes the base learner a known statistical object, and the vote something that can be analysed.

| Question | Chapter |
|---|---|
| What is computed? | [The estimator](estimator), [three targets](targets) |
| What does the vote converge to, and how fast? | [The vote](vote), [random data](random_data), [the evidence](replicate_law) |
| Vote, select or average? | [Selection](selection), [averaging](averaging), [the race](optimisers) |
| How large a subsample? | [Subsample size](subsample_size), [design rules](design_rules) |
| What about outliers? | [The window](window), [the evidence](contamination), [real data](real_data) |

## Exercise

With 10% of outliers, what share of subsamples of 8 units is clean? And of 80 units?

:::{admonition} Solution
:class: dropdown
The shares are $0.9^8$, a little over two in five, and $0.9^{80}$, about two in ten thousand.
Small subsamples are what make the ensemble robust.
:::
"""
