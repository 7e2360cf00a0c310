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
import pandas as pd
from eesp.book.chapter import Chapter
from eesp.studies.designs import CONTAMINATED
from eesp.studies.orujov import contamination
from eesp.studies.orujov.contamination import HEADERS
from eesp.studies.runner import Cell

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
    contamination.table8(book.runner),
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
    contamination.table9(book.runner),
    "The mean share of units flagged.",
    HEADERS,
)

# %% [markdown]
r"""
The estimate follows $\varepsilon$ closely where the method works. Where it fails it flags too
*few*, because the outliers have become a group. A low estimate is no sign of a sound fit.

## The coefficients
"""

# %% tags=["hide-input"]
errors = contamination.table10(book.runner)
book.reproduction(
    errors,
    "The median, over data sets, of the largest error in a coefficient.",
    HEADERS,
)

# %% [markdown]
r"""
Like the other untrimmed methods, EM is judged by least squares on its final groups, and not by its own
coefficients. A run that leaves a group fewer than two units has no such line, and is left out.

(fewer-starts)=
## Trimming with fewer starts

The paper gives trimmed alternation as much time as Algorithm 2 took, and does not print how many starts
that bought. We use 150 for two lines and 300 for three, **counts inferred from the published cells** of
trimming at the true share. A start that trims 40% need not cost the same, so he may have had fewer.
The [scorecard](../scorecard) finds four such cells beyond chance. Would fewer starts reach them?
"""

# %%
cells = [
    ("K2-cross-unequal", 0.05, "accuracy", "mean", 8),
    ("K2-cross-hetero", 0.0, "accuracy", "mean", 8),
    ("K2-cross-unequal", 0.05, "flagged", "mean", 9),
    ("K2-cross-leverage", 0.3, "error", "median", 10),
]
rows = []
for design, epsilon, measure, average, number in cells:
    setting = {"design": design, "epsilon": epsilon}
    fewer = book.runner.run(
        contamination.fewer_starts_dataset,
        [Cell(setting | {"n_starts": 50, "n_streams": 8}, 100)],
    )
    streams = fewer.groupby("stream")[measure].agg(average)
    row = f"{CONTAMINATED[design].label}; {epsilon:.2f}"
    table = getattr(contamination, f"table{number}")(book.runner)
    cell = table.cells.set_index(["row", "column"]).loc[row, "ta_40"]
    rows.append(
        (
            number,
            row,
            cell["published"],
            cell["ours"],
            *streams.agg(["min", "max"]),
        )
    )

# %% tags=["hide-input"]
columns = [
    "table",
    "design; ε",
    "published",
    "150 starts",
    "50 starts, from",
    "to",
]
book.table(
    pd.DataFrame(rows, columns=columns),
    "fewer_starts_ranges",
    "Trimming 40%: the range of eight streams with a third of the starts.",
    ".4f",
)

# %% [markdown]
r"""
With fewer starts the search misses its optimum more often, so streams differ more. At the paper's seed they span
the published value in the last three rows. The first they only approach, and we leave it open.

## Exercise

In the two-group designs, TA $\varepsilon$ has a small median error in its coefficients, yet a poor mean
accuracy. Reconcile the two.

:::{admonition} Solution
:class: dropdown
It is right on most data sets and breaks down on a minority. A median ignores the minority; a mean does not.
:::
"""
