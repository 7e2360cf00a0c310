import itertools

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import generators, point_sets

from eesp.regression import adaptive, ensemble, trimming
from eesp.regression.alternation import converge, kth_smallest
from eesp.regression.em import PLAIN
from eesp.regression.groups import criterion, nearest, stack
from eesp.regression.likelihood import em
from eesp.regression.likelihood.rows import from_data
from eesp.regression.replicates import Replicates, align
from eesp.regression.stream import Stream


@st.composite
def problems(draw):
    """Kernel data, the same as design and response, and some surfaces. Some span several blocks."""
    rng, n = draw(generators), draw(st.sampled_from([25, 60, 511, 1100]))
    p, n_groups = draw(st.integers(0, 3)), draw(st.integers(1, 3))
    data = stack(rng.normal(size=(n, p)), 2 * rng.normal(size=n))
    return data, data[:-1].T, data[-1], rng.normal(size=(n_groups, p + 1))


@given(point_sets(st.sampled_from([3, 9, 40, 700]), st.integers(1, 4)), generators)
def test_criterion_is_right_for_rank_deficient_groups(points, rng):
    data, labels = stack(points[:, :-1], points[:, -1]), rng.integers(3, size=len(points))
    expected = naive.criterion(data[:-1].T, data[-1], labels)
    assert criterion(data, labels) == pytest.approx(expected, rel=1e-8, abs=1e-12)


def test_criterion_survives_groups_that_are_far_apart(rng):
    x, y, labels = rng.normal(size=(50, 1)), rng.normal(size=50), np.arange(50) % 2
    far = criterion(stack(x, y + 1e8 * labels), labels)
    assert far == pytest.approx(criterion(stack(x, y), labels), rel=1e-6)


@given(point_sets(st.integers(1, 50), st.just(1)), st.floats(0, 1))
def test_order_statistics(points, level):
    values = np.abs(points[:, 0])
    rank = int(level * (len(values) - 1))
    assert kth_smallest(values, rank + 1) == np.sort(values)[rank]
    assert trimming.median(values) == pytest.approx(np.median(values))


@given(problems())
def test_nearest_surface_and_flags(problem):
    data, design, y, theta = problem
    squares = naive.squared_residuals(design, y, theta)
    assert np.array_equal(nearest(data, theta)[0], squares.argmin(axis=1))
    assert np.allclose(nearest(data, theta)[1], squares.min(axis=1))
    assert np.array_equal(trimming.flag(data, theta)[1], naive.flags(design, y, theta))


@given(problems(), st.sampled_from([1.0, 0.75]))
def test_alternation_and_concentration(problem, share):
    data, design, y, theta = problem
    kept = int(share * len(y))
    assert converge(data, theta, kept)[1] == pytest.approx(
        naive.alternate(design, y, theta, kept)[1]
    )


@given(problems(), generators)
def test_em_step(problem, rng):
    data, design, y, theta = problem
    K, rows = len(theta), from_data(data)
    labels = rng.permutation(np.arange(len(y)) % K)
    memberships = np.eye(K)[labels].T
    for n_steps in range(3):
        expected, memberships = naive.em_step(design, y, memberships)
        run = em.run(rows, em.fit_partitions(rows, labels[None], K, PLAIN), PLAIN, n_steps)
        assert run.sums["log_likelihood"][0] == pytest.approx(expected)
        assert np.allclose(em.expect(rows, run.parameters, PLAIN).rows[0], memberships, atol=1e-6)


@given(problems(), generators)
def test_tally_selection_and_alignment(problem, rng):
    data, design, y, theta = problem
    thetas, weights = rng.normal(size=(5, *theta.shape)), rng.random(5)
    ballots = np.array([naive.squared_residuals(design, y, t).argmin(axis=1) for t in thetas])
    votes = [weights @ (ballots == k) for k in range(len(theta))]
    assert np.allclose(ensemble.tally(data, thetas, weights), votes)
    criteria = [naive.criterion(design, y, labels) for labels in ballots]
    assert np.allclose(ensemble.plug_in_criteria(data, thetas), criteria)
    for replicate, aligned in zip(thetas, align(thetas, theta), strict=True):
        assert np.array_equal(aligned, naive.align(replicate, theta))


@given(generators, st.sampled_from([1, 3, 6]), st.sampled_from([0.5, 3.0, 50.0]))
def test_algorithm_2(rng, n_stages, sharpness):
    x, seed = rng.uniform(-3, 3, (80, 1)), rng.integers(2**31)
    y = x[:, 0] * rng.choice([-2, 2], 80) + rng.normal(size=80) + 20 * (rng.random(80) < 0.15)
    data = stack(x, y)
    ours, theirs = (Replicates(data, 2, 8, Stream(np.random.default_rng(seed))) for _ in range(2))
    fit = adaptive.conclude(ours, adaptive.run_stages(ours, 30, n_stages), sharpness)
    theta, flagged, shares = naive.algorithm_2(data[:-1].T, y, theirs.draw, 30, n_stages, sharpness)
    assert np.allclose(fit.shares, shares) and np.allclose(fit.theta, theta)
    assert np.array_equal(fit.flagged, flagged)


def test_replicates_are_the_admissible_optima_of_their_subsamples(rng):
    x = rng.normal(size=(7, 1))
    data = stack(x, x[:, 0] + 9 * (np.arange(7) % 2) + rng.normal(size=7))
    design, y, expected = data[:-1].T, data[-1], set()
    for subsample in itertools.combinations(range(7), 6):
        pairs = (p for p in naive.partitions(list(subsample)) if len(p) == 2)
        best = min(pairs, key=lambda p: sum(naive.rss(design[b], y[b]) for b in p))
        if min(map(len, best)) >= 3:
            expected.add(round(sum(naive.least_squares(design[b], y[b]).sum() for b in best), 8))
    drawn = Replicates(data, 2, 6, Stream(rng)).draw(200)
    assert {round(theta.sum(), 8) for theta in drawn} == expected


def test_alternation_goes_on_while_a_group_is_too_small_to_refit(rng):
    for _ in range(3000):
        data = stack(rng.normal(size=(8, 1)), rng.normal(size=8))
        start = rng.normal(size=(2, 2))
        expected = naive.alternate(data[:-1].T, data[-1], start, 8)[1]
        assert converge(data, start, 8)[1] == pytest.approx(expected)


def test_further_passes_never_raise_the_criterion(rng):
    data = stack(rng.normal(size=(80, 1)), rng.normal(size=80))

    def run(passes):
        replicates = Replicates(data, 2, 8, Stream(np.random.default_rng(1)))
        return criterion(data, ensemble.ensemble(replicates, 10, "vote", max_passes=passes).labels)

    values = [run(passes) for passes in (1, 2, 3, 10)]
    assert values == sorted(values, reverse=True)
