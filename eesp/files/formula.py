"""From a formula and a table to covariates and a response."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from formulaic import model_matrix
from formulaic.errors import FormulaicError

from eesp._core.columns.kinds import Need, typed
from eesp.files import functions
from eesp.files.columns import Columns
from eesp.files.pitfalls import checked_terms
from eesp.files.spellings import level_named
from eesp.files.stand_ins import StandIns, columns_in, for_column, is_column

_ROWS_FOR_TRIAL = 200
_RANDOM_EFFECT = re.compile(r"(?<!\w)\([^()]*\|\s*_v\d+_\s*\)")  # as lme4 writes it: (1 + x | id)


class Extras(NamedTuple):
    """What the command names beside the formula."""

    numbers: dict[str, int]  # columns such as the weights, by the estimator's name for them
    offset: str | None = None  # an expression
    concomitant: str | None = None  # terms, as on the right of a formula


class Problem(NamedTuple):
    """The rows that can be used, as the estimator takes them."""

    X: pd.DataFrame
    y: pd.Series
    intercept: bool
    more: dict[str, Any]  # the other arguments of the estimator's fit
    only_variable: pd.Series | None  # if every covariate is a function of one numeric column


class _Parsed(NamedTuple):
    """A formula in stand-ins."""

    left: str = ""
    right: str = ""
    subjects: int | None = None  # the position of the column after the bar


class _Sides(NamedTuple):
    """A formula's values."""

    y: pd.Series
    X: pd.DataFrame
    has_intercept: bool


def _split_at_bar(text: str) -> tuple[str, str | None]:
    """The terms, and what follows a bar. One inside brackets is no such bar, but means "or"."""
    for bar in re.finditer(r"\|", text):
        terms = text[: bar.start()]
        if terms.count("(") == terms.count(")"):
            return terms, text[bar.end() :]
    return text, None


class _Reader:
    """Parses formulas about one table, and evaluates them."""

    def __init__(self, columns: Columns, most_covariates: int) -> None:
        self._columns = columns
        self._names = columns.table.names
        self._most_covariates = most_covariates
        self._stand_ins = StandIns(columns.table)

    def _unusable(self, error: Exception) -> ValueError:
        reason = self._stand_ins.restore(str(error.__cause__ or error).partition("\n")[0])
        return ValueError(f"The formula cannot be used: {reason}")

    def parse(self, formula: str, reserved: list[int]) -> _Parsed:
        """A dot stands for every column but the response, the subjects and those ``reserved``."""
        substituted = self._stand_ins.substitute(formula)
        if _RANDOM_EFFECT.search(substituted):
            raise ValueError(
                'Name the subjects after a bar, as in "y ~ x | id". BIC then decides on a random '
                "intercept, and --random-intercept yes asks for one."
            )
        sides = substituted.split("~")
        if len(sides) != 2 or not all(side.strip() for side in sides):
            raise ValueError(
                f'A formula has a response, a tilde and covariates, as in "y ~ x"; got {formula!r}.'
            )
        left = sides[0] if is_column(sides[0]) else f"I({sides[0]})"
        right, after_bar = _split_at_bar(sides[1])
        if after_bar is not None and not is_column(after_bar):
            raise ValueError(
                'After the bar comes the one column that names subjects: "y ~ x | id".'
            )
        subjects = columns_in(after_bar or "")
        taken = columns_in(left) + subjects + reserved
        others = [for_column(j) for j, name in enumerate(self._names) if name and j not in taken]
        right = re.sub(r"(?<![\w.])\.(?![\w.])", f"({' + '.join(others) or 1})", right)
        try:
            right = checked_terms(left, right) or "1"
        except (FormulaicError, SyntaxError) as error:
            raise self._unusable(error) from None
        except ValueError as error:
            raise ValueError(self._stand_ins.restore(str(error))) from None
        return _Parsed(left, right, subjects[0] if subjects else None)

    def frame(self, loaded: dict[int, Any]) -> pd.DataFrame:
        """The usable rows of some columns, under their stand-ins."""
        frame = pd.DataFrame({for_column(j): values for j, values in loaded.items()})
        frame = frame[self._columns.account.used]
        for name in frame.select_dtypes("category"):
            frame[name] = frame[name].cat.remove_unused_categories()
            levels = frame[name].cat.categories
            if len(levels) > self._most_covariates:
                raise ValueError(
                    f"Column {self._stand_ins.restore(name)!r} is text with {len(levels):,} "
                    f"values, such as {levels[0][:40]!r}; "
                    f"a factor may have {self._most_covariates}."
                )
        return frame

    def _value_of(self, text: str, compared: pd.Series) -> Any:
        """What quoted text means beside a column: one of its levels, or a date or time."""
        name = self._stand_ins.restore(compared.name)
        if compared.dtype == float:
            value = typed(pd.Series([text]), "quantity", self._columns.conventions).values[0]
            if np.isnan(value):
                raise ValueError(f"Column {name!r} is not text, so it cannot hold {text!r}.")
            return value
        levels = compared.cat.categories.tolist()
        level = level_named(text, levels)
        if level is None:
            raise ValueError(f"Column {name!r} has no level {text!r}. It has {levels[:20]}.")
        return level

    def _quoted_values(self, text: str, frame: pd.DataFrame) -> dict[str, Any]:
        """The values of a formula's quoted texts, by their stand-ins."""
        values: dict[str, Any] = dict(self._stand_ins.texts)
        for first, second in re.findall(r"(_[vt]\d+_)\s*[=!<>]=?\s*(_[vt]\d+_)", text):
            stand_in, column = sorted([first, second])  # _t comes before _v
            if stand_in in values and is_column(column):
                values[stand_in] = self._value_of(self._stand_ins.texts[stand_in], frame[column])
        for column, unquoted in re.findall(r"(_v\d+_)\s*[=!]=\s*(True|False|-?[\d.]+)", text):
            if frame[column].dtype != float:  # its levels are text, so none would be equal
                name = self._stand_ins.restore(column)
                raise ValueError(f"Column {name!r} is a factor. Quote its level: {unquoted!r}.")
        return values

    def _matrices(self, text: str, frame: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """What formulaic makes of the two sides."""
        context = functions.CONTEXT | self._quoted_values(text, frame)
        try:
            with np.errstate(all="ignore"):
                y, X = model_matrix(text, frame, context=context, na_action="ignore")
        except (FormulaicError, SyntaxError, TypeError, ValueError, NotImplementedError) as error:
            raise self._unusable(error) from None
        if not isinstance(X, pd.DataFrame) or y.shape[1] != 1:
            raise ValueError("A formula needs one numeric response and one set of covariates.")
        if X.shape[1] > self._most_covariates + 1:
            raise ValueError(
                f"The formula makes {X.shape[1] - 1:,} covariates; "
                f"the limit is {self._most_covariates}."
            )
        return y, X

    def evaluate(self, parsed: _Parsed, frame: pd.DataFrame) -> _Sides:
        """The terms under the user's names. Rows in which one is undefined are left out."""
        text = f"{parsed.left} ~ {parsed.right}"
        if len(frame) > 20 * _ROWS_FOR_TRIAL:  # counts the covariates before memory is spent
            self._matrices(text, frame.iloc[:: len(frame) // _ROWS_FOR_TRIAL])
        y, X = self._matrices(text, frame)
        response = re.sub(r"^I\((.*)\)$", r"\1", y.columns[0])
        both = pd.concat([y, X], axis=1).astype(float)
        both.columns = [self._stand_ins.restore(str(term)) for term in (response, *X)]
        for term, column in both.items():
            undefined = frame.index[~np.isfinite(column.to_numpy())]
            self._columns.account.leave_out(undefined, f"{term} is not finite")
        has_intercept = "Intercept" in X
        return _Sides(both.iloc[:, 0], both.iloc[:, 1 + has_intercept :], has_intercept)


def _needs(formulas: list[_Parsed]) -> dict[int, Need]:
    """A column on the left must be a quantity, and one inside ``C()`` a factor."""
    left = " ".join(parsed.left for parsed in formulas)
    right = " ".join(parsed.right for parsed in formulas)
    needs: dict[int, Need] = dict.fromkeys(columns_in(left + right))
    for j in columns_in(" ".join(re.findall(r"C\(_v\d+_[,)]", right))):
        needs[j] = "factor"
    if "_t" not in left:  # a response such as I(state == 'dead') reads a factor
        for j in columns_in(left):
            needs[j] = "quantity"
    return needs


def design(formula: str, columns: Columns, most_covariates: int, extras: Extras) -> Problem:
    """Rows that cannot be used are left out, and recorded in ``columns.account``."""
    reader = _Reader(columns, most_covariates)
    # The offset and the concomitants are read as the two sides of a second formula.
    second = _Parsed()
    if extras.offset or extras.concomitant:
        left = extras.offset or formula.partition("~")[0]
        second = reader.parse(f"{left} ~ {extras.concomitant or 1}", reserved=[])
    reserved = columns_in(second.left + second.right) + list(extras.numbers.values())
    first = reader.parse(formula, reserved)

    needs = _needs([first, second])
    other_needs: dict[int, Need] = dict.fromkeys(extras.numbers.values(), "quantity")
    if first.subjects is not None:
        other_needs[first.subjects] = "factor"
    loaded = columns.load(other_needs | needs)
    for j, values in loaded.items():
        columns.leave_out_missing(j, values)

    frame = reader.frame({j: loaded[j] for j in needs})
    sides = reader.evaluate(first, frame)
    second_sides = reader.evaluate(second, frame) if second.left else None
    used = columns.account.used
    kept = used[frame.index]  # of the frame's rows, those in which every term is defined

    more = {name: loaded[j][used] for name, j in extras.numbers.items()}
    if second_sides and extras.offset:
        more["offset"] = second_sides.y[kept]
    if second_sides and extras.concomitant:
        more["concomitant"] = second_sides.X[kept]
    if first.subjects is not None:
        more["groups"] = pd.Categorical(loaded[first.subjects]).codes[used]
    only_variable = None
    variables = columns_in(first.right)
    if len(variables) == 1 and isinstance(loaded[variables[0]], np.ndarray):
        j = variables[0]
        only_variable = pd.Series(loaded[j][used], name=columns.table.names[j])
    return Problem(sides.X[kept], sides.y[kept], sides.has_intercept, more, only_variable)
