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
# Scorecard

Every published number that this book recomputes, beside our own.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from eesp._core.style import GREY, look
from eesp.book.chapter import Chapter
from eesp.book.exhibits import number_of
from eesp.studies import catalogue, scoring

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
A cell *agrees* when the two values differ by no more than three combined standard errors, plus half a unit in
the last printed digit. Our standard error is estimated from our own runs. The paper's is taken to be the same,
except for percentages, where it is binomial. Times are reported but not scored.
"""

# %%
tables = catalogue.reproductions(book.runner)
cells = pd.concat([table.cells for table in tables.values()], ignore_index=True)
scored = cells[cells["verdict"].isin([scoring.AGREES, scoring.DISAGREES])]

# %% tags=["hide-input"]
book.data(
    cells,
    "scorecard",
    [[row, None] for row in cells.index[cells["verdict"] == scoring.TIMING]],
)
agrees = scored["verdict"] == scoring.AGREES
book.glue(scored=len(scored), agree=agrees.sum(), share=agrees.mean())

# %% [markdown]
r"""
**Of {glue:text}`scored:,` scored cells, {glue:text}`agree:,` agree: {glue:text}`share:.1%`.**
"""

# %% tags=["hide-input"]
figure, ax = plt.subplots(figsize=(7, 4.2))
names = [number_of(name) or "running text" for name in scored["table"].unique()]
row = pd.factorize(scored["table"])[0] + book.rng("scorecard").uniform(
    -0.3, 0.3, len(scored)
)
distance = (
    (scored["ours"] - scored["published"].astype(float)) / scored["tolerance"]
).clip(-3, 3)
ax.scatter(
    distance[agrees], row[agrees], s=5, alpha=0.5, label="agrees", **look(0)
)
ax.scatter(
    distance[~agrees],
    row[~agrees],
    s=22,
    label="disagrees",
    color="C1",
    marker="x",
)
ax.axvspan(-1, 1, color=GREY, alpha=0.1)
ax.set_yticks(np.arange(len(names)), names)
ax.invert_yaxis()
ax.set_xlabel("ours minus published, in tolerances (cut off at ±3)")
ax.legend(loc="upper right")
book.figure(
    figure,
    "agreement",
    "Each scored cell of Orujov's paper. Those in the shaded band agree.",
    "A strip of points for each table. Nearly all lie within the band; the few outside are mostly in "
    "Tables 6 and 10, on the negative side.",
)

# %% [markdown]
r"""
## The disagreements

- **Table 6** averages gaps in which [one bad run outweighs 199 good
  ones](orujov/optimiser_tables). Cells that would need several such runs are open.
- **Table 10** differs in its column for EM, which the paper appears to have
  [refitted by least squares](orujov/ablations).
- **The correlation of share and margin** in the running text is open. We average Pearson's
  coefficient within data sets; the paper does not say what it pools.
- Isolated cells remain. A test at three standard errors fails by chance about three times in a thousand.
"""

# %% tags=["hide-input"]
shown = ["table", "row", "column", "published", "ours", "standard_error"]
misses = scored.loc[~agrees, shown].assign(
    table=lambda t: t["table"].map(number_of).fillna("text")
)
book.table(
    misses.rename(columns={"standard_error": "s.e."}),
    "disagreements",
    "Every cell that disagrees.",
)

# %% [markdown]
r"""
## Figures quoted in the text
"""

# %% tags=["hide-input"]
book.reproduction(
    tables["orujov_text"],
    "Numbers from the running text of Orujov's sections 4 to 6.",
    {},
)

# %% [markdown]
r"""
## Raykov and Little

We had only a summary of this paper, without its sample sizes or priors. Our experiments are
reconstructions, so these numbers come **from a different design** and are not scored. They show whether
the findings have the same shape. The summary does not say which single start its Soybean gain is over.
"""

# %% tags=["hide-input"]
book.reproduction(
    tables["scaffold_summary"],
    "The numbers that the summary quotes, against a different design.",
    {},
)
