"""Knowing a unit of measurement from a column's name."""

import re

_SYMBOL = r"[pnuµμmcdhkMG]?(?:m|g|s|l|L|M|mol|eq|Pa|bar|V|A|W|Wh|J|N|Hz|S|K|t|cal|B|Bq|Gy|Sv|IU|U)"
_WORD = (
    r"(?i:%|‰|[$€£¥]|usd|eur|gbp|°[cf]?|deg[cf]?|degrees?|celsius|ppm|ppb|psu|ntu|psi|rpm|bpm|db|ha"
    r"|mmhg|ft|in|lbs?|oz|mph|sec|min|h|hrs?|d|yrs?|(?:second|minute|hour|day|week|month|year)s"
    r"|percent|units|pcs|yyyy|mm|dd|hh|ss)"
)
_FACTOR = re.compile(f"{_SYMBOL}|{_WORD}")
_BETWEEN_FACTORS = re.compile(r"[-/*·.:^\s\d²³¹⁻]+")


def is_unit(cell: str) -> bool:
    """Whether a cell is like "kg", "umol/L", "m s-1" or "(anything in brackets)"."""
    cell = cell.strip()
    if re.fullmatch(r"\(.*\)|\[.*\]|[-=:]+", cell):  # dashes are no unit, or underline the names
        return True
    factors = [factor for factor in _BETWEEN_FACTORS.split(cell) if factor]
    return bool(factors) and all(map(_FACTOR.fullmatch, factors))
