"""Each claim holds on the last build's studies, and fails when one result is made wrong."""

import numpy as np
import pandas as pd
import pytest

from eesp._core.resources import DATA, SOURCES
from eesp.book.chapter import Chapter
from eesp.studies import scoring
from eesp.studies.orujov import claims, quoted

# In the order of the claims: the study, some of its rows, a measure, and what is added to it.
FAULTS = [
    ("spoilt", "method == 'ad_3'", "accuracy", -0.01),
    ("spoilt", "method == 'ta_eps'", "accuracy", 0.01),
    ("spoilt", "method == 'ta_40'", "accuracy", 0.33),
    ("spoilt", "method == 'ad_inf'", "accuracy", -0.005),
    ("spoilt", "method == 'ad_inf'", "accuracy", 0.01),
    ("spoilt", "method == 'ad_3'", "flagged", 0.01),
    ("spoilt", "method == 'ad_3'", "accuracy", 0.01),
    ("law", "m == 8", "variance_ratio", 0.05),
    ("law", "m == 8 and solver == 'exact'", "observed", 0.03),
    ("law", "m == 24", "boundary", 0.001),
    ("law", "solver == 'local'", "boundary", -0.003),
    ("boundaries", "data == 'GNP'", "boundary", -0.01),
    ("clean", "method == 'ha_time'", "attained", -0.2),
    ("clean", "method == 'select_polish'", "attained", -0.1),
    ("clean", "method == 'vote_polish'", "accuracy", -0.002),
    ("clean", "method == 'ha_10'", "gap", -1e-6),
    ("locations", "m == 2", "accuracy", -0.5),
]


@pytest.fixture(scope="module")
def evidence():
    return quoted.gather(Chapter().runner)


def test_every_claim_holds_and_has_a_fault(evidence):
    assert [claim.holds(True) for claim in claims.claims(evidence)] == [True] * len(FAULTS)


@pytest.mark.parametrize("index", range(len(FAULTS)))
def test_a_claim_can_fail(evidence, index):
    study, rows, measure, shift = FAULTS[index]
    runs = getattr(evidence, study).copy()
    for column in {measure, f"{measure}_again"} & {*runs}:
        shifts = runs.eval(rows) * shift
        runs[column] = [np.add(*pair) for pair in zip(runs[column], shifts, strict=True)]
    assert not claims.claims(evidence._replace(**{study: runs}))[index].holds(True)


def test_the_readme_has_the_scorecards_counts():
    counts = pd.read_csv(DATA / "reference" / "scorecard.csv")["verdict"].value_counts()
    readme = " ".join((SOURCES / "README.md").read_text("utf-8").split())
    for verdict in scoring.VERDICTS:
        assert f"{counts[verdict]:,} are {verdict}" in readme
