"""The search over mixtures of one, two, three and more components."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from eesp._core.jit import Ints
from eesp.regression.robust import proposals
from eesp.regression.robust.mixture import HEAVY, MODERATE, NORMAL, PEAK_WIDTHS, Mixture, improve
from eesp.regression.robust.roles import MOST_AUTOMATIC_GROUPS, OUTLYING, Roles, cast
from eesp.regression.robust.sample import Sample

_MOST_EXTRA = 4
_PRICE_OF_TAILS = 1.5
_OTHER_TAILS = {HEAVY: (MODERATE, NORMAL), MODERATE: (NORMAL, HEAVY), NORMAL: (MODERATE, HEAVY)}


class Choice(NamedTuple):
    model: Mixture
    roles: Roles
    score: float


def _merit(model: Mixture) -> float:
    return model.value - _PRICE_OF_TAILS * (model.tail != NORMAL)


def settle(sample: Sample, model: Mixture) -> Mixture:
    """Run EM to convergence, and try the other tails."""
    model = improve(sample.rows, model, 60)
    for tail in _OTHER_TAILS[model.tail]:
        scales = model.scales * (PEAK_WIDTHS[tail] / PEAK_WIDTHS[model.tail])
        other = improve(sample.rows, model._replace(tail=tail, scales=scales), 3)
        if _merit(other) > _merit(model):
            model = improve(sample.rows, other, 40)
        elif model.tail != MODERATE:
            break
        if model.tail == NORMAL:
            break
    return model


class Search:
    """Keeps the best mixture of each size, and chooses among all that it has met."""

    def __init__(self, sample: Sample, n_groups: int | None, rng: Generator) -> None:
        self.sample, self._n_groups, self._rng = sample, n_groups, rng
        d, n = len(sample.rows.data) - 1, len(sample.rows.masses)
        # Lighter than BIC, which cannot tell three lines 3σ apart from two in 300 rows.
        self._price = 0.95 * (math.log(n) + (d - 2) * 1.2 + 10 * d**2 / n)
        self._trial_steps = 8 + d // 2
        self._best: dict[int, Mixture] = {}
        self._uncast: list[tuple[float, Mixture]] = []
        self._choice: Choice | None = None
        self._strict = False

    def _offer(self, starts: Iterable[Mixture], n_finished: int = 1) -> bool:
        """Race some starts of one size, and finish the best. True if that size's record fell."""
        trials = [improve(self.sample.rows, start, self._trial_steps) for start in starts]
        improved, last = False, math.inf
        for trial in sorted(trials, key=lambda trial: -trial.value)[:n_finished]:
            M = len(trial.scales)
            record = _merit(self._best[M]) if M in self._best else -math.inf
            if abs(trial.value - last) < 0.05 or trial.value < record - 4 * self._price:
                continue
            model, last = settle(self.sample, trial), trial.value
            if _merit(model) >= record:
                self._best[M], improved = model, improved or _merit(model) > record + 0.5
            if (extra := M - (self._n_groups or 1)) >= 0 and abs(_merit(model) - record) > 0.1:
                least_price = OUTLYING * extra if self._n_groups else 0
                self._uncast.append((_merit(model) - self._price * M - least_price, model))
        return improved

    def _choose(self) -> Choice:
        """Roles are dear to work out, so they are, only for mixtures that could still win."""
        for ceiling, model in sorted(self._uncast, key=lambda pair: -pair[0]):
            if self._choice is None or ceiling > self._choice.score:
                roles = cast(self.sample, model, self._n_groups, self._strict)
                score = _merit(model) - self._price * len(model.scales) - roles.price
                if self._choice is None or score > self._choice.score:
                    self._choice = Choice(model, roles, score)
        self._uncast.clear()
        assert self._choice
        return self._choice

    def _grow(self, M: int, n_fresh: int = 0) -> bool:
        wanted = self._n_groups or 1
        starts = proposals.larger(self.sample, self._best[M - 1], wanted, self._rng)
        return self._offer(starts + proposals.afresh(self.sample, M, n_fresh, self._rng), 2)

    def _shrink(self, model: Mixture) -> bool:
        return self._offer(proposals.without(model, k) for k in range(len(model.scales)))

    def _begin(self) -> None:
        """Fit one surface, and take from it the scale against which narrowness is judged."""
        rows = self.sample.rows
        starts = [proposals.pooled(self.sample), *proposals.afresh(self.sample, 1, 2, self._rng)]
        line = max((improve(rows, start, self._trial_steps) for start in starts), key=_merit)
        sizes = np.sort(np.abs(rows.data[-1] - line.theta[0] @ rows.data[:-1]))
        # The second of these is not fooled by one noise-free group that holds most rows.
        spread = max(sizes[int(0.7 * len(sizes))], min(sizes.mean(), 0.3), rows.floor)
        self.sample = self.sample._replace(rows=rows._replace(spread=float(spread)))
        self._offer([line])

    def _climb(self) -> None:
        """Add components for as long as they earn most of their price."""
        K, (width, n) = self._n_groups, self.sample.rows.data.shape
        most = max(min((K or MOST_AUTOMATIC_GROUPS) + _MOST_EXTRA, n // width), K or 1)
        M, idle = 1, 0
        while most > M and ((K or 1) > M or idle < (1 if K and M > K else 2)):
            M += 1
            self._grow(M, 2 * ((K or 4) >= M))
            for _ in range(3):  # a component that is no longer needed makes room for a better one
                if M == 2 or not self._shrink(self._best[M]) or not self._grow(M):
                    break
            gain = _merit(self._best[M]) - _merit(self._best[M - 1])
            idle = 0 if gain > 0.6 * self._price else idle + 1
        if K and M == K + _MOST_EXTRA:  # still gaining much from a third and fourth extra component
            self._strict = (
                _merit(self._best[M]) - _merit(self._best[M - 2]) > 6 * self._price + 0.06 * n
            )

    def _relevel(self, model: Mixture, groups: Ints) -> None:
        """EM cannot move a dummy's rows between groups one by one, so they are moved together."""
        rows = self.sample.rows
        is_rare = np.count_nonzero(rows.data[:-1], axis=1) < 0.4 * len(rows.masses)
        if not (dummies := np.flatnonzero(is_rare & rows.data[:-1].any(axis=1)).tolist()):
            return
        for j in dummies * 2:
            starts = proposals.relevelled(self.sample, model, groups, j)
            model = max((improve(rows, start, 2) for start in (model, *starts)), key=_merit)
        self._offer([model])

    def run(self) -> Choice:
        """The mixture and roles with the best penalised likelihood that the search meets."""
        self._begin()
        self._climb()
        for _ in range(3):
            before = self._choose()
            count = len(before.roles.groups)
            self._relevel(before.model, before.roles.groups)
            if len(before.model.scales) > count and count in self._best:
                self._relevel(self._best[count], np.arange(count))
            for size in (count,) if self._n_groups else (count, count + 1):
                for starts in proposals.recut(self.sample, before.model, size, self._rng):
                    self._offer(starts)
            if self._choose() is not before and len(self._choose().model.scales) > count:
                self._shrink(self._choose().model)
            if self._choose().score < before.score + 1:
                break
        return self._choose()
