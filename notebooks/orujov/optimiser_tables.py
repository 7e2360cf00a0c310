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
# How much a miss costs

*Orujov, appendix C.*

[Table 2](optimisers) counts a method as failing if it misses the minimum by any amount. How far off
are the misses, and do they matter for the labels?
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import pandas as pd
from eesp.book.chapter import Chapter
from eesp.studies.designs import CLEAN
from eesp.studies.orujov import optimisers
from eesp.studies.orujov.contenders import HEADERS

book = Chapter(profile, seed, n_datasets)

# %%
runs = optimisers.results(book.runner)
gaps, accuracies = optimisers.table6(runs), optimisers.table7(runs)

# %% tags=["hide-input"]
book.reproduction(
    gaps,
    "The mean excess of the criterion over the reference, in thousandths.",
    HEADERS,
)

# %% [markdown]
r"""
## Why some cells disagree

The gaps have a very long tail. Most runs end within a few thousandths of the minimum, but now and
then one stops at a wrong shape, such as crossed lines on parallel data. One such run in 200 decides
the mean. A standard error computed from a sample that happens to hold none is far too small. For each
disagreeing cell we ask how many bad runs, as bad as our worst with that geometry and $K$, would
account for the difference.
"""

# %%
shapes = {name: f"{d.n_groups} {d.crossing}" for name, d in CLEAN.items()}
worst = runs.groupby(runs["design"].map(shapes))["gap"].max()
bad = {design.label: worst[shapes[name]] for name, design in CLEAN.items()}

misses = gaps.cells.query("verdict == 'disagrees'")
excess = (misses["published"].astype(float) - misses["ours"]) / 1e3
needed = 200 * excess / misses["row"].map(bad)

# %% tags=["hide-input"]
columns = {"design": misses["row"], "method": misses["column"].replace(HEADERS)}
book.table(
    pd.DataFrame(columns | {"bad runs needed, of 200": needed}),
    "bad_runs",
    "The number of extra bad runs in the paper that would explain each disagreement.",
    ".1f",
)

# %% [markdown]
r"""
Where that is about one or less, a single unlucky run explains the cell. Where it is several, or
negative, we leave the disagreement open.

## Accuracy
"""

# %% tags=["hide-input"]
book.reproduction(accuracies, "Mean accuracy against the true labels.", HEADERS)
accuracy = runs.pivot_table("accuracy", "design", "method")
loss = accuracy.rsub(accuracy["ha_time"], axis=0)
book.glue(select=loss["select_polish"].max(), vote=loss["vote_polish"].max())

# %% [markdown]
r"""
Selection with a polish is never more than {glue:text}`select:.3f` behind alternation, although it often misses
the minimum. The polished vote is up to {glue:text}`vote:.3f` behind, at four groups.

## Exercise

With weights $(0.8, 0.2)$ the plain vote is *more* accurate than the minimiser. How can that be?

:::{admonition} Solution
:class: dropdown
The minimiser gives each unit to the nearer line, although near the crossing the large group is four times
as likely. A replicate places the small group's line less surely, so the vote leans towards the large group.
:::
"""
