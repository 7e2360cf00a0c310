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

How much error is left when the ensemble is infinite? For one fixed data set, the replicates are
independent. But if we think of the data as random too, they are not, because an unlucky sample misleads
all of them at once. We measure that dependence, bound it, and find the error that it leaves. That error is
called the *floor*.

**This chapter assumes** the quantizer partition from [the chapter on targets](targets), Lemma 4.3 and
Theorem 4.4 from [the chapter on the vote](vote), and conditional expectation.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from eesp.book.chapter import Chapter
from eesp.book.contents import taught
from eesp.regression.groups import stack
from eesp.regression.replicates import Replicates, align
from eesp.regression.stream import Stream

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## One unit, many data sets

The data $\mathcal{D}_n$ are now random: they are $n$ independent units from one population. The minimiser
$\hat z$ changes from sample to sample, so we aim instead at the
[quantizer partition](orujov-definition-3-1) $z^\star$. It labels each unit by the population's best lines
$\theta^\star$, which we assume to be unique.

All the replicates are aligned to the same pilot, and that would be a second source of dependence among
them. To study the effect of the data alone, the paper supposes that alignment is done perfectly.

:::{admonition} Assumption 4.8 (correct alignment)
:class: result
Almost surely, every replicate is relabelled by the permutation that best matches its coefficients
$\hat\theta^{(b)}$ to $\theta^\star$. The groups of $z^\star$ are numbered as in $\theta^\star$.
:::

In effect the reference is $\theta^\star$. A replicate's classifier $h_b$ then depends only on its
own subsample $S_b$ of $m$ units and its own random numbers. So [Lemma 4.3](orujov-lemma-4-3) and
[Theorem 4.4](orujov-theorem-4-4) hold given $\mathcal{D}_n$ alone, with $z^\star$ as the target.

We follow one unit $i$. We hold this unit and its hidden label fixed, and let the other $n - 1$ units be
random. The subscript in $\mathbb{P}_i$, $\mathbb{E}_i$ and $\operatorname{Var}_i$ is a reminder of this. We
say that replicate $b$ *succeeds* if $h_b(u_i) = z^\star_i$, and we let $X_b$ be 1 if it succeeds and 0 if
not. Put

$$
\begin{aligned}
Q_i &= \mathbb{P}(X_1 = 1 \mid \mathcal{D}_n), \\
p_i &= \mathbb{E}_i Q_i .
\end{aligned}
$$

The accuracy $Q_i$ depends on the data, so it is now a random variable, and $p_i$ is its mean over data
sets. We write $\bar X_B$ for the share of the $B$ replicates that succeed, which is the vote share of the
label $z^\star_i$, and $\tilde z_i$ for the result of their vote.

Real data cannot meet Assumption 4.8, but a simulation can, if it knows $\theta^\star$. We use the
population of the running example. [We showed](targets) that *if* its quantizer is unique, it consists of
two lines through the origin with slopes $\pm b$, and a numerical search found no better pair. We continue
to assume that this is so. The alignment is the same for every $b > 0$, so the code can use $b = 1.5$.

In the experiment we place one chosen unit among 39 random ones, and draw exact replicates with $m = 8$. We
repeat this for 300 data sets, and for three choices of the unit's covariate and response. We accept every
subsample, admissible or not (`strict=False`), because Proposition 4.10 below needs that.
"""

# %%
draw_units = taught("orujov/targets").draw_units
ballots = taught("orujov/vote").ballots
rng = book.rng("random data")
n = 40
m = 8
quantizer = np.array([[0.0, -1.5], [0.0, 1.5]])


def succeeds(unit, t, y, count):
    """Whether each of some replicates of (t, y) gives the unit its z*."""
    data = stack(t[:, None], y)
    replicates = Replicates(data, 2, m, Stream(rng), strict=False)
    thetas = align(replicates.draw(count), quantizer)
    labels = ballots(np.array([[1, unit[0]]]), unit[1], thetas)[:, 0]
    return labels == (unit[0] * unit[1] > 0)


def successes(unit, n, n_samples=300, count=301):
    """X for one unit: a row for each data set, a column for each replicate."""
    rows = []
    for _ in range(n_samples):
        t, y, _ = draw_units(n, rng)
        t[0], y[0] = unit
        rows.append(succeeds(unit, t, y, count))
    return np.array(rows)


units = {"easy": (2, 3), "doubtful": (1, 0.5), "hard": (1, 0.25)}
X = {name: successes(unit, n) for name, unit in units.items()}

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 3, sharey=True, figsize=(7, 2.8))
for ax, (name, unit) in zip(axes, units.items(), strict=True):
    ax.hist(X[name].mean(axis=1), bins=np.linspace(0, 1, 31))
    ax.axvline(0.5, color="black", ls=":")
    ax.set(title=f"The {name} unit, {unit}", xlabel="accuracy Q")
axes[0].set_ylabel("data sets")
book.figure(
    figure,
    "accuracy_over_data_sets",
    "The accuracy at three units over 300 data sets, each estimated from 301 replicates. The easy "
    "unit lies on a true line. The others lie ever closer to $y = 0$, where the label changes.",
    "Three histograms. That of the easy unit is narrow and well above one half. The other two are "
    "wider and lower, and that of the hard unit has a tail below one half.",
)

# %% [markdown]
r"""
Each histogram shows how much the accuracy at one unit depends on the other 39. Look at the tail to the
left of the dotted line, in the last panel. On those data sets most replicates are wrong, and a larger
ensemble only makes the vote surer of its mistake. The rest of the chapter asks how large that tail can be.

## The correlation of two replicates

Suppose that we learn that one replicate has succeeded. Then the data set is probably one with a high
$Q_i$, and so the next replicate is more likely to succeed too. The successes are therefore positively
correlated, and the more $Q_i$ varies between data sets, the larger the correlation is.

:::{admonition} Lemma 4.9 (exact correlation)
:class: result
Let Assumptions [4.1](orujov-assumption-4-1), [4.2](orujov-assumption-4-2) and
[4.8](orujov-assumption-4-8) hold, and let $0 < p_i < 1$. For $a \ne b$, the correlation of $X_a$ and
$X_b$ under $\mathbb{P}_i$ is

$$
\rho_i = \frac{\operatorname{Var}_i Q_i}{p_i(1 - p_i)} \in [0, 1].
$$

It is zero exactly when $Q_i$ is almost surely constant. The vote share $\bar X_B$ has variance

$$
\begin{aligned}
v_B ={}& p_i(1 - p_i) \\
&\times \Bigl\{\rho_i + \frac{1 - \rho_i}{B}\Bigr\}.
\end{aligned}
$$ (orujov-random-data-variance)
:::

:::{admonition} Proof
:class: dropdown
Given the data, $X_a$ and $X_b$ are independent, and each is 1 with probability $Q_i$. Averaging over
the data, $\mathbb{E}_iX_a = p_i$ and $\mathbb{E}_iX_aX_b = \mathbb{E}_iQ_i^2$. So

$$
\begin{aligned}
\operatorname{Cov}_i(X_a, X_b) &= \mathbb{E}_iQ_i^2 - p_i^2 \\
&= \operatorname{Var}_iQ_i .
\end{aligned}
$$

Each $X$ has variance $p_i(1 - p_i)$, which gives $\rho_i$. A variance is not negative, and is zero only
for a constant. A correlation is at most 1.

The variance of $\sum_b X_b$ is the sum of $B$ variances and $B(B - 1)$ covariances, which is

$$
p_i(1 - p_i)\{B + B(B - 1)\rho_i\}.
$$

Divide by $B^2$.
:::

To estimate $\rho_i$ we need the variance of $Q_i$. The variance of the observed vote shares would be too
large, because it includes the noise of drawing the replicates. So we split each data set's replicates into
two halves, and take the covariance between the vote shares of the halves. Given the data, the two halves are
drawn independently, so the noise of drawing adds nothing to this covariance. We then predict the variance for ensembles of 5 and 75 by {eq}`orujov-random-data-variance`, and
compare it with what we observe.
"""


# %%
def moments(X):
    """Estimates of p and rho."""
    p = X.mean()
    halves = [X[:, k::2].mean(axis=1) for k in (0, 1)]
    return p, np.cov(halves)[0, 1] / (p * (1 - p))


def shares(X, B):
    """The vote shares of separate ensembles of B, within each data set."""
    return X[:, : X.shape[1] // B * B].reshape(len(X), -1, B).mean(axis=2)


def share_variance(p, rho, B):
    return p * (1 - p) * (rho + (1 - rho) / B)


rows = []
for name in units:
    p, rho = moments(X[name])
    for B in (5, 75):
        predicted = share_variance(p, rho, B)
        observed = shares(X[name], B).var()
        rows.append((name, p, rho, B, p * (1 - p) / B, predicted, observed))

# %% tags=["hide-cell"]
for *_, predicted, observed in rows:
    assert np.isclose(observed, predicted, rtol=0.15)

# %% tags=["hide-input"]
columns = ["if independent", "Lemma 4.9", "observed"]
book.table(
    pd.DataFrame(rows, columns=["unit", "p", "ρ", "B", *columns]),
    "share_variances",
    "The variance of the vote share over data sets.",
    dict.fromkeys(columns, ".4f"),
)

# %% [markdown]
r"""
The last two columns agree, and at $B = 75$ both are well above the variance that independent replicates
would have. The correlations look small, but the term $\rho_i$ in {eq}`orujov-random-data-variance` does not
shrink with $B$, so it dominates once $B$ passes $1/\rho_i$. Even in an infinite ensemble, the vote share
varies as much as it would among just $1/\rho_i$ independent voters.

## Why the correlation is small

Changing one unit of the data affects only the replicates that draw it, and those are a share $m/n$ of all
the replicates. So no single unit has much influence on $Q_i$. The *Efron–Stein inequality*
{cite:p}`efron1981` says that a function on which no argument has much influence has a small variance. Let
$f$ be a function of independent arguments, with a finite variance. Let $f^{(j)}$ be its value when
argument $j$ is replaced by an independent copy. Then

$$
\operatorname{Var} f \le \frac12\sum_j \mathbb{E}\bigl(f - f^{(j)}\bigr)^2 .
$$ (orujov-random-data-efron-stein)

We apply this to $Q_i$, as a function of the other units. The second half of the result uses the further
fact that replacing a unit in a subsample does not always change the label of unit $i$.

:::{admonition} Proposition 4.10 (an Efron–Stein bound)
:class: result
Let Assumptions [4.1](orujov-assumption-4-1), [4.2](orujov-assumption-4-2) and
[4.8](orujov-assumption-4-8) hold, and let $0 < p_i < 1$. Suppose that every subsample of $m$ units is
admissible, so that $S_1$ is uniform. Let no unit be drawn with probability above $\bar\varsigma$; we
may take $\bar\varsigma = m/n$. Then

$$
\operatorname{Var}_iQ_i \le (n - 1)\,\bar\varsigma^2/2 .
$$

Suppose also that replacing $u_j$ by an independent copy changes $h_1(u_i)$ with probability at most
$\beta_{ij} \le 1$, given the data, the copy and $j \in S_1$. Let $\bar\beta_i$ be the average of
$\mathbb{E}_i\beta_{ij}$ over $j \ne i$. Then

$$
\begin{aligned}
\operatorname{Var}_iQ_i &\le (n - 1)\,\bar\varsigma^2\bar\beta_i/2, \\
\rho_i &\le \min\Bigl\{1, \frac{(n - 1)\,\bar\varsigma^2\bar\beta_i}{2p_i(1 - p_i)}\Bigr\}.
\end{aligned}
$$
:::

:::{admonition} Proof
:class: dropdown
With unit $i$ fixed, $Q_i$ is a function of the other $n - 1$ units, which are independent. Replace
unit $j$ by a copy, and call the new accuracy $Q_i^{(j)}$.

The distribution of $S_1$ does not depend on the data, as every subsample is admissible. So we may run one
replicate on both data sets, with the same subsample and the same random numbers. Call its successes
$X$ and $X'$. Given both data sets, they have means $Q_i$ and $Q_i^{(j)}$. The target $z^\star_i$ is
the same for both, and if $j \notin S_1$ so is the classifier. Hence, given both data sets,

$$
\begin{aligned}
|Q_i - Q_i^{(j)}| &\le \mathbb{P}(X \ne X') \\
&\le \mathbb{P}(j \in S_1)\,\beta_{ij} \le \bar\varsigma\beta_{ij}.
\end{aligned}
$$

Square this, use $\beta_{ij}^2 \le \beta_{ij}$, and apply {eq}`orujov-random-data-efron-stein`:

$$
\operatorname{Var}_iQ_i \le \frac{\bar\varsigma^2}{2}\sum_{j \ne i}\mathbb{E}_i\beta_{ij}.
$$

This is the second bound. The first is the case $\beta_{ij} = 1$, and Lemma 4.9 gives the third.
:::

Why must every subsample be admissible? The proof uses the same subsample on two data sets that differ in
one unit. Algorithm 1 might accept that subsample on one data set and reject it on the other, so the proof
does not cover Algorithm 1 as it stands. The paper notes this, and leaves the case open.

The bound on the variance is about $m^2\bar\beta_i/(2n)$, so it is of use only when $n$ is large. The same
hypotheses give a simpler bound, which is not in the paper: the correlation is at most the share of the
units that one subsample holds.

:::{important}
Under the hypotheses of Proposition 4.10, $\rho_i \le m/n$.
:::

:::{admonition} Proof
:class: dropdown
For a fixed subsample $S$, let $f_S$ be the chance of success given the data. It depends only on the
units of $S$. Its variance is at most $\mu_S(1 - \mu_S)$, where $\mu_S = \mathbb{E}_if_S$. Also
$Q_i = \mathbb{E}_Sf_S$, where $\mathbb{E}_S$ averages over subsamples.

We use *Hoeffding's decomposition*. A square-integrable function of independent arguments is its mean
plus a term for each non-empty set $T$ of them. That term depends only on the arguments in $T$, and its
mean over any one of them, with the others held fixed, is zero. So terms for different sets are uncorrelated, even if they come from different
functions.

Call the terms $f_{S,T}$. They vanish unless $T \subseteq S$, which has probability at most $m/n$. The
term of $Q_i$ for $T$ is $\mathbb{E}_Sf_{S,T}$, and by the Cauchy–Schwarz inequality

$$
(\mathbb{E}_Sf_{S,T})^2 \le \frac{m}{n}\,\mathbb{E}_Sf_{S,T}^2 .
$$

Take $\mathbb{E}_i$ and add over $T$. As $\mu(1 - \mu)$ is concave and $\mathbb{E}_S\mu_S = p_i$,

$$
\begin{aligned}
\operatorname{Var}_iQ_i &\le \frac{m}{n}\,\mathbb{E}_S\operatorname{Var}_if_S \\
&\le \frac{m}{n}\,p_i(1 - p_i).
\end{aligned}
$$
:::

To compare the two bounds we need $\bar\beta_i$, which we call the *flip chance*. We estimate it by solving
a subsample, replacing one of its units, solving again, and noting whether the label of unit $i$ has
changed. A subsample that holds the replaced unit also holds unit $i$ itself with probability
$(m - 1)/(n - 1)$, so the code includes unit $i$ that often.
"""


# %%
def flip_chance(unit, trials=400):
    flips = 0
    for _ in range(trials):
        t, y, _ = draw_units(m + 1, rng)  # the last is a copy for the first
        if rng.random() < (m - 1) / (n - 1):
            t[1], y[1] = unit
        before = succeeds(unit, t[:-1], y[:-1], 1)
        after = succeeds(unit, t[1:], y[1:], 1)
        flips += before[0] != after[0]
    return flips / trials


rows = []
for name, unit in units.items():
    p, rho = moments(X[name])
    beta = flip_chance(unit)
    efron_stein = (n - 1) * (m / n) ** 2 * beta / (2 * p * (1 - p))
    rows.append((name, beta, rho, min(1.0, efron_stein), m / n))

# %% tags=["hide-cell"]
for _, _, rho, efron_stein, simple in rows:
    assert 0 < rho < min(efron_stein, simple)

# %% tags=["hide-input"]
columns = ["unit", "flip chance β", "ρ", "Proposition 4.10", "m/n"]
book.table(
    pd.DataFrame(rows, columns=columns),
    "correlation_bounds",
    "The correlation of two replicates, and two bounds on it. Each flip chance comes from 400 "
    "trials, and has a standard error of at most 0.025.",
)

# %% [markdown]
r"""
At each unit, the correlation is well below both bounds. Both bounds fall like $1/n$ when $m$ is fixed, so
small subsamples of a large data set are nearly independent.

## The error of a finite ensemble

The vote errs when the vote share $\bar X_B$ falls to one half or below. We know the mean and the variance
of $\bar X_B$, and *Cantelli's inequality*, a one-sided form of Chebyshev's, turns those two numbers into a
bound on the lower tail. If $W$ has mean $\mu$ and variance $v$, then for $\delta > 0$

$$
\mathbb{P}(W \le \mu - \delta) \le C(v, \delta) = \frac{v}{v + \delta^2}.
$$ (orujov-random-data-cantelli)

It follows from Markov's inequality, applied to $(\mu - W + v/\delta)^2$. We can use it in two ways. We can
apply it to $Q_i$, to bound the chance of an unlucky data set, on which $Q_i$ is low. We then add the chance
that the vote errs although the data set is not unlucky. Or we can apply the inequality directly to $\bar X_B$. These give the two bounds of the next
theorem.

:::{admonition} Theorem 4.11 (finite B)
:class: result
Let Assumptions [4.1](orujov-assumption-4-1), [4.2](orujov-assumption-4-2) and
[4.8](orujov-assumption-4-8) hold, and let $1/2 < p_i < 1$. Write $v_\infty = \rho_ip_i(1 - p_i)$. For
every threshold $t$ strictly between $1/2$ and $p_i$,

$$
\begin{aligned}
\mathbb{P}_i(\tilde z_i \ne z^\star_i) \le{}& \frac{v_\infty}{v_\infty + (p_i - t)^2} \\
&+ e^{-2B(t - 1/2)^2}.
\end{aligned}
$$

Also, with $v_B$ as in Lemma 4.9,

$$
\mathbb{P}_i(\tilde z_i \ne z^\star_i) \le \frac{v_B}{v_B + (p_i - 1/2)^2}.
$$
:::

:::{admonition} Proof
:class: dropdown
A label with more than half the votes wins, so an error needs $\bar X_B \le 1/2$. The vote share has mean
$p_i$ and variance $v_B$. Inequality {eq}`orujov-random-data-cantelli` with $\delta = p_i - 1/2$ gives the second bound.

For the first bound, we split the data sets into two kinds. Call a data set bad if $Q_i \le t$. Since $Q_i$
has mean $p_i$ and variance $v_\infty$, that has probability at most $C(v_\infty, p_i - t)$. On any other
data set, [Theorem 4.4](orujov-theorem-4-4) (i) bounds the chance of an error by

$$
e^{-2B(Q_i - 1/2)^2} \le e^{-2B(t - 1/2)^2}.
$$

Add the two.
:::

The first bound holds for every threshold $t$, so we take the best $t$ on a grid. The paper works out an
example with $p_i = 0.9$, $\rho_i = 0.001$ and $B = 100$, which we repeat.
"""


# %%
def cantelli(variance, distance):
    return variance / (variance + distance**2)


def bounds(p, rho, B):
    t = np.linspace(0.5, p, 2001)[1:-1]
    first = cantelli(rho * p * (1 - p), p - t) + np.exp(-2 * B * (t - 0.5) ** 2)
    return first.min(), cantelli(share_variance(p, rho, B), p - 0.5)


first, second = bounds(p=0.9, rho=0.001, B=100)
print(f"first bound {first:.4f}, second bound {second:.4f}")

# %% tags=["hide-cell"]
published = (0.0026, 0.0061)
assert np.allclose((first, second), published, atol=5e-5)

# %% [markdown]
r"""
These are the published values. The first bound is the smaller here, because the replicates are nearly
uncorrelated, and for independent draws Hoeffding's inequality is sharper than Cantelli's. But at a fixed
$t$, the first bound uses the distance $p_i - t$ where the second uses the larger $p_i - 1/2$. So for a large
enough $B$ the second is the smaller. Neither bound tends to zero as $B$ grows, unless $\rho_i = 0$.

## The floor

Is that a weakness of the bounds, or does some error really remain? On each data set the vote converges to
the plurality label. So as $B$ grows, the chance of an error should tend to the chance of drawing a data
set whose plurality label is wrong. That chance is the floor.

```{index} ! floor
```

:::{admonition} Theorem 4.12 (limit and floor)
:class: result
Let Assumptions [4.1](orujov-assumption-4-1), [4.2](orujov-assumption-4-2) and
[4.8](orujov-assumption-4-8) hold. Given the data, let $k_i^\dagger$ be the label that a replicate most
often gives unit $i$, and suppose that it is almost surely unique. Let $\gamma_i$ be its margin over the
next label, and $\mathcal{M}_i$ the event $k_i^\dagger \ne z^\star_i$. Then

$$
\begin{aligned}
&\bigl|\mathbb{P}_i(\tilde z_i \ne z^\star_i) - \mathbb{P}_i(\mathcal{M}_i)\bigr| \\
&\qquad\le (K - 1)\,\mathbb{E}_i\,e^{-B\gamma_i^2/2},
\end{aligned}
$$

which tends to zero as $B \to \infty$. If $1/2 < p_i < 1$, the *floor* $\mathbb{P}_i(\mathcal{M}_i)$ is
at most $\bar F(p_i, \rho_i)$, which the paper calls the *envelope*:

$$
\begin{aligned}
\bar F(p, \rho) &= \frac{v}{v + (p - 1/2)^2}, \\
v &= \rho p(1 - p).
\end{aligned}
$$ (orujov-random-data-envelope)
:::

:::{admonition} Proof
:class: dropdown
If the vote equals $k_i^\dagger$, it is wrong exactly when $\mathcal{M}_i$ occurs. So the events
$\tilde z_i \ne z^\star_i$ and $\mathcal{M}_i$ can differ only when $\tilde z_i \ne k_i^\dagger$, and their
probabilities differ by at most the chance of that. Given the data, Theorem 4.4 (iii) bounds this chance by
$(K - 1)e^{-B\gamma_i^2/2}$. Take $\mathbb{E}_i$.

The margin is almost surely positive, so $e^{-B\gamma_i^2/2}$ tends to zero. It is at most 1, so by
dominated convergence its mean tends to zero too.

On $\mathcal{M}_i$ some other label is strictly likelier than $z^\star_i$. Their two probabilities add
up to at most 1, so $Q_i < 1/2$. Cantelli's inequality bounds the chance of that by
$C(v_\infty, p_i - 1/2)$, which is the envelope.
:::

For two groups the floor is $\mathbb{P}_i(Q_i < 1/2)$, which is the tail that we saw in the histograms, and
the margin is $\gamma_i = |2Q_i - 1|$. We now measure the error of the vote for several $B$, and compare it
with the floor and the bounds. We estimate each $Q_i$ by the vote share among all 301 replicates. The noise
of that estimate widens the histogram, so we overstate the floor a little.
"""

# %%
sizes = np.array([1, 3, 5, 9, 15, 25, 49, 75, 149, 301])  # odd: no tied votes
curves = {}
rows = []
for name in units:
    p, rho = moments(X[name])
    error = np.array([(shares(X[name], B) < 0.5).mean() for B in sizes])
    first, second = np.transpose([bounds(p, rho, B) for B in sizes])
    Q = X[name].mean(axis=1)
    floor = np.mean(Q < 0.5)
    floor_error = np.sqrt(floor * (1 - floor) / len(Q))
    envelope = cantelli(rho * p * (1 - p), p - 0.5)
    curves[name] = error, first, second, floor
    rows.append((name, error[0], error[5], floor, floor_error, envelope))

# %% tags=["hide-cell"]
for name, *_, envelope in rows:
    error, first, second, floor = curves[name]
    margins = 2 * X[name].mean(axis=1) - 1
    slack = np.exp(-np.outer(sizes, margins**2) / 2).mean(axis=1)
    assert (error <= np.minimum(first, second)).all()
    assert (abs(error - floor) <= slack).all() and floor <= envelope

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 3, sharey=True)
for ax, (name, curve) in zip(axes, curves.items(), strict=True):
    ax.plot(sizes, curve[0], "o-", label="error of the vote")
    ax.plot(sizes, curve[1].clip(max=1), "--", label="first bound")
    ax.plot(sizes, curve[2], "-.", label="second bound")
    ax.axhline(curve[3], color="black", ls=":", label="floor")
    ax.set(xscale="log", xlabel="replicates B", title=f"The {name} unit")
axes[0].set_ylabel("probability")
figure.legend(
    *ax.get_legend_handles_labels(), loc="outside lower center", ncols=4
)
book.figure(
    figure,
    "floor",
    "The error of the vote over 300 data sets, with the bounds of Theorem 4.11.",
    "In three panels the error falls with B, beneath both bounds. At the easy unit it falls to "
    "about zero. At the hard unit it levels off well above zero.",
)
columns = [
    "one replicate",
    "vote of 25",
    "floor",
    "its standard error",
    "envelope",
]
book.table(
    pd.DataFrame(rows, columns=["unit", *columns]),
    "floors",
    "Errors against the quantizer partition, and the envelope of Theorem 4.12.",
)

# %% [markdown]
r"""
In each panel the error of the vote falls as $B$ grows, stays under both bounds, and levels off at the
dotted floor. At the easy unit, the vote removes nearly all the error of a single replicate. At the hard
unit a good part of the error stays. Only more data, or a better kind of replicate, can lower it.

The table shows that the envelope {eq}`orujov-random-data-envelope` is well above the floor. Could a sharper
argument give a lower envelope? Not if the argument uses only $p_i$ and $\rho_i$, because there is a
distribution of $Q_i$ with those two moments whose floor is as close to the envelope as we please.

:::{admonition} Proposition 4.13 (two moments say no more)
:class: result
Let $K = 2$, $1/2 < p < 1$, $0 < \rho \le (p - 1/2)/p$ and $\epsilon > 0$. There is a distribution of $Q_i$ on
$[0, 1]$, with mean $p$ and variance $\rho p(1 - p)$, whose floor is at least
$\bar F(p, \rho) - \epsilon$.
:::

:::{admonition} Proof
:class: dropdown
We let $Q_i$ take two values. One is just below one half, and the moments fix the other. Write $v = \rho p(1 - p)$
and take any $\lambda$ with $p - 1/2 < \lambda < p$. Give $Q_i$ the distribution

$$
\begin{aligned}
\mathbb{P}(Q_i = p - \lambda) &= \frac{v}{v + \lambda^2}, \\
\mathbb{P}(Q_i = p + v/\lambda) &= \frac{\lambda^2}{v + \lambda^2}.
\end{aligned}
$$

Its moments are right:

$$
\begin{aligned}
\mathbb{E}(Q_i - p) &= \frac{-\lambda v + v\lambda}{v + \lambda^2} = 0, \\
\mathbb{E}(Q_i - p)^2 &= \frac{\lambda^2v + v^2}{v + \lambda^2} = v.
\end{aligned}
$$

The lower value lies between 0 and $1/2$. The upper one is at most 1 if $v \le \lambda(1 - p)$, that
is, if $\rho p \le \lambda$. This holds because $\rho p \le p - 1/2$. So the floor is
$v/(v + \lambda^2)$, which tends to $\bar F(p, \rho)$ as $\lambda$ falls to $p - 1/2$.
:::

The worst distribution takes just two values, one of them barely below one half. We build it with the mean
and the variance of the doubtful unit.
"""

# %%
p, rho = moments(X["doubtful"])
variance = rho * p * (1 - p)
reach = p - 0.5 + 1e-9  # the proof's lambda
atoms = np.array([p - reach, p + variance / reach])
mass = np.array([variance, reach**2]) / (variance + reach**2)
print(f"values {atoms.round(3)}, with probabilities {mass.round(3)}")

# %% tags=["hide-cell"]
assert atoms[0] < 0.5 < atoms[1] <= 1
assert np.allclose([mass @ atoms, mass @ (atoms - p) ** 2], [p, variance])

# %% tags=["remove-input"]
book.glue(worst=mass[0], real=curves["doubtful"][3])

# %% [markdown]
r"""
This distribution has a floor of {glue:text}`worst:.3f`. The real replicates, with the same $p$ and $\rho$, have a floor of
{glue:text}`real:.3f`. So the two moments alone do not determine the floor.

## What this chapter showed

- Over random data sets the replicates are correlated, because they all use the same data.
- If every subsample is accepted, the correlation is at most $m/n$.
- As $B$ grows, the error of the vote tends to a floor: the chance of a data set on which the plurality
  label is wrong.
- The envelope {eq}`orujov-random-data-envelope` bounds the floor. It can be far too high, but under the conditions of
  Proposition 4.13 no bound that uses only the mean and the variance of the accuracy is lower.

## Exercises

**1.** Let $Q_i$ be $0.7$ or $0.9$ with equal chances. Find $p_i$, $\rho_i$ and the floor. Do the same
when $Q_i$ is $0.4$ with probability $1/17$, and $0.825$ otherwise.

:::{admonition} Solution
:class: dropdown
Both distributions have mean $0.8$ and variance $0.01$, so $\rho_i = 0.01/0.16 = 1/16$. The first is never
below one half, so its floor is zero. The second has a floor of $1/17$. Correlation alone does not make
a floor.
:::

**2.** Repeat the simulation for the hard unit with ten times as many units, and the same $m$. What
happens to $\rho_i$, and to the floor?
"""

# %% tags=["solution"]
large = successes(units["hard"], 10 * n, n_samples=150)
for size, outcomes in ((n, X["hard"]), (10 * n, large)):
    p, rho = moments(outcomes)
    floor = np.mean(outcomes.mean(axis=1) < 0.5)
    print(f"n = {size}: p = {p:.3f}, rho = {rho:.4f}, floor = {floor:.3f}")

# %% tags=["hide-cell"]
large_rho = moments(large)[1]
assert large_rho < m / (10 * n) and moments(X["hard"])[1] < m / n
assert large_rho < moments(X["hard"])[1] / 3
