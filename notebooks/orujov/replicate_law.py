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

When does the vote find the least-squares partition, and what does it lose when it does not? The
[theory of the vote](vote) turns on one number for each unit $i$: the chance $Q_i$, given the data, that a replicate
labels it as the minimiser $\hat z$ does. With two lines $\hat z$ can be computed exactly, so $Q_i$ can be measured.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
from eesp import ClusterwiseRegression
from eesp._core.seeds import PAPER_SEED
from eesp._core.style import GREY, look
from eesp.book.chapter import Chapter
from eesp.regression.groups import fit_partition
from eesp.regression.replicates import Replicates, align
from eesp.studies import scoring
from eesp.studies.designs import GEOMETRIES, geometry_sample
from eesp.studies.measures import area_under_roc, relabel
from eesp.studies.orujov import quoted
from eesp.studies.orujov import replicate_law as study
from eesp.studies.orujov.stream import AuthorStream

book = Chapter(profile, seed, n_datasets)
full_size = profile == "paper" and n_datasets is None

# %% [markdown]
r"""
## One data set

Take the paper's first [crossing data set](design), of $n = 200$ units. We solve it exactly, and draw $R = 2{,}000$
replicates from subsamples of $m = 8$ units, on [the author's stream](streams). Each is aligned to a pilot, as in
[Algorithm 1](estimator), and so is $\hat z$. Replicate $b$ gives unit $i$ the label $z_i^{(b)}$ of its nearer line, and

$$
\hat Q_i = \frac1R \sum_{b=1}^R \mathbf 1\{z_i^{(b)} = \hat z_i\}.
$$

Given the data the replicates are independent, so the standard error of $\hat Q_i$ is at most $1/(2\sqrt R) \approx 0.011$.
The *boundary set* holds the units with $Q_i < 1/2$. On them a large vote goes against the minimiser.

To see which units those are, we set $Q_i$ against the *margin*. If $r_{i1}$ and $r_{i2}$ are the unit's residuals from
the minimiser's two lines, its margin is $|r_{i1}^2 - r_{i2}^2|$: what giving it to the other line would cost, with the lines
held still.
"""

# %%
sample = geometry_sample("cross", 0, PAPER_SEED)
x, y = sample.X[:, 0], sample.y
labels = ClusterwiseRegression(2, method="exact").fit(sample.X, y).labels_
stream = AuthorStream("E1", "cross", 8, "exact", 0, seed=PAPER_SEED)
law = study.replicate_law(Replicates(sample.data, 2, 8, stream), labels)


def squares(thetas):
    """Squared residuals of each unit (last axis) from each line."""
    return (y - thetas[..., :1] - thetas[..., 1:] * x) ** 2


agrees = squares(law.thetas).argmin(axis=1) == law.target
Q = agrees.mean(axis=0)
lines = fit_partition(sample.data, law.target, 2).theta
margin = np.abs(squares(lines)[0] - squares(lines)[1])

assert np.array_equal(agrees, law.agrees)
assert np.allclose(margin, study.plug_in_margin(sample.data, labels))
assert margin[Q < 0.5].max() < np.quantile(margin, 0.1)
print(f"boundary set: {np.sum(Q < 0.5)} of {len(Q)} units")

# %% tags=["hide-input"]
wrong = relabel(labels, sample.labels) != sample.labels
figure, ax = plt.subplots()
for k, (side, name) in enumerate(((x < 0, "left"), (x > 0, "right"))):
    shown = side & ~wrong
    ax.scatter(
        margin[shown],
        Q[shown],
        s=10,
        label=f"{name} of the crossing",
        **look(k),
    )
ax.scatter(
    margin[wrong],
    Q[wrong],
    s=28,
    marker="x",
    color="black",
    label="mislabelled by the minimiser",
)
ax.axhline(0.5, color=GREY, ls="--")
ax.set(
    xlabel="margin: the difference of the two squared residuals",
    ylabel="replicate accuracy Q",
)
ax.legend(loc="center right")
book.figure(
    figure,
    "orujov_figure3",
    """Replicate accuracy against the margin, for one crossing data set at $m = 8$. The paper does not
    say which data set it draws; this is its first.""",
    "Accuracy climbs from about one half at zero margin, and levels off below 0.9 in two close bands, "
    "one for each side of the crossing. The mislabelled units gather at small margins.",
)

# %% [markdown]
r"""
The boundary units are almost equally far from the two lines. The surprise is on the right of the figure:
even the clearest units stop well short of $Q_i = 1$, in two flat bands.

### Why the bands?

A flat band means that some replicates get these units wrong *however clear they are*. Such a replicate cannot be a
slightly tilted X. Let us sort the replicates by where their two lines meet, and look at the clearer half of the units.
"""

# %%
intercept_gap, slope_gap = (law.thetas[:, 1] - law.thetas[:, 0]).T
# In an X the two lines meet at |x| < 1.5.
is_x = np.abs(intercept_gap) < 1.5 * np.abs(slope_gap)
clear = margin > np.median(margin)
left, right = (agrees[:, clear & side].mean(axis=1) for side in (x < 0, x > 0))
one_sided = (left > 0.5) != (right > 0.5)

for name, kind in (("an X", is_x), ("no X", ~is_x)):
    print(
        f"{name}: {kind.mean():.0%} of replicates; accuracy {left[kind].mean():.2f} on the left,"
        f" {right[kind].mean():.2f} on the right;"
        f"\n  correct on one side only: {one_sided[kind].mean():.0%}"
    )
assert agrees[is_x][:, clear].mean() > 0.95 and one_sided[~is_x].mean() > 0.75

# %% [markdown]
r"""
There is the cause. Eight points from an X are often fitted best by an *upper and a lower* line. The upper line takes both
upper arms, which belong to different groups. However we number the two lines, such a replicate is right on one side of the
crossing and wrong on the other. So each side has a ceiling, and each ceiling is a band.

Which side loses is settled by the alignment. For two lines it keeps a replicate's numbering when

$$
(\theta_2 - \theta_1)^\top (\theta_2^{\mathrm{pilot}} - \theta_1^{\mathrm{pilot}}) \ge 0,
$$

as expanding the two sums of squared distances shows. An upper and a lower line differ mostly in their intercepts. So the small, accidental
difference between the *pilot's* intercepts has a large say. We can test that: align the same replicates to the minimiser's lines, with
the intercepts pulled apart.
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
assert spread[0] * spread[2] < 0 and min(abs(spread[0]), abs(spread[2])) > 0.1

# %% [markdown]
r"""
The bands part, and change places. Their distance belongs to the pilot, and not to the units. The vote is unharmed as long
as both stay above one half.

## The study

We repeat the measurement on 50 data sets in each geometry, at five subsample sizes. To learn whether solving exactly
matters, we do it again with a *local* solve: one run of alternation on the subsample, from a random start. Each
data set yields these measures.

| Column | What it measures |
|---|---|
| boundary | the share of units with $\hat Q_i < 1/2$, for exact and for local solves |
| agreement | the share of units on which the vote of all $R$ replicates equals $\hat z$ |
| vote | whether it equals $\hat z$ on *every* unit |
| one | the share of single replicates that equal $\hat z$ on every unit |
| + polish | the same two, after alternation on all the data; for one replicate, from the first 300 |
| floor | the share of units on which the vote differs from the population partition $z^\star$ |

Here $z^\star$ gives each unit to the nearer of the two lines that minimise the *expected* loss. We find those by alternation
from the true lines on 400,000 fresh units.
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
Read a row from left to right. The boundary set and the agreement add to about 100, because a vote of 2,000 loses the
boundary set and little else. Then read down a column, to see what a larger subsample buys.

## The boundary set

The vote agrees with the minimiser on {glue:text}`agreement_low:.1%` to {glue:text}`agreement_high:.1%` of the units, yet
equals it in only {glue:text}`vote_exact_low:.0%` to {glue:text}`vote_exact_high:.0%` of the data sets. One boundary
unit is enough to spoil it. There are fewer with larger subsamples, and fewer with exact solves.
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

[Theorem 4.4](orujov-theorem-4-4) says that off the boundary the vote's error dies away exponentially in the number $B$ of
replicates. We test it on the *margin set* $M$ of units with $\hat Q_i \ge 0.6$. For each $B$ we draw 200 subsets of $B$ from the
2,000 replicates, and count how often their vote errs anywhere on $M$. A coin settles a tie.

The right votes at unit $i$ number $S_i \sim \operatorname{Binomial}(B, Q_i)$. Adding up the units' chances of error gives the
*binomial bound*, and Hoeffding's inequality bounds that in turn:

$$
\begin{aligned}
&P(\text{an error on } M) \\
&\quad\le \sum_{i \in M} \bigl[P(S_i < \tfrac B2) + \tfrac12 P(S_i = \tfrac B2)\bigr] \\
&\quad\le \sum_{i \in M} \exp\bigl\{-2B(Q_i - \tfrac12)^2\bigr\}.
\end{aligned}
$$

We cap both at 1, and average over the data sets.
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
At $B = 100$, over both geometries, the vote errs with probability {glue:text}`observed:.3f`. The binomial bound is
{glue:text}`binomial:.3f` and Hoeffding's {glue:text}`hoeffding:.3f`. Hoeffding's is safe but slow.

Both rest on the independence of the replicates, which is [Lemma 4.3](orujov-lemma-4-3). To check it, split the
replicates into 40 batches of 50, and count the right votes at a unit in each. Independence gives the counts the variance
$50\,Q_i(1 - Q_i)$. Over the units with $0.05 < \hat Q_i < 0.95$, the observed variance is on average {glue:text}`ratio:.3f` times that,
give or take {glue:text}`ratio_error:.3f` (a 95% interval).

## What follows

**A vote share is a warning, but there is a cheaper one.** To judge a warning score we take one unit that $\hat z$ mislabels and
one that it labels correctly, at random. The *area under the ROC curve* is the chance that the first scores higher, with a tie counting half.
Guessing gives 0.5. In the crossing design the score $1 - \hat Q_i$ reaches {glue:text}`share_auc:.2f`. A small margin, which needs no
replicates, reaches {glue:text}`margin_auc:.2f`. Share and margin have correlation {glue:text}`correlation:.2f` within a data set.

**A replicate is a good start.** One replicate equals $\hat z$ with probability {glue:text}`replicate_exact_low:.1%` to
{glue:text}`replicate_exact_high:.1%`. After a polish that becomes {glue:text}`basin_low:.0%` to {glue:text}`basin_high:.0%`.

**Missing the minimiser costs almost nothing.** The vote differs from $z^\star$ on {glue:text}`floor_low:.1%` to
{glue:text}`floor_high:.1%` of the units, and $\hat z$ itself on {glue:text}`quantizer:.1%`. Against the true labels the
vote scores {glue:text}`vote_accuracy_low:.3f` to {glue:text}`vote_accuracy_high:.3f`, close to [the best possible](design).
"""

# %% tags=["hide-input"]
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
## Exercises

**1.** Compute the area under the ROC curve of both warning scores on the worked data set, from the definition.
"""

# %% tags=["solution"]
for name, score in (("vote share", 1 - Q), ("margin", -margin)):
    bad, good = score[wrong][:, None], score[~wrong]
    area = np.mean(bad > good) + np.mean(bad == good) / 2
    print(f"{name}: {area:.3f}")
    assert np.isclose(area, area_under_roc(score, wrong))

# %% [markdown]
r"""
**2.** Would 20,000 replicates make the vote equal $\hat z$ much more often?

:::{admonition} Solution
:class: dropdown
No. With 2,000, each $Q_i$ is already known to about $0.01$. More replicates only make the vote surer
of the plurality partition. It takes a larger $m$ to change that partition.
:::
"""
