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
# At equal time, on our clock

:::{warning}
This page goes beyond the paper, and **depends on the machine**. It is measured afresh in each build, and is
neither scored nor verified.
:::

The paper's verdict that alternation wins on clean data compares the two at equal time. But time belongs to
an implementation, and our replicates are far cheaper than the paper's. Does the verdict survive?
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
from eesp.book.chapter import Chapter
from eesp.studies.designs import CLEAN
from eesp.studies.orujov import contamination, equal_time

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
On each of 40 data sets in each design we time the polished vote. We then time a few starts of alternation,
and give it as many as fit in the same processor time.
"""

# %%
races = equal_time.clean(book.runner)

# %% tags=["hide-input"]
designs = races.groupby("design", sort=False)
table = 100 * designs[["vote", "select", "alternation"]].mean()
table.insert(0, "time (ms)", 1e3 * designs["budget"].median())
table.insert(1, "starts", designs["starts"].median())
book.table(
    table.rename(
        index={name: design.label for name, design in CLEAN.items()}
    ).reset_index(),
    "equal_time_clean",
    "The time of the polished vote, the starts that it buys, and the percentage of data sets in which each "
    "method attains the reference of Table 2. Vote and selection are polished.",
    dict.fromkeys(table, ".0f") | {"time (ms)": ".1f"},
    timed=True,
)
wins = (table["alternation"] >= table[["vote", "select"]].max(axis=1)).sum()
book.glue(
    wins=wins,
    spent=(races["spent"] / races["budget"]).median(),
    verdict="survives" if wins > 0.75 * len(table) else "does not survive",
    **races[["vote", "select", "alternation"]].mean(),
)

# %% [markdown]
r"""
Alternation used {glue:text}`spent:.2f` times the ensemble's time. It matched or beat both ensembles in {glue:text}`wins` of the 18
designs, and overall attained the reference {glue:text}`alternation:.0%` of the time, against {glue:text}`select:.0%` for selection
and {glue:text}`vote:.0%` for the vote. On this machine the verdict **{glue:text}`verdict`**.

## With outliers

The same race, between Algorithm 2 and trimmed alternation.
"""

# %%
runs = equal_time.contaminated(book.runner)

# %% tags=["hide-input"]
worst = runs.pivot_table("accuracy", ["design", "epsilon"], "method").min()
book.table(
    worst.rename(contamination.HEADERS).rename("worst accuracy").reset_index(),
    "equal_time_contaminated",
    "The lowest mean accuracy with up to 20% of outliers in the response, at equal time.",
    timed=True,
)

# %% [markdown]
r"""
Trimming fails because its level is wrong, and no number of starts can mend that.

## Exercise

Both methods are faster here than in the paper. Which ratio decides the race?

:::{admonition} Solution
:class: dropdown
The cost of a replicate over the cost of a start. Speeding both up alike changes nothing.
:::
"""
