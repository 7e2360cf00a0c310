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

Why let all the replicates vote, when we could keep the best one? It depends on how the errors
fall. Scattered errors can spoil every replicate and still be outvoted. A common error at one unit defeats
the vote, though a rare replicate may be free of it.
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
from eesp.book.contents import taught
from eesp.regression.alternation import converge
from eesp.regression.ensemble import pilot, plug_in_criteria
from eesp.regression.groups import fit_partition, stack
from eesp.regression.replicates import Replicates, align
from eesp.regression.stream import Stream

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## Two different needs

Each of the $B$ replicates gives all $n$ units a label, by its classifier $h_b$. *Selection* refits
the groups of each such partition by least squares, and keeps the partition $\tilde z^{\text{sel}}$
with the least criterion $F$:

$$
b^* = \arg\min_b\,\min_\theta F(h_b, \theta).
$$

On a tie it keeps the first. The criterion does not care how groups are numbered, so selection needs
no alignment. It also recognises the minimiser $\hat z$ whenever a replicate offers it. All then
depends on how often that happens. Call a replicate *perfect* if it splits the units exactly as
$\hat z$ does, and for fixed data $\mathcal{D}_n$ put

$$
p_{\hat z} = \mathbb{P}(h_1 \text{ is perfect} \mid \mathcal{D}_n).
$$

The vote depends instead on the accuracies $Q_i$, the chances that a replicate agrees with $\hat z$
at each single unit. For two groups, [Theorem 4.4](orujov-theorem-4-4) says that it finds $\hat z$
in the end if every $Q_i$ is above one half. It fails if the boundary set, where $Q_i < 1/2$, is not
empty.

:::{admonition} Proposition 4.7 (selection against the vote)
:class: result
Let Assumptions [4.1](orujov-assumption-4-1) and [4.2](orujov-assumption-4-2) hold, and let $\hat z$
be the only partition that minimises the criterion.

(i) Selection misses it with probability

$$
\mathbb{P}(\tilde z^{\text{sel}} \ne \hat z \mid \mathcal{D}_n) = (1 - p_{\hat z})^B .
$$

(ii) Suppose that alignment numbers the groups of every perfect replicate as those of $\hat z$ are
numbered. Then

$$
p_{\hat z} \le \min_i Q_i .
$$

In particular, if $K = 2$ and the boundary set is not empty, then $p_{\hat z} < 1/2$. As $B$ grows the
vote then fails, while selection succeeds provided that $p_{\hat z} > 0$. There are such laws of a
replicate.

(iii) There are also laws with every $Q_i > 1/2$ and $p_{\hat z} = 0$. The vote then finds $\hat z$
with probability tending to one, though no replicate ever equals it.
:::

:::{admonition} Proof
:class: dropdown
(i) A perfect replicate has a lower criterion than any other, because the minimiser is unique. So
selection misses exactly when none of the $B$ replicates is perfect. Whether replicate $b$ is perfect
depends on the data and on its own draw, and not on the reference. By Assumption 4.1 these $B$ events
are independent given the data, and each has probability $p_{\hat z}$.

(ii) Being perfect does not depend on the pilots, so its chance is still $p_{\hat z}$ once they are
fixed. By the hypothesis, a perfect replicate gives unit $i$ the label $\hat z_i$. The first event
lies within the second, so $p_{\hat z} \le Q_i$ for each $i$.

For $K = 2$, a unit of the boundary set has $Q_i < 1/2$, and Theorem 4.4 (iii) shows that the vote
fails there. By (i), the chance that selection fails tends to zero if $p_{\hat z} > 0$.

For an example take $K = 2$. Let a replicate be $\hat z$ with probability $0.1$, and otherwise
$\hat z$ with the label of unit 1 changed. Then $p_{\hat z} = Q_1 = 0.1$.

(iii) Take $K = 2$ and $n \ge 3$. Let a replicate be $\hat z$ with one label changed, that of unit
1, 2 or 3 with equal chances. It is never perfect. Yet $Q_i = 2/3$ at these three units and $Q_i = 1$
at the rest. By Theorem 4.4 (ii) with $\gamma = 1/6$, the vote errs with probability at most
$ne^{-B/18}$.
:::

The two laws in the proof are made up. They obey [Lemma 4.3](orujov-lemma-4-3), but the paper does not
claim that any data set produces them. Only three units matter in either, so they are easy to simulate.
"""

# %%
rng, sizes, trials = book.rng("selection"), np.arange(1, 62, 4), 4000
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
    "The two laws in the proof of Proposition 4.7.",
    "Under the first law selection rises to certainty while the vote falls to zero. Under the "
    "second the vote rises towards certainty while selection stays at zero.",
)

# %% [markdown]
r"""
## Real replicates

Where does the running example stand? We draw exact replicates with $m = 8$ from a fixed generator,
and take their [ballots](vote). The first assertion checks the hypothesis of part (ii). The second
checks the step behind part (i): the criterion picks out the perfect replicates, and no others.
"""

# %%
example, ballots = taught("orujov/introduction"), taught("orujov/vote").ballots
design, y = example.design, example.y
data = stack(example.x[:, None], y)
exact = ClusterwiseRegression(2, method="exact").fit(example.x[:, None], y)
optimal_lines = fit_partition(data, exact.labels_, 2).theta[None]

replicates = Replicates(data, 2, 8, Stream(np.random.default_rng(1)))
reference = pilot(replicates)
thetas = align(replicates.draw(40_000), reference)
minimiser = ballots(design, y, align(optimal_lines, reference))
agrees = ballots(design, y, thetas) == minimiser

perfect = agrees.all(axis=1)
assert agrees.any(axis=1).all()  # none is perfect with its names exchanged
attains = plug_in_criteria(data, thetas) <= exact.criterion_ * (1 + 1e-9)
assert (attains == perfect).all()

p, Q = perfect.mean(), agrees.mean(axis=0)
print(f"p = {p:.3f}, least Q = {Q.min():.3f}")
assert p > 0 and Q.min() > 0.5

# %% [markdown]
r"""
Both needs are met, so both rules succeed in the end. To see which gets there first, we cut the
replicates into separate ensembles.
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
Only {glue:text}`p:.1%` of the replicates are perfect, but selection needs just one. The vote is held back by
its hardest unit, where $Q_i$ is {glue:text}`lowest:.2f`: a lead so small takes many ballots to show.

A perfect replicate must get every unit right, so $p_{\hat z}$ [is far smaller in larger
samples](replicate_law). The remedy is the *polish*, which runs alternation from a replicate. The
replicate then has only to lie in the *basin* of $\hat z$, the set of starts from which alternation
reaches it.
"""

# %%
ends = np.array([converge(data, theta, len(y))[1] for theta in thetas[:2000]])
basin = np.mean(ends <= exact.criterion_ * (1 + 1e-9))
assert basin > 5 * p

# %% tags=["remove-input"]
book.glue(basin=basin)

# %% [markdown]
r"""
Here {glue:text}`basin:.0%` of the replicates lie in the basin. If we polished every replicate and then selected,
part (i) would hold with this chance in place of $p_{\hat z}$. Algorithm 1 polishes only the one that it
selects, so the formula is then a guide and not a theorem.

## Exercises

**1.** If $p_{\hat z} = 0.005$, how many replicates give selection an even chance?

:::{admonition} Solution
:class: dropdown
Solve $(1 - p_{\hat z})^B = 1/2$. For small $p_{\hat z}$ this is $B \approx \log 2/p_{\hat z}$, about 140.
:::

**2.** Take the rough replicates of the [last chapter](vote), with $m = 6$, `local_starts=1` and the same
generator. Show that the vote fails and selection does not, as in part (ii). Then find the $B$ at which selection succeeds 99 times in 100.
"""

# %% tags=["solution"]
local = Replicates(data, 2, 6, Stream(np.random.default_rng(1)), local_starts=1)
reference = pilot(local)
minimiser = ballots(design, y, align(optimal_lines, reference))
right = ballots(design, y, align(local.draw(20_000), reference)) == minimiser

chance, least = right.all(axis=1).mean(), right.mean(axis=0).min()
B = np.ceil(np.log(0.01) / np.log(1 - chance))
print(f"p = {chance:.4f}, least Q = {least:.3f}, B is about {B:.0f}")
assert 0 < chance <= least < 0.5
