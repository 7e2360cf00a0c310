"""From text to numbers and dates. Where a column can be read in two ways, it is not guessed."""

import contextlib
import itertools
import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

MISSING = frozenset(
    ["", "na", "n/a", "n.a.", "nan", "null", "none", "missing", ".", "..", "-", "--", "–", "—", "?"]
) | {"#n/a", "<na>", "nat", r"\n"}
# Among words, "None" is a dose and "Na" an element, so only these spellings mean no value.
NO_LEVEL = MISSING - {"none", "na", "nat"} | {
    "NA",
    "N/A",
    "NaN",
    "NULL",
    "#N/A",
    "<NA>",
    "NaT",
    r"\N",
}
_PLAIN = re.compile(r" *[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)? *", re.ASCII)
_PLAIN_FORMS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | dict.fromkeys(
    map(ord, "−–"), ord("-")
)
_NOISE = re.compile(
    # A space or an apostrophe between digits is noise only where it groups thousands.
    r"^'|[$€£¥%]|(?<!\d)\s|\s(?!\d)|(?<=\d)[\s’'](?=\d{3}(?!\d))|^\s*(?:usd|eur|gbp)|(?:usd|eur|gbp)\s*$",
    re.IGNORECASE,
)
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
MONTH = re.compile(r"\b(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*[-., ]+\d", re.I)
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
_YEAR_FIRST = [f"%y{s}%m{s}%d" for s in "/-."]
_UNMISTAKABLE = [
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%m/%Y",
    *(f.format(m) for f in _WORDED for m in ("%b", "%B")),
]
_DAYS_TO_2045 = 27_394  # two-digit years after this may well be of the last century
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


class Ambiguous(ValueError):
    """Holds the place of a cell that has two readings, and the options that choose one."""


def folded(name: str) -> str:
    """A name or level without its letter case and padding."""
    return " ".join(unicodedata.normalize("NFKC", name).replace("\0", "").casefold().split())


def as_text(cell: object) -> str:
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def is_plain(cell: str) -> bool:
    """Whether it is a number as a program writes one, or no value."""
    return cell in NO_LEVEL or bool(_PLAIN.fullmatch(cell))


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


def as_numbers(cells: list[str], mark: str) -> np.ndarray:
    text = "\n".join(cells)
    if not text.translate(dict.fromkeys(map(ord, f"0123456789{mark}-\n"))):
        with contextlib.suppress(ValueError):  # the common case, at the speed of C
            return np.array(text.replace(",", ".").split("\n"), dtype=float).reshape(len(cells))
    return np.array([as_number(cell, mark) for cell in cells])


def as_days(cells: Sequence[str], order: str | None) -> np.ndarray | None:
    """Days since 1970, NaN for a cell that is no date; or None if most are not.

    ``order`` is "dmy", "mdy" or "ymd".
    """
    text = pd.Series(cells, dtype=object).str.strip()
    text = text.where(text.str.contains(r"\d"), "?")  # pandas would read "today" and "now"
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

    orders = {"dmy": _DAY_FIRST, "mdy": _MONTH_FIRST, "ymd": _YEAR_FIRST}
    forms = _UNMISTAKABLE + (orders[order] if order else [*itertools.chain(*orders.values())])
    times = _TIMES if text[:50].str.contains(":").any() else _TIMES[:1]
    forms = ["ISO8601", *(form + time for form in forms for time in times)]
    readings = [(read(form), form) for form in forms if np.isfinite(read(form, 50)).any()]
    if not readings:
        return None
    (best, form), *others = sorted(readings, key=lambda reading: np.isnan(reading[0]).sum())
    if "%y" in form and (best > _DAYS_TO_2045).any():
        raise Ambiguous(int((best > _DAYS_TO_2045).argmax()), "write the years in full")
    for other, other_form in others:
        # Any day can pass for a year, so that order is a rival only if it is the more compact.
        if other_form.startswith("%y") and np.ptp(other[other == other]) > np.ptp(
            best[best == best]
        ):
            continue
        differ = np.abs(other - best) > 0
        if np.isnan(other).sum() == np.isnan(best).sum() and differ.any():
            raise Ambiguous(int(differ.argmax()), "give --dates dmy, mdy or ymd")
    return best
