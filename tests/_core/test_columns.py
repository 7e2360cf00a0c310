"""A column is typed alike by all three estimators, and by the commands."""

import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eesp import ClusterwiseRegression, ExactKMeans, sample_partitions
from eesp._core.columns import numerals
from eesp._core.columns.cells import AmbiguousCell
from eesp._core.columns.kinds import Conventions, typed

DAYS = np.arange(19_800, 19_840)  # from 2024-03-18
DATES = pd.Series(DAYS.astype("datetime64[D]"))
DURATIONS = pd.Series(DAYS.astype("timedelta64[D]"))
SPELLINGS = {
    "seconds": DATES.astype("datetime64[s]"),
    "nanoseconds": DATES.astype("datetime64[ns]"),
    "time zone": DATES.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
    "date objects": DATES.dt.date,
    "periods": DATES.dt.to_period("D"),
    "text": DATES.dt.strftime("%d/%m/%Y"),
    "durations": DURATIONS,
    "timedelta objects": pd.Series([datetime.timedelta(int(day)) for day in DAYS], dtype=object),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_regression_counts_days(spelling, rng):
    X = pd.DataFrame({"day": SPELLINGS[spelling], "x": rng.normal(size=40), "arm": ["a", "b"] * 20})
    y = 2.0 * (DAYS - DAYS[0]) + rng.normal(0, 0.01, 40)
    fit = ClusterwiseRegression(1, method="em").fit(X, y)
    assert fit.coef_[0, 0] == pytest.approx(2, abs=0.01)
    assert fit.predict(X[8:9].assign(day=float(DAYS[8]))) == pytest.approx(16, abs=0.05)


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.filterwarnings("ignore:The chains have not mixed")
def test_clusters_count_days(spelling):
    X = pd.DataFrame({"day": SPELLINGS[spelling], "x": np.arange(40) % 3 / 8})
    assert ExactKMeans(1).fit(X).cluster_centers_[0, 0] == pytest.approx(DAYS.mean())
    assert sample_partitions(X, n_sweeps=5).X[:, 0].tolist() == DAYS.tolist()


@pytest.mark.parametrize("X", [DATES.to_numpy()[:, None], [[day] for day in DATES.dt.date]])
def test_arrays_and_lists_count_days(X):
    assert ExactKMeans(1).fit(X).cluster_centers_[0, 0] == pytest.approx(DAYS.mean())


def test_a_response_and_a_concomitant_count_days(rng):
    x = DAYS + rng.normal(0, 0.01, 40)
    fit = ClusterwiseRegression(1, method="em").fit(x[:, None], DURATIONS, concomitant=DATES)
    assert fit.coef_[0, 0] == pytest.approx(1, abs=0.01)
    drawn = fit.plot(x[:, None], DURATIONS, concomitant=DATES).dataLim
    assert drawn.intervaly == pytest.approx(DAYS[[0, -1]], abs=1)


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize(
    "fit", [ExactKMeans(2).fit, sample_partitions, lambda X: ClusterwiseRegression().fit(X, DAYS)]
)
def test_a_blank_date_is_missing(spelling, fit):
    with pytest.raises(ValueError, match="'day' has NaN in row 3"):
        fit(pd.DataFrame({"day": SPELLINGS[spelling].mask(np.arange(40) == 3)}))


def test_clusters_name_a_column_of_words():
    with pytest.raises(ValueError, match="'site' must be numbers, dates or times, but holds 'a'"):
        ExactKMeans(2).fit(pd.DataFrame({"x": [1, 2, 3], "site": ["a", "b", "c"]}))


@pytest.mark.parametrize(
    ("cell", "hours"),
    [
        ("06:30", 6.5),
        ("26:15:00", 26.25),
        ("-0:30", -0.5),
        ("12:30 AM", 0.5),
        ("2:15:00 p.m.", 14.25),
        ("0:00:01,8", 0.0005),
        (datetime.time(18, 45), 18.75),
        (str(datetime.timedelta(hours=-1)), -1),
        (str(pd.Timedelta(hours=49)), 49),
    ],
)
def test_times_are_days(cell, hours):
    read = typed(pd.Series([cell]))
    assert read.kind == "time" and 24 * read.values[0] == pytest.approx(hours)


@given(
    st.lists(
        st.datetimes(datetime.datetime(1970, 1, 1), datetime.datetime(2040, 1, 1)), min_size=1
    ),
    st.sampled_from(["%d/%m/%Y", "%m-%d-%y", "%y.%m.%d", "%Y/%m/%d", "%d-%b-%y", "%B %d, %Y"]),
    st.sampled_from([" %H:%M", " %I:%M %p", ", %H:%M:00"]),
)
def test_dates_come_back_from_their_text(moments, date_form, time_form):
    moments = [moment.replace(second=0, microsecond=0) for moment in moments]
    text = pd.Series([format(moment, date_form + time_form) for moment in moments])
    order = {"%d": "dmy", "%m": "mdy"}.get(date_form[:2], "ymd")
    days = [(moment - datetime.datetime(1970, 1, 1)) / datetime.timedelta(1) for moment in moments]
    read = typed(text, conventions=Conventions(date_order=order))
    assert read.values == pytest.approx(days, abs=1e-9, rel=0)


@pytest.mark.parametrize("cells", [["01/02/2024", "03/02/2024"], ["1,234", "12"]])
def test_two_readings_are_not_guessed(cells):
    with pytest.raises(AmbiguousCell):
        typed(pd.Series(cells))
    with pytest.raises(ValueError, match=f"'x' holds '{cells[0]}', which is ambiguous"):
        ExactKMeans(1).fit(pd.DataFrame({"x": cells}))


@pytest.mark.parametrize(
    "levels",
    [
        ["east", "West"],
        ["0", "high", "low"],
        ["18-65", "<18", ">65"],
        ["1-2", "3-5", "6-10"],
        ["April", "May"],
        ["now", "today"],
    ],
)
def test_words_are_a_factor_in_one_order(levels):
    assert typed(pd.Series(levels[::-1])).values.categories.tolist() == levels


@given(st.lists(st.text("0123456789.,- $", max_size=6), min_size=1), st.sampled_from(".,"))
def test_numbers_at_once_are_those_one_by_one(cells, mark):
    one_by_one = [numerals.as_number(cell, mark) for cell in cells]
    np.testing.assert_array_equal(numerals.as_numbers(cells, mark), one_by_one)


def test_ornaments_do_not_count():
    cells = ["1'234.5", "1 234 567", "$ 5", "5 %", "(5)", "−5"]
    assert numerals.as_numbers(cells, ".").tolist() == [1234.5, 1234567, 5, 5, -5, -5]
