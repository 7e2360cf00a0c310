"""From text to numbers and dates. Where a column can be read in two ways, it is not guessed."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

MISSING = frozenset(
    ["", "na", "n/a", "n.a.", "nan", "null", "none", "missing", ".", "..", "-", "--", "–", "—", "?"]
) | {"#n/a", "<na>", "nat", r"\n"}
_PLAIN_FORMS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | dict.fromkeys(
    map(ord, "−–"), ord("-")
)
_NOISE = re.compile(r"^'|[\s$€£¥%’']|^(?:usd|eur|gbp)|(?:usd|eur|gbp)$", re.IGNORECASE)
# {0} is the decimal mark, and {1} groups the thousands.
_GROUPED = r"[1-9]\d{{0,2}}(?:{1}\d{{2,3}})*{1}\d{{3}}(?:{0}\d*)?"
_NUMBER = r"[+-]?(?:" + _GROUPED + r"|(?:\d+(?:{0}\d*)?|{0}\d+)(?:[eE][+-]?\d+)?)"
_PATTERNS = {
    ".": re.compile(_NUMBER.format(r"\.", ",")),
    ",": re.compile(_NUMBER.format(",", r"\.")),
}
_DATE = re.compile(
    r"\d{1,4}[-/.]\d{1,2}([-/.]\d{1,4})?\b|(\d{1,2}[-. ]+)?[a-z]{3,9}[-., ]+\d|\d{4}.?q[1-4]", re.I
)
_DAY_FIRST = [f"%d{s}%m{s}{year}" for s in "/-." for year in ("%Y", "%y")]
_MONTH_FIRST = [f"%m{s}%d{s}{year}" for s in "/-" for year in ("%Y", "%y")]
_WORDED = (
    "%d {} %Y",
    "%d-{}-%Y",
    "%d-{}-%y",
    "%d. {} %Y",
    "{} %d, %Y",
    "{} %d %Y",
    "{} %Y",
    "{}-%Y",
)
_PLAIN = ["%Y/%m/%d", "%Y.%m.%d", "%m/%Y", *(f.format(m) for f in _WORDED for m in ("%b", "%B"))]
_DAYS_TO_2045 = 27_394  # two-digit years after this may well be of the last century
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


class Ambiguous(ValueError):
    """Holds the place of a cell that has two readings, and the options that choose one."""


def _bare(cell: str) -> str:
    """Without currency, grouping spaces or a per cent sign, and with a plain minus."""
    cell = _NOISE.sub("", cell.translate(_PLAIN_FORMS))
    if cell[:1] == "(" and cell[-1:] == ")":
        return "-" + cell[1:-1]
    return "-" + cell[:-1] if cell[-1:] == "-" else cell


def marks_of(cell: str) -> set[str]:
    """The decimal marks under which a cell is a number."""
    bare = _bare(cell)
    return {mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(bare)}


def looks_like_data(cell: str) -> bool:
    return bool(marks_of(cell) or re.match(r"\s*\d{1,4}[-/.]\d{1,2}[-/.]\d", cell))


def as_number(cell: str, mark: str) -> float:
    """NaN if it is not one."""
    bare = _bare(cell)
    if not _PATTERNS[mark].fullmatch(bare):
        return np.nan
    return float(bare.replace("," if mark == "." else ".", "").replace(",", "."))


def as_days(cells: Sequence[str], order: str | None) -> np.ndarray | None:
    """Days since 1970, NaN for a cell that is no date; or None if most are not.

    ``order`` is "dmy" or "mdy".
    """
    text = pd.Series(cells, dtype=object).str.strip()
    if np.mean([bool(_DATE.match(cell)) for cell in text[:50]]) < 0.5:
        return None
    text = text.str.replace(
        r"^(\d{4}).?[qQ]([1-4])$", lambda m: f"{m[1]}-{3 * int(m[2]) - 2:02}", regex=True
    )

    def read(form: str, count: int | None = None) -> np.ndarray:
        dates = pd.to_datetime(text[:count], format=form, errors="coerce", utc=True)
        return ((dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)).to_numpy(
            float, copy=True
        )

    forms = _PLAIN + _DAY_FIRST * (order != "mdy") + _MONTH_FIRST * (order != "dmy")
    times = _TIMES if text[:50].str.contains(":").any() else _TIMES[:1]
    forms = ["ISO8601", *(form + time for form in forms for time in times)]
    readings = [(read(form), form) for form in forms if np.isfinite(read(form, 50)).any()]
    if not readings:
        return None
    (best, form), *others = sorted(readings, key=lambda reading: np.isnan(reading[0]).sum())
    if "%y" in form and (best > _DAYS_TO_2045).any():
        raise Ambiguous(int((best > _DAYS_TO_2045).argmax()), "write the years in full")
    for other, _ in others:
        differ = np.abs(other - best) > 0
        if np.isnan(other).sum() == np.isnan(best).sum() and differ.any():
            raise Ambiguous(int(differ.argmax()), "give --dates dmy or --dates mdy")
    return best
