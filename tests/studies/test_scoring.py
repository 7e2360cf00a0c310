import numpy as np
import pytest
from sklearn.metrics import mutual_info_score, roc_auc_score

from eesp.studies import measures, scoring
from eesp.studies.designs import contaminated_sample


@pytest.mark.parametrize(
    ("printed", "ours", "verdict"),
    [
        ("0.90", scoring.Estimate(0.9049), scoring.AGREES),
        ("0.90", scoring.Estimate(0.9051), scoring.DISAGREES),
        ("0.900", scoring.Estimate(0.942, 0.01), scoring.AGREES),
        ("0.900", scoring.Estimate(0.944, 0.01), scoring.DISAGREES),
        ("98", scoring.percentage([True] * 50, 50), scoring.AGREES),
        ("80", scoring.percentage([True] * 50, 50), scoring.DISAGREES),
        ("51", scoring.milliseconds([0.001, 0.002]), scoring.TIMING),
    ],
)
def test_the_rule_for_agreement(printed, ours, verdict):
    assert scoring.score(printed, ours)["verdict"] == verdict


def test_the_error_of_a_median(rng):
    assert scoring.median(rng.normal(size=40_000)).error == pytest.approx(1.2533 / 200, rel=0.2)


def test_measures_match_scikit_learn(rng):
    a, b, scores = rng.integers(3, size=90), rng.integers(4, size=90), rng.integers(9, size=90)
    nats = mutual_info_score(a, a) + mutual_info_score(b, b) - 2 * mutual_info_score(a, b)
    assert measures.variation_of_information(a, b) == pytest.approx(nats / np.log(2))
    assert measures.area_under_roc(scores, a == 0) == pytest.approx(roc_auc_score(a == 0, scores))
    assert measures.agreement((a + 1) % 3, a) == 1


@pytest.mark.parametrize(
    ("design", "epsilon", "replication", "count"),
    [("K2-cross-leverage", 0.3, 7, 91), ("K3-par", 0.3, 74, 102), ("K2-cross", 0.2, 45, 52)],
)
def test_the_data_sets_are_the_archives(design, epsilon, replication, count):
    assert contaminated_sample(design, epsilon, replication).outliers.sum() == count
