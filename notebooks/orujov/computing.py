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

The paper's larger studies ran on a cluster. Its results do not depend on how the work was divided,
because each unit of work is seeded by its own name. This book works the same way, and here we check it.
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
from eesp.studies.runner import Cell

book = Chapter(profile, seed, n_datasets)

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
Finished units are cached under a key that includes the package's code, so a build can be stopped and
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
wins, so a few cells can move within their Monte Carlo error.

## Exercise

Why not seed one generator at the start, and let the workers draw from it?

:::{admonition} Solution
:class: dropdown
What each unit received would then depend on who drew first. Adding a design would also change the data of
every later one.
:::
"""
