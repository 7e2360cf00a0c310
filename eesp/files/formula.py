"""From a formula and a table to covariates and a response.

formulaic evaluates Python, so it is shown only stand-ins for the columns, never the file's text.
"""

import re
import unicodedata
from typing import NamedTuple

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


class Problem(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    weights: np.ndarray | None
    intercept: bool
    subjects: np.ndarray | None  # from "| id"
    only_variable: pd.Series | None  # if every covariate is a function of one numeric column


def _with_stand_ins(formula: str, table: Table) -> str:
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
    spoken_for = left + right.partition("|")[2]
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


def design(formula: str, columns: Columns, most_covariates: int, weights: int | None) -> Problem:
    """Rows that cannot be used are left out, and recorded in ``columns``."""
    table, values = columns.table, {}
    text = _with_stand_ins(formula, table)
    text, bar, subject = (part.strip() for part in re.split(r"(\|(?![^(]*\))|$)", text, maxsplit=1))
    named = _STAND_IN.fullmatch(subject)
    subjects = int(named[1]) if named else None
    if bar and subjects is None:
        raise ValueError('After the bar comes the one column that names subjects: "y ~ x | id".')
    left, right = text.split("~")
    try:
        terms = check_terms(left, right)
    except (FormulaicError, SyntaxError) as error:
        raise ValueError(
            f"The formula cannot be used: {_named(str(error).splitlines()[0], table)}"
        ) from None
    except ValueError as error:
        raise ValueError(_named(str(error), table)) from None
    text, right = f"{left} ~ {terms}", terms
    kinds = {
        j: False if f"_v{j}_" in left else bool(re.search(rf"C\(\s*_v{j}_", right)) or None
        for j in sorted(map(int, _STAND_IN.findall(text)))
    }
    others = ({} if subjects is None else {subjects: True}) | (
        {} if weights is None else {weights: False}
    )
    loaded = columns.load(others | kinds)
    for j, column in loaded.items():
        columns.leave_out_missing(j, column)
    for j in kinds:
        values[f"_v{j}_"] = column = loaded[j]
        if isinstance(column, pd.Categorical) and len(column.categories) > most_covariates:
            raise ValueError(
                f"Column {table.names[j]!r} is text with {len(column.categories):,} values, "
                f"such as {column.categories[0][:40]!r}; a factor may have {most_covariates}."
            )
    frame = pd.DataFrame(values)[columns.used]
    for name in frame.select_dtypes("category"):
        frame[name] = frame[name].cat.remove_unused_categories()
    if len(frame) > 20 * _ROWS_FOR_TRIAL:  # counts the covariates before memory is spent on them
        _evaluate(text, frame.iloc[:: len(frame) // _ROWS_FOR_TRIAL], most_covariates)
    y, X = _evaluate(text, frame, most_covariates)
    both = pd.concat([y, X], axis=1).astype(float)
    both.columns = [
        _named(str(term), table) for term in (re.sub(r"^I\((.*)\)$", r"\1", y.columns[0]), *X)
    ]
    for term, column in both.items():
        undefined = np.isin(np.arange(len(table)), frame.index[~np.isfinite(column.to_numpy())])
        columns.leave_out(undefined, f"{term} is not finite")
    kept, intercept = columns.used[frame.index], "Intercept" in X
    covariates = both.iloc[kept, 1 + intercept :]
    if covariates.shape[1] == 0:
        raise ValueError("The formula has no covariate. To cluster one column, use eesp cluster.")
    only, *more = set(_STAND_IN.findall(right))
    variable = frame[f"_v{only}_"][kept].rename(table.names[int(only)])
    alone = not more and variable.dtype == float
    codes = None if subjects is None else pd.Categorical(loaded[subjects]).codes[columns.used]
    masses = None if weights is None else loaded[weights][columns.used]
    return Problem(
        covariates, both.iloc[kept, 0], masses, intercept, codes, variable if alone else None
    )
