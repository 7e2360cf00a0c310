"""Running chains."""

import math
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np

from eesp._core import validation
from eesp._core.jit import Ints
from eesp._core.seeds import named_rng
from eesp.mixture import empirical_bayes, gibbs, split_merge, sweeps
from eesp.mixture.coordinates import Coordinates
from eesp.mixture.gibbs import N_CLUSTERS, SPLITS_TRIED, Chain
from eesp.mixture.posterior import Draws
from eesp.mixture.priors import DirichletProcess, Factors, Prior
from eesp.scaffold import graphs
from eesp.scaffold.wishart import NormalInverseWishart, Whitened

MAX_ROWS = 200_000
MAX_COLUMNS = 100
MAX_SWEEPS = 10_000_000
_STORED_LABELS = 5_000_000  # for each chain; beyond it the partitions kept are thinned
_WORK_PER_CALL = 3_000_000
_SCATTERED = 10  # clusters at the start of every second chain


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
        The prior on partitions. By default a Dirichlet process, whose concentration is 0.3; or 1,
        if the base is given.
    base : NormalInverseWishart or None
        The prior on a cluster's mean and covariance. By default it is set from the best of a list
        of Ward's clusterings and Gaussian mixtures. The model then ignores constant and repeated
        columns, and treats rounded columns as rounded.
    scaffold : None, str or (n, n) matrix
        Any graph that ``ExactKMeans`` takes, built on ``X`` as it is given; "pruned-mst" leaves two
        pieces. ``None`` gives the generic proposal.
    n_neighbors : int
        How many nearest rows the scaffolds "knn" and "knn-mst" join each row to.
    radius : float or None
        The scaffold "radius" needs this, and joins the rows that are at most this far apart, in
        the units of ``X``.
    edge_share : float
        The share of proposals whose two anchors are an edge of the scaffold. The rest are any pair.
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
        The seed of the chains, of the default prior and of ``permute_scaffold``. The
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
        prior = prior or DirichletProcess(empirical_bayes.ALPHA)
        rng = named_rng("default prior", seed=seed)
        coordinates, points, base, first = empirical_bayes.learn(X, prior.factors(n).most, rng)
    else:
        prior = prior or DirichletProcess()
        coordinates = Coordinates(np.zeros(d), np.eye(d), np.eye(d))
        points = X
        base = base.filled_in(X)
        first = np.zeros(n, np.int64)

    model = base.whiten(points)
    factors = prior.factors(n)
    kept = _kept_sweeps(n, n_sweeps, burn_in)
    n_clusters = np.empty((n_chains, n_sweeps), np.int64)
    log_posterior = np.empty((n_chains, n_sweeps))
    partitions = np.empty((n_chains, kept.max() + 1, n), np.int32)
    runs = []
    for c in range(n_chains):
        rng = named_rng("chain", c, seed=seed)
        labels = first
        if c % 2:  # a start elsewhere lets R-hat see a stuck chain
            labels = sweeps.scattered_labels(model.points, min(_SCATTERED, factors.most), rng)
        guide = split_merge.make_guide(graph, guidance, float(edge_share), points.shape[1])
        record = sweeps.Trace(n_clusters[c], log_posterior[c], partitions[c], kept)
        runs.append(_Run(model, factors, gibbs.start(model, labels), guide, n_moves, record, rng))

    with ThreadPoolExecutor(min(joblib.effective_n_jobs(n_jobs), n_chains)) as pool:
        _advance_all(runs, 0, burn_in, pool)
        for run in runs:
            run.chain.counts[SPLITS_TRIED:] = 0
        _advance_all(runs, burn_in, n_sweeps, pool)

    draws = Draws(
        X=X,
        names=names,
        partitions=partitions,
        n_clusters=n_clusters[:, burn_in:],
        log_posterior=log_posterior[:, burn_in:],
        moves=np.sum([run.chain.counts[SPLITS_TRIED:] for run in runs], axis=0),
        prior=prior,
        base=base,
        coordinates=coordinates,
    )
    if warn and not draws.mixed:
        warnings.warn(draws.verdict(), stacklevel=2)
    return draws


def _kept_sweeps(n: int, n_sweeps: int, burn_in: int) -> Ints:
    """For each sweep, the place at which its partition is stored, or -1."""
    thinning = math.ceil((n_sweeps - burn_in) * n / _STORED_LABELS)
    kept = np.arange(burn_in, n_sweeps, thinning)
    places = np.full(n_sweeps, -1)
    places[kept] = np.arange(len(kept))
    return places


@dataclass
class _Run:
    """A chain, with all that it needs to go on."""

    model: Whitened
    factors: Factors
    chain: Chain
    guide: split_merge.Guide
    n_moves: int
    record: sweeps.Trace
    rng: np.random.Generator

    def work_per_sweep(self) -> float:
        """Roughly, in evaluations of a predictive density in few dimensions."""
        n, d = self.model.points.shape
        per_row = self.chain.counts[N_CLUSTERS] + 3 * self.n_moves + 3
        return n * per_row * (1 + d * d / 30)

    def advance(self, start: int, stop: int) -> None:
        """Run the sweeps from ``start`` up to ``stop``."""
        self.chain = sweeps.advance(
            self.model,
            self.factors,
            self.chain,
            self.guide,
            self.n_moves,
            (start, stop),
            self.record,
            self.rng,
        )


def _advance_all(runs: list[_Run], start: int, stop: int, pool: ThreadPoolExecutor) -> None:
    """Run every chain's sweeps from ``start`` up to ``stop``, in slices between which Ctrl-C is
    heard."""
    while start < stop:
        work = max(run.work_per_sweep() for run in runs)
        end = min(start + 1 + int(_WORK_PER_CALL // work), stop)
        for future in [pool.submit(run.advance, start, end) for run in runs]:
            future.result()
        start = end
