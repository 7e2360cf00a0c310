"""What the families, subjects and other columns refuse, and the messages that they give."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from eesp import ClusterwiseRegression

X = np.linspace(0, 10, 60)[:, None]
COUNTS = np.arange(60.0) % 7
SUBJECTS = np.arange(60) // 3
POISSON = {"family": "poisson"}
BINOMIAL = {"family": "binomial"}


def with_cell(values, row, value):
    return np.where(np.arange(len(values)) == row, value, values)


@pytest.mark.parametrize(
    ("settings", "columns", "message"),
    [
        (POISSON, {"y": with_cell(COUNTS, 4, -1)}, "whole numbers from 0 up, but has -1 in row 4"),
        (POISSON, {"y": with_cell(COUNTS, 4, 2.5)}, "whole numbers .* has 2.5 in row 4"),
        (BINOMIAL, {"y": with_cell(COUNTS, 4, -1), "trials": 9}, "has -1 in row 4"),
        (BINOMIAL, {"y": COUNTS / 10, "trials": 10}, "whole numbers .* has 0.1 in row 1"),
        (BINOMIAL, {"trials": 5}, "Row 6 .* more successes than trials: 6 of 5"),
        (BINOMIAL, {}, "Row 2 .* more successes than trials: 2 of 1"),
        (BINOMIAL, {"trials": with_cell(COUNTS + 1, 7, 0)}, "trials .* from 1 up, .* in row 7"),
        (POISSON, {"trials": 9}, "trials are for family='binomial'"),
        ({}, {"trials": 9}, "trials are for family='binomial'"),
        ({"family": "gamma"}, {}, "family must be one of"),
        (POISSON | {"method": "vote"}, {}, "'vote' takes no family='poisson'"),
        (POISSON | {"errors": "t"}, {}, "Only the Gaussian family"),
        (POISSON | {"random_intercept": True}, {"groups": SUBJECTS}, "Only the Gaussian family"),
        (POISSON, {"offset": with_cell(COUNTS, 3, -np.inf)}, "'offset' has .*infinity in row 3"),
        (POISSON, {"offset": COUNTS[1:]}, r"offset has shape \(59,\)"),
        ({"random_intercept": True}, {}, "needs groups="),
        ({"random_intercept": True, "errors": "t"}, {"groups": SUBJECTS}, "normal errors"),
        ({"random_intercept": "yes"}, {}, "must be 'auto', True or False"),
        ({"method": "exact"}, {"groups": SUBJECTS}, "'exact' takes no groups"),
        ({"n_clusters": 3}, {"groups": SUBJECTS % 2}, "3 groups need as many subjects"),
        ({"shared": ["age"]}, {}, "shared names 'age', which is not among"),
        ({"shared": "all", "method": "vote"}, {}, "takes no shared coefficients"),
        ({"noise": "weights"}, {}, "needs sample weights"),
        ({"method": "trimmed"}, {"sample_weight": COUNTS + 1}, "no sample weights or counts"),
        ({"method": "adaptive"}, {"counts": COUNTS + 1}, "no sample weights or counts"),
        ({}, {"counts": COUNTS + 0.5}, "counts must hold whole numbers"),
        ({}, {"counts": COUNTS - 1}, "counts .* has -1 in row 0"),
        ({}, {"counts": 0}, "counts|need at least"),
        ({}, {"concomitant": np.ones(60)}, "concomitant covariate is constant"),
        ({}, {"concomitant": COUNTS[1:]}, "concomitant has shape"),
        ({}, {"concomitant": with_cell(COUNTS, 5, np.nan)}, "NaN in row 5"),
        ({}, {"concomitant": COUNTS, "groups": SUBJECTS}, "the same in all the rows of a subject"),
        ({"mixing": "covariates"}, {"concomitant": COUNTS}, "those alone set the membership"),
        ({"method": "vote"}, {"concomitant": COUNTS}, "takes no concomitant"),
    ],
)
def test_a_refusal_names_its_cause(settings, columns, message):
    with pytest.raises(ValueError, match=message):
        ClusterwiseRegression(**settings).fit(X, **{"y": COUNTS} | columns)


def test_new_rows_need_the_columns_of_the_fit():
    given = {"offset": COUNTS / 10, "trials": 9, "concomitant": SUBJECTS}
    fit = ClusterwiseRegression(1, family="binomial").fit(X, COUNTS, **given)
    for name in given:
        with pytest.raises(ValueError, match=f"fitted with {name}"):
            fit.score_samples(X, COUNTS, **given | {name: None})
    with pytest.raises(ValueError, match="more successes than trials"):
        fit.score_samples(X, COUNTS + 5, **given)
    with pytest.raises(ValueError, match="fitted without concomitant"):
        fit.fit(X, COUNTS, trials=9).predict(X, concomitant=SUBJECTS)


@pytest.mark.parametrize("method", ["auto", "em", "vote"])
@pytest.mark.parametrize("kind", [int, bool])
def test_zeros_and_ones_are_never_gaussian_in_silence(method, kind):
    with pytest.warns(UserWarning, match="'cured' is 0 or 1.* binomial family"):
        y = pd.Series(COUNTS > 3, name="cured", dtype=kind)
        ClusterwiseRegression(1, method=method).fit(X, y)


def test_zeros_and_ones_with_an_offset_are_not_gaussian_in_silence():
    with pytest.warns(UserWarning, match="is 0 or 1"):
        ClusterwiseRegression(1).fit(X, COUNTS > 3, offset=np.sin(X[:, 0]))


def test_the_summary_of_counts_names_the_poisson_family():
    assert "Poisson family" in ClusterwiseRegression(1).fit(X, COUNTS).summary()
    assert "Poisson family" not in ClusterwiseRegression(1).fit(X, COUNTS + 0.3 * X[:, 0]).summary()
    assert "Poisson family" not in ClusterwiseRegression(1, **POISSON).fit(X, COUNTS).summary()


@pytest.mark.parametrize("method", ["auto", "em"])
@pytest.mark.parametrize(
    ("n_groups", "trials", "n_covariates"), [(2, 1, 0), (2, 2, 0), (3, 4, 0), (2, 1, 1)]
)
def test_a_mixture_that_cannot_be_identified_is_refused(method, n_groups, trials, n_covariates):
    """K binomial laws need 2 K - 1 trials, and one covariate of two values is no help to one."""
    covariates = (X > 5)[:, :n_covariates] * 1.0
    estimator = ClusterwiseRegression(n_groups, method=method, **BINOMIAL)
    with pytest.raises(ValueError, match=f"cannot be identified from {trials} trial"):
        estimator.fit(covariates, COUNTS % (trials + 1), trials=trials)


def test_three_trials_or_three_rows_of_a_subject_identify_two_groups(rng):
    chances = np.where(np.arange(600) % 2, 0.85, 0.15)
    flips = rng.random((600, 3)) < chances[:, None]
    estimator = ClusterwiseRegression(2, method="em", **BINOMIAL)
    by_trials = estimator.fit(np.empty((600, 0)), flips.sum(axis=1), trials=3).intercept_
    estimator.fit(np.empty((1800, 0)), flips.ravel(), groups=np.arange(600).repeat(3))
    assert expit(by_trials) == pytest.approx([0.15, 0.85], abs=0.05)
    assert estimator.intercept_ == pytest.approx(by_trials, abs=0.01)


def test_auto_keeps_one_group_where_no_more_can_be_identified():
    fit = ClusterwiseRegression("auto", **BINOMIAL).fit(np.empty((60, 0)), COUNTS > 4)
    assert expit(fit.intercept_) == pytest.approx([np.mean(COUNTS > 4)], abs=1e-4)


@pytest.mark.parametrize("method", ["auto", "em"])
@pytest.mark.parametrize(
    ("family", "covariate", "y"),
    [
        ("binomial", X, X[:, 0] > 5),
        ("binomial", X > 8, (X[:, 0] > 8) | (COUNTS > 3)),
        ("poisson", X > 8, COUNTS * (X[:, 0] <= 8)),
        ("poisson", X, np.zeros(60)),
    ],
    ids=["complete", "in one level", "a level of zeros", "all zero"],
)
def test_separation_gives_a_message_and_no_overflow(method, family, covariate, y):
    with pytest.warns(UserWarning, match="Group 0 shows separation"):
        fit = ClusterwiseRegression(1, method=method, family=family).fit(covariate * 1.0, y)
    assert np.isfinite([fit.log_likelihood_, *fit.predict(covariate * 1e6)]).all()
    assert np.isnan(fit.intervals()).all()
    assert "no intervals, since separation" in fit.summary()


@pytest.mark.filterwarnings("error")
def test_a_steep_curve_is_not_separation(rng):
    x = rng.uniform(-5, 5, (400, 1))
    fit = ClusterwiseRegression(1, **BINOMIAL).fit(x, rng.random(400) < expit(3 * x[:, 0]))
    lower, upper = fit.intervals(0.99)[0, 1]
    assert lower < 3 < upper
