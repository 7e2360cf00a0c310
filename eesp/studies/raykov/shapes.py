"""Groups that k-means does not want to find: moons, and two structural controls."""

from collections.abc import Iterator

import pandas as pd
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score

from eesp._core.geometry import sse
from eesp._core.jit import Ints
from eesp._core.seeds import PAPER_SEED, named_rng
from eesp.scaffold import graphs
from eesp.scaffold.graphs import Graph
from eesp.studies.datasets import Labelled
from eesp.studies.raykov import baselines, designs
from eesp.studies.runner import Cell, Record, Runner, study

NOISE_LEVELS = (0.02, 0.05, 0.08, 0.11, 0.14)
CHAIN_RADIUS = 1.35


def moons(noise: float, replication: int, seed: int = PAPER_SEED) -> Labelled:
    """The same standard noise, scaled, at every level."""
    X, labels = make_moons(60, shuffle=False)
    return Labelled(
        X + named_rng("moons", replication, seed=seed).normal(0, noise, X.shape), labels
    )


def control(shape: str, replication: int, seed: int = PAPER_SEED) -> Labelled:
    draw = {"chains": designs.chains, "columns": designs.columns}[shape]
    return draw(named_rng(shape, replication, seed=seed))


def scaffolds_for(shape: str, data: Labelled) -> dict[str, Graph]:
    if shape == "moons":
        return {
            "MST": graphs.build(data.X, "mst"),
            "pruned MST": graphs.build(data.X, "pruned-mst"),
        }
    chosen = {name: designs.scaffold(data.X, name) for name in ("3-NN-MST", "Delaunay")}
    if shape == "chains":
        chosen["radius 1.35"] = graphs.build(data.X, "radius", radius=CHAIN_RADIUS)
    return chosen


def _compare(shape: str, data: Labelled, rivals: dict[str, Ints]) -> Iterator[Record]:
    best = designs.optimum(data.X, data.n_classes)
    fits: dict[str, Ints | None] = {"unrestricted": best.labels}
    for name, graph in scaffolds_for(shape, data).items():
        if found := designs.optimum_on(data.X, graph, data.n_classes):
            fits[name] = found.labels
    for name, labels in (fits | rivals).items():
        assert labels is not None
        value = sse(data.X, labels)
        ari = adjusted_rand_score(data.labels, labels)
        yield {
            "method": name,
            "sse": value,
            "covered": designs.covers(value, best.value),
            "ari": ari,
        }


@study(batch=5)
def moons_sample(replication: int, seed: int, noise: float) -> Iterator[Record]:
    yield from _compare("moons", moons(noise, replication, seed), {})


def moons_results(runner: Runner) -> pd.DataFrame:
    return runner.run(moons_sample, (Cell({"noise": noise}, 5) for noise in NOISE_LEVELS))


@study(batch=10)
def control_sample(replication: int, seed: int, shape: str) -> Iterator[Record]:
    data = control(shape, replication, seed)
    rng = named_rng("Lloyd", shape, replication, seed=seed)
    yield from _compare(
        shape, data, {"Lloyd": baselines.kmeans(data.X, data.n_classes, "Lloyd", rng)}
    )


def control_results(runner: Runner) -> pd.DataFrame:
    return runner.run(control_sample, (Cell({"shape": s}, 30) for s in ("chains", "columns")))
