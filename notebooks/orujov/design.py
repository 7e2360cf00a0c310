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
# The simulated data

*Orujov, section 5.1.*

A reproduction is sharper when it uses the same data, and not just the same distribution. Can we
draw the very data sets of the paper?
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from eesp import ClusterwiseRegression
from eesp._core.resources import DATA
from eesp._core.seeds import named_rng
from eesp._core.style import look
from eesp.book.chapter import Chapter
from eesp.studies.designs import CLEAN, GEOMETRIES, geometry_sample
from scipy.stats import norm

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
The covariate is uniform on $(-3, 3)$ and the noise is standard normal. *Parallel* lines have slope 1
and lie $\Delta = 3$ apart. *Crossing* lines meet at the origin and are $\Delta = 9$ apart at the edge.
"""

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 2, sharey=True)
for ax, (name, design) in zip(axes, GEOMETRIES.items(), strict=True):
    sample = geometry_sample(name, 0, seed)
    for k in (0, 1):
        ax.scatter(
            sample.X[sample.labels == k],
            sample.y[sample.labels == k],
            s=10,
            **look(k),
        )
    ax.set(title=design.label, xlabel="x", ylabel="y")
book.figure(
    figure,
    "geometries",
    "The first data set of each geometry, with its true labels.",
    "Left: two parallel rising bands that overlap slightly. Right: two bands that form an X.",
)
book.glue(
    parallel=norm.cdf(1.5),
    crossing=norm.cdf(1.5 * np.linspace(0, 3, 30_001)).mean(),
)

# %% [markdown]
r"""
Knowing the true lines, one labels {glue:text}`parallel:.3f` and {glue:text}`crossing:.3f` of the units correctly. No
method can be expected to do better.

## Seeds

Each data set has a name, such as `E1data|par|0`. The name and a base seed are hashed, and the hash
seeds the generator. The author's archive records the minimum criterion of each data set. If our
data are his, our exact solver must return his numbers.
"""

# %%
archive = pd.read_csv(DATA / "published" / "orujov_archived_minima.csv").query(
    "certified == 'yes'"
)


def minimum(key):
    name = key.split("|")[1]
    sample = (GEOMETRIES | CLEAN)[name].draw(
        named_rng(key)
    )  # always the paper's base seed
    return (
        ClusterwiseRegression(2, method="exact")
        .fit(sample.X, sample.y)
        .criterion_
    )


ours = archive["seed_key"].map(minimum)
assert np.allclose(ours, archive["criterion"], rtol=1e-10)

# %% tags=["hide-input"]
keys = archive["seed_key"].str.replace("|", " / ")
book.table(
    pd.DataFrame(
        {"data set": keys, "ours": ours, "published": archive["criterion"]}
    ),
    "archived_minima",
    "Certified minima, ours and the archive's.",
    ".9f",
)

# %% [markdown]
r"""
They match. The methods still draw their own subsamples, so our tables agree with the paper's only
within Monte Carlo error. The [scorecard](../scorecard) says what "agree" means.

One thing cannot come from a seed. The paper gives some competitors as much *time* as the ensemble.
We give them a fixed number of starts, near those in the archive, and
[race them on our own clock](equal_time) separately.

## Exercise

Derive the accuracy of the true lines in the parallel design.

:::{admonition} Solution
:class: dropdown
A unit is mislabelled when its noise carries it past the midline, $\Delta/2$ away. So the accuracy is
$\Phi(\Delta/2) = \Phi(1.5)$.
:::
"""
