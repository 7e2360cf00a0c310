"""The sum of squares and the silhouette, against the number of clusters."""

from typing import Any

import matplotlib as mpl
from matplotlib import pyplot as plt
from matplotlib.axes import Axes

from eesp._core.style import STYLE, look


def draw_by_k(comparisons: list[dict[str, Any]]) -> Axes:
    """Draw two panels from the rows that `summary.comparison` gives, and return the first."""
    ks = [row["k"] for row in comparisons]
    panels = {"inertia": "sum of squares", "silhouette": "mean silhouette"}
    with mpl.rc_context(STYLE):
        _, axes = plt.subplots(1, len(panels))
        for ax, (key, label) in zip(axes, panels.items(), strict=True):
            ax.plot(ks, [row[key] for row in comparisons], **look(0))
            ax.set(xlabel="number of clusters", ylabel=label)
            ax.locator_params(axis="x", integer=True)
        return axes[0]
