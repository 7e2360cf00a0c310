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
# Random data and the floor

*Orujov, section 4.3.*

Replicates are independent given the data. Across data sets they are not, because an unlucky
sample misleads all of them at once. How much error is left when $B$ is infinite?
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
from eesp.book.chapter import Chapter
from scipy.stats import beta, betabinom

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
The target is now the population partition $z^\star$, and every replicate is taken to be aligned
correctly (**Assumption 4.8**). For one unit, the replicate accuracy $Q$ is a random variable with
mean $p$.

:::{admonition} Lemma 4.9 (exact correlation)
:class: result
Two replicates' successes have correlation $\rho = \operatorname{Var}(Q)/\{p(1-p)\}$, and the share
of $B$ that succeed has variance $v_B = p(1-p)\{\rho + (1-\rho)/B\}$.

*Why.* Given the data both succeed with probability $Q^2$, so their covariance is
$\mathbb{E}Q^2 - p^2$.
:::

:::{admonition} Proposition 4.10 (an Efron–Stein bound)
:class: result
If every subsample is admissible and no unit is drawn with probability above $\bar\varsigma$, then
$\operatorname{Var}(Q) \le (n-1)\bar\varsigma^2\bar\beta/2$. Here $\bar\beta \le 1$ is the mean
chance that replacing one sampled unit changes the replicate's verdict.

*Why.* Replacing unit $j$ matters only to replicates that drew it, so it moves $Q$ by at most
$\bar\varsigma\beta_j$. Add the squares over $j$.
:::

With $\bar\varsigma = m/n$ the bound is about $m^2\bar\beta/(2n)$: small subsamples decorrelate.

:::{admonition} Theorem 4.11 (finite B)
:class: result
If $p > 1/2$, the vote errs with probability at most either of

$$
\frac{\rho p(1-p)}{\rho p(1-p) + (p-t)^2} + e^{-2B(t-1/2)^2}
\quad\text{and}\quad
\frac{v_B}{v_B + (p-1/2)^2},
$$

for any $t$ between $1/2$ and $p$.

*Why.* Either $Q \le t$, which Cantelli's inequality bounds, or $Q > t$ and Hoeffding's applies. The
second bound is Cantelli's for the share itself.
:::
"""


# %%
def cantelli(variance, distance):
    return variance / (variance + distance**2)


def bounds(p, rho, B):
    t = np.linspace(0.5, p, 2001)
    first = cantelli(rho * p * (1 - p), p - t) + np.exp(-2 * B * (t - 0.5) ** 2)
    return first.min(), cantelli(p * (1 - p) * (rho + (1 - rho) / B), p - 0.5)


first, second = bounds(p=0.9, rho=0.001, B=100)
book.glue(first=first, second=second)

# %% [markdown]
r"""
At $p = 0.9$, $\rho = 0.001$ and $B = 100$ they are {glue:text}`first:.4f` and {glue:text}`second:.4f`. The paper
gives 0.0026 and 0.0061.

:::{admonition} Theorem 4.12 (limit and floor)
:class: result
As $B$ grows, the error tends to the *floor*: the chance of a data set whose plurality label is
wrong. The two differ by at most $(K-1)\,\mathbb{E}e^{-B\gamma_i^2/2}$, and for $p > 1/2$ the floor
is at most $\bar F = \rho p(1-p)/\{\rho p(1-p) + (p-1/2)^2\}$.

*Why.* Average Theorem 4.4 over data sets. A wrong plurality forces $Q < 1/2$; apply Cantelli.
:::

When $Q$ has a beta law the votes are beta-binomial, so all of this can be computed exactly.
"""

# %%
p, rho, sizes = 0.75, 0.1, np.unique(np.geomspace(1, 3000, 40).astype(int) | 1)
shape = np.array([p, 1 - p]) * (1 / rho - 1)
error = betabinom(sizes, *shape).cdf(sizes // 2)
upper = np.array([bounds(p, rho, B) for B in sizes])
assert np.allclose(
    betabinom(sizes, *shape).var() / sizes**2,
    p * (1 - p) * (rho + (1 - rho) / sizes),
)
assert (error <= upper.min(axis=1)).all()

# %% tags=["hide-input"]
figure, ax = plt.subplots()
ax.plot(sizes, error, label="error of the vote")
ax.plot(sizes, upper[:, 0], "--", label="first bound")
ax.plot(sizes, upper[:, 1], "-.", label="second bound")
ax.axhline(beta(*shape).cdf(0.5), color="black", ls=":", label="floor")
ax.set(
    xscale="log", xlabel="replicates B", ylabel="probability", ylim=(0, 1.05)
)
ax.legend()
book.figure(
    figure,
    "floor",
    "A beta law for $Q$ with $p = 0.75$ and $\\rho = 0.1$.",
    "The error falls with B and levels off at the floor, well beneath both bounds.",
)

# %% [markdown]
r"""
:::{admonition} Proposition 4.13 (two moments say no more)
:class: result
For $K = 2$ and $\rho \le (p - 1/2)/p$, some law of $Q$ with these moments has a floor as close to
$\bar F$ as we like. *Why.* Put one atom just below $1/2$, and the other where the moments require.
:::
"""

# %%
variance, reach = rho * p * (1 - p), p - 0.5 + 1e-9
atoms = np.array([p - reach, p + variance / reach])
mass = cantelli(variance, reach) * np.array([1, -1]) + [0, 1]
assert np.allclose([mass @ atoms, mass @ (atoms - p) ** 2], [p, variance])
book.glue(worst=mass[atoms < 0.5].sum(), smooth=beta(*shape).cdf(0.5))

# %% [markdown]
r"""
That law has a floor of {glue:text}`worst:.3f`. The beta law, with the same $p$ and $\rho$, has {glue:text}`smooth:.3f`.

## Exercise

Let $Q$ be $0.7$ or $0.9$ with equal chances. Find $p$, $\rho$ and the floor.

:::{admonition} Solution
:class: dropdown
The mean is $0.8$ and the variance $0.01$, so $\rho = 0.01/0.16 = 1/16$. The floor is zero, since
$Q$ is never below one half. Correlation alone does not make a floor.
:::
"""
