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
# When a scaffold keeps the optimum

*Raykov and Little, section 4, appendices B and C.*

An exact search on a scaffold is only as good as the scaffold. Which graphs can be trusted to keep the optimum?

We give three answers. The first is exact, and costs as much as the problem itself. The second is a condition on distances.
The third needs no look at the data: for random points in a ball, of the order of $\log n$ neighbours are very likely enough. The summary gives these results in words, with an
outline of each argument. The formal statements, the proofs and all the constants are ours.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd
from eesp.book.chapter import Chapter
from eesp.scaffold import coverage, graphs
from eesp.scaffold.plot import draw_scaffold
from eesp.studies.raykov import designs, planar
from matplotlib.patches import Circle, Wedge

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## Two gaps

Let $x_1, \dots, x_n$ be distinct points in $\mathbb R^d$, and $K \le n$. A block $A$ is a non-empty set of them, and $\mathrm{SSE}(A)$ is
the sum of their squared distances to their mean. The SSE of a partition $\mathcal P$ is the sum over its blocks. A scaffold $H$ is a graph on the points. It
*admits* a partition if each block is connected by edges of $H$ that lie within the block. Write $\mathrm{OPT}(H, K)$ for the least SSE of an admitted partition
into $K$ blocks, and $\mathrm{OPT}(K)$ for the least of any. An *optimum* is a partition that attains $\mathrm{OPT}(K)$. There may be several.

The excess of an admitted partition has two parts, neither of them negative:

$$
\begin{aligned}
\mathrm{SSE}(\mathcal P) &- \mathrm{OPT}(K) \\
={}& \underbrace{\mathrm{SSE}(\mathcal P) - \mathrm{OPT}(H, K)}_{\text{search gap}} \\
&+ \underbrace{\mathrm{OPT}(H, K) - \mathrm{OPT}(K)}_{\text{scaffold gap}}.
\end{aligned}
$$

[The recurrence](recurrence) removes the first. We say that $H$ *covers* when the second is zero, that is, when it admits at least one optimum.

```{index} ! bottleneck threshold
```

## The first graph that covers

Many scaffolds have a dial. Give each pair of points a *level* $\ell_{ij} = \ell_{ji} \ge 0$, and let $H_t$ have the edges of level at most $t$. These graphs are
nested. If the level is the distance, $H_t$ is the radius graph. The $q$-NN graph joins two points when either is among the other's $q$ nearest, so its
level is the smaller of two ranks. A tie in distance goes to the point whose coordinates come first in dictionary order.

How far must we turn the dial? A block needs a spanning tree, and a tree needs its highest edge. So define

$$
\begin{aligned}
\ell(A) &= \min_{\text{trees } T \text{ on } A} \; \max_{ij \in T} \ell_{ij}, \\
\ell(\mathcal P) &= \max_{A \in \mathcal P} \ell(A),
\end{aligned}
$$

with $\ell(A) = 0$ for a single point.

:::{admonition} The bottleneck threshold (section 4.1 and appendix B.1)
:class: result
Take any symmetric levels $\ell_{ij} \ge 0$, any $t \ge 0$ and $1 \le K \le n$.

1. $H_t$ admits a partition $\mathcal P$ exactly when $\ell(\mathcal P) \le t$.
2. $H_t$ covers exactly when $t \ge t^*$, the least $\ell(\mathcal P)$ among the optima.
3. Grow a tree on $A$ from any of its points, always by the lowest edge from the tree to a new point of $A$ (Prim's algorithm).
   The highest edge used has level $\ell(A)$.
:::

:::{admonition} Proof
:class: dropdown
A block is connected in $H_t$ exactly when it has a spanning tree with no level above $t$, which says that $\ell(A) \le t$. Asking this of every block gives 1.
The graph covers when it admits some optimum, which gives 2.

For 3, let $h$ be the highest level used. The tree that was grown shows that $\ell(A) \le h$. Just before the edge of level $h$ was added, $A$ was divided into the points
reached and the others, and no edge between the two had a lower level. Every spanning tree has an edge between the two. So $\ell(A) \ge h$.
:::

Adding edges [only adds work](support), so $H_{t^*}$ is the cheapest member of the family that covers.
"""

# %% tags=["twin"]
from functools import cache
from itertools import combinations

import numpy as np
from eesp.book.contents import taught
from scipy.spatial.distance import cdist


def neighbour_levels(X):
    """For each pair of points, the least q at which the q-NN graph joins it."""
    ranks = np.array(
        [np.lexsort((*X.T[::-1], row)).argsort() for row in cdist(X, X)]
    )
    return np.minimum(ranks, ranks.T)


def block_level(levels, block):
    """The highest edge of Prim's tree on the block."""
    reached, waiting, highest = [block[0]], set(block[1:]), 0
    while waiting:
        level, j = min((levels[i, j], j) for i in reached for j in waiting)
        reached.append(j)
        waiting.remove(j)
        highest = max(highest, level)
    return highest


# %% [markdown]
r"""
To find $t^*$ we need not list the optima. Score a partition by the pair (SSE, level), and compare pairs in dictionary order: by SSE, and by level if
that ties. The least pair is $(\mathrm{OPT}(K), t^*)$. When two partitions of disjoint sets are put together, their pairs combine as

$$
(a, s) \oplus (b, t) = (a + b, \max(s, t)).
$$

:::{admonition} The lexicographic recurrence (appendix B.1)
:class: result
Take any symmetric levels $\ell_{ij} \ge 0$. For a set $S$ of points and $1 \le k \le |S|$, let $L(S, k)$ be the least pair of any partition of $S$ into $k$ blocks.
Then $L(S, 1) = (\mathrm{SSE}(S), \ell(S))$, and for $k \ge 2$

$$
L(S, k) = \min_A \; L(A, 1) \oplus L(S \setminus A, k - 1),
$$

over the subsets $A$ of $S$ that hold its lowest-numbered point and leave at least $k - 1$ points. For all $n$ points and $k = K$, the result is $(\mathrm{OPT}(K), t^*)$.
:::

:::{admonition} Proof
:class: dropdown
First, $\oplus$ keeps the order. Let $(b, t) \le (b', t')$. If $b < b'$ then $a + b < a + b'$. If $b = b'$ then $t \le t'$, so the sums are equal and
$\max(s, t) \le \max(s, t')$. Either way $(a, s) \oplus (b, t) \le (a, s) \oplus (b', t')$.

Each partition of $S$ into $k$ blocks is, in one way only, a block $A$ that holds the lowest-numbered point, with a partition of $S \setminus A$ into $k - 1$ blocks. Its pair is
$L(A, 1)$ combined with the pair of the rest. Since $\oplus$ keeps the order, for a given $A$ this is least when the rest has the pair $L(S \setminus A, k - 1)$. It remains to minimise over $A$.

The least pair has the least SSE, and the least level among the partitions with that SSE. Those are $\mathrm{OPT}(K)$ and $t^*$.
:::

In floating point, equal sums can differ in their last digits. We compare them to nine decimals. The package uses a relative $10^{-13}$.
"""


# %% tags=["twin"]
def first_covering(X, k, levels):
    """The least SSE, the threshold, and an optimum that attains both."""

    @cache
    def least(S, k):
        if k == 1:
            sse = ((X[list(S)] - X[list(S)].mean(axis=0)) ** 2).sum()
            return sse, block_level(levels, S), [S]
        options = []
        for size in range(k - 1, len(S)):
            for rest in combinations(S[1:], size):
                a, s, block = least(tuple(i for i in S if i not in rest), 1)
                b, t, blocks = least(rest, k - 1)
                options.append((a + b, max(s, t), block + blocks))
        return min(options, key=lambda found: (round(found[0], 9), found[1]))

    return least(tuple(range(len(X))), k)


# %% [markdown]
r"""
Here it is on our [eight points](introduction), with $K = 3$. The corners of a square, with $K = 2$, test the tie: they have two optima, and we make one of them enter first.
"""

# %%
points = taught("scaffolds/introduction").points
value, q, blocks = first_covering(points, 3, neighbour_levels(points))
print(f"SSE {value:.2f}, first covered at q = {q}, blocks {blocks}")

first = coverage.first_covering(points, 3, coverage.neighbour_levels(points))
assert np.isclose(value, first.value) and q == first.level == 2

square = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
for stretch in ([1, 2], [2, 1]):
    levels = cdist(square * stretch, square * stretch)
    assert first_covering(square, 2, levels)[1] == 1
    assert coverage.first_covering(square, 2, levels).level == 1

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 3, figsize=(7, 2.1))
for rank, ax in enumerate(axes, 1):
    graph = graphs.build(points, "knn", rank)
    assert graphs.admits(graph, first.labels) == (rank >= q)
    title = f"q = {rank}: " + ("covers" if rank >= q else "does not cover")
    draw_scaffold(ax, points, graph, first.labels, title)
book.figure(
    figure,
    "first_covering",
    "The optimum of the eight points, on three nearest-neighbour graphs.",
    "Eight points in three clusters. With one neighbour a cluster is in pieces. With two or three, every cluster is connected.",
)

# %% [markdown]
r"""
This recurrence runs over all subsets. It tells us afterwards which graph would have been enough, and saves nothing.

## Conditions on distances

Take the distance as the level. Then $r_A = \ell(A)$ is the *connecting radius* of a block: the longest step that one needs to walk through it. Let $\delta_A$ be
the least distance from a point of $A$ to a point outside it. And let

$$
M(r) = \max_i \, \#\{j \ne i : \|x_j - x_i\| \le r\}
$$

be the largest crowd within $r$ of any point. MST stands for a Euclidean minimum spanning tree of all the points.

:::{admonition} Deterministic coverage (appendix B.2)
:class: result
Let $\mathcal P$ be a partition of distinct points, and $r$ the largest $r_A$ of its blocks.

1. If $r_A < \delta_A$ for each block, every MST admits $\mathcal P$.
2. The graph that joins points at most $t$ apart admits $\mathcal P$ exactly when $t \ge r$.
3. If $q \ge M(r)$, the $q$-NN graph admits $\mathcal P$, however it breaks ties.

If $\mathcal P$ is an optimum, a graph that admits it covers, and so does any graph that contains that one.
:::

:::{admonition} Proof
:class: dropdown
For 1, suppose that the edges of an MST $T$ within $A$ leave $A$ in several pieces. Steps of at most $r_A$ connect $A$, so some $i$ and $j$ in different pieces are at most $r_A$ apart.
The path from $i$ to $j$ in $T$ must leave $A$, by an edge of length at least $\delta_A > r_A$. Replace that edge by $ij$. The result is a shorter spanning tree, which is impossible.

Claim 2 is the first part of the bottleneck threshold, with distances as levels.

For 3, let $\|x_j - x_i\| \le r$. Every point that is ranked before $j$ by $i$ is also within $r$ of $x_i$. So the rank of $j$ is at most $M(r) \le q$. Thus the $q$-NN graph contains the graph of
radius $r$, which admits $\mathcal P$. Lastly, adding edges never disconnects a block.
:::
"""


# %% tags=["twin"]
def separation(X, labels):
    """Whether condition 1 holds; the radius r; and the q of condition 3."""
    distances, radii, gaps = cdist(X, X), [], []
    for label in np.unique(labels):
        inside = labels == label
        radii.append(block_level(distances, np.flatnonzero(inside)))
        gaps.append(distances[inside][:, ~inside].min(initial=np.inf))
    crowd = (distances <= max(radii)).sum(axis=1).max() - 1
    return bool(np.less(radii, gaps).all()), max(radii), max(crowd, 1)


# %% [markdown]
r"""
How much do the conditions give away? We try them on the certified optima of samples of 20 points, from the four families of the [next chapter](coverage).
"""

# %%
rows = []
for family in designs.FAMILIES:
    for replication in range(book.runner.count(30)):
        X = planar.sample(family, replication, seed, n=20).X
        labels = designs.optimum(X, 3).labels
        apart, radius, enough = found = separation(X, labels)
        assert np.allclose(found, coverage.separation(X, labels))

        on_tree = graphs.admits(graphs.build(X, "mst"), labels)
        needed = coverage.covering_rank(X, labels)
        assert on_tree >= apart and needed <= enough
        rows.append((family, apart, on_tree, enough, needed))

# %% tags=["hide-input"]
columns = [
    "family",
    "condition 1 holds",
    "MST covers",
    "q of condition 3",
    "q needed",
]
means = pd.DataFrame(rows, columns=columns).groupby("family", sort=False).mean()
book.table(
    means.reset_index(),
    "sufficient_conditions",
    "Our design: shares and means over samples of 20 points, with $K = 3$.",
    ".2f",
)

# %% [markdown]
r"""
The conditions are never wrong, and they are not necessary. They also speak of the optimum, which we do not know. For random points we can do without it.

## Logarithmically many neighbours

Condition 3 sets the plan. Show that each block of an optimum is connected at a small radius, and that few points lie within that radius of any one.
Among $n$ random points the largest hole has volume about $(\log n)/n$. A ball of that volume holds about $\log n$ points. The work lies in showing that
holes are the only obstacle, and that a block cannot be a thin sliver.

**Assumptions.** Fix $d \ge 1$ and $K \ge 2$. The points $x_1, x_2, \dots$ are independent, with a density $f$ that vanishes outside the closed ball $B$ of radius $R$
about the origin. On that ball

$$
0 < f_- \le f(x) \le f_+ < \infty.
$$

For a list $C$ of centres in $B$, the *population risk* and the *empirical risk* are

$$
\begin{aligned}
W(C) &= \int \min_{c \in C} \|x - c\|^2 f(x) \, dx, \\
W_n(C) &= \frac1n \sum_{i=1}^n \min_{c \in C} \|x_i - c\|^2.
\end{aligned}
$$

Let $W^*_k$ be the least population risk of $k$ centres, and $g = W^*_{K-1} - W^*_K$ the worth of the last centre. The *cell* of a centre is the set of
points of $B$ to which no other centre is nearer. It is convex. Write $v_d$ for the volume of the unit ball.

:::{admonition} Theorem 2 (nearest-neighbour coverage)
:class: result
Let $d \ge 1$ and $K \ge 2$ be fixed. Let the points be independent, with a density between $f_- > 0$ and $f_+ < \infty$ on a ball of radius $R$, and zero outside it. Then $g > 0$. Put

$$
\gamma = 3 + 6 v_d \frac{f_+}{f_-} \Bigl[ 2 \sqrt d \Bigl(1 + \frac{64 R^2}{g}\Bigr) \Bigr]^d
$$

and $q_n = \lceil \gamma \log n \rceil$. The $q_n$-NN graph admits every optimum, with probability at least $1 - 3/n^2$ once $n$ is large enough. With probability one it does so for all but
finitely many $n$. It has at most a share $2 q_n/(n - 1)$ of the complete graph's edges.
:::

Once $q \ge n - 1$, the $q$-NN graph is the complete graph. The summary does not give this theorem's number. We infer it from those of its neighbours. The five lemmas below follow the five parts of appendix C, and the last finishes the proof.

| Part | What the summary reports | What we do |
|---|---|---|
| C.1 | A uniform bound on the risk puts empirical optima near population optima, whose cells are regular | The same bound keeps the centres apart, with an explicit margin |
| C.2 | An ε-net bound {cite:p}`haussler1987` puts a point in each intersection of a cell and a ball that is probable enough | We need only whole balls, for which a grid will do |
| C.3 | Bernstein's inequality and a union bound limit the crowds | Markov's inequality and a union bound |
| C.4 | On these three events the fitted partition is connected | The same, by a chain of balls |
| C.5 | The rate, and truncated Gaussian mixtures | The same, with our constant $\gamma$ |

### Cells are not thin

A cell is thin only if two centres are close. But two close centres do little more than one, and an optimum does not waste a centre. The argument goes back to {cite:t}`pollard1981`.

:::{admonition} Lemma C.1 (cells are not thin)
:class: result
Under the assumptions of Theorem 2, $g > 0$. Let $E_1$ be the event that $|W_n(C) - W(C)| \le g/4$ for all lists $C$ of $K$ centres in $B$. It fails with probability at most

$$
2 \Bigl(1 + \frac{128 R^2}{g}\Bigr)^{dK} \exp\Bigl(-\frac{n g^2}{512 R^4}\Bigr).
$$

Let $n \ge K$. On $E_1$, the means of any optimum are distinct, and each of their cells contains a ball of radius $\rho = g/(32R)$. Each block lies in its mean's cell, and holds every sample point in the interior of that cell.
:::

:::{admonition} Proof
:class: dropdown
For $x$, $c$ and $c'$ in $B$, a difference of squares gives

$$
\bigl| \|x - c\|^2 - \|x - c'\|^2 \bigr| \le 4R \|c - c'\|.
$$

So moving each centre by at most $\eta$ changes $W$, and $W_n$, by at most $4R\eta$.

*The last centre is worth something.* $W$ is continuous on a compact set, so some $K - 1$ centres attain $W^*_{K-1}$. Add a centre at any other interior point of $B$. The integrand falls on a small
ball around it, where $f \ge f_-$, and rises nowhere. So $g > 0$. Also $g \le 4R^2$, so $\rho \le R$.

*The probability.* We use Hoeffding's inequality: the mean of $n$ independent variables in $[0, b]$ is further than $t$ from its expectation with probability at most $2\exp(-2nt^2/b^2)$.
Let $\eta = g/(64R)$, and take a largest set of points of $B$ that are more than $\eta$ apart. Every point of $B$ is within $\eta$ of one of them. The balls of radius $\eta/2$ around them are disjoint and lie in a ball of
radius $R + \eta/2$, so there are at most $(1 + 2R/\eta)^d$. Apply the inequality, with $b = 4R^2$ and $t = g/8$, to each list of $K$ of these points, and add. Outside an event of the stated probability,
$|W_n - W| \le g/8$ on all those lists. Any other list is within $\eta$ of one of them, which adds at most $8R\eta = g/8$.

*An optimum minimises $W_n$.* Given any $K$ centres $C$, send each point to its nearest. Replacing centres by means, and splitting blocks until there are $K$, cannot raise the sum of squares. So $nW_n(C) \ge \mathrm{OPT}(K)$.
For the means $\hat C$ of an optimum, which lie in $B$, $nW_n(\hat C) \le \mathrm{OPT}(K)$, strictly if any point is nearer to another mean than to its own. So $\hat C$ minimises $W_n$, and each block lies in its cell.

*The means are apart.* Let $C^*$ attain $W^*_K$. On $E_1$,

$$
\begin{aligned}
W(\hat C) &\le W_n(\hat C) + g/4 \\
&\le W_n(C^*) + g/4 \le W^*_K + g/2.
\end{aligned}
$$

If two means are $\Delta$ apart, move one onto the other. That leaves $K - 1$ centres, so $W^*_{K-1} \le W^*_K + g/2 + 4R\Delta$. Hence $\Delta \ge g/(8R) = 4\rho$.
As the means are distinct, a point in the interior of one cell is in no other, and so belongs to that cell's block.

*The ball.* The cell of a mean $c$ holds every point of $B$ within $2\rho$ of $c$. Let $z = (1 - \rho/R) c$. Then $\|z\| \le R - \rho$ and $\|z - c\| \le \rho$. So the ball of radius $\rho$ about $z$ lies in the cell.
:::

### There are no large holes

The cells depend on the sample, so we cannot treat one as a fixed region and ask whether it is hit. We ask that of all balls at once.

:::{admonition} Lemma C.2 (no large holes)
:class: result
Under the assumptions of Theorem 2, take $h > 0$ and $s = 2\sqrt d\, h$. Let $E_2$ be the event that every open ball of radius $s$ within $B$ holds a sample point. It fails with probability at most

$$
\frac{\exp(-n f_- h^d)}{f_- h^d}.
$$
:::

:::{admonition} Proof
:class: dropdown
Tile space with cubes of side $h$. A cube within $B$ has probability at least $f_- h^d$. So there are at most $1/(f_- h^d)$ of them, and each is empty with probability at most
$(1 - f_- h^d)^n \le \exp(-n f_- h^d)$. A cube has diameter $s/2$. So a ball of radius $s$ within $B$ contains the cube that holds its centre, and the ball is empty only if that cube is.
:::

### There are no large crowds

:::{admonition} Lemma C.3 (no large crowds)
:class: result
Under the assumptions of Theorem 2, take $r > 0$ and $u > 0$, and let $\mu = n f_+ v_d r^d$. The event $E_3$ that $M(r) \le 2\mu + u$ fails with probability at most $n e^{-u}$.
:::

:::{admonition} Proof
:class: dropdown
Given $x_i$, the number $N_i$ of other points within $r$ of it is binomial, with $n - 1$ trials and a chance $p \le f_+ v_d r^d$. So

$$
\mathrm E\, e^{N_i} = \mathrm E\,(1 + (e - 1)p)^{n-1} \le e^{2\mu}.
$$

Markov's inequality says that a non-negative variable exceeds $t$ with probability at most its mean over $t$. Applied to $e^{N_i}$, it gives $\Pr(N_i > 2\mu + u) \le e^{-u}$. Add over $i$.
The counts are dependent, but a union bound does not mind.
:::

### Blocks are connected

Now we walk from any point of a block to the middle of its cell, on stepping stones.
"""

# %% tags=["hide-input"]
middle, corner = np.array([0.0, 0.56]), np.array([0.76, 0.52])
wide, small = 0.36, 0.06
figure, ax = plt.subplots(figsize=(5.5, 2.9))
ax.add_patch(Wedge((0, 0), 1, 30, 150, fc="0.94", ec="0.4"))
ax.add_patch(Circle(middle, wide, fill=False, color="C0"))
toward = np.arctan2(*(corner - middle)[::-1])
opening = np.arccos(wide / np.linalg.norm(corner - middle))
for angle in (toward - opening, toward + opening):
    touch = middle + wide * np.array([np.cos(angle), np.sin(angle)])
    ax.plot(*np.transpose([corner, touch]), "C0--", lw=0.8)
for share in np.linspace(small / wide, 1, 12):
    stone = corner + share * (middle - corner)
    ax.add_patch(Circle(stone, small, fill=False, color="C1", lw=0.8))
ax.plot(*np.transpose([corner, middle]), "ko")
for text, place, colour in (
    ("$x$", corner + 0.025, "k"),
    ("$z$", middle - [0.12, 0.02], "k"),
    (r"radius $\rho$", (-0.13, 0.78), "C0"),
    ("radius $s$", (0.0, 0.41), "C1"),
    ("the cell", (-0.7, 0.52), "0.3"),
):
    ax.text(*place, text, color=colour)
ax.set(aspect="equal", xlim=(-0.9, 0.9), ylim=(-0.02, 1.02))
ax.set_axis_off()
book.figure(
    figure,
    "stepping_stones",
    "A convex cell contains the cone from any of its points to its inner ball. Each small ball in the cone holds a sample point.",
    "A sector of a disc with a large circle inside. A row of small overlapping circles runs from near a corner to the large circle's centre.",
)

# %% [markdown]
r"""
:::{admonition} Lemma C.4 (blocks are connected)
:class: result
Under the assumptions of Theorem 2, let $n \ge K$, $s \le \rho$ and $r = (1 + 2R/\rho)\, s$. On $E_1$ and $E_2$, every block of every optimum has $r_A \le r$. If $E_3$ holds too, with this $r$, then
the $q$-NN graph admits every optimum for each $q \ge 2\mu + u$.
:::

:::{admonition} Proof
:class: dropdown
Take a block $A$. By Lemma C.1 its cell contains a ball of radius $\rho$ about some $z$. Let $x$ be a point of $A$, and $y_t = x + t(z - x)$. The cell is convex and holds $x$, so for $0 < t \le 1$ it contains the ball of
radius $t\rho$ about $y_t$. For $t \ge s/\rho$ it therefore contains the open ball of radius $s$ about $y_t$. On $E_2$ that ball holds a sample point, which is interior to the cell and so belongs to $A$.

Mark places on the segment from $y_{s/\rho}$ to $z$, both ends included, at most $s$ apart. Choose a point of $A$ within $s$ of each, and always the same one at $z$. Successive choices are at most $3s$ apart, and
$3s \le r$ because $\rho \le R$. The first is within

$$
\frac{s}{\rho} \|z - x\| + s \le r
$$

of $x$. So steps of at most $r$ within $A$ lead from every $x$ to one and the same point, and $r_A \le r$. On $E_3$ we have $q \ge M(r)$, and the third part of deterministic coverage applies.
:::

### The rate

:::{admonition} Lemma C.5 (the rate, and Gaussian mixtures)
:class: result
Under the assumptions of Theorem 2, choose

$$
h^d = \frac{3 \log n}{n f_-}, \qquad u = 3 \log n.
$$

Then $2\mu + u = \gamma \log n$, and for large $n$ each of $E_1$, $E_2$ and $E_3$ fails with probability at most $1/n^2$. Theorem 2 follows.

The assumptions hold for any finite mixture of normal laws, with positive weights and positive definite covariances, conditioned on lying in $B$.
:::

:::{admonition} Proof
:class: dropdown
The bound for $E_1$ falls exponentially in $n$. That for $E_2$ is $n^{-3} \cdot n/(3 \log n)$, and that for $E_3$ is $n \cdot n^{-3}$. Since $2R/\rho = 64R^2/g$,

$$
\mu = 3 v_d \frac{f_+}{f_-} \Bigl[ 2 \sqrt d \Bigl(1 + \frac{64 R^2}{g}\Bigr) \Bigr]^d \log n,
$$

which gives $\gamma$. As $h \to 0$, in the end $s \le \rho$, and Lemma C.4 applies with probability at least $1 - 3/n^2$. The Borel–Cantelli lemma says that if the probabilities of some events have a finite sum, then almost
surely only finitely many occur. So coverage fails only finitely often. Each point chooses at most $q_n$ edges, so there are at most $nq_n$, out of $n(n - 1)/2$.

The density of the mixture is continuous and positive, so on the compact ball it has a positive minimum and a finite maximum. Conditioning divides both by one constant.
:::

## What the theorem does not say

The proof never asks that the population optimum be unique, that $K$ be the number of components, or that the clusters be apart. But it has limits.

- **The constant is of no practical use.** The second exercise computes it. With certified optima we can [measure the rank that is needed](../guide/true_coverage).
- **Normal tails are left out.** One can take a ball so large that the sample probably lies in it. The chance that it does not is a fourth term in the bound. The summary lists a tail term too.
  But as $R$ grows, $f_-$ falls and $\gamma$ grows with it, so the rate is lost.
- **Few edges do not make a fast search.** A graph of low degree can still have exponentially many connected blocks.

## Exercises

**1.** Why does the proof need a density bounded away from zero?

:::{admonition} Solution
:class: dropdown
Where the density is tiny the holes are large, and so is the connecting radius. Where it is high, that radius holds a great many points. This is how $f_+/f_-$ enters $\gamma$.
:::

**2.** Take the uniform law on the unit disc, and $K = 2$. Cutting the disc in half shows that $g \ge (4/(3\pi))^2$. Compute $\gamma$ from that value. From which power of ten on is $q_n$ less than $n$?
"""

# %% tags=["solution"]
g = (4 / (3 * np.pi)) ** 2
gamma = 3 + 6 * np.pi * (2 * np.sqrt(2) * (1 + 64 / g)) ** 2
power = next(p for p in range(1, 20) if gamma * np.log(10.0**p) < 10.0**p)
print(f"gamma is {gamma:.2g}; the graph is complete until n nears 10^{power}")
assert power == 9

# %% [markdown]
r"""
**3.** Find the least radius at which the radius graph covers the eight points, with $K = 3$. Check that a slightly smaller one does not.
"""

# %% tags=["solution"]
value, radius, _ = first_covering(points, 3, cdist(points, points))
print(f"radius {radius:.3f}")
for factor, covers in ((1, True), (0.999, False)):
    graph = graphs.build(points, "radius", radius=factor * radius)
    fit = designs.optimum_on(points, graph, 3)
    assert bool(fit and np.isclose(fit.value, value)) == covers
