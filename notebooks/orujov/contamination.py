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

This is the paper's case for the ensemble. Each of 300 responses is, with probability $\varepsilon$,
moved up or down by 15 to 30 noise scales. Which methods still label the clean units correctly?
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
from eesp import ClusterwiseRegression
from eesp._core.style import look
from eesp.book.chapter import Chapter
from eesp.book.panels import by_design
from eesp.studies.designs import CONTAMINATED, contaminated_sample
from eesp.studies.measures import agreement
from eesp.studies.orujov import contamination

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
The usual defence is to *trim*: fit only the share of the units that fits best
{cite:p}`garcia2010`. But the share has to be guessed. Here the groups hold 70% and 30% of the
units, and a tenth are outliers.
"""

# %%
sample = contaminated_sample("K2-cross-unequal", 0.1, 0, seed)
for settings in (
    {"method": "trimmed", "trim": 0.05},
    {"method": "trimmed", "trim": 0.4},
    {"method": "adaptive"},
):
    fit = ClusterwiseRegression(2, **settings).fit(sample.X, sample.y)
    print(
        f"{agreement(fit.labels_, sample.labels, ~sample.outliers):.2f}",
        settings,
    )

# %% [markdown]
r"""
The study has five designs. In the *leverage* design the outliers instead form a cloud far to the
right. HA is alternation, and Ad $\lambda$ is [Algorithm 2](window). TA is trimmed alternation with
reweighting, at the true $\varepsilon$ or at a fixed level. ST selects a replicate by the trimmed
criterion.
"""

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
def draw(ax, name):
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


titles = {name: design.label for name, design in CONTAMINATED.items()}
figure = by_design(titles, draw)
book.figure(
    figure,
    "orujov_figure4",
    "Mean accuracy on the clean units against the share of outliers.",
    "Five panels. Algorithm 2 stays near 0.9 except with three groups at 30 per cent and with "
    "leverage from 20 per cent. Alternation collapses at once, and each fixed trimming level fails "
    "in some panel.",
)

# %% [markdown]
r"""
With up to 20% of outliers in the response, the worst cell of Algorithm 2 is {glue:text}`ad_3:.2f`. Trimming
a quarter falls to {glue:text}`ta_25:.2f` and trimming 40% to {glue:text}`ta_40:.2f`, because both can discard a small
group. Even the true level gives {glue:text}`ta_eps:.2f`: whenever a data set has more outliers than expected,
some must be kept.

It fails in two places. With three groups and 30% of outliers it reaches {glue:text}`three:.2f`, as a band of
outliers passes for a line. With 20% at high leverage it reaches {glue:text}`leverage:.2f`, as one line is drawn
through the cloud.

## The window, measured
"""

# %%
window = contamination.window(book.runner)

# %% tags=["hide-input"]
figure, ax = plt.subplots()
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
    if k == 0:
        book.glue(
            peak=vote["mean"].idxmax(),
            clean=(1 - level) ** vote["mean"].idxmax(),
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
    "The plain vote and the median on two crossing lines, with 95% intervals for the vote.",
    "At 10 per cent of outliers accuracy peaks near m = 10 and then falls. At 20 per cent it is "
    "lower, and falls from the smallest subsamples on.",
)

# %% [markdown]
r"""
At $\varepsilon = 0.1$ the vote is best at $m$ = {glue:text}`peak`, where only {glue:text}`clean:.0%` of the subsamples are
clean. That is beyond what Proposition 4.24 guarantees. At $\varepsilon = 0.2$ no size works.

## Exercise

Why does trimming 40% fail on *clean* data when the groups hold 70% and 30%?

:::{admonition} Solution
:class: dropdown
It has to explain only 60% of the units. Two close lines through the large group do that with smaller
residuals than one line through each group.
:::
"""
