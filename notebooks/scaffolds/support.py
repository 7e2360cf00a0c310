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
# What a scaffold saves

*Raykov and Little, section 3.3 and appendix A.3.*

A scaffold with fewer edges leaves the recurrence less to do. How much less? We count the things that the recurrence must look at. We will find that removing
edges never adds work, but that the number of edges alone does not tell us how much work is left.

**This chapter assumes** that you know [the scaffolds](graphs), and how [the recurrence](recurrence) builds a partition from its states, one first block at a time.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import math

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from eesp.book.chapter import Chapter
from eesp.book.toolbox import look
from eesp.scaffold import coverage, graphs

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## Four counts

```{index} ! support
```

Running times depend on the machine and on the program, so we measure the work by counting. Fix a scaffold $H$ on $n$ points, and a number of clusters $K$.

[The recurrence](scaffolds-theorem-1) builds a partition in one order only: each block holds the lowest-numbered point that remains. Write the blocks in that order as $A_1, \dots, A_K$. Just before
block $j$ is chosen, the remaining set and the number of blocks still wanted are

$$
\begin{aligned}
S_j &= A_j \cup \dots \cup A_K, \\
k_j &= K - j + 1.
\end{aligned}
$$ (scaffolds-support-states)

We say that the partition *passes through* the states $(S_j, k_j)$ of {eq}`scaffolds-support-states`. For example, the partition $\{0, 1\}, \{2, 3, 4\}, \{5, 6, 7\}$ starts at the state with all eight points and $k = 3$.
It then passes through $(\{2, \dots, 7\}, 2)$, and ends at $(\{5, 6, 7\}, 1)$.

The paper calls everything that the recurrence has to consider its *computational support*, or just its *support*. (This has nothing to do with the support of a distribution.) We count four parts of it.

- The **blocks** are all the non-empty connected sets of $H$. A program that computed every block's SSE in advance would have to store this many numbers.
- The **states** are the pairs $(S_j, k_j)$ that some admitted partition passes through. Each is a row of the recurrence's table, so their number measures memory.
- The **transitions** are the triples $(S_j, k_j, A_j)$ of some admitted partition, that is, a state with a choice of first block. Each is one step of the recurrence, so their number measures time.
- The **partitions** are the admitted partitions themselves. Their number measures the work of listing them all.

We count states and transitions only where $k_j \ge 2$, since the last block is whatever remains and needs no search. We also leave out the states that cannot be completed, because
[Proposition 1](scaffolds-proposition-1) detects those at once. The summary does not say how the paper counts, so these conventions are ours.

The code follows the definitions directly. It lists the admitted partitions, and collects the states and transitions that they pass through.
"""

# %% tags=["twin"]
import itertools

from eesp.book.contents import taught

scaffolds = taught("scaffolds/graphs")


def support_sets(adjacency, k):
    items = range(len(adjacency))
    blocks = {
        block
        for size in items
        for block in itertools.combinations(items, size + 1)
        if scaffolds.is_connected(adjacency, block)
    }
    partitions = {
        tuple(sorted(map(tuple, partition)))
        for partition in scaffolds.admitted_partitions(adjacency, items, k)
    }
    transitions = {
        (frozenset().union(*partition[j:]), k - j, partition[j])
        for partition in partitions
        for j in range(k - 1)
    }
    states = {transition[:2] for transition in transitions}
    return blocks, states, transitions, partitions


def support(adjacency, k):
    """How many blocks, states, transitions and partitions there are."""
    return tuple(map(len, support_sets(adjacency, k)))


# %% [markdown]
r"""
We count the support of the running example on a sequence of ever larger scaffolds. The sequence starts with the minimum spanning tree, adds the edges to each point's $q$ nearest
neighbours for $q = 2, \dots, 5$, and ends with the complete graph. Each graph contains the one before, so we call the family *nested*.
"""

# %%
points = taught("scaffolds/introduction").points
family = {"MST": scaffolds.mst_graph(points)}
for q in (2, 3, 4, 5):
    family[f"{q}-NN-MST"] = scaffolds.knn_mst_graph(points, q)
family["complete"] = scaffolds.complete_graph(points)

counts = {name: support(H, 3) for name, H in family.items()}
best_partition = taught("scaffolds/recurrence").best_partition
least = {name: best_partition(points, H, 3)[0] for name, H in family.items()}

# %% tags=["hide-input"]
# The package gets the same numbers another way, by counting as it searches.
for name, H in family.items():
    assert counts[name] == coverage.support(graphs.build(points, H), 3)[1:]

kinds = ["Blocks", "States", "Transitions", "Partitions"]
rows = [
    (name, H.sum() // 2, *counts[name], least[name])
    for name, H in family.items()
]
book.table(
    pd.DataFrame(rows, columns=["Scaffold", "Edges", *kinds, "Least SSE"]),
    "nested_support",
    "A nested family of scaffolds on the running example, with $K = 3$.",
    ".2f",
)
assert least["MST"] > least["2-NN-MST"] == least["complete"]
book.glue(share=counts["2-NN-MST"][2] / counts["complete"][2])

# %% [markdown]
r"""
## More edges, more of everything

Read down the table. Every count rises, while the least SSE falls once and then stays the same. The reason is simple: adding an edge cannot disconnect a block. So whatever was possible on the smaller graph is
still possible on the larger one.

To state this, write $H \subseteq H'$ when every edge of $H$ is an edge of $H'$. Recall that $\mathrm{OPT}(H, K)$ is the least SSE of the partitions that $H$ admits, and that $H$ *covers* when this
equals the unrestricted optimum.

:::{admonition} Proposition 2 (monotonicity)
:class: result
Let $H \subseteq H'$ be graphs on the same points, numbered in the same order, and fix $K$. Every block, state, transition and
admitted partition of $H$ is also one of $H'$, and

$$
\mathrm{OPT}(H', K) \le \mathrm{OPT}(H, K).
$$ (scaffolds-support-monotone)

If $H$ covers, then so does $H'$, and the two values are equal.
:::

:::{admonition} Proof
:class: dropdown
A path inside a set $A$ that uses edges of $H$ uses edges of $H'$. So a set that is connected in $H$ is connected in $H'$.
Applied to each block, this shows that $H'$ admits every partition that $H$ does.

The states and transitions of a partition depend on its blocks and on the numbering of the points, and not on the graph. Each state or
transition of $H$ belongs to some partition that $H$ admits. Since $H'$ admits that partition too, it is also a state or
transition of $H'$.

A partition has the same SSE on either graph, and a minimum over a larger set is no larger. That proves {eq}`scaffolds-support-monotone`. Apply the same inequality
to $H'$ and the complete graph $G$:

$$
\begin{aligned}
\mathrm{OPT}(G, K) &\le \mathrm{OPT}(H', K) \\ &\le \mathrm{OPT}(H, K).
\end{aligned}
$$

If $H$ covers, the two ends are equal, and so all three are.
:::

The proposition says that the sets are nested, which is more than the table's counts can show. The folded cell checks the sets themselves.
"""

# %% tags=["hide-cell"]
sets = [support_sets(H, 3) for H in family.values()]
for smaller, larger in itertools.pairwise(sets):
    assert all(a <= b for a, b in zip(smaller, larger, strict=True))
assert (np.diff(list(least.values())) <= 0).all()

# %% [markdown]
r"""
This tells us which member of a nested family we would like to use: the first one that covers. The earlier graphs lose the optimum, and the later ones add work and gain nothing. Here the first that covers is the 2-NN-MST, which has
{glue:text}`share:.0%` of the complete graph's transitions.

There are two things that the proposition does not say. It does not compare two graphs when neither contains the other. And it gives no rule for when to stop adding edges. Two nested graphs may have the same
least SSE while neither covers, because a third, larger graph may do better than both.

## The path and the star

Do two graphs with the same number of edges need the same work? The simplest counterexample is a pair of trees, each with $n - 1$ edges. A *path* joins each point to the next. A *star* joins one point, the hub, to all the others,
which are its leaves. On the path a connected set must be an interval, and there are few of those. On the star, the hub connects any set of leaves at all.

:::{admonition} The path and the star (section 3.3)
:class: result
The path on $n$ points has $n(n+1)/2$ connected sets. If the points are numbered along it, the recurrence for $K$ blocks reaches at
most $(n+1)(K+1)$ pairs $(S, k)$. The star on $n$ points has $2^{n-1} + n - 1$ connected sets.
:::

:::{admonition} Proof
:class: dropdown
A connected set of the path is an interval, which is fixed by its two ends $i \le j$. There are $n(n+1)/2$ such pairs.

Suppose that the remaining set is a tail $\{i, \dots, n\}$, as it is at the start. A first block is an interval that holds $i$,
so it leaves another tail. There are $n + 1$ tails, counting the empty one, and $k$ lies between $0$ and $K$.

In the star, the hub with any set of the $n - 1$ leaves is connected. Without the hub there are no edges, so only the $n - 1$
single leaves are.
:::

**A hypothesis that we added.** The summary gives the bound $(n+1)(K+1)$ for a path without saying how the points are numbered. The bound needs them to be numbered along the path. If the lowest-numbered
point lies in the middle, then a first block can be any interval around it, and it leaves a piece on each side. There are about $n^2/4$ such intervals, and each leaves a different remaining set. The formula for the star is also
ours, since the summary says only that the two trees have different numbers of connected sets.

The code counts the support of both trees for 4 to 16 points. It also counts the states of a longer path under the two numberings.
"""


# %%
def path_through(order):
    edges = np.array(list(itertools.pairwise(order)))
    return graphs.from_edges(edges, len(order))


sizes = range(4, 17)
trees = {"path": [], "star": []}
for n in sizes:
    star = graphs.from_edges(np.array([(0, i) for i in range(1, n)]), n)
    trees["path"].append(coverage.support(path_through(range(n)), 3))
    trees["star"].append(coverage.support(star, 3))

n = 40
bound = (n + 1) * (3 + 1)
along = coverage.support(path_through(range(n)), 3)
from_middle = coverage.support(path_through(np.roll(range(n), n // 2)), 3)
print(f"A path of {n} points with K = 3, for which the bound is {bound}:")
print(f"{along.states} states when it is numbered from one end")
print(f"{from_middle.states} states when point 0 is in the middle")

# %% tags=["hide-input"]
assert along.states <= bound < from_middle.states
for n, on_path, on_star in zip(sizes, *trees.values(), strict=True):
    assert on_path.blocks == n * (n + 1) // 2
    assert on_path.states <= (n + 1) * 4
    assert on_star.blocks == 2 ** (n - 1) + n - 1
    assert on_path.partitions == on_star.partitions == math.comb(n - 1, 2)

figure, axes = plt.subplots(1, 3, figsize=(7, 2.7), sharey=True)
for column, ax in enumerate(axes, start=1):
    for j, (name, found) in enumerate(trees.items()):
        ax.semilogy(
            sizes, [row[column] for row in found], label=name, **look(j)
        )
    ax.set(title=kinds[column - 1], xlabel="points", xticks=sizes[::4])
axes[0].set_ylabel("count")
axes[0].legend()
book.figure(
    figure,
    "path_and_star_growth",
    "The support of two trees with the same number of edges, at $K = 3$. The star's hub is its first point.",
    "Three plots of counts against the number of points, on a logarithmic scale. The star's blocks grow "
    "exponentially, far above the path's. Its states and transitions are also higher, but grow slowly.",
)
rows = [(name, *found[-1]) for name, found in trees.items()]
book.table(
    pd.DataFrame(rows, columns=["Graph", "Edges", *kinds]),
    "path_and_star",
    "The two trees on sixteen points, with $K = 3$.",
)

# %% [markdown]
r"""
The vertical scale is logarithmic, so the straight line in the left panel shows that the star's blocks grow exponentially. Yet the right panel shows that at $K = 3$ the star needs at most about twice as many transitions as the path.
So nearly all of the star's connected sets are never used. A solver that began by listing them would waste nearly all its time, which is why
[ours generates blocks only as it needs them](generator).

## What this chapter showed

- We measure the recurrence's work by its support: the connected blocks, the states, the transitions and the admitted partitions.
- Adding edges never lowers any of these counts, and never raises the least SSE. So in a nested family, the first graph that covers is the cheapest that does.
- Two graphs with the same number of edges can have very different numbers of connected blocks, as the path and the star do.

## Exercises

**1.** The star has far more connected sets than the path. Why does it admit no more partitions?

:::{admonition} Solution
:class: dropdown
In any tree a partition into $K$ connected blocks is a choice of $K - 1$ edges to cut. Most of the star's connected
sets leave too many stray leaves to be part of one.
:::

**2.** Find formulas for the four counts on the complete graph with $K = 3$, and check them for $n$ from 3 to 7.
"""

# %% tags=["solution"]
for n in range(3, 8):
    # After the first block, any two or more of the other points may remain.
    rests = 2 ** (n - 1) - n
    # Each partition then has a second transition of its own.
    partitions = (3**n - 3 * 2**n + 3) // 6
    formulas = 2**n - 1, 1 + rests, rests + partitions, partitions
    print(n, formulas)
    assert support(~np.eye(n, dtype=bool), 3) == formulas
