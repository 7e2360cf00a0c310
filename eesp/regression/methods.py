"""Every method by name, with the settings that a user leaves open filled in."""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from eesp._core.jit import Floats
from eesp._core.search import Deadline, Solution
from eesp.regression.adaptive import conclude, run_stages
from eesp.regression.alternation import multistart
from eesp.regression.em import fit_mixture
from eesp.regression.ensemble import RULES, ensemble, polish
from eesp.regression.exact.incumbent import Source
from eesp.regression.exact.solver import solve_exactly
from eesp.regression.groups import Fit
from eesp.regression.likelihood.density import NO_OUTLIERS, Rows
from eesp.regression.likelihood.fitting import Default, fit_default
from eesp.regression.likelihood.model import Model, describe
from eesp.regression.replicates import Replicates, is_affordable
from eesp.regression.stream import Stream
from eesp.regression.trimming import trimmed_alternation, trimmed_selection

# These minimise a sum of squares, so a weight is a factor on a row.
LEAST_SQUARES = (*RULES, "alternation", "exact")
METHODS = ("auto", "adaptive", "em", "trimmed", "trimmed-select", *LEAST_SQUARES)
# The default's switches: the part of its variant that each sets, and the words for off and on.
SWITCHES = {
    "scales": ("own_scales", ("equal", "own")),
    "mixing": ("groups_by_x", ("constant", "covariates")),
    "errors": ("t_errors", ("normal", "t")),
    "noise": ("growing_noise", ("constant", "growing")),
}
_STARTS = {"alternation": 100, "em": 10, "trimmed": 200, "local": 5}


class Settings(NamedTuple):
    """The estimator's parameters that the methods read, under the same names."""

    method: str
    fit_intercept: bool
    outliers: bool
    scales: str
    mixing: str
    errors: str
    noise: str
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
    return Replicates(data, n_groups, m, Stream(rng), starts)


def _run_heuristic(data: Floats, n_groups: int, settings: Settings, rng: Generator) -> Fit:
    method, count = settings.method, settings.n_replicates
    if method in _STARTS:
        starts = settings.n_starts or _STARTS[method]
        if method == "alternation":
            return multistart(data, n_groups, starts, Stream(rng))
        cycles = 2 if settings.reweight else 0
        return trimmed_alternation(data, n_groups, settings.trim, starts, Stream(rng), cycles)
    replicates = _replicates(data, n_groups, settings, rng)
    if method == "trimmed-select":
        return trimmed_selection(data, replicates.draw(count), settings.trim)
    if method in RULES:
        fit = ensemble(replicates, count, method, settings.n_pilots, settings.max_passes)
        return polish(data, fit) if settings.polish else fit
    stages = run_stages(replicates, count, settings.n_stages, settings.n_pilots)
    return conclude(replicates, stages, settings.sharpness)


class Outcome(NamedTuple):
    """What any method leaves. The likelihood methods label rows by their model alone."""

    model: Model
    partition: Fit | None = None
    solution: Solution | None = None
    default: Default | None = None


def fixed_variant(settings: Settings) -> dict[str, Any]:
    """The parts of the default's variant that the user has chosen."""
    choices = ((part, getattr(settings, name), values) for name, (part, values) in SWITCHES.items())
    fixed = {part: choice == values[1] for part, choice, values in choices if choice != "auto"}
    return fixed | ({} if settings.outliers else {"outliers": NO_OUTLIERS})


def fit_model(
    rows: Rows,
    n_groups: int | None,
    settings: Settings,
    rng: Generator,
    verbose: bool = False,
    originals: tuple[Floats | None, Source] | None = None,
) -> Outcome:
    """The rows' masses have mean 1. Only the default method can do without ``n_groups``.

    A certificate is for the ``originals``: the weights and the columns as the user gave them.
    """
    method, has_intercept = settings.method, bool(settings.fit_intercept)
    if method == "auto":
        fixed, clock = fixed_variant(settings), Deadline(None, verbose)
        default = fit_default(rows, n_groups, has_intercept, fixed, rng, clock)
        return Outcome(default.model, default=default)
    if n_groups is None:
        raise ValueError("Only method='auto' can choose n_clusters.")
    if fixed_variant(settings):
        raise ValueError(f"Only method='auto' takes outliers, {', '.join(SWITCHES)}.")
    if method == "em":
        n_starts = settings.n_starts or _STARTS[method]
        return Outcome(fit_mixture(rows, n_groups, has_intercept, rng, n_starts))
    if len(rows.subjects):
        raise ValueError(f"method={method!r} takes no groups of rows. These do: auto, em.")
    is_weighted = bool(np.ptp(rows.masses))
    if is_weighted and method not in LEAST_SQUARES:
        raise ValueError(
            f"method={method!r} takes no sample weights. These do: "
            f"{', '.join(('auto', 'em', *LEAST_SQUARES))}."
        )
    if method == "exact":
        clock, (weights, source) = Deadline(settings.time_limit, verbose), originals or (None, None)
        fit, solution = solve_exactly(rows.data, n_groups, rng, clock, weights, source)
        return Outcome(describe(rows, fit, has_intercept), fit, solution)
    weighted = rows.data * np.sqrt(rows.masses) if is_weighted else rows.data
    fit = _run_heuristic(weighted, n_groups, settings, rng)
    return Outcome(describe(rows, fit, has_intercept), fit)
