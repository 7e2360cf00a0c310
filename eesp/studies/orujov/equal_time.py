"""The paper's equal-time comparisons, on this machine's clock. Never cached."""

from collections.abc import Callable, Iterator
from functools import partial

import pandas as pd

from eesp._core.seeds import named_rng
from eesp.regression.adaptive import adaptive_ensemble
from eesp.regression.alternation import multistart, settle
from eesp.regression.ensemble import ensemble, polish, select
from eesp.regression.groups import Fit, criterion
from eesp.regression.replicates import Replicates
from eesp.regression.stream import Stream
from eesp.regression.trimming import trimmed_alternation
from eesp.studies.designs import CLEAN, CONTAMINATED, clean_sample, contaminated_sample
from eesp.studies.measures import ATTAINED, agreement, timed
from eesp.studies.orujov import contamination, optimisers
from eesp.studies.runner import Cell, Record, Runner

N_DATASETS = 20
_TRIAL_STARTS = 10


def matched_in_time(starts: Callable[[int], Fit], budget: float) -> tuple[Fit, int, float]:
    """A multistart fit that costs about ``budget`` seconds, with its starts and its real cost."""
    count = _TRIAL_STARTS
    fit, seconds = timed(starts, count)
    for _ in range(2):  # a short trial is mostly overhead, so the count is corrected twice
        count = max(1, round(count * budget / seconds))
        fit, seconds = timed(starts, count)
    return fit, count, seconds


def clean_race(replication: int, seed: int, design: str) -> Iterator[Record]:
    """The criterion of the polished vote, of selection, and of alternation in the vote's time."""
    plan = CLEAN[design]
    data = clean_sample(design, replication, seed).data
    stream = Stream(named_rng("equal time", design, replication, seed=seed))
    B = optimisers.N_REPLICATES
    replicates = Replicates(data, plan.n_groups, plan.m, stream)
    polish(data, ensemble(replicates, 1, "vote"))  # compiles, off the clock
    multistart(data, plan.n_groups, 1, stream)
    vote, budget = timed(lambda: polish(data, ensemble(replicates, B, "vote")))
    selected = settle(data, select(data, replicates.draw(B)))
    rival, starts, seconds = matched_in_time(
        lambda n: multistart(data, plan.n_groups, n, stream), budget
    )
    fits = {"vote": vote, "select": selected, "alternation": rival}
    values = {name: criterion(data, fit.labels) for name, fit in fits.items()}
    yield values | {"starts": starts, "budget": budget, "spent": seconds}


def clean(runner: Runner) -> pd.DataFrame:
    """For each data set, whether each method attains the reference of Table 2."""
    races = runner.run(clean_race, (Cell({"design": name}, N_DATASETS) for name in CLEAN))
    references = optimisers.results(runner).groupby(["design", "replication"])["reference"].min()
    races = races.join(references, on=["design", "replication"], how="inner")
    for method in ("vote", "select", "alternation"):
        races[method] = races[method] <= races["reference"] * (1 + ATTAINED)
    return races


def contaminated_race(replication: int, seed: int, design: str, epsilon: float) -> Iterator[Record]:
    """The accuracy of Algorithm 2, and of trimmed alternation that is given the same time."""
    plan = CONTAMINATED[design]
    sample = contaminated_sample(design, epsilon, replication, seed)
    data = sample.data
    K = plan.n_groups
    stream = Stream(named_rng("equal time", design, epsilon, replication, seed=seed))
    replicates = Replicates(data, K, plan.m, stream)

    def adaptive(count: int) -> Fit:
        return adaptive_ensemble(replicates, count, sharpness=3.0)

    adaptive(1)  # compiles, off the clock
    trimmed_alternation(data, K, 0.25, 1, stream)
    fit, budget = timed(adaptive, contamination.N_REPLICATES)
    fits = {"ad_3": fit}
    for name, level in (("ta_eps", epsilon), ("ta_25", 0.25), ("ta_40", 0.40)):
        trimmed = partial(trimmed_alternation, data, K, level, stream=stream)
        fits[name], _, _ = matched_in_time(trimmed, budget)
    for method, fit in fits.items():
        yield {"method": method, "accuracy": agreement(fit.labels, sample.labels, ~sample.outliers)}


def contaminated(runner: Runner) -> pd.DataFrame:
    """The races with up to 20% of outliers in the response."""
    cells = (
        Cell({"design": design, "epsilon": epsilon}, N_DATASETS)
        for design in contamination.RESPONSE_ONLY
        for epsilon in (0.0, 0.05, 0.1, 0.2)
    )
    return runner.run(contaminated_race, cells)
