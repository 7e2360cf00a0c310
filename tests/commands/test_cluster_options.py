"""Each option of ``eesp cluster``, against a value that is worked out without it."""

from unittest import mock

import click
import numpy as np
import pandas as pd
import pytest
from commandline import clustered, refusal, run

from eesp import ExactKMeans
from eesp._core.resources import DATA
from eesp.commands.main import main


def centres(record):
    """Shape (K, columns)."""
    return np.array([list(group["center"].values()) for group in record["groups"]])


def mean_of(file, *options):
    return centres(clustered(file, "-k", 1, *options))[0].tolist()


def test_weights(saved):
    record = clustered(saved("x,w\n0,1\n4,3\n20,1\n30,9\n"), "-k", 2, "--weights", "w")
    assert centres(record) == pytest.approx(np.array([[3], [29]]))
    assert record["inertia"] == pytest.approx(9 + 3 + 81 + 9)


def test_standardize_changes_the_clusters_and_not_the_centres_units(saved, rng):
    side = np.arange(40) % 2
    table = pd.DataFrame({"small": 5 + side / 100, "large": rng.normal(900, 100, 40)})
    file = saved(table.to_csv(index=False))
    record = clustered(file, "-k", 2, "--standardize")
    assert centres(record) == pytest.approx(table.groupby(side).mean().to_numpy())
    within = (table - table.groupby(side).transform("mean")) / table.std(ddof=0)
    assert record["inertia"] == pytest.approx((within**2).to_numpy().sum())
    assert (
        f"{table['large'][::2].mean():.6g}" in run("cluster", file, "-k2", "--standardize").stdout
    )
    assert np.ptp(centres(clustered(file, "-k", 2))[:, 1]) > 100


@pytest.mark.parametrize(("penalty", "expected"), [(1, [0, 2, 10, 12]), (5, [1, 11]), (150, [6])])
def test_penalty(saved, penalty, expected):
    record = clustered(saved("x\n0\n2\n10\n12\n"), "--penalty", penalty)
    assert centres(record).ravel() == pytest.approx(expected)


def test_seed_and_time_limit(saved, rng):
    points = pd.DataFrame(rng.normal(size=(300, 6)), columns=[*"abcdef"])
    file = saved(points.to_csv(index=False))
    found = []
    for seed in (1, 2):
        record = clustered(file, "-k", 20, "--time-limit", 0, "--seed", seed)
        in_python = ExactKMeans(20, time_limit=0, random_state=seed).fit(points)
        assert (record["inertia"], record["status"]) == (in_python.inertia_, "incomplete")
        found.append(record["inertia"])
    assert found[0] != found[1]


def test_gap():
    record = clustered(DATA / "wine.csv", "-k", 9, "--gap", 0.9)
    assert "within the gap asked for" in record["verdict"]
    assert 1e-4 < 1 - record["lower_bound"] / record["inertia"] <= 0.9


@pytest.mark.parametrize(
    ("options", "sizes"),
    [
        ((), [5, 3]),
        (("--scaffold", "radius", "--radius", 1.5), [6, 2]),
        (("--scaffold", "radius", "--radius", 3), [5, 3]),
        (("--scaffold", "knn", "--neighbors", 1), [6, 2]),
        (("--scaffold", "knn", "--neighbors", 3), [5, 3]),
    ],
)
def test_scaffolds_and_their_reach(saved, options, sizes):
    """The last two points are cut off from the rest by the widest step."""
    points = "\n".join(map(str, [0, 0.1, 0.3, 0.6, 1.6, 3.0, 4.6, 4.7]))
    record = clustered(saved(f"x\n{points}\n"), "-k", 2, *options)
    assert [group["size"] for group in record["groups"]] == sizes


def test_columns(saved):
    file = saved('a,"b, c",d\n1,10,100\n3,30,300\n')
    assert mean_of(file, "--columns", "d,a") == [200, 2]
    assert mean_of(file, "--columns", "b, c") == [20]


def test_sheet(tmp_path):
    with pd.ExcelWriter(tmp_path / "in.xlsx") as book:
        pd.DataFrame({"Notes": ["By hand", "In May", "In cm"]}).to_excel(
            book, sheet_name="About", index=False
        )
        for name, shift in (("First", 0), ("Second", 10)):
            table = pd.DataFrame({"x": [1.5 + shift, 2.5 + shift]})
            table.to_excel(book, sheet_name=name, index=False)
    assert mean_of(tmp_path / "in.xlsx") == [2]
    assert mean_of(tmp_path / "in.xlsx", "--sheet", "second") == [12]
    assert "no sheet 'Third'" in refusal("cluster", tmp_path / "in.xlsx", "--sheet", "Third")


@pytest.mark.parametrize(
    ("cells", "options", "mean"),
    [
        (["1.500", "2.500"], ("--decimal", "."), 2),
        (["1.500", "2.500"], ("--decimal", ","), 2000),
        (["01/02/1970", "01/04/1970"], ("--dates", "dmy"), (31 + 90) / 2),
        (["01/02/1970", "01/04/1970"], ("--dates", "mdy"), (1 + 3) / 2),
        (["70/01/02", "70/01/04"], ("--dates", "ymd"), (1 + 3) / 2),
        (["1", "-999.0", "lost", "3"], ("--missing", "-999", "--missing", "Lost"), 2),
    ],
)
def test_how_cells_are_read(saved, cells, options, mean):
    file = saved("name,x\n" + "".join(f"a,{cell}\n" for cell in cells))
    assert mean_of(file, "--columns", "x", *options) == [mean]


def test_encoding(saved):
    record = clustered(saved("рост\n1\n3\n", "cp1251"), "-k", 1, "--encoding", "cp1251")
    assert record["groups"][0]["center"] == {"рост": 2}


def test_out(saved, tmp_path):
    clustered(saved("x\n10\n0\nNA\n11\n"), "-k", 2, "--out", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "x,group\n10,1\n0,0\nNA,\n11,1\n"


@pytest.mark.parametrize("name", ["fit", "cluster"])
def test_every_option_is_described(name):
    options = [p for p in main.commands[name].params if isinstance(p, click.Option)]
    assert [option.name for option in options if len((option.help or "").split()) < 5] == []


def test_ctrl_c_is_one_line(saved):
    with mock.patch.object(ExactKMeans, "fit", side_effect=KeyboardInterrupt):
        assert refusal("cluster", saved("x\n1\n2\n3\n")) == "Aborted!\n"
