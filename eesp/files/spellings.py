"""One level that a file spells in several ways, such as North and north, or 1 and 1.0."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from decimal import Decimal, InvalidOperation

import numpy as np
import pandas as pd

from eesp._core.columns.cells import folded

# A spelling is common, and so may be meant, if it has so many rows and this share of its level's.
_COMMON_ROWS = 3
_COMMON_SHARE = 0.2
_MOST_LISTED = 8


def _as_decimal(spelling: str) -> Decimal | None:
    """Exactly, since a long code would lose digits as a float."""
    try:
        number = Decimal(spelling)
    except InvalidOperation:
        return None
    return number if number.is_finite() and "_" not in spelling else None


def _plain(spelling: str) -> str:
    """Without letter case, padding, a closing full stop or a terminal's colour codes."""
    return folded(re.sub(r"\x1b\[[\d;]*m", "", spelling)).removesuffix(".")


def level_named(wanted: str, levels: list[str]) -> str | None:
    """The level with this name or, failing that, the first that differs only in spelling."""
    if wanted in levels:
        return wanted
    number = _as_decimal(wanted)
    for level in levels:
        if _plain(level) == _plain(wanted) or (number is not None and _as_decimal(level) == number):
            return level
    return None


def _has_rival_spellings(rows_by_spelling: Counter[str]) -> bool:
    common = max(_COMMON_ROWS, _COMMON_SHARE * rows_by_spelling.total())
    return sum(count >= common for count in rows_by_spelling.values()) > 1


def merged(factor: pd.Categorical, name: str, case: str | None) -> tuple[pd.Categorical, list[str]]:
    """A factor whose levels each have their commonest spelling; and a note, if any were merged.

    ``case`` is "keep", "merge" or ``None``, for which two common spellings are an error.
    """
    spellings = factor.categories.tolist()
    is_numeric = all(_as_decimal(spelling) is not None for spelling in spellings)
    key: Callable[[str], Hashable] = _as_decimal if is_numeric else _plain
    if case == "keep":
        key = str.strip
    codes = factor.codes[factor.codes >= 0]
    counts = np.bincount(codes)
    members = defaultdict(list)  # each level's spellings, as codes, in the order of the file
    for code in pd.unique(codes).tolist():
        members[key(spellings[code])].append(code)
    by_commonest = {max(level, key=counts.__getitem__): level for level in members.values()}
    kept = sorted(by_commonest)  # so that a slip does not change the base level
    level_of = np.full(len(spellings) + 1, -1)  # the last is for the code -1, of a missing cell
    merges = []
    for place, kept_code in enumerate(kept):
        level = by_commonest[kept_code]
        level_of[level] = place
        if len(level) == 1:
            continue
        listed = " and ".join(repr(spellings[code]) for code in level[:4])
        merges.append(listed)
        rows_by_spelling = Counter[str]()
        for code in level:
            rows_by_spelling[spellings[code].strip()] += counts[code]
        if not case and not is_numeric and _has_rival_spellings(rows_by_spelling):
            raise ValueError(
                f"Column {name!r} has {listed}, each in many rows. Give --case keep if they "
                "are different levels, or --case merge if they are one."
            )
    names = [spellings[code].strip() for code in kept]
    note = f"In column {name!r}, taken as one level: {'; '.join(merges[:_MOST_LISTED])}."
    return pd.Categorical.from_codes(level_of[factor.codes], names), [note] if merges else []
