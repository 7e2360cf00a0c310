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
# Averaging the coefficients

*Orujov, section 4.5.*

Why vote on labels, when we could average the replicates' lines? Averaging is cheaper, since it labels the
units once and not $B$ times. We ask three questions. How much does the average vary? What does it converge
to? And how much is it harmed when some replicates have their groups in the wrong order?

**This chapter assumes** the rules of [Algorithm 1](estimator), Assumptions 4.1 and 4.2 from
[the chapter on the vote](vote), and Assumption 4.8 from [the chapter on random data](random_data).
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from eesp import ClusterwiseRegression
from eesp.book.chapter import Chapter
from eesp.book.contents import taught
from eesp.book.toolbox import COLOURS, GREY, look
from eesp.regression.ensemble import combine
from eesp.regression.groups import fit_partition, stack
from eesp.regression.replicates import Replicates, align
from eesp.regression.stream import Stream
from eesp.studies.orujov import location
from scipy.stats import foldnorm

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
Replicate $b$ fits $K$ lines to its subsample of $m$ units. After alignment their coefficients are
$\hat\theta^{(b)} = (\hat\theta^{(b)}_1, \dots, \hat\theta^{(b)}_K)$. The *mean rule* forms

$$
\bar\theta = \frac1B\sum_{b=1}^B\hat\theta^{(b)},
$$

and gives each unit to the nearest of the averaged lines. As in [the chapter on random
data](random_data), the $n$ units of $\mathcal{D}_n$ are a random sample, and $\theta^\star$ is the
population's quantizer, which we assume to be unique.

## A stronger assumption

[Assumption 4.2](orujov-assumption-4-2) says that every replicate makes its *classifier* from its own draws
by the same procedure. That is all that the vote needs, because the vote sees only labels. The mean rule
sees coefficients, so here we need the same to be true of them.

(orujov-coefficient-map)=
:::{admonition} The assumption on the coefficients
There is a measurable map $\mathcal{A}'$, the same for every replicate, with

$$
\hat\theta^{(b)} = \mathcal{A}'(S_b, \omega_b, \mathcal{D}_n, \theta^{\text{ref}}).
$$ (orujov-averaging-map)

The map sees the data only through the units in $S_b$ and through $\theta^{\text{ref}}$.
:::

Algorithm 1 meets this assumption. By the proof of [Lemma 4.3](orujov-lemma-4-3), the coefficients
$\hat\theta^{(1)}, \dots, \hat\theta^{(B)}$ are then independent and identically distributed, given the data
and the reference.

**A correction to the paper.** The paper has only Assumption 4.2, but Proposition 4.20 (ii), Theorem 4.21
and Proposition 4.23 (i) below need {eq}`orujov-averaging-map`. Assumption 4.2 is not enough, because
different lines can give the same classifier. Suppose that replicate $b$ moved its two lines apart until
the gap between them was $b$ times as large, and left their average unchanged. Every unit would keep its nearer line, so Assumption 4.2 would still
hold. But the mean of the coefficients would not converge.

## The variance of the average

The average varies for two reasons: the subsamples are random, and so are the data. Averaging more
replicates removes the first kind of noise. It cannot remove the second, which is common to all the
replicates.

:::{admonition} Proposition 4.20 (variance of the average)
:class: result
Fix one coordinate of one group, and call its value in replicate $b$ simply $\vartheta_b$.

(i) If each $\vartheta_b$ has the finite variance $\sigma_\theta^2 > 0$, and each pair has correlation
$\varrho$, then their average has variance

$$
\sigma_\theta^2\Bigl\{\varrho + \frac{1 - \varrho}{B}\Bigr\}.
$$

(ii) If also Assumptions [4.1](orujov-assumption-4-1), [4.2](orujov-assumption-4-2) and
[4.8](orujov-assumption-4-8) (correct alignment) hold, and the coefficients satisfy
{eq}`orujov-averaging-map`, then

$$
\varrho = \frac{\operatorname{Var}\mathbb{E}[\vartheta_1 \mid \mathcal{D}_n]}{\operatorname{Var}\vartheta_1}.
$$
:::

:::{admonition} Proof
:class: dropdown
(i) The variance of the sum has $B$ terms $\sigma_\theta^2$ and $B(B - 1)$ terms
$\varrho\sigma_\theta^2$. Divide by $B^2$.

(ii) Under correct alignment no pilot enters. By {eq}`orujov-averaging-map`, given the data, $\vartheta_a$ and
$\vartheta_b$ are then the same function of two independent draws. So they are independent, with a
common mean $M = \mathbb{E}[\vartheta_1 \mid \mathcal{D}_n]$. Hence
$\mathbb{E}\vartheta_a\vartheta_b = \mathbb{E}M^2$, and

$$
\begin{aligned}
\operatorname{Cov}(\vartheta_a, \vartheta_b) &= \mathbb{E}M^2 - (\mathbb{E}M)^2 \\
&= \operatorname{Var}M .
\end{aligned}
$$

Divide by $\sigma_\theta^2$.
:::

As $B$ grows, the variance in (i) falls to $\varrho\sigma_\theta^2$, and no further. Part (ii) says that
$\varrho$ is the share of one replicate's variance that is due to the data.

**A correction to the paper.** The paper adds that $\varrho$ does not depend on the overlap of the
subsamples. It is true that overlap creates no dependence *given the data*. But $\varrho$ is a correlation
over random data. If every subsample is accepted, then two subsamples with no unit in common are
independent samples, and give independent replicates. So all of $\varrho$ comes from the units that they
have in common, and $\varrho$ should shrink when $m/n$ does.

We check this in the [location model](subsample_size), with two equal normal groups at $\pm 2$ and
$\sigma = 1$. Correct alignment there means sorting the two centres, and we follow the upper one. We hold
$m = 8$ fixed and let $n$ grow.
"""

# %%
draw_location = taught("orujov/subsample_size").draw_location
rng = book.rng("averaging")
m = 8


def upper_centres(n, n_samples=500, count=100):
    """A row for each data set, a column for each replicate."""
    rows = []
    for y in draw_location((n_samples, n), share=0.5, gap=4, rng=rng)[0]:
        data = np.array([np.ones(n), y])
        replicates = Replicates(data, 2, m, Stream(rng), strict=False)
        rows.append(replicates.draw(count).max(axis=(1, 2)))
    return np.array(rows)


centres = {n: upper_centres(n) for n in (20, 40, 160)}
rows = []
for n, values in centres.items():
    halves = [values[:, :50].mean(axis=1), values[:, 50:].mean(axis=1)]
    correlation = np.cov(halves)[0, 1] / values.var()
    predicted = values.var() * (correlation + (1 - correlation) / 10)
    observed = values.reshape(-1, 10).mean(axis=1).var()
    rows.append((n, m / n, correlation, values.var(), predicted, observed))

# %% tags=["hide-cell"]
for *_, predicted, observed in rows:
    assert np.isclose(observed, predicted, rtol=0.1)
assert rows[0][2] > rows[1][2] > rows[2][2]

# %% tags=["hide-input"]
columns = ["one replicate", "mean of ten, predicted", "mean of ten, observed"]
book.table(
    pd.DataFrame(rows, columns=["n", "m/n", "correlation ϱ", *columns]),
    "variance_of_average",
    "The correlation of two replicates' upper centres, and three variances, over 500 data sets "
    "with $m = 8$.",
)

# %% [markdown]
r"""
The correlation does fall as the overlap $m/n$ falls. The last two columns show that part (i) predicts the
variance of an average of ten replicates.

## The limit of the average

As $B$ grows, the vote tends to the likeliest label of a replicate, and the average tends to the expected
coefficients of a replicate. How far are those from the target? We measure the size of a set of lines by
the largest norm among their coefficient vectors,

$$
\|\theta\|_{\max} = \max_k\|\theta_k\|,
$$

We also write $\mathrm{D}(\theta, \theta^\star)$ for the least value of $\|\theta - \theta^\star\|_{\max}$ over
all the ways to number the groups of $\theta$. This is a distance that ignores the numbering.

:::{admonition} Theorem 4.21 (limit of the average)
:class: result
Let Assumptions [4.1](orujov-assumption-4-1), [4.2](orujov-assumption-4-2) and
[4.8](orujov-assumption-4-8) (correct alignment) hold. Let the coefficients satisfy
{eq}`orujov-averaging-map`, and let $\mathbb{E}\|\hat\theta^{(1)}\|$ be finite.
As $B \to \infty$, almost surely

$$
\bar\theta \to \theta^{(m)} = \mathbb{E}[\hat\theta^{(1)} \mid \mathcal{D}_n].
$$

On average the limit is no further from $\theta^\star$ than one replicate is:

$$
\mathbb{E}\|\theta^{(m)} - \theta^\star\|_{\max} \le \mathbb{E}\|\hat\theta^{(1)} - \theta^\star\|_{\max}.
$$

If alignment uses the numbering that attains $\mathrm{D}$, the right side is
$\mathbb{E}\,\mathrm{D}(\hat\theta^{(1)}, \theta^\star)$.
:::

:::{admonition} Proof
:class: dropdown
By {eq}`orujov-averaging-map`, given the data, the aligned replicates are independent and identically distributed. Their conditional mean
is finite for almost every data set, because their overall mean is. The strong law of large numbers says
that the average of such variables converges to their mean almost surely. It applies on almost every data
set, which gives the first claim.

A norm is convex. By Jensen's inequality, the norm of a mean is therefore at most the mean of the norm:

$$
\begin{aligned}
&\|\theta^{(m)} - \theta^\star\|_{\max} \\
&\quad\le \mathbb{E}\bigl[\|\hat\theta^{(1)} - \theta^\star\|_{\max} \bigm| \mathcal{D}_n\bigr].
\end{aligned}
$$

Average over the data. The last claim is the definition of $\mathrm{D}$.
:::

**A correction to the paper.** The paper states the bound with $\mathrm{D}$ on the right, without our last
condition. That is right if the match in Assumption 4.8 is the one that attains $\mathrm{D}$. But
Algorithm 1 aligns by the least *sum* of squared distances, which need not make the *largest* distance
least. For example, let $\theta^\star$ be the pair $(0, 0), (4, 0)$, and let a replicate be $(0, 0), (1, 4)$.
In this order the squared distances are 0 and 25. In the other order they are 16 and 17. The first order
has the smaller sum, so Algorithm 1 chooses it. The second has the smaller maximum, so it attains $\mathrm{D}$.

The theorem does not say that the limit $\theta^{(m)}$ equals $\theta^\star$. The limit is the mean of a fit
to only $m$ units, and such a fit is biased. We can see the bias on the running example. There the data are
fixed, so we compare with the lines $\hat\theta$ that minimise the criterion on all 40 units, and we align
the replicates to those. The experiments on the running example use fixed seeds.
"""

# %%
example = taught("orujov/introduction")
data = stack(example.x[:, None], example.y)
exact = ClusterwiseRegression(2, method="exact")
exact.fit(example.x[:, None], example.y)
optimal = fit_partition(data, exact.labels_, 2).theta
optimal = optimal[optimal[:, 1].argsort()]  # the falling line first


def aligned(data, reference, m, count):
    stream = Stream(np.random.default_rng(1))
    return align(
        Replicates(data, len(reference), m, stream).draw(count), reference
    )


def distance(thetas):
    return np.linalg.norm(thetas - optimal, axis=-1).max(axis=-1)


rows = []
for size in (6, 8, 12, 16):
    thetas = aligned(data, optimal, size, 5000)
    average = thetas.mean(axis=0)
    rows.append(
        (size, *average[:, 1], distance(average), distance(thetas).mean())
    )

# %% tags=["hide-cell"]
assert (np.diff([row[3] for row in rows]) < 0).all()

# %% tags=["hide-input"]
columns = ["falling slope", "rising slope", "distance of the average"]
book.table(
    pd.DataFrame(rows, columns=["m", *columns, "mean distance of a replicate"]),
    "limit_of_average",
    "The average of 5,000 replicates of the running example, and distances from the minimiser.",
    ".2f",
)
book.glue(falling=optimal[0, 1], rising=optimal[1, 1])

# %% [markdown]
r"""
The minimiser has slopes {glue:text}`falling:.2f` and {glue:text}`rising:.2f`. The last two columns show that the average
is much nearer to the minimiser than a typical replicate is. But the slopes of the average are too flat. A
larger $m$ shrinks that bias, and a larger $B$ does not.

In the location model we can compute such a bias by hand, for the smallest possible subsample. Below,
$N(\mu, s^2)$ stands for a normal variable with mean $\mu$ and variance $s^2$.

:::{admonition} Example 4.22 (the bias of a small fit)
:class: result
Take the model of [Lemma 3.3](orujov-lemma-3-3), with two equal normal groups at $\pm 2$ and unit noise.
The upper centre of the quantizer is $\mathbb{E}|N(2, 1)|$. An exact fit to $m = 2$ independent units,
with no rule of admissibility, has an upper centre with mean

$$
\tfrac14\bigl\{\mathbb{E}|N(0, 2)| + \mathbb{E}|N(4, 2)|\bigr\}.
$$

The published values are 2.017 and 1.283.
:::

:::{admonition} Proof
:class: dropdown
The proof of Lemma 3.3 gives the first claim. With two units, each is a group of its own, so the upper
centre is the larger of $Y_1$ and $Y_2$, which equals

$$
\frac{Y_1 + Y_2}{2} + \frac{|Y_1 - Y_2|}{2}.
$$

The first term has mean zero. Half the time the units come from one group, and $Y_1 - Y_2$ is $N(0, 2)$.
Otherwise it is $N(\pm 4, 2)$, and the sign does not affect its absolute value. To evaluate these, split
the integral at zero:

$$
\begin{aligned}
\mathbb{E}|N(\mu, s^2)| ={}& 2s\,\varphi(\mu/s) \\
&+ \mu\{1 - 2\Phi(-\mu/s)\},
\end{aligned}
$$

where $\varphi$ and $\Phi$ are the standard normal density and distribution function.
:::

We evaluate these two formulas, and find the mean for larger $m$ by simulation.
"""

# %% tags=["remove-input"]
book.source(location.example_means, location.subsamples)


# %%
def mean_absolute(mean, variance):
    return foldnorm.mean(mean / variance**0.5, scale=variance**0.5)


population = mean_absolute(2, 1)
two_units = (mean_absolute(0, 2) + mean_absolute(4, 2)) / 4
print(f"quantizer: {population:.3f}, mean for two units: {two_units:.3f}")

runs = location.example_means(book.runner)
simulated = runs.groupby("m")["upper_mean"].agg(["mean", "sem"])

# %% tags=["hide-cell"]
assert np.allclose([population, two_units], [2.017, 1.283], atol=5e-4)
if book.runner.full_size:
    assert abs(simulated["mean"][2] - two_units) < 0.05
    assert abs(simulated["mean"][8] - population) < 0.05

# %% tags=["hide-input"]
shown = simulated.reset_index()
shown.columns = ["m", "upper fitted centre", "standard error"]
book.table(
    shown.assign(published=["1.283", "1.88", "1.99", "2.01"]),
    "small_sample_bias",
    "Example 4.22: the mean upper centre of an exact fit to $m$ units.",
)

# %% [markdown]
r"""
The fitted centre rises towards the quantizer's as $m$ grows. In this model the bias has all but gone by
$m = 8$.

## When alignment fails

So far we have supposed that every replicate is numbered correctly. A real reference is noisy, and some
replicates come out with their groups in the wrong order. We call them *misaligned*. How much harm do they
do to each rule? A misaligned replicate pulls the mean of one group towards the coefficients of another,
and in the vote it casts one wrong ballot. The next result measures both effects.

:::{admonition} Proposition 4.23 (misalignment)
:class: result
Let Assumptions [4.1](orujov-assumption-4-1) and [4.2](orujov-assumption-4-2) hold, and for part (i) let
the coefficients satisfy {eq}`orujov-averaging-map`. Take the data and the pilots as given. Let $A$ be the
event that a replicate is aligned correctly, and let it fail with probability $\alpha < 1$. Write
$\nu_k = \mathbb{E}[\hat\theta^{(1)}_k \mid A]$.

(i) If every $\hat\theta^{(1)}_k$ lies in a bounded set $\Theta$, of diameter $\operatorname{diam}\Theta$, then for every $B$

$$
\|\mathbb{E}\bar\theta_k - \nu_k\| \le \alpha\operatorname{diam}\Theta .
$$

If a misaligned replicate puts a fixed other group $\ell$ in place $k$, and otherwise has the distribution of an
aligned one, then for every $B$

$$
\mathbb{E}\bar\theta_k - \nu_k = \alpha(\nu_\ell - \nu_k).
$$ (orujov-averaging-bias)

(ii) Let an aligned replicate give unit $i$ its target label with probability at least $\bar q$. Then the
accuracy of a replicate at that unit is

$$
Q_i \ge (1 - \alpha)\,\bar q .
$$

If $\alpha < \bar q - 1/2$, then $Q_i > 1/2$, and [Theorem 4.4](orujov-theorem-4-4) (i) applies.
:::

:::{admonition} Proof
:class: dropdown
(i) By {eq}`orujov-averaging-map` the replicates have the same distribution, so their average has the mean of any one of them. Let $\nu'_k$ be the
mean of $\hat\theta^{(1)}_k$ when $A$ fails. Then

$$
\begin{aligned}
\mathbb{E}\bar\theta_k &= (1 - \alpha)\nu_k + \alpha\nu'_k \\
&= \nu_k + \alpha(\nu'_k - \nu_k).
\end{aligned}
$$

Both means lie in the closed convex hull of $\Theta$, which has the same diameter as $\Theta$. That gives
the bound. In the special case $\nu'_k = \nu_\ell$.

(ii) One way for a replicate to be right is to be aligned correctly and also give the target label. That has probability at least
$(1 - \alpha)\bar q$. If $\alpha < \bar q - 1/2$, then

$$
(1 - \alpha)\bar q \ge \bar q - \alpha > 1/2,
$$

because $\alpha\bar q \le \alpha$.
:::

**Two conditions that the paper leaves implicit.** In regression the coefficients range over all of
$\mathbb{R}^d$, so the bound in (i) says something only if we confine them to a bounded set. The equality
{eq}`orujov-averaging-bias` needs only finite means. But it does need the misaligned replicates to be like
the others apart from their order, which fails if it is mostly the poor fits that are misaligned.

Part (i) is about coefficients and part (ii) is about labels, so the proposition does not by itself say
which rule is better. A fair test asks the same question of each rule: how many labels change? We take
aligned replicates, and misalign a share $\alpha$ of them on purpose, by moving each group to the next
number and the last group to the first. To make the misaligned replicates exactly like the rest, we use
twenty copies of every replicate, and misalign $20\alpha$ of the copies.

We do this for the running example, and for three parallel lines. We also include the *median rule*, which
takes the median of each coefficient in place of its mean.
"""

# %%
fixed = np.random.default_rng(2)
parallel = np.array([[-4.0, 1.0], [0.0, 1.0], [4.0, 1.0]])
x = fixed.uniform(-3, 3, 150)
y = parallel[np.arange(150) % 3, 0] + x + fixed.normal(size=150)
cases = {
    "Two crossing lines": (data, optimal),
    "Three parallel lines": (stack(x[:, None], y), parallel),
}
alphas = np.arange(10) / 20
rules = ("vote", "mean", "median")


def misaligned(thetas, alpha):
    moved = round(20 * alpha)
    copies = [np.roll(thetas, 1, axis=1)] * moved + [thetas] * (20 - moved)
    return np.concatenate(copies)


changed = {}
for name, (units, reference) in cases.items():
    thetas = aligned(units, reference, 12, 201)
    for rule in rules:
        fits = [
            combine(units, misaligned(thetas, a), rule, fixed) for a in alphas
        ]
        labels = np.array([fit.labels for fit in fits])
        changed[name, rule] = (labels != labels[0]).mean(axis=1)

# %% tags=["hide-cell"]
assert not changed["Two crossing lines", "vote"].any()
assert not changed["Two crossing lines", "mean"].any()
by_vote, by_mean, by_median = (
    changed["Three parallel lines", r] for r in rules
)
assert max(by_vote[5], by_mean[5], by_median[5]) < 0.1  # alpha = 0.25
assert by_mean[7] > 0.5 and max(by_vote[7], by_median[7]) < 0.1  # 0.35
assert min(by_vote[9], by_mean[9], by_median[9]) > 1 / 3  # 0.45

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 2, sharey=True)
for ax, name in zip(axes, cases, strict=True):
    for k, (rule, dash) in enumerate(zip(rules, ("-", "--", ":"), strict=True)):
        style = look(k) | {"ms": 8 - 2 * k, "ls": dash, "mfc": "none"}
        ax.plot(alphas, changed[name, rule], label=rule, **style)
    ax.set(title=name, xlabel="share misaligned, α")
axes[0].set_ylabel("share of labels that change")
axes[0].legend()
book.figure(
    figure,
    "misalignment",
    "What misalignment does to the labels of each rule.",
    "With two lines, the vote and the mean change no label at any share. With three lines, the "
    "rules are alike up to a share of a quarter. The mean breaks down at 0.35, and the vote "
    "and the median at 0.45.",
)

# %% [markdown]
r"""
With three groups, on the right, the rules are alike until a quarter of the replicates are misaligned. The
mean breaks down first. At $\alpha = 0.35$ it changes more than half of the labels, while the vote and the
median change less than a tenth. By $\alpha = 0.45$ all three rules have failed.

With two groups, on the left, *neither* the vote nor the mean changes a single label. Why not? Take the vote
first. Let an aligned replicate be right at unit $i$ with probability $q$. A replicate with its two groups
exchanged is then right with probability $1 - q$, so the overall accuracy $Q_i$ satisfies

$$
Q_i - \tfrac12 = (1 - 2\alpha)\bigl(q - \tfrac12\bigr),
$$

The right side keeps its sign while $\alpha < 1/2$, so the same label wins. For the mean,
{eq}`orujov-averaging-bias` gives

$$
\begin{aligned}
\mathbb{E}(\bar\theta_1 + \bar\theta_2) &= \nu_1 + \nu_2, \\
\mathbb{E}(\bar\theta_1 - \bar\theta_2) &= (1 - 2\alpha)(\nu_1 - \nu_2).
\end{aligned}
$$

So the sum of the two averaged lines is unchanged, and their difference shrinks. The lines close like a pair
of scissors, as the next figure shows. Their crossing point and the line midway between them do not move,
and by [Proposition 3.4](orujov-proposition-3-4) those two cuts decide all the labels.
"""

# %%
thetas = aligned(data, optimal, 12, 201)
lines = {a: misaligned(thetas, a).mean(axis=0) for a in (0, 0.2, 0.4)}

# %% tags=["hide-cell"]
for alpha, (falling, rising) in lines.items():
    assert np.allclose(falling + rising, lines[0].sum(axis=0))
    shrunk = (1 - 2 * alpha) * (lines[0][1] - lines[0][0])
    assert np.allclose(rising - falling, shrunk)

# %% tags=["hide-input"]
figure, ax = plt.subplots()
ax.scatter(example.x, example.y, s=10, color=GREY)
ends = np.array([-3, 3])
for k, (alpha, theta) in enumerate(lines.items()):
    heights = theta[:, 0] + np.outer(ends, theta[:, 1])
    drawn = ax.plot(ends, heights, ("-", "--", ":")[k], color=COLOURS[k])
    drawn[0].set_label(f"α = {alpha}")
ax.set(xlabel="x", ylabel="y")
ax.legend(loc="upper center")
book.figure(
    figure,
    "scissors",
    "The averaged lines of the running example, before any refit.",
    "Three pairs of lines cross at one point. The pair with no misalignment follows the arms of "
    "the X, and the others close towards the horizontal.",
)

# %% [markdown]
r"""
The averaged coefficients are badly biased, but Algorithm 1 ends by refitting each group, and the labels
are unchanged. So with two groups, and exchanges like these, the refit undoes the damage. With three or more
groups, no such symmetry protects the mean.

**A correction to the paper.** The paper offers the median as a compromise, and says that it is unaffected
by any minority of bad replicates. The median does stay within the range of the good replicates, but it
moves. Suppose that a share $\alpha < 1/2$ of the replicates are bad, and that all of them lie above the
good ones. The median of all the replicates is then the quantile of the good ones at level

$$
\frac{1}{2(1 - \alpha)} .
$$ (orujov-averaging-median)

If the bad ones lie below, the same level is counted from the top.

## What this chapter showed

- Averaging removes the noise of the subsamples, but not the noise of the data.
- The average converges to the mean of a fit to $m$ units. That fit is biased, and only a larger $m$ reduces
  the bias.
- Misalignment biases the averaged coefficients in proportion to $\alpha$, whatever $B$ is.
- In our experiment that bias changed no label with two groups. With three groups, the mean failed sooner
  than the vote or the median.

## Exercises

**1.** Proposition 4.23 (ii) asks for $\alpha < \bar q - 1/2$. What is the weakest condition that makes
$(1 - \alpha)\bar q > 1/2$? Compare the two at $\bar q = 3/4$.

:::{admonition} Solution
:class: dropdown
It is $\alpha < (\bar q - 1/2)/\bar q$. At $\bar q = 3/4$ that allows a third of the replicates to be
misaligned, where the proposition allows a quarter.
:::

**2.** Misalign 30% of the running example's replicates. How far do the mean and the median of the rising slope
move? Check the median against {eq}`orujov-averaging-median`.
"""

# %% tags=["solution"]
before = thetas[:, 1, 1]
after = misaligned(thetas, 0.3)[:, 1, 1]
print(f"mean:   {before.mean():.2f} to {after.mean():.2f}")
print(f"median: {np.median(before):.2f} to {np.median(after):.2f}")

# The bad values are falling slopes, so we count the level from the top.
quantile = np.quantile(before, 1 - 1 / (2 * (1 - 0.3)))
print(f"the predicted median: {quantile:.2f}")

# %% tags=["hide-cell"]
assert np.isclose(np.median(after), quantile, atol=0.02)
assert 0 < np.median(before) - np.median(after) < before.mean() - after.mean()
