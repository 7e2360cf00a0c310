"""The default's accuracy on the paper's designs and on the wide suite, against the truth's."""

import numpy as np
import pytest

from eesp import ClusterwiseRegression
from eesp._core.seeds import named_rng
from eesp.studies.designs import CONTAMINATED, contaminated_sample
from eesp.studies.measures import agreement
from eesp.studies.scenarios import SUITE, Scenario, oracle_labels

SCENARIOS = {name: scenario for family in SUITE.values() for name, scenario in family.items()}
LEVERAGE = "K2-cross-leverage"


def accuracy(sample, n_groups):
    fit = ClusterwiseRegression(n_groups).fit(sample.X, sample.y)
    return agreement(fit.labels_, sample.labels, ~sample.outliers)


def loss(sample, oracle, n_groups):
    return agreement(oracle, sample.labels, ~sample.outliers) - accuracy(sample, n_groups)


@pytest.mark.parametrize(
    ("design", "epsilon"),
    [(design, 0.0) for design in CONTAMINATED]
    + [(design, 0.3) for design in CONTAMINATED if design != LEVERAGE],
)
def test_the_papers_designs(design, epsilon):
    plan = CONTAMINATED[design]
    losses = []
    for replication in range(30):
        sample = contaminated_sample(design, epsilon, replication, seed=1)
        truth = plan.theta, plan.group_scales, plan.group_weights
        losses.append(loss(sample, oracle_labels(sample.X, sample.y, *truth), plan.n_groups))
    # There a band is taken for one of the three close lines in about one data set of fifteen.
    assert np.mean(losses) < (0.04 if (design, epsilon) == ("K3-par", 0.3) else 0.02)


@pytest.mark.parametrize(("epsilon", "least"), [(0.2, 0.80), (0.3, 0.529)])
def test_two_groups_beside_a_cloud_of_leverage_points(epsilon, least):
    """A compact cloud may be taken for a group. Algorithm 2's published accuracy is 0.529."""
    samples = (contaminated_sample(LEVERAGE, epsilon, r, seed=1) for r in range(30))
    assert np.mean([accuracy(sample, 2) for sample in samples]) >= least


@pytest.mark.parametrize("epsilon", [0.2, 0.3])
def test_auto_shows_both_lines_and_the_cloud(epsilon):
    for replication in range(4):
        sample = contaminated_sample(LEVERAGE, epsilon, replication, seed=1)
        fit = ClusterwiseRegression("auto").fit(sample.X, sample.y)
        lines = np.column_stack([fit.intercept_, fit.coef_])
        gaps = np.abs(lines[:, None] - CONTAMINATED[LEVERAGE].theta).max(axis=2)
        assert (gaps.min(axis=0) < 0.5).all()
        is_on_a_line = np.isin(fit.labels_, gaps.argmin(axis=0)) & ~fit.outliers_
        assert is_on_a_line[sample.outliers].mean() < 0.05


def known_weakness(case, reason):
    """Strict, so that whoever mends the model also takes the mark away."""
    return pytest.param(case, marks=pytest.mark.xfail(reason=reason, strict=True))


TAKEN_FOR_A_GROUP = "compact or one-sided outliers are taken for a group"
WEAK = {
    "p = 20, 20% cloud": TAKEN_FOR_A_GROUP,
    "weights 0.6, 0.3, 0.1, 15% code": TAKEN_FOR_A_GROUP,
    "15% one band, parallel": TAKEN_FOR_A_GROUP,
    "15% repeated row, parallel": TAKEN_FOR_A_GROUP,
    "15% x units, parallel": "a third of the fits miss a line",
    "n = 60, K = 3": "two fits in nine lose four rows or more",
}


@pytest.mark.parametrize(
    "name", [known_weakness(name, WEAK[name]) if name in WEAK else name for name in SCENARIOS]
)
def test_the_wide_suite(name):
    """The typical fit is as good as the truth, and at most one in nine is clearly worse."""
    scenario = SCENARIOS[name]
    n_fits = 3 if scenario.p > 5 else 9
    losses = np.empty(n_fits)
    for r in range(n_fits):
        case = scenario.draw(named_rng(name, r))
        losses[r] = loss(*case, scenario.K)
        if scenario.outliers in ("cloud", "spot") and losses[r] >= 0.03:
            losses[r] = loss(*case, scenario.K + 1)  # a compact cloud may be a further group
    has_failed = losses > max(0.05, 3 / scenario.n)
    assert np.median(losses) < 0.03, losses.round(2).tolist()
    assert has_failed.sum() <= n_fits // 9, losses.round(2).tolist()


@pytest.mark.parametrize(
    "scenario",
    [
        Scenario(1),
        Scenario(1, 20_000, noise="t3"),
        Scenario(1, outliers="bands", share=0.2),
        known_weakness(Scenario(2, 20_000, outliers="bands", share=0.2), TAKEN_FOR_A_GROUP),
        Scenario(2, weights=(0.9, 0.1)),
        known_weakness(Scenario(2, outliers="code", share=0.1), TAKEN_FOR_A_GROUP),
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
