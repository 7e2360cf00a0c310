"""A formula with stand-ins: ``_v3_`` for the column at position 3, and ``_t0_`` for quoted text.

formulaic evaluates Python, so it is shown only these, and never a file's text.
"""

import re
import unicodedata

from eesp._core.columns.cells import folded
from eesp.files import functions
from eesp.files.table import Table

_COLUMN = re.compile(r"_v(\d+)_")
_TEXT = re.compile(r"_t(\d+)_")
_TOKEN = r"""
    `(?P<backticked>[^`]+)`
    | (?P<quote>["'])(?P<quoted>.+?)(?P=quote)
    | (?<![\w.]) (?P<known>{known}) (?![\w.(] | \s*=(?!=))
    | (?<![\w.]) (?P<word>[^\W\d][\w.]*(?:\ +\w[\w.]*)*) (?P<opening>\s*[(=](?!=))?
"""


def for_column(j: int) -> str:
    """The stand-in for the column at this position."""
    return f"_v{j}_"


def columns_in(text: str) -> list[int]:
    """The positions of the columns that have stand-ins in a text, in order."""
    return sorted(set(map(int, _COLUMN.findall(text))))


def is_column(text: str) -> bool:
    """Whether a text is one column's stand-in and nothing else."""
    return bool(_COLUMN.fullmatch(text.strip()))


class StandIns:
    """Turns what a user wrote into stand-ins for a table's columns, and back."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self.texts: dict[str, str] = {}  # quoted text that is a value, by its stand-in
        names = {unicodedata.normalize("NFC", name) for name in table.names}
        worded = [name for name in names if re.search(r"[^\W\d]", name)]
        longest_first = sorted(worded, key=len, reverse=True)
        known = "|".join(r"\s+".join(map(re.escape, name.split())) for name in longest_first)
        self._token = re.compile(_TOKEN.format(known=known or "$^"), re.IGNORECASE | re.VERBOSE)

    def _is_value(self, token: re.Match[str]) -> bool:
        """Whether quoted text is a value, as in ``s == 'a'``. Otherwise it names a column."""
        before = token.string[: token.start()].rstrip()
        after = token.string[token.end() :].lstrip()
        if before.endswith(("==", "!=", "base=", "base =", "treatment(")):
            return True
        is_beside_operator = before.endswith(("<", ">", "=", ",")) or after.startswith(("==", "!="))
        return is_beside_operator and folded(token["quoted"]) not in map(folded, self._table.names)

    def _replacement(self, token: re.Match[str]) -> str:
        if token["quoted"] and self._is_value(token):
            stand_ins = {text: stand_in for stand_in, text in self.texts.items()}
            stand_in = stand_ins.get(token["quoted"], f"_t{len(self.texts)}_")
            self.texts[stand_in] = token["quoted"]
            return stand_in
        word = token["word"]
        if word and word.title() in ("True", "False"):
            return word.title()
        if not token["opening"]:
            name = token["backticked"] or token["quoted"] or token["known"] or word
            return for_column(self._table.index(name))
        name = functions.ALIASES.get(word, word.removeprefix("np."))
        if token["opening"].strip() == "(" and name not in functions.NAMES:
            known = ", ".join(sorted(functions.NAMES))
            raise ValueError(f"{word!r} is not a column, nor one of {known}.")
        return name + token["opening"]

    def substitute(self, text: str) -> str:
        """A user's text with stand-ins, and with powers as Python writes them."""
        text = unicodedata.normalize("NFC", text)
        return self._token.sub(self._replacement, text).replace("^", "**")

    def restore(self, text: str) -> str:
        """A term or a message in the user's own words."""
        text = re.sub(r"C\((_v\d+_),[^\[]*\)\[", r"C(\1)[", text)  # the base is no part of a name
        text = text.replace(" ** ", "^").replace("[T.", "[")
        text = _TEXT.sub(lambda found: repr(self.texts.get(found[0], found[0])), text)
        names = dict(enumerate(self._table.names))
        return _COLUMN.sub(lambda found: names.get(int(found[1]), found[0]), text)
