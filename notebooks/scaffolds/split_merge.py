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
# A scaffold as a guide

*Raykov and Little, section 3.4, appendices D and G.*

So far we have looked for one best partition, and used a scaffold to rule others out. A Bayesian
analysis wants more. It gives every partition a posterior probability, so it must not rule any out. Can
a scaffold still help, by suggesting to a sampler where to look?

**This chapter assumes** that you know Bayes' rule, the multivariate normal distribution, and the idea of
Markov chain Monte Carlo, including the Metropolis-Hastings rule. From this book it needs only
[the eight points](introduction) and [the graphs](graphs).

We first derive the posterior of a Gaussian mixture. Then we build two Markov chain moves that preserve
it, the second of which uses a scaffold. The summary of the paper describes that move only in outline,
so the details are ours.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
from collections import Counter
from itertools import permutations, product

import matplotlib.pyplot as plt
from eesp import sample_partitions
from eesp.book.chapter import Chapter
from eesp.book.contents import taught
from eesp.book.toolbox import GREY, look
from eesp.mixture import (
    NGGP,
    DirichletProcess,
    FiniteMixture,
    NormalInverseWishart,
    gibbs,
    priors,
    split_merge,
)
from eesp.scaffold import graphs
from scipy.integrate import quad

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## The likelihood of a block

```{index} ! marginal likelihood, ! normal-inverse-Wishart
```

The posterior of a partition is proportional to its prior times its likelihood. We begin with the
likelihood.

The points $x_1, \dots, x_n$ lie in $\mathbb R^d$, and a partition $\Pi$ divides them into $k$ blocks. In
our model, the points of a block $A$ are independent draws from $N(\mu, \Sigma)$. Each block has its own
mean $\mu$ and covariance $\Sigma$, drawn from a prior that is called the *base measure*. We choose the
normal-inverse-Wishart distribution, because it will let us integrate $\mu$ and $\Sigma$ out exactly:

$$
\begin{aligned}
\Sigma &\sim \mathrm{IW}(\nu_0, \Psi_0), \\
\mu \mid \Sigma &\sim N(\mu_0, \Sigma/\kappa_0).
\end{aligned}
$$

Here $\mu_0$ is where we expect a block's mean to be, and $\kappa_0 > 0$ says how many points that guess is
worth. The positive definite matrix $\Psi_0$ and the number $\nu_0 > d - 1$ do the same job for the
covariance. When $\nu_0 > d + 1$, the expected covariance is $\Psi_0/(\nu_0 - d - 1)$. The joint density of
$(\mu, \Sigma)$ is

$$
\frac{|\Sigma|^{-(\nu_0 + d + 2)/2}}{Z(\kappa_0, \nu_0, \Psi_0)} \exp\{-\tfrac12 \operatorname{tr}(\Sigma^{-1} C)\},
$$ (scaffolds-split-merge-base)

where the matrix $C$ and the normalising constant $Z$ are

$$
\begin{aligned}
C &= \Psi_0 + \kappa_0 (\mu - \mu_0)(\mu - \mu_0)^\top, \\
Z &= \Big(\frac{2\pi}{\kappa_0}\Big)^{d/2} \frac{2^{\nu_0 d/2}\, \Gamma_d(\nu_0/2)}{|\Psi_0|^{\nu_0/2}},
\end{aligned}
$$

and $\Gamma_d(t) = \pi^{d(d-1)/4} \prod_{j=0}^{d-1} \Gamma(t - j/2)$ is the multivariate gamma function.

We care only about the partition, so we now integrate $\mu$ and $\Sigma$ out. Let the block $A$ have $b$
points, with mean $\bar x$ and scatter matrix $W = \sum_{i \in A} (x_i - \bar x)(x_i - \bar x)^\top$.
Multiplying {eq}`scaffolds-split-merge-base` by the likelihood of these points has two effects. It brings
in a factor $(2\pi)^{-bd/2} |\Sigma|^{-b/2}$, and it adds $W + b(\mu - \bar x)(\mu - \bar x)^\top$ to $C$. If
we complete the square in $\mu$, the product has the form of {eq}`scaffolds-split-merge-base` again, but
with the new parameters

$$
\begin{aligned}
\kappa_A &= \kappa_0 + b, \qquad \nu_A = \nu_0 + b, \\
\mu_A &= (\kappa_0 \mu_0 + b \bar x)/\kappa_A, \\
\Psi_A &= \Psi_0 + W \\
&\quad + \frac{\kappa_0 b}{\kappa_A} (\bar x - \mu_0)(\bar x - \mu_0)^\top.
\end{aligned}
$$

We know the integral of a function of that form: it is $Z$ at the new parameters. So our integral is
$(2\pi)^{-bd/2}$ times the new $Z$ divided by the old one. It is called the **marginal likelihood** of
the block:

$$
\begin{aligned}
m(A) = {} & \pi^{-bd/2} \Big(\frac{\kappa_0}{\kappa_A}\Big)^{d/2} \frac{|\Psi_0|^{\nu_0/2}}{|\Psi_A|^{\nu_A/2}} \\
& \times \prod_{j=0}^{d-1} \frac{\Gamma\{(\nu_A - j)/2\}}{\Gamma\{(\nu_0 - j)/2\}}.
\end{aligned}
$$ (scaffolds-split-merge-marginal)

For blocks of a given size, only $|\Psi_A|$ varies. It is small, and the marginal likelihood is large,
when the block is tight and not far from $\mu_0$.
"""

# %% tags=["twin"]
import math

import numpy as np


def log_marginal(X, mean, kappa, dof, scale):
    """log m(A) for the rows of X. The other arguments are the base measure's."""
    b, d = X.shape
    centre = X.mean(axis=0)
    updated = scale + (X - centre).T @ (X - centre)
    updated += kappa * b / (kappa + b) * np.outer(centre - mean, centre - mean)
    total = d / 2 * (math.log(kappa / (kappa + b)) - b * math.log(math.pi))
    total += dof / 2 * np.linalg.slogdet(scale)[1]
    total -= (dof + b) / 2 * np.linalg.slogdet(updated)[1]
    for j in range(d):
        total += math.lgamma((dof + b - j) / 2) - math.lgamma((dof - j) / 2)
    return total


# %% [markdown]
r"""
For [our eight points](introduction) we take their mean as $\mu_0$, with $\kappa_0 = 0.05$, $\nu_0 = 4$ and
$\Psi_0 = 10 I$.

The package does not use {eq}`scaffolds-split-merge-marginal` directly. It adds the points to a block one
at a time. The ratio $m(A \cup \{i\})/m(A)$ is the *predictive density* of point $i$ given the points in
$A$, and the product of these ratios is the marginal likelihood. The folded cell checks that both
routes give the same number.
"""

# %%
introduction = taught("scaffolds/introduction")
points = introduction.points
base = points.mean(axis=0), 0.05, 4.0, 10 * np.eye(2)

# %% tags=["hide-cell"]
model = NormalInverseWishart(*base).whiten(points)
together = gibbs.start(model, np.zeros(8, int))
assert np.isclose(log_marginal(points, *base), gibbs.rebuild(model, together))

# %% [markdown]
r"""
## Three priors on partitions

```{index} ! Dirichlet process, ! NGGP
```

Next we need a prior on partitions. The paper's appendix G.1 uses three. Each comes from a mixture model
in which every point picks a component at random, and the points that pick the same component form a
block. The chance of picking a component is its *mixing proportion*.

Let the blocks have sizes $n_1, \dots, n_k$. Write $(x)_b = x(x+1)\cdots(x+b-1)$ for the rising factorial,
with $(x)_0 = 1$.

**A finite mixture** has $M$ components. Their mixing proportions $\pi_1, \dots, \pi_M$ have a Dirichlet
distribution with every parameter equal to $\gamma$. Given the proportions, an assignment of points to
components has the probability $\prod_c \pi_c^{n_c}$. The mean of this product under the Dirichlet
distribution is $\prod_c (\gamma)_{n_c} / (M\gamma)_n$. Many assignments give the same partition, since there
are $M!/(M-k)!$ ways to give its blocks different components. So, for $k \le M$,

$$
\Pr(\Pi) = \frac{M!}{(M-k)!}\, \frac{\prod_c (\gamma)_{n_c}}{(M\gamma)_n}.
$$ (scaffolds-split-merge-finite)

**The Dirichlet process (DP)** sets no limit on the number of blocks. It is the limit of
{eq}`scaffolds-split-merge-finite` as $M \to \infty$ with $\gamma = \alpha/M$. For large $M$, each block's
factor $(\gamma)_{n_c}$ is nearly $(n_c - 1)!\,\alpha/M$, and $M!/(M-k)!$ is nearly $M^k$. The powers of $M$
cancel, and leave

$$
\Pr(\Pi) = \frac{\alpha^k \prod_c (n_c - 1)!}{(\alpha)_n}.
$$

A larger *concentration* $\alpha$ favours more blocks.

**The normalised generalised gamma process (NGGP)** allows more small blocks than the DP does
{cite:p}`favaro2013`. Its derivation is harder, and on a first reading you may skip to the result,
{eq}`scaffolds-split-merge-nggp`.

The NGGP has infinitely many components. Each has a mass $s$, and the masses are the points of a Poisson
process with intensity $\rho(s) = a\, s^{-1-\sigma} e^{-\tau s}/\Gamma(1-\sigma)$, where $a > 0$,
$0 < \sigma < 1$ and $\tau \ge 0$. A component's mixing proportion is its mass divided by the total mass
$T$. So the probability of an assignment of $n$ points has the factor $T^{-n}$, which involves all the
components at once. We get rid of it by introducing an *auxiliary variable* $u > 0$:

$$
T^{-n} = \int_0^\infty \frac{u^{n-1} e^{-uT}}{\Gamma(n)}\, du.
$$

This helps because $e^{-uT}$ is a product, with one factor for each component. Now take the expectation
over the masses at a fixed $u$, summing over all choices of $k$ distinct components for the blocks. The
Mecke formula, a standard identity for Poisson processes, says that the result is a product. A block of
$b$ points contributes

$$
\begin{aligned}
&\int_0^\infty s^{b} e^{-us} \rho(s)\, ds \\
&\quad = a\, (1-\sigma)_{b-1} (u+\tau)^{\sigma - b}.
\end{aligned}
$$

The unused components together contribute $E\, e^{-uT} = e^{-\psi(u)}$, where

$$
\begin{aligned}
\psi(u) &= \int_0^\infty (1 - e^{-us}) \rho(s)\, ds \\
&= \frac a\sigma \{(u+\tau)^\sigma - \tau^\sigma\}.
\end{aligned}
$$

So the partition and $u$ have the joint density

$$
\frac{a^k u^{n-1} e^{-\psi(u)}}{\Gamma(n)\, (u+\tau)^{n - \sigma k}} \prod_c (1-\sigma)_{n_c - 1}.
$$ (scaffolds-split-merge-nggp)

Integrating over $u$ would give the prior of the partition. Our sampler will instead keep $u$ as a part
of its state.
"""


# %% tags=["twin"]
def rising(x, m):
    return math.prod(x + j for j in range(m))


def finite_prior(sizes, n_components, gamma):
    labellings = math.perm(n_components, len(sizes))
    weight = math.prod(rising(gamma, b) for b in sizes)
    return labellings * weight / rising(n_components * gamma, sum(sizes))


def dirichlet_prior(sizes, alpha):
    weight = math.prod(alpha * math.factorial(b - 1) for b in sizes)
    return weight / rising(alpha, sum(sizes))


def nggp_joint(u, sizes, a, sigma, tau):
    n = sum(sizes)
    k = len(sizes)
    psi = a / sigma * ((u + tau) ** sigma - tau**sigma)
    density = a**k * (u / (u + tau)) ** n * (u + tau) ** (sigma * k) / u
    weight = math.prod(rising(1 - sigma, b - 1) for b in sizes)
    return density * math.exp(-psi) * weight / math.gamma(n)


# %% [markdown]
r"""
A prior must sum to one over all partitions, which gives us a test of the three formulas. We sum over
the partitions of four points, and for the NGGP we also integrate over $u$.
"""

# %%
shapes = [
    [*map(len, blocks)] for blocks in introduction.partitions([0, 1, 2, 3])
]
totals = [
    sum(finite_prior(sizes, 3, 0.7) for sizes in shapes),
    sum(dirichlet_prior(sizes, 1.5) for sizes in shapes),
    sum(
        quad(nggp_joint, 0, np.inf, (sizes, 1, 0.25, 1))[0] for sizes in shapes
    ),
]
print(np.round(totals, 6))

# %% tags=["hide-cell"]
assert np.allclose(totals, 1)

# %% [markdown]
r"""
## The posterior

The three priors have the same form, so one sampler can serve for all of them. Up to a constant, each
prior is a product of two kinds of factor. There is a factor $w(b)$ for every block of $b$ points. And
there is a factor $o_j$ for opening a new block when there are $j$ blocks already.

| Prior | $w(b)$ | $o_j$ |
|---|---|---|
| Finite | $(\gamma)_b$ | $M - j$ |
| DP | $(b - 1)!$ | $\alpha$ |
| NGGP, given $u$ | $(1-\sigma)_{b-1}$ | $a(u+\tau)^\sigma$ |

We gather everything that depends on one block into its *score*, $f(A) = w(|A|)\, m(A)$. By Bayes' rule,
the posterior of a partition with $k$ blocks is

$$
p(\Pi) \propto \prod_{j=0}^{k-1} o_j \prod_{A \in \Pi} f(A).
$$ (scaffolds-split-merge-posterior)

It is called the *collapsed* posterior, because the means and covariances have been integrated out.

In the code, a block is a frozen set of indices, and a partition is a frozen set of blocks. The scores are kept as logarithms.
"""

# %% tags=["twin"]
from functools import cache


def as_partition(blocks):
    return frozenset(frozenset(block) for block in blocks)


def block_scores(X, base, w):
    """The function log f."""

    @cache
    def log_f(block):
        return math.log(w(len(block))) + log_marginal(X[sorted(block)], *base)

    return log_f


def posterior_weight(partition, log_f, opening):
    """p(Π), up to a constant. `opening` is the function j -> o_j."""
    openings = math.prod(opening(j) for j in range(len(partition)))
    return openings * math.exp(sum(map(log_f, partition)))


# %% [markdown]
r"""
We set up the factors of one prior of each kind, holding the NGGP at $u = 2$ for now. Our worked example
uses the DP with $\alpha = 1$. We evaluate {eq}`scaffolds-split-merge-posterior` at every partition of the
eight points, and print the four most probable.
"""

# %%
u = 2.0
factors = {
    FiniteMixture(3, 0.7): (lambda b: rising(0.7, b), lambda j: max(3 - j, 0)),
    DirichletProcess(1.0): (lambda b: math.factorial(b - 1), lambda j: 1.0),
    NGGP(1.0, 0.25, 1.0): (
        lambda b: rising(0.75, b - 1),
        lambda j: (u + 1) ** 0.25,
    ),
}
targets = {
    prior: (block_scores(points, base, w), o)
    for prior, (w, o) in factors.items()
}
log_f, opening = targets[DirichletProcess(1.0)]

everything = [as_partition(p) for p in introduction.partitions([*range(8)])]
mass = np.array([posterior_weight(p, log_f, opening) for p in everything])
mass /= mass.sum()
for best in np.argsort(-mass)[:4]:
    print(f"{mass[best]:.3f}", sorted(map(sorted, everything[best])))

# %% [markdown]
r"""
Eight points have few enough partitions to list. Forty points have far too many, so we must sample from
the posterior. We do so with a Markov chain, whose moves are designed to *preserve* the posterior: if
the partition has the distribution $p$ before a move, it has that distribution afterwards.

## A Gibbs step

```{index} ! Gibbs sampler
```

The simplest move changes the block of one point. Take point $i$ out of its block, and drop the block if
that leaves it empty. Say that $k$ blocks remain. The point can join one of them, or open a new one. Each
choice changes only one block's factors in {eq}`scaffolds-split-merge-posterior`, and all the other factors
cancel. So, given the blocks of the other points {cite:p}`neal2000`,

$$
\begin{aligned}
\Pr(i \text{ joins } A) &\propto f(A \cup \{i\})/f(A), \\
\Pr(i \text{ is alone}) &\propto o_k\, f(\{i\}).
\end{aligned}
$$

For the DP, the first line is $|A|$ times the predictive density of $x_i$ in $A$. So a point prefers blocks
that are large and that it fits well. A *Gibbs step* draws the point's block from these probabilities.
Redrawing one variable from its conditional distribution always preserves the joint distribution. A
*scan* makes this step for each point in turn.
"""


# %% tags=["twin"]
def gibbs_choices(partition, i, log_f, opening):
    """The partitions that one step can reach, and their probabilities."""
    alone = frozenset([i])
    rest = frozenset(A - alone for A in partition if alone != A)
    choices = [rest - {A} | {A | alone} for A in rest] + [rest | {alone}]
    logs = np.array(
        [log_f(A | alone) - log_f(A) for A in rest] + [log_f(alone)]
    )
    weights = np.exp(logs - logs.max())
    weights[-1] *= opening(len(rest))
    return choices, weights / weights.sum()


def gibbs_scan(partition, log_f, opening, rng):
    for i in range(sum(map(len, partition))):
        choices, chances = gibbs_choices(partition, i, log_f, opening)
        partition = choices[rng.choice(len(choices), p=chances)]
    return partition


# %% [markdown]
r"""
The folded cell checks that the package computes the same probabilities, under each prior.
"""


# %% tags=["hide-cell"]
def package_state(partition):
    chain = gibbs.start(
        model, introduction.labels_of([*map(sorted, partition)])
    )
    chain.auxiliary[0] = math.log(u)
    return chain


merged = as_partition([[0, 1], [2, 3, 4, 5, 6, 7]])
for (prior, target), i in product(targets.items(), range(8)):
    chain = package_state(merged)
    gibbs.withdraw(model, prior.factors(8), chain, i)
    weights = np.exp(chain.weights[:3])
    ours = gibbs_choices(merged, i, *target)[1]
    assert np.allclose(np.sort(ours), np.sort(weights / weights.sum()))

# %% [markdown]
r"""
## A split-merge move

```{index} ! split-merge
```

Gibbs steps can be slow to make a large change. To divide a block in two, they must first send one point
off alone, and then send others after it. The partitions on the way may be very improbable, even when
the final partition is probable. A *split-merge* move jumps over them, by proposing to split a whole
block or to merge two {cite:p}`jain2004`.

A split at random would almost always be rejected. So our move builds its split with care, placing
one point at a time where it fits best. This is called *sequential allocation* {cite:p}`dahl2022`. The
scaffold $H$ guides it in three ways: in where the split starts, in the order of the points, and in
drawing each point towards its neighbours. With no edges in $H$ there is no guidance, and we call the
move *generic*.

The move has five steps, and two constants. They are the probability $\eta = 0.9$ of starting from an
edge, and the *guidance* $\kappa = 0.5$. (The guidance has nothing to do with $\kappa_0$.)

**1. Choose the anchors.** The move starts from two distinct points $i$ and $j$, its *anchors*. (The summary
calls them a seed pair.) With probability $\eta$, we draw an edge of $H$ uniformly, and take its ends in
random order. Otherwise, and always if $H$ has no edge, we draw uniformly from all $n(n-1)$ ordered pairs.
This second kind of draw lets the move reach across a graph that is in pieces. Neither kind looks at
the current partition.

**2. Collect the members.** If the anchors are in the same block, we shall propose to split that block. If
they are in different blocks, we shall propose to merge the two. In both cases let $S$ be the set of all
points in the anchors' blocks. We shuffle the points of $S$ other than the anchors. If a finite mixture
has $M$ blocks already, no split is possible, and we give up a split at once.

**3. Put them in order.** We want the points near the anchors to come first, because their sides are the
easiest to decide. So we make a breadth-first search of $H$, within $S$, from both anchors.

- Begin a list with $i$ and then $j$.
- Take the first listed point that has not been expanded, and expand it. That is, append its neighbours
  that are in $S$ and not yet listed, in increasing order of index.
- If every listed point has been expanded and some of $S$ is still missing, append the first missing point
  of the shuffle, and go on.

If $H$ has no edges, the order is simply the shuffle.
"""


# %% tags=["twin"]
def draw_anchors(adjacency, edge_share, rng):
    edges = np.argwhere(adjacency)  # each edge twice, once in each direction
    if len(edges) and rng.random() < edge_share:
        return edges[rng.integers(len(edges))].tolist()
    return rng.choice(len(adjacency), 2, replace=False).tolist()


def arrange(adjacency, members):
    """`members` is the two anchors, and then the rest of S as shuffled."""
    order = list(members[:2])
    for place in range(len(members)):
        if place == len(order):  # the search has run dry
            order.append(next(h for h in members if h not in order))
        near = adjacency[order[place]]
        order += [h for h in sorted(members) if near[h] and h not in order]
    return order


# %% [markdown]
r"""
**4. Allocate them to two sides.** Start the sides as $A_0 = \{i\}$ and $A_1 = \{j\}$. Then take each further
point $h$ in order. Let $n_s$ be the number of its neighbours in $H$ that are on side $s$ so far. Put $h$ on
side $s$ with probability $r_s/(r_0 + r_1)$, where

$$
r_s = \frac{f(A_s \cup \{h\})}{f(A_s)}\; e^{\kappa n_s}.
$$ (scaffolds-split-merge-allocation)

The first factor is the weight of a Gibbs step, among the points allocated so far. The second factor
draws the point towards its neighbours, and the guidance $\kappa$ says how strongly. The **proposal
probability** $g$ of the split is the product of the probabilities of all the choices made. It is 1 if $S$
holds only the anchors.

A merge has nothing to choose. But the Metropolis-Hastings rule needs the probability of the reverse
move, which is the split that would undo the merge. To find that $g$, we run the same allocation, but
force each point to the side of the anchor whose block it is now in. We multiply the probabilities of
those forced choices as before.
"""


# %% tags=["twin"]
def allocate(order, adjacency, log_f, guidance, choose):
    """The two sides, and log g. `choose(h, chance of side 0)` gives h's side."""
    sides = [frozenset(order[:1]), frozenset(order[1:2])]
    log_g = 0.0
    for h in order[2:]:
        log_r = [
            log_f(A | {h}) - log_f(A) + guidance * adjacency[h, list(A)].sum()
            for A in sides
        ]
        log_chances = log_r - np.logaddexp(*log_r)
        side = int(choose(h, math.exp(log_chances[0])))
        sides[side] |= {h}
        log_g += log_chances[side]
    return sides, log_g


# %% [markdown]
r"""
**5. Accept or reject.** Two partitions are now in play. The merged one has the block $S$, and the split
one has $A_0$ and $A_1$ in its place. Let $k$ be the number of blocks in the *merged* partition. Given the
anchors and the order, the split is proposed with probability $g$, and the merge with probability 1. All
the other blocks cancel from {eq}`scaffolds-split-merge-posterior`, so the *Hastings ratio* of the split is

$$
\begin{aligned}
R &= \frac{p(\text{split})}{p(\text{merged})\, g} \\
&= \frac{o_k\, f(A_0)\, f(A_1)}{f(S)\, g}.
\end{aligned}
$$ (scaffolds-split-merge-ratio)

We accept a split with probability $\min(1, R)$, and a merge with probability $\min(1, 1/R)$. If the proposal
is rejected, the partition stays as it was. Dividing by $g$ is what makes guidance safe: the more the
scaffold favours a split, the less readily that split is accepted.
"""


# %% tags=["twin"]
def propose(partition, members, adjacency, log_f, opening, guidance, choose):
    """The proposal, its chance of being made, and of being accepted."""
    first, second = (next(A for A in partition if h in A) for h in members[:2])
    S = first | second
    splitting = first == second
    others = partition - {first, second}
    k = len(others) + 1
    if opening(k) == 0:
        return partition, 1.0, 0.0
    rule = choose if splitting else lambda h, chance: h in second
    sides, log_g = allocate(
        arrange(adjacency, members), adjacency, log_f, guidance, rule
    )
    log_R = math.log(opening(k)) + sum(map(log_f, sides)) - log_f(S) - log_g
    if splitting:
        return others | set(sides), math.exp(log_g), math.exp(min(log_R, 0))
    return others | {S}, 1.0, math.exp(min(-log_R, 0))


def split_or_merge(
    partition, adjacency, log_f, opening, rng, guidance=0.5, edge_share=0.9
):
    def at_random(h, chance):
        return rng.random() >= chance

    i, j = draw_anchors(adjacency, edge_share, rng)
    rest = [h for A in partition if i in A or j in A for h in A - {i, j}]
    members = [i, j, *rng.permutation(sorted(rest)).tolist()]
    proposal, _, accept = propose(
        partition, members, adjacency, log_f, opening, guidance, at_random
    )
    return proposal if rng.random() < accept else partition


# %% [markdown]
r"""
## One move, term by term

Let us follow one move on the eight points, with [2-NN-MST](graphs) as the scaffold. The current
partition has points 0 and 1 in one block, and the other six points in another. Suppose that the anchors
are the ends of the edge $(3, 5)$. They are in the same block, so we propose a split.

For each point, the code prints the two weights of {eq}`scaffolds-split-merge-allocation`. The point goes to
side 0 if a uniform random number falls below its chance of that side. At the end, the code adds up the
logarithms of the terms of {eq}`scaffolds-split-merge-ratio`.
"""

# %%
adjacency = taught("scaffolds/graphs").knn_mst_graph(points, 2)
members = [3, 5, 7, 2, 6, 4]
rng = np.random.default_rng(0)
order = arrange(adjacency, members)
so_far = [frozenset([3]), frozenset([5])]
print("order:", order)


def aloud(h, chance):
    uniform = rng.random()
    side = int(uniform >= chance)
    print(f"point {h}")
    for s, A in enumerate(so_far):
        gain = log_f(A | {h}) - log_f(A)
        near = adjacency[h, list(A)].sum()
        print(f"  side {s}, {sorted(A)}: log r = {gain:.3f} + 0.5 × {near}")
    print(
        f"  chance of side 0 {chance:.3f}, uniform {uniform:.3f}: side {side}"
    )
    so_far[side] |= {h}
    return side


sides, log_g = allocate(order, adjacency, log_f, 0.5, aloud)
terms = {
    "+ log o_2": math.log(opening(2)),
    f"+ log f({sorted(sides[0])})": log_f(sides[0]),
    f"+ log f({sorted(sides[1])})": log_f(sides[1]),
    "- log f(S)": -log_f(frozenset(members)),
    "- log g": -log_g,
}
log_R = sum(terms.values())
print()
for name, value in (terms | {"= log R": log_R}).items():
    print(f"{name:24}{value:9.3f}")
book.glue(
    g=math.exp(log_g),
    R=math.exp(log_R),
    forward=min(1, math.exp(log_R)),
    backward=min(1, math.exp(-log_R)),
)

# %% tags=["hide-input"]
assert adjacency[3, 5]
figure, axes = plt.subplots(1, 3, figsize=(7, 2.3))
stages = {"The anchors": 2, "Two points allocated": 4, "The proposed split": 6}
for ax, (title, count) in zip(axes, stages.items(), strict=True):
    for edge in np.argwhere(np.triu(adjacency)):
        ax.plot(*points[edge].T, color=GREY, lw=0.6, zorder=0)
    ax.scatter(*points.T, s=20, color="white", edgecolors=GREY)
    for s, A in enumerate(sides):
        ax.scatter(
            *points[[h for h in order[:count] if h in A]].T, s=45, **look(s)
        )
    for h, point in enumerate(points):
        ax.annotate(h, point, xytext=(3, 5), textcoords="offset points")
    ax.set(title=title, aspect="equal", xlim=(1, 26), ylim=(-2, 19))
    ax.axis("off")
book.figure(
    figure,
    "one_split",
    "The allocation spreads along the scaffold. Discs are on side 0 and squares on side 1. Points 0 and 1 take no part.",
    "Three copies of the eight points and their scaffold. Two, then four, then six points are marked with a side.",
)

# %% [markdown]
r"""
This allocation had the probability $g$ = {glue:text}`g:.3f`, and the Hastings ratio is
$R$ = {glue:text}`R:.3f`. So the split is accepted with probability {glue:text}`forward:.3f`. From the split
partition, the same anchors would propose the merge, and that would be accepted with probability
{glue:text}`backward:.3f`.

The folded cell checks that the package gives the same order and the same probability of acceptance. It
tries random moves from many partitions, under each prior, with the scaffold and without.
"""

# %% tags=["hide-cell"]
rng = np.random.default_rng(1)
states = [merged] * 20 + [p for p in everything if len(p) <= 3][::20]
for (prior, target), H in product(
    targets.items(), (adjacency, adjacency & False)
):
    graph = graphs.build(points, H)
    for state in states:
        i, j = draw_anchors(H, 0.5, rng)
        rest = [h for A in state if i in A or j in A for h in A - {i, j}]
        members = [i, j, *rng.permutation(rest).tolist()]
        guide = split_merge.make_guide(graph, 0.5, 0.9, 2)
        guide.draws[:] = rng.random(8)
        order = arrange(H, members)
        uniforms = dict(zip(order, guide.draws, strict=False))
        ours = propose(
            state,
            members,
            H,
            *target,
            0.5,
            lambda h, p, at=uniforms: at[h] >= p,
        )
        theirs = split_merge.log_acceptance(
            model,
            prior.factors(8),
            package_state(state),
            guide,
            np.array(members),
        )
        assert guide.order[: len(order)].tolist() == order
        assert math.isclose(ours[2], math.exp(theirs), rel_tol=1e-9)

# %% [markdown]
r"""
## Why the move preserves the posterior

The scaffold was built from the data, and it pushes the proposals around. Why does that not bias the
sampler? Picture a large population of chains, spread over the partitions according to $p$. We show that
the flow of chains from any partition to another equals the flow back, so that the spread never changes.
This property is called *detailed balance*.

:::{admonition} Proposition 3 (the posterior is preserved)
:class: result
Let $p$ be the collapsed posterior under any of the three priors, with $u$ held fixed for the NGGP. Let the scaffold $H$, a finite $\kappa$ and $\eta \in [0, 1]$ be fixed, so that they may depend on the data but not on the current partition.
Let $P(\Pi, \Pi')$ be the probability that steps 1 to 5 lead from $\Pi$ to $\Pi'$. Then for all partitions of positive probability,

$$
p(\Pi)\, P(\Pi, \Pi') = p(\Pi')\, P(\Pi', \Pi),
$$ (scaffolds-split-merge-balance)

and no other partition is reached from them. So the move preserves $p$. So does any fixed sequence of such moves and other steps that preserve $p$.
:::

:::{admonition} Proof
:class: dropdown
Every score is positive. So $p$ vanishes only where a finite mixture has over $M$ blocks, and step 2 never goes there.

Equation {eq}`scaffolds-split-merge-balance` is trivial if $\Pi = \Pi'$. If the two differ, both sides are zero unless one comes from the other by dividing one block in two. So let $\Pi$ have the block $S$, and let $\Pi'$ have $B$ and $B'$ in its place.

Call the anchors and the shuffle together a *trace*, $t$. A trace can lead from $\Pi$ to $\Pi'$ only if one anchor is in $B$ and the other in $B'$. Exactly the same traces can lead from $\Pi'$ to $\Pi$. Such a trace has the same
probability $c_t$ in both states, because the draw of the anchors ignores the partition, and the shuffle is uniform on the same set, $S$ without the anchors. It also gives the same order, which depends only on $H$, $S$ and $t$.

Given $t$, exactly one allocation yields $\Pi'$, since the anchors say which side is $B$. Its probability $g_t$ is positive, as every $r_s$ is. It is the very number that the forced allocation computes from $\Pi'$. So both directions use the same
$R_t = p(\Pi')/\{p(\Pi) g_t\}$. The flows along $t$ are

$$
\begin{aligned}
&p(\Pi)\, c_t\, g_t \min(1, R_t) \\
&\quad = c_t \min\{p(\Pi) g_t,\ p(\Pi')\}, \\
&p(\Pi')\, c_t \min(1, 1/R_t) \\
&\quad = c_t \min\{p(\Pi'),\ p(\Pi) g_t\}.
\end{aligned}
$$

They are equal, and their sums over $t$ are the two sides of {eq}`scaffolds-split-merge-balance`.

Now sum that equation over $\Pi$. The right side gives $p(\Pi')$, since a row of $P$ sums to one. So if the state has the law $p$ before the move, it has that law afterwards. The same then holds after each step of a sequence.
:::

We can test {eq}`scaffolds-split-merge-balance` directly. On five of the points, we go through every pair of
anchors, every shuffle and every allocation. That gives all the flows exactly, with no sampling.
"""


# %%
def flows(H, log_f, opening):
    """p(Π) P(Π, Π'), for all Π ≠ Π' on the vertices of H."""
    n = len(H)
    flow = Counter()
    for state in map(as_partition, introduction.partitions([*range(n)])):
        weight = posterior_weight(state, log_f, opening)
        for i, j in permutations(range(n), 2) if weight else ():
            anchors = 0.9 * H[i, j] / H.sum() + 0.1 / (n * (n - 1))
            rest = [h for A in state if i in A or j in A for h in A - {i, j}]
            splitting = any({i, j} <= A for A in state)
            allocations = (
                product((0, 1), repeat=len(rest)) if splitting else [()]
            )
            for allocated, shuffle in product(allocations, permutations(rest)):
                side = dict(zip(rest, allocated, strict=False))
                after, chance, accept = propose(
                    state, [i, j, *shuffle], H, log_f, opening, 0.5,
                    lambda h, _, side=side: side[h],
                )  # fmt: skip
                trace = anchors / math.factorial(len(rest))
                flow[state, after] += weight * trace * chance * accept
    return flow


flow = flows(adjacency[:5, :5], *targets[FiniteMixture(3, 0.7)])
moves = [(a, b) for (a, b), value in flow.items() if value > 0]
balanced = [math.isclose(flow[a, b], flow[b, a]) for a, b in moves]
print(f"{sum(balanced)} of {len(moves)} flows equal the flow back")

# %% tags=["hide-cell"]
assert all(balanced)

# %% [markdown]
r"""
## Choosing the anchors by membership

Step 1 is the package's way to choose anchors, and it ignores the partition. The summary says that the
paper's move selects "eligible" pairs "by partition membership", and orients them by index. It adds that
splits are disabled when a finite mixture is full, and that nothing happens when neither kind of move is
available. The closest reading that we can give to those words replaces step 1 as follows.

1. Toss a fair coin to choose between a split and a merge. If only one of them is possible, choose that
   one. If neither is, do nothing.
2. For a split, draw uniformly from the pairs of points that are in the same block. For a merge, draw
   uniformly from the pairs that are in different blocks.
3. Let $i$ be the anchor with the smaller index.

The chance of drawing a given pair now depends on the partition. It is not the same before a split as
after it, so it no longer cancels from the Hastings ratio. Let $N_{\text{in}}$ be the number of pairs
within blocks in the *merged* partition, and $c_{\text{split}}$ the chance that the coin chooses a split
there, which is $1/2$ or 1. Let $N_{\text{out}}$ be the number of pairs between blocks in the *split*
partition, and $c_{\text{merge}}$ the chance that the coin chooses a merge there. The anchors have the
chance $c_{\text{split}}/N_{\text{in}}$ on the way to the split, and $c_{\text{merge}}/N_{\text{out}}$ on the way
back. So in place of {eq}`scaffolds-split-merge-ratio` we must use

$$
R' = R\, \frac{c_{\text{merge}}/N_{\text{out}}}{c_{\text{split}}/N_{\text{in}}}.
$$ (scaffolds-split-merge-membership)

The proof of Proposition 3 then goes through as before. A trace has a different probability in each
direction, and the extra factor makes up for the difference. Let us compute the factor for the split
that we followed above.
"""


# %%
def chance_of_anchors(partition, splitting):
    """Of any one eligible pair, if the prior sets no limit on the blocks."""
    within = sum(math.comb(len(A), 2) for A in partition)
    between = math.comb(sum(map(len, partition)), 2) - within
    coin = 0.5 if within and between else 1.0
    return coin / (within if splitting else between)


before = as_partition([[0, 1], sides[0] | sides[1]])
after = as_partition([[0, 1], *sides])
factor = chance_of_anchors(after, False) / chance_of_anchors(before, True)
print(f"R = {math.exp(log_R):.3f}, and R' = {factor * math.exp(log_R):.3f}")

# %% tags=["hide-cell"]
guide = split_merge.make_guide(
    graphs.build(points, adjacency), 0.5, 0.0, 2, by_membership=True
)
worked_order = arrange(adjacency, [3, 5, 7, 2, 6, 4])
logs = []
for state in (before, after):
    guide.draws[:6] = [
        split_merge.TO_SECOND if h in sides[1] else split_merge.TO_FIRST
        for h in worked_order
    ]
    logs.append(
        split_merge.log_acceptance(
            model,
            DirichletProcess(1.0).factors(8),
            package_state(state),
            guide,
            np.array(worked_order),
        )
    )
assert math.isclose(logs[0] - logs[1], log_R + math.log(factor))

# %% [markdown]
r"""
[The next chapter](posterior) compares these ways of choosing anchors.

## The NGGP's auxiliary variable

```{index} ! slice sampling
```

So far we have held the NGGP's variable $u$ fixed. Its chain must also update $u$, given the partition,
and this is the subject of the paper's appendix G.2. We work with $v = \log u$, which ranges over the whole
line. To find its conditional density, keep the factors of {eq}`scaffolds-split-merge-nggp` that involve
$u$, and multiply by the Jacobian $e^v$. Up to a constant, the log density of $v$ is

$$
\begin{aligned}
\ell(v) &= nv - (n - \sigma k) L(v) - \frac a\sigma e^{\sigma L(v)}, \\
L(v) &= \log(e^v + \tau).
\end{aligned}
$$

This is not a standard distribution. But it has a single peak, which makes it easy to sample.

:::{admonition} Appendix G.2 (the auxiliary variable has a concave log density)
:class: result
If $a > 0$, $0 < \sigma < 1$, $\tau \ge 0$ and $1 \le k \le n$, then $\ell$ is strictly concave, and tends to $-\infty$ in both directions.
So every nonempty *slice* $\{v : \ell(v) \ge y\}$ is a bounded interval.
:::

:::{admonition} Proof
:class: dropdown
Put $t = L'(v) = e^v/(e^v + \tau)$, which lies in $(0, 1]$. Then $L'' = t(1-t) \ge 0$, and

$$
\begin{aligned}
\ell''(v) = {} & -(n - \sigma k)\, t(1-t) \\
& - a\, e^{\sigma L} \{\sigma t^2 + t(1-t)\}.
\end{aligned}
$$

The first term is at most zero, since $\sigma k < n$. The second is negative. For the tails, $L(v) \ge v$ gives $\ell(v) \le \sigma k v - (a/\sigma) e^{\sigma v}$, which tends to $-\infty$ at both ends.
The slices of a concave function are intervals, and these tails bound them.
:::

That suits *slice sampling* {cite:p}`neal2003`. If a point is uniform on the region under the graph of a
density, then its horizontal position has that density. A slice sampler moves such a point in two stages.
It draws a new height at the current position, and then a new position at that height.

1. Put $y = \ell(v) + \log U$, with $U$ uniform on $(0, 1]$.
2. Lay an interval of width $1/\sqrt\sigma$ over $v$, at a uniform offset. *Step out*: move each end outwards by that width until $\ell \le y$ there.
3. Draw $v'$ uniformly in the interval. If $\ell(v') \ge y$, it is the new $v$. If not, *shrink*: move one end of the interval in to $v'$, so that the interval still holds $v$, and draw again.

The slice is an interval about $v$. So stepping out takes in all of it, and shrinking never cuts into it. The new $v$ is therefore uniform on the slice. Steps 1 and 3 are thus Gibbs steps for the uniform law on
$\{(v, z) : 0 < z \le e^{\ell(v)}\}$, with $z = e^y$, and under that law $v$ has the density that we want. The width affects only the amount of work.
"""


# %% tags=["twin"]
def log_auxiliary(v, n, k, a, sigma, tau):
    L = math.log(math.exp(v) + tau)
    return n * v - (n - sigma * k) * L - a / sigma * math.exp(sigma * L)


def slice_step(log_density, v, width, rng):
    height = log_density(v) + math.log(1 - rng.random())
    low = v - width * rng.random()
    high = low + width
    while log_density(low) > height:
        low -= width
    while log_density(high) > height:
        high += width
    while True:
        trial = low + (high - low) * rng.random()
        if log_density(trial) >= height:
            return trial
        if trial < v:
            low = trial
        else:
            high = trial


# %% [markdown]
r"""
The folded cell makes 3,000 such steps, which we plot below. It checks that the package takes the same
steps when it is given the same random numbers. Like the paper's sampler, the package stops with an error
if an update needs too many evaluations, and never returns an approximate update. Its limit is 1,000
evaluations.
"""


# %% tags=["hide-cell"]
def ell(v):
    return log_auxiliary(v, n=8, k=3, a=1, sigma=0.25, tau=1)


mine = np.random.default_rng(2)
its = np.random.default_rng(2)
path = [0.0]
nggp = NGGP(1.0, 0.25, 1.0).factors(8)
for _ in range(3000):
    theirs = priors.slice_auxiliary(nggp, 3, path[-1], 1000, its)
    path.append(slice_step(ell, path[-1], 2.0, mine))
    assert math.isclose(path[-1], theirs, abs_tol=1e-9)

# %% [markdown]
r"""
## The whole sampler

A **sweep** consists of a Gibbs scan, then one split-merge move, and then, for the NGGP, one slice step.
The first two preserve the distribution of $\Pi$ given $u$, and the third preserves that of $u$ given $\Pi$.
So a sweep preserves their joint distribution.

Preserving the posterior is not enough, for a chain that never moved would preserve it too. The chain
must also be *irreducible*, which means that it can get from any state to any set of states that has
positive posterior probability. And it must be *aperiodic*, which means that it does not go round in a
fixed cycle. Proposition 3 promises neither. With $\eta = 1$, for instance, the anchors are always the ends
of an edge. If each block starts within one piece of $H$, split-merge moves alone never join two pieces.

It is the Gibbs scan that lets the chain go everywhere. For the NGGP the state is the pair $(\Pi, v)$, so
it is not enough to reach every partition at one fixed $u$. We must reach every range of $v$ as well.

:::{admonition} The sampler converges
:class: result
Let there be $n \ge 2$ points, and let each sweep have a Gibbs scan, any number of split-merge moves and,
for the NGGP, a slice step with no limit on its evaluations. Under each of the three priors, the chain is
irreducible and aperiodic. For the NGGP this holds for the joint chain of $(\Pi, v)$.
:::

:::{admonition} Proof
:class: dropdown
*One scan can lead from any partition to any other.* Let $\Pi'$ be a target of positive probability,
and suppose for now that the prior sets no limit on the number of blocks. Let each point in turn join the
earlier points of its block of $\Pi'$, or open a new block if it is the first of that block. When the scan
ends, every point has been placed in this way, and the partition is $\Pi'$. Each choice has positive
probability *at every* $u > 0$, because every score and every factor $o_j$ is positive.

A finite mixture may have no room for a new block. In that case, think of its $M$ components as labelled,
and give the blocks of $\Pi'$ different labels. Each point in turn can take the label of its block of $\Pi'$:
it joins the points that now have that label, or opens a block if there are none, and then there is room.

*So can one sweep.* The split-merge moves preserve $p$ given $u$, and $p(\Pi') > 0$. So there is some partition
$\Pi''$ of positive probability from which they lead to $\Pi'$ with positive probability. The scan can lead to
$\Pi''$. So from any state, one sweep reaches $\Pi'$ with positive probability. That settles the finite mixture
and the DP.

*The auxiliary variable.* The slice step then moves from $v$ to a new value $v'$, given $\Pi'$. Take any $v'$.
The height $y$ falls below both $\ell(v)$ and $\ell(v')$ with positive probability, because $\ell$ is finite
everywhere and $\log U$ has no lower bound. The slice at such a height is a bounded interval that holds $v'$,
and the new value is uniform on it. So the step has a positive density at every $v'$.

Together, one sweep from any state $(\Pi, v)$ gives positive probability to every set of states that has
positive posterior probability. Such a chain is irreducible. It is also aperiodic, since it can reach each
such set in one sweep, from inside the set as well as from outside.
:::

Let us see it converge. We run the package's sampler on the eight points under the DP. For each pair of
points, we compare the fraction of sweeps in which they are in the same block with the exact posterior
probability of that event.
"""

# %%
labels = np.array(
    [introduction.labels_of([*map(sorted, p)]) for p in everything]
)
exact = np.average(labels[:, :, None] == labels[:, None], 0, mass)
draws = sample_partitions(
    points,
    DirichletProcess(1.0),
    NormalInverseWishart(*base),
    scaffold=adjacency,
    n_sweeps=10_000,
    random_state=seed,
)
error = np.abs(draws.similarity - exact).max()

# %% tags=["hide-input"]
assert error < 0.03
book.glue(count=len(everything), error=error)
figure, (left, right) = plt.subplots(1, 2, figsize=(7, 3))
pairs = np.triu_indices(8, 1)
left.axline((0, 0), slope=1, color="black", lw=0.6)
left.scatter(exact[pairs], draws.similarity[pairs], s=16)
left.set(xlabel="exact probability of sharing a block", ylabel="sampled")
grid = np.linspace(-2, 9, 200)
density = np.exp([ell(v) for v in grid])
right.hist(path, 35, density=True, alpha=0.5)
right.plot(grid, density / (density.sum() * (grid[1] - grid[0])), color="black")
right.set(xlabel="v = log u", ylabel="density")
book.figure(
    figure,
    "enumerated_posterior",
    "Left: the sampled and exact probabilities of sharing a block, for every pair of the eight points. Right: the slice sampler's draws when the eight points form three blocks, and the exact density.",
    "Left: the points lie on the diagonal. Right: a histogram with one peak follows a curve.",
)

# %% [markdown]
r"""
In the left panel the points lie on the diagonal. The exact probabilities come from all
{glue:text}`count:,` partitions, and no sampled one is off by more than {glue:text}`error:.3f`. In the right panel,
the slice sampler's draws follow the exact density.

## What this chapter showed

- With a normal-inverse-Wishart base measure, the posterior of a partition is a product of one score for
  each block and factors for opening blocks. Three common priors all have this form.
- A Gibbs step moves one point. A split-merge move changes whole blocks, and a scaffold can guide it.
- The Hastings ratio corrects for the guidance exactly, so any scaffold leaves the posterior as it is. If the
  anchors are chosen by membership, the ratio needs one more factor.
- The Gibbs scan, and for the NGGP the slice step, make the chain converge.

So the guided sampler is correct. Whether it is *better* is [the next question](posterior).

## Exercises

**1.** Run `split_or_merge` with no Gibbs scan on the first five points. Compare the fraction of steps spent at each number of blocks with the exact posterior.
"""

# %% tags=["solution"]
five = [as_partition(p) for p in introduction.partitions([*range(5)])]
weights = [posterior_weight(p, log_f, opening) for p in five]
wanted = np.bincount([*map(len, five)], weights)[1:] / sum(weights)

rng = np.random.default_rng(3)
state = five[0]
visits = np.zeros(5)
for _ in range(4000):
    state = split_or_merge(state, adjacency[:5, :5], log_f, opening, rng)
    visits[len(state) - 1] += 1 / 4000
print("exact  ", wanted.round(2))
print("sampled", visits.round(2))
assert np.abs(visits - wanted).max() < 0.08

# %% [markdown]
r"""
**2.** The pairs that are "eligible" might be only the edges of the scaffold. Suppose that we toss the coin
between splitting and merging, and then draw uniformly from the *edges* inside blocks, or from the *edges*
between blocks. What must change in {eq}`scaffolds-split-merge-membership`?

:::{admonition} Solution
:class: dropdown
Only the counts. Now $N_{\text{in}}$ is the number of edges inside blocks in the merged partition, and
$N_{\text{out}}$ is the number of edges between blocks in the split partition. A kind of move is possible only
if there is an edge of that kind, and that decides whether $c_{\text{split}}$ and $c_{\text{merge}}$ are $1/2$ or 1.
:::
"""
