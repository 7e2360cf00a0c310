"""Each parameter and reported figure of ExactKMeans, against a value that is found another way."""

import itertools
from unittest import mock

import naive
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.metrics import silhouette_score

from eesp import ExactKMeans
from eesp.kmeans import summary
from eesp.scaffold import graphs, recurrence
from eesp.scaffold.costs import squared_error


def grid(rng, side):
    """Random points, and an unrelated graph that joins them in a square grid."""
    cells = np.array([*itertools.product(range(side), repeat=2)])
    return rng.normal(size=(side**2, 2)), np.abs(cells[:, None] - cells).sum(axis=2) == 1


def least_admitted(X, adjacency, k):
    partitions = naive.admitted_partitions(adjacency, range(len(X)), k)
    return min(naive.total_sse(X, partition) for partition in partitions)


def fit_and_work(X, adjacency, k, **options):
    """A fit, and the recurrence's last report of its work; None if the recurrence never ran."""
    reports = [None]
    steps = recurrence.steps

    def watched(*args, **kwargs):
        for report in steps(*args, **kwargs):
            reports.append(report)
            yield report

    with mock.patch.object(recurrence, "steps", watched):
        fit = ExactKMeans(k, scaffold=adjacency, **options).fit(X)
    return fit, reports[-1]


def test_every_attribute_of_a_weighted_fit_worked_by_hand():
    """The last row has no weight, so it moves no centre and goes to the nearest."""
    X = pd.DataFrame({"a": [10.0, 0, 10, 0, 9], "b": [0.0, 5, 4, 7, 100]})
    fit = ExactKMeans(2).fit(X, sample_weight=[3, 1, 1, 1, 0])
    assert fit.labels_.tolist() == [1, 0, 1, 0, 0]
    assert fit.cluster_centers_ == pytest.approx(np.array([[0, 6], [10, 1]]))
    assert (fit.n_clusters_, fit.status_) == (2, "optimal")
    assert [fit.inertia_, fit.objective_, fit.lower_bound_] == pytest.approx([14, 14, 14])
    assert fit.lower_bound_ <= 14
    assert fit.explained_ == pytest.approx(1 - 14 / (14 + 2 * 4 / 6 * 125))
    assert (fit.n_features_in_, fit.feature_names_in_.tolist()) == (2, ["a", "b"])
    assert fit.get_feature_names_out().tolist() == ["exactkmeans0", "exactkmeans1"]
    assert fit.predict(pd.DataFrame({"a": [6, 4], "b": [3, 3]})).tolist() == [1, 0]


def test_a_penalty_is_in_the_objective_and_the_bound_but_not_the_inertia():
    fit = ExactKMeans(5, penalty=10.0).fit([[0.0, 0], [0, 2], [9, 0], [9, 2]])
    assert fit.n_clusters_ == 2
    assert [fit.inertia_, fit.objective_, fit.lower_bound_] == pytest.approx([4, 24, 24])
    assert "Sum of squares 4, or 24 with the penalty" in fit.summary()


@pytest.mark.parametrize(("radius", "inertia"), [(1.5, 42), (2.5, 10 + 8.75)])
def test_the_radius_decides_which_partitions_are_admitted(radius, inertia):
    """The best split is 0..4 against the rest, which needs the edge from 7 to 9."""
    x = np.array([0.0, 1, 2, 3, 4, 5, 6, 7, 9])[:, None]
    fit = ExactKMeans(2, scaffold="radius", radius=radius).fit(x)
    assert fit.inertia_ == pytest.approx(inertia)


def test_n_neighbors_decides_which_partitions_are_admitted():
    """With one neighbour, the gap from 7 to 9 has no edge. With two, 9 is joined to 7."""
    x = np.array([0.0, 1, 2, 3, 4, 5, 6, 7, 9, 9.5])[:, None] ** 1.01  # so that no gaps tie
    one, two = (ExactKMeans(2, scaffold="knn", n_neighbors=q).fit(x) for q in (1, 2))
    assert np.bincount(one.labels_).tolist() == [8, 2]
    assert two.inertia_ == pytest.approx(naive.least_sse(x, 2))
    assert two.inertia_ < one.inertia_


def test_the_solver_decides_whether_a_tree_is_left_to_the_recurrence(rng):
    X = rng.normal(size=(8, 2))
    tree = graphs.build(X, "mst").toarray()
    by_cuts, no_work = fit_and_work(X, tree, 3)
    by_recurrence, work = fit_and_work(X, tree, 3, solver="recurrence")
    assert no_work is None and work.labels is not None
    least = least_admitted(X, tree, 3)
    assert [by_cuts.inertia_, by_recurrence.inertia_] == pytest.approx([least, least])


def test_factorising_changes_the_work_and_not_the_optimum(rng):
    X, adjacency = grid(rng, 3)
    least = least_admitted(X, adjacency, 4)
    transitions = []
    for factorise in (True, False):
        fit, work = fit_and_work(X, adjacency, 4, solver="recurrence", factorise=factorise)
        graph = graphs.build(X, adjacency)
        direct = recurrence.solve(squared_error(X), graph, 4, factorise=factorise)
        assert fit.inertia_ == pytest.approx(least)
        assert work.transitions == direct.transitions
        transitions.append(work.transitions)
    assert transitions[0] < transitions[1]


def test_a_small_cache_costs_work_and_keeps_the_optimum(rng):
    X, adjacency = grid(rng, 3)
    _, ample = fit_and_work(X, adjacency, 4, solver="recurrence")
    fit, cramped = fit_and_work(X, adjacency, 4, solver="recurrence", cache_size=1)
    assert cramped.states > ample.states
    assert fit.inertia_ == pytest.approx(least_admitted(X, adjacency, 4))


@pytest.mark.parametrize("count", ["states", "nodes"])
def test_a_limit_on_the_recurrence_stops_it_only_if_it_is_too_low(rng, count):
    X, adjacency = grid(rng, 3)
    _, work = fit_and_work(X, adjacency, 4, solver="recurrence")
    needed = getattr(work, count)
    for limit, status in [(needed // 2, "incomplete"), (needed + 1, "optimal")]:
        fit = ExactKMeans(4, scaffold=adjacency, **{f"max_{count}": limit}).fit(X)
        assert fit.status_ == status


@pytest.mark.parametrize("verbose", [False, True])
def test_progress_is_reported_only_if_asked_for(rng, capsys, verbose):
    with mock.patch("eesp._core.search._REPORT_EVERY", 0.0):
        ExactKMeans(verbose=verbose).fit(rng.normal(size=(12, 2)))
    printed = capsys.readouterr()
    assert ("s, gap " in printed.err) == verbose
    assert printed.out == ""


def test_the_seed_decides_what_a_stopped_search_has_found(rng):
    X = rng.normal(size=(200, 4))

    def labels(random_state):
        return ExactKMeans(10, time_limit=0, random_state=random_state).fit(X).labels_.tolist()

    assert labels(1) == labels(1) != labels(2)


def test_the_verdict_of_a_stopped_search_gives_its_bound_and_gap(rng):
    """With no time, the bound is the scatter that the first K - 1 principal axes leave."""
    X = rng.normal(size=(200, 4))
    fit = ExactKMeans(3, time_limit=0).fit(X)
    bound = (np.linalg.svd(X - X.mean(axis=0), compute_uv=False)[2:] ** 2).sum()
    inertia = naive.total_sse(X, naive.blocks_of(fit.labels_))
    assert [fit.lower_bound_, fit.inertia_] == pytest.approx([bound, inertia])
    assert fit.verdict() == (
        "incomplete: the best found; among all partitions, "
        f"none is below {bound:.8g}, a gap of {1 - bound / inertia:.2%}"
    )


def test_the_silhouette_counts_a_weight_as_copies(rng):
    X = rng.normal(size=(15, 2))
    copies = rng.integers(1, 4, 15)
    fit = ExactKMeans(3).fit(X, sample_weight=copies)
    expected = silhouette_score(X.repeat(copies, axis=0), fit.labels_.repeat(copies))
    assert summary.comparison(fit, X, copies * 1.0)["silhouette"] == pytest.approx(expected)


def test_the_plot_is_drawn_on_the_given_axes_with_the_fitted_labels():
    """On this path row 1 must stay with its neighbours, although the other centre is nearer."""
    X = np.array([[0.0, 0], [9, 1], [0, 1], [1, 0], [10, 0], [10, 1]])
    path = np.eye(6, k=1)
    fit = ExactKMeans(2, scaffold=path).fit(X)
    ax = Figure().subplots()
    assert fit.plot(X, ax=ax) is ax
    assert [len(dots.get_offsets()) for dots in ax.collections] == [4, 2]
    assert np.bincount(fit.predict(X)).tolist() == [3, 3]
