"""Figures that the commands print or write, against values worked out from the rows."""

import numpy as np
import pandas as pd
import pytest
from commandline import clustered, fitted, run


@pytest.fixture
def rows(rng):
    """A tight line, a wide one, and a fifth of outliers."""
    x = rng.uniform(0, 10, 200)
    y = np.where(np.arange(200) % 2, 60 - x + rng.normal(0, 2, 200), rng.normal(2 * x, 0.2))
    y[:40] = rng.choice([-1, 1], 40) * rng.uniform(300, 900, 40)
    return pd.DataFrame({"x": x, "y": y})


def test_the_contamination_is_a_share_of_all_the_rows(rows, saved):
    printed = run("fit", saved(rows.to_csv(index=False)), "y ~ x").output
    assert "Outliers: 40 (estimated contamination 20.0%)" in printed


def test_each_group_has_its_own_scale_in_the_json(rows, saved):
    groups = fitted(saved(rows.to_csv(index=False)))["groups"]
    assert [group["scale"] for group in groups] == pytest.approx([0.2, 2], rel=0.2)


def test_breaks_are_in_the_files_units_after_standardising(saved):
    record = clustered(saved("length\n100\n102\n101\n300\n304\n"), "-k", 2, "--standardize")
    assert 102 <= record["breaks"][-1] <= 304


def test_results_are_written_with_the_files_decimal_comma(rows, saved, tmp_path):
    fitted(
        saved(rows.to_csv(index=False, sep=";", decimal=",")), "y ~ x", "--out", tmp_path / "o.csv"
    )
    written = pd.read_csv(tmp_path / "o.csv", sep=";", decimal=",")
    assert written["membership"].dtype == float
    assert "." not in (tmp_path / "o.csv").read_text("utf-8")
