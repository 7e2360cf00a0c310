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

**This chapter assumes** [Algorithm 1](estimator), the minimiser $\hat z$ from
[the chapter on targets](targets), and the binomial distribution.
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
from eesp.book.toolbox import GREY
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

In this chapter the data $\mathcal{D}_n$, which are the $n$ units $u_i$ with their hidden labels, do not
change. The only randomness is in the algorithm's own draws, so let us recall what it draws.

Replicate $b$ draws a subsample $S_b$ of $m$ units and fits $K$ lines to it. It draws again unless the fit
is *admissible*: each group has more units than coefficients, and a design of full rank. It numbers its
lines to match a reference $\theta^{\text{ref}}$, which is the best of a few pilot replicates. Its
*classifier* $h_b$ then gives every unit the label of the nearest line. The vote $\tilde z_i$ is the label
that the largest number of the $B$ classifiers give to unit $i$, with ties broken at random.

Write $\omega_b$ for any other random numbers that replicate $b$ uses, such as a random start, and
$(S_0, \omega_0)$ for all the draws of the pilots. The theory needs two facts. The first says that the
replicates make their draws independently, and all in the same way. The second says that they all turn
their draws into classifiers by the same procedure.

:::{admonition} Assumption 4.1 (sampling)
:class: result
Given $\mathcal{D}_n$, the pairs $(S_b, \omega_b)$ for $b = 0, 1, \dots, B$ are independent. Those
with $b \ge 1$ have the same distribution: a uniform subset of $m$ units and independent random numbers,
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

Algorithm 1 meets both assumptions by construction, whether it solves each subsample exactly or not. We now
hold the pilots fixed as well as the data, and write $\mathcal{G}$ for all that is held fixed. To compare a
replicate with $\hat z$, both must number their groups alike. So we align the fitted lines of $\hat z$ to
the reference, as we do those of any replicate.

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
We let the package draw the replicates, because we shall need tens of thousands. The next function chooses
a reference, draws replicates, and records at which units each of them agrees with $\hat z$. The seeds in
this chapter are fixed, like that of the running example itself.
"""

# %%
design = example.design
y = example.y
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
    return cast == ballots(design, y, align(optimal_lines, reference))


agrees = agreements(m=8, count=40_000)

# %% tags=["hide-cell"]
# Our ballots add up to the package's count of the votes.
some = Replicates(data, 2, 8, Stream(np.random.default_rng(1))).draw(1000)
counted = tally(data, some, np.ones(1000))
assert (ballots(design, y, some).sum(axis=0) == counted[1]).all()

# %% [markdown]
r"""
## Overlap does not matter

Two subsamples of 8 units out of 40 usually have a unit or two in common. It is tempting to think that this
makes their ballots dependent, so that $B$ replicates are worth fewer than $B$ independent voters. But once
the data are fixed, overlap creates no dependence.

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
fixed function of $(S_b, \omega_b)$. Applying the same function to independent, identically distributed
arguments gives independent, identically distributed values.

In particular $h_1(u_i), \dots, h_B(u_i)$ are $B$ independent draws from the same distribution on $K$ labels. The
counts of such draws are multinomial, by definition.
:::

Think of the fixed data as an urn that holds one ballot for each admissible subsample. The
replicates draw from it with replacement. Many ballots in the urn are alike, but the draws are
independent. The pilots are left out of the vote to keep this independence, since every ballot depends on them.

We can test the lemma. We divide the replicates into batches of 50, and count in each batch how many agree
with $\hat z$ at a given unit. If the replicates are independent, these counts are binomial. So their
observed variance, divided by the binomial variance, should be near 1. One such ratio is noisy, so we
compute twenty, from 2,000 replicates each. To show that the test can detect dependence, we also run a
control in which every replicate votes twice. That should double the ratio.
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

# %% tags=["hide-cell"]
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
The twenty ratios run from {glue:text}`low:.2f` to {glue:text}`high:.2f`, so a single ratio can differ from 1 by a tenth
through chance alone. Their mean is {glue:text}`ratio:.3f`, with a standard error of {glue:text}`ratio_error:.3f`. There is no
sign of dependence. The control gives {glue:text}`control:.2f`, as it should.

## The limit of the vote

By the law of large numbers, the vote share $N_{ik}/B$ tends to $Q_i^{(k)}$ as $B$ grows. So at each unit
the vote should settle on the label that a single replicate is likeliest to give. That label need not be
$\hat z_i$. To say when it is, we need some names.

- The *replicate accuracy* $Q_i = Q_i^{(\hat z_i)}$ is the chance that one replicate agrees with
  $\hat z$ at unit $i$.
- The *plurality label* $k_i^\dagger$ has the largest $Q_i^{(k)}$. These labels form the *plurality
  partition* $z^{\text{pl}}$.
- The *margin* $\gamma_i$ is the lead of the plurality label: its probability less the second largest.
  For two groups it is $|2Q_i - 1|$.
- The *boundary set* $\mathfrak{B}$ holds the units whose plurality label is not $\hat z_i$. For two
  groups they are those with $Q_i < 1/2$. These are the units that a large vote gets wrong.
- For $\gamma > 0$, the *margin set* $\mathfrak{M}_\gamma$ holds the units with $Q_i \ge 1/2 + \gamma$.
  At these units $\hat z_i$ leads by a margin of at least $2\gamma$, so the vote should find it quickly.

```{index} ! boundary set
```

We estimate $Q_i$ for two kinds of replicate. An *exact* replicate solves 8 units exactly. A *rough*
replicate is as crude as we can make it: it takes only 6 units, the fewest that can be admissible, and
runs alternation on them once, from a random start. We also draw the rough replicates a second time, from
another seed and so with other pilots.
"""

# %%
laws = {
    "Exact replicates": agrees,
    "Rough replicates": agreements(m=6, count=10_000, local_starts=1),
}
accuracy = {name: law.mean(axis=0) for name, law in laws.items()}
Q, Q_local = accuracy.values()
other_pilots = agreements(m=6, count=40_000, local_starts=1, state=3)

# %% tags=["hide-cell"]
most_error = 0.5 / np.sqrt(10_000)  # no standard error is larger
assert Q.min() > 0.5 + 3 * most_error
assert Q_local.min() < 0.5 - 3 * most_error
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
    lowest_other=other_pilots.mean(axis=0).min(),
    boundary=(Q_local < 0.5).sum(),
    most_error=most_error,
)

# %% [markdown]
r"""
In both panels the accuracy is high on the arms of the X, and low near the crossing. With exact replicates
the least accuracy is {glue:text}`lowest:.3f`, so the boundary set is empty, though not by much. With rough
replicates it is {glue:text}`lowest_local:.3f`, and the boundary set holds {glue:text}`boundary:d` of the 40 units. The
standard errors are at most {glue:text}`most_error:.3f`.

With the other pilots, the least accuracy of the rough replicates is {glue:text}`lowest_other:.3f`, and there is no
boundary set at all. So the boundary set depends on the reference, and this is why $\mathcal{G}$ includes
the pilots. In larger data sets more units lie almost equally far from two lines, and
[exact replicates too usually leave a boundary set](replicate_law).

How fast does the vote settle? The tool for this is *Hoeffding's inequality* {cite:p}`hoeffding1963`, which
says that an average of bounded, independent variables is very unlikely to fall far below its mean. If
$W_1, \dots, W_B$ are independent, with mean $\mu$ and values in an interval of length $L$, then for
$\delta > 0$ their
average $\bar W$ obeys

$$
\mathbb{P}(\bar W \le \mu - \delta) \le e^{-2B\delta^2/L^2}.
$$ (orujov-vote-hoeffding)

A vote share is just such an average. So the chance that the vote misses the plurality label falls
exponentially with $B$, and it falls faster where the margin is larger.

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
$\bar W \le 1/2$. Apply {eq}`orujov-vote-hoeffding` with $L = 1$ and $\delta = Q_i - 1/2$.

(ii) On $\mathfrak{M}_\gamma$ each bound in (i) is at most $e^{-2B\gamma^2}$. The chance of a union
is at most the sum of the chances, however the units depend on each other.

(iii) Compare the plurality label with one rival $k$. Let $W_b$ be $1$ if replicate $b$ votes for
$k_i^\dagger$, $-1$ if it votes for $k$, and $0$ otherwise. Its mean is at least $\gamma_i$. The rival
can win the vote, even on a tie, only if $\bar W \le 0$. Inequality {eq}`orujov-vote-hoeffding` with $L = 2$ gives

$$
\mathbb{P}(\tilde z_i = k) \le e^{-2B\gamma_i^2/4} = e^{-B\gamma_i^2/2}.
$$

Adding over the $K - 1$ rivals gives the first bound. On the boundary set $\hat z_i$ is itself a
rival, which gives the second.

*The limit.* Grow the ensemble one replicate at a time. Every $\gamma_i$ is positive, so the first
bound of (iii) has a finite sum over all $B$ and all $n$ units. The Borel–Cantelli lemma says that if
the chances of some events have a finite sum, then almost surely only finitely many of the events occur. So
$\tilde z = z^{\text{pl}}$ from some $B$ on. Finally, $z^{\text{pl}} = \hat z$ exactly when
$\mathfrak{B}$ is empty.
:::

Parts (i) and (ii) say that the vote soon finds $\hat z$ wherever most replicates agree with it. Part (iii)
says that on the boundary set the vote becomes just as sure of a different label. We can watch both things
happen, by following four units as rough replicates are added.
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
    ylabel="vote share of the minimiser's label",
)
ax.legend()
book.figure(
    figure,
    "running_shares",
    "The vote share of the minimiser's label at four units, as the ensemble grows. Where it "
    "settles below one half, the vote stays wrong.",
    "Four curves wander at small B and flatten by a few hundred replicates, each at its own "
    "level. The lowest ends below one half.",
)

# %% [markdown]
r"""
Each curve wanders at first, and then settles at its unit's accuracy $Q_i$. More replicates remove the
wandering, but they cannot move the level at which a curve settles. That level is a property of a single
replicate. To shrink the boundary set we must therefore change $m$, the solver or the reference.

## How many replicates?

Suppose that we accept a small probability $\eta$ of an error on the margin set. We can set the bound of
Theorem 4.4 (ii) equal to $\eta$, and solve for $B$.

:::{admonition} Corollary 4.5 (ensemble size)
:class: result
Let Assumptions [4.1](orujov-assumption-4-1) and [4.2](orujov-assumption-4-2) hold. Take $\gamma > 0$
with $\mathfrak{M}_\gamma$ not empty, and $\eta \in (0, 1)$. If

$$
B \ge \frac{\log(|\mathfrak{M}_\gamma|/\eta)}{2\gamma^2},
$$ (orujov-vote-size)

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
def replicates_needed(n_units, gamma, eta):
    return int(np.ceil(np.log(n_units / eta) / (2 * gamma**2)))


print(replicates_needed(200, gamma=0.1, eta=0.05))

# %% tags=["hide-cell"]
assert replicates_needed(200, 0.1, 0.05) == ensemble_size(200, 0.1, 0.05) == 415

# %% [markdown]
r"""
For 200 units, $\gamma = 0.1$ and $\eta = 0.05$, we get the published value of 415. The number of units
enters {eq}`orujov-vote-size` only through its logarithm, so more units cost little. A small $\gamma$ costs
much more.

How cautious is the bound? We divide the exact replicates into separate ensembles, of odd size so that no
vote is tied, and count the ensembles that err somewhere on $\mathfrak{M}_{0.1}$. We compare that rate with
three upper bounds. The tightest adds up each unit's exact binomial probability of an error. The next adds
up the bounds of Theorem 4.4 (i), which use each unit's own accuracy. The loosest is Theorem 4.4 (ii).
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
    rows.append((B, len(ensembles), observed, tails, by_unit, uniform))

# %% tags=["hide-cell"]
for _, _, observed, tails, by_unit, uniform in rows:
    assert observed <= by_unit <= uniform and tails <= by_unit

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
chance of an error down to 5%. The column of observed errors shows that {glue:text}`enough:d` are enough. The
corollary is so cautious mainly because it treats every unit as if its accuracy were only 0.6.

**Remark 4.6.** By Lemma 4.3 the vote share $N_{ik}/B$, which the package calls `shares_`, is an unbiased
estimate of $Q_i^{(k)}$ with variance at most $1/(4B)$. So a single run shows which units are in doubt. But
a vote share near 1 shows only that the replicates agree. They may all miss the hidden label together.

**A correction to the paper.** The paper's remark adds that the boundary set can be seen in the output.
The output shows the plurality labels and their margins. The boundary set is where those labels differ from
$\hat z$, so to find it we need $\hat z$ as well.

## What this chapter showed

- Given the data and the pilots, the replicates are independent, however much their subsamples overlap.
- As $B$ grows, the vote converges exponentially fast to the plurality partition.
- That limit equals the minimiser $\hat z$ except on the boundary set, which more replicates cannot shrink.
- The ensemble size {eq}`orujov-vote-size` is enough for the margin set, and is often far more than enough.

## Exercises

**1.** Which raises the $B$ of {eq}`orujov-vote-size` more: ten times the units, or half the $\gamma$?

:::{admonition} Solution
:class: dropdown
Halving $\gamma$ multiplies $B$ by four. Ten times the units adds $\log 10/(2\gamma^2)$, which
multiplies it by $1 + \log 10/\log(|\mathfrak{M}_\gamma|/\eta)$. That is below two whenever
$|\mathfrak{M}_\gamma|/\eta > 10$.
:::

**2.** Estimate the least $Q_i$ of exact replicates at $m = 8$ and $m = 16$. For each, how many
replicates does the corollary ask for, to recover *all* of $\hat z$ with probability 0.95?
"""

# %% tags=["solution"]
gammas = {
    8: Q.min() - 0.5,
    16: agreements(16, 10_000).mean(axis=0).min() - 0.5,
}
for m, gamma in gammas.items():
    B = replicates_needed(len(y), gamma, 0.05)
    print(f"m = {m}: least accuracy {0.5 + gamma:.3f}, so B is about {B:,}")

# %% tags=["hide-cell"]
assert gammas[16] > gammas[8] > 0
