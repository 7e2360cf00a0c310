"""How a reader finds a paper's sections, results, figures and tables: by index and by search."""

import re
from collections.abc import Mapping
from typing import Any

from eesp.book import exhibits

PAPERS = {"orujov": "Orujov", "scaffold": "Raykov and Little"}
_ANY_AUTHOR = "|".join(PAPERS.values())
# A chapter names what it covers in a line such as "*Orujov, section 6.*".
_COVERS = re.compile(rf"^\*(?P<author>{_ANY_AUTHOR}), (?P<parts>.+)\.\*$", re.M)
# A result is a box of that class, a numbered algorithm's box, or a paragraph like "**Remark 4.6**".
_RESULT = re.compile(
    r"^:{3,}\{admonition\} (?P<box>.+(?=\n:class: result\n)|Algorithm \d+(?: \(.+\))?)\n"
    r"|^\*\*(?P<paragraph>Remark \d[^*\n]*?)\.?\*\*",
    re.M,
)


def download_link(chapter: str) -> str:
    return f"{{download}}`notebook </downloads/{chapter}.ipynb>`"


def found_by(*queries: str | None) -> str:
    """Index entries that make what follows them the first hit of a search for any of these."""
    return "".join(f"```{{index}} ! {query}\n```\n" for query in queries if query)


def sections(notebook: Any) -> list[str]:
    """Such as "Section 3.4" and "Appendix D", for a chapter that covers those of a paper."""
    covers = _COVERS.search(notebook.cells[0].source)
    numbers = re.findall(r"\b[\dA-Z](?:\.\d+)?\b", covers["parts"]) if covers else []
    return [f"{'Section' if number[0].isdigit() else 'Appendix'} {number}" for number in numbers]


def _title(result: re.Match[str]) -> str:
    return result["box"] or result["paragraph"]


def _label(result: re.Match[str]) -> str:
    """The "Theorem 4.4" of "Theorem 4.4 (what the vote recovers)"."""
    return _title(result).partition(" (")[0]


def _anchor(chapter: str, result: re.Match[str]) -> str:
    part = chapter.partition("/")[0]
    return re.sub(r"\W+", "-", f"{part} {_label(result)}".lower())


def with_findable_results(chapter: str, prose: str) -> str:
    """The prose with an anchor and an index entry for each of its results."""

    def findable(result: re.Match[str]) -> str:
        number = re.search(r"\d+\.\d+", _label(result))
        entry = found_by(_label(result), number and number[0])
        if result["box"]:
            return f"{entry}{result[0]}:name: {_anchor(chapter, result)}\n"
        return f"{entry}({_anchor(chapter, result)})=\n{result[0]}"

    return _RESULT.sub(findable, prose)


def of_results(notebooks: Mapping[str, Any]) -> str:
    """A table that leads from each result to its page."""
    rows = [
        f"| {{ref}}`{_title(result)} <{_anchor(name, result)}>` | {{doc}}`/{name}` |"
        for name, notebook in notebooks.items()
        for cell in notebook.cells
        for result in _RESULT.finditer(cell.source)
    ]
    return "\n".join(["| Result | Page |", "|---|---|", *rows])


def of_papers(notebooks: Mapping[str, Any]) -> str:
    """Tables that lead from each section, figure and table of a paper to its page and notebook."""
    parts: dict[str, list[str]] = {author: [] for author in PAPERS.values()}
    numbered: dict[str, list[tuple[str, int, str]]] = {author: [] for author in PAPERS.values()}
    for name, notebook in notebooks.items():
        links = f"{{doc}}`/{name}` | {download_link(name)}"
        if covers := _COVERS.search(notebook.cells[0].source):
            covered = covers["parts"]
            parts[covers["author"]].append(f"| {covered[0].upper()}{covered[1:]} | {links} |")
        for exhibit in exhibits.in_notebook(notebook):
            if number := exhibits.number_of(exhibit.name):
                kind, count = number.split()
                author = PAPERS[exhibit.name.partition("_")[0]]
                row = f"| {{ref}}`{number} <{exhibit.anchor}>` | {links} |"
                numbered[author].append((kind, int(count), row))
    lines = []
    for author in PAPERS.values():
        lines += [f"## {author}", "", "| In the paper | Page | Download |", "|---|---|---|"]
        lines += parts[author]
        lines += [row for _, _, row in sorted(numbered[author])]
        lines.append("")
    return "\n".join(lines)
