"""Coverage beyond tiny samples: against the groups' separation, and against n."""

from collections.abc import Iterator

import pandas as pd

from eesp._core.geometry import sse
from eesp._core.seeds import named_rng
from eesp.scaffold import coverage, graphs
from eesp.studies.raykov import baselines, designs
from eesp.studies.runner import Cell, Record, Runner, study

GAPS = (0, 1, 2, 3, 4, 5, 6)
SCAFFOLDS = ("MST", "2-NN-MST", "3-NN-MST", "5-NN-MST", "Gabriel", "Delaunay")
# Samples of each mixture, by its size.
SIZES = {15: 40, 30: 40, 60: 40, 125: 40, 250: 20, 500: 10, 600: 8, 1500: 5, 4000: 5}
GAP = 3.0
DISC = 3.5


@study(batch=20)
def at_separation(replication: int, seed: int, gap: float) -> Iterator[Record]:
    X = designs.blobs(rng := named_rng("separation", replication, seed=seed), 60, gap).X
    candidate = baselines.kmeans(X, 3, "k-means++ ×20", rng)
    best = designs.optimum(X, 3)
    found = designs.covers(sse(X, candidate), best.value)
    for name in SCAFFOLDS:
        graph = designs.scaffold(X, name)
        admitted = {"candidate": candidate, "certified": best.labels}
        yield {"scaffold": name, "found": found} | {
            kind: graphs.admits(graph, labels) for kind, labels in admitted.items()
        }


def separation_results(runner: Runner) -> pd.DataFrame:
    return runner.run(at_separation, (Cell({"gap": gap}, 40) for gap in GAPS))


@study(batch=5)
def at_size(replication: int, seed: int, n: int, truncated: bool) -> Iterator[Record]:
    rng = named_rng("size", n, truncated, replication, seed=seed)
    X = designs.blobs(rng, n, GAP, within=DISC if truncated else float("inf")).X
    labels = designs.optimum(X, 3).labels
    rank = coverage.covering_rank(X, labels)
    yield {
        "rank": rank,
        "edge_share": graphs.build(X, "knn", rank).nnz / (n * (n - 1)),
        "sufficient": coverage.separation(X, labels).n_neighbors,
    } | {name: graphs.admits(designs.scaffold(X, name), labels) for name in ("MST", "Delaunay")}


def size_results(runner: Runner) -> pd.DataFrame:
    cells = (
        Cell({"n": n, "truncated": flag}, count)
        for n, count in SIZES.items()
        for flag in (True, False)
    )
    return runner.run(at_size, cells)
