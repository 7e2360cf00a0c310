"""A chapter as its reader downloads it: plain Markdown, which Jupyter can show."""

import copy
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from nbformat.v4 import new_markdown_cell
from pybtex.database import parse_file

from eesp.book.exhibits import EXHIBIT, PAGE, SECONDS, outputs_of

_GLUED = "application/papermill.record/text/plain"
_EQUATION_LABEL = r"(?P<space>\s*)\$\$ *\((?P<label>[\w-]+)\)$"
_BOX = re.compile(
    r"^(:{3,})\{(?P<kind>\w+)\}(?P<title>.*)\n(?P<options>(?::\w+:.*\n)*)(?P<body>[\s\S]*?)^\1$",
    re.M,
)


def authors(bibliography: Path) -> dict[str, tuple[str, str]]:
    """The names and the year of each reference."""
    found = {}
    for key, entry in parse_file(bibliography, "bibtex").entries.items():
        names = [" ".join(map(str, who.rich_last_names)) for who in entry.persons["author"]]
        cited = f"{names[0]} et al." if len(names) > 2 else " and ".join(names)
        found[key] = (cited, entry.fields["year"])
    return found


def _glued(notebook: Any) -> dict[str, str]:
    """The text of each value that the chapter glued, by its name."""
    return {
        output.metadata["scrapbook"]["name"]: output.data[_GLUED]
        for output in outputs_of(notebook)
        if _GLUED in output.get("data", ())
    }


def _formatted(text: str | None, form: str | None) -> str:
    """A glued value as the prose shows it, in the format ``form`` if there is one."""
    if text is None:  # the chapter has not been executed
        return "…"
    if not form:
        return text.strip("'\"")
    return format(int(text) if text.lstrip("-").isdigit() else float(text), form)


def _box(match: re.Match[str]) -> str:
    """An admonition, and those inside it, as HTML.

    Markdown's quotation will not do: Jupyter typesets its "> " inside a formula as a sign.
    """
    title = match["title"].strip() or match["kind"].title()
    body = _BOX.sub(_box, match["body"]).strip()
    if "dropdown" in match["options"]:
        return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"
    return f"<blockquote>\n\n**{title}**\n\n{body}\n\n</blockquote>"


def plain_markdown(
    text: str,
    glued: Mapping[str, str],
    references: Mapping[str, tuple[str, str]],
    equations: Mapping[str, int],
) -> str:
    """MyST text with its roles and directives replaced by what they would show.

    ``equations`` has the number of each label in the chapter.
    """

    def cite(match: re.Match[str]) -> str:
        style, keys = match.groups()
        works = [references[key.strip()] for key in keys.split(",")]
        if style == "t":
            return ", ".join(f"{names} ({year})" for names, year in works)
        return f"({'; '.join(f'{names}, {year}' for names, year in works)})"

    def equation(match: re.Match[str]) -> str:
        number = equations.get(match[1])
        return f"({number})" if number else "(in another chapter)"

    def glued_value(match: re.Match[str]) -> str:
        name, form = match.groups()
        return _formatted(glued.get(name), form)

    def tagged(match: re.Match[str]) -> str:
        return f"\\tag{{{equations[match['label']]}}}{match['space']}$$"

    rules: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
        (r"\{glue:text\}`(\w+)(?::([^`]+))?`", glued_value),
        (r"\{cite:([pt])\}`([^`]+)`", cite),
        (_EQUATION_LABEL, tagged),
        (r"\{eq\}`([\w-]+)`", equation),
        (r"^(?:\([\w-]+\)=|```\{index\}.*\n```)\n", ""),  # anchors and index entries
        (r"\{(?:download|ref|doc|term)\}`([^`<]+?)(?: <[^`]+>)?`", r"\1"),
        (r"\[([^][]+)\]\((?!https?:)[\w./#-]+\)", r"\1"),  # other pages do not come along
    ]
    for pattern, replacement in rules:
        text = re.sub(pattern, replacement, text, flags=re.M)
    return _BOX.sub(_box, text)


def _equations(notebook: Any) -> dict[str, int]:
    """The number of each labelled equation, from 1."""
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    labels = [match["label"] for match in re.finditer(_EQUATION_LABEL, prose, re.M)]
    return {label: number for number, label in enumerate(labels, 1)}


def for_jupyter(notebook: Any, references: Mapping[str, tuple[str, str]], install: str) -> Any:
    """A copy with no markup of the book's own. ``install`` is a sentence on what it needs."""
    plain = partial(
        plain_markdown,
        glued=_glued(notebook),
        references=references,
        equations=_equations(notebook),
    )
    notebook = copy.deepcopy(notebook)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = plain(cell.source)
            continue
        for data in (output.get("data", {}) for output in cell.outputs):
            for kind in (EXHIBIT, PAGE, SECONDS, _GLUED):
                data.pop(kind, None)
            if "text/markdown" in data:
                data["text/markdown"] = plain(data["text/markdown"])
        cell.outputs = [output for output in cell.outputs if output.get("data", True)]
    note = f"{install} The numbers in the prose are those of the book's own run."
    notebook.cells.insert(1, new_markdown_cell(note, id="install"))
    return notebook
