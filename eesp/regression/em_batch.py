"""emEM on many small data sets at once, for the studies.

On a few hundred rows, most of a step of EM is numpy's overhead for each call. So data sets of one
shape are stacked, and go through the likelihood's E and M steps together. Each still stops at its
own step, and ends with the fit that `em.em_em` would give it.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from eesp._core.jit import Floats, Ints
from eesp.regression import em as alone
from eesp.regression.groups import Fit, fit_partition
from eesp.regression.likelihood import em, starts
from eesp.regression.likelihood.model import Model, from_run
from eesp.regression.likelihood.parameters import Parameters
from eesp.regression.likelihood.rows import Rows, from_data


def _stacked(datasets: list[Rows]) -> Rows:
    """Rows in which model b has data set b."""
    floors = np.array([[rows.reference.least_variance] for rows in datasets])
    return replace(
        datasets[0],
        design=np.array([rows.design for rows in datasets]),
        response=np.array([[rows.response] for rows in datasets]),
        reference=datasets[0].reference._replace(least_variance=floors),  # type: ignore[arg-type]
    )


def _long_runs(datasets: list[Rows], models: list[Model]) -> list[Model]:
    """Each model after EM on its own data set, until its log likelihood has settled."""
    finals = list(models)
    running = np.arange(len(models))
    tolerances = np.array([alone.tolerance(model.sums["log_likelihood"][0]) for model in models])
    fields = zip(*(model.parameters for model in models), strict=True)
    parameters = Parameters(*map(np.concatenate, fields))
    stack = _stacked(datasets)
    found = em.expected_sums(stack, parameters, alone.PLAIN)
    for step in range(1, alone.LONG_RUN + 1):
        before = found["log_likelihood"]
        parameters = em.maximise(found, stack, parameters, alone.PLAIN)
        found = em.expected_sums(stack, parameters, alone.PLAIN)
        has_settled = (np.abs(found["log_likelihood"] - before) < tolerances[running]) & (step > 1)
        has_ended = has_settled | (step == alone.LONG_RUN)
        if not has_ended.any():
            continue
        for place in np.flatnonzero(has_ended).tolist():
            run = em.Run(parameters, found, step, bool(has_settled[place]))
            index = running[place]
            finals[index] = from_run(run, place, alone.PLAIN, datasets[index].reference)
        running = running[~has_ended]
        if not len(running):
            break
        parameters = parameters.take(~has_ended)
        found = {name: value[~has_ended] for name, value in found.items()}
        stack = _stacked([datasets[index] for index in running])
    return finals


class EmBatch:
    """Collects data sets of one shape, and then fits them all."""

    def __init__(self, n_groups: int) -> None:
        self._n_groups = n_groups
        self._data: list[Floats] = []
        self._starts: list[Ints] = []

    def add(self, data: Floats, rng: Generator) -> None:
        """The starts are drawn now, so that ``rng`` moves on just as it does in `em.em_em`."""
        self._data.append(data)
        self._starts.append(starts.at_random(from_data(data), self._n_groups, alone.N_STARTS, rng))

    def fits(self) -> list[Fit]:
        """In the order in which the data sets were added."""
        datasets = [alone.with_floor(from_data(data)) for data in self._data]
        shorts = [
            alone.best_start(rows, labels, self._n_groups, alone.PLAIN, alone.SHORT_RUN)
            for rows, labels in zip(datasets, self._starts, strict=True)
        ]
        finals = _long_runs(datasets, shorts)
        fits = []
        for data, rows, short, final in zip(self._data, datasets, shorts, finals, strict=True):
            model = short if alone.has_lost_a_group(short, final) else final
            fits.append(fit_partition(data, model.classify(rows).labels, self._n_groups))
        return fits
