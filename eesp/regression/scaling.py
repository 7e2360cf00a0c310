"""Standard coordinates, in which no method can see the units or the origin of a column."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eesp._core.jit import Flags, Floats
from eesp.regression import rank
from eesp.regression.exact.incumbent import Source

_ROWS_FOR_SCALE = 2000
_WIDEST = 1e150  # typical deviations; squares of more overflow
_ROUNDING = 1e-30


def _centre_and_scale(column: Floats, centred: bool) -> tuple[float, float]:
    """The median, and the median deviation from it among the values that do deviate."""
    some = np.sort(column[:: 1 + len(column) // _ROWS_FOR_SCALE])
    centre = some[len(some) // 2] / 2 + some[(len(some) - 1) // 2] / 2 if centred else 0.0
    deviations = np.sort(np.abs(some[some != centre] - centre))
    if len(deviations):
        return centre, deviations[len(deviations) // 2]
    return centre, np.abs(column - centre).max() or 1.0


class Scaling(NamedTuple):
    """The centre and scale of each covariate and, last, of the response."""

    centres: Floats
    scales: Floats
    intercept: bool
    kept: Flags

    def design(self, X: Floats, y: Floats | None = None) -> Floats:
        """Kernel ``data`` for these rows; without ``y``, its response is zero."""
        columns = [(j, X[:, j]) for j in np.flatnonzero(self.kept).tolist()]
        columns.append((-1, np.full(len(X), self.centres[-1]) if y is None else y))
        data = np.empty((self.intercept + len(columns), len(X)))
        data[0] = 1.0
        for row, (j, column) in zip(data[int(self.intercept) :], columns, strict=True):
            np.subtract(column, self.centres[j], out=row)
            row /= self.scales[j]
        return data

    def source(self, X: Floats, y: Floats) -> Source:
        """The columns behind ``design``, not copied."""
        ones = [np.broadcast_to(1.0, len(y))] * self.intercept
        return Source([*ones, *(X[:, j] for j in np.flatnonzero(self.kept)), y], self.scales[-1])

    @property
    def to_user_units(self) -> Floats:
        """The matrix, (d, p + 1), that turns theta into an intercept and slopes, bar y's centre."""
        slopes = np.diag(1 / self.scales[:-1])[self.kept]
        rows = np.column_stack([-slopes @ self.centres[:-1], slopes])
        if self.intercept:
            rows = np.vstack([np.eye(1, len(self.centres)), rows])
        return self.scales[-1] * rows

    def coefficients(self, theta: Floats) -> tuple[Floats, Floats]:
        """Intercepts and slopes in the user's units."""
        with np.errstate(over="ignore", invalid="ignore"):  # a slope may be beyond any float
            both = np.where(np.abs(theta) > _ROUNDING, theta, 0.0) @ self.to_user_units
            return both[:, 0] + self.centres[-1], both[:, 1:]


def standardise(
    X: Floats, y: Floats, intercept: bool, names: Sequence[str], scales_response: bool = True
) -> tuple[Scaling, Floats]:
    """The scaling of a data set, which leaves out redundant covariates, and its kernel data."""
    with np.errstate(over="ignore", invalid="ignore"):
        centres, scales = np.array([_centre_and_scale(column, intercept) for column in (*X.T, y)]).T
        if not scales_response:
            centres[-1] = 0.0
            scales[-1] = 1.0
        scaling = Scaling(centres, scales, intercept, np.ones(X.shape[1], dtype=bool))
        data, has_units = scaling.design(X, y), np.isfinite(scaling.to_user_units).all()
    for name, column, centre, row in zip(
        names, (*X.T, y), centres, data[int(intercept) :], strict=True
    ):
        has_underflowed = (column[row == 0] != centre).any()
        if has_underflowed or not max(row.max(), -row.min()) <= _WIDEST:
            raise ValueError(
                f"Column {name!r} spans too many orders of magnitude, "
                f"from {np.abs(column).min():g} "
                f"to {np.abs(column).max():g}. Drop the extreme rows, or take logarithms."
            )
    if not has_units:
        raise ValueError(
            f"{names[-1]!r} is too many orders of magnitude above a covariate. Change its units."
        )
    useful = rank.by_group(data, np.zeros(len(y), np.int64), 1)[1][0]
    if useful.all():
        return scaling, data
    return scaling._replace(kept=useful[int(intercept) :]), data[np.append(useful, True)]
