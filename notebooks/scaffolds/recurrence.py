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
# The remaining-set recurrence

*Raykov and Little, sections 3.1 and 3.2, appendices A.1 and A.2.*

Must we look at every partition to find the best? No. Whatever clusters have been chosen so far, the best way
to finish depends only on which points remain, and on how many clusters they must form. So we can solve each such
remainder once, and keep the answer.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from eesp import ExactKMeans
from eesp._core.style import GREY, look
from eesp.book.chapter import Chapter
from eesp.scaffold import graphs, recurrence
from eesp.scaffold.costs import squared_error

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## One block at a time

Take a set $S$ of points, to be split into $k$ blocks. We could choose any block first, but then each partition would
be built in $k!$ orders. So we fix the order: the *first block* is the one that holds $\min S$, the point of $S$
with the least index. What is left is the same problem, on a smaller set and with one block fewer.

With no scaffold, that is already an algorithm. It tries each set of companions for the first point, and
`functools.cache` keeps the answers. A set is a sorted tuple, so that it can be a key.
"""

# %% tags=["twin"]
import functools
import itertools
import math

from eesp.book.contents import taught

intro, scaffolds = taught("scaffolds/introduction"), taught("scaffolds/graphs")
sse, is_connected = intro.sse, scaffolds.is_connected


def splits(S):
    """Each block that holds S[0], with the rest of S. Small blocks first."""
    for size in range(len(S)):
        for others in itertools.combinations(S[1:], size):
            yield (S[0], *others), tuple(i for i in S[1:] if i not in others)


def least_sse(X, k):
    """Over all partitions into k blocks, for up to a dozen points."""

    @functools.cache
    def best(S, k):
        if k == 1:
            return sse(X[list(S)])
        return min(
            best(A, 1) + best(rest, k - 1)
            for A, rest in splits(S)
            if len(rest) >= k - 1
        )

    return best(tuple(range(len(X))), k)


# %%
points = intro.points
print(f"{least_sse(points, 3):.2f}")
assert np.isclose(least_sse(points, 3), ExactKMeans(3).fit(points).inertia_)

# %% [markdown]
r"""
## On a scaffold

```{index} ! recurrence
```

A scaffold $H$ changes one thing: a block must be [connected](graphs) in it. Let $V(S, k)$ be the least total SSE of a
partition of the *remaining set* $S$ into exactly $k$ connected blocks, and $\infty$ if there is none. We call the pair
$(S, k)$ a *state*. Let $W(S)$ be the least cost of a partition of $S$ into any number of connected blocks, when
each also pays a penalty $\lambda$. The candidates for the first block are

$$
\begin{aligned}
\mathcal B(S) = \{ A \subseteq S :\ & \min S \in A, \\ & A \text{ connected} \}.
\end{aligned}
$$

The summary describes the two results of this chapter in words. The formulas and proofs are our reconstruction.

:::{admonition} Theorem 1 (the recurrence)
:class: result
Let $H$ be any graph on points $x_1, \dots, x_n \in \mathbb R^d$. Then $V(\emptyset, 0) = 0$, and $V(S, k) = \infty$
if just one of $|S|$ and $k$ is zero. For non-empty $S$ and $k \ge 1$,

$$
\begin{aligned}
V(S, k) = \min_{A \in \mathcal B(S)} \bigl\{ & \mathrm{SSE}(A) \\ & + V(S \setminus A,\ k - 1) \bigr\}.
\end{aligned}
$$

For any real $\lambda$, $W(\emptyset) = 0$, and for non-empty $S$,

$$
\begin{aligned}
W(S) = \min_{A \in \mathcal B(S)} \bigl\{ & \mathrm{SSE}(A) + \lambda \\ & + W(S \setminus A) \bigr\}.
\end{aligned}
$$

Where the value is finite, a minimising $A$ and a best partition of $S \setminus A$ together form a best partition
of $S$. With $S$ the set of all the points, $V(S, K) = \mathrm{OPT}(H, K)$.
:::

:::{admonition} Proof
:class: dropdown
The empty set has one partition, with no blocks and no cost. A non-empty set needs at least one block. That gives
the boundary values.

Let $\mathcal P(S, k)$ be the partitions of $S$ into $k$ connected blocks, and take $P \in \mathcal P(S, k)$. Exactly one of
its blocks holds $\min S$. Call it $A$, so that $A \in \mathcal B(S)$. The other blocks form a partition $P'$ of
$S \setminus A$. Whether a block is connected depends only on the edges between its own points, so
$P' \in \mathcal P(S \setminus A, k - 1)$.

Conversely, any $A \in \mathcal B(S)$ and any $P' \in \mathcal P(S \setminus A, k - 1)$ make a member of $\mathcal P(S, k)$ whose
first block is $A$. So partitions $P$ and pairs $(A, P')$ correspond one to one.

The cost of $P$ is $\mathrm{SSE}(A)$ plus the cost of $P'$. Minimise first over $P'$, with $A$ held fixed. By the
definition of $V$ this gives $\mathrm{SSE}(A) + V(S \setminus A, k - 1)$, which is infinite if there is no $P'$. Now
minimise over $A$. A pair that attains both minima is a partition that attains $V(S, k)$.

For $W$, use the same correspondence without counting the blocks, and add $\lambda$ to the cost of each. In both cases
$S \setminus A$ is smaller than $S$. By induction on $|S|$, the equations determine every value from the boundary.
:::

The proof used one property of the SSE: the cost of a partition is a sum over its blocks. Any other such cost
[will do as well](unknown_k).

## The algorithm

We keep a table that maps each state to its value and its best first block. To evaluate $V(S, k)$:

1. If the state is in the table, return its value.
2. If $k = 1$, the only candidate is $S$ itself. The value is $\mathrm{SSE}(S)$ if $S$ is connected, and $\infty$ if not.
3. Otherwise go through the $A \in \mathcal B(S)$ that leave at least $k - 1$ points. For each, evaluate
   $\mathrm{SSE}(A) + V(S \setminus A, k - 1)$.
4. Store the least total, with its $A$. In a tie keep the earlier block: the one with fewer points, and then the first in dictionary order.

To recover the partition, start from the whole set and $K$. Read off the stored block, remove it, lower $k$ by one, and
repeat.
"""


# %% tags=["twin"]
def fill_table(X, adjacency, K):
    """Maps each state (S, k) that is met to V(S, k) and its first block."""
    table = {}

    def V(S, k):
        if (S, k) not in table:
            least, choice = math.inf, None
            for A, rest in splits(S) if k > 1 else [(S, ())]:
                if len(rest) >= k - 1 and is_connected(adjacency, A):
                    total = sse(X[list(A)]) + (V(rest, k - 1) if rest else 0)
                    if total < least:
                        least, choice = total, A
            table[S, k] = least, choice
        return table[S, k][0]

    V(tuple(range(len(X))), K)
    return table


def best_partition(X, adjacency, K):
    """OPT(H, K) and a partition that attains it; or infinity and None."""
    table, S = fill_table(X, adjacency, K), tuple(range(len(X)))
    value, partition = table[S, K][0], []
    if value == math.inf:
        return value, None
    for k in range(K, 0, -1):
        A = table[S, k][1]
        partition.append(list(A))
        S = tuple(i for i in S if i not in A)
    return value, partition


# %% [markdown]
r"""
We check it twice: against a list of every admitted partition, and against the package. The 1-NN graph is in pieces,
so it tests the infinite case too.
"""

# %%
tree = scaffolds.mst_graph(points)
cases = [tree, scaffolds.knn_graph(points, 1), scaffolds.knn_graph(points, 2)]
for H, K in itertools.product(cases, (1, 2, 3, 4)):
    value, partition = best_partition(points, H, K)
    listed = scaffolds.admitted_partitions(H, range(8), K)
    costs = [intro.total_sse(points, P) for P in listed]
    assert np.isclose(value, min(costs, default=math.inf))
    if listed:
        graph = graphs.build(points, H)
        found = recurrence.solve(squared_error(points), graph, K)
        assert np.isclose(value, found.value)
        assert partition == intro.blocks_of(found.labels)

for name, H in {"the tree": tree, "2-NN-MST": cases[2] | tree}.items():
    value, partition = best_partition(points, H, 3)
    print(f"On {name}: {value:.2f}", partition)

# %% [markdown]
r"""
## The table, on the running example

Take the spanning tree, with $K = 3$. Its edges are {glue:text}`edges`. Here are the states that the search reaches, with a finite value and
$k \ge 2$. Those with $k = 1$ are single blocks, and appear in the column for the rest.
"""

# %%
table = fill_table(points, tree, 3)
states = [(S, k) for S, k in table if k > 1 and table[S, k][0] < math.inf]

steps = []  # every choice that can be completed
for S, k in states:
    for A, rest in splits(S):
        after = table.get((rest, k - 1), [math.inf])[0]
        if after < math.inf and is_connected(tree, A):
            steps.append((S, k, A, sse(points[list(A)]), after))

graph = graphs.build(points, "mst")
found = recurrence.solve(
    squared_error(points), graph, 3, factorise=False, count=True
)
assert (len(states), len(steps)) == (found.states, found.transitions)


# %% tags=["hide-input"]
def named(S):
    return "{" + ", ".join(map(str, S)) + "}"


rows = [
    (named(S), k, named(A), own, after, own + after)
    for S, k, A, own, after in steps
    if table[S, k][1] == A
]
columns = ["Remaining set S", "k", "Best first block A", "SSE(A)", "The rest"]
book.table(
    pd.DataFrame(rows, columns=[*columns, "V(S, k)"]),
    "recurrence_table",
    "The table of $V(S, k)$ on the spanning tree, in the order in which it is filled.",
    ".2f",
)
value, (first, second, third) = best_partition(points, tree, 3)
assert value > least_sse(points, 3)
book.glue(
    edges=", ".join(f"{i}–{j}" for i, j in np.argwhere(np.triu(tree))),
    value=value,
    first=named(first),
    remainder=named(sorted(second + third)),
    second=named(second),
    third=named(third),
    n_steps=len(steps),
    unrestricted=least_sse(points, 3),
)

# %% [markdown]
r"""
The way back starts in the last row. The value is {glue:text}`value:.2f`, and the first block is {glue:text}`first`. That leaves
{glue:text}`remainder` with $k = 2$, whose row gives {glue:text}`second`. The last block is what remains, {glue:text}`third`.
This is exact on the tree. It is above the unrestricted {glue:text}`unrestricted:.2f`, and no search of the tree could do better.

The last row is the least of the totals below, one for each first block that can be completed.
"""


# %% tags=["hide-input"]
def draw_step(ax, S, k, A, size):
    """The first block, the best split of the rest, and what is already gone."""
    ends = np.argwhere(np.triu(tree))
    ax.plot(*points[ends].T, color=GREY, linewidth=0.6, zorder=0)
    gone = [i for i in range(8) if i not in S]
    ax.scatter(*points[gone].T, s=size, color="white", edgecolors=GREY)
    for j in range(k):
        ax.scatter(*points[list(A)].T, s=size, **look(j))
        S = tuple(i for i in S if i not in A)
        A = table[S, k - j - 1][1] if S else ()
    for i, point in enumerate(points):
        ax.annotate(i, point, xytext=(-6, 5), textcoords="offset points")
    ax.set(aspect="equal", xlim=(1, 26), ylim=(-2, 18))
    ax.set_axis_off()


last = [step for step in steps if step[1] == 3]
assert len(last) == 9
figure, axes = plt.subplots(3, 3, figsize=(7, 5.6))
for ax, (S, k, A, own, after) in zip(axes.flat, last, strict=True):
    draw_step(ax, S, k, A, 28)
    weight = "bold" if table[S, k][1] == A else "normal"
    title = f"{own:.2f} + {after:.2f} = {own + after:.2f}"
    ax.set_title(title, fontweight=weight)
book.figure(
    figure,
    "recurrence_walk",
    "Each first block (circles), with its SSE and the best value for the remaining set. The least total is in bold.",
    "Nine copies of a tree on eight points. The first block grows from point 0 alone to six points. The block "
    "of points 0 and 1 gives the lowest total.",
)

# %% [markdown]
r"""
The whole table takes {glue:text}`n_steps` such steps. The next figure goes through them, a row at a time.
"""


# %% tags=["hide-input"]
def draw(number):
    S, k, A, own, after = steps[number - 1]
    so_far = {}
    for step in steps[:number]:
        so_far[step[:2]] = min(so_far.get(step[:2], math.inf), sum(step[3:]))
    figure = plt.figure(figsize=(7, 3.2), layout="none")
    ax = figure.add_axes((0.01, 0.01, 0.54, 0.86))
    draw_step(ax, S, k, A, 60)
    ax.set_title(f"{own:.2f} + {after:.2f} = {own + after:.2f}")
    lines = [f"  {'S':<9} k  best so far"]
    for state, least in so_far.items():
        mark, digits = (
            ">" if state == (S, k) else " ",
            "".join(map(str, state[0])),
        )
        lines.append(f"{mark} {digits:<9} {state[1]} {least:12.2f}")
    text = "\n".join(lines)
    figure.text(0.6, 0.94, text, family="monospace", va="top", linespacing=1.6)
    return figure, (
        f"To split {named(S)} into {k}, try the first block {named(A)}. It costs {own:.2f}, "
        f"and the rest costs {after:.2f}. The best total so far is {so_far[S, k]:.2f}."
    )


winner = [step[:3] for step in steps].index((tuple(range(8)), 3, tuple(first)))
book.explorer(
    draw,
    {"Step": range(1, len(steps) + 1)},
    (winner + 1,),
    "recurrence_steps",
    "The recurrence, step by step. Filled circles are the first block; squares and triangles are the best split "
    "of the rest; hollow points are outside the remaining set.",
    "On the left, the tree with one candidate first block marked. On the right, the table of remaining sets "
    "with the best total found so far for each.",
)

# %% [markdown]
r"""
In larger problems many choices lead to the same remaining set, and it is solved once. Even so, the work can be
exponential. On the complete graph there are up to $2^n$ remaining sets. A step puts each point in one of three places:
in $A$, in $S \setminus A$, or outside $S$. So there are at most $3^n$ steps for each $k$, against about $K^n / K!$
partitions. That is a great gain when $K$ is large, and none when $K \le 3$. [The next chapter](support) counts what a scaffold leaves of this.

Our code also tries every subset, only to discard most as disconnected. [The block generator](generator) avoids that.

## A penalty in place of K

The recurrence for $W$ has no $k$, and is never infinite, since a single point is connected. This time we store the
partition with its value, so no way back is needed.
"""


# %% tags=["twin"]
def best_penalised(X, adjacency, penalty):
    @functools.cache
    def W(S):
        if not S:
            return 0.0, []
        least, choice = math.inf, None
        for A, rest in splits(S):
            if is_connected(adjacency, A):
                value, blocks = W(rest)
                total = sse(X[list(A)]) + penalty + value
                if total < least:
                    least, choice = total, [list(A), *blocks]
        return least, choice

    return W(tuple(range(len(X))))


# %%
listed = scaffolds.admitted_partitions(tree, range(8))
for penalty in (1, 20, 60, 150, 500):
    value, partition = best_penalised(points, tree, penalty)
    print(f"penalty {penalty:3}: {value:7.2f}", partition)
    costs = [intro.total_sse(points, P) + penalty * len(P) for P in listed]
    found = recurrence.solve(squared_error(points, penalty), graph)
    assert np.allclose(value, [min(costs), found.value])

# %% [markdown]
r"""
## When the remaining set falls apart

Taking a block out of a sparse graph often disconnects what is left. Remove $\{0, 1, 2, 3\}$ from our tree, and the
components $\{4, 7\}$ and $\{5, 6\}$ remain. They can be solved separately. All that ties them is the number of blocks to
be shared out.

:::{admonition} Proposition 1 (factorisation)
:class: result
Let $H$ be any graph on the points, and let the non-empty set $S$ have components $C_1, \dots, C_c$ in $H$. Then $V(S, k)$ is
finite exactly when $c \le k \le |S|$, and

$$
\begin{aligned}
V(S, k) &= \min_{k_1 + \dots + k_c = k}\ \sum_{j=1}^c V(C_j, k_j), \\
W(S) &= \sum_{j=1}^c W(C_j),
\end{aligned}
$$

where the minimum is over whole numbers with $1 \le k_j \le |C_j|$.
:::

:::{admonition} Proof
:class: dropdown
No edge joins two components, so a connected block lies within one. A partition of $S$ into connected blocks is
therefore a partition of each $C_j$ into some number $k_j$ of connected blocks, with $1 \le k_j \le |C_j|$. Conversely,
any such partitions of the components together make one of $S$. The costs add. With the $k_j$ fixed, the choice in one
component does not limit that in another, so each can be minimised alone. Minimising over the $k_j$ gives $V$. For $W$
nothing constrains their sum, so the components are independent.

Adding the bounds on the $k_j$ shows that $c \le k \le |S|$ is necessary. To see that it is sufficient, take a spanning
tree of each component. This forest has $c$ pieces and $|S| - c$ edges. Removing any edge of a forest makes one more
piece. Remove $k - c$ of them, and $k$ connected blocks remain.
:::

We check both claims on the tree without points 0 to 3, and on the tree without point 3 alone.
"""


# %%
def V(S, k):
    S = list(S)
    return best_partition(points[S], tree[np.ix_(S, S)], k)[0]


for S in [(4, 5, 6, 7), (0, 1, 2, 4, 5, 6, 7)]:
    pieces = scaffolds.components(tree, S)
    shares = list(itertools.product(*(range(1, len(C) + 1) for C in pieces)))
    for k in range(1, len(S) + 2):
        totals = [sum(map(V, pieces, ks)) for ks in shares if sum(ks) == k]
        assert np.isclose(V(S, k), min(totals, default=math.inf))
        assert (V(S, k) < math.inf) == (len(pieces) <= k <= len(S))

# %% [markdown]
r"""
[The generator chapter](generator) builds this into the solver, and measures what it saves.

## Exercises

**1.** Replace "min" by a sum, and count the partitions that a scaffold admits without listing them. What would
go wrong if the block did not have to hold the first point?
"""


# %% tags=["solution"]
@functools.cache
def count(S, k):
    if not S or k == 0:
        return int(not S and k == 0)
    # Without the first-point rule, each partition would be counted k! times.
    return sum(
        count(rest, k - 1) for A, rest in splits(S) if is_connected(tree, A)
    )


counts = [count(tuple(range(8)), k) for k in range(1, 9)]
print(counts)
assert counts == [math.comb(7, k - 1) for k in range(1, 9)]

# %% [markdown]
r"""
**2.** Show that no penalty makes three clusters the best choice on our tree.
"""

# %% tags=["solution"]
two, three, four = (best_partition(points, tree, K)[0] for K in (2, 3, 4))
print(f"To match two clusters, the penalty must be at most {two - three:.2f}.")
print(f"To match four, it must be at least {three - four:.2f}.")
assert two - three < three - four
