"""The optimisers that Tables 2 and 4 compare."""

from collections.abc import Sequence
from typing import NamedTuple

from eesp._core.jit import Floats
from eesp.regression.alternation import multistart, settle
from eesp.regression.em import em_em
from eesp.regression.em_batch import EmBatch
from eesp.regression.ensemble import ensemble, polish, select
from eesp.regression.groups import Fit
from eesp.regression.replicates import Replicates
from eesp.regression.stream import Stream
from eesp.studies.measures import timed

HEADERS = {
    "vote": "vote",
    "vote_polish": "vote + polish",
    "mean_polish": "mean + polish",
    "select_polish": "selection + polish",
    "local_vote_polish": "local vote + polish",
    "multistart_vote_polish": "5-start vote + polish",
    "ha_10": "alternation, 10 starts",
    "ha_time": "alternation, equal time",
    "emem": "EM",
}
ORDER = tuple(HEADERS)


class TimedFit(NamedTuple):
    """A method's fit, and the processor time that it took."""

    fit: Fit
    seconds: float


def run_contenders(
    data: Floats,
    n_groups: int,
    m: int,
    n_replicates: int,
    n_starts: int,
    stream: Stream,
    methods: Sequence[str],
    em: EmBatch | None = None,
) -> dict[str, TimedFit]:
    """Each method's fit, by its column in the published tables. They draw one after another.

    If a batch is given, EM joins it to be fitted later, and is not among the fits returned.
    """
    done: dict[str, TimedFit] = {}

    def combined(rule: str, local_starts: int = 0) -> Fit:
        return ensemble(Replicates(data, n_groups, m, stream, local_starts), n_replicates, rule)

    def selected() -> Fit:
        return settle(data, select(data, Replicates(data, n_groups, m, stream).draw(n_replicates)))

    def run(method: str) -> Fit:
        match method:
            case "vote":
                return combined("vote")
            case "vote_polish":
                return polish(data, done["vote"].fit)
            case "mean_polish":
                return polish(data, combined("mean"))
            case "select_polish":
                return selected()
            case "local_vote_polish":
                return polish(data, combined("vote", local_starts=1))
            case "multistart_vote_polish":
                return polish(data, combined("vote", local_starts=5))
            case "ha_10":
                return multistart(data, n_groups, 10, stream)
            case "ha_time":
                if "emem" in methods:  # in the simulations, an unpublished method drew these first
                    stream.rng.integers(n_groups, size=(10, data.shape[1]))
                return multistart(data, n_groups, n_starts, stream)
            case _:
                return em_em(data, n_groups, stream.rng)

    for method in methods:
        if method == "emem" and em:
            em.add(data, stream.rng)
            continue
        fit, seconds = timed(run, method)
        if method == "vote_polish":  # it starts from the vote's fit
            seconds += done["vote"].seconds
        done[method] = TimedFit(fit, seconds)
    return done
