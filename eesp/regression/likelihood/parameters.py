"""The records that the parts of the model share."""

from typing import Any, Literal, NamedTuple, Self

import numpy as np

from eesp._core.jit import Floats
from eesp.regression.likelihood.rows import Rows

# Sums over the rows, by name. Those of two blocks of rows add up.
Sums = dict[str, Floats]
TINY = 1e-100  # added to the size of a group that may be empty


class Variant(NamedTuple):
    """Which parts of the model are in use."""

    family: str = "gaussian"
    shared: tuple[int, ...] = ()  # the columns of the design whose coefficients all groups share
    own_scales: bool = False
    t_errors: bool = False
    noise: Literal["constant", "growing", "weights"] = "constant"
    random_intercept: bool = False
    # What each group has of its own in the law of the covariates.
    mixing: Literal["constant", "means", "covariances"] = "constant"
    outliers: Literal["none", "scattered", "bands"] = "none"
    outliers_by_x: bool = False  # whether outliers have their own law of the covariates


class Parameters(NamedTuple):
    """Those of B models. A part that is not in use leaves its own at values that have no effect."""

    coefficients: Floats  # (B, K, d)
    variances: Floats  # (B, K), of the errors
    noise_slopes: Floats  # (B, 1 + covariates): the factor on the errors' scale is linear
    subject_variance: Floats  # (B,), of the random intercepts
    logits: Floats  # (B, K, 1 + concomitants), of the groups' shares
    means: Floats  # (B, K + 1, q), of the covariates in each group and among the outliers
    covariances: Floats  # (B, K + 1, q, q)
    outlier_share: Floats  # (B,)
    outlier_scale: Floats  # (B,), of the scattered outliers
    band_share: Floats  # (B,), of the outliers
    band_distance: Floats  # (B,)
    band_variance: Floats  # (B,)

    def take(self, index: Any) -> Self:
        """Some of the models."""
        return type(self)(*(array[index] for array in self))

    def reordered(self, order: Any) -> Self:
        """With the groups in another order."""
        with_outliers = [*order, len(order)]
        return self._replace(
            coefficients=self.coefficients[:, order],
            variances=self.variances[:, order],
            logits=self.logits[:, order],
            means=self.means[:, with_outliers],
            covariances=self.covariances[:, with_outliers],
        )


def neutral(rows: Rows, n_models: int, n_groups: int) -> Parameters:
    """Parameters that say nothing yet."""
    q = len(rows.reference.transform.columns)
    n_logits = 1 if rows.concomitant is None else len(rows.concomitant)
    n_slopes = len(rows.design) + (not rows.has_intercept)
    return Parameters(
        coefficients=np.zeros((n_models, n_groups, len(rows.design))),
        variances=np.ones((n_models, n_groups)),
        noise_slopes=np.tile(np.eye(1, n_slopes), (n_models, 1)),
        subject_variance=np.zeros(n_models),
        logits=np.zeros((n_models, n_groups, n_logits)),
        means=np.zeros((n_models, n_groups + 1, q)),
        covariances=np.tile(np.eye(q), (n_models, n_groups + 1, 1, 1)),
        outlier_share=np.full(n_models, 0.01),
        outlier_scale=np.full(n_models, rows.reference.spread),
        band_share=np.full(n_models, 0.5),
        band_distance=np.zeros(n_models),
        band_variance=np.ones(n_models),
    )


class Response(NamedTuple):
    """What a family says of each row in each group. The arrays broadcast to (B, K, n).

    The coefficients move by weighted least squares of ``residuals`` on the design.
    """

    log_densities: Floats
    residuals: Floats
    weights: Any


class Posterior(NamedTuple):
    """What the E step leaves. In the M step, each probability is times the row's count."""

    response: Response
    units: Floats  # (B, K, units): that a unit is in a group; an outlying row is in none
    rows: Floats  # (B, K, n): that a row is in a group, and is no outlier
    outliers: Floats  # (B, kinds, n): that a row is an outlier of each kind
    log_densities: Floats  # (B, units), of the response and the covariates together


def normalise(logs: Floats) -> tuple[Floats, Floats]:
    """Probabilities along the second axis in proportion to exp(logs), and the log of their sum."""
    top = logs.max(axis=1, keepdims=True)
    # The floor keeps products clear of the slow, denormal numbers.
    probabilities = np.exp(np.maximum(logs - top, -300.0))
    probabilities *= probabilities > 1e-130
    total = probabilities.sum(axis=1, keepdims=True)
    probabilities /= total
    return probabilities, (top + np.log(total))[:, 0]
