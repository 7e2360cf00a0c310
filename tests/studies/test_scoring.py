import numpy as np
import pytest
from sklearn.metrics import mutual_info_score, roc_auc_score

from eesp.studies import measures, scoring
from eesp.studies.designs import contaminated_sample
from eesp.studies.scoring import Estimate

OTHER = scoring.ANOTHER_STREAM


@pytest.mark.parametrize(
    ("printed", "ours", "same_data", "verdict"),
    [
        ("0.90", Estimate(0.9049), True, scoring.EQUAL),
        ("0.914", Estimate(0.9135), True, scoring.EQUAL),
        ("0.90", Estimate(0.9051, error=0.1), True, scoring.DIFFERENT),
        ("0.90", Estimate(0.9051, error=0.01), False, scoring.CHANCE),
        ("0.900", Estimate(0.944, error=0.01), False, scoring.DIFFERENT),
        ("0.900", Estimate(0.930, 0.1, 0.01, OTHER), True, scoring.CHANCE),
        ("0.900", Estimate(0.931, 0.1, 0.01, OTHER), True, scoring.DIFFERENT),
        ("0.1", Estimate(9.8, 5, 5, OTHER), True, scoring.UNINFORMATIVE),
        ("98", scoring.percentage([True] * 50, [True] * 50, OTHER), True, scoring.CHANCE),
        ("98", scoring.percentage([True] * 50), True, scoring.DIFFERENT),
        ("51", scoring.milliseconds([0.001, 0.002]), True, scoring.TIMING),
    ],
)
def test_the_verdicts(printed, ours, same_data, verdict):
    assert scoring.score(printed, ours, same_data)["verdict"] == verdict


@pytest.mark.parametrize("summary", [scoring.mean, scoring.median])
def test_a_second_stream_measures_how_streams_differ(rng, summary):
    streams = 5 * rng.normal(size=400) + rng.normal(size=(301, 400))
    estimates = [summary(streams[i], again=streams[i + 1], basis=OTHER) for i in range(300)]
    seen = np.diff([ours.value for ours in estimates]).std()
    assert np.mean([ours.between_streams for ours in estimates]) == pytest.approx(seen, rel=0.25)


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
