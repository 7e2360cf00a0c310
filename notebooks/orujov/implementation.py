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
# Inside the solvers

*Orujov, appendix B.*

Twenty units can be given two labels in about a million ways. How can we find the best way without trying them all? This
chapter derives the search that solves the subsamples exactly. It then derives the two methods with which the ensemble is
compared, trimmed alternation and EM. We write each one in a few lines of plain code, and check the package against it.

**This chapter assumes** [the criterion and alternation](introduction), [exact solves by enumeration](estimator) and
[the flags of Algorithm 2](window).
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd
from eesp.book.chapter import Chapter
from eesp.book.toolbox import COLOURS, GREY, look, make_tree, minimise
from eesp.regression import em, trimming
from eesp.regression.groups import stack
from eesp.regression.likelihood.rows import from_data
from eesp.regression.stream import Stream
from eesp.studies.designs import clean_sample
from eesp.studies.measures import agreement

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
As before, unit $i$ has covariates $x_i$ and a response $y_i$, and there are $K$ lines with $d$ coefficients each. We borrow
the running example, and some code, from those three chapters.
"""

# %% tags=["twin"]
import numpy as np
from eesp.book.contents import taught

intro = taught("orujov/introduction")
estimator = taught("orujov/estimator")
window = taught("orujov/window")
x = intro.x
design = intro.design
y = intro.y
spoilt = intro.spoilt

# %% [markdown]
r"""
## Branch and bound

```{index} ! branch and bound
```

The idea is to label the $m$ units one at a time, and to abandon a labelling as soon as it is clearly too costly. Each unit
may join a group that already has members. If fewer than $K$ groups have members, it may instead start the next group. These
choices form a tree, whose nodes are partial labellings. Each partition into at most $K$ groups is exactly one leaf of the
tree. [Enumeration](estimator) visits every leaf, and we want to discard whole branches without looking at them.

For that we need a lower bound on the criterion of every leaf below a node. Write $\mathrm{RSS}(A)$ for the residual sum of
squares of the best single line through a set of units $A$. Adding a unit $j$ to the set cannot lower it, because the new
term is a square:

$$
\begin{aligned}
&\mathrm{RSS}(A \cup \{j\}) \\
&\quad= \min_\vartheta \sum_{i \in A \cup \{j\}} (y_i - x_i^\top\vartheta)^2 \\
&\quad\ge \min_\vartheta \sum_{i \in A} (y_i - x_i^\top\vartheta)^2 \\
&\quad= \mathrm{RSS}(A) .
\end{aligned}
$$ (orujov-solvers-monotone)

Suppose that the units labelled so far form the groups $A_1, \dots, A_K$. Labelling the other units only adds to these
groups. So by {eq}`orujov-solvers-monotone`, the criterion of every leaf below this node is at least the cost so far,

$$
C = \sum_{k=1}^K \mathrm{RSS}(A_k) .
$$

The best complete labelling that we have found so far is called the *incumbent*. Let $U$ be its criterion. If $C \ge U$,
then no leaf below this node can beat the incumbent, so we *prune* the node: we skip all that lies below it. When the search
ends, every leaf has either been visited or lies under a pruned node. The last incumbent is therefore a minimiser.

The smaller $U$ is, the more we can prune. It pays to find a good incumbent early, and so at each node we first give the next
unit the label that adds least to the cost. The nodes one step below a node are called its *children*.

:::{admonition} Branch and bound
Set $U = \infty$, and visit the empty labelling. To **visit** a labelling of the first $j$ units, with cost $C$:

1. If $C \ge U$, return.
2. If $j = m$, make it the incumbent, set $U = C$, and return.
3. For each group that unit $j + 1$ may join, find the cost if it does. Only that group's RSS changes.
4. Visit these children in order of rising cost, the lowest label first in a tie.
:::
"""


# %% tags=["twin"]
def branch_and_bound(design, y, n_groups):
    """The best labels, their criterion, and each node: was it pruned?"""
    best = None
    least = np.inf
    pruned = {}

    def visit(labels, costs):  # costs[k] is the RSS of group k
        nonlocal best, least
        pruned[labels] = costs.sum() >= least
        if pruned[labels]:
            return
        if len(labels) == len(y):
            best = np.array(labels)
            least = costs.sum()
            return
        children = []
        for k in range(min(len(set(labels)) + 1, n_groups)):
            child = (*labels, k)
            grown = costs.copy()
            members = np.flatnonzero(np.array(child) == k)
            grown[k] = intro.rss(design[members], y[members])
            children.append((child, grown))
        for child, grown in sorted(children, key=lambda c: c[1].sum()):
            visit(child, grown)

    visit((), np.zeros(n_groups))
    return best, least, pruned


# %% [markdown]
r"""
Let us run the search on the first eight units. The folded cell checks that it agrees with enumeration, and that the
package's compiled search agrees with it on larger subsamples.
"""

# %%
labels, least, pruned = branch_and_bound(design[:8], y[:8], 2)
print(f"labels {labels}, criterion {least:.3f}")

# %% tags=["hide-cell"]
assert np.array_equal(labels, estimator.solve(design[:8], y[:8], 2)[0])

for K, m in ((2, 20), (3, 10)):
    tree = make_tree(m, K, 2, 3)
    minimise(np.column_stack([design, y])[:m], np.ones(m), tree, 10**8)
    assert np.isclose(
        branch_and_bound(design[:m], y[:m], K)[1],
        intro.criterion(design[:m], y[:m], tree.best_labels),
    )


# %% tags=["hide-input"]
def place(node):
    """Across by the labels read as a binary fraction, and down by depth."""
    across = sum((k - 0.5) / 2**j for j, k in enumerate(node[1:]))
    return across, len(node)


figure, ax = plt.subplots(figsize=(7, 3.8))
whole = {
    tuple(z[:j])
    for z in estimator.labellings(8, 2).tolist()
    for j in range(1, 9)
}
met = [node for node in pruned if node]
answer = [tuple(labels[:j]) for j in range(1, 9)]
for nodes, style in (
    (sorted(whole), {"color": "0.85", "lw": 0.6}),
    (met, {"color": GREY, "lw": 1}),
    (answer, {"color": COLOURS[0], "lw": 2.5, "label": "the minimiser"}),
):
    edges = [
        (place(node[:-1]), place(node), (np.nan,) * 2)
        for node in nodes
        if node[1:]
    ]
    ax.plot(*np.reshape(edges, (-1, 2)).T, **style)
cut = np.array([place(node) for node in met if pruned[node]])
ax.plot(*cut.T, "x", color=COLOURS[1], ms=5, label="pruned")
ax.set(ylim=(8.3, 0.7), xticks=[], yticks=range(1, 9), ylabel="units labelled")
ax.spines["bottom"].set_visible(False)
ax.legend(loc="upper right")
book.figure(
    figure,
    "pruned_tree",
    "The search on the first eight units of the running example. A step to the left is label 0, and "
    "to the right label 1. The pale branches are never looked at.",
    "A binary tree of eight levels. Crosses cut off many branches in its lower half, and one "
    "thick path runs from the root to the best leaf.",
)
book.glue(met=len(met), whole=len(whole))

# %% [markdown]
r"""
The search meets {glue:text}`met:d` of the {glue:text}`whole:d` nodes. It prunes little near the root, because a line can pass
exactly through one or two units, and so the cost there is still zero. The saving grows quickly with $m$. To see how quickly,
we count the nodes that the package's search visits, or *expands*, on 21 data sets of crossing lines for each $K$.
"""


# %%
def count_nodes(name, K, m, replication):
    units = clean_sample(name, replication, seed).data.T[:m].copy()
    return minimise(units, np.ones(m), make_tree(m, K, 2, 3), 10**8)


sizes = np.arange(8, 25, 4)
visited = {
    K: [
        np.median([count_nodes(name, K, m, r) for r in range(21)])
        for m in sizes
    ]
    for K, name in {2: "K2-cross-m8", 3: "K3-cross", 4: "K4-cross"}.items()
}

# %% tags=["hide-input"]
figure, ax = plt.subplots()
for k, (K, counts) in enumerate(visited.items()):
    ax.plot(sizes, counts, label=f"K = {K}", **look(k))
    ax.plot(sizes, float(K) ** sizes, ":", color=look(k)["color"])
ax.set(yscale="log", xlabel="subsample size m", ylabel="nodes", xticks=sizes)
ax.legend()
book.figure(
    figure,
    "nodes",
    "Median nodes expanded on crossing lines. The dotted lines count all $K^m$ labellings.",
    "On a log scale, the nodes expanded rise far below, and less steeply than, the numbers of labellings.",
)
book.glue(nodes=visited[2][-1], labellings=2**24)

# %% [markdown]
r"""
For two groups of 24 units the search expands about {glue:text}`nodes:,.0f` nodes in place of {glue:text}`labellings:,`
labellings. But the work still grows quickly with $m$ (notice that the vertical axis is logarithmic), and it grows faster when
there are more groups. This is why subsamples must stay small.

### Where the package differs from the paper

Our plain code refits a group from scratch at every node. Both the paper and the package update the previous fit instead,
which takes $O(d^2)$ operations. They differ in some details, which you do not need for the rest of the book.

:::{admonition} The differences in detail
:class: dropdown
| Part | The paper | The package |
|---|---|---|
| A group's residuals | Sums of squares, updated as units come and go | A triangular factor for each depth, so that nothing is subtracted. A column that adds nothing keeps a zero pivot |
| Two lines | All $O(n^3)$ cuts, after perturbing ties | Branching on boxes of cuts. Units whose side is the same throughout a box bound it, and the last few are branched on singly |
| Rounding | Not discussed | For a certificate, each bound is lowered by its rounding error, and a partition that survives is costed in rational arithmetic if need be |
| No covariate | Dynamic programming in $O(Kn^2)$ {cite:p}`wang2011` | The same recurrence in $O(Kn\log n)$ |
| Larger problems | Not attempted | Repetitive branch and bound {cite:p}`carbonneau2012`: the optimum of the last units bounds the search over more |
| Redrawing | Without limit | After 1,000 rejections in a row, admissibility is relaxed with a warning |
:::

The test suite compares every exact solver with plain enumeration, on data with ties, and with rational arithmetic on extreme data.

## Trimmed alternation

```{index} ! trimmed alternation
```

If we knew that at most a fraction $\alpha$ of the $n$ units were outliers, we could simply leave that many units out of the
criterion {cite:p}`garcia2010`. Take each unit's squared residual from its nearest line, and sort these as
$r^2_{(1)} \le \dots \le r^2_{(n)}$. We minimise the sum of the $h$ smallest:

$$
T(\theta) = \sum_{i=1}^{h} r^2_{(i)}(\theta), \qquad h = \lceil (1 - \alpha) n \rceil .
$$ (orujov-solvers-trimmed)

The ordinary criterion asks us to choose the lines and the labels. Criterion {eq}`orujov-solvers-trimmed` adds a third choice,
the set of $h$ units that count. For fixed lines, the best set is the $h$ units that are nearest to them. For a fixed set and
fixed labels, the best lines come from least squares. So [alternation](introduction) between these two steps never raises $T$.
Its rounds are called *concentration steps*.

A cautious $\alpha$ throws away good units along with the outliers. *Reweighting* takes them back, by refitting to all the
units that pass the [flagging rule of Algorithm 2](window).

:::{admonition} Trimmed alternation
1. Draw many *elemental* starts, each of which passes every line through $d$ random units. From each start, run alternation
   that keeps $h$ units. Take the run with the least $T$, or the first such run if several tie.
2. Flag the units that lie more than 2.5 robust scales from their line, and refit each line to the unflagged units nearest to
   it. A line with fewer than $d$ such units stays as it is. Do this step twice.
3. Flag once more, and give each unit its nearest line.
:::
"""


# %% tags=["twin"]
def trimmed_alternation(design, y, starts, level):
    """The lines and the flags."""
    n_kept = int(np.ceil(round((1 - level) * len(y), 9)))
    runs = (intro.alternate(design, y, start, n_kept) for start in starts)
    theta, _ = min(runs, key=lambda run: run[1])
    for _ in range(2):
        labels = estimator.extend(design, y, theta)
        kept = ~window.flags(design, y, theta)
        theta = window.refit(design, y, labels, kept, theta)
    return theta, window.flags(design, y, theta)


# %% [markdown]
r"""
We try three levels on the running example, in which six of the 40 units are outliers.
"""

# %%
rng = np.random.default_rng(1)
starts = [intro.elemental_start(design, spoilt, 2, rng) for _ in range(50)]
trimmed = {
    level: trimmed_alternation(design, spoilt, starts, level)
    for level in (0.05, 0.15, 0.25)
}


# %% tags=["hide-cell"]
class SameStarts(Stream):
    """Gives the package the starts that our own code used."""

    def starts(self, *arguments):
        return np.array(starts)


data = stack(x[:, None], spoilt)
for level, (theta, flagged) in trimmed.items():
    fit = trimming.trimmed_alternation(data, 2, level, 50, SameStarts(rng))
    assert np.allclose(estimator.align(theta, fit.theta), fit.theta)
    assert np.array_equal(flagged, fit.flagged)

# %% tags=["hide-input"]
rows = [
    (
        f"{level:.0%}",
        flagged[intro.outliers].sum(),
        agreement(
            estimator.extend(design, spoilt, theta),
            intro.truth,
            ~intro.outliers,
        ),
    )
    for level, (theta, flagged) in trimmed.items()
]
assert rows[0][2] < 0.6 and min(rows[1][2], rows[2][2]) > 0.75
book.table(
    pd.DataFrame(
        rows,
        columns=[
            "share trimmed",
            "outliers flagged, of six",
            "accuracy on clean units",
        ],
    ),
    "trimming_levels",
    "Trimmed alternation on the running example, of which 15% is outliers.",
    ".2f",
)

# %% [markdown]
r"""
At the lowest level some outliers must be kept, and they capture a line. The two higher levels both work here. But a high
level can trim away the whole of a small group, as [the simulations](contamination) show. Algorithm 2 avoids this choice of
level. Another remedy is to trim generously and then [look for the lost group](later).

## EM

```{index} ! EM
```

The other rival fits a mixture of regressions by maximum likelihood {cite:p}`desarbo1988`. In this model a unit belongs to
group $k$ with probability $\pi_k$, and its error is then normal with variance $\sigma_k^2$. The joint density of unit $i$'s
response and the label $k$ is

$$
f_{ik} = \frac{\pi_k}{\sqrt{2\pi\sigma_k^2}} \exp\Bigl\{-\frac{(y_i - x_i^\top\theta_k)^2}{2\sigma_k^2}\Bigr\} .
$$

We do not see the labels, so the log likelihood is $\ell = \sum_i \log \sum_k f_{ik}$. This is hard to maximise, because the
sum inside the logarithm ties the groups' parameters together. EM works instead with a lower bound in which the groups are
separate. Take any *memberships* $w_{ik} \ge 0$ that add to one for each unit, and write $\sum_k f_{ik}$ as the weighted
average $\sum_k w_{ik} (f_{ik} / w_{ik})$. The logarithm is concave, so Jensen's inequality gives

$$
\ell \ge \sum_{i=1}^n \sum_{k=1}^K w_{ik} \log \frac{f_{ik}}{w_{ik}} .
$$ (orujov-solvers-bound)

EM {cite:p}`dempster1977` raises this bound by two steps in turn. The **E step** maximises it over the memberships. Equality
holds in {eq}`orujov-solvers-bound` when $f_{ik}/w_{ik}$ is the same for every $k$. So the best membership is the probability
that unit $i$ belongs to group $k$, given its response:

$$
w_{ik} = \frac{f_{ik}}{\sum_l f_{il}} .
$$

The **M step** maximises the bound over the parameters. Let $n_k = \sum_i w_{ik}$ be the total membership of group $k$. The
terms of {eq}`orujov-solvers-bound` that involve the parameters are

$$
\begin{aligned}
\sum_k \Bigl\{ & n_k \log \pi_k - \frac{n_k}{2}\log \sigma_k^2 \\
& - \frac{1}{2\sigma_k^2} \sum_i w_{ik} (y_i - x_i^\top\theta_k)^2 \Bigr\} .
\end{aligned}
$$

Only the last term involves $\theta_k$, so the best $\theta_k$ is a weighted least-squares fit. We compute it as an ordinary
fit, after multiplying row $i$ by $\sqrt{w_{ik}}$. Setting the other derivatives to zero, with $\sum_k \pi_k = 1$, gives

$$
\begin{aligned}
\pi_k &= \frac{n_k}{n}, \\
\sigma_k^2 &= \frac{1}{n_k}\sum_i w_{ik} (y_i - x_i^\top\theta_k)^2 .
\end{aligned}
$$

After the E step the bound equals $\ell$. The M step then raises the bound, and $\ell$ is always at least the bound. So $\ell$
never falls.

Two difficulties remain. First, $\ell$ has no maximum. If one line passes exactly through $d$ units and its $\sigma_k$ shrinks
to zero, then $\ell$ goes to infinity. We therefore put a lower bound on the variances. Second, $\ell$ has many local maxima.
The *emEM* strategy {cite:p}`biernacki2003` deals with them by making a short run from each of several starts, and finishing only
the most promising run.

:::{admonition} emEM
No variance may fall below $10^{-6}$ times the mean squared residual of one line fitted to all the units. A *step* is an M step and then an E step.

1. Make ten short runs. In each, give every unit a uniformly random label, take these labels as memberships of 0 and 1, and make ten steps.
2. Keep the run with the highest $\ell$, preferring those in which every $n_k \ge d$.
3. Continue it until $\ell$ rises by less than $10^{-9}(1 + |\ell|)$, or for 1,000 steps. If some $n_k$ has now fallen below $d$, use the result of the short run instead.
4. Give each unit the label of its largest membership. The paper's tables report the least-squares fits to these groups.
:::
"""


# %% tags=["twin"]
def em_step(design, y, memberships, least_variance=0.0):
    """The log likelihood, and new memberships with a row for each group."""
    logs = []
    for weights in memberships:
        roots = np.sqrt(weights)
        line = intro.least_squares(design * roots[:, None], y * roots)
        squares = (y - design @ line) ** 2
        variance = max(np.average(squares, weights=weights), least_variance)
        normal = -(squares / variance + np.log(2 * np.pi * variance)) / 2
        logs.append(np.log(weights.mean()) + normal)
    totals = np.logaddexp.reduce(logs)
    return totals.sum(), np.exp(logs - totals)


# %% tags=["twin"]
def em_em(design, y, n_groups, rng):
    """The log likelihood and the memberships."""
    least_variance = 1e-6 * intro.rss(design, y) / len(y)

    def run(memberships, n_steps, tolerance):
        value = -np.inf
        for _ in range(n_steps):
            previous = value
            value, memberships = em_step(design, y, memberships, least_variance)
            if value - previous < tolerance:
                break
        return value, memberships

    def merit(result):
        value, memberships = result
        return memberships.sum(axis=1).min() >= design.shape[1], value

    starts = (rng.integers(n_groups, size=len(y)) for _ in range(10))
    short = (run(np.eye(n_groups)[z].T, 10, 0.0) for z in starts)
    best = max(short, key=merit)
    return max(run(best[1], 1000, 1e-9 * (1 + abs(best[0]))), best, key=merit)


# %% [markdown]
r"""
We run EM on the running example, first without its outliers and then with them. The figure shades each unit by its
membership of one group.
"""

# %%
responses = {"Clean": y, "Spoilt": spoilt}
log_likelihoods = {}
mixtures = {}
for name, response in responses.items():
    value, memberships = em_em(design, response, 2, np.random.default_rng(1))
    log_likelihoods[name] = value
    mixtures[name] = memberships

# %% tags=["hide-cell"]
# The package's EM reaches the same fit from the same starts.
for name, response in responses.items():
    rows = from_data(stack(x[:, None], response))
    model = em.from_random_starts(rows, 2, np.random.default_rng(1))
    classified = model.classify(rows)
    assert np.isclose(log_likelihoods[name], classified.log_likelihood)
    assert agreement(mixtures[name].argmax(axis=0), classified.labels) == 1

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 2)
for ax, (name, memberships), response in zip(
    axes, mixtures.items(), (y, spoilt), strict=True
):
    dots = ax.scatter(x, response, c=memberships[1], s=30, vmin=0, vmax=1)
    ax.set(xlabel="x", ylabel="y", title=name)
figure.colorbar(dots, label="membership of group 1")
assert len(set(mixtures["Spoilt"].argmax(axis=0)[intro.outliers])) == 1
book.figure(
    figure,
    "em_memberships",
    "EM on the running example. Its free variances let one wide group take all the outliers, and the X is lost.",
    "Left: the two arms of the X in two shades, with mixed shades at the crossing. Right: the "
    "outliers in one shade and the X in the other.",
)
assert (
    agreement(mixtures["Spoilt"].argmax(axis=0), intro.truth, ~intro.outliers)
    < 0.7
)

# %% [markdown]
r"""
On the clean data the two arms of the X get opposite shades, and only the units near the crossing are in doubt. On the spoilt
data, EM spends one group on the outliers and gives it a large variance. The other group must then cover both arms.

## What this chapter showed

- Adding a unit never lowers a group's residual sum of squares. Branch and bound uses this to skip most labellings and still
  return the exact minimum.
- Trimmed alternation is ordinary alternation on the units that fit best. It works only if its level is high enough to remove
  the outliers.
- EM raises a lower bound on the log likelihood, by weighted least squares. With normal errors it has no defence against
  outliers, except to give them a group.

## Exercises

**1.** Why does branch and bound slow down so sharply as covariates are added?

:::{admonition} Solution
:class: dropdown
A line with $d$ coefficients fits $d$ units perfectly. So a partial labelling that gives no group more than $d$ units has a
cost of zero, and cannot be pruned. The search must extend all such labellings, and their number is exponential in $Kd$.
:::

**2.** The order of the units changes the work, but not the answer. Solve the first 16 units twice: with those farthest from a single fitted line first, and with those last. Count the nodes, and explain the difference.
"""

# %% tags=["solution"]
# Units far from the common line lie far out on the arms. A wrong label costs
# most there, so taking them first prunes near the root. The package does so.
misfit = np.abs(y - design @ intro.least_squares(design, y))[:16]
orders = {"farthest first": np.argsort(-misfit), "last": np.argsort(misfit)}
results = [branch_and_bound(design[o], y[o], 2) for o in orders.values()]
for name, (_, least, pruned) in zip(orders, results, strict=True):
    print(f"{name}: criterion {least:.3f}, {len(pruned)} nodes")
assert np.isclose(results[0][1], results[1][1])
assert len(results[0][2]) < len(results[1][2])
