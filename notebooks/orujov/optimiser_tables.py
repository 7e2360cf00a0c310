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

[Table 2](optimisers) counts a method as failing if it misses the minimum by any amount, however small. That is a harsh
standard. How far off are the misses, and do they matter for the labels?

**This chapter assumes** [the comparison of optimisers](optimisers), and [the definition of accuracy](design).
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import numpy as np
from eesp import ClusterwiseRegression
from eesp.book.chapter import Chapter
from eesp.book.toolbox import PAPER_SEED
from eesp.studies.designs import clean_sample
from eesp.studies.measures import agreement
from eesp.studies.orujov import optimisers
from eesp.studies.orujov.contenders import HEADERS
from eesp.studies.runner import Cell

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## One miss

Let $F(z)$ be the sum of squared residuals of the labels $z$, as in {eq}`orujov-optimisers-criterion`, and let
$F_{\mathrm{ref}}$ be the [reference value](optimisers). We measure a miss by its relative *gap*,

$$
\frac{F(z)}{F_{\mathrm{ref}}} - 1 .
$$

The gap does not depend on the scale of the response, so it makes sense to average it over data sets. Here is the gap of the
plain vote on one data set of two crossing lines.
"""

# %%
sample = clean_sample("K2-cross-m8", 0, PAPER_SEED)
exact = ClusterwiseRegression(2, method="exact", random_state=0)
exact.fit(sample.X, sample.y)
vote = ClusterwiseRegression(2, method="vote", random_state=0)
vote.fit(sample.X, sample.y)

# Each fit's criterion_ is its sum of squared residuals.
gap = vote.criterion_ / exact.criterion_ - 1
moved = round(200 * (1 - agreement(vote.labels_, exact.labels_)))
print(
    f"the vote labels {moved} of 200 units differently; its gap is {1e3 * gap:.1f} thousandths"
)
for name, fit in (("minimiser", exact), ("vote", vote)):
    print(
        f"accuracy of the {name}: {agreement(fit.labels_, sample.labels):.3f}"
    )

# %% tags=["hide-cell"]
assert 0 < moved <= 10
assert gap < 0.05

# %% [markdown]
r"""
Table 2 counts this fit as a failure, although only a few of its labels differ from the minimiser's.

## The gaps

Tables 6 and 7 come from the same runs as Table 2, with its [methods](optimisers) and [designs](design). Table 6 leaves out
alternation in equal time. It gives the mean gap in thousandths, so that a cell of 10 means a criterion 1% above the reference. Read each cell together
with the same cell of Table 2. A low success rate with a small gap means many near misses. A high success rate with a large
gap means a few disasters.
"""

# %% tags=["remove-input"]
book.source(optimisers.run_all, optimisers.clean_dataset)

# %%
runs = optimisers.results(book.runner)
gaps = optimisers.table6(book.runner)
accuracies = optimisers.table7(book.runner)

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

The distribution of the gaps has a very long tail. Most polished runs end within a few thousandths of the reference, but now
and then a run stops with its lines in quite the wrong places. In a cell of 200 runs, one run with a gap of $g$ adds
$1000\,g/200 = 5g$ to the mean in thousandths. So a single run that ends at four times the reference has $g = 3$ and adds 15, which can be
more than all the other runs together. A standard error does not warn us of this, because a sample that happens to hold no
such run shows no sign that they exist.

This matters for one cell of the table. At the paper's seed, our gap for EM on four crossing lines differs from the published
one, and that cell [cannot be replayed](streams). Would one bad run explain the difference? To find out, we keep the data sets,
and run EM on all of them twelve more times, each time with another stream of random numbers.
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
    """EM on four crossing lines. The streams are grouped by their number of bad runs, those that end at over twice
    the reference. The gap is in thousandths. The paper has a gap of 30.0 and an accuracy of 0.862.""",
    {"gap": ".1f"},
)

# %% [markdown]
r"""
Each row of this table averages the streams that had the same number of bad runs. So the step from one row to the next is the
effect of one bad run. Compare that step with the distance between our cell and the paper's. If the two are alike, then one
bad run is enough to explain the difference, although we cannot prove that the author had one.

## Accuracy

A user usually cares more about the labels than about the criterion. The next table scores the same fits by their
[accuracy](design) against the true labels.
"""

# %% tags=["hide-input"]
book.reproduction(accuracies, "Mean accuracy against the true labels.", HEADERS)
accuracy = runs.pivot_table("accuracy", "design", "method")
loss = accuracy.rsub(accuracy["ha_time"], axis=0)
book.glue(select=loss["select_polish"].max(), vote=loss["vote_polish"].max())
if book.runner.full_size:
    assert loss["vote_polish"].idxmax().startswith("K4")
    assert loss["select_polish"].max() < 0.02
    unequal = accuracy.loc["K2-cross-imb"]
    assert min(unequal["vote"], unequal["emem"]) > unequal["ha_time"]

# %% [markdown]
r"""
Selection with a polish often misses the reference. Yet in no design is its accuracy more than {glue:text}`select:.3f` below
that of alternation in equal time. The polished vote falls as much as {glue:text}`vote:.3f` below alternation, and it does so
when there are four groups.

The fit with the lowest criterion is not always the most accurate. When the mixing proportions are 0.8 and 0.2, both EM and the
plain vote beat alternation. Least squares gives each unit to the nearer line. But near the crossing, where both lines fit
about equally well, a unit is four times as likely to belong to the large group. EM allows for this, because it estimates the
mixing proportions.

## What this chapter showed

- Most misses of the minimum are small, and change only a few labels. Selection with a polish is nearly as accurate as
  alternation in every design.
- A mean gap can be decided by one bad run in 200, so such cells are hard to reproduce without the same random numbers.
- A lower sum of squares does not always give better labels.

## Exercises

**1.** The vote does not estimate the mixing proportions. Does it lean towards the large group all the same? On 20 data sets
of the design with unequal groups, compare the size of the vote's larger group with that of the minimiser's.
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
