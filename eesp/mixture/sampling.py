"""Running chains."""

import math
import warnings
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import joblib
import numpy as np

from eesp._core import validation
from eesp._core.seeds import named_rng
from eesp.mixture import empirical_bayes, gibbs, split_merge, sweeps
from eesp.mixture.empirical_bayes import Coordinates
from eesp.mixture.gibbs import N_CLUSTERS, SPLITS_TRIED, Chain
from eesp.mixture.posterior import Draws, most_probable
from eesp.mixture.priors import DirichletProcess, Prior
from eesp.scaffold import graphs
from eesp.scaffold.wishart import NormalInverseWishart

MAX_ROWS, MAX_COLUMNS, MAX_SWEEPS = 200_000, 100, 10_000_000
_STORED_LABELS = 5_000_000  # for each chain; beyond it the partitions kept are thinned
_WORK_PER_CALL = 3_000_000
_DISPERSED_START = 10


def sample_partitions(
    X: Any,
    prior: Prior | None = None,
    base: NormalInverseWishart | None = None,
    *,
    scaffold: Any = None,
    n_neighbors: int = 3,
    radius: float | None = None,
    edge_share: float = 0.9,
    guidance: float = 0.5,
    permute_scaffold: bool = False,
    n_moves: int = 1,
    n_sweeps: int = 2500,
    burn_in: int | None = None,
    n_chains: int = 4,
    n_jobs: int = -1,
    warn: bool = True,
    random_state: Any = 0,
) -> Draws:
    """Sample the posterior over partitions of the rows of ``X``, under a Gaussian mixture.

    A sweep redraws every point's cluster and then tries to split or merge. A scaffold guides those
    proposals, and leaves the posterior as it is.

    Parameters
    ----------
    X : (n, d) array or DataFrame
        The points, one to a row, as numbers with no missing cell.
    prior : DirichletProcess, FiniteMixture, NGGP or None
        The prior on partitions. By default a Dirichlet process, whose concentration is learned
        with the base; or is 1, if the base is given.
    base : NormalInverseWishart or None
        The prior on a cluster's mean and covariance. By default it is learned from the data. The
        model then ignores constant columns, repeated columns and a few far rows, and stays the
        same under any invertible linear map of the columns, unless the pilot run that starts from
        Ward's clustering wins. That takes over twice as many rows as columns; with fewer, only
        the columns' units do not matter.
    scaffold : None, str or (n, n) matrix
        Any graph that ``ExactKMeans`` takes, built on ``X`` as it is given; "pruned-mst" leaves two
        pieces. ``None`` gives the generic proposal.
    n_neighbors : int
        How many nearest rows the scaffolds "knn" and "knn-mst" join each row to.
    radius : float or None
        The scaffold "radius" needs this, and joins the rows that are at most this far apart, in
        the units of ``X``.
    edge_share : float
        The share of proposals whose two seeds are an edge of the scaffold. The rest are any pair.
    guidance : float
        The log factor in favour of a side for each neighbour already on it.
    permute_scaffold : bool
        Shuffle the scaffold's vertices: a control with the same graph and no geometry.
    n_moves : int
        Split-merge attempts in a sweep. 0 is the Gibbs sampler.
    n_sweeps : int
        Sweeps in each chain, the burn-in included.
    burn_in : int or None
        Sweeps to discard; by default a fifth.
    n_chains : int
        Independent chains. Every second one starts from scattered clusters, so that a stuck chain
        shows.
    n_jobs : int
        Threads that run the chains, at most one for each. -1 means one for every core, and -2
        leaves a core free. The result does not depend on it.
    warn : bool
        Whether to warn when the chains have not mixed.
    random_state : int, Generator or None
        The seed of the chains, of the default prior's pilot runs and of ``permute_scaffold``. The
        same number gives the same draws; ``None`` takes a new seed each time.

    Returns
    -------
    Draws
        The sampled partitions, with their summaries and diagnostics.

    Examples
    --------
    >>> import numpy as np
    >>> from eesp import sample_partitions
    >>> X = np.random.default_rng(0).normal(size=(60, 2)) + np.repeat([[0], [9]], 30, axis=0)
    >>> draws = sample_partitions(X, scaffold="knn")
    >>> np.bincount(draws.labels).tolist(), draws.mixed
    ([30, 30], True)
    """
    columns = getattr(X, "columns", None)
    X = validation.checked_array(X, "X", ensure_min_samples=2)
    n, d = X.shape
    names = [f"x{j}" for j in range(d)] if columns is None else [str(name) for name in columns]
    validation.require_size(X.shape, MAX_ROWS, MAX_COLUMNS)
    validation.require_finite(X, names, 1e150)  # squares of more overflow
    if not isinstance(prior, Prior | None) or not isinstance(base, NormalInverseWishart | None):
        raise ValueError(
            "prior must be a DirichletProcess, FiniteMixture or NGGP, and base a "
            "NormalInverseWishart, all from eesp.mixture."
        )
    validation.require_count("n_sweeps", n_sweeps, 1, MAX_SWEEPS)
    burn_in = n_sweeps // 5 if burn_in is None else burn_in
    validation.require_count("burn_in", burn_in, 0, n_sweeps - 1)
    validation.require_count("n_chains", n_chains, 1, 1000)
    validation.require_count("n_moves", n_moves, 0, 10_000)
    validation.require_number("guidance", guidance, 0, 100)
    validation.require_number("edge_share", edge_share, 0, 1)
    seed = int(validation.generator(random_state).integers(2**31))
    graph = graphs.from_edges(np.empty((0, 2), np.int64), n)
    if scaffold is not None:
        graph = graphs.build(X, scaffold, n_neighbors, radius)
    if permute_scaffold:
        shuffled = named_rng("permuted scaffold", seed=seed).permutation(n)
        graph = graph[shuffled][:, shuffled]

    if base is None:
        coordinates, base, prior, some, labels = empirical_bayes.learn(
            X, prior, named_rng("pilot", seed=seed)
        )
        Z = coordinates(X)
        first = most_probable(base, Z[some], labels, Z)
    else:
        coordinates, Z = Coordinates(np.zeros(d), np.eye(d), np.eye(d)), X
        base, prior, first = base.filled_in(X), prior or DirichletProcess(), np.zeros(n, np.int64)
    model, factors, d = base.whiten(Z), prior.factors(n), Z.shape[1]

    kept, rows = np.arange(burn_in, n_sweeps), np.full(n_sweeps, -1)
    kept = kept[:: math.ceil(len(kept) * n / _STORED_LABELS)]
    rows[kept] = np.arange(len(kept))
    n_clusters, log_posterior = (
        np.empty((n_chains, n_sweeps), np.int64),
        np.empty((n_chains, n_sweeps)),
    )
    partitions = np.empty((n_chains, len(kept), n), np.int32)
    rngs = [named_rng("chain", c, seed=seed) for c in range(n_chains)]
    # Odd chains start from many clusters, so that R-hat can see a stuck chain.
    count = min(_DISPERSED_START, factors.most)
    starts = (
        sweeps.scattered_labels(model.points, count, rng) if c % 2 else first
        for c, rng in enumerate(rngs)
    )
    chains = [gibbs.start(model, labels) for labels in starts]
    guides = [split_merge.make_guide(graph, guidance, float(edge_share), d) for _ in chains]

    def advance(c: int, span: tuple[int, int]) -> Chain:
        record = sweeps.Record(n_clusters[c], log_posterior[c], partitions[c], rows)
        return sweeps.advance(model, factors, chains[c], guides[c], n_moves, span, record, rngs[c])

    n_threads = min(joblib.effective_n_jobs(n_jobs), n_chains)
    with ThreadPoolExecutor(n_threads) as pool:
        each: Any = pool.map if n_threads > 1 else map
        done = 0
        while done < n_sweeps:  # in slices, between which Ctrl-C is heard
            width = max(chain.counts[N_CLUSTERS] for chain in chains) + 3 * n_moves + 3
            stop = min(done + 1 + int(_WORK_PER_CALL // (n * width * (1 + d * d / 30))), n_sweeps)
            stop = min(stop, burn_in) if done < burn_in else stop
            for chain in chains if done == burn_in else ():
                chain.counts[SPLITS_TRIED:] = 0
            chains, done = [*each(advance, range(n_chains), [(done, stop)] * n_chains)], stop
    moves = np.sum([chain.counts[SPLITS_TRIED:] for chain in chains], axis=0)
    traces = n_clusters[:, burn_in:], log_posterior[:, burn_in:]
    draws = Draws(X, names, partitions, *traces, moves, prior, base, coordinates)
    if warn and not draws.mixed:
        warnings.warn(draws.verdict(), stacklevel=2)
    return draws
