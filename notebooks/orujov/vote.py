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
# What the vote recovers

*Orujov, section 4.1.*

Hold the data fixed and let the ensemble grow. Does the vote become the minimiser $\hat z$?
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
from eesp import ClusterwiseRegression
from eesp._core.style import GREY
from eesp.book.chapter import Chapter
from eesp.regression.replicates import Replicates
from eesp.regression.rules import ensemble_size
from eesp.regression.stream import Stream
from eesp.studies.designs import geometry_sample
from eesp.studies.orujov.replicate_law import (
    batch_variance_ratio,
    replicate_law,
)

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
Algorithm 1 meets two assumptions by construction. The pilot and the $B$ draws are independent
given the data, and the draws have one law (**Assumption 4.1**). A replicate sees the data only
through its own subsample and the reference (**Assumption 4.2**).

:::{admonition} Lemma 4.3 (overlap does not create dependence)
:class: result
Given the data and the pilot, the replicates are independent and identically distributed, however
much their subsamples overlap. The votes at a unit are multinomial.

*Why.* Each replicate is the same fixed function of its own independent draw.
:::

Let $Q_i$ be the chance that a replicate agrees with $\hat z$ at unit $i$. The label that
replicates choose most often leads the next by $\gamma_i$, and those labels form the *plurality
partition*. The *boundary set* holds the units where it differs from $\hat z$; for two groups,
those with $Q_i < 1/2$. The *margin set* $\mathfrak{M}_\gamma$ holds those with
$Q_i \ge 1/2 + \gamma$.
"""

# %%
sample = geometry_sample("cross", 0, seed)
minimiser = (
    ClusterwiseRegression(2, method="exact").fit(sample.X, sample.y).labels_
)
law = replicate_law(
    Replicates(sample.data, 2, 8, Stream(book.rng("vote"))), minimiser, 4000
)
Q = law.agrees.mean(axis=0)
book.glue(ratio=batch_variance_ratio(law.agrees), boundary=(Q < 0.5).sum())

# %% [markdown]
r"""
If the replicates were positively correlated, counts would vary more between batches than a
binomial does. Here the ratio of the two variances is {glue:text}`ratio:.2f`, and the boundary set holds
{glue:text}`boundary` of the 200 units.

:::{admonition} Theorem 4.4 (what the vote recovers)
:class: result
Given the data and the pilot:

1. where $Q_i > 1/2$, the vote misses $\hat z_i$ with probability at most $e^{-2B(Q_i - 1/2)^2}$;
2. it misses somewhere on $\mathfrak{M}_\gamma$ with probability at most
   $|\mathfrak{M}_\gamma|\,e^{-2B\gamma^2}$;
3. it misses the plurality label at unit $i$ with probability at most $(K-1)e^{-B\gamma_i^2/2}$,
   and on the boundary set it hits $\hat z_i$ with probability at most $e^{-B\gamma_i^2/2}$.

So the vote converges to the plurality partition, which is $\hat z$ only if the boundary set is empty.

*Why.* Apply Hoeffding's inequality to the votes for $\hat z_i$, or to the difference between two
labels' votes, and add over units or labels.
:::
"""

# %% tags=["hide-input"]
running = law.agrees.cumsum(axis=0) / np.arange(1, 4001)[:, None]
figure, ax = plt.subplots()
for rank, dash in zip((0, 10, 30, 100), ("-", "--", "-.", ":"), strict=True):
    unit = Q.argsort()[rank]
    ax.plot(
        np.arange(1, 4001), running[:, unit], dash, label=f"Q = {Q[unit]:.2f}"
    )
ax.axhline(0.5, color=GREY, lw=0.8)
ax.set(
    xscale="log",
    xlabel="replicates B",
    ylabel="share that agree with the minimiser",
)
ax.legend()
book.figure(
    figure,
    "running_shares",
    "Four units' shares as the ensemble grows. A share that settles below one half stays wrong.",
    "Four curves wander at small B and flatten by a few hundred replicates, each at its own level.",
)

# %% [markdown]
r"""
:::{admonition} Corollary 4.5 (ensemble size)
:class: result
With $B \ge \log(|\mathfrak{M}_\gamma|/\eta)/(2\gamma^2)$, the vote is right on the whole margin set
with probability at least $1 - \eta$. *Why.* Set the second bound equal to $\eta$.
:::
"""

# %%
book.glue(B=ensemble_size(200, margin=0.1, risk=0.05))

# %% [markdown]
r"""
For 200 units, $\gamma = 0.1$ and $\eta = 0.05$ that is $B \ge$ {glue:text}`B`, as in the paper.

**Remark 4.6.** The vote shares (`shares_`) estimate the replicate probabilities without bias, with
variance at most $1/(4B)$. They measure stability under resampling. They are not the probabilities
of the hidden labels.

## Exercise

Which raises the required $B$ more: ten times the units, or half the margin?

:::{admonition} Solution
:class: dropdown
Half the margin multiplies $B$ by four. Ten times the units adds only $\log 10/(2\gamma^2)$, which
is less than a third more in the example.
:::
"""
