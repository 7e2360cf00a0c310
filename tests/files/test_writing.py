import csv
import datetime
import gc
from xml.etree import ElementTree

import openpyxl
import pytest
from commandline import clustered, fitted, refusal, run
from python_calamine import CalamineWorkbook

TEXTS = ["1.10", "--5", "m²", "①", "007", "=1+1", "<r>a</r>", " padded "]


def column(file, j):
    sheet = CalamineWorkbook.from_path(file).get_sheet_by_index(0, load_merged_cells=False)
    return [row[j] for row in sheet.to_python()]


def test_a_workbooks_cells_keep_their_types(lines, tmp_path):
    moment = datetime.datetime(2024, 3, 1, 12, 30)
    given = [*TEXTS, 1e-9, 12.0, True, moment, moment.date(), moment.time()]
    book = openpyxl.Workbook()
    book.active.append(["x", "y", "other"])
    for i, row in enumerate(lines.to_numpy().tolist()):
        book.active.append([*row, given[i % len(given)]])
    book.active["C7"].data_type = "s"
    book.save(tmp_path / "in.xlsx")
    fitted(tmp_path / "in.xlsx", "y ~ x", "--out", tmp_path / "out.xlsx")
    written = column(tmp_path / "out.xlsx", 2)[1 : len(given) + 1]
    assert written == given and [*map(type, written)] == [*map(type, given)]


def test_a_text_files_cells_in_a_workbook(lines, saved, tmp_path):
    texts, out = [*TEXTS, "a\uffffb", "x"], tmp_path / "out.xlsx"
    table = lines.assign(text=texts * 4, small=1e-9, version=["1.1", "1.10"] * 20)
    fitted(saved(table.to_csv(index=False)), "y ~ x", "--out", out)
    assert column(out, 2)[1:9] == TEXTS and column(out, 3)[1] == 1e-9
    assert (
        column(out, 4)[1:3] == ["1.1", "1.10"] and openpyxl.load_workbook(out).active.max_row == 41
    )
    file = saved(lines.assign(text="a" * 40_000).to_csv(index=False))
    assert "Row 2, column 'text' is longer" in refusal("fit", file, "y ~ x", "--out", out)


def test_a_carriage_return_stays_in_its_cell(lines, saved, tmp_path):
    file = saved(lines.assign(note="a\rb").to_csv(index=False, quoting=csv.QUOTE_ALL))
    fitted(file, "y ~ x", "--out", tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as stream:
        assert [row[2] for row in csv.reader(stream)] == ["note"] + ["a\rb"] * 40


@pytest.mark.parametrize("suffix", ["png", "svg"])
def test_names_that_a_font_or_xml_cannot_hold(lines, saved, tmp_path, suffix):
    file, plot = (
        saved(lines.set_axis(["身高\x01", "y"], axis=1).to_csv(index=False)),
        tmp_path / f"a.{suffix}",
    )
    result = run("fit", file, "y ~ .", "--plot", plot)
    assert ("font lacks" in result.stderr) == (suffix == "png")
    assert suffix == "png" or "身高" in "".join(ElementTree.parse(plot).getroot().itertext())


def test_error_cells_are_kept_and_text_stays_text(lines, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["x", "y", "ratio"])
    for row in lines.to_numpy().tolist():
        book.active.append([*row, "#DIV/0!"])
    book.active["C3"].data_type = "s"
    book.active["B4"] = "#VALUE!"
    book.save(tmp_path / "in.xlsx")
    record = clustered(tmp_path / "in.xlsx", "-k", 1, "--out", tmp_path / "out.xlsx")
    assert record["rows_left_out"] == [4]
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx", data_only=True).active
    written = [(sheet[name].value, sheet[name].data_type) for name in ("C2", "C3", "B4")]
    assert written == [("#DIV/0!", "e"), ("#DIV/0!", "s"), ("#VALUE!", "e")]


@pytest.mark.parametrize("most_bytes", [100, 4000, 14_000])
@pytest.mark.parametrize("name", ["out.xlsx", "out.csv"])
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_failed_write_is_one_line_and_leaves_nothing(lines, saved, tmp_path, name, most_bytes):
    resource = pytest.importorskip("resource")
    file = saved(lines.assign(note="a" * 400).to_csv(index=False))
    clustered(file, "-k", 1)  # so that nothing is compiled under the limit
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, limits[1]))
    try:
        result = run("cluster", file, "-k", 1, "--columns", "x", "--out", tmp_path / name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert result.stderr == f"Error: Cannot write {tmp_path / name}: File too large.\n"
    assert list(tmp_path.iterdir()) == [file]
    del result
    gc.collect()
