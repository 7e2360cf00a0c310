"""Slow, obvious references. Nothing here imports eesp."""

import functools
import itertools
import math
from fractions import Fraction

import numpy as np
from scipy import special, stats


def partitions(items):
    """Every partition of a list into unlabelled blocks."""
    if not items:
        yield []
        return
    for rest in partitions(items[1:]):
        yield [[items[0]], *rest]
        for i, block in enumerate(rest):
            yield [*rest[:i], [items[0], *block], *rest[i + 1 :]]


def blocks_of(labels):
    return sorted(np.flatnonzero(labels == k).tolist() for k in np.unique(labels))


def least_squares(design, y):
    return np.linalg.lstsq(design, y, rcond=1e-10)[0]


def rss(design, y):
    return float(((y - design @ least_squares(design, y)) ** 2).sum())


def criterion(design, y, labels):
    return sum(rss(design[block], y[block]) for block in blocks_of(labels))


def least_criterion(design, y, n_groups):
    units = list(range(len(y)))
    subsets = (c for size in units for c in itertools.combinations(units, size + 1))
    cost = {block: rss(design[list(block)], y[list(block)]) for block in subsets}
    return min(
        sum(cost[tuple(block)] for block in partition)
        for partition in partitions(units)
        if len(partition) <= n_groups
    )


def squared_residuals(design, y, theta):
    return (y[:, None] - design @ theta.T) ** 2


def alternate(design, y, theta, n_kept):
    theta, previous = theta.copy(), math.inf
    while True:
        squares = squared_residuals(design, y, theta)
        kept = np.argsort(squares.min(axis=1), kind="stable")[:n_kept]
        value = squares.min(axis=1)[kept].sum()
        if value >= previous * (1 - 1e-12):
            return theta, value
        previous = value
        for k in range(len(theta)):
            members = kept[squares[kept].argmin(axis=1) == k]
            if len(members) >= design.shape[1]:
                theta[k] = least_squares(design[members], y[members])


def flags(design, y, theta):
    squares = squared_residuals(design, y, theta)
    labels, sizes = squares.argmin(axis=1), squares.min(axis=1)
    peers = [sizes[labels == k] if (labels == k).sum() >= 10 else sizes for k in labels]
    return sizes > (2.5 * 1.4826) ** 2 * np.array([np.median(group) for group in peers])


def em_step(design, y, memberships):
    densities = []
    for weights in memberships:
        roots = np.sqrt(weights)
        squares = (y - design @ least_squares(design * roots[:, None], y * roots)) ** 2
        variance = np.average(squares, weights=weights)
        normal = np.exp(-squares / (2 * variance)) / np.sqrt(2 * np.pi * variance)
        densities.append(weights.mean() * normal)
    total = np.sum(densities, axis=0)
    return np.log(total).sum(), densities / total


def sse(points):
    points = np.asarray(points, dtype=float) - points[0]
    return float(((points - points.mean(axis=0)) ** 2).sum())


def least_sse_on_a_line(values, n_runs):
    values, n = np.sort(values), len(values)
    best = [0.0] + [math.inf] * n
    for _ in range(n_runs):
        best = [math.inf] + [
            min(best[start] + sse(values[start:stop]) for start in range(stop))
            for stop in range(1, n + 1)
        ]
    return best[n]


def is_connected(adjacency, block):
    reached = {block[0]}
    for _ in block:
        reached |= {j for i in reached for j in block if adjacency[i, j]}
    return len(reached) == len(block)


def admitted_partitions(adjacency, items, k=None):
    return [
        partition
        for partition in partitions(list(items))
        if k in (None, len(partition)) and all(is_connected(adjacency, b) for b in partition)
    ]


def total_sse(X, partition):
    return sum(sse(X[block]) for block in partition)


def least_sse(X, k):
    """By the recurrence over all subsets, for up to a dozen points."""

    @functools.cache
    def best(items, k):
        if k == 1:
            return sse(X[list(items)])
        rests = (
            c for size in range(k - 1, len(items)) for c in itertools.combinations(items[1:], size)
        )
        return min(best(tuple(i for i in items if i not in r), 1) + best(r, k - 1) for r in rests)

    return best(tuple(range(len(X))), k)


def support(adjacency, k):
    """Connected sets, states, transitions and partitions of the basic recurrence."""
    items = range(len(adjacency))
    subsets = (c for size in items for c in itertools.combinations(items, size + 1))
    feasible, transitions = admitted_partitions(adjacency, items, k), set()
    for partition in feasible:
        blocks = sorted(partition)
        for j in range(k - 1):
            transitions.add((frozenset(itertools.chain(*blocks[j:])), k - j, tuple(blocks[j])))
    states = {transition[:2] for transition in transitions}
    n_blocks = sum(is_connected(adjacency, block) for block in subsets)
    return n_blocks, len(states), len(transitions), len(feasible)


def square_distances(X):
    return ((X[:, None] - X) ** 2).sum(axis=2)


def spanning_tree_length(X):
    squares, piece, total = square_distances(X), list(range(len(X))), 0.0
    for i, j in sorted(itertools.combinations(range(len(X)), 2), key=lambda pair: squares[pair]):
        if piece[i] != piece[j]:
            total += math.sqrt(squares[i, j])
            piece = [piece[i] if p == piece[j] else p for p in piece]
    return total


def log_marginal(X, mean, kappa, dof, scale):
    """Of a Gaussian sample under a normal-inverse-Wishart prior, in closed form."""
    (n, d), centre = X.shape, X.mean(axis=0)
    posterior = scale + (X - centre).T @ (X - centre)
    posterior += kappa * n / (kappa + n) * np.outer(centre - mean, centre - mean)
    gammas = sum(math.lgamma((dof + n - j) / 2) - math.lgamma((dof - j) / 2) for j in range(d))
    determinants = dof * np.linalg.slogdet(scale)[1] - (dof + n) * np.linalg.slogdet(posterior)[1]
    return (
        gammas + (determinants + d * math.log(kappa / (kappa + n)) - n * d * math.log(math.pi)) / 2
    )


def rising(x, m):
    return math.prod(x + j for j in range(m))


def finite_prior(sizes, n_components, gamma):
    weight = math.perm(n_components, len(sizes)) * math.prod(rising(gamma, m) for m in sizes)
    return weight / rising(n_components * gamma, sum(sizes))


def dirichlet_prior(sizes, alpha):
    return math.prod(alpha * math.factorial(m - 1) for m in sizes) / rising(alpha, sum(sizes))


def nggp_joint(u, sizes, a, sigma, tau):
    n, k = sum(sizes), len(sizes)
    density = a**k * (u / (u + tau)) ** n * (u + tau) ** (sigma * k) / u / math.gamma(n)
    density *= math.exp(-a / sigma * ((u + tau) ** sigma - tau**sigma))
    return density * math.prod(rising(1 - sigma, m - 1) for m in sizes)


def align(theta, reference):
    return np.array(min(itertools.permutations(theta), key=lambda p: ((p - reference) ** 2).sum()))


def refit(design, y, labels, kept, fallback):
    groups = (kept & (labels == k) for k in range(len(fallback)))
    fits = zip(groups, fallback, strict=True)
    return np.array(
        [least_squares(design[g], y[g]) if g.sum() >= len(old) else old for g, old in fits]
    )


def algorithm_2(design, y, draw, n_replicates, n_stages, sharpness):
    """``draw(count, pool)`` gives replicates. Returns the lines, flags and vote shares."""
    n = len(y)

    def squares(theta):
        return squared_residuals(design, y, theta).min(axis=1)

    def plug_in(theta):
        return squared_residuals(design, y, theta).argmin(axis=1)

    reference = min(draw(10, None), key=lambda theta: np.median(squares(theta)))
    thetas, flagged = [], np.zeros(n, dtype=bool)
    for _ in range(n_stages):
        fresh = draw(n_replicates // n_stages, np.flatnonzero(~flagged) if thetas else None)
        thetas += [align(theta, reference) for theta in fresh]
        variance = min(np.median(squares(theta)) for theta in thetas) / 0.4549
        losses = np.array([np.minimum(squares(theta), 9 * variance).sum() for theta in thetas])
        best = thetas[losses.argmin()]
        flagged = flags(design, y, best)
    weights = np.exp(-sharpness * (losses - losses.min()) / (n * variance))
    ballots = [np.eye(len(best))[plug_in(theta)] for theta in thetas]
    shares = np.average(ballots, axis=0, weights=weights)
    theta = refit(design, y, shares.argmax(axis=1), ~flagged, best)
    theta, _ = alternate(design, y, theta, (~flagged).sum())
    theta = refit(design, y, plug_in(theta), ~flags(design, y, theta), theta)
    return theta, flags(design, y, theta), shares


def default_densities(design, y, model):
    """Of each row, were its subject in each group; and the groups' logits. No rounding."""
    variant, reference, parts = model.variant, model.reference, model.parts
    noise = np.hypot(0.1, design @ parts.growth[:-1])[:, None] if variant.growing_noise else 1.0
    errors = stats.t(4) if variant.t_errors else stats.norm
    scales = np.exp(parts.lines[:, -1]) * noise
    groups = errors.pdf((y[:, None] - design @ parts.lines[:, :-1].T) / scales) / scales
    logits = design @ parts.logits[:, :-1].T
    if variant.outliers == 0:
        return groups, logits
    trend, median = reference.centres @ design.T
    background = stats.cauchy.pdf(y, trend, reference.spread)
    if variant.flat_background:
        flat = stats.uniform.pdf(y, median - reference.reach, 2 * reference.reach)
        background = 0.01 * background + 0.99 * flat
    centre, shift = trend if variant.outliers == 2 else median, parts.bands[0]
    bands = sum(stats.norm.pdf(y, centre + s, np.exp(parts.bands[1])) for s in (shift, -shift)) / 2
    kinds = design @ parts.outlier_logits[: 2 + (variant.outliers > 1), :-1].T
    shares = special.softmax(kinds, axis=1)
    outlying = shares[:, 1] * background + (shares[:, 2] * bands if variant.outliers > 1 else 0)
    return shares[:, :1] * groups + outlying[:, None], logits


def default_log_likelihood(design, y, model, masses, subjects):
    densities, logits = default_densities(design, y, model)
    total = 0.0
    for rows in blocks_of(subjects):
        mass, log_shares = masses[rows].mean(), special.log_softmax(logits[rows].mean(axis=0))
        total += mass * special.logsumexp(
            log_shares + masses[rows] / mass @ np.log(densities[rows])
        )
    return total


def rational_rss(design, responses, weights):
    """By Gram-Schmidt on fractions, which cannot round."""

    def dot(a, b):
        return sum(w * p * q for w, p, q in zip(weights, a, b, strict=True))

    def rest(column, basis):
        for other in basis:
            share = dot(column, other) / dot(other, other)
            column = [p - share * q for p, q in zip(column, other, strict=True)]
        return column

    basis = []
    for column in design:
        column = rest(column, basis)
        basis += [column] if any(column) else []
    return sum(dot(residuals := rest(column, basis), residuals) for column in responses)


def rational_costs(design, responses, weights):
    """The exact cost of a partition, as a function. A k-means cluster has a design of ones."""

    @functools.cache
    def block_cost(block):
        def exact(array):
            return [[*map(Fraction, column)] for column in array[list(block)].T.tolist()]

        return rational_rss(exact(design), exact(responses), exact(weights[:, None])[0])

    return lambda partition: sum(block_cost(tuple(sorted(block))) for block in partition)
