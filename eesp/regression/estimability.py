"""What a group's rows cannot determine."""

import warnings
from collections.abc import Sequence

import numpy as np

from eesp._core.jit import Flags, Floats, Ints
from eesp.regression.groups import fit_partition
from eesp.regression.likelihood import em
from eesp.regression.likelihood.model import Model
from eesp.regression.likelihood.reference import solve_damped
from eesp.regression.likelihood.rows import Rows

_SEPARATED = 100.0  # the variance of a linear predictor that could as well be infinite


def settle_columns(
    model: Model, data: Floats, labels: Ints, ranks: Flags, names: Sequence[str]
) -> Flags:
    """Set to zero, in place, each coefficient that is redundant within its group, and warn of it.

    ``ranks``, shape (K, d), has the columns that add to those before them in each group. Returns
    those that can be estimated, which include the shared ones.
    """
    shared = list(model.variant.shared)
    estimable = ranks.copy()
    estimable[:, shared] = True
    for k in np.flatnonzero(~estimable.all(axis=1) & ranks.any(axis=1)):
        own = data.compress(labels == k, axis=1)
        columns = np.setdiff1d(np.arange(len(own) - 1), shared)
        heights = model.theta[k, columns] @ own[columns]
        refit = fit_partition(
            np.vstack([own[columns], heights]), np.zeros(len(heights), np.int64), 1
        )
        model.theta[k, columns] = refit.theta[0]
        for j in np.flatnonzero(~estimable[k]).tolist():
            reason = "it does not vary there, apart from the other columns"
            warnings.warn(f"{names[j]!r} cannot be estimated in group {k}: {reason}.", stacklevel=4)
    return estimable


def separated_groups(model: Model, rows: Rows, labels: Ints) -> Flags:
    """The groups whose likelihood rises as a coefficient goes to infinity, with a warning."""
    is_separated = np.zeros(model.n_groups, bool)
    if model.variant.family == "gaussian":
        return is_separated
    grams = em.expected_sums(rows, model.parameters, model.variant)["gram"][0]
    shared = list(model.variant.shared)
    for k in np.unique(labels):
        information = grams[k].copy()
        information[np.ix_(shared, shared)] = grams.sum(axis=0)[np.ix_(shared, shared)]
        covariance = solve_damped(information, np.eye(len(information)))
        design = rows.design[:, labels == k]
        is_separated[k] = ((covariance @ design) * design).sum(axis=0).max() > _SEPARATED
        if is_separated[k]:
            warnings.warn(
                f"Group {k} shows separation: for some values of the covariates its responses are "
                "all zero, or all successes. A coefficient is then infinite.",
                stacklevel=4,
            )
    return is_separated
