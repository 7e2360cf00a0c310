"""The default fit: search on a sample of the rows, choose the variant on more, finish on all."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from eesp._core.jit import Ints
from eesp._core.search import Deadline
from eesp.regression.likelihood import reference, starts
from eesp.regression.likelihood.criterion import Candidate
from eesp.regression.likelihood.model import Model
from eesp.regression.likelihood.rows import Rows
from eesp.regression.likelihood.search import Search, by_rank

MOST_GROUPS = 10
# Kass and Raftery (1995) call a fall in BIC of 6 strong evidence, and one of 10 very strong.
MARGIN_FOR_ANY = 10.0
MARGIN_FOR_MORE = 6.0
_SEARCH_ROWS = 1000  # enough to see a group of a few per cent
_ROWS_PER_COEFFICIENT = 5
_CLOSER_LOOK = 5  # times as many rows choose the variant
_PATIENCE = 3  # further groups that may fail to help before the choice of K stops
_FEW_STEPS = 12
_SURE = 0.1  # a row that is less likely than this to be an outlier is clearly none
_MOST_STEPS = 500


class Task(NamedTuple):
    """What the user has asked of the search."""

    given: Mapping[str, Any]  # the values allowed for some parts of the variant
    n_starts: int
    rng: Generator
    clock: Deadline

    def search(self, rows: Rows, n_groups: int) -> Search:
        return Search(rows, n_groups, self.given, self.rng, self.clock)


class Default(NamedTuple):
    model: Model
    tried: list[Candidate]
    by_k: list[Candidate]  # the best of each number of groups, if that number was chosen


def with_reference(rows: Rows, family: str, rng: Generator) -> Rows:
    """The rows with the default fit's reference, which is read off a sample of them."""
    some = rows.sample(_CLOSER_LOOK * _SEARCH_ROWS, rng)
    # A subject's group cannot depend on what changes between its rows.
    is_steady = np.ones(len(rows.design), bool)
    if rows.subjects is not None:
        is_steady = (rows.design == rows.by_row(rows.of_units(rows.design))).all(axis=1)
    response = starts.linear_response(some, family)
    found = reference.read(some.design, response, some.of_units(some.design) * is_steady[:, None])
    return replace(rows, reference=found)


def search_size(rows: Rows, n_groups: int) -> int:
    return max(_SEARCH_ROWS, _ROWS_PER_COEFFICIENT * n_groups * (len(rows.design) + 1))


def each_number(rows: Rows, most_groups: int, task: Task) -> Iterator[tuple[Search, Candidate]]:
    """The search and its best model for one group, for two, and so on while there are rows."""
    for n_groups in range(1, most_groups + 1):
        if n_groups * (len(rows.design) + 1) > len(rows) or n_groups > rows.n_units:
            return
        search = task.search(rows, n_groups)
        yield search, search.best(task.n_starts)


def best_number(by_k: list[Candidate]) -> Candidate:
    """More groups are taken if they are distinct, and lower the BIC of y given x by a margin.

    To say that there are groups at all is the larger claim, and so needs the larger margin.
    """
    best = by_k[0]
    for one in by_k[1:]:
        margin = MARGIN_FOR_ANY if best is by_k[0] else MARGIN_FOR_MORE
        is_better = one.conditional_bic < best.conditional_bic - margin
        if is_better and one.is_distinct and not one.refusal:
            best = one
    return best


def tolerance(rows: Rows) -> float:
    """A change in log likelihood. At most that of moving one estimate by its standard error."""
    return min(1e-4 + 1e-5 * len(rows), 0.5)


def _stratified(rows: Rows, strata: list[Ints], size: int) -> Rows:
    """The first ``size`` rows of each stratum, with counts that make them stand for all."""
    drawn = [stratum[:size] for stratum in strata]
    factors = [np.full(min(len(one), size), max(len(one) / size, 1)) for one in strata]
    some = rows.take(np.concatenate(drawn))
    return replace(some, counts=some.counted(np.concatenate(factors)))


def _with_flagged_rows(model: Model, rows: Rows, size: int, task: Task) -> Model:
    """A rare group or level hardly shows in a sample, and is flagged. So search again with those.

    The two models are then compared on a sample that is stratified by the flags.
    """
    is_flagged = model.classify(rows).outlying > 0.5
    if is_flagged.sum() <= len(rows.design):
        return model
    flagged = task.rng.permutation(np.flatnonzero(is_flagged))
    others = task.rng.permutation(np.flatnonzero(~is_flagged))
    enriched = rows.take(np.concatenate([flagged[: size // 4], others[: size // 2]]))
    search = task.search(replace(enriched, counts=None), model.n_groups)
    proposal = min(search.started(task.n_starts), key=by_rank).model
    stratified = _stratified(rows, [flagged, others], _CLOSER_LOOK * size)

    def judged(one: Model, outliers: Any) -> Candidate:
        one = one._replace(variant=one.variant._replace(outliers=outliers))
        return Candidate(one.improved(stratified, _FEW_STEPS, 1.0), stratified)

    ours = judged(model, model.variant.outliers)
    # Bands may have stood in for the new group, or may hold true outliers beside it.
    kinds = dict.fromkeys([model.variant.outliers, "scattered"])
    rival = min((judged(proposal, kind) for kind in kinds), key=by_rank)
    # The counts magnify chance differences, so the rival must also explain some flagged rows.
    verdicts = rival.model.classify(rows.take(flagged[:size]))
    n_explained = np.sum(verdicts.outlying < _SURE)
    return rival.model if rival.rank < ours.rank and n_explained > len(rows.design) else model


def _on_all_rows(model: Model, rows: Rows, size: int, task: Task) -> tuple[Model, list[Candidate]]:
    """Carry a model from the search's sample to all the rows; and what was tried on the way."""
    found = model
    if rows.subjects is None and model.variant.outliers != "none":
        found = _with_flagged_rows(model, rows, size, task)
    closer = task.search(rows.sample(_CLOSER_LOOK * size, task.rng), model.n_groups)
    if found is model or closer.rows is rows:  # a rare group would be lost again in a sample
        found = closer.stepwise(found).model
    if found.variant.shared and len(closer.rows) < rows.n_observations:
        # Coefficients that a sample cannot tell apart may differ over all the rows.
        found = task.search(rows, model.n_groups).stepwise(found, ["shared"]).model
    return found, [*closer.tried.values()]


def fit_default(rows: Rows, n_groups: int | None, most_groups: int, task: Task) -> Default:
    """``rows`` must have their reference. Without ``n_groups``, it is chosen."""
    size = search_size(rows, n_groups or 3)
    few = rows.sample(size, task.rng)
    by_k: list[Candidate] = []
    tried: list[Candidate] = []
    if n_groups:
        search = task.search(few, n_groups)
        model = search.best(task.n_starts).model
        tried += search.tried.values()
    else:
        for search, candidate in each_number(few, most_groups, task):
            by_k.append(candidate)
            tried += search.tried.values()
            model = best_number(by_k).model
            if len(by_k) >= model.n_groups + _PATIENCE:
                break
    if len(few) < rows.n_observations:
        model, more = _on_all_rows(model, rows, size, task)
        tried += more
    return Default(model.improved(rows, _MOST_STEPS, tolerance(rows), task.clock), tried, by_k)
