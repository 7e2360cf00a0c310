import pickle

import naive
import numpy as np
import pandas as pd
import pytest
import sklearn
from packaging.version import Version
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from eesp import ClusterwiseRegression
from eesp.regression.methods import LEAST_SQUARES, METHODS
from eesp.studies.datasets import regression
from eesp.studies.designs import clean_sample, contaminated_sample

# Each of these checks fits data too small for two regressions, which is refused on purpose.
EXCEPTIONS = {
    "check_sample_weight_equivalence_on_dense_data": "30 covariates on 15 rows",
    "check_sample_weights_shape": "four distinct points",
    "check_sample_weights_not_overwritten": "four distinct points",
    "check_regressors_no_decision_function": "four covariates on 10 rows",
}
if Version(sklearn.__version__) < Version("1.8"):
    EXCEPTIONS["check_n_features_in_after_fitting"] = "four covariates on 10 rows"


def exceptions(estimator):
    return EXCEPTIONS if estimator.n_clusters == 2 else dict([next(iter(EXCEPTIONS.items()))])


@parametrize_with_checks(
    [ClusterwiseRegression(), ClusterwiseRegression("auto")], expected_failed_checks=exceptions
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("method", METHODS)
def test_units_and_origin_do_not_matter(method):
    X, y, *_ = clean_sample("K2-par-p2", 0)
    X, y = (X[:40], y[:40]) if method == "exact" else (X, y)
    factors, shifts = np.array([1e-6, 1e5]), np.array([3e-3, -1e9])
    plain = ClusterwiseRegression(method=method).fit(X, y)
    moved = ClusterwiseRegression(method=method).fit(X * factors + shifts, 50 * y + 1e6)
    assert np.array_equal(plain.labels_, moved.labels_)
    assert np.allclose(moved.coef_ * factors / 50, plain.coef_, atol=1e-6)
    assert np.allclose(moved.scales_ / 50, plain.scales_)
    design = np.column_stack([np.ones(len(y)), X])
    assert plain.criterion_ == pytest.approx(naive.criterion(design, y, plain.labels_))
    assert plain.status_ == ("optimal" if method == "exact" else "heuristic")


@pytest.mark.parametrize("method", METHODS)
def test_noise_free_data(method, rng):
    x, truth = rng.uniform(0, 10, 60), np.arange(60) % 2
    fit = ClusterwiseRegression(method=method).fit(x[:, None], np.where(truth, 90 - x, 1 + 2 * x))
    assert np.allclose([*fit.intercept_, *fit.coef_[:, 0]], [1, 90, 2, -1])
    assert np.array_equal(fit.labels_, truth) and not fit.scales_.any()
    assert not fit.outliers_.any() or method == "trimmed-select"
    assert "nan" not in fit.summary()


@pytest.mark.parametrize("method", ["auto", *LEAST_SQUARES])
def test_weights_give_weighted_least_squares_and_zero_removes_a_row(method, rng):
    x, truth, weights = rng.uniform(0, 10, 80), np.arange(80) % 2, rng.integers(0, 4, 80)
    y = np.where(truth, 90 - x, 1 + 2 * x) + rng.uniform(-0.5, 0.5, 80) + 500 * (weights == 0)
    fit = ClusterwiseRegression(method=method).fit(x[:, None], y, sample_weight=7 * weights)
    for k in (0, 1):
        line = np.polyfit(x[truth == k], y[truth == k], 1, w=np.sqrt(weights[truth == k]))
        assert fit.coef_[k, 0] == pytest.approx(line[0], abs=2e-3 if method == "auto" else 1e-9)
    assert len(fit.labels_) == 80 and np.array_equal(fit.outliers_, weights == 0)


@pytest.mark.parametrize("method", ["auto", "exact", "adaptive"])
def test_no_intercept(method, rng):
    x = rng.uniform(1, 10, 200)
    y = x * np.where(np.arange(200) % 2, 3, 7) + rng.normal(0, 0.2, 200)
    fit = ClusterwiseRegression(method=method, fit_intercept=False).fit(x[:, None], y)
    assert not fit.intercept_.any() and np.allclose(fit.coef_[:, 0], [3, 7], atol=0.02)


def test_prediction_and_membership():
    X, y, *_ = contaminated_sample("K2-cross-unequal", 0.1, 0)
    fit = pickle.loads(pickle.dumps(ClusterwiseRegression().fit(X, y)))
    lines, membership = X @ fit.coef_.T + fit.intercept_, fit.membership(X, y)
    assert np.allclose(fit.predict_groups(X), lines)
    assert np.allclose(fit.predict(X), lines @ fit.weights_)
    assert np.allclose(fit.predict(X, y), lines[np.arange(300), fit.labels_])
    assert np.allclose(membership.sum(axis=1), 1)
    assert np.array_equal(membership.argmax(axis=1), fit.labels_)
    assert fit.stability(X, y)[(membership.max(axis=1) > 0.99) & ~fit.outliers_].min() > 0.9


def test_a_pipeline_keeps_the_names_of_a_frame():
    X, y, *_ = clean_sample("K2-par-p2", 0)
    frame, y = pd.DataFrame(X, columns=["cost $", "b"]), pd.Series(y, name=r"$\bad{ $")
    scaler = StandardScaler().set_output(transform="pandas")
    fit = make_pipeline(scaler, ClusterwiseRegression()).fit(frame, y)[-1]
    assert "cost $" in fit.summary() and y.name in fit.summary()
    fit.plot(scaler.transform(frame), y).figure.canvas.draw()


@pytest.mark.parametrize("method", ["auto", "exact", "vote", "adaptive"])
@pytest.mark.parametrize(("name", "word"), [("GNP", "are unstable"), ("NO", "are stable")])
def test_the_summary_says_whether_the_groups_are_stable(method, name, word):
    assert word in ClusterwiseRegression(method=method).fit(*regression(name)[:2]).summary()


@pytest.mark.parametrize(
    ("settings", "spoil", "message"),
    [
        ({}, lambda X, y: X.__setitem__((3, 0), np.nan), "'x0' has NaN in row 3"),
        ({}, lambda X, y: y.__setitem__(7, np.inf), "'y' has infinity in row 7"),
        ({"method": "vote", "subsample_size": 150}, None, "too large to solve exactly"),
        ({"method": "vote", "subsample_size": 4}, None, "too small"),
        ({"method": "vote", "n_clusters": "auto"}, None, "Only method='auto'"),
        ({"n_clusters": 21}, None, "from 1 to 20"),
        ({"method": "ransac"}, None, "method must be one of"),
    ],
)
def test_errors_name_the_cause(settings, spoil, message):
    X, y, *_ = clean_sample("K2-cross-m8", 0)
    if spoil:
        spoil(X, y)
    with pytest.raises(ValueError, match=message):
        ClusterwiseRegression(**settings).fit(X, y)


def test_redraws_are_bounded(rng):
    X = np.column_stack([rng.normal(size=100), np.arange(100) == 0])
    with pytest.warns(UserWarning) as caught:
        ClusterwiseRegression(method="vote", n_replicates=5).fit(X, rng.normal(size=100))
    assert "subsamples in a row" in str(caught[0].message)
