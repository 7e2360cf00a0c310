"""The sum of squares and the silhouette, against the number of clusters."""

from typing import Any

import matplotlib as mpl
from matplotlib import pyplot as plt
from matplotlib.axes import Axes

from eesp._core.style import STYLE, look


def draw_by_k(comparisons: list[dict[str, Any]]) -> Axes:
    with mpl.rc_context(STYLE):
        axes = plt.subplots(1, 2)[1]
        for ax, key, label in zip(
            axes, ("inertia", "silhouette"), ("sum of squares", "mean silhouette"), strict=True
        ):
            ax.plot([row["k"] for row in comparisons], [row[key] for row in comparisons], **look(0))
            ax.set(xlabel="number of clusters", ylabel=label)
            ax.locator_params(axis="x", integer=True)
        return axes[0]
