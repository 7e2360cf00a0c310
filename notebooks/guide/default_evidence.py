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
# Where the default works, and where it fails

:::{note}
This chapter goes beyond the papers.
:::

How often does [the default fit](default_fit) find the right groups?

We try it on the paper's designs, on outliers that it was not built for, on a wide suite of other designs and on real data. We check its intervals. Then we set out to break it.

One warning covers the whole chapter. These designs, and the penguins, shaped the method. The simulated data sets are fresh, but designs that we never tried may fare worse.
The manual has [results on held-out real data](../performance).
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
from eesp._core.style import GREY, look
from eesp.book.chapter import Chapter
from eesp.book.panels import by_design
from eesp.regression.plot import Picture, draw
from eesp.studies import datasets, default_fit
from eesp.studies.competitors import tclust
from eesp.studies.measures import agreement
from eesp.studies.orujov import contamination
from eesp.studies.scenarios import Scenario, with_background
from scipy import stats
from sklearn.metrics import adjusted_rand_score

book = Chapter(profile, seed, n_datasets)
# Conclusions about averages are checked only when there are enough data sets.
is_full = profile == "paper" and n_datasets is None
titles = {
    "K2-cross": "Two lines",
    "K3-par": "Three lines",
    "K2-cross-unequal": "Unequal sizes",
    "K2-cross-leverage": "Leverage",
    "K2-cross-hetero": "Unequal scales",
}
rivals = ["t mixture", "trimmed likelihood", "RANSAC"]
methods = ["default", "Algorithm 2", *rivals]


def accuracy(labels, sample):
    return agreement(labels, sample.labels, ~sample.outliers)


def show(fit, X, y, ax, title):
    fit.plot(X, y, ax=ax).get_legend().remove()
    ax.set_title(title)


def margin(values):
    """Half the width of a 95% interval for the mean."""
    return stats.t.ppf(0.975, values.count() - 1) * values.sem()


def with_margin(values, digits=3):
    return f"{values.mean():z.{digits}f} ± {margin(values):.{digits}f}"


def proportion(events):
    """With its exact 95% interval."""
    test = stats.binomtest(int(events.sum()), int(events.count()))
    low, high = test.proportion_ci()
    return f"{test.statistic:.0%} ({low:.0%} to {high:.0%})"


# %% [markdown]
r"""
## The measure and the competitors

*Accuracy* is the share of the clean rows that are in the right group, under the best matching of labels. Groups overlap, so even the true lines, shares and scales
mislabel some rows. We call their accuracy the *truth*, and what a fit falls short of it on the same data set its *loss*. A sign ±, or a range in brackets, gives a 95% interval.

There are four competitors. All are given the number of groups, $K$.

- **Algorithm 2**, the paper's adaptive ensemble.
- **A $t$ mixture**: our model with $t$ errors, constant shares, constant noise and no outlier component.
- **A trimmed likelihood** in the style of TCLUST-REG {cite:p}`garcia2010`. It maximises the classification likelihood of the best 60% of the rows, with no
  variance above twelve times another, and then takes back the rows that fit. This is our own short version, untuned, and it does not trim in $x$.
- **Random sample consensus** (RANSAC): scikit-learn's, untuned. It fits one line, and is fitted again to the rows that are left.

First, here is the trouble that the default was built for: outliers that look like a group.
"""


# %% tags=["hide-input"]
def first_failure(design, epsilon, K):
    for replication in range(200):
        s = default_fit.fresh_sample(design, epsilon, replication, seed)
        fit = ClusterwiseRegression(K, method="adaptive").fit(s.X, s.y)
        if accuracy(fit.labels_, s) < 0.8:
            return s
    raise AssertionError("Algorithm 2 never failed.")


samples = {
    3: first_failure("K3-par", 0.3, K=3),
    2: first_failure("K2-cross-leverage", 0.2, K=2),
}
figure, axes = plt.subplots(2, 2, figsize=(7, 5.4), sharey="row")
scores = []
for row, (K, s) in zip(axes, samples.items(), strict=True):
    for ax, method in zip(row, ("adaptive", "auto"), strict=True):
        fit = ClusterwiseRegression(K, method=method).fit(s.X, s.y)
        title = "The default" if method == "auto" else "Algorithm 2"
        show(fit, s.X, s.y, ax, title)
        scores.append(f"{accuracy(fit.labels_, s):.0%}")
book.figure(
    figure,
    "two_failures",
    "In each of two settings, the first data set on which Algorithm 2 fails. Crosses are flagged as outliers.",
    "Above: three parallel lines between two bands of outliers. Algorithm 2 labels {} of the clean rows correctly, and the default {}. "
    "Below: two crossing lines with a cloud to their right. Algorithm 2 labels {} correctly, and the default {}.".format(
        *scores
    ),
)

# %% [markdown]
r"""
## The paper's 25 settings

The paper crosses [five designs](../orujov/contamination) with five shares of outliers, ε. Four of the designs have two crossing lines: as they are, with unequal sizes, with unequal scales,
and with outliers of high leverage. The fifth has three parallel lines.

The default gets {glue:text}`n_hard` data sets in each setting with three lines or with the most outliers, where its results vary most, and at least {glue:text}`n_easy` in the others. The $t$ mixture, the trimmed likelihood, RANSAC and the
choice of $K$ use the first {glue:text}`n_rivals`, so their figures are rough. Those of Algorithm 2 come from our run of the paper's Table 3, on other data sets of the same designs. Small differences between the
curves therefore mean nothing.
"""

# %%
runs = default_fit.paper_results(book.runner)
runs["loss"] = runs["truth"] - runs["default"]
cells = runs.groupby(["design", "epsilon"], sort=False)
means = cells.mean()

table3 = contamination.results(book.runner).query("method == 'ad_3'")
means["Algorithm 2"] = table3.groupby(["design", "epsilon"])["accuracy"].mean()

# %% tags=["remove-input"]
book.source(
    default_fit.paper_design,
    default_fit.fresh_sample,
    default_fit.rivals,
    default_fit.sequential_ransac,
)


# %% tags=["hide-input"]
def curves(ax, name):
    ax.plot(means["truth"][name], color=GREY, lw=5, alpha=0.35, label="truth")
    for k, method in enumerate(methods):
        ax.plot(means[method][name], label=method, zorder=9 - k, **look(k))


lowest, loss = means[methods].min(), means["loss"].max()
assert not is_full or (loss < 0.06 and lowest.drop("default").max() < 0.75)
book.figure(
    by_design(titles, curves),
    "default_accuracy",
    "Mean accuracy on the clean rows, against the share of outliers.",
    f"Five panels of accuracy against the share of outliers. The default stays within {loss:.2f} of the truth. "
    "At their lowest the others reach: "
    + "; ".join(f"{name}, {lowest[name]:.2f}" for name in methods[1:])
    + ".",
)
table = means[["truth", *methods]].assign(
    **{"default's loss": cells["loss"].agg(with_margin)}
)
table.index = [f"{titles[name]}, {level:.0%}" for name, level in table.index]
book.table(
    table.rename_axis("design, outliers").reset_index(),
    "default_cells",
    "The same, in numbers.",
    dict.fromkeys(rivals, ".2f"),
)
worst = means["default"].idxmin()
found = runs.groupby(runs["design"] == "K3-par")["found_k"]
assert not is_full or found.mean()[False] > found.mean()[True]
book.glue(
    n_easy=cells.size().min(),
    n_hard=cells.size()["K3-par"].min(),
    n_rivals=cells["found_k"].count().max(),
    worst=lowest["default"],
    worst_margin=margin(cells.get_group(worst)["default"]),
    loss=cells["loss"].agg(with_margin)[means["loss"].idxmax()],
    rival=lowest["Algorithm 2"],
    student=lowest["t mixture"],
    trimmed=lowest["trimmed likelihood"],
    ransac=lowest["RANSAC"],
    overtrimmed=means["trimmed likelihood"]["K2-cross-unequal", 0.0],
    found_two=found.agg(proportion)[False],
    found_three=found.agg(proportion)[True],
)

# %% [markdown]
r"""
The default's worst setting has accuracy {glue:text}`worst:.3f` ± {glue:text}`worst_margin:.3f`, and its greatest loss is {glue:text}`loss`. Algorithm 2 falls to
{glue:text}`rival:.2f`, the $t$ mixture to {glue:text}`student:.2f`, the trimmed likelihood to {glue:text}`trimmed:.2f` and RANSAC to {glue:text}`ransac:.2f`.
The trimmed likelihood also shows the cost of a fixed level of trimming. With unequal groups it scores {glue:text}`overtrimmed:.2f` on *clean* data,
where it may trim more rows than the smaller group has.

Counting the groups is harder than fitting them. With `n_clusters="auto"` the count is right in {glue:text}`found_two` of the data sets with two lines, and in
{glue:text}`found_three` of those with three.

## Background noise

Most of the paper's outliers lie in mirrored bands, which is just what our model expects. Here they have no shape. Rows are replaced, with probability
{glue:text}`share:.0%`, by uniform points in the data's bounding box, widened by 3 each way in $y$. Many fall among the lines. Every method sees the same data sets.
"""

# %%
noisy = default_fit.background_results(book.runner)
noisy["loss"] = noisy["truth"] - noisy["default"]
designs = noisy.groupby("design", sort=False)

# %% tags=["remove-input"]
book.source(default_fit.background, with_background)

# %% tags=["hide-input"]
table = designs[["truth", *methods]].agg(with_margin).rename(index=titles).T
book.table(
    table.rename_axis("method").reset_index(),
    "default_background",
    f"Mean accuracy on the clean rows in uniform background noise, over {designs.size().max()} data sets.",
)
behind, counted = (
    designs["loss"].agg(with_margin),
    designs["found_k"].agg(proportion),
)
book.glue(
    share=default_fit.BACKGROUND_SHARE,
    behind_two=behind["K2-cross"],
    behind_three=behind["K3-par"],
    noisy_two=counted["K2-cross"],
    noisy_three=counted["K3-par"],
)

# %% [markdown]
r"""
The default's loss is {glue:text}`behind_two` for the crossing lines, and {glue:text}`behind_three` for the parallel ones. It counts the crossing lines rightly in {glue:text}`noisy_two` of the data sets,
and the parallel ones in only {glue:text}`noisy_three`.

## A wider suite

Next come {glue:text}`designs` other designs: more groups and covariates, small samples and small groups, odd noise, and many kinds of bad data. Each has {glue:text}`n_suite` data sets, or
{glue:text}`n_large` if it is large. That is enough to show a design on which the fit often fails, and too few to rule out rare failures in any one of them.
"""

# %%
scenarios = default_fit.scenario_results(book.runner)
scenarios["loss"] = scenarios["truth"] - scenarios["default"]
by_name = scenarios.groupby(["family", "name"], sort=False)
losses = by_name[["truth", "default", "loss"]].mean()

# %% tags=["remove-input"]
book.source(default_fit.scenario, Scenario)

# %% tags=["hide-input"]
families = losses.groupby("family", sort=False)["loss"]
table = families.agg(["size", "mean"]).set_axis(
    ["designs", "mean loss"], axis=1
)
table["worst design"] = [name for _, name in families.idxmax()]
table["its loss"] = [
    with_margin(by_name.get_group(key)["loss"]) for key in families.idxmax()
]
book.table(
    table.reset_index(),
    "default_suite",
    "Accuracy lost against the true parameters, by what the designs vary. K counts groups, n rows and p covariates.",
    "z.3f",
)
losses["data sets"] = by_name.size()
book.data(losses.reset_index(), "default_suite_in_full", [])
near, far = 0.03, 0.1
book.glue(
    n_suite=by_name.size().max(),
    n_large=by_name.size().min(),
    designs=len(losses),
    near=near,
    far=far,
    within=(losses["loss"] <= near).sum(),
    failed=proportion(scenarios["loss"] > far),
)

# %% [markdown]
r"""
Of the {glue:text}`designs` designs, {glue:text}`within` have a mean loss of {glue:text}`near` or less. On {glue:text}`failed` of single data sets the fit is wrong
outright, losing more than {glue:text}`far`. So even where the average is good, the search sometimes ends on the wrong hill or the criterion prefers it.
In the designs' names, "x units" means that some rows have $x$ multiplied by 100, and "code" that their response is −999.

## Penguins

Do real groups come back? We hide the species of [the penguins](default_fit), and try two regressions. Body mass on bill depth should part the Gentoos from the rest. Bill depth on bill length is harder, with a group
for each of the three species. The adjusted Rand index (ARI) is 1 for the true partition and about 0 for a random one.
"""

# %%
penguins = datasets.penguins()
depth, mass = penguins[["bill_depth_mm"]], penguins["body_mass_g"]
species = penguins["species"]
problems = {
    "mass on bill depth": (depth, mass, species == "Gentoo"),
    "bill depth on length": (
        penguins[["bill_length_mm"]],
        penguins["bill_depth_mm"],
        species,
    ),
}
options = {
    "default": {},
    "Algorithm 2": {"method": "adaptive"},
    "t mixture": {
        "errors": "t",
        "outliers": False,
        "mixing": "constant",
        "noise": "constant",
    },
}

# %% tags=["hide-input"]
assert options["t mixture"] == default_fit.T_MIXTURE
ari = pd.DataFrame(index=[*options, "trimmed likelihood"], columns=[*problems])
figure, axes = plt.subplots(4, 2, figsize=(7, 9), sharex="col", sharey="col")
words = {
    "body_mass_g": "body mass (g)",
    "bill_depth_mm": "bill depth (mm)",
    "bill_length_mm": "bill length (mm)",
}
for column, (name, (X, y, truth)) in zip(axes.T, problems.items(), strict=True):
    K, names = truth.nunique(), (words[X.columns[0]], words[y.name])
    X, y = X.to_numpy(float), y.to_numpy(float)
    for ax, method in zip(column, ari.index, strict=True):
        if method in options:
            one = ClusterwiseRegression(K, **options[method]).fit(X, y)
            parts = one.predict_groups(X), one.labels_, one.outliers_
        else:
            labels, flagged, theta, _ = tclust(
                X, y, K, book.rng(name), n_starts=2000
            )
            parts = theta[:, 0] + X @ theta[:, 1:].T, labels, flagged
        ari.loc[method, name] = score = adjusted_rand_score(truth, parts[1])
        draw(Picture(X, y, *parts), *names, ax).get_legend().remove()
        ax.set_title(f"{method}: ARI {score:.2f}")
        ax.set_xlabel(names[0] if ax is column[-1] else "")
ari = ari.astype(float)
easy, hard = (ari[name] for name in problems)
assert hard["default"] > hard.drop("default").max() + 0.1
book.figure(
    figure,
    "penguins",
    "Left, two groups, scored against Gentoo or not. Right, three groups, scored against the species. Crosses are flagged.",
    "Eight scatter plots with fitted lines, a row for each method. The left column has two clouds and the right has three, "
    "to each of which the default gives a line. The ARIs, left and right, are: "
    + "; ".join(
        f"{name}, {a:.2f} and {b:.2f}" for name, a, b in ari.itertuples()
    )
    + ".",
)
book.table(
    ari.rename_axis("method").reset_index(),
    "default_penguins",
    "Adjusted Rand index on the penguins, with the number of groups given.",
    ".2f",
)

X, y, _ = problems["bill depth on length"]
constant = ClusterwiseRegression(3, mixing="constant").fit(X, y)
chosen = ClusterwiseRegression("auto").fit(X, y)
best = chosen.candidates_.groupby("n_clusters")["criterion"].min()
constant_ari = adjusted_rand_score(species, constant.labels_)
assert constant_ari < hard["default"] - 0.1 and chosen.n_clusters_ == 3
three = ClusterwiseRegression(3).fit(X, y)
pair = pd.crosstab(species, three.labels_).idxmax(axis=1).drop("Gentoo")
shares, lines = three.membership(X)[:, pair], three.predict_groups(X)[:, pair]
odds = shares / shares.sum(axis=1, keepdims=True)
v = odds[:, 0] * shares[:, 1] * (1 - three.outlier_probability_)
gap = (
    np.sqrt(v @ np.ptp(lines, axis=1) ** 2 / v.sum())
    / three.scales_[pair].sum()
)
needed = 1 + np.ptp(np.log(v @ odds)) / 4
assert gap > needed
book.glue(
    gap=gap,
    needed=needed,
    easy=easy["default"],
    easy_rival=easy.drop("default").min(),
    hard=hard["default"],
    next_best=hard.drop("default").max(),
    constant=constant_ari,
    chosen=chosen.n_clusters_,
    margin=best[2] - best[3],
)

# %% [markdown]
r"""
In finding the Gentoos the default scores {glue:text}`easy:.2f`, and the worst competitor {glue:text}`easy_rival:.2f`. In the second regression the default reaches {glue:text}`hard:.2f`, and the best competitor {glue:text}`next_best:.2f`. The gain
comes from the shares that depend on $x$: Adelie and Chinstrap penguins differ mainly in the length of their bills, which is $x$. With `mixing="constant"`
the default falls to {glue:text}`constant:.2f`.

With `n_clusters="auto"` that regression gives {glue:text}`chosen` groups, whose criterion is lower than that of two by {glue:text}`margin:.0f`. It is a close thing
all the same, since Adelie and Chinstrap are only just distinct: their gap is {glue:text}`gap:.2f` times the sum of their scales, where {glue:text}`needed:.2f` is needed.

(default-coverage)=
## The intervals

Do the 95% intervals of `coefficients()` hold the truth 95% of the time? They come from a bootstrap in which rows can change group. The tempting alternative is least squares in each group, as if
the groups were known. Both take $K$ and the variant as given. We score both on the fits already made for four of the paper's settings.
"""

# %% tags=["remove-input"]
book.source(default_fit.coverage)

# %% tags=["hide-input"]
covered = runs.dropna(subset="bootstrap")
settings = covered.groupby(["design", "epsilon"], sort=False)
kinds = settings[["bootstrap", "groups known"]]
table = kinds.agg(with_margin, digits=2).rename(index=titles).reset_index()
book.table(
    table.set_axis(
        ["design", "ε", "bootstrap", "groups taken as known"], axis=1
    ),
    "interval_coverage",
    f"How often a 95% interval holds the true coefficient, over {settings.size().max()} data sets.",
    ".2f",
)
ours, naive = kinds.mean().min()
assert not is_full or naive < 0.86 < ours
book.glue(covered=ours, naive=naive)

# %% [markdown]
r"""
The bootstrap's lowest coverage is {glue:text}`covered:.0%`, and the alternative's {glue:text}`naive:.0%`. Where groups overlap, assigning each row to one of them cuts off the tails that face each other. That pushes
the lines apart and makes their errors look small.

(default-limits)=
## Where it still fails

We built the designs of this section to make the default fail, and counted how often it does.
"""

# %%
weak = default_fit.weakness_results(book.runner)
failures = weak.groupby("name", sort=False)["failed"]

# %% tags=["remove-input"]
book.source(default_fit.try_weakness, *default_fit.SYMPTOMS)

# %% tags=["hide-input"]
rates = failures.agg(proportion)
assert not is_full or failures.sum().min() > 0
book.table(
    pd.DataFrame(
        {
            "design": name,
            "rows": plan.n,
            "K": "chosen" if K == "auto" else f"given as {K}",
            "what goes wrong": default_fit.SYMPTOMS[symptom],
            "how often": rates[name],
        }
        for name, (plan, K, symptom) in default_fit.WEAKNESSES.items()
    ),
    "default_weaknesses",
    f"Known failures, over {failures.size().max()} data sets each, or {failures.size().min()} for the largest design. "
    "Close lines are three scales apart.",
)

figure, axes = plt.subplots(3, 2, figsize=(7, 7.6))
engine = datasets.regression("NO")
curve = ClusterwiseRegression("auto").fit(engine.X, engine.y)
assert curve.n_clusters_ > 2
show(curve, engine.X, engine.y, axes[0, 0], "A bent curve")
axes[0, 0].set(xlabel=engine.x_label, ylabel=engine.y_label)
drawn = [
    "Skewed errors",
    "Three close lines",
    "Three lines, two asked for",
    "Close lines, 15% in one band",
    "Two lines, 60% in bands",
]
for ax, name in zip(axes.flat[1:], drawn, strict=True):
    trials = (default_fit.try_weakness(name, r, seed) for r in range(100))
    s, wrong = next((s, fit) for s, fit, failed in trials if failed)
    show(wrong, s.X, s.y, ax, name)
book.figure(
    figure,
    "default_failures",
    "The nitrogen oxide data, and the first data set that fails in each of five designs. Crosses are flagged.",
    f"Six scatter plots. An arch of points is fitted by {curve.n_clusters_} lines. A dense skewed group gets two lines, which leaves "
    "one for two sparse groups. Three close lines are fitted by fewer. One of three lines is flagged. A band above close "
    "lines gets a line of its own. Outliers in two heavy bands are fitted as part of the groups.",
)
book.glue(curve=curve.n_clusters_, close=rates["Three close lines"])

# %% [markdown]
r"""
- **A wrong shape is described by extra lines.** The [nitrogen oxide data](../orujov/real_data) follow one sharply bent curve, which the paper fits with two lines, and `"auto"` gives {glue:text}`curve` groups.
  Flat errors in a large sample are cut into layers, and a tight spot of outliers may be counted as a group. Give $K$ if you know it.
- **Strongly skewed errors.** Both error densities are symmetric. Splitting a large skewed group can gain more than merging two small groups loses.
- **Groups that barely differ.** Three lines three scales apart are undercounted in {glue:text}`close` of the data sets.
- **Too few groups given.** The rows of a true group must go somewhere, and are often flagged. Plot the outliers before you discard them.
- **Outliers on one side.** A code or a single band pays $\log 2$ a row in the bands. If merging two close lines costs less, it takes a group.
  Remove known codes first.
- **Too many outliers.** The groups must hold over half the rows, by definition.

## Exercises

**1.** A code for "missing" can take a group. Draw a data set of the design "Close lines, 15% coded", and fit three groups. Then remove the coded rows, fit again, and compare the accuracies.
"""

# %% tags=["solution"]
plan = default_fit.WEAKNESSES["Close lines, 15% coded"].plan
s = plan.draw(np.random.default_rng(0)).sample
kept = s.y != -999

before = accuracy(ClusterwiseRegression(3).fit(s.X, s.y).labels_, s)
fit = ClusterwiseRegression(3).fit(s.X[kept], s.y[kept])
after = agreement(fit.labels_, s.labels[kept])
print(f"Accuracy with the code: {before:.2f}. Without it: {after:.2f}.")
assert after > before + 0.1

# %% [markdown]
r"""
**2.** A design of the suite shows no outright failure in ten data sets. How high could its true rate of failure be?

:::{admonition} Solution
:class: dropdown
At a rate $r$, ten data sets all succeed with probability $(1 - r)^{10}$. That is at least 5% up to $r = 1 - 0.05^{1/10}$, about a quarter. So the suite speaks for the designs together, and hardly for any one.
:::
"""
