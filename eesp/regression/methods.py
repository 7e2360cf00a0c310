"""Every method by name, with the settings that a user leaves open filled in."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from eesp._core.jit import Floats
from eesp._core.search import Deadline, Solution
from eesp.regression.adaptive import adaptive_ensemble
from eesp.regression.alternation import multistart
from eesp.regression.em import PLAIN, fit_mixture
from eesp.regression.ensemble import RULES, ensemble, polish
from eesp.regression.exact.best_partition import Source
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
# These minimise a sum of squares, so they take a weight by multiplying a row by its root.
LEAST_SQUARES = (*RULES, "alternation", "exact")


class Switch(NamedTuple):
    """A parameter of the estimator that fixes one part of the default's model."""

    part: str  # the field of ``Variant`` that it sets
    words: dict[str, tuple[Any, ...]]  # for each word of the user's, the values that it allows


SWITCHES = {
    "scales": Switch("own_scales", {"equal": (False,), "own": (True,)}),
    "mixing": Switch("mixing", {"constant": ("constant",), "covariates": ("means", "covariances")}),
    "errors": Switch("t_errors", {"normal": (False,), "t": (True,)}),
    "noise": Switch(
        "noise", {"constant": ("constant",), "growing": ("growing",), "weights": ("weights",)}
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
        """The number of random starts: the user's, or else the method's own."""
        return self.n_starts or _STARTS[self.method]

    @property
    def asks_for_random_intercept(self) -> bool:
        return self.random_intercept != "auto" and bool(self.random_intercept)


class Originals(NamedTuple):
    """The rows as the exact method needs them: a certificate is for the user's own numbers."""

    data: Floats  # the kernels' data, neither weighted nor clipped
    weights: Floats | None  # each row's weight times its count
    source: Source


class Problem(NamedTuple):
    """What a method is given. Only the default can do without ``n_groups``."""

    rows: Rows
    n_groups: int | None
    settings: Settings
    rng: Generator
    verbose: bool = False
    most_groups: int = fitting.MOST_GROUPS
    originals: Originals | None = None


class Outcome(NamedTuple):
    """What any method leaves. The likelihood methods label rows by their model alone."""

    model: Model
    partition: Fit | None = None  # from the methods that have no likelihood
    solution: Solution | None = None  # what the exact method proved
    default: Default | None = None  # what the default method tried


def switched(settings: Settings) -> dict[str, tuple[Any, ...]]:
    """The parts of the default's variant that the user has fixed, with the values allowed."""
    allowed = {}
    for name, switch in SWITCHES.items():
        word = getattr(settings, name)
        if word != "auto":
            allowed[switch.part] = switch.words[word]
    if not settings.outliers:
        allowed["outliers"] = ("none",)
    return allowed


def default_task(settings: Settings, rng: Generator, verbose: bool = False) -> fitting.Task:
    """What the default's search may try under these settings, whichever method they name."""
    given = switched(settings) | {"family": (settings.family,)}
    if settings.shared != "auto":
        given["shared"] = (settings.shared,)
    if settings.random_intercept != "auto":
        given["random_intercept"] = (bool(settings.random_intercept),)
    elif settings.errors == "t":  # a random intercept needs normal errors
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
    has_intercepts = settings.asks_for_random_intercept
    variant = PLAIN._replace(
        family=settings.family,
        shared=() if settings.shared == "auto" else settings.shared,
        random_intercept=has_intercepts,
        noise="weights" if has_intercepts and problem.rows.weights is not None else "constant",
    )
    assert problem.n_groups
    model = fit_mixture(problem.rows, problem.n_groups, variant, problem.rng, settings.starts)
    return Outcome(model)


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
        weights = np.ones(len(rows)) if rows.weights is None else rows.weights
        data *= np.sqrt(rows.counted(weights))
    return data


def _replicates(data: Floats, n_groups: int, settings: Settings, stream: Stream) -> Replicates:
    """The source of replicates, with the subsample size and the micro-solver settled."""
    d = len(data) - 1
    m = settings.subsample_size or min(n_groups * (d + 2), data.shape[1])
    solver = settings.micro_solver
    if solver == "auto":
        # A size that the user chose is never solved approximately behind their back.
        solver = "exact" if is_affordable(n_groups, d, m) or settings.subsample_size else "local"
    if solver == "exact":
        return Replicates(data, n_groups, m, stream)
    return Replicates(data, n_groups, m, stream, local_starts=settings.n_starts or _LOCAL_STARTS)


def _algorithm_1(data: Floats, n_groups: int, settings: Settings, stream: Stream) -> Fit:
    replicates = _replicates(data, n_groups, settings, stream)
    count = settings.n_replicates
    fit = ensemble(replicates, count, settings.method, settings.n_pilots, settings.max_passes)
    return polish(data, fit) if settings.polish else fit


def _algorithm_2(data: Floats, n_groups: int, settings: Settings, stream: Stream) -> Fit:
    replicates = _replicates(data, n_groups, settings, stream)
    return adaptive_ensemble(
        replicates, settings.n_replicates, settings.sharpness, settings.n_stages, settings.n_pilots
    )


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
    """Make an entry of `METHODS` from a method that gives a partition and no likelihood."""

    def run(problem: Problem) -> Outcome:
        assert problem.n_groups
        data = weighted_data(problem.rows)
        fit = method(data, problem.n_groups, problem.settings, Stream(problem.rng))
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
