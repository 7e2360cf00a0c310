"""Every method by name, with the settings that a user leaves open filled in."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from eesp._core.jit import Floats
from eesp._core.search import Solution
from eesp.regression.adaptive import conclude, run_stages
from eesp.regression.alternation import multistart
from eesp.regression.em import em_em
from eesp.regression.ensemble import RULES, ensemble, polish
from eesp.regression.exact.solver import solve_exactly
from eesp.regression.groups import Fit, fit_partition
from eesp.regression.model import Model, describe
from eesp.regression.replicates import Replicates, is_affordable
from eesp.regression.robust.fitting import fit_robustly
from eesp.regression.trimming import trimmed_alternation, trimmed_selection

# These minimise a sum of squares, so a weight is a factor on a row.
LEAST_SQUARES = (*RULES, "alternation", "exact")
METHODS = ("auto", "adaptive", "em", "trimmed", "trimmed-select", *LEAST_SQUARES)
_STARTS = {"alternation": 100, "em": 10, "trimmed": 200, "local": 5}


class Settings(NamedTuple):
    """The estimator's parameters that the methods read, under the same names."""

    method: str
    subsample_size: int | None
    n_replicates: int
    n_pilots: int
    micro_solver: str
    polish: bool
    max_passes: int
    n_stages: int
    sharpness: float
    trim: float
    reweight: bool
    n_starts: int | None
    time_limit: float | None


def _replicates(data: Floats, n_groups: int, settings: Settings, rng: Generator) -> Replicates:
    d, n = len(data) - 1, data.shape[1]
    m = settings.subsample_size or min(n_groups * (d + 2), n)
    solver = settings.micro_solver
    if solver == "auto":
        # A size that the user chose is never solved approximately behind their back.
        solver = "exact" if is_affordable(n_groups, d, m) or settings.subsample_size else "local"
    starts = 0 if solver == "exact" else settings.n_starts or _STARTS["local"]
    return Replicates(data, n_groups, m, rng, starts)


def _run_heuristic(data: Floats, n_groups: int, settings: Settings, rng: Generator) -> Fit:
    method, count = settings.method, settings.n_replicates
    if method in _STARTS:
        starts = settings.n_starts or _STARTS[method]
        if method == "alternation":
            return multistart(data, n_groups, starts, rng)
        if method == "em":
            return em_em(data, n_groups, rng, starts)
        cycles = 2 if settings.reweight else 0
        return trimmed_alternation(data, n_groups, settings.trim, starts, rng, cycles)
    replicates = _replicates(data, n_groups, settings, rng)
    if method == "trimmed-select":
        return trimmed_selection(data, replicates.draw(count), settings.trim)
    if method in RULES:
        fit = ensemble(replicates, count, method, settings.n_pilots, settings.max_passes)
        return polish(data, fit) if settings.polish else fit
    stages = run_stages(replicates, count, settings.n_stages, settings.n_pilots)
    return conclude(replicates, stages, settings.sharpness)


def fit_model(
    data: Floats, weights: Floats | None, n_groups: int | None, settings: Settings, rng: Generator
) -> tuple[Fit, Model, Solution | None]:
    """A method's fit, its model for new rows, and what it proved, if anything.

    ``weights`` have mean 1. Only the default method can do without ``n_groups``.
    """
    if settings.method == "auto":
        model = fit_robustly(data, weights, n_groups, rng)
        return model.classify(data), model, None
    if n_groups is None:
        raise ValueError("Only method='auto' can choose n_clusters.")
    if weights is not None and settings.method not in LEAST_SQUARES:
        raise ValueError(
            f"method={settings.method!r} takes no sample weights. These do: "
            f"{', '.join(('auto', *LEAST_SQUARES))}."
        )
    weighted, solution = data if weights is None else data * np.sqrt(weights), None
    if settings.method == "exact":
        solution = solve_exactly(weighted, n_groups, rng, settings.time_limit)
        fit = fit_partition(weighted, solution.labels, n_groups)
    else:
        fit = _run_heuristic(weighted, n_groups, settings, rng)
    return fit, describe(data, weights, fit), solution
