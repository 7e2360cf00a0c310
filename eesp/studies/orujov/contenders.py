"""The optimisers that Tables 2 and 4 compare."""

from typing import NamedTuple

from numpy.random import Generator

from eesp._core.jit import Floats
from eesp.regression.alternation import multistart, settle
from eesp.regression.ensemble import aligned_replicates, combine, ensemble, polish, select
from eesp.regression.groups import Fit
from eesp.regression.replicates import Replicates
from eesp.studies.measures import timed

HEADERS = {
    "vote_polish": "vote + polish",
    "mean_polish": "mean + polish",
    "select_polish": "select + polish",
    "local_vote_polish": "local vote + polish",
    "multistart_vote_polish": "5-start vote + polish",
    "ha_10": "HA-10",
    "ha_time": "HA-time",
    "emem": "emEM",
}


class Outcome(NamedTuple):
    fit: Fit
    seconds: float


def run_contenders(
    data: Floats, n_groups: int, m: int, n_replicates: int, n_starts: int, rng: Generator
) -> dict[str, Outcome]:
    """Each method's fit, by its column in the published tables.

    The exact ensembles share their replicates, and each is charged for them in full.
    """

    def local_vote(starts: int) -> Fit:
        replicates = Replicates(data, n_groups, m, rng, starts)
        return polish(data, ensemble(replicates, n_replicates, "vote"))

    thetas, drawing = timed(aligned_replicates, Replicates(data, n_groups, m, rng), n_replicates)
    vote, voting = timed(combine, data, thetas, "vote", rng)
    methods = {
        "vote": (drawing + voting, lambda: vote),
        "vote_polish": (drawing + voting, lambda: polish(data, vote)),
        "mean_polish": (drawing, lambda: polish(data, combine(data, thetas, "mean", rng))),
        "select_polish": (drawing, lambda: settle(data, select(data, thetas))),
        "local_vote_polish": (0.0, lambda: local_vote(1)),
        "multistart_vote_polish": (0.0, lambda: local_vote(5)),
        "ha_10": (0.0, lambda: multistart(data, n_groups, 10, rng)),
        "ha_time": (0.0, lambda: multistart(data, n_groups, n_starts, rng)),
    }
    outcomes = {}
    for name, (shared, method) in methods.items():
        fit, seconds = timed(method)
        outcomes[name] = Outcome(fit, shared + seconds)
    return outcomes
