"""Sequentially allocated split-merge, guided by a graph. With no edges it is the generic move.

A move starts from two points, its anchors. They are the ends of a random edge, or now and then any
pair, so that pieces of the graph can still meet. That draw ignores the state, and so needs no
Hastings factor. Anchors may instead be drawn by membership: a coin chooses between a split and a
merge, and the same draw is repeated until it gives a pair of that kind. That does need a factor.

The other points of the anchors' clusters are put in an order that depends only on that set, so a
split and the merge that undoes it use the same one. The Metropolis-Hastings ratio divides by the
probability of the allocation, so any guidance keeps the posterior.

Raykov and Little, section 3.4, Proposition 3 and appendix G.1.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from eesp._core.jit import Floats, Ints, kernel
from eesp.mixture.gibbs import MERGES_TRIED, N_CLUSTERS, SPLITS_TRIED, Chain, close, rebuild
from eesp.mixture.priors import Factors, log_opening
from eesp.scaffold import wishart
from eesp.scaffold.graphs import Graph
from eesp.scaffold.wishart import Whitened

# What is known of a point until it is allocated to side 0 or 1.
_OUTSIDE = -1
_WAITING = -2
_ORDERED = -3
# Draws that put a point on a side whatever its probability.
TO_FIRST = -1.0
TO_SECOND = 2.0


class Guide(NamedTuple):
    """A graph in compressed rows, and how a move is to use it."""

    starts: Ints
    neighbours: Ints
    strength: float  # the log factor for each neighbour already on a side
    edge_share: float  # the chance that a pair is drawn from the edges
    by_membership: bool
    sides: Ints  # the rest is scratch
    members: Ints
    order: Ints
    draws: Floats
    trio: Floats  # the two sides, and the two together


def make_guide(
    graph: Graph, strength: float, edge_share: float, d: int, by_membership: bool = False
) -> Guide:
    n = graph.shape[0]
    return Guide(
        starts=graph.indptr.astype(np.int64),
        neighbours=graph.indices.astype(np.int64),
        strength=float(strength),
        edge_share=float(edge_share) if graph.nnz else 0.0,
        by_membership=by_membership,
        sides=np.full(n, _OUTSIDE),
        members=np.empty(n, np.int64),
        order=np.empty(n, np.int64),
        draws=np.empty(n),
        trio=np.empty((3, d + 1, d + 1)),
    )


@kernel
def _draw_pair(guide: Guide, rng: Generator) -> tuple[int, int]:
    """An edge in either direction, or any two points."""
    n = len(guide.sides)
    if guide.edge_share > 0.0 and rng.random() < guide.edge_share:
        edge = int(rng.random() * len(guide.neighbours))
        row = 0
        beyond = n
        while beyond - row > 1:  # whose row holds that entry
            middle = (row + beyond) // 2
            if guide.starts[middle] <= edge:
                row = middle
            else:
                beyond = middle
        return row, guide.neighbours[edge]
    one = int(rng.random() * n)
    return one, (one + 1 + int(rng.random() * (n - 1))) % n


@kernel
def _pairs_within(chain: Chain, guide: Guide) -> tuple[int, int]:
    """How many ordered pairs share a cluster, and how many of those are edges."""
    d = len(chain.row)
    pairs = 0
    for k in range(chain.counts[N_CLUSTERS]):
        size = int(chain.clusters[chain.slots[k], d, d])
        pairs += size * (size - 1)
    edges = 0
    for i in range(len(chain.labels)):
        for place in range(guide.starts[i], guide.starts[i + 1]):
            edges += chain.labels[i] == chain.labels[guide.neighbours[place]]
    return pairs, edges


@kernel
def _chances(
    prior: Factors, guide: Guide, n_clusters: int, pairs: int, edges: int
) -> tuple[float, float]:
    """The chances that `_draw_pair` gives anchors for an allowed split, and for a merge.

    ``pairs`` and ``edges`` are as in `_pairs_within`. Being counts, they make an impossible kind's
    chance exactly zero.
    """
    n = len(guide.sides)
    all_pairs = n * (n - 1)
    all_edges = len(guide.neighbours)
    each_pair = (1.0 - guide.edge_share) / all_pairs
    each_edge = guide.edge_share / max(all_edges, 1)
    split = each_pair * pairs + each_edge * edges
    merge = each_pair * (all_pairs - pairs) + each_edge * (all_edges - edges)
    return (split if n_clusters < prior.most else 0.0), merge


@kernel
def _draw_by_membership(
    prior: Factors, chain: Chain, guide: Guide, rng: Generator
) -> tuple[int, int]:
    """Anchors in order of index, for a kind of move that is possible; (-1, -1) if neither is."""
    pairs, edges = _pairs_within(chain, guide)
    split, merge = _chances(prior, guide, chain.counts[N_CLUSTERS], pairs, edges)
    if split == 0.0 and merge == 0.0:
        return -1, -1
    splitting = merge == 0.0 or (split > 0.0 and rng.random() < 0.5)
    while True:
        one, other = _draw_pair(guide, rng)
        if (chain.labels[one] == chain.labels[other]) == splitting:
            return min(one, other), max(one, other)


@kernel
def _log_membership_factor(prior: Factors, chain: Chain, guide: Guide, members: Ints) -> float:
    """The log chance of the anchors in the split state over that in the merged one.

    The members must have been allocated.
    """
    n_second = 0
    cut_edges = 0
    for i in members:
        if guide.sides[i] == 1:
            n_second += 1
            for place in range(guide.starts[i], guide.starts[i + 1]):
                cut_edges += 2 * (guide.sides[guide.neighbours[place]] == 0)
    cut_pairs = 2 * n_second * (len(members) - n_second)
    # These three describe the merged state.
    pairs, edges = _pairs_within(chain, guide)
    n_clusters = chain.counts[N_CLUSTERS]
    if chain.labels[members[0]] != chain.labels[members[1]]:
        pairs += cut_pairs
        edges += cut_edges
        n_clusters -= 1
    split, other_merge = _chances(prior, guide, n_clusters, pairs, edges)
    other_split, merge = _chances(
        prior, guide, n_clusters + 1, pairs - cut_pairs, edges - cut_edges
    )
    coin_for_split = 0.5 if other_merge > 0.0 else 1.0
    coin_for_merge = 0.5 if other_split > 0.0 else 1.0
    return math.log((coin_for_merge / merge) / (coin_for_split / split))


@kernel
def arrange(guide: Guide, members: Ints) -> None:
    """Order ``members`` by graph distance from the first two; where the graph ends, as given."""
    sides = guide.sides
    order = guide.order
    for i in members:
        sides[i] = _WAITING
    n_ordered = 0
    n_expanded = 0
    for place in range(len(members)):
        if sides[members[place]] == _WAITING:
            sides[members[place]] = _ORDERED
            order[n_ordered] = members[place]
            n_ordered += 1
        while place > 0 and n_expanded < n_ordered:
            i = order[n_expanded]
            n_expanded += 1
            for j in guide.neighbours[guide.starts[i] : guide.starts[i + 1]]:
                if sides[j] == _WAITING:
                    sides[j] = _ORDERED
                    order[n_ordered] = j
                    n_ordered += 1


@kernel
def allocate(
    model: Whitened, prior: Factors, guide: Guide, count: int, row: Floats
) -> tuple[float, float]:
    """Allocate the arranged points to the two anchors, by ``guide.draws``.

    Returns the log posterior ratio of split to merged, bar the opening factor, and the log
    probability of the allocation.
    """
    trio = guide.trio
    sides = guide.sides
    sizes = prior.log_sizes
    d = len(row)
    for k in range(3):
        wishart.empty(trio[k])
    ratio = 0.0
    chance = 0.0
    for place in range(count):
        i = guide.order[place]
        side = place  # for the two anchors
        first = wishart.log_predictive(model, trio[0], i, row)
        second = wishart.log_predictive(model, trio[1], i, row)
        n_first = int(trio[0, d, d])
        n_second = int(trio[1, d, d])
        first += sizes[n_first + 1] - sizes[n_first]
        second += sizes[n_second + 1] - sizes[n_second]
        if place >= 2:
            lean = second - first
            for j in guide.neighbours[guide.starts[i] : guide.starts[i + 1]]:
                lean += guide.strength * (2 * sides[j] - 1) * (sides[j] >= 0)
            log_first = -max(lean, 0.0) - math.log1p(math.exp(-abs(lean)))
            side = int(guide.draws[place] >= math.exp(log_first))
            chance += log_first + side * lean
        sides[i] = side
        wishart.move(model, trio[side], i, 1.0, row)
        ratio += (second if side else first) - wishart.absorb(model, trio[2], i, row)
    return ratio - sizes[count], chance


@kernel
def log_acceptance(
    model: Whitened, prior: Factors, chain: Chain, guide: Guide, members: Ints
) -> float:
    """Of the split that ``guide.draws`` gives if the anchors share a cluster, or else of their
    merge."""
    labels = chain.labels
    count = len(members)
    splitting = labels[members[0]] == labels[members[1]]
    arrange(guide, members)
    for place in range(count):
        if not splitting:
            with_first = labels[guide.order[place]] == labels[members[0]]
            guide.draws[place] = TO_FIRST if with_first else TO_SECOND
    ratio, chance = allocate(model, prior, guide, count, chain.row)
    n_merged = chain.counts[N_CLUSTERS] - (not splitting)
    ratio += log_opening(prior, n_merged, chain.auxiliary[0]) - chance
    if guide.by_membership:
        ratio += _log_membership_factor(prior, chain, guide, members)
    return min(ratio if splitting else -ratio, 0.0)


@kernel
def draw_members(prior: Factors, chain: Chain, guide: Guide, rng: Generator) -> int:
    """Put two anchors in ``guide.members``, and then the rest of their clusters, shuffled.

    Returns how many they are, or 0 if there is no move to try.
    """
    labels = chain.labels
    members = guide.members
    if guide.by_membership:
        one, other = _draw_by_membership(prior, chain, guide, rng)
    else:
        one, other = _draw_pair(guide, rng)
    if one < 0 or (labels[one] == labels[other] and chain.counts[N_CLUSTERS] >= prior.most):
        return 0
    members[0] = one
    members[1] = other
    count = 2
    for i in range(len(labels)):
        if (labels[i] == labels[one] or labels[i] == labels[other]) and i != one and i != other:
            place = 2 + int(rng.random() * (count - 1))  # shuffled as they come
            members[count] = members[place]
            members[place] = i
            guide.draws[count] = rng.random()
            count += 1
    return count


@kernel
def release(guide: Guide, members: Ints) -> None:
    """Forget an allocation, as must be done before the next."""
    for i in members:
        guide.sides[i] = _OUTSIDE


@kernel
def split_or_merge(
    model: Whitened, prior: Factors, chain: Chain, guide: Guide, rng: Generator
) -> None:
    members = guide.members[: draw_members(prior, chain, guide, rng)]
    if len(members) == 0:
        return
    labels = chain.labels
    splitting = labels[members[0]] == labels[members[1]]
    tried = SPLITS_TRIED if splitting else MERGES_TRIED
    chain.counts[tried] += 1
    if rng.random() < math.exp(log_acceptance(model, prior, chain, guide, members)):
        chain.counts[tried + 1] += 1
        if splitting:
            target = chain.slots[chain.counts[N_CLUSTERS]]
            chain.counts[N_CLUSTERS] += 1
        else:
            target = labels[members[0]]
            close(chain, labels[members[1]])
        for i in members:
            if guide.sides[i] == 1:
                labels[i] = target
        rebuild(model, chain)
    release(guide, members)
