"""``eesp book``, ``eesp verify`` and ``eesp archive``."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

_out = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="_build",
    show_default=True,
    help="The folder of the build.",
)


def _require_book_tools() -> None:
    if not all(find_spec(tool) for tool in ("jupyter_book", "jupytext", "papermill")):
        raise RuntimeError("This command needs the book's tools: install the extra eesp[book].")


@click.command()
@click.option(
    "--profile",
    type=click.Choice(["paper", "quick"], case_sensitive=False),
    default="paper",
    show_default=True,
    help="The papers' sample sizes, or small ones.",
)
@_out
@click.option("--only", multiple=True, metavar="CHAPTER", help="Execute this chapter or part.")
@click.option(
    "-p",
    "--parameter",
    "parameters",
    type=(click.Choice(["seed", "n_datasets"]), int),
    multiple=True,
    metavar="NAME VALUE",
    help="Set the papermill parameter seed or n_datasets.",
)
@click.option("--jobs", type=click.IntRange(1), metavar="N", help="Cores to use.  [default: all]")
@click.option("--scheduler", metavar="ADDRESS", help="Run the studies on this Dask cluster.")
@click.option("--fresh", is_flag=True, help="Ignore cached results.")
@click.option("--pdf", is_flag=True, help="Also write eesp.pdf.")
def book(parameters: tuple[tuple[str, int], ...], **options: Any) -> None:
    """Execute the chapters and render the book."""
    _require_book_tools()
    from eesp.book.building import Build

    Build(**options, **dict(parameters), report=click.echo).run()
