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
from eesp.book.chapter import Chapter
from eesp.studies.orujov import optimisers
from eesp.studies.orujov.contenders import HEADERS
from eesp.studies.runner import Cell

book = Chapter(profile, seed, n_datasets)

# %%
runs = optimisers.results(book.runner)
gaps, accuracies = (
    optimisers.table6(book.runner),
    optimisers.table7(book.runner),
)

# %% tags=["hide-input"]
book.reproduction(
    gaps,
    "The mean excess of the criterion over the reference, in thousandths.",
    HEADERS,
)

# %% [markdown]
r"""
(one-bad-run)=
## One bad run

The gaps have a very long tail. Most runs end within a few thousandths of the minimum, but now and
then one stops at a wrong shape, and one such run in 200 decides the mean. Two streams that both happen
to hold none agree far better than streams do in general. This is how EM on four crossing lines comes to
differ from the paper. Here it is on twelve more streams, with the same data sets.
"""

# %%
design = {"design": "K4-cross", "n_streams": 12}
again = book.runner.run(optimisers.em_streams_dataset, [Cell(design, 200)])
reference = runs.query("design == 'K4-cross'").groupby("replication")[
    "reference"
]
again["gap"] = (
    again["criterion"] / again["replication"].map(reference.min()) - 1
)
again["bad runs"] = (again["gap"] > 1).groupby(again["stream"]).transform("sum")
by_count = again.groupby("bad runs").agg(
    streams=("stream", "nunique"),
    gap=("gap", "mean"),
    accuracy=("accuracy", "mean"),
)

# %% tags=["hide-input"]
book.table(
    by_count.assign(gap=1e3 * by_count["gap"]).reset_index(),
    "bad_runs",
    """EM on four crossing lines, by how many of a stream's runs end at over twice the reference.
    The gap is in thousandths. The paper has 30.0 and 0.862.""",
    {"gap": ".1f"},
)

# %% [markdown]
r"""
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
