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

An exact search on a scaffold finds the true optimum only if the scaffold admits it. Which graphs can be trusted to do so?

We give three answers. The first is exact, but computing it costs as much as solving the unrestricted problem. The second is a condition on the distances within and between the clusters.
The third needs no look at the data at all: if the points are drawn at random from a ball, then a nearest-neighbour graph very probably keeps the optimum, with a number of neighbours that grows only like $\log n$.

**This chapter assumes** that you know [the scaffolds](graphs), especially the minimum spanning tree and the nearest-neighbour graph, and [the recurrence](recurrence). The third answer also uses
a first course in probability: densities, the binomial distribution, and the *union bound*, which says that the chance that at least one of several events occurs is at most the sum of their chances.

The summary gives these results in words, with an outline of each argument. The formal statements, the lemmas, the proofs and all the constants are ours.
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

Let $x_1, \dots, x_n$ be distinct points in $\mathbb R^d$, and let $K \le n$. Recall that a scaffold $H$
*admits* a partition if each block is connected by edges of $H$ that lie within the block. We write $\mathrm{OPT}(H, K)$ for the least SSE of an admitted partition
into $K$ blocks, and $\mathrm{OPT}(K)$ for the least SSE of any partition into $K$ blocks. In this chapter, an *optimum* is a partition that attains $\mathrm{OPT}(K)$. There may be several.

Suppose that some method returns an admitted partition $\mathcal P$ that is not an optimum. There are two possible reasons. The method may have missed a better partition that the scaffold admits, or the scaffold may admit no
optimum. Adding and subtracting $\mathrm{OPT}(H, K)$ separates the two:

$$
\begin{aligned}
\mathrm{SSE}(\mathcal P) &- \mathrm{OPT}(K) \\
={}& \underbrace{\mathrm{SSE}(\mathcal P) - \mathrm{OPT}(H, K)}_{\text{search gap}} \\
&+ \underbrace{\mathrm{OPT}(H, K) - \mathrm{OPT}(K)}_{\text{scaffold gap}}.
\end{aligned}
$$ (scaffolds-theory-gaps)

Neither gap in {eq}`scaffolds-theory-gaps` can be negative. [The recurrence](recurrence) is exact, so it makes the search gap zero. This chapter is about the scaffold gap. It is zero exactly when $H$ admits at least one
optimum, and we then say that $H$ *covers*.

```{index} ! bottleneck threshold
```

## The first graph that covers

Many scaffolds have a parameter, such as a radius or a number of neighbours, and gain edges as it grows. How large must the parameter be for the graph to cover?

To treat all such families at once, give each pair of points a *level* $\ell_{ij} = \ell_{ji} \ge 0$. This is the value of the parameter at which the edge between them first appears. Let $H_t$ be the graph of the edges whose level is at most $t$. Here are the two
examples that we need.

- If the level is the distance between the two points, then $H_t$ is the radius graph with radius $t$.
- Let each point rank the others by distance, with rank 1 for the nearest. The $q$-NN graph joins $i$ and $j$ when either gives the other a rank of at most $q$. So the level of the pair is the smaller of these two ranks. (A tie in distance goes to the point whose coordinates come first in dictionary order.)

A block is connected as soon as the graph holds some spanning tree of the block, and the graph holds a tree as soon as $t$ reaches the tree's highest level. That highest edge is called the tree's *bottleneck*. A partition is admitted as soon as all its blocks are connected. So we define the level of a block,
and the level of a partition, by

$$
\begin{aligned}
\ell(A) &= \min_{\text{trees } T \text{ on } A} \; \max_{ij \in T} \ell_{ij}, \\
\ell(\mathcal P) &= \max_{A \in \mathcal P} \ell(A),
\end{aligned}
$$ (scaffolds-theory-level)

with $\ell(A) = 0$ for a single point. The third part of the next result says that we need not try every tree in {eq}`scaffolds-theory-level`, because the minimum spanning tree is always the best.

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
A block is connected in $H_t$ exactly when it has a spanning tree with no level above $t$, and by {eq}`scaffolds-theory-level` this says that $\ell(A) \le t$. Asking this of every block gives part 1.
The graph covers when it admits at least one optimum, which gives part 2.

For part 3, let $h$ be the highest level that Prim's algorithm used. The tree that it grew shows that $\ell(A) \le h$. Just before it added the edge of level $h$, the block was divided into the points
already reached and the others, and no edge between these two sets had a lower level. Every spanning tree of the block has an edge between the two sets. So $\ell(A) \ge h$.
:::

Adding edges [never saves work](support), so $H_{t^*}$ is the cheapest member of the family that covers. The code computes the levels of the nearest-neighbour family, and the level of a block.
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
    reached = [block[0]]
    waiting = set(block[1:])
    highest = 0
    while waiting:
        level, j = min((levels[i, j], j) for i in reached for j in waiting)
        reached.append(j)
        waiting.remove(j)
        highest = max(highest, level)
    return highest


# %% [markdown]
r"""
The threshold $t^*$ is the least level among the optima. We can find it without listing the optima, by a small change to the recurrence. Score each partition by a pair of numbers, its SSE and its level. Compare two pairs in *lexicographic* order, as a dictionary does: first by SSE, and then by level if
the SSEs are equal. The least pair is then $(\mathrm{OPT}(K), t^*)$.

When we put together partitions of two disjoint sets, their SSEs add, and the level of the whole is the higher of their levels. So their pairs combine as

$$
(a, s) \oplus (b, t) = (a + b, \max(s, t)).
$$ (scaffolds-theory-combine)

The recurrence still works if we use {eq}`scaffolds-theory-combine` in place of addition.

:::{admonition} The lexicographic recurrence (appendix B.1)
:class: result
Take any symmetric levels $\ell_{ij} \ge 0$. For a set $S$ of points and $1 \le k \le |S|$, let $L(S, k)$ be the least pair of any partition of $S$ into $k$ blocks.
Then $L(S, 1) = (\mathrm{SSE}(S), \ell(S))$, and for $k \ge 2$

$$
\begin{aligned}
L(S, k) = \min_A \; \bigl\{ & L(A, 1) \\ & \oplus L(S \setminus A, k - 1) \bigr\},
\end{aligned}
$$

over the subsets $A$ of $S$ that hold its lowest-numbered point and leave at least $k - 1$ points. For all $n$ points and $k = K$, the result is $(\mathrm{OPT}(K), t^*)$.
:::

:::{admonition} Proof
:class: dropdown
We first show that a better pair for the rest never gives a worse pair for the whole. Let $(b, t) \le (b', t')$. If $b < b'$ then $a + b < a + b'$. If $b = b'$ then $t \le t'$, so the sums are equal and
$\max(s, t) \le \max(s, t')$. Either way $(a, s) \oplus (b, t) \le (a, s) \oplus (b', t')$.

Each partition of $S$ into $k$ blocks is, in one way only, a block $A$ that holds the lowest-numbered point, with a partition of $S \setminus A$ into $k - 1$ blocks. Its pair is
$L(A, 1)$ combined with the pair of the rest. Since $\oplus$ keeps the order, for a given $A$ this is least when the rest has the pair $L(S \setminus A, k - 1)$. It remains to minimise over $A$.

The least pair has the least SSE, and the least level among the partitions with that SSE. Those are $\mathrm{OPT}(K)$ and $t^*$.
:::

:::{admonition} Ties and rounding
:class: dropdown
In floating-point arithmetic, two sums that should be equal can differ in their last digits. So the code below compares SSEs to nine decimals. The package counts a relative difference below $10^{-13}$ as a tie.
:::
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
We run it on our [eight points](introduction) with $K = 3$, to find how many neighbours they need.
"""

# %%
points = taught("scaffolds/introduction").points
value, q, blocks = first_covering(points, 3, neighbour_levels(points))
print(f"SSE {value:.2f}, first covered at q = {q}, blocks {blocks}")

# %% tags=["hide-input"]
first = coverage.first_covering(points, 3, coverage.neighbour_levels(points))
assert np.isclose(value, first.value)
assert q == first.level == 2

# A square has two optima at K = 2. These levels let one of them enter first.
square = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
for stretch in ([1, 2], [2, 1]):
    levels = cdist(square * stretch, square * stretch)
    assert first_covering(square, 2, levels)[1] == 1
    assert coverage.first_covering(square, 2, levels).level == 1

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
All three panels show the same optimum. With one neighbour, not all its clusters are connected. With two they are, and a third neighbour only adds edges that we do not need.

This first answer is exact, but it saves no work, because the lexicographic recurrence runs over all subsets of the points. It only tells us afterwards which graph would have been enough.

## Conditions on distances

We expect a sparse graph to keep clusters that are tight and far apart. To make that precise we need three quantities.

- The *connecting radius* $r_A$ of a block is its level $\ell(A)$ when the levels are distances. It is the least length of step with which one can walk from any point of $A$ to any other, stepping only on points of $A$.
- The *separation* $\delta_A$ of a block is the least distance from a point of $A$ to a point outside $A$.
- The *neighbour count* $M(r)$ is the largest number of other points that any one point has within the distance $r$:

$$
M(r) = \max_i \, \#\{j \ne i : \|x_j - x_i\| \le r\}.
$$ (scaffolds-theory-count)

The first condition below asks that every step out of a block be longer than the steps needed within it. A minimum spanning tree (MST) of all the points then connects the block without going outside it. The third condition turns a radius into a number of neighbours: if no point has more than $q$ others within the radius $r$, then its $q$ nearest neighbours include all of them.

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
For part 1, suppose that the edges of an MST $T$ within $A$ leave $A$ in several pieces. Steps of at most $r_A$ connect $A$, so some $i$ and $j$ in different pieces are at most $r_A$ apart.
The path from $i$ to $j$ in $T$ must leave $A$, by an edge of length at least $\delta_A > r_A$. Replace that edge by $ij$. The result is a shorter spanning tree, which is impossible.

Part 2 is the first part of the bottleneck threshold, with distances as levels.

For part 3, let $\|x_j - x_i\| \le r$. Every point that $i$ ranks before $j$ is also within $r$ of $x_i$. So by {eq}`scaffolds-theory-count` the rank of $j$ is at most $M(r) \le q$. Thus the $q$-NN graph contains the graph of
radius $r$, which admits $\mathcal P$. The last sentence holds because adding edges never disconnects a block.
:::
"""


# %% tags=["twin"]
def separation(X, labels):
    """Whether condition 1 holds; the radius r; and the q of condition 3."""
    distances = cdist(X, X)
    radii = []
    gaps = []
    for label in np.unique(labels):
        inside = labels == label
        radii.append(block_level(distances, np.flatnonzero(inside)))
        gaps.append(distances[inside][:, ~inside].min(initial=np.inf))
    count = (distances <= max(radii)).sum(axis=1).max() - 1
    return bool(np.less(radii, gaps).all()), max(radii), max(count, 1)


# %% [markdown]
r"""
Conditions 1 and 3 are *sufficient*: when they hold, the graph covers. But the graph may also cover when they fail. How often does that happen? We draw samples of 20 points from the four families of mixtures in the [next chapter](coverage), and find the certified optimum of each.
Then we compare what the conditions promise with what the graphs really do.
"""

# %%
samples = []
rows = []
for family in designs.FAMILIES:
    for replication in range(book.runner.count(30)):
        X = planar.sample(family, replication, book.runner.seed, n=20).X
        labels = designs.optimum(X, 3).labels
        apart, radius, enough = separation(X, labels)
        on_tree = graphs.admits(graphs.build(X, "mst"), labels)
        needed = coverage.covering_rank(X, labels)
        samples.append((X, labels))
        rows.append((family, apart, on_tree, enough, needed))

# %% tags=["hide-input"]
for X, labels in samples:
    assert np.allclose(separation(X, labels), coverage.separation(X, labels))
for _, apart, on_tree, enough, needed in rows:
    assert on_tree >= apart
    assert needed <= enough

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
    "Our design: samples of 20 points, with $K = 3$. The first two columns of numbers are fractions of the samples, "
    "and the last two are means over the samples.",
    ".2f",
)

# %% [markdown]
r"""
Compare the first two columns of numbers. The MST covers in many samples in which condition 1 fails. Then compare the last two. Condition 3 asks for more neighbours than the optimum really needs. So the conditions are safe but cautious.

They have a worse drawback. They are conditions on the optimum, and the optimum is what we do not know. The third answer removes this drawback by assuming that the points are random.

## Logarithmically many neighbours

Condition 3 gives the plan. We must show that each block of an optimum is connected at a small radius, and that no point has many others within that radius.

Here is why $\log n$ appears. Scatter $n$ points at random over a region of volume 1. A given ball of volume $v$ is empty with a chance of about $e^{-nv}$. There is room for about $1/v$ such balls, so we expect some of them to be empty until $v$ is as large as about $(\log n)/n$.
To walk through a block, then, our steps need only be long enough to cross an empty ball of that volume. And a ball of that volume typically holds about $nv = \log n$ points. So a number of neighbours that grows like $\log n$ should be enough.

This argument would fail if a block filled a very thin region, since a walk within the block could then be stopped by a much smaller empty space. Much of the proof goes into ruling that out.

**Assumptions.** Fix $d \ge 1$ and $K \ge 2$. The points $x_1, x_2, \dots$ are independent, with a density $f$ that is zero outside the closed ball $B$ of radius $R$
about the origin. On that ball the density is bounded above, and bounded away from zero:

$$
0 < f_- \le f(x) \le f_+ < \infty.
$$ (scaffolds-theory-density)

**Risks.** It helps to think of k-means as choosing centres, and not blocks. For a list $C$ of centres in $B$, the *population risk* $W(C)$ is the expected squared distance from a random point to its nearest centre. The *empirical risk* $W_n(C)$ is the mean of the same quantity over the sample:

$$
\begin{aligned}
W(C) &= \int \min_{c \in C} \|x - c\|^2 f(x) \, dx, \\
W_n(C) &= \frac1n \sum_{i=1}^n \min_{c \in C} \|x_i - c\|^2.
\end{aligned}
$$ (scaffolds-theory-risks)

(This $W$ is not the penalised value of the recurrence.) Let $W^*_k$ be the least population risk that $k$ centres can attain. Then $g = W^*_{K-1} - W^*_K$ is the amount by which the $K$-th centre lowers the risk.

**Cells.** The *Voronoi cell* of a centre, or just its *cell*, is the set of points of $B$ to which no other centre is nearer. A cell is *convex*: with any two points, it holds the segment between them. We write $v_d$ for the volume of the ball of radius 1 in $\mathbb R^d$.

(scaffolds-theorem-2)=
### The theorem

This is the paper's main result. The summary names a Theorem 1 and a Theorem 3, so the paper presumably calls this one Theorem 2, but the summary never says so. It reports that $q = O(\log n)$ neighbours suffice. The constant $\gamma$ and the probability $1 - 3/n^2$ come from our own proof.

:::{admonition} The coverage theorem (section 4.2, with our constants)
:class: result
Let $d \ge 1$ and $K \ge 2$ be fixed. Let the points be independent, with a density that satisfies {eq}`scaffolds-theory-density` on a ball of radius $R$, and is zero outside it. Then $g > 0$. Put

$$
\begin{aligned}
a &= 2 \sqrt d \, \Bigl(1 + \frac{64 R^2}{g}\Bigr), \\
\gamma &= 3 + 6 v_d \frac{f_+}{f_-} \, a^d,
\end{aligned}
$$ (scaffolds-theory-gamma)

and $q_n = \lceil \gamma \log n \rceil$. Once $n$ is large enough, the $q_n$-NN graph admits every optimum with probability at least $1 - 3/n^2$. With probability one, it does so for all but
finitely many $n$. It has at most a fraction $2 q_n/(n - 1)$ of the complete graph's edges.
:::

For small $n$ the number $q_n$ may exceed $n - 1$. The $q_n$-NN graph then just means the complete graph.

We prove the theorem in five lemmas. **The lemmas and their numbers are ours, and not the paper's.** The first three each describe a good event, and show that it is very probable. The fourth shows that the graph covers when all three events occur, and the fifth adds up the
chances of failure. The steps follow the five parts of the paper's appendix C, as the summary outlines them, but some of our tools are simpler.

| Appendix | What the summary reports | What we do |
|---|---|---|
| C.1 | A uniform bound on the risk puts empirical optima near population optima, whose cells are regular | Our Lemma 1: the same bound keeps the centres a stated distance apart |
| C.2 | An ε-net bound {cite:p}`haussler1987` puts a point in each intersection of a cell and a ball that is probable enough | Our Lemma 2: we need only whole balls, for which a grid will do |
| C.3 | Bernstein's inequality and a union bound limit the neighbour counts | Our Lemma 3: Markov's inequality and a union bound |
| C.4 | On these three events the fitted partition is connected | Our Lemma 4: the same, by a chain of balls |
| C.5 | The rate, and truncated Gaussian mixtures | Our Lemma 5: the same, with our constant $\gamma$ |

(scaffolds-lemma-c-1)=
### Cells are not thin

A cell can be thin only if its centre is close to another centre. But two centres that are close together do little better than one, and an optimum would not waste a centre in that way. This reasoning is about the population risk, whereas the optimum minimises the empirical risk. So we
also need the two risks in {eq}`scaffolds-theory-risks` to be close, for all lists of centres at once. The argument goes back to {cite:t}`pollard1981`.

:::{admonition} Our Lemma 1 (cells are not thin)
:class: result
Under the assumptions of the coverage theorem, $g > 0$. Let $E_1$ be the event that $|W_n(C) - W(C)| \le g/4$ for all lists $C$ of $K$ centres in $B$. It fails with probability at most

$$
2 \Bigl(1 + \frac{128 R^2}{g}\Bigr)^{dK} \exp\Bigl(-\frac{n g^2}{512 R^4}\Bigr).
$$

Let $n \ge K$. On $E_1$, the means of any optimum are distinct, and each of their cells contains a ball of radius $\rho = g/(32R)$. Each block lies in its mean's cell, and holds every sample point in the interior of that cell.
:::

:::{admonition} Proof
:class: dropdown
*The risks change slowly with the centres.* For $x$, $c$ and $c'$ in $B$, factorising the difference of two squares gives

$$
\begin{aligned}
\bigl| \|x - c\|^2 &- \|x - c'\|^2 \bigr| \\ &\le 4R \, \|c - c'\|.
\end{aligned}
$$ (scaffolds-theory-lipschitz)

So moving each centre by at most $\eta$ changes $W$ by at most $4R\eta$, and likewise $W_n$.

*The last centre lowers the risk.* The function $W$ is continuous on a compact set, so some $K - 1$ centres attain $W^*_{K-1}$. Add a centre at any other interior point of $B$. The squared distance to the nearest centre then falls on a small
ball around the new centre, where $f \ge f_-$, and it rises nowhere. So $g > 0$. No squared distance in $B$ exceeds $4R^2$, so $g \le 4R^2$, and therefore $\rho \le R$.

*The probability of $E_1$.* We use the inequality of {cite:t}`hoeffding1963`. It says that the mean of $n$ independent variables in $[0, b]$ is further than $t$ from its expectation with probability at most $2\exp(-2nt^2/b^2)$.
That deals with one list of centres, and there are infinitely many lists. So we first replace $B$ by a finite set of points.

Let $\eta = g/(64R)$, and take a largest set of points of $B$ that are more than $\eta$ apart. Every point of $B$ is within $\eta$ of one of them, or we could add it to the set. The balls of radius $\eta/2$ around the chosen points are disjoint, and they lie in a ball of
radius $R + \eta/2$. Comparing volumes shows that there are at most $(1 + 2R/\eta)^d$ of them.

Now apply Hoeffding's inequality, with $b = 4R^2$ and $t = g/8$, to each list of $K$ chosen points, and use the union bound. Outside an event of the stated probability,
$|W_n - W| \le g/8$ on all those lists. Any other list can be moved onto one of them by moving each centre at most $\eta$. By {eq}`scaffolds-theory-lipschitz`, that adds at most $8R\eta = g/8$ to the difference.

*An optimum minimises $W_n$.* Given any $K$ centres $C$, send each point to its nearest centre. Replacing the centres by the blocks' means cannot raise the sum of squares, and nor can splitting blocks until there are $K$. So $nW_n(C) \ge \mathrm{OPT}(K)$.
Now let $\hat C$ be the means of an optimum, which lie in $B$. Then $nW_n(\hat C) \le \mathrm{OPT}(K)$, and the inequality would be strict if any point were nearer to another mean than to its own. So $\hat C$ minimises $W_n$, and each block lies in its cell.

*The means are apart.* Let $C^*$ attain $W^*_K$. On $E_1$,

$$
\begin{aligned}
W(\hat C) &\le W_n(\hat C) + g/4 \\
&\le W_n(C^*) + g/4 \le W^*_K + g/2.
\end{aligned}
$$

Suppose that two of the means are a distance $\Delta$ apart, and move one onto the other. That leaves $K - 1$ centres, and by {eq}`scaffolds-theory-lipschitz` it raises the risk by at most $4R\Delta$. So $W^*_{K-1} \le W^*_K + g/2 + 4R\Delta$. By the definition of $g$, this gives $\Delta \ge g/(8R) = 4\rho$.
As the means are distinct, a point in the interior of one cell is in no other cell, and so it belongs to that cell's block.

*Each cell contains a ball.* Since the other means are at least $4\rho$ away, the cell of a mean $c$ holds every point of $B$ within $2\rho$ of $c$. The mean may lie near the boundary of $B$, so we step inwards, to $z = (1 - \rho/R) c$. Then $\|z\| \le R - \rho$ and $\|z - c\| \le \rho$. So the ball of radius $\rho$ about $z$ lies in $B$, and in the cell.
:::

(scaffolds-lemma-c-2)=
### There are no large empty balls

Next we want sample points all over each cell. The cells depend on the sample, so we cannot treat a part of a cell as a fixed region and compute the chance that it is empty. We avoid this difficulty by showing that *every* ball of a certain size holds a point. A fixed grid of small cubes does the job, since each such ball contains a whole cube.

:::{admonition} Our Lemma 2 (no large empty balls)
:class: result
Under the assumptions of the coverage theorem, take $h > 0$ and $s = 2\sqrt d\, h$. Let $E_2$ be the event that every open ball of radius $s$ within $B$ holds a sample point. It fails with probability at most

$$
\frac{\exp(-n f_- h^d)}{f_- h^d}.
$$
:::

:::{admonition} Proof
:class: dropdown
Tile space with cubes of side $h$. A cube within $B$ has probability at least $f_- h^d$. So there are at most $1/(f_- h^d)$ of them, and each is empty with probability at most
$(1 - f_- h^d)^n \le \exp(-n f_- h^d)$. A cube has diameter $s/2$. So a ball of radius $s$ within $B$ contains the cube that holds its centre, and the ball is empty only if that cube is.
:::

(scaffolds-lemma-c-3)=
### No point has too many neighbours

The number of points in a ball is binomial, and a binomial count is rarely far above its mean. In the next lemma, $\mu$ is an upper bound on that mean, and $u$ is an allowance for chance. The neighbour count $M(r)$ was defined in {eq}`scaffolds-theory-count`.

:::{admonition} Our Lemma 3 (neighbour counts)
:class: result
Under the assumptions of the coverage theorem, take $r > 0$ and $u > 0$, and let $\mu = n f_+ v_d r^d$. The event $E_3$ that $M(r) \le 2\mu + u$ fails with probability at most $n e^{-u}$.
:::

:::{admonition} Proof
:class: dropdown
Given $x_i$, the number $N_i$ of other points within $r$ of it is binomial, with $n - 1$ trials and a chance $p \le f_+ v_d r^d$. So

$$
\begin{aligned}
\mathrm E\, e^{N_i} &= \mathrm E\,(1 + (e - 1)p)^{n-1} \\ &\le e^{2\mu},
\end{aligned}
$$

where we used $1 + y \le e^y$ and $e - 1 < 2$. Markov's inequality says that a non-negative variable exceeds $t$ with probability at most its mean divided by $t$. Applied to $e^{N_i}$, it gives $\Pr(N_i > 2\mu + u) \le e^{-u}$. The union bound over the $n$ points finishes the proof.
The counts $N_i$ are dependent, but the union bound does not need independence.
:::

(scaffolds-lemma-c-4)=
### Blocks are connected

Now we put the three events together. We must show that any point $x$ of a block can walk, in short steps within the block, to the middle of its cell. The figure shows how. By our Lemma 1, the cell contains a large ball about some place $z$. The cell is convex, so it also contains the
cone between $x$ and that ball. We fill the cone with a chain of small balls. By our Lemma 2, each small ball holds a sample point, and these points are the stepping stones of the walk. Only the first step is longer, because the cone is too narrow near $x$ to hold a ball.
"""

# %% tags=["hide-input"]
middle = np.array([0.0, 0.56])
corner = np.array([0.76, 0.52])
wide = 0.36
small = 0.06
figure, ax = plt.subplots(figsize=(5.5, 2.9))
ax.add_patch(Wedge((0, 0), 1, 30, 150, fc="0.94", ec="0.4"))
ax.add_patch(Circle(middle, wide, fill=False, color="C0"))
toward = np.arctan2(*(corner - middle)[::-1])
opening = np.arccos(wide / np.linalg.norm(corner - middle))
for angle in (toward - opening, toward + opening):
    touch = middle + wide * np.array([np.cos(angle), np.sin(angle)])
    ax.plot(*np.transpose([corner, touch]), "C0--", lw=0.8)
for fraction in np.linspace(small / wide, 1, 12):
    stone = corner + fraction * (middle - corner)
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
:::{admonition} Our Lemma 4 (blocks are connected)
:class: result
Under the assumptions of the coverage theorem, let $n \ge K$, $s \le \rho$ and $r = (1 + 2R/\rho)\, s$. On $E_1$ and $E_2$, every block of every optimum has $r_A \le r$. If $E_3$ holds too, with this $r$, then
the $q$-NN graph admits every optimum for each $q \ge 2\mu + u$.
:::

:::{admonition} Proof
:class: dropdown
Take a block $A$. By our Lemma 1, its cell contains a ball of radius $\rho$ about some $z$. Let $x$ be a point of $A$, and let $y_t = x + t(z - x)$ be the place a fraction $t$ of the way from $x$ to $z$. The cell is convex and holds $x$, so for $0 < t \le 1$ it contains the ball of
radius $t\rho$ about $y_t$. For $t \ge s/\rho$ it therefore contains the open ball of radius $s$ about $y_t$. On $E_2$ that ball holds a sample point, which is interior to the cell and so belongs to $A$.

Mark places on the segment from $y_{s/\rho}$ to $z$, both ends included, at most $s$ apart. Choose a point of $A$ within $s$ of each place, and at $z$ choose the same point whatever $x$ is. Successive points are then at most $3s$ apart, and
$3s \le r$ because $\rho \le R$. Since $\|z - x\| \le 2R$, the distance from $x$ to the first chosen point is at most

$$
\frac{s}{\rho} \|z - x\| + s \le r.
$$

So steps of at most $r$ within $A$ lead from every $x$ to one and the same point, and therefore $r_A \le r$. On $E_3$ we have $q \ge M(r)$, so [condition 3](scaffolds-deterministic-coverage) applies.
:::

(scaffolds-lemma-c-5)=
### The rate

It remains to choose the side $h$ of the cubes and the allowance $u$. Smaller values ask for fewer neighbours, but make the good events less probable. We take them just large enough that each event fails with probability at most $1/n^2$.

:::{admonition} Our Lemma 5 (the rate, and Gaussian mixtures)
:class: result
Under the assumptions of the coverage theorem, choose

$$
h^d = \frac{3 \log n}{n f_-}, \qquad u = 3 \log n.
$$

Then $2\mu + u = \gamma \log n$, and for large $n$ each of $E_1$, $E_2$ and $E_3$ fails with probability at most $1/n^2$. The coverage theorem follows.

The assumptions hold for any finite mixture of normal distributions, with positive mixing proportions and positive definite covariances, conditioned on lying in $B$.
:::

:::{admonition} Proof
:class: dropdown
The bound on the chance that $E_1$ fails falls exponentially in $n$. The bound for $E_2$ is $n^{-3} \cdot n/(3 \log n)$, and the bound for $E_3$ is $n \cdot n^{-3}$. So each is at most $1/n^2$ for large $n$.

Since $2R/\rho = 64R^2/g$, the radius of our Lemma 4 is $r = a h$, with $a$ as in {eq}`scaffolds-theory-gamma`. So

$$
\mu = 3 v_d \frac{f_+}{f_-} \, a^d \log n,
$$

and $2\mu + u = \gamma \log n$. As $n$ grows, $h$ tends to zero, so in the end $s \le \rho$. Then our Lemma 4 applies with probability at least $1 - 3/n^2$.

The Borel–Cantelli lemma says that if the probabilities of a sequence of events have a finite sum, then with probability one only finitely many of the events occur. The sum of $3/n^2$ is finite, so the graph fails for only finitely many $n$.
Each point chooses at most $q_n$ edges, so the graph has at most $nq_n$ of the $n(n - 1)/2$ possible edges.

The density of a normal mixture is continuous and positive, so on the compact ball it has a positive minimum and a finite maximum. Conditioning on the ball divides both by the same constant.
:::

## What the theorem does not say

The proof never assumes that the population has only one best set of centres, that $K$ is the number of groups in the mixture, or that the groups are well separated. In those respects the theorem is very general. But it has three limits.

- **Our constant is of no practical use.** The second exercise computes $\gamma$ in a simple case, and it is enormous. To learn how many neighbours real samples need, we must [measure that number on certified optima](../guide/true_coverage).
- **It does not apply to normal distributions that are not truncated.** We could take a ball so large that the whole sample probably lies in it, and add the chance that it does not as a fourth term in the bound. (The summary lists such a tail term too.)
  But as $R$ grows, $f_-$ falls and $\gamma$ grows, so the rate $\log n$ is lost.
- **Few edges do not make a fast search.** A graph in which each point has few neighbours can still have exponentially many connected blocks.

## What this chapter showed

- In a nested family of scaffolds there is an exact threshold at which the graph first covers, but finding it is as hard as the unrestricted problem.
- A graph is sure to cover if the optimum's blocks can be connected by short enough steps. These conditions are sufficient but not necessary, and they refer to the unknown optimum.
- Let the points be independent, with a density on a ball that is bounded above and away from zero. Then a graph with $O(\log n)$ nearest neighbours keeps every optimum, with a probability that tends to one. The theorem gives a rate, and not a usable number of neighbours.

## Exercises

**1.** Why does the proof need a density that is bounded away from zero?

:::{admonition} Solution
:class: dropdown
Where the density is tiny, the empty balls are large, and so the connecting radius is large too. Where the density is high, a ball of that same radius holds a great many points. This is how the ratio $f_+/f_-$ enters {eq}`scaffolds-theory-gamma`.
:::

**2.** Take the uniform distribution on the unit disc, and $K = 2$. Cutting the disc in half shows that $g \ge (4/(3\pi))^2$. Compute $\gamma$ from that value. What is the first power of ten at which $q_n$ is less than $n$?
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
