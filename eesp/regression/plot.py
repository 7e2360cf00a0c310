"""A clusterwise regression: its lines, or for several covariates its residuals."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from eesp._core.jit import Flags, Floats, Ints
from eesp._core.style import literal, look, styled_axes, thinned

# The areas of markers, in square points. They shrink as the rows grow in number.
_AREA_OF_ALL = 4000
_SMALLEST_MARKER = 3
_LARGEST_MARKER = 18


class Picture(NamedTuple):
    """The rows to draw, with what a fit says of them."""

    X: Floats  # (n, p)
    y: Floats
    fitted: Floats  # (n, K), each group's prediction
    labels: Ints
    outliers: Flags


def without_exposure(y: Floats, as_given: Floats, plain: Floats, family: str) -> Floats:
    """Move each response to where it would lie with no offset and one trial.

    ``as_given`` is the row's prediction with its own offset and trials, and ``plain`` that without.
    """
    if family == "gaussian":
        return y + (plain - as_given)
    return y * (plain / as_given)


def draw(picture: Picture, x_name: str | None, y_name: str, ax: Axes | None = None) -> Axes:
    """Draw the groups' lines against the one covariate, which is called ``x_name``.

    If that is ``None``, draw each row's residual against its fitted value instead.
    """
    shown = thinned(len(picture.y))
    X, y, fitted, labels, outliers = (array[shown] for array in picture)
    if x_name is None:
        across = fitted[np.arange(len(y)), labels]
        up = y - across
    else:
        across = X[:, 0]
        up = y
    size = np.clip(_AREA_OF_ALL / len(y), _SMALLEST_MARKER, _LARGEST_MARKER)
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
            ax.set(xlabel=literal(f"fitted {y_name}"), ylabel="residual from own group")
        else:
            ax.set(xlabel=literal(x_name), ylabel=literal(y_name))
        ax.legend(markerscale=np.sqrt(_LARGEST_MARKER / size), frameon=True)
        return ax
