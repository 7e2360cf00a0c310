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
This page goes beyond the paper, and **depends on the machine**. It is measured afresh in each build, and is
neither scored nor verified.
:::

The paper's verdict that alternation wins on clean data compares it with the ensemble at equal time. But time belongs to
an implementation, and ours is not the paper's. Does the verdict survive?
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import numpy as np
from eesp.book.chapter import Chapter
from eesp.regression.alternation import multistart
from eesp.regression.ensemble import ensemble, polish
from eesp.regression.groups import criterion
from eesp.regression.replicates import Replicates
from eesp.regression.stream import Stream
from eesp.studies.designs import CLEAN, clean_sample
from eesp.studies.orujov import contamination, equal_time

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## One fair race

Let a replicate cost $c_r$ seconds, and one start of alternation $c_s$. An ensemble of $B$ replicates and ten pilots then takes about as long as

$$
s = (B + 10)\, \frac{c_r}{c_s}
$$

starts. We do not know the costs, so we measure. Three precautions make the measurement fair.

- Run everything once before starting the clock, since the first call loads or compiles code.
- Count the processor time of this thread, which leaves out waiting for other programs.
- Correct the number of starts twice. If $s$ starts took $t$ seconds and the budget is $T$, try $sT/t$. A short trial is mostly overhead, so one correction falls short.
"""

# %%
from time import thread_time

data, stream = (
    clean_sample("K3-par", 0, seed).data,
    Stream(book.rng("one race")),
)


def vote():
    return polish(data, ensemble(Replicates(data, 3, 12, stream), 100, "vote"))


def clocked(function, *arguments):
    start = thread_time()
    return function(*arguments), max(thread_time() - start, 1e-4)


vote(), multistart(data, 3, 1, stream)  # off the clock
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

We run that race on 20 data sets in each of [the 18 designs](design), and add selection with a polish. A method succeeds if it attains [the reference of Table 2](optimisers).
With 20 data sets a rate has a standard error of up to 11 points, so look at the pattern and not at one row.
"""

# %% tags=["remove-input"]
book.source(
    equal_time._matched, equal_time.clean_race, equal_time.contaminated_race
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
and {glue:text}`vote:.0%` for the vote. We say that the verdict survives if alternation matches or beats both in more than three quarters of the designs. On this machine it
**{glue:text}`verdict`**.

## With outliers

The same race, between the adaptive ensemble and [trimmed alternation](contamination) at three levels. Each method is scored by its worst cell, as in Table 3.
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
More starts lower the trimmed sum. They cannot mend a wrong level, at which the wrong lines have the lower sum. So we expect this table to depend less on the clock than the first.

## Exercises

**1.** If one start succeeds with probability $p$, then $s$ starts succeed with probability $1 - (1-p)^s$. Take $p = 0.02$, $B = 100$, and an ensemble that succeeds 40% of the time. Below what ratio
$c_r/c_s$ does the ensemble win? What if both methods become ten times faster?
"""

# %% tags=["solution"]
p, target = 0.02, 0.4
break_even = np.log(1 - target) / np.log(1 - p)
print(
    f"{break_even:.1f} starts, so a replicate must cost under {break_even / 110:.2f} of a start"
)
# Only the ratio enters, so speeding both up alike changes nothing.
assert (
    1 - (1 - p) ** np.floor(break_even)
    < target
    < 1 - (1 - p) ** np.ceil(break_even)
)
