"""Small planar samples: coverage against support, unknown K, and the factorisation ablation."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd

from eesp._core.geometry import sse
from eesp._core.jit import Ints
from eesp._core.seeds import PAPER_SEED, named_rng
from eesp.mixture import DirichletProcess
from eesp.mixture.gibbs import map_dp
from eesp.scaffold import coverage, graphs, recurrence
from eesp.scaffold.costs import collapsed_score, partition_cost, squared_error
from eesp.studies.datasets import Labelled
from eesp.studies.measures import variation_of_information
from eesp.studies.raykov import baselines
from eesp.studies.raykov.designs import (
    FAMILIES,
    SCAFFOLDS,
    blobs,
    covers,
    narrow_base,
    optimum,
    optimum_on,
    scaffold,
)
from eesp.studies.runner import Cell, Record, Runner, study

N = 12
K = 3
PER_FAMILY = 30
# Enough for intervals of about 1.5 points, against the summary's smallest lead of 3.3.
PER_FAMILY_AGAINST_RESTARTS = 250
RESTARTED = "k-means++ ×20"
PENALTY = 6.0
ALPHA = 1.0
N_RESTARTS = 3
UNKNOWN_K_SCAFFOLDS = ("complete", "Delaunay", "Gabriel", "2-NN-MST", "MST")
ABLATED = ("path", "MST", "2-NN-MST", "3-NN-MST", "5-NN-MST", "radius", "Gabriel", "Delaunay")
ABLATION_N = 15
ABLATION_K = 4


def sample(family: str, replication: int, seed: int = PAPER_SEED, n: int = N) -> Labelled:
    return blobs(named_rng("planar", family, n, replication, seed=seed), n, **FAMILIES[family])


@cache
def complete_support() -> coverage.Support:
    return coverage.support(graphs.build(np.zeros((N, 1)), "complete"), K)


def _cells() -> list[Cell]:
    return [Cell({"family": family}, PER_FAMILY) for family in FAMILIES]


@study(batch=10)
def fixed_k(replication: int, seed: int, family: str) -> Iterator[Record]:
    X, truth = sample(family, replication, seed)
    full = complete_support()
    fits: dict[str, Ints | None] = {}
    shares = {}
    for name in SCAFFOLDS:
        found = optimum_on(X, graph := scaffold(X, name), K)
        fits[name] = found.labels if found else None
        counts = full if name == "complete" else coverage.support(graph, K)
        shares[name] = dict(zip(full._fields, np.divide(counts, full), strict=True))
    rng = named_rng("planar baselines", family, replication, seed=seed)
    fits |= {name: baselines.kmeans(X, K, name, rng) for name in baselines.KMEANS}
    fits["single linkage"] = baselines.single_linkage(X, K)
    values = {name: sse(X, labels) for name, labels in fits.items() if labels is not None}
    for name, labels in fits.items():
        record = {"method": name, "covered": False, **shares.get(name, {})}
        if labels is not None:
            record["covered"] = covers(values[name], values["complete"])
            record["gap"] = 0.0 if record["covered"] else values[name] / values["complete"] - 1
            record["vi"] = variation_of_information(labels, truth)
        yield record


def fixed_k_results(runner: Runner) -> pd.DataFrame:
    return runner.run(fixed_k, _cells())


@study(batch=50)
def against_restarts(replication: int, seed: int, family: str) -> Iterator[Record]:
    """Only the fits that the summary compares, and no counts of work, on fresh samples."""
    rng = named_rng("against restarts", family, replication, seed=seed)
    X, truth = blobs(rng, N, **FAMILIES[family])
    fits = {"complete": optimum(X, K).labels, RESTARTED: baselines.kmeans(X, K, RESTARTED, rng)}
    for name in ("Delaunay", "Gabriel", "2-NN-MST"):
        found = optimum_on(X, scaffold(X, name), K)
        assert found and found.labels is not None  # each of these graphs is connected
        fits[name] = found.labels
    least = sse(X, fits["complete"])
    for name, labels in fits.items():
        value = sse(X, labels)
        covered = covers(value, least)
        yield {
            "method": name,
            "covered": covered,
            "gap": 0.0 if covered else value / least - 1,
            "vi": variation_of_information(labels, truth),
        }


def restart_results(runner: Runner) -> pd.DataFrame:
    cells = (Cell({"family": family}, PER_FAMILY_AGAINST_RESTARTS) for family in FAMILIES)
    return runner.run(against_restarts, cells)


@study(batch=10)
def unknown_k(replication: int, seed: int, family: str) -> Iterator[Record]:
    X, truth = sample(family, replication, seed)
    rng = named_rng("unknown k", family, replication, seed=seed)
    penalised = squared_error(X, PENALTY)
    collapsed = collapsed_score(X, narrow_base(X), ALPHA)
    prior = DirichletProcess(ALPHA).factors(N)
    starts = [rng.integers(k + 1, size=N) for k in range(N_RESTARTS)]
    for objective, cost, rival, runs in (
        (
            "penalised SSE",
            penalised,
            "DP-means",
            [baselines.dp_means(X, PENALTY, rng) for _ in starts],
        ),
        (
            "collapsed score",
            collapsed,
            "MAP-DP",
            [map_dp(collapsed.model, prior, s) for s in starts],
        ),
    ):
        fits = {n: recurrence.solve(cost, scaffold(X, n)).labels for n in UNKNOWN_K_SCAFFOLDS}
        fits[rival] = runs[np.argmin([partition_cost(cost, labels) for labels in runs])]
        values: dict[str, float] = {}
        for name, labels in fits.items():
            assert labels is not None
            values[name] = partition_cost(cost, labels)
            covered = covers(values[name], values["complete"])
            yield {
                "objective": objective,
                "method": name,
                "covered": covered,
                "gap": 0.0 if covered else values[name] - values["complete"],
                "clusters": labels.max() + 1,
                "vi": variation_of_information(labels, truth),
            }


def unknown_k_results(runner: Runner) -> pd.DataFrame:
    return runner.run(unknown_k, _cells())


@study(batch=1)
def factorisation(replication: int, seed: int) -> Iterator[Record]:
    family = list(FAMILIES)[replication % len(FAMILIES)]
    X = sample(family, replication, seed, ABLATION_N).X
    for name in ABLATED:
        cost = squared_error(X)
        graph = scaffold(X, name)
        basic, split = (
            recurrence.solve(cost, graph, ABLATION_K, factorise=flag, count=True)
            for flag in (False, True)
        )
        yield {
            "scaffold": name,
            "agree": np.isclose(basic.value, split.value, 1e-9)
            & (basic.partitions == split.partitions),
            "blocks_basic": basic.transitions,
            "blocks_factorised": split.transitions,
            "states_basic": basic.states,
            "states_factorised": split.states,
        }


def factorisation_results(runner: Runner) -> pd.DataFrame:
    return runner.run(factorisation, [Cell({}, len(FAMILIES))])
