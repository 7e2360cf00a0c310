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

**This chapter assumes** that you have read about [the default fit](default_fit), and know the paper's [designs with outliers](../orujov/contamination). It goes beyond the papers.

How often does the default fit find the right groups?

We try it on the paper's designs, on outliers that it was not built for, on a wide suite of other designs and on real data. We check its intervals. Then we set out to break it.

One warning covers the whole chapter. **These designs, and the penguins, shaped the default, so they are no independent evidence for it.** We chose its parts and its constants while looking at results like these, and gave the competitors no such care.
The simulated data sets are fresh, but designs that we never tried may fare worse. The manual has [results on real data that were set aside](../performance).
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
from eesp.book.chapter import Chapter
from eesp.book.panels import by_design
from eesp.book.toolbox import GREY, look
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
is_full = book.runner.full_size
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
mislabel some rows. We call the accuracy of these true parameters the *truth*. A fit's *loss* is the truth less the fit's accuracy, on the same data set. A sign ±, or a range in brackets, gives a 95% interval.

There are four competitors. All are given the number of groups, $K$.

- **Algorithm 2**, the paper's adaptive ensemble.
- **A $t$ mixture**: our model with $t$ errors, constant shares, constant noise and no outlier component.
- **A trimmed likelihood** in the style of TCLUST-REG {cite:p}`garcia2010`. It assigns each row to one group, and maximises the likelihood of the 60% of the rows that fit best. No group's variance may exceed twelve times another's. Afterwards it takes back any trimmed rows that fit well. This is our own short version, untuned, and it does not trim in $x$.
- **Random sample consensus** (RANSAC): scikit-learn's, untuned. It fits one line, and is fitted again to the rows that are left.

First, here are the two kinds of outlier that trouble Algorithm 2 most: bands beside parallel lines, and a cloud far out in $x$.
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

The paper combines each of [five designs](../orujov/contamination) with five shares of outliers, ε. Four of the designs have two crossing lines. One is the basic design, and the others add unequal sizes, unequal scales or outliers of high leverage. The fifth has three parallel lines.

The default gets {glue:text}`n_hard` data sets in each setting with three lines or with the most outliers, and at least {glue:text}`n_easy` in the others. The trimmed likelihood and RANSAC use the first {glue:text}`n_rivals`.
The $t$ mixture and the choice of $K$ are slower, and use only the first {glue:text}`n_mixtures`. The figures of Algorithm 2 come from our run of the paper's Table 3, on other data sets of the same designs. The table gives an interval for each method's mean. A difference that lies within those intervals may be due to chance.
"""

# %%
runs = default_fit.paper_results(book.runner)
runs["loss"] = runs["truth"] - runs["default"]
cells = runs.groupby(["design", "epsilon"], sort=False)
means = cells.mean()

table3 = contamination.results(book.runner).query("method == 'ad_3'")
algorithm_2 = table3.groupby(["design", "epsilon"])["accuracy"]
means["Algorithm 2"] = algorithm_2.mean()

# %% tags=["remove-input"]
book.source(
    default_fit.paper_design,
    default_fit.fresh_sample,
    default_fit.rivals,
    default_fit.mixtures,
    default_fit.sequential_ransac,
)


# %% tags=["hide-input"]
def curves(ax, name):
    ax.plot(means["truth"][name], color=GREY, lw=5, alpha=0.35, label="truth")
    for k, method in enumerate(methods):
        ax.plot(means[method][name], label=method, zorder=9 - k, **look(k))


lowest = means[methods].min()
cloudy = [(default_fit.LEVERAGE, level) for level in default_fit.CLOUD_LEVELS]
others = means.drop(cloudy)
loss = others["loss"].max()
assert not is_full or means["default"].idxmin() in cloudy
book.figure(
    by_design(titles, curves),
    "default_accuracy",
    "Mean accuracy on the clean rows, against the share of outliers.",
    f"Five panels of accuracy against the share of outliers. The default stays within {loss:.2f} of the truth, "
    "except in the leverage design at 20% and 30%. At their lowest the methods reach: "
    + "; ".join(f"{name}, {lowest[name]:.2f}" for name in methods)
    + ".",
)
table = cells[["default", *rivals]].agg(with_margin, digits=2)
table.insert(0, "truth", means["truth"])
table.insert(2, "Algorithm 2", algorithm_2.agg(with_margin, digits=2))
table["default's loss"] = cells["loss"].agg(with_margin)
table.index = [f"{titles[name]}, {level:.0%}" for name, level in table.index]
book.table(
    table.rename_axis("design, outliers").reset_index(),
    "default_cells",
    "The same, in numbers.",
    ".2f",
)
has_cloud = (runs["design"] == default_fit.LEVERAGE) & (runs["epsilon"] > 0)
found = runs[~has_cloud].groupby(runs["design"] == "K3-par")["found_k"]
book.glue(
    n_easy=cells.size().min(),
    n_hard=cells.size()["K3-par"].min(),
    n_rivals=cells["RANSAC"].count().max(),
    n_mixtures=cells["found_k"].count().max(),
    worst_elsewhere=others["default"].min(),
    rival_elsewhere=others["Algorithm 2"].min(),
    **{
        f"cloudy_{level * 100:.0f}": with_margin(
            cells.get_group((design, level))["default"], digits=2
        )
        for design, level in cloudy
    },
    worst=lowest["default"],
    loss=cells["loss"].agg(with_margin)[others["loss"].idxmax()],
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
**The default fails on the leverage design when the outliers are many.** Its accuracy there is {glue:text}`cloudy_20` with 20% of outliers, and {glue:text}`cloudy_30` with 30%. At 30% every method does badly. The trimmed likelihood scores higher there than the default, though their intervals overlap. The next section shows why the default fails.
In the other 23 settings the default's lowest accuracy is {glue:text}`worst_elsewhere:.2f`, and that of Algorithm 2 is {glue:text}`rival_elsewhere:.2f`. The default's greatest loss in those settings is {glue:text}`loss`. It is not always first: in several of them a competitor is level with it or slightly ahead, as Algorithm 2 is on three lines with few outliers.

Now take each method's worst setting among all 25. The default falls to {glue:text}`worst:.2f`, Algorithm 2 to {glue:text}`rival:.2f`, the $t$ mixture to {glue:text}`student:.2f`, the trimmed likelihood to {glue:text}`trimmed:.2f` and RANSAC to {glue:text}`ransac:.2f`.
By this measure the trimmed likelihood does best, and the default comes second. But the trimmed likelihood pays for its fixed level of trimming. With unequal groups it scores {glue:text}`overtrimmed:.2f` on *clean* data,
where it may trim more rows than the smaller group has.

With `n_clusters="auto"`, and leaving out the data sets with a cloud, the default finds the right number of groups in {glue:text}`found_two` of the data sets with two lines, but in only {glue:text}`found_three` of those with three.

### A compact cloud is a group

The outliers of the leverage design fill a small rectangle, far to the right of the other rows. Their responses are not much more spread out than those of a group. But the default's outliers are diffuse by definition, so it takes this cloud for a group.

When we ask for two groups, it must then describe three things with two lines. While the cloud is small, the best fit flags it, together with some good rows nearby. Once the cloud is about as large as a true group, the fit usually bends the lines to pass through it, and the true lines are lost.

We chose to make the outliers diffuse, for a reason. In real data a compact cloud of rows is often a population of its own, as each species of penguin is, and no method can tell from the numbers alone that this one is not. The remedy is to let the fit choose the number of groups.
"""

# %%
clouds = default_fit.cloud_results(book.runner)

# %% tags=["remove-input"]
book.source(default_fit.cloud)

# %% tags=["hide-input"]
figure, axes = plt.subplots(2, 2, figsize=(7, 5.4), sharex=True, sharey=True)
counts = []
for row, (design, level) in zip(axes, cloudy, strict=True):
    s = default_fit.fresh_sample(design, level, 0, seed)
    for ax, n_clusters in zip(row, (2, "auto"), strict=True):
        fit = ClusterwiseRegression(n_clusters).fit(s.X, s.y)
        how = "chosen" if n_clusters == "auto" else "given"
        show(fit, s.X, s.y, ax, f"{level:.0%}: K = {fit.n_clusters_}, {how}")
    counts.append(fit.n_clusters_)
book.figure(
    figure,
    "leverage_cloud",
    "The first data set of the leverage design, with 20% and 30% of outliers. Crosses are flagged.",
    "Four scatter plots of two crossing lines with a cloud to their right. On the left two groups are fitted. On the right "
    f"their number is chosen, and is {counts[0]} above and {counts[1]} below.",
)

clouds["both"] = clouds["lines"] & clouds["cloud"]
asked = clouds.groupby(["epsilon", "n_clusters"], sort=False)
table = pd.DataFrame(
    {
        "accuracy": asked["accuracy"].agg(with_margin, digits=2),
        "both true lines": asked["lines"].agg(proportion),
        "the lines and the cloud": asked["both"].agg(proportion),
    }
)
table.index = [f"{level:.0%}, {K}" for level, K in table.index]
book.table(
    table.rename_axis("outliers, n_clusters").reset_index(),
    "default_cloud",
    f"The leverage design, over {asked.size().max()} data sets. A true line is found if some group's intercept and slope are both "
    f"within {default_fit.NEAR} of it. The cloud is found if one group has {default_fit.MOSTLY:.0%} of its rows, and the cloud makes up at least the same share of that group.",
)
shown = asked["both"].agg(proportion)
book.glue(shown_20=shown[0.2, "auto"], shown_30=shown[0.3, "auto"])

# %% [markdown]
r"""
With "auto", the fit shows both true lines, and the cloud as a group of its own, in {glue:text}`shown_20` of the data sets with 20% of outliers, and in {glue:text}`shown_30` of those with 30%. It is then for you to say whether the cloud is a population or a mistake.
The remedy is not certain, since the search may miss these three groups.

### Is the trimmed likelihood treated fairly?

On three clean lines our trimmed likelihood scores only {glue:text}`trimmed_three`. In later work Orujov ran TCLUST-REG itself on this design, and his accuracies range from 0.80 to 0.87. To find why ours is lower, we vary the two things that we fixed without tuning: the level of trimming, and the number of starts.
"""

# %%
trims = default_fit.trimming_results(book.runner)

# %% tags=["hide-input"]
by_setting = trims.groupby(["trim", "n_starts"], sort=False)
table = pd.DataFrame(
    {
        "accuracy": by_setting["accuracy"].agg(with_margin, digits=2),
        "a group is lost": by_setting["lost"].agg(proportion),
    }
)
table.index = [f"{trim:.0%}, {n_starts}" for trim, n_starts in table.index]
book.table(
    table.rename_axis("trimmed, starts").reset_index(),
    "trimmed_causes",
    f"The trimmed likelihood on {by_setting.size().max()} data sets of three clean lines. The first row has the settings of this chapter, with other random starts. "
    f"A group is lost if it has under {default_fit.LOST:.0%} of the rows.",
)
scores = trims.pivot(
    index="replication", columns=["trim", "n_starts"], values="accuracy"
)
book.glue(
    trimmed_three=with_margin(
        cells.get_group(("K3-par", 0.0))["trimmed likelihood"], digits=2
    ),
    by_trimming=with_margin(scores[0.1, 100] - scores[0.4, 100], digits=2),
    by_starts=with_margin(scores[0.4, 500] - scores[0.4, 100], digits=2),
)

# %% [markdown]
r"""
Trimming 10% in place of 40% changes the accuracy by {glue:text}`by_trimming`, and five times as many starts change it by {glue:text}`by_starts`. Each line has a third of the rows, so a fit that may trim 40% can leave out most of a line.
We keep 40% because one level must serve all 25 settings, and some have about 30% of outliers. So remember that our results for the trimmed likelihood come from a short, untuned version at one fixed level. They understate what TCLUST-REG can do.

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
The default's loss is {glue:text}`behind_two` for the crossing lines, and {glue:text}`behind_three` for the parallel ones. On the two crossing lines, every method is close to the truth. **On the three parallel lines, the default does worse than Algorithm 2**, by a wide margin on average. There it is no better than the trimmed likelihood, and its wide interval shows that its accuracy varies greatly between data sets.

The background also spoils the choice of $K$. With `n_clusters="auto"`, the default finds the right number of groups in only {glue:text}`noisy_two` of the data sets with two lines, and in only {glue:text}`noisy_three` of those with three.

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
Of the {glue:text}`designs` designs, {glue:text}`within` have a mean loss of {glue:text}`near` or less. On {glue:text}`failed` of the individual data sets the fit is wrong
outright, losing more than {glue:text}`far`. Either the search has stopped at a poor local maximum, or the criterion prefers a wrong fit. The losses are not spread evenly. The largest are on parallel lines whose outliers are compact or on one side, such as one bad row that is repeated many times. No competitor was run on this suite.
In the designs' names, "x units" means that some rows have $x$ multiplied by 100, and "code" that their response is −999.

## Penguins

Does the default recover groups in real data? We hide the species of [the penguins](default_fit), and try two regressions. Body mass on bill depth should part the Gentoos from the rest. Bill depth on bill length is harder, with a group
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
constant_ari = adjusted_rand_score(species, constant.labels_)
assert constant_ari < hard["default"] - 0.1
book.glue(
    easy=easy["default"],
    easy_rival=easy.drop("default").min(),
    hard=hard["default"],
    next_best=hard.drop("default").max(),
    constant=constant_ari,
    chosen=chosen.n_clusters_,
    chosen_ari=adjusted_rand_score(species, chosen.labels_),
)

# %% [markdown]
r"""
In finding the Gentoos the default scores {glue:text}`easy:.2f`, and the worst competitor {glue:text}`easy_rival:.2f`. In the second regression the default reaches {glue:text}`hard:.2f`, and the best competitor {glue:text}`next_best:.2f`. The gain comes from giving each group its own distribution of $x$: Adelie and Chinstrap penguins differ mainly in the length of their bills, which is $x$. With `mixing="constant"`
the default falls to {glue:text}`constant:.2f`.

The default finds the three species only when it is told to look for three groups. With `n_clusters="auto"` the second regression gives {glue:text}`chosen` groups, and an ARI of {glue:text}`chosen_ari:.2f`.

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
The bootstrap's lowest coverage is {glue:text}`covered:.0%`, and the alternative's {glue:text}`naive:.0%`. The alternative does worst on the three parallel lines, and is close to 95% in some other settings. Where two groups overlap, assigning each row to one of them cuts off each group's errors on the side that faces the other. That pushes the lines apart, and makes their standard errors too small.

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
    "lines gets a line of its own. Of two heavy bands of outliers, some are fitted as a group.",
)
book.glue(curve=curve.n_clusters_, close=rates["Three close lines"])

# %% [markdown]
r"""
- **A wrong shape is described by extra lines.** The [nitrogen oxide data](../orujov/real_data) follow one sharply bent curve, which the paper fits with two lines, and `"auto"` gives {glue:text}`curve` groups.
  In a large sample, one line with flat (uniform) errors is cut into parallel layers. Give $K$ if you know it.
- **Compact outliers are a group.** Like [the cloud](default-cloud), a tight spot of bad rows is counted as a group, and rows that hold a code for "missing", such as −999, can take a group too. Remove known codes first.
- **Strongly skewed errors.** Both error densities are symmetric. So the fit may split a large skewed group in two and merge two small groups, because the split gains more likelihood than the merger loses.
- **Groups that barely differ.** When three lines are only three scales apart, `"auto"` finds too few groups in {glue:text}`close` of the data sets.
- **Too few groups given.** The rows of a true group must go somewhere, and are often flagged. Plot the outliers before you discard them.
- **Outliers on one side.** The model's two bands are equally heavy, so calling a single band outliers costs $\log 2$ of log likelihood for each of its rows. If merging two close lines costs less, the fit merges them and gives the band a group.
- **Too many outliers.** A fit is refused unless its groups hold over half the rows, so some of the outliers must then be put in a group.

## What this chapter showed

- The designs here shaped the default, so they show what it was built to do, and not how it fares on data in general.
- On the paper's designs its greatest loss is {glue:text}`loss`, except where a fifth or more of the rows form a compact cloud of high leverage. It takes such a cloud for a group, so let the fit choose the number of groups, or ask for one more. With the largest cloud and two groups, the trimmed likelihood scores higher.
- On three parallel lines in a uniform background, the default does worse than Algorithm 2, and it seldom finds the right number of groups.
- Asked for three groups, the default finds the three species of penguin, because it gives each group its own distribution of the covariates.
- Intervals must allow for the uncertain grouping. Those that take the groups as known are too short where groups overlap.
- Curves, skewed or flat errors, close lines, and outliers that are compact or on one side can all give wrong groups. Plot the fit.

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
At a rate $r$, ten data sets all succeed with probability $(1 - r)^{10}$. That is at least 5% up to $r = 1 - 0.05^{1/10}$, about a quarter. So the suite tells us about the designs taken together, but little about any one of them.
:::
"""
