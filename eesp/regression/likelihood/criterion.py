"""What makes one model better than another, and when its groups are more than one.

*Variants* are compared by BIC on the joint likelihood, in which the covariates' term is capped. Any
skewed or flat covariate is fitted better by two normal laws than by one, by an amount that grows
like n. The cap grows like log n, so a gap in x alone cannot outweigh groups in y given x.

The *number of groups* needs evidence in y given x, and so is chosen by the BIC of that alone.
"""

import math
from functools import cached_property

import numpy as np

from eesp._core.jit import Ints
from eesp.regression.likelihood import covariates
from eesp.regression.likelihood.model import Model, log_marginals, over_units
from eesp.regression.likelihood.parameters import TINY
from eesp.regression.likelihood.rows import Rows

# In units of BIC's price for one parameter, for each covariate and each distinct group but one.
COVARIATE_CAP = 5.0
# In scales. Two equal normal densities have a valley beyond 2, and at this gap it is 12% deep.
LEAST_GAP = 2.5
_WIDE_PART = 0.75  # the quantile of the gap that counts, since lines that cross have none there


class Candidate:
    """A model, with the rows that it was fitted to. Lower criteria are better."""

    def __init__(self, model: Model, rows: Rows) -> None:
        self.model = model
        self.rows = rows
        n = rows.n_observations
        # A random intercept must earn its place, and not just take that of the outliers' share.
        count = model.n_parameters + model.variant.random_intercept
        # BIC's penalty, with the usual correction for small samples.
        penalty = count * math.log(rows.sample_size) * n / max(n - count - 1, 1)
        marginal = 0.0
        if covariates.is_used(model.variant):
            for block in rows.blocks():
                marginal += over_units(
                    block, log_marginals(block, model.parameters, model.variant)[0]
                )
        self.conditional_bic = penalty - 2 * (model.sums["log_likelihood"][0] - marginal)
        self.joint_bic = self.conditional_bic
        if model.variant.mixing != "constant":
            n_means = self._modes.max() * len(rows.reference.transform.columns)
            self.joint_bic -= min(
                2 * marginal, COVARIATE_CAP * n_means * math.log(rows.sample_size)
            )

    @cached_property
    def refusal(self) -> str:
        """Why the model is no answer; empty if it is one."""
        model = self.model
        n_own = model.theta.shape[1] - len(model.variant.shared)
        # So many rows would leave a group at most one residual that is free.
        if model.sizes.min() < n_own + 1.5:
            return "a group has too few rows for its coefficients"
        if model.sizes.sum() <= self.rows.n_observations / 2:
            return "the groups hold under half the rows"
        return ""

    @property
    def rank(self) -> tuple[bool, float]:
        """Sorts the best first. Rounded, so that a last bit decides between no two models."""
        return bool(self.refusal), float(np.nan_to_num(self.joint_bic, nan=np.inf).round(6))

    @property
    def is_distinct(self) -> bool:
        """Whether there is a valley between every two groups."""
        return bool(self._modes.max() + 1 == self.model.n_groups)

    @cached_property
    def _modes(self) -> Ints:
        """A number for each group, which it shares with those that no valley parts it from.

        A valley needs a wider gap if one group is far heavier. Without one, the groups may only be
        a skewed or flat error law. The gap is taken where both groups occur, so two pieces of one
        curve have none. The other families fix their own variance, so there any further spread
        shows further groups.
        """
        model = self.model
        rows = self.rows
        modes = np.arange(model.n_groups)
        if model.variant.family != "gaussian":
            return modes
        priors = rows.of_units(model.priors(rows))
        fitted = model.fitted(rows) / model.noise_factors(rows)
        scales = np.sqrt(model.parameters.variances[0])
        for j, k in zip(*np.triu_indices(model.n_groups, 1), strict=True):
            variance = ((scales[j] + scales[k]) / 2) ** 2
            gaps = fitted[j] - fitted[k]
            squares = gaps**2 / variance
            if rows.subjects is not None:
                ratio = model.parameters.subject_variance[0] / variance
                lengths = rows.by_subject(np.ones(len(rows)))
                levels = rows.by_subject(gaps) ** 2 / variance
                squares = rows.by_subject(squares) - levels * ratio / (1 + ratio * lengths)
            odds = priors[[j, k]] / (priors[j] + priors[k] + TINY)
            overlap = priors[j] * odds[1] + TINY
            square = np.quantile(squares, _WIDE_PART, weights=overlap, method="inverted_cdf")
            distance = math.sqrt(abs(square))
            imbalance = np.ptp(np.log(odds @ overlap + TINY))
            if distance < LEAST_GAP + imbalance / 2:
                modes[modes == modes[k]] = modes[j]
        return np.unique(modes, return_inverse=True)[1]
