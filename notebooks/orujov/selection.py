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
# Vote or select?

*Orujov, section 4.2.*

Selection needs one replicate to be right everywhere. The vote needs most replicates to be right at
each unit. Neither need implies the other.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
from eesp.book.chapter import Chapter

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
Let $p$ be the chance that one replicate extends to exactly $\hat z$, which we take to be unique.

:::{admonition} Proposition 4.7 (selection against the vote)
:class: result
1. Selection misses $\hat z$ with probability $(1 - p)^B$.
2. If alignment labels an exact replicate as $\hat z$ is labelled, $p \le \min_i Q_i$. There are
   laws under which selection finds $\hat z$ and the vote does not.
3. There are laws with every $Q_i > 1/2$ and $p = 0$: the vote finds $\hat z$, and no replicate does.

*Why.* The criterion recognises $\hat z$ whenever it appears, which gives the first claim. A
replicate that is right everywhere is right at unit $i$, which gives the inequality. The two laws
below give the rest.
:::

Only three units matter. Under the first law a replicate is perfect one time in ten, and otherwise
wrong at the first unit. Under the second it is always wrong at exactly one unit, chosen at random.
"""

# %%
rng, sizes, trials = book.rng("selection"), np.arange(1, 62, 4), 4000


def rarely_perfect(B):
    wrong = np.zeros((trials, B, 3), dtype=bool)
    wrong[:, :, 0] = rng.random((trials, B)) > 0.1
    return wrong


def never_perfect(B):
    return rng.integers(3, size=(trials, B, 1)) == np.arange(3)


def success(wrong):
    vote = (wrong.mean(axis=1) < 0.5).all(axis=1)
    selection = (~wrong.any(axis=2)).any(axis=1)
    return vote.mean(), selection.mean()


first, second = (
    np.array([success(law(B)) for B in sizes])
    for law in (rarely_perfect, never_perfect)
)

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 2, sharey=True)
for ax, rates, title in zip(
    axes, (first, second), ("Rarely perfect", "Never perfect"), strict=True
):
    ax.plot(sizes, rates[:, 0], "o-", label="vote")
    ax.plot(sizes, rates[:, 1], "s--", label="selection")
    ax.set(title=title, xlabel="replicates B")
axes[0].set_ylabel("chance of finding the minimiser")
axes[0].legend()
book.figure(
    figure,
    "two_laws",
    "The two laws of Proposition 4.7.",
    "Under the first law selection rises to certainty while the vote falls to zero. Under the "
    "second the vote rises to certainty while selection stays at zero.",
)
book.glue(gap=np.abs(first[:, 1] - (1 - 0.9**sizes)).max())

# %% [markdown]
r"""
The simulated rate of selection stays within {glue:text}`gap:.3f` of $1 - 0.9^B$. Real replicates resemble the
first law: [they are seldom perfect](replicate_law), and some unit usually has $Q_i < 1/2$. A polish
helps selection further, since the replicate then has only to lie in the basin of $\hat z$.

## Exercise

If $p = 0.005$, how many replicates give selection an even chance?

:::{admonition} Solution
:class: dropdown
Solve $(1 - p)^B = 1/2$. For small $p$ this is $B \approx \log 2/p$, about 140.
:::
"""
