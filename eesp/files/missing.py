"""The ways in which files say that a cell has no value."""

_SIGNS = {"", ".", "..", "-", "--", "–", "—", "?"}
SHEET_ERRORS = frozenset({"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"})
# Among words, "None" is a dose and "Na" an element, so only these spellings mean no value.
NO_LEVEL = frozenset(
    _SIGNS
    | SHEET_ERRORS
    | {"#SPILL!", "#CALC!", "NA", "N/A", "n/a", "n.a.", "NaN", "nan", "NULL", "null", "missing"}
    | {"<NA>", "NaT", r"\N"}
)
_NO_VALUE = frozenset(code.casefold() for code in NO_LEVEL) | {"none"}
UNCALCULATED = "#UNCALCULATED"  # stands for a formula whose result a workbook does not hold


def is_no_value(cell: str) -> bool:
    """Whether a cell among numbers, dates or times is missing."""
    return cell.strip().casefold() in _NO_VALUE


class SheetError(str):
    """A workbook's cell that holds an error, such as #DIV/0!, and not text that spells one."""
