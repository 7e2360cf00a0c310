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
# How large a subsample?

*Orujov, section 4.4.*

The vote helps only where a replicate beats a coin. For two groups on a line, the paper says how
many units that takes.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from eesp._core.style import look
from eesp.book.chapter import Chapter
from eesp.studies.orujov import location

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
The two means are $\Delta$ apart, the noise is sub-Gaussian with scale $\sigma$ and a bounded density,
and the smaller group has share $\pi$.

:::{admonition} Assumption 4.14 (partial recovery)
:class: result
Once $\Delta^2/\sigma^2 \ge C_1/\pi$, exact two-means mislabels at most a share
$e^{-c_1\Delta^2/\sigma^2}$ of its own $m$ units, except with probability
$C_2/m^2 + 2e^{-m\pi/8}$.
:::

**Remark 4.15** explains why this is an assumption: {cite:t}`giraud2019` prove it for a relaxation
of $k$-means, and it is their proof, not their statement, that carries over.

:::{admonition} Lemma 4.16 (population mislabelling)
:class: result
Above that threshold, the population quantizer also mislabels at most
$e^{-c_1\Delta^2/\sigma^2}$. It differs from the midpoint rule on at most that share plus
$e^{-\Delta^2/(8\sigma^2)}$.

*Why.* Let $m$ grow in the assumption. The midpoint rule errs only when the noise exceeds $\Delta/2$.
:::

The threshold is real. Below it, the quantizer prefers to cut the large group in two.
"""

# %%
errors = [
    [share, *(location.quantizer_error(share, gap) for gap in (3, 4, 6, 8))]
    for share in (0.5, 0.1, 0.02, 0.005)
]

# %% tags=["hide-input"]
book.table(
    pd.DataFrame(errors, columns=["π", "Δ = 3", "Δ = 4", "Δ = 6", "Δ = 8"]),
    "quantizer_error",
    "The share of the population that its own quantizer mislabels, for normal noise with $\\sigma = 1$.",
)

# %% [markdown]
r"""
:::{admonition} Theorem 4.17 (subsample size)
:class: result
There are thresholds $\Delta_0 \asymp \pi^{-1/2}$ and $m^* \asymp 1/\pi$ such that, if
$\Delta/\sigma \ge \Delta_0$ and $m \ge m^*$, a replicate agrees with $z^\star$ at a new unit more
often than not. The size $m^*$ involves neither $\Delta$, $\sigma$ nor $n$.

*Why.* With $m\pi$ large enough, both groups appear in the subsample. Nearly all units are labelled
correctly, so each fitted mean is within about $\sigma/\sqrt{m\pi}$ of the truth. Only new units
that close to the midpoint can then change side.
:::

If $1/\pi$ is the right scale, curves for different $\pi$ should come together when drawn against
$m\pi$. We set $\Delta/\sigma = 4/\sqrt{2\pi}$, where $\pi$ is still the smaller share.
"""

# %%
runs = location.accuracies(book.runner)
accuracy = runs.groupby(["share", "m"])["accuracy"].mean()

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 2, sharey=True)
for k, share in enumerate(location.SHARES):
    curve = accuracy[share]
    axes[0].plot(curve.index, curve, label=f"π = {share}", **look(k))
    axes[1].plot(curve.index * share, curve, **look(k))
axes[0].set(
    xscale="log",
    xlabel="subsample size m",
    ylabel="agreement with the quantizer",
)
axes[1].set(xlabel="expected units of the small group, mπ")
axes[0].legend()
book.figure(
    figure,
    "subsample_accuracy",
    "The accuracy of one replicate.",
    "Against m, four rising curves lie far apart. Against m times the smaller share they nearly "
    "coincide, and pass 0.95 at about three expected units.",
)
book.glue(lowest=accuracy.min(), proof=400 / (2 * np.pi) * np.log(40))

# %% [markdown]
r"""
Even one expected unit of the small group gives an accuracy of at least {glue:text}`lowest:.2f`. The proof's
own constant, $400\bar f^2\log 40$ for a noise density bounded by $\bar f$, asks for $m\pi \ge$
{glue:text}`proof:.0f`. The theorem has the right rate and a far too cautious constant.

**Remark 4.18.** Bounds on the quantizer's excess risk would be the obvious tool, but they ask for
more units as the groups move apart, which is backwards. **Remark 4.19.** The same steps should
serve for regression and for more groups, but the partial-recovery result that they need is missing.

## Exercise

With $\pi = 0.05$ and $m = 20$, how often does the subsample miss the small group altogether?

:::{admonition} Solution
:class: dropdown
With probability $(1 - \pi)^m \approx e^{-m\pi} = e^{-1}$. Such a replicate cuts the large group in
half and is right about half the time, which is why the curves start near $1 - e^{-1}/2$.
:::
"""
