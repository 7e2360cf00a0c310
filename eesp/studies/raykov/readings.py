"""Four readings of how the summary's split-merge move chooses its anchors, and their acceptance.

Every reading has the same posterior, so one chain's states serve for all. Each makes its proposals
from those states, and the chance of accepting is recorded in place of the coin's outcome.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from eesp._core.jit import Floats, Ints, kernel
from eesp._core.seeds import named_rng
from eesp.mixture import gibbs, split_merge, sweeps
from eesp.mixture.gibbs import N_CLUSTERS, Chain
from eesp.mixture.priors import NGGP, DirichletProcess, Factors, FiniteMixture, Prior
from eesp.mixture.split_merge import Guide
from eesp.scaffold import graphs
from eesp.scaffold.graphs import Graph
from eesp.scaffold.wishart import Whitened
from eesp.studies.raykov.designs import blobs, narrow_base
from eesp.studies.runner import Cell, Record, Runner, study

N = 40
GAP = 4.0
TARGETS: dict[str, Prior] = {
    "finite": FiniteMixture(5, 1.0),
    "DP": DirichletProcess(1.0),
    "NGGP": NGGP(1.0, 0.25, 1.0),
}
DEFAULT_GUIDANCE = 0.5  # the package's
GUIDANCES = (DEFAULT_GUIDANCE, 1.0, 2.0, 4.0)
N_DATASETS = 200
BURN_IN = 100
N_STATES = 50
SWEEPS_APART = 3
PROPOSALS_EACH = 5


class Reading(NamedTuple):
    """How anchors are drawn, in the terms of `split_merge.make_guide`."""

    edge_share: float
    by_membership: bool


# In the order in which we tried them.
READINGS = {
    "any pair": Reading(edge_share=0.0, by_membership=False),
    "edges": Reading(edge_share=0.9, by_membership=False),
    "membership": Reading(edge_share=0.0, by_membership=True),
    "edges by membership": Reading(edge_share=0.9, by_membership=True),
}
CLOSEST = "membership"  # to the summary's words


def collapsed_model(X: Floats) -> Whitened:
    return narrow_base(X).filled_in(X).whiten(X)


def scaffolds(X: Floats, rng: Generator) -> dict[str, Graph]:
    """The graphs of the summary's samplers. The generic one has no edge."""
    three = graphs.build(X, "knn", 3)
    shuffled = rng.permutation(len(X))
    return {
        "generic": graphs.from_edges(np.empty((0, 2), np.int64), len(X)),
        "2-NN": graphs.build(X, "knn", 2),
        "3-NN": three,
        "permuted": three[shuffled][:, shuffled],
    }


def guide_for(graph: Graph, reading: str, guidance: float) -> Guide:
    """For points in the plane."""
    rule = READINGS[reading]
    return split_merge.make_guide(graph, guidance, rule.edge_share, 2, rule.by_membership)


def posterior_states(
    model: Whitened, prior: Factors, guide: Guide, rng: Generator
) -> tuple[Ints, Floats]:
    """Spaced states of one chain: their labels, numbered from zero, and their values of log u."""
    n = len(model.points)
    labels = np.empty((N_STATES, n), np.int64)
    auxiliaries = np.empty(N_STATES)
    unused = sweeps.Trace(
        n_clusters=np.empty(BURN_IN, np.int64),
        log_posterior=np.empty(BURN_IN),
        partitions=np.empty((0, n), np.int32),
        rows=np.full(BURN_IN, -1),
    )
    chain = gibbs.start(model, sweeps.scattered_labels(model.points, min(10, prior.most), rng))
    for state in range(N_STATES):
        n_sweeps = SWEEPS_APART if state else BURN_IN
        chain = sweeps.advance(model, prior, chain, guide, 1, (0, n_sweeps), unused, rng)
        labels[state] = np.unique(chain.labels, return_inverse=True)[1]
        auxiliaries[state] = chain.auxiliary[0]
    return labels, auxiliaries


@kernel
def expected_moves(
    model: Whitened,
    prior: Factors,
    chain: Chain,
    guide: Guide,
    states: tuple[Ints, Floats],
    n_proposals: int,
    rng: Generator,
) -> tuple[int, float]:
    """How many moves are tried from these states, and the sum of their chances of acceptance.

    ``chain`` is scratch, whose slots must be in order and enough for every state.
    """
    labels, auxiliaries = states
    tried = 0
    accepted = 0.0
    for state in range(len(labels)):
        chain.counts[N_CLUSTERS] = 0
        for i in range(len(chain.labels)):
            chain.labels[i] = labels[state, i]
            chain.counts[N_CLUSTERS] = max(chain.counts[N_CLUSTERS], chain.labels[i] + 1)
        chain.auxiliary[0] = auxiliaries[state]
        gibbs.rebuild(model, chain)
        for _ in range(n_proposals):
            members = guide.members[: split_merge.draw_members(prior, chain, guide, rng)]
            if len(members):
                tried += 1
                accepted += math.exp(
                    split_merge.log_acceptance(model, prior, chain, guide, members)
                )
                split_merge.release(guide, members)
    return tried, accepted


@study(batch=20)
def acceptance(replication: int, seed: int) -> Iterator[Record]:
    rng = named_rng("readings", replication, seed=seed)
    X = blobs(rng, N, GAP).X
    model = collapsed_model(X)
    graph_of = scaffolds(X, rng)
    moves = [("generic", 0.0)]
    moves += [(name, guidance) for name in ("3-NN", "permuted") for guidance in GUIDANCES]
    guides = {
        (reading, name, guidance): guide_for(graph_of[name], reading, guidance)
        for reading in READINGS
        for name, guidance in moves
    }
    scratch = gibbs.start(model, np.arange(N))
    for target, prior in TARGETS.items():
        factors = prior.factors(N)
        states = posterior_states(model, factors, guides["edges", "3-NN", DEFAULT_GUIDANCE], rng)
        # Every move gets the same random numbers, so much of the noise cancels in a ratio.
        common = rng.integers(2**63)
        for (reading, name, guidance), guide in guides.items():
            numbers = np.random.default_rng(common)
            tried, accepted = expected_moves(
                model, factors, scratch, guide, states, PROPOSALS_EACH, numbers
            )
            yield {
                "target": target,
                "reading": reading,
                "scaffold": name,
                "guidance": guidance,
                "acceptance": accepted / tried,
            }


def results(runner: Runner) -> pd.DataFrame:
    """Each guided move's acceptance, beside that of its reading's generic move on the same data.

    The mean of ``ratio`` over data sets is the ratio of the two mean rates, and its spread gives
    the delta method's standard error.
    """
    runs = runner.run(acceptance, [Cell({}, N_DATASETS)])
    is_generic = runs["scaffold"] == "generic"
    keys = ["replication", "target", "reading"]
    generic = runs[is_generic].set_index(keys)["acceptance"].rename("generic")
    runs = runs[~is_generic].join(generic, on=keys)
    cells = runs.groupby(["target", "reading", "scaffold", "guidance"])
    baseline = cells["generic"].transform("mean")
    ratio = cells["acceptance"].transform("mean") / baseline
    return runs.assign(ratio=ratio + (runs["acceptance"] - ratio * runs["generic"]) / baseline)
