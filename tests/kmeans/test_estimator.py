from unittest import mock

import naive
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from strategies import graph_problems, point_sets

from eesp import ExactKMeans
from eesp._core.search import Deadline
from eesp.kmeans import restricted
from eesp.scaffold import graphs, recurrence
from eesp.studies.datasets import ruspini, uci


@parametrize_with_checks([ExactKMeans(time_limit=2)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("name", "optimum"),
    [
        ("Soybean", 367.1444),
        ("Vehicle", 6485.9436),
        ("Iris", 142.0297),
        ("Wine", 1310.7159),
        ("Breast Cancer", 12983.354),
    ],
)
def test_mst_optima(name, optimum):
    data = uci(name)
    fit = ExactKMeans(data.n_classes, scaffold="mst").fit(data.X)
    assert (fit.inertia_, fit.status_) == (pytest.approx(optimum, rel=2e-7), "optimal")


@pytest.mark.parametrize(
    ("X", "k", "optimum"),
    [(ruspini(), 4, 12881.05), (ruspini(), 8, 6149.639), (uci("Iris", False).X, 5, 46.44618)],
)
def test_published_optima(X, k, optimum):
    fit = ExactKMeans(k).fit(X)
    assert (fit.inertia_, fit.status_) == (pytest.approx(optimum, rel=1e-6), "optimal")


def test_delaunay_can_miss_three_clusters(inputs):
    X = pd.read_csv(inputs / "delaunay_misses_k3.csv")
    assert ExactKMeans(3).fit(X).inertia_ == pytest.approx(30432)
    fit = ExactKMeans(3, scaffold="delaunay").fit(X)
    assert fit.inertia_ == pytest.approx(30851.083)
    assert "restricted" in fit.summary()


@given(point_sets(st.integers(2, 8), st.integers(1, 3)), st.sampled_from([0.05, 1.0, 20.0]))
def test_a_penalty_chooses_k(X, penalty):
    least = min(naive.least_sse(X, k) + penalty * k for k in range(1, len(X) + 1))
    fit = ExactKMeans(penalty=penalty).fit(X)
    assert (fit.objective_, fit.status_) == (pytest.approx(least), "optimal")
    assert fit.inertia_ + penalty * fit.n_clusters_ == pytest.approx(least)


@given(graph_problems(st.integers(3, 7)), st.integers(1, 3))
def test_any_graph_finished_or_not(problem, k):
    X, adjacency = problem
    feasible = naive.admitted_partitions(adjacency, range(len(X)), k)
    assume(feasible and len(np.unique(X, axis=0)) >= k)
    least = min(naive.total_sse(X, partition) for partition in feasible)
    assert ExactKMeans(k, scaffold=adjacency).fit(X).inertia_ == pytest.approx(least, 1e-9, 1e-12)
    with (
        mock.patch.object(restricted, "_NODES_BEFORE_DETOUR", 1),
        mock.patch.object(recurrence, "_WORK_PER_CALL", 0),
    ):
        assert ExactKMeans(k, scaffold=adjacency).fit(X).inertia_ == pytest.approx(
            least, 1e-9, 1e-12
        )
    stopped = ExactKMeans(k, scaffold=adjacency, max_nodes=1).fit(X)
    assert stopped.status_ == "incomplete" or stopped.inertia_ == 0
    assert naive.blocks_of(stopped.labels_) in [sorted(partition) for partition in feasible]


@pytest.mark.parametrize("n", [15, 60, 3000])
@pytest.mark.parametrize("d", [1, 2])
def test_groups_that_are_very_far_apart(rng, n, d):
    X, far = rng.normal(size=(n, d)), np.arange(n) % 3 == 0
    X[far] = X[far] / 4 + 1e8
    expected = ExactKMeans(2).fit(X[~far]).inertia_ + naive.sse(X[far])
    fit = ExactKMeans(3).fit(X)
    assert (fit.inertia_, fit.status_) == (pytest.approx(expected, rel=1e-7), "optimal")


def test_a_dense_scaffold_past_64_points(rng):
    X = rng.normal(size=(120, 2))
    fit = ExactKMeans(2, scaffold="delaunay").fit(X)
    assert (fit.inertia_, fit.status_) == (pytest.approx(ExactKMeans(2).fit(X).inertia_), "optimal")
    assert graphs.admits(graphs.build(X, "delaunay"), fit.labels_)


def test_out_of_time(rng):
    fit = ExactKMeans(6, time_limit=0).fit(rng.normal(size=(300, 12)))
    assert fit.status_ == "incomplete" and 0 <= fit.lower_bound_ < fit.inertia_
    assert "optimal" not in fit.summary()


def test_too_many_pieces(rng):
    with pytest.raises(ValueError, match=r"falls into \d+ pieces.*knn-mst"):
        ExactKMeans(2, scaffold="knn", n_neighbors=1).fit(rng.normal(size=(50, 2)))


def test_in_a_pipeline_with_a_frame(rng):
    frame = pd.DataFrame(ruspini(), columns=["a $", "b $ ^"])
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), ExactKMeans(4))
    assert np.array_equal(pipeline.fit_predict(frame), pipeline.predict(frame))
    assert "b $ ^" in pipeline[-1].summary()
    pipeline[-1].plot(pipeline[0].transform(frame)).figure.canvas.draw()


def test_breaks_variance_explained_score_and_transform():
    x = np.array([[1.0], [2], [3], [10], [12], [30]])
    fit = ExactKMeans(3).fit(x)
    assert fit.breaks_.tolist() == [6.5, 20.5] and "Class breaks: 6.5, 20.5" in fit.summary()
    assert fit.explained_ == pytest.approx(1 - 4 / naive.sse(x))
    assert fit.score(x) == -4 and fit.score(x, sample_weight=np.arange(6)) == -9
    assert fit.transform([[0.0]]).tolist() == [[2, 11, 30]]
    assert not hasattr(ExactKMeans(2).fit(ruspini()), "breaks_")


def test_a_penalty_on_one_column_of_many_rows():
    fit = ExactKMeans(penalty=3.0).fit(np.arange(90_000.0)[:, None])
    assert (fit.n_clusters_, fit.objective_, fit.status_) == (30_000, 150_000, "optimal")


def test_no_time_still_gives_a_partition_as_good_as_scikit_learns(rng):
    X = rng.normal(size=(60_000, 10)) + 4 * rng.normal(size=(8, 10))[rng.integers(8, size=60_000)]
    peers = [KMeans(8, n_init=1, random_state=seed).fit(X).inertia_ for seed in range(5)]
    assert ExactKMeans(8, time_limit=0).fit(X).inertia_ < 1.01 * np.median(peers)


def test_a_scaffold_is_refused_or_given_up_in_time(rng):
    with pytest.raises(ValueError, match="takes up to 600 points"):
        ExactKMeans(scaffold="delaunay").fit(rng.normal(size=(20_000, 6)))
    for scaffold in ("mst", "knn", "gabriel", "radius"):
        late = mock.patch.object(Deadline, "passed", True)
        with late, pytest.raises(ValueError, match="could not be built within time_limit"):
            ExactKMeans(scaffold=scaffold, radius=1.0).fit(rng.normal(size=(50, 3)))


@pytest.mark.parametrize("options", [{}, {"penalty": 40.0}, {"scaffold": "knn"}])
def test_a_gap_stops_the_search(rng, options):
    X = rng.normal(size=(70, 10))
    fit = ExactKMeans(6, gap=0.2, time_limit=None, **options).fit(X)
    assert 1e-4 < 1 - fit.lower_bound_ / fit.objective_ <= 0.2
    assert fit.status_ == "incomplete" and "within the gap asked for" in fit.verdict()


def test_other_rows_are_drawn_with_their_nearest_centres():
    ax = ExactKMeans(4).fit(ruspini()).plot(ruspini()[:5])
    assert [len(dots.get_offsets()) for dots in ax.collections] == [5]
