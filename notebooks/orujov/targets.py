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
# What the ensemble estimates

*Orujov, section 3.*

When is a partition right? The obvious answer, when it equals the hidden labels, asks for more than
any method can give. This chapter sets out three targets that can be reached, and computes the first
of them exactly for two lines.

**This chapter assumes** the criterion from [the introduction](introduction), the quantizer risk from
[the estimator](estimator), and conditional probability.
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
from eesp.book.toolbox import GREY, look, segment
from eesp.studies.measures import agreement
from scipy.integrate import quad
from scipy.stats import foldnorm, norm

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## Three partitions

To say what a method estimates, we must think of the data as a sample from a population. Unit $i$ is
$u_i = (x_i, y_i)$, with $d$ covariates in $x_i$, the first of them a constant. Its hidden label $z^0_i$
is $k$ with probability $\pi_k$, the *mixing proportion* of group $k$. Its response is then
$y_i = x_i^\top\theta^0_k$ plus noise of mean zero. Throughout this chapter the $n$ pairs $(u_i, z^0_i)$
are independent and identically distributed, and $U = (X, Y)$ is a fresh unit with label $z^0$.

The loss of a unit at a line with coefficients $\vartheta$ is $g(u;\vartheta) = (y - x^\top\vartheta)^2$.
Given $K$ lines $\theta = (\theta_1, \dots, \theta_K)$, the rule $h_\theta(u)$ picks the line with the
least loss. We can add up the losses over the sample, or average them over the population:

$$
\begin{aligned}
F(z, \theta) &= \sum_{i=1}^n g(u_i;\theta_{z_i}), \\
R(\theta) &= \mathbb{E}\min_k g(U;\theta_k).
\end{aligned}
$$

The sum $F$ is the *criterion*. The mean $R$ is the population's *quantizer risk*: the mean loss when each
unit is represented by the nearest of $K$ lines. Minimising $F$ gives the best partition for this sample.
Minimising $R$ gives the lines that we would fit to an infinite sample, and they too partition our units.
Someone who knew the true model would use a third partition.

:::{admonition} Definition 3.1 (three partitions)
:class: result
(a) The *criterion minimiser* $\hat z$ is the labelling in a pair $(\hat z, \hat\theta)$ that
minimises $F$. If there are several, a fixed (measurable) rule picks one.

(b) The *quantizer partition* is $z^\star_i = h_{\theta^\star}(u_i)$, where $\theta^\star$ minimises
$R$ and is assumed unique up to relabelling.

(c) The *Bayes partition* $z^B$ gives each unit its most probable label. The *Bayes risk* $R^B$ is the
probability that this label is wrong:

$$
\begin{aligned}
z^B_i &= \arg\max_k \mathbb{P}(z^0_i = k \mid u_i), \\
R^B &= 1 - \mathbb{E}\max_k \mathbb{P}(z^0 = k \mid U).
\end{aligned}
$$
:::

The first two partitions are closely related. By [Proposition 2.1](orujov-proposition-2-1), $\hat\theta$
minimises the sample's version of $R$. So as $n$ grows we expect $\hat\theta$ to tend to $\theta^\star$,
and the share of the units at which $\hat z$ and $z^\star$ agree to tend to one. {cite:t}`pollard1981`
proves the first of these limits for $k$-means. To carry his argument over to lines, the paper assumes
moment conditions, a unique $\theta^\star$, and a compact set of possible coefficients.

### The targets of the running example

Our [running example](introduction) has 40 units on two crossing lines. We write $t$ for its one
covariate, so that $x = (1, t)$. Its population has $t$ uniform on $[-3, 3]$, two equally likely
lines $y = \pm 1.5\,t$, and standard normal noise. In code, labels count from 0.
"""

# %% tags=["twin"]
import itertools

import numpy as np
from eesp.book.contents import taught

example = taught("orujov/introduction")


def draw_units(n, rng):
    """Covariates, responses and labels from the example's population."""
    t = rng.uniform(-3, 3, n)
    truth = rng.integers(2, size=n)
    y = np.where(truth, 1.5, -1.5) * t + rng.normal(size=n)
    return t, y, truth


# %% [markdown]
r"""
We start with the Bayes partition. The groups have equal mixing proportions and equal noise, so the most
probable label is that of the nearer true line. The rising line is the nearer one when $ty > 0$. At a
given $t$ the lines are $3|t|$ apart, so the rule errs when the noise carries a unit more than $1.5|t|$
towards the other line. With $\Phi$ the standard normal distribution function, the Bayes risk is therefore

$$
R^B = \mathbb{E}\,\Phi(-1.5\,|t|).
$$

The quantizer is harder to find, and we shall lean on the assumption in Definition 3.1 that it is unique.
The population looks the same when we reflect it by $y \to -y$ or by $t \to -t$. So the reflection of a
best pair of lines is also a best pair. *If* there is only one best pair, it must equal its own
reflections. Only two kinds of pair have this symmetry: a crossing pair $y = \pm bt$, and a horizontal pair $y = \pm a$.
Their risks are $\mathbb{E}(|Y| - b|t|)^2$ and $\mathbb{E}(|Y| - a)^2$, which are least at

$$
b = \frac{\mathbb{E}|tY|}{\mathbb{E}t^2}, \qquad a = \mathbb{E}|Y|.
$$

We compute these means by numerical integration over $t$. Given $t$, the variable $|Y|$ is the absolute
value of a normal variable, whose distribution scipy calls `foldnorm`.
"""


# %%
def expect(function):
    """The mean of a function of |t|, which is uniform on [0, 3]."""
    return quad(function, 0, 3)[0] / 3


bayes_risk = expect(lambda t: norm.cdf(-1.5 * t))
slope = expect(lambda t: t * foldnorm.mean(1.5 * t)) / 3  # E t² = 3
level = expect(lambda t: foldnorm.mean(1.5 * t))
mean_square = 1.5**2 * 3 + 1
crossing_risk = mean_square - 3 * slope**2
level_risk = mean_square - level**2

# %% tags=["hide-cell"]
assert crossing_risk < level_risk

# %% tags=["remove-input"]
book.glue(
    bayes_risk=bayes_risk,
    slope=slope,
    crossing_risk=crossing_risk,
    level_risk=level_risk,
)

# %% [markdown]
r"""
The crossing pair has a risk of {glue:text}`crossing_risk:.2f`, and the horizontal pair {glue:text}`level_risk:.2f`. So if
the quantizer is unique, it is the crossing pair.

We have not proved that it is unique. The argument leaves open that some asymmetric pair and its mirror
image both do better. We can at least search for such a pair, by running alternation from twenty random
starts on a large sample. Alternation knows nothing of the symmetry.
"""

# %%
rng = book.rng("quantizer")
many_t, many_y, _ = draw_units(5000, rng)
many = np.column_stack([np.ones(5000), many_t])
runs = []
for _ in range(20):
    start = example.elemental_start(many, many_y, 2, rng)
    runs.append(example.alternate(many, many_y, start, 5000))

best_lines, total = min(runs, key=lambda run: run[1])
print("intercept and slope of each line:", best_lines.round(2), sep="\n")
print(f"risk: {total / 5000:.2f}")

# %% tags=["hide-cell"]
by_slope = best_lines[best_lines[:, 1].argsort()]
assert np.allclose(by_slope, [[0, -slope], [0, slope]], atol=0.15)

# %% [markdown]
r"""
The best run ends at the crossing pair, up to sampling error. That is evidence and not a proof. From here
on, we *assume* that the crossing pair is the unique $\theta^\star$ of this population.

The slopes of $\theta^\star$ are ±{glue:text}`slope:.3f`, a little steeper than the true ±1.5. Yet these lines too label a unit by the sign of
$ty$, so in this example $z^\star = z^B$. The Bayes risk is {glue:text}`bayes_risk:.1%`.

## What no method can do

The Bayes rule looks at one unit at a time. Could a method do better by a clever use of the other $n - 1$
units? It could not. The other units can only teach us the model, and the Bayes rule knows the model
already. In the next result, $\psi$ stands for the labels from any method at all, even a randomised one.

:::{admonition} Proposition 3.2 (irreducible risk)
:class: result
Let the pairs $(u_i, z^0_i)$ be independent with the same distribution. Let the labelling $\psi$ be a measurable
function of $u_1, \dots, u_n$ and of random numbers $\xi$ that are independent of all the pairs.
Then for every $i$

$$
\mathbb{P}(\psi_i \ne z^0_i) \ge R^B,
$$

and the expected share of units that $\psi$ mislabels is at least $R^B$.
:::

:::{admonition} Proof
:class: dropdown
Let $W = (u_1, \dots, u_n, \xi)$ be all that the method sees. Everything in $W$ but $u_i$ is
independent of the pair $(u_i, z^0_i)$, so it says nothing more about the label:

$$
\mathbb{P}(z^0_i = k \mid W) = \mathbb{P}(z^0_i = k \mid u_i).
$$

Given $W$, the guess $\psi_i$ is one fixed label. Its chance of being right is one of these $K$
numbers, and so is at most the largest:

$$
\begin{aligned}
&\mathbb{P}(\psi_i = z^0_i \mid W) \\
&\quad\le \max_k \mathbb{P}(z^0_i = k \mid u_i).
\end{aligned}
$$

The right side has mean $1 - R^B$, which gives the first claim. The expected share is the average of
the $n$ probabilities, which gives the second.
:::

**A correction to the paper.** The paper's statement asks only that the random numbers $\xi$ be
independent of the observed units. They must be independent of the hidden labels too, as its proof
assumes. For a counterexample, let the two groups have the same line, so that the labels are independent
of the units and $R^B = 1/2$ for equal groups. Then $\xi = (z^0_1, \dots, z^0_n)$ meets the paper's
condition, and a method that copies $\xi$ makes no error.

Even an exact search over all $n$ units must make errors at the Bayes rate. It would be unfair to blame
the ensemble for those, so the theory compares it with $\hat z$ or $z^\star$, and never with $z^0$.

Two things can make a reported error rate fall below $R^B$. The bound is on a mean, so a lucky sample can
beat it. And in a simulation we match the fitted groups to the true ones afterwards, in the way that
agrees best. That step uses the hidden labels, and flatters a method a little.

## Right labels from biased centres

The lines $\theta^\star$ of the running example were too steep, and gave the Bayes labels all the same.
The reason is easiest to see in the *location model*, which has no covariate but the constant. Each
"line" is then a single number, the centre of its group, and the problem is $k$-means in one dimension.

:::{admonition} Lemma 3.3 (the symmetric location model)
:class: result
Let $K = 2$, $g(y;\vartheta) = (y - \vartheta)^2$ and $\pi_1 = \pi_2$. Let $Y$ be
$N(\mu_k, \sigma^2)$ in group $k$, with $\mu_1 < \mu_2$ and $\sigma > 0$. Suppose that the minimiser
$\theta^\star_1 \le \theta^\star_2$ of $R$ is unique. Then $z^\star = z^B$ almost surely, while

$$
\theta^\star_1 < \mu_1 \quad\text{and}\quad \theta^\star_2 > \mu_2 .
$$
:::

:::{admonition} Proof
:class: dropdown
Move the origin to the midpoint of the means. They are then $\pm\Delta/2$, where
$\Delta = \mu_2 - \mu_1$, and $Y$ has the same distribution as $-Y$.

*The centres are symmetric.* Reflecting both centres leaves $R$ as it was. So
$(-\theta^\star_2, -\theta^\star_1)$ is a minimiser too, and by uniqueness the centres are $\pm a$ for
some $a \ge 0$.

*Where they lie.* The nearer of $\pm a$ is at distance $\bigl||Y| - a\bigr|$, so

$$
\begin{aligned}
R(-a, a) &= \mathbb{E}(|Y| - a)^2 \\
&= \operatorname{Var}|Y| + (\mathbb{E}|Y| - a)^2,
\end{aligned}
$$

and $a = \mathbb{E}|Y|$. In either group $|Y|$ has the distribution of $|N|$, where $N$ is
$N(\Delta/2, \sigma^2)$. Since $|N| = N + 2\max(-N, 0)$, and $N$ is negative with positive probability,

$$
a = \frac{\Delta}{2} + 2\,\mathbb{E}\max(-N, 0) > \frac{\Delta}{2}.
$$

*The labels.* As $a > 0$, the quantizer labels by the sign of $Y$. The posterior odds of group 2
are $e^{\Delta Y/\sigma^2}$, so the Bayes rule does too. They can differ only if $Y = 0$, which has
probability zero.
:::

Here is why the centres are pushed apart. The fitted upper group consists of all the units above the
midpoint. Compared with the true upper group, it has lost the units that fell below the midpoint, and it
has gained equally many from the other group, which lie above the midpoint. Exchanging lower values for
higher ones raises its mean.

We check Proposition 3.2 and Lemma 3.3 on a large sample, with true means $\pm 1$ and $\sigma = 1$.
"""

# %%
rng = book.rng("targets")
hidden = rng.integers(2, size=200_000)
values = 2 * hidden - 1 + rng.normal(size=len(hidden))
upper = segment(values, 2).labels == 1  # the exact two-means partition

error = np.mean(upper != hidden)
centre = values[upper].mean()

# %% tags=["hide-cell"]
assert abs(error - norm.cdf(-1)) < 0.005
assert abs(centre - foldnorm.mean(1)) < 0.03

# %% tags=["remove-input"]
book.glue(
    error=error, bayes=norm.cdf(-1), centre=centre, limit=foldnorm.mean(1)
)

# %% [markdown]
r"""
The exact fit mislabels {glue:text}`error:.1%` of the units, against a Bayes risk of {glue:text}`bayes:.1%`. Its upper
centre is {glue:text}`centre:.3f`, near the limit {glue:text}`limit:.3f` and well above the true mean of 1. A partition
can be right while its coefficients are biased.

## Computing the minimiser

To test a theory about $\hat z$, we must be able to compute $\hat z$. Forty units can be split in two in
$2^{39}$ ways, if we count the split that leaves one group empty. That is too many to try. But a minimiser gives each unit to the nearer of two lines, and
very few partitions can arise in that way. For two lines and one covariate we can list them all.

Let the lines be $a_k + b_kt$, with residuals $r_k = y - a_k - b_kt$. A unit prefers the first when
$r_1^2 - r_2^2$ is negative, and that difference factorises:

$$
\begin{aligned}
r_1^2 - r_2^2 &= (r_1 - r_2)(r_1 + r_2), \\
r_1 - r_2 &= (b_2 - b_1)(t - s), \\
r_1 + r_2 &= 2(y - a - bt).
\end{aligned}
$$ (orujov-targets-factors)

Here $s = (a_1 - a_2)/(b_2 - b_1)$ is where the lines cross, and $a + bt$ is their average, with
$a = (a_1 + a_2)/2$ and $b = (b_1 + b_2)/2$. By {eq}`orujov-targets-factors`, a unit's label depends on
two facts only: whether it is left or right of $s$, and whether it is above or below the average line. We
call the vertical line at $s$ and the average line the two *cuts*. Moving a cut changes no label until the
cut meets a data point, so there are only finitely many cases to try.

:::{admonition} Proposition 3.4 (two lines)
:class: result
Let $K = 2$ and $x_i = (1, t_i)$. Suppose that $n \ge 3$ and that no three of the points
$(t_i, y_i)$ are collinear.

(i) Up to relabelling, and apart from units that are equally far from the two fitted lines, every
minimiser of $F$ has $\hat z_i = 1$ exactly when

$$
(t_i - s)(y_i - a - bt_i) < 0,
$$

for some real $a$ and $b$ and some $s \in [-\infty, \infty]$.

(ii) The minimum of $F$ is attained among these candidates: the line $a + bt$ passes through two
data points, each of the two is counted as above or as below it, and $s$ lies in one of the $n + 1$
gaps of the ordered $t_i$.

(iii) There are $O(n^3)$ candidates, and all their criteria can be computed in $O(n^3)$ operations.
:::

:::{admonition} Proof
:class: dropdown
(i) By [Proposition 2.1](orujov-proposition-2-1) a minimiser gives each unit to its nearer line. If
the slopes differ, name the lines so that $b_2 > b_1$. Then {eq}`orujov-targets-factors` gives the claim. If
the slopes are equal, $r_1 - r_2$ is the constant $a_2 - a_1$. Either it is zero and every unit is
tied, or it has the sign of $t - s$ for $s = -\infty$ or $s = \infty$.

(ii) Take optimal lines. A tied unit costs the same on either, so we may break ties as we please and
still have a minimiser. Count a unit on the average line as above it, and a unit with $t_i = s$ as
right of $s$. (If the lines coincide, take $s = -\infty$.) Now $s$ matters only through its gap.

Put $e_i = 1$ for the units above the average line and $e_i = -1$ for the rest. The lines
$\alpha + \beta t$ that keep every unit on its side, or touch it, are the solutions of

$$
e_i(y_i - \alpha - \beta t_i) \ge 0, \quad i = 1, \dots, n.
$$

This is a polyhedron in the $(\alpha, \beta)$ plane, and it holds $(a, b)$. We use a basic fact of
linear programming: a non-empty polyhedron in the plane whose constraints are not all parallel has
a vertex, where two constraints that are not parallel hold with equality. Ours are not all parallel,
because the points do not all lie on one vertical line.

The vertex is a line through two data points with different $t$. No third point lies on it, so every
other unit is strictly on its old side. Each of the two points may be counted as above or as below the
line, and one of these four choices puts both on their old sides too. Hence the minimiser is a candidate. No candidate can do better, since each is a partition.

(iii) There are at most $\binom{n}{2} \cdot 4 \cdot (n + 1)$ candidates. A group's residual sum of
squares is a function of six sums over its units, as we show below. Fix the line and the sides of its
two points. The sums for the first gap take $O(n)$ operations. Moving $s$ to the next gap moves one
unit between the groups, and takes $O(1)$. So each of the $O(n^2)$ choices costs $O(n)$.
:::

**A gap in the paper's proof.** The paper proves (ii) by sliding the average line until it meets a point,
and then turning it about that point until it meets a second. If two units have the same value of $t$, the
turn can stop at a vertical line, which is not of the form $a + bt$. One must then turn the other way. The
proposition is true as stated, and our proof avoids this case.

To make the search fast, we need the criterion of a candidate without fitting its lines from scratch. A
group's residual sum of squares depends only on six sums over its units: those of $1$, $t$, $y$, $t^2$,
$ty$ and $y^2$. For a group of $n_k$ units put

$$
S_{ty} = \sum t_iy_i - \frac{1}{n_k}\sum t_i\sum y_i,
$$

and likewise $S_{tt}$ and $S_{yy}$. Its least-squares line leaves

$$
\text{RSS} = S_{yy} - S_{ty}^2/S_{tt}.
$$

If $S_{tt} = 0$, a slope explains nothing and the second term is dropped. An empty group costs nothing.
"""


# %% tags=["twin"]
def line_rss(sums):
    """Each group's RSS, from a column that holds its six sums."""
    count, t, y, tt, ty, yy = sums
    count = np.maximum(count, 1)
    s_tt = tt - t * t / count
    s_ty = ty - t * y / count
    s_tt[s_tt < 1e-10] = np.inf  # zero but for rounding: no slope
    return yy - y * y / count - s_ty**2 / s_tt


# %% [markdown]
r"""
Now we can write the search. We sort the units by $t$, and standardise $t$, which changes no criterion.
For each candidate for the average line, we sweep $s$ from left to right. While $s$ is left of all the
units, the first group holds the units below the line. When $s$ passes a unit, that unit changes group: it
joins the first group if it is above the line, and leaves it if it is below. So one cumulative sum gives
the six sums for all $n + 1$ positions of $s$. Of equally good candidates we keep the first.
"""


# %% tags=["twin"]
def two_line_minimiser(t, y):
    """The least criterion for two lines, and labels that attain it."""
    n = len(t)
    order = np.argsort(t)
    t = (t[order] - t.mean()) / t.std()
    y = y[order] - y.mean()
    terms = np.array([np.ones(n), t, y, t * t, t * y, y * y])
    totals = terms.sum(axis=1, keepdims=True)
    least = np.inf
    labels = np.empty(n, dtype=int)
    for i, j in itertools.combinations(range(n), 2):
        if t[i] == t[j]:
            continue
        above = y > y[i] + (y[j] - y[i]) / (t[j] - t[i]) * (t - t[i])
        for sides in itertools.product((False, True), repeat=2):
            above[i], above[j] = sides
            steps = np.where(above, terms, -terms)
            first = np.column_stack([terms @ ~above, steps]).cumsum(axis=1)
            criteria = line_rss(first) + line_rss(totals - first)
            gap = criteria.argmin()
            if criteria[gap] < least:
                least = criteria[gap]
                labels[order] = above != (np.arange(n) < gap)
    return least, labels


# %% [markdown]
r"""
The package finds the minimum in another way, by [ruling out whole ranges of cuts at once](implementation).
The two methods must agree.
"""

# %%
t = example.x
y = example.y
least, minimiser = two_line_minimiser(t, y)

fit = ClusterwiseRegression(2, method="exact").fit(t[:, None], y)
print(f"least criterion by our search:  {least:.4f}")
print(f"least criterion by the package: {fit.criterion_:.4f}")

# %% tags=["hide-cell"]
assert fit.status_ == "optimal"
assert np.isclose(least, fit.criterion_)
assert agreement(minimiser, fit.labels_) == 1

# %% [markdown]
r"""
From the two fitted lines we can recover the two cuts, and see part (i) of the proposition in a picture.
"""

# %%
b1, a1 = np.polyfit(t[minimiser == 0], y[minimiser == 0], 1)
b2, a2 = np.polyfit(t[minimiser == 1], y[minimiser == 1], 1)
s = (a1 - a2) / (b2 - b1)
a = (a1 + a2) / 2
b = (b1 + b2) / 2

# %% tags=["hide-cell"]
opposite_corners = (t - s) * (y - a - b * t) < 0
assert agreement(opposite_corners.astype(int), minimiser) == 1

# %% tags=["hide-input"]
figure, ax = plt.subplots()
for k, line in enumerate(((b1, a1), (b2, a2))):
    ax.scatter(t[minimiser == k], y[minimiser == k], s=18, **look(k))
    ax.plot([-3, 3], np.polyval(line, [-3, 3]), color=look(k)["color"])
ax.axvline(s, color=GREY, ls="--", label="the two cuts")
ax.axline((0, a), slope=b, color=GREY, ls="--")
ax.set(xlabel="t", ylabel="y")
ax.legend(loc="upper center", bbox_to_anchor=(0.62, 1))
book.figure(
    figure,
    "two_cuts",
    "The minimiser of the running example. One vertical cut and one line divide the plane into "
    "four, and opposite parts form a group.",
    "An X-shaped cloud with its two fitted lines. A dashed vertical line and a dashed nearly "
    "horizontal line meet at the crossing and separate the groups.",
)

# %% [markdown]
r"""
The upper left and lower right parts of the plane hold one group, and the other two parts hold the other.
Now that we have $\hat z$, we can count the units at which the three partitions differ.
"""

# %%
quantizer = (t * y > 0).astype(int)  # also the Bayes partition
pairs = {
    "minimiser and quantizer": (minimiser, quantizer),
    "minimiser and hidden labels": (minimiser, example.truth),
    "quantizer and hidden labels": (quantizer, example.truth),
}
differences = {
    name: round(len(t) * (1 - agreement(*pair))) for name, pair in pairs.items()
}

# %% tags=["hide-input"]
book.table(
    pd.DataFrame(differences.items(), columns=["partitions", "units"]),
    "three_partitions",
    "How many of the 40 units each pair labels differently, under the better matching of names.",
)

# %% [markdown]
r"""
The last two rows count errors against the hidden labels. The first row shows how far the best partition
for these forty units is from the best partition for their population.

:::{admonition} Collinear points
:class: dropdown
Proposition 3.4 assumes that no three points lie on one line. When some do, the paper first perturbs the
responses by $10^{-7}$ standard deviations. The package takes such data as they are.
:::

**Remark 3.5.** Two lines with one covariate are a lucky case. For any fixed $K$ and $d$ there is a search
whose time is a polynomial in $n$, but the degree of the polynomial grows with $Kd$, and the search soon
becomes too slow to use. The ensemble stays cheap because it does not promise to find the minimum. With two
lines we can count the units at which it misses $\hat z$, and so test [Theorem 4.4](orujov-theorem-4-4).

## What this chapter showed

- No method can recover the hidden labels with a mean error below the Bayes risk.
- So we judge the ensemble against the minimiser $\hat z$ of the sample, or the quantizer partition
  $z^\star$ of the population. The second is defined only if the population's best lines are unique, which
  we assume.
- A partition can equal the Bayes partition although its coefficients are biased.
- For two lines and one covariate, $\hat z$ can be computed in $O(n^3)$ operations.

## Exercises

**1.** What becomes of the two cuts when the fitted lines are parallel?

:::{admonition} Solution
:class: dropdown
The lines never cross, so $s$ is infinite and $t_i - s$ has one sign. The average line alone
separates the groups.
:::

**2.** Check `two_line_minimiser` against every labelling of the first nine units. How many
labellings are there, and how many candidates? From what $n$ on are the candidates fewer?
"""


# %% tags=["solution"]
def rss(units):
    design = example.design[units]
    response = example.y[units]
    return np.sum((response - design @ np.linalg.pinv(design) @ response) ** 2)


splits = (np.array([0, *rest]) for rest in itertools.product((0, 1), repeat=8))
lowest = min(sum(rss(np.flatnonzero(z == k)) for k in (0, 1)) for z in splits)
print(f"every labelling: {lowest:.4f}")
print(f"our search:      {two_line_minimiser(t[:9], y[:9])[0]:.4f}")

for n in (9, 13, 14, 40):
    print(
        f"n = {n}: {2 ** (n - 1):,} splits, {2 * n * (n * n - 1):,} candidates"
    )

# %% tags=["hide-cell"]
assert np.isclose(lowest, two_line_minimiser(t[:9], y[:9])[0])
assert min(n for n in range(3, 40) if 2 * n * (n * n - 1) < 2 ** (n - 1)) == 14
