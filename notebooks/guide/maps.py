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
# Connected clusters on a map

:::{note}
This chapter goes beyond the papers.
:::

How should we divide a country into a few regions, so that each is in one piece and holds areas that
are alike? Geographers call this **regionalisation**. It is k-means on a scaffold, and the map
supplies the scaffold.

**This chapter assumes** that you have met [scaffolds](../scaffolds/graphs),
[the recurrence](../scaffolds/recurrence), and the semidefinite bound in the section "How far is the
tree from the optimum?" of [the chapter on real data](../scaffolds/uci).

```{index} ! regionalisation
```

The usual methods are *heuristics*, which look for a good partition but may miss the best. SKATER {cite:p}`assuncao2006` cuts edges from a minimum spanning
tree. REDCAP {cite:p}`guo2008` builds its tree by merging neighbours, and then cuts it. AZP
{cite:p}`openshaw1995` moves areas across the borders of regions. Each returns a partition, but none
gives a bound on how much better another could be. We will find both a partition and a bound.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
from itertools import islice

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from eesp import ExactKMeans
from eesp.book.chapter import Chapter
from eesp.kmeans import annealing, branch_and_cut, cuts
from eesp.kmeans.incumbent import Incumbent
from eesp.kmeans.semidefinite import Relaxation
from eesp.scaffold import graphs, recurrence
from eesp.scaffold.costs import squared_error
from eesp.studies import maps
from matplotlib.ticker import PercentFormatter
from scipy.sparse.csgraph import breadth_first_order

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## A map is a graph

Our first map shows the states of Mexico {cite:p}`rey2010`. Each has its gross domestic product (GDP)
per head in every tenth year from 1940 to 2000. Each year's column is *standardised*, that is, shifted and
scaled to have mean 0 and variance 1, so that every year counts equally. The
*adjacency graph* joins two states if they touch. A *region* is a cluster that is connected in this
graph.

We want the $K$ regions with the least SSE, which is the sum of squared distances from each state's
row of data to the mean of its region. Position on the map plays no part in the SSE. It only decides
which clusters are allowed. To see why that matters, we first cluster without the graph.
"""

# %%
mexico = maps.load("mexico")
K = 5
free = ExactKMeans(K, time_limit=None).fit(mexico.X)
pieces = graphs.pieces(mexico.adjacency, free.labels_)

# %% tags=["hide-input"]
assert free.status_ == "optimal"
assert pieces.max() + 1 > K
figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3))
maps.draw_edges(left, mexico)
left.set_title("The adjacency graph")
maps.draw_regions(right, mexico, free.labels_)
right.set_title("k-means without the graph")
book.figure(
    figure,
    "map_graph",
    "The states of Mexico. Clusters are numbered from the poorest to the richest.",
    "Two maps of Mexico. On the left, lines join the states that touch. On the right, states "
    "of the same cluster lie scattered over the country.",
)
book.glue(
    K=K,
    n_states=len(mexico.X),
    n_edges=mexico.adjacency.nnz // 2,
    free=free.inertia_,
    n_pieces=pieces.max() + 1,
)

# %% [markdown]
r"""
The left panel shows the graph, which has {glue:text}`n_states:d` vertices and {glue:text}`n_edges:d` edges. The right panel shows the
certified optimum when we ignore the graph. Its SSE is {glue:text}`free:.1f`, but states of one colour lie in different
parts of the country. The {glue:text}`K:d` clusters fall into {glue:text}`n_pieces:d` pieces, so they are not regions.

## Why the recurrence stops here

The recurrence is exact on any scaffold, so why not use it? It tries each connected block that could
come first, and then solves what remains. We count its work on larger and larger connected parts of
Mexico. The solver grows each block by deciding, for one neighbouring area at a time, whether to take it in.
We call each such decision a *step*, and we stop the solver after {glue:text}`most_steps:,d` steps. For
comparison, we also run it on the minimum spanning tree of the same rows.
"""

# %%
MOST_STEPS = 5_000_000


def steps_taken(X, graph):
    """The recurrence's steps, or infinity if it reaches the limit."""
    found = recurrence.solve(squared_error(X), graph, K, max_nodes=MOST_STEPS)
    return np.inf if found.labels is None else found.nodes


order = breadth_first_order(mexico.adjacency, 0, return_predecessors=False)
work = {}
for size in (12, 16, 20, 24, 32):
    rows = order[:size]
    X = mexico.X[rows]
    work[size] = {
        "steps on the map": steps_taken(X, mexico.adjacency[rows][:, rows]),
        "steps on a tree": steps_taken(X, graphs.build(X, "mst")),
    }

# %% tags=["hide-input"]
work = pd.DataFrame(work).T.rename_axis("areas")
on_map = work["steps on the map"]
assert on_map.is_monotonic_increasing
assert on_map.iloc[-1] == np.inf
assert np.isfinite(work["steps on a tree"]).all()
shown = work.map(lambda n: f"{n:,.0f}" if n < np.inf else f"{MOST_STEPS:,}+")
book.table(
    shown.reset_index(),
    "map_recurrence",
    "The work of the recurrence. A plus sign marks a search that reached the limit unfinished.",
)
growth = (on_map[20] / on_map[12]) ** (1 / 8)
assert 1.5 < growth < 3
more_areas = np.log(1000) / np.log(growth)
book.glue(most_steps=MOST_STEPS, growth=growth, more_areas=more_areas)

# %% [markdown]
r"""
Over the first three rows of the table, each new area multiplies the work on the map by about {glue:text}`growth:.1f`. The work on a tree
stays small. A tree has only one path between any two vertices, so removing an edge splits it, and it admits few partitions.
A map has many cycles, so there are many ways to draw a border through it. At this rate of growth, a thousand times as many steps would
let us handle only about {glue:text}`more_areas:.0f` more areas.

So we split the task in two. One search finds a good partition, whose SSE is an *upper bound* on the
optimum. Another search proves a *lower bound*, which means that every partition into regions has at least that SSE. The **gap** is
the difference between the two bounds, as a fraction of the upper bound. A gap of zero, up to rounding, is a
*certificate* that the partition is optimal.

## A good partition, by annealing

We start from Ward's method {cite:p}`ward1963`, restricted to the graph. Each area begins as a region, and we
merge the two touching regions that add least to the SSE, until $K$ are left. A merge is never undone,
so an early mistake stays.

**Simulated annealing** can undo mistakes. It proposes small random changes to the partition, called *moves*, and makes every one that lowers
the SSE. It also makes a move that raises the SSE by $\Delta$, but only with probability $e^{-\Delta/T}$. The
*temperature* $T$ starts high, so that the search can climb out of a local optimum. It then falls to zero, so that the search
ends by going only downhill.
There are two kinds of move, and both keep every region connected.

```{index} ! simulated annealing
```

- A *transfer* gives one area to a neighbour's region, if its own region stays connected. This is the
  move of AZP.
- A *recombination* merges two regions that touch. To restore the number of regions, it then splits one region
  in two. It does so by drawing a random spanning tree of that region, and removing the edge that lowers the SSE most.

The package makes many short runs of annealing, and combines their results three at a time. If all three runs put a connected
group of areas in one region, that group probably belongs together. So the package treats each such group as a single area, which gives a smaller map,
and anneals that map in turn. The best partition found so far is called the *incumbent*.

This search never ends by itself. It pauses after each short slice of work, and the code below stops it after a fixed number of slices.
"""


# %%
def anneal(areas, k, rng, n_slices=1500):
    """Ward's labels, their SSE, and the incumbent after annealing."""
    weights = np.ones(len(areas.X))
    best = annealing.ConnectedIncumbent(areas.X, weights, k, areas.adjacency)
    ward = annealing.ward_partition(areas.X, areas.adjacency, k)
    best.offer(ward)
    ward_sse = best.value
    for _ in islice(annealing.search(best, rng), n_slices):
        pass
    return ward, ward_sse, best


ward, ward_sse, best = anneal(mexico, K, book.rng("mexico"))

# %% tags=["hide-input"]
assert graphs.admits(mexico.adjacency, best.labels)
assert best.value < ward_sse
assert (np.bincount(best.labels) == 1).any()
figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3))
maps.draw_regions(left, mexico, ward)
left.set_title(f"Ward's method: SSE {ward_sse:.1f}")
maps.draw_regions(right, mexico, best.labels)
right.set_title(f"Annealing: SSE {best.value:.1f}")
book.figure(
    figure,
    "map_mexico",
    "Two partitions of Mexico into regions, numbered from the poorest to the richest.",
    "Two maps of Mexico, each in five connected regions. The borders between the large "
    "regions differ from one map to the other.",
)
book.glue(ward=ward_sse, annealed=best.value, saved=1 - best.value / ward_sse)
alone = np.flatnonzero(np.bincount(best.labels)[best.labels] == 1)
book.glue(alone=" and ".join(mexico.names[state] for state in alone))

# %% [markdown]
r"""
Annealing lowers the SSE from {glue:text}`ward:.1f` to {glue:text}`annealed:.1f`, which saves {glue:text}`saved:.0%`. Notice that a region may be a
single state, as with {glue:text}`alone`. Nothing in the criterion asks for regions of like size. Could a longer search
save more? Annealing cannot tell us.

## A bound that knows the map

To prove a lower bound we use [the semidefinite bound](../scaffolds/uci), so let us recall how it works. We write a partition as a matrix $Z$,
with $Z_{ij} = 1/|A|$ if $i$ and $j$ share a cluster $A$, and $Z_{ij} = 0$ otherwise. The SSE is a linear function of $Z$. Minimising that function over the matrices
of partitions is hard, so we minimise it over a larger, convex set of matrices. This easier problem is called a *relaxation*. A minimum over a larger set can only be lower, so
it is a lower bound on the optimum.

We can raise the bound by adding linear inequalities that every partition obeys, since these shrink the larger set without losing any partition. They are called *cutting planes*, or
*cuts* for short.

The cuts of the usual semidefinite bound hold for all partitions, connected or not. So they can never lift the bound
above {glue:text}`free:.1f`, the optimum without the graph. We need a cut that only regions obey.

Take two areas $i$ and $j$ that do not touch. A **separator** is a set $S$ of other areas such that
every path from $i$ to $j$ passes through $S$. A region that holds both $i$ and $j$ holds a path between them, so it
must also hold an area of $S$. The next result says this in terms of $Z$.

```{index} ! separator inequality
```

:::{admonition} The separator inequality
:class: result
Every cluster of a partition is connected if and only if, for all areas $i \ne j$ that do not touch
and every separator $S$ of them,

$$
Z_{ij} \le \sum_{s \in S} \min(Z_{is}, Z_{js}).
$$ (guide-maps-separator)
:::

:::{admonition} Proof
:class: dropdown
Suppose that every cluster is connected. If $i$ and $j$ are in different clusters, the left side is
zero, and no term on the right is negative. Otherwise they share a cluster $A$, and the left side is
$1/|A|$. As $A$ is connected, some path from $i$ to $j$ stays inside it. That path passes through an
area $s$ of $S$. So $s$ is in $A$, and its term alone is $1/|A|$.

Now suppose that a cluster $A$ is not connected. Take $i$ and $j$ in different pieces of it, so that
they do not touch. Let $S$ be the areas outside the piece of $i$ that touch that piece. Every path from
$i$ to $j$ leaves the piece, so $S$ is a separator. No area of $S$ is in $A$, or it would belong to the
piece. So the right side is zero, while the left side is $1/|A|$, and the inequality fails.
:::

The right side of {eq}`guide-maps-separator` is not linear in $Z$, because of the minima. But we may replace each minimum by either of its two terms, since that can
only raise the right side. The result is a linear cut, and the bound can use it like any other.

The proof also tells us how to find a separator that exposes a scattered cluster. Take one piece of the cluster, and let $S$ be all the areas
that surround that piece. We do this for the clusters that ignored the graph, starting from the piece that holds the state of Sonora.
"""


# %%
def partition_matrix(labels):
    together = labels[:, None] == labels
    return together / together.sum(axis=1)


def sides(Z, i, j, separator):
    """The left and the right side of the separator inequality."""
    return Z[i, j], np.minimum(Z[i], Z[j])[separator].sum()


i = mexico.names.index("Sonora")
in_piece = pieces == pieces[i]
j = np.flatnonzero((free.labels_ == free.labels_[i]) & ~in_piece)[0]
separator = (mexico.adjacency @ in_piece) & ~in_piece
broken = sides(partition_matrix(free.labels_), i, j, separator)
kept = sides(partition_matrix(best.labels), i, j, separator)

# %% tags=["hide-input"]
assert broken[0] > broken[1] == 0
assert kept[0] <= kept[1]
fills = np.full(len(mexico.X), "white", object)
fills[free.labels_ == free.labels_[i]] = "lightskyblue"
fills[separator] = "0.8"
figure, ax = plt.subplots(figsize=(5, 3.3))
maps.draw(ax, mexico, fills)
places = maps.centres(mexico)
for text, marked in (("$i$", [i]), ("$j$", [j]), ("$s$", separator)):
    for place in places[marked]:
        ax.text(*place, text, ha="center", va="center")
book.figure(
    figure,
    "map_separator",
    "The blue states are one cluster of k-means without the graph. The grey states, marked $s$, "
    "separate $i$ from $j$, and none of them is in the cluster.",
    "A map of Mexico in which grey states surround the northern piece of a cluster, and cut it off from Baja California Sur.",
)
book.glue(other=mexico.names[j], left_side=broken[0])

# %% [markdown]
r"""
For Sonora and {glue:text}`other` the left side of {eq}`guide-maps-separator` is {glue:text}`left_side:.2f` and the right side is zero. So this cut rules out
the scattered clusters, and by the result above it rules out no partition into regions.

There are far too many separators to list, so the package adds only the cuts that it needs. It works in *rounds*. Each round improves the
relaxation's matrix $Z$, computes a bound, and adds some cuts that this $Z$ breaks.

To find a broken cut for $i$ and $j$, the package needs the separator that makes the right side of {eq}`guide-maps-separator` least. Think of the map as a network of pipes, in which
each area $s$ can carry a flow of at most $\min(Z_{is}, Z_{js})$. All the flow from $i$ to $j$ must pass through any separator. The max-flow min-cut theorem says that
the largest possible flow equals the total capacity of the narrowest separator, and a largest flow is quick to compute.

## Branching on pairs

Cuts alone may leave a gap, because the relaxation can settle on a matrix that is no partition. We can
see this on a larger map, the {glue:text}`n_counties:d` counties of North Carolina {cite:p}`cressie1993`. Its columns are the
rates of sudden infant death and of non-white births in two periods, all standardised. We ask for
{glue:text}`n_regions:d` regions.
"""

# %%
carolina = maps.load("north_carolina")
nc_ward, nc_ward_sse, nc_best = anneal(carolina, 6, book.rng("carolina"))

# %% tags=["hide-input"]
assert graphs.admits(carolina.adjacency, nc_best.labels)
assert nc_best.value < nc_ward_sse
figure, (top, bottom) = plt.subplots(2, 1, figsize=(6.5, 5.2))
maps.draw_regions(top, carolina, nc_ward)
top.set_title(f"Ward's method: SSE {nc_ward_sse:.1f}")
maps.draw_regions(bottom, carolina, nc_best.labels)
bottom.set_title(f"Annealing: SSE {nc_best.value:.1f}")
book.figure(
    figure,
    "map_carolina",
    "Two partitions of North Carolina into regions. Counties that meet at a corner count as touching.",
    "Two maps of North Carolina, each in six connected regions. Annealing has the lower SSE.",
)
book.glue(n_counties=len(carolina.X), n_regions=nc_best.n_clusters)

# %% [markdown]
r"""
To see whether the relaxation's matrix is a partition, we rescale it as we would turn a covariance into a correlation. We call
$Z_{ij} / \sqrt{Z_{ii} Z_{jj}}$ the *co-membership* of two areas. In a partition it is $1$ if they
share a region and $0$ if they do not. We run some rounds of cuts, and then map the co-membership of every county with one chosen county.
"""

# %%
rng = book.rng("relaxation")
network = cuts.network_of(carolina.adjacency)
relaxation = Relaxation(
    carolina.X, nc_best.weights, nc_best.labels, 6, nc_best.value
)
for _ in range(20):
    relaxation.rebalance()
    relaxation.renew_cuts(rng, network)
    relaxation.run(40, nc_best.deadline)  # this deadline never passes
Z = relaxation.Y  # the package's name for Z when all weights are 1
comembership = Z / np.sqrt(np.outer(Z.diagonal(), Z.diagonal()))
doubt = comembership * (1 - comembership)

# %% tags=["hide-input"]
assert doubt.max() > 0.24
county = doubt.sum(axis=1).argmax()
shades = plt.cm.ScalarMappable(plt.Normalize(0, 1), "Blues")
figure, ax = plt.subplots(figsize=(7, 2.4))
maps.draw(ax, carolina, shades.to_rgba(comembership[county]))
ax.plot(*maps.centres(carolina)[county], "*", color="white", markersize=8)
figure.colorbar(shades, ax=ax, label="co-membership", shrink=0.8)
book.figure(
    figure,
    "map_togetherness",
    "The co-membership of each county with the starred one, about which the relaxation is most in doubt. "
    "A partition would have only the darkest and the lightest shade.",
    "A map of North Carolina on which many counties have middle shades of blue.",
)

# %% [markdown]
r"""
The middle shades show that the relaxation puts some pairs of counties half in the same region, which no partition can do. That is how
its bound can lie below the optimum. But in any partition two areas are either together or apart, so we can
**branch** on such a pair, which means splitting the problem in two.

- In one branch the two areas are together. We replace them by one point at their mean, which counts as many times as
  the two did. This lowers the SSE of every such partition by the same known amount, which we add back.
- In the other they are apart, and we require $Z_{ij} = 0$.

Neither branch allows the half-way value, so both bounds can rise. Every partition lies in one of the
branches, so the *lesser* of their bounds holds for all. A branch whose bound reaches the incumbent's
SSE holds nothing better, and is closed. The search always takes the open branch with the least bound.
It adds cuts until that bound has almost stopped rising, and then branches again. It chooses a pair whose co-membership is far from both 0 and 1, and has a large effect on the SSE. When no branch is open, the incumbent is optimal.

This is **branch and cut**. {cite:t}`piccialli2022` use it for k-means without a graph, and it is also one of
[the searches that `ExactKMeans` runs](true_coverage) when there is no scaffold.

```{index} ! branch and cut
```

## The gap closes

How much do the separators help? We run the search twice on each map. A `ConnectedIncumbent` carries
the graph, so its search adds separator cuts. A plain `Incumbent` does not, so its search bounds all
partitions. That is still a true lower bound for regions, because a partition into regions is one of those partitions.
"""

# %%
N_ROUNDS = 50


def gaps_by_round(connected, rng):
    """The gap of the regions after each round, with and without separators."""
    plain = Incumbent(connected.points, connected.weights, connected.n_clusters)
    plain.offer(connected.labels)
    gaps = {}
    for name, incumbent in (("with", connected), ("without", plain)):
        rounds = islice(branch_and_cut.search(incumbent, rng), N_ROUNDS)
        bounds = np.array([incumbent.lower_bound for _ in rounds])
        gaps[name] = 1 - bounds / connected.value
    return gaps


gaps = {
    "Mexico": gaps_by_round(best, book.rng("bounds", "mexico")),
    "North Carolina": gaps_by_round(nc_best, book.rng("bounds", "carolina")),
}

# %% tags=["hide-input"]
assert best.is_certified
assert not nc_best.is_certified
for curves in gaps.values():
    assert curves["with"][-1] < curves["without"][-1] / 3
assert gaps["Mexico"]["without"][-1] > 1 - free.inertia_ / best.value - 1e-9
figure, axes = plt.subplots(1, 2, sharey=True)
for ax, (title, curves) in zip(axes, gaps.items(), strict=True):
    for (name, gap), style in zip(curves.items(), ("o-", "s--"), strict=True):
        rounds = np.arange(1, len(gap) + 1)
        ax.plot(rounds, gap, style, ms=2.5, label=f"{name} separator cuts")
    ax.axhline(0, color="0.7", lw=0.8, zorder=0)
    ax.set(title=title, xlabel="round")
axes[0].set_ylabel("gap")
axes[0].yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
axes[0].legend()
book.figure(
    figure,
    "map_gaps",
    "The gap between the best regions and the lower bound. A curve ends early if its search has finished.",
    "Two panels of falling curves. Without separator cuts the gap levels off far above zero. "
    "With them it reaches zero for Mexico, and a few per cent for North Carolina.",
)
book.glue(
    n_rounds=N_ROUNDS,
    optimum=best.value,
    mexico_without=gaps["Mexico"]["without"][-1],
    nc_with=np.ceil(100 * gaps["North Carolina"]["with"][-1]) / 100,
    nc_without=gaps["North Carolina"]["without"][-1],
)

# %% [markdown]
r"""
In each panel, compare the solid curve with the dashed one. On Mexico the separator cuts close the gap. That is a certificate: no partition into {glue:text}`K:d` regions has an
SSE below {glue:text}`optimum:.3f`, to three decimals, so the annealed regions are optimal. Without those cuts the gap stops at
{glue:text}`mexico_without:.0%`, because the bound cannot pass the optimum of the scattered clusters.

On North Carolina, {glue:text}`n_rounds:d` rounds leave a gap of at most {glue:text}`nc_with:.0%` with separator cuts, and of about {glue:text}`nc_without:.0%` without.
The first rounds do most of the work, and the rest is slow. We may not call these regions optimal. They may be, but all
we have proved is that no others lower the SSE by more than the gap.

## Your own map

You need not run these searches yourself. `ExactKMeans` runs them in turns, and they share one incumbent. Pass the adjacency matrix as the
scaffold. It may be dense or sparse, and any nonzero entry joins its row and its column.
"""

# %%
fit = ExactKMeans(5, scaffold=mexico.adjacency, time_limit=None).fit(mexico.X)
print(f"SSE {fit.inertia_:.3f}, {fit.verdict()}")

# %% [markdown]
r"""
On a larger map, say how small a `gap` you need. The search stops as soon as it has proved that much.
"""

# %%
near = ExactKMeans(6, scaffold=carolina.adjacency, gap=0.1, time_limit=None)
near.fit(carolina.X)
proved = 1 - near.lower_bound_ / near.inertia_
print(f"{near.status_}, with a gap of {proved:.0%}")

# %% tags=["hide-input"]
assert fit.status_ == "optimal"
assert np.isclose(fit.inertia_, best.value)
assert near.status_ == "incomplete"
assert proved <= 0.1
book.glue(most_points=branch_and_cut.MOST_POINTS)

# %% [markdown]
r"""
The status is "incomplete" because there is no certificate. We turned off the time limit so that this
page does not depend on a clock. You should keep one, since a small gap can take very long to prove. When
time runs out, you still get the best regions and the bound. Beyond {glue:text}`most_points:,d` areas the package leaves out branch and
cut, and its bound then ignores the map.

The command does the same with two files. In `areas.csv`, each row holds the name of an area and its
numbers. In `edges.csv`, each row holds the names of two areas that touch. Add `--standardize` if the columns
have different units.

```console
$ eesp cluster areas.csv --edges edges.csv -k 5 --gap 0.01
```

An island touches nothing, so it must be a region by itself, unless you add an edge to the mainland.

## What this chapter showed

- The recurrence's work multiplies with each area of a map, so on a map we seek a partition and a lower bound separately.
- Annealing found better regions than Ward's method on both maps.
- The separator inequality {eq}`guide-maps-separator` holds exactly for the partitions whose clusters are connected. Adding it as a cut lets the semidefinite bound take account of the map.
- Branch and cut proved that our regions of Mexico are optimal, and that no regions of North Carolina have an SSE more than {glue:text}`nc_with:.0%` below ours.

## Exercises

**1.** Three areas lie in a row, so that $b$ touches $a$ and $c$, but $a$ does not touch $c$. Write down
their separator inequality. Which partitions into two clusters obey it?

:::{admonition} Solution
:class: dropdown
The only separator of $a$ and $c$ is $\{b\}$, so the inequality is $Z_{ac} \le \min(Z_{ab}, Z_{cb})$. The
partitions $\{a, b\}, \{c\}$ and $\{a\}, \{b, c\}$ have $Z_{ac} = 0$, so they obey it. The partition
$\{a, c\}, \{b\}$ has $1/2$ on the left and $0$ on the right. It is the only one that breaks the inequality,
and the only one with a cluster in two pieces.
:::

**2.** Suppose that a ferry joins Baja California Sur to Sinaloa. Can the new edge raise the optimal SSE?
Does it lower it?
"""

# %% tags=["solution"]
ports = [mexico.names.index(s) for s in ("Baja California Sur", "Sinaloa")]
ferry = graphs.from_edges(np.array([ports]), len(mexico.X))
joined = ExactKMeans(5, scaffold=mexico.adjacency + ferry, time_limit=None)
joined.fit(mexico.X)
assert joined.status_ == "optimal"
assert np.isclose(joined.inertia_, fit.inertia_)
print("Every old region is still connected, so the SSE cannot rise.")
print(f"Nor does it fall here: the optimum is still {joined.inertia_:.3f}.")
