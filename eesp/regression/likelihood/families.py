"""The response families, by name. Each is a module with the functions of `Family`."""

from typing import Protocol

from eesp._core.jit import Floats
from eesp.regression.likelihood import binomial, gaussian, poisson
from eesp.regression.likelihood.parameters import Parameters, Posterior, Response, Sums, Variant
from eesp.regression.likelihood.rows import Rows


class Family(Protocol):
    def mean(self, predictors: Floats, rows: Rows) -> Floats:
        """The expected response at these linear predictors."""

    def first_response(self, rows: Rows, parameters: Parameters, variant: Variant) -> Response:
        """Residuals and weights for a first fit, when the coefficients are still zero."""

    def response(self, rows: Rows, parameters: Parameters, variant: Variant) -> Response:
        """The log density of each row in each group, with its residual and weight."""

    def sums(
        self, rows: Rows, parameters: Parameters, variant: Variant, posterior: Posterior
    ) -> Sums:
        """The sums over the rows that the M step needs."""

    def maximise(
        self, found: Sums, rows: Rows, parameters: Parameters, variant: Variant
    ) -> Parameters:
        """The M step for the coefficients, and for the family's own parameters."""

    def n_parameters(self, n_groups: int, n_covariates: int, variant: Variant) -> int:
        """How many parameters the family has beside the coefficients."""


FAMILIES: dict[str, Family] = {"gaussian": gaussian, "poisson": poisson, "binomial": binomial}
