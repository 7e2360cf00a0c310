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
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import math

import matplotlib.pyplot as plt
import numpy as np
from eesp import sample_partitions
from eesp.book.chapter import Chapter
from eesp.mixture import DirichletProcess, NormalInverseWishart
from eesp.scaffold.costs import collapsed_score, partition_cost
from eesp.studies.raykov import posterior

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## The target

Each cluster is Gaussian, with its mean and covariance integrated out under a normal-inverse-Wishart prior. A
partition's posterior is then its prior times one marginal likelihood for each cluster. With $k$ clusters of sizes
$n_c$, and $(x)_m$ for the rising factorial, the priors are proportional to:

| Prior | Weight of a partition |
|---|---|
| Finite, $M$ components | $\frac{M!}{(M-k)!}\prod_c (\gamma)_{n_c}$ |
| Dirichlet process (DP) | $\alpha^k \prod_c (n_c - 1)!$ |
| Normalised generalised gamma (NGGP), given $u$ | $\{a(u+\tau)^\sigma\}^k \prod_c (1-\sigma)_{n_c-1}$ |

The logarithm of the NGGP's auxiliary variable $u$ has a concave log density, and is updated by slice sampling.

## The move

A Gibbs sampler moves one point at a time, so it is slow to divide a cluster. A split-merge move picks two seed
points. If they share a cluster, it deals the other members out to them one by one, each according to how well it fits
so far. If they do not, it proposes to merge their clusters.

The scaffold enters three times. The seeds are the ends of a random edge; one time in ten they are any two points, so that the move can reach
across a graph that is in pieces. Points are dealt in order of graph distance from the seeds. And a side's weight is multiplied
by $e^{\kappa}$ for each of the point's neighbours already there. We use $\kappa = 0.5$. The summary leaves the rule for seeds open, and
[the experiment](posterior) compares two.

:::{admonition} Proposition 3 (the posterior is preserved)
:class: result
Accept a split with probability $\min\{1,\ \pi(\text{split})/(\pi(\text{merged})\,g)\}$, where $g$ is the probability of the
deal, and a merge with the reciprocal ratio. The move is then reversible for the posterior $\pi$, whatever the scaffold.

*Why.* The seeds are drawn without a look at the partition, and the order depends only on the union of the two clusters. So each split is paired with exactly one merge,
and the ratio balances the flows between them.
:::

On seven points there are few enough partitions to add up the posterior, and see whether a guided chain finds it.
"""

# %%
X = posterior.sample(0, seed).X[:7]
base = NormalInverseWishart(kappa=0.1, scale=2.0)

partitions = [[0]]
for _ in range(6):
    partitions = [[*p, k] for p in partitions for k in range(max(p) + 2)]
partitions = np.array(partitions)
cost = collapsed_score(X, base, alpha=1.0)
mass = np.array([math.exp(-partition_cost(cost, p)) for p in partitions])
exact = np.average(partitions[:, :, None] == partitions[:, None], 0, mass)

draws = sample_partitions(
    X,
    DirichletProcess(1.0),
    base,
    scaffold="knn",
    n_sweeps=10_000,
    random_state=seed,
)
book.glue(count=len(partitions), error=np.abs(draws.similarity - exact).max())

# %% tags=["hide-input"]
figure, ax = plt.subplots(figsize=(4, 3.4))
ax.axline((0, 0), slope=1, color="black", lw=0.6)
ax.scatter(exact, draws.similarity, s=16)
ax.set(xlabel="exact probability of sharing a cluster", ylabel="sampled")
book.figure(
    figure,
    "enumerated_posterior",
    "Every pair of the seven points.",
    "The points lie on the diagonal.",
)

# %% [markdown]
r"""
Against all {glue:text}`count` partitions, no pair's probability is off by more than {glue:text}`error:.3f`. The test suite goes further, and
checks detailed balance in the full transition matrix of every move.

## Exercise

What goes wrong if the seeds are chosen as neighbours that currently share a cluster?

:::{admonition} Solution
:class: dropdown
The chance of that pair then differs between the split state and the merged one. The acceptance ratio needs the ratio of
the two chances as a further factor.
:::
"""
