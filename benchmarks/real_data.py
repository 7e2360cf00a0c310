"""The default fit on real regressions, beside a Gaussian mixture and flexmix.

Each folder has an ``index.csv`` with every set's ``name`` and ``K``, which is 1 for an ordinary
regression. A set's file has the response ``y``, its known groups in ``truth``, any subjects in
``id``, and the covariates in its other columns.
"""

import subprocess
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import scale

from benchmarks import flexmix
from benchmarks.measure import Row, duration
from eesp import ClusterwiseRegression
from eesp._core.jit import Ints

FOLDERS = ("regressions", "more_regressions")
_PEERS_MOST_GROUPS = 5  # as in flexmix.R
_FLEXMIX_STARTS = 3  # the default of stepFlexmix


class RealSet(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    subjects: pd.Series | None
    truth: pd.Series | None


class Labelled(NamedTuple):
    labels: Ints
    seconds: float
    has_failed: bool = False


Method = Callable[[RealSet, int | str], Labelled]


def listed(folder: Path) -> pd.DataFrame:
    """The sets in order of name. Every third with groups is held out, and every third without."""
    index = pd.read_csv(folder / "index.csv").sort_values("name")
    places = index.groupby(index["K"] > 1).cumcount()
    return index.assign(is_held_out=places % 3 == 2)


def read(file: Path) -> RealSet:
    frame = pd.read_csv(file)
    X = frame.drop(columns=["y", "truth", "id"], errors="ignore")
    X.columns = [f"x{j + 1}" for j in range(X.shape[1])]
    return RealSet(X, frame["y"], frame.get("id"), frame.get("truth"))


def _eesp(data: RealSet, n_groups: int | str) -> Labelled:
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        fit = ClusterwiseRegression(n_groups).fit(data.X, data.y, groups=data.subjects)
    return Labelled(fit.labels_, time.perf_counter() - start)


def _gaussian_mixture(data: RealSet, n_groups: int | str) -> Labelled:
    """Of the standardised (x, y), with ten starts. It knows nothing of subjects."""
    start = time.perf_counter()
    points = scale(np.column_stack([data.X, data.y]))
    numbers = range(1, _PEERS_MOST_GROUPS + 1) if n_groups == "auto" else [n_groups]
    fits = [GaussianMixture(K, n_init=10, random_state=0).fit(points) for K in numbers]
    labels = min(fits, key=lambda fit: fit.bic(points)).predict(points)
    return Labelled(labels, time.perf_counter() - start)


def _flexmix(data: RealSet, n_groups: int | str) -> Labelled:
    frame = data.X.assign(y=data.y)
    if data.subjects is not None:
        frame["id"] = data.subjects
    try:
        result = flexmix.fit(frame, n_groups, n_starts=_FLEXMIX_STARTS)
    except subprocess.CalledProcessError:  # as when every start degenerates; R has said why
        return Labelled(np.zeros(len(frame), np.int64), 0.0, has_failed=True)
    return Labelled(result.labels, result.seconds)


def _scores(method: Method, data: RealSet, n_groups: int) -> Row:
    chosen = method(data, "auto")
    scores = {"auto_seconds": chosen.seconds, "n_failed": int(chosen.has_failed)}
    if n_groups == 1:
        return scores | {"is_one_group": int(np.ptp(chosen.labels) == 0)}
    given = method(data, n_groups)
    return scores | {
        "given_ari": adjusted_rand_score(data.truth, given.labels),
        "auto_ari": adjusted_rand_score(data.truth, chosen.labels),
        "given_seconds": given.seconds,
        "n_failed": chosen.has_failed + given.has_failed,
    }


def _summary(scores: pd.DataFrame) -> Row:
    ordinary = scores["is_one_group"].dropna()
    return {
        "sets with groups": scores["given_ari"].count(),
        "ARI, K given": f"{scores['given_ari'].mean():.3f}",
        "ARI, auto": f"{scores['auto_ari'].mean():.3f}",
        "one group kept": f"{int(ordinary.sum())} of {len(ordinary)}",
        "time, K given": duration(scores["given_seconds"].sum()),
        "time, auto": duration(scores["auto_seconds"].sum()),
        "failed fits, scored as one group": scores["n_failed"].sum(),
    }


def real_data(outside: Path) -> Iterator[Row]:
    """The default fit on real data. The peers choose among one to five groups by BIC"""
    methods: dict[str, Method] = {"eesp": _eesp, "GaussianMixture": _gaussian_mixture}
    warm_up = np.random.default_rng(0).normal(size=(50, 2))
    for method in methods.values():  # so that no compilation or import is timed
        method(RealSet(pd.DataFrame(warm_up[:, :1]), pd.Series(warm_up[:, 1]), None, None), 2)
    if flexmix.is_installed():
        methods["flexmix"] = _flexmix
    records = []
    for folder in FOLDERS:
        for entry in listed(outside / folder).itertuples():
            data = read(outside / folder / f"{entry.name}.csv")
            part = "held out" if entry.is_held_out else "used in design"
            for name, method in methods.items():
                scores = _scores(method, data, entry.K)
                records.append({"folder": folder, "part": part, "method": name, **scores})
    frame = pd.DataFrame(records)
    for sets in (frame, frame.assign(part="all"), frame.assign(folder="both")):
        for (folder, part, name), own in sets.groupby(["folder", "part", "method"]):
            yield {"folder": folder, "sets": part, "method": name, **_summary(own)}
