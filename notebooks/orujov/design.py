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
They match.

(streams)=
## The methods' random numbers

The methods draw too: subsamples, starts, and coins for tied votes. Each run has a name and a generator of
its own, from which the methods draw one after another. The studies hand the package's methods an
`AuthorStream`, which draws in the order of the author's archive. A cell computed so is *replayed*: it
owes nothing to chance, and should equal the paper's to the last printed digit. Another base seed gives
other data and other draws, and so a fresh experiment.

Three things stop a replay.

- **His clock.** The paper gives some competitors as much *time* as the ensemble, so nobody knows how many
  numbers they drew. We give them fixed counts of starts, and [race them on our own clock](equal_time)
  separately. Every method that follows them in a run is on another stream.
- **His rounding.** The groups of one random start may share a unit. Both lines then pass through it, and the last
  bit of a residual gives it a label, which decides whether the subsample is drawn again. The stream copies that
  rounding in the first step of a start, which is enough for two lines in one covariate. With more, local solves
  drift off his stream, and so does all that follows them.
- **Tied covariates.** To a group with one value of $x$ he fits the line of least norm, and the package a level
  one. The stream copies that too, in the first step only.

None of this reaches the estimator that users call: its starts share no unit. The [scorecard](../scorecard) says
for each cell whether it was replayed.

## Exercise

Derive the accuracy of the true lines in the parallel design.

:::{admonition} Solution
:class: dropdown
A unit is mislabelled when its noise carries it past the midline, $\Delta/2$ away. So the accuracy is
$\Phi(\Delta/2) = \Phi(1.5)$.
:::
"""
