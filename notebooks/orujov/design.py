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
# The simulated data

*Orujov, section 5.1.*

How does one test a method that finds lines? On real data nobody knows the right answer, so we make data for which we do
know it. This chapter builds the data sets of the next three chapters, and defines the score by which they judge a method.
We do more than draw from the paper's model: we draw the very data sets that the paper used. Our numbers should then equal
the paper's, and any difference needs an explanation.

**This chapter assumes** [the problem of clusterwise regression](introduction), and the standard error of a mean. Its last
section also uses the subsamples and random starts of [Algorithm 1](estimator).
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
from eesp.book.toolbox import DATA, PAPER_SEED, look, named_rng
from eesp.studies.designs import CLEAN, GEOMETRIES, Design, geometry_sample
from eesp.studies.measures import agreement
from scipy.stats import norm

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## The model

A *design* is a recipe for data sets. Each of $n$ units draws three things independently: a covariate $x_i$, uniform on
$(-3, 3)$; a true label $z_i$, which is $k$ with probability $\pi_k$; and standard normal noise $e_i$. The probabilities
$\pi_k$ are called the *mixing proportions*. The unit's response lies on the line of its group, apart from the noise:

$$
y_i = a_{z_i} + b_{z_i} x_i + e_i .
$$

There are $K$ lines, and $\theta$ holds their intercepts $a_k$ and slopes $b_k$. We want a single number, the *separation*
$\Delta$, to set how hard the problem is. So we number the lines from 0, centre those numbers as $c_k = k - (K-1)/2$, and
place the lines in one of two geometries:

$$
\begin{aligned}
\text{parallel:}\quad & a_k = \Delta c_k, & b_k &= 1, \\
\text{crossing:}\quad & a_k = 0, & b_k &= \Delta c_k / 3 .
\end{aligned}
$$

Neighbouring *parallel* lines lie $\Delta = 3$ apart everywhere. *Crossing* lines meet at the origin, and are $\Delta = 9$
apart at the edges, where $|x| = 3$. The two geometries are hard in different ways. With parallel lines, every unit runs
the same small risk of a wrong label. With crossing lines, the units near the origin cannot be told apart at all, and the
rest are easy.

To get the paper's data sets we must also seed the random generator as the paper does. Each data set has a name, such as
`E1data|par|0`, which gives the study, the design and the number of the replication. We join the name to a base seed and
hash the result, and the hash seeds the generator. Any one data set can therefore be drawn without the others.
"""

# %% tags=["twin"]
import zlib
from itertools import permutations

import numpy as np


def generator(name, base_seed=20260916):
    checksum = zlib.crc32(f"{name}|{base_seed}".encode())
    return np.random.default_rng(checksum & 0x7FFFFFFF)


def true_lines(n_groups, gap, crossing):
    offsets = gap * (np.arange(n_groups) - (n_groups - 1) / 2)
    if crossing:
        return np.column_stack([np.zeros(n_groups), offsets / 3])
    return np.column_stack([offsets, np.ones(n_groups)])


def draw_dataset(theta, weights, n, rng):
    x = rng.uniform(-3, 3, n)
    labels = rng.choice(len(theta), size=n, p=weights)
    y = theta[labels, 0] + theta[labels, 1] * x + rng.normal(size=n)
    return x, y, labels


# %%
drawn = {}
for name, gap in (("par", 3), ("cross", 9)):
    theta = true_lines(2, gap, crossing=name == "cross")
    rng = generator(f"E1data|{name}|0", seed)
    drawn[name] = draw_dataset(theta, [0.5, 0.5], 200, rng)

# %% tags=["hide-cell"]
# The package's studies draw the same data sets.
for name, (_, y, truth) in drawn.items():
    sample = geometry_sample(name, 0, seed)
    assert np.allclose(y, sample.y)
    assert np.array_equal(truth, sample.labels)

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 2, sharey=True)
for ax, (name, design) in zip(axes, GEOMETRIES.items(), strict=True):
    sample = geometry_sample(name, 0, seed)
    for k in (0, 1):
        ax.scatter(
            sample.X[sample.labels == k],
            sample.y[sample.labels == k],
            s=10,
            **look(k),
        )
    ax.set(title=design.label, xlabel="x", ylabel="y")
book.figure(
    figure,
    "geometries",
    "The first data set of each geometry, with its true labels.",
    "Left: two parallel rising bands that overlap slightly. Right: two bands that form an X.",
)
book.glue(
    parallel=norm.cdf(1.5),
    crossing=norm.cdf(1.5 * np.linspace(0, 3, 30_001)).mean(),
)

# %% [markdown]
r"""
In the left panel the two bands overlap a little along their whole length. In the right panel they overlap completely in
the middle, and not at all at the ends.

## Scoring a partition

```{index} ! accuracy
```

We score a method by how many units it labels correctly. But a method numbers its groups as it likes, and we must not
punish it for calling the first line the second. So we try every renumbering $\sigma$ of the fitted labels $\tilde z$. The
*accuracy* is the fraction of the units that are right under the best renumbering:

$$
\operatorname{acc}(\tilde z, z) = \max_\sigma \frac1n \sum_{i=1}^n \mathbf 1\{\sigma(\tilde z_i) = z_i\}.
$$

When we compare two fits with each other, and not with the truth, we call the same quantity their *agreement*. It is never
below $1/K$, even for labels drawn at random. With two groups, an accuracy of 0.53 therefore means that nothing was found.
"""


# %% tags=["twin"]
def accuracy(labels, truth):
    n_groups = max(labels.max(), truth.max()) + 1
    return max(
        np.mean(np.array(order)[labels] == truth)
        for order in permutations(range(n_groups))
    )


# %%
x, y, truth = drawn["cross"]
theta = true_lines(2, 9, crossing=True)
nearest = np.abs(y - theta[:, :1] - theta[:, 1:] * x).argmin(axis=0)
print(f"accuracy of the true crossing lines: {accuracy(nearest, truth):.3f}")
print(
    f"with the two labels swapped:         {accuracy(1 - nearest, truth):.3f}"
)

# %% tags=["hide-cell"]
assert accuracy(1 - nearest, truth) == agreement(nearest, truth)

# %% [markdown]
r"""
Even the true lines make mistakes. With two equally likely groups, the best possible rule gives each unit to the nearer
true line. That rule errs when the noise carries a unit more than half way to the other line. Suppose that the lines are
$g(x)$ apart at $x$, and let $\Phi$ be the standard normal distribution function. A unit at $x$ is then labelled correctly
with probability $\Phi(g(x)/2)$, and averaging over $x$ gives the expected accuracy

$$
\frac16 \int_{-3}^{3} \Phi\bigl(g(x)/2\bigr)\, dx .
$$

This is {glue:text}`parallel:.3f` for the parallel lines, where $g = 3$, and {glue:text}`crossing:.3f` for the crossing
lines, where $g = 3|x|$. It is called the *Bayes accuracy*, and no method can be expected to do better. Compare every
accuracy in the next chapters with this ceiling, and not with 1.

## Changing one thing at a time

The base cases are the two geometries with $n = 200$ units in two equally likely groups. Each other design changes one
feature, so that we know what caused any change in the results. The paper's tables name a design by its number of lines,
its geometry and the feature that it changes.

| In the tables | What changes |
|---|---|
| `m=16` | A subsample has 16 units in place of 8 |
| `Delta=2` | The separation $\Delta$ |
| `pi=(.8,.2)` | The mixing proportions. Subsamples have $m = 16$ units, so that they meet the small group |
| `t3` | The noise follows Student's $t$ on 3 degrees of freedom, divided by $\sqrt 3$ to keep its variance 1 |
| `n=500` | The number of units |
| `p=2` | There is a second uniform covariate, with coefficient 1 in both groups, and $m = 14$ |
| `3, par.`, `4, cross` | There are three or four lines, with $n = 100K$ and $m = 4K$ |

## How many data sets?

A method can be lucky on one data set, so we use many. Each cell of a table is the mean $\bar s$ of a score $s_r$ over $R$
independent data sets. Its standard error is

$$
\sqrt{\frac{1}{R(R-1)} \sum_{r=1}^R (s_r - \bar s)^2}.
$$

For a success rate near one half and $R = 200$, that is about 3.5 percentage points. We should not rank two methods whose
cells differ by less than twice the standard error of their difference. All methods get the *same* data sets, and this
makes that standard error smaller, because a hard data set is hard for all of them. The first exercise measures the gain.
"""

# %% tags=["remove-input"]
book.source(named_rng, Design, title="The code that draws every design")

# %% [markdown]
r"""
## Are these the paper's data?

The author's archive of code and results records the least sum of squared residuals of each data set. If our data are his,
then our exact solver must return his numbers. Two different data sets would hardly agree to nine decimal places.
"""

# %%
archive = pd.read_csv(DATA / "published" / "orujov_archived_minima.csv").query(
    "certified == 'yes'"
)


def minimum(key):
    name = key.split("|")[1]
    sample = (GEOMETRIES | CLEAN)[name].draw(named_rng(key, seed=PAPER_SEED))
    return (
        ClusterwiseRegression(2, method="exact")
        .fit(sample.X, sample.y)
        .criterion_
    )


ours = archive["seed_key"].map(minimum)

# %% tags=["hide-input"]
assert np.allclose(ours, archive["criterion"], rtol=1e-10)
keys = archive["seed_key"].str.replace("|", " / ")
book.table(
    pd.DataFrame(
        {"data set": keys, "ours": ours, "published": archive["criterion"]}
    ),
    "archived_minima",
    "Certified minima, ours and the archive's.",
    ".9f",
)

# %% [markdown]
r"""
The two columns match, so we have the author's data.

(streams)=
## The methods' random numbers

The methods use random numbers too. They draw subsamples and starts, and they toss coins for tied votes. In the paper each
run has a name and a generator of its own, and the methods draw from that generator one after another. We call this
sequence of random numbers the run's *stream*.

Our studies give the package's methods an `AuthorStream`, which draws in the same order as the author's code. A cell that
is computed from his data and his stream is *replayed*. It owes nothing to chance, and it should equal the paper's cell to
the last printed digit. Another base seed gives other data and other streams, and so a fresh experiment.

A replay is fragile. If one method draws a single number more than the author's did, then every later draw in that run is
different. The main obstacle to a replay is **his clock**. The paper gives some rival methods as much *time* as the ensemble took,
so the number of starts that they drew depended on the speed of his computer. For Tables 2, 4, 6 and 7 his archive records
that number for each data set, but we do not use those records. We give these methods a fixed number of starts in each
design, and [race them on our own clock](equal_time) separately. These methods are therefore not replayed, and nor is any
method that follows them in a run.

The [scorecard](../scorecard) says for each cell whether it was replayed. Two smaller obstacles to a replay come from details of
arithmetic. Neither affects the package's ordinary fits.

:::{admonition} Two details of arithmetic that can end a replay
:class: dropdown
**Rounding error.** A random start passes each line through two randomly chosen units. The author's code chooses these
separately for each line, so two lines may be given the same unit. That unit then lies on both lines. In exact arithmetic
its two residuals are zero, and in a computer they are tiny rounding errors. Whichever error is smaller decides the unit's
label.

In a small subsample, that one label can decide whether the fit is admissible. If it is not, another subsample is drawn,
and all the later random numbers shift. To stay on his stream, `AuthorStream` therefore does the first step of such a start
with the same arithmetic as his code. That is enough for two lines in one covariate. With more lines or covariates, the
methods that solve subsamples by alternation no longer draw the same numbers as his did, and nor do the methods after them. The package's own
starts never give one unit to two lines.

**Tied covariates.** If all the units of a group have the same $x$, then every line through their mean fits them equally
well. The author's code takes the line whose coefficients have the least sum of squares, and the package takes the
horizontal line. `AuthorStream` copies his choice in the first step of a start, but not in later steps.
:::

## What this chapter showed

- The simulations use parallel or crossing lines, and vary one feature at a time.
- Accuracy is the fraction of the units that are labelled correctly, after renumbering the groups. Even the true lines reach
  only {glue:text}`parallel:.2f` and {glue:text}`crossing:.2f` in the two base cases.
- We have the author's very data sets, and for most methods his random numbers too. A replayed cell should equal his to
  the last digit.

## Exercises

**1.** On 200 crossing data sets, compare the accuracy of the true lines with that of lines whose intercepts are both
0.3 too high. Find the standard error of the difference twice. First treat the two rules as if each had its own data sets,
and then use the fact that they share them.
"""

# %% tags=["solution"]
theta = true_lines(2, 9, crossing=True)
scores = []
for r in range(200):
    x, y, truth = draw_dataset(theta, [0.5, 0.5], 200, generator(f"pairs|{r}"))
    residuals = y - theta[:, 1:] * x
    scores.append(
        [
            accuracy(np.abs(residuals - a).argmin(axis=0), truth)
            for a in (0, 0.3)
        ]
    )
right, shifted = np.transpose(scores)
apart = np.sqrt((right.var(ddof=1) + shifted.var(ddof=1)) / 200)
paired = (right - shifted).std(ddof=1) / np.sqrt(200)
print(f"difference {np.mean(right - shifted):.4f}")
print(f"standard error: {apart:.4f} unpaired, {paired:.4f} paired")
assert paired < 0.7 * apart

# %% [markdown]
r"""
**2.** What is the best possible accuracy for $K$ equally likely parallel lines?

:::{admonition} Solution
:class: dropdown
A unit is mislabelled when its noise carries it more than half way to a neighbouring line, a distance of $\Delta/2$. For
each neighbour this has probability $\Phi(-\Delta/2)$. The two outer lines have one neighbour each and the others have two,
so a line has $2(K-1)/K$ neighbours on average. The accuracy is therefore

$$
1 - \frac{2(K-1)}{K}\,\Phi(-\Delta/2).
$$
:::
"""
