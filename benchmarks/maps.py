"""Connected clusters on maps, beside GeoDa's methods."""

import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pygeoda
from scipy.spatial.distance import cdist

from benchmarks.measure import Row, duration
from eesp import ExactKMeans
from eesp._core.geometry import sse
from eesp._core.jit import Floats
from eesp._core.resources import DATA
from eesp.kmeans.annealing import ward_partition
from eesp.kmeans.summary import gap
from eesp.scaffold import graphs


def _read(folder: Path, name: str) -> tuple[Floats, graphs.Graph]:
    areas = pd.read_csv(folder / f"{name}.csv", index_col=0)
    pairs = pd.read_csv(folder / f"{name}_edges.csv")
    edges = np.column_stack([areas.index.get_indexer(pairs[end]) for end in pairs])
    return areas.to_numpy(float), graphs.from_edges(edges, len(areas))


def _simulated(n: int) -> tuple[Floats, graphs.Graph]:
    """Four smooth fields with noise, at random places that touch as in Delaunay's triangulation."""
    rng = np.random.default_rng(n)
    places = rng.random((n, 2))
    bumps = np.exp(-cdist(places, rng.random((30, 2)), "sqeuclidean") / 0.03)
    fields = bumps @ rng.normal(size=(30, 4))
    X = fields / fields.std(axis=0) + 0.7 * rng.normal(size=(n, 4))
    return (X - X.mean(axis=0)) / X.std(axis=0), graphs.build(places, "delaunay")


def _geoda(X: Floats, graph: graphs.Graph, K: int) -> tuple[float, float]:
    """The least sum of squares of SKATER, REDCAP and AZP, and their seconds in all."""
    lines = [f"0 {len(X)} map id"]
    for area, neighbours in enumerate(graph.tolil().rows):
        lines += [f"{area} {len(neighbours)}", " ".join(map(str, neighbours))]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "map.gal")
        file.write_text("\n".join(lines) + "\n")
        weights = pygeoda.read_gal(str(file), [str(area) for area in range(len(X))])
    methods: list[Any] = [pygeoda.skater, partial(pygeoda.redcap, method="fullorder-wardlinkage")]
    if len(X) < 1000:
        methods.append(partial(pygeoda.azp_sa, cooling_rate=0.85))
    start = time.perf_counter()
    fits = [method(K, weights, X.T.tolist(), scale_method="raw") for method in methods]
    seconds = time.perf_counter() - start
    return min(sse(X, np.array(fit["Clusters"]) - 1) for fit in fits), seconds


def maps(outside: Path | None) -> Iterator[Row]:
    """Connected clusters on maps"""
    cases = {"mexico": (DATA, 5), "north_carolina": (DATA, 6)}
    if outside:
        cases |= {"columbus": (outside / "maps", 5), "georgia": (outside / "maps", 8)}
    problems = {name: (*_read(folder, name), K) for name, (folder, K) in cases.items()}
    problems["simulated"] = (*_simulated(3000), 10)
    ExactKMeans(5, scaffold=problems["mexico"][1]).fit(problems["mexico"][0])  # compiles
    for name, (X, graph, K) in problems.items():
        theirs, their_seconds = _geoda(X, graph, K)
        quick = ExactKMeans(K, scaffold=graph, time_limit=their_seconds / 2).fit(X)
        start = time.perf_counter()
        fit = ExactKMeans(K, scaffold=graph, time_limit=10).fit(X)
        yield {
            "map": f"{name}, {len(X):,} areas",
            "Ward": f"{sse(X, ward_partition(X, graph, K)):.6g}",
            "GeoDa": f"{theirs:.6g} in {duration(their_seconds)}",
            "eesp in half that time": f"{quick.inertia_:.6g}",
            "eesp": f"{fit.inertia_:.6g} in {duration(time.perf_counter() - start)}",
            "gap": "certified" if fit.status_ == "optimal" else f"{gap(fit):.1%}",
        }
