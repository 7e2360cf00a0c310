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
# What holds

*Orujov, section 7.*

What should a reader take from the paper? It recommends its ensemble for outliers of unknown extent and as a check on stability, and not
as an optimiser. Here we turn its headline claims into tests.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
from eesp.book.chapter import Chapter
from eesp.studies import scoring
from eesp.studies.orujov import claims, contamination, quoted

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## From a sentence to a test

A claim can be tested once it names a quantity, a direction and a threshold. Take the abstract's: with up to 20% of outliers in the response, the worst accuracy of Algorithm 2 is 0.89.
The quantity is the lowest of 16 cell means in [Table 3](contamination). If ours is $v$ and the published threshold is $t$, we accept "at least $t$" when

$$
v \ge t - (r + 3s).
$$

Here $r$ is half a unit in the last printed digit, and $s$ is the standard deviation that chance gives to the difference between the two studies. For a [replayed](streams) cell $s = 0$. On fresh data both studies
have a standard error, and we take $s$ to be $\sqrt 2$ times ours.
"""

# %%
runs = contamination.results(book.runner)
cells = runs.query(
    "method == 'ad_3' and epsilon <= 0.2 and design != 'K2-cross-leverage'"
)
summary = cells.groupby(["design", "epsilon"])["accuracy"].agg(["mean", "sem"])
worst, error = summary.loc[summary["mean"].idxmin()]

allowance = 0.005 + (0 if book.runner.same_data else 3 * 2**0.5 * error)
print(f"worst cell {worst:.4f}; the claim needs {0.89 - allowance:.4f}")

verdicts = claims.judge(quoted.gather(book.runner), book.runner.same_data)
first = verdicts.iloc[0]
assert abs(first["ours"] - worst) + abs(first["allowance"] - allowance) < 1e-9

# %% [markdown]
r"""
## All the claims

The others are judged in the same way. "Algorithm 2" is the adaptive ensemble, and "with selection" its form in which only the best replicate votes.
"""

# %% tags=["remove-input"]
book.source(
    scoring.tolerance,
    claims.Claim,
    claims.claims,
    claims.judge,
    title="The code that judges the claims",
)

# %% tags=["hide-input"]
book.table(
    verdicts,
    "orujov_claims",
    """The headline claims. Each threshold is the paper's. The allowance is half its last digit, if it is a
    rounded figure, plus three deviations of whatever chance enters, as in the [scorecard](../scorecard).""",
    ".4g",
)
book.glue(held=(verdicts["holds"] == "yes").sum(), total=len(verdicts))

# %% [markdown]
r"""
Of the {glue:text}`total` claims, {glue:text}`held` are reproduced.

A "yes" says that our figure does not contradict the paper's. Where the allowance is large that is weak praise, so read the two columns together. And at the paper's seed it
confirms the computation, on the same data. Only another seed tests whether the finding was luck.

## What follows

- **On clean data, use alternation from many starts.** It [finds the minimum more often](optimisers) than any ensemble. For two lines in one covariate, [solve exactly](targets).
- **With an unknown share of outliers in the response, use Algorithm 2** rather than a guessed trimming level. Its [worst case](contamination) is better, up to a fifth of outliers.
- **Look at the vote shares.** A large boundary set warns that the groups [may not be real](real_data).

## Limits

- The theorem on subsample size covers two groups on a line, and rests on an assumption.
- Exact solves confine $m$ to a few tens of units, with few groups and covariates.
- Combining aligned replicates [loses accuracy at four groups](optimiser_tables); selection, which needs no alignment, loses little.
- Algorithm 2 has no theorem, and fails when the outliers look like a group.
- Least squares ignores unequal group sizes and variances, so EM [labels such data better](contamination) when they are clean.

## Beyond regression

Nothing in [Proposition 2.1](orujov-proposition-2-1) or in the theory of the vote uses squared error. They apply to
$k$-medians, to hard mixtures of generalised linear models and to subspace clustering, given an exact
solver for small instances.

One question is left open. [A vote can be right when no replicate is](selection). Can that happen below
the separation threshold, so that an ensemble recovers groups that none of its members can see?

## Exercises

**1.** The lowest of many noisy means is biased downwards. Suppose that all 16 cells above had the same true mean, and the standard error of the worst one. Simulate
the bias of their minimum. Does it work for the paper's claim, or against it?
"""

# %% tags=["solution"]
import numpy as np

bias = np.random.default_rng(0).normal(size=(10_000, 16)).min(axis=1).mean()
print(f"{bias:.2f} standard errors, or {bias * error:.4f} in accuracy")
# Against it: on average a worst cell looks worse than it is. The bias is
# smaller when one cell is truly far below the others.
assert -1.85 < bias < -1.7

# %% [markdown]
r"""
**2.**
Which step of Algorithm 1 would you change to obtain a $k$-medians ensemble?

:::{admonition} Solution
:class: dropdown
The loss becomes a distance, so the subsample solver and the refit take medians. Drawing, aligning and
voting stay as they are, and so does Theorem 4.4.
:::
"""
