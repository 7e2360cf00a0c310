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
# Several lines in one cloud

*Orujov, section 1.*

Suppose that each row of a data set follows one of $K$ linear regressions, and that nobody wrote
down which. How do we recover the lines? {cite:t}`orujov` asks what can be done with many tiny random
subsamples, when each one is solved perfectly. This part of the book rebuilds his answer. We start
with the problem, the usual method, and the way in which a few outliers defeat it.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
from eesp import ClusterwiseRegression
from eesp._core.style import COLOURS, GREY, look
from eesp.book.chapter import Chapter
from eesp.regression import alternation, groups
from eesp.studies.measures import agreement

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## The model, and a running example

There are $n$ *units* $u_i = (x_i, y_i)$. The covariates $x_i \in \mathbb{R}^d$ begin with a constant
1, so a straight line has $d = 2$ coefficients. Each unit has a hidden label $z^0_i$, which names one
of $K$ groups, and group $k$ has coefficients $\theta^0_k$. The response is

$$
y_i = x_i^\top \theta^0_{z^0_i} + e_i ,
$$

where the errors $e_i$ are independent, with mean zero and standard deviation $\sigma$. We see the
units and are told $K$. We want the labels and the coefficients. We speak of lines throughout, though
with more covariates they are planes.

One small data set will serve us in this whole part. It has $n = 40$ units on $K = 2$ lines through
the origin, with slopes $\pm 1.5$ and $\sigma = 1$. The matrix `design` has the $x_i$ as its rows. A
second response, `spoilt`, is the same but for six units that are thrown far up or down.
"""

# %% tags=["twin"]
import numpy as np

rng = np.random.default_rng(0)
x = rng.uniform(-3, 3, 40)
truth = np.arange(40) % 2
y = np.where(truth, 1.5, -1.5) * x + rng.normal(size=40)
design = np.column_stack([np.ones(40), x])

outliers = np.arange(40) % 7 == 3
spoilt = y + outliers * rng.choice([-1, 1], 40) * rng.uniform(15, 30, 40)


# %% tags=["hide-input"]
def show(ax, response, labels, theta, title):
    for k, (intercept, slope) in enumerate(theta):
        ax.scatter(x[labels == k], response[labels == k], **look(k))
        ends = np.array([-3, 3])
        ax.plot(ends, intercept + slope * ends, color=COLOURS[k], lw=1)
    ax.set(xlabel="x", title=title)


figure, (left, right) = plt.subplots(1, 2, sharey=True)
left.scatter(x, y, color=GREY)
left.set(xlabel="x", ylabel="y", title="What we see")
show(right, y, truth, [[0, -1.5], [0, 1.5]], "What made it")
book.figure(
    figure,
    "running_lines",
    "The running example, without outliers.",
    "Two scatter plots of forty points in the shape of an X. The second marks each point's "
    "group and draws the two lines, which cross at the origin.",
)

# %% [markdown]
r"""
Near the crossing a unit could belong to either line. No method will label all of those correctly.

## The criterion

```{index} ! clusterwise least squares
```

*Clusterwise least squares* {cite:p}`spath1979` looks for the labels $z = (z_1, \dots, z_n)$ and the
coefficients $\theta = (\theta_1, \dots, \theta_K)$ that minimise

$$
F(z, \theta) = \sum_{i=1}^n \bigl(y_i - x_i^\top \theta_{z_i}\bigr)^2 .
$$

We call the minimising labels $\hat z$. Half of this problem is easy. Fix $z$, and collect the terms by
group:

$$
F(z, \theta) = \sum_{k=1}^K \; \sum_{i : z_i = k} \bigl(y_i - x_i^\top \theta_k\bigr)^2 .
$$

Each $\theta_k$ appears in one inner sum only, and that sum is an ordinary regression. If $X_k$ and $y_{(k)}$
hold the covariates and responses of group $k$, the best $\theta_k$ solves the normal equations

$$
X_k^\top X_k \, \theta_k = X_k^\top y_{(k)} .
$$

They may have many solutions, as when a group has one unit. All leave the same *residual sum of
squares*, $\mathrm{RSS}_k$, and we take the shortest. So each labelling has a cost, which we call its
*criterion*:

$$
F(z) = \min_\theta F(z, \theta) = \sum_{k=1}^K \mathrm{RSS}_k .
$$

In code, groups are numbered from 0.
"""


# %% tags=["twin"]
def least_squares(design, y):
    return np.linalg.lstsq(design, y, rcond=1e-10)[0]


def rss(design, y):
    return float(((y - design @ least_squares(design, y)) ** 2).sum())


def criterion(design, y, labels):
    members = (labels == k for k in np.unique(labels))
    return sum(rss(design[group], y[group]) for group in members)


# %%
data = groups.stack(x[:, None], y)  # the same units, in the package's layout
assert np.isclose(criterion(design, y, truth), groups.criterion(data, truth))
print(f"One line for all: {rss(design, y):.1f}")
print(f"The true groups:  {criterion(design, y, truth):.1f}")

# %% [markdown]
r"""
The hard half is the search over $z$. Forty units can be split in two in $2^{39} - 1$ ways.

## Alternation

```{index} ! alternation
```

Fix $\theta$ instead. Now each label appears in one term of $F$, so the best label for unit $i$ is that of
its nearest line, measured vertically:

$$
z_i = \operatorname*{argmin}_k \, \bigl(y_i - x_i^\top \theta_k\bigr)^2 .
$$

We can minimise over either argument when the other is fixed. *Alternation* does so by turns. We give
it one extra argument, the number $h$ of units that count. For now $h = n$. Later a smaller $h$ will let it ignore outliers.

:::{admonition} Alternation
Start from some lines $\theta$, and repeat:

1. **Assign** each unit to its nearest line. A tie goes to the lowest label.
2. **Keep** the $h$ units that lie nearest to their lines. A tie goes to the earlier unit.
3. **Stop** if the sum of their squared residuals has not fallen since the last round, by more than a relative $10^{-12}$.
4. **Refit** each line by least squares on its kept units. A line with fewer than $d$ of them stays as it is.
:::

For a start we pass each line through $d$ units, drawn at random without replacement. This is an *elemental start*.
"""


# %% tags=["twin"]
def squared_residuals(design, y, theta):
    """A row for each unit, a column for each line."""
    return (y[:, None] - design @ theta.T) ** 2


def alternate(design, y, theta, n_kept):
    """The lines at which alternation stops, and their sum of squares."""
    theta, previous = theta.copy(), np.inf
    while True:
        squares = squared_residuals(design, y, theta)
        labels, least = squares.argmin(axis=1), squares.min(axis=1)
        kept = np.argsort(least, kind="stable")[:n_kept]
        value = least[kept].sum()
        if value >= previous * (1 - 1e-12):
            return theta, value
        previous = value
        for k in range(len(theta)):
            members = kept[labels[kept] == k]
            if len(members) >= design.shape[1]:
                theta[k] = least_squares(design[members], y[members])


def elemental_start(design, y, n_groups, rng):
    chosen = rng.choice(len(y), (n_groups, design.shape[1]), replace=False)
    return np.array([least_squares(design[few], y[few]) for few in chosen])


# %% [markdown]
r"""
Alternation must end. Assigning, keeping and refitting each minimise the sum over one of its arguments, so
none can raise it. Every line is either a starting line or the fit to some subset of the units, so there are
finitely many $\theta$. While the sum falls, none of them can come up twice.

It need not end at the minimum, though. We run it from a hundred starts, check each run against the package, and compare
the results with the minimum that the package's [exact solver](implementation) certifies.
"""

# %%
generator = np.random.default_rng(1)
starts = [elemental_start(design, y, 2, generator) for _ in range(100)]
runs = [alternate(design, y, start, 40) for start in starts]
values = np.array([value for _, value in runs])
assert np.allclose(
    values, [alternation.converge(data, s, 40)[1] for s in starts]
)

best = ClusterwiseRegression(2, method="exact").fit(x[:, None], y)
assert best.status_ == "optimal"
assert np.isclose(values.min(), best.criterion_)
assert values.max() > 2 * best.criterion_

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 2, sharey=True)
_, first, counts = np.unique(
    values.round(6), return_index=True, return_counts=True
)
poor = values[first] > 2 * values.min()
ends_of_runs = {
    "The minimum": first[0],
    "A local minimum": first[(counts * poor).argmax()],
}
for ax, (name, run) in zip(axes, ends_of_runs.items(), strict=True):
    theta, value = runs[run]
    labels = squared_residuals(design, y, theta).argmin(axis=1)
    show(ax, y, labels, theta, f"{name}: F = {value:.1f}")
axes[0].set_ylabel("y")
book.figure(
    figure,
    "local_minima",
    "Two places where alternation stops. In both, every unit is with its nearest line and every "
    "line is the fit to its units.",
    "The X-shaped cloud twice. At the minimum the lines follow the arms of the X. At the local minimum "
    "they cut it into an upper and a lower part.",
)
book.glue(
    least=best.criterion_,
    reached=np.isclose(values, best.criterion_).sum(),
    true=criterion(design, y, truth),
)

# %% [markdown]
r"""
Of the hundred runs, {glue:text}`reached:d` reach the minimum, {glue:text}`least:.1f`. The rest stop at a *local minimum*, which
neither step can improve. The usual remedy is *multistart*: run from many starts and keep the best.

The minimum is below the criterion of the true groups, {glue:text}`true:.1f`. A unit that noise has carried towards the
wrong line is cheaper there. So $\hat z$ and $z^0$ are [different targets](targets).

## Why the minimum is not enough

Now take the spoilt response. An outlier at distance $a$ from its line adds $a^2$ to $F$, without limit.
Giving up the X, and fitting one line to all the clean units, has a fixed price. Once the outliers cost more than that, it
pays to spend a line on them. We minimise $F$ exactly, and compare with the paper's [adaptive ensemble](window).
"""

# %%
exact = ClusterwiseRegression(2, method="exact").fit(x[:, None], spoilt)
adaptive = ClusterwiseRegression(2, method="adaptive", random_state=0)
adaptive.fit(x[:, None], spoilt)

accuracy = [
    agreement(fit.labels_, truth, ~outliers) for fit in (exact, adaptive)
]
assert exact.status_ == "optimal" and accuracy[0] < 0.6 < 0.75 < accuracy[1]
assert adaptive.outliers_[outliers].all()

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 2, sharey=True)
fits = {"The exact minimum of F": exact, "The adaptive ensemble": adaptive}
for ax, (title, fit) in zip(axes, fits.items(), strict=True):
    fit.plot(x[:, None], spoilt, ax=ax).set_title(title)
book.figure(
    figure,
    "two_fits",
    "The running example with six outliers, fitted twice.",
    "Two scatter plots of the same X-shaped cloud with distant outliers. The exact fit spends a "
    "line on outliers; the ensemble follows both arms of the X and flags the outliers.",
)
book.glue(exact=accuracy[0], adaptive=accuracy[1])

# %% [markdown]
r"""
The certified minimum labels {glue:text}`exact:.0%` of the clean units correctly, when its groups are matched to the true ones in the
better of the two ways. A better optimiser cannot help: the criterion itself asks for the wrong thing. The ensemble labels
{glue:text}`adaptive:.0%`, and was not told how many outliers to expect.

## The idea, and a road map

Draw $B$ subsamples of $m$ units, with $m$ around ten. Smallness buys two things. So few units can be partitioned
exactly, with no local minima. And they often include no outlier. Each subsample gives rough lines, which
label all $n$ units. Match up the labels between subsamples, and vote.

| Question | Chapter |
|---|---|
| What is computed? | [The estimator](estimator), [three targets](targets) |
| What does the vote converge to, and how fast? | [The vote](vote), [random data](random_data), [the evidence](replicate_law) |
| Vote, select or average? | [Selection](selection), [averaging](averaging), [the race](optimisers) |
| How large a subsample? | [Subsample size](subsample_size), [design rules](design_rules) |
| What about outliers? | [The window](window), [the evidence](contamination), [real data](real_data) |
| How are the subsamples solved, and what do the rivals do? | [Inside the solvers](implementation) |

To code the method, read [the estimator](estimator) and [the window](window). The chapters between them say why it works.

## Related work

We follow the paper's account of where its parts come from.

**Mixtures of regressions.** The least-squares problem is due to {cite:t}`spath1979`. Its twin is a likelihood, in which labels are
random and each group has its own variance {cite:p}`quandt1972,desarbo1988,deveaux1989`. That is fitted by EM, as in the R packages
flexmix and mixtools {cite:p}`leisch2004,benaglia2009`. {cite:t}`hennig2000` says when the lines are identified, and
{cite:t}`brusco2008` warn that the criterion overfits easily.

**Exact solutions.** With no covariate the problem is $k$-means on a line, which dynamic programming solves {cite:p}`wang2011`.
With covariates, integer programming and branch and bound reach a few hundred units
{cite:p}`bertsimas2007,carbonneau2011,carbonneau2012`.

**Subsamples.** Solving many small subsamples and keeping the best is how least median of squares is computed
{cite:p}`rousseeuw1984`, and how CLARA finds medoids {cite:p}`kaufman1990`. Voting over resampled fits is bagging
{cite:p}`breiman1996`, which was carried to clustering by {cite:t}`leisch1999` and {cite:t}`dudoit2003`. Consensus clustering combines
partitions in other ways {cite:p}`strehl2002,monti2003`.

**Outliers.** Trimming fits only the units that fit best {cite:p}`rousseeuw2006,neykov2007,garcia2010`, and must be told how many
those are. Reweighting takes back units that were trimmed needlessly {cite:p}`dotto2018`. Heavy-tailed errors are another route {cite:p}`yao2014`.

What the paper adds is to solve each subsample *exactly*. The base learner is then a known statistical object, the empirical
quantizer {cite:p}`pollard1981`, and the vote can be analysed. It also lets the ensemble estimate how much to trim.

## Exercises

**1.** With 10% of outliers in a large data set, what share of subsamples of 8 units is clean? And of 80 units?

:::{admonition} Solution
:class: dropdown
The shares are $0.9^8$, a little over two in five, and $0.9^{80}$, about two in ten thousand.
Small subsamples are what make the ensemble robust.
:::

**2.** One outlier is enough. Raise the response of unit 0 in `y` by 0, 10, 100 and 1,000. Each time, keep the best of 30
alternations, and print the share of the other units that it labels correctly.
"""

# %% tags=["solution"]
generator, shares = np.random.default_rng(2), {}
for shift in (0, 10, 100, 1000):
    moved = y + shift * (np.arange(40) == 0)
    tries = (elemental_start(design, moved, 2, generator) for _ in range(30))
    ends = (alternate(design, moved, start, 40) for start in tries)
    theta, _ = min(ends, key=lambda end: end[1])
    labels = squared_residuals(design, moved, theta).argmin(axis=1)
    same = (labels == truth)[1:].mean()
    shares[shift] = max(same, 1 - same)
    print(f"raised by {shift:4}: {shares[shift]:.0%} right")
assert shares[0] > 0.8 and shares[1000] < 0.6
