"""A sweep: a Gibbs scan, some split-merge moves, and the NGGP's auxiliary variable."""

import math
from typing import Any, NamedTuple

from numpy.random import Generator

from eesp._core.geometry import nearest_centres
from eesp._core.jit import Floats, Ints, kernel
from eesp.mixture import gibbs, priors, split_merge
from eesp.mixture.gibbs import N_CLUSTERS, PLACE, Chain
from eesp.mixture.priors import Factors
from eesp.mixture.split_merge import Guide
from eesp.scaffold.wishart import Whitened


class Trace(NamedTuple):
    """Where a chain writes its state after each sweep."""

    n_clusters: Ints
    log_posterior: Floats
    partitions: Any
    rows: Ints  # [sweep]: where its partition is kept, or -1


@kernel
def _sweep(
    model: Whitened,
    prior: Factors,
    chain: Chain,
    guide: Guide,
    n_moves: int,
    sweeps: tuple[int, int],
    record: Trace,
    limit: int,
    rng: Generator,
) -> int:
    """Returns the sweep at which it stopped, or -1 if the slice sampler reached its limit."""
    d = len(chain.row)
    counts = chain.counts
    for sweep in range(sweeps[0], sweeps[1]):
        gibbs.scan(model, prior, chain, False, rng)
        while counts[PLACE] < len(chain.labels) + n_moves:
            if counts[N_CLUSTERS] == len(chain.slots):
                return sweep
            split_merge.split_or_merge(model, prior, chain, guide, rng)
            counts[PLACE] += 1
        counts[PLACE] = 0
        n_clusters = counts[N_CLUSTERS]
        v = chain.auxiliary[0]
        total = gibbs.rebuild(model, chain)
        if prior.sigma > 0.0:
            v = priors.slice_auxiliary(prior, n_clusters, v, limit, rng)
            chain.auxiliary[0] = v
            if math.isnan(v):
                return -1
            total += priors.log_auxiliary(prior, 0 * n_clusters, v)
        for k in range(n_clusters):
            total += prior.log_sizes[int(chain.clusters[chain.slots[k], d, d])]
            total += priors.log_opening(prior, k, v)
        record.n_clusters[sweep] = n_clusters
        record.log_posterior[sweep] = total
        if record.rows[sweep] >= 0:
            for i in range(len(chain.labels)):
                record.partitions[record.rows[sweep], i] = chain.labels[i]
    return sweeps[1]


def advance(
    model: Whitened,
    prior: Factors,
    chain: Chain,
    guide: Guide,
    n_moves: int,
    sweeps: tuple[int, int],
    record: Trace,
    rng: Generator,
) -> Chain:
    """Run these sweeps. The chain that is returned may have more room."""
    done = sweeps[0]
    limit = priors.MAX_EVALUATIONS
    while done < sweeps[1]:
        chain = gibbs.with_room(chain)
        done = _sweep(model, prior, chain, guide, n_moves, (done, sweeps[1]), record, limit, rng)
        if done < 0:
            raise RuntimeError(
                f"The NGGP slice sampler reached its limit of {limit} evaluations. Choose less "
                "extreme values of a, sigma and tau."
            )
    return chain


def scattered_labels(points: Floats, count: float, rng: Generator) -> Ints:
    """The cells of so many random points."""
    return nearest_centres(points, rng.choice(points, int(min(count, len(points))), replace=False))
