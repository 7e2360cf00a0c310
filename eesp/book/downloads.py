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
_EQUATION_LABEL = r"(\s*)\$\$ *\(([\w-]+)\)$"
_BOX = re.compile(
    r"^(:{3,})\{(?P<kind>\w+)\}(?P<title>.*)\n(?P<options>(?::\w+:.*\n)*)(?P<body>[\s\S]*?)^\1$",
    re.M,
)


def authors(bibliography: Path) -> dict[str, tuple[str, str]]:
    """The names and the year of each reference."""
    found = {}
    for key, entry in parse_file(bibliography, "bibtex").entries.items():
        names = [" ".join(map(str, who.rich_last_names)) for who in entry.persons["author"]]
        found[key] = (
            f"{names[0]} et al." if names[2:] else " and ".join(names),
            entry.fields["year"],
        )
    return found


def _glued(notebook: Any) -> dict[str, str]:
    return {
        output.metadata["scrapbook"]["name"]: output.data[_GLUED]
        for output in outputs_of(notebook)
        if _GLUED in output.get("data", ())
    }


def _formatted(text: str | None, form: str | None) -> str:
    if text is None:  # the chapter has not been executed
        return "…"
    if not form:
        return text.strip("'\"")
    return format(int(text) if text.lstrip("-").isdigit() else float(text), form)


def _box(match: re.Match[str]) -> str:
    """In HTML. Jupyter would typeset Markdown's "> " inside a formula as a greater-than sign."""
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
    """``equations`` has the number of each label in the chapter."""

    def cite(match: re.Match[str]) -> str:
        works = [references[key.strip()] for key in match[2].split(",")]
        if match[1] == "t":
            return ", ".join(f"{names} ({year})" for names, year in works)
        return f"({'; '.join(f'{names}, {year}' for names, year in works)})"

    def equation(match: re.Match[str]) -> str:
        number = equations.get(match[1])
        return f"({number})" if number else "(in another chapter)"

    rules: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
        (r"\{glue:text\}`(\w+)(?::([^`]+))?`", lambda m: _formatted(glued.get(m[1]), m[2])),
        (r"\{cite:([pt])\}`([^`]+)`", cite),
        (_EQUATION_LABEL, lambda m: f"\\tag{{{equations[m[2]]}}}{m[1]}$$"),
        (r"\{eq\}`([\w-]+)`", equation),
        (r"^(?:\([\w-]+\)=|```\{index\}.*\n```)\n", ""),
        (r"\{(?:download|ref|doc|term)\}`([^`<]+?)(?: <[^`]+>)?`", r"\1"),
        (r"\[([^][]+)\]\((?!https?:)[\w./#-]+\)", r"\1"),  # other pages do not come along
    ]
    for pattern, replacement in rules:
        text = re.sub(pattern, replacement, text, flags=re.M)
    return _BOX.sub(_box, text)


def _equations(notebook: Any) -> dict[str, int]:
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    labels = [match[2] for match in re.finditer(_EQUATION_LABEL, prose, re.M)]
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
