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
# From a cluster to a laptop

*Orujov, appendix E.*

How can a random experiment give the same answer on a cluster of computers and on a laptop? The paper's larger studies ran on
a cluster, yet their results do not depend on how the work was divided among the machines. This book works in the same way.
Here we see how that is done, and check that it works.

**This chapter assumes** that you know how [the data sets are named and seeded](design).
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import platform
from dataclasses import replace
from importlib.metadata import version

import pandas as pd
from eesp.book.chapter import Chapter
from eesp.studies.orujov.contamination import contaminated_dataset
from eesp.studies.runner import Cell, Runner

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## Seeding by name

The obvious plan is to seed one random generator at the start, and to let every job draw from it. A better plan gives each job
a generator of its own, seeded by the job's name. To see the difference, we run three tiny jobs, called a, b and c, in two
orders under each plan.
"""

# %%
from eesp.book.contents import taught

generator = taught("orujov/design").generator


def from_one_generator(order):
    rng = generator("the whole study")
    return {job: rng.normal() for job in order}


def from_names(order):
    return {job: generator(f"the whole study|{job}").normal() for job in order}


for study in (from_one_generator, from_names):
    print(
        f"{study.__name__}: the same in either order? {study('abc') == study('cba')}"
    )

# %% tags=["hide-cell"]
assert from_one_generator("abc") != from_one_generator("cba")
assert from_names("abc") == from_names("cba")

# %% [markdown]
r"""
With one generator, the numbers that a job receives depend on which jobs drew before it. On a cluster that order changes from
run to run. With a generator [seeded by the job's name](design), the result depends on the name alone. Jobs can then run in any
order and on any machine. If one result looks odd, we can recompute it without running the rest.

## The same check on a real study

In this book a job is one replication of one *cell* of a table, such as two crossing lines with 10% of outliers. A *runner*
lists the jobs, hands them out to workers, and puts the results back in order. We run two cells with one worker, and then run
them in the opposite order with three workers.
"""

# %% tags=["remove-input"]
book.source(Runner, title="The code of the runner")

# %%
cells = [
    Cell({"design": "K2-cross", "epsilon": level}, 12) for level in (0.1, 0.2)
]
uncached = replace(book.runner, cache=None, scheduler=None)

alone = replace(uncached, jobs=1).run(contaminated_dataset, cells)
shared = replace(uncached, jobs=3).run(contaminated_dataset, cells[::-1])
reordered = shared.sort_values("epsilon", kind="stable", ignore_index=True)
print("the same results?", alone.equals(reordered))

# %% tags=["hide-cell"]
assert alone.equals(reordered)
book.glue(rows=len(alone))

# %% [markdown]
r"""
The two runs give the same {glue:text}`rows` results, to the last bit.

Because a job's result is fixed by its name, the runner can also store it and use it again. It stores each finished job under a
key that depends on the package's code. So a build of the book can be stopped and resumed, and after an edit to the code the
affected jobs are run afresh.

Results can also depend on the versions of the software, so we record them.
"""

# %% tags=["hide-input"]
packages = ("eesp", "numpy", "numba", "scipy", "scikit-learn", "pandas")
rows = [
    ("Python", platform.python_version()),
    *((name, version(name)) for name in packages),
]
book.table(
    pd.DataFrame(rows, columns=["software", "version"]),
    "versions",
    "What this build used.",
    timed=True,
)

# %% [markdown]
r"""
One source of difference remains. Another processor or library may round a calculation differently in its last bit. If two fits
are almost equally good, that bit could decide which of them wins. The package guards against this by adding long sums in a fixed
order, and by having rules for ties. Even so, a report of a simulation should say what it ran on.

## What this chapter showed

- If every job seeds its own generator from its name, the results do not depend on the order of the jobs or on the number of
  workers.
- Seeding by name also lets us recompute any one result alone, and store finished jobs for later.

## Exercises

**1.** A name is hashed to 31 bits, so two jobs can get the same seed. How many such pairs should we expect among $N$ names?
Count them for the 3,440 data sets of [Table 2](optimisers).
"""

# %% tags=["solution"]
from eesp.studies.designs import CLEAN
from eesp.studies.orujov.optimisers import n_datasets as size_of

names = [
    f"E3data|{design}|{r}" for design in CLEAN for r in range(size_of(design))
]
N = len(names)
repeats = N - len({generator(name).random() for name in names})
# If the hash is as good as random, each of N(N - 1)/2 pairs has the chance 2^-31.
print(
    f"{N} names: {N * (N - 1) / 2 / 2**31:.4f} pairs expected, {repeats} found"
)
assert (N, repeats) == (3440, 0)
