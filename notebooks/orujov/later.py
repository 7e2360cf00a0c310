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
# What happened next

Does the author still give the advice of his paper? Not quite. He has replaced the paper by a later manuscript
{cite:p}`orujov_later`, submitted in September 2026, which changes the method and narrows the claim. His repository now
calls the paper that this book follows "the earlier version".

We have not implemented the later method or rerun its experiments. **Every statement and figure about it is as he
published it.** The two small experiments below are our own. They use the methods of the earlier chapters to show the
problems that he addresses.

**This chapter assumes** [Algorithm 2](window), and [its comparison with trimming](contamination).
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
from eesp.book.toolbox import GREY, PAPER_SEED, look
from eesp.studies import scoring
from eesp.studies.designs import CONTAMINATED, clean_sample, contaminated_sample

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## A trimmed group is not lost

The paper's case against trimming is that no level is safe. A low level keeps some outliers, and a high level can discard
a small group. But where does that small group go? Take two crossing lines that hold 70% and 30% of the units, with 5% of
outliers. We trim 40%, and then fit one more robust line to the units that the fit has flagged as outliers.
"""

# %%
sample = contaminated_sample("K2-cross-unequal", 0.05, 0, PAPER_SEED)
x = sample.X[:, 0]
y = sample.y

trimmed = ClusterwiseRegression(2, method="trimmed", trim=0.4, random_state=0)
trimmed.fit(sample.X, y)
flagged = trimmed.outliers_

extra = ClusterwiseRegression(1, method="trimmed", trim=0.4, random_state=0)
extra.fit(sample.X[flagged], y[flagged])

true_slopes = CONTAMINATED["K2-cross-unequal"].theta[:, 1]
print("true slopes, large group first:", true_slopes)
print("slopes of the trimmed fit:", trimmed.coef_[:, 0].round(2))
print("slope among the flagged units:", extra.coef_[:, 0].round(2))

# %% tags=["hide-input"]
assert np.abs(trimmed.coef_[:, 0] - true_slopes[0]).max() < 0.5
assert abs(extra.coef_[0, 0] - true_slopes[1]) < 0.3

figure, ax = plt.subplots()
ends = np.array([-3, 3])
ax.scatter(x[~flagged], y[~flagged], s=8, color=GREY, label="kept")
ax.scatter(x[flagged], y[flagged], s=14, label="flagged", **look(1))
for k in (0, 1):
    ax.plot(
        ends,
        trimmed.intercept_[k] + trimmed.coef_[k, 0] * ends,
        color=look(0)["color"],
        label="the trimmed fit" if k == 0 else None,
    )
ax.plot(
    ends,
    extra.intercept_[0] + extra.coef_[0, 0] * ends,
    color="black",
    ls="--",
    label="a line among the flagged",
)
ax.set(xlabel="x", ylabel="y", ylim=(-9, 9))
figure.legend(loc="outside upper center", ncols=4)
book.figure(
    figure,
    "discarded_group",
    "Trimming 40% discards the small group, which then forms a line among the flagged units. The gross outliers lie beyond the edges of the plot.",
    "An X of points. Two solid lines both run along its falling arm. The points of the rising arm are flagged, and a dashed line runs through them.",
)

# %% [markdown]
r"""
Both lines of the trimmed fit run through the large group, so the fit has failed. Yet the small group is plain to see
among the flagged units, and one more fit finds its line. The harm done by a high trimming level can be repaired.

## What he changed

The later manuscript builds a *recovery step* on this observation. The step can follow any trimming method, and it has
three parts.

1. Look for a line among the discarded units.
2. Test whether the units near that line form a peak around it. A real group is densest at its line, whereas a band of
   outliers is spread evenly across its width.
3. Swap the new line for one of the old ones, if that improves the fit by enough.

In the third part, the fit is measured by the log likelihood of a model with Gaussian groups and uniformly scattered noise. With $n$
units and $d$ coefficients in a line, it must rise by more than

$$
\frac{d + 1}{2} \log n .
$$

Algorithm 2 has changed as well. It is now called *exact-subsample flagging*, and it screens out units whose covariates
lie far from those of the other units, as measured by a robust distance. That screen addresses the [leverage design](contamination), on which the
earlier version breaks down.

## What he now claims

The paper compared Algorithm 2 with trimmed least squares. The later manuscript compares his method with TCLUST-REG
{cite:p}`garcia2010`, which trims a likelihood and lets the groups differ in size and in variance. He reports three
findings that narrow his earlier claim.

- **Up to 20% of outliers, a fixed level can do as well.** TCLUST-REG at the level 0.30, followed by reweighting and by
  the recovery step, was on average as accurate as his method.
- **Beyond 20%, higher fixed levels did better** than his method.
- **It is not established that every fixed level loses somewhere.** Before running a test of that statement, he had
  registered his plan for it. The statement failed the test when the rival was the level 0.25 with reweighting.

The table compares his method with trimming at a high fixed level. Each cell gives the mean accuracy over his designs,
and then the worst. **These figures are as published.**

| Method | Up to 20% of outliers | 25% or more |
|---|---|---|
| The true lines | 0.922; worst 0.90 | 0.921; worst 0.91 |
| His later method | 0.915; worst 0.78 | 0.820; worst 0.53 |
| TCLUST-REG, trimming 40%, reweighted | 0.844; worst 0.57 | 0.869; worst 0.54 |

With few outliers his method is on average close to the true lines, and trimming 40% is well behind it. With many outliers
the order is reversed, and each method has a design on which it fails. The designs are those of the later manuscript, so
these figures cannot be set against [Table 3](contamination).

He now offers his method for data whose contamination is unknown. He no longer offers it as better than every fixed level.

## Flagged units need not be outliers

The paper says that Algorithm 2 estimates the fraction of the units that are outliers. The later manuscript adds a
condition: the errors must be nearly Gaussian. We can see why on data that have no outliers at all. We fit 50 data sets of
crossing lines with normal errors, and 50 whose errors follow Student's $t$ on 3 degrees of freedom, with the same
variance.
"""

# %%
flagged_share = {}
for errors, design in {"normal": "K2-cross-m8", "t": "K2-cross-t3"}.items():
    shares = []
    for replication in range(50):
        clean = clean_sample(design, replication, seed)
        fit = ClusterwiseRegression(2, method="adaptive", random_state=0)
        shares.append(fit.fit(clean.X, clean.y).outliers_.mean())
    share = scoring.mean(shares)
    flagged_share[errors] = share.value
    print(
        f"{errors} errors: {share.value:.1%} ± {1.96 * share.error:.1%} of the units are flagged"
    )

# %% tags=["hide-cell"]
assert flagged_share["t"] > 2 * flagged_share["normal"]

# %% [markdown]
r"""
The intervals are 95% intervals. With heavy tails the method flags more than twice as many units, although every unit
follows the model. A flag says only that a residual would be surprising *if the errors were normal*.

## What this chapter showed

- A small group that trimming has discarded is still there among the flagged units. The author's later recovery step
  looks for it, and so removes much of the objection to a high trimming level.
- By his own later results, a fixed level with reweighting and recovery is on average as accurate as his method up to 20%
  of outliers, and higher levels are more accurate beyond that. What remains in his method's favour is that it asks for
  no level.
- The fraction of the units that are flagged estimates the contamination only when the errors are nearly normal.
- The results of the earlier chapters stand for the designs and rivals that they used. The general advice drawn from them
  was too strong.
"""
