"""Every method by name, with the settings that a user leaves open filled in."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from eesp._core.jit import Floats
from eesp._core.search import Deadline, Solution
from eesp.regression.adaptive import conclude, run_stages
from eesp.regression.alternation import multistart
from eesp.regression.em import PLAIN, fit_mixture
from eesp.regression.ensemble import RULES, ensemble, polish
from eesp.regression.exact.incumbent import Source
from eesp.regression.exact.solver import solve_exactly
from eesp.regression.groups import Fit
from eesp.regression.likelihood import fitting, search
from eesp.regression.likelihood.fitting import Default
from eesp.regression.likelihood.model import Model
from eesp.regression.likelihood.partitions import describe
from eesp.regression.likelihood.rows import Rows
from eesp.regression.replicates import Replicates, is_affordable
from eesp.regression.stream import Stream
from eesp.regression.trimming import trimmed_alternation, trimmed_selection

LIKELIHOOD = ("auto", "em")
# These minimise a sum of squares, so a weight is a factor on a row.
LEAST_SQUARES = (*RULES, "alternation", "exact")
# The default's switches: the part of its variant that each sets, and the values for each word.
SWITCHES: dict[str, tuple[str, dict[str, tuple[Any, ...]]]] = {
    "scales": ("own_scales", {"equal": (False,), "own": (True,)}),
    "mixing": ("mixing", {"constant": ("constant",), "covariates": ("means", "covariances")}),
    "errors": ("t_errors", {"normal": (False,), "t": (True,)}),
    "noise": (
        "noise",
        {"constant": ("constant",), "growing": ("growing",), "weights": ("weights",)},
    ),
}
_STARTS = {"auto": search.N_STARTS, "alternation": 100, "em": 10, "trimmed": 200}
_LOCAL_STARTS = 5


class Settings(NamedTuple):
    """The estimator's parameters that the methods read, under the same names."""

    method: str
    family: str
    shared: Any  # "auto", or the columns of the design
    random_intercept: Any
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

    @property
    def starts(self) -> int:
        return self.n_starts or _STARTS[self.method]


class Problem(NamedTuple):
    """What a method is given. Only the default can do without ``n_groups``."""

    rows: Rows
    n_groups: int | None
    settings: Settings
    rng: Generator
    verbose: bool = False
    most_groups: int = fitting.MOST_GROUPS
    # A certificate is for the columns and weights as the user gave them.
    originals: tuple[Floats, Floats | None, Source] | None = None


class Outcome(NamedTuple):
    """What any method leaves. The likelihood methods label rows by their model alone."""

    model: Model
    partition: Fit | None = None
    solution: Solution | None = None
    default: Default | None = None


def switched(settings: Settings) -> dict[str, tuple[Any, ...]]:
    """The parts of the default's variant that the user has fixed by a switch."""
    given = {
        part: values[getattr(settings, name)]
        for name, (part, values) in SWITCHES.items()
        if getattr(settings, name) != "auto"
    }
    return given if settings.outliers else given | {"outliers": ("none",)}


def default_task(settings: Settings, rng: Generator, verbose: bool = False) -> fitting.Task:
    given = switched(settings) | {"family": (settings.family,)}
    if settings.shared != "auto":
        given["shared"] = (settings.shared,)
    if settings.random_intercept != "auto":
        given["random_intercept"] = (bool(settings.random_intercept),)
    elif settings.errors == "t":
        given["random_intercept"] = (False,)
    n_starts = settings.starts if settings.method == "auto" else search.N_STARTS
    return fitting.Task(given, n_starts, rng, Deadline(None, verbose))


def _default(problem: Problem) -> Outcome:
    rows = fitting.with_reference(problem.rows, problem.settings.family, problem.rng)
    task = default_task(problem.settings, problem.rng, problem.verbose)
    default = fitting.fit_default(rows, problem.n_groups, problem.most_groups, task)
    return Outcome(default.model, default=default)


def _em(problem: Problem) -> Outcome:
    settings = problem.settings
    has_intercepts = settings.random_intercept != "auto" and bool(settings.random_intercept)
    variant = PLAIN._replace(
        family=settings.family,
        shared=() if settings.shared == "auto" else settings.shared,
        random_intercept=has_intercepts,
        noise="weights" if has_intercepts and problem.rows.weights is not None else "constant",
    )
    assert problem.n_groups
    return Outcome(
        fit_mixture(problem.rows, problem.n_groups, variant, problem.rng, settings.starts)
    )


def _exact(problem: Problem) -> Outcome:
    assert problem.n_groups and problem.originals
    data, weights, source = problem.originals
    clock = Deadline(problem.settings.time_limit, problem.verbose)
    fit, solution = solve_exactly(data, problem.n_groups, problem.rng, clock, weights, source)
    return Outcome(describe(problem.rows, fit), fit, solution)


def weighted_data(rows: Rows) -> Floats:
    """The kernels' ``data``, with each row times the root of its weight and its count."""
    data = np.vstack([rows.design, rows.response])
    if rows.weights is not None or rows.counts is not None:
        data *= np.sqrt(rows.counted(np.ones(len(rows)) if rows.weights is None else rows.weights))
    return data


def _replicates(data: Floats, n_groups: int, settings: Settings, stream: Stream) -> Replicates:
    d = len(data) - 1
    m = settings.subsample_size or min(n_groups * (d + 2), data.shape[1])
    solver = settings.micro_solver
    if solver == "auto":
        # A size that the user chose is never solved approximately behind their back.
        solver = "exact" if is_affordable(n_groups, d, m) or settings.subsample_size else "local"
    starts = 0 if solver == "exact" else settings.n_starts or _LOCAL_STARTS
    return Replicates(data, n_groups, m, stream, starts)


def _algorithm_1(data: Floats, n_groups: int, settings: Settings, stream: Stream) -> Fit:
    replicates = _replicates(data, n_groups, settings, stream)
    count = settings.n_replicates
    fit = ensemble(replicates, count, settings.method, settings.n_pilots, settings.max_passes)
    return polish(data, fit) if settings.polish else fit


def _algorithm_2(data: Floats, n_groups: int, settings: Settings, stream: Stream) -> Fit:
    replicates = _replicates(data, n_groups, settings, stream)
    stages = run_stages(replicates, settings.n_replicates, settings.n_stages, settings.n_pilots)
    return conclude(replicates, stages, settings.sharpness)


def _alternation(data: Floats, n_groups: int, settings: Settings, stream: Stream) -> Fit:
    return multistart(data, n_groups, settings.starts, stream)


def _trimmed(data: Floats, n_groups: int, settings: Settings, stream: Stream) -> Fit:
    n_cycles = 2 if settings.reweight else 0
    return trimmed_alternation(data, n_groups, settings.trim, settings.starts, stream, n_cycles)


def _trimmed_selection(data: Floats, n_groups: int, settings: Settings, stream: Stream) -> Fit:
    thetas = _replicates(data, n_groups, settings, stream).draw(settings.n_replicates)
    return trimmed_selection(data, thetas, settings.trim)


def _partitioning(
    method: Callable[[Floats, int, Settings, Stream], Fit],
) -> Callable[[Problem], Outcome]:
    """For a method that gives a partition and no likelihood."""

    def run(problem: Problem) -> Outcome:
        assert problem.n_groups
        fit = method(
            weighted_data(problem.rows), problem.n_groups, problem.settings, Stream(problem.rng)
        )
        return Outcome(describe(problem.rows, fit), fit)

    return run


METHODS: dict[str, Callable[[Problem], Outcome]] = {
    "auto": _default,
    "adaptive": _partitioning(_algorithm_2),
    "em": _em,
    "trimmed": _partitioning(_trimmed),
    "trimmed-select": _partitioning(_trimmed_selection),
    **dict.fromkeys(RULES, _partitioning(_algorithm_1)),
    "alternation": _partitioning(_alternation),
    "exact": _exact,
}
