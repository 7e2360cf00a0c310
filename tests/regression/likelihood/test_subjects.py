"""Repeated measures: subjects as the units, with and without a random intercept."""

import numpy as np
import pandas as pd
import pytest
from regression.optimiser import maximise, mix, standard_errors
from scipy import stats
from sklearn.metrics import adjusted_rand_score

from eesp import ClusterwiseRegression

VISITS = np.arange(5.0)


def growth(rng, intercepts, slopes, subject_scale):
    """X, y and the subjects, for five visits of each subject whose line is given."""
    levels = intercepts + rng.normal(0, subject_scale, len(intercepts))
    y = levels[:, None] + np.outer(slopes, VISITS) + rng.normal(size=(len(levels), 5))
    return np.tile(VISITS, len(levels))[:, None], y.ravel(), np.arange(len(levels)).repeat(5)


def log_densities(y, intercept, slope, log_scale, log_subject_scale):
    covariance = np.exp(2 * log_scale) * np.eye(5) + np.exp(2 * log_subject_scale)
    return stats.multivariate_normal.logpdf(
        y.reshape(-1, 5), intercept + slope * VISITS, covariance
    )


@pytest.mark.parametrize("method", ["em", "auto"])
def test_one_group_is_the_linear_mixed_model(rng, method):
    X, y, subjects = growth(rng, np.full(60, 10), np.full(60, 2), 3)

    def log_likelihood(p):
        return log_densities(y, *p).sum()

    best, estimates = maximise(log_likelihood, [10, 2, 0, 1])
    fit = ClusterwiseRegression(1, method=method, random_intercept=True).fit(X, y, groups=subjects)
    assert fit.log_likelihood_ == pytest.approx(best, abs=0.01)
    assert fit.n_parameters_ == 4
    assert fit.bic_ == pytest.approx(4 * np.log(60) - 2 * best, abs=0.02)
    assert [fit.intercept_[0], fit.coef_[0, 0]] == pytest.approx(estimates[:2], abs=1e-3)
    assert [fit.scales_[0], fit.subject_scale_] == pytest.approx(np.exp(estimates[2:]), rel=0.01)
    errors = standard_errors(log_likelihood, estimates)[:2]
    assert fit.coefficients()["std_error"].tolist() == pytest.approx(errors, rel=0.25)
    assert f"random intercept, with the scale {fit.subject_scale_:.4g}" in fit.summary()


@pytest.mark.parametrize(
    ("shared", "n_parameters"), [(None, 4 + 2 + 1 + 1), ("all", 3 + 2 + 1 + 1)]
)
def test_two_groups_with_a_random_intercept_against_a_general_optimiser(rng, shared, n_parameters):
    labels = np.arange(80) < 30
    X, y, subjects = growth(rng, 10 + 8 * labels, 1 + 0.8 * labels * (shared is None), 2)

    def by_subject(p):
        second = log_densities(y, p[1], p[2] if shared else p[3], p[5], p[6])
        return mix(log_densities(y, p[0], p[2], p[4], p[6]), second, p[7])

    best, estimates = maximise(lambda p: by_subject(p).sum(), [10, 18, 1, 1.8, 0, 0, 0.7, -0.5])
    order = rng.permutation(len(y))
    fit = ClusterwiseRegression(2, method="em", shared=shared, random_intercept=True)
    fit.fit(X[order], y[order], groups=subjects[order])
    assert fit.log_likelihood_ == pytest.approx(best, abs=0.01)
    assert fit.n_parameters_ == n_parameters
    assert fit.intercept_ == pytest.approx(estimates[:2], abs=0.02)
    assert fit.subject_scale_ == pytest.approx(np.exp(estimates[6]), rel=0.01)
    scores = fit.score_samples(X[order], y[order], subjects[order])
    assert np.bincount(subjects[order], scores) == pytest.approx(by_subject(estimates), abs=0.02)


def test_a_row_without_a_subject_is_scored_as_a_new_subject(rng):
    X, y, subjects = growth(rng, np.full(200, 10), np.full(200, 2), 3)
    fit = ClusterwiseRegression(1, method="em", random_intercept=True).fit(X, y, groups=subjects)
    scale = np.hypot(fit.scales_[0], fit.subject_scale_)
    expected = stats.norm.logpdf(y, fit.intercept_[0] + fit.coef_[0, 0] * X[:, 0], scale)
    assert fit.score_samples(X, y) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("subject_scale", "asked", "word"),
    [(3, "auto", "yes"), (0, "auto", "no"), (3, False, "no"), (0, True, "yes")],
)
def test_bic_decides_on_a_random_intercept_unless_told(rng, subject_scale, asked, word):
    X, y, subjects = growth(rng, np.full(60, 10), np.full(60, 2), subject_scale)
    fit = ClusterwiseRegression(1, random_intercept=asked).fit(X, y, groups=subjects)
    assert fit.variant_["random_intercept"] == word
    assert (fit.subject_scale_ > 0) == (word == "yes")


def test_the_bootstrap_draws_subjects(rng):
    """Without a random intercept in the model, the errors must be the cluster-robust ones."""
    X, y, subjects = growth(rng, np.full(80, 10), np.full(80, 2), 3)
    fit = ClusterwiseRegression(1, method="em").fit(X, y, groups=subjects)
    design = np.column_stack([np.ones(len(y)), X])
    residuals = y - design @ np.linalg.lstsq(design, y)[0]
    scores = (design * residuals[:, None]).reshape(80, 5, 2).sum(axis=1)
    bread = np.linalg.inv(design.T @ design)
    errors = np.sqrt(np.diag(bread @ scores.T @ scores @ bread))
    assert fit.coefficients()["std_error"].tolist() == pytest.approx(errors, rel=0.15)


@pytest.mark.parametrize(("name", "n_groups"), [("one_class", 1), ("two_class", 2)])
def test_subjects_who_differ_in_level_are_not_classes(inputs, name, n_groups):
    data = pd.read_csv(inputs / f"random_intercepts_{name}.csv")
    fit = ClusterwiseRegression("auto").fit(data[["visit"]], data["score"], groups=data["id"])
    assert fit.n_clusters_ == n_groups
    assert fit.variant_["random_intercept"] == "yes"
    assert adjusted_rand_score(data["true_class"], fit.labels_) > 0.8


@pytest.mark.parametrize(("n_subjects", "length"), [(10, 6000), (30, 2500)])
def test_long_subjects(rng, n_subjects, length):
    subjects = np.arange(n_subjects).repeat(length)
    x = rng.uniform(0, 10, len(subjects))
    y = x + 20 * (subjects % 2) + rng.normal(size=len(x))
    fit = ClusterwiseRegression().fit(x[:, None], y, groups=subjects)
    assert np.array_equal(fit.labels_, subjects % 2)
    assert fit.outliers_.mean() < 0.001
    table = fit.coefficients(level=0.999)
    assert (table["lower"] < [0, 1, 20, 1]).all()
    assert (table["upper"] > [0, 1, 20, 1]).all()
    assert table["std_error"].max() < 0.03


def test_membership_ignores_covariates_that_change_within_subjects(rng):
    """One group drops out early, so a subject's mean time would tell of its group."""
    labels = np.arange(80) % 2
    subjects = np.arange(80).repeat(np.where(labels, 3, 9))
    time = np.concatenate([np.arange(n) for n in np.bincount(subjects)])
    X = pd.DataFrame({"time": time + rng.uniform(0, 0.5, len(time))})
    X["age"] = (rng.normal(50, 4, 80) + 15 * labels)[subjects]
    y = X["time"] + 10 * labels[subjects] + rng.normal(size=len(X))
    fit = ClusterwiseRegression().fit(X, y, groups=subjects)
    priors = fit.membership(X, groups=subjects)
    assert np.allclose(fit.membership(X.assign(time=20 - X["time"]), groups=subjects), priors)
    assert (priors.argmax(axis=1) == labels[subjects]).mean() > 0.9


def test_a_group_of_one_subject_has_no_interval_and_the_summary_says_why(rng):
    is_odd = np.arange(16) == 0
    X, y, subjects = growth(rng, 10 + 60 * is_odd, 1 + 8 * is_odd, 0)
    fit = ClusterwiseRegression(outliers=False, shared=None).fit(X, y, groups=subjects)
    assert np.array_equal(fit.labels_, is_odd[subjects])
    assert np.isnan(fit.intervals()[1]).all()
    assert (np.diff(fit.intervals()[0]) > 0).all()
    assert "no intervals, since one subject" in fit.summary()


def test_sixteen_subjects_with_their_own_levels_are_a_few_groups(rng):
    diets = np.repeat([0, 1, 2], [8, 4, 4])
    X, y, subjects = growth(rng, 50 + 45 * diets, 1.0 + diets, 6)
    fit = ClusterwiseRegression("auto").fit(X, y, groups=subjects)
    assert fit.n_clusters_ <= 4
    assert fit.variant_["random_intercept"] == "yes"


def test_the_summary_says_when_the_choice_is_at_its_cap(rng):
    X, y, subjects = growth(rng, 30.0 * (np.arange(36) % 12), np.ones(36), 0)
    fit = ClusterwiseRegression("auto", random_intercept=False, outliers=False)
    assert "Groups: 10 (chosen, and the most that are tried)" in (
        fit.fit(X, y, groups=subjects).summary()
    )


@pytest.mark.parametrize("method", ["auto", "em"])
def test_shares_count_subjects(rng, method):
    subjects = np.arange(40).repeat(np.where(np.arange(40) < 8, 20, 5))
    x = rng.uniform(0, 10, len(subjects))
    y = x + 30 * (subjects < 8) + rng.normal(size=len(x))
    fit = ClusterwiseRegression(method=method).fit(x[:, None], y, groups=subjects)
    assert fit.weights_ == pytest.approx([0.8, 0.2], abs=1e-3)
    assert "320 rows of 40 subjects" in fit.summary()
    assert "160 rows of 8 subject" in fit.summary()
