"""What a group's rows cannot determine, with a warning for each case.

The warnings point at the user's call of ``fit``, which calls `inspect` directly.
"""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eesp._core.jit import Flags, Floats, Ints
from eesp.regression import rank
from eesp.regression.description import Labelling
from eesp.regression.groups import fit_pooled
from eesp.regression.likelihood import em
from eesp.regression.likelihood.model import Model
from eesp.regression.likelihood.reference import solve_damped
from eesp.regression.likelihood.rows import Rows

_SEPARATED = 100.0  # the variance of a linear predictor that could as well be infinite


class Inspection(NamedTuple):
    """What `inspect` finds."""

    criterion: float  # of least squares in each group, in standard units and the user's weights
    estimable: Flags  # (K, d), for each column of the design
    is_separated: Flags  # (K,)


def inspect(
    model: Model,
    rows: Rows,
    data: Floats,
    weights: Floats | None,
    labelling: Labelling,
    names: Sequence[str],
    is_sharing_given: bool,
) -> Inspection:
    """Look at each group's own rows, and zero the coefficients of ``model`` that they leave open.

    The factorisation that finds the ranks also gives the least-squares criterion. ``names`` are
    those of the design's columns. ``is_sharing_given`` says that the user chose what is shared.
    """
    K, d = model.theta.shape
    largest_weight = 1.0
    if weights is not None:
        largest_weight = float(weights.max())
        weights = weights / largest_weight
    labels = labelling.labels
    rss, is_useful = rank.by_group(data, labels, K, weights)
    # With more columns than a line has, one of them may vary in a group's outliers alone.
    if d > 2 and labelling.outliers.any():
        labels = np.where(labelling.outliers, -1, labels)
        _, is_useful = rank.by_group(data, labels, K, weights)
    if is_sharing_given:
        is_useful[:, list(model.variant.shared)] = True
    _zero_redundant(model, data, labels, is_useful, names)
    is_separated = _separated_groups(model, rows, labelling.labels)
    for k in np.flatnonzero(np.bincount(labelling.labels, minlength=K) == 0):
        warnings.warn(f"Group {k} has no rows: the data may hold fewer groups.", stacklevel=3)
    return Inspection(largest_weight * rss, is_useful, is_separated)


def _zero_redundant(
    model: Model, data: Floats, labels: Ints, is_useful: Flags, names: Sequence[str]
) -> None:
    """Set to zero, in place, each coefficient that is redundant within its group.

    ``is_useful``, shape (K, d), marks the columns that add to those before them in each group.
    A shared coefficient keeps its value, but BIC had nothing in that group to judge the sharing by.
    """
    shared = list(model.variant.shared)
    own_columns = np.setdiff1d(np.arange(len(data) - 1), shared)
    for k in np.flatnonzero(~is_useful.all(axis=1) & is_useful.any(axis=1)):
        design = data.compress(labels == k, axis=1)[own_columns]
        # Least squares on the fitted values keeps those, and gives a redundant column a zero.
        fitted = model.theta[k, own_columns] @ design
        model.theta[k, own_columns] = fit_pooled(np.vstack([design, fitted]))
        for j in np.flatnonzero(~is_useful[k]).tolist():
            reason = "it does not vary there, apart from the other columns"
            if j in shared:
                reason += ", so it takes the other groups' value"
            warnings.warn(f"{names[j]!r} cannot be estimated in group {k}: {reason}.", stacklevel=4)


def _separated_groups(model: Model, rows: Rows, labels: Ints) -> Flags:
    """For each group, whether its likelihood rises as a coefficient goes to infinity.

    The sign of that is a row whose linear predictor has a huge variance, by Fisher's information.
    """
    is_separated = np.zeros(model.n_groups, bool)
    if model.variant.family == "gaussian":
        return is_separated
    grams = em.expected_sums(rows, model.parameters, model.variant)["gram"][0]
    shared = np.ix_(list(model.variant.shared), list(model.variant.shared))
    for k in np.unique(labels):
        information = grams[k].copy()
        information[shared] = grams.sum(axis=0)[shared]
        covariance = solve_damped(information, np.eye(len(information)))
        design = rows.design[:, labels == k]
        variances = ((covariance @ design) * design).sum(axis=0)
        is_separated[k] = variances.max() > _SEPARATED
        if is_separated[k]:
            warnings.warn(
                f"Group {k} shows separation: for some values of the covariates its responses are "
                "all zero, or all successes. A coefficient is then infinite.",
                stacklevel=4,
            )
    return is_separated
