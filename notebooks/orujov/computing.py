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

How can a random experiment give the same answer on a cluster and on a laptop? The paper's larger studies ran on a cluster, yet its results do not depend on how the work was divided.
This book works the same way, and here we check it.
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

The obvious plan is to seed one generator at the start, and let every job draw from it. Here are three tiny jobs, run in two orders under that plan and under a better one.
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
assert from_one_generator("abc") != from_one_generator("cba")
assert from_names("abc") == from_names("cba")

# %% [markdown]
r"""
With one generator, what a job receives depends on who drew first. With a generator [seeded by the job's name](design), a result is a function of the name alone. Jobs can then run in any order, on any
machine, and one odd result can be recomputed without the rest.

## The same check on a real study

In the book a job is one replication of one *cell*, such as two crossing lines with a tenth of outliers. A runner lists the jobs, shares them out and puts the results back in order.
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
assert alone.equals(
    shared.sort_values("epsilon", kind="stable", ignore_index=True)
)
book.glue(rows=len(alone))

# %% [markdown]
r"""
One worker, and three workers taking the cells in reverse, give the same {glue:text}`rows` results to the last bit.
Finished jobs are cached under a key that includes the package's code, so a build can be stopped and
resumed, and an edit is never served old results.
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
Another processor may round a sum differently. Now and then that changes which of two nearly equal fits
wins, so a few cells can move within their Monte Carlo error. That is why a report should say what it ran on.

## Exercises

**1.** A name is hashed to 31 bits, so two jobs can get the same seed. How many such pairs should we expect among $N$ names? Count them for the 3,440 data sets of [Table 2](optimisers).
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
