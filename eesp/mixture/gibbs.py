"""The state of a chain, and the collapsed Gibbs update of one point.

A point joins each cluster, or a new one, with the prior's factor times its predictive density.
That is its conditional given the rest, so the posterior is kept.

The allocation kernel of Raykov and Little, appendices D.1 and G.1.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from eesp._core.jit import Floats, Ints, kernel
from eesp.mixture.priors import Factors, log_opening
from eesp.scaffold import wishart
from eesp.scaffold.wishart import Whitened

N_CLUSTERS, PLACE, SPLITS_TRIED, SPLITS_MADE, MERGES_TRIED, MERGES_MADE = range(6)


class Chain(NamedTuple):
    """A label is an index of ``clusters``. The labels in use come first in ``slots``.

    A kernel stops when the slots run out, and notes in ``counts[PLACE]`` where it is to go on.
    """

    labels: Ints
    clusters: Floats
    slots: Ints
    counts: Ints
    auxiliary: Floats  # of length one: log u
    weights: Floats  # the rest is scratch
    row: Floats


def start(model: Whitened, labels: Ints) -> Chain:
    """A chain at this partition, with u = 1."""
    d = model.points.shape[1]
    labels = np.unique(labels, return_inverse=True)[1]
    counts = np.zeros(6, np.int64)
    counts[N_CLUSTERS] = labels.max() + 1
    without_slots = Chain(
        labels=labels,
        clusters=np.empty((0, d + 1, d + 1)),
        slots=np.empty(0, np.int64),
        counts=counts,
        auxiliary=np.zeros(1),
        weights=np.empty(0),
        row=np.empty(d),
    )
    chain = with_room(without_slots)
    rebuild(model, chain)
    return chain


def with_room(chain: Chain) -> Chain:
    """With slots for half as many clusters again, if it has none to spare."""
    count = chain.counts[N_CLUSTERS]
    old = len(chain.slots)
    if count < old:
        return chain
    new = count + count // 2 + 4
    clusters = np.concatenate([chain.clusters, np.zeros((new - old, *chain.clusters.shape[1:]))])
    slots = np.append(chain.slots, np.arange(old, new))
    return chain._replace(clusters=clusters, slots=slots, weights=np.empty(new))


@kernel
def rebuild(model: Whitened, chain: Chain) -> float:
    """Recompute every cluster from its points, so that no rounding builds up.

    Returns the log marginal likelihood.
    """
    for k in range(chain.counts[N_CLUSTERS]):
        wishart.empty(chain.clusters[chain.slots[k]])
    total = 0.0
    for i in range(len(chain.labels)):
        if chain.labels[i] >= 0:
            total += wishart.absorb(model, chain.clusters[chain.labels[i]], i, chain.row)
    return total


@kernel
def close(chain: Chain, label: int) -> None:
    """Give up a cluster's label, by moving it behind those in use."""
    slots = chain.slots
    last = chain.counts[N_CLUSTERS] - 1
    for k in range(last):
        if slots[k] == label:
            slots[k] = slots[last]
            slots[last] = label
    chain.counts[N_CLUSTERS] = last


@kernel
def withdraw(model: Whitened, prior: Factors, chain: Chain, i: int) -> int:
    """Take point ``i`` out, and put the log weight of each cluster, then of a new one, in
    ``weights``.

    Returns the heaviest.
    """
    label = chain.labels[i]
    d = len(chain.row)
    chain.labels[i] = -1
    if chain.clusters[label, d, d] == 1.0:
        close(chain, label)
    elif not wishart.move(model, chain.clusters[label], i, -1.0, chain.row):
        rebuild(model, chain)
    n_clusters = chain.counts[N_CLUSTERS]
    heaviest = 0
    wishart.empty(chain.clusters[chain.slots[n_clusters]])
    for k in range(n_clusters + 1):
        cluster = chain.clusters[chain.slots[k]]
        size = int(cluster[d, d])
        weight = prior.log_sizes[size + 1] - prior.log_sizes[size]
        if size == 0:
            weight += log_opening(prior, n_clusters, chain.auxiliary[0])
        chain.weights[k] = weight + wishart.log_predictive(model, cluster, i, chain.row)
        heaviest = k if chain.weights[k] > chain.weights[heaviest] else heaviest
    return heaviest


@kernel
def scan(model: Whitened, prior: Factors, chain: Chain, greedy: bool, rng: Generator) -> None:
    """Redraw each point's cluster in turn or, if ``greedy``, take the most probable."""
    weights = chain.weights
    while chain.counts[PLACE] < len(chain.labels) and chain.counts[N_CLUSTERS] < len(chain.slots):
        i = chain.counts[PLACE]
        chain.counts[PLACE] += 1
        choice = withdraw(model, prior, chain, i)
        n_clusters = chain.counts[N_CLUSTERS]
        if not greedy:
            top = weights[choice]
            total = 0.0
            for k in range(n_clusters + 1):
                total += math.exp(weights[k] - top)
                weights[k] = total
            level = total * rng.random()
            choice = 0
            while weights[choice] <= level:
                choice += 1
        chain.counts[N_CLUSTERS] += choice == n_clusters
        chain.labels[i] = chain.slots[choice]
        wishart.move(model, chain.clusters[chain.labels[i]], i, 1.0, chain.row)


def map_dp(model: Whitened, prior: Factors, labels: Ints) -> Ints:
    """Coordinate ascent on the collapsed posterior, from a partition."""
    chain = start(model, labels)
    unused = np.random.default_rng(0)
    for _ in range(100):
        before = chain.labels.copy()
        chain.counts[PLACE] = 0
        while chain.counts[PLACE] < len(labels):
            chain = with_room(chain)
            scan(model, prior, chain, True, unused)
        if (chain.labels == before).all():
            break
    return np.unique(chain.labels, return_inverse=True)[1]
