"""The author's stream, and whether the scorecard notices a wrong method."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eesp.regression import adaptive, ensemble, trimming
from eesp.studies import scoring
from eesp.studies.orujov import contamination, stream
from eesp.studies.runner import Cell, Runner

ROW = "K=2, pi=(.7,.3)", "0.20"


@given(st.integers(0, 2**31), st.integers(1, 24), st.integers(0, 300))
def test_the_compiled_draws_are_numpys(seed, size, spare):
    ours, theirs = np.random.default_rng(seed), np.random.default_rng(seed)
    n, drawn = size + spare, np.empty(size, np.int64)
    stream.choose(n, drawn, ours)
    assert np.array_equal(drawn, theirs.choice(n, size, replace=False))
    pool = 2 * np.arange(n)
    stream.choose_among(pool, drawn, ours)
    chances = np.isin(np.arange(2 * n), pool) / n
    assert np.array_equal(drawn, theirs.choice(2 * n, size, replace=False, p=chances))
    members, coins = np.zeros((1, n)), np.empty((1, 5), np.int64)
    stream.subsets_and_coins(members, size, coins, ours)
    assert {*np.flatnonzero(members)} == {*theirs.choice(n, size, replace=False)}
    assert np.array_equal(coins[0], theirs.integers(0, 2, 5))
    assert ours.random() == theirs.random()


def verdicts():
    """Of one row of Table 8."""
    cell = Cell({"design": "K2-cross-unequal", "epsilon": 0.2}, 100)
    runs = Runner().run(contamination.contaminated_dataset, [cell])
    row = scoring.published_table("orujov_table08").set_index(["design", "epsilon"]).loc[ROW]
    return {
        method: scoring.score(row[method], scoring.of_cell(scoring.mean, own, "accuracy"), True)
        for method, own in runs.groupby("method")
    }


def test_a_row_of_table_8_is_replayed():
    cells = verdicts().values()
    assert [c["verdict"] for c in cells if c["basis"] == scoring.REPLAYED] == [scoring.EQUAL] * 8
    assert all(cell["verdict"] != scoring.DIFFERENT for cell in cells)


@pytest.mark.parametrize(
    ("module", "name", "spoil", "method"),
    [
        (ensemble, "align", lambda _: lambda thetas, reference: thetas, "vote"),
        (adaptive, "tally", lambda right: lambda *a: right(*a[:2], a[2] ** (1 / 3)), "ad_3"),
        (
            trimming,
            "_n_kept",
            lambda right: lambda data, level: right(data, level + 0.05),
            "ta_eps",
        ),
    ],
    ids=["no alignment", "a wrong weight", "trimming off by 0.05"],
)
def test_a_planted_fault_is_noticed(monkeypatch, module, name, spoil, method):
    monkeypatch.setattr(module, name, spoil(getattr(module, name)))
    assert verdicts()[method]["verdict"] == scoring.DIFFERENT
