"""Whole chains of the paper's five samplers, and of other readings of them, on three posteriors."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.stats import t

from eesp._core.seeds import PAPER_SEED, named_rng
from eesp.mixture import gibbs, sweeps
from eesp.mixture.gibbs import SPLITS_TRIED
from eesp.mixture.posterior import Draws
from eesp.mixture.sampling import sample_partitions
from eesp.mixture.split_merge import Guide
from eesp.studies.datasets import Labelled
from eesp.studies.measures import timed
from eesp.studies.raykov import readings
from eesp.studies.raykov.designs import blobs, narrow_base
from eesp.studies.raykov.readings import DEFAULT_GUIDANCE, GAP, TARGETS, N
from eesp.studies.runner import Cell, Record, Runner, study

N_DATASETS = 20
N_SWEEPS = 2500
BURN_IN = 500
CHECKPOINTS = (1000, 1500, N_SWEEPS)


class Sampler(NamedTuple):
    scaffold: str
    reading: str
    n_moves: int = 1


SAMPLERS = {
    "Gibbs": Sampler("generic", "any pair", n_moves=0),
    "generic": Sampler("generic", "any pair"),
    "2-NN": Sampler("2-NN", "edges"),
    "3-NN": Sampler("3-NN", "edges"),
    "permuted": Sampler("permuted", "edges"),
    "3-NN, any pair": Sampler("3-NN", "any pair"),
    "3-NN, membership": Sampler("3-NN", "membership"),
    "3-NN, edges by membership": Sampler("3-NN", "edges by membership"),
}
_TRACES = "partitions", "n_clusters", "log_posterior"


def sample(replication: int, seed: int = PAPER_SEED) -> Labelled:
    return blobs(named_rng("posterior", replication, seed=seed), N, GAP)


def two_chains(like: Draws, guide: Guide, n_moves: int, rng: Generator) -> Draws:
    """Chains from one cluster and from many, for the data and prior of ``like``."""
    model = readings.collapsed_model(like.X)
    prior = like.prior.factors(N)
    n_clusters = np.empty((2, N_SWEEPS), np.int64)
    log_posterior = np.empty((2, N_SWEEPS))
    partitions = np.empty((2, N_SWEEPS, N), np.int32)
    moves = np.zeros(4, np.int64)
    for c, count in enumerate((1, min(10, prior.most))):
        record = sweeps.Trace(n_clusters[c], log_posterior[c], partitions[c], np.arange(N_SWEEPS))
        chain = gibbs.start(model, sweeps.scattered_labels(model.points, count, rng))
        for span in ((0, BURN_IN), (BURN_IN, N_SWEEPS)):
            chain.counts[SPLITS_TRIED:] = 0
            chain = sweeps.advance(model, prior, chain, guide, n_moves, span, record, rng)
        moves += chain.counts[SPLITS_TRIED:]
    return replace(
        like,
        partitions=partitions[:, BURN_IN:],
        n_clusters=n_clusters[:, BURN_IN:],
        log_posterior=log_posterior[:, BURN_IN:],
        moves=moves,
    )


@study(batch=2)
def samplers(replication: int, seed: int, target: str) -> Iterator[Record]:
    X = sample(replication, seed).X
    # This also compiles the kernels, off the clock.
    like = sample_partitions(X, TARGETS[target], narrow_base(X), n_sweeps=1, n_jobs=1, warn=False)
    graph_of = readings.scaffolds(X, named_rng("permuted", target, replication, seed=seed))
    runs = {}
    for name, sampler in SAMPLERS.items():
        rng = named_rng("sampler", name, target, replication, seed=seed)
        guide = readings.guide_for(graph_of[sampler.scaffold], sampler.reading, DEFAULT_GUIDANCE)
        runs[name] = timed(two_chains, like, guide, sampler.n_moves, rng)
    pairs = np.triu_indices(N, 1)
    for name, (draws, seconds) in runs.items():
        others = [other.similarity for other, _ in runs.values() if other is not draws]
        reference = np.mean(others, axis=0)
        for n_sweeps in CHECKPOINTS:
            kept = {trace: getattr(draws, trace)[:, : n_sweeps - BURN_IN] for trace in _TRACES}
            so_far = draws if n_sweeps == N_SWEEPS else replace(draws, **kept)
            yield {
                "sampler": name,
                "sweeps": n_sweeps,
                "acceptance": draws.acceptance["overall"],
                "rmse": np.sqrt(np.mean((so_far.similarity - reference)[pairs] ** 2)),
                "clusters": so_far.n_clusters.mean(),
                "sizeable": sum(k * p for k, p in draws.sizeable_k_posterior.items()),
                "rhat": so_far.rhat,
                "ess": so_far.ess,
                "mixed": so_far.mixed,
                "seconds": seconds,
            }


def checkpoint_results(runner: Runner) -> pd.DataFrame:
    """Acceptance, sizeable clusters and seconds are those of the whole run."""
    return runner.run(samplers, (Cell({"target": name}, N_DATASETS) for name in TARGETS))


def results(runner: Runner) -> pd.DataFrame:
    return checkpoint_results(runner).query(f"sweeps == {N_SWEEPS}").reset_index(drop=True)


def ratios(runs: pd.DataFrame, measure: str, baseline: str = "generic") -> pd.DataFrame:
    """Each sampler's geometric mean ratio to a baseline on the same data, with a 95% interval."""
    logs = np.log(runs.pivot(index=["target", "replication"], columns="sampler", values=measure))
    paired = logs.sub(logs[baseline], axis=0).stack().groupby(["target", "sampler"])
    centre = paired.mean()
    reach = paired.sem() * t.ppf(0.975, paired.count() - 1)
    return np.exp(pd.DataFrame({"ratio": centre, "low": centre - reach, "high": centre + reach}))
