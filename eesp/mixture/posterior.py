"""What a run of the sampler says about the posterior, and about itself."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from arviz_stats.base import array_stats
from scipy import sparse

from eesp._core.jit import Floats, Ints

MOST_RHAT, LEAST_ESS = 1.05, 100
MAX_ROWS_FOR_SIMILARITY = 20_000
_N_CANDIDATES, _ENTRIES_AT_ONCE = 200, 4_000_000


def _indicators(partitions: Any) -> tuple[sparse.csc_array, Ints]:
    """A row of zeros and ones for each cluster of each partition, and whose cluster it is."""
    count, n = partitions.shape
    codes, used = (
        (partitions + (n + 1) * np.arange(count)[:, None]).T,
        np.zeros(count * (n + 1), bool),
    )
    used[codes] = True
    rows = (used.cumsum() - 1)[codes].ravel()
    columns = np.ones(count * n, np.float32), rows, count * np.arange(n + 1)
    return sparse.csc_array(columns), np.flatnonzero(used) // (n + 1)


@dataclass(repr=False, eq=False)
class Draws:
    """The sweeps after the burn-in.

    Attributes
    ----------
    partitions : (chains, draws, n) ints
        Labels, which mean nothing from one draw to the next. Thinned when n is large.
    n_clusters, log_posterior : (chains, sweeps)
        Traces. The log posterior lacks its constant.
    """

    X: Floats
    names: list[str]
    partitions: Any
    n_clusters: Ints
    log_posterior: Floats
    moves: Ints  # splits tried and made, then merges

    @cached_property
    def similarity(self) -> Floats:
        """The (n, n) probabilities that two rows share a cluster. Built on first use."""
        n = len(self.X)
        if n > MAX_ROWS_FOR_SIMILARITY:
            raise ValueError(f"The similarity matrix takes up to {MAX_ROWS_FOR_SIMILARITY:,} rows.")
        partitions, total = self.partitions.reshape(-1, n), np.zeros((n, n))
        step = max(1, int(max(_ENTRIES_AT_ONCE, n * n // 4) / (n * self.n_clusters.mean())))
        for first in range(0, len(partitions), step):
            members = _indicators(partitions[first : first + step])[0].toarray()
            total += members.T @ members
        total /= len(partitions)
        return total

    @cached_property
    def labels(self) -> Ints:
        """A point estimate: of 200 spaced draws, the one that disagrees with the others on the
        fewest pairs of rows. Clusters are numbered from the largest."""
        partitions = self.partitions.reshape(-1, len(self.X))
        candidates = partitions[:: 1 + (len(partitions) - 1) // _N_CANDIDATES]
        members, owners = _indicators(candidates)
        members = members.astype(float).tocsr()
        shared = np.bincount(owners, (members @ members.T).power(2).sum(axis=1)) / len(candidates)
        best = candidates[(np.bincount(owners, members.sum(axis=1) ** 2) - 2 * shared).argmin()]
        _, firsts, labels, sizes = np.unique(best, True, True, True)
        return np.lexsort((firsts, -sizes)).argsort()[labels]

    @property
    def k_posterior(self) -> dict[int, float]:
        """The probability of each number of clusters."""
        values, counts = np.unique(self.n_clusters, return_counts=True)
        return dict(zip(values.tolist(), (counts / counts.sum()).tolist(), strict=True))

    @property
    def acceptance(self) -> dict[str, float]:
        """The share accepted of "split", "merge" and "overall" proposals; NaN if none was made."""
        pairs = {"split": self.moves[:2], "merge": self.moves[2:]}
        pairs["overall"] = self.moves[:2] + self.moves[2:]
        return {
            kind: float(made / tried) if tried else np.nan for kind, (tried, made) in pairs.items()
        }

    @cached_property
    def _diagnostics(self) -> Floats:
        traces = [t for t in (self.n_clusters, self.log_posterior.round(7)) if np.ptp(t) > 0]
        half = self.n_clusters.shape[1] // 2
        if half < 8:
            return np.array([[np.nan, np.nan]])
        if len(self.n_clusters) == 1:  # one chain is compared with itself
            traces = [trace[0, : 2 * half].reshape(2, half) for trace in traces]
        with np.errstate(divide="ignore", invalid="ignore"):
            rows = [(array_stats.rhat(t * 1.0), array_stats.ess(t * 1.0)) for t in traces]
        return np.array(rows or [(1.0, self.n_clusters.size)], dtype=float)

    @property
    def rhat(self) -> float:
        """The larger rank-normalised R-hat of the two traces."""
        return float(np.fmax.reduce(self._diagnostics[:, 0]))

    @property
    def ess(self) -> float:
        """The smaller bulk effective sample size of the two traces."""
        return float(np.fmin.reduce(self._diagnostics[:, 1]))

    @property
    def mixed(self) -> bool:
        """Whether R-hat is at most 1.05 and the effective sample size at least 100."""
        return self.rhat <= MOST_RHAT and self.ess >= LEAST_ESS

    def verdict(self) -> str:
        figures = f"R-hat {self.rhat:.3f}, effective sample size {self.ess:.0f}"
        if self.mixed:
            return f"The chains agree: {figures}."
        return f"The chains have not mixed: {figures}. Raise n_sweeps or n_moves."

    def __repr__(self) -> str:
        odds = ", ".join(f"{k}: {p:.2f}" for k, p in self.k_posterior.items() if p >= 0.005)
        return f"Posterior of the number of clusters: {odds}. {self.verdict()}"

    def plot(self) -> Any:
        """A figure of the point estimate, the posterior of K and the chains' traces."""
        from eesp.mixture.plot import draw_posterior

        return draw_posterior(self)
