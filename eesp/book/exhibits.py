"""The tables and figures that an executed notebook carries."""

import base64
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

# The media types of the book's own outputs.
EXHIBIT = "application/vnd.eesp.exhibit+json"
PAGE = "application/vnd.eesp.page+json"  # MyST that only the page shows
SECONDS = "application/vnd.eesp.seconds+json"  # the processor time of a study
EVERY_CELL = [None, None]  # as an entry of an exhibit's timings


def number_of(name: str) -> str | None:
    """The number of an exhibit in its paper, such as "Table 4" for ``orujov_table04``, if any."""
    match = re.fullmatch(r"[a-z]+_(table|figure)(\d+)", name)
    return f"{match[1].title()} {int(match[2])}" if match else None


class Exhibit(NamedTuple):
    """A table or figure.

    ``timings`` lists the [row, column] of each cell that holds a time; ``None`` stands for all.
    ``shown`` is the CSV of a table whose page shows more than our values.
    """

    name: str
    content: bytes
    caption: str = ""
    alt: str = ""
    body: str = ""
    timings: Any = ()
    shown: str = ""

    @property
    def path(self) -> str:
        """Where its file goes in the build. Only a figure has ``alt`` text."""
        if self.alt:
            return f"figures/{self.name}.png"
        return "scorecard.csv" if self.name == "scorecard" else f"tables/{self.name}.csv"

    @property
    def shown_path(self) -> str:
        return f"downloads/{self.name}_as_shown.csv"

    @property
    def anchor(self) -> str:
        return self.name.replace("_", "-")


def outputs_of(notebook: Any) -> Iterator[Any]:
    return (output for cell in notebook.cells for output in cell.get("outputs", ()))


def in_output(output: Any) -> Exhibit | None:
    """The exhibit that a cell's output carries, if any."""
    fields = dict(output.get("data", {}).get(EXHIBIT, {}))
    if not fields:
        return None
    image = output["data"].get("image/png")
    content = base64.b64decode(image) if image else fields.pop("csv").encode()
    return Exhibit(content=content, **fields)


def in_notebook(notebook: Any) -> list[Exhibit]:
    return [exhibit for output in outputs_of(notebook) if (exhibit := in_output(output))]


def study_seconds(notebook: Any) -> float:
    """The processor time that a notebook's studies took when they were computed."""
    outputs = outputs_of(notebook)
    return sum(output.get("data", {}).get(SECONDS, {"seconds": 0})["seconds"] for output in outputs)
