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

A Bayesian wants the whole posterior over partitions, and must not exclude any. Can a scaffold still help, by
suggesting where to look?

We derive the posterior of a Gaussian mixture, and two Markov chain moves that preserve it. The second uses a scaffold.
The summary of the paper describes that move only in outline, so the details are ours.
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
from eesp._core.style import GREY, look
from eesp.book.chapter import Chapter
from eesp.book.contents import taught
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

The points $x_1, \dots, x_n$ lie in $\mathbb R^d$. A partition $\Pi$ divides them into $k$ blocks. The points of a block $A$ are
independent draws from $N(\mu, \Sigma)$, and each block has its own $\mu$ and $\Sigma$. These come from the *base measure*, a normal-inverse-Wishart law:

$$
\Sigma \sim \mathrm{IW}(\nu_0, \Psi_0), \qquad \mu \mid \Sigma \sim N(\mu_0, \Sigma/\kappa_0).
$$

Here $\mu_0$ is where we expect a mean, and $\kappa_0 > 0$ is how many points that guess is worth. The matrix $\Psi_0$ is positive definite, and $\nu_0 > d - 1$.
When $\nu_0 > d + 1$, the expected covariance is $\Psi_0/(\nu_0 - d - 1)$. The density of $(\mu, \Sigma)$ is

$$
\begin{aligned}
&\frac{|\Sigma|^{-(\nu_0 + d + 2)/2}}{Z(\kappa_0, \nu_0, \Psi_0)} \exp\{-\tfrac12 \operatorname{tr}(\Sigma^{-1} C)\}, \\
&C = \Psi_0 + \kappa_0 (\mu - \mu_0)(\mu - \mu_0)^\top, \\
&Z(\kappa_0, \nu_0, \Psi_0) = \Big(\frac{2\pi}{\kappa_0}\Big)^{d/2} \frac{2^{\nu_0 d/2}\, \Gamma_d(\nu_0/2)}{|\Psi_0|^{\nu_0/2}},
\end{aligned}
$$

where $\Gamma_d(t) = \pi^{d(d-1)/4} \prod_{j=0}^{d-1} \Gamma(t - j/2)$.

We care only for the partition, so we integrate $\mu$ and $\Sigma$ out. Let $A$ have $b$ points, with mean $\bar x$ and scatter matrix
$W = \sum_{i \in A} (x_i - \bar x)(x_i - \bar x)^\top$. Their likelihood multiplies the density by $(2\pi)^{-bd/2} |\Sigma|^{-b/2}$, and adds
$W + b(\mu - \bar x)(\mu - \bar x)^\top$ to $C$. Complete the square in $\mu$. The result has the form we began with, now with

$$
\begin{aligned}
\kappa_A &= \kappa_0 + b, \qquad \nu_A = \nu_0 + b, \\
\mu_A &= (\kappa_0 \mu_0 + b \bar x)/\kappa_A, \\
\Psi_A &= \Psi_0 + W + \frac{\kappa_0 b}{\kappa_A} (\bar x - \mu_0)(\bar x - \mu_0)^\top.
\end{aligned}
$$

So the integral is $(2\pi)^{-bd/2}$ times the new $Z$ over the old. That is the block's **marginal likelihood**:

$$
\begin{aligned}
m(A) = {} & \pi^{-bd/2} \Big(\frac{\kappa_0}{\kappa_A}\Big)^{d/2} \frac{|\Psi_0|^{\nu_0/2}}{|\Psi_A|^{\nu_A/2}} \\
& \times \prod_{j=0}^{d-1} \frac{\Gamma\{(\nu_A - j)/2\}}{\Gamma\{(\nu_0 - j)/2\}}.
\end{aligned}
$$
"""

# %% tags=["twin"]
import math

import numpy as np


def log_marginal(X, mean, kappa, dof, scale):
    """log m(A) for the rows of X. The other arguments are the base measure's."""
    (b, d), centre = X.shape, X.mean(axis=0)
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
For [our eight points](introduction) we take their mean as $\mu_0$, with $\kappa_0 = 0.05$, $\nu_0 = 4$ and $\Psi_0 = 10 I$.
The package takes another route to $m(A)$. It adds the points one at a time, and multiplies their predictive densities $m(A \cup \{i\})/m(A)$.
"""

# %%
introduction = taught("scaffolds/introduction")
points = introduction.points
base = points.mean(axis=0), 0.05, 4.0, 10 * np.eye(2)

model = NormalInverseWishart(*base).whiten(points)
together = gibbs.start(model, np.zeros(8, int))
assert np.isclose(log_marginal(points, *base), gibbs.rebuild(model, together))

# %% [markdown]
r"""
## Three priors on partitions

```{index} ! Dirichlet process, ! NGGP
```

This is the ground of the paper's appendix G.1. Let the blocks have sizes $n_1, \dots, n_k$. Write $(x)_b = x(x+1)\cdots(x+b-1)$ for the rising factorial, with $(x)_0 = 1$.

**A finite mixture** has $M$ components, whose weights are Dirichlet with every parameter $\gamma$. Given the weights, a labelling has the probability
$\prod_c \text{weight}_c^{n_c}$. Its mean under the Dirichlet law is $\prod_c (\gamma)_{n_c} / (M\gamma)_n$. There are $M!/(M-k)!$ ways to give the blocks distinct labels, so

$$
\Pr(\Pi) = \frac{M!}{(M-k)!}\, \frac{\prod_c (\gamma)_{n_c}}{(M\gamma)_n}, \qquad k \le M.
$$

**The Dirichlet process (DP)** is the limit as $M \to \infty$ with $\gamma = \alpha/M$. Each block's $(\gamma)_{n_c}$ is then nearly $(n_c - 1)!\,\alpha/M$, and $M!/(M-k)!$ is nearly $M^k$:

$$
\Pr(\Pi) = \frac{\alpha^k \prod_c (n_c - 1)!}{(\alpha)_n}.
$$

**The normalised generalised gamma process (NGGP)** allows more small blocks {cite:p}`favaro2013`. Its components have masses $s$ from a Poisson process of intensity
$\rho(s) = a\, s^{-1-\sigma} e^{-\tau s}/\Gamma(1-\sigma)$, where $a > 0$, $0 < \sigma < 1$ and $\tau \ge 0$. The weights are the masses over their total $T$.
The factor $T^{-n}$ ties the blocks together, and an *auxiliary variable* $u > 0$ unties them:

$$
T^{-n} = \int_0^\infty \frac{u^{n-1} e^{-uT}}{\Gamma(n)}\, du.
$$

Take the expectation at a fixed $u$. By the Mecke formula for a Poisson process, the expected sum over $k$ distinct components is a product: one integral against $\rho$ for each block, and $E\, e^{-uT} = e^{-\psi(u)}$ for the rest. They are

$$
\begin{aligned}
\int_0^\infty s^{b} e^{-us} \rho(s)\, ds &= a\, (1-\sigma)_{b-1} (u+\tau)^{\sigma - b}, \\
\psi(u) = \int_0^\infty (1 - e^{-us}) \rho(s)\, ds &= \frac a\sigma \{(u+\tau)^\sigma - \tau^\sigma\}.
\end{aligned}
$$

So the partition and $u$ have the joint density

$$
\frac{a^k u^{n-1} e^{-\psi(u)}}{\Gamma(n)\, (u+\tau)^{n - \sigma k}} \prod_c (1-\sigma)_{n_c - 1}.
$$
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
    n, k = sum(sizes), len(sizes)
    psi = a / sigma * ((u + tau) ** sigma - tau**sigma)
    density = a**k * (u / (u + tau)) ** n * (u + tau) ** (sigma * k) / u
    weight = math.prod(rising(1 - sigma, b - 1) for b in sizes)
    return density * math.exp(-psi) * weight / math.gamma(n)


# %% [markdown]
r"""
Each must sum to one over the partitions. We try those of four points.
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
assert np.allclose(totals, 1)

# %% [markdown]
r"""
## The posterior

The three priors have one form. Up to a constant, each is a factor $w(b)$ for every block of $b$ points, and a factor $o_j$ for opening a block when there are $j$ already.

| Prior | $w(b)$ | $o_j$ |
|---|---|---|
| Finite | $(\gamma)_b$ | $M - j$ |
| DP | $(b - 1)!$ | $\alpha$ |
| NGGP, given $u$ | $(1-\sigma)_{b-1}$ | $a(u+\tau)^\sigma$ |

Call $f(A) = w(|A|)\, m(A)$ the *score* of a block. The posterior, which is called *collapsed* because the means and covariances are gone, is

$$
p(\Pi) \propto \prod_{j=0}^{k-1} o_j \prod_{A \in \Pi} f(A).
$$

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
We set up one prior of each kind, beside the package's. The NGGP is held at $u = 2$ for now. Our worked example uses the DP with $\alpha = 1$.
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
Eight points have few enough partitions to list. Forty have not, and we must sample.

## A Gibbs step

```{index} ! Gibbs sampler
```

Take point $i$ out of its block, and drop the block if that empties it. Say $k$ blocks remain. The point can join one of them or open a new one. All other factors of $p$ are the same
for every choice, so its conditional law is {cite:p}`neal2000`

$$
\begin{aligned}
\Pr(i \text{ joins } A) &\propto f(A \cup \{i\})/f(A), \\
\Pr(i \text{ is alone}) &\propto o_k\, f(\{i\}).
\end{aligned}
$$

For the DP, the first is $|A|$ times the predictive density of $x_i$ in $A$. A draw from a conditional law preserves the joint law. A *scan* makes this step for each point in turn.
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


# %%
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

To divide a large block, Gibbs must first send one point off alone, and then others after it. The states on the way may be very improbable. A split-merge move jumps over them {cite:p}`jain2004`.
Ours builds its split by *sequential allocation* {cite:p}`dahl2022`, guided by a scaffold $H$. It has two constants: the edge share $\eta = 0.9$ and the guidance $\kappa = 0.5$.
(The guidance is no relation of $\kappa_0$.) With no edges in $H$, it is the *generic* move.

**1. Seeds.** Draw an ordered pair $(i, j)$ of distinct points. With probability $\eta$, it is a uniformly drawn edge of $H$, in either direction with equal chance. Otherwise, and always if $H$ has no edge, it is
uniform on all $n(n-1)$ ordered pairs. That second kind lets the move reach across a graph that is in pieces. The draw does not look at the partition.

**2. Members.** Let $S$ be the union of the blocks that hold $i$ and $j$. If they share a block, we shall propose to split it. If not, we shall propose to merge the two.
A split is given up at once if $o_k = 0$, that is, if a finite mixture has $M$ blocks already. Shuffle the other points of $S$ uniformly.

**3. Order.** Make a breadth-first search of $H$, within $S$, from both seeds.

- Begin a list with $i$ and then $j$.
- Take the first listed point that has not been expanded. Expand it: append its neighbours that are in $S$ and not yet listed, in increasing order of index.
- If every listed point has been expanded and some of $S$ is missing, append the first missing point of the shuffle, and go on.

Points near the seeds thus come first. With no edges, the order is the shuffle.
"""


# %% tags=["twin"]
def draw_seeds(adjacency, edge_share, rng):
    edges = np.argwhere(adjacency)  # each edge twice, once in each direction
    if len(edges) and rng.random() < edge_share:
        return edges[rng.integers(len(edges))].tolist()
    return rng.choice(len(adjacency), 2, replace=False).tolist()


def arrange(adjacency, members):
    """`members` is the two seeds, and then the rest of S as shuffled."""
    order = list(members[:2])
    for place in range(len(members)):
        if place == len(order):  # the search has run dry
            order.append(next(h for h in members if h not in order))
        near = adjacency[order[place]]
        order += [h for h in sorted(members) if near[h] and h not in order]
    return order


# %% [markdown]
r"""
**4. The deal.** Start two sides, $A_0 = \{i\}$ and $A_1 = \{j\}$. Take each further point $h$ in order. Let $n_s$ be the number of its neighbours in $H$ that are on side $s$ so far. Put it on side $s$ with probability
$r_s/(r_0 + r_1)$, where

$$
r_s = \frac{f(A_s \cup \{h\})}{f(A_s)}\; e^{\kappa n_s}.
$$

The first factor is the Gibbs weight, among the points dealt so far. The second draws the point towards its neighbours. The **proposal probability** $g$ is the product of the probabilities of the choices made. It is 1 if $S$ holds only the seeds.

A merge has nothing to choose, but it needs $g$ too: the probability that this deal would undo it. So we run the same deal, force each point to the side of the seed whose block it is now in, and multiply the probabilities as before.
"""


# %% tags=["twin"]
def deal(order, adjacency, log_f, guidance, choose):
    """The two sides, and log g. `choose(h, chance of side 0)` gives h's side."""
    sides, log_g = [frozenset(order[:1]), frozenset(order[1:2])], 0.0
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
**5. Accept or reject.** Two partitions are in play: the merged one, with the block $S$, and the split one, with $A_0$ and $A_1$. Let $k$ be the number of blocks in the *merged* one.
Given the seeds and the order, the split is proposed with probability $g$ and the merge with probability 1. All other blocks cancel, so the Hastings ratio of the split is

$$
R = \frac{p(\text{split})}{p(\text{merged})\, g} = \frac{o_k\, f(A_0)\, f(A_1)}{f(S)\, g}.
$$

Accept a split with probability $\min(1, R)$, and a merge with probability $\min(1, 1/R)$. Otherwise keep the partition as it was.
"""


# %% tags=["twin"]
def propose(partition, members, adjacency, log_f, opening, guidance, choose):
    """The proposal, its chance of being made, and of being accepted."""
    first, second = (next(A for A in partition if h in A) for h in members[:2])
    S, splitting = first | second, first == second
    others = partition - {first, second}
    k = len(others) + 1
    if opening(k) == 0:
        return partition, 1.0, 0.0
    rule = choose if splitting else lambda h, chance: h in second
    sides, log_g = deal(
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

    i, j = draw_seeds(adjacency, edge_share, rng)
    rest = [h for A in partition if i in A or j in A for h in A - {i, j}]
    members = [i, j, *rng.permutation(sorted(rest)).tolist()]
    proposal, _, accept = propose(
        partition, members, adjacency, log_f, opening, guidance, at_random
    )
    return proposal if rng.random() < accept else partition


# %% [markdown]
r"""
## One move, term by term

The scaffold is [2-NN-MST](graphs). The chain has points 0 and 1 in one block, and the other six in another. Suppose that the seeds are the edge $(3, 5)$, so a split is proposed.
Each point goes to side 0 if a uniform number falls below its chance.
"""

# %%
adjacency = taught("scaffolds/graphs").knn_mst_graph(points, 2)
members, rng = [3, 5, 7, 2, 6, 4], np.random.default_rng(0)
order, so_far = arrange(adjacency, members), [frozenset([3]), frozenset([5])]
assert adjacency[3, 5]
print("order:", order)


def aloud(h, chance):
    uniform = rng.random()
    side = int(uniform >= chance)
    print(f"point {h}")
    for s, A in enumerate(so_far):
        gain, near = log_f(A | {h}) - log_f(A), adjacency[h, list(A)].sum()
        print(f"  side {s}, {sorted(A)}: log r = {gain:.3f} + 0.5 × {near}")
    print(
        f"  chance of side 0 {chance:.3f}, uniform {uniform:.3f}: side {side}"
    )
    so_far[side] |= {h}
    return side


sides, log_g = deal(order, adjacency, log_f, 0.5, aloud)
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
figure, axes = plt.subplots(1, 3, figsize=(7, 2.3))
stages = {"The seeds": 2, "Two points dealt": 4, "The proposed split": 6}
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
    "The deal spreads along the scaffold. Discs are on side 0 and squares on side 1. Points 0 and 1 take no part.",
    "Three copies of the eight points and their scaffold. Two, then four, then six points are marked with a side.",
)

# %% [markdown]
r"""
This deal had the probability $g$ = {glue:text}`g:.3f`, and $R$ = {glue:text}`R:.3f`. So the split is accepted with probability {glue:text}`forward:.3f`. From the split state, the same seeds would propose the merge,
and it would be accepted with probability {glue:text}`backward:.3f`.

The package must give the same order and the same probability of acceptance. We try random moves from this state and from many others, under each prior, with the scaffold and without.
"""

# %%
rng = np.random.default_rng(1)
states = [merged] * 20 + [p for p in everything if len(p) <= 3][::20]
for (prior, target), H in product(
    targets.items(), (adjacency, adjacency & False)
):
    graph = graphs.build(points, H)
    for state in states:
        i, j = draw_seeds(H, 0.5, rng)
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
## Why the posterior survives

:::{admonition} Proposition 3 (the posterior is preserved)
:class: result
Let $p$ be the collapsed posterior under any of the three priors, with $u$ held fixed for the NGGP. Let the scaffold $H$, a finite $\kappa$ and $\eta \in [0, 1]$ be fixed, so that they may depend on the data but not on the current partition.
Let $P(\Pi, \Pi')$ be the probability that steps 1 to 5 lead from $\Pi$ to $\Pi'$. Then for all partitions of positive probability,

$$
p(\Pi)\, P(\Pi, \Pi') = p(\Pi')\, P(\Pi', \Pi),
$$

and no other partition is reached from them. So the move preserves $p$. So does any fixed sequence of such moves and other steps that preserve $p$.
:::

:::{admonition} Proof
:class: dropdown
Every score is positive. So $p$ vanishes only where a finite mixture has over $M$ blocks, and step 2 never goes there.

The equation is trivial if $\Pi = \Pi'$. If the two differ, both sides are zero unless one comes from the other by dividing one block in two. So let $\Pi$ have the block $S$, and let $\Pi'$ have $B$ and $B'$ in its place.

Call the seeds and the shuffle together a *trace*, $t$. A trace can lead from $\Pi$ to $\Pi'$ only if one seed is in $B$ and the other in $B'$. Exactly the same traces can lead from $\Pi'$ to $\Pi$. Such a trace has the same
probability $c_t$ in both states, because the seeds ignore the partition, and the shuffle is uniform on the same set, $S$ without the seeds. It also gives the same order, which depends only on $H$, $S$ and $t$.

Given $t$, exactly one deal yields $\Pi'$, since the seeds say which side is $B$. Its probability $g_t$ is positive, as every $r_s$ is. It is the very number that the forced deal computes from $\Pi'$. So both directions use the same
$R_t = p(\Pi')/\{p(\Pi) g_t\}$. The flows along $t$ are

$$
\begin{aligned}
p(\Pi)\, c_t\, g_t \min(1, R_t) &= c_t \min\{p(\Pi) g_t,\ p(\Pi')\}, \\
p(\Pi')\, c_t \min(1, 1/R_t) &= c_t \min\{p(\Pi'),\ p(\Pi) g_t\}.
\end{aligned}
$$

They are equal, and their sums over $t$ are the two sides of the equation.

Now sum the equation over $\Pi$. The right side gives $p(\Pi')$, since a row of $P$ sums to one. So if the state has the law $p$ before the move, it has that law afterwards. The same then holds after each step of a sequence.
:::

The proposition does not say that the chain converges. With $\eta = 1$, for instance, every pair of seeds is an edge. If each block starts within one piece of $H$, the move alone never joins two pieces. It is the Gibbs scan that makes the chain converge.
One scan can reach the partition with a single block from any other: each point in turn joins the block of the last point. Every Gibbs step can be undone, and can stay put. So the chain is irreducible and aperiodic.

We can test the equation itself. On five of the points, we add up every pair of seeds, every shuffle and every deal, and so get all of $P$.
"""


# %%
def flows(H, log_f, opening):
    """p(Π) P(Π, Π'), for all Π ≠ Π' on the vertices of H."""
    n, flow = len(H), Counter()
    for state in map(as_partition, introduction.partitions([*range(n)])):
        weight = posterior_weight(state, log_f, opening)
        for i, j in permutations(range(n), 2) if weight else ():
            seeds = 0.9 * H[i, j] / H.sum() + 0.1 / (n * (n - 1))
            rest = [h for A in state if i in A or j in A for h in A - {i, j}]
            splitting = any({i, j} <= A for A in state)
            deals = product((0, 1), repeat=len(rest)) if splitting else [()]
            for dealt, shuffle in product(deals, permutations(rest)):
                side = dict(zip(rest, dealt, strict=False))
                after, chance, accept = propose(
                    state, [i, j, *shuffle], H, log_f, opening, 0.5,
                    lambda h, _, side=side: side[h],
                )  # fmt: skip
                trace = seeds / math.factorial(len(rest))
                flow[state, after] += weight * trace * chance * accept
    return flow


flow = flows(adjacency[:5, :5], *targets[FiniteMixture(3, 0.7)])
assert all(math.isclose(flow[a, b], flow[b, a], rel_tol=1e-9) for a, b in flow)
print(
    sum(value > 0 for value in flow.values()) // 2,
    "pairs of flows, all in balance",
)

# %% [markdown]
r"""
## The NGGP's auxiliary variable

```{index} ! slice sampling
```

The NGGP's chain must also update $u$, given the partition. This is the paper's appendix G.2. We work with $v = \log u$, which ranges over the whole line.
Keep the factors of the joint density that hold $u$, and multiply by the Jacobian $e^v$. Up to a constant, the log density of $v$ is

$$
\begin{aligned}
\ell(v) &= nv - (n - \sigma k) L(v) - \frac a\sigma e^{\sigma L(v)}, \\
L(v) &= \log(e^v + \tau).
\end{aligned}
$$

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

That suits *slice sampling* {cite:p}`neal2003`, which draws a point uniformly from under the density by turns: first its height, then its place.

1. Put $y = \ell(v) + \log U$, with $U$ uniform on $(0, 1]$.
2. Lay an interval of width $1/\sqrt\sigma$ over $v$, at a uniform offset. *Step out*: move each end outwards by that width until $\ell \le y$ there.
3. Draw $v'$ uniformly in the interval. If $\ell(v') \ge y$, it is the new $v$. If not, *shrink*: make $v'$ the end on its side of $v$, and draw again.

The slice is an interval about $v$. So stepping out covers all of it, and shrinking never cuts into it. The new $v$ is therefore uniform on the slice. Steps 1 and 3 are thus Gibbs steps for the uniform law on
$\{(v, z) : 0 < z \le e^{\ell(v)}\}$, with $z = e^y$, and that law's margin is the one we want. The width affects only the work.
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
        low, high = (trial, high) if trial < v else (low, trial)


# %% [markdown]
r"""
Given the same random numbers, the package takes the same steps. Like the paper, it stops with an error if an update needs too many evaluations, and never returns an approximate one. Its limit is 1,000.
"""


# %%
def ell(v):
    return log_auxiliary(v, n=8, k=3, a=1, sigma=0.25, tau=1)


mine, its, path = np.random.default_rng(2), np.random.default_rng(2), [0.0]
nggp = NGGP(1.0, 0.25, 1.0).factors(8)
for _ in range(3000):
    theirs = priors.slice_auxiliary(nggp, 3, path[-1], 1000, its)
    path.append(slice_step(ell, path[-1], 2.0, mine))
    assert math.isclose(path[-1], theirs, abs_tol=1e-9)

# %% [markdown]
r"""
## The whole sampler

A **sweep** is a Gibbs scan, then one split-merge move, then, for the NGGP, one slice step. The first two preserve the law of $\Pi$ given $u$, and the third that of $u$ given $\Pi$. So a sweep preserves their joint law.

We run the package's sampler on the eight points under the DP. For each pair of points, we compare the share of sweeps in which they are together with the exact probability.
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
assert error < 0.03
book.glue(count=len(everything), error=error)

# %% tags=["hide-input"]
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
    "Left: every pair of the eight points. Right: the slice sampler's draws for three blocks of eight points in all, and the exact density.",
    "Left: the points lie on the diagonal. Right: a histogram with one peak follows a curve.",
)

# %% [markdown]
r"""
Against all {glue:text}`count:,` partitions, no pair's probability is off by more than {glue:text}`error:.3f`. Whether the guided chain is *better* is the [next question](posterior).

## Exercises

**1.** Run `split_or_merge` with no Gibbs scan on the first five points. Compare the time spent at each number of blocks with the exact posterior.
"""

# %% tags=["solution"]
five = [as_partition(p) for p in introduction.partitions([*range(5)])]
weights = [posterior_weight(p, log_f, opening) for p in five]
wanted = np.bincount([*map(len, five)], weights)[1:] / sum(weights)

rng, state, visits = np.random.default_rng(3), five[0], np.zeros(5)
for _ in range(4000):
    state = split_or_merge(state, adjacency[:5, :5], log_f, opening, rng)
    visits[len(state) - 1] += 1 / 4000
print("exact  ", wanted.round(2))
print("sampled", visits.round(2))
assert np.abs(visits - wanted).max() < 0.08

# %% [markdown]
r"""
**2.** The summary says that the paper selects its seeds from pairs that are eligible "by partition membership". Suppose that we toss a coin between splitting and merging, and then draw uniformly from the edges inside blocks, or
from those between blocks. What must change?

:::{admonition} Solution
:class: dropdown
A trace no longer has the same probability in both states. Let $E_{\text{in}}$ count the edges inside blocks in the merged state, and $E_{\text{out}}$ those between blocks in the split state.
The seeds have the chance $1/(2E_{\text{in}})$ on the way to the split, and $1/(2E_{\text{out}})$ on the way back. So $R$ must be multiplied by $E_{\text{in}}/E_{\text{out}}$. If the coin asks for a kind of edge that does not exist, the chain stays put.
:::
"""
