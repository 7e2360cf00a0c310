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
# A default that needs no tuning

:::{note}
This chapter goes beyond the papers.
:::

[Algorithm 2 fails](../orujov/contamination) when outliers have a shape: a band that passes for a line, or a cloud far out in $x$. `ClusterwiseRegression`
uses a different method by default. It lets the outliers have their shape, and then asks which shapes are groups.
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
from eesp.book.panels import by_design
from eesp.studies import default_fit
from eesp.studies.designs import CONTAMINATED
from eesp.studies.measures import agreement
from eesp.studies.scenarios import Scenario

book = Chapter(profile, seed, n_datasets)


# %%
def first_failure(design, epsilon, K):
    for replication in range(20):
        s = default_fit.fresh_sample(design, epsilon, replication, seed)
        fit = ClusterwiseRegression(K, method="adaptive").fit(s.X, s.y)
        if agreement(fit.labels_, s.labels, ~s.outliers) < 0.8:
            break
    return s


samples = {
    3: first_failure("K3-par", 0.3, K=3),
    2: first_failure("K2-cross-leverage", 0.2, K=2),
}
fits = {
    (K, method): ClusterwiseRegression(K, method=method).fit(s.X, s.y)
    for K, s in samples.items()
    for method in ("adaptive", "auto")
}

# %% tags=["hide-input"]
figure, axes = plt.subplots(2, 2, figsize=(7, 5.4), sharey="row")
for ax, ((K, method), fit) in zip(axes.flat, fits.items(), strict=True):
    fit.plot(samples[K].X, samples[K].y, ax=ax).get_legend().remove()
    ax.set_title("Algorithm 2" if method == "adaptive" else "The default")
book.figure(
    figure,
    "two_failures",
    "In each of two settings, the first data set on which Algorithm 2 fails. Crosses are flagged as outliers.",
    "Above: three parallel lines between two bands of outliers. Below: an X with a cloud to its right. The default "
    "flags the bands and the cloud, and follows the true lines.",
)

# %% [markdown]
r"""
## How it works

**Describe everything.** The model is a mixture of regressions with Student $t$ errors, plus a wide background for stray points. It may have more
components than there are groups. Similar scales and similar weights are drawn together, and clearly different ones are left alone. Where the
covariates fall into parts with a gap between, each part may have its own weights. Where the scatter fans out, noise that grows with it is tried too.

**Search by growing.** Components are added one at a time: by splitting one, or from the lines of exactly solved subsamples of the rows that fit worst.
With many covariates a subsample is fitted by a single surface. Each start gets a few steps of EM, the best are finished, and components that are no longer
needed are dropped. Large data are searched on a sample and finished on every row.

**Cast the roles.** A group pays a price, in log likelihood, for being small, for being wide and far from the rest, for being a cloud without a slope, or for
overlapping another group. Outliers pay for each row, and much more if they look like a group. The answer is the mixture and casting with the best
likelihood after these prices and a price for each component.

The prices are constants that we set by experiment, on other data sets from the designs below. They are judgement and come with no theorem, and designs that we never tried may fare worse.

## The paper's 25 cells

Each cell has 200 fresh data sets; RANSAC and the choice of $K$ use the first 20. "Truth" labels each unit by the true lines, weights and scales.
"""

# %%
runs = default_fit.paper_results(book.runner)
means = (
    runs.groupby(["design", "epsilon"], sort=False)
    .mean()
    .drop(columns="replication")
)


# %% tags=["hide-input"]
def draw(ax, name):
    ax.plot(means["truth"][name], color=GREY, lw=5, alpha=0.35, label="truth")
    for k, method in enumerate(("default", "Algorithm 2", "RANSAC")):
        ax.plot(means[method][name], label=method, **look(k))


titles = {name: design.label for name, design in CONTAMINATED.items()}
figure = by_design(titles, draw)
book.figure(
    figure,
    "default_accuracy",
    "Mean accuracy on the clean units. RANSAC is scikit-learn's, untuned, fitted to one line after another.",
    "In all five panels the default lies on the band of the truth. Algorithm 2 falls away for three groups and for leverage, "
    "and RANSAC is far lower throughout.",
)
book.glue(
    worst=means["default"].min(),
    loss=(means["truth"] - means["default"]).max(),
    rival=means["Algorithm 2"].min(),
    ransac=means["RANSAC"].min(),
    found=runs.query("epsilon <= 0.2")["found_k"].mean(),
)

# %% tags=["hide-input"]
table = means.rename(
    index={name: design.label for name, design in CONTAMINATED.items()}
)
book.table(
    table.reset_index()
    .rename(columns={"epsilon": "ε", "found_k": "K found"})
    .filter(
        ["design", "ε", "truth", "default", "Algorithm 2", "RANSAC", "K found"]
    ),
    "default_cells",
    'The same, in numbers, with the share of data sets in which `n_clusters="auto"` is right.',
    {"ε": ".2f", "K found": ".2f"},
)

# %% [markdown]
r"""
The default's worst cell is {glue:text}`worst:.3f`, and it is never more than {glue:text}`loss:.3f` behind the truth. Algorithm 2 falls to {glue:text}`rival:.2f` and RANSAC to {glue:text}`ransac:.2f`. Up to
20% of outliers, the number of groups is found in {glue:text}`found:.0%` of the data sets.

## A wider suite

Ten data sets for each of many other designs: up to six groups and twenty covariates, small samples and small groups, odd noise, and fourteen kinds of bad data.
"""

# %%
scenarios = default_fit.scenario_results(book.runner)
scenarios["loss"] = scenarios["truth"] - scenarios["default"]
losses = scenarios.groupby(["family", "name"], sort=False)[
    ["truth", "default", "loss"]
].mean()

# %% tags=["hide-input"]
families = losses.groupby("family", sort=False)["loss"]
table = families.agg(["size", "mean", "max"]).set_axis(
    ["designs", "mean loss", "worst loss"], axis=1
)
table["worst design"] = [name for _, name in families.idxmax()]
book.table(
    table.reset_index(),
    "default_suite",
    "Accuracy lost against the true parameters, by what the designs vary.",
)
book.data(losses.reset_index(), "default_suite_in_full", [])
book.glue(
    designs=len(losses),
    within=(losses["loss"] <= 0.03).sum(),
    failed=(scenarios["loss"] > 0.1).mean(),
)

# %% [markdown]
r"""
Of {glue:text}`designs` designs, {glue:text}`within` are within 0.03 of the truth on average. On {glue:text}`failed:.1%` of single data sets the fit is wrong outright, losing more than 0.1.

## The intervals

`summary()` reruns EM on bootstrap samples, so rows can change group. The tempting alternative treats the groups as known.
"""

# %%
covered = default_fit.interval_results(book.runner)

# %% tags=["hide-input"]
table = covered.groupby(["design", "epsilon"], sort=False)[
    ["ours", "naive"]
].mean()
table = table.rename(
    index={name: design.label for name, design in CONTAMINATED.items()}
)
book.table(
    table.reset_index().set_axis(
        ["design", "ε", "bootstrap", "groups taken as known"], axis=1
    ),
    "interval_coverage",
    "How often a 95% interval holds the true coefficient, over 100 data sets.",
    ".2f",
)

# %% [markdown]
r"""
## Where it still fails
"""

# %%
rng = book.rng("failures")
flat = Scenario(1, 2000, noise="uniform").draw(rng).sample
cross = Scenario(2, lines="fan", weights=(0.9, 0.1)).draw(rng).sample
forged = np.where(
    np.arange(300) < 75, 12 + cross.X[:, 0] + rng.normal(size=300), cross.y
)
cases = {
    "Flat noise, K chosen": ("auto", flat.X, flat.y),
    "Outliers on a line of their own": (2, cross.X, forged),
}

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 2)
for ax, (title, (K, X, y)) in zip(axes, cases.items(), strict=True):
    ClusterwiseRegression(K).fit(X, y).plot(X, y, ax=ax).set_title(title)
    ax.get_legend().remove()
book.figure(
    figure,
    "default_failures",
    "Left, one line is reported as several. Right, a quarter of the rows are forged, and displace the small true group.",
    "Left: one band of points cut into parallel layers. Right: the fit follows the main line and a line above it, and flags the small crossing group.",
)

# %% [markdown]
r"""
- **Outliers that look like a group.** If they form a line as sharp as a true group's and are more numerous, nothing in the data says which is which.
- **Choosing K when the model is wrong.** Flat noise or a curve is described by extra lines, and a tight spot of outliers may be counted as a group. Give $K$ if you know it.
- **A small, noisy group** is now and then flagged as outliers, and the large group cut in two.
- **Groups that barely differ.** Three lines three scales apart are sometimes taken for two.
- **Too many outliers.** The groups must hold at least half the rows.
- **Very small groups in large data.** The search sees at most several thousand rows, so a group far below 1% may be flagged as outliers.

## Exercise

Why not simply choose the $K$ largest components?

:::{admonition} Solution
:class: dropdown
With three close lines and two bands, the merged lines and both bands are three large components, and fit almost as well as the truth. Size cannot
tell these apart. Being a peak of residuals, and not a wide band on its own, can.
:::
"""
