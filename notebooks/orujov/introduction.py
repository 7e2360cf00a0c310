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
down which. How do we recover the lines? This problem is called *clusterwise regression*.
{cite:t}`orujov` asks what can be done with many tiny random subsamples, when each one is solved
perfectly. This part of the book rebuilds his answer. We start with a picture of his method, and then
turn to the problem, the usual way to solve it, and the way in which a few outliers defeat that.

**This chapter assumes** that you know least-squares regression and can read a little numpy. You do
not need the paper. The recurring symbols are listed under [notation](../notation).
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
from eesp import ClusterwiseRegression
from eesp.book.chapter import Chapter
from eesp.book.contents import taught
from eesp.book.toolbox import COLOURS, GREY, look
from eesp.regression import alternation, groups
from eesp.studies.measures import agreement

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## The method at a glance

Finding the best two lines for a large data set is hard, but for eight points it is easy: we can try
every way to split them in two. Orujov's method solves many such small problems, and lets their
answers vote. The figure follows one real run, from left to right.
"""

# %% tags=["hide-input"]
import numpy as np

method = taught("orujov/estimator")  # the code that the next chapter teaches
cloud = method.design, method.y
generator = np.random.default_rng(1)
pilots = method.sampler(*cloud, 2, 8, generator)(10)
reference = method.select(*cloud, pilots)

solved = []
while len(solved) < 100:
    chosen = generator.choice(40, 8, replace=False)
    labels, theta = method.solve(method.design[chosen], method.y[chosen], 2)
    if method.is_admissible(method.design[chosen], labels, 2):
        solved.append((chosen, theta))
aligned = np.array([method.align(theta, reference) for _, theta in solved])
voted, voted_lines, _ = method.combine(*cloud, aligned, "vote", generator)


def paint(ax, units, labels, theta, size):
    """Draw some lines, and some units in the colours of their labels."""
    ends = np.array([-3, 3])
    for k, (intercept, slope) in enumerate(theta):
        members = units[labels[units] == k]
        ax.scatter(method.x[members], method.y[members], s=size, **look(k))
        ax.plot(ends, intercept + slope * ends, color=COLOURS[k], lw=1.2)


def arrow(source, target):
    target.annotate(
        "",
        xy=(0, 0.5),
        xycoords=target.transAxes,
        xytext=(1, 0.5),
        textcoords=source.transAxes,
        arrowprops={"arrowstyle": "->", "color": GREY},
    )


figure, grid = plt.subplots(3, 4, figsize=(7, 4.2), layout="none")
figure.subplots_adjust(0.01, 0.01, 0.99, 0.86, wspace=0.25, hspace=0.12)
for ax in grid.flat:
    ax.set(xlim=(-3.3, 3.3), ylim=(-7.5, 7.5), xticks=[], yticks=[])
    ax.spines[:].set(visible=True, color="lightgrey")
for ax in grid[::2, ::3].flat:
    ax.set_axis_off()
first = grid[1, 0]
last = grid[1, 3]
everyone = np.arange(40)

first.scatter(method.x, method.y, s=9, color=GREY)
for row, (chosen, theta) in enumerate(solved[:3]):
    small, extended = grid[row, 1:3]
    small.scatter(method.x, method.y, s=4, color="lightgrey")
    paint(small, chosen, method.extend(*cloud, theta), theta, 20)
    ballot = method.extend(*cloud, aligned[row])
    paint(extended, everyone, ballot, aligned[row], 8)
    if not np.array_equal(theta, aligned[row]):
        extended.text(0.4, -6.8, "colours swapped", ha="center", size=9)
    arrow(first, small)
    arrow(small, extended)
    arrow(extended, last)
paint(last, everyone, voted, voted_lines, 9)

first.set_title("1. The data", size=12)
grid[0, 1].set_title("2. Solve small\nsubsamples exactly", size=12)
grid[0, 2].set_title("3. Align, and\nlabel every unit", size=12)
last.set_title("4. Vote", size=12)
book.figure(
    figure,
    "orujov_at_a_glance",
    "Orujov's method on forty units. Random subsamples of eight units are each split exactly "
    "between two lines. The colours are matched across subsamples, and each pair of lines labels "
    "all the units. Each unit then takes its commonest label, and the lines are refitted. A "
    "hundred subsamples voted; the first three are shown.",
    "A flow chart of scatter plots. A grey X-shaped cloud leads to three small subsamples, each "
    "with two rough lines. Each leads to a colouring of the whole cloud. The three colourings "
    "lead to one final plot, whose two lines follow the arms of the X.",
)

# %% [markdown]
r"""
The lines from any one subsample are rough, and it is an accident which of them is blue. *Alignment*
swaps the colours where that is needed, so that blue means the same group in every subsample. The vote
then cancels much of the roughness. The collection of small fits is called an *ensemble*.

:::{note}
Orujov has since replaced this paper by another, which keeps the small exact fits but claims less for
them when there are outliers. We follow the earlier paper, and say where its advice has changed.
[What happened next](later) has the details.
:::
"""

# %% [markdown]
r"""
## The model, and a running example

We call a row of the data a *unit*. There are $n$ units $u_i = (x_i, y_i)$, each with covariates $x_i$
and a response $y_i$. The vector $x_i \in \mathbb{R}^d$ begins with a constant 1, for the intercept, so
a straight line has $d = 2$ coefficients. Each unit has a hidden label $z^0_i$, which says to which of
$K$ groups it belongs, and group $k$ has its own coefficients $\theta^0_k$. The superscript 0 marks a
true value. The response is

$$
y_i = x_i^\top \theta^0_{z^0_i} + e_i ,
$$

where the errors $e_i$ are independent, with mean zero and standard deviation $\sigma$. We see the
units and are told $K$. We want the labels and the coefficients. We speak of lines throughout, though
with more covariates they are planes.

The small data set of the figure will serve us in this whole part, as our *running example*. It has
$n = 40$ units on $K = 2$ lines through the origin, with slopes $\pm 1.5$ and $\sigma = 1$. In the code,
the matrix `design` has the $x_i$ as its rows. We also make a second response, `spoilt`, which equals
`y` except at six units. Those six are thrown far up or down, to serve as *outliers*.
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
The task is to get from the left panel to the right one. On the arms of the X that looks easy. Near the
crossing a unit could belong to either line, and no method will label all of those units correctly.

## The criterion

```{index} ! clusterwise least squares
```

To choose among the possible answers we need a measure of fit. The natural one charges each unit its
squared residual from the line of its own group. *Clusterwise least squares* {cite:p}`spath1979` looks
for the labels $z = (z_1, \dots, z_n)$ and the coefficients $\theta = (\theta_1, \dots, \theta_K)$ that
minimise the total charge,

$$
F(z, \theta) = \sum_{i=1}^n \bigl(y_i - x_i^\top \theta_{z_i}\bigr)^2 .
$$ (orujov-introduction-criterion)

We call the minimising labels $\hat z$. Half of this problem is easy: if we knew the labels, we could
find the lines. To see this, fix $z$, and collect the terms of {eq}`orujov-introduction-criterion` by
group:

$$
F(z, \theta) = \sum_{k=1}^K \; \sum_{i : z_i = k} \bigl(y_i - x_i^\top \theta_k\bigr)^2 .
$$

Each $\theta_k$ appears in one inner sum only, and that sum is an ordinary regression. If $X_k$ and $y_{(k)}$
hold the covariates and responses of group $k$, the best $\theta_k$ solves the normal equations

$$
X_k^\top X_k \, \theta_k = X_k^\top y_{(k)} .
$$

These equations may have many solutions, as when a group has only one unit. Every solution leaves the
same *residual sum of squares*, $\mathrm{RSS}_k$, and we take the solution of least norm. So each
labelling has a cost, which we call its *criterion*:

$$
F(z) = \min_\theta F(z, \theta) = \sum_{k=1}^K \mathrm{RSS}_k .
$$

The next cell computes the criterion. In code, groups are numbered from 0.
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
print(f"One line for all: {rss(design, y):.1f}")
print(f"The true groups:  {criterion(design, y, truth):.1f}")

# %% tags=["hide-cell"]
data = groups.stack(x[:, None], y)  # the same units, in the package's layout
assert np.isclose(criterion(design, y, truth), groups.criterion(data, truth))

# %% [markdown]
r"""
The true groups fit far better than a single line does. The hard half of the problem is to find good
labels without being told them. Forty units can be split in two in $2^{39} - 1$ ways, which is far too
many to try.

## Alternation

```{index} ! alternation
```

The usual method rests on a second easy half: if we knew the lines, we could find the labels. Fix
$\theta$. Each label then appears in just one term of {eq}`orujov-introduction-criterion`, so the best
label for unit $i$ is that of its nearest line, measured vertically:

$$
z_i = \operatorname*{argmin}_k \, \bigl(y_i - x_i^\top \theta_k\bigr)^2 .
$$

So we can find the best lines for given labels, and the best labels for given lines. *Alternation* does
these two things by turns, as the usual algorithm for $k$-means does with centres. We give it one extra
argument, the number $h$ of units that count towards the fit. For now $h = n$, and step 2 below keeps
every unit. In a later chapter, a smaller $h$ will let alternation ignore outliers.

:::{admonition} Alternation
Start from some lines $\theta$, and repeat:

1. **Assign** each unit to its nearest line.
2. **Keep** the $h$ units that lie nearest to their lines.
3. **Stop** if the sum of their squared residuals has not fallen since the last round.
4. **Refit** each line by least squares on its kept units.
:::

:::{admonition} Ties, rounding and small groups
:class: dropdown
In step 1 a tie goes to the lowest label, and in step 2 to the earlier unit. In step 3, a fall counts
only if it is more than a fraction $10^{-12}$ of the sum, so that rounding errors cannot keep the loop
going. In step 4, a line with fewer than $d$ kept units stays as it is.
:::

Alternation needs lines to start from. We draw $d$ units for each line, at random and without
replacement, and pass the line exactly through them. This is called an *elemental start*.
"""


# %% tags=["twin"]
def squared_residuals(design, y, theta):
    """A row for each unit, a column for each line."""
    return (y[:, None] - design @ theta.T) ** 2


def alternate(design, y, theta, n_kept):
    """The lines at which alternation stops, and their sum of squares."""
    theta = theta.copy()
    previous = np.inf
    while True:
        squares = squared_residuals(design, y, theta)
        labels = squares.argmin(axis=1)
        least = squares.min(axis=1)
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
Alternation must end. Each step chooses one thing (the labels, the kept units or the lines) to minimise the sum of
squares, and holds the others fixed. So no step can raise the sum. Every line is either a starting line or the fit to some
subset of the units, so only finitely many $\theta$ can occur. As long as the sum keeps falling, no
$\theta$ can occur twice.

Alternation need not end at the minimum, though. To see how often it does, we run it from a hundred
starts. We compare the results with the true minimum, which the package's
[exact solver](implementation) finds and *certifies*: it proves that no labelling does better.
"""

# %%
generator = np.random.default_rng(1)
starts = [elemental_start(design, y, 2, generator) for _ in range(100)]
runs = [alternate(design, y, start, 40) for start in starts]
values = np.array([value for _, value in runs])
best = ClusterwiseRegression(2, method="exact").fit(x[:, None], y)

# %% tags=["hide-cell"]
in_package = [alternation.converge(data, start, 40)[1] for start in starts]
assert np.allclose(values, in_package)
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
Of the hundred runs, {glue:text}`reached:d` reach the minimum, {glue:text}`least:.1f`, which the left panel shows. The
rest stop at a *local minimum*, a fit that neither reassigning nor refitting can improve. The right panel
shows how bad a local minimum can be. The usual remedy is *multistart*: run alternation from many starts,
and keep the best result.

Notice that the minimum is below the criterion of the true groups, {glue:text}`true:.1f`. When noise carries a unit
nearer to the wrong line, the criterion is lowered by giving it the wrong label. So the minimiser $\hat z$
and the true labels $z^0$ are [different targets](targets).

## Why the minimum is not enough

Now take the spoilt response. An outlier at distance $a$ from its line adds $a^2$ to the criterion, and
there is no limit to how large that can be. Compare this with the cost of giving up the X, and fitting a
single line to all the *clean* units, those that are not outliers. That cost is large, but fixed. So once
the outliers are far enough away, the criterion is lowered by using one line for the clean units and the
other for outliers.

We can watch this happen. We minimise the criterion exactly, and compare the result with the paper's
[adaptive ensemble](window), a version of the method in the first figure that detects outliers and sets
them aside.
"""

# %%
exact = ClusterwiseRegression(2, method="exact").fit(x[:, None], spoilt)
adaptive = ClusterwiseRegression(2, method="adaptive", random_state=0)
adaptive.fit(x[:, None], spoilt)

accuracy = [
    agreement(fit.labels_, truth, ~outliers) for fit in (exact, adaptive)
]

# %% tags=["hide-cell"]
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
The *accuracy* of a fit is the share of the clean units that it puts in their true group. The numbering
of fitted groups is arbitrary, so we match them to the true groups in whichever way agrees best. The
certified minimum has an accuracy of {glue:text}`exact:.0%`, about that of tossing a coin. A better optimiser cannot
help, because the criterion itself asks for the wrong thing. The ensemble has an accuracy of
{glue:text}`adaptive:.0%`, and it was not told how many outliers to expect.

## The idea, and a road map

The ensemble draws $B$ subsamples of $m$ units each, with $m$ around ten. Such small subsamples have two
advantages. First, so few units can be partitioned exactly, and local minima are no longer a concern.
Second, a small subsample often includes no outlier at all, and then the outliers cannot affect its
lines. The price is that those lines are rough. The chapters that follow ask when a vote among many rough
fits gives a good one.

| Question | Chapter |
|---|---|
| What is computed? | [The estimator](estimator), [three targets](targets) |
| What does the vote converge to, and how fast? | [The vote](vote), [random data](random_data), [the evidence](replicate_law) |
| Vote, select or average? | [Selection](selection), [averaging](averaging), [the race](optimisers) |
| How large a subsample? | [Subsample size](subsample_size), [design rules](design_rules) |
| What about outliers? | [The window](window), [the evidence](contamination), [real data](real_data) |
| How are the subsamples solved, and what do the rivals do? | [Inside the solvers](implementation) |
| What does the author advise now? | [What happened next](later) |

To code the method, read [the estimator](estimator) and [the window](window). The chapters between them say why it works.

## Related work

We follow the paper's account of where its parts come from.

**Mixtures of regressions.** The least-squares problem is due to {cite:t}`spath1979`. A closely related
approach maximises a likelihood, in which the labels are random and each group has its own variance
{cite:p}`quandt1972,desarbo1988,deveaux1989`. That model is fitted by the EM (expectation–maximisation)
algorithm, as in the R packages flexmix and mixtools {cite:p}`leisch2004,benaglia2009`.
{cite:t}`hennig2000` gives conditions under which the distribution of the data determines the lines, and
{cite:t}`brusco2008` warn that the criterion overfits easily.

**Exact solutions.** With no covariate, the problem is $k$-means in one dimension, which dynamic
programming solves {cite:p}`wang2011`. With covariates, integer programming and branch and bound can solve
problems of a few hundred units {cite:p}`bertsimas2007,carbonneau2011,carbonneau2012`.

**Subsamples.** Other methods also fit many small subsamples and keep the best. Least median of squares, a
robust regression, is computed in this way {cite:p}`rousseeuw1984`, and so is the clustering method CLARA
{cite:p}`kaufman1990`. Voting among fits to resampled data is called *bagging* {cite:p}`breiman1996`, and
was applied to clustering by {cite:t}`leisch1999` and {cite:t}`dudoit2003`. Consensus clustering combines
partitions in other ways {cite:p}`strehl2002,monti2003`.

**Outliers.** *Trimming* leaves out the units that fit worst {cite:p}`rousseeuw2006,neykov2007,garcia2010`,
and must be told how many to leave out. *Reweighting* afterwards takes back the units that were trimmed
needlessly {cite:p}`dotto2018`. Another approach gives the errors a heavy-tailed distribution
{cite:p}`yao2014`.

The paper's new idea is to solve each subsample *exactly*. Each small fit is then a well-studied object,
the empirical quantizer {cite:p}`pollard1981`, which the [next chapter](estimator) defines. That makes it
possible to analyse the vote. The paper also lets the ensemble estimate how much to trim.

## What this chapter showed

- Clusterwise least squares chooses labels and lines together, to minimise the criterion
  {eq}`orujov-introduction-criterion`.
- Alternation lowers the criterion at every round, but it can stop at a local minimum.
- Even the exact minimum is not the true labelling, and a few outliers can make it useless.
- Orujov's method solves many small subsamples exactly, aligns their groups, and takes a vote.

## Exercises

**1.** With 10% of outliers in a large data set, what share of the subsamples of 8 units hold no outlier? And of
those of 80 units?

:::{admonition} Solution
:class: dropdown
Each unit is clean with probability 0.9. So the answers are $0.9^8$, a little over two in five, and
$0.9^{80}$, about two in ten thousand.
Small subsamples are what make the ensemble robust.
:::

**2.** One outlier is enough. Raise the response of unit 0 in `y` by 0, 10, 100 and 1,000. Each time, keep the best of 30
alternations, and print the share of the other units that it labels correctly.
"""

# %% tags=["solution"]
generator = np.random.default_rng(2)
shares = {}
for shift in (0, 10, 100, 1000):
    moved = y + shift * (np.arange(40) == 0)
    tries = (elemental_start(design, moved, 2, generator) for _ in range(30))
    ends = (alternate(design, moved, start, 40) for start in tries)
    theta, _ = min(ends, key=lambda end: end[1])
    labels = squared_residuals(design, moved, theta).argmin(axis=1)
    same = (labels == truth)[1:].mean()
    shares[shift] = max(same, 1 - same)
    print(f"raised by {shift:4}: {shares[shift]:.0%} right")

# %% tags=["hide-cell"]
assert shares[0] > 0.8 and shares[1000] < 0.6
