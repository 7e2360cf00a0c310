import numpy as np
import pandas as pd
import pytest
from commandline import fitted, refusal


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
