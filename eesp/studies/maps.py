"""The book's two maps, and how to draw them. data/README.md gives the credit."""

import json
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb

from eesp._core.geometry import centroids
from eesp._core.jit import Floats, Ints
from eesp._core.resources import DATA
from eesp._core.style import COLOURS, GREY
from eesp.scaffold import graphs
from eesp.scaffold.graphs import Graph

_TINT = 0.55  # the share of a region's colour in its fill, which must stay light enough for text


class Areas(NamedTuple):
    """A map. Each area has a row of ``X``, a vertex of ``adjacency``, a name and some outlines."""

    X: Floats
    adjacency: Graph
    names: list[str]
    outlines: list[list[Floats]]  # closed rings of longitude and latitude


def load(name: str) -> Areas:
    """The map "mexico" or "north_carolina", whose columns are z-scores."""
    table = pd.read_csv(DATA / f"{name}.csv", index_col="area")
    edges = pd.read_csv(DATA / f"{name}_edges.csv")
    shapes = json.loads((DATA / f"{name}_outlines.json").read_text(encoding="utf-8"))
    return Areas(
        X=np.array(table, float, order="C"),
        adjacency=graphs.from_edges(edges.to_numpy(), len(table)),
        names=[shape["name"] for shape in shapes],
        outlines=[[np.array(ring) for ring in shape["outlines"]] for shape in shapes],
    )


def _centre(rings: list[Floats]) -> Floats:
    """The centre of mass of the largest ring, by the shoelace formula."""
    crosses = [ring[:-1, 0] * ring[1:, 1] - ring[1:, 0] * ring[:-1, 1] for ring in rings]
    largest = np.argmax([abs(cross.sum()) for cross in crosses])
    ring = rings[largest]
    cross = crosses[largest]
    return cross @ (ring[:-1] + ring[1:]) / (3 * cross.sum())


def centres(areas: Areas) -> Floats:
    """Where to mark each area, shape (n, 2)."""
    return np.array([_centre(rings) for rings in areas.outlines])


def draw(ax: Axes, areas: Areas, fills: Any) -> None:
    """Draw the outlines, with a colour from ``fills`` for each area."""
    rings = [ring for outlines in areas.outlines for ring in outlines]
    colours = [fill for fill, outlines in zip(fills, areas.outlines, strict=True) for _ in outlines]
    ax.add_collection(PolyCollection(rings, facecolors=colours, edgecolors=GREY, linewidths=0.4))
    ax.margins(0.01)
    ax.autoscale_view()
    latitude = centres(areas)[:, 1].mean()
    ax.set_aspect(1 / np.cos(np.radians(latitude)))
    ax.set_axis_off()


def draw_regions(ax: Axes, areas: Areas, labels: Ints) -> None:
    """Colour and number the clusters from 1, in rising order of their mean over all columns."""
    levels = centroids(areas.X, labels, np.ones(len(labels))).mean(axis=1)
    ranks = levels.argsort().argsort()[labels]
    colours = np.array([to_rgb(colour) for colour in COLOURS])
    tints = 1 - _TINT * (1 - colours)
    draw(ax, areas, tints[ranks % len(tints)])
    for (x, y), rank in zip(centres(areas), ranks, strict=True):
        ax.text(x, y, str(rank + 1), ha="center", va="center", fontsize=6)


def draw_edges(ax: Axes, areas: Areas) -> None:
    """Draw the adjacency graph over the outlines."""
    draw(ax, areas, ["0.95"] * len(areas.X))
    places = centres(areas)
    for first, second in zip(*areas.adjacency.nonzero(), strict=True):
        if first < second:
            ax.plot(*places[[first, second]].T, color=COLOURS[0], linewidth=0.8)
    ax.plot(*places.T, "o", color=COLOURS[0], markersize=3)
