"""From a formula and a table to covariates and a response.

formulaic evaluates Python, so it is shown only stand-ins for the columns, never the file's text.
"""

import re
import unicodedata
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from formulaic import model_matrix
from formulaic.errors import FormulaicError

from eesp.files.columns import Columns
from eesp.files.pitfalls import FUNCTIONS, check_terms
from eesp.files.table import Table

_NAMES = {"I", "C", *FUNCTIONS}
_STAND_IN = re.compile(r"_v(\d+)_")
_ROWS_FOR_TRIAL = 200


class Extras(NamedTuple):
    """What the command names beside the formula."""

    numbers: dict[str, int]  # columns such as the weights, by the estimator's name for them
    offset: str | None = None  # an expression
    concomitant: str | None = None  # terms, as on the right of a formula


class Problem(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    intercept: bool
    more: dict[str, Any]  # the other arguments of the estimator's fit
    only_variable: pd.Series | None  # if every covariate is a function of one numeric column


def _with_stand_ins(formula: str, table: Table, reserved: str = "") -> str:
    """A dot stands for every column but the response, the subjects and those ``reserved``."""
    names = {
        unicodedata.normalize("NFC", name) for name in table.names if re.search(r"[^\W\d]", name)
    }
    known = [
        r"\s+".join(map(re.escape, name.split())) for name in sorted(names, key=len, reverse=True)
    ]
    column = rf"""`([^`]+)`|"([^"]+)"|'([^']+)'|(?<![\w.])({"|".join(known) or "$^"})(?![\w.(])"""
    word = r"(?<![\w.])([^\W\d][\w.]*(?: +\w[\w.]*)*)(\s*[(=](?!=))?"

    def replace(match: re.Match[str]) -> str:
        *quoted_or_known, other, call = match.groups()
        if other and other.title() in ("True", "False"):
            return other.title()
        if not call or not other:
            return f"_v{table.index(next(filter(None, (*quoted_or_known, other))))}_"
        name = {"factor": "C", "ln": "log"}.get(other, other.removeprefix("np."))
        if call.strip() == "(" and name not in _NAMES:
            raise ValueError(f"{other!r} is not a column, nor one of {', '.join(sorted(_NAMES))}.")
        return name + call

    text = re.sub(f"{column}|{word}", replace, unicodedata.normalize("NFC", formula), flags=re.I)
    if text.count("~") != 1 or not all(side.strip() for side in text.split("~")):
        raise ValueError(
            f'A formula has a response, a tilde and covariates, as in "y ~ x"; got {formula!r}.'
        )
    left, right = text.replace("^", "**").split("~")
    spoken_for = left + right.partition("|")[2] + reserved
    others = [
        f"_v{j}_" for j, name in enumerate(table.names) if name and f"_v{j}_" not in spoken_for
    ]
    right = re.sub(r"(?<![\w.])\.(?![\w.])", f"({' + '.join(others) or 1})", right)
    return f"{left if _STAND_IN.fullmatch(left.strip()) else f'I({left})'} ~ {right}"


def _named(term: str, table: Table) -> str:
    term = term.replace(" ** ", "^").replace("[T.", "[")
    return _STAND_IN.sub(lambda m: dict(enumerate(table.names)).get(int(m[1]), m[0]), term)


def _evaluate(
    text: str, frame: pd.DataFrame, most_covariates: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    try:
        with np.errstate(all="ignore"):
            y, X = model_matrix(text, frame, context=FUNCTIONS, na_action="ignore")
    except (FormulaicError, SyntaxError, TypeError, ValueError, NotImplementedError) as error:
        reason = _STAND_IN.sub("…", str(error).partition("\n")[0])
        raise ValueError(f"The formula cannot be used: {reason}") from None
    if not isinstance(X, pd.DataFrame) or y.shape[1] != 1:
        raise ValueError("A formula needs one numeric response and one set of covariates.")
    if X.shape[1] > most_covariates + 1:
        raise ValueError(
            f"The formula makes {X.shape[1] - 1:,} covariates; the limit is {most_covariates}."
        )
    return y, X


def _parsed(formula: str, table: Table, reserved: str = "") -> tuple[str, str, int | None]:
    """The response and the terms, in stand-ins; and the column that names the subjects."""
    if re.search(r"\(\s*1\s*\|[^)]*\)", formula):
        raise ValueError(
            'Name the subjects after a bar, as in "y ~ x | id". BIC then decides on a random '
            "intercept, and --random-intercept yes asks for one."
        )
    text = _with_stand_ins(formula, table, reserved)
    text, bar, subject = (part.strip() for part in re.split(r"(\|(?![^(]*\))|$)", text, maxsplit=1))
    named = _STAND_IN.fullmatch(subject)
    if bar and not named:
        raise ValueError('After the bar comes the one column that names subjects: "y ~ x | id".')
    left, right = text.split("~")
    try:
        return left, check_terms(left, right) or "1", int(named[1]) if named else None
    except (FormulaicError, SyntaxError) as error:
        reason = _named(str(error).splitlines()[0], table)
        raise ValueError(f"The formula cannot be used: {reason}") from None
    except ValueError as error:
        raise ValueError(_named(str(error), table)) from None


def _matrices(
    text: str, frame: pd.DataFrame, columns: Columns, most_covariates: int
) -> tuple[pd.Series, pd.DataFrame, bool]:
    """The two sides of a formula, and whether it has an intercept. Undefined rows are left out."""
    table = columns.table
    if len(frame) > 20 * _ROWS_FOR_TRIAL:  # counts the covariates before memory is spent on them
        _evaluate(text, frame.iloc[:: len(frame) // _ROWS_FOR_TRIAL], most_covariates)
    y, X = _evaluate(text, frame, most_covariates)
    both = pd.concat([y, X], axis=1).astype(float)
    response = re.sub(r"^I\((.*)\)$", r"\1", y.columns[0])
    both.columns = [_named(str(term), table) for term in (response, *X)]
    for term, column in both.items():
        undefined = np.isin(np.arange(len(table)), frame.index[~np.isfinite(column.to_numpy())])
        columns.leave_out(undefined, f"{term} is not finite")
    has_intercept = "Intercept" in X
    return both.iloc[:, 0], both.iloc[:, 1 + has_intercept :], has_intercept


def _frame(
    loaded: dict[int, Any], wanted: list[int], columns: Columns, most_levels: int
) -> pd.DataFrame:
    """The usable rows of some columns, under their stand-ins."""
    for j in wanted:
        column = loaded[j]
        if isinstance(column, pd.Categorical) and len(column.categories) > most_levels:
            raise ValueError(
                f"Column {columns.table.names[j]!r} is text with {len(column.categories):,} "
                f"values, such as {column.categories[0][:40]!r}; a factor may have {most_levels}."
            )
    frame = pd.DataFrame({f"_v{j}_": loaded[j] for j in wanted})[columns.used]
    for name in frame.select_dtypes("category"):
        frame[name] = frame[name].cat.remove_unused_categories()
    return frame


def design(formula: str, columns: Columns, most_covariates: int, extras: Extras) -> Problem:
    """Rows that cannot be used are left out, and recorded in ``columns``."""
    table = columns.table
    # The offset and the concomitants are read as the two sides of a second formula.
    offset = membership = ""
    if extras.offset or extras.concomitant:
        stand_by = formula.partition("~")[0]
        offset, membership, _ = _parsed(
            f"{extras.offset or stand_by} ~ {extras.concomitant or 1}", table
        )
    reserved = offset + membership + " ".join(f"_v{j}_" for j in extras.numbers.values())
    left, right, subjects = _parsed(formula, table, reserved)
    kinds: dict[int, bool | None] = {}
    for j in sorted(map(int, _STAND_IN.findall(left + right + offset + membership))):
        is_factor = re.search(rf"C\(\s*_v{j}_", right + membership)
        kinds[j] = False if f"_v{j}_" in left + offset else bool(is_factor) or None
    others: dict[int, bool | None] = dict.fromkeys(extras.numbers.values(), False)
    if subjects is not None:
        others[subjects] = True
    loaded = columns.load(others | kinds)
    for j, column in loaded.items():
        columns.leave_out_missing(j, column)
    frame = _frame(loaded, list(kinds), columns, most_covariates)
    y, X, has_intercept = _matrices(f"{left} ~ {right}", frame, columns, most_covariates)
    evaluated = {}
    if offset:
        offsets, concomitants, _ = _matrices(
            f"{offset} ~ {membership}", frame, columns, most_covariates
        )
        if extras.offset:
            evaluated["offset"] = offsets
        if extras.concomitant:
            evaluated["concomitant"] = concomitants
    kept = columns.used[frame.index]
    more = {name: values[kept] for name, values in evaluated.items()}
    more |= {name: loaded[j][columns.used] for name, j in extras.numbers.items()}
    if subjects is not None:
        more["groups"] = pd.Categorical(loaded[subjects]).codes[columns.used]
    variables = set(_STAND_IN.findall(right))
    only_variable = None
    if len(variables) == 1:
        j = int(variables.pop())
        if frame[f"_v{j}_"].dtype == float:
            only_variable = frame[f"_v{j}_"][kept].rename(table.names[j])
    return Problem(X[kept], y[kept], has_intercept, more, only_variable)
