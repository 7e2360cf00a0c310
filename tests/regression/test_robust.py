import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from strategies import generators, point_sets

from eesp import ClusterwiseRegression
from eesp._core.seeds import named_rng
from eesp.regression.groups import stack
from eesp.regression.robust import mixture
from eesp.studies.designs import CONTAMINATED, contaminated_sample
from eesp.studies.measures import agreement
from eesp.studies.scenarios import SUITE, Scenario, oracle_labels

SCENARIOS = {name: scenario for family in SUITE.values() for name, scenario in family.items()}


def loss(sample, oracle, n_groups):
    fit = ClusterwiseRegression(n_groups).fit(sample.X, sample.y)
    scores = (
        agreement(labels, sample.labels, ~sample.outliers) for labels in (oracle, fit.labels_)
    )
    return np.subtract(*scores)


@given(generators, st.sampled_from([1, 2, 5]), st.sampled_from([30, 700]))
def test_an_em_step_against_scipy(rng, tail, n):
    data, masses = stack(rng.normal(size=(n, 2)), 3 * rng.normal(size=n)), rng.uniform(0.5, 2, n)
    theta, scales, weights = rng.normal(size=(2, 3)), rng.uniform(1, 3, 2), rng.dirichlet([5] * 3)
    model, dof = mixture.Mixture(theta, scales, weights[None], tail), 2 ** (tail + 1) - 1
    z = (data[-1] - theta @ data[:-1]) / scales[:, None]
    parts = [*(stats.t.pdf(z, dof) / scales[:, None]), stats.cauchy.pdf(data[-1], scale=3)]
    density = weights[:, None] * parts
    assert np.allclose(mixture.densities(data, None, model)[1], density)
    total = density.sum(axis=0)
    assert mixture._sum_of_logs(total, masses) == pytest.approx(masses @ np.log(total), rel=1e-8)
    stepped = mixture.improve(mixture.Rows(data, masses, np.array([0, n]), 1e-9, 1.0), model, 1)
    assert np.allclose(stepped.sizes, density / total @ masses)
    for k in (0, 1):
        roots = np.sqrt(masses * density[k] / total / (1 + z[k] ** 2 / dof))
        expected = np.linalg.lstsq((data[:-1] * roots).T, data[-1] * roots)[0]
        assert np.allclose(stepped.theta[k], expected, atol=0.02)


@pytest.mark.parametrize("design", CONTAMINATED)
@pytest.mark.parametrize("epsilon", [0.0, 0.3])
def test_the_papers_designs(design, epsilon):
    plan, losses = CONTAMINATED[design], []
    for replication in range(30):
        sample = contaminated_sample(design, epsilon, replication, seed=1)
        truth = plan.theta, plan.group_scales, plan.group_weights
        losses.append(loss(sample, oracle_labels(sample.X, sample.y, *truth), plan.n_groups))
    assert np.mean(losses) < 0.02


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_wide_suite(name):
    scenario = SCENARIOS[name]
    assert (
        np.median(
            [
                loss(*scenario.draw(named_rng(name, r)), scenario.K)
                for r in range(3 if scenario.p > 5 else 9)
            ]
        )
        < 0.03
    )


@pytest.mark.parametrize(
    "scenario",
    [
        Scenario(1),
        Scenario(1, 20_000, noise="t3"),
        Scenario(1, outliers="bands", share=0.2),
        Scenario(2, 20_000, outliers="bands", share=0.2),
        Scenario(2, weights=(0.9, 0.1)),
        Scenario(2, outliers="code", share=0.1),
        Scenario(5, 600, lines="fan"),
    ],
)
def test_the_number_of_groups_is_found(scenario):
    samples = (scenario.draw(named_rng("count", r)).sample for r in range(5))
    counts = [ClusterwiseRegression("auto").fit(s.X, s.y).n_clusters_ for s in samples]
    assert counts.count(scenario.K) >= 4


def test_a_group_with_its_own_range_is_not_a_cloud_of_outliers():
    sample = SCENARIOS["own range"].draw(named_rng("own range")).sample
    assert ClusterwiseRegression().fit(sample.X, sample.y).outliers_.mean() < 0.01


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
        assert "nan" not in fit.summary()
