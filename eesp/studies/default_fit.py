"""Beyond the paper: the default fit, against Algorithm 2, sequential RANSAC and the truth."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.random import Generator
from sklearn.linear_model import RANSACRegressor

from eesp._core.jit import Floats, Ints
from eesp._core.seeds import named_rng
from eesp.regression.estimator import ClusterwiseRegression
from eesp.studies.designs import CONTAMINATED, CONTAMINATION_LEVELS, Sample
from eesp.studies.measures import agreement, relabel
from eesp.studies.runner import Cell, Record, Runner, study
from eesp.studies.scenarios import SUITE, oracle_labels

N_DATASETS, N_FOR_EXTRAS, N_SCENARIOS = 200, 20, 10
COVERAGE_CELLS = (
    ("K2-cross", 0.0),
    ("K2-cross-unequal", 0.2),
    ("K2-cross-hetero", 0.1),
    ("K3-par", 0.0),
)


def sequential_ransac(X: Floats, y: Floats, n_groups: int, rng: Generator) -> Ints:
    """scikit-learn's RANSAC with its defaults, fitted again to the rows that each line leaves."""
    left, residuals = np.arange(len(y)), list[Floats]()
    while len(residuals) < n_groups and len(left) > 2 * (X.shape[1] + 1):
        line = RANSACRegressor(random_state=rng.integers(2**31)).fit(X[left], y[left])
        residuals.append(np.abs(y - line.predict(X)))
        left = left[~line.inlier_mask_]
    return np.argmin(residuals, axis=0)


def fresh_sample(design: str, epsilon: float, replication: int, seed: int) -> Sample:
    """Not one of the paper's data sets, nor one that the default was developed on."""
    return CONTAMINATED[design].draw(
        named_rng("fresh", design, epsilon, replication, seed=seed), epsilon
    )


def _accuracy(labels: Ints, sample: Sample) -> float:
    return agreement(labels, sample.labels, ~sample.outliers)


@study(batch=20)
def paper_design(replication: int, seed: int, design: str, epsilon: float) -> Iterator[Record]:
    plan, sample = CONTAMINATED[design], fresh_sample(design, epsilon, replication, seed)
    (X, y, *_), K = sample, plan.n_groups
    adaptive = ClusterwiseRegression(K, method="adaptive", subsample_size=plan.m)
    fits = {
        "truth": oracle_labels(X, y, plan.theta, plan.group_scales, plan.group_weights),
        "default": ClusterwiseRegression(K).fit(X, y).labels_,
        "Algorithm 2": adaptive.fit(X, y).labels_,
    }
    record = {}
    if replication < N_FOR_EXTRAS:  # these two cost several times the others
        rng = named_rng("RANSAC", design, epsilon, replication, seed=seed)
        fits["RANSAC"] = sequential_ransac(X, y, K, rng)
        record["found_k"] = float(ClusterwiseRegression("auto").fit(X, y).n_clusters_ == K)
    yield record | {method: _accuracy(labels, sample) for method, labels in fits.items()}


def paper_results(runner: Runner) -> pd.DataFrame:
    cells = ({"design": d, "epsilon": e} for d in CONTAMINATED for e in CONTAMINATION_LEVELS)
    return runner.run(paper_design, (Cell(cell, N_DATASETS) for cell in cells))


@study(batch=5)
def scenario(replication: int, seed: int, family: str, name: str) -> Iterator[Record]:
    plan = SUITE[family][name]
    sample, oracle = plan.draw(named_rng("fresh hazard", name, replication, seed=seed))
    labels = ClusterwiseRegression(plan.K).fit(sample.X, sample.y).labels_
    yield {"truth": _accuracy(oracle, sample), "default": _accuracy(labels, sample)}


def scenario_results(runner: Runner) -> pd.DataFrame:
    cells = ({"family": family, "name": name} for family in SUITE for name in SUITE[family])
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return runner.run(scenario, (Cell(cell, N_SCENARIOS) for cell in cells))


@study(batch=20)
def interval(replication: int, seed: int, design: str, epsilon: float) -> Iterator[Record]:
    plan, sample = CONTAMINATED[design], fresh_sample(design, epsilon, replication, seed)
    fit = ClusterwiseRegression(plan.n_groups).fit(sample.X, sample.y)
    matched = relabel(fit.labels_, sample.labels)
    for k, (low, high) in enumerate(fit.intervals().transpose(0, 2, 1)):
        rows = (fit.labels_ == k) & ~fit.outliers_
        truth, design_matrix = plan.theta[matched[fit.labels_ == k][0]], sample.data[:-1, rows]
        line, rss = np.linalg.lstsq(design_matrix.T, sample.y[rows])[:2]
        errors = np.sqrt(
            rss / (rows.sum() - 2) * np.diag(np.linalg.inv(design_matrix @ design_matrix.T))
        )
        naive = np.abs(line - truth) <= 1.96 * errors
        yield {"ours": ((low <= truth) & (truth <= high)).mean(), "naive": naive.mean()}


def interval_results(runner: Runner) -> pd.DataFrame:
    return runner.run(interval, (Cell({"design": d, "epsilon": e}, 100) for d, e in COVERAGE_CELLS))
