"""Every exact solver against rational arithmetic, on numbers from 1e-300 to 1e300.

`python tests/test_certificates.py FIRST LAST` runs the cases with those seeds, outside pytest.
"""

import collections
import itertools
import sys
import traceback
import warnings
from contextlib import ExitStack
from fractions import Fraction
from types import SimpleNamespace
from unittest import mock

import naive
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eesp import ClusterwiseRegression, ExactKMeans
from eesp.kmeans import branch_and_cut, column_generation, restricted, unrestricted
from eesp.kmeans import repetitive_branch_and_bound as repetitive
from eesp.kmeans import spatial_branch_and_bound as spatial
from eesp.kmeans.turns import Turn, in_equal_slices
from eesp.scaffold import graphs

TINY, HUGE = Fraction(5e-324), Fraction(sys.float_info.max)
SEARCHES = {
    "repetitive": lambda best, rng: in_equal_slices(repetitive.search(best)),
    "spatial": lambda best, rng: in_equal_slices(spatial.search(best)),
    "column generation": lambda best, rng: in_equal_slices(column_generation.search(best)),
    "branch and cut": branch_and_cut.search,
}
ON_GRAPHS = ("forest", "recurrence", "map", "map with penalty")
KMEANS = (*SEARCHES, *ON_GRAPHS, "line", "penalty", "line with penalty")
REGRESSIONS = {
    "one coefficient": (1, False),
    "two lines": (1, True),
    "planes": (2, True),
    "no intercept": (2, False),
}


def wild(rng, n, d):
    """Rows and weights, some made extreme in one to three ways."""

    def sizes(shape=None):
        return 10.0 ** (rng.uniform(-1, 1, shape) * rng.choice([8, 20, 40, 300]))

    X, weights = rng.normal(size=(n, d)), np.ones(n)
    X = X.round(rng.choice([0, 1, 20]))
    for kind in rng.choice(10, rng.integers(1, 4), replace=False):
        row, column = rng.integers(n), rng.integers(d)
        with np.errstate(over="ignore"):
            match kind:
                case 0:
                    X[row] *= sizes()
                case 1:
                    X *= sizes((n, 1))
                case 2:
                    X *= sizes(d)
                case 3:
                    X *= sizes()
                case 4:
                    X[:, column] += sizes()
                case 5:
                    X[rng.random(n) < 0.5, column] += sizes()
                case 6:
                    X[row, column] = sizes() * rng.choice([-1, 1])
                case 7:
                    weights[row] = sizes()
                case 8:
                    weights = sizes(n)
                case 9:
                    X[row] = np.nextafter(X[row - 1], np.inf)
        X = X.clip(-1e300, 1e300)
    return X, weights


def judge(cost, rivals, labels, value, bound, status):
    own, least = cost(naive.blocks_of(labels)), min(map(cost, rivals))
    assert Fraction(bound) <= least
    assert value == np.inf if own > HUGE else abs(Fraction(value) - own) <= own / 10**10 + TINY
    return own <= least * (1 + Fraction(1, 10**10)) or status != "optimal"


def no_steps(*arguments, **options):
    return iter(())


def check_kmeans(solver, rng):
    n, K = rng.integers(4, 8), rng.integers(2, 4)
    X, weights = wild(rng, n, 1 if "line" in solver else rng.integers(2, 4))
    if len(np.unique(X, axis=0)) < K:
        return "refused"
    squares, penalty, graph = (
        naive.rational_costs(np.ones((n, 1)), X, weights),
        0.0,
        np.ones((n, n)),
    )
    if "penalty" in solver:
        penalty = float(
            min(max(squares([rng.permutation(n)[:2]]), Fraction(1e-300)), Fraction(1e300))
        )
    options = {"penalty": penalty or None, "time_limit": 0.3}
    if solver in ON_GRAPHS:
        graph = graphs.build(X, "mst" if solver == "forest" else "knn-mst", 2).toarray()
        options |= {"scaffold": graph, "solver": solver if solver == "recurrence" else "auto"}

    def alone(best, rng):
        return [Turn(SEARCHES[solver](best, rng))]

    with ExitStack() as patches:
        # A clock that ticks when it is read, so that a slow machine gets as far as a fast one.
        clock = SimpleNamespace(monotonic=itertools.count(0, 0.0003).__next__)
        patches.enter_context(mock.patch("eesp._core.search.time", clock))
        patches.enter_context(mock.patch.object(branch_and_cut, "_STEPS_IN_A_ROUND", 5))
        if solver in SEARCHES:
            patches.enter_context(mock.patch.object(unrestricted, "_turns", alone))
        if "map" in solver:
            patches.enter_context(mock.patch.object(restricted.recurrence, "steps", no_steps))
        fit = ExactKMeans(K, **options).fit(X, sample_weight=weights)
    rivals = naive.admitted_partitions(graph, range(n), None if penalty else K)
    assert naive.blocks_of(fit.labels_) in [sorted(partition) for partition in rivals]

    def cost(partition):
        return squares(partition) + Fraction(penalty) * len(partition)

    assert judge(cost, rivals, fit.labels_, fit.objective_, fit.lower_bound_, fit.status_)
    return fit.status_


def check_regression(solver, rng):
    p, intercept = REGRESSIONS[solver]
    K = 2 + (solver == "one coefficient" and rng.random() < 0.3)
    rows, weights = wild(rng, n := K * (p + intercept + 1) + rng.integers(2), p + 1)
    fit = ClusterwiseRegression(K, method="exact", fit_intercept=intercept, time_limit=2)
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            fit.fit(rows[:, :-1], rows[:, -1], weights)
    except ValueError as error:
        assert any(cause in str(error) for cause in ("distinct", "orders of", "is zero"))
        return "refused"
    design = np.column_stack([np.ones((n, int(intercept))), rows[:, :-1][:, fit._scaling.kept]])
    cost = naive.rational_costs(design, rows[:, -1:], weights)
    rivals = [partition for partition in naive.partitions([*range(n)]) if len(partition) <= K]
    assert judge(cost, rivals, fit.labels_, fit.criterion_, fit.lower_bound_, fit.status_)
    return fit.status_


def check(solver, seed):
    return (check_kmeans if solver in KMEANS else check_regression)(
        solver, np.random.default_rng(seed)
    )


@pytest.mark.parametrize("solver", [*KMEANS, *REGRESSIONS])
@given(st.integers(0, 2**32))
def test_no_certificate_or_bound_is_false(solver, seed):
    check(solver, seed)


@pytest.mark.parametrize("solver", [*KMEANS, *REGRESSIONS])
def test_most_extreme_cases_are_certified(solver):
    """Otherwise the test above would pass on solvers that never prove anything."""
    statuses = [check(solver, seed) for seed in range(20)]
    assert statuses.count("optimal") > statuses.count("incomplete")


def test_a_penalty_beyond_the_range_of_the_squares():
    fit = ExactKMeans(penalty=1e200).fit([[0.0], [1e-200], [3e-200]])
    assert (fit.labels_.tolist(), fit.status_) == ([0, 0, 0], "optimal")


@pytest.mark.parametrize("seed", [34976, 92462])
def test_penalties_that_overflow_a_frame(seed):
    assert check("line with penalty", seed) == "optimal"


@pytest.mark.parametrize(
    ("name", "least"),
    [("no_data_sentinel", 21.26001), ("one_far_row", 44.71109), ("microsecond_stamps", 0.50279)],
)
def test_far_rows_and_large_offsets_are_solved(inputs, name, least):
    fit = ExactKMeans(4).fit(pd.read_csv(inputs / f"{name}.csv"))
    assert (fit.inertia_, fit.status_) == (pytest.approx(least, abs=1e-5), "optimal")


@pytest.mark.parametrize("size", [1e9, 1e13, 1e38, 1e300])
@pytest.mark.parametrize(
    ("n", "d", "scaffold"), [(90, 1, None), (90, 3, None), (3000, 2, None), (40, 2, "mst")]
)
def test_one_far_row_or_heavy_weight_of_any_size(rng, size, n, d, scaffold):
    X = rng.normal(size=(n, d)) + 5 * (np.arange(n) % 2)[:, None]
    plain = ExactKMeans(2, scaffold=scaffold).fit(X)
    far = ExactKMeans(3, scaffold=scaffold).fit(np.vstack([X, np.full(d, -size)]))
    assert (far.inertia_, far.status_) == (pytest.approx(plain.inertia_, rel=1e-10), "optimal")
    heavy = ExactKMeans(2, scaffold=scaffold).fit(X, sample_weight=np.append(size, np.ones(n - 1)))
    own = heavy.labels_ == heavy.labels_[0]
    pinned = ((X[own] - X[0]) ** 2).sum() + naive.sse(X[~own])
    assert (heavy.inertia_, heavy.status_) == (pytest.approx(pinned, rel=1e-5), "optimal")
    tiny = ExactKMeans(2, scaffold=scaffold).fit(X / size)
    assert np.array_equal(tiny.labels_, plain.labels_) and tiny.status_ == "optimal"
    assert scaffold or np.array_equal(tiny.predict(X / size), plain.labels_)


def test_a_covariate_that_is_all_but_zero(inputs):
    rows = pd.read_csv(inputs / "near_zero_covariate.csv")
    fit = ClusterwiseRegression(method="exact", fit_intercept=False).fit(rows[["x"]], rows["y"])
    assert (fit.criterion_, fit.status_) == (pytest.approx(0.1436192, rel=1e-6), "optimal")
    assert np.allclose(fit.coef_[:, 0], [-1, 2], atol=0.1)


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize(("what", "size"), [("x", 99999999), ("x", 1e12), ("y", 1e38), ("w", 1e38)])
def test_one_extreme_row_in_a_regression(rng, p, what, size):
    X, truth, weights = rng.normal(size=(26, p)), np.arange(26) % 2, np.ones(26)
    y = X.sum(axis=1) * (3 * truth - 1) + 8 * truth + rng.normal(0, 0.2, 26)
    {"x": X, "y": y, "w": weights}[what][0] = size
    fit = ClusterwiseRegression(method="exact").fit(X, y, weights)
    cost = naive.rational_costs(np.column_stack([np.ones(26), X]), y[:, None], weights)
    own = cost(naive.blocks_of(fit.labels_))
    assert (fit.criterion_, fit.status_) == (pytest.approx(float(own), rel=1e-10), "optimal")
    moves = (fit.labels_ ^ (np.arange(26) == i) for i in range(26))
    assert all(cost(naive.blocks_of(labels)) >= own for labels in (truth, *moves))
    assert fit.estimable_.all() and np.isfinite(fit.coef_).all()


def test_a_frames_rounding_is_taken_off_the_bound():
    """Far from the one heavy row that is centred, two more are moved by as much as parts them."""
    X = np.array([[0.3], [1e3 + 0.1], [1e3 + 0.1 + 3e-12], [-5.0]])
    weights = np.array([2e30, 1e30, 1e30, 1e-30])
    for shift in np.linspace(0, 100, 40):
        X[0] = -shift
        fit = ExactKMeans(2).fit(X, sample_weight=weights)
        least = naive.rational_costs(np.ones((4, 1)), X, weights)([[0, 3], [1, 2]])
        assert Fraction(fit.lower_bound_) <= least


def test_gaps_are_closed_only_where_no_cluster_can_span_them():
    fit = ExactKMeans(2).fit([[0.0], [3], [5], [1e3]])
    assert (fit.inertia_, fit.status_) == (pytest.approx(38 / 3), "optimal")
    assert ExactKMeans(2).fit([[0.0], [2], [5]]).status_ == "optimal"


def test_the_least_and_greatest_floats():
    X = np.array([[0.0], [5e-324], [0], [1], [-sys.float_info.max]])
    assert ExactKMeans(4).fit(X).labels_.tolist() == [1, 2, 1, 3, 0]


def test_masked_values_are_refused(rng):
    X = np.ma.masked_greater(rng.normal(size=(30, 2)), 1.5)
    for fit in (ExactKMeans().fit, lambda X: ClusterwiseRegression().fit(X, X.data[:, 0])):
        with pytest.raises(ValueError, match="X is masked in row"):
            fit(X)


if __name__ == "__main__":
    warnings.simplefilter("error", RuntimeWarning)
    solvers, counts = [*KMEANS, *REGRESSIONS], collections.Counter()
    for seed in range(*map(int, sys.argv[1:])):
        solver = solvers[seed % len(solvers)]
        try:
            counts[solver, check(solver, seed)] += 1
        except Exception as error:
            counts[solver, "FAILED"] += 1
            where = traceback.extract_tb(error.__traceback__)[-1]
            print(seed, solver, where.name, where.lineno, repr(error)[:90])
    print(pd.Series(counts).unstack(fill_value=0))
