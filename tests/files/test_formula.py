import re
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from commandline import fitted, refusal, slopes
from formulaic import model_matrix

from eesp import ClusterwiseRegression


@pytest.fixture
def file(saved, rng):
    table = pd.DataFrame(rng.uniform(1, 9, (80, 3)), columns=["x", "z", "w"])
    return saved(table.assign(y=3 * np.log2(table["x"])).to_csv(index=False))


@pytest.mark.parametrize(
    ("terms", "advice"),
    [
        ("log(x)^2", "I(log(x)^2)"),
        ("z + 1/x", "I(1/x)"),
        ("x/z", "I(x/z)"),
        ("x*x", "I(x*x)"),
        ("log(x):log( x )", "I(log(x)*log(x))"),
        ("2*x", "I(2*x)"),
        ("(x + 1)^2", "I((x+1)^2)"),
        ("x - z", "I(a - b)"),
        ("I((x>3)+(z>0))", "I(1*(a > 0)"),
        ("sqrt(x, z)", "cannot be used"),
    ],
)
def test_arithmetic_that_would_be_lost_is_refused(file, terms, advice):
    assert advice in refusal("fit", file, f"y ~ {terms}")


@pytest.mark.parametrize(
    ("terms", "count"),
    [
        ("(x + z + w)^2", 6),
        ("x*z - x:z", 2),
        ("(x + z)*w - w", 4),
        ("x - 1", 1),
        ("poly(x, 2)", 2),
        ("I(1*(x>3)+(z>4))", 1),
        (". - z - w", 1),
        ("-1 + x", 1),
    ],
)
def test_formulas_that_mean_what_they_say(file, terms, count):
    assert len(fitted(file, f"y ~ {terms}", "-k", 1)["groups"][0]["coef"]) == count


def test_a_logarithm_has_its_base(file):
    assert fitted(file, "y ~ log(x, 2)", "-k", 1)["groups"][0]["coef"] == {
        "log(x, 2)": pytest.approx(3)
    }


@pytest.mark.parametrize(
    ("terms", "count"),
    [("scale(log(x))", 1), ("poly(log(x), 2)", 1), ("center(1/x)", 1), (". - z", 0)],
)
def test_only_the_rows_that_must_be_are_left_out(inputs, terms, count):
    record = fitted(inputs / "zero_and_unused_gaps.csv", f"y ~ {terms}", "-k", 1)
    assert len(record["rows_left_out"]) == count


@pytest.fixture
def trial(rng):
    """Each arm, dose and condition has an effect of its own, and the noise is slight."""
    table = pd.DataFrame(
        {
            "arm": rng.choice(["West", "east", "a + b"], 90),
            "dose": rng.choice([100, 20, 10, 5], 90),
            "z": rng.uniform(0, 3, 90),
            "day": np.datetime64("2024-01-01") + np.arange(90),
        }
    )
    return table.assign(y=rng.normal(0, 0.001, 90))


@pytest.mark.parametrize(
    ("terms", "effect", "expected"),
    [
        ("arm", "2 * (arm == 'West')", {"arm[east]": 0, "arm[West]": 2}),
        ("C(dose)", "dose", {"C(dose)[10]": 5, "C(dose)[20]": 15, "C(dose)[100]": 95}),
        (
            "C(dose, contr.treatment(base=20))",
            "dose",
            {"C(dose)[5]": -15, "C(dose)[10]": -10, "C(dose)[100]": 80},
        ),
        (
            "C(arm, contr.treatment(base='west'))",
            "2 * (arm == 'West')",
            {"C(arm)[a + b]": -2, "C(arm)[east]": -2},
        ),
        ("I(arm == 'a + b')", "3 * (arm == 'a + b')", {"I(arm == 'a + b')": 3}),
        ('I("WEST" != arm)', "3 * (arm == 'West')", {"I('WEST' != arm)": -3}),
        ("C(z > 1.5)", "4 * (z > 1.5)", {"C(z > 1.5)[True]": 4}),
        ("I(day >= '2024-02-01')", "5 * (day >= '2024-02-01')", {"I(day >= '2024-02-01')": 5}),
        ("I((z > 2) | (dose == 5))", "(z > 2) | (dose == 5)", {"I((z > 2) | (dose == 5))": 1}),
        ("'z'", "z", {"z": 1}),
    ],
)
def test_levels_and_conditions(trial, saved, terms, effect, expected):
    file = saved(trial.assign(y=trial["y"] + trial.eval(effect)).to_csv(index=False))
    found = fitted(file, f"y ~ {terms}", "-k", 1, "--method", "em")["groups"][0]["coef"]
    assert list(found) == list(expected) and found == pytest.approx(expected, abs=0.01)


def test_python_and_the_command_have_one_base_level(trial, saved):
    fit = ClusterwiseRegression(1, method="em").fit(trial[["arm", "day"]], trial["y"])
    record = fitted(saved(trial.to_csv()), "y ~ arm + day", "-k", 1, "--method", "em")
    assert record["groups"][0]["coef"] == pytest.approx(
        dict(zip(fit.terms_, fit.coef_[0], strict=True))
    )


def test_true_and_false_are_a_response(trial, saved):
    table = trial.assign(y=trial["z"] > 1)
    record = fitted(saved(table.to_csv()), "y ~ dose", "-k", 1, "--method", "em")
    assert slopes(record) == pytest.approx(np.polyfit(table["dose"], table["y"], 1)[:1])


def test_a_reference_level(inputs):
    formula = 'score ~ age + C(arm, contr.treatment(base="placebo"))'
    for group in fitted(inputs / "reference_level.csv", formula)["groups"]:
        effects = [group["coef"][f"C(arm)[{arm}]"] for arm in ("drug", "surgery")]
        assert effects == pytest.approx([2, 4], abs=0.5)


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("I(arm == 'north')", "has no level 'north'"),
        ("C(arm, contr.treatment(base='north'))", "no level 'north' among a + b, east, West"),
        ("C(dose) + z:I(dose == 5)", "Quote its level: '5'"),
        ("I(z == 'north')", "'z' is not text"),
    ],
)
def test_a_level_that_is_not_there(trial, saved, terms, message):
    assert message in refusal("fit", saved(trial.to_csv()), f"y ~ {terms}")


def test_a_files_text_never_reaches_the_formula(trial, saved):
    table = trial.replace({"West": "level') + 1"}).rename(columns={"z": "name) + 1"})
    formula = 'y ~ . + I(arm == "LEVEL\') + 1"):dose'
    with mock.patch("eesp.files.formula.model_matrix", wraps=model_matrix) as spy:
        fitted(saved(table.to_csv(index=False)), formula, "-k", 1, "--method", "em")
    assert set(re.findall(r"\b[a-zA-Z]\w*", spy.call_args.args[0])) == {"I"}
