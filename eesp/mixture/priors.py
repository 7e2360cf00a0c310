"""Priors on partitions. Each is a factor for every cluster's size and one for opening a cluster."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import gammaln

from eesp._core.jit import Floats, inlined, kernel
from eesp._core.validation import require_between, require_count, require_number

MAX_EVALUATIONS = 1000


class Factors(NamedTuple):
    """A prior on the partitions of n points, in the form that the kernels take."""

    log_sizes: Floats  # [m]: the log factor of a cluster of m points; 0 for none
    most: float = math.inf  # clusters; infinite unless the mixture is finite
    log_mass: float = 0.0
    sigma: float = 0.0  # 0 unless there is an auxiliary variable
    log_tau: float = 0.0


def _log_rising(start: float, steps: Floats) -> Floats:
    """0, and then the log rising factorial of ``start`` for each number of steps."""
    return np.append(0.0, gammaln(start + steps) - gammaln(start))


@dataclass(frozen=True)
class FiniteMixture:
    """A fixed number of components, whose weights are symmetric Dirichlet.

    Parameters
    ----------
    n_components : int
        The number of components. Some may be empty, so it is the most clusters there can be.
    gamma : float
        Each component's Dirichlet parameter, above 0. Larger values favour equal sizes.
    """

    n_components: int = 3
    gamma: float = 1.0

    def factors(self, n: int) -> Factors:
        require_count("n_components", self.n_components)
        require_between("gamma", self.gamma, 0, np.inf)
        sizes = _log_rising(self.gamma, np.arange(1.0, n + 1))
        return Factors(sizes, most=float(self.n_components))


@dataclass(frozen=True)
class DirichletProcess:
    """A Dirichlet process, which sets no limit to the number of clusters.

    Parameters
    ----------
    alpha : float
        The concentration, above 0. Larger values favour more clusters.
    """

    alpha: float = 1.0

    def factors(self, n: int) -> Factors:
        require_between("alpha", self.alpha, 0, np.inf)
        sizes = _log_rising(1, np.arange(0.0, n))
        return Factors(sizes, log_mass=math.log(self.alpha))


@dataclass(frozen=True)
class NGGP:
    """A normalised generalised gamma process, which allows for many small clusters.

    Parameters
    ----------
    a : float
        The mass, above 0. Larger values favour more clusters, unless ``tau`` is 0.
    sigma : float
        The discount, between 0 and 1. Larger values favour more small clusters.
    tau : float
        The exponential tilt, at least 0. At 0 this is the normalised stable process.
    """

    a: float = 1.0
    sigma: float = 0.25
    tau: float = 1.0

    def factors(self, n: int) -> Factors:
        require_between("a", self.a, 0, np.inf)
        require_between("sigma", self.sigma, 0, 1)
        require_number("tau", self.tau, 0, 1e150)
        sizes = _log_rising(1 - self.sigma, np.arange(0.0, n))
        log_tau = math.log(self.tau) if self.tau else -math.inf
        return Factors(sizes, log_mass=math.log(self.a), sigma=float(self.sigma), log_tau=log_tau)


Prior = FiniteMixture | DirichletProcess | NGGP


@inlined
def _log_shifted(prior: Factors, v: float) -> float:
    """log(u + τ), where v = log u."""
    return max(v, prior.log_tau) + math.log1p(math.exp(-abs(v - prior.log_tau)))


@kernel
def log_opening(prior: Factors, n_clusters: int, v: float) -> float:
    """The log factor for opening one more cluster."""
    if prior.most < np.inf:
        return math.log(prior.most - n_clusters) if n_clusters < prior.most else -np.inf
    return prior.log_mass + prior.sigma * _log_shifted(prior, v)


@kernel
def log_auxiliary(prior: Factors, n_clusters: int, v: float) -> float:
    """The log density of v given the partition, up to a constant. It is concave."""
    n = len(prior.log_sizes) - 1
    shifted = _log_shifted(prior, v)
    tail = math.exp(prior.log_mass + prior.sigma * shifted) / prior.sigma
    return n * (v - shifted) + prior.sigma * n_clusters * shifted - tail


@kernel
def slice_auxiliary(prior: Factors, n_clusters: int, v: float, limit: int, rng: Generator) -> float:
    """A slice-sampling update of v; NaN if ``limit`` evaluations are not enough."""
    height = log_auxiliary(prior, n_clusters, v) + math.log(1.0 - rng.random())
    width = 1.0 / math.sqrt(prior.sigma)
    low = v - width * rng.random()
    high = low + width
    while limit > 0 and log_auxiliary(prior, n_clusters, low) > height:
        low -= width
        limit -= 1
    while limit > 0 and log_auxiliary(prior, n_clusters, high) > height:
        high += width
        limit -= 1
    for _ in range(limit):
        trial = low + (high - low) * rng.random()
        if log_auxiliary(prior, n_clusters, trial) >= height:
            return trial
        if trial < v:
            low = trial
        else:
            high = trial
    return np.nan
