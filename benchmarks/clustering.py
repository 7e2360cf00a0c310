"""Exact k-means, and the sampler."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import ckwrap
import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from benchmarks.measure import Row, case_row, duration, peak_megabytes, timed
from eesp import ExactKMeans, sample_partitions
from eesp._core.geometry import sse
from eesp._core.jit import Floats
from eesp._core.seeds import named_rng
from eesp.scaffold import graphs, recurrence
from eesp.scaffold.costs import squared_error
from eesp.studies.datasets import UCI, ruspini, uci
from eesp.studies.raykov.designs import blobs

_LABELLED = ("glass", "seeds", "ecoli", "iris_uci")


def _blobs(n: int, gap: float = 3.0) -> Floats:
    return blobs(named_rng("benchmark"), n, gap).X


def _points(name: str, outside: Path) -> Floats:
    ours = {file: title for title, file in UCI.items()}
    if name == "ruspini" or name in ours:
        return uci(ours[name], standardised=False).X if name in ours else ruspini()
    table = pd.read_csv(outside / f"{name}.csv")
    return (table.iloc[:, :-1] if name in _LABELLED else table).to_numpy(float)


def exact(outside: Path | None) -> Iterator[Row]:
    """Exact k-means, beside ten uncertified starts of scikit-learn's"""
    iris = uci("Iris", standardised=False).X
    cases = [
        ("Iris", iris, (2, 3, 4)),
        ("Iris", iris, (5,)),
        ("Ruspini", ruspini(), tuple(range(2, 9))),
    ]
    if outside:
        cases.append(("gr666", _points("gr666", outside), (2, 3, 4)))
    cases += [(f"Three blobs, n = {n:,}", _blobs(n), (3,)) for n in (10_000, 100_000)]
    for name, X, counts in cases:
        fits = [partial(ExactKMeans(K).fit, X) for K in counts]
        seconds, models = zip(*map(timed, fits), strict=True)
        peer, rival = timed(partial(KMeans(counts[-1], n_init=10, random_state=0).fit, X))
        excess = abs(sse(X, rival.labels_) / models[-1].inertia_ - 1)
        yield case_row(
            f"{name}, K {'≤' if counts[1:] else '='} {counts[-1]}",
            max(seconds),
            status=min(model.status_ for model in models),
            MB=f"{peak_megabytes(fits[-1]):.1f}",
            KMeans=f"{duration(peer)}, {excess:.3%} above",
        )


def on_a_line() -> Iterator[Row]:
    """k-means on a line"""
    for n in (100_000, 1_000_000):
        x = _blobs(n)[:, 0].copy()
        for K in (3, 10):
            ours, model = timed(fit := partial(ExactKMeans(K).fit, x[:, None]))
            peer, rival = timed(partial(ckwrap.ckmeans, x, K))
            assert np.isclose(model.inertia_, sse(x[:, None], rival.labels), rtol=1e-8)
            times = {"eesp": duration(ours), "ckwrap": f"{duration(peer)}, {peer / ours:.1f}×"}
            yield {"n": f"{n:,}", "K": K, **times, "MB": f"{peak_megabytes(fit):.0f}"}


def scaffolds() -> Iterator[Row]:
    """Scaffolds and the sampler"""
    vehicle = partial(ExactKMeans(4, scaffold="mst").fit, uci("Vehicle").X)
    yield case_row("Vehicle on its MST, K = 4", timed(vehicle)[0])
    X = _blobs(15, gap=2)
    oracle = partial(recurrence.solve, squared_error(X), graphs.build(X, "complete"), 3)
    yield case_row("The recurrence on the complete graph, n = 15, K = 3", timed(oracle)[0])
    for n, sweeps in ((200, 1000), (2000, 100), (20_000, 50)):
        options = {"scaffold": "knn", "n_sweeps": sweeps, "n_chains": 2, "n_jobs": 1, "warn": False}
        seconds = timed(partial(sample_partitions, _blobs(n, gap=4), **options))[0]  # type: ignore[arg-type]
        yield case_row(f"One sweep with split-merge, n = {n:,}", seconds / sweeps / 2)


def published_optima(outside: Path) -> Iterator[Row]:
    """Published k-means optima, with a minute for each"""
    optima = pd.read_csv(outside / "mssc_optima.csv", dtype={"published_optimum": str})
    optima = optima[(optima["scaling"] == "none") & optima["status"].str.startswith("published")]
    for name, rows in optima.dropna(subset="published_optimum").groupby("dataset", sort=False):
        X, seconds, open_, differing = _points(str(name), outside), [0.0], [], []
        for K, printed in zip(rows["K"], rows["published_optimum"], strict=True):
            taken, model = timed(partial(ExactKMeans(K).fit, X))
            if model.status_ != "optimal":
                open_.append(f"{K} (gap {1 - model.lower_bound_ / model.inertia_:.1%})")
                continue
            seconds.append(taken)
            if not np.isclose(model.inertia_, float(printed), rtol=1.5e-5):  # six digits, cut off
                differing.append(f"K = {K}: {model.inertia_:.7g}, published {printed}")
        yield {
            "data": name,
            "certified": f"{len(rows) - len(open_)} of {len(rows)}",
            "slowest": duration(max(seconds)) if seconds[1:] else "",
            "K left open": ", ".join(open_),
            "differences": "; ".join(differing),
        }
