"""Merged cells, units, comments, compression, times and summaries."""

import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlsxwriter
from commandline import clustered, fitted, refusal, slopes
from hypothesis import given
from hypothesis import strategies as st

from eesp.files import reading, unpacking
from eesp.files.columns import Columns

ONE_LINE = ("-k", 1, "--method", "em")


def centre(file, *options):
    """The mean of each column that is clustered."""
    return clustered(file, "-k", 1, *options)["groups"][0]["center"]


def left_out(file, *names):
    columns = Columns(reading.read(str(file)))
    columns.load(dict.fromkeys(map(columns.table.index, names)))
    return columns.account.lines_left_out()


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_elapsed_times_are_one_covariate(inputs, suffix):
    record = fitted(inputs / f"elapsed_time.{suffix}", "reading ~ elapsed")
    falling, rising = sorted(slopes(record))
    assert [*record["groups"][0]["coef"]] == ["elapsed"] and "in days" in record["notes"][0]
    assert falling / rising == pytest.approx(-1.5, abs=0.1)
    expected = pd.to_timedelta(pd.read_csv(inputs / "elapsed_time.csv")["elapsed"]).mean()
    days = centre(inputs / f"elapsed_time.{suffix}")["elapsed"]
    assert days == pytest.approx(expected.total_seconds() / 86_400)


def test_a_merged_cell_stands_in_each_of_its_rows(inputs):
    file = inputs / "merged_subject_cells.xlsx"
    assert fitted(file, "growth ~ light | plant")["n_rows_used"] == 120
    plants = pd.read_excel(file, engine="openpyxl")["plant"].ffill()
    assert reading.read(str(file)).text(0).tolist() == plants.tolist()


def test_a_row_of_units(inputs):
    file = inputs / "units_row.csv"
    assert fitted(file, "nitrate ~ depth", *ONE_LINE)["n_rows_used"] == 80
    assert centre(file) == pytest.approx(pd.read_csv(file, skiprows=[1]).mean().to_dict())


@pytest.mark.parametrize(
    "above",
    [
        "x,y\n(cubits),[1/s]\n",
        "x,y\n°C,%\n",
        "Size,Cost\nx,y\n",
        "# x and y, by hand\n" * 300 + "x,y\n",
        "% year, 2020\n" * 300 + "\nx,y\n",
        "# a note\n# x,y\n",
        '# she said, "well\n# done"\n# and, "then\nx,y\n',
        "Year,2020\nDate,2020-01-02\nTime,12:30\nx,y\n",
        "x,y\n---,---\n",
        "Trial,A\nx,y\n",
    ],
    ids=lambda above: above[:12],
)
def test_what_lies_above_the_rows(lines, saved, above):
    file = saved(above + lines.to_csv(index=False, header=False))
    assert centre(file) == pytest.approx(lines.mean().to_dict())
    assert fitted(file, "y ~ x", *ONE_LINE)["n_rows_used"] == 40


def test_a_long_block_of_comments(inputs):
    assert fitted(inputs / "comments_260.txt", "ratio ~ depth", *ONE_LINE)["n_rows_used"] == 120


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_header_that_is_not_found_can_be_given(lines, tmp_path, suffix):
    file = tmp_path / f"in.{suffix}"
    prose = [["Some words", None]] * 250
    frame = pd.DataFrame([*prose, ["x", "y"], *lines.to_numpy().tolist(), [None, 1]])
    (frame.to_csv if suffix == "csv" else frame.to_excel)(file, index=False, header=False)
    assert "--header-row" in refusal("fit", file, "y ~ x")
    assert "--header-row" in refusal("cluster", file)
    record = fitted(file, "y ~ x", *ONE_LINE, "--header-row", 251)
    assert slopes(record) == pytest.approx(np.polyfit(lines["x"], lines["y"], 1)[:1])
    assert record["rows_left_out"] == [292]
    assert centre(file, "--header-row", 251) == pytest.approx(lines.mean().to_dict())
    assert "no row 900" in refusal("cluster", file, "--header-row", 900)


def test_the_header_row_overrides_the_guess(saved):
    file = saved("2019,2020\n1.5,2.5\n3.5,4.5\n")
    assert [*centre(file)] == ["2019", "2020"]
    assert centre(file, "--header-row", 0) == pytest.approx({"x1": 2024 / 3, "x2": 2027 / 3})
    assert centre(file, "--header-row", 2) == {"1.5": 3.5, "2.5": 4.5}


def zipped(raw):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("rows.csv", raw)
        archive.writestr("__MACOSX/._rows.csv", b"")
    return packed.getvalue()


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress, zipped])
def test_compressed_files(lines, tmp_path, compress, monkeypatch):
    file = tmp_path / "rows.csv.gz"
    packed = compress(pd.concat([lines] * 9).to_csv(index=False).encode())
    file.write_bytes(packed)
    assert centre(file) == pytest.approx(lines.mean().to_dict())
    monkeypatch.setattr(unpacking, "MAX_BYTES", len(packed))
    assert "limit" in refusal("cluster", file)
    file.write_bytes(packed[:60])
    assert "damaged" in refusal("cluster", file)


@pytest.mark.parametrize("name", ["Max", "Min", "Mean", "SD", "Count", "Total", "Total Recall"])
def test_a_name_alone_drops_no_row(lines, saved, name):
    table = lines.assign(who=[*(f"# {i}" for i in range(39)), name])[["who", "x", "y"]]
    assert left_out(saved(table.to_csv(index=False)), "x", "y") == []


@pytest.mark.parametrize("names", [["mean"], ["max"], ["min", "max"], ["sum", "std", "count"]])
def test_true_statistics_are_left_out(lines, saved, names):
    table = pd.concat([lines.rename(index="p{}".format), lines.agg(names).round(2)])
    assert left_out(saved(table.to_csv()), "x", "y") == [*range(42, 42 + len(names))]


@pytest.mark.parametrize("first", ["#", "who"])
def test_rows_that_start_with_a_hash_are_kept(lines, saved, first):
    table = pd.concat([lines.rename(index="#{}".format), lines.agg(["sum"]).round(2)])
    assert centre(saved(table.to_csv(index_label=first))) == pytest.approx(lines.mean().to_dict())


def test_a_mean_that_is_not_one_is_kept_with_a_note(lines, saved):
    record = clustered(saved(lines.rename(index="p{}".format).to_csv() + "Average,3,70\n"), "-k", 1)
    assert record["n_rows_used"] == 41 and "Row 42 is named like a summary" in record["notes"][0]


def test_max_may_have_the_top_rating(saved):
    assert left_out(saved("who,stars\nAl,5\nBo,2\nCy,3\nDi,4\nMax,5\n"), "stars") == []


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=4, max_size=12))
def test_small_counts_are_never_totals(tmp_path_factory, rows):
    file = tmp_path_factory.mktemp("counts") / "in.csv"
    pd.DataFrame([(1, 1)] * 3 + [(3, 3)] + rows, columns=["a", "b"]).to_csv(file, index=False)
    assert left_out(file, "a", "b") == []


@pytest.mark.parametrize("step", [1, -1])
def test_a_dilution_series_has_no_total(saved, step):
    doses = 2.0 ** np.arange(12)[::step]
    table = pd.DataFrame({"dose": doses, "signal": 3 * doses})
    assert left_out(saved(table.to_csv(index=False)), "dose", "signal") == []


def test_notes_do_not_turn_a_few_numbers_into_a_factor(lines, saved):
    text = lines.assign(x=lines["x"] % 2).to_csv(index=False) + "Notes\nBy hand\nIn May\n"
    assert [*fitted(saved(text), "y ~ x", *ONE_LINE)["groups"][0]["coef"]] == ["x"]
    assert centre(saved(text))["x"] == 0.5


def test_per_cents_get_their_unit(lines, saved):
    file = saved(lines.assign(y=lines["y"].map("{}%".format)).to_csv(index=False))
    assert "in per cent: '1.02%' is read as 1.02" in clustered(file)["notes"][0]
    file = saved(file.read_text().replace("3.68%", "0.0368"))
    assert "Row 3, column 'y': '0.0368' mixes per cents" in refusal("cluster", file)


def test_a_workbook_that_was_never_calculated(inputs, lines, tmp_path):
    file = inputs / "uncomputed_formulas.xlsx"
    assert "not been calculated" in refusal("fit", file, "y ~ x + x2")
    assert "not been calculated" in refusal("cluster", file)
    assert fitted(file, "y ~ x", *ONE_LINE)["n_rows_used"] == 120
    book = openpyxl.Workbook()
    book.active.append(["who", "x", "y", "z"])
    for row in lines.to_numpy().tolist():
        book.active.append(["a", *row, "=1+1"])
    book.active.append(["Total", "=SUM(B2:B41)", "=SUM(C2:C41)"])
    book.save(tmp_path / "in.xlsx")
    assert "not been calculated" in refusal("fit", tmp_path / "in.xlsx", "y ~ z")
    assert left_out(tmp_path / "in.xlsx", "x", "y") == [42]


def test_formulas_with_their_results_are_read(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "x")
        for i in range(5):
            sheet.write_formula(i + 1, 0, f"={i}*2", None, i * 2)
    assert centre(tmp_path / "in.xlsx") == {"x": 4}


def test_a_name_suggests_the_column_that_starts_so(saved):
    file = saved("Region,Rent (£/month),area\na,1,2\nb,2,3\n")
    assert "Did you mean 'Rent (£/month)'?" in refusal("fit", file, "rent ~ area")
