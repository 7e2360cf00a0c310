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

How does one test a method that finds lines? On real data nobody knows the right answer, so we make data
for which we do. This chapter builds the data sets of the next three, and the score that they use. A
reproduction is sharper when it has the same data, and not just the same distribution, so we draw the
very data sets of the paper.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd
from eesp import ClusterwiseRegression
from eesp._core.resources import DATA
from eesp._core.seeds import PAPER_SEED, named_rng
from eesp._core.style import look
from eesp.book.chapter import Chapter
from eesp.studies.designs import CLEAN, GEOMETRIES, Design, geometry_sample
from eesp.studies.measures import agreement
from scipy.stats import norm

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## The model

A *design* is a recipe for data sets. Each of $n$ units draws a covariate $x_i$ uniformly from $(-3, 3)$,
a true label $z_i = k$ with probability $\pi_k$, and standard normal noise $e_i$. Its response is

$$
y_i = a_{z_i} + b_{z_i} x_i + e_i .
$$

There are $K$ lines, and $\theta$ holds their intercepts $a_k$ and slopes $b_k$. Number them from 0, and let
$c_k = k - (K-1)/2$. One number, the separation $\Delta$, sets how hard the problem is:

$$
\begin{aligned}
\text{parallel:}\quad & a_k = \Delta c_k, & b_k &= 1, \\
\text{crossing:}\quad & a_k = 0, & b_k &= \Delta c_k / 3 .
\end{aligned}
$$

Neighbouring *parallel* lines lie $\Delta = 3$ apart everywhere. *Crossing* lines meet at the origin and are
$\Delta = 9$ apart at the edge. The two are hard in different ways. In the first every unit runs the same small risk of
a wrong label. In the second the units near the origin are hopeless, and the rest are easy.

Each data set has a name, such as `E1data|par|0`: the study, the design and the replication. We hash the
name with a base seed, and the hash seeds the generator. So any one data set can be drawn without the others.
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
for name, gap in (("par", 3), ("cross", 9)):
    theta = true_lines(2, gap, crossing=name == "cross")
    x, y, truth = draw_dataset(
        theta, [0.5, 0.5], 200, generator(f"E1data|{name}|0", seed)
    )
    sample = geometry_sample(name, 0, seed)
    assert np.allclose(y, sample.y) and np.array_equal(truth, sample.labels)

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
## Scoring a partition

```{index} ! accuracy
```

A method numbers its groups as it likes, so we must not punish it for calling the first line the second. The
*accuracy* of labels $\tilde z$ is the share that is right under the best renumbering $\sigma$:

$$
\operatorname{acc}(\tilde z, z) = \max_\sigma \frac1n \sum_{i=1}^n \mathbf 1\{\sigma(\tilde z_i) = z_i\}.
$$

Between two fits we call the same quantity their *agreement*. It is never below $1/K$, so with two groups an
accuracy of 0.53 means that nothing was found.
"""


# %% tags=["twin"]
def accuracy(labels, truth):
    n_groups = max(labels.max(), truth.max()) + 1
    return max(
        np.mean(np.array(order)[labels] == truth)
        for order in permutations(range(n_groups))
    )


# %%
nearest = np.abs(y - theta[:, :1] - theta[:, 1:] * x).argmin(axis=0)
assert accuracy(1 - nearest, truth) == agreement(nearest, truth)
print(
    f"the true lines label {accuracy(nearest, truth):.3f} of the crossing data set correctly"
)

# %% [markdown]
r"""
Even the true lines make mistakes. With two equal groups the best rule gives each unit to the nearer line. It errs when
the noise carries a unit more than half way to the other line. If the lines are $g(x)$ apart at $x$, and $\Phi$ is the
standard normal distribution function, its expected accuracy is

$$
\frac16 \int_{-3}^{3} \Phi\bigl(g(x)/2\bigr)\, dx .
$$

That is {glue:text}`parallel:.3f` for the parallel lines, where $g = 3$, and {glue:text}`crossing:.3f` for the crossing ones, where $g = 3|x|$. No
method can be expected to do better. Read every accuracy in the next chapters against this ceiling, and not against 1.

## Changing one thing at a time

The two geometries, with $n = 200$ and equal groups, are the base cases. Each other design changes one feature, so
that a change in the results has one cause. The tables name a design by $K$, its geometry and that feature.

| In the tables | What changes |
|---|---|
| `m=16` | the units in a subsample, from 8 |
| `Delta=2` | the separation $\Delta$ |
| `pi=(.8,.2)` | the groups' shares $\pi_k$, and with them $m = 16$ |
| `t3` | the noise: Student's $t$ on 3 degrees of freedom, over $\sqrt 3$ to keep its variance 1 |
| `n=500` | the number of units |
| `p=2` | a second uniform covariate with coefficient 1 in both groups; $m = 14$ |
| `3, par.`, `4, cross` | three or four lines, with $n = 100K$ and $m = 4K$ |

## How many data sets?

One data set is an anecdote. A cell of a table is the mean of a score $s_r$ over $R$ independent data sets, and has the
standard error

$$
\sqrt{\frac{1}{R(R-1)} \sum_{r=1}^R (s_r - \bar s)^2}.
$$

For a success rate near one half and $R = 200$ that is about 3.5 points. Two cells that differ by less than twice
the error of their difference should not be ranked. All methods get the *same* data sets, which makes that error
smaller, since a hard data set is hard for all of them. The exercise measures the gain.
"""

# %% tags=["remove-input"]
book.source(named_rng, Design, title="The code that draws every design")

# %% [markdown]
r"""
## Are these the paper's data?

The author's archive records the minimum criterion of each data set. If our
data are his, our exact solver must return his numbers.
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
assert np.allclose(ours, archive["criterion"], rtol=1e-10)

# %% tags=["hide-input"]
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
They match.

(streams)=
## The methods' random numbers

The methods draw too: subsamples, starts, and coins for tied votes. Each run has a name and a generator of
its own, from which the methods draw one after another. The studies hand the package's methods an
`AuthorStream`, which draws in the order of the author's archive. A cell computed so is *replayed*: it
owes nothing to chance, and should equal the paper's to the last printed digit. Another base seed gives
other data and other draws, and so a fresh experiment.

Three things stop a replay.

- **His clock.** The paper gives some competitors as much *time* as the ensemble, so nobody knows how many
  numbers they drew. We give them fixed counts of starts, and [race them on our own clock](equal_time)
  separately. Every method that follows them in a run is on another stream.
- **His rounding.** The groups of one random start may share a unit. Both lines then pass through it, and the last
  bit of a residual gives it a label, which decides whether the subsample is drawn again. The stream copies that
  rounding in the first step of a start, which is enough for two lines in one covariate. With more, local solves
  drift off his stream, and so does all that follows them.
- **Tied covariates.** To a group with one value of $x$ he fits the line of least norm, and the package a level
  one. The stream copies that too, in the first step only.

None of this reaches the estimator that users call: its starts share no unit. The [scorecard](../scorecard) says
for each cell whether it was replayed.

## Exercises

**1.** On 200 crossing data sets, compare the accuracy of the true lines with that of lines whose intercepts are both
0.3 too high. Find the standard error of the difference, first as if each rule had its own data sets, then paired.
"""

# %% tags=["solution"]
theta, scores = true_lines(2, 9, crossing=True), []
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
A unit is mislabelled when its noise carries it past a midline, $\Delta/2$ away. The two outer lines have one midline
each and the others two, which makes $2(K-1)$. So the accuracy is

$$
1 - \frac{2(K-1)}{K}\,\Phi(-\Delta/2).
$$
:::
"""
