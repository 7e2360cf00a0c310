"""Our estimates beside the published values, and the rule for calling them the same."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from eesp._core.resources import DATA

AGREES, DISAGREES = "agrees", "disagrees"
TIMING, OTHER_DESIGN = "time, not scored", "different design, not scored"
STANDARD_ERRORS = 3


class Estimate(NamedTuple):
    """A value with its Monte Carlo standard error.

    The published value is taken to have the same error, unless ``their_error`` gives it or
    ``trials`` says that it is a percentage of that many trials.
    """

    value: float
    error: float = 0.0
    their_error: float | None = None
    trials: int = 0
    unscored: str | None = None


def mean(values: Any, factor: float = 1.0) -> Estimate:
    values = factor * np.asarray(values, dtype=float)
    return Estimate(float(values.mean()), float(values.std(ddof=1) / math.sqrt(len(values))))


def median(values: Any) -> Estimate:
    """The error is half the span of the order statistics one binomial deviation either side."""
    reach = 0.5 / math.sqrt(len(values))
    low, middle, high = np.quantile(values, [0.5 - reach, 0.5, 0.5 + reach])
    return Estimate(float(middle), float(high - low) / 2)


def _binomial_error(percent: float, trials: int) -> float:
    return math.sqrt(percent * (100 - percent) / trials)


def percentage(flags: Any, published_trials: int) -> Estimate:
    value = 100 * float(np.mean(flags))
    return Estimate(value, _binomial_error(value, len(flags)), trials=published_trials)


def milliseconds(seconds: Any) -> Estimate:
    return median(1e3 * np.asarray(seconds))._replace(unscored=TIMING)


def decimals(printed: str) -> int:
    return len(printed.partition(".")[2])


def score(printed: str, ours: Estimate) -> dict[str, Any]:
    """Agreement is a difference within three combined standard errors plus the rounding."""
    theirs = ours.error if ours.their_error is None else ours.their_error
    if ours.trials:
        theirs = _binomial_error(float(printed), ours.trials)
    tolerance = STANDARD_ERRORS * math.hypot(ours.error, theirs) + 0.5 * 10.0 ** -decimals(printed)
    verdict = AGREES if abs(ours.value - float(printed)) <= tolerance * (1 + 1e-9) else DISAGREES
    return {
        "published": printed,
        "ours": ours.value,
        "standard_error": ours.error,
        "tolerance": math.nan if ours.unscored else tolerance,
        "verdict": ours.unscored or verdict,
    }


class Reproduction(NamedTuple):
    """A published table, as text, and a scored row of ``cells`` for each of its numbers."""

    name: str
    published: pd.DataFrame
    keys: list[str]
    cells: pd.DataFrame

    def layout(self, values: Any) -> pd.DataFrame:
        """One value for each cell, in the rows and columns of the published table."""
        columns = self.published.columns.drop(self.keys)
        body = pd.DataFrame(np.reshape(list(values), (-1, len(columns))), columns=columns)
        return pd.concat([self.published[self.keys], body], axis=1)

    @property
    def values(self) -> pd.DataFrame:
        return self.layout(self.cells["ours"])


def reproduce(name: str, keys: list[str], estimate: Callable[[Any, str], Estimate]) -> Reproduction:
    """Score ``estimate(row, column)`` against each number of ``data/published/NAME.csv``."""
    published = pd.read_csv(DATA / "published" / f"{name}.csv", dtype=str, keep_default_na=False)
    cells = [
        {"table": name, "row": "; ".join(filter(None, row[keys])), "column": column}
        | score(row[column], estimate(row, column))
        for _, row in published.iterrows()
        for column in published.columns.drop(keys)
    ]
    return Reproduction(name, published, keys, pd.DataFrame(cells))
