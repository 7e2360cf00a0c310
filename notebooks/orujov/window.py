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
# Outliers and the window

*Orujov, section 4.6.*

Let some units be arbitrary. A subsample that avoids them all does not know that they exist. When
are such subsamples enough to carry the vote? And when they are not, can we learn which units to avoid?
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd
from eesp._core.style import COLOURS, GREY, look
from eesp.book.chapter import Chapter
from eesp.regression import adaptive, ensemble, trimming
from eesp.regression.groups import stack
from eesp.regression.replicates import Replicates
from eesp.regression.rules import largest_subsample, smallest_subsample
from eesp.regression.stream import Stream
from eesp.studies.designs import contaminated_sample
from eesp.studies.measures import agreement
from matplotlib.collections import LineCollection
from scipy.stats import chi2, hypergeom, norm

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
We have $n$ units $u_i = (x_i, y_i)$, and seek $K$ lines with $d$ coefficients each. We build on the code of [the introduction](introduction) and
[the estimator](estimator), and now use the running example's spoilt response.
"""

# %% tags=["twin"]
import numpy as np
from eesp.book.contents import taught

intro, estimator = taught("orujov/introduction"), taught("orujov/estimator")
x, design, spoilt = intro.x, intro.design, intro.spoilt

# %% [markdown]
r"""
## When the plain vote survives

Let $O$ be the set of outliers, and $\varepsilon = |O|/n$ their share. A replicate is *clean* if its subsample of $m$ units misses $O$. Write $\pi_c$ for the
probability of that. Were every subsample accepted, it would be

$$
\prod_{j=0}^{m-1} \Bigl(1 - \frac{|O|}{n - j}\Bigr) \approx (1-\varepsilon)^m .
$$

Each factor lies between $1 - |O|/(n - m + 1)$ and $1 - \varepsilon$, so the approximation is a little high, and close when $m$ is much less than $n$.
Redrawing inadmissible subsamples can move $\pi_c$ either way.

Fix a *target* labelling $t$, computed from the clean units alone and numbered to match the reference. Let $Q_i$ be the probability that an aligned replicate gives
unit $i$ the label $t_i$, and $Q^c_i$ the same probability for a clean replicate. We know nothing of the other replicates, so we assume the worst: they all vote against.

:::{admonition} Proposition 4.24 (contamination)
:class: result
Suppose that, given the data, the pilots and the $B$ voting subsamples are drawn independently, each of the latter uniformly among the admissible sets of $m$ units. Suppose that
a replicate depends only on its own units, its own independent random numbers and the reference. (These are Assumptions 4.1 and 4.2, and Algorithm 1 meets them.) Let $\pi_c > 0$, and take all probabilities given the data and
the pilots. Then, whatever the values of the units in $O$:

1. $Q_i \ge \pi_c Q^c_i$ at every unit. For any $\gamma > 0$, the vote equals $t$ at all the units with $\pi_c Q^c_i \ge 1/2 + \gamma$, except with
   probability at most $ne^{-2B\gamma^2}$.
2. If $Q^c_i \ge \bar q$ on a set of clean units, and $\pi_c \bar q > 1/2$, this holds on that set with $\gamma = \pi_c \bar q - 1/2$. With $(1-\varepsilon)^m$ in place of $\pi_c$,
   and $0 < \varepsilon < 1$, the condition reads

   $$
   m < \frac{\log(2\bar q)}{-\log(1-\varepsilon)} .
   $$
3. The probability that no replicate is clean is $(1-\pi_c)^B$.
:::

:::{admonition} Proof
:class: dropdown
Given the data and the pilots, the reference is fixed. Each replicate is then the same function of its own independent draw, so the replicates are independent and identically
distributed. This is [Lemma 4.3](orujov-lemma-4-3).

*Part 1.* Let $q_i$ be the probability that a replicate which is not clean gives the label $t_i$. The outliers may make it anything, but not negative. So

$$
Q_i = \pi_c Q^c_i + (1 - \pi_c) q_i \ge \pi_c Q^c_i .
$$

The number $N_i$ of votes for $t_i$ is binomial, with $B$ trials and mean $BQ_i$. Hoeffding's inequality says that such a count falls short of its mean by $Ba$ or more, for $a > 0$, with
probability at most $e^{-2Ba^2}$. A label with more than half of the votes wins, whatever $K$ is. So at a unit with $\pi_c Q^c_i \ge 1/2 + \gamma$,

$$
\begin{aligned}
\mathbb{P}(\text{the vote is not } t_i) &\le \mathbb{P}(N_i \le B/2) \\
&\le \mathbb{P}(N_i \le BQ_i - B\gamma) \\
&\le e^{-2B\gamma^2} .
\end{aligned}
$$

There are at most $n$ such units. The probability of a failure at any of them is at most the sum of these bounds.

*Part 2.* On the set, $\pi_c Q^c_i \ge \pi_c \bar q = 1/2 + \gamma$, so part 1 applies. Taking logarithms in $(1-\varepsilon)^m \bar q > 1/2$ gives
$\log(2\bar q) > -m \log(1-\varepsilon)$, and we divide by the positive number $-\log(1-\varepsilon)$.

*Part 3.* The $B$ replicates fail to be clean independently, each with probability $1 - \pi_c$.
:::

The outliers still have one way in. The reference is chosen on all the data, and a bad reference misaligns even clean replicates, which lowers $Q^c_i$.

```{index} ! window
```

So $m$ has a ceiling, of about $\log(2\bar q)/\varepsilon$. It also has a [floor](subsample_size): if the smallest group holds a share $\pi_{\min}$ of the units, it can expect
the $d + 1$ units that admissibility asks for only when $m \ge (d+1)/\pi_{\min}$. The sizes in between are the *window*.
"""

# %%
levels = np.arange(1, 21) / 100
ceiling = np.ceil(np.log(2 * 0.9) / -np.log(1 - levels)) - 1
floor = smallest_subsample(smallest_share=0.5)
assert list(ceiling) == [largest_subsample(e, accuracy=0.9) for e in levels]

# With 15 outliers in 300 units, the exact product gives the same ceiling.
m = int(ceiling[levels == 0.05].item())
chances = hypergeom.pmf(0, 300, 15, [m, m + 1])
assert 0.9 * chances[0] > 0.5 >= 0.9 * chances[1]

# %% tags=["hide-input"]
book.glue(m=m, floor=floor, closes=levels[ceiling < floor].min())
figure, ax = plt.subplots()
ax.plot(levels, ceiling, "o-", label="ceiling: enough subsamples are clean")
ax.axhline(
    floor, color="C1", ls="--", label="floor: each group expects three units"
)
ax.fill_between(levels, floor, ceiling, where=ceiling >= floor, alpha=0.15)
ax.set(
    xlabel="share of outliers ε",
    ylabel="subsample size m",
    xticks=[0, 0.05, 0.1, 0.15, 0.2],
)
ax.legend()
book.figure(
    figure,
    "guaranteed_window",
    "The window for two equal groups, one covariate and $\\bar q = 0.9$.",
    "The ceiling falls steeply with contamination and meets the level floor near ten per cent.",
)

# %% [markdown]
r"""
At 5% of outliers the window runs from {glue:text}`floor` to {glue:text}`m`. At {glue:text}`closes:.0%` it has closed. This is a
worst case: real outliers do not conspire, and the vote [lasts somewhat longer](contamination).

### Subsample size against contamination

We can watch both sides of the inequality. Put none, two, four or all six of its outliers into the running example, and run Algorithm 1 with $B = 200$. The target is the nearer true line.
The share of replicates that are right at a unit estimates $Q_i$. The share that are right *and* clean estimates the bound $\pi_c Q^c_i$.
"""


# %%
class Remembering(Stream):
    def subsamples(self, *arguments):
        self.last, starts = super().subsamples(*arguments)
        return self.last, starts


def experiment(n_outliers, m):
    """Replicates, which are clean, and which are right at each clean unit."""
    bad = intro.outliers & (intro.outliers.cumsum() <= n_outliers)
    y = np.where(bad, spoilt, intro.y)
    stream = Remembering(np.random.default_rng(1))
    source = Replicates(stack(x[:, None], y), 2, m, stream)
    reference, thetas, clean = ensemble.pilot(source), [], []
    for _ in range(200):
        thetas.append(estimator.align(source.draw(1)[0], reference))
        clean.append(not set(stream.last[0, -1]) & set(y[bad]))
    true_lines = estimator.align(np.array([[0, -1.5], [0, 1.5]]), reference)
    target = estimator.extend(design, y, true_lines)
    right = np.array([estimator.extend(design, y, t) == target for t in thetas])
    return y, np.array(thetas), np.array(clean), right[:, ~bad]


# %% tags=["hide-input"]
ends = np.array([-3, 3])


def frame(share, m):
    y, thetas, clean, right = experiment(round(0.4 * int(share[:-1])), m)
    accuracy, bound = right.mean(axis=0), (right & clean[:, None]).mean(axis=0)
    figure, (cloud, ax) = plt.subplots(1, 2, layout="none")
    figure.subplots_adjust(0.09, 0.15, 0.98, 0.91, wspace=0.3)
    for kind, colour, dash in (
        (False, COLOURS[1], "--"),
        (True, COLOURS[0], "-"),
    ):
        lines = thetas[:25][clean[:25] == kind].reshape(-1, 2)
        segments = [np.column_stack([ends, a + b * ends]) for a, b in lines]
        cloud.add_collection(
            LineCollection(
                segments, colors=colour, linestyles=dash, lw=0.7, alpha=0.6
            )
        )
    cloud.scatter(x, y, s=10, color="black", zorder=3)
    cloud.set(
        xlim=(-3, 3), ylim=(-35, 35), xticks=[-3, 0, 3], yticks=[-30, 0, 30]
    )
    cloud.set(xlabel="x", ylabel="y", title=f"{share} of outliers, m = {m}")
    ax.axvspan(0.5, 1.03, color=COLOURS[2], alpha=0.12, lw=0)
    ax.plot([0, 1, np.nan, 0, 1], [0, 1, np.nan, 0.5, 0.5], color=GREY, lw=0.7)
    ax.scatter(bound, accuracy, s=14)
    ax.text(0.76, 0.05, "guaranteed", ha="center")
    ax.set(
        xlim=(-0.03, 1.03),
        ylim=(0, 1.03),
        xticks=[0, 0.5, 1],
        yticks=[0, 0.5, 1],
    )
    ax.set(
        xlabel="share right and clean",
        ylabel="share right",
        title="Votes at each clean unit",
    )
    return figure, (
        f"{clean.mean():.0%} of the replicates are clean. Of the {len(bound)} clean units, they "
        f"carry {(bound > 0.5).sum()} by themselves; the whole vote is right at {(accuracy > 0.5).sum()}."
    )


book.explorer(
    frame,
    {
        "Share of outliers": ["0%", "5%", "10%", "15%"],
        "Subsample size m": [6, 8, 12, 16],
    },
    ["5%", 8],
    "size_against_contamination",
    "Subsample size against contamination. Left: 25 replicates, solid if clean and dashed if not. "
    "Right: the vote is right at the units above the level line. In the shaded half, the clean "
    "replicates are enough for that.",
    "Left: the running example under many fitted lines. Right: one point for each clean unit, "
    "its share of right votes against its share of right and clean votes. None is below the diagonal.",
)

# %% [markdown]
r"""
More outliers, or a larger $m$ in their presence, make clean replicates rarer, and the points move left, out of the guarantee. Here more replicates are clean than the product formula says: a lone outlier
tends to take a line for itself and one other unit, and that solution is not admissible. To choose $m$ we would have to know $\varepsilon$.

## Learning what to avoid

Part 3 of the proposition offers a way out. Long after clean replicates have lost their majority, there are still *some*. If we can recognise one, its residuals point to the outliers. We can then
stop drawing those, and later replicates will be clean more often. That needs a scale for the noise, a score for a replicate, and a rule for flagging units. The outliers must not be able to ruin any of them.

### A scale

Write the squared residual of unit $i$ from the nearest line of replicate $b$ as

$$
r_{bi} = \min_k \bigl(y_i - x_i^\top \theta^{(b)}_k\bigr)^2 .
$$

One outlier can make the mean of these as large as it likes. It takes half of the units to do that to the median. (The median of an even number of values is the mean of the middle two.)
If a residual is normal with variance $\sigma^2$, half of its distribution lies within $\Phi^{-1}(3/4)\,\sigma = 0.6745\,\sigma$ of zero, where $\Phi$ is the standard normal distribution function. So

$$
\begin{aligned}
\operatorname{med}_i r_{bi} &\approx 0.6745^2 \sigma^2 \approx 0.4549\,\sigma^2 , \\
\sigma &\approx 1.4826 \sqrt{\operatorname{med}_i r_{bi}} .
\end{aligned}
$$

Bad lines inflate the median, so we believe the replicate for which it is least:

$$
s^2 = \frac{\min_b \operatorname{med}_i r_{bi}}{0.4549} .
$$

The median also gives us a safer reference: the pilot with the least median squared residual.

### A score

The median ignores how the worse half of the units is fitted, and a small group could be all in that half. A better score counts every unit, but caps its loss at three scales:

$$
F_b = \sum_{i=1}^n \min\bigl(r_{bi},\, 9s^2\bigr) .
$$

An outlier now costs $9s^2$ however far off it is, so it no longer pays to give up a group for a few of them. The *best* replicate $b^*$ has the least $F_b$. We measure how far each other one trails it by its *excess*,

$$
E_b = \frac{F_b - F_{b^*}}{n s^2} ,
$$

which lies between 0 and 9 and does not change if $y$ is rescaled.

### Flags

```{index} ! flagging
```

Given some lines, let $k(i)$ be the nearest to unit $i$, and $r_i$ its squared residual there. One group may be noisier than another, so each has its own scale:

$$
s_k = 1.4826 \sqrt{\operatorname{med}\{r_i : k(i) = k\}} .
$$

A group of fewer than 10 units takes the median over all $n$ units instead: its own is unreliable, and it may consist of outliers. Units that were flagged before count in these medians like any other. Unit $i$ is *flagged* if

$$
r_i > (2.5\, s_{k(i)})^2 .
$$

To *refit* is then to fit each group by least squares without its flagged units. A group that is left with fewer than $d$ units keeps the line that it had.

:::{note}
The paper's text takes the median absolute residual. The author's code takes the root of the median squared residual, and so do we. The two differ slightly in a group of even size.
We add one guard of our own: neither $s$ nor any $s_k$ may fall below $10^{-9}$. Otherwise data without noise would have us divide by zero, and flag rounding errors.
:::
"""


# %% tags=["twin"]
def nearest_squares(design, y, theta):
    return intro.squared_residuals(design, y, theta).min(axis=1)


def flags(design, y, theta):
    """Which units lie beyond 2.5 robust scales of their group."""
    labels = estimator.extend(design, y, theta)
    squares, scales = nearest_squares(design, y, theta), np.empty(len(theta))
    for k in range(len(theta)):
        own = squares[labels == k]
        typical = np.median(own if len(own) >= 10 else squares)
        scales[k] = max(1.4826 * np.sqrt(typical), 1e-9)
    return squares > (2.5 * scales[labels]) ** 2


def refit(design, y, labels, kept, fallback):
    """Least squares on the kept units of each group."""
    theta = np.array(fallback, dtype=float)
    for k in range(len(theta)):
        members = kept & (labels == k)
        if members.sum() >= design.shape[1]:
            theta[k] = intro.least_squares(design[members], y[members])
    return theta


def excess_losses(design, y, thetas):
    """How far each replicate's capped loss trails the best."""
    squares = np.array([nearest_squares(design, y, t) for t in thetas])
    variance = max(np.median(squares, axis=1).min() / 0.4549, 1e-18)
    losses = np.minimum(squares, 9 * variance).sum(axis=1)
    return (losses - losses.min()) / (len(y) * variance)


# %%
assert round(chi2(1).median(), 4) == 0.4549
assert round(1 / norm.ppf(0.75), 4) == 1.4826

data = stack(x[:, None], spoilt)  # the same units, in the package's layout
for theta in Replicates(data, 2, 8, Stream(book.rng("flags"))).draw(50):
    labels, flagged = trimming.flag(data, theta)
    assert np.array_equal(flags(design, spoilt, theta), flagged)
    assert np.allclose(
        refit(design, spoilt, labels, ~flagged, theta),
        trimming.refit_unflagged(data, labels, flagged, theta),
    )

# %% [markdown]
r"""
### Stages

We now make the $B$ replicates in $L = 10$ stages. The pilots and the first stage draw from all the units. After each stage we work out $s^2$ and every $F_b$ afresh, from all the
replicates so far but not the pilots, and flag under the best. The next stage draws from the units that are not flagged.

The new flags *replace* the old. A unit that a poor early replicate flagged by mistake returns to the pool as soon as a better one accepts it. Flags limit only what is drawn: medians, scores and votes always run over all $n$ units.
"""


# %% tags=["twin"]
def run_stages(design, y, draw, n_replicates, n_stages):
    """The aligned replicates, their excess losses, and the last flags."""
    pilots = draw(10, None)
    medians = [np.median(nearest_squares(design, y, t)) for t in pilots]
    reference = pilots[np.argmin(medians)]

    thetas, pool = [], None  # None stands for all the units
    n_stages = min(n_stages, n_replicates)
    for stage in np.array_split(range(n_replicates), n_stages):
        fresh = draw(len(stage), pool)
        thetas += [estimator.align(theta, reference) for theta in fresh]
        excess = excess_losses(design, y, thetas)
        flagged = flags(design, y, thetas[excess.argmin()])
        pool = np.flatnonzero(~flagged)
    return np.array(thetas), excess, flagged


# %%
draw = estimator.sampler(design, spoilt, 2, 8, np.random.default_rng(1))
thetas, excess, flagged = run_stages(design, spoilt, draw, 100, 10)
assert flagged[intro.outliers].all()

# %% tags=["hide-input"]
rows, pool = [], np.ones(40, dtype=bool)
for stage in range(1, 11):
    leader = excess_losses(design, spoilt, thetas[: 10 * stage]).argmin()
    marked = flags(design, spoilt, thetas[leader])
    chance = hypergeom.pmf(0, pool.sum(), intro.outliers[pool].sum(), 8)
    caught = marked[intro.outliers].sum()
    rows.append(
        (stage, pool.sum(), chance, leader + 1, caught, marked.sum() - caught)
    )
    pool = ~marked
columns = [
    "stage",
    "units in the pool",
    "chance of a clean draw",
    "best replicate",
    "outliers flagged",
    "others flagged",
]
book.table(
    pd.DataFrame(rows, columns=columns),
    "stages_of_flagging",
    "The ten stages on the running example, with $m = 8$ and $B = 100$. The last three columns "
    "describe the end of the stage.",
    ".2f",
)
assert rows[0][2] < 0.5 and rows[-1][2] == 1
book.glue(before=rows[0][2])

# %% [markdown]
r"""
At first {glue:text}`before:.0%` of the subsamples drawn are clean. By the end the pool holds no outlier, and all are.

### From replicates to a fit

The early replicates are still in the ensemble, and many are bad. So the vote is weighted, by

$$
w_b = \exp(-\lambda E_b) .
$$

The *sharpness* $\lambda$ is 3 unless we say otherwise. At $\lambda = 0$ this is the plain vote. At $\lambda = \infty$ only the best replicate counts.

Three steps then tidy the result. We refit the voted groups without the flagged units. We run [alternation](introduction), keeping only as many units as were unflagged: these are the *concentration
steps* of {cite:t}`rousseeuw2006`, with the amount of trimming estimated and not given. Last, since the flags came from lines fitted to only $m$ units, we flag again under the better lines and refit once more. That is
*reweighting* {cite:p}`dotto2018`.

## Algorithm 2

```{index} ! Algorithm 2
```

:::{admonition} Algorithm 2 (the adaptive ensemble)
**Given** the units, $K$, $m$, $B$, the number of stages $L = 10$ and the sharpness $\lambda = 3$. A replicate is made and aligned as in [Algorithm 1](estimator). A unit equally near two lines takes the
lower label, and of equally good replicates the earliest wins.

**To flag** under some lines, give each unit its nearest line $k$ and its squared residual $r_i$. Let $s_k$ be 1.4826 times the root of the median $r_i$ in group $k$, or of all $n$ units
if the group has fewer than 10, and at least $10^{-9}$. Flag the units with $r_i > (2.5 s_k)^2$.

1. Make 10 pilots from all the units. The reference is the one with the least median squared residual. The pilots have no other use.
2. Start with no unit flagged. In each of $L$ stages (or $B$, if that is fewer):
   - Make $B/L$ replicates from the unflagged units, and align them to the reference. If $L$ does not divide $B$, the first stages make one more than the rest. If fewer than $m$ units are unflagged, draw from all.
   - Over all the replicates so far and all $n$ units, set $s^2 = \min_b \operatorname{med}_i r_{bi} / 0.4549$, and at least $10^{-18}$.
   - Score each by $F_b = \sum_i \min(r_{bi}, 9s^2)$. Let $b^*$ have the least.
   - Flag under replicate $b^*$, forgetting the earlier flags.
3. With the last stage's scores, give replicate $b$ the weight $w_b = \exp\{-\lambda (F_b - F_{b^*})/(ns^2)\}$. For $\lambda = \infty$, give $b^*$ weight 1 and the others 0.
4. Each replicate votes, with its weight, for the nearest of its lines at every unit. Give each unit the label with most weight.
5. Fit each of these groups on its unflagged units. A group with fewer than $d$ of them takes its line from replicate $b^*$.
6. From these lines run [alternation](introduction), keeping the $h$ nearest units in each round, where $h$ is the number of unflagged units. It stops when the sum of their squared residuals no longer falls by more than a relative $10^{-12}$.
7. Flag under the resulting lines. Refit each line on the unflagged units nearest to it. A line with fewer than $d$ of them stays.
8. Flag once more, under the final lines, and give each unit its nearest line.

**Return** the lines, the labels, the flags of step 8, and the shares of the weight in step 4. The share of units flagged estimates $\varepsilon$.
:::

The paper and the package break a tie in step 4 at random. Unless $\lambda = 0$ a tie all but never happens, so the code below takes the lowest label. The choice of reference in step 1, and the last
flagging in step 8, are details that we take from the author's code.
"""


# %% tags=["twin"]
def algorithm_2(design, y, draw, n_replicates, n_stages, sharpness):
    """The lines, the flags and the vote shares.

    `draw(count, pool)` gives replicates.
    """
    thetas, excess, flagged = run_stages(
        design, y, draw, n_replicates, n_stages
    )
    best = excess.argmin()
    if np.isinf(sharpness):
        weights = np.arange(len(thetas)) == best
    else:
        weights = np.exp(-sharpness * excess)
    shares = estimator.vote_shares(design, y, thetas, weights)

    theta = refit(design, y, shares.argmax(axis=1), ~flagged, thetas[best])
    theta, _ = intro.alternate(design, y, theta, (~flagged).sum())

    labels = estimator.extend(design, y, theta)
    theta = refit(design, y, labels, ~flags(design, y, theta), theta)
    return theta, flags(design, y, theta), shares


# %% [markdown]
r"""
We have [seen](estimator) that the package's replicates are ours, so we let it draw them for both sides. The lines, flags and shares must then agree. We try the running example, and 300 units from
one of the paper's designs, with 20% of outliers.
"""

# %%
large = contaminated_sample("K2-cross", 0.2, 0, seed).data
for units in (data, large):
    for settings in ((100, 10, 3.0), (25, 4, np.inf)):
        ours, theirs = (
            Replicates(units, 2, 8, Stream(book.rng("window")))
            for _ in range(2)
        )
        theta, marked, shares = algorithm_2(
            units[:-1].T, units[-1], ours.draw, *settings
        )
        stages = adaptive.run_stages(theirs, *settings[:2])
        fit = adaptive.conclude(theirs, stages, settings[2])
        assert np.allclose(theta, fit.theta) and np.allclose(shares, fit.shares)
        assert np.array_equal(marked, fit.flagged)

# %% [markdown]
r"""
Here is the whole algorithm on the running example, with our own sampler and the stages of the table above.
"""

# %%
draw = estimator.sampler(design, spoilt, 2, 8, np.random.default_rng(1))
theta, flagged, shares = algorithm_2(design, spoilt, draw, 100, 10, 3.0)
assert flagged[intro.outliers].all()
print(theta.round(2), f"flagged: {np.flatnonzero(flagged)}", sep="\n")

# %% tags=["hide-input"]
labels = estimator.extend(design, spoilt, theta)
figure, (left, right) = plt.subplots(1, 2)
left.scatter(np.arange(1, 101), np.exp(-3 * excess), s=10)
left.axvspan(0.5, 10.5, color=GREY, alpha=0.15, lw=0)
left.set(xlabel="replicate", ylabel="weight", title="The weights")
for k, (intercept, slope) in enumerate(theta):
    members = (labels == k) & ~flagged
    right.scatter(x[members], spoilt[members], **look(k))
    right.plot(ends, intercept + slope * ends, color=COLOURS[k], lw=1)
right.scatter(
    x[flagged],
    spoilt[flagged],
    color="black",
    marker="x",
    s=30,
    label="flagged",
)
right.set(xlabel="x", ylabel="y", title="The final fit")
right.legend(frameon=True, loc="lower left")
book.figure(
    figure,
    "adaptive_weights",
    "Algorithm 2 on the running example. The shaded replicates are the first stage, which drew from all the units.",
    "Left: the weights of a hundred replicates, spread between zero and one. Right: two lines "
    "along the arms of the X, with all six distant outliers flagged.",
)
book.glue(
    count=flagged.sum(),
    right=agreement(labels, intro.truth, ~intro.outliers),
    false=2 * norm.cdf(-2.5),
)

# %% [markdown]
r"""
The fit flags {glue:text}`count:d` units, misses no outlier, and labels {glue:text}`right:.0%` of the clean units correctly. (The introduction's fit drew other subsamples.) In large samples one expects a
few flags too many, since {glue:text}`false:.1%` of normal errors exceed 2.5 standard deviations. Suppose that the fit is right and that no outlier lies near a line. Then it flags every outlier and that share of the rest, which makes

$$
\varepsilon + (1 - \varepsilon)\, 2\Phi(-2.5) .
$$

Each stage depends on those before it, so the replicates are not independent and [Proposition 4.24](orujov-proposition-4-24) does not apply. The paper offers no theorem for this algorithm. Its case rests on
[simulation](contamination), which also shows its weak spot: outliers that are far out in $x$ can pull a line to themselves, and so escape the flags. In the package it is `method="adaptive"`.

## Exercises

**1.** At $\varepsilon = 0.3$ and $m = 12$, is the first stage of ten replicates likely to hold a clean one?

:::{admonition} Solution
:class: dropdown
No. Leaving admissibility aside, $\pi_c \approx 0.7^{12}$ is about one in seventy, so about one first stage in eight holds a clean
replicate. This is the setting of three groups at 30%, where Algorithm 2 fails.
:::

**2.** Why cap the loss? Draw 200 replicates of the spoilt example from all the units. Find the best by $F_b$, and the best by the uncapped sum $\sum_i r_{bi}$. How many of the clean units does each label correctly?
"""

# %% tags=["solution"]
source = Replicates(data, 2, 8, Stream(np.random.default_rng(2)))
candidates, accuracy = source.draw(200), {}
scores = {
    "capped": excess_losses(design, spoilt, candidates),
    "uncapped": [nearest_squares(design, spoilt, t).sum() for t in candidates],
}
for name, score in scores.items():
    labels = estimator.extend(design, spoilt, candidates[np.argmin(score)])
    accuracy[name] = agreement(labels, intro.truth, ~intro.outliers)
    print(f"{name}: {accuracy[name]:.0%}")
assert accuracy["capped"] > 0.8 > 0.7 > accuracy["uncapped"]
