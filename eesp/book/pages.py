"""An executed notebook as a page: its header, and its exhibits as linkable figures and tables."""

import copy
import re
from collections.abc import Mapping
from typing import Any

from nbformat.v4 import new_markdown_cell

from eesp._core.seeds import PAPER_SEED
from eesp.book import exhibits
from eesp.book.exhibits import EXHIBIT, SECONDS, Exhibit

PAPERS = {"orujov": "Orujov", "scaffold": "Raykov and Little"}


def _download(name: str) -> str:
    return f"{{download}}`notebook </executed/{name}.ipynb>`"


def _header(name: str, notebook: Any) -> str:
    run = notebook.metadata.get("eesp")
    command = f"eesp book --only {name}"
    if run is None:
        return f":::{{warning}}\nThis chapter has not been executed. Run `{command}`.\n:::"
    facts = [f"Profile `{run['profile']}`", f"seed {run['seed']}"]
    if run["profile"] != "paper":
        command += f" --profile {run['profile']}"
        facts[0] += " (small samples, not the paper's)"
    if run["seed"] != PAPER_SEED:
        command += f" -p seed {run['seed']}"
    if run["n_datasets"]:
        command += f" -p n_datasets {run['n_datasets']}"
        facts.append(f"{run['n_datasets']} data sets a cell")
    facts.append(f"ran in {run['seconds']:.0f} s")
    if (seconds := exhibits.study_seconds(notebook)) >= 1:
        facts[-1] += f" (its studies take {seconds:.0f} s of one core when not cached)"
    facts += [f"re-run with `{command}`", _download(name)]
    return f":::{{container}} chapter-run\n{' · '.join(facts)}\n:::"


def _directive(exhibit: Exhibit) -> str:
    if exhibit.alt:
        options = f':name: {exhibit.anchor}\n:alt: "{exhibit.alt}"'
        return f":::{{figure}} /{exhibit.path}\n{options}\n\n{exhibit.caption}\n:::"
    link = f"{{download}}`CSV </{exhibit.path}>`"
    if not exhibit.body:
        return f"Download `{exhibit.path}`: {link}"
    return (
        f"::::{{container}} exhibit\n:name: {exhibit.anchor}\n\n"
        f"{exhibit.caption} {link}\n\n{exhibit.body}\n::::"
    )


def as_page(name: str, notebook: Any) -> Any:
    page = copy.deepcopy(notebook)
    title, _, opening = page.cells[0].source.partition("\n")
    page.cells[0].source = f"{title}\n\n{_header(name, notebook)}\n{opening}"
    cells = []
    for cell in page.cells:
        if "parameters" in cell.metadata.get("tags", ()):
            continue
        cells += [cell, *(new_markdown_cell(_directive(item)) for item in exhibits.in_cell(cell))]
        if cell.cell_type == "code":
            kept = (out for out in cell.outputs if not {EXHIBIT, SECONDS} & {*out.get("data", ())})
            cell.outputs = list(kept)
    page.cells = cells
    return page


def index_of_papers(notebooks: Mapping[str, Any]) -> str:
    """Tables that lead from each section, figure and table of a paper to its page and notebook."""
    rows: dict[str, list[tuple[Any, str]]] = {paper: [] for paper in PAPERS}
    for position, (name, notebook) in enumerate(notebooks.items()):
        page, download = f"{{doc}}`/{name}`", _download(name)
        for paper, author in PAPERS.items():
            # A chapter names what it covers in a line such as "*Orujov, section 6.*".
            if covers := re.search(rf"^\*{author}, (.+)\.\*$", notebook.cells[0].source, re.M):
                part = covers[1][0].upper() + covers[1][1:]
                rows[paper].append(((0, "", position), f"| {part} | {page} | {download} |"))
        for exhibit in exhibits.in_notebook(notebook):
            if number := exhibits.number_of(exhibit.name):
                kind, count = number.split()
                row = f"| {{ref}}`{number} <{exhibit.anchor}>` | {page} | {download} |"
                rows[exhibit.name.partition("_")[0]].append(((1, kind, int(count)), row))
    return "\n\n".join(
        f"## {PAPERS[paper]}\n\n| In the paper | Page | Download |\n|---|---|---|\n"
        + "\n".join(row for _, row in sorted(entries))
        for paper, entries in rows.items()
    )
