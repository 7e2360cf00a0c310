"""Sample weights that are not precisions, such as a survey's.

A heavy row is still one observation, so the groups and the outliers are found without the weights.
Each group's coefficients and share are then estimated with them, and with the memberships held.
"""

import numpy as np

from eesp._core.jit import Floats
from eesp.regression.likelihood import em, shares
from eesp.regression.likelihood.families import FAMILIES
from eesp.regression.likelihood.parameters import Parameters, Variant
from eesp.regression.likelihood.rows import Rows

_N_STEPS = 8  # of scoring; normal errors need one


def are_pending(rows: Rows, variant: Variant) -> bool:
    """Whether there are weights that the likelihood has not used."""
    return rows.weights is not None and variant.noise != "weights"


def weighted(
    rows: Rows, parameters: Parameters, variant: Variant, draws: Floats | None = None
) -> Parameters:
    assert rows.weights is not None
    family = FAMILIES[variant.family]
    posterior = em.repeated(rows, em.expect(rows, parameters, variant), draws)
    unit_weights = rows.weights
    if rows.subjects is not None:
        unit_weights = rows.by_subject(rows.weights) / rows.by_subject(np.ones(len(rows)))
    posterior = posterior._replace(
        rows=posterior.rows * rows.weights, units=posterior.units * unit_weights
    )
    for _ in range(1 if variant.family == "gaussian" and rows.concomitant is None else _N_STEPS):
        posterior = posterior._replace(response=family.response(rows, parameters, variant))
        found = em.sums(rows, parameters, variant, posterior)
        coefficients = family.maximise(found, rows, parameters, variant).coefficients
        parameters = shares.maximise(found, rows, parameters._replace(coefficients=coefficients))
    return parameters
