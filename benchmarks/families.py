"""Counts, proportions, concomitants and subjects: speed beside flexmix, and calibration."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit

from benchmarks import flexmix
from benchmarks.measure import Row, duration, timed
from eesp import ClusterwiseRegression
from eesp._core.jit import Floats
from eesp._core.seeds import named_rng

_EQUAL = 0.01  # log likelihoods that differ by less are equal
_ROWS_PER_SUBJECT = 5
_CALIBRATION_ROWS = 500


class Simulated(NamedTuple):
    frame: pd.DataFrame  # with the columns that flexmix.R reads
    family: str
    theta: Floats  # each group's intercept and slope, with the lower group first

    def fit(self, n_groups: int | str, method: str = "auto") -> ClusterwiseRegression:
        frame = self.frame
        columns: dict[str, Any] = {
            "groups": frame.get("id"),
            "offset": frame.get("offset"),
            "trials": frame.get("trials"),
            "concomitant": frame.get("w"),
        }
        estimator = ClusterwiseRegression(n_groups, method=method, family=self.family)
        return estimator.fit(frame[["x1"]], frame["y"], **columns)


def _predictors(theta: Floats, x: Floats, is_second: Any) -> Floats:
    """If ``theta`` has one group, every row is in it."""
    own = np.where(is_second[:, None], theta[-1], theta[0])
    return own[:, 0] + own[:, 1] * x


def poisson(n: int, n_groups: int, rng: Generator) -> Simulated:
    theta = np.array([[0.3, 0.2], [1.8, 0.6]])[:n_groups]
    x = rng.uniform(-1, 1, n)
    offset = np.log(rng.uniform(1, 3, n))
    y = rng.poisson(np.exp(offset + _predictors(theta, x, rng.random(n) < 0.4)))
    return Simulated(pd.DataFrame({"x1": x, "y": y, "offset": offset}), "poisson", theta)


def binomial(n: int, n_groups: int, rng: Generator) -> Simulated:
    theta = np.array([[-1.2, 0.3], [1.0, 1.0]])[:n_groups]
    x = rng.uniform(-1, 1, n)
    trials = rng.integers(10, 21, n)
    y = rng.binomial(trials, expit(_predictors(theta, x, rng.random(n) < 0.4)))
    return Simulated(pd.DataFrame({"x1": x, "y": y, "trials": trials}), "binomial", theta)


def concomitant(n: int, n_groups: int, rng: Generator) -> Simulated:
    """Poisson counts, whose group depends on a further covariate."""
    theta = np.array([[1.0, 0.2], [2.5, 0.6]])[:n_groups]
    x = rng.uniform(-1, 1, n)
    w = rng.normal(size=n)
    y = rng.poisson(np.exp(_predictors(theta, x, rng.random(n) < expit(w - 0.5))))
    return Simulated(pd.DataFrame({"x1": x, "y": y, "w": w}), "poisson", theta)


def random_intercept(n: int, n_groups: int, rng: Generator) -> Simulated:
    """Growth curves, whose levels vary twice as much as their errors."""
    theta = np.array([[10.0, 1.0], [13.0, 2.5]])[:n_groups]
    subjects, x = np.divmod(np.arange(n), _ROWS_PER_SUBJECT)
    n_subjects = subjects[-1] + 1
    is_second = rng.random(n_subjects) < 0.4
    levels = rng.normal(0, 2, n_subjects)
    y = _predictors(theta, x, is_second[subjects]) + levels[subjects] + rng.normal(size=n)
    return Simulated(pd.DataFrame({"x1": x, "y": y, "id": subjects}), "gaussian", theta)


Kind = Callable[[int, int, Generator], Simulated]
TIMED: dict[str, Kind] = {"Poisson": poisson, "binomial": binomial, "concomitant": concomitant}
KINDS: dict[str, Kind] = TIMED | {"random intercept": random_intercept}


def _flexmix_reaching(data: Simulated, log_likelihood: float, n_starts: int) -> flexmix.Result:
    """Its fit at the loosest tolerance that equals ours, or else at the tightest."""
    for tolerance in (flexmix.TOLERANCE, 1e-7, 1e-8, 1e-9, 1e-10):
        result = flexmix.fit(data.frame, 2, data.family, n_starts, tolerance)
        if result.log_likelihood > log_likelihood - _EQUAL:
            break
    return result


def beside_flexmix(most_rows: int) -> Iterator[Row]:
    """Two groups by method="em", which has ten random starts, and flexmix at equal likelihood"""
    for name, kind in TIMED.items():
        for n in (size for size in (1000, 10_000) if size <= most_rows):
            data = kind(n, 2, named_rng("benchmark", name))
            seconds, fit = timed(partial(data.fit, 2, "em"))
            row = {"data": name, "n": f"{n:,}", "eesp": duration(seconds)}
            row["log likelihood"] = f"{fit.log_likelihood_:.3f}"
            for n_starts in (1, 10):
                theirs = _flexmix_reaching(data, fit.log_likelihood_, n_starts)
                ratio = theirs.seconds / seconds
                gain = theirs.log_likelihood - fit.log_likelihood_
                row[f"flexmix, {n_starts} start(s) (its gain in log likelihood)"] = (
                    f"{duration(theirs.seconds)}, {ratio:.1f}× ({gain:+.3f})"
                )
            yield row


def growth(most_rows: int) -> Iterator[Row]:
    """Two groups by method="em", as the rows grow"""
    for name, kind in TIMED.items():
        row = {"data": name}
        for n in (size for size in (10_000, 100_000, 1_000_000) if size <= most_rows):
            data = kind(n, 2, named_rng("benchmark", name))
            row[f"n = {n:,}"] = duration(timed(partial(data.fit, 2, "em"))[0])
        yield row


def _coverage(data: Simulated) -> float:
    """The share of the true coefficients that lie in their intervals, with K given."""
    limits = data.fit(len(data.theta)).intervals()
    return float(np.mean((limits[..., 0] <= data.theta) & (data.theta <= limits[..., 1])))


def calibration(n_datasets: int) -> Iterator[Row]:
    """The default on 500 simulated rows: coverage of 95% intervals, and the choice of K"""
    for name, kind in KINDS.items():
        for K in (2, 1):
            datasets = [
                kind(_CALIBRATION_ROWS, K, named_rng("calibration", name, K, replication))
                for replication in range(n_datasets)
            ]
            coverage = pd.Series([_coverage(data) for data in datasets])
            n_right = sum(data.fit("auto").n_clusters_ == K for data in datasets)
            yield {
                "data": name,
                "true K": K,
                "coverage ± standard error": f"{coverage.mean():.1%} ± {coverage.sem():.1%}",
                "auto finds K": f"{n_right} of {n_datasets}",
            }
