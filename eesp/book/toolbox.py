"""The package's small internals that chapters use: colours, seeds, data, and a few routines.

Chapters import them from here, so that `eesp._core` may change without touching a notebook.
"""

from eesp._core.branch_and_bound import make_tree, minimise
from eesp._core.geometry import sse
from eesp._core.resources import DATA
from eesp._core.search import Deadline
from eesp._core.seeds import PAPER_SEED, named_rng
from eesp._core.segmentation import segment
from eesp._core.style import COLOURS, GREY, look

__all__ = [
    "COLOURS",
    "DATA",
    "GREY",
    "PAPER_SEED",
    "Deadline",
    "look",
    "make_tree",
    "minimise",
    "named_rng",
    "segment",
    "sse",
]
