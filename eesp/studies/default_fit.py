"""Beyond the paper: the default fit, against its competitors and the truth."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from sklearn.linear_model import RANSACRegressor

from eesp._core.jit import Floats, Ints
from eesp._core.seeds import named_rng
from eesp.regression.estimator import ClusterwiseRegression
from eesp.studies.competitors import tclust
from eesp.studies.designs import CONTAMINATED, CONTAMINATION_LEVELS, Design, Sample
from eesp.studies.measures import agreement, relabel
from eesp.studies.runner import Cell, Record, Runner, study
from eesp.studies.scenarios import SUITE, Scenario, oracle_labels, with_background

# Data sets in a cell. Most go where results vary most, and fewest where a fit is slow.
N_EASY = 20
N_HARD = 100
N_FOR_MIXTURES = 8  # the t mixture and the choice of K, each of which is a whole search
N_IN_BACKGROUND = 20
N_SCENARIOS = 10
N_LARGE_SCENARIOS = 3
N_FOR_FAILURES = 30
N_LARGE_FAILURES = 8
LARGE = 1000  # rows times covariates
BACKGROUND_SHARE = 0.3
BACKGROUND_DESIGNS = ("K2-cross", "K3-par")
LEVERAGE = "K2-cross-leverage"
CLOUD_LEVELS = (0.2, 0.3)
NEAR = 0.5  # a fitted line is a true one if neither coefficient is further off than this
MOSTLY = 0.9  # a group is the cloud if they share this much of the larger of the two
LOST = 0.05  # a group with a smaller share of the rows is lost
T_MIXTURE: dict[str, Any] = {
    "errors": "t",
    "outliers": False,
    "mixing": "constant",
    "noise": "constant",
}
COVERAGE_CELLS = (
    ("K2-cross", 0.0),
    ("K2-cross-unequal", 0.2),
    ("K2-cross-hetero", 0.1),
    ("K3-par", 0.0),
)


def sequential_ransac(X: Floats, y: Floats, n_groups: int, rng: Generator) -> Ints:
    """scikit-learn's RANSAC with its defaults, fitted again to the rows that each line leaves."""
    left = np.arange(len(y))
    residuals: list[Floats] = []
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
    """The agreement with the true groups, among the rows that are not outliers."""
    return agreement(labels, sample.labels, ~sample.outliers)


def _against_truth(plan: Design, sample: Sample, fit: ClusterwiseRegression) -> Record:
    """The accuracy of the true parameters, and that of the default fit."""
    oracle = oracle_labels(sample.X, sample.y, plan.theta, plan.group_scales, plan.group_weights)
    return {"truth": _accuracy(oracle, sample), "default": _accuracy(fit.labels_, sample)}


def rivals(sample: Sample, K: int, rng: Generator) -> Record:
    """The accuracy of the competitors that are not mixtures."""
    fits = {
        "RANSAC": sequential_ransac(sample.X, sample.y, K, rng),
        "trimmed likelihood": tclust(sample.X, sample.y, K, rng).labels,
    }
    return {method: _accuracy(labels, sample) for method, labels in fits.items()}


def mixtures(sample: Sample, K: int) -> Record:
    """The accuracy of the t mixture, and whether the default finds K when it is not given."""
    student = ClusterwiseRegression(K, **T_MIXTURE).fit(sample.X, sample.y)
    chosen = ClusterwiseRegression("auto").fit(sample.X, sample.y)
    return {
        "t mixture": _accuracy(student.labels_, sample),
        "found_k": float(chosen.n_clusters_ == K),
    }


def coverage(plan: Design, sample: Sample, fit: ClusterwiseRegression) -> Record:
    """The share of the true coefficients that lie in their 95% intervals, of two kinds.

    One is the bootstrap's. The other is that of least squares, as if the fitted groups were known.
    """
    matched = relabel(fit.labels_, sample.labels)
    bootstrap = []
    groups_known = []
    for k, (low, high) in enumerate(fit.intervals().transpose(0, 2, 1)):
        in_group = fit.labels_ == k
        truth = plan.theta[matched[in_group][0]]
        bootstrap.append((low <= truth) & (truth <= high))

        rows = in_group & ~fit.outliers_
        design = sample.data[:-1, rows].T
        line, rss, *_ = np.linalg.lstsq(design, sample.y[rows])
        errors = np.sqrt(rss / (rows.sum() - 2) * np.diag(np.linalg.inv(design.T @ design)))
        groups_known.append(np.abs(line - truth) <= 1.96 * errors)
    return {"bootstrap": np.mean(bootstrap), "groups known": np.mean(groups_known)}


@study(batch=10, threaded=False)
def paper_design(replication: int, seed: int, design: str, epsilon: float) -> Iterator[Record]:
    """One data set of a design of Table 3. The slower methods run on the first few only."""
    plan = CONTAMINATED[design]
    sample = fresh_sample(design, epsilon, replication, seed)
    fit = ClusterwiseRegression(plan.n_groups).fit(sample.X, sample.y)
    record = _against_truth(plan, sample, fit)
    if replication < N_EASY:
        rng = named_rng("RANSAC", design, epsilon, replication, seed=seed)
        record |= rivals(sample, plan.n_groups, rng)
    if replication < N_FOR_MIXTURES:
        record |= mixtures(sample, plan.n_groups)
    if (design, epsilon) in COVERAGE_CELLS:
        record |= coverage(plan, sample, fit)
    yield record


def paper_results(runner: Runner) -> pd.DataFrame:
    """Every design and level of Table 3. That table's own study has Algorithm 2."""

    def cell(design: str, epsilon: float) -> Cell:
        is_hard = CONTAMINATED[design].n_groups > 2 or epsilon == max(CONTAMINATION_LEVELS)
        count = N_HARD if is_hard or (design, epsilon) in COVERAGE_CELLS else N_EASY
        return Cell({"design": design, "epsilon": epsilon}, count)

    cells = (cell(design, epsilon) for design in CONTAMINATED for epsilon in CONTAMINATION_LEVELS)
    return runner.run(paper_design, cells)


def _shows_every_line(fit: ClusterwiseRegression, plan: Design) -> bool:
    """Whether each true line has a fitted line near it."""
    fitted = np.column_stack([fit.intercept_, fit.coef_])
    errors = np.abs(plan.theta[:, None] - fitted).max(axis=2)
    return bool((errors.min(axis=1) <= NEAR).all())


def _shows_the_cloud(fit: ClusterwiseRegression, sample: Sample) -> bool:
    """One group holds most of the cloud, and little else."""
    group = np.bincount(fit.labels_[sample.outliers]).argmax()
    is_member = (fit.labels_ == group) & ~fit.outliers_
    n_both = np.sum(is_member & sample.outliers)
    return bool(n_both >= MOSTLY * max(is_member.sum(), sample.outliers.sum()))


@study(batch=10, threaded=False)
def cloud(replication: int, seed: int, epsilon: float, n_clusters: int | str) -> Iterator[Record]:
    """One data set with a cloud of leverage points: are the lines found, and is it a group?"""
    sample = fresh_sample(LEVERAGE, epsilon, replication, seed)
    fit = ClusterwiseRegression(n_clusters).fit(sample.X, sample.y)
    yield {
        "accuracy": _accuracy(fit.labels_, sample),
        "lines": _shows_every_line(fit, CONTAMINATED[LEVERAGE]),
        "cloud": _shows_the_cloud(fit, sample),
    }


def cloud_results(runner: Runner) -> pd.DataFrame:
    """The leverage design, with the number of groups given as two and chosen."""
    cells = (
        Cell({"epsilon": epsilon, "n_clusters": n_clusters}, N_EASY)
        for epsilon in CLOUD_LEVELS
        for n_clusters in (2, "auto")
    )
    return runner.run(cloud, cells)


@study(batch=10, threaded=False)
def trimming(replication: int, seed: int, trim: float, n_starts: int) -> Iterator[Record]:
    """The trimmed likelihood on one data set of three clean lines."""
    sample = fresh_sample("K3-par", 0.0, replication, seed)
    rng = named_rng("trimming", replication, seed=seed)
    labels = tclust(sample.X, sample.y, 3, rng, trim=trim, n_starts=n_starts).labels
    shares = np.bincount(labels, minlength=3) / len(labels)
    yield {"accuracy": _accuracy(labels, sample), "lost": bool(shares.min() < LOST)}


def trimming_results(runner: Runner) -> pd.DataFrame:
    """What holds the trimmed likelihood back on three clean lines: its level, or its starts."""
    cells = (
        Cell({"trim": trim, "n_starts": n_starts}, N_EASY)
        for trim in (0.4, 0.25, 0.1)
        for n_starts in (100, 500)
    )
    return runner.run(trimming, cells)


@study(batch=10, threaded=False)
def background(replication: int, seed: int, design: str) -> Iterator[Record]:
    """Every method on one data set with uniform background noise."""
    plan = CONTAMINATED[design]
    K = plan.n_groups
    rng = named_rng("fresh background", design, replication, seed=seed)
    sample = with_background(plan.draw(rng), BACKGROUND_SHARE, rng)
    adaptive = ClusterwiseRegression(K, method="adaptive", subsample_size=plan.m)
    record = _against_truth(plan, sample, ClusterwiseRegression(K).fit(sample.X, sample.y))
    record["Algorithm 2"] = _accuracy(adaptive.fit(sample.X, sample.y).labels_, sample)
    yield record | rivals(sample, K, rng) | mixtures(sample, K)


def background_results(runner: Runner) -> pd.DataFrame:
    cells = ({"design": design} for design in BACKGROUND_DESIGNS)
    return runner.run(background, (Cell(cell, N_IN_BACKGROUND) for cell in cells))


def _is_large(plan: Scenario) -> bool:
    return plan.n * plan.p > LARGE


@study(batch=5, threaded=False)
def scenario(replication: int, seed: int, family: str, name: str) -> Iterator[Record]:
    """The default fit and the true parameters on one data set of the suite."""
    plan = SUITE[family][name]
    sample, oracle = plan.draw(named_rng("fresh scenario", name, replication, seed=seed))
    labels = ClusterwiseRegression(plan.K).fit(sample.X, sample.y).labels_
    yield {"truth": _accuracy(oracle, sample), "default": _accuracy(labels, sample)}


def scenario_results(runner: Runner) -> pd.DataFrame:
    cells = (
        Cell(
            {"family": family, "name": name}, N_LARGE_SCENARIOS if _is_large(plan) else N_SCENARIOS
        )
        for family in SUITE
        for name, plan in SUITE[family].items()
    )
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return runner.run(scenario, cells)


def _counts_too_few(fit: ClusterwiseRegression, sample: Sample) -> bool:
    return bool(fit.n_clusters_ <= sample.labels.max())


def _counts_too_many(fit: ClusterwiseRegression, sample: Sample) -> bool:
    return bool(fit.n_clusters_ > sample.labels.max() + 1)


def _splits_and_merges(fit: ClusterwiseRegression, sample: Sample) -> bool:
    """Two fitted groups are mostly the first true group, which leaves one for the other two."""
    owners = [np.bincount(sample.labels[fit.labels_ == k], minlength=1).argmax() for k in range(3)]
    return sum(int(owner) == 0 for owner in owners) == 2


def _flags_a_group(fit: ClusterwiseRegression, sample: Sample) -> bool:
    return any(fit.outliers_[sample.labels == k].mean() > 0.5 for k in np.unique(sample.labels))


def _keeps_outliers(fit: ClusterwiseRegression, sample: Sample) -> bool:
    return bool(fit.outliers_[sample.outliers].mean() < 0.75)


class Weakness(NamedTuple):
    """A scenario in which the default can fail, and a test of whether a fit has failed."""

    plan: Scenario
    n_clusters: int | str
    symptom: Callable[[ClusterwiseRegression, Sample], bool]


SYMPTOMS = {
    _counts_too_few: "too few groups",
    _counts_too_many: "too many groups",
    _splits_and_merges: "the large group is split",
    _flags_a_group: "a true group is flagged",
    _keeps_outliers: "outliers are kept in a group",
}
_CLOSE = Scenario(3, lines="parallel", gap=3)
WEAKNESSES = {
    "One line, flat errors": Weakness(Scenario(1, 2000, noise="uniform"), "auto", _counts_too_many),
    "Skewed errors": Weakness(
        Scenario(3, 600, lines="parallel", weights=(0.8, 0.1, 0.1), noise="skewed"),
        3,
        _splits_and_merges,
    ),
    "Three close lines": Weakness(_CLOSE, "auto", _counts_too_few),
    "Three lines, two asked for": Weakness(Scenario(3), 2, _flags_a_group),
    **{
        f"Close lines, 15% {words}": Weakness(
            replace(_CLOSE, outliers=kind, share=0.15), 3, _keeps_outliers
        )
        for kind, words in (("one band", "in one band"), ("code", "coded"))
    },
    "Two lines, 15% in a spot": Weakness(
        Scenario(lines="fan", outliers="spot", share=0.15), "auto", _counts_too_many
    ),
    "Two lines, 60% in bands": Weakness(
        Scenario(lines="fan", outliers="bands", share=0.6), 2, _keeps_outliers
    ),
}


def try_weakness(
    name: str, replication: int, seed: int
) -> tuple[Sample, ClusterwiseRegression, bool]:
    """A data set, the default's fit, and whether that shows the symptom."""
    plan, n_clusters, symptom = WEAKNESSES[name]
    sample = plan.draw(named_rng("weakness", name, replication, seed=seed)).sample
    fit = ClusterwiseRegression(n_clusters).fit(sample.X, sample.y)
    return sample, fit, symptom(fit, sample)


@study(batch=10, threaded=False)
def weakness(replication: int, seed: int, name: str) -> Iterator[Record]:
    """Whether the default fails on one data set."""
    _, _, failed = try_weakness(name, replication, seed)
    yield {"failed": failed}


def weakness_results(runner: Runner) -> pd.DataFrame:
    cells = (
        Cell({"name": name}, N_LARGE_FAILURES if _is_large(case.plan) else N_FOR_FAILURES)
        for name, case in WEAKNESSES.items()
    )
    return runner.run(weakness, cells)
