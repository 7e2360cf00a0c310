"""What a notebook uses to run studies and to show numbers, tables and figures.

A chapter writes no file. Each exhibit travels in the notebook's outputs, under ``EXHIBIT``.
"""

import base64
import io
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import display
from matplotlib import pyplot as plt
from matplotlib.figure import Figure
from myst_nb import glue

from eesp._core.jit import cache_folder
from eesp._core.seeds import PAPER_SEED, named_rng
from eesp._core.style import STYLE
from eesp.book.exhibits import EXHIBIT, SECONDS, number_of
from eesp.studies import scoring
from eesp.studies.runner import Runner

_MARKS = {scoring.CHANCE: "", scoring.UNINFORMATIVE: "\u00a0?", scoring.DIFFERENT: "\u00a0**†**"}
_LEGEND = """ A lone figure is both ours and the paper's. Elsewhere the published one follows in
brackets: † marks a difference beyond chance, and ? a cell too noisy to tell."""


def _markdown(frame: pd.DataFrame) -> str:
    numeric = [frame[column].str.match(r"[-−*]*\d|$").all() for column in frame]
    sides = ["right" if flag else "left" for flag in numeric]
    return frame.to_markdown(index=False, disable_numparse=True, colalign=sides)


def _titled(name: str, caption: str) -> str:
    number = number_of(name)
    return (f"**{number}.** " if number else "") + re.sub(r"\s+", " ", caption).strip()


class Chapter:
    """A chapter's parameters, with the runner and the random numbers that follow from them."""

    def __init__(
        self, profile: str = "paper", seed: int = PAPER_SEED, n_datasets: int | None = None
    ) -> None:
        plt.rcParams.update(STYLE)
        self.runner = Runner(
            profile,
            seed,
            n_datasets,
            jobs=int(os.environ.get("EESP_JOBS", -1)),
            scheduler=os.environ.get("EESP_SCHEDULER"),
            cache=Path(os.environ.get("EESP_STUDY_CACHE") or cache_folder() / "studies"),
            progress="EESP_QUIET" not in os.environ,
            on_finish=lambda seconds: display({SECONDS: {"seconds": seconds}}, raw=True),
        )

    def rng(self, *name: object) -> np.random.Generator:
        return named_rng("example", *name, seed=self.runner.seed)

    def glue(self, **values: Any) -> None:
        """Make numbers and words available to the prose."""
        for name, value in values.items():
            glue(name, np.asarray(value).item(), display=False)

    def figure(self, figure: Figure, name: str, caption: str, alt: str) -> None:
        image = io.BytesIO()
        figure.savefig(image, format="png", bbox_inches="tight", metadata={"Software": None})
        plt.close(figure)
        caption = _titled(name, caption)
        exhibit = {"name": name, "caption": caption, "alt": " ".join(alt.split())}
        png = base64.b64encode(image.getvalue()).decode()
        display({"image/png": png, EXHIBIT: exhibit}, raw=True)
        display({"text/markdown": caption, EXHIBIT: {}}, raw=True)

    def table(
        self,
        frame: pd.DataFrame,
        name: str,
        caption: str,
        formats: str | Mapping[str, str] = ".3f",
        timed: bool = False,
    ) -> None:
        """``formats`` is for the floats. A ``timed`` table differs from machine to machine."""
        text = frame.astype(str)
        for column in frame.select_dtypes("float"):
            form = formats if isinstance(formats, str) else formats.get(column, ".3f")
            text[column] = ["" if np.isnan(x) else format(x, form) for x in frame[column]]
        self._show_table(name, caption, text, frame, [[None, None]] if timed else [])

    def reproduction(
        self, table: scoring.Reproduction, caption: str, headers: Mapping[str, str]
    ) -> None:
        """A published table, with our value wherever it is not the same."""

        def shown(cell: Any) -> str:
            ours = f"{cell.ours:.{scoring.decimals(cell.published)}f}"
            if cell.verdict == scoring.EQUAL or ours == cell.published:
                return str(cell.published)
            return f"{ours} ({cell.published}){_MARKS.get(cell.verdict, '')}"

        text = table.layout(map(shown, table.cells.itertuples()))
        timings = np.argwhere(table.layout(table.cells["verdict"]) == scoring.TIMING).tolist()
        text = text.rename(columns=dict(headers))
        self._show_table(table.name, caption.strip() + _LEGEND, text, table.values, timings)

    def data(self, frame: pd.DataFrame, name: str, timings: list[list[Any]]) -> None:
        """A table too long to print, offered as a download only."""
        exhibit = {"name": name, "csv": _csv(frame), "timings": timings}
        display({EXHIBIT: exhibit}, raw=True)

    def _show_table(
        self, name: str, caption: str, text: pd.DataFrame, values: pd.DataFrame, timings: list[Any]
    ) -> None:
        caption, body = _titled(name, caption), _markdown(text)
        exhibit = {"name": name, "caption": caption, "body": body, "csv": _csv(values)}
        bundle = {"text/markdown": f"{caption}\n\n{body}", EXHIBIT: exhibit | {"timings": timings}}
        display(bundle, raw=True)


def _csv(frame: pd.DataFrame) -> str:
    return frame.to_csv(index=False, float_format="%.8g", lineterminator="\n")
