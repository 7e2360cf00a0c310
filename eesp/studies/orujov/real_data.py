"""Section 6: the optimisers on four real data sets, and outliers planted in one of them."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd
from numpy.random import Generator

from eesp._core.jit import Floats
from eesp._core.search import Solution
from eesp._core.seeds import named_rng
from eesp.regression.adaptive import conclude, run_stages
from eesp.regression.alternation import multistart
from eesp.regression.em import em_em
from eesp.regression.ensemble import aligned_replicates, combine
from eesp.regression.exact.solver import solve_exactly
from eesp.regression.groups import Fit, criterion, fit_partition
from eesp.regression.replicates import Replicates
from eesp.regression.trimming import trimmed_alternation, trimmed_selection
from eesp.studies import scoring
from eesp.studies.datasets import recession_quarters, regression
from eesp.studies.measures import ATTAINED, agreement
from eesp.studies.orujov.contenders import run_contenders
from eesp.studies.orujov.replicate_law import replicate_law
from eesp.studies.runner import Cell, Record, Runner, study

SUBSAMPLE_SIZES = {"Tone": (12, 20), "NO": (12, 20), "CO2": (10, 20), "GNP": (16, 20)}
N_RUNS, N_REPLICATES, EQUAL_TIME_STARTS = 50, 200, 500
N_PLANTED, PLANTED_M, PLANTED_STARTS = 15, 12, 50


@cache
def _solved(name: str) -> tuple[Floats, Solution]:
    data = regression(name).data
    return data, solve_exactly(data, 2, named_rng("minimiser", name))[1]


@study(batch=10)
def optimiser_run(replication: int, seed: int, data: str, m: int) -> Iterator[Record]:
    units, minimiser = _solved(data)
    rng = named_rng("real data", data, m, replication, seed=seed)
    for method, (fit, _) in run_contenders(
        units, 2, m, N_REPLICATES, EQUAL_TIME_STARTS, rng
    ).items():
        yield {
            "method": method,
            "attained": criterion(units, fit.labels) <= minimiser.value * (1 + ATTAINED),
            "agreement": agreement(fit.labels, minimiser.labels),
        }


def _cells() -> list[Cell]:
    pairs = ((name, m) for name, sizes in SUBSAMPLE_SIZES.items() for m in sizes)
    return [Cell({"data": name, "m": m}, N_RUNS) for name, m in pairs]


def optimiser_runs(runner: Runner) -> pd.DataFrame:
    return runner.run(optimiser_run, _cells())


def table4(runs: pd.DataFrame) -> scoring.Reproduction:
    attained = runs.groupby(["data", "m", "method"])["attained"]
    return scoring.reproduce(
        "orujov_table04",
        ["data", "n", "m"],
        lambda row, method: scoring.percentage(
            attained.get_group((row["data"], int(row["m"]), method)), N_RUNS
        ),
    )


@study(batch=5)
def boundary_run(replication: int, seed: int, data: str, m: int) -> Iterator[Record]:
    units, minimiser = _solved(data)
    rng = named_rng("real boundary", data, m, replication, seed=seed)
    law = replicate_law(Replicates(units, 2, m, rng), minimiser.labels, N_REPLICATES)
    yield {"boundary": (law.agrees.mean(axis=0) < 0.5).mean()}


def boundary_runs(runner: Runner) -> pd.DataFrame:
    return runner.run(boundary_run, _cells())


def gnp_regimes() -> dict[str, float]:
    """The minimiser's two regimes, and the steeper one as an indicator of recessions."""
    data, minimiser = _solved("GNP")
    theta = fit_partition(data, minimiser.labels, 2).theta
    k, recession = theta[:, 1].argmax(), recession_quarters()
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


def _robust_fits(data: Floats, rng: Generator) -> dict[str, Fit]:
    replicates = Replicates(data, 2, PLANTED_M, rng)
    thetas = aligned_replicates(replicates, N_REPLICATES)

    def trimmed(level: float, n_cycles: int = 0) -> Fit:
        return trimmed_alternation(data, 2, level, PLANTED_STARTS, rng, n_cycles)

    return {
        "HA-50": multistart(data, 2, PLANTED_STARTS, rng),
        "emEM": em_em(data, 2, rng),
        "vote": combine(data, thetas, "vote", rng),
        "median": combine(data, thetas, "median", rng),
        "adaptive": conclude(replicates, run_stages(replicates, N_REPLICATES), 3.0),
        "TA (.25) + reweighting": trimmed(0.25, 2),
        "TA (alpha=.05)": trimmed(0.05),
        "TA (alpha=.10)": trimmed(0.10),
        "TA (alpha=.25)": trimmed(0.25),
        "select-trim (alpha=.10)": trimmed_selection(data, thetas, 0.10),
    }


@study(batch=5)
def planted_pattern(replication: int, seed: int) -> Iterator[Record]:
    clean, minimiser = _solved("Tone")
    rng, n = named_rng("planted outliers", replication, seed=seed), clean.shape[1]
    planted = np.isin(np.arange(n), rng.choice(n, N_PLANTED, replace=False))
    spoilt = clean.copy()
    spoilt[-1, planted] += rng.choice([-1.0, 1.0], N_PLANTED) * rng.uniform(1, 2, N_PLANTED)
    before, after = _robust_fits(clean, rng), _robust_fits(spoilt, rng)
    for method, fit in after.items():
        record = {
            "method": method,
            "clean_vs_minimiser": agreement(before[method].labels, minimiser.labels),
            "contaminated_vs_own_clean": agreement(fit.labels, before[method].labels, ~planted),
        }
        if fit.flagged is not None and (earlier := before[method].flagged) is not None:
            record["flagged_before"] = earlier.mean()
            record["flagged_after"] = fit.flagged.mean()
            record["caught_all"] = fit.flagged[planted].all()
        yield record


def planted_patterns(runner: Runner) -> pd.DataFrame:
    return runner.run(planted_pattern, [Cell({}, N_RUNS)])


def table5(patterns: pd.DataFrame) -> scoring.Reproduction:
    def estimate(row: pd.Series, column: str) -> scoring.Estimate:
        runs = patterns[patterns["method"] == row["method"]]
        if column == "runs_below_0.95_pct":
            return scoring.percentage(runs["contaminated_vs_own_clean"] < 0.95, N_RUNS)
        ours = scoring.mean(runs[column])
        # The paper fits the clean data once, so its first column is a single draw.
        single = column == "clean_vs_minimiser"
        return ours._replace(their_error=runs[column].std()) if single else ours

    return scoring.reproduce("orujov_table05", ["method"], estimate)
