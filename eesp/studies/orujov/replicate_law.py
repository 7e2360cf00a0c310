"""Section 5.2: the law of one replicate, measured against the exact minimiser."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import bdtr

from eesp._core.jit import Flags, Floats, Ints
from eesp._core.seeds import named_rng
from eesp.regression.alternation import converge, settle
from eesp.regression.ensemble import pilot, plurality, tally
from eesp.regression.exact.solver import solve_exactly
from eesp.regression.groups import fit_partition, nearest
from eesp.regression.replicates import Replicates, align
from eesp.studies import scoring
from eesp.studies.designs import GEOMETRIES, geometry_sample
from eesp.studies.measures import ATTAINED, agreement, area_under_roc, relabel, timed
from eesp.studies.orujov.stream import AuthorStream, subsets_and_coins
from eesp.studies.runner import Cell, Record, Runner, study

N_DATASETS = 50
N_REPLICATES = 2000
N_FOR_BASIN = 300  # replicates that are each polished, to see whether they reach the minimum
BATCH = 50  # replicates in a batch, for the check of independence
SUBSAMPLE_SIZES = (6, 8, 12, 16, 24)
ENSEMBLE_SIZES = (5, 10, 25, 50, 100, 200, 400, 1000)
N_SUBSETS = 200  # votes of each size, among random subsets of the replicates
MARGIN = 0.1  # the margin set has the units whose accuracy is at least this far above a half
_POPULATION = 400_000  # units in the sample that stands for the population
HEADERS = {
    "boundary_exact_pct": "boundary, exact",
    "boundary_exact_se": "its s.e.",
    "boundary_local_pct": "boundary, local",
    "boundary_local_se": "its s.e.\u200a",
    "agreement_pct": "agreement",
    "vote_exact_pct": "vote",
    "vote_polish_exact_pct": "vote + polish",
    "replicate_exact_pct": "one",
    "replicate_basin_pct": "one + polish",
    "floor_pct": "floor",
    "time_ms": "time (ms)",
}


class Law(NamedTuple):
    """Replicates, whether each agrees with the minimiser at each unit, and the time for one."""

    thetas: Floats
    agrees: Flags  # (replicates, units)
    target: Ints  # the minimiser, numbered as the replicates are
    seconds: float


def ballots(data: Floats, thetas: Floats) -> Flags:
    """Whether each replicate of two groups gives each unit to the second."""
    residuals = np.abs(data[-1] - thetas.swapaxes(0, 1) @ data[:-1])
    return residuals[1] < residuals[0]


def aligned_labels(data: Floats, labels: Ints, reference: Floats) -> Ints:
    """A partition into two groups, numbered as the lines ``reference`` are."""
    theta = fit_partition(data, labels, 2).theta
    aligned = align(theta[None], reference)[0]
    return nearest(data, aligned)[0]


def replicate_law(replicates: Replicates, minimiser: Ints, count: int = N_REPLICATES) -> Law:
    """Draw replicates for two groups. The minimiser is aligned to the pilot as they are."""
    data = replicates.data
    reference = pilot(replicates)
    thetas, seconds = timed(replicates.draw, count)
    thetas = align(thetas, reference)
    target = aligned_labels(data, minimiser, reference)
    return Law(thetas, ballots(data, thetas) == target.astype(bool), target, seconds / count)


def plug_in_margin(data: Floats, labels: Ints) -> Floats:
    """What giving each unit to the other line would add to its squared residual."""
    squares = (data[-1] - fit_partition(data, labels, 2).theta @ data[:-1]) ** 2
    return np.abs(squares[0] - squares[1])


@cache
def _quantizer(geometry: str, seed: int) -> Floats:
    """The population's best two lines, by alternation from the true ones on a large sample."""
    design = replace(GEOMETRIES[geometry], n=_POPULATION)
    return settle(design.draw(named_rng("pop", geometry, seed=seed)).data, design.theta).theta


def error_curves(law: Law, rng: Generator) -> Record:
    """For each B, the chance that a vote errs on the margin set: observed, and its two bounds."""
    count, n = law.agrees.shape
    accuracy = law.agrees.mean(axis=0)
    inside = accuracy >= 0.5 + MARGIN
    agrees = law.agrees[:, inside].astype(np.float32)
    observed = []
    for size in ENSEMBLE_SIZES:
        members = np.zeros((N_SUBSETS, count), np.float32)  # 1 for each replicate in a subset
        coins = np.empty((N_SUBSETS, n), np.int64)  # the label that each unit gets in a tie
        subsets_and_coins(members, size, coins, rng)
        lead = 2 * (members @ agrees) - size
        loses_tie = (lead == 0) & (coins != law.target)[:, inside]
        wrong = (lead < 0) | loses_tie
        observed.append(wrong.any(axis=1).mean())
    sizes = np.array(ENSEMBLE_SIZES)[:, None]
    q = accuracy[inside]
    # The chance that fewer than half of the replicates are right, plus half the chance of a tie.
    tails = (bdtr(sizes // 2, sizes, q) + bdtr((sizes - 1) // 2, sizes, q)) / 2
    return {
        "observed": observed,
        "binomial": tails.sum(axis=1).clip(max=1),
        "hoeffding": np.exp(-2 * sizes * (q - 0.5) ** 2).sum(axis=1).clip(max=1),
    }


def batch_variance_ratio(agrees: Flags) -> float:
    """The variance of agreement counts between batches, over what independence predicts."""
    accuracy = agrees.mean(axis=0)
    varying = (accuracy > 0.05) & (accuracy < 0.95)
    counts = agrees[:, varying].reshape(-1, BATCH, varying.sum()).sum(axis=1)
    predicted = BATCH * (accuracy * (1 - accuracy))[varying]
    return float((counts.var(axis=0, ddof=1) / predicted).mean())


@study(batch=2)
def law_dataset(replication: int, seed: int, geometry: str) -> Iterator[Record]:
    """One data set of Table 1: a record for each subsample size and solver."""
    sample = geometry_sample(geometry, replication, seed)
    data = sample.data
    n = len(sample.y)
    rng = named_rng("replicate law", geometry, replication, seed=seed)
    _, minimiser = solve_exactly(data, 2, rng)
    labels = minimiser.labels
    target = minimiser.value * (1 + ATTAINED)
    quantized = nearest(data, _quantizer(geometry, seed))[0]
    wrong = relabel(labels, sample.labels) != sample.labels
    margin = plug_in_margin(data, labels)
    shared = {
        "minimiser_floor": 1 - agreement(labels, quantized),
        "minimiser_accuracy": 1 - wrong.mean(),
        "bayes_accuracy": agreement(nearest(data, GEOMETRIES[geometry].theta)[0], sample.labels),
        "margin_auc": area_under_roc(-margin, wrong),
    }
    for m, (solver, starts) in product(SUBSAMPLE_SIZES, (("exact", 0), ("local", 1))):
        stream = AuthorStream("E1", geometry, m, solver, replication, seed=seed)
        law = replicate_law(Replicates(data, 2, m, stream, starts), labels)
        accuracy = law.agrees.mean(axis=0)
        record = shared | {
            "m": m,
            "solver": solver,
            "boundary": (accuracy < 0.5).mean(),
            "share_auc": area_under_roc(1 - accuracy, wrong),
            "variance_ratio": batch_variance_ratio(law.agrees),
            "margin_correlation": np.corrcoef(accuracy, margin)[0, 1],
        }
        if solver == "exact":
            votes = tally(data, law.thetas, np.ones(N_REPLICATES))
            vote = plurality(votes, stream.rng)
            floor = np.mean((vote != quantized)[votes[0] != votes[1]])
            # The criteria that alternation reaches from single replicates, and from the vote.
            ends = [converge(data, theta, n)[1] for theta in law.thetas[:N_FOR_BASIN]]
            polished = converge(data, fit_partition(data, vote, 2).theta, n)[1]
            record |= {
                "agreement": agreement(vote, labels),
                "vote_exact": agreement(vote, labels) == 1,
                "polish_exact": polished <= target,
                "replicate_exact": law.agrees.all(axis=1).mean(),
                "basin": np.mean(np.array(ends) <= target),
                "floor": min(floor, 1 - floor),
                "vote_accuracy": agreement(vote, sample.labels),
                "seconds": law.seconds,
            }
            record |= error_curves(law, stream.rng)
        yield record


def results(runner: Runner) -> pd.DataFrame:
    """The records behind Table 1."""
    return runner.run(law_dataset, (Cell({"geometry": name}, N_DATASETS) for name in GEOMETRIES))


def table1(runner: Runner) -> scoring.Reproduction:
    names = {design.label: name for name, design in GEOMETRIES.items()}
    cells = results(runner).groupby(["geometry", "m", "solver"])

    def estimate(row: dict[str, str], column: str) -> scoring.Estimate:
        solver = "local" if "local" in column else "exact"
        cell = cells.get_group((names[row["geometry"]], int(row["m"]), solver))
        if column == "time_ms":
            return scoring.milliseconds(cell["seconds"])
        if column.endswith("_se"):
            error = scoring.mean(cell["boundary"], 100).error
            return scoring.Estimate(error, unscored=scoring.STANDARD_ERROR)
        if column.startswith("vote"):
            measure = "polish_exact" if "polish" in column else "vote_exact"
            return scoring.percentage(cell[measure].astype(bool))
        measures = {
            "agreement_pct": "agreement",
            "replicate_exact_pct": "replicate_exact",
            "replicate_basin_pct": "basin",
            "floor_pct": "floor",
        }
        return scoring.mean(cell[measures.get(column, "boundary")], 100)

    return scoring.reproduce("orujov_table01", ["geometry", "m"], estimate, runner.same_data)
