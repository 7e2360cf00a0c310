"""Our estimates beside the published values, and the rule that gives each a verdict.

At the paper's seed we hold the author's data sets. A cell that replays his random stream then owes
nothing to chance. Any other differs from his as two streams differ, which a second stream measures.
At another seed the data sets differ too, and the sampling errors of both sides count.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from eesp._core.resources import DATA

EQUAL = "equal to the printed digit"
CHANCE = "within chance"
UNINFORMATIVE = "uninformative"
DIFFERENT = "different"
VERDICTS = (EQUAL, CHANCE, UNINFORMATIVE, DIFFERENT)
TIMING = "time, not scored"
REPEAT = "repeat, not scored"
STANDARD_ERROR = "standard error, not scored"
# How our random numbers stand to the author's, from the closest to the furthest.
REPLAYED = "replayed"
ANOTHER_STREAM = "another stream"
INFERRED = "inferred start count"
OTHER_DATA = "other data sets"
BASES = (REPLAYED, ANOTHER_STREAM, INFERRED, OTHER_DATA)
STANDARD_ERRORS = 3
_RESAMPLES = 200


class Estimate(NamedTuple):
    """A value with its standard error, and the deviation between two streams on the same data."""

    value: float
    error: float = 0.0
    between_streams: float = 0.0
    basis: str = REPLAYED
    unscored: str | None = None


def mean(values: Any, factor: float = 1.0, again: Any = None, basis: str = REPLAYED) -> Estimate:
    """``again`` holds a second stream's values for the same data sets."""
    values = factor * np.asarray(values, dtype=float)
    n = len(values)
    changes = 0.0 if again is None else values - factor * np.asarray(again, dtype=float)
    error = float(values.std(ddof=1) / math.sqrt(n))
    return Estimate(float(values.mean()), error, float(np.linalg.norm(changes)) / n, basis)


def percentage(flags: Any, again: Any = None, basis: str = REPLAYED) -> Estimate:
    """Each deviation counts one case more than was seen, since none seen is not none possible."""
    ours = mean(flags, 100, again, basis)
    one_case = 100 / len(flags)
    between = 0.0 if basis == REPLAYED else math.hypot(ours.between_streams, one_case)
    return ours._replace(error=math.hypot(ours.error, one_case), between_streams=between)


def _spread(values: Any) -> float:
    """Unbounded if a resample of very few data sets leaves the statistic undefined."""
    return float(values.std()) if np.isfinite(values).all() else math.inf


def resampled(
    statistic: Callable[[Any], Any], values: Any, again: Any = None, basis: str = REPLAYED
) -> Estimate:
    """Any statistic: its error by the bootstrap, and by swapping data sets between the streams.

    ``values`` has a row for each data set. ``statistic`` maps a stack of such arrays to a number
    for each.
    """
    values = np.asarray(values, dtype=float)
    rng = np.random.default_rng(0)
    rows = rng.integers(len(values), size=(_RESAMPLES, len(values)))
    ours = Estimate(float(statistic(values[None])[0]), _spread(statistic(values[rows])))
    if again is None or basis == REPLAYED:
        return ours._replace(basis=basis)
    swaps = rng.random((_RESAMPLES, len(values), *[1] * (values.ndim - 1))) < 0.5
    changes = statistic(np.where(swaps, values, again)) - statistic(np.where(swaps, again, values))
    return ours._replace(between_streams=float(np.sqrt(np.mean(changes**2))), basis=basis)


def of_means(
    statistic: Callable[[pd.DataFrame], Any], runs: pd.DataFrame, measure: str, keys: list[str]
) -> Estimate:
    """A statistic of a study's cell means, such as the lowest or a difference of two.

    ``statistic`` takes a table with a column for each cell, and gives a number for each row.
    """
    again = f"{measure}_again" if f"{measure}_again" in runs else measure
    first = runs.pivot(index="replication", columns=keys, values=measure).astype(float)
    second = runs.pivot(index="replication", columns=keys, values=again).astype(float)

    def of_stack(stack: Any) -> Any:
        # Some cells have fewer data sets, and a resample may hold none of theirs.
        counts = np.isfinite(stack).sum(axis=1)
        means = np.where(counts, np.nansum(stack, axis=1) / counts.clip(1), first.mean().to_numpy())
        return np.asarray(statistic(pd.DataFrame(means, columns=first.columns)), dtype=float)

    basis = max(runs.get("basis", [REPLAYED]), key=BASES.index)
    return resampled(of_stack, first, second, basis)


def _medians(stack: Any) -> Any:
    """Of the numbers in each row. Many times faster than ``np.nanmedian``."""
    ordered = np.sort(stack)
    count = np.isfinite(stack).sum(axis=1, keepdims=True)
    return np.take_along_axis(ordered, np.hstack([count - 1, count]) // 2, axis=1).mean(axis=1)


def median(values: Any, again: Any = None, basis: str = REPLAYED) -> Estimate:
    """Missing values are skipped."""
    return resampled(_medians, values, again, basis)


def milliseconds(seconds: Any) -> Estimate:
    return Estimate(1e3 * float(np.median(seconds)), unscored=TIMING)


def decimals(printed: str) -> int:
    return len(printed.partition(".")[2])


def rounding(printed: str) -> float:
    """Half a unit in the last digit. An exact half may be printed either way."""
    return 0.5 * 10.0 ** -decimals(printed) * (1 + 1e-9)


def tolerance(printed: str, ours: Estimate, same_data: bool) -> float:
    """How far from a printed value ours may lie by rounding and by chance."""
    paired = same_data and ours.basis != OTHER_DATA
    deviation = ours.between_streams if paired else math.sqrt(2) * ours.error
    return rounding(printed) + STANDARD_ERRORS * deviation


def score(printed: str, ours: Estimate, same_data: bool) -> dict[str, Any]:
    allowed = tolerance(printed, ours, same_data)
    distance = abs(ours.value - float(printed))
    if distance <= rounding(printed):
        verdict = EQUAL
    elif distance <= allowed:
        verdict = UNINFORMATIVE if allowed > abs(float(printed)) / 2 else CHANCE
    else:
        verdict = DIFFERENT
    return {
        "published": printed,
        "ours": ours.value,
        "tolerance": math.nan if ours.unscored else allowed,
        "basis": "" if ours.unscored else ours.basis if same_data else OTHER_DATA,
        "verdict": ours.unscored or verdict,
    }


def of_cell(summary: Callable[..., Estimate], runs: pd.DataFrame, measure: str) -> Estimate:
    """From a study's records, whose second stream is in the columns that end in ``_again``."""
    return summary(runs[measure], again=runs[f"{measure}_again"], basis=runs["basis"].iloc[0])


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


def published_table(name: str) -> pd.DataFrame:
    return pd.read_csv(DATA / "published" / f"{name}.csv", dtype=str, keep_default_na=False)


def reproduce(
    name: str, keys: list[str], estimate: Callable[[Any, str], Estimate], same_data: bool
) -> Reproduction:
    """Score ``estimate(row, column)`` against each number of ``data/published/NAME.csv``."""
    published = published_table(name)
    cells = [
        {"table": name, "row": "; ".join(filter(None, map(row.get, keys))), "column": column}
        | score(row[column], estimate(row, column), same_data)
        for row in published.to_dict("records")
        for column in published.columns.drop(keys)
    ]
    return Reproduction(name, published, keys, pd.DataFrame(cells))
