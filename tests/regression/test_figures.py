"""Each figure that a fit reports, worked out by hand."""

import numpy as np
import pandas as pd
import pytest
from regression.optimiser import maximise, mix
from scipy import stats
from scipy.special import expit

from eesp import ClusterwiseRegression

SIMPLEST = {
    "outliers": False,
    "errors": "normal",
    "noise": "constant",
    "mixing": "constant",
    "scales": "equal",
    "shared": None,
}


@pytest.fixture
def crossing(rng):
    """Two lines that overlap where they cross."""
    x = rng.uniform(-3, 3, 300)
    is_second = rng.random(300) < 0.35
    return x, np.where(is_second, rng.normal(2 + 2 * x, 1.5), rng.normal(-x, 1))


def test_the_figures_of_em_against_a_general_optimiser(crossing):
    x, y = crossing

    def log_densities(p):
        return stats.norm.logpdf(y, p[:2, None] + p[2:4, None] * x, np.exp(p[4:6, None]))

    best, p = maximise(lambda p: mix(*log_densities(p), p[6]).sum(), [0, 2, -1, 2, 0, 0.4, -0.6])
    first, second = log_densities(p)
    posterior = expit(p[6] + second - first)
    bic = 7 * np.log(300) - 2 * best
    icl = bic - 2 * np.log(np.maximum(posterior, 1 - posterior)).sum()
    fit = ClusterwiseRegression(method="em").fit(x[:, None], y)
    assert fit.log_likelihood_ == pytest.approx(best, abs=1e-3)
    assert fit.n_parameters_ == 7
    assert fit.bic_ == pytest.approx(bic, abs=2e-3)
    assert fit.icl_ == pytest.approx(icl, abs=0.1)
    assert icl > bic + 20
    assert fit.weights_ == pytest.approx(expit([-p[6], p[6]]), abs=1e-3)
    sizes = 300 * fit.weights_
    assert fit.scales_ == pytest.approx(np.exp(p[4:6]) * np.sqrt(sizes / (sizes - 2)), rel=1e-3)
    assert fit.membership(x[:, None], y)[:, 1] == pytest.approx(posterior, abs=2e-3)
    assert fit.membership_coefficients()["estimate"].tolist() == pytest.approx([p[6]], abs=5e-3)
    assert fit.subject_scale_ == 0
    assert fit.shares_ is None


@pytest.mark.parametrize(
    ("settings", "added"),
    [
        ({}, 0),
        ({"scales": "own"}, 2),
        ({"errors": "t"}, 1),
        ({"noise": "growing"}, 2),
        ({"shared": "all"}, -4),
        ({"shared": [1]}, -2),
        ({"fit_intercept": False}, -3),
        ({"outliers": True}, 1),
        ({"mixing": "covariates"}, 4),
    ],
)
def test_the_count_of_parameters(rng, settings, added):
    """Three groups with two covariates have nine coefficients, two shares and a scale."""
    truth = np.arange(300) % 3
    X = rng.normal(size=(300, 2)) + np.outer(truth, [1, 0]) + 10
    y = rng.normal(X[:, 0] * (1 + 4 * truth) + X[:, 1])
    fit = ClusterwiseRegression(3, **SIMPLEST | settings).fit(X, y)
    assert fit.n_parameters_ == 12 + added
    assert fit.bic_ == pytest.approx((12 + added) * np.log(300) - 2 * fit.log_likelihood_)


@pytest.mark.parametrize("method", ["auto", "em", "alternation"])
@pytest.mark.parametrize("level", [0.5, 0.9, 0.999])
def test_the_intervals_of_one_line_are_those_of_least_squares(rng, method, level):
    x = rng.uniform(0, 10, 200)
    y = rng.normal(x)
    line = stats.linregress(x, y)
    fit = ClusterwiseRegression(1, method=method, outliers=method != "auto").fit(x[:, None], y)
    table = fit.coefficients(level)
    errors = table["std_error"].to_numpy()
    assert errors == pytest.approx([line.intercept_stderr, line.stderr], rel=0.2)
    expected = stats.t.interval(level, 198, table["estimate"], errors)
    assert np.allclose(fit.intervals(level)[0].T, expected)
    assert np.allclose(table[["lower", "upper"]].T, expected)


@pytest.mark.parametrize("level", [0, 1, 95])
def test_a_level_is_between_zero_and_one(crossing, level):
    x, y = crossing
    with pytest.raises(ValueError, match="level"):
        ClusterwiseRegression(1, method="em").fit(x[:, None], y).intervals(level)


def test_the_steps_of_em_are_counted(crossing):
    x, y = crossing
    assert ClusterwiseRegression(method="vote").fit(x[:, None], y).n_iter_ == 0
    fit = ClusterwiseRegression(method="em").fit(x[:, None], y)
    assert fit.converged_
    assert 1 < fit.n_iter_ < 100
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("eesp.regression.em.LONG_RUN", 3)
        patch.setattr("eesp.regression.em._MIDDLE_RUN", 1)
        fit.fit(x[:, None], y)
    assert (fit.n_iter_, fit.converged_) == (3, False)
    assert "EM did not converge" in fit.summary()


def test_the_score_is_a_weighted_mean(crossing, rng):
    x, y = crossing
    weights = rng.lognormal(size=300)
    fit = ClusterwiseRegression(1, method="em").fit(x[:, None], y)
    residuals = y - np.polyval(np.polyfit(x, y, 1), x)
    logs = stats.norm.logpdf(residuals, 0, residuals.std())
    assert fit.score(x[:, None], y, weights) == pytest.approx(np.average(logs, weights=weights))


def test_the_probability_of_being_an_outlier_rises_with_the_distance(rng):
    x = rng.uniform(0, 10, (300, 1))
    y = rng.normal(x[:, 0]) + rng.normal(0, 40, 300) * (np.arange(300) < 30)
    fit = ClusterwiseRegression(1, errors="normal").fit(x, y)
    assert np.allclose(fit.outlier_probability_, fit.outlier_probability(x, y))
    assert fit.outlier_probability_.sum() == pytest.approx(30, abs=5)
    rising = fit.outlier_probability(np.full((5, 1), 5.0), 5 + np.array([0, 2, 3, 4, 8]))
    assert rising[0] < 0.02
    assert (np.diff(rising) > 0).all()
    assert rising[-1] > 0.999


def test_the_diagnosis_is_of_the_least_sure_group(crossing):
    x, y = crossing
    X = x[:, None]
    fit = ClusterwiseRegression(**SIMPLEST).fit(X, y)
    one = ClusterwiseRegression(1, **SIMPLEST).fit(X, y)
    diagnosis = fit.diagnosis()
    sure = fit.membership(X, y).max(axis=1)
    stable = fit.stability(X, y)
    groups = [fit.labels_ == k for k in (0, 1)]
    assert diagnosis["separation"] == pytest.approx(min(sure[g].mean() for g in groups), abs=2e-3)
    assert diagnosis["stability"] == pytest.approx(min(stable[g].mean() for g in groups))
    assert diagnosis["evidence"] == pytest.approx(one.bic_ - fit.bic_, abs=2)
    assert stable[sure < 0.6].mean() < 0.99 < stable[sure > 0.99].mean()


@pytest.mark.parametrize("method", ["auto", "em"])
@pytest.mark.parametrize("family", ["gaussian", "poisson", "binomial"])
def test_neither_row_order_nor_units_matter_in_any_family(rng, method, family):
    subjects = np.arange(60).repeat(4)
    x = rng.uniform(0, 2, (240, 1))
    z = rng.normal(size=60)[subjects]
    centres = np.where(subjects % 2, 1 + x[:, 0], -x[:, 0])
    y = {
        "gaussian": rng.normal(5 * centres + rng.normal(size=60)[subjects]),
        "poisson": rng.poisson(np.exp(1 + centres)),
        "binomial": rng.binomial(12, expit(centres)),
    }[family]
    trials = 12 if family == "binomial" else None
    plain = ClusterwiseRegression(method=method, family=family)
    plain.fit(x, y, groups=subjects, trials=trials, concomitant=z)
    order = rng.permutation(240)
    moved = ClusterwiseRegression(method=method, family=family)
    moved.fit(
        1e6 * x[order] - 3e7,
        y[order],
        groups=-subjects[order],
        trials=trials,
        concomitant=1e-4 * z[order] + 7,
    )
    assert np.array_equal(moved.labels_, plain.labels_[order])
    assert moved.bic_ == pytest.approx(plain.bic_, abs=0.02)
    assert np.allclose(1e6 * moved.coef_, plain.coef_, atol=2e-3)
    slopes = [fit.membership_coefficients()["estimate"][1] for fit in (plain, moved)]
    assert 1e-4 * slopes[1] == pytest.approx(slopes[0], abs=2e-3)


def test_concomitants_are_matched_by_name(crossing, rng):
    x, y = crossing
    X = x[:, None]
    frame = pd.DataFrame(rng.normal(size=(len(y), 2)), columns=["a", "b"])
    fit = ClusterwiseRegression(method="em").fit(X, y, concomitant=frame)
    reordered = fit.membership(X, concomitant=frame[["b", "a"]])
    assert np.allclose(reordered, fit.membership(X, concomitant=frame))


@pytest.mark.parametrize("seed", range(6))
def test_a_rows_label_has_the_largest_share_of_the_votes(crossing, seed):
    x, y = crossing
    X = x[:, None]
    fit = ClusterwiseRegression(method="vote", n_replicates=51, random_state=seed).fit(X, y)
    assert np.array_equal(fit.shares_.argmax(axis=1), fit.labels_)


def test_the_joint_bic_of_candidates_follows_the_units_of_the_response(crossing):
    x, y = crossing
    X = x[:, None]
    plain, scaled = (ClusterwiseRegression().fit(X, unit * y).candidates_ for unit in (1, 100))
    shift = scaled["joint_bic"].iloc[0] - plain["joint_bic"].iloc[0]
    assert shift == pytest.approx(2 * len(y) * np.log(100))


def test_the_criterion_has_both_the_weights_and_the_counts(crossing, rng):
    x, y = crossing
    X = x[:, None]
    weights = rng.uniform(1, 3, len(y))
    counts = rng.integers(1, 4, len(y))
    fit = ClusterwiseRegression(1, method="em").fit(X, y, weights, counts=counts)
    _, (squares,), *_ = np.polyfit(X[:, 0], y, 1, w=np.sqrt(weights * counts), full=True)
    assert fit.criterion_ == pytest.approx(squares)
