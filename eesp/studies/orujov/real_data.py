"""Section 6: the optimisers on four real data sets, and outliers planted in one of them."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd

from eesp._core.jit import Floats
from eesp._core.search import Solution
from eesp._core.seeds import PAPER_SEED, named_rng
from eesp.regression.adaptive import adaptive_ensemble
from eesp.regression.alternation import multistart
from eesp.regression.em import em_em
from eesp.regression.ensemble import aligned_replicates, ensemble
from eesp.regression.exact.solver import solve_exactly
from eesp.regression.groups import Fit, criterion, fit_partition
from eesp.regression.replicates import Replicates
from eesp.regression.stream import Stream
from eesp.regression.trimming import trimmed_alternation, trimmed_selection
from eesp.studies import scoring
from eesp.studies.datasets import recession_quarters, regression
from eesp.studies.measures import ATTAINED, agreement
from eesp.studies.orujov.contenders import ORDER, TimedFit, run_contenders
from eesp.studies.orujov.replicate_law import aligned_labels, ballots
from eesp.studies.orujov.stream import AuthorStream
from eesp.studies.runner import Cell, Record, Runner, study

SUBSAMPLE_SIZES = {"Tone": (12, 20), "NO": (12, 20), "CO2": (10, 20), "GNP": (16, 20)}
N_RUNS = 50
N_REPLICATES = 200
EQUAL_TIME_STARTS = 200  # inferred from Table 4
N_BOUNDARY_RUNS = 5
N_PLANTED = 15
PLANTED_M = 12
PLANTED_STARTS = 50

# The names under which the author seeds each data set's random numbers.
_KEYS = {"Tone": "tone", "NO": "ethanol", "CO2": "co2", "GNP": "gnp-ar1"}
_JITTER = 1e-7  # of the response's deviation: the paper's way to break ties


@cache
def _solved(name: str, seed: int) -> tuple[Floats, Solution]:
    """A data set with the paper's jitter, and its exact minimiser for two lines."""
    data = regression(name).data
    rng = named_rng("jitter", _KEYS[name], seed=seed)
    data[-1] += _JITTER * data[-1].std() * rng.normal(size=data.shape[1])
    return data, solve_exactly(data, 2, rng)[1]


@study(batch=10)
def optimiser_run(replication: int, seed: int, data: str, m: int) -> Iterator[Record]:
    """One run of Table 4: whether each method attains the exact minimum."""
    units, minimiser = _solved(data, seed)

    def run(name: str, methods: tuple[str, ...]) -> dict[str, TimedFit]:
        stream = AuthorStream(name, _KEYS[data], m, replication, seed=seed)
        return run_contenders(units, 2, m, N_REPLICATES, EQUAL_TIME_STARTS, stream, methods)

    def attains(fit: Fit) -> bool:
        return criterion(units, fit.labels) <= minimiser.value * (1 + ATTAINED)

    first = run("E6", tuple(method for method in ORDER if method != "emem"))
    second = first | run("again", ("ha_time",))
    for method, (fit, _) in first.items():
        yield {
            "method": method,
            "basis": scoring.INFERRED if method == "ha_time" else scoring.REPLAYED,
            "attained": attains(fit),
            "attained_again": attains(second[method].fit),
            "agreement": agreement(fit.labels, minimiser.labels),
        }


def _cells(replications: int) -> list[Cell]:
    pairs = ((name, m) for name, sizes in SUBSAMPLE_SIZES.items() for m in sizes)
    return [Cell({"data": name, "m": m}, replications) for name, m in pairs]


def optimiser_runs(runner: Runner) -> pd.DataFrame:
    return runner.run(optimiser_run, _cells(N_RUNS))


def table4(runner: Runner) -> scoring.Reproduction:
    cells = optimiser_runs(runner).groupby(["data", "m", "method"])

    def estimate(row: dict[str, str], method: str) -> scoring.Estimate:
        cell = cells.get_group((row["data"], int(row["m"]), method))
        return scoring.of_cell(scoring.percentage, cell, "attained")

    return scoring.reproduce("orujov_table04", ["data", "n", "m"], estimate, runner.same_data)


@study(batch=5)
def boundary_run(replication: int, seed: int, data: str, m: int) -> Iterator[Record]:
    """The share of units that most replicates of Table 4's vote put in the wrong group."""
    units, minimiser = _solved(data, seed)
    stream = AuthorStream("E6", _KEYS[data], m, replication, seed=seed)
    thetas = aligned_replicates(Replicates(units, 2, m, stream), N_REPLICATES)
    target = aligned_labels(units, minimiser.labels, thetas.mean(axis=0))
    accuracy = (ballots(units, thetas) == target).mean(axis=0)
    yield {"boundary": (accuracy < 0.5).mean()}


def boundary_runs(runner: Runner) -> pd.DataFrame:
    return runner.run(boundary_run, _cells(N_BOUNDARY_RUNS))


def gnp_regimes() -> dict[str, float]:
    """The minimiser's two regimes, and the steeper one as an indicator of recessions."""
    data, minimiser = _solved("GNP", PAPER_SEED)
    theta = fit_partition(data, minimiser.labels, 2).theta
    recession = recession_quarters()
    k = theta[:, 1].argmax()
    steep = minimiser.labels == k
    return {
        "steep_size": int(steep.sum()),
        "flat_size": int((~steep).sum()),
        "steep_intercept": theta[k, 0],
        "steep_slope": theta[k, 1],
        "flat_slope": theta[1 - k, 1],
        "sensitivity": steep[recession].mean(),
        "specificity": (~steep)[~recession].mean(),
    }


def _adaptive(data: Floats, stream: Stream) -> Fit:
    replicates = Replicates(data, 2, PLANTED_M, stream)
    return adaptive_ensemble(replicates, N_REPLICATES, sharpness=3.0)


def robust_fits(data: Floats, stream: Stream) -> dict[str, Fit]:
    """The fits of Table 5, under the names of its rows and in the order in which they draw."""
    replicates = Replicates(data, 2, PLANTED_M, stream)

    def trimmed(level: float, n_cycles: int = 0) -> Fit:
        return trimmed_alternation(data, 2, level, PLANTED_STARTS, stream, n_cycles)

    return {
        "HA-50": multistart(data, 2, PLANTED_STARTS, stream),
        "emEM": em_em(data, 2, stream.rng),
        "vote": ensemble(replicates, N_REPLICATES, "vote"),
        "median": ensemble(replicates, N_REPLICATES, "median"),
        "adaptive": _adaptive(data, stream),
        "TA (.25) + reweighting": trimmed(0.25, 2),
        "TA (alpha=.05)": trimmed(0.05),
        "TA (alpha=.10)": trimmed(0.10),
        "TA (alpha=.25)": trimmed(0.25),
        "select-trim (alpha=.10)": trimmed_selection(data, replicates.draw(N_REPLICATES), 0.10),
    }


@cache
def clean_fits(run: int, seed: int) -> dict[str, Fit]:
    """The fits of Table 5 to the tone data with no planted outliers."""
    return robust_fits(_solved("Tone", seed)[0], AuthorStream("E6clean", run, seed=seed))


@study(batch=5)
def planted_pattern(replication: int, seed: int) -> Iterator[Record]:
    """Plant outliers in the tone data, and compare each fit with its fit to the original.

    The paper fits the original data once, as the first replication does. The others show how much
    that one fit owes to chance.
    """
    clean, minimiser = _solved("Tone", seed)
    n = clean.shape[1]
    stream = AuthorStream("E6c", replication, seed=seed)
    planted = np.isin(np.arange(n), stream.rng.choice(n, N_PLANTED, replace=False))
    spoilt = clean.copy()
    signs = stream.rng.choice([-1.0, 1.0], N_PLANTED)
    spoilt[-1, planted] += signs * stream.rng.uniform(1, 2, N_PLANTED)
    before = clean_fits(0, seed)
    own = clean_fits(replication, seed)
    flagged_before, flagged_after = [
        np.asarray(_adaptive(data, AuthorStream(name, replication, seed=seed)).flagged)
        for data, name in ((clean, "E6clean"), (spoilt, "E6flags"))
    ]
    for method, fit in robust_fits(spoilt, stream).items():
        yield {
            "method": method,
            "clean_vs_minimiser": agreement(own[method].labels, minimiser.labels),
            "contaminated_vs_own_clean": agreement(fit.labels, before[method].labels, ~planted),
            "flagged_before": np.mean(flagged_before),
            "flagged_after": np.mean(flagged_after),
            "caught": np.sum(flagged_after & planted),
        }


def planted_patterns(runner: Runner) -> pd.DataFrame:
    return runner.run(planted_pattern, [Cell({}, N_RUNS)])


def first_run(values: pd.Series) -> scoring.Estimate:
    """The first run's value, as the paper has it, with the spread of all runs as its error."""
    return scoring.Estimate(values.iloc[0], values.std())


def table5(runner: Runner) -> scoring.Reproduction:
    patterns = planted_patterns(runner)

    def estimate(row: dict[str, str], column: str) -> scoring.Estimate:
        runs = patterns[patterns["method"] == row["method"]]
        if column == "runs_below_0.95_pct":
            return scoring.percentage(runs["contaminated_vs_own_clean"] < 0.95)
        if column == "clean_vs_minimiser":
            return first_run(runs[column])
        return scoring.mean(runs[column])

    return scoring.reproduce("orujov_table05", ["method"], estimate, runner.same_data)
