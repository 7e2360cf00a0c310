"""The default fit: search on a sample of the rows, choose the variant on more, finish on all."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from eesp._core.search import Deadline
from eesp.regression.likelihood import reference
from eesp.regression.likelihood.density import Rows, Variant
from eesp.regression.likelihood.em import Prior
from eesp.regression.likelihood.model import Model, subsample
from eesp.regression.likelihood.search import Search
from eesp.regression.trimming import SMALLEST_SCALE

MOST_GROUPS = 10
ALIKE_IN_SIZE = 6.0  # imagined rows in each group
# Rows enough to see a group of a few per cent and, at a closer look, of under one.
_SEARCH_ROWS, _ROWS_PER_COEFFICIENT, _CLOSER_LOOK = 1000, 5, 6000
_MOST_STEPS = 500


class Default(NamedTuple):
    model: Model
    evidence: float  # against one group fewer, in units of BIC
    tried: list[tuple[Model, Rows]]


def _choose_k(search: Search) -> int:
    """Grow until two more groups have not helped. Then keep only as many as are distinct.

    With enough rows any flaw in the model is significant, so a group must also gain as much for
    each row as BIC would ask of ``_SEARCH_ROWS``.
    """
    search.grow()
    while len(search.levels) < min(search.best_up_to(MOST_GROUPS).model.n_groups + 2, MOST_GROUPS):
        if (len(search.levels) + 1) * len(search.rows.data) > len(search.rows.masses):
            break
        search.grow()
    best = search.best_up_to(MOST_GROUPS)
    toll = len(search.rows.data) * math.log(best.n) * max(best.n / _SEARCH_ROWS - 1, 0)
    while (K := best.model.n_groups) > 1 and search.evidence(K) <= toll:
        best = search.best_up_to(min(best.n_distinct, K - 1))
    return K


def _tolerance(rows: Rows) -> float:
    """A gain in log likelihood. At most that of moving one estimate by its standard error."""
    return min(1e-3 + 1e-5 * len(rows.masses), 0.5)


def _finished(model: Model, rows: Rows, clock: Deadline) -> Model:
    """Residuals are never smaller than their rounding, so if they are, there was less of it."""
    while True:
        model = model.improved(rows, _MOST_STEPS, _tolerance(rows), clock=clock)
        squares = model.sums[:, 1].sum() / model.sizes.sum() + SMALLEST_SCALE**2
        if squares > model.reference.rounding / 10:
            return model
        heaps = np.minimum(model.reference.heap_rounding, squares)
        model = model._replace(
            reference=model.reference._replace(rounding=squares, heap_rounding=heaps)
        )


def fit_default(
    rows: Rows,
    n_groups: int | None,
    has_intercept: bool,
    fixed: dict[str, Any],
    rng: Generator,
    clock: Deadline,
) -> Default:
    """``fixed`` holds the given parts of the variant. Without ``n_groups``, it is chosen."""
    size = max(_SEARCH_ROWS, _ROWS_PER_COEFFICIENT * (n_groups or 3) * len(rows.data))
    many = subsample(rows, max(_CLOSER_LOOK, 4 * size), rng)
    few = subsample(many, size, rng) if n_groups else many
    d = len(rows.data) - has_intercept
    # A scale is believed once its group has more rows than any surface could fit by chance.
    prior = Prior(sizes=ALIKE_IN_SIZE, scales=d + 2.0)
    base = Model(
        np.zeros((7, d + 1)), Variant(), reference.read(many.data, d), prior, has_intercept
    )
    searches = []
    for some in (few, many):  # too few rows may be why there is no evidence
        searches.append(search := Search(some, base, fixed, rng, clock))
        for _ in range(n_groups or 0):
            search.grow()
        K = n_groups or _choose_k(search)
        model, evidence = search.levels[K - 1][0].model, search.evidence(K) if K > 1 else math.inf
        if evidence > 0 or some is many:
            break
    if search.rows is not many:
        searches.append(Search(many, base, fixed, rng, clock))
        model = searches[-1].stepwise(model).model
    if (share := len(rows.masses) // 10) > len(many.masses):  # where slow steps are cheap
        model = model.improved(some := subsample(rows, share, rng), _MOST_STEPS, _tolerance(some))
    tried = [(one, search.rows) for search in searches for one in search.tried]
    return Default(_finished(model, rows, clock), evidence, tried)
