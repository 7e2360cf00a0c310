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
# Searching without a dictionary

*Raykov and Little, appendices E.2 and F.*

A sparse graph can have far too many connected sets to list. Few of them can start a partition. How does the solver visit only those?

The summary names the parts of the paper's method: a test of feasibility, a generator that includes or excludes one
neighbour at a time, factorisation, caches and limits. The exact rules below, and their proofs, are our reconstruction.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import itertools

import numpy as np
import pandas as pd
from eesp.book.chapter import Chapter
from eesp.scaffold import graphs, recurrence
from eesp.scaffold.costs import squared_error
from eesp.studies.raykov import planar

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## Which first blocks are worth trying?

Recall [the recurrence](scaffolds-theorem-1). On a scaffold $H$, the value $V(S, k)$ is the least SSE of a partition of the
remaining set $S$ into $k$ connected blocks. It is a minimum over first blocks $A$: the connected subsets of $S$ that hold its
first point, $\min S$. Call $A$ *feasible* if $V(S \setminus A, k - 1)$ is finite. We can tell that without computing any cost. Write $c(T)$
for the number of components of a set $T$ in $H$, with $c(\emptyset) = 0$.

:::{admonition} Feasible first blocks (appendix F.2)
:class: result
Let $S$ be non-empty and $k \ge 1$. A connected $A \subseteq S$ that holds $\min S$ is feasible exactly when

$$
c(S \setminus A) \le k - 1 \le |S \setminus A|.
$$
:::

:::{admonition} Proof
:class: dropdown
If $S \setminus A$ is not empty, this is [Proposition 1](scaffolds-proposition-1) for that set and $k - 1$ blocks. If it is empty, the
condition says that $k = 1$, and $V(\emptyset, k - 1)$ is finite just then.
:::

## Growing a block

```{index} ! block generator
```

We grow the block from $\min S$, so that it is always connected. A *node* of the search is a pair $(B, R)$: the block so far, and the
points that it has refused. Its *frontier* is the points of $S$ that have a neighbour in $B$ and are in neither set. Take the first point
of the frontier, and branch: include it in $B$, or put it in $R$ for good. When the frontier is empty, $B$ is finished.

That alone would list every connected set that holds $\min S$. To stop early, look at the components of $S \setminus B$. One that holds a
refused point can never be wholly absorbed. Nor can one with no edge to $B$. Call these *staying*, and the others *loose*. Each staying
component needs a later block of its own, and there are only $k - 1$ later blocks.

Start with the node $(\{\min S\}, \emptyset)$ on a stack. Until the stack is empty, take its top node, count the staying components $s$, and
apply these rules in order.

1. If $s > k - 1$, drop the node.
2. If $s = k - 1$, no block is left for the loose components. Add them all to $B$.
3. If $|S \setminus B| < k - 1$, drop the node.
4. If the frontier is empty, output $B$. Otherwise let $v$ be its first point. Push $(B, R \cup \{v\})$, and then $(B \cup \{v\}, R)$.
"""

# %% tags=["twin"]
import functools
import math
from collections import Counter

from eesp.book.contents import taught

intro, scaffolds = taught("scaffolds/introduction"), taught("scaffolds/graphs")
sse, components = intro.sse, scaffolds.components


def feasible_blocks(adjacency, S, k, trace=lambda *node: None):
    """Each feasible first block of the sorted tuple S, once."""
    stack = [({S[0]}, set())]
    while stack:
        block, refused = stack.pop()
        rest = set(S) - block
        near = {j for j in rest if any(adjacency[i, j] for i in block)}
        pieces = [set(piece) for piece in components(adjacency, rest)]
        loose = [C for C in pieces if C & near and not C & refused]
        staying = len(pieces) - len(loose)
        grown = block.union(*loose) if staying == k - 1 else block
        frontier = near - grown - refused
        if staying > k - 1 or len(S) - len(grown) < k - 1:
            trace(block, refused, staying, grown, "drop")
        elif frontier:
            v = min(frontier)
            trace(block, refused, staying, grown, f"branch on {v}")
            stack += [(grown, refused | {v}), (grown | {v}, refused)]
        else:
            trace(block, refused, staying, grown, "output")
            yield tuple(sorted(grown))


# %% [markdown]
r"""
Here is a whole search on the running example's spanning tree, whose edges are {glue:text}`edges`. Points 0 and 1 have been used,
and two blocks are wanted.
"""

# %%
points, nodes = intro.points, []
tree, S = scaffolds.mst_graph(points), (2, 3, 4, 5, 6, 7)
blocks = list(feasible_blocks(tree, S, 2, lambda *node: nodes.append(node)))
assert len(blocks) == len(S) - 1  # one for each edge that could be cut


# %% tags=["hide-input"]
def named(S):
    return "{" + ", ".join(map(str, sorted(S))) + "}" if S else "none"


rows = [
    (named(block), named(refused), staying, named(grown - block), action)
    for block, refused, staying, grown, action in nodes
]
columns = ["Block B", "Refused R", "Staying", "Added by rule 2", "Then"]
book.table(
    pd.DataFrame(rows, columns=columns),
    "generator_trace",
    "The nodes of the generator, in the order visited.",
)
book.glue(edges=", ".join(f"{i}–{j}" for i, j in np.argwhere(np.triu(tree))))

# %% [markdown]
r"""
Look at the node that has $\{2, 3\}$ and refuses 4. The component $\{4, 7\}$ must then be the second block, so $\{5, 6\}$ joins the first
with no branching.

:::{admonition} The generator is exact (appendix F.2)
:class: result
For any graph, any non-empty $S$ and any $k \ge 1$, rules 1 to 4 stop. They output every feasible first block exactly once, and nothing
else. The stack never holds more than $|S|$ nodes.
:::

:::{admonition} Proof
:class: dropdown
Say that a feasible block $A$ *fits* the node $(B, R)$ if $B \subseteq A$ and $A \cap R = \emptyset$. Every feasible block fits the first node.

*The rules lose nothing.* Let $A$ fit $(B, R)$. Each staying component has a point outside $A$: either a refused point, or any of its
points if it has no edge to $B$, because $A$ is connected. Points in different components of $S \setminus B$ are also in different components of
the smaller set $S \setminus A$. So $s \le c(S \setminus A) \le k - 1$, and rule 1 does not drop the node. If $s = k - 1$, a loose point outside $A$
would make a $k$th component. So $A$ holds all the loose points, and still fits after rule 2. Then
$|S \setminus B| \ge |S \setminus A| \ge k - 1$, so rule 3 does not drop the node either.

*Each block appears once.* At a branch, $A$ fits exactly one child, according to whether it holds $v$. So it follows a single line of
nodes, down to one with an empty frontier. There $A = B$. For otherwise, being connected, $A$ would hold a neighbour of $B$ outside $B$, and
all of those are refused. Any node that outputs $A$ is fitted by $A$, as are its ancestors, so it is this node.

*Every output is feasible.* The set $B$ holds $\min S$. It stays connected, since it gains only neighbours and connected sets that touch it.
At an output, each component of $S \setminus B$ that touches $B$ does so at a refused point. So all the components are staying. Rule 2
leaves those as they were, so there are at most $k - 1$ by rule 1. Rule 3 gives the other inequality.

*The search stops.* Each branch settles one more of the $|S| - 1$ other points, so no line of nodes has more than $|S| - 1$ branches. The stack
holds the current node and at most one waiting node for each branch above it.
:::

No earlier output need be remembered to avoid repeats. We check the generator against a filter of all subsets, on random graphs,
some of them disconnected.
"""

# %%
splits, rng = taught("scaffolds/recurrence").splits, book.rng("generator")
everything = tuple(range(7))
for density, k in itertools.product((0.2, 0.4, 0.6, 0.9), range(1, 8)):
    H = np.triu(rng.random((7, 7)) < density, 1)
    H = H | H.T
    wanted = [
        A
        for A, rest in splits(everything)
        if scaffolds.is_connected(H, A)
        and len(components(H, rest)) <= k - 1 <= len(rest)
    ]
    assert sorted(feasible_blocks(H, everything, k)) == sorted(wanted)

# %% [markdown]
r"""
With a penalty in place of $k$ every first block is feasible, and only rule 4 is needed.

## Solving components separately

[Proposition 1](scaffolds-proposition-1) shares $k$ blocks among the components of $S$. Trying every way to share them would be slow, so we
peel off one component at a time. This is a convolution, with a minimum in place of the sum.

:::{admonition} Factorised evaluation (appendix F.1)
:class: result
Let $S$ have $c \ge 2$ components, let $C$ be the one that holds $\min S$, and let $c \le k \le |S|$. Then

$$
\begin{aligned}
V(S, k) = \min_j \bigl\{ & V(C, j) \\ & + V(S \setminus C,\ k - j) \bigr\},
\end{aligned}
$$

and the terms are finite exactly when

$$
\begin{aligned}
j &\ge \max(1,\ k - |S \setminus C|), \\
j &\le \min(|C|,\ k - c + 1).
\end{aligned}
$$

Let $N(S, k)$ count the partitions of $S$ into $k$ connected blocks. Over the same $j$,

$$
N(S, k) = \sum_j N(C, j)\, N(S \setminus C,\ k - j).
$$
:::

:::{admonition} Proof
:class: dropdown
No connected block has points both in $C$ and outside it. So a partition of $S$ into $k$ connected blocks is, in just one way, a partition of
$C$ into some number $j$ with a partition of $S \setminus C$ into $k - j$. The two can be chosen independently. So for each $j$ the least costs
add and the counts multiply.

By Proposition 1, the first exists exactly when $1 \le j \le |C|$. The set $S \setminus C$ has $c - 1$ components, so the second exists exactly
when $c - 1 \le k - j \le |S \setminus C|$. Together these are the bounds on $j$.
:::

Both kinds of step now have one form: solve a part with $j$ blocks, and the rest with $k - j$. For a connected $S$, the part is a feasible
first block and $j = 1$. For a disconnected $S$, it is the first component. Neither ever leads to an infeasible state, so we test feasibility
once, at the start. A tie goes to the choice that is met first.
"""


# %% tags=["twin"]
def choices(adjacency, S, k, factorise, work):
    """Each part to solve first, with its number of blocks."""
    C, *others = components(adjacency, S)
    if factorise and others:
        low, high = max(1, k - len(S) + len(C)), min(len(C), k - len(others))
        yield from ((C, j) for j in range(low, high + 1))
    else:
        for A in feasible_blocks(adjacency, S, k):
            work["blocks"] += 1
            yield A, 1


def search(X, adjacency, K, factorise=True, cache_size=None):
    """The least SSE, its partition, the number admitted, and the work."""
    everything, work = tuple(range(len(X))), Counter()

    @functools.lru_cache(cache_size)
    def solve(S, k):
        if k == 1:
            return sse(X[list(S)]), [list(S)], 1
        work["states"] += 1
        least, best, count = math.inf, None, 0
        for part, j in choices(adjacency, S, k, factorise, work):
            rest = tuple(i for i in S if i not in part)
            value, blocks, ways = solve(part, j)
            more_value, more_blocks, more_ways = solve(rest, k - j)
            count += ways * more_ways
            if value + more_value < least:
                least, best = value + more_value, blocks + more_blocks
        return least, best, count

    if not len(components(adjacency, everything)) <= K <= len(X):
        return math.inf, None, 0, work
    return *solve(everything, K), work


# %% [markdown]
r"""
This is the package's solver, without its bit sets and compilation. The two agree on the answer, and also on the work done.
"""

# %%
neighbours = scaffolds.knn_mst_graph(points, 2)
cost = squared_error(points)
for H, K, factorise in itertools.product(
    (tree, neighbours), (2, 3, 4, 5), (False, True)
):
    value, partition, count, work = search(points, H, K, factorise)
    found = recurrence.solve(
        cost, graphs.build(points, H), K, factorise=factorise, count=True
    )
    assert np.isclose(value, found.value) and count == found.partitions
    assert sorted(partition) == intro.blocks_of(found.labels)
    assert (work["states"], work["blocks"]) == (found.states, found.transitions)

# %% [markdown]
r"""
## Forgetting

The cache holds solved states, and block costs as the states with $k = 1$. Each entry is a function of its key alone. So an entry that has
been thrown away is computed again, with the same result. Forgetting costs time and changes nothing else.
"""

# %%
runs = {
    size: search(points, neighbours, 5, cache_size=size)
    for size in (None, 32, 4)
}
for size, (value, _, count, work) in runs.items():
    print(
        f"cache {size or 'unbounded':>9}: {work['states']:>3} states solved,",
        f"{count} partitions, SSE {value:.2f}",
    )
    assert runs[size][:3] == runs[None][:3]
assert runs[4][3]["states"] > runs[None][3]["states"]

# %% [markdown]
r"""
Our code drops the entry that has gone unused for longest. The package empties its whole table when that reaches its limit. It stores no
partitions, and recovers the winner by solving its parts again.

By the summary, the paper stores less. It keeps only connected states with $1 < k < |S|$, and has separate caches for components and
block costs. The boundary cases are direct: for a connected $S$, $V(S, 1) = \mathrm{SSE}(S)$ and $V(S, |S|) = 0$.

## Bounds and limits

The package adds a rule of its own when it need not count partitions. A block's SSE [cannot fall as the block grows](geometry), and the rest
costs at least 0. So it drops a node once $\mathrm{SSE}(B)$ exceeds the best total found for this state, by more than a relative $10^{-13}$.
When $k = 2$ the refused points all lie in the other block, so it tests $\mathrm{SSE}(B) + \mathrm{SSE}(R)$.

The cost can still be exponential. On the complete graph no remaining set falls apart, and every subset that leaves $k - 1$ points is
feasible. So the search takes limits on time, states and nodes. At a limit it stops, returns no partition, and claims nothing.
"""

# %%
graph = graphs.build(points, "complete")
counted = recurrence.solve(cost, graph, 4, count=True)
bounded = recurrence.solve(cost, graph, 4)
stopped = recurrence.solve(cost, graph, 4, max_nodes=20)
print(f"every block:    {counted.nodes:>4} nodes, SSE {counted.value:.2f}")
print(f"with the bound: {bounded.nodes:>4} nodes, SSE {bounded.value:.2f}")
print(f"with a limit:   {stopped.nodes:>4} nodes, labels {stopped.labels}")
assert np.isclose(bounded.value, counted.value)
assert bounded.nodes < counted.nodes and stopped.labels is None

# %% [markdown]
r"""
## What factorisation saves

The summary reports 32 pairs of runs, with and without factorisation. All agree in value and in number of partitions. Factorisation inspects
fewer blocks, but stores more states in eight pairs.

**Our design** has one sample of 15 points from each [planar family](coverage), eight scaffolds, and $K = 4$: also 32 pairs. The bound is switched off, so
that every feasible block is counted.
"""

# %% tags=["remove-input"]
book.source(planar.factorisation)

# %%
pairs = planar.factorisation_results(book.runner)
assert pairs["agree"].all()

# %% tags=["hide-input"]
totals = pairs.drop(columns="replication").groupby("scaffold", sort=False).sum()
totals.columns = [name.replace("_", ", ") for name in totals]
book.table(
    totals.reset_index(),
    "scaffold_table04",
    "Our design: pairs that agree in value and in number of partitions; then blocks inspected and states stored, summed over the samples.",
)
book.glue(
    pairs=len(pairs),
    fewer=(pairs["blocks_factorised"] < pairs["blocks_basic"]).sum(),
    more=(pairs["states_factorised"] > pairs["states_basic"]).sum(),
)

# %% [markdown]
r"""
All {glue:text}`pairs` pairs agree. Factorisation inspects fewer blocks in {glue:text}`fewer` of them, and stores more states in {glue:text}`more`. It asks each component for several
numbers of clusters, and our version also stores the disconnected sets. These are counts of work, and not timings.

## Exercises

**1.** Why does factorisation do nothing on the complete graph?

:::{admonition} Solution
:class: dropdown
Every remaining set is connected, so the search always takes the branch that generates first blocks.
:::

**2.** A star on 20 points has $2^{19}$ connected sets that hold its hub, point 0. How many are feasible first blocks for $k = 3$? How many
nodes does the generator visit to find them?
"""

# %% tags=["solution"]
star, nodes = scaffolds.graph_of([(0, i) for i in range(1, 20)], 20), []
blocks = list(
    feasible_blocks(star, tuple(range(20)), 3, lambda *node: nodes.append(node))
)
print(f"{len(blocks)} blocks from {len(nodes)} nodes")
assert len(blocks) == math.comb(19, 2)  # all but two leaves
assert len(nodes) < 3 * len(blocks)
