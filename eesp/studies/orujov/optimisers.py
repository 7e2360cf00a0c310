"""Section 5.3 and Appendix C: ensembles and alternation as optimisers on clean data."""

from collections.abc import Callable, Iterator

import pandas as pd

from eesp._core.seeds import named_rng
from eesp.regression.alternation import multistart
from eesp.regression.em import em_em
from eesp.regression.exact.solver import solve_exactly
from eesp.regression.groups import criterion
from eesp.studies import scoring
from eesp.studies.designs import CLEAN, clean_sample
from eesp.studies.measures import ATTAINED, agreement, timed
from eesp.studies.orujov.contenders import Outcome, run_contenders
from eesp.studies.runner import Cell, Record, Runner, study

N_REPLICATES, REFERENCE_STARTS = 100, 2000
_NAMES = {design.label: name for name, design in CLEAN.items()}


def n_datasets(design: str) -> int:
    return 40 if CLEAN[design].n == 1000 else 200


@study(batch=10)
def clean_dataset(replication: int, seed: int, design: str) -> Iterator[Record]:
    plan, sample = CLEAN[design], clean_sample(design, replication, seed)
    data, K, rng = sample.data, plan.n_groups, named_rng("clean", design, replication, seed=seed)
    outcomes = run_contenders(data, K, plan.m, N_REPLICATES, plan.starts, rng)
    outcomes["emem"] = Outcome(*timed(em_em, data, K, rng))
    values = {method: criterion(data, fit.labels) for method, (fit, _) in outcomes.items()}
    if K == 2 and plan.n_covariates == 1:
        reference = solve_exactly(data, K, rng)[1].value
    else:
        searched = multistart(data, K, REFERENCE_STARTS, rng)
        reference = min(criterion(data, searched.labels), *values.values())
    for method, (fit, seconds) in outcomes.items():
        gap = values[method] / reference - 1
        yield {
            "method": method,
            "reference": reference,
            "attained": gap <= ATTAINED,
            "gap": gap if abs(gap) > ATTAINED else 0.0,
            "accuracy": agreement(fit.labels, sample.labels),
            "seconds": seconds,
        }


def results(runner: Runner) -> pd.DataFrame:
    return runner.run(clean_dataset, (Cell({"design": name}, n_datasets(name)) for name in CLEAN))


def _table(
    name: str, runs: pd.DataFrame, summarise: Callable[[pd.DataFrame, str], scoring.Estimate]
) -> scoring.Reproduction:
    cells = runs.groupby(["design", "method"])

    def estimate(row: pd.Series, method: str) -> scoring.Estimate:
        if row["design"] not in _NAMES:
            return scoring.milliseconds(runs.loc[runs["method"] == method, "seconds"])
        design = _NAMES[row["design"]]
        return summarise(cells.get_group((design, method)), design)

    return scoring.reproduce(name, ["design"], estimate)


def table2(runs: pd.DataFrame) -> scoring.Reproduction:
    return _table(
        "orujov_table02",
        runs,
        lambda cell, design: scoring.percentage(cell["attained"], n_datasets(design)),
    )


def table6(runs: pd.DataFrame) -> scoring.Reproduction:
    return _table("orujov_table06", runs, lambda cell, _: scoring.mean(cell["gap"], 1e3))


def table7(runs: pd.DataFrame) -> scoring.Reproduction:
    return _table("orujov_table07", runs, lambda cell, _: scoring.mean(cell["accuracy"]))
