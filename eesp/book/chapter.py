"""What a notebook uses to run studies and to show numbers, tables and figures.

A chapter writes no file. Each exhibit travels in the notebook's outputs, under ``EXHIBIT``.
"""

import base64
import inspect
import io
import itertools
import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from IPython import get_ipython
from IPython.display import display
from matplotlib import pyplot as plt
from matplotlib.figure import Figure
from myst_nb import glue

from eesp._core.seeds import PAPER_SEED, named_rng
from eesp._core.stored import cache_folder
from eesp._core.style import STYLE
from eesp.book.exhibits import EVERY_CELL, EXHIBIT, PAGE, SECONDS, number_of
from eesp.studies import scoring
from eesp.studies.runner import Runner

_MARKS = {scoring.UNINFORMATIVE: "\u00a0?", scoring.DIFFERENT: "\u00a0**†**"}
_LEGEND = """ A lone figure is both ours and the paper's. Elsewhere the published one follows in
brackets: † marks a difference beyond chance, and ? a cell too noisy to tell."""


def _show(bundle: Mapping[str, Any]) -> None:
    """Hand outputs, by media type, to the notebook. At a plain Python prompt, print their text."""
    if get_ipython():
        display(bundle, raw=True)
    elif "text/markdown" in bundle:
        print(bundle["text/markdown"])


def _markdown(frame: pd.DataFrame) -> str:
    """A table of text as Markdown, with its columns of numbers right-aligned."""
    numeric = [frame[column].str.match(r"[-−*]*\d|$").all() for column in frame]
    sides = ["right" if flag else "left" for flag in numeric]
    return frame.to_markdown(index=False, disable_numparse=True, colalign=sides)


def _png(figure: Figure, **options: Any) -> str:
    """The figure as a PNG image, in base 64."""
    image = io.BytesIO()
    figure.savefig(image, format="png", metadata={"Software": None}, **options)
    if get_ipython():  # elsewhere it is left for plt.show()
        plt.close(figure)
    return base64.b64encode(image.getvalue()).decode()


def _titled(name: str, caption: str) -> str:
    """A caption on one line, after the exhibit's number in its paper if it has one."""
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
            on_finish=lambda seconds: _show({SECONDS: {"seconds": seconds}}),
        )

    def rng(self, *name: object) -> np.random.Generator:
        """The generator that has this name at the chapter's seed."""
        return named_rng("example", *name, seed=self.runner.seed)

    def glue(self, **values: Any) -> None:
        """Make numbers and words available to the prose."""
        if not get_ipython():
            return
        for name, value in values.items():
            glue(name, np.asarray(value).item(), display=False)

    def figure(self, figure: Figure, name: str, caption: str, alt: str) -> None:
        """Show a figure, which the build saves as ``name``. ``alt`` describes it in words."""
        caption = _titled(name, caption)
        exhibit = {"name": name, "caption": caption, "alt": " ".join(alt.split())}
        _show({"image/png": _png(figure, bbox_inches="tight"), EXHIBIT: exhibit})
        _show({"text/markdown": caption, EXHIBIT: {}})

    def explorer(
        self,
        draw: Callable[..., tuple[Figure, str]],
        controls: Mapping[str, Sequence[Any]],
        start: Sequence[Any],
        name: str,
        caption: str,
        alt: str,
    ) -> None:
        """A figure with a slider for each control. Paper and Jupyter get its ``start`` alone.

        ``draw`` takes a value of each control, and gives a figure and a sentence about it.
        """
        first_figure, _ = draw(*start)
        self.figure(first_figure, name, caption, alt)
        if not get_ipython():
            return
        drawn = (draw(*values) for values in itertools.product(*controls.values()))
        settings = {
            "figure": name.replace("_", "-"),
            "controls": [(label, [*map(str, values)]) for label, values in controls.items()],
            "start": [
                [*values].index(at) for values, at in zip(controls.values(), start, strict=True)
            ],
            "frames": [(_png(figure, dpi=110), sentence) for figure, sentence in drawn],
        }
        data = json.dumps(settings).replace("<", "\\u003c")
        script = f'<script type="application/json" class="frames">{data}</script>'
        _show({PAGE: {"myst": f"```{{raw}} html\n{script}\n```"}})

    def source(self, *functions: Any, title: str = "The code of this experiment") -> None:
        """Show code from the package, folded."""
        code = "\n\n".join(inspect.getsource(getattr(f, "py_func", f)) for f in functions)
        block = f"```python\n{code}```"
        folded = f"<details><summary>{title}</summary>\n\n{block}\n\n</details>"
        myst = f":::{{admonition}} {title}\n:class: dropdown source\n{block}\n:::"
        _show({"text/markdown": folded, PAGE: {"myst": myst}})

    def table(
        self,
        frame: pd.DataFrame,
        name: str,
        caption: str,
        formats: str | Mapping[str, str] = ".3f",
        timed: bool = False,
    ) -> None:
        """Show a table, which the build saves as ``name``.

        ``formats`` is for the floats: one format, or one for each column. A ``timed`` table differs
        from machine to machine, so it is not compared with the reference.
        """
        text = frame.astype(str)
        for column in frame.select_dtypes("float"):
            form = formats if isinstance(formats, str) else formats.get(column, ".3f")
            text[column] = ["" if np.isnan(x) else format(x, form) for x in frame[column]]
        self._show_table(name, caption, text, frame, [EVERY_CELL] if timed else [])

    def reproduction(
        self, table: scoring.Reproduction, caption: str, headers: Mapping[str, str]
    ) -> None:
        """A published table, with our value wherever it is not the same.

        ``headers`` has words for the names of its columns and rows.
        """

        def shown(cell: Any) -> str:
            ours = f"{cell.ours:.{scoring.decimals(cell.published)}f}"
            if cell.verdict == scoring.TIMING:
                ours = np.format_float_positional(cell.ours, 2, fractional=False, trim="-")
            if cell.verdict == scoring.EQUAL or ours == cell.published:
                return str(cell.published)
            return f"{ours} ({cell.published}){_MARKS.get(cell.verdict, '')}"

        text = table.layout(map(shown, table.cells.itertuples()))
        timings = np.argwhere(table.layout(table.cells["verdict"]) == scoring.TIMING).tolist()
        text = text.rename(columns=dict(headers))
        names = [headers.get(key, key) for key in table.keys]
        # One column of labels, which stays in view while the rest scroll.
        labels = (
            text[names].replace(dict(headers)).agg(lambda row: "; ".join(filter(None, row)), axis=1)
        )
        text = pd.concat([labels.rename("; ".join(names)), text.drop(columns=names)], axis=1)
        shown_csv = _csv(text.replace({r"\*": "", "\u00a0": " "}, regex=True))
        caption = caption.strip() + _LEGEND
        self._show_table(table.name, caption, text, table.values, timings, shown=shown_csv)

    def data(self, frame: pd.DataFrame, name: str, timings: list[list[Any]]) -> None:
        """A table too long to print, offered as a download only."""
        exhibit = {"name": name, "csv": _csv(frame), "timings": timings}
        _show({EXHIBIT: exhibit})

    def _show_table(
        self,
        name: str,
        caption: str,
        text: pd.DataFrame,
        values: pd.DataFrame,
        timings: list[Any],
        **more: str,
    ) -> None:
        """Show ``text``, and attach ``values`` as the table's CSV file."""
        caption = _titled(name, caption)
        body = _markdown(text)
        exhibit = {"name": name, "caption": caption, "body": body, "csv": _csv(values)}
        bundle = {
            "text/markdown": f"{caption}\n\n{body}",
            EXHIBIT: exhibit | {"timings": timings, **more},
        }
        _show(bundle)


def _csv(frame: pd.DataFrame) -> str:
    return frame.to_csv(index=False, float_format="%.8g", lineterminator="\n")
