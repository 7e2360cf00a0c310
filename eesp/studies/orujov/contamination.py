"""Section 5.4 and Appendix D: twelve methods under gross outliers, and the vote's window."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd

from eesp.regression.adaptive import N_STAGES, adaptive_ensemble
from eesp.regression.alternation import multistart
from eesp.regression.em_batch import EmBatch
from eesp.regression.ensemble import ensemble
from eesp.regression.groups import Fit
from eesp.regression.replicates import Replicates
from eesp.regression.trimming import trimmed_alternation, trimmed_selection
from eesp.studies import scoring
from eesp.studies.designs import (
    CONTAMINATED,
    CONTAMINATION_LEVELS,
    Design,
    Sample,
    contaminated_sample,
)
from eesp.studies.measures import agreement, parameter_error
from eesp.studies.orujov.stream import AuthorStream
from eesp.studies.runner import Cell, Record, Runner, study

N_REPLICATES = 100
ALTERNATION_STARTS = 50
WINDOW_SIZES = (6, 8, 10, 12, 16, 20, 24)
WINDOW_LEVELS = (0.1, 0.2)
RESPONSE_ONLY = [name for name, design in CONTAMINATED.items() if not design.leverage]
HEADERS = {
    "epsilon": "ε",
    "ha": "alternation",
    "em": "EM",
    "ad_3": "adaptive",
    "ad_inf": "adaptive, best only",
    "ad_0": "adaptive, no weights",
    "ad_3_one_stage": "adaptive, one stage",
    "ta_eps": "trim the true share",
    "ta_25": "trim 25%",
    "ta_40": "trim 40%",
    "st_25": "select, trim 25%",
}
_NAMES = {design.label: name for name, design in CONTAMINATED.items()}
_BASES = dict.fromkeys(("ta_eps", "ta_25", "ta_40"), scoring.INFERRED)
_BASES["st_25"] = scoring.ANOTHER_STREAM


def untimed_fits(replicates: Replicates, em: EmBatch) -> dict[str, Fit]:
    """The fits that the paper's clock does not touch, in the order in which they draw.

    EM only draws its starts here, and is fitted later with the rest of its batch.
    """
    data = replicates.data
    K = replicates.n_groups
    stream = replicates.stream

    def adaptive(sharpness: float, n_stages: int = N_STAGES) -> Fit:
        return adaptive_ensemble(replicates, N_REPLICATES, sharpness, n_stages)

    alternation = multistart(data, K, ALTERNATION_STARTS, stream)
    em.add(data, stream.rng)
    return {
        "ha": alternation,
        "vote": ensemble(replicates, N_REPLICATES, "vote"),
        "median": ensemble(replicates, N_REPLICATES, "median"),
        "ad_3": adaptive(3.0),
        "ad_inf": adaptive(np.inf),
        "ad_0": adaptive(0.0),
        "ad_3_one_stage": adaptive(3.0, 1),
    }


def fits_after_the_clock(replicates: Replicates, epsilon: float, n_starts: int) -> dict[str, Fit]:
    """The trimmed fits. The paper stops them by its clock, so its draws cannot be replayed."""
    data = replicates.data
    K = replicates.n_groups
    stream = replicates.stream
    levels = {"ta_eps": epsilon, "ta_25": 0.25, "ta_40": 0.40}
    fits = {name: trimmed_alternation(data, K, levels[name], n_starts, stream) for name in levels}
    return fits | {"st_25": trimmed_selection(data, replicates.draw(N_REPLICATES), 0.25)}


def measures_of(fit: Fit, sample: Sample, plan: Design) -> Record:
    """A fit's accuracy among the clean units, its flagged share and its parameter error."""
    # The paper leaves out an untrimmed fit whose groups are too small for least squares.
    smallest = np.bincount(fit.labels, minlength=plan.n_groups).min()
    undefined = fit.flagged is None and smallest <= plan.n_covariates
    return {
        "accuracy": agreement(fit.labels, sample.labels, ~sample.outliers),
        "flagged": 0.0 if fit.flagged is None else fit.flagged.mean(),
        "error": np.nan if undefined else parameter_error(fit.theta, plan.theta),
    }


@study(batch=50, together=True)
def contaminated_dataset(
    replications: Sequence[int], seed: int, design: str, epsilon: float
) -> Iterator[Record]:
    """Every method on some data sets of Table 3.

    The fits that cannot be replayed are made again on a second stream. The measures that end in
    ``_again`` come from those, and show how much a cell owes to the stream.
    """
    plan = CONTAMINATED[design]
    em = EmBatch(plan.n_groups)
    runs = []
    for replication in replications:
        sample = contaminated_sample(design, epsilon, replication, seed)
        data = sample.data
        key = ("a", design, epsilon, plan.m, replication)
        authors = Replicates(data, plan.n_groups, plan.m, AuthorStream("E4", *key, seed=seed))
        other = Replicates(data, plan.n_groups, plan.m, AuthorStream("again", *key, seed=seed))
        fits = untimed_fits(authors, em) | fits_after_the_clock(authors, epsilon, plan.starts)
        redone = fits_after_the_clock(other, epsilon, plan.starts)
        runs.append((replication, sample, fits, redone))

    for (replication, sample, fits, redone), em_fit in zip(runs, em.fits(), strict=True):
        for method, fit in ({"ha": fits["ha"], "em": em_fit} | fits).items():
            first = measures_of(fit, sample, plan)
            second = measures_of(redone[method], sample, plan) if method in redone else first
            again = {f"{name}_again": value for name, value in second.items()}
            basis = _BASES.get(method, scoring.REPLAYED)
            yield {"replication": replication, "method": method, "basis": basis} | first | again


def results(runner: Runner) -> pd.DataFrame:
    """The records behind Tables 3 and 8 to 10: a row for each data set and method."""
    cells = (
        Cell({"design": name, "epsilon": epsilon}, 200 if name in ("K2-cross", "K3-par") else 100)
        for name in CONTAMINATED
        for epsilon in CONTAMINATION_LEVELS
    )
    return runner.run(contaminated_dataset, cells)


def worst_accuracy(runs: pd.DataFrame, method: str, most: float) -> scoring.Estimate:
    """A method's lowest mean accuracy with outliers in the response, up to a contamination."""
    chosen = runs["design"].isin(RESPONSE_ONLY) & (runs["epsilon"] <= most)
    cells = runs[chosen & (runs["method"] == method)].groupby(["design", "epsilon"])
    return min(scoring.of_cell(scoring.mean, cell, "accuracy") for _, cell in cells)


def _table(
    name: str, runner: Runner, summary: Callable[..., scoring.Estimate], measure: str
) -> scoring.Reproduction:
    """The published table ``name``, each of whose cells is a ``summary`` of one measure."""
    runs = results(runner)
    cells = dict(iter(runs.groupby(["design", "epsilon", "method"])))

    def estimate(row: dict[str, str], method: str) -> scoring.Estimate:
        if row["design"].startswith("worst"):
            return worst_accuracy(runs, method, float(row["design"].partition("<=")[2]))
        cell = cells[_NAMES[row["design"]], float(row["epsilon"]), method]
        return scoring.of_cell(summary, cell, measure)

    return scoring.reproduce(name, ["design", "epsilon"], estimate, runner.same_data)


def table3(runner: Runner) -> scoring.Reproduction:
    return _table("orujov_table03", runner, scoring.mean, "accuracy")


def table8(runner: Runner) -> scoring.Reproduction:
    return _table("orujov_table08", runner, scoring.mean, "accuracy")


def table9(runner: Runner) -> scoring.Reproduction:
    return _table("orujov_table09", runner, scoring.mean, "flagged")


def table10(runner: Runner) -> scoring.Reproduction:
    return _table("orujov_table10", runner, scoring.median, "error")


@study(batch=20)
def fewer_starts_dataset(
    replication: int, seed: int, design: str, epsilon: float, n_starts: int, n_streams: int
) -> Iterator[Record]:
    """Trimming 40% with fewer starts, on several streams."""
    plan = CONTAMINATED[design]
    sample = contaminated_sample(design, epsilon, replication, seed)
    for index in range(n_streams):
        stream = AuthorStream("fewer starts", design, epsilon, index, replication, seed=seed)
        fit = trimmed_alternation(sample.data, plan.n_groups, 0.4, n_starts, stream)
        yield {"stream": index} | measures_of(fit, sample, plan)


@study(batch=20)
def window_dataset(replication: int, seed: int, epsilon: float) -> Iterator[Record]:
    """The accuracy of the vote and the median on one data set, at each subsample size."""
    sample = contaminated_sample("K2-cross", epsilon, replication, seed)
    data = sample.data
    for m in WINDOW_SIZES:
        stream = AuthorStream("E4", "b", "K2-cross", epsilon, m, replication, seed=seed)
        for rule in ("vote", "median"):
            labels = ensemble(Replicates(data, 2, m, stream), N_REPLICATES, rule).labels
            accuracy = agreement(labels, sample.labels, ~sample.outliers)
            yield {"m": m, "method": rule, "accuracy": accuracy}


def window(runner: Runner) -> pd.DataFrame:
    """The records that show at which subsample sizes the vote survives outliers."""
    return runner.run(window_dataset, (Cell({"epsilon": level}, 100) for level in WINDOW_LEVELS))
