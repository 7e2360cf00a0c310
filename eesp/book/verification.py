"""Comparing the tables of a build with reference tables."""

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from eesp._core.resources import DATA
from eesp.book import exhibits
from eesp.studies.runner import Runner

REFERENCE = DATA / "reference"
_TOLERANCE = 1e-6  # relative; tables are written to eight digits
_EXAMPLES = 3  # cells that are quoted from a table that differs


def tables_of(notebooks: Mapping[str, Any]) -> dict[str, exhibits.Exhibit]:
    """Every table in the notebooks, by the name of its file."""
    found = (item for notebook in notebooks.values() for item in exhibits.in_notebook(notebook))
    return {Path(item.path).name: item for item in found if item.path.endswith(".csv")}


def without_times(content: bytes, timings: Any) -> list[list[str]] | None:
    """A table's cells with the times blanked; none if it holds nothing else."""
    if exhibits.EVERY_CELL in timings:
        return None
    rows = list(csv.reader(io.StringIO(content.decode())))
    for row, column in timings:
        line = row + 1  # after the header
        columns = range(len(rows[0])) if column is None else [column]
        for j in columns:
            if line < len(rows) and j < len(rows[line]):
                rows[line][j] = ""
    return rows


def _same(ours: str, theirs: str) -> bool:
    """Whether two cells are the same text, or numbers that agree within the tolerance."""
    numbers = all(re.fullmatch(r"-?[\d.]+(e[-+]?\d+)?", cell) for cell in (ours, theirs))
    return ours == theirs or (
        numbers and math.isclose(float(ours), float(theirs), rel_tol=_TOLERANCE, abs_tol=1e-9)
    )


def _difference(ours: list[list[str]], theirs: list[list[str]]) -> str | None:
    """Words for how two tables differ, or None if they do not."""
    if [len(row) for row in ours] != [len(row) for row in theirs]:
        return "the rows or columns differ"
    cells = [
        f"row {i}, {ours[0][j]}: {cell} against {theirs[i][j]}"
        for i, row in enumerate(ours)
        for j, cell in enumerate(row)
        if not _same(cell, theirs[i][j])
    ]
    if not cells:
        return None
    return f"{len(cells)} cell(s) differ ({'; '.join(cells[:_EXAMPLES])})"


def differences(
    out: Path, tables: Mapping[str, exhibits.Exhibit], expected: Mapping[str, bytes]
) -> Iterator[str]:
    """A line for each table of the build in ``out`` that is not as expected."""
    for name in sorted({*tables, *expected}):
        table = tables.get(name)
        if table is None or not (out / table.path).is_file():
            yield f"{name}: not in the build"
            continue
        ours = without_times((out / table.path).read_bytes(), table.timings)
        if ours is None:
            continue
        if name not in expected:
            yield f"{name}: no reference"
            continue
        theirs = without_times(expected[name], table.timings) or []
        if difference := _difference(ours, theirs):
            yield f"{name}: {difference}"


def has_default_parameters(notebook: Any) -> bool:
    """Whether a chapter ran at full size with the paper's seed."""
    run = notebook.metadata["eesp"]
    return Runner(run["profile"], run["seed"], run["n_datasets"]).same_data


def require_default_parameters(notebooks: Mapping[str, Any]) -> None:
    for name, notebook in notebooks.items():
        if not has_default_parameters(notebook):
            raise ValueError(
                f"Chapter {name} was not run at the paper profile with its default parameters, "
                "as the reference tables were. Run eesp book first."
            )


def reference_tables() -> dict[str, bytes]:
    return {file.name: file.read_bytes() for file in REFERENCE.glob("*.csv")}


def write_reference(tables: Mapping[str, exhibits.Exhibit]) -> None:
    """Replace all the reference tables by these, with their times blanked."""
    REFERENCE.mkdir(exist_ok=True)
    for file in REFERENCE.glob("*.csv"):
        file.unlink()
    for name, table in tables.items():
        if rows := without_times(table.content, table.timings):
            with (REFERENCE / name).open("w", encoding="utf-8", newline="") as file_out:
                csv.writer(file_out, lineterminator="\n").writerows(rows)
