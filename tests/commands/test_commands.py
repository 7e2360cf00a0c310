import csv
import datetime
import json
import os
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from commandline import fitted, refusal, run, slopes
from sklearn.metrics import silhouette_score

from eesp import ClusterwiseRegression, ExactKMeans
from eesp._core.resources import DATA, replacing


@pytest.mark.parametrize(
    ("name", "formula", "unit", "note"),
    [
        ("two_lines", "y ~ x", 1, ""),
        ("timestamp_covariate", "y ~ x", 1, ""),
        ("tiny_units", "y ~ x", 1e-9, ""),
        ("spreadsheet_export", "y ~ x", 1, ""),
        ("collinear_columns", "y ~ x + x2", 1, "'x2' is redundant"),
        ("rare_dummy", "y ~ x + rare", 1, "'rare' cannot be estimated in group 1"),
    ],
)
def test_files_that_hold_the_two_lines(inputs, tmp_path, name, formula, unit, note):
    record = fitted(inputs / f"{name}.csv", formula, "--out", tmp_path / "rows.tsv")
    assert np.divide(slopes(record), unit) == pytest.approx([2, -1], abs=0.05)
    assert pd.read_csv(tmp_path / "rows.tsv", sep="\t")["group"].tolist() == [0] * 20 + [1] * 20
    assert note in "".join(record["notes"]) and record["n_outliers"] == 0


@pytest.mark.parametrize("seed", range(8))
def test_any_seed_and_row_order_give_the_same_groups(lines, seed):
    rows = lines.sample(frac=1, random_state=seed)
    fit = ClusterwiseRegression(random_state=seed).fit(rows[["x"]], rows["y"])
    assert np.array_equal(fit.labels_, rows.index >= 20)


def test_noise_free_with_one_outlier(inputs):
    rows = pd.read_csv(inputs / "noise_free_one_outlier.csv")
    fit = ClusterwiseRegression().fit(rows[["x"]], rows["y"])
    assert [*fit.intercept_, *fit.coef_[:, 0]] == pytest.approx([1, 90, 2, -1], abs=1e-9)
    assert np.flatnonzero(fit.outliers_).tolist() == [40]


def test_one_group_all_zero(inputs):
    record = fitted(inputs / "one_group_all_zero.csv")
    assert slopes(record) == pytest.approx([0, 2], abs=0.05) and record["n_outliers"] == 0


def test_missing_cells(inputs, tmp_path):
    record = fitted(inputs / "missing_cells.csv", "y ~ x", "--out", tmp_path / "rows.csv")
    assert (record["n_rows_used"], record["rows_left_out"]) == (38, [5, 29])
    rows = pd.read_csv(tmp_path / "rows.csv")
    assert len(rows) == 40 and rows.index[rows["group"].isna()].tolist() == [3, 27]
    with pytest.raises(ValueError, match="'x' has NaN in row 27"):
        ClusterwiseRegression().fit(rows[["x"]], rows["y"])


def test_too_little_data(inputs):
    assert "at least 6 rows" in refusal("fit", inputs / "too_few_rows.csv", "y ~ x")
    assert "Too few distinct points" in refusal(
        "fit", inputs / "three_points_repeated.csv", "y ~ x"
    )


def test_cluster(inputs, tmp_path):
    file = inputs / "delaunay_misses_k3.csv"
    assert json.loads(run("cluster", file, "-k", 3, "--json").stdout)["inertia"] == pytest.approx(
        30432
    )
    text = run("cluster", file, "--scaffold", "delaunay", "--plot", tmp_path / "a.png").stdout
    assert "30851.083" in text and "restricted" in text
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_cluster_chooses_its_columns(lines, saved):
    file = saved(lines.assign(kind="a", ID=range(40)).to_csv())
    for options in ((), ("--columns", "X,y"), ("--columns", "x", "y")):
        record = json.loads(run("cluster", file, "-k", 2, "--json", *options).stdout)
        assert record["groups"][0]["center"].keys() == {"x", "y"}


SAVED_AS = {
    "tabs": lambda t: t.to_csv(sep="\t", index=False),
    "bars": lambda t: t.to_csv(sep="|", index=False),
    "aligned": lambda t: t.to_string(index=False),
    "decimal commas": lambda t: t.to_csv(sep=";", decimal=",", index=False),
    "quoted decimal commas": lambda t: t.to_csv(decimal=",", index=False),
    "write.csv": lambda t: t.to_csv(quoting=csv.QUOTE_NONNUMERIC),
    "write.table": lambda t: t.to_csv(sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC),
    "titles": lambda t: "Trial 7, March\nYear,2020\n\n" + t.to_csv(index=False),
    "sep line": lambda t: "sep=;\r\n" + t.to_csv(sep=";", index=False, lineterminator="\r\n"),
    "savetxt": lambda t: "# " + t.to_csv(sep=" ", index=False),
    "old Mac": lambda t: t.to_csv(index=False, lineterminator="\r"),
    "trailing commas": lambda t: t.to_csv(index=False).replace("\n", ",,\n"),
    "currency": lambda t: t.assign(y=t["y"].map("${:.2f}".format)).to_csv(index=False),
    "footer": lambda t: t.to_csv(index=False) + "Total,2000\n\nSource: our lab\n",
    "two files": lambda t: t[:9].to_csv(index=False) + t[9:].to_csv(index=False),
}


@pytest.mark.parametrize("style", SAVED_AS)
def test_ways_of_saving(lines, saved, inputs, style):
    assert (
        fitted(saved(SAVED_AS[style](lines)))["groups"]
        == fitted(inputs / "two_lines.csv")["groups"]
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings_and_names_with_spaces(lines, saved, encoding):
    file = saved(
        lines.set_axis(["Größe (cm)", " Unit  Price"], axis=1).to_csv(index=False), encoding
    )
    assert [*fitted(file, "unit price ~ größe (cm)")["groups"][0]["coef"]] == ["Größe (cm)"]


def test_excel_and_standard_input(lines, tmp_path, inputs):
    lines.to_excel(tmp_path / "in.xlsx", startrow=2, startcol=1, index=False)
    expected = fitted(inputs / "two_lines.csv")["groups"]
    assert fitted(tmp_path / "in.xlsx")["groups"] == expected
    piped = run("fit", "-", "y ~ x", "--json", input=lines.to_csv(index=False))
    assert json.loads(piped.stdout)["groups"] == expected


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y 00:00", "%b %d, %Y"]
)
def test_dates_are_days(lines, saved, form):
    days = [
        format(datetime.date(2024, 2, 20) + datetime.timedelta(x), form)
        for x in lines["x"].tolist()
    ]
    record = fitted(saved(lines.assign(x=days).to_csv(index=False)))
    assert slopes(record) == pytest.approx([2, -1], abs=0.05)


def test_what_is_ambiguous_is_not_guessed(lines, saved):
    file = saved(
        lines.assign(x=[f"{x % 12 + 1:02}/03/2024" for x in lines["x"]]).to_csv(index=False)
    )
    assert "Row 2, column 'x': '01/03/2024' is ambiguous" in refusal("fit", file, "y ~ x")
    assert fitted(file, "y ~ x", "--dates", "dmy")["n_rows_used"] == 40
    file = saved(lines.assign(y=lines["y"].map("{:.3f}".format)).to_csv(index=False, sep=";"))
    assert "'1.020' is ambiguous" in refusal("fit", file, "y ~ x")
    assert slopes(fitted(file, "y ~ x", "--decimal", ","))[0] == pytest.approx(2000, abs=50)


@pytest.mark.parametrize(
    ("cell", "formula", "message"),
    [
        ("1O.5", "y ~ x", "Row 4, column 'x': '1O.5' is not a number"),
        ("inf", "y ~ x", "Row 4, column 'x': 'inf' is not a number"),
        ("2,5", "y ~ x", "Row 4 has 3 cells"),
        ("2", "y ~ xx", "no column 'xx'. Did you mean 'x'?"),
        ("2", "y x", "tilde"),
        ("2", "y ~ x + x^2", "I(x^2)"),
        ("2", "y ~ x +", "formula cannot be used"),
        ("2", "y ~ open(x)", "'open' is not a column"),
    ],
)
def test_one_line_errors(lines, saved, cell, formula, message):
    assert message in refusal(
        "fit", saved(lines.to_csv(index=False).replace("\n2,", f"\n{cell},", 1)), formula
    )


def test_factors_transforms_and_codes(saved, rng):
    x, region = rng.uniform(1, 5, 300), rng.choice(["North", "south", "SOUTH "], 300)
    y = np.exp(
        np.where(np.arange(300) % 2, 9 - x**2, x**2 + 30)
        + 3 * (region != "North")
        + rng.normal(0, 0.1, 300)
    )
    table = pd.DataFrame({"x": np.where(np.arange(300) < 3, -99, x), "region": region, "y": y})
    record = fitted(
        saved(table.to_csv(index=False)),
        "log(y) ~ I(x^2) + region",
        "--missing",
        "-99",
        "--case",
        "merge",
    )
    coefficients = {name.lower(): value for name, value in record["groups"][1]["coef"].items()}
    assert coefficients == pytest.approx({"i(x^2)": 1, "region[south]": 3}, abs=0.06)
    assert record["rows_left_out"] == [2, 3, 4]


def test_a_files_text_is_never_run(lines, saved, tmp_path):
    name = f"__import__('os').mkdir('{tmp_path}/ran') $x^$"
    file = saved(lines.rename(columns={"x": name}).to_csv(index=False))
    assert [*fitted(file, "y ~ .", "--plot", tmp_path / "a.svg")["groups"][0]["coef"]] == [name]
    assert not (tmp_path / "ran").exists()


def test_formulas_stay_text_in_spreadsheets(lines, saved, tmp_path):
    file = saved(lines.assign(group="=1+1", code="007", change=-2.5).to_csv(index=False))
    for name in ("rows.csv", "rows.xlsx"):
        fitted(file, "y ~ x", "--out", tmp_path / name)
    header, first = (tmp_path / "rows.csv").read_text().splitlines()[:2]
    assert header.startswith("x,y,group,code,change,eesp_group,membership,outlier,")
    assert first == "0,1.02,'=1+1,007,-2.5,0,1.0,False,1.0,0.0"
    cells = openpyxl.load_workbook(tmp_path / "rows.xlsx").active[2][2:5]
    assert [(c.value, c.data_type) for c in cells] == [("=1+1", "s"), ("007", "s"), (-2.5, "n")]


def test_the_input_is_never_overwritten(lines, saved, tmp_path):
    file = saved(text := lines.to_csv(index=False))
    (tmp_path / "link.csv").symlink_to(file)
    for out in (file, tmp_path / "link.csv"):
        assert "is the input" in refusal("fit", file, "y ~ x", "--out", out)
    assert file.read_text() == text


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    (tmp_path / "rows.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "rows.csv") as part:
        part.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_help_loads_nothing_heavy():
    script = "import sys, eesp.commands.main; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_a_few_signs_do_not_mislead_the_decoding(lines, saved, encoding):
    table = pd.DataFrame({"año": lines["x"], "µg": lines["y"].map("€{}".format)})
    assert slopes(fitted(saved(table.to_csv(index=False), encoding), "µg ~ año")) == pytest.approx(
        [2, -1], abs=0.05
    )


def test_another_encoding_by_name(lines, saved):
    file = saved(lines.set_axis(["рост", "вес"], axis=1).to_csv(index=False), "cp1251")
    assert fitted(file, "вес ~ рост", "--encoding", "cp1251")["n_rows_used"] == 40


def test_a_stray_quote_does_not_swallow_rows(lines, saved):
    rows = [
        f"{x},{y},{note}"
        for (x, y), note in zip(
            lines.to_numpy(), ["a", '"'] + ["a"] * 20 + ['"'] + ["a"] * 17, strict=True
        )
    ]
    assert "Row 3 opens a quote" in refusal("fit", saved("\n".join(["x,y,note", *rows])), "y ~ x")
    assert (
        fitted(saved(lines.assign(note="Flat 2,\nHigh Street, Ely").to_csv(index=False)))[
            "n_rows_used"
        ]
        == 40
    )


def test_summary_rows_are_left_out_and_categories_are_not(lines, saved):
    text = lines.assign(who=["SD", "max"] * 20)[["who", "x", "y"]].to_csv(index=False)
    assert fitted(saved(text))["rows_left_out"] == []
    record = fitted(
        saved(text.replace("SD,4,", "Subtotal,6,17\nSD,4,", 1) + "Mean,9.5,50\nStd dev,6,30\n")
    )
    assert (record["n_rows_used"], record["rows_left_out"]) == (40, [6, 43, 44])


@pytest.mark.parametrize("header", [",0,1", ",2019,2020"])
def test_headers_of_numbers(lines, saved, header):
    record = json.loads(
        run("cluster", saved(header + "\n" + lines.to_csv(header=False)), "--json").stdout
    )
    assert record["n_rows_used"] == 40 and len(record["groups"][0]["center"]) == 2


@pytest.mark.parametrize(
    ("form", "message"),
    [
        (lambda x: f"15/03/{60 + x}", "write the years in full"),
        (lambda x: "<18" if x < 18 else x, "'<18' is not a number"),
        (lambda x: f"{x} kg", "'x' is text, with 20 levels"),
    ],
)
def test_columns_that_are_not_quite_numbers(lines, saved, form, message):
    assert message in refusal(
        "fit", saved(lines.assign(x=lines["x"].map(form)).to_csv(index=False)), "y ~ x"
    )


def test_repeated_measures_and_switches(saved, rng, tmp_path):
    subject, x = np.arange(600) % 40, rng.normal(size=600)
    rows = pd.DataFrame({"Patient ID": subject, "x": x, "y": x + 2 * (subject % 2)})
    file = saved(rows.assign(y=rows["y"] + rng.normal(size=600)).to_csv(index=False))
    options = (
        "--no-outliers",
        "--scales",
        "Own",
        "--outlier-probability",
        "--out",
        tmp_path / "o.csv",
    )
    record = fitted(file, "y ~ . | patient id", *options)
    assert [*record["groups"][0]["coef"]] == ["x"] and record["stable"]
    assert (record["model"]["scales"], record["model"]["outliers"]) == ("own", "none")
    written = pd.read_csv(tmp_path / "o.csv")
    assert written["group"].tolist() == [*subject % 2] and not written["outlier_probability"].any()
    assert "After the bar" in refusal("fit", file, "y ~ x | patient id + x")


def test_a_range_of_cluster_counts(tmp_path):
    file, out = DATA / "ruspini.csv", tmp_path / "out.csv"
    record = json.loads(run("cluster", file, "-k", "1-6", "--json", "--out", out).stdout)
    assert [row["k"] for row in record["by_k"]] == [1, 2, 3, 4, 5, 6]
    assert record["by_k"][3]["silhouette"] == pytest.approx(0.737657, abs=1e-6)
    assert len(record["groups"]) == pd.read_csv(out)["group"].nunique() == 4
    text = run("cluster", file, "-k", "2-5", "--plot", tmp_path / "k.png").stdout
    assert "12881.051" in text and (tmp_path / "k.png").stat().st_size
    assert "range such as" in refusal("cluster", file, "-k", "5-2")


def test_a_name_that_the_console_cannot_show_does_not_end_the_command(inputs):
    command = [sys.executable, "-m", "eesp", "cluster", inputs / "greek_name.csv", "-k", "2"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(command, env=environment, capture_output=True)
    assert done.returncode == 0 and rb"\u03b413C" in done.stdout


def test_an_archive_is_checked_without_the_books_tools(inputs, monkeypatch):
    for tool in ("jupyter_book", "jupytext", "papermill"):
        monkeypatch.setitem(sys.modules, tool, None)
    assert "match their checksums" in run("verify", inputs / "archive_format_1.zip").stdout


def test_tied_eigenvalues_do_not_stop_the_command(inputs):
    result = run("cluster", inputs / "one_hot_28.csv", "-k", 2, "--time-limit", 0.5, "--json")
    record = json.loads(result.stdout)
    assert 0.9 * record["inertia"] < record["lower_bound"] <= record["inertia"]


def test_the_silhouette_counts_weights_as_copies(inputs):
    file = inputs / "length_frequencies.csv"
    record = json.loads(run("cluster", file, "-k", "2-7", "--weights", "count", "--json").stdout)
    rows = pd.read_csv(file)
    copies = rows.iloc[:, :1].to_numpy().repeat(rows["count"], axis=0)
    expected = silhouette_score(copies, ExactKMeans(4).fit(copies).labels_)
    assert len(record["groups"]) == 4 and record["by_k"][2]["silhouette"] == pytest.approx(expected)


@pytest.fixture
def on_a_map(tmp_path):
    """Four areas in a row. The two ends are alike, and so are the two in the middle."""
    (tmp_path / "areas.csv").write_text("area,value\nAsh,0\nBirch,10\nCedar,12\nDale,1\n")

    def arguments(edges):
        (tmp_path / "edges.csv").write_text(edges)
        return "cluster", tmp_path / "areas.csv", "--edges", tmp_path / "edges.csv"

    return arguments


@pytest.mark.parametrize(
    "edges",
    [
        "from,to\nAsh,Birch\nBirch,Cedar\nCedar,Dale\n",
        "Ash,Birch\nBirch,Cedar\nCedar,Dale\n",
        "a;b\nbirch;ASH\nAsh;Birch\nAsh;Ash\n\nBirch; Cedar\nCedar;Dale\nCedar;Dale\n",
    ],
)
def test_edges_keep_clusters_connected(on_a_map, edges):
    record = json.loads(run(*on_a_map(edges), "-k", 2, "--json").stdout)
    assert (record["inertia"], record["status"]) == (pytest.approx(206 / 3), "optimal")


def test_islands_and_unknown_names_are_named(on_a_map):
    island = on_a_map("a,b\nAsh,Birch\nBirch,Cedar\nDale,\n")
    assert "with the mainland: 5" in run(*island, "-k", 2).stderr
    assert "with the mainland: 5" in refusal(*island, "-k", 1)
    assert "names 'elm'" in refusal(*on_a_map("a,b\nAsh,Birch\nBirch,Elm\n"))
