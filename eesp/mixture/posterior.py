"""What a run of the sampler says about the posterior, and about itself."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from arviz_stats.base import array_stats
from scipy import sparse

from eesp._core import validation
from eesp._core.geometry import centroids
from eesp._core.jit import Floats, Ints, kernel
from eesp.mixture import gibbs
from eesp.mixture.coordinates import Coordinates
from eesp.mixture.priors import Prior
from eesp.scaffold import wishart
from eesp.scaffold.wishart import NormalInverseWishart, Whitened

MOST_RHAT = 1.05
LEAST_ESS = 100
MAX_ROWS_FOR_SIMILARITY = 20_000
_N_CANDIDATES = 200  # draws from which the point estimate is chosen
_ENTRIES_AT_ONCE = 4_000_000


@kernel
def _choose(model: Whitened, clusters: Floats, row: Floats, labels: Ints) -> None:
    """Put in ``labels`` each point's most probable cluster."""
    for i in range(len(labels)):
        best = -np.inf
        for k in range(len(clusters)):
            size = clusters[k, -1, -1]
            log_weight = np.log(size) + wishart.log_predictive(model, clusters[k], i, row)
            if log_weight > best:
                best = log_weight
                labels[i] = k


def most_probable(base: NormalInverseWishart, known: Floats, labels: Ints, new: Floats) -> Ints:
    """For each new row, the known cluster of greatest size times predictive density."""
    model = base.whiten(known)
    chain = gibbs.start(model, labels)
    chosen = np.zeros(len(new), np.int64)
    clusters = chain.clusters[: chain.counts[gibbs.N_CLUSTERS]]
    _choose(model._replace(points=base.whiten(new).points), clusters, chain.row, chosen)
    return chosen


def _shares(counts: Ints) -> dict[int, float]:
    """The relative frequency of each value."""
    values, times = np.unique(counts, return_counts=True)
    return dict(zip(values.tolist(), (times / times.sum()).tolist(), strict=True))


def _in_words(shares: dict[int, float]) -> str:
    return ", ".join(f"{k}: {p:.2f}" for k, p in shares.items() if p >= 0.005)


def _indicators(partitions: Any) -> tuple[sparse.csc_array, Ints]:
    """A row of zeros and ones for each cluster of each partition, and whose cluster it is."""
    count, n = partitions.shape
    # Labels run from 0 to n, so these codes tell apart the clusters of all the partitions.
    codes = (partitions + (n + 1) * np.arange(count)[:, None]).T
    is_used = np.zeros(count * (n + 1), bool)
    is_used[codes] = True
    rows = (is_used.cumsum() - 1)[codes].ravel()
    column_starts = count * np.arange(n + 1)
    members = sparse.csc_array((np.ones(count * n, np.float32), rows, column_starts))
    return members, np.flatnonzero(is_used) // (n + 1)


@dataclass(repr=False, eq=False)
class Draws:
    """What ``sample_partitions`` returns: the sweeps after the burn-in, and their summaries.

    There is no need to make one by hand. Printing one gives the posterior of the number of
    clusters, and says whether the chains agree.

    Attributes
    ----------
    X : (n, d) floats
        The rows that were clustered.
    names : list of d names
        The names of their columns.
    partitions : (chains, draws, n) ints
        Every row's label in each draw. A label means nothing from one draw to the next. Only
        evenly spaced sweeps are kept if a chain would hold over five million labels.
    n_clusters : (chains, sweeps) ints
        The number of clusters after each sweep. For a summary, see ``k_posterior``.
    log_posterior : (chains, sweeps) floats
        The log posterior after each sweep, up to a constant.
    moves : (4,) ints
        How many splits were tried and made, then how many merges, over all chains.
    prior : DirichletProcess, FiniteMixture or NGGP
        The prior on partitions, as given or by default.
    base : NormalInverseWishart
        The prior on a cluster, as given or by default, for the rows ``coordinates(X)``.
    coordinates : callable
        The affine map from rows to the coordinates that the sampler worked in. It is the identity
        if ``base`` was given.
    """

    X: Floats
    names: list[str]
    partitions: Any
    n_clusters: Ints
    log_posterior: Floats
    moves: Ints  # splits tried and made, then merges
    prior: Prior
    base: NormalInverseWishart  # in ``coordinates``
    coordinates: Coordinates

    @cached_property
    def _spaced(self) -> Any:
        """Up to 200 evenly spaced draws, from all the chains."""
        partitions = self.partitions.reshape(-1, len(self.X))
        return partitions[:: 1 + (len(partitions) - 1) // _N_CANDIDATES]

    @cached_property
    def similarity(self) -> Floats:
        """The (n, n) probabilities that two rows share a cluster. Built on first use."""
        n = len(self.X)
        if n > MAX_ROWS_FOR_SIMILARITY:
            raise ValueError(f"The similarity matrix takes up to {MAX_ROWS_FOR_SIMILARITY:,} rows.")
        partitions = self.partitions.reshape(-1, n)
        total = np.zeros((n, n))
        step = max(1, int(max(_ENTRIES_AT_ONCE, n * n // 4) / (n * self.n_clusters.mean())))
        for first in range(0, len(partitions), step):
            members = _indicators(partitions[first : first + step])[0].toarray()
            total += members.T @ members
        total /= len(partitions)
        return total

    @cached_property
    def labels(self) -> Ints:
        """One partition to report, as a label for each row.

        Of up to 200 evenly spaced draws, it is the one that disagrees with the others on the
        fewest pairs of rows. Clusters are numbered from the largest.
        """
        candidates = self._spaced
        members, owners = _indicators(candidates)
        members = members.astype(float).tocsr()
        # The ordered pairs of rows that a draw joins, and how many of them the average draw joins.
        joined = np.bincount(owners, members.sum(axis=1) ** 2)
        shared = np.bincount(owners, (members @ members.T).power(2).sum(axis=1)) / len(candidates)
        best = candidates[(joined - 2 * shared).argmin()]
        clusters = np.unique_all(best)
        largest_first = np.lexsort((clusters.indices, -clusters.counts))
        return largest_first.argsort()[clusters.inverse_indices]

    @property
    def k_posterior(self) -> dict[int, float]:
        """The probability of each number of clusters."""
        return _shares(self.n_clusters)

    @cached_property
    def sizeable_k_posterior(self) -> dict[int, float]:
        """The probability of each number of clusters that hold at least three rows and 5% of all
        the rows."""
        least = max(3, 0.05 * len(self.X))
        partitions = self.partitions.reshape(-1, len(self.X))
        return _shares(np.array([(np.bincount(draw) >= least).sum() for draw in partitions]))

    @cached_property
    def membership(self) -> Floats:
        """The (n, K) probabilities of the clusters of ``labels``.

        In each of the spaced draws, a cluster stands for the one that holds most of its rows.
        """
        n = len(self.X)
        counts = np.zeros((n, self.labels.max() + 1))
        for draw in self._spaced:
            overlaps = sparse.csr_array((np.ones(n), (draw, self.labels)))
            counts[np.arange(n), overlaps.argmax(axis=1)[draw]] += 1
        return counts / len(self._spaced)

    @property
    def means(self) -> Floats:
        """The means of the clusters of ``labels``, shape (K, d)."""
        return centroids(self.X, self.labels, np.ones(len(self.X)))

    @property
    def covariances(self) -> Floats:
        """The covariances of the clusters of ``labels``, shrunk to the prior, shape (K, d, d)."""
        back = self.coordinates.back
        scale = back.T @ self.base.scale @ back
        excess = max((self.base.dof or 0) - len(back) - 1, 1)  # the prior's weight, in rows
        offsets = self.X - self.means[self.labels]
        members = (offsets[self.labels == k] for k in range(self.labels.max() + 1))
        return np.array([(scale + own.T @ own) / (excess + len(own) - 1) for own in members])

    def predict(self, X: Any) -> Ints:
        """The most probable of the clusters of ``labels``, for each new row.

        Parameters
        ----------
        X : array or DataFrame
            The new rows, with the columns that were clustered, in the same order.
        """
        names = [str(name) for name in getattr(X, "columns", self.names)]
        X = validation.checked_array(X, "X")
        if X.shape[1] != len(self.names) or (names != self.names and self.names[0] != "x0"):
            raise ValueError(f"X must have the columns {', '.join(self.names)}, in that order.")
        validation.require_finite(X, self.names, 1e150)
        return most_probable(self.base, self.coordinates(self.X), self.labels, self.coordinates(X))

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
        """A row of R-hat and effective sample size for each trace that varies."""
        # Rounded, so that one partition has one rank however its sum was ordered.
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
        """The rank-normalised R-hat of ``n_clusters`` or of ``log_posterior``, whichever is
        larger. It is near 1 when the chains agree."""
        return float(np.fmax.reduce(self._diagnostics[:, 0]))

    @property
    def ess(self) -> float:
        """The bulk effective sample size of ``n_clusters`` or of ``log_posterior``, whichever is
        smaller."""
        return float(np.fmin.reduce(self._diagnostics[:, 1]))

    @property
    def mixed(self) -> bool:
        """Whether R-hat is at most 1.05 and the effective sample size at least 100."""
        return self.rhat <= MOST_RHAT and self.ess >= LEAST_ESS

    def verdict(self) -> str:
        """Whether the chains have mixed, in words."""
        figures = f"R-hat {self.rhat:.3f}, effective sample size {self.ess:.0f}"
        if self.mixed:
            return f"The chains agree: {figures}."
        return f"The chains have not mixed: {figures}. Raise n_sweeps or n_moves."

    def __repr__(self) -> str:
        every = _in_words(self.k_posterior)
        sizeable = _in_words(self.sizeable_k_posterior)
        text = f"Posterior of the number of clusters: {every}."
        if sizeable != every:
            text += f" Of those with at least 5% of the rows: {sizeable}."
        return f"{text} {self.verdict()}"

    def plot(self) -> Any:
        """A figure of the point estimate, the posterior of K and the chains' traces."""
        from eesp.mixture.plot import draw_posterior

        return draw_posterior(self)
