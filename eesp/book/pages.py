"""An executed notebook as a page: its header, and its exhibits as linkable figures and tables."""

import copy
import re
from collections.abc import Mapping
from typing import Any

from nbformat.v4 import new_markdown_cell

from eesp._core.seeds import PAPER_SEED
from eesp.book import exhibits, origin
from eesp.book.exhibits import EXHIBIT, PAGE, SECONDS, Exhibit

PAPERS = {"orujov": "Orujov", "scaffold": "Raykov and Little"}
_RESULT = re.compile(r"^:{3,}\{admonition\} (.+)\n:class: result\n", re.M)


def _download(name: str) -> str:
    return f"{{download}}`notebook </downloads/{name}.ipynb>`"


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
    facts += [f"re-run with `{command}`", _download(name), *origin.links(name)]
    return f":::{{container}} chapter-run\n{' · '.join(facts)}\n:::"


def _found_by(*queries: str | None) -> str:
    """Makes what follows the first hit of a search for any of these."""
    return "".join(f"```{{index}} ! {query}\n```\n" for query in queries if query)


def _directive(exhibit: Exhibit) -> str:
    entry = _found_by(exhibits.number_of(exhibit.name))
    if exhibit.alt:  # with a width, the image links to itself at full size
        options = f':name: {exhibit.anchor}\n:width: 100%\n:alt: "{exhibit.alt}"'
        return f"{entry}:::{{figure}} /{exhibit.path}\n{options}\n\n{exhibit.caption}\n:::"
    link = f"{{download}}`CSV </{exhibit.path}>`"
    if not exhibit.body:
        return f"Download `{exhibit.path}`: {link}"
    if exhibit.shown:
        link = f"{{download}}`CSV as shown </{exhibit.shown_path}>` · "
        link += f"{{download}}`our values alone </{exhibit.path}>`"
    return (
        f"{entry}::::{{container}} exhibit\n:name: {exhibit.anchor}\n\n"
        f"{exhibit.caption} {link}\n\n{exhibit.body}\n::::"
    )


def _label(title: str) -> str:
    """ "Theorem 4.4" of "Theorem 4.4 (what the vote recovers)"."""
    return title.partition(" (")[0]


def _result_anchor(chapter: str, title: str) -> str:
    return re.sub(r"\W+", "-", f"{chapter.partition('/')[0]} {_label(title)}".lower())


def as_page(name: str, notebook: Any) -> Any:
    def findable(result: re.Match[str]) -> str:
        number = re.search(r"\d+\.\d+", _label(result[1]))
        entry = _found_by(_label(result[1]), number and number[0])
        return f"{entry}{result[0]}:name: {_result_anchor(name, result[1])}\n"

    page = copy.deepcopy(notebook)
    title, _, opening = page.cells[0].source.partition("\n")
    page.cells[0].source = f"{title}\n\n{_header(name, notebook)}\n{opening}"
    cells = []
    for cell in page.cells:
        if "parameters" in cell.metadata.get("tags", ()):
            continue
        cells.append(cell)
        if cell.cell_type != "code":
            cell.source = _RESULT.sub(findable, cell.source)
            continue
        if "solution" in cell.metadata.get("tags", ()):
            prompts = {"code_prompt_show": "Show the solution", "code_prompt_hide": "Hide it"}
            cell.metadata = {"tags": ["hide-cell"], "mystnb": prompts}
        outputs, cell.outputs = cell.outputs, []
        for output in outputs:
            data = output.get("data", {})
            if PAGE in data:
                cells.append(new_markdown_cell(data[PAGE]["myst"]))
            elif exhibit := exhibits.in_output(output):
                cells.append(new_markdown_cell(_directive(exhibit)))
            elif not {EXHIBIT, SECONDS} & {*data}:
                cell.outputs.append(output)
    page.cells = cells
    return page


def index_of_results(notebooks: Mapping[str, Any]) -> str:
    rows = [
        f"| {{ref}}`{title} <{_result_anchor(name, title)}>` | {{doc}}`/{name}` |"
        for name, notebook in notebooks.items()
        for cell in notebook.cells
        for title in _RESULT.findall(cell.source)
    ]
    return "\n".join(["| Result | Page |", "|---|---|", *rows])


def what_was_run(notebooks: Mapping[str, Any]) -> str:
    """Stands for the front page's findings when the chapters behind them are not all there."""
    runs = {name: notebook.metadata.get("eesp") for name, notebook in notebooks.items()}
    lines = [
        f"- {{doc}}`/{name}`, at the `{run['profile']}` profile with seed {run['seed']}"
        for name, run in runs.items()
        if run
    ]
    return "\n".join(["**This is a partial build.** It executed only:", "", *lines])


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
