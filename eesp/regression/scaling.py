"""Standard coordinates, in which no method can see the units or the origin of a column."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eesp._core.jit import Flags, Floats
from eesp.regression import rank
from eesp.regression.exact.best_partition import Source

_ROWS_FOR_SCALE = 2000
_WIDEST = 1e150  # typical deviations; squares of more overflow
_ROUNDING = 1e-30  # a smaller coefficient, in standard units, is reported as zero


def _centre_and_scale(column: Floats, centred: bool) -> tuple[float, float]:
    """The median, and the median deviation from it among the values that do deviate.

    Both come from evenly spaced rows of a long column. Without ``centred``, the centre is zero.
    """
    some = np.sort(column[:: 1 + len(column) // _ROWS_FOR_SCALE])
    centre = 0.0
    if centred:  # halve before adding, so that the sum cannot overflow
        centre = some[len(some) // 2] / 2 + some[(len(some) - 1) // 2] / 2
    deviations = np.sort(np.abs(some[some != centre] - centre))
    if len(deviations):
        return centre, deviations[len(deviations) // 2]
    return centre, np.abs(column - centre).max() or 1.0


class Scaling(NamedTuple):
    """The centre and scale of each covariate and, last, of the response."""

    centres: Floats
    scales: Floats
    intercept: bool
    kept: Flags  # for each covariate, whether it is in the design: a redundant one is not

    @property
    def response_scale(self) -> float:
        return self.scales[-1]

    @property
    def response_centre(self) -> float:
        return self.centres[-1]

    def design(self, X: Floats, y: Floats | None = None) -> Floats:
        """Kernel ``data`` for these rows; without ``y``, its response is zero."""
        if y is None:
            y = np.full(len(X), self.response_centre)
        columns = [*X.T, y]
        used = np.flatnonzero(np.append(self.kept, True))
        first = 1 if self.intercept else 0
        data = np.empty((first + len(used), len(X)))
        data[:first] = 1.0
        for row, j in zip(data[first:], used, strict=True):
            np.subtract(columns[j], self.centres[j], out=row)
            row /= self.scales[j]
        return data

    def source(self, X: Floats, y: Floats) -> Source:
        """The columns behind ``design``, not copied."""
        ones = [np.broadcast_to(1.0, len(y))] if self.intercept else []
        covariates = [X[:, j] for j in np.flatnonzero(self.kept)]
        return Source([*ones, *covariates, y], self.response_scale)

    @property
    def to_user_units(self) -> Floats:
        """The matrix, shape (d, p + 1), that turns theta into an intercept and slopes.

        The response's centre must still be added to the intercept.
        """
        slopes = np.diag(1 / self.scales[:-1])[self.kept]
        rows = np.column_stack([-slopes @ self.centres[:-1], slopes])
        if self.intercept:
            rows = np.vstack([np.eye(1, len(self.centres)), rows])
        return self.response_scale * rows

    def coefficients(self, theta: Floats) -> tuple[Floats, Floats]:
        """Intercepts and slopes in the user's units."""
        with np.errstate(over="ignore", invalid="ignore"):  # a slope may be beyond any float
            both = np.where(np.abs(theta) > _ROUNDING, theta, 0.0) @ self.to_user_units
            return both[:, 0] + self.response_centre, both[:, 1:]


def _require_representable(name: str, column: Floats, centre: float, standardised: Floats) -> None:
    """Refuse a column whose standardised values underflow, or are too large to square."""
    has_underflowed = (column[standardised == 0] != centre).any()
    widest = max(standardised.max(), -standardised.min())
    if has_underflowed or not widest <= _WIDEST:
        raise ValueError(
            f"Column {name!r} spans too many orders of magnitude, "
            f"from {np.abs(column).min():g} "
            f"to {np.abs(column).max():g}. Drop the extreme rows, or take logarithms."
        )


def standardise(
    X: Floats, y: Floats, intercept: bool, names: Sequence[str], scales_response: bool = True
) -> tuple[Scaling, Floats]:
    """The scaling of a data set, which leaves out redundant covariates, and its kernel data.

    ``names`` are those of the covariates and then of the response, for error messages.
    """
    columns = [*X.T, y]
    first = 1 if intercept else 0  # the row of the data that holds the first covariate
    with np.errstate(over="ignore", invalid="ignore"):
        centres, scales = np.array([_centre_and_scale(column, intercept) for column in columns]).T
        if not scales_response:
            centres[-1] = 0.0
            scales[-1] = 1.0
        scaling = Scaling(centres, scales, intercept, kept=np.ones(X.shape[1], dtype=bool))
        data = scaling.design(X, y)
        can_convert_back = np.isfinite(scaling.to_user_units).all()
    for name, column, centre, row in zip(names, columns, centres, data[first:], strict=True):
        _require_representable(name, column, centre, row)
    if not can_convert_back:
        raise ValueError(
            f"{names[-1]!r} is too many orders of magnitude above a covariate. Change its units."
        )
    _, (is_useful,) = rank.by_group(data, np.zeros(len(y), np.int64), 1)
    if is_useful.all():
        return scaling, data
    return scaling._replace(kept=is_useful[first:]), data[np.append(is_useful, True)]
