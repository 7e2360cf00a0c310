"""The groups' coefficients, some of which all groups may share.

Their M step is one weighted least squares of the family's residuals. That is exact for normal
errors, and is a step of Fisher scoring for the other families.
"""

from functools import cache

import numpy as np

from eesp._core.jit import Floats
from eesp.regression.likelihood.parameters import Parameters, Sums, Variant
from eesp.regression.likelihood.reference import solve_damped
from eesp.regression.likelihood.rows import Rows


def linear_predictors(rows: Rows, parameters: Parameters) -> Floats:
    """Shape (B, K, n)."""
    predictors = parameters.coefficients @ rows.design
    return predictors if rows.offset is None else predictors + rows.offset


def normal_equations(design: Floats, residuals: Floats, weights: Floats) -> Sums:
    """Each group's Gram matrix and scores."""
    weighted = weights[..., None, :] * design[..., None, :, :]
    gram = weighted.reshape(len(weighted), -1, design.shape[-1]) @ design.mT
    return {
        "gram": gram.reshape(*weighted.shape[:3], -1),
        "scores": (weights * residuals) @ design.mT,
    }


@cache
def _expansion(n_groups: int, d: int, shared: tuple[int, ...]) -> Floats:
    """Shape (K, d, free): takes the free coefficients to those of each group."""
    places = np.arange(n_groups * d).reshape(n_groups, d)
    places[:, shared] = places[0, shared]
    return (places[..., None] == np.unique(places)).astype(float)


def step(sums: Sums, parameters: Parameters, variant: Variant) -> Floats:
    """The change in the coefficients, shape (B, K, d)."""
    gram = sums["gram"]
    if not variant.shared:
        return solve_damped(gram, sums["scores"])
    # First make the shared coefficients equal, and then move them together.
    old = parameters.coefficients
    levelling = np.zeros_like(old)
    levelling[..., variant.shared] = (old.mean(axis=1, keepdims=True) - old)[..., variant.shared]
    scores = sums["scores"] - (gram @ levelling[..., None])[..., 0]
    precisions = 1 / parameters.variances[..., None]
    expansion = _expansion(*old.shape[1:], variant.shared)
    flat = expansion.reshape(-1, expansion.shape[2])
    pooled_gram = flat.T @ ((precisions[..., None] * gram) @ expansion).reshape(
        len(old), len(flat), -1
    )
    free = solve_damped(pooled_gram, (precisions * scores).reshape(len(old), -1) @ flat)
    return levelling + (free @ flat.T).reshape(old.shape)


def n_parameters(n_groups: int, d: int, variant: Variant) -> int:
    return n_groups * d - (n_groups - 1) * len(variant.shared)
