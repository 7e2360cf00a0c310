"""An executed notebook as a page: its header, and its exhibits as linkable figures and tables."""

import copy
from collections.abc import Mapping
from typing import Any

from nbformat.v4 import new_markdown_cell

from eesp._core.seeds import PAPER_SEED
from eesp.book import exhibits, indexes, origin
from eesp.book.exhibits import EXHIBIT, PAGE, SECONDS, Exhibit

_HOW_TO_RUN = """:::{{admonition}} How to run this chapter
:class: dropdown
First install eesp with the book's tools: {install}. Then open the {notebook} in Jupyter, or paste
the page's code into one session from top to bottom, the folded cells too.

For other data sets, change `seed` in the first cell. Or rebuild the page with another seed, by
`{command}`.
:::"""


def _header(name: str, notebook: Any) -> str:
    """How the chapter was run, and how to run it again."""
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
    download = indexes.download_link(name)
    facts += [f"re-run with `{command}`", download, *origin.links(name)]
    header = f":::{{container}} chapter-run\n{' · '.join(facts)}\n:::"
    if _shows_parameters(notebook):
        other_seed = f"eesp book --only {name} -p seed 7 --out other-seed"
        how = _HOW_TO_RUN.format(
            install=origin.install_step(), notebook=download, command=other_seed
        )
        header += f"\n\n{how}"
    return indexes.found_by(*indexes.sections(notebook)) + header


def _tags(cell: Any) -> set[str]:
    return set(cell.metadata.get("tags", ()))


def _shows_parameters(notebook: Any) -> bool:
    """Whether code on the page needs the parameters. The tutorial's runs without them."""
    return any(
        "Chapter(" in cell.source and not _tags(cell) & {"remove-cell", "remove-input"}
        for cell in notebook.cells
    )


def _folded(cell: Any, prompt: str) -> None:
    """Hide a cell behind a button that says ``prompt``. This changes the cell in place."""
    prompts = {"code_prompt_show": prompt, "code_prompt_hide": "Hide it"}
    cell.metadata = {"tags": ["hide-cell"], "mystnb": prompts}


def _directive(exhibit: Exhibit) -> str:
    """The MyST that shows an exhibit, with its caption, its anchor and its downloads."""
    entry = indexes.found_by(exhibits.number_of(exhibit.name))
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


def _take_exhibits(cell: Any) -> list[Any]:
    """Remove the book's own outputs from a code cell, and return the cells of MyST for them."""
    myst_cells = []
    ordinary = []
    for output in cell.outputs:
        data = output.get("data", {})
        if PAGE in data:
            myst_cells.append(new_markdown_cell(data[PAGE]["myst"]))
        elif exhibit := exhibits.in_output(output):
            myst_cells.append(new_markdown_cell(_directive(exhibit)))
        elif EXHIBIT not in data and SECONDS not in data:
            ordinary.append(output)
    cell.outputs = ordinary
    return myst_cells


def as_page(name: str, notebook: Any) -> Any:
    """A copy of the notebook, in which each exhibit has become a cell of MyST."""
    page = copy.deepcopy(notebook)
    title, _, opening = page.cells[0].source.partition("\n")
    page.cells[0].source = f"{title}\n\n{_header(name, notebook)}\n{opening}"
    cells = []
    for cell in page.cells:
        if "parameters" in _tags(cell):
            if not _shows_parameters(notebook):
                continue
            _folded(cell, "Show the settings, which the code below needs")
        cells.append(cell)
        if cell.cell_type != "code":
            cell.source = indexes.with_findable_results(name, cell.source)
            continue
        if "solution" in _tags(cell):
            _folded(cell, "Show the solution")
        cells.extend(_take_exhibits(cell))
    page.cells = cells
    return page


def what_was_run(notebooks: Mapping[str, Any]) -> str:
    """Stands for the front page's findings when the chapters behind them are not all there."""
    runs = {name: notebook.metadata.get("eesp") for name, notebook in notebooks.items()}
    lines = [
        f"- {{doc}}`/{name}`, at the `{run['profile']}` profile with seed {run['seed']}"
        for name, run in runs.items()
        if run
    ]
    return "\n".join(["**This is a partial build.** It executed only:", "", *lines])
