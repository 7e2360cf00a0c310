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
# Your own data

You have a table, and suspect that its rows do not all follow the same line. This tutorial goes from the file to an answer, first at the command
line and then in Python.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from eesp import ClusterwiseRegression, ExactKMeans


def eesp(*arguments):
    command = [sys.executable, "-m", "eesp", *arguments]
    quiet = os.environ | {"EESP_QUIET": "1"}
    done = subprocess.run(
        command,
        cwd=folder,
        env=quiet,
        text=True,
        capture_output=True,
        check=True,
    )
    print(done.stderr + done.stdout)


workspace = tempfile.TemporaryDirectory()
folder = Path(workspace.name)
from eesp.book.chapter import Chapter

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
We make up some invoices, so that we know the truth. Most are at 12 a kilo plus 40, and a third at a contract rate of 7 a kilo plus 100. Five have a
slipped decimal point, and one is blank. The file is saved as a European spreadsheet would save it.
"""

# %%
rng = book.rng("invoices")
weight = rng.uniform(5, 60, 150).round(1)
cost = np.where(rng.random(150) < 1 / 3, 100 + 7 * weight, 40 + 12 * weight)
cost = (cost + rng.normal(0, 12, 150)).round(2)
cost[[10, 45, 80, 99, 131]] /= 10
cost[2] = np.nan

invoices = pd.DataFrame({"Weight (kg)": weight, "Total cost": cost.round(2)})
text = "Freight invoices\n\n" + invoices.to_csv(
    sep=";", decimal=",", index=False
)
(folder / "invoices.csv").write_text(text)
print(text[:75])

# %% [markdown]
r"""
## At the command line

```console
$ eesp fit invoices.csv "total cost ~ weight (kg)" -k auto --out rows.csv
```
"""

# %% tags=["hide-input"]
eesp(
    "fit",
    "invoices.csv",
    "total cost ~ weight (kg)",
    "-k",
    "auto",
    "--out",
    "rows.csv",
)

# %% [markdown]
r"""
Read the last lines first. Any data can be cut into groups. "Stable" says that these came back when half the rows were thrown away, that they
overlap little, and that BIC prefers them to fewer. The line that begins "Model" says what else was chosen: whether the groups share a scale, whether
their shares (the mixing) or the noise change with the covariates, and the shapes of the errors and the outliers. `rows.csv` has your rows in their order, with each one's group, the probability of that group, and whether it is an outlier.
"""

# %%
pd.read_csv(folder / "rows.csv", sep=";", decimal=",").head(11)

# %% [markdown]
r"""
## In Python

The estimator follows scikit-learn, and so wants the missing row dropped. `coefficients()` gives the estimates as a table, with standard errors and
intervals that allow for the uncertain grouping.
"""

# %%
rows = invoices.dropna()
X, y = rows[["Weight (kg)"]], rows["Total cost"]
fit = ClusterwiseRegression(n_clusters=2).fit(X, y)
fit.coefficients().round(2)

# %%
ax = fit.plot(X, y)
book.figure(
    ax.figure,
    "invoices",
    "Two tariffs, and the invoices that fit neither.",
    "Two rising lines that cross at a low weight, with a few crosses, most of them far beneath the lines.",
)

# %% [markdown]
r"""
For a new shipment, each group makes its own prediction. Once its cost is known, so is its likely group.
"""

# %%
new = pd.DataFrame({"Weight (kg)": [12.0, 50.0]})
fit.predict_groups(new).round(), fit.membership(new, [185, 460]).round(2)

# %% [markdown]
r"""
## Text columns and repeated measures

A text column becomes an indicator for each level but the first. If several rows belong to one subject, name the subjects in `groups=`, and they
are kept in one group. Here the tariff belongs to the customer, and sending by air adds 30. Air is the first level, so that shows as a saving
by road.
"""

# %%
customer = rng.integers(30, size=150)
route = rng.choice(["road", "air"], 150)
paid = np.where(customer < 10, 100 + 7 * weight, 40 + 12 * weight)
paid += 30 * (route == "air") + rng.normal(0, 12, 150)

shipments = pd.DataFrame({"weight": weight, "route": route})
by_customer = ClusterwiseRegression(2).fit(shipments, paid, groups=customer)
by_customer.coefficients().round(2)

# %% [markdown]
r"""
## Clusters without a response

`ExactKMeans`, or `eesp cluster`, is k-means with a certificate. Columns in different units should be standardised first.
"""

# %%
ExactKMeans(n_clusters=3).fit((rows - rows.mean()) / rows.std()).summary()

# %% [markdown]
r"""
The [manual](../commands) lists the options, and [another chapter](default_fit) says how the fit works and when to doubt it.

## Exercise

Why is the group of the 12 kg shipment so uncertain?

:::{admonition} Solution
:class: dropdown
The tariffs cross there, since $40 + 12w = 100 + 7w$ at $w = 12$. The probabilities fall back on the groups' sizes.
:::
"""
