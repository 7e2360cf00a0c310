"""Okabe and Ito's colours, each paired with a marker so that colour never stands alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.rcsetup import cycler

from eesp._core.text import printable

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P")
GREY = "#707070"
_MOST_POINTS = 20_000
STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "figure.constrained_layout.use": True,
    "figure.figsize": (7, 3.4),
    "font.size": 10,
    "image.cmap": "cividis",
    "legend.fontsize": "small",
    "legend.frameon": False,
    "lines.markersize": 4,
    "savefig.dpi": 150,
}


def look(k: int) -> dict[str, Any]:
    """The colour and marker of series ``k``."""
    return {"color": COLOURS[k % len(COLOURS)], "marker": MARKERS[k % len(MARKERS)]}


def literal(text: object) -> str:
    """Users' text, with no control character, and no dollar sign left to start a formula."""
    return printable(text).replace("$", r"\$")


@contextmanager
def styled_axes(ax: Axes | None) -> Iterator[Axes]:
    """The caller's axes, or new ones, with the book's style in force inside the block."""
    with mpl.rc_context(STYLE):
        yield ax or plt.subplots(figsize=(6.4, 4.2))[1]


def thinned(n: int) -> Any:
    """An index of all the rows or, of very many, a fixed random sample that still draws fast."""
    if n <= _MOST_POINTS:
        return slice(None)
    return np.random.default_rng(0).choice(n, _MOST_POINTS, replace=False)
