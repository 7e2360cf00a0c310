"""Plain inputs on which a mixture can go wrong in silence.

Unless stated, y = x + N(0, 1) with x uniform on (0, 10).
"""

import signal
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from eesp import ClusterwiseRegression
from eesp.regression.methods import METHODS


def line(rng, n):
    x = rng.uniform(0, 10, (n, 1))
    return x, x[:, 0] + rng.normal(size=n)


def weighted_line(rng, spread, are_precisions):
    x, y = line(rng, 100)
    weights = rng.lognormal(0, spread, 100)
    if are_precisions:
        y = x[:, 0] + rng.normal(size=100) / np.sqrt(weights)
    return x, y, weights


@pytest.mark.parametrize("are_precisions", [True, False])
def test_a_heavy_row_is_one_observation(rng, are_precisions):
    for _ in range(6):
        fit = ClusterwiseRegression("auto").fit(*weighted_line(rng, 1.5, are_precisions))
        assert fit.n_clusters_ == 1
        assert fit.outliers_.sum() <= 3


@pytest.mark.parametrize("are_precisions", [True, False])
def test_intervals_cover_under_very_unequal_weights(rng, are_precisions):
    covered = []
    for _ in range(120):
        fit = ClusterwiseRegression(1).fit(*weighted_line(rng, 2, are_precisions))
        lower, upper = fit.intervals()[0].T
        covered.append((lower < [0, 1]) & (upper > [0, 1]))
    assert np.mean(covered) > 0.9


@pytest.mark.parametrize("n_levels", [2, 4, 12])
def test_groups_do_not_swap_between_the_levels_of_a_factor(rng, n_levels):
    for _ in range(4):
        x, y = line(rng, 300)
        truth = rng.integers(2, size=300)
        X = pd.DataFrame({"x": x[:, 0], "site": pd.Categorical(rng.integers(n_levels, size=300))})
        fit = ClusterwiseRegression().fit(X, y + 30 * truth)
        assert np.array_equal(fit.labels_, truth)
        assert np.abs(fit.coef_[:, 1:]).max() < 1.5


def test_bands_as_tight_as_a_group_are_groups(rng):
    for _ in range(4):
        x, y = line(rng, 300)
        truth = rng.choice(3, 300, p=[0.15, 0.7, 0.15])
        fit = ClusterwiseRegression("auto").fit(x, y + 20 * truth)
        assert np.array_equal(fit.labels_, truth)
        assert fit.outliers_.sum() <= 3


def test_a_rare_level_in_many_rows_is_estimated(rng):
    x, y = line(rng, 100_000)
    is_rare = rng.permutation(100_000) < 100
    fit = ClusterwiseRegression(1).fit(np.column_stack([x, is_rare]), y + 15 * is_rare)
    assert fit.coef_[0] == pytest.approx([1, 15], abs=0.4)
    assert fit.estimable_.all()
    assert not fit.outliers_[is_rare].any()


@pytest.mark.parametrize(("n", "size"), [(100_000, 100), (1_000_000, 3000)])
def test_a_small_group_in_many_rows_is_found(rng, n, size):
    x, y = line(rng, n)
    is_small = rng.permutation(n) < size
    fit = ClusterwiseRegression().fit(x, y + 20 * is_small)
    assert np.array_equal(fit.labels_, is_small)
    assert fit.intercept_ == pytest.approx([0, 20], abs=0.8)
    assert fit.outliers_[is_small].mean() < 0.05


def test_the_likelihood_of_whole_numbers_is_that_of_the_printed_model(rng):
    X = np.column_stack([rng.integers(4, size=900), rng.poisson(8, 900)])
    y = rng.negative_binomial(2, 2 / (2 + np.exp(0.3 - 0.1 * X[:, 0] + 0.03 * X[:, 1])))
    fit = ClusterwiseRegression(1, outliers=False, errors="normal", noise="constant").fit(X, y)
    design = np.column_stack([np.ones(900), X])
    residuals = y - design @ np.linalg.lstsq(design, y)[0]
    assert fit.log_likelihood_ == pytest.approx(
        stats.norm.logpdf(residuals, 0, residuals.std()).sum()
    )
    printed = stats.norm.logpdf(y, fit.predict(X), fit.scales_[0]).sum()
    assert fit.log_likelihood_ == pytest.approx(printed, abs=0.01)


def test_the_best_candidate_is_chosen_unless_a_reason_is_given(rng):
    """Some subjects have one row, and two lie far from the rest."""
    for n_groups in (2, 3):
        subjects = np.arange(60).repeat(rng.integers(1, 8, 60))
        x, y = line(rng, len(subjects))
        y += rng.normal(0, 2, 60)[subjects] + 15 * (subjects % 2) + 40 * (subjects < 2)
        table = ClusterwiseRegression(n_groups).fit(x, y, groups=subjects).candidates_
        assert table["chosen"].tolist() == [True] + [False] * (len(table) - 1)
        assert table["joint_bic"][0] <= table["joint_bic"][table["refusal"] == ""].min() + 1e-6


def test_a_refused_candidate_has_its_reason():
    x = np.arange(9.0)
    y = x + np.array([0.3, -0.2, 0.1, 40, -0.3, 0.2, -0.1, 0.4, -0.4])
    table = ClusterwiseRegression(2, shared=None, outliers=False).fit(x[:, None], y).candidates_
    assert "a group has too few rows for its coefficients" in set(table["refusal"])


@pytest.mark.parametrize("method", ["auto", "em"])
def test_the_reported_shares_owe_nothing_to_a_prior(rng, method):
    x, y = line(rng, 40)
    fit = ClusterwiseRegression(method=method).fit(x, y + 30 * (np.arange(40) < 8))
    assert fit.weights_ == pytest.approx([0.8, 0.2], abs=0.005)


def test_a_quarter_of_the_rows_that_lie_apart_are_a_group(rng):
    """Like trips by air among those by ground, which are themselves of several kinds."""
    modes = np.arange(840) % 4
    is_air = modes == 0
    distance = rng.normal(0, 0.5, 840)
    X = np.column_stack(
        [
            np.where(is_air, 4.7, 4.6) + 0.7 * distance + rng.normal(0, 0.15, 840),
            np.array([85, 50, 33, 20])[modes] * rng.lognormal(0, 0.35, 840),
        ]
    )
    y = np.array([4.8, 6.3, 6.4, 6.25])[modes] + distance + rng.normal(0, 0.15, 840)
    fit = ClusterwiseRegression().fit(X, y)
    assert (fit.labels_ == ~is_air).mean() > 0.98
    assert fit.outliers_.mean() < 0.02


def test_the_summary_says_when_flagged_rows_would_form_a_group(rng):
    x, y = line(rng, 300)
    is_apart = np.arange(300) < 60
    banded = ClusterwiseRegression(1).fit(x, y + 30 * is_apart)
    assert banded.outliers_[is_apart].all()
    assert "The outliers would form a group. Try 2 groups" in banded.summary()
    scatter = rng.choice([-1, 1], 300) * rng.uniform(8, 80, 300)
    scattered = ClusterwiseRegression(1).fit(x, y + scatter * is_apart)
    assert scattered.outliers_[is_apart].all()
    assert "would form a group" not in scattered.summary()


def test_ctrl_c_is_a_keyboard_interrupt(rng):
    def press(*_):
        signal.raise_signal(signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with (
            mock.patch("eesp._core.search.Deadline.report", press),
            pytest.raises(KeyboardInterrupt),
        ):
            ClusterwiseRegression().fit(*line(rng, 100))
    finally:
        signal.signal(signal.SIGINT, previous)


def test_a_sum_of_squares_and_a_bic_have_two_names(rng):
    x, y = line(rng, 100)
    fit = ClusterwiseRegression(1).fit(x, y)
    assert fit.criterion_ == pytest.approx(np.polyfit(x[:, 0], y, 1, full=True)[1][0])
    assert "criterion" not in fit.candidates_
    assert fit.candidates_["bic"][0] == fit.bic_


def test_a_name_in_the_table_of_methods_runs_its_own_function(rng):
    new = mock.Mock(side_effect=METHODS["alternation"])
    with mock.patch.dict(METHODS, {"new": new}):
        ClusterwiseRegression(method="new", n_starts=3).fit(*line(rng, 50))
    new.assert_called_once()


@pytest.mark.parametrize("seed", range(3))
def test_a_table_of_counts_gives_the_fit_of_its_expanded_rows(inputs, seed):
    table = pd.read_csv(inputs / "age_length_counts.csv")
    rows = table.loc[table.index.repeat(table["count"])]
    counted = ClusterwiseRegression("auto", random_state=seed)
    counted.fit(table[["age"]], table["length"], counts=table["count"])
    expanded = ClusterwiseRegression(2).fit(rows[["age"]], rows["length"])
    assert np.sort(counted.coef_[:, 0]) == pytest.approx([0, 2], abs=0.05)
    assert counted.bic_ == pytest.approx(expanded.bic_, abs=0.05)
    by_slope = [fit.intervals()[fit.coef_[:, 0].argsort()] for fit in (counted, expanded)]
    assert np.allclose(*by_slope, atol=2e-3)
    assert f"for {len(rows):,} observations" in counted.summary()


def test_a_table_of_counts_numbers_its_groups_as_its_expanded_rows_do(inputs):
    table = pd.read_csv(inputs / "age_length_counts.csv")
    rows = table.loc[table.index.repeat(table["count"])]
    counted = ClusterwiseRegression().fit(table[["age"]], table["length"], counts=table["count"])
    expanded = ClusterwiseRegression().fit(rows[["age"]], rows["length"])
    assert np.allclose(counted.coef_, expanded.coef_, atol=0.01)
