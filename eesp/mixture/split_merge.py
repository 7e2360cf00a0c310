"""Sequentially allocated split-merge, guided by a graph. With no edges it is the generic move.

The two seeds are the ends of a random edge, or now and then any pair, so that pieces of the graph
can still meet. That draw ignores the state, and so needs no Hastings factor. The other points of
their clusters are put in an order that depends only on that set, so a split and the merge that
undoes it use the same one.

The Metropolis-Hastings ratio divides by the probability of that allocation, so any guidance keeps
the posterior. Raykov and Little, section 3.4, Proposition 3 and appendix G.1.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from eesp._core.jit import Floats, Ints, inner
from eesp.mixture.gibbs import MERGES_TRIED, N_CLUSTERS, SPLITS_TRIED, Chain, close, rebuild
from eesp.mixture.priors import Factors, log_opening
from eesp.scaffold import wishart
from eesp.scaffold.graphs import Graph
from eesp.scaffold.wishart import Whitened

_OUTSIDE, _WAITING, _ORDERED = -1, -2, -3  # or, once allocated, side 0 or 1
# Draws that put a point on a side whatever its probability.
TO_FIRST, TO_SECOND = -1.0, 2.0


class Guide(NamedTuple):
    """A graph in compressed rows, and the log factor for each neighbour already on a side."""

    starts: Ints
    neighbours: Ints
    strength: float
    edge_share: float  # of the seed pairs
    sides: Ints  # the rest is scratch
    members: Ints
    order: Ints
    draws: Floats
    trio: Floats  # the two sides, and the two together


def make_guide(graph: Graph, strength: float, edge_share: float, d: int) -> Guide:
    n, rows = graph.shape[0], (graph.indptr.astype(np.int64), graph.indices.astype(np.int64))
    scratch = np.full(n, _OUTSIDE), np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n)
    return Guide(
        *rows, float(strength), edge_share * (graph.nnz > 0), *scratch, np.empty((3, d + 1, d + 1))
    )


@inner
def arrange(guide: Guide, members: Ints) -> None:
    """Order ``members`` by graph distance from the first two; where the graph ends, as given."""
    sides, order = guide.sides, guide.order
    for i in members:
        sides[i] = _WAITING
    n_ordered = n_expanded = 0
    for place in range(len(members)):
        if sides[members[place]] == _WAITING:
            sides[members[place]], order[n_ordered] = _ORDERED, members[place]
            n_ordered += 1
        while place > 0 and n_expanded < n_ordered:
            i, n_expanded = order[n_expanded], n_expanded + 1
            for j in guide.neighbours[guide.starts[i] : guide.starts[i + 1]]:
                if sides[j] == _WAITING:
                    sides[j], order[n_ordered] = _ORDERED, j
                    n_ordered += 1


@inner
def allocate(
    model: Whitened, prior: Factors, guide: Guide, count: int, row: Floats
) -> tuple[float, float]:
    """Deal the arranged points to the two seeds, by ``guide.draws``.

    Returns the log posterior ratio of split to merged, bar the opening factor, and the log
    probability of the deal.
    """
    trio, sides, sizes, d = guide.trio, guide.sides, prior.log_sizes, len(row)
    for k in range(3):
        wishart.empty(trio[k])
    ratio = chance = 0.0
    for place in range(count):
        i, side = guide.order[place], place
        first = wishart.log_predictive(model, trio[0], i, row)
        second = wishart.log_predictive(model, trio[1], i, row)
        size, other = int(trio[0, d, d]), int(trio[1, d, d])
        first += sizes[size + 1] - sizes[size]
        second += sizes[other + 1] - sizes[other]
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


@inner
def log_acceptance(
    model: Whitened, prior: Factors, chain: Chain, guide: Guide, members: Ints
) -> float:
    """Of the split that ``guide.draws`` deals if the seeds share a cluster, or else of their
    merge."""
    labels, count = chain.labels, len(members)
    splitting = labels[members[0]] == labels[members[1]]
    arrange(guide, members)
    for place in range(count):
        if not splitting:
            with_first = labels[guide.order[place]] == labels[members[0]]
            guide.draws[place] = TO_FIRST if with_first else TO_SECOND
    ratio, chance = allocate(model, prior, guide, count, chain.row)
    n_merged = chain.counts[N_CLUSTERS] - (not splitting)
    ratio += log_opening(prior, n_merged, chain.auxiliary[0]) - chance
    return min(ratio if splitting else -ratio, 0.0)


@inner
def split_or_merge(
    model: Whitened, prior: Factors, chain: Chain, guide: Guide, rng: Generator
) -> None:
    labels, members, n = chain.labels, guide.members, len(chain.labels)
    if guide.edge_share > 0.0 and rng.random() < guide.edge_share:
        edge, one, beyond = int(rng.random() * len(guide.neighbours)), 0, n
        while beyond - one > 1:  # whose row holds that entry
            middle = (one + beyond) // 2
            one, beyond = (middle, beyond) if guide.starts[middle] <= edge else (one, middle)
        other = guide.neighbours[edge]
    else:
        one = int(rng.random() * n)
        other = (one + 1 + int(rng.random() * (n - 1))) % n
    splitting = labels[one] == labels[other]
    if splitting and chain.counts[N_CLUSTERS] >= prior.most:
        return
    members[0], members[1], count = one, other, 2
    for i in range(n):
        if (labels[i] == labels[one] or labels[i] == labels[other]) and i != one and i != other:
            place = 2 + int(rng.random() * (count - 1))  # shuffled as they come
            members[count] = members[place]
            members[place], guide.draws[count] = i, rng.random()
            count += 1
    tried = SPLITS_TRIED if splitting else MERGES_TRIED
    chain.counts[tried] += 1
    accepted = rng.random() < math.exp(log_acceptance(model, prior, chain, guide, members[:count]))
    target = chain.slots[chain.counts[N_CLUSTERS]] if splitting else labels[one]
    if accepted:
        chain.counts[tried + 1] += 1
        if splitting:
            chain.counts[N_CLUSTERS] += 1
        else:
            close(chain, labels[other])
    for i in members[:count]:
        labels[i] = target if accepted and guide.sides[i] == 1 else labels[i]
        guide.sides[i] = _OUTSIDE
    if accepted:
        rebuild(model, chain)
