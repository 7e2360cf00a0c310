"""Running chains."""

import math
import warnings
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import joblib
import numpy as np
from numpy.random import Generator

from eesp._core import validation
from eesp._core.geometry import nearest_centres
from eesp._core.jit import Floats, Ints, inner
from eesp._core.seeds import named_rng
from eesp.mixture import gibbs, priors, split_merge
from eesp.mixture.gibbs import N_CLUSTERS, Chain
from eesp.mixture.posterior import Draws
from eesp.mixture.priors import DirichletProcess, Factors, Prior
from eesp.mixture.split_merge import Guide
from eesp.scaffold import graphs
from eesp.scaffold.wishart import NormalInverseWishart, Whitened

MAX_ROWS, MAX_COLUMNS, MAX_SWEEPS = 200_000, 100, 10_000_000
_STORED_LABELS = 5_000_000  # for each chain; beyond it the partitions kept are thinned
_WORK_PER_CALL = 3_000_000
_DISPERSED_START = 10


class _Record(NamedTuple):
    n_clusters: Ints
    log_posterior: Floats
    partitions: Any
    rows: Ints  # [sweep]: where its partition is kept, or -1


@inner
def _sweep(
    model: Whitened,
    prior: Factors,
    chain: Chain,
    guide: Guide,
    n_moves: int,
    sweeps: tuple[int, int],
    record: _Record,
    limit: int,
    rng: Generator,
) -> bool:
    """False if the slice sampler reached its limit."""
    d = len(chain.row)
    for sweep in range(sweeps[0], sweeps[1]):
        gibbs.scan(model, prior, chain, False, rng)
        for _ in range(n_moves):
            split_merge.split_or_merge(model, prior, chain, guide, rng)
        n_clusters, v, total = (
            chain.counts[N_CLUSTERS],
            chain.auxiliary[0],
            gibbs.rebuild(model, chain),
        )
        if prior.sigma > 0.0:
            v = chain.auxiliary[0] = priors.slice_auxiliary(prior, n_clusters, v, limit, rng)
            if math.isnan(v):
                return False
            total += priors.log_auxiliary(prior, 0 * n_clusters, v)
        for k in range(n_clusters):
            total += prior.log_sizes[int(chain.clusters[chain.slots[k], d, d])]
            total += priors.log_opening(prior, k, v)
        record.n_clusters[sweep], record.log_posterior[sweep] = n_clusters, total
        if record.rows[sweep] >= 0:
            for i in range(len(chain.labels)):
                record.partitions[record.rows[sweep], i] = chain.labels[i]
    return True


def _first_labels(points: Floats, most: float, index: int, rng: Generator) -> Ints:
    """One cluster for even chains and many for odd ones, so that R-hat can see a stuck chain."""
    count = int(min(_DISPERSED_START if index % 2 else 1, most, len(points)))
    return nearest_centres(points, rng.choice(points, count, replace=False))


def sample_partitions(
    X: Any,
    prior: Prior | None = None,
    base: NormalInverseWishart | None = None,
    *,
    scaffold: Any = None,
    n_neighbors: int = 3,
    radius: float | None = None,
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
    prior : DirichletProcess, FiniteMixture or NGGP
        By default ``DirichletProcess(1.0)``.
    base : NormalInverseWishart
        By default it is scaled to the data.
    scaffold, n_neighbors, radius
        As for ``ExactKMeans``. ``None`` gives the generic proposal.
    guidance : float
        The log factor in favour of a side for each neighbour already on it.
    permute_scaffold : bool
        Shuffle the scaffold's vertices: a control with the same graph and no geometry.
    n_moves : int
        Split-merge attempts in a sweep. 0 is the Gibbs sampler.
    n_sweeps : int
        For each chain, the burn-in included.
    burn_in : int
        Sweeps to discard; by default a fifth.
    n_chains, n_jobs : int
        Chains run in parallel. The result does not depend on ``n_jobs``.
    warn : bool
        Whether to warn when the chains have not mixed.
    random_state : int, Generator or None

    Returns
    -------
    Draws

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
    (n, d), prior, base = X.shape, prior or DirichletProcess(), base or NormalInverseWishart()
    names = [f"x{j}" for j in range(d)] if columns is None else [str(name) for name in columns]
    validation.require_size(X.shape, MAX_ROWS, MAX_COLUMNS)
    validation.require_finite(X, names, 1e150)  # squares of more overflow
    if not isinstance(prior, Prior) or not isinstance(base, NormalInverseWishart):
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
    model, factors = base.whiten(X), prior.factors(n)
    seed = int(validation.generator(random_state).integers(2**31))
    graph = graphs.from_edges(np.empty((0, 2), np.int64), n)
    if scaffold is not None:
        graph = graphs.build(X, scaffold, n_neighbors, radius)
    if permute_scaffold:
        shuffled = named_rng("permuted scaffold", seed=seed).permutation(n)
        graph = graph[shuffled][:, shuffled]

    kept, rows = np.arange(burn_in, n_sweeps), np.full(n_sweeps, -1)
    kept = kept[:: math.ceil(len(kept) * n / _STORED_LABELS)]
    rows[kept] = np.arange(len(kept))
    n_clusters, log_posterior = (
        np.empty((n_chains, n_sweeps), np.int64),
        np.empty((n_chains, n_sweeps)),
    )
    partitions = np.empty((n_chains, len(kept), n), np.int32)
    rngs = [named_rng("chain", c, seed=seed) for c in range(n_chains)]
    starts = (_first_labels(model.points, factors.most, c, rng) for c, rng in enumerate(rngs))
    chains = [gibbs.start(model, labels) for labels in starts]
    guides = [split_merge.make_guide(graph, guidance, d) for _ in chains]

    def advance(c: int, sweeps: tuple[int, int]) -> bool:
        record = _Record(n_clusters[c], log_posterior[c], partitions[c], rows)
        state, limit = (chains[c], guides[c], n_moves), priors.MAX_EVALUATIONS
        return _sweep(model, factors, *state, sweeps, record, limit, rngs[c])

    n_threads = min(joblib.effective_n_jobs(n_jobs), n_chains)
    with ThreadPoolExecutor(n_threads) as pool:
        each: Any = pool.map if n_threads > 1 else map
        done = 0
        while done < n_sweeps:  # in slices, between which Ctrl-C is heard
            width = max(chain.counts[N_CLUSTERS] for chain in chains) + 3 * n_moves + 3
            stop = min(done + 1 + int(_WORK_PER_CALL // (n * width * (1 + d * d / 30))), n_sweeps)
            stop = min(stop, burn_in) if done < burn_in else stop
            for chain in chains if done == burn_in else ():
                chain.counts[1:] = 0
            if not all(each(advance, range(n_chains), [(done, stop)] * n_chains)):
                raise RuntimeError(
                    f"The NGGP slice sampler reached its limit of {priors.MAX_EVALUATIONS} "
                    "evaluations. Choose less extreme values of a, sigma and tau."
                )
            done = stop
    moves = np.sum([chain.counts[1:] for chain in chains], axis=0)
    draws = Draws(X, names, partitions, n_clusters[:, burn_in:], log_posterior[:, burn_in:], moves)
    if warn and not draws.mixed:
        warnings.warn(draws.verdict(), stacklevel=2)
    return draws
