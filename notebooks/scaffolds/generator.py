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

The recurrence tries each connected set that could be the first block of a partition. The plain way to
do that is to list all the connected sets beforehand, in what the paper calls a *dictionary*. But even
a sparse graph can have far too many to list, and most of them can never be completed to a partition.
How can a solver visit only the useful ones?

**This chapter assumes** that you know [the recurrence](recurrence), and what the
[components of a graph](graphs) are. It uses [Proposition 1](scaffolds-proposition-1), which says when
a set can be divided into $k$ connected blocks.

The summary names the parts of the paper's method: a test of feasibility, a generator that includes or
excludes one neighbour at a time, factorisation, caches and limits. We take them in that order. The
exact rules, and their proofs, are our reconstruction.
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

Recall [the recurrence](scaffolds-theorem-1). On a scaffold $H$, the value $V(S, k)$ is the least sum of
squared errors (SSE) of a partition of the remaining set $S$ into $k$ connected blocks. It is infinite
if there is no such partition. The recurrence finds it as a minimum over first blocks $A$, which are the
connected subsets of $S$ that hold its first point, $\min S$.

A first block is worth trying only if the points that it leaves can form the other $k - 1$ blocks. So
we call $A$ *feasible* if $V(S \setminus A, k - 1)$ is finite. We can tell whether it is without computing
any cost. The points that are left need at least one block for each of their components, and can fill
at most one block for each point. Write $c(T)$ for the number of components of a set $T$ in $H$, with
$c(\emptyset) = 0$.

:::{admonition} Feasible first blocks (appendix F.2)
:class: result
Let $S$ be non-empty and $k \ge 1$. A connected $A \subseteq S$ that holds $\min S$ is feasible exactly when

$$
c(S \setminus A) \le k - 1 \le |S \setminus A|.
$$ (scaffolds-generator-feasible)
:::

:::{admonition} Proof
:class: dropdown
If $S \setminus A$ is not empty, this is [Proposition 1](scaffolds-proposition-1) for that set and $k - 1$ blocks. If it is empty, the
condition says that $k = 1$, and $V(\emptyset, k - 1)$ is finite just then.
:::

## Growing a block

```{index} ! block generator
```

We could list every connected set and test each against {eq}`scaffolds-generator-feasible`, but that
would save nothing. It is better to grow a block one point at a time, and to give up as soon as it
cannot become feasible.

The block starts as the single point $\min S$, and it gains only neighbours, so it is always connected.
A *node* of the search is a pair $(B, R)$, where $B$ is the block so far and $R$ is the set of points that
we have refused to add to it. The *frontier* of a node consists of the points of $S$ that have a
neighbour in $B$, and are in neither $B$ nor $R$. We take the first point of the frontier and make two
branches. In one the point joins $B$, and in the other it joins $R$ for good. When the frontier is
empty, the block is finished.

Branching alone would list every connected set that holds $\min S$. To give up early, we look at the
components of $S \setminus B$, the points outside the block. The block can never absorb the whole of a
component that holds a refused point. Nor can it absorb a component that has no edge to $B$. We call
these two kinds of component *staying*, because some of their points will stay outside the block. We
call the other components *loose*. Each staying component needs a later block of its own, and there
are only $k - 1$ later blocks.

That gives the *generator*. Start with the node $(\{\min S\}, \emptyset)$ on a stack. Until the stack is
empty, take off its top node, let $s$ be the number of staying components, and apply these rules in
order.

1. If $s > k - 1$, drop the node, because there are too few later blocks.
2. If $s = k - 1$, no later block is left for the loose components. Add them all to $B$.
3. If $|S \setminus B| < k - 1$, drop the node, because too few points are left to fill the later blocks.
4. If the frontier is empty, output $B$. Otherwise let $v$ be its first point. Push $(B, R \cup \{v\})$
   on the stack, and then $(B \cup \{v\}, R)$.
"""

# %% tags=["twin"]
import functools
import math
from collections import Counter

from eesp.book.contents import taught

intro = taught("scaffolds/introduction")
scaffolds = taught("scaffolds/graphs")
sse = intro.sse
components = scaffolds.components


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
Let us watch a whole search. The scaffold is the minimum spanning tree of
[our eight points](introduction), whose edges are {glue:text}`edges`. Suppose that points 0 and 1 have
been used already, and that the other six must form two blocks. Those six points are joined by five
edges, and cutting any one gives two blocks. So we expect five feasible first blocks.
"""

# %%
points = intro.points
nodes = []
tree = scaffolds.mst_graph(points)
S = (2, 3, 4, 5, 6, 7)
blocks = list(feasible_blocks(tree, S, 2, lambda *node: nodes.append(node)))
print(*blocks, sep="\n")

# %% tags=["hide-input"]
assert len(blocks) == len(S) - 1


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
Each row of the table is one node. Look at the row whose block is $\{2, 3\}$ and which has refused
point 4. The component $\{4, 7\}$ is staying, so it must be the second block. No block is left for
$\{5, 6\}$, and rule 2 adds both points to the first block without any branching.

The rules skip much of the search, so we must be sure that they skip nothing that matters. The idea of
the proof is to follow one feasible block down the search. At each branch it agrees with exactly one
of the two choices, and no rule ever drops a node that it agrees with.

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
all of those are refused. If any node outputs $A$, then $A$ fits that node and all the nodes above it. So that node is the end of the same line, and $A$ is output only once.

*Every output is feasible.* The set $B$ holds $\min S$. It stays connected, since it gains only neighbours and connected sets that touch it.
At an output, each component of $S \setminus B$ that touches $B$ does so at a refused point. So all the components are staying. Rule 2
leaves those as they were, so there are at most $k - 1$ by rule 1. Rule 3 gives the other inequality of {eq}`scaffolds-generator-feasible`.

*The search stops.* Each branch settles one more of the $|S| - 1$ other points, so no line of nodes has more than $|S| - 1$ branches. The stack
holds the current node and at most one waiting node for each branch above it.
:::

The generator thus needs very little memory: it avoids repeats without remembering what it has output.
The folded cell checks it on random graphs, some of them disconnected, against testing every subset
with {eq}`scaffolds-generator-feasible`.
"""

# %% tags=["hide-cell"]
splits = taught("scaffolds/recurrence").splits
rng = book.rng("generator")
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
If the number of blocks is [chosen by a penalty](unknown_k), and not fixed at $k$, then every first
block is feasible. Only rule 4 is needed in that case.

## Solving components separately

Taking a block out of a sparse graph often leaves the remaining set in several components. No block can
span two of them, so each component is a smaller problem of its own. Solving them separately is called
*factorisation*. The only thing that ties the components together is that their numbers of blocks must
add up to $k$, as [Proposition 1](scaffolds-proposition-1) says.

Trying every way to divide $k$ among many components would be slow. So we take one component at a
time. We give it $j$ blocks, give the other $k - j$ to all the rest, and choose the best $j$.

:::{admonition} Factorised evaluation (appendix F.1)
:class: result
Let $S$ have $c \ge 2$ components, let $C$ be the one that holds $\min S$, and let $c \le k \le |S|$. Then

$$
\begin{aligned}
V(S, k) = \min_j \bigl\{ & V(C, j) \\ & + V(S \setminus C,\ k - j) \bigr\},
\end{aligned}
$$ (scaffolds-generator-factorised)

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

The solver now has two kinds of step, and they have the same form: solve one part of $S$ with $j$ blocks,
and the rest of $S$ with $k - j$. If $S$ is connected, the part is a feasible first block from the
generator, and $j = 1$. If $S$ is disconnected, the part is its first component, and we use
{eq}`scaffolds-generator-factorised`.

A pair $(S, k)$ is called a *state*. Neither kind of step ever leads to a state that has no partition, so
we need to test feasibility only once, at the start. When two choices tie, we keep the one that we met
first. Here is the whole solver.
"""


# %% tags=["twin"]
def choices(adjacency, S, k, factorise, work):
    """Each part to solve first, with its number of blocks."""
    C, *others = components(adjacency, S)
    if factorise and others:
        low = max(1, k - len(S) + len(C))
        high = min(len(C), k - len(others))
        yield from ((C, j) for j in range(low, high + 1))
    else:
        for A in feasible_blocks(adjacency, S, k):
            work["blocks"] += 1
            yield A, 1


def search(X, adjacency, K, factorise=True, cache_size=None):
    """The least SSE, its partition, the number allowed, and the work."""
    everything = tuple(range(len(X)))
    work = Counter()

    @functools.lru_cache(cache_size)
    def solve(S, k):
        if k == 1:
            return sse(X[list(S)]), [list(S)], 1
        work["states"] += 1
        least = math.inf
        best = None
        count = 0
        for part, j in choices(adjacency, S, k, factorise, work):
            rest = tuple(i for i in S if i not in part)
            value, blocks, ways = solve(part, j)
            more_value, more_blocks, more_ways = solve(rest, k - j)
            count += ways * more_ways
            if value + more_value < least:
                least = value + more_value
                best = blocks + more_blocks
        return least, best, count

    if not len(components(adjacency, everything)) <= K <= len(X):
        return math.inf, None, 0, work
    return *solve(everything, K), work


# %% [markdown]
r"""
We try it on the eight points, with $K = 3$. The scaffold is 2-NN-MST: the tree, with each point also
joined to its two nearest neighbours.
"""

# %%
neighbours = scaffolds.knn_mst_graph(points, 2)
value, partition, count, work = search(points, neighbours, 3)
print(f"SSE {value:.2f} for {partition}")
print(f"the best of {count} partitions, from {work['states']} states")

# %% [markdown]
r"""
The package's recurrence is this same solver, compiled, with each set stored as bits. The folded cell
checks that the two agree on the answer, and also on the amount of work.
"""

# %% tags=["hide-cell"]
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

The solver keeps each solved state in a *cache*, so as not to solve it twice. The cost of a single
block is kept there too, as a state with $k = 1$. On a large problem the cache may outgrow the memory.
Is it safe to throw entries away?

It is, because the solution of a state depends on nothing but that state. An entry that has been
thrown away is computed again when it is next needed, with the same result. We solve one problem with
three sizes of cache. Only the amount of work should change.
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

# %% tags=["hide-cell"]
assert all(run[:3] == runs[None][:3] for run in runs.values())
assert runs[4][3]["states"] > runs[None][3]["states"]

# %% [markdown]
r"""
The smallest cache makes the solver repeat some states, but the answer is the same.

:::{admonition} What the package and the paper keep
:class: dropdown
The code above drops the entry that has gone unused for longest. The package instead empties its whole
table when the table is full. It stores no partitions, and recovers the best one at the end by solving
its parts again.

According to the summary, the paper stores less. It keeps only connected states with $1 < k < |S|$, and
has separate caches for components and for block costs. It computes the other connected states directly,
since $V(S, 1) = \mathrm{SSE}(S)$ and $V(S, |S|) = 0$.
:::

## Bounds and limits

So far the generator has dropped only blocks that cannot become feasible. If we want the best partition,
and need not count all the others, we can also drop blocks that are already too costly. This rule is
the package's own.

A block's SSE [cannot fall as the block grows](geometry), and the other blocks cost at least 0. So
$\mathrm{SSE}(B)$ is a lower bound on every partition that a node can lead to. The package drops the node
once that bound exceeds the best total found so far for the state. (To allow for rounding, the bound must exceed that total
by more than a relative $10^{-13}$.) When $k = 2$, the refused points must all lie in the one other block,
which gives the better bound $\mathrm{SSE}(B) + \mathrm{SSE}(R)$.

Even so, the work can grow exponentially with the number of points. On the complete graph, for example,
no remaining set ever falls apart, and every first block that leaves at least $k - 1$ points is feasible.
So the search accepts limits on its time, its states and its nodes. If it reaches a limit, it stops
and returns no partition. Here is the search on the complete graph without the bound, with the bound,
and with a limit of 20 nodes.
"""

# %%
graph = graphs.build(points, "complete")
counted = recurrence.solve(cost, graph, 4, count=True)
bounded = recurrence.solve(cost, graph, 4)
stopped = recurrence.solve(cost, graph, 4, max_nodes=20)
print(f"every block:    {counted.nodes:>4} nodes, SSE {counted.value:.2f}")
print(f"with the bound: {bounded.nodes:>4} nodes, SSE {bounded.value:.2f}")
print(f"with a limit:   {stopped.nodes:>4} nodes, labels {stopped.labels}")

# %% tags=["hide-cell"]
assert np.isclose(bounded.value, counted.value)
assert bounded.nodes < counted.nodes and stopped.labels is None

# %% [markdown]
r"""
The bound gives the same SSE from fewer nodes. The search with a limit returns no labels.

## What factorisation saves

Is factorisation worth having? The summary reports 32 pairs of runs, one with it and one without. In
every pair, the two runs agree on the least SSE and on the number of partitions. Factorisation inspects
fewer blocks, but in eight pairs it stores more states.

**Our design** also has 32 pairs. We take one sample of 15 points from each of the four
[planar families](coverage), and solve it on eight scaffolds with $K = 4$. The bound is switched off, so
that every feasible block is counted.
"""

# %% tags=["remove-input"]
book.source(planar.factorisation)

# %%
pairs = planar.factorisation_results(book.runner)

# %% tags=["hide-cell"]
assert pairs["agree"].all()

# %% tags=["hide-input"]
totals = pairs.drop(columns="replication").groupby("scaffold", sort=False).sum()
totals.columns = [name.replace("_", ", ") for name in totals]
book.table(
    totals.reset_index(),
    "factorisation_work",
    "Our design: pairs that agree in value and in number of partitions; then blocks inspected and states stored, summed over the samples.",
)
book.glue(
    pairs=len(pairs),
    fewer=(pairs["blocks_factorised"] < pairs["blocks_basic"]).sum(),
    more=(pairs["states_factorised"] > pairs["states_basic"]).sum(),
)

# %% [markdown]
r"""
All {glue:text}`pairs` pairs agree, as they must. Factorisation inspects fewer blocks in {glue:text}`fewer`
pairs, and stores more states in {glue:text}`more`. It can store more for two reasons. It solves each
component for several numbers of blocks, and our version stores the disconnected sets as well as their
components. Bear in mind that the table counts work, and does not time it.

## What this chapter showed

- Whether a first block can be completed to a partition depends only on how many points and components
  it leaves.
- A generator can grow each feasible first block exactly once, with no list of connected sets.
- A disconnected remaining set can be solved one component at a time. That tends to inspect fewer
  blocks, but it need not store fewer states.
- A smaller cache costs time and never changes the answer. None of these devices stops the worst case
  from being exponential.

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
star = scaffolds.graph_of([(0, i) for i in range(1, 20)], 20)
nodes = []
blocks = list(
    feasible_blocks(star, tuple(range(20)), 3, lambda *node: nodes.append(node))
)
print(f"{len(blocks)} blocks from {len(nodes)} nodes")
assert len(blocks) == math.comb(19, 2)  # all but two leaves
assert len(nodes) < 3 * len(blocks)
