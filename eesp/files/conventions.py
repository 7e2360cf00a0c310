"""How a file writes its numbers and its missing cells: what the user says, and what it shows."""

from collections.abc import Sequence
from typing import NamedTuple

from eesp._core.columns import numerals
from eesp._core.columns.kinds import Conventions
from eesp.files import missing
from eesp.files.table import Table


class Options(NamedTuple):
    """The options of a command that settle what a file leaves open."""

    decimal: str | None = None
    dates: str | None = None
    case: str | None = None
    missing: Sequence[str] = ()


def _mark_of_column(cells: Sequence[str]) -> str | None:
    """The decimal mark that more than a quarter of the cells need."""
    readings = [numerals.possible_marks(cell) for cell in cells if cell.strip()]
    return next((mark for mark in ".," if 4 * readings.count(mark) > len(readings)), None)


def usual_mark(table: Table) -> str | None:
    """The decimal mark of the file's columns, if those that show one agree."""
    marks = set(map(_mark_of_column, zip(*table.first_rows, strict=True))) - {None}
    return marks.pop() if len(marks) == 1 else None


def _assumed_decimal(table: Table) -> dict[str, str]:
    """The decimal mark to assume for 1.234 and for 1,234, by their signs, where that is safe."""
    mark = usual_mark(table)
    if mark is None:
        return {} if table.separator == ";" else {".": "."}
    if mark == "," and table.separator == ",":
        return {",": ","}  # among commas, a program's 1.234 is as likely as a person's thousands
    return {".": mark, ",": mark}


def of_file(table: Table, options: Options) -> Conventions:
    """What ``typed`` needs to know of this file."""
    codes = {code.strip().casefold() for code in options.missing}

    def is_no_value(cell: str) -> bool:
        return missing.is_no_value(cell) or cell.strip().casefold() in codes

    def is_no_level(cell: str) -> bool:
        return cell.strip() in missing.NO_LEVEL or cell.strip().casefold() in codes

    return Conventions(
        decimal=options.decimal,
        assumed_decimal=_assumed_decimal(table),
        date_order=options.dates,
        is_no_value=is_no_value,
        is_no_level=is_no_level,
    )
