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
# The replicate law, measured

*Orujov, section 5.2.*

The [theory of the vote](vote) turns on one number for each unit: the chance $Q_i$ that a replicate
agrees with the minimiser. With two lines the minimiser is known, so $Q_i$ can be measured. We take
50 data sets of 200 units in each geometry, and 2,000 replicates at each subsample size.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
from eesp import ClusterwiseRegression
from eesp._core.style import GREY, look
from eesp.book.chapter import Chapter
from eesp.regression.replicates import Replicates
from eesp.regression.stream import Stream
from eesp.studies.designs import GEOMETRIES, geometry_sample
from eesp.studies.measures import relabel
from eesp.studies.orujov import quoted
from eesp.studies.orujov import replicate_law as study

book = Chapter(profile, seed, n_datasets)

# %%
runs = study.results(book.runner)

# %% tags=["hide-input"]
book.reproduction(
    study.table1(book.runner),
    """The replicate law, in per cent. Boundary: units with $Q_i < 1/2$, for exact and for local
    solves. Agreement and floor compare the vote with $\\hat z$ and $z^\\star$. The next columns
    give how often the vote, or one replicate, equals $\\hat z$ before and after a polish. Times are
    for one replicate and are not scored.""",
    study.HEADERS,
)
exact = runs[runs["solver"] == "exact"]
cells = exact.groupby(["geometry", "m"])
ours = {
    name: estimate.value for name, estimate in quoted.of_replicate_law(runs)
}
for measure in (
    "agreement",
    "vote_exact",
    "replicate_exact",
    "basin",
    "floor",
    "vote_accuracy",
):
    means = cells[measure].mean().astype(float)
    book.glue(**{f"{measure}_low": means.min(), f"{measure}_high": means.max()})
book.glue(
    ratio=ours["batch variance ratio"],
    share_auc=ours["AUC of exact shares, crossing"],
    margin_auc=ours["AUC of the margin, crossing"],
    correlation=ours["correlation of share and margin"],
    quantizer=exact["minimiser_floor"].mean(),
)

# %% [markdown]
r"""
**Independence.** Between batches of 50 replicates, the counts vary {glue:text}`ratio:.3f` times as much as
Lemma 4.3 predicts.

## The boundary set

The vote agrees with the minimiser on {glue:text}`agreement_low:.1%` to {glue:text}`agreement_high:.1%` of the units, yet
equals it in only {glue:text}`vote_exact_low:.0%` to {glue:text}`vote_exact_high:.0%` of the data sets. A few boundary
units are enough to spoil it. There are fewer with larger subsamples, and fewer with exact solves.
"""

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 2, sharey=True)
for ax, (name, design) in zip(axes, GEOMETRIES.items(), strict=True):
    for k, (solver, part) in enumerate(
        runs[runs["geometry"] == name].groupby("solver")
    ):
        size = 100 * part.groupby("m")["boundary"].agg(["mean", "sem"])
        ax.errorbar(
            size.index,
            size["mean"],
            1.96 * size["sem"],
            label=solver,
            capsize=2,
            **look(k),
        )
    ax.set(
        title=design.label,
        xlabel="subsample size m",
        xticks=study.SUBSAMPLE_SIZES,
    )
axes[0].set(ylabel="boundary set (% of units)", ylim=(0, None))
axes[0].legend(title="micro-solve")
book.figure(
    figure,
    "orujov_figure1",
    "The size of the boundary set, with 95% intervals over data sets.",
    "In both geometries the boundary set falls with m, and the curve for local solves lies above "
    "the curve for exact solves.",
)

# %% [markdown]
r"""
Off the boundary, on the units with $Q_i \ge 0.6$, the error dies away as Theorem 4.4 says. The
Hoeffding bound is safe but slow.
"""

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 2, sharey=True)
for ax, (name, design) in zip(axes, GEOMETRIES.items(), strict=True):
    for k, curve in enumerate(("observed", "binomial", "hoeffding")):
        error = np.mean([*cells.get_group((name, 8))[curve]], axis=0)
        ax.plot(study.ENSEMBLE_SIZES, error, label=curve.title(), **look(k))
    ax.set_yscale("symlog", linthresh=1e-3)
    ax.set(
        title=design.label,
        xscale="log",
        xlabel="replicates B",
        ylim=(-1e-4, 1.5),
    )
axes[0].set_ylabel("chance of an error on the margin set")
axes[0].legend()
book.figure(
    figure,
    "orujov_figure2",
    "The error of the vote at $m = 8$, and two union bounds. The axis is linear below $10^{-3}$.",
    "Three curves fall from one to zero as B goes from 5 to 1,000. The observed error is lowest, "
    "the binomial bound just above it, and the Hoeffding bound well to the right.",
)

# %% [markdown]
r"""
## Which units are on the boundary?

Those almost equally far from the two fitted lines.
"""

# %%
sample = geometry_sample("cross", 0, seed)
labels = (
    ClusterwiseRegression(2, method="exact").fit(sample.X, sample.y).labels_
)
law = study.replicate_law(
    Replicates(sample.data, 2, 8, Stream(book.rng("figure 3"))), labels
)
Q, margin = law.agrees.mean(axis=0), study.plug_in_margin(sample.data, labels)

# %% tags=["hide-input"]
wrong = relabel(labels, sample.labels) != sample.labels
figure, ax = plt.subplots()
ax.scatter(
    margin[~wrong], Q[~wrong], s=10, label="labelled correctly by the minimiser"
)
ax.scatter(margin[wrong], Q[wrong], s=28, marker="x", label="labelled wrongly")
ax.axhline(0.5, color=GREY, ls="--")
ax.set(
    xlabel="margin: the difference of the two squared residuals",
    ylabel="replicate accuracy Q",
)
ax.legend(loc="center right")
book.figure(
    figure,
    "orujov_figure3",
    "Replicate accuracy against the margin, for one crossing data set at $m = 8$.",
    "Accuracy climbs from about one half at zero margin and then levels off. The wrongly labelled units "
    "gather at small margins.",
)

# %% [markdown]
r"""
A low share does point to a wrong label: in the crossing design its area under the ROC curve is
{glue:text}`share_auc:.2f`. But the margin, which is free, reaches {glue:text}`margin_auc:.2f`. The two have correlation
{glue:text}`correlation:.2f` within a data set.

**Selection.** One replicate equals $\hat z$ with probability {glue:text}`replicate_exact_low:.1%` to
{glue:text}`replicate_exact_high:.1%`. After a polish that becomes {glue:text}`basin_low:.0%` to {glue:text}`basin_high:.0%`.

**The floor.** The vote differs from the population partition on {glue:text}`floor_low:.1%` to
{glue:text}`floor_high:.1%` of the units, and $\hat z$ itself on {glue:text}`quantizer:.1%`. Against the true labels the
vote scores {glue:text}`vote_accuracy_low:.3f` to {glue:text}`vote_accuracy_high:.3f`, about the best possible. Missing the
minimiser costs almost nothing.

## Exercise

Would 20,000 replicates make the vote equal $\hat z$ much more often?

:::{admonition} Solution
:class: dropdown
No. With 2,000, each $Q_i$ is already known to about $0.01$. More replicates only make the vote surer
of the plurality partition. It takes a larger $m$ to change that partition.
:::
"""
