"""A normal random intercept u ~ N(0, τ²) for each subject, beside normal errors.

Given a subject's rows and its group, u is normal. With the rows' precisions p and residuals r, its
variance is v = τ² / (1 + τ² Σp), and its mean is v Σ p r. So it can be integrated out, and the M
step for the coefficients is generalised least squares. Outlying rows and t errors have no such
closed form, so a variant with a random intercept does without them.

Laird and Ware (1982), Biometrics 38; Verbeke and Lesaffre (1996), Journal of the American
Statistical Association 91.
"""

from typing import NamedTuple

import numpy as np

from eesp._core.jit import Floats
from eesp.regression.likelihood.parameters import (
    TINY,
    Parameters,
    Posterior,
    Response,
    Sums,
    Variant,
)
from eesp.regression.likelihood.rows import Rows


class Intercepts(NamedTuple):
    """The posterior of each subject's intercept in each group, with shapes (B, K, subjects)."""

    means: Floats
    variances: Floats
    precisions: Floats  # Σp
    scores: Floats  # Σ p r


def intercepts(rows: Rows, parameters: Parameters, response: Response) -> Intercepts:
    row_precisions = response.weights / parameters.variances[..., None] * np.ones(len(rows))
    precisions = rows.by_subject(row_precisions)
    scores = rows.by_subject(row_precisions * response.residuals)
    prior = parameters.subject_variance[:, None, None]
    variances = prior / (1 + prior * precisions)
    return Intercepts(variances * scores, variances, precisions, scores)


def integrated(rows: Rows, parameters: Parameters, response: Response) -> Response:
    """With what the intercept adds to a subject's log density shared equally among its rows."""
    own = intercepts(rows, parameters, response)
    prior = parameters.subject_variance[:, None, None]
    gains = (own.means * own.scores - np.log1p(prior * own.precisions)) / 2
    lengths = rows.by_subject(np.ones(len(rows)))
    return response._replace(log_densities=response.log_densities + rows.by_row(gains / lengths))


def adjusted(found: Sums, rows: Rows, parameters: Parameters, posterior: Posterior) -> Sums:
    """The sums of the Gaussian family, allowing for the intercepts."""
    own = intercepts(rows, parameters, posterior.response)
    variances = parameters.variances[..., None]
    row_weights = np.broadcast_to(posterior.response.weights, (len(variances), 1, len(rows)))
    totals = rows.by_subject(row_weights * rows.design)[:, None]  # (B, 1, d, subjects)
    weighted = totals * (posterior.units * own.variances / variances)[:, :, None]
    squares = own.means**2 + own.variances
    change = (squares * own.precisions - 2 * own.means * own.scores) * variances
    return found | {
        "gram": found["gram"] - weighted @ totals.mT,
        "scores": found["scores"] - np.vecdot(totals, (posterior.units * own.means)[:, :, None]),
        "squares": found["squares"] + np.vecdot(posterior.units, change),
        "intercept_squares": np.vecdot(posterior.units, squares).sum(axis=1),
    }


def variance(found: Sums, parameters: Parameters, variances: Floats, variant: Variant) -> Floats:
    """The M step for τ². EM cannot leave zero, so a new one starts at the errors' variance."""
    if not variant.random_intercept:
        return np.zeros(len(variances))
    fitted = found["intercept_squares"] / (found["units"].sum(axis=1) + TINY)
    return np.where(parameters.subject_variance > 0, fitted, variances.mean(axis=1))
