"""Each claim holds on the last build's studies, and fails when one result is made wrong."""

import numpy as np
import pandas as pd
import pytest

from eesp._core.resources import DATA, SOURCES
from eesp.book.chapter import Chapter
from eesp.studies import scoring
from eesp.studies.orujov import claims, optimisers, quoted
from eesp.studies.runner import Runner
from eesp.studies.scoring import Estimate

# For each claim: the study, some of its rows, a measure, and what is added to it.
FAULTS = {
    "adaptive": ("spoilt", "method == 'ad_3'", "accuracy", -0.01),
    "true level": ("spoilt", "method == 'ta_eps'", "accuracy", 0.01),
    "fixed level": ("spoilt", "method == 'ta_40'", "accuracy", 0.33),
    "behind": ("spoilt", "method == 'ad_inf'", "accuracy", -0.005),
    "selection": ("spoilt", "method == 'ad_inf'", "accuracy", 0.01),
    "flagged": ("spoilt", "method == 'ad_3'", "flagged", 0.01),
    "three lines": ("spoilt", "method == 'ad_3'", "accuracy", 0.01),
    "variance": ("law", "m == 8", "variance_ratio", 0.05),
    "binomial": ("law", "m == 8 and solver == 'exact'", "observed", 0.03),
    "boundary": ("law", "m == 24", "boundary", 0.001),
    "local": ("law", "solver == 'local'", "boundary", -0.003),
    "gnp": ("boundaries", "data == 'GNP'", "boundary", -0.01),
    "optimiser": ("clean", "method == 'ha_time'", "attained", -0.2),
    "designs": ("clean", "method == 'select_polish'", "attained", -0.1),
    "polish": ("clean", "method == 'vote_polish'", "accuracy", -0.002),
}


@pytest.fixture(scope="module")
def evidence():
    return quoted.gather(Chapter().runner)


def test_every_claim_holds_and_has_a_fault(evidence):
    ours = claims.in_all_cells(evidence)
    held = {name for name, claim in claims.CLAIMS.items() if claim.holds(ours[name], True)}
    assert held == set(claims.CLAIMS) == set(FAULTS)


@pytest.mark.parametrize("name", FAULTS)
def test_a_claim_can_fail(evidence, name):
    study, rows, measure, shift = FAULTS[name]
    runs = getattr(evidence, study).copy()
    for column in {measure, f"{measure}_again"} & {*runs}:
        shifts = runs.eval(rows) * shift
        runs[column] = [np.add(*pair) for pair in zip(runs[column], shifts, strict=True)]
    ours = claims.in_all_cells(evidence._replace(**{study: runs}))
    assert not claims.CLAIMS[name].holds(ours[name], True)


def test_the_cells_that_are_rerun_decide_the_claims(evidence):
    ours = claims.in_all_cells(evidence)
    deciding = claims.in_deciding_cells(evidence)
    assert set(ours) - set(deciding) == {"designs"}
    for name, found in deciding.items():
        assert found.estimate.value == pytest.approx(ours[name].value), name


def test_the_fresh_data_sets_are_not_the_authors(evidence):
    # Alternation finds the minimum here, so the same data would give the same accuracies.
    fresh = claims.fresh_records(Runner(n_datasets=4))
    cell = "design == 'K2-cross-m16' and replication < 4"
    theirs = claims.by_method(evidence.clean, cell)["ha_time"]
    assert not claims.by_method(fresh.clean, cell)["ha_time"].equals(theirs)


@pytest.mark.parametrize(
    ("side", "exact", "value", "verdict"),
    [
        (claims.AT_LEAST, False, 0.906, claims.CONFIRMED),
        (claims.AT_LEAST, False, 0.904, claims.COMPATIBLE),
        (claims.AT_LEAST, False, 0.866, claims.COMPATIBLE),
        (claims.AT_LEAST, False, 0.864, claims.CONTRADICTED),
        (claims.AT_LEAST, True, 0.866, claims.CONTRADICTED),
        (claims.AT_MOST, False, 0.874, claims.CONFIRMED),
        (claims.AT_MOST, False, 0.916, claims.CONTRADICTED),
    ],
)
def test_a_fresh_verdict_compares_the_interval_with_the_threshold(side, exact, value, verdict):
    claim = claims.Claim("", "", side, "0.89", exact)
    assert claim.verdict(Estimate(value, error=0.01)) == verdict


def test_no_fit_beats_a_certified_minimum(evidence):
    certified = evidence.clean["design"].map(optimisers.has_certificate)
    assert evidence.clean.loc[certified, "gap"].min() == 0


def test_the_readme_has_the_scorecards_counts():
    counts = pd.read_csv(DATA / "reference" / "scorecard.csv")["verdict"].value_counts()
    readme = " ".join((SOURCES / "README.md").read_text("utf-8").split())
    for verdict in scoring.VERDICTS:
        assert f"{counts[verdict]:,} are {verdict}" in readme
