"""What the default does on data of particular kinds, and through its interface."""

import os
import pickle
import subprocess
import sys
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from strategies import point_sets

from eesp import ClusterwiseRegression
from eesp._core.resources import DATA
from eesp._core.seeds import named_rng
from eesp.regression.methods import SWITCHES
from eesp.studies.measures import agreement
from eesp.studies.scenarios import Scenario


def test_the_run_that_compiles_has_the_same_bits_as_later_ones(tmp_path):
    script = """
from eesp import ClusterwiseRegression
from eesp.studies.designs import contaminated_sample
for i in range(40):
    s = contaminated_sample("K2-cross", i / 200, i, 1)
    print(ClusterwiseRegression(method=["auto", "em"][i % 2]).fit(s.X, s.y).coef_.tobytes())
"""
    command, environment = (
        [sys.executable, "-c", script],
        os.environ | {"EESP_CACHE": str(tmp_path)},
    )
    first, second = (subprocess.check_output(command, env=environment) for _ in range(2))
    assert first == second


def test_a_smooth_curve_is_covered_and_not_trimmed(rng):
    x = np.linspace(0, 1, 900)
    y = (
        np.maximum(x - 0.3, 0)
        + 0.01 * np.sin(25 * x)
        + 0.01 * np.sin(9 * x)
        + rng.normal(0, 3e-4, 900)
    )
    fit = ClusterwiseRegression().fit(x[:, None], y)
    assert fit.outliers_.mean() < 0.05 and np.allclose(np.sort(fit.coef_[:, 0]), [0, 1], atol=0.15)


def test_growing_noise_is_modelled(rng):
    x = rng.lognormal(2, 1.2, 600)
    y = x * (np.where(np.arange(600) < 60, 7, 14) + rng.normal(size=600))
    fit = ClusterwiseRegression().fit(x[:, None], y)
    assert np.allclose(fit.coef_[:, 0], [7, 14], atol=0.5) and fit.outliers_.mean() < 0.02
    assert np.median(fit.scales_[1] * fit.noise_factors(x[:, None]) / x) == pytest.approx(
        1, abs=0.2
    )


def test_many_rows_are_all_used():
    X, y, labels, _ = Scenario(n=150_000, lines="parallel").draw(named_rng("many")).sample
    limits = (fit := ClusterwiseRegression().fit(X, y)).intervals()
    assert np.allclose(fit.intercept_, [-2.25, 2.25], atol=0.015)
    assert np.ptp(limits[:, 0], axis=1) == pytest.approx(3.92 / np.sqrt(75_000), rel=0.35)
    assert agreement(fit.labels_, labels) > 0.985


@given(
    point_sets(st.integers(8, 60), st.integers(2, 3)),
    st.sampled_from([1, 2, 3, "auto"]),
    st.booleans(),
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_awkward_data_give_finite_results_or_a_named_refusal(points, n_groups, intercept):
    X, y = points[:, :-1], points[:, -1]
    try:
        fit = ClusterwiseRegression(n_groups, fit_intercept=intercept).fit(X, y)
    except ValueError as error:
        assert "distinct points" in str(error) or "need at least" in str(error)
    else:
        results = fit.coef_, fit.scales_, fit.weights_, fit.membership(X, y), fit.predict(X)
        assert all(np.isfinite(result).all() for result in results)
        with mock.patch("eesp.regression.uncertainty._N_HALVES", 4):
            assert "nan" not in fit.summary()


def two_lines(rng, n=200):
    x, truth = rng.uniform(0, 10, (n, 1)), np.arange(n) % 2
    return x, np.where(truth, 40 - x[:, 0], 2 * x[:, 0]) + rng.normal(size=n), truth


@pytest.mark.parametrize(
    ("x", "y", "K", "least"),
    [("bill_depth_mm", "body_mass_g", 2, 0.98), ("bill_length_mm", "bill_depth_mm", 3, 0.85)],
)
def test_groups_that_differ_in_their_covariates(x, y, K, least):
    birds = pd.read_csv(DATA / "penguins.csv").dropna(subset=[x, y])
    fit = ClusterwiseRegression(K).fit(birds[[x]], birds[y])
    truth = birds["species"] if K == 3 else birds["species"] == "Gentoo"
    assert adjusted_rand_score(truth, fit.labels_) > least and fit.outliers_.mean() < 0.02
    assert fit.variant_["mixing"] == "covariates"
    means = (fit.membership(birds[[x]]) * fit.predict_groups(birds[[x]])).sum(axis=1)
    assert np.allclose(fit.predict(birds[[x]]), means)


def test_small_wide_groups_on_one_side_are_not_outliers(rng):
    x, truth = rng.uniform(18, 64, 1200), rng.choice(3, 1200, p=[0.8, 0.1, 0.1])
    noise = np.where(truth, rng.normal(0, 3, 1200), rng.gamma(5, 0.35, 1200))
    fit = ClusterwiseRegression(3).fit(x[:, None], 0.27 * x + 15 * truth + noise)
    assert adjusted_rand_score(truth, fit.labels_) > 0.9 and fit.outliers_.mean() < 0.05


@pytest.mark.parametrize("n_groups", [1, "auto"])
def test_ratings_and_counts_are_one_group(inputs, rng, n_groups):
    ratings = pd.read_csv(inputs / "rating_1_to_5.csv")
    fit = ClusterwiseRegression(n_groups).fit(ratings[["x"]], ratings["y"])
    assert fit.coef_.tolist() == [[pytest.approx(0.17, abs=0.05)]] and fit.outliers_.mean() < 0.01
    x = rng.integers(6, size=(1500, 1))
    fit = ClusterwiseRegression(n_groups).fit(x, rng.negative_binomial(1, 1 / (1.1 + x[:, 0] / 10)))
    assert fit.n_clusters_ == 1 and fit.outliers_.mean() < 0.1 and fit.intervals()[0, 1, 0] > 0


@pytest.mark.parametrize("n_groups", [2, "auto"])
@pytest.mark.parametrize("count", [3, 8, 40])
def test_a_repeated_outlier_is_no_group(rng, n_groups, count):
    x, y, truth = two_lines(rng)
    x[:count], y[:count] = 4.0, 90.0
    fit = ClusterwiseRegression(n_groups).fit(x, y)
    assert fit.n_clusters_ == 2 and fit.outliers_[:count].all()
    assert np.array_equal(fit.labels_[count:], truth[count:])


def test_one_regression_is_seldom_stable_as_two(rng):
    samples = (rng.normal(size=(n, 2)) for n in (40, 100, 300) * 10)
    fits = (ClusterwiseRegression().fit(s[:, :1], s.sum(axis=1)) for s in samples)
    # Only a fit with evidence can be stable, and the refits to halves are slow.
    assert sum(fit.diagnosis()["stable"] for fit in fits if fit._resampler.evidence > 0) <= 1


@pytest.mark.parametrize("method", ["auto", "em", "adaptive", "exact"])
def test_the_likelihood_is_that_of_a_density(rng, method):
    x, y, _ = two_lines(rng)
    fit = ClusterwiseRegression(method=method).fit(x, y)
    assert fit.score_samples(x, y).sum() == pytest.approx(fit.log_likelihood_)
    assert fit.score(x, y) == pytest.approx(fit.log_likelihood_ / 200)
    grid = np.linspace(-500, 500, 20001)
    densities = np.exp(fit.score_samples(np.full((len(grid), 1), 3.0), grid))
    assert np.trapezoid(densities, grid) == pytest.approx(1, abs=2e-3)
    chosen = fit.candidates_.iloc[0]
    assert fit.bic_ == pytest.approx(chosen["n_parameters"] * np.log(200) - 2 * fit.log_likelihood_)
    assert fit.icl_ >= fit.bic_ == chosen["bic"] and fit.converged_


def test_a_grid_search_finds_the_number_of_groups(rng):
    search = GridSearchCV(ClusterwiseRegression(), {"n_clusters": [1, 2]}).fit(*two_lines(rng)[:2])
    assert search.best_params_ == {"n_clusters": 2}


@pytest.mark.parametrize(
    ("name", "word"), [(name, word) for name, (_, words) in SWITCHES.items() for word in words]
)
def test_each_choice_can_be_fixed(rng, name, word):
    x, y, truth = two_lines(rng)
    weights = rng.uniform(1, 2, len(y)) if word == "weights" else None
    fit = ClusterwiseRegression(outliers=False, **{name: word}).fit(x, y, weights)
    assert (fit.variant_[name], fit.variant_["outliers"]) == (word, "none")
    assert np.array_equal(fit.labels_, truth) and not fit.outlier_probability_.any()
    assert (np.ptp(fit.scales_) > 0) == (fit.variant_["scales"] == "own")
    with pytest.raises(ValueError, match="Only method='auto' takes"):
        ClusterwiseRegression(method="vote", **{name: word}).fit(x, y)


@pytest.mark.parametrize(("n_groups", "method"), [(2, "auto"), ("auto", "auto"), (2, "em")])
def test_repeated_measures_part_lines_that_single_rows_cannot(rng, n_groups, method):
    subjects, x = rng.permutation(np.arange(900) % 60), rng.normal(size=(900, 1))
    y = x[:, 0] + 1.6 * (subjects % 2) + rng.normal(size=900)
    y[:9] += 30 * (method == "auto")
    names, weights = [f"person {s}" for s in subjects], np.arange(900) != 20
    fit = ClusterwiseRegression(n_groups, method=method).fit(x, y, weights, groups=names)
    assert np.array_equal(fit.labels_, subjects % 2)
    assert np.array_equal(fit.membership(x, y, names).argmax(axis=1), fit.labels_)
    assert fit.outliers_[:9].all() == (method == "auto") and fit.outliers_.sum() < 12
    assert fit.diagnosis()["stable"] and (fit.intervals()[:, 0] < [[0], [1.6]]).sum() == 2
    fit.fit(x, y, groups=names)
    assert fit.score_samples(x, y, names).sum() == pytest.approx(fit.log_likelihood_)


def test_text_and_categorical_columns(rng):
    x, y, _ = two_lines(rng)
    frame = pd.DataFrame({"x": x[:, 0], "site": rng.choice(["b", "a", "c"], 200)})
    frame["dose"] = pd.Categorical(rng.choice([20, 5], 200), [20, 5, 1])
    fit = ClusterwiseRegression().fit(frame, y + 3 * (frame["site"] == "c"))
    table = fit.coefficients().set_index(["group", "term"])
    assert [*table.loc[0].index] == ["intercept", "x", "site[b]", "site[c]", "dose[5]"]
    assert np.allclose(table["estimate"].xs("site[c]", level=1), 3, atol=0.6)
    assert np.allclose(table["upper"] - table["estimate"], 2 * table["std_error"], rtol=0.02)
    assert np.allclose(fit.predict(frame[:1]), fit.predict(frame)[0])
    with pytest.raises(ValueError, match="'site' has the new level 'z' in row 0"):
        fit.predict(frame.assign(site="z"))
    with pytest.raises(ValueError, match="'x' is mostly numbers, but holds 'n/a'"):
        fit.fit(frame.assign(x=["n/a", *x[1:, 0]]), y)


@pytest.mark.parametrize("method", ["auto", "em", "adaptive"])
def test_a_pickle_holds_no_row_and_answers_as_before(rng, method):
    x, y, _ = two_lines(rng)
    fit = ClusterwiseRegression(method=method).fit(x, y)
    stored = pickle.dumps(fit)
    for column in (x[:, 0], y, *fit._scaling.design(x, y)[1:]):
        assert sum(value.tobytes() in stored for value in column) <= 3  # the median, and the like
    copy = pickle.loads(pickle.dumps(pickle.loads(stored)))
    assert copy.summary() == fit.summary() and copy.candidates_.equals(fit.candidates_)
    assert np.array_equal(copy.stability(x, y), fit.stability(x, y))


def test_progress(rng, capsys):
    with mock.patch("eesp._core.search._REPORT_EVERY", 0.0):
        ClusterwiseRegression().fit(*two_lines(rng)[:2])
        assert not capsys.readouterr().err
        with mock.patch("sys.stderr.isatty", lambda: True):
            ClusterwiseRegression().fit(*two_lines(rng)[:2])
    assert "models of 2 group" in capsys.readouterr().err
