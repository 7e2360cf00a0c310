"""The public estimator for exact k-means."""

import zlib
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils.validation import check_is_fitted

from eesp._core import validation
from eesp._core.geometry import centroids, nearest_centres, wide_sse
from eesp._core.jit import Floats, Ints
from eesp._core.search import Deadline, Solution, rounded
from eesp.kmeans import restricted, summary, unrestricted
from eesp.scaffold import graphs
from eesp.scaffold.blocks import ANY_NUMBER

MAX_ROWS = 10_000_000
MAX_ROWS_ON_SCAFFOLD = 20_000
MAX_COLUMNS = 10_000
MAX_CLUSTERS = 1000


def _checksum(X: Floats) -> int:
    """A fingerprint of the rows, by which `plot` knows those that were fitted without a copy."""
    return zlib.crc32(np.ascontiguousarray(X).data)


class ExactKMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """k-means with a certificate: the least sum of squared distances to the cluster means.

    Every method that takes ``X``, ``y`` or ``sample_weight`` takes it as ``fit`` does.

    Parameters
    ----------
    n_clusters : int
        The number of clusters. Ignored when ``penalty`` is given.
    scaffold : None, str or (n, n) matrix
        ``None`` searches all partitions. Otherwise each cluster must be connected in a graph:
        "mst", "pruned-mst", "knn", "knn-mst", "radius", "gabriel", "delaunay", "path",
        "complete", or your own, in which any nonzero entry joins its row and column.
    n_neighbors : int
        How many nearest rows the scaffolds "knn" and "knn-mst" join each row to.
    radius : float or None
        The scaffold "radius" needs this, and joins the rows that are at most this far apart, in
        the units of ``X``.
    penalty : float or None
        A positive price for each cluster. The number of clusters is then chosen too.
    time_limit : float or None
        Seconds, after which the best partition so far is returned as "incomplete". ``None`` is no
        limit.
    gap : float
        Stop once the partition is proved to be within this share of the optimum, such as 0.01.
        The status is then "incomplete", unless the search has proved more.
    solver : "auto" or "recurrence"
        On a scaffold, "recurrence" uses nothing but the remaining-set recurrence. "auto" also
        tries the cuts of a tree, the unrestricted optimum, annealing, and branch and cut.
    factorise : bool
        Whether the recurrence solves the pieces of a disconnected set separately.
    cache_size : int or None
        How many solutions the recurrence may keep. By default, as many as fit in 256 MB.
    max_states : int or None
        On a scaffold, stop as "incomplete" once the recurrence has opened more states than this.
        A state is a remaining set of rows, with the number of clusters to make of it. The count
        is looked at between slices of work, so it may overshoot. Implies ``solver="recurrence"``.
    max_nodes : int or None
        On a scaffold, stop as "incomplete" after this many steps of the recurrence. A step is one
        decision in growing a candidate cluster. Implies ``solver="recurrence"``.
    verbose : bool
        Report progress every two seconds.
    random_state : int, Generator or None
        The seed of the first guess; ``None`` takes a new one each time. It affects the time taken,
        the choice among equal optima, and what an incomplete search has found.

    Attributes
    ----------
    labels_ : (n,) ints
        The cluster of every row. Clusters are numbered in the order of their centres.
    cluster_centers_ : (K, d) floats
        The clusters' means.
    n_clusters_ : int
        K, the number of clusters that were found. Read this one after a fit with ``penalty``.
    inertia_ : float
        The sum of squared distances, without any penalty.
    explained_ : float
        The share of the total sum of squares that lies between the clusters.
    breaks_ : (K - 1,) floats
        With one column: the class boundaries, each midway between two centres.
    objective_ : float
        ``inertia_`` plus the penalties.
    status_ : "optimal" or "incomplete"
        "optimal" certifies that no partition is better by more than one part in 10¹⁰. With a
        scaffold, that is among the partitions it admits.
    lower_bound_ : float
        No such partition has a lower ``objective_``.

    Examples
    --------
    >>> from eesp import ExactKMeans
    >>> km = ExactKMeans(2).fit([[0, 0], [0, 1], [5, 5], [6, 5]])
    >>> km.labels_.tolist(), km.inertia_, km.status_
    ([0, 0, 1, 1], 1.0, 'optimal')
    """

    def __init__(
        self,
        n_clusters: int = 3,
        *,
        scaffold: Any = None,
        n_neighbors: int = 5,
        radius: float | None = None,
        penalty: float | None = None,
        time_limit: float | None = 60.0,
        gap: float = 0.0,
        solver: str = "auto",
        factorise: bool = True,
        cache_size: int | None = None,
        max_states: int | None = None,
        max_nodes: int | None = None,
        verbose: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.scaffold = scaffold
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.penalty = penalty
        self.time_limit = time_limit
        self.gap = gap
        self.solver = solver
        self.factorise = factorise
        self.cache_size = cache_size
        self.max_states = max_states
        self.max_nodes = max_nodes
        self.verbose = verbose
        self.random_state = random_state

    def _check_parameters(self) -> None:
        if self.penalty is None:
            validation.require_count("n_clusters", self.n_clusters, 1, MAX_CLUSTERS)
        else:
            validation.require_between("penalty", self.penalty, 0, np.inf)
        validation.require_number("gap", self.gap, 0, 1)
        validation.require_choice("solver", self.solver, restricted.SOLVERS)
        if self.time_limit is not None:
            validation.require_number("time_limit", self.time_limit)
        for name in ("cache_size", "max_states", "max_nodes"):
            if getattr(self, name) is not None:
                validation.require_count(name, getattr(self, name))

    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Cluster the rows. Returns the estimator.

        Parameters
        ----------
        X : (n, d) array or DataFrame
            The points, as numbers with no missing cell. The columns are not standardised.
        y : None
            Ignored. It is there for scikit-learn's pipelines.
        sample_weight : (n,) floats or None
            A weight counts as so many copies of a row.
        """
        self._check_parameters()
        deadline = Deadline(self.time_limit, self.verbose)
        X = validation.checked_matrix(self, X, reset=True)
        most_rows = MAX_ROWS if self.scaffold is None else MAX_ROWS_ON_SCAFFOLD
        validation.require_size(X.shape, most_rows, MAX_COLUMNS)
        if float(X.max()) - float(X.min()) == np.inf:
            raise ValueError("The values span more than a float can hold. Drop the extreme rows.")
        weights = validation.checked_weights(sample_weight, len(X))
        weights = np.ones(len(X)) if weights is None else weights
        # Rows of zero weight take no part in the search. A slice spares a copy if there are none.
        has_zero_weights = not weights.all()
        used = weights > 0 if has_zero_weights else slice(None)
        rows = np.ascontiguousarray(X[used])
        weights = weights[used]
        solution = self._solve(rows, weights, has_zero_weights, deadline)

        centres = centroids(rows, solution.labels, weights)
        order = np.lexsort(centres.T[::-1])  # by the first column, then the second, and so on
        self.cluster_centers_ = centres[order]
        self.n_clusters_ = len(centres)
        self.labels_ = self._nearest(X) if has_zero_weights else np.empty(len(X), np.int64)
        self.labels_[used] = order.argsort()[solution.labels]
        within = wide_sse(rows, solution.labels, weights)
        total = wide_sse(rows, np.zeros(len(rows), np.int64), weights)
        self.inertia_ = rounded(within)
        self.explained_ = float(1 - within / total) if total else 0.0
        self.objective_ = solution.value
        self.status_ = "optimal" if solution.complete else "incomplete"
        self.lower_bound_ = solution.lower_bound
        self._n_features_out = len(centres)  # for scikit-learn's `get_feature_names_out`
        self._checksum = _checksum(X)
        return self

    def _solve(
        self, X: Floats, weights: Floats, has_dropped_rows: bool, deadline: Deadline
    ) -> Solution:
        """Search the partitions of rows whose weights are all positive."""
        K = ANY_NUMBER if self.penalty else int(self.n_clusters)
        penalty = float(self.penalty or 0)
        n_distinct = validation.count_distinct(X, K)
        if n_distinct < K:
            raise ValueError(
                f"Too few distinct points for {K} clusters: {n_distinct} (n_samples={len(X)})."
            )
        rng = validation.generator(self.random_state)
        if self.scaffold is None:
            return unrestricted.solve(X, weights, K, rng, deadline, penalty, self.gap)
        if has_dropped_rows and not isinstance(self.scaffold, str):
            raise ValueError("With your own adjacency matrix, no sample weight may be zero.")
        if penalty and str(self.scaffold) == "pruned-mst":
            raise ValueError("scaffold='pruned-mst' fixes the number of clusters: drop penalty.")
        graph = graphs.build(X, self.scaffold, self.n_neighbors, self.radius, K, deadline)
        self._require_few_pieces(graph, K)
        effort = restricted.Effort(
            solver=self.solver,
            factorise=self.factorise,
            cache_size=self.cache_size,
            max_states=self.max_states,
            max_nodes=self.max_nodes,
        )
        return restricted.solve(X, weights, graph, K, penalty, effort, rng, deadline, self.gap)

    def _require_few_pieces(self, graph: graphs.Graph, K: int) -> None:
        """Refuse a graph that has more connected components than there are to be clusters."""
        n_pieces = graphs.n_components(graph)
        if K == ANY_NUMBER or n_pieces <= K:
            return
        remedy = "Join each island to a neighbour"
        if isinstance(self.scaffold, str):
            remedy = "Raise n_neighbors or radius, use the connected scaffold 'knn-mst'"
        raise ValueError(
            f"The scaffold falls into {n_pieces} pieces, so it admits no partition into {K} "
            f"clusters. {remedy}, or ask for at least {n_pieces} clusters."
        )

    @property
    def breaks_(self) -> Floats:
        """With one column: the class boundaries, each midway between two centres."""
        check_is_fitted(self)
        if self.n_features_in_ != 1:
            raise AttributeError("breaks_ exists only for data of one column.")
        return summary.midpoints(self.cluster_centers_)

    def _nearest(self, X: Floats) -> Ints:
        return nearest_centres(X, self.cluster_centers_)

    def predict(self, X: Any) -> Ints:
        """The nearest centre to each row. On a scaffold this need not give back ``labels_``."""
        check_is_fitted(self)
        return self._nearest(validation.checked_matrix(self, X))

    def transform(self, X: Any) -> Floats:
        """The distance from each row to each centre, shape (n, K)."""
        check_is_fitted(self)
        return cdist(validation.checked_matrix(self, X), self.cluster_centers_)

    def score(self, X: Any, y: None = None, sample_weight: Any = None) -> float:
        """Minus the sum of squared distances to the nearest centres, as in scikit-learn."""
        check_is_fitted(self)
        X = validation.checked_matrix(self, X)
        offsets = X - self.cluster_centers_[self._nearest(X)]
        squares = np.einsum("ij,ij->i", offsets, offsets)
        weights = validation.checked_weights(sample_weight, len(X))
        return -float(squares.sum() if weights is None else weights @ squares)

    def verdict(self) -> str:
        """What the search proved, in words."""
        check_is_fitted(self)
        scope = "all partitions"
        if self.scaffold is not None:
            name = self.scaffold if isinstance(self.scaffold, str) else "given"
            scope = f"the partitions that the {name} scaffold admits (restricted)"
        if self.status_ == "optimal":
            return f"optimal among {scope}"
        bound = f"{self.lower_bound_:.8g}, a gap of {summary.gap(self):.2%}"
        reached = "within the gap asked for" if summary.gap(self) <= self.gap else "the best found"
        return f"incomplete: {reached}; among {scope}, none is below {bound}"

    def summary(self) -> str:
        """The criterion, what was proved, and each cluster's size and centre."""
        check_is_fitted(self)
        return summary.summarise(self)

    def plot(self, X: Any, ax: Any = None) -> Any:
        """Draw rows with their clusters; beyond two columns, on their principal axes.

        Rows other than those that were fitted go to the nearest centre. Returns the axes.

        Parameters
        ----------
        ax : matplotlib Axes or None
            Where to draw. ``None`` makes a new figure.
        """
        from eesp.scaffold.plot import draw

        title = self.verdict().partition(":")[0]
        X = validation.checked_matrix(self, X)
        is_fitted_rows = _checksum(X) == self._checksum
        labels = self.labels_ if is_fitted_rows else self._nearest(X)
        ax = draw(X, labels, validation.column_names(self), ax)
        ax.set_title(title, fontsize="small")
        return ax
