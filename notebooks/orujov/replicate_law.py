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

When does the vote find the least-squares partition $\hat z$, and what does it lose when it does not? The
[theory of the vote](vote) answers in terms of one number for each unit $i$. This number, $Q_i$, is the chance, given the
data, that a replicate labels the unit as $\hat z$ does. The theory does not say how large $Q_i$ is. With two lines we can
compute $\hat z$ exactly, so we can draw many replicates and measure it.

**This chapter assumes** [Algorithm 1](estimator), [the theory of the vote](vote) and [the simulated designs](design).
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
from eesp import ClusterwiseRegression
from eesp.book.chapter import Chapter
from eesp.book.toolbox import GREY, PAPER_SEED, look
from eesp.regression.groups import fit_partition
from eesp.regression.replicates import Replicates, align
from eesp.studies import scoring
from eesp.studies.designs import GEOMETRIES, geometry_sample
from eesp.studies.measures import area_under_roc, relabel
from eesp.studies.orujov import quoted
from eesp.studies.orujov import replicate_law as study
from eesp.studies.orujov.stream import AuthorStream

book = Chapter(profile, seed, n_datasets)
full_size = book.runner.full_size

# %% [markdown]
r"""
## One data set

Take the paper's first [crossing data set](design), which has $n = 200$ units. We solve it exactly. Then we draw
$R = 2{,}000$ replicates from subsamples of $m = 8$ units, using [the author's random numbers](streams). As in
[Algorithm 1](estimator), we number the two lines of each replicate to match a pilot fit, and we number the groups of
$\hat z$ in the same way. Replicate $b$ gives unit $i$ the label $z_i^{(b)}$ of its nearer line. Our estimate of $Q_i$ is the
fraction of the replicates that agree with $\hat z$ at that unit:

$$
\hat Q_i = \frac1R \sum_{b=1}^R \mathbf 1\{z_i^{(b)} = \hat z_i\}.
$$

Given the data the replicates are independent, so the standard error of $\hat Q_i$ is at most
$1/(2\sqrt R) \approx 0.011$. The *boundary set* holds the units with $Q_i < 1/2$. At these units most replicates disagree
with the minimiser, so a vote of many replicates disagrees with it too.

Which units are these? A natural guess is that they are the units that fit both lines about equally well. To test the
guess, let $r_{i1}$ and $r_{i2}$ be a unit's residuals from the minimiser's two lines. We call $|r_{i1}^2 - r_{i2}^2|$ its
*residual gap*. This is what it would cost to give the unit to the other line, if the lines did not move. (The paper calls
it the plug-in margin.)
"""

# %%
sample = geometry_sample("cross", 0, PAPER_SEED)
x = sample.X[:, 0]
y = sample.y
labels = ClusterwiseRegression(2, method="exact").fit(sample.X, y).labels_
stream = AuthorStream("E1", "cross", 8, "exact", 0, seed=PAPER_SEED)
law = study.replicate_law(Replicates(sample.data, 2, 8, stream), labels)


def squares(thetas):
    """Squared residuals of each unit (last axis) from each line."""
    return (y - thetas[..., :1] - thetas[..., 1:] * x) ** 2


agrees = squares(law.thetas).argmin(axis=1) == law.target
Q = agrees.mean(axis=0)
lines = fit_partition(sample.data, law.target, 2).theta
residual_gap = np.abs(squares(lines)[0] - squares(lines)[1])
wrong = relabel(labels, sample.labels) != sample.labels

print(f"in the boundary set: {np.sum(Q < 0.5)} of {len(Q)} units")
print(f"mislabelled by the minimiser: {wrong.sum()} units")

# %% tags=["hide-cell"]
assert np.array_equal(agrees, law.agrees)
assert np.allclose(residual_gap, study.plug_in_margin(sample.data, labels))
assert residual_gap[Q < 0.5].max() < np.quantile(residual_gap, 0.1)
assert np.sum(Q < 0.5) < wrong.sum() / 2

# %% tags=["hide-input"]
figure, ax = plt.subplots()
for k, (side, name) in enumerate(((x < 0, "left"), (x > 0, "right"))):
    shown = side & ~wrong
    ax.scatter(
        residual_gap[shown],
        Q[shown],
        s=10,
        label=f"{name} of the crossing",
        **look(k),
    )
ax.scatter(
    residual_gap[wrong],
    Q[wrong],
    s=28,
    marker="x",
    color="black",
    label="mislabelled by the minimiser",
)
ax.axhline(0.5, color=GREY, ls="--")
ax.set(
    xlabel="residual gap: the difference of the two squared residuals",
    ylabel="replicate accuracy Q",
)
ax.legend(loc="center right")
book.figure(
    figure,
    "orujov_figure3",
    """Replicate accuracy against the residual gap, for one crossing data set at $m = 8$. The paper does not
    say which data set it draws; this is its first.""",
    "Accuracy climbs from about one half at a gap of zero, and levels off below 0.9 in two close bands, "
    "one for each side of the crossing. The mislabelled units gather at small gaps.",
)

# %% [markdown]
r"""
Each point is a unit, and the points below the dashed line form the boundary set. They all lie at the far left, so the guess
was right: boundary units are almost equally far from the two lines. The units that the minimiser itself mislabels also
gather on the left. But there are many more of them than there are boundary units, so the boundary set is not a list of the
minimiser's mistakes.

The surprise is on the right of the figure. Even the clearest units stop well short of $Q_i = 1$, and they lie in two flat
bands.

### Why the bands?

A flat band means that some replicates get these units wrong *however clear they are*. A replicate whose lines form a
slightly tilted X would not do that, so some replicates must have another shape. Let us sort the replicates by where their
two lines meet. We then score each kind on the *clear* units, those whose residual gap is above the median.
"""

# %%
differences = law.thetas[:, 1] - law.thetas[:, 0]
intercept_gap = differences[:, 0]
slope_gap = differences[:, 1]
# In an X the two lines meet at |x| < 1.5.
is_x = np.abs(intercept_gap) < 1.5 * np.abs(slope_gap)
clear = residual_gap > np.median(residual_gap)
left = agrees[:, clear & (x < 0)].mean(axis=1)
right = agrees[:, clear & (x > 0)].mean(axis=1)
one_sided = (left > 0.5) != (right > 0.5)

for name, kind in (("an X", is_x), ("no X", ~is_x)):
    print(
        f"{name}: {kind.mean():.0%} of replicates; accuracy {left[kind].mean():.2f} on the left,"
        f" {right[kind].mean():.2f} on the right;"
        f"\n  correct on one side only: {one_sided[kind].mean():.0%}"
    )

# %% tags=["hide-cell"]
assert agrees[is_x][:, clear].mean() > 0.95
assert one_sided[~is_x].mean() > 0.75

# %% [markdown]
r"""
The replicates that form an X are almost always right on the clear units. The others are mostly right on one side only.
The reason is that eight points from an X are often fitted best by an *upper and a lower* line. The upper line takes both
upper arms of the X, and those belong to different groups. However we number its two lines, such a replicate is right on
one side of the crossing and wrong on the other. So on each side some replicates get even the clearest units wrong, which
keeps $Q_i$ below 1. The clear units on the left form one band, and those on the right form the other.

Why are the bands at different heights? The alignment decides which side such a replicate gets wrong. It chooses the
numbering that puts the replicate's coefficients nearer to the pilot's. Expanding the two sums of squared distances shows
that it keeps the replicate's own numbering when

$$
(\theta_2 - \theta_1)^\top (\theta_2^{\mathrm{pilot}} - \theta_1^{\mathrm{pilot}}) \ge 0 .
$$ (orujov-law-alignment)

An upper and a lower line differ mostly in their intercepts. So the sign in {eq}`orujov-law-alignment` depends strongly on
the difference between the *pilot's* intercepts, although that difference is small and accidental. We can test this
explanation. We take the minimiser's two lines, raise one and lower the other, and align the same replicates to the result.
Then we repeat this with the two shifts reversed.
"""

# %%
spread = []
for pull in (-0.5, 0.0, 0.5):
    reference = lines + pull * np.array([[-1, 0], [1, 0]])
    share = (
        squares(align(law.thetas, reference)).argmin(axis=1) == law.target
    ).mean(axis=0)
    bands = [share[clear & side].mean() for side in (x < 0, x > 0)]
    spread.append(bands[0] - bands[1])
    print(
        f"intercepts moved by {pull:+.1f}: bands at {bands[0]:.2f} (left), {bands[1]:.2f} (right)"
    )

# %% tags=["hide-cell"]
assert spread[0] * spread[2] < 0
assert min(abs(spread[0]), abs(spread[2])) > 0.1

# %% [markdown]
r"""
The bands move apart, and they change places when we reverse the pull. So the distance between them is an accident of the
pilot, and tells us nothing about the units. The vote is unharmed as long as both bands stay above one half.

## The study

We now repeat the measurement on 50 data sets in each geometry, at five subsample sizes. We also want to know whether it
matters that the subsamples are solved exactly. So we do everything again with a *local* solve, which is one run of
alternation on the subsample from a random start. Each data set yields the following measures.

| Column | What it measures |
|---|---|
| boundary | The fraction of the units with $\hat Q_i < 1/2$, for exact and for local solves |
| agreement | The fraction of the units on which the vote of all $R$ replicates equals $\hat z$ |
| vote | Whether the vote equals $\hat z$ on *every* unit |
| one | The fraction of the single replicates that equal $\hat z$ on every unit |
| + polish | The last two again, after running alternation on all the data. For single replicates we use the first 300 |
| floor | The fraction of the units on which the vote differs from the population partition $z^\star$ |

The population partition $z^\star$ gives each unit to the nearer of the two lines that minimise the *expected* loss. It is
what least squares would find with unlimited data. We approximate those lines by running alternation on 400,000 new units,
starting from the true lines. The last measure is called the floor because more replicates would not lower it.
"""

# %% tags=["remove-input"]
book.source(study.replicate_law, study.batch_variance_ratio, study.law_dataset)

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
In each row, the columns "boundary, exact" and "agreement" add to about 100. That is because a vote of 2,000 replicates gets
the boundary set wrong, and almost nothing else. Read down a column to see the effect of a larger subsample.

## The boundary set

Depending on the row, the vote agrees with the minimiser on {glue:text}`agreement_low:.1%` to
{glue:text}`agreement_high:.1%` of the units. Yet it equals the minimiser in only {glue:text}`vote_exact_low:.0%` to
{glue:text}`vote_exact_high:.0%` of the data sets, because a single boundary unit is enough to spoil the equality. The next
figure shows two ways to have fewer such units. The curves fall as the subsamples grow, and the curve for exact solves lies
below the one for local solves.
"""

# %% tags=["hide-input"]
printed = (
    scoring.published_table("orujov_table01")
    .set_index("geometry")
    .astype(float)
)
text = scoring.published_table("orujov_text").set_index("quantity")["value"]
RING = {
    "ls": "",
    "marker": "o",
    "ms": 9,
    "mfc": "none",
    "color": "black",
    "mew": 0.7,
}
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
        paper = printed.loc[design.label]
        ax.plot(
            paper["m"],
            paper[f"boundary_{solver}_pct"],
            label="published" if k else None,
            **RING,
        )
    ax.set(
        title=design.label,
        xlabel="subsample size m",
        xticks=study.SUBSAMPLE_SIZES,
    )
axes[0].set(ylabel="boundary set (% of units)", ylim=(0, None))
axes[0].legend()
book.figure(
    figure,
    "orujov_figure1",
    """The size of the boundary set for exact and local solves, with 95% intervals over data sets.
    Rings are the published values of Table 1.""",
    "Two panels, parallel and crossing, of the boundary set against m from 6 to 24. Each has a curve "
    "for exact solves and one for local solves. The published values, as rings, fall with m and are "
    "higher for local solves.",
)
if full_size:
    sizes = runs.pivot_table("boundary", "m", "solver")
    assert (sizes.loc[24] < sizes.loc[6]).all()
    assert sizes["exact"].mean() < sizes["local"].mean()

# %% [markdown]
r"""
## How fast the vote settles

[Theorem 4.4](orujov-theorem-4-4) says that, away from the boundary set, the vote's chance of error falls exponentially
with the number $B$ of replicates. We test this on the *margin set* $M$, which holds the units with $\hat Q_i \ge 0.6$. For
each $B$ we draw 200 subsets of $B$ replicates from the 2,000, and count how often a subset's vote errs anywhere on $M$. A
coin settles a tie.

The theory gives two upper bounds on this chance. The number of right votes at unit $i$ is
$S_i \sim \operatorname{Binomial}(B, Q_i)$. The chance of an error at some unit is at most the sum of the units' own chances,
which gives the *binomial bound* in the second line below. Hoeffding's inequality {cite:p}`hoeffding1963` bounds each term
in turn, which gives the simpler third line.

$$
\begin{aligned}
&P(\text{an error on } M) \\
&\quad\le \sum_{i \in M} \bigl[P(S_i < \tfrac B2) + \tfrac12 P(S_i = \tfrac B2)\bigr] \\
&\quad\le \sum_{i \in M} \exp\bigl\{-2B(Q_i - \tfrac12)^2\bigr\}.
\end{aligned}
$$ (orujov-law-bounds)

We cap both bounds in {eq}`orujov-law-bounds` at 1, and average them over the data sets. In the figure, see how closely the
binomial bound follows the observed error, and how many more replicates Hoeffding's bound needs before it falls.
"""

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 2, sharey=True)
for ax, (name, design) in zip(axes, GEOMETRIES.items(), strict=True):
    for k, curve in enumerate(("observed", "binomial", "hoeffding")):
        error = np.mean([*cells.get_group((name, 8))[curve]], axis=0)
        ax.plot(study.ENSEMBLE_SIZES, error, label=curve.title(), **look(k))
        if name == "cross":
            value = float(text[f"error at B = 100, m = 8, crossing: {curve}"])
            ax.plot(100, value, label="published" if k == 2 else None, **RING)
    ax.set_yscale("symlog", linthresh=1e-3)
    ax.set(
        title=design.label,
        xscale="log",
        xlabel="replicates B",
        ylim=(-1e-4, 1.5),
    )
axes[0].set_ylabel("chance of an error on the margin set")
figure.legend(
    *axes[1].get_legend_handles_labels(), loc="outside upper center", ncols=4
)
book.figure(
    figure,
    "orujov_figure2",
    """The error of the vote at $m = 8$, and two union bounds. Rings are the three values that the paper
    quotes. The axis is linear below $10^{-3}$.""",
    "Three curves fall towards zero as B goes from 5 to 1,000. The observed error and the binomial "
    "bound fall first, and the Hoeffding bound later. Three rings at B = 100 in the crossing panel "
    "mark the published values.",
)
at_100 = {
    curve: exact.query("m == 8")[curve]
    .str[study.ENSEMBLE_SIZES.index(100)]
    .mean()
    for curve in ("observed", "binomial", "hoeffding")
}
book.glue(
    **at_100, ratio_error=1.96 * quoted.by_dataset(runs, "variance_ratio").error
)
if full_size:
    assert at_100["hoeffding"] > 3 * max(at_100["observed"], at_100["binomial"])

# %% [markdown]
r"""
At $B = 100$, averaged over both geometries, the vote errs with probability {glue:text}`observed:.3f`. The binomial bound
is {glue:text}`binomial:.3f`, and Hoeffding's is {glue:text}`hoeffding:.3f`. Hoeffding's bound is valid, but it asks for more
replicates than are needed.

Both bounds rest on [Lemma 4.3](orujov-lemma-4-3), which says that the replicates are independent. We can check that too.
Split the 2,000 replicates into 40 batches of 50, and in each batch count the right votes at a unit. If the replicates are
independent, the counts have the variance $50\,Q_i(1 - Q_i)$. Positive dependence within a batch would make it larger. Over
the units with $0.05 < \hat Q_i < 0.95$, the observed variance is on average {glue:text}`ratio:.3f` times the predicted one,
give or take {glue:text}`ratio_error:.3f` (a 95% interval).

## Three practical questions

**Do the replicates warn us of wrong labels?** They do, but there is a cheaper warning. To judge a warning score, we pick at
random one unit that $\hat z$ mislabels and one that it labels correctly. The *area under the ROC curve* is the chance that
the first unit has the higher score, with a tie counting half. A useless score gives 0.5, and a perfect one gives 1. In the
crossing design, the score $1 - \hat Q_i$ reaches {glue:text}`share_auc:.2f`. A small residual gap, which needs no
replicates at all, reaches {glue:text}`margin_auc:.2f`. Within a data set, $\hat Q_i$ and the residual gap have the
correlation {glue:text}`correlation:.2f`.

**Is one replicate of any use?** It is a good start for alternation. By itself a replicate equals $\hat z$ with a
probability of only {glue:text}`replicate_exact_low:.1%` to {glue:text}`replicate_exact_high:.1%`. After a polish, that
probability becomes {glue:text}`basin_low:.0%` to {glue:text}`basin_high:.0%`.

**Does it matter that the vote misses the minimiser?** Hardly, because the minimiser is itself only an estimate. The vote
differs from the population partition $z^\star$ on {glue:text}`floor_low:.1%` to {glue:text}`floor_high:.1%` of the units,
and $\hat z$ differs from it on {glue:text}`quantizer:.1%`. Against the true labels the vote has an accuracy of
{glue:text}`vote_accuracy_low:.3f` to {glue:text}`vote_accuracy_high:.3f`, which is close to [the best possible](design).
"""

# %% tags=["hide-cell"]
if full_size:
    assert (
        abs((exact["vote_accuracy"] - exact["minimiser_accuracy"]).mean())
        < 0.01
    )
    assert (
        ours["AUC of the margin, crossing"]
        > ours["AUC of exact shares, crossing"] - 0.01
    )

# %% [markdown]
r"""
## What this chapter showed

- The boundary set is small, but it is seldom empty. So the vote agrees with the minimiser on nearly every unit, and yet
  often fails to equal it.
- Boundary units lie almost equally far from both lines. Larger subsamples and exact solves leave fewer of them.
- On the other units, the vote's error falls with the number of replicates as the theory predicts.
- With two lines, the vote labels the units about as accurately as the minimiser does.

## Exercises

**1.** Compute the area under the ROC curve of both warning scores on the worked data set, from the definition.
"""

# %% tags=["solution"]
for name, score in (("1 - Q", 1 - Q), ("small residual gap", -residual_gap)):
    bad = score[wrong][:, None]
    good = score[~wrong]
    area = np.mean(bad > good) + np.mean(bad == good) / 2
    print(f"{name}: {area:.3f}")
    assert np.isclose(area, area_under_roc(score, wrong))

# %% [markdown]
r"""
**2.** Would 20,000 replicates make the vote equal $\hat z$ much more often?

:::{admonition} Solution
:class: dropdown
No. With 2,000 replicates, each $Q_i$ is already known to about $0.01$. More replicates only make the vote surer to give
each unit its likeliest label, and on the boundary set that label is not the minimiser's. It takes a larger $m$ to change
which label is likeliest.
:::
"""
