"""Section 5.2: the law of one replicate, measured against the exact minimiser."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import bdtr

from eesp._core.jit import Flags, Floats, Ints
from eesp._core.seeds import named_rng
from eesp.regression.alternation import converge, settle
from eesp.regression.ensemble import pilot, plurality
from eesp.regression.exact.solver import solve_exactly
from eesp.regression.groups import fit_partition, nearest
from eesp.regression.replicates import Replicates, align
from eesp.studies import scoring
from eesp.studies.designs import GEOMETRIES, geometry_sample
from eesp.studies.measures import ATTAINED, agreement, area_under_roc, relabel, timed
from eesp.studies.runner import Cell, Record, Runner, study

N_DATASETS, N_REPLICATES, N_FOR_BASIN, BATCH = 50, 2000, 300, 50
SUBSAMPLE_SIZES = (6, 8, 12, 16, 24)
ENSEMBLE_SIZES, N_SUBSETS, MARGIN = (5, 10, 25, 50, 100, 200, 400, 1000), 200, 0.1
_POPULATION = 400_000


class Law(NamedTuple):
    """Replicates, whether each agrees with the minimiser at each unit, and the time for one."""

    thetas: Floats
    agrees: Flags  # (replicates, units)
    seconds: float


def replicate_law(replicates: Replicates, minimiser: Ints, count: int = N_REPLICATES) -> Law:
    """Draw replicates for two groups. The minimiser is aligned to the pilot as they are."""
    data, reference = replicates.data, pilot(replicates)
    thetas, seconds = timed(replicates.draw, count)
    thetas = align(thetas, reference)
    target = nearest(data, align(fit_partition(data, minimiser, 2).theta[None], reference)[0])[0]
    agrees = np.array([nearest(data, theta)[0] for theta in thetas]) == target
    return Law(thetas, agrees, seconds / count)


def plug_in_margin(data: Floats, labels: Ints) -> Floats:
    """How much nearer each unit is to its own line than to the other."""
    distances = np.abs(data[-1] - fit_partition(data, labels, 2).theta @ data[:-1])
    return np.abs(distances[0] - distances[1])


@cache
def _quantizer(geometry: str, seed: int) -> Floats:
    design = replace(GEOMETRIES[geometry], n=_POPULATION)
    return settle(
        design.draw(named_rng("population", geometry, seed=seed)).data, design.theta
    ).theta


def _error_curves(agrees: Flags, rng: Generator) -> Record:
    """For each B, the chance that a vote errs on the margin set: observed, and its two bounds."""
    accuracy = agrees.mean(axis=0)
    inside = accuracy >= 0.5 + MARGIN
    # Units on which every replicate agrees cannot err; leaving them out saves time.
    ballots = agrees[:, inside & (accuracy < 1)]
    orders = [rng.choice(len(agrees), max(ENSEMBLE_SIZES), replace=False) for _ in range(N_SUBSETS)]
    ballots, stretches = (
        ballots.astype(np.int16, order="C"),
        np.split(np.array(orders), ENSEMBLE_SIZES[:-1], axis=1),
    )
    votes = np.stack(
        [ballots[rows].sum(axis=1, dtype=np.int16) for rows in stretches], axis=1
    ).cumsum(axis=1)
    sizes = np.array(ENSEMBLE_SIZES)[:, None]
    survival = ((np.sign(2 * votes - sizes) + 1) / 2).prod(axis=2)  # a tie is right half the time
    q = accuracy[inside]
    tails = (bdtr(sizes // 2, sizes, q) + bdtr((sizes - 1) // 2, sizes, q)) / 2
    return {
        "observed": 1 - survival.mean(axis=0),
        "binomial": tails.sum(axis=1).clip(max=1),
        "hoeffding": np.exp(-2 * sizes * (q - 0.5) ** 2).sum(axis=1).clip(max=1),
    }


def batch_variance_ratio(agrees: Flags) -> float:
    """The variance of agreement counts between batches, over what independence predicts."""
    accuracy = agrees.mean(axis=0)
    varying = (accuracy > 0) & (accuracy < 1)
    counts = agrees[:, varying].reshape(-1, BATCH, varying.sum()).sum(axis=1)
    predicted = BATCH * (accuracy * (1 - accuracy))[varying]
    return float((counts.var(axis=0, ddof=1) / predicted).mean())


@study(batch=2)
def law_dataset(replication: int, seed: int, geometry: str) -> Iterator[Record]:
    sample = geometry_sample(geometry, replication, seed)
    data, rng = sample.data, named_rng("replicate law", geometry, replication, seed=seed)
    n, minimiser = len(sample.y), solve_exactly(data, 2, rng)[1]
    labels, target = minimiser.labels, minimiser.value * (1 + ATTAINED)
    quantized = nearest(data, _quantizer(geometry, seed))[0]
    wrong = relabel(labels, sample.labels) != sample.labels
    margin = plug_in_margin(data, labels)
    shared = {
        "minimiser_floor": 1 - agreement(labels, quantized),
        "minimiser_accuracy": 1 - wrong.mean(),
        "bayes_accuracy": agreement(nearest(data, GEOMETRIES[geometry].theta)[0], sample.labels),
        "margin_auc": area_under_roc(-margin, wrong),
    }
    for m in SUBSAMPLE_SIZES:
        for solver, starts in (("exact", 0), ("local", 1)):
            thetas, agrees, seconds = replicate_law(Replicates(data, 2, m, rng, starts), labels)
            accuracy = agrees.mean(axis=0)
            vote = labels ^ plurality(np.array([accuracy, 1 - accuracy]), rng)
            record = shared | {
                "m": m,
                "solver": solver,
                "boundary": (accuracy < 0.5).mean(),
                "share_auc": area_under_roc(1 - accuracy, wrong),
                "variance_ratio": batch_variance_ratio(agrees),
                "margin_correlation": np.corrcoef(accuracy, margin)[0, 1],
            }
            if solver == "exact":
                ends = [converge(data, theta, n)[1] for theta in thetas[:N_FOR_BASIN]]
                record |= _error_curves(agrees, rng) | {
                    "agreement": agreement(vote, labels),
                    "vote_exact": agreement(vote, labels) == 1,
                    "polish_exact": converge(data, fit_partition(data, vote, 2).theta, n)[1]
                    <= target,
                    "replicate_exact": (agrees.all(axis=1) | ~agrees.any(axis=1)).mean(),
                    "basin": np.mean(np.array(ends) <= target),
                    "floor": 1 - agreement(vote, quantized),
                    "vote_accuracy": agreement(vote, sample.labels),
                    "seconds": seconds,
                }
            yield record


def results(runner: Runner) -> pd.DataFrame:
    return runner.run(law_dataset, (Cell({"geometry": name}, N_DATASETS) for name in GEOMETRIES))


def _standard_error(values: pd.Series) -> scoring.Estimate:
    """The standard error of a mean percentage, with its own error by the jackknife."""
    n = len(values)
    left_out = [100 * np.delete(values, i).std() / np.sqrt(n - 1) for i in range(n)]
    return scoring.Estimate(scoring.mean(values, 100).error, np.std(left_out) * np.sqrt(n - 1))


def table1(runs: pd.DataFrame) -> scoring.Reproduction:
    names = {design.label: name for name, design in GEOMETRIES.items()}
    cells = runs.groupby(["geometry", "m", "solver"])

    def estimate(row: pd.Series, column: str) -> scoring.Estimate:
        solver = "local" if "local" in column else "exact"
        cell = cells.get_group((names[row["geometry"]], int(row["m"]), solver))
        if column == "time_ms":
            return scoring.milliseconds(cell["seconds"])
        if column.endswith("_se"):
            return _standard_error(cell["boundary"])
        if column.startswith("vote"):
            measure = "polish_exact" if "polish" in column else "vote_exact"
            return scoring.percentage(cell[measure].astype(bool), N_DATASETS)
        measures = {
            "agreement_pct": "agreement",
            "replicate_exact_pct": "replicate_exact",
            "replicate_basin_pct": "basin",
            "floor_pct": "floor",
        }
        return scoring.mean(cell[measures.get(column, "boundary")], 100)

    return scoring.reproduce("orujov_table01", ["geometry", "m"], estimate)
