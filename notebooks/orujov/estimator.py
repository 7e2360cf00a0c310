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
# The estimator

*Orujov, section 2.*

What does it mean to solve a subsample exactly, and how do a hundred such solutions become one
answer?
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import itertools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from eesp import ClusterwiseRegression
from eesp._core.style import COLOURS, GREY
from eesp.book.chapter import Chapter
from eesp.regression.ensemble import aligned_replicates
from eesp.regression.groups import criterion, nearest, stack
from eesp.regression.replicates import Replicates
from eesp.regression.stream import Stream
from eesp.studies.designs import geometry_sample
from eesp.studies.measures import agreement

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## One replicate

Write $g(u;\vartheta) = (y - x^\top\vartheta)^2$ for the loss of a unit $u = (x, y)$. The
*nearest-surface rule* $h_\theta(u)$ picks the $k$ with the least $g(u;\theta_k)$, and the
*quantizer risk* on a set $S$ is $R_S(\theta) = |S|^{-1}\sum_{i \in S}\min_k g(u_i;\theta_k)$.

:::{admonition} Proposition 2.1 (an exact solve is an empirical quantizer)
:class: result
A pair $(z, \theta)$ minimises the criterion on $S$ if and only if $\theta$ minimises $R_S$ and,
up to ties, $z_i = h_\theta(u_i)$ for each $i \in S$.

*Why.* For fixed $\theta$ each label appears in one term only, so the best labels are the nearest
ones, and what remains to minimise is $|S|\,R_S(\theta)$.
:::

So the rule that extends a solution to new units is the one that it already obeys. We check this
on eight units, against all $2^8$ labellings.
"""

# %%
sample = geometry_sample("cross", 0, seed)
X, y = sample.X[:8], sample.y[:8]
small = ClusterwiseRegression(2, method="exact").fit(X, y)

labellings = itertools.product((0, 1), repeat=8)
lowest = min(criterion(stack(X, y), np.array(labels)) for labels in labellings)
nearest_line = np.abs(y[:, None] - small.predict_groups(X)).argmin(axis=1)
assert np.isclose(small.criterion_, lowest)
assert (small.labels_ == nearest_line).all()

# %% [markdown]
r"""
## Algorithm 1

1. **Draw** $m$ units and solve them. Draw again unless the solution is *admissible*: every group
   has at least $d + 1$ units and a design of full rank.
2. **Choose a reference**: the best of $P = 10$ pilot replicates on the full data. The pilots do
   not vote. If they did, every ballot would depend on one of the others.
3. **Align** each of $B$ further replicates, by the relabelling that brings its coefficients
   closest to the reference.
4. **Combine** them by the *vote* at each unit, by the *mean* or *median* of the coefficients, or
   by *selecting* the replicate with the lowest criterion on all the data.
5. **Refit** each group. Optionally *polish*, by running alternation from there.
"""

# %%
rows = []
for method, polish in itertools.product(
    ("vote", "mean", "median", "select"), (False, True)
):
    fit = ClusterwiseRegression(
        2, method=method, subsample_size=8, polish=polish
    )
    fit.fit(sample.X, sample.y)
    rows.append(
        (
            method,
            "yes" if polish else "no",
            fit.criterion_,
            agreement(fit.labels_, sample.labels),
        )
    )
best = ClusterwiseRegression(2, method="exact").fit(sample.X, sample.y)
rows.append(
    ("exact", "", best.criterion_, agreement(best.labels_, sample.labels))
)

# %% tags=["hide-input"]
book.table(
    pd.DataFrame(rows, columns=["method", "polish", "criterion", "accuracy"]),
    "four_rules",
    "The four rules on one data set of 200 units, and the certified minimum.",
)

# %% tags=["hide-input"]
thetas = aligned_replicates(
    Replicates(sample.data, 2, 8, Stream(book.rng("estimator"))), 100
)
shares = np.mean([nearest(sample.data, theta)[0] for theta in thetas], axis=0)
figure, (left, right) = plt.subplots(1, 2, sharey=True)
left.scatter(sample.X, sample.y, s=6, color=GREY)
ends = np.array([-3, 3])
for theta in thetas[:40]:
    for k, dash in enumerate(("-", "--")):
        left.plot(
            ends,
            theta[k, 0] + theta[k, 1] * ends,
            dash,
            color=COLOURS[k],
            alpha=0.35,
            lw=0.8,
        )
left.set(xlabel="x", ylabel="y", ylim=(-8, 8), title="Forty aligned replicates")
dots = right.scatter(sample.X, sample.y, c=shares, s=14)
right.set(xlabel="x", title="The vote of a hundred")
figure.colorbar(dots, label="share of votes for group 1")
book.figure(
    figure,
    "replicates",
    "Single replicates are rough. Their vote is sure everywhere but near the crossing.",
    "Left: two bundles of lines scattered about the arms of an X. Right: the points shaded by "
    "vote share, which is low or high on the arms and intermediate at the centre.",
)

# %% [markdown]
r"""
## Three remarks

**Remark 2.2 (cost).** A run needs $B$ small solves, whose cost does not depend on $n$, and
$O(BnK)$ operations to extend them.

**Remark 2.3 (approximate solves).** Alternation on the subsample may stand in for the exact
solve (`micro_solver="local"`). The theory of the vote still holds, because it needs only that a
replicate depends on its own subsample. Proposition 2.1 and the theory of subsample size are lost.

**Remark 2.4 (iteration).** The result of one pass can be the reference for another
(`max_passes`). A vote can raise the criterion, so a pass is kept only if it lowers it. There are
finitely many partitions, so this ends.

:::{note}
As printed, the alignment measures distance between raw coefficients, so it depends on the units
of $x$. The studies in this book do the same. `ClusterwiseRegression` standardises the columns
first, so that its answer does not.
:::

## Exercise

Take $y = (0, 1, 10)$, no covariate and $K = 2$. Find the criterion of $\{0, 1\}, \{10\}$ and of
$\{0\}, \{1, 10\}$. Is either admissible?

:::{admonition} Solution
:class: dropdown
A pair at distance $a$ costs $a^2/2$, so they cost $1/2$ and $81/2$. Neither is admissible: with
$d = 1$ each group needs two units, so $m$ must be at least four.
:::
"""
