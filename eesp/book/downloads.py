"""A chapter as its reader downloads it: plain Markdown, which Jupyter can show."""

import copy
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from nbformat.v4 import new_markdown_cell
from pybtex.database import parse_file

from eesp.book.exhibits import EXHIBIT, PAGE, SECONDS, outputs_of

_GLUED = "application/papermill.record/text/plain"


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
    kind, title, options, body = match.group("kind", "title", "options", "body")
    title = title.strip() or kind.title()
    if "dropdown" in options:
        return f"<details><summary>{title}</summary>\n\n{body.strip()}\n\n</details>"
    return "\n".join(
        f"> {line}".rstrip() for line in [f"**{title}**", "", *body.strip().split("\n")]
    )


def plain_markdown(
    text: str, glued: Mapping[str, str], references: Mapping[str, tuple[str, str]]
) -> str:
    def cite(match: re.Match[str]) -> str:
        works = [references[key.strip()] for key in match[2].split(",")]
        if match[1] == "t":
            return ", ".join(f"{names} ({year})" for names, year in works)
        return f"({'; '.join(f'{names}, {year}' for names, year in works)})"

    rules: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
        (r"\{glue:text\}`(\w+)(?::([^`]+))?`", lambda m: _formatted(glued.get(m[1]), m[2])),
        (r"\{cite:([pt])\}`([^`]+)`", cite),
        (r"^(?:\([\w-]+\)=|```\{index\}.*\n```)\n", ""),
        (r"\{(?:download|ref|doc)\}`([^`<]+?)(?: <[^`]+>)?`", r"\1"),
        (r"\[([^][]+)\]\((?!https?:)[\w./#-]+\)", r"\1"),  # other pages do not come along
        (
            r"^(:{3,})\{(?P<kind>\w+)\}(?P<title>.*)\n(?P<options>(?::\w+:.*\n)*)(?P<body>[\s\S]*?)^\1$",
            _box,
        ),
    ]
    for pattern, replacement in rules:
        text = re.sub(pattern, replacement, text, flags=re.M)
    return text


def for_jupyter(notebook: Any, references: Mapping[str, tuple[str, str]], install: str) -> Any:
    notebook, glued = copy.deepcopy(notebook), _glued(notebook)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = plain_markdown(cell.source, glued, references)
            continue
        for data in (output.get("data", {}) for output in cell.outputs):
            for kind in (EXHIBIT, PAGE, SECONDS, _GLUED):
                data.pop(kind, None)
            if "text/markdown" in data:
                data["text/markdown"] = plain_markdown(data["text/markdown"], glued, references)
        cell.outputs = [output for output in cell.outputs if output.get("data", True)]
    note = f"{install} The numbers in the prose are those of the book's own run."
    notebook.cells.insert(1, new_markdown_cell(note, id="install"))
    return notebook
