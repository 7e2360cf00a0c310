"""Section 5.3 and Appendix C: ensembles and alternation as optimisers on clean data."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

import pandas as pd

from eesp._core.seeds import named_rng
from eesp.regression.alternation import multistart
from eesp.regression.em_batch import EmBatch
from eesp.regression.exact.solver import solve_exactly
from eesp.regression.groups import criterion
from eesp.studies import scoring
from eesp.studies.designs import CLEAN, Sample, clean_sample
from eesp.studies.measures import ATTAINED, agreement, timed
from eesp.studies.orujov.contenders import ORDER, TimedFit, run_contenders
from eesp.studies.orujov.stream import AuthorStream
from eesp.studies.runner import Cell, Record, Runner, study

N_REPLICATES = 100
REFERENCE_STARTS = 2000
_NAMES = {design.label: name for name, design in CLEAN.items()}


def n_datasets(design: str) -> int:
    """How many data sets the paper draws from a design."""
    return 40 if CLEAN[design].n == 1000 else 200


def has_certificate(design: str) -> bool:
    """Whether the design's reference is the exact minimum: two lines in one covariate."""
    return CLEAN[design].n_groups == 2 and CLEAN[design].n_covariates == 1


def _not_replayed(design: str) -> tuple[str, ...]:
    """The methods for which the author's random numbers cannot be followed.

    The author's clock stops equal-time alternation, and so moves all that follows it in the stream.
    Beyond two lines, local solves also depend on how the author's code rounds a fit to as few units
    as it has coefficients.
    """
    first = "ha_time" if has_certificate(design) else "local_vote_polish"
    return ORDER[ORDER.index(first) :]


class _Runs(NamedTuple):
    """What has been done to one data set."""

    sample: Sample
    first: dict[str, TimedFit]  # on the author's stream
    second: dict[str, TimedFit]  # on another, for the methods that cannot be replayed
    searched: float  # the least criterion that the search for a reference found


def run_all(replication: int, seed: int, design: str, em: EmBatch) -> _Runs:
    """Every method on one data set. EM only draws its starts, once on each stream."""
    plan = CLEAN[design]
    sample = clean_sample(design, replication, seed)
    data = sample.data
    K = plan.n_groups
    redone = _not_replayed(design)
    authors = AuthorStream("E3", design, replication, seed=seed)
    other = AuthorStream("again", design, replication, seed=seed)
    first = run_contenders(data, K, plan.m, N_REPLICATES, plan.starts, authors, ORDER, em)
    second = run_contenders(data, K, plan.m, N_REPLICATES, plan.starts, other, redone, em)
    if has_certificate(design):
        _, minimiser = solve_exactly(data, K, authors.rng)
        searched = minimiser.value
    else:
        searched = criterion(data, multistart(data, K, REFERENCE_STARTS, authors).labels)
    return _Runs(sample, first, second, searched)


@study(batch=40, together=True)
def clean_dataset(replications: Sequence[int], seed: int, design: str) -> Iterator[Record]:
    """Every method on some data sets of Table 2, against the least criterion that is known.

    The methods that cannot be replayed run again on a second stream. The measures that end in
    ``_again`` come from those, and show how much a cell owes to the stream.
    """
    em = EmBatch(CLEAN[design].n_groups)
    all_runs = [run_all(replication, seed, design, em) for replication in replications]
    fits, seconds = timed(em.fits)
    em_fits = (TimedFit(fit, seconds / len(fits)) for fit in fits)
    for replication, runs in zip(replications, all_runs, strict=True):
        runs.first["emem"] = next(em_fits)
        runs.second["emem"] = next(em_fits)
        for record in _scored(runs, design):
            yield {"replication": replication} | record


def _scored(done: _Runs, design: str) -> Iterator[Record]:
    """A record for each method."""
    sample, first, second, searched = done
    data = sample.data
    redone = _not_replayed(design)
    records: dict[str, Record] = {
        method: {
            "method": method,
            "seconds": first[method].seconds,
            "basis": scoring.ANOTHER_STREAM if method in redone else scoring.REPLAYED,
        }
        for method in ORDER
    }
    for suffix, runs in (("", first), ("_again", first | second)):
        values = {method: criterion(data, run.fit.labels) for method, run in runs.items()}
        reference = searched if has_certificate(design) else min(searched, *values.values())
        for method, run in runs.items():
            gap = values[method] / reference - 1
            records[method] |= {
                f"reference{suffix}": reference,
                f"attained{suffix}": gap <= ATTAINED,
                f"gap{suffix}": gap if abs(gap) > ATTAINED else 0.0,
                f"accuracy{suffix}": agreement(run.fit.labels, sample.labels),
            }
    yield from records.values()


def results(runner: Runner) -> pd.DataFrame:
    """The records behind Tables 2, 6 and 7: a row for each data set and method."""
    return runner.run(clean_dataset, (Cell({"design": name}, n_datasets(name)) for name in CLEAN))


@study(batch=10, together=True)
def em_streams_dataset(
    replications: Sequence[int], seed: int, design: str, n_streams: int
) -> Iterator[Record]:
    """EM alone, on several streams."""
    samples = {replication: clean_sample(design, replication, seed) for replication in replications}
    cases = list(product(replications, range(n_streams)))
    em = EmBatch(CLEAN[design].n_groups)
    for replication, index in cases:
        rng = named_rng("EM streams", design, index, replication, seed=seed)
        em.add(samples[replication].data, rng)
    for (replication, index), fit in zip(cases, em.fits(), strict=True):
        yield {
            "replication": replication,
            "stream": index,
            "criterion": criterion(samples[replication].data, fit.labels),
            "accuracy": agreement(fit.labels, samples[replication].labels),
        }


def _table(
    name: str, runner: Runner, summary: Callable[..., scoring.Estimate], measure: str
) -> scoring.Reproduction:
    """The published table ``name``, each of whose cells is a ``summary`` of one measure."""
    runs = results(runner)
    if measure != "accuracy":  # an uncertified reference depends on the author's clock too
        runs.loc[~runs["design"].map(has_certificate), "basis"] = scoring.ANOTHER_STREAM
    cells = dict(iter(runs.groupby(["design", "method"])))

    def estimate(row: dict[str, str], method: str) -> scoring.Estimate:
        if row["design"] not in _NAMES:  # the row of times
            return scoring.milliseconds(runs.loc[runs["method"] == method, "seconds"])
        return scoring.of_cell(summary, cells[_NAMES[row["design"]], method], measure)

    return scoring.reproduce(name, ["design"], estimate, runner.same_data)


def table2(runner: Runner) -> scoring.Reproduction:
    return _table("orujov_table02", runner, scoring.percentage, "attained")


def table6(runner: Runner) -> scoring.Reproduction:
    return _table("orujov_table06", runner, partial(scoring.mean, factor=1e3), "gap")


def table7(runner: Runner) -> scoring.Reproduction:
    return _table("orujov_table07", runner, scoring.mean, "accuracy")
