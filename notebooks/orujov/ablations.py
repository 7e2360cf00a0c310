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

[Algorithm 2](window) adds weights to the vote, and draws in stages that avoid flagged units. Which of the two does the work? An *ablation* finds out. It removes one
part, keeps everything else, and runs on the same data sets.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from eesp import ClusterwiseRegression
from eesp._core.seeds import PAPER_SEED
from eesp.book.chapter import Chapter
from eesp.studies.designs import CONTAMINATED, contaminated_sample
from eesp.studies.measures import agreement, parameter_error
from eesp.studies.orujov import contamination
from eesp.studies.orujov.contamination import HEADERS
from eesp.studies.runner import Cell

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## The variants

Replicate $b$ votes with the weight

$$
w_b = \exp\bigl\{-\lambda\,(L_b - \min_c L_c)\bigr\},
$$

where $L_b$ is its mean squared residual on all the data, in units of a robust variance and with each term capped at 9. The full method has sharpness $\lambda = 3$ and ten stages.

| Variant | Change | Question |
|---|---|---|
| no weights | $\lambda = 0$ | Must good replicates count for more? |
| best only | $\lambda = \infty$ | Do the others add anything to the best? |
| one stage | every subsample is drawn from all the units | Does avoiding flagged units help? |

Here are their accuracies on the clean units of one data set, with three lines and a fifth of outliers.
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
One data set cannot rank them. A part may matter only on the few data sets where the fit would otherwise break down. So we run all four in every cell of the
[contamination study](contamination), whose other methods the table repeats. Compare each variant with the column "adaptive", along a row.
"""

# %% tags=["remove-input"]
book.source(contamination._untimed, contamination._measures)

# %%
full_size = profile == "paper" and n_datasets is None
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
Both parts matter, in different places. With outliers in the response, dropping the weights costs up to {glue:text}`weights:.2f`. It hurts even on clean data when
the groups are unequal. Dropping the stages costs up to {glue:text}`stages:.2f`, at heavy contamination, where few subsamples from all the units are clean. Keeping only
the best replicate costs at most {glue:text}`select:.3f`, so the vote itself adds little.

## The estimated share of outliers

A method ends by [flagging](contamination) the units beyond 2.5 robust scales of their line. The flagged share $\hat\varepsilon$ estimates the true share $\varepsilon$. It should be a little too high: normal noise
passes 2.5 scales with probability $2\Phi(-2.5) \approx 0.012$, where $\Phi$ is its distribution function. The rows with $\varepsilon = 0$ show such false alarms.
"""

# %% tags=["hide-input"]
book.reproduction(
    contamination.table9(book.runner),
    "The mean share of units flagged.",
    HEADERS,
)

# %% [markdown]
r"""
The adaptive estimate follows $\varepsilon$ closely where the method works. Where it fails it flags too
*few*, because the outliers have become a group. A low estimate is no sign of a sound fit.

## The coefficients

Right labels need not mean right lines. Let $\theta_{kj}$ be coefficient $j$ of true line $k$, and let $\sigma$ match the fitted lines $\hat\theta$ to the true ones with the least sum of squared
differences. The error of a fit is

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
assert np.isclose(error, parameter_error(fitted, truth))
print(f"largest error of the adaptive fit above: {error:.2f}")

# %% [markdown]
r"""
A fit that breaks down can be wrong by any amount, and would swamp a mean. So the table gives medians.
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
Like the other untrimmed methods, EM is judged by least squares on its final groups, and not by its own
coefficients. A run that leaves a group fewer than two units has no such line, and is left out.

(fewer-starts)=
## Trimming with fewer starts

The paper gives trimmed alternation as much time as Algorithm 2 took, and does not print how many starts
that bought. We use 150 for two lines and 300 for three, **counts inferred from the published cells** of
trimming at the true share. A start that trims 40% need not cost the same, so he may have had fewer.
At the paper's seed the [scorecard](../scorecard) finds four such cells beyond chance. Would fewer starts reach them? We run each with 50 starts, on eight streams.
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
With fewer starts the search misses its lowest trimmed sum more often, so streams differ more. At the paper's seed they span
the published value in the last three rows. The first they only approach, and we leave it open.

## Exercises

**1.** For two crossing lines at $\varepsilon = 0.2$, trimming the true share has about the median error of the adaptive ensemble, yet a lower mean
accuracy. Reconcile the two, from the records in `runs`.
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
