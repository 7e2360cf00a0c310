"""The sampler's default on real tables with known classes, beside scikit-learn's mixtures.

The folder ``clusters`` has an ``index.csv`` with every table's ``name``. A table's file has its
classes in ``truth``, and numbers in its other columns.
"""

import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture
from sklearn.preprocessing import scale

from benchmarks.measure import Row, duration
from eesp import sample_partitions
from eesp._core.jit import Floats, Ints
from eesp.studies.datasets import UCI, uci

_MOST_COMPONENTS = 10


def _eesp(X: Floats) -> Ints:
    return sample_partitions(X, n_jobs=1, warn=False).labels


def _by_bic(X: Floats) -> Ints:
    """The best by BIC of the tied, diagonal and full mixtures of the standardised columns."""
    points = scale(X)
    fits = [
        GaussianMixture(K, covariance_type=kind, random_state=0).fit(points)
        for kind in ("tied", "diag", "full")
        for K in range(1, _MOST_COMPONENTS + 1)
    ]
    return min(fits, key=lambda fit: fit.bic(points)).predict(points)


def _variational(X: Floats) -> Ints:
    """A variational Dirichlet-process mixture of the standardised columns."""
    mixture = BayesianGaussianMixture(n_components=_MOST_COMPONENTS, max_iter=500, random_state=0)
    return mixture.fit_predict(scale(X))


METHODS = {
    "eesp": _eesp,
    "GaussianMixture by BIC": _by_bic,
    "BayesianGaussianMixture": _variational,
}


def _tables(outside: Path | None) -> Iterator[tuple[str, str, Floats, Ints]]:
    """Each table's name, its part, its rows and their classes. Every third by name is held out."""
    if outside is None:
        for name in UCI:
            table = uci(name, standardised=False)
            yield name, "used in design", table.X, table.labels
        return
    names = sorted(pd.read_csv(outside / "clusters" / "index.csv")["name"])
    for place, name in enumerate(names):
        frame = pd.read_csv(outside / "clusters" / f"{name}.csv")
        classes = pd.factorize(frame.pop("truth"))[0]
        part = "held out" if place % 3 == 2 else "used in design"
        yield name, part, frame.to_numpy(float), classes


def mixtures(outside: Path | None) -> Iterator[Row]:
    """The sampler's default beside scikit-learn: adjusted Rand index with the known classes"""
    _eesp(np.random.default_rng(0).normal(size=(20, 2)))  # compiles, off the clock
    seconds = dict.fromkeys(METHODS, 0.0)
    records = []
    for name, part, X, classes in _tables(outside):
        record: Row = {"table": name, "part": part}
        for method, labels_of in METHODS.items():
            start = time.perf_counter()
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                record[method] = adjusted_rand_score(classes, labels_of(X))
            seconds[method] += time.perf_counter() - start
        records.append(record)

    scores = pd.DataFrame(records)
    parts = pd.concat([scores, scores.assign(part="all")]).groupby("part", as_index=False)
    means = parts[list(METHODS)].mean().assign(table="mean")
    for row in pd.concat([scores, means]).to_dict("records"):
        yield row | {method: f"{row[method]:.3f}" for method in METHODS}
    yield {"table": "time", "part": "all"} | {name: duration(seconds[name]) for name in METHODS}
