"""A posterior: its point estimate, its number of clusters and its traces."""

from typing import Any

import matplotlib as mpl
from matplotlib import pyplot as plt
from matplotlib.figure import Figure

from eesp._core.style import STYLE
from eesp.scaffold.plot import draw


def draw_posterior(draws: Any) -> Figure:
    """The figure of ``Draws.plot``, with the verdict on mixing as its title."""
    with mpl.rc_context(STYLE):
        figure, axes = plt.subplot_mosaic([["points", "k"], ["points", "trace"]], figsize=(7, 4))
        draw(draws.X, draws.labels, draws.names, axes["points"])
        axes["k"].bar(draws.k_posterior.keys(), draws.k_posterior.values())
        axes["k"].set(xlabel="number of clusters", ylabel="probability")
        axes["k"].locator_params(axis="x", integer=True, min_n_ticks=1)
        axes["trace"].plot(draws.log_posterior.T, linewidth=0.4, alpha=0.7)
        axes["trace"].set(xlabel="sweep after burn-in", ylabel="log posterior")
        figure.suptitle(draws.verdict(), fontsize="small")
        return figure
