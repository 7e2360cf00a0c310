"""The layout that the book's contamination figures share."""

from collections.abc import Callable, Mapping

from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure


def by_design(titles: Mapping[str, str], draw: Callable[[Axes, str], None]) -> Figure:
    """Accuracy against contamination in up to five designs, with the legend in the sixth place."""
    figure, axes = plt.subplots(2, 3, figsize=(7, 5), sharey=True)
    for ax, (name, title) in zip(axes.flat, titles.items(), strict=False):
        draw(ax, name)
        ax.set(title=title, xlabel="ε")
    for ax in axes[:, 0]:
        ax.set_ylabel("accuracy")
    axes[1, 2].legend(*axes[0, 0].get_legend_handles_labels(), loc="center")
    axes[1, 2].set_axis_off()
    return figure
