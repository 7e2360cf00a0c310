"""The search for the best model of K groups.

Every start gets a few steps of EM, under a variant that suits its kind. From the best of each
kind, one part of the variant after another is changed while that lowers the criterion.
"""

from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.random import Generator

from eesp._core.jit import Ints
from eesp._core.search import Deadline
from eesp.regression.likelihood import em, starts
from eesp.regression.likelihood.criterion import Candidate
from eesp.regression.likelihood.families import FAMILIES
from eesp.regression.likelihood.model import Model, from_run
from eesp.regression.likelihood.parameters import Variant
from eesp.regression.likelihood.rows import Rows

N_STARTS = 3  # random ones of each kind
_START_STEPS = 10
_TRIAL_STEPS = 4
_LONG_RUN = 40
_TOLERANCE = 0.05  # in log likelihood
_N_LEADERS = 2
_HOPE = 4.0  # a trial goes on if it is within this of the best, in BIC
by_rank = attrgetter("rank")


def options(rows: Rows, n_groups: int, given: Mapping[str, Any]) -> dict[str, Sequence[Any]]:
    """The values that each part of the variant may take, the simplest first.

    ``given`` holds the parts that the user has fixed, each as the values that are allowed.
    """
    slopes = tuple(range(int(rows.has_intercept), len(rows.design)))
    has_law = len(rows.reference.transform.columns) > 0 and rows.concomitant is None
    is_gaussian = given["family"] == ("gaussian",)
    found: dict[str, Sequence[Any]] = {
        part: (value,) for part, value in Variant()._asdict().items()
    }
    if is_gaussian:
        found["outliers"] = ("scattered", "bands")
        found["t_errors"] = (False, True)
        found["noise"] = (
            ("constant", "growing") if rows.weights is None else ("constant", "growing", "weights")
        )
        found["own_scales"] = (False, True)
        if rows.subjects is not None:
            found["random_intercept"] = (False, True)
        elif has_law and given.get("outliers") != ("none",):
            found["outliers_by_x"] = (False, True)
    if rows.has_intercept:
        found["shared"] = tuple(dict.fromkeys([(), rows.reference.indicators, slopes]))
    if has_law and is_gaussian:
        found["mixing"] = ("constant", "means", "covariances")
    found |= given
    if n_groups == 1:
        found |= {"shared": ((),), "own_scales": (False,)}
    if n_groups == 1 or not has_law:
        found["mixing"] = ("constant",)
    return found


class Search:
    """Of the models with ``n_groups`` for some rows. It keeps the best of each variant it tries."""

    def __init__(
        self, rows: Rows, n_groups: int, given: Mapping[str, Any], rng: Generator, clock: Deadline
    ) -> None:
        self.rows = rows
        self.n_groups = n_groups
        self.options = options(rows, n_groups, given)
        self.tried: dict[Variant, Candidate] = {}
        self._rng = rng
        self._clock = clock

    def _allowed(self, **wanted: Any) -> Variant:
        """The variant with these parts, as far as they are options, and otherwise the simplest."""
        parts = {
            part: wanted[part] if wanted.get(part) in values else values[0]
            for part, values in self.options.items()
        }
        if parts["random_intercept"]:
            parts |= {"outliers": "none", "t_errors": False}
            if self.rows.weights is not None:  # they cannot be applied afterwards
                parts["noise"] = "weights"
        return Variant(**parts)

    def _noted(self, model: Model) -> Candidate:
        """The model as a candidate, which goes in ``tried`` if it is the best of its variant."""
        self._clock.report(f"trying models of {self.n_groups} group(s)")
        candidate = Candidate(model, self.rows)
        earlier = self.tried.get(model.variant, candidate)
        self.tried[model.variant] = min(earlier, candidate, key=by_rank)
        return candidate

    def _best_start(self, labels: Ints, variant: Variant) -> Candidate:
        """The best model after a few steps of EM from each partition in ``labels``."""
        if variant.outliers == "none":
            random_labels = self._rng.integers(self.n_groups, size=labels.shape[1])
            labels = np.where(labels == em.OUTLIER, random_labels, labels)
        parameters = em.fit_partitions(self.rows, labels, self.n_groups, variant)
        run = em.run(self.rows, parameters, variant, _START_STEPS, _TOLERANCE)
        models = (
            from_run(run, index, variant, self.rows.reference) for index in range(len(labels))
        )
        best = min((Candidate(model, self.rows) for model in models), key=by_rank)
        return self._noted(best.model)

    def _scaled_layers(self) -> Ints:
        """Layers of the residuals over their noise factor, in a fit of one group."""
        rows = self.rows
        variant = self._allowed(noise="growing")._replace(shared=(), mixing="constant")
        parameters = em.fit_partitions(rows, np.zeros((1, len(rows)), np.int64), 1, variant)
        parameters = em.run(rows, parameters, variant, _START_STEPS, _TOLERANCE).parameters
        response = FAMILIES[variant.family].response(rows, parameters, variant)
        scaled = (response.residuals * np.sqrt(response.weights))[0, 0]
        return starts.cut(rows, scaled, self.n_groups)

    def _starts(self, n_starts: int) -> dict[str, tuple[Ints, Variant]]:
        """Each kind of start, with the variant that suits it."""
        rows = self.rows
        K = self.n_groups
        response = starts.linear_response(rows, self.options["family"][0])
        layers = starts.layers(rows, response, K)
        plain_layers = layers[:2]  # about the least-squares surface
        n_pools = max(n_starts // N_STARTS, 1)
        elemental = np.concatenate(
            [starts.elemental(rows, response, K, self._rng) for _ in range(n_pools)]
        )
        kinds = {}
        if "weights" in self.options["noise"]:
            kinds["precisions"] = (
                np.concatenate([plain_layers, elemental]),
                self._allowed(noise="weights"),
            )
        if K == 1:
            distinct_layers = layers[-3:]  # with one group, the untrimmed layers are all the same
            labels = np.concatenate([distinct_layers, elemental])
            return kinds | {"layers": (labels, self._allowed(outliers="bands"))}
        clusters = starts.clusters(rows, response, K, n_starts, self._rng)
        crossing = starts.crossing(rows, response, K)
        lenient_elemental = elemental[1:3]  # under the two higher caps, which flag fewer rows
        slopes = self.options["shared"][-1]
        kinds |= {
            "layers": (layers, self._allowed(shared=slopes, outliers="bands")),
            "elemental": (elemental, self._allowed(outliers="bands", outliers_by_x=True)),
            "crossing": (crossing, self._allowed()),
            "scaled layers": (
                np.concatenate([self._scaled_layers(), lenient_elemental]),
                self._allowed(own_scales=True, noise="growing", shared=rows.reference.indicators),
            ),
            "clusters": (
                np.concatenate([clusters, plain_layers]),
                self._allowed(shared=slopes, mixing="means"),
            ),
            "own slopes": (
                np.concatenate([clusters, elemental, crossing]),
                self._allowed(own_scales=True, mixing="means"),
            ),
        }
        if rows.subjects is not None:
            labels = np.concatenate(
                [starts.at_random(rows, K, n_starts, self._rng), plain_layers, elemental]
            )
            kinds["subjects"] = (labels, self._allowed(random_intercept=True))
        return kinds

    def started(self, n_starts: int) -> list[Candidate]:
        """The best start of each kind."""
        return [self._best_start(*start) for start in self._starts(n_starts).values()]

    def stepwise(self, model: Model, parts: Sequence[str] = Variant._fields) -> Candidate:
        """Try each other value of each of these parts, until none of them has gained."""
        best = self._noted(model.improved(self.rows, _LONG_RUN, _TOLERANCE))
        changes = [(part, value) for part in parts for value in self.options[part]]
        turn = 0
        n_unchanged = 0
        while n_unchanged < len(changes):
            part, value = changes[turn % len(changes)]
            turn += 1
            n_unchanged += 1
            variant = self._allowed(**best.model.variant._asdict() | {part: value})
            if variant == best.model.variant:
                continue
            rival = self._noted(
                best.model._replace(variant=variant).improved(self.rows, _TRIAL_STEPS, _TOLERANCE)
            )
            if rival.joint_bic < best.joint_bic + _HOPE and not rival.model.converged:
                rival = self._noted(rival.model.improved(self.rows, _LONG_RUN, _TOLERANCE))
            if rival.rank < best.rank:
                best = rival
                n_unchanged = 0
        return best

    def best(self, n_starts: int = N_STARTS) -> Candidate:
        """The best end of a stepwise search from each of the best starts that differ."""
        leaders: list[Candidate] = []
        seen: list[Ints] = []
        for candidate in sorted(self.started(n_starts), key=by_rank):
            if len(leaders) == _N_LEADERS:
                break
            labels = candidate.model.classify(self.rows).labels
            if not any(_agree(labels, other, self.n_groups) for other in seen):
                leaders.append(candidate)
                seen.append(labels)
        return min((self.stepwise(leader.model) for leader in leaders), key=by_rank)


def _agree(first: Ints, second: Ints, n_groups: int) -> bool:
    """Whether two partitions are the same on nine rows in ten."""
    table = np.bincount(first * n_groups + second, minlength=n_groups**2).reshape(n_groups, -1)
    return min(table.max(axis=0).sum(), table.max(axis=1).sum()) >= 0.9 * len(first)
