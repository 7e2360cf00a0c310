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

Removing edges saves work. How much less? We count what the recurrence must look at, and find that the
answer cannot be read from the number of edges.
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
from eesp._core.style import look
from eesp.book.chapter import Chapter
from eesp.scaffold import coverage, graphs

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## Four counts

```{index} ! support
```

Fix a scaffold $H$ on $n$ points, and a number of clusters $K$. [The recurrence](scaffolds-theorem-1) builds a partition
in one order only: each block holds the first point that remains. Write the blocks in that order as $A_1, \dots, A_K$. Before
block $j$ is chosen, the remaining set and the number of blocks still wanted are

$$
\begin{aligned}
S_j &= A_j \cup \dots \cup A_K, \\
k_j &= K - j + 1.
\end{aligned}
$$

So an admitted partition is a route through the pairs $(S_j, k_j)$. The *support* of the recurrence is made of:

- the **blocks**, all the non-empty connected sets of $H$;
- the **states**, the pairs $(S_j, k_j)$ on the route of some admitted partition;
- the **transitions**, the triples $(S_j, k_j, A_j)$ on such a route;
- the admitted **partitions** themselves.

States measure memory, and transitions measure time. Blocks are what a dictionary of costs would hold, if we made one
in advance. We count states and transitions only where $k_j \ge 2$, since the last block needs no search. We leave out dead ends, which
[Proposition 1](scaffolds-proposition-1) detects at once. The summary does not give its conventions, so these are ours.

The code follows the definitions.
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
    routes = {
        tuple(sorted(map(tuple, partition)))
        for partition in scaffolds.admitted_partitions(adjacency, items, k)
    }
    transitions = {
        (frozenset().union(*route[j:]), k - j, route[j])
        for route in routes
        for j in range(k - 1)
    }
    states = {transition[:2] for transition in transitions}
    return blocks, states, transitions, routes


def support(adjacency, k):
    """How many blocks, states, transitions and partitions there are."""
    return tuple(map(len, support_sets(adjacency, k)))


# %% [markdown]
r"""
The package gets the same numbers another way, by counting as it searches. We compare them on the running example, for the
spanning tree and its unions with the $q$-nearest-neighbour graphs.
"""

# %%
points = taught("scaffolds/introduction").points
family = {"MST": scaffolds.mst_graph(points)}
for q in (2, 3, 4, 5):
    family[f"{q}-NN-MST"] = scaffolds.knn_mst_graph(points, q)
family["complete"] = scaffolds.complete_graph(points)

counts = {name: support(H, 3) for name, H in family.items()}
for name, H in family.items():
    assert counts[name] == coverage.support(graphs.build(points, H), 3)[1:]

best_partition = taught("scaffolds/recurrence").best_partition
least = {name: best_partition(points, H, 3)[0] for name, H in family.items()}

# %% tags=["hide-input"]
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

Down the table every count rises, and the least SSE never does. That is no accident. Write $H \subseteq H'$ when
every edge of $H$ is an edge of $H'$. Recall that $\mathrm{OPT}(H, K)$ is the least SSE that $H$ admits, and that $H$ *covers* when this
is the unrestricted optimum.

:::{admonition} Proposition 2 (monotonicity)
:class: result
Let $H \subseteq H'$ be graphs on the same points, numbered in the same order, and fix $K$. Every block, state, transition and
admitted partition of $H$ is also one of $H'$, and

$$
\mathrm{OPT}(H', K) \le \mathrm{OPT}(H, K).
$$

If $H$ covers, then so does $H'$, and the two values are equal.
:::

:::{admonition} Proof
:class: dropdown
A path inside a set $A$ that uses edges of $H$ uses edges of $H'$. So a set that is connected in $H$ is connected in $H'$.
Applied to each block, this shows that $H'$ admits every partition that $H$ does.

The route of a partition depends on its blocks and on the numbering of the points, and not on the graph. A state or
transition of $H$ lies on the route of a partition that $H$ admits. Since $H'$ admits that partition too, it is a state or
transition of $H'$.

A partition has the same SSE on either graph, and a minimum over a larger set is no larger. That is the inequality. Apply it
again to $H'$ and the complete graph $G$:

$$
\begin{aligned}
\mathrm{OPT}(G, K) &\le \mathrm{OPT}(H', K) \\ &\le \mathrm{OPT}(H, K).
\end{aligned}
$$

If $H$ covers, the two ends are equal, and so all three are.
:::

The claim is about sets, and not only their sizes, so we check the sets.
"""

# %%
sets = [support_sets(H, 3) for H in family.values()]
for smaller, larger in itertools.pairwise(sets):
    assert all(a <= b for a, b in zip(smaller, larger, strict=True))
assert (np.diff(list(least.values())) <= 0).all()

# %% [markdown]
r"""
So in a nested family, the first graph that covers has the least support of all that do. Here that is 2-NN-MST, with
{glue:text}`share:.0%` of the complete graph's transitions. Edges beyond it add work and gain nothing.

Two cautions. The proposition does not compare graphs of which neither contains the other. And equal values on two nested
graphs do not show that they cover, since a third may do better than both.

## The path and the star

A path joins each point to the next. A star joins one point, the hub, to all the others. Both are trees, with $n - 1$ edges.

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

The numbering is our hypothesis. If the first point lay in the middle of the path, a first block could leave two pieces.
"""

# %%
sizes, trees = range(4, 17), {"path": [], "star": []}
for n in sizes:
    path = graphs.from_edges(np.array([(i - 1, i) for i in range(1, n)]), n)
    star = graphs.from_edges(np.array([(0, i) for i in range(1, n)]), n)
    on_path, on_star = coverage.support(path, 3), coverage.support(star, 3)
    assert on_path.blocks == n * (n + 1) // 2
    assert on_path.states <= (n + 1) * 4
    assert on_star.blocks == 2 ** (n - 1) + n - 1
    assert on_path.partitions == on_star.partitions == math.comb(n - 1, 2)
    trees["path"].append(on_path)
    trees["star"].append(on_star)

# %% tags=["hide-input"]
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
The star has exponentially many blocks, but at $K = 3$ few of them are ever used. A solver that listed them first would waste nearly all
its time. [Ours makes them as it needs them](generator).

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
