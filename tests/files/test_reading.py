import datetime

import numpy as np
import pandas as pd
import pytest
from commandline import clustered, fitted, refusal, slopes
from hypothesis import given
from hypothesis import strategies as st

from eesp.files import reading


def test_one_cell_changes_no_other_column(inputs):
    record = fitted(inputs / "one_comma_cell.csv")
    assert [group["intercept"] for group in record["groups"]] == pytest.approx([1, 30], abs=0.5)


@pytest.mark.parametrize("name", ["hidden_first_sheet.xlsx", "aligned_with_blanks.txt"])
def test_what_the_user_sees_is_fitted(inputs, name):
    record = fitted(inputs / name)
    assert slopes(record) == pytest.approx([2, -1], abs=0.08)
    assert (record["n_rows_used"], record["n_outliers"]) == (40, 0)


def test_a_short_row_that_does_not_line_up_is_refused(lines, saved):
    text = lines.assign(z=1).to_csv(sep=" ", index=False).replace("\n3 6.74 1", "\n6.74 1")
    assert "Row 5 has 2 cells" in refusal("fit", saved(text), "y ~ x")


def test_levels_that_differ_in_case_are_a_question(inputs):
    arguments = inputs / "levels_none_and_case.csv", "y ~ x + dose + genotype", "-k", 1
    assert "'AA' and 'Aa' and 'aa', each in many rows" in refusal("fit", *arguments)
    record = fitted(*arguments, "--case", "keep")
    assert record["n_rows_used"] == 60 and "dose[None]" in record["groups"][0]["coef"]
    assert len(record["groups"][0]["coef"]) == 5


def test_merged_spellings_are_reported(lines, saved):
    table = lines.assign(
        site=["north"] + ["North", "South"] * 19 + ["South"], k=["1", "1.0", "2", "2"] * 10
    )
    record = fitted(saved(table.to_csv(index=False)), "y ~ x + site + C(k)")
    assert len(record["groups"][0]["coef"]) == 3
    assert all(
        pair in "".join(record["notes"]) for pair in ("'north' and 'North'", "'1' and '1.0'")
    )


@pytest.mark.parametrize("name", ["no_header_with_names", "customer_ids", "total_row"])
def test_only_measurements_are_clustered(inputs, name):
    record = clustered(inputs / f"{name}.csv")
    assert (record["n_rows_used"], record["inertia"]) == (30, pytest.approx(44.71109))


@pytest.mark.parametrize(
    ("name", "is_clustered"),
    [("patient_no", False), ("ORDERID", False), ("Id Client", False), ("volume", True)],
)
def test_identifiers(lines, saved, rng, name, is_clustered):
    table = lines.assign(**{name: rng.permutation(900)[:40], "NO": lines["y"], "acid": [1, 2] * 20})
    centre = clustered(saved(table.to_csv(index=False)))["groups"][0]["center"]
    assert {*centre} == {"x", "y", "NO", "acid", *[name] * is_clustered}


def test_totals_are_known_by_their_arithmetic(lines, saved):
    table, parts = lines.assign(who=["Total", "Shell"] * 20)[["who", "x", "y"]], []
    assert fitted(saved(table[:-1].to_csv(index=False)))["rows_left_out"] == []
    for rows in (table[:20], table[20:], table[:0]):
        sums = (rows if len(rows) else table)[["x", "y"]].sum().round(1).to_frame().T
        parts += [rows, sums.assign(who="合计")]
    assert fitted(saved(pd.concat(parts).to_csv(index=False)))["rows_left_out"] == [22, 43, 44]
    doubling = pd.DataFrame({"x": np.arange(30), "y": 2.0 ** np.arange(30)})
    assert clustered(saved(doubling.to_csv(index=False)), "--columns", "y")["n_rows_used"] == 30


def test_a_year_that_comes_first(inputs):
    arguments = inputs / "year_first_dates.csv", "y ~ day", "-k", 1
    assert "--dates dmy, mdy or ymd" in refusal("fit", *arguments)
    assert slopes(fitted(*arguments, "--dates", "ymd")) == pytest.approx([0.1], abs=0.01)


@pytest.mark.parametrize("cell", ["5'10", "5 10", "1'23'4", "--5"])
def test_what_is_no_number(lines, saved, cell):
    text = lines.to_csv(index=False).replace("\n2,", f"\n{cell},", 1)
    assert "is not a number" in refusal("fit", saved(text), "y ~ x")


def test_today_is_no_date(lines, saved):
    days = [str(datetime.date(2024, 1, 1) + datetime.timedelta(x)) for x in lines["x"].tolist()]
    file = saved(lines.assign(x=[*days[:-1], "today"]).to_csv(index=False))
    assert "'today' is not a date" in refusal("fit", file, "y ~ x")


@pytest.mark.parametrize("options", [(), ("--encoding", "utf-8")])
def test_a_stray_byte_is_named(inputs, options):
    assert "Row 2 has the byte" in refusal("fit", inputs / "one_bad_byte.csv", "y ~ x", *options)


@pytest.mark.parametrize("text", ["", "\ufeff", "\n ,\n"])
def test_an_empty_file(saved, text):
    assert refusal("fit", saved(text), "y ~ x") == "Error: The file is empty.\n"


@given(
    st.lists(
        st.text('ab ,;"\n\r', max_size=4).map(lambda text: f"z{text}"), min_size=3, max_size=6
    ),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_any_text_and_its_rows_come_back(tmp_path_factory, words, separator, ending):
    table = pd.DataFrame({"x": np.arange(len(words)) / 8, "note": words, "y": 2})
    file = tmp_path_factory.mktemp("text") / "in.csv"
    table.to_csv(file, sep=separator, index=False, lineterminator=ending, quoting=2)
    found = reading.read(str(file), "y ~ x")
    assert found.text(1).tolist() == [row[1] for row in found.rows()] == words
    assert found.numbers(0).tolist() == table["x"].tolist()


def _visits(days, first="1.5"):
    rows = [
        f"p{i},{day},north,{1.5 + i**2 if i else first},{i % 3}.5" for i, day in enumerate(days)
    ]
    return "\n".join(["name,day,region,x,y", *rows])


def test_a_bad_first_row_is_not_the_header(saved):
    file = saved(_visits([f"2024-01-{d:02}" for d in range(1, 20, 2)], "about 2"))
    assert "Row 2, column 'x'" in refusal("cluster", file)


@pytest.mark.parametrize("form", ["{} Jan 2024", "January {}, 2024"])
def test_dates_are_clustered_in_any_spelling(saved, form):
    plain = clustered(saved(_visits([f"2024-01-{d:02}" for d in range(1, 20, 2)])))
    worded = clustered(saved(_visits([form.format(d).join('""') for d in range(1, 20, 2)])))
    assert worded["inertia"] == plain["inertia"]


@pytest.mark.parametrize("slip", ["South.", "Ｓｏｕｔｈ", "\x1b[31mSouth\x1b[0m", " SOUTH"])
def test_a_slip_is_no_new_level_and_no_new_base(lines, saved, slip):
    table = lines.assign(site=[slip] + ["North", "South"] * 19 + ["South"])
    record = fitted(saved(table.to_csv(index=False)), "y ~ site", "-k", 1, "--method", "em")
    means = lines["y"].groupby(table["site"] != "North").mean()
    assert record["groups"][0]["coef"] == pytest.approx({"site[South]": means[True] - means[False]})
    assert "taken as one level" in record["notes"][0]
