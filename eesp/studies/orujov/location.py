"""Sections 4.4 and 4.5: one replicate in the two-group location model, with unit noise."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import ndtr

from eesp._core.jit import Floats
from eesp._core.seeds import named_rng
from eesp._core.segmentation import segment
from eesp.studies.runner import Cell, Record, Runner, study

SHARES = (0.5, 0.2, 0.1, 0.05)  # of the smaller group
UNITS_IN_SMALL_GROUP = (1, 2, 3, 4, 6, 8)  # expected in a subsample
EXAMPLE_SIZES = (2, 4, 6, 8)
EXAMPLE_GAP = 4.0
_DRAWS = 100  # subsamples in a replication


def _below(threshold: Floats | float, share: float, gap: float) -> Floats:
    """The mass of the upper, smaller group and of the other that lies below a threshold."""
    return np.array([share * ndtr(threshold - gap / 2), (1 - share) * ndtr(threshold + gap / 2)])


@cache
def quantizer_threshold(share: float, gap: float) -> float:
    """Where the best two-point quantizer of the population cuts it, by search over a fine grid."""
    cuts = np.arange(-gap / 2 - 3, gap / 2 + 3, 1e-4)
    upper, lower = _below(cuts, share, gap)
    densities = share * np.exp(-((cuts - gap / 2) ** 2) / 2)
    densities += (1 - share) * np.exp(-((cuts + gap / 2) ** 2) / 2)
    # The probability of lying below each cut, and the integral of y over that range.
    mass = upper + lower
    integral = gap / 2 * (upper - lower) - densities / np.sqrt(2 * np.pi)
    mean = gap * (share - 0.5)
    between_variance = (integral - mass * mean) ** 2 / (mass * (1 - mass))
    return float(cuts[between_variance.argmax()])


def quantizer_error(share: float, gap: float) -> float:
    """The share of the population that its own quantizer puts in the wrong group."""
    upper, lower = _below(quantizer_threshold(share, gap), share, gap)
    return float(upper + 1 - share - lower)


@study(batch=50)
def subsamples(replication: int, seed: int, share: float, gap: float, m: int) -> Iterator[Record]:
    """Split subsamples of size m exactly, and compare each cut with the population's best.

    A cut's accuracy is the share of the population that does not lie between the two.
    """
    rng = named_rng("location", share, gap, m, replication, seed=seed)
    noise = rng.normal(size=(_DRAWS, m))
    samples = noise + np.where(rng.random((_DRAWS, m)) < share, gap / 2, -gap / 2)
    upper = np.array([segment(sample, 2).labels for sample in samples]) == 1
    high = samples.mean(axis=1, where=upper)
    low = samples.mean(axis=1, where=~upper)
    target = _below(quantizer_threshold(share, gap), share, gap).sum()
    disputed = np.abs(_below((low + high) / 2, share, gap).sum(axis=0) - target)
    yield {"upper_mean": high.mean(), "accuracy": 1 - disputed.mean()}


def accuracies(runner: Runner) -> pd.DataFrame:
    """A replicate's accuracy, by the smaller group's share and the subsample size.

    The gap grows as Theorem 4.17 asks: it is 4 over the root of twice the smaller share.
    """
    cells = (
        Cell(
            {"share": share, "gap": round(4 / (2 * share) ** 0.5, 3), "m": round(units / share)}, 10
        )
        for share in SHARES
        for units in UNITS_IN_SMALL_GROUP
    )
    return runner.run(subsamples, cells)


def example_means(runner: Runner) -> pd.DataFrame:
    """Example 4.22, from 40,000 subsamples of each size."""
    cells = (Cell({"share": 0.5, "gap": EXAMPLE_GAP, "m": m}, 400) for m in EXAMPLE_SIZES)
    return runner.run(subsamples, cells)
