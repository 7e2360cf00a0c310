"""Small inputs for property tests, rich in ties, duplicates and collinear points."""

import numpy as np
from hypothesis import strategies as st

generators = st.integers(0, 2**32).map(np.random.default_rng)


@st.composite
def point_sets(draw, sizes, dimensions):
    n, d, rng = draw(sizes), draw(dimensions), draw(generators)
    kind = draw(st.sampled_from(["normal", "grid", "tied column", "repeats", "line", "uneven"]))
    points = rng.normal(size=(n, d))
    if kind == "grid":
        return rng.integers(-2, 3, size=(n, d)).astype(float)
    if kind == "tied column":
        points[:, 0] = rng.integers(3, size=n)
    if kind == "repeats":
        return points[rng.integers(max(1, 2 * n // 3), size=n)]
    if kind == "line":
        points[: 2 * n // 3] = rng.integers(-4, 5, size=(2 * n // 3, 1)) * rng.integers(
            -2, 3, size=d
        )
    if kind == "uneven":
        return points * 10.0 ** rng.integers(-1, 3, size=(n, 1))
    return points


@st.composite
def graph_problems(draw, sizes):
    """Points, and an adjacency matrix that has nothing to do with them."""
    X, rng = draw(point_sets(sizes, st.integers(1, 3))), draw(generators)
    upper = np.triu(rng.random((len(X), len(X))) < draw(st.sampled_from([0.2, 0.4, 0.7, 1])), 1)
    return X, upper | upper.T
