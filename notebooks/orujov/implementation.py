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

How are twenty units partitioned exactly without trying a million labellings? We derive the search that solves the subsamples, and then the two methods against which the
ensemble is measured: trimmed alternation and EM.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd
from eesp._core.branch_and_bound import make_tree, minimise
from eesp._core.style import COLOURS, GREY, look
from eesp.book.chapter import Chapter
from eesp.regression import em, trimming
from eesp.regression.groups import stack
from eesp.regression.likelihood.rows import from_data
from eesp.regression.stream import Stream
from eesp.studies.designs import clean_sample
from eesp.studies.measures import agreement

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
Units are $u_i = (x_i, y_i)$, and there are $K$ lines with $d$ coefficients each. We use the running example and the code of three earlier chapters.
"""

# %% tags=["twin"]
import numpy as np
from eesp.book.contents import taught

intro, estimator = taught("orujov/introduction"), taught("orujov/estimator")
window = taught("orujov/window")
x, design, y, spoilt = intro.x, intro.design, intro.y, intro.spoilt

# %% [markdown]
r"""
## Branch and bound

```{index} ! branch and bound
```

Label the $m$ units one at a time. A unit may join a group that is already open or, if fewer than $K$ are, open the next one. The partial labellings form a tree, and each
partition into at most $K$ groups is exactly one of its leaves. [Enumeration](estimator) visits them all. We want to discard whole branches unseen.

Write $\mathrm{RSS}(A)$ for the least sum of squares of one line on a set of units $A$. Adding a unit $j$ cannot lower it, because the new term is a square:

$$
\begin{aligned}
\mathrm{RSS}(A \cup \{j\}) &= \min_\vartheta \sum_{i \in A \cup \{j\}} (y_i - x_i^\top\vartheta)^2 \\
&\ge \min_\vartheta \sum_{i \in A} (y_i - x_i^\top\vartheta)^2 = \mathrm{RSS}(A) .
\end{aligned}
$$

Suppose that the units labelled so far form groups $A_1, \dots, A_K$. Any completion only adds to these groups, so its criterion is at least the cost so far,

$$
C = \sum_{k=1}^K \mathrm{RSS}(A_k) .
$$

Call the best complete labelling yet found the *incumbent*, and its criterion $U$. If $C \ge U$, nothing below this node can improve on it, and we *prune* the node. Every leaf is either visited or lies under a pruned node,
so the last incumbent is a minimiser. The sooner $U$ is small the more we prune, and so we try the cheapest child first.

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
    best, least, pruned = None, np.inf, {}

    def visit(labels, costs):  # costs[k] is the RSS of group k
        nonlocal best, least
        pruned[labels] = costs.sum() >= least
        if pruned[labels]:
            return
        if len(labels) == len(y):
            best, least = np.array(labels), costs.sum()
            return
        children = []
        for k in range(min(len(set(labels)) + 1, n_groups)):
            child, grown = (*labels, k), costs.copy()
            members = np.flatnonzero(np.array(child) == k)
            grown[k] = intro.rss(design[members], y[members])
            children.append((child, grown))
        for child, grown in sorted(children, key=lambda c: c[1].sum()):
            visit(child, grown)

    visit((), np.zeros(n_groups))
    return best, least, pruned


# %% [markdown]
r"""
It must agree with enumeration, and with the package's search on more units than we would care to enumerate.
"""

# %%
labels, least, pruned = branch_and_bound(design[:8], y[:8], 2)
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
The search meets {glue:text}`met:d` of the {glue:text}`whole:d` nodes. Little is pruned near the root, where each line still passes through all its units. The saving grows with $m$. We count the nodes
that the package's search expands, on 21 data sets of crossing lines for each $K$.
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
labellings. It still grows quickly, and the more so the more groups there are.

### Where the package differs from the paper

Our plain code refits a group at every node. Both the paper and the package update it instead, in $O(d^2)$ operations.

| Part | The paper | The package |
|---|---|---|
| A group's residuals | Sums of squares, updated as units come and go | A triangular factor for each depth, so that nothing is subtracted. A column that adds nothing keeps a zero pivot |
| Two lines | All $O(n^3)$ cuts, after perturbing ties | Branching on boxes of cuts. Units whose side is the same throughout a box bound it, and the last few are branched on singly |
| Rounding | Not discussed | For a certificate, each bound is lowered by its rounding error, and a partition that survives is costed in rational arithmetic if need be |
| No covariate | Dynamic programming in $O(Kn^2)$ {cite:p}`wang2011` | The same recurrence in $O(Kn\log n)$ |
| Larger problems | Not attempted | Repetitive branch and bound {cite:p}`carbonneau2012`: the optimum of the last units bounds the search over more |
| Redrawing | Without limit | After 1,000 rejections in a row, admissibility is relaxed with a warning |

The test suite compares every exact solver with plain enumeration, on data with ties, and with rational arithmetic on extreme data.

## Trimmed alternation

```{index} ! trimmed alternation
```

If we knew that at most a share $\alpha$ of the $n$ units were outliers, we could simply leave that many out of the criterion {cite:p}`garcia2010`. Sort the squared residuals from the nearest lines as
$r_{(1)} \le \dots \le r_{(n)}$, and minimise

$$
T(\theta) = \sum_{i=1}^{h} r_{(i)}(\theta), \qquad h = \lceil (1 - \alpha) n \rceil .
$$

This is $F$ with a third argument, the set of $h$ units that count. For fixed lines the best set is the $h$ nearest. So [alternation](introduction) that keeps $h$ units never raises $T$, and its rounds are called
*concentration steps*. A cautious $\alpha$ throws away good units too. *Reweighting* takes them back, with the [flags of Algorithm 2](window).

:::{admonition} Trimmed alternation
1. From each of many elemental starts, run alternation keeping $h = \lceil (1 - \alpha) n \rceil$ units. Take the first run with the least $T$.
2. Twice: flag the units beyond 2.5 robust scales of their group, and refit each line on the unflagged units nearest to it. A line with fewer than $d$ of them stays.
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


# %%
rng = np.random.default_rng(1)
starts = [intro.elemental_start(design, spoilt, 2, rng) for _ in range(50)]


class SameStarts(Stream):
    def starts(self, *arguments):
        return np.array(starts)


data, trimmed = stack(x[:, None], spoilt), {}
for level in (0.05, 0.15, 0.25):
    theta, flagged = trimmed_alternation(design, spoilt, starts, level)
    fit = trimming.trimmed_alternation(data, 2, level, 50, SameStarts(rng))
    assert np.allclose(estimator.align(theta, fit.theta), fit.theta)
    assert np.array_equal(flagged, fit.flagged)
    trimmed[level] = estimator.extend(design, spoilt, theta), flagged

# %% tags=["hide-input"]
rows = [
    (
        f"{level:.0%}",
        flagged[intro.outliers].sum(),
        agreement(labels, intro.truth, ~intro.outliers),
    )
    for level, (labels, flagged) in trimmed.items()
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
With too low a level some outliers must count, and they take a line. With too high a level, a small group can be trimmed away whole, as [the simulations](contamination) show. This is the choice that Algorithm 2 avoids.

## EM

```{index} ! EM
```

The other rival is a likelihood {cite:p}`desarbo1988`. A unit belongs to group $k$ with probability $\pi_k$, and its error is then normal with variance $\sigma_k^2$. Put

$$
f_{ik} = \frac{\pi_k}{\sqrt{2\pi\sigma_k^2}} \exp\Bigl\{-\frac{(y_i - x_i^\top\theta_k)^2}{2\sigma_k^2}\Bigr\} .
$$

The log likelihood is $\ell = \sum_i \log \sum_k f_{ik}$. The sum inside the logarithm ties the groups together. To part them, take any *memberships* $w_{ik} \ge 0$ that add to one for each unit. The logarithm is concave, so

$$
\ell \ge \sum_{i=1}^n \sum_{k=1}^K w_{ik} \log \frac{f_{ik}}{w_{ik}} .
$$

EM {cite:p}`dempster1977` is alternation on this lower bound. The **E step** maximises it over the memberships. It equals $\ell$ when $f_{ik}/w_{ik}$ is the same for every $k$, that is, at

$$
w_{ik} = \frac{f_{ik}}{\sum_l f_{il}} .
$$

The **M step** maximises it over the parameters. With $n_k = \sum_i w_{ik}$, the terms that hold them are

$$
\begin{aligned}
\sum_k \Bigl\{ & n_k \log \pi_k - \frac{n_k}{2}\log \sigma_k^2 \\
& - \frac{1}{2\sigma_k^2} \sum_i w_{ik} (y_i - x_i^\top\theta_k)^2 \Bigr\} .
\end{aligned}
$$

So $\theta_k$ is a weighted least-squares fit: an ordinary one, after multiplying row $i$ by $\sqrt{w_{ik}}$. Setting the other derivatives to zero, with $\sum_k \pi_k = 1$, gives

$$
\pi_k = \frac{n_k}{n}, \qquad \sigma_k^2 = \frac{1}{n_k}\sum_i w_{ik} (y_i - x_i^\top\theta_k)^2 .
$$

The bound touches $\ell$ after the E step and rises in the M step, so $\ell$ never falls. But $\ell$ has no maximum: a line through $d$ units with $\sigma_k \to 0$ sends it to infinity. We therefore keep each variance above a floor.
There are local maxima too, and the *emEM* strategy {cite:p}`biernacki2003` spends a little on each of several starts.

:::{admonition} emEM
The floor on the variances is $10^{-6}$ times the mean squared residual of one line fitted to all the units. A *step* is an M step and then an E step.

1. Ten times, give each unit a uniformly random label, take these as memberships of 0 and 1, and make ten steps.
2. Keep the run with the highest $\ell$, preferring those in which every $n_k \ge d$.
3. Continue it until $\ell$ rises by less than $10^{-9}(1 + |\ell|)$, or for 1,000 steps. If some $n_k$ has now fallen below $d$, go back to the short run.
4. Give each unit the label of its largest membership. The paper's tables report least squares on these groups.
:::
"""


# %% tags=["twin"]
def em_step(design, y, memberships, floor=0.0):
    """The log likelihood, and new memberships with a row for each group."""
    logs = []
    for weights in memberships:
        roots = np.sqrt(weights)
        line = intro.least_squares(design * roots[:, None], y * roots)
        squares = (y - design @ line) ** 2
        variance = max(np.average(squares, weights=weights), floor)
        normal = -(squares / variance + np.log(2 * np.pi * variance)) / 2
        logs.append(np.log(weights.mean()) + normal)
    totals = np.logaddexp.reduce(logs)
    return totals.sum(), np.exp(logs - totals)


# %% tags=["twin"]
def em_em(design, y, n_groups, rng):
    """The log likelihood and the memberships."""
    floor = 1e-6 * intro.rss(design, y) / len(y)

    def run(memberships, n_steps, tolerance):
        value = -np.inf
        for _ in range(n_steps):
            previous = value
            value, memberships = em_step(design, y, memberships, floor)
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


# %%
mixtures = {}
for name, response in {"Clean": y, "Spoilt": spoilt}.items():
    value, mixtures[name] = em_em(design, response, 2, np.random.default_rng(1))
    rows = from_data(stack(x[:, None], response))
    model = em.from_random_starts(rows, 2, np.random.default_rng(1))
    assert np.isclose(value, model.classify(rows).log_likelihood)
    labels = mixtures[name].argmax(axis=0)
    assert agreement(labels, model.classify(rows).labels) == 1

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
## Exercises

**1.** Why does branch and bound slow down so sharply as covariates are added?

:::{admonition} Solution
:class: dropdown
A group of $d$ units is fitted perfectly, so every labelling that gives
no group more than $d$ units costs nothing so far. All of those must be extended, and
their number is exponential in $Kd$.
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
