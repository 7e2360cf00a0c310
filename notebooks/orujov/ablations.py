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
# Taking Algorithm 2 apart

*Orujov, appendix D.*

[Algorithm 2](window) differs from the plain vote in two main ways. It gives more weight to the replicates that fit well, and
it draws its subsamples in stages that avoid the units flagged so far. Which of the two does the work? An *ablation* answers
such a question. It removes one part of a method, keeps everything else, and runs on the same data sets.

**This chapter assumes** [Algorithm 2](window) and [the contamination study](contamination).
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from eesp import ClusterwiseRegression
from eesp.book.chapter import Chapter
from eesp.book.toolbox import PAPER_SEED
from eesp.studies.designs import CONTAMINATED, contaminated_sample
from eesp.studies.measures import agreement, parameter_error
from eesp.studies.orujov import contamination
from eesp.studies.orujov.contamination import HEADERS
from eesp.studies.runner import Cell
from scipy.stats import norm

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## The variants

Algorithm 2 scores replicate $b$ by a loss $L_b$, which is its mean squared residual over all the units. The residuals are
measured in robust standard deviations, and each square is capped at 9, so that an outlier cannot dominate the mean. The
replicate then votes with the weight

$$
w_b = \exp\bigl\{-\lambda\,(L_b - \min_c L_c)\bigr\} .
$$ (orujov-ablations-weight)

The *sharpness* $\lambda$ in {eq}`orujov-ablations-weight` sets how strongly the best replicates are favoured. The full method
has $\lambda = 3$ and ten stages. Each of three variants changes one of these settings.

| Variant | Change | Question |
|---|---|---|
| no weights | $\lambda = 0$, so all replicates count equally | Must good replicates count for more? |
| best only | $\lambda = \infty$, so only the best replicate counts | Do the others add anything to the best? |
| one stage | Every subsample is drawn from all the units | Does it help to avoid the flagged units? |

Here are their accuracies on the clean units of one data set, which has three lines and 20% of outliers.
"""

# %%
sample = contaminated_sample("K3-par", 0.2, 0, PAPER_SEED)
fits = {}
for name, settings in {
    "adaptive": {},
    "no weights": {"sharpness": 0.0},
    "best only": {"sharpness": np.inf},
    "one stage": {"n_stages": 1},
}.items():
    model = ClusterwiseRegression(
        3, method="adaptive", random_state=0, **settings
    )
    fits[name] = model.fit(sample.X, sample.y)
    print(
        f"{name:10} {agreement(model.labels_, sample.labels, ~sample.outliers):.3f}"
    )

# %% [markdown]
r"""
One data set cannot rank the variants, because a part may matter only on the few data sets where the fit would otherwise break
down. So we run all four in every cell of the [contamination study](contamination). The table also repeats the other methods of
that study. Read along a row, and compare each variant with the column "adaptive".
"""

# %% tags=["remove-input"]
book.source(contamination.untimed_fits, contamination.measures_of)

# %%
full_size = book.runner.full_size
runs = contamination.results(book.runner)
accuracy = runs.pivot_table("accuracy", ["design", "epsilon"], "method")
loss = accuracy.rsub(accuracy["ad_3"], axis=0).loc[contamination.RESPONSE_ONLY]
book.glue(
    weights=loss["ad_0"].max(),
    stages=loss["ad_3_one_stage"].max(),
    select=loss["ad_inf"].max(),
)

# %% tags=["hide-input"]
book.reproduction(
    contamination.table8(book.runner),
    "Mean accuracy on the clean units, for all methods.",
    HEADERS,
)

# %% [markdown]
r"""
Both parts matter, but in different places. For each variant, we give its largest loss of accuracy against the full method. We
leave out the leverage design.

- Dropping the weights costs up to {glue:text}`weights:.2f`. When the groups are unequal, it hurts even on clean data.
- Dropping the stages costs up to {glue:text}`stages:.2f`. It hurts under heavy contamination, where a subsample drawn from all
  the units is seldom clean.
- Keeping only the best replicate costs at most {glue:text}`select:.3f`. So the vote itself adds little, and the paper in fact
  recommends this variant.

## The estimated share of outliers

Algorithm 2 and trimmed alternation both end by [flagging](contamination) the units that lie more than 2.5 robust scales from
their line. The fraction $\hat\varepsilon$ of the units that are flagged estimates the fraction $\varepsilon$ that are outliers.
How close should we expect it to be?

Gross outliers are all flagged, and so are a few clean units. Let $\Phi$ be the standard normal distribution function. If the
scale were the true standard deviation, a clean unit would be flagged with probability $2\Phi(-2.5) \approx 0.012$. But the scale
is 1.4826 times the median absolute residual of *all* the group's units, and these include the outliers. The outliers push the
median up, so the scale is too large.

We can say by how much. Half of all the units lie below the median, and all of those are clean. They make up the fraction
$1 / \{2(1 - \varepsilon)\}$ of the clean units. With normal noise, the scale is therefore the true standard deviation times

$$
c = 1.4826\; \Phi^{-1}\Bigl(\frac12 + \frac{1}{4(1 - \varepsilon)}\Bigr) .
$$

This factor is 1 when there are no outliers, and it grows with $\varepsilon$. A unit is flagged beyond $2.5c$ true standard
deviations, so in a large sample

$$
\hat\varepsilon \approx \varepsilon + (1 - \varepsilon)\, 2\Phi(-2.5\,c) .
$$ (orujov-ablations-flagged)

Let us check {eq}`orujov-ablations-flagged` on a million residuals from a single line, and compare it with the value for $c = 1$.
"""


# %%
def expected_flags(epsilon, c):
    return epsilon + (1 - epsilon) * 2 * norm.cdf(-2.5 * c)


n = 1_000_000
noise = book.rng("flagged share").normal(size=n)
misfits = []
for epsilon in (0.0, 0.1, 0.2, 0.3):
    residuals = noise.copy()
    residuals[: round(epsilon * n)] += 20
    scale = 1.4826 * np.median(np.abs(residuals))
    observed = np.mean(np.abs(residuals) > 2.5 * scale)

    c = 1.4826 * norm.ppf(1 / 2 + 1 / (4 * (1 - epsilon)))
    predicted = expected_flags(epsilon, c)
    misfits.append(observed - predicted)
    print(
        f"ε = {epsilon}: flagged {observed:.3f}, predicted {predicted:.3f}"
        f" (with c = 1, {expected_flags(epsilon, 1):.3f})"
    )

# %% tags=["hide-cell"]
assert np.abs(misfits).max() < 0.001

# %% [markdown]
r"""
The prediction is right, and it shows that false alarms almost vanish as the outliers increase. The study's values in the next
table follow it only roughly. There the lines are estimated from 300 units, and each residual is taken from the nearest of
several lines, so the residuals are not exactly normal. The rows with $\varepsilon = 0$ show the false alarms alone.
"""

# %% tags=["hide-input"]
book.reproduction(
    contamination.table9(book.runner),
    "The mean share of units flagged.",
    HEADERS,
)

# %% [markdown]
r"""
Where Algorithm 2 works, its estimate follows $\varepsilon$ closely. Where it fails, it flags too *few* units, because it has
taken the outliers for a group. So a low estimate does not show that the fit is sound. All these designs have normal errors. With
[heavier tails](later) the method also flags many units that are not outliers.

## The coefficients

A fit can label the units well and still have poor lines, so we also measure the error in the coefficients. Let $\theta_{kj}$
be coefficient $j$ of true line $k$. We first match the fitted lines $\hat\theta$ to the true ones, by the renumbering $\sigma$
that gives the least sum of squared differences. The error of the fit is then the largest error in any one coefficient:

$$
\max_{k,\,j}\, \bigl|\hat\theta_{\sigma(k) j} - \theta_{kj}\bigr| .
$$
"""

# %%
from itertools import permutations

truth = CONTAMINATED["K3-par"].theta
fitted = np.column_stack([fits["adaptive"].intercept_, fits["adaptive"].coef_])
matched = min(
    permutations(fitted), key=lambda lines: np.sum((lines - truth) ** 2)
)
error = np.abs(matched - truth).max()
print(f"largest error of the adaptive fit above: {error:.2f}")

# %% tags=["hide-cell"]
assert np.isclose(error, parameter_error(fitted, truth))

# %% [markdown]
r"""
A fit that breaks down can be wrong by any amount, and a few such fits would swamp a mean. So the table gives the median over
the data sets. A large median means that the method has broken down on at least half of them.
"""

# %% tags=["hide-input"]
errors = contamination.table10(book.runner)
book.reproduction(
    errors,
    "The median, over data sets, of the largest error in a coefficient.",
    HEADERS,
)

# %% [markdown]
r"""
:::{admonition} Which coefficients are scored
:class: dropdown
For EM, as for the other methods that do not trim, we score the least-squares lines of its final groups, and not its own
coefficients. A run that leaves a group with fewer than two units has no such line, so we leave that run out.
:::

(fewer-starts)=
## Trimming with fewer starts

The paper gives trimmed alternation as much time as Algorithm 2 took, and it does not print how many starts fitted into that
time. We use 150 starts for two lines and 300 for three. **We inferred these counts from the published cells** for trimming at
the true level, so our agreement with those cells is weak evidence.

A start that trims 40% need not take the same time as one that trims at the true level, so the author may have had fewer such
starts. At the paper's seed, the [scorecard](../scorecard) finds four cells for trimming 40% that differ from his by more than
chance. Would fewer starts give his values? We run each of these cells with 50 starts, on eight streams of random numbers, and
see whether the published value lies within their range.
"""

# %% tags=["remove-input"]
book.source(contamination.fewer_starts_dataset)

# %%
cells = [
    ("K2-cross-unequal", 0.05, "accuracy", "mean", 8),
    ("K2-cross-hetero", 0.0, "accuracy", "mean", 8),
    ("K2-cross-unequal", 0.05, "flagged", "mean", 9),
    ("K2-cross-leverage", 0.3, "error", "median", 10),
]
rows = []
for design, epsilon, measure, average, number in cells:
    setting = {"design": design, "epsilon": epsilon}
    fewer = book.runner.run(
        contamination.fewer_starts_dataset,
        [Cell(setting | {"n_starts": 50, "n_streams": 8}, 100)],
    )
    streams = fewer.groupby("stream")[measure].agg(average)
    row = f"{CONTAMINATED[design].label}; {epsilon:.2f}"
    table = getattr(contamination, f"table{number}")(book.runner)
    cell = table.cells.set_index(["row", "column"]).loc[row, "ta_40"]
    rows.append(
        (
            number,
            row,
            cell["published"],
            cell["ours"],
            *streams.agg(["min", "max"]),
        )
    )

# %% tags=["hide-input"]
if book.runner.same_data:
    spanned = [
        low <= float(value) <= high for _, _, value, _, low, high in rows
    ]
    assert spanned == [False, True, True, True]
if full_size:
    assert loss["ad_0"]["K2-cross-unequal", 0.0] > 0.01
    assert loss["ad_3_one_stage"].max() > 0.04
    assert loss["ad_3_one_stage"].idxmax()[1] >= 0.2
    assert loss["ad_inf"].max() < 0.04
    flagged = (
        runs.query("method == 'ad_3'")
        .groupby(["design", "epsilon"])["flagged"]
        .mean()
    )
    assert (
        flagged["K3-par", 0.3] < 0.25
        and flagged["K2-cross-leverage", 0.2] < 0.1
    )
    assert abs(flagged["K2-cross", 0.2] - 0.2) < 0.02
columns = [
    "table",
    "design; ε",
    "published",
    "150 starts",
    "50 starts, from",
    "to",
]
book.table(
    pd.DataFrame(rows, columns=columns),
    "fewer_starts_ranges",
    "Trimming 40%: the range of eight streams with a third of the starts.",
    ".4f",
)

# %% [markdown]
r"""
With fewer starts, the search more often misses the lowest trimmed sum, so the result varies more from one stream to another.
At the paper's seed, the range of the eight streams contains the published value in the last three rows. In the first row it
only comes close, so we leave that difference unexplained.

## What this chapter showed

- Algorithm 2 needs both its weights and its stages. It hardly needs its vote, since the best replicate alone does about as
  well.
- With normal errors, the fraction of the units that are flagged is close to the fraction that are outliers, provided that the
  fit has not broken down.
- The outliers inflate the robust scale, so false alarms become rarer as the contamination grows.

## Exercises

**1.** Take two crossing lines at $\varepsilon = 0.2$. Trimming at the true level has about the same median error as the
adaptive ensemble, and yet it has a lower mean accuracy. Explain how both can be true, from the records in `runs`.
"""

# %% tags=["solution"]
cell = runs.query("design == 'K2-cross' and epsilon == 0.2")
scores = cell.pivot(index="replication", columns="method", values="accuracy")
broken = (scores[["ad_3", "ta_eps"]] < 0.7).mean()
for method, share in broken.items():
    print(
        f"{HEADERS[method]}: median accuracy {scores[method].median():.3f}, broken down in {share:.1%}"
    )
# Trimming is right on most data sets and breaks down on a minority.
# A median ignores the minority; a mean does not.
if full_size:
    assert broken["ad_3"] < broken["ta_eps"] < 0.5
