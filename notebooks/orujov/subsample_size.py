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
# How large a subsample?

*Orujov, section 4.4.*

The vote helps only where a single replicate is right more often than not. How many units must a subsample
have for that? The paper answers this in the simplest case, that of two groups and no covariate. The
subsample must be large enough to hold, on average, a fixed number of units from the smaller group. The
groups must also be far enough apart.

**This chapter assumes** the quantizer from [the chapter on targets](targets), and the replicate accuracy
from [the chapter on the vote](vote). It is the most technical chapter of this part, and its long proof
can be skipped.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd
from eesp.book.chapter import Chapter
from eesp.book.contents import taught
from eesp.book.toolbox import GREY, look, segment
from eesp.regression.groups import stack
from eesp.regression.replicates import Replicates, align
from eesp.regression.stream import Stream
from eesp.studies.orujov import location

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## The location model

We drop the covariate, so that each group is described by its mean alone. A unit has hidden label
$z^0 = k$ with probability $\pi_k$, for $k = 1, 2$, and response

$$
Y = \mu_{z^0} + \sigma\xi, \qquad \mu_1 < \mu_2 .
$$

The noise $\xi$ is independent of the label, has mean zero, and has a density no larger than $\bar f$.
It is also *sub-Gaussian*, which means that its tails are no heavier than those of a standard normal
variable. Precisely, $\mathbb{E}e^{\lambda\xi} \le e^{\lambda^2/2}$ for every real $\lambda$. It follows that
the variance of $\xi$ is at most 1, and that for $u > 0$

$$
\mathbb{P}(\pm\xi > u) \le e^{-u^2/2}.
$$ (orujov-subsample-size-tail)

Write $\pi_{\min}$ for the smaller of the two mixing proportions, $\Delta = \mu_2 - \mu_1$ for the
*separation* of the groups, and $c = (\mu_1 + \mu_2)/2$ for the midpoint of their means. We shall compare
three rules for labelling a unit. Each has a threshold, or *cut*, and labels a unit by the side on which
it falls.

| Rule | Cuts midway between |
|---|---|
| The midpoint rule $h_\mu$ | the true means |
| The [quantizer](orujov-definition-3-1) $z^\star$ | the population's two best centres $\theta^\star$ |
| A replicate $h_{\hat\theta}$ | the two best centres $\hat\theta$ for a sample $S$ of $m$ independent units |

We want to show that the replicate usually agrees with the quantizer. It is hard to compare them directly,
so we shall show that each of them usually agrees with the midpoint rule.

In this model the exact solve is easy. Each unit joins its nearer centre, so one group consists of the $j$
lowest values, for some $j$, and the other group of the rest. If the two groups have means $\hat\theta_1$
and $\hat\theta_2$, then splitting the sample in this way lowers its sum of squares by

$$
\frac{j(m - j)}{m}\,(\hat\theta_2 - \hat\theta_1)^2 .
$$

We try every $j$, and keep the one that lowers it most, or the first such in a tie.
"""

# %% tags=["twin"]
import numpy as np


def two_means(samples):
    """The exact lower and upper centre of each row."""
    m = samples.shape[1]
    j = np.arange(1, m)
    sums = np.sort(samples, axis=1).cumsum(axis=1)
    lower = sums[:, :-1] / j
    upper = (sums[:, -1:] - sums[:, :-1]) / (m - j)
    best = (j * (m - j) * (upper - lower) ** 2).argmax(axis=1)
    rows = np.arange(len(samples))
    return np.column_stack([lower[rows, best], upper[rows, best]])


def draw_location(shape, share, gap, rng):
    """Responses with means ±gap/2 and unit noise, and who is in the upper.

    `share` is the mixing proportion of the upper group.
    """
    upper = rng.random(shape) < share
    return gap * (upper - 0.5) + rng.normal(size=shape), upper


# %%
rng = book.rng("subsample size")
samples, _ = draw_location((50, 12), share=0.3, gap=3, rng=rng)
print("centres of three samples:", two_means(samples[:3]).round(2), sep="\n")

# %% tags=["hide-cell"]
# The package's exact k-means makes the same split.
for sample, centres in zip(samples, two_means(samples), strict=True):
    assert (segment(sample, 2).labels == (sample > centres.mean())).all()

# %% [markdown]
r"""
## Does a replicate get its own units right?

A replicate can hardly label new units well if it mislabels the units to which it was fitted. So the
argument starts there. Let $\delta_m$ be the share of its own $m$ units that the exact solve mislabels,
under the better of the two ways to name its groups. The paper assumes that, when the groups are far enough
apart, $\delta_m$ is very likely to be very small. Below, $\delta^*$ says how small, and $r_m$ bounds the
chance of an exception.

:::{admonition} Assumption 4.14 (partial recovery)
:class: result
There are constants $C_1, C_2, c_1 > 0$, which depend only on the distribution of $\xi$, with this property.
Whenever $\Delta^2/\sigma^2 \ge C_1/\pi_{\min}$, for every $m$,

$$
\mathbb{P}(\delta_m > \delta^*) \le r_m,
$$

where

$$
\begin{aligned}
\delta^* &= e^{-c_1\Delta^2/\sigma^2}, \\
r_m &= C_2/m^2 + 2e^{-m\pi_{\min}/8}.
\end{aligned}
$$
:::

**Remark 4.15.** Why is this an assumption and not a theorem? {cite:t}`giraud2019` prove such a bound, but
for a *semidefinite relaxation* of $k$-means: a convex problem whose feasible set contains all the
partitions, and other points besides. Their statement does not cover the exact solve. Orujov argues that
their proof does, because it works for any feasible point that fits no worse than the true partition, and an
exact solution is such a point. The second term of $r_m$ allows for a sample in which a group has less than
half its expected size.

The assumption asks for a larger separation when one group is small. To see why, compare two ways to split
the sample. Separating the small group from the large one lowers the mean squared error by about
$\pi_{\min}\Delta^2$. Ignoring the small group, and cutting the large one in half, lowers it by a fixed
fraction of $\sigma^2$. When the second gain is the larger, the exact solve cuts the large group in half,
and its labels have little to do with the true ones. We can see this happen.
"""

# %%
gaps = np.arange(1, 10.1, 0.5)


def mislabelled(share, gap, m=400):
    """The median of delta over 41 samples."""
    samples, upper = draw_location((41, m), share, gap, rng)
    cuts = two_means(samples).mean(axis=1, keepdims=True)
    wrong = ((samples > cuts) != upper).mean(axis=1)
    return np.median(np.minimum(wrong, 1 - wrong))


deltas = {s: [mislabelled(s, gap) for gap in gaps] for s in (0.5, 0.1, 0.02)}

# %% tags=["hide-cell"]
assert deltas[0.5][4] < 0.1 and deltas[0.02][4] > 0.3  # at a gap of 3
assert deltas[0.02][-1] < 0.01

# %% tags=["hide-input"]
figure, ax = plt.subplots()
for k, (share, curve) in enumerate(deltas.items()):
    ax.plot(gaps, curve, label=f"mixing proportion {share}", **look(k))
ax.set(xlabel="separation Δ/σ", ylabel="share of units mislabelled")
ax.legend()
book.figure(
    figure,
    "partial_recovery",
    "The median share $\\delta_m$ of its own 400 units that exact two-means mislabels.",
    "Three curves fall to zero as the separation grows. The smaller the small group, the longer "
    "the curve stays high before it drops.",
)

# %% [markdown]
r"""
With equal groups, the error falls steadily as the groups move apart. With a small group, it stays high
while the solve is cutting the large group in half, and then drops once the separation passes a threshold.
The smaller the group, the higher that threshold is.

## The target is near the truth

The first step is to show that the quantizer usually agrees with the midpoint rule. As $m$ grows, a replicate
tends to the quantizer. So the bound of Assumption 4.14 holds for the quantizer too, which therefore seldom
misses the hidden label. The midpoint rule seldom misses it either. So the two rules seldom differ.

:::{admonition} Lemma 4.16 (population mislabelling)
:class: result
In the location model above, let $\theta^\star$ be unique up to relabelling, let
[Assumption 4.14](orujov-assumption-4-14) hold, and let $\Delta^2/\sigma^2 \ge C_1/\pi_{\min}$. Name the
groups of $z^\star$ in the way that agrees better with $z^0$. Then

$$
\delta_\infty = \mathbb{P}\{z^\star(Y) \ne z^0\} \le \delta^*,
$$

and

$$
\begin{aligned}
&\mathbb{P}\{h_\mu(Y) \ne z^\star(Y)\} \\
&\quad\le e^{-\Delta^2/(8\sigma^2)} + \delta^* .
\end{aligned}
$$
:::

:::{admonition} Proof
:class: dropdown
Let $S$ be the first $m$ units of one infinite sample. For a cut $s$, let $e(s)$ be the chance that a unit
is on the wrong side of it: in group 1 and above, or in group 2 and below. Let $e_m(s)$ be the share of the
units of $S$ that are on the wrong side. If the replicate cuts at $\hat c_m$ and the quantizer at $c^\star$, then

$$
\begin{aligned}
\delta_m &= \min\{e_m(\hat c_m),\ 1 - e_m(\hat c_m)\}, \\
\delta_\infty &= \min\{e(c^\star),\ 1 - e(c^\star)\}.
\end{aligned}
$$

Three facts connect these two quantities.

1. An empirical distribution function converges uniformly, almost surely (the Glivenko–Cantelli
   theorem). Applied to each group, this gives $\sup_s|e_m(s) - e(s)| \to 0$.
2. If $\mathbb{E}Y^2$ is finite and the best centres are unique, the sample's best centres converge
   to them almost surely {cite:p}`pollard1981`. So $\hat c_m \to c^\star$.
3. The function $e$ is continuous, because $Y$ has a density in each group.

Hence $\delta_m \to \delta_\infty$ almost surely. If $\delta_\infty$ were above $\delta^*$, the chance of
$\delta_m > \delta^*$ would tend to 1. But it is at most $r_m$, which tends to 0.

For the second claim, two rules can differ only where one of them misses $z^0$. The midpoint rule misses
when the noise carries a unit $\Delta/2$ towards the other mean. By {eq}`orujov-subsample-size-tail` with
$u = \Delta/(2\sigma)$, that has probability at most $e^{-\Delta^2/(8\sigma^2)}$.
:::

For normal noise we can compute $\delta_\infty$. The package finds the quantizer's cut by a search over a
fine grid, and the normal distribution function then gives the chance that a unit falls on the wrong side of
it. The folded cell checks one entry of the table against a large sample.
"""

# %%
errors = [
    [share, *(location.quantizer_error(share, gap) for gap in (3, 4, 6, 8))]
    for share in (0.5, 0.1, 0.02, 0.005)
]

# %% tags=["hide-cell"]
sampled = mislabelled(0.1, 4, m=10_000)
assert abs(sampled - location.quantizer_error(0.1, 4)) < 0.003

# %% tags=["hide-input"]
columns = ["mixing proportion", "Δ = 3", "Δ = 4", "Δ = 6", "Δ = 8"]
book.table(
    pd.DataFrame(errors, columns=columns),
    "quantizer_error",
    "The share $\\delta_\\infty$ of the population that its own quantizer mislabels, for normal "
    "noise with $\\sigma = 1$. Each row gives the mixing proportion of the smaller group.",
)

# %% [markdown]
r"""
Look at the lower left of the table. When a group is too small for its separation, the quantizer itself is
far from the truth. A larger $m$ cannot cure that. It only brings the replicate closer to a poor target.

## The theorem

The second step is to show that the replicate also agrees with the midpoint rule, when the separation is
large enough. The idea is simple. If $m\pi_{\min}$ is large, then both groups are well represented in the
sample. By Assumption 4.14 nearly all the units of the sample are labelled correctly, so each fitted centre
is nearly the sample mean of a true group. That mean is within about $\sigma/\sqrt{m\pi_{\min}}$ of $\mu_k$.
So the replicate's cut is within about the same distance of the midpoint. The two rules can differ only at
the few units that lie between their cuts.

The theorem has two thresholds: a least separation $\Delta_0$, and a least subsample size $m^*$. What
matters is how they grow as the smaller group shrinks. Their exact values are needed only in the proof.

:::{admonition} The constants of the theorem
:class: dropdown
Let $x_0$ be the least $x \ge 5$ such that every $u \ge x$ satisfies

$$
\begin{aligned}
7\bar f\,(u + 3)\,e^{-c_1u^2/2} &\le \pi_{\min}/10, \\
c_1u^2 &\ge \log(25/\pi_{\min}), \\
u^2 &\ge 8\log 25 .
\end{aligned}
$$

Then put

$$
\begin{aligned}
\Delta_0 &= \max\{\sqrt{C_1/\pi_{\min}},\ x_0\}, \\
C_0 &= \max\{400\bar f^2\log 40,\ 8\log 80\}, \\
C_3 &= \max\{\sqrt{40C_2},\ 2\log 40\}, \\
m^* &= \max\{C_0/\pi_{\min},\ C_3\}.
\end{aligned}
$$
:::

:::{admonition} Theorem 4.17 (subsample size)
:class: result
In the location model above, let $\theta^\star$ be unique up to relabelling, and let
[Assumption 4.14](orujov-assumption-4-14) hold. Solve a sample $S$ of $m$ independent units exactly, and
order the centres so that $\hat\theta_1 \le \hat\theta_2$. Name the groups of $z^\star$ as in Lemma 4.16.
Suppose that

$$
\Delta/\sigma \ge \Delta_0 \quad\text{and}\quad m \ge m^* .
$$

(i) For a new unit $Y$, independent of $S$,

$$
p = \mathbb{P}\{h_{\hat\theta}(Y) = z^\star(Y)\} > 1/2 .
$$

The constants $C_0$ and $C_3$ depend only on the distribution of $\xi$. As $\pi_{\min}$ falls, $m^*$ is of order
$1/\pi_{\min}$ and $\Delta_0$ is of order $1/\sqrt{\pi_{\min}}$.

(ii) Take $1/5 \le \eta < 1$. Except with probability at most

$$
\eta/2 + r_m + 2e^{-m\pi_{\min}/8} + e^{-m/2},
$$

both centres satisfy $|\hat\theta_k - \mu_k| \le \epsilon^*$, where, as in the paper's equation (17),

$$
\begin{aligned}
\epsilon^* ={}& \frac{7\sqrt{\delta^*}\,(\Delta + 3\sigma)}{\pi_{\min}} \\
&+ 2\sigma\sqrt{\frac{\log(8/\eta)}{m\pi_{\min}}},
\end{aligned}
$$ (orujov-subsample-size-centres)

When they do, the replicate agrees with the midpoint rule at every $y$ with $|y - c| > \epsilon^*$.
:::

:::{admonition} Proof
:class: dropdown
Write $\pi$ for $\pi_{\min}$, and put $L = \Delta + 3\sigma$. Let $G_k$ be the units of $S$ that truly
belong to group $k$, and $\bar y_k$ their mean. Let $\hat G_k$ be the fitted groups, named for now in the
way that attains $\delta_m$. We first list four good events, and bound the chance that each fails. We then
show that the fitted centres are accurate whenever all four hold.

**The sample is well labelled.** By Assumption 4.14, $\delta_m \le \delta^*$ except with probability $r_m$.

**Both groups appear.** Chernoff's bound says that a binomial count with mean $\nu$ falls below $\nu/2$
with probability at most $e^{-\nu/8}$. So both $|G_k| \ge m\pi/2$, except with probability $2e^{-m\pi/8}$.

**The true groups have good means.** Given the labels, $\bar y_k - \mu_k$ is an average of independent
sub-Gaussian terms, so

$$
\mathbb{P}(|\bar y_k - \mu_k| > w) \le 2e^{-|G_k|w^2/(2\sigma^2)}.
$$

Let $w$ be the second term of $\epsilon^*$. When both groups appear, the right side is at most $\eta/4$. So
both means are within $w$, except with a further probability of $\eta/2$.

**The sample is not too spread out.** Let $T = \sum_{i \in S}(y_i - c)^2$. Each term is at most
$\Delta^2/2 + 2\sigma^2\xi_i^2$. For an independent standard normal $Z$,

$$
\mathbb{E}e^{\xi^2/4} = \mathbb{E}e^{Z\xi/\sqrt2} \le \mathbb{E}e^{Z^2/4} = \sqrt2 .
$$

By Markov's inequality, $\sum\xi_i^2 > 4m$ has probability at most $2^{m/2}e^{-m} \le e^{-m/2}$.
Otherwise

$$
T \le m(\Delta^2/2 + 8\sigma^2) \le mL^2 .
$$

The four chances of failure add up to that in (ii). From here on, let all four events hold.

**The fitted centres.** The second condition on $x_0$ gives $\delta^* \le \pi/25 < \pi/4$. The sets
$\hat G_k$ and $G_k$ differ in at most $m\delta^*$ units, so $|\hat G_k| \ge m\pi/4$. Put $v_i = y_i - c$,
and let $E$ be the sum of $v_i$ over the units that $\hat G_k$ gains, less the sum over those that it
loses. Then

$$
\begin{aligned}
\hat\theta_k - \bar y_k ={}& \frac{|G_k| - |\hat G_k|}{|G_k|\,|\hat G_k|}\sum_{i \in G_k}v_i \\
&+ \frac{E}{|\hat G_k|}.
\end{aligned}
$$

By the Cauchy–Schwarz inequality, a sum of $j$ terms $\pm v_i$ is at most $\sqrt{jT}$ in size. So

$$
\begin{aligned}
|\hat\theta_k - \bar y_k| &\le \frac{m\delta^*\sqrt T}{\sqrt{|G_k|}\,|\hat G_k|}
 + \frac{\sqrt{m\delta^*T}}{|\hat G_k|} \\
&\le \frac{4\sqrt{\delta^*}L}{\pi}\Bigl(\sqrt{2\delta^*/\pi} + 1\Bigr).
\end{aligned}
$$

As $\delta^* < \pi/4$, the bracket is below $1 + 1/\sqrt2 < 7/4$. This gives the first term of
$\epsilon^*$. Adding $|\bar y_k - \mu_k| \le w$ gives the bound.

**The order of the centres.** The first condition on $x_0$ makes the first term of $\epsilon^*$ at most
$\sigma/(10\bar f)$. Since $\eta \ge 1/5$ and $m\pi \ge 400\bar f^2\log 40$, the second term has the same
bound. Hence

$$
\epsilon^* \le \frac{\sigma}{5\bar f}.
$$

Among densities bounded by $\bar f$ the uniform has the least variance, $1/(12\bar f^2)$. Ours has variance
at most 1, so $\bar f \ge 1/\sqrt{12}$ and $\epsilon^* < 0.7\sigma$. That is less than $\Delta/2$, since
$\Delta \ge 5\sigma$. So $\hat\theta_1 < c < \hat\theta_2$, and the names that we gave the fitted groups put
their centres in increasing order, as the theorem asks.

The replicate cuts at the average of its centres, which is within $\epsilon^*$ of $c$. It differs from the
midpoint rule only between the two cuts. This proves (ii).

**Adding up.** For (i), take $\eta = 1/5$. The replicate can differ from $z^\star$ at $Y$ in three ways.

1. A good event fails. Besides $\eta/2 = 1/10$, the choice of $m^*$ gives $C_2/m^2 \le 1/40$,
   $4e^{-m\pi/8} \le 1/20$ and $e^{-m/2} \le 1/40$. The total is $1/5$.
2. $Y$ falls between the cuts. Its density is at most $\bar f/\sigma$, so this has probability at most
   $\bar f\epsilon^*/\sigma \le 1/5$.
3. The midpoint rule differs from $z^\star$. By Lemma 4.16 and the last two conditions on $x_0$, this has
   probability at most $2/25$.

So $1 - p \le 0.48$. Finally, $x_0$ grows only like $\sqrt{\log(1/\pi)}$ as $\pi$ falls. The terms
$\sqrt{C_1/\pi}$ and $C_0/\pi$ therefore set the orders of $\Delta_0$ and $m^*$.
:::

The practical message is that $m^*$ depends only on the smaller mixing proportion and on the noise. In
particular, a larger data set does not need a larger subsample. The theorem has two limitations.

- It is about an independent sample from the population. Algorithm 1 draws from a fixed data set, and
  rejects some subsamples. The paper does not quantify the difference.
- The probability $p$ is an average over new units. So part (i) does not say that *every* unit has an
  accuracy above one half, which is what an empty [boundary set](vote) needs. Only part (ii) speaks of
  single units.

**Two corrections to the paper.** Both concern its discussion of part (ii), and not the theorem itself.

- The paper says that a unit further than $\epsilon^*$ from the cut is labelled correctly with probability
  close to one. But part (ii) requires $\eta \ge 1/5$, so the probability that it guarantees is at most
  $0.9$. The proof does allow a smaller $\eta$, so long as $\epsilon^* < \Delta/2$.
- The paper also says that $\epsilon^*$ falls like $1/\sqrt m$. Only the second term of
  {eq}`orujov-subsample-size-centres` does. The first term is exponentially small in $\Delta^2/\sigma^2$, but
  does not depend on $m$. Some such term must remain, because as $m$ grows $\hat\theta$ tends to
  $\theta^\star$, and [not to the true means](orujov-lemma-3-3).

## Is the rate right?

The theorem says that what counts is $m\pi_{\min}$, the expected number of units from the smaller group. We
test this in two ways. First we look at the error of the centres. With $\eta = 1/5$, the second term of
{eq}`orujov-subsample-size-centres` should exceed the errors of both centres in about nine samples out of
ten, or more. So we compare it with the 90% quantile of the larger error. We let the separation grow as the
theorem asks, with $\Delta/\sigma = 4/\sqrt{2\pi_{\min}}$. The factor 4 is our choice, since $C_1$ is not known.
"""

# %%
expected = np.array([4, 8, 16, 32, 64])  # units of the smaller group


def centre_error(share, m):
    """The 90% quantile of the larger error of the two centres."""
    gap = 4 / np.sqrt(2 * share)
    samples, _ = draw_location((1000, m), share, gap, rng)
    misses = np.abs(two_means(samples) - [-gap / 2, gap / 2])
    return np.quantile(misses.max(axis=1), 0.9)


second_term = 2 * np.sqrt(np.log(40) / expected)
quantiles = {
    share: np.array([centre_error(share, round(k / share)) for k in expected])
    for share in (0.5, 0.2, 0.1, 0.05)
}

# %% tags=["hide-cell"]
assert all((curve < second_term).all() for curve in quantiles.values())

# %% tags=["hide-input"]
figure, ax = plt.subplots()
for k, (share, curve) in enumerate(quantiles.items()):
    ax.loglog(expected, curve, label=f"mixing proportion {share}", **look(k))
ax.loglog(expected, second_term, "--", color=GREY, label="second term")
ax.set(
    xlabel="expected units of the smaller group", ylabel="error of the centres"
)
ax.minorticks_off()
ax.set_xticks(expected, map(str, expected))
ax.set_yticks([0.25, 0.5, 1, 2], ["0.25", "0.5", "1", "2"])
ax.legend()
book.figure(
    figure,
    "centre_errors",
    "The 90% quantile of the error of the fitted centres, against the second term of $\\epsilon^*$.",
    "On logarithmic axes four curves lie close together, below the dashed line of the bound and "
    "roughly parallel to it.",
)

# %% [markdown]
r"""
All four curves lie below the bound, and fall at about its rate. They also lie close together, although
for the same value of $m\pi_{\min}$ their subsample sizes differ by a factor of up to ten.

The second test is of the accuracy $p$ itself. We draw samples, solve each one, and compute the chance that
a new unit falls between the replicate's cut and the quantizer's, where the two disagree. If $m\pi_{\min}$ is
what counts, then the curves for different mixing proportions should come together when we draw them
against it.
"""

# %% tags=["remove-input"]
book.source(
    location.accuracies, location.subsamples, location.quantizer_threshold
)

# %%
runs = location.accuracies(book.runner)
accuracy = runs.groupby(["share", "m"])["accuracy"].mean()

# %% tags=["hide-cell"]
assert accuracy.min() > 0.5

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 2, sharey=True)
for k, share in enumerate(location.SHARES):
    curve = accuracy[share]
    axes[0].plot(curve.index, curve, **look(k))
    axes[1].plot(curve.index * share, curve, label=str(share), **look(k))
axes[0].set(
    xscale="log",
    xlabel="subsample size m",
    ylabel="agreement with the quantizer",
)
axes[1].set(xlabel="expected units of the smaller group")
axes[1].legend(title="mixing proportion")
book.figure(
    figure,
    "subsample_accuracy",
    "The accuracy of one replicate, for four mixing proportions of the smaller group.",
    "Against m, four rising curves lie far apart. Against m times the mixing proportion they nearly "
    "coincide, and approach 1.",
)
book.glue(lowest=accuracy.min(), proof=400 / (2 * np.pi) * np.log(40))

# %% [markdown]
r"""
In the left panel, against the subsample size, the curves are far apart. In the right panel, against the
expected number of units from the smaller group, they nearly coincide. Even one expected unit of the
smaller group gives an accuracy of at least {glue:text}`lowest:.2f`. For normal noise, the proof asks for
$C_0 =$ {glue:text}`proof:.0f` such units. So the theorem has the right rate, but its constant is far too cautious.

**Remark 4.18.** A replicate minimises the sample's quantizer risk, so one might have used the known bounds
on its *excess risk*, $R(\hat\theta) - R(\theta^\star)$. But those bounds grow with the squared radius of the
data, which is at least $\Delta^2/4$. They would ask for more units as the groups move apart, when in fact
the problem becomes easier.

**Remark 4.19.** What should we expect of $K$ regressions with $d$ coefficients each? If the labels were
right, group $k$ would have about $m\pi_k$ units. Its least-squares fit would then have an error of order

$$
\sigma\sqrt{\frac{d}{m\pi_k\lambda_{\min}}},
$$

where $\lambda_{\min}$ is the least eigenvalue of $\mathbb{E}xx^\top$ within the group. The rest of the
argument would go as before, with one boundary to control for each pair of groups. The missing step is a
version of Assumption 4.14, to say that the labels are nearly right. The paper knows of no such result for
regression.

## What this chapter showed

- In the location model, under Assumption 4.14, a replicate is right more often than not once $m$ exceeds a
  constant times $1/\pi_{\min}$. The size of the data set does not enter.
- The separation must be of order $\sigma/\sqrt{\pi_{\min}}$ or more. Below that, the exact solve cuts the
  large group in half, and no subsample size helps.
- Simulation supports the rate $1/\pi_{\min}$, and shows that the proof's constant is far too large.
- For regression, the same rate is plausible but not proved.

## Exercises

**1.** With $\pi_{\min} = 0.05$ and $m = 20$, how often does the sample miss the smaller group altogether?
What accuracy does that suggest?

:::{admonition} Solution
:class: dropdown
The sample misses the group with probability $(1 - \pi_{\min})^m \approx e^{-m\pi_{\min}} = e^{-1}$. Such a
replicate cuts the large group in half, and is right about half the time. If the other replicates are nearly
always right, the accuracy is near $1 - e^{-1}/2$, a little over four fifths. That is about where the curves
in the last figure start.
:::

**2.** Test Remark 4.19 on the population of the running example, whose [quantizer](targets) labels by the
sign of $ty$. How does a replicate's disagreement with it fall as $m$ goes from 6 to 24?
"""

# %% tags=["solution"]
draw_units = taught("orujov/targets").draw_units
ballots = taught("orujov/vote").ballots
t, y, _ = draw_units(20_000, rng)
new_t, new_y, _ = draw_units(1000, rng)
design = np.column_stack([np.ones(1000), new_t])

disagreement = {}
for m in (6, 12, 24):
    replicates = Replicates(stack(t[:, None], y), 2, m, Stream(rng))
    thetas = align(replicates.draw(500), np.array([[0, -1.5], [0, 1.5]]))
    wrong = ballots(design, new_y, thetas) != (new_t * new_y > 0)
    disagreement[m] = wrong.mean()
    print(f"m = {m}: {wrong.mean():.3f}; times √m, {wrong.mean() * m**0.5:.2f}")

# %% tags=["hide-cell"]
assert 0.5 > disagreement[6] > disagreement[12] > disagreement[24]
assert disagreement[24] < disagreement[6] / 2  # faster than 1/√m, so far
