"""Clusters of points, with or without their scaffold."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from eesp._core.geometry import principal_coordinates
from eesp._core.jit import Floats, Ints
from eesp._core.style import GREY, literal, look, styled_axes, thinned
from eesp.scaffold.graphs import Graph

_MOST_IN_LEGEND = 10


def draw(X: Floats, labels: Ints, names: Sequence[str], ax: Axes | None = None) -> Axes:
    """A scatter plot of the clusters. ``names`` are those of the columns of ``X``.

    More than two columns are projected on their principal axes. One is drawn against the label.
    """
    shown = thinned(len(X))
    X = X[shown]
    labels = labels[shown]
    if X.shape[1] > 2:
        X = principal_coordinates(X)
        names = ["first principal axis", "second principal axis"]
    if X.shape[1] == 1:
        X = np.column_stack([X, labels])
        names = [names[0], "cluster"]
    size = np.clip(4000 / len(X), 3, 22)
    with styled_axes(ax) as ax:
        for k in np.unique(labels):
            x, y = X[labels == k, :2].T
            ax.scatter(x, y, s=size, linewidths=0, label=f"cluster {k}", **look(k))
        ax.set(xlabel=literal(names[0]), ylabel=literal(names[1]))
        if labels.max() < _MOST_IN_LEGEND:
            ax.legend(frameon=True)
        return ax


def draw_scaffold(ax: Axes, X: Floats, graph: Graph, labels: Ints, title: str) -> None:
    """Planar points on their graph, without axes."""
    edges = X[np.column_stack(graph.nonzero())]
    ax.add_collection(LineCollection(list(edges), colors=GREY, linewidths=0.5, zorder=0))
    for k in np.unique(labels):
        x, y = X[labels == k].T
        ax.scatter(x, y, s=np.clip(900 / len(X), 6, 30), **look(k))
    ax.set(title=title, aspect="equal")
    ax.set_axis_off()
