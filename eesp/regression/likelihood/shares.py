"""The groups' shares π: constant, or a multinomial logit of the concomitant covariates.

Dayton and Macready (1988), Journal of the American Statistical Association 83.
"""

import numpy as np

from eesp._core.jit import Floats
from eesp.regression.likelihood.parameters import TINY, Parameters, Posterior, Sums, normalise
from eesp.regression.likelihood.reference import solve_damped
from eesp.regression.likelihood.rows import Rows

_LONGEST_STEP = 2.0  # of a coefficient in standard units, since Newton's method can overshoot


def log_shares(rows: Rows, parameters: Parameters) -> Floats:
    """Shape (B, K, units), or (B, K, 1) if they are constant."""
    if rows.concomitant is None:
        return parameters.logits
    logits = parameters.logits @ rows.of_units(rows.concomitant)
    return logits - normalise(logits)[1][:, None]


def sums(rows: Rows, parameters: Parameters, posterior: Posterior) -> Sums:
    """For concomitants, the gradient and the information of the logits."""
    if rows.concomitant is None:
        return {}
    design = rows.of_units(rows.concomitant)
    shares = np.exp(log_shares(rows, parameters))
    sizes = posterior.units.sum(axis=1, keepdims=True)
    identity = np.eye(shares.shape[1])[..., None]
    covariances = (sizes * shares)[:, :, None] * (identity - shares[:, None])
    return {
        "logit_scores": (posterior.units - sizes * shares) @ design.T,
        "logit_information": (covariances[..., None, :] * design) @ design.T,
    }


def maximise(found: Sums, rows: Rows, parameters: Parameters) -> Parameters:
    """A closed form, or one step of Newton's method in which the first group stays as it is."""
    if rows.concomitant is None:
        sizes = found["units"] + TINY
        return parameters._replace(
            logits=np.log(sizes / sizes.sum(axis=1, keepdims=True))[..., None]
        )
    scores = found["logit_scores"][:, 1:]
    size = scores[0].size
    information = (
        found["logit_information"][:, 1:, 1:].swapaxes(2, 3).reshape(len(scores), size, size)
    )
    step = solve_damped(information, scores.reshape(len(scores), size))
    step *= _LONGEST_STEP / np.abs(step).max(axis=1, keepdims=True, initial=_LONGEST_STEP)
    logits = parameters.logits.copy()
    logits[:, 1:] += step.reshape(scores.shape)
    return parameters._replace(logits=logits)


def n_parameters(parameters: Parameters) -> int:
    return parameters.logits[0, 1:].size
