"""The M step that the families without a scale share: one step of Fisher scoring."""

import numpy as np

from eesp.regression.likelihood import coefficients
from eesp.regression.likelihood.parameters import TINY, Parameters, Posterior, Sums, Variant
from eesp.regression.likelihood.rows import Rows

# The linear predictor is held within this, so that nothing overflows where the data separate.
LARGEST_PREDICTOR = 200.0
_LONGEST_STEP = 2.0  # as the root mean square change in a group's linear predictor


def sums(rows: Rows, parameters: Parameters, variant: Variant, posterior: Posterior) -> Sums:
    weights = posterior.rows * posterior.response.weights
    found = coefficients.normal_equations(rows.design, posterior.response.residuals, weights)
    return found | {"information": weights.sum(axis=2)}


def maximise(found: Sums, rows: Rows, parameters: Parameters, variant: Variant) -> Parameters:
    """Scoring can overshoot, so long steps are shortened, except the first from zero."""
    step = coefficients.step(found, parameters, variant)
    squares = np.vecdot(step, (found["gram"] @ step[..., None])[..., 0])
    length = np.sqrt(np.abs(squares) / (found["information"] + TINY)).max(axis=1)
    is_first = ~parameters.coefficients.any(axis=(1, 2))
    share = np.where(is_first, 1.0, _LONGEST_STEP / np.maximum(length, _LONGEST_STEP))
    return parameters._replace(coefficients=parameters.coefficients + share[:, None, None] * step)


def n_parameters(n_groups: int, n_covariates: int, variant: Variant) -> int:
    """There is no parameter beside the coefficients."""
    return 0
