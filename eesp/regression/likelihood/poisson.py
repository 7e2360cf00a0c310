"""The Poisson family, with a log link.

Wedel, DeSarbo, Bult and Ramaswamy (1993), Journal of Applied Econometrics 8.
"""

import numpy as np

from eesp._core.jit import Floats
from eesp.regression.likelihood.coefficients import linear_predictors
from eesp.regression.likelihood.parameters import Parameters, Response, Variant
from eesp.regression.likelihood.rows import Rows
from eesp.regression.likelihood.scoring import LARGEST_PREDICTOR, maximise, n_parameters, sums

__all__ = ["first_response", "maximise", "mean", "n_parameters", "response", "sums"]


def mean(predictors: Floats, rows: Rows) -> Floats:
    return np.exp(predictors.clip(-LARGEST_PREDICTOR, LARGEST_PREDICTOR))


def first_response(rows: Rows, parameters: Parameters, variant: Variant) -> Response:
    """For the M step that fits a partition: least squares on the logarithms."""
    means = rows.response + 0.5
    residuals = np.log(means) - linear_predictors(rows, parameters)
    return Response(np.zeros_like(residuals), residuals, means)


def response(rows: Rows, parameters: Parameters, variant: Variant) -> Response:
    predictors = linear_predictors(rows, parameters).clip(-LARGEST_PREDICTOR, LARGEST_PREDICTOR)
    means = np.exp(predictors)
    logs = rows.response * predictors - means - rows.log_factorials
    return Response(logs, rows.response / means - 1, means)
