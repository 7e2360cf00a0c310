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

Hold the data fixed and let the ensemble grow. Does the vote become the criterion minimiser
$\hat z$? It converges, and fast, but not always to $\hat z$. We find its limit, and how many
replicates it takes to get there.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd
from eesp import ClusterwiseRegression
from eesp._core.style import GREY
from eesp.book.chapter import Chapter
from eesp.regression.ensemble import pilot, tally
from eesp.regression.groups import fit_partition, stack
from eesp.regression.replicates import Replicates, align
from eesp.regression.rules import ensemble_size
from eesp.regression.stream import Stream
from scipy.stats import binom

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## What is random

Recall [Algorithm 1](estimator). The data $\mathcal{D}_n$ are the $n$ units $u_i$ with their hidden
labels. Replicate $b$ draws a subsample $S_b$ of $m$ units and fits $K$ surfaces to it. It draws again
unless the fit is *admissible*: each group has more units than coefficients, and a design of full
rank. It numbers its surfaces to match a reference $\theta^{\text{ref}}$, which is the best of a few
pilot replicates. Its *classifier* $h_b$ then gives every unit the label of the nearest surface. The
vote $\tilde z_i$ is the label that most of the $B$ classifiers give to unit $i$, with ties broken at
random.

Write $\omega_b$ for any other random numbers that replicate $b$ uses, and $(S_0, \omega_0)$ for all
the draws of the pilots. The theory needs two facts about these.

:::{admonition} Assumption 4.1 (sampling)
:class: result
Given $\mathcal{D}_n$, the pairs $(S_b, \omega_b)$ for $b = 0, 1, \dots, B$ are independent. Those
with $b \ge 1$ have one law: a uniform subset of $m$ units and independent random numbers,
conditioned on admissibility. The chance that unit $j$ is drawn is written

$$
\varsigma_j = \mathbb{P}(j \in S_1 \mid \mathcal{D}_n).
$$
:::

:::{admonition} Assumption 4.2 (replicate map)
:class: result
There are measurable maps $\mathcal{A}_0$ and $\mathcal{A}$, the same for every replicate, with

$$
\begin{aligned}
\theta^{\text{ref}} &= \mathcal{A}_0(S_0, \omega_0, \mathcal{D}_n), \\
h_b &= \mathcal{A}(S_b, \omega_b, \mathcal{D}_n, \theta^{\text{ref}}).
\end{aligned}
$$

The map $\mathcal{A}$ sees the data only through the units in $S_b$ and through $\theta^{\text{ref}}$.
:::

Algorithm 1 meets both by construction, whether it solves each subsample exactly or not. We now hold
the data and the pilots fixed, and write $\mathcal{G}$ for that information. We number the groups of
$\hat z$ by aligning its fitted surfaces to the reference, like any replicate.

A replicate's *ballot* is its list of labels for all $n$ units.
"""

# %% tags=["twin"]
import numpy as np
from eesp.book.contents import taught

example = taught("orujov/introduction")


def ballots(design, y, thetas):
    """The label that each replicate gives each unit: shape (B, n)."""
    return np.abs(y - thetas @ design.T).argmin(axis=1)


# %% [markdown]
r"""
The package draws the replicates. The next function fixes a reference, as $\mathcal{G}$ does, and
records where each replicate agrees with $\hat z$. The generators in this chapter are fixed, like the
running example itself.
"""

# %%
design, y = example.design, example.y
data = stack(example.x[:, None], y)
exact = ClusterwiseRegression(2, method="exact").fit(example.x[:, None], y)
optimal_lines = fit_partition(data, exact.labels_, 2).theta[None]


def agreements(m, count, local_starts=0, state=1):
    """Whether replicate b agrees with the minimiser at unit i."""
    stream = Stream(np.random.default_rng(state))
    replicates = Replicates(data, 2, m, stream, local_starts)
    reference = pilot(replicates)
    thetas = align(replicates.draw(count), reference)
    cast = ballots(design, y, thetas)
    assert (cast.sum(axis=0) == tally(data, thetas, np.ones(count))[1]).all()
    return cast == ballots(design, y, align(optimal_lines, reference))


agrees = agreements(m=8, count=40_000)

# %% [markdown]
r"""
## Overlap does not matter

Two subsamples of 8 units out of 40 usually share a unit or two. It is tempting to think that this
makes their ballots dependent, and that the vote is worth fewer than $B$ voters. It does not.

:::{admonition} Lemma 4.3 (overlap does not create dependence)
:class: result
Let Assumptions [4.1](orujov-assumption-4-1) and [4.2](orujov-assumption-4-2) hold. Given
$\mathcal{G}$, the classifiers $h_1, \dots, h_B$ are independent and identically distributed,
however much their subsamples tend to overlap. At each unit $i$, the numbers $N_{ik}$ of votes for
the labels $k = 1, \dots, K$ are multinomial, with $B$ trials and probabilities

$$
Q_i^{(k)} = \mathbb{P}\{h_1(u_i) = k \mid \mathcal{G}\}.
$$
:::

:::{admonition} Proof
:class: dropdown
By Assumption 4.1, given the data, the pairs $(S_b, \omega_b)$ with $b \ge 1$ are independent of the
pilots. So fixing the pilots too leaves them independent and identically distributed.

Given $\mathcal{G}$, the data and the reference are constants. By Assumption 4.2, $h_b$ is then one
fixed function of $(S_b, \omega_b)$. One function of independent, identically distributed arguments
has independent, identically distributed values.

In particular $h_1(u_i), \dots, h_B(u_i)$ are $B$ independent draws from one law on $K$ labels. The
counts of such draws are multinomial, by definition.
:::

Think of the fixed data as an urn that holds one ballot for each admissible subsample. The
replicates draw from it with replacement. Many ballots in the urn are alike, but the draws are
independent. This is also why the pilots do not vote: every ballot depends on them.

We can test the lemma. Cut the replicates into batches of 50, and count the agreements at a unit in
each batch. The counts should vary as a binomial does, so the ratio of the two variances should be 1.
One ratio is noisy, so we compute twenty, from 2,000 replicates each. As a control, we let every
replicate vote twice, which should double the ratio.
"""


# %%
def variance_ratio(agrees, batch=50):
    """Observed over binomial variance, averaged over the doubtful units."""
    share = agrees.mean(axis=0)
    doubtful = (share > 0.05) & (share < 0.95)
    counts = agrees.reshape(-1, batch, len(share)).sum(axis=1)
    binomial = batch * share * (1 - share)
    return np.mean(counts.var(axis=0, ddof=1)[doubtful] / binomial[doubtful])


ratios = np.array([variance_ratio(run) for run in np.split(agrees, 20)])
standard_error = ratios.std(ddof=1) / np.sqrt(20)
control = variance_ratio(agrees.repeat(2, axis=0))
assert abs(ratios.mean() - 1) < 3 * standard_error
assert abs(control - 2) < 0.2

# %% tags=["remove-input"]
book.glue(
    low=ratios.min(),
    high=ratios.max(),
    ratio=ratios.mean(),
    ratio_error=standard_error,
    control=control,
)

# %% [markdown]
r"""
The twenty ratios run from {glue:text}`low:.2f` to {glue:text}`high:.2f`, so a single one that is a tenth away from 1
means nothing. Their mean is {glue:text}`ratio:.3f`, with a standard error of {glue:text}`ratio_error:.3f`. There is no
sign of dependence. The control gives {glue:text}`control:.2f`.

## The limit of the vote

By the law of large numbers the share $N_{ik}/B$ tends to $Q_i^{(k)}$. So the vote should settle on
the label with the largest probability. We need some names.

- The *replicate accuracy* $Q_i = Q_i^{(\hat z_i)}$ is the chance that one replicate agrees with
  $\hat z$ at unit $i$.
- The *plurality label* $k_i^\dagger$ has the largest $Q_i^{(k)}$. These labels form the *plurality
  partition* $z^{\text{pl}}$.
- The *lead* $\gamma_i$ is that largest probability less the second largest. For two groups it is
  $|2Q_i - 1|$.
- The *boundary set* $\mathfrak{B}$ holds the units with $k_i^\dagger \ne \hat z_i$. For two groups
  they are those with $Q_i < 1/2$.
- For $\gamma > 0$, the *margin set* $\mathfrak{M}_\gamma$ holds the units with $Q_i \ge 1/2 + \gamma$.

```{index} ! boundary set
```

We estimate $Q_i$ for two kinds of replicate. The first solves 8 units exactly. The second is as
rough as can be: it takes the fewest admissible units, 6, and runs a single alternation on them from
a random start.
"""

# %%
laws = {
    "Exact replicates": agrees,
    "Rough replicates": agreements(m=6, count=10_000, local_starts=1),
}
accuracy = {name: law.mean(axis=0) for name, law in laws.items()}
Q, Q_local = accuracy.values()
most_error = 0.5 / np.sqrt(10_000)  # no standard error is larger
assert Q.min() > 0.5 + 3 * most_error
assert Q_local.min() < 0.5 - 3 * most_error

other_pilots = agreements(m=6, count=40_000, local_starts=1, state=3)
assert other_pilots.mean(axis=0).min() > 0.5 + 3 * most_error

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 2, sharey=True)
for ax, (title, shares) in zip(axes, accuracy.items(), strict=True):
    dots = ax.scatter(example.x, y, c=shares, vmin=0.35, vmax=1, s=22)
    lost = shares < 0.5
    ax.scatter(example.x[lost], y[lost], s=130, fc="none", ec="C1")
    ax.set(title=title, xlabel="x")
axes[0].set_ylabel("y")
figure.colorbar(dots, label="replicate accuracy")
book.figure(
    figure,
    "replicate_accuracy",
    "The accuracy $Q_i$ at each unit of the running example. Rings mark the boundary set.",
    "Two copies of the X-shaped cloud, shaded by accuracy. It is highest on the arms and lowest "
    "near the crossing. Only the right panel, for rough replicates, has any ring.",
)
book.glue(
    lowest=Q.min(),
    lowest_local=Q_local.min(),
    boundary=(Q_local < 0.5).sum(),
    most_error=most_error,
)

# %% [markdown]
r"""
With exact solves the least accuracy is {glue:text}`lowest:.3f`, so the boundary set is empty, though not by
much. With rough replicates it is {glue:text}`lowest_local:.3f`, and the boundary set holds {glue:text}`boundary:d` of the
40 units. The standard errors are at most {glue:text}`most_error:.3f`.

The last assertion shows why $\mathcal{G}$ includes the pilots. With another reference, rough
replicates leave no boundary set at all. In larger samples more units lie close to
a cut, and [exact solves too usually leave a boundary set](replicate_law).

How fast does the vote settle? The tool is *Hoeffding's inequality*. If $W_1, \dots, W_B$ are
independent, with mean $\mu$ and values in an interval of length $L$, then for $\delta > 0$ their
average $\bar W$ obeys

$$
\mathbb{P}(\bar W \le \mu - \delta) \le e^{-2B\delta^2/L^2}.
$$

:::{admonition} Theorem 4.4 (what the vote recovers)
:class: result
Let Assumptions [4.1](orujov-assumption-4-1) and [4.2](orujov-assumption-4-2) hold, and let each
unit's plurality label be unique. All probabilities are given $\mathcal{G}$.

(i) At a unit with $Q_i > 1/2$,

$$
\mathbb{P}(\tilde z_i \ne \hat z_i) \le e^{-2B(Q_i - 1/2)^2}.
$$

(ii) For any $\gamma > 0$, the chance that $\tilde z$ differs from $\hat z$ somewhere on
$\mathfrak{M}_\gamma$ is at most

$$
|\mathfrak{M}_\gamma|\,e^{-2B\gamma^2}.
$$

(iii) At every unit,

$$
\mathbb{P}(\tilde z_i \ne z^{\text{pl}}_i) \le (K-1)\,e^{-B\gamma_i^2/2},
$$

and at every unit of the boundary set,

$$
\mathbb{P}(\tilde z_i = \hat z_i) \le e^{-B\gamma_i^2/2}.
$$

Hence $\tilde z \to z^{\text{pl}}$ almost surely as $B \to \infty$. The chance that
$\tilde z = \hat z$ tends to one if $\mathfrak{B}$ is empty, and to zero if it is not.
:::

:::{admonition} Proof
:class: dropdown
(i) Let $W_b$ be 1 if replicate $b$ agrees with $\hat z_i$, and 0 if not. By Lemma 4.3 these are
independent with mean $Q_i$. A label with more than half the votes wins outright, so an error needs
$\bar W \le 1/2$. Apply Hoeffding's inequality with $L = 1$ and $\delta = Q_i - 1/2$.

(ii) On $\mathfrak{M}_\gamma$ each bound in (i) is at most $e^{-2B\gamma^2}$. The chance of a union
is at most the sum of the chances, however the units depend on each other.

(iii) Race the plurality label against one rival $k$. Let $W_b$ be $1$ if replicate $b$ votes for
$k_i^\dagger$, $-1$ if it votes for $k$, and $0$ otherwise. Its mean is at least $\gamma_i$. The rival
can win the vote, even on a tie, only if $\bar W \le 0$. Hoeffding's inequality with $L = 2$ gives

$$
\mathbb{P}(\tilde z_i = k) \le e^{-2B\gamma_i^2/4} = e^{-B\gamma_i^2/2}.
$$

Adding over the $K - 1$ rivals gives the first bound. On the boundary set $\hat z_i$ is itself a
rival, which gives the second.

*The limit.* Grow the ensemble one replicate at a time. Every $\gamma_i$ is positive, so the first
bound of (iii) has a finite sum over all $B$ and all $n$ units. The Borel–Cantelli lemma says that,
of events whose chances have a finite sum, almost surely only finitely many occur. So
$\tilde z = z^{\text{pl}}$ from some $B$ on. Finally, $z^{\text{pl}} = \hat z$ exactly when
$\mathfrak{B}$ is empty.
:::

We watch the shares settle at four units, for the rough replicates.
"""

# %%
sizes = np.arange(1, 4001)
running = laws["Rough replicates"][:4000].cumsum(axis=0) / sizes[:, None]

# %% tags=["hide-input"]
figure, ax = plt.subplots()
for rank, dash in zip((0, 4, 12, 30), ("-", "--", "-.", ":"), strict=True):
    unit = Q_local.argsort()[rank]
    ax.plot(sizes, running[:, unit], dash, label=f"Q = {Q_local[unit]:.2f}")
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
    "Four curves wander at small B and flatten by a few hundred replicates, each at its own "
    "level. The lowest ends below one half.",
)

# %% [markdown]
r"""
More replicates remove the noise of the vote, and nothing else. The boundary set belongs to the law
of one replicate. To shrink it we must change $m$, the solver or the reference.

## How many replicates?

Part (ii) can be solved for $B$.

:::{admonition} Corollary 4.5 (ensemble size)
:class: result
Let Assumptions [4.1](orujov-assumption-4-1) and [4.2](orujov-assumption-4-2) hold. Take $\gamma > 0$
with $\mathfrak{M}_\gamma$ not empty, and a risk $\eta \in (0, 1)$. If

$$
B \ge \frac{\log(|\mathfrak{M}_\gamma|/\eta)}{2\gamma^2},
$$

then, given $\mathcal{G}$, the vote equals $\hat z$ on all of $\mathfrak{M}_\gamma$ with probability
at least $1 - \eta$.
:::

:::{admonition} Proof
:class: dropdown
The condition says that $e^{-2B\gamma^2} \le \eta/|\mathfrak{M}_\gamma|$. So the bound of
Theorem 4.4 (ii), which does not need unique plurality labels, is at most $\eta$.
:::
"""


# %%
def replicates_needed(n_units, margin, risk):
    return int(np.ceil(np.log(n_units / risk) / (2 * margin**2)))


assert replicates_needed(200, 0.1, 0.05) == ensemble_size(200, 0.1, 0.05) == 415

# %% [markdown]
r"""
For 200 units, $\gamma = 0.1$ and $\eta = 0.05$ this gives the published 415. The number of units enters
only through its logarithm. The margin is what costs.

How cautious is the bound? We cut the exact replicates into separate ensembles of odd size, so that
no vote is tied, and count those that err somewhere on $\mathfrak{M}_{0.1}$. We also add up the bounds
of part (i), which use each unit's own accuracy, and the exact binomial tails that they stand for.
"""

# %%
inside = Q >= 0.6
rows = []
for B in (1, 5, 11, 25, 51, 101):
    ensembles = agrees[: len(agrees) // B * B, inside].reshape(
        -1, B, inside.sum()
    )
    observed = (ensembles.mean(axis=1) < 0.5).any(axis=1).mean()
    tails = binom.cdf(B // 2, B, Q[inside]).sum()
    by_unit = np.exp(-2 * B * (Q[inside] - 0.5) ** 2).sum()
    uniform = inside.sum() * np.exp(-2 * B * 0.1**2)
    assert observed <= by_unit <= uniform and tails <= by_unit
    rows.append((B, len(ensembles), observed, tails, by_unit, uniform))

# %% tags=["hide-input"]
columns = ["observed", "binomial tails", "sum of (i)", "bound (ii)"]
book.table(
    pd.DataFrame(rows, columns=["B", "ensembles", *columns]),
    "vote_bounds",
    "The chance that the vote errs on the margin set of the running example, and three bounds. "
    "A bound above 1 says nothing.",
)
book.glue(
    inside=inside.sum(),
    needed=replicates_needed(inside.sum(), 0.1, 0.05),
    enough=next(row[0] for row in rows if row[2] < 0.05),
)

# %% [markdown]
r"""
The margin set has {glue:text}`inside:d` units, so the corollary asks for {glue:text}`needed:d` replicates to bring the
risk to 5%. In fact {glue:text}`enough:d` are enough. Most of the slack comes from treating every unit as if it sat
on the edge of the margin set.

**Remark 4.6.** By Lemma 4.3 the vote share $N_{ik}/B$, which the package calls `shares_`, is an
unbiased estimate of $Q_i^{(k)}$ with variance at most $1/(4B)$. So a run shows which of its units are
in doubt. To tell which are in the boundary set we need $\hat z$ as well. And a share near 1 shows only that
the replicates agree. They may all miss the hidden label together.

## Exercises

**1.** Which raises the $B$ of Corollary 4.5 more: ten times the units, or half the margin?

:::{admonition} Solution
:class: dropdown
Half the margin multiplies $B$ by four. Ten times the units adds $\log 10/(2\gamma^2)$, which
multiplies it by $1 + \log 10/\log(|\mathfrak{M}_\gamma|/\eta)$. That is below two whenever
$|\mathfrak{M}_\gamma|/\eta > 10$.
:::

**2.** Estimate the least $Q_i$ of exact replicates at $m = 8$ and $m = 16$. For each, how many
replicates does the corollary ask for, to recover *all* of $\hat z$ with probability 0.95?
"""

# %% tags=["solution"]
margins = {
    8: Q.min() - 0.5,
    16: agreements(16, 10_000).mean(axis=0).min() - 0.5,
}
for m, margin in margins.items():
    B = replicates_needed(len(y), margin, 0.05)
    print(f"m = {m}: least accuracy {0.5 + margin:.3f}, so B is about {B:,}")
assert margins[16] > margins[8] > 0
