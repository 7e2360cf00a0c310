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
# Under contamination

*Orujov, section 5.4.*

Suppose that some of the responses are wild, and that nobody tells us how many. Which methods still label the other units
correctly? The experiment in this chapter is the paper's main argument for the ensemble.

**This chapter assumes** [the simulated designs](design), [the rivals of the last chapter](optimisers) and
[Algorithm 2](window).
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
from eesp.book.panels import by_design
from eesp.book.toolbox import GREY, PAPER_SEED, look
from eesp.studies import scoring
from eesp.studies.designs import CONTAMINATED, contaminated_sample
from eesp.studies.orujov import contamination

book = Chapter(profile, seed, n_datasets)
full_size = book.runner.full_size

# %% [markdown]
r"""
## Spoiling a data set

We draw $n = 300$ units [as before](design). Each unit then becomes an outlier with probability $\varepsilon$. If it does,
its response moves up or down by between 15 and 30 standard deviations of the noise. The number of outliers is therefore
binomial, and it varies from one data set to the next.

An outlier has no right label, so we measure accuracy only on the set $C$ of clean units. As before, we take the best
renumbering $\sigma$ of the fitted labels $\tilde z$:

$$
\max_\sigma \frac{1}{|C|} \sum_{i \in C} \mathbf 1\{\sigma(\tilde z_i) = z_i\}.
$$

The methods see all the units, and are not told which are clean. In our first example, two crossing lines hold 70% and 30%
of the units, and $\varepsilon = 0.1$.
"""

# %%
from eesp.book.contents import taught

simulation = taught("orujov/design")
rng = simulation.generator("E4data|K2-cross-unequal|0.1|0")
theta = simulation.true_lines(2, 9, crossing=True)
x, y, truth = simulation.draw_dataset(theta, [0.7, 0.3], 300, rng)

outliers = rng.random(300) < 0.1
signs = rng.choice([-1.0, 1.0], outliers.sum())
y[outliers] += signs * rng.uniform(15, 30, outliers.sum())

print(f"{outliers.sum()} outliers")

# %% tags=["hide-cell"]
assert np.allclose(
    y, contaminated_sample("K2-cross-unequal", 0.1, 0, PAPER_SEED).y
)

# %% [markdown]
r"""
## The defences

A clean unit adds about 1 to the sum of squared residuals, and an outlier adds hundreds. Least squares will therefore give
up a whole line in order to be nearer to the outliers. The usual defence is to *trim*, that is, to leave the units that fit
worst out of the sum {cite:p}`garcia2010`. Let $r_i^2(\theta)$ be the squared residual of unit $i$ from the nearest of the
lines $\theta$, and let $r_{(j)}^2(\theta)$ be the $j$th smallest of these. At the *trimming level* $\alpha$ we minimise

$$
\sum_{j=1}^{h} r_{(j)}^2(\theta), \qquad h = \lceil (1 - \alpha)\, n \rceil .
$$ (orujov-contamination-trimmed)

[Trimmed alternation](implementation) searches for this minimum as follows.

1. Pass each line through two random units.
2. Give each unit to its nearest line, and keep the $h$ units that are nearest to their lines.
3. Refit each line to the units that it has kept. A line that has kept fewer than two stays as it is.
4. Repeat steps 2 and 3 until the sum {eq}`orujov-contamination-trimmed` stops falling. Do all this from many starts, and
   keep the best result.
5. *Reweight*: flag the units that lie more than 2.5 scales from their line, and refit the lines to all the other units. Do
   this twice.

A group's *scale* estimates the standard deviation of its noise, in a way that a few outliers cannot ruin. It is 1.4826
times the square root of the group's median squared residual. For a group of fewer than ten units we take the median over
all the units.

Reweighting takes back clean units that were trimmed needlessly. But the user must still guess $\alpha$.
[Algorithm 2](window), the *adaptive* ensemble, asks for no level. Let us try a guess that is too low, a guess that is too
high, and no guess.
"""

# %%
fits = {}
scores = {}
for name, settings in {
    "trim 5%": {"method": "trimmed", "trim": 0.05},
    "trim 40%": {"method": "trimmed", "trim": 0.4},
    "adaptive": {"method": "adaptive"},
}.items():
    fits[name] = ClusterwiseRegression(2, random_state=0, **settings).fit(
        x[:, None], y
    )
    scores[name] = simulation.accuracy(
        fits[name].labels_[~outliers], truth[~outliers]
    )
    print(f"{name}: accuracy {scores[name]:.2f}")

# %% tags=["hide-input"]
assert scores["adaptive"] > max(scores["trim 5%"], scores["trim 40%"]) + 0.1
figure, axes = plt.subplots(1, 3, sharey=True, figsize=(7, 3))
ends = np.array([-3, 3])
for ax, (name, fit) in zip(axes, fits.items(), strict=True):
    ax.scatter(x, y, s=4, color=GREY)
    for k in (0, 1):
        ax.plot(
            ends,
            fit.intercept_[k] + fit.coef_[k, 0] * ends,
            color=look(k)["color"],
            lw=2,
        )
    ax.set(title=name, xlabel="x", ylim=(-35, 35))
axes[0].set_ylabel("y")
book.figure(
    figure,
    "three_defences",
    "Three fits to one spoilt data set.",
    "An X of points, with outliers far above and below. Trimming 5 per cent sends a line through "
    "outliers, trimming 40 per cent puts both lines in the large group, and the adaptive fit finds the X.",
)

# %% [markdown]
r"""
In the left panel we have trimmed too little. Some outliers must be kept, and they capture one of the lines. In the middle
panel we have trimmed too much. The fit can now afford to discard the small group, and it lays both lines through the large
one. In the right panel the adaptive ensemble finds both groups.

## The study

A fair test must include designs that are hard for each kind of method. The paper has five designs, and runs each at five
values of $\varepsilon$:

- two crossing lines;
- three parallel lines;
- crossing lines with unequal groups, whose mixing proportions are 0.7 and 0.3;
- crossing lines with unequal noise, whose standard deviations are 0.5 and 1.5;
- crossing lines with outliers of high leverage, which we describe next.

```{index} ! leverage
```

### The leverage design

A unit has high *leverage* when its covariate is far from those of the other units. Suppose that we fit one line to $n$
units by least squares, and then raise $y_i$ by 1. The fitted value at unit $i$ rises by

$$
\frac1n + \frac{(x_i - \bar x)^2}{\sum_j (x_j - \bar x)^2} ,
$$

which approaches 1 as $x_i$ moves away from the rest. So a distant unit pulls the line towards itself, and its residual
stays small. In the leverage design the outliers form a cloud, with $x$ uniform on $(6, 9)$ and $y$ uniform on $(-3, 3)$.
Every defence in this chapter recognises outliers by their residuals, so this design is hard for all of them.

### The methods

| Column | Method |
|---|---|
| alternation | Least squares from 50 starts, with no defence against outliers |
| EM | A [mixture of regressions](optimisers), with a variance for each group |
| vote, median | [Algorithm 1](estimator), which combines the replicates by a vote or by the median of each coefficient |
| adaptive | Algorithm 2, whose weights have the sharpness $\lambda = 3$ |
| adaptive, best only | Algorithm 2 with $\lambda = \infty$, so that only the best replicate votes |
| trim the true share | Trimmed alternation at $\alpha = \varepsilon$, the true share of outliers among the units, which no user would know |
| trim 25%, trim 40% | Trimmed alternation at a cautious guess of the level |
| select, trim 25% | Steps 2 to 4, starting from the replicate for which {eq}`orujov-contamination-trimmed` is least |

:::{admonition} The settings of the methods
:class: dropdown
The ensembles have $B = 100$ replicates. A subsample has $m = 10$ units for unequal groups, 12 for three lines, and 8
otherwise. Trimmed alternation has 150 starts for two lines and 300 for three. We
[inferred these counts from the published cells](fewer-starts).
:::
"""

# %% tags=["remove-input"]
book.source(
    contamination.untimed_fits,
    contamination.fits_after_the_clock,
    contamination.measures_of,
    contamination.contaminated_dataset,
)

# %%
runs = contamination.results(book.runner)

# %% tags=["hide-input"]
book.reproduction(
    contamination.table3(book.runner),
    """Mean accuracy on the clean units, over 200 data sets in the first two designs and 100 in the
    others. The worst cases leave out the leverage design.""",
    contamination.HEADERS,
)
accuracy = runs.pivot_table("accuracy", ["design", "epsilon"], "method")
methods = ("ad_3", "ta_eps", "ta_25", "ta_40")
book.glue(
    **{
        name: contamination.worst_accuracy(runs, name, 0.2).value
        for name in methods
    }
)
book.glue(
    three=accuracy["ad_3"]["K3-par", 0.3],
    leverage=accuracy["ad_3"]["K2-cross-leverage", 0.2],
)


# %% tags=["hide-input"]
printed = scoring.published_table("orujov_table03").set_index("design")
RING = {"ls": "", "marker": "o", "ms": 8, "mfc": "none", "mew": 0.6}


def draw(ax, name):
    paper = printed.loc[CONTAMINATED[name].label].astype(float)
    for k, method in enumerate(
        ("ad_3", "ta_eps", "ta_25", "ta_40", "vote", "ha")
    ):
        label = contamination.HEADERS.get(method, method)
        ax.plot(
            accuracy[method][name],
            label=label,
            lw=2.5 if k == 0 else 1,
            **look(k),
        )
        ax.plot(paper["epsilon"], paper[method], color=look(k)["color"], **RING)
    ax.plot([], [], color="black", label="published", **RING)


titles = {
    "K2-cross": "two crossing lines",
    "K3-par": "three parallel lines",
    "K2-cross-unequal": "unequal groups",
    "K2-cross-leverage": "leverage",
    "K2-cross-hetero": "unequal noise",
}
book.figure(
    by_design(titles, draw),
    "orujov_figure4",
    "Mean accuracy on the clean units against the share of outliers. Rings are the published values of Table 3.",
    "Five panels of curves for six methods, with the published values as rings. In those, the adaptive ensemble "
    "stays near 0.9 except with three lines at 30 per cent and with leverage from 10 per cent. Alternation "
    "collapses at once, and each fixed trimming level fails in some panel.",
)
if full_size:
    worst = {
        name: contamination.worst_accuracy(runs, name, 0.2).value
        for name in methods
    }
    assert worst.pop("ad_3") > max(worst.values()) + 0.02
    unequal = accuracy.loc["K2-cross-unequal", 0.0]
    assert max(unequal["ta_25"], unequal["ta_40"]) < 0.8
    assert accuracy["ad_3"]["K3-par", 0.3] < 0.8
    assert accuracy["ad_3"]["K2-cross-leverage", 0.2] < 0.65

# %% [markdown]
r"""
## Reading the table

An accuracy of about 0.91 is [as good as the true lines](design) for equal groups, and an accuracy of about $1/K$ is a total
failure. A mean in between often mixes the two cases: the method worked on some data sets and broke down on the others. In
the figure, a good method has a curve that stays flat as the outliers increase.

A user knows neither the design nor $\varepsilon$, and wants a method that is safe in every case. So the paper sums up each
method by its *worst* cell, which the last two rows of the table give.

With up to 20% of outliers in the response, the worst cell of the adaptive ensemble is {glue:text}`ad_3:.2f`. The worst
cell for trimming 25% is {glue:text}`ta_25:.2f`, and for trimming 40% it is {glue:text}`ta_40:.2f`, because both can discard
a small group. Even trimming at the true level falls to {glue:text}`ta_eps:.2f`.

**Remark: why the true level fails.** The paper blames this failure on outliers that lie close to the lines. But in
these designs every outlier has been moved by at least 15 standard deviations. The cause is rather that the number of outliers
is random. Nearly half of the data sets hold more than $\varepsilon n$ of them, and the fit is then forced to keep some. The
first exercise shows that the failures occur in those data sets.

The adaptive ensemble fails in two places, and the paper reports both. With three groups and 30% of outliers its accuracy is
{glue:text}`three:.2f`, because it mistakes a band of outliers for a group. With 20% of outliers at high leverage its accuracy
is {glue:text}`leverage:.2f`, because it draws one line through the cloud. In both places, trimming 40% does much better.

:::{note}
This table compares Algorithm 2 with one kind of trimming, that of least squares. It does not show that every method with a
fixed level must lose somewhere. The author [later tested that wider claim](later), and the test failed.
:::

## The window, measured

The plain vote has only one defence against outliers: a small subsample is often free of them. The chance of that is
$(1 - \varepsilon)^m$, which falls as $m$ grows. On the other hand, a clean replicate becomes more accurate as $m$ grows. So
there should be a [window](window) of good subsample sizes, neither too small nor too large. We look for it on 100 data sets
of two crossing lines.
"""

# %% tags=["remove-input"]
book.source(contamination.window_dataset)

# %%
window = contamination.window(book.runner)

# %% tags=["hide-input"]
figure, ax = plt.subplots()
votes = window.query("method == 'vote'").pivot_table("accuracy", "m", "epsilon")
light = votes[0.1]
heavy = votes[0.2]
for k, (level, part) in enumerate(window.groupby("epsilon")):
    cells = part.groupby(["method", "m"])["accuracy"].agg(["mean", "sem"])
    vote = cells.loc["vote"]
    median = cells.loc["median"]
    ax.errorbar(
        vote.index,
        vote["mean"],
        1.96 * vote["sem"],
        label=f"vote, ε = {level}",
        **look(k),
    )
    ax.plot(
        median["mean"],
        ls="--",
        mfc="white",
        label=f"median, ε = {level}",
        **look(k),
    )
text = scoring.published_table("orujov_text").set_index("quantity")["value"]
quoted = [
    float(text[f"accuracy of the vote, ε = 0.1, m = {m}"]) for m in (6, 10, 24)
]
ax.plot(
    (6, 10, 24), quoted, color="black", label="published", **RING | {"ms": 10}
)
ax.set(
    xlabel="subsample size m",
    ylabel="accuracy",
    xticks=contamination.WINDOW_SIZES,
)
ax.legend()
book.figure(
    figure,
    "orujov_figure5",
    """The plain vote and the median on two crossing lines, with 95% intervals for the vote. Rings are the three
    values that the paper quotes.""",
    f"Accuracy against m from 6 to 24. At 10 per cent of outliers the vote is best at m = {light.idxmax()}, "
    f"with {light.max():.2f}, and ends at {light[24]:.2f}. At 20 per cent it is best at m = {heavy.idxmax()}, "
    f"with {heavy.max():.2f}, and ends at {heavy[24]:.2f}. Dashed curves show the median.",
)
book.glue(
    peak=light.idxmax(),
    best=light.max(),
    last=light[24],
    clean=0.9 ** light.idxmax(),
    heavy=heavy.max(),
)
if full_size:
    assert light.max() > light[24] + 0.1 and heavy.max() < 0.8

# %% [markdown]
r"""
At $\varepsilon = 0.1$ the vote is best at $m$ = {glue:text}`peak`, where its accuracy is {glue:text}`best:.2f`. It falls to
{glue:text}`last:.2f` at $m = 24$. The intervals are wide, so do not read much into the exact place of the peak.

At that best size, {glue:text}`clean:.0%` of the subsamples are clean. [Proposition 4.24](orujov-proposition-4-24) guarantees
a right vote only when the replicates that are both clean *and* correct form a majority. It has to be so cautious because
it allows all the other replicates to vote wrongly together. In practice the spoilt replicates err in different ways, so the
vote does better than the guarantee.

At $\varepsilon = 0.2$ even the best size gives only {glue:text}`heavy:.2f`. The window has closed. This is why Algorithm 2
stops drawing the units that it has flagged: its later subsamples are then clean more often.

## What this chapter showed

- A few gross outliers are enough to ruin least squares. The plain vote resists them only while they are few and the
  subsamples are small.
- Trimmed alternation fails if its level is too low, because it keeps outliers. It can also fail if its level is too high,
  because it discards a small group.
- With up to 20% of outliers in the response, Algorithm 2 has a better worst case than any rival in this study, and it needs
  no level. [Stronger rivals](later) narrow that advantage.
- Algorithm 2 breaks down when the outliers look like a group, as a dense band or a distant cloud does.

## Exercises

**1.** Test the explanation of why trimming at the true level fails. In the design with three lines and $\varepsilon = 0.1$,
the method trims 30 units. Split the study's data sets by whether they hold more than 30 outliers, and compare the accuracies.
"""

# %% tags=["solution"]
cell = runs.query(
    "design == 'K3-par' and epsilon == 0.1 and method == 'ta_eps'"
)
counts = np.array(
    [
        contaminated_sample("K3-par", 0.1, r, seed).outliers.sum()
        for r in cell["replication"]
    ]
)
means = (
    cell["accuracy"]
    .groupby(np.where(counts > 30, "more than 30", "at most 30"))
    .mean()
)
print(means.round(3).to_string())
if full_size:
    assert means["at most 30"] > 0.88 and means["more than 30"] < 0.8

# %% [markdown]
r"""
**2.** Why does trimming 40% fail on *clean* data when the groups hold 70% and 30%?

:::{admonition} Solution
:class: dropdown
The fit has to explain only 60% of the units, and the large group alone holds more than that. Two close lines through the
large group leave smaller residuals than one line through each group, so the wrong fit has the lower trimmed sum.
:::
"""
