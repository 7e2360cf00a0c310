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

Which methods still label the clean units correctly when some responses are wild, and nobody says how many?
This is the paper's case for the ensemble.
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
from eesp.book.panels import by_design
from eesp.studies import scoring
from eesp.studies.designs import CONTAMINATED, contaminated_sample
from eesp.studies.orujov import contamination

full_size = profile == "paper" and n_datasets is None
book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## Spoiling a data set

We draw $n = 300$ units [as before](design). Each then becomes an outlier with probability $\varepsilon$, and its response moves up or
down by between 15 and 30 noise scales. So the number of outliers is binomial, and varies from one data set to the next.

An outlier has no right label. We therefore measure accuracy on the set $C$ of clean units, under the best renumbering $\sigma$ of the
fitted labels $\tilde z$:

$$
\max_\sigma \frac{1}{|C|} \sum_{i \in C} \mathbf 1\{\sigma(\tilde z_i) = z_i\}.
$$

The methods see all the units, and are not told $C$. Here two crossing lines hold 70% and 30% of the units, and $\varepsilon = 0.1$.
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

assert np.allclose(
    y, contaminated_sample("K2-cross-unequal", 0.1, 0, PAPER_SEED).y
)
print(f"{outliers.sum()} outliers")

# %% [markdown]
r"""
## The defences

One outlier adds hundreds to a sum of squares, where a clean unit adds about 1. Least squares will give up a whole line to be nearer to them.
The usual defence is to *trim* {cite:p}`garcia2010`. Let $r_i^2(\theta)$ be the squared residual of unit $i$ from the nearest of the lines
$\theta$, and sort these in ascending order. At the level $\alpha$ we minimise

$$
\sum_{j=1}^{h} r_{(j)}^2(\theta), \qquad h = \lceil (1 - \alpha)\, n \rceil .
$$

[Trimmed alternation](implementation) does it as follows.

1. Pass each line through two random units.
2. Give each unit to its nearest line, and keep the $h$ nearest units.
3. Refit each line to its kept units. A line with fewer than two stays as it is.
4. Repeat steps 2 and 3 until the sum stops falling. Keep the best of many starts.
5. *Reweight*, twice: flag the units beyond 2.5 scales of their line, and refit to all the rest. A group's scale is 1.4826 times the root of its
   median squared residual, or of all units' if it has fewer than ten.

The last step takes back clean units that were trimmed needlessly. But $\alpha$ has to be guessed. [Algorithm 2](window), the *adaptive*
ensemble, takes no level. Let us try a guess that is too low, one that is too high, and no guess.
"""

# %%
fits, scores = {}, {}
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
assert scores["adaptive"] > max(scores["trim 5%"], scores["trim 40%"]) + 0.1

# %% tags=["hide-input"]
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
Trimming too little keeps outliers, and they capture a line. Trimming too much lets the fit discard the small group, and lay both lines through the
large one.

## The study

A fair test must include designs that are hard for each side. There are five, each at five values of $\varepsilon$: two crossing lines, three parallel
lines, and crossing lines with unequal shares (0.7 and 0.3), with unequal noise scales (0.5 and 1.5), or with outliers of another kind.

```{index} ! leverage
```

### The leverage design

A unit has high *leverage* when its covariate is far from the others'. In a least-squares line through $n$ units, the fitted value at unit $i$ moves by

$$
\frac1n + \frac{(x_i - \bar x)^2}{\sum_j (x_j - \bar x)^2}
$$

for each unit that $y_i$ moves. So a distant unit pulls the line to itself, and its residual stays small. In the leverage design the outliers form a cloud
with $x$ uniform on $(6, 9)$ and $y$ uniform on $(-3, 3)$. Every defence here looks at residuals, so this design is hard for all of them.

### The methods

| Column | Method |
|---|---|
| alternation | least squares from 50 starts, with no defence |
| EM | a [mixture of regressions](optimisers), with a variance for each group |
| vote, median | [Algorithm 1](estimator), combining by a vote or by the median of each coefficient |
| adaptive | Algorithm 2, with sharpness $\lambda = 3$ in its weights |
| adaptive, best only | the same with $\lambda = \infty$: only the best replicate votes |
| trim the true share | trimmed alternation at $\alpha = \varepsilon$, which no user would know |
| trim 25%, trim 40% | trimmed alternation at a cautious guess |
| select, trim 25% | steps 2 to 4, from the replicate with the least trimmed sum |

The ensembles have $B = 100$ replicates, from subsamples of $m = 8$ units: 10 for unequal shares, and 12 for three lines. Trimmed alternation has 150
starts for two lines and 300 for three, [counts inferred from the published cells](fewer-starts).
"""

# %% tags=["remove-input"]
book.source(
    contamination._untimed,
    contamination._after_the_clock,
    contamination._measures,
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
    "K2-cross-unequal": "unequal shares",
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

About 0.91 is [as good as the true lines](design) for equal groups, and about $1/K$ is a total failure. A mean in between is often a mixture of the two: the method
broke down on some of the data sets. A user knows neither the design nor $\varepsilon$, so the fair summary of a column is its *worst* cell. The last two rows give it.

With up to 20% of outliers in the response, the worst cell of the adaptive ensemble is {glue:text}`ad_3:.2f`. Trimming
a quarter falls to {glue:text}`ta_25:.2f` and trimming 40% to {glue:text}`ta_40:.2f`, because both can discard a small
group. Even the true share gives {glue:text}`ta_eps:.2f`: whenever a data set has more outliers than expected,
some must be kept.

The adaptive ensemble fails in two places. With three groups and 30% of outliers it reaches {glue:text}`three:.2f`, as a band of
outliers passes for a line. With 20% at high leverage it reaches {glue:text}`leverage:.2f`, as one line is drawn
through the cloud.

## The window, measured

The plain vote has one defence: a small subsample is often clean. That has probability $(1 - \varepsilon)^m$, which falls with $m$, while the accuracy of a
clean replicate rises. So there should be a [window](window) of good sizes. We look for it on 100 data sets of two crossing lines.
"""

# %% tags=["remove-input"]
book.source(contamination.window_dataset)

# %%
window = contamination.window(book.runner)

# %% tags=["hide-input"]
figure, ax = plt.subplots()
votes = window.query("method == 'vote'").pivot_table("accuracy", "m", "epsilon")
light, heavy = votes[0.1], votes[0.2]
for k, (level, part) in enumerate(window.groupby("epsilon")):
    cells = part.groupby(["method", "m"])["accuracy"].agg(["mean", "sem"])
    vote, median = cells.loc["vote"], cells.loc["median"]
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
At $\varepsilon = 0.1$ the vote is best at $m$ = {glue:text}`peak`, with {glue:text}`best:.2f`, and falls to {glue:text}`last:.2f` at $m = 24$. The
intervals are wide, so do not read much into the exact place of the peak. Only {glue:text}`clean:.0%` of the subsamples are clean there.
[Proposition 4.24](orujov-proposition-4-24) needs the clean *and* correct replicates to be a majority, because it lets all the others vote
wrongly. Real spoilt replicates are not so organised.

At $\varepsilon = 0.2$ the best size gives only {glue:text}`heavy:.2f`. The window has closed, which is why Algorithm 2 stops drawing the units that it has flagged.

## Exercises

**1.** Test the explanation of why trimming the true share fails. In the three-line design at $\varepsilon = 0.1$, split the study's data sets by whether they
hold more than the 30 outliers that are trimmed.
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
It has to explain only 60% of the units. Two close lines through the large group do that with smaller
residuals than one line through each group.
:::
"""
