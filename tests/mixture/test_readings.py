"""Every reading of the anchors keeps the posterior, and the study of them measures what it says."""

import itertools
import math

import naive
import numpy as np
import pandas as pd
import pytest

from eesp.mixture import DirichletProcess, FiniteMixture, NormalInverseWishart, gibbs, split_merge
from eesp.scaffold import graphs
from eesp.studies.raykov import directions, readings

N = 5
X = np.random.default_rng(5).normal(size=(N, 2)) + 2 * (np.arange(N) % 2)[:, None]
BASE = np.array([0.2, -0.1]), 0.3, 3.5, np.array([[0.9, 0.2], [0.2, 0.6]])
MODEL = NormalInverseWishart(*BASE).whiten(X)
IN_PIECES = graphs.from_edges(np.array([[0, 1], [1, 2], [3, 4]]), N)
PRIORS = [FiniteMixture(2, 0.8), FiniteMixture(3, 0.8), DirichletProcess(1.3)]


def canonical(labels):
    return tuple(list(dict.fromkeys(labels)).index(label) for label in labels)


def enumerated_posterior(prior):
    masses = {}
    for blocks in naive.partitions(list(range(N))):
        labels = [next(k for k, block in enumerate(blocks) if i in block) for i in range(N)]
        sizes = [len(block) for block in blocks]
        if isinstance(prior, FiniteMixture):
            mass = naive.finite_prior(sizes, prior.n_components, prior.gamma)
        else:
            mass = naive.dirichlet_prior(sizes, prior.alpha)
        likelihood = math.exp(sum(naive.log_marginal(X[block], *BASE) for block in blocks))
        masses[canonical(labels)] = mass * likelihood
    total = sum(masses.values())
    return {labels: mass / total for labels, mass in masses.items() if mass}


def anchors_by_membership(labels, edge_share, most):
    """The chance of each pair of anchors, from the definition."""
    adjacency = IN_PIECES.toarray() != 0
    splits = {}
    merges = {}
    for i, j in itertools.combinations(range(N), 2):
        weight = edge_share * adjacency[i, j] / adjacency.sum() + (1 - edge_share) / (N * (N - 1))
        if weight and labels[i] != labels[j]:
            merges[i, j] = weight
        elif weight and len(set(labels)) < most:
            splits[i, j] = weight
    kinds = [kind for kind in (splits, merges) if kind]
    return {
        pair: weight / sum(kind.values()) / len(kinds)
        for kind in kinds
        for pair, weight in kind.items()
    }


def accepted_moves(labels, members, factors, edge_share):
    """Each state that these members can lead to, with the chance of proposing and accepting it."""
    chain = gibbs.start(MODEL, np.array(labels))
    splitting = labels[members[0]] == labels[members[1]]
    n_free = len(members) - 2 if splitting else 0
    for draws in itertools.product([split_merge.TO_FIRST, split_merge.TO_SECOND], repeat=n_free):
        guide = split_merge.make_guide(IN_PIECES, 0.8, edge_share, 2, by_membership=True)
        guide.draws[2 : 2 + n_free] = draws
        log_chance = split_merge.log_acceptance(MODEL, factors, chain, guide, members)
        after = np.where(guide.sides == 1, N if splitting else labels[members[0]], labels)
        if splitting:
            split_merge.arrange(guide, members)
            log_chance += split_merge.allocate(MODEL, factors, guide, len(members), chain.row)[1]
        yield canonical(after.tolist()), math.exp(log_chance)


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("edge_share", [0.0, 0.9, 1.0])
def test_anchors_by_membership_keep_detailed_balance(prior, edge_share):
    exact = enumerated_posterior(prior)
    factors = prior.factors(N)
    index = {labels: i for i, labels in enumerate(exact)}
    flow = np.zeros((len(exact), len(exact)))
    for labels, mass in exact.items():
        for anchors, chance in anchors_by_membership(labels, edge_share, factors.most).items():
            joined = {labels[i] for i in anchors}
            others = [i for i in range(N) if labels[i] in joined and i not in anchors]
            each_shuffle = mass * chance / math.factorial(len(others))
            for shuffle in itertools.permutations(others):
                members = np.array(anchors + shuffle)
                for after, made in accepted_moves(labels, members, factors, edge_share):
                    flow[index[labels], index[after]] += each_shuffle * made
    assert flow.sum() > 0.05
    assert np.allclose(flow, flow.T, rtol=1e-10, atol=0)


@pytest.mark.parametrize("labels", [(0, 0, 0, 0, 0), (0, 0, 1, 1, 0), (0, 1, 2, 2, 0)])
@pytest.mark.parametrize("edge_share", [0.0, 0.9])
def test_anchors_are_drawn_by_membership(rng, labels, edge_share):
    chain = gibbs.start(MODEL, np.array(labels))
    factors = FiniteMixture(3, 0.8).factors(N)
    guide = split_merge.make_guide(IN_PIECES, 0.8, edge_share, 2, by_membership=True)
    wanted = anchors_by_membership(labels, edge_share, 3)
    seen = dict.fromkeys(wanted, 0.0)
    for _ in range(5000):
        split_merge.draw_members(factors, chain, guide, rng)
        seen[tuple(guide.members[:2])] += 1 / 5000
    assert seen == pytest.approx(wanted, abs=0.03)


def test_with_neither_move_possible_the_state_stays(rng):
    chain = gibbs.start(MODEL, np.zeros(N, int))
    guide = split_merge.make_guide(IN_PIECES, 0.8, 0.9, 2, by_membership=True)
    split_merge.split_or_merge(MODEL, FiniteMixture(1).factors(N), chain, guide, rng)
    assert not chain.labels.any()
    assert not chain.counts[gibbs.SPLITS_TRIED :].any()


@pytest.mark.parametrize("prior", PRIORS[1:])
@pytest.mark.parametrize("reading", readings.READINGS)
def test_a_reading_samples_the_posterior_at_its_expected_rate(rng, prior, reading):
    exact = enumerated_posterior(prior)
    factors = prior.factors(N)
    guide = readings.guide_for(IN_PIECES, reading, 0.8)
    chain = gibbs.start(MODEL, np.zeros(N, int))
    visits = dict.fromkeys(exact, 0.0)
    for _ in range(30_000):
        chain = gibbs.with_room(chain)
        split_merge.split_or_merge(MODEL, factors, chain, guide, rng)
        visits[canonical(chain.labels.tolist())] += 1 / 30_000
    assert sum(abs(visits[state] - mass) for state, mass in exact.items()) / 2 < 0.045

    labels = rng.choice([*exact], 30_000, p=[*exact.values()])
    scratch = gibbs.start(MODEL, np.arange(N))
    states = labels, np.zeros(len(labels))
    tried, accepted = readings.expected_moves(MODEL, factors, scratch, guide, states, 2, rng)
    splits_tried, splits_made, merges_tried, merges_made = chain.counts[gibbs.SPLITS_TRIED :]
    observed = (splits_made + merges_made) / (splits_tried + merges_tried)
    assert accepted / tried == pytest.approx(observed, abs=0.02)


@pytest.mark.parametrize(
    ("differences", "theirs", "verdict"),
    [
        ([1.0, 1.1, 0.9], 5.0, directions.HOLDS),
        ([-1.0, -1.1, -0.9], 5.0, directions.REVERSED),
        ([-1.0, 0.0, 1.0], 5.0, directions.EXCLUDED),
        ([-1.0, 0.0, 1.0], 2.0, directions.UNCLEAR),
        ([-1.0, 0.0, 1.0], math.nan, directions.UNCLEAR),
        ([0.0, 0.0, 0.0], 5.0, directions.UNCLEAR),
    ],
)
def test_a_verdict_follows_the_interval(differences, theirs, verdict):
    assert directions.judge(directions.interval(pd.Series(differences)), theirs) == verdict


def test_ten_wins_in_ten_leave_room_for_losses():
    assert directions.lead_over_half(10, 0) == pytest.approx((50, 100 * 0.025**0.1 - 50, 50))
