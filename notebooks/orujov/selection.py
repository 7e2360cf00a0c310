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

Why let all the replicates vote, when we could simply keep the best one? The answer depends on where the
replicates make their errors. If each replicate errs at different units, then none is right everywhere,
but the vote can be. If most replicates err at the same unit, then the vote errs there too, but a rare
replicate may be right everywhere.

**This chapter assumes** the rules of [Algorithm 1](estimator), and the replicate accuracy and the boundary
set from [the chapter on the vote](vote).
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
from eesp import ClusterwiseRegression
from eesp.book.chapter import Chapter
from eesp.book.contents import taught
from eesp.book.toolbox import GREY
from eesp.regression.alternation import converge
from eesp.regression.ensemble import pilot, plug_in_criteria
from eesp.regression.groups import fit_partition, stack
from eesp.regression.replicates import Replicates, align
from eesp.regression.stream import Stream

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## Two different needs

Each of the $B$ replicates gives all $n$ units a label, by its classifier $h_b$. *Selection* computes the
criterion $F$ of each of these partitions, by refitting its groups by least squares. It keeps the
partition with the least criterion. That partition, $\tilde z^{\text{sel}}$, comes from the replicate

$$
b^* = \arg\min_b\,\min_\theta F(h_b, \theta).
$$

On a tie, selection keeps the first. The criterion does not depend on how the groups are numbered, so
selection needs no alignment. And no partition has a lower criterion than the minimiser $\hat z$, so
selection picks $\hat z$ whenever some replicate produces it. The only question is how often that happens.
Call a replicate *perfect* if it splits the units exactly as $\hat z$ does, and for fixed data
$\mathcal{D}_n$ put

$$
p_{\hat z} = \mathbb{P}(h_1 \text{ is perfect} \mid \mathcal{D}_n).
$$

The vote depends instead on the accuracies $Q_i$, the chances that a replicate agrees with $\hat z$
at each single unit. For two groups, [Theorem 4.4](orujov-theorem-4-4) says that it finds $\hat z$
in the end if every $Q_i$ is above one half. The vote fails if the boundary set, where $Q_i < 1/2$, is not
empty.

So selection needs *some* replicate to be right at *all* the units, and the vote needs *most* replicates to
be right at *each* unit. The next result says that either need can be met without the other.

:::{admonition} Proposition 4.7 (selection against the vote)
:class: result
Let Assumptions [4.1](orujov-assumption-4-1) and [4.2](orujov-assumption-4-2) hold, and let $\hat z$
be the only partition that minimises the criterion.

(i) Selection misses it with probability

$$
\mathbb{P}(\tilde z^{\text{sel}} \ne \hat z \mid \mathcal{D}_n) = (1 - p_{\hat z})^B .
$$ (orujov-selection-miss)

(ii) Suppose that alignment numbers the groups of every perfect replicate as those of $\hat z$ are
numbered. Then

$$
p_{\hat z} \le \min_i Q_i .
$$

In particular, if $K = 2$ and the boundary set is not empty, then $p_{\hat z} < 1/2$. As $B$ grows the
vote then fails, while selection succeeds provided that $p_{\hat z} > 0$. There are distributions of a
replicate for which this happens.

(iii) There are also distributions with every $Q_i > 1/2$ and $p_{\hat z} = 0$. The vote then finds $\hat z$
with probability tending to one, though no replicate ever equals it.
:::

:::{admonition} Proof
:class: dropdown
(i) A perfect replicate has a lower criterion than any other, because the minimiser is unique. So
selection misses exactly when none of the $B$ replicates is perfect. Whether replicate $b$ is perfect
depends on the data and on its own draw, and not on the reference. By Assumption 4.1 these $B$ events
are independent given the data, and each has probability $p_{\hat z}$.

(ii) Being perfect does not depend on the pilots, so its chance is still $p_{\hat z}$ once they are
fixed. By the hypothesis, a perfect replicate gives unit $i$ the label $\hat z_i$. So a replicate is at least
as likely to give that label as to be perfect, and $p_{\hat z} \le Q_i$ for each $i$.

For $K = 2$, a unit of the boundary set has $Q_i < 1/2$, and Theorem 4.4 (iii) shows that the vote
fails there. By (i), the chance that selection fails tends to zero if $p_{\hat z} > 0$.

For an example take $K = 2$. Let a replicate be $\hat z$ with probability $0.1$, and otherwise
$\hat z$ with the label of unit 1 changed. Then $p_{\hat z} = Q_1 = 0.1$.

(iii) Take $K = 2$ and $n \ge 3$. Let a replicate be $\hat z$ with one label changed, that of unit
1, 2 or 3 with equal chances. It is never perfect. Yet $Q_i = 2/3$ at these three units and $Q_i = 1$
at the rest. By Theorem 4.4 (ii) with $\gamma = 1/6$, the vote errs with probability at most
$ne^{-B/18}$.
:::

The proof uses two made-up kinds of replicate. A *rarely perfect* replicate equals $\hat z$ one time in ten,
and otherwise errs at unit 1. A *never perfect* replicate always errs at exactly one of units 1, 2 and 3,
chosen at random. Both obey [Lemma 4.3](orujov-lemma-4-3), but the paper does not claim that any data set
produces them. Only three units matter in either case, so they are easy to simulate.
"""

# %%
rng = book.rng("selection")
sizes = np.arange(1, 62, 4)
trials = 4000
shape = (trials, sizes.max(), 1)
made_up = {  # whether each replicate of each trial is wrong at each unit
    "Rarely perfect": (rng.random(shape) > 0.1) & (np.arange(3) == 0),
    "Never perfect": rng.integers(3, size=shape) == np.arange(3),
}


def success(wrong):
    """How often the vote, and selection, find the minimiser, at each B."""
    mistakes = wrong.cumsum(axis=1)[:, sizes - 1]
    vote = (mistakes < sizes[:, None] / 2).all(axis=2)
    perfect_so_far = (~wrong.any(axis=2)).cumsum(axis=1)[:, sizes - 1]
    return vote.mean(axis=0), (perfect_so_far > 0).mean(axis=0)


rates = {name: success(wrong) for name, wrong in made_up.items()}

# %% tags=["hide-cell"]
assert np.allclose(rates["Rarely perfect"][1], 1 - 0.9**sizes, atol=0.05)
assert not rates["Never perfect"][1].any()

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 2, sharey=True)
for ax, (title, (vote, selection)) in zip(axes, rates.items(), strict=True):
    ax.plot(sizes, vote, "o-", label="vote")
    ax.plot(sizes, selection, "s--", label="selection")
    ax.set(title=title, xlabel="replicates B")
axes[0].set_ylabel("chance of finding the minimiser")
axes[0].legend()
book.figure(
    figure,
    "two_laws",
    "The two kinds of replicate in the proof of Proposition 4.7.",
    "For the first kind, selection rises to certainty while the vote falls to zero. For the "
    "second, the vote rises towards certainty while selection stays at zero.",
)

# %% [markdown]
r"""
On the left, more replicates help selection and hurt the vote, which grows ever surer of the wrong label at
unit 1. On the right, the vote soon outvotes the scattered errors, while selection never has a perfect
replicate to pick.

## Real replicates

Which case does the running example resemble? We draw 40,000 exact replicates with $m = 8$, from a fixed
seed, and compare their [ballots](vote) with $\hat z$. From these we estimate $p_{\hat z}$ and the least
accuracy $Q_i$.
"""

# %%
example = taught("orujov/introduction")
ballots = taught("orujov/vote").ballots
design = example.design
y = example.y
data = stack(example.x[:, None], y)
exact = ClusterwiseRegression(2, method="exact").fit(example.x[:, None], y)
optimal_lines = fit_partition(data, exact.labels_, 2).theta[None]

replicates = Replicates(data, 2, 8, Stream(np.random.default_rng(1)))
reference = pilot(replicates)
thetas = align(replicates.draw(40_000), reference)
minimiser = ballots(design, y, align(optimal_lines, reference))
agrees = ballots(design, y, thetas) == minimiser

perfect = agrees.all(axis=1)
p = perfect.mean()
Q = agrees.mean(axis=0)
print(f"p = {p:.3f}, least Q = {Q.min():.3f}")

# %% tags=["hide-cell"]
assert p > 0 and Q.min() > 0.5

# The hypothesis of part (ii): none is perfect with its labels exchanged.
assert agrees.any(axis=1).all()

# The step behind part (i): only perfect replicates attain the minimum.
attains = plug_in_criteria(data, thetas) <= exact.criterion_ * (1 + 1e-9)
assert (attains == perfect).all()

# %% [markdown]
r"""
Some replicates are perfect, and every accuracy is above one half. So both rules find $\hat z$ in the end.
To see which needs fewer replicates, we divide ours into separate ensembles of size $B$, and count the
ensembles in which each rule succeeds.
"""

# %%
ensemble_sizes = np.array([1, 3, 7, 15, 31, 63, 127, 255])
found = []
for B in ensemble_sizes:
    ensembles = agrees[: len(agrees) // B * B].reshape(-1, B, len(y))
    by_vote = (ensembles.mean(axis=1) > 0.5).all(axis=1)
    by_selection = ensembles.all(axis=2).any(axis=1)
    found.append((by_vote.mean(), by_selection.mean()))
vote, selection = np.transpose(found)

# %% tags=["hide-cell"]
assert np.allclose(selection, 1 - (1 - p) ** ensemble_sizes, atol=0.03)
assert (selection > vote)[-3:].all()

# %% tags=["hide-input"]
figure, ax = plt.subplots()
every = np.geomspace(1, ensemble_sizes.max(), 200)
ax.plot(ensemble_sizes, vote, "o-", label="vote")
ax.plot(ensemble_sizes, selection, "s", label="selection")
ax.plot(every, 1 - (1 - p) ** every, "--", color=GREY, label="part (i)")
ax.set(
    xscale="log",
    xlabel="replicates B",
    ylabel="chance of finding the minimiser",
)
ax.legend()
book.figure(
    figure,
    "vote_or_select",
    "The two rules on the running example, with exact replicates of eight units.",
    "Both chances rise with B. Selection follows its formula and is all but certain by 255 "
    "replicates, where the vote is still well short.",
)
book.glue(p=p, lowest=Q.min())

# %% [markdown]
r"""
Selection follows the dashed curve, which comes from {eq}`orujov-selection-miss`, and it succeeds sooner than
the vote. Only {glue:text}`p:.1%` of the replicates are perfect, but selection needs just one of them. The vote is
held back by its hardest unit, where $Q_i$ is {glue:text}`lowest:.2f`. It takes many ballots to detect so small a
margin.

## Polishing

A perfect replicate must get every unit right, so $p_{\hat z}$ [is far smaller in larger
data sets](replicate_law). The remedy is to *polish* a replicate, that is, to run alternation on all the
data from its lines. The replicate then need not be perfect. It need only lie in the *basin of attraction*
of $\hat z$, the set of starting lines from which alternation reaches $\hat z$. We polish 2,000 replicates
to see how many do.
"""

# %%
ends = np.array([converge(data, theta, len(y))[1] for theta in thetas[:2000]])
basin = np.mean(ends <= exact.criterion_ * (1 + 1e-9))

# %% tags=["hide-cell"]
assert basin > 5 * p

# %% tags=["remove-input"]
book.glue(basin=basin)

# %% [markdown]
r"""
Here {glue:text}`basin:.0%` of the replicates lie in the basin, many more than are perfect. If we polished every
replicate and then selected, {eq}`orujov-selection-miss` would hold with this probability in place of
$p_{\hat z}$.

**A correction to the paper.** The paper also substitutes the probability of lying in the basin for that of
being perfect. It does so for selection *followed by* alternation, which is what Algorithm 1 does.
But Algorithm 1 polishes only the replicate that it selects, and that one
may lie outside the basin although others lie inside. So for Algorithm 1 the substitution is a guide, and
not a theorem.

## What this chapter showed

- Selection finds the minimiser as soon as one replicate is perfect. The vote needs a majority of the
  replicates at every unit.
- Either rule can succeed where the other fails. On the running example both succeed, and selection needs
  fewer replicates.
- Polishing helps, because far more replicates lead to the minimiser than equal it.

## Exercises

**1.** If $p_{\hat z} = 0.005$, how many replicates give selection an even chance?

:::{admonition} Solution
:class: dropdown
By {eq}`orujov-selection-miss` we must solve $(1 - p_{\hat z})^B = 1/2$. For small $p_{\hat z}$ this gives
$B \approx (\log 2)/p_{\hat z}$, which is about 140.
:::

**2.** Take the rough replicates of the [last chapter](vote), with $m = 6$, `local_starts=1` and the same
seed. Show that the vote fails and selection does not, as in part (ii). Then find the $B$ at which selection succeeds 99 times in 100.
"""

# %% tags=["solution"]
local = Replicates(data, 2, 6, Stream(np.random.default_rng(1)), local_starts=1)
reference = pilot(local)
minimiser = ballots(design, y, align(optimal_lines, reference))
right = ballots(design, y, align(local.draw(20_000), reference)) == minimiser

chance = right.all(axis=1).mean()
least = right.mean(axis=0).min()
B = np.ceil(np.log(0.01) / np.log(1 - chance))
print(f"p = {chance:.4f}, least Q = {least:.3f}, B is about {B:.0f}")

# %% tags=["hide-cell"]
assert 0 < chance <= least < 0.5
