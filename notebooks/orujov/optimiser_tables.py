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
import numpy as np
from eesp import ClusterwiseRegression
from eesp._core.seeds import PAPER_SEED
from eesp.book.chapter import Chapter
from eesp.studies.designs import clean_sample
from eesp.studies.measures import agreement
from eesp.studies.orujov import optimisers
from eesp.studies.orujov.contenders import HEADERS
from eesp.studies.runner import Cell

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## One miss

Let $F(z)$ be the sum of squared residuals of the labels $z$, and $F_{\mathrm{ref}}$ the [reference value](optimisers). The *gap* of a fit is

$$
\frac{F(z)}{F_{\mathrm{ref}}} - 1 .
$$

It has no units, so it can be averaged over data sets. Here is the plain vote on two crossing lines.
"""

# %%
sample = clean_sample("K2-cross-m8", 0, PAPER_SEED)
exact, vote = (
    ClusterwiseRegression(2, method=method, random_state=0).fit(
        sample.X, sample.y
    )
    for method in ("exact", "vote")
)
gap = vote.criterion_ / exact.criterion_ - 1
moved = round(200 * (1 - agreement(vote.labels_, exact.labels_)))
print(
    f"the vote labels {moved} of 200 units otherwise; its gap is {1e3 * gap:.1f} thousandths"
)
for name, fit in (("minimiser", exact), ("vote", vote)):
    print(
        f"accuracy of the {name}: {agreement(fit.labels_, sample.labels):.3f}"
    )
assert 0 < moved <= 10 and gap < 0.05

# %% [markdown]
r"""
This counts as a failure in Table 2, yet only a few labels differ.

## The gaps

The next two tables come from the same runs as Table 2, so the [methods](optimisers) and [designs](design) are the same. A gap of 10 thousandths means a criterion
1% above the reference. Read a cell with its partner in Table 2: a low rate and a small gap mean many near misses, and a high rate and a large gap mean a few disasters.
"""

# %% tags=["remove-input"]
book.source(optimisers.clean_dataset)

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

The gaps have a very long tail. Most polished runs end within a few thousandths of the reference, but now and
then one stops at a wrong shape. Among 200 runs, one with a gap of $g$ adds $1000\,g/200 = 5g$ to the cell. So one run at four times the reference adds 15, and can decide the mean.
A standard error is no guard, since a sample without such a run knows nothing of them.

At the paper's seed, EM on four crossing lines differs from the published cell, and [cannot be replayed](streams). Would one bad run explain it? We keep the data sets, and run EM on twelve more
streams of random numbers.
"""

# %% tags=["remove-input"]
book.source(optimisers.em_streams_dataset)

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
Each row gathers the streams with the same number of bad runs. Compare the step from one row to the next with the distance between our cell and the paper's. This can show that a bad run
is enough. It does not identify the author's.

## Accuracy

A user cares about labels more than about the criterion. Here are the same fits, scored by their [accuracy](design) against the true labels.
"""

# %% tags=["hide-input"]
book.reproduction(accuracies, "Mean accuracy against the true labels.", HEADERS)
accuracy = runs.pivot_table("accuracy", "design", "method")
loss = accuracy.rsub(accuracy["ha_time"], axis=0)
book.glue(select=loss["select_polish"].max(), vote=loss["vote_polish"].max())
if profile == "paper" and n_datasets is None:
    assert loss["vote_polish"].idxmax().startswith("K4")
    assert loss["select_polish"].max() < 0.02
    unequal = accuracy.loc["K2-cross-imb"]
    assert min(unequal["vote"], unequal["emem"]) > unequal["ha_time"]

# %% [markdown]
r"""
Selection with a polish is never more than {glue:text}`select:.3f` behind alternation in equal time, although it often misses
the reference. The polished vote is up to {glue:text}`vote:.3f` behind, at four groups.

Nor is the lowest criterion always the most accurate. With shares $(0.8, 0.2)$, EM and the plain vote both beat alternation. Least squares gives each unit to the nearer line, although near the
crossing the large group is four times as likely. EM knows that, because it estimates the shares.

## Exercises

**1.** The vote estimates no shares. Does it lean towards the large group all the same? On 20 data sets of that design, compare the size of its larger group with the minimiser's.
"""

# %% tags=["solution"]
shares = {"exact": [], "vote": []}
for r in range(20):
    sample = clean_sample("K2-cross-imb", r, PAPER_SEED)
    for method, found in shares.items():
        size = {"subsample_size": 16} if method == "vote" else {}
        fit = ClusterwiseRegression(2, method=method, random_state=0, **size)
        found.append(
            np.bincount(fit.fit(sample.X, sample.y).labels_).max() / 200
        )
print(
    {
        method: round(float(np.mean(found)), 3)
        for method, found in shares.items()
    }
)
# It does. A replicate places the small group's line less surely, so that line
# wins a doubtful unit less often.
assert np.mean(shares["vote"]) > np.mean(shares["exact"]) + 0.01
