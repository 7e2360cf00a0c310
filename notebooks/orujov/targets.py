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
# What the ensemble estimates

*Orujov, section 3.*

"The right partition" can mean three things, and none of them is the set of true labels.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
from eesp import ClusterwiseRegression
from eesp._core.segmentation import segment
from eesp._core.style import GREY
from eesp.book.chapter import Chapter
from eesp.studies.designs import geometry_sample
from scipy.stats import foldnorm, norm

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
:::{admonition} Definition 3.1 (three partitions)
:class: result
- The *criterion minimiser* $\hat z$ minimises $F$ on the data in hand.
- The *quantizer partition* $z^\star$ assigns units by $\theta^\star$, the minimiser of the
  population risk $\mathbb{E}\min_k g(U;\theta_k)$.
- The *Bayes partition* $z^B$ gives each unit its most probable label under the true model. Its
  error rate is $R^B$.
:::

As $n$ grows, $\hat z$ approaches $z^\star$ {cite:p}`pollard1981`.

:::{admonition} Proposition 3.2 (irreducible risk)
:class: result
Any partition computed from the data mislabels each unit with probability at least $R^B$.

*Why.* The units are independent, so the others say nothing about $z^0_i$ that $u_i$ does not.
Given $u_i$, no guess beats the most probable label.
:::

:::{admonition} Lemma 3.3 (the symmetric location model)
:class: result
For two equally likely normal groups with one variance, $z^\star = z^B$, provided that the best
quantizer is unique. Yet its centres lie strictly outside the true means.

*Why.* By symmetry both rules cut at the midpoint $c$. The upper centre is then
$c + \mathbb{E}|Y - c|$, and a mean absolute value exceeds the absolute mean.
:::

We check both on a large sample with means $\pm 1$ and unit noise.
"""

# %%
rng = book.rng("targets")
truth = rng.integers(2, size=200_000)
y = 2 * truth - 1 + rng.normal(size=len(truth))
labels = segment(y, 2).labels  # the exact two-means partition
book.glue(
    error=np.mean(labels != truth),
    bayes=norm.cdf(-1),
    centre=y[labels == 1].mean(),
    limit=foldnorm(1).mean(),
)

# %% [markdown]
r"""
The exact fit mislabels {glue:text}`error:.1%` of the units, against a Bayes risk of {glue:text}`bayes:.1%`. Its upper
centre is {glue:text}`centre:.3f`, near the limit {glue:text}`limit:.3f` and well above the true mean of 1. A partition
can be right while its parameters are biased.

## Computing the minimiser

:::{admonition} Proposition 3.4 (two lines)
:class: result
For $K = 2$ and one covariate $t$, every minimiser has, up to ties, the form
$\hat z_i = 1 \iff (t_i - s)(y_i - a - bt_i) < 0$. With no three points collinear, it is enough to
try the lines $a + bt$ through two data points and the $n + 1$ gaps for $s$, in $O(n^3)$ time.

*Why.* The difference of the squared residuals is $(r_1 - r_2)(r_1 + r_2)$. The first factor changes
sign where the two lines cross, and the second on their average. That average line can be slid and
turned until it rests on two points, without any other point changing side.
:::
"""

# %%
sample = geometry_sample("cross", 0, seed)
fit = ClusterwiseRegression(2, method="exact").fit(sample.X, sample.y)

t, (a1, a2), (b1, b2) = sample.X[:, 0], fit.intercept_, fit.coef_[:, 0]
s, a, b = (a1 - a2) / (b2 - b1), (a1 + a2) / 2, (b1 + b2) / 2
sides = (t - s) * (sample.y - a - b * t) < 0
assert (sides == fit.labels_).all() or (sides != fit.labels_).all()
fit.status_

# %% tags=["hide-input"]
figure, ax = plt.subplots()
fit.plot(sample.X, sample.y, ax=ax)
ax.axvline(s, color=GREY, ls="--")
ax.axline((0, a), slope=b, color=GREY, ls="--")
book.figure(
    figure,
    "two_cuts",
    "One vertical cut and one line divide the plane into four. Opposite parts form a group.",
    "An X-shaped cloud with its two fitted lines. A dashed vertical line and a dashed nearly "
    "horizontal line meet at the crossing and separate the groups.",
)

# %% [markdown]
r"""
The paper perturbs tied data before it enumerates. Our solver takes ties as they are, and
[bounds whole boxes of cuts](implementation) so that it need not try them all.

**Remark 3.5.** The ensemble does not solve the problem, which stays hard for larger $K$ and $d$.
The two-line case matters because it lets the theory be tested against the true $\hat z$.

## Exercise

What becomes of the two cuts when the fitted lines are parallel?

:::{admonition} Solution
:class: dropdown
The lines never cross, so $s$ is infinite and $t_i - s$ has one sign. The average line alone
separates the groups.
:::
"""
