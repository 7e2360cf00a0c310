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
answer? We build the paper's Algorithm 1 a step at a time: solve, draw, extend, align and combine.

**This chapter assumes** the model, the criterion and alternation from
[the introduction](introduction).
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd
from eesp import ClusterwiseRegression
from eesp.book.chapter import Chapter
from eesp.book.toolbox import COLOURS, GREY, look
from eesp.regression import ensemble
from eesp.regression.groups import stack
from eesp.regression.replicates import Replicates
from eesp.regression.stream import Stream
from eesp.studies.measures import agreement

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
As before, there are $n$ units $u_i = (x_i, y_i)$ and $K$ lines $\theta = (\theta_1, \dots, \theta_K)$,
each with $d$ coefficients. The function `taught` loads the code of an earlier chapter. We use it to
fetch the running example and the functions of the introduction.
"""

# %% tags=["twin"]
import itertools

import numpy as np
from eesp.book.contents import taught

intro = taught("orujov/introduction")
x = intro.x
y = intro.y
design = intro.design
truth = intro.truth

# %% [markdown]
r"""
## What an exact solve is

Write $g(u;\vartheta) = (y - x^\top\vartheta)^2$ for the loss of a unit $u = (x, y)$ at one line $\vartheta$. A
subsample is a set $S$ of $m$ of the units. To *solve* it is to find labels $z$ and lines $\theta$ that minimise

$$
F_S(z, \theta) = \sum_{i \in S} g(u_i; \theta_{z_i}) .
$$

A solution labels only the $m$ units of the subsample, and we need labels for all $n$. The natural way to
label any other unit is to give it to the nearest of the fitted lines. The paper calls this the
*nearest-surface rule*:

$$
h_\theta(u) = \operatorname*{argmin}_k \, g(u; \theta_k) .
$$

Does this rule give the subsample's own units the labels that the solution gave them? It does, and the
reason is that the labels can be removed from the problem altogether. A *quantizer* is a small set of
representatives, each of which stands in for the data nearest to it. The centres of $k$-means are one
example, and our $K$ lines are another. The *quantizer risk* of the lines is the mean loss when each unit
is represented by its nearest line:

$$
R_S(\theta) = \frac{1}{|S|}\sum_{i \in S}\min_k g(u_i;\theta_k) .
$$ (orujov-estimator-risk)

Lines that minimise {eq}`orujov-estimator-risk` on a sample are called an *empirical quantizer*. Whatever
the lines are, the cheapest labels are the nearest ones. So minimising the criterion and minimising the
risk should be the same problem.

:::{admonition} Proposition 2.1 (an exact solve is an empirical quantizer)
:class: result
Let $S$ be a finite, non-empty set of units, and $g$ any non-negative loss. For every $\theta$,

$$
\min_z F_S(z, \theta) = |S| \, R_S(\theta) .
$$

A pair $(z, \theta)$ minimises $F_S$ if and only if $\theta$ minimises $R_S$ and, for each $i \in S$, the label
$z_i$ minimises $g(u_i; \theta_k)$ over $k$. Up to ties, that is $z_i = h_\theta(u_i)$.
:::

:::{admonition} Proof
:class: dropdown
Split the criterion into the risk and a remainder:

$$
\begin{aligned}
F_S(z, \theta) &= |S| \, R_S(\theta) + \sum_{i \in S} a_i , \\
a_i &= g(u_i; \theta_{z_i}) - \min_k g(u_i; \theta_k) .
\end{aligned}
$$

Each $a_i$ is at least zero, and is zero just when $z_i$ names a nearest line. Each label can be chosen separately, so
all the $a_i$ can be zero at once. That is the first claim.

It follows that the infimum of $F_S$ is $|S| \inf R_S$. Any pair exceeds it by

$$
|S| \bigl\{R_S(\theta) - \inf R_S\bigr\} + \sum_{i \in S} a_i .
$$

No term is negative. So the pair is a minimiser if and only if every term is zero, which is the second claim.
:::

So we need to keep only the lines of a solution. The nearest-surface rule recovers the subsample's own
labels from them, and the same rule *extends* the labelling to all the other units.

## Solving by enumeration

For fixed labels the best lines are least-squares fits. So we can solve a small subsample by trying every
labelling, and keeping the one with the least criterion. Renaming the groups changes nothing, and we
avoid such duplicates by numbering the groups in order of first appearance: each unit takes either a label
that is already in use, or the next unused one. For $m = 8$ and $K = 2$ that leaves $2^7 = 128$ labellings.

The function `solve` uses one trick for speed. To fit a group, it sets the other units' rows of the design
matrix to zero, so that they have no effect, and multiplies the response by the pseudo-inverse of that
matrix. Numpy does this for all the groups of all the labellings in one call. If labellings tie, the
first wins.
"""


# %% tags=["twin"]
def labellings(m, n_groups):
    """Each partition of m units into at most n_groups groups, once."""
    found = [[0]]
    for _ in range(m - 1):
        found = [
            [*z, k] for z in found for k in range(min(max(z) + 2, n_groups))
        ]
    return np.array(found)


def solve(design, y, n_groups):
    """The labels and lines with the least criterion."""
    z = labellings(len(y), n_groups)
    # member[l, k, i]: does labelling l put unit i in group k?
    member = z[:, None] == np.arange(n_groups)[:, None]
    thetas = np.linalg.pinv(member[..., None] * design, rcond=1e-10) @ y
    costs = (member * (y - thetas @ design.T) ** 2).sum(axis=(1, 2))
    return z[costs.argmin()], thetas[costs.argmin()]


def extend(design, y, theta):
    """Each unit's nearest line. A tie goes to the lowest label."""
    return intro.squared_residuals(design, y, theta).argmin(axis=1)


# %% [markdown]
r"""
Let us solve the first eight units of the running example. We print the labels of the solution, and below
them the labels that the nearest-surface rule gives. [Proposition 2.1](orujov-proposition-2-1) says that
the two agree.
"""

# %%
labels, theta = solve(design[:8], y[:8], 2)
print("labels of the solution:", labels)
print("nearest lines:         ", extend(design[:8], y[:8], theta))
print("intercept and slope of each line:", theta.round(2), sep="\n")

# %% tags=["hide-cell"]
# The package uses branch and bound, and must find the same minimum.
small = ClusterwiseRegression(2, method="exact").fit(x[:8, None], y[:8])
assert np.isclose(intro.criterion(design[:8], y[:8], labels), small.criterion_)
assert np.array_equal(labels, extend(design[:8], y[:8], theta))

# %% tags=["hide-input"]
ends = np.array([-3, 3])
extended = extend(design, y, theta)
figure, axes = plt.subplots(1, 2, sharey=True)
axes[0].scatter(x[8:], y[8:], color=GREY, s=5, alpha=0.5)
for ax, count in zip(axes, (8, 40), strict=True):
    for k, (intercept, slope) in enumerate(theta):
        members = np.flatnonzero(extended[:count] == k)
        ax.scatter(x[members], y[members], s=25, **look(k))
        ax.plot(ends, intercept + slope * ends, color=COLOURS[k], lw=1)
axes[0].set(xlabel="x", ylabel="y", title="Solve eight units")
axes[1].set(xlabel="x", title="Extend to all forty")
book.figure(
    figure,
    "solve_and_extend",
    "Lines fitted to eight units label all the others.",
    "Left: eight marked points among grey ones, with two fitted lines. Right: the same lines, "
    "with all forty points marked by the nearer one.",
)

# %% [markdown]
r"""
The left panel shows the eight units and their two lines. In the right panel, the same lines label all
forty units.

## Drawing, and admissibility

```{index} ! admissible
```

A line passes exactly through any $d$ units, so a group of $d$ units costs nothing. The exact solution of
a small subsample often exploits this. It uses one line for two awkward units, and that line then tells us
nothing about the true groups. To exclude such solutions, we call a solution *admissible* only if every
group has at least $d + 1$ units, and a design matrix of full rank $d$. This is possible only if
$m \ge K(d + 1)$.

We draw $S$ uniformly without replacement, and solve it with no constraint on the groups. If the solution
is not admissible, we discard the subsample and draw another. The lines of an accepted solution are called
a *replicate*. Each subsample is drawn from all the units, so two subsamples may have units in common.

The function `sampler` returns another function, `draw`, which makes replicates on demand. Its argument
`pool` limits the units that may be drawn. We shall need that when we come to [outliers](window).
"""


# %% tags=["twin"]
def is_admissible(design, labels, n_groups):
    d = design.shape[1]
    parts = (design[labels == k] for k in range(n_groups))
    return all(len(p) > d and np.linalg.matrix_rank(p) == d for p in parts)


def sampler(design, y, n_groups, m, rng):
    def draw(count, pool=None):
        """An array of replicates, of shape (count, K, d)."""
        if pool is None or len(pool) < m:
            pool = np.arange(len(y))
        thetas = []
        while len(thetas) < count:
            chosen = rng.choice(pool, m, replace=False)
            labels, theta = solve(design[chosen], y[chosen], n_groups)
            if is_admissible(design[chosen], labels, n_groups):
                thetas.append(theta)
        return np.array(thetas)

    return draw


# %% [markdown]
r"""
## Aligning

```{index} ! alignment
```

The numbering of a replicate's groups is arbitrary. One replicate calls the rising line 0, and the next
calls it 1, so a vote between them would be a coin toss. This difficulty is known as *label switching*,
and the remedy is *alignment*. We fix some reference lines $\theta^{\mathrm{ref}}$, and renumber each
replicate's lines to resemble them. Among the $K!$ possible orders $\tau$, we take the one that minimises

$$
\sum_{k=1}^K \bigl\| \theta_{\tau(k)} - \theta^{\mathrm{ref}}_k \bigr\|^2 .
$$ (orujov-estimator-alignment)

Our code tries every order, and the first wins a tie. For large $K$ one would instead treat
{eq}`orujov-estimator-alignment` as an *assignment problem*, for which there is a fast algorithm
{cite:p}`kuhn1955`.

Where does the reference come from? We could use any one replicate, but it might be so poor that both
orders match it equally badly. So we draw $P = 10$ extra replicates, called *pilots*, and take the best of
them. To score a replicate, we let it label all $n$ units, and compute the criterion of those labels:

$$
F(h_\theta) = \min_{\theta'} \sum_{i=1}^n g\bigl(u_i; \theta'_{h_\theta(u_i)}\bigr) .
$$ (orujov-estimator-score)

The pilots take no part in the vote. Every replicate is aligned to the best pilot, and so depends on the
pilots. If they voted too, the voters would depend on each other, and [the theory of the vote](vote) needs them to be independent.
"""


# %% tags=["twin"]
def align(theta, reference):
    orders = (np.array(lines) for lines in itertools.permutations(theta))
    return min(orders, key=lambda lines: ((lines - reference) ** 2).sum())


def select(design, y, thetas):
    """The first replicate whose extension has the least criterion."""
    return min(
        thetas, key=lambda t: intro.criterion(design, y, extend(design, y, t))
    )


def aligned_replicates(design, y, draw, n_replicates, n_pilots=10):
    reference = select(design, y, draw(n_pilots))
    return np.array([align(theta, reference) for theta in draw(n_replicates)])


# %% [markdown]
r"""
We can now make a hundred aligned replicates of the running example. The folded cell checks that the
package, given the same subsamples, returns the same replicates in the same alignment.
"""

# %%
draw = sampler(design, y, 2, 8, np.random.default_rng(1))
thetas = aligned_replicates(design, y, draw, 100)


# %% tags=["hide-cell"]
class PlainStream(Stream):
    """Gives the package its subsamples in the way that we draw ours."""

    def subsamples(self, data, pool, m, count, n_groups, n_starts):
        n = data.shape[1]
        drawn = [self.rng.choice(n, m, replace=False) for _ in range(count)]
        return np.array([data[:, chosen].copy() for chosen in drawn]), None


data = stack(x[:, None], y)  # the same units, in the package's layout
theirs = Replicates(data, 2, 8, PlainStream(np.random.default_rng(1)))
assert np.allclose(thetas, ensemble.aligned_replicates(theirs, 100))

# %% [markdown]
r"""
## Voting, and three other rules

Each of the $B$ aligned replicates $\theta^{(1)}, \dots, \theta^{(B)}$ gives every unit a label, and we
count that label as one vote. The number of votes for label $k$ at unit $i$ is

$$
V_{ik} = \sum_{b=1}^B \mathbf{1}\bigl\{h_{\theta^{(b)}}(u_i) = k\bigr\} .
$$

The fraction $V_{ik}/B$ of the replicates is the label's *vote share*. The vote is one of four rules that
the paper considers for turning the replicates into a single labelling $\tilde z$.

| Rule | The label $\tilde z_i$ |
|---|---|
| Vote | The $k$ with the largest $V_{ik}$, with ties broken at random |
| Mean | The nearest of the mean lines, $B^{-1}\sum_b \theta^{(b)}_k$ |
| Median | The nearest of the median lines, taken coefficient by coefficient |
| Selection | The label given by the replicate with the least score {eq}`orujov-estimator-score` |

Selection keeps just one replicate, so it needs no alignment. Whatever the rule, we end by refitting each
line to all the units of its group. An empty group cannot be refitted, so it keeps the line that the rule
gave it. The vote gives no lines, so under that rule an empty group takes its mean line.
"""


# %% tags=["twin"]
def vote_shares(design, y, thetas, weights=None):
    """V / B: a row for each unit, a column for each label."""
    one_hot = np.eye(len(thetas[0]))
    ballots = [one_hot[extend(design, y, theta)] for theta in thetas]
    return np.average(ballots, axis=0, weights=weights)


def plurality(shares, rng):
    leading = shares == shares.max(axis=1, keepdims=True)
    return np.where(leading, rng.random(shares.shape), -1).argmax(axis=1)


def combine(design, y, thetas, rule, rng):
    """The labels, the refitted lines and the vote shares."""
    shares = vote_shares(design, y, thetas)
    if rule == "select":
        theta = select(design, y, thetas).copy()
    else:
        theta = (np.median if rule == "median" else np.mean)(thetas, axis=0)
    if rule == "vote":
        labels = plurality(shares, rng)
    else:
        labels = extend(design, y, theta)
    for k in np.unique(labels):
        theta[k] = intro.least_squares(design[labels == k], y[labels == k])
    return labels, theta, shares


# %%
fits = {}
for rule in ("vote", "mean", "median", "select"):
    fits[rule] = combine(design, y, thetas, rule, np.random.default_rng(2))
_, _, shares = fits["vote"]

# %% tags=["hide-cell"]
for rule, (labels, theta, _) in fits.items():
    fit = ensemble.combine(data, thetas, rule, np.random.default_rng(2))
    assert np.array_equal(labels, fit.labels)
    assert np.allclose(theta, fit.theta)
    assert np.allclose(shares, fit.shares)

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, sharey=True)
left.scatter(x, y, s=10, color=GREY)
for lines in thetas[:40]:
    for k, dash in enumerate(("-", "--")):
        height = lines[k, 0] + lines[k, 1] * ends
        left.plot(ends, height, dash, color=COLOURS[k], alpha=0.35, lw=0.8)
left.set(xlabel="x", ylabel="y", ylim=(-8, 8), title="Forty aligned replicates")
dots = right.scatter(x, y, c=shares[:, 1], s=30, vmin=0, vmax=1)
right.set(xlabel="x", title="The vote of a hundred")
figure.colorbar(dots, label="share of votes for group 1")
book.figure(
    figure,
    "replicates",
    "Single replicates are rough. Their vote is clear on the arms, and divided near the crossing.",
    "Left: two bundles of lines scattered about the arms of an X. Right: the points shaded by "
    "vote share, which is low or high on the arms and intermediate at the centre.",
)

# %% [markdown]
r"""
In the left panel the replicates scatter widely, but alignment has sorted their lines into two bundles.
In the right panel the replicates mostly agree about the units on the arms, and are divided about the
units near the crossing.

It is tempting to read a vote share as the probability that the label is true, but that would be a
mistake. A unit that noise has carried near the other group's line can get nearly every vote for the wrong
group. A vote share measures only how well the replicates agree with each other.

## Algorithm 1

```{index} ! Algorithm 1
```

Here are all the steps together.

:::{admonition} Algorithm 1 (the ensemble)
**Given** the units, the number of groups $K$, a subsample size $m \ge K(d+1)$, an ensemble size $B$, and a rule.

**To make a replicate**, draw $m$ units without replacement and solve them exactly. Repeat until every group has at least $d + 1$ units
and a design of full rank. Return the lines.

1. Make $P = 10$ pilots. The reference is the one with the least score {eq}`orujov-estimator-score`, or the first such in a tie.
2. Make $B$ more replicates, and align each to the reference.
3. Extend each to all $n$ units, and count the votes $V_{ik}$.
4. Find the labels $\tilde z$ by the vote, the mean, the median or selection.
5. Refit each group by least squares.
6. Optionally *polish* the fit: run alternation from these lines, and give each unit the label of its nearest line.

**Return** the labels, the lines and the vote shares $V_{ik}/B$.
:::
"""


# %% tags=["twin"]
def algorithm_1(design, y, draw, n_replicates, rule, rng, polish=False):
    thetas = aligned_replicates(design, y, draw, n_replicates)
    labels, theta, shares = combine(design, y, thetas, rule, rng)
    if polish:
        theta, _ = intro.alternate(design, y, theta, len(y))
        labels = extend(design, y, theta)
    return labels, theta, shares


# %%
rng = np.random.default_rng(3)
draw = sampler(design, y, 2, 8, rng)
labels, theta, shares = algorithm_1(design, y, draw, 20, "vote", rng, True)
print("intercept and slope of each line:", theta.round(2), sep="\n")

# %% tags=["hide-cell"]
theirs = Replicates(data, 2, 8, PlainStream(np.random.default_rng(3)))
fit = ensemble.polish(data, ensemble.ensemble(theirs, 20, "vote"))
assert np.array_equal(labels, fit.labels)
assert np.allclose(theta, fit.theta) and np.allclose(shares, fit.shares)

# %% [markdown]
r"""
The true lines have intercept 0 and slopes $\pm 1.5$, so twenty replicates and a polish come close. The
table compares the four rules with each other, and with the least criterion that any labelling can have.
"""

# %% tags=["hide-input"]
best = ClusterwiseRegression(2, method="exact").fit(x[:, None], y)
assert best.status_ == "optimal"
rows = [
    (
        "Selection" if rule == "select" else rule.capitalize(),
        intro.criterion(design, y, labels),
        intro.alternate(design, y, theta, 40)[1],
        agreement(labels, truth),
    )
    for rule, (labels, theta, _) in fits.items()
]
rows.append(
    (
        "Certified minimum",
        best.criterion_,
        np.nan,
        agreement(best.labels_, truth),
    )
)
book.table(
    pd.DataFrame(
        rows, columns=["rule", "criterion", "after polishing", "accuracy"]
    ),
    "four_rules",
    "The four rules on the same hundred replicates of the running example. Accuracy is the share "
    "of units in their true group, before polishing.",
)

# %% [markdown]
r"""
On so easy a problem there is little to choose between the rules. The chapters on [selection](selection)
and [averaging](averaging) show when they differ. In the package, the whole algorithm is
`ClusterwiseRegression(2, method="vote", subsample_size=8)`.

## Three remarks

**Remark 2.2 (cost).** A run needs $B$ small solves, whose cost does not depend on $n$. Extending them to
all the units takes $O(BnK)$ evaluations of the loss. So the time grows only linearly with $n$.

**Remark 2.3 (approximate solves).** When an exact solve is too slow, we can run alternation on the
subsample instead (`micro_solver="local"`). The results about [the vote](vote) still hold, because their
proofs never ask how a subsample was solved. The results about [subsample size](subsample_size) do not.
They need each replicate to be an empirical quantizer, and alternation may stop at a local minimum instead.

**Remark 2.4 (iteration).** We can run the algorithm again, with the result of the first pass as the
reference (`max_passes`). A new pass may raise the criterion, so we keep it only if it lowers the
criterion. There are finitely many partitions, so the passes must come to an end.

:::{admonition} Two ways in which the package differs
:class: dropdown
The distance {eq}`orujov-estimator-alignment` compares raw coefficients, so the alignment depends on the
scale on which $x$ is measured. The studies in this book follow the paper in this. `ClusterwiseRegression`
standardises the columns first, so that its answer does not depend on their scales.

Our `draw`, like the paper's, never ends if no subsample is admissible. The package relaxes the condition
after 1,000 rejections in a row.
:::

## What this chapter showed

- Solving a subsample exactly is the same as finding the lines with the least quantizer risk
  {eq}`orujov-estimator-risk`. Those lines can then label every unit.
- A replicate is an admissible solution: each of its groups has more units than coefficients.
- Replicates must be aligned to a common reference before they can vote or be averaged.
- Algorithm 1 combines them by the vote, the mean, the median or selection, and then refits the lines.

## Exercises

**1.** Take $y = (0, 1, 10)$, no covariate and $K = 2$. Find the criterion of $\{0, 1\}, \{10\}$ and of
$\{0\}, \{1, 10\}$. Is either admissible?

:::{admonition} Solution
:class: dropdown
Two values at distance $a$ have a sum of squares of $a^2/2$ about their mean, and a single value has none.
So the two partitions cost $1/2$ and $81/2$. Neither is admissible: with $d = 1$ each group needs two
units, so $m$ must be at least four.
:::

**2.** What does alignment gain? Put the lines of each replicate in `thetas` in a random order. Find the
vote share of each unit's winning label, and average it over the units. Compare the result with that for
the aligned replicates.
"""

# %% tags=["solution"]
rng = np.random.default_rng(4)
shuffled = np.array([rng.permutation(theta) for theta in thetas])
aligned = vote_shares(design, y, thetas).max(axis=1).mean()
unaligned = vote_shares(design, y, shuffled).max(axis=1).mean()
print(f"aligned: {aligned:.2f}, in random order: {unaligned:.2f}")

# %% tags=["hide-cell"]
assert unaligned < 0.6 and aligned > 0.75
