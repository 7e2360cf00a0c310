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
# Design rules

*Orujov, section 4.7.*

The theory comes down to six pieces of advice. Each is a function or an argument here.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
from eesp import ClusterwiseRegression
from eesp.book.chapter import Chapter
from eesp.regression import rules
from eesp.studies.designs import contaminated_sample
from eesp.studies.measures import agreement

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
| Rule | In `eesp.regression.rules` |
|---|---|
| 1. Take $m \ge (d+1)/\pi_{\min}$, and below the ceiling that outliers set | `smallest_subsample`, `largest_subsample`, `subsample_window` |
| 2. Solve exactly where that is affordable | `recommend` sets `micro_solver` |
| 3. Take $B$ from Corollary 4.5 | `ensemble_size` |
| 4. To minimise the criterion, select and polish; vote for the shares | `recommend("minimum", ...)`, `recommend("stability", ...)` |
| 5. Prefer the vote or the median to the mean | `recommend` never averages |
| 6. With outliers in unknown number, use Algorithm 2 with $\lambda = \infty$ | `recommend("outliers", ...)` |

Say that we have 300 rows, a smaller group of about 30%, and perhaps a tenth of outliers. Is there a
subsample size at which the plain vote is guaranteed?
"""

# %%
list(
    rules.subsample_window(smallest_share=0.3, contamination=0.1, accuracy=0.9)
)

# %% [markdown]
r"""
There is none, so rule 6 applies.
"""

# %%
settings = rules.recommend("outliers", n=300, smallest_share=0.3)
settings

# %%
sample = contaminated_sample("K2-cross-unequal", 0.1, 0, seed)
fit = ClusterwiseRegression(**settings).fit(sample.X, sample.y)
book.glue(accuracy=agreement(fit.labels_, sample.labels, ~sample.outliers))

# %% [markdown]
r"""
With these settings {glue:text}`accuracy:.0%` of the clean units get the right label. The rules do not cover
outliers that are also far out in $x$.

## Exercise

Why does `recommend` give up exact solves for three groups with four covariates and a smallest share
of 10%?

:::{admonition} Solution
:class: dropdown
Rule 1 asks for $m = (5 + 1)/0.1 = 60$. The search over labellings grows exponentially in $m$, and
nothing is pruned until some group has more units than coefficients.
:::
"""
