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
# Taking Algorithm 2 apart

*Orujov, appendix D.*

Algorithm 2 adds two things to the vote: weights, and stages that avoid flagged units. Which of them
does the work? Ad 0 drops the weights, and the one-stage variant drops the stages.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
from eesp.book.chapter import Chapter
from eesp.studies.orujov import contamination
from eesp.studies.orujov.contamination import HEADERS

book = Chapter(profile, seed, n_datasets)

# %%
runs = contamination.results(book.runner)
accuracy = runs.pivot_table("accuracy", ["design", "epsilon"], "method")
loss = accuracy.rsub(accuracy["ad_3"], axis=0).loc[contamination.RESPONSE_ONLY]
book.glue(
    weights=loss["ad_0"].max(),
    stages=loss["ad_3_one_stage"].max(),
    select=loss["ad_inf"].max(),
)

# %% tags=["hide-input"]
book.reproduction(
    contamination.table8(runs),
    "Mean accuracy on the clean units, for all methods.",
    HEADERS,
)

# %% [markdown]
r"""
Both matter. With outliers in the response, dropping the weights costs up to {glue:text}`weights:.2f`, mostly when
the groups are unequal. Dropping the stages costs up to {glue:text}`stages:.2f`, at heavy contamination. Keeping only
the best replicate costs at most {glue:text}`select:.3f`, so the vote itself adds little.

## The estimated share of outliers
"""

# %% tags=["hide-input"]
book.reproduction(
    contamination.table9(runs), "The mean share of units flagged.", HEADERS
)

# %% [markdown]
r"""
The estimate follows $\varepsilon$ closely where the method works. Where it fails it flags too
*few*, because the outliers have become a group. A low estimate is no sign of a sound fit.

## The coefficients
"""

# %% tags=["hide-input"]
errors = contamination.table10(runs)
book.reproduction(
    errors,
    "The median, over data sets, of the largest error in a coefficient.",
    HEADERS,
)

# %% [markdown]
r"""
The disagreements gather in the column for EM. We report EM's own coefficients. The paper's other
methods are refitted by least squares on their final groups, and perhaps its EM was too. That can be tested.
"""

# %%
refitted = contamination.table10_refitted(runs)
for name, table in (("own", errors), ("refit", refitted)):
    book.glue(
        **{
            name: len(
                table.cells.query("column == 'em' and verdict == 'disagrees'")
            )
        }
    )

# %% [markdown]
r"""
With EM's own coefficients {glue:text}`own` of its 25 cells disagree. With the refit, {glue:text}`refit` do.

## Exercise

In the two-group designs, TA $\varepsilon$ has a small median error in its coefficients, yet a poor mean
accuracy. Reconcile the two.

:::{admonition} Solution
:class: dropdown
It is right on most data sets and breaks down on a minority. A median ignores the minority; a mean does not.
:::
"""
