"""The paper's five samplers, and another reading of one, on three posteriors."""

from collections.abc import Iterator
from dataclasses import replace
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
BURN_IN, CHECKPOINTS = 500, (1000, 1500, N_SWEEPS)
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
    "3-NN, any seeds": {"scaffold": "knn", "n_neighbors": 3, "edge_share": 0.0},
}
_TRACES = "partitions", "n_clusters", "log_posterior"


def sample(replication: int, seed: int = PAPER_SEED) -> Labelled:
    return blobs(named_rng("posterior", replication, seed=seed), N, GAP)


@study(batch=2)
def samplers(replication: int, seed: int, target: str) -> Iterator[Record]:
    X = sample(replication, seed).X
    run = partial(sample_partitions, X, TARGETS[target], narrow_base(X), n_jobs=1, warn=False)
    run(n_sweeps=1)  # compiles, off the clock
    runs = {}
    for name, options in SAMPLERS.items():
        rng = named_rng("sampler", name, target, replication, seed=seed)
        runs[name] = timed(
            partial(
                run, n_sweeps=N_SWEEPS, burn_in=BURN_IN, n_chains=2, random_state=rng, **options
            )
        )
    pairs = np.triu_indices(N, 1)
    for name, (draws, seconds) in runs.items():
        others = np.mean(
            [other.similarity for other, _ in runs.values() if other is not draws], axis=0
        )
        for sweeps in CHECKPOINTS:
            kept = {trace: getattr(draws, trace)[:, : sweeps - BURN_IN] for trace in _TRACES}
            so_far = replace(draws, **kept)
            yield {
                "sampler": name,
                "sweeps": sweeps,
                "acceptance": draws.acceptance["overall"],
                "rmse": np.sqrt(np.mean((so_far.similarity - others)[pairs] ** 2)),
                "clusters": so_far.n_clusters.mean(),
                "sizeable": sum(k * p for k, p in so_far.sizeable_k_posterior.items()),
                "rhat": so_far.rhat,
                "ess": so_far.ess,
                "mixed": so_far.mixed,
                "seconds": seconds,
            }


def checkpoint_results(runner: Runner) -> pd.DataFrame:
    """Acceptance and seconds are those of the whole run."""
    return runner.run(samplers, (Cell({"target": name}, N_DATASETS) for name in TARGETS))


def results(runner: Runner) -> pd.DataFrame:
    return checkpoint_results(runner).query(f"sweeps == {N_SWEEPS}").reset_index(drop=True)


def ratios(runs: pd.DataFrame, measure: str, baseline: str = "generic") -> pd.DataFrame:
    """Each sampler's geometric mean ratio to a baseline on the same data, with a 95% interval."""
    logs = np.log(runs.pivot(index=["target", "replication"], columns="sampler", values=measure))
    paired = logs.sub(logs[baseline], axis=0).stack().groupby(["target", "sampler"])
    centre, reach = paired.mean(), paired.sem() * t.ppf(0.975, paired.count() - 1)
    return np.exp(pd.DataFrame({"ratio": centre, "low": centre - reach, "high": centre + reach}))
