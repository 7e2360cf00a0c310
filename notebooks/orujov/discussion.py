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

The paper recommends its ensemble for outliers of unknown extent and as a check on stability, and not
as an optimiser. Here is each claim of its abstract and its discussion, beside our own evidence.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
from eesp.book.chapter import Chapter
from eesp.studies.orujov import claims, quoted

book = Chapter(profile, seed, n_datasets)

# %%
verdicts = claims.judge(quoted.gather(book.runner), book.runner.same_data)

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

## Limits

- The theorem on subsample size covers two groups on a line, and rests on an assumption.
- Exact solves confine $m$ to a few tens of units, with few groups and covariates.
- Alignment by coefficients becomes unreliable at four groups.
- Algorithm 2 has no theorem, and fails when the outliers look like a group.
- Least squares ignores unequal group sizes and variances, so EM labels such data better when they are clean.

## Beyond regression

Nothing in Proposition 2.1 or in the theory of the vote uses squared error. They apply to
$k$-medians, to hard mixtures of generalised linear models and to subspace clustering, given an exact
solver for small instances.

One question is left open. [A vote can be right when no replicate is](selection). Can that happen below
the separation threshold, so that an ensemble recovers groups that none of its members can see?

## Exercise

Which step of Algorithm 1 would you change to obtain a $k$-medians ensemble?

:::{admonition} Solution
:class: dropdown
The loss becomes a distance, so the subsample solver and the refit take medians. Drawing, aligning and
voting stay as they are, and so does Theorem 4.4.
:::
"""
