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

Suppose that some of the units are outliers, with arbitrary values. A subsample that happens to avoid them
all is not affected by them. When are such subsamples common enough to win the vote? And when they are not,
can we learn which units to avoid?

**This chapter assumes** alternation from [the introduction](introduction), [Algorithm 1](estimator), and
Hoeffding's inequality from [the chapter on the vote](vote).
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd
from eesp.book.chapter import Chapter
from eesp.book.toolbox import COLOURS, GREY, look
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

intro = taught("orujov/introduction")
estimator = taught("orujov/estimator")
x = intro.x
design = intro.design
spoilt = intro.spoilt

# %% [markdown]
r"""
## When the plain vote survives

Let $O$ be the set of outliers, and let $\varepsilon = |O|/n$ be their share of the units, which is also
called the *contamination*. A replicate is *clean* if its subsample of $m$ units holds no outlier. Write
$\pi_c$ for the probability of that. If every subsample were accepted, $\pi_c$ would be

$$
\prod_{j=0}^{m-1} \Bigl(1 - \frac{|O|}{n - j}\Bigr) \approx (1-\varepsilon)^m .
$$ (orujov-window-clean)

Each factor is at most $1 - \varepsilon$ and at least $1 - |O|/(n - m + 1)$. So the approximation is a little
too high, and it is close when $m$ is much less than $n$. Algorithm 1 redraws the subsamples that are not
admissible, and that can move $\pi_c$ either way.

We would like the vote to give the answer that we would get without the outliers. So we fix a *target*
labelling $t$, computed from the clean units alone and numbered to match the reference. Let $Q_i$ be the
probability that an aligned replicate gives unit $i$ the label $t_i$, and let $Q^c_i$ be the same probability
for a clean replicate. We know nothing about the other replicates, so we assume the worst: they all vote
against the target. The vote is then still safe at a unit if more than half of all the replicates are both
clean and right there.

:::{admonition} Proposition 4.24 (contamination)
:class: result
Let Assumptions [4.1](orujov-assumption-4-1) and [4.2](orujov-assumption-4-2) hold, as they do for
Algorithm 1, and let $\pi_c > 0$. Take all probabilities given the data and the pilots. Then the following
hold, whatever the values of the units in $O$.

(i) At every unit, $Q_i \ge \pi_c Q^c_i$. For any $\gamma > 0$, the vote equals $t$ at all the units with
$\pi_c Q^c_i \ge 1/2 + \gamma$, except with probability at most $ne^{-2B\gamma^2}$.

(ii) If $Q^c_i \ge \bar q$ on a set of clean units, and $\pi_c \bar q > 1/2$, then (i) holds on that set with
$\gamma = \pi_c \bar q - 1/2$. With $(1-\varepsilon)^m$ in place of $\pi_c$, and $0 < \varepsilon < 1$, the
condition $\pi_c \bar q > 1/2$ reads

$$
m < \frac{\log(2\bar q)}{-\log(1-\varepsilon)} .
$$ (orujov-window-upper)

(iii) The probability that no replicate is clean is $(1-\pi_c)^B$.
:::

:::{admonition} Proof
:class: dropdown
Given the data and the pilots, the reference is fixed. Each replicate is then the same function of its own independent draw, so the replicates are independent and identically
distributed. This is [Lemma 4.3](orujov-lemma-4-3).

(i) Let $q_i$ be the probability that a replicate which is not clean gives the label $t_i$. We know nothing about it, except that it is not negative. So

$$
Q_i = \pi_c Q^c_i + (1 - \pi_c) q_i \ge \pi_c Q^c_i .
$$

The number $N_i$ of votes for $t_i$ is binomial, with $B$ trials and mean $BQ_i$. Hoeffding's inequality says that such a count falls short of its mean by $Ba$ or more, for $a > 0$, with
probability at most $e^{-2Ba^2}$. A label with more than half of the votes wins, whatever $K$ is. So at a unit with $\pi_c Q^c_i \ge 1/2 + \gamma$,

$$
\begin{aligned}
&\mathbb{P}(\text{the vote is not } t_i) \\
&\quad\le \mathbb{P}(N_i \le B/2) \\
&\quad\le \mathbb{P}(N_i \le BQ_i - B\gamma) \\
&\quad\le e^{-2B\gamma^2} .
\end{aligned}
$$

There are at most $n$ such units. The probability of a failure at any of them is at most the sum of these bounds.

(ii) On the set, $\pi_c Q^c_i \ge \pi_c \bar q = 1/2 + \gamma$, so part (i) applies. Taking logarithms in $(1-\varepsilon)^m \bar q > 1/2$ gives
$\log(2\bar q) > -m \log(1-\varepsilon)$, and we divide by the positive number $-\log(1-\varepsilon)$.

(iii) The $B$ replicates fail to be clean independently, each with probability $1 - \pi_c$.
:::

The outliers can still do harm in one way. The reference is chosen on all the data, outliers included. A bad
reference misaligns even the clean replicates, and so lowers $Q^c_i$. We shall see an example below.

```{index} ! window
```

Inequality {eq}`orujov-window-upper` is an upper limit on $m$, of about $\log(2\bar q)/\varepsilon$. There is
also a [lower limit](subsample_size). Admissibility asks for $d + 1$ units in each group, and a group with
mixing proportion $\pi_{\min}$ can expect that many only when $m \ge (d+1)/\pi_{\min}$. The sizes between the
two limits are called the *window*. We compute it for two equal groups and $\bar q = 0.9$.
"""

# %%
levels = np.arange(1, 21) / 100
upper = np.ceil(np.log(2 * 0.9) / -np.log(1 - levels)) - 1
lower = smallest_subsample(smallest_share=0.5)

# %% tags=["hide-cell"]
assert list(upper) == [largest_subsample(e, accuracy=0.9) for e in levels]

# With 15 outliers in 300 units, the exact product gives the same upper limit.
m = int(upper[levels == 0.05].item())
chances = hypergeom.pmf(0, 300, 15, [m, m + 1])
assert 0.9 * chances[0] > 0.5 >= 0.9 * chances[1]

# %% tags=["hide-input"]
book.glue(m=m, floor=lower, closes=levels[upper < lower].min())
figure, ax = plt.subplots()
ax.plot(levels, upper, "o-", label="upper limit: enough subsamples are clean")
ax.axhline(
    lower, color="C1", ls="--", label="lower limit: three units for each group"
)
ax.fill_between(levels, lower, upper, where=upper >= lower, alpha=0.15)
ax.set(
    xlabel="share of units that are outliers, ε",
    ylabel="subsample size m",
    xticks=[0, 0.05, 0.1, 0.15, 0.2],
)
ax.legend()
book.figure(
    figure,
    "guaranteed_window",
    "The window for two equal groups, one covariate and $\\bar q = 0.9$.",
    "The upper limit falls steeply with contamination and meets the constant lower limit near ten "
    "per cent.",
)

# %% [markdown]
r"""
The window is the shaded region, and it narrows fast. At 5% of outliers it runs from $m =$ {glue:text}`floor` to
{glue:text}`m`. At {glue:text}`closes:.0%` it has closed: no subsample size is guaranteed to work. This is a worst case.
Replicates that hold an outlier do not really all vote against the target, and in practice the vote
[survives somewhat more contamination](contamination).

### Subsample size against contamination

We can watch both sides of the inequality $Q_i \ge \pi_c Q^c_i$. We give the running example none, two, four or all
six of its outliers, and run Algorithm 1 with $B = 200$. The target label of a unit is that of
its nearer true line. At each unit, the share of the replicates that are right estimates $Q_i$. The share of
the replicates that are right *and* clean estimates the lower bound $\pi_c Q^c_i$.
"""


# %%
class Remembering(Stream):
    """Keeps its last subsample, so that we can tell whether it was clean."""

    def subsamples(self, *arguments):
        self.last, starts = super().subsamples(*arguments)
        return self.last, starts


def experiment(n_outliers, m, reference=None):
    """Replicates, which are clean, and which are right at each clean unit.

    The reference is the best pilot, unless one is given.
    """
    bad = intro.outliers & (intro.outliers.cumsum() <= n_outliers)
    y = np.where(bad, spoilt, intro.y)
    stream = Remembering(np.random.default_rng(1))
    source = Replicates(stack(x[:, None], y), 2, m, stream)
    best_pilot = ensemble.pilot(source)
    if reference is None:
        reference = best_pilot
    thetas = []
    clean = []
    for _ in range(200):
        thetas.append(estimator.align(source.draw(1)[0], reference))
        clean.append(not set(stream.last[0, -1]) & set(y[bad]))
    true_lines = estimator.align(np.array([[0, -1.5], [0, 1.5]]), reference)
    target = estimator.extend(design, y, true_lines)
    right = np.array([estimator.extend(design, y, t) == target for t in thetas])
    return y, reference, np.array(thetas), np.array(clean), right[:, ~bad]


# %% tags=["hide-input"]
ends = np.array([-3, 3])


def frame(share, m):
    y, reference, thetas, clean, right = experiment(
        round(0.4 * int(share[:-1])), m
    )
    accuracy = right.mean(axis=0)
    bound = (right & clean[:, None]).mean(axis=0)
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
    for intercept, slope in reference:
        cloud.plot(ends, intercept + slope * ends, color="black", lw=1.6)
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
        xlabel="share of votes right and clean",
        ylabel="share of votes right",
        title="Votes at each clean unit",
    )
    n_right = (accuracy > 0.5).sum()
    sentence = (
        f"{clean.mean():.0%} of the replicates are clean. The vote is right at {n_right} of the "
        f"{len(bound)} clean units, and the clean replicates alone would win it at {(bound > 0.5).sum()}."
    )
    if n_right < len(bound) / 2:
        sentence += " This is worse than chance, because the reference is bad: see below."
    return figure, sentence


book.explorer(
    frame,
    {
        "Share of outliers": ["0%", "5%", "10%", "15%"],
        "Subsample size m": [6, 8, 12, 16],
    },
    ["5%", 8],
    "size_against_contamination",
    "Subsample size against contamination. Left: 25 replicates, solid if clean and dashed if not, "
    "and the reference in black. Right: one point for each clean unit. The vote is right at the "
    "points above the horizontal line. In the shaded half, the clean replicates alone ensure that.",
    "Left: the running example under many fitted lines. Right: one point for each clean unit, "
    "with the share of its votes that are right against the share that are right and clean. None is "
    "below the diagonal.",
)

# %% [markdown]
r"""
No point lies below the diagonal, as the proposition says. Adding outliers makes clean replicates rarer, and
so does a larger $m$ when there are any outliers. The points then move left, out of the region where the vote
is guaranteed.

More replicates are clean here than {eq}`orujov-window-clean` predicts. When a subsample holds one outlier,
the exact solution tends to use one line for that outlier and one other unit. Such a solution is not
admissible, so the subsample is drawn again.

### When the vote is worse than chance

At 10% of outliers and $m = 12$, the vote is wrong at most of the units. How can it do worse than a coin? Let
us look at the reference in that run. Then let us align the same replicates to the true lines instead.
"""

# %%
_, reference, _, clean, right = experiment(4, 12)
print("the reference's intercepts and slopes:", reference.round(1), sep="\n")

true_lines = np.array([[0, -1.5], [0, 1.5]])
*_, right_if_true = experiment(4, 12, reference=true_lines)
for name, outcome in (("best pilot", right), ("true lines", right_if_true)):
    n_right = (outcome.mean(axis=0) > 0.5).sum()
    print(f"aligned to the {name}:")
    print(f"  clean replicates are {outcome[clean].mean():.0%} right")
    print(f"  the vote is right at {n_right} of {outcome.shape[1]} units")

# %% tags=["hide-cell"]
intercept_gap, slope_gap = np.abs(reference[1] - reference[0])
assert intercept_gap > 10 * slope_gap
assert (right.mean(axis=0) > 0.5).mean() < 0.5
assert right[clean].mean() < 0.5 and right_if_true[clean].mean() > 0.85
assert (right_if_true.mean(axis=0) > 0.5).mean() > 0.85

# %% [markdown]
r"""
The replicates are not to blame: with a good reference, the same replicates give a good vote. The fault is in
the reference. Algorithm 1 takes the pilot with the least criterion, and [we saw](introduction) that the
criterion rewards using a line for the outliers. So one line of this reference runs through outliers, far
above the rest of the data.

The two reference lines differ greatly in intercept, and hardly at all in slope. Aligning to them therefore
sorts a replicate's lines mainly by their intercepts. But both true lines have intercept 0, so a clean
replicate's intercepts differ only by noise, and its groups are numbered almost arbitrarily. In this run, more
than half of the clean replicates happen to be numbered the opposite way to the target, and so the vote
tends to exchange the two labels. The proposition still holds, but $Q^c_i$ is now too small for it to
guarantee anything.

So the plain vote has two weaknesses. Its reference is not protected from outliers. And to choose $m$ in the
window, we would have to know $\varepsilon$.

## Learning what to avoid

Part (iii) of the proposition offers a way out. Long after the clean replicates have lost their majority,
there are still *some* of them. If we can recognise one, then the units that lie far from its lines are
probably the outliers. We can stop drawing those units, and later replicates will be clean more often.

This plan needs three tools: an estimate of the scale of the noise, a score that recognises a good replicate,
and a rule for *flagging* a unit as an outlier. Each must be *robust*, which means that a minority of
outliers cannot ruin it. We build them in turn.

### A scale

To say that a residual is large, we must know how large ordinary residuals are. Write the squared residual of
unit $i$ from the nearest line of replicate $b$ as

$$
r_{bi} = \min_k \bigl(y_i - x_i^\top \theta^{(b)}_k\bigr)^2 .
$$

We cannot use the mean of these squares, because a single outlier can make the mean arbitrarily large. To do
that to the median, half of the units would have to be outliers. So we use the median, written $\operatorname{med}$, and convert it
to a standard deviation. If a residual is normal with standard deviation $\sigma$, then half of its
distribution lies within $\Phi^{-1}(3/4)\,\sigma = 0.6745\,\sigma$ of zero, where $\Phi$ is the standard normal
distribution function. Since $0.6745^2 \approx 0.4549$ and $1/0.6745 \approx 1.4826$,

$$
\begin{aligned}
\operatorname{med}_i r_{bi} &\approx 0.4549\,\sigma^2 , \\
\sigma &\approx 1.4826 \sqrt{\operatorname{med}_i r_{bi}} .
\end{aligned}
$$

Badly fitted lines make the median too large. So we estimate $\sigma^2$ from the replicate whose median is
least:

$$
s^2 = \frac{\min_b \operatorname{med}_i r_{bi}}{0.4549} .
$$ (orujov-window-scale)

The median also gives us a safer reference than Algorithm 1 had. We take the pilot with the least median
squared residual.

### A score

We could score the replicates by their medians too. But the median ignores how the worse half of the units is
fitted, and a small group could lie entirely in that half. A better score counts every unit, but treats any
residual beyond $3s$ as if it were exactly $3s$. This gives the *capped loss*

$$
F_b = \sum_{i=1}^n \min\bigl(r_{bi},\, 9s^2\bigr) .
$$ (orujov-window-score)

An outlier now costs at most $9s^2$, however far away it is. So a replicate no longer gains by giving up a
whole group in order to fit a few outliers. The *best* replicate $b^*$ is the one with the least $F_b$. We
measure how much worse another replicate is by its *excess loss*,

$$
E_b = \frac{F_b - F_{b^*}}{n s^2} ,
$$

which lies between 0 and 9 and does not change if $y$ is rescaled.

### Flags

```{index} ! flagging
```

We flag a unit when its residual is much larger than is usual in its group. Given some lines, let $k(i)$ be
the line nearest to unit $i$, and let $r_i$ be the squared residual from that line. One group may be noisier
than another, so each group has its own scale:

$$
s_k = 1.4826 \sqrt{\operatorname{med}\{r_i : k(i) = k\}} .
$$ (orujov-window-group-scale)

A group of fewer than 10 units uses the median over all $n$ units instead. Its own median would be unreliable,
and a group that small may consist of outliers. Units that were flagged before count in these medians like any
other. Unit $i$ is *flagged* if it lies more than 2.5 scales from its line, that is, if

$$
r_i > (2.5\, s_{k(i)})^2 .
$$ (orujov-window-flag)

From now on, to *refit* is to fit each group by least squares without its flagged units. A group that is left
with fewer than $d$ units keeps the line that it had.

:::{admonition} Medians, and data without noise
:class: dropdown
The median of an even number of values is the mean of the middle two. In {eq}`orujov-window-group-scale` we
take the square root of the median squared residual, as the author's code does. The paper's text takes the
median absolute residual. The two differ slightly in a group of even size.

We add one guard of our own: neither $s$ nor any $s_k$ may fall below $10^{-9}$. On data without noise we would
otherwise divide by zero, and flag rounding errors.
:::
"""


# %% tags=["twin"]
def nearest_squares(design, y, theta):
    return intro.squared_residuals(design, y, theta).min(axis=1)


def flags(design, y, theta):
    """Which units lie beyond 2.5 robust scales of their group."""
    labels = estimator.extend(design, y, theta)
    squares = nearest_squares(design, y, theta)
    scales = np.empty(len(theta))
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


# %% tags=["hide-cell"]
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

We now put the three tools together. We make the $B$ replicates in $L = 10$ stages. The pilots and the first
stage draw their subsamples from all the units. After each stage we compute the scale {eq}`orujov-window-scale`
and every score {eq}`orujov-window-score` afresh, from all the replicates so far, but not the pilots. We then
flag the units that are far from the lines of the best replicate. The next stage draws only from the *pool* of
units that are not flagged.

The new flags *replace* the old ones. So if a poor early replicate flags a good unit by mistake, the unit
returns to the pool as soon as a better replicate fits it. The flags limit only which units are drawn. Medians,
scores and votes are always computed over all $n$ units.
"""


# %% tags=["twin"]
def run_stages(design, y, draw, n_replicates, n_stages):
    """The aligned replicates, their excess losses, and the last flags."""
    pilots = draw(10, None)
    medians = [np.median(nearest_squares(design, y, t)) for t in pilots]
    reference = pilots[np.argmin(medians)]

    thetas = []
    pool = None  # None stands for all the units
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

# %% tags=["hide-input"]
assert flagged[intro.outliers].all()
rows = []
pool = np.ones(40, dtype=bool)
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
Follow the third column of the table. In the first stage only {glue:text}`before:.0%` of the subsamples drawn are
clean. By the last stage the pool holds no outlier, so every subsample is clean.

### From replicates to a fit

The early replicates are still in the ensemble, and many of them are bad. So we weight the vote, and give
replicate $b$ a weight that falls with its excess loss:

$$
w_b = \exp(-\lambda E_b) .
$$ (orujov-window-weight)

The *sharpness* $\lambda$ says how fast the weight falls, and is 3 unless we say otherwise. At $\lambda = 0$ all
the weights are equal, and we have the plain vote. At $\lambda = \infty$ only the best replicate counts.

Three more steps improve the result. First, we refit the groups that the vote has chosen, without the flagged
units. Second, we run [alternation](introduction), and in each round keep only the $h$ best-fitting units,
where $h$ is the number of unflagged units. These rounds are the *concentration steps* of
{cite:t}`rousseeuw2006`, except that the number of units to trim has been estimated and not given. Third, we
flag again under the resulting lines, and refit once more. This is called *reweighting* {cite:p}`dotto2018`. It
helps because the earlier flags came from lines that were fitted to only $m$ units.

## Algorithm 2

```{index} ! Algorithm 2
```

:::{admonition} Algorithm 2 (the adaptive ensemble)
**Given** the units, $K$, $m$, $B$, the number of stages $L = 10$ and the sharpness $\lambda = 3$. Replicates
are made and aligned as in [Algorithm 1](estimator).

**To flag** under some lines, give each unit its nearest line, and each group its scale
{eq}`orujov-window-group-scale`. Flag the units that lie more than 2.5 scales from their line, as in
{eq}`orujov-window-flag`.

**Step 1.** Make 10 pilots from all the units. The reference is the one with the least median squared residual.

**Step 2.** Start with no unit flagged. In each of $L$ stages, make $B/L$ replicates from the unflagged units,
and align them. Then, over all the replicates so far and all $n$ units, compute

$$
\begin{aligned}
s^2 &= \frac{\min_b \operatorname{med}_i r_{bi}}{0.4549}, \\
F_b &= \sum_i \min(r_{bi}, 9s^2).
\end{aligned}
$$

Let $b^*$ be the replicate with the least $F_b$. End the stage by flagging under its lines, and forget the
earlier flags.

**Step 3.** With the scores of the last stage, give replicate $b$ the weight

$$
w_b = \exp\Bigl(-\lambda\,\frac{F_b - F_{b^*}}{ns^2}\Bigr).
$$

**Step 4.** At every unit, each replicate votes for its nearest line, with its weight. Give each unit the label
with the most weight.

**Step 5.** Fit each of these groups on its unflagged units.

**Step 6.** From these lines run [alternation](introduction). In each round keep the $h$ nearest units, where
$h$ is the number of unflagged units.

**Step 7.** Flag under the resulting lines. Refit each line on the unflagged units that are nearest to it.

**Step 8.** Flag once more, under the final lines, and give each unit its nearest line.

**Return** the lines, the labels, the flags of step 8, and the weighted vote shares of step 4. The share of the
units that are flagged is the estimate of $\varepsilon$.
:::

:::{admonition} Ties and special cases in Algorithm 2
:class: dropdown
A unit that is equally near two lines takes the lower label, and of equally good replicates the earliest wins.
In flagging, a group of fewer than 10 units takes the median over all $n$ units. No scale, whether $s$ or
$s_k$, may be below $10^{-9}$.

In step 1, the pilots have no other use. The choice of reference there, and the last flagging in step 8, are
details that we take from the author's code.

In step 2, if $B$ is less than $L$ there are only $B$ stages. If $L$ does not divide $B$, the first stages make
one replicate more than the rest. If fewer than $m$ units are unflagged, the stage draws from all the units.

In step 3, for $\lambda = \infty$, replicate $b^*$ has weight 1 and the others 0.

In step 4, the paper and the package break a tie at random. A tie almost never happens unless $\lambda = 0$, so
the code below simply takes the lowest label.

In step 5, a group with fewer than $d$ unflagged units takes its line from replicate $b^*$. In step 7, such a
group keeps the line that it has.

In step 6, alternation stops when the sum of the $h$ squared residuals falls by no more than a fraction
$10^{-12}$ of itself.
:::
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
The folded cell checks this code against the package, by giving both the same replicates. Their lines, flags
and vote shares agree on the running example, and on 300 units from one of the paper's simulation designs, with 20% of
outliers.
"""

# %% tags=["hide-cell"]
large = contaminated_sample("K2-cross", 0.2, 0, seed).data
for units in (data, large):
    for settings in ((100, 10, 3.0), (25, 4, np.inf)):
        ours = Replicates(units, 2, 8, Stream(book.rng("window")))
        theirs = Replicates(units, 2, 8, Stream(book.rng("window")))
        theta, marked, shares = algorithm_2(
            units[:-1].T, units[-1], ours.draw, *settings
        )
        stages = adaptive.run_stages(theirs, *settings[:2])
        fit = adaptive.conclude(theirs, stages, settings[2])
        assert np.allclose(theta, fit.theta) and np.allclose(shares, fit.shares)
        assert np.array_equal(marked, fit.flagged)

# %% [markdown]
r"""
Here is the whole algorithm on the running example. We use the same seed as for the table of stages, so the
replicates are the same.
"""

# %%
draw = estimator.sampler(design, spoilt, 2, 8, np.random.default_rng(1))
theta, flagged, shares = algorithm_2(design, spoilt, draw, 100, 10, 3.0)
print("intercept and slope of each line:", theta.round(2), sep="\n")
print(f"flagged:  {np.flatnonzero(flagged)}")
print(f"outliers: {np.flatnonzero(intro.outliers)}")

# %% tags=["hide-input"]
assert flagged[intro.outliers].all()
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
The left panel shows the weights {eq}`orujov-window-weight`, and the right panel the result. The fit flags
{glue:text}`count:d` units, misses no outlier, and labels {glue:text}`right:.0%` of the clean units correctly. (The fit in the
introduction drew other subsamples, so its accuracy need not be the same.)

(orujov-flagged-share)=
## How many units are flagged?

Algorithm 2 offers the share of the units that it flags as an estimate of $\varepsilon$. How good is that
estimate in a large sample? Suppose that the errors are normal, that the fitted lines are right and far apart,
and that every outlier is far from them all. Then every outlier is flagged. Some clean units are flagged too,
since {glue:text}`false:.1%` of normal errors exceed 2.5 standard deviations. If the scale were *consistent*, so that
$s_k$ tended to the true $\sigma$, then the share of the units flagged would tend to the paper's value,

$$
\varepsilon + (1 - \varepsilon)\, 2\Phi(-2.5) .
$$ (orujov-window-consistent)

**A correction to the paper.** The paper states {eq}`orujov-window-consistent` for a consistent scale, but the
scale of Algorithm 2 is not consistent when there are outliers. The median in {eq}`orujov-window-group-scale`
runs over all the units of a group, outliers included. The outliers all lie above the median, and so push it
up.

We can work out by how much. Let a share $\varepsilon < 1/2$ of each group be outliers. Half of the group lies
below the median, and that half consists of clean units only. So that half makes up a share $1/\{2(1 - \varepsilon)\}$ of
the *clean* units. Taking that quantile of the absolute value of a normal error shows that $s_k$ tends to
$c\sigma$, where

$$
c = 1.4826\,\Phi^{-1}\Bigl(\frac12 + \frac{1}{4(1 - \varepsilon)}\Bigr).
$$

Without outliers $c = 1$, and with them $c > 1$. The cut-off is really $2.5c$ standard deviations, so the share
of the units flagged tends to

$$
\varepsilon + (1 - \varepsilon)\, 2\Phi(-2.5c) .
$$ (orujov-window-inflated)

To compare the two formulas, we run our function `flags` on a million units around one known line.
"""

# %%
errors = book.rng("flagged share").normal(size=1_000_000)
constant = np.ones((len(errors), 1))
limits = []
for epsilon in (0.0, 0.05, 0.1, 0.2):
    is_outlier = np.arange(len(errors)) < epsilon * len(errors)
    response = errors + 30 * is_outlier
    observed = flags(constant, response, np.zeros((1, 1))).mean()

    c = 1.4826 * norm.ppf(1 / 2 + 1 / (4 * (1 - epsilon)))
    consistent = epsilon + (1 - epsilon) * 2 * norm.cdf(-2.5)
    inflated = epsilon + (1 - epsilon) * 2 * norm.cdf(-2.5 * c)
    limits.append((epsilon, c, consistent, inflated, observed))

# %% tags=["hide-input"]
columns = ["ε", "c", "consistent scale", "inflated scale", "observed"]
limits = pd.DataFrame(limits, columns=columns)
assert np.allclose(limits["observed"], limits["inflated scale"], atol=0.001)
assert (limits["observed"] < limits["consistent scale"] - 0.002)[1:].all()
book.table(
    limits,
    "flagged_share_limits",
    "The share of the units that are flagged: predicted for a consistent scale, predicted for the "
    "inflated scale of Algorithm 2, and observed.",
    {"ε": ".2f", "c": ".2f"},
)

# %% [markdown]
r"""
The observed values follow {eq}`orujov-window-inflated`, and not {eq}`orujov-window-consistent`. The inflated
scale flags fewer clean units, so here it brings the estimate nearer to $\varepsilon$. It would also let through
outliers that lie only a little beyond 2.5 standard deviations.

All of this rests on normal errors. With heavier tails, more clean units are flagged. Orujov's
[later paper](later) says that the share of the units flagged estimates the contamination only when the errors
are nearly normal.

## What is known about Algorithm 2

Each stage depends on those before it, so the replicates are not independent, and
[Proposition 4.24](orujov-proposition-4-24) does not apply. The paper offers no theorem for this algorithm. The
case for it rests on [simulation](contamination), which also shows a weakness. An outlier that is far out in
$x$, a *leverage point*, can pull a line towards itself, and so escape being flagged. In the package the
algorithm is `method="adaptive"`.

Orujov [has since revised the algorithm](later), and added a screen for units with outlying covariates. He also
claims less for it. His later experiments include a method that trims a fixed 30% of the units, reweights, and
then looks among the discarded units for a group that was trimmed away. With up to 20% of outliers, that method
was on average as accurate as his. With more outliers, trimming a
larger fixed share of the units was more accurate.

## What this chapter showed

- The plain vote is safe while more than half of the replicates are both clean and right. This puts an upper
  limit {eq}`orujov-window-upper` on $m$, and for two equal groups the window closes near 10% of outliers.
- Outliers can also spoil the reference, and then even clean replicates vote badly.
- Algorithm 2 finds its best replicate by a capped loss, flags the units that are far from that replicate's
  lines, and draws later subsamples from the rest. It needs no guess at $\varepsilon$, and has no theorem.
- With normal errors and distant outliers, the share of the units that it flags tends to
  {eq}`orujov-window-inflated`, which is slightly above $\varepsilon$.

## Exercises

**1.** At $\varepsilon = 0.3$ and $m = 12$, is the first stage of ten replicates likely to hold a clean one?

:::{admonition} Solution
:class: dropdown
No. If we leave admissibility aside, {eq}`orujov-window-clean` gives $\pi_c \approx 0.7^{12}$, which is about one
in seventy. So only about one first stage in eight holds a clean replicate. The paper's
[simulation](contamination) with three groups and 30% of outliers has these settings, and Algorithm 2 fails there.
:::

**2.** Why cap the loss? Draw 200 replicates of the spoilt example from all the units. Find the best by the
capped loss {eq}`orujov-window-score`, and the best by the uncapped sum $\sum_i r_{bi}$. What share of the clean
units does each label correctly?
"""

# %% tags=["solution"]
source = Replicates(data, 2, 8, Stream(np.random.default_rng(2)))
candidates = source.draw(200)
accuracy = {}
scores = {
    "capped": excess_losses(design, spoilt, candidates),
    "uncapped": [nearest_squares(design, spoilt, t).sum() for t in candidates],
}
for name, score in scores.items():
    labels = estimator.extend(design, spoilt, candidates[np.argmin(score)])
    accuracy[name] = agreement(labels, intro.truth, ~intro.outliers)
    print(f"{name}: {accuracy[name]:.0%}")

# %% tags=["hide-cell"]
assert accuracy["capped"] > 0.8 > 0.7 > accuracy["uncapped"]
