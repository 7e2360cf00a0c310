"""Each parameter of the estimator and each argument of its fit has its documented effect.

Those of the families and of subjects are tested beside the likelihood.
"""

import itertools
from unittest import mock

import naive
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from eesp import ClusterwiseRegression
from eesp.regression.replicates import Replicates


def two_lines(rng, n=200):
    x = rng.uniform(0, 10, (n, 1))
    truth = np.arange(n) % 2
    return x, np.where(truth, 60 - x[:, 0], 2 * x[:, 0]) + rng.normal(size=n), truth


def cloud(rng, n=80):
    """No groups, so that replicates and starts disagree."""
    return rng.normal(size=(n, 1)), rng.normal(size=n)


def design_of(X):
    return np.column_stack([np.ones(len(X)), X])


def theta_of(fit):
    return np.column_stack([fit.intercept_, fit.coef_])


def least_criterion(X, y):
    """Over every partition into two groups."""
    partitions = itertools.product([0, 1], repeat=len(y) - 1)
    return min(naive.criterion(design_of(X), y, np.array([0, *rest])) for rest in partitions)


def numbers_drawn(X, y, **settings):
    """How many replicates were asked for, each time that some were."""
    with mock.patch.object(Replicates, "draw", autospec=True, side_effect=Replicates.draw) as draw:
        ClusterwiseRegression(**settings).fit(X, y)
    return [call.args[1] for call in draw.call_args_list]


@pytest.fixture
def small(rng):
    """Ten rows, on which the best partition has no group of under three."""
    x, y = cloud(rng, 10)
    return x, y + 2 * (np.arange(10) % 2)


def test_a_subsample_of_every_row_gives_the_optimum_unanimously(small):
    whole = ClusterwiseRegression(method="vote", subsample_size=10).fit(*small)
    assert whole.criterion_ == pytest.approx(least_criterion(*small))
    assert whole.shares_.max(axis=1).min() == 1
    part = ClusterwiseRegression(method="vote", subsample_size=7).fit(*small)
    assert part.shares_.max(axis=1).min() < 1


@pytest.mark.parametrize(
    ("solver", "n_starts", "is_unanimous"),
    [("exact", 1, True), ("auto", 1, True), ("local", 1, False), ("local", 300, True)],
)
def test_a_local_micro_solver_needs_many_starts(small, solver, n_starts, is_unanimous):
    fit = ClusterwiseRegression(
        method="vote", subsample_size=10, micro_solver=solver, n_starts=n_starts
    ).fit(*small)
    assert (fit.shares_.max(axis=1).min() == 1) == is_unanimous


def test_the_shares_are_votes_of_so_many_replicates(rng):
    fit = ClusterwiseRegression(method="vote", n_replicates=7).fit(*cloud(rng))
    assert np.allclose(7 * fit.shares_, np.round(7 * fit.shares_))
    assert fit.shares_.max(axis=1).min() == pytest.approx(4 / 7)
    assert np.array_equal(fit.labels_, fit.shares_.argmax(axis=1))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"method": "vote", "n_pilots": 3}, [3, 12]),
        ({"method": "vote", "max_passes": 2}, [10, 12, 12]),
        ({"method": "adaptive", "n_pilots": 5, "n_stages": 3}, [5, 4, 4, 4]),
        ({"method": "trimmed-select"}, [12]),
    ],
)
def test_pilots_passes_and_stages_draw_their_replicates(rng, settings, expected):
    assert numbers_drawn(*cloud(rng), n_replicates=12, **settings) == expected


def test_each_rule_combines_the_replicates_in_its_own_way(rng):
    X, y = cloud(rng)
    fits = [
        ClusterwiseRegression(method=rule).fit(X, y)
        for rule in ("vote", "mean", "median", "select")
    ]
    assert len({fit.criterion_ for fit in fits}) == 4
    assert min(fits, key=lambda fit: fit.criterion_).method == "select"


def test_polish_is_alternation_from_the_vote(rng):
    X, y = cloud(rng)
    rough = ClusterwiseRegression(method="vote", n_replicates=3).fit(X, y)
    polished = ClusterwiseRegression(method="vote", n_replicates=3, polish=True).fit(X, y)
    expected = naive.alternate(design_of(X), y, theta_of(rough), len(y))[1]
    assert polished.criterion_ == pytest.approx(expected)
    assert expected < 0.99 * rough.criterion_


@pytest.mark.parametrize(("sharpness", "n_voters"), [(0.0, 7), (np.inf, 1)])
def test_sharpness_runs_from_a_plain_vote_to_the_best_replicate(rng, sharpness, n_voters):
    fit = ClusterwiseRegression(method="adaptive", n_replicates=7, sharpness=sharpness)
    votes = n_voters * fit.fit(*cloud(rng)).shares_
    assert np.allclose(votes, votes.round())
    assert votes.max(axis=1).min() == pytest.approx((n_voters + 1) // 2)


@pytest.mark.parametrize("method", ["trimmed", "trimmed-select"])
@pytest.mark.parametrize(("trim", "n_trimmed"), [(0.0, 0), (0.1, 20), (0.4, 80)])
def test_trim_leaves_out_that_share_of_the_farthest_rows(rng, method, trim, n_trimmed):
    X, y, _ = two_lines(rng)
    fit = ClusterwiseRegression(method=method, trim=trim, reweight=False).fit(X, y)
    squares = naive.squared_residuals(design_of(X), y, theta_of(fit)).min(axis=1)
    assert set(np.flatnonzero(fit.outliers_)) == set(np.argsort(-squares)[:n_trimmed])


def test_reweighting_takes_back_the_rows_that_fit(rng):
    X, y, _ = two_lines(rng)
    y[:10] += 200
    fit = ClusterwiseRegression(method="trimmed", reweight=True).fit(X, y)
    assert np.array_equal(fit.outliers_, naive.flags(design_of(X), y, theta_of(fit)))
    assert 10 <= fit.outliers_.sum() < 20


def test_many_starts_of_alternation_reach_the_optimum_and_one_does_not(small):
    def criteria(n_starts):
        estimator = ClusterwiseRegression(method="alternation", n_starts=n_starts)
        return [estimator.set_params(random_state=seed).fit(*small).criterion_ for seed in range(5)]

    least = least_criterion(*small)
    assert criteria(300) == pytest.approx([least] * 5)
    assert max(criteria(1)) > 1.01 * least


def many_groups(rng):
    """Five surfaces in five covariates, which few starts find."""
    X = rng.normal(size=(130, 5))
    slopes = rng.normal(0, 5, (5, 5))[np.arange(130) % 5]
    return X, rng.normal(np.vecdot(X, slopes), 0.1)


@pytest.mark.parametrize("method", ["auto", "em", "trimmed"])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_more_starts_find_better_fits_of_many_groups(rng, method):
    gains = []
    for _ in range(4):
        X, y = many_groups(rng)
        few, many = (ClusterwiseRegression(5, method=method, n_starts=n).fit(X, y) for n in (1, 60))
        gains.append(few.bic_ - many.bic_)
    assert np.mean(gains) > 10


def test_a_time_limit_leaves_the_search_incomplete(rng):
    X = rng.normal(size=(24, 2))
    y = rng.normal(size=24)
    whole = ClusterwiseRegression(method="exact", time_limit=None).fit(X, y)
    cut = ClusterwiseRegression(method="exact", time_limit=0).fit(X, y)
    assert (whole.status_, whole.converged_) == ("optimal", True)
    assert (cut.status_, cut.converged_) == ("incomplete", False)
    assert whole.lower_bound_ == pytest.approx(whole.criterion_)
    assert cut.lower_bound_ < whole.criterion_ <= cut.criterion_ * (1 + 1e-9)


@pytest.mark.parametrize("verbose", [True, False])
def test_verbose_overrides_the_terminal(rng, capsys, verbose):
    with (
        mock.patch("eesp._core.search._REPORT_EVERY", 0.0),
        mock.patch("sys.stderr.isatty", lambda: not verbose),
    ):
        ClusterwiseRegression(verbose=verbose).fit(*two_lines(rng)[:2])
    assert bool(capsys.readouterr().err) == verbose


@pytest.mark.parametrize("method", ["auto", "em", "vote", "adaptive", "alternation", "trimmed"])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_seed_decides_the_fit(rng, method):
    X, y = many_groups(rng)

    def slopes(seed):
        fit = ClusterwiseRegression(4, method=method, n_replicates=5, random_state=seed)
        return fit.fit(X, y).coef_.tobytes()

    first = slopes(1)
    assert first == slopes(np.random.default_rng(1))
    assert any(slopes(seed) != first for seed in range(2, 6))


PLAIN = {"outliers": False, "errors": "normal", "noise": "constant", "mixing": "constant"}


@pytest.mark.parametrize(
    ("shared", "names"),
    [
        (None, []),
        ("all", ["x", "site[b]", "site[c]"]),
        (["x"], ["x"]),
        ("x", ["x"]),
        ([0, 2], ["x", "site[c]"]),
        (["site"], ["site[b]", "site[c]"]),
    ],
)
def test_shared_coefficients_are_one_least_squares_fit(rng, shared, names):
    truth = np.arange(200) % 2
    X = pd.DataFrame({"x": rng.uniform(0, 10, 200), "site": rng.choice(["a", "b", "c"], 200)})
    y = X["x"] * (1 + truth / 4) + 50 * truth + (X["site"] == "b") + rng.normal(size=200)
    fit = ClusterwiseRegression(shared=shared, scales="equal", **PLAIN).fit(X, y)
    terms = {"x": X["x"], "site[b]": X["site"] == "b", "site[c]": X["site"] == "c"}
    columns = [np.ones(200), truth, *terms.values()]
    columns += [values * truth for name, values in terms.items() if name not in names]
    design = np.column_stack(columns)
    expected = design @ np.linalg.lstsq(design, y)[0]
    assert np.allclose(fit.predict(X, y), expected, atol=1e-5)
    assert fit.n_parameters_ == len(columns) + 2  # a scale and a share
    assert fit.variant_["shared"] == (" and ".join(names) or "none")


@pytest.mark.parametrize(("second_slope", "word"), [(1, "x0"), (2, "none")])
def test_bic_shares_slopes_that_are_equal(rng, second_slope, word):
    x = rng.uniform(0, 10, 200)
    y = np.where(np.arange(200) % 2, 30 + second_slope * x, x) + rng.normal(size=200)
    assert ClusterwiseRegression().fit(x[:, None], y).variant_["shared"] == word


def test_t_errors_are_scipys_fit_with_four_degrees_of_freedom(rng):
    y = 5 + 2 * rng.standard_t(4, 300)
    fit = ClusterwiseRegression(1, fit_intercept=False, **PLAIN | {"errors": "t"})
    fit.fit(np.ones((300, 1)), y)
    law = stats.t(*stats.t.fit(y, fdf=4))
    assert fit.log_likelihood_ == pytest.approx(law.logpdf(y).sum(), abs=0.01)
    assert fit.scales_ == pytest.approx([law.std()], rel=0.01)


@pytest.mark.parametrize(("scales", "expected"), [("own", [1, 3]), ("equal", [5**0.5] * 2)])
def test_scales_are_each_groups_own_or_pooled(rng, scales, expected):
    x, y, truth = two_lines(rng, 2000)
    y += truth * rng.normal(0, 8**0.5, 2000)
    fit = ClusterwiseRegression(scales=scales, **PLAIN).fit(x, y)
    assert fit.scales_ == pytest.approx(expected, rel=0.07)


@pytest.mark.parametrize(
    ("noise", "expected"), [("growing", [1, 5, 9]), ("constant", [30**0.5] * 3)]
)
def test_the_noise_grows_only_if_it_may(rng, noise, expected):
    x = rng.uniform(1, 9, 2000)
    fit = ClusterwiseRegression(1, **PLAIN | {"noise": noise}).fit(x[:, None], rng.normal(x, x))
    scales = fit.scales_ * fit.noise_factors(np.array([[1.0], [5.0], [9.0]]))
    assert scales == pytest.approx(expected, rel=0.12)


def test_weights_as_precisions_are_in_the_likelihood(rng):
    x = rng.uniform(0, 10, 200)
    weights = rng.lognormal(0, 1.5, 200)
    y = rng.normal(x, weights**-0.5)
    residuals = y - np.polyval(np.polyfit(x, y, 1, w=np.sqrt(weights)), x)
    scales = np.sqrt(np.mean(weights * residuals**2) / weights)
    fit = ClusterwiseRegression(1, **PLAIN | {"noise": "auto"}).fit(x[:, None], y, weights)
    assert fit.variant_["noise"] == "weights"
    assert fit.log_likelihood_ == pytest.approx(stats.norm.logpdf(residuals, 0, scales).sum())


@pytest.mark.parametrize(("mixing", "expected"), [("covariates", [0, 1]), ("constant", [0.5, 0.5])])
def test_membership_follows_the_covariates_only_if_it_may(rng, mixing, expected):
    truth = np.arange(200) % 2
    x = rng.normal(5 * truth, 1)[:, None]
    fit = ClusterwiseRegression(mixing=mixing).fit(x, rng.normal(x[:, 0] + 30 * truth))
    assert fit.membership(np.array([[-1.0], [6.0]]))[:, 1] == pytest.approx(expected, abs=0.02)


def test_without_outliers_one_group_is_least_squares_on_every_row(rng):
    x = rng.uniform(0, 10, 200)
    y = x + rng.uniform(-1, 1, 200) + 80 * (np.arange(200) < 5)
    plain = ClusterwiseRegression(1, **PLAIN).fit(x[:, None], y)
    robust = ClusterwiseRegression(1, **PLAIN | {"outliers": True}).fit(x[:, None], y)
    assert theta_of(plain)[0, ::-1] == pytest.approx(np.polyfit(x, y, 1))
    assert theta_of(robust)[0, ::-1] == pytest.approx(np.polyfit(x[5:], y[5:], 1), abs=0.005)


@pytest.mark.parametrize("method", ["auto", "em"])
def test_survey_weights_set_the_shares(rng, method):
    x, y, truth = two_lines(rng)
    fit = ClusterwiseRegression(method=method).fit(x, y, sample_weight=1 + 2 * truth)
    assert fit.weights_ == pytest.approx([0.25, 0.75], abs=0.005)


@pytest.mark.parametrize("method", ["auto", "em", "exact", "alternation"])
def test_counts_are_copies_of_rows(rng, method):
    x, y, _ = two_lines(rng, 60)
    counts = rng.integers(0, 5, 60)
    counted = ClusterwiseRegression(method=method).fit(x, y, counts=counts)
    copied = ClusterwiseRegression(method=method).fit(x.repeat(counts, axis=0), y.repeat(counts))
    assert np.array_equal(counted.labels_.repeat(counts), copied.labels_)
    for name in ("coef_", "scales_", "weights_", "criterion_", "bic_", "icl_"):
        assert getattr(counted, name) == pytest.approx(getattr(copied, name), rel=1e-4), name
    assert np.allclose(counted.intervals(), copied.intervals(), rtol=0.01, atol=0.01)


@pytest.mark.parametrize("method", ["auto", "em", "exact", "adaptive"])
def test_a_gaussian_offset_is_taken_from_the_response(rng, method):
    x, y, _ = two_lines(rng, 60)
    offset = rng.normal(0, 50, 60)
    plain = ClusterwiseRegression(method=method).fit(x, y)
    fit = ClusterwiseRegression(method=method).fit(x, y + offset, offset=offset)
    assert np.allclose(theta_of(fit), theta_of(plain))
    assert np.allclose(fit.predict(x, offset=offset), plain.predict(x) + offset)
    assert np.allclose(fit.score_samples(x, y + offset, offset=offset), plain.score_samples(x, y))
