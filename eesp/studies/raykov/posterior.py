"""Five samplers on three posteriors."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import t

from eesp._core.seeds import PAPER_SEED, named_rng
from eesp.mixture.priors import NGGP, DirichletProcess, FiniteMixture, Prior
from eesp.mixture.sampling import sample_partitions
from eesp.studies.datasets import Labelled
from eesp.studies.measures import timed
from eesp.studies.raykov.designs import blobs, narrow_base
from eesp.studies.runner import Cell, Record, Runner, study

N, GAP, N_SWEEPS, N_DATASETS = 40, 4.0, 2500, 20
TARGETS: dict[str, Prior] = {
    "finite": FiniteMixture(5, 1.0),
    "DP": DirichletProcess(1.0),
    "NGGP": NGGP(1.0, 0.25, 1.0),
}
SAMPLERS: dict[str, dict[str, Any]] = {
    "Gibbs": {"n_moves": 0},
    "generic": {},
    "2-NN": {"scaffold": "knn", "n_neighbors": 2},
    "3-NN": {"scaffold": "knn", "n_neighbors": 3},
    "permuted": {"scaffold": "knn", "n_neighbors": 3, "permute_scaffold": True},
}


def sample(replication: int, seed: int = PAPER_SEED) -> Labelled:
    return blobs(named_rng("posterior", replication, seed=seed), N, GAP)


@study(batch=2)
def five_samplers(replication: int, seed: int, target: str) -> Iterator[Record]:
    X = sample(replication, seed).X
    run = partial(sample_partitions, X, TARGETS[target], narrow_base(X), n_jobs=1, warn=False)
    run(n_sweeps=1)  # compiles, off the clock
    runs = {}
    for name, options in SAMPLERS.items():
        rng = named_rng("sampler", name, target, replication, seed=seed)
        runs[name] = timed(partial(run, n_sweeps=N_SWEEPS, n_chains=2, random_state=rng, **options))
    pairs = np.triu_indices(N, 1)
    for name, (draws, seconds) in runs.items():
        others = np.mean(
            [other.similarity for other, _ in runs.values() if other is not draws], axis=0
        )
        yield {
            "sampler": name,
            "acceptance": draws.acceptance["overall"],
            "rmse": np.sqrt(np.mean((draws.similarity - others)[pairs] ** 2)),
            "clusters": draws.n_clusters.mean(),
            "rhat": draws.rhat,
            "ess": draws.ess,
            "mixed": draws.mixed,
            "seconds": seconds,
        }


def results(runner: Runner) -> pd.DataFrame:
    return runner.run(five_samplers, (Cell({"target": name}, N_DATASETS) for name in TARGETS))


@study(batch=2)
def guidance_sweep(replication: int, seed: int, base: str) -> Iterator[Record]:
    X = sample(replication, seed).X
    options = {"n_sweeps": 300, "n_moves": 10, "n_chains": 1, "warn": False}
    settings: dict[str, dict] = {"generic": {}} | {
        f"κ = {strength}": {"scaffold": "knn", "guidance": strength}
        for strength in (0, 0.25, 0.5, 1)
    }
    for name, setting in settings.items():
        rng = named_rng("guidance", name, base, replication, seed=seed)
        arguments: dict[str, Any] = {**options, **setting, "random_state": rng}
        draws = sample_partitions(X, base=narrow_base(X) if base == "narrow" else None, **arguments)
        yield {
            "setting": name,
            "acceptance": draws.acceptance["overall"],
            "clusters": draws.n_clusters.mean(),
        }


def guidance_results(runner: Runner) -> pd.DataFrame:
    return runner.run(
        guidance_sweep, (Cell({"base": b}, N_DATASETS) for b in ("narrow", "default"))
    )


def ratios(runs: pd.DataFrame, measure: str, baseline: str = "generic") -> pd.DataFrame:
    """Each sampler's geometric mean ratio to a baseline on the same data, with a 95% interval."""
    logs = np.log(runs.pivot(index=["target", "replication"], columns="sampler", values=measure))
    paired = logs.sub(logs[baseline], axis=0).stack().groupby(["target", "sampler"])
    centre, reach = paired.mean(), paired.sem() * t.ppf(0.975, paired.count() - 1)
    return np.exp(pd.DataFrame({"ratio": centre, "low": centre - reach, "high": centre + reach}))
