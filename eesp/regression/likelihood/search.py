"""The search for the model of least criterion, a group at a time.

At each number of groups, many starts get a few steps of EM: fresh ones, and the best models of one
group fewer with a group split or added. From the best of those, one part of the variant after
another is switched on or off while that lowers the criterion.
"""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.random import Generator

from eesp._core.jit import Ints
from eesp._core.search import Deadline
from eesp.regression.likelihood import starts
from eesp.regression.likelihood.criterion import Candidate
from eesp.regression.likelihood.density import (
    BACKGROUND,
    BANDS_ABOUT_TREND,
    NO_OUTLIERS,
    Rows,
    Variant,
    Work,
)
from eesp.regression.likelihood.em import STRAY
from eesp.regression.likelihood.model import Model

_SHORT_RUN, _LONG_RUN, _TOLERANCE = 8, 40, 0.03
_BEAM = 2  # how many unlike models are carried on
_criterion = attrgetter("criterion")


def _leaders(candidates: Iterable[Candidate], count: int) -> list[Candidate]:
    """The best that are admissible and unlike each other or, if there is none, the best."""
    ranked, leaders = sorted(candidates, key=_criterion), list[Candidate]()
    for candidate in ranked:
        if len(leaders) < count and candidate.is_admissible:
            leaders += [] if any(map(candidate.resembles, leaders)) else [candidate]
    return leaders or ranked[:1]


class Search:
    """``base`` holds what all models share, and ``fixed`` the given parts of the variant."""

    def __init__(
        self, rows: Rows, base: Model, fixed: dict[str, Any], rng: Generator, clock: Deadline
    ) -> None:
        self.rows, self._base, self._fixed, self._rng, self._clock = rows, base, fixed, rng, clock
        self.levels: list[list[Candidate]] = []  # for one group, for two, ...: the best first
        self.tried: list[Model] = []
        self._work: dict[int, Work] = {}

    @cached_property
    def _central(self) -> Ints:
        return starts.central(self.rows.data)

    def _allowed(self, variant: Variant, K: int) -> Variant:
        variant = variant._replace(**self._fixed)
        if K == 1:
            variant = variant._replace(own_scales=False, groups_by_x=False)
        if variant.outliers == NO_OUTLIERS:
            variant = variant._replace(outliers_by_x=False, flat_background=False)
        return variant

    def _run(self, model: Model, n_steps: int, labels: Ints | None = None) -> Candidate:
        self._clock.report(f"trying models of {model.n_groups} group(s)")
        if (K := model.n_groups) not in self._work:
            self._work[K] = model.make_work(self.rows)
        model = model.improved(self.rows, n_steps, _TOLERANCE, labels, work=self._work[K])
        return Candidate(model, self.rows)

    def start(self, labels: Ints, K: int, variant: Variant, n_steps: int = _SHORT_RUN) -> Candidate:
        variant = self._allowed(variant, K)
        if variant.outliers > BACKGROUND:
            kind, labels = starts.bands(self.rows.data, self._base.reference.centres, labels)
            variant = variant._replace(outliers=kind)
        return self._run(self._base.blank(K, variant), n_steps, labels)

    def switched(self, candidate: Candidate, part: str, n_steps: int = _SHORT_RUN) -> Candidate:
        """With one part of the variant changed; the candidate itself if that part cannot be."""
        K, old = candidate.model.n_groups, candidate.model.variant
        other = BACKGROUND if old.outliers > BACKGROUND else BANDS_ABOUT_TREND
        change: dict[str, Any] = {part: other if part == "outliers" else not getattr(old, part)}
        if (variant := self._allowed(old._replace(**change), K)) == old:
            return candidate
        if variant.outliers <= old.outliers:
            return self._run(candidate.model.recast(variant), n_steps)
        has_strays = (candidate.labels == STRAY).sum() >= starts.FEWEST_IN_BANDS
        return self.start(candidate.labels, K, variant) if has_strays else candidate

    def stepwise(self, model: Model) -> Candidate:
        best, parts, turn, unchanged = self._run(model, _LONG_RUN), Variant._fields, 0, 0
        self.tried.append(best.model)
        while unchanged < len(parts):
            rival, to_beat = self.switched(best, parts[turn % len(parts)]), best.criterion
            turn, unchanged = turn + 1, unchanged + 1
            if rival.model.variant == best.model.variant:
                continue
            to_beat = to_beat if best.is_admissible else math.inf
            if rival.criterion < to_beat:
                rival = self._run(rival.model, _LONG_RUN)
                if not rival.is_admissible:
                    continue
                best, unchanged = rival, 1
            self.tried.append(rival.model)
        return best

    def _fresh(self, K: int) -> Iterator[Candidate]:
        data, rng = self.rows.data, self._rng
        trimmed = self.start(starts.from_subsamples(data, K, rng), K, Variant())
        yield from (trimmed, self.switched(trimmed, "outliers"))
        yield self.switched(trimmed, "flat_background")
        grows = K == 1 or any(one.model.variant.growing_noise for one in self.levels[0])
        for labels in starts.within(data, np.arange(data.shape[1]), K, rng):
            yield self.start(labels, K, Variant(t_errors=K == 1, growing_noise=grows))
        for labels in starts.within(data, self._central, K, rng):
            yield self.switched(self.start(labels, K, Variant(outliers_by_x=True), 3), "outliers")
        if len(heaps := self._base.reference.heaps):
            for labels in starts.within(data, np.flatnonzero(data[-1] != heaps[-1]), K, rng):
                yield self.start(labels, K, Variant(BANDS_ABOUT_TREND))
        if K > 1:
            apart = Variant(own_scales=True, groups_by_x=True)
            yield self.start(starts.clustering(data, K), K, apart)
        if K > 2 and (one := self.levels[0][0]).model.sizes.sum() < 0.95 * one.n:
            for labels in starts.within(data, np.flatnonzero(one.labels == 0), K, rng):
                yield self.start(labels, K, one.model.variant._replace(t_errors=False))

    def _children(self, parent: Candidate) -> Iterator[Candidate]:
        """A group split; groups made of the rows that fit worst; and one made of the bands."""
        data, work, labels, new = self.rows.data, parent.work, parent.labels, parent.model.n_groups
        variant = parent.model.variant._replace(t_errors=False)
        for k in range(new):
            for split in starts.splits(data, work.residuals[k], labels, k, new):
                yield self.start(split, new + 1, variant)
        variant = parent.model.variant._replace(own_scales=True)
        count = max(parent.n // 8, (labels == STRAY).sum())
        worst = np.argsort(work.log_densities + np.log(work.kinds[0] + 1e-300))[:count]
        for grown in starts.recruits(data, worst, labels, new, self._rng):
            yield self.start(grown, new + 1, variant)
        if count > 2 * len(data) and len(data) <= starts.FEW_COLUMNS:
            scale, grown = math.exp(parent.model.parts.lines[:, -1].mean()), labels.copy()
            some, densities = data.take(worst, axis=1), work.log_densities[worst]
            grown[worst[starts.most_gainful(some, densities, scale, self._rng)]] = new
            yield self.start(grown, new + 1, parent.model.variant._replace(t_errors=False))
        if variant.outliers > BACKGROUND and variant.outliers_by_x:
            variant = variant._replace(groups_by_x=True, outliers_by_x=False)
            yield self.start(np.where(work.kinds[2] > 0.5, new, labels), new + 1, variant)

    def _demoted(self, best: Candidate) -> Iterator[Candidate]:
        """Where groups are unlike, each smaller one may be the outliers."""
        labels, model, old = best.labels, best.model, best.model.variant
        variant = old._replace(outliers=BANDS_ABOUT_TREND, outliers_by_x=old.groups_by_x)
        if old.outliers != NO_OUTLIERS and (old.own_scales or old.groups_by_x):
            for k in np.flatnonzero(model.sizes < model.sizes.max()):
                fewer = np.where(labels == k, STRAY, labels - (labels > k))
                yield self.start(fewer, model.n_groups - 1, variant._replace(groups_by_x=False))

    def grow(self) -> Candidate:
        """The best model of one group more."""
        proposals = [*self._fresh(len(self.levels) + 1)]
        for parent in self.levels[-1] if self.levels else ():
            proposals += self._children(parent)
        finished = [self.stepwise(leader.model) for leader in _leaders(proposals, _BEAM)]
        for parent in _leaders(self._demoted(min(finished, key=_criterion)), 1):
            finished += [
                self.stepwise(child.model) for child in _leaders(self._children(parent), 1)
            ]
        beam = _leaders(finished, _BEAM)
        # Bands can stand in for groups that are still to come, so a model without them goes on too.
        if all(leader.model.variant.outliers > BACKGROUND for leader in beam):
            beam[1:] = _leaders((p for p in proposals if p.model.variant.outliers <= BACKGROUND), 1)
        self.levels.append(beam)
        return beam[0]

    def best_up_to(self, K: int) -> Candidate:
        return min((level[0] for level in self.levels[:K]), key=_criterion)

    def evidence(self, K: int) -> float:
        """By how much K groups beat any fewer; at most 0 unless they are distinct.

        Groups that meet in a corner count if they win even with constant shares.
        """
        best, to_beat = self.levels[K - 1][0], self.best_up_to(K - 1).criterion
        if best.n_distinct < K and best.model.variant.groups_by_x:
            best = self.switched(best, "groups_by_x", _LONG_RUN)
        return min(to_beat - best.criterion, math.inf if best.n_distinct == K else 0.0)
