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

:::{important}
This page goes beyond the paper, and its timed results **depend on the machine**. They are measured afresh in each build, and
are neither scored nor verified.
:::

The paper finds that alternation beats the ensemble on clean data, when both are given the same time. But running time depends
on how a method is programmed, and our code is not the paper's. If our exact solves were much faster, relative to alternation,
the ensemble might win. Does the paper's verdict survive?

**This chapter assumes** [the comparison of optimisers](optimisers) and [the contamination study](contamination).
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from eesp import ClusterwiseRegression
from eesp.book.chapter import Chapter
from eesp.book.toolbox import PAPER_SEED
from eesp.regression.alternation import multistart
from eesp.regression.ensemble import ensemble, polish
from eesp.regression.groups import criterion
from eesp.regression.replicates import Replicates
from eesp.regression.stream import Stream
from eesp.studies.designs import (
    CLEAN,
    CONTAMINATED,
    clean_sample,
    contaminated_sample,
)
from eesp.studies.measures import agreement
from eesp.studies.orujov import contamination, equal_time

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## One fair race

Suppose that one replicate takes $c_r$ seconds, and that one start of alternation takes $c_s$ seconds. An ensemble draws $B$
replicates and ten pilots. In the same time, alternation can make about

$$
s = (B + 10)\, \frac{c_r}{c_s}
$$ (orujov-time-starts)

starts. We do not know the two costs in advance, so we time the ensemble and then find the number of starts that takes as long.
Three precautions make the measurement fair.

- We run everything once before starting the clock, because the first call loads or compiles code.
- We count only the processor time of our own thread, which leaves out any time spent waiting for other programs.
- We find the number of starts by trial. If $s$ starts took $t$ seconds and the budget is $T$, we next try $sT/t$ starts. We
  make this correction twice, because a short trial spends most of its time on setting up, and so the first correction gives
  too few starts.
"""

# %%
from time import thread_time

data = clean_sample("K3-par", 0, seed).data
stream = Stream(book.rng("one race"))


def vote():
    return polish(data, ensemble(Replicates(data, 3, 12, stream), 100, "vote"))


def clocked(function, *arguments):
    start = thread_time()
    result = function(*arguments)
    return result, max(thread_time() - start, 1e-4)


# Run each method once, off the clock.
vote()
multistart(data, 3, 1, stream)

# Time the ensemble, and then match that time.
fit, budget = clocked(vote)
starts = 10
rival, spent = clocked(multistart, data, 3, starts, stream)
for _ in range(2):
    starts = max(1, round(starts * budget / spent))
    rival, spent = clocked(multistart, data, 3, starts, stream)

print(
    f"polished vote: criterion {criterion(data, fit.labels):.3f} in {1e3 * budget:.1f} ms"
)
print(
    f"{starts} starts: criterion {criterion(data, rival.labels):.3f} in {1e3 * spent:.1f} ms"
)

# %% [markdown]
r"""
## On clean data

We run that race on 20 data sets in each of [the 18 designs](design), and we add selection with a polish as a third method. A
method succeeds if it attains [the reference value of Table 2](optimisers). With only 20 data sets, a success rate has a standard
error of up to 11 percentage points. So look at the pattern of the whole table, and not at any one row.
"""

# %% tags=["remove-input"]
book.source(
    equal_time.matched_in_time,
    equal_time.clean_race,
    equal_time.contaminated_race,
)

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
    "The time of the polished vote, the number of starts that alternation makes in that time, "
    "and the percentage of data sets in which each "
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
In the median race, alternation used {glue:text}`spent:.2f` times as much time as the ensemble. It matched or beat both
ensembles in {glue:text}`wins` of the 18 designs. Over all the data sets it attained the reference {glue:text}`alternation:.0%`
of the time, against {glue:text}`select:.0%` for selection and {glue:text}`vote:.0%` for the vote.

We say that the paper's verdict survives if alternation matches or beats both ensembles in more than three quarters of the
designs. On this machine it **{glue:text}`verdict`**.

## With outliers

We now run the same kind of race between the adaptive ensemble and [trimmed alternation](contamination) at three levels. As in
Table 3, we score each method by its worst cell.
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
Would a faster program rescue trimming at 40%? We can answer that without a clock. We take 20 clean data sets whose groups hold
70% and 30% of the units, and give trimmed alternation more and more starts.
"""

# %%
samples = [
    contaminated_sample("K2-cross-unequal", 0.0, r, PAPER_SEED)
    for r in range(20)
]


def scores(sample, lines):
    """The sum of the 60% smallest squared residuals, and the accuracy."""
    squares = (sample.y - lines[:, :1] - lines[:, 1:] * sample.X[:, 0]) ** 2
    return {
        "trimmed sum": np.sort(squares.min(axis=0))[:180].sum(),
        "accuracy": agreement(squares.argmin(axis=0), sample.labels),
    }


def trimmed_lines(sample, n_starts):
    model = ClusterwiseRegression(
        2,
        method="trimmed",
        trim=0.4,
        reweight=False,
        n_starts=n_starts,
        random_state=0,
    )
    model.fit(sample.X, sample.y)
    return np.column_stack([model.intercept_, model.coef_])


records = []
for sample in samples:
    true_lines = CONTAMINATED["K2-cross-unequal"].theta
    records.append({"lines": "true"} | scores(sample, true_lines))
    for n_starts in (2, 20, 500):
        lines = trimmed_lines(sample, n_starts)
        records.append({"lines": f"{n_starts} starts"} | scores(sample, lines))
means = pd.DataFrame(records).groupby("lines", sort=False).mean()
print(means.round(2))

# %% tags=["hide-cell"]
assert means["trimmed sum"].idxmin() == "500 starts"
assert means.loc["500 starts", "accuracy"] < 0.7
assert means.loc["true", "accuracy"] > 0.88

# %% [markdown]
r"""
More starts do lower the trimmed sum, but they do not give good labels. At this level the wrong lines have a lower trimmed sum
than the true ones, so a better search only finds the wrong lines more surely. No gain in speed can mend that. What helps is a
change of method, such as [the author's later recovery step](later).

## What this chapter showed

- A comparison at equal time is a comparison of programs, and not only of methods. With our code on this machine, the paper's
  verdict for alternation {glue:text}`verdict`.
- When trimming fails because its level is too high, more time does not help it.

## Exercises

**1.** By {eq}`orujov-optimisers-best-of`, if one start succeeds with probability $p$, then $s$ starts succeed with probability
$1 - (1-p)^s$. Take $p = 0.02$, and an ensemble of $B = 100$ replicates that succeeds 40% of the time. Use
{eq}`orujov-time-starts` to find the ratio $c_r/c_s$ below which the ensemble wins. What changes if both methods become ten times
faster?
"""

# %% tags=["solution"]
p = 0.02
target = 0.4
break_even = np.log(1 - target) / np.log(1 - p)
print(
    f"{break_even:.1f} starts, so a replicate must cost under {break_even / 110:.2f} of a start"
)
# Only the ratio enters, so speeding both up alike changes nothing.
