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

Must we look at every partition to find the best? No. Suppose that we build a partition one cluster at a time. Whatever clusters we have chosen so far, the best way
to finish depends only on which points remain, and on how many clusters they must form. So we can solve each such
smaller problem once, store its answer, and look the answer up whenever the same problem comes again. This technique is called *dynamic programming*.

**This chapter assumes** that you know [the SSE and the running example](introduction), and what it means for a block to be
[connected in a scaffold](graphs). It helps to have seen a function that calls itself.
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
from eesp.book.chapter import Chapter
from eesp.book.toolbox import GREY, look
from eesp.scaffold import graphs, recurrence
from eesp.scaffold.costs import squared_error

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## One block at a time

Take a set $S$ of points, which we want to split into $k$ blocks. If we let any block be chosen first, then we would build each partition
$k!$ times, once for each order of its blocks. So we fix the order. Write $\min S$ for the point of $S$ that has the lowest number. Every partition has exactly one block
that holds this point, and we call that block the *first block*.

Once the first block is chosen, what is left is a problem of the same kind, on a smaller set and with one block fewer. For example, to split our eight points into three
blocks, we might try $\{0, 1\}$ as the first block. We then need the best split of $\{2, \dots, 7\}$ into two blocks, whose own first block must hold point 2.

With no scaffold, that is already an algorithm. In the code, `splits` lists every possible first block with the points that it leaves, and `best` takes the cheapest.
The decorator `functools.cache` stores each answer of `best`, so that none is computed twice. We write a set as a sorted tuple, because the cache cannot use a list as a key.
"""

# %% tags=["twin"]
import functools
import itertools
import math

from eesp.book.contents import taught

intro = taught("scaffolds/introduction")
scaffolds = taught("scaffolds/graphs")
sse = intro.sse
is_connected = scaffolds.is_connected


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

# %% tags=["hide-cell"]
assert np.isclose(least_sse(points, 3), ExactKMeans(3).fit(points).inertia_)

# %% [markdown]
r"""
This is the same least SSE that we found in [the introduction](introduction) by trying every partition.

## On a scaffold

```{index} ! recurrence
```

A scaffold $H$ changes only one thing: each block must be [connected](graphs) in it. So the candidates for the first block of $S$ are now

$$
\begin{aligned}
\mathcal B(S) = \{ A \subseteq S :\ & \min S \in A, \\ & A \text{ connected} \}.
\end{aligned}
$$

We need names for the answers to the smaller problems. Call the set $S$ of points that are still to be clustered the *remaining set*, and call the pair $(S, k)$ a *state*.

- Let $V(S, k)$ be the least total SSE of any partition of $S$ into exactly $k$ connected blocks. It is $\infty$ if there is no such partition.
- Let $W(S)$ be the least cost of any partition of $S$ into connected blocks, when their number is free but each block pays a penalty $\lambda$ on top of its SSE.

The theorem says that each of these values can be computed from the values for smaller sets. We try each first block $A$, add its cost to the best value for the remaining
points $S \setminus A$, and keep the least total. An equation of this kind is called a *recurrence*. The summary describes the two results of this chapter in words, so the formulas and proofs are our reconstruction.

:::{admonition} Theorem 1 (the recurrence)
:class: result
Let $H$ be any graph on points $x_1, \dots, x_n \in \mathbb R^d$. Then $V(\emptyset, 0) = 0$, and $V(S, k) = \infty$
if just one of $|S|$ and $k$ is zero. For non-empty $S$ and $k \ge 1$,

$$
\begin{aligned}
V(S, k) = \min_{A \in \mathcal B(S)} \bigl\{ & \mathrm{SSE}(A) \\ & + V(S \setminus A,\ k - 1) \bigr\}.
\end{aligned}
$$ (scaffolds-recurrence-fixed)

For any real $\lambda$, $W(\emptyset) = 0$, and for non-empty $S$,

$$
\begin{aligned}
W(S) = \min_{A \in \mathcal B(S)} \bigl\{ & \mathrm{SSE}(A) + \lambda \\ & + W(S \setminus A) \bigr\}.
\end{aligned}
$$ (scaffolds-recurrence-penalised)

Where the value is finite, a minimising $A$ and a best partition of $S \setminus A$ together form a best partition
of $S$. With $S$ the set of all the points, $V(S, K) = \mathrm{OPT}(H, K)$.
:::

:::{admonition} Proof
:class: dropdown
The idea is that choosing a partition is the same as choosing a first block and then a partition of the rest. So we may minimise over those two choices one after the other.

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

The proof used only one property of the SSE: the cost of a partition is a sum of costs of its blocks. So the same recurrence works for
[any other cost of that form](unknown_k).

## The algorithm

To turn {eq}`scaffolds-recurrence-fixed` into a program, we keep a table. For each state that we have solved, the table holds the value $V(S, k)$ and the first block that attains it. We evaluate $V(S, k)$ as follows.

1. If the state is in the table, return its value.
2. If $k = 1$, the only candidate is $S$ itself. The value is $\mathrm{SSE}(S)$ if $S$ is connected, and $\infty$ if not.
3. Otherwise go through the blocks $A$ in $\mathcal B(S)$ that leave at least $k - 1$ points. For each, evaluate
   $\mathrm{SSE}(A) + V(S \setminus A, k - 1)$.
4. Store the least of these totals in the table, with the block $A$ that gave it.

That gives the least SSE, but we also want the partition. To recover it, we look up the state that has all the points and $k = K$. Its stored block is the first cluster. We remove that
block, lower $k$ by one, and look up the new state to get the second cluster, and so on. This is called *backtracking*.

:::{admonition} How the code breaks ties
:class: dropdown
If two blocks give the same total, the code keeps the one that it tried first. That is the block with fewer points or, among blocks of one size, the first in dictionary order.
:::
"""


# %% tags=["twin"]
def fill_table(X, adjacency, K):
    """Maps each state (S, k) that is met to V(S, k) and its first block."""
    table = {}

    def V(S, k):
        if (S, k) not in table:
            least = math.inf
            choice = None
            for A, rest in splits(S) if k > 1 else [(S, ())]:
                if len(rest) >= k - 1 and is_connected(adjacency, A):
                    total = sse(X[list(A)]) + (V(rest, k - 1) if rest else 0)
                    if total < least:
                        least = total
                        choice = A
            table[S, k] = least, choice
        return table[S, k][0]

    V(tuple(range(len(X))), K)
    return table


def best_partition(X, adjacency, K):
    """OPT(H, K) and a partition that attains it; or infinity and None."""
    table = fill_table(X, adjacency, K)
    S = tuple(range(len(X)))
    value = table[S, K][0]
    partition = []
    if value == math.inf:
        return value, None
    for k in range(K, 0, -1):
        A = table[S, k][1]
        partition.append(list(A))
        S = tuple(i for i in S if i not in A)
    return value, partition


# %% [markdown]
r"""
We run it on two scaffolds of the running example, with $K = 3$. The tree gives a higher SSE than the unrestricted optimum. The 2-NN-MST, which has a few more edges, gives the optimum itself.
"""

# %%
tree = scaffolds.mst_graph(points)
larger = scaffolds.knn_mst_graph(points, 2)
for name, H in {"the tree": tree, "2-NN-MST": larger}.items():
    value, partition = best_partition(points, H, 3)
    print(f"On {name}: {value:.2f}", partition)

# %% tags=["hide-cell"]
# Check against a list of every admitted partition, and against the package.
# The 1-NN graph is in pieces, so it tests the infinite case too.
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

# %% [markdown]
r"""
## The table, on the running example

Let us look at the table itself, for the spanning tree and $K = 3$. The tree's edges are {glue:text}`edges`. We list the states that the search reaches and that have a finite value. We leave out
the states with $k = 1$, because the value of such a state is just the SSE of one block.

The code also collects the *steps* of the search. A step is a state together with one first block for which the partition can be completed.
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

# %% tags=["hide-cell"]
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
Each row is one use of {eq}`scaffolds-recurrence-fixed`. The column "The rest" is $V(S \setminus A, k - 1)$, and adding it to $\mathrm{SSE}(A)$ gives the last column.

Backtracking starts in the last row, which has all eight points. Its value is {glue:text}`value:.2f`, and its first block is {glue:text}`first`. That leaves
{glue:text}`remainder` with $k = 2$, and the row for that state gives the second block, {glue:text}`second`. The last block is what remains, {glue:text}`third`.
This partition is exactly the best that the tree admits. Its SSE is above the unrestricted {glue:text}`unrestricted:.2f`, but the fault lies with the tree, and not with the search.

The next figure shows how the last row was computed. It has one panel for each first block that can be completed. Notice that the cheapest first block, point 0 alone, does not
win, because it leaves a set that is costly to split.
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
Filling the whole table takes {glue:text}`n_steps` such steps. The next figure starts at the first step, and its slider takes you through the others. (Point 0 is already gone at the first step. The search begins by trying $\{0\}$ as the first block, and to judge that choice it must first solve the seven points that remain.)
On the left is the block that is being tried.
On the right is the table so far, where ">" marks the current state. Watch a row's value fall when a better first block turns up. The last row, with all eight points, uses the finished rows above it.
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
        mark = ">" if state == (S, k) else " "
        digits = "".join(map(str, state[0]))
        lines.append(f"{mark} {digits:<9} {state[1]} {least:12.2f}")
    text = "\n".join(lines)
    figure.text(0.6, 0.94, text, family="monospace", va="top", linespacing=1.6)
    return figure, (
        f"To split {named(S)} into {k}, try the first block {named(A)}. It costs {own:.2f}, "
        f"and the rest costs {after:.2f}. The best total so far is {so_far[S, k]:.2f}."
    )


book.explorer(
    draw,
    {"Step": range(1, len(steps) + 1)},
    (1,),
    "recurrence_steps",
    "The recurrence, step by step. Filled circles are the first block; squares and triangles are the best split "
    "of the rest; hollow points are outside the remaining set.",
    "On the left, the tree with one candidate first block marked. On the right, the table of remaining sets "
    "with the best total found so far for each.",
)

# %% [markdown]
r"""
## How much work is it?

Storing answers saves work only when the same state is reached more than once. That never happens in the table above. With $K = 3$, a state with $k = 2$ is reached
by removing one block, and different blocks leave different sets. With more clusters it happens very often: removing $\{0\}$ and then $\{1, 2\}$ leaves the same set as removing
$\{0, 1\}$ and then $\{2\}$.

Even so, the work can be exponential. Take the complete graph, on which there are up to $2^n$ remaining sets. A step puts each point in one of three places:
in the first block $A$, in the rest $S \setminus A$, or outside $S$. So there are at most $3^n$ steps for each $k$. Compare this with listing the partitions, of which there are about $K^n / K!$.
When $K$ is large, and $n$ is much larger still, the recurrence is far quicker. When $K \le 3$ it is no quicker than listing, and any saving has to come from the scaffold.
[The next chapter](support) counts the steps that a scaffold leaves.

Our plain code is also wasteful in another way. It tries every subset as a first block, only to discard most of them as disconnected. [The block generator](generator) produces the connected ones directly.

## A penalty in place of K

Now we code {eq}`scaffolds-recurrence-penalised`, which chooses the number of clusters too. Its state is just the remaining set. Its value is never infinite, because
a single point is always a connected block. This time we store the whole partition beside its value, so no backtracking is needed.
"""


# %% tags=["twin"]
def best_penalised(X, adjacency, penalty):
    @functools.cache
    def W(S):
        if not S:
            return 0.0, []
        least = math.inf
        choice = None
        for A, rest in splits(S):
            if is_connected(adjacency, A):
                value, blocks = W(rest)
                total = sse(X[list(A)]) + penalty + value
                if total < least:
                    least = total
                    choice = [list(A), *blocks]
        return least, choice

    return W(tuple(range(len(X))))


# %%
penalties = (1, 20, 60, 150, 500)
for penalty in penalties:
    value, partition = best_penalised(points, tree, penalty)
    print(f"penalty {penalty:3}: {value:7.2f}", partition)

# %% tags=["hide-cell"]
listed = scaffolds.admitted_partitions(tree, range(8))
for penalty in penalties:
    value, partition = best_penalised(points, tree, penalty)
    costs = [intro.total_sse(points, P) + penalty * len(P) for P in listed]
    found = recurrence.solve(squared_error(points, penalty), graph)
    assert np.allclose(value, [min(costs), found.value])

# %% [markdown]
r"""
The larger the penalty, the fewer the clusters. The printed value includes the penalties.

## When the remaining set falls apart

Taking a block out of a sparse graph often disconnects what is left. For example, if we remove $\{0, 1, 2, 3\}$ from our tree, the two
components $\{4, 7\}$ and $\{5, 6\}$ remain. No block can reach across both, so we can solve each component separately. The only link between them is that their numbers of blocks must
add up to $k$.

The next result makes this precise. It also tells us at once whether a state can be completed: each component needs at least one block, and each block needs at least one point.

:::{admonition} Proposition 1 (factorisation)
:class: result
Let $H$ be any graph on the points, and let the non-empty set $S$ have components $C_1, \dots, C_c$ in $H$. Then $V(S, k)$ is
finite exactly when $c \le k \le |S|$, and

$$
\begin{aligned}
V(S, k) &= \min_{k_1, \dots, k_c}\ \sum_{j=1}^c V(C_j, k_j), \\
W(S) &= \sum_{j=1}^c W(C_j),
\end{aligned}
$$ (scaffolds-recurrence-factorised)

where the minimum is over whole numbers with $1 \le k_j \le |C_j|$ and $k_1 + \dots + k_c = k$.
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

We try {eq}`scaffolds-recurrence-factorised` on the example. To split $\{4, 5, 6, 7\}$ into three blocks, one component must get one block and the other must get two. The lesser of the two totals
equals the value that the recurrence finds directly.
"""


# %%
def V(S, k):
    S = list(S)
    return best_partition(points[S], tree[np.ix_(S, S)], k)[0]


for left, right in [(1, 2), (2, 1)]:
    total = V((4, 7), left) + V((5, 6), right)
    print(f"{{4, 7}} in {left} and {{5, 6}} in {right}: {total:.2f}")
print(f"directly: {V((4, 5, 6, 7), 3):.2f}")

# %% tags=["hide-cell"]
# Both claims, for every k: without points 0 to 3, and without point 3 alone.
for S in [(4, 5, 6, 7), (0, 1, 2, 4, 5, 6, 7)]:
    pieces = scaffolds.components(tree, S)
    choices = list(itertools.product(*(range(1, len(C) + 1) for C in pieces)))
    for k in range(1, len(S) + 2):
        totals = [sum(map(V, pieces, ks)) for ks in choices if sum(ks) == k]
        assert np.isclose(V(S, k), min(totals, default=math.inf))
        assert (V(S, k) < math.inf) == (len(pieces) <= k <= len(S))

# %% [markdown]
r"""
[The chapter on the block generator](generator) builds this factorisation into the solver, and measures what it saves.

## What this chapter showed

- The recurrence {eq}`scaffolds-recurrence-fixed` finds the best partition that a scaffold admits, exactly. It chooses the block of the lowest-numbered remaining point, and solves each remaining set once.
- With a penalty for each block, the recurrence {eq}`scaffolds-recurrence-penalised` chooses the number of clusters as well.
- Without a scaffold the work is still exponential. It is less than that of listing the partitions only when $K > 3$.
- When the remaining set falls into components, they can be solved separately.

## Exercises

**1.** Change the recurrence so that it counts the partitions that a scaffold admits, without listing them. (Replace the minimum by a sum.) What would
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
