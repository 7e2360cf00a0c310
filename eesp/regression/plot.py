"""A clusterwise regression: its lines, or for several covariates its residuals."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from eesp._core.jit import Flags, Floats, Ints
from eesp._core.style import literal, look, styled_axes, thinned


class Picture(NamedTuple):
    X: Floats
    y: Floats
    fitted: Floats  # (n, K)
    labels: Ints
    outliers: Flags


def draw(picture: Picture, x_name: str | None, y_name: str, ax: Axes | None = None) -> Axes:
    """Draws lines against the one covariate called ``x_name``; without one, residuals."""
    X, y, fitted, labels, outliers = (array[thinned(len(picture.y))] for array in picture)
    own = fitted[np.arange(len(y)), labels]
    across, up = (own, y - own) if x_name is None else (X[:, 0], y)
    size = np.clip(4000 / len(y), 3, 18)
    with styled_axes(ax) as ax:
        for k in range(fitted.shape[1]):
            members = (labels == k) & ~outliers
            style = {"s": size, "alpha": 0.7, "linewidths": 0, **look(k)}
            ax.scatter(across[members], up[members], label=f"group {k}", **style)
            if x_name is not None and members.any():
                order = np.flatnonzero(members)[across[members].argsort()]
                ax.plot(across[order], fitted[order, k], color=style["color"])
        if outliers.any():
            style = {"s": size, "color": "black", "marker": "x", "linewidths": 0.8}
            ax.scatter(across[outliers], up[outliers], label="outliers", **style)
        if x_name is None:
            ax.axhline(0, color="black", linewidth=0.6)
            x_name, y_name = f"fitted {y_name}", "residual from own group"
        ax.set(xlabel=literal(x_name), ylabel=literal(y_name))
        ax.legend(markerscale=np.sqrt(18 / size), frameon=True)
        return ax
