"""Section 5.4 and Appendix D: twelve methods under gross outliers, and the vote's window."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from eesp._core.seeds import named_rng
from eesp.regression.adaptive import conclude, run_stages
from eesp.regression.alternation import multistart
from eesp.regression.em import em_em
from eesp.regression.ensemble import aligned_replicates, combine
from eesp.regression.groups import Fit, fit_groups
from eesp.regression.replicates import Replicates
from eesp.regression.trimming import trimmed_alternation, trimmed_selection
from eesp.studies import scoring
from eesp.studies.designs import CONTAMINATED, CONTAMINATION_LEVELS, contaminated_sample
from eesp.studies.measures import agreement, parameter_error
from eesp.studies.runner import Cell, Record, Runner, study

N_REPLICATES, ALTERNATION_STARTS = 100, 50
WINDOW_SIZES, WINDOW_LEVELS = (6, 8, 10, 12, 16, 20, 24), (0.1, 0.2)
RESPONSE_ONLY = [name for name, design in CONTAMINATED.items() if not design.leverage]
HEADERS = {
    "epsilon": "ε",
    "ha": "HA",
    "em": "EM",
    "ad_3": "Ad 3",
    "ad_inf": "Ad ∞",
    "ad_0": "Ad 0",
    "ad_3_one_stage": "Ad 3, one stage",
    "ta_eps": "TA ε",
    "ta_25": "TA .25",
    "ta_40": "TA .40",
    "st_25": "ST .25",
}
_NAMES = {design.label: name for name, design in CONTAMINATED.items()}


@study(batch=10)
def contaminated_dataset(
    replication: int, seed: int, design: str, epsilon: float
) -> Iterator[Record]:
    plan, sample = CONTAMINATED[design], contaminated_sample(design, epsilon, replication, seed)
    data, K = sample.data, plan.n_groups
    rng = named_rng("contaminated", design, epsilon, replication, seed=seed)
    replicates = Replicates(data, K, plan.m, rng)
    thetas = aligned_replicates(replicates, N_REPLICATES)
    stages = run_stages(replicates, N_REPLICATES)
    fits = {
        "ha": multistart(data, K, ALTERNATION_STARTS, rng),
        "em": em_em(data, K, rng),
        "vote": combine(data, thetas, "vote", rng),
        "median": combine(data, thetas, "median", rng),
        "ad_3": conclude(replicates, stages, 3.0),
        "ad_inf": conclude(replicates, stages, np.inf),
        "ad_0": conclude(replicates, stages, 0.0),
        "ad_3_one_stage": conclude(replicates, run_stages(replicates, N_REPLICATES, 1), 3.0),
        "ta_eps": trimmed_alternation(data, K, epsilon, plan.starts, rng),
        "ta_25": trimmed_alternation(data, K, 0.25, plan.starts, rng),
        "ta_40": trimmed_alternation(data, K, 0.40, plan.starts, rng),
        "st_25": trimmed_selection(data, thetas, 0.25),
    }
    # Not in the paper's tables: Appendix D's chapter traces a disagreement with it.
    labels, theta = fits["em"][:2]
    fits["em_refit"] = Fit(labels, fit_groups(data, labels, theta)[0])
    for method, fit in fits.items():
        yield {
            "method": method,
            "accuracy": agreement(fit.labels, sample.labels, ~sample.outliers),
            "flagged": 0.0 if fit.flagged is None else fit.flagged.mean(),
            "error": parameter_error(fit.theta, plan.theta),
        }


def results(runner: Runner) -> pd.DataFrame:
    cells = (
        Cell({"design": name, "epsilon": epsilon}, 200 if name in ("K2-cross", "K3-par") else 100)
        for name in CONTAMINATED
        for epsilon in CONTAMINATION_LEVELS
    )
    return runner.run(contaminated_dataset, cells)


def worst_accuracy(runs: pd.DataFrame, method: str, most: float) -> scoring.Estimate:
    """A method's lowest mean accuracy with outliers in the response, up to a contamination."""
    chosen = runs["design"].isin(RESPONSE_ONLY) & (runs["epsilon"] <= most)
    cells = runs[chosen & (runs["method"] == method)].groupby(["design", "epsilon"])["accuracy"]
    return min(scoring.mean(accuracy) for _, accuracy in cells)


def _table(
    name: str, runs: pd.DataFrame, measure: str, summarise: Callable[[pd.Series], scoring.Estimate]
) -> scoring.Reproduction:
    cells = runs.groupby(["design", "epsilon", "method"])[measure]

    def estimate(row: pd.Series, method: str) -> scoring.Estimate:
        if row["design"].startswith("worst"):
            return worst_accuracy(runs, method, float(row["design"].partition("<=")[2]))
        return summarise(cells.get_group((_NAMES[row["design"]], float(row["epsilon"]), method)))

    return scoring.reproduce(name, ["design", "epsilon"], estimate)


def table3(runs: pd.DataFrame) -> scoring.Reproduction:
    return _table("orujov_table03", runs, "accuracy", scoring.mean)


def table8(runs: pd.DataFrame) -> scoring.Reproduction:
    return _table("orujov_table08", runs, "accuracy", scoring.mean)


def table9(runs: pd.DataFrame) -> scoring.Reproduction:
    return _table("orujov_table09", runs, "flagged", scoring.mean)


def table10(runs: pd.DataFrame) -> scoring.Reproduction:
    return _table("orujov_table10", runs, "error", scoring.median)


def table10_refitted(runs: pd.DataFrame) -> scoring.Reproduction:
    """Table 10 with EM's parameters replaced by least squares on its partition."""
    return table10(runs[runs["method"] != "em"].replace({"method": {"em_refit": "em"}}))


@study(batch=20)
def window_dataset(replication: int, seed: int, epsilon: float) -> Iterator[Record]:
    sample = contaminated_sample("K2-cross", epsilon, replication, seed)
    data, rng = sample.data, named_rng("window", epsilon, replication, seed=seed)
    for m in WINDOW_SIZES:
        thetas = aligned_replicates(Replicates(data, 2, m, rng), N_REPLICATES)
        for rule in ("vote", "median"):
            labels = combine(data, thetas, rule, rng).labels
            accuracy = agreement(labels, sample.labels, ~sample.outliers)
            yield {"m": m, "method": rule, "accuracy": accuracy}


def window(runner: Runner) -> pd.DataFrame:
    return runner.run(window_dataset, (Cell({"epsilon": level}, 100) for level in WINDOW_LEVELS))
