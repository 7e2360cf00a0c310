"""Each flag of ``eesp fit`` has its documented effect."""

import re
import signal
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from commandline import fitted, refusal, run, slopes
from regression.optimiser import maximise
from scipy import stats
from scipy.special import expit

from eesp import ClusterwiseRegression

LEAST_SQUARES = ("-k", 1, "--method", "em")


@pytest.fixture
def rows(rng):
    """Two lines far apart, and columns that have nothing to do with them."""
    frame = pd.DataFrame({"x": rng.uniform(0, 10, 120), "truth": np.arange(120) % 2})
    frame["y"] = rng.normal(np.where(frame["truth"], 60 - frame["x"], 2 * frame["x"]))
    frame["w"] = rng.integers(1, 9, 120)
    frame["z"] = rng.normal(size=120)
    return frame


@pytest.fixture
def file_of(saved):
    return lambda frame: saved(frame.to_csv(index=False))


def line_of(record):
    """The first group's slope and intercept, in the order of polyfit."""
    return [slopes(record)[0], record["groups"][0]["intercept"]]


def test_weights_and_counts(rows, file_of):
    weighted = fitted(file_of(rows), "y ~ x", *LEAST_SQUARES, "--weights", "w")
    counted = fitted(file_of(rows), "y ~ x", *LEAST_SQUARES, "--counts", "w")
    line = np.polyfit(rows["x"], rows["y"], 1, w=np.sqrt(rows["w"]))
    assert line_of(weighted) == pytest.approx(line)
    assert line_of(counted) == pytest.approx(line)
    for record, n in ((weighted, 120), (counted, rows["w"].sum())):
        assert record["bic"] == pytest.approx(3 * np.log(n) - 2 * record["log_likelihood"])


def test_a_table_of_counts(inputs):
    options = ("-k", "auto", "--counts", "count")
    record = fitted(inputs / "age_length_counts.csv", "length ~ age", *options)
    assert sorted(slopes(record)) == pytest.approx([0, 2], abs=0.05)


def test_method(rows, file_of):
    exact = fitted(file_of(rows), "y ~ x", "--method", "Exact")
    least = sum(
        np.polyfit(own["x"], own["y"], 1, full=True)[1][0] for _, own in rows.groupby("truth")
    )
    assert (exact["method"], exact["status"]) == ("exact", "optimal")
    assert exact["criterion"] == pytest.approx(least)
    assert fitted(file_of(rows), "y ~ x", "--method", "trimmed-select")["n_outliers"] == 120 / 4
    assert "method must be one of" in refusal("fit", file_of(rows), "y ~ x", "--method", "ransac")


def test_time_limit(rows, file_of):
    options = (file_of(rows[:24]), "z ~ x + w", "--method", "exact")
    assert fitted(*options)["status"] == "optimal"
    assert fitted(*options, "--time-limit", 0)["status"] == "incomplete"


def test_seed_and_starts(rows, file_of):
    """One start on rows without groups ends somewhere else for each seed."""
    found = set()
    for seed, n_starts in [(0, 1), (1, 1), (1, 50)]:
        options = ("-k", 3, "--method", "alternation", "--seed", seed, "--starts", n_starts)
        fit = ClusterwiseRegression(3, method="alternation", random_state=seed, n_starts=n_starts)
        expected = fit.fit(rows[["x"]], rows["z"]).criterion_
        assert fitted(file_of(rows), "z ~ x", *options)["criterion"] == pytest.approx(expected)
        found.add(round(expected, 6))
    assert len(found) == 3


def test_sheet(rows, tmp_path):
    book = tmp_path / "book.xlsx"
    with pd.ExcelWriter(book) as writer:
        rows.to_excel(writer, sheet_name="first", index=False)
        rows.assign(y=rows["z"]).to_excel(writer, sheet_name="second", index=False)
    for options, response in (((), "y"), (("--sheet", "second"), "z")):
        record = fitted(book, "y ~ x", *LEAST_SQUARES, *options)
        assert line_of(record) == pytest.approx(np.polyfit(rows["x"], rows[response], 1))
    assert "second" in refusal("fit", book, "y ~ x", "--sheet", "third")


def test_missing(rows, file_of):
    file = file_of(rows.assign(y=[-999, 888, *rows["y"][2:]]))
    record = fitted(file, "y ~ x", *LEAST_SQUARES, "--missing", -999, "--missing", 888)
    assert line_of(record) == pytest.approx(np.polyfit(rows["x"][2:], rows["y"][2:], 1))


@pytest.mark.parametrize(("case", "n_levels"), [("keep", 3), ("merge", 2)])
def test_case(rows, file_of, case, n_levels):
    file = file_of(rows.assign(gene=["AA", "aa", "BB"] * 40))
    record = fitted(file, "y ~ gene", *LEAST_SQUARES, "--case", case)
    assert len(record["groups"][0]["coef"]) == n_levels - 1


@pytest.mark.parametrize(("order", "form"), [("dmy", "%d/%m/%Y"), ("mdy", "%m/%d/%Y")])
def test_dates(rng, file_of, order, form):
    days = pd.to_datetime([f"2021-{month}-{day}" for month in range(1, 13) for day in (2, 5, 11)])
    y = rng.normal(days.day_of_year / 10)
    file = file_of(pd.DataFrame({"day": days.strftime(form), "y": y}))
    record = fitted(file, "y ~ day", *LEAST_SQUARES, "--dates", order)
    assert slopes(record)[0] == pytest.approx(np.polyfit(days.day_of_year, y, 1)[0])


def test_the_poisson_family_with_an_offset(rows, file_of, rng):
    rows["y"] = rng.poisson(rows["w"] * np.exp(rows["x"] / 5))
    best, estimates = maximise(
        lambda p: stats.poisson.logpmf(
            rows["y"], rows["w"] * np.exp(np.polyval(p, rows["x"]))
        ).sum(),
        [0.2, 0],
    )
    record = fitted(file_of(rows), "y ~ x", "-k", 1, "--family", "Poisson", "--offset", "log(w)")
    assert record["log_likelihood"] == pytest.approx(best, abs=1e-3)
    assert line_of(record) == pytest.approx(estimates, abs=1e-3)


def test_the_binomial_family_with_trials(rows, file_of, rng, tmp_path):
    rows["y"] = rng.binomial(rows["w"], expit(rows["x"] / 5 - 1))
    best, estimates = maximise(
        lambda p: stats.binom.logpmf(rows["y"], rows["w"], expit(np.polyval(p, rows["x"]))).sum(),
        [0.2, -1],
    )
    options = ("--family", "binomial", "--trials", "w", "--plot", tmp_path / "a.svg")
    record = fitted(file_of(rows), "y ~ x", "-k", 1, *options)
    assert record["log_likelihood"] == pytest.approx(best, abs=1e-3)
    assert line_of(record) == pytest.approx(estimates, abs=1e-3)
    assert "y per trial" in (tmp_path / "a.svg").read_text(encoding="utf-8")


def test_a_dot_leaves_out_the_columns_that_have_another_role(rows, file_of):
    options = ("--counts", "w", "--offset", "z", "--concomitant", "truth")
    assert [*fitted(file_of(rows), "y ~ .", *LEAST_SQUARES, *options)["groups"][0]["coef"]] == ["x"]


@pytest.mark.parametrize(
    ("shared", "names"), [("none", []), ("all", ["x", "z", "w"]), ("z, w", ["z", "w"])]
)
def test_shared(rows, file_of, shared, names):
    record = fitted(file_of(rows), "y ~ x + z + w", "--shared", shared)
    first, second = (group["coef"] for group in record["groups"])
    assert [name for name in first if first[name] == pytest.approx(second[name])] == names


def test_concomitant(rows, file_of, rng):
    """The groups are far apart, so membership is a logistic regression of the true groups."""
    rows["z"] += rows["truth"]
    rows["sex"] = rng.choice(["f", "m"], 120)
    design = np.column_stack([np.ones(120), rows["z"], rows["sex"] == "m"])
    estimates = maximise(
        lambda p: stats.bernoulli.logpmf(rows["truth"], expit(design @ p)).sum(), np.zeros(3)
    )[1]
    membership = fitted(file_of(rows), "y ~ x", "--concomitant", "z,sex")["membership"]
    assert [row["estimate"] for row in membership] == pytest.approx(estimates, abs=0.01)
    assert all(row["lower"] < row["estimate"] < row["upper"] for row in membership)


def test_random_intercept(inputs):
    """In a balanced design, the maximum is known from the analysis of variance."""
    file = inputs / "random_intercepts_one_class.csv"
    scores = pd.read_csv(file).pivot(index="id", columns="visit", values="score")
    means = scores.mean(axis=1)
    within = scores.sub(means, axis=0).to_numpy()
    visits = np.tile(scores.columns, len(scores))
    noise = np.polyfit(visits, within.ravel(), 1, full=True)[1][0] / (scores.size - len(scores))
    expected = np.sqrt(means.var(ddof=0) - noise / scores.shape[1])
    for method, answer, scale in [("em", "yes", expected), ("auto", "no", 0)]:
        options = ("-k", 1, "--method", method, "--random-intercept", answer)
        record = fitted(file, "score ~ visit | id", *options)
        assert record["subject_scale"] == pytest.approx(scale, rel=1e-3)
    assert "900 rows of 150 subjects" in run("fit", file, "score ~ visit | id", "-k", 1).stdout


@pytest.mark.parametrize(
    ("name", "word"),
    [("scales", "own"), ("mixing", "covariates"), ("errors", "t"), ("noise", "growing")],
)
def test_a_switch_overrides_bic(rows, file_of, name, word):
    options = ("y ~ x", "--method", "auto", "-k", 2)
    with mock.patch("eesp.regression.uncertainty._N_HALVES", 1):  # stability is not at issue
        assert fitted(file_of(rows), *options)["model"][name] != word
        assert fitted(file_of(rows), *options, f"--{name}", word)["model"][name] == word


def test_outliers_and_their_probabilities(rows, file_of, tmp_path):
    file = file_of(rows.assign(y=np.sin(rows["z"]) + 90 * (rows.index == 7)))
    out = tmp_path / "out.csv"
    assert fitted(file, "y ~ x", "-k", 1, "--no-outliers", "--out", out)["n_outliers"] == 0
    assert "outlier_probability" not in pd.read_csv(out)
    fitted(file, "y ~ x", "-k", 1, "--outlier-probability", "--out", out)
    assert np.flatnonzero(pd.read_csv(out)["outlier_probability"] > 0.5).tolist() == [7]


def test_auto_prints_its_table(rows, file_of):
    text = run("fit", file_of(rows), "y ~ x", "-k", "auto").stdout
    table = text.split("The choice of K, on 120 rows:")[1].split("\n\n")[0]
    cells = re.findall(r"^\s*(\d+)\s+(\d+)\s+(\S+)\s+(\S+)", table, re.MULTILINE)
    k, n_parameters, log_likelihood, bic = np.array(cells, float).T
    assert "Groups: 2 (chosen)" in text
    assert k[:3].tolist() == [1, 2, 3]
    assert k[bic.argmin()] == 2
    # BIC with the correction for small samples, to the one decimal that is printed.
    penalty = n_parameters * np.log(120) * 120 / (120 - n_parameters - 1)
    assert bic == pytest.approx(penalty - 2 * log_likelihood, abs=0.2)
    assert "The choice of K" not in run("fit", file_of(rows), "y ~ x", "-k", 1).stdout


def test_out_has_every_groups_membership(file_of, rng, tmp_path):
    y = rng.poisson(rng.choice([2, 10, 25], 300))
    options = ("-k", 3, "--method", "em", "--family", "poisson", "--out", tmp_path / "out.csv")
    groups = fitted(file_of(pd.DataFrame({"y": y, "id": range(300)})), "y ~ 1", *options)["groups"]
    joint = np.transpose(
        [g["weight"] * stats.poisson.pmf(y, np.exp(g["intercept"])) for g in groups]
    )
    expected = joint / joint.sum(axis=1, keepdims=True)
    written = pd.read_csv(tmp_path / "out.csv")
    assert np.allclose(written[[f"membership_{k}" for k in range(3)]], expected, atol=1e-4)
    assert np.allclose(written["membership"], expected.max(axis=1), atol=1e-4)
    assert np.array_equal(written["group"], expected.argmax(axis=1))


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x + (1 | w)", (), '"y ~ x | id"'),
        ("y ~ x + (1|w)", (), '"y ~ x | id"'),
        ("y ~ x + (1 + x | w)", (), '"y ~ x | id"'),
        ("z ~ x", ("--family", "poisson"), "'z' must hold whole numbers"),
        ("w ~ x", ("--family", "binomial"), "more successes than trials"),
        ("truth ~ 1", ("--family", "binomial"), "cannot be identified"),
        ("y ~ x", ("--counts", "x"), "counts must hold whole numbers"),
        ("y ~ x", ("--shared", "z"), "not among the covariates"),
        ("y ~ x", ("--concomitant", "age"), "no column 'age'"),
        ("y ~ x", ("--random-intercept", "yes"), "subjects"),
        ("y ~ x", ("--starts", 0), "starts"),
    ],
)
def test_refusals_take_one_line(rows, file_of, formula, options, message):
    assert message in refusal("fit", file_of(rows), formula, *options)


def test_zeros_and_ones_get_a_note(rows, file_of):
    assert "Use the binomial family" in run("fit", file_of(rows), "truth ~ x", "-k", 1).stderr


def test_ctrl_c_takes_one_line(rows, file_of):
    def press(*_):
        signal.default_int_handler(signal.SIGINT, None)

    with mock.patch("eesp._core.search.Deadline.report", press):
        result = run("fit", file_of(rows), "y ~ x")
    assert result.exit_code == 1
    assert result.output.strip() == "Aborted!"
