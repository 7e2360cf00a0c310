"""The binomial family, with a logit link. The response counts the successes among the trials.

Follmann and Lambert (1989), Journal of the American Statistical Association 84.
"""

from typing import Any

import numpy as np

from eesp._core.jit import Floats
from eesp.regression.likelihood.coefficients import linear_predictors
from eesp.regression.likelihood.parameters import Parameters, Response, Variant
from eesp.regression.likelihood.rows import Rows
from eesp.regression.likelihood.scoring import LARGEST_PREDICTOR, maximise, n_parameters, sums

__all__ = ["first_response", "maximise", "mean", "n_parameters", "response", "sums"]


def _trials(rows: Rows) -> Any:
    return 1.0 if rows.trials is None else rows.trials


def mean(predictors: Floats, rows: Rows) -> Floats:
    return _trials(rows) / (1 + np.exp(-predictors.clip(-LARGEST_PREDICTOR, LARGEST_PREDICTOR)))


def first_response(rows: Rows, parameters: Parameters, variant: Variant) -> Response:
    """For the M step that fits a partition: least squares on the empirical logits."""
    chances = (rows.response + 0.5) / (_trials(rows) + 1)
    residuals = np.log(chances / (1 - chances)) - linear_predictors(rows, parameters)
    return Response(np.zeros_like(residuals), residuals, _trials(rows) * chances * (1 - chances))


def response(rows: Rows, parameters: Parameters, variant: Variant) -> Response:
    predictors = linear_predictors(rows, parameters).clip(-LARGEST_PREDICTOR, LARGEST_PREDICTOR)
    trials = _trials(rows)
    odds = np.exp(predictors)
    failure = 1 / (1 + odds)
    success = odds * failure
    logs = rows.log_combinations + rows.response * predictors + trials * np.log(failure)
    variances = trials * success * failure
    excess = rows.response * failure - (trials - rows.response) * success
    return Response(logs, excess / variances, variances)
