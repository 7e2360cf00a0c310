"""``eesp book``, ``eesp verify`` and ``eesp archive``."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from eesp import __version__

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
def book(parameters: tuple[tuple[str, Any], ...], **options: Any) -> None:
    """Execute the chapters and render the book."""
    _require_book_tools()
    from eesp.book.building import Build

    Build(**options, **dict(parameters), report=click.echo).run()


def _built(out: Path) -> dict[str, Any]:
    """The executed notebooks of the build in ``out``, which must exist."""
    from eesp.book.building import executed_notebooks

    notebooks = executed_notebooks(out)
    if not notebooks:
        raise ValueError(f"There is no build in {out}. Run eesp book first.")
    return notebooks


@click.command()
@click.argument(
    "archive", type=click.Path(exists=True, dir_okay=False, path_type=Path), required=False
)
@_out
@click.option("--compare", is_flag=True, help="Also compare the build with the archive's tables.")
@click.option("--update", is_flag=True, help="Make the build's tables the reference.")
def verify(archive: Path | None, out: Path, compare: bool, update: bool) -> None:
    """Check a build against the reference tables, or an ARCHIVE against its checksums."""
    if archive:
        from eesp.book.manifest import check

        manifest, expected = check(archive)
        click.echo(f"All {len(manifest['sha256']):,} files of {archive} match their checksums.")
        out_source = click.get_current_context().get_parameter_source("out")
        if not compare and out_source == ParameterSource.DEFAULT:  # --out implies --compare
            return
    _require_book_tools()
    from eesp.book import verification

    notebooks = _built(out)
    tables = verification.tables_of(notebooks)
    if not archive:
        verification.require_default_parameters(notebooks)
        if update:
            verification.write_reference(tables)
        expected = verification.reference_tables()
    if problems := list(verification.differences(out, tables, expected)):
        raise ValueError("\n".join([f"{len(problems)} table(s) are not as expected:", *problems]))
    click.echo(f"The tables in {out} match {archive or 'the reference'}, times apart.")


@click.command()
@_out
@click.option(
    "--file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to write it.  [default: eesp-VERSION.zip in the build's folder]",
)
def archive(out: Path, file: Path | None) -> None:
    """Pack the source and the last build into one zip file, fit for Zenodo."""
    _require_book_tools()
    from eesp.book import archiving, verification

    notebooks = _built(out)
    is_release = all(map(verification.has_default_parameters, notebooks.values()))
    file = file or out / f"eesp-{__version__}{'' if is_release else '-other-parameters'}.zip"
    if file.suffix != ".zip":
        raise ValueError(f"{file} must end in .zip.")
    archiving.write(out, notebooks, file)
    click.echo(f"Wrote {file}")
